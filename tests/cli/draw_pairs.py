"""Draws a corpus's vertex and fragment pairs before and after `shale link`, and counts what linking saves.

usage: SHALE=build/shale draw_pairs.py CORPUS [--every N] [--no-drawing] [FLAGS OF LINK]

It is no part of the test suite: it needs the built corpus, and reflection from the `equiv` tool in ../shared.
"""

from __future__ import annotations

import argparse
import importlib
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from drawing import PIXELS, UNIFORM_BUFFER, Binding, NoDeviceError, Scene, draw
from harness import ROOT, SHALE, instructions

sys.path.append(str(ROOT.parent / "shared" / "tools" / "equiv"))
spv = importlib.import_module("spv")
opengl = importlib.import_module("opengl")
Op, Dec, Class = spv.Op, spv.Dec, spv.Class

TOLERANCE = 1e-4
VERTICES = 36
SCALAR_CODES = {(Op.Float, 32): "f", (Op.Float, 64): "d", (Op.Int, 32, 0): "I", (Op.Int, 32, 1): "i"}
SCALAR_CODES |= {(Op.Int, 64, 0): "Q", (Op.Int, 64, 1): "q"}
ONE_LANE_FORMATS = {"I": 98, "i": 99, "f": 100, "Q": 110, "q": 111, "d": 112}  # Each further lane adds 3.
VIEW_TYPES = {(1, 0): 1, (2, 0): 2, (3, 0): 3, (1, 1): 5, (3, 1): 6}  # By dimension, and whether it is arrayed
SAMPLER, COMBINED_SAMPLER, SAMPLED_IMAGE, STORAGE_BUFFER = 0, 1, 2, 7


class SkipError(Exception):
    """The pair is not compared, for this reason."""


class Reflection:
    """Invents a stage's inputs: matrices near the identity, so that something is in view, and small numbers."""

    def __init__(self, code: bytes, scene: Scene) -> None:
        self.m: Any = spv.Module(code)
        self.scene = scene
        self.random = random.Random(1)

    def scalar_code(self, scalar: int) -> str:
        if self.m.types[scalar] not in SCALAR_CODES:
            raise SkipError("an input of a type that the scene lacks")
        return SCALAR_CODES[self.m.types[scalar]]

    def put(self, data: bytearray, at: int, code: str, value: float) -> None:
        data.extend(bytes(max(0, at + 16 - len(data))))
        struct.pack_into(code, data, at, value if code in "fd" else self.random.randint(1, 2))

    def fill(self, data: bytearray, at: int, type_id: int, matrix_stride: int = 16) -> None:
        op, *parts = self.m.types[type_id]
        if op == Op.Struct:
            for i, member in enumerate(parts):
                layout = self.m.decorations[type_id, i]
                self.fill(data, at + layout.get(Dec.Offset, 0), member, layout.get(Dec.MatrixStride, 16))
        elif op in (Op.Array, Op.RuntimeArray):
            for i in range(min(self.m.length(type_id, {}), 256) if op == Op.Array else 64):
                self.fill(data, at + i * self.m.decorations[type_id][Dec.ArrayStride], parts[0], matrix_stride)
        elif op == Op.Matrix:
            _, scalar, rows = self.m.types[parts[0]]
            code = self.scalar_code(scalar)
            for column, row in ((column, row) for column in range(parts[1]) for row in range(rows)):
                value = (column == row) + self.random.uniform(-0.1, 0.1)
                self.put(data, at + column * matrix_stride + row * struct.calcsize(code), code, value)
        else:
            scalar, lanes = parts if op == Op.Vector else (type_id, 1)
            code = self.scalar_code(scalar)
            for lane in range(lanes):
                self.put(data, at + lane * struct.calcsize(code), code, self.random.uniform(0.2, 0.9))

    def binding(self, storage: int, type_id: int, earlier: Binding | None) -> Binding:
        count = self.m.length(type_id, {}) if self.m.types[type_id][0] == Op.Array else 1
        type_id = opengl.element(self.m, type_id)
        op, *parts = self.m.types[type_id]
        if op == Op.Struct:
            data = bytearray(earlier.data if earlier else b"")
            self.fill(data, 0, type_id)
            is_storage = storage == Class.Storage or Dec.BufferBlock in self.m.decorations[type_id]
            return Binding(STORAGE_BUFFER if is_storage else UNIFORM_BUFFER, bytes(data), count)
        texels = self.random.randbytes(4 * 4 * 4 * 6)
        if op == Op.Sampler:
            return Binding(SAMPLER, texels, count)
        image = self.m.types[parts[0] if op == Op.SampledImage else type_id]
        if image[0] != Op.Image or (image[2], image[4]) not in VIEW_TYPES or image[5:7] != (0, 1):
            raise SkipError("a resource that the scene lacks")
        kind = COMBINED_SAMPLER if op == Op.SampledImage else SAMPLED_IMAGE
        return Binding(kind, texels, count, VIEW_TYPES[image[2], image[4]])

    def add_resources(self) -> None:
        for variable in sorted(self.m.used_variables(self.m.entries[0])):
            storage, type_id = self.m.variables[variable]
            if storage == Class.Push:
                data = bytearray(self.scene.push_constants)
                self.fill(data, 0, type_id)
                self.scene.push_constants = bytes(data)
            elif storage in (Class.UniformConstant, Class.Uniform, Class.Storage):
                key = (self.m.decorations[variable].get(Dec.Set, 0), self.m.decorations[variable].get(Dec.Binding, 0))
                earlier = self.scene.bindings.get(key)
                self.scene.bindings[key] = binding = self.binding(storage, type_id, earlier)
                if earlier and earlier.descriptor_type != binding.descriptor_type:
                    if max(earlier.descriptor_type, binding.descriptor_type) > SAMPLED_IMAGE:
                        raise SkipError("two kinds of resource at one binding")
                    image = binding if earlier.descriptor_type == SAMPLER else earlier
                    self.scene.bindings[key] = Binding(COMBINED_SAMPLER, image.data, image.count, image.view_type)

    def vectors(self, type_id: int, location: int) -> Iterator[tuple[int, str, int]]:
        """The location, scalar code and lanes of each vector in a type."""
        op, *parts = self.m.types[type_id]
        if op in (Op.Vector, Op.Int, Op.Float):
            scalar, lanes = parts if op == Op.Vector else (type_id, 1)
            yield location, self.scalar_code(scalar), lanes
            return
        for i, part in enumerate(opengl.parts(self.m, type_id)):
            for vector in self.vectors(part, self.m.decorations[type_id, i].get(Dec.Location, location)):
                yield vector
                location = vector[0] + (1 if vector[2] * struct.calcsize(vector[1]) <= 16 else 2)

    def interface(self, wanted: int) -> Iterator[tuple[int, str, int]]:
        for variable in sorted(self.m.variables.keys() & self.m.entries[0].interface):
            storage, type_id = self.m.variables[variable]
            own = self.m.decorations[variable]
            if storage == wanted and (Dec.Location in own or Dec.Location in self.m.decorations[type_id, 0]):
                yield from self.vectors(type_id, own.get(Dec.Location, 0))

    def locations(self) -> int:
        spans = ((at, lanes * struct.calcsize(code) > 16) for at, code, lanes in self.interface(Class.Output))
        return len({at + extra for at, is_wide in spans for extra in range(1 + is_wide)})

    def add_vertices(self) -> None:
        attributes = {at: (code, lanes) for at, code, lanes in self.interface(Class.Input)}
        wide = {at + 1 for at, (code, lanes) in attributes.items() if lanes * struct.calcsize(code) > 16}
        if wide & attributes.keys() or max(attributes, default=0) > 30:
            raise SkipError("vertex inputs that Vulkan does not allow")
        self.scene.vertex_count, self.scene.stride = VERTICES, 32 * len(attributes) + 32
        data = bytearray()
        for i, (location, (code, lanes)) in enumerate(attributes.items()):
            lanes_in_format = lanes if struct.calcsize(code) == 8 else 4
            self.scene.attributes.append((location, ONE_LANE_FORMATS[code] + 3 * (lanes_in_format - 1), 32 * i))
            for vertex, lane in ((vertex, lane) for vertex in range(VERTICES) for lane in range(4)):
                value = self.random.uniform(*((-1, 1), (-1, 1), (0.1, 0.9), (0.9, 1.1))[lane])
                self.put(data, vertex * self.scene.stride + 32 * i + lane * struct.calcsize(code), code, value)
        self.scene.vertices = bytes(data)

    def add_targets(self) -> None:
        codes = {at: code for at, code, _ in self.interface(Class.Output)}
        self.scene.targets = "".join(codes.get(at, "f") for at in range(max(codes, default=0) + 1))


def for_vulkan(original: bytes, linked: bytes, binding: int) -> tuple[bytes, bytes]:
    """OpenGL's loose uniforms become a block, and each stage's gets its own binding."""
    try:
        a, b = opengl.for_vulkan(spv.Module(original), spv.Module(linked))
    except spv.Unsupported as error:
        raise SkipError(str(error)) from error
    for m in (a, b):
        for op, words in m.instructions if a.code != original else ():
            if op == Op.Decorate and words[1] == Dec.Binding and m.decorations[words[0]][Dec.Set] == opengl.UNIFORM_SET:
                words[2] = binding
    return spv.assemble(a.version, a.bound, a.instructions), spv.assemble(b.version, b.bound, b.instructions)


def compare_pictures(original: list[bytes], linked: list[bytes]) -> str:
    before, after = zip(*(for_vulkan(original[i], linked[i], i) for i in range(2)), strict=True)
    scene = Scene()
    vertex, fragment = (Reflection(code, scene) for code in before)
    fragment.add_resources()
    vertex.add_resources()
    vertex.add_vertices()
    fragment.add_targets()
    try:
        a, b = draw(scene, [list(before), list(after)])
    except subprocess.SubprocessError:
        try:
            draw(scene, [list(before)])
        except subprocess.SubprocessError as error:
            raise SkipError("the original does not draw") from error
        return "FAILED: only the original draws"
    except NoDeviceError as error:
        raise SkipError("no device can draw it") from error
    if differences := a.differences(b, TOLERANCE):
        return f"FAILED: the pictures differ in {differences} channels"
    drawn = a.drawn_pixels()
    if len(drawn) < PIXELS // 100:
        raise SkipError("blank")
    return "same picture, in one colour" if len(set(drawn)) == 1 else "same picture, in many colours"


def find_pairs(corpus: Path) -> Iterator[tuple[list[Path], list[str]]]:
    """Programs of just these two stages, and how to validate them."""
    programs = defaultdict(list)
    for line in (corpus / "index.tsv").read_text().splitlines():
        path, owner, stage, val_args, *_ = line.split("\t")
        if owner in ("piglit", "sascha"):
            programs[re.sub(r"(\.\d+)?\.\w+\.spv$", "", path)].append((stage, corpus / path, val_args.split()))
    for stages in programs.values():
        stages.sort(reverse=True)
        if [stage for stage, _, _ in stages] == ["vert", "frag"]:
            yield [path for _, path, _ in stages], max((args for _, _, args in stages), key=lambda args: args[1])


def try_pair(paths: list[Path], val_args: list[str], flags: list[str], draws: bool, totals: Counter[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([SHALE, "link", *paths, "-o", folder, *flags], capture_output=True, check=False)
        if done.returncode:
            refusal = done.stderr.decode().strip()
            return f"refused: {refusal}" if "shader writes" in refusal else f"FAILED: {refusal}"
        validator = Path(os.environ.get("SPIRV_TOOLS_BIN", "")) / "spirv-val"
        for path in paths:
            if subprocess.run([validator, *val_args, Path(folder, path.name)], check=False).returncode:
                return "FAILED: invalid"
        linked = [Path(folder, path.name).read_bytes() for path in paths]
    own_flags = [flag for flag in flags if flag != "--move-uniforms"]
    alone = [subprocess.check_output([SHALE, "opt", path, "-o", "-", *own_flags]) for path in paths]
    locations = [Reflection(stages[0], Scene()).locations() for stages in (alone, linked)] if draws else [0, 0]
    for name, stages, count in zip(("alone", "linked"), (alone, linked), locations, strict=True):
        totals[f"locations, {name}"] += count
        totals[f"instructions, {name}"] += sum(1 for code in stages for _ in instructions(code))
    if locations[1] > locations[0]:
        return "FAILED: more locations"
    if not draws:
        return "valid"
    verdict = compare_pictures([path.read_bytes() for path in paths], linked)
    # A hash magnifies the rounding that -O may change, as by fusing a multiplication and an addition.
    if verdict.startswith("FAILED: the pictures") and compare_pictures(alone, linked).startswith("same"):
        return "same picture as -O alone draws, but not as the original"
    return verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth pair")
    parser.add_argument("--no-drawing", action="store_true", help="only validate, and count instructions")
    arguments, flags = parser.parse_known_args()
    totals: Counter[str] = Counter()
    for paths, val_args in list(find_pairs(arguments.corpus))[:: arguments.every]:
        try:
            verdict = try_pair(paths, val_args, flags, not arguments.no_drawing, totals)
        except SkipError as reason:
            verdict = f"skipped: {reason}"
        print(f"{paths[0].relative_to(arguments.corpus)}: {verdict}", flush=True)
        totals[verdict if verdict.startswith("skipped") else verdict.split(":")[0]] += 1
    print(*(f"{count:7} {name}" for name, count in sorted(totals.items())), sep="\n")
    return 1 if totals["FAILED"] or not totals["instructions, linked"] else 0


if __name__ == "__main__":
    sys.exit(main())
