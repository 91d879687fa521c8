/*
 * Where local values and registers are still needed. Positions count regions and instructions in the
 * order of the text. The answers err only towards "live". It takes one walk and memory for each use, not for each pair
 * of a value and a place.
 */
#ifndef IR_ANALYSIS_LIVENESS_H
#define IR_ANALYSIS_LIVENESS_H

#include "analysis/modifiers.h"

typedef struct ir_live_node {
    uint32_t position; /* From 1. */
    uint32_t end; /* Of a region, a position of its own after all that is inside; of a construct, its last region's. */
    uint32_t first_use; /* In `uses`. */
    uint32_t use_count;
} ir_live_node;

/* In scratch memory. It knows nothing of nodes that are made later. */
typedef struct ir_liveness {
    const ir_module *m;
    ir_live_node *nodes;
    uint32_t *uses; /* Positions, rising for each value. One in a loop that the value comes into counts at its end. */
} ir_liveness;

/*
 * With `modifiers`, an instruction uses the sources that are folded into it, and a folded one uses nothing. With
 * `only`, which is indexed by id, all other values seem unused.
 */
ir_liveness ir_find_liveness(const ir_module *m, const ir_modifiers *modifiers, const bool *only);

/* The last position at which a local value is needed; its own if it is never used. */
uint32_t ir_live_until(const ir_liveness *liveness, ir_id value);

/* Whether a path from just after the instruction `at` may use the value, which must be in scope there. */
bool ir_is_live_after(const ir_liveness *liveness, ir_id value, ir_id at);

#endif
