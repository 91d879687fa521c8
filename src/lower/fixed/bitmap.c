/*
 * glBitmap, drawn as a rectangle: only the bits that are set give fragments.
 *
 * Needs:  the bitmap as a texture that is 0 for a bit that is clear, and its coordinate as an input.
 * Leaves: lowered inputs and outputs.
 */
#include "lower/fixed/state.h"
#include "lower/io/variables.h"

static bool lower_shader(ir_fixed *f)
{
    const ir_lower_bitmap_arguments *arguments = f->arguments;
    ir_id texture = ir_declare_texture(f, arguments->texture_set, arguments->texture_binding);
    ir_id coordinate = ir_declare_coordinate(f, arguments->location);
    ir_builder b = ir_builder_at_start(f->m, f->functions.items[0]);
    ir_id bit = ir_build_extract(&b, ir_sample_at_input(&b, texture, coordinate), (uint32_t)arguments->channel);
    ir_discard_if(f, &b, IR_EMIT(&b, IR_X(FEQ, bit, IR_K(0))));
    return true;
}

bool ir_lower_bitmap(ir_module *m, const ir_lower_bitmap_arguments *arguments)
{
    return ir_run_fixed(m, "lower-bitmap", arguments, IR_STAGE_BIT(Fragment), lower_shader);
}
