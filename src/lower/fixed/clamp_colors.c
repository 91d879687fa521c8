/*
 * Clamps float colours to [0, 1] as they leave a shader.
 *
 * Needs:  nothing.
 * Leaves: lowered inputs and outputs. A shader that reads a colour back still sees what it wrote.
 */
#include "base/map.h"
#include "lower/fixed/state.h"

static bool is_color(const ir_module *m, ir_id id, uint64_t colors)
{
    return ir_locations_touched(m, id) & colors && ir_shape_of(m, ir_io_value(m, id)).kind == IR_KIND_FLOAT;
}

static void clamp_store(ir_builder *b, ir_id store, uint64_t colors)
{
    ir_module *m = b->m;
    ir_id value = ir_io_value(m, store);
    ir_id clamped = IR_EMIT_WITH(b, ir_at(m, store)->flags & IR_RELAXED, IR_X(NCLAMP, value, IR_K(0), IR_K(1)));
    /* An array that is indexed as the shader runs may be only partly chosen. */
    for (uint64_t others = ir_locations_touched(m, store) & ~colors, slot = 0; others; others >>= 1, slot++) {
        ir_id offset = ir_operand(m, store, 0);
        uint64_t at = slot - ir_io_as_declared(ir_io_of(m, store)).location;
        if (others & 1)
            clamped = IR_EMIT(b, IR_X(SELECT, IR_X(IEQ, offset, IR_K(at)), value, clamped));
    }
    ir_set_operand(m, store, 1, clamped);
}

/* Loads, clamps and stores again each place that a store may have written. */
static void clamp_again(ir_builder *b, ir_id store, uint64_t colors, ir_map *done)
{
    ir_module *m = b->m;
    ir_io io = ir_io_of(m, store);
    ir_id type = ir_type_of(m, ir_io_value(m, store));
    uint64_t touched = ir_locations_touched(m, store) & colors;
    for (uint32_t location = 0; location < 64; location++) {
        uint64_t key = ir_pair(type, location << 4 | io.component << 1 | !!(io.flags & IR_IO_SECOND_SOURCE));
        if (!(touched >> location & 1) || ir_map_get(done, key) == b->before)
            continue;
        ir_map_set(m->context, done, key, b->before);
        ir_id offset = ir_constant_u32(m, location - ir_io_as_declared(io).location);
        ir_id again = ir_duplicate(m, store);
        ir_id value = ir_build(b, IR_RECIPE(.op = IR_OP_LOAD_OUTPUT, .type = type, IR_OPERANDS(offset),
                                            IR_LITERALS(io.base, io.location, io.component, io.slots, io.flags)));
        ir_set_operand(m, again, 0, offset);
        ir_set_operand(m, again, 1, value);
        clamp_store(b, again, colors);
        ir_build_node(b, again);
    }
}

static bool lower_shader(ir_fixed *f)
{
    const ir_clamp_color_outputs_arguments *arguments = f->arguments;
    ir_module *m = f->m;
    uint64_t colors = f->stage == SpvExecutionModelFragment ? arguments->target_mask : arguments->varying_mask;
    ir_words stores = {0};
    bool is_read_back = false;
    for (uint32_t i = 0; i < f->functions.count; i++) {
        IR_WALK(m, id, f->functions.items[i]) {
            is_read_back |= ir_op_of(m, id) == IR_OP_LOAD_OUTPUT && is_color(m, id, colors);
            if (ir_op_of(m, id) == IR_OP_STORE_OUTPUT && is_color(m, id, colors))
                ir_push(m->context, &stores, id);
        }
    }
    ir_words places = is_read_back ? ir_find_vertex_ends(m, f->entry_point) : stores;
    ir_map done = {0};
    for (uint32_t i = 0; i < places.count; i++) {
        ir_builder b = ir_builder_before(m, places.items[i]);
        if (!is_read_back)
            clamp_store(&b, stores.items[i], colors);
        for (uint32_t k = 0; is_read_back && k < stores.count; k++)
            clamp_again(&b, stores.items[k], colors, &done);
    }
    return places.count && stores.count;
}

bool ir_clamp_color_outputs(ir_module *m, const ir_clamp_color_outputs_arguments *arguments)
{
    uint32_t stages =
        (arguments->varying_mask ? IR_VERTEX_PRODUCERS : 0U) | (arguments->target_mask ? IR_STAGE_BIT(Fragment) : 0U);
    return ir_run_fixed(m, "clamp-color-outputs", arguments, stages, lower_shader);
}
