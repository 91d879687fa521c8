/*
 * Draws n views as n times the instances: instance i is view i mod n of the application's instance i / n.
 *
 * Needs:  the same arguments for every stage of a pipeline.
 * Leaves: no ViewIndex. The view goes from stage to stage in a varying, and from the last into Layer.
 */
#include "ir/control.h"
#include "ir/io.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/io/variables.h"
#include "lower/passes.h"
#include "lower/system/stages.h"
#include "lower/system/values.h"

enum { MAX_PATCH_VERTICES = 32 };

typedef struct shader {
    const ir_lower_multiview_arguments *arguments;
    ir_id entry_point;
    uint32_t stage, view_count;
} shader;

static ir_id word_type(ir_module *m)
{
    return ir_int_type(m, 32, false);
}

/* OpenGL's InstanceId does not count from the base. */
static ir_id base_instance(ir_builder *b, uint32_t built_in)
{
    return built_in == SpvBuiltInInstanceId ? ir_constant_u32(b->m, 0)
                                            : ir_build_system_value(b, SpvBuiltInBaseInstance, word_type(b->m));
}

static ir_id view_of_instance(ir_builder *b, const shader *s)
{
    ir_module *m = b->m;
    uint32_t built_in = m->environment == SHALE_ENVIRONMENT_OPENGL ? SpvBuiltInInstanceId : SpvBuiltInInstanceIndex;
    ir_id instance = ir_build_system_value(b, built_in, word_type(m));
    ir_id base = base_instance(b, built_in);
    ir_id rank = IR_EMIT(b, IR_X(UMOD, IR_X(ISUB, instance, base), IR_K(s->view_count)));
    /* Each run of views in the mask adds its own amount. */
    ir_id view = rank;
    for (uint32_t bit = 0, seen = 0, skipped = 0; bit < 32; bit++) {
        if (!(s->arguments->view_mask >> bit & 1))
            continue;
        if (bit - seen != skipped) {
            skipped = bit - seen;
            ir_id moved = IR_EMIT(b, IR_X(IADD, rank, IR_K(skipped)));
            view = seen ? IR_EMIT(b, IR_X(SELECT, IR_X(UGE, rank, IR_K(seen)), moved, view)) : moved;
        }
        seen++;
    }
    return view;
}

static uint32_t input_vertices(const ir_module *m, const shader *s)
{
    static const uint8_t counts[] = {1, 2, 4, 3, 6}; /* From InputPoints on. */
    for (uint32_t i = 0; s->stage == SpvExecutionModelGeometry && i < IR_COUNT_OF(counts); i++)
        if (ir_find_mode(m, ir_operand(m, s->entry_point, 0), SpvExecutionModeInputPoints + i))
            return counts[i];
    return MAX_PATCH_VERTICES;
}

static ir_id declare_varying(ir_module *m, const shader *s, uint32_t storage, uint32_t vertices)
{
    uint32_t location = (uint32_t)s->arguments->location;
    if (ir_find_varying(m, s->entry_point, storage, location))
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "lower-multiview: location %u is in use", location);
    ir_id type = word_type(m);
    ir_id length = ir_constant_u32(m, vertices);
    if (vertices)
        type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(type, length), IR_LITERALS(0)));
    ir_id variable = ir_declare_variable(m, storage, type, SpvDecorationLocation, location);
    ir_list_in_interface(m, s->entry_point, variable);
    return variable;
}

static ir_built_in_place declare_layer(ir_module *m, const shader *s, uint32_t storage)
{
    ir_built_in_place place = ir_find_built_in(m, s->entry_point, storage, SpvBuiltInLayer);
    if (place.variable && (ir_shape_of_type(m, place.type).kind != IR_KIND_INT ||
                           !ir_same_shape(ir_shape_of_type(m, place.type), ir_shape_of_type(m, word_type(m)))))
        ir_fail(m->context, SHALE_ERROR_INVALID, SHALE_NO_OFFSET, "lower-multiview: Layer is not a 32-bit integer");
    if (place.variable)
        return place;
    ir_id variable = ir_declare_variable(m, storage, word_type(m), SpvDecorationBuiltIn, SpvBuiltInLayer);
    ir_list_in_interface(m, s->entry_point, variable);
    if (s->stage == SpvExecutionModelFragment) {
        ir_decorate_plainly(m, variable, SpvDecorationFlat);
        ir_add_capability(m, SpvCapabilityGeometry);
    } else if (s->stage != SpvExecutionModelGeometry) {
        ir_add_capability(m, SpvCapabilityShaderViewportIndexLayerEXT);
        ir_add_extension(m, "SPV_EXT_shader_viewport_index_layer");
    }
    return (ir_built_in_place){variable, IR_WHOLE, word_type(m)};
}

static ir_id pointer_to(ir_builder *b, ir_built_in_place place)
{
    return place.member == IR_WHOLE ? place.variable : ir_build_part_pointer(b, place.variable, place.member);
}

static ir_id build_view(ir_builder *b, const shader *s)
{
    ir_module *m = b->m;
    if (s->view_count < 2) {
        uint32_t view = 0;
        while (s->arguments->view_mask >> view > 1)
            view++;
        return ir_constant_u32(m, view);
    }
    if (s->stage == SpvExecutionModelVertex)
        return view_of_instance(b, s);
    if (s->stage == SpvExecutionModelFragment)
        return ir_build_load(b, pointer_to(b, declare_layer(m, s, SpvStorageClassInput)));
    ir_id input = ir_find_varying(m, s->entry_point, SpvStorageClassInput, (uint32_t)s->arguments->location);
    return ir_build_load(b, ir_build_part_pointer(b, input, 0));
}

static ir_id lower_value(ir_builder *b, ir_id id, const void *user)
{
    const shader *s = user;
    ir_module *m = b->m;
    uint32_t built_in = ir_literal(m, id, 0);
    ir_id type = ir_type_of(m, id);
    if (!ir_same_shape(ir_shape_of(m, id), ir_shape_of_type(m, word_type(m))))
        return id;
    if (built_in == SpvBuiltInViewIndex)
        return ir_build_cast(b, type, build_view(b, s));
    if ((built_in != SpvBuiltInInstanceIndex && built_in != SpvBuiltInInstanceId) || s->view_count < 2)
        return id;
    ir_id instance = ir_build_system_value(b, built_in, word_type(m));
    ir_id base = base_instance(b, built_in);
    return IR_EMIT(b, IR_X(IADD, type, IR_X(UDIV, IR_X(ISUB, instance, base), IR_K(s->view_count)), base));
}

static void pass_view_on(ir_module *m, const shader *s, bool is_last)
{
    bool is_control = s->stage == SpvExecutionModelTessellationControl;
    ir_id count = ir_find_mode(m, ir_operand(m, s->entry_point, 0), SpvExecutionModeOutputVertices);
    uint32_t vertices = ir_literal_count(m, count) > 1 ? IR_MAX(ir_literal(m, count, 1), 1) : MAX_PATCH_VERTICES;
    ir_built_in_place output = {.member = IR_WHOLE};
    if (is_last)
        output = declare_layer(m, s, SpvStorageClassOutput);
    else
        output.variable = declare_varying(m, s, SpvStorageClassOutput, is_control ? vertices : 0);
    ir_words ends = ir_find_vertex_ends(m, s->entry_point);
    for (uint32_t i = 0; i < ends.count; i++) {
        ir_builder b = ir_builder_before(m, ends.items[i]);
        ir_id pointer = pointer_to(&b, output);
        if (is_control)
            pointer = ir_build_deref(&b, pointer, ir_build_system_value(&b, SpvBuiltInInvocationId, word_type(m)));
        ir_build_store_to(&b, pointer, build_view(&b, s));
    }
}

static bool lower_shader(ir_module *m, const shader *s)
{
    static const uint8_t last_stages[] = {SpvExecutionModelVertex, SpvExecutionModelTessellationEvaluation,
                                          SpvExecutionModelGeometry};
    uint32_t last = last_stages[s->arguments->last_stage];
    bool is_fragment = s->stage == SpvExecutionModelFragment;
    if (s->view_count && !is_fragment && s->stage > last)
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                "lower-multiview: last_stage comes before the %s shader",
                ir_spv_enumerant_name(SpvKindExecutionModel, s->stage));
    if (s->view_count > 1 && !is_fragment && s->stage != SpvExecutionModelVertex)
        declare_varying(m, s, SpvStorageClassInput, input_vertices(m, s));
    bool changed = false;
    ir_words functions = ir_reached_functions(m, s->entry_point);
    for (uint32_t i = 0; i < functions.count; i++)
        changed |= ir_rewrite_function(m, functions.items[i], IR_OP_SYSTEM_VALUE, lower_value, s);
    if (is_fragment || s->view_count < (s->stage == last ? 1U : 2U))
        return changed;
    pass_view_on(m, s, s->stage == last);
    return true;
}

static bool is_view_or_instance(uint32_t built_in, uint32_t stage, const void *user)
{
    (void)user;
    return (built_in == SpvBuiltInViewIndex || built_in == SpvBuiltInInstanceIndex ||
            built_in == SpvBuiltInInstanceId) &&
           (stage <= SpvExecutionModelFragment || stage == IR_NO_STAGE);
}

bool ir_lower_multiview(ir_module *m, const ir_lower_multiview_arguments *arguments)
{
    uint32_t stages = IR_VERTEX_PRODUCERS | IR_STAGE_BIT(TessellationControl) | IR_STAGE_BIT(Fragment);
    if (!ir_require_own_functions(m, stages, "lower-multiview"))
        return false;
    bool is_lowered = ir_has_io_accesses(m, true, true);
    bool changed = ir_make_system_values(m, is_view_or_instance, NULL);
    shader s = {.arguments = arguments};
    for (uint64_t views = arguments->view_mask; views; views &= views - 1)
        s.view_count++;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        s.entry_point = entry;
        s.stage = ir_literal(m, entry, 0);
        if (ir_stage_bit_of(m, entry) & stages)
            changed |= lower_shader(m, &s);
    }
    if (changed && is_lowered)
        ir_lower_io(m, &(ir_lower_io_arguments){arguments->options, IR_MODE_IN | IR_MODE_OUT});
    return changed;
}
