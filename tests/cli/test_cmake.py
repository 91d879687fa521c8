"""shale_add_shaders, with the built command. tests/package.sh uses it from the packages and through FetchContent."""

import os
import subprocess
import unittest

from harness import EXAMPLES, ROOT, SHALE, CommandTest

PROJECT = f"""
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES NONE)
include("{ROOT}/cmake/shale-shaders.cmake")
add_custom_target(game ALL)
shale_add_shaders(game SOURCES "art é/a.comp" "art é/sub/a.comp" BASE_DIRECTORY "art é" OUTPUTS made
    INCLUDE_DIRECTORIES "shared code" DEFINITIONS "EXTRA=(${{EXTRA}} > 0 ? 2 : 0)" $<$<BOOL:0>:UNUSED>
    OPTIONS -Os $<$<BOOL:1>:--strip-debug>)
shale_add_shaders(game HEADERS SOURCES "{EXAMPLES}/fade.frag.spv")
file(WRITE ${{CMAKE_BINARY_DIR}}/made.txt "${{made}}")
"""
SHADER = "#version 450\n{}\nlayout(binding = 0) buffer Data {{ int x; }};\nvoid main() {{ x = BASE + EXTRA; }}\n"


@unittest.skipUnless(SHALE.with_name("libshale-glslang.so").exists(), "built without glslang")
class Function(CommandTest):
    def build(self, folder: str) -> set[str]:
        """Gives the shaders that were compiled."""
        done = subprocess.run(["cmake", "--build", folder], cwd=self.folder, capture_output=True, text=True, check=True)
        return {line.partition("Compiling shader ")[2] for line in done.stdout.splitlines()} - {""}

    def result(self, module: str) -> bytes:
        return self.shale("run", module, "--bind", "0:0=i32:0", "--print", "0:0=i32").stdout

    def test_only_what_changed_is_built_again(self) -> None:
        self.write("CMakeLists.txt", PROJECT.encode())
        self.write("art é/a.comp", SHADER.format('#include "base.glsl"').encode())
        self.write("art é/sub/a.comp", SHADER.format("#define BASE 5").encode())
        for folder, generator in ("ninja", "Ninja"), ("make", "Unix Makefiles"):
            with self.subTest(generator):
                self.write("shared code/base.glsl", b"#define BASE 40\n")
                self.tool("cmake", "-S.", "-B", folder, "-G", generator, f"-DSHALE_EXECUTABLE={SHALE}", "-DEXTRA=1")
                self.assertEqual(self.build(folder), {"a.comp", "sub/a.comp", "fade.frag"})
                made = self.files(folder)
                self.assertRegex(made["made.txt"], rb"^/.*/shaders/a.comp.spv;/.*/shaders/sub/a.comp.spv$")
                self.assertIn(b"fade_frag_spv[", made["shaders/fade.frag.h"])
                self.assertNotIn(b"Data", made["shaders/a.comp.spv"])
                self.assertRegex(self.result(f"{folder}/shaders/a.comp.spv"), rb"\b42\b")
                self.assertEqual(self.build(folder), set())

                include = self.write("shared code/base.glsl", b"#define BASE 70\n")
                later = (self.folder / folder / "shaders/a.comp.spv").stat().st_mtime_ns + 1_000_000
                os.utime(include, ns=(later, later))
                self.assertEqual(self.build(folder), {"a.comp"})
                self.assertRegex(self.result(f"{folder}/shaders/a.comp.spv"), rb"\b72\b")

                self.tool("cmake", folder, "-DEXTRA=0")
                self.assertEqual(self.build(folder), {"a.comp", "sub/a.comp"})
                self.assertRegex(self.result(f"{folder}/shaders/sub/a.comp.spv"), rb"\b5\b")


if __name__ == "__main__":
    unittest.main()
