#include "ir/stages.h"

#include <stdio.h>
#include <string.h>

uint32_t ir_mode_value(const ir_module *m, ir_id function, uint32_t mode, uint32_t absent)
{
    ir_id note = ir_find_mode(m, function, mode);
    return ir_literal_count(m, note) > 1 ? ir_literal(m, note, 1) : absent;
}

uint32_t ir_vertices_per_input(const ir_module *m, ir_id function)
{
    static const uint8_t counts[] = {1, 2, 4, 3, 6}; /* Points, lines and triangles, the last two with adjacency too. */
    for (uint32_t i = 0; i < IR_COUNT_OF(counts); i++)
        if (ir_find_mode(m, function, SpvExecutionModeInputPoints + i))
            return counts[i];
    return 1;
}

uint32_t ir_vertices_per_output(const ir_module *m, ir_id function)
{
    if (ir_find_mode(m, function, SpvExecutionModeOutputTriangleStrip))
        return 3;
    return ir_find_mode(m, function, SpvExecutionModeOutputLineStrip) ? 2 : 1;
}

bool ir_is_shader_call(const ir_module *m, ir_id id)
{
    switch (ir_op_of(m, id) == IR_OP_CARRIED && !ir_type_of(m, id) ? ir_literal(m, id, 0) : SpvOpNop) {
    case SpvOpTraceRayKHR:
    case SpvOpTraceNV:
    case SpvOpTraceMotionNV:
    case SpvOpTraceRayMotionNV:
    case SpvOpExecuteCallableKHR:
    case SpvOpExecuteCallableNV:
        return true;
    default:
        return false;
    }
}

const char *ir_resume_name(const ir_module *m, ir_context *context, ir_id entry_point, uint32_t number)
{
    const char *base = ir_text(m, context, ir_operand(m, entry_point, 1));
    size_t size = strlen(base) + sizeof IR_RESUME_INFIX "4294967295";
    char *name = ir_scratch(context, size, 1);
    (void)snprintf(name, size, "%s" IR_RESUME_INFIX "%u", base, number);
    return name;
}

ir_id ir_find_resume_shader(const ir_module *m, ir_context *context, ir_id entry_point, uint32_t number)
{
    const char *name = ir_resume_name(m, context, entry_point, number);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        if (ir_literal(m, entry, 0) == ir_literal(m, entry_point, 0) && ir_text_is(m, ir_operand(m, entry, 1), name))
            return entry;
    return IR_NONE;
}
