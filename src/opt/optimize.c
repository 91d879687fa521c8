/* The order of the passes in -O and -Os. */
#include "opt/passes.h"

enum { MAX_ROUNDS = 4 };

typedef struct pipeline {
    const ir_module *m;
    ir_pass_runner run;
    void *user;
    uint32_t changes;             /* Counts from 1. */
    uint32_t seen[IR_PASS_COUNT]; /* The count of changes when each pass last ended. */
} pipeline;

/* A pass is not run again on what it has seen. */
static bool run_pass(pipeline *p, ir_pass pass)
{
    if (p->seen[pass] == p->changes)
        return false;
    bool changed = p->run(p->user, pass);
    p->changes += changed;
    p->seen[pass] = p->changes;
    return changed;
}

#define RUN(p, function) run_pass(p, IR_PASS_##function)

static bool may_branch(const pipeline *p)
{
    return p->m->has_made[IR_OP_IF] || p->m->has_made[IR_OP_SWITCH];
}

static bool may_loop(const pipeline *p)
{
    return p->m->has_made[IR_OP_LOOP];
}

static bool promote_variables(pipeline *p)
{
    bool changed = RUN(p, ir_split_variables);
    return RUN(p, ir_variables_to_ssa) || changed;
}

/* Gives whether another round is worth its time: unrolling and promotion make indices known, which lets more go. */
static bool run_round(pipeline *p, bool for_size, bool is_last)
{
    bool changed = RUN(p, ir_simplify);
    bool forwarded = RUN(p, ir_forward_memory);
    if (RUN(p, ir_forward_variables) || forwarded) {
        RUN(p, ir_simplify);
        changed = true;
    }
    changed |= RUN(p, ir_dead_code);
    if (is_last)
        return false;
    bool merged = may_branch(p) && RUN(p, ir_merge_branches);
    bool again = (may_loop(p) && RUN(p, ir_unroll_loops)) || (merged && for_size);
    return ((changed || again) && promote_variables(p)) || again;
}

void ir_optimize(ir_module *m, const ir_pass_options *options, ir_pass_runner run, void *user)
{
    pipeline *p = &(pipeline){.m = m, .run = run, .user = user, .changes = 1};
    m->first_unsimplified = IR_FIRST_FREE_ID;
    RUN(p, ir_inline);
    RUN(p, ir_localize_variables);
    promote_variables(p);
    for (uint32_t round = 1; run_round(p, options->for_size, round == MAX_ROUNDS);)
        round++;
    m->first_unsimplified = IR_NONE;

    /* -O leaves out the passes that cost most time for what they gain. */
    if (options->for_size)
        RUN(p, ir_combine_vectors);
    RUN(p, ir_dead_code);
    if (options->for_size) {
        RUN(p, ir_combine);
        RUN(p, ir_hoist_invariants);
        RUN(p, ir_sink);
        RUN(p, ir_merge_functions);
    }
    RUN(p, ir_dead_globals);
}
