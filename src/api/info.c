/* Builds shale_info. It lies in the scratch memory of a context that nothing uses afterwards. */
#include "analysis/push_ranges.h"
#include "analysis/shader_info.h"
#include "api/info_types.h"
#include "api/spec_constants.h"
#include "ir/control.h"
#include "ir/io.h"
#include "ir/notes.h"
#include "ir/types.h"

typedef struct info_handle {
    shale_info info;
    ir_context context;
} info_handle;

typedef IR_ARRAY(const shale_variable_info *) variable_list;

static void count_function(const ir_module *m, ir_id function, shale_instruction_counts *counts)
{
    counts->functions += !ir_is_declaration(m, function);
    IR_WALK(m, id, function) {
        ir_op op = ir_op_of(m, id);
        if (op == IR_OP_REGION || op == IR_OP_PARAM)
            continue;
        counts->total++;
        counts->loops += op == IR_OP_LOOP;
        if (ir_has_trait(m, id, IR_CONSTRUCT | IR_TERMINATOR) || op == IR_OP_PHI || op == IR_OP_CALL)
            counts->control_flow++;
        else if (op >= IR_OP_SAMPLED_IMAGE && op <= IR_OP_IMAGE_WRITE)
            counts->image++;
        else if ((op >= IR_OP_VARIABLE && op <= IR_OP_MEMORY_BARRIER) || ir_is_io_op(op))
            counts->memory++;
        else if (ir_has_trait(m, id, IR_PURE))
            counts->arithmetic++;
        else
            counts->other++;
    }
}

static shale_variable_kind image_kind(const ir_module *m, ir_id image, bool has_sampler)
{
    bool is_storage = ir_literal(m, image, 4) == 2;
    if (ir_literal(m, image, 0) == SpvDimSubpassData)
        return SHALE_VARIABLE_INPUT_ATTACHMENT;
    if (ir_literal(m, image, 0) == SpvDimBuffer)
        return is_storage ? SHALE_VARIABLE_STORAGE_TEXEL_BUFFER : SHALE_VARIABLE_UNIFORM_TEXEL_BUFFER;
    if (has_sampler)
        return SHALE_VARIABLE_COMBINED_IMAGE_SAMPLER;
    return is_storage ? SHALE_VARIABLE_STORAGE_IMAGE : SHALE_VARIABLE_SAMPLED_IMAGE;
}

static shale_variable_kind uniform_constant_kind(const ir_module *m, ir_id type)
{
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_SAMPLER:
        return SHALE_VARIABLE_SAMPLER;
    case IR_OP_TYPE_IMAGE:
        return image_kind(m, type, false);
    case IR_OP_TYPE_SAMPLED_IMAGE:
        return image_kind(m, ir_operand(m, type, 0), true);
    case IR_OP_TYPE_CARRIED:
        return ir_literal(m, type, 0) == SpvOpTypeAccelerationStructureKHR ? SHALE_VARIABLE_ACCELERATION_STRUCTURE
                                                                           : SHALE_VARIABLE_OTHER;
    default:
        return !type || ir_is_kernel_module(m) ? SHALE_VARIABLE_OTHER : SHALE_VARIABLE_UNIFORM;
    }
}

static shale_variable_kind variable_kind(const ir_module *m, uint32_t storage, ir_id type)
{
    switch (storage) {
    case SpvStorageClassInput:
        return SHALE_VARIABLE_INPUT;
    case SpvStorageClassOutput:
        return SHALE_VARIABLE_OUTPUT;
    case SpvStorageClassPushConstant:
        return SHALE_VARIABLE_PUSH_CONSTANTS;
    case SpvStorageClassWorkgroup:
        return SHALE_VARIABLE_SHARED;
    case SpvStorageClassAtomicCounter:
        return SHALE_VARIABLE_ATOMIC_COUNTER;
    case SpvStorageClassStorageBuffer:
        return SHALE_VARIABLE_STORAGE_BUFFER;
    case SpvStorageClassUniform:
        return ir_find_decoration(m, type, IR_WHOLE, SpvDecorationBufferBlock) ? SHALE_VARIABLE_STORAGE_BUFFER
                                                                               : SHALE_VARIABLE_UNIFORM_BUFFER;
    case SpvStorageClassUniformConstant:
        return uniform_constant_kind(m, type);
    default:
        return SHALE_VARIABLE_OTHER;
    }
}

static void add_variable(ir_describer *d, variable_list *list, ir_variable_use use)
{
    const ir_module *m = d->m;
    ir_id id = use.variable;
    bool is_argument = ir_op_of(m, id) == IR_OP_PARAM;
    if (!is_argument && ir_storage(m, id) == SpvStorageClassPrivate)
        return;
    shale_variable_info *info = IR_KEEP(d->context, shale_variable_info, .kind = SHALE_VARIABLE_ARGUMENT,
                                        .set = SHALE_ABSENT, .binding = list->count, .used = use.used,
                                        .read = use.access & IR_ACCESS_READ, .written = use.access & IR_ACCESS_WRITE);
    ir_id type = ir_type_of(m, id);
    if (!is_argument) {
        type = ir_operand_count(m, id) > 1 ? ir_operand(m, id, 1) : ir_pointee(m, id);
        info->kind = variable_kind(m, ir_storage(m, id), ir_without_arrays(m, type));
        info->set = ir_decoration_value(m, id, IR_WHOLE, SpvDecorationDescriptorSet, SHALE_ABSENT);
        info->binding = ir_decoration_value(m, id, IR_WHOLE, SpvDecorationBinding, SHALE_ABSENT);
    }
    if (ir_is_pointer(m, id))
        info->storage_class = ir_enumerant_text(d->context, SpvKindStorageClass, ir_storage(m, id));
    info->data = ir_describe_data(d, id, IR_WHOLE, type);
    IR_PUSH(d->context, list, info);
}

static const shale_mode_info *describe_mode(const ir_describer *d, ir_id note)
{
    const ir_module *m = d->m;
    ir_words parameters = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, note); i++) {
        ir_id operand = ir_operand(m, note, i);
        ir_push(d->context, &parameters,
                ir_has_trait(m, operand, IR_IS_TYPE) ? ir_shape_of_type(m, operand).bits
                                                     : (uint32_t)ir_default_value(m, operand));
    }
    for (uint32_t i = 1; i < ir_literal_count(m, note); i++)
        ir_push(d->context, &parameters, ir_literal(m, note, i));
    const char *name = ir_enumerant_text(d->context, SpvKindExecutionMode, ir_literal(m, note, 0));
    return IR_KEEP(d->context, shale_mode_info, name, parameters.items, parameters.count);
}

static const shale_push_range *const *list_push_ranges(const ir_describer *d, const ir_words *functions)
{
    const ir_push_ranges ranges = ir_find_push_ranges(d->m, d->context, functions);
    const shale_push_range **list = ir_scratch_zeroed(d->context, ranges.count + 1, sizeof *list);
    for (uint32_t i = 0; i < ranges.count; i++) {
        const ir_push_range *r = &ranges.items[i];
        list[i] = IR_KEEP(d->context, shale_push_range, r->set, r->binding, r->element, r->offset, r->size, r->loads);
    }
    return list;
}

/* Adds its variables to `taken`. */
static const shale_entry_point_info *describe_entry_point(ir_describer *d, ir_id entry_point, ir_map *taken)
{
    const ir_module *m = d->m;
    ir_context *context = d->context;
    const ir_shader_info shader = ir_gather_shader_info(m, context, entry_point);

    shale_instruction_counts *counts = IR_KEEP(context, shale_instruction_counts, 0);
    for (uint32_t i = 0; i < shader.functions.count; i++)
        count_function(m, shader.functions.items[i], counts);

    IR_ARRAY(const shale_mode_info *) modes = {0};
    IR_FOR_EACH_NOTE(m, note, shader.function)
        if (ir_op_of(m, note) == IR_OP_MODE)
            IR_PUSH(context, &modes, describe_mode(d, note));
    IR_PUSH(context, &modes, NULL);

    variable_list variables = {0};
    for (uint32_t i = 0; i < shader.variables.count; i++) {
        ir_map_set(context, taken, shader.variables.items[i].variable, 1);
        add_variable(d, &variables, shader.variables.items[i]);
    }
    IR_PUSH(context, &variables, NULL);

    shale_entry_point_info *info =
        IR_KEEP(context, shale_entry_point_info, .modes = modes.items, .variables = variables.items, .counts = counts);
    info->name = ir_text(m, context, ir_operand(m, entry_point, 1));
    info->stage = ir_enumerant_text(context, SpvKindExecutionModel, shader.stage);
    info->push_ranges = list_push_ranges(d, &shader.functions);
    memcpy(info->workgroup_size, shader.workgroup_size, sizeof info->workgroup_size);
    memcpy(info->workgroup_spec_id, shader.workgroup_spec_id, sizeof info->workgroup_spec_id);
    return info;
}

static void describe_header(const ir_module *m, ir_context *context, shale_info *info)
{
    IR_ARRAY(const char *) capabilities = {0};
    IR_ARRAY(const char *) extensions = {0};
    IR_FOR_EACH(m, item, IR_HEADER) {
        if (ir_op_of(m, item) == IR_OP_CAPABILITY)
            IR_PUSH(context, &capabilities, ir_enumerant_text(context, SpvKindCapability, ir_literal(m, item, 0)));
        else if (ir_op_of(m, item) == IR_OP_EXTENSION)
            IR_PUSH(context, &extensions, ir_text(m, context, item));
    }
    IR_PUSH(context, &capabilities, NULL);
    IR_PUSH(context, &extensions, NULL);
    info->capabilities = capabilities.items;
    info->extensions = extensions.items;
    info->version_major = m->version >> 16 & 0xFF;
    info->version_minor = m->version >> 8 & 0xFF;
    info->environment = m->environment;
    info->addressing_model = ir_enumerant_text(context, SpvKindAddressingModel, m->addressing_model);
    info->memory_model = ir_enumerant_text(context, SpvKindMemoryModel, m->memory_model);
}

static const shale_spec_constant *const *list_spec_constants(const ir_module *m, ir_context *context)
{
    uint32_t count = 0;
    const shale_spec_constant *constants = ir_list_spec_constants(m, context, &count);
    const shale_spec_constant **list = ir_scratch_zeroed(context, count + 1, sizeof *list);
    for (uint32_t i = 0; i < count; i++)
        list[i] = &constants[i];
    return list;
}

typedef struct request {
    ir_describer describer;
    info_handle *handle;
} request;

static void describe_module(void *argument)
{
    request *r = argument;
    ir_describer *d = &r->describer;
    const ir_module *m = d->m;
    ir_context *context = d->context;
    r->handle = ir_scratch_zeroed(context, 1, sizeof *r->handle);
    shale_info *info = &r->handle->info;
    describe_header(m, context, info);

    ir_map taken = {0};
    IR_ARRAY(const shale_entry_point_info *) entry_points = {0};
    IR_FOR_EACH(m, entry_point, IR_ENTRY_POINTS)
        IR_PUSH(context, &entry_points, describe_entry_point(d, entry_point, &taken));
    IR_PUSH(context, &entry_points, NULL);
    info->entry_points = entry_points.items;

    variable_list others = {0};
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_op_of(m, global) == IR_OP_VARIABLE && !ir_map_get(&taken, global))
            add_variable(d, &others, (ir_variable_use){.variable = global});
    IR_PUSH(context, &others, NULL);
    info->other_variables = others.items;

    shale_instruction_counts *counts = IR_KEEP(context, shale_instruction_counts, 0);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        count_function(m, function, counts);
    info->counts = counts;
    info->spec_constants = list_spec_constants(m, context);
    info->structs = ir_finish_structs(d);
}

shale_result *shale_module_info(const shale_module *module, shale_info **info)
{
    ir_context context = ir_context_like(&module->context);
    request r = {.describer = {.m = module->ir, .context = &context}};
    *info = NULL;
    if (ir_try(&context, describe_module, &r) != SHALE_OK)
        return ir_finish(&context, NULL, 0);
    r.handle->context = context;
    *info = &r.handle->info;
    return ir_success();
}

void shale_info_free(shale_info *info)
{
    if (info)
        ir_release_handle(&((info_handle *)info)->context);
}
