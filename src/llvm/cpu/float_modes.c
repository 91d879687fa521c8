/*
 * Writes DenormFlushToZero and RoundingModeRTZ out as arithmetic. The processor's own modes cannot serve: they hold
 * for all widths at once, and LLVM's folding ignores them.
 */
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "llvm/cpu/cpu.h"

static uint32_t widths_in_mode(const ir_cpu *c, uint32_t mode)
{
    uint32_t widths = 0;
    IR_FOR_EACH_NOTE(c->m, note, c->t->entry_function)
        if (ir_op_of(c->m, note) == IR_OP_MODE && ir_literal_count(c->m, note) == 2 &&
            ir_literal(c->m, note, 0) == mode)
            widths |= ir_literal(c->m, note, 1);
    return widths;
}

static bool is_float_of(const ir_module *m, ir_id value, uint32_t widths)
{
    return ir_shape_of(m, value).kind == IR_KIND_FLOAT && ir_shape_of(m, value).bits & widths;
}

/* ---- Flushing */

static ir_id flushed(ir_builder *b, ir_id value)
{
    ir_id bits = IR_EMIT(b, IR_X(BITCAST, value));
    return IR_EMIT(b, IR_X(BITCAST, IR_X(SELECT, IR_X(IEQ, IR_X(IAND, bits, IR_INFINITY), IR_K(0)),
                                         IR_X(IAND, bits, IR_TOP(0)), bits)));
}

static bool computes(ir_op op)
{
    if (op == IR_OP_FNEG || op == IR_OP_FABS || op == IR_OP_COPYSIGN || op == IR_OP_NEXTAFTER || op == IR_OP_SIGN_BIT)
        return false;
    return (op >= IR_OP_FCONVERT && op <= IR_OP_PACK_HALF2X16) || (op >= IR_OP_FNEG && op <= IR_OP_ILOGB) ||
           (op >= IR_OP_DDX && op <= IR_OP_FWIDTH_COARSE) || (op >= IR_OP_GROUP_FADD && op <= IR_OP_GROUP_FMAX);
}

static ir_id flush(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    uint32_t widths = *(const uint32_t *)user;
    if (ir_op_of(m, id) == IR_OP_UNPACK_HALF2X16 && widths & 16) {
        ir_id halves = ir_build_cast(b, ir_number_type(m, IR_KIND_FLOAT, 16, 2), ir_operand(m, id, 0));
        halves = flushed(b, halves);
        return IR_EMIT(b, IR_X(FCONVERT, ir_type_of(m, id), halves));
    }
    if (!computes(ir_op_of(m, id)))
        return id;
    ir_id copy = ir_duplicate(m, id);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        operand = is_float_of(m, operand, widths) ? flushed(b, operand) : operand;
        ir_set_operand(m, copy, i, operand);
    }
    copy = ir_build_node(b, copy);
    return is_float_of(m, copy, widths) ? flushed(b, copy) : copy;
}

/* ---- Rounding */

/* An inexact sum is made odd, towards what was lost, so that rounding it again is right. */
static ir_id add_rounding_to_odd(ir_builder *b, ir_id x, ir_id y)
{
    ir_id sum = IR_EMIT_WITH(b, IR_EXACT, IR_X(FADD, x, y));
    ir_id taken = IR_EMIT_WITH(b, IR_EXACT, IR_X(FSUB, sum, x));
    ir_id lost = IR_EMIT_WITH(b, IR_EXACT, IR_X(FADD, IR_X(FSUB, x, IR_X(FSUB, sum, taken)), IR_X(FSUB, y, taken)));
    ir_id bits = IR_EMIT(b, IR_X(BITCAST, sum));
    ir_id is_too_large = IR_EMIT(b, IR_X(USHR, IR_X(IXOR, bits, IR_X(BITCAST, lost)), IR_WIDTH(-1)));
    ir_id odd = IR_EMIT(b, IR_X(BITCAST, IR_X(IOR, IR_X(ISUB, bits, is_too_large), IR_K(1))));
    return IR_EMIT_WITH(b, IR_EXACT, IR_X(SELECT, IR_X(FNE, lost, IR_K(0)), odd, sum));
}

/* In doubles a product is exact, and a quotient or a root is never a narrower float unless it is exact. */
static ir_id compute_in_doubles(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    ir_id type = ir_number_type(m, IR_KIND_FLOAT, 64, ir_shape_of(m, id).lanes);
    ir_id x[3] = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        x[i] = IR_EMIT_WITH(b, IR_EXACT, IR_X(FCONVERT, type, ir_operand(m, id, i)));
    if (op == IR_OP_FADD || op == IR_OP_FSUB)
        return add_rounding_to_odd(b, x[0], op == IR_OP_FADD ? x[1] : IR_EMIT_WITH(b, IR_EXACT, IR_X(FNEG, x[1])));
    if (x[2])
        return add_rounding_to_odd(b, IR_EMIT_WITH(b, IR_EXACT, IR_X(FMUL, x[0], x[1])), x[2]);
    return ir_build(b, IR_RECIPE(op, IR_EXACT, type, x, ir_operand_count(m, id), NULL, 0));
}

/* Other functions have an error of over half a step anyway. */
static ir_id round_to_zero(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    if (!is_float_of(m, id, *(const uint32_t *)user) || ir_has_flag(m, id, IR_ROUNDING))
        return id;
    ir_op op = ir_op_of(m, id);
    bool converts = op == IR_OP_FCONVERT || op == IR_OP_FNARROW || op == IR_OP_U2F || op == IR_OP_S2F;
    if (!converts && op != IR_OP_FADD && op != IR_OP_FSUB && op != IR_OP_FMUL && op != IR_OP_FDIV && op != IR_OP_SQRT &&
        op != IR_OP_FMA && op != IR_OP_FUSED_FMA && op != IR_OP_MAD)
        return id;
    ir_id exact = converts ? ir_operand(m, id, 0) : compute_in_doubles(b, id);
    op = op == IR_OP_U2F || op == IR_OP_S2F ? op : IR_OP_FCONVERT;
    return ir_build(b, IR_RECIPE(op, IR_ROUND_ZERO, ir_type_of(m, id), IR_OPERANDS(exact)));
}

void ir_cpu_apply_float_modes(ir_cpu *c)
{
    uint32_t flushed_widths = widths_in_mode(c, SpvExecutionModeDenormFlushToZero);
    uint32_t truncated_widths = widths_in_mode(c, SpvExecutionModeRoundingModeRTZ);
    if (truncated_widths & 64)
        ir_fail(c->t->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET,
                "the CPU target has no RoundingModeRTZ for 64-bit floats");
    if (!flushed_widths && !truncated_widths)
        return;
    ir_llvm_run_passes(c->t, "lower-matrices; lower-alu(ops=dot|vector_scale|cross|mix|fract)");
    if (flushed_widths)
        ir_rewrite_each(c->m, IR_OP_NONE, flush, &flushed_widths);
    ir_rewrite_each(c->m, IR_OP_NONE, round_to_zero, &truncated_widths);
}
