/* Image instructions: gathers their operands for image.h, and keeps track of undefined texels. */
#include "interp/image.h"
#include "interp/machine.h"

enum { MAX_TEXEL_SIZE = 32 };

/* One lane's use of an image. */
typedef struct texture {
    ir_subgroup *s;
    ir_id id;
    uint32_t lane;
    ir_id sources[IR_SOURCE_COUNT];
    uint32_t mode;
    uint64_t handle;
    ir_image_view view;
    const shale_sampler *sampler;
    bool is_undefined; /* Some operand read so far was. */
} texture;

static texture describe(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    texture t = {.s = s, .id = id};
    bool has_tags = ir_op_infos[ir_op_of(m, id)].signature == IR_SIGNATURE_TEXTURE;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        t.sources[has_tags ? ir_literal(m, id, i + 1) : i] = ir_operand(m, id, i);
    t.mode = has_tags ? ir_literal(m, id, 0) : 0;
    return t;
}

static const ir_binding *binding_behind(const texture *t, uint64_t object, bool wants_sampler)
{
    ir_machine *machine = t->s->machine;
    const ir_binding *binding = object < machine->objects.count ? machine->objects.items[object].binding : NULL;
    const char *what = wants_sampler ? "sampler" : "image";
    if (!binding)
        ir_stop(machine, SHALE_ERROR_ARGUMENT, "the %s that is used here comes from no binding", what);
    if (wants_sampler ? !binding->has_sampler : !binding->has_image)
        ir_stop(machine, SHALE_ERROR_ARGUMENT, "no %s is bound at set %u, binding %u", what, binding->slot.set,
                binding->slot.binding);
    return binding;
}

static void open_image(texture *t, uint32_t lane, ir_id type, ir_scalar handle)
{
    const ir_module *m = t->s->machine->m;
    t->lane = lane;
    t->is_undefined = handle.undefined;
    if (t->view.image && handle.bits == t->handle)
        return;
    t->handle = handle.bits;
    if (ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE) {
        t->sampler = &binding_behind(t, handle.bits >> IR_SAMPLER_SHIFT, true)->sampler;
        type = ir_operand(m, type, 0);
    }
    if (ir_op_of(m, type) != IR_OP_TYPE_IMAGE)
        ir_stop_malformed(t->s->machine);
    const ir_binding *binding = binding_behind(t, (uint32_t)handle.bits, false);
    t->view = (ir_image_view){&binding->image, ir_literal(m, type, 0), ir_literal(m, type, 2)};
    const char *problem = ir_image_problem(&t->view);
    if (problem)
        ir_stop(t->s->machine, SHALE_ERROR_ARGUMENT, "the image at set %u, binding %u does not suit the shader: %s",
                binding->slot.set, binding->slot.binding, problem);
}

static void open_lane(texture *t, uint32_t lane)
{
    ir_id image = t->sources[IR_SOURCE_IMAGE];
    open_image(t, lane, ir_type_of(t->s->machine->m, image), ir_read(t->s, image, 0, lane));
}

/* What is absent reads as 0. */
static int64_t read_integer(texture *t, ir_id value, uint32_t cell)
{
    if (cell >= ir_cell_count(t->s, value))
        return 0;
    ir_shape shape = ir_shape_of(t->s->machine->m, value);
    bool is_offset = value == t->sources[IR_SOURCE_OFFSET] || value == t->sources[IR_SOURCE_CONST_OFFSET];
    bool is_unsigned = shape.bits == 16 && !(shape.traits & IR_TYPE_SIGNED) && !is_offset;
    ir_scalar scalar = (is_unsigned ? ir_read : ir_read_signed)(t->s, value, cell, t->lane);
    t->is_undefined |= scalar.undefined != 0;
    /* Far enough out to miss every image, and safe to add to. */
    return IR_MAX(IR_MIN((int64_t)scalar.bits, (int64_t)1 << 40), -((int64_t)1 << 40));
}

static double read_number(texture *t, ir_id value, uint32_t cell)
{
    ir_shape shape = ir_shape_of(t->s->machine->m, value);
    if (shape.kind != IR_KIND_FLOAT || cell >= shape.lanes)
        return (double)read_integer(t, value, cell);
    ir_scalar scalar = ir_read(t->s, value, cell, t->lane);
    t->is_undefined |= scalar.undefined != 0;
    return ir_float_value(scalar.bits, shape.bits);
}

static uint32_t axis_count(const texture *t)
{
    uint32_t dim = t->view.dim;
    if (dim == SpvDim1D || dim == SpvDimBuffer)
        return 1;
    return dim == SpvDim3D || dim == SpvDimCube ? 3 : 2;
}

static int32_t read_offset(texture *t, uint32_t axis)
{
    return (int32_t)(read_integer(t, t->sources[IR_SOURCE_CONST_OFFSET], axis) +
                     read_integer(t, t->sources[IR_SOURCE_OFFSET], axis));
}

static void check_texel_class(const texture *t, ir_shape shape)
{
    if ((shape.kind == IR_KIND_FLOAT) != (ir_texel_class_of(t->view.image->format) == IR_TEXEL_FLOAT))
        ir_stop(t->s->machine, SHALE_ERROR_ARGUMENT, "the shader needs an image of %s here, but one of %s is bound",
                shape.kind == IR_KIND_FLOAT ? "floats" : "integers",
                shape.kind == IR_KIND_FLOAT ? "integers" : "floats");
}

/* Every texel is resident, and the code for that is 1. */
static void write_texel_result(const texture *t, const ir_texel *texel, uint32_t undefined)
{
    const ir_module *m = t->s->machine->m;
    uint32_t first = t->mode & IR_TEXTURE_SPARSE ? 1 : 0;
    ir_id type = first ? ir_operand(m, ir_type_of(m, t->id), 1) : ir_type_of(m, t->id);
    ir_shape shape = ir_shape_of_type(m, type);
    check_texel_class(t, shape);
    if (first)
        ir_write(t->s, t->id, 0, t->lane, (ir_scalar){1, 0});
    for (uint32_t i = 0; i < shape.lanes; i++) {
        uint64_t bits = shape.kind == IR_KIND_FLOAT ? ir_float_bits(texel->f[i % 4], shape.bits)
                                                    : texel->u[i % 4] & ir_bit_mask(shape.bits);
        ir_write(t->s, t->id, first + i, t->lane, ir_scalar_of(bits, t->is_undefined || undefined >> i & 1));
    }
}

static double read_coordinate(texture *t, uint32_t axis)
{
    ir_id coordinate = t->sources[IR_SOURCE_COORDINATE];
    double value = read_number(t, coordinate, axis);
    return t->mode & IR_TEXTURE_PROJECTIVE ? value / read_number(t, coordinate, axis_count(t)) : value;
}

/* One level of detail serves a whole quad. It may be undefined where the image and sampler make it matter. */
static void derive_gradients(texture *t, ir_sample_request *request)
{
    uint32_t lane = t->lane;
    bool was_undefined = t->is_undefined;
    for (uint32_t direction = 0; direction < 2; direction++) {
        uint32_t pair[2];
        if (!ir_quad_neighbours(t->s, lane, direction, true, pair)) {
            t->is_undefined = true;
            continue;
        }
        for (uint32_t axis = 0; axis < axis_count(t); axis++) {
            t->lane = pair[0];
            double before = read_coordinate(t, axis);
            t->lane = pair[1];
            (direction ? request->dy : request->dx)[axis] = read_coordinate(t, axis) - before;
        }
    }
    t->lane = lane;
    request->has_gradients = true;
    if (ir_op_of(t->s->machine->m, t->id) == IR_OP_SAMPLE && ir_image_levels(&t->view) == 1 &&
        t->sampler->min_filter == t->sampler->mag_filter)
        t->is_undefined = was_undefined;
}

static ir_sample_request read_request(texture *t)
{
    const ir_id *sources = t->sources;
    ir_op op = ir_op_of(t->s->machine->m, t->id);
    ir_sample_request request = {.has_gradients = sources[IR_SOURCE_DDX],
                                 .has_min_lod = sources[IR_SOURCE_MIN_LOD],
                                 .has_reference = sources[IR_SOURCE_COMPARATOR]};
    uint32_t axes = axis_count(t);
    for (uint32_t axis = 0; axis < axes; axis++) {
        request.coordinate[axis] = read_coordinate(t, axis);
        request.offset[axis] = read_offset(t, axis);
        request.dx[axis] = read_number(t, sources[IR_SOURCE_DDX], axis);
        request.dy[axis] = read_number(t, sources[IR_SOURCE_DDY], axis);
    }
    if (t->view.arrayed && op != IR_OP_IMAGE_LOD)
        request.coordinate[axes] = read_number(t, sources[IR_SOURCE_COORDINATE], axes);
    request.lod = read_number(t, sources[IR_SOURCE_LOD], 0);
    request.bias = read_number(t, sources[IR_SOURCE_BIAS], 0);
    request.min_lod = read_number(t, sources[IR_SOURCE_MIN_LOD], 0);
    request.reference = read_number(t, sources[IR_SOURCE_COMPARATOR], 0);
    if (t->mode & IR_TEXTURE_PROJECTIVE)
        request.reference /= read_number(t, sources[IR_SOURCE_COORDINATE], axes);
    if (op == IR_OP_SAMPLE || op == IR_OP_IMAGE_LOD)
        derive_gradients(t, &request);
    return request;
}

static ir_texel gather(texture *t, const ir_sample_request *request)
{
    ir_id list = t->sources[IR_SOURCE_OFFSETS] ? t->sources[IR_SOURCE_OFFSETS] : t->sources[IR_SOURCE_CONST_OFFSETS];
    if (t->sources[IR_SOURCE_LOD] || t->sources[IR_SOURCE_BIAS])
        ir_stop(t->s->machine, SHALE_ERROR_UNSUPPORTED,
                "the interpreter cannot gather with a bias or a level of detail");
    int32_t offsets[8];
    for (uint32_t i = 0; i < IR_COUNT_OF(offsets); i++)
        offsets[i] = (int32_t)ir_sign_extend((uint64_t)read_integer(t, list, i), 16);
    uint32_t channel = (uint32_t)read_integer(t, t->sources[IR_SOURCE_COMPONENT], 0);
    t->is_undefined |= channel > 3;
    return ir_image_gather(&t->view, t->sampler, request, channel % 4, list ? offsets : NULL);
}

static void sample(ir_subgroup *s, ir_id id)
{
    texture t = describe(s, id);
    bool gathers = ir_op_of(s->machine->m, id) == IR_OP_GATHER;
    IR_FOR_EACH_LANE(s, lane) {
        open_lane(&t, lane);
        ir_sample_request request = read_request(&t);
        ir_texel texel = gathers ? gather(&t, &request) : ir_image_sample(&t.view, t.sampler, &request);
        write_texel_result(&t, &texel, 0);
    }
}

static void query_lod(ir_subgroup *s, ir_id id)
{
    texture t = describe(s, id);
    IR_FOR_EACH_LANE(s, lane) {
        open_lane(&t, lane);
        ir_sample_request request = read_request(&t);
        double lod[2];
        ir_image_query_lod(&t.view, t.sampler, &request, lod);
        for (uint32_t i = 0; i < 2; i++)
            ir_write(s, id, i, lane,
                     ir_scalar_of(ir_float_bits(lod[i], ir_shape_of(s->machine->m, id).bits), t.is_undefined));
    }
}

static ir_texel_position read_position(texture *t, ir_id sample_index)
{
    ir_texel_position position = {0};
    uint32_t count = IR_MIN(axis_count(t) + t->view.arrayed, 3);
    uint32_t pixel[3] = {0};
    if (t->view.dim == SpvDimSubpassData && t->s->machine->model == SpvExecutionModelFragment)
        ir_pixel_of(t->s, t->lane, pixel);
    for (uint32_t axis = 0; axis < count; axis++)
        position.coordinate[axis] =
            read_integer(t, t->sources[IR_SOURCE_COORDINATE], axis) + read_offset(t, axis) + pixel[axis];
    position.level = read_integer(t, t->sources[IR_SOURCE_LOD], 0);
    position.sample = read_integer(t, sample_index, 0);
    return position;
}

/* Those that change when the texel's undefined bytes do. */
static uint32_t undefined_channels(const texture *t, const uint8_t *bytes)
{
    shale_texel_format format = t->view.image->format;
    uint32_t size = ir_texel_size(format);
    uint8_t flags[MAX_TEXEL_SIZE];
    if (!t->s->machine->run->undefined.count || !ir_shadow_read(&t->s->machine->run->undefined, bytes, size, flags))
        return 0;
    uint8_t variants[2][MAX_TEXEL_SIZE];
    for (uint32_t i = 0; i < size; i++) {
        variants[0][i] = flags[i] ? 0 : bytes[i];
        variants[1][i] = flags[i] ? 0x35 : bytes[i];
    }
    ir_texel a = ir_texel_decode(format, variants[0]);
    ir_texel b = ir_texel_decode(format, variants[1]);
    uint32_t channels = 0;
    for (uint32_t i = 0; i < 4; i++)
        channels |= (uint32_t)(a.u[i] != b.u[i]) << i;
    return channels;
}

static void read_texel(ir_subgroup *s, ir_id id)
{
    texture t = describe(s, id);
    IR_FOR_EACH_LANE(s, lane) {
        open_lane(&t, lane);
        ir_texel_position position = read_position(&t, t.sources[IR_SOURCE_SAMPLE]);
        ir_texel texel;
        uint32_t undefined = s->machine->run->is_robust ? 0 : UINT32_MAX;
        if (ir_image_read(&t.view, &position, &texel))
            undefined = undefined_channels(&t, ir_image_address(&t.view, &position));
        write_texel_result(&t, &texel, undefined);
    }
}

/* The undefined bytes are those that change when the undefined channels do. A third has no zero byte in any format. */
static void mark_texel(const texture *t, const uint8_t *bytes, ir_texel texel, uint32_t undefined)
{
    ir_machine *machine = t->s->machine;
    shale_texel_format format = t->view.image->format;
    uint8_t variants[2][MAX_TEXEL_SIZE] = {{0}};
    for (uint32_t variant = 0; undefined && variant < 2; variant++) {
        for (uint32_t i = 0; i < 4; i++) {
            if (undefined >> i & 1 && ir_texel_class_of(format) == IR_TEXEL_FLOAT)
                texel.f[i] = variant / 3.0;
            else if (undefined >> i & 1)
                texel.u[i] = variant ? UINT64_MAX : 0;
        }
        ir_texel_encode(format, &texel, variants[variant]);
    }
    for (uint32_t i = 0; i < ir_texel_size(format); i++)
        ir_shadow_set(machine->context, &machine->run->undefined, bytes + i, 1, variants[0][i] != variants[1][i]);
}

static void write_texel(ir_subgroup *s, ir_id id)
{
    texture t = describe(s, id);
    ir_id value = t.sources[IR_SOURCE_TEXEL];
    ir_shape shape = ir_shape_of(s->machine->m, value);
    IR_FOR_EACH_LANE(s, lane) {
        open_lane(&t, lane);
        check_texel_class(&t, shape);
        ir_texel_position position = read_position(&t, t.sources[IR_SOURCE_SAMPLE]);
        if (t.is_undefined)
            ir_note_undefined_use(s, lane);
        bool is_signed = ir_texel_class_of(t.view.image->format) == IR_TEXEL_SINT;
        ir_texel texel = {.u = {0}};
        uint32_t undefined = 0;
        for (uint32_t i = 0; i < 4; i++) {
            ir_scalar channel = i < shape.lanes ? ir_read(s, value, i, lane) : ir_scalar_of(0, true);
            undefined |= (uint32_t)(channel.undefined != 0) << i;
            if (shape.kind == IR_KIND_FLOAT)
                texel.f[i] = ir_float_value(channel.bits, shape.bits);
            else
                texel.u[i] = is_signed ? (uint64_t)ir_sign_extend(channel.bits, shape.bits) : channel.bits;
        }
        if (!ir_mask_has(s->helpers, lane) && ir_image_write(&t.view, &position, &texel))
            mark_texel(&t, ir_image_address(&t.view, &position), texel, undefined);
    }
}

/* (pointer to the image, coordinate, sample) */
static void point_at_texel(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    texture t = describe(s, id);
    ir_id type = ir_pointee(m, ir_operand(m, id, 0));
    if (ir_op_of(m, type) != IR_OP_TYPE_IMAGE)
        ir_stop_unsupported(s, id);
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar handle = {0};
        ir_access access = ir_open_access(s, lane, ir_read_pointer(s, ir_operand(m, id, 0), lane), false);
        ir_transfer(&access, type, (ir_batch){&handle.bits, &handle.undefined}, 1);
        open_image(&t, lane, type, handle);
        ir_texel_position position = read_position(&t, ir_literal(m, type, 3) ? ir_operand(m, id, 2) : IR_NONE);
        const uint8_t *texel = ir_image_address(&t.view, &position);
        const ir_object *object = &s->machine->objects.items[(uint32_t)handle.bits];
        ir_pointer pointer = {.address = object->address + (texel ? (uint64_t)(texel - object->data) : 0),
                              .object = (uint32_t)handle.bits,
                              .is_stray = !texel,
                              .undefined = t.is_undefined ? IR_ALL_UNDEFINED : 0};
        ir_write_pointer(s, id, lane, pointer);
    }
}

static void query(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    texture t = describe(s, id);
    ir_op op = ir_op_of(m, id);
    IR_FOR_EACH_LANE(s, lane) {
        open_lane(&t, lane);
        uint32_t answer[4] = {op == IR_OP_IMAGE_LEVELS ? ir_image_levels(&t.view) : ir_image_samples(&t.view)};
        int64_t level = op == IR_OP_IMAGE_SIZE_LOD ? read_integer(&t, ir_operand(m, id, 1), 0) : 0;
        if (op == IR_OP_IMAGE_SIZE || op == IR_OP_IMAGE_SIZE_LOD)
            t.is_undefined |= !ir_image_query_size(&t.view, level, answer);
        for (uint32_t i = 0; i < ir_cell_count(s, id); i++)
            ir_write(s, id, i, lane,
                     ir_scalar_of(answer[i % 4] & ir_bit_mask(ir_shape_of(m, id).bits), t.is_undefined));
    }
}

static void join_sampler(ir_subgroup *s, ir_id id)
{
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar image = ir_read(s, ir_argument(s, id, 0), 0, lane);
        ir_scalar sampler = ir_read(s, ir_argument(s, id, 1), 0, lane);
        uint64_t handle = (sampler.bits & ~(uint64_t)UINT32_MAX) | (uint32_t)image.bits;
        ir_write(s, id, 0, lane, ir_scalar_of(handle, image.undefined || sampler.undefined));
    }
}

static void test_residency(ir_subgroup *s, ir_id id)
{
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar code = ir_read(s, ir_argument(s, id, 0), 0, lane);
        ir_write(s, id, 0, lane, ir_scalar_of(code.bits != 0, code.undefined));
    }
}

/* (addressing mode, is normalized, filter) */
static void make_constant_sampler(ir_subgroup *s, ir_id id)
{
    static const shale_address_mode modes[] = {SHALE_ADDRESS_CLAMP_TO_EDGE, SHALE_ADDRESS_CLAMP_TO_EDGE,
                                               SHALE_ADDRESS_CLAMP_TO_BORDER, SHALE_ADDRESS_REPEAT,
                                               SHALE_ADDRESS_MIRRORED_REPEAT};
    if (s != &s->machine->setup || ir_literal_argument(s, id, 0) >= IR_COUNT_OF(modes))
        ir_stop_malformed(s->machine);
    shale_address_mode mode = modes[ir_literal_argument(s, id, 0)];
    shale_filter filter = ir_literal_argument(s, id, 2) ? SHALE_FILTER_LINEAR : SHALE_FILTER_NEAREST;
    ir_binding *binding = ir_take_memory(s->machine, 1, sizeof *binding);
    *binding = (ir_binding){.kind = IR_BIND_IMAGE, .has_sampler = true};
    binding->sampler = (shale_sampler){.mag_filter = filter,
                                       .min_filter = filter,
                                       .address = {mode, mode, mode},
                                       .unnormalized = !ir_literal_argument(s, id, 1)};
    uint64_t object = ir_add_object(s->machine, (ir_object){.kind = IR_OBJECT_BOUND, .binding = binding}).object;
    ir_fill_cells(s, id, (ir_scalar){object << IR_SAMPLER_SHIFT, 0});
}

ir_handler ir_texture_handler(ir_machine *machine, ir_id id)
{
    /* clang-format off */
    switch (ir_op_of(machine->m, id)) {
    case IR_OP_SAMPLE: case IR_OP_SAMPLE_LOD: case IR_OP_GATHER: return sample;
    case IR_OP_FETCH: case IR_OP_IMAGE_READ:                     return read_texel;
    case IR_OP_IMAGE_SIZE: case IR_OP_IMAGE_SIZE_LOD:
    case IR_OP_IMAGE_LEVELS: case IR_OP_IMAGE_SAMPLES:           return query;
    case IR_OP_IMAGE_WRITE:   return write_texel;
    case IR_OP_IMAGE_LOD:     return query_lod;
    case IR_OP_TEXEL_POINTER: return point_at_texel;
    case IR_OP_SAMPLED_IMAGE: return join_sampler;
    case IR_OP_IMAGE:         return ir_run_copy;
    case IR_OP_IS_RESIDENT:   return test_residency;
    default:                  break;
    }
    /* clang-format on */
    return ir_carried_opcode(machine->m, id) == SpvOpConstantSampler ? make_constant_sampler : NULL;
}
