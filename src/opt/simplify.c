/*
 * One sweep in program order that folds, propagates copies, numbers values and prunes control flow. Each feeds the
 * others as it goes, so one sweep does what separate passes would need many rounds for.
 *
 * Needs:  nothing.
 * Leaves: dead code. A region's `scratch` says whether the sweep is inside it.
 */
#include "ir/builder.h"
#include "opt/algebra.h"
#include "opt/flow/facts.h"
#include "opt/flow/flow.h"
#include "opt/numbering.h"
#include "opt/passes.h"

enum feature { CONSTANTS = 1, COPIES = 2, NUMBERS = 4, CONTROL = 8, BRANCHES = 16, ALGEBRA = 32, EVERYTHING = 63 };
enum { MAX_SWEEPS = 4, PATTERN_DEPTH = 3 };

typedef struct simplifier {
    ir_builder b; /* First, so that a refiner can find the rest. */
    uint32_t features;
    ir_id first_fresh; /* Older nodes have been swept before. */
    ir_numbering numbering;
    ir_algebra algebra;
    ir_flow flow;
    ir_facts facts;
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
        if (value == id && s->features & ALGEBRA)
            value = ir_apply_rules(&s->algebra, b, id);
    }
    return value == id && s->features & NUMBERS ? ir_number_value(&s->numbering, b->m, id) : value;
}

/* Gives the instruction to go on with. */
static ir_id sweep_construct(simplifier *s, ir_id construct)
{
    ir_module *m = s->b.m;
    ir_id previous = ir_previous(m, construct);
    s->b.changed |= ir_apply_facts(&s->facts, m, construct);
    if (!ir_flow_enter(&s->flow, construct))
        return ir_next(m, previous);
    IR_FOR_EACH_REGION(m, inner, construct)
        sweep_region(s, inner);
    ir_id next = ir_flow_leave(&s->flow, construct);
    if (s->features & BRANCHES)
        ir_assume_after(&s->facts, m, construct);
    return next;
}

/* Comes second, because an equal value that is there already beats a simpler new one. */
static ir_id refine_by_facts(simplifier *s, ir_id id)
{
    ir_id value = ir_type_of(s->b.m, id) == IR_BOOL ? ir_implied_value(&s->facts, s->b.m, id) : id;
    if (value != id || !ir_apply_facts(&s->facts, s->b.m, id))
        return value;
    s->b.changed = true;
    return refine(&s->b, id);
}

/* ---- The sweep */

static bool is_own_memory(const ir_module *m, ir_id pointer)
{
    return ir_storage(m, pointer) == SpvStorageClassFunction || ir_storage(m, pointer) == SpvStorageClassPrivate;
}

/* As a load and a store, a copy no longer keeps a local variable in memory. */
static bool expand_local_copy(simplifier *s, ir_id id)
{
    ir_module *m = s->b.m;
    ir_id to = ir_operand(m, id, 0);
    ir_id from = ir_operand(m, id, 1);
    ir_id type = ir_pointee(m, to);
    if (ir_operand_count(m, id) != 2 || !type || type != ir_pointee(m, from) ||
        (!is_own_memory(m, to) && !is_own_memory(m, from)))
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

/*
 * Gives whether folding could find anything that the last sweep did not. A value's `scratch` is how many more steps of
 * users a change to it concerns, which is as deep as patterns look.
 */
IR_HOT_INLINE bool update_operands(const simplifier *s, ir_id id)
{
    ir_module *m = s->b.m;
    const ir_id *operands = ir_raw_operands(m, id);
    uint32_t reach = id >= s->first_fresh ? PATTERN_DEPTH + 1 : 0;
    for (uint32_t i = ir_operand_count(m, id); i--;) {
        const ir_node *operand = ir_at(m, operands[i]);
        if (operand->op == IR_OP_REPLACED) {
            ir_update_operands(m, id);
            reach = PATTERN_DEPTH;
            break;
        }
        uint32_t inherited = operands[i] >= s->first_fresh ? PATTERN_DEPTH : operand->scratch;
        reach = IR_MAX(reach, operand->parent > IR_FUNCTIONS ? inherited : 0);
    }
    ir_at(m, id)->scratch = reach ? reach - 1 : 0;
    return reach;
}

static void sweep_region(simplifier *s, ir_id region)
{
    ir_module *m = s->b.m;
    uint32_t outer_facts = s->facts.values.count;
    if (s->features & BRANCHES)
        ir_assume_inside(&s->facts, m, region);
    ir_at(m, region)->scratch = true;
    for (ir_id id = ir_next(m, region); id != region;) {
        bool is_fresh = update_operands(s, id);
        if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            id = sweep_construct(s, id);
            continue;
        }
        ir_builder_move(&s->b, id);
        if (!ir_has_trait(m, id, IR_WRITES)) {
            ir_id value = is_fresh ? refine(&s->b, id) : ir_number_value(&s->numbering, m, id);
            if (value == id && s->facts.values.count)
                value = refine_by_facts(s, id);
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
    ir_forget_facts(&s->facts, outer_facts);
}

static bool run(ir_module *m, uint32_t features)
{
    simplifier s = {.b = {.m = m, .refine = refine}, .features = features};
    s.flow = (ir_flow){.b = &s.b,
                       .work = (features & CONTROL ? IR_FLOW_PRUNE : 0U) | (features & COPIES ? IR_FLOW_PHIS : 0U) |
                               (features & BRANCHES ? IR_FLOW_SELECTS : 0U)};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        s.first_fresh = features == EVERYTHING ? m->first_unsimplified : 0;
        for (uint32_t sweeps = 0; sweeps < MAX_SWEEPS; sweeps++) {
            s.flow.missed_something = false;
            ir_forget_values(&s.numbering);
            sweep_region(&s, ir_first_region(m, function));
            if (!s.flow.missed_something)
                break;
            s.first_fresh = features == EVERYTHING ? m->node_count : 0;
        }
    }
    if (features == EVERYTHING && m->first_unsimplified)
        m->first_unsimplified = m->node_count;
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

bool ir_apply_algebra(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return run(m, ALGEBRA);
}

static bool number_region(ir_numbering *numbering, ir_module *m, ir_id region)
{
    bool changed = false;
    ir_at(m, region)->scratch = true;
    IR_FOR_EACH_SAFE(m, id, region) {
        if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            IR_FOR_EACH_REGION(m, inner, id)
                changed |= number_region(numbering, m, inner);
        } else if (!ir_has_trait(m, id, IR_WRITES)) {
            ir_update_operands(m, id);
            ir_id value = ir_number_value(numbering, m, id);
            if (value != id)
                ir_replace(m, id, value);
            changed |= value != id;
        }
    }
    ir_at(m, region)->scratch = false;
    return changed;
}

/* Every lowering for a target ends with this, so it does without the sweep's bookkeeping. */
bool ir_number_values(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    ir_numbering numbering = {.first_users = ir_scratch_zeroed(m->context, m->node_count, sizeof(ir_id))};
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_forget_values(&numbering);
        changed |= number_region(&numbering, m, ir_first_region(m, function));
    }
    return changed;
}

bool ir_dead_control_flow(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return run(m, CONTROL);
}

bool ir_simplify_branches(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return run(m, CONSTANTS | COPIES | CONTROL | BRANCHES);
}

bool ir_simplify(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return run(m, EVERYTHING);
}
