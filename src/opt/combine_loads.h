/* Chooses how wide loads are, for combine_vectors.c. Both need the function's demand, and leave dead code. */
#ifndef IR_OPT_COMBINE_LOADS_H
#define IR_OPT_COMBINE_LOADS_H

#include "analysis/demand.h"

/* Reads the parts of one unchanging value with one load and extracts. */
bool ir_widen_loads(ir_module *m, const ir_demand *demand);

/* Whether a load has one user, and may give way to a load of a part. */
bool ir_can_narrow_load(const ir_module *m, ir_id load);

/* Adds, right before a load, a load of one part. */
ir_id ir_narrow_load(ir_module *m, ir_id load, const uint32_t *path, uint32_t count);

#endif
