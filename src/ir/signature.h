/* The type rules of single nodes, shared by the readers and the validator. */
#ifndef IR_IR_SIGNATURE_H
#define IR_IR_SIGNATURE_H

#include "ir/module.h"

/*
 * Gives NULL, or what is wrong with an instruction's or a composite's operands, literals and type. Each operand must
 * be IR_NONE or a node that has passed its own check. Jumps, returns and scopes are the validator's business.
 */
const char *ir_check_signature(const ir_module *m, ir_id id);

/* Gives NULL, or what is wrong with the parts of a type that is yet to be made. */
const char *ir_check_type_recipe(const ir_module *m, const ir_recipe *type);

/* The signature's pattern: see signatures.def. */
const char *ir_signature_pattern(ir_op op);

#endif
