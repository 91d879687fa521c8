/* Runs both arms of a cheap `if`, and selects between their results. */
#include "opt/flow/flow.h"

enum { ASKED_BUDGET = 256, MOST_SELECTED_LANES = 16 };

void ir_speculate(ir_flow *f, ir_id first, ir_id end, ir_id before)
{
    ir_builder *b = f->b;
    ir_module *m = b->m;
    /* One by one, so that none is taken to equal a value further down. */
    for (ir_id id = first, next = IR_NONE; id != end; id = next) {
        next = ir_next(m, id);
        ir_relocate(m, id, before);
        ir_drop_promises(m, id);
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
