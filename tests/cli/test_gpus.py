"""shale compile for AMD GPUs and as PTX. These read the code, and ptxas judges it where it is installed."""

from __future__ import annotations

import re
import shutil
import struct
import subprocess
import unittest
from pathlib import Path

from harness import SHALE, CommandTest

PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path="/usr/local/cuda/bin")
EM_AMDGPU = 224

COMPUTE = """
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_integer_dot_product : require
layout(local_size_x = 32, local_size_y = 2) in;
layout(set = 1, binding = 2) uniform U { vec4 scale; };
layout(set = 1, binding = 3) buffer B { uint total; float sums[]; };
layout(set = 1, binding = 4) buffer H { f16vec2 halves[]; };
layout(push_constant) uniform P { int bytes; };
shared float row[64];
void main() {
    uint i = gl_LocalInvocationIndex;
    row[i] = sums[i] * scale.y;
    barrier();
    sums[i] = subgroupAdd(row[63 - i]) + subgroupShuffleXor(row[i], 1);
    halves[i] = halves[i] * halves[i + 1] + halves[i + 2];
    atomicAdd(total, dotPacked4x8EXT(bytes, int(i)));
}
"""

IMAGES = """
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2DArray layers;
layout(binding = 1, rgba8) uniform image2D picture;
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 color = textureLodOffset(layers, vec3(vec2(at) / vec2(imageSize(picture)), 2), 1.0, ivec2(1, -2));
    imageStore(picture, at, color + imageLoad(picture, at) + textureGather(layers, color.xyz, 2));
}
"""

VERTEX = """
layout(location = 2) in vec3 position;
layout(location = 5) out vec2 uv;
out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; };
void main() {
    gl_Position = vec4(position, 1);
    gl_ClipDistance[1] = position.z;
    uv = vec2(gl_VertexIndex, gl_InstanceIndex);
}
"""

FRAGMENT = """
layout(location = 3) in vec2 uv;
layout(location = 4) flat in int which;
layout(binding = 0) uniform sampler2D textures[4];
layout(location = 1) out vec4 color;
void main() {
    if (uv.x < 0) discard;
    color = texture(textures[which], uv) + dFdy(uv.x);
    gl_FragDepth = uv.y;
}
"""

HALF_TEXTURE = """
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) buffer B { f16vec2 uv; f16vec4 texel; };
void main() { texel = f16vec4(texture(picture, vec2(uv))); }
"""

KERNEL = b"""
environment opencl
memory_model Physical64 OpenCL
capability Kernel
capability Addresses
capability Int64
entry_point Kernel @scale, "scale", @id
var @id: Input u64x3 [BuiltIn GlobalInvocationId]
func @scale(%data: ptr<CrossWorkgroup, f32>, %room: ptr<Workgroup, f32>, %factor: f32) {
    %ids = load @id
    %i = extract %ids, 0
    %at = offset %data, %i
    %x = load %at
    %mine = offset %room, %i
    store %mine, %x
    control_barrier 2, 2, 272
    %first = load %room
    %y = fdiv %first, %factor
    store %at, %y
}
"""


def every_type() -> str:
    """Arithmetic, volatile accesses and atomics on numbers of each size."""
    extensions = ["explicit_arithmetic_types", "atomic_int64", "atomic_float", "atomic_float2"]
    lines = [f"#extension GL_EXT_shader_{name} : require" for name in extensions]
    lines += ["#extension GL_EXT_scalar_block_layout : require", "layout(local_size_x = 64) in;"]
    body = ["uint i = gl_LocalInvocationIndex;"]
    for n, kind in enumerate(["i8", "u8", "i16", "u16", "f16", "f32", "u32", "i64", "u64", "f64"]):
        scalar = {"i": "int", "u": "uint", "f": "float"}[kind[0]] + f"{kind[1:]}_t"
        members = f"{kind}vec3 v{n}[64]; volatile {kind}vec3 w{n}; {scalar} x{n};"
        lines.append(f"layout(binding = {n}, scalar) buffer B{n} {{ {members} }}; shared {scalar} s{n};")
        a, b = f"v{n}[i]", f"w{n}"
        if kind[0] == "f":
            value = f"fract({a}) / sqrt({b}) + roundEven({a}) * inversesqrt({b}) + trunc({a}) + ceil({b})"
            value += "" if kind == "f64" else f" + sin({a}) * cos({b}) + pow({a}, {b})"
        else:
            value = f"({a} / {b} + {a} % {b} << {b}) * max({a}, {b}) ^ {kind}vec3(findLSB({a}) + findMSB({b}))"
            value += f" ^ {kind}vec3(bitCount({a}) + ivec3(f16vec3({b})) + ivec3(dvec3({a})))"
        body.append(f"{b} = {value};")
        if int(kind[1:]) >= 32:
            body.append(f"x{n} = atomicMax(x{n}, atomicAdd(s{n}, atomicAdd(x{n}, atomicMin(s{n}, {a}.x))));")
    return "\n".join([*lines, "void main() {", *body, "}"])


@unittest.skipUnless((SHALE.parent / "libshale-llvm.so.0").exists(), "shale was built without LLVM")
class Gpus(CommandTest):
    def amdgpu(self, module: Path, *flags: str) -> str:
        return self.shale("compile", module, "--target", "amdgpu", "-o", "-", *flags).stdout.decode()

    def ptx(self, module: Path, *flags: str) -> str:
        self.shale("compile", module, "--target", "ptx", "-o", "out.ptx", *flags)
        if PTXAS:
            subprocess.run([PTXAS, "-arch", "sm_80", "out.ptx", "-o", "out.cubin"], cwd=self.folder, check=True)
        return (self.folder / "out.ptx").read_text()

    def assert_has(self, code: str, *patterns: str) -> None:
        for pattern in patterns:
            self.assertRegex(code, pattern)

    def test_amdgpu_compute_shader(self) -> None:
        module = self.glsl("a.comp", COMPUTE)
        for processor in ("gfx1030", "gfx1100", "gfx942"):
            with self.subTest(processor):
                code = self.amdgpu(module, "--cpu", processor)
                self.assert_has(code, processor, "s_buffer_load_", "buffer_atomic_add", "ds_(write|store)_b32")
                self.assert_has(code, "row_mirror", "ds_bpermute_b32", "v_pk_fma_f16", "v_dot4")
                self.assert_has(code, r"group_segment_fixed_size 256\n", r"reqd_workgroup_size:\s+- 32\s+- 2\s+- 1")
                self.assertEqual("s_barrier" in code, processor != "gfx942", "one wave needs no barrier")

    def test_amdgpu_calling_convention(self) -> None:
        source = "layout(set = 3, binding = 5) buffer B { uint x; };\nlayout(push_constant) uniform P { uint a, b; };\n"
        code = self.amdgpu(self.glsl("a.comp", source + "void main() { x = b; }"))
        self.assert_has(code, r"s_load_dword s\d+, s\[4:5\], 0x14\n", r"s_load_dword s\d+, s\[\d+:\d+\], 0xc\n")
        self.assert_has(code, r"s_load_dwordx4 s\[\d+:\d+\], s\[\d+:\d+\], s\d+ offset:0x140\n")

    def test_amdgpu_object_has_the_counts_of_the_assembly(self) -> None:
        module = self.glsl("a.comp", COMPUTE)
        for processor in ("gfx1030", "gfx942"):
            flags = ["compile", str(module), "--target", "amdgpu", "--cpu", processor, "-o"]
            said = self.shale(*flags, "a.s").stderr.decode()
            self.assertEqual(self.shale(*flags, "a.o").stderr.decode(), said)
            self.assertEqual(struct.unpack_from("<4s14xH", self.files()["a.o"]), (b"\x7fELF", EM_AMDGPU))
            code = self.files()["a.s"].decode()
            instructions = len(re.findall(r"^\t[a-z]", code.partition("s_endpgm")[0], re.MULTILINE)) + 1
            vector_registers = re.findall(r"\.vgpr_count: +(\d+)", code)[0]
            self.assertRegex(said, rf": {instructions} instructions, \d+ SGPRs, {vector_registers} VGPRs, 256 bytes")

    def test_unchecked_buffers_are_reached_by_address(self) -> None:
        module = self.glsl("a.comp", "layout(binding = 0) buffer B { uint x[]; };\nvoid main() { x[x[0]] = 1; }")
        self.assertIn("buffer_store", self.amdgpu(module))
        self.assertIn("global_store", self.amdgpu(module, "--unchecked"))
        self.assertIn("setp", self.ptx(module))
        self.assertNotIn("setp", self.ptx(module, "--unchecked"))

    def test_unrolled_array_stays_in_registers(self) -> None:
        source = """#extension GL_EXT_control_flow_attributes : require
            layout(binding = 0) buffer B { uint n; float x[]; };
            void main() {
                float sums[64];
                [[unroll]] for (int i = 0; i < 64; i++) sums[i] = 0;
                for (uint k = 0; k < n; k++)
                    [[unroll]] for (int i = 0; i < 64; i++) sums[i] += x[k * 64 + i] * x[k];
                [[unroll]] for (int i = 0; i < 64; i++) x[i] = sums[i];
            }"""
        self.assertIn("private_segment_fixed_size 0\n", self.amdgpu(self.glsl("a.comp", source)))

    def test_table_lies_in_constant_memory_unless_it_is_written(self) -> None:
        source = """struct S { float a; uvec2 b; };
            layout(binding = 0) buffer B { uint i; uvec2 x; };
            S table[9] = {%s};
            void main() { %s x = table[i].b; }"""
        rows = ", ".join(f"S(1.0, uvec2({i}, {i + 100}))" for i in range(9))
        code = self.ptx(self.glsl("a.comp", source % (rows, "")))
        data = b"".join(struct.pack("<f4xII", 1.0, i, i + 100) for i in range(9)).rstrip(b"\0")
        self.assertIn(f"= {{{', '.join(map(str, data))}}};", code)
        self.assertNotIn(".local", code)
        self.assertIn(".local", self.ptx(self.glsl("a.comp", source % (rows, "table[x.x].b = x;"))))

    def test_amdgpu_images(self) -> None:
        code = self.amdgpu(self.glsl("a.comp", IMAGES))
        self.assert_has(code, "image_sample_l_o .*2D_ARRAY", "0x3e01", "image_gather4_lz .*dmask:0x4")
        self.assert_has(code, "image_get_resinfo", "image_load ", "image_store ")

    def test_amdgpu_vertex_shader(self) -> None:
        code = self.amdgpu(self.glsl("a.vert", VERTEX))
        self.assert_has(code, r"s_load_dwordx4 .*, s\[8:9\], 0x40\n", "buffer_load_format_xyz ")
        self.assert_has(code, r"exp pos0( v\d+,?){4}\n", r"exp pos1 off, v\d+, off, off done")
        self.assert_has(code, r"exp param5 v\d+, v\d+, off, off\n")

    def test_amdgpu_primitive_shader(self) -> None:
        code = self.amdgpu(self.glsl("a.vert", VERTEX), "--cpu", "gfx1100")
        self.assert_has(
            code, r"main:\s+s_mov_b32 exec_lo, -1", r"s_bfe_u32 s\d+, s3, 0x80008", "exp prim v0, off.* done"
        )
        self.assert_has(code, r"s_load_b128 .*, s\[14:15\], 0x40\n", r"s16, v5\n", r"s17, v8\n", r"s5, 9\n")
        ring = r"buffer_store_b128 [^\n]* s\[20:23\], s\d+ idxen offset:80 glc"
        self.assert_has(code, rf"(?s){ring}.*s_waitcnt_vscnt null, 0x0.*exp pos0.*exp pos1 [^\n]* done")
        self.assertNotIn("param", code)

    def test_invariant_position_is_not_fused(self) -> None:
        source = "layout(location = 0) in vec4 a;\n%s\nvoid main() { gl_Position = a * a.x + a.y; }"
        self.assertIn("v_fma", self.amdgpu(self.glsl("a.vert", source % "")))
        self.assertNotIn("v_fma", self.amdgpu(self.glsl("a.vert", source % "invariant gl_Position;")))

    def test_narrowed_product_keeps_the_sign_of_zero(self) -> None:
        source = """#extension GL_EXT_shader_explicit_arithmetic_types : require
            #extension GL_EXT_spirv_intrinsics : require
            spirv_execution_mode(capabilities = [4466], 4461, 16);
            layout(binding = 0) buffer B { float a, b; float16_t c; };
            void main() { c = float16_t(a * b); }"""
        self.assert_has(self.amdgpu(self.glsl("a.comp", source)), "v_mul_f32", "v_cvt_f16_f32")

    def test_every_type_reaches_every_target(self) -> None:
        """LLVM ends the process where it cannot select an instruction."""
        module = self.glsl("a.comp", every_type())
        self.assertIn("s_endpgm", self.amdgpu(module))
        self.assertIn("s_endpgm", self.amdgpu(module, "--cpu", "gfx942", "--unchecked"))
        self.assertIn(".entry", self.ptx(module, "--unchecked"))

    def test_amdgpu_fragment_shader(self) -> None:
        module = self.glsl("a.frag", FRAGMENT)
        code = self.amdgpu(module)
        self.assert_has(code, r"v_interp_p2_f32.* attr3\.y", r"v_interp_mov_f32.* p0, attr4\.x", "s_wqm_b32")
        self.assert_has(code, "v_readfirstlane", "image_sample ", r"quad_perm:\[2,2,2,2\]")
        self.assert_has(code, r"exp mrtz v\d+, off, off, off\n", r"exp mrt1( v\d+,?){4} done vm")
        self.assert_has(self.amdgpu(module, "--cpu", "gfx1100"), r"lds_param_load .* attr3\.y", "v_interp_p10_f32")

    def test_amdgpu_16_bit_texture_operands(self) -> None:
        self.assert_has(self.amdgpu(self.glsl("a.frag", HALF_TEXTURE)), "image_sample .* a16 d16")

    def test_kernel(self) -> None:
        module = self.write("a.ir", KERNEL)
        self.assert_has(self.amdgpu(module), r"\nscale:", "global_load_dword", "ds_write_b32", "v_div_fixup_f32")
        code = self.ptx(module, "--local-size", "16,2", "--symbol", "other")
        self.assert_has(code, r"\.entry other\(", r"\.extern \.shared", r"\.reqntid 16, 2, 1", r"div\.rn\.f32")

    def test_ptx_compute_shader(self) -> None:
        code = self.ptx(self.glsl("a.comp", COMPUTE), "--cpu", "sm_80")
        self.assert_has(code, r"\.target sm_80", r"\.reqntid 32, 2, 1", r"st\.shared", r"bar\.sync", r"atom\.global")
        self.assert_has(code, r"shfl\.sync\.idx\.b32.*, -1;", r"\.rn\.f16x2", r"dp4a\.s32\.s32")
        self.assertNotIn("membar", code)

    def test_ptx_warp_operation_in_a_branch_waits_only_for_its_lanes(self) -> None:
        source = """#extension GL_KHR_shader_subgroup_vote : require
            layout(local_size_x = 32) in;
            layout(binding = 0) buffer B { bool x[]; };
            void main() { if (x[gl_LocalInvocationIndex]) x[0] = subgroupAny(gl_LocalInvocationIndex == 3); }"""
        self.assert_has(self.ptx(self.glsl("a.comp", source)), r"(?s)activemask\.b32\s+(%r\d+);.*vote\.sync[^\n]*\1;")

    def test_ptx_images(self) -> None:
        code = self.ptx(self.glsl("a.comp", IMAGES))
        self.assert_has(code, r"tex\.level\.a2d", r"tld4\.b\.a2d", r"suq\.height", r"suld\.b\.2d\.v4\.b8", r"sust\.p")

    def test_refusals_name_the_feature(self) -> None:
        query = """#extension GL_EXT_ray_query : require
            layout(binding = 0) uniform accelerationStructureEXT scene;
            void main() { rayQueryEXT q; rayQueryInitializeEXT(q, scene, 0, 1, vec3(0), 0, vec3(1), 1); }"""
        large = """layout(binding = 0) buffer B { uint x; };
            shared uint s[13000];
            void main() { s[x] = 1; barrier(); x = s[1]; }"""
        slope = """#extension GL_NV_compute_shader_derivatives : require
            layout(local_size_x = 4, derivative_group_linearNV) in;
            layout(binding = 0) buffer B { float x[]; };
            void main() { x[0] = dFdx(x[gl_LocalInvocationIndex]); }"""
        heap = b'capability Shader\ncapability DescriptorHeapEXT\nentry_point Vertex @main, "main"\nfunc @main() {}\n'
        vertex = self.glsl("a.vert", VERTEX)
        for module, flags, message in (
            (vertex, "ptx", "sm_75 has no Vertex shaders"),
            (vertex, "amdgpu --cpu gfx942", "gfx942 has no Vertex shaders"),
            (vertex, "amdgpu --cpu gfx9", "none of gfx1030, gfx1100, gfx942"),
            (self.glsl("d.comp", COMPUTE), "ptx --passes apply-pipeline-layout", "lowered already"),
            (vertex, "amdgpu --symbol a.b", "the symbol is not an identifier"),
            (self.glsl("a.comp", IMAGES), "amdgpu --cpu gfx942", "gfx942 has no images"),
            (self.glsl("b.comp", query), "amdgpu", "gfx1030 has no OpRayQueryInitializeKHR"),
            (self.glsl("e.comp", slope), "amdgpu", "no derivatives outside fragment shaders"),
            (self.write("heap.ir", heap), "amdgpu", "no descriptor heaps"),
            (self.glsl("c.comp", large), "ptx", "no more than 49152 bytes of shared memory"),
        ):
            with self.subTest(message):
                self.assertIn(message, self.refused("compile", module, "--target", *flags.split(), "-o", "out"))
                self.assertFalse((self.folder / "out").exists())


if __name__ == "__main__":
    unittest.main()
