/* The parts of the file-test runner. A test that does not hold fails through its context. */
#ifndef TEST_FILE_TESTS_H
#define TEST_FILE_TESTS_H

#include "ir/module.h"

typedef enum directive_kind {
    RUN,
    CHECK,
    CHECK_NEXT,
    CHECK_NOT,
    EVAL,
    COMPARE,
    ERROR,
    DIRECTIVE_KIND_COUNT
} directive_kind;

/* A line such as `; check: text`. */
typedef struct directive {
    directive_kind kind;
    uint32_t line;
    const char *text;
} directive;

typedef IR_ARRAY(directive) directives;

#define TEST_FAIL(context, ...) ir_fail(context, SHALE_ERROR_INTERNAL, SHALE_NO_OFFSET, __VA_ARGS__)

void match_checks(ir_context *context, const directives *all, const char *output);

/* The function that an `eval` line names, or IR_NONE. */
ir_id eval_target(const ir_module *m, const directive *eval);

/* With `is_original`, a result that is expected to be undefined must be so; later it may become anything. */
void run_evals(const ir_module *m, const directives *all, const char *when, bool is_original);

#endif
