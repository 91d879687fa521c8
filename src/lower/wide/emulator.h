/*
 * Builds IR from routines, which are written in a small language on booleans and unsigned integers of 32 and 64 bits:
 *
 *     name(a, b) x = a + 1; repeat (32; x, b) { x = x << 1; b = b ^ x; } x < b ? x : other(b)
 *
 * The last expression is the result. The operators are C's, but comparisons bind less tightly than | ^ &, and both
 * sides of && || ?: are computed. Operands widen, and become booleans, as in C. `repeat` lists the variables that it
 * changes. Built in are lo, hi, join, wide (by zeros), signed_wide, slt and sshr, and on 32 bits clz, mul_high,
 * bit_count and bit_reverse. The names in `ir_setting` are constants that describe the instruction being lowered.
 *
 * A routine that is named after an opcode lowers it, one lane at a time. It takes and gives floats as their bits. One
 * with "_second" after the name gives the second member of a struct, and one with "_saturated" is for that flag.
 */
#ifndef IR_LOWER_WIDE_EMULATOR_H
#define IR_LOWER_WIDE_EMULATOR_H

#include "base/map.h"
#include "lower/wide/words.h"

typedef struct ir_routine {
    uint32_t traits; /* The class of operations that it is in, if it lowers an opcode, and IR_SHARED. */
    const char *text;
} ir_routine;

enum { IR_SHARED = 1 << 16 }; /* Becomes a function, where others are expanded in place. */

#define IR_QUOTE(...) #__VA_ARGS__
#define IR_ROUTINE(traits, ...) {traits, IR_QUOTE(__VA_ARGS__)},

/* A format is its width, the bits of its fraction, and the largest value of its exponent field. */
typedef enum ir_setting {
    IR_FROM_BITS,
    IR_FROM_FRACTION,
    IR_FROM_FIELD,
    IR_TO_BITS,
    IR_TO_FRACTION,
    IR_TO_FIELD,
    IR_NEAREST, /* From here on, booleans. */
    IR_UPWARD,
    IR_DOWNWARD,
    IR_IS_OPENCL,
    IR_SETTING_COUNT
} ir_setting;

/* Values that were split lately, within one instruction's code and one region. */
typedef struct ir_recent_splits {
    ir_id values[8], words[8][2];
    uint32_t count;
} ir_recent_splits;

typedef struct ir_emulator ir_emulator;

/* As an ir_rewriter, for instructions that touch the emulator's kind. */
typedef ir_id (*ir_emulation)(ir_emulator *e, ir_id id);

struct ir_emulator {
    ir_builder b;
    ir_emulation lower;
    const ir_routine *routines; /* Ends with one that has no text. */
    ir_kind kind;               /* Of the 64-bit numbers to lower. */
    uint32_t classes;
    uint32_t truncated_widths, flushed_widths; /* Floats that the entry points round to zero, or flush. */
    uint32_t disputed_widths;                  /* Those on which they disagree. */
    uint32_t settings[IR_SETTING_COUNT];
    ir_id u32, u64, product_type;
    ir_recent_splits recent;
    ir_map functions;
    uint8_t found[IR_OP_COUNT]; /* For each opcode that was looked up, 2 + its routine's index, or 1 for none. */
};

/* language.c */
const ir_routine *ir_find_routine(const ir_emulator *e, const char *text, size_t length);
/* NULL unless the opcode has a routine in one of the emulator's classes. */
const ir_routine *ir_routine_for(ir_emulator *e, ir_op op);
ir_id ir_run_routine(ir_emulator *e, const ir_routine *routine, const ir_id *arguments);
ir_id ir_run_named(ir_emulator *e, const char *text, const ir_id *arguments);

/* emulator.c: the routines that both kinds use. */
extern const ir_routine ir_common_routines[];

bool ir_emulate_each(ir_module *m, const ir_routine *routines, ir_kind kind, uint32_t classes, ir_emulation lower);

/* Lowers an instruction by its routine, or gives it back. */
ir_id ir_emulate(ir_emulator *e, ir_id id);

/* Says it with simpler operations, as lower-alu would, and lowers those. */
ir_id ir_emulate_expanded(ir_emulator *e, ir_id id);

/* groups.c: the same for subgroup operations. Sums are lowered in turn, if the emulator has a routine for them. */
ir_id ir_emulate_group(ir_emulator *e, ir_id id);
/* Only those that move values between invocations. */
ir_id ir_split_group_move(ir_builder *b, ir_id id);

#endif
