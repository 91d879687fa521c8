/* Adds instructions at one place, folding each as it is made. */
#ifndef IR_IR_BUILDER_H
#define IR_IR_BUILDER_H

#include "ir/constants.h"

typedef struct ir_builder ir_builder;

/*
 * Looks at an instruction that is in its region, with the builder right before it. Gives a value of the same type to
 * use in its place, or the instruction itself. It may also change the instruction in place, and then sets `changed`.
 */
typedef ir_id (*ir_refiner)(ir_builder *b, ir_id id);

struct ir_builder {
    ir_module *m;
    ir_id before;
    ir_id location;
    uint32_t origin;
    ir_refiner refine; /* Applied to each new instruction, unless NULL. */
    uint32_t depth;    /* Of builds within refinements. */
    bool changed;
};

/* Constant folding, then copy propagation. */
ir_id ir_fold(ir_builder *b, ir_id id);

/* Moves the builder before an instruction, and borrows its source position. */
static inline void ir_builder_move(ir_builder *b, ir_id before)
{
    b->before = before;
    b->location = ir_at(b->m, before)->location;
    b->origin = ir_at(b->m, before)->origin;
}

static inline ir_builder ir_builder_before(ir_module *m, ir_id before)
{
    ir_builder b = {.m = m, .refine = ir_fold};
    ir_builder_move(&b, before);
    return b;
}

/* Gives the new instruction, or what it folds to. */
ir_id ir_build(ir_builder *b, const ir_recipe *recipe);

/* The same for a node that is filled in but in no region yet. */
ir_id ir_build_node(ir_builder *b, ir_id id);

ir_id ir_build_extract(ir_builder *b, ir_id composite, uint32_t index);

/* A member or an element of what a typed pointer points at. */
ir_id ir_build_part_pointer(ir_builder *b, ir_id pointer, uint32_t index);

ir_id ir_build_load(ir_builder *b, ir_id pointer);
void ir_build_store(ir_builder *b, ir_id pointer, ir_id value);

/* The value as `type`, which has the same size. Adds nothing if that is its type already. */
ir_id ir_build_cast(ir_builder *b, ir_id type, ir_id value);

/* A select that the module's version of SPIR-V allows, or IR_NONE if there is none for this type. */
ir_id ir_build_select(ir_builder *b, ir_id condition, ir_id if_true, ir_id if_false);
bool ir_can_select(const ir_module *m, ir_id type);

/* fold_constants.c: computes an instruction whose operands are known. Adds no instruction. */
ir_id ir_fold_constant(ir_builder *b, ir_id id);

/* fold_copies.c: sees through whatever only moves bits about. */
ir_id ir_fold_copy(ir_builder *b, ir_id id);

/* fold_vectors.c: the shortest way to say a construct, insert or shuffle that gives a vector. */
ir_id ir_fold_vector(ir_builder *b, ir_id id);

#endif
