/*
 * Computes on 64-bit integers with 32-bit operations.
 *
 * Needs:  nothing. Vectors work lane by lane.
 * Leaves: of the chosen classes, no operation on 64-bit integers. The values are still there, as casts of pairs of
 *         words. Division and conversions to and from floats are calls.
 */
#include "ir/control.h"
#include "lower/passes.h"
#include "lower/wide/emulator.h"

/* In the order of passes.def. */
enum {
    ADD = 1 << 0,
    MULTIPLY = 1 << 1,
    DIVIDE = 1 << 2,
    SHIFT = 1 << 3,
    COMPARE = 1 << 4,
    BITS = 1 << 5,
    CONVERT = 1 << 6,
    SUBGROUP = 1 << 7,
    SWITCH = 1 << 8,
    INDEX = 1 << 9
};

/* clang-format off */
static const ir_routine routines[] = {
    IR_ROUTINE(ADD, iadd(a, b) low = lo(a) + lo(b); join(low, hi(a) + hi(b) + (low < lo(a))))
    IR_ROUTINE(ADD, isub(a, b) join(lo(a) - lo(b), hi(a) - hi(b) - (lo(a) < lo(b))))
    IR_ROUTINE(ADD, ineg(a) join(-lo(a), -hi(a) - (lo(a) != 0)))
    IR_ROUTINE(ADD, iabs(a) negate_if(below_zero(a), a))
    IR_ROUTINE(ADD, u_abs(a) a)
    IR_ROUTINE(ADD, isign(a) fill = sshr(hi(a), 31); join(fill | (a != 0), fill))
    IR_ROUTINE(ADD, add_carry(a, b) a + b)
    IR_ROUTINE(0, add_carry_second(a, b) lo(a + b < a))
    IR_ROUTINE(ADD, sub_borrow(a, b) a - b)
    IR_ROUTINE(0, sub_borrow_second(a, b) lo(a < b))
    IR_ROUTINE(0, signed_limit(like) fill = sshr(hi(like), 31); join(~fill, fill ^ 0x7fffffff))
    IR_ROUTINE(ADD, s_add_sat(a, b) sum = a + b; below_zero((a ^ sum) & (b ^ sum)) ? signed_limit(a) : sum)
    IR_ROUTINE(ADD, s_sub_sat(a, b) rest = a - b; below_zero((a ^ rest) & (a ^ b)) ? signed_limit(a) : rest)
    IR_ROUTINE(ADD, u_add_sat(a, b) a + lesser(b, ~a))
    IR_ROUTINE(ADD, u_sub_sat(a, b) a - lesser(a, b))
    IR_ROUTINE(ADD, s_abs_diff(a, b) negate_if(slt(a, b), a - b))
    IR_ROUTINE(ADD, u_abs_diff(a, b) negate_if(a < b, a - b))
    IR_ROUTINE(ADD, s_hadd(a, b) (a & b) + sshr(a ^ b, 1))
    IR_ROUTINE(ADD, u_hadd(a, b) (a & b) + ((a ^ b) >> 1))
    IR_ROUTINE(ADD, s_rhadd(a, b) (a | b) - sshr(a ^ b, 1))
    IR_ROUTINE(ADD, u_rhadd(a, b) (a | b) - ((a ^ b) >> 1))

    IR_ROUTINE(MULTIPLY, imul(a, b) join(lo(a) * lo(b), mul_high(lo(a), lo(b)) + lo(a) * hi(b) + hi(a) * lo(b)))
    IR_ROUTINE(MULTIPLY, u_mul_hi(a, b) product_high(a, b))
    IR_ROUTINE(MULTIPLY, s_mul_hi(a, b) product_high(a, b) - (below_zero(a) ? b : 0) - (below_zero(b) ? a : 0))
    IR_ROUTINE(MULTIPLY, umul_extended(a, b) a * b)
    IR_ROUTINE(0, umul_extended_second(a, b) u_mul_hi(a, b))
    IR_ROUTINE(MULTIPLY, smul_extended(a, b) a * b)
    IR_ROUTINE(0, smul_extended_second(a, b) s_mul_hi(a, b))
    IR_ROUTINE(MULTIPLY, u_mad_hi(a, b, c) u_mul_hi(a, b) + c)
    IR_ROUTINE(MULTIPLY, s_mad_hi(a, b, c) s_mul_hi(a, b) + c)
    IR_ROUTINE(MULTIPLY, u_mad_sat(a, b, c) u_mul_hi(a, b) ? 0xffffffffffffffff : u_add_sat(a * b, c))
    IR_ROUTINE(MULTIPLY, s_mad_sat(a, b, c)
        low = a * b + c;
        high = s_mul_hi(a, b) + (low < c) - below_zero(c);
        high == sshr(low, 63) ? low : signed_limit(high))

    /* One division of words gives the high word of the quotient, and long division the low one. */
    IR_ROUTINE(IR_SHARED, quotient(a, b)
        high = hi(b) ? 0 : hi(a) / (lo(b) ? lo(b) : 1);
        rest = wide(hi(a) - high * lo(b));
        low = lo(a);
        repeat (32; rest, low) {
            rest = rest << 1 | low >> 31;
            fits = rest >= b;
            rest = fits ? rest - b : rest;
            low = low << 1 | fits;
        }
        join(low, high))
    IR_ROUTINE(DIVIDE, udiv(a, b) quotient(a, b))
    IR_ROUTINE(DIVIDE, umod(a, b) a - quotient(a, b) * b)
    IR_ROUTINE(DIVIDE, sdiv(a, b) negate_if(below_zero(a) != below_zero(b), quotient(iabs(a), iabs(b))))
    IR_ROUTINE(DIVIDE, srem(a, b) a - sdiv(a, b) * b)
    IR_ROUTINE(DIVIDE, smod(a, b) rest = srem(a, b); rest && below_zero(rest) != below_zero(b) ? rest + b : rest)

    /* Bits cross between the words in two steps, since a shift by 32 is undefined. */
    IR_ROUTINE(SHIFT, ishl(a, b)
        count = lo(b) & 31;
        low = lo(a) << count;
        far = lo(b) & 32 != 0;
        join(far ? 0 : low, far ? low : hi(a) << count | lo(a) >> 1 >> 31 - count))
    IR_ROUTINE(0, shift_right(a, b, high, fill)
        count = b & 31;
        far = b & 32 != 0;
        join(far ? high : lo(a) >> count | hi(a) << 1 << 31 - count, far ? fill : high))
    IR_ROUTINE(SHIFT, ushr(a, b) shift_right(a, lo(b), hi(a) >> (lo(b) & 31), 0))
    IR_ROUTINE(SHIFT, sshr(a, b) shift_right(a, lo(b), sshr(hi(a), lo(b) & 31), sshr(hi(a), 31)))
    IR_ROUTINE(SHIFT, rotate(a, b) a << (lo(b) & 63) | a >> (-lo(b) & 63))

    IR_ROUTINE(COMPARE, ieq(a, b) lo(a) == lo(b) && hi(a) == hi(b))
    IR_ROUTINE(COMPARE, ine(a, b) lo(a) != lo(b) || hi(a) != hi(b))
    IR_ROUTINE(COMPARE, ult(a, b) hi(a) < hi(b) || hi(a) == hi(b) && lo(a) < lo(b))
    IR_ROUTINE(COMPARE, slt(a, b) slt(hi(a), hi(b)) || hi(a) == hi(b) && lo(a) < lo(b))
    IR_ROUTINE(COMPARE, ugt(a, b) b < a)
    IR_ROUTINE(COMPARE, ule(a, b) !(b < a))
    IR_ROUTINE(COMPARE, uge(a, b) !(a < b))
    IR_ROUTINE(COMPARE, sgt(a, b) slt(b, a))
    IR_ROUTINE(COMPARE, sle(a, b) !slt(b, a))
    IR_ROUTINE(COMPARE, sge(a, b) !slt(a, b))
    IR_ROUTINE(COMPARE, umin(a, b) a < b ? a : b)
    IR_ROUTINE(COMPARE, umax(a, b) a < b ? b : a)
    IR_ROUTINE(COMPARE, smin(a, b) slt(a, b) ? a : b)
    IR_ROUTINE(COMPARE, smax(a, b) slt(a, b) ? b : a)
    IR_ROUTINE(COMPARE, uclamp(a, b, c) umin(umax(a, b), c))
    IR_ROUTINE(COMPARE, sclamp(a, b, c) smin(smax(a, b), c))

    IR_ROUTINE(BITS, select(picks, a, b) join(picks ? lo(a) : lo(b), picks ? hi(a) : hi(b)))
    IR_ROUTINE(BITS, inot(a) join(~lo(a), ~hi(a)))
    IR_ROUTINE(BITS, iand(a, b) join(lo(a) & lo(b), hi(a) & hi(b)))
    IR_ROUTINE(BITS, ior(a, b) join(lo(a) | lo(b), hi(a) | hi(b)))
    IR_ROUTINE(BITS, ixor(a, b) join(lo(a) ^ lo(b), hi(a) ^ hi(b)))
    IR_ROUTINE(BITS, bit_select(a, b, c) a & ~c | b & c)
    IR_ROUTINE(BITS, bit_reverse(a) join(bit_reverse(hi(a)), bit_reverse(lo(a))))
    IR_ROUTINE(BITS, bit_count(a) popcount(a))
    IR_ROUTINE(BITS, popcount(a) bit_count(lo(a)) + bit_count(hi(a)))
    IR_ROUTINE(BITS, clz(a) leading(a))
    IR_ROUTINE(BITS, ctz(a) 64 - leading(~a & a - 1))
    IR_ROUTINE(BITS, find_umsb(a) signed_wide(63 - leading(a)))
    IR_ROUTINE(BITS, find_smsb(a) find_umsb(a ^ sshr(a, 63)))
    IR_ROUTINE(BITS, find_lsb(a) find_umsb(a & -a))
    IR_ROUTINE(0, low_ones(count) count ? 0xffffffffffffffff >> (-count & 63) : 0)
    IR_ROUTINE(BITS, field_uextract(a, start, count) a >> (lo(start) & 63) & low_ones(lo(count)))
    IR_ROUTINE(BITS, field_sextract(a, start, count)
        lo(count) ? sshr(a << (-lo(start) - lo(count) & 63), -lo(count) & 63) : 0)
    IR_ROUTINE(BITS, field_insert(a, b, start, count)
        start = lo(start) & 63;
        bit_select(a, b << start, low_ones(lo(count)) << start))
    IR_ROUTINE(BITS, s_upsample(high, low) join(low, high))
    IR_ROUTINE(BITS, u_upsample(high, low) join(low, high))

    IR_ROUTINE(0, to_ones(spare) 0xffffffffffffffff >> 64 - to_bits + spare)
    IR_ROUTINE(CONVERT, uconvert(a) a)
    IR_ROUTINE(0, uconvert_saturated(a) lesser(a, to_ones(0)))
    IR_ROUTINE(CONVERT, sconvert(a) signed_wide(a))
    IR_ROUTINE(0, sconvert_saturated(a) sclamp(signed_wide(a), ~to_ones(1), to_ones(1)))
    IR_ROUTINE(CONVERT, s2u_sat(a) a = signed_wide(a); below_zero(a) ? 0 : lesser(a, to_ones(0)))
    IR_ROUTINE(CONVERT, u2s_sat(a) lesser(a, to_ones(1)))
    IR_ROUTINE(CONVERT | IR_SHARED, u2f(a) round_to_float(!1, 0, a))
    IR_ROUTINE(CONVERT | IR_SHARED, s2f(a) signed_to_float(a))
    IR_ROUTINE(CONVERT | IR_SHARED, f2u(a) float_to_integer(a, 0))
    IR_ROUTINE(CONVERT | IR_SHARED, f2s(a) float_to_integer(a, 1))

    IR_ROUTINE(0, add_digits(first, third, second, fourth)
        iadd(join(first, third), join(second << 16, (second >> 16) + (fourth << 16))))
    IR_ROUTINE(0, number_case(selector, value, number, other) ieq(selector, value) ? number : other)
    {0, NULL}};
/* clang-format on */

/* The cases are numbered from 1, and the selector becomes the number of the one that matches. */
static void narrow_switch(ir_emulator *e, ir_id id)
{
    ir_module *m = e->b.m;
    ir_id selector = ir_build_cast(&e->b, e->u64, ir_operand(m, id, 0));
    ir_id chosen = ir_constant_u32(m, 0);
    uint32_t count = 0;
    IR_FOR_EACH_REGION(m, region, id) {
        for (uint32_t i = 0; i < ir_literal_count(m, region); i += 2) {
            ir_id value = ir_constant(m, e->u64, ir_pair(ir_literal(m, region, i + 1), ir_literal(m, region, i)));
            ir_id number = ir_constant_u32(m, ++count);
            chosen = ir_run_named(e, "number_case", (const ir_id[]){selector, value, number, chosen});
            ir_literals(m, region)[i] = count;
            ir_literals(m, region)[i + 1] = 0;
        }
    }
    ir_set_operand(m, id, 0, chosen);
    e->b.changed = true;
}

/* The first operand that is an index, a count or an exponent, as all later ones are; 0 if there is none. */
static uint32_t first_index(const ir_module *m, ir_id id)
{
    switch (ir_op_infos[ir_op_of(m, id)].signature) {
    case IR_SIGNATURE_ELEMENT:
    case IR_SIGNATURE_OFFSET: {
        /* An address may move by more than 32 bits can say. */
        ir_id base = ir_operand(m, id, 0);
        bool is_bounded = ir_op_of(m, id) == IR_OP_ELEMENT && ir_part_count(m, ir_pointee(m, base)) - 1 < INT32_MAX;
        return is_bounded || !ir_is_physical_storage(m, ir_storage(m, base)) ||
               m->addressing_model == SpvAddressingModelPhysical32;
    }
    case IR_SIGNATURE_EXTRACT_DYNAMIC:
    case IR_SIGNATURE_INT_SHIFT:
    case IR_SIGNATURE_FIELD_EXTRACT:
    case IR_SIGNATURE_FLOAT_AND_INT:
    case IR_SIGNATURE_IMAGE_SIZE_LOD:
    case IR_SIGNATURE_TEXEL_POINTER:
        return 1;
    case IR_SIGNATURE_INSERT_DYNAMIC:
    case IR_SIGNATURE_FIELD_INSERT:
    case IR_SIGNATURE_FROM_LANE:
    case IR_SIGNATURE_BALLOT_BIT:
        return 2;
    default:
        return 0;
    }
}

/* An index that is out of range stays so. */
static void narrow_indices(ir_emulator *e, ir_id id)
{
    ir_module *m = e->b.m;
    for (uint32_t i = first_index(m, id); i && i < ir_operand_count(m, id); i++) {
        ir_id index = ir_operand(m, id, i);
        if (!ir_is_wide(m, index))
            continue;
        uint32_t count = ir_shape_of(m, index).lanes;
        ir_id lanes[IR_MAX_LANES];
        for (uint32_t lane = 0; lane < count; lane++) {
            ir_id value = ir_build_cast(&e->b, e->u64, ir_build_lane(&e->b, index, lane));
            lanes[lane] = ir_run_named(e, "narrow_signed", &value);
        }
        ir_set_operand(m, id, i, ir_from_lanes(&e->b, ir_words_type(m, count), lanes));
        e->b.changed = true;
    }
}

static ir_id lower(ir_emulator *e, ir_id id)
{
    const ir_module *m = e->b.m;
    if (ir_op_of(m, id) == IR_OP_SWITCH && e->classes & SWITCH)
        narrow_switch(e, id);
    ir_signature signature = (ir_signature)ir_op_infos[ir_op_of(m, id)].signature;
    bool has_count = signature == IR_SIGNATURE_INT_SHIFT || signature == IR_SIGNATURE_FIELD_EXTRACT ||
                     signature == IR_SIGNATURE_FIELD_INSERT;
    bool only_count_is_wide = has_count && !ir_is_wide(m, id);
    if (ir_routine_for(e, ir_op_of(m, id)) && !only_count_is_wide)
        return ir_emulate(e, id);
    bool is_dot = signature == IR_SIGNATURE_INT_DOT || signature == IR_SIGNATURE_INT_DOT_ADD;
    if ((is_dot && e->classes & MULTIPLY) || (signature == IR_SIGNATURE_SIGN_SELECT && e->classes & BITS))
        return ir_emulate_expanded(e, id);
    if (e->classes & INDEX)
        narrow_indices(e, id);
    return e->classes & SUBGROUP ? ir_emulate_group(e, id) : id;
}

bool ir_lower_int64(ir_module *m, const ir_lower_int64_arguments *arguments)
{
    return ir_emulate_each(m, routines, IR_KIND_INT, arguments->operations, lower);
}
