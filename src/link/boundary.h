/* The steps that link one stage to the next. */
#ifndef IR_LINK_BOUNDARY_H
#define IR_LINK_BOUNDARY_H

#include "link/link.h"
#include "link/varyings.h"

/* Scalars that travel together: a new variable in each stage. */
typedef struct ir_piece {
    uint32_t lanes[4]; /* Of the outputs. */
    uint32_t count;
    uint32_t traits; /* Those of the inputs that matter to the device, and IR_LANE_RELAXED. */
    uint32_t location, component;
} ir_piece;

typedef struct ir_boundary {
    ir_side out, in;
    IR_ARRAY(ir_piece) pieces; /* The first is none. */
    bool forwards;             /* Whether some input that is read has a replacement. */
} ir_boundary;

static inline ir_varying *ir_varying_of(const ir_side *side, const ir_lane *lane)
{
    return &side->varyings.items[lane->varying];
}

/* Whether its variable gives way to pieces. */
static inline bool ir_is_loose(const ir_side *side, const ir_lane *lane)
{
    return !ir_varying_of(side, lane)->is_whole && !ir_varying_of(side, lane)->is_dropped;
}

/* ---- match.c */

/* Fails unless the modules are one stage each, in the order of a pipeline. */
void ir_check_stage_order(ir_module *const *stages, uint32_t count);

/* Fails where the two sides declare different types, or where an input that is read has no output. */
void ir_check_match(const ir_boundary *boundary);

/* ---- pack.c */

/* Gives a piece and a place to each output with `is_read`, clear of the variables that stay whole. */
void ir_pack_varyings(ir_boundary *boundary);

/* The locations that the outputs take, before or after packing. */
uint32_t ir_count_locations(const ir_boundary *boundary, bool is_packed);

/* ---- rewrite.c */

/* Whether the variable can become a private one. */
bool ir_can_make_private(const ir_side *side, const ir_varying *varying);

/* Makes the code use pieces and replacements. The old variables are left for ir_dead_globals. */
void ir_rewrite_side(const ir_boundary *boundary, ir_side *side);

/* ---- uniforms.c */

typedef struct ir_mover {
    ir_module *from, *to;
    ir_map copies;
    ir_builder builder;
} ir_mover;

/* Whether it is a cheap expression of uniforms that the other stage can compute as well. */
bool ir_can_move(ir_mover *mover, ir_source source);

/* Computes it at the start of the other stage. */
ir_id ir_move(ir_mover *mover, ir_source source);

#endif
