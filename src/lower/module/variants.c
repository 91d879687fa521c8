/*
 * Optimisations with other settings than -O's, as passes.
 *
 * Needs:  for unroll-marked, counters that are values.
 * Leaves: what the optimisation leaves.
 */
#include "lower/passes.h"
#include "opt/exhaustive.h"
#include "opt/specialize.h"

typedef struct optimizer {
    ir_module *m;
    ir_pass_options options;
    bool changed;
} optimizer;

static bool run_pass(void *user, ir_pass pass)
{
    static bool (*const functions[])(ir_module *, const ir_pass_options *) = {
#define IR_PASS(name, function, summary) function,
#include "opt/passes.def"
#undef IR_PASS
    };
    optimizer *o = user;
    const ir_scratch_mark mark = ir_scratch_save(o->m->context);
    bool changed = functions[pass](o->m, &o->options);
    ir_scratch_restore(o->m->context, mark);
    o->changed |= changed;
    return changed;
}

bool ir_optimize_pass(ir_module *m, const ir_optimize_pass_arguments *arguments)
{
    optimizer o = {m, *arguments->options, false};
    o.options.for_size = arguments->for_size;
    ir_optimize(m, &o.options, run_pass, &o);
    return o.changed;
}

bool ir_inline_all(ir_module *m, const ir_inline_all_arguments *arguments)
{
    (void)arguments;
    return ir_inline_exhaustively(m, false);
}

bool ir_unroll_marked(ir_module *m, const ir_unroll_marked_arguments *arguments)
{
    (void)arguments;
    return ir_unroll_exhaustively(m);
}

bool ir_dead_internals(ir_module *m, const ir_dead_internals_arguments *arguments)
{
    (void)arguments;
    return ir_dead_globals(
        m, &(ir_pass_options){.preserve_bindings = true, .preserve_interface = true, .preserve_spec_constants = true});
}

bool ir_freeze_spec(ir_module *m, const ir_freeze_spec_arguments *arguments)
{
    (void)arguments;
    return ir_specialize(m, NULL, 0, true);
}
