#!/usr/bin/env python3
"""Run `shale check` on every module of a corpus, and count the verdicts.

    tools/check_corpus.py build/corpus --every ggml=40 -- --inputs 4 --passes lower-io

What follows `--` goes to `shale check`. Exits with 1 if a module differs or is refused.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

VERDICTS = ("same", "inconclusive", "different")
FAILURES = ("different", "refused")


def list_modules(corpus: Path, strides: dict[str, int]) -> list[Path]:
    seen: Counter[str] = Counter()
    chosen = []
    for path in sorted(corpus.rglob("*.spv")):
        group = path.relative_to(corpus).parts[0]
        stride = strides.get(group, strides.get("*", 1))
        if stride and seen[group] % stride == 0:
            chosen.append(path)
        seen[group] += 1
    return chosen


def check(command: list[str], seconds: float) -> tuple[str, str]:
    """The verdict, and the start of the report."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        return "timed out", ""
    verdict = done.stdout.partition(":")[0]
    if verdict in VERDICTS:
        return verdict, " ".join(done.stdout.splitlines()[:2])
    return "refused", done.stderr.strip().partition("\n")[0] or f"status {done.returncode}"


def stride(text: str) -> tuple[str, int]:
    group, _, number = text.partition("=")
    return group, int(number)


def main() -> None:
    own = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    flags = sys.argv[len(own) + 2 :]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--shale", type=Path, default=Path(__file__).resolve().parent.parent / "build" / "shale")
    parser.add_argument(
        "--every",
        type=stride,
        action="append",
        default=[],
        metavar="FOLDER=N",
        help="take every Nth module of this folder (* for the others), or none for 0",
    )
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one module")
    parser.add_argument("--tsv", type=Path, help="write each module's verdict here")
    arguments = parser.parse_args(own)

    modules = list_modules(arguments.corpus, dict(arguments.every))
    commands = [[str(arguments.shale), "check", str(path), *flags] for path in modules]
    totals: Counter[str] = Counter()
    rows = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        reports = pool.map(lambda command: check(command, arguments.timeout), commands)
        for path, (verdict, report) in zip(modules, reports, strict=True):
            totals[verdict] += 1
            rows.append(f"{path.relative_to(arguments.corpus)}\t{verdict}\t{report}\n")
            if verdict not in ("same", "inconclusive"):
                print(rows[-1], end="", flush=True)
    if arguments.tsv:
        arguments.tsv.write_text("".join(rows), encoding="utf-8")
    print(", ".join(f"{verdict} {totals[verdict]}" for verdict in (*VERDICTS, "refused", "timed out")))
    sys.exit(any(totals[verdict] for verdict in FAILURES) or not totals["same"])


if __name__ == "__main__":
    main()
