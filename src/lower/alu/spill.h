/* The first half of lower-aggregates: what cannot be kept in pieces goes to local variables. */
#ifndef IR_LOWER_ALU_SPILL_H
#define IR_LOWER_ALU_SPILL_H

#include "ir/module.h"

/*
 * Passes aggregates to and from internal functions by pointer, and keeps big values in variables. The big values
 * themselves stay, for dead-code to remove. `scratch` must have been cleared. Gives whether anything changed.
 */
bool ir_spill_aggregates(ir_module *m, bool has_big_values);

#endif
