#include "ir/constants.h"

static ir_id scalar_constant(ir_module *m, ir_id type, uint64_t bits)
{
    return ir_intern_scalar(m, type, bits & ir_bit_mask(type == IR_BOOL ? 1 : ir_literal(m, type, 0)));
}

ir_id ir_constant(ir_module *m, ir_id type, uint64_t bits)
{
    if (ir_op_of(m, type) != IR_OP_TYPE_VECTOR)
        return scalar_constant(m, type, bits);
    ir_id parts[IR_MAX_LANES];
    ir_id scalar = scalar_constant(m, ir_scalar_type(m, type), bits);
    uint32_t count = ir_shape_of_type(m, type).lanes;
    for (uint32_t i = 0; i < count; i++)
        parts[i] = scalar;
    return ir_intern(m, IR_RECIPE(.op = IR_OP_COMPOSITE, .type = type, .operands = parts, .operand_count = count));
}

ir_id ir_constant_from_lanes(ir_module *m, ir_id type, const uint64_t *lanes)
{
    uint32_t count = ir_shape_of_type(m, type).lanes;
    if (count == 1)
        return scalar_constant(m, type, lanes[0]);
    ir_id parts[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++)
        parts[i] = scalar_constant(m, ir_scalar_type(m, type), lanes[i]);
    return ir_intern(m, IR_RECIPE(.op = IR_OP_COMPOSITE, .type = type, .operands = parts, .operand_count = count));
}

ir_id ir_constant_u32(ir_module *m, uint32_t value)
{
    if (value >= IR_COUNT_OF(m->small_constants))
        return ir_intern_scalar(m, ir_int_type(m, 32, false), value);
    if (!m->small_constants[value])
        m->small_constants[value] = ir_intern_scalar(m, ir_int_type(m, 32, false), value);
    return m->small_constants[value];
}

ir_id ir_null(ir_module *m, ir_id type)
{
    if (ir_shape_of_type(m, type).kind)
        return ir_constant(m, type, 0);
    return ir_intern(m, IR_RECIPE(.op = IR_OP_NULL, .type = type));
}

ir_id ir_undef(ir_module *m, ir_id type)
{
    return ir_intern(m, IR_RECIPE(.op = IR_OP_UNDEF, .type = type));
}

ir_id ir_composite(ir_module *m, ir_id type, const ir_id *parts, uint32_t count)
{
    ir_recipe recipe = {.op = IR_OP_COMPOSITE, .type = type, .operands = parts, .operand_count = count};
    for (uint32_t i = 0; i < count; i++) {
        if (!ir_is_known(m, parts[i]) && ir_op_of(m, parts[i]) != IR_OP_UNDEF) {
            recipe.op = IR_OP_CONSTRUCT;
            recipe.flags = IR_CONSTANT_EXPRESSION;
        }
    }
    return ir_intern(m, &recipe);
}

ir_id ir_constant_part(ir_module *m, ir_id value, uint32_t index)
{
    if (ir_op_of(m, value) == IR_OP_COMPOSITE)
        return ir_operand(m, value, index);
    ir_id type = ir_part_type(m, ir_type_of(m, value), index);
    return ir_op_of(m, value) == IR_OP_NULL ? ir_null(m, type) : ir_undef(m, type);
}

bool ir_known_lanes(const ir_module *m, ir_id value, uint64_t lanes[IR_MAX_LANES])
{
    if (!ir_is_known(m, value) || !ir_shape_of(m, value).kind)
        return false;
    if (ir_op_of(m, value) == IR_OP_CONSTANT) {
        lanes[0] = ir_constant_bits(m, value);
        return true;
    }
    for (uint32_t i = 0; i < ir_operand_count(m, value); i++) {
        ir_id part = ir_operand(m, value, i);
        lanes[i] = ir_op_of(m, part) == IR_OP_CONSTANT ? ir_constant_bits(m, part) : 0;
    }
    return true;
}

bool ir_known_splat(const ir_module *m, ir_id value, uint64_t *bits)
{
    ir_id scalar = value;
    if (ir_op_of(m, value) == IR_OP_COMPOSITE && ir_shape_of(m, value).kind) {
        scalar = ir_operand(m, value, 0);
        for (uint32_t i = 1; i < ir_operand_count(m, value); i++)
            if (ir_operand(m, value, i) != scalar)
                return false;
    }
    if (ir_op_of(m, scalar) != IR_OP_CONSTANT)
        return false;
    *bits = ir_constant_bits(m, scalar);
    return true;
}

ir_id ir_literal_node(ir_module *m, uint32_t word)
{
    return ir_intern(m, IR_RECIPE(.op = IR_OP_LITERAL, IR_LITERALS(word)));
}
