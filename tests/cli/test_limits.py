"""Each limit holds exactly, in every form of input, and names itself."""

import struct
import unittest

from harness import EXAMPLES, ROOT, CommandTest

FADE = EXAMPLES / "fade.frag.spv"
HEAD = 'capability Shader\nentry_point Fragment @main, "main", @out\nvar @out: Output f32 [Location 0]\n'


def main_with(body: str) -> str:
    return f"func @main() [mode OriginUpperLeft] {{\n{body}\n}}\n"


class Limits(CommandTest):
    def forms(self, text: str) -> list[str]:
        self.write("a.ir", text.encode())
        for name in ("a.spv", "a.irb"):
            self.shale("opt", "-O0", "a.ir", "-o", name)
        return ["a.ir", "a.spv", "a.irb"]

    def assert_needs(self, path: str, limit: str, needed: int) -> str:
        self.assertEqual(self.optimised(path, f"--limit={limit}={needed}"), self.optimised(path))
        message = self.refused("opt", path, "-o", "out.spv", "--limit", f"{limit}={needed - 1}")
        self.assertRegex(message, rf' {needed - 1} .*\(the limit "{limit}"\)')
        self.assertNotIn("out.spv", self.files())
        return message

    def test_bytes(self) -> None:
        for path in self.forms(HEAD + main_with("")):
            self.assert_needs(path, "bytes", len(self.files()[path]))

    def test_a_huge_file_is_not_read(self) -> None:
        with self.write("a.spv", b"").open("wb") as file:
            file.truncate(3 << 30)
        self.assertIn("too large", self.refused("print", "a.spv"))

    def test_ids(self) -> None:
        self.assertIn("word 3", self.assert_needs(str(FADE), "ids", struct.unpack_from("<I", FADE.read_bytes(), 12)[0]))

    def test_nesting(self) -> None:
        body = "%x = load @out\n%c = flt %x, 1.0\n" + "if %c {\n" * 5 + "store @out, 2.0\n" + "}\n" * 5
        for path in self.forms(HEAD + main_with(body)):
            self.assertRegex(self.assert_needs(path, "nesting", 5), r"^a\.\w+:( word | byte |\d+:)\d+")

    def test_type_depth(self) -> None:
        variable = "var @deep: Private " + "array<" * 6 + "f32" + ", 2>" * 6 + "\n"
        for path in self.forms(HEAD + variable + main_with("")):
            self.assert_needs(path, "type-depth", 8)

    def test_type_parts(self) -> None:
        def doubling(levels: int) -> str:
            types = "".join(f"type @S{i + 1} = struct {{ @S{i}, @S{i} }}\n" for i in range(levels))
            return f"{HEAD}type @S0 = struct {{}}\n{types}var @wide: Private @S{levels}\n{main_with('')}"

        for path in self.forms(doubling(5)):
            self.assert_needs(path, "type-parts", 64)
        self.write("a.ir", doubling(60).encode())
        self.assertIn('"type-parts"', self.refused("print", "a.ir"))
        self.shale("print", "a.ir", "--limit", "type-parts=4194303")

    def test_files_stored_without_a_limit_on_parts_open_whole(self) -> None:
        stored = ROOT / "tests" / "stored"
        for path in (stored / "wide-type.ir", stored / "wide-type.irb"):
            self.assertIn('"type-parts"', self.refused("print", path))
            self.shale("opt", "-O0", path, "--limit", "type-parts=4194303", "-o", "a.ir")
            self.assertEqual(self.files()["a.ir"], (stored / "wide-type.ir").read_bytes())

    def test_inline_growth(self) -> None:
        callee = "func @f() {\n" + "store @out, 1.0\n" * 10 + "}\n"
        for path in self.forms(HEAD + callee + main_with("call @f()\n" * 4)):
            self.assert_needs(path, "inline-growth", 30)

    def test_calls_that_double_at_each_level_stay_within_bounds(self) -> None:
        calls = "".join(f"func @f{i + 1}() {{\ncall @f{i}()\ncall @f{i}()\n}}\n" for i in range(60))
        self.write("a.ir", (HEAD + "func @f0() {\nstore @out, 1.0\n}\n" + calls + main_with("call @f60()")).encode())
        self.optimised("a.ir", "--limit", "nodes=500000")
        self.assertIn('"nodes"', self.refused("print", "-O", "a.ir", "--limit", "nodes=5000"))
        self.shale("print", "a.ir", "--limit", "nodes=5000")

    def test_nodes(self) -> None:
        for path in self.forms(HEAD + main_with("store @out, 1.0\n" * 100)):
            for most in (1, 7, 100):
                self.assertIn('"nodes"', self.refused("print", path, "--limit", f"nodes={most}"))
            self.assertEqual(self.optimised(path, "--limit", "nodes=200"), self.optimised(path))

    def test_wrong_limits(self) -> None:
        cases = {"depth=1": "no limit", "ids": "needs", "ids=0": "needs", "ids=x": "needs", "nesting=2049": "that high"}
        for limit, words in cases.items():
            self.assertIn(words, self.refused("print", FADE, "--limit", limit, status=2))


if __name__ == "__main__":
    unittest.main()
