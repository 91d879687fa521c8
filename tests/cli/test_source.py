"""GLSL, HLSL and OpenCL C as input, C headers as output, and depfiles."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import EXAMPLES, SHALE, CommandTest

FADE = EXAMPLES / "fade.frag.spv"
HLSL = Path(__file__).resolve().with_name("hlsl")
SOURCE = """#version 310 es
// Größe
#include "near é.glsl"
#include <far.glsl>
layout(binding = 0) buffer Data { int x; };
void main() {
    x = near() * FAR + \\
        EXTRA;
}
"""
KERNEL = '#include "step #1.h"\nkernel void add(global int *x) { x[0] = STEP + EXTRA; }\n'
ENCODINGS = {"utf-8": "", "utf-8-sig": "", "utf-16-le": "\ufeff", "utf-16-be": "\ufeff", "utf-32": ""}


def saved(text: str, encoding: str) -> bytes:
    return (ENCODINGS[encoding] + text.replace("\n", "\r\n")).encode(encoding)


@unittest.skipUnless(SHALE.with_name("libshale-glslang.so").exists(), "built without glslang")
class Glslang(CommandTest):
    def project(self, encoding: str = "utf-8", name: str = "my shaders/a.comp") -> list[str]:
        self.write(name, saved(SOURCE, encoding))
        self.write("my shaders/near é.glsl", saved('#include "deep/two.glsl"\n', encoding))
        self.write("my shaders/deep/two.glsl", saved('#include "one.glsl"\nint near() { return 2 * ONE; }\n', encoding))
        self.write("my shaders/deep/one.glsl", b"#define ONE 1")
        self.write("$inc/far.glsl", b"#define FAR 20\n")
        return [name, "-I", "$inc", "-DEXTRA=2"]

    def result(self, *arguments: str) -> str:
        return self.shale("run", *arguments, "--bind", "0:0=i32:0", "--print", "0:0=i32").stdout.decode()

    def test_gives_what_glslang_and_then_shale_give(self) -> None:
        for source in "blur.comp", "skin.vert":
            self.tool("glslangValidator", "-V", "--target-env", "vulkan1.1", EXAMPLES / source, "-o", "two.spv")
            self.assertEqual(self.optimised(EXAMPLES / source, "--target-env=vulkan1.1"), self.optimised("two.spv"))

    def test_includes_and_macros_as_people_save_them(self) -> None:
        for encoding, name in ("utf-8-sig", "B.COMP"), ("utf-16-le", "ç.Comp.GLSL"):
            with self.subTest(encoding):
                self.assertRegex(self.result(*self.project(encoding, f"my shaders/{name}")), r"\b42\b")
        self.assertRegex(self.result(*self.project(), "-D", "EXTRA"), r"\b41\b")

    def test_depfile(self) -> None:
        self.write("flags", b"-O")
        self.shale("opt", *self.project(), "-o", "o ut.spv", "--depfile", "out.d", "-Oconfig=flags")
        inputs = ["a.comp", r"near\ é.glsl", "deep/two.glsl", "deep/one.glsl"]
        rule = [r"o\ ut.spv:", *(rf"my\ shaders/{name}" for name in inputs), "$$inc/far.glsl", "flags\n"]
        self.assertEqual(self.files()["out.d"].decode().split(" \\\n  "), rule)

    def test_errors_have_a_file_and_a_line_and_write_nothing(self) -> None:
        arguments = ["opt", *self.project(), "-o", "out.spv", "--depfile", "out.d"]
        self.assertRegex(self.refused(*arguments, "-DEXTRA=nope"), r"^my shaders/a.comp:[78]: error: 'nope' : undec")
        self.assertRegex(self.refused(*arguments, "-Dnear=near+"), r"^my shaders/deep/two.glsl:2: error: ")
        self.write("my shaders/deep/one.glsl", b'#include "one.glsl"\n')
        self.assertIn("nest more than", self.refused(*arguments))
        (self.folder / "my shaders/deep/one.glsl").unlink()
        self.assertRegex(self.refused(*arguments), r"^my shaders/deep/two.glsl:1: error: .*one.glsl")
        self.write("b.frag", b"#version 450\n\nvoid main() { nope; }\n")
        self.assertRegex(self.refused("print", "b.frag"), r"^b.frag:3: error: 'nope'")
        self.write("b.frag", b"#version 450\nvoid other() {}\n")
        self.assertRegex(self.refused("print", "b.frag"), r"^b.frag: error: .*entry point")
        self.write("b.frag", b"\xff\xfe#\0\x00\xdc")
        self.assertIn("UTF-16 text, but cannot be read so from byte 4", self.refused("print", "b.frag"))
        self.write("b.frag", "#version 450".encode("utf-16-le"))
        self.assertIn("needs a byte-order mark", self.refused("print", "b.frag"))
        self.assertEqual({"out.spv", "out.d"} & set(self.files()), set())

    def test_stage_language_and_environment(self) -> None:
        source = b"#version 460\nvoid main() {}\n"
        self.assertIn("give --stage", self.refused("info", self.write("a.glsl", source)))
        self.assertEqual(self.info("a.glsl", "--stage", "vert")["entry_points"][0]["stage"], "Vertex")
        piped = self.shale("opt", "-", "--stage=vert", "-o", "-", input=source).stdout
        self.assertEqual(piped, self.optimised("a.glsl", "--stage=vert"))
        self.assertEqual(self.info("a.glsl", "--stage=vert", "--target-env=vulkan1.3")["version"], [1, 6])
        self.write("a.rgen", b"#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}\n")
        self.assertEqual(self.info("a.rgen")["version"], [1, 4])
        self.write("gl.vert", b"#version 460\nvoid main() { gl_Position = vec4(gl_VertexID); }\n")
        self.refused("info", "gl.vert")
        self.assertEqual(self.info("gl.vert", "--env", "opengl")["environment"], "opengl")
        self.write("a.fx", b"float4 tint() : SV_Target { return 1; }")
        entry = self.info("a.fx", "--language=hlsl", "--stage=frag", "--entry=tint")["entry_points"][0]
        self.assertEqual((entry["name"], entry["stage"]), ("tint", "Fragment"))
        self.assertIn("ntry point", self.refused("info", "a.fx", "--language=hlsl", "--stage=frag"))

    def test_hlsl_comes_out_legal(self) -> None:
        self.write("a.FRAG.HLSL", saved('#include "choices.frag.hlsl"\n', "utf-16-le"))
        for source in "a.FRAG.HLSL", HLSL / "buffers.comp.hlsl":
            self.shale("opt", "-O0", source, "-I", HLSL, "-o", "out.spv")
            self.tool("spirv-val", "--target-env", "vulkan1.0", "out.spv")

    def test_other_commands_take_source(self) -> None:
        self.write("a.vert", b"#version 450\nlayout(location = 0) out float v; void main() { v = 2; }")
        self.write("a.frag", b"#version 450\nlayout(location=0) in float v; layout(location=0) out float o;"
                   b"void main() { o = v; }")  # fmt: skip
        self.shale("link", "a.vert", "a.frag", "-o", "out", "--depfile", "out.d")
        self.assertEqual(self.info("out/a.frag.spv")["entry_points"][0]["inputs"], [])
        self.assertEqual(self.files()["out.d"], b"out/a.vert.spv out/a.frag.spv: \\\n  a.vert \\\n  a.frag\n")
        self.assertRegex(self.shale("check", "a.frag").stdout, b"^same")

    def test_directories_compile_source_only_when_asked(self) -> None:
        arguments = self.project()[1:]
        self.write("my shaders/a.comp.spv", FADE.read_bytes())
        self.write("my shaders/B.SPV", FADE.read_bytes())
        self.write("my shaders/deep/c.frag", (EXAMPLES / "fade.frag").read_bytes())
        self.shale("opt", "my shaders", "-o", "plain")
        self.assertEqual(self.files("plain"), dict.fromkeys(["a.comp.spv", "B.SPV"], self.optimised(FADE)))
        self.shale("opt", "my shaders", "-o", "all", "--sources", "-j2", *arguments)
        self.assertEqual(set(self.files("all")), {"a.comp.spv", "B.SPV", "deep/c.frag.spv"})
        self.assertRegex(self.result("all/a.comp.spv"), r"\b42\b")

    def test_a_module_does_not_load_glslang(self) -> None:
        def loaded(path: Path) -> bytes:
            return self.shale("opt", path, "-o", "out.spv", environment={"LD_DEBUG": "files"}).stderr

        self.assertNotIn(b"glslang", loaded(FADE))
        self.assertIn(b"glslang", loaded(EXAMPLES / "fade.frag"))


class WithoutCompilers(CommandTest):
    def test_a_missing_part_is_named_with_its_package(self) -> None:
        alone = shutil.copy(SHALE, self.folder)
        message = self.shale("print", EXAMPLES / "fade.frag", program=alone, status=1).stderr.decode()
        self.assertRegex(message, "needs libshale-glslang.so.*glslang-dev")
        kernel = self.write("a.cl", KERNEL.encode())
        message = self.shale("print", kernel, environment={"PATH": str(self.folder)}, status=1).stderr.decode()
        self.assertRegex(message, "needs clang and llvm-spirv.*Debian")

    def test_content_outranks_a_name_of_source(self) -> None:
        for form in "spv", "irb", "ir":
            self.shale("opt", FADE, "-O0", "-o", f"a.{form}")
            self.assertEqual(self.optimised(self.write("a.frag", self.files()[f"a.{form}"])), self.optimised(FADE))
        self.assertIn("GLSL source text", self.refused("print", self.write("b.spv", SOURCE.encode())))

    def test_ir_and_amber_as_people_save_them(self) -> None:
        self.shale("opt", FADE, "-O0", "-o", "A.IR")
        text = self.files()["A.IR"].decode()
        script = "#!amber\nBUFFER é DATA_TYPE int32 DATA 1 2 END\nEXPECT é IDX 4 EQ 2\n"
        for encoding in ENCODINGS:
            with self.subTest(encoding):
                self.assertEqual(self.optimised(self.write("b é.Ir", saved(text, encoding))), self.optimised(FADE))
                done = self.shale("run", self.write("c é.AMBER", saved(script, encoding)))
                self.assertIn(b"pass: 1 of 1", done.stdout)


class Headers(CommandTest):
    def test_a_header_compiles_to_the_module_whatever_its_name(self) -> None:
        names = {
            "fade.frag.h": "fade_frag_spv",
            "int.H": "int_spv",
            "blur.spv.hpp": "blur_spv",
            "3d é;x.h": "shader_3d_c3a9_x_spv",
            'a*/"\n#error.h': "shader_error_spv",
        }
        program = "#include <stdio.h>\n"
        (self.folder / "a*").mkdir()
        for place, path in enumerate(names):
            self.shale("opt", FADE, "-o", path)
            self.write(f"{place}.inc", self.files()[path])
            program += f'#include "{place}.inc"\n'
        self.shale("opt", FADE, "-o", "own.h", "--header-name", "kFade")
        writes = "".join(f"fwrite({name}, sizeof {name}, 1, stdout);" for name in [*names.values(), "kFade"])
        self.write("main.c", f'{program}#include "own.h"\n#include "own.h"\nint main(void) {{ {writes} }}\n'.encode())
        self.tool(os.environ.get("CC", "cc"), "-Wall", "-Wextra", "-Werror", "main.c", "-o", "main")
        self.assertEqual(subprocess.check_output([self.folder / "main"]), self.optimised(FADE) * 6)
        self.assertIn("C identifier", self.refused("opt", FADE, "-o", "a.h", "--header-name", "a;b", status=2))


@unittest.skipUnless(any(shutil.which(f"llvm-spirv{n}") for n in ["", *range(-40, -12)]), "llvm-spirv is missing")
class OpenCL(CommandTest):
    def test_a_kernel_with_includes_and_macros(self) -> None:
        name = "@my $(kernels)/é;.CL"
        self.write(name, saved(KERNEL, "utf-16-le"))
        self.write("@my $(kernels)/step #1.h", b"#include <far.h>\n")
        self.write("-inc/far.h", b"#define STEP 40\n")
        (self.folder / "tmp").mkdir()
        flags = ["-I-inc", "-DEXTRA=2", "-o", "out.spv", "--depfile", "out.d"]
        self.shale("opt", name, *flags, environment={"TMPDIR": str(self.folder / "tmp")})
        self.tool("spirv-val", "out.spv")
        done = self.shale("run", "out.spv", "--bind", "arg:0=i32:0", "--print", "arg:0=i32")
        self.assertRegex(done.stdout, rb"\b42\b")
        self.assertRegex(
            self.files()["out.d"].decode(), r"(?s)é;.CL .*@my\\ \$\$\(kernels\)/step\\ \\#1.h .*-inc/far.h"
        )
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
        self.assertRegex(self.refused("print", name, "-I-inc"), r"^@my \$\(kernels\)/é;.CL:2:\d+: error: .*EXTRA")


if __name__ == "__main__":
    unittest.main()
