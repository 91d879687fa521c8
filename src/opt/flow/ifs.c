/* Makes one `if` of two: one inside the other, two on the same condition, or two that leave the same way. */
#include "opt/flow/flow.h"

enum { LONGEST_GAP = 16, MOST_JOINED_CONDITIONS = 4 };

static ir_id before_phis(const ir_module *m, ir_id id)
{
    do
        id = ir_previous(m, id);
    while (ir_op_of(m, id) == IR_OP_PHI);
    return id;
}

static bool is_plain_if(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_IF && !ir_has_flag(m, id, IR_DONT_EXPAND);
}

static bool is_then(const ir_module *m, ir_id arm)
{
    return ir_sibling(m, arm) != IR_NONE;
}

/* Has `arm` run only if `also` would run too. */
static void join_conditions(ir_flow *f, ir_id arm, ir_id also)
{
    ir_module *m = f->b->m;
    ir_id construct = ir_parent(m, arm);
    ir_id other = ir_operand(m, ir_parent(m, also), 0);
    ir_builder_move(f->b, construct);
    if (is_then(m, arm) != is_then(m, also))
        other = ir_build(f->b, IR_RECIPE(.op = IR_OP_NOT, .type = IR_BOOL, IR_OPERANDS(other)));
    ir_id both = ir_build(f->b, IR_RECIPE(.op = is_then(m, arm) ? IR_OP_AND : IR_OP_OR, .type = IR_BOOL,
                                          IR_OPERANDS(ir_operand(m, construct, 0), other)));
    ir_set_operand(m, construct, 0, both);
    ir_at(m, construct)->literal_count = 1;
}

/* ---- if a { if b { ... } } */

/* Whether an arm of `inner` does nothing but what the jump `skip` does. */
static bool skips_likewise(const ir_module *m, ir_id arm, ir_id skip)
{
    ir_id inner = ir_parent(m, arm);
    ir_id edge = ir_next(m, arm);
    ir_id onward = ir_skip_phis(m, inner);
    if (!ir_jumps_to(m, edge, inner))
        return ir_same_terminator(m, edge, skip);
    if (!ir_jumps_to(m, onward, ir_jump_target(m, skip)))
        return false;
    for (uint32_t i = 0; i < ir_operand_count(m, skip); i++)
        if (ir_value_on_edge(m, ir_operand(m, onward, i), inner, edge) != ir_operand(m, skip, i))
            return false;
    return true;
}

static bool merge_nested(ir_flow *f, ir_id arm)
{
    ir_module *m = f->b->m;
    ir_id skip = ir_next(m, ir_other_arm(m, arm));
    ir_id inner = before_phis(m, ir_terminator(m, arm));
    uint32_t budget = IR_SPECULATION_BUDGET;
    if (ir_op_of(m, skip) != IR_OP_JUMP || !is_plain_if(m, inner) || !ir_can_forward_exits(m, inner) ||
        !ir_can_speculate(m, ir_next(m, arm), inner, &budget))
        return false;
    IR_FOR_EACH_REGION(m, idle, inner) {
        if (!skips_likewise(m, idle, skip))
            continue;
        ir_id busy = ir_other_arm(m, idle);
        ir_speculate(f, ir_next(m, arm), inner, ir_parent(m, arm));
        join_conditions(f, arm, busy);
        ir_forward_exits(m, inner);
        ir_remove_after(m, inner);
        ir_move_rest(m, ir_next(m, busy), arm);
        ir_remove(m, inner);
        return true;
    }
    return false;
}

/* ---- if a { return }  if b { return } */

static uint32_t count_conditions(const ir_module *m, ir_id condition, uint32_t depth)
{
    if (depth == MOST_JOINED_CONDITIONS || (ir_op_of(m, condition) != IR_OP_AND && ir_op_of(m, condition) != IR_OP_OR))
        return 1;
    return count_conditions(m, ir_operand(m, condition, 0), depth + 1) +
           count_conditions(m, ir_operand(m, condition, 1), depth + 1);
}

/* The tests of a loop stay apart, for whoever counts its trips. */
static bool merge_guards(ir_flow *f, ir_id second)
{
    ir_module *m = f->b->m;
    ir_id leaving = ir_leaving_arm(m, second);
    ir_id way_out = ir_next(m, leaving);
    if (!leaving || !ir_has_trait(m, way_out, IR_TERMINATOR) ||
        (ir_op_of(m, way_out) == IR_OP_JUMP && ir_op_of(m, ir_jump_target(m, way_out)) == IR_OP_LOOP))
        return false;
    ir_id first = ir_previous(m, second);
    for (uint32_t i = 0; i < LONGEST_GAP && ir_has_trait(m, first, IR_PURE | IR_READS); i++)
        first = ir_previous(m, first);
    ir_id earlier = is_plain_if(m, first) ? ir_leaving_arm(m, first) : IR_NONE;
    uint32_t budget = IR_SPECULATION_BUDGET;
    if (!earlier || !ir_same_terminator(m, way_out, ir_next(m, earlier)) ||
        count_conditions(m, ir_operand(m, first, 0), 0) >= MOST_JOINED_CONDITIONS ||
        !ir_can_speculate(m, ir_next(m, first), second, &budget))
        return false;
    ir_speculate(f, ir_next(m, first), second, first);
    join_conditions(f, ir_other_arm(m, leaving), ir_other_arm(m, earlier));
    ir_remove(m, first);
    return true;
}

/* ---- if a { ... }  if a { ... } */

/* Such code may count on the other arm of the `if` before it having run. */
static bool may_wait_for_others(const ir_module *m, ir_id construct)
{
    IR_WALK(m, id, construct)
        if (ir_op_of(m, id) == IR_OP_LOOP || ir_has_flag(m, id, IR_VOLATILE) ||
            (ir_has_trait(m, id, IR_READS) && ir_has_trait(m, id, IR_WRITES)))
            return true;
    return false;
}

/* An exit from `first` with the values that `edge` gave it, and those that `jump` gives the `if` after it. */
static void extend_exit(ir_module *m, ir_id first, ir_id edge, ir_id jump)
{
    uint32_t count = ir_operand_count(m, edge);
    ir_id exit = ir_create_jump(m, first, count + ir_operand_count(m, jump));
    for (uint32_t i = 0; i < ir_operand_count(m, exit); i++)
        ir_set_operand(m, exit, i, i < count ? ir_operand(m, edge, i) : ir_operand(m, jump, i - count));
    ir_insert_before(m, exit, jump);
    ir_remove(m, jump);
}

static bool merge_adjacent(ir_flow *f, ir_id second)
{
    ir_module *m = f->b->m;
    ir_id first = before_phis(m, second);
    if (ir_op_of(m, first) != IR_OP_IF || ir_operand(m, first, 0) != ir_operand(m, second, 0) ||
        (ir_at(m, first)->flags ^ ir_at(m, second)->flags) & (IR_EXPAND | IR_DONT_EXPAND) || !ir_is_diamond(m, first) ||
        ir_operand_count(m, ir_next_jump(m, first)) > IR_MOST_FORWARDED_VALUES || may_wait_for_others(m, second))
        return false;
    ir_id edges[2] = {ir_terminator(m, ir_first_region(m, first)),
                      ir_terminator(m, ir_sibling(m, ir_first_region(m, first)))};
    ir_id arms[2] = {ir_first_region(m, second), ir_sibling(m, ir_first_region(m, second))};
    uint32_t side = 0;
    IR_WALK(m, id, second) {
        side |= id == arms[1];
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
            ir_set_operand(m, id, i, ir_value_on_edge(m, ir_operand(m, id, i), first, edges[side]));
        if (ir_jumps_to(m, id, second))
            extend_exit(m, first, edges[side], id);
    }
    for (uint32_t i = 0; i < 2; i++) {
        ir_move_rest(m, ir_next(m, arms[i]), edges[i]);
        ir_remove(m, edges[i]);
    }
    ir_remove(m, second);
    return true;
}

bool ir_merge_ifs(ir_flow *f, ir_id construct)
{
    const ir_module *m = f->b->m;
    if (merge_adjacent(f, construct))
        return true;
    if (!is_plain_if(m, construct))
        return false;
    ir_id first = ir_first_region(m, construct);
    bool changed = merge_nested(f, first) || merge_nested(f, ir_sibling(m, first));
    return merge_guards(f, construct) || changed;
}
