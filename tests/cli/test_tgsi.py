"""TGSI in and out. Expected values are worked out from Gallium's description of each opcode."""

from __future__ import annotations

import functools
import os
import re
import struct
import unittest
from collections.abc import Iterator

import virgl
from harness import ROOT, CommandTest
from test_cases import CASES, OUTPUT_WORDS, header, words

SAMPLES = sorted((ROOT / "tests" / "fuzz" / "regressions" / "tgsi").glob("*.tgsi"))
IS_BUILT = os.environ.get("SHALE_HAS_TGSI") != "0"
ONES = "0xffffffff"

COMPUTE = """COMP
PROPERTY CS_FIXED_BLOCK_WIDTH 1
PROPERTY CS_FIXED_BLOCK_HEIGHT 1
PROPERTY CS_FIXED_BLOCK_DEPTH 1
DCL BUFFER[0]
DCL TEMP[0..4]
DCL ADDR[0]
IMM UINT32 {0, 16, 32, 1}
LOAD TEMP[1], BUFFER[0], IMM[0].xxxx
LOAD TEMP[2], BUFFER[0], IMM[0].yyyy
MOV TEMP[0], IMM[0].xxxx
%s
STORE BUFFER[0], IMM[0].xxxx, TEMP[0]
END
"""

# Instructions from A and B to R, the words of A and B, and those of R.
OPERATIONS = [
    ("MAD_SAT R.xzw, -|A|, B.wzyx, B", "0.5 1.0 -2.0 -1.0  0.5 0.25 3.0 0.5", "0.25 0 1.0 0"),
    ("LRP R, A, B, B.xxxx", "0.0 0.25 1.0 0.5  4.0 8.0 2.0 6.0", "4.0 5.0 2.0 5.0"),
    ("CMP R, A, B, -B; SGE R.w, A, B", "-1.0 0.0 1.0 4.0  1.0 2.0 3.0 4.0", "1.0 -2.0 -3.0 1.0"),
    (
        "DP3 R.xy, A, B; RCP R.z, B.wxxx; POW R.w, A.yxxx, A.zxxx",
        "1.0 2.0 3.0 9.0  4.0 5.0 6.0 8.0",
        "32.0 32.0 0.125 8.0",
    ),
    ("LIT R, A", "0.5 4.0 0.0 2.0  0 0 0 0", "1.0 0.5 16.0 1.0"),
    ("DST R, A, B", "9.0 2.0 3.0 9.0  9.0 4.0 9.0 5.0", "1.0 8.0 3.0 5.0"),
    ("LOG R, A", "-8.0 0 0 0  0 0 0 0", "3.0 1.0 3.0 1.0"),
    ("UDIV R.xy, A, B; UMOD R.zw, A, B", "7 7 7 7  2 0 4 0", f"3 {ONES} 3 {ONES}"),
    ("SHL R.x, A, B; ISHR R.y, A, B; USHR R.z, A, B; UADD R.w, A, -B", "1 -8 8 5  33 34 35 7", "2 -2 1 -2"),
    ("UMUL_HI R.xy, A, B; IMUL_HI R.zw, A, B", "-1 65536 -1 65536  2 65536 2 65536", "1 1 -1 1"),
    ("UBFE R.xy, A, B, B.zwzw; BFI R.z, A, A.wwww, B.xxxx, B.zzzz", "0xab0 0xf00 0 15  4 8 8 2", "0xab 3 0xf0 0"),
    ("MOV R, A; MOV R.xyz, R.yzxw; FSLT R.w, R.xxxx, R.yyyy", "1.0 2.0 3.0 4.0  0 0 0 0", f"2.0 3.0 1.0 {ONES}"),
    ("ARL ADDR[0].x, B.xxxx; MOV R, TEMP[ADDR[0].x+1].wzyx", "1 2 3 4  0.5 0 0 0", "4 3 2 1"),
    ("F2D R, A; F2D A, B; DMUL R, R, -A; D2F R.yw, R; MOV R.xz, B.wwww", "1.5 2.0 0 0  2.0 -4.0 0 7", "7 -3.0 7 8.0"),
    ("F2D A, A; F2D B, B; DSLT R.yz, A, B", "1.0 5.0 0 0  2.0 4.0 0 0", f"0 {ONES} 0 0"),
    ("F2D A.xy, A; DFRACEXP B.xy, R.y, A.xyxy; D2F R.x, B", "12.0 0 0 0  0 0 0 0", "0.75 4 0 0"),
    ("U64ADD R, A, B", "-1 1 2 3  1 0 -1 -1", "0 2 1 3"),
    ("U64SHL R, A, B", "1 0 1 0  33 65 0 0", "0 2 2 0"),
    (
        "MOV R, A; BGNLOOP; UADD B.x, B, -IMM[0].wwww; UIF B.xxxx; MOV R.xy, R.yxxx; CONT; ENDIF; BRK; ENDLOOP",
        "1 2 3 4  4 0 0 0",
        "2 1 3 4",
    ),
]

# Text after a vertex shader's declarations, and the message.
MISTAKES = [
    ("FOO OUT[0], IN[0]", "4:1: error: the opcode `FOO` is unknown"),
    ("ADD OUT[0], IN[0]", "4:18: error: expected `,`, found the end of the line"),
    ("MOV OUT[0], IN[3]", "4:13: error: IN[3] is not declared"),
    ("MOV IN[0], IN[0]", "4:5: error: IN cannot be written"),
    ("MOV OUT[0].yx, IN[0]", "4:11: error: a write mask names each lane once"),
    ("MOV OUT[0], IN[0].xq", "4:19: error: expected up to four of x, y, z and w, found `xq`"),
    ("IMM FLT32 {1.0, one}", "4:17: error: expected a number of this type, found `one`"),
    ("  7: BGNLOOP", "4:6: error: this is never closed"),
    ("ENDIF", "4:1: error: ENDIF has no matching IF"),
    ("BRK", "4:1: error: BRK is outside any loop"),
    ("KILL", "4:1: error: this stage has no KILL"),
    ("DCL OUT[0], GENERIC[1]", "4:5: error: OUT[0] is declared twice"),
]


def compute_shader(code: str) -> bytes:
    registers = {"R": "TEMP[0]", "A": "TEMP[1]", "B": "TEMP[2]"}
    return (COMPUTE % re.sub(r"\b[RAB]\b", lambda name: registers[name[0]], code).replace("; ", "\n")).encode()


def packed(values: list[int]) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def interface(text: str) -> list[str]:
    return [line for line in text.splitlines() if re.match(r"PROPERTY|DCL (?!TEMP|ADDR)", line)]


def with_zero_from_memory(text: str) -> str:
    """GLSL may fold x * 0 and x + 0 even where they are precise, so this loads their zero from the end of BUFFER[1]."""
    immediates = [values.split(", ") for values in re.findall(r"^IMM.*\{(.*)\}", text, re.MULTILINE)]

    def hide(source: re.Match[str]) -> str:
        is_zero = float(immediates[int(source[1])]["xyzw".index(source[2])]) == 0
        return "TEMP[99].xxxx" if is_zero else source[0]

    text = re.sub(r"(ADD|MUL)_PRECISE.*", lambda line: re.sub(r"IMM\[(\d+)\]\.(.)\2{3}", hide, line[0]), text)
    load = f"IMM UINT32 {{{4 * OUTPUT_WORDS - 4}, 0, 0, 0}}\nLOAD TEMP[99].x, BUFFER[1], IMM[{len(immediates)}].xxxx\n"
    return re.sub(r"DCL TEMP.*", "DCL TEMP[0..99]", text).replace("\n  0: ", f"\n{load}")


@functools.cache
def renderer() -> virgl.Renderer:
    return virgl.Renderer()


@unittest.skipIf(IS_BUILT, "this build has TGSI")
class LeftOut(CommandTest):
    def test_the_command_says_so(self) -> None:
        self.assertIn("this build of shale has no TGSI", self.refused("info", SAMPLES[0]))


@unittest.skipUnless(IS_BUILT, "this build has no TGSI")
class TgsiTest(CommandTest):
    def tgsi(self, *arguments: str) -> str:
        return self.shale("compile", "--target", "tgsi", "-o", "-", *arguments).stdout.decode()

    def run_on(self, module: str, *buffers: list[int]) -> bytes:
        """The last buffer afterwards."""
        flags = [f"--bind=2:{index}=u32:{','.join(map(str, content))}" for index, content in enumerate(buffers)]
        self.shale("run", module, *flags, "--save", f"2:{len(buffers) - 1}=out.bin")
        return (self.folder / "out.bin").read_bytes()

    def shared_cases(self) -> Iterator[tuple[str, str, list[list[int]], bytes]]:
        """Of each that TGSI can express: the name, the TGSI, the buffers, and how the last must begin afterwards."""
        if not CASES.is_dir():
            self.skipTest(f"{CASES} is absent")
        for case in sorted(CASES.glob("*.*")):
            is_beyond_tgsi = case.stem in ("device-address-aliasing", "irreducible-loop")  # The second is a kernel.
            if case.suffix == ".md" or not header(case, "expect") or is_beyond_tgsi:
                continue
            compiler = "spirv-as" if case.suffix == ".spvasm" else "glslangValidator"
            self.tool(compiler, *header(case, "build")[0][1].split(), case, "-o", "case.spv")
            for constants, expected in header(case, "expect"):
                spec = [flag for pair in constants.split() for flag in ("--spec", pair.replace(":", "="))]
                buffers = [words(header(case, "input")[0][1]), [0] * OUTPUT_WORDS]
                yield case.stem, self.tgsi("case.spv", *spec), buffers, packed(words(expected))


class Reading(TgsiTest):
    def test_operations_give_their_values_before_and_after_writing(self) -> None:
        for code, given, expected in OPERATIONS:
            self.write("in.tgsi", compute_shader(code))
            self.shale("opt", "in.tgsi", "-o", "out.tgsi")
            for module in ("in.tgsi", "out.tgsi"):
                with self.subTest(code=code, module=module):
                    self.assertEqual(self.run_on(module, words(given))[:16], packed(words(expected)))

    def test_subroutines_switches_and_shared_memory(self) -> None:
        (sample,) = (str(path) for path in SAMPLES if path.stem == "compute")
        self.assertEqual(self.run_on(sample, [0] * 5), packed([1, 11, 1, 3, 16]))

    def test_every_stage_keeps_its_interface_and_results(self) -> None:
        self.assertGreaterEqual(len(SAMPLES), 6)
        for sample in SAMPLES:
            with self.subTest(sample.name):
                self.shale("opt", sample, "-o", "between.spv", "--strip-debug")
                self.tool("spirv-val", "--target-env", "vulkan1.1", "between.spv")
                self.shale("opt", "between.spv", "-o", "out.tgsi")
                self.assertEqual(interface((self.folder / "out.tgsi").read_text()), interface(sample.read_text()))
                self.shale("check", sample, "out.tgsi", "--inputs", "4")

    def test_files_as_editors_save_them(self) -> None:
        text = SAMPLES[0].read_bytes()
        self.write("saved", b"\xef\xbb\xbf\r\n" + text.replace(b"\n", b" \r\n").rstrip())
        self.assertEqual(self.tgsi("saved"), self.tgsi(str(SAMPLES[0])))

    def test_mistakes_have_a_line_and_a_column(self) -> None:
        for line, message in MISTAKES:
            with self.subTest(line):
                self.write("bad.tgsi", f"VERT\nDCL IN[0]\nDCL OUT[0], POSITION\n{line}\nEND\n".encode())
                self.assertIn(f"bad.tgsi:{message}", self.refused("opt", "bad.tgsi", "-o", "out.spv"))


class Writing(TgsiTest):
    def test_modifiers_masks_and_saturation_cost_nothing(self) -> None:
        module = self.glsl(
            "a.frag",
            "layout(location = 2) noperspective in vec4 v; layout(location = 0) out vec4 c;\n"
            "void main() { c.xz = clamp(v.wy * -abs(v.xx) + v.zz, 0.0, 1.0); }",
        )
        self.assertEqual(
            self.tgsi(str(module)).splitlines(),
            [
                "FRAG",
                "DCL IN[0], GENERIC[2], LINEAR",
                "DCL OUT[0], COLOR",
                "  0: MAD_SAT OUT[0].xz, IN[0].wwyw, -|IN[0].xxxx|, IN[0].zzzz",
                "  1: END",
            ],
        )

    def test_registers_are_reused(self) -> None:
        chain = "t = fract(t) * t.yzwx;" * 50
        source = f"layout(location = 0) in vec4 v; void main() {{ vec4 t = v; {chain} gl_Position = t; }}"
        self.assertIn("DCL TEMP[0..1]\n", self.tgsi(str(self.glsl("a.vert", source))))

    def test_sets_are_laid_end_to_end(self) -> None:
        module = self.glsl(
            "a.frag",
            "layout(binding = 1) uniform sampler2D a[2]; layout(set = 1, binding = 0) uniform texture3D b;\n"
            "layout(binding = 0) uniform sampler s; layout(push_constant) uniform P { vec4 p; };\n"
            "layout(binding = 2) uniform U { vec4 u[2]; }; layout(location = 0) out vec4 c;\n"
            "void main() { c = texture(a[1], p.zw) + texture(sampler3D(b, s), u[1].xyz); }",
        )
        text = self.tgsi(str(module))
        self.assertRegex(text, r"CONST\[0\]\[0\]\.zw.., SAMP\[2\], 2D")
        self.assertRegex(text, r"CONST\[3\]\[1\]\.xyz., SAMP\[3\], 3D")

    def test_what_it_lacks_is_refused_by_name(self) -> None:
        for extension, statement, name in [
            ("KHR_shader_subgroup_arithmetic", "x = subgroupAdd(x);", "subgroup operations (`group_fadd`)"),
            ("EXT_shader_explicit_arithmetic_types", "x = float(sin(float16_t(x)));", "8- or 16-bit numbers"),
            ("AMD_shader_trinary_minmax", "x = mid3(x, 1.0, x * x);", "SPV_AMD_shader_trinary_minmax"),
        ]:
            source = f"#extension GL_{extension} : require\nlayout(binding = 0) buffer B {{ float x; }};\n"
            module = self.glsl("a.comp", f"{source}void main() {{ {statement} }}")
            self.assertIn(f"TGSI has no {name}", self.refused("opt", module, "-o", "out.tgsi"))
            self.assertFalse((self.folder / "out.tgsi").exists())

    def test_what_has_no_meaning_is_dropped(self) -> None:
        source = '#extension GL_EXT_debug_printf : require\nvoid main() { debugPrintfEXT("%d", 1); }'
        self.assertTrue(self.tgsi(str(self.glsl("a.comp", source))).endswith("  0: END\n"))

    def test_shared_memory_that_only_an_undefined_pointer_names(self) -> None:
        source = (
            'entry_point GLCompute @main, "main"\nconst @p: ptr<Workgroup, u32> = undef\n'
            "func @main() [mode LocalSize 1 1 1] {\n    store @p, 7\n    return\n}\n"
        )
        self.assertIn("STORE MEMORY[0]", self.tgsi(str(self.write("a.ir", source.encode()))))

    def test_outputs_keep_their_streams(self) -> None:
        module = self.glsl(
            "a.geom",
            "layout(points) in; layout(points, max_vertices = 1) out;\n"
            "layout(stream = 1) out gl_PerVertex { vec4 gl_Position; };\n"
            "layout(stream = 2, location = 3) out B { vec4 b; };\n"
            "void main() { b = vec4(1); EmitStreamVertex(2); gl_Position = vec4(2); EmitStreamVertex(1); }",
        )
        self.assertEqual(
            interface(self.tgsi(str(module)))[-2:],
            ["DCL OUT[0], POSITION, STREAM(1, 1, 1, 1)", "DCL OUT[1], GENERIC[3], STREAM(2, 2, 2, 2)"],
        )

    def test_modes_are_kept_or_refused(self) -> None:
        def module(stage: str, modes: str) -> str:
            return str(self.write("a.ir", f'entry_point {stage} @main, "main"\nfunc @main() [{modes}] {{}}\n'.encode()))

        for stage, modes, properties in [
            ("TessellationControl", "mode OutputVertices 3, mode VertexOrderCw", ["TES_VERTEX_ORDER_CW 1"]),
            ("TessellationEvaluation", "mode Quads, mode OutputVertices 5", ["TCS_VERTICES_OUT 5", "TES_PRIM_MODE 7"]),
            ("Fragment", "mode EarlyFragmentTests, mode PostDepthCoverage", ["FS_POST_DEPTH_COVERAGE 1"]),
        ]:
            text = self.tgsi(module(stage, modes))
            self.assertLessEqual({f"PROPERTY {line}" for line in properties}, set(text.splitlines()))
            self.assertIn(
                modes.split(", ")[1], self.shale("print", self.write("a.tgsi", text.encode())).stdout.decode()
            )
        for mode in ("DerivativeGroupLinearKHR", "DenormPreserve 32", "RoundingModeRTZ 32"):
            path = module("GLCompute", f"mode LocalSize 4 1 1, mode {mode}")
            self.assertIn(f"TGSI has no {mode.split()[0]}", self.refused("opt", path, "-o", "out.tgsi"))

    def test_shared_cases_in_the_interpreter(self) -> None:
        for name, text, buffers, expected in self.shared_cases():
            with self.subTest(name):
                self.write("case.tgsi", text.encode())
                self.assertEqual(self.run_on("case.tgsi", *buffers)[: len(expected)], expected)


@unittest.skipUnless(virgl.is_installed(), "virglrenderer is missing")
class Virglrenderer(TgsiTest):
    def test_it_accepts_every_stage(self) -> None:
        with self.assertRaises(virgl.RefusedError):
            renderer().compile("VERT\nDCL OUT[0], POSITION\nMOV OUT[0], IN[5]\nEND\n")
        for sample in SAMPLES:
            with self.subTest(sample.name):
                renderer().compile(self.tgsi(str(sample)))

    def test_shared_cases(self) -> None:
        for name, text, buffers, expected in self.shared_cases():
            with self.subTest(name):
                shader = with_zero_from_memory(text) if name == "nan-and-signed-zero-preserved" else text
                result = renderer().dispatch(shader, [packed(content) for content in buffers])
                self.assertEqual(result[1][: len(expected)], expected)

    def test_operations(self) -> None:
        for code, given, expected in OPERATIONS:
            if "U64" in code:  # It has no 64-bit integers.
                continue
            with self.subTest(code):
                self.write("in.tgsi", compute_shader(code))
                result = renderer().dispatch(self.tgsi("in.tgsi"), [packed(words(given))])
                self.assertEqual(result[0][:16], packed(words(expected)))


if __name__ == "__main__":
    unittest.main()
