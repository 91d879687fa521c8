/* Every pass by name: those of opt/passes.def, numbered as ir_pass, and then those of lower/passes.def. */
#ifndef IR_API_REGISTRY_H
#define IR_API_REGISTRY_H

#include "lower/passes.h"

enum { IR_MAX_PARAMETERS = 32, IR_MAX_LISTED = 768 };

typedef struct ir_pass_call {
    uint32_t pass;
    uint32_t listed;
    /* In the order of the pass's parameters; then the numbers of lists, whose values say how far on and how many. */
    uint64_t values[IR_MAX_PARAMETERS + IR_MAX_LISTED];
} ir_pass_call;

/* Reads opcodes parted by |. Fails with SHALE_ERROR_ARGUMENT. */
ir_op_set ir_parse_opcodes(ir_context *context, const char *text);

/* Reads `name` or `name(parameter=value, flag, ...)`. Fails with SHALE_ERROR_ARGUMENT. */
ir_pass_call ir_parse_pass_call(ir_context *context, const char *text);

/* `values` may be NULL for a pass without parameters. */
bool ir_call_pass(ir_module *m, uint32_t pass, const uint64_t *values, const ir_pass_options *options);

#endif
