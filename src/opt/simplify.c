/*
 * One sweep in program order that folds, propagates copies, numbers values and prunes control flow. Each feeds the
 * others as it goes, so one sweep does what separate passes would need many rounds for.
 *
 * Needs:  nothing.
 * Leaves: dead code. A region's `scratch` says whether the sweep is inside it.
 */
#include "ir/builder.h"
#include "ir/restructure.h"
#include "opt/numbering.h"
#include "opt/passes.h"

enum feature { CONSTANTS = 1, COPIES = 2, NUMBERS = 4, CONTROL = 8, EVERYTHING = 15 };
enum { MAX_SWEEPS = 4 };

typedef struct simplifier {
    ir_builder b; /* First, so that a refiner can find the rest. */
    uint32_t features;
    ir_numbering numbering;
    IR_ARRAY(bool) keep;
    bool missed_something; /* Code that the sweep has passed may simplify further. */
} simplifier;

static void sweep_region(simplifier *s, ir_id region);

static ir_id refine(ir_builder *b, ir_id id)
{
    simplifier *s = (simplifier *)b;
    ir_id value = id;
    if (ir_has_trait(b->m, id, IR_PURE)) {
        if (s->features & CONSTANTS)
            value = ir_fold_constant(b, id);
        if (value == id && s->features & COPIES)
            value = ir_fold_copy(b, id);
    }
    return value == id && s->features & NUMBERS ? ir_number_value(&s->numbering, b->m, id) : value;
}

/* ---- Phis */

/* The one value in scope that a phi can have, or IR_NONE. Undefined values are taken to be that one too. */
static ir_id only_value(ir_module *m, ir_id target, ir_id phi, uint32_t index)
{
    ir_id only = IR_NONE;
    IR_FOR_EACH_EDGE(m, edge, target) {
        ir_id value = ir_operand(m, edge, index);
        if (value == phi || value == only || ir_op_of(m, value) == IR_OP_UNDEF)
            continue;
        if (only)
            return IR_NONE;
        only = value;
    }
    if (!only)
        return ir_undef(m, ir_type_of(m, phi));
    return ir_is_global(m, only) || ir_at(m, ir_parent(m, only))->scratch ? only : IR_NONE;
}

/* The sweep must be outside the target's construct. */
static bool remove_trivial_phis(simplifier *s, ir_id target)
{
    ir_module *m = s->b.m;
    bool found = false;
    s->keep.count = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        ir_id value = only_value(m, target, phi, s->keep.count);
        IR_PUSH(m->context, &s->keep, !value);
        if (value)
            ir_replace(m, phi, value);
        found |= value != IR_NONE;
    }
    if (found)
        ir_compact_edges(m, target, s->keep.items);
    s->b.changed |= found;
    return found;
}

/* ---- Constructs */

static bool is_bare(const ir_module *m, ir_id region)
{
    return ir_op_of(m, ir_next(m, region)) == IR_OP_JUMP;
}

static bool repeats_loop(const ir_module *m, ir_id region)
{
    ir_id last = ir_terminator(m, region);
    return ir_op_of(m, last) == IR_OP_JUMP && ir_op_of(m, ir_jump_target(m, last)) == IR_OP_REGION;
}

/* The one region of a construct that can run, or IR_NONE. */
static ir_id certain_region(const ir_module *m, ir_id construct)
{
    ir_id first = ir_first_region(m, construct);
    if (ir_op_of(m, construct) == IR_OP_LOOP)
        return ir_next_jump(m, first) ? IR_NONE : first;
    if (!ir_sibling(m, first))
        return first;
    ir_id selector = ir_operand(m, construct, 0);
    if (ir_op_of(m, selector) != IR_OP_CONSTANT)
        return IR_NONE;
    if (ir_op_of(m, construct) == IR_OP_SWITCH)
        return ir_case_for(m, construct, ir_constant_bits(m, selector));
    return ir_constant_bits(m, selector) ? first : ir_sibling(m, first);
}

/* An arm that is the only way on from its `if` is simply the code after it. */
static ir_id arm_to_hoist(const ir_module *m, ir_id construct)
{
    ir_id first = ir_first_region(m, construct);
    ir_id second = ir_sibling(m, first);
    if (!ir_next_jump(m, construct)) {
        if (repeats_loop(m, first) != repeats_loop(m, second))
            return repeats_loop(m, first) ? first : second;
        return is_bare(m, second) ? first : second;
    }
    ir_id exit = ir_only_exit(m, construct);
    ir_id arm = ir_parent(m, exit);
    return exit && ir_parent(m, arm) == construct && (!is_bare(m, arm) || ir_operand_count(m, exit)) ? arm : IR_NONE;
}

static bool does_nothing(const ir_module *m, ir_id construct)
{
    IR_FOR_EACH_REGION(m, region, construct)
        if (!ir_jumps_to(m, ir_next(m, region), construct))
            return false;
    return ir_op_of(m, ir_next(m, construct)) != IR_OP_PHI;
}

/* Gives false if the construct is gone. */
static bool prune(simplifier *s, ir_id construct)
{
    ir_module *m = s->b.m;
    ir_id region = certain_region(m, construct);
    if (region && ir_op_of(m, construct) != IR_OP_BLOCK) {
        ir_reduce_to_block(m, construct, region);
        s->b.changed = true;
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
    s->b.changed = true;
    return ir_op_of(m, construct) != IR_OP_REMOVED;
}

static void drop_negation(simplifier *s, ir_id construct)
{
    ir_module *m = s->b.m;
    if (ir_op_of(m, construct) == IR_OP_IF && ir_op_of(m, ir_operand(m, construct, 0)) == IR_OP_NOT) {
        ir_set_operand(m, construct, 0, ir_operand(m, ir_operand(m, construct, 0), 0));
        ir_swap_arms(m, construct);
        s->b.changed = true;
    }
}

/* Gives the instruction to go on with. */
static ir_id sweep_construct(simplifier *s, ir_id construct)
{
    ir_module *m = s->b.m;
    ir_id region = ir_parent(m, construct);
    ir_id previous = ir_previous(m, construct);
    if (s->features & CONTROL) {
        drop_negation(s, construct);
        if (!prune(s, construct))
            return ir_next(m, previous);
    }
    IR_FOR_EACH_REGION(m, inner, construct)
        sweep_region(s, inner);
    if (s->features & COPIES) {
        IR_FOR_EACH_REGION(m, inner, construct)
            s->missed_something |= ir_operand_count(m, inner) && remove_trivial_phis(s, inner);
        remove_trivial_phis(s, construct);
    }
    /* What pruning moves out of the construct now has been swept already. */
    ir_id next = ir_skip_phis(m, construct);
    if (s->features & CONTROL) {
        s->missed_something |= ir_op_of(m, construct) == IR_OP_LOOP && certain_region(m, construct);
        prune(s, construct);
    }
    return ir_op_of(m, next) == IR_OP_REMOVED ? region : next;
}

/* ---- The sweep */

/* As a load and a store, a copy no longer keeps a local variable in memory. */
static bool expand_local_copy(simplifier *s, ir_id id)
{
    ir_module *m = s->b.m;
    ir_id to = ir_operand(m, id, 0);
    ir_id from = ir_operand(m, id, 1);
    ir_id type = ir_pointee(m, to);
    if (ir_operand_count(m, id) != 2 || !type || type != ir_pointee(m, from) ||
        (ir_storage(m, to) != SpvStorageClassFunction && ir_storage(m, from) != SpvStorageClassFunction))
        return false;
    ir_id value = ir_build(&s->b, IR_RECIPE(.op = IR_OP_LOAD, .type = type, IR_OPERANDS(from)));
    ir_build(&s->b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(to, value)));
    return true;
}

static bool is_needless(simplifier *s, ir_id id)
{
    const ir_module *m = s->b.m;
    if (ir_op_of(m, id) == IR_OP_COPY_MEMORY)
        return expand_local_copy(s, id);
    return ir_op_of(m, id) == IR_OP_STORE && ir_op_of(m, ir_operand(m, id, 1)) == IR_OP_UNDEF &&
           !ir_has_flag(m, id, IR_VOLATILE) && ir_storage(m, ir_operand(m, id, 0)) == SpvStorageClassFunction;
}

static void sweep_region(simplifier *s, ir_id region)
{
    ir_module *m = s->b.m;
    ir_at(m, region)->scratch = true;
    for (ir_id id = ir_next(m, region); id != region;) {
        ir_update_operands(m, id);
        if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            id = sweep_construct(s, id);
            continue;
        }
        ir_builder_move(&s->b, id);
        if (!ir_has_trait(m, id, IR_WRITES)) {
            ir_id value = refine(&s->b, id);
            if (value != id) {
                ir_replace(m, id, value);
                s->b.changed = true;
            }
        } else if (s->features & COPIES && is_needless(s, id)) {
            ir_remove(m, id);
            s->b.changed = true;
        }
        id = ir_next(m, id);
    }
    ir_at(m, region)->scratch = false;
}

static bool run(ir_module *m, uint32_t features)
{
    simplifier s = {.b = {.m = m, .refine = refine}, .features = features};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        for (uint32_t sweeps = 0; sweeps < MAX_SWEEPS; sweeps++) {
            s.missed_something = false;
            sweep_region(&s, ir_first_region(m, function));
            if (!s.missed_something)
                break;
            /* The table would offer values from further down. */
            s.numbering = (ir_numbering){0};
        }
    }
    return s.b.changed;
}

bool ir_fold_constants(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return run(m, CONSTANTS);
}

bool ir_propagate_copies(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return run(m, COPIES);
}

bool ir_number_values(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return run(m, NUMBERS);
}

bool ir_dead_control_flow(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return run(m, CONTROL);
}

bool ir_simplify(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return run(m, EVERYTHING);
}
