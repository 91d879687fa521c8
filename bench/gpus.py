#!/usr/bin/env python3
"""Measures the GPU targets on a corpus that has an index.tsv.

  accept        the share of the shaders that compile, and why the others are refused; ptxas judges the PTX
  instructions  AMDGPU instruction counts against RADV's LLVM path, on ggml's kernels

Shaders with cooperative matrices or ray queries are left out.
"""

from __future__ import annotations

import argparse
import csv
import math
import os
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

OP_CAPABILITY = 17
# RayQueryKHR, CooperativeMatrixNV and CooperativeMatrixKHR
LEFT_OUT = {4472, 5357, 6022}
RADV = {"RADV_FORCE_FAMILY": "navi21", "RADV_DEBUG": "llvm", "MESA_SHADER_CACHE_DISABLE": "true"}


def capabilities(path: Path) -> set[int]:
    data = path.read_bytes()
    found = set()
    for first, value in struct.iter_unpack("<II", data[20 : 20 + (len(data) - 20) // 8 * 8]):
        if first & 0xFFFF != OP_CAPABILITY:
            break
        found.add(value)
    return found


def shaders(corpus: Path, stages: set[str]) -> list[tuple[str, Path]]:
    with (corpus / "index.tsv").open() as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if set(row["stages"].split(",")) <= stages]
    return [(row["set"], corpus / row["path"]) for row in rows if not capabilities(corpus / row["path"]) & LEFT_OUT]


def run(*command: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", check=False, env={**os.environ, **environment}
    )


def verdict(arguments: argparse.Namespace, path: Path, output: Path) -> str:
    """Empty if it compiles. A reason in capitals is a fault."""
    processor = ["--cpu", arguments.cpu] if arguments.cpu else []
    done = run(arguments.shale, "compile", path, "--target", arguments.target, *processor, "-o", output)
    if done.returncode not in (0, 1) or "LLVM" in done.stderr or ": 0 instructions" in done.stderr:
        return "FAULT " + done.stderr.strip()[:200]
    if done.returncode:
        return done.stderr.rpartition("error: ")[2].strip()
    if arguments.target == "ptx":
        done = run(
            arguments.ptxas, "-O0", "-arch", arguments.cpu or "sm_75", output, "-o", output.with_suffix(".cubin")
        )
    return "PTXAS " + done.stderr.strip()[:200] if done.returncode else ""


def accept(arguments: argparse.Namespace, output: Path) -> int:
    default = "comp" if arguments.target == "ptx" else "comp,vert,frag"
    everything = shaders(arguments.corpus, set((arguments.stages or default).split(",")))
    reasons: Counter[str] = Counter()
    examples: dict[str, Path] = {}
    expected = total = 0.0
    for name in arguments.sets or sorted({name for name, _ in everything}):
        paths = [path for owner, path in everything if owner == name]
        step = arguments.every_ggml if name == "ggml" else arguments.every
        sample = paths[arguments.first % step :: step]
        failures = [(reason, path) for path in sample if (reason := verdict(arguments, path, output))]
        reasons.update(reason for reason, _ in failures)
        examples.update(failures)
        if sample:
            print(f"{name}: {len(sample) - len(failures)} of {len(sample)} compile ({len(paths)} in all)", flush=True)
            expected += len(paths) * (1 - len(failures) / len(sample))
            total += len(paths)
    for reason, count in reasons.most_common():
        print(f"{count:5} {reason} ({examples[reason].relative_to(arguments.corpus)})")
    print(f"{expected / total:.1%} of {total:.0f}, each set weighted by its size")
    return int(any(reason.startswith(("FAULT", "PTXAS")) for reason in reasons))


def specialised(shale: str, path: Path, output: Path) -> Path:
    """Not optimised. Many kernels declare workgroups of 1 for their host to replace, and do nothing at that size."""
    declares_one = "1 x 1 x 1, x is spec 0" in run(shale, "info", path).stdout
    done = run(shale, "opt", "-O0", "--freeze-spec", *(["--spec", "0=128"] if declares_one else []), path, "-o", output)
    if done.returncode:
        sys.exit(done.stderr)
    return output


def instructions(arguments: argparse.Namespace, output: Path) -> int:
    paths = [path for name, path in shaders(arguments.corpus, {"comp"}) if name == "ggml"]
    paths = [path for path in paths if path.stat().st_size < arguments.most_bytes]
    pairs = []
    for i in range(arguments.kernels):
        path = paths[i * len(paths) // arguments.kernels]
        module = specialised(arguments.shale, path, output.with_suffix(".spv"))
        theirs = run(arguments.pipelines, "--count", module, **RADV).stdout.strip()
        ours = re.search(
            r"(\d+) instructions", run(arguments.shale, "compile", module, "--target", "amdgpu", "-o", output).stderr
        )
        print(path.name, ours[1] if ours else "refused", theirs or "refused", flush=True)
        if ours and theirs.isdigit() and int(theirs):
            pairs.append((int(ours[1]), int(theirs)))
    if not pairs:
        sys.exit("no kernel was counted by both")
    shale, radv = (sum(counts) for counts in zip(*pairs, strict=True))
    mean = math.exp(sum(math.log(ours / theirs) for ours, theirs in pairs) / len(pairs))
    print(f"{len(pairs)} kernels: shale {shale}, RADV {radv} ({shale / radv:.3f}); geometric mean {mean:.3f}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["accept", "instructions"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--shale", default="build/shale")
    parser.add_argument("--target", choices=["amdgpu", "ptx"], default="amdgpu")
    parser.add_argument("--cpu")
    parser.add_argument("--ptxas", default="ptxas")
    parser.add_argument("--stages", help="as the index names them, parted by commas")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--every", type=int, default=1, help="take every Nth shader of each set but ggml")
    parser.add_argument("--every-ggml", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="where a sample begins")
    parser.add_argument("--pipelines", default="build/bench-pipelines")
    parser.add_argument("--kernels", type=int, default=100, help="how many, spread evenly over those small enough")
    parser.add_argument("--most-bytes", type=int, default=24 << 10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        return (accept if arguments.measure == "accept" else instructions)(arguments, Path(folder) / "out")


if __name__ == "__main__":
    sys.exit(main())
