#include "ir/restructure.h"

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
