/* Whether an instruction may run where it did not run before, and what that costs. */
#ifndef IR_ANALYSIS_SPECULATION_H
#define IR_ANALYSIS_SPECULATION_H

#include "ir/module.h"

/* Whoever moves it must clear its promises not to wrap, which may rest on where it was. */
bool ir_is_speculatable(const ir_module *m, ir_id id);

static inline void ir_drop_promises(ir_module *m, ir_id id)
{
    ir_at(m, id)->flags &= ~(uint32_t)(IR_NO_SIGNED_WRAP | IR_NO_UNSIGNED_WRAP);
}

/* A rough time on a GPU. A scalar addition takes IR_UNIT_COST, and what only moves values about takes 1. */
enum { IR_UNIT_COST = 4 };
uint32_t ir_cost_of(const ir_module *m, ir_id id);

/* Takes the cost of `first` up to `end` from `budget`, in scalar additions. False if it is too much, or unsafe. */
bool ir_can_speculate(const ir_module *m, ir_id first, ir_id end, uint32_t *budget);

#endif
