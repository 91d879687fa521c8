/*
 * Image instructions. Operands are handed over in 32 bits: where they were widened from 16, LLVM picks the forms that
 * take 16-bit addresses and gradients.
 */
#include "llvm/gpu/amdgpu.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ARGUMENTS = 24, ALL_CHANNELS = 0xF, CUBE_FACES = 6 };

typedef struct image_call {
    ir_gpu *g;
    ir_id id, handle;
    ir_gpu_image image;
    char name[64];
    LLVMValueRef arguments[MOST_ARGUMENTS];
    LLVMTypeRef types[4]; /* That the intrinsic is overloaded on. */
    uint32_t count, type_count;
} image_call;

static void add_name(image_call *c, const char *part)
{
    snprintf(c->name + strlen(c->name), sizeof c->name - strlen(c->name), ".%s", part);
}

static void add(image_call *c, LLVMValueRef argument)
{
    c->arguments[c->count++] = argument;
}

static void add_number(image_call *c, uint32_t number)
{
    add(c, ir_gpu_u32(c->g, number));
}

static LLVMValueRef finish(image_call *c)
{
    return ir_llvm_intrinsic(c->g->t, c->name, c->types, c->type_count, c->arguments, c->count);
}

static ir_id source(const image_call *c, ir_texture_source which)
{
    return ir_texture_operand(c->g->m, c->id, which);
}

/* Components that the value lacks are 0. */
static LLVMValueRef wide_part(const image_call *c, ir_id value, uint32_t index)
{
    ir_shape shape = ir_shape_of(c->g->m, value);
    if (index >= shape.lanes)
        return LLVMConstNull(shape.kind == IR_KIND_FLOAT ? c->g->t->f32 : c->g->t->i32);
    return ir_gpu_widen(c->g, ir_llvm_part(c->g->t, value, index), shape.traits & IR_TYPE_SIGNED);
}

static LLVMValueRef descriptor(const image_call *c, uint32_t which)
{
    ir_gpu *g = c->g;
    LLVMValueRef slot = ir_llvm_value(g->t, c->handle);
    if (!ir_is_pointer(g->m, c->handle))
        slot = LLVMBuildExtractValue(g->b, slot, which, "");
    uint32_t words = which == IR_GPU_IMAGE && c->image.dim != SpvDimBuffer ? 8 : 4;
    return ir_gpu_load_constant(g, LLVMVectorType(g->t->i32, words), slot, 0);
}

/* Only a sampler sees a cube as one. */
static void add_dimension(image_call *c, bool samples)
{
    const ir_gpu_image *image = &c->image;
    bool is_cube = image->dim == SpvDimCube;
    char name[16];
    snprintf(name, sizeof name, "%ud%s%s", image->axes, image->is_arrayed || is_cube ? "array" : "",
             image->is_multisampled ? "msaa" : "");
    add_name(c, is_cube && samples ? "cube" : name);
}

/* ---- Through a sampler */

/* The hardware wants both coordinates on the face between 1 and 2, and eight times the layer added to the face. */
static void add_cube_coordinates(image_call *c, ir_id coordinate, LLVMValueRef layer)
{
    ir_gpu *g = c->g;
    LLVMTypeRef f32 = g->t->f32;
    LLVMValueRef direction[3];
    for (uint32_t i = 0; i < 3; i++)
        direction[i] = wide_part(c, coordinate, i);
    LLVMValueRef major = ir_llvm_apply(g->t, "llvm.fabs", IR_LLVM_VALUES(ir_amd_call(g, "cubema", NULL, direction, 3)));
    LLVMValueRef scale = ir_amd_call(g, "rcp", f32, &major, 1);
    for (uint32_t i = 0; i < 2; i++) {
        LLVMValueRef along = ir_amd_call(g, i ? "cubetc" : "cubesc", NULL, direction, 3);
        add(c, ir_llvm_apply(g->t, "llvm.fma", IR_LLVM_VALUES(along, scale, ir_llvm_float(f32, 1.5))));
    }
    LLVMValueRef face = ir_amd_call(g, "cubeid", NULL, direction, 3);
    if (layer) {
        layer = ir_llvm_apply(g->t, "llvm.maxnum", IR_LLVM_VALUES(layer, ir_llvm_float(f32, 0)));
        face = ir_llvm_apply(g->t, "llvm.fma", IR_LLVM_VALUES(layer, ir_llvm_float(f32, 8), face));
    }
    add(c, face);
}

static void add_float_coordinates(image_call *c, ir_id coordinate)
{
    uint32_t axes = c->image.dim == SpvDimCube ? 3 : c->image.axes;
    if (ir_shape_of(c->g->m, coordinate).kind != IR_KIND_FLOAT)
        ir_gpu_refuse(c->g, c->id, "sampling at integer coordinates");
    LLVMValueRef layer = NULL;
    if (c->image.is_arrayed)
        layer = ir_llvm_apply(c->g->t, "llvm.rint", IR_LLVM_VALUES(wide_part(c, coordinate, axes)));
    c->types[c->type_count++] = c->g->t->f32;
    if (c->image.dim == SpvDimCube) {
        add_cube_coordinates(c, coordinate, layer);
        return;
    }
    for (uint32_t i = 0; i < axes; i++)
        add(c, wide_part(c, coordinate, i));
    if (layer)
        add(c, layer);
}

static void add_sampler(image_call *c)
{
    add_dimension(c, true);
    add(c, descriptor(c, IR_GPU_IMAGE));
    add(c, descriptor(c, IR_GPU_SAMPLER));
    add(c, ir_llvm_int(c->g->t->i1, 0));
    add_number(c, 0);
    add_number(c, 0);
}

/* Six bits in each byte. */
static LLVMValueRef pack_offset(const image_call *c, ir_id offset)
{
    ir_gpu *g = c->g;
    LLVMValueRef word = ir_gpu_u32(g, 0);
    for (uint32_t i = 0; i < c->image.axes; i++) {
        LLVMValueRef bits = ir_gpu_bits(g, wide_part(c, offset, i), 0, 6);
        word = LLVMBuildOr(g->b, word, LLVMBuildShl(g->b, bits, ir_gpu_u32(g, 8 * i), ""), "");
    }
    return word;
}

/* Gives whether the instruction has this source. */
static bool add_source(image_call *c, ir_texture_source which, const char *name)
{
    ir_id value = source(c, which);
    uint32_t count = which == IR_SOURCE_DDX || which == IR_SOURCE_DDY ? c->image.axes : 1;
    for (uint32_t i = 0; value && i < count; i++)
        add(c, wide_part(c, value, i));
    if (value && name)
        add_name(c, name);
    if (value && (which == IR_SOURCE_BIAS || which == IR_SOURCE_DDX))
        c->types[c->type_count++] = c->g->t->f32;
    return value != IR_NONE;
}

static LLVMValueRef sample(image_call *c, LLVMTypeRef channel)
{
    ir_gpu *g = c->g;
    bool gathers = ir_op_of(g->m, c->id) == IR_OP_GATHER;
    bool is_one_value = source(c, IR_SOURCE_COMPARATOR) && !gathers;
    ir_id offset = source(c, IR_SOURCE_OFFSET) ? source(c, IR_SOURCE_OFFSET) : source(c, IR_SOURCE_CONST_OFFSET);
    uint64_t component = 0;
    if (source(c, IR_SOURCE_OFFSETS) || source(c, IR_SOURCE_CONST_OFFSETS) ||
        (source(c, IR_SOURCE_COMPONENT) && !ir_known_splat(g->m, source(c, IR_SOURCE_COMPONENT), &component)))
        ir_gpu_refuse(g, c->id, "gathers with four computed offsets or a computed component");
    if (ir_op_of(g->m, c->id) == IR_OP_SAMPLE && g->t->stage != SpvExecutionModelFragment)
        ir_gpu_refuse(g, c->id, "implicit levels of detail outside fragment shaders");

    add_name(c, gathers ? "gather4" : "sample");
    c->types[c->type_count++] = is_one_value ? channel : LLVMVectorType(channel, 4);
    add_number(c, gathers || is_one_value ? 1U << (component & 3) : ALL_CHANNELS);
    if (offset)
        add(c, pack_offset(c, offset));
    if (source(c, IR_SOURCE_COMPARATOR))
        add_name(c, "c");
    bool has_bias = add_source(c, IR_SOURCE_BIAS, "b");
    add_source(c, IR_SOURCE_COMPARATOR, NULL);
    add_source(c, IR_SOURCE_DDX, "d");
    add_source(c, IR_SOURCE_DDY, NULL);
    add_float_coordinates(c, source(c, IR_SOURCE_COORDINATE));
    if (!add_source(c, IR_SOURCE_LOD, "l") && !add_source(c, IR_SOURCE_MIN_LOD, "cl") && gathers && !has_bias)
        add_name(c, "lz");
    if (offset)
        add_name(c, "o");
    add_sampler(c);
    return finish(c);
}

static LLVMValueRef query_level(image_call *c)
{
    if (c->g->t->stage != SpvExecutionModelFragment)
        ir_gpu_refuse(c->g, c->id, "implicit levels of detail outside fragment shaders");
    add_name(c, "getlod");
    c->types[c->type_count++] = LLVMVectorType(c->g->t->f32, 2);
    add_number(c, 3);
    add_float_coordinates(c, ir_operand(c->g->m, c->id, 1));
    add_sampler(c);
    return finish(c);
}

/* ---- Single texels */

/* Begins the call for an image or a texel buffer. `value` is what is stored, if anything. */
static void name_access(image_call *c, const char *verb, LLVMTypeRef type, LLVMValueRef value)
{
    if (c->image.dim == SpvDimBuffer)
        snprintf(c->name, sizeof c->name, "llvm.amdgcn.struct.buffer");
    add_name(c, verb);
    c->types[c->type_count++] = type;
    if (value)
        add(c, value);
}

/* `last` is the sample or the level, or IR_NONE. */
static LLVMValueRef finish_at(image_call *c, ir_id coordinate, ir_id last, LLVMValueRef policy)
{
    if (c->image.dim == SpvDimBuffer) {
        add(c, descriptor(c, IR_GPU_IMAGE));
        add(c, wide_part(c, coordinate, 0));
        add_number(c, 0);
    } else {
        add_dimension(c, false);
        c->types[c->type_count++] = c->g->t->i32;
        for (uint32_t i = 0; i < c->image.axes + (c->image.is_arrayed || c->image.dim == SpvDimCube); i++)
            add(c, wide_part(c, coordinate, i));
        if (last || c->image.is_multisampled)
            add(c, last ? wide_part(c, last, 0) : ir_gpu_u32(c->g, 0));
        add(c, descriptor(c, IR_GPU_IMAGE));
    }
    add_number(c, 0);
    add(c, policy);
    return finish(c);
}

/* Handles do not say whether their variable is coherent, so every storage image is taken to be. */
static LLVMValueRef move_texel(image_call *c, LLVMTypeRef channel)
{
    ir_gpu *g = c->g;
    ir_id texel = source(c, IR_SOURCE_TEXEL);
    LLVMValueRef channels[4];
    for (uint32_t i = 0; texel && i < 4; i++)
        channels[i] = ir_gpu_cast(g, wide_part(c, texel, i), channel);
    name_access(c, texel ? "store" : "load", LLVMVectorType(channel, 4),
                texel ? ir_llvm_join(g->t, channels, 4) : NULL);
    ir_id last = source(c, c->image.is_multisampled ? IR_SOURCE_SAMPLE : IR_SOURCE_LOD);
    if (c->image.dim == SpvDimBuffer) {
        add_name(c, "format");
    } else {
        add_number(c, ALL_CHANNELS);
        if (last && !c->image.is_multisampled)
            add_name(c, "mip");
    }
    return finish_at(c, source(c, IR_SOURCE_COORDINATE), last, ir_amd_cache_policy(g, c->image.is_storage, !texel));
}

static LLVMValueRef atomic(image_call *c, ir_id pointer)
{
    /* From IR_OP_ATOMIC_LOAD on. A load adds nothing. */
    static const uint8_t kinds[] = {
        IR_ATOMIC_IADD, IR_ATOMIC_IADD, IR_ATOMIC_IADD, IR_ATOMIC_STORE, IR_ATOMIC_EXCHANGE, IR_ATOMIC_IADD,
        IR_ATOMIC_IADD, IR_ATOMIC_SMIN, IR_ATOMIC_UMIN, IR_ATOMIC_SMAX,  IR_ATOMIC_UMAX,     IR_ATOMIC_AND,
        IR_ATOMIC_OR,   IR_ATOMIC_XOR,  IR_ATOMIC_FADD, IR_ATOMIC_FMIN,  IR_ATOMIC_FMAX,     IR_ATOMIC_COMPARE_SWAP};
    ir_gpu *g = c->g;
    ir_llvm *t = g->t;
    ir_op op = ir_op_of(g->m, c->id);
    ir_atomic kind = (ir_atomic)kinds[op - IR_OP_ATOMIC_LOAD];
    ir_shape shape = ir_shape_of_type(g->m, ir_pointee(g->m, pointer));
    if ((kind >= IR_ATOMIC_FADD && kind <= IR_ATOMIC_FMAX) || shape.bits != 32 || shape.lanes > 1)
        ir_gpu_refuse(g, c->id, "atomic arithmetic on texels other than 32-bit integers");
    bool compares = kind == IR_ATOMIC_COMPARE_SWAP;
    LLVMValueRef value = op >= IR_OP_ATOMIC_STORE ? ir_gpu_cast(g, ir_llvm_operand(t, c->id, compares ? 4 : 3), t->i32)
                                                  : ir_gpu_u32(g, op != IR_OP_ATOMIC_LOAD);
    if (op == IR_OP_ATOMIC_DECREMENT || op == IR_OP_ATOMIC_ISUB)
        value = LLVMBuildNeg(g->b, value, "");
    name_access(c, "atomic", t->i32, value);
    add_name(c, ir_amd_atomic_name(kind));
    if (compares)
        add(c, ir_llvm_operand(t, c->id, 5));
    ir_gpu_order(g, c->id, 1, SpvMemorySemanticsReleaseMask);
    value = finish_at(c, ir_operand(g->m, pointer, 1),
                      c->image.is_multisampled ? ir_operand(g->m, pointer, 2) : IR_NONE, ir_gpu_u32(g, 0));
    ir_gpu_order(g, c->id, 1, SpvMemorySemanticsAcquireMask);
    return value;
}

/* ---- Sizes */

static LLVMValueRef query(image_call *c)
{
    ir_gpu *g = c->g;
    ir_op op = ir_op_of(g->m, c->id);
    if (c->image.dim == SpvDimBuffer)
        return ir_gpu_lane(g, descriptor(c, IR_GPU_IMAGE), 2);
    /* The field for the last level holds the logarithm of the samples. */
    if (op == IR_OP_IMAGE_SAMPLES)
        return LLVMBuildShl(g->b, ir_gpu_u32(g, 1),
                            ir_gpu_bits(g, ir_gpu_lane(g, descriptor(c, IR_GPU_IMAGE), 3), 16, 4), "");
    name_access(c, "getresinfo", LLVMVectorType(g->t->f32, 4), NULL);
    add_dimension(c, !c->image.is_storage);
    c->types[c->type_count++] = g->t->i32;
    add_number(c, ALL_CHANNELS);
    add(c, op == IR_OP_IMAGE_SIZE_LOD ? wide_part(c, ir_operand(g->m, c->id, 1), 0) : ir_gpu_u32(g, 0));
    add(c, descriptor(c, IR_GPU_IMAGE));
    add_number(c, 0);
    add_number(c, 0);
    LLVMValueRef sizes = ir_gpu_cast(g, finish(c), LLVMVectorType(g->t->i32, 4));
    if (op == IR_OP_IMAGE_LEVELS)
        return ir_gpu_lane(g, sizes, 3);
    if (c->image.dim != SpvDimCube)
        return sizes;
    LLVMValueRef cubes = LLVMBuildUDiv(g->b, ir_gpu_lane(g, sizes, 2), ir_gpu_u32(g, CUBE_FACES), "");
    return LLVMBuildInsertElement(g->b, sizes, cubes, ir_gpu_u32(g, 2), "");
}

static LLVMValueRef access_texels(image_call *c)
{
    ir_gpu *g = c->g;
    ir_op op = ir_op_of(g->m, c->id);
    ir_shape shape = ir_shape_of(g->m, op == IR_OP_IMAGE_WRITE ? source(c, IR_SOURCE_TEXEL) : c->id);
    if (ir_literal(g->m, c->id, 0) & IR_TEXTURE_SPARSE)
        ir_gpu_refuse(g, c->id, "sparse images");
    if (shape.bits > 32)
        ir_gpu_refuse(g, c->id, "64-bit texels");
    bool gives_halves = op != IR_OP_IMAGE_WRITE && shape.kind == IR_KIND_FLOAT && shape.bits == 16;
    LLVMTypeRef channel = gives_halves ? g->t->f16 : g->t->f32;
    return op >= IR_OP_FETCH ? move_texel(c, channel) : sample(c, channel);
}

bool ir_amd_translate_image_access(ir_gpu *g, ir_id id)
{
    const ir_module *m = g->m;
    ir_op op = ir_op_of(m, id);
    bool is_atomic = op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP &&
                     ir_op_of(m, ir_operand(m, id, 0)) == IR_OP_TEXEL_POINTER;
    if (op == IR_OP_TEXEL_POINTER)
        return true;
    if (!is_atomic && (op < IR_OP_IMAGE_SIZE || op > IR_OP_IMAGE_WRITE || op == IR_OP_IMAGE_FORMAT ||
                       op == IR_OP_IMAGE_ORDER || op == IR_OP_IS_RESIDENT))
        return false;
    ir_id first = ir_operand(m, id, 0);
    image_call c = {g, id, is_atomic ? ir_operand(m, first, 0) : first, .name = "llvm.amdgcn.image"};
    c.image = ir_gpu_image_of(g, c.handle);
    if (ir_amd_chip_of(g) == IR_AMD_GFX942)
        ir_gpu_refuse(g, id, "images");
    if (c.image.dim > SpvDimBuffer)
        ir_gpu_refuse(g, id, "images of the kind %s", ir_spv_enumerant_name(SpvKindDim, c.image.dim));

    LLVMValueRef result = is_atomic               ? atomic(&c, first)
                          : op == IR_OP_IMAGE_LOD ? query_level(&c)
                          : op >= IR_OP_SAMPLE    ? access_texels(&c)
                                                  : query(&c);
    if (!ir_type_of(m, id))
        return true;
    LLVMValueRef lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < ir_shape_of(m, id).lanes; i++)
        lanes[i] = ir_gpu_lane(g, result, i);
    ir_gpu_set_lanes(g, id, lanes);
    return true;
}
