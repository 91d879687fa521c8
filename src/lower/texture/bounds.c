/*
 * Keeps accesses to single texels inside their image, its levels and its samples.
 *
 * Needs:  inlining, if a texel pointer is passed to a function.
 * Leaves: outside the image, reads and atomics give zero and nothing is written. Reads have no branch.
 */
#include "ir/control.h"
#include "ir/evaluate.h"
#include "ir/rewrite.h"
#include "lower/constructs.h"
#include "lower/passes.h"
#include "lower/texture/texture.h"

enum { ACCESS_FETCH = 1 << 0, ACCESS_READ = 1 << 1, ACCESS_WRITE = 1 << 2, ACCESS_ATOMIC = 1 << 3, FACES = 6 };

/* Whether `earlier` holds, and a source is below `limit` in every lane. The source becomes 0 where it is not. */
static ir_id check_source(ir_builder *b, ir_texture *t, ir_texture_source source, ir_id limit, ir_id earlier)
{
    uint32_t lanes = ir_shape_of(b->m, limit).lanes;
    ir_id value = ir_source_integers(b, t, source, lanes);
    ir_id fits = IR_EMIT(b, IR_X(ULT, value, limit));
    t->sources[source] = IR_EMIT(b, IR_X(SELECT, fits, value, IR_K(0)));
    if (lanes > 1)
        fits = IR_EMIT(b, IR_X(ALL, fits));
    return earlier ? IR_EMIT(b, IR_X(AND, earlier, fits)) : fits;
}

/* Gives whether the texel exists, and leaves in `t` sources that name one in any case. */
static ir_id check_bounds(ir_builder *b, ir_texture *t)
{
    ir_module *m = b->m;
    ir_id inside = IR_NONE;
    ir_id level = t->sources[IR_SOURCE_LOD];
    uint64_t known = 1;
    if (level && !(ir_known_splat(m, level, &known) && known == 0)) {
        inside = check_source(b, t, IR_SOURCE_LOD, ir_build_image_count(b, t, IR_OP_IMAGE_LEVELS), inside);
        level = t->sources[IR_SOURCE_LOD];
    } else {
        level = IR_NONE;
    }
    if (t->is_multisampled && t->sources[IR_SOURCE_SAMPLE])
        inside = check_source(b, t, IR_SOURCE_SAMPLE, ir_build_image_count(b, t, IR_OP_IMAGE_SAMPLES), inside);
    ir_id size = ir_build_image_size(b, t, level);
    if (t->dim == SpvDimCube) {
        ir_id extents = ir_build_lanes(b, size, 0, 2);
        ir_id cubes = t->is_arrayed ? ir_build_lane(b, size, 2) : ir_constant(m, ir_int_type(m, 32, true), 1);
        size = IR_VECTOR(b, extents, IR_EMIT(b, IR_X(IMUL, cubes, IR_K(FACES))));
    }
    uint32_t lanes = ir_shape_of(m, size).lanes;
    ir_id offset = ir_take_offset(b, t, lanes);
    if (offset)
        t->sources[IR_SOURCE_COORDINATE] =
            IR_EMIT(b, IR_X(IADD, ir_source_integers(b, t, IR_SOURCE_COORDINATE, lanes), offset));
    return check_source(b, t, IR_SOURCE_COORDINATE, size, inside);
}

/* Zero, with an alpha of 1 where the declared format has none. */
static ir_id texel_outside(ir_module *m, const ir_texture *t)
{
#define FORMAT(name) (uint64_t)1 << SpvImageFormat##name
    const uint64_t with_alpha = FORMAT(Unknown) | FORMAT(Rgba32f) | FORMAT(Rgba16f) | FORMAT(Rgba8) |
                                FORMAT(Rgba8Snorm) | FORMAT(Rgba16) | FORMAT(Rgb10A2) | FORMAT(Rgba16Snorm) |
                                FORMAT(Rgba32i) | FORMAT(Rgba16i) | FORMAT(Rgba8i) | FORMAT(Rgba32ui) |
                                FORMAT(Rgba16ui) | FORMAT(Rgba8ui) | FORMAT(Rgb10a2ui);
#undef FORMAT
    ir_id type = ir_texel_type(m, t);
    ir_shape shape = ir_shape_of_type(m, type);
    bool is_one = !(with_alpha >> ir_literal(m, t->image_type, IR_IMAGE_FORMAT) % 64 & 1);
    const uint64_t lanes[IR_MAX_LANES] = {[3] =
                                              shape.kind == IR_KIND_FLOAT ? ir_float_bits(is_one, shape.bits) : is_one};
    return ir_constant_from_lanes(m, type, lanes);
}

/* A copy of the instruction that runs only if `condition` holds, and otherwise gives zero. */
static ir_id guard(ir_builder *b, ir_id id, ir_id condition)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    ir_id branch = ir_enter_then(b, condition);
    ir_id copy = ir_duplicate(m, id);
    ir_insert_before(m, copy, b->before);
    ir_enter_else(b, branch, type ? copy : IR_NONE);
    return ir_leave_else(b, branch, type ? ir_null(m, type) : IR_NONE);
}

static ir_id legalize(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    bool is_atomic = op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP;
    uint32_t access = op >= IR_OP_FETCH && op <= IR_OP_IMAGE_WRITE ? (uint32_t)ACCESS_FETCH << (op - IR_OP_FETCH) : 0;
    if (!(*(const uint32_t *)user & (is_atomic ? ACCESS_ATOMIC : access)))
        return id;
    ir_id named = is_atomic ? ir_operand(m, id, 0) : id;
    while (ir_op_of(m, named) == IR_OP_COPY)
        named = ir_operand(m, named, 0);
    ir_texture t;
    if (!ir_read_texture(m, named, &t) || t.dim > SpvDimBuffer || (t.is_storage && t.sources[IR_SOURCE_LOD]) ||
        (is_atomic && ir_pointee(m, t.sources[IR_SOURCE_IMAGE]) != t.image_type))
        return id;
    ir_id inside = check_bounds(b, &t);
    if (is_atomic || op == IR_OP_IMAGE_WRITE)
        return guard(b, id, inside);
    ir_id result = ir_build_texture(b, &t);
    ir_id texel = ir_texel_of(b, &t, result);
    return ir_with_texel(b, &t, result, IR_EMIT(b, IR_X(SELECT, inside, texel, texel_outside(m, &t))));
}

bool ir_legalize_image_access(ir_module *m, const ir_legalize_image_access_arguments *arguments)
{
    return m->has_made[IR_OP_TYPE_IMAGE] && !ir_is_kernel_module(m) &&
           ir_rewrite_each(m, IR_OP_NONE, legalize, &arguments->accesses);
}
