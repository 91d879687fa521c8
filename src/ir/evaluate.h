/* What pure arithmetic computes. Constant folding and the interpreter share this, so they cannot disagree. */
#ifndef IR_IR_EVALUATE_H
#define IR_IR_EVALUATE_H

#include "ir/module.h"

/*
 * A scalar, a vector, a matrix (column after column), or the two-member struct that some opcodes give (member after
 * member). Each lane holds its bits zero-extended.
 */
typedef struct ir_lanes {
    uint64_t lane[2 * IR_MAX_LANES];
    uint32_t undefined; /* A bit per lane. */
} ir_lanes;

enum { IR_MAX_EVALUATED_OPERANDS = 4 };

/* How many lanes a value of this type takes, or 0 if it does not fit ir_lanes. */
uint32_t ir_lane_count(const ir_module *m, ir_id type);

/*
 * Computes a valid instruction from one ir_lanes per operand; those of literal nodes are not read. Gives false if it
 * is not arithmetic on such values: construct, extract, insert and shuffle are not, nor is anything on pointers.
 * Lanes that SPIR-V leaves undefined, or that depend on undefined lanes, are marked, and still get a fixed value.
 * Floats keep denormals and round to nearest even unless the instruction's flags say otherwise.
 */
bool ir_evaluate(const ir_module *m, ir_id instruction, const ir_lanes *operands, ir_lanes *result);

/* Floats of 16, 32 or 64 bits. Narrowing rounds to nearest even. */
double ir_float_value(uint64_t bits, uint32_t width);
uint64_t ir_float_bits(double value, uint32_t width);

#endif
