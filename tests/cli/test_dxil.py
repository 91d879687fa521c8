"""`shale compile --target dxil`, as LLVM's own tools read what it writes."""

from __future__ import annotations

import json
import re
import struct
import subprocess
import unittest
from pathlib import Path

from harness import SHALE, CommandTest

SHADERS = Path(__file__).resolve().with_name("dxil")
# Name, index, register and mask.
Row = tuple[str, int, int, int]


def parts(container: bytes) -> dict[bytes, bytes]:
    found = {}
    for offset in struct.unpack_from(f"<{struct.unpack_from('<I', container, 28)[0]}I", container, 32):
        name, size = struct.unpack_from("<4sI", container, offset)
        found[name] = container[offset + 8 : offset + 8 + size]
    return found


def rows(signature: bytes) -> list[Row]:
    found = []
    for at in range(8, 8 + 32 * struct.unpack_from("<I", signature)[0], 32):
        _, name, index, _, _, register, mask = struct.unpack_from("<5IiB", signature, at)
        found.append((signature[name : signature.index(0, name)].decode(), index, register, mask))
    return found


class Dxil(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        probe = self.write("probe.ir", b'entry_point Vertex @main, "main"\nfunc @main() {}\n')
        done = subprocess.run(
            [SHALE, "compile", probe, "--target", "dxil", "-o", "-"], capture_output=True, check=False
        )
        if b"SHALE_DXIL=OFF" in done.stderr:
            self.skipTest("this build has no DXIL")

    def shader(self, name: str) -> Path:
        return self.glsl(name, (SHADERS / name).read_text().split("\n", 1)[1])

    def compile(self, path: Path, *flags: str | Path) -> tuple[dict[bytes, bytes], str, str]:
        """The parts, the program as text, and obj2yaml's view with single spaces."""
        self.shale("compile", path, "--target", "dxil", "-o", "out.dxil", *flags)
        found = parts((self.folder / "out.dxil").read_bytes())
        self.write("out.bc", found[b"DXIL"][24:])
        text = self.tool("llvm-dis-15", "out.bc", "-o", "-")
        self.write("out.ll", text.encode())
        self.tool("llvm-as-15", "out.ll", "-o", "verified.bc")
        return found, text, " ".join(self.tool("obj2yaml-19", "out.dxil").split())

    def expect(self, text: str, *patterns: str) -> None:
        for pattern in patterns:
            self.assertRegex(text, pattern)

    def test_compute(self) -> None:
        flags = ("--spec", "0=8", "--read-only-as-srv", "--bind", "0:2=7:9", "--mapping", "map.json")
        _, text, yaml = self.compile(self.shader("everything.comp"), *flags)
        self.expect(
            text,
            r"@shared = addrspace\(3\) global \[16 x i32\]",
            r"cmpxchg i32 addrspace\(3\)",
            r"atomicrmw umax",
            r"barrier\(i32 80, i32 9\)",
            r"wavePrefixOp\.i32\(i32 121, i32 %\d+, i8 0, i8 1\)",
            r"quadOp\.f16\(i32 123, half %\d+, i8 2\)",
            r"atomicBinOp\.i64",
            r"rawBufferStore\.f16",
            r"ResBind \{ i32 0, i32 -1, i32 131077, i8 0 \}, i32 %\d+, i1 true",
        )
        self.expect(yaml, "NumThreadsX: 8 NumThreadsY: 2 NumThreadsZ: 1")
        features = {"Doubles", "DX11_1_DoubleExtensions", "TypedUAVLoadAdditionalFormats", "WaveOps", "Int64Ops"}
        self.assertEqual(set(re.findall(r"(\w+): true", yaml)), features | {"NativeLowPrecision"})
        mapping = json.loads((self.folder / "map.json").read_text())
        self.assertEqual(mapping["features"], 0x4C821)
        self.assertCountEqual(
            [tuple(resource.values()) for resource in mapping["resources"]],
            [
                (0, 0, "u", 0, 0, 1),
                (0, 1, "t", 0, 1, 1),
                (0, 2, "u", 7, 9, 1),
                (0, 3, "u", 0, 3, 1),
                (0, 4, "t", 0, 4, 1),
                (1, 5, "t", 131077, 0, 0),
                (1, 5, "s", 131077, 0, 0),
                ("push_constants", "b", 1000, 0, 1),
                ("system_values", "b", 1000, 1, 1),
            ],
        )

    def test_vertex_and_pixel_signatures_match(self) -> None:
        vertex, _, _ = self.compile(self.shader("scene.vert"), "--shader-model", "6.0")
        pixel, text, yaml = self.compile(self.shader("scene.frag"), "--shader-model", "6.0")
        self.assertEqual(rows(vertex[b"ISG1"]), [("TEXCOORD", 2, 0, 15), ("SV_InstanceID", 0, 1, 1)])
        self.assertEqual(set(rows(vertex[b"OSG1"])) - set(rows(pixel[b"ISG1"])), {("TEXCOORD", 1, 2, 15)})
        self.assertEqual(set(rows(pixel[b"ISG1"])) - set(rows(vertex[b"OSG1"])), {("SV_IsFrontFace", 0, 31, 8)})
        self.assertEqual(rows(pixel[b"OSG1"]), [("SV_Target", 1, 1, 15), ("SV_Depth", 0, -1, 1)])
        self.expect(text, r"createHandle\(i32 57", "evalSnapped", "sampleCmp", r"fdiv float 1\.0", r"discard\(i32 82")
        self.expect(yaml, "DepthOutput: 1 SampleFrequency: 0", "Interpolation: LinearCentroid")

    def test_tessellation_signatures_match(self) -> None:
        control, evaluation = self.shader("patch.tesc"), self.shader("patch.tese")
        hull, text, yaml = self.compile(control, "--partner", evaluation, "--patch-vertices", "5")
        self.expect(text, r"@patch, i32 5, i32 3, i32 2, i32 3, i32 3, float 6\.4", r"sub i32 5, 1")
        self.expect(yaml, "InputControlPointCount: 5 OutputControlPointCount: 3", "FinalTriInsideTessfactor")
        domain, text, _ = self.compile(evaluation, "--partner", control)
        self.expect(text, r"loadPatchConstant\.f32\(i32 104, i32 0, i32 1, i8 0\)")
        self.assertEqual(rows(hull[b"OSG1"]), rows(domain[b"ISG1"]))
        self.assertEqual(rows(hull[b"PSG1"]), rows(domain[b"PSG1"]))
        self.assertEqual(len(rows(hull[b"PSG1"])), 5)
        self.assertIn("as its partner", self.refused("compile", control, "--target", "dxil", "-o", "-"))

    def test_no_vertex_is_read_that_the_patch_lacks(self) -> None:
        shader = self.glsl("a.tese", "layout(quads) in; void main() { gl_Position = gl_in[3].gl_Position; }")
        for size, vertex in ((4, 3), (3, 0)):
            _, text, _ = self.compile(shader, "--patch-vertices", str(size))
            self.assertEqual(set(re.findall(r"call .*loadInput.*i32 (\d+)\)", text)), {str(vertex)})

    def test_geometry(self) -> None:
        _, text, yaml = self.compile(self.shader("layers.geom"))
        self.expect(text, r"!\{i32 3, i32 3, i32 1, i32 3, i32 2\}", "emitStream", "cutStream", "gsInstanceID")
        self.expect(yaml, "MaxVertexCount: 3", "SystemValue: RenderTargetArrayIndex")

    def test_conventions(self) -> None:
        shader = self.glsl("a.vert", "void main() { gl_Position = vec4(gl_VertexIndex, 2, 3, 5); }")
        _, text, _ = self.compile(shader)
        self.expect(text, r"cbufferLoadLegacy\.i32", r"i8 1, float 2\.0", r"i8 2, float 3\.0")
        _, text, _ = self.compile(shader, "--zero-bases", "--flip-y", "--opengl-depth")
        self.assertNotIn("cbuffer", text)
        self.expect(
            text, r"fsub float -0\.0+e\+00, 2\.0", r"(%\d+) = fadd float 3\.0+e\+00, 5\.0.*\n.*fmul float \1, 5\.0+e-01"
        )

    def test_precise_arithmetic_is_not_fast(self) -> None:
        source = "layout(binding = 0) buffer B { float a, b; }; void main() { precise float c = a * a; b += c; }"
        _, text, _ = self.compile(self.glsl("a.comp", source))
        self.expect(text, "fmul float", "fadd fast float")

    def test_tables_are_constant_unless_written(self) -> None:
        source = """layout(binding = 0) buffer B { int i; };
            void main() { const ivec2 a[2] = {{1, 2}, {3, 4}}; int b[2] = {5, 6}; b[i] = 7; i = a[i].y + b[1 - i]; }"""
        _, text, _ = self.compile(self.glsl("a.comp", source))
        self.expect(text, r"constant \[4 x i32\] \[i32 1, i32 2, i32 3, i32 4\]", r"alloca \[2 x i32\]", "store i32 6")

    def test_control_flow_is_what_drivers_expect(self) -> None:
        source = """layout(binding = 0) buffer B { int i, j; };
            void main() { if (j > 2) return; switch (i) { case 4: j++; %s default: j *= 3; %s case 9: j--; } i = 0; }"""
        _, text, _ = self.compile(self.glsl("a.comp", source % ("break;", "break;")))
        self.expect(text, "switch i32")
        self.assertEqual(text.count("ret void"), 1)
        _, text, _ = self.compile(self.glsl("a.comp", source % ("break;", "if (j > 0) return; break;")))
        self.assertNotIn("switch", text)
        _, text, _ = self.compile(self.glsl("a.comp", source % ("", "")))
        self.assertNotIn("switch", text)
        self.expect(
            text, r"icmp eq i32 %\d+, 4\n.*, i32 0, i32 1\n", r"icmp ule i32 (%\d+), 0(?s:.*)icmp ule i32 \1, 1"
        )

    def test_a_loop_has_one_way_back_and_a_wave_meets_after_it(self) -> None:
        source = """#extension GL_KHR_shader_subgroup_basic : require
            layout(binding = 0) buffer B { int i, j; };
            void main() { while (i > 0) { if (i-- == 7) continue; if (j++ == 5) return; } j = int(subgroupElect()); }"""
        _, text, _ = self.compile(self.glsl("a.comp", source))
        edges = [(int(to), re.findall(r"\d+", sources)) for to, sources in re.findall(r"\n(\d+):.*preds = (.*)", text)]
        self.assertEqual(sum(int(source) >= to for to, sources in edges for source in sources), 1)
        self.expect(text, r"(%\d+) = phi i1 .*\n +br i1 \1,(?s:.*)waveIsFirstLane")

    def test_cases_leave_their_loop_only_after_the_switch(self) -> None:
        source = """layout(binding = 0) buffer B { int i, j; };
            void main() { for (; i > 0; i--) { switch (j) { case 4: j++; continue; case 9: j -= i; } j *= 3; } }"""
        _, text, _ = self.compile(self.glsl("a.comp", source))
        self.expect(text, r"switch i32(?s:.*)(%\d+) = phi i1 .*\n +br i1 \1,(?s:.*)mul i32 %\d+, 3")

    def test_only_an_endless_loop_gets_an_exit(self) -> None:
        source = "layout(binding = 0) buffer B { int i; }; void main() { while (i > 0) for (;;) { if (i-- > 5) %s; } }"
        for statement, added in (("continue", 1), ("break", 0), ("return", 0)):
            _, text, _ = self.compile(self.glsl("a.comp", source % statement))
            self.assertEqual(text.count("br i1 true"), added)

    def test_only_pixel_and_compute_shaders_have_quad_operations(self) -> None:
        source = """#extension GL_KHR_shader_subgroup_quad : require
            layout(location = 0) in vec4 v;
            void main() { gl_Position.x = subgroupQuadSwapVertical(v.x) + subgroupQuadBroadcast(v.y, 3); }"""
        _, text, _ = self.compile(self.glsl("a.vert", source))
        self.assertNotIn("dx.op.quad", text)
        self.expect(
            text, r"xor i32 %\d+, 2\n.*waveReadLaneAt", r"and i32 %\d+, -4\n.* or i32 %\d+, 3\n.*waveReadLaneAt"
        )

    def test_derivatives_in_a_compute_shader_claim_the_later_validator(self) -> None:
        source = """#extension GL_NV_compute_shader_derivatives : require
            layout(local_size_x = 4, derivative_group_linearNV) in;
            layout(binding = 0) buffer B { float x; }; void main() { x = %s(x); }"""
        for function, minor, size in (("abs", 7, 48), ("dFdx", 8, 52)):
            found, text, _ = self.compile(self.glsl("a.comp", source % function))
            self.expect(text, rf"(?s)!dx.valver = !\{{(!\d+)\}}.*\n\1 = !\{{i32 1, i32 {minor}\}}")
            self.assertEqual(struct.unpack_from("<I", found[b"PSV0"]), (size,))
            self.assertEqual(b"\0main\0" in found[b"PSV0"], minor == 8)

    def test_no_logarithm_or_derivative_of_a_known_infinity(self) -> None:
        source = """layout(location = 0) out vec3 c;
            void main() { float up = 1.0 / 0.0, down = -1.0 / 0.0; c = vec3(log2(up), log2(down), dFdx(up)); }"""
        _, text, _ = self.compile(self.glsl("a.frag", source), "-O0")
        self.assertEqual(re.findall(r"float 0x(7FF.)0+\)", text), ["7FF0", "7FF8", "7FF8"])

    def test_a_texel_of_more_than_four_numbers_is_refused(self) -> None:
        module = Path(__file__).parents[1] / "fuzz/regressions/spirv/texel-of-six-lanes.spv"
        self.assertIn(
            "sample gives only 4 numbers", self.refused("compile", module, "--target", "dxil", "-o", "a.dxil")
        )

    def test_refusals_name_what_is_lacking(self) -> None:
        buffer = "layout(binding = 0) buffer B { float x; };"
        cases = [
            (
                "16-bit types",
                "6.1",
                "#extension GL_EXT_shader_explicit_arithmetic_types : require\n",
                "x = float16_t(x);",
            ),
            (
                "atomic arithmetic on floats",
                "6.6",
                "#extension GL_EXT_shader_atomic_float : require\n",
                "atomicAdd(x, 1);",
            ),
            ("32768 bytes", "6.6", "shared float s[9000];", "s[int(x)] = x; barrier(); x = s[1];"),
            ("64 x 64 x 1", "6.6", "layout(local_size_x = 64, local_size_y = 64) in;", ""),
            ("both need u0", "6.6", "layout(binding = 1) buffer C { float y; };", "x = y;"),
        ]
        for message, model, head, body in cases:
            with self.subTest(message):
                shader = self.glsl("a.comp", f"{head}{buffer} void main() {{ {body} }}")
                flags = ("--target", "dxil", "--shader-model", model, "--bind", "0:1=0:0", "-o", "never.dxil")
                self.assertIn(message, self.refused("compile", shader, *flags))
                self.assertNotIn("never.dxil", self.files())

    def test_wrong_usage(self) -> None:
        for flag, value in (("--shader-model", "6.7"), ("--bind", "0:1"), ("--bind", "0=1:2"), ("--mapping", "-")):
            self.assertIn(
                flag, self.refused("compile", "probe.ir", "--target", "dxil", "-o", "-", flag, value, status=2)
            )


if __name__ == "__main__":
    unittest.main()
