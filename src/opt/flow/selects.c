/* Runs both arms of a cheap `if`, and selects between their results. */
#include "analysis/pointers.h"
#include "opt/flow/flow.h"

/* Costs are in quarters of a scalar instruction, so that what is nearly free is still bounded. */
enum { QUARTERS = 4, SLOW = 4, VERY_SLOW = 16, ASKED_BUDGET = 256, MOST_SELECTED_LANES = 16 };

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
    if (ir_has_trait(m, id, IR_DEREF))
        return stays_in_bounds(m, id);
    if (ir_op_of(m, id) == IR_OP_LOAD)
        return ir_shape_of(m, id).kind && ir_operand_count(m, id) == 1 && !ir_is_volatile_access(m, id) &&
               is_always_readable(m, ir_operand(m, id, 0));
    if (!ir_has_trait(m, id, IR_PURE) || ir_has_flag(m, id, IR_DISTINCT) ||
        ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE | IR_TYPE_EXOTIC))
        return false;
    if (ir_has_trait(m, id, IR_MAY_FAULT))
        return has_safe_divisor(m, id);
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

static uint32_t cost_of(const ir_module *m, ir_id id)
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
        return QUARTERS * cost_per_lane(m, id) * IR_MAX(ir_shape_of(m, id).lanes, 1U);
    }
}

bool ir_can_speculate(const ir_module *m, ir_id first, ir_id end, uint32_t *budget)
{
    uint32_t cost = 0;
    for (ir_id id = first; id != end; id = ir_next(m, id)) {
        if (!ir_is_speculatable(m, id))
            return false;
        cost += cost_of(m, id);
        if (cost / QUARTERS > *budget)
            return false;
    }
    *budget -= cost / QUARTERS;
    return true;
}

void ir_speculate(ir_flow *f, ir_id first, ir_id end, ir_id before)
{
    ir_builder *b = f->b;
    ir_module *m = b->m;
    /* One by one, so that none is taken to equal a value further down. */
    for (ir_id id = first, next = IR_NONE; id != end; id = next) {
        next = ir_next(m, id);
        ir_unlink(m, id);
        ir_insert_before(m, id, before);
        ir_at(m, id)->flags &= ~(uint32_t)(IR_NO_SIGNED_WRAP | IR_NO_UNSIGNED_WRAP);
        ir_update_operands(m, id);
        ir_builder_move(b, id);
        ir_id value = b->refine(b, id);
        if (value != id)
            ir_replace(m, id, value);
    }
}

static bool can_select_phis(const ir_module *m, ir_id construct)
{
    uint32_t lanes = 0;
    IR_FOR_EACH_PHI(m, phi, construct) {
        if (!ir_can_select(m, ir_type_of(m, phi)) || ir_has_flag(m, phi, IR_DISTINCT))
            return false;
        uint32_t own = ir_is_pointer(m, phi) ? 1 : ir_shape_of(m, phi).lanes;
        lanes += own ? own : MOST_SELECTED_LANES;
    }
    return lanes <= MOST_SELECTED_LANES || ir_has_flag(m, construct, IR_EXPAND);
}

static ir_id select_bool(ir_builder *b, ir_id condition, ir_id if_true, ir_id if_false)
{
    ir_module *m = b->m;
    ir_id yes = ir_constant(m, IR_BOOL, true);
    ir_id no = ir_constant(m, IR_BOOL, false);
    if_true = if_true == condition ? yes : if_true;
    if_false = if_false == condition ? no : if_false;
    if (if_true == yes && if_false == no)
        return condition;
    if (if_true == no && if_false == yes)
        return ir_build(b, IR_RECIPE(.op = IR_OP_NOT, .type = IR_BOOL, IR_OPERANDS(condition)));
    if (if_false == no && !ir_is_global(m, if_true))
        return ir_build(b, IR_RECIPE(.op = IR_OP_AND, .type = IR_BOOL, IR_OPERANDS(condition, if_true)));
    if (if_true == yes && !ir_is_global(m, if_false))
        return ir_build(b, IR_RECIPE(.op = IR_OP_OR, .type = IR_BOOL, IR_OPERANDS(condition, if_false)));
    return ir_build_select(b, condition, if_true, if_false);
}

static ir_id select_for(ir_builder *b, ir_id phi, ir_id condition, ir_id if_true, ir_id if_false)
{
    ir_module *m = b->m;
    if (ir_type_of(m, phi) == IR_BOOL)
        return select_bool(b, condition, if_true, if_false);
    uint32_t first_new = m->node_count;
    ir_id value = ir_build_select(b, condition, if_true, if_false);
    if (value >= first_new && ir_op_of(m, value) == IR_OP_SELECT)
        ir_at(m, value)->flags |= ir_at(m, phi)->flags & IR_RELAXED;
    return value;
}

bool ir_flatten_if(ir_flow *f, ir_id construct)
{
    ir_module *m = f->b->m;
    ir_id arms[2] = {ir_first_region(m, construct), ir_sibling(m, ir_first_region(m, construct))};
    ir_id exits[2] = {ir_terminator(m, arms[0]), ir_terminator(m, arms[1])};
    if (ir_has_flag(m, construct, IR_DONT_EXPAND) || !ir_jumps_to(m, exits[0], construct) ||
        !ir_jumps_to(m, exits[1], construct))
        return false;
    uint32_t budget = ir_has_flag(m, construct, IR_EXPAND) ? ASKED_BUDGET : IR_SPECULATION_BUDGET;
    if (!ir_can_speculate(m, ir_next(m, arms[0]), exits[0], &budget) ||
        !ir_can_speculate(m, ir_next(m, arms[1]), exits[1], &budget) || !can_select_phis(m, construct))
        return false;
    for (uint32_t i = 0; i < 2; i++)
        ir_speculate(f, ir_next(m, arms[i]), exits[i], construct);
    ir_builder_move(f->b, construct);
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, construct) {
        ir_id value = select_for(f->b, phi, ir_operand(m, construct, 0), ir_operand(m, exits[0], index),
                                 ir_operand(m, exits[1], index));
        ir_replace(m, phi, value);
        index++;
    }
    ir_remove(m, construct);
    return true;
}
