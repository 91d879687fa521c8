/* Changes to the control-flow tree that several passes make. */
#ifndef IR_IR_RESTRUCTURE_H
#define IR_IR_RESTRUCTURE_H

#include "ir/control.h"

/* The one jump to a construct, or IR_NONE if there are none or several. */
static inline ir_id ir_only_exit(const ir_module *m, ir_id construct)
{
    ir_id jump = ir_next_jump(m, construct);
    return jump && !ir_next_jump(m, jump) ? jump : IR_NONE;
}

/* Replaces a target's phis by what `edge` gives them, and takes that edge's operands away. */
void ir_settle_phis(ir_module *m, ir_id target, ir_id edge);

/* Takes an operand from each edge for every false in `keep`, which has an entry per phi that the target had. */
void ir_compact_edges(ir_module *m, ir_id target, const bool *keep);

/* Removes all that follows an instruction in its region, the terminator too. */
void ir_remove_after(ir_module *m, ir_id id);

/* Puts a block's code in its place. The block has no exit, or only its terminator. */
void ir_dissolve_block(ir_module *m, ir_id block);

/*
 * Makes a construct a block that holds just what runs when `region` is entered: that arm of an if, that case and those
 * it falls through to, or the body of a loop that never repeats.
 */
void ir_reduce_to_block(ir_module *m, ir_id construct, ir_id region);

/* Moves an arm's code behind its `if`, which has no exit, or only that arm's terminator. */
void ir_hoist_arm(ir_module *m, ir_id construct, ir_id arm);

/* Exchanges the arms of an if, with their weights. */
void ir_swap_arms(ir_module *m, ir_id construct);

#endif
