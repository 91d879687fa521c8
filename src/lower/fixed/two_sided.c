/*
 * Two-sided lighting: a fragment of a back face reads the back colour in place of the front one.
 *
 * Needs:  colours that are not in arrays.
 * Leaves: lowered inputs and outputs. Each back colour is declared and interpolated as its front colour is.
 */
#include "analysis/interface.h"
#include "lower/fixed/state.h"

typedef struct chooser {
    const ir_fixed *f;
    ir_interface interface;
    uint32_t back[64]; /* By the location of a front colour. */
} chooser;

static void declare_back(const chooser *c, ir_id load, uint32_t location)
{
    static const uint8_t decorations[] = {SpvDecorationFlat, SpvDecorationNoPerspective, SpvDecorationCentroid,
                                          SpvDecorationSample}; /* By bit of ir_io_qualifier. */
    ir_module *m = c->f->m;
    ir_id entry = c->f->entry_point;
    const ir_io_node *front = &c->interface.nodes.items[ir_declaration_of(&c->interface, entry, load)];
    if (!front->variable || front->io.slots > 1 || ir_io_of(m, load).flags & IR_IO_HALF_SLOT)
        ir_refuse_fixed(c->f, "a front colour is in an array or a 16-bit slot, or is not declared");
    for (uint32_t i = 2; i < ir_operand_count(m, entry); i++) {
        ir_id other = ir_operand(m, entry, i);
        if (ir_storage(m, other) != SpvStorageClassInput ||
            ir_decoration_value(m, other, IR_WHOLE, SpvDecorationLocation, UINT32_MAX) != location ||
            ir_decoration_value(m, other, IR_WHOLE, SpvDecorationComponent, 0) != front->io.component)
            continue;
        if (ir_pointee(m, other) != front->type)
            ir_refuse_fixed(c->f, "an input of another type is at a back colour's location");
        return;
    }
    ir_id back = ir_declare_variable(m, SpvStorageClassInput, front->type, SpvDecorationLocation, location);
    if (front->io.component)
        ir_decorate_with(m, back, IR_WHOLE, SpvDecorationComponent, front->io.component);
    for (uint32_t i = 0; i < IR_COUNT_OF(decorations); i++)
        if (front->qualifiers >> i & 1)
            ir_decorate_plainly(m, back, decorations[i]);
    ir_at(m, back)->flags |= front->io.flags & IR_IO_MEDIUM ? IR_RELAXED : 0;
    ir_list_in_interface(m, entry, back);
}

static ir_id choose_side(ir_builder *b, ir_id id, const void *user)
{
    const chooser *c = user;
    const ir_lower_two_sided_color_arguments *arguments = c->f->arguments;
    ir_module *m = b->m;
    if ((ir_op_of(m, id) != IR_OP_LOAD_INPUT && ir_op_of(m, id) != IR_OP_LOAD_INTERPOLATED) ||
        !(ir_locations_touched(m, id) & arguments->front_mask))
        return id;
    ir_io io = ir_io_of(m, id);
    io.location = c->back[io.location];
    declare_back(c, id, io.location);
    ir_id front = ir_build_node(b, ir_duplicate(m, id));
    ir_id back = ir_build_node(b, ir_duplicate(m, id));
    ir_set_io(m, back, io);
    ir_id faces_front = ir_build_system_value(b, SpvBuiltInFrontFacing, IR_BOOL);
    return IR_EMIT_WITH(b, ir_float_flags(m, id), IR_X(SELECT, faces_front, front, back));
}

static bool lower_shader(ir_fixed *f)
{
    const ir_lower_two_sided_color_arguments *arguments = f->arguments;
    chooser c = {f, ir_find_interface(f->m, f->m->context), {0}};
    uint64_t backs = arguments->back_mask;
    bool is_paired = !(backs & arguments->front_mask);
    for (uint32_t front = 0; front < 64 && is_paired; front++) {
        if (!(arguments->front_mask >> front & 1))
            continue;
        is_paired = backs;
        while (backs && !(backs >> c.back[front] & 1))
            c.back[front]++;
        backs &= backs - 1;
    }
    if (!is_paired || backs)
        ir_fail(f->m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                "%s: front_mask and back_mask must have equally many bits, and none in common", f->pass);
    return ir_rewrite_fixed(f, choose_side, &c);
}

bool ir_lower_two_sided_color(ir_module *m, const ir_lower_two_sided_color_arguments *arguments)
{
    return (arguments->front_mask || arguments->back_mask) &&
           ir_run_fixed(m, "lower-two-sided-color", arguments, IR_STAGE_BIT(Fragment), lower_shader);
}
