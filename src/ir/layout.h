/* The rules of single nodes that signatures leave out: see the layouts in opcodes.def. */
#ifndef IR_IR_LAYOUT_H
#define IR_IR_LAYOUT_H

#include "ir/module.h"

/* The list that global nodes of this row belong in, or IR_NONE. */
ir_id ir_home_of(ir_op op);

/* Each gives NULL, or what is wrong. The node's type and operands must have passed their own checks. */
const char *ir_check_global(const ir_module *m, ir_id id);
const char *ir_check_note(const ir_module *m, ir_id note, ir_id owner);

/* Includes the signature. Not for phis, parameters, jumps and returns. */
const char *ir_check_instruction(const ir_module *m, ir_id id);

#endif
