/* Removes branches that are never taken and constructs that do nothing, and orders the other steps. */
#include "opt/flow/flow.h"

enum { LONGEST_DEAD_END = 16 };

static bool repeats_loop(const ir_module *m, ir_id region)
{
    ir_id last = ir_terminator(m, region);
    return ir_op_of(m, last) == IR_OP_JUMP && ir_op_of(m, ir_jump_target(m, last)) == IR_OP_REGION;
}

static bool leaves_loop(const ir_module *m, ir_id region)
{
    ir_id last = ir_terminator(m, region);
    return ir_op_of(m, last) == IR_OP_JUMP && ir_op_of(m, ir_jump_target(m, last)) == IR_OP_LOOP;
}

/* Whether a region runs into `unreachable` with no effect on the way, so that no valid run enters it. */
static bool is_dead_end(const ir_module *m, ir_id region)
{
    ir_id id = ir_terminator(m, region);
    if (ir_op_of(m, id) != IR_OP_UNREACHABLE)
        return false;
    for (uint32_t i = 0; i < LONGEST_DEAD_END && id != region; i++, id = ir_previous(m, id))
        if (ir_has_trait(m, id, IR_WRITES | IR_CONSTRUCT))
            return false;
    return id == region;
}

/* Any arm will do for an undefined condition, but one that ends a loop cannot hang the device. */
static ir_id arm_by_default(const ir_module *m, ir_id construct)
{
    ir_id first = ir_first_region(m, construct);
    ir_id second = ir_sibling(m, first);
    if (is_dead_end(m, first))
        return second;
    if (is_dead_end(m, second))
        return first;
    if (ir_op_of(m, ir_operand(m, construct, 0)) != IR_OP_UNDEF)
        return IR_NONE;
    return leaves_loop(m, first) || repeats_loop(m, second) ? first : second;
}

/* The one region of a construct that can run, or IR_NONE. */
static ir_id certain_region(const ir_flow *f, ir_id construct)
{
    const ir_module *m = f->b->m;
    ir_id first = ir_first_region(m, construct);
    if (ir_op_of(m, construct) == IR_OP_LOOP)
        return ir_next_jump(m, first) ? IR_NONE : first;
    if (!ir_sibling(m, first))
        return first;
    ir_id selector = ir_operand(m, construct, 0);
    bool is_switch = ir_op_of(m, construct) == IR_OP_SWITCH;
    if (ir_op_of(m, selector) == IR_OP_CONSTANT) {
        if (is_switch)
            return ir_case_for(m, construct, ir_constant_bits(m, selector));
        return ir_constant_bits(m, selector) ? first : ir_sibling(m, first);
    }
    if (!(f->work & IR_FLOW_SELECTS))
        return IR_NONE;
    if (is_switch)
        return ir_op_of(m, selector) == IR_OP_UNDEF ? ir_case_for(m, construct, 0) : IR_NONE;
    return arm_by_default(m, construct);
}

/* An arm that is the only way on from its `if` is simply the code after it. */
static ir_id arm_to_hoist(const ir_module *m, ir_id construct)
{
    ir_id first = ir_first_region(m, construct);
    ir_id second = ir_sibling(m, first);
    if (!ir_next_jump(m, construct)) {
        if (repeats_loop(m, first) != repeats_loop(m, second))
            return repeats_loop(m, first) ? first : second;
        return ir_is_bare(m, second) ? first : second;
    }
    ir_id exit = ir_only_exit(m, construct);
    ir_id arm = ir_parent(m, exit);
    return exit && ir_parent(m, arm) == construct && (!ir_is_bare(m, arm) || ir_operand_count(m, exit)) ? arm : IR_NONE;
}

static bool does_nothing(const ir_module *m, ir_id construct)
{
    IR_FOR_EACH_REGION(m, region, construct)
        if (!ir_jumps_to(m, ir_next(m, region), construct))
            return false;
    return ir_op_of(m, ir_next(m, construct)) != IR_OP_PHI;
}

/* Gives false if the construct is gone. */
static bool prune(ir_flow *f, ir_id construct)
{
    ir_module *m = f->b->m;
    ir_id region = certain_region(f, construct);
    if (region && ir_op_of(m, construct) != IR_OP_BLOCK) {
        ir_reduce_to_block(m, construct, region);
        f->b->changed = true;
    }
    ir_id exit = ir_next_jump(m, construct);
    if (region && (!exit || (exit == ir_terminator(m, region) && !ir_next_jump(m, exit)))) {
        ir_dissolve_block(m, construct);
    } else if (does_nothing(m, construct)) {
        ir_remove(m, construct);
    } else {
        ir_id arm = ir_op_of(m, construct) == IR_OP_IF ? arm_to_hoist(m, construct) : IR_NONE;
        if (arm) {
            ir_hoist_arm(m, construct, arm);
        } else if (!exit && ir_op_of(m, ir_next(m, construct)) != IR_OP_UNREACHABLE) {
            ir_remove_after(m, construct);
            ir_insert_after(m, ir_allocate(m, IR_OP_UNREACHABLE, IR_NONE, 0, 0), construct);
        } else {
            return true;
        }
    }
    f->b->changed = true;
    return ir_op_of(m, construct) != IR_OP_REMOVED;
}

static void drop_negation(ir_flow *f, ir_id construct)
{
    ir_module *m = f->b->m;
    if (ir_op_of(m, construct) == IR_OP_IF && ir_op_of(m, ir_operand(m, construct, 0)) == IR_OP_NOT) {
        ir_set_operand(m, construct, 0, ir_operand(m, ir_operand(m, construct, 0), 0));
        ir_swap_arms(m, construct);
        f->b->changed = true;
    }
}

bool ir_flow_enter(ir_flow *f, ir_id construct)
{
    if (!(f->work & IR_FLOW_PRUNE))
        return true;
    drop_negation(f, construct);
    return prune(f, construct);
}

static void improve(ir_flow *f, ir_id construct)
{
    const ir_module *m = f->b->m;
    bool merges = f->work & IR_FLOW_MERGE;
    bool changed = ir_op_of(m, construct) == IR_OP_SWITCH && ir_simplify_switch(f, construct);
    if (merges && ir_op_of(m, construct) == IR_OP_IF) {
        changed |= ir_merge_arms(f, construct);
        changed |= ir_flatten_if(f, construct) || ir_merge_ifs(f, construct);
    } else if (ir_op_of(m, construct) == IR_OP_IF) {
        changed |= ir_flatten_if(f, construct);
    }
    if (merges && ir_op_of(m, construct) != IR_OP_REMOVED)
        changed |= ir_shorten_exits(f, construct);
    if (changed && ir_op_of(m, construct) != IR_OP_REMOVED) {
        ir_simplify_phis(f, construct);
        prune(f, construct);
    }
    f->b->changed |= changed;
}

ir_id ir_flow_leave(ir_flow *f, ir_id construct)
{
    ir_module *m = f->b->m;
    ir_id region = ir_parent(m, construct);
    if (f->work & IR_FLOW_PHIS) {
        IR_FOR_EACH_REGION(m, inner, construct)
            f->missed_something |= ir_operand_count(m, inner) && ir_simplify_phis(f, inner);
        ir_simplify_phis(f, construct);
    }
    /* What moves out of the construct now has been walked already. */
    ir_id next = ir_skip_phis(m, construct);
    if (f->work & IR_FLOW_PRUNE) {
        f->missed_something |= ir_op_of(m, construct) == IR_OP_LOOP && certain_region(f, construct);
        if (prune(f, construct) && f->work & IR_FLOW_SELECTS)
            improve(f, construct);
    }
    return ir_op_of(m, next) == IR_OP_REMOVED ? region : next;
}
