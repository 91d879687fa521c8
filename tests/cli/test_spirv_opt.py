"""spirv-opt's command line, in `shale opt` and in `shale-opt`."""

import re
import struct
import unittest
from pathlib import Path

from harness import EXAMPLES, ROOT, SHALE, CommandTest

BLUR = EXAMPLES / "blur.comp.spv"
HLSL = Path(__file__).resolve().with_name("hlsl")
VALUES = {
    "--max-id-bound": "=4194303",
    "--modify-maximal-reconvergence": "=add",
    "--set-spec-const-default-value": "=0:1",
    "--switch-descriptorset": "=0:1",
    "--target-env": "=vulkan1.2",
}
BUSY = """
layout(constant_id = 3) const int count = 2;
layout(constant_id = 4) const float gain = 0.5;
layout(constant_id = 5) const bool flip = false;
layout(set = 1, binding = 0) buffer Data { float x[]; };
layout(set = 2, binding = 0) uniform sampler2D maps[3];
layout(set = 2, binding = 9) uniform sampler2D unused;
float pick(float a) { for (int i = 0; i < count; i++) if (a > x[i & 3]) return a * gain; return flip ? -a : a; }
void main() { x[0] = pick(x[1]) + pick(x[2]) + textureLod(maps[uint(x[3] > 0) + uint(x[2] > 0)], vec2(x[1]), 0).x; }
"""


def documented() -> dict[str, str]:
    rows = re.findall(r"(?m)^\| (`-.*?) \| (.*) \|$", (ROOT / "docs" / "spirv-opt.md").read_text())
    return {flag: text for flags, text in rows for flag in re.findall(r"`(-[\w-]+)", flags)}


class StandInTest(CommandTest):
    def stand_in(self, path: Path, *flags: str) -> bytes:
        return self.shale(*flags, path, "-o", "-", program=f"{SHALE}-opt").stdout

    def text_after(self, path: Path, *flags: str) -> str:
        self.write("out.spv", self.stand_in(path, *flags))
        self.tool("spirv-val", "--target-env", "vulkan1.2", "out.spv")
        return self.tool("spirv-dis", "out.spv")

    def assert_same(self, before: str | Path, after: str | Path) -> None:
        self.assertRegex(self.shale("check", before, after).stdout, rb"^same: compared [1-9]")


class Flags(StandInTest):
    def test_the_manual_has_every_flag_of_spirv_opt_and_tells_the_truth(self) -> None:
        theirs = set(re.findall(r"(?m)^  (-[\w-]+)", self.tool("spirv-opt", "--help"))) - {"-h"}
        manual = documented()
        self.assertGreater(len(theirs), 75)
        self.assertEqual(theirs - set(manual), set())
        rows = dict(re.findall(r'(?m)^RUNS\("([\w-]+)=?", "(.*)"\)', (ROOT / "cli" / "spirv_opt.def").read_text()))
        module = self.glsl("busy.comp", BUSY)
        outputs = set()
        for flag, text in manual.items():
            with self.subTest(flag):
                if text.startswith("Error"):
                    message = self.refused("opt", module, "-o", "no.spv", flag, status=2)
                    self.assertIn(f"cannot give the effect of spirv-opt's {flag};", message)
                elif flag not in {"-Oconfig", "--help", "--version"}:
                    outputs.add(self.stand_in(module, flag + VALUES.get(flag, "")))
                if flag in rows:
                    self.assertIn(f"`{rows[flag]}`", text)
        for output in outputs:
            self.tool("spirv-val", "--target-env", "vulkan1.2", self.write("out.spv", output))
        self.assertGreater(len(outputs), 12)
        self.assertNotIn("no.spv", self.files())

    def test_only_what_is_named_runs(self) -> None:
        self.assertEqual(self.stand_in(BLUR), self.optimised(BLUR, "-O0"))
        self.assertEqual(self.stand_in(BLUR, "-O"), self.optimised(BLUR))
        self.assertEqual(self.stand_in(BLUR, "-Os"), self.optimised(BLUR, "-Os"))
        self.assertEqual(self.stand_in(BLUR, "--strip-debug"), self.optimised(BLUR, "-O0", "--strip-debug"))
        self.assertEqual(self.optimised(BLUR, "--compact-ids"), self.optimised(BLUR, "-O0"))
        self.assertEqual(self.optimised(BLUR, "--ssa-rewrite"), self.optimised(BLUR, "--passes", "variables-to-ssa"))
        self.assertEqual(self.optimised(BLUR, "-O", "--compact-ids", "-O0"), self.optimised(BLUR, "-O0"))

    def test_earlier_flags_keep_their_meaning(self) -> None:
        self.assertEqual(self.optimised(BLUR, "--strip-debug"), self.stand_in(BLUR, "-O", "--strip-debug"))
        self.assertEqual(self.optimised(BLUR, "-O", "--passes", "sink"), self.optimised(BLUR, "--passes", "sink"))
        self.assertEqual(self.optimised(BLUR, "-Os", "-O"), self.optimised(BLUR))
        self.assertEqual(self.optimised(BLUR, "--skip-validation", "--target-env=vulkan1.3"), self.optimised(BLUR))

    def test_passes_run_in_the_order_given(self) -> None:
        flags = ["--code-sink", "-O", "--passes=algebra", "--relax-float-ops", "--print-all"]
        steps = re.findall(r"(?m)^; .* after (\S+)", self.shale("opt", BLUR, "-o", "-", *flags).stderr.decode())
        self.assertEqual(steps[:3] + steps[-3:], ["read", "sink", "inline", "dead-globals", "algebra", "relax-floats"])

    def test_standard_input_is_the_default(self) -> None:
        done = self.shale("-O", "-o", "-", program=f"{SHALE}-opt", input=BLUR.read_bytes())
        self.assertEqual(done.stdout, self.optimised(BLUR))
        self.assertEqual(self.shale("opt", "-O", "-o", "-", input=BLUR.read_bytes()).stdout, done.stdout)

    def test_ids_are_compact(self) -> None:
        text = self.tool("spirv-dis", "--raw-id", self.write("out.spv", self.stand_in(BLUR, "-O", "--compact-ids")))
        bound = struct.unpack_from("<I", self.files()["out.spv"], 12)[0]
        self.assertEqual(sorted(map(int, re.findall(r"%(\d+) =", text))), list(range(1, bound)))

    def test_a_file_of_flags(self) -> None:
        module = self.glsl("busy.comp", BUSY)
        flags = ["--set-spec-const-default-value", "3:1 4:2", "--freeze-spec-const", "-O", "--strip-debug"]
        text = '# Freeze.\n--set-spec-const-default-value "3:1 4:2"\n\t--freeze-spec-const -O # --ccp\n--strip-debug'
        for encoding in "utf-8", "utf-8-sig", "utf-16":
            self.write("my flägs.cfg", text.replace("\n", "\r\n").encode(encoding))
            self.assertEqual(self.optimised(module, "-Oconfig=my flägs.cfg"), self.stand_in(module, *flags))
        faults = {"--cpp": "no flag --cpp", "-Oconfig=bad.cfg": "cannot name another", '"-O': "not closed"}
        for content, words in faults.items():
            self.write("bad.cfg", content.encode())
            self.assertRegex(self.refused("opt", module, "-o", "-", "-Oconfig=bad.cfg", status=2), f"^bad.cfg.*{words}")
        self.assertIn("cannot read", self.refused("opt", module, "-o", "-", "-Oconfig=none.cfg"))

    def test_wrong_values(self) -> None:
        cases = {
            "--ccp=1": "takes no value",
            "--scalar-replacement=many": "takes a number",
            "--target-env=vulcan1.2": "did you mean vulkan1.2?",
            "--set-spec-const-default-value=1=2": "needs ID:VALUE",
            "--switch-descriptorset=1": "needs FROM:TO",
            "--modify-maximal-reconvergence=yes": "add or remove",
        }
        for flag, words in cases.items():
            self.assertIn(words, self.refused("opt", BLUR, "-o", "-", flag, status=2))
        self.assertIn("SPIR-V 1.3, but", self.refused("opt", BLUR, "-o", "-", "--target-env=vulkan1.0"))


class Passes(StandInTest):
    def test_defaults_change_and_stay_open(self) -> None:
        module = self.glsl("busy.comp", BUSY)
        setting = "--set-spec-const-default-value=3:-7 4:1.5 5:true 99:1"
        constants = self.info(self.write("out.spv", self.stand_in(module, setting, "-O")))["spec_constants"]
        self.assertEqual([(c["id"], c["default"]) for c in constants], [(3, -7), (4, 1.5), (5, True)])
        fixed = self.optimised(module, "--spec", "3=-7", "--spec", "4=1.5", "--spec", "5=true")
        self.assertEqual(self.stand_in(module, setting, "--freeze-spec-const", "-O"), fixed)
        frozen = self.optimised(module, "--freeze-spec")
        self.assertEqual(self.stand_in(module, "--freeze-spec-const", setting, "-O"), frozen)
        self.assertIn("does not fit", self.refused("opt", module, "-o", "-", "--set-spec-const-default-value=3:0.5"))

    def test_passes_that_keep_results(self) -> None:
        module = self.glsl("busy.comp", BUSY)
        self.assertEqual(self.text_after(module, "--merge-return").count("OpReturnValue"), 1)
        self.assert_same(module, "out.spv")
        text = self.text_after(module, "--replace-desc-array-access-using-var-index")
        self.assertEqual(re.findall(r"OpAccessChain \S+ %maps (\S+)", text), ["%uint_0", "%uint_1", "%uint_2"])
        self.assert_same(module, "out.spv")
        text = self.text_after(module, "--inline-entry-points-exhaustive", "--eliminate-dead-functions")
        self.assertNotIn("OpFunctionCall", text)
        self.assertIn("%unused = ", text)

    def test_marked_loops_are_unrolled_at_any_cost(self) -> None:
        source = """#extension GL_EXT_control_flow_attributes : require
            layout(binding = 0) buffer Data { float x[300]; };
            void main() { [[unroll]] for (int i = 1; i < 300; i++) x[i] += x[i - 1]; }"""
        module = self.glsl("long.comp", source)
        self.assertIn("OpLoopMerge", self.text_after(module, "-O"))
        self.assertNotIn("OpLoopMerge", self.text_after(module, "--ssa-rewrite", "--loop-unroll"))
        self.assert_same(module, "out.spv")

    def test_relaxing_and_halving(self) -> None:
        module = EXAMPLES / "effect.frag.spv"
        text = self.text_after(module, "-O", "--relax-float-ops")
        relaxed = set(re.findall(r"OpDecorate (\S+) RelaxedPrecision", text))
        self.assertLessEqual(set(re.findall(r"(\S+) = OpF(?:Add|Mul) ", text)), relaxed)
        self.assertEqual(set(re.findall(r"(\S+) = OpVariable ", text)) & relaxed, set())
        self.assertRegex(self.text_after(module, "-O", "--relax-float-ops", "--convert-relaxed-to-half"), "FMul %half")

    def test_sets_and_reconvergence(self) -> None:
        module = self.glsl("busy.comp", BUSY)
        text = self.text_after(module, "--switch-descriptorset=2:5", "--modify-maximal-reconvergence=add")
        self.assertEqual(sorted(re.findall(r"DescriptorSet (\d)", text)), ["1", "5", "5"])
        self.assertIn("MaximallyReconvergesKHR", text)
        self.assertNotIn("econverge", self.text_after(self.folder / "out.spv", "--modify-maximal-reconvergence=remove"))

    def test_strip_nonsemantic_keeps_names(self) -> None:
        source = """RWStructuredBuffer<uint> list : register(u0);
            float4 main(float2 uv : TEXCOORD0) : SV_Target { printf("%f", uv.x); return list.IncrementCounter(); }"""
        self.write("a.frag", source.encode())
        flags = ["-D", "-V", "-Od", "-gVS", "-e", "main", "--amb", "-fhlsl_functionality1"]
        self.tool("glslangValidator", *flags, "a.frag", "-o", "a.spv")
        before = self.tool("spirv-dis", self.write("kept.spv", self.stand_in(self.folder / "a.spv")))
        after = self.text_after(self.folder / "a.spv", "--strip-nonsemantic")
        for words in "DebugPrintf", "Shader.DebugInfo", "UserSemantic", "CounterBuffer", "GOOGLE", "non_semantic":
            self.assertIn(words, before)
            self.assertNotIn(words, after)
        self.assertIn('OpName %list "list"', after)


class Legalizing(StandInTest):
    def front_end(self, name: str, *flags: str) -> Path:
        output = self.folder / f"{name}{''.join(flags)}.spv"
        self.tool("glslangValidator", "-D", "-V", "-Od", "-e", "main", "--amb", *flags, HLSL / name, "-o", output)
        return output

    def legalized(self, module: Path, *flags: str) -> str:
        with self.assertRaises(AssertionError):
            self.tool("spirv-val", "--target-env", "vulkan1.2", module)
        text = self.text_after(module, "--legalize-hlsl", *flags)
        # spirv-val lets these through, and drivers do not.
        self.assertNotRegex(text, r"OpFunctionCall|Op(Phi|Select|CompositeExtract|Undef) %(\d|_ptr)")
        return text

    def test_results_stay_the_same(self) -> None:
        for name in "structs.frag.hlsl", "buffers.comp.hlsl", "choices.frag.hlsl", "globals.frag.hlsl":
            with self.subTest(name):
                module = self.front_end(name)
                for flags in ["--preserve-bindings", "--preserve-interface"], ["-O"]:
                    self.legalized(module, *flags)
                    self.assert_same(module, "out.spv")

    def test_arrays_passed_by_value(self) -> None:
        self.assertNotIn("OpSwitch", self.legalized(self.front_end("loops.frag.hlsl")))
        self.assert_same(self.front_end("loops.frag.hlsl", "-DDIRECT"), "out.spv")
        self.assertIn("%grid %uint_5", self.legalized(self.front_end("loops.frag.hlsl", "-DGRID")))

    def test_atomics_and_counters_find_their_resources(self) -> None:
        text = self.legalized(self.front_end("atomics.comp.hlsl"))
        self.assertEqual(re.findall(r"OpImageTexelPointer \S+ (\S+)", text), ["%odd", "%even"])
        self.assertEqual(text.count("OpAtomicIAdd"), 4)
        self.assertRegex(text, r"OpAccessChain \S+ %list_count ")

    def test_static_variables_leave_the_interface(self) -> None:
        self.legalized(self.front_end("structs.frag.hlsl", "--target-env", "vulkan1.2"), "--preserve-interface")

    def test_interpolation_finds_its_input(self) -> None:
        found = re.findall(r"InterpolateAt(\w+) (\S+)", self.legalized(self.front_end("interpolate.frag.hlsl")))
        self.assertEqual(found, [("Centroid", "%v_color"), ("Sample", "%v_uv"), ("Offset", "%v_color")])

    def test_debug_information_stays(self) -> None:
        self.legalized(self.front_end("choices.frag.hlsl", "-gVS"))
        self.assertIn(b"NonSemantic.Shader.DebugInfo", self.files()["out.spv"])


if __name__ == "__main__":
    unittest.main()
