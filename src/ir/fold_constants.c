/* Computes instructions whose operands are known. What SPIR-V leaves undefined is left for the device to settle. */
#include "ir/builder.h"
#include "ir/evaluate.h"
#include "ir/notes.h"

enum { LARGEST_REBUILT_COMPOSITE = 64 };

/* Gives false unless it is a known scalar, vector or matrix. */
static bool read_lanes(ir_module *m, ir_id value, ir_lanes *lanes)
{
    lanes->undefined = 0;
    ir_id type = ir_type_of(m, value);
    if (ir_op_of(m, type) != IR_OP_TYPE_MATRIX)
        return ir_known_lanes(m, value, lanes->lane);
    uint32_t rows = ir_part_count(m, ir_part_type(m, type, 0));
    for (uint32_t i = 0; i < ir_part_count(m, type); i++)
        if (!ir_known_lanes(m, ir_constant_part(m, value, i), lanes->lane + (size_t)i * rows))
            return false;
    return true;
}

static ir_id constant_of(ir_module *m, ir_id type, const uint64_t *lanes)
{
    if (ir_shape_of_type(m, type).kind)
        return ir_constant_from_lanes(m, type, lanes);
    ir_id parts[4];
    uint32_t count = ir_part_count(m, type);
    for (uint32_t i = 0; i < count; i++) {
        ir_id part = ir_part_type(m, type, i);
        parts[i] = ir_constant_from_lanes(m, part, lanes);
        lanes += ir_shape_of_type(m, part).lanes;
    }
    return ir_composite(m, type, parts, count);
}

typedef enum oddity { IS_FLOAT = 1, HAS_NAN = 2, HAS_DENORMAL = 4 } oddity;

static uint32_t find_oddities(const ir_module *m, ir_id type, const ir_lanes *lanes)
{
    ir_id first = ir_shape_of_type(m, type).kind ? type : ir_part_type(m, type, 0);
    ir_shape shape = ir_shape_of_type(m, first);
    if (shape.kind != IR_KIND_FLOAT)
        return 0;
    uint32_t fraction_bits = shape.bits == 16 ? 10 : shape.bits == 32 ? 23 : 52;
    uint64_t magnitude_mask = ir_bit_mask(shape.bits - 1U);
    uint64_t infinity = magnitude_mask & ~ir_bit_mask(fraction_bits);
    uint32_t found = IS_FLOAT;
    uint32_t count = ir_op_of(m, type) == IR_OP_TYPE_MATRIX ? ir_lane_count(m, type) : shape.lanes;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t magnitude = lanes->lane[i] & magnitude_mask;
        found |= magnitude > infinity ? HAS_NAN : 0;
        found |= magnitude && magnitude >> fraction_bits == 0 ? HAS_DENORMAL : 0;
    }
    return found;
}

/* The evaluator rounds to nearest and keeps denormals. An entry point may ask for something else. */
static bool modes_allow(const ir_module *m, uint32_t oddities)
{
    if (!oddities)
        return true;
    if (ir_declares_capability(m, SpvCapabilityRoundingModeRTZ) ||
        ir_declares_capability(m, SpvCapabilityRoundToInfinityINTEL))
        return false;
    return !(oddities & HAS_DENORMAL) || !ir_declares_capability(m, SpvCapabilityDenormFlushToZero);
}

static ir_id evaluate(ir_module *m, ir_id id)
{
    ir_lanes operands[IR_MAX_EVALUATED_OPERANDS];
    ir_lanes result;
    ir_id type = ir_type_of(m, id);
    uint32_t count = ir_operand_count(m, id);
    if (count > IR_MAX_EVALUATED_OPERANDS || !ir_lane_count(m, type))
        return id;
    uint32_t oddities = 0;
    for (uint32_t i = 0; i < count; i++) {
        ir_id operand = ir_operand(m, id, i);
        if (ir_op_of(m, operand) == IR_OP_LITERAL)
            continue;
        if (!read_lanes(m, operand, &operands[i]))
            return id;
        oddities |= find_oddities(m, ir_type_of(m, operand), &operands[i]);
    }
    if (!ir_evaluate(m, id, operands, &result) || result.undefined)
        return id;
    ir_op op = ir_op_of(m, id);
    if (op != IR_OP_BITCAST && op != IR_OP_SELECT && op != IR_OP_COPY) {
        oddities |= find_oddities(m, type, &result);
        /* Devices differ in what they make of a NaN, and shaders notice. */
        if (oddities & HAS_NAN || !modes_allow(m, oddities))
            return id;
    }
    return constant_of(m, type, result.lane);
}

static ir_id fold_extract(ir_module *m, ir_id id)
{
    ir_id value = ir_operand(m, id, 0);
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
        if (ir_literal(m, id, i) >= ir_part_count(m, ir_type_of(m, value)))
            return id;
        value = ir_constant_part(m, value, ir_literal(m, id, i));
    }
    return value;
}

/* Gives IR_NONE if a composite on the way is too large to spell out. */
static ir_id with_part(ir_module *m, ir_id insert, ir_id whole, uint32_t depth)
{
    if (depth == ir_literal_count(m, insert))
        return ir_operand(m, insert, 0);
    ir_id parts[LARGEST_REBUILT_COMPOSITE];
    uint32_t count = ir_part_count(m, ir_type_of(m, whole));
    uint32_t index = ir_literal(m, insert, depth);
    if (index >= count || count > LARGEST_REBUILT_COMPOSITE)
        return IR_NONE;
    for (uint32_t i = 0; i < count; i++)
        parts[i] = ir_constant_part(m, whole, i);
    parts[index] = with_part(m, insert, parts[index], depth + 1);
    return parts[index] ? ir_composite(m, ir_type_of(m, whole), parts, count) : IR_NONE;
}

/* A construct, or a shuffle, which picks from the parts of its operands. */
static ir_id fold_parts(ir_module *m, ir_id id)
{
    ir_id type = ir_type_of(m, id);
    if (!ir_part_count(m, type))
        return id;
    /* A long vector of zeros is one node, and its lanes could be billions. */
    for (uint32_t i = 0; ir_op_of(m, type) == IR_OP_TYPE_VECTOR && i < ir_operand_count(m, id); i++)
        if (ir_part_count(m, ir_type_of(m, ir_operand(m, id, i))) > IR_MAX_LANES)
            return id;
    ir_scratch_mark mark = ir_scratch_save(m->context);
    ir_words parts = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        uint32_t lanes = ir_op_of(m, type) == IR_OP_TYPE_VECTOR ? ir_part_count(m, ir_type_of(m, operand)) : 0;
        for (uint32_t lane = 0; lane < IR_MAX(lanes, 1); lane++)
            ir_push(m->context, &parts, lanes ? ir_constant_part(m, operand, lane) : operand);
    }
    uint32_t first = ir_op_of(m, id) == IR_OP_SHUFFLE ? parts.count : 0;
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
        uint32_t lane = ir_literal(m, id, i);
        ir_push(m->context, &parts, parts.items[lane == IR_UNDEFINED_LANE ? 0 : lane]);
    }
    ir_id value = ir_composite(m, type, IR_ITEMS_FROM(&parts, first), parts.count - first);
    ir_scratch_restore(m->context, mark);
    return value;
}

ir_id ir_fold_constant(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    for (uint32_t i = ir_operand_count(m, id); i--;) {
        ir_id operand = ir_operand(m, id, i);
        if (!ir_is_known(m, operand) && ir_op_of(m, operand) != IR_OP_UNDEF && ir_op_of(m, operand) != IR_OP_LITERAL)
            return id;
    }
    ir_id type = ir_type_of(m, id);
    if (!ir_has_trait(m, id, IR_PURE) || ir_has_flag(m, id, IR_DISTINCT) ||
        ir_type_has_trait(m, type, IR_TYPE_OPAQUE) || !ir_can_compute_with(m, type))
        return id;
    switch (ir_op_of(m, id)) {
    case IR_OP_EXTRACT:
        return fold_extract(m, id);
    case IR_OP_INSERT: {
        ir_id value = with_part(m, id, ir_operand(m, id, 1), 0);
        return value ? value : id;
    }
    case IR_OP_CONSTRUCT:
    case IR_OP_SHUFFLE:
        return fold_parts(m, id);
    default:
        return evaluate(m, id);
    }
}
