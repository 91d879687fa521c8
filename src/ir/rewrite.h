/* The driver of passes that look at one instruction at a time. */
#ifndef IR_IR_REWRITE_H
#define IR_IR_REWRITE_H

#include "ir/builder.h"

/*
 * The builder stands before `id` and has its source position. Gives `id` to keep it, a value to use in its place, or
 * IR_NONE to remove it. After changing it in place, set the builder's `changed`. What it builds is not visited.
 */
typedef ir_id (*ir_rewriter)(ir_builder *b, ir_id id, const void *user);

/*
 * Visits every instruction with this opcode, or with any if it is IR_OP_NONE, in the order of the text. Constructs and
 * terminators must be kept. Gives whether anything changed.
 */
bool ir_rewrite_each(ir_module *m, ir_op op, ir_rewriter rewrite, const void *user);
bool ir_rewrite_function(ir_module *m, ir_id function, ir_op op, ir_rewriter rewrite, const void *user);

/* Visits the instructions whose opcodes pass a filter, which is asked once about each. */
typedef bool (*ir_op_filter)(ir_op op, const void *user);
bool ir_rewrite_where(ir_module *m, ir_op_filter is_wanted, ir_rewriter rewrite, const void *user);
bool ir_rewrite_function_where(ir_module *m, ir_id function, ir_op_filter is_wanted, ir_rewriter rewrite,
                               const void *user);

#endif
