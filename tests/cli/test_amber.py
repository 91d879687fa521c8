"""`shale run` on Amber scripts: our own, changed ones that must fail, and a sample of the conformance suite's."""

import subprocess
import sys
import unittest

from harness import ROOT, SHALE, CommandTest

SCRIPTS = ROOT / "tests/amber"
CORPUS = ROOT.parent / "shared/corpus"

BUFFERS = """#!amber
BUFFER i DATA_TYPE int8 DATA -1 2 END
BUFFER j DATA_TYPE int8 DATA -1 4 END
BUFFER big DATA_TYPE uint64 DATA 0xffffffffffffffff END
BUFFER f DATA_TYPE float DATA 100 END
IMAGE black FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 2 HEIGHT 2 FILL 0
IMAGE grey FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 2 HEIGHT 2 FILL 64
"""


class Amber(CommandTest):
    def output(self, text: str, *flags: str) -> str:
        self.write("test.amber", text.encode())
        return self.shale("run", "test.amber", *flags).stdout.decode()

    def assert_refused(self, text: str, message: str) -> None:
        self.write("test.amber", text.encode())
        done = self.shale("run", "test.amber", status=1)
        self.assertIn(message, done.stderr.decode())
        self.assertNotIn(b"pass", done.stdout)

    def test_scripts_pass_before_and_after_optimising(self) -> None:
        for name, count in (("buffers", 12), ("images", 4), ("sources", 4), ("shared-stride", 1), ("vkscript", 3)):
            for level in ("-O0", "-O"):
                with self.subTest(name=name, level=level):
                    out = self.output((SCRIPTS / f"{name}.amber").read_text(), level)
                    self.assertEqual(out, f"pass: {count} of {count} expectations hold\n")

    def test_one_changed_value_fails(self) -> None:
        text = (SCRIPTS / "buffers.amber").read_text()
        line = text[: text.index("147 165")].count("\n") + 1
        self.assert_refused(
            text.replace("147 165", "147 166"),
            f"test.amber:{line}: expectation failed: sums at byte 12 is 165, expected 166",
        )
        self.assert_refused((SCRIPTS / "vkscript.amber").read_text().replace("41 9", "41 8"), "is 9, expected 8")

    def test_every_kind_of_expectation_can_fail(self) -> None:
        for expectation in (
            "i IDX 0 NE -1",
            "i IDX 0 LT -1",
            "i IDX 0 LE -2",
            "i IDX 0 GT 1",
            "i IDX 0 GE 0",
            "i IDX 1 EQ 2 0",
            "big IDX 0 EQ 0xfffffffffffffffe",
            "f IDX 0 EQ 100.00001",
            "f IDX 0 EQ inf",
            "f IDX 0 LE nan",
            "f IDX 0 TOLERANCE 1% EQ 102",
            "f IDX 0 TOLERANCE 0.5 EQ 101",
            "i EQ_BUFFER j",
            "i EQ_BUFFER f",
            "i RMSE_BUFFER j TOLERANCE 1.4",
            "black EQ_HISTOGRAM_EMD_BUFFER grey TOLERANCE 0.24",
            "black IDX 0 0 SIZE 2 2 EQ_RGBA 0 0 0 1",
            "black IDX 1 1 SIZE 2 1 EQ_RGB 0 0 0",
        ):
            with self.subTest(expectation):
                self.assert_refused(f"{BUFFERS}EXPECT {expectation}", "test.amber:8: expectation failed")

    def test_data_and_shaders_from_files(self) -> None:
        module = self.glsl("add.comp", "layout(binding = 0) buffer B { uint n; }; void main() { n += 3; }").read_bytes()
        self.write("text.txt", b"# A comment.\n1\n0x10 2\n")
        self.write("words.bin", bytes([7, 1, 0, 0]))
        script = "BUFFER t DATA_TYPE uint32 SIZE 4 FILE TEXT text.txt\n"
        script += "BUFFER b DATA_TYPE uint32 SIZE 1 FILE BINARY words.bin\n"
        sources = ["GLSL FILE add.comp", "SPIRV-BIN FILE add.comp.spv", f"SPIRV-HEX\n{module.hex(' ')}\nEND"]
        for i, source in enumerate(sources):
            script += f"SHADER compute s{i} {source}\nPIPELINE compute p{i}\nATTACH s{i}\n"
            script += f"BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p{i} 1 1 1\n"
        self.assertIn("pass: 2 of 2", self.output(script + "EXPECT t IDX 0 EQ 1 16 2 0\nEXPECT b IDX 0 EQ 272"))

    def test_byte_order_mark_and_carriage_returns(self) -> None:
        out = self.output("\ufeff" + (SCRIPTS / "buffers.amber").read_text().replace("\n", "\r\n"))
        self.assertIn("pass: 12 of 12", out)

    def test_what_is_not_supported_is_named(self) -> None:
        for line, name in (
            ("SHADER vertex v PASSTHROUGH", "vertex shaders"),
            ("SHADER compute k OPENCL-C\nEND", "OPENCL-C"),
            ("PIPELINE graphics g\nEND", "graphics pipelines"),
            ("DEVICE_FEATURE sparseBinding", "sparseBinding"),
            ("DEVICE_EXTENSION VK_KHR_ray_query", "VK_KHR_ray_query"),
        ):
            with self.subTest(name):
                self.assert_refused(BUFFERS + line, f"test.amber:8: error: not supported: {name}")
        self.assert_refused("[test]\nclear\n", "test.amber:2: error: not supported: the command 'clear'")

    def test_errors_have_their_line(self) -> None:
        for line, message in (
            ("EXPECT nothing IDX 0 EQ 1", "there is no buffer named 'nothing'"),
            ("EXPECT i IDX 0 EQ", "expected a number"),
            ("EXPECT i IDX 0 EQ 1.5", "expected an integer"),
            ("BUFFER i DATA_TYPE int8 DATA END", "there is already a buffer"),
            ("BUFFER v DATA_TYPE vec2<float> DATA 1 END", "1 values do not make whole items"),
            ("BUFFER v DATA_TYPE float DATA 1", "expected the END of DATA"),
            ("BUFFER v DATA_TYPE float SIZE 1 FILE TEXT missing.txt", "cannot read missing.txt"),
            ("SHADER compute c GLSL\nvoid main() {}", "this source text has no END"),
            ("JUMP", "expected a command, found 'JUMP'"),
        ):
            with self.subTest(line):
                self.assert_refused(BUFFERS + line, f"test.amber:8: error: {message}")
        self.assert_refused("", "the script is empty")

    def test_errors_in_shaders_have_the_scripts_line(self) -> None:
        text = (SCRIPTS / "buffers.amber").read_text()
        line = text[: text.index("+ bias")].count("\n") + 1
        self.assert_refused(text.replace("+ bias", "+ unknown"), f":{line}: 'unknown'")
        self.assert_refused(text.replace("DESCRIPTOR_RANGE 20", "DESCRIPTOR_RANGE 8"), f":{line}")

    @unittest.skipUnless(CORPUS.is_dir(), "needs the conformance suite's scripts in ../shared")
    def test_sample_of_the_conformance_suite(self) -> None:
        tool = [sys.executable, str(ROOT / "tools/run_amber.py"), "--shale", str(SHALE), "--every", "29"]
        done = subprocess.run([*tool, str(CORPUS / "cts")], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


if __name__ == "__main__":
    unittest.main()
