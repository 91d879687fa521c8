/* Types in which lowered pointers are numbers. */
#include "lower/memory/lowering.h"

enum { DEEPEST = 2 * IR_MAX_TYPE_DEPTH };

/* The copy comes first, since a struct may point at itself. */
static ir_id retype_parts(ir_memory_lowering *l, ir_id type)
{
    ir_module *m = l->m;
    if (++l->depth > DEEPEST)
        ir_fail(m->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "pointer types are nested too deeply to lower");
    ir_id copy = IR_NONE;
    if (ir_op_of(m, type) == IR_OP_TYPE_STRUCT) {
        copy = ir_duplicate(m, type);
        ir_map_set(m->context, &l->types, type, copy);
    }
    bool differs = false;
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
        ir_id part = ir_operand(m, type, i);
        ir_id lowered = ir_has_trait(m, part, IR_IS_TYPE) ? ir_lowered_type(l, part) : part;
        if (lowered == part)
            continue;
        copy = copy ? copy : ir_duplicate(m, type);
        ir_set_operand(m, copy, i, lowered);
        differs = true;
    }
    l->depth--;
    if (!differs)
        return type;
    ir_update_operands(m, copy);
    ir_describe_type(m, copy);
    return ir_has_flag(m, copy, IR_DISTINCT) ? copy : ir_intern_node(m, copy);
}

ir_id ir_kept_pointer_type(ir_memory_lowering *l, ir_id type)
{
    /* Device memory holds no other pointers, and chains of its types can be long. */
    return ir_literal(l->m, type, 0) == SpvStorageClassPhysicalStorageBuffer ? type : retype_parts(l, type);
}

ir_id ir_lowered_type(ir_memory_lowering *l, ir_id type)
{
    ir_module *m = l->m;
    if (ir_shape_of_type(m, type).kind || !ir_operand_count(m, type))
        return type;
    ir_id lowered = ir_map_get(&l->types, type);
    if (lowered)
        return lowered;
    if (ir_is_lowered_type(l, type))
        lowered = ir_packed_type(l, ir_class_of(ir_literal(m, type, 0)));
    else
        lowered = ir_op_of(m, type) == IR_OP_TYPE_POINTER ? ir_kept_pointer_type(l, type) : retype_parts(l, type);
    ir_map_set(m->context, &l->types, type, lowered);
    ir_map_set(m->context, &l->types, lowered, lowered);
    return lowered;
}
