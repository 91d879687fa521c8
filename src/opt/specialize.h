/* Gives specialization constants their final values. */
#ifndef IR_OPT_SPECIALIZE_H
#define IR_OPT_SPECIALIZE_H

#include "ir/module.h"

typedef struct ir_spec_value {
    uint32_t id;
    uint64_t bits; /* Of the constant's own type. */
} ir_spec_value;

/*
 * Fixes the constants with these ids, and with `freeze` the rest at their defaults. Constant expressions and types
 * that depend on them follow. Ids that the module lacks are ignored; of two values for one id the later counts.
 */
bool ir_specialize(ir_module *m, const ir_spec_value *values, size_t count, bool freeze);

/* Brings types, constants and the types of values up to date, after some types or constants were replaced. */
void ir_settle_replaced_globals(ir_module *m);

#endif
