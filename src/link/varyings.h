/* One side of the boundary between two stages: its generic variables, scalar by scalar, and what the code does to them.
 */
#ifndef IR_LINK_VARYINGS_H
#define IR_LINK_VARYINGS_H

#include "base/map.h"
#include "ir/builder.h"

/* Far more than any device has. A boundary with more is left alone. */
enum { IR_MAX_LINKED_LANES = 4096 };

enum ir_lane_trait {
    IR_LANE_FLAT = 1 << 0,
    IR_LANE_NO_PERSPECTIVE = 1 << 1,
    IR_LANE_CENTROID = 1 << 2,
    IR_LANE_SAMPLE = 1 << 3,
    IR_LANE_PATCH = 1 << 4,
    IR_LANE_PER_PRIMITIVE = 1 << 5,
    IR_LANE_RELAXED = 1 << 6,
    IR_LANE_NARROW = 1 << 7 /* Of an input: it is to arrive in 16 bits. */
};

/* A scalar within a value, counted through all its parts. A known scalar is its own source. */
typedef struct ir_source {
    ir_id value;
    uint32_t lane;
} ir_source;

/* One scalar of a variable. */
typedef struct ir_lane {
    uint32_t varying;
    uint32_t location, component;
    uint32_t traits;
    ir_id leaf;       /* The scalar or vector type that it is part of, */
    uint32_t in_leaf; /* and which part. */
    bool is_read;

    ir_source source; /* Of an output: what every store gives it, unless `varies`. */
    bool varies;
    uint32_t history; /* Equal for outputs that are given the same values at the same times; 0 if never written. */

    uint32_t piece, in_piece; /* Where it goes, if it is still passed. Piece 0 means none. */
    ir_id replacement;        /* Of an input that is no longer passed: its value. */
} ir_lane;

typedef struct ir_varying {
    ir_id variable;
    ir_id type;   /* Without the array of vertices or primitives, */
    ir_id length; /* whose length this is, if there is one. */
    uint32_t first_lane, lane_count;
    bool is_whole;   /* It keeps its type and place. */
    bool is_fixed;   /* More than the next stage sees it, so it stays even if that does not read it. */
    bool is_loaded;  /* Or used in any other way than as the target of a store. */
    bool escapes;    /* Its pointer goes to something else than a plain load or store. */
    bool is_dropped; /* Nothing is left of it. */
} ir_varying;

/* A variable or a pointer into it, or a load or store through one. */
typedef struct ir_varying_use {
    ir_id id;
    uint32_t varying;
    uint32_t lane; /* The first that it covers. */
    ir_id vertex;
} ir_varying_use;

/* In scratch memory. */
typedef struct ir_side {
    ir_module *m;
    ir_id entry_point;
    uint32_t stage;
    bool is_output;
    bool is_unknown; /* Some variable has no known place or size. */
    IR_ARRAY(ir_varying) varyings;
    IR_ARRAY(ir_lane) lanes;
    IR_ARRAY(ir_varying_use) uses; /* In the order of the code. */
    ir_map places;
} ir_side;

#define IR_FOR_EACH_IN(type, item, array) \
    for (type *item = (array).items; (item) && (item) < (array).items + (array).count; (item)++) /* NOLINT */

#define IR_FOR_EACH_LANE_OF(side, lane, varying)                                   \
    for (ir_lane *lane = (side)->lanes.items + (varying)->first_lane; /* NOLINT */ \
         (lane) < (side)->lanes.items + (varying)->first_lane + (varying)->lane_count; (lane)++)

/* The declarations alone, of a module with one entry point. */
ir_side ir_describe_side(ir_module *m, bool is_output);

/* Adds what the code does. Takes over `scratch`. */
void ir_find_varying_uses(ir_side *side);

/* The lane of `side` at the place of another side's lane, or NULL. */
ir_lane *ir_lane_facing(const ir_side *side, const ir_lane *lane);

/* The scalars in a type, or in the parts before its part `index`. */
uint32_t ir_lanes_in(const ir_module *m, ir_id type);
uint32_t ir_lanes_before(const ir_module *m, ir_id type, uint32_t index);

/* Which part of a type has this scalar. Makes `lane` count within that part. */
uint32_t ir_part_with_lane(const ir_module *m, ir_id type, uint32_t *lane);

static inline uint32_t ir_stage_of(const ir_module *m)
{
    return ir_literal(m, ir_next(m, IR_ENTRY_POINTS), 0);
}

static inline bool ir_is_mesh_stage(uint32_t stage)
{
    return stage == SpvExecutionModelMeshEXT || stage == SpvExecutionModelMeshNV;
}

#endif
