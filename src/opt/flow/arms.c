/* Does once, before or after an `if`, what both of its arms do. */
#include "analysis/pointers.h"
#include "opt/flow/flow.h"

enum { WINDOW = 12, MOST_PHIS = 32 };

static bool is_movable(const ir_module *m, ir_id id)
{
    if (ir_op_of(m, id) == IR_OP_LOAD || ir_op_of(m, id) == IR_OP_STORE) {
        if (ir_is_volatile_access(m, id))
            return false;
    } else if (!ir_has_trait(m, id, IR_PURE)) {
        return false;
    }
    return !ir_type_of(m, id) || ir_has_trait(m, id, IR_DEREF) ||
           !ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE | IR_TYPE_EXOTIC);
}

static bool is_obstacle(const ir_module *m, ir_id id)
{
    return ir_has_trait(m, id, IR_WRITES | IR_CONSTRUCT | IR_TERMINATOR);
}

/* ---- Heads */

/* Equal operands are defined outside both arms. */
static bool are_equal(const ir_module *m, ir_id a, ir_id b)
{
    return ir_same_operation(m, a, b) && ir_same_operands(m, a, b);
}

static ir_id find_twin(const ir_module *m, ir_id id, ir_id arm)
{
    ir_id other = ir_next(m, arm);
    for (uint32_t i = 0; i < WINDOW; i++, other = ir_next(m, other)) {
        if (are_equal(m, id, other))
            return other;
        if (is_obstacle(m, other) || ir_op_of(m, id) == IR_OP_STORE)
            break;
    }
    return IR_NONE;
}

static bool merge_heads(ir_module *m, ir_id construct)
{
    ir_id arm = ir_first_region(m, construct);
    uint32_t passed = 0;
    bool changed = false;
    IR_FOR_EACH_SAFE(m, id, arm) {
        bool may_move = is_movable(m, id) && !(passed && ir_op_of(m, id) == IR_OP_STORE);
        ir_id twin = may_move ? find_twin(m, id, ir_sibling(m, arm)) : IR_NONE;
        if (twin) {
            ir_relocate(m, id, construct);
            ir_replace(m, twin, id);
            changed = true;
        } else if (is_obstacle(m, id) || ++passed == WINDOW) {
            break;
        }
    }
    return changed;
}

/* ---- Tails */

/* Whether a phi may stand for an operand that is `a` in one arm and `b` in the other. */
static bool may_differ(const ir_module *m, ir_id user, ir_id a, ir_id b)
{
    ir_id type = ir_type_of(m, a);
    if (type != ir_type_of(m, b) || !ir_shape_of_type(m, type).kind || !ir_can_select(m, type))
        return false;
    /* Vulkan wants a conversion that has a rounding mode to be stored directly. */
    if (ir_op_of(m, user) == IR_OP_STORE)
        return ir_operand(m, user, 1) == a && ir_operand_count(m, user) == 2 && !ir_has_flag(m, a, IR_ROUNDING) &&
               !ir_has_flag(m, b, IR_ROUNDING);
    if (ir_op_of(m, user) == IR_OP_CONSTRUCT || ir_op_of(m, user) == IR_OP_INSERT)
        return true;
    /* Arithmetic is often cheaper with a constant. */
    return ir_has_trait(m, user, IR_PER_LANE) && !ir_is_constant(m, a) && !ir_is_constant(m, b);
}

/* Gives false if more than one operand differs. `at` is then that one, or the operand count. */
static bool find_difference(const ir_module *m, const ir_id tails[2], uint32_t *at)
{
    uint32_t count = ir_operand_count(m, tails[0]);
    *at = count;
    for (uint32_t i = 0; i < count; i++) {
        ir_id a = ir_operand(m, tails[0], i);
        ir_id b = ir_operand(m, tails[1], i);
        if (a == b)
            continue;
        if (*at != count || !may_differ(m, tails[0], a, b))
            return false;
        *at = i;
    }
    return true;
}

static bool merge_tail(ir_flow *f, ir_id construct, const ir_id exits[2])
{
    ir_module *m = f->b->m;
    const ir_id tails[2] = {ir_previous(m, exits[0]), ir_previous(m, exits[1])};
    uint32_t at = 0;
    if (!is_movable(m, tails[0]) || ir_has_trait(m, tails[0], IR_DEREF) || !ir_same_operation(m, tails[0], tails[1]) ||
        !find_difference(m, tails, &at))
        return false;
    f->keep.count = 0;
    for (uint32_t i = 0; i < ir_operand_count(m, exits[0]); i++) {
        bool is_result = ir_operand(m, exits[0], i) == tails[0];
        if (is_result != (ir_operand(m, exits[1], i) == tails[1]))
            return false;
        IR_PUSH(m->context, &f->keep, !is_result);
    }
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, construct)
        if (!f->keep.items[index++])
            ir_replace(m, phi, tails[0]);
    ir_compact_edges(m, construct, f->keep.items);
    ir_id after = ir_skip_phis(m, construct);
    if (at < ir_operand_count(m, tails[0])) {
        ir_id phi = ir_add_phi(m, ir_previous(m, after), ir_type_of(m, ir_operand(m, tails[0], at)));
        ir_id values[2] = {ir_operand(m, tails[0], at), ir_operand(m, tails[1], at)};
        uint32_t flags[2] = {ir_at(m, values[0])->flags, ir_at(m, values[1])->flags};
        ir_at(m, phi)->flags = ((flags[0] | flags[1]) & IR_NON_UNIFORM) | (flags[0] & flags[1] & IR_RELAXED);
        ir_append_operand(m, exits[0], values[0]);
        ir_append_operand(m, exits[1], values[1]);
        ir_set_operand(m, tails[0], at, phi);
    }
    ir_relocate(m, tails[0], after);
    ir_remove(m, tails[1]);
    return true;
}

bool ir_merge_arms(ir_flow *f, ir_id construct)
{
    ir_module *m = f->b->m;
    ir_id first = ir_first_region(m, construct);
    ir_id second = ir_sibling(m, first);
    if (ir_is_bare(m, first) || ir_is_bare(m, second))
        return false;
    bool changed = merge_heads(m, construct);
    const ir_id exits[2] = {ir_terminator(m, first), ir_terminator(m, second)};
    if (ir_is_diamond(m, construct))
        while (ir_operand_count(m, exits[0]) <= MOST_PHIS && merge_tail(f, construct, exits))
            changed = true;
    return changed;
}
