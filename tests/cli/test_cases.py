"""The regression cases beside the project give their expected words, with and without optimisation."""

from __future__ import annotations

import re
import struct
import unittest
from pathlib import Path

from harness import HAS_LLVM, ROOT, CommandTest

CASES = ROOT.parent / "shared" / "cases"
OUTPUT_WORDS = 256


def header(case: Path, key: str) -> list[tuple[str, str]]:
    """Each `key[qualifier]: text` line, as the qualifier and the text."""
    return re.findall(rf"^(?:; )?// {key}(?:\[(.*)\])?: (.*)$", case.read_text(), re.MULTILINE)


def words(text: str) -> list[int]:
    return [
        struct.unpack("<I", struct.pack("<f", float(word)))[0] if "." in word else int(word, 0) & 0xFFFFFFFF
        for word in text.split()
    ]


@unittest.skipUnless(CASES.is_dir(), f"{CASES} is absent")
class Cases(CommandTest):
    def build(self, case: Path) -> str:
        compiler = "spirv-as" if case.suffix == ".spvasm" else "glslangValidator"
        self.tool(compiler, *header(case, "build")[0][1].split(), case, "-o", "case.spv")
        return "case.spv"

    def output(self, case: Path, module: str, *flags: str) -> list[int]:
        given = ",".join(map(str, words(header(case, "input")[0][1])))
        buffers = ["--bind", f"0:0=u32:{given}", "--bind", f"0:1=u32:0*{OUTPUT_WORDS}", "--save", "0:1=out.bin"]
        strict = [] if "--engine=cpu" in flags else ["--strict"]
        self.shale("run", module, *buffers, "--push", "address:0:0,address:0:1", *strict, *flags)
        return list(struct.unpack(f"<{OUTPUT_WORDS}I", (self.folder / "out.bin").read_bytes()))

    def test_expected_words(self) -> None:
        cases = [case for case in sorted(CASES.iterdir()) if case.suffix != ".md" and header(case, "expect")]
        self.assertTrue(cases)
        for case in cases:
            module = self.build(case)
            self.shale("opt", module, "-o", "optimised.spv")
            for constants, text in header(case, "expect"):
                spec = [flag for pair in constants.split() for flag in ("--spec", pair.replace(":", "="))]
                self.shale("opt", module, "-o", "baked.spv", "--freeze-spec", *spec)
                expected = words(text)
                runs = [[module, *spec], [module, "-O", *spec], ["optimised.spv", *spec], ["baked.spv"]]
                for run in [*runs, [module, "--engine=cpu", *spec]] if HAS_LLVM else runs:
                    with self.subTest(case=case.name, run=run):
                        self.assertEqual(self.output(case, *run)[: len(expected)], expected)


if __name__ == "__main__":
    unittest.main()
