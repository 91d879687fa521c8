#include "lower/system/stages.h"

#include "base/map.h"
#include "ir/control.h"
#include "ir/notes.h"

ir_words ir_reached_functions(const ir_module *m, ir_id entry_point)
{
    ir_words functions = {0};
    ir_map seen = {0};
    ir_push(m->context, &functions, ir_operand(m, entry_point, 0));
    for (uint32_t i = 0; m->has_made[IR_OP_CALL] && i < functions.count; i++) {
        IR_WALK(m, id, functions.items[i]) {
            if (ir_op_of(m, id) == IR_OP_CALL && !ir_map_get(&seen, ir_operand(m, id, 0))) {
                ir_map_set(m->context, &seen, ir_operand(m, id, 0), 1);
                ir_push(m->context, &functions, ir_operand(m, id, 0));
            }
        }
    }
    return functions;
}

bool ir_require_own_functions(const ir_module *m, uint32_t stages, const char *pass)
{
    bool has_any = false;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        has_any |= (ir_stage_bit_of(m, entry) & stages) != 0;
    if (!has_any || ir_next(m, IR_ENTRY_POINTS) == ir_previous(m, IR_ENTRY_POINTS))
        return has_any;
    ir_words owners = {0};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        ir_words functions = ir_reached_functions(m, entry);
        for (uint32_t i = 0; i < functions.count; i++) {
            ir_id other = ir_table_get(&owners, functions.items[i]);
            if (other && (ir_stage_bit_of(m, entry) | ir_stage_bit_of(m, other)) & stages)
                ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, functions.items[i]),
                        "%s: two entry points share a function; inline it, or keep one entry point", pass);
            ir_table_set(m->context, &owners, functions.items[i], entry);
        }
    }
    return true;
}

ir_words ir_find_vertex_ends(const ir_module *m, ir_id entry_point)
{
    bool emits = ir_literal(m, entry_point, 0) == SpvExecutionModelGeometry;
    ir_words functions = ir_reached_functions(m, entry_point);
    ir_words ends = {0};
    for (uint32_t i = 0; i < (emits ? functions.count : 1); i++) {
        IR_WALK(m, id, functions.items[i]) {
            ir_op op = ir_op_of(m, id);
            if (emits ? op == IR_OP_EMIT_VERTEX || op == IR_OP_EMIT_STREAM_VERTEX || op == IR_OP_EMIT_VERTEX_AT
                      : op == IR_OP_RETURN)
                ir_push(m->context, &ends, id);
        }
    }
    return ends;
}

ir_id ir_find_varying(const ir_module *m, ir_id entry_point, uint32_t storage, uint32_t location)
{
    for (uint32_t i = 2; i < ir_operand_count(m, entry_point); i++) {
        ir_id variable = ir_operand(m, entry_point, i);
        if (ir_storage(m, variable) == storage &&
            ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationLocation, UINT32_MAX) == location)
            return variable;
    }
    return IR_NONE;
}

void ir_build_store_to(ir_builder *b, ir_id pointer, ir_id value)
{
    value = ir_build_cast(b, ir_pointee(b->m, pointer), value);
    ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, value)));
}
