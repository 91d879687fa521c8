/* What the conditions of the branches that lead to an instruction say about its operands. */
#ifndef IR_OPT_FLOW_FACTS_H
#define IR_OPT_FLOW_FACTS_H

#include "ir/module.h"

/* All zeros is empty. */
typedef struct ir_facts {
    ir_words constants; /* By value: the constant that it equals here, or IR_NONE. */
    ir_words values;    /* Those that have one, oldest first. */
    ir_id booleans[2];
} ir_facts;

/* Adds what holds inside an arm or a case. */
void ir_assume_inside(ir_facts *facts, ir_module *m, ir_id region);

/* Adds what holds after an `if` that only one arm comes out of. */
void ir_assume_after(ir_facts *facts, ir_module *m, ir_id construct);

/* Keeps the oldest `count` facts. */
static inline void ir_forget_facts(ir_facts *facts, uint32_t count)
{
    while (facts->values.count > count)
        facts->constants.items[ir_pop(&facts->values)] = IR_NONE;
}

/* Puts constants in the place of operands. Gives whether there were any. */
bool ir_apply_facts(const ir_facts *facts, ir_module *m, ir_id id);

/* Takes a boolean. Gives the result of a comparison that an earlier one settles, or the instruction itself. */
ir_id ir_implied_value(const ir_facts *facts, ir_module *m, ir_id id);

#endif
