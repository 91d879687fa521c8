#!/usr/bin/env python3
"""Run ggml's matrix kernels on consistent sizes, after each optimisation level, against a plain matrix product.

Random inputs rarely reach the arithmetic of a tiled kernel, whose sizes and strides must agree.
"""

from __future__ import annotations

import argparse
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

# Each kernel with the struct formats of its two inputs.
KERNELS = {
    "matmul_f32_f32_fp32": "ff",
    "matmul_f32_f32": "ff",
    "matmul_f32_f32_aligned": "ff",
    "matmul_f32_f16": "fe",
    "matmul_f16": "ee",
    "matmul_f16_aligned": "ee",
    "matmul_f16_f32_fp32": "ef",
}
ROWS, COLUMNS, DEPTH, TILE = 80, 72, 64, 64
WORKGROUP_SIZE = "0=128"
PIPELINES = [["-O"], ["-Os"], ["-O", "--spec", WORKGROUP_SIZE, "--freeze-spec"]]


def multiply(shale: Path, kernel: Path, flags: list[str], folder: Path) -> list[float]:
    optimised = folder / "kernel.spv"
    subprocess.run([shale, "opt", kernel, *flags, "-o", optimised], check=True)
    sizes = [ROWS, COLUMNS, DEPTH, DEPTH, DEPTH, ROWS, ROWS * DEPTH, COLUMNS * DEPTH, ROWS * COLUMNS, 0, 1, DEPTH]
    (folder / "push").write_bytes(struct.pack("16I", *sizes, 1, 1, 1, 1))
    (folder / "2").write_bytes(bytes(4 * ROWS * COLUMNS))
    command = [str(shale), "run", str(optimised), "--push", str(folder / "push"), "--robust"]
    command += ["--groups", f"{-(-ROWS // TILE)},{-(-COLUMNS // TILE)},1", "--save", f"0:2={folder / 'out'}"]
    command += [] if "--freeze-spec" in flags else ["--spec", WORKGROUP_SIZE]
    for binding in range(3):
        command += ["--bind", f"0:{binding}={folder / str(binding)}"]
    subprocess.run(command, check=True)
    return list(struct.unpack(f"{ROWS * COLUMNS}f", (folder / "out").read_bytes()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ggml", type=Path, help="the folder of ggml's modules")
    parser.add_argument("--shale", type=Path, default=Path("build/shale"))
    args = parser.parse_args()

    # Small integers keep every sum exact, even in half floats.
    generator = random.Random(1)
    a, b = ([generator.randint(-3, 3) for _ in range(count * DEPTH)] for count in (ROWS, COLUMNS))
    product = [
        float(sum(a[row * DEPTH + k] * b[column * DEPTH + k] for k in range(DEPTH)))
        for column in range(COLUMNS)
        for row in range(ROWS)
    ]
    failed = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kernel, formats in KERNELS.items():
            for binding, values in enumerate((a, b)):
                (folder / str(binding)).write_bytes(struct.pack(f"{len(values)}{formats[binding]}", *values))
            for flags in PIPELINES:
                if multiply(args.shale, args.ggml / f"{kernel}.spv", flags, folder) != product:
                    print(f"wrong: {kernel} {' '.join(flags)}")
                    failed += 1
    print(f"{len(KERNELS) * len(PIPELINES) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
