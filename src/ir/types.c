#include "ir/types.h"

#include "ir/constants.h"
#include "ir/notes.h"

enum { DEEPEST = 1023 }; /* That ir_node can record. */

/* The row of `common_types` for a signed integer. The others go by their kind. */
enum { SIGNED_ROW = IR_KIND_OTHER };

static bool is_cached(const ir_module *m, ir_id type, ir_op op)
{
    return ir_op_of(m, type) == op && !ir_at(m, type)->flags;
}

ir_id ir_int_type(ir_module *m, uint32_t bits, bool is_signed)
{
    ir_id *cached = m->common_types[is_signed ? SIGNED_ROW : IR_KIND_INT];
    if (bits == 32 && is_cached(m, *cached, IR_OP_TYPE_INT))
        return *cached;
    ir_id type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_INT, IR_LITERALS(bits, is_signed)));
    *cached = bits == 32 ? type : *cached;
    return type;
}

ir_id ir_float_type(ir_module *m, uint32_t bits)
{
    ir_id *cached = m->common_types[IR_KIND_FLOAT];
    if (bits == 32 && is_cached(m, *cached, IR_OP_TYPE_FLOAT))
        return *cached;
    ir_id type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_FLOAT, IR_LITERALS(bits)));
    *cached = bits == 32 ? type : *cached;
    return type;
}

ir_id ir_vector_type(ir_module *m, ir_id scalar, uint32_t lanes)
{
    if (lanes == 1)
        return scalar;
    ir_shape shape = ir_has_trait(m, scalar, IR_IS_TYPE) ? ir_shape_of_type(m, scalar) : (ir_shape){0};
    ir_id *row = m->common_types[shape.traits & IR_TYPE_SIGNED ? SIGNED_ROW : shape.kind];
    ir_id *cached = lanes >= 2 && lanes <= IR_COUNT_OF(m->common_types[0]) ? &row[lanes - 1] : &(ir_id){IR_NONE};
    if (!is_cached(m, *cached, IR_OP_TYPE_VECTOR) || *ir_raw_operands(m, *cached) != scalar)
        *cached = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_VECTOR, IR_OPERANDS(scalar), IR_LITERALS(lanes)));
    return *cached;
}

ir_id ir_pointer_type(ir_module *m, uint32_t storage, ir_id pointee)
{
    ir_id pointer = ir_at(m, pointee)->last_pointer;
    if (ir_op_of(m, pointer) == IR_OP_TYPE_POINTER && ir_literal(m, pointer, 0) == storage)
        return pointer;
    pointer = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_POINTER, IR_OPERANDS(pointee), IR_LITERALS(storage, 0)));
    if (pointee)
        ir_at(m, pointee)->last_pointer = pointer;
    return pointer;
}

ir_id ir_type_with_sign(ir_module *m, ir_id type, bool is_signed)
{
    ir_shape shape = ir_shape_of_type(m, type);
    if (((shape.traits & IR_TYPE_SIGNED) != 0) == is_signed)
        return type;
    return ir_vector_type(m, ir_int_type(m, shape.bits, is_signed), shape.lanes);
}

bool ir_is_physical_storage(const ir_module *m, uint32_t storage)
{
    return storage == SpvStorageClassPhysicalStorageBuffer || m->addressing_model == SpvAddressingModelPhysical32 ||
           m->addressing_model == SpvAddressingModelPhysical64;
}

static ir_shape number_shape(ir_kind kind, uint32_t bits, bool is_plain)
{
    uint8_t small = bits < 32 ? IR_TYPE_SMALL : 0;
    if (!is_plain)
        return (ir_shape){.traits = small | IR_TYPE_EXOTIC};
    return (ir_shape){(uint8_t)kind, (uint8_t)bits, 1, small};
}

/* Carried types whose values are data, where the rest are handles. */
static bool is_carried_data(uint32_t opcode)
{
    return opcode == SpvOpTypeCooperativeMatrixKHR || opcode == SpvOpTypeCooperativeMatrixNV ||
           opcode == SpvOpTypeVectorIdEXT || opcode == SpvOpTypeTensorLayoutNV || opcode == SpvOpTypeTensorViewNV;
}

/* `inherited` is the traits of all its parts together. */
static ir_shape shape_from_parts(const ir_module *m, ir_id type, uint8_t inherited)
{
    const uint32_t *literals = ir_literals(m, type);
    ir_shape aggregate = {.traits = inherited & (IR_TYPE_OPAQUE | IR_TYPE_SMALL | IR_TYPE_UNSIZED)};
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_VOID:
        return aggregate;
    case IR_OP_TYPE_BOOL:
        return (ir_shape){IR_KIND_BOOL, 1, 1, 0};
    case IR_OP_TYPE_INT: {
        uint32_t bits = literals[0];
        ir_shape shape = number_shape(IR_KIND_INT, bits, bits == 8 || bits == 16 || bits == 32 || bits == 64);
        shape.traits |= literals[1] ? IR_TYPE_SIGNED : 0;
        return shape;
    }
    case IR_OP_TYPE_FLOAT: {
        uint32_t bits = literals[0];
        bool is_ieee = ir_literal_count(m, type) == 1 && (bits == 16 || bits == 32 || bits == 64);
        return number_shape(IR_KIND_FLOAT, bits, is_ieee);
    }
    case IR_OP_TYPE_VECTOR: {
        ir_shape shape = ir_shape_of_type(m, ir_operand(m, type, 0));
        if (shape.lanes != 1 || literals[0] < 2 || literals[0] > IR_MAX_LANES)
            return (ir_shape){.traits = aggregate.traits | IR_TYPE_EXOTIC};
        shape.lanes = (uint8_t)literals[0];
        return shape;
    }
    case IR_OP_TYPE_MATRIX:
        return (ir_shape){.traits = inherited};
    case IR_OP_TYPE_ARRAY:
    case IR_OP_TYPE_RUNTIME_ARRAY:
        aggregate.traits |= ir_part_count(m, type) ? 0 : IR_TYPE_UNSIZED;
        return aggregate;
    case IR_OP_TYPE_STRUCT:
        return aggregate;
    case IR_OP_TYPE_POINTER:
        return (ir_shape){.traits = ir_is_physical_storage(m, literals[0]) ? 0 : IR_TYPE_OPAQUE};
    case IR_OP_TYPE_CARRIED:
        return (ir_shape){.traits = IR_TYPE_EXOTIC | (is_carried_data(literals[0]) ? 0 : IR_TYPE_OPAQUE)};
    default:
        return (ir_shape){.traits = IR_TYPE_OPAQUE};
    }
}

void ir_describe_type(ir_module *m, ir_id type)
{
    uint32_t depth = 0;
    uint64_t below = 0;
    uint8_t inherited = 0;
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
        ir_id part = ir_operand(m, type, i);
        if (ir_has_trait(m, part, IR_IS_TYPE)) {
            depth = IR_MAX(depth, ir_at(m, part)->depth);
            below += ir_at(m, part)->tree_size;
            inherited |= ir_shape_of_type(m, part).traits;
        }
    }
    /* Only these can close a cycle, so nothing that recurses over types follows them. */
    if (ir_op_of(m, type) == IR_OP_TYPE_POINTER && ir_is_physical_storage(m, ir_literal(m, type, 0)) &&
        ir_op_of(m, ir_operand(m, type, 0)) == IR_OP_TYPE_STRUCT)
        below = depth = 0;
    ir_at(m, type)->depth = IR_MIN(depth + 1, DEEPEST) & DEEPEST;
    ir_at(m, type)->tree_size = IR_MIN(below + 1, IR_MAX_TREE_SIZE) & IR_MAX_TREE_SIZE;
    ir_at(m, type)->last_pointer = IR_NONE; /* A duplicate has its original's. */
    ir_at(m, type)->shape = shape_from_parts(m, type, inherited);
    m->made_widths[ir_shape_of_type(m, type).kind] |= ir_shape_of_type(m, type).bits;
}

uint32_t ir_part_count(const ir_module *m, ir_id type)
{
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_VECTOR:
    case IR_OP_TYPE_MATRIX:
        return ir_literal(m, type, 0);
    case IR_OP_TYPE_STRUCT:
        return ir_operand_count(m, type);
    case IR_OP_TYPE_ARRAY: {
        ir_id length = ir_operand(m, type, 1);
        bool is_known = ir_op_of(m, length) == IR_OP_CONSTANT && ir_constant_bits(m, length) <= UINT32_MAX;
        return is_known ? ir_literal(m, length, 0) : 0;
    }
    default:
        return 0;
    }
}

ir_id ir_part_type(const ir_module *m, ir_id type, uint32_t index)
{
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_STRUCT:
        return index < ir_operand_count(m, type) ? ir_operand(m, type, index) : IR_NONE;
    case IR_OP_TYPE_VECTOR:
    case IR_OP_TYPE_MATRIX:
    case IR_OP_TYPE_ARRAY:
    case IR_OP_TYPE_RUNTIME_ARRAY:
    case IR_OP_TYPE_CARRIED: {
        ir_id first = ir_operand_count(m, type) ? ir_operand(m, type, 0) : IR_NONE;
        return ir_has_trait(m, first, IR_IS_TYPE) ? first : IR_NONE;
    }
    default:
        return IR_NONE;
    }
}

bool ir_can_compute_with(const ir_module *m, ir_id type)
{
    ir_shape shape = ir_shape_of_type(m, type);
    if (!(shape.traits & IR_TYPE_SMALL))
        return true;
    if (shape.kind == IR_KIND_FLOAT)
        return ir_declares_capability(m, SpvCapabilityFloat16);
    if (shape.kind == IR_KIND_INT)
        return ir_declares_capability(m, shape.bits == 8 ? SpvCapabilityInt8 : SpvCapabilityInt16);
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
        ir_id part = ir_operand(m, type, i);
        bool repeats = i && part == ir_operand(m, type, i - 1);
        if (!repeats && ir_has_trait(m, part, IR_IS_TYPE) && !ir_can_compute_with(m, part))
            return false;
    }
    return true;
}
