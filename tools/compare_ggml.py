#!/usr/bin/env python3
"""Runs ggml's matrix products on the interpreter and on the CPU engine, and compares the results.

They write nothing unless their sizes fit together, so the inputs that cpu-agreement makes up cannot test them.
"""

import argparse
import json
import math
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROWS, COLUMNS, DEPTH = 40, 20, 512
BYTES = 4 * ROWS * DEPTH * 2


def numbers(high_bytes: range, seed: int) -> bytes:
    """Every second byte is the top of a moderate half, and so of a moderate float too."""
    chance = random.Random(seed)
    data = bytearray(chance.randbytes(BYTES))
    data[1::2] = (high_bytes[byte % len(high_bytes)] | byte & 0x80 for byte in data[1::2])
    return bytes(data)


def write_inputs(folder: Path) -> None:
    (folder / "plain").write_bytes(numbers(range(0x38, 0x3E), 1))
    (folder / "other").write_bytes(numbers(range(0x38, 0x3E), 2))
    (folder / "quantised").write_bytes(numbers(range(0x1C, 0x24), 3))
    (folder / "mxfp4").write_bytes(bytes(0x70 | byte & 15 for byte in numbers(range(256), 4)))


def flags_for(shale: Path, module: Path) -> list[str]:
    name = module.stem
    info = json.loads(subprocess.run([shale, "info", module, "--json"], capture_output=True, check=True).stdout)
    declared = {constant["id"] for constant in info["spec_constants"]}
    by_expert = "_id_" in name
    weights = "mxfp4" if "mxfp4" in name else "quantised" if re.search(r"q\d_[^1]|q\d_1_|iq\d|fp4", name) else "plain"
    bound = {0: weights, 1: "other", 2: f"f32:0*{ROWS * COLUMNS}"}
    if name.startswith("matmul"):
        tile = (16, 16, 16) if "_cm1" in name else (2, 2, 1)
        constants = [64, 32, 32, 32, 16, 16, 2, *tile, 16]
        push = [ROWS, 2 if by_expert else COLUMNS, DEPTH, DEPTH, DEPTH, ROWS, ROWS * DEPTH, 2 * DEPTH, 2 * ROWS]
        push += [2, COLUMNS // 2, 2, 2] if by_expert else [0, 1, DEPTH, 1, 1, 1, 1]
        bound |= {3: f"u32:0*{COLUMNS}", 4: f"u32:{COLUMNS}"}
        groups = 2
    else:
        constants = [32, 2, 1]
        push = [DEPTH, DEPTH, DEPTH, ROWS, ROWS * DEPTH, DEPTH, ROWS, 0]
        push += [1, 1, 0, 1] if by_expert else [0, 1, 1, 1, 1]
        bound |= {3: "other", 4: "other", 5: "u32:0"}
        groups = ROWS // 2
    flags = ["--subgroup-size=16", f"--groups={groups}", f"--push=u32:{','.join(map(str, push))}", "--save=0:2=out"]
    flags += [f"--spec={number}={value}" for number, value in enumerate(constants) if number in declared]
    return flags + [f"--bind=0:{binding}={data}" for binding, data in bound.items()]


def run(command: list[str], folder: Path) -> tuple[float, ...] | str:
    """The results, or why there are none."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        return done.stderr.strip().rpartition("error: ")[2] or f"exit status {done.returncode}"
    return struct.unpack(f"<{ROWS * COLUMNS}f", (folder / "out").read_bytes())


def compare(shale: Path, module: Path, folder: Path) -> tuple[str, str]:
    command = [str(shale), "run", str(module), *flags_for(shale, module)]
    expected = run([*command, "--robust"], folder)
    if isinstance(expected, str):
        return "not interpreted", expected
    found = run([*command, "--engine=cpu"], folder)
    if isinstance(found, str):
        return "different", found
    largest = max((abs(value) for value in expected if math.isfinite(value)), default=0)
    # Sums of halves round differently where the interpreter takes a whole dot product at once.
    has_halves = module.stem.startswith("matmul") and "_fp32" not in module.stem
    allowed = largest * (2e-2 if "f16acc" in module.stem else 2e-3 if has_halves else 1e-4)
    for place, (one, other) in enumerate(zip(expected, found, strict=True)):
        if math.isfinite(one) and not abs(one - other) <= allowed:
            return "different", f"{one} and {other} at {place}; the largest is {largest}"
    return ("same", "") if len({value for value in expected if math.isfinite(value)}) > 8 else ("without a result", "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="ggml's part of the corpus")
    parser.add_argument("--shale", type=Path, default="build/shale")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every Nth module")
    parser.add_argument("--first", type=int, default=0, metavar="N", help="skip this many modules")
    options = parser.parse_args()
    modules = sorted(path for name in ("matmul", "mul_mat_vec") for path in options.folder.glob(f"{name}*.spv"))
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for module in modules[options.first :: options.every]:
            verdict, reason = compare(options.shale.resolve(), module.resolve(), Path(folder))
            counts[verdict] += 1
            if verdict != "same":
                print(f"{module.name}: {verdict}: {reason}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return int(counts["different"] > 0 or not counts["same"])


if __name__ == "__main__":
    sys.exit(main())
