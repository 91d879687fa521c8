/*
 * Divides integers exactly without a divider: by a constant through multiplication, else through a float reciprocal.
 *
 * Needs:  nothing.
 * Leaves: only 64-bit divisions by what is not known, which are for lower-int64.
 */
#include "ir/rewrite.h"
#include "lower/alu/expand.h"

#define X IR_X
#define K IR_K

enum { BY_CONSTANTS = 1, BY_VARIABLES = 2 };

/* 2^(bits + shift) / divisor, cut to `bits` bits, with the rest. */
static uint64_t scaled_reciprocal(uint64_t divisor, uint32_t bits, uint32_t shift, uint64_t *rest)
{
    uint64_t quotient = 0;
    *rest = 1;
    for (uint32_t i = 0; i < bits + shift; i++) {
        bool fits = *rest >= divisor - *rest;
        *rest = fits ? *rest - (divisor - *rest) : *rest * 2;
        quotient = quotient << 1 | fits;
    }
    return quotient & ir_bit_mask(bits);
}

/* After Granlund and Montgomery, "Division by invariant integers using multiplication". */
static ir_id divide_by_constant(ir_builder *b, ir_id x, uint64_t divisor)
{
    uint32_t bits = ir_shape_of(b->m, x).bits;
    uint32_t shift = 0;
    while (divisor >> shift > 1)
        shift++;
    if (!(divisor & (divisor - 1)))
        return shift ? IR_EMIT(b, X(USHR, x, K(shift))) : x;
    uint64_t rest = 0;
    uint64_t factor = scaled_reciprocal(divisor, bits, shift, &rest) + 1;
    if (divisor - rest <= (uint64_t)1 << shift)
        return IR_EMIT(b, X(USHR, X(U_MUL_HI, x, IR_BITS(factor)), K(shift)));
    /* The factor needs one more bit, so its top bit is added apart. */
    factor = scaled_reciprocal(divisor, bits, shift + 1, &rest) + 1;
    ir_id high = IR_EMIT(b, X(U_MUL_HI, x, IR_BITS(factor)));
    return IR_EMIT(b, X(USHR, X(IADD, X(USHR, X(ISUB, x, high), K(1)), high), K(shift)));
}

static ir_id by_constants(ir_builder *b, ir_id x, ir_id y, bool wants_rest)
{
    uint64_t divisors[IR_MAX_LANES];
    uint32_t count = 1;
    if (!ir_known_splat(b->m, y, divisors) && ir_known_lanes(b->m, y, divisors))
        count = ir_shape_of(b->m, y).lanes;
    if (count == 1 && wants_rest && !(divisors[0] & (divisors[0] - 1)))
        return IR_EMIT(b, X(IAND, x, IR_BITS(divisors[0] - 1)));
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++)
        lanes[i] = divide_by_constant(b, count == 1 ? x : ir_build_lane(b, x, i), divisors[i]);
    ir_id quotient = ir_build_vector(b, lanes, count);
    return wants_rest ? IR_EMIT(b, X(ISUB, x, X(IMUL, quotient, y))) : quotient;
}

/*
 * The first guess at 2^32 / y is made 2^-20 too small, which outweighs any error that Vulkan allows in it. One step of
 * Newton's method leaves it less than 2 short, and so the quotient is at most 2 short.
 */
static ir_id by_variables(ir_builder *b, ir_id x, ir_id y, bool wants_rest)
{
    ir_id z = IR_EMIT(b, X(F2U, X(FDIV, IR_SCALED(1 - 0x1p-20, 32), X(U2F, y))));
    z = IR_EMIT(b, X(IADD, z, X(U_MUL_HI, z, X(IMUL, z, X(INEG, y)))));
    ir_id quotient = IR_EMIT(b, X(U_MUL_HI, x, z));
    ir_id rest = IR_EMIT(b, X(ISUB, x, X(IMUL, quotient, y)));
    for (uint32_t step = 0; step < 2; step++) {
        ir_id is_short = IR_EMIT(b, X(UGE, rest, y));
        if (!wants_rest)
            quotient = IR_EMIT(b, X(SELECT, is_short, X(IADD, quotient, K(1)), quotient));
        if (wants_rest || !step)
            rest = IR_EMIT(b, X(SELECT, is_short, X(ISUB, rest, y), rest));
    }
    return wants_rest ? rest : quotient;
}

static ir_id magnitude_of(ir_builder *b, ir_id x)
{
    uint64_t lanes[IR_MAX_LANES];
    ir_shape shape = ir_shape_of(b->m, x);
    if (!ir_known_lanes(b->m, x, lanes))
        return IR_EMIT(b, X(SMAX, x, X(INEG, x)));
    for (uint32_t i = 0; i < shape.lanes; i++)
        lanes[i] = ir_sign_extend(lanes[i], shape.bits) < 0 ? 0 - lanes[i] : lanes[i];
    return ir_constant_from_lanes(b->m, ir_type_of(b->m, x), lanes);
}

ir_id ir_expand_division(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    bool is_signed = op == IR_OP_SDIV || op == IR_OP_SREM;
    bool wants_rest = op == IR_OP_UMOD || op == IR_OP_SREM;
    ir_id x = ir_operand(m, id, 0);
    ir_id y = ir_operand(m, id, 1);
    ir_id sizes[] = {x, y};
    for (uint32_t i = 0; i < 2; i++) {
        if (is_signed)
            sizes[i] = magnitude_of(b, sizes[i]);
        if (ir_shape_of(m, id).bits < 32)
            sizes[i] = IR_EMIT(b, X(UCONVERT, ir_int_type(m, 32, false), sizes[i]));
    }
    ir_id size = (ir_is_known(m, sizes[1]) ? by_constants : by_variables)(b, sizes[0], sizes[1], wants_rest);
    size = IR_EMIT(b, X(UCONVERT, ir_type_of(m, id), size));
    if (!is_signed)
        return size;
    ir_id sign = wants_rest ? x : IR_EMIT(b, X(IXOR, x, y));
    return IR_EMIT(b, X(SELECT, X(SLT, sign, K(0)), X(INEG, size), size));
}

static bool is_division(ir_op op, const void *user)
{
    (void)user;
    return op >= IR_OP_UDIV && op <= IR_OP_SMOD;
}

static ir_id refine(ir_builder *b, ir_id id)
{
    ir_id value = ir_refine_expansion(b, id);
    return value == id && is_division(ir_op_of(b->m, id), NULL) ? ir_expand(b, id) : value;
}

static ir_id lower_division(ir_builder *b, ir_id id, const void *user)
{
    const ir_lower_idiv_arguments *arguments = user;
    ir_module *m = b->m;
    bool is_known = ir_is_known(m, ir_operand(m, id, 1));
    if (!(arguments->divisors & (is_known ? BY_CONSTANTS : BY_VARIABLES)) ||
        (!is_known && ir_shape_of(m, id).bits > 32))
        return id;
    b->refine = refine;
    return ir_expand(b, id);
}

bool ir_lower_idiv(ir_module *m, const ir_lower_idiv_arguments *arguments)
{
    return ir_has_made_any(m, IR_OP_UDIV, IR_OP_SMOD) && ir_rewrite_where(m, is_division, lower_division, arguments);
}
