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

/* Whether a region holds nothing but a jump. */
static inline bool ir_is_bare(const ir_module *m, ir_id region)
{
    return ir_op_of(m, ir_next(m, region)) == IR_OP_JUMP;
}

static inline ir_id ir_other_arm(const ir_module *m, ir_id arm)
{
    return ir_sibling(m, arm) ? ir_sibling(m, arm) : ir_first_region(m, ir_parent(m, arm));
}

/* A guard is an `if` with an empty arm that is its only exit. Gives its other arm, or IR_NONE for any other node. */
ir_id ir_leaving_arm(const ir_module *m, ir_id id);

/* Whether an `if`'s exits are the terminators of both its arms, and no others. */
bool ir_is_diamond(const ir_module *m, ir_id construct);

/* Whether two instructions differ at most in their operands, so that one may stand for the other. */
bool ir_same_operation(const ir_module *m, ir_id a, ir_id b);

/* Whether `a` is a terminator, and `b` does the same with the same values. */
bool ir_same_terminator(const ir_module *m, ir_id a, ir_id b);

/* What `edge` gives to `value` if that is a phi of `target`; any other value itself. */
ir_id ir_value_on_edge(const ir_module *m, ir_id value, ir_id target, ir_id edge);

/* Puts in an exit's place a copy of a terminator that follows its construct, with the values that it would have. */
void ir_redirect_exit(ir_module *m, ir_id exit, ir_id terminator);

/* Does so for every exit of a construct that a terminator follows. `unreachable` follows it then. */
void ir_forward_exits(ir_module *m, ir_id construct);

/* Each value is looked for among all phis, so their number is bounded. */
enum { IR_MOST_FORWARDED_VALUES = 48 };

static inline bool ir_can_forward_exits(const ir_module *m, ir_id construct)
{
    return ir_operand_count(m, ir_next_jump(m, construct)) <= IR_MOST_FORWARDED_VALUES;
}

/* Replaces a target's phis by what `edge` gives them, and takes that edge's operands away. */
void ir_settle_phis(ir_module *m, ir_id target, ir_id edge);

/* Takes an operand from each edge for every false in `keep`, which has an entry per phi that the target had. */
void ir_compact_edges(ir_module *m, ir_id target, const bool *keep);

/* Moves an instruction to where it runs at other times. What it told a debugger about variables stays behind. */
void ir_relocate(ir_module *m, ir_id id, ir_id before);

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
