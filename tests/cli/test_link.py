"""`shale link`. Each pipeline is validated and, where lavapipe is there, drawn before and after."""

from __future__ import annotations

import struct
import unittest
from dataclasses import dataclass
from pathlib import Path

from drawing import PIXELS, UNIFORM_BUFFER, Binding, NoDeviceError, Scene, draw
from harness import CommandTest, instructions

SIN, COS = 13, 14
FLAT, NO_PERSPECTIVE, SAMPLE, INVARIANT, LOCATION, XFB_OFFSET = 14, 13, 17, 18, 30, 35
INPUT, OUTPUT = 1, 3

DATA = struct.pack("<16f", *(0.25 + i / 16 for i in range(16)))
SCENE = Scene(push_constants=DATA, bindings={(0, 3): Binding(UNIFORM_BUFFER, DATA[16:] + DATA[:16])})
UNIFORMS = "layout(binding = 3) uniform U { vec4 a, b; int n; } u; layout(push_constant) uniform P { vec4 a; } pc;"
CORNER = "vec4(i == 1 ? 2.5 : -1.25, i == 2 ? 2.5 : -1.25, 0.25 * float(i + 1), 1.0 + 0.125 * float(i))"
MESH = "#extension GL_EXT_mesh_shader : require\n"


def declare(direction: str, declarations: str) -> str:
    """From "0: flat int a | 1: vec2 b"."""
    pairs = (text.split(":") for text in declarations.split(" | ") if text)
    return "".join(f"layout(location = {place}) {direction} {rest};\n" for place, rest in pairs)


def vertex(outputs: str, body: str, head: str = "") -> str:
    start = f"int i = gl_VertexIndex; vec4 p = {CORNER}; gl_Position = p;"
    return f"{head}\n{declare('out', outputs)} void main() {{ {start} {body} }}"


def fragment(inputs: str, colour: str, head: str = "") -> str:
    return f"{head}\n{declare('in', inputs)} layout(location = 0) out vec4 o; void main() {{ o = {colour}; }}"


@dataclass
class Stage:
    code: bytes

    def decorated(self, decoration: int) -> dict[int, int]:
        found = (words for opcode, words in instructions(self.code) if opcode == 71 and words[1] == decoration)
        return {words[0]: words[-1] for words in found}

    def varyings(self, storage: int) -> list[tuple[int, str]]:
        """The location and type of each."""
        types: dict[int, str] = {}
        found = []
        locations = self.decorated(LOCATION)
        for opcode, words in instructions(self.code):
            if opcode in (21, 22):
                types[words[0]] = f"{'i' if opcode == 21 else 'f'}{words[1]}"
            elif opcode in (23, 24, 28):
                types[words[0]] = types.get(words[1], "struct") + ("[]" if opcode == 28 else f"x{words[2]}")
            elif opcode == 32:
                types[words[0]] = types.get(words[2], "struct")
            elif opcode == 59 and words[2] == storage and words[1] in locations:
                found.append((locations[words[1]], types[words[0]]))
        return sorted(found)

    def calls(self, function: int) -> bool:
        return any(opcode == 12 and words[3] == function for opcode, words in instructions(self.code))


class Link(CommandTest):
    def compile(self, **sources: str) -> list[Path]:
        return [self.glsl(f"a.{stage}", source) for stage, source in sources.items()]

    def link(self, *flags: str, **sources: str) -> list[Stage]:
        paths = self.compile(**sources)
        tolerance = 2e-2 if any(flag.startswith("--fp16") for flag in flags) else 1e-5
        self.report = self.shale("link", *paths, "-o", "out/linked", *flags).stdout.decode()
        linked = [self.folder / "out/linked" / path.name for path in paths]
        for path in linked:
            self.tool("spirv-val", "--target-env", "vulkan1.2", path)
        with self.subTest("drawing"):
            try:
                before, after = draw(SCENE, [[path.read_bytes() for path in stages] for stages in (paths, linked)])
            except NoDeviceError:
                self.skipTest("there is no software device that can draw this")
            self.assertGreater(len(set(before.drawn_pixels())), PIXELS // 8)
            self.assertEqual(before.differences(after, tolerance), 0)
        return [Stage(path.read_bytes()) for path in linked]

    def passed(self, producer: Stage, consumer: Stage) -> list[tuple[int, str]]:
        self.assertEqual(producer.varyings(OUTPUT), consumer.varyings(INPUT))
        return producer.varyings(OUTPUT)

    def test_what_nobody_reads_goes_with_its_code(self) -> None:
        both = "0: vec4 dead | 1: vec4 part | 2: float table[4] | 6: vec4 again"
        body = """dead = sin(p); part = vec4(cos(p.x), p.y, cos(p.z), p.x); table[i] = sin(p.y);
                  again = p; again[i] = 2; part.y += again[2 - i];"""
        vert, frag = self.link(vert=vertex(both, body), frag=fragment(both, "part.ywyw"))
        self.assertEqual(self.passed(vert, frag), [(0, "f32x2")])
        self.assertFalse(vert.calls(SIN) or vert.calls(COS))

    def test_constants_go_forward_and_kill_more(self) -> None:
        both = "0: flat int mode | 1: vec4 a | 2: vec4 b | 3: float either"
        body = "mode = 2; a = vec4(p.xy, 0.5, 1); b = sin(p); if (i == 1) either = 1; else either = 3;"
        vert, frag = self.link(vert=vertex(both, body), frag=fragment(both, "(mode == 2 ? a : b) * either"))
        self.assertEqual(self.passed(vert, frag), [(0, "f32"), (0, "f32x2")])
        self.assertFalse(vert.calls(SIN))

    def test_duplicates_merge_unless_interpolated_differently(self) -> None:
        both = "0: vec2 a | 1: vec2 b | 2: noperspective vec2 c | 3: flat vec2 d"
        vert, frag = self.link(
            vert=vertex(both, "a = p.xy; b = p.yx; c = p.xy; d = p.xy;"), frag=fragment(both, "vec4(a + d, b * c)")
        )
        self.assertEqual(self.passed(vert, frag), [(0, "f32x2"), (1, "f32x2"), (2, "f32x2")])
        self.assertEqual((len(frag.decorated(FLAT)), len(frag.decorated(NO_PERSPECTIVE))), (1, 1))

    def test_a_conditional_store_is_no_duplicate(self) -> None:
        both = "0: float a | 1: float b"
        body = "a = p.x; b = p.x; if (i == 2) b = p.y;"
        vert, frag = self.link(vert=vertex(both, body), frag=fragment(both, "vec4(a, b, 0, 1)"))
        self.assertEqual(self.passed(vert, frag), [(0, "f32"), (0, "f32")])

    def test_packing_cuts_vectors_and_parts_types(self) -> None:
        both = "1: vec3 a | 2: vec3 b | 4: vec2 c | 5: flat int n | 6: flat float f | 7: flat ivec2 m"
        body = "a = p.xyz; b = sin(p.xyz); c = cos(p.xy); n = i + 1; f = p.w; m = ivec2(i + 2, i + 3);"
        vert, frag = self.link(vert=vertex(both, body), frag=fragment(both, "vec4(a * b, n * f) + vec4(c, m)"))
        self.assertEqual({location for location, _ in self.passed(vert, frag)}, {0, 1, 2, 3})

    def test_blocks_matrices_and_arrays_come_apart(self) -> None:
        both = "0: B { mat2 m; float list[3]; flat int n; vec4 dead; } b"
        body = "b.m = mat2(p.xy, p.zw); b.list = float[](sin(p.x), 1, cos(p.y)); b.n = i + 2; b.dead = p;"
        colour = "vec4(b.m * vec2(1, 2), b.list[1] + b.list[2], b.n)"
        for flags in ((), ("-O0",)):
            vert, frag = self.link(*flags, vert=vertex(both, body), frag=fragment(both, colour))
            self.assertEqual({location for location, _ in self.passed(vert, frag)}, {0, 1, 2})

    def test_what_cannot_be_taken_apart_stays_whole(self) -> None:
        both = "0: vec4 dead | 1: float list[2] | 3: vec2 moved | 4: vec4 fixed_ | 5: flat dvec2 wide | 6: float x"
        body = "dead = p; list[0] = p.x; list[1] = 2; moved = p.xy; fixed_ = p; wide = dvec2(p.xy); x = p.z;"
        colour = "vec4(list[int(gl_FragCoord.x) & 1], interpolateAtOffset(moved, vec2(0.25)).x, fixed_.x + x, wide.y)"
        vert, frag = self.link(
            vert=vertex(both.replace("vec4 fixed_", "invariant vec4 fixed_"), body), frag=fragment(both, colour)
        )
        self.assertEqual(self.passed(vert, frag), [(0, "f32"), (1, "f32[]"), (3, "f32x2"), (4, "f32x4"), (5, "f64x2")])
        self.assertEqual(len(vert.decorated(INVARIANT)), 1)

    def test_sample_inputs_keep_the_shading_rate(self) -> None:
        both = "0: sample float one | 1: vec2 a"
        _, frag = self.link(vert=vertex(both, "one = 1; a = p.xy;"), frag=fragment(both, "vec4(a, one, 1)"))
        self.assertEqual(len(frag.decorated(SAMPLE)), 1)

    def test_captured_outputs_and_built_ins_stay(self) -> None:
        outputs = "0: vec4 dead | 2, xfb_buffer = 0, xfb_offset = 0: vec4 captured | 3: vec2 a"
        body = "dead = p; captured = sin(p); a = p.xy; gl_PointSize = cos(p.x);"
        vert, _ = self.link(vert=vertex(outputs, body), frag=fragment("3: vec2 a", "a.xyxy"))
        self.assertEqual(vert.varyings(OUTPUT), [(0, "f32x2"), (2, "f32x4")])
        self.assertTrue(vert.calls(SIN) and vert.calls(COS) and vert.decorated(XFB_OFFSET))

    def test_five_stages(self) -> None:
        def relay(stage: str, at: str) -> str:
            return f"{stage}a{at} = a[k]; {stage}dead{at} = dead[k]; {stage}one{at} = one[k];"

        inputs = declare("in", "0: vec2 a[] | 1: vec4 dead[] | 2: float one[]")
        outputs = declare("out", "0: vec2 xa | 1: vec4 xdead | 2: float xone")
        stages = self.link(
            vert=vertex("0: vec2 a | 1: vec4 dead | 2: float one", "a = p.xy; dead = sin(p); one = 1;"),
            tesc=f"""layout(vertices = 3) out; {inputs}
                {declare("out", "0: vec2 xa[] | 1: vec4 xdead[] | 2: float xone[] | 5: float shared_[]")}
                {declare("out", "6: patch vec4 part")}
                #define k gl_InvocationID
                void main() {{ {relay("x", "[k]")} shared_[k] = a[k].x; barrier();
                    if (k == 0) part = vec4(cos(shared_[0]), shared_[1], 0, 0);
                    gl_out[k].gl_Position = gl_in[k].gl_Position;
                    gl_TessLevelInner[0] = 1;
                    gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = 1; }}""",
            tese=f"""layout(triangles) in; {inputs} {outputs} {declare("in", "6: patch vec4 part")}
                void main() {{ int k = int(gl_TessCoord.y + 2 * gl_TessCoord.z + 0.5); {relay("x", "")}
                    xa *= part.y; gl_Position = gl_in[k].gl_Position; }}""",
            geom=f"""layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; {inputs} {outputs}
                void main() {{ for (int k = 0; k < 3; k++) {{ {relay("x", "")}
                    gl_Position = gl_in[k].gl_Position; EmitVertex(); }} }}""",
            frag=fragment("0: vec2 a | 2: float one", "vec4(a, one, 1)"),
        )
        self.assertEqual(stages[0].varyings(OUTPUT), [(0, "f32x2")])
        self.assertEqual(stages[1].varyings(OUTPUT), [(0, "f32x2[]"), (1, "f32"), (5, "f32[]")])
        self.assertEqual(self.passed(stages[3], stages[4]), [(0, "f32x2")])
        self.assertFalse(stages[0].calls(SIN) or stages[1].calls(COS))

    def test_outputs_that_are_equal_for_one_vertex_only(self) -> None:
        both = "0: float a | 1: float b"
        emit = "gl_Position = gl_in[{}].gl_Position; EmitVertex();"
        _, geom, frag = self.link(
            vert=vertex("", ""),
            geom=f"""layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; {declare("out", both)}
                void main() {{ a = 1; b = 1; {emit.format(0)} a = 2; b = 3; {emit.format(1)}
                    a = 3; b = 2; {emit.format(2)} }}""",
            frag=fragment(both, "vec4(a, b, 0, 1)"),
        )
        self.assertEqual(self.passed(geom, frag), [(0, "f32"), (0, "f32")])

    def test_mesh(self) -> None:
        outputs = "0: vec4 dead[] | 1: vec3 a[] | 2: float b[] | 3: perprimitiveEXT vec2 face[]"
        mesh, frag = self.link(
            mesh=f"""{MESH} layout(local_size_x = 3) in; layout(triangles, max_vertices = 3, max_primitives = 1) out;
                {declare("out", outputs)} {UNIFORMS}
                void main() {{ SetMeshOutputsEXT(3, 1); int i = int(gl_LocalInvocationIndex); vec4 p = {CORNER};
                    gl_MeshVerticesEXT[i].gl_Position = p; dead[i] = sin(p); a[i] = vec3(p.xy, 2); b[i] = p.z;
                    if (i == 0) {{ gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2); face[0] = pc.a.xy; }} }}""",
            frag=fragment("1: vec3 a | 2: float b | 3: perprimitiveEXT vec2 face", "vec4(a, b * face.y)", MESH),
        )
        self.assertEqual(mesh.varyings(OUTPUT), [(0, "f32[]"), (0, "f32x2[]"), (1, "f32[]")])
        self.assertEqual(frag.varyings(INPUT), [(0, "f32"), (0, "f32x2"), (1, "f32")])
        self.assertFalse(mesh.calls(SIN))

    def test_per_vertex_inputs_stay_whole(self) -> None:
        head = "#extension GL_EXT_fragment_shader_barycentric : require"
        paths = self.compile(
            vert=vertex("0: vec4 dead | 1: vec4 a", "dead = p; a = vec4(p.xy, 0, 1);"),
            frag=fragment("1: pervertexEXT vec4 a[]", "a[1].xxww", head),
        )
        self.shale("link", *paths, "-o", "out")
        vert, frag = (Stage((self.folder / "out" / path.name).read_bytes()) for path in paths)
        self.assertEqual((vert.varyings(OUTPUT), frag.varyings(INPUT)), ([(1, "f32x4")], [(1, "f32x4[]")]))

    def test_debug_information_and_the_first_spirv_version(self) -> None:
        both = "0: vec4 dead | 1: mediump vec3 a | 2: B { float x, y; } b | 4: vec4 again"
        body = "dead = p; a = p.xyz; b.x = u.a.x; b.y = p.w; again = p; again[i] = 1; a.x += again.y;"
        sources = {"a.vert": vertex(both, body, UNIFORMS), "a.frag": fragment(both, "vec4(a, b.x * b.y)")}
        for name, source in sources.items():
            self.write(name, f"#version 460\n{source}".encode())
            self.tool("glslangValidator", "-V", "-gVS", name, "-o", f"{name}.spv")
        self.shale("link", "a.vert.spv", "a.frag.spv", "-o", "out", "--fp16", "--move-uniforms")
        for name in sources:
            self.tool("spirv-val", "--target-env", "vulkan1.0", f"out/{name}.spv")
        stages = (Stage((self.folder / f"out/{name}.spv").read_bytes()) for name in sources)
        self.assertEqual(self.passed(*stages), [(0, "f16x3"), (1, "f32")])

    def test_fp16_narrows_both_sides(self) -> None:
        both = "0: mediump vec4 a | 1: highp vec2 b"
        sources = {"vert": vertex(both, "a = p; b = sin(p.xy);"), "frag": fragment(both, "a * a + a + b.xyxy")}
        self.assertEqual(self.passed(*self.link("--fp16", **sources)), [(0, "f16x4"), (1, "f32x2")])
        self.assertEqual(self.passed(*self.link("--fp16=all", **sources)), [(0, "f16x4"), (1, "f16x2")])

    def test_fp16_takes_no_more_locations(self) -> None:
        both = "0: mediump vec2 a | 0, component = 2: highp vec2 b"
        stages = self.link("--fp16", vert=vertex(both, "a = p.xy; b = p.zw;"), frag=fragment(both, "vec4(b, b) * a.x"))
        self.assertEqual({location for location, _ in self.passed(*stages)}, {0})

    def test_fp16_spares_texture_coordinates(self) -> None:
        vert = vertex("0: vec2 uv", "uv = sin(p.xy * p.z + p.w) * p.yx + p.zw;")
        paths = self.compile(
            vert=vert, frag=fragment("0: vec2 uv", "texture(t, uv)", "layout(binding = 0) uniform sampler2D t;")
        )
        self.shale("link", *paths, "-o", "out", "--fp16=all")
        linked = Stage((self.folder / "out/a.vert.spv").read_bytes())
        self.assertEqual([words[1] for opcode, words in instructions(linked.code) if opcode == 22], [32])
        self.assertFalse(linked.decorated(INVARIANT))

    def test_uniforms_move_on_request(self) -> None:
        both = "0: vec4 cheap | 1: float costly | 2: vec2 a | 3: float pushed"
        body = "cheap = u.a * 2 + u.b; costly = sin(u.a.x); a = p.xy * u.b.x; pushed = pc.a.z;"
        sources = {"vert": vertex(both, body, UNIFORMS), "frag": fragment(both, "cheap + vec4(a, costly, pushed)")}
        self.assertEqual(len({location for location, _ in self.passed(*self.link(**sources))}), 2)
        self.assertEqual(self.report, "")
        self.assertEqual(self.passed(*self.link("--move-uniforms", **sources)), [(0, "f32"), (0, "f32x2")])
        self.assertEqual(
            self.report.splitlines(),
            [
                "the fragment shader now reads the uniform buffer at set 0, binding 3",
                "the fragment shader now reads the push constants",
            ],
        )

    def test_moved_uniforms_use_the_block_that_is_there(self) -> None:
        both = "0: vec2 a | 1: float b | 2: float pushed"
        head = UNIFORMS.replace("P { vec4 a; }", "P { layout(offset = 16) vec4 a; }")
        stages = self.link(
            "--move-uniforms",
            vert=vertex(both, "a = p.xy; b = u.b.y; pushed = pc.a.x;", UNIFORMS),
            frag=fragment(both, "vec4(a, b, pushed) * u.a + pc.a", head),
        )
        self.assertEqual(self.passed(*stages), [(0, "f32"), (0, "f32x2")])
        self.assertEqual(self.report, "")

    def test_mismatches_name_the_location_and_both_types(self) -> None:
        (vert,) = self.compile(vert=vertex("2: vec3 a", "a = p.xyz;"))
        for declaration, message in {
            "2: vec4 a": "location 2: the vertex shader writes vec3, but the fragment shader reads vec4",
            "2: flat ivec3 a": "location 2: the vertex shader writes vec3, but the fragment shader reads ivec3",
            "3: vec2 a": "location 3: the vertex shader writes nothing, but the fragment shader reads vec2",
        }.items():
            (frag,) = self.compile(frag=fragment(declaration, "vec4(a.x)"))
            self.assertIn(message, self.refused("link", vert, frag, "-o", "out"))
        self.assertIn("a vertex shader cannot follow a fragment shader", self.refused("link", frag, vert, "-o", "out"))
        self.assertIn("at least two stages", self.refused("link", vert, "-o", "out", status=2))
        self.assertIn("same file name", self.refused("link", vert, vert, "-o", "out", status=2))
        self.assertIn("with -o", self.refused("link", vert, frag, status=2))
        self.assertFalse((self.folder / "out").exists())


if __name__ == "__main__":
    unittest.main()
