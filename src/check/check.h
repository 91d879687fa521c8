/* Compares versions of a module by running them. */
#ifndef IR_CHECK_CHECK_H
#define IR_CHECK_CHECK_H

#include "ir/module.h"
#include "shale/check.h"

typedef struct ir_version {
    const char *name;  /* Of the step that made it, or NULL. */
    ir_module *module; /* Valid, and the check's own: it changes the defaults of specialization constants. */
} ir_version;

typedef struct ir_check_result {
    shale_verdict verdict;
    uint32_t culprit; /* The first version that differs from version 0. */
    char *report;     /* A block of the context. */
    size_t report_length;
} ir_check_result;

/* Needs two versions or more. `input_count` may be 0 for the default. */
ir_check_result ir_check(ir_context *context, const ir_version *versions, uint32_t count, uint32_t seed,
                         uint32_t input_count);

#endif
