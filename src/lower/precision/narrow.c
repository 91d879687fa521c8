#include "lower/precision/narrow.h"

#include "ir/control.h"
#include "ir/evaluate.h"
#include "ir/notes.h"

#include <math.h>

static bool has_equal_parts(const ir_module *m, ir_id type)
{
    return ir_op_of(m, type) == IR_OP_TYPE_MATRIX || ir_op_of(m, type) == IR_OP_TYPE_ARRAY;
}

ir_shape ir_leaf_shape(const ir_module *m, ir_id type)
{
    while (has_equal_parts(m, type))
        type = ir_operand(m, type, 0);
    return ir_type_has_trait(m, type, IR_TYPE_EXOTIC) ? (ir_shape){0} : ir_shape_of_type(m, type);
}

ir_id ir_resized_type(ir_module *m, ir_id type, uint32_t bits)
{
    if (has_equal_parts(m, type)) {
        ir_id part = ir_resized_type(m, ir_operand(m, type, 0), bits);
        if (ir_op_of(m, type) == IR_OP_TYPE_MATRIX)
            return ir_intern(m, IR_RECIPE(IR_OP_TYPE_MATRIX, IR_OPERANDS(part), IR_LITERALS(ir_literal(m, type, 0))));
        return ir_intern(m, IR_RECIPE(IR_OP_TYPE_ARRAY, IR_OPERANDS(part, ir_operand(m, type, 1)), IR_LITERALS(0)));
    }
    ir_shape shape = ir_shape_of_type(m, type);
    bool is_float = shape.kind == IR_KIND_FLOAT;
    if (bits == 16)
        ir_add_capability(m, is_float ? SpvCapabilityFloat16 : SpvCapabilityInt16);
    ir_id scalar = is_float ? ir_float_type(m, bits) : ir_int_type(m, bits, shape.traits & IR_TYPE_SIGNED);
    return ir_vector_type(m, scalar, shape.lanes);
}

/* ---- Constants */

static ir_fit fit_of_scalar(ir_shape shape, uint64_t bits)
{
    if (shape.kind == IR_KIND_INT) {
        bool fits =
            shape.traits & IR_TYPE_SIGNED ? ir_sign_extend(bits, 16) == ir_sign_extend(bits, 32) : bits <= UINT16_MAX;
        return fits ? IR_FITS_EXACTLY : IR_OUT_OF_RANGE;
    }
    double value = ir_float_value(bits, 32);
    if (isnan(value))
        return IR_FITS_ROUNDED;
    if (isfinite(value) && value != 0 && (fabs(value) > 65504 || fabs(value) < 0x1p-14))
        return IR_OUT_OF_RANGE;
    return ir_float_value(ir_float_bits(value, 16), 16) == value ? IR_FITS_EXACTLY : IR_FITS_ROUNDED;
}

ir_fit ir_fit_in_16_bits(const ir_module *m, ir_id constant)
{
    if (ir_op_of(m, constant) == IR_OP_CONSTANT)
        return fit_of_scalar(ir_shape_of(m, constant), ir_constant_bits(m, constant));
    ir_fit worst = IR_FITS_EXACTLY;
    for (uint32_t i = 0; i < ir_operand_count(m, constant); i++) {
        ir_fit fit = ir_fit_in_16_bits(m, ir_operand(m, constant, i));
        worst = IR_MAX(worst, fit);
    }
    return worst;
}

ir_id ir_narrow_constant(ir_module *m, ir_id constant)
{
    ir_id type = ir_resized_type(m, ir_type_of(m, constant), 16);
    if (ir_op_of(m, constant) == IR_OP_CONSTANT) {
        uint64_t bits = ir_constant_bits(m, constant);
        bool is_float = ir_shape_of(m, constant).kind == IR_KIND_FLOAT;
        return ir_constant(m, type, is_float ? ir_float_bits(ir_float_value(bits, 32), 16) : bits);
    }
    if (ir_op_of(m, constant) != IR_OP_COMPOSITE)
        return ir_op_of(m, constant) == IR_OP_NULL ? ir_null(m, type) : ir_undef(m, type);
    uint32_t count = ir_operand_count(m, constant);
    ir_id *parts = ir_scratch(m->context, count, sizeof *parts);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = ir_narrow_constant(m, ir_operand(m, constant, i));
    return ir_composite(m, type, parts, count);
}

/* ---- Conversions */

static ir_id build_conversion(ir_builder *b, ir_id value, uint32_t bits)
{
    ir_module *m = b->m;
    ir_id type = ir_resized_type(m, ir_type_of(m, value), bits);
    if (ir_op_of(m, type) == IR_OP_TYPE_MATRIX) {
        uint32_t count = ir_part_count(m, type);
        ir_id *columns = ir_scratch(m->context, count, sizeof *columns);
        for (uint32_t i = 0; i < count; i++)
            columns[i] = build_conversion(b, ir_build_extract(b, value, i), bits);
        return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = columns, .operand_count = count));
    }
    ir_shape shape = ir_shape_of_type(m, type);
    ir_op op = bits == 16 ? IR_OP_FNARROW : IR_OP_FCONVERT;
    if (shape.kind == IR_KIND_INT)
        op = bits == 16 ? IR_OP_INARROW : shape.traits & IR_TYPE_SIGNED ? IR_OP_SCONVERT : IR_OP_UCONVERT;
    return ir_build(b, IR_RECIPE(.op = op, .type = type, IR_OPERANDS(value)));
}

ir_id ir_build_narrowing(ir_builder *b, ir_id value)
{
    return ir_is_known_or_undefined(b->m, value) ? ir_narrow_constant(b->m, value) : build_conversion(b, value, 16);
}

ir_id ir_build_widening(ir_builder *b, ir_id value)
{
    return build_conversion(b, value, 32);
}

static bool converts(const ir_module *m, ir_id id, uint32_t from, uint32_t to)
{
    ir_op op = ir_op_of(m, id);
    if (op != IR_OP_FCONVERT && op != IR_OP_FNARROW && op != IR_OP_INARROW && op != IR_OP_SCONVERT &&
        op != IR_OP_UCONVERT)
        return false;
    return !ir_has_flag(m, id, IR_DISTINCT | IR_SATURATE | IR_CONSTANT_EXPRESSION) &&
           ir_leaf_shape(m, ir_type_of(m, id)).bits == to &&
           ir_leaf_shape(m, ir_type_of(m, ir_operand(m, id, 0))).bits == from;
}

bool ir_is_widening(const ir_module *m, ir_id id)
{
    return converts(m, id, 16, 32);
}

bool ir_is_narrowing(const ir_module *m, ir_id id)
{
    return converts(m, id, 32, 16);
}

bool ir_is_spent_conversion(const ir_module *m, ir_id id)
{
    return converts(m, id, 16, 16);
}

ir_builder ir_builder_after(ir_module *m, ir_id value, ir_id function)
{
    ir_id next = ir_next(m, ir_is_global(m, value) ? ir_first_region(m, function) : value);
    while (ir_op_of(m, next) == IR_OP_PHI || ir_op_of(m, next) == IR_OP_PARAM || ir_op_of(m, next) == IR_OP_VARIABLE)
        next = ir_next(m, next);
    ir_builder b = ir_builder_before(m, next);
    if (!ir_is_global(m, value))
        b.location = ir_at(m, value)->location;
    return b;
}

/* ---- Float controls */

static bool keeps_float_controls(const ir_module *m, ir_id function)
{
    uint32_t of_16 = 0;
    uint32_t of_32 = 0;
    IR_FOR_EACH_NOTE(m, note, function) {
        uint32_t mode = ir_op_of(m, note) == IR_OP_MODE ? ir_literal(m, note, 0) : 0;
        if (mode < SpvExecutionModeDenormPreserve || mode > SpvExecutionModeRoundingModeRTZ ||
            ir_literal_count(m, note) < 2)
            continue;
        uint32_t bit = 1U << (mode - SpvExecutionModeDenormPreserve);
        of_16 |= ir_literal(m, note, 1) == 16 ? bit : 0;
        of_32 |= ir_literal(m, note, 1) == 32 ? bit : 0;
    }
    return !(of_32 & ~of_16);
}

bool ir_may_lower_precision(const ir_module *m)
{
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        if (!keeps_float_controls(m, ir_operand(m, entry, 0)))
            return false;
    return m->memory_model != SpvMemoryModelOpenCL && !ir_declares_capability(m, SpvCapabilityKernel);
}
