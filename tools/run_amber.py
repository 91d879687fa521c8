#!/usr/bin/env python3
"""Runs the compute-only Amber scripts below some folders, and lists those that do not pass with the reason."""

import argparse
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

AMBERSCRIPT = "AmberScript"
VKSCRIPT = "VkScript"


def language(script: Path) -> str | None:
    """The script's language, or None unless it has a compute pipeline and no other."""
    text = script.read_text(errors="replace")
    if set(re.findall(r"^\s*PIPELINE\s+(\w+)", text, re.MULTILINE)) == {"compute"}:
        return AMBERSCRIPT
    if set(re.findall(r"^\[([a-z ]+) shader", text, re.MULTILINE)) == {"compute"}:
        return VKSCRIPT
    return None


def find_scripts(paths: list[Path]) -> list[Path]:
    found = [script for path in paths for script in (sorted(path.rglob("*.amber")) if path.is_dir() else [path])]
    return [script for script in found if language(script)]


def failure(shale: str, script: Path, level: str, engine: str, timeout: float) -> str | None:
    """Why the script does not pass, or None."""
    try:
        done = subprocess.run(
            [shale, "run", f"-{level}", f"--engine={engine}", "--", str(script)],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return f"no result in {timeout:g} s"
    if done.returncode == 0:
        return None
    reason = done.stderr.partition("\n")[0].replace(f"{script}:", "line ", 1)
    return reason if done.returncode == 1 else f"exit status {done.returncode}: {reason}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="scripts, or folders of them")
    parser.add_argument("--shale", default="build/shale")
    parser.add_argument("--levels", default="O0,O", help="optimisation levels to run (default: %(default)s)")
    parser.add_argument("--engine", default="interp", choices=["interp", "cpu"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every Nth script")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one script")
    parser.add_argument("--allow", type=int, default=0, metavar="N", help="succeed if at most N fail at each level")
    options = parser.parse_args()

    scripts = find_scripts(options.paths)[:: options.every]
    if not scripts:
        parser.error("there is no compute-only script in these paths")
    most_failures = 0
    for level in options.levels.split(","):
        with ThreadPoolExecutor(options.jobs) as pool:
            runs = {
                script: pool.submit(failure, options.shale, script, level, options.engine, options.timeout)
                for script in scripts
            }
            for script, run in runs.items():
                if reason := run.result():
                    print(f"-{level} {script}: {reason}", flush=True)
        for name in (AMBERSCRIPT, VKSCRIPT):
            passed = [run.result() is None for script, run in runs.items() if language(script) == name]
            if passed:
                print(f"-{level} {name}: {sum(passed)} of {len(passed)} pass", flush=True)
        most_failures = max(most_failures, sum(run.result() is not None for run in runs.values()))
    return int(most_failures > options.allow)


if __name__ == "__main__":
    sys.exit(main())
