"""What people see: colour, progress, the summary, suggestions, completion and the man page."""

import contextlib
import os
import pty
import re
import shutil
import subprocess
import threading
import time
import unittest
from pathlib import Path

from harness import EXAMPLES, ROOT, SHALE, CommandTest

FADE = EXAMPLES / "fade.frag.spv"
COMPLETION = ROOT / "cli" / "completion"


class Terminal(CommandTest):
    def on_terminal(self, *arguments: str | Path, status: int = 0, **variables: str) -> bytes:
        ours, theirs = pty.openpty()
        variables = {"TERM": "xterm", "NO_COLOR": "", **variables}
        self.assertEqual(self.shale(*arguments, status=status, stderr=theirs, environment=variables).stdout, b"")
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
        os.close(ours)
        return shown

    def test_colour(self) -> None:
        self.assertIn(b"none.spv: \x1b[1;31merror\x1b[0m: ", self.on_terminal("print", "none.spv", status=1))
        for variables in {"NO_COLOR": "1"}, {"TERM": "dumb"}:
            self.assertIn(b"none.spv: error: ", self.on_terminal("print", "none.spv", status=1, **variables))

    def test_the_summary_is_the_last_line_of_standard_error(self) -> None:
        self.write("in/a.spv", FADE.read_bytes())
        self.write("in/b.spv", b"")
        done = self.shale("opt", "in", "-o", "out", status=1)
        sizes = f"{FADE.stat().st_size} bytes became {len(self.optimised(FADE))}"
        self.assertEqual(done.stderr.decode().splitlines()[1:], [f"shale: 1 module written, 1 refused; {sizes}"])
        self.assertEqual(done.stdout, b"")
        self.assertNotIn("written", self.refused("opt", "in", "-o", "out", "--log", "error"))

    def test_a_long_run_shows_progress_and_erases_it(self) -> None:
        self.write("in/a.spv", FADE.read_bytes())
        self.write("in/b.spv", FADE.read_bytes())
        # The run lasts until both pipes are read, and the second opens only some time after the first.
        (self.folder / "out").mkdir()
        pipes = [self.folder / "out" / name for name in ("a.spv", "b.spv")]
        for pipe in pipes:
            os.mkfifo(pipe)

        def drain() -> None:
            pipes[0].read_bytes()
            time.sleep(0.3)
            pipes[1].read_bytes()

        threading.Thread(target=drain, daemon=True).start()
        shown = self.on_terminal("opt", "in", "-o", "out", "-j2", NO_COLOR="1")
        self.assertRegex(shown, rb"\r\[#+\] 2 of 2\r\x1b\[Kshale: 2 modules written; .* in [\d.]+ s\r\n$")

    def test_typos(self) -> None:
        cases = {
            "optimise": "opt",
            "prnit": "print",
            "--verison": "--version",
            "opt --strip-debgu": "--strip-debug",
            "opt -strip-debug": "--strip-debug",
            "opt --legalise-hlsl": "--legalize-hlsl",
            "opt --taget-env=vulkan1.0": "--target-env",
            "opt -os --depfle": "--depfile",
            "info --jsno": "--json",
            "opt --passes inline,lower-oi(modes=in)": "lower-io",
            "opt --print-after simplfy": "simplify",
            "opt --stage fragment": "frag",
        }
        for typed, meant in cases.items():
            self.assertIn(f"; did you mean {meant}?\n", self.refused(*typed.split(), status=2))
        for typed in "frobnicate", "opt --banana", "opt --passes xyz":
            self.assertNotIn("did you mean", self.refused(*typed.split(), status=2))


class Reference(CommandTest):
    def test_the_man_page_has_every_flag_and_no_warning(self) -> None:
        self.tool("cmake", f"-DSHALE={SHALE}", "-DOUTPUT=shale.1", "-P", ROOT / "cmake" / "manual.cmake")
        if not shutil.which("groff"):
            self.skipTest("groff is missing")
        command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=999n", str(self.folder / "shale.1")]
        page = subprocess.run(command, capture_output=True, text=True, check=True)
        self.assertEqual(page.stderr, "")
        commands = re.findall(r"(?m)^  (\w+) ", self.shale("--help").stdout.decode())
        helps = [self.shale(name, "--help") for name in commands] + [self.shale("--help", program=f"{SHALE}-opt")]
        flags = {flag for done in helps for flag in re.findall(r"(?m)^ +(-[\w-]+)", done.stdout.decode())}
        self.assertGreater(len(flags), 100)
        self.assertEqual(flags - set(re.findall(r"(?m)^ +(-[\w-]+)", page.stdout)), set())

    def completions(self, shell: str, line: str) -> set[str]:
        scripts = {
            "bash": 'source "$0"; read -ra COMP_WORDS <<<"$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1));'
            ' _shale "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf "%s\\n" "${COMPREPLY[@]}"',
            # zsh completes only in its line editor, so the functions that offer words are replaced.
            "zsh": "words=(${=1}); CURRENT=$#words; PREFIX=$words[-1]; compset() { PREFIX=${PREFIX##*,} };"
            " compadd() { print -l -- ${(M)@:#$PREFIX*} }; _describe() { compadd ${${(P)2}%%:*} };"
            " file=$0; complete() { source $file }; complete",
            "fish": "source $argv[1]; complete -C $argv[2]",
        }
        command = [shell, "-c", scripts[shell], str(COMPLETION / f"shale.{shell}"), line]
        variables = {"PATH": f"{SHALE.parent}:{os.environ['PATH']}", "HOME": str(self.folder)}
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True, check=True)
        self.assertEqual(done.stderr, "")
        return {word.split("\t")[0].split(",")[-1] for word in done.stdout.splitlines()}

    def test_completion(self) -> None:
        cases = {
            "shale pr": {"print"},
            "shale info --js": {"--json"},
            "shale opt --strip-": {"--strip-debug", "--strip-nonsemantic", "--strip-reflect"},
            "shale-opt --legalize-h": {"--legalize-hlsl"},
            "shale opt --env op": {"opengl", "opencl"},
            "shale opt --passes sink,dead-co": {"dead-code", "dead-components", "dead-control-flow"},
        }
        for shell in filter(shutil.which, ["bash", "zsh", "fish"]):
            for line, words in cases.items():
                with self.subTest(shell=shell, line=line):
                    self.assertEqual(self.completions(shell, line), words)


if __name__ == "__main__":
    unittest.main()
