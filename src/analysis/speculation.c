#include "analysis/speculation.h"

#include "analysis/pointers.h"
#include "ir/constants.h"

enum { SLOW = 4, VERY_SLOW = 16 };

static bool stays_in_bounds(const ir_module *m, ir_id deref)
{
    if (ir_op_of(m, deref) != IR_OP_ELEMENT)
        return ir_op_of(m, deref) == IR_OP_MEMBER;
    ir_id index = ir_operand(m, deref, 1);
    return ir_op_of(m, index) == IR_OP_CONSTANT &&
           ir_constant_bits(m, index) < ir_part_count(m, ir_pointee(m, ir_operand(m, deref, 0)));
}

/* A buffer may be unbound or too short, and an array of vertices may be shorter than its type. */
static bool is_always_readable(const ir_module *m, ir_id pointer)
{
    for (; ir_has_trait(m, pointer, IR_DEREF); pointer = ir_operand(m, pointer, 0))
        if (!stays_in_bounds(m, pointer))
            return false;
    if (ir_op_of(m, pointer) != IR_OP_VARIABLE)
        return false;
    uint32_t storage = ir_storage(m, pointer);
    return storage == SpvStorageClassFunction || storage == SpvStorageClassPrivate ||
           storage == SpvStorageClassPushConstant ||
           (storage == SpvStorageClassInput && ir_op_of(m, ir_pointee(m, pointer)) != IR_OP_TYPE_ARRAY);
}

static bool has_safe_divisor(const ir_module *m, ir_id id)
{
    uint64_t divisor = 0;
    return ir_op_infos[ir_op_of(m, id)].undefined_when == IR_UNDEFINED_BAD_DIVISOR &&
           ir_known_splat(m, ir_operand(m, id, 1), &divisor) && divisor &&
           divisor != ir_bit_mask(ir_shape_of(m, id).bits);
}

bool ir_is_speculatable(const ir_module *m, ir_id id)
{
    if (ir_has_flag(m, id, IR_DISTINCT))
        return false;
    if (ir_has_trait(m, id, IR_DEREF))
        return stays_in_bounds(m, id);
    if (ir_op_of(m, id) == IR_OP_LOAD)
        return ir_shape_of(m, id).kind && ir_operand_count(m, id) == 1 && !ir_is_volatile_access(m, id) &&
               is_always_readable(m, ir_operand(m, id, 0));
    if (!ir_has_trait(m, id, IR_PURE) || ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE | IR_TYPE_EXOTIC))
        return false;
    if (ir_has_trait(m, id, IR_MAY_FAULT))
        return has_safe_divisor(m, id);
    if (!ir_operand_count(m, id))
        return true;
    ir_op op = ir_op_of(m, id);
    return op != IR_OP_EXTRACT_DYNAMIC && op != IR_OP_INSERT_DYNAMIC && op != IR_OP_ARRAY_LENGTH &&
           op != IR_OP_POINTER_DIFF &&
           !ir_type_has_trait(m, ir_type_of(m, ir_operand(m, id, 0)), IR_TYPE_OPAQUE | IR_TYPE_EXOTIC);
}

static uint32_t cost_per_lane(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_FDIV || op == IR_OP_SMOOTHSTEP || op == IR_OP_SQRT || op == IR_OP_RSQRT || op == IR_OP_EXP2 ||
        op == IR_OP_LOG2 || ir_has_trait(m, id, IR_MAY_FAULT))
        return ir_shape_of(m, id).bits == 64 ? VERY_SLOW : SLOW;
    switch ((ir_signature)ir_op_infos[op].signature) {
    case IR_SIGNATURE_FLOAT_UNARY:
        return op >= IR_OP_FNEG && op <= IR_OP_DEGREES ? 1 : VERY_SLOW;
    case IR_SIGNATURE_FLOAT_BINARY:
        return (op >= IR_OP_FADD && op <= IR_OP_FSUB) || op == IR_OP_STEP ? 1 : VERY_SLOW;
    case IR_SIGNATURE_MATRIX:
        return VERY_SLOW;
    default:
        if (ir_has_trait(m, id, IR_PER_LANE) || op == IR_OP_SELECT || op == IR_OP_LOAD || op == IR_OP_VECTOR_SCALE ||
            op == IR_OP_ANY || op == IR_OP_ALL)
            return 1;
        return SLOW;
    }
}

uint32_t ir_cost_of(const ir_module *m, ir_id id)
{
    switch (ir_op_of(m, id)) {
    case IR_OP_MEMBER:
    case IR_OP_ELEMENT:
    case IR_OP_EXTRACT:
    case IR_OP_INSERT:
    case IR_OP_CONSTRUCT:
    case IR_OP_SHUFFLE:
    case IR_OP_BITCAST:
    case IR_OP_NOT:
        return 1;
    default:
        return IR_UNIT_COST * cost_per_lane(m, id) * IR_MAX(ir_shape_of(m, id).lanes, 1U);
    }
}

bool ir_can_speculate(const ir_module *m, ir_id first, ir_id end, uint32_t *budget)
{
    uint32_t cost = 0;
    for (ir_id id = first; id != end; id = ir_next(m, id)) {
        if (!ir_is_speculatable(m, id))
            return false;
        cost += ir_cost_of(m, id);
        if (cost / IR_UNIT_COST > *budget)
            return false;
    }
    *budget -= cost / IR_UNIT_COST;
    return true;
}
