"""`shale run` on modules: every kind of data going in and coming out, each stage, and what is refused."""

import os
import shutil
import struct
import unittest
import zlib

from harness import EXAMPLES, CommandTest

SHADERS = {
    "scale.comp": """
        layout(constant_id = 3) const float offset = 0;
        layout(push_constant) uniform Push { uint unused; float factor; };
        layout(binding = 1) buffer Values { float values[]; };
        void main() { values[gl_WorkGroupID.x] = values[gl_WorkGroupID.x] * factor + offset; }""",
    "count.comp": """
        #extension GL_KHR_shader_subgroup_basic : require
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Word { uint word; };
        layout(push_constant) uniform Push { uint rounds; Word target; };
        void main() { for (uint i = 0; i < rounds; i++) target.word += gl_SubgroupSize; }""",
    "swap.comp": """
        layout(binding = 0) uniform sampler2D source;
        layout(binding = 1, rgba8) uniform writeonly image2D target;
        void main() {
            vec2 at = (vec2(gl_WorkGroupID.xy) + 0.5) / vec2(gl_NumWorkGroups.xy);
            imageStore(target, ivec2(gl_WorkGroupID.xy), textureLod(source, at, 0).bgra);
        }""",
    "move.vert": """
        layout(location = 0) in vec4 position;
        layout(location = 2) out int index;
        void main() { gl_Position = 2 * position; index = gl_VertexIndex - 1; }""",
    "ramp.frag": """
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 colour;
        void main() {
            colour = vec4(uv, dFdx(uv.x), 1);
            if (gl_FragCoord.x > 1 && gl_FragCoord.y > 1) discard;
        }""",
}

IDLE = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    %void = OpTypeVoid
    %type = OpTypeFunction %void
    %main = OpFunction %void None %type
    %start = OpLabel
    OpReturn
    OpFunctionEnd
"""

KERNEL = """
    OpCapability Addresses
    OpCapability Kernel
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %store "store"
    %void = OpTypeVoid
    %float = OpTypeFloat 32
    %pointer = OpTypePointer CrossWorkgroup %float
    %type = OpTypeFunction %void %pointer %float
    %store = OpFunction %void None %type
    %to = OpFunctionParameter %pointer
    %value = OpFunctionParameter %float
    %start = OpLabel
    OpStore %to %value
    OpReturn
    OpFunctionEnd
"""


def npy(descr: str, shape: tuple[int, ...], data: bytes, fortran: bool = False) -> bytes:
    header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def png(width: int, depth: int, colour_type: int, rows: list[bytes]) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, len(rows), depth, colour_type, 0, 0, 0))
        + chunk(b"gAMA", struct.pack(">I", 100000))
        + chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
        + chunk(b"IEND", b"")
    )


needs_png = unittest.skipIf(os.environ.get("SHALE_HAS_PNG") == "0", "built without libpng")


class Run(CommandTest):
    def shale_run(self, arguments: str, status: int = 0) -> str:
        """What it printed, or for a failure its message. The shader is compiled at its first use."""
        module, *flags = arguments.split()
        name = module.removesuffix(".spv")
        if name in SHADERS and not (self.folder / module).exists():
            self.glsl(name, SHADERS[name])
        done = self.shale("run", module, *flags, status=status)
        return (done.stderr if status else done.stdout).decode()

    def setUp(self) -> None:
        super().setUp()
        self.assemble("idle.spv", IDLE)

    def show(self, data: str, as_type: str = "") -> str:
        return self.shale_run(f"idle.spv --bind 0:0={data} --print 0:0{as_type and '='}{as_type}").strip()

    def test_compute(self) -> None:
        for level in ("-O0", "-O"):
            out = self.shale_run(
                f"scale.comp.spv {level} --groups 2 --bind 0:1=f32:1,2.5,3 --push u32:0,f32:2 --spec 3=0.1 --print 0:1"
            )
            self.assertEqual(out, "f32:2.1,5.1,3\n")

    def test_raw_files_and_timing(self) -> None:
        (self.folder / "in.bin").write_bytes(struct.pack("<2f", 1, 2))
        out = self.shale_run(
            "scale.comp.spv --engine interp -j 2 --groups 2,1,1 --bind 0:1=in.bin --push f32:0,3 "
            "--save 0:1=out.bin --time 3"
        )
        self.assertRegex(out, r"^compile_ms [\d.]+ run_ms [\d.]+\n$")
        self.assertEqual((self.folder / "out.bin").read_bytes(), struct.pack("<2f", 3, 6))

    def test_typed_lists(self) -> None:
        self.assertEqual(self.show("u8:1,u16:2*2,i8:-1", "u8"), "u8:1,0,2,0,2,0,255")
        self.assertEqual(self.show("f16:0.1,-inf,0x3c00,65504"), "f16:0.1,-inf,1,65504")
        self.assertEqual(self.show("i64:-9223372036854775808", "u64"), "u64:9223372036854775808")
        self.assertEqual(self.show("f64:1e-300,-0"), "f64:1e-300,-0")
        for bad in ("u8:256", "i8:128", "u64:-1", "i32:1.5", "f16:1e9", "f32:", "f32:1,,2", "u8:1*x"):
            self.assertIn("error", self.shale_run(f"idle.spv --bind 0:0={bad}", 2))

    def test_npy(self) -> None:
        (self.folder / "a.npy").write_bytes(npy(">i2", (2, 3), struct.pack(">6h", 1, 4, 2, 5, 3, -6), fortran=True))
        self.assertEqual(self.shale_run("idle.spv --bind 0:0=a.npy --print 0:0 --save 0:0=b.npy"), "i16:1,2,3,4,5,-6\n")
        saved = (self.folder / "b.npy").read_bytes()
        self.assertEqual(saved[10:-12].strip(), b"{'descr': '<i2', 'fortran_order': False, 'shape': (2,3,)}")
        self.assertEqual(saved[-12:], struct.pack("<6h", 1, 2, 3, 4, 5, -6))
        self.assertEqual(len(saved) % 64, 12)
        for bad in (npy("<f4", (3,), bytes(8)), npy("<c8", (1,), bytes(8)), npy("<u1", (2**40,) * 2, b""), saved[:20]):
            (self.folder / "bad.npy").write_bytes(bad)
            self.assertIn("bad.npy: error", self.shale_run("idle.spv --bind 0:0=bad.npy", 1))

    @needs_png
    def test_pictures(self) -> None:
        (self.folder / "rgb.png").write_bytes(png(2, 8, 2, [bytes([10, 20, 30, 50, 60, 70])]))
        swap = "swap.comp.spv --bind 0:0=rgb.png --image 0:1=R8G8B8A8_UNORM,4x1 --groups 4 --save 0:1=out.png"
        self.shale_run(f"{swap} --sampler 0:0=linear,clamp")
        self.assertEqual(self.show("out.png", "u8"), "u8:30,20,10,255,40,30,20,255,60,50,40,255,70,60,50,255")
        self.shale_run(f"{swap} --sampler 0:0=nearest")
        self.assertEqual(self.show("out.png", "u8"), "u8:30,20,10,255,30,20,10,255,70,60,50,255,70,60,50,255")

        (self.folder / "grey.png").write_bytes(png(1, 16, 0, [b"\x01\x02"]))
        self.assertEqual(self.show("grey.png", "u16"), "u16:258,258,258,65535")
        (self.folder / "cut.png").write_bytes((self.folder / "rgb.png").read_bytes()[:-24])
        self.assertIn("cut.png: error: PNG", self.shale_run("idle.spv --bind 0:0=cut.png", 1))

    def test_image_from_numbers(self) -> None:
        out = self.shale_run(
            "swap.comp.spv --bind 0:0=f16:1,0.2 --image 0:0=r16g16_sfloat --image 0:1=r8g8b8a8_unorm,1x1 --print 0:1"
        )
        self.assertEqual(out, "f64:0,0.2,1,1\n")

    def test_addresses_subgroups_and_step_limit(self) -> None:
        count = "count.comp.spv --bind 5:5=u32:1 --push u32:100,address:5:5 --print 5:5"
        self.assertEqual(self.shale_run(f"{count} --subgroup-size 8"), "u32:801\n")
        self.assertIn("limit", self.shale_run(f"{count} --step-limit 50", 1))

    def test_kernel_arguments(self) -> None:
        self.assemble("kernel.spv", KERNEL)
        out = self.shale_run("kernel.spv --local-size 1 --bind arg:0=f32:0,0 --bind arg:1=f32:1.5 --print arg:0")
        self.assertEqual(out, "f32:1.5,0\n")

    def test_vertex_shader(self) -> None:
        out = self.shale_run(
            "move.vert.spv --vertices 2 --bind in:0=f32:1,2,3,4 --print out:position --print out:2=i32"
        )
        self.assertEqual(out, "f32:2,4,0,2,6,8,0,2\ni32:-1,0,0,0,0,0,0,0\n")

    @needs_png
    def test_fragment_shader(self) -> None:
        out = self.shale_run("ramp.frag.spv --size 2x2 --print out:0 -o ramp.png")
        self.assertEqual(out, "f32:0.25,0.25,0.5,1,0.75,0.25,0.5,1,0.25,0.75,0.5,1,0,0,0,0\n")
        self.assertEqual(self.show("ramp.png", "u8"), "u8:64,64,128,255,191,64,128,255,64,191,128,255,0,0,0,0")

    def test_example_is_the_same_after_optimising(self) -> None:
        shutil.copy(EXAMPLES / "effect.frag.spv", self.folder)
        before, after = (
            self.shale_run(f"effect.frag.spv --size 16x16 {level} --print out:0") for level in ("-O0", "-O")
        )
        pairs = list(zip(before[4:].split(","), after[4:].split(","), strict=True))
        self.assertGreater(len(set(pairs)), 100)
        self.assertLess(max(abs(float(a) - float(b)) for a, b in pairs), 0.01)

    def test_out_of_bounds_saves_nothing(self) -> None:
        too_far = "scale.comp.spv --groups 2 --bind 0:1=f32:1 --push f32:0,3 --save 0:1=never.bin"
        self.assertIn("scale.comp.spv: error", self.shale_run(too_far, 1))
        self.assertFalse((self.folder / "never.bin").exists())
        self.assertEqual(self.shale_run(f"{too_far} --robust --print 0:1"), "f32:3\n")

    def test_refusals(self) -> None:
        for flags, status, message in (
            ("--engine cpu --strict", 2, "for the interpreter"),
            ("--bind 0:0=missing.bin", 1, "cannot read missing.bin"),
            ("--bind 0:0=u8:1 --save 0:0=missing/out.bin", 1, "missing/out.bin"),
            ("--bind 0:0=u8:1 --image 0:0=R32_UINT,2x2", 1, "needs 16 bytes"),
            ("--bind 0=u8:1", 2, "not a slot"),
            ("--bind 0:0=u8:1 --bind 0:0=u8:2", 2, "already bound"),
            ("--print 0:0", 2, "nothing is bound"),
            ("--push address:1:1", 2, "nothing is bound to 1:1"),
            ("--bind 0:0=u8:1 --save 0:0=x.png", 2, "not an image"),
            ("--image 0:0=RGBA", 2, "no format"),
            ("-o out.png", 2, "--size"),
            ("--groups 1,0", 2, "--groups"),
            ("--groups 1 --size 1x1", 2, "only one"),
            ("--subgroup-size 12", 2, "power of two"),
        ):
            with self.subTest(flags):
                self.assertIn(message, self.shale_run(f"idle.spv {flags}", status))


if __name__ == "__main__":
    unittest.main()
