"""The example pass and the example back end. The back end's C is compiled and run."""

from __future__ import annotations

import os
import shutil
import struct
import subprocess
import unittest
from pathlib import Path

from harness import EXAMPLES, ROOT, SHALE, CommandTest, Done
from test_cases import CASES, OUTPUT_WORDS, header, words

# Binding 0 is the standard input, binding 1 the output. Push constants and a kernel's arguments are their addresses.
MAIN = f"""
#include "to_c_runtime.h"
#include <stdio.h>

int main(int argc, char **argv)
{{
    static uint32_t in[{OUTPUT_WORDS}], out[{OUTPUT_WORDS}];
    shader_memory source = {{in, fread(in, 1, sizeof in, stdin)}}, result = {{out, sizeof out}};
    uint64_t addresses[] = {{(uintptr_t)in, (uintptr_t)out}};
    shader_dispatch dispatch = {{{{(uint32_t)atoi(argv[argc - 1]), 1, 1}}, {{{{&source, &result}}}},
                                {{addresses, sizeof addresses}}, addresses}};
    fputs(shader_name, stderr);
    return !shader_run(&dispatch) || fwrite(out, sizeof out, 1, stdout) != 1;
}}
"""

BUFFERS = """
layout(binding = 0, std430) readonly buffer Src { uint src[]; };
layout(binding = 1, std430) buffer Dst { uint dst[]; };
"""

ARITHMETIC = """
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 4) in;
const uint table[5] = uint[](3, 1, 4, 1, 5);
void main() {
    uint id = gl_GlobalInvocationID.x, x = src[id], at = id * 16;
    int s = int(x) - 9;
    uint own[6];
    for (uint i = 0; i < 6; i++)
        own[i] = x * i + table[(x + i) % 5];
    uvec3 v = uvec3(x, 2, 3);
    for (uint i = 0; i < x % 7; i++)
        v = (i & 1) != 0 ? v.yzx + 1 : v.zxy * 3;
    mat2 m = mat2(s, 1, 2, 3);
    vec2 p = m * m * vec2(1, s % 1 + 2);
    dst[at] = own[x % 6] + src.length();
    dst[at + 1] = v.x * 10000 + v.y * 100 + v.z;
    dst[at + 2] = uint(s / 4 + (s >> 1) + max(s, -3) + abs(s));
    dst[at + 3] = floatBitsToUint(p.x - 0.5 * p.y);
    dst[at + 4] = bitCount(x) + findMSB(x) * 64 + bitfieldExtract(x, 1, 3) * 4096;
    dst[at + 5] = uint((uint64_t(x) * 0x123456789ul) >> 20);
    dst[at + 6] = uint(int16_t(s) * int16_t(3000)) + uint(uint8_t(x) + uint8_t(250));
    dst[at + 7] = packHalf2x16(vec2(s, 0.25));
    dst[at + 8] = uint(int(floor(double(s) / 4.0)));
    dst[at + 9] = packUnorm4x8(vec4(0, 1, clamp(float(s), 0, 1), 0.2));
    dst[at + 10] = pack32(u8vec4(x, 1, 2, 3)) + uint(any(lessThan(v, uvec3(3))));
}
"""

REDUCTION = """
layout(local_size_x = 2, local_size_y = 2) in;
shared uint sums[4];
void main() {
    uint lane = gl_LocalInvocationIndex, mine = src[gl_WorkGroupID.x * 4 + lane];
    sums[lane] = mine;
    for (uint step = gl_NumWorkGroups.x; step > 0; step /= 2) {
        barrier();
        if (lane < step)
            sums[lane] += sums[lane + step];
    }
    barrier();
    dst[4 + gl_WorkGroupID.x * 4 + lane] = sums[0] * 100 + mine;
    atomicAdd(dst[0], mine);
    atomicMax(dst[1], mine);
    atomicCompSwap(dst[2], 0, 7);
}
"""

NAMES = r"""
capability Shader
entry_point GLCompute @main, "a\"; int x = 1/0; //\n#error ??/\\%s"
type @Data = struct [BufferBlock] { u32 [Offset 0] }
var @src: Uniform @Data [DescriptorSet 0, Binding 0]
var @dst: Uniform @Data [DescriptorSet 0, Binding 1]
func @main() [mode LocalSize 1 1 1] {
    %from = member @src, 0
    %x = load %from
    %"*/ } \n#error %n /*" = imul %x, %x
    %to = member @dst, 0
    store %to, %"*/ } \n#error %n /*"
}
"""


def packed(numbers: list[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


class Examples(CommandTest):
    def program(self, *command: str | Path, given: bytes = b"", status: int = 0) -> Done:
        done = subprocess.run(command, cwd=self.folder, input=given, capture_output=True, timeout=120, check=False)
        self.assertEqual(done.returncode, status, done.stderr.decode(errors="replace"))
        return done

    def run_as_c(self, module: str | Path, given: list[int], *constants: str, groups: int = 1) -> Done:
        self.write("shader.c", self.program(SHALE.with_name("example-to_c"), module, *constants).stdout + MAIN.encode())
        warnings = ["-Wall", "-Wno-unused", "-Werror"]
        self.program(os.environ.get("CC", "cc"), "-std=c11", *warnings, f"-I{EXAMPLES}", "shader.c", "-lm", "-o", "run")
        return self.program("./run", str(groups), given=packed(given))

    def interpret(self, module: str | Path, given: list[int], groups: int = 1) -> bytes:
        source = self.write("in.bin", packed(given))
        buffers = ["--bind", f"0:0={source}", "--bind", f"0:1=u32:0*{OUTPUT_WORDS}", "--save", "0:1=out.bin"]
        self.shale("run", module, *buffers, "--groups", f"{groups},1,1", "--strict")
        return (self.folder / "out.bin").read_bytes()

    def test_pass_defines_division_by_zero(self) -> None:
        body = "void main() { uvec2 q = uvec2(7, 9) / uvec2(src[0], src[1]); dst[0] = q.x; dst[1] = q.y; }"
        module = self.glsl("divide.comp", BUFFERS + body)
        done = self.program(SHALE.with_name("example-safe_division"), given=module.read_bytes())
        self.assertEqual(done.stderr, b"divisions guarded: 1\n")
        self.tool("spirv-val", self.write("safe.spv", done.stdout))
        self.assertEqual(self.interpret("safe.spv", [0, 2])[:8], packed([0xFFFFFFFF, 4]))

    def test_c_agrees_with_the_interpreter(self) -> None:
        given = [0, 1, 5, 9, 12, 20, 255, 1000]
        for name, source in (("arithmetic", ARITHMETIC), ("reduction", REDUCTION)):
            with self.subTest(name):
                extension, _, rest = source.partition("layout")
                module = self.glsl(f"{name}.comp", f"{extension}{BUFFERS}layout{rest}")
                expected = self.interpret(module, given, groups=2)
                self.assertTrue(any(expected))
                self.assertEqual(self.run_as_c(module, given, groups=2).stdout.hex(" ", 4), expected.hex(" ", 4))

    def test_names_stay_text(self) -> None:
        done = self.run_as_c(self.write("names.ir", NAMES.encode()), [42])
        self.assertEqual(done.stdout[:4], packed([42 * 42]))
        self.assertEqual(done.stderr, b'a"; int x = 1/0; //\n#error ??/\\%s')
        self.assertIn(rb"\043error", (self.folder / "shader.c").read_bytes().partition(b"invocation *self")[2])

    @unittest.skipUnless(shutil.which("c++"), "there is no C++ compiler")
    def test_header_is_also_cpp(self) -> None:
        flags = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", f"-I{ROOT / 'include'}"]
        self.program("c++", *flags, "-xc++", "-", given=b"#include <shale/ir.h>")

    def test_what_c_lacks_is_refused(self) -> None:
        source = "layout(binding = 0, r32f) uniform image2D i; void main() { imageStore(i, ivec2(0), vec4(1)); }"
        for module in (self.glsl("image.comp", source), EXAMPLES / "fade.frag.spv"):
            self.assertIn(b"error: ", self.program(SHALE.with_name("example-to_c"), module, status=1).stderr)

    @unittest.skipUnless(CASES.is_dir(), f"{CASES} is absent")
    def test_cases(self) -> None:
        cases = [case for case in sorted(CASES.iterdir()) if case.suffix != ".md" and header(case, "expect")]
        self.assertTrue(cases)
        for case in cases:
            compiler = "spirv-as" if case.suffix == ".spvasm" else "glslangValidator"
            self.tool(compiler, *header(case, "build")[0][1].split(), case, "-o", "case.spv")
            given = words(header(case, "input")[0][1])
            for constants, text in header(case, "expect"):
                with self.subTest(case=case.name, constants=constants):
                    output = self.run_as_c("case.spv", given, *constants.replace(":", "=").split()).stdout
                    self.assertEqual(output[: 4 * len(words(text))].hex(" ", 4), packed(words(text)).hex(" ", 4))


if __name__ == "__main__":
    unittest.main()
