"""The Vulkan layer on lavapipe, under the application in tests/layer/client.c."""

from __future__ import annotations

import json
import re
import subprocess
import unittest
from pathlib import Path

from drawing import NO_DEVICE, software_device
from harness import SHALE, CommandTest

CLIENT = SHALE.parent / "tests" / "layer" / "layer-client"
COMMON = """
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Words { uint words[]; };
layout(push_constant) uniform Push { Words results; };
layout(binding = 5) uniform Unused { float nothing; };
layout(constant_id = 0) const uint number = 3;
layout(constant_id = 1) const bool is_odd = true;
layout(constant_id = 2) const double half_of_it = 1.5;
uint sum() { uint total = 0; for (uint i = 1; i <= number; i++) total += i; return total; }
void store(uint first) {
    results.words[0] = first;
    results.words[1] = is_odd ? 11 : 22;
    results.words[2] = uint(half_of_it * 4.0);
}
"""
COMPUTE = COMMON + "layout(local_size_x_id = 3) in; void main() { store(sum()); }"
RAYS = "#extension GL_EXT_ray_tracing : require\n" + COMMON + "void main() { store(sum()); }"
VERTEX = COMMON + (
    "layout(location = 0) out uint total; layout(location = 1) out float never_written;"
    "void main() { total = sum(); gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; }"
)
FRAGMENT = COMMON + (
    "layout(location = 0) flat in uint total; layout(location = 1) in float never_read;void main() { store(total); }"
)
VALUES = ("4", "7", "4", "-")
RESULTS = ["10 22 8", "28 11 14", "10 22 8", "6 11 6"]


def count_of(**numbers: int) -> dict[str, int]:
    names = ("seen", "optimized", "specialized", "refused", "rejected", "skipped", "stages", "stages_replaced")
    return dict.fromkeys(names, 0) | numbers


@unittest.skipUnless(CLIENT.exists(), "the layer needs Vulkan's headers and loader")
class LayerTest(CommandTest):
    def client(self, route: str, shaders: list[Path], *values: str, layered: bool = True, **settings: str) -> list[str]:
        # What lavapipe and the client leave at exit is not the layer's; layer-driver looks for its leaks.
        environment = software_device() | {"ASAN_OPTIONS": "detect_leaks=0"}
        if layered:
            environment |= {"VK_LAYER_PATH": str(SHALE.parent / "layer")}
            environment |= {"VK_INSTANCE_LAYERS": "VK_LAYER_SHALE_optimize"}
            settings = {"COUNT": "count", "DUMP": "a dump/of shaders"} | settings
            environment |= {f"SHALE_LAYER_{name}": value for name, value in settings.items()}
        command = [str(CLIENT), route, str(shaders[0]), str(shaders[-1]), *values]
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=120, check=False
        )
        if done.returncode == NO_DEVICE:
            self.skipTest("there is no recent lavapipe")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.messages = [line for line in done.stderr.splitlines() if line.startswith("shale layer: ")]
        return done.stdout.splitlines()

    def counts(self) -> list[dict[str, int]]:
        return [json.loads(line) for line in (self.folder / "count").read_text().splitlines()]

    def dumped(self, side: str, pattern: str = "*.spv") -> list[Path]:
        return sorted((self.folder / "a dump" / "of shaders" / side).glob(pattern))

    def check_route(self, route: str, *shaders: Path) -> None:
        self.assertEqual(self.client(route, [*shaders], *VALUES, layered=False), RESULTS)
        self.assertEqual(self.client(route, [*shaders], *VALUES), RESULTS)
        self.assertEqual(self.messages, [])
        variants, stages = 3 * len(shaders), 4 * len(shaders)
        expected = count_of(
            seen=variants, optimized=variants, specialized=variants, stages=stages, stages_replaced=stages
        )
        self.assertEqual(self.counts(), [expected])
        self.assertEqual(len(self.dumped("after")), variants)
        for after in self.dumped("after")[::3]:
            before = after.parents[1] / "before" / after.name
            self.assertIn(before.read_bytes(), [shader.read_bytes() for shader in shaders])
            self.tool("spirv-val", "--target-env", "vulkan1.2", after)
            self.check_variant(before, after)

    def check_variant(self, before: Path, after: Path) -> None:
        old, new = self.info(before), self.info(after)
        self.assertTrue(old["spec_constants"])
        self.assertFalse(new["spec_constants"])
        self.assertLess(new["instructions"]["total"], old["instructions"]["total"])
        for name in ("nothing", "never_written", "never_read"):
            self.assertEqual(name in json.dumps(old), name in json.dumps(new), name)

    def test_modules(self) -> None:
        self.check_route("compute", self.glsl("a.comp", COMPUTE))
        values = {path.read_text() for path in self.dumped("before", "*.txt")}
        self.assertIn("0 0x7\n1 0x1\n2 0x400c000000000000\n3 0x2\n", values)
        sizes = sorted(self.info(path)["entry_points"][0]["workgroup_size"][0] for path in self.dumped("after"))
        self.assertEqual(sizes, [1, 2, 2])

    def test_code_chained_to_a_stage(self) -> None:
        self.check_route("chained", self.glsl("a.comp", COMPUTE))

    def test_shader_objects(self) -> None:
        self.check_route("object", self.glsl("a.comp", COMPUTE))

    def test_graphics_pipelines(self) -> None:
        self.check_route("graphics", self.glsl("a.vert", VERTEX), self.glsl("a.frag", FRAGMENT))

    def test_graphics_pipeline_libraries(self) -> None:
        self.check_route("libraries", self.glsl("a.vert", VERTEX), self.glsl("a.frag", FRAGMENT))

    def test_ray_tracing_pipelines(self) -> None:
        self.check_route("rays", self.glsl("a.rgen", RAYS))

    def test_a_module_without_constants_is_what_the_command_makes_of_it(self) -> None:
        source = COMPUTE.replace("layout(local_size_x_id = 3) in;", "")
        shader = self.glsl("a.comp", re.sub(r"layout\(constant_id = \d\)", "", source))
        for level, flag in (("", "-O"), ("size", "-Os"), ("none", "-O0")):
            self.assertEqual(self.client("compute", [shader], "4", "7", LEVEL=level), [RESULTS[-1]] * 2)
            expected = self.optimised(shader, flag, "--preserve-bindings", "--preserve-interface")
            self.assertEqual([path.read_bytes() for path in self.dumped("after")], [expected])
        self.assertEqual(self.counts(), [count_of(seen=1, optimized=1, stages=2, stages_replaced=2)] * 3)

    def test_a_module_that_shale_refuses_still_runs(self) -> None:
        code = self.glsl("a.comp", COMPUTE).read_bytes()
        future = self.write("future.spv", code[:4] + bytes([0, 99, 1, 0]) + code[8:])
        self.assertEqual(self.client("compute", [future], *VALUES, LOG="1"), RESULTS)
        self.assertEqual(self.counts(), [count_of(seen=1, refused=1, stages=4)])
        self.assertEqual([path.read_bytes() for path in self.dumped("before")], [future.read_bytes()])
        self.assertEqual(self.dumped("after"), [])
        self.assertRegex("".join(self.messages), r"^shale layer: \w{16}: refused: version word 0x00016300")

    def test_shaders_are_skipped_by_name(self) -> None:
        shader = self.glsl("a.comp", COMPUTE)
        self.client("compute", [shader], "4")
        variant = self.dumped("after")[0].stem
        for names in (f"x, {variant}", variant[:3]):
            self.assertEqual(self.client("compute", [shader], "4", "7", SKIP=names), RESULTS[:2])
        one = count_of(seen=2, optimized=1, specialized=1, skipped=1, stages=2, stages_replaced=1)
        self.assertEqual(self.counts()[1:], [one, count_of(seen=1, skipped=1, stages=2)])

    def test_bad_settings_are_reported_once_and_do_no_harm(self) -> None:
        shader = self.glsl("a.comp", COMPUTE)
        results = self.client("compute", [shader], *VALUES, LEVEL="fast", DUMP="a.comp/dump", COUNT="a.comp/count")
        self.assertEqual(results, RESULTS)
        self.assertEqual(len(self.messages), 3, self.messages)
        for message, subject in zip(self.messages, ('"fast"', "a.comp/dump", "a.comp/count"), strict=True):
            self.assertIn(subject, message)


if __name__ == "__main__":
    unittest.main()
