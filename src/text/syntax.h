/*
 * What the printer and the parser must agree on: the words for flags, and the types that the text leaves out.
 * Stored files rely on these rules, so one may be added for a new row but never changed.
 */
#ifndef IR_TEXT_SYNTAX_H
#define IR_TEXT_SYNTAX_H

#include "ir/module.h"

enum { IR_TEXT_VERSION = 1, IR_FLAG_COUNT = 30, IR_TEXTURE_MODE_COUNT = 4, IR_NO_KIND = 0xFF };

/* By the number of the bit, or by value. */
const char *ir_flag_word(uint32_t bit);
const char *ir_texture_mode_word(uint32_t bit);
const char *ir_texture_source_word(uint32_t source);
const char *ir_io_flag_word(uint32_t bit);
const char *ir_environment_word(uint32_t environment);

/* The attribute that holds the literals which have no other place. */
const char *ir_literals_word(ir_op op);

/* The enumeration that the first of those literals belongs to, or IR_NO_KIND. */
uint32_t ir_literals_kind(ir_op op);

/* The enumeration that a decoration's or a mode's parameter belongs to, or IR_NO_KIND. */
uint32_t ir_parameter_kind(const spv_enumerant *enumerant, uint32_t index);

/* Whether the only literal is a SPIR-V opcode. */
bool ir_carries_opcode(ir_op op);

/* How many operands come before literals that are written as indices, or 0 if it has no such literals. */
uint32_t ir_operands_before_indices(ir_op op);

/* A type that may not exist yet. */
typedef struct ir_implied {
    ir_id type;
    uint32_t lanes; /* If more than 1, it is a vector of `type`. */
    bool is_pointer;
    uint32_t storage;
} ir_implied;

/* The result type that the operands imply; `type` is IR_NONE if they imply none. */
ir_implied ir_imply_type(const ir_module *m, const ir_recipe *r);
bool ir_is_implied(const ir_module *m, ir_implied implied, ir_id type);
ir_id ir_make_implied(ir_module *m, ir_implied implied);

/*
 * The type of a constant that is written without one, or IR_NONE. In `r`, the type is IR_NONE unless it is
 * written, and so are the constants that are written in place from this operand on.
 */
ir_id ir_expect_operand(const ir_module *m, const ir_recipe *r, uint32_t index);

#endif
