/* Builds a loop that runs a given number of times. */
#ifndef IR_LOWER_COUNTED_LOOP_H
#define IR_LOWER_COUNTED_LOOP_H

#include "ir/builder.h"

typedef struct ir_counted_loop {
    ir_id index; /* A u32, from 0. */
    ir_id construct, repeat, resume;
} ir_counted_loop;

/* Moves the builder into the body. `values` go round the loop: they are given as on entry, and become the phis. */
ir_counted_loop ir_open_counted_loop(ir_builder *b, ir_id trips, ir_id *values, uint32_t count);

/* Moves the builder behind the loop. `values` are given as for the next trip, and become the results. */
void ir_close_counted_loop(ir_builder *b, const ir_counted_loop *loop, ir_id *values);

#endif
