#include "analysis/known_bits.h"

#include "ir/constants.h"

enum { MAX_DEPTH = 3 };

static uint64_t find_ones(const ir_module *m, ir_id value, uint32_t depth);

/* The bits of all numbers up to `bound`. */
static uint64_t up_to(uint64_t bound)
{
    for (uint32_t shift = 1; shift < 64; shift *= 2)
        bound |= bound >> shift;
    return bound;
}

static uint64_t lowest_bit(uint64_t bits)
{
    return bits & (0 - bits);
}

/* A sum or a product is at most that of the bounds, unless it wraps, and keeps their low zeros either way. */
static uint64_t of_sum(uint64_t a, uint64_t b)
{
    return (a + b < a ? UINT64_MAX : up_to(a + b)) & (0 - lowest_bit(a | b));
}

static uint64_t of_product(uint64_t a, uint64_t b)
{
    return ((a | b) >> 32 ? UINT64_MAX : up_to(a * b)) & (0 - lowest_bit(a) * lowest_bit(b));
}

static uint64_t of_known(const ir_module *m, ir_id composite)
{
    uint64_t ones = 0;
    for (uint32_t i = 0; i < ir_operand_count(m, composite); i++)
        ones |= find_ones(m, ir_operand(m, composite, i), 0);
    return ones;
}

static uint64_t of_instruction(const ir_module *m, ir_id id, uint32_t depth)
{
#define OPERAND(index) find_ones(m, ir_operand(m, id, index), depth)
#define IS_KNOWN(index) ir_known_splat(m, ir_operand(m, id, index), &known)
    uint64_t known = 0;
    switch (ir_op_of(m, id)) {
    case IR_OP_IAND:
        return OPERAND(0) & OPERAND(1);
    case IR_OP_IOR:
    case IR_OP_IXOR:
        return OPERAND(0) | OPERAND(1);
    case IR_OP_SELECT:
        return OPERAND(1) | OPERAND(2);
    case IR_OP_UMIN:
        return up_to(OPERAND(0)) & up_to(OPERAND(1));
    case IR_OP_IADD:
        return of_sum(OPERAND(0), OPERAND(1));
    case IR_OP_IMUL:
        return of_product(OPERAND(0), OPERAND(1));
    case IR_OP_ISHL:
        return IS_KNOWN(1) && known < 64 ? OPERAND(0) << known : UINT64_MAX;
    case IR_OP_USHR:
        return IS_KNOWN(1) && known < 64 ? OPERAND(0) >> known : UINT64_MAX;
    case IR_OP_UDIV:
        return IS_KNOWN(1) && known ? up_to(OPERAND(0) / known) : UINT64_MAX;
    case IR_OP_UMOD:
        return IS_KNOWN(1) ? up_to(known - 1) : UINT64_MAX;
    case IR_OP_FIELD_UEXTRACT:
        return IS_KNOWN(2) && known < 64 ? ir_bit_mask((uint32_t)known) : UINT64_MAX;
    case IR_OP_BIT_COUNT:
        return up_to(ir_shape_of(m, ir_operand(m, id, 0)).bits);
    case IR_OP_UCONVERT:
        return OPERAND(0);
    case IR_OP_BITCAST:
    case IR_OP_EXTRACT: {
        ir_shape from = ir_shape_of(m, ir_operand(m, id, 0));
        return from.kind == IR_KIND_INT && from.bits == ir_shape_of(m, id).bits ? OPERAND(0) : UINT64_MAX;
    }
    default:
        return UINT64_MAX;
    }
#undef OPERAND
#undef IS_KNOWN
}

static uint64_t find_ones(const ir_module *m, ir_id value, uint32_t depth)
{
    if (ir_op_of(m, value) == IR_OP_CONSTANT)
        return ir_constant_bits(m, value);
    if (ir_op_of(m, value) == IR_OP_COMPOSITE)
        return of_known(m, value);
    uint64_t all = ir_bit_mask(ir_shape_of(m, value).bits);
    /* A relaxed result may be cut to 16 bits and sign-extended. */
    if (!depth || ir_has_flag(m, value, IR_RELAXED | IR_SATURATE | IR_DISTINCT))
        return all;
    return of_instruction(m, value, depth - 1) & all;
}

uint64_t ir_possible_ones(const ir_module *m, ir_id value)
{
    return find_ones(m, value, MAX_DEPTH);
}
