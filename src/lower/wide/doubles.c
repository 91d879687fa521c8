/*
 * Computes on doubles with 64-bit integers, as IEEE 754 defines: correctly rounded, with denormals, infinities and
 * signed zeros. Every NaN that arithmetic gives is the positive quiet one.
 *
 * Needs:  lower-matrices first.
 * Leaves: no operation on doubles but the transcendental functions that lower-alu cannot expand. The values are
 *         still there, as casts of integers. The larger routines are calls.
 */
#include "ir/notes.h"
#include "lower/passes.h"
#include "lower/wide/emulator.h"

enum { SMALL = 1, LARGE = SMALL | IR_SHARED };

#define SIGN 0x8000000000000000
#define INFINITE 0x7ff0000000000000
#define QUIET_NAN 0x7ff8000000000000
#define ONE 0x3ff0000000000000

/* clang-format off */
static const ir_routine routines[] = {
    IR_ROUTINE(SMALL, fneg(a) a ^ SIGN)
    IR_ROUTINE(SMALL, fabs(a) a & 0x7fffffffffffffff)
    IR_ROUTINE(SMALL, copysign(a, b) fabs(a) | b & SIGN)
    IR_ROUTINE(SMALL, sign_bit(a) below_zero(a))
    IR_ROUTINE(SMALL, is_nan(a) fabs(a) > INFINITE)
    IR_ROUTINE(SMALL, is_inf(a) fabs(a) == INFINITE)
    IR_ROUTINE(SMALL, is_finite(a) field(a) != 2047)
    IR_ROUTINE(SMALL, is_normal(a) field(a) - 1 < 2046)
    IR_ROUTINE(SMALL, fsign(a) is_nan(a) ? 0 : fabs(a) ? ONE | a & SIGN : a)
    IR_ROUTINE(0, quiet(a) is_nan(a) ? QUIET_NAN : a)

    /* Orders all but NaN, with -0 below +0. */
    IR_ROUTINE(0, precedes(a, b) (below_zero(a) ? ~a : a | SIGN) < (below_zero(b) ? ~b : b | SIGN))
    IR_ROUTINE(SMALL, unordered(a, b) is_nan(a) || is_nan(b))
    IR_ROUTINE(SMALL, ordered(a, b) !unordered(a, b))
    IR_ROUTINE(SMALL, feq(a, b) a == b && !is_nan(a) || !fabs(a | b))
    IR_ROUTINE(LARGE, flt(a, b) precedes(a, b) && fabs(a | b) && ordered(a, b))
    IR_ROUTINE(LARGE, fle(a, b) (!precedes(b, a) || !fabs(a | b)) && ordered(a, b))
    IR_ROUTINE(SMALL, fne(a, b) !feq(a, b) && ordered(a, b))
    IR_ROUTINE(SMALL, less_or_greater(a, b) fne(a, b))
    IR_ROUTINE(SMALL, fgt(a, b) flt(b, a))
    IR_ROUTINE(SMALL, fge(a, b) fle(b, a))
    IR_ROUTINE(SMALL, fequ(a, b) !fne(a, b))
    IR_ROUTINE(SMALL, fneu(a, b) !feq(a, b))
    IR_ROUTINE(SMALL, fltu(a, b) !fle(b, a))
    IR_ROUTINE(SMALL, fleu(a, b) !flt(b, a))
    IR_ROUTINE(SMALL, fgtu(a, b) !fle(a, b))
    IR_ROUTINE(SMALL, fgeu(a, b) !flt(a, b))
    IR_ROUTINE(LARGE, nmin(a, b) quiet(is_nan(b) || !is_nan(a) && precedes(a, b) ? a : b))
    IR_ROUTINE(LARGE, nmax(a, b) quiet(is_nan(b) || !is_nan(a) && precedes(b, a) ? a : b))
    IR_ROUTINE(SMALL, fmin(a, b) nmin(a, b))
    IR_ROUTINE(SMALL, fmax(a, b) nmax(a, b))
    IR_ROUTINE(SMALL, nclamp(a, b, c) nmin(nmax(a, b), c))
    IR_ROUTINE(SMALL, fclamp(a, b, c) nclamp(a, b, c))
    IR_ROUTINE(SMALL, step(edge, a) flt(a, edge) ? 0 : ONE)

    IR_ROUTINE(0, to_whole(a, away, to_nearest, to_even)
        power = field(a) - 1023;
        is_small = slt(power, 0);
        below = is_small ? 0x7fffffffffffffff : 0xfffffffffffff >> lesser(power, 52);
        rest = a & below;
        half = is_small ? 0x3fe0000000000000 : (below >> 1) + 1;
        tie_rises = !to_even || !is_small && a & below + 1;
        rises = away && rest || to_nearest && (rest > half || rest == half && tie_rises);
        quiet(a) - (is_nan(a) ? 0 : rest) + (rises && !is_nan(a) ? is_small ? ONE : below + 1 : 0))
    IR_ROUTINE(LARGE, trunc(a) to_whole(a, 0, 0, 0))
    IR_ROUTINE(LARGE, floor(a) to_whole(a, below_zero(a), 0, 0))
    IR_ROUTINE(LARGE, ceil(a) to_whole(a, !below_zero(a), 0, 0))
    IR_ROUTINE(LARGE, round_even(a) to_whole(a, 0, 1, 1))
    IR_ROUTINE(LARGE, round(a) to_whole(a, 0, 1, !is_opencl))
    IR_ROUTINE(SMALL, fract(a) fsub(a, floor(a)))
    IR_ROUTINE(SMALL, modf(a) is_nan(a) ? QUIET_NAN : copysign(is_inf(a) ? 0 : fsub(a, trunc(a)), a))
    IR_ROUTINE(0, modf_second(a) trunc(a))

    IR_ROUTINE(LARGE, fadd(a, b)
        swaps = fabs(b) > fabs(a);
        large = swaps ? b : a;
        small = swaps ? a : b;
        differs = below_zero(a ^ b);
        power = exponent(large);
        aligned = shift_sticky(significand(small) << 10, power - exponent(small));
        sum = (significand(large) << 10) + negate_if(differs, aligned);
        negative = differs && !sum ? downward : below_zero(large);
        is_finite(large) ? round_to_float(negative, power - 10, sum) :
            is_nan(large) || differs && is_inf(small) ? QUIET_NAN : large)
    IR_ROUTINE(SMALL, fsub(a, b) fadd(a, fneg(b)))

    /* A finite number is also normalized * 2^scale, with the top bit set unless it is zero. */
    IR_ROUTINE(0, normalized(a) digits = significand(a); digits << (leading(digits) & 63))
    IR_ROUTINE(0, scale(a) exponent(a) - leading(significand(a)))
    IR_ROUTINE(0, unbounded_product(a, b) unordered(a, b) || !fabs(a) || !fabs(b) ? QUIET_NAN : INFINITE | (a ^ b) & SIGN)
    IR_ROUTINE(LARGE, fmul(a, b)
        x = normalized(a);
        y = normalized(b);
        digits = product_high(x, y) | (x * y != 0);
        is_finite(a) && is_finite(b) ? round_to_float(below_zero(a ^ b), scale(a) + scale(b) + 64, digits) :
            unbounded_product(a, b))

    /* Both terms have 128 bits, of which the top two are clear. A zero gets a power below all others. */
    IR_ROUTINE(LARGE, fma(a, b, c)
        x = normalized(a) >> 1;
        y = normalized(b) >> 1;
        high = product_high(x, y);
        low = x * y;
        addend = normalized(c) >> 2;
        power = high ? scale(a) + scale(b) + 2 : -9999;
        gap = power - (addend ? scale(c) - 62 : -9999);
        swaps = slt(gap, 0);
        power = swaps ? power - gap : power;
        gap = negate_if(swaps, gap);
        /* x:y is the term with the lower power, and is shifted to match high:low. */
        x = swaps ? high : addend;
        y = swaps ? low : 0;
        high = swaps ? addend : high;
        low = swaps ? 0 : low;
        y = gap < 64 ? shift_sticky(y, gap) | x << 1 << (~gap & 63) : shift_sticky(x, gap - 64) | (y != 0);
        x = x >> lesser(gap, 63);
        differs = below_zero(a ^ b ^ c);
        high = differs ? high - x - (low < y) : high + x + (low + y < y);
        low = low + negate_if(differs, y);
        flips = below_zero(high);
        high = flips ? ~high + !low : high;
        low = negate_if(flips, low);
        zeros = leading(high);
        digits = high ? high << (zeros & 63) | shift_sticky(low, 64 - zeros) : low;
        negative = differs && !digits ? downward : below_zero(swaps ? c : a ^ b) != flips;
        x = unbounded_product(a, b);
        is_finite(a) && is_finite(b) ?
            (is_finite(c) ? round_to_float(negative, power + 64 - zeros, digits) : quiet(c)) :
            is_nan(c) || is_inf(c) && differs ? QUIET_NAN : x)
    IR_ROUTINE(SMALL, fused_fma(a, b, c) fma(a, b, c))
    IR_ROUTINE(SMALL, mad(a, b, c) fma(a, b, c))

    IR_ROUTINE(LARGE, fdiv(a, b)
        rest = normalized(a) >> 1;
        divisor = normalized(b) >> 1;
        digits = wide(0);
        repeat (55; rest, digits) {
            fits = rest >= divisor;
            rest = (fits ? rest - divisor : rest) << 1;
            digits = digits << 1 | fits;
        }
        sign = (a ^ b) & SIGN;
        unordered(a, b) || !fabs(a | b) || is_inf(a) && is_inf(b) ? QUIET_NAN :
            is_inf(a) || !divisor ? INFINITE | sign :
            is_inf(b) ? sign : round_to_float(below_zero(sign), scale(a) - scale(b) - 55, digits << 1 | (rest != 0)))

    /* Each trip brings down two digits of the operand, whose power is made even, and finds one of the root. */
    IR_ROUTINE(LARGE, sqrt(a)
        power = scale(a);
        digits = normalized(a) >> (power & 1);
        root = wide(0);
        rest = root;
        repeat (54; digits, root, rest) {
            rest = rest << 2 | hi(digits) >> 30;
            digits = digits << 2;
            trial = root << 2 | 1;
            fits = rest >= trial;
            rest = fits ? rest - trial : rest;
            root = root << 1 | fits;
        }
        !fabs(a) || a == INFINITE ? a :
            a > INFINITE ? QUIET_NAN : round_to_float(!1, sshr(power + 1, 1) - 23, root << 1 | (rest != 0)))

    /* Exact, so it takes a trip for each binary place between the operands. */
    IR_ROUTINE(LARGE, frem(a, b)
        is_invalid = !is_finite(a) || is_nan(b) || !fabs(b);
        is_less = fabs(a) < fabs(b);
        rest = normalized(a) >> 1;
        divisor = normalized(b) >> 1;
        repeat (is_invalid || is_less ? 0 : scale(a) - scale(b) + 1; rest) {
            rest = (rest >= divisor ? rest - divisor : rest) << 1;
        }
        is_invalid ? QUIET_NAN : is_less ? a : round_to_float(below_zero(a), scale(b), rest))
    IR_ROUTINE(SMALL, cl_fmod(a, b) frem(a, b))
    IR_ROUTINE(SMALL, fmod(a, b) rest = frem(a, b); fabs(rest) ? below_zero(rest ^ b) ? fadd(rest, b) : rest : 0)

    IR_ROUTINE(LARGE, ldexp(a, b)
        b = narrow_signed(signed_wide(b));
        b = slt(b, -4096) ? -4096 : slt(4096, b) ? 4096 : b;
        is_finite(a) ? round_to_float(below_zero(a), exponent(a) + b, significand(a)) : quiet(a))
    IR_ROUTINE(LARGE, frexp(a) is_finite(a) && fabs(a) ? a & SIGN | 0x3fd0000000000000 + (normalized(a) >> 11) : quiet(a))
    IR_ROUTINE(IR_SHARED, frexp_second(a) signed_wide(is_finite(a) && fabs(a) ? scale(a) + 64 : 0))

    /* This rounds twice. */
    IR_ROUTINE(SMALL, rsqrt(a) fdiv(ONE, sqrt(a)))

    IR_ROUTINE(LARGE, fconvert(a)
        infinity = wide(to_field) << to_fraction;
        field(a) != from_field ? round_to_float(is_negative(a), exponent(a), significand(a)) :
            infinity | (fraction(a) ? wide(1) << to_fraction - 1 : wide(is_negative(a)) << to_bits - 1))
    IR_ROUTINE(LARGE, u2f(a) round_to_float(!1, 0, wide(a)))
    IR_ROUTINE(LARGE, s2f(a) signed_to_float(a))
    IR_ROUTINE(LARGE, f2u(a) float_to_integer(a, 0))
    IR_ROUTINE(LARGE, f2s(a) float_to_integer(a, 1))
    {0, NULL}};
/* clang-format on */

static ir_id lower(ir_emulator *e, ir_id id)
{
    ir_module *m = e->b.m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_PACK_DOUBLE2X32 || op == IR_OP_UNPACK_DOUBLE2X32)
        return ir_build_cast(&e->b, ir_type_of(m, id), ir_operand(m, id, 0));
    if (ir_routine_for(e, op))
        return ir_emulate(e, id);
    return op >= IR_OP_FNEG && ir_has_trait(m, id, IR_PURE) ? ir_emulate_expanded(e, id) : ir_emulate_group(e, id);
}

bool ir_lower_doubles(ir_module *m, const ir_lower_doubles_arguments *arguments)
{
    (void)arguments;
    bool changed = ir_emulate_each(m, routines, IR_KIND_FLOAT, SMALL, lower);
    if (changed)
        ir_add_capability(m, SpvCapabilityInt64);
    return changed;
}
