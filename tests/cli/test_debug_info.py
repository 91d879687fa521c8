"""Debug information stays valid, tells the truth, and leaves the code as it would be without."""

from __future__ import annotations

import re
import struct
import unittest
from dataclasses import dataclass
from pathlib import Path

from harness import EXAMPLES, CommandTest, instructions

OP_STRING, OP_EXT_INST, OP_CONSTANT, OP_FORWARD_EXT_INST = 7, 12, 43, 4433
OP_UNDEF, OP_IMPORT, OP_FUNCTION, OP_VARIABLE, OP_IMUL = 1, 11, 54, 59, 132
NONE, ARRAY, GLOBAL, FUNCTION, SCOPE, INLINED_AT, DECLARE, VALUE = 0, 5, 18, 20, 23, 25, 28, 29
DEFINITION, LINE = 101, 103

BUFFER = "layout(binding = 0) buffer Data { int data[]; };"

# The #version line makes this begin on line 2.
NESTED_CALLS = f"""{BUFFER}
int inner(const int x) {{ return x * data[1]; }}
int outer(int y) {{ return inner(y) + 1; }}
void main() {{
    data[2] = outer(data[0]);
    data[3] = outer(data[4]);
}}"""

SPECIALIZED = f"""{BUFFER}
layout(constant_id = 0) const int count = 3;
layout(constant_id = 1) const double unused = 2;
layout(binding = 1) uniform Idle {{ int idle; }};
shared int never[count * 2];
void main() {{ int table[count]; double wide = 1.5lf; table[0] = 4; data[0] = 1; }}"""

LINKED_LIST = """#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; int value; };
layout(push_constant) uniform Push { Node head; };
void main() { Node at = head.next; at.value = 1; }"""

# What glslang does not write: values with indices, continued text, a declaration of a part, and no scope at a call.
BY_HAND = """
    OpCapability Shader
    OpExtension "SPV_KHR_non_semantic_info"
    %set = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
    %other = OpExtInstImport "NonSemantic.Unheard.Of"
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %main "main" %in %out
    %file = OpString "a.hlsl"
    %first = OpString "first half"
    %second = OpString "second half"
    %name = OpString "pair"
    OpDecorate %in Location 0
    OpDecorate %out Location 0
    %void = OpTypeVoid
    %type = OpTypeFunction %void
    %u = OpTypeInt 32 0
    %0 = OpConstant %u 0
    %1 = OpConstant %u 1
    %2 = OpConstant %u 2
    %32 = OpConstant %u 32
    %input = OpTypePointer Input %u
    %output = OpTypePointer Output %u
    %in = OpVariable %input Input
    %out = OpVariable %output Output
    %source = OpExtInst %void %set DebugSource %file %first
    %more = OpExtInst %void %set DebugSourceContinued %second
    %unit = OpExtInst %void %set DebugCompilationUnit %1 %2 %source %1
    %basic = OpExtInst %void %set DebugTypeBasic %name %32 %2 %0
    %vector = OpExtInst %void %set DebugTypeVector %basic %2
    %signature = OpExtInst %void %set DebugTypeFunction %0 %void
    %function = OpExtInst %void %set DebugFunction %name %signature %source %1 %0 %unit %name %0 %1
    %wrapper = OpExtInst %void %set DebugFunction %file %signature %source %1 %0 %unit %file %0 %1
    %pair = OpExtInst %void %set DebugLocalVariable %name %vector %source %1 %0 %function %0
    %empty = OpExtInst %void %set DebugExpression
    %main = OpFunction %void None %type
    %a = OpLabel
    %d0 = OpExtInst %void %set DebugFunctionDefinition %wrapper %main
    %call = OpFunctionCall %void %body
    OpReturn
    OpFunctionEnd
    %body = OpFunction %void None %type
    %b = OpLabel
    %d1 = OpExtInst %void %set DebugScope %function
    %d2 = OpExtInst %void %set DebugFunctionDefinition %function %body
    OpLine %file 1 1
    %x = OpLoad %u %in
    %d3 = OpExtInst %void %set DebugValue %pair %x %empty %1
    %d4 = OpExtInst %void %other 7 %x
    %dead = OpIMul %u %x %x
    %d5 = OpExtInst %void %set DebugValue %pair %dead %empty %0
    OpStore %out %x
    %d6 = OpExtInst %void %set DebugNoScope
    OpReturn
    OpFunctionEnd
"""

KERNEL = """
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int64
    %set = OpExtInstImport "OpenCL.DebugInfo.100"
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "main"
    %file = OpString "a.cl"
    %main_name = OpString "main"
    %name = OpString "square"
    %void = OpTypeVoid
    %u = OpTypeInt 32 0
    %long = OpTypeInt 64 0
    %32 = OpConstant %u 32
    %long_3 = OpConstant %long 3
    %global = OpTypePointer CrossWorkgroup %u
    %private = OpTypePointer Function %u
    %type = OpTypeFunction %void %global
    %source = OpExtInst %void %set DebugSource %file
    %unit = OpExtInst %void %set DebugCompilationUnit 1 4 %source OpenCL_C
    %basic = OpExtInst %void %set DebugTypeBasic %name %32 Unsigned
    %array = OpExtInst %void %set DebugTypeArray %basic %long_3
    %struct = OpExtInst %void %set DebugTypeComposite %name Structure %source 1 2 %unit %name %32 None %member
    %member = OpExtInst %void %set DebugTypeMember %name %basic %source 1 2 %struct %32 %32 None
    %signature = OpExtInst %void %set DebugTypeFunction None %void
    %outer = OpExtInst %void %set DebugFunction %main_name %signature %source 5 0 %unit %name None 5 %main
    %inner = OpExtInst %void %set DebugFunction %name %signature %source 2 0 %unit %name None 2 %square
    %local = OpExtInst %void %set DebugLocalVariable %name %basic %source 3 0 %inner None
    %empty = OpExtInst %void %set DebugExpression
    %main = OpFunction %void None %type
    %p = OpFunctionParameter %global
    %a = OpLabel
    %d0 = OpExtInst %void %set DebugScope %outer
    OpLine %file 6 1
    %call = OpFunctionCall %void %square %p
    OpReturn
    OpFunctionEnd
    %square = OpFunction %void None %type
    %q = OpFunctionParameter %global
    %b = OpLabel
    %t = OpVariable %private Function
    %d1 = OpExtInst %void %set DebugScope %inner
    %d2 = OpExtInst %void %set DebugDeclare %local %t %empty
    OpLine %file 3 1
    %x = OpLoad %u %q
    %y = OpIMul %u %x %x
    OpStore %t %y
    %z = OpLoad %u %t
    OpStore %q %z
    OpReturn
    OpFunctionEnd
"""


@dataclass
class Record:
    instruction: int
    operands: tuple[int, ...]


class Module:
    """What a debugger would see in a module."""

    def __init__(self, data: bytes) -> None:
        self.code = list(instructions(data))
        self.texts = {
            words[0]: struct.pack(f"<{len(words) - 1}I", *words[1:]).rstrip(b"\0").decode()
            for opcode, words in self.code
            if opcode in (OP_STRING, OP_IMPORT)
        }
        self.numbers = {words[1]: words[2] for opcode, words in self.code if opcode == OP_CONSTANT}
        self.records = {
            words[1]: Record(words[3], words[4:])
            for opcode, words in self.code
            if opcode in (OP_EXT_INST, OP_FORWARD_EXT_INST) and "DebugInfo" in self.texts[words[2]]
        }

    def all(self, instruction: int) -> list[tuple[int, ...]]:
        return [record.operands for record in self.records.values() if record.instruction == instruction]

    def results(self, opcode: int) -> list[int]:
        return [words[1] for found, words in self.code if found == opcode]

    def name(self, record: int) -> str:
        return self.texts[self.records[record].operands[0]]

    def named(self, instruction: int, name: str) -> tuple[int, ...]:
        [found] = [operands for operands in self.all(instruction) if self.texts[operands[0]] == name]
        return found

    def told(self, instruction: int, name: str) -> list[tuple[int, ...]]:
        """The value or variable, and then the indices, of each DebugValue or DebugDeclare."""
        found = [operands for operands in self.all(instruction) if self.name(operands[0]) == name]
        return [(operands[1], *(self.numbers[index] for index in operands[3:])) for operands in found]

    def stacks(self, opcode: int) -> list[list[tuple[str, int]]]:
        """For each such instruction, its function and line, and then those of the calls that it was inlined into."""
        stacks = []
        scope: tuple[int, ...] = ()
        line = 0
        for found, words in self.code:
            record = self.records.get(words[1]) if found == OP_EXT_INST else None
            if record and record.instruction == SCOPE:
                scope = record.operands
            elif record and record.instruction == LINE:
                line = self.numbers[record.operands[1]]
            elif found == opcode:
                stack = [(self.name(scope[0]), line)]
                outer = scope[1:]
                while outer:
                    call = self.records[outer[0]].operands
                    stack.append((self.name(call[1]), self.numbers[call[0]]))
                    outer = call[2:]
                stacks.append(stack)
        return stacks


class DebugInfo(CommandTest):
    def compile(self, source: str, name: str = "a.comp", flag: str = "-gVS") -> Path:
        self.write(name, (source if "#version" in source else f"#version 460\n{source}").encode())
        self.tool("glslangValidator", "-V", "--target-env", "vulkan1.2", flag, name, "-o", "in.spv")
        return self.folder / "in.spv"

    def checked(self, path: Path, *flags: str) -> Module:
        """Optimises, and checks all that must hold of any result."""
        result = self.write("out.spv", self.optimised(path, *flags))
        self.tool("spirv-val", result)
        stripped = self.write("stripped.spv", self.optimised(path, "--strip-debug", *flags))
        self.assertNotRegex(stripped.read_bytes(), b"DebugInfo|SPV_KHR_relaxed")
        self.assertEqual(self.optimised(result, "-O0", "--strip-debug"), self.optimised(stripped, "-O0"))
        for form in ("out.ir", "out.irb"):
            self.shale("opt", path, "-o", form, *flags)
            self.assertEqual(self.optimised(form, "-O0"), result.read_bytes())
            self.assertEqual(self.optimised(form, "-O0", "--strip-debug"), stripped.read_bytes())
        return Module(result.read_bytes())

    def test_the_examples_keep_their_code(self) -> None:
        for source in sorted(path.with_suffix("") for path in EXAMPLES.glob("*.spv")):
            for flag, levels in (("-gVS", ("-O0", "-O", "-Os")), ("-g", ("-O",))):
                path = self.compile(source.read_text(), source.name, flag)
                for level in levels:
                    with self.subTest(shader=source.name, flag=flag, level=level):
                        self.assertEqual(bool(self.checked(path, level).all(LINE)), flag == "-gVS")

    def test_inlined_code_names_each_call(self) -> None:
        module = self.checked(self.compile(NESTED_CALLS))
        self.assertEqual(len(module.results(OP_FUNCTION)), 1)
        self.assertEqual(module.stacks(OP_IMUL), [[("inner", 3), ("outer", 4), ("main", line)] for line in (6, 7)])
        self.assertEqual([module.name(function) for function, _ in module.all(DEFINITION)], ["main"])
        factors = [words[2] for opcode, words in module.code if opcode == OP_IMUL]
        for parameter in ("x", "y"):
            self.assertEqual(module.told(VALUE, parameter), [(factor,) for factor in factors])

    def test_variables_are_declared_or_given_values(self) -> None:
        source = f"""{BUFFER}
            struct Mixed {{ int product; int table[64]; }};
            int counter;
            void main() {{
                int seven = 7;
                Mixed mixed;
                mixed.product = data[0] * data[1];
                mixed.table[data[2]] = seven;
                mixed.table[data[3]] = 1;
                counter = 9;
                data[4] = mixed.product + mixed.table[data[5]] + counter;
            }}"""
        module = self.checked(self.compile(source))
        self.assertEqual([module.numbers[value] for (value,) in module.told(VALUE, "seven")], [7])
        self.assertEqual([module.numbers[value] for (value,) in module.told(VALUE, "counter")], [9])
        self.assertEqual(module.told(VALUE, "mixed"), [(module.results(OP_IMUL)[0], 0)])
        self.assertEqual(module.told(DECLARE, "mixed"), [(module.results(OP_VARIABLE)[-1], 1)])

    def test_a_value_that_is_gone_is_not_left_standing(self) -> None:
        source = f"""{BUFFER}
            void main() {{
                int x = data[0] * data[1];
                data[2] = x;
                x = data[3] / 3;
                data[4] = 0;
            }}"""
        module = self.checked(self.compile(source))
        self.assertEqual(module.told(VALUE, "x"), [(module.results(OP_IMUL)[0],), (module.results(OP_UNDEF)[0],)])

    def test_an_assignment_in_a_branch_is_not_told_before_it(self) -> None:
        source = f"""{BUFFER}
            void main() {{
                int other = data[0] * data[1];
                int x = data[2];
                if (x > 0) {{ data[3] = x; x = other; }}
                data[4] = x + other;
            }}"""
        module = self.checked(self.compile(source))
        self.assertIn((module.results(OP_IMUL)[0],), module.told(VALUE, "other"))
        self.assertNotIn((module.results(OP_IMUL)[0],), module.told(VALUE, "x"))

    def test_what_only_debug_information_names_still_goes(self) -> None:
        path = self.compile(SPECIALIZED)
        module = self.checked(path)
        self.assertEqual(self.info("out.spv")["spec_constants"], [])
        self.assertNotIn("Float64", self.shale("print", "out.spv").stdout.decode())
        self.assertEqual(len(module.results(OP_VARIABLE)), 1)
        self.assertEqual(module.records[module.named(GLOBAL, "never")[7]].instruction, NONE)
        self.assertEqual({module.numbers[length] for _, length in module.all(ARRAY)}, {0})
        module = self.checked(path, "--spec", "count=5")
        self.assertEqual({module.numbers[length] for _, length in module.all(ARRAY)}, {0, 5, 10})
        self.checked(path, "--freeze-spec", "-O0")
        self.checked(path, "--preserve-spec-constants", "--preserve-bindings")

    def test_forward_references(self) -> None:
        path = self.compile(LINKED_LIST)
        before = Module(path.read_bytes()).results(OP_FORWARD_EXT_INST)
        if not before:
            self.skipTest("this glslang writes no forward references")
        self.assertEqual(len(self.checked(path).results(OP_FORWARD_EXT_INST)), len(before))

    def test_printf_keeps_the_extension_that_it_shares(self) -> None:
        source = '#extension GL_EXT_debug_printf : require\nvoid main() { if (WHEN) debugPrintfEXT("%d", 1); }'
        for when in (True, False):
            self.checked(self.compile(source.replace("WHEN", str(when).lower())))
            self.tool("spirv-val", "stripped.spv")
            self.assertEqual(b"SPV_KHR_non_semantic_info" in self.files()["stripped.spv"], when)

    def test_forms_of_other_compilers(self) -> None:
        path = self.assemble("a.spv", BY_HAND)
        self.assertEqual(len(self.checked(path, "-O0").told(VALUE, "pair")), 2)
        module = self.checked(path)
        [(kept, high), (lost, low)] = module.told(VALUE, "pair")
        self.assertEqual((module.results(OP_UNDEF), high, low), ([lost], 1, 0))
        self.assertNotEqual(kept, lost)
        self.assertEqual([module.name(scope) for _, scope in module.all(INLINED_AT)], ["a.hlsl"])
        self.assertIn("second half", module.texts.values())
        self.assertNotIn("NonSemantic.Unheard.Of", module.texts.values())

    def test_opencl_debug_info(self) -> None:
        path = self.assemble("a.spv", KERNEL)
        module = self.checked(path, "-O0")
        self.assertEqual([function[9] for function in module.all(FUNCTION)], module.results(OP_FUNCTION))
        module = self.checked(path)
        self.assertEqual([module.named(FUNCTION, "main")[9]], module.results(OP_FUNCTION))
        self.assertEqual(module.records[module.named(FUNCTION, "square")[9]].instruction, NONE)
        self.assertEqual([(line, module.name(scope)) for line, scope in module.all(INLINED_AT)], [(6, "main")])
        self.assertEqual(module.told(VALUE, "square"), [(module.results(OP_IMUL)[0],)])
        self.assertEqual([module.numbers[length] for _, length in module.all(ARRAY)], [3])

    def test_a_set_that_is_not_kept_is_dropped_with_a_warning(self) -> None:
        path = self.assemble(
            "a.spv", KERNEL.replace("OpMemoryModel", '%old = OpExtInstImport "DebugInfo"\nOpMemoryModel')
        )
        self.assertRegex(self.shale("print", path).stderr.decode(), 'warning: .*"DebugInfo" are dropped')

    def test_a_fault_in_the_interpreter_has_its_line(self) -> None:
        message = self.refused("run", self.compile(NESTED_CALLS), "-O", "--bind", "0:0=i32:1")
        self.assertIn("a.comp:3", message)

    def test_wrong_operands_are_refused_with_their_place(self) -> None:
        cases = {
            ("DebugScope %function", "DebugScope %32"): "is not debug information",
            ("DebugTypeVector %basic", "DebugTypeVector %nowhere"): "is not defined",
        }
        for (old, new), cause in cases.items():
            self.write("a.spvasm", BY_HAND.replace(old, new).encode())
            self.tool("spirv-as", "a.spvasm", "-o", "a.spv")
            message = self.refused("print", "a.spv")
            self.assertTrue(re.search(rf"word \d+: error: OpExtInst: %\d+ {cause}", message), message)


if __name__ == "__main__":
    unittest.main()
