#include "ir/builder.h"

enum { MAX_REFINEMENT_DEPTH = 24 };

ir_id ir_fold(ir_builder *b, ir_id id)
{
    ir_id value = ir_fold_constant(b, id);
    return value == id ? ir_fold_copy(b, id) : value;
}

ir_id ir_build_node(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id before = b->before;
    ir_at(m, id)->location = b->location;
    ir_at(m, id)->origin = b->origin;
    ir_insert_before(m, id, before);
    if (!b->refine || b->depth == MAX_REFINEMENT_DEPTH)
        return id;
    b->before = id;
    b->depth++;
    ir_id value = b->refine(b, id);
    b->depth--;
    b->before = before;
    if (value != id)
        ir_replace(m, id, value);
    return value;
}

ir_id ir_build(ir_builder *b, const ir_recipe *recipe)
{
    return ir_build_node(b, ir_create(b->m, recipe));
}

ir_id ir_build_extract(ir_builder *b, ir_id composite, uint32_t index)
{
    ir_id type = ir_part_type(b->m, ir_type_of(b->m, composite), index);
    return ir_build(b, IR_RECIPE(.op = IR_OP_EXTRACT, .type = type, IR_OPERANDS(composite), IR_LITERALS(index)));
}

ir_id ir_build_part_pointer(ir_builder *b, ir_id pointer, uint32_t index)
{
    ir_module *m = b->m;
    ir_id whole = ir_pointee(m, pointer);
    ir_id type = ir_pointer_type(m, ir_storage(m, pointer), ir_part_type(m, whole, index));
    if (ir_op_of(m, whole) == IR_OP_TYPE_STRUCT)
        return ir_build(b, IR_RECIPE(.op = IR_OP_MEMBER, .type = type, IR_OPERANDS(pointer), IR_LITERALS(index)));
    ir_id constant = ir_constant_u32(m, index);
    return ir_build(b, IR_RECIPE(.op = IR_OP_ELEMENT, .type = type, IR_OPERANDS(pointer, constant)));
}

ir_id ir_build_load(ir_builder *b, ir_id pointer)
{
    return ir_build(b, IR_RECIPE(.op = IR_OP_LOAD, .type = ir_pointee(b->m, pointer), IR_OPERANDS(pointer)));
}

void ir_build_store(ir_builder *b, ir_id pointer, ir_id value)
{
    ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, value)));
}

ir_id ir_build_cast(ir_builder *b, ir_id type, ir_id value)
{
    if (ir_type_of(b->m, value) == type)
        return value;
    return ir_build(b, IR_RECIPE(.op = IR_OP_BITCAST, .type = type, IR_OPERANDS(value)));
}

bool ir_can_select(const ir_module *m, ir_id type)
{
    if (ir_type_has_trait(m, type, IR_TYPE_OPAQUE | IR_TYPE_EXOTIC) || !ir_can_compute_with(m, type))
        return false;
    return ir_shape_of_type(m, type).kind || ir_op_of(m, type) == IR_OP_TYPE_POINTER || m->version >= SPV_VERSION(1, 4);
}

ir_id ir_build_select(ir_builder *b, ir_id condition, ir_id if_true, ir_id if_false)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, if_true);
    if (!ir_can_select(m, type))
        return IR_NONE;
    uint32_t lanes = ir_shape_of_type(m, type).lanes;
    if (lanes > 1 && ir_type_of(m, condition) == IR_BOOL && m->version < SPV_VERSION(1, 4)) {
        ir_id parts[IR_MAX_LANES];
        for (uint32_t i = 0; i < lanes; i++)
            parts[i] = condition;
        ir_id conditions = ir_vector_type(m, IR_BOOL, lanes);
        condition = ir_build(
            b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = conditions, .operands = parts, .operand_count = lanes));
    }
    return ir_build(b, IR_RECIPE(.op = IR_OP_SELECT, .type = type, IR_OPERANDS(condition, if_true, if_false)));
}
