/* Operations on numbers, and what moves them between vectors. */
#include "dxil/translator.h"

typedef enum method { NO_METHOD, BINARY, COMPARE, CAST, CALL_1, CALL_2, CALL_BITS } method;

enum { FABS = 6, FIRST_BIT_HIGH = 33, MAD = 46, FMA = 47 };

/* The code is an operator, a predicate, a cast or an opcode of DXIL. */
/* clang-format off */
static const struct {
    uint8_t method, code;
} rows[IR_OP_FWIDTH_COARSE + 1] = {
    [IR_OP_AND] = {BINARY, BC_AND},    [IR_OP_OR] = {BINARY, BC_OR},      [IR_OP_BNE] = {BINARY, BC_XOR},
    [IR_OP_IADD] = {BINARY, BC_ADD},   [IR_OP_ISUB] = {BINARY, BC_SUB},   [IR_OP_IMUL] = {BINARY, BC_MUL},
    [IR_OP_IAND] = {BINARY, BC_AND},   [IR_OP_IOR] = {BINARY, BC_OR},     [IR_OP_IXOR] = {BINARY, BC_XOR},
    [IR_OP_UDIV] = {BINARY, BC_UDIV},  [IR_OP_SDIV] = {BINARY, BC_SDIV},  [IR_OP_UMOD] = {BINARY, BC_UREM},
    [IR_OP_SREM] = {BINARY, BC_SREM},  [IR_OP_ISHL] = {BINARY, BC_SHL},   [IR_OP_USHR] = {BINARY, BC_LSHR},
    [IR_OP_SSHR] = {BINARY, BC_ASHR},  [IR_OP_FADD] = {BINARY, BC_ADD},   [IR_OP_FSUB] = {BINARY, BC_SUB},
    [IR_OP_FMUL] = {BINARY, BC_MUL},   [IR_OP_FDIV] = {BINARY, BC_SDIV},
    [IR_OP_IEQ] = {COMPARE, BC_EQ},    [IR_OP_INE] = {COMPARE, BC_NE},    [IR_OP_ULT] = {COMPARE, BC_ULT},
    [IR_OP_ULE] = {COMPARE, BC_ULE},   [IR_OP_UGT] = {COMPARE, BC_UGT},   [IR_OP_UGE] = {COMPARE, BC_UGE},
    [IR_OP_SLT] = {COMPARE, BC_SLT},   [IR_OP_SLE] = {COMPARE, BC_SLE},   [IR_OP_SGT] = {COMPARE, BC_SGT},
    [IR_OP_SGE] = {COMPARE, BC_SGE},   [IR_OP_FEQ] = {COMPARE, 1},        [IR_OP_FGT] = {COMPARE, 2},
    [IR_OP_FGE] = {COMPARE, 3},        [IR_OP_FLT] = {COMPARE, 4},        [IR_OP_FLE] = {COMPARE, 5},
    [IR_OP_FNEU] = {COMPARE, 14},
    [IR_OP_F2U] = {CAST, BC_F2U},      [IR_OP_F2S] = {CAST, BC_F2S},      [IR_OP_U2F] = {CAST, BC_U2F},
    [IR_OP_S2F] = {CAST, BC_S2F},      [IR_OP_UCONVERT] = {CAST, BC_ZEXT}, [IR_OP_SCONVERT] = {CAST, BC_SEXT},
    [IR_OP_INARROW] = {CAST, BC_SEXT}, [IR_OP_FCONVERT] = {CAST, BC_FEXT}, [IR_OP_FNARROW] = {CAST, BC_FEXT},
    [IR_OP_FABS] = {CALL_1, FABS},     [IR_OP_COS] = {CALL_1, 12},        [IR_OP_SIN] = {CALL_1, 13},
    [IR_OP_EXP2] = {CALL_1, 21},       [IR_OP_FRACT] = {CALL_1, 22},      [IR_OP_LOG2] = {CALL_1, 23},
    [IR_OP_SQRT] = {CALL_1, 24},       [IR_OP_RSQRT] = {CALL_1, 25},      [IR_OP_ROUND_EVEN] = {CALL_1, 26},
    [IR_OP_FLOOR] = {CALL_1, 27},      [IR_OP_CEIL] = {CALL_1, 28},       [IR_OP_TRUNC] = {CALL_1, 29},
    [IR_OP_BIT_REVERSE] = {CALL_1, 30},
    [IR_OP_DDX] = {CALL_1, 83},        [IR_OP_DDX_COARSE] = {CALL_1, 83}, [IR_OP_DDX_FINE] = {CALL_1, 85},
    [IR_OP_DDY] = {CALL_1, 84},        [IR_OP_DDY_COARSE] = {CALL_1, 84}, [IR_OP_DDY_FINE] = {CALL_1, 86},
    [IR_OP_BIT_COUNT] = {CALL_BITS, 31}, [IR_OP_FIND_LSB] = {CALL_BITS, 32},
    [IR_OP_FIND_UMSB] = {CALL_BITS, FIRST_BIT_HIGH},
    [IR_OP_FMAX] = {CALL_2, 35},       [IR_OP_NMAX] = {CALL_2, 35},       [IR_OP_FMIN] = {CALL_2, 36},
    [IR_OP_NMIN] = {CALL_2, 36},       [IR_OP_SMAX] = {CALL_2, 37},       [IR_OP_SMIN] = {CALL_2, 38},
    [IR_OP_UMAX] = {CALL_2, 39},       [IR_OP_UMIN] = {CALL_2, 40}};
/* clang-format on */

/* DXIL has all of LLVM's freedoms or none. */
static bool is_fast(dx_translator *t, ir_id id)
{
    return ir_has_float_freedoms(&t->freedoms, t->m, id, IR_EVERY_FREEDOM);
}

static bc_value float_operation(dx_translator *t, ir_id id, uint32_t record, uint32_t code, bc_value x, bc_value y)
{
    bc_type type = bc_type_of(&t->b, x);
    const uint32_t words[] = {BC_USE(x), BC_USE(y), code, BC_FAST_MATH};
    bc_value result = ir_bc_emit(&t->b, record, record == BC_COMPARE ? BC_I1 : type, words, is_fast(t, id) ? 4 : 3);
    if (record == BC_BINARY && code == BC_SDIV && type == BC_F64)
        bc_at(&t->b, result)->features = DX_MORE_DOUBLES;
    return result;
}

static bc_value integer_operation(dx_translator *t, uint32_t code, bc_value x, bc_value y)
{
    bc_type type = bc_type_of(&t->b, x);
    if (code >= BC_SHL && code <= BC_ASHR) {
        y = ir_dx_resize(t, type, y, false);
        y = bc_is_known(&t->b, y) ? ir_bc_scalar(&t->b, type, bc_at(&t->b, y)->bits % bc_bits(type))
                                  : ir_dx_binary_with(t, BC_AND, y, bc_bits(type) - 1);
    }
    /* The validator refuses a known division by zero, even where it never runs. */
    if (code >= BC_UDIV && code <= BC_SREM && y == ir_bc_scalar(&t->b, type, 0))
        return y;
    return ir_dx_binary(t, code, x, y);
}

static bc_value convert(dx_translator *t, ir_id id, uint32_t code, bc_type type, bc_value x)
{
    bool is_signed = code == BC_SEXT || code == BC_S2F;
    if (is_signed && ir_shape_of(t->m, ir_operand(t->m, id, 0)).bits == 8)
        x = ir_dx_binary_with(t, BC_ASHR, ir_dx_binary_with(t, BC_SHL, x, 24), 24);
    x = code >= BC_F2U && code <= BC_S2F ? ir_dx_cast(t, code, type, x) : ir_dx_resize(t, type, x, is_signed);
    return ir_shape_of(t->m, id).bits == 8 ? ir_dx_binary_with(t, BC_AND, x, 0xFF) : x;
}

static bc_value count_bits(dx_translator *t, uint32_t code, bc_type type, bc_value x)
{
    bc_type from = bc_type_of(&t->b, x);
    bc_value result = ir_dx_call(t, DX_UNARY_BITS, code, from, &x, 1);
    if (code == FIRST_BIT_HIGH) { /* It counts from the top. */
        bc_value is_none = ir_dx_compare(t, BC_EQ, result, ir_dx_u32(t, UINT32_MAX));
        result = ir_dx_select(t, is_none, result, ir_dx_binary_with(t, BC_XOR, result, bc_bits(from) - 1));
    }
    return ir_dx_resize(t, type, result, true);
}

static bc_value call_unary(dx_translator *t, ir_op op, bc_type type, bc_value x)
{
    if (op >= IR_OP_DDX)
        ir_dx_require_derivatives(t);
    /* The validator refuses the logarithm and the derivatives of a known infinity. */
    const uint64_t infinity = type == BC_F16 ? 0x7C00 : 0x7F800000, bits = bc_at(&t->b, x)->bits;
    if ((op >= IR_OP_DDX || op == IR_OP_LOG2) && bc_is_known(&t->b, x) &&
        (bits & ir_bit_mask(bc_bits(type) - 1)) == infinity)
        return op == IR_OP_LOG2 && bits == infinity ? x : ir_bc_scalar(&t->b, type, infinity | infinity >> 1);
    return ir_dx_call(t, DX_UNARY, rows[op].code, type, &x, 1);
}

static bc_value multiply_add(dx_translator *t, ir_id id, bc_type type, const bc_value *x)
{
    if (type == BC_F64) {
        bc_value result = ir_dx_call(t, DX_TERTIARY, FMA, type, x, 3);
        bc_at(&t->b, result)->features = DX_MORE_DOUBLES;
        return result;
    }
    if (ir_op_of(t->m, id) == IR_OP_FUSED_FMA)
        ir_dx_refuse(t, "DXIL lacks a fused multiply-add of less than 64 bits");
    if (is_fast(t, id))
        return ir_dx_call(t, DX_TERTIARY, MAD, type, x, 3);
    return float_operation(t, id, BC_BINARY, BC_ADD, float_operation(t, id, BC_BINARY, BC_MUL, x[0], x[1]), x[2]);
}

/* Gives 0 for an operation that DXIL lacks. */
static bc_value compute_lane(dx_translator *t, ir_id id, bc_type type, const bc_value *x)
{
    ir_op op = ir_op_of(t->m, id);
    uint32_t code = rows[op].code;
    if (op != IR_OP_SELECT && rows[op].method != CAST && ir_shape_of(t->m, ir_operand(t->m, id, 0)).bits == 8)
        return 0;
    bool takes_floats = bc_type_of(&t->b, x[0]) >= BC_F16;
    switch (rows[op].method) {
    case BINARY:
        return takes_floats ? float_operation(t, id, BC_BINARY, code, x[0], x[1])
                            : integer_operation(t, code, x[0], x[1]);
    case COMPARE:
        return takes_floats ? float_operation(t, id, BC_COMPARE, code, x[0], x[1]) : ir_dx_compare(t, code, x[0], x[1]);
    case CAST:
        return convert(t, id, code, type, x[0]);
    case CALL_1:
        return type == BC_F64 && code != FABS ? 0 : call_unary(t, op, type, x[0]);
    case CALL_2:
        return ir_dx_call(t, DX_BINARY, code, type, x, 2);
    case CALL_BITS:
        return count_bits(t, code, type, x[0]);
    default:
        break;
    }
    switch (op) {
    case IR_OP_SELECT:
        return ir_dx_select(t, x[0], x[1], x[2]);
    case IR_OP_FNEG:
        return float_operation(t, id, BC_BINARY, BC_SUB, ir_bc_scalar(&t->b, type, (uint64_t)1 << (bc_bits(type) - 1)),
                               x[0]);
    case IR_OP_FMA:
    case IR_OP_FUSED_FMA:
        return multiply_add(t, id, type, x);
    case IR_OP_INEG:
        return ir_dx_binary(t, BC_SUB, ir_bc_scalar(&t->b, type, 0), x[0]);
    case IR_OP_NOT:
    case IR_OP_INOT:
        return ir_dx_binary_with(t, BC_XOR, x[0], UINT64_MAX);
    case IR_OP_BEQ:
        return ir_dx_binary_with(t, BC_XOR, ir_dx_binary(t, BC_XOR, x[0], x[1]), 1);
    default:
        return 0;
    }
}

/* Through words, so that it works between any widths. */
static void cast_bits(dx_translator *t, ir_id id, bc_type type, bc_value *lanes)
{
    ir_id source = ir_operand(t->m, id, 0);
    const ir_shape from = ir_shape_of(t->m, source), to = ir_shape_of(t->m, id);
    bc_value words[2 * IR_MAX_LANES + 1] = {0};
    for (uint32_t i = 0; i < from.lanes; i++) {
        bc_value lane = ir_dx_lane(t, source, i), *word = &words[i * from.bits / 32], lower = *word;
        if (from.bits == to.bits) {
            lanes[i] = ir_dx_cast(t, BC_BITCAST, type, lane);
            continue;
        }
        ir_dx_to_words(t, lane, word);
        if (lower)
            *word = ir_dx_binary(t, BC_OR, lower, ir_dx_binary_with(t, BC_SHL, *word, i * from.bits % 32));
    }
    for (uint32_t i = 0; from.bits != to.bits && i < to.lanes; i++) {
        bc_value pair[] = {ir_dx_binary_with(t, BC_LSHR, words[i * to.bits / 32], i * to.bits % 32),
                           words[i * to.bits / 32 + 1]};
        lanes[i] = to.bits == 8 ? ir_dx_binary_with(t, BC_AND, pair[0], 0xFF) : ir_dx_from_words(t, type, pair);
    }
}

/* A sparse result's lanes are its code, then its texel. */
static void extract(dx_translator *t, ir_id id, bc_value *lanes)
{
    uint32_t first = 0;
    for (uint32_t i = 0; i < ir_literal_count(t->m, id); i++)
        first += ir_literal(t->m, id, i);
    for (uint32_t i = 0; i < ir_shape_of(t->m, id).lanes; i++)
        lanes[i] = ir_dx_lane(t, ir_operand(t->m, id, 0), first + i);
}

static bool move_lanes(dx_translator *t, ir_id id, bc_type type, bc_value *lanes)
{
    const ir_module *m = t->m;
    bc_value both[2 * IR_MAX_LANES] = {0};
    ir_op op = ir_op_of(m, id);
    for (uint32_t i = 0, count = 0; i < ir_operand_count(m, id) && op != IR_OP_EXTRACT && op != IR_OP_BITCAST; i++)
        for (uint32_t lane = 0; lane < ir_shape_of(m, ir_operand(m, id, i)).lanes; lane++)
            both[count++] = ir_dx_lane(t, ir_operand(m, id, i), lane);
    switch (op) {
    case IR_OP_EXTRACT:
        extract(t, id, lanes);
        return true;
    case IR_OP_BITCAST:
        ir_dx_type(t, ir_type_of(m, ir_operand(m, id, 0)));
        cast_bits(t, id, type, lanes);
        return true;
    case IR_OP_PACK_HALF2X16:
        both[0] = DX_CALL(t, TO_HALF, BC_VOID, both[0]);
        lanes[0] =
            ir_dx_binary(t, BC_OR, both[0], ir_dx_binary_with(t, BC_SHL, DX_CALL(t, TO_HALF, BC_VOID, both[1]), 16));
        return true;
    case IR_OP_UNPACK_HALF2X16:
        lanes[0] = DX_CALL(t, FROM_HALF, BC_VOID, both[0]);
        both[0] = ir_dx_binary_with(t, BC_LSHR, both[0], 16);
        lanes[1] = DX_CALL(t, FROM_HALF, BC_VOID, both[0]);
        return true;
    default:
        break;
    }
    for (uint32_t i = 0; i < ir_shape_of(m, id).lanes; i++) {
        uint32_t from = op == IR_OP_SHUFFLE ? ir_literal(m, id, i) : op == IR_OP_INSERT ? i + 1 : i;
        from = op == IR_OP_INSERT && i == ir_literal(m, id, 0) ? 0 : from;
        lanes[i] = from == IR_UNDEFINED_LANE ? ir_bc_scalar(&t->b, type, 0) : both[from];
    }
    return true;
}

bool ir_dx_arithmetic(dx_translator *t, ir_id id, bc_value *lanes)
{
    const ir_module *m = t->m;
    ir_op op = ir_op_of(m, id);
    bc_type type = ir_dx_type(t, ir_type_of(m, id));
    if ((op >= IR_OP_CONSTRUCT && op <= IR_OP_SHUFFLE) || op == IR_OP_COPY || op == IR_OP_BITCAST ||
        op == IR_OP_PACK_HALF2X16 || op == IR_OP_UNPACK_HALF2X16)
        return move_lanes(t, id, type, lanes);
    if (op >= IR_COUNT_OF(rows) || ir_operand_count(m, id) > 3 ||
        ir_has_flag(m, id,
                    (IR_ROUNDING | IR_SATURATE) &
                        ~(uint32_t)(op == IR_OP_F2S || op == IR_OP_F2U ? IR_ROUND_ZERO : IR_ROUND_EVEN)))
        return false;
    for (uint32_t lane = 0; lane < ir_shape_of(m, id).lanes; lane++) {
        bc_value x[3] = {0};
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id operand = ir_operand(m, id, i);
            x[i] = ir_dx_lane(t, operand, lane < ir_shape_of(m, operand).lanes ? lane : 0);
        }
        lanes[lane] = compute_lane(t, id, type, x);
    }
    return lanes[0];
}
