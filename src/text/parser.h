/*
 * The parts of the parser. A first pass finds the declarations; each is then read when it is first needed, so their
 * order is free. Notes and locations are read after the node that they describe, since they may refer back to it.
 */
#ifndef IR_TEXT_PARSER_H
#define IR_TEXT_PARSER_H

#include "base/map.h"
#include "ir/io.h"
#include "ir/memory.h"
#include "ir/module.h"
#include "text/lexer.h"

typedef struct ir_symbol {
    ir_token name;
    ir_id id;
    ir_token keyword, end; /* These and the rest are for declarations. */
    uint8_t state;         /* IR_UNSEEN, IR_OPEN or IR_DONE */
} ir_symbol;

/* A bracketed list, of which the notes and the location are still to be read. */
typedef struct ir_attributes {
    IR_ARRAY(ir_token) notes; /* Where each begins. */
    uint32_t flags;
    uint32_t texture_mode;
    ir_io io;
    uint32_t memory[IR_MEMORY_LITERALS];
    bool has_no_perspective;
    ir_words literals;
    ir_id type;
} ir_attributes;

typedef struct ir_pending_note {
    ir_token start;
    ir_id owner;
    uint32_t member;
} ir_pending_note;

typedef struct ir_open_construct {
    ir_token label;
    ir_id construct;
    ir_id body; /* Where `repeat` or `fallthrough` leads, if anywhere. */
} ir_open_construct;

typedef struct ir_parser {
    ir_lexer lexer;
    ir_module *m;
    ir_context *context;
    ir_map opcodes;
    ir_map braces; /* From the offset of each opening brace to that of its partner. */
    ir_map names;  /* To one more than the index of a symbol. */
    IR_ARRAY(ir_symbol) symbols;
    IR_ARRAY(ir_pending_note) pending;
    uint32_t nesting;

    ir_id function;
    IR_ARRAY(ir_open_construct) open;
} ir_parser;

/* ---- parse.c: names */

/* Gives the symbol's index. A local name belongs to the current function. */
uint32_t ir_bind(ir_parser *p, ir_token name, ir_id id);

/* With `may_come_later`, a struct need not be defined yet. */
ir_id ir_look_up(ir_parser *p, ir_token name, bool may_come_later);

/* IR_OP_NONE if the token is not an opcode. */
ir_op ir_opcode_of(const ir_parser *p, ir_token token);

/* Skips from an opening brace to after its partner, in constant time. */
void ir_skip_braces(ir_parser *p);

/* Remembers a node's place for the validator's messages. */
void ir_place(ir_parser *p, ir_id id, ir_token token);

/* ---- parse_operand.c */

/* A number, or the name of an enumerant of `kind`. */
uint32_t ir_parse_word(ir_parser *p, uint32_t kind);
uint64_t ir_parse_bits(ir_parser *p, ir_id type);
ir_id ir_parse_type(ir_parser *p);
/* The pointee of a pointer of this storage class. */
ir_id ir_parse_pointee(ir_parser *p, uint32_t storage);
ir_id ir_parse_operand(ir_parser *p, ir_id expected);

/* Checks and interns a global node. `token` takes the blame. */
ir_id ir_parse_define(ir_parser *p, ir_token token, ir_id declared, const ir_recipe *recipe);
void ir_check_literal_count(const ir_parser *p, ir_token token, uint32_t count);

/* Bounds recursion. Each call needs a matching `p->nesting--`. */
void ir_nest(ir_parser *p);

/* ---- parse_attribute.c */

/* Reads the list if there is one. Spare literals are those of `op`; IR_OP_NONE takes none. */
ir_attributes ir_parse_attributes(ir_parser *p, ir_op op);

/* Queues the list's notes and location for ir_apply_pending. */
void ir_annotate(ir_parser *p, ir_id owner, uint32_t member, ir_attributes attributes);
void ir_apply_pending(ir_parser *p);

/* Adds the debug name that a label or a member's name stands for. A number stands for none. */
void ir_add_name(ir_parser *p, ir_id owner, uint32_t member, ir_token name);

/* ---- parse_operation.c */

/* From the opcode to the attributes. `type` is the written result type, if any. The recipe is in scratch memory. */
ir_recipe ir_parse_operation(ir_parser *p, ir_id type, ir_attributes *attributes);

/* From the colon after a variable's name. */
ir_id ir_parse_variable(ir_parser *p, bool is_global);

/* ---- parse_function.c */

/* Both start at the opening parenthesis. The first only makes the function; the second reads all the rest. */
ir_id ir_parse_function_type(ir_parser *p);
void ir_parse_function(ir_parser *p, ir_id function);

#endif
