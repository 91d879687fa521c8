/* What operations across a subgroup or a workgroup do. */
#ifndef IR_ANALYSIS_GROUPS_H
#define IR_ANALYSIS_GROUPS_H

#include "ir/module.h"

/* The instruction's opcode, or the one that does the same as a carried one. The scope is the first operand, if any. */
ir_op ir_group_op(const ir_module *m, ir_id id, bool *has_scope);

/* How a reduction joins two values. Booleans get the integer operation. */
typedef struct ir_reduction {
    ir_op op;
    uint64_t identity;
} ir_reduction;

ir_reduction ir_reduction_of(ir_op op, uint32_t bits);

#endif
