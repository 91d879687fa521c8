/* The optimisation passes. Each keeps the module valid, and reports whether it changed anything. */
#ifndef IR_OPT_PASSES_H
#define IR_OPT_PASSES_H

#include "ir/module.h"

typedef struct ir_pass_options {
    bool for_size;
    bool for_target;  /* The pass is a step of a back end's own list, in which dead-code will follow. */
    bool inlines_all; /* The target has no calls, so neither hints nor budgets count. */
    bool preserve_bindings;
    bool preserve_interface;
    bool preserve_spec_constants;
} ir_pass_options;

/* Whoever runs a pass releases the scratch memory that it took. */
#define IR_PASS(name, function, summary) bool function(ir_module *m, const ir_pass_options *options);
#include "opt/passes.def"
#undef IR_PASS

typedef enum ir_pass {
#define IR_PASS(name, function, summary) IR_PASS_##function,
#include "opt/passes.def"
#undef IR_PASS
    IR_PASS_COUNT
} ir_pass;

/* Runs one pass and gives its result. Validation, printing, timing and checking hook in here. */
typedef bool (*ir_pass_runner)(void *user, ir_pass pass);

/* The pipeline of -O and -Os. Which passes it runs, and how often, depends on what they report. */
void ir_optimize(ir_module *m, const ir_pass_options *options, ir_pass_runner run, void *user);

#endif
