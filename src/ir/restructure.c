#include "ir/restructure.h"

#include "ir/debug.h"

ir_id ir_leaving_arm(const ir_module *m, ir_id id)
{
    ir_id exit = ir_op_of(m, id) == IR_OP_IF ? ir_only_exit(m, id) : IR_NONE;
    if (!exit || ir_enclosing(m, exit) != id || ir_operand_count(m, exit) || !ir_is_bare(m, ir_parent(m, exit)))
        return IR_NONE;
    return ir_other_arm(m, ir_parent(m, exit));
}

bool ir_is_diamond(const ir_module *m, ir_id construct)
{
    uint32_t count = 0;
    IR_FOR_EACH_EDGE(m, edge, construct) {
        if (ir_enclosing(m, edge) != construct)
            return false;
        count++;
    }
    return count == 2;
}

bool ir_same_operation(const ir_module *m, ir_id a, ir_id b)
{
    const ir_node *x = ir_at(m, a);
    const ir_node *y = ir_at(m, b);
    if (x->op != y->op || x->type != y->type || (x->flags ^ y->flags) & ~(uint32_t)IR_ROOMY || x->flags & IR_DISTINCT ||
        x->operand_count != y->operand_count || x->literal_count != y->literal_count)
        return false;
    for (uint32_t i = 0; i < x->literal_count; i++)
        if (ir_literal(m, a, i) != ir_literal(m, b, i))
            return false;
    return true;
}

bool ir_same_terminator(const ir_module *m, ir_id a, ir_id b)
{
    if (!ir_has_trait(m, a, IR_TERMINATOR) || ir_op_of(m, a) == IR_OP_EMIT_MESH_TASKS || !ir_same_operation(m, a, b))
        return false;
    for (uint32_t i = 0; i < ir_operand_count(m, a); i++)
        if (ir_operand(m, a, i) != ir_operand(m, b, i))
            return false;
    return true;
}

ir_id ir_value_on_edge(const ir_module *m, ir_id value, ir_id target, ir_id edge)
{
    if (ir_op_of(m, value) != IR_OP_PHI)
        return value;
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        if (phi == value)
            return ir_operand(m, edge, index);
        index++;
    }
    return value;
}

void ir_redirect_exit(ir_module *m, ir_id exit, ir_id terminator)
{
    uint32_t count = ir_operand_count(m, terminator);
    ir_id copy = ir_op_of(m, terminator) == IR_OP_JUMP ? ir_create_jump(m, ir_jump_target(m, terminator), count)
                                                       : ir_duplicate(m, terminator);
    for (uint32_t i = 0; i < count; i++)
        ir_set_operand(m, copy, i, ir_value_on_edge(m, ir_operand(m, terminator, i), ir_jump_target(m, exit), exit));
    ir_at(m, copy)->location = ir_at(m, exit)->location;
    ir_at(m, copy)->origin = ir_at(m, exit)->origin;
    ir_insert_before(m, copy, exit);
    ir_remove(m, exit);
}

void ir_forward_exits(ir_module *m, ir_id construct)
{
    ir_id terminator = ir_skip_phis(m, construct);
    IR_FOR_EACH_EDGE(m, edge, construct)
        ir_redirect_exit(m, edge, terminator);
    ir_remove_after(m, construct);
    ir_insert_after(m, ir_allocate(m, IR_OP_UNREACHABLE, IR_NONE, 0, 0), construct);
}

void ir_settle_phis(ir_module *m, ir_id target, ir_id edge)
{
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, target)
        ir_replace(m, phi, ir_operand(m, edge, index++));
    ir_truncate_operands(m, edge, 0);
}

void ir_compact_edges(ir_module *m, ir_id target, const bool *keep)
{
    IR_FOR_EACH_EDGE(m, edge, target) {
        ir_id *operands = ir_raw_operands(m, edge);
        uint32_t kept = 0;
        for (uint32_t i = 0; i < ir_operand_count(m, edge); i++)
            if (keep[i])
                operands[kept++] = operands[i];
        ir_truncate_operands(m, edge, kept);
    }
}

void ir_relocate(ir_module *m, ir_id id, ir_id before)
{
    if (IR_UNLIKELY(ir_at(m, id)->notes) && !ir_has_flag(m, id, IR_DISTINCT))
        ir_hand_on_debug_notes(m, id, IR_NONE);
    ir_unlink(m, id);
    ir_insert_before(m, id, before);
}

void ir_remove_after(ir_module *m, ir_id id)
{
    while (ir_op_of(m, ir_next(m, id)) != IR_OP_REGION)
        ir_remove(m, ir_next(m, id));
}

void ir_dissolve_block(ir_module *m, ir_id block)
{
    ir_id exit = ir_next_jump(m, block);
    if (exit) {
        ir_settle_phis(m, block, exit);
        ir_remove(m, exit);
    } else {
        ir_remove_after(m, block);
    }
    ir_move_rest(m, ir_next(m, ir_first_region(m, block)), block);
    ir_remove(m, block);
}

/* Appends the next case to `region`. The code from `first` on, which falls through to it, goes into a block. */
static ir_id absorb_next_case(ir_module *m, ir_id region, ir_id first)
{
    ir_id next = ir_sibling(m, region);
    ir_id block = ir_create_construct(m, IR_OP_BLOCK, IR_NONE);
    ir_move_rest(m, first, ir_first_region(m, block));
    ir_append(m, region, block);
    for (ir_id jump = ir_next_jump(m, next); jump; jump = ir_next_jump(m, jump))
        ir_retarget(m, jump, block);
    ir_move_rest(m, ir_next(m, next), region);
    ir_at(m, region)->sibling = ir_sibling(m, next);
    ir_discard_region(m, next);
    return ir_skip_phis(m, block);
}

void ir_reduce_to_block(ir_module *m, ir_id construct, ir_id region)
{
    for (ir_id earlier = ir_first_region(m, construct); earlier != region; earlier = ir_sibling(m, earlier))
        ir_discard_region(m, earlier);
    ir_literals(m, construct)[0] = region;
    ir_settle_phis(m, region, region);
    for (ir_id first = ir_next(m, region); ir_sibling(m, region) && ir_next_jump(m, ir_sibling(m, region));)
        first = absorb_next_case(m, region, first);
    for (ir_id later = ir_sibling(m, region); later; later = ir_sibling(m, later))
        ir_discard_region(m, later);

    ir_truncate_operands(m, construct, 0);
    ir_node *node = ir_at(m, construct);
    node->op = IR_OP_BLOCK;
    node->flags = 0;
    node->literal_count = 1;
    node = ir_at(m, region);
    node->flags = 0;
    node->literal_count = 0;
    node->sibling = IR_NONE;
}

void ir_hoist_arm(ir_module *m, ir_id construct, ir_id arm)
{
    ir_id exit = ir_next_jump(m, construct);
    if (exit) {
        ir_settle_phis(m, construct, exit);
        ir_unlink(m, exit);
    } else {
        ir_remove_after(m, construct);
        exit = ir_create_jump(m, construct, 0);
    }
    ir_move_rest(m, ir_next(m, arm), ir_next(m, construct));
    ir_append(m, arm, exit);
}

void ir_swap_arms(ir_module *m, ir_id construct)
{
    uint32_t *literals = ir_literals(m, construct);
    ir_id first = literals[0];
    literals[0] = ir_sibling(m, first);
    ir_at(m, literals[0])->sibling = first;
    ir_at(m, first)->sibling = IR_NONE;
    if (ir_literal_count(m, construct) == 3) {
        uint32_t weight = literals[1];
        literals[1] = literals[2];
        literals[2] = weight;
    }
}
