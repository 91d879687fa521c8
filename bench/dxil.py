#!/usr/bin/env python3
"""Compiles a corpus that has an index.tsv to DXIL, and has llvm-dis-15 and obj2yaml-19 read each result.

Modules that need what shader model 6.6 lacks are left out. Every other refusal counts against shale.
"""

from __future__ import annotations

import argparse
import csv
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

STAGES = {"vert", "tesc", "tese", "geom", "frag", "comp"}
LEFT_OUT = re.compile(r"shader model 6\.6 lacks|DXIL lacks (device addresses|atomic arithmetic on floats)")
PARTNER = """entry_point TessellationEvaluation @main, "main"
func @main() [mode Triangles, mode SpacingEqual, mode VertexOrderCw] {}
"""


def complaint(*command: str | Path, given: bytes = b"") -> str:
    """Empty if it succeeds."""
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    text = done.stderr.decode(errors="replace").rpartition("error: ")[2].strip()
    return "" if not done.returncode else text if done.returncode == 1 and text else f"FAULT status {done.returncode}"


def bitcode(container: bytes) -> bytes:
    offsets = struct.unpack_from(f"<{struct.unpack_from('<I', container, 28)[0]}I", container, 32)
    (start,) = (offset for offset in offsets if container[offset : offset + 4] == b"DXIL")
    return container[start + 32 : start + 32 + struct.unpack_from("<I", container, start + 28)[0]]


def verdict(shale: str, path: Path, flags: list[str | Path], output: Path) -> str:
    """Empty if it compiles and is read."""
    refusal = complaint(shale, "compile", path, "--target", "dxil", "--patch-vertices", "4", *flags, "-o", output)
    if refusal:
        return refusal
    fault = complaint("llvm-dis-15", "--disable-output", given=bitcode(output.read_bytes()))
    fault = fault or complaint("obj2yaml-19", output)
    return fault and f"FAULT {fault}"


def measure(arguments: argparse.Namespace, folder: Path) -> int:
    partner = folder / "partner.ir"
    partner.write_text(PARTNER)
    outputs = arguments.keep or folder
    outputs.mkdir(parents=True, exist_ok=True)
    with (arguments.corpus / "index.tsv").open() as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if set(row["stages"].split(",")) <= STAGES]
    reasons: Counter[str] = Counter()
    examples = {}
    for row in rows[:: arguments.every]:
        output = outputs / (row["path"].replace("/", "+") + ".dxil" if arguments.keep else "out.dxil")
        flags: list[str | Path] = ["--partner", partner] if row["stages"] == "tesc" else []
        reason = verdict(arguments.shale, arguments.corpus / row["path"], flags, output)
        reasons[reason] += 1
        examples[reason] = row["path"]
    compiled = reasons.pop("", 0)
    for reason, count in reasons.most_common():
        print(f"{count:5} {reason} ({examples[reason]})")
    left_out = sum(count for reason, count in reasons.items() if LEFT_OUT.match(reason))
    counted = compiled + reasons.total() - left_out
    print(f"{compiled} of {counted} ({compiled / counted:.1%}) compile and are read; {left_out} more are left out")
    return int(any(reason.startswith("FAULT") for reason in reasons))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--shale", default="build/shale")
    parser.add_argument("--every", type=int, default=1, help="take every Nth module")
    parser.add_argument("--keep", type=Path, help="leave the containers in this folder, for a validator")
    with tempfile.TemporaryDirectory() as folder:
        return measure(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    sys.exit(main())
