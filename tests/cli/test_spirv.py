"""The SPIR-V reader and writer, on what compilers seldom write. Every result must pass spirv-val."""

from __future__ import annotations

import re
import struct
import unittest
from pathlib import Path

from harness import CommandTest, instructions

OP_ENTRY_POINT, OP_EXECUTION_MODE, OP_FUNCTION, OP_FUNCTION_CALL, OP_IADD = 15, 16, 54, 57, 128

COMMON_TYPES = """
    %void = OpTypeVoid
    %bool = OpTypeBool
    %u = OpTypeInt 32 0
    %true = OpConstantTrue %bool
""" + "".join(f"%u{n} = OpConstant %u {n}\n" for n in (*range(9), 10, 100))


def expand(code: str) -> str:
    """`%x = get N` and `put N %x` read and write word N of the buffer. A semicolon ends a line too."""
    lines = []
    for number, line in enumerate(re.split("[;\n]", code)):
        access = f"%at{number} = OpAccessChain %word %data %u0 %u"
        get = re.sub(r"(%\w+) = get (\d+)", rf"{access}\2\n\1 = OpLoad %u %at{number}", line)
        lines.append(re.sub(r"put (\d+) (%\w+)", rf"{access}\1\nOpStore %at{number} \2", get))
    return "\n".join(lines)


def shader(body: str, *, head: str = "", notes: str = "", types: str = "", functions: str = "") -> str:
    """A compute shader with a buffer of words, %data. Its first block is %entry."""
    return expand(f"""
        OpCapability Shader; {head}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        {notes}
        OpDecorate %words ArrayStride 4; OpDecorate %Data Block; OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data DescriptorSet 0; OpDecorate %data Binding 0
        {COMMON_TYPES}
        %words = OpTypeRuntimeArray %u; %Data = OpTypeStruct %words
        %buffer = OpTypePointer StorageBuffer %Data; %word = OpTypePointer StorageBuffer %u
        %data = OpVariable %buffer StorageBuffer
        %action = OpTypeFunction %void; %unary = OpTypeFunction %u %u
        {types}
        %main = OpFunction %void None %action; %entry = OpLabel
        {body}
        OpReturn; OpFunctionEnd
        {functions}""")


def calling(function: str, **parts: str) -> str:
    """Replaces words 0 to 3 by what the function, whose parameter is %x and first block %start, makes of them."""
    body = ";".join(f"%in{i} = get {i}; %out{i} = OpFunctionCall %u %f %in{i}; put {i} %out{i}" for i in range(4))
    head = "%f = OpFunction %u None %unary; %x = OpFunctionParameter %u; %start = OpLabel"
    return shader(body, functions=f"{head}; {function}; OpFunctionEnd", **parts)


def kernel(body: str, types: str = "") -> str:
    """A kernel whose one argument, %p, points at a word, which is %x at first."""
    return expand(f"""
        OpCapability Addresses; OpCapability Kernel
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "main"
        {COMMON_TYPES}
        %word = OpTypePointer CrossWorkgroup %u; %type = OpTypeFunction %void %word
        {types}
        %main = OpFunction %void None %type; %p = OpFunctionParameter %word; %entry = OpLabel
        {body}
        OpFunctionEnd""").replace("%x = load", "%x = OpLoad %u %p")


def words_of(module: bytes) -> list[int]:
    return list(struct.unpack(f"<{len(module) // 4}I", module))


def bytes_of(words: list[int], order: str = "<") -> bytes:
    return struct.pack(f"{order}{len(words)}I", *words)


class SpirvTest(CommandTest):
    def build(self, source: str, version: str = "1.3", *, valid: bool = True) -> Path:
        self.write("in.spvasm", source.encode())
        self.tool("spirv-as", "--target-env", f"spv{version}", "in.spvasm", "-o", "in.spv")
        if valid:
            self.tool("spirv-val", "in.spv")
        return self.folder / "in.spv"

    def result(self, path: Path, *flags: str) -> str:
        """Writes out.spv, and gives it as text IR."""
        self.shale("opt", path, "-o", "out.spv", *flags)
        self.tool("spirv-val", "out.spv")
        return self.shale("print", "out.spv").stdout.decode()

    def count(self, opcode: int) -> int:
        return sum(found == opcode for found, _ in instructions((self.folder / "out.spv").read_bytes()))

    def ran(self, words: list[int], slot: str = "0:0") -> list[int]:
        data = "u32:" + ",".join(map(str, words))
        return words_of(self.shale("run", "out.spv", "--bind", f"{slot}={data}", "--save", f"{slot}=-").stdout)

    def computes(self, source: str, before: list[int], after: list[int], *flags: str) -> None:
        path = self.build(source)
        for level in ("-O0", "-Os", "-O"):
            with self.subTest(level=level):
                self.result(path, level, *flags)
                self.assertEqual(self.ran(before), after)

    def kernel_computes(self, source: str, results: dict[int, int]) -> None:
        path = self.build(source)
        for level in ("-O0", "-O"):
            self.result(path, level)
            self.assertEqual({x: self.ran([x], "arg:0")[0] for x in results}, results, level)

    def keeps(self, source: str, *texts: str, version: str = "1.3") -> None:
        path = self.build(source, version)
        for level in ("-O0", "-O"):
            printed = self.result(path, level)
            for text in texts:
                self.assertIn(text, printed, level)


INCREMENT = shader("%a = get 0; %b = OpIAdd %u %a %u1; put 0 %b", notes='OpName %main "odd_name"')


class Container(SpirvTest):
    def test_either_byte_order_and_padding_give_the_same_result(self) -> None:
        path = self.build(INCREMENT)
        words = words_of(path.read_bytes())
        expected = self.optimised(path)
        self.assertEqual(self.optimised(self.write("big.spv", bytes_of(words, ">"))), expected)
        self.assertEqual(self.optimised(self.write("padded.spv", bytes_of([*words, 0, 0, 0]))), expected)

    def test_every_version_is_kept(self) -> None:
        for minor in range(7):
            source = INCREMENT.replace("Shader", 'Shader\nOpExtension "SPV_KHR_storage_buffer_storage_class"', 1)
            self.result(self.build(source.replace('"main"', '"main" %data') if minor >= 4 else source, f"1.{minor}"))
            self.assertEqual(words_of(self.files()["out.spv"])[1], 1 << 16 | minor << 8)
            self.assertEqual(self.ran([4]), [5])

    def test_ids_may_be_far_apart(self) -> None:
        self.write("in.spvasm", INCREMENT.replace("%a ", "%4000000 ").encode())
        self.tool("spirv-as", "--target-env", "spv1.3", "--preserve-numeric-ids", "in.spvasm", "-o", "in.spv")
        self.result(self.folder / "in.spv")
        self.assertLess(words_of(self.files()["out.spv"])[3], 100)
        self.assertEqual(self.ran([4]), [5])


class Declarations(SpirvTest):
    def test_decoration_groups_are_flattened(self) -> None:
        source = shader(
            """%p = OpAccessChain %word %other %u1; %a = OpLoad %u %p; %f = OpConvertUToF %float %a
            %g = OpFMul %float %f %f; %b = OpConvertFToU %u %g; put 0 %b""",
            notes="""OpDecorate %exact NoContraction; OpDecorate %exact RelaxedPrecision; %exact = OpDecorationGroup
            OpDecorate %fixed NonWritable; OpDecorate %fixed RelaxedPrecision; %fixed = OpDecorationGroup
            OpDecorate %place DescriptorSet 2; OpDecorate %place Binding 5; %place = OpDecorationGroup
            OpGroupDecorate %exact %g; OpGroupDecorate %place %other; OpGroupMemberDecorate %fixed %Pair 0 %Pair 1
            OpDecorate %Pair Block; OpMemberDecorate %Pair 0 Offset 0; OpMemberDecorate %Pair 1 Offset 4""",
            types="""%float = OpTypeFloat 32; %Pair = OpTypeStruct %u %u; %pair = OpTypePointer StorageBuffer %Pair
            %other = OpVariable %pair StorageBuffer""",
        )
        printed = self.result(self.build(source))
        self.assertRegex(printed, r"fmul .*\[relaxed, exact\]")
        self.assertRegex(printed, "DescriptorSet 2, Binding 5|Binding 5, DescriptorSet 2")
        self.assertEqual((printed.count("NonWritable"), printed.count("RelaxedPrecision")), (2, 2))

    def test_a_constant_may_equal_the_scope_in_which_it_is_uniform(self) -> None:
        source = shader(
            "put 0 %three",
            head="OpCapability UniformDecoration",
            notes="OpDecorateId %three UniformId %u3",
            types="%three = OpConstant %u 3",
        )
        self.result(self.build(source.replace('"main"', '"main" %data'), "1.6"), "-O0")
        self.assertEqual(self.ran([0]), [3])

    def test_structs_that_point_at_each_other(self) -> None:
        storage = "PhysicalStorageBuffer"
        source = shader(
            """%low = get 0; %address = OpUConvert %long %low; %a = OpConvertUToPtr %to_a %address
            %pb = OpAccessChain %to_to_b %a %u0 %u1; %b = OpLoad %to_b %pb Aligned 8
            %pv = OpAccessChain %to_u %b %u1; OpStore %pv %u7 Aligned 4""",
            head="""OpCapability Int64; OpCapability PhysicalStorageBufferAddresses
            OpExtension "SPV_KHR_physical_storage_buffer" """,
            notes="""OpDecorate %two ArrayStride 8; OpMemberDecorate %A 0 Offset 0
            OpMemberDecorate %B 0 Offset 0; OpMemberDecorate %B 1 Offset 8""",
            types=f"""OpTypeForwardPointer %to_a {storage}; OpTypeForwardPointer %to_b {storage}
            %long = OpTypeInt 64 0; %two = OpTypeArray %to_b %u2; %A = OpTypeStruct %two; %B = OpTypeStruct %to_a %u
            %to_b = OpTypePointer {storage} %B; %to_a = OpTypePointer {storage} %A
            %to_to_b = OpTypePointer {storage} %to_b; %to_u = OpTypePointer {storage} %u""",
        )
        self.keeps(source.replace("Logical", "PhysicalStorageBuffer64"), "int_to_pointer", "align 4")

    def test_shared_memory_starts_as_null_not_as_a_constant(self) -> None:
        source = shader(
            """%a = OpLoad %u %scalar; %v = OpLoad %u32x2 %vector; %b = OpCompositeExtract %u %v 1; put 0 %a; put 1 %b
            OpStore %scalar %u1; put 2 %u0""",
            types="""%u32x2 = OpTypeVector %u 2; %to_u = OpTypePointer Workgroup %u
            %to_v = OpTypePointer Workgroup %u32x2
            %zero = OpConstantNull %u; %zeros = OpConstantNull %u32x2
            %scalar = OpVariable %to_u Workgroup %zero; %vector = OpVariable %to_v Workgroup %zeros""",
        )
        self.computes(source, [5, 5, 5], [0, 0, 0])
        self.tool("spirv-val", "--target-env", "vulkan1.1", "out.spv")

    def test_an_index_that_folds_to_a_negative_number(self) -> None:
        source = shader(
            """%n = get 0; %never = OpIEqual %bool %n %u100; OpSelectionMerge %end None
            OpBranchConditional %never %bad %end
            %bad = OpLabel; %index = OpSNegate %i %one; %p = OpAccessChain %word %data %u0 %index; OpStore %p %u1
            OpBranch %end; %end = OpLabel; put 0 %u2""",
            types="%i = OpTypeInt 32 1; %one = OpConstant %i 1",
        )
        self.computes(source, [0], [2])

    def test_a_variable_of_no_type(self) -> None:
        source = kernel(
            "%v = OpVariable %nothing Function; %q = OpBitcast %private %v; OpStore %p %u3; OpReturn",
            "%nothing = OpTypePointer Function %void; %private = OpTypePointer Function %u",
        )
        path = self.build(source, valid=False)
        self.assertIn("void", self.shale("print", path).stdout.decode())
        self.result(path)
        self.assertEqual(self.ran([0], "arg:0"), [3])

    def test_equal_types_and_constants_may_be_declared_twice(self) -> None:
        source = shader(
            """%x = OpVariable %to_a Function %pair; %y = OpVariable %to_b Function
            %i = get 0; %from = OpAccessChain %local %x %i; %to = OpAccessChain %local2 %y %i
            OpCopyMemory %to %from; %r = OpLoad %u %to; put 0 %r""",
            types="""%two = OpConstant %u 2; %a = OpTypeArray %u %u2; %b = OpTypeArray %u %two
            %to_a = OpTypePointer Function %a; %to_b = OpTypePointer Function %b
            %local = OpTypePointer Function %u; %local2 = OpTypePointer Function %u
            %pair = OpConstantComposite %a %u7 %u8""",
        )
        self.computes(source, [1], [8])

    def test_instructions_without_a_row_are_carried(self) -> None:
        source = shader(
            """%a = get 0; %b = OpSubgroupFirstInvocationKHR %u %a; %c = OpExtInst %u %amd UMid3AMD %b %u1 %u5
            %unused = OpExtInst %u %amd UMax3AMD %b %u1 %u5; %printed = OpExtInst %void %printf 1 %format %c
            put 0 %c""",
            head="""OpCapability SubgroupBallotKHR; OpExtension "SPV_KHR_shader_ballot"
            OpExtension "SPV_AMD_shader_trinary_minmax"; OpExtension "SPV_KHR_non_semantic_info"
            %amd = OpExtInstImport "SPV_AMD_shader_trinary_minmax"
            %printf = OpExtInstImport "NonSemantic.DebugPrintf" """,
            notes='%format = OpString "got %u"',
        )
        self.keeps(source, "OpSubgroupFirstInvocationKHR", '"got %u"')
        self.assertEqual(self.result(self.folder / "in.spv").count("OpExtInst"), 2)


class ControlFlow(SpirvTest):
    def test_a_return_from_inside_two_loops_and_a_switch(self) -> None:
        function = """OpBranch %outer
            %outer = OpLabel; %i = OpPhi %u %u0 %start %i1 %next; OpLoopMerge %none %next None; OpBranch %inner
            %inner = OpLabel; %j = OpPhi %u %u0 %outer %j1 %step; OpLoopMerge %row_done %step None; OpBranch %test
            %test = OpLabel; %product = OpIMul %u %i %j; %gap = OpISub %u %product %x
            OpSelectionMerge %tested None; OpSwitch %gap %tested 0 %found
            %found = OpLabel; %tens = OpIMul %u %i %u10; %both = OpIAdd %u %tens %j; OpReturnValue %both
            %tested = OpLabel; OpBranch %step
            %step = OpLabel; %j1 = OpIAdd %u %j %u1; %more = OpULessThan %bool %j1 %u4
            OpBranchConditional %more %inner %row_done
            %row_done = OpLabel; OpBranch %next
            %next = OpLabel; %i1 = OpIAdd %u %i %u1; %again = OpULessThan %bool %i1 %u4
            OpBranchConditional %again %outer %none
            %none = OpLabel; OpReturnValue %u100"""
        self.computes(calling(function), [6, 7, 0, 9], [23, 100, 0, 33])
        self.assertEqual(self.count(OP_FUNCTION_CALL), 0)

    def test_cases_that_fall_through_or_return(self) -> None:
        function = """OpSelectionMerge %end None; OpSwitch %x %other 1 %one 2 %one 7 %other 3 %three
            %one = OpLabel; %two = OpIEqual %bool %x %u2; OpSelectionMerge %on None; OpBranchConditional %two %early %on
            %early = OpLabel; OpReturnValue %u100
            %on = OpLabel; OpBranch %other
            %other = OpLabel; %a = OpPhi %u %u10 %on %u0 %start; %b = OpIAdd %u %a %x; OpBranch %three
            %three = OpLabel; %c = OpPhi %u %u5 %start %b %other; %d = OpIMul %u %c %u2; OpBranch %end
            %end = OpLabel; OpReturnValue %d"""
        self.computes(calling(function), [1, 2, 3, 7], [22, 100, 10, 14])
        self.assertEqual(self.count(OP_FUNCTION_CALL), 0)

    def test_a_call_that_returns_early_in_a_continue_construct(self) -> None:
        source = shader(
            """OpBranch %loop
            %loop = OpLabel; %i = OpPhi %u %u0 %entry %j %step; %sum = OpPhi %u %u0 %entry %more %step
            %goes_on = OpULessThan %bool %i %u10; OpLoopMerge %end %step None; OpBranchConditional %goes_on %body %end
            %body = OpLabel; %skips = OpIEqual %bool %i %u2; OpSelectionMerge %rest None
            OpBranchConditional %skips %step %rest
            %rest = OpLabel; put 1 %i; %added = OpIAdd %u %sum %i; OpBranch %step
            %step = OpLabel; %more = OpPhi %u %sum %body %added %rest; %j = OpFunctionCall %u %f %i; OpBranch %loop
            %end = OpLabel; put 0 %sum""",
            functions="""%f = OpFunction %u None %unary; %x = OpFunctionParameter %u; %start = OpLabel
            %small = OpULessThan %bool %x %u2; OpSelectionMerge %big None; OpBranchConditional %small %count %big
            %count = OpLabel; put 2 %x; %y = OpIAdd %u %x %u1; OpReturnValue %y
            %big = OpLabel; %z = OpIMul %u %x %u2; OpReturnValue %z; OpFunctionEnd""",
        )
        self.computes(source, [0, 0, 0], [13, 8, 1])

    def test_a_value_and_a_pointer_are_used_past_their_loop(self) -> None:
        function = """OpBranch %loop
            %loop = OpLabel; %i = OpPhi %u %x %start %j %step; OpLoopMerge %end %step None; OpBranch %body
            %body = OpLabel; %j = OpIAdd %u %i %u1; %p = OpAccessChain %word %data %u0 %j
            %far = OpUGreaterThan %bool %j %u6; OpSelectionMerge %near None; OpBranchConditional %far %away %near
            %away = OpLabel; OpReturnValue %u100
            %near = OpLabel; %done = OpUGreaterThan %bool %j %u3; OpBranchConditional %done %end %step
            %step = OpLabel; OpBranch %loop
            %end = OpLabel; %v = OpLoad %u %p; %r = OpIAdd %u %v %j; OpReturnValue %r"""
        self.computes(calling(function), [0, 4, 5, 6, 40, 50, 60], [44, 55, 66, 100, 40, 50, 60])

    def test_a_value_that_may_only_be_stored_is_used_past_a_loop_that_also_returns(self) -> None:
        function = """OpBranch %loop
            %loop = OpLabel; %i = OpPhi %u %x %start %j %step; OpLoopMerge %end %step None; OpBranch %body
            %body = OpLabel; %j = OpIAdd %u %i %u1
            %far = OpUGreaterThan %bool %j %u6; OpSelectionMerge %near None; OpBranchConditional %far %away %near
            %away = OpLabel; OpReturnValue %u100
            %near = OpLabel; %p = OpAccessChain %to_short %shorts %u0 %j; %s = OpLoad %short %p
            %done = OpUGreaterThan %bool %j %u3; OpBranchConditional %done %end %step
            %step = OpLabel; OpBranch %loop
            %end = OpLabel; %r = OpUConvert %u %s; OpReturnValue %r"""
        source = calling(
            function,
            head="OpCapability StorageBuffer16BitAccess",
            notes="""OpDecorate %array ArrayStride 2; OpDecorate %Shorts Block; OpMemberDecorate %Shorts 0 Offset 0
            OpDecorate %shorts DescriptorSet 0; OpDecorate %shorts Binding 1""",
            types="""%short = OpTypeInt 16 0; %array = OpTypeRuntimeArray %short; %Shorts = OpTypeStruct %array
            %to_shorts = OpTypePointer StorageBuffer %Shorts; %to_short = OpTypePointer StorageBuffer %short
            %shorts = OpVariable %to_shorts StorageBuffer""",
        )
        self.keeps(source, "uconvert")

    def test_blocks_that_nothing_reaches(self) -> None:
        function = """OpBranch %loop
            %loop = OpLabel; %i = OpPhi %u %x %start %dead %step; OpLoopMerge %end %step None; OpBranch %body
            %body = OpLabel; %odd = OpIEqual %bool %i %u1; OpSelectionMerge %neither None
            OpBranchConditional %odd %a %b
            %a = OpLabel; OpReturnValue %u7
            %b = OpLabel; OpBranch %end
            %neither = OpLabel; OpUnreachable
            %step = OpLabel; %dead = OpIAdd %u %i %u1; OpBranch %loop
            %stray = OpLabel; %lost = OpIAdd %u %x %x; OpReturnValue %lost
            %end = OpLabel; OpReturnValue %i"""
        self.computes(calling(function), [0, 1, 2, 3], [0, 7, 2, 3])

    def test_a_loop_of_one_block_whose_phis_swap(self) -> None:
        function = """OpBranch %loop
            %loop = OpLabel; %a = OpPhi %u %u3 %start %b %loop; %b = OpPhi %u %u8 %start %a %loop
            %i = OpPhi %u %u0 %start %j %loop; %j = OpIAdd %u %i %u1; %more = OpULessThan %bool %i %x
            OpLoopMerge %end %loop None; OpBranchConditional %more %loop %end
            %end = OpLabel; OpReturnValue %a"""
        self.computes(calling(function), [0, 1, 2, 5], [3, 8, 3, 8])

    def test_both_arms_of_a_branch_are_one_block(self) -> None:
        function = """%c = OpIEqual %bool %x %u1; OpSelectionMerge %end None; OpBranchConditional %c %end %end
            %end = OpLabel; %r = OpPhi %u %u4 %start; OpReturnValue %r"""
        self.computes(calling(function), [0, 1, 2, 3], [4, 4, 4, 4])

    def test_wide_and_narrow_selectors(self) -> None:
        for bits, first, second in ((64, -1, 2**32 + 1), (16, -1, -32768), (8, -1, -128)):
            function = f"""%s = OpSConvert %number %x; OpSelectionMerge %end None
                OpSwitch %s %end {first} %a {second} %b 3 %b
                %a = OpLabel; OpBranch %end; %b = OpLabel; OpBranch %end
                %end = OpLabel; %r = OpPhi %u %u0 %start %u1 %a %u2 %b; OpReturnValue %r"""
            source = calling(function, head=f"OpCapability Int{bits}", types=f"%number = OpTypeInt {bits} 1")
            self.computes(source, [2**32 - 1, 1, 3, 0], [1, 0, 2, 0])

    def test_a_loop_with_two_ways_in(self) -> None:
        body = """%x = load; %bit = OpBitwiseAnd %u %x %u1; %odd = OpIEqual %bool %bit %u1
            OpBranchConditional %odd %add %double
            %add = OpLabel; %a = OpPhi %u %x %entry %d %double; %b = OpIAdd %u %a %u3
            %over = OpUGreaterThan %bool %b %u100; OpBranchConditional %over %end %double
            %double = OpLabel; %c = OpPhi %u %x %entry %b %add; %d = OpIMul %u %c %u2
            %past = OpUGreaterThan %bool %d %u100; OpBranchConditional %past %end %add
            %end = OpLabel; %r = OpPhi %u %b %add %d %double; OpStore %p %r; OpReturn"""
        self.kernel_computes(kernel(body), {1: 106, 2: 154, 49: 104, 50: 103, 99: 102})

    def test_a_loop_with_three_ways_in_inside_another(self) -> None:
        body = """%x = load; OpBranch %outer
            %outer = OpLabel; %v = OpPhi %u %x %entry %c1 %again; %way = OpUMod %u %v %u3; OpSwitch %way %a 1 %b 2 %c
            %a = OpLabel; %a0 = OpPhi %u %v %outer %c1 %c; %a1 = OpIAdd %u %a0 %u1; OpBranch %b
            %b = OpLabel; %b0 = OpPhi %u %v %outer %a1 %a; %b1 = OpIAdd %u %b0 %u10; OpBranch %c
            %c = OpLabel; %c0 = OpPhi %u %v %outer %b1 %b; %c1 = OpIAdd %u %c0 %u2
            %bits = OpBitwiseAnd %u %c1 %u3; %whole = OpIEqual %bool %bits %u0; OpBranchConditional %whole %again %a
            %again = OpLabel; %small = OpULessThan %bool %c1 %u100; OpBranchConditional %small %outer %end
            %end = OpLabel; OpStore %p %c1; OpReturn"""

        def expected(x: int) -> int:
            while True:
                x += (13, 12, 2)[x % 3]
                while x % 4:
                    x += 13
                if x >= 100:
                    return x

        self.kernel_computes(kernel(body), {x: expected(x) for x in (0, 1, 2, 50, 200)})


class Options(SpirvTest):
    def test_a_capability_is_refused_by_name_unless_it_is_allowed_or_implied(self) -> None:
        path = self.build(shader("", head="OpCapability Matrix; OpCapability Int64"))
        self.assertRegex(self.refused("print", path, "--capabilities", "Shader"), "word 9: .*capability Int64")
        self.result(path, "--capabilities", "Geometry,Int64Atomics")

    def test_one_entry_point_is_chosen_with_its_modes(self) -> None:
        second = 'OpEntryPoint GLCompute %other "other"\nOpExecutionMode %other LocalSize 2 1 1\nOpExecutionMode'
        source = shader(
            "put 0 %u1",
            functions="%other = OpFunction %void None %action; %b = OpLabel; put 0 %u2; OpReturn; OpFunctionEnd",
        )
        path = self.build(source.replace("OpExecutionMode", second))
        self.result(path)
        self.assertEqual(self.count(OP_ENTRY_POINT), 2)
        for level, functions in (("-O0", 2), ("-O", 1)):
            self.assertIn("LocalSize 2 1 1", self.result(path, "--entry", "other", level))
            counts = [self.count(opcode) for opcode in (OP_ENTRY_POINT, OP_EXECUTION_MODE, OP_FUNCTION)]
            self.assertEqual((counts, self.ran([0])), ([1, 1, functions], [2]))
        self.assertIn('no entry point named "third"', self.refused("print", path, "--entry", "third"))

    def test_each_preserve_flag_keeps_its_own_kind(self) -> None:
        source = shader(
            "",
            notes="""OpName %data "resource"; OpName %id "input"; OpName %open "constant"
            OpDecorate %id BuiltIn LocalInvocationIndex; OpDecorate %open SpecId 0""",
            types="%to_id = OpTypePointer Input %u; %id = OpVariable %to_id Input; %open = OpSpecConstant %u 1",
        )
        path = self.build(source.replace('"main"', '"main" %id'))
        flags = {"bindings": "@resource", "interface": "@input", "spec-constants": "@constant"}
        for flag, name in flags.items():
            printed = self.result(path, f"--preserve-{flag}")
            self.assertEqual([kept for kept in flags.values() if kept in printed], [name])


class Specialization(SpirvTest):
    def test_expressions_over_every_scalar_type(self) -> None:
        cases = [
            ("Int 8 1", "Int8", "-3", "OpSpecConstantOp %u SConvert %k", "OpCopyObject", 2**32 - 3),
            ("Int 16 1", "Int16", "-300", "OpSpecConstantOp %u SConvert %k", "OpCopyObject", 2**32 - 300),
            ("Int 32 1", "Matrix", "-7", "OpSpecConstantOp %u SDiv %k %u2", "OpCopyObject", 2**32 - 3),
            ("Int 64 0", "Int64", str(5 << 32), "OpSpecConstantOp %t ShiftRightLogical %k %u32", "OpUConvert", 5),
            ("Float 16", "Float16", "6.5", "OpSpecConstantOp %t Select %true %k %k", "OpConvertFToU", 6),
            ("Float 32", "Matrix", "2049", "OpSpecConstantOp %t QuantizeToF16 %k", "OpConvertFToU", 2048),
            ("Float 64", "Float64", "4e9", "OpSpecConstantOp %t Select %true %k %k", "OpConvertFToU", 4 * 10**9),
        ]
        for kind, capability, value, expression, conversion, expected in cases:
            with self.subTest(kind=kind):
                source = shader(
                    f"%r = {conversion} %u %e; put 0 %r",
                    head=f"OpCapability {capability}",
                    notes="OpDecorate %k SpecId 4",
                    types=f"""%t = OpType{kind}; %k = OpSpecConstant %t 1; %u32 = OpConstant %u 32
                    %e = {expression}""",
                )
                self.computes(source, [0], [expected], "--spec", f"4={value}")
                self.assertEqual(self.info("out.spv")["spec_constants"], [])

    def test_one_id_fixes_all_its_constants_and_the_rest_stay_open(self) -> None:
        source = shader(
            "put 0 %chosen; put 1 %b",
            notes="OpDecorate %c SpecId 0; OpDecorate %a SpecId 1; OpDecorate %b SpecId 1; OpDecorate %open SpecId 2",
            types="""%c = OpSpecConstantTrue %bool; %a = OpSpecConstant %u 1; %b = OpSpecConstant %u 2
            %open = OpSpecConstant %u 30; %sum = OpSpecConstantOp %u IAdd %a %open
            %chosen = OpSpecConstantOp %u Select %c %u0 %sum""",
        )
        self.computes(source, [0, 0], [37, 7], "--spec", "0=false", "--spec", "1=7")
        self.assertEqual([constant["id"] for constant in self.info("out.spv")["spec_constants"]], [2])

    def test_array_lengths(self) -> None:
        source = shader(
            """%x = OpVariable %to_open Function %zeros; %y = OpVariable %to_three Function
            %i = get 0; %p = OpAccessChain %local %x %i; OpStore %p %u5; %q = OpAccessChain %local %y %i; OpStore %q %u6
            %whole = OpLoad %open %x; %a = OpCompositeExtract %u %whole 2; %b = OpLoad %u %q; put 0 %a; put 1 %b""",
            notes="OpDecorate %n SpecId 0",
            types="""%i32 = OpTypeInt 32 1; %n = OpSpecConstant %i32 4; %length = OpSpecConstantOp %u IAdd %n %u1
            %open = OpTypeArray %u %length; %three = OpTypeArray %u %u3; %zeros = OpConstantNull %open
            %to_open = OpTypePointer Function %open; %to_three = OpTypePointer Function %three
            %local = OpTypePointer Function %u""",
        )
        for flags in ((), ("--freeze-spec",), ("--spec", "0=2"), ("--spec", "0=99")):
            self.computes(source, [2, 0], [5, 6], *flags)
        self.result(self.folder / "in.spv", "--spec", "0=0", "-O0")
        self.assertIn("length 0", self.refused("print", "in.spv", "--spec", "0=-1"))

    def test_workgroup_sizes(self) -> None:
        count = "%p = OpAccessChain %word %data %u0 %u0; %old = OpAtomicIAdd %u %p %u1 %u0 %u1"
        constants = "%n = OpSpecConstant %u 2; %u32x3 = OpTypeVector %u 3"
        built_in = shader(
            count,
            notes="OpDecorate %n SpecId 0; OpDecorate %size BuiltIn WorkgroupSize",
            types=f"{constants}; %size = OpSpecConstantComposite %u32x3 %n %u3 %u1",
        )
        by_id = shader(count, notes="OpDecorate %n SpecId 0", types=constants).replace(
            "OpExecutionMode %main LocalSize 1 1 1", "OpExecutionModeId %main LocalSizeId %n %u3 %u1"
        )
        for source in (built_in, by_id):
            self.computes(source, [0], [6])
            self.assertEqual(len(self.info("out.spv")["spec_constants"]), 1)
            self.computes(source, [0], [15], "--spec", "0=5")
            self.assertIn("workgroup size", self.refused("print", "in.spv", "--spec", "0=0"))


class Errors(SpirvTest):
    def refusal(self, words: list[int]) -> str:
        return self.refused("print", self.write("bad.spv", bytes_of(words)))

    def test_a_damaged_word_is_named_with_its_offset(self) -> None:
        words = words_of(self.build(INCREMENT).read_bytes())
        at = words.index(5 << 16 | OP_IADD)
        cases = [
            (1, 0x00010700, "word 1: .*1.0 to 1.6"),
            (3, 0, "word 3: .*bound 0"),
            (at, 5 << 16 | 0xFFF0, f"word {at}: .*unknown opcode 65520"),
            (at, OP_IADD, f"word {at}: .*OpIAdd: its word count is 0"),
            (at, 999 << 16 | OP_IADD, f"word {at}: .*cut short"),
            (at + 1, words[at + 3], f"word {at}: .*is not a type"),
            (at + 2, words[at + 3], f"word {at}: .*defined twice"),
            (at + 3, words[3], f"word {at}: .*out of range"),
            (at + 3, words[at + 2], f"word {at}: .*not defined before this use"),
            (at + 3, words[at + 1], f"word {at}: .*is not a value"),
        ]
        for index, word, message in cases:
            self.assertRegex(self.refusal([*words[:index], word, *words[index + 1 :]]), f"^.*bad.spv: {message}")

    def test_a_module_cut_anywhere_is_refused(self) -> None:
        words = words_of(self.build(INCREMENT).read_bytes())
        for length in range(1, len(words), 5):
            self.assertRegex(self.refusal(words[:length]), r"word \d+: error", length)

    def test_broken_rules_are_explained(self) -> None:
        branch = "%c = OpIEqual %bool %x %u1; OpSelectionMerge %end None; OpBranchConditional %c %a %end; %a = OpLabel"
        cases = {
            f"{branch}; %y = OpIAdd %u %x %x; OpBranch %end; %end = OpLabel; OpReturnValue %y": "does not dominate",
            f"{branch}; OpBranch %end; %end = OpLabel; %y = OpPhi %u %x %a; OpReturnValue %y": "no value for",
            f"{branch}; OpBranch %a; %end = OpLabel; OpReturnValue %x": "structured control flow",
            "OpBranch %start": "first block",
            "%y = OpFunctionCall %u %f %x; OpReturnValue %y": "recursive",
            "OpReturnValue %true": "result type",
            "OpReturnValue %in0": "does not dominate",
            "%p = OpAccessChain %word %data %u1 %u0; OpReturnValue %x": "the number of members",
            "OpSelectionMerge %e None; OpSwitch %x %e 1 %e 1 %entry; %e = OpLabel; OpUnreachable": "not a label",
        }
        for function, cause in cases.items():
            self.assertRegex(self.refused("print", self.build(calling(function), valid=False)), rf"word \d+: .*{cause}")


if __name__ == "__main__":
    unittest.main()
