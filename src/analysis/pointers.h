/* Where pointers come from. */
#ifndef IR_ANALYSIS_POINTERS_H
#define IR_ANALYSIS_POINTERS_H

#include "ir/constants.h"

/* What is left of a pointer without its derefs: a variable, or a pointer of unknown origin. */
static inline ir_id ir_pointer_root(const ir_module *m, ir_id pointer)
{
    while (ir_has_trait(m, pointer, IR_DEREF))
        pointer = ir_operand(m, pointer, 0);
    return pointer;
}

/* Whether a pointer is a member, or an element whose index is known and in range. */
static inline bool ir_known_part(const ir_module *m, ir_id pointer, uint32_t *index)
{
    if (ir_op_of(m, pointer) == IR_OP_MEMBER) {
        *index = ir_literal(m, pointer, 0);
        return true;
    }
    if (ir_op_of(m, pointer) != IR_OP_ELEMENT || ir_op_of(m, ir_operand(m, pointer, 1)) != IR_OP_CONSTANT)
        return false;
    ir_id constant = ir_operand(m, pointer, 1);
    int64_t number = ir_sign_extend(ir_constant_bits(m, constant), ir_shape_of(m, constant).bits);
    *index = (uint32_t)number;
    return number >= 0 && number < ir_part_count(m, ir_pointee(m, ir_operand(m, pointer, 0)));
}

/* Whether a load or store must happen just as it is written. */
static inline bool ir_is_volatile_access(const ir_module *m, ir_id access)
{
    return ir_has_flag(m, access, IR_VOLATILE) ||
           ir_has_flag(m, ir_pointer_root(m, ir_operand(m, access, 0)), IR_VOLATILE);
}

/* Whether a load gives the same value whenever it runs. */
static inline bool ir_loads_constant_memory(const ir_module *m, ir_id load)
{
    ir_id root = ir_pointer_root(m, ir_operand(m, load, 0));
    if (ir_has_flag(m, load, IR_VOLATILE))
        return false;
    if (ir_op_of(m, root) == IR_OP_VARIABLE)
        return ir_has_flag(m, root, IR_READ_ONLY);
    return ir_storage(m, root) == SpvStorageClassUniformConstant;
}

#endif
