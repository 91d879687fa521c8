/*
 * Does in the shader what a target's samplers cannot, by the formulas of the Vulkan specification's "Image Operations".
 *
 * Needs:  inlining, if `binding` names a texture that is passed to a function.
 * Leaves: none of the features that its arguments name. The steps apply in the order of this file.
 */
#include "analysis/pointers.h"
#include "ir/evaluate.h"
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/texture/texture.h"

enum { LOD_IMPLICIT = 1 << 0, LOD_BIAS = 1 << 1, LOD_DERIVATIVES = 1 << 2, LOD_MIN = 1 << 3 };
enum { OFFSETS_SAMPLE = 1 << 0, OFFSETS_GATHER = 1 << 1, OFFSETS_FETCH = 1 << 2 };
enum { COMPARE_KEEP, COMPARE_NEVER, COMPARE_ALWAYS = 8 };
enum { SWIZZLE_R, SWIZZLE_A = 3, SWIZZLE_ZERO, SWIZZLE_ONE, CHANNELS = 4 };

/* What is to be done to one instruction. */
typedef struct plan {
    ir_builder *b;
    const ir_lower_tex_arguments *arguments;
    bool projection, rectangle, lod, gather_offsets, offset, compare, swizzle;
    uint32_t channels[CHANNELS];
    ir_id residency; /* Of the sparse instructions built so far: a code that is not resident, if there is one. */
} plan;

/* ---- Coordinates */

static ir_id position_of(const plan *p, const ir_texture *t)
{
    return ir_source_floats(p->b, t, IR_SOURCE_COORDINATE, 0, t->axes);
}

static void set_position(const plan *p, ir_texture *t, ir_id position)
{
    ir_id layer = t->is_arrayed ? ir_source_floats(p->b, t, IR_SOURCE_COORDINATE, t->axes, 1) : IR_NONE;
    t->sources[IR_SOURCE_COORDINATE] = layer ? IR_VECTOR(p->b, position, layer) : position;
}

/* As floats. A cube has one, since its faces are square. */
static ir_id extents_of(const plan *p, const ir_texture *t, ir_id level)
{
    ir_id size = ir_build_lanes(p->b, ir_build_image_size(p->b, t, level), 0, t->dim == SpvDimCube ? 1 : t->axes);
    return IR_EMIT(p->b, IR_X(S2F, size));
}

static void scale_source(const plan *p, ir_texture *t, ir_texture_source source, uint32_t lanes, ir_id factor)
{
    if (t->sources[source]) {
        ir_id value = ir_source_floats(p->b, t, source, 0, lanes);
        t->sources[source] = IR_EMIT(p->b, IR_X(FMUL, value, factor));
    }
}

static void project(const plan *p, ir_texture *t)
{
    ir_id factor = IR_EMIT(p->b, IR_X(FDIV, IR_K(1), ir_source_floats(p->b, t, IR_SOURCE_COORDINATE, t->axes, 1)));
    scale_source(p, t, IR_SOURCE_COORDINATE, t->axes, factor);
    scale_source(p, t, IR_SOURCE_COMPARATOR, 1, factor);
    t->mode &= ~(uint32_t)IR_TEXTURE_PROJECTIVE;
}

/* The image's type changes at the end of the pass. */
static void normalize_rectangle(const plan *p, ir_texture *t)
{
    ir_module *m = p->b->m;
    t->dim = SpvDim2D;
    if (t->op == IR_OP_FETCH || t->op == IR_OP_IMAGE_SIZE) {
        if (ir_literal(m, t->image_type, IR_IMAGE_SAMPLED) != IR_IMAGE_IS_SAMPLED || t->is_multisampled)
            return;
        t->op = t->op == IR_OP_FETCH ? IR_OP_FETCH : IR_OP_IMAGE_SIZE_LOD;
        t->sources[IR_SOURCE_LOD] = ir_constant(m, ir_int_type(m, 32, true), 0);
        return;
    }
    ir_id extents = extents_of(p, t, IR_NONE);
    ir_id position = position_of(p, t);
    set_position(p, t, IR_EMIT(p->b, IR_X(FDIV, position, extents)));
    if (!t->sources[IR_SOURCE_DDX])
        return;
    ir_id factor = IR_EMIT(p->b, IR_X(FDIV, IR_K(1), extents));
    scale_source(p, t, IR_SOURCE_DDX, t->axes, factor);
    scale_source(p, t, IR_SOURCE_DDY, t->axes, factor);
}

/* ---- The level of detail */

static ir_id lod_from_gradients(const plan *p, const ir_texture *t)
{
    ir_builder *b = p->b;
    ir_id steps[2];
    ir_build_gradients(b, t, steps);
    ir_cube_face face = t->dim == SpvDimCube ? ir_build_cube_face(b, position_of(p, t)) : (ir_cube_face){0};
    ir_id extents = extents_of(p, t, IR_NONE);
    for (uint32_t i = 0; i < 2; i++) {
        ir_id step = face.ratio ? ir_build_face_gradient(b, &face, steps[i]) : steps[i];
        step = IR_EMIT(b, IR_X(FMUL, step, extents));
        steps[i] = IR_EMIT(b, IR_APPLY(t->axes == 1 ? IR_OP_FMUL : IR_OP_DOT, step, step));
    }
    /* The logarithm of 0 is undefined; that of the least normal float is below every level. */
    ir_id least = ir_real_like(b->m, steps[0], 0x1p-126);
    return IR_EMIT(b, IR_X(FMUL, IR_X(LOG2, IR_X(NMAX, IR_X(NMAX, steps[0], steps[1]), least)), IR_REAL(0.5)));
}

static ir_id lod_from_query(const plan *p, const ir_texture *t)
{
    ir_module *m = p->b->m;
    ir_id position = position_of(p, t);
    ir_add_capability(m, SpvCapabilityImageQuery);
    ir_id both = ir_build(p->b, IR_RECIPE(.op = IR_OP_IMAGE_LOD, .type = ir_number_type(m, IR_KIND_FLOAT, 32, 2),
                                          IR_OPERANDS(t->sources[IR_SOURCE_IMAGE], position)));
    return ir_build_lane(p->b, both, 1);
}

static ir_id build_lod(const plan *p, const ir_texture *t)
{
    ir_id lod = IR_NONE;
    if (t->op != IR_OP_SAMPLE && !t->sources[IR_SOURCE_DDX])
        lod = ir_source_floats(p->b, t, IR_SOURCE_LOD, 0, 1);
    else
        lod = t->op == IR_OP_SAMPLE && p->arguments->query_lod ? lod_from_query(p, t) : lod_from_gradients(p, t);
    if (t->sources[IR_SOURCE_BIAS])
        lod = IR_EMIT(p->b, IR_X(FADD, lod, ir_source_floats(p->b, t, IR_SOURCE_BIAS, 0, 1)));
    if (t->sources[IR_SOURCE_MIN_LOD])
        lod = IR_EMIT(p->b, IR_X(NMAX, lod, ir_source_floats(p->b, t, IR_SOURCE_MIN_LOD, 0, 1)));
    return lod;
}

static void set_lod(ir_texture *t, ir_id lod)
{
    t->op = IR_OP_SAMPLE_LOD;
    t->sources[IR_SOURCE_BIAS] = t->sources[IR_SOURCE_MIN_LOD] = IR_NONE;
    t->sources[IR_SOURCE_DDX] = t->sources[IR_SOURCE_DDY] = IR_NONE;
    t->sources[IR_SOURCE_LOD] = lod;
}

/* ---- Single reads */

static ir_id read_texel(plan *p, const ir_texture *t)
{
    ir_builder *b = p->b;
    ir_id result = ir_build_texture(b, t);
    if (t->mode & IR_TEXTURE_SPARSE) {
        ir_id code = ir_build_extract(b, result, 0);
        ir_id earlier = p->residency;
        p->residency = earlier ? IR_EMIT(b, IR_X(SELECT, IR_X(IS_RESIDENT, IR_BOOL, earlier), code, earlier)) : code;
    }
    return ir_texel_of(b, t, result);
}

static void ask_for_four_channels(ir_module *m, ir_texture *t)
{
    ir_id texel = ir_vector_type(m, ir_scalar_type(m, ir_texel_type(m, t)), CHANNELS);
    bool is_sparse = t->mode & IR_TEXTURE_SPARSE;
    t->type =
        is_sparse
            ? ir_intern(m, IR_RECIPE(IR_OP_TYPE_STRUCT, IR_DISTINCT, IR_OPERANDS(ir_operand(m, t->type, 0), texel)))
            : texel;
}

static ir_id read_and_compare(plan *p, ir_texture t)
{
    static const uint16_t tests[] = {IR_OP_FLT, IR_OP_FEQ, IR_OP_FLE, IR_OP_FGT, IR_OP_FNEU, IR_OP_FGE};
    if (!p->compare)
        return read_texel(p, &t);
    ir_builder *b = p->b;
    ir_module *m = b->m;
    ir_id type = ir_texel_type(m, &t);
    ir_id reference = ir_source_floats(b, &t, IR_SOURCE_COMPARATOR, 0, 1);
    if (p->arguments->clamp_reference)
        reference = IR_EMIT(b, IR_X(NCLAMP, reference, IR_K(0), IR_K(1)));
    t.sources[IR_SOURCE_COMPARATOR] = IR_NONE;
    t.sources[IR_SOURCE_COMPONENT] = t.op == IR_OP_GATHER ? ir_constant_u32(m, 0) : IR_NONE;
    ask_for_four_channels(m, &t);
    ir_id depth = ir_build_lanes(b, read_texel(p, &t), 0, ir_shape_of_type(m, type).lanes);
    uint32_t compare = p->arguments->compare;
    ir_id one = ir_real_like(m, depth, 1);
    if (compare == COMPARE_NEVER || compare == COMPARE_ALWAYS)
        return ir_real_like(m, depth, compare == COMPARE_ALWAYS);
    ir_id passes = IR_EMIT(
        b, IR_APPLY(tests[compare - COMPARE_NEVER - 1], reference, IR_X(FCONVERT, ir_type_of(m, reference), depth)));
    return IR_EMIT(b, IR_X(SELECT, passes, one, IR_K(0)));
}

/* ---- Offsets and filters, which depend on the size of a level */

static ir_id blend(const plan *p, ir_id first, ir_id second, ir_id weight)
{
    ir_id scalar = ir_scalar_type(p->b->m, ir_type_of(p->b->m, first));
    return IR_EMIT(p->b, IR_X(MIX, first, second, IR_X(FCONVERT, scalar, weight)));
}

/* Compares the texels around `texel`, each read at its centre, and blends the outcomes. */
static ir_id filter_comparisons(plan *p, ir_texture t, ir_id texel, ir_id extents)
{
    ir_builder *b = p->b;
    ir_id corner = IR_EMIT(b, IR_X(FSUB, texel, IR_REAL(0.5)));
    ir_id first = IR_EMIT(b, IR_X(FLOOR, corner));
    ir_id weights = IR_EMIT(b, IR_X(FSUB, corner, first));
    ir_id outcomes[1 << 3] = {0};
    for (uint32_t i = 0; i < 1U << t.axes; i++) {
        uint64_t steps[3];
        for (uint32_t axis = 0; axis < 3; axis++)
            steps[axis] = ir_float_bits(0.5 + (i >> axis & 1), 32);
        ir_id step = ir_constant_from_lanes(b->m, ir_type_of(b->m, first), steps);
        set_position(p, &t, IR_EMIT(b, IR_X(FDIV, IR_X(FADD, first, step), extents)));
        outcomes[i] = read_and_compare(p, t);
    }
    for (uint32_t axis = t.axes; axis--;)
        for (uint32_t i = 0; i < 1U << axis; i++)
            outcomes[i] = blend(p, outcomes[i], outcomes[i + (1U << axis)], ir_build_lane(b, weights, axis));
    return outcomes[0];
}

static bool filters_comparisons(const plan *p, const ir_texture *t)
{
    return p->compare && p->arguments->linear && t->op != IR_OP_GATHER && t->dim != SpvDimCube;
}

static ir_id read_level(plan *p, ir_texture t, ir_id level)
{
    ir_builder *b = p->b;
    ir_id extents = t.dim == SpvDimRect ? ir_constant(b->m, ir_float_type(b->m, 32), ir_float_bits(1, 32))
                                        : extents_of(p, &t, level);
    ir_id position = position_of(p, &t);
    ir_id offset = p->offset ? ir_take_offset(b, &t, t.axes) : IR_NONE;
    if (offset)
        position = IR_EMIT(b, IR_X(FADD, position, IR_X(FDIV, IR_X(S2F, offset), extents)));
    if (filters_comparisons(p, &t))
        return filter_comparisons(p, t, IR_EMIT(b, IR_X(FMUL, position, extents)), extents);
    set_position(p, &t, position);
    return read_and_compare(p, t);
}

static ir_id read_levels(plan *p, ir_texture t)
{
    ir_builder *b = p->b;
    ir_module *m = b->m;
    if (t.op == IR_OP_GATHER || t.dim == SpvDimRect)
        return read_level(p, t, IR_NONE);
    ir_id i32 = ir_int_type(m, 32, true);
    ir_id lod = build_lod(p, &t);
    ir_id last = IR_EMIT(b, IR_X(S2F, IR_X(ISUB, ir_build_image_count(b, &t, IR_OP_IMAGE_LEVELS), IR_K(1))));
    ir_id level = IR_EMIT(b, IR_X(NMAX, IR_X(NMIN, lod, last), IR_K(0)));
    if (!p->arguments->linear_levels || ir_shape_of_type(m, ir_texel_type(m, &t)).kind != IR_KIND_FLOAT) {
        set_lod(&t, lod);
        return read_level(p, t, IR_EMIT(b, IR_X(F2S, i32, IR_X(CEIL, IR_X(FSUB, level, IR_REAL(0.5))))));
    }
    ir_id whole[2] = {IR_EMIT(b, IR_X(FLOOR, level))};
    whole[1] = IR_EMIT(b, IR_X(CEIL, level));
    ir_id texels[2];
    for (uint32_t i = 0; i < 2; i++) {
        set_lod(&t, whole[i]);
        texels[i] = read_level(p, t, IR_EMIT(b, IR_X(F2S, i32, whole[i])));
    }
    return blend(p, texels[0], texels[1], IR_EMIT(b, IR_X(FSUB, level, whole[0])));
}

static ir_id read_with_offset(plan *p, ir_texture t)
{
    bool moves = p->offset && (t.sources[IR_SOURCE_CONST_OFFSET] || t.sources[IR_SOURCE_OFFSET]);
    if (moves && t.op == IR_OP_FETCH) {
        ir_id texel = ir_source_integers(p->b, &t, IR_SOURCE_COORDINATE, t.axes + t.is_arrayed);
        ir_id offset = ir_take_offset(p->b, &t, t.axes + t.is_arrayed);
        t.sources[IR_SOURCE_COORDINATE] = IR_EMIT(p->b, IR_X(IADD, texel, offset));
        return read_texel(p, &t);
    }
    bool blends = p->compare && p->arguments->linear_levels && t.op != IR_OP_GATHER;
    return moves || blends || filters_comparisons(p, &t) ? read_levels(p, t) : read_and_compare(p, t);
}

/* Each of four offsets names one texel: the last of the four that a gather with that offset gives. */
static ir_id read_with_offsets(plan *p, ir_texture t)
{
    if (!p->gather_offsets)
        return read_with_offset(p, t);
    ir_id list = t.sources[t.sources[IR_SOURCE_OFFSETS] ? IR_SOURCE_OFFSETS : IR_SOURCE_CONST_OFFSETS];
    t.sources[IR_SOURCE_OFFSETS] = t.sources[IR_SOURCE_CONST_OFFSETS] = IR_NONE;
    ir_id texels[CHANNELS];
    for (uint32_t i = 0; i < CHANNELS; i++) {
        ir_texture one = t;
        ir_id offset = ir_build_extract(p->b, list, i);
        one.sources[ir_is_constant(p->b->m, offset) ? IR_SOURCE_CONST_OFFSET : IR_SOURCE_OFFSET] = offset;
        texels[i] = ir_build_lane(p->b, read_with_offset(p, one), CHANNELS - 1);
    }
    return ir_build_vector(p->b, texels, CHANNELS);
}

/* ---- Swizzles */

static ir_id constant_channel(ir_module *m, ir_id type, bool is_one)
{
    ir_shape shape = ir_shape_of_type(m, type);
    return ir_constant(m, type, shape.kind == IR_KIND_FLOAT ? ir_float_bits(is_one, shape.bits) : is_one);
}

/* The component must stay a constant, so one that is not known yet chooses among four gathers. */
static ir_id gather_swizzled(plan *p, ir_texture t)
{
    ir_module *m = p->b->m;
    ir_id component = ir_source_integers(p->b, &t, IR_SOURCE_COMPONENT, 1);
    uint64_t known = 0;
    bool is_known = ir_known_splat(m, component, &known) && known < CHANNELS;
    ir_id result = IR_NONE;
    for (uint32_t i = 0; i < CHANNELS; i++) {
        if (is_known && known != i)
            continue;
        t.sources[IR_SOURCE_COMPONENT] = ir_constant_u32(m, p->channels[i] % CHANNELS);
        ir_id value = read_with_offsets(p, t);
        if (p->channels[i] > SWIZZLE_A)
            value = constant_channel(m, ir_texel_type(m, &t), p->channels[i] == SWIZZLE_ONE);
        result = result ? IR_EMIT(p->b, IR_X(SELECT, IR_X(IEQ, component, IR_K(i)), value, result)) : value;
    }
    return result;
}

static ir_id read_swizzled(plan *p, ir_texture t)
{
    ir_module *m = p->b->m;
    if (p->swizzle && t.sources[IR_SOURCE_COMPONENT])
        return gather_swizzled(p, t);
    ir_id texel = read_with_offsets(p, t);
    ir_id type = ir_texel_type(m, &t);
    if (!p->swizzle)
        return texel;
    /* A comparison gives (outcome, 0, 0, 1), of which the shader sees the first channel. */
    uint32_t red = p->channels[0];
    if (t.sources[IR_SOURCE_COMPARATOR])
        return red == SWIZZLE_R ? texel : constant_channel(m, type, red == SWIZZLE_A || red == SWIZZLE_ONE);
    ir_id parts[CHANNELS];
    for (uint32_t i = 0; i < CHANNELS; i++)
        parts[i] = p->channels[i] > SWIZZLE_A
                       ? constant_channel(m, ir_scalar_type(m, type), p->channels[i] == SWIZZLE_ONE)
                       : ir_build_lane(p->b, texel, p->channels[i]);
    return ir_build_vector(p->b, parts, CHANNELS);
}

/* ---- Choosing */

static bool is_selected(const ir_module *m, ir_id id, const ir_texture *t, const ir_lower_tex_arguments *arguments)
{
    if (t->dim > SpvDimBuffer || !(arguments->dims >> t->dim & 1))
        return false;
    if (arguments->binding == UINT32_MAX)
        return true;
    ir_id from = t->sources[IR_SOURCE_IMAGE];
    for (ir_op op;
         (op = ir_op_of(m, from)) == IR_OP_IMAGE || op == IR_OP_SAMPLED_IMAGE || op == IR_OP_COPY || op == IR_OP_LOAD;)
        from = ir_pointer_root(m, ir_operand(m, from, 0));
    if (ir_op_of(m, from) != IR_OP_VARIABLE || ir_storage(m, from) != SpvStorageClassUniformConstant)
        ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, id),
                "lower-tex cannot tell the binding of the image that %s reads; inline first", ir_op_name(t->op));
    return ir_decoration_value(m, from, IR_WHOLE, SpvDecorationDescriptorSet, 0) == arguments->set &&
           ir_decoration_value(m, from, IR_WHOLE, SpvDecorationBinding, 0) == arguments->binding;
}

static bool wants_explicit_lod(const ir_texture *t, uint32_t chosen)
{
    uint32_t has = t->sources[IR_SOURCE_DDX] ? LOD_DERIVATIVES : 0;
    if (t->op == IR_OP_SAMPLE)
        has = LOD_IMPLICIT | (t->sources[IR_SOURCE_BIAS] ? LOD_BIAS : 0);
    return has && chosen & (has | (t->sources[IR_SOURCE_MIN_LOD] ? LOD_MIN : 0));
}

static bool has_swizzle(const plan *p)
{
    return p->channels[0] != 0 || p->channels[1] != 1 || p->channels[2] != 2 || p->channels[3] != 3;
}

static void choose_steps(plan *p, const ir_texture *t)
{
    const ir_module *m = p->b->m;
    const ir_lower_tex_arguments *arguments = p->arguments;
    const ir_id *sources = t->sources;
    ir_shape texel = ir_shape_of_type(m, ir_texel_type(m, t));
    bool gathers = t->op == IR_OP_GATHER;
    ir_id list = sources[sources[IR_SOURCE_OFFSETS] ? IR_SOURCE_OFFSETS : IR_SOURCE_CONST_OFFSETS];
    bool has_offset = sources[IR_SOURCE_CONST_OFFSET] || sources[IR_SOURCE_OFFSET];
    uint32_t kind = t->op == IR_OP_FETCH ? OFFSETS_FETCH : gathers ? OFFSETS_GATHER : OFFSETS_SAMPLE;
    bool has_other_level = gathers && (sources[IR_SOURCE_LOD] || sources[IR_SOURCE_BIAS]);

    /* SPIR-V gives a rectangle no level of detail. */
    p->lod = (t->dim <= SpvDimCube || p->rectangle) && !gathers && t->op != IR_OP_FETCH &&
             wants_explicit_lod(t, arguments->lod);
    p->offset = arguments->offsets & kind && t->dim != SpvDimCube && !has_other_level;
    p->gather_offsets = list && gathers && (arguments->gather_offsets || p->offset) && texel.lanes == CHANNELS &&
                        ir_part_count(m, ir_type_of(m, list)) == CHANNELS &&
                        ir_shape_of_type(m, ir_part_type(m, ir_type_of(m, list), 0)).kind == IR_KIND_INT;
    p->offset &= has_offset || p->gather_offsets;
    p->compare = arguments->compare != COMPARE_KEEP && sources[IR_SOURCE_COMPARATOR] && texel.kind == IR_KIND_FLOAT &&
                 texel.lanes <= CHANNELS;
    p->swizzle =
        has_swizzle(p) && (sources[IR_SOURCE_COMPARATOR] ? p->channels[0] != SWIZZLE_R : texel.lanes == CHANNELS);
    p->projection = arguments->projection || p->lod || p->offset || p->compare;
}

typedef struct lowering {
    const ir_lower_tex_arguments *arguments;
    bool rectangles;
} lowering;

static ir_id lower_instruction(ir_builder *b, ir_id id, const void *user)
{
    const ir_lower_tex_arguments *arguments = ((const lowering *)user)->arguments;
    ir_module *m = b->m;
    ir_texture t;
    if (!ir_read_texture(m, id, &t))
        return id;
    bool reads = t.op >= IR_OP_SAMPLE && t.op <= IR_OP_FETCH;
    plan p = {b, arguments, .rectangle = ((const lowering *)user)->rectangles && t.dim == SpvDimRect,
              .channels = {arguments->r, arguments->g, arguments->b, arguments->a}};
    if (!reads && p.rectangle && (t.op == IR_OP_IMAGE_SIZE || t.op == IR_OP_IMAGE_LOD)) {
        normalize_rectangle(&p, &t);
        return ir_build_texture(b, &t);
    }
    if (!reads)
        return id;
    if (is_selected(m, id, &t, arguments))
        choose_steps(&p, &t);
    p.projection = (p.projection || p.rectangle) && t.mode & IR_TEXTURE_PROJECTIVE;
    if (!p.projection && !p.rectangle && !p.lod && !p.gather_offsets && !p.offset && !p.compare && !p.swizzle)
        return id;
    if (p.projection)
        project(&p, &t);
    if (p.rectangle)
        normalize_rectangle(&p, &t);
    if (p.lod)
        set_lod(&t, build_lod(&p, &t));
    ir_id texel = read_swizzled(&p, t);
    return p.residency ? ir_build(b, IR_RECIPE(IR_OP_CONSTRUCT, .type = t.type, IR_OPERANDS(p.residency, texel)))
                       : texel;
}

static ir_id plain_2d(ir_module *m, ir_id type, const void *user)
{
    (void)user;
    if (ir_literal(m, type, IR_IMAGE_DIM) != SpvDimRect)
        return type;
    return ir_image_type_in_2d(m, type, ir_literal(m, type, IR_IMAGE_ARRAYED), ir_literal(m, type, IR_IMAGE_SAMPLED));
}

bool ir_lower_tex(ir_module *m, const ir_lower_tex_arguments *arguments)
{
    if (!m->has_made[IR_OP_TYPE_IMAGE] || ir_is_kernel_module(m))
        return false;
    const lowering l = {arguments, arguments->rectangles && ir_can_retype_images(m, SpvDimRect)};
    bool changed = ir_rewrite_each(m, IR_OP_NONE, lower_instruction, &l);
    if (!l.rectangles)
        return changed;
    ir_give_up_capability(m, SpvCapabilityImageRect, NULL);
    ir_give_up_capability(m, SpvCapabilitySampledRect, NULL);
    return ir_replace_types(m, IR_OP_TYPE_IMAGE, plain_2d, NULL);
}
