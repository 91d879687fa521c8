/* The parts of uniform buffers that gain most from being in registers before a shader starts. It only reads the module.
 */
#ifndef IR_ANALYSIS_PUSH_RANGES_H
#define IR_ANALYSIS_PUSH_RANGES_H

#include "ir/module.h"

typedef struct ir_push_range {
    uint32_t set, binding, element;
    uint32_t offset, size; /* In bytes: multiples of 16. */
    uint32_t loads;        /* That it serves. Each of the nearest three loops around one makes it count four times. */
} ir_push_range;

typedef IR_ARRAY(ir_push_range) ir_push_ranges;

/* For the loads at known places in these functions; most loads per byte first. In the scratch memory of `context`. */
ir_push_ranges ir_find_push_ranges(const ir_module *m, ir_context *context, const ir_words *functions);

#endif
