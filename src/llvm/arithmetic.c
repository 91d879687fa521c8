/*
 * Arithmetic on scalars or vectors. Where the IR leaves a result undefined, LLVM's would be poison, which spreads to
 * whatever uses it and could undo a bounds check. So every result here is some fixed number.
 */
#include "llvm/translate.h"

typedef enum form {
    ABSENT,
    BINARY,
    SHIFT,
    DIVIDE,
    INT_COMPARE,
    FLOAT_COMPARE,
    RESIZE,
    CAST,
    INTRINSIC,
    INTRINSIC_AND_FALSE /* Its last argument says whether an edge case is poison. */
} form;

static const struct {
    uint8_t form, code;
    char name[14]; /* After "llvm." */
} forms[IR_OP_SIGN_SELECT + 1] = {
    [IR_OP_AND] = {BINARY, LLVMAnd, ""},
    [IR_OP_OR] = {BINARY, LLVMOr, ""},
    [IR_OP_BNE] = {BINARY, LLVMXor, ""},
    [IR_OP_IADD] = {BINARY, LLVMAdd, ""},
    [IR_OP_ISUB] = {BINARY, LLVMSub, ""},
    [IR_OP_IMUL] = {BINARY, LLVMMul, ""},
    [IR_OP_IAND] = {BINARY, LLVMAnd, ""},
    [IR_OP_IOR] = {BINARY, LLVMOr, ""},
    [IR_OP_IXOR] = {BINARY, LLVMXor, ""},
    [IR_OP_FADD] = {BINARY, LLVMFAdd, ""},
    [IR_OP_FSUB] = {BINARY, LLVMFSub, ""},
    [IR_OP_FMUL] = {BINARY, LLVMFMul, ""},
    [IR_OP_FDIV] = {BINARY, LLVMFDiv, ""},
    [IR_OP_ISHL] = {SHIFT, LLVMShl, ""},
    [IR_OP_USHR] = {SHIFT, LLVMLShr, ""},
    [IR_OP_SSHR] = {SHIFT, LLVMAShr, ""},
    [IR_OP_UDIV] = {DIVIDE, LLVMUDiv, ""},
    [IR_OP_UMOD] = {DIVIDE, LLVMURem, ""},
    [IR_OP_SDIV] = {DIVIDE, LLVMSDiv, ""},
    [IR_OP_SREM] = {DIVIDE, LLVMSRem, ""},
    [IR_OP_BEQ] = {INT_COMPARE, LLVMIntEQ, ""},
    [IR_OP_IEQ] = {INT_COMPARE, LLVMIntEQ, ""},
    [IR_OP_INE] = {INT_COMPARE, LLVMIntNE, ""},
    [IR_OP_ULT] = {INT_COMPARE, LLVMIntULT, ""},
    [IR_OP_ULE] = {INT_COMPARE, LLVMIntULE, ""},
    [IR_OP_UGT] = {INT_COMPARE, LLVMIntUGT, ""},
    [IR_OP_UGE] = {INT_COMPARE, LLVMIntUGE, ""},
    [IR_OP_SLT] = {INT_COMPARE, LLVMIntSLT, ""},
    [IR_OP_SLE] = {INT_COMPARE, LLVMIntSLE, ""},
    [IR_OP_SGT] = {INT_COMPARE, LLVMIntSGT, ""},
    [IR_OP_SGE] = {INT_COMPARE, LLVMIntSGE, ""},
    [IR_OP_FEQ] = {FLOAT_COMPARE, LLVMRealOEQ, ""},
    [IR_OP_FNE] = {FLOAT_COMPARE, LLVMRealONE, ""},
    [IR_OP_FLT] = {FLOAT_COMPARE, LLVMRealOLT, ""},
    [IR_OP_FLE] = {FLOAT_COMPARE, LLVMRealOLE, ""},
    [IR_OP_FGT] = {FLOAT_COMPARE, LLVMRealOGT, ""},
    [IR_OP_FGE] = {FLOAT_COMPARE, LLVMRealOGE, ""},
    [IR_OP_FEQU] = {FLOAT_COMPARE, LLVMRealUEQ, ""},
    [IR_OP_FNEU] = {FLOAT_COMPARE, LLVMRealUNE, ""},
    [IR_OP_FLTU] = {FLOAT_COMPARE, LLVMRealULT, ""},
    [IR_OP_FLEU] = {FLOAT_COMPARE, LLVMRealULE, ""},
    [IR_OP_FGTU] = {FLOAT_COMPARE, LLVMRealUGT, ""},
    [IR_OP_FGEU] = {FLOAT_COMPARE, LLVMRealUGE, ""},
    [IR_OP_ORDERED] = {FLOAT_COMPARE, LLVMRealORD, ""},
    [IR_OP_UNORDERED] = {FLOAT_COMPARE, LLVMRealUNO, ""},
    [IR_OP_UCONVERT] = {RESIZE, false, ""},
    [IR_OP_SCONVERT] = {RESIZE, true, ""},
    [IR_OP_INARROW] = {RESIZE, true, ""},
    [IR_OP_U2F] = {CAST, LLVMUIToFP, ""},
    [IR_OP_S2F] = {CAST, LLVMSIToFP, ""},
    [IR_OP_F2U] = {CAST, LLVMFPToUI, ""},
    [IR_OP_F2S] = {CAST, LLVMFPToSI, ""},
    [IR_OP_SMIN] = {INTRINSIC, 0, "smin"},
    [IR_OP_UMIN] = {INTRINSIC, 0, "umin"},
    [IR_OP_SMAX] = {INTRINSIC, 0, "smax"},
    [IR_OP_UMAX] = {INTRINSIC, 0, "umax"},
    [IR_OP_S_ADD_SAT] = {INTRINSIC, 0, "sadd.sat"},
    [IR_OP_U_ADD_SAT] = {INTRINSIC, 0, "uadd.sat"},
    [IR_OP_S_SUB_SAT] = {INTRINSIC, 0, "ssub.sat"},
    [IR_OP_U_SUB_SAT] = {INTRINSIC, 0, "usub.sat"},
    [IR_OP_BIT_REVERSE] = {INTRINSIC, 0, "bitreverse"},
    [IR_OP_POPCOUNT] = {INTRINSIC, 0, "ctpop"},
    [IR_OP_IABS] = {INTRINSIC_AND_FALSE, 0, "abs"},
    [IR_OP_CLZ] = {INTRINSIC_AND_FALSE, 0, "ctlz"},
    [IR_OP_CTZ] = {INTRINSIC_AND_FALSE, 0, "cttz"},
    [IR_OP_FABS] = {INTRINSIC, 0, "fabs"},
    [IR_OP_FLOOR] = {INTRINSIC, 0, "floor"},
    [IR_OP_CEIL] = {INTRINSIC, 0, "ceil"},
    [IR_OP_TRUNC] = {INTRINSIC, 0, "trunc"},
    [IR_OP_ROUND_EVEN] = {INTRINSIC, 0, "roundeven"},
    [IR_OP_COPYSIGN] = {INTRINSIC, 0, "copysign"},
    [IR_OP_SQRT] = {INTRINSIC, 0, "sqrt"},
    [IR_OP_SIN] = {INTRINSIC, 0, "sin"},
    [IR_OP_COS] = {INTRINSIC, 0, "cos"},
    [IR_OP_EXP2] = {INTRINSIC, 0, "exp2"},
    [IR_OP_LOG2] = {INTRINSIC, 0, "log2"},
    [IR_OP_NMIN] = {INTRINSIC, 0, "minnum"},
    [IR_OP_NMAX] = {INTRINSIC, 0, "maxnum"},
    [IR_OP_FMIN] = {INTRINSIC, 0, "minnum"},
    [IR_OP_FMAX] = {INTRINSIC, 0, "maxnum"},
    [IR_OP_FMA] = {INTRINSIC, 0, "fma"},
    [IR_OP_FUSED_FMA] = {INTRINSIC, 0, "fma"},
};

/* Only those that cannot make poison. */
static LLVMValueRef allow_freedoms(ir_llvm *t, ir_id id, LLVMValueRef value)
{
    if (!LLVMIsAInstruction(value) || ir_shape_of(t->m, id).kind != IR_KIND_FLOAT ||
        !LLVMCanValueUseFastMathFlags(value))
        return value;
    LLVMFastMathFlags flags = LLVMFastMathNone;
    if (ir_has_float_freedoms(&t->freedoms, t->m, id, IR_ALLOW_CONTRACT))
        flags |= LLVMFastMathAllowContract;
    if (ir_has_float_freedoms(&t->freedoms, t->m, id, IR_ALLOW_RECIPROCAL))
        flags |= LLVMFastMathAllowReciprocal;
    LLVMSetFastMathFlags(value, flags);
    return value;
}

static LLVMValueRef shift(ir_llvm *t, LLVMOpcode op, LLVMValueRef value, LLVMValueRef count)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    count = LLVMBuildIntCast2(t->builder, count, type, false, "");
    count = LLVMBuildAnd(t->builder, count, ir_llvm_int(type, LLVMGetIntTypeWidth(ir_llvm_element(value)) - 1), "");
    return LLVMBuildBinOp(t->builder, op, value, count, "");
}

/* A division that would trap divides by 1. */
static LLVMValueRef divide(ir_llvm *t, LLVMOpcode op, LLVMValueRef a, LLVMValueRef b)
{
    LLVMTypeRef type = LLVMTypeOf(a);
    LLVMValueRef traps = ir_llvm_compare(t, LLVMIntEQ, b, ir_llvm_int(type, 0));
    if (op == LLVMSDiv || op == LLVMSRem) {
        uint64_t least = (uint64_t)1 << (LLVMGetIntTypeWidth(ir_llvm_element(a)) - 1);
        LLVMValueRef is_least = ir_llvm_compare(t, LLVMIntEQ, a, ir_llvm_int(type, least));
        LLVMValueRef negates = ir_llvm_compare(t, LLVMIntEQ, b, LLVMConstAllOnes(type));
        traps = LLVMBuildOr(t->builder, traps, LLVMBuildAnd(t->builder, is_least, negates, ""), "");
    }
    return LLVMBuildBinOp(t->builder, op, a, ir_llvm_select(t, traps, ir_llvm_int(type, 1), b), "");
}

static LLVMValueRef call_intrinsic(ir_llvm *t, ir_id id, LLVMValueRef *operands)
{
    ir_op op = ir_op_of(t->m, id);
    char name[sizeof "llvm." + sizeof forms[op].name] = "llvm.";
    for (size_t i = 0; i < sizeof forms[op].name; i++)
        name[sizeof "llvm." - 1 + i] = forms[op].name[i];
    if (forms[op].form == INTRINSIC_AND_FALSE)
        return ir_llvm_apply(t, name, IR_LLVM_VALUES(operands[0], ir_llvm_int(t->i1, 0)));
    return allow_freedoms(t, id, ir_llvm_apply(t, name, operands, ir_operand_count(t->m, id)));
}

static LLVMValueRef irregular(ir_llvm *t, ir_id id, LLVMValueRef *operands, LLVMTypeRef type)
{
    LLVMBuilderRef b = t->builder;
    LLVMValueRef x = operands[0];
    switch (ir_op_of(t->m, id)) {
    case IR_OP_SELECT:
        return LLVMBuildSelect(b, x, operands[1], operands[2], "");
    case IR_OP_NOT:
    case IR_OP_INOT:
        return LLVMBuildNot(b, x, "");
    case IR_OP_INEG:
        return LLVMBuildNeg(b, x, "");
    case IR_OP_FNEG:
        return LLVMBuildFNeg(b, x, "");
    case IR_OP_FCONVERT:
    case IR_OP_FNARROW:
        return LLVMBuildFPCast(b, x, type, "");
    case IR_OP_BIT_COUNT:
        return LLVMBuildIntCast2(b, ir_llvm_apply(t, "llvm.ctpop", operands, 1), type, false, "");
    case IR_OP_RSQRT:
        x = allow_freedoms(t, id, ir_llvm_apply(t, "llvm.sqrt", operands, 1));
        return allow_freedoms(t, id, LLVMBuildFDiv(b, ir_llvm_float(type, 1), x, ""));
    default:
        return NULL;
    }
}

LLVMValueRef ir_llvm_arithmetic(ir_llvm *t, ir_id id, LLVMValueRef *operands)
{
    LLVMBuilderRef b = t->builder;
    ir_op op = ir_op_of(t->m, id);
    uint32_t usual_rounding = op == IR_OP_F2U || op == IR_OP_F2S ? IR_ROUND_ZERO : IR_ROUND_EVEN;
    if (ir_has_flag(t->m, id, (IR_ROUNDING & ~usual_rounding) | IR_SATURATE))
        ir_fail(t->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(t->m, id),
                "this target has no %s with a rounding mode of its own", ir_op_name(op));
    LLVMTypeRef type = ir_llvm_type_like(ir_llvm_scalar_type(t, ir_shape_of(t->m, id)), operands[0]);
    uint8_t code = forms[op].code;
    switch ((form)forms[op].form) {
    case BINARY:
        return allow_freedoms(t, id, LLVMBuildBinOp(b, (LLVMOpcode)code, operands[0], operands[1], ""));
    case SHIFT:
        return shift(t, (LLVMOpcode)code, operands[0], operands[1]);
    case DIVIDE:
        return divide(t, (LLVMOpcode)code, operands[0], operands[1]);
    case INT_COMPARE:
        return LLVMBuildICmp(b, (LLVMIntPredicate)code, operands[0], operands[1], "");
    case FLOAT_COMPARE:
        return LLVMBuildFCmp(b, (LLVMRealPredicate)code, operands[0], operands[1], "");
    case RESIZE:
        return LLVMBuildIntCast2(b, operands[0], type, code, "");
    case CAST: {
        LLVMValueRef value = LLVMBuildCast(b, (LLVMOpcode)code, operands[0], type, "");
        return op == IR_OP_F2U || op == IR_OP_F2S ? LLVMBuildFreeze(b, value, "") : value;
    }
    case INTRINSIC:
    case INTRINSIC_AND_FALSE:
        return call_intrinsic(t, id, operands);
    default:
        return irregular(t, id, operands, type);
    }
}
