/*
 * Registers: values that can be assigned more than once. A declaration is an instruction of type void, in scope like
 * any value; each time it runs, the register becomes undefined. Only loads and stores of registers use it.
 */
#ifndef IR_IR_REGISTERS_H
#define IR_IR_REGISTERS_H

#include "ir/types.h"

static inline bool ir_is_register_op(ir_op op)
{
    return op >= IR_OP_REGISTER && op <= IR_OP_STORE_REGISTER;
}

static inline ir_id ir_register_type(const ir_module *m, ir_id declaration)
{
    return ir_op_of(m, declaration) == IR_OP_REGISTER && ir_operand_count(m, declaration)
               ? ir_operand(m, declaration, 0)
               : IR_NONE;
}

/* A bit for each lane that a store writes, or 0 if it writes the whole register. */
static inline uint32_t ir_write_mask(const ir_module *m, ir_id store)
{
    return ir_literal_count(m, store) ? ir_literal(m, store, 0) : 0;
}

/* A declaration in no region. */
ir_id ir_create_register(ir_module *m, ir_id type, uint32_t flags);

/* For the validator: NULL, or what is wrong. */
const char *ir_check_register_op(const ir_module *m, ir_id id);

/* An instruction of the function that uses a register as if it were a value, or IR_NONE. */
ir_id ir_find_misused_register(const ir_module *m, ir_id function);

#endif
