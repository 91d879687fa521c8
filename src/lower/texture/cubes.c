/*
 * Reads cube maps as arrays of 2D images, six layers to a cube.
 *
 * Needs:  nothing.
 * Leaves: no cube type of the chosen kinds. A filter no longer reaches into the neighbouring face.
 */
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/texture/texture.h"

enum { KIND_SAMPLED = 1 << 0, KIND_STORAGE = 1 << 1, FACES = 6 };

static bool is_chosen(const ir_module *m, ir_id type, const void *kinds)
{
    uint32_t kind = ir_literal(m, type, IR_IMAGE_SAMPLED) == IR_IMAGE_IS_STORAGE ? KIND_STORAGE : KIND_SAMPLED;
    return ir_literal(m, type, IR_IMAGE_DIM) == SpvDimCube && *(const uint32_t *)kinds & kind;
}

/* The image as it will be, once its type has changed at the end of the pass. */
static ir_texture as_array(ir_texture t)
{
    t.dim = SpvDim2D;
    t.axes = 2;
    t.is_arrayed = true;
    return t;
}

static ir_id lower_size(ir_builder *b, ir_texture t)
{
    ir_module *m = b->m;
    uint32_t lanes = IR_MIN(ir_shape_of_type(m, t.type).lanes, 3);
    t.type = ir_vector_type(m, ir_scalar_type(m, t.type), 3);
    ir_id size = ir_build_texture(b, &t);
    if (lanes < 3)
        return ir_build_lanes(b, size, 0, lanes);
    ir_id extents = ir_build_lanes(b, size, 0, 2);
    ir_id layers = ir_build_lane(b, size, 2);
    return IR_VECTOR(b, extents, IR_EMIT(b, IR_X(UDIV, layers, IR_K(FACES))));
}

static ir_id build_layer(ir_builder *b, const ir_texture *t, const ir_cube_face *face)
{
    ir_id f32 = ir_type_of(b->m, face->distance);
    ir_id layer =
        IR_EMIT(b, IR_X(FADD, IR_X(SELECT, f32, face->is_z, IR_K(4), IR_X(SELECT, f32, face->is_y, IR_K(2), IR_K(0))),
                        IR_X(SELECT, f32, face->is_negative, IR_K(1), IR_K(0))));
    if (!t->is_arrayed)
        return layer;
    /* The sampler would clamp to the last face, and not to the last cube. */
    const ir_texture array = as_array(*t);
    ir_id layers = ir_build_lane(b, ir_build_image_size(b, &array, IR_NONE), 2);
    ir_id cube = ir_source_floats(b, t, IR_SOURCE_COORDINATE, 3, 1);
    ir_id first = IR_EMIT(b, IR_X(NMAX, IR_X(FMUL, IR_X(ROUND_EVEN, cube), IR_K(FACES)), IR_K(0)));
    return IR_EMIT(b, IR_X(FADD, IR_X(NMIN, first, IR_X(S2F, IR_X(ISUB, layers, IR_K(FACES)))), layer));
}

/* The coordinates jump between faces, so the derivatives come from the direction. A bias scales them. */
static void make_gradients_explicit(ir_builder *b, ir_texture *t, const ir_cube_face *face)
{
    ir_id gradients[2];
    ir_build_gradients(b, t, gradients);
    ir_id scale =
        t->sources[IR_SOURCE_BIAS] ? IR_EMIT(b, IR_X(EXP2, ir_source_floats(b, t, IR_SOURCE_BIAS, 0, 1))) : IR_NONE;
    for (uint32_t i = 0; i < 2; i++) {
        ir_id gradient = ir_build_face_gradient(b, face, gradients[i]);
        t->sources[IR_SOURCE_DDX + i] = scale ? IR_EMIT(b, IR_X(FMUL, gradient, scale)) : gradient;
    }
    t->sources[IR_SOURCE_BIAS] = IR_NONE;
    t->op = IR_OP_SAMPLE_LOD;
}

static ir_id lower_instruction(ir_builder *b, ir_id id, const void *user)
{
    ir_texture t;
    if (!ir_read_texture(b->m, id, &t) || !is_chosen(b->m, t.image_type, user))
        return id;
    if (t.op == IR_OP_IMAGE_SIZE || t.op == IR_OP_IMAGE_SIZE_LOD)
        return ir_shape_of(b->m, id).lanes <= 3 ? lower_size(b, t) : id;
    /* The others name a texel by its layer already. */
    if (t.op != IR_OP_IMAGE_LOD && (t.op < IR_OP_SAMPLE || t.op > IR_OP_GATHER))
        return id;
    ir_cube_face face = ir_build_cube_face(b, ir_source_floats(b, &t, IR_SOURCE_COORDINATE, 0, 3));
    if (t.op == IR_OP_SAMPLE || t.sources[IR_SOURCE_DDX])
        make_gradients_explicit(b, &t, &face);
    /* Just below 1, so that no address mode takes the nearest texel from the other side. */
    ir_id position = IR_EMIT(
        b, IR_X(NCLAMP, IR_X(FADD, IR_X(FMUL, face.ratio, IR_REAL(0.5)), IR_REAL(0.5)), IR_K(0), IR_REAL(1 - 0x1p-24)));
    t.sources[IR_SOURCE_COORDINATE] =
        t.op == IR_OP_IMAGE_LOD ? position : IR_VECTOR(b, position, build_layer(b, &t, &face));
    return ir_build_texture(b, &t);
}

static ir_id array_type(ir_module *m, ir_id type, const void *user)
{
    return is_chosen(m, type, user) ? ir_image_type_in_2d(m, type, true, ir_literal(m, type, IR_IMAGE_SAMPLED)) : type;
}

bool ir_lower_cube_to_array(ir_module *m, const ir_lower_cube_to_array_arguments *arguments)
{
    if (!ir_can_retype_images(m, SpvDimCube))
        return false;
    ir_rewrite_each(m, IR_OP_NONE, lower_instruction, &arguments->kinds);
    if (!ir_replace_types(m, IR_OP_TYPE_IMAGE, array_type, &arguments->kinds))
        return false;
    if (arguments->kinds == (KIND_SAMPLED | KIND_STORAGE)) {
        ir_give_up_capability(m, SpvCapabilityImageCubeArray, NULL);
        ir_give_up_capability(m, SpvCapabilitySampledCubeArray, NULL);
    }
    return true;
}
