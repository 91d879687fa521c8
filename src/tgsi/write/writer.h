/*
 * Instructions are chosen over as many registers as they like. What only moves lanes about, negates or casts costs
 * nothing: a value is a list of the places where its 32-bit words lie, and they are gathered when an instruction needs
 * them in one register. Later steps remove most of those moves, and share out the TEMPs.
 */
#ifndef IR_TGSI_WRITE_WRITER_H
#define IR_TGSI_WRITE_WRITER_H

#include "analysis/interface.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "tgsi/program.h"

enum { TGSI_MAX_WORDS = 8 };

/* Without a file it is undefined. An immediate's index is its bits. */
typedef struct tgsi_word {
    uint8_t file, lane, modifiers;
    bool has_dimension;
    uint32_t dimension, index;
} tgsi_word;

/* A pointer or a resource has no count. Its first word is a register, and the second is what to add at run time. */
typedef struct tgsi_value {
    uint32_t count;
    ir_id region;                /* Where it was made. */
    struct tgsi_value *negation; /* Once an instruction has made it. */
    tgsi_word words[TGSI_MAX_WORDS];
} tgsi_value;

typedef struct tgsi_writer {
    tgsi_program p;
    ir_module *m;
    ir_id entry_point, main;
    ir_id id, region; /* The instruction in hand, and where it is. */
    bool is_from_tgsi, has_invariant_output;
    bool keeps_nan; /* And infinities and signed zeros, for which TGSI has only _PRECISE. */
    ir_interface interface;
    tgsi_value **values;                     /* By id. */
    uint32_t value_count;                    /* Registers of the file TGSI_VALUE. */
    ir_words array_ends;                     /* The TEMP after each array. */
    tgsi_word addresses[3];                  /* What each ADDR is known to hold. */
    uint32_t clip_counts[2], cull_counts[2]; /* Of inputs and outputs. */
    uint32_t constant_sizes[TGSI_MAX_UNITS];
    tgsi_word samplers[TGSI_MAX_UNITS]; /* The one that each texture has been used with. */
} tgsi_writer;

/* ---- values.c */

_Noreturn void ir_tgsi_lacks(const tgsi_writer *w, const char *what);
/* Of a scalar or a vector. Refuses other types. */
uint32_t ir_tgsi_word_count(const tgsi_writer *w, ir_id type);
tgsi_value *ir_tgsi_undefined(tgsi_writer *w, uint32_t count);
tgsi_value *ir_tgsi_new_registers(tgsi_writer *w, uint32_t count);
tgsi_value *ir_tgsi_number(tgsi_writer *w, uint32_t bits);
tgsi_value *ir_tgsi_slice(tgsi_writer *w, const tgsi_value *v, uint32_t first, uint32_t count);
tgsi_value *ir_tgsi_constant_value(tgsi_writer *w, ir_id id);
tgsi_value *ir_tgsi_value(tgsi_writer *w, ir_id id);
/* That of an operand of the instruction in hand. */
tgsi_value *ir_tgsi_argument(tgsi_writer *w, uint32_t operand);

/* The instruction lasts until the next is added, so make its operands first. */
tgsi_instruction *ir_tgsi_add(tgsi_writer *w, tgsi_op op, const tgsi_operand *operands, uint32_t count);
/* The register that a word lies in, with the first `count` lanes. */
tgsi_operand ir_tgsi_register(tgsi_word word, uint32_t count);
/* Up to four words as a source of this type. */
tgsi_operand ir_tgsi_operand(tgsi_writer *w, tgsi_value *v, char type);
/* Writes the words to the lanes from `lane` on, and on into the next register. */
void ir_tgsi_move(tgsi_writer *w, tgsi_operand to, uint32_t lane, const tgsi_value *v);
/* An instruction of the form LANES, SCALAR or PAIRS on whole values. A single number goes with every lane. */
tgsi_value *ir_tgsi_apply(tgsi_writer *w, tgsi_op op, tgsi_value *const sources[4]);
#define TGSI_APPLY(w, op, ...) ir_tgsi_apply(w, op, (tgsi_value *const[4]){__VA_ARGS__})
/* Adds a word, unless it is undefined, to an index. */
void ir_tgsi_add_to_index(tgsi_writer *w, tgsi_index *index, tgsi_word word, uint32_t address);
/* `count` words from `lane` of a register on. */
tgsi_value *ir_tgsi_fetch(tgsi_writer *w, tgsi_operand from, uint32_t lane, uint32_t count);
/* Takes a constant off a sum, and gives the rest or IR_NONE. */
ir_id ir_tgsi_split_sum(const ir_module *m, ir_id sum, uint32_t *constant);

/* ---- Choosing instructions. Each gives the result of the instruction in hand, if it has one. */

/* arithmetic.c */
tgsi_value *ir_tgsi_write_arithmetic(tgsi_writer *w);
/* Words that are not zero where the condition holds, or with `*is_inverted` where it does not. */
tgsi_value *ir_tgsi_condition(tgsi_writer *w, ir_id condition, bool *is_inverted);
/* Floats that are below zero where the condition holds, or NULL. */
tgsi_value *ir_tgsi_sign_test(tgsi_writer *w, ir_id condition);

/* interface.c */
void ir_tgsi_declare(tgsi_writer *w, const char *format, ...) IR_PRINTF(2, 3);
void ir_tgsi_begin_interface(tgsi_writer *w);
tgsi_value *ir_tgsi_write_io(tgsi_writer *w);

/* memory.c */
tgsi_value *ir_tgsi_variable(tgsi_writer *w, ir_id variable);
tgsi_value *ir_tgsi_write_pointer(tgsi_writer *w);
tgsi_value *ir_tgsi_write_memory(tgsi_writer *w);
/* A buffer's, a sampler's or an image's register. */
tgsi_operand ir_tgsi_resource(tgsi_writer *w, const tgsi_value *handle);

/* textures.c */
/* The row of ir_tgsi_targets for an image type. */
uint8_t ir_tgsi_target(const tgsi_writer *w, ir_id type, bool is_shadow);
tgsi_value *ir_tgsi_write_texture(tgsi_writer *w);
tgsi_value *ir_tgsi_write_image_atomic(tgsi_writer *w);

/* ---- The later steps */

/* improve.c: trims write masks, and joins instructions that are near each other. */
void ir_tgsi_improve(tgsi_writer *w);
/* Drops every NOP. */
void ir_tgsi_compact(tgsi_program *p);
/* allocate.c: the first gives the two sides of a move one register; the second gives every value a TEMP. */
void ir_tgsi_coalesce(tgsi_writer *w);
uint32_t ir_tgsi_allocate(tgsi_writer *w, uint32_t first_temporary);
/* Sets the labels: IF and ELSE name the next part, and a loop's instructions its other end. */
void ir_tgsi_link(tgsi_program *p);
/* print.c */
char *ir_tgsi_print(tgsi_writer *w, uint32_t temporary_count, size_t *length);

/* The lanes of its register that a source reads. */
static inline uint32_t tgsi_lanes_read(const tgsi_operand *o)
{
    uint32_t lanes = 0;
    TGSI_FOR_EACH_LANE(place, o->mask)
    lanes |= 1U << o->swizzle[place];
    return lanes;
}

static inline bool tgsi_is_plain_move(const tgsi_instruction *in)
{
    return in->op == TGSI_MOV && !in->saturates && !in->operands[1].modifiers;
}

/* Makes each lane of `mask` compute what the lane `from` it did. The form must be LANES or SCALAR. */
void ir_tgsi_permute(tgsi_instruction *in, uint32_t mask, const uint8_t from[4]);

#endif
