/* Finds and adds the variables that declare built-ins. */
#include "ir/notes.h"
#include "lower/system/values.h"

static ir_built_in_place place_in(const ir_module *m, ir_id variable, uint32_t storage, uint32_t built_in)
{
    if (ir_op_of(m, variable) != IR_OP_VARIABLE || ir_storage(m, variable) != storage || !ir_pointee(m, variable))
        return (ir_built_in_place){0};
    ir_id type = ir_pointee(m, variable);
    if (ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBuiltIn, IR_NO_BUILT_IN) == built_in)
        return (ir_built_in_place){variable, IR_WHOLE, type};
    for (uint32_t i = 0; ir_op_of(m, type) == IR_OP_TYPE_STRUCT && i < ir_operand_count(m, type); i++)
        if (ir_decoration_value(m, type, i, SpvDecorationBuiltIn, IR_NO_BUILT_IN) == built_in)
            return (ir_built_in_place){variable, i, ir_operand(m, type, i)};
    return (ir_built_in_place){0};
}

ir_built_in_place ir_find_built_in(const ir_module *m, ir_id entry_point, uint32_t storage, uint32_t built_in)
{
    ir_built_in_place place = {0};
    for (uint32_t i = 2; entry_point && !place.variable && i < ir_operand_count(m, entry_point); i++)
        place = place_in(m, ir_operand(m, entry_point, i), storage, built_in);
    for (ir_id id = ir_next(m, IR_GLOBALS); !entry_point && !place.variable && id != IR_GLOBALS; id = ir_next(m, id))
        place = place_in(m, id, storage, built_in);
    return place;
}

void ir_decorate_with(ir_module *m, ir_id id, uint32_t member, uint32_t decoration, uint32_t value)
{
    ir_add_note(m, id, IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(member, decoration, value)));
}

void ir_decorate_plainly(ir_module *m, ir_id id, uint32_t decoration)
{
    ir_add_note(m, id, IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(IR_WHOLE, decoration)));
}

ir_id ir_declare_variable(ir_module *m, uint32_t storage, ir_id type, uint32_t decoration, uint32_t value)
{
    ir_id pointer = ir_pointer_type(m, storage, type);
    ir_id variable = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer, IR_OPERANDS(IR_NONE)));
    ir_append(m, IR_GLOBALS, variable);
    ir_decorate_with(m, variable, IR_WHOLE, decoration, value);
    ir_classify_variable(m, variable);
    return variable;
}

void ir_list_in_interface(ir_module *m, ir_id entry_point, ir_id variable)
{
    for (uint32_t i = 2; i < ir_operand_count(m, entry_point); i++)
        if (ir_operand(m, entry_point, i) == variable)
            return;
    uint32_t storage = ir_storage(m, variable);
    if (storage == SpvStorageClassInput || storage == SpvStorageClassOutput || m->version >= SPV_VERSION(1, 4))
        ir_append_operand(m, entry_point, variable);
}

void ir_need_subgroups(ir_module *m, uint32_t capability)
{
    m->version = IR_MAX(m->version, SPV_VERSION(1, 3));
    ir_add_capability(m, capability);
}
