/*
 * OpenCL's functions of floats, for which no GPU instruction is precise enough. They are computed in doubles, where
 * Taylor series and plain identities lose nothing that a float can show, and no float overflows or is denormal.
 */
#include "llvm/gpu/gpu.h"

#include <math.h>

#define LN2 0.693147180559945309417
#define LN10 2.302585092994045684018
#define PI 3.141592653589793238463

typedef LLVMValueRef real;

static real k(const ir_gpu *g, double value)
{
    return ir_llvm_float(g->t->f64, value);
}

static real add(const ir_gpu *g, real a, real b)
{
    return LLVMBuildFAdd(g->b, a, b, "");
}

static real subtract(const ir_gpu *g, real a, real b)
{
    return LLVMBuildFSub(g->b, a, b, "");
}

static real times(const ir_gpu *g, real a, real b)
{
    return LLVMBuildFMul(g->b, a, b, "");
}

static real over(const ir_gpu *g, real a, real b)
{
    return LLVMBuildFDiv(g->b, a, b, "");
}

static real fused(const ir_gpu *g, real a, real b, real addend)
{
    return ir_llvm_apply(g->t, "llvm.fma", IR_LLVM_VALUES(a, b, addend));
}

static real apply(const ir_gpu *g, const char *intrinsic, real x)
{
    return ir_llvm_apply(g->t, intrinsic, &x, 1);
}

static real with_sign(const ir_gpu *g, real size, real sign)
{
    return ir_llvm_apply(g->t, "llvm.copysign", IR_LLVM_VALUES(size, sign));
}

static LLVMValueRef is(const ir_gpu *g, real x, LLVMRealPredicate test, double bound)
{
    return LLVMBuildFCmp(g->b, test, x, k(g, bound), "");
}

/* `then` where x passes the test. */
static real unless(const ir_gpu *g, real usual, real x, LLVMRealPredicate test, double bound, real then)
{
    return LLVMBuildSelect(g->b, is(g, x, test, bound), then, usual, "");
}

/* For the functions that are x near 0, where their formulas cancel. */
static real unless_tiny(const ir_gpu *g, real usual, real x)
{
    return unless(g, usual, apply(g, "llvm.fabs", x), LLVMRealOLT, 0x1p-26, x);
}

/* The sum of x^i / (first + step * i)!, for i below `count`. */
static real factorial_series(const ir_gpu *g, real x, uint32_t first, uint32_t step, uint32_t count)
{
    real sum = NULL;
    while (count--) {
        double factorial = 1;
        for (uint32_t i = 2; i <= first + step * count; i++)
            factorial *= i;
        sum = sum ? fused(g, sum, x, k(g, 1 / factorial)) : k(g, 1 / factorial);
    }
    return sum;
}

/* x times the sum of square^i / (2i + 1): atanh for the square of x, and atan for its negative. Up to 0.2. */
static real odd_series(const ir_gpu *g, real x, real square)
{
    real sum = k(g, 1. / 17);
    for (int divisor = 15; divisor > 0; divisor -= 2)
        sum = fused(g, sum, square, k(g, 1. / divisor));
    return times(g, x, sum);
}

/* ---- Exponentials and logarithms */

static real exponential(const ir_gpu *g, real x)
{
    enum { REACH = 120 };                   /* Beyond every float. */
    const double rounder = 0x1.8p52 + 1023; /* The sum has the biased exponent in its low bits. */
    x = unless(g, x, x, LLVMRealOLT, -REACH, k(g, -REACH));
    x = unless(g, x, x, LLVMRealOGT, REACH, k(g, REACH));
    real rounded = fused(g, x, k(g, 1 / LN2), k(g, rounder));
    real rest = fused(g, subtract(g, rounded, k(g, rounder)), k(g, -LN2), x);
    LLVMValueRef scale = LLVMBuildShl(g->b, ir_gpu_cast(g, rounded, g->t->i64), ir_llvm_int(g->t->i64, 52), "");
    return times(g, factorial_series(g, rest, 0, 1, 11), ir_gpu_cast(g, scale, g->t->f64));
}

static real logarithm(const ir_gpu *g, real x)
{
    const uint64_t root_of_half = 0x3FE6A09E667F3BCD;
    LLVMTypeRef i64 = g->t->i64;
    LLVMValueRef bits = ir_gpu_cast(g, x, i64);
    LLVMValueRef exponent = LLVMBuildSub(g->b, bits, ir_llvm_int(i64, root_of_half), "");
    exponent = LLVMBuildAShr(g->b, exponent, ir_llvm_int(i64, 52), "");
    bits = LLVMBuildSub(g->b, bits, LLVMBuildShl(g->b, exponent, ir_llvm_int(i64, 52), ""), "");
    real below = subtract(g, ir_gpu_cast(g, bits, g->t->f64), k(g, 1));
    real ratio = over(g, below, add(g, below, k(g, 2)));
    real half = odd_series(g, ratio, times(g, ratio, ratio));
    real whole = LLVMBuildSIToFP(g->b, LLVMBuildTrunc(g->b, exponent, g->t->i32, ""), g->t->f64, "");
    real result = fused(g, whole, k(g, LN2), add(g, half, half));
    result = unless(g, result, x, LLVMRealOEQ, INFINITY, x);
    result = unless(g, result, x, LLVMRealOEQ, 0, k(g, -INFINITY));
    return unless(g, result, x, LLVMRealULT, 0, k(g, NAN));
}

/* |x| to the power y. The sign is that of x where `whole` is odd; a negative x has no power where it is a fraction. */
static real signed_power(const ir_gpu *g, real x, real y, real whole)
{
    real size = apply(g, "llvm.fabs", x);
    real result = exponential(g, times(g, logarithm(g, size), y));
    result = unless(g, result, size, LLVMRealOEQ, 1, unless(g, size, y, LLVMRealUNO, 0, y));
    real even = times(g, apply(g, "llvm.trunc", times(g, whole, k(g, 0.5))), k(g, 2));
    real rest = apply(g, "llvm.fabs", subtract(g, whole, even));
    result = unless(g, result, rest, LLVMRealOEQ, 1, with_sign(g, result, x));
    real fraction = subtract(g, rest, apply(g, "llvm.trunc", rest));
    real of_negative = unless(g, result, fraction, LLVMRealOGT, 0, k(g, NAN));
    return unless(g, result, x, LLVMRealOLT, 0, unless(g, of_negative, size, LLVMRealOEQ, INFINITY, result));
}

static real power(const ir_gpu *g, real x, real y)
{
    real result = unless(g, signed_power(g, x, y, y), y, LLVMRealOEQ, 0, k(g, 1));
    return unless(g, result, x, LLVMRealOEQ, 1, x);
}

static real root(const ir_gpu *g, real x, real n)
{
    real result = signed_power(g, x, over(g, k(g, 1), n), n);
    /* Only an odd root keeps the sign. */
    real of_negative = unless(g, result, with_sign(g, k(g, 1), result), LLVMRealOGT, 0, k(g, NAN));
    return unless(g, unless(g, result, x, LLVMRealOLT, 0, of_negative), n, LLVMRealOEQ, 0, k(g, NAN));
}

static real hyperbolic(const ir_gpu *g, ir_op op, real x)
{
    real size = apply(g, "llvm.fabs", x);
    if (op == IR_OP_ASINH) {
        real sum = add(g, size, apply(g, "llvm.sqrt", fused(g, x, x, k(g, 1))));
        return unless_tiny(g, with_sign(g, logarithm(g, sum), x), x);
    }
    if (op == IR_OP_ACOSH) {
        real sum = add(g, x, apply(g, "llvm.sqrt", fused(g, x, x, k(g, -1))));
        return unless(g, logarithm(g, sum), x, LLVMRealOLT, 1, k(g, NAN));
    }
    if (op == IR_OP_ATANH) {
        real above = add(g, k(g, 1), x);
        return unless_tiny(g, times(g, logarithm(g, over(g, above, subtract(g, k(g, 1), x))), k(g, 0.5)), x);
    }
    real up = exponential(g, x);
    real down = over(g, k(g, 1), up);
    real sum = add(g, up, down);
    if (op == IR_OP_COSH)
        return times(g, sum, k(g, 0.5));
    real difference = subtract(g, up, down);
    return unless_tiny(g, op == IR_OP_SINH ? times(g, difference, k(g, 0.5)) : over(g, difference, sum), x);
}

/* ---- Angles */

/* In quarter turns: a whole number, right modulo 4, and the rest. */
typedef struct angle {
    real whole, rest;
} angle;

/* Each product is exact, and so is taking whole turns off it. */
static angle add_piece(const ir_gpu *g, angle a, real x, double piece)
{
    real product = times(g, x, k(g, piece));
    product = fused(g, apply(g, "llvm.rint", times(g, product, k(g, 0.25))), k(g, -4), product);
    real sum = add(g, a.rest, product);
    real whole = apply(g, "llvm.rint", sum);
    /* The whole part comes off first, since the sum may have been rounded. */
    return (angle){add(g, a.whole, whole), add(g, a.rest, subtract(g, product, whole))};
}

static angle reduce_radians(const ir_gpu *g, real x)
{
    /* 2 / pi, 28 bits at a time. */
    static const double pieces[] = {0xA2F9836p-28,  0xE4E4415p-56,  0x29FC275p-84, 0x7D1F534p-112,
                                    0xDDC0DB6p-140, 0x295993Cp-168, 0x439041Fp-196};
    enum { FOR_SMALL = 3 }; /* These serve up to 2^24. */
    angle small = {k(g, 0), k(g, 0)};
    for (uint32_t i = 0; i < FOR_SMALL; i++)
        small = add_piece(g, small, x, pieces[i]);
    LLVMBasicBlockRef from[] = {LLVMGetInsertBlock(g->b), ir_llvm_block(g->t, "")};
    LLVMBasicBlockRef done = ir_llvm_block(g->t, "");
    LLVMBuildCondBr(g->b, is(g, apply(g, "llvm.fabs", x), LLVMRealOGT, 0x1p24), from[1], done);
    LLVMPositionBuilderAtEnd(g->b, from[1]);
    angle large = small;
    for (uint32_t i = FOR_SMALL; i < IR_COUNT_OF(pieces); i++)
        large = add_piece(g, large, x, pieces[i]);
    LLVMBuildBr(g->b, done);
    LLVMPositionBuilderAtEnd(g->b, done);
    angle a;
    a.whole = LLVMBuildPhi(g->b, g->t->f64, "");
    a.rest = LLVMBuildPhi(g->b, g->t->f64, "");
    LLVMAddIncoming(a.whole, (real[]){small.whole, large.whole}, from, 2);
    LLVMAddIncoming(a.rest, (real[]){small.rest, large.rest}, from, 2);
    return a;
}

static real sine(const ir_gpu *g, angle a, uint32_t more_quarters)
{
    real x = times(g, a.rest, k(g, PI / 2));
    real square = LLVMBuildFNeg(g->b, times(g, x, x), "");
    real odd = times(g, x, factorial_series(g, square, 1, 2, 6));
    real even = factorial_series(g, square, 0, 2, 7);
    LLVMValueRef quarter = LLVMBuildFreeze(g->b, LLVMBuildFPToSI(g->b, a.whole, g->t->i32, ""), "");
    quarter = LLVMBuildAdd(g->b, quarter, ir_gpu_u32(g, more_quarters), "");
    real size = LLVMBuildSelect(g->b, LLVMBuildTrunc(g->b, quarter, g->t->i1, ""), even, odd, "");
    LLVMValueRef is_negative = LLVMBuildTrunc(g->b, ir_gpu_bits(g, quarter, 1, 1), g->t->i1, "");
    return LLVMBuildSelect(g->b, is_negative, LLVMBuildFNeg(g->b, size, ""), size, "");
}

static real circular(const ir_gpu *g, ir_op op, real x)
{
    angle a = reduce_radians(g, x);
    if (op == IR_OP_COS)
        return sine(g, a, 1);
    real result = sine(g, a, 0);
    return unless_tiny(g, op == IR_OP_SIN ? result : over(g, result, sine(g, a, 1)), x);
}

static real circular_of_half_turns(const ir_gpu *g, ir_op op, real x)
{
    angle a = add_piece(g, (angle){k(g, 0), k(g, 0)}, x, 2);
    real across = add(g, sine(g, a, 1), k(g, 0)); /* Its zeros are positive, and the sine's have the sign of x. */
    if (op == IR_OP_COSPI)
        return across;
    real up = sine(g, a, 0);
    up = unless(g, up, up, LLVMRealOEQ, 0, with_sign(g, k(g, 0), x));
    return op == IR_OP_SINPI ? up : over(g, up, across);
}

static real angle_of(const ir_gpu *g, real y, real x)
{
    real up = apply(g, "llvm.fabs", y);
    real across = apply(g, "llvm.fabs", x);
    LLVMValueRef is_steep = LLVMBuildFCmp(g->b, LLVMRealOGT, up, across, "");
    real less = LLVMBuildSelect(g->b, is_steep, across, up, "");
    real slope = over(g, less, LLVMBuildSelect(g->b, is_steep, up, across, ""));
    /* Two zeros, or two infinities. */
    real of_equals = unless(g, k(g, 1), up, LLVMRealOEQ, 0, up);
    slope = LLVMBuildSelect(g->b, LLVMBuildFCmp(g->b, LLVMRealOEQ, up, across, ""), of_equals, slope, "");
    for (uint32_t halvings = 0; halvings < 2; halvings++)
        slope = over(g, slope, add(g, apply(g, "llvm.sqrt", fused(g, slope, slope, k(g, 1))), k(g, 1)));
    real result = times(g, odd_series(g, slope, LLVMBuildFNeg(g->b, times(g, slope, slope), "")), k(g, 4));
    result = LLVMBuildSelect(g->b, is_steep, subtract(g, k(g, PI / 2), result), result, "");
    real behind = subtract(g, k(g, PI), result);
    return with_sign(g, unless(g, result, with_sign(g, k(g, 1), x), LLVMRealOLT, 0, behind), y);
}

static real inverse_circular(const ir_gpu *g, ir_op op, real x, real y)
{
    if (op == IR_OP_ATAN2 || op == IR_OP_ATAN2PI || op == IR_OP_ATAN || op == IR_OP_ATANPI)
        return angle_of(g, x, y ? y : k(g, 1));
    real other = apply(g, "llvm.sqrt", fused(g, LLVMBuildFNeg(g->b, x, ""), x, k(g, 1)));
    return op == IR_OP_ASIN || op == IR_OP_ASINPI ? angle_of(g, x, other) : angle_of(g, other, x);
}

/* ---- Remainders */

/* Exact: each step takes off at most 28 bits of the quotient, which has at most 277. */
static real truncated_remainder(const ir_gpu *g, real x, real y)
{
    real divisor = apply(g, "llvm.fabs", y);
    real size = apply(g, "llvm.fabs", x);
    real rest = size;
    for (int shift = 252; shift >= 0; shift -= 28) {
        real step = times(g, divisor, k(g, ldexp(1, shift)));
        rest = fused(g, LLVMBuildFNeg(g->b, apply(g, "llvm.trunc", over(g, rest, step)), ""), step, rest);
    }
    return LLVMBuildSelect(g->b, LLVMBuildFCmp(g->b, LLVMRealOLT, size, divisor, ""), x, with_sign(g, rest, x), "");
}

static real floored_remainder(const ir_gpu *g, real x, real y)
{
    real rest = truncated_remainder(g, x, y);
    real wrapped = add(g, rest, y);
    return with_sign(g, unless(g, rest, times(g, rest, y), LLVMRealOLT, 0, wrapped), y);
}

static real nearest_remainder(const ir_gpu *g, real x, real y)
{
    real rest = truncated_remainder(g, x, add(g, y, y));
    real quotient = apply(g, "llvm.rint", over(g, rest, y));
    rest = unless(g, fused(g, LLVMBuildFNeg(g->b, quotient, ""), y, rest), quotient, LLVMRealOEQ, 0, rest);
    return unless(g, rest, rest, LLVMRealOEQ, 0, with_sign(g, k(g, 0), x));
}

/* ---- All of them */

static real compute(const ir_gpu *g, ir_op op, real x, real y)
{
    /* clang-format off */
    switch (op) {
    case IR_OP_EXP:       return exponential(g, x);
    case IR_OP_EXP10:     return exponential(g, times(g, x, k(g, LN10)));
    case IR_OP_EXPM1:     return unless_tiny(g, subtract(g, exponential(g, x), k(g, 1)), x);
    case IR_OP_LOG:       return logarithm(g, x);
    case IR_OP_LOG2:      return times(g, logarithm(g, x), k(g, 1 / LN2));
    case IR_OP_LOG10:     return times(g, logarithm(g, x), k(g, 1 / LN10));
    case IR_OP_LOG1P:     return unless_tiny(g, logarithm(g, add(g, x, k(g, 1))), x);
    case IR_OP_POW:
    case IR_OP_POWN:      return power(g, x, y);
    case IR_OP_POWR:      return exponential(g, times(g, logarithm(g, x), y));
    case IR_OP_ROOTN:     return root(g, x, y);
    case IR_OP_CBRT:      return signed_power(g, x, k(g, 1. / 3), k(g, 3));
    case IR_OP_SIN:
    case IR_OP_COS:
    case IR_OP_TAN:       return circular(g, op, x);
    case IR_OP_SINPI:
    case IR_OP_COSPI:
    case IR_OP_TANPI:     return circular_of_half_turns(g, op, x);
    case IR_OP_ASIN:
    case IR_OP_ACOS:
    case IR_OP_ATAN:
    case IR_OP_ATAN2:     return inverse_circular(g, op, x, y);
    case IR_OP_ASINPI:
    case IR_OP_ACOSPI:
    case IR_OP_ATANPI:
    case IR_OP_ATAN2PI:   return times(g, inverse_circular(g, op, x, y), k(g, 1 / PI));
    case IR_OP_FREM:
    case IR_OP_CL_FMOD:   return truncated_remainder(g, x, y);
    case IR_OP_FMOD:      return floored_remainder(g, x, y);
    case IR_OP_REMAINDER: return nearest_remainder(g, x, y);
    default:              return op >= IR_OP_SINH && op <= IR_OP_ATANH ? hyperbolic(g, op, x) : NULL;
    }
    /* clang-format on */
}

static real widen(const ir_gpu *g, LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind ? LLVMBuildSIToFP(g->b, value, g->t->f64, "")
                                                                     : LLVMBuildFPExt(g->b, value, g->t->f64, "");
}

LLVMValueRef ir_gpu_opencl_function(ir_gpu *g, ir_id id, LLVMValueRef *operands)
{
    ir_op op = ir_op_of(g->m, id);
    ir_shape shape = ir_shape_of(g->m, id);
    LLVMValueRef lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++) {
        real x = shape.bits < 64 ? widen(g, ir_gpu_lane(g, operands[0], i)) : NULL;
        real y = x && ir_operand_count(g->m, id) > 1 ? widen(g, ir_gpu_lane(g, operands[1], i)) : NULL;
        real result = x ? compute(g, op, x, y) : NULL;
        if (!result)
            ir_gpu_refuse(g, id, "%s%s at OpenCL's precision", ir_op_name(op), x ? "" : " of doubles");
        lanes[i] = ir_gpu_narrow(g, LLVMBuildFPTrunc(g->b, result, g->t->f32, ""), ir_llvm_element(operands[0]));
    }
    return ir_llvm_join(g->t, lanes, shape.lanes);
}
