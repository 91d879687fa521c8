#include "lower/texture/texture.h"

#include "ir/carried.h"

/* Behind any pointer and sampler. IR_NONE if it is no image. */
static ir_id image_type_of(const ir_module *m, ir_id value)
{
    ir_id type = ir_is_pointer(m, value) ? ir_without_arrays(m, ir_pointee(m, value)) : ir_type_of(m, value);
    if (ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE)
        type = ir_operand(m, type, 0);
    return ir_op_of(m, type) == IR_OP_TYPE_IMAGE ? type : IR_NONE;
}

bool ir_read_texture(const ir_module *m, ir_id id, ir_texture *t)
{
    ir_op op = ir_op_of(m, id);
    if (op < IR_OP_IMAGE_SIZE || op > IR_OP_IMAGE_WRITE || !ir_operand_count(m, id))
        return false;
    ir_id image = image_type_of(m, ir_operand(m, id, 0));
    if (!image)
        return false;
    uint32_t dim = ir_literal(m, image, IR_IMAGE_DIM);
    *t = (ir_texture){.op = op,
                      .flags = ir_at(m, id)->flags & ~(uint32_t)(IR_ROOMY | IR_DISTINCT),
                      .type = ir_type_of(m, id),
                      .image_type = image,
                      .dim = dim,
                      .axes = dim == SpvDim1D || dim == SpvDimBuffer ? 1 : 2U + (dim == SpvDim3D || dim == SpvDimCube),
                      .is_arrayed = ir_literal(m, image, IR_IMAGE_ARRAYED),
                      .is_multisampled = ir_literal(m, image, IR_IMAGE_MULTISAMPLED),
                      .is_storage = ir_literal(m, image, IR_IMAGE_SAMPLED) == IR_IMAGE_IS_STORAGE};
    bool has_tags = ir_op_infos[op].signature == IR_SIGNATURE_TEXTURE;
    static const uint8_t untagged[] = {IR_SOURCE_IMAGE, IR_SOURCE_COORDINATE, IR_SOURCE_SAMPLE};
    for (uint32_t i = 0; i < ir_operand_count(m, id) && (has_tags || i < IR_COUNT_OF(untagged)); i++) {
        uint32_t source = has_tags ? ir_literal(m, id, i + 1) : untagged[i];
        t->sources[op == IR_OP_IMAGE_SIZE_LOD && i ? IR_SOURCE_LOD : source] = ir_operand(m, id, i);
    }
    t->mode = has_tags ? ir_literal(m, id, 0) : 0;
    return true;
}

ir_id ir_build_texture(ir_builder *b, const ir_texture *t)
{
    ir_id operands[IR_SOURCE_COUNT];
    uint32_t literals[IR_SOURCE_COUNT + 1] = {t->mode};
    uint32_t count = 0;
    for (uint32_t source = 0; source < IR_SOURCE_COUNT; source++) {
        if (t->sources[source]) {
            operands[count++] = t->sources[source];
            literals[count] = source;
        }
    }
    bool has_tags = ir_op_infos[t->op].signature == IR_SIGNATURE_TEXTURE;
    return ir_build(b, IR_RECIPE(t->op, t->flags, t->type, operands, count, literals, has_tags ? count + 1 : 0));
}

/* `count` lanes of `scalar`, with zeros after those that the value has. */
static ir_id convert_lanes(ir_builder *b, ir_id value, uint32_t first, uint32_t count, ir_id scalar, bool is_signed)
{
    ir_module *m = b->m;
    ir_shape shape = ir_shape_of(m, value);
    uint32_t present = shape.kind >= IR_KIND_INT && shape.lanes > first ? IR_MIN(shape.lanes - first, count) : 0;
    if (!present)
        return ir_constant(m, ir_vector_type(m, scalar, count), 0);
    bool wants_floats = ir_shape_of_type(m, scalar).kind == IR_KIND_FLOAT;
    ir_op op = is_signed || shape.traits & IR_TYPE_SIGNED ? IR_OP_SCONVERT : IR_OP_UCONVERT;
    if (shape.kind == IR_KIND_FLOAT)
        op = wants_floats ? IR_OP_FCONVERT : IR_OP_F2S;
    else if (wants_floats)
        op = IR_OP_S2F;
    ir_id lanes = ir_build_lanes(b, value, first, present);
    lanes = IR_EMIT(b, IR_APPLY(op, ir_vector_type(m, scalar, present), lanes));
    return present == count ? lanes
                            : IR_VECTOR(b, lanes, ir_constant(m, ir_vector_type(m, scalar, count - present), 0));
}

ir_id ir_source_floats(ir_builder *b, const ir_texture *t, ir_texture_source source, uint32_t first, uint32_t count)
{
    return convert_lanes(b, t->sources[source], first, count, ir_float_type(b->m, 32), false);
}

ir_id ir_source_integers(ir_builder *b, const ir_texture *t, ir_texture_source source, uint32_t count)
{
    bool is_offset = source == IR_SOURCE_CONST_OFFSET || source == IR_SOURCE_OFFSET;
    return convert_lanes(b, t->sources[source], 0, count, ir_int_type(b->m, 32, true), is_offset);
}

ir_id ir_take_offset(ir_builder *b, ir_texture *t, uint32_t count)
{
    ir_id sum = IR_NONE;
    for (uint32_t source = IR_SOURCE_CONST_OFFSET; source <= IR_SOURCE_OFFSET; source++) {
        if (!t->sources[source])
            continue;
        ir_id offset = ir_source_integers(b, t, (ir_texture_source)source, count);
        sum = sum ? IR_EMIT(b, IR_X(IADD, sum, offset)) : offset;
        t->sources[source] = IR_NONE;
    }
    return sum;
}

static ir_id build_query(ir_builder *b, const ir_texture *t, ir_op op, uint32_t lanes, ir_id level)
{
    ir_module *m = b->m;
    ir_id image = t->sources[IR_SOURCE_IMAGE];
    uint32_t flags = (t->flags | ir_at(m, image)->flags) & IR_NON_UNIFORM;
    if (ir_is_pointer(m, image))
        image = ir_build(b, IR_RECIPE(IR_OP_LOAD, flags, ir_pointee(m, image), IR_OPERANDS(image)));
    if (ir_type_of(m, image) != t->image_type)
        image = ir_build(b, IR_RECIPE(IR_OP_IMAGE, flags, t->image_type, IR_OPERANDS(image)));
    ir_add_capability(m, SpvCapabilityImageQuery);
    ir_id type = ir_vector_type(m, ir_int_type(m, 32, true), lanes);
    return ir_build(b,
                    IR_RECIPE(op, 0, type, .operands = (const ir_id[]){image, level}, .operand_count = level ? 2 : 1));
}

ir_id ir_build_image_size(ir_builder *b, const ir_texture *t, ir_id level)
{
    uint32_t lanes = t->axes - (t->dim == SpvDimCube) + t->is_arrayed;
    if (t->dim > SpvDimCube || t->is_multisampled ||
        ir_literal(b->m, t->image_type, IR_IMAGE_SAMPLED) != IR_IMAGE_IS_SAMPLED)
        return build_query(b, t, IR_OP_IMAGE_SIZE, lanes, IR_NONE);
    return build_query(b, t, IR_OP_IMAGE_SIZE_LOD, lanes,
                       level ? level : ir_constant(b->m, ir_int_type(b->m, 32, true), 0));
}

ir_id ir_build_image_count(ir_builder *b, const ir_texture *t, ir_op op)
{
    return build_query(b, t, op, 1, IR_NONE);
}

void ir_build_gradients(ir_builder *b, const ir_texture *t, ir_id gradients[2])
{
    if (t->sources[IR_SOURCE_DDX]) {
        gradients[0] = ir_source_floats(b, t, IR_SOURCE_DDX, 0, t->axes);
        gradients[1] = ir_source_floats(b, t, IR_SOURCE_DDY, 0, t->axes);
        return;
    }
    ir_id position = ir_source_floats(b, t, IR_SOURCE_COORDINATE, 0, t->axes);
    ir_add_capability(b->m, SpvCapabilityDerivativeControl);
    gradients[0] = IR_EMIT(b, IR_X(DDX_COARSE, position));
    gradients[1] = IR_EMIT(b, IR_X(DDY_COARSE, position));
}

ir_id ir_texel_type(const ir_module *m, const ir_texture *t)
{
    return t->mode & IR_TEXTURE_SPARSE ? ir_operand(m, t->type, 1) : t->type;
}

ir_id ir_texel_of(ir_builder *b, const ir_texture *t, ir_id result)
{
    return t->mode & IR_TEXTURE_SPARSE ? ir_build_extract(b, result, 1) : result;
}

ir_id ir_with_texel(ir_builder *b, const ir_texture *t, ir_id result, ir_id texel)
{
    if (!(t->mode & IR_TEXTURE_SPARSE))
        return texel;
    ir_id code = ir_build_extract(b, result, 0);
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = t->type, IR_OPERANDS(code, texel)));
}

/* ---- Cubes, after the Vulkan specification's "Cube Map Face Selection" and "Cube Map Derivative Transformation" */

static ir_id major_lane(ir_builder *b, const ir_cube_face *f, ir_id vector)
{
    ir_id x = ir_build_lane(b, vector, 0);
    ir_id y = ir_build_lane(b, vector, 1);
    ir_id z = ir_build_lane(b, vector, 2);
    return IR_EMIT(b, IR_X(SELECT, f->is_z, z, IR_X(SELECT, f->is_y, y, x)));
}

static ir_id outwards(ir_builder *b, const ir_cube_face *f, ir_id value)
{
    return IR_EMIT(b, IR_X(SELECT, f->is_negative, IR_X(FNEG, value), value));
}

static ir_id along_face(ir_builder *b, const ir_cube_face *f, ir_id vector)
{
    ir_id x = ir_build_lane(b, vector, 0);
    ir_id y = ir_build_lane(b, vector, 1);
    ir_id z = ir_build_lane(b, vector, 2);
    ir_id signed_x = outwards(b, f, x);
    ir_id signed_z = outwards(b, f, z);
    ir_id down = IR_EMIT(b, IR_X(FNEG, y));
    ir_id s = IR_EMIT(b, IR_X(SELECT, f->is_z, signed_x, IR_X(SELECT, f->is_y, x, IR_X(FNEG, signed_z))));
    ir_id t = IR_EMIT(b, IR_X(SELECT, f->is_z, down, IR_X(SELECT, f->is_y, signed_z, down)));
    return IR_VECTOR(b, s, t);
}

ir_cube_face ir_build_cube_face(ir_builder *b, ir_id direction)
{
    ir_id size = IR_EMIT(b, IR_X(FABS, direction));
    ir_id x = ir_build_lane(b, size, 0);
    ir_id y = ir_build_lane(b, size, 1);
    ir_id z = ir_build_lane(b, size, 2);
    ir_cube_face f = {.is_y = IR_EMIT(b, IR_X(FGE, y, x))};
    f.is_z = IR_EMIT(b, IR_X(AND, IR_X(FGE, z, x), IR_X(FGE, z, y)));
    ir_id major = major_lane(b, &f, direction);
    f.is_negative = IR_EMIT(b, IR_X(FLT, major, IR_K(0)));
    f.distance = IR_EMIT(b, IR_X(FABS, major));
    ir_id across = along_face(b, &f, direction);
    f.ratio = IR_EMIT(b, IR_X(FDIV, across, f.distance));
    return f;
}

ir_id ir_build_face_gradient(ir_builder *b, const ir_cube_face *face, ir_id gradient)
{
    ir_id across = along_face(b, face, gradient);
    ir_id out = outwards(b, face, major_lane(b, face, gradient));
    return IR_EMIT(b,
                   IR_X(FDIV, IR_X(FSUB, across, IR_X(FMUL, face->ratio, out)), IR_X(FMUL, face->distance, IR_K(2))));
}

/* ---- Types */

bool ir_can_retype_images(const ir_module *m, uint32_t dim)
{
    bool is_there = false;
    if (!m->has_made[IR_OP_TYPE_IMAGE] || ir_is_kernel_module(m))
        return false;
    for (ir_id id = IR_FIRST_FREE_ID; id < m->node_count; id++) {
        ir_op op = ir_op_of(m, id);
        is_there |= op == IR_OP_TYPE_IMAGE && ir_literal(m, id, IR_IMAGE_DIM) == dim;
        for (uint32_t i = 0; ir_is_carried_instruction(op) && i < ir_operand_count(m, id); i++) {
            ir_id image = image_type_of(m, ir_operand(m, id, i));
            if (image && ir_literal(m, image, IR_IMAGE_DIM) == dim)
                return false;
        }
    }
    return is_there;
}

ir_id ir_image_type_in_2d(ir_module *m, ir_id type, bool is_arrayed, uint32_t sampled)
{
    uint32_t words[IR_IMAGE_FORMAT + 2] = {0};
    uint32_t count = IR_MIN(ir_literal_count(m, type), IR_COUNT_OF(words));
    for (uint32_t i = 0; i < count; i++)
        words[i] = ir_literal(m, type, i);
    words[IR_IMAGE_DIM] = SpvDim2D;
    words[IR_IMAGE_ARRAYED] = is_arrayed;
    words[IR_IMAGE_SAMPLED] = sampled;
    return ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_IMAGE, IR_OPERANDS(ir_operand(m, type, 0)), .literals = words,
                                  .literal_count = count));
}
