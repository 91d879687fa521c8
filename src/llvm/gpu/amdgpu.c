/* The AMDGPU target: its kernels' built-ins, waves, barriers and float functions. */
#include "llvm/gpu/amdgpu.h"

#include "analysis/groups.h"

#include <llvm-c/IRReader.h>
#include <stdio.h>
#include <string.h>

enum { CONSTANT_SPACE = 4, LONGEST_NAME = 96, ROW = 16 };
/* Offsets among the hidden arguments of a code object of version 5. */
enum { GROUP_COUNTS_AT = 0, GROUP_SIZES_AT = 12, GLOBAL_OFFSETS_AT = 40, DIMENSIONS_AT = 64 };

LLVMValueRef ir_amd_call(const ir_gpu *g, const char *name, LLVMTypeRef type, LLVMValueRef *arguments, uint32_t count)
{
    char whole[2 * LONGEST_NAME];
    snprintf(whole, sizeof whole, "llvm.amdgcn.%s", name);
    return ir_llvm_intrinsic(g->t, whole, &type, type != NULL, arguments, count);
}

/* ---- Built-ins */

static LLVMValueRef hidden_argument(const ir_gpu *g, LLVMTypeRef type, uint32_t offset)
{
    LLVMValueRef value = ir_gpu_load_constant(g, type, ir_amd_call(g, "implicitarg.ptr", NULL, NULL, 0), offset);
    LLVMSetAlignment(value, LLVMGetIntTypeWidth(type) / 8);
    return value;
}

static LLVMValueRef lane_number(const ir_gpu *g)
{
    LLVMValueRef all = ir_gpu_u32(g, UINT32_MAX);
    LLVMValueRef low = ir_amd_call(g, "mbcnt.lo", NULL, IR_LLVM_VALUES(all, ir_gpu_u32(g, 0)));
    return g->subgroup_size == 32 ? low : ir_amd_call(g, "mbcnt.hi", NULL, IR_LLVM_VALUES(all, low));
}

static LLVMValueRef built_in(ir_gpu *g, uint32_t which, uint32_t axis)
{
    const ir_llvm *t = g->t;
    char name[LONGEST_NAME];
    if (which == SpvBuiltInSubgroupLocalInvocationId)
        return lane_number(g);
    if (!g->is_compute)
        return ir_amd_stage_built_in((ir_amd *)g, which, axis);
    switch (axis < 3 ? which : UINT32_MAX) {
    case SpvBuiltInLocalInvocationId:
    case SpvBuiltInWorkgroupId:
        snprintf(name, sizeof name, "%s.id.%c", which == SpvBuiltInWorkgroupId ? "workgroup" : "workitem", "xyz"[axis]);
        return ir_amd_call(g, name, NULL, NULL, 0);
    case SpvBuiltInNumWorkgroups:
        return hidden_argument(g, t->i32, GROUP_COUNTS_AT + 4 * axis);
    case SpvBuiltInWorkgroupSize:
        return hidden_argument(g, t->i16, GROUP_SIZES_AT + 2 * axis);
    case SpvBuiltInGlobalOffset:
        return hidden_argument(g, t->i64, GLOBAL_OFFSETS_AT + 8 * axis);
    case SpvBuiltInWorkDim:
        return hidden_argument(g, t->i16, DIMENSIONS_AT);
    default:
        return NULL;
    }
}

/* ---- Waves */

LLVMValueRef ir_amd_swizzle(const ir_gpu *g, LLVMValueRef value, uint32_t control)
{
    const ir_llvm *t = g->t;
    LLVMValueRef all = ir_gpu_u32(g, 0xF);
    LLVMValueRef moved = ir_amd_call(g, "update.dpp", t->i32,
                                     IR_LLVM_VALUES(LLVMGetPoison(t->i32), ir_gpu_cast(g, value, t->i32),
                                                    ir_gpu_u32(g, control), all, all, ir_llvm_int(t->i1, 1)));
    return ir_gpu_cast(g, moved, LLVMTypeOf(value));
}

/* On words, whatever they hold. */
static LLVMValueRef join(const ir_gpu *g, ir_op op, LLVMValueRef a, LLVMValueRef b)
{
    static const struct {
        ir_op op;
        bool is_float;
        LLVMOpcode code;
        char intrinsic[12];
    } ways[] = {{IR_OP_IADD, false, LLVMAdd, ""},           {IR_OP_IMUL, false, LLVMMul, ""},
                {IR_OP_IAND, false, LLVMAnd, ""},           {IR_OP_IOR, false, LLVMOr, ""},
                {IR_OP_IXOR, false, LLVMXor, ""},           {IR_OP_FADD, true, LLVMFAdd, ""},
                {IR_OP_FMUL, true, LLVMFMul, ""},           {IR_OP_SMIN, false, LLVMCall, "llvm.smin"},
                {IR_OP_UMIN, false, LLVMCall, "llvm.umin"}, {IR_OP_SMAX, false, LLVMCall, "llvm.smax"},
                {IR_OP_UMAX, false, LLVMCall, "llvm.umax"}, {IR_OP_NMIN, true, LLVMCall, "llvm.minnum"},
                {IR_OP_NMAX, true, LLVMCall, "llvm.maxnum"}};
    op = op == IR_OP_FMIN ? IR_OP_NMIN : op == IR_OP_FMAX ? IR_OP_NMAX : op;
    uint32_t i = 0;
    while (ways[i].op != op && i + 1 < IR_COUNT_OF(ways))
        i++;
    LLVMTypeRef type = ways[i].is_float ? g->t->f32 : g->t->i32;
    a = ir_gpu_cast(g, a, type);
    b = ir_gpu_cast(g, b, type);
    LLVMValueRef joined = ways[i].code == LLVMCall ? ir_llvm_apply(g->t, ways[i].intrinsic, IR_LLVM_VALUES(a, b))
                                                   : LLVMBuildBinOp(g->b, ways[i].code, a, b, "");
    return ir_gpu_cast(g, joined, g->t->i32);
}

/* The whole wave takes part, the inactive lanes with the identity: first within each row, then across the rows. */
static LLVMValueRef reduce(const ir_gpu *g, ir_op op, LLVMValueRef word)
{
    enum { SWAP_NEIGHBOURS = 0xB1, SWAP_PAIRS = 0x4E, MIRROR_HALF_ROW = 0x141, MIRROR_ROW = 0x140 };
    static const uint32_t steps[] = {SWAP_NEIGHBOURS, SWAP_PAIRS, MIRROR_HALF_ROW, MIRROR_ROW};
    LLVMTypeRef i32 = g->t->i32;
    ir_reduction how = ir_reduction_of(op, 32);
    word = ir_amd_call(g, "set.inactive", i32, IR_LLVM_VALUES(word, ir_llvm_int(i32, how.identity)));
    for (uint32_t i = 0; i < IR_COUNT_OF(steps); i++)
        word = join(g, how.op, ir_amd_swizzle(g, word, steps[i]), word);
    LLVMValueRef total = NULL;
    for (uint32_t lane = 0; lane < g->subgroup_size; lane += ROW) {
        LLVMValueRef row = ir_amd_call(g, "readlane", i32, IR_LLVM_VALUES(word, ir_gpu_u32(g, lane)));
        total = total ? join(g, how.op, total, row) : row;
    }
    return ir_amd_call(g, "strict.wwm", i32, &total, 1);
}

/* NULL if it is no subgroup operation that lowering leaves. */
static LLVMValueRef wave_operation(const ir_gpu *g, ir_id id)
{
    ir_llvm *t = g->t;
    ir_op op = ir_op_of(g->m, id);
    if (op == IR_OP_BALLOT_MASK)
        return ir_amd_call(g, "ballot", g->subgroup_size == 32 ? t->i32 : t->i64,
                           IR_LLVM_VALUES(ir_llvm_operand(t, id, 0)));
    bool reduces = op >= IR_OP_GROUP_IADD && op <= IR_OP_GROUP_IXOR;
    if (reduces ? ir_literal(g->m, ir_operand(g->m, id, 1), 0) != SpvGroupOperationReduce
                : op < IR_OP_BROADCAST_FIRST || op > IR_OP_LANE_SHUFFLE)
        return NULL;
    if (ir_gpu_known(g, id, 0) != SpvScopeSubgroup)
        return NULL;
    LLVMValueRef word = ir_gpu_cast(g, ir_llvm_operand(t, id, reduces ? 2 : 1), t->i32);
    if (reduces)
        return reduce(g, op, word);
    if (op == IR_OP_BROADCAST_FIRST)
        return ir_amd_call(g, "readfirstlane", t->i32, &word, 1);
    LLVMValueRef lane = ir_gpu_widen(g, ir_llvm_operand(t, id, 2), false);
    if (op == IR_OP_BROADCAST || !ir_is_divergent(&g->divergence, g->m, ir_operand(g->m, id, 2)))
        return ir_amd_call(g, "readlane", t->i32, IR_LLVM_VALUES(word, lane));
    word = ir_amd_call(g, "ds.bpermute", NULL, IR_LLVM_VALUES(LLVMBuildShl(g->b, lane, ir_gpu_u32(g, 2), ""), word));
    /* Operations on quads are shuffles by now, and read helper invocations. */
    return t->stage == SpvExecutionModelFragment ? ir_amd_call(g, "wqm", t->i32, &word, 1) : word;
}

/* The C interface of LLVM 19 cannot give a fence a scope, so this one is parsed from text and copied. */
static void fence(ir_gpu *g, uint32_t scope, uint32_t semantics, uint32_t order)
{
    const uint32_t outside = SpvMemorySemanticsUniformMemoryMask | SpvMemorySemanticsCrossWorkgroupMemoryMask |
                             SpvMemorySemanticsAtomicCounterMemoryMask | SpvMemorySemanticsImageMemoryMask;
    bool is_local = !(semantics & outside) && !g->is_kernel;
    const char *reach = scope == SpvScopeSubgroup                ? "wavefront"
                        : scope == SpvScopeWorkgroup || is_local ? "workgroup"
                        : scope == SpvScopeCrossDevice           ? ""
                                                                 : "agent";
    char text[256];
    snprintf(text, sizeof text,
             "define void @f() { fence syncscope(\"%s\") %s%s ret void } !0 = !{!\"amdgpu-as\", !\"local\"}", reach,
             order == SpvMemorySemanticsAcquireMask ? "acquire" : "release", is_local ? ", !mmra !0" : "");
    LLVMModuleRef parsed = NULL;
    if (LLVMParseIRInContext(g->t->llvm, LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), ""), &parsed,
                             NULL))
        ir_fail(g->t->context, SHALE_ERROR_INTERNAL, SHALE_NO_OFFSET, "LLVM does not take a fence");
    LLVMValueRef model = LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(LLVMGetFirstFunction(parsed)));
    LLVMInsertIntoBuilder(g->b, LLVMInstructionClone(model));
    LLVMDisposeModule(parsed);
}

static void barrier(ir_gpu *g, uint32_t scope)
{
    ir_amd_call(g, scope == SpvScopeWorkgroup && g->is_compute ? "s.barrier" : "wave.barrier", NULL, NULL, 0);
}

/* ---- Arithmetic */

static LLVMValueRef approximate(ir_gpu *g, ir_id id, LLVMValueRef *operands)
{
    ir_op op = ir_op_of(g->m, id);
    LLVMTypeRef type = LLVMTypeOf(operands[0]);
    if (op == IR_OP_FRACT)
        return ir_amd_call(g, "fract", type, operands, 1);
    /* The hardware's functions flush denormals; LLVM's own scale around them. */
    if (g->is_kernel || ir_gpu_has_float_mode(g, SpvExecutionModeDenormPreserve, ir_shape_of(g->m, id).bits) ||
        op == IR_OP_SIN || op == IR_OP_COS)
        return NULL;
    if (op == IR_OP_FDIV) {
        LLVMValueRef quotient = LLVMBuildFMul(g->b, operands[0], ir_amd_call(g, "rcp", type, &operands[1], 1), "");
        if (LLVMIsAInstruction(quotient) && ir_has_float_freedoms(&g->t->freedoms, g->m, id, IR_ALLOW_CONTRACT))
            LLVMSetFastMathFlags(quotient, LLVMFastMathAllowContract);
        return quotient;
    }
    const char *name = op == IR_OP_SQRT ? "sqrt" : op == IR_OP_RSQRT ? "rsq" : op == IR_OP_EXP2 ? "exp2" : "log";
    return type == g->t->f32 || op == IR_OP_RSQRT ? ir_amd_call(g, name, type, operands, 1) : NULL;
}

static LLVMValueRef dot_bytes(ir_gpu *g, bool is_signed, LLVMValueRef a, LLVMValueRef b, LLVMValueRef addend)
{
    return ir_amd_call(g, is_signed ? "sdot4" : "udot4", NULL, IR_LLVM_VALUES(a, b, addend, ir_llvm_int(g->t->i1, 0)));
}

/* LLVM would narrow a product by a mixed-precision fma with +0, which loses the sign of a zero. Empty assembly hides
 * it. */
static LLVMValueRef narrow_product(ir_gpu *g, ir_id id)
{
    ir_llvm *t = g->t;
    if (ir_op_of(g->m, id) != IR_OP_FCONVERT || ir_shape_of(g->m, id).bits != 16 ||
        ir_has_flag(g->m, id, IR_ROUNDING & ~IR_ROUND_EVEN) ||
        ir_has_float_freedoms(&t->freedoms, g->m, id, IR_NO_SIGNED_ZERO))
        return NULL;
    LLVMValueRef value = ir_llvm_operand(t, id, 0);
    if (LLVMTypeOf(value) != t->f32)
        return NULL;
    LLVMTypeRef type = LLVMFunctionType(t->f32, &t->f32, 1, false);
    LLVMValueRef hide = LLVMGetInlineAsm(type, "", 0, "=v,0", 4, false, false, LLVMInlineAsmDialectATT, false);
    return LLVMBuildFPTrunc(g->b, LLVMBuildCall2(g->b, type, hide, &value, 1, ""), t->f16, "");
}

/* ---- The whole */

static bool translate(ir_gpu *g, ir_id id)
{
    LLVMValueRef value = wave_operation(g, id);
    value = value ? value : narrow_product(g, id);
    if (value)
        g->t->values[id] = ir_gpu_cast(g, value, ir_gpu_type(g, id));
    return value || ir_amd_translate_buffer_access(g, id) || ir_amd_translate_image_access(g, id) ||
           (!g->is_compute && ir_amd_translate_stage((ir_amd *)g, id));
}

static void begin_kernel(ir_gpu *g)
{
    ir_gpu_add_kernel(g, LLVMAMDGPUKERNELCallConv, "byref", CONSTANT_SPACE);
    ir_gpu_set_attribute(g, "uniform-work-group-size", "true");
    const uint32_t *size = g->workgroup_size;
    if (!size[0])
        return;
    char range[LONGEST_NAME];
    snprintf(range, sizeof range, "%u,%u", size[0] * size[1] * size[2], size[0] * size[1] * size[2]);
    ir_gpu_set_attribute(g, "amdgpu-flat-work-group-size", range);
    LLVMMetadataRef sides[3];
    for (uint32_t i = 0; i < 3; i++)
        sides[i] = LLVMValueAsMetadata(ir_gpu_u32(g, size[i]));
    static const char name[] = "reqd_work_group_size";
    LLVMGlobalSetMetadata(g->function, LLVMGetMDKindIDInContext(g->t->llvm, name, sizeof name - 1),
                          LLVMMDNodeInContext2(g->t->llvm, sides, 3));
}

static void check_stage(const ir_amd *a)
{
    uint32_t stage = a->g.t->stage;
    if (stage == SpvExecutionModelGLCompute || stage == SpvExecutionModelKernel ||
        ((stage == SpvExecutionModelVertex || stage == SpvExecutionModelFragment) && a->chip != IR_AMD_GFX942))
        return;
    const char *name = ir_spv_enumerant_name(SpvKindExecutionModel, stage);
    ir_gpu_refuse(&a->g, IR_NONE, "%s shaders", name ? name : "such");
}

void ir_llvm_compile_amdgpu(ir_llvm *t)
{
    static const ir_gpu_backend backend = {translate, built_in,       approximate, dot_bytes, fence,
                                           barrier,   CONSTANT_SPACE, 64 << 10,    120 << 10};
    static const char *const chips[] = {"gfx1030", "gfx1100", "gfx942"};
    ir_amd a = {.g = {.t = t, .backend = &backend}};
    ir_gpu *g = &a.g;
    a.chip = (ir_amd_chip)ir_gpu_choose_processor(g, chips, IR_COUNT_OF(chips));
    g->subgroup_size = a.chip == IR_AMD_GFX942 ? 64 : 32;
    check_stage(&a);
    ir_gpu_lower(g, "masks|ballot_bits|votes|vote_equal|elect|relative|xor|rotate|quad|scans|clusters",
                 t->stage == SpvExecutionModelKernel ? "" : "|fract", false);

    ir_gpu_begin(g, g->is_compute ? "amdgcn-amd-amdhsa" : "amdgcn-mesa-mesa3d",
                 a.chip == IR_AMD_GFX942 ? "" : "+wavefrontsize32,+cumode");
    if (g->is_compute)
        begin_kernel(g);
    else
        ir_amd_begin_stage(&a);
    /* Otherwise each operand of a minimum or maximum is first made a quiet NaN. */
    if (!g->is_kernel)
        ir_gpu_set_attribute(g, "amdgpu-ieee", "false");
    ir_gpu_translate_body(g);
    if (!g->is_compute)
        ir_amd_export_outputs(&a);
    ir_gpu_end(g, g->is_compute ? ",amdgpu-attributor" : "");
    ir_llvm_emit(t, t->options->output);
    if (t->options->log && t->options->output != SHALE_LLVM_IR)
        ir_amd_report_counts(g);
}
