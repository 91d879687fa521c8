#include "ir/registers.h"

#include "ir/control.h"

ir_id ir_create_register(ir_module *m, ir_id type, uint32_t flags)
{
    return ir_create(m, IR_RECIPE(.op = IR_OP_REGISTER, .flags = flags, .type = IR_VOID, IR_OPERANDS(type)));
}

static const char *check_store(const ir_module *m, ir_id id, ir_id type)
{
    ir_id given = ir_type_of(m, ir_operand(m, id, 1));
    if (ir_type_of(m, id))
        return "it has no result";
    if (ir_literal_count(m, id)) {
        uint32_t lanes = ir_shape_of_type(m, type).lanes;
        if (lanes < 2 || !ir_write_mask(m, id) || ir_write_mask(m, id) >> lanes)
            return "its mask does not name lanes of a vector";
        if (given == ir_scalar_type(m, type))
            return NULL;
    }
    return given == type ? NULL : "the value has another type than the register";
}

const char *ir_check_register_op(const ir_module *m, ir_id id)
{
    bool is_store = ir_op_of(m, id) == IR_OP_STORE_REGISTER;
    if (ir_operand_count(m, id) != 1U + is_store || ir_literal_count(m, id) > is_store)
        return "it has the wrong number of operands or literals";
    ir_id first = ir_operand(m, id, 0);
    if (ir_op_of(m, id) == IR_OP_REGISTER) {
        bool is_data = ir_has_trait(m, first, IR_IS_TYPE) && first != IR_VOID &&
                       ir_op_of(m, first) != IR_OP_TYPE_FUNCTION && ir_type_of(m, id) == IR_VOID;
        return is_data ? NULL : "it takes a data type, and is itself of type void";
    }
    ir_id type = ir_register_type(m, first);
    if (!type)
        return "its first operand is not a register";
    if (is_store)
        return check_store(m, id, type);
    return ir_type_of(m, id) == type ? NULL : "the result has another type than the register";
}

ir_id ir_find_misused_register(const ir_module *m, ir_id function)
{
    IR_WALK(m, id, function)
        for (uint32_t i = ir_is_register_op(ir_op_of(m, id)); i < ir_operand_count(m, id); i++)
            if (ir_op_of(m, ir_operand(m, id, i)) == IR_OP_REGISTER)
                return id;
    return IR_NONE;
}
