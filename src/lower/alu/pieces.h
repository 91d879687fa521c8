/* For passes that keep the values of some types in another form: in several pieces, or in one of another type. */
#ifndef IR_LOWER_ALU_PIECES_H
#define IR_LOWER_ALU_PIECES_H

#include "ir/rewrite.h"

typedef struct ir_reformer ir_reformer;

/* A pass puts this first in its own state. The builder's refiner is the pass's choice. */
struct ir_reformer {
    ir_builder b;
    bool (*applies)(ir_reformer *r, ir_id type);
    void (*take_apart)(ir_reformer *r, ir_id value); /* Pushes to `pieces`. */
    ir_id (*join_phis)(ir_reformer *r, ir_id type);  /* Takes each piece from ir_piece_phi. */
    ir_id (*rewrite)(ir_reformer *r, ir_id id);      /* As an ir_rewriter; not for phis and jumps. */
    ir_words pieces;
    ir_id function, phi;
};

ir_id ir_piece_phi(ir_reformer *r, ir_id type);

/* Visits all instructions in the order of the text. Gives whether anything changed. */
bool ir_reform(ir_reformer *r);

/* A construct that is not folded, so that it stays easy to take apart. */
ir_id ir_build_joined(ir_builder *b, ir_id type, const ir_id *parts, uint32_t count);

/* The same from the top of a stack, which it pops down to `first`. */
ir_id ir_join_pushed(ir_builder *b, ir_id type, ir_words *stack, uint32_t first);

/* A copy of an instruction with another type, in no region yet. */
ir_id ir_duplicate_as(ir_module *m, ir_id id, ir_id type);

/* Declares what arithmetic on a scalar or vector type needs. */
void ir_allow_arithmetic(ir_module *m, ir_id type);

#endif
