/* The parts of a rule that are computed while it is applied: conditions, and the constants in its result. */
#include "ir/operation.h"
#include "opt/rule.h"

#include <math.h>

/* One lane stands for any number of equal ones. */
typedef struct known {
    uint64_t lanes[IR_MAX_LANES];
    ir_shape shape;
} known;

static bool evaluate(const ir_match *match, const ir_step_code **at, known *result);

bool ir_literal_step_bits(ir_step step, ir_shape shape, uint64_t *bits)
{
    ir_kind kind = step.kind == IR_STEP_BOOL ? IR_KIND_BOOL : step.kind < IR_STEP_FLOAT ? IR_KIND_INT : IR_KIND_FLOAT;
    if (shape.kind != kind)
        return false;
    uint64_t mask = ir_bit_mask(shape.bits);
    if (step.kind == IR_STEP_SMALLEST || step.kind == IR_STEP_MINUS_ZERO)
        *bits = mask ^ mask >> 1;
    else if (step.kind == IR_STEP_LARGEST)
        *bits = mask >> 1;
    else if (step.kind == IR_STEP_FLOAT && step.value)
        *bits = ir_float_bits((double)step.value / IR_RULE_FLOAT_SCALE, shape.bits);
    else
        *bits = (uint64_t)step.value & mask;
    return true;
}

static ir_shape scalar_shape(const ir_match *match, uint32_t like)
{
    if (like >= IR_LIKE_BOOL)
        return like == IR_LIKE_BOOL ? (ir_shape){IR_KIND_BOOL, 1, 1, 0} : (ir_shape){IR_KIND_INT, 64, 1, 0};
    ir_shape shape = ir_shape_of(match->m, match->slots[like]);
    shape.lanes = 1;
    return shape;
}

/* The lane that holds 1.0, if all the others hold zero. */
static bool find_axis(const ir_module *m, ir_id vector, uint64_t *axis)
{
    uint64_t lanes[IR_MAX_LANES];
    ir_shape shape = ir_shape_of(m, vector);
    uint32_t found = 0;
    if (!ir_known_lanes(m, vector, lanes))
        return false;
    for (uint32_t i = 0; i < shape.lanes; i++) {
        if (lanes[i] && (found++ || ir_float_value(lanes[i], shape.bits) != 1))
            return false;
        *axis = lanes[i] ? i : *axis;
    }
    return found;
}

/*
 * Merged constants must not overflow or vanish where the steps that they replace did not. A sum that cancels exactly
 * is there for its rounding.
 */
static bool is_safe_float(const ir_match *match, ir_op op, const uint64_t *operands, uint64_t bits, uint32_t width)
{
    double magnitude = fabs(ir_float_value(bits, width));
    if (op != IR_OP_FADD && op != IR_OP_FSUB && op != IR_OP_FMUL && op != IR_OP_FDIV)
        return !isnan(magnitude);
    if (magnitude == 0)
        return ir_float_value(operands[0], width) == 0 || (op == IR_OP_FMUL && ir_float_value(operands[1], width) == 0);
    if (width == 16 || ir_has_flag(match->m, match->slots[0], IR_RELAXED))
        return magnitude >= 0x1p-14 && magnitude <= 0x1p14;
    return magnitude >= 0x1p-126 && magnitude <= 0x1p126;
}

static bool evaluate_operation(const ir_match *match, ir_step step, const ir_step_code **at, known *result)
{
    known operands[2];
    ir_operation operation = {.op = (ir_op)step.kind, .operand_count = step.operand_count};
    operation.result = (ir_grid){result->shape.kind, result->shape.bits, 1, 1};
    for (uint32_t k = 0; k < step.operand_count; k++) {
        if (!evaluate(match, at, &operands[k]))
            return false;
        operation.operands[k] = (ir_grid){operands[k].shape.kind, operands[k].shape.bits, 1, 1};
        result->shape.lanes = IR_MAX(result->shape.lanes, operands[k].shape.lanes);
    }
    for (uint32_t i = 0; i < result->shape.lanes; i++) {
        uint64_t in[2] = {0, 0};
        for (uint32_t k = 0; k < step.operand_count; k++)
            in[k] = operands[k].lanes[i < operands[k].shape.lanes ? i : 0];
        bool is_undefined = false;
        result->lanes[i] = ir_evaluate_scalar(&operation, in[0], in[1], &is_undefined);
        if (is_undefined || (result->shape.kind == IR_KIND_FLOAT &&
                             !is_safe_float(match, operation.op, in, result->lanes[i], result->shape.bits)))
            return false;
    }
    return true;
}

static bool read_slot(const ir_module *m, ir_id value, known *result)
{
    if (!ir_known_splat(m, value, result->lanes)) {
        if (!ir_known_lanes(m, value, result->lanes))
            return false;
        result->shape.lanes = ir_shape_of(m, value).lanes;
    }
    /* Two shift counts may differ in width. */
    for (uint32_t i = 0; i < result->shape.lanes; i++)
        result->lanes[i] &= ir_bit_mask(result->shape.bits);
    return true;
}

static bool evaluate(const ir_match *match, const ir_step_code **at, known *result)
{
    ir_step step = ir_steps[*(*at)++];
    result->shape = scalar_shape(match, step.like);
    result->lanes[0] = 0;
    if (!result->shape.kind)
        return false;
    switch (step.kind) {
    case IR_STEP_SLOT:
        return read_slot(match->m, match->slots[step.value], result);
    case IR_STEP_BITS:
        result->lanes[0] = ir_shape_of(match->m, match->slots[step.value]).bits;
        return true;
    case IR_STEP_ONES:
        result->lanes[0] = match->ones;
        return ir_shape_of(match->m, match->slots[step.value]).bits == result->shape.bits;
    case IR_STEP_AXIS:
        return find_axis(match->m, match->slots[step.value], result->lanes);
    default:
        return step.kind < IR_OP_COUNT ? evaluate_operation(match, step, at, result)
                                       : ir_literal_step_bits(step, result->shape, result->lanes);
    }
}

bool ir_condition_holds(const ir_match *match, const ir_step_code **at)
{
    known truth;
    if (!evaluate(match, at, &truth))
        return false;
    for (uint32_t i = 0; i < truth.shape.lanes; i++)
        if (!truth.lanes[i])
            return false;
    return true;
}

ir_id ir_rule_constant(const ir_match *match, const ir_step_code **at, ir_id type)
{
    known value;
    if (!evaluate(match, at, &value) || !ir_can_compute_with(match->m, type))
        return IR_NONE;
    if (value.shape.lanes == 1)
        return ir_constant(match->m, type, value.lanes[0]);
    bool fits = value.shape.lanes == ir_shape_of_type(match->m, type).lanes;
    return fits ? ir_constant_from_lanes(match->m, type, value.lanes) : IR_NONE;
}
