/*
 * Registers become variables, which the optimiser turns into values. They have no type, so each instruction takes them
 * apart into lanes and casts those; folding puts the vectors together again.
 */
#ifndef IR_TGSI_READ_READER_H
#define IR_TGSI_READ_READER_H

#include "ir/control.h"
#include "lower/expression.h"
#include "tgsi/program.h"

/* Each kind of resource is a descriptor set, and its number the binding. */
enum { TGSI_SET_CONSTANTS, TGSI_SET_SAMPLERS, TGSI_SET_BUFFERS, TGSI_SET_IMAGES };

typedef struct tgsi_reader {
    tgsi_program p;
    ir_module *m;
    ir_builder b;
    ir_id main, entry_point;
    const tgsi_instruction *in;    /* The one in hand. */
    ir_map variables;              /* Those that are made at their first use. */
    bool is_one_array[TGSI_VALUE]; /* By file: an index may reach any register. */
    uint8_t qualifiers[TGSI_VALUE];
    int32_t integer_votes[TGSI_MAX_UNITS]; /* By constant buffer: reads as integers, less those as floats. */
} tgsi_reader;

#define TGSI_INVALID(r, at, ...) ir_fail_at(&(r)->p.source, SHALE_ERROR_INVALID, at, __VA_ARGS__)

/* ---- registers.c */

/* A scalar type by its letter in opcodes.def. */
ir_id ir_tgsi_type(tgsi_reader *r, char letter);
ir_id ir_tgsi_array_type(ir_module *m, ir_id element, uint32_t length, uint32_t stride);
void ir_tgsi_decorate(ir_module *m, ir_id id, uint32_t decoration, uint32_t value);
#define TGSI_NO_VALUE UINT32_MAX
void ir_tgsi_require(ir_module *m, uint32_t capability);
ir_id ir_tgsi_add_variable(ir_module *m, uint32_t storage, ir_id type);
ir_id ir_tgsi_element(tgsi_reader *r, ir_id pointer, ir_id index);
ir_id ir_tgsi_load(tgsi_reader *r, ir_id pointer);

void ir_tgsi_declare_interface(tgsi_reader *r);
/* Fails if the operand names none. */
tgsi_declaration *ir_tgsi_declaration_of(tgsi_reader *r, const tgsi_operand *o);
/* The index, counted from `first`. */
ir_id ir_tgsi_index(tgsi_reader *r, const tgsi_operand *o, tgsi_index index, uint32_t first);
/* A vector of the places in `mask` of a source, with its modifiers. A 64-bit lane takes two places. */
ir_id ir_tgsi_source(tgsi_reader *r, uint32_t operand, char type, uint32_t mask);
/* The lanes of `value` go to those of `mask` in order, if the instruction writes them. A scalar goes to all. */
void ir_tgsi_result(tgsi_reader *r, ir_id value, uint32_t mask);
void ir_tgsi_read_interpolation(tgsi_reader *r);

/* ---- arithmetic.c and resources.c */

void ir_tgsi_read_arithmetic(tgsi_reader *r);
void ir_tgsi_read_texture(tgsi_reader *r);
void ir_tgsi_read_memory(tgsi_reader *r);
/* A pointer to a constant register. */
ir_id ir_tgsi_constant(tgsi_reader *r, const tgsi_operand *o);

#endif
