/* Types, constants, and the instructions that only move the components of vectors. */
#include "llvm/translate.h"

LLVMTypeRef ir_llvm_scalar_type(const ir_llvm *t, ir_shape shape)
{
    if (!shape.kind || shape.traits & IR_TYPE_EXOTIC)
        ir_fail(t->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET,
                "this target has only booleans, integers and IEEE 754 floats as values");
    if (shape.kind != IR_KIND_FLOAT)
        return LLVMIntTypeInContext(t->llvm, shape.bits);
    return shape.bits == 16 ? t->f16 : shape.bits == 32 ? t->f32 : t->f64;
}

LLVMTypeRef ir_llvm_type(const ir_llvm *t, ir_id type)
{
    ir_shape shape = ir_shape_of_type(t->m, type);
    LLVMTypeRef scalar = ir_llvm_scalar_type(t, shape);
    return shape.lanes > 1 ? LLVMVectorType(scalar, shape.lanes) : scalar;
}

LLVMValueRef ir_llvm_join(ir_llvm *t, LLVMValueRef *parts, uint32_t count)
{
    if (count == 1)
        return parts[0];
    LLVMTypeRef types[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++)
        types[i] = LLVMTypeOf(parts[i]);
    LLVMValueRef whole = LLVMGetPoison(t->lanes ? LLVMStructTypeInContext(t->llvm, types, count, false)
                                                : LLVMVectorType(types[0], count));
    for (uint32_t i = 0; i < count; i++)
        whole = t->lanes ? LLVMBuildInsertValue(t->builder, whole, parts[i], i, "")
                         : LLVMBuildInsertElement(t->builder, whole, parts[i], ir_llvm_int(t->i32, i), "");
    return whole;
}

static LLVMValueRef constant(ir_llvm *t, ir_id id)
{
    ir_shape shape = ir_shape_of(t->m, id);
    uint64_t bits[IR_MAX_LANES] = {0};
    if (!shape.kind || (ir_op_of(t->m, id) != IR_OP_UNDEF && !ir_known_lanes(t->m, id, bits))) {
        LLVMValueRef value = t->hooks.global && ir_is_global(t->m, id) ? t->hooks.global(t, id) : NULL;
        if (!value)
            ir_llvm_refuse(t, id);
        return value;
    }
    LLVMTypeRef type = ir_llvm_scalar_type(t, shape);
    LLVMValueRef parts[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++)
        parts[i] = LLVMConstBitCast(ir_llvm_int(LLVMIntTypeInContext(t->llvm, shape.bits), bits[i]), type);
    return t->values[id] = ir_llvm_join(t, parts, shape.lanes);
}

LLVMValueRef ir_llvm_value(ir_llvm *t, ir_id id)
{
    return t->values[id] ? t->values[id] : constant(t, id);
}

LLVMValueRef ir_llvm_operand(ir_llvm *t, ir_id id, uint32_t index)
{
    return ir_llvm_value(t, ir_operand(t->m, id, index));
}

LLVMValueRef ir_llvm_part(ir_llvm *t, ir_id value, uint32_t index)
{
    LLVMValueRef whole = ir_llvm_value(t, value);
    if (ir_shape_of(t->m, value).lanes <= 1)
        return whole;
    if (!t->lanes)
        return LLVMBuildExtractElement(t->builder, whole, ir_llvm_int(t->i32, index), "");
    for (; LLVMIsAInsertValueInst(whole); whole = LLVMGetOperand(whole, 0))
        if (LLVMGetIndices(whole)[0] == index)
            return LLVMGetOperand(whole, 1);
    return LLVMBuildExtractValue(t->builder, whole, index, "");
}

/* Of all operands in a row. Gives their number. */
static uint32_t list_parts(ir_llvm *t, ir_id id, LLVMValueRef parts[2 * IR_MAX_LANES])
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < ir_operand_count(t->m, id); i++) {
        ir_id operand = ir_operand(t->m, id, i);
        for (uint32_t k = 0; k < ir_shape_of(t->m, operand).lanes; k++)
            parts[count++] = ir_llvm_part(t, operand, k);
    }
    return count;
}

static LLVMValueRef cast_like(ir_llvm *t, LLVMOpcode op, LLVMValueRef value, LLVMTypeRef scalar)
{
    return LLVMBuildCast(t->builder, op, value, ir_llvm_type_like(scalar, value), "");
}

/* A component of a bitcast between vectors of different lengths. Lower components hold the lower bits. */
static LLVMValueRef regroup_bits(ir_llvm *t, LLVMValueRef *parts, ir_shape from, ir_shape to, uint32_t index)
{
    LLVMTypeRef source = LLVMIntTypeInContext(t->llvm, from.bits);
    LLVMTypeRef result = LLVMIntTypeInContext(t->llvm, to.bits);
    uint32_t first_bit = index * to.bits;
    LLVMValueRef bits = NULL;
    for (uint32_t at = 0; at < to.bits; at += from.bits) {
        LLVMValueRef part = cast_like(t, LLVMBitCast, parts[(first_bit + at) / from.bits], source);
        if (from.bits > to.bits) {
            part = ir_llvm_binary(t, LLVMLShr, part, ir_llvm_int(source, first_bit % from.bits));
            part = cast_like(t, LLVMTrunc, part, result);
        } else if (from.bits < to.bits) {
            part = ir_llvm_binary(t, LLVMShl, cast_like(t, LLVMZExt, part, result), ir_llvm_int(result, at));
        }
        bits = bits ? ir_llvm_binary(t, LLVMOr, bits, part) : part;
    }
    return cast_like(t, LLVMBitCast, bits, ir_llvm_scalar_type(t, to));
}

static LLVMValueRef move_components(ir_llvm *t, ir_id id)
{
    const ir_module *m = t->m;
    ir_op op = ir_op_of(m, id);
    ir_shape shape = ir_shape_of(m, id);
    if (op == IR_OP_COPY)
        return ir_llvm_operand(t, id, 0);
    if (op == IR_OP_EXTRACT)
        return ir_llvm_part(t, ir_operand(m, id, 0), ir_literal(m, id, 0));
    if (op == IR_OP_BITCAST && !t->lanes)
        return LLVMBuildBitCast(t->builder, ir_llvm_operand(t, id, 0), ir_llvm_type(t, ir_type_of(m, id)), "");

    LLVMValueRef from[2 * IR_MAX_LANES];
    LLVMValueRef to[IR_MAX_LANES];
    uint32_t count = list_parts(t, id, from);
    for (uint32_t i = 0; i < shape.lanes; i++) {
        if (op == IR_OP_BITCAST)
            to[i] = regroup_bits(t, from, ir_shape_of(m, ir_operand(m, id, 0)), shape, i);
        else if (op == IR_OP_SHUFFLE)
            to[i] = from[ir_literal(m, id, i) < count ? ir_literal(m, id, i) : 0];
        else if (op == IR_OP_INSERT)
            to[i] = from[i == ir_literal(m, id, 0) ? 0 : i + 1];
        else
            to[i] = from[i];
    }
    return ir_llvm_join(t, to, shape.lanes);
}

static LLVMValueRef compute(ir_llvm *t, ir_id id)
{
    LLVMValueRef operands[3];
    uint32_t count = ir_operand_count(t->m, id);
    if (count > IR_COUNT_OF(operands) || (t->lanes && ir_shape_of(t->m, id).lanes > 1))
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        operands[i] = ir_llvm_operand(t, id, i);
    ir_llvm_unify(t, operands, count);
    LLVMValueRef own = t->hooks.arithmetic ? t->hooks.arithmetic(t, id, operands) : NULL;
    return own ? own : ir_llvm_arithmetic(t, id, operands);
}

static bool is_all_numbers(const ir_module *m, ir_id id)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (!ir_shape_of(m, ir_operand(m, id, i)).kind)
            return false;
    return ir_shape_of(m, id).kind != IR_KIND_OTHER;
}

bool ir_llvm_translate(ir_llvm *t, ir_id id)
{
    ir_op op = ir_op_of(t->m, id);
    if (op < IR_OP_CONSTRUCT || op > IR_OP_SIGN_SELECT || !is_all_numbers(t->m, id))
        return false;
    bool moves = op <= IR_OP_SHUFFLE || op == IR_OP_COPY || op == IR_OP_BITCAST;
    t->values[id] = moves ? move_components(t, id) : compute(t, id);
    return t->values[id] != NULL;
}
