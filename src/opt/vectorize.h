/*
 * Turns scalar code into vector code where that leaves fewer instructions, for combine_vectors.c. These need the
 * function's demand, and give a value to use in the instruction's place or the instruction itself.
 */
#ifndef IR_OPT_VECTORIZE_H
#define IR_OPT_VECTORIZE_H

#include "analysis/float_freedoms.h"
#include "ir/builder.h"

/* Whether it works lane by lane, and means the same for any number of lanes. */
bool ir_is_lanewise(const ir_module *m, ir_id id);

/* A vector made of the same operation on each lane, or a matrix made of another's rows. */
ir_id ir_vectorize_construct(ir_builder *b, ir_id id);

/* A sum that has a term for each lane of a vector, and no other, as a dot product. */
ir_id ir_vectorize_sum(ir_builder *b, ir_id id, ir_float_freedoms *freedoms);

#endif
