/*
 * Reads input attachments as plain images, at the fragment's own pixel.
 *
 * Needs:  nothing. It loads built-in variables, so it goes before lower-io and lower-system-values.
 * Leaves: no SubpassData type. Each attachment is a sampled image with the same set and binding.
 */
#include "ir/rewrite.h"
#include "lower/io/variables.h"
#include "lower/passes.h"
#include "lower/system/values.h"
#include "lower/texture/texture.h"

enum { LAYER_NONE, LAYER_BUILT_IN, LAYER_VIEW_INDEX };

typedef struct lowering {
    uint32_t layer;
    ir_id entry_point; /* The first that reaches the function in hand, if any. */
    bool is_shared;    /* Others may reach it too. */
} lowering;

static ir_id declare_built_in(ir_module *m, uint32_t built_in)
{
    bool is_position = built_in == SpvBuiltInFragCoord;
    ir_id type = is_position ? ir_number_type(m, IR_KIND_FLOAT, 32, 4) : ir_int_type(m, 32, true);
    ir_id variable = ir_declare_variable(m, SpvStorageClassInput, type, SpvDecorationBuiltIn, built_in);
    if (!is_position)
        ir_decorate_plainly(m, variable, SpvDecorationFlat);
    if (built_in == SpvBuiltInLayer)
        ir_add_capability(m, SpvCapabilityGeometry);
    if (built_in == SpvBuiltInViewIndex)
        ir_add_capability(m, SpvCapabilityMultiView);
    if (built_in == SpvBuiltInViewIndex && m->version < SPV_VERSION(1, 3))
        ir_add_extension(m, "SPV_KHR_multiview");
    return variable;
}

static ir_id load_built_in(ir_builder *b, const lowering *l, uint32_t built_in)
{
    ir_module *m = b->m;
    ir_built_in_place place = ir_find_built_in(m, l->entry_point, SpvStorageClassInput, built_in);
    if (!place.variable)
        place = (ir_built_in_place){declare_built_in(m, built_in), IR_WHOLE, IR_NONE};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        if (entry != l->entry_point && (!l->is_shared || ir_literal(m, entry, 0) != SpvExecutionModelFragment))
            continue;
        ir_id own = ir_find_built_in(m, entry, SpvStorageClassInput, built_in).variable;
        if (own && own != place.variable)
            ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, b->before),
                    "lower-input-attachments: entry points share functions, but not their built-ins; choose one");
        ir_list_in_interface(m, entry, place.variable);
    }
    ir_id pointer = place.member == IR_WHOLE ? place.variable : ir_build_part_pointer(b, place.variable, place.member);
    return ir_build_load(b, pointer);
}

static ir_id lower_read(ir_builder *b, ir_id id, const void *user)
{
    const lowering *l = user;
    ir_texture t;
    if (!ir_read_texture(b->m, id, &t) || t.dim != SpvDimSubpassData)
        return id;
    ir_id offset = ir_source_integers(b, &t, IR_SOURCE_COORDINATE, 2);
    t.sources[IR_SOURCE_COORDINATE] = load_built_in(b, l, SpvBuiltInFragCoord);
    ir_id texel = ir_source_integers(b, &t, IR_SOURCE_COORDINATE, 2);
    if (offset != ir_bits_like(b->m, offset, 0))
        texel = IR_EMIT(b, IR_X(IADD, texel, offset));
    if (l->layer != LAYER_NONE) {
        t.sources[IR_SOURCE_COORDINATE] =
            load_built_in(b, l, l->layer == LAYER_BUILT_IN ? SpvBuiltInLayer : SpvBuiltInViewIndex);
        texel = IR_VECTOR(b, texel, ir_source_integers(b, &t, IR_SOURCE_COORDINATE, 1));
    }
    t.op = IR_OP_FETCH;
    t.flags &= IR_RELAXED | IR_NON_UNIFORM;
    t.sources[IR_SOURCE_COORDINATE] = texel;
    t.sources[IR_SOURCE_LOD] = t.is_multisampled ? IR_NONE : ir_constant(b->m, ir_int_type(b->m, 32, true), 0);
    t.sources[IR_SOURCE_VISIBLE_SCOPE] = IR_NONE;
    return ir_build_texture(b, &t);
}

static ir_id plain_type(ir_module *m, ir_id type, const void *user)
{
    if (ir_literal(m, type, IR_IMAGE_DIM) != SpvDimSubpassData)
        return type;
    return ir_image_type_in_2d(m, type, *(const uint32_t *)user != LAYER_NONE, IR_IMAGE_IS_SAMPLED);
}

/* Arrays of attachments are now arrays of sampled images. */
static void trade_capabilities(ir_module *m)
{
    ir_trade_capability(m, SpvCapabilityInputAttachmentArrayNonUniformIndexing,
                        SpvCapabilitySampledImageArrayNonUniformIndexing);
    ir_trade_capability(m, SpvCapabilityInputAttachmentArrayDynamicIndexing,
                        SpvCapabilitySampledImageArrayDynamicIndexing);
    ir_give_up_capability(m, SpvCapabilityInputAttachment, NULL);
}

bool ir_lower_input_attachments(ir_module *m, const ir_lower_input_attachments_arguments *arguments)
{
    if (!ir_can_retype_images(m, SpvDimSubpassData))
        return false;
    ir_owners owners = ir_find_owners(m);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        const lowering l = {arguments->layer, ir_table_get(&owners.entry_points, function), owners.are_shared};
        ir_rewrite_function(m, function, IR_OP_IMAGE_READ, lower_read, &l);
    }
    IR_FOR_EACH(m, global, IR_GLOBALS)
        ir_drop_decoration(m, global, SpvDecorationInputAttachmentIndex);
    trade_capabilities(m);
    return ir_replace_types(m, IR_OP_TYPE_IMAGE, plain_type, &arguments->layer);
}
