/* The parts of the printer: names and operands, attributes, and instructions. print.c and dot.c put them together. */
#ifndef IR_TEXT_PRINTER_H
#define IR_TEXT_PRINTER_H

#include "base/map.h"
#include "ir/graph.h"
#include "text/buffer.h"

typedef struct ir_label {
    uint32_t number; /* One more than its number; with a debug name, than the number of namesakes before it. */
    ir_id name;
    bool is_operand; /* Set before anything is labelled. */
} ir_label;

typedef struct ir_printer {
    const ir_module *m;
    ir_context *context;
    ir_buffer out;
    ir_graph graph;
    ir_label *labels; /* By id. What has no label is written in place. */
    ir_map namesakes;
    ir_words notes, operands, known;
} ir_printer;

/* Labels everything. The printer lives in scratch memory, except for `out`. */
ir_printer ir_printer_create(const ir_module *m, ir_context *context);

void ir_print_label(ir_printer *p, ir_id id);
void ir_print_string(ir_printer *p, const uint32_t *words, uint32_t count);
/* A name note's text, in quotes unless it is an identifier. */
void ir_print_name(ir_printer *p, ir_id note);
/* By name if `kind` is an enumeration that has the value. */
void ir_print_word(ir_printer *p, uint32_t kind, uint32_t value);

/* A label, or else the node spelled out. A constant leaves out its type if that is `expected`. */
void ir_print_operand(ir_printer *p, ir_id id, ir_id expected);
void ir_spell_out(ir_printer *p, ir_id id, ir_id expected);
bool ir_can_spell_out(const ir_module *m, ir_id id);

/* The attributes in brackets, if there are any, without those flags and first literals that the syntax implies. */
void ir_print_attributes(ir_printer *p, ir_id id, uint32_t implied_flags, uint32_t first_literal);
void ir_print_struct(ir_printer *p, ir_id id);

/* The opcode, operands and attributes. `has_type` says whether the result type was written. */
void ir_print_operation(ir_printer *p, ir_id id, bool has_type, uint32_t implied_flags);
void ir_print_variable(ir_printer *p, ir_id id);

/* One line without its end: for a construct, up to its first brace. Not for phis and parameters. */
void ir_print_instruction(ir_printer *p, ir_id id);
void ir_print_case(ir_printer *p, ir_id region);
void ir_print_function_head(ir_printer *p, ir_id function);

#endif
