#!/usr/bin/env python3
"""Compare shale with spirv-opt side by side, and draw the result. `make bench` builds what this needs and runs it.

Each folder in DIRECTORY is a set of modules; so are the files that lie directly in it. Both optimisers run in memory,
on one thread, with spirv-opt's validator off. Sizes are shale's over spirv-opt's, as geometric means, without debug
instructions. Only modules that both accept count.
"""

from __future__ import annotations

import argparse
import hashlib
import math
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
TITLES = {
    "optimize": "-O against spirv-opt -O",
    "size": "-Os against spirv-opt -Os",
    "variant": "A variant of a module already read, against spirv-opt's freeze, fold and -O",
}


@dataclass(frozen=True)
class Row:
    name: str
    modules: int
    failed: int
    seconds: float
    peer_seconds: float
    least_speedup: float
    instructions: float
    size: float
    larger: int

    @property
    def speedup(self) -> float:
        return self.peer_seconds / self.seconds


def find_peer() -> Path:
    program = shutil.which("spirv-opt", path=os.environ.get("SPIRV_TOOLS_BIN")) or shutil.which("spirv-opt")
    if not program:
        sys.exit("compare.py: spirv-opt is neither in $SPIRV_TOOLS_BIN nor on PATH")
    library = Path(program).resolve().parent.parent / "lib" / "libSPIRV-Tools-opt.so"
    return library if library.exists() else Path(program)


def has_spec_constants(path: Path) -> bool:
    """Whether the module holds `OpDecorate ID SpecId N`."""
    data = path.read_bytes()
    words = memoryview(data[: len(data) // 4 * 4]).cast("I")
    at = 5
    while at + 2 < len(words) and words[at] >> 16:
        if words[at] == 4 << 16 | 71 and words[at + 2] == 1:
            return True
        at += words[at] >> 16
    return False


def find_sets(root: Path, patterns: list[str]) -> dict[str, list[Path]]:
    """Each set is in a shuffled order that is always the same, so that its beginning is a sample."""
    sets: dict[str, list[Path]] = {}
    for path in root.rglob("*.spv"):
        parts = path.relative_to(root).parts
        if not any(part.startswith(".") for part in parts) and any(path.match(pattern) for pattern in patterns):
            sets.setdefault(parts[0] if len(parts) > 1 else root.resolve().name, []).append(path)
    for paths in sets.values():
        paths.sort(key=lambda path: hashlib.sha256(bytes(path.relative_to(root))).digest())
    return dict(sorted(sets.items()))


def measure(peer: Path, mode: str, name: str, files: list[Path]) -> Row | None:
    if not files:
        return None
    output = subprocess.run([BUILD / "bench-time", peer, mode, *files], check=True, stdout=subprocess.PIPE).stdout
    lines = [[float(field) for field in line.split(b"\t")[:6]] for line in output.splitlines()]
    both = [(line[:3], line[3:]) for line in lines if line[0] and line[3]]
    if not both:
        print(f"{name}: no module is accepted by both")
        return None
    return Row(
        name=name,
        modules=len(both),
        failed=len(lines) - len(both),
        seconds=sum(ours[0] for ours, _ in both),
        peer_seconds=sum(theirs[0] for _, theirs in both),
        least_speedup=min(theirs[0] / ours[0] for ours, theirs in both),
        instructions=statistics.geometric_mean(max(ours[1], 1) / max(theirs[1], 1) for ours, theirs in both),
        size=statistics.geometric_mean(ours[2] / theirs[2] for ours, theirs in both),
        larger=sum(ours[2] > theirs[2] for ours, theirs in both),
    )


def print_row(name: str, *cells: object) -> None:
    print(f"{name:<14}" + "".join(f"{cell!s:>13}" for cell in cells), flush=True)


def compare(peer: Path, mode: str, sets: dict[str, list[Path]], sample: int) -> list[Row]:
    print(f"\n{TITLES[mode]}")
    print_row("set", "modules", "shale ms", "spirv-opt ms", "faster", "at least", "instructions", "bytes", "larger")
    rows = []
    for name, paths in sets.items():
        files = [path for path in paths if mode != "variant" or has_spec_constants(path)][:sample]
        if row := measure(peer, mode, name, files):
            rows.append(row)
            print_row(
                name,
                f"{row.modules} of {len(files)}" if row.failed else row.modules,
                f"{row.seconds * 1e3:.2f}",
                f"{row.peer_seconds * 1e3:.1f}",
                f"{row.speedup:.1f}x",
                f"{row.least_speedup:.1f}x",
                f"{row.instructions:.3f}",
                f"{row.size:.3f}",
                row.larger,
            )
    return rows


def draw_chart(title: str, rows: list[Row]) -> str:
    width, left, top, step, longest = 720, 120, 64, 30, 400
    height = top + step * len(rows) + 14
    scale = longest / math.ceil(max(row.speedup for row in rows))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img"'
        ' font-family="sans-serif" font-size="13" fill="#1f2328">',
        "<!-- Generated by bench/compare.py. -->",
        f'<rect width="{width}" height="{height}" rx="6" fill="#ffffff"/>',
        f'<text x="16" y="26" font-size="15" font-weight="bold">shale {escape(title)}</text>',
        f'<text x="{left}" y="52" fill="#59636e">times faster</text>',
        f'<text x="{width - 16}" y="52" fill="#59636e" text-anchor="end">instructions, shale / spirv-opt</text>',
    ]
    for index, row in enumerate(rows):
        y, length = top + step * index, row.speedup * scale
        parts += [
            f'<text x="{left - 10}" y="{y + 15}" text-anchor="end">{escape(row.name)}</text>',
            f'<rect x="{left}" y="{y}" width="{length:.1f}" height="20" rx="2" fill="#3b6ea5"/>',
            f'<text x="{left + length + 6:.1f}" y="{y + 15}">{row.speedup:.0f}x</text>',
            f'<text x="{width - 16}" y="{y + 15}" text-anchor="end">{row.instructions:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("directory", type=Path, metavar="DIRECTORY")
    add("--mode", action="append", choices=TITLES, help="may be repeated (default: optimize and variant)")
    add("--match", action="append", metavar="PATTERN", help="only files like 'matmul*'; may be repeated")
    add("--sample", type=int, default=100, metavar="N", help="modules per set (default: 100)")
    add("--chart", type=Path, default=BUILD / "speed.svg", metavar="FILE", help="(default: build/speed.svg)")
    args = parser.parse_args()

    sets = find_sets(args.directory, args.match or ["*"])
    if not sets:
        sys.exit(f"compare.py: there is no such .spv file below {args.directory}")
    peer = find_peer()
    if peer.suffix != ".so":
        print("This spirv-opt has no shared library, so its times include starting the program and its files.")
    for mode in args.mode or ["optimize", "variant"]:
        rows = compare(peer, mode, sets, args.sample)
        if rows and mode == "optimize":
            args.chart.write_text(draw_chart(TITLES[mode], rows))
            print(f"The chart is in {args.chart}")


if __name__ == "__main__":
    main()
