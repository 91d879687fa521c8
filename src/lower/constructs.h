/* Builds branches and loops at a builder. Each fails if it would nest deeper than the limit. */
#ifndef IR_LOWER_CONSTRUCTS_H
#define IR_LOWER_CONSTRUCTS_H

#include "ir/builder.h"

/* Its regions are empty, and the builder stays behind it. */
ir_id ir_place_construct(const ir_builder *b, ir_op op, ir_id operand);
/* Ends a region with a jump, which it gives. */
ir_id ir_end_region(const ir_builder *b, ir_id region, ir_id target, const ir_id *values, uint32_t count);

/* Adds an `if`, and gives a builder for its first arm. */
ir_builder ir_only_where(const ir_builder *b, ir_id condition);

/* The builder moves into each arm in turn, and then behind the `if`. Both arms give a value, or both IR_NONE. */
ir_id ir_enter_then(ir_builder *b, ir_id condition);
void ir_enter_else(ir_builder *b, ir_id branch, ir_id value);
ir_id ir_leave_else(ir_builder *b, ir_id branch, ir_id value);

typedef struct ir_counted_loop {
    ir_id index; /* From 0, in the type of the number of trips. */
    ir_id construct, repeat, resume;
} ir_counted_loop;

/* Moves the builder into the body. `values` go round the loop: they are given as on entry, and become the phis. */
ir_counted_loop ir_open_counted_loop(ir_builder *b, ir_id trips, ir_id *values, uint32_t count);

/* Moves the builder behind the loop. `values` are given as for the next trip, and become the results. */
void ir_close_counted_loop(ir_builder *b, const ir_counted_loop *loop, ir_id *values);

#endif
