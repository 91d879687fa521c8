/*
 * Puts what is still passed into the fewest locations. Scalars share a location only if they have the same type and
 * interpolation. A vector stays one variable unless cutting it saves a location.
 */
#include "link/boundary.h"

enum { COMPONENTS = 4 };

typedef struct bin {
    uint32_t location, used;
} bin;

typedef struct packer {
    ir_boundary *b;
    ir_map taken;
    uint32_t next_location;
} packer;

static uint32_t traits_of(const ir_boundary *b, const ir_lane *output)
{
    const uint32_t interpolation = IR_LANE_FLAT | IR_LANE_NO_PERSPECTIVE | IR_LANE_CENTROID | IR_LANE_SAMPLE;
    uint32_t traits = ir_lane_facing(&b->in, output)->traits;
    return b->in.stage == SpvExecutionModelFragment ? traits : traits & ~interpolation;
}

/* Equal for pieces that may share a location, and never 0. */
static uint64_t class_of(const ir_boundary *b, const ir_piece *piece)
{
    ir_id scalar = ir_scalar_type(b->out.m, b->out.lanes.items[piece->lanes[0]].leaf);
    return ir_pair(scalar, piece->traits & ~(uint32_t)IR_LANE_RELAXED);
}

/* What is left of each vector. */
static void gather_pieces(ir_boundary *b)
{
    ir_context *context = b->out.m->context;
    b->pieces.count = 0;
    IR_PUSH(context, &b->pieces, (ir_piece){0});
    for (uint32_t i = 0; i < b->out.lanes.count; i++) {
        const ir_lane *lane = &b->out.lanes.items[i];
        if (!lane->is_read)
            continue;
        const ir_piece *last = &b->pieces.items[b->pieces.count - 1];
        uint32_t traits = traits_of(b, lane);
        if (!last->count || last->lanes[0] < i - lane->in_leaf || last->traits != traits)
            IR_PUSH(context, &b->pieces, (ir_piece){.traits = traits});
        ir_piece *piece = &b->pieces.items[b->pieces.count - 1];
        piece->lanes[piece->count++] = i;
    }
}

/* Puts as much as fits into the bin. Gives a new piece for the rest, or 0. */
static uint32_t put(ir_boundary *b, uint32_t index, bin *into)
{
    ir_piece *piece = &b->pieces.items[index];
    ir_piece rest = {.traits = piece->traits};
    const uint32_t room = COMPONENTS - into->used;
    for (uint32_t i = room; i < piece->count; i++)
        rest.lanes[rest.count++] = piece->lanes[i];
    piece->count -= rest.count;
    piece->location = into->location;
    piece->component = into->used;
    into->used += piece->count;
    for (uint32_t i = 0; i < piece->count; i++) {
        b->out.lanes.items[piece->lanes[i]].piece = index;
        b->out.lanes.items[piece->lanes[i]].in_piece = i;
    }
    if (!rest.count)
        return 0;
    IR_PUSH(b->out.m->context, &b->pieces, rest);
    return b->pieces.count - 1;
}

static void pack_class(packer *p, const ir_words *members)
{
    ir_boundary *b = p->b;
    ir_context *context = b->out.m->context;
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < members->count; i++)
        lanes += b->pieces.items[members->items[i]].count;
    const uint32_t bin_count = (lanes + COMPONENTS - 1) / COMPONENTS;
    bin *bins = ir_scratch(context, bin_count, sizeof *bins);
    for (uint32_t i = 0; i < bin_count; i++) {
        while (ir_map_get(&p->taken, p->next_location))
            p->next_location++;
        bins[i] = (bin){p->next_location++, 0};
    }

    ir_words left_over = {0};
    for (uint32_t size = COMPONENTS; size; size--) {
        for (uint32_t i = 0, at = 0; i < members->count; i++) {
            if (b->pieces.items[members->items[i]].count != size)
                continue;
            while (at < bin_count && bins[at].used + size > COMPONENTS)
                at++;
            if (at < bin_count)
                put(b, members->items[i], &bins[at]);
            else
                ir_push(context, &left_over, members->items[i]);
        }
    }
    for (uint32_t i = 0, at = 0; i < left_over.count; i++)
        for (uint32_t rest = left_over.items[i]; rest && at < bin_count; at += bins[at].used == COMPONENTS)
            rest = bins[at].used < COMPONENTS ? put(b, rest, &bins[at]) : rest;
}

static void take_whole_locations(packer *p, const ir_side *side)
{
    IR_FOR_EACH_IN(const ir_lane, lane, side->lanes)
        if (ir_varying_of(side, lane)->is_whole && !ir_varying_of(side, lane)->is_dropped)
            ir_map_set(side->m->context, &p->taken, lane->location, 1);
}

void ir_pack_varyings(ir_boundary *boundary)
{
    ir_context *context = boundary->out.m->context;
    packer p = {.b = boundary};
    take_whole_locations(&p, &boundary->out);
    take_whole_locations(&p, &boundary->in);
    gather_pieces(boundary);

    ir_map numbers = {0};
    ir_words *classes = ir_scratch_zeroed(context, boundary->pieces.count, sizeof *classes);
    for (uint32_t i = 1; i < boundary->pieces.count; i++) {
        uint64_t key = class_of(boundary, &boundary->pieces.items[i]);
        if (!ir_map_get(&numbers, key))
            ir_map_set(context, &numbers, key, numbers.count + 1);
        ir_push(context, &classes[ir_map_get(&numbers, key) - 1], i);
    }
    for (uint32_t i = 0; i < numbers.count; i++)
        pack_class(&p, &classes[i]);
}

uint32_t ir_count_locations(const ir_boundary *boundary, bool is_packed)
{
    const ir_side *out = &boundary->out;
    ir_map used = {0};
    IR_FOR_EACH_IN(const ir_lane, lane, out->lanes) {
        const ir_varying *varying = ir_varying_of(out, lane);
        uint32_t location = is_packed && lane->piece ? boundary->pieces.items[lane->piece].location : lane->location;
        if (!is_packed || lane->piece || (varying->is_whole && !varying->is_dropped))
            ir_map_set(out->m->context, &used, ir_pair(lane->traits & IR_LANE_PATCH, location), 1);
    }
    return used.count;
}
