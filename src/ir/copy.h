/* Copies code, for inlining and unrolling. */
#ifndef IR_IR_COPY_H
#define IR_IR_COPY_H

#include "ir/module.h"

/* `map` takes each original to its latest copy. What it lacks is used as it is; set entries to substitute values. */
typedef struct ir_copier {
    ir_module *m;
    ir_words map;
} ir_copier;

static inline void ir_substitute(ir_copier *c, ir_id original, ir_id with)
{
    ir_table_set(c->m->context, &c->map, original, with);
}

static inline ir_id ir_copy_of(const ir_copier *c, ir_id original)
{
    ir_id copy = ir_table_get(&c->map, original);
    return copy ? copy : original;
}

/* Copies an instruction, with all that is inside it, to before `before`. A jump goes to its target's copy. */
ir_id ir_copy_instruction(ir_copier *c, ir_id id, ir_id before);

/* Copies `first` and all that follows it in its region. */
void ir_copy_rest(ir_copier *c, ir_id first, ir_id before);

#endif
