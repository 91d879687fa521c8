"""`shale info`, and through it the analysis of what an entry point reads and writes."""

import unittest
from pathlib import Path
from typing import Any

from harness import EXAMPLES, CommandTest

BLUR, FADE, SKIN = (EXAMPLES / f"{name}.spv" for name in ("blur.comp", "fade.frag", "skin.vert"))


def accesses(variables: list[dict[str, Any]]) -> dict[str, str]:
    return {each["name"]: "r" * each["read"] + "w" * each["written"] for each in variables}


class Description(CommandTest):
    def entry(self, path: Path, *flags: str) -> dict[str, Any]:
        entry: dict[str, Any] = self.info(path, *flags)["entry_points"][0]
        return entry

    def test_a_compute_shader(self) -> None:
        info = self.info(BLUR)
        [entry] = info["entry_points"]
        self.assertEqual((info["version"], info["capabilities"]), ([1, 3], ["Shader"]))
        self.assertEqual((entry["name"], entry["stage"]), ("main", "GLCompute"))
        self.assertEqual((entry["workgroup_size"], entry["workgroup_spec_ids"]), ([64, 1, 1], [0, None, None]))
        resources = {each["binding"]: (each["kind"], each["read"], each["written"]) for each in entry["resources"]}
        self.assertEqual(resources, {0: ("storage buffer", True, False), 1: ("storage buffer", False, True)})
        self.assertEqual(entry["push_constants"][0]["size"], 4)
        self.assertEqual(accesses(entry["shared"]), {"tile": "rw"})
        self.assertEqual({each["built_in"] for each in entry["inputs"]}, {"LocalInvocationId", "WorkgroupId"})
        counts = entry["instructions"]
        self.assertEqual((counts["loops"], counts["functions"], counts["image"]), (2, 2, 0))
        self.assertEqual(counts["total"], sum(counts[k] for k in ("arithmetic", "memory", "control_flow", "other")))

    def test_the_table(self) -> None:
        text = self.shale("info", SKIN).stdout.decode()
        self.assertRegex(text, r"\n  stage +Vertex\n")
        self.assertRegex(text, r"\n  input +joints +u32x4 +location 2 +read\n")
        self.assertRegex(text, r"\n  storage buffer +skeleton +Skeleton +set 1, binding 0 +read\n")
        self.assertRegex(text, r"Camera, 76 bytes\n  view_projection +f32x4x4 +offset 0, size 64, matrix stride 16\n")

    def test_layouts(self) -> None:
        source = """#extension GL_EXT_buffer_reference : require
            layout(buffer_reference) buffer Node;
            layout(buffer_reference, std430) buffer Node { Node next; int value; };
            struct Light { vec3 at; float power[2]; };
            layout(binding = 0, std140) uniform Scene { layout(row_major) mat2x3 m; Light lights[3]; Node list; } scene;
            void main() { scene.list.next.value = 1; }"""
        info = self.info(self.glsl("a.comp", source))
        [scene] = info["entry_points"][0]["resources"]
        self.assertEqual((scene["kind"], scene["size"], accesses([scene])), ("uniform buffer", 200, {"scene": "r"}))
        matrix, lights, pointer = info["structs"][scene["struct"]]["members"]
        self.assertEqual((matrix["size"], matrix["matrix_stride"], matrix["row_major"]), (48, 16, True))
        self.assertEqual((lights["type"], lights["offset"], lights["array_stride"]), ("Light[3]", 48, 48))
        self.assertEqual(info["structs"][lights["struct"]]["members"][1]["offset"], 16)
        self.assertEqual(info["structs"][pointer["struct"]]["members"][0]["struct"], pointer["struct"])

    def test_access_is_followed_through_calls_before_and_after_optimising(self) -> None:
        source = """layout(binding = 0) buffer A { uint x[]; } counted;
            layout(binding = 1) buffer B { uint x; } atomic;
            layout(binding = 2) uniform texture2D textures[4];
            layout(binding = 3) uniform sampler linear;
            layout(binding = 4) uniform sampler2D measured;
            layout(binding = 5, r32ui) uniform uimage2D stored;
            layout(binding = 6, r32ui) uniform uimage2D added;
            layout(binding = 7) uniform samplerBuffer texels;
            vec4 look(texture2D t, sampler s) { return textureLod(sampler2D(t, s), vec2(0), 0); }
            int width(sampler2D s) { return textureSize(s, 0).x; }
            void main() {
                uint n = atomicAdd(atomic.x, counted.x.length()) + imageAtomicAdd(added, ivec2(0), 1u);
                imageStore(stored, ivec2(n, width(measured)), uvec4(look(textures[2], linear) + texelFetch(texels, 0)));
            }"""
        expected = {"counted": "", "atomic": "rw", "textures": "r", "linear": "r", "measured": "", "stored": "w"}
        path = self.glsl("a.comp", source)
        for level in ("-O0", "-O"):
            resources = sorted(self.entry(path, level)["resources"], key=lambda each: each["binding"])
            self.assertEqual(accesses(resources), {**expected, "added": "rw", "texels": "r"})
        kinds = ["sampled image", "sampler", "combined image sampler", *["storage image"] * 2, "uniform texel buffer"]
        self.assertEqual([each["kind"] for each in resources[2:]], kinds)

    def test_pointers_through_selects_phis_locals_and_returns(self) -> None:
        names = ["chosen", "merged", "kept", "copied", "escaped", "idle"]
        source = f"""OpCapability Kernel  OpCapability Addresses  OpCapability Int64
            OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %main "kernel"
            {" ".join(f'OpName %{name} "{name}"' for name in [*names, "n"])}
            %void = OpTypeVoid  %bool = OpTypeBool  %long = OpTypeInt 64 0  %zero = OpConstant %long 0
            %ptr = OpTypePointer CrossWorkgroup %long  %local_ptr = OpTypePointer Function %ptr
            %kernel = OpTypeFunction %void {"%ptr " * len(names)} %long  %pass_on = OpTypeFunction %ptr %ptr
            %same = OpFunction %ptr None %pass_on  %p = OpFunctionParameter %ptr
            %body = OpLabel  OpReturnValue %p  OpFunctionEnd
            %main = OpFunction %void None %kernel
            {" ".join(f"%{name} = OpFunctionParameter %ptr" for name in names)}  %n = OpFunctionParameter %long
            %start = OpLabel  %local = OpVariable %local_ptr Function
            %test = OpIEqual %bool %n %zero
            %selected = OpSelect %ptr %test %chosen %chosen
            OpStore %local %kept
            OpBranchConditional %test %then %join
            %then = OpLabel  %returned = OpFunctionCall %ptr %same %merged  OpBranch %join
            %join = OpLabel  %phi = OpPhi %ptr %selected %start %returned %then
            %loaded = OpLoad %ptr %local  %value = OpLoad %long %loaded
            %address = OpConvertPtrToU %long %escaped  %sum = OpIAdd %long %value %address
            OpStore %phi %sum  OpCopyMemory %chosen %copied
            OpReturn  OpFunctionEnd"""
        arguments = self.entry(self.assemble("a.spv", source))["arguments"]
        expected = {"chosen": "w", "merged": "w", "kept": "r", "copied": "r", "escaped": "rw", "idle": "", "n": "r"}
        self.assertEqual(accesses(arguments), expected)
        self.assertEqual(
            [(each["binding"], each["used"]) for each in arguments[4:]], [(4, True), (5, False), (6, True)]
        )

    def two_entry_points(self, name: str) -> Path:
        source = f"""OpCapability Shader  OpMemoryModel Logical GLSL450
            OpEntryPoint Vertex %vertex "{name}" %out
            OpEntryPoint Fragment %fragment "fragment" %out
            OpExecutionMode %fragment OriginUpperLeft
            OpName %out "{name}"  OpName %idle "idle"  OpDecorate %out Location 3
            %void = OpTypeVoid  %action = OpTypeFunction %void  %float = OpTypeFloat 32  %one = OpConstant %float 1
            %pointer = OpTypePointer Output %float
            %out = OpVariable %pointer Output  %idle = OpVariable %pointer Output
            %vertex = OpFunction %void None %action  %a = OpLabel  OpStore %out %one  OpReturn  OpFunctionEnd
            %fragment = OpFunction %void None %action  %b = OpLabel  OpReturn  OpFunctionEnd"""
        return self.assemble("a.spv", source)

    def test_each_entry_point_has_its_own_record(self) -> None:
        info = self.info(self.two_entry_points("v"))
        vertex, fragment = info["entry_points"]
        self.assertEqual((accesses(vertex["outputs"]), accesses(fragment["outputs"])), ({"v": "w"}, {"v": ""}))
        self.assertEqual((vertex["modes"], fragment["modes"]), ([], [{"name": "OriginUpperLeft", "parameters": []}]))
        self.assertEqual([each["name"] for each in info["other_variables"]], ["idle"])
        self.assertEqual([each["stage"] for each in self.info("a.spv", "--entry", "v")["entry_points"]], ["Vertex"])

    def test_names_are_escaped(self) -> None:
        path = self.two_entry_points('q\\"\\\\\n\x1b\xff\xc3\xa9')
        self.assertEqual(self.entry(path)["outputs"][0]["name"], 'q"\\\n\x1b\xff\xe9')
        self.assertEqual(self.shale("info", path).stdout.decode().count('q"\\\\x0a\\x1b\\xff\xe9'), 3)


class Comparison(CommandTest):
    def test_totals_and_extremes(self) -> None:
        large, small = FADE.read_bytes(), self.optimised(FADE)
        pairs = {
            "helped": (large, small),
            "deep/helped": (large, small),
            "hurt": (small, large),
            "same": (large, large),
        }
        for name, (before, after) in pairs.items():
            self.write(f"before/{name}.spv", before)
            self.write(f"after/{name}.spv", after)
        self.write("before/lost.spv", large)
        many, few = (self.info(f"{side}/helped.spv")["instructions"]["total"] for side in ("before", "after"))

        totals, helped, hurt = self.shale("info", "--compare", "before", "after").stdout.decode().split("\n\n")
        self.assertIn("4 modules compared; left out: 1 only before, 0 only after", totals)
        self.assertRegex(totals, rf"instructions +{3 * many + few} +{2 * many + 2 * few} +-[\d.]+% +2 +1\n")
        self.assertRegex(totals, rf"bytes +{3 * len(large) + len(small)} ")
        self.assertEqual([line.split()[0] for line in helped.splitlines()], ["most", "deep/helped.spv", "helped.spv"])
        self.assertRegex(hurt, rf"^most hurt.*\n  hurt\.spv +{few} +{many} +\+[\d.]+%\n$")

    def test_two_files(self) -> None:
        self.assertIn(b"1 module compared\n", self.shale("info", "--compare", FADE, BLUR).stdout)
        self.assertIn("not a directory", self.refused("info", "--compare", EXAMPLES, BLUR))
        self.assertIn("no module here", self.refused("info", "--compare", EXAMPLES, "."))


if __name__ == "__main__":
    unittest.main()
