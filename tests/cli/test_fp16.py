"""`--fp16` and `--fp16=all`, from GLSL to a module that spirv-val accepts."""

from __future__ import annotations

import unittest
from pathlib import Path

from harness import CommandTest, instructions

CAPABILITY, FCONVERT = 17, 115
FLOAT16, FLOAT16_IMAGE_AMD = 9, 5008

SHADER = """
layout(binding = 0) uniform PRECISION sampler2D albedo;
layout(location = 0) in highp vec2 uv;
layout(location = 1) in PRECISION vec3 normal;
layout(location = 2) flat in int pick;
layout(location = 0) out PRECISION vec4 color;
void main()
{
    PRECISION float weights[3] = float[](0.25, 0.5, 0.125);
    weights[pick & 1] = normal.x;
    PRECISION vec4 texel = texture(albedo, uv * 3.0 + 0.1);
    PRECISION float light = max(dot(normal, vec3(0.6, 0.0, 0.8)), 0.0) * weights[pick >> 1 & 1];
    color = texel * light + texel * texel;
}
"""


def capabilities(module: bytes) -> set[int]:
    return {operands[0] for opcode, operands in instructions(module) if opcode == CAPABILITY}


class Fp16(CommandTest):
    def shader(self, precision: str) -> Path:
        return self.glsl("a.frag", SHADER.replace("PRECISION", precision))

    def narrowed(self, path: Path, *flags: str, environment: str = "vulkan1.2") -> bytes:
        module = self.optimised(path, *flags)
        self.tool("spirv-val", "--target-env", environment, self.write("out.spv", module))
        return module

    def test_converts_only_the_inputs_and_the_output(self) -> None:
        module = self.narrowed(self.shader("mediump"), "--fp16")
        self.assertIn(FLOAT16, capabilities(module))
        self.assertNotIn(FLOAT16_IMAGE_AMD, capabilities(module))
        self.assertLessEqual(sum(opcode == FCONVERT for opcode, _ in instructions(module)), 4)
        self.assertIn(b"array<f16, 3>", self.shale("print", "out.spv").stdout)

    def test_works_without_optimising(self) -> None:
        self.assertIn(FLOAT16, capabilities(self.narrowed(self.shader("mediump"), "--fp16", "-O0")))

    def test_full_precision_needs_all(self) -> None:
        path = self.shader("highp")
        self.assertEqual(self.optimised(path, "--fp16"), self.optimised(path))
        self.assertIn(FLOAT16, capabilities(self.narrowed(path, "--fp16=all")))
        text = self.shale("print", "out.spv").stdout.decode()
        self.assertNotIn("f16x2", text)
        self.assertNotIn("relaxed", text)

    def test_respects_the_allowed_capabilities(self) -> None:
        path = self.shader("mediump")
        done = self.shale("opt", path, "-o", "-", "--fp16", "--capabilities", "Shader")
        self.assertEqual(done.stdout, self.optimised(path))
        self.assertIn(b"Float16", done.stderr)
        flags = ("--fp16", "--capabilities", "Shader,Float16,Float16ImageAMD")
        self.assertIn(FLOAT16_IMAGE_AMD, capabilities(self.narrowed(path, *flags, environment="spv1.5")))
        self.assertIn(b"image<f16", self.shale("print", "out.spv").stdout)
        self.assertTrue(self.shale("check", path, *flags).stdout.startswith(b"same"))

    def test_check_allows_for_16_bits_only_after_narrowing(self) -> None:
        path = self.shader("highp")
        self.assertTrue(self.shale("check", path, "--fp16=all").stdout.startswith(b"same"))
        self.narrowed(path, "--fp16=all")
        self.assertTrue(self.shale("check", path, "out.spv", status=1).stdout.startswith(b"different"))

    def test_check_still_sees_an_overflow(self) -> None:
        source = """layout(location = 0) in float x; layout(location = 0) out float y;
            void main() { y = log2(exp2(abs(x) + 20.0) + x); }"""
        report = self.shale("check", self.glsl("b.frag", source), "--fp16=all", status=1).stdout
        self.assertTrue(report.startswith(b"different: lower-mediump-alu"))

    def test_refuses_another_value(self) -> None:
        self.assertIn("--fp16=some", self.refused("opt", "a.spv", "-o", "-", "--fp16=some", status=2))


if __name__ == "__main__":
    unittest.main()
