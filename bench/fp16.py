#!/usr/bin/env python3
"""Measure `shale opt --fp16` on a corpus: a folder of modules, with an index.tsv if they need validator arguments.

`valid` runs spirv-val on each module that --fp16 or --fp16=all changes. `compare` counts conversions and 16-bit
operations in the fragment shaders with relaxed arithmetic, against `spirv-opt --convert-relaxed-to-half -O`.
"""

from __future__ import annotations

import argparse
import csv
import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

ENTRY_POINT, TYPE_FLOAT, TYPE_VECTOR, TYPE_MATRIX, DECORATE, FCONVERT = 15, 22, 23, 24, 71, 115
FRAGMENT, RELAXED_PRECISION, EXT_INST, FMA = 4, 0, 12, 50
# OpExtInst, conversions from integers, and OpFNegate to OpDot.
ARITHMETIC = {12, 111, 112, 127, 129, 131, 133, 136, *range(140, 149)}


@dataclass(frozen=True)
class Counts:
    conversions: int = 0
    narrow: int = 0
    operations: int = 0
    narrow_fused: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


def instructions(module: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    words = struct.unpack(f"<{len(module) // 4}I", module)
    at = 5
    while at < len(words):
        yield words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]
        at += max(words[at] >> 16, 1)


def count(module: bytes) -> Counts:
    widths: dict[int, int] = {}
    total = Counts()
    for opcode, operands in instructions(module):
        if opcode == TYPE_FLOAT:
            widths[operands[0]] = operands[1]
        elif opcode in (TYPE_VECTOR, TYPE_MATRIX) and operands[1] in widths:
            widths[operands[0]] = widths[operands[1]]
        elif opcode == FCONVERT:
            total += Counts(conversions=1)
        elif opcode in ARITHMETIC and operands[0] in widths:
            narrow = int(widths[operands[0]] == 16)
            is_fused = opcode == EXT_INST and operands[3] == FMA
            total += Counts(narrow=narrow, operations=1, narrow_fused=narrow * is_fused)
    return total


def is_fragment_shader(module: bytes) -> bool:
    return any(opcode == ENTRY_POINT and operands[0] == FRAGMENT for opcode, operands in instructions(module))


def is_mediump_fragment_shader(module: bytes) -> bool:
    code = list(instructions(module))
    relaxed = {operands[0] for opcode, operands in code if opcode == DECORATE and operands[1] == RELAXED_PRECISION}
    return is_fragment_shader(module) and any(
        opcode in ARITHMETIC and operands[1] in relaxed for opcode, operands in code
    )


def tool(name: str) -> str:
    program = shutil.which(name, path=os.environ.get("SPIRV_TOOLS_BIN")) or shutil.which(name)
    if not program:
        sys.exit(f"fp16.py: {name} is neither in $SPIRV_TOOLS_BIN nor on PATH")
    return program


def output_of(*command: str | Path) -> bytes | None:
    done = subprocess.run([*command, "-o", "-"], capture_output=True, check=False)
    return None if done.returncode else done.stdout


def fault_in(module: bytes, validator_arguments: list[str]) -> str:
    done = subprocess.run(
        [tool("spirv-val"), *validator_arguments, "-"], input=module, capture_output=True, check=False
    )
    return (done.stdout + done.stderr).decode(errors="replace").strip() if done.returncode else ""


def list_modules(corpus: Path, sets: list[str], sample: int) -> dict[Path, list[str]]:
    """Each module's arguments for spirv-val."""
    if (corpus / "index.tsv").exists():
        with (corpus / "index.tsv").open(encoding="utf-8") as index:
            rows = {Path(row["path"]): row["val_args"].split() for row in csv.DictReader(index, delimiter="\t")}
    else:
        rows = {path.relative_to(corpus): [] for path in sorted(corpus.rglob("*.spv"))}
    paths = [path for path in rows if not sets or path.parts[0] in sets]
    if 0 < sample < len(paths):
        paths = sorted(random.Random(0).sample(paths, sample))
    return {corpus / path: rows[path] for path in paths}


def check_validity(shale: Path, modules: dict[Path, list[str]]) -> bool:
    faults = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").mkdir()
        for number, path in enumerate(modules):
            shutil.copyfile(path, folder / "in" / f"{number}.spv")
        for flag in ("-O", "--fp16", "--fp16=all"):
            subprocess.run([shale, "opt", folder / "in", "-o", folder / f"out{flag}", "-j", "1", flag], check=False)
            changed = failed = 0
            for number, (path, validator_arguments) in enumerate(modules.items()):
                plain, narrow = folder / "out-O" / f"{number}.spv", folder / f"out{flag}" / f"{number}.spv"
                fault = "" if narrow.exists() else "refused"
                if not fault and (not plain.exists() or narrow.read_bytes() != plain.read_bytes()):
                    changed += 1
                    fault = fault_in(narrow.read_bytes(), validator_arguments)
                if fault:
                    failed += 1
                    print(f"{path} {flag}: {fault}", flush=True)
            print(f"{flag}: {len(modules)} modules, {changed} differ from -O, {failed} refused or invalid", flush=True)
            faults += failed
    return not faults


def relax_all(modules: dict[Path, list[str]], folder: Path) -> dict[Path, list[str]]:
    """Copies of the fragment shaders in which every float operation is mediump."""
    copies = {}
    for number, (path, validator_arguments) in enumerate(modules.items()):
        if is_fragment_shader(path.read_bytes()) and (copy := output_of(tool("spirv-opt"), path, "--relax-float-ops")):
            (folder / f"{number}-{path.name}").write_bytes(copy)
            copies[folder / f"{number}-{path.name}"] = validator_arguments
    return copies


def compare(shale: Path, modules: dict[Path, list[str]], least_operations: int) -> bool:
    ours, theirs, shaders, peer_failures = Counts(), Counts(), 0, 0
    print("conversions, 16-bit operations and all float operations: shale | spirv-opt")
    for path, validator_arguments in modules.items():
        if not is_mediump_fragment_shader(path.read_bytes()):
            continue
        own = output_of(shale, "opt", path, "--fp16")
        if own is None:
            sys.exit(f"fp16.py: shale refuses {path}")
        peer = output_of(tool("spirv-opt"), path, "--skip-validation", "--convert-relaxed-to-half", "-O")
        if peer is None or fault_in(peer, validator_arguments):
            peer_failures += 1
            continue
        a, b = count(own), count(peer)
        if b.narrow >= least_operations:
            ours, theirs, shaders = ours + a, theirs + b, shaders + 1
            print(
                f"{a.conversions:4}{a.narrow:5}{a.operations:5} |{b.conversions:5}{b.narrow:5}{b.operations:5}  {path}"
            )
    print(f"{shaders} shaders; spirv-opt failed or wrote an invalid module for {peer_failures} more")
    if shaders:
        print(f"conversions: {ours.conversions} / {theirs.conversions} = {ours.conversions / theirs.conversions:.2f}")
        print(f"16-bit operations: {ours.narrow} / {theirs.narrow} = {ours.narrow / theirs.narrow:.2f}")
        unfused = ours.narrow + ours.narrow_fused, theirs.narrow + theirs.narrow_fused
        print(f"with an fma as two: {unfused[0]} / {unfused[1]} = {unfused[0] / unfused[1]:.2f}")
        print(f"operations left wider: {ours.operations - ours.narrow} / {theirs.operations - theirs.narrow}")
    return shaders > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["valid", "compare"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--shale", type=Path, default=Path(__file__).resolve().parent.parent / "build" / "shale")
    parser.add_argument("--set", action="append", default=[], help="only this folder of the corpus; may be repeated")
    parser.add_argument("--sample", type=int, default=0, help="only this many modules, chosen by a fixed seed")
    parser.add_argument("--least", type=int, default=1, help="compare where spirv-opt narrows this many operations")
    parser.add_argument("--relax", action="store_true", help="compare after `spirv-opt --relax-float-ops`")
    arguments = parser.parse_args()
    modules = list_modules(arguments.corpus, arguments.set, arguments.sample)
    if arguments.what == "valid":
        sys.exit(not check_validity(arguments.shale, modules))
    with tempfile.TemporaryDirectory() as folder:
        modules = relax_all(modules, Path(folder)) if arguments.relax else modules
        sys.exit(not compare(arguments.shale, modules, max(arguments.least, 1)))


if __name__ == "__main__":
    main()
