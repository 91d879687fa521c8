/* Which function calls which. */
#ifndef IR_IR_CALLS_H
#define IR_IR_CALLS_H

#include "ir/carried.h"

typedef struct ir_function_calls {
    ir_id function;
    uint32_t first_call; /* Its calls, in `calls`. */
    uint32_t call_count;
    uint32_t size; /* Its instructions and regions. */
} ir_function_calls;

/* In scratch memory. */
typedef struct ir_call_graph {
    IR_ARRAY(ir_function_calls) functions; /* In the module's order. */
    ir_words calls;                        /* Also carried instructions that name a function. */
    ir_words callees;                      /* For each call, an index into `functions`. */
    ir_words callees_first;                /* Indices into `functions`, each before all that call it. */
    ir_id recursive_call;                  /* If there is one, `callees_first` is incomplete. */
} ir_call_graph;

/* Whether the functions among its operands count as called. */
static inline bool ir_may_call(ir_op op)
{
    return op == IR_OP_CALL || ir_is_carried_instruction(op);
}

ir_call_graph ir_find_calls(const ir_module *m);

/* `root` and all that it calls, in scratch memory. The order does not depend on ids. */
ir_words ir_functions_below(ir_context *context, const ir_module *m, ir_id root);

#endif
