"""What shaders and kernels compute on the interpreter, with and without optimisation."""

from __future__ import annotations

import unittest
from collections.abc import Sequence
from pathlib import Path

from harness import CommandTest

SUBGROUPS = "".join(
    f"#extension GL_KHR_shader_subgroup_{name} : require\n"
    for name in ("arithmetic", "ballot", "clustered", "quad", "shuffle", "shuffle_relative", "vote")
)

KERNEL = """
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Groups
    OpCapability Int8
    OpCapability Int64
    OpCapability Float16Buffer
    OpCapability GenericPointer
    %cl = OpExtInstImport "OpenCL.std"
    OpMemoryModel Physical{bits} OpenCL
    OpEntryPoint Kernel %main "main" %local_id
    OpDecorate %local_id BuiltIn LocalInvocationId
    {decorations}
    %void = OpTypeVoid
    %u8 = OpTypeInt 8 0
    %u32 = OpTypeInt 32 0
    %u64 = OpTypeInt 64 0
    %f16 = OpTypeFloat 16
    %f32 = OpTypeFloat 32
    %f32x2 = OpTypeVector %f32 2
    %f32x3 = OpTypeVector %f32 3
    %id_type = OpTypeVector %u{bits} 3
    %id_pointer = OpTypePointer Input %id_type
    %local_id = OpVariable %id_pointer Input
    %global_u32 = OpTypePointer CrossWorkgroup %u32
    %global_f32 = OpTypePointer CrossWorkgroup %f32
    %c0 = OpConstant %u32 0
    %c1 = OpConstant %u32 1
    %c2 = OpConstant %u32 2
    {declarations}
    %main_type = OpTypeFunction %void %global_u32
    %main = OpFunction %void None %main_type
    %out = OpFunctionParameter %global_u32
    %start = OpLabel
    {body}
    OpReturn
    OpFunctionEnd
    {functions}
"""


class Interpreter(CommandTest):
    def expect(self, module: Path, flags: str, expected: Sequence[float]) -> None:
        for level in ("-O0", "-O"):
            printed = self.shale("run", module, level, "--strict", *flags.split()).stdout.decode()
            numbers = [float(number) for line in printed.split() for number in line.partition(":")[2].split(",")]
            self.assertEqual(numbers, list(expected), level)

    def compute(self, size: int, source: str, expected: Sequence[float], flags: str = "") -> None:
        """The source has `i`, its invocation's index, and writes to `o`."""
        extensions = "".join(line.strip() + "\n" for line in source.splitlines() if "#extension" in line)
        if "Rotate" in source:
            extensions += "#extension GL_KHR_shader_subgroup_rotate : require\n"
        rest = "\n".join(line for line in source.splitlines() if "#extension" not in line)
        module = self.glsl(
            "test.comp",
            f"{SUBGROUPS}{extensions}layout(local_size_x = {size}) in;\n"
            f"layout(binding = 0) coherent buffer Out {{ int o[]; }};\n#define i int(gl_LocalInvocationIndex)\n{rest}",
        )
        self.expect(module, f"--bind 0:0=i32:0*{len(expected)} --print 0:0 {flags}", expected)

    def kernel(self, body: str, flags: str, expected: Sequence[float], bits: int = 64, **parts: str) -> None:
        parts = {"decorations": "", "declarations": "", "functions": "", **parts}
        module = self.assemble("kernel.spv", KERNEL.format(body=body, bits=bits, **parts))
        self.expect(module, f"{flags} --print arg:0", expected)

    def test_every_subgroup_size(self) -> None:
        source = """void main() {
            if (i % 3 != 0) o[i] = subgroupExclusiveAdd(i) * 1000 + int(subgroupBallotBitCount(subgroupBallot(true)));
        }"""
        for size in (4, 8, 16, 32, 64, 128):
            peers = [[k for k in range(200) if k % 3 and k // size == i // size] for i in range(200)]
            expected = [i % 3 and sum(k for k in peers[i] if k < i) * 1000 + len(peers[i]) for i in range(200)]
            self.compute(200, source, expected, f"--subgroup-size {size}")

    def test_invocations_reconverge(self) -> None:
        source = """
            int together() { return int(subgroupBallot(true).x); }
            int leave_early() { if (i < 2) return 1; return 2; }
            void main() {
                for (int k = 0;; k++) {
                    if (k == i / 2) { o[i] = together(); break; }
                    if (i == 2) continue;
                    o[4 + i] = together();
                }
                o[8 + i] = leave_early() * 100 + together();
                switch (i) { case 0: o[12] = together(); break; case 1: case 3: o[12 + i] = together() & 5; }
            }"""
        self.compute(4, source, [3, 3, 12, 12, 0, 0, 0, 8, 115, 115, 215, 215, 1, 0, 0, 0])

    def test_lanes_exchange_values(self) -> None:
        source = """void main() {
            o[i] = subgroupShuffleXor(i, 5);
            o[8 + i] = subgroupClusteredMax(-i, 4) + subgroupQuadSwapVertical(10 * i);
            o[16 + i] = subgroupClusteredRotate(i, 1, 4);
            int above = subgroupShuffleUp(i, 2);
            o[24 + i] = i >= 2 ? above : int(subgroupAllEqual(i / 2)) + int(subgroupElect());
        }"""
        expected = [i ^ 5 for i in range(8)] + [10 * (i ^ 2) - i // 4 * 4 for i in range(8)]
        self.compute(8, source, [*expected, 1, 2, 3, 0, 5, 6, 7, 4, 2, 1, *range(6)])

    def test_barriers_in_a_loop(self) -> None:
        source = """
            shared int sums[64];
            void main() {
                sums[i] = i + int(gl_WorkGroupID.x);
                for (int step = 32; step > 0; step /= 2) { barrier(); if (i < step) sums[i] += sums[i + step]; }
                if (i == 0) o[gl_WorkGroupID.x] = sums[0];
            }"""
        self.compute(64, source, [2016, 2080], "--groups 2 --subgroup-size 4")

    def test_a_subgroup_may_wait_for_a_later_one(self) -> None:
        source = """void main() {
            if (i == 0) { while (atomicAdd(o[0], 0) == 0) {} o[1] = 5; }
            if (i == 7) atomicExchange(o[0], 3);
        }"""
        self.compute(8, source, [3, 5], "--subgroup-size 4")

    def test_atomics(self) -> None:
        source = """void main() {
            atomicAdd(o[0], i); atomicMin(o[1], 2 - i); atomicXor(o[2], 1 << i);
            atomicAdd(o[4], int(atomicCompSwap(o[3], 0, 9) == 0));
        }"""
        self.compute(6, source, [15, -3, 63, 9, 1])

    def test_layouts(self) -> None:
        source = """
            #extension GL_EXT_scalar_block_layout : require
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(binding = 1, std140) uniform A { float a[2]; layout(row_major) mat2x3 m; };
            layout(binding = 2, scalar) buffer B { uint8_t tag; u16vec3 rest[]; };
            void main() {
                mat2x3 whole = m;
                o[i] = int(a[i]);
                o[2 + i] = int(m[i][2] * 100 + whole[i].y);
                o[4 + i] = int(rest[i].z) * 100 + rest.length();
            }"""
        flags = f"--bind 0:1=f32:{','.join(map(str, range(20)))} --bind 0:2=u16:0,1,2,3,4,5,6,7"
        self.compute(2, source, [0, 4, 1612, 1713, 302, 602], flags)

    def test_shared_blocks_alias(self) -> None:
        source = """
            #extension GL_EXT_shared_memory_block : require
            shared Floats { float f[2]; };
            shared Words { layout(offset = 4) int w; };
            void main() { f[1] = 1.0; barrier(); o[0] = w; }"""
        self.compute(1, source, [0x3F800000])

    def test_descriptor_arrays(self) -> None:
        source = """
            #extension GL_EXT_nonuniform_qualifier : require
            layout(binding = 1) buffer In { int value; } inputs[];
            void main() { o[i] = inputs[nonuniformEXT(2 - 2 * i)].value; }"""
        self.compute(2, source, [8, 7], "--bind 0:1:0=i32:7 --bind 0:1:2=i32:8")
        self.assertIn("element 2", self.refused("run", "test.comp.spv", "--bind", "0:0=i32:0,0"))

    def test_cooperative_matrices(self) -> None:
        source = """
            #extension GL_KHR_cooperative_matrix : require
            #extension GL_KHR_memory_scope_semantics : require
            layout(binding = 1) buffer In { float values[]; };
            void main() {
                coopmat<float, gl_ScopeSubgroup, 2, 4, gl_MatrixUseA> a;
                coopmat<float, gl_ScopeSubgroup, 4, 2, gl_MatrixUseB> b;
                coopMatLoad(a, values, 0, 4, gl_CooperativeMatrixLayoutRowMajor);
                coopMatLoad(b, values, 1, 3, gl_CooperativeMatrixLayoutColumnMajor);
                #define C(type) coopmat<type, gl_ScopeSubgroup, 2, 2, gl_MatrixUseAccumulator>
                C(float) c = coopMatMulAdd(a, b, C(float)(1)) * 2.0;
                for (int k = 0; k < c.length(); k++) c[k] += 1000;
                coopMatStore(C(int)(c), o, 0, 2, gl_CooperativeMatrixLayoutRowMajor);
            }"""
        self.compute(4, source, [1042, 1078, 1122, 1254], "--subgroup-size 4 --bind 0:1=f32:0,1,2,3,4,5,6,7")

    def test_image_atomics(self) -> None:
        source = """
            layout(binding = 1, r32i) uniform iimage2D counts;
            void main() {
                imageAtomicAdd(counts, ivec2(1, i % 3), i);
                barrier();
                o[i] = imageLoad(counts, ivec2(1, i % 2)).x * 10 + imageSize(counts).y;
            }"""
        self.compute(5, source, [32, 52, 32, 52, 32], "--image 0:1=R32_SINT,2x2")

    def test_helpers_give_derivatives_but_write_nothing(self) -> None:
        module = self.glsl(
            "test.frag",
            """#extension GL_EXT_demote_to_helper_invocation : require
            layout(binding = 0) buffer Count { int count; };
            layout(location = 0) out vec4 colour;
            void main() {
                vec2 at = floor(gl_FragCoord.xy);
                if (at.x == 1) demote;
                atomicAdd(count, 1);
                colour = vec4(dFdxFine(at.x * at.x), dFdyFine(at.x + 3 * at.y), dFdx(float(helperInvocationEXT())), 1);
            }""",
        )
        flags = "--size 3x1 --bind 0:0=i32:0 --print out:0 --print 0:0"
        self.expect(module, flags, [1, 3, 1, 1, 0, 0, 0, 0, 5, 3, 1, 1, 2])

    def test_sample_mask_drops_pixels(self) -> None:
        source = "layout(location = 0) out vec4 c; void main() { c = vec4(7); gl_SampleMask[0] = int(gl_FragCoord.x); }"
        self.expect(self.glsl("test.frag", source), "--size 3x1 --print out:0", [0] * 4 + [7] * 4 + [0] * 4)

    def test_robust_access_stays_inside_the_buffer(self) -> None:
        source = """
            layout(binding = 1) buffer In { int first[1]; int second; };
            void main() { o[i] = first[i] + 1; o[i + 3] = 9; }"""
        self.compute(3, source, [6, 7, 1], "--bind 0:1=i32:5,6 --robust")

    def test_derivatives_choose_the_mip_level(self) -> None:
        module = self.glsl(
            "test.frag",
            """layout(binding = 0) uniform sampler2D levels;
            layout(location = 0) out vec4 colour;
            void main() {
                vec2 at = gl_FragCoord.xy / 4;
                colour = vec4(texture(levels, at).x, texture(levels, at * 2).x, texture(levels, at, 2).x,
                              textureQueryLod(levels, at * 8).y);
            }""",
        )
        flags = "--size 1x1 --image 0:0=R32_SFLOAT,4x4,levels=3 --bind 0:0=f32:10*16,11*4,12 --print out:0"
        self.expect(module, flags, [10, 11, 12, 3])

    def test_faults_name_the_source_line(self) -> None:
        self.write("far.comp", b"#version 450\nbuffer B { int o[]; };\nvoid main() {\no[1] = 1;\n}\n")
        self.tool("glslangValidator", "-V", "-g", "--amb", "far.comp", "-o", "far.spv")
        self.assertIn("far.comp:4: out-of-bounds write", self.refused("run", "far.spv", "--bind", "0:0=i32:0"))

    def test_kernel_layout_and_generic_pointers(self) -> None:
        declarations = """
            %Natural = OpTypeStruct %u8 %f32x3 %u8
            %Packed = OpTypeStruct %u8 %u32
            %Both = OpTypeStruct %Natural %Packed
            %generic_both = OpTypePointer Generic %Both
            %generic_u32 = OpTypePointer Generic %u32"""
        body = """
            %generic = OpPtrCastToGeneric %generic_u32 %out
            %both = OpBitcast %generic_both %generic
            %far = OpPtrAccessChain %generic_u32 %both %c1 %c1 %c1
            %from = OpConvertPtrToU %u32 %generic
            %to = OpConvertPtrToU %u32 %far
            %distance = OpISub %u32 %to %from
            OpStore %generic %distance"""
        for bits in (32, 64):
            parts = {"declarations": declarations, "decorations": "OpDecorate %Packed CPacked"}
            self.kernel(body, "--bind arg:0=u32:0", [64 + 48 + 1], bits, **parts)

    def test_kernel_workgroup_scan(self) -> None:
        body = """
            %id = OpLoad %id_type %local_id
            %x = OpCompositeExtract %u32 %id 0
            %sum = OpGroupIAdd %u32 %c2 InclusiveScan %x
            %third = OpGroupBroadcast %u32 %c2 %sum %c2
            %both = OpIAdd %u32 %sum %third
            %own = OpPtrAccessChain %global_u32 %out %x
            OpStore %own %both"""
        self.kernel(body, "--local-size 6 --subgroup-size 4 --bind arg:0=u32:0*6", [3, 4, 6, 9, 13, 18], 32)

    def test_kernel_instructions_with_pointers(self) -> None:
        declarations = "%global_f16 = OpTypePointer CrossWorkgroup %f16\n%private = OpTypePointer Function %f32x2"
        body = """
            %whole = OpVariable %private Function
            %floats = OpBitcast %global_f32 %out
            %halves = OpBitcast %global_f16 %out
            %x = OpExtInst %f32x2 %cl vloadn %c1 %floats 2
            %part = OpExtInst %f32x2 %cl fract %x %whole
            %floor = OpLoad %f32x2 %whole
            %a = OpExtInst %void %cl vstore_halfn_r %x %c0 %halves RTP
            %rounded = OpExtInst %f32x2 %cl vload_halfn %c0 %halves 2
            %b = OpExtInst %void %cl vstoren %part %c0 %floats
            %c = OpExtInst %void %cl vstoren %floor %c1 %floats
            %d = OpExtInst %void %cl vstoren %rounded %c2 %floats"""
        expected = [0.75, 0.5, -2, 2048, -1.25, 2050]
        self.kernel(body, "--bind arg:0=f32:0,0,-1.25,2048.5,0,0", expected, 32, declarations=declarations)

    def test_kernel_argument_by_value_is_a_copy(self) -> None:
        declarations = """
            %Box = OpTypeStruct %u32
            %own_box = OpTypePointer Function %Box
            %own_u32 = OpTypePointer Function %u32
            %one = OpConstantComposite %Box %c1
            %spoil_type = OpTypeFunction %u32 %own_box"""
        functions = """
            %spoil = OpFunction %u32 None %spoil_type
            %copy = OpFunctionParameter %own_box
            %entry = OpLabel
            %inside = OpAccessChain %own_u32 %copy %c0
            %old = OpLoad %u32 %inside
            OpStore %inside %c2
            OpReturnValue %old
            OpFunctionEnd"""
        body = """
            %box = OpVariable %own_box Function %one
            %first = OpFunctionCall %u32 %spoil %box
            %second = OpFunctionCall %u32 %spoil %box
            %sum = OpIAdd %u32 %first %second
            OpStore %out %sum"""
        parts = {"declarations": declarations, "functions": functions}
        self.kernel(body, "--bind arg:0=u32:0", [2], 64, decorations="OpDecorate %copy FuncParamAttr ByVal", **parts)


if __name__ == "__main__":
    unittest.main()
