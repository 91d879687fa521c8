/* Float encodings, conversions between numbers, and packing. */
#include "ir/evaluate_parts.h"

#include <math.h>
#include <string.h>

static uint32_t fraction_bits(uint32_t width)
{
    if (width == 16)
        return 10;
    return width == 32 ? 23 : 52;
}

static uint64_t infinity_bits(uint32_t width)
{
    return ir_bit_mask(width - 1) & ~ir_bit_mask(fraction_bits(width));
}

static uint64_t nan_bits(uint32_t width)
{
    return infinity_bits(width) | (uint64_t)1 << (fraction_bits(width) - 1);
}

static double from_single(uint64_t bits)
{
    uint32_t word = (uint32_t)bits;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}

static uint64_t to_single(double value)
{
    float narrow = (float)value;
    uint32_t word;
    memcpy(&word, &narrow, sizeof word);
    return isnan(narrow) ? 0x7FC00000U : word;
}

double ir_float_value(uint64_t bits, uint32_t width)
{
    if (width == 32)
        return from_single(bits);
    double value;
    if (width == 64) {
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    uint32_t exponent = bits >> 10 & 31;
    uint64_t fraction = bits & 1023;
    if (exponent == 31)
        value = fraction ? NAN : INFINITY;
    else
        value = (double)(exponent ? (fraction | 1024) << (exponent - 1) : fraction) * 0x1p-24;
    return bits >> 15 & 1 ? -value : value;
}

uint64_t ir_round_scaled(bool is_negative, uint64_t magnitude, int exponent, uint32_t width, uint32_t flags)
{
    uint64_t sign = (uint64_t)is_negative << (width - 1);
    if (!magnitude)
        return sign;
    int fraction = (int)fraction_bits(width);
    int lowest = 2 - (1 << ((int)width - fraction - 2));
    int scale = IR_MAX(ir_highest_bit(magnitude) + exponent, lowest);
    int dropped = scale - fraction - exponent;
    bool is_nearest = !(flags & (IR_ROUND_ZERO | IR_ROUND_UP | IR_ROUND_DOWN));
    bool is_away = flags & (is_negative ? IR_ROUND_DOWN : IR_ROUND_UP);
    uint64_t kept = 0;
    if (dropped <= 0) {
        kept = magnitude << -dropped;
    } else {
        kept = dropped < 64 ? magnitude >> dropped : 0;
        bool half = dropped <= 64 && magnitude >> (dropped - 1) & 1;
        bool rest = magnitude & ir_bit_mask((uint32_t)dropped - 1);
        kept += is_nearest ? half && (rest || kept & 1) : is_away && (half || rest);
    }
    /* The leading one, and any carry out of the fraction, add to the exponent field. */
    uint64_t bits = ((uint64_t)(scale - lowest) << fraction) + kept;
    return sign | IR_MIN(bits, infinity_bits(width) - !(is_nearest || is_away));
}

uint64_t ir_round_float(double value, uint32_t width, uint32_t flags)
{
    if (isnan(value))
        return nan_bits(width);
    if (width == 32 && !(flags & IR_ROUNDING))
        return to_single(value);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (width == 64)
        return bits;
    if (isinf(value))
        return bits >> 63 << (width - 1) | infinity_bits(width);
    int field = (int)(bits >> 52 & 0x7FF);
    uint64_t magnitude = (bits & ir_bit_mask(52)) | (uint64_t)(field != 0) << 52;
    return ir_round_scaled(bits >> 63, magnitude, IR_MAX(field, 1) - 1075, width, flags);
}

uint64_t ir_float_bits(double value, uint32_t width)
{
    return ir_round_float(value, width, 0);
}

static uint64_t flush(uint64_t bits, uint32_t width)
{
    return bits & infinity_bits(width) ? bits : bits & ~ir_bit_mask(width - 1);
}

void ir_widen_floats(const ir_operation *operation, uint32_t width, const uint64_t *bits, double *values, uint32_t n)
{
    bool flushes = operation->flushed_widths & width;
    if (width == 32 && !flushes) {
        for (uint32_t i = 0; i < n; i++)
            values[i] = from_single(bits[i]);
        return;
    }
    for (uint32_t i = 0; i < n; i++)
        values[i] = ir_float_value(flushes ? flush(bits[i], width) : bits[i], width);
}

void ir_narrow_floats(const ir_operation *operation, const double *values, uint64_t *bits, uint32_t n)
{
    uint32_t width = operation->result.bits;
    bool flushes = operation->flushed_widths & width;
    if (width == 32 && !flushes && !(operation->flags & IR_ROUNDING)) {
        for (uint32_t i = 0; i < n; i++)
            bits[i] = to_single(values[i]);
        return;
    }
    for (uint32_t i = 0; i < n; i++) {
        bits[i] = ir_round_float(values[i], width, operation->flags);
        if (flushes)
            bits[i] = flush(bits[i], width);
    }
}

static uint64_t saturate(bool is_negative, uint64_t value, uint32_t bits, bool to_signed)
{
    uint64_t largest = ir_bit_mask(bits - to_signed);
    if (!is_negative)
        return IR_MIN(value, largest);
    return to_signed ? IR_MAX(value, ~largest) & ir_bit_mask(bits) : 0;
}

static uint64_t resize_integer(const ir_operation *operation, uint64_t value)
{
    ir_op op = operation->op;
    bool from_signed = op == IR_OP_SCONVERT || op == IR_OP_S2U_SAT;
    if (from_signed)
        value = (uint64_t)ir_sign_extend(value, operation->operands[0].bits);
    if (op != IR_OP_S2U_SAT && op != IR_OP_U2S_SAT && !(operation->flags & IR_SATURATE))
        return value & ir_bit_mask(operation->result.bits);
    bool to_signed = op == IR_OP_SCONVERT || op == IR_OP_U2S_SAT;
    return saturate(from_signed && value >> 63, value, operation->result.bits, to_signed);
}

static double round_to_integer(double value, uint32_t flags)
{
    if (flags & IR_ROUND_EVEN)
        return nearbyint(value);
    if (flags & IR_ROUND_UP)
        return ceil(value);
    return flags & IR_ROUND_DOWN ? floor(value) : trunc(value);
}

/* What does not fit saturates, and NaN gives zero. */
static uint64_t float_to_integer(const ir_operation *operation, uint64_t bits, uint8_t *undefined)
{
    bool is_signed = operation->op == IR_OP_F2S;
    uint32_t width = operation->result.bits;
    double value = round_to_integer(ir_float_value(bits, operation->operands[0].bits), operation->flags);
    double end = 2.0 * (double)((uint64_t)1 << (width - 1 - is_signed));
    if (value >= (is_signed ? -end : 0) && value < end)
        return (is_signed ? (uint64_t)(int64_t)value : (uint64_t)value) & ir_bit_mask(width);
    if (!(operation->flags & IR_SATURATE))
        *undefined = IR_ALL_UNDEFINED;
    return isnan(value) ? 0 : saturate(value < 0, value < 0 ? (uint64_t)1 << 63 : UINT64_MAX, width, is_signed);
}

static uint64_t integer_to_float(const ir_operation *operation, uint64_t value)
{
    uint32_t from = operation->operands[0].bits;
    bool is_negative = operation->op == IR_OP_S2F && value >> (from - 1);
    uint64_t magnitude = is_negative ? (0 - value) & ir_bit_mask(from) : value;
    if (from > 32)
        return ir_round_scaled(is_negative, magnitude, 0, operation->result.bits, operation->flags);
    double exact = (uint32_t)magnitude;
    return ir_round_float(is_negative ? -exact : exact, operation->result.bits, operation->flags);
}

bool ir_evaluate_conversion(const ir_batch_job *job)
{
    const ir_operation *operation = job->operation;
    switch (operation->op) {
    case IR_OP_UCONVERT:
    case IR_OP_SCONVERT:
    case IR_OP_INARROW:
    case IR_OP_S2U_SAT:
    case IR_OP_U2S_SAT:
        for (uint32_t i = 0; i < job->count; i++)
            job->bits[i] = resize_integer(operation, job->a[i]);
        return true;
    case IR_OP_F2U:
    case IR_OP_F2S:
        for (uint32_t i = 0; i < job->count; i++)
            job->bits[i] = float_to_integer(operation, job->a[i], &job->undefined[i]);
        return true;
    case IR_OP_U2F:
    case IR_OP_S2F:
        for (uint32_t i = 0; i < job->count; i++)
            job->bits[i] = integer_to_float(operation, job->a[i]);
        return true;
    case IR_OP_QUANTIZE:
        for (uint32_t i = 0; i < job->count; i++) {
            uint64_t half = ir_float_bits(ir_float_value(job->a[i], operation->result.bits), 16);
            job->bits[i] = ir_float_bits(ir_float_value(flush(half, 16), 16), operation->result.bits);
        }
        return true;
    case IR_OP_MAKE_NAN:
        for (uint32_t i = 0; i < job->count; i++)
            job->bits[i] = nan_bits(operation->result.bits) | (job->a[i] & ir_bit_mask(operation->result.bits - 1U));
        return true;
    default:
        return false;
    }
}

typedef enum encoding { SNORM, UNORM, HALF } encoding;

static uint64_t pack_part(encoding kind, uint32_t bits, double value)
{
    if (kind == HALF)
        return ir_float_bits(value, 16);
    double clamped = isnan(value) ? 0 : fmin(fmax(value, kind == SNORM ? -1 : 0), 1);
    /* The product is a float before it is rounded to an integer, which decides cases such as 0.9 * 255. */
    float scaled = (float)(clamped * (double)ir_bit_mask(bits - (kind == SNORM)));
    return (uint64_t)(int64_t)nearbyintf(scaled) & ir_bit_mask(bits);
}

static double unpack_part(encoding kind, uint32_t bits, uint64_t part)
{
    if (kind == HALF)
        return ir_float_value(part, 16);
    if (kind == UNORM)
        return (double)part / (double)ir_bit_mask(bits);
    return fmax((double)ir_sign_extend(part, bits) / (double)ir_bit_mask(bits - 1), -1);
}

static bool pack(encoding kind, uint32_t count, const ir_lanes *in, ir_lanes *result)
{
    uint32_t bits = 32 / count;
    result->lane[0] = 0;
    for (uint32_t i = 0; i < count; i++)
        result->lane[0] |= pack_part(kind, bits, from_single(in->lane[i])) << i * bits;
    result->undefined = (in->undefined & ir_lane_mask(count)) != 0;
    return true;
}

static bool unpack(encoding kind, uint32_t count, const ir_lanes *in, ir_lanes *result)
{
    uint32_t bits = 32 / count;
    for (uint32_t i = 0; i < count; i++)
        result->lane[i] = to_single(unpack_part(kind, bits, in->lane[0] >> i * bits & ir_bit_mask(bits)));
    result->undefined = in->undefined & 1 ? ir_lane_mask(count) : 0;
    return true;
}

bool ir_evaluate_packing(const ir_operation *operation, const ir_lanes *operands, ir_lanes *result)
{
    switch (operation->op) {
    case IR_OP_PACK_SNORM4X8:
    case IR_OP_PACK_SNORM2X16:
        return pack(SNORM, operation->operands[0].rows, operands, result);
    case IR_OP_PACK_UNORM4X8:
    case IR_OP_PACK_UNORM2X16:
        return pack(UNORM, operation->operands[0].rows, operands, result);
    case IR_OP_PACK_HALF2X16:
        return pack(HALF, 2, operands, result);
    case IR_OP_UNPACK_SNORM4X8:
    case IR_OP_UNPACK_SNORM2X16:
        return unpack(SNORM, operation->result.rows, operands, result);
    case IR_OP_UNPACK_UNORM4X8:
    case IR_OP_UNPACK_UNORM2X16:
        return unpack(UNORM, operation->result.rows, operands, result);
    case IR_OP_UNPACK_HALF2X16:
        return unpack(HALF, 2, operands, result);
    default:
        return false;
    }
}
