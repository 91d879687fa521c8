/*
 * Gives a fragment shader OpenGL's window coordinates on a target that counts the rows of its memory.
 *
 * Needs:  the state (direction, height): the direction is 1 if the first row is the window's lowest, or else -1.
 * Leaves: lowered inputs and outputs, OriginUpperLeft, and the target's pixel centres.
 */
#include "lower/fixed/state.h"

typedef struct window {
    const ir_fixed *f;
    bool counts_down;
    double given_center, wanted_center;
    ir_id *state; /* Declared when it is first needed. */
} window;

static ir_id state_of(ir_builder *b, const window *w, uint32_t lane, ir_id like)
{
    const ir_lower_frag_coord_arguments *arguments = w->f->arguments;
    if (!*w->state)
        *w->state = ir_declare_state(w->f, arguments->set, arguments->binding, arguments->offset, 1);
    ir_id value = ir_build_extract(b, ir_load_state(b, *w->state, 0), lane);
    return IR_EMIT(b, IR_X(FCONVERT, ir_scalar_type(b->m, ir_type_of(b->m, like)), value));
}

static ir_id plus(ir_builder *b, ir_id value, double amount)
{
    return amount != 0 ? IR_EMIT(b, IR_X(FADD, value, IR_REAL(amount))) : value;
}

static ir_id move_lane(ir_builder *b, const window *w, uint32_t built_in, uint32_t axis, ir_id value)
{
    bool is_coordinate = built_in == SpvBuiltInFragCoord;
    if (axis != 1)
        return axis == 0 && is_coordinate ? plus(b, value, w->wanted_center - w->given_center) : value;
    ir_id direction = state_of(b, w, 0, value);
    if (built_in == IR_NO_BUILT_IN)
        return IR_EMIT(b, IR_X(FMUL, value, direction));
    if (!is_coordinate)
        return IR_EMIT(b, IR_X(SELECT, IR_X(FLT, direction, IR_K(0)), IR_X(FSUB, IR_K(1), value), value));
    ir_id height = state_of(b, w, 1, value);
    value = plus(b, value, 0.5 - w->given_center);
    value = IR_EMIT(b, IR_X(SELECT, IR_APPLY(w->counts_down ? IR_OP_FGT : IR_OP_FLT, direction, IR_K(0)),
                            IR_X(FSUB, height, value), value));
    return plus(b, value, w->wanted_center - 0.5);
}

/* IR_NO_BUILT_IN stands for an offset. The value's first lane is this axis. */
static ir_id move(ir_builder *b, const window *w, uint32_t built_in, uint32_t axis, ir_id value)
{
    ir_id lanes[IR_MAX_LANES];
    uint32_t count = ir_shape_of(b->m, value).lanes;
    for (uint32_t i = 0; i < count; i++)
        lanes[i] = move_lane(b, w, built_in, axis + i, ir_build_lane(b, value, i));
    return ir_build_vector(b, lanes, count);
}

static ir_id flip(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_BARYCENTRIC_AT_OFFSET) {
        ir_id offset = move(b, user, IR_NO_BUILT_IN, 0, ir_operand(m, id, 0));
        ir_set_operand(m, id, 0, offset);
        b->changed = true;
    } else if (op == IR_OP_DDY || op == IR_OP_DDY_FINE || op == IR_OP_DDY_COARSE) {
        ir_id slope = ir_build_node(b, ir_duplicate(m, id));
        ir_id direction = state_of(b, user, 0, id);
        return IR_EMIT_WITH(b, ir_float_flags(m, id), IR_X(FMUL, slope, direction));
    } else if (op == IR_OP_SYSTEM_VALUE || (op == IR_OP_LOAD_INPUT && ir_io_of(m, id).flags & IR_IO_BUILT_IN)) {
        ir_io io = op == IR_OP_LOAD_INPUT ? ir_io_of(m, id) : (ir_io){.location = ir_literal(m, id, 0)};
        if ((io.location == SpvBuiltInFragCoord || io.location == SpvBuiltInSamplePosition) && io.component < 2 &&
            ir_shape_of(m, id).kind == IR_KIND_FLOAT)
            return move(b, user, io.location, io.component, ir_build_node(b, ir_duplicate(m, id)));
    }
    return id;
}

/* Gives whether the function had the mode. */
static bool drop_mode(ir_module *m, ir_id function, uint32_t mode)
{
    if (!ir_find_mode(m, function, mode))
        return false;
    ir_words kept = {0};
    IR_FOR_EACH_NOTE(m, note, function)
        if (ir_op_of(m, note) != IR_OP_MODE || ir_literal(m, note, 0) != mode)
            ir_push(m->context, &kept, note);
    /* Chains of notes may be shared, so this one is made anew. */
    ir_at(m, function)->notes = IR_NONE;
    while (kept.count) {
        ir_id copy = ir_duplicate(m, ir_pop(&kept));
        ir_at(m, copy)->next = ir_at(m, function)->notes;
        ir_at(m, function)->notes = copy;
    }
    return true;
}

static bool lower_shader(ir_fixed *f)
{
    ir_module *m = f->m;
    ir_id function = f->functions.items[0];
    bool gives_integers = ((const ir_lower_frag_coord_arguments *)f->arguments)->centers;
    bool counts_up = drop_mode(m, function, SpvExecutionModeOriginLowerLeft);
    bool wants_integers = drop_mode(m, function, SpvExecutionModePixelCenterInteger);
    if (counts_up)
        ir_add_note(m, function, IR_RECIPE(.op = IR_OP_MODE, IR_LITERALS(SpvExecutionModeOriginUpperLeft)));
    if (gives_integers)
        ir_add_note(m, function, IR_RECIPE(.op = IR_OP_MODE, IR_LITERALS(SpvExecutionModePixelCenterInteger)));
    ir_id state = IR_NONE;
    window w = {f, !counts_up, gives_integers ? 0 : 0.5, wants_integers ? 0 : 0.5, &state};
    return ir_rewrite_fixed(f, flip, &w) || counts_up || wants_integers != gives_integers;
}

bool ir_lower_frag_coord(ir_module *m, const ir_lower_frag_coord_arguments *arguments)
{
    return ir_run_fixed(m, "lower-frag-coord", arguments, IR_STAGE_BIT(Fragment), lower_shader);
}
