"""Runs piglit's tests on zink over lavapipe, with and without the Vulkan layer, and compares what they report.

Fails if any differs, or if the layer optimised less than 99% of the shaders. docs/layer.md has the method.
"""

from __future__ import annotations

import argparse
import ast
import gzip
import hashlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
LEAST_OPTIMISED = 0.99
# A test that is this slow with the layer is left out, unless it takes under half as long without it.
MOST_CPU_SECONDS = 4
MOST_SECONDS = 60


@dataclass
class Test:
    name: str
    command: list[str]


@dataclass
class Outcome:
    result: str
    subtests: list[str]


def choose(piglit: Path, profile: str, match: str) -> Iterator[Test]:
    """One test of each group in turn, in a fixed order, so that the big generated groups do not crowd out the rest."""
    groups = defaultdict(list)
    with gzip.open(piglit / "tests" / f"{profile}.xml.gz") as stream:
        for element in ElementTree.parse(stream).iter("Test"):
            name, command = element.attrib["name"], element.find("option[@name='command']")
            if command is not None and match in name:
                groups[name.rpartition("@")[0]].append(Test(name, ast.literal_eval(command.attrib["value"])))

    def scrambled(test: Test) -> bytes:
        return hashlib.sha256(test.name.encode()).digest()

    for turn in itertools.zip_longest(*(sorted(tests, key=scrambled) for tests in groups.values())):
        for test in sorted(filter(None, turn), key=scrambled):
            script = piglit / test.command[-1]
            if script.suffix != ".shader_test" or b"probe" in script.read_bytes():
                yield test


def run(piglit: Path, test: Test, environment: dict[str, str], cpu_seconds: int) -> Outcome:
    command = ["prlimit", f"--cpu={cpu_seconds}:{cpu_seconds + 1}", "--core=0", str(piglit / "bin" / test.command[0])]
    command += [*test.command[1:], "-auto", "-fbo"]
    try:
        done = subprocess.run(
            command, cwd=piglit, env=environment, capture_output=True, timeout=MOST_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return Outcome("slow", [])
    if done.returncode < 0:
        return Outcome("slow" if done.returncode == -signal.SIGXCPU else "crash", [])
    reports = re.findall(r"^PIGLIT: (.*)", done.stdout.decode(errors="replace"), re.MULTILINE)
    results = re.findall(r'"result": *"(\w+)"', " ".join(reports))
    return Outcome(results[-1] if results else "none", [line for line in reports if '"subtest"' in line])


def environments(arguments: argparse.Namespace, count_file: Path) -> tuple[dict[str, str], dict[str, str]]:
    prefix = arguments.lavapipe.resolve()
    drivers = sorted(prefix.glob("share/vulkan/icd.d/lvp_icd*.json"))
    if not drivers or not (arguments.layer / "VkLayer_shale.json").exists():
        sys.exit(f"error: this needs lavapipe in {prefix} and the layer in {arguments.layer}")
    plain = {name: value for name, value in os.environ.items() if not name.startswith("VK_")} | {
        "VK_ICD_FILENAMES": str(drivers[0]),
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",  # Some tests call spirv-as.
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "GALLIUM_DRIVER": "zink",
        "MESA_SHADER_CACHE_DISABLE": "true",
        "LP_NUM_THREADS": "0",
        "PIGLIT_PLATFORM": "surfaceless_egl",
        "PIGLIT_SOURCE_DIR": str(arguments.piglit),
    }
    return plain, plain | {
        "VK_LAYER_PATH": str(arguments.layer.resolve()),
        "VK_INSTANCE_LAYERS": "VK_LAYER_SHALE_optimize",
        "SHALE_LAYER_COUNT": str(count_file),
        "SHALE_LAYER_DUMP": str(arguments.dump.resolve()) if arguments.dump else "",
    }


def take_count(path: Path) -> Counter[str]:
    count: Counter[str] = Counter()
    for line in path.read_text().splitlines():
        count.update(json.loads(line))
    return count


def compare(arguments: argparse.Namespace, count_file: Path) -> bool:
    plain, layered = environments(arguments, count_file)
    total: Counter[str] = Counter()
    results: Counter[str] = Counter()
    compared = differences = 0
    for test in choose(arguments.piglit, arguments.profile, arguments.match):
        count_file.write_text("")
        after = run(arguments.piglit, test, layered, MOST_CPU_SECONDS)
        count = take_count(count_file)
        if not count["seen"] and after.result in ("pass", "skip"):
            results["left out: no shader"] += 1
            continue
        before = run(
            arguments.piglit, test, plain, MOST_CPU_SECONDS // 2 if after.result == "slow" else MOST_CPU_SECONDS
        )
        total.update(count)
        if before.result == "slow":
            verdict = "left out: slow"
        elif before != after:
            verdict = f"DIFFERENT: {before.result} without the layer, {after.result} with it"
            differences += 1
        elif before.result in ("pass", "fail", "warn") and count["stages"]:
            verdict = f"same: {before.result}"
            compared += 1
        else:
            verdict = f"left out: the same {before.result}, with no pipeline counted"
        results[verdict] += 1
        print(f"{test.name}\t{verdict}\t{count['optimized']} of {count['seen']}", flush=True)
        if compared + differences >= arguments.tests:
            break

    print(*(f"{number:6} {verdict}" for verdict, number in sorted(results.items())), json.dumps(total), sep="\n")
    return (
        compared > 0
        and not differences
        and total["optimized"] >= LEAST_OPTIMISED * total["seen"]
        and total["stages_replaced"] >= LEAST_OPTIMISED * total["stages"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=1000, help="how many to compare")
    parser.add_argument("--profile", default="quick_shader", help="piglit's list of tests, such as quick_gl")
    parser.add_argument("--match", default="", help="only tests with this in their names")
    parser.add_argument("--piglit", type=Path, default=next(Path("/usr/lib").glob("*/piglit"), None))
    parser.add_argument("--lavapipe", type=Path, default=ROOT / "build" / "peers", help="the prefix that holds it")
    parser.add_argument("--layer", type=Path, default=ROOT / "build" / "layer", help="the folder of its manifest")
    parser.add_argument("--dump", type=Path, help="a folder for the shaders, before and after")
    arguments = parser.parse_args()
    if not arguments.piglit:
        parser.error("piglit is missing: install Debian's package, or give --piglit")
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not compare(arguments, Path(folder) / "count"))


if __name__ == "__main__":
    main()
