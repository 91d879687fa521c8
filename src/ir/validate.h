/* Checks every rule of the IR. Passes and writers may rely on a module that passes. */
#ifndef IR_IR_VALIDATE_H
#define IR_IR_VALIDATE_H

#include "ir/module.h"

/*
 * Fails with `status`: SHALE_ERROR_INVALID for a user's file, SHALE_ERROR_INTERNAL after a pass. `when` begins the
 * message. Changes nothing, not even `scratch`.
 */
void ir_validate(const ir_module *m, shale_status status, const char *when);

/* An instruction to which no rule applies but its own and those of scope. */
static inline bool ir_is_plain(ir_op op)
{
    return op > IR_OP_VARIABLE && !(ir_op_infos[op].traits & (IR_CONSTRUCT | IR_TERMINATOR));
}

/*
 * Checks the rest of a module whose loader has interned its nodes, kept operands in scope, and put each plain
 * instruction through ir_check_instruction. `globals` are in the order of graph.h.
 */
void ir_validate_loaded(const ir_module *m, const ir_id *globals, uint32_t count, const char *when);

#endif
