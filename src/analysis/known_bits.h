/* Which bits of an integer can be set. */
#ifndef IR_ANALYSIS_KNOWN_BITS_H
#define IR_ANALYSIS_KNOWN_BITS_H

#include "ir/module.h"

/* No lane of the integer has a bit outside these, so they are also an upper bound. Looks a few instructions back. */
uint64_t ir_possible_ones(const ir_module *m, ir_id value);

#endif
