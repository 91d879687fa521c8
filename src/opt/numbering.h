/* Finds an equal value that is in scope. A value is in scope while its region's `scratch` is not zero. */
#ifndef IR_OPT_NUMBERING_H
#define IR_OPT_NUMBERING_H

#include "ir/module.h"

/* All zeros is empty. */
typedef struct ir_numbering {
    ir_interned *entries;
    uint32_t count;
    uint32_t capacity;
    /* By id, or NULL. The first user of a value is kept here, which spares most values the table's cache misses. */
    ir_id *first_users;
} ir_numbering;

void ir_forget_values(ir_numbering *numbering);

/* Gives an earlier equal value, or remembers this one and gives it back. Its operands must be up to date. */
ir_id ir_number_value(ir_numbering *numbering, ir_module *m, ir_id id);

#endif
