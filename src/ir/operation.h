/* The evaluator without a module, for the interpreter, which applies one operation to many invocations. */
#ifndef IR_IR_OPERATION_H
#define IR_IR_OPERATION_H

#include "ir/evaluate.h"

/* A scalar or a vector has one column; a struct of two has two. */
typedef struct ir_grid {
    uint8_t kind, bits, rows, columns;
} ir_grid;

typedef struct ir_operation {
    ir_op op;
    uint32_t flags;
    uint32_t operand_count; /* Without literal nodes. */
    ir_grid result;
    ir_grid operands[IR_MAX_EVALUATED_OPERANDS];
    uint8_t exponent_bits;  /* Of frexp's second member. */
    uint8_t flushed_widths; /* 16 | 32 | 64: floats whose denormals count as zero. */
} ir_operation;

/* Gives false where ir_evaluate would. */
bool ir_describe_operation(const ir_module *m, ir_id instruction, ir_operation *operation);
void ir_evaluate_operation(const ir_operation *operation, const ir_lanes *operands, ir_lanes *result);

enum { IR_ALL_UNDEFINED = 0xFF, IR_MAX_BATCH = 128 };

/* Scalars side by side. A byte of `undefined` is 0 for a defined one. */
typedef struct ir_batch {
    uint64_t *bits;
    uint8_t *undefined;
} ir_batch;

/* An IR_PER_LANE operation on up to IR_MAX_BATCH scalars. The result must not overlap an operand. */
void ir_evaluate_batch(const ir_operation *operation, const ir_batch *operands, ir_batch result, uint32_t count);

/* The same for one pair of defined scalars. May set `is_undefined`, and never clears it. */
uint64_t ir_evaluate_scalar(const ir_operation *operation, uint64_t a, uint64_t b, bool *is_undefined);

/* These round as the flags IR_ROUND_... say, or to nearest even. Every NaN becomes the positive quiet one. */
uint64_t ir_round_float(double value, uint32_t width, uint32_t flags);
uint64_t ir_round_scaled(bool is_negative, uint64_t magnitude, int exponent, uint32_t width, uint32_t flags);

/* The logarithm of the gamma function's magnitude. The C library's writes to a global. */
double ir_log_gamma(double x);

#endif
