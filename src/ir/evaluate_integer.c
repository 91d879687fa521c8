/* Integers, booleans, and the float operations that only move bits. Signed numbers are computed on as unsigned. */
#include "ir/evaluate_parts.h"

static uint64_t sign_bit(uint32_t bits)
{
    return (uint64_t)1 << (bits - 1);
}

static uint64_t widen(uint64_t value, uint32_t bits, bool is_signed)
{
    return is_signed ? (uint64_t)ir_sign_extend(value, bits) : value & ir_bit_mask(bits);
}

static bool is_less(uint64_t a, uint64_t b, uint32_t bits)
{
    return (a ^ sign_bit(bits)) < (b ^ sign_bit(bits));
}

static uint64_t shift_signed(uint64_t value, uint64_t count, uint32_t bits)
{
    uint64_t fill = value & sign_bit(bits) ? UINT64_MAX : 0;
    return ((widen(value, bits, true) ^ fill) >> count) ^ fill;
}

static uint64_t count_ones(uint64_t value)
{
    uint64_t count = 0;
    for (; value; value &= value - 1)
        count++;
    return count;
}

static uint64_t reverse_bits(uint64_t value, uint32_t bits)
{
    uint64_t reversed = 0;
    for (uint32_t i = 0; i < bits; i++)
        reversed = reversed << 1 | (value >> i & 1);
    return reversed;
}

uint64_t ir_multiply_high(uint64_t a, uint64_t b, uint32_t bits, bool is_signed)
{
    uint64_t high = 0;
    if (bits < 64) {
        high = a * b >> bits;
    } else {
        uint64_t middle = (a >> 32) * (b & UINT32_MAX) + ((a & UINT32_MAX) * (b & UINT32_MAX) >> 32);
        uint64_t other = (a & UINT32_MAX) * (b >> 32) + (middle & UINT32_MAX);
        high = (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
    }
    if (is_signed)
        high -= (a & sign_bit(bits) ? b : 0) + (b & sign_bit(bits) ? a : 0);
    return high & ir_bit_mask(bits);
}

/* The signed limit on the side of this number's sign. */
static uint64_t signed_limit(uint64_t like, uint32_t bits)
{
    return sign_bit(bits) - !(like & sign_bit(bits));
}

static bool sum_wraps(uint64_t a, uint64_t b, uint32_t bits, bool is_signed)
{
    return is_signed ? (~(a ^ b) & (a ^ (a + b)) & sign_bit(bits)) != 0 : ((a + b) & ir_bit_mask(bits)) < a;
}

static bool difference_wraps(uint64_t a, uint64_t b, uint32_t bits, bool is_signed)
{
    return is_signed ? ((a ^ b) & (a ^ (a - b)) & sign_bit(bits)) != 0 : a < b;
}

/* Whether a number of twice the width, in two halves, fits the lower one. */
static bool fits_low(uint64_t high, uint64_t low, uint32_t bits, bool is_signed)
{
    return high == (is_signed && low & sign_bit(bits) ? ir_bit_mask(bits) : 0);
}

uint64_t ir_add_saturating(uint64_t a, uint64_t b, uint32_t bits, bool is_signed)
{
    if (!sum_wraps(a, b, bits, is_signed))
        return (a + b) & ir_bit_mask(bits);
    return is_signed ? signed_limit(a, bits) : ir_bit_mask(bits);
}

static uint64_t multiply_add_saturating(uint64_t a, uint64_t b, uint64_t c, uint32_t bits, bool is_signed)
{
    uint64_t mask = ir_bit_mask(bits);
    uint64_t low = (a * b + c) & mask;
    uint64_t high = ir_multiply_high(a, b, bits, is_signed) + (low < c) - (is_signed && c & sign_bit(bits));
    if (fits_low(high & mask, low, bits, is_signed))
        return low;
    return is_signed ? signed_limit(high, bits) : mask;
}

static bool wraps(ir_op op, uint64_t a, uint64_t b, uint32_t bits, bool is_signed)
{
    switch (op) {
    case IR_OP_IADD:
        return sum_wraps(a, b, bits, is_signed);
    case IR_OP_ISUB:
        return difference_wraps(a, b, bits, is_signed);
    case IR_OP_INEG:
    case IR_OP_IABS:
        return is_signed && a == sign_bit(bits);
    case IR_OP_IMUL:
        return !fits_low(ir_multiply_high(a, b, bits, is_signed), a * b, bits, is_signed);
    case IR_OP_ISHL: {
        uint64_t shifted = a << b % bits & ir_bit_mask(bits);
        return ((is_signed ? shift_signed(shifted, b % bits, bits) : shifted >> b % bits) & ir_bit_mask(bits)) != a;
    }
    default:
        return false;
    }
}

static uint64_t divide_signed(ir_op op, uint64_t a, uint64_t b, uint32_t bits, uint8_t *undefined)
{
    int64_t dividend = ir_sign_extend(a, bits);
    int64_t divisor = ir_sign_extend(b, bits);
    if (!divisor || (divisor == -1 && a == sign_bit(bits))) {
        *undefined = IR_ALL_UNDEFINED;
        return op == IR_OP_SDIV && divisor ? a : 0;
    }
    if (op == IR_OP_SDIV)
        return (uint64_t)(dividend / divisor);
    int64_t rest = dividend % divisor;
    return (uint64_t)(op == IR_OP_SMOD && rest && (rest < 0) != (divisor < 0) ? rest + divisor : rest);
}

static uint64_t undefined_if(bool condition, uint8_t *undefined, uint64_t value)
{
    if (condition)
        *undefined = IR_ALL_UNDEFINED;
    return value;
}

static uint64_t clamp(uint64_t x, uint64_t low, uint64_t high, uint64_t bias, uint8_t *undefined)
{
    uint64_t raised = IR_MAX(x ^ bias, low ^ bias);
    return undefined_if((low ^ bias) > (high ^ bias), undefined, IR_MIN(raised, high ^ bias) ^ bias);
}

static uint64_t multiply_24(uint64_t a, uint64_t b, uint32_t bits, bool is_signed, uint8_t *undefined)
{
    uint64_t x = widen(a, 24, is_signed);
    uint64_t y = widen(b, 24, is_signed);
    return undefined_if(x != widen(a, bits, is_signed) || y != widen(b, bits, is_signed), undefined, x * y);
}

/* Each case is a loop of its own, so that a batch pays for one dispatch. */
#define EACH(expression)                      \
    for (size_t i = 0; i < count; i++) {      \
        const uint64_t a = in_a[i];           \
        const uint64_t b = in_b[i];           \
        (void)b;                              \
        out[i] = (uint64_t)(expression)&mask; \
    }                                         \
    return true

static bool evaluate_common(const ir_batch_job *job)
{
    const uint64_t *in_a = job->a;
    const uint64_t *in_b = job->b;
    uint64_t *out = job->bits;
    uint8_t *undefined = job->undefined;
    const size_t count = job->count;
    const uint32_t bits = job->operation->operands[0].bits;
    const uint64_t mask = ir_bit_mask(job->operation->result.bits);
    const uint64_t sign = sign_bit(bits);
    /* clang-format off */
    switch (job->operation->op) {
    case IR_OP_NOT: case IR_OP_INOT:                    EACH(~a);
    case IR_OP_AND: case IR_OP_IAND:                    EACH(a & b);
    case IR_OP_OR: case IR_OP_IOR:                      EACH(a | b);
    case IR_OP_BNE: case IR_OP_IXOR:                    EACH(a ^ b);
    case IR_OP_BEQ: case IR_OP_IEQ:                     EACH(a == b);
    case IR_OP_SDIV: case IR_OP_SREM: case IR_OP_SMOD:  EACH(divide_signed(job->operation->op, a, b, bits, &undefined[i]));
    case IR_OP_INE:      EACH(a != b);
    case IR_OP_ULT:      EACH(a < b);
    case IR_OP_ULE:      EACH(a <= b);
    case IR_OP_UGT:      EACH(a > b);
    case IR_OP_UGE:      EACH(a >= b);
    case IR_OP_SLT:      EACH((a ^ sign) < (b ^ sign));
    case IR_OP_SLE:      EACH((a ^ sign) <= (b ^ sign));
    case IR_OP_SGT:      EACH((a ^ sign) > (b ^ sign));
    case IR_OP_SGE:      EACH((a ^ sign) >= (b ^ sign));
    case IR_OP_INEG:     EACH(0 - a);
    case IR_OP_IADD:     EACH(a + b);
    case IR_OP_ISUB:     EACH(a - b);
    case IR_OP_IMUL:     EACH(a * b);
    case IR_OP_UDIV:     EACH(undefined_if(!b, &undefined[i], b ? a / b : 0));
    case IR_OP_UMOD:     EACH(undefined_if(!b, &undefined[i], b ? a % b : 0));
    case IR_OP_ISHL:     EACH(undefined_if(b >= bits, &undefined[i], a << (b & (bits - 1))));
    case IR_OP_USHR:     EACH(undefined_if(b >= bits, &undefined[i], a >> (b & (bits - 1))));
    case IR_OP_SSHR:     EACH(undefined_if(b >= bits, &undefined[i], shift_signed(a, b & (bits - 1), bits)));
    case IR_OP_UMIN:     EACH(IR_MIN(a, b));
    case IR_OP_UMAX:     EACH(IR_MAX(a, b));
    case IR_OP_SMIN:     EACH(is_less(a, b, bits) ? a : b);
    case IR_OP_SMAX:     EACH(is_less(a, b, bits) ? b : a);
    case IR_OP_UCLAMP:   EACH(clamp(a, b, job->c[i], 0, &undefined[i]));
    case IR_OP_SCLAMP:   EACH(clamp(a, b, job->c[i], sign, &undefined[i]));
    case IR_OP_IABS:     EACH(a & sign ? 0 - a : a);
    case IR_OP_ISIGN:    EACH(a & sign ? mask : a != 0);
    case IR_OP_FNEG:     EACH(a ^ sign);
    case IR_OP_FABS:     EACH(a & ~sign);
    case IR_OP_COPYSIGN: EACH((a & ~sign) | (b & sign));
    case IR_OP_SIGN_BIT: EACH((a & sign) != 0);
    default:             return false;
    }
    /* clang-format on */
}

static bool evaluate_rare(const ir_batch_job *job)
{
    const uint64_t *in_a = job->a;
    const uint64_t *in_b = job->b;
    const uint64_t *c = job->c;
    uint64_t *out = job->bits;
    const size_t count = job->count;
    const uint32_t bits = job->operation->operands[0].bits;
    const uint64_t mask = ir_bit_mask(job->operation->result.bits);
    const uint64_t sign = sign_bit(bits);
    /* OpenCL's select tests a scalar for zero, but a vector's top bits. */
    const uint64_t selecting = job->operation->result.rows > 1 ? sign : UINT64_MAX;
    /* clang-format off */
    switch (job->operation->op) {
    case IR_OP_BIT_COUNT: case IR_OP_POPCOUNT:     EACH(count_ones(a));
    case IR_OP_S_UPSAMPLE: case IR_OP_U_UPSAMPLE:  EACH(a << bits % 64 | b);
    case IR_OP_FIND_LSB:    EACH(ir_highest_bit(a & (0 - a)));
    case IR_OP_FIND_UMSB:   EACH(ir_highest_bit(a));
    case IR_OP_FIND_SMSB:   EACH(ir_highest_bit(a & sign ? ~a & mask : a));
    case IR_OP_BIT_REVERSE: EACH(reverse_bits(a, bits));
    case IR_OP_CLZ:         EACH((int)bits - 1 - ir_highest_bit(a));
    case IR_OP_CTZ:         EACH(count_ones(~a & (a - 1) & mask));
    case IR_OP_U_ABS:       EACH(a);
    case IR_OP_S_ABS_DIFF:  EACH(is_less(a, b, bits) ? b - a : a - b);
    case IR_OP_U_ABS_DIFF:  EACH(a < b ? b - a : a - b);
    case IR_OP_S_ADD_SAT:   EACH(ir_add_saturating(a, b, bits, true));
    case IR_OP_U_ADD_SAT:   EACH(ir_add_saturating(a, b, bits, false));
    case IR_OP_S_SUB_SAT:   EACH(difference_wraps(a, b, bits, true) ? signed_limit(a, bits) : a - b);
    case IR_OP_U_SUB_SAT:   EACH(a < b ? 0 : a - b);
    case IR_OP_S_HADD:      EACH((a & b) + shift_signed(a ^ b, 1, bits));
    case IR_OP_U_HADD:      EACH((a & b) + ((a ^ b) >> 1));
    case IR_OP_S_RHADD:     EACH((a | b) - shift_signed(a ^ b, 1, bits));
    case IR_OP_U_RHADD:     EACH((a | b) - ((a ^ b) >> 1));
    case IR_OP_S_MUL_HI:    EACH(ir_multiply_high(a, b, bits, true));
    case IR_OP_U_MUL_HI:    EACH(ir_multiply_high(a, b, bits, false));
    case IR_OP_S_MAD_HI:    EACH(ir_multiply_high(a, b, bits, true) + c[i]);
    case IR_OP_U_MAD_HI:    EACH(ir_multiply_high(a, b, bits, false) + c[i]);
    case IR_OP_S_MAD_SAT:   EACH(multiply_add_saturating(a, b, c[i], bits, true));
    case IR_OP_U_MAD_SAT:   EACH(multiply_add_saturating(a, b, c[i], bits, false));
    case IR_OP_S_MUL24:     EACH(multiply_24(a, b, bits, true, &job->undefined[i]));
    case IR_OP_U_MUL24:     EACH(multiply_24(a, b, bits, false, &job->undefined[i]));
    case IR_OP_S_MAD24:     EACH(multiply_24(a, b, bits, true, &job->undefined[i]) + c[i]);
    case IR_OP_U_MAD24:     EACH(multiply_24(a, b, bits, false, &job->undefined[i]) + c[i]);
    case IR_OP_ROTATE:      EACH(a << (b & (bits - 1)) | a >> ((0 - b) & (bits - 1)));
    case IR_OP_BIT_SELECT:  EACH((a & ~c[i]) | (b & c[i]));
    case IR_OP_SIGN_SELECT: EACH(c[i] & selecting ? b : a);
    default:                return false;
    }
    /* clang-format on */
}

bool ir_evaluate_integers(const ir_batch_job *job)
{
    if (!evaluate_common(job))
        return evaluate_rare(job);
    const ir_operation *operation = job->operation;
    if (!(operation->flags & (IR_NO_SIGNED_WRAP | IR_NO_UNSIGNED_WRAP)))
        return true;
    uint32_t bits = operation->result.bits;
    for (uint32_t i = 0; i < job->count; i++)
        if ((operation->flags & IR_NO_SIGNED_WRAP && wraps(operation->op, job->a[i], job->b[i], bits, true)) ||
            (operation->flags & IR_NO_UNSIGNED_WRAP && wraps(operation->op, job->a[i], job->b[i], bits, false)))
            job->undefined[i] = IR_ALL_UNDEFINED;
    return true;
}

static void evaluate_field(const ir_operation *operation, const ir_lanes *in, ir_lanes *result)
{
    bool inserts = operation->op == IR_OP_FIELD_INSERT;
    const ir_lanes *place = &in[inserts ? 2 : 1];
    uint32_t bits = operation->result.bits;
    uint64_t offset = place[0].lane[0];
    uint64_t size = place[1].lane[0];
    bool fits = offset <= bits && size <= bits - offset;
    uint32_t width = fits ? (uint32_t)size : 0;
    uint64_t shift = width ? offset : 0;
    uint64_t field = ir_bit_mask(width) << shift;
    for (uint32_t i = 0; i < operation->result.rows; i++) {
        uint64_t base = in[0].lane[i];
        if (inserts)
            result->lane[i] = (base & ~field) | (in[1].lane[i] << shift & field);
        else if (width)
            result->lane[i] = widen(base >> shift, width, operation->op == IR_OP_FIELD_SEXTRACT) & ir_bit_mask(bits);
        else
            result->lane[i] = 0;
    }
    bool is_placed = fits && !((place[0].undefined | place[1].undefined) & 1);
    result->undefined = is_placed ? in[0].undefined | in[inserts].undefined : UINT32_MAX;
    result->undefined &= ir_lane_mask(operation->result.rows);
}

static void evaluate_pair(const ir_operation *operation, const ir_lanes *in, ir_lanes *result)
{
    uint32_t bits = operation->result.bits;
    uint32_t count = operation->result.rows;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t a = in[0].lane[i];
        uint64_t b = in[1].lane[i];
        uint64_t low = a * b;
        uint64_t high = ir_multiply_high(a, b, bits, operation->op == IR_OP_SMUL_EXTENDED);
        if (operation->op == IR_OP_ADD_CARRY) {
            low = a + b;
            high = sum_wraps(a, b, bits, false);
        } else if (operation->op == IR_OP_SUB_BORROW) {
            low = a - b;
            high = a < b;
        }
        result->lane[i] = low & ir_bit_mask(bits);
        result->lane[count + i] = high;
    }
    uint32_t undefined = (in[0].undefined | in[1].undefined) & ir_lane_mask(count);
    result->undefined = undefined | undefined << count;
}

/* A scalar operand is four packed bytes. Only the last addition saturates: an earlier overflow is undefined. */
static void evaluate_dot(const ir_operation *operation, const ir_lanes *in, ir_lanes *result)
{
    ir_op op = operation->op;
    bool is_signed = op != IR_OP_UDOT && op != IR_OP_UDOT_SAT;
    bool both_signed = op == IR_OP_SDOT || op == IR_OP_SDOT_SAT;
    ir_grid grid = operation->operands[0];
    bool is_packed = grid.rows == 1;
    uint32_t from = is_packed ? 8 : grid.bits;
    uint32_t bits = operation->result.bits;
    uint64_t mask = ir_bit_mask(bits);
    uint64_t sum = 0;
    bool overflows = false;
    for (uint32_t i = 0; i < (is_packed ? 4U : grid.rows); i++) {
        uint64_t a = widen(is_packed ? in[0].lane[0] >> 8 * i : in[0].lane[i], from, is_signed) & mask;
        uint64_t b = widen(is_packed ? in[1].lane[0] >> 8 * i : in[1].lane[i], from, both_signed) & mask;
        overflows |= wraps(IR_OP_IMUL, a, b, bits, is_signed) || sum_wraps(sum, a * b & mask, bits, is_signed);
        sum = (sum + a * b) & mask;
    }
    result->lane[0] = sum;
    result->undefined = ((in[0].undefined | in[1].undefined) & ir_lane_mask(grid.rows)) != 0;
    if (operation->operand_count == 3) {
        result->lane[0] = ir_add_saturating(sum, in[2].lane[0], bits, is_signed);
        result->undefined |= overflows || in[2].undefined & 1;
    }
}

bool ir_evaluate_compound_integers(const ir_operation *operation, const ir_lanes *operands, ir_lanes *result)
{
    switch (ir_op_infos[operation->op].signature) {
    case IR_SIGNATURE_FIELD_INSERT:
    case IR_SIGNATURE_FIELD_EXTRACT:
        evaluate_field(operation, operands, result);
        return true;
    case IR_SIGNATURE_INT_PAIR:
        evaluate_pair(operation, operands, result);
        return true;
    case IR_SIGNATURE_INT_DOT:
    case IR_SIGNATURE_INT_DOT_ADD:
        evaluate_dot(operation, operands, result);
        return true;
    default:
        return false;
    }
}
