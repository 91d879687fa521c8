/* What the evaluator's files share. */
#ifndef IR_IR_EVALUATE_PARTS_H
#define IR_IR_EVALUATE_PARTS_H

#include "ir/constants.h"
#include "ir/operation.h"

/* A lanewise operation in progress. Lanes with an undefined operand are marked already. */
typedef struct ir_batch_job {
    const ir_operation *operation;
    const uint64_t *a, *b, *c; /* A missing operand repeats the first. */
    uint64_t *bits;
    uint8_t *undefined;
    uint32_t count;
} ir_batch_job;

/* Each gives false for an opcode of another family. */
bool ir_evaluate_integers(const ir_batch_job *job);
bool ir_evaluate_conversion(const ir_batch_job *job);
bool ir_evaluate_floats(const ir_batch_job *job);
bool ir_evaluate_linear(const ir_operation *operation, const ir_lanes *operands, ir_lanes *result);
bool ir_evaluate_packing(const ir_operation *operation, const ir_lanes *operands, ir_lanes *result);
bool ir_evaluate_compound_integers(const ir_operation *operation, const ir_lanes *operands, ir_lanes *result);

/* A float function of one lane that no hardware has as one instruction. Sets `is_undefined` outside its domain. */
double ir_evaluate_function(const ir_operation *operation, double a, double b, double c, bool *is_undefined);

/* Between bits and doubles, with the operation's rounding and flushing. */
void ir_widen_floats(const ir_operation *operation, uint32_t width, const uint64_t *bits, double *values, uint32_t n);
void ir_narrow_floats(const ir_operation *operation, const double *values, uint64_t *bits, uint32_t n);

/* IEEE 754's minimumNumber and maximumNumber: NaN loses, and -0 is less than +0. */
double ir_float_min(double a, double b);
double ir_float_max(double a, double b);

/* The upper `bits` of the product of two numbers of that width. */
uint64_t ir_multiply_high(uint64_t a, uint64_t b, uint32_t bits, bool is_signed);
uint64_t ir_add_saturating(uint64_t a, uint64_t b, uint32_t bits, bool is_signed);

/* -1 for zero. */
static inline int ir_highest_bit(uint64_t value)
{
    int index = value ? 0 : -1;
    for (int step = 32; step; step /= 2) {
        if (value >> step) {
            value >>= step;
            index += step;
        }
    }
    return index;
}

static inline uint32_t ir_grid_size(ir_grid grid)
{
    return (uint32_t)grid.rows * grid.columns;
}

static inline uint32_t ir_lane_mask(uint32_t count)
{
    return (uint32_t)ir_bit_mask(count);
}

#endif
