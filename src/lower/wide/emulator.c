/* Hands an instruction's lanes to its routine, and holds the routines that integers and doubles share. */
#include "lower/wide/emulator.h"

#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/alu/expand.h"

#include <stdio.h>

/* clang-format off */
const ir_routine ir_common_routines[] = {
    IR_ROUTINE(0, lesser(a, b) a < b ? a : b)
    IR_ROUTINE(0, leading(a) hi(a) ? clz(hi(a)) : 32 + clz(lo(a)))
    IR_ROUTINE(0, below_zero(a) slt(hi(a), 0))
    IR_ROUTINE(0, negate_if(negates, a) negates ? -a : a)
    IR_ROUTINE(0, fits_signed(a) hi(a) == sshr(lo(a), 31))
    IR_ROUTINE(0, narrow_signed(a) fits_signed(a) ? lo(a) : sshr(hi(a), 31) ^ 0x7fffffff)
    IR_ROUTINE(0, product(a, b) join(a * b, mul_high(a, b)))
    IR_ROUTINE(0, product_high(a, b)
        inner = product(hi(a), lo(b)) + mul_high(lo(a), lo(b));
        outer = product(lo(a), hi(b)) + lo(inner);
        product(hi(a), hi(b)) + hi(inner) + hi(outer))
    /* Shifts right by any count, and sets the last bit if ones were lost. */
    IR_ROUTINE(0, shift_sticky(a, count) count = lesser(count, 63); kept = a >> count; kept | (kept << count != a))

    /* A finite float is significand * 2^exponent. Exponents are signed. */
    IR_ROUTINE(0, is_negative(a) slt(from_bits == 64 ? hi(a) : lo(a), 0))
    IR_ROUTINE(0, field(a) lo(a >> from_fraction) & from_field)
    IR_ROUTINE(0, fraction(a) a & (wide(1) << from_fraction) - 1)
    IR_ROUTINE(0, significand(a) fraction(a) | wide(field(a) != 0) << from_fraction)
    IR_ROUTINE(0, exponent(a) biased = field(a); (biased ? biased : 1) - (from_field / 2 + from_fraction))
    IR_ROUTINE(0, not_a_number(a) field(a) == from_field && fraction(a))
    IR_ROUTINE(0, flush(a, infinity, sign) a & infinity ? a : a & sign)

    /* The float for digits * 2^power. If the last digit is sticky, there must be two more than the format holds. */
    IR_ROUTINE(0, round_to_float(negative, power, digits)
        zeros = leading(digits);
        biased = power - zeros + (63 + to_field / 2);
        is_tiny = slt(biased, 1);
        digits = shift_sticky(digits << (zeros & 63), is_tiny ? 1 - biased : 0);
        kept = digits >> 63 - to_fraction;
        rest = digits << to_fraction + 1;
        away = negative && downward || !negative && upward;
        rises = nearest && rest | lo(kept) & 1 > 0x8000000000000000 || away && rest;
        /* The leading one, and any carry out of the fraction, add to the exponent field. */
        bits = (wide(is_tiny ? 0 : lesser(biased, to_field) - 1) << to_fraction) + kept + rises;
        largest = (wide(to_field) << to_fraction) - !(nearest || away);
        (zeros == 64 ? 0 : lesser(bits, largest)) | wide(negative) << to_bits - 1)
    IR_ROUTINE(0, signed_to_float(a) a = signed_wide(a); negative = below_zero(a);
        round_to_float(negative, 0, negate_if(negative, a)))

    /* What does not fit saturates, and NaN gives zero. */
    IR_ROUTINE(0, float_to_integer(a, is_signed)
        negative = is_negative(a);
        digits = significand(a);
        power = exponent(a);
        quarters = shift_sticky(digits << 2, -power);
        rest = lo(quarters) & 3;
        away = negative && downward || !negative && upward;
        rounded = (quarters >> 2) + (nearest && rest | lo(quarters) >> 2 & 1 > 2 || away && rest);
        whole = slt(power, 0) ? rounded : digits << (power & 63);
        ones = 0xffffffffffffffff >> 64 - to_bits;
        largest = is_signed ? (ones >> 1) + negative : negative ? 0 : ones;
        whole = slt(63 - from_fraction, power) ? largest : lesser(whole, largest);
        not_a_number(a) ? 0 : negate_if(negative, whole))
    {0, NULL}};
/* clang-format on */

static void read_float_controls(ir_emulator *e, const ir_module *m)
{
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        uint32_t truncated = 0;
        uint32_t flushed = 0;
        IR_FOR_EACH_NOTE(m, note, ir_operand(m, entry, 0)) {
            if (ir_op_of(m, note) != IR_OP_MODE || ir_literal_count(m, note) < 2)
                continue;
            truncated |= ir_literal(m, note, 0) == SpvExecutionModeRoundingModeRTZ ? ir_literal(m, note, 1) : 0;
            flushed |= ir_literal(m, note, 0) == SpvExecutionModeDenormFlushToZero ? ir_literal(m, note, 1) : 0;
        }
        if (entry != ir_next(m, IR_ENTRY_POINTS))
            e->disputed_widths |= (truncated ^ e->truncated_widths) | (flushed ^ e->flushed_widths);
        e->truncated_widths = truncated;
        e->flushed_widths = flushed;
    }
}

static ir_id visit(ir_builder *b, ir_id id, const void *user)
{
    ir_emulator *e = *(ir_emulator *const *)user;
    if (!ir_touches_wide(b->m, id, e->kind))
        return id;
    if (!e->u32) {
        e->u32 = ir_int_type(b->m, 32, false);
        e->u64 = ir_int_type(b->m, 64, false);
        read_float_controls(e, b->m);
    }
    e->b = *b;
    e->recent = (ir_recent_splits){0};
    ir_id value = e->lower(e, id);
    b->changed = e->b.changed;
    return value;
}

bool ir_emulate_each(ir_module *m, const ir_routine *routines, ir_kind kind, uint32_t classes, ir_emulation lower)
{
    if (!ir_has_wide_type(m, kind))
        return false;
    ir_emulator e = {.routines = routines, .kind = kind, .classes = classes, .lower = lower};
    return ir_rewrite_each(m, IR_OP_NONE, visit, &(ir_emulator *){&e});
}

static void describe_format(uint32_t *settings, uint32_t bits)
{
    uint32_t fraction = bits == 64 ? 52 : 23;
    settings[0] = bits;
    settings[1] = bits == 16 ? 10 : fraction;
    settings[2] = (uint32_t)ir_bit_mask(bits - 1 - settings[1]);
}

static void describe_instruction(ir_emulator *e, ir_id id, ir_shape from, ir_shape to)
{
    uint32_t flags = ir_at(e->b.m, id)->flags;
    if (!(flags & IR_ROUNDING))
        flags |= to.kind == IR_KIND_FLOAT && !(e->truncated_widths & to.bits) ? IR_ROUND_EVEN : IR_ROUND_ZERO;
    describe_format(&e->settings[IR_FROM_BITS], IR_MAX(from.bits, 32U));
    describe_format(&e->settings[IR_TO_BITS], to.bits);
    e->settings[IR_NEAREST] = (flags & IR_ROUND_EVEN) != 0;
    e->settings[IR_UPWARD] = (flags & IR_ROUND_UP) != 0;
    e->settings[IR_DOWNWARD] = (flags & IR_ROUND_DOWN) != 0;
    e->settings[IR_IS_OPENCL] = (flags & IR_OPENCL) != 0;
}

static ir_id build_unary(ir_emulator *e, ir_op op, ir_id type, ir_id value)
{
    return ir_build(&e->b, IR_RECIPE(.op = op, .type = type, IR_OPERANDS(value)));
}

/* Whole vectors are converted, since a module may be unable to take small ones apart. */
static ir_id widen_small(ir_emulator *e, ir_op op, ir_id value)
{
    ir_module *m = e->b.m;
    ir_shape shape = ir_shape_of(m, value);
    if (shape.kind == IR_KIND_BOOL || shape.bits >= 32)
        return value;
    if (shape.kind == IR_KIND_FLOAT)
        return build_unary(e, IR_OP_FCONVERT, ir_vector_type(m, ir_float_type(m, 32), shape.lanes), value);
    bool is_signed = op == IR_OP_SCONVERT || op == IR_OP_S2U_SAT || op == IR_OP_S2F || op == IR_OP_LDEXP;
    return build_unary(e, is_signed ? IR_OP_SCONVERT : IR_OP_UCONVERT, ir_words_type(m, shape.lanes), value);
}

static ir_id flushed(ir_emulator *e, ir_op op, ir_shape shape, ir_id bits)
{
    bool only_moves = op == IR_OP_FNEG || op == IR_OP_FABS || op == IR_OP_COPYSIGN;
    if (shape.kind != IR_KIND_FLOAT || !(e->flushed_widths & shape.bits) || only_moves)
        return bits;
    uint32_t format[3];
    describe_format(format, shape.bits);
    ir_id type = ir_type_of(e->b.m, bits);
    ir_id infinity = ir_constant(e->b.m, type, (uint64_t)format[2] << format[1]);
    ir_id sign = ir_constant(e->b.m, type, (uint64_t)1 << (shape.bits - 1));
    return ir_run_named(e, "flush", (const ir_id[]){bits, infinity, sign});
}

static ir_id argument(ir_emulator *e, ir_op op, ir_id operand, uint32_t lane)
{
    ir_shape shape = ir_shape_of(e->b.m, operand);
    ir_id value = ir_build_lane(&e->b, operand, lane);
    if (shape.kind == IR_KIND_BOOL)
        return value;
    return flushed(e, op, shape, ir_build_cast(&e->b, shape.bits == 64 ? e->u64 : e->u32, value));
}

/* The type in which lanes are put together: `type`, unless that is small. */
static ir_id gathering_type(ir_module *m, ir_id type)
{
    ir_shape shape = ir_shape_of_type(m, type);
    if (!(shape.traits & IR_TYPE_SMALL) || (shape.kind == IR_KIND_FLOAT && ir_can_compute_with(m, type)))
        return type;
    return ir_vector_type(m, shape.kind == IR_KIND_INT ? ir_int_type(m, 32, false) : ir_float_type(m, 32), shape.lanes);
}

/* Gives what a routine made as a `scalar`, which is the gathering type's for a result of `bits`. */
static ir_id result_lane(ir_emulator *e, ir_id value, ir_id scalar, uint32_t bits)
{
    ir_module *m = e->b.m;
    if (scalar == IR_BOOL)
        return value;
    if (bits == 64 && !ir_is_wide(m, value))
        return ir_join_words(&e->b, scalar, value, ir_constant_u32(m, 0));
    if (bits < 64 && ir_is_wide(m, value))
        value = ir_split_word(&e->b, value, 0);
    ir_shape shape = ir_shape_of_type(m, scalar);
    if (shape.kind != IR_KIND_FLOAT || bits != 16)
        return ir_build_cast(&e->b, scalar, value);
    ir_op unpack = shape.bits == 16 ? IR_OP_BITCAST : IR_OP_UNPACK_HALF2X16;
    return ir_build_extract(&e->b, build_unary(e, unpack, ir_vector_type(m, scalar, 2), value), 0);
}

static ir_id run_lanes(ir_emulator *e, ir_id id, const ir_routine *routine, ir_id type)
{
    ir_module *m = e->b.m;
    ir_op op = ir_op_of(m, id);
    ir_shape shape = ir_shape_of_type(m, type);
    ir_id operands[4] = {0};
    uint32_t count = IR_MIN(ir_operand_count(m, id), IR_COUNT_OF(operands));
    for (uint32_t i = 0; i < count; i++)
        operands[i] = widen_small(e, op, ir_operand(m, id, i));
    describe_instruction(e, id, ir_shape_of(m, operands[0]), shape);
    ir_id gathered = gathering_type(m, type);
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t lane = 0; lane < shape.lanes; lane++) {
        ir_id arguments[4] = {0};
        for (uint32_t i = 0; i < count; i++)
            arguments[i] = argument(e, op, operands[i], lane);
        ir_id value = flushed(e, op, shape, ir_run_routine(e, routine, arguments));
        lanes[lane] = result_lane(e, value, ir_scalar_type(m, gathered), shape.bits);
    }
    ir_id value = ir_from_lanes(&e->b, gathered, lanes);
    if (gathered == type)
        return value;
    return build_unary(e, shape.kind == IR_KIND_INT ? IR_OP_SCONVERT : IR_OP_FCONVERT, type, value);
}

static const ir_routine *find_variant(const ir_emulator *e, ir_op op, const char *suffix)
{
    char name[32];
    int length = snprintf(name, sizeof name, "%s_%s", ir_op_name(op), suffix);
    return ir_find_routine(e, name, (size_t)length);
}

ir_id ir_emulate(ir_emulator *e, ir_id id)
{
    ir_module *m = e->b.m;
    ir_id type = ir_type_of(m, id);
    const ir_routine *routine = ir_routine_for(e, ir_op_of(m, id));
    if (!routine)
        return id;
    ir_shape to = ir_shape_of_type(m, type);
    uint32_t float_widths = (to.kind == IR_KIND_FLOAT ? to.bits : 0U) | (e->kind == IR_KIND_FLOAT ? 64U : 0U);
    if (e->disputed_widths & float_widths)
        ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, id),
                "%s cannot be emulated for entry points with different float controls", ir_op_name(ir_op_of(m, id)));
    const ir_routine *saturated =
        ir_has_flag(m, id, IR_SATURATE) ? find_variant(e, ir_op_of(m, id), "saturated") : NULL;
    if (to.kind)
        return run_lanes(e, id, saturated ? saturated : routine, type);
    ir_id first = run_lanes(e, id, routine, ir_part_type(m, type, 0));
    ir_id second = run_lanes(e, id, find_variant(e, ir_op_of(m, id), "second"), ir_part_type(m, type, 1));
    return ir_build(&e->b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, IR_OPERANDS(first, second)));
}

ir_id ir_emulate_expanded(ir_emulator *e, ir_id id)
{
    ir_module *m = e->b.m;
    if (!ir_can_expand(m, id))
        return id;
    ir_id previous = ir_previous(m, id);
    ir_builder b = ir_builder_before(m, id);
    b.refine = ir_refine_expansion;
    ir_id value = ir_expand(&b, id);
    for (ir_id item = ir_next(m, previous), next = IR_NONE; item != id; item = next) {
        next = ir_next(m, item);
        e->b.before = item;
        ir_id lowered = ir_touches_wide(m, item, e->kind) ? e->lower(e, item) : item;
        if (lowered != item)
            ir_replace(m, item, lowered);
    }
    return ir_resolve(m, value);
}
