/* What has no opcode of its own. */
#ifndef IR_IR_CARRIED_H
#define IR_IR_CARRIED_H

#include "ir/module.h"

static inline bool ir_is_carried_instruction(ir_op op)
{
    return op >= IR_OP_CARRIED && op <= IR_OP_CARRIED_PURE;
}

/* The SPIR-V opcode of a carried instruction, constant or type; OpNop for any other node. */
static inline uint32_t ir_carried_opcode(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    bool is_carried = ir_is_carried_instruction(op) || op == IR_OP_CONSTANT_CARRIED || op == IR_OP_TYPE_CARRIED;
    return is_carried ? ir_literal(m, id, 0) : SpvOpNop;
}

#endif
