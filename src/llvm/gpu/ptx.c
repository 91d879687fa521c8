/* The PTX target: built-ins, warps, barriers and float functions. */
#include "llvm/gpu/ptx.h"

#include <stdio.h>
#include <string.h>

enum { WARP = 32, MOST_DEPTH = 64, MOST_OPERANDS = 24, LONGEST_NAME = 64 };

/* `name` follows "llvm.nvvm.". */
static LLVMValueRef call(const ir_gpu *g, const char *name, LLVMValueRef *arguments, uint32_t count)
{
    char whole[2 * LONGEST_NAME];
    snprintf(whole, sizeof whole, "llvm.nvvm.%s", name);
    return ir_llvm_intrinsic(g->t, whole, NULL, 0, arguments, count);
}

static char register_class(const ir_llvm *t, LLVMTypeRef type)
{
    return "rlfh"[type == t->i64 ? 1 : type == t->f32 ? 2 : type == t->i16 ? 3 : 0];
}

LLVMValueRef ir_ptx_instruction(const ir_gpu *g, const char *text, bool touches_memory, LLVMTypeRef type,
                                uint32_t count, LLVMValueRef *arguments, uint32_t argument_count)
{
    ir_llvm *t = g->t;
    LLVMTypeRef types[MOST_OPERANDS];
    char classes[3 * MOST_OPERANDS + LONGEST_NAME];
    size_t length = 0;
    for (uint32_t i = 0; i < count + argument_count; i++) {
        types[i] = i < count ? type : LLVMTypeOf(arguments[i - count]);
        length += (size_t)snprintf(classes + length, sizeof classes - length, "%s%s%c", i ? "," : "",
                                   i < count ? "=" : "", register_class(t, types[i]));
    }
    length += (size_t)snprintf(classes + length, sizeof classes - length, "%s", touches_memory ? ",~{memory}" : "");
    LLVMTypeRef result = count > 1 ? LLVMStructTypeInContext(t->llvm, types, count, false)
                         : count   ? type
                                   : LLVMVoidTypeInContext(t->llvm);
    LLVMTypeRef signature = LLVMFunctionType(result, types + count, argument_count, false);
    LLVMValueRef code = LLVMGetInlineAsm(signature, text, strlen(text), classes, length, touches_memory, false,
                                         LLVMInlineAsmDialectATT, false);
    LLVMValueRef made = LLVMBuildCall2(g->b, signature, code, arguments, argument_count, "");
    /* With these three, LLVM may merge, move and drop it. */
    static const char promises[3][12] = {"nounwind", "willreturn", "memory"};
    for (uint32_t i = 0; i < 3 && !touches_memory; i++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(promises[i], strlen(promises[i]));
        LLVMAddCallSiteAttribute(made, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                 LLVMCreateEnumAttribute(t->llvm, kind, 0));
    }
    return made;
}

static LLVMValueRef built_in(ir_gpu *g, uint32_t which, uint32_t axis)
{
    if (which == SpvBuiltInSubgroupLocalInvocationId)
        return call(g, "read.ptx.sreg.laneid", NULL, 0);
    if (which == SpvBuiltInGlobalOffset)
        return ir_gpu_u32(g, 0);
    const char *kind = which == SpvBuiltInLocalInvocationId ? "tid"
                       : which == SpvBuiltInWorkgroupSize   ? "ntid"
                       : which == SpvBuiltInWorkgroupId     ? "ctaid"
                       : which == SpvBuiltInNumWorkgroups   ? "nctaid"
                                                            : NULL;
    if (!kind || axis >= 3)
        return NULL;
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "read.ptx.sreg.%s.%c", kind, "xyz"[axis]);
    return call(g, name, NULL, 0);
}

/* ---- Warps */

/*
 * The lanes that a warp operation waits for. In uniform control flow these are all, since lanes that have ended do not
 * count. Elsewhere they are those that arrive together, and stay the same up to the next branch.
 */
static LLVMValueRef members(ir_gpu *g)
{
    if (!g->divergent_depth)
        return ir_gpu_u32(g, UINT32_MAX);
    if (!g->active_lanes)
        g->active_lanes = call(g, "activemask", NULL, 0);
    return g->active_lanes;
}

static LLVMValueRef warp_operation(ir_gpu *g, ir_id id)
{
    ir_llvm *t = g->t;
    ir_op op = ir_op_of(g->m, id);
    if (op == IR_OP_BALLOT_MASK)
        return call(g, "vote.ballot.sync", IR_LLVM_VALUES(members(g), ir_llvm_operand(t, id, 0)));
    if (op != IR_OP_LANE_SHUFFLE || ir_gpu_known(g, id, 0) != SpvScopeSubgroup)
        return NULL;
    LLVMValueRef word = ir_gpu_cast(g, ir_llvm_operand(t, id, 1), t->i32);
    LLVMValueRef lane = ir_gpu_widen(g, ir_llvm_operand(t, id, 2), false);
    return call(g, "shfl.sync.idx.i32", IR_LLVM_VALUES(members(g), word, lane, ir_gpu_u32(g, WARP - 1)));
}

/* A barrier orders memory among those that wait at it, so that a fence next to it would add nothing. */
static bool follows_barrier(const ir_gpu *g)
{
    LLVMValueRef last = LLVMGetLastInstruction(LLVMGetInsertBlock(g->b));
    size_t length = 0;
    return last && LLVMIsACallInst(last) &&
           strcmp(LLVMGetValueName2(LLVMGetCalledValue(last), &length), "llvm.nvvm.barrier0") == 0;
}

static void fence(ir_gpu *g, uint32_t scope, uint32_t semantics, uint32_t order)
{
    (void)semantics;
    (void)order;
    if (scope != SpvScopeWorkgroup && scope != SpvScopeSubgroup)
        call(g, scope == SpvScopeCrossDevice ? "membar.sys" : "membar.gl", NULL, 0);
    else if (!follows_barrier(g))
        call(g, "membar.cta", NULL, 0);
}

static void barrier(ir_gpu *g, uint32_t scope)
{
    if (scope != SpvScopeWorkgroup) {
        call(g, "bar.warp.sync", IR_LLVM_VALUES(members(g)));
        return;
    }
    LLVMValueRef last = LLVMGetLastInstruction(LLVMGetInsertBlock(g->b));
    if (last && LLVMIsACallInst(last) &&
        LLVMGetCalledValue(last) == LLVMGetNamedFunction(g->t->module, "llvm.nvvm.membar.cta"))
        LLVMInstructionEraseFromParent(last);
    call(g, "barrier0", NULL, 0);
}

/* ---- Arithmetic */

static LLVMValueRef approximate(ir_gpu *g, ir_id id, LLVMValueRef *operands)
{
    ir_op op = ir_op_of(g->m, id);
    const char *name = op == IR_OP_SIN     ? "sin.approx.f"
                       : op == IR_OP_COS   ? "cos.approx.f"
                       : op == IR_OP_EXP2  ? "ex2.approx.f"
                       : op == IR_OP_LOG2  ? "lg2.approx.f"
                       : op == IR_OP_SQRT  ? "sqrt.approx.f"
                       : op == IR_OP_RSQRT ? "rsqrt.approx.f"
                                           : "div.approx.f";
    uint32_t count = ir_operand_count(g->m, id);
    LLVMValueRef wide[2];
    for (uint32_t i = 0; i < count; i++)
        wide[i] = ir_gpu_widen(g, operands[i], false);
    return ir_gpu_narrow(g, call(g, name, wide, count), LLVMTypeOf(operands[0]));
}

static LLVMValueRef dot_bytes(ir_gpu *g, bool is_signed, LLVMValueRef a, LLVMValueRef b, LLVMValueRef addend)
{
    return ir_ptx_instruction(g, is_signed ? "dp4a.s32.s32 $0, $1, $2, $3;" : "dp4a.u32.u32 $0, $1, $2, $3;", false,
                              g->t->i32, 1, IR_LLVM_VALUES(a, b, addend));
}

/* ---- The whole */

static bool translate(ir_gpu *g, ir_id id)
{
    LLVMValueRef value = warp_operation(g, id);
    if (value)
        g->t->values[id] = ir_gpu_cast(g, value, ir_gpu_type(g, id));
    return value || ir_ptx_translate_image_access(g, id);
}

static void annotate(const ir_gpu *g, const char *name, uint32_t value)
{
    LLVMContextRef llvm = g->t->llvm;
    LLVMMetadataRef parts[] = {LLVMValueAsMetadata(g->function), LLVMMDStringInContext2(llvm, name, strlen(name)),
                               LLVMValueAsMetadata(ir_gpu_u32(g, value))};
    LLVMAddNamedMetadataOperand(g->t->module, "nvvm.annotations",
                                LLVMMetadataAsValue(llvm, LLVMMDNodeInContext2(llvm, parts, 3)));
}

void ir_llvm_compile_ptx(ir_llvm *t)
{
    static const ir_gpu_backend backend = {translate, built_in,      approximate, dot_bytes, fence,
                                           barrier,   IR_GPU_GLOBAL, 48 << 10,    500 << 10};
    static const char *const processors[] = {"sm_75", "sm_80", "sm_86", "sm_89", "sm_90"};
    static const char sides[3][10] = {"reqntidx", "reqntidy", "reqntidz"};
    ir_gpu *g = &(ir_gpu){.t = t, .backend = &backend, .subgroup_size = WARP};
    ir_gpu_choose_processor(g, processors, IR_COUNT_OF(processors));
    const char *stage = ir_spv_enumerant_name(SpvKindExecutionModel, t->stage);
    if (t->stage != SpvExecutionModelGLCompute && t->stage != SpvExecutionModelKernel)
        ir_gpu_refuse(g, IR_NONE, "%s shaders", stage ? stage : "such");
    ir_gpu_lower(g, "all", "", !(t->options->flags & SHALE_LLVM_UNCHECKED));
    if (g->workgroup_size[2] > MOST_DEPTH)
        ir_gpu_refuse(g, IR_NONE, "workgroups more than %u deep", MOST_DEPTH);

    ir_gpu_begin(g, "nvptx64-nvidia-cuda", "+ptx78");
    ir_gpu_add_kernel(g, LLVMPTXKernelCallConv, "byval", 0);
    annotate(g, "kernel", 1);
    for (uint32_t i = 0; i < 3 && g->workgroup_size[0]; i++)
        annotate(g, sides[i], g->workgroup_size[i]);
    ir_gpu_translate_body(g);
    ir_gpu_end(g, "");
    ir_llvm_emit(t, t->options->output == SHALE_LLVM_OBJECT ? SHALE_LLVM_ASSEMBLY : t->options->output);
}
