/*
 * Merges ifs with each other, and rids the code of blocks and flags. It visits only constructs, so it costs little.
 *
 * Needs:  no dead code, which would make arms look dearer than they are.
 * Leaves: values that may now fold, or equal others.
 */
#include "opt/flow/flow.h"
#include "opt/passes.h"

enum { MAX_WALKS = 3 };

static void walk_region(ir_flow *f, ir_id region, uint32_t depth);

static ir_id walk_construct(ir_flow *f, ir_id construct, uint32_t depth)
{
    ir_module *m = f->b->m;
    ir_id previous = ir_previous(m, construct);
    if (!ir_flow_enter(f, construct))
        return ir_next(m, previous);
    uint32_t deepest_before = f->deepest;
    f->deepest = depth + 1;
    IR_FOR_EACH_REGION(m, inner, construct)
        walk_region(f, inner, depth + 1);
    ir_id next = ir_flow_leave(f, construct);
    f->deepest = IR_MAX(f->deepest, deepest_before);
    return next;
}

static void walk_region(ir_flow *f, ir_id region, uint32_t depth)
{
    ir_module *m = f->b->m;
    bool has_constructs = false;
    ir_at(m, region)->scratch = true;
    for (ir_id id = ir_next(m, region); id != region;) {
        bool is_construct = ir_has_trait(m, id, IR_CONSTRUCT);
        has_constructs |= is_construct;
        id = is_construct ? walk_construct(f, id, depth) : ir_next(m, id);
    }
    while (has_constructs)
        has_constructs = ir_nest_last_guard(f, region);
    ir_at(m, region)->scratch = false;
}

bool ir_merge_branches(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    ir_builder b = {.m = m, .refine = ir_fold};
    ir_flow f = {.b = &b, .work = IR_FLOW_PRUNE | IR_FLOW_PHIS | IR_FLOW_SELECTS | IR_FLOW_MERGE};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        f.missed_something = true;
        for (uint32_t walks = 0; walks < MAX_WALKS && f.missed_something; walks++) {
            f.missed_something = false;
            walk_region(&f, ir_first_region(m, function), 0);
        }
    }
    return b.changed;
}
