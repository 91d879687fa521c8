"""The flags that say how a module is read and optimised."""

import re
import struct
import unittest

from harness import EXAMPLES, CommandTest, instructions

BLUR, FADE = EXAMPLES / "blur.comp.spv", EXAMPLES / "fade.frag.spv"
OP_NAME, OP_CONSTANT, OP_STORE, OP_CONSTANT_TRUE = 5, 43, 62, 41

TYPES = {"i8": "Int 8 1", "u16": "Int 16 0", "i32": "Int 32 1", "u32": "Int 32 0", "i64": "Int 64 1"}
TYPES |= {"u64": "Int 64 0", "f16": "Float 16", "f32": "Float 32", "f64": "Float 64", "bool": "Bool"}


def storing_a_constant(kind: str, default: str = "1") -> str:
    return f"""
        OpCapability Shader  OpCapability Int8  OpCapability Int16  OpCapability Int64
        OpCapability Float16  OpCapability Float64
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %k SpecId 7
        %void = OpTypeVoid  %action = OpTypeFunction %void
        %type = OpType{TYPES[kind]}
        %k = {"OpSpecConstantFalse %type" if kind == "bool" else f"OpSpecConstant %type {default}"}
        %pointer = OpTypePointer Workgroup %type  %cell = OpVariable %pointer Workgroup
        %main = OpFunction %void None %action  %start = OpLabel  OpStore %cell %k  OpReturn  OpFunctionEnd
    """


def float_bits(code: str, value: float) -> int:
    return int.from_bytes(struct.pack(f"<{code}", value), "little")


class Specialization(CommandTest):
    def stored_bits(self, kind: str, value: str) -> int:
        code = list(instructions(self.optimised(f"{kind}.spv", "-O0", "--spec", f"7={value}")))
        stored = next(words[1] for opcode, words in code if opcode == OP_STORE)
        for opcode, words in code:
            if opcode == OP_CONSTANT and words[1] == stored:
                return sum(word << 32 * i for i, word in enumerate(words[2:])) % (1 << int(kind[1:]))
        return any(opcode == OP_CONSTANT_TRUE and words[1] == stored for opcode, words in code)

    def test_values_take_the_type_of_the_constant_or_are_refused(self) -> None:
        halves = ("0.1", "-0", "65519", "1.00048828125", "1.00146484375", "6e-8", "2.9e-8", "6.102e-5", "-inf")
        cases: dict[str, dict[str, int | None]] = {
            "bool": {"true": 1, "false": 0, "1": 1, "0": 0, "2": None},
            "i8": {"-128": 0x80, "127": 0x7F, "0xff": 0xFF, "128": None, "-129": None, "0x100": None},
            "u16": {"65535": 0xFFFF, "true": 1, "010": 10, "65536": None, "-1": None},
            "i32": {"-1": 2**32 - 1, "1e3": 1000, "-0": 0, "0.5": None, "nan": None},
            "u32": {"4294967295": 2**32 - 1, "4294967296": None},
            "i64": {"-9223372036854775808": 2**63, "9223372036854775808": None},
            "u64": {"18446744073709551615": 2**64 - 1, "1e30": None},
            "f16": {**{text: float_bits("e", float(text)) for text in halves}, "nan": 0x7E00, "65520": None},
            "f32": {"3": 0x40400000, "0.1": 0x3DCCCCCD, "0x7fc00001": 0x7FC00001, "0x1p-149": 1, "1e39": None},
            "f64": {text: float_bits("d", float(text)) for text in ("0.1", "-7", "5e-324", "1.7e308")},
        }
        for kind, values in cases.items():
            self.assemble(f"{kind}.spv", storing_a_constant(kind))
            for value, bits in values.items():
                with self.subTest(kind=kind, value=value):
                    if bits is None:
                        self.assertIn("does not fit", self.refused("print", f"{kind}.spv", "--spec", f"7={value}"))
                    else:
                        self.assertEqual(self.stored_bits(kind, value), bits)

    def test_defaults_are_shown_as_numbers(self) -> None:
        cases = [("i8", -3), ("u64", 2**64 - 1), ("f16", -0.375), ("f32", 0.1), ("f32", 1e-40), ("f64", 1 / 3)]
        for kind, value in cases:
            [constant] = self.info(self.assemble("a.spv", storing_a_constant(kind, str(value))))["spec_constants"]
            self.assertEqual((constant["id"], constant["type"]), (7, kind))
            self.assertLessEqual(abs(constant["default"] - value), 2**-149)

    def test_what_is_not_given_stays_open_unless_frozen(self) -> None:
        open_ids = {constant["id"] for constant in self.info(BLUR, "-O", "--spec", "radius=1")["spec_constants"]}
        self.assertEqual(open_ids, {0, 2, 3})
        frozen = self.info(BLUR, "-O", "--spec", "radius=5", "--freeze-spec")
        self.assertEqual(frozen["spec_constants"], [])
        self.assertEqual(frozen["entry_points"][0]["shared"][0]["type"], "f32[74]")

    def test_an_unknown_constant_is_an_error(self) -> None:
        self.assertIn("with id 9", self.refused("opt", BLUR, "-o", "out.spv", "--spec", "9=1"))
        self.assertIn("named radios", self.refused("info", BLUR, "--spec", "radios=1"))
        self.assertEqual(self.files(), {})


class Flags(CommandTest):
    def test_names_stay_unless_stripped(self) -> None:
        self.assertIn(OP_NAME, dict(instructions(self.optimised(BLUR))))
        stripped = self.optimised(BLUR, "-O0", "--strip-debug", "--spec", "radius=1")
        self.assertNotIn(OP_NAME, dict(instructions(stripped)))

    def test_what_is_unused_goes_unless_preserved(self) -> None:
        source = self.glsl(
            "a.frag",
            """layout(binding = 0) uniform sampler2D idle_texture;
            layout(location = 0) in vec4 idle_input;
            layout(constant_id = 0) const int idle_constant = 1;
            layout(location = 0) out vec4 colour;
            void main() { int unused = idle_constant; colour = vec4(1); }""",
        )
        flags = {b"texture": "--preserve-bindings", b"input": "--preserve-interface"}
        flags[b"constant"] = "--preserve-spec-constants"
        for name, flag in flags.items():
            self.assertNotIn(b"idle_" + name, self.optimised(source))
            self.assertIn(b"idle_" + name, self.optimised(source, flag))

    def test_the_target(self) -> None:
        self.assertIn("Shader", self.refused("print", FADE, "--capabilities", "Kernel,Int8"))
        self.assertIn("other", self.refused("print", FADE, "--entry", "other"))
        info = self.info(FADE, "--capabilities", "Int8,Shader", "--entry", "main", "--env", "opengl")
        self.assertEqual(info["environment"], "opengl")

    def test_every_listed_pass_can_be_named(self) -> None:
        names = [line.split()[0] for line in self.shale("passes").stdout.decode().splitlines() if line[0] != " "]
        names.remove("optimize")  # Its parts are the steps.
        # No shader suits every pass, but a module without code does.
        empty = self.assemble("empty.spv", "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n")
        log = self.shale("print", empty, "--passes", ",".join(names), "--print-after", "all").stderr.decode()
        self.assertEqual(re.findall(r"^; \S+\.spv after (\S+)", log, re.MULTILINE), ["read", *names])

    def test_print_after_shows_the_module_at_that_point(self) -> None:
        done = self.shale("opt", FADE, "-o", "-", "--passes", "inline,dead-code", "--print-after", "inline")
        self.assertEqual(done.stderr.split(b"\n", 1)[1], self.shale("print", FADE, "--passes", "inline").stdout)
        self.assertEqual(done.stdout, self.optimised(FADE, "--passes", "inline,dead-code"))

    def test_time_passes_sums_over_threads(self) -> None:
        done = self.shale("opt", EXAMPLES, "-o", "out", "-j", "2", "--passes", "inline,inline", "--time-passes")
        runs = {line.split()[0]: int(line.split()[1]) for line in done.stderr.decode().splitlines()[1:-2]}
        count = len(self.files("out"))
        self.assertEqual(runs, {"read": count, "inline": 2 * count, "write": count})


if __name__ == "__main__":
    unittest.main()
