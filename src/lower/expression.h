/*
 * Lowerings as nested expressions:
 *
 *     ir_id carry = IR_EMIT(b, IR_X(SELECT, type, IR_X(ULT, IR_X(IADD, x, y), x), IR_K(1), IR_K(0)));
 *
 * The macros only list words, which are built from left to right, so the output does not depend on the host compiler.
 * An operand is a value, a nested IR_X, or a constant that takes its type from the other operands.
 *
 * The result has the type of the first operand that is not a constant (of a select's arms), or is a bool for a test.
 * F2U, F2S, U2F, S2F and BITCAST give the other kind of number at the same width. To ask for another result, put its
 * scalar or vector type before the operands; a conversion to the same width is then just a cast.
 * Scalars are spread over the lanes of the widest operand, and signedness is cast wherever the opcode is strict.
 */
#ifndef IR_LOWER_EXPRESSION_H
#define IR_LOWER_EXPRESSION_H

#include "ir/builder.h"

typedef enum ir_term {
    IR_TERM_VALUE,
    IR_TERM_OPEN,
    IR_TERM_CLOSE,
    IR_TERM_SLOT,
    IR_TERM_NUMBER, /* This and the rest are constants. */
    IR_TERM_WIDTH,
    IR_TERM_FRACTION,
    IR_TERM_BIAS,
    IR_TERM_ENDLESS,
    IR_TERM_TOP,
    IR_TERM_BITS,
    IR_TERM_REAL
} ir_term;

#define IR_TERM(kind, payload) ((uint32_t)IR_TERM_##kind << 26 | ((uint32_t)(payload)&0x3FFFFFFU))
#define IR_TWO_WORDS(bits) (uint32_t)(uint64_t)(bits), (uint32_t)((uint64_t)(bits) >> 32)

#define IR_X(op, ...) IR_APPLY(IR_OP_##op, __VA_ARGS__)
#define IR_APPLY(op, ...) IR_TERM(OPEN, op), __VA_ARGS__, IR_TERM(CLOSE, 0)

/* A whole number of less than 2^25 in size, as an integer, a float or a bool. */
#define IR_K(number) IR_TERM(NUMBER, number)
/* The type's width in bits, plus a number. */
#define IR_WIDTH(plus) IR_TERM(WIDTH, plus)
/* Of a float as wide as the type: its fraction's digits and its exponent's bias, plus a number; and infinity's bits. */
#define IR_FRACTION(plus) IR_TERM(FRACTION, plus)
#define IR_BIAS(plus) IR_TERM(BIAS, plus)
#define IR_INFINITY IR_TERM(ENDLESS, 0)
/* The bits of the type's top bit, plus a number: IR_TOP(-1) is the largest signed integer. */
#define IR_TOP(plus) IR_TERM(TOP, plus)
/* Any bits, cut to the type's width. */
#define IR_BITS(bits) IR_TERM(BITS, 0), IR_TWO_WORDS(bits)
/* A float of less than 128 in size, in steps of 2^-56. The second is that times 2^exponent. */
#define IR_REAL(value) IR_TERM(REAL, 0), IR_TWO_WORDS((int64_t)((value)*0x1p56))
#define IR_SCALED(value, exponent) IR_TERM(REAL, exponent), IR_TWO_WORDS((int64_t)((value)*0x1p56))
/* In a static table, which can hold no ids: `slots[index]`. */
#define IR_SLOT(index) IR_TERM(SLOT, index)

#define IR_EMIT(b, ...) IR_EMIT_WITH(b, 0, __VA_ARGS__)
/* `flags` go to each instruction on floats that can have them. Take them from ir_float_flags. */
#define IR_EMIT_WITH(b, flags, ...) ir_emit(b, flags, NULL, &(const uint32_t *){(const uint32_t[]){__VA_ARGS__}})

/* Builds one expression, and moves `terms` past it. */
ir_id ir_emit(ir_builder *b, uint32_t flags, const ir_id *slots, const uint32_t **terms);

/* The flags of an instruction that those which replace it should keep: exactness and relaxed precision. */
static inline uint32_t ir_float_flags(const ir_module *m, ir_id id)
{
    return ir_at(m, id)->flags & (IR_EXACT | IR_RELAXED);
}

/* Constants of a value's type. */
ir_id ir_bits_like(ir_module *m, ir_id value, uint64_t bits);
ir_id ir_real_like(ir_module *m, ir_id value, double real);

/* A scalar or vector type. Integers are unsigned. */
ir_id ir_number_type(ir_module *m, ir_kind kind, uint32_t bits, uint32_t lanes);

/* An extract, found without making one if the composite is a construct. */
ir_id ir_build_part(ir_builder *b, ir_id composite, uint32_t index);
/* A lane of a vector, or a scalar itself. */
ir_id ir_build_lane(ir_builder *b, ir_id value, uint32_t lane);
/* `count` lanes from `first` on. */
ir_id ir_build_lanes(ir_builder *b, ir_id value, uint32_t first, uint32_t count);
/* A vector of these scalars and vectors, cast to the first one's signedness. One part is given back as it is. */
ir_id ir_build_vector(ir_builder *b, const ir_id *parts, uint32_t count);
#define IR_VECTOR(b, ...) ir_build_vector(b, (const ir_id[]){__VA_ARGS__}, IR_COUNT_ARGUMENTS(__VA_ARGS__))
/* A scalar in every lane. A vector is given back as it is. */
ir_id ir_build_splat(ir_builder *b, ir_id value, uint32_t lanes);

#endif
