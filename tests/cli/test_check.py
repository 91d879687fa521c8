"""`shale check`, and the IR's own forms, through the command."""

from __future__ import annotations

import re
import unittest

from harness import ROOT, CommandTest

SHADER = """
layout(local_size_x = 4) in;
layout(constant_id = 0) const uint scale = 3;
layout(binding = 0) buffer Data { uint values[]; };
uint twice(uint x) { return x + x; }
void main() { values[gl_LocalInvocationIndex] = twice(values[gl_LocalInvocationIndex]) + %s; }
"""


class CheckTest(CommandTest):
    def test_the_pipeline_changes_nothing(self) -> None:
        module = self.glsl("a.comp", SHADER % "scale")
        report = self.shale("check", module, "--inputs", "5", "--seed", "9").stdout.decode()
        self.assertRegex(report, r"^same: compared 5 of 5 runs, .* \(100%\)")
        self.shale("check", module, "-Os", "--spec", "scale=8")

    def test_two_modules(self) -> None:
        first, second = self.glsl("a.comp", SHADER % "scale"), self.glsl("b.comp", SHADER % "3 + 0 * scale")
        report = self.shale("check", first, second, status=1).stdout.decode()
        self.assertRegex(report, r"^different: the second module .*\n.*buffer 0:0, byte 0: \d+ before, \d+ after")
        self.shale("check", first, second, "--freeze-spec")

    def test_a_texel_may_round_to_either_neighbour(self) -> None:
        source = """layout(binding = 0, rgba8) uniform image2D image;
            void main() { imageStore(image, ivec2(0), vec4(%s / 255)); }"""
        first = self.glsl("a.comp", source % "100.49")
        self.shale("check", first, self.glsl("b.comp", source % "100.51"))
        self.shale("check", first, self.glsl("b.comp", source % "102.0"), status=1)

    def test_what_cannot_run_is_no_pass(self) -> None:
        module = self.glsl("a.vert", "void main() {}")
        self.assertRegex(
            self.shale("check", module, status=1).stdout.decode(), "^inconclusive.*\n.*no input made it write"
        )

    def test_huge_variables_end_the_check(self) -> None:
        head = 'capability Shader\nentry_point Fragment @main, "main", @x, @y\n'
        main = "func @main() [mode OriginUpperLeft] {\n" + "copy_memory @y, @x\n" * 20 + "}\n"
        for first, second, length, reason in (
            ("Input %s [Location 0]", "Output %s [Location 0]", 2000000000, "too large to make up"),
            ("Private %s", "Private %s", 256, "step limit"),
        ):
            array = f"array<array<f32, {length}>, {length}>"
            self.write("a.ir", f"spirv 1.5\n{head}var @x: {first % array}\nvar @y: {second % array}\n{main}".encode())
            self.assertIn(reason, self.shale("check", "a.ir", "--inputs", "1", status=1).stdout.decode())

    def test_wrong_usage(self) -> None:
        self.assertIn("one module, or two", self.refused("check", status=2))
        self.assertIn("without passes", self.refused("check", "a", "b", "--passes", "inline", status=2))
        self.assertIn("missing.spv", self.refused("check", "missing.spv"))

    def test_the_manuals_example_is_valid_in_every_form(self) -> None:
        example = re.findall(r"```\n(shale 1\n.*?)```", (ROOT / "docs" / "ir.md").read_text(), re.DOTALL)[0]
        self.write("a.ir", example.encode())
        self.shale("opt", "-O0", "a.ir", "-o", "a.irb")
        self.shale("opt", "a.irb", "-o", "a.spv")
        self.tool("spirv-val", "--target-env", "vulkan1.0", "a.spv")
        self.shale("check", "a.ir", "a.spv")


if __name__ == "__main__":
    unittest.main()
