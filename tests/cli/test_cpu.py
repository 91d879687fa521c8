"""The CPU engine, and object files for the CPU."""

from __future__ import annotations

import math
import os
import shutil
import struct
import subprocess
import unittest
from pathlib import Path

from harness import HAS_LLVM, ROOT, CommandTest

BUFFERS = "layout(binding = 0) buffer A { uint a[]; }; layout(binding = 1) buffer B { uint b[]; };\n"

SCAN = (
    BUFFERS
    + """layout(local_size_x = 50) in; shared uint s[50];
void main() {
    uint own = gl_LocalInvocationID.x, kept[4];
    for (uint i = 0; i < 4; i++) kept[(i + own) % 4] = i;
    s[own] = a[gl_GlobalInvocationID.x];
    barrier();
    for (uint step = 1; step < 50; step *= 2) {
        uint before = own >= step ? s[own - step] : 0;
        barrier();
        s[own] += before;
        barrier();
    }
    b[gl_GlobalInvocationID.x] = s[own] + kept[(own + 3) % 4];
}"""
)

CALLER = """#include "scan.h"
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    uint32_t a[100], b[100];
    for (uint32_t i = 0; i < 100; i++) a[i] = i;
    shader_scan_resources r = {.set0_binding0 = {a, sizeof a}, .set0_binding1 = {b, sizeof b}};
    void *work = malloc(shader_scan_work_size);
    shader_scan(&r, (const uint32_t[]){2, 1, 1}, 0, 2, work);
    for (int i = 0; i < 100; i++) printf("%u ", b[i]);
}"""

FLOAT_MODES = """spirv 1.4
capability Shader
capability Float16
capability DenormPreserve
capability DenormFlushToZero
capability RoundingModeRTZ
entry_point GLCompute @main, "main", @id, @given, @results
type @Given = struct [Block] { array<f32x4, stride 16> [Offset 0] }
type @Results = struct [Block] { array<array<f32x4, 3, stride 16>, stride 48> [Offset 0] }
var @id: Input u32x3 [BuiltIn GlobalInvocationId]
var @given: StorageBuffer @Given [DescriptorSet 0, Binding 0]
var @results: StorageBuffer @Results [DescriptorSet 0, Binding 1]
func @main() [mode LocalSize 64 1 1, MODES] {
    %ids = load @id
    %i = extract %ids, 0
    %all = member @given, 0
    %place = element %all, %i
    %v = load %place
    %x = extract %v, 0
    %y = extract %v, 1
    %z = extract %v, 2
    %sum = fadd %x, %y [exact]
    %difference = fsub %x, %y [exact]
    %product = fmul %x, %y [exact]
    %quotient = fdiv %x, %y [exact]
    %size = fabs %x
    %root = sqrt %size
    %fused = fused_fma %x, %y, %z
    %bits: u32 = bitcast %x
    %number: f32 = u2f %bits
    %is_less = flt %x, %y
    %choice = select %is_less, 1.0, 2.0
    %half: f16x4 = fconvert %v
    %turned = shuffle %half, %half, 1, 2, 0, 0
    %halves = fadd %half, %turned [exact]
    %first: f32x4 = construct %sum, %difference, %product, %quotient
    %second: f32x4 = construct %root, %fused, %number, %choice
    %third: f32x4 = fconvert %halves
    %row: array<f32x4, 3, stride 16> = construct %first, %second, %third
    %rows = member @results, 0
    %own = element %rows, %i
    store %own, %row
}"""

KERNEL = """environment opencl
memory_model Physical64 OpenCL
capability Kernel
capability Addresses
capability Int64
capability Float64
entry_point Kernel @main, "main", @index
var @index: Input u64 [BuiltIn LocalInvocationIndex]
func @main(%given: ptr<CrossWorkgroup, REAL>, %results: ptr<CrossWorkgroup, REAL>) [mode LocalSize 64 1 1] {
    %i = load @index
    %place = offset %given, %i
    %x = load %place
    %out = offset %results, %i
    STEPS
}"""

SCANNED = [sum(range(i // 50 * 50, i + 1)) + 3 for i in range(100)]


def listed(kind: str, values: object) -> str:
    return f"{kind}:{str(values).strip('[]').replace(' ', '')}"


def single(value: float) -> float:
    return float(struct.unpack("<f", struct.pack("<f", value))[0])


@unittest.skipUnless(HAS_LLVM, "libshale-llvm was not built")
class Cpu(CommandTest):
    def output(self, module: Path, *flags: str, slot: str = "0:1", kind: str = "I") -> list[float]:
        self.shale("run", module, "--save", f"{slot}=out.bin", *flags)
        data = (self.folder / "out.bin").read_bytes()
        return list(struct.unpack(f"<{len(data) // struct.calcsize(kind)}{kind}", data))

    def agree(self, module: Path, *flags: str, slot: str = "0:1", kind: str = "I") -> None:
        expected = self.output(module, "--robust", *flags, slot=slot, kind=kind)
        found = self.output(module, "--engine=cpu", *flags, slot=slot, kind=kind)
        self.assertGreater(len(set(expected)), 2)
        for place, (one, other) in enumerate(zip(expected, found, strict=True)):
            self.assertAlmostEqual(one, other, delta=1e-5, msg=f"at {place}")

    def test_barriers_at_every_subgroup_size(self) -> None:
        module = self.glsl("scan.comp", SCAN)
        flags = ["--engine=cpu", "--groups=2", "-j2", "--bind", f"0:0={listed('u32', list(range(100)))}"]
        for size in (4, 8, 32):
            self.assertEqual(self.output(module, *flags, "--bind", "0:1=u32:0*100", f"--subgroup-size={size}"), SCANNED)

    def test_an_object_file_links_without_llvm(self) -> None:
        self.shale("compile", self.glsl("scan.comp", SCAN), "--target", "cpu", "-o", "scan.o")
        self.write("caller.c", CALLER.encode())
        subprocess.run(["cc", "-Wall", "-Werror", "caller.c", "scan.o", "-lm"], cwd=self.folder, check=True)
        printed = subprocess.run([self.folder / "a.out"], capture_output=True, check=True).stdout
        self.assertEqual(list(map(int, printed.split())), SCANNED)

    def test_other_processors(self) -> None:
        module = self.glsl(
            "saxpy.comp", BUFFERS + "layout(local_size_x = 64) in; void main() { b[gl_LocalInvocationIndex] += 3; }"
        )
        for processor, register in (("x86-64-v3", b"%ymm"), ("x86-64-v4", b"%zmm"), ("armv8-a", b".4s")):
            self.assertIn(register, self.shale("compile", module, "--target=cpu", "--cpu", processor, "-o", "-").stdout)
        self.assertIn(
            b"load <16 x i32>", self.shale("compile", module, "--target=llvm", "--cpu=x86-64-v3", "-o", "-").stdout
        )
        self.assertIn("one of native", self.refused("compile", module, "--target=cpu", "--cpu=z80", "-o", "a.o"))
        self.assertIn("name in C", self.refused("compile", module, "--target=cpu", "--symbol=a b", "-o", "a.o"))

    def test_accesses_outside_buffers(self) -> None:
        source = """layout(local_size_x = 32) in; void main() {
            uint i = gl_GlobalInvocationID.x;
            b[i] = a[i - 3] + a[3 * i] + a[a[i] * 0x1001] + a[99] + a[i ^ 5];
            if (i == 7) atomicAdd(b[1000], 1);
        }"""
        data = ["--bind", f"0:0={listed('u32', list(range(21)))}", "--bind", "0:1=u32:0*27"]
        self.agree(self.glsl("outside.comp", BUFFERS + source), *data)

    def test_rows_of_vectors_that_are_partly_outside_or_inactive(self) -> None:
        source = """struct Item { uvec4 p; uvec3 v; uint n; uvec2 w; };
        layout(binding = 0) buffer A { Item a[]; }; layout(binding = 1) buffer B { Item b[]; };
        layout(binding = 0) buffer C { uvec4 c[]; }; layout(binding = 1) buffer D { uvec4 d[]; };
        layout(binding = 1) buffer E { uint e[]; };
        layout(local_size_x = 64) in; void main() {
            uint i = gl_GlobalInvocationID.x;
            Item item = a[i - 2];
            b[i + 45].p = item.p.wxyz + c[i + 90] + c[item.n % 200];
            if (i < 41) { b[i + 45].v = item.v.zxy; d[i] = item.p * 3; b[i + 45].w = item.w; }
            if (item.n % 5 > 1) { e[i + 200] = item.n; d[i + 66] = item.v.xyzx; }
        }"""
        data = ["--bind", f"0:0={listed('u32', [i * i % 1009 for i in range(600)])}", "--bind", "0:1=u32:7*1200"]
        module = self.glsl("rows.comp", source)
        for size in (4, 8, 32):
            self.agree(module, *data, f"--subgroup-size={size}")

    def test_atomics_on_one_place_and_tables(self) -> None:
        source = """struct Row { bool flag; vec3 v; mat2 m; };
        const Row rows[] = {{true, vec3(1, 2, 3), mat2(4, 5, 6, 7)}, {false, vec3(8, 9, 10), mat2(11, 12, 13, 14)}};
        const uint primes[] = {2, 3, 5, 7, 11, 13, 17};
        layout(local_size_x = 40) in; shared uint most; void main() {
            uint i = gl_LocalInvocationID.x, x = primes[a[i] % 7];
            Row row = rows[x / 2 % 2];
            most = 4;
            barrier();
            if (i % 3 != 0)
                b[i] = atomicAdd(b[40], x) + 1000 * atomicMax(most, x) + atomicXor(b[41], i) + atomicAdd(b[99], 0);
            else
                b[i] = uint(row.v.y + rows[i % 2].m[i / 2 % 2].y) + (row.flag ? 100 : 0);
        }"""
        module = self.glsl("counters.comp", BUFFERS + source)
        self.agree(module, "--bind", f"0:0={listed('u32', [i * 5 // 3 for i in range(40)])}", "--bind", "0:1=u32:0*42")
        self.assertIn(b"@constants", self.shale("compile", module, "--target=llvm", "-o", "-").stdout)

    def test_a_kernels_functions_keep_their_precision(self) -> None:
        names = "tan asin acos atan sinh cosh tanh asinh atanh cbrt erf erfc exp10 expm1 log10 log1p sin exp log"
        inputs = [single(i / 65 + 0.001) for i in range(64)]
        for bits, kind in ((32, "f"), (64, "d")):
            steps = "".join(
                f"%y{k} = {name} %x\n%p{k} = offset %out, {64 * k}\nstore %p{k}, %y{k}\n"
                for k, name in enumerate([*names.split(), "pow %x,", "atan2 0.7,"])
            )
            module = self.write("k.ir", KERNEL.replace("REAL", f"f{bits}").replace("STEPS", steps).encode())
            flags = ["--bind", f"arg:0={listed(f'f{bits}', inputs)}", "--bind", f"arg:1=f{bits}:0*{64 * 21}"]
            expected = self.output(module, *flags, slot="arg:1", kind=kind)
            for size in (4, 16):
                found = self.output(module, "--engine=cpu", f"--subgroup-size={size}", *flags, slot="arg:1", kind=kind)
                for place, (one, other) in enumerate(zip(expected, found, strict=True)):
                    step = math.ulp(one) * (2**29 if bits == 32 else 1)
                    self.assertAlmostEqual(one, other, delta=3 * step, msg=f"at {divmod(place, 64)}")

    def test_subgroup_operations_in_branches(self) -> None:
        names = ("arithmetic", "ballot", "shuffle", "vote", "clustered")
        extensions = "".join(f"#extension GL_KHR_shader_subgroup_{name} : require\n" for name in names)
        source = """layout(local_size_x = 40) in; void main() {
            uint i = gl_LocalInvocationID.x, x = a[i];
            x += subgroupShuffleXor(x, 5) + subgroupShuffle(x, x % 8) + subgroupClusteredMax(x, 4);
            if (i % 3 != 0)
                x = subgroupExclusiveAdd(x) + subgroupMin(x) + subgroupBallot(x % 2 == 0).x + uint(subgroupElect())
                    + subgroupBroadcastFirst(x) + uint(subgroupAll(x > 30));
            b[i] = x;
        }"""
        data = ["--bind", f"0:0={listed('u32', [i * 7 % 23 for i in range(40)])}", "--bind", "0:1=u32:0*40"]
        self.agree(self.glsl("lanes.comp", extensions + BUFFERS + source), *data, "--subgroup-size=16")

    def test_transcendentals_are_within_three_ulps(self) -> None:
        source = """layout(binding = 0) buffer A { float a[]; }; layout(binding = 1) buffer B { float b[]; };
        layout(local_size_x = 64) in; void main() {
            uint i = gl_GlobalInvocationID.x; float x = a[i], small = clamp(x, -80, 80);
            b[6 * i] = sin(x); b[6 * i + 1] = cos(x); b[6 * i + 2] = exp(small); b[6 * i + 3] = exp2(small);
            b[6 * i + 4] = log(abs(x)); b[6 * i + 5] = log2(abs(x));
        }"""
        inputs = [single((-1.031) ** (i - 400)) for i in range(960)] + [single(i * math.pi / 2) for i in range(1, 65)]
        self.write("in.bin", struct.pack("<1024f", *inputs))
        flags = ["--engine=cpu", "--groups=16", "--bind", "0:0=in.bin", "--bind", "0:1=f32:0*6144"]
        found = iter(self.output(self.glsl("math.comp", source), *flags, kind="f"))
        for x in inputs:
            small = max(-80, min(x, 80))
            for exact in (math.sin(x), math.cos(x), math.exp(small), 2**small, math.log(abs(x)), math.log2(abs(x))):
                self.assertAlmostEqual(next(found), exact, delta=3 * math.ulp(exact) * 2**29, msg=f"for {x}")

    def test_images_directly_and_in_another_format(self) -> None:
        source = """layout(binding = 0, rgba8) readonly uniform image2D a;
        layout(binding = 1, rgba8) writeonly uniform image2D b;
        layout(local_size_x = 16, local_size_y = 3) in; void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            imageStore(b, at, imageLoad(a, at - ivec2(1, 0)).gbar * 0.9 + 0.013 * imageSize(a).y
                + 0.3 * imageLoad(a, clamp(at - 2, 1, 43)) - 0.21 * imageLoad(a, at * 2) - 0.4 * imageLoad(a, at / 3));
        }"""
        module = self.glsl("image.comp", source)
        self.write("in.bin", bytes(i * 37 % 256 for i in range(4 * 51 * 2)))
        for name in ("R8G8B8A8_UNORM", "B8G8R8A8_UNORM"):
            images = ["--image", f"0:0={name},51x2", "--image", f"0:1={name},51x2"]
            self.agree(module, *images, "--bind", "0:0=in.bin", "--groups=4")
        wrong = ["--image", "0:0=R32_UINT,4x4", "--image", "0:1=R32_UINT,4x4"]
        self.assertIn("floats are needed", self.refused("run", module, "--engine=cpu", *wrong))
        self.assertIn("nothing is bound at set 0, binding", self.refused("run", module, "--engine=cpu"))
        self.assertIn("not in an object file", self.refused("compile", module, "--target=cpu", "-o", "image.o"))

    def test_vertex_and_fragment_shaders(self) -> None:
        source = """layout(binding = 0) uniform sampler2D s;
        layout(location = 0) in vec2 at; layout(location = 0) out vec4 c;
        void main() { c = texture(s, at * 2.9 - 0.83) + dFdx(at.x * at.y); if (gl_FragCoord.x == 2.5) discard; }"""
        texture = ["--image", "0:0=R32_SFLOAT,2x2", "--bind", "0:0=f32:1,2,4,8", "--sampler", "0:0=linear"]
        module = self.glsl("a.frag", source)
        self.agree(module, *texture, "--size=7x5", slot="out:0", kind="f")
        texels = [
            "--image",
            "0:0=R8G8B8A8_UNORM,3x2",
            "--bind",
            f"0:0={listed('u8', [i * i % 256 for i in range(24)])}",
        ]
        for sampler in ("linear,repeat", "linear,clamp", "nearest,repeat", "nearest,clamp"):
            self.agree(module, *texels, "--sampler", f"0:0={sampler}", "--size=15x9", slot="out:0", kind="f")
        source = "layout(location = 0) in vec4 p; void main() { gl_Position = p.wzyx * gl_VertexIndex; }"
        given = ["--bind", f"in:0={listed('f32', list(range(44)))}", "--vertices=11"]
        self.agree(self.glsl("a.vert", source), *given, slot="out:position", kind="f")

    def test_sparse_images_and_atomics_on_several(self) -> None:
        names = ("ARB_sparse_texture2", "EXT_nonuniform_qualifier", "ARB_shader_clock")
        source = """layout(binding = 0) uniform sampler2D s; layout(binding = 1) buffer B { float b[]; };
        layout(binding = 2, r32ui) uniform uimage2D counts[2];
        layout(local_size_x = 8) in; void main() {
            int i = int(gl_LocalInvocationID.x); vec4 texel; uvec2 start = clock2x32ARB();
            bool is_there = sparseTexelsResidentARB(sparseTexelFetchARB(s, ivec2(i & 1, i >> 2), 0, texel));
            b[i] = (is_there ? texel.x : -1) + imageAtomicAdd(counts[nonuniformEXT(i % 3 & 1)], ivec2(0), 100u);
            b[8] = float(start.y) * 0;
        }"""
        module = self.glsl("sparse.comp", "".join(f"#extension GL_{name} : require\n" for name in names) + source)
        flags = ["--image", "0:0=R32_SFLOAT,2x2", "--bind", "0:0=f32:1,2,4,8", "--bind", "0:1=f32:0*9"]
        self.agree(module, *flags, "--image", "0:2:0=R32_UINT,1x1", "--image", "0:2:1=R32_UINT,1x1", kind="f")

    def test_float_modes_give_the_same_bits(self) -> None:
        edges = [0, 1, 0x400000, 0x800000, 0x800001, 0x33000000, 0x387FC000, 0x3F800000, 0x3F800001, 0x7F7FFFFF]
        words = [*edges, *(0x3E000000 + i * 0x9E3779B1 % 0x3000000 for i in range(6))]
        words += [word | 1 << 31 for word in words]
        triples = [(x, y, words[(i * 7 + k) % 32], 0) for i, x in enumerate(words) for k, y in enumerate(words)]
        self.write("in.bin", b"".join(struct.pack("<4I", *triple) for triple in triples))
        flags = ["--groups=16", "--bind", "0:0=in.bin", "--bind", "0:1=u32:0*12288"]

        def results(modes: str, engine: str) -> list[str]:
            module = self.write("modes.ir", FLOAT_MODES.replace("MODES", modes).encode())
            return [value.hex() for value in self.output(module, f"--engine={engine}", *flags, kind="f")]

        plain = results("mode DenormPreserve 32", "interp")
        for mode in ("DenormFlushToZero", "RoundingModeRTZ"):
            for modes in (f"mode {mode} 32", f"mode {mode} 16"):
                expected = results(modes, "interp")
                self.assertNotEqual(expected, plain)
                pairs = enumerate(zip(expected, results(modes, "cpu"), strict=True))
                self.assertEqual([(divmod(at, 12), *pair) for at, pair in pairs if pair[0] != pair[1]][:5], [], modes)

    def test_scripts(self) -> None:
        for name in ("buffers", "images"):
            self.shale("run", "--engine=cpu", ROOT / "tests" / "amber" / f"{name}.amber")


class WithoutLibrary(CommandTest):
    def test_the_package_is_named(self) -> None:
        module = self.glsl("a.comp", BUFFERS + "void main() { b[0] = a[0]; }")
        (self.folder / "bin").mkdir()
        alone = shutil.copy(os.environ["SHALE"], self.folder / "bin")
        done = subprocess.run([alone, "compile", module, "--target=llvm", "-o", "-"], capture_output=True, check=False)
        if done.returncode == 0:
            self.skipTest("libshale-llvm is installed on this system")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"llvm-19-dev", done.stderr)


if __name__ == "__main__":
    unittest.main()
