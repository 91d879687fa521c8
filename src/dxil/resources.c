/* Declares each resource when it is first used, gives it a register, and makes its handles. */
#include "dxil/translator.h"

#include "lower/memory/layout.h"

enum { ADDED_SPACE = 1000, ARRAY_SPACES = 1 << 16, MOST_CONSTANT_BYTES = 1 << 16, SYSTEM_VALUE_BYTES = 32 };
enum { IMAGE_DIM, IMAGE_ARRAYED = 2, IMAGE_MULTISAMPLED, IMAGE_SAMPLED, IMAGE_FORMAT };
#define FIRST_RESERVED_SPACE 0xFFFFFFF0U

/* A variable, and the element of it if it is an array. */
typedef struct origin {
    ir_id variable, index;
    bool is_non_uniform;
} origin;

static origin trace(const dx_translator *t, ir_id value, bool wants_sampler)
{
    const ir_module *m = t->m;
    origin o = {.is_non_uniform = ir_has_flag(m, t->current, IR_NON_UNIFORM)};
    for (;;) {
        ir_op op = ir_op_of(m, value);
        o.is_non_uniform |= ir_has_flag(m, value, IR_NON_UNIFORM);
        if (op == IR_OP_VARIABLE && ir_is_global(m, value) && ir_storage(m, value) != SpvStorageClassPrivate) {
            o.variable = value;
            return o;
        }
        if ((op == IR_OP_ELEMENT || op == IR_OP_BUFFER_INDEX) && !o.index) {
            o.index = ir_operand(m, value, 1);
            o.is_non_uniform |= ir_has_flag(m, o.index, IR_NON_UNIFORM);
        } else if (op != IR_OP_LOAD && op != IR_OP_COPY && op != IR_OP_IMAGE && op != IR_OP_SAMPLED_IMAGE) {
            ir_dx_refuse(t, "DXIL cannot take a resource from %s: each access must name one variable", ir_op_name(op));
        }
        value = ir_operand(m, value, op == IR_OP_SAMPLED_IMAGE && wants_sampler);
    }
}

static void describe_image(const dx_translator *t, ir_id image, dx_resource *r)
{
    static const uint8_t shapes[][2] = {
        {DX_1D, DX_1D_ARRAY}, {DX_2D, DX_2D_ARRAY}, {DX_3D}, {DX_CUBE, DX_CUBE_ARRAY}, {0}, {DX_TYPED_BUFFER}};
    const ir_module *m = t->m;
    const uint32_t *facts = ir_literals(m, image), format = facts[IMAGE_FORMAT];
    const ir_shape texel = ir_shape_of_type(m, ir_operand(m, image, 0));
    r->view = facts[IMAGE_SAMPLED] == 2 ? DX_UAV : DX_SRV;
    r->shape = facts[IMAGE_DIM] < IR_COUNT_OF(shapes) ? shapes[facts[IMAGE_DIM]][facts[IMAGE_ARRAYED] != 0] : 0;
    if (!r->shape || (facts[IMAGE_MULTISAMPLED] && facts[IMAGE_DIM] != SpvDim2D) ||
        (r->view == DX_UAV && facts[IMAGE_DIM] == SpvDimCube))
        ir_dx_refuse(t, "DXIL lacks this kind of %s image", dx_name_of(SpvKindDim, facts[IMAGE_DIM]));
    if (facts[IMAGE_MULTISAMPLED] && r->view == DX_UAV)
        ir_dx_require(t, 67, "multisampled storage images");
    r->shape += facts[IMAGE_MULTISAMPLED] != 0;
    r->component = (texel.bits == 64 ? DX_SINT64 : DX_SINT) + (texel.traits & IR_TYPE_SIGNED ? 0U : 1U);
    if (texel.kind == IR_KIND_FLOAT) {
        bool is_unorm = format == SpvImageFormatRgba8 || (format >= SpvImageFormatRgba16 && format <= SpvImageFormatR8);
        bool is_snorm = format == SpvImageFormatRgba8Snorm ||
                        (format >= SpvImageFormatRgba16Snorm && format <= SpvImageFormatR8Snorm);
        r->component = r->view == DX_SRV ? DX_FLOAT : is_unorm ? DX_UNORM : is_snorm ? DX_SNORM : DX_FLOAT;
    }
    /* Loads of any other format are a feature of the device, which the count of components asks for. */
    bool is_one_word = format == SpvImageFormatR32f || format == SpvImageFormatR32i || format == SpvImageFormatR32ui;
    r->components = texel.bits == 64 || (is_one_word && r->view == DX_UAV) ? 1 : 4;
}

static uint32_t constant_buffer_size(const dx_translator *t, ir_id block)
{
    ir_measurer measurer = {.m = t->m, .rules = IR_RULES_STD140};
    uint64_t size = MOST_CONSTANT_BYTES;
    if (!ir_type_has_trait(t->m, block, IR_TYPE_UNSIZED))
        ir_known_splat(t->m, ir_measure(&measurer, block).size, &size);
    if (size > MOST_CONSTANT_BYTES)
        ir_dx_refuse(t, "Direct3D lacks constant buffers of more than %d bytes", MOST_CONSTANT_BYTES);
    return ((uint32_t)size + 15) & ~15U;
}

static bool is_read_only(const ir_module *m, ir_id variable, ir_id block)
{
    bool all_are = ir_op_of(m, block) == IR_OP_TYPE_STRUCT;
    for (uint32_t i = 0; all_are && i < ir_operand_count(m, block); i++)
        all_are = ir_find_decoration(m, block, i, SpvDecorationNonWritable);
    return all_are || ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationNonWritable);
}

static dx_resource describe(const dx_translator *t, ir_id variable, bool is_sampler)
{
    const ir_module *m = t->m;
    ir_id type = ir_data_type(m, variable);
    uint32_t storage = ir_storage(m, variable);
    dx_resource r = {
        .mapping = {.place = {.set = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0),
                              .binding = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBinding, 0)}},
        .is_coherent = ir_qualities_of(m, variable) & (IR_IS_COHERENT | IR_IS_VOLATILE)};
    uint64_t count = 1;
    for (; ir_is_array_type(m, type); type = ir_operand(m, type, 0))
        count = IR_MIN(count * ir_part_count(m, type), UINT32_MAX);
    r.mapping.count = (uint32_t)count;
    type = ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE ? ir_operand(m, type, 0) : type;
    if (is_sampler) {
        r.view = DX_SAMPLER;
        r.shape = DX_SAMPLER_STATE;
    } else if (ir_op_of(m, type) == IR_OP_TYPE_IMAGE) {
        describe_image(t, type, &r);
    } else if (storage == SpvStorageClassStorageBuffer ||
               ir_find_decoration(m, type, IR_WHOLE, SpvDecorationBufferBlock)) {
        r.view = t->options->flags & SHALE_DXIL_READ_ONLY_AS_SRV && is_read_only(m, variable, type) ? DX_SRV : DX_UAV;
        r.shape = DX_RAW_BUFFER;
    } else {
        r.view = DX_CBV;
        r.shape = DX_CONSTANT_BUFFER;
        r.size = constant_buffer_size(t, type);
    }
    if (storage == SpvStorageClassPushConstant)
        r.mapping.place.set = SHALE_DXIL_PUSH_CONSTANTS;
    return r;
}

/* The place depends on nothing but the resource itself, so that all stages agree. */
static void place(const dx_translator *t, shale_dxil_resource *r)
{
    shale_dxil_binding *p = &r->place;
    if (p->set >= SHALE_DXIL_PUSH_CONSTANTS) {
        p->space = ADDED_SPACE;
        p->first_register = p->set - SHALE_DXIL_PUSH_CONSTANTS;
    } else {
        p->space = r->count == 1 ? p->set : (p->set + 1) * ARRAY_SPACES + p->binding;
        p->first_register = r->count == 1 ? p->binding : 0;
    }
    for (size_t i = 0; i < t->options->binding_count; i++)
        if (t->options->bindings[i].set == p->set && t->options->bindings[i].binding == p->binding)
            *p = t->options->bindings[i];
    if (p->space >= FIRST_RESERVED_SPACE || p->first_register > UINT32_MAX - IR_MAX(r->count, 1))
        ir_dx_refuse(t, "Direct3D lacks space %u, register %u, for set %u, binding %u", p->space, p->first_register,
                     p->set, p->binding);
}

static bool is_interlocked(const dx_translator *t)
{
    for (uint32_t mode = SpvExecutionModePixelInterlockOrderedEXT;
         mode <= SpvExecutionModeShadingRateInterlockUnorderedEXT; mode++)
        if (ir_find_mode(t->m, t->function, mode))
            return true;
    return false;
}

/* Variables that share a binding share a resource. Gives its index. */
static uint32_t declare(dx_translator *t, dx_resource r)
{
    const shale_dxil_binding *p = &r.mapping.place;
    place(t, &r.mapping);
    r.mapping.register_kind = "tubs"[r.view];
    for (uint32_t i = 0; i < t->resources.count; i++) {
        dx_resource *other = &t->resources.items[i];
        const shale_dxil_binding *q = &other->mapping.place;
        if (other->view != r.view || q->space != p->space || q->first_register > dx_last_register(&r.mapping) ||
            p->first_register > dx_last_register(&other->mapping))
            continue;
        if (q->set != p->set || q->binding != p->binding || other->shape != r.shape ||
            other->component != r.component || other->mapping.count != r.mapping.count || other->compares != r.compares)
            ir_dx_refuse(
                t, "set %u, binding %u and set %u, binding %u differ in kind or place, but both need %c%u of space %u",
                q->set, q->binding, p->set, p->binding, r.mapping.register_kind,
                IR_MAX(p->first_register, q->first_register), p->space);
        other->size = IR_MAX(other->size, r.size);
        other->is_coherent |= r.is_coherent;
        return i;
    }
    if (t->resources.count == DX_MOST_RESOURCES)
        ir_dx_refuse(t, "a shader with more than %d resources cannot be compiled to DXIL", DX_MOST_RESOURCES);
    r.id = t->resource_counts[r.view]++;
    r.is_ordered = r.view == DX_UAV && is_interlocked(t);
    if (t->model >= 66) {
        bc_type type = ir_dx_named_type(t, 'N', BC_VOID);
        bc_value words[] = {p->first_register, dx_last_register(&r.mapping), p->space, 0};
        for (uint32_t i = 0; i < 3; i++)
            words[i] = ir_dx_u32(t, words[i]);
        words[3] = dx_u8(t, r.view);
        r.binding = ir_bc_aggregate(&t->b, type, BC_AGGREGATE, words, 4);
        r.properties = ir_bc_aggregate(&t->b, ir_dx_named_type(t, 'A', BC_VOID), BC_AGGREGATE, words, 2);
    }
    IR_PUSH(t->m->context, &t->resources, r);
    return t->resources.count - 1;
}

/* One with a known index is made once, in the prologue. */
static dx_handle make_handle(dx_translator *t, uint32_t resource, bc_value index, bool is_non_uniform)
{
    const dx_resource r = t->resources.items[resource];
    dx_handle handle = {ir_map_get(&t->handles, ir_pair(resource, index)), resource};
    if (handle.value)
        return handle;
    bool is_known = bc_is_known(&t->b, index), was_in_prologue = t->b.in_prologue;
    t->b.in_prologue |= is_known;
    bc_value inside = is_known && bc_at(&t->b, index)->bits > r.mapping.count - 1 ? ir_dx_u32(t, 0) : index;
    bc_value at = ir_dx_binary_with(t, BC_ADD, inside, r.mapping.place.first_register);
    bc_value varies = dx_bool(t, is_non_uniform && !is_known);
    if (r.binding) {
        handle.value = DX_CALL(t, BIND_HANDLE, BC_VOID, r.binding, at, varies);
        handle.value = DX_CALL(t, ANNOTATE_HANDLE, BC_VOID, handle.value, r.properties);
    } else {
        bc_value view = dx_u8(t, r.view);
        handle.value = DX_CALL(t, CREATE_HANDLE, BC_VOID, view, ir_dx_u32(t, r.id), at, varies);
    }
    t->b.in_prologue = was_in_prologue;
    if (is_known)
        ir_map_set(t->m->context, &t->handles, ir_pair(resource, index), handle.value);
    return handle;
}

enum use { AS_VIEW, AS_SAMPLER, AS_COMPARING_SAMPLER };

static dx_handle handle_of(dx_translator *t, ir_id value, enum use use)
{
    origin o = trace(t, value, use != AS_VIEW);
    uint32_t known = ir_map_get(&t->resource_of_variable, ir_pair(o.variable, use));
    if (!known) {
        dx_resource r = describe(t, o.variable, use != AS_VIEW);
        r.compares = use == AS_COMPARING_SAMPLER;
        if (use && ir_map_get(&t->resource_of_variable, ir_pair(o.variable, use ^ 3)))
            ir_dx_refuse(t, "DXIL lacks samplers that serve both with and without a comparison (set %u, binding %u)",
                         r.mapping.place.set, r.mapping.place.binding);
        known = declare(t, r) + 1;
        ir_map_set(t->m->context, &t->resource_of_variable, ir_pair(o.variable, use), known);
    }
    return make_handle(t, known - 1, o.index ? dx_index(t, o.index) : ir_dx_u32(t, 0), o.is_non_uniform);
}

dx_handle ir_dx_handle(dx_translator *t, ir_id value)
{
    dx_handle handle = handle_of(t, value, AS_VIEW);
    t->resources.items[handle.resource].is_coherent |= ir_has_flag(t->m, t->current, IR_NON_PRIVATE | IR_VOLATILE);
    return handle;
}

bc_value ir_dx_sampler(dx_translator *t, ir_id sampled_image, bool compares)
{
    return handle_of(t, sampled_image, compares ? AS_COMPARING_SAMPLER : AS_SAMPLER).value;
}

dx_handle ir_dx_system_buffer(dx_translator *t)
{
    const dx_resource r = {
        {{SHALE_DXIL_SYSTEM_VALUES, 0, 0, 0}, .count = 1}, DX_CBV, DX_CONSTANT_BUFFER, .size = SYSTEM_VALUE_BYTES};
    uint32_t resource = declare(t, r);
    return make_handle(t, resource, ir_dx_u32(t, 0), false);
}

void ir_dx_finish_resources(dx_translator *t)
{
    uint32_t uav_count = 0;
    for (dx_resource *r = t->resources.items; r && r < t->resources.items + t->resources.count; r++) {
        bool is_uav = r->view == DX_UAV;
        r->is_coherent &= is_uav;
        uav_count += is_uav ? IR_MIN(r->mapping.count - 1, 8) + 1 : 0;
        t->features |= (r->shape == DX_RAW_BUFFER ? DX_RAW_BUFFERS : 0U) | (r->is_ordered ? DX_ORDERED_VIEWS : 0U);
        uint32_t bits = (uint32_t)(is_uav | r->is_ordered << 1 | r->is_coherent << 2 | r->compares << 3);
        const uint32_t words[] = {r->shape | bits << 12, r->size | r->component | r->components << 8};
        for (uint32_t i = 0; r->properties && i < 2; i++) {
            bc_value word = ir_dx_u32(t, words[i]);
            t->b.words.items[bc_at(&t->b, r->properties)->first + i] = word;
        }
    }
    t->features |= uav_count > 8 ? DX_MANY_UAVS : 0;
    t->features |= uav_count && t->stage != DX_PIXEL && t->stage != DX_COMPUTE ? DX_UAVS_EVERYWHERE : 0;
}
