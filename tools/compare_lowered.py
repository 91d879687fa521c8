#!/usr/bin/env python3
"""Run each lowering pass whose result SPIR-V can express, and compare before and after on a Vulkan driver.

    tools/compare_lowered.py build/corpus --equiv ../shared/tools/equiv/equiv --prefix build/peers --sample 200

Only the modules that a pass changes count. Exits with 1 if one is refused, becomes invalid or differs.
"""

from __future__ import annotations

import argparse
import csv
import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

PREPARATION = "inline,dead-code"  # A module counts as changed if a pass changes it after these.
# These keep what a shader computes and how it is bound, whatever the samplers and even out of bounds.
PASSES = (
    "lower-matrices",
    "lower-aggregates",
    "lower-var-copies",
    "scalarize",
    "scalarize(width=2)",
    "lower-flrp",
    "lower-flrp(form=fast)",
    "lower-alu",
    "lower-idiv",
    "lower-bit-size",
    "lower-aggregates,lower-bool",
    "lower-aggregates,lower-bool(to=float)",
    "lower-matrices,lower-doubles",
    "lower-int64",
    "variables-to-ssa,split-64bit-phis",
    "split-64bit-vectors",
    "lower-indirect-derefs",
    "lower-tex(projection)",
    "lower-tex(gather_offsets)",
    "lower-tex(offsets=gather|fetch)",
    "lower-subgroups(subgroup_size=8),raise-io",
    "lower-system-values,lower-compute-ids,raise-io",
    "lower-helper-writes,raise-io",
    "lower-divergent-index(unmarked)",
    "io-to-temporaries",
    "lower-io,raise-io",
    "variables-to-ssa,out-of-ssa,vectors-to-registers,registers-to-ssa",
)


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def read_modules(arguments: argparse.Namespace) -> dict[str, list[str]]:
    """Each path with spirv-val's flags, in an order that mixes the sets and is always the same."""
    with (arguments.corpus / "index.tsv").open() as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if row["set"] not in arguments.without]
    rows.sort(key=lambda row: hashlib.sha256(row["path"].encode()).digest())
    return {row["path"]: row["val_args"].split() for row in rows}


def compare(arguments: argparse.Namespace, modules: dict[str, list[str]], passes: str, folder: Path) -> bool:
    before, after = folder / "before", folder / "after"
    lowered = run(arguments.shale, "opt", folder / "in", "-j", "1", "--passes", f"{PREPARATION},{passes}", "-o", after)
    faults = [line for line in lowered.stderr.splitlines() if "error" in line]
    faults += [f"shale ended with status {lowered.returncode}"] if lowered.returncode else []
    changed = [
        name
        for name in modules
        if (after / name).exists() and (after / name).read_bytes() != (before / name).read_bytes()
    ]
    chosen = changed[: arguments.sample]
    for name in chosen:
        # Subgroup operations raise the version of SPIR-V, perhaps beyond the module's environment.
        has_same_version = (after / name).read_bytes()[4:8] == (before / name).read_bytes()[4:8]
        environment = [] if has_same_version else ["--target-env", "spv1.6"]
        judged = run(arguments.prefix / "bin/spirv-val", *modules[name], *environment, after / name)
        complaint = judged.stderr.partition("\n")[0]
        faults += [f"invalid: {name}: {complaint}"] if judged.returncode else []
    summary = "nothing to run"
    if chosen:
        (folder / "list").write_text("\n".join(chosen))
        flags: list[str | Path] = ["--list", folder / "list", "--prefix", arguments.prefix, "--jobs", arguments.jobs]
        judged = run(arguments.equiv, folder / "in", after, *flags)
        summary = (judged.stdout or judged.stderr).splitlines()[-1]
        faults += [line for line in judged.stdout.splitlines() if line.startswith("different")]
        faults += [judged.stderr] if judged.returncode > 1 else []
    print(f"{passes}: {len(changed)} changed; {summary}", *faults, sep="\n  ", flush=True)
    for name in modules:
        (after / name).unlink(missing_ok=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder with an index.tsv")
    parser.add_argument("passes", nargs="*", default=PASSES, help="lists for --passes, in place of the usual ones")
    parser.add_argument("--shale", default="build/shale")
    parser.add_argument("--equiv", type=Path, required=True)
    parser.add_argument("--prefix", type=Path, required=True, help="holds lavapipe and spirv-val")
    parser.add_argument("--without", default="ggml,libclc,opencl-cts", type=lambda text: text.split(","), help="sets")
    parser.add_argument("--sample", type=int, help="the most modules for each list")
    parser.add_argument("--jobs", default="1")
    arguments = parser.parse_intermixed_args()
    modules = read_modules(arguments)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in modules:
            (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "in" / name).write_bytes((arguments.corpus / name).read_bytes())
        prepared = run(arguments.shale, "opt", folder / "in", "--passes", PREPARATION, "-o", folder / "before")
        if prepared.returncode:
            sys.exit(prepared.stderr)
        verdicts = [compare(arguments, modules, passes, folder) for passes in arguments.passes]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
