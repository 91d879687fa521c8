#include "api/info_types.h"

#include "analysis/shader_info.h"
#include "ir/constants.h"
#include "ir/notes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static IR_PRINTF(2, 3) const char *format_text(ir_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = ir_scratch(context, size, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *ir_enumerant_text(ir_context *context, uint32_t kind, uint32_t value)
{
    return ir_spv_enumerant(kind, value) ? ir_spv_enumerant_name(kind, value) : format_text(context, "%u", value);
}

static uint64_t array_length(const ir_module *m, ir_id array)
{
    return ir_op_of(m, array) == IR_OP_TYPE_ARRAY ? ir_default_value(m, ir_operand(m, array, 1)) : 0;
}

/* ---- Sizes. They do not follow pointers, so IR_MAX_TYPE_DEPTH limits the recursion. */

static shale_struct_info *struct_info(ir_describer *d, ir_id type);

static uint64_t size_of(ir_describer *d, ir_id owner, uint32_t member, ir_id type)
{
    const ir_module *m = d->m;
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_INT:
    case IR_OP_TYPE_FLOAT:
        return ir_literal(m, type, 0) / 8;
    case IR_OP_TYPE_VECTOR:
        return ir_literal(m, type, 0) * size_of(d, owner, member, ir_operand(m, type, 0));
    case IR_OP_TYPE_MATRIX: {
        bool row_major = ir_find_decoration(m, owner, member, SpvDecorationRowMajor);
        uint64_t lines = ir_literal(m, row_major ? ir_operand(m, type, 0) : type, 0);
        return lines * ir_decoration_value(m, owner, member, SpvDecorationMatrixStride, 0);
    }
    case IR_OP_TYPE_ARRAY:
        return array_length(m, type) * ir_literal(m, type, 0);
    case IR_OP_TYPE_STRUCT:
        return struct_info(d, type)->size;
    case IR_OP_TYPE_POINTER:
        return m->addressing_model == SpvAddressingModelPhysical32 ? 4 : 8;
    default:
        return 0;
    }
}

static shale_struct_info *struct_info(ir_describer *d, ir_id type)
{
    const ir_module *m = d->m;
    uint32_t number = ir_map_get(&d->struct_numbers, type);
    if (number)
        return d->structs.items[number - 1].info;

    const char *name = ir_text(m, d->context, ir_find_name(m, type, IR_WHOLE));
    shale_struct_info *info = IR_KEEP(d->context, shale_struct_info, .name = name, .index = d->structs.count);
    IR_PUSH(d->context, &d->structs, (ir_described_struct){type, info});
    ir_map_set(d->context, &d->struct_numbers, type, d->structs.count);
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
        uint32_t offset = ir_decoration_value(m, type, i, SpvDecorationOffset, SHALE_ABSENT);
        uint64_t end = offset == SHALE_ABSENT ? 0 : offset + size_of(d, type, i, ir_operand(m, type, i));
        info->size = IR_MAX(info->size, end);
    }
    return info;
}

/* ---- Names */

static const char *type_name(ir_describer *d, ir_id type);

static const char *image_name(ir_describer *d, const char *noun, ir_id image)
{
    const uint32_t *words = ir_literals(d->m, image);
    const char *dimension = ir_enumerant_text(d->context, SpvKindDim, words[0]);
    const char *texel = words[5] == SpvImageFormatUnknown ? type_name(d, ir_operand(d->m, image, 0))
                                                          : ir_enumerant_text(d->context, SpvKindImageFormat, words[5]);
    return format_text(d->context, "%s%s%s%s%s<%s>", noun, dimension, words[3] ? "MS" : "", words[2] ? "Array" : "",
                       words[1] == 1 ? "Shadow" : "", texel);
}

/* As in C, the outermost length comes first. */
static const char *array_name(ir_describer *d, ir_id type)
{
    const ir_module *m = d->m;
    const char *name = type_name(d, ir_without_arrays(m, type));
    for (; ir_is_array_type(m, type); type = ir_operand(m, type, 0)) {
        ir_id length = ir_op_of(m, type) == IR_OP_TYPE_ARRAY ? ir_operand(m, type, 1) : IR_NONE;
        if (ir_op_of(m, length) == IR_OP_CONSTANT)
            name = format_text(d->context, "%s[%" PRIu64 "]", name, array_length(m, type));
        else if (ir_op_of(m, length) == IR_OP_SPEC && ir_literal(m, length, 2) != IR_NO_SPEC_ID)
            name = format_text(d->context, "%s[spec %u]", name, ir_literal(m, length, 2));
        else
            name = format_text(d->context, "%s[%s]", name, length ? "spec" : "");
    }
    return name;
}

static const char *type_name(ir_describer *d, ir_id type)
{
    const ir_module *m = d->m;
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_BOOL:
        return "bool";
    case IR_OP_TYPE_INT:
        return format_text(d->context, "%c%u", ir_literal(m, type, 1) ? 'i' : 'u', ir_literal(m, type, 0));
    case IR_OP_TYPE_FLOAT:
        if (ir_literal_count(m, type) > 1)
            return ir_enumerant_text(d->context, SpvKindFPEncoding, ir_literal(m, type, 1));
        return format_text(d->context, "f%u", ir_literal(m, type, 0));
    case IR_OP_TYPE_VECTOR:
    case IR_OP_TYPE_MATRIX:
        return format_text(d->context, "%sx%u", type_name(d, ir_operand(m, type, 0)), ir_literal(m, type, 0));
    case IR_OP_TYPE_ARRAY:
    case IR_OP_TYPE_RUNTIME_ARRAY:
        return array_name(d, type);
    case IR_OP_TYPE_STRUCT: {
        const shale_struct_info *info = struct_info(d, type);
        return *info->name ? info->name : format_text(d->context, "struct#%u", info->index);
    }
    case IR_OP_TYPE_POINTER:
        return format_text(d->context, "%s*", type_name(d, ir_operand(m, type, 0)));
    case IR_OP_TYPE_IMAGE:
        return image_name(d, "image", type);
    case IR_OP_TYPE_SAMPLED_IMAGE:
        return image_name(d, "sampler", ir_operand(m, type, 0));
    case IR_OP_TYPE_SAMPLER:
        return "sampler";
    case IR_OP_TYPE_CARRIED: {
        const spv_instruction *row = ir_spv_instruction(SPV_SET_CORE, ir_literal(m, type, 0));
        const char *name = row ? strstr(ir_spv_name(row->name), "Type") : NULL;
        return name ? name + strlen("Type") : "opaque";
    }
    default:
        return "void";
    }
}

/* ---- Variables and members */

const shale_data_info *ir_describe_data(ir_describer *d, ir_id owner, uint32_t member, ir_id type)
{
    const ir_module *m = d->m;
    shale_data_info *data =
        IR_KEEP(d->context, shale_data_info, .array_length = SHALE_ABSENT, .array_stride = SHALE_ABSENT,
                .offset = ir_decoration_value(m, owner, member, SpvDecorationOffset, SHALE_ABSENT),
                .matrix_stride = ir_decoration_value(m, owner, member, SpvDecorationMatrixStride, SHALE_ABSENT),
                .row_major = ir_find_decoration(m, owner, member, SpvDecorationRowMajor),
                .location = ir_decoration_value(m, owner, member, SpvDecorationLocation, SHALE_ABSENT),
                .component = ir_decoration_value(m, owner, member, SpvDecorationComponent, SHALE_ABSENT));
    data->name = ir_text(m, d->context, ir_find_name(m, owner, member));
    data->type = type_name(d, type);
    data->size = size_of(d, owner, member, type);
    uint32_t built_in = ir_decoration_value(m, owner, member, SpvDecorationBuiltIn, SHALE_ABSENT);
    if (built_in != SHALE_ABSENT)
        data->built_in = ir_enumerant_text(d->context, SpvKindBuiltIn, built_in);
    if (ir_is_array_type(m, type)) {
        data->array_length = (uint32_t)IR_MIN(array_length(m, type), SHALE_ABSENT - 1);
        data->array_stride = ir_literal(m, type, 0) ? ir_literal(m, type, 0) : SHALE_ABSENT;
    }
    while (ir_is_array_type(m, type) || ir_op_of(m, type) == IR_OP_TYPE_POINTER)
        type = ir_operand(m, type, 0);
    if (ir_op_of(m, type) == IR_OP_TYPE_STRUCT)
        data->structure = struct_info(d, type);
    return data;
}

const shale_struct_info *const *ir_finish_structs(ir_describer *d)
{
    IR_ARRAY(const shale_struct_info *) list = {0};
    for (uint32_t i = 0; i < d->structs.count; i++) {
        const ir_described_struct s = d->structs.items[i];
        uint32_t count = ir_operand_count(d->m, s.type);
        const shale_data_info **members = ir_scratch_zeroed(d->context, count + 1, sizeof *members);
        for (uint32_t member = 0; member < count; member++)
            members[member] = ir_describe_data(d, s.type, member, ir_operand(d->m, s.type, member));
        s.info->members = members;
        IR_PUSH(d->context, &list, s.info);
    }
    IR_PUSH(d->context, &list, NULL);
    return list.items;
}
