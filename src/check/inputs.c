/* Makes up buffers, images, stage inputs and arguments by their types. */
#include "check/trial.h"

#include "analysis/interface.h"
#include "analysis/shader_info.h"
#include "base/map.h"
#include "interp/image.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/io.h"
#include "ir/memory.h"
#include "ir/notes.h"
#include "ir/stages.h"

enum {
    OPEN_ARRAY_LENGTH = 1024, /* For an array without a known length, unless that passes OPEN_ARRAY_SIZE. */
    OPEN_ARRAY_SIZE = 1 << 16,
    LARGEST_BUFFER = 1 << 22,
    MOST_STEPS = 1 << 22, /* Of walking types, which can share parts. */
    MOST_DESCRIPTORS = 64,
    MOST_LOCATIONS = 256,
    MOST_VARYINGS = 8 * MOST_LOCATIONS, /* Scalars and vectors, in and out. */
    IMAGE_SIZE = 16
};

typedef struct provider {
    ir_trial *trial;
    const ir_module *m;
    ir_context *context;
    uint32_t steps, varyings;
    uint32_t stage;
    ir_id function;
    bool is_read, is_patch; /* The variable in hand. */
    ir_map mapped;          /* By pointee: one more than its place in `pointees`. */
    ir_words pointees;      /* Of device addresses. */
    IR_ARRAY(uint64_t) addresses;
    ir_run mapper;
} provider;

static _Noreturn void too_large(const provider *p)
{
    ir_fail(p->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "its resources are too large to make up");
}

static void count_step(provider *p)
{
    if (++p->steps > MOST_STEPS)
        too_large(p);
}

/* ---- Numbers. Small integers keep indices in range; multiples of 1/8 keep most float arithmetic exact. */

typedef struct style {
    uint8_t least, count; /* Of integers. No count means the whole range. */
    bool has_round_floats, has_negative_floats;
} style;

static style style_of(const ir_trial *trial)
{
    static const style styles[] = {{0, 4, true, true},   {1, 3, false, false}, {0, 2, false, true},
                                   {0, 16, true, false}, {0, 0, false, true},  {1, 1, true, true},
                                   {1, 8, false, true},  {0, 1, false, false}};
    return styles[trial->style % IR_COUNT_OF(styles)];
}

uint64_t ir_trial_number(ir_trial *trial, ir_shape shape)
{
    style s = style_of(trial);
    uint64_t bits = ir_random_bits(&trial->random);
    if (shape.kind == IR_KIND_FLOAT) {
        double size = s.has_round_floats ? (double)(bits >> 59) / 8 : (double)(bits >> 40) / (1 << 23);
        return ir_float_bits(s.has_negative_floats && bits % 4 == 0 ? -size : size, shape.bits);
    }
    if (shape.kind == IR_KIND_BOOL)
        return bits & 1;
    if (s.count)
        return s.least + bits % s.count;
    uint64_t mask = ir_bit_mask(shape.bits);
    const uint64_t choices[] = {0, 1, mask, mask >> 1, (mask >> 1) + 1, bits >> 58, 0 - (bits >> 58), bits, bits, bits};
    return choices[ir_random_below(&trial->random, IR_COUNT_OF(choices))] & mask;
}

/* ---- Resources */

static ir_resource *find_resource(const provider *p, uint32_t kind, shale_slot slot)
{
    for (uint32_t i = 0; i < p->trial->resources.count; i++) {
        ir_resource *r = &p->trial->resources.items[i];
        if (r->binding.kind == kind && r->binding.slot.set == slot.set && r->binding.slot.binding == slot.binding &&
            r->binding.slot.element == slot.element)
            return r;
    }
    return NULL;
}

/* The pointer lasts until the next one is added. */
static ir_resource *get_resource(provider *p, uint32_t kind, shale_slot slot)
{
    ir_resource *found = find_resource(p, kind, slot);
    if (found)
        return found;
    IR_PUSH(p->context, &p->trial->resources, (ir_resource){.binding = {.kind = (ir_binding_kind)kind, .slot = slot}});
    return &p->trial->resources.items[p->trial->resources.count - 1];
}

/* Gives false if it is that large already, through another variable in the same slot. */
static bool give_memory(provider *p, ir_resource *r, uint64_t size)
{
    if (size > LARGEST_BUFFER)
        too_large(p);
    if (r->binding.data && size <= r->binding.size)
        return false;
    r->binding.size = (size_t)size;
    r->binding.data = ir_scratch_zeroed(p->context, (size_t)size + 1, 1);
    r->shapes = ir_scratch_zeroed(p->context, (size_t)size + 1, sizeof *r->shapes);
    return true;
}

static void put_scalar(ir_resource *r, uint64_t at, ir_shape shape, uint64_t bits)
{
    if (at + ir_scalar_size(shape) > r->binding.size)
        return;
    shape.lanes = 1;
    r->shapes[at] = shape;
    ir_store_bytes((uint8_t *)r->binding.data + at, ir_scalar_size(shape), bits);
}

/* ---- Buffers */

typedef struct layout {
    uint32_t matrix_stride;
    bool is_row_major;
    bool is_packed; /* Without offsets, parts follow closely; otherwise they are aligned as in OpenCL. */
} layout;

typedef struct extent {
    uint64_t size, alignment;
} extent;

static uint64_t round_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

static uint32_t length_of(const ir_module *m, ir_id array, uint32_t unknown)
{
    uint64_t length = ir_op_of(m, array) == IR_OP_TYPE_ARRAY ? ir_default_value(m, ir_operand(m, array, 1)) : 0;
    return length ? (uint32_t)IR_MIN(length, UINT32_MAX) : unknown;
}

/* All addresses of one type point at one block, which is filled later. */
static uint64_t address_of(provider *p, ir_id pointee)
{
    if (!ir_map_get(&p->mapped, pointee)) {
        ir_push(p->context, &p->pointees, pointee);
        uint64_t address = ir_run_map(&p->mapper, NULL, 0);
        IR_PUSH(p->context, &p->addresses, address);
        ir_map_set(p->context, &p->mapped, pointee, p->pointees.count);
    }
    return p->addresses.items[ir_map_get(&p->mapped, pointee) - 1];
}

static bool is_acceleration_structure(const ir_module *m, ir_id type)
{
    return ir_op_of(m, type) == IR_OP_TYPE_CARRIED && ir_literal(m, type, 0) == SpvOpTypeAccelerationStructureKHR;
}

/* Measures a type, and unless `r` is NULL fills one in at `at`. */
static extent lay_out(provider *p, ir_resource *r, uint64_t at, ir_id type, layout l);

static extent lay_out_many(provider *p, ir_resource *r, uint64_t at, ir_id element, layout l, uint64_t stride,
                           uint64_t count)
{
    extent one = lay_out(p, NULL, 0, element, l);
    stride = stride ? stride : one.size;
    if (!count)
        count = IR_MAX(IR_MIN(OPEN_ARRAY_LENGTH, OPEN_ARRAY_SIZE / IR_MAX(stride, 1)), 4);
    if (stride > LARGEST_BUFFER || count * stride > LARGEST_BUFFER)
        too_large(p);
    for (uint64_t i = 0; r && i < count; i++)
        lay_out(p, r, at + i * stride, element, l);
    return (extent){count * stride, one.alignment};
}

static extent lay_out_struct(provider *p, ir_resource *r, uint64_t at, ir_id type, layout l)
{
    const ir_module *m = p->m;
    extent whole = {0, 1};
    bool is_packed = ir_find_decoration(m, type, IR_WHOLE, SpvDecorationCPacked);
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
        l.matrix_stride = ir_decoration_value(m, type, i, SpvDecorationMatrixStride, 0);
        l.is_row_major = ir_find_decoration(m, type, i, SpvDecorationRowMajor);
        extent part = lay_out(p, NULL, 0, ir_operand(m, type, i), l);
        part.alignment = is_packed ? 1 : part.alignment;
        uint64_t offset =
            ir_decoration_value(m, type, i, SpvDecorationOffset, (uint32_t)round_up(whole.size, part.alignment));
        if (r)
            lay_out(p, r, at + offset, ir_operand(m, type, i), l);
        whole = (extent){IR_MAX(whole.size, offset + part.size), IR_MAX(whole.alignment, part.alignment)};
        if (whole.size > LARGEST_BUFFER)
            too_large(p);
    }
    return (extent){round_up(whole.size, whole.alignment), whole.alignment};
}

/* `rows` runs of `lanes` scalars. */
static extent lay_out_scalars(provider *p, ir_resource *r, uint64_t at, ir_shape shape, uint32_t rows, layout l)
{
    uint64_t size = shape.kind == IR_KIND_BOOL && l.is_packed ? 4 : ir_scalar_size(shape);
    bool is_padded = !l.is_packed && shape.lanes == 3 && ir_is_kernel_module(p->m);
    uint64_t stride = rows > 1 && l.matrix_stride ? l.matrix_stride : size * (shape.lanes + is_padded);
    for (uint32_t row = 0; r && row < rows; row++)
        for (uint32_t lane = 0; lane < shape.lanes; lane++)
            put_scalar(r, at + row * stride + lane * size, shape, ir_trial_number(p->trial, shape));
    return (extent){rows * stride, l.is_packed ? 1 : p->stage == SpvExecutionModelKernel ? stride : size};
}

static extent lay_out(provider *p, ir_resource *r, uint64_t at, ir_id type, layout l)
{
    const ir_module *m = p->m;
    count_step(p);
    ir_shape shape = ir_shape_of_type(m, type);
    if (shape.kind)
        return lay_out_scalars(p, r, at, shape, 1, l);
    if (ir_is_array_type(m, type))
        return lay_out_many(p, r, at, ir_operand(m, type, 0), l, ir_literal(m, type, 0), length_of(m, type, 0));
    if (ir_op_of(m, type) == IR_OP_TYPE_STRUCT)
        return lay_out_struct(p, r, at, type, l);
    if (ir_op_of(m, type) == IR_OP_TYPE_MATRIX && ir_shape_of_type(m, ir_operand(m, type, 0)).kind) {
        shape = ir_shape_of_type(m, ir_operand(m, type, 0));
        uint32_t runs = l.is_row_major ? shape.lanes : ir_part_count(m, type);
        shape.lanes = l.is_row_major ? (uint8_t)ir_part_count(m, type) : shape.lanes;
        return lay_out_scalars(p, r, at, shape, runs, l);
    }
    if (is_acceleration_structure(m, type)) {
        if (r)
            put_scalar(r, at, (ir_shape){IR_KIND_INT, 64, 1, 0}, ir_random_bits(&p->trial->random));
        return (extent){8, 8};
    }
    if (ir_op_of(m, type) != IR_OP_TYPE_POINTER)
        return (extent){4, 4};
    uint8_t bits = m->addressing_model == SpvAddressingModelPhysical32 ? 32 : 64;
    if (r && ir_literal(m, type, 0) == SpvStorageClassPhysicalStorageBuffer)
        put_scalar(r, at, (ir_shape){IR_KIND_INT, bits, 1, 0}, address_of(p, ir_operand(m, type, 0)));
    return (extent){bits / 8U, bits / 8U};
}

/* One value of the type for a count of 1, or an open array of them for 0. No type means words. */
static void provide_buffer(provider *p, uint32_t kind, shale_slot slot, ir_id type, uint32_t count, bool is_written)
{
    ir_resource *r = get_resource(p, kind, slot);
    r->is_written |= is_written;
    layout l = {.is_packed = slot.set == SHALE_SET_GL_UNIFORMS || slot.set == SHALE_SET_RAY};
    if (type) {
        if (give_memory(p, r, lay_out_many(p, NULL, 0, type, l, 0, count).size))
            lay_out_many(p, r, 0, type, l, 0, count);
    } else if (give_memory(p, r, 4 * OPEN_ARRAY_LENGTH)) {
        const ir_shape word = {IR_KIND_INT, 32, 1, 0};
        for (uint64_t at = 0; at < r->binding.size; at += 4)
            put_scalar(r, at, word, ir_trial_number(p->trial, word));
    }
}

ir_resource ir_make_up_value(ir_trial *trial, const ir_module *m, ir_id type, size_t size)
{
    provider p = {.trial = trial, .m = m, .context = trial->context, .mapper = ir_run_start(trial->context, m)};
    ir_resource r = {0};
    give_memory(&p, &r, size);
    lay_out(&p, &r, 0, type, (layout){.is_packed = true});
    ir_run_release(&p.mapper);
    return r;
}

/* ---- Images */

static shale_texel_format format_for(const ir_module *m, ir_id type)
{
    shale_texel_format declared = ir_texel_format_from_spirv(ir_literal(m, type, 5));
    ir_shape texel = ir_shape_of_type(m, ir_operand(m, type, 0));
    if (declared)
        return declared;
    if (texel.kind != IR_KIND_INT)
        return SHALE_TEXEL_R32G32B32A32_SFLOAT;
    return texel.traits & IR_TYPE_SIGNED ? SHALE_TEXEL_R32G32B32A32_SINT : SHALE_TEXEL_R32G32B32A32_UINT;
}

static shale_image make_image(provider *p, ir_id type)
{
    const uint32_t *words = ir_literals(p->m, type);
    uint32_t dim = words[0];
    bool is_line = dim == SpvDim1D || dim == SpvDimBuffer;
    bool has_levels = words[4] == 1 && !words[3] && dim <= SpvDimCube;
    shale_image image = {.format = format_for(p->m, type),
                         .width = dim == SpvDimBuffer ? OPEN_ARRAY_LENGTH : IMAGE_SIZE,
                         .height = is_line ? 1 : IMAGE_SIZE,
                         .depth = dim == SpvDim3D ? 4 : 1,
                         .layers = (words[2] ? 4U : 1U) * (dim == SpvDimCube ? 6 : 1),
                         .levels = has_levels ? 4 : 1,
                         .samples = words[3] ? 4 : 1};
    image.size = shale_image_size(&image);
    image.data = ir_scratch_zeroed(p->context, image.size + 1, 1);
    uint32_t size = ir_texel_size(image.format);
    bool is_float = ir_texel_class_of(image.format) == IR_TEXEL_FLOAT;
    for (size_t at = 0; at < image.size; at += size) {
        ir_texel texel;
        for (uint32_t i = 0; i < 4; i++) {
            uint64_t bits = ir_trial_number(p->trial, (ir_shape){is_float ? IR_KIND_FLOAT : IR_KIND_INT, 32, 1, 0});
            if (is_float)
                texel.f[i] = ir_float_value(bits, 32) / 2;
            else
                texel.u[i] = bits;
        }
        ir_texel_encode(image.format, &texel, (uint8_t *)image.data + at);
    }
    return image;
}

static void provide_image(provider *p, shale_slot slot, ir_id type, bool is_written)
{
    const ir_module *m = p->m;
    ir_resource *r = get_resource(p, IR_BIND_IMAGE, slot);
    r->is_written |= is_written;
    ir_id image = ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE ? ir_operand(m, type, 0) : type;
    if (ir_op_of(m, image) == IR_OP_TYPE_IMAGE && !r->binding.has_image) {
        r->binding.has_image = true;
        r->binding.image = make_image(p, image);
        r->binding.data = r->binding.image.data;
        r->binding.size = r->binding.image.size;
    }
    shale_filter filter = p->trial->style % 2 ? SHALE_FILTER_LINEAR : SHALE_FILTER_NEAREST;
    r->binding.has_sampler = true;
    r->binding.sampler = (shale_sampler){filter, filter, filter, .compare = SHALE_COMPARE_LESS, .max_lod = IMAGE_SIZE};
}

/* ---- Stage inputs and outputs */

typedef struct place {
    bool is_output;
    uint32_t location, component;
} place;

static bool is_built_in(place at)
{
    return at.location & SHALE_BUILT_IN(0);
}

static uint64_t count_values(const provider *p, place at)
{
    if (p->stage == SpvExecutionModelVertex)
        return IR_TRIAL_VERTICES;
    if (p->stage == SpvExecutionModelFragment)
        return at.is_output ? IR_TRIAL_PICTURE_SIZE * IR_TRIAL_PICTURE_SIZE : 3;
    if (ir_is_ray_stage(p->stage))
        return IR_TRIAL_RAYS;
    if (at.location == SHALE_BUILT_IN(SpvBuiltInTessCoord))
        return IR_TRIAL_TESS_POINTS;
    if (!at.is_output)
        return IR_TRIAL_PRIMITIVES * IR_TRIAL_PATCH_VERTICES;
    if (p->stage == SpvExecutionModelTessellationEvaluation)
        return IR_TRIAL_PRIMITIVES * IR_TRIAL_TESS_POINTS;
    uint32_t vertices = ir_mode_value(p->m, p->function, SpvExecutionModeOutputVertices, IR_TRIAL_PATCH_VERTICES);
    uint32_t invocations = ir_mode_value(p->m, p->function, SpvExecutionModeInvocations, 1);
    return IR_MIN((uint64_t)vertices * invocations, LARGEST_BUFFER) * IR_TRIAL_PRIMITIVES;
}

static void provide_component(provider *p, place at, ir_shape shape)
{
    uint64_t count = count_values(p, at);
    uint32_t location = at.location + at.component / 4;
    ir_resource *r =
        get_resource(p, at.is_output ? IR_BIND_OUTPUT : IR_BIND_INPUT,
                     (shale_slot){.binding = p->is_patch && !is_built_in(at) ? SHALE_PATCH(location) : location});
    r->is_written = at.is_output;
    give_memory(p, r, count * IR_LOCATION_SIZE);
    /* Where a later version has narrowed it, every version gets the same 16 bits of precision. */
    ir_shape earlier = r->shapes[at.component % 4 * 4];
    if (earlier.kind == shape.kind && earlier.bits == 32 && shape.bits == 16) {
        r->binding.medium_components |= (uint8_t)(1U << at.component % 4);
        p->trial->rounds_midway |= at.is_output && p->is_read;
        return;
    }
    /* An output starts with a value that shows whether the pixel was discarded. */
    for (uint32_t i = 0; i < count; i++)
        put_scalar(r, i * IR_LOCATION_SIZE + at.component % 4 * 4, shape,
                   at.is_output ? 0x5555555555555555 : ir_trial_number(p->trial, shape));
}

/* Whether an earlier stage or a scene gives this built-in input. The interpreter works out the others itself. */
static bool is_given(const provider *p, place at)
{
    uint32_t built_in = at.location << 1 >> 9;
    if (ir_is_ray_stage(p->stage))
        return built_in > SpvBuiltInLaunchSizeKHR || built_in == SpvBuiltInPrimitiveId ||
               built_in == SpvBuiltInInstanceId;
    return ir_is_primitive_stage(p->stage) &&
           (built_in <= SpvBuiltInCullDistance ||
            (built_in >= SpvBuiltInTessLevelOuter && built_in <= SpvBuiltInTessCoord));
}

static place decorated_place(const ir_module *m, ir_id id, uint32_t member, place at)
{
    at.location = ir_decoration_value(m, id, member, SpvDecorationLocation, at.location);
    at.component = ir_decoration_value(m, id, member, SpvDecorationComponent, 0) % 4;
    if (ir_decoration_value(m, id, member, SpvDecorationIndex, 0))
        at.location = SHALE_SECOND_SOURCE(at.location);
    if (ir_find_decoration(m, id, member, SpvDecorationBuiltIn))
        at.location = SHALE_BUILT_IN(ir_decoration_value(m, id, member, SpvDecorationBuiltIn, 0));
    return at;
}

/* Gives the place after it. */
static place provide_varying(provider *p, place at, ir_id type)
{
    const ir_module *m = p->m;
    ir_shape shape = ir_shape_of_type(m, type);
    count_step(p);
    if (shape.kind && ++p->varyings > MOST_VARYINGS)
        too_large(p);
    if (is_built_in(at) && !at.is_output && !is_given(p, at))
        return at;
    if (shape.kind) {
        place next = at;
        bool is_wide = ir_has_wide_locations(m, p->stage, at.is_output);
        for (uint32_t i = 0; i < shape.lanes; i++, next.component += shape.bits == 64 ? 2 : 1) {
            place upper = {false, SHALE_SECOND_SOURCE(at.location), next.component % 4};
            provide_component(p, is_wide && next.component >= 4 ? upper : next, shape);
        }
        if (is_wide)
            next.component = 4;
        return is_built_in(at) ? next : (place){at.is_output, at.location + (next.component + 3) / 4, at.component};
    }
    bool is_struct = ir_op_of(m, type) == IR_OP_TYPE_STRUCT;
    uint32_t count = ir_is_array_type(m, type) ? length_of(m, type, 8) : ir_part_count(m, type);
    for (uint32_t i = 0; i < IR_MIN(count, MOST_LOCATIONS); i++)
        at = provide_varying(p, is_struct ? decorated_place(m, type, i, at) : at, ir_part_type(m, type, i));
    return at;
}

static void provide_stage_variable(provider *p, ir_id variable, bool is_output)
{
    const ir_module *m = p->m;
    ir_id type = ir_is_primitive_stage(p->stage) ? ir_io_variable_type(m, variable, p->stage) : ir_pointee(m, variable);
    p->is_patch = type == ir_pointee(m, variable) && ir_has_patch_variables(p->stage, is_output);
    provide_varying(p, decorated_place(m, variable, IR_WHOLE, (place){is_output, 0, 0}), type);
}

/* The results of a stage that no variable holds. */
static void provide_events(provider *p)
{
    if (ir_is_ray_stage(p->stage)) {
        ir_resource *log = get_resource(p, IR_BIND_EVENTS, (shale_slot){0});
        log->is_written = true;
        give_memory(p, log, IR_TRIAL_RAYS * IR_TRIAL_EVENTS * IR_EVENT_SIZE);
    }
    for (uint32_t i = 0; p->stage == SpvExecutionModelGeometry && i < IR_MAX_STREAMS; i++)
        provide_component(p, (place){true, SHALE_STREAM(i), 0}, (ir_shape){IR_KIND_INT, 32, 1, 0});
}

/* ---- Entry points and functions */

static void provide_descriptors(provider *p, ir_id variable, bool is_written)
{
    const ir_module *m = p->m;
    uint32_t storage = ir_storage(m, variable);
    ir_id whole = ir_pointee(m, variable) ? ir_pointee(m, variable) : ir_operand(m, variable, 1);
    ir_id type = whole;
    uint32_t count = 1;
    for (; ir_is_array_type(m, type); type = ir_operand(m, type, 0))
        count = IR_MIN(count * IR_MIN(length_of(m, type, 16), MOST_DESCRIPTORS), MOST_DESCRIPTORS);
    shale_slot slot = {ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0),
                       ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBinding, 0), 0};
    if (storage == SpvStorageClassAtomicCounter) {
        provide_buffer(p, IR_BIND_BUFFER, (shale_slot){SHALE_SET_GL_ATOMIC_COUNTERS, slot.binding, 0}, IR_NONE, 0,
                       true);
        return;
    }
    if (storage == SpvStorageClassUniformConstant && !ir_is_texture_type(m, type) &&
        !is_acceleration_structure(m, type)) {
        slot = (shale_slot){SHALE_SET_GL_UNIFORMS, ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationLocation, 0),
                            0};
        if (!ir_operand(m, variable, 0) && !ir_type_has_trait(m, type, IR_TYPE_OPAQUE))
            provide_buffer(p, IR_BIND_BUFFER, slot, whole, 1, false);
        return;
    }
    if (m->environment == SHALE_ENVIRONMENT_OPENGL && !slot.set) {
        if (storage == SpvStorageClassUniform && ir_find_decoration(m, type, IR_WHOLE, SpvDecorationBlock))
            slot.set = SHALE_SET_GL_UNIFORM_BLOCKS;
        else if (ir_op_of(m, type) == IR_OP_TYPE_IMAGE)
            slot.set = SHALE_SET_GL_IMAGES;
    }
    for (; slot.element < count; slot.element++) {
        if (ir_is_texture_type(m, type))
            provide_image(p, slot, type, is_written);
        else
            provide_buffer(p, IR_BIND_BUFFER, slot, type, 1, is_written);
    }
}

static void provide_variable(provider *p, ir_id variable, bool is_written)
{
    const ir_module *m = p->m;
    uint32_t storage = ir_storage(m, variable);
    switch (storage) {
    case SpvStorageClassInput:
    case SpvStorageClassOutput:
        if (p->stage <= SpvExecutionModelFragment || ir_is_ray_stage(p->stage))
            provide_stage_variable(p, variable, storage == SpvStorageClassOutput);
        break;
    case SpvStorageClassIncomingRayPayloadKHR:
    case SpvStorageClassIncomingCallableDataKHR:
    case SpvStorageClassHitAttributeKHR: {
        uint32_t binding = storage == SpvStorageClassHitAttributeKHR ? SHALE_RAY_HIT_ATTRIBUTES : SHALE_RAY_PAYLOADS;
        provide_buffer(p, IR_BIND_BUFFER, (shale_slot){SHALE_SET_RAY, binding, 0}, ir_pointee(m, variable),
                       IR_TRIAL_RAYS, true);
        break;
    }
    case SpvStorageClassShaderRecordBufferKHR:
        provide_buffer(p, IR_BIND_BUFFER, (shale_slot){SHALE_SET_RAY, SHALE_RAY_SHADER_RECORD, 0},
                       ir_pointee(m, variable), 1, false);
        break;
    case SpvStorageClassPushConstant:
        provide_buffer(p, IR_BIND_PUSH_CONSTANTS, (shale_slot){0}, ir_pointee(m, variable), 1, false);
        break;
    case SpvStorageClassUniformConstant:
    case SpvStorageClassUniform:
    case SpvStorageClassStorageBuffer:
    case SpvStorageClassAtomicCounter:
        provide_descriptors(p, variable, is_written);
        break;
    default:
        break;
    }
}

static void provide_kernel_argument(provider *p, ir_id param, uint32_t index)
{
    const ir_module *m = p->m;
    shale_slot slot = {0, index, 0};
    if (ir_is_texture_type(m, ir_type_of(m, param)))
        provide_image(p, slot, ir_type_of(m, param), true);
    else if (ir_is_pointer(m, param))
        provide_buffer(p, IR_BIND_BUFFER, slot, ir_pointee(m, param), 0, true);
    else if (ir_find_placement(m, param) && !find_resource(p, IR_BIND_BUFFER, slot))
        provide_buffer(p, IR_BIND_BUFFER, slot, IR_NONE, 0, true);
    else
        provide_buffer(p, IR_BIND_BUFFER, slot, ir_type_of(m, param), 1, false);
}

/* Gives the number of scalars so far. */
static uint32_t provide_scalars(provider *p, ir_resource *r, ir_id type, uint32_t count)
{
    const ir_module *m = p->m;
    ir_shape shape = ir_shape_of_type(m, type);
    count_step(p);
    if (count >= 2 * IR_MAX_LANES || (shape.lanes != 1 && !ir_part_count(m, type)))
        ir_fail(p->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET,
                "it takes or gives something else than a few numbers");
    if (shape.lanes == 1)
        put_scalar(r, 8 * (uint64_t)count++, shape, r->is_written ? 0 : ir_trial_number(p->trial, shape));
    for (uint32_t i = 0; i < ir_part_count(m, type); i++)
        count = provide_scalars(p, r, ir_part_type(m, type, i), count);
    return count;
}

static void provide_call(provider *p, ir_id function)
{
    ir_id type = ir_type_of(p->m, function);
    for (uint32_t i = 0; i < ir_operand_count(p->m, type); i++) {
        ir_resource *r = get_resource(p, i ? IR_BIND_ARGUMENT : IR_BIND_RESULT, (shale_slot){.binding = i ? i - 1 : 0});
        r->is_written = !i;
        if (give_memory(p, r, sizeof(ir_lanes){0}.lane))
            provide_scalars(p, r, ir_operand(p->m, type, i), 0);
    }
}

void ir_trial_provide(ir_trial *trial, const ir_module *m, ir_id subject)
{
    provider p = {.trial = trial, .m = m, .context = trial->context};
    if (ir_op_of(m, subject) == IR_OP_FUNCTION) {
        provide_call(&p, subject);
        return;
    }
    p.stage = ir_literal(m, subject, 0);
    p.mapper = ir_run_start(p.context, m);
    ir_shader_info info = ir_gather_shader_info(m, p.context, subject);
    p.function = info.function;
    provide_events(&p);
    for (uint32_t i = 0; i < info.variables.count; i++) {
        ir_variable_use use = info.variables.items[i];
        p.is_read = use.access & IR_ACCESS_READ;
        if (ir_op_of(m, use.variable) == IR_OP_PARAM)
            provide_kernel_argument(&p, use.variable, i);
        else if (use.used || ir_operand(m, use.variable, 0))
            provide_variable(&p, use.variable, use.access & IR_ACCESS_WRITE);
    }
    for (uint32_t i = 0; i < p.pointees.count; i++)
        provide_buffer(&p, IR_BIND_MAPPED, (shale_slot){.binding = i}, p.pointees.items[i], 0, true);
    ir_run_release(&p.mapper);
}
