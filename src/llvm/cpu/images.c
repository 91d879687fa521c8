/*
 * Image instructions. Texels of a 2D image in a common format are plain memory accesses, once a test has shown that
 * the bound image has the format that is expected. All else is a call into this library.
 */
#include "ir/notes.h"
#include "llvm/cpu/cpu.h"
#include "llvm/cpu/texels.h"

enum { R32G32_UINT = 101, R32G32_SINT, R32G32_SFLOAT, LONGEST_STEP = 16, BITS_OF_2_TO_23 = 0x4B000000 };

/* A format whose channels are numbers of one size. Those of 8 bits are normalised, and move as one word. */
typedef struct layout {
    shale_texel_format format;
    ir_kind kind;
    uint8_t bits, channels;
} layout;

static const layout layouts[] = {{SHALE_TEXEL_R8G8B8A8_UNORM, IR_KIND_FLOAT, 8, 4},
                                 {SHALE_TEXEL_R16G16B16A16_SFLOAT, IR_KIND_FLOAT, 16, 4},
                                 {SHALE_TEXEL_R32_SFLOAT, IR_KIND_FLOAT, 32, 1},
                                 {R32G32_SFLOAT, IR_KIND_FLOAT, 32, 2},
                                 {SHALE_TEXEL_R32G32B32A32_SFLOAT, IR_KIND_FLOAT, 32, 4},
                                 {SHALE_TEXEL_R32_UINT, IR_KIND_INT, 32, 1},
                                 {SHALE_TEXEL_R32_SINT, IR_KIND_INT, 32, 1},
                                 {R32G32_UINT, IR_KIND_INT, 32, 2},
                                 {R32G32_SINT, IR_KIND_INT, 32, 2},
                                 {SHALE_TEXEL_R32G32B32A32_UINT, IR_KIND_INT, 32, 4},
                                 {SHALE_TEXEL_R32G32B32A32_SINT, IR_KIND_INT, 32, 4}};

static LLVMValueRef binding_of(ir_cpu *c, LLVMValueRef handle)
{
    return ir_cpu_region_of_entry(c, LLVMBuildAnd(c->b, handle, ir_cpu_u32(c, UINT16_MAX), "")).data;
}

#define FIELD(c, binding, type, name) ir_cpu_load_fixed(c, type, binding, offsetof(ir_binding, image.name))

ir_cpu_region ir_cpu_region_of_image(ir_cpu *c, LLVMValueRef handle)
{
    LLVMValueRef binding = binding_of(c, handle);
    LLVMValueRef data = FIELD(c, binding, c->pointer, data);
    return (ir_cpu_region){data, FIELD(c, binding, c->t->i64, size), NULL};
}

static ir_id texel_of(const ir_module *m, ir_id id)
{
    return ir_type_of(m, id) ? id : ir_texture_operand(m, id, IR_SOURCE_TEXEL);
}

/* ---- The direct way */

static bool is_plain_2d(const ir_module *m, ir_id type)
{
    return ir_op_of(m, type) == IR_OP_TYPE_IMAGE && ir_literal(m, type, 0) == SpvDim2D && !ir_literal(m, type, 2) &&
           !ir_literal(m, type, 3);
}

/* Where the shader names no format, the commonest is expected. */
static const layout *expected_layout(ir_cpu *c, ir_id id)
{
    const ir_module *m = c->m;
    ir_id type = ir_type_of(m, ir_operand(m, id, 0));
    ir_id coordinate = ir_operand(m, id, 1);
    ir_id lod = ir_texture_operand(m, id, IR_SOURCE_LOD);
    ir_shape texel = ir_shape_of(m, texel_of(m, id));
    uint64_t level = 0;
    if (!is_plain_2d(m, type) || ir_operand_count(m, id) != 2U + (lod != IR_NONE) + !ir_type_of(m, id) ||
        (lod && (!ir_known_splat(m, lod, &level) || level)) || texel.bits != 32 || texel.lanes > 4 ||
        ir_shape_of(m, coordinate).kind != IR_KIND_INT || ir_shape_of(m, coordinate).bits != 32 ||
        ir_shape_of(m, coordinate).lanes < 2 || ir_llvm_width(ir_llvm_operand(c->t, id, 0)) ||
        ir_has_flag(m, id, IR_VOLATILE))
        return NULL;
    shale_texel_format format = ir_texel_format_from_spirv(ir_literal(m, type, 5));
    for (const layout *l = layouts; l < layouts + IR_COUNT_OF(layouts); l++)
        if (l->kind == texel.kind && (format ? l->format == format : l->channels == 4))
            return l;
    return NULL;
}

/* The value with a stride that this one is, unless a bound that all lanes share has cut it off. IR_NONE if none. */
static ir_id before_clamping(const ir_cpu *c, ir_id x)
{
    const ir_module *m = c->m;
    while (c->facts[x].stride == IR_NO_STRIDE) {
        ir_op op = ir_op_of(m, x);
        bool clamps = op >= IR_OP_SMIN && op <= IR_OP_UMAX;
        bool is_first_uniform = clamps && !c->facts[ir_operand(m, x, 0)].stride;
        if (clamps ? !is_first_uniform && c->facts[ir_operand(m, x, 1)].stride : op != IR_OP_BITCAST)
            return IR_NONE;
        x = ir_operand(m, x, is_first_uniform);
    }
    bool fits = ir_same_shape(ir_shape_of(m, x), (ir_shape){IR_KIND_INT, 32, 1, 0});
    return fits && c->facts[x].stride > 0 && c->facts[x].stride <= LONGEST_STEP ? x : IR_NONE;
}

/* If the lanes probably lie along one row, gives the test that they do, inside the image. Otherwise NULL. */
static LLVMValueRef place_in_row(ir_cpu *c, ir_id id, LLVMValueRef binding, uint32_t texel_size, ir_cpu_access *access)
{
    ir_llvm *t = c->t;
    ir_id coordinate = ir_operand(c->m, id, 1);
    ir_id x = ir_op_of(c->m, coordinate) == IR_OP_CONSTRUCT ? ir_operand(c->m, coordinate, 0) : IR_NONE;
    ir_id base = x ? before_clamping(c, x) : IR_NONE;
    LLVMValueRef y = ir_llvm_part(t, coordinate, 1);
    if (!base || ir_llvm_width(y))
        return NULL;
    uint32_t span = (uint32_t)c->facts[base].stride * (c->width - 1);
    LLVMValueRef first = c->first_lanes[base];
    LLVMValueRef width = FIELD(c, binding, t->i32, width);
    LLVMValueRef limit = ir_llvm_apply(t, "llvm.usub.sat", IR_LLVM_VALUES(width, ir_cpu_u32(c, span)));
    LLVMValueRef holds = ir_llvm_compare(t, LLVMIntULT, y, FIELD(c, binding, t->i32, height));
    holds = LLVMBuildAnd(c->b, holds, ir_llvm_compare(t, LLVMIntULT, first, limit), "");
    /* Bounds that spare both ends spare all between. */
    for (uint32_t i = 0; base != x && i < 2; i++) {
        LLVMValueRef end = ir_cpu_lane(c, ir_llvm_value(t, x), ir_cpu_u32(c, i * (c->width - 1)));
        LLVMValueRef wanted = LLVMBuildAdd(c->b, first, ir_cpu_u32(c, i * span), "");
        holds = LLVMBuildAnd(c->b, holds, ir_llvm_compare(t, LLVMIntEQ, end, wanted), "");
    }
    LLVMValueRef index = ir_cpu_resize(c, LLVMBuildAdd(c->b, LLVMBuildMul(c->b, y, width, ""), first, ""), t->i64);
    access->region.data = ir_cpu_at(c, access->region.data, LLVMBuildMul(c->b, index, ir_cpu_u64(c, texel_size), ""));
    access->is_private = true; /* It needs no further check. */
    access->first = ir_cpu_u32(c, 0);
    access->stride = c->facts[base].stride * (int32_t)texel_size;
    access->place = ir_cpu_steps(t->i32, 0, access->stride, c->width);
    return ir_type_of(c->m, id) ? holds : LLVMBuildAnd(c->b, holds, ir_cpu_all(c, ir_cpu_writers(c)), "");
}

static LLVMValueRef place_anywhere(ir_cpu *c, ir_id id, LLVMValueRef binding, uint32_t texel_size)
{
    ir_llvm *t = c->t;
    LLVMValueRef x = ir_llvm_part(t, ir_operand(c->m, id, 1), 0);
    LLVMValueRef y = ir_llvm_part(t, ir_operand(c->m, id, 1), 1);
    LLVMValueRef width = FIELD(c, binding, t->i32, width);
    LLVMValueRef is_inside = ir_llvm_compare(t, LLVMIntULT, y, FIELD(c, binding, t->i32, height));
    is_inside = ir_llvm_binary(t, LLVMAnd, is_inside, ir_llvm_compare(t, LLVMIntULT, x, width));
    LLVMValueRef offset = ir_llvm_binary(t, LLVMAdd, ir_llvm_binary(t, LLVMMul, y, width), x);
    offset = ir_llvm_binary(t, LLVMMul, offset, ir_cpu_u32(c, texel_size));
    return ir_llvm_select(t, is_inside, offset, ir_cpu_u32(c, UINT32_MAX));
}

static void decode(ir_cpu *c, const layout *l, LLVMValueRef parts[4])
{
    ir_llvm *t = c->t;
    LLVMValueRef word = parts[0];
    LLVMTypeRef floats = ir_llvm_type_like(t->f32, word);
    for (uint32_t i = 0; i < 4; i++) {
        if (i >= l->channels) {
            parts[i] = l->kind == IR_KIND_INT ? ir_cpu_u32(c, i == 3) : ir_llvm_float(t->f32, i == 3);
        } else if (l->bits == 16) {
            parts[i] = LLVMBuildFPExt(c->b, parts[i], floats, "");
        } else if (l->bits == 8) {
            /* 1 / 255 in two pieces gives the rounded quotient without a division. Only the top byte must move. */
            double unit = i == 3 ? 1 : 1. / (1 << 8 * i);
            LLVMValueRef byte = i == 3 ? ir_llvm_binary(t, LLVMLShr, word, ir_cpu_u32(c, 24))
                                       : ir_llvm_binary(t, LLVMAnd, word, ir_cpu_u32(c, 255U << 8 * i));
            byte = LLVMBuildSIToFP(c->b, byte, floats, "");
            LLVMValueRef low = LLVMBuildFMul(c->b, byte, ir_llvm_float(floats, (1. / 255 - 0x1.01p-8) * unit), "");
            parts[i] =
                ir_llvm_apply(t, "llvm.fmuladd", IR_LLVM_VALUES(byte, ir_llvm_float(floats, 0x1.01p-8 * unit), low));
        }
    }
}

/* NaN gives 0. */
static LLVMValueRef saturate(ir_cpu *c, LLVMValueRef x)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    for (uint32_t i = 0; i < 2; i++) {
        LLVMValueRef bound = ir_llvm_float(type, i);
        x = LLVMBuildSelect(c->b, LLVMBuildFCmp(c->b, i ? LLVMRealOLT : LLVMRealOGT, x, bound, ""), x, bound, "");
    }
    return x;
}

/* In the low byte, below the bits of 2^23. */
static LLVMValueRef to_byte(ir_cpu *c, LLVMValueRef x)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    x = saturate(c, x);
    x = ir_llvm_apply(c->t, "llvm.fmuladd", IR_LLVM_VALUES(x, ir_llvm_float(type, 255), ir_llvm_float(type, 0x1p23)));
    return ir_cpu_bitcast(c, x, c->t->i32);
}

static void encode(ir_cpu *c, const layout *l, ir_id texel, LLVMValueRef parts[4])
{
    ir_llvm *t = c->t;
    ir_shape shape = ir_shape_of(c->m, texel);
    for (uint32_t i = 0; i < l->channels; i++) {
        parts[i] = i < shape.lanes ? ir_llvm_part(t, texel, i) : LLVMConstNull(ir_llvm_scalar_type(t, shape));
        if (l->bits == 16)
            parts[i] = LLVMBuildFPTrunc(c->b, parts[i], ir_llvm_type_like(t->f16, parts[i]), "");
        if (l->bits != 8)
            continue;
        parts[i] = ir_llvm_binary(t, LLVMShl, to_byte(c, parts[i]), ir_cpu_u32(c, 8 * i));
        parts[0] = ir_llvm_binary(t, LLVMAdd, parts[0], i ? parts[i] : ir_cpu_u32(c, 0U - BITS_OF_2_TO_23));
    }
}

/* Gives the block for other images and places. */
static LLVMBasicBlockRef access_directly(ir_cpu *c, ir_id id, const layout *l, LLVMValueRef parts[4])
{
    ir_llvm *t = c->t;
    uint32_t texel_size = l->channels * l->bits / 8U;
    LLVMValueRef binding = binding_of(c, ir_llvm_operand(t, id, 0));
    LLVMValueRef format = ir_cpu_load_fixed(c, t->i32, binding, offsetof(ir_cpu_image, plain_format));
    LLVMValueRef suits = LLVMBuildICmp(c->b, LLVMIntEQ, format, ir_cpu_u32(c, l->format), "");
    ir_cpu_access access = {ir_cpu_region_of_image(c, ir_llvm_operand(t, id, 0)),
                            .count = l->bits == 8 ? 1U : l->channels};
    access.type = l->kind == IR_KIND_INT || l->bits == 8 ? t->i32 : l->bits == 16 ? t->f16 : t->f32;
    LLVMValueRef is_row = place_in_row(c, id, binding, texel_size, &access);
    LLVMBasicBlockRef other = ir_cpu_expect(c, is_row ? LLVMBuildAnd(c->b, suits, is_row, "") : suits);
    LLVMValueRef mask = c->mask;
    if (is_row)
        c->mask = LLVMConstAllOnes(c->mask_type);
    else
        access.place = place_anywhere(c, id, binding, texel_size);
    access.is_scattered = !is_row && c->t->stage == SpvExecutionModelFragment;
    bool is_checked = c->is_checked;
    c->is_checked = true; /* Reading outside an image is no fault. */
    if (ir_type_of(c->m, id)) {
        ir_cpu_load_lanes(c, &access, parts);
        decode(c, l, parts);
    } else {
        encode(c, l, texel_of(c->m, id), parts);
        ir_cpu_store_lanes(c, &access, parts);
    }
    c->is_checked = is_checked;
    c->mask = mask;
    return other;
}

/* ---- Instructions */

static void call_texture(ir_cpu *c, ir_id id, LLVMValueRef *parts)
{
    ir_shape shape = ir_shape_of(c->m, id);
    if (ir_type_of(c->m, id))
        ir_cpu_call_helper(c, ir_cpu_call_texture, id, c->mask, ir_llvm_scalar_type(c->t, shape), parts, shape.lanes);
    else
        ir_cpu_call_helper(c, ir_cpu_call_texture, id, ir_cpu_writers(c), NULL, NULL, 0);
}

static void translate_texture(ir_cpu *c, ir_id id)
{
    ir_op op = ir_op_of(c->m, id);
    ir_shape shape = ir_shape_of(c->m, id);
    const layout *l = op >= IR_OP_FETCH && c->program->runs_here ? expected_layout(c, id) : NULL;
    LLVMValueRef parts[IR_MAX_LANES];
    if (!l) {
        call_texture(c, id, parts);
    } else {
        LLVMValueRef variables[4];
        LLVMBasicBlockRef other = access_directly(c, id, l, parts);
        LLVMBasicBlockRef joined = ir_llvm_block(c->t, "texel");
        for (uint32_t i = 0; i < shape.lanes; i++) {
            variables[i] = ir_cpu_variable(c, LLVMVectorType(ir_llvm_element(parts[i]), c->width));
            LLVMBuildStore(c->b, ir_cpu_spread(c, parts[i]), variables[i]);
        }
        LLVMBuildBr(c->b, joined);
        LLVMPositionBuilderAtEnd(c->b, other);
        call_texture(c, id, parts);
        for (uint32_t i = 0; i < shape.lanes; i++)
            LLVMBuildStore(c->b, parts[i], variables[i]);
        ir_cpu_go_to(c, joined);
        for (uint32_t i = 0; i < shape.lanes; i++)
            parts[i] = ir_cpu_read(c, variables[i]);
    }
    if (shape.lanes)
        c->t->values[id] = ir_llvm_join(c->t, parts, shape.lanes);
}

static bool query_size_directly(ir_cpu *c, ir_id id)
{
    LLVMValueRef handle = ir_llvm_operand(c->t, id, 0);
    uint64_t level = 0;
    if (!c->program->runs_here || ir_llvm_width(handle) ||
        !is_plain_2d(c->m, ir_type_of(c->m, ir_operand(c->m, id, 0))) || ir_shape_of(c->m, id).lanes != 2 ||
        (ir_op_of(c->m, id) == IR_OP_IMAGE_SIZE_LOD &&
         (!ir_known_splat(c->m, ir_operand(c->m, id, 1), &level) || level)))
        return false;
    LLVMValueRef binding = binding_of(c, handle);
    LLVMTypeRef type = ir_llvm_scalar_type(c->t, ir_shape_of(c->m, id));
    LLVMValueRef parts[2];
    parts[0] = ir_cpu_resize(c, FIELD(c, binding, c->t->i32, width), type);
    parts[1] = ir_cpu_resize(c, FIELD(c, binding, c->t->i32, height), type);
    c->t->values[id] = ir_llvm_join(c->t, parts, 2);
    return true;
}

/* A texel's pointer is its offset in the image. */
static bool translate_atomic(ir_cpu *c, ir_id id)
{
    static const ir_atomic atomics[] = {
        IR_ATOMIC_LOAD, IR_ATOMIC_IADD, IR_ATOMIC_IADD, IR_ATOMIC_STORE, IR_ATOMIC_EXCHANGE, IR_ATOMIC_IADD,
        IR_ATOMIC_IADD, IR_ATOMIC_SMIN, IR_ATOMIC_UMIN, IR_ATOMIC_SMAX,  IR_ATOMIC_UMAX,     IR_ATOMIC_AND,
        IR_ATOMIC_OR,   IR_ATOMIC_XOR,  IR_ATOMIC_FADD, IR_ATOMIC_FMIN,  IR_ATOMIC_FMAX,     IR_ATOMIC_COMPARE_SWAP};
    const ir_module *m = c->m;
    ir_op op = ir_op_of(m, id);
    ir_id pointer = ir_operand(m, id, 0);
    if (ir_op_of(m, pointer) != IR_OP_TEXEL_POINTER || ir_shape_of_type(m, ir_pointee(m, pointer)).lanes != 1)
        return false;
    LLVMValueRef handle = ir_llvm_operand(c->t, pointer, 0);
    ir_cpu_access access = {
        .count = 1, .place = ir_llvm_value(c->t, pointer), .type = ir_llvm_type(c->t, ir_pointee(m, pointer))};
    if (ir_llvm_width(handle))
        access.images = handle;
    else
        access.region = ir_cpu_region_of_image(c, handle);
    bool compares = op == IR_OP_ATOMIC_COMPARE_SWAP;
    LLVMValueRef value = op == IR_OP_ATOMIC_LOAD   ? NULL
                         : op < IR_OP_ATOMIC_STORE ? ir_llvm_int(access.type, 1)
                                                   : ir_llvm_operand(c->t, id, 3U + compares);
    if (op == IR_OP_ATOMIC_DECREMENT || op == IR_OP_ATOMIC_ISUB)
        value = LLVMBuildNeg(c->b, value, "");
    bool is_checked = c->is_checked;
    c->is_checked = true;
    value = ir_cpu_update_lanes(c, &access, atomics[op - IR_OP_ATOMIC_LOAD], value,
                                compares ? ir_llvm_operand(c->t, id, 5) : NULL);
    c->is_checked = is_checked;
    c->t->values[id] = ir_type_of(m, id) ? value : NULL;
    return true;
}

static bool translate_handle(ir_cpu *c, ir_id id)
{
    ir_llvm *t = c->t;
    ir_op op = ir_op_of(c->m, id);
    if (op == IR_OP_SAMPLED_IMAGE) {
        LLVMValueRef image = ir_llvm_binary(t, LLVMAnd, ir_llvm_operand(t, id, 0), ir_cpu_u32(c, UINT16_MAX));
        LLVMValueRef sampler =
            ir_llvm_binary(t, LLVMAnd, ir_llvm_operand(t, id, 1), ir_cpu_u32(c, ~(uint32_t)UINT16_MAX));
        t->values[id] = ir_llvm_binary(t, LLVMOr, image, sampler);
    } else if (op == IR_OP_SELECT) {
        t->values[id] =
            ir_llvm_select(t, ir_llvm_operand(t, id, 0), ir_llvm_operand(t, id, 1), ir_llvm_operand(t, id, 2));
    } else if (op == IR_OP_IMAGE || op == IR_OP_COPY) {
        t->values[id] = ir_llvm_operand(t, id, 0);
    }
    return t->values[id] != NULL;
}

bool ir_cpu_translate_image(ir_cpu *c, ir_id id)
{
    const ir_module *m = c->m;
    ir_op op = ir_op_of(m, id);
    ir_op type = ir_op_of(m, ir_type_of(m, id));
    if (type >= IR_OP_TYPE_IMAGE && type <= IR_OP_TYPE_SAMPLED_IMAGE)
        return translate_handle(c, id);
    if (op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP)
        return translate_atomic(c, id);
    if (op < IR_OP_IMAGE_SIZE || op > IR_OP_IMAGE_WRITE || op == IR_OP_IMAGE_FORMAT || op == IR_OP_IMAGE_ORDER)
        return false;
    if (op == IR_OP_GATHER && (ir_texture_operand(m, id, IR_SOURCE_LOD) || ir_texture_operand(m, id, IR_SOURCE_BIAS)))
        return false;
    if (op == IR_OP_TEXEL_POINTER)
        ir_cpu_call_helper(c, ir_cpu_call_texture, id, c->mask, c->t->i32, &c->t->values[id], 1);
    else if ((op != IR_OP_IMAGE_SIZE && op != IR_OP_IMAGE_SIZE_LOD) || !query_size_directly(c, id))
        translate_texture(c, id);
    return true;
}
