/* What a GPU computes otherwise than LLVM would by itself. */
#include "ir/carried.h"
#include "lower/support.h"
#include "llvm/gpu/gpu.h"

static bool is_transcendental(ir_op op)
{
    return op == IR_OP_SIN || op == IR_OP_COS || op == IR_OP_EXP2 || op == IR_OP_LOG2;
}

/* Of the hardware's functions, only exp2 meets OpenCL's bound. */
static bool needs_opencl_function(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    return is_transcendental(op) ? op != IR_OP_EXP2 && ir_has_flag(m, id, IR_OPENCL) : ir_is_library_function(op);
}

static LLVMValueRef multiply_high(const ir_gpu *g, bool is_signed, LLVMValueRef a, LLVMValueRef b)
{
    unsigned bits = LLVMGetIntTypeWidth(ir_llvm_element(a));
    LLVMTypeRef wide = ir_llvm_type_like(LLVMIntTypeInContext(g->t->llvm, 2 * bits), a);
    LLVMValueRef product = LLVMBuildIntCast2(g->b, a, wide, is_signed, "");
    product = LLVMBuildMul(g->b, product, LLVMBuildIntCast2(g->b, b, wide, is_signed, ""), "");
    return LLVMBuildTrunc(g->b, LLVMBuildLShr(g->b, product, ir_llvm_int(wide, bits), ""), LLVMTypeOf(a), "");
}

/* A scalar holds four bytes. */
static LLVMValueRef factors_of(const ir_gpu *g, ir_id id, uint32_t operand)
{
    LLVMValueRef value = ir_llvm_operand(g->t, id, operand);
    return ir_llvm_width(value) ? value : ir_gpu_cast(g, value, LLVMVectorType(g->t->i8, 4));
}

static LLVMValueRef dot_plus(ir_gpu *g, ir_id id, LLVMValueRef sum)
{
    ir_llvm *t = g->t;
    ir_op op = ir_op_of(t->m, id);
    bool a_is_signed = op != IR_OP_UDOT && op != IR_OP_UDOT_SAT;
    bool b_is_signed = op == IR_OP_SDOT || op == IR_OP_SDOT_SAT;
    LLVMValueRef a = factors_of(g, id, 0);
    LLVMValueRef b = factors_of(g, id, 1);
    LLVMTypeRef type = ir_gpu_type(g, id);
    if (a_is_signed == b_is_signed && type == t->i32 && LLVMTypeOf(a) == LLVMVectorType(t->i8, 4)) {
        a = ir_gpu_cast(g, a, type);
        sum = g->backend->dot_bytes(g, a_is_signed, a, ir_gpu_cast(g, b, type), sum);
    } else {
        for (uint32_t i = 0; i < ir_llvm_width(a); i++) {
            LLVMValueRef x = LLVMBuildIntCast2(g->b, ir_gpu_lane(g, a, i), type, a_is_signed, "");
            LLVMValueRef y = LLVMBuildIntCast2(g->b, ir_gpu_lane(g, b, i), type, b_is_signed, "");
            sum = LLVMBuildAdd(g->b, sum, LLVMBuildMul(g->b, x, y, ""), "");
        }
    }
    return sum;
}

LLVMValueRef ir_gpu_dot(ir_gpu *g, ir_id id)
{
    ir_op op = ir_op_of(g->m, id);
    LLVMValueRef sum = dot_plus(g, id, LLVMConstNull(ir_gpu_type(g, id)));
    if (op < IR_OP_SDOT_SAT)
        return sum;
    return ir_llvm_apply(g->t, op == IR_OP_UDOT_SAT ? "llvm.uadd.sat" : "llvm.sadd.sat",
                         IR_LLVM_VALUES(sum, ir_llvm_operand(g->t, id, 2)));
}

/* Both give -1 for 0. */
static LLVMValueRef find_bit(const ir_gpu *g, bool is_highest, LLVMValueRef value)
{
    ir_llvm *t = g->t;
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMValueRef zeros =
        ir_llvm_apply(t, is_highest ? "llvm.ctlz" : "llvm.cttz", IR_LLVM_VALUES(value, ir_llvm_int(t->i1, 0)));
    if (is_highest)
        return LLVMBuildSub(g->b, ir_llvm_int(type, LLVMGetIntTypeWidth(ir_llvm_element(value)) - 1), zeros, "");
    return ir_llvm_select(t, LLVMBuildIsNull(g->b, value, ""), LLVMConstAllOnes(type), zeros);
}

bool ir_gpu_is_trinary(const ir_module *m, ir_id id)
{
    return ir_carried_opcode(m, id) == SpvOpExtInst && ir_operand_count(m, id) == 5 &&
           ir_text_is(m, ir_operand(m, id, 0), "SPV_AMD_shader_trinary_minmax");
}

/* They are numbered from 1: the minimum, maximum and median, each of floats, unsigned and signed integers. */
LLVMValueRef ir_gpu_trinary(ir_gpu *g, ir_id id)
{
    static const char names[2][3][12] = {{"llvm.minnum", "llvm.umin", "llvm.smin"},
                                         {"llvm.maxnum", "llvm.umax", "llvm.smax"}};
    ir_llvm *t = g->t;
    uint32_t number = ir_literal(g->m, ir_operand(g->m, id, 1), 0) - 1;
    const char *least = names[0][number % 3];
    const char *most = names[1][number % 3];
    LLVMValueRef x[3];
    for (uint32_t i = 0; i < 3; i++)
        x[i] = ir_llvm_operand(t, id, 2 + i);
    LLVMValueRef low = ir_llvm_apply(t, least, x, 2);
    LLVMValueRef high = ir_llvm_apply(t, most, x, 2);
    if (number < 3)
        return ir_llvm_apply(t, least, IR_LLVM_VALUES(low, x[2]));
    if (number < 6)
        return ir_llvm_apply(t, most, IR_LLVM_VALUES(high, x[2]));
    return ir_llvm_apply(t, most, IR_LLVM_VALUES(low, ir_llvm_apply(t, least, IR_LLVM_VALUES(high, x[2]))));
}

static bool is_plain_dot(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_SDOT || ir_op_of(m, id) == IR_OP_UDOT;
}

LLVMValueRef ir_gpu_arithmetic(ir_llvm *t, ir_id id, LLVMValueRef *operands)
{
    ir_gpu *g = t->target;
    ir_op op = ir_op_of(t->m, id);
    ir_shape shape = ir_shape_of(t->m, id);
    if (op == IR_OP_FIND_LSB || op == IR_OP_FIND_UMSB)
        return find_bit(g, op == IR_OP_FIND_UMSB, operands[0]);
    if (op == IR_OP_U_MUL_HI || op == IR_OP_S_MUL_HI)
        return multiply_high(g, op == IR_OP_S_MUL_HI, operands[0], operands[1]);
    /* The instruction for a dot product also adds. One without another use is then dead. */
    for (uint32_t i = 0; op == IR_OP_IADD && i < 2; i++)
        if (is_plain_dot(t->m, ir_operand(t->m, id, i)) &&
            ir_parent(t->m, ir_operand(t->m, id, i)) == ir_parent(t->m, id))
            return dot_plus(g, ir_operand(t->m, id, i), operands[1 - i]);
    if (needs_opencl_function(t->m, id))
        return ir_gpu_opencl_function(g, id, operands);
    bool is_root_or_quotient = op == IR_OP_SQRT || op == IR_OP_RSQRT || op == IR_OP_FDIV;
    if (!is_transcendental(op) && !is_root_or_quotient && op != IR_OP_FRACT)
        return NULL;
    bool is_exact = shape.bits == 64 || g->is_kernel || ir_has_flag(t->m, id, IR_ROUNDING) ||
                    ir_gpu_has_float_mode(g, SpvExecutionModeDenormPreserve, shape.bits);
    if (is_root_or_quotient && is_exact)
        return NULL;
    if (is_transcendental(op) && shape.bits == 64)
        ir_gpu_refuse(g, id, "%s of doubles", ir_op_name(op));

    LLVMValueRef lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++) {
        LLVMValueRef scalars[] = {ir_gpu_lane(g, operands[0], i), NULL};
        scalars[1] = op == IR_OP_FDIV ? ir_gpu_lane(g, operands[1], i) : NULL;
        lanes[i] = g->backend->approximate(g, id, scalars);
        if (!lanes[i])
            return NULL;
    }
    return ir_llvm_join(t, lanes, shape.lanes);
}
