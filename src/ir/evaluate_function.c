/* The mathematical functions of GLSL.std.450 and OpenCL.std, in double precision. */
#include "ir/evaluate_parts.h"

#include <math.h>

static const double pi = 3.14159265358979323846;

/* Reduces the argument exactly, so that whole and half turns give exact values. */
static double sin_pi(double x)
{
    double turn = remainder(x, 2);
    if (fabs(turn) > 0.5)
        turn = copysign(1, turn) - turn;
    return turn == 0 ? copysign(0, x) : sin(pi * turn);
}

static double cos_pi(double x)
{
    return sin(pi * (0.5 - fabs(remainder(x, 2))));
}

double ir_log_gamma(double x)
{
    if (isinf(x) || (x <= 0 && x == floor(x)))
        return INFINITY;
    if (fabs(x) < 0x1p-60)
        return -log(fabs(x));
    if (!(fabs(x) > 150))
        return log(fabs(tgamma(x)));
    /* Stirling's series, and the reflection formula. */
    double y = fabs(x);
    double tail = (1.0 / 12 - (1.0 / 360 - 1 / (1260 * y * y)) / (y * y)) / y;
    double value = y * (log(y) - 1) + 0.5 * log(2 * pi / y) + tail;
    return x > 0 ? value : log(pi / fabs(y * sin_pi(y))) - value;
}

static double power_of_positive(double x, double y)
{
    if (x < 0 || isunordered(x, y) || (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y)))
        return NAN;
    return pow(fabs(x), y);
}

static double root(double x, double n)
{
    bool is_odd = fmod(n, 2) != 0;
    if (n == 0 || (x < 0 && !is_odd))
        return NAN;
    /* 1 / n is inexact, and the power magnifies its error; a second factor takes that back. */
    double inverse = 1 / n;
    double value = pow(fabs(x), inverse);
    if (isnormal(value))
        value += value * (fma(-inverse, n, 1) / n * log(fabs(x)));
    return is_odd ? copysign(value, x) : value;
}

static double floored_remainder(double a, double b)
{
    double rest = fmod(a, b);
    if (rest == 0)
        return 0;
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double smoothstep(double low, double high, double x)
{
    double t = ir_float_min(ir_float_max((x - low) / (high - low), 0), 1);
    return t * t * (3 - 2 * t);
}

static double by_magnitude(double a, double b, bool wants_larger)
{
    if (fabs(a) > fabs(b))
        return wants_larger ? a : b;
    if (fabs(b) > fabs(a))
        return wants_larger ? b : a;
    return wants_larger ? ir_float_max(a, b) : ir_float_min(a, b);
}

static double scale(double x, double exponent)
{
    return ldexp(x, (int)fmin(fmax(exponent, -5000), 5000));
}

static bool scaling_overflows(double x, double exponent, uint32_t width)
{
    double largest = width == 64 ? 1024 : 128;
    return exponent > (width == 16 ? 16 : largest) ||
           (isfinite(x) && isinf(ir_float_value(ir_float_bits(scale(x, exponent), width), width)));
}

static bool is_outside_domain(const ir_operation *operation, double a, double b, double c)
{
    bool is_glsl = !(operation->flags & IR_OPENCL);
    /* clang-format off */
    switch (operation->op) {
    case IR_OP_FREM: case IR_OP_FMOD:                   return b == 0;
    case IR_OP_ASIN: case IR_OP_ACOS:                   return is_glsl && fabs(a) > 1;
    case IR_OP_LOG: case IR_OP_LOG2: case IR_OP_RSQRT:  return is_glsl && a <= 0;
    case IR_OP_SQRT:       return is_glsl && a < 0;
    case IR_OP_ACOSH:      return is_glsl && a < 1;
    case IR_OP_ATANH:      return is_glsl && fabs(a) >= 1;
    case IR_OP_ATAN2:      return is_glsl && a == 0 && b == 0;
    case IR_OP_POW:        return is_glsl && (a < 0 || (a == 0 && b <= 0));
    case IR_OP_LDEXP:      return is_glsl && scaling_overflows(a, b, operation->result.bits);
    case IR_OP_SMOOTHSTEP: return !(a < b) || isnan(c);
    default:               return false;
    }
    /* clang-format on */
}

double ir_evaluate_function(const ir_operation *operation, double a, double b, double c, bool *is_undefined)
{
    *is_undefined = is_outside_domain(operation, a, b, c);
    /* clang-format off */
    switch (operation->op) {
    case IR_OP_SIN: case IR_OP_HALF_SIN: case IR_OP_NATIVE_SIN:       return sin(a);
    case IR_OP_COS: case IR_OP_HALF_COS: case IR_OP_NATIVE_COS:       return cos(a);
    case IR_OP_TAN: case IR_OP_HALF_TAN: case IR_OP_NATIVE_TAN:       return tan(a);
    case IR_OP_EXP: case IR_OP_HALF_EXP: case IR_OP_NATIVE_EXP:       return exp(a);
    case IR_OP_EXP2: case IR_OP_HALF_EXP2: case IR_OP_NATIVE_EXP2:    return exp2(a);
    case IR_OP_EXP10: case IR_OP_HALF_EXP10: case IR_OP_NATIVE_EXP10: return pow(10, a);
    case IR_OP_LOG: case IR_OP_HALF_LOG: case IR_OP_NATIVE_LOG:       return log(a);
    case IR_OP_LOG2: case IR_OP_HALF_LOG2: case IR_OP_NATIVE_LOG2:    return log2(a);
    case IR_OP_LOG10: case IR_OP_HALF_LOG10: case IR_OP_NATIVE_LOG10: return log10(a);
    case IR_OP_SQRT: case IR_OP_HALF_SQRT: case IR_OP_NATIVE_SQRT:    return sqrt(a);
    case IR_OP_RSQRT: case IR_OP_HALF_RSQRT: case IR_OP_NATIVE_RSQRT: return 1 / sqrt(a);
    case IR_OP_POWR: case IR_OP_HALF_POWR: case IR_OP_NATIVE_POWR:    return power_of_positive(a, b);
    case IR_OP_HALF_RECIP: case IR_OP_NATIVE_RECIP:                   return 1 / a;
    case IR_OP_POW: case IR_OP_POWN:                                  return pow(a, b);
    case IR_OP_FREM: case IR_OP_CL_FMOD:                              return fmod(a, b);
    case IR_OP_FMOD:       return floored_remainder(a, b);
    case IR_OP_REMAINDER:  return remainder(a, b);
    case IR_OP_RADIANS:    return a * (pi / 180);
    case IR_OP_DEGREES:    return a * (180 / pi);
    case IR_OP_ASIN:       return asin(a);
    case IR_OP_ACOS:       return acos(a);
    case IR_OP_ATAN:       return atan(a);
    case IR_OP_ATAN2:      return atan2(a, b);
    case IR_OP_SINH:       return sinh(a);
    case IR_OP_COSH:       return cosh(a);
    case IR_OP_TANH:       return tanh(a);
    case IR_OP_ASINH:      return asinh(a);
    case IR_OP_ACOSH:      return acosh(a);
    case IR_OP_ATANH:      return atanh(a);
    case IR_OP_SINPI:      return sin_pi(a);
    case IR_OP_COSPI:      return cos_pi(a);
    case IR_OP_TANPI:      return sin_pi(a) / cos_pi(a);
    case IR_OP_ASINPI:     return asin(a) / pi;
    case IR_OP_ACOSPI:     return acos(a) / pi;
    case IR_OP_ATANPI:     return atan(a) / pi;
    case IR_OP_ATAN2PI:    return atan2(a, b) / pi;
    case IR_OP_CBRT:       return cbrt(a);
    case IR_OP_ROOTN:      return root(a, b);
    case IR_OP_HYPOT:      return hypot(a, b);
    case IR_OP_EXPM1:      return expm1(a);
    case IR_OP_LOG1P:      return log1p(a);
    case IR_OP_LOGB:       return logb(a);
    case IR_OP_LDEXP:      return scale(a, b);
    case IR_OP_ERF:        return erf(a);
    case IR_OP_ERFC:       return erfc(a);
    case IR_OP_TGAMMA:     return tgamma(a);
    case IR_OP_LGAMMA:     return ir_log_gamma(a);
    case IR_OP_FDIM:       return fdim(a, b);
    case IR_OP_MAXMAG:     return by_magnitude(a, b, true);
    case IR_OP_MINMAG:     return by_magnitude(a, b, false);
    case IR_OP_SMOOTHSTEP: return smoothstep(a, b, c);
    default:               break;
    }
    /* clang-format on */
    *is_undefined = true;
    return NAN;
}
