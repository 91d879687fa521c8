#!/usr/bin/env python3
"""Runs shaders on shale's interpreter and on lavapipe, with the same inputs, and compares what they write.

The inputs, the Vulkan side and the tolerances are those of the `equiv` tool, which is imported from beside the project.

  equal         within the tolerance, on outputs that vary
  close         beyond it only where lavapipe's own result moves when its rounding is disturbed
  mip levels    equal or close once images have one level: Vulkan lets the level of detail be approximate
  weak          equal, but the outputs are constant
  inconclusive  lavapipe disagrees with itself, or most values are ill-conditioned

Exit status: 1 if a shader differs, 2 if none could be compared, else 0.
"""

from __future__ import annotations

import argparse
import copy
import ctypes
import hashlib
import importlib
import random
import struct
import sys
from collections import Counter
from ctypes import POINTER, Structure, byref, c_bool, c_char_p, c_float, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

ROOT = Path(__file__).resolve().parents[1]

# Objects of equiv, which has no annotations.
Foreign: TypeAlias = Any
Memory: TypeAlias = "ctypes.Array[ctypes.c_char]"

SUBGROUP_SIZE, STEP_LIMIT, ROBUST, STRICT = range(4)
FRAG_COORD, FRONT_FACING, FRAG_DEPTH = 15, 17, 22
EARLY_FRAGMENT_TESTS = 9
DEPTH_OF_TRIANGLE = 0.5
VERTICES = 48
LARGE_SEED = 103  # With this one, equiv's sizes and counts are large.


class Slot(Structure):
    _fields_ = [(name, c_uint32) for name in ("set", "binding", "element")]


class Image(Structure):
    _fields_ = [
        ("data", c_void_p),
        ("size", c_size_t),
        *[(name, c_uint32) for name in ("format", "width", "height", "depth", "layers", "levels", "samples")],
    ]


class Sampler(Structure):
    _fields_ = [
        ("filters", c_uint32 * 3),
        ("address", c_uint32 * 3),
        ("compare", c_uint32),
        ("lod", c_float * 3),
        ("border", c_float * 4),
        ("unnormalized", c_bool),
    ]


class NotRun(Exception):
    pass


def load_library(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path.resolve()))
    signatures: dict[str, tuple[Any, ...]] = {
        "module_read": (c_void_p, c_char_p, c_size_t, c_void_p, POINTER(c_void_p)),
        "result_free": (None, c_void_p),
        "module_free": (None, c_void_p),
        "run_create": (c_void_p, c_void_p, c_char_p),
        "run_free": (None, c_void_p),
        "run_message": (c_char_p, c_void_p),
        "run_set_option": (c_uint32, c_void_p, c_uint32, c_uint64),
        "run_bind_buffer": (c_uint32, c_void_p, Slot, c_void_p, c_size_t),
        "run_bind_image": (c_uint32, c_void_p, Slot, POINTER(Image), POINTER(Sampler)),
        "run_bind_push_constants": (c_uint32, c_void_p, c_void_p, c_size_t),
        "run_map": (c_uint32, c_void_p, c_void_p, c_size_t, POINTER(c_uint64)),
        "run_bind_input": (c_uint32, c_void_p, c_uint32, c_void_p, c_size_t),
        "run_bind_output": (c_uint32, c_void_p, c_uint32, c_void_p, c_size_t),
        "run_dispatch": (c_uint32, c_void_p, c_void_p, c_void_p),
        "run_vertices": (c_uint32, c_void_p, c_uint32),
        "run_draw": (c_uint32, c_void_p, c_uint32, c_uint32),
        "run_undefined_bytes": (c_size_t, c_void_p, c_void_p, c_size_t, c_void_p),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, f"shale_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def built_in(number: int) -> int:
    return 0x80000000 | number << 8


def memory_of(data: bytes) -> Memory:
    return ctypes.create_string_buffer(data, len(data))


def triangle(varyings: list[tuple[int, bool]]) -> bytes:
    """Three vertices, each a position and the varyings. Few digits keep interpolation exact on both sides."""
    generator, data = random.Random(1), b""
    for x, y in ((-1, -1), (3, -1), (-1, 3)):
        data += struct.pack("<4f", x, y, DEPTH_OF_TRIANGLE, 1)
        for _, is_float in varyings:
            for _ in range(4):
                data += (
                    struct.pack("<f", generator.randrange(-63, 256, 2) / 128)
                    if is_float
                    else struct.pack("<I", generator.randrange(4))
                )
    return data


class Execution:
    """One run of the interpreter on one set of inputs. `roles` is equiv's module of plans."""

    def __init__(
        self, library: ctypes.CDLL, module: c_void_p, roles: Foreign, plan: Foreign, inputs: dict[int, bytes]
    ) -> None:
        self.library, self.roles, self.plan = library, roles, plan
        self.run = library.shale_run_create(module, plan.entry.name.encode())
        self.memory = {index: memory_of(data) for index, data in inputs.items()}
        self.streams: dict[int, Memory] = {}
        self.kept: list[Memory] = []
        self.undefined_bytes = 0

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"shale_run_{name}")(self.run, *arguments):
            raise NotRun(self.library.shale_run_message(self.run).decode())

    def with_role(self, role: int) -> list[tuple[Foreign, Memory]]:
        return [(r, self.memory[i]) for i, r in enumerate(self.plan.resources) if r.role == role]

    def bind_descriptor(self, slot: Slot, kind: int, index: int, sampler_index: int) -> None:
        resource, sampler = self.plan.resources[index], self.plan.resources[sampler_index]
        if resource.role == self.roles.BUFFER:
            self.call("bind_buffer", slot, self.memory[index], len(self.memory[index]))
            return
        image = None
        if resource.role != self.roles.SAMPLER:
            data = self.memory[index]
            width = len(data) // resource.texel if resource.role == self.roles.TEXEL else resource.width
            extent = (width, resource.height, resource.depth, resource.layers, resource.mips, 1)
            image = Image(ctypes.addressof(data), len(data), resource.format, *extent)
        # As equiv's runner makes them: repeat, mirror and clamp, and the comparison "less".
        settings = Sampler((sampler.index,) * 3, (0, 1, 2), 1, (0, 0, 1000)) if kind < 2 else None
        self.call("bind_image", slot, image, settings)

    def bind_resources(self) -> None:
        for option, value in ((SUBGROUP_SIZE, 8), (STEP_LIMIT, 300_000), (ROBUST, 1), (STRICT, 1)):
            self.call("set_option", option, value)
        for _, heap in self.with_role(self.roles.HEAP):
            address = c_uint64()
            self.call("map", heap, len(heap), byref(address))
            for index, data in self.memory.items():
                for at, kind in enumerate(self.plan.resources[index].kinds[: len(data) - 7]):
                    if kind == ord("p"):
                        struct.pack_into("<Q", data, at, address.value)
        for _, data in self.with_role(self.roles.PUSH):
            self.call("bind_push_constants", data, len(data))
        for (number, binding), (kind, elements) in self.plan.bindings.items():
            for element, (index, sampler) in enumerate(elements):
                self.bind_descriptor(Slot(number, binding, element), kind, index, sampler)

    def bind_input(self, location: int, values: bytes) -> None:
        self.kept.append(memory_of(values))
        self.call("bind_input", location, self.kept[-1], len(values) // 16)

    def bind_output(self, location: int, data: Memory) -> None:
        self.streams[location] = data
        self.call("bind_output", location, data, len(data) // 16)

    def attribute(self, index: int, vertex: int) -> bytes:
        at = (vertex * len(self.plan.attributes) + index) * 16
        return self.with_role(self.roles.VERTEX)[0][1].raw[at : at + 16]

    def places(self) -> list[tuple[int, int]]:
        """The location and component of each scalar that transform feedback records."""
        return [at if name is None else (built_in(name) + at // 4, at % 4) for name, at, _ in self.plan.layout]

    def run_vertices(self) -> None:
        for index, (location, _) in enumerate(self.plan.attributes):
            self.bind_input(location, b"".join(self.attribute(index, vertex) for vertex in range(VERTICES)))
        for location in {location for location, _ in self.places()}:
            self.bind_output(location, memory_of(bytes(16 * VERTICES)))
        self.call("vertices", VERTICES)

    def run_fragments(self) -> None:
        """Lavapipe's triangle is twice as wide and high as the picture, so the corners lie half way along it."""
        for index, (location, is_float) in enumerate(self.plan.varyings, 1):
            values = self.attribute(index, 0)
            for vertex in (1, 2) if is_float else ():
                ends = zip(
                    struct.unpack("<4f", values[:16]), struct.unpack("<4f", self.attribute(index, vertex)), strict=True
                )
                values += struct.pack("<4f", *((first + last) / 2 for first, last in ends))
            self.bind_input(location, values)
        self.bind_input(built_in(FRAG_COORD), struct.pack("<4f", 0, 0, DEPTH_OF_TRIANGLE, 1))
        self.bind_input(built_in(FRONT_FACING), bytes(16))
        for resource, data in self.with_role(self.roles.COLOUR):
            self.bind_output(resource.index, data)
        depths = self.with_role(self.roles.DEPTH)[0][1].raw
        self.bind_output(
            built_in(FRAG_DEPTH), memory_of(b"".join(depths[i : i + 4] * 4 for i in range(0, len(depths), 4)))
        )
        self.call("draw", self.roles.TARGET, self.roles.TARGET)

    def defined(self, data: Memory) -> list[int | None]:
        flags = memory_of(bytes(len(data)))
        self.undefined_bytes += self.library.shale_run_undefined_bytes(self.run, data, len(data), flags)
        return [None if flag else byte for byte, flag in zip(data.raw, flags.raw, strict=True)]

    def output(self, resource: Foreign, theirs: bytes) -> bytes:
        """In lavapipe's layout. What is undefined, or not the shader's doing, is taken from lavapipe."""
        ours: list[int | None] = []
        if resource.role == self.roles.FEEDBACK:
            streams = {location: self.defined(data) for location, data in self.streams.items()}
            for vertex in range(VERTICES):
                for location, component in self.places():
                    ours += streams[location][vertex * 16 + component * 4 :][:4]
        elif resource.role != self.roles.DEPTH:
            ours = self.defined(self.memory[self.plan.resources.index(resource)])
        elif self.plan.depth_written:
            ours = [byte for at, byte in enumerate(self.defined(self.streams[built_in(FRAG_DEPTH)])) if at % 16 < 4]
        return bytes(theirs[at] if byte is None else byte for at, byte in enumerate(ours)) + theirs[len(ours) :]

    def finish(self, seed: int, theirs: Foreign) -> Foreign:
        try:
            self.bind_resources()
            if self.plan.mode == self.roles.COMPUTE:
                self.call("dispatch", (c_uint32 * 3)(*self.plan.launch(seed)[:3]), None)
            elif self.plan.mode == self.roles.RASTER:
                self.run_fragments()
            else:
                self.run_vertices()
            contents = [self.output(*pair) for pair in zip(self.plan.outputs, theirs.contents, strict=True)]
        finally:
            self.library.shale_run_free(self.run)
        if self.undefined_bytes > 2 * sum(theirs.written):
            raise NotRun("most of what it writes is undefined")
        return theirs._replace(contents=contents)


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        sys.dont_write_bytecode = True
        sys.path.insert(0, str(options.equiv))
        names = ("judge", "opengl", "plan", "spv", "stages")
        self.equiv = SimpleNamespace(**{name: importlib.import_module(name) for name in names})
        self.device = self.equiv.judge.Device(options.prefix)
        self.library = load_library(options.library)
        self.seeds = [*range(options.seeds), LARGE_SEED]

    def plan_for(self, module: Foreign) -> Foreign:
        """Equiv's plan, changed to what the interpreter draws: plain vertices, or one triangle over the picture."""
        roles, spv, stages = self.equiv.plan, self.equiv.spv, self.equiv.stages
        plan = roles.Plan(module, module.entries[0], {})
        if any(r.samples > 1 for r in plan.resources):
            raise NotRun("multisampled images cannot be read back")
        if plan.entry.model == spv.VERT:
            plan.layout = plan.layout or []
            plan.launch = lambda _: (VERTICES, 1, 0, 0)
        elif plan.entry.model == spv.FRAG:
            if plan.topology == 0:
                raise NotRun("it needs points")
            inputs = stages.slots(stages.ports(module, plan.entry, spv.Class.Input, {}))
            plan.varyings = [(location, stages.main_kind(kinds) == "f") for location, kinds in inputs.items()]
            vertices = next(r for r in plan.resources if r.role == roles.VERTEX)
            vertices.kinds, vertices.fixed = bytes(len(vertices.kinds)), triangle(plan.varyings)
            plan.launch = lambda _: (3, 1, 0, 0)
            plan.discards = False
            plan.depth_written &= EARLY_FRAGMENT_TESTS not in module.modes[plan.entry.function]
        elif plan.entry.model != spv.COMP:
            raise NotRun("the interpreter lacks this stage")
        return plan

    def inputs_of(self, plan: Foreign) -> dict[int, dict[int, bytes]]:
        """By seed and resource: an empty launch that reports every resource gives what they were filled with."""
        empty = copy.copy(plan)
        empty.resources = [copy.copy(r) for r in plan.resources]
        indices = [i for i, r in enumerate(plan.resources) if r.role != self.equiv.plan.SAMPLER]
        empty.outputs = [empty.resources[i] for i in indices]
        for resource in empty.outputs:
            resource.is_output = 1
        empty.launch = lambda _: (0, 0, 0, 0)
        runs, _ = self.device.run(empty, plan.m, plan.entry, self.seeds, (15000, 5000, 5000, 0))
        return {seed: dict(zip(indices, run.contents, strict=True)) for seed, run in runs.items()}

    def judge(self, plan: Foreign, module: c_void_p) -> tuple[str, str]:
        """Equiv's trial, with the interpreter in the place of the second module."""
        trial = self.equiv.judge.Trial(self.device, plan, plan.m, plan.entry)
        trial.run_a(self.seeds)
        inputs = self.inputs_of(plan) if trial.runs else {}
        ours, problem = {}, "lavapipe cannot run it"
        for seed in sorted(trial.runs.keys() & inputs.keys()):
            try:
                ours[seed] = Execution(self.library, module, self.equiv.plan, plan, inputs[seed]).finish(
                    seed, trial.runs[seed]
                )
            except NotRun as error:
                problem = str(error)
        if not ours:
            raise NotRun(problem)
        trial.runs = {seed: trial.runs[seed] for seed in ours}
        trial.run_a = lambda _: None
        trial.run_b = lambda: (ours, {})
        word, reason = trial.verdict(self.seeds)
        return "close" if word == "equal" and "unstable" in reason else word, reason

    def compare(self, path: Path) -> tuple[str, str, str]:
        stage, module = "?", c_void_p()
        try:
            parsed = self.equiv.spv.Module(path.read_bytes())
            if not parsed.entries:
                raise NotRun("it has no entry point")
            stage = self.equiv.plan.STAGE_NAMES.get(parsed.entries[0].model, "kernel")
            parsed = self.equiv.opengl.for_vulkan(parsed, self.equiv.spv.Module(parsed.code))[0]
            plan = self.plan_for(parsed)
            self.library.shale_result_free(
                self.library.shale_module_read(parsed.code, len(parsed.code), None, byref(module))
            )
            if not module:
                raise NotRun("shale refuses it")
            word, reason = self.judge(plan, module)
            mipmapped = [r for r in plan.resources if r.mips > 1]
            if word in ("different", "inconclusive") and mipmapped:
                for resource in mipmapped:
                    resource.mips = 1
                if self.judge(plan, module)[0] in ("equal", "close"):
                    word = "mip levels"
            return stage, word, reason
        except (NotRun, self.equiv.spv.Unsupported) as error:
            return stage, "not run", str(error)
        except (LookupError, TypeError, ValueError, ArithmeticError, StopIteration) as error:
            return stage, "not run", f"reflection failed: {error!r}"
        finally:
            self.library.shale_module_free(module)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="+", type=Path, help="modules, or directories of them")
    parser.add_argument("--library", type=Path, default=ROOT / "build" / "libshale.so")
    parser.add_argument("--equiv", type=Path, default=ROOT.parent / "shared" / "tools" / "equiv")
    parser.add_argument("--prefix", help="the conda prefix that holds lavapipe")
    parser.add_argument("--sample", type=int, help="only this many of each directory, always the same ones")
    parser.add_argument("--seeds", type=int, default=5, help="sets of small inputs, beside one large one (default: 5)")
    options = parser.parse_args()
    if not options.equiv.is_dir():
        parser.error(f"{options.equiv} is absent")

    comparison = Comparison(options)
    totals: dict[str, Counter[str]] = {}
    for given in options.inputs:
        found = given.rglob("*.spv") if given.is_dir() else [given]
        for path in sorted(found, key=lambda p: hashlib.sha256(p.name.encode()).digest())[: options.sample]:
            stage, word, reason = comparison.compare(path)
            totals.setdefault(stage, Counter())[word] += 1
            print(word, stage, path, reason, sep="\t", flush=True)
    for stage, counts in sorted(totals.items()):
        print(f"{stage}:", ", ".join(f"{word} {count}" for word, count in sorted(counts.items())))
    everything = sum(totals.values(), Counter[str]())
    return 1 if everything["different"] else 0 if everything["equal"] else 2


if __name__ == "__main__":
    sys.exit(main())
