/*
 * glDrawPixels, drawn as a rectangle: the input colour is the image's pixel, after OpenGL's pixel transfer.
 *
 * Needs:  the image as a texture, and its coordinate as an input.
 * Leaves: lowered inputs and outputs, and a sample at each read of the colour for the optimiser to merge.
 */
#include "lower/fixed/state.h"

typedef struct pixels {
    const ir_fixed *f;
    ir_id texture, coordinate, state, maps;
} pixels;

/* Each component is clamped, scaled to the last entry and rounded, and then finds its own component of that entry. */
static ir_id look_up(ir_builder *b, ir_id maps, ir_id color)
{
    ir_module *m = b->m;
    ir_id zero = ir_constant_u32(m, 0);
    ir_id sampled = ir_build_load(b, maps);
    ir_id image = ir_build(
        b, IR_RECIPE(.op = IR_OP_IMAGE, .type = ir_operand(m, ir_type_of(m, sampled), 0), IR_OPERANDS(sampled)));
    ir_id pair = ir_number_type(m, IR_KIND_INT, 32, 2);
    ir_id size = ir_build(b, IR_RECIPE(.op = IR_OP_IMAGE_SIZE_LOD, .type = pair, IR_OPERANDS(image, zero)));
    ir_id width = ir_build_extract(b, size, 0);
    ir_id entries = IR_EMIT(
        b,
        IR_X(F2U, IR_X(FADD, IR_X(FMUL, IR_X(NCLAMP, color, IR_K(0), IR_K(1)), IR_X(U2F, IR_X(ISUB, width, IR_K(1)))),
                       IR_REAL(0.5))));
    ir_id mapped[4];
    for (uint32_t i = 0; i < 4; i++) {
        ir_id place = IR_VECTOR(b, ir_build_extract(b, entries, i), zero);
        ir_id entry =
            ir_build(b, IR_RECIPE(.op = IR_OP_FETCH, .type = ir_type_of(m, color), IR_OPERANDS(image, place, zero),
                                  IR_LITERALS(0, IR_SOURCE_IMAGE, IR_SOURCE_COORDINATE, IR_SOURCE_LOD)));
        mapped[i] = ir_build_extract(b, entry, i);
    }
    return ir_build_vector(b, mapped, 4);
}

static void declare_resources(pixels *p)
{
    const ir_lower_draw_pixels_arguments *arguments = p->f->arguments;
    p->texture = ir_declare_texture(p->f, arguments->texture_set, arguments->texture_binding);
    p->coordinate = ir_declare_coordinate(p->f, arguments->location);
    if (arguments->scale_bias)
        p->state = ir_declare_state(p->f, arguments->set, arguments->binding, arguments->offset, 2);
    if (arguments->pixel_maps) {
        p->maps = ir_declare_texture(p->f, arguments->maps_set, arguments->maps_binding);
        ir_add_capability(p->f->m, SpvCapabilityImageQuery);
    }
}

static ir_id replace_color(ir_builder *b, ir_id id, const void *user)
{
    pixels *p = *(pixels *const *)user;
    const ir_lower_draw_pixels_arguments *arguments = p->f->arguments;
    ir_module *m = b->m;
    if ((ir_op_of(m, id) != IR_OP_LOAD_INPUT && ir_op_of(m, id) != IR_OP_LOAD_INTERPOLATED) ||
        !(ir_locations_touched(m, id) >> arguments->color_location & 1))
        return id;
    if (ir_shape_of(m, id).kind != IR_KIND_FLOAT || ir_shape_of(m, id).bits > 32 || ir_io_of(m, id).slots > 1)
        ir_refuse_fixed(p->f, "the input at color_location is not a vector of floats");
    if (!p->texture)
        declare_resources(p);
    ir_id color = ir_sample_at_input(b, p->texture, p->coordinate);
    if (p->state) {
        ir_id scale = ir_load_state(b, p->state, 0);
        ir_id bias = ir_load_state(b, p->state, 1);
        color = IR_EMIT(b, IR_X(FADD, IR_X(FMUL, color, scale), bias));
    }
    return ir_build_as_loaded(b, id, p->maps ? look_up(b, p->maps, color) : color);
}

static bool lower_shader(ir_fixed *f)
{
    pixels *p = &(pixels){.f = f};
    return ir_rewrite_fixed(f, replace_color, &p);
}

bool ir_lower_draw_pixels(ir_module *m, const ir_lower_draw_pixels_arguments *arguments)
{
    return ir_run_fixed(m, "lower-draw-pixels", arguments, IR_STAGE_BIT(Fragment), lower_shader);
}
