#!/usr/bin/env python3
"""Runs the fuzzers of tests/fuzz one after another, from seeds made of the tests and examples."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGETS = ("spirv", "text", "binary", "passes", "amber", "tgsi")
LARGEST_INPUT = 8192


def file_tests(every: int) -> list[bytes]:
    paths = sorted((ROOT / "tests" / "ir").rglob("*.ir"))
    return [case for path in paths for case in re.split(rb"(?m)^; ---.*\n", path.read_bytes())][::every]


def without_comments(case: bytes) -> bytes:
    return re.sub(rb"(?m)^\s*;.*\n", b"", case)


def converted(shale: Path, work: Path, extension: str, every: int) -> Iterator[bytes]:
    """The examples and the file tests in one form, where they have it."""
    modules = [path.read_bytes() for path in sorted((ROOT / "examples").glob("*.spv"))] + file_tests(every)
    output = work / f"converted.{extension}"
    for module in modules:
        command = [str(shale), "opt", "-O0", "-", "-o", str(output)]
        if subprocess.run(command, input=module, capture_output=True, check=False).returncode == 0:
            yield output.read_bytes()


def seeds(target: str, shale: Path, work: Path, every: int) -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted((ROOT / "tests" / "fuzz" / "regressions" / target).glob("*")))
    if target == "amber":
        yield from (path.read_bytes() for path in sorted((ROOT / "tests" / "amber").glob("*.amber")))
    elif target in ("text", "tgsi"):
        yield from map(without_comments, file_tests(every))
    elif target == "passes":
        for case in file_tests(every):
            if passes := re.search(rb"(?m)^; run: (.*?)(, spirv)?$", case):
                yield passes[1] + b"\n" + without_comments(case)
    else:
        yield from converted(shale, work, "spv" if target == "spirv" else "irb", every)


def amber_words() -> str:
    """A libFuzzer dictionary of the keywords that the parser's source mentions."""
    source = "".join(path.read_text() for path in (ROOT / "cli" / "amber").glob("*.c"))
    strings = " ".join(re.findall(r'"([\w -]+)"', source))
    return "".join(f'" {word} "\n' for word in sorted(set(re.findall(r"\b(?:[A-Z][A-Z_-]+|[a-z]+_\w+)", strings))))


def fuzz(target: str, options: argparse.Namespace) -> bool:
    work: Path = options.build.resolve() / "fuzzing" / target
    corpus = work / "corpus"
    if options.fresh:
        shutil.rmtree(work, ignore_errors=True)
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for number, seed in enumerate(seeds(target, options.build / "shale", work, 16 if options.fresh else 1)):
            (corpus / f"seed-{number}").write_bytes(seed)
    command = [str(options.build / "tests" / "fuzz" / f"fuzz-{target}"), str(corpus), f"-artifact_prefix={work}/"]
    command += [f"-max_len={LARGEST_INPUT}", "-timeout=60"]
    if target == "amber":
        (work / "words").write_text(amber_words())
        command += [f"-dict={work / 'words'}", "-close_fd_mask=3"]
    command += [f"-runs={options.runs}", "-seed=1"] if options.runs else [f"-max_total_time={options.seconds}"]
    environment = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ}
    done = subprocess.run(command, env=environment, stderr=subprocess.PIPE, check=False)
    lines = done.stderr.decode(errors="replace").splitlines()
    print(f"{target}:", "\n".join(lines[-150:] if done.returncode else lines[-1:]), flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=f"of {', '.join(TARGETS)} (default: all)")
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "fuzz", help="a build with SHALE_FUZZ")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--runs", type=int, help="so many inputs from a fixed seed, in place of --seconds")
    parser.add_argument("--fresh", action="store_true", help="drop the corpus, and start from a sample of the seeds")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}")
    failures = [target for target in options.targets if not fuzz(target, options)]
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
