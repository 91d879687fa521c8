/* Conversions that round or saturate, and packing, from plain conversions and integer arithmetic. */
#include "lower/alu/expand.h"

#include <math.h>

#define X IR_X
#define K IR_K

static ir_id saturate_integer(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    ir_id x = ir_operand(m, id, 0);
    bool from_signed = op == IR_OP_SCONVERT || op == IR_OP_S2U_SAT;
    bool to_signed = op == IR_OP_SCONVERT || op == IR_OP_U2S_SAT;
    uint32_t digits = (uint32_t)(ir_shape_of(m, id).bits - to_signed);
    bool loses_digits = digits + from_signed < ir_shape_of(m, x).bits;

    if (loses_digits)
        x = IR_EMIT(b, IR_APPLY(from_signed ? IR_OP_SMIN : IR_OP_UMIN, x, IR_BITS(ir_bit_mask(digits))));
    if (from_signed && (loses_digits || !to_signed))
        x = IR_EMIT(b, X(SMAX, x, IR_BITS(to_signed ? ~ir_bit_mask(digits) : 0)));
    return IR_EMIT(b, IR_APPLY(from_signed ? IR_OP_SCONVERT : IR_OP_UCONVERT, ir_type_of(m, id), x));
}

static ir_id float_to_integer(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    ir_id x = ir_operand(m, id, 0);
    if (ir_shape_of(m, x).bits == 16)
        x = IR_EMIT(b, X(FCONVERT, ir_float_type(m, 32), x));
    if (ir_has_flag(m, id, IR_ROUND_EVEN))
        x = IR_EMIT(b, X(ROUND_EVEN, x));
    else if (ir_has_flag(m, id, IR_ROUND_UP | IR_ROUND_DOWN))
        x = IR_EMIT(b, IR_APPLY(ir_has_flag(m, id, IR_ROUND_UP) ? IR_OP_CEIL : IR_OP_FLOOR, x));
    ir_id plain = IR_EMIT(b, IR_APPLY(ir_op_of(m, id), type, x));
    if (!ir_has_flag(m, id, IR_SATURATE))
        return plain;
    bool is_signed = ir_op_of(m, id) == IR_OP_F2S;
    uint32_t digits = (uint32_t)(ir_shape_of(m, id).bits - is_signed);
    ir_id end = ir_real_like(m, x, ldexp(1, (int)digits));
    ir_id outside = ir_null(m, type);
    if (is_signed)
        outside = IR_EMIT(b, X(SELECT, type, X(FLT, x, K(0)), IR_TOP(0), K(0)));
    ir_id start = ir_real_like(m, x, is_signed ? -ldexp(1, (int)digits) : 0);
    return IR_EMIT(
        b, X(SELECT, X(FGE, x, end), IR_BITS(ir_bit_mask(digits)), X(SELECT, X(FGE, x, start), plain, outside)));
}

static ir_id rounds_away(ir_builder *b, uint32_t flags, ir_id is_negative)
{
    if (flags & IR_ROUND_ZERO)
        return ir_bits_like(b->m, is_negative, false);
    return flags & IR_ROUND_DOWN ? is_negative : IR_EMIT(b, X(NOT, is_negative));
}

/* Converts plainly, and steps to the neighbour if that went the wrong way. */
static ir_id convert_float(ir_builder *b, ir_id type, ir_id x, uint32_t flags)
{
    ir_module *m = b->m;
    ir_id near = IR_EMIT(b, X(FCONVERT, type, x));
    if (ir_shape_of(m, near).bits >= ir_shape_of(m, x).bits)
        return near;
    ir_id away = rounds_away(b, flags, IR_EMIT(b, X(FLT, x, K(0))));
    ir_id size = IR_EMIT(b, X(FABS, x));
    ir_id got = IR_EMIT(b, X(FABS, X(FCONVERT, ir_type_of(m, x), near)));
    ir_id bits = IR_EMIT(b, X(BITCAST, near));
    return IR_EMIT(b, X(BITCAST, X(SELECT, away, X(SELECT, X(FLT, got, size), X(IADD, bits, K(1)), bits),
                                   X(SELECT, X(FGT, got, size), X(ISUB, bits, K(1)), bits))));
}

/* Drops the digits that do not fit, so that the plain conversion is exact. */
static ir_id integer_to_float(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    uint32_t flags = ir_at(m, id)->flags;
    bool is_signed = ir_op_of(m, id) == IR_OP_S2F;
    uint32_t bits = IR_MAX(ir_shape_of(m, id).bits, 32U);
    ir_id type = ir_float_type(m, bits);
    ir_id x = ir_operand(m, id, 0);
    if (ir_shape_of(m, x).bits < bits)
        return convert_float(b, ir_type_of(m, id), IR_EMIT(b, IR_APPLY(ir_op_of(m, id), type, x)), flags);
    ir_id size = is_signed ? IR_EMIT(b, X(IABS, x)) : x;
    ir_id is_negative =
        is_signed ? IR_EMIT(b, X(SLT, x, K(0))) : ir_null(m, ir_vector_type(m, IR_BOOL, ir_shape_of(m, x).lanes));
    ir_id dropped = IR_EMIT(b, X(SMAX, X(ISUB, IR_WIDTH(bits == 32 ? -24 : -53), X(CLZ, size)), K(0)));
    ir_id kept = IR_EMIT(b, X(ISHL, X(USHR, size, dropped), dropped));
    ir_id low = IR_EMIT(b, X(U2F, type, kept));
    ir_id away = rounds_away(b, flags, is_negative);
    ir_id value =
        IR_EMIT(b, X(SELECT, X(AND, away, X(INE, kept, size)), X(BITCAST, X(IADD, X(BITCAST, low), K(1))), low));
    return convert_float(b, ir_type_of(m, id), IR_EMIT(b, X(SELECT, is_negative, X(FNEG, value), value)), flags);
}

ir_id ir_expand_conversion(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    switch (ir_op_infos[ir_op_of(m, id)].signature) {
    case IR_SIGNATURE_FLOAT_TO_INT:
        return float_to_integer(b, id);
    case IR_SIGNATURE_INT_TO_FLOAT:
        return integer_to_float(b, id);
    case IR_SIGNATURE_FLOAT_RESIZE:
        return convert_float(b, ir_type_of(m, id), ir_operand(m, id, 0), ir_at(m, id)->flags);
    default:
        return saturate_integer(b, id);
    }
}

/* ---- Packing */

enum { HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00, HALF_SIGN = 0x8000, SMALLEST_NORMAL_HALF = 0x400 };

/* The bits of the nearest half, in 32-bit integers. */
static ir_id to_half(ir_builder *b, ir_id x)
{
    ir_id bits = IR_EMIT(b, X(BITCAST, x));
    ir_id size = IR_EMIT(b, X(IAND, bits, IR_TOP(-1)));
    ir_id rounded = IR_EMIT(b, X(IADD, X(IADD, size, K(0xFFF)), X(IAND, X(USHR, size, K(13)), K(1))));
    ir_id normal = IR_EMIT(b, X(UMIN, X(ISUB, X(USHR, rounded, K(13)), K(112 << 10)), K(HALF_INFINITY)));
    ir_id denormal = IR_EMIT(b, X(F2U, X(ROUND_EVEN, X(FMUL, X(FABS, x), K(1 << 24)))));
    return IR_EMIT(b, X(SELECT, X(UGT, size, IR_INFINITY), K(HALF_NAN),
                        X(IOR, X(SELECT, X(ULT, size, IR_BITS(113 << 23)), denormal, normal),
                          X(IAND, X(USHR, bits, K(16)), K(HALF_SIGN)))));
}

static ir_id from_half(ir_builder *b, ir_id half, bool flushes)
{
    ir_id type = ir_type_with_sign(b->m, ir_type_of(b->m, half), false);
    ir_id size = IR_EMIT(b, X(IAND, type, half, K(HALF_SIGN - 1)));
    ir_id normal =
        IR_EMIT(b, X(IADD, X(ISHL, size, K(13)),
                     X(SELECT, type, X(UGE, size, K(HALF_INFINITY)), IR_BITS(224 << 23), IR_BITS(112 << 23))));
    ir_id denormal = flushes ? ir_null(b->m, type) : IR_EMIT(b, X(BITCAST, X(FMUL, X(U2F, size), IR_REAL(0x1p-24))));
    return IR_EMIT(b, X(BITCAST, X(IOR, X(SELECT, X(ULT, size, K(SMALLEST_NORMAL_HALF)), denormal, normal),
                                   X(ISHL, X(IAND, half, K(HALF_SIGN)), K(16)))));
}

/* Each of the `count` lanes from `first` on gives `bits` bits, and has no higher ones. */
static ir_id join_bits(ir_builder *b, ir_id type, ir_id fields, uint32_t first, uint32_t count, uint32_t bits)
{
    ir_id shifted[IR_MAX_LANES] = {0};
    for (uint32_t i = 0; i < count; i++) {
        ir_id lane = ir_build_lane(b, fields, first + i);
        shifted[i] = IR_EMIT(b, X(UCONVERT, type, lane));
        if (i)
            shifted[i] = IR_EMIT(b, X(ISHL, shifted[i], K(i * bits)));
    }
    return ir_build_reduction(b, IR_OP_IOR, 0, shifted, count);
}

static ir_id regroup_bits(ir_builder *b, ir_id type, ir_id x)
{
    ir_module *m = b->m;
    ir_shape to = ir_shape_of_type(m, type);
    ir_shape from = ir_shape_of(m, x);
    ir_id scalar = ir_int_type(m, to.bits, false);
    x = ir_build_cast(b, ir_number_type(m, IR_KIND_INT, from.bits, from.lanes), x);
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0, at = 0; i < to.lanes; i++, at += to.bits) {
        if (to.bits > from.bits) {
            lanes[i] = join_bits(b, scalar, x, at / from.bits, (uint32_t)to.bits / from.bits, from.bits);
            continue;
        }
        ir_id lane = ir_build_lane(b, x, at / from.bits);
        if (at % from.bits)
            lane = IR_EMIT(b, X(USHR, lane, K(at % from.bits)));
        lanes[i] = IR_EMIT(b, X(UCONVERT, scalar, lane));
    }
    return ir_build_cast(b, type, ir_build_vector(b, lanes, to.lanes));
}

static ir_id pack(ir_builder *b, ir_op op, ir_id type, ir_id x)
{
    uint32_t count = ir_shape_of(b->m, x).lanes;
    uint32_t bits = 32 / count;
    bool is_signed = op == IR_OP_PACK_SNORM4X8 || op == IR_OP_PACK_SNORM2X16;
    if (op == IR_OP_PACK_HALF2X16)
        return join_bits(b, type, to_half(b, x), 0, count, bits);
    ir_id clamped = IR_EMIT(b, X(NCLAMP, x, K(-is_signed), K(1)));
    if (is_signed)
        clamped = IR_EMIT(b, X(SELECT, X(FEQ, x, x), clamped, K(0)));
    ir_id fields = IR_EMIT(b, X(F2S, X(ROUND_EVEN, X(FMUL, clamped, K(ir_bit_mask(bits - is_signed))))));
    return join_bits(b, type, is_signed ? IR_EMIT(b, X(IAND, fields, K(ir_bit_mask(bits)))) : fields, 0, count, bits);
}

static ir_id unpack(ir_builder *b, ir_op op, uint32_t count, ir_id x)
{
    uint32_t bits = 32 / count;
    bool is_signed = op == IR_OP_UNPACK_SNORM4X8 || op == IR_OP_UNPACK_SNORM2X16;
    const uint64_t shifts[] = {32 - bits, 32 - 2 * bits, 8, 0};
    ir_id raise = ir_constant_from_lanes(b->m, ir_number_type(b->m, IR_KIND_INT, 32, count), shifts);
    ir_id fields = IR_EMIT(b, IR_APPLY(is_signed ? IR_OP_SSHR : IR_OP_USHR, X(ISHL, x, raise), K(32 - bits)));
    if (op == IR_OP_UNPACK_HALF2X16)
        return from_half(b, fields, false);
    ir_id value = IR_EMIT(b, X(FDIV, X(S2F, fields), K(ir_bit_mask(bits - is_signed))));
    return is_signed ? IR_EMIT(b, X(FMAX, value, K(-1))) : value;
}

ir_id ir_expand_packing(ir_builder *b, ir_id id)
{
    ir_op op = ir_op_of(b->m, id);
    ir_id type = ir_type_of(b->m, id);
    ir_id x = ir_operand(b->m, id, 0);
    if (op == IR_OP_BITCAST)
        return regroup_bits(b, type, x);
    if (op == IR_OP_QUANTIZE)
        return from_half(b, to_half(b, x), true);
    if (op == IR_OP_PACK_DOUBLE2X32 || op == IR_OP_UNPACK_DOUBLE2X32)
        return ir_build_cast(b, type, x);
    return op < IR_OP_PACK_DOUBLE2X32 ? pack(b, op, type, x) : unpack(b, op, ir_shape_of(b->m, id).lanes, x);
}
