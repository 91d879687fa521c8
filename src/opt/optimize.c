/* The order of the passes in -O and -Os. */
#include "opt/passes.h"

enum { MAX_ROUNDS = 4 };

typedef struct pipeline {
    ir_pass_runner run;
    void *user;
} pipeline;

#define RUN(p, function) ((p)->run((p)->user, IR_PASS_##function))

static bool promote_variables(const pipeline *p)
{
    bool changed = RUN(p, ir_split_variables);
    return RUN(p, ir_variables_to_ssa) || changed;
}

void ir_optimize(ir_module *m, const ir_pass_options *options, ir_pass_runner run, void *user)
{
    (void)m;
    const pipeline *p = &(pipeline){run, user};
    RUN(p, ir_inline);
    RUN(p, ir_localize_variables);
    promote_variables(p);
    bool merged = false;
    /* Indices that become known let more variables go. */
    for (uint32_t round = 1;; round++) {
        bool changed = RUN(p, ir_simplify);
        bool forwarded = RUN(p, ir_forward_memory);
        if (RUN(p, ir_forward_variables) || forwarded) {
            RUN(p, ir_simplify);
            changed = true;
        }
        changed |= RUN(p, ir_dead_code);
        if (round == MAX_ROUNDS)
            break;
        /* Another round gains next to nothing from merged branches. */
        merged = RUN(p, ir_merge_branches);
        bool again = RUN(p, ir_unroll_loops) || (merged && options->for_size);
        if (!((changed || again) && promote_variables(p)) && !again)
            break;
    }
    if (RUN(p, ir_combine_vectors) || merged)
        RUN(p, ir_dead_code);
    RUN(p, ir_combine);
    RUN(p, ir_hoist_invariants);
    RUN(p, ir_sink);
    if (options->for_size)
        RUN(p, ir_merge_functions);
    RUN(p, ir_dead_globals);
}
