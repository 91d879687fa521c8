/* Which bytes of the caller's memory hold undefined values. Keyed by host address, so overlapping bindings agree. */
#ifndef IR_INTERP_SHADOW_H
#define IR_INTERP_SHADOW_H

#include "base/context.h"

typedef struct ir_shadow_line ir_shadow_line;

/* All zeros has every byte defined. */
typedef struct ir_shadow {
    ir_shadow_line *lines;
    size_t count, capacity;
} ir_shadow;

/* Bit i stands for byte i, of at most 8. */
uint8_t ir_shadow_get(const ir_shadow *shadow, const void *data, uint32_t size);
void ir_shadow_set(ir_context *context, ir_shadow *shadow, const void *data, uint32_t size, uint8_t undefined);

/* Counts the undefined bytes of a range. `flags` is NULL, or gets 0 or 1 for each byte. */
size_t ir_shadow_read(const ir_shadow *shadow, const void *data, size_t size, uint8_t *flags);

/* Makes every byte defined again. */
void ir_shadow_clear(ir_context *context, ir_shadow *shadow);

#endif
