/* Sampling, the texels of images and typed buffers, their sizes and their atomics. */
#include "dxil/translator.h"

typedef struct access {
    dx_translator *t;
    ir_id id;
    dx_handle image;
    dx_resource resource;
    uint32_t dimensions, coordinates; /* The second counts the layer too. */
    bc_type type;                     /* Of a texel's component, as DXIL moves it. */
} access;

static access begin(dx_translator *t, ir_id id, ir_id image)
{
    static const uint8_t dimensions[] = {0, 1, 2, 2, 3, 3, 1, 2, 2, 3, 1};
    access a = {t, id, .image = ir_dx_handle(t, image)};
    a.resource = t->resources.items[a.image.resource];
    a.dimensions = dimensions[a.resource.shape];
    a.coordinates = a.dimensions + (a.resource.shape >= DX_1D_ARRAY && a.resource.shape <= DX_CUBE_ARRAY);
    a.type = a.resource.component >= DX_FLOAT ? BC_F32 : BC_I32;
    return a;
}

static bool is_cube(const access *a)
{
    return a->resource.shape == DX_CUBE || a->resource.shape == DX_CUBE_ARRAY;
}

static bool is_multisampled(const access *a)
{
    return a->resource.shape == DX_2D_MULTISAMPLED || a->resource.shape == DX_2D_MULTISAMPLED_ARRAY;
}

static ir_id source(const access *a, ir_texture_source which)
{
    return ir_texture_operand(a->t->m, a->id, which);
}

/* Leaves `to` alone if there is no value. */
static void take_lanes(const access *a, ir_id value, bc_type type, uint32_t count, bc_value *to)
{
    dx_translator *t = a->t;
    if (value && ir_shape_of(t->m, value).lanes < count)
        ir_dx_refuse(t, "a source of %s has too few components", ir_op_name(ir_op_of(t->m, a->id)));
    for (uint32_t i = 0; value && i < count; i++) {
        bc_value lane = ir_dx_lane(t, value, i);
        if ((bc_type_of(&t->b, lane) >= BC_F16) != (type >= BC_F16))
            ir_dx_refuse(t, "DXIL lacks %s with a source of this type", ir_op_name(ir_op_of(t->m, a->id)));
        to[i] = ir_dx_resize(t, type, lane, true);
    }
}

static bc_value scalar_source(const access *a, ir_texture_source which, bc_type type)
{
    bc_value value = 0;
    take_lanes(a, source(a, which), type, 1, &value);
    return value;
}

static ir_id offset_of(const access *a)
{
    return source(a, IR_SOURCE_CONST_OFFSET) ? source(a, IR_SOURCE_CONST_OFFSET) : source(a, IR_SOURCE_OFFSET);
}

/* A sparse result has the code first, which is 1 if all texels are there. */
static void give_texel(const access *a, bc_value result, bc_value *lanes)
{
    dx_translator *t = a->t;
    ir_id type = ir_type_of(t->m, a->id);
    if (ir_literal(t->m, a->id, 0) & IR_TEXTURE_SPARSE) {
        bc_value status = ir_dx_extract(t, BC_I32, result, 4);
        *lanes++ = ir_dx_resize(t, BC_I32, DX_CALL(t, IS_MAPPED, BC_I32, status), false);
        type = ir_operand(t->m, type, 1);
    }
    bc_type wanted = ir_dx_type(t, type);
    for (uint32_t i = 0; i < IR_MIN(ir_shape_of_type(t->m, type).lanes, 4U); i++)
        lanes[i] = ir_dx_extract(t, a->type, result, i);
    if (wanted == BC_I64) {
        lanes[0] = ir_dx_from_words(t, wanted, BC_LIST_OF(lanes[0], ir_dx_extract(t, a->type, result, 1)));
        for (uint32_t i = 1; lanes[i]; i++)
            lanes[i] = ir_bc_scalar(&t->b, wanted, i == 3);
    }
    for (uint32_t i = 0; lanes[i]; i++)
        lanes[i] = ir_dx_resize(t, wanted, lanes[i], false);
}

/* The image, the sampler, four coordinates and three offsets, and room for the rest. */
enum { COORDINATES = 2, OFFSETS = 6, REST = 9, MOST_ARGUMENTS = 16 };

static void begin_sampling(const access *a, bc_value *arguments)
{
    dx_translator *t = a->t;
    if (source(a, IR_SOURCE_CONST_OFFSETS) || source(a, IR_SOURCE_OFFSETS))
        ir_dx_refuse(t, "DXIL lacks gathers with four offsets");
    arguments[0] = a->image.value;
    arguments[1] = ir_dx_sampler(t, source(a, IR_SOURCE_IMAGE), source(a, IR_SOURCE_COMPARATOR));
    take_lanes(a, source(a, IR_SOURCE_COORDINATE), BC_F32, a->coordinates, arguments + COORDINATES);
    for (uint32_t i = 0; !is_cube(a) && i < a->dimensions; i++)
        arguments[OFFSETS + i] = ir_dx_u32(t, 0);
    take_lanes(a, is_cube(a) ? IR_NONE : offset_of(a), BC_I32, a->dimensions, arguments + OFFSETS);
}

static bc_value sample(const access *a)
{
    dx_translator *t = a->t;
    bc_value arguments[MOST_ARGUMENTS] = {0}, *rest = arguments + REST;
    begin_sampling(a, arguments);
    if (a->type != BC_F32)
        ir_dx_require(t, 67, "sampling of integer textures");
    for (const bc_value *offset = arguments + OFFSETS; offset < rest && *offset; offset++)
        if (!bc_is_known(&t->b, *offset) || (uint32_t)bc_at(&t->b, *offset)->bits + 8 > 15)
            ir_dx_require(t, 67, "texture offsets that are not constants from -8 to 7");
    if (ir_op_of(t->m, a->id) == IR_OP_SAMPLE)
        ir_dx_require_derivatives(t);
    bc_value lod = scalar_source(a, IR_SOURCE_LOD, BC_F32), bias = scalar_source(a, IR_SOURCE_BIAS, BC_F32);
    bc_value reference = scalar_source(a, IR_SOURCE_COMPARATOR, BC_F32);
    dx_class class = lod                        ? DX_SAMPLE_LEVEL
                     : bias                     ? DX_SAMPLE_BIAS
                     : source(a, IR_SOURCE_DDX) ? DX_SAMPLE_GRAD
                                                : DX_SAMPLE;
    if (reference) {
        if (class == DX_SAMPLE_BIAS || class == DX_SAMPLE_GRAD)
            ir_dx_require(t, 68, "depth comparisons with a bias or with derivatives");
        if (lod && lod != ir_bc_scalar(&t->b, BC_F32, 0))
            ir_dx_require(t, 67, "depth comparisons at a level other than 0");
        class = lod ? DX_SAMPLE_CMP_ZERO : DX_SAMPLE_CMP;
        *rest++ = reference;
    } else if (class == DX_SAMPLE_GRAD) {
        take_lanes(a, source(a, IR_SOURCE_DDX), BC_F32, a->dimensions, rest);
        take_lanes(a, source(a, IR_SOURCE_DDY), BC_F32, a->dimensions, rest + 3);
        rest += 6;
    } else if (lod || bias) {
        /* The validator wants a known bias from -16 to 15.99, and samplers limit it to that anyway. */
        uint64_t bits = bias && bc_is_known(&t->b, bias) ? bc_at(&t->b, bias)->bits : 0;
        uint64_t limit = bits >> 31 ? 0xC1800000 : 0x417FD70A;
        *rest++ = lod ? lod : bits > limit ? ir_bc_scalar(&t->b, BC_F32, limit) : bias;
    }
    *rest = scalar_source(a, IR_SOURCE_MIN_LOD, BC_F32);
    return ir_dx_call(t, class, 0, BC_F32, arguments, MOST_ARGUMENTS);
}

static bc_value gather(const access *a)
{
    dx_translator *t = a->t;
    bc_value arguments[MOST_ARGUMENTS] = {0};
    if (source(a, IR_SOURCE_LOD) || source(a, IR_SOURCE_BIAS))
        ir_dx_refuse(t, "DXIL lacks gathers with a level or a bias");
    begin_sampling(a, arguments);
    arguments[REST] = scalar_source(a, IR_SOURCE_COMPARATOR, BC_F32);
    arguments[REST - 1] = arguments[REST] ? ir_dx_u32(t, 0) : scalar_source(a, IR_SOURCE_COMPONENT, BC_I32);
    return ir_dx_call(t, arguments[REST] ? DX_GATHER_CMP : DX_GATHER, 0, a->type, arguments, MOST_ARGUMENTS);
}

/* An offset is added here, where it need not be known or small. */
static void take_position(const access *a, bc_value *position)
{
    bc_value offsets[3] = {0};
    take_lanes(a, source(a, IR_SOURCE_COORDINATE), BC_I32, a->coordinates, position);
    take_lanes(a, offset_of(a), BC_I32, a->dimensions, offsets);
    for (uint32_t i = 0; i < 3 && offsets[i]; i++)
        position[i] = ir_dx_binary(a->t, BC_ADD, position[i], offsets[i]);
    if (is_cube(a) || (a->resource.view == DX_UAV && source(a, IR_SOURCE_LOD)))
        ir_dx_refuse(a->t, "DXIL lacks access to the texels of %s", is_cube(a) ? "a cube" : "a storage image's levels");
}

static bc_value load(const access *a)
{
    dx_translator *t = a->t;
    bc_value at[4] = {0};
    take_position(a, at);
    bc_value level = scalar_source(a, is_multisampled(a) ? IR_SOURCE_SAMPLE : IR_SOURCE_LOD, BC_I32);
    if (!level && a->resource.view == DX_SRV)
        level = ir_dx_u32(t, 0);
    bc_value result = a->resource.shape == DX_TYPED_BUFFER
                          ? DX_CALL(t, BUFFER_LOAD, a->type, a->image.value, at[0])
                          : DX_CALL(t, TEXTURE_LOAD, a->type, a->image.value, level, at[0], at[1], at[2]);
    if (a->resource.view == DX_UAV && a->resource.components > 1)
        bc_at(&t->b, result)->features = DX_TYPED_LOADS;
    return result;
}

static void store(const access *a)
{
    dx_translator *t = a->t;
    bool is_buffer = a->resource.shape == DX_TYPED_BUFFER;
    bc_value arguments[9] = {a->image.value}, *texel = arguments + (is_buffer ? 3 : 4);
    ir_id value = source(a, IR_SOURCE_TEXEL);
    ir_shape shape = ir_shape_of(t->m, value);
    take_position(a, arguments + 1);
    if (shape.bits == 64)
        ir_dx_to_words(t, ir_dx_lane(t, value, 0), texel);
    for (uint32_t i = 0; i < 4; i++) {
        if (shape.bits != 64 && i < shape.lanes)
            texel[i] = ir_dx_resize(t, a->type, ir_dx_lane(t, value, i), shape.traits & IR_TYPE_SIGNED);
        texel[i] = texel[i] ? texel[i] : texel[0];
    }
    texel[4] = dx_u8(t, 15);
    ir_dx_call(t, is_buffer ? DX_BUFFER_STORE : DX_TEXTURE_STORE, 0, a->type, arguments, IR_COUNT_OF(arguments));
}

static void query_size(const access *a, bc_value *lanes)
{
    dx_translator *t = a->t;
    ir_op op = ir_op_of(t->m, a->id);
    bc_type type = ir_dx_type(t, ir_type_of(t->m, a->id));
    bc_value level = 0;
    if (a->resource.shape != DX_TYPED_BUFFER && !is_multisampled(a))
        level = op == IR_OP_IMAGE_SIZE_LOD ? dx_index(t, ir_operand(t->m, a->id, 1)) : ir_dx_u32(t, 0);
    bc_value result = DX_CALL(t, DIMENSIONS, BC_VOID, a->image.value, level);
    bool wants_count = op == IR_OP_IMAGE_LEVELS || op == IR_OP_IMAGE_SAMPLES;
    for (uint32_t i = 0; i < ir_shape_of(t->m, a->id).lanes; i++)
        lanes[i] = ir_dx_resize(t, type, ir_dx_extract(t, BC_I32, result, wants_count ? 3 : i % 4), false);
}

static void query_lod(const access *a, bc_value *lanes)
{
    dx_translator *t = a->t;
    bc_value at[3] = {0}, sampler = ir_dx_sampler(t, ir_operand(t->m, a->id, 0), false);
    bc_type type = ir_dx_type(t, ir_type_of(t->m, a->id));
    ir_dx_require_derivatives(t);
    take_lanes(a, ir_operand(t->m, a->id, 1), BC_F32, a->dimensions, at);
    for (uint32_t i = 0; i < ir_shape_of(t->m, a->id).lanes; i++)
        lanes[i] = ir_dx_resize(
            t, type, DX_CALL(t, LOD, BC_F32, a->image.value, sampler, at[0], at[1], at[2], dx_bool(t, !i)), false);
}

static bc_value atomic(dx_translator *t, ir_id id)
{
    const ir_module *m = t->m;
    ir_op op = ir_op_of(m, id);
    ir_id pointer = ir_operand(m, id, 0);
    if (ir_op_of(m, pointer) != IR_OP_TEXEL_POINTER)
        ir_dx_refuse(t, "%s cannot be compiled to DXIL with a pointer from %s", ir_op_name(op),
                     ir_op_name(ir_op_of(m, pointer)));
    access a = begin(t, id, ir_operand(m, pointer, 0));
    bc_value arguments[5] = {0};
    take_lanes(&a, ir_operand(m, pointer, 1), BC_I32, a.coordinates, arguments);
    bool compares = op == IR_OP_ATOMIC_COMPARE_SWAP;
    bc_type type = ir_dx_type(t, ir_pointee(m, pointer));
    if (op <= IR_OP_ATOMIC_DECREMENT)
        arguments[3] =
            ir_bc_scalar(&t->b, type, op == IR_OP_ATOMIC_DECREMENT ? UINT64_MAX : op == IR_OP_ATOMIC_INCREMENT);
    else
        arguments[3] = dx_operand(t, id, 3U + compares);
    if (op == IR_OP_ATOMIC_ISUB)
        arguments[3] = ir_dx_binary(t, BC_SUB, ir_bc_scalar(&t->b, type, 0), arguments[3]);
    arguments[4] = compares ? dx_operand(t, id, 5) : 0;
    uint32_t which = op == IR_OP_ATOMIC_LOAD   ? IR_ATOMIC_LOAD
                     : op >= IR_OP_ATOMIC_SMIN ? IR_ATOMIC_SMIN + (op - IR_OP_ATOMIC_SMIN)
                     : op == IR_OP_ATOMIC_STORE || op == IR_OP_ATOMIC_EXCHANGE ? IR_ATOMIC_EXCHANGE
                                                                               : IR_ATOMIC_IADD;
    return ir_dx_atomic(t, a.image, (ir_atomic)which, arguments, ir_operand(m, id, 1), ir_operand(m, id, 2));
}

void ir_dx_texture(dx_translator *t, ir_id id, bc_value *lanes)
{
    ir_op op = ir_op_of(t->m, id);
    if (op == IR_OP_IMAGE_FORMAT || op == IR_OP_IMAGE_ORDER)
        ir_dx_refuse(t, "DXIL lacks %s", ir_op_name(op));
    if (op == IR_OP_IS_RESIDENT || op < IR_OP_IMAGE_SIZE) {
        lanes[0] =
            op == IR_OP_IS_RESIDENT ? ir_dx_from_words(t, BC_I1, BC_LIST_OF(dx_operand(t, id, 0))) : atomic(t, id);
        return;
    }
    const access a = begin(t, id, ir_operand(t->m, id, 0));
    if (op == IR_OP_IMAGE_LOD)
        query_lod(&a, lanes);
    else if (op < IR_OP_IMAGE_LOD)
        query_size(&a, lanes);
    else if (op == IR_OP_IMAGE_WRITE)
        store(&a);
    else
        give_texel(&a, op == IR_OP_GATHER ? gather(&a) : op >= IR_OP_FETCH ? load(&a) : sample(&a), lanes);
}
