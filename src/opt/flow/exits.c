/*
 * Gets rid of blocks and flags: sends an exit straight to where it would lead next, or nests the code that it skips in
 * an else. In SPIR-V a block is a switch, and an exit through several constructs needs a flag.
 */
#include "opt/flow/flow.h"

enum {
    MOST_NESTED_IFS = 6,
    DEEPEST_NESTING = 900, /* SPIR-V allows 1023, and the writer may add a few. */
    LONGEST_CHEAP_REST = 32
};

/* ---- An `if` on a flag that each exit sets */

static bool thread_flag(ir_module *m, ir_id construct)
{
    ir_id test = ir_skip_phis(m, construct);
    if (ir_op_of(m, test) != IR_OP_IF || !ir_can_forward_exits(m, construct))
        return false;
    ir_id flag = ir_operand(m, test, 0);
    ir_id leaving = ir_leaving_arm(m, test);
    ir_id way_out = ir_next(m, leaving);
    if (ir_op_of(m, flag) != IR_OP_PHI || !leaving || !ir_has_trait(m, way_out, IR_TERMINATOR))
        return false;
    IR_FOR_EACH_EDGE(m, edge, construct)
        if (!ir_has_trait(m, ir_value_on_edge(m, flag, construct, edge), IR_IS_CONSTANT) ||
            ir_op_of(m, ir_value_on_edge(m, flag, construct, edge)) == IR_OP_SPEC)
            return false;
    ir_id taken = ir_constant(m, IR_BOOL, leaving == ir_first_region(m, test));
    bool changed = false;
    IR_FOR_EACH_EDGE(m, edge, construct) {
        if (ir_value_on_edge(m, flag, construct, edge) == taken) {
            ir_redirect_exit(m, edge, way_out);
            changed = true;
        }
    }
    return changed;
}

/* ---- A block that is followed by a return or by another exit */

static bool merge_with_next_exit(ir_module *m, ir_id block)
{
    ir_id onward = ir_skip_phis(m, block);
    if (ir_op_of(m, onward) == IR_OP_JUMP) {
        ir_op target = ir_op_of(m, ir_jump_target(m, onward));
        if (target == IR_OP_IF || target == IR_OP_REGION)
            return false;
    } else if (ir_op_of(m, onward) != IR_OP_RETURN) {
        return false;
    }
    if (!ir_can_forward_exits(m, block))
        return false;
    ir_forward_exits(m, block);
    return true;
}

/* ---- Early exits as if and else */

typedef struct nest {
    ir_id block;
    ir_id ifs[MOST_NESTED_IFS]; /* Those that an exit from the block passes through. */
    uint32_t count;
} nest;

static bool has_if(const nest *n, ir_id id)
{
    for (uint32_t i = 0; i < n->count; i++)
        if (n->ifs[i] == id)
            return true;
    return false;
}

/* Whether nothing runs between the end of an `if` and the end of the block, or of the `if` around it. */
static bool is_last(const ir_module *m, ir_id construct, ir_id block)
{
    ir_id onward = ir_skip_phis(m, construct);
    if (!ir_can_forward_exits(m, construct) ||
        (!ir_jumps_to(m, onward, block) && !ir_jumps_to(m, onward, ir_enclosing(m, construct))))
        return false;
    IR_FOR_EACH_EDGE(m, edge, construct)
        if (ir_enclosing(m, edge) != construct)
            return false;
    return true;
}

static bool find_ifs(const ir_module *m, nest *n)
{
    IR_FOR_EACH_EDGE(m, edge, n->block) {
        for (ir_id arm = ir_parent(m, edge); ir_parent(m, arm) != n->block; arm = ir_enclosing(m, arm)) {
            ir_id construct = ir_parent(m, arm);
            if (has_if(n, construct))
                break;
            if (ir_op_of(m, construct) != IR_OP_IF || n->count == MOST_NESTED_IFS ||
                (!ir_leaving_arm(m, construct) && !is_last(m, construct, n->block)))
                return false;
            n->ifs[n->count++] = construct;
        }
    }
    return true;
}

/* Moves all that follows a guard into the arm that led on to it. */
static void absorb_rest(ir_module *m, ir_id guard)
{
    ir_id exit = ir_next_jump(m, guard);
    ir_move_rest(m, ir_next(m, guard), exit);
    ir_remove(m, exit);
}

/* The `if` has no exit, and nothing follows it. Arms that end as `model` does now come out of it first. */
static void join_arms(ir_module *m, ir_id construct, ir_id model)
{
    bool is_jump = ir_op_of(m, model) == IR_OP_JUMP;
    ir_id target = is_jump ? ir_jump_target(m, model) : IR_NONE;
    ir_id onward = is_jump ? ir_create_jump(m, target, ir_operand_count(m, model)) : ir_duplicate(m, model);
    ir_insert_after(m, onward, construct);
    ir_id final_phi = target;
    for (uint32_t i = 0; i < ir_operand_count(m, model); i++) {
        ir_id phi = ir_add_phi(m, ir_previous(m, onward), ir_type_of(m, ir_operand(m, model, i)));
        if (is_jump) {
            final_phi = ir_next(m, final_phi);
            ir_at(m, phi)->flags = ir_at(m, final_phi)->flags & (IR_RELAXED | IR_NON_UNIFORM);
        }
        ir_set_operand(m, onward, i, phi);
    }
    IR_FOR_EACH_REGION(m, arm, construct) {
        ir_id last = ir_terminator(m, arm);
        if (is_jump ? ir_jumps_to(m, last, target) : ir_op_of(m, last) == IR_OP_RETURN)
            ir_retarget(m, last, construct);
    }
}

/* Afterwards only the region's terminator leaves the block. */
static void nest_region(ir_flow *f, const nest *n, ir_id region)
{
    ir_module *m = f->b->m;
    for (ir_id id = ir_terminator(m, region); id != region;) {
        ir_id construct = id;
        id = ir_previous(m, id);
        if (ir_op_of(m, construct) != IR_OP_IF || !has_if(n, construct))
            continue;
        ir_id leaving = ir_leaving_arm(m, construct);
        if (leaving) {
            nest_region(f, n, leaving);
            absorb_rest(m, construct);
        } else {
            ir_forward_exits(m, construct);
            ir_remove_after(m, construct);
            IR_FOR_EACH_REGION(m, arm, construct)
                nest_region(f, n, arm);
        }
        ir_id model = ir_terminator(m, ir_first_region(m, construct));
        if (!ir_jumps_to(m, model, n->block))
            model = ir_terminator(m, ir_sibling(m, ir_first_region(m, construct)));
        join_arms(m, construct, model);
        f->missed_something = true;
    }
}

/* Whether the writer will make the block's end the continue target of a loop, which costs next to nothing. */
static bool ends_iteration(const ir_module *m, ir_id block)
{
    if (ir_op_of(m, ir_enclosing(m, block)) != IR_OP_LOOP)
        return false;
    ir_id id = ir_next(m, block);
    for (uint32_t i = 0; i < LONGEST_CHEAP_REST; i++, id = ir_next(m, id))
        if (ir_has_trait(m, id, IR_TERMINATOR) || ir_op_of(m, id) == IR_OP_BLOCK)
            break;
    return ir_op_of(m, id) == IR_OP_JUMP;
}

/* Counts the labels, branches, merges and phis of both forms. */
static bool is_smaller_nested(const ir_module *m, const nest *n)
{
    uint32_t phis = ir_operand_count(m, ir_next_jump(m, n->block));
    uint32_t as_block = (ends_iteration(m, n->block) ? 2 : 5) + phis;
    uint32_t as_nest = 0;
    for (uint32_t i = 0; i < n->count; i++) {
        ir_id leaving = ir_leaving_arm(m, n->ifs[i]);
        if (!leaving)
            continue;
        uint32_t budget = IR_SPECULATION_BUDGET / 2;
        bool is_cheap = ir_can_speculate(m, ir_next(m, leaving), ir_terminator(m, leaving), &budget);
        as_block += ir_is_bare(m, leaving) ? 2 : 5;
        as_nest += (is_cheap ? 5 : 7) + phis;
    }
    return as_nest <= as_block;
}

static bool is_all_cheap(const ir_module *m, ir_id block)
{
    uint32_t budget = IR_SPECULATION_BUDGET;
    uint32_t count = 0;
    IR_WALK(m, id, block) {
        ir_op op = ir_op_of(m, id);
        bool is_structure = op == IR_OP_REGION || op == IR_OP_IF || op == IR_OP_JUMP || op == IR_OP_PHI;
        if (++count > 2 * LONGEST_CHEAP_REST || (!is_structure && !ir_can_speculate(m, id, ir_next(m, id), &budget)))
            return false;
    }
    return true;
}

static bool nest_early_exits(ir_flow *f, ir_id block)
{
    ir_module *m = f->b->m;
    nest n = {.block = block};
    if (!ir_can_forward_exits(m, block) || !find_ifs(m, &n) || f->deepest + n.count > DEEPEST_NESTING)
        return false;
    IR_FOR_EACH_PHI(m, phi, block)
        if (ir_type_has_trait(m, ir_type_of(m, phi), IR_TYPE_OPAQUE))
            return false;
    if (!is_smaller_nested(m, &n) && !is_all_cheap(m, block))
        return false;
    nest_region(f, &n, ir_first_region(m, block));
    f->deepest += n.count;
    return true;
}

bool ir_shorten_exits(ir_flow *f, ir_id construct)
{
    ir_module *m = f->b->m;
    if (!ir_next_jump(m, construct))
        return false;
    if (thread_flag(m, construct))
        return true;
    return ir_op_of(m, construct) == IR_OP_BLOCK &&
           (nest_early_exits(f, construct) || merge_with_next_exit(m, construct));
}

/* ---- if a { return x }  return y */

static bool can_select_operands(const ir_module *m, ir_id terminator)
{
    for (uint32_t i = 0; i < ir_operand_count(m, terminator); i++)
        if (!ir_can_select(m, ir_type_of(m, ir_operand(m, terminator, i))) || i == IR_SPECULATION_BUDGET)
            return false;
    return true;
}

/* In `if a { ...; repeat }  exit`, the bare jump is the better one to branch to: it needs no merge block. */
static bool flip_guard(ir_flow *f, ir_id guard, ir_id leaving)
{
    ir_module *m = f->b->m;
    ir_id last = ir_next(m, guard);
    if (ir_op_of(m, last) != IR_OP_JUMP || ir_op_of(m, ir_jump_target(m, last)) != IR_OP_LOOP ||
        ir_op_of(m, ir_terminator(m, leaving)) != IR_OP_JUMP ||
        ir_jumps_to(m, ir_terminator(m, leaving), ir_jump_target(m, last)) ||
        (ir_is_bare(m, leaving) && !ir_jumps_to(m, ir_next(m, leaving), ir_parent(m, guard))))
        return false;
    absorb_rest(m, guard);
    ir_hoist_arm(m, guard, leaving);
    f->b->changed = true;
    return true;
}

bool ir_nest_last_guard(ir_flow *f, ir_id region)
{
    ir_module *m = f->b->m;
    ir_id last = ir_terminator(m, region);
    ir_id guard = ir_previous(m, last);
    for (uint32_t i = 0; i < LONGEST_CHEAP_REST && ir_has_trait(m, guard, IR_PURE | IR_READS); i++)
        guard = ir_previous(m, guard);
    ir_id leaving = ir_leaving_arm(m, guard);
    if (!leaving || ir_has_flag(m, guard, IR_DONT_EXPAND))
        return false;
    if (flip_guard(f, guard, leaving))
        return false;
    ir_id early = ir_terminator(m, leaving);
    bool agree = ir_op_of(m, last) == IR_OP_JUMP
                     ? ir_jumps_to(m, early, ir_jump_target(m, last))
                     : ir_op_of(m, last) == IR_OP_RETURN && ir_op_of(m, early) == IR_OP_RETURN;
    uint32_t budget = IR_SPECULATION_BUDGET;
    if (!agree || !ir_can_speculate(m, ir_next(m, leaving), early, &budget) ||
        !ir_can_speculate(m, ir_next(m, guard), last, &budget) || !can_select_operands(m, last))
        return false;
    absorb_rest(m, guard);
    join_arms(m, guard, last);
    ir_flatten_if(f, guard);
    f->b->changed = true;
    return true;
}
