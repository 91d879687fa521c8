#include "ir/notes.h"

#include "ir/types.h"

#include <string.h>

ir_id ir_add_note(ir_module *m, ir_id id, const ir_recipe *note)
{
    ir_id added = ir_create(m, note);
    ir_at(m, added)->next = ir_at(m, id)->notes;
    ir_at(m, id)->notes = added;
    return added;
}

ir_id ir_find_name(const ir_module *m, ir_id id, uint32_t member)
{
    IR_FOR_EACH_NOTE(m, note, id)
        if (ir_op_of(m, note) == IR_OP_NAME && ir_literal(m, note, 0) == member)
            return note;
    return IR_NONE;
}

ir_id ir_find_decoration(const ir_module *m, ir_id id, uint32_t member, uint32_t decoration)
{
    IR_FOR_EACH_NOTE(m, note, id)
        if (ir_op_of(m, note) == IR_OP_DECORATION && ir_literal(m, note, 1) == decoration &&
            (member == IR_ANY_MEMBER || ir_literal(m, note, 0) == member))
            return note;
    return IR_NONE;
}

ir_id ir_find_mode(const ir_module *m, ir_id function, uint32_t mode)
{
    IR_FOR_EACH_NOTE(m, note, function)
        if (ir_op_of(m, note) == IR_OP_MODE && ir_literal(m, note, 0) == mode)
            return note;
    return IR_NONE;
}

uint32_t ir_decoration_value(const ir_module *m, ir_id id, uint32_t member, uint32_t decoration, uint32_t absent)
{
    ir_id note = ir_find_decoration(m, id, member, decoration);
    return ir_literal_count(m, note) > 2 ? ir_literal(m, note, 2) : absent;
}

bool ir_is_exported(const ir_module *m, ir_id id)
{
    ir_id note = ir_find_decoration(m, id, IR_WHOLE, SpvDecorationLinkageAttributes);
    return note && ir_literal(m, note, ir_literal_count(m, note) - 1) != SpvLinkageTypeImport;
}

static bool has_ray_tracing(const ir_module *m)
{
    return ir_declares_capability(m, SpvCapabilityRayTracingKHR) ||
           ir_declares_capability(m, SpvCapabilityRayTracingNV);
}

/* Demotion changes the first; a ray-tracing shader may resume on another lane, and reporting a hit moves the last. */
bool ir_built_in_can_change(const ir_module *m, uint32_t builtin)
{
    switch (builtin) {
    case SpvBuiltInHelperInvocation:
        return true;
    case SpvBuiltInSubgroupSize:
    case SpvBuiltInSubgroupLocalInvocationId:
    case SpvBuiltInSubgroupEqMask:
    case SpvBuiltInSubgroupGeMask:
    case SpvBuiltInSubgroupGtMask:
    case SpvBuiltInSubgroupLeMask:
    case SpvBuiltInSubgroupLtMask:
    case SpvBuiltInSMIDNV:
    case SpvBuiltInWarpIDNV:
    case SpvBuiltInRayTmaxKHR:
    case SpvBuiltInHitTNV:
        return has_ray_tracing(m);
    default:
        return false;
    }
}

static bool is_marked_volatile(const ir_module *m, ir_id id)
{
    IR_FOR_EACH_NOTE(m, note, id) {
        if (ir_op_of(m, note) != IR_OP_DECORATION)
            continue;
        uint32_t decoration = ir_literal(m, note, 1);
        if (decoration == SpvDecorationVolatile ||
            (decoration == SpvDecorationBuiltIn && ir_literal_count(m, note) > 2 &&
             ir_built_in_can_change(m, ir_literal(m, note, 2))))
            return true;
    }
    return false;
}

bool ir_holds_marked_struct(const ir_module *m, ir_id type, ir_node_test is_marked, uint32_t *budget)
{
    type = ir_without_arrays(m, type);
    if (ir_op_of(m, type) != IR_OP_TYPE_STRUCT)
        return false;
    if (*budget == 0 || is_marked(m, type))
        return true;
    --*budget;
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++)
        if (ir_holds_marked_struct(m, ir_operand(m, type, i), is_marked, budget))
            return true;
    return false;
}

void ir_classify_variable(ir_module *m, ir_id variable)
{
    uint32_t storage = ir_storage(m, variable);
    ir_id type = ir_pointee(m, variable);
    uint32_t budget = 1024;
    bool is_local = storage == SpvStorageClassFunction || storage == SpvStorageClassPrivate;
    if (is_marked_volatile(m, variable) ||
        (!is_local && ir_holds_marked_struct(m, type, is_marked_volatile, &budget))) {
        ir_at(m, variable)->flags |= IR_VOLATILE;
        return;
    }
    bool is_uniform_block = storage == SpvStorageClassUniform &&
                            ir_find_decoration(m, ir_without_arrays(m, type), IR_WHOLE, SpvDecorationBlock);
    if (is_uniform_block || storage == SpvStorageClassUniformConstant || storage == SpvStorageClassInput ||
        storage == SpvStorageClassPushConstant || storage == SpvStorageClassShaderRecordBufferKHR)
        ir_at(m, variable)->flags |= IR_READ_ONLY;
}

bool ir_declares_capability(const ir_module *m, uint32_t capability)
{
    IR_FOR_EACH(m, item, IR_HEADER)
        if (ir_op_of(m, item) == IR_OP_CAPABILITY && ir_literal(m, item, 0) == capability)
            return true;
    return false;
}

void ir_add_capability(ir_module *m, uint32_t capability)
{
    if (!ir_declares_capability(m, capability))
        ir_append(m, IR_HEADER, ir_create(m, IR_RECIPE(.op = IR_OP_CAPABILITY, IR_LITERALS(capability))));
}

void ir_add_extension(ir_module *m, const char *name)
{
    IR_FOR_EACH(m, item, IR_HEADER)
        if (ir_op_of(m, item) == IR_OP_EXTENSION && ir_text_is(m, item, name))
            return;
    ir_words text = ir_pack_text(m->context, name, strlen(name));
    ir_append(m, IR_HEADER,
              ir_create(m, IR_RECIPE(.op = IR_OP_EXTENSION, .literals = text.items, .literal_count = text.count)));
}

bool ir_is_kernel_module(const ir_module *m)
{
    return m->memory_model == SpvMemoryModelOpenCL && !ir_declares_capability(m, SpvCapabilityShader);
}

ir_words ir_pack_text(ir_context *context, const char *text, size_t length)
{
    uint32_t count = (uint32_t)(length / 4 + 1);
    uint32_t *words = ir_scratch_zeroed(context, length / 4 + 1, sizeof *words);
    for (size_t i = 0; i < length; i++)
        words[i / 4] |= (uint32_t)(unsigned char)text[i] << i % 4 * 8;
    return (ir_words){words, count, count};
}

ir_id ir_string(ir_module *m, const char *text, size_t length)
{
    ir_scratch_mark mark = ir_scratch_save(m->context);
    ir_words packed = ir_pack_text(m->context, text, length);
    ir_id id = ir_intern(m, IR_RECIPE(.op = IR_OP_STRING, .literals = packed.items, .literal_count = packed.count));
    ir_scratch_restore(m->context, mark);
    return id;
}

static char text_byte(const ir_module *m, ir_id id, size_t index)
{
    size_t word = index / 4 + (ir_op_of(m, id) == IR_OP_NAME);
    return (char)(word < ir_literal_count(m, id) ? ir_literals(m, id)[word] >> index % 4 * 8 & 0xFF : 0);
}

const char *ir_text(const ir_module *m, ir_context *context, ir_id id)
{
    size_t size = 4 * (size_t)ir_literal_count(m, id) + 1;
    char *text = ir_scratch(context, size, 1);
    for (size_t i = 0; i < size; i++)
        text[i] = text_byte(m, id, i);
    return text;
}

bool ir_text_begins(const ir_module *m, ir_id id, const char *text)
{
    for (size_t i = 0; text[i]; i++)
        if (text_byte(m, id, i) != text[i])
            return false;
    return true;
}

bool ir_text_is(const ir_module *m, ir_id id, const char *text)
{
    return ir_text_begins(m, id, text) && !text_byte(m, id, strlen(text));
}

ir_id ir_texture_operand(const ir_module *m, ir_id id, ir_texture_source source)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (ir_literal(m, id, i + 1) == (uint32_t)source)
            return ir_operand(m, id, i);
    return IR_NONE;
}
