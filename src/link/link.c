/* Decides what becomes of each scalar that one stage passes to the next, and in which order stages are linked. */
#include "link/boundary.h"

#include "ir/control.h"
#include "ir/notes.h"
#include "lower/precision/narrow.h"

/* Forwarding a constant can make more inputs dead, or more outputs constant. */
enum { MAX_ROUNDS = 4 };

typedef struct plan {
    ir_boundary b;
    const ir_link_options *options;
    ir_mover mover;
    uint32_t most_locations; /* What the outputs took before linking began. */
    bool can_move;
    uint32_t *passed_as; /* By input lane: the output lane that carries it, plus one. */
    bool drops_outputs;
} plan;

/* ---- Whole variables */

static bool is_faced(const ir_side *side, const ir_varying *varying, const ir_side *other)
{
    IR_FOR_EACH_LANE_OF(side, lane, varying) {
        const ir_lane *facing = ir_lane_facing(other, lane);
        if (facing && !ir_varying_of(other, facing)->is_dropped)
            return true;
    }
    return false;
}

static void drop_unread_variables(ir_boundary *b)
{
    IR_FOR_EACH_IN(ir_varying, input, b->in.varyings) {
        bool is_read = false;
        bool sets_sample_rate = false;
        IR_FOR_EACH_LANE_OF(&b->in, lane, input) {
            is_read |= lane->is_read;
            sets_sample_rate |= lane->traits & IR_LANE_SAMPLE && b->in.stage == SpvExecutionModelFragment;
        }
        input->is_whole |= sets_sample_rate && !is_read;
        input->is_dropped = !is_read && !sets_sample_rate && !input->is_fixed;
    }
    IR_FOR_EACH_IN(ir_varying, output, b->out.varyings)
        output->is_dropped = !output->is_fixed && !is_faced(&b->out, output, &b->in) &&
                             (!output->is_loaded || ir_can_make_private(&b->out, output));
}

static uint64_t location_of(const ir_lane *lane)
{
    return ir_pair(lane->traits & IR_LANE_PATCH, lane->location);
}

static bool spread_wholeness(ir_side *side, ir_map *locations)
{
    bool changed = false;
    IR_FOR_EACH_IN(const ir_lane, lane, side->lanes) {
        ir_varying *varying = ir_varying_of(side, lane);
        if (varying->is_dropped || varying->is_whole == !!ir_map_get(locations, location_of(lane)))
            continue;
        varying->is_whole = changed = true;
        ir_map_set(side->m->context, locations, location_of(lane), 1);
    }
    return changed;
}

/* What shares a location with a whole variable, on either side, stays whole too. */
static void keep_neighbours_whole(ir_boundary *b)
{
    ir_map locations = {0};
    for (bool changed = true; changed;) {
        changed = spread_wholeness(&b->out, &locations);
        changed |= spread_wholeness(&b->in, &locations);
    }
}

/* ---- Scalars */

static bool is_constant(const ir_side *out, const ir_lane *output)
{
    return !output->history || (!output->varies && ir_op_of(out->m, output->source.value) == IR_OP_CONSTANT);
}

/* An input that is interpolated for each sample makes the shader run for each, so it has to stay. */
static bool can_forward(plan *p, const ir_lane *output, const ir_lane *input)
{
    if (input->traits & IR_LANE_SAMPLE)
        return false;
    return is_constant(&p->b.out, output) || (p->can_move && !output->varies && ir_can_move(&p->mover, output->source));
}

static ir_id forward(plan *p, const ir_lane *output, const ir_lane *input)
{
    ir_module *m = p->b.in.m;
    if (!is_constant(&p->b.out, output))
        return ir_move(&p->mover, output->source);
    uint64_t bits = output->history ? ir_constant_bits(p->b.out.m, output->source.value) : 0;
    return ir_constant(m, ir_scalar_type(m, input->leaf), bits);
}

/* Taking apart a matrix or an array that fills its locations would only add instructions. */
static void keep_full_aggregates_whole(plan *p)
{
    ir_boundary *b = &p->b;
    IR_FOR_EACH_IN(ir_varying, varying, b->out.varyings) {
        bool is_full = varying->lane_count > 4 && !varying->is_whole;
        IR_FOR_EACH_LANE_OF(&b->out, output, varying) {
            const ir_lane *input = is_full ? ir_lane_facing(&b->in, output) : NULL;
            is_full = input && input->is_read && !(input->traits & IR_LANE_NARROW) &&
                      ir_shape_of_type(b->out.m, output->leaf).lanes == 4 && !can_forward(p, output, input);
        }
        varying->is_whole |= is_full;
    }
}

/* The stage that reads a value says how precise it has to be. */
static void choose_narrow_inputs(ir_side *in, bool relaxes_all)
{
    const ir_precisions precisions = ir_find_precisions(in->m, relaxes_all);
    IR_FOR_EACH_IN(ir_lane, lane, in->lanes) {
        ir_id variable = ir_varying_of(in, lane)->variable;
        ir_shape shape = ir_shape_of_type(in->m, lane->leaf);
        bool is_relaxed = lane->traits & IR_LANE_RELAXED ? !ir_is_pinned(&precisions, variable)
                                                         : ir_is_relaxed(&precisions, in->m, variable);
        if (is_relaxed && shape.kind == IR_KIND_FLOAT && shape.bits == 32)
            lane->traits |= IR_LANE_NARROW;
    }
}

/* Sets `is_read` on the outputs that are still passed. Of equal ones, that is the first. */
static void choose_outputs(plan *p)
{
    ir_boundary *b = &p->b;
    ir_map firsts = {0};
    b->forwards = false;
    for (uint32_t i = 0; i < b->out.lanes.count; i++) {
        ir_lane *output = &b->out.lanes.items[i];
        const ir_lane *input = ir_lane_facing(&b->in, output);
        output->is_read = false;
        output->piece = 0;
        if (!input || !input->is_read || !ir_is_loose(&b->out, output))
            continue;
        if (can_forward(p, output, input)) {
            b->forwards = true;
            continue;
        }
        uint64_t key = ir_pair(output->history, input->traits << 1 | !!(output->traits & IR_LANE_RELAXED));
        if (!output->history || !ir_map_get(&firsts, key)) {
            ir_map_set(b->out.m->context, &firsts, key, i + 1);
            output->is_read = true;
        }
        p->passed_as[input - b->in.lanes.items] = ir_map_get(&firsts, key);
    }
}

/* Gives whether that takes no more locations than there were. */
static bool lay_out(plan *p)
{
    choose_outputs(p);
    ir_pack_varyings(&p->b);
    return ir_count_locations(&p->b, true) <= p->most_locations;
}

static bool is_worth_rewriting(plan *p)
{
    const ir_boundary *b = &p->b;
    bool changes = false;
    IR_FOR_EACH_IN(const ir_lane, output, b->out.lanes)
        p->drops_outputs |=
            ir_varying_of(&b->out, output)->is_dropped || (ir_is_loose(&b->out, output) && !output->piece);
    IR_FOR_EACH_IN(const ir_varying, input, b->in.varyings)
        changes |= input->is_dropped;
    IR_FOR_EACH_IN(const ir_piece, piece, b->pieces)
        changes |= !!(piece->traits & IR_LANE_NARROW);
    return changes || p->drops_outputs || ir_count_locations(b, true) < ir_count_locations(b, false);
}

static void connect_inputs(plan *p)
{
    ir_boundary *b = &p->b;
    for (uint32_t i = 0; i < b->in.lanes.count; i++) {
        ir_lane *input = &b->in.lanes.items[i];
        if (p->passed_as[i]) {
            input->piece = b->out.lanes.items[p->passed_as[i] - 1].piece;
            input->in_piece = b->out.lanes.items[p->passed_as[i] - 1].in_piece;
        } else if (input->is_read && ir_is_loose(&b->in, input)) {
            input->replacement = forward(p, ir_lane_facing(&b->out, input), input);
        }
    }
}

/* A moved value is computed in the entry point, so it is out of reach of any other function. */
static bool has_one_function(const ir_module *m)
{
    return ir_next(m, ir_next(m, IR_FUNCTIONS)) == IR_FUNCTIONS;
}

/* Gives false if there is nothing to gain. */
static bool make_plan(plan *p, bool narrows)
{
    ir_boundary *b = &p->b;
    if (b->out.is_unknown || b->in.is_unknown)
        return false;
    ir_find_varying_uses(&b->in);
    ir_find_varying_uses(&b->out);
    if (b->out.is_unknown || b->in.is_unknown)
        return false;
    ir_check_match(b);
    p->can_move = p->options->moves_uniforms && has_one_function(b->in.m);
    p->passed_as = ir_scratch_zeroed(b->in.m->context, b->in.lanes.count, sizeof *p->passed_as);
    if (narrows && ir_may_lower_precision(b->in.m) && ir_may_lower_precision(b->out.m))
        choose_narrow_inputs(&b->in, p->options->fp16->relaxes_all);
    drop_unread_variables(b);
    keep_full_aggregates_whole(p);
    keep_neighbours_whole(b);
    if (lay_out(p))
        return is_worth_rewriting(p);
    /* Floats of two sizes cannot share a location. */
    IR_FOR_EACH_IN(ir_lane, lane, b->in.lanes)
        lane->traits &= ~(uint32_t)IR_LANE_NARROW;
    return lay_out(p) && is_worth_rewriting(p);
}

/* ---- Stages */

static void tidy(ir_module *m, bool has_much_to_do, const ir_link_options *options)
{
    ir_dead_code(m, options->options);
    ir_dead_globals(m, options->options);
    if (has_much_to_do)
        options->optimize(options->user, m);
}

typedef struct pipeline {
    ir_module *const *stages;
    const ir_link_options *options;
    uint32_t locations[IR_MAX_STAGES]; /* Before each stage, as it was given. */
} pipeline;

typedef struct outcome {
    bool drops_outputs, forwards;
} outcome;

/* Links stage `i` to the one before. */
static outcome link_pair(const pipeline *whole, uint32_t i, bool narrows)
{
    ir_module *producer = whole->stages[i - 1];
    ir_module *consumer = whole->stages[i];
    const ir_link_options *options = whole->options;
    ir_context *context = producer->context;
    const ir_scratch_mark mark = ir_scratch_save(context);
    plan p = {.options = options, .mover = {.from = producer, .to = consumer}, .most_locations = whole->locations[i]};
    p.b.out = ir_describe_side(producer, true);
    p.b.in = ir_describe_side(consumer, false);
    outcome done = {0};
    if (make_plan(&p, narrows)) {
        done = (outcome){p.drops_outputs, p.b.forwards};
        connect_inputs(&p);
        ir_rewrite_side(&p.b, &p.b.in);
        ir_rewrite_side(&p.b, &p.b.out);
        ir_scratch_restore(context, mark);
        tidy(producer, done.drops_outputs, options);
        tidy(consumer, done.forwards, options);
    }
    ir_scratch_restore(context, mark);
    return done;
}

/* Before optimising, which hides the inputs that are not read. Gives the locations in use. */
static uint32_t check_declarations(ir_module *producer, ir_module *consumer)
{
    ir_boundary b = {.out = ir_describe_side(producer, true)};
    b.in = ir_describe_side(consumer, false);
    if (!b.out.is_unknown && !b.in.is_unknown)
        ir_check_match(&b);
    else
        ir_log(producer->context, SHALE_LOG_WARNING, SHALE_NO_OFFSET,
               "the varyings between the %s and %s shaders are left alone, since the place or size of one is not known",
               ir_linked_stage_name(b.out.stage), ir_linked_stage_name(b.in.stage));
    return ir_count_locations(&b, false);
}

/*
 * An output that still has 32 bits may end as a texture coordinate in a later stage. While --fp16=all works on this
 * one, it is therefore marked invariant, which pins what it is computed from.
 */
static ir_words pin_wide_outputs(ir_module *m)
{
    ir_words pinned = {0};
    const ir_side out = ir_describe_side(m, true);
    IR_FOR_EACH_IN(const ir_varying, varying, out.varyings) {
        if (ir_leaf_shape(m, varying->type).bits == 16)
            continue;
        ir_add_note(m, varying->variable,
                    IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(IR_WHOLE, SpvDecorationInvariant)));
        ir_push(m->context, &pinned, varying->variable);
    }
    return pinned;
}

static void narrow_stages(const pipeline *whole, uint32_t count)
{
    const ir_link_options *options = whole->options;
    for (uint32_t i = count; i--;) {
        ir_module *m = whole->stages[i];
        bool has_next = ir_stage_of(m) != SpvExecutionModelFragment;
        ir_words pinned = options->fp16->relaxes_all && has_next ? pin_wide_outputs(m) : (ir_words){0};
        if (i && options->narrows_varyings)
            link_pair(whole, i, true);
        ir_lower_to_fp16(m, options->fp16);
        while (pinned.count) {
            ir_node *variable = ir_at(m, ir_pop(&pinned));
            variable->notes = ir_next(m, variable->notes);
        }
    }
}

void ir_link(ir_module *const *stages, uint32_t count, const ir_link_options *options)
{
    pipeline whole = {.stages = stages, .options = options};
    ir_check_stage_order(stages, count);
    for (uint32_t i = 1; i < count; i++)
        whole.locations[i] = check_declarations(stages[i - 1], stages[i]);
    for (uint32_t i = 0; i < count; i++)
        options->prepare(options->user, stages[i]);

    /* Bit i is the boundary before stage i. Dead values travel backwards, so the last goes first. */
    uint32_t pending = (1U << count) - 2;
    for (uint32_t round = 0; pending && round < MAX_ROUNDS; round++) {
        for (uint32_t i = count - 1; i; i--) {
            if (!(pending >> i & 1))
                continue;
            pending &= ~(1U << i);
            outcome done = link_pair(&whole, i, false);
            pending |= (done.forwards ? 3U << i : 0) | (done.drops_outputs ? 1U << (i - 1) : 0);
        }
        pending &= (1U << count) - 2;
    }
    if (options->fp16)
        narrow_stages(&whole, count);
}
