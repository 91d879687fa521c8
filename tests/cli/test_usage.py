"""Help, the version, and wrong command lines."""

import re
import unittest

from harness import EXAMPLES, ROOT, CommandTest

FADE = EXAMPLES / "fade.frag.spv"


class Usage(CommandTest):
    def test_version(self) -> None:
        self.assertRegex(self.shale("--version").stdout, rb"^shale \d+\.\d+\.\d+\n$")

    def test_every_command_has_help_whose_flags_are_in_the_manual(self) -> None:
        manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
        commands = re.findall(r"^  (\w+) ", self.shale("--help").stdout.decode(), re.MULTILINE)
        self.assertLessEqual({"opt", "print", "info", "passes"}, set(commands))
        for command in commands:
            text = self.shale(command, "--help").stdout.decode()
            self.assertTrue(text.startswith(f"usage: shale {command}"), text)
            self.assertEqual([flag for flag in re.findall(r"--[a-z-]+", text) if flag not in manual], [])

    def test_every_pass_is_in_the_manual(self) -> None:
        manual = (ROOT / "docs" / "passes.md").read_text()
        passes = re.findall(r"^([a-z][a-z0-9-]+) ", self.shale("passes").stdout.decode(), re.MULTILINE)
        self.assertLessEqual({"inline", "lower-io"}, set(passes))
        self.assertEqual([name for name in passes if f"`{name}`" not in manual and f"# {name}" not in manual], [])

    def test_wrong_usage_is_named_and_writes_nothing(self) -> None:
        whole = ["opt", str(FADE), "-o", "out.spv"]
        cases = {
            "usage: shale COMMAND": [],
            'no command "optimise"': ["optimise"],
            "name a module": ["opt", "-o", "out.spv"],
            "name the output": whole[:2],
            "-o needs a value": whole[:3],
            "no flag -O3": [*whole, "-O3"],
            "no flag --strip": [*whole, "--strip"],
            '"more" is one argument too many': [*whole, "more"],
            "-j needs a number": [*whole, "-j", "0"],
            'no pass "inlin"': [*whole, "--passes", "dead-code,inlin"],
            'no pass ""': [*whole, "--passes=dead-code,"],
            'no pass "some"': [*whole, "--print-after", "some"],
            'capability "Float65"': [*whole, "--capabilities", "Shader,Float65"],
            "--env takes": [*whole, "--env", "metal"],
            "--spec needs": [*whole, "--spec", "3"],
            "--spec 3=": [*whole, "--spec", "3="],
            "--spec 3=1x": [*whole, "--spec", "3=1x"],
            "at most 64 bits": [*whole, "--spec", "3=18446744073709551616"],
            "cannot go to standard output": ["opt", str(EXAMPLES), "-o", "-"],
            "--compare takes two": ["info", "--compare", str(FADE)],
        }
        for words, arguments in cases.items():
            with self.subTest(words):
                self.assertIn(words, self.refused(*arguments, status=2))
        self.assertEqual(self.files(), {})

    def test_ways_to_spell_arguments(self) -> None:
        self.write("-in.spv", FADE.read_bytes())
        self.shale("opt", "-oa.spv", "-j2", "--passes=inline", "--", "-in.spv")
        self.assertEqual(self.files()["a.spv"], self.optimised(FADE, "--passes", "inline"))


if __name__ == "__main__":
    unittest.main()
