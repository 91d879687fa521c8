/*
 * Floats, lane by lane: widen to double, compute, round once. A double has over twice the digits of a float, so the
 * basic operations come out correctly rounded at every width.
 */
#include "ir/evaluate_parts.h"

#include <math.h>
#include <string.h>

typedef struct float_job {
    const ir_batch_job *job;
    double a[IR_MAX_BATCH], b[IR_MAX_BATCH], c[IR_MAX_BATCH];
    double result[IR_MAX_BATCH];
} float_job;

double ir_float_min(double a, double b)
{
    return a < b || isnan(b) || (a == b && signbit(a)) ? a : b;
}

double ir_float_max(double a, double b)
{
    return a > b || isnan(b) || (a == b && signbit(b)) ? a : b;
}

/* An inexact sum gets an odd last digit, so that narrowing it in any direction rounds as the true sum would. */
static double add_for_narrowing(double a, double b)
{
    double sum = a + b;
    double part_b = sum - a;
    double error = (a - (sum - part_b)) + (b - part_b);
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    if (!isfinite(sum) || error == 0 || bits & 1)
        return sum;
    bits = (error > 0) == (sum > 0) ? bits + 1 : bits - 1;
    memcpy(&sum, &bits, sizeof sum);
    return sum;
}

static double sign_of(double x)
{
    if (isnan(x))
        return 0;
    return x == 0 ? x : copysign(1, x);
}

static double undefined_if(bool condition, uint8_t *undefined, double value)
{
    if (condition)
        *undefined = IR_ALL_UNDEFINED;
    return value;
}

static bool is_normal(double x, uint32_t width)
{
    if (width == 64)
        return isnormal(x);
    return isfinite(x) && fabs(x) >= (width == 32 ? 0x1p-126 : 0x1p-14);
}

static uint64_t next_after(uint64_t bits, double from, double toward, uint32_t width)
{
    if (isunordered(from, toward) || from == toward)
        return ir_float_bits(isnan(from) ? from : toward, width);
    if (from == 0)
        return (uint64_t)(toward < 0) << (width - 1) | 1;
    return (from < toward) == (from > 0) ? bits + 1 : bits - 1;
}

static int64_t integer_exponent(double x)
{
    if (x == 0)
        return INT32_MIN;
    return isfinite(x) ? ilogb(x) : INT32_MAX;
}

/* Each case is a loop of its own, so that a batch pays for one dispatch. */
#define EACH(out, expression)            \
    for (size_t i = 0; i < count; i++) { \
        const double a = f->a[i];        \
        (out)[i] = (expression);         \
    }                                    \
    return true
#define BITS(expression) EACH(bits, (uint64_t)(expression))
#define VALUE(expression) EACH(f->result, expression)

static bool evaluate_to_bits(const float_job *f)
{
    const ir_operation *operation = f->job->operation;
    const size_t count = f->job->count;
    const double *b = f->b;
    uint64_t *bits = f->job->bits;
    /* clang-format off */
    switch (operation->op) {
    case IR_OP_FNE: case IR_OP_LESS_OR_GREATER: BITS(a < b[i] || a > b[i]);
    case IR_OP_FEQ:       BITS(a == b[i]);
    case IR_OP_FLT:       BITS(a < b[i]);
    case IR_OP_FLE:       BITS(a <= b[i]);
    case IR_OP_FGT:       BITS(a > b[i]);
    case IR_OP_FGE:       BITS(a >= b[i]);
    case IR_OP_FEQU:      BITS(!(a < b[i] || a > b[i]));
    case IR_OP_FNEU:      BITS(a != b[i]);
    case IR_OP_FLTU:      BITS(!(a >= b[i]));
    case IR_OP_FLEU:      BITS(!(a > b[i]));
    case IR_OP_FGTU:      BITS(!(a <= b[i]));
    case IR_OP_FGEU:      BITS(!(a < b[i]));
    case IR_OP_ORDERED:   BITS(!isunordered(a, b[i]));
    case IR_OP_UNORDERED: BITS(isunordered(a, b[i]) != 0);
    case IR_OP_IS_NAN:    BITS(isnan(a) != 0);
    case IR_OP_IS_INF:    BITS(isinf(a) != 0);
    case IR_OP_IS_FINITE: BITS(isfinite(a) != 0);
    case IR_OP_IS_NORMAL: BITS(is_normal(a, operation->operands[0].bits));
    case IR_OP_ILOGB:     BITS((uint64_t)integer_exponent(a) & ir_bit_mask(operation->result.bits));
    case IR_OP_NEXTAFTER: BITS(next_after(f->job->a[i], a, b[i], operation->result.bits));
    default:              return false;
    }
    /* clang-format on */
}

static bool evaluate_basic(float_job *f)
{
    const ir_operation *operation = f->job->operation;
    const size_t count = f->job->count;
    const double *b = f->b;
    const double *c = f->c;
    uint8_t *undefined = f->job->undefined;
    const bool is_opencl = operation->flags & IR_OPENCL;
    const bool is_narrow = operation->result.bits < 64;
    const bool is_directed = is_narrow && operation->flags & IR_ROUNDING;
    /* clang-format off */
    switch (operation->op) {
    case IR_OP_FDIV: case IR_OP_HALF_DIVIDE: case IR_OP_NATIVE_DIVIDE:
        VALUE(a / b[i]);
    case IR_OP_FMA: case IR_OP_FUSED_FMA: case IR_OP_MAD:
        VALUE(is_narrow ? add_for_narrowing(a * b[i], c[i]) : fma(a, b[i], c[i]));
    case IR_OP_FCONVERT: case IR_OP_FNARROW:
        VALUE(a);
    case IR_OP_FADD:       VALUE(is_directed ? add_for_narrowing(a, b[i]) : a + b[i]);
    case IR_OP_FSUB:       VALUE(is_directed ? add_for_narrowing(a, -b[i]) : a - b[i]);
    case IR_OP_FMUL:       VALUE(a * b[i]);
    case IR_OP_FSIGN:      VALUE(sign_of(a));
    case IR_OP_FLOOR:      VALUE(floor(a));
    case IR_OP_CEIL:       VALUE(ceil(a));
    case IR_OP_TRUNC:      VALUE(trunc(a));
    case IR_OP_ROUND:      VALUE(is_opencl ? round(a) : rint(a));
    case IR_OP_ROUND_EVEN: VALUE(rint(a));
    case IR_OP_FRACT:      VALUE(a - floor(a));
    case IR_OP_STEP:       VALUE(b[i] < a ? 0 : 1);
    case IR_OP_MIX:        VALUE(is_opencl ? a + (b[i] - a) * c[i] : a * (1 - c[i]) + b[i] * c[i]);
    case IR_OP_NMIN:       VALUE(ir_float_min(a, b[i]));
    case IR_OP_NMAX:       VALUE(ir_float_max(a, b[i]));
    case IR_OP_FMIN:       VALUE(undefined_if(isunordered(a, b[i]), &undefined[i], ir_float_min(a, b[i])));
    case IR_OP_FMAX:       VALUE(undefined_if(isunordered(a, b[i]), &undefined[i], ir_float_max(a, b[i])));
    case IR_OP_NCLAMP:     VALUE(undefined_if(b[i] > c[i], &undefined[i], ir_float_min(ir_float_max(a, b[i]), c[i])));
    case IR_OP_FCLAMP:     VALUE(undefined_if(isnan(a) || !(b[i] <= c[i]), &undefined[i],
                                              ir_float_min(ir_float_max(a, b[i]), c[i])));
    default:               return false;
    }
    /* clang-format on */
}

static void widen_operand(const ir_batch_job *job, uint32_t index, const uint64_t *bits, double *values)
{
    ir_grid grid = job->operation->operands[index];
    if (grid.kind == IR_KIND_FLOAT) {
        ir_widen_floats(job->operation, grid.bits, bits, values, job->count);
        return;
    }
    for (uint32_t i = 0; i < job->count; i++)
        values[i] = (double)ir_sign_extend(bits[i], grid.bits);
}

/* Fast-math flags promise that no operand or result is a NaN, or an infinity. */
static void check_promises(const ir_batch_job *job, ir_grid grid, const uint64_t *bits)
{
    uint32_t flags = job->operation->flags;
    for (uint32_t i = 0; grid.kind == IR_KIND_FLOAT && i < job->count; i++) {
        double value = ir_float_value(bits[i], grid.bits);
        if ((flags & (IR_NO_NAN | IR_ALLOW_ALL) && isnan(value)) ||
            (flags & (IR_NO_INF | IR_ALLOW_ALL) && isinf(value)))
            job->undefined[i] = IR_ALL_UNDEFINED;
    }
}

static void evaluate_functions(float_job *f)
{
    const ir_operation *operation = f->job->operation;
    for (uint32_t i = 0; i < f->job->count; i++) {
        bool is_undefined = false;
        f->result[i] = ir_evaluate_function(operation, f->a[i], operation->operand_count > 1 ? f->b[i] : 0,
                                            operation->operand_count > 2 ? f->c[i] : 0, &is_undefined);
        if (is_undefined)
            f->job->undefined[i] = IR_ALL_UNDEFINED;
    }
}

bool ir_evaluate_floats(const ir_batch_job *job)
{
    const ir_operation *operation = job->operation;
    float_job f;
    f.job = job;
    widen_operand(job, 0, job->a, f.a);
    if (operation->operand_count > 1)
        widen_operand(job, 1, job->b, f.b);
    if (operation->operand_count > 2)
        widen_operand(job, 2, job->c, f.c);
    if (!evaluate_to_bits(&f)) {
        if (!evaluate_basic(&f))
            evaluate_functions(&f);
        ir_narrow_floats(operation, f.result, job->bits, job->count);
    }
    if (operation->flags & IR_FAST_MATH) {
        check_promises(job, operation->operands[0], job->a);
        check_promises(job, operation->operands[1], job->b);
        check_promises(job, operation->operands[2], job->c);
        check_promises(job, operation->result, job->bits);
    }
    return true;
}
