/* Texel formats: their layouts and names, and conversion to and from the values that a shader sees. */
#include "base/context.h"
#include "interp/image.h"
#include "ir/evaluate.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char encoding_names[][8] = {"UNORM", "SNORM", "USCALED", "SSCALED", "UINT",
                                         "SINT",  "SRGB",  "SFLOAT",  "UFLOAT"};

/* Which encodings a layout comes in, a bit each. Vulkan numbers them consecutively, in this order. */
enum {
    ONLY_UNORM = 1 << IR_UNORM,
    FIXED = ONLY_UNORM | 1 << IR_SNORM | 1 << IR_USCALED | 1 << IR_SSCALED | 1 << IR_UINT | 1 << IR_SINT,
    BYTES = FIXED | 1 << IR_SRGB,
    SHORTS = FIXED | 1 << IR_SFLOAT,
    WORDS = 1 << IR_UINT | 1 << IR_SINT | 1 << IR_SFLOAT
};

typedef struct family {
    shale_texel_format first;
    uint16_t encodings;
    char channels[5]; /* In the order of the name. D is depth, E a shared exponent, X unused. */
    uint8_t bits[4];
    bool packed; /* In one word, whose highest bits the name lists first. */
} family;

static const family families[] = {
    {37, BYTES, "RGBA", {8, 8, 8, 8}, false},
    {107, WORDS, "RGBA", {32, 32, 32, 32}, false},
    {98, WORDS, "R", {32}, false},
    {91, SHORTS, "RGBA", {16, 16, 16, 16}, false},
    {1, ONLY_UNORM, "RG", {4, 4}, true},
    {2, ONLY_UNORM, "RGBA", {4, 4, 4, 4}, true},
    {3, ONLY_UNORM, "BGRA", {4, 4, 4, 4}, true},
    {4, ONLY_UNORM, "RGB", {5, 6, 5}, true},
    {5, ONLY_UNORM, "BGR", {5, 6, 5}, true},
    {6, ONLY_UNORM, "RGBA", {5, 5, 5, 1}, true},
    {7, ONLY_UNORM, "BGRA", {5, 5, 5, 1}, true},
    {8, ONLY_UNORM, "ARGB", {1, 5, 5, 5}, true},
    {9, BYTES, "R", {8}, false},
    {16, BYTES, "RG", {8, 8}, false},
    {23, BYTES, "RGB", {8, 8, 8}, false},
    {30, BYTES, "BGR", {8, 8, 8}, false},
    {44, BYTES, "BGRA", {8, 8, 8, 8}, false},
    {51, BYTES, "ABGR", {8, 8, 8, 8}, true},
    {58, FIXED, "ARGB", {2, 10, 10, 10}, true},
    {64, FIXED, "ABGR", {2, 10, 10, 10}, true},
    {70, SHORTS, "R", {16}, false},
    {77, SHORTS, "RG", {16, 16}, false},
    {84, SHORTS, "RGB", {16, 16, 16}, false},
    {101, WORDS, "RG", {32, 32}, false},
    {104, WORDS, "RGB", {32, 32, 32}, false},
    {110, WORDS, "R", {64}, false},
    {113, WORDS, "RG", {64, 64}, false},
    {116, WORDS, "RGB", {64, 64, 64}, false},
    {119, WORDS, "RGBA", {64, 64, 64, 64}, false},
    {122, 1 << IR_UFLOAT, "BGR", {10, 11, 11}, true},
    {123, 1 << IR_UFLOAT, "EBGR", {5, 9, 9, 9}, true},
    {124, ONLY_UNORM, "D", {16}, false},
    {125, ONLY_UNORM, "XD", {8, 24}, true},
    {126, 1 << IR_SFLOAT, "D", {32}, false},
    {1000340000, ONLY_UNORM, "ARGB", {4, 4, 4, 4}, true},
    {1000340001, ONLY_UNORM, "ABGR", {4, 4, 4, 4}, true},
    {1000470000, ONLY_UNORM, "ABGR", {1, 5, 5, 5}, true},
    {1000470001, ONLY_UNORM, "A", {8}, false},
};

static uint32_t total_bits(const family *f)
{
    return (uint32_t)f->bits[0] + f->bits[1] + f->bits[2] + f->bits[3];
}

static ir_texel_layout family_layout(const family *f, ir_texel_encoding kind)
{
    ir_texel_layout result = {.encoding = kind, .size = total_bits(f) / 8, .shared_exponent = f->channels[0] == 'E'};
    uint32_t before = 0;
    for (uint32_t i = 0; f->channels[i]; before += f->bits[i++]) {
        char name = f->channels[i];
        if (name == 'E' || name == 'X')
            continue;
        uint32_t channel = name == 'G' ? 1 : name == 'B' ? 2 : name == 'A' ? 3 : 0;
        result.bits[channel] = f->bits[i];
        result.offset[channel] = f->packed ? total_bits(f) - before - f->bits[i] : before;
    }
    return result;
}

ir_texel_layout ir_texel_layout_of(shale_texel_format format)
{
    for (const family *f = families; f < families + IR_COUNT_OF(families); f++) {
        if (format - f->first > IR_UFLOAT)
            continue;
        shale_texel_format next = f->first;
        for (ir_texel_encoding kind = IR_UNORM; kind <= IR_UFLOAT; kind++)
            if ((f->encodings >> kind & 1) && next++ == format)
                return family_layout(f, kind);
    }
    return (ir_texel_layout){0};
}

static bool has_name(const family *f, ir_texel_encoding kind, const char *wanted)
{
    char name[48];
    size_t length = 0;
    for (uint32_t i = 0; f->channels[i]; i++)
        length += (size_t)snprintf(name + length, sizeof name - length, "%c%d%s", f->channels[i], f->bits[i],
                                   f->channels[i] == 'X' ? "_" : "");
    length += (size_t)snprintf(name + length, sizeof name - length, "_%s", encoding_names[kind]);
    if (f->packed)
        length += (size_t)snprintf(name + length, sizeof name - length, "_PACK%u", total_bits(f));
    for (size_t i = 0; i <= length; i++)
        if (name[i] != (wanted[i] >= 'a' && wanted[i] <= 'z' ? wanted[i] - 'a' + 'A' : wanted[i]))
            return false;
    return true;
}

shale_texel_format shale_texel_format_named(const char *name)
{
    for (const family *f = families; name && f < families + IR_COUNT_OF(families); f++) {
        shale_texel_format format = f->first;
        for (ir_texel_encoding kind = IR_UNORM; kind <= IR_UFLOAT; kind++) {
            if (!(f->encodings >> kind & 1))
                continue;
            if (has_name(f, kind, name))
                return format;
            format++;
        }
    }
    return SHALE_TEXEL_UNDEFINED;
}

shale_texel_format ir_texel_format_from_spirv(uint32_t image_format)
{
    static const uint8_t formats[] = {
        [SpvImageFormatRgba32f] = 109,    [SpvImageFormatRgba16f] = 97,       [SpvImageFormatR32f] = 100,
        [SpvImageFormatRgba8] = 37,       [SpvImageFormatRgba8Snorm] = 38,    [SpvImageFormatRg32f] = 103,
        [SpvImageFormatRg16f] = 83,       [SpvImageFormatR11fG11fB10f] = 122, [SpvImageFormatR16f] = 76,
        [SpvImageFormatRgba16] = 91,      [SpvImageFormatRgb10A2] = 64,       [SpvImageFormatRg16] = 77,
        [SpvImageFormatRg8] = 16,         [SpvImageFormatR16] = 70,           [SpvImageFormatR8] = 9,
        [SpvImageFormatRgba16Snorm] = 92, [SpvImageFormatRg16Snorm] = 78,     [SpvImageFormatRg8Snorm] = 17,
        [SpvImageFormatR16Snorm] = 71,    [SpvImageFormatR8Snorm] = 10,       [SpvImageFormatRgba32i] = 108,
        [SpvImageFormatRgba16i] = 96,     [SpvImageFormatRgba8i] = 42,        [SpvImageFormatR32i] = 99,
        [SpvImageFormatRg32i] = 102,      [SpvImageFormatRg16i] = 82,         [SpvImageFormatRg8i] = 21,
        [SpvImageFormatR16i] = 75,        [SpvImageFormatR8i] = 14,           [SpvImageFormatRgba32ui] = 107,
        [SpvImageFormatRgba16ui] = 95,    [SpvImageFormatRgba8ui] = 41,       [SpvImageFormatR32ui] = 98,
        [SpvImageFormatRgb10a2ui] = 68,   [SpvImageFormatRg32ui] = 101,       [SpvImageFormatRg16ui] = 81,
        [SpvImageFormatRg8ui] = 20,       [SpvImageFormatR16ui] = 74,         [SpvImageFormatR8ui] = 13,
        [SpvImageFormatR64ui] = 110,      [SpvImageFormatR64i] = 111,
    };
    return image_format < sizeof formats ? formats[image_format] : SHALE_TEXEL_UNDEFINED;
}

uint32_t ir_texel_size(shale_texel_format format)
{
    return ir_texel_layout_of(format).size;
}

ir_texel_class ir_texel_class_of(shale_texel_format format)
{
    ir_texel_encoding kind = ir_texel_layout_of(format).encoding;
    return kind == IR_UINT ? IR_TEXEL_UINT : kind == IR_SINT ? IR_TEXEL_SINT : IR_TEXEL_FLOAT;
}

bool ir_texel_is_unorm(shale_texel_format format)
{
    return ir_texel_layout_of(format).encoding == IR_UNORM;
}

/* ---- Bits ---- */

static uint64_t mask_of(uint32_t bits)
{
    return bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
}

/* A field of 64 bits starts on a byte, so none spans more than eight. */
static uint64_t get_field(const uint8_t *bytes, uint32_t offset, uint32_t bits)
{
    uint64_t word = 0;
    for (uint32_t i = 0; 8 * i < offset % 8 + bits; i++)
        word |= (uint64_t)bytes[offset / 8 + i] << 8 * i;
    return word >> offset % 8 & mask_of(bits);
}

static void add_field(uint8_t *bytes, uint32_t offset, uint32_t bits, uint64_t value)
{
    uint64_t word = (value & mask_of(bits)) << offset % 8;
    for (uint32_t i = 0; 8 * i < offset % 8 + bits; i++)
        bytes[offset / 8 + i] |= (uint8_t)(word >> 8 * i);
}

static int64_t sign_extend(uint64_t value, uint32_t bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)((value ^ sign) - sign);
}

/* NaN becomes zero. */
static double clamp(double value, double low, double high)
{
    return isnan(value) ? 0 : fmin(fmax(value, low), high);
}

/* ---- Floats of 10 and 11 bits: a half without its sign and its last bits ---- */

static uint64_t encode_small_float(double value, uint32_t bits)
{
    int mantissa_bits = (int)bits - 5;
    uint64_t infinity = UINT64_C(31) << mantissa_bits;
    if (isnan(value))
        return mask_of(bits);
    if (value <= 0)
        return 0;
    if (isinf(value))
        return infinity;
    int exponent = IR_MAX(ilogb(value), -14);
    /* The implicit one, and a carry from rounding, both add themselves to the exponent. */
    uint64_t result =
        ((uint64_t)(exponent + 14) << mantissa_bits) + (uint64_t)rint(ldexp(value, mantissa_bits - exponent));
    return IR_MIN(result, infinity - 1);
}

/* ---- E5B9G9R9 ---- */

enum { SHARED_MANTISSA_BITS = 9, SHARED_BIAS = 15, SHARED_EXPONENT_OFFSET = 27, SHARED_LARGEST = 65408 };

static double shared_unit(int exponent)
{
    return ldexp(1, exponent - SHARED_BIAS - SHARED_MANTISSA_BITS);
}

static void encode_shared_exponent(const ir_texel_layout *l, const ir_texel *texel, uint8_t *bytes)
{
    double value[3];
    for (uint32_t c = 0; c < 3; c++)
        value[c] = clamp(texel->f[c], 0, SHARED_LARGEST);
    double largest = fmax(value[0], fmax(value[1], value[2]));
    int exponent = largest > ldexp(1, -SHARED_BIAS - 1) ? ilogb(largest) + SHARED_BIAS + 1 : 0;
    if (floor(largest / shared_unit(exponent) + 0.5) == 1 << SHARED_MANTISSA_BITS)
        exponent++;
    add_field(bytes, SHARED_EXPONENT_OFFSET, 5, (uint64_t)exponent);
    for (uint32_t c = 0; c < 3; c++)
        add_field(bytes, l->offset[c], l->bits[c], (uint64_t)floor(value[c] / shared_unit(exponent) + 0.5));
}

/* ---- Channels ---- */

static double decode_float(ir_texel_encoding kind, uint64_t field, uint32_t bits)
{
    double unit = (double)field / (double)mask_of(bits);
    switch (kind) {
    case IR_UNORM:
        return unit;
    case IR_SNORM:
        return fmax((double)sign_extend(field, bits) / (double)mask_of(bits - 1), -1);
    case IR_SSCALED:
        return (double)sign_extend(field, bits);
    case IR_SRGB:
        return unit <= 0.04045 ? unit / 12.92 : pow((unit + 0.055) / 1.055, 2.4);
    case IR_SFLOAT:
        return ir_float_value(field, bits);
    case IR_UFLOAT:
        return ir_float_value(field << (15 - bits), 16);
    default:
        return (double)field;
    }
}

static uint64_t encode_float(ir_texel_encoding kind, double value, uint32_t bits)
{
    double largest = (double)mask_of(bits);
    double largest_signed = (double)mask_of(bits - 1);
    switch (kind) {
    case IR_UNORM:
        return (uint64_t)rint(clamp(value, 0, 1) * largest);
    case IR_SNORM:
        return (uint64_t)(int64_t)rint(clamp(value, -1, 1) * largest_signed);
    case IR_SSCALED:
        return (uint64_t)(int64_t)rint(clamp(value, -largest_signed - 1, largest_signed));
    case IR_SRGB:
        value = clamp(value, 0, 1);
        return (uint64_t)rint((value <= 0.0031308 ? value * 12.92 : 1.055 * pow(value, 1 / 2.4) - 0.055) * largest);
    case IR_SFLOAT:
        return ir_float_bits(value, bits);
    case IR_UFLOAT:
        return encode_small_float(value, bits);
    default:
        return (uint64_t)rint(clamp(value, 0, largest));
    }
}

/* Vulkan leaves an integer that does not fit undefined; this saturates, as OpenCL requires. */
static uint64_t saturate(ir_texel_encoding kind, uint64_t value, uint32_t bits)
{
    if (kind == IR_UINT)
        return IR_MIN(value, mask_of(bits));
    int64_t largest = (int64_t)mask_of(bits - 1);
    return (uint64_t)IR_MAX(IR_MIN((int64_t)value, largest), -largest - 1);
}

static ir_texel_encoding channel_encoding(const ir_texel_layout *l, uint32_t channel)
{
    return l->encoding == IR_SRGB && channel == 3 ? IR_UNORM : l->encoding;
}

static void complete(const ir_texel_layout *l, ir_texel *texel)
{
    for (uint32_t c = 0; c < 4; c++) {
        if (l->bits[c])
            continue;
        if (l->encoding == IR_UINT || l->encoding == IR_SINT)
            texel->u[c] = c == 3;
        else
            texel->f[c] = c == 3;
    }
}

void ir_texel_complete(shale_texel_format format, ir_texel *texel)
{
    ir_texel_layout l = ir_texel_layout_of(format);
    complete(&l, texel);
}

ir_texel ir_texel_decode(shale_texel_format format, const void *bytes)
{
    ir_texel_layout l = ir_texel_layout_of(format);
    ir_texel texel = {0};
    for (uint32_t c = 0; c < 4; c++) {
        if (!l.bits[c])
            continue;
        uint64_t field = get_field(bytes, l.offset[c], l.bits[c]);
        if (l.encoding == IR_UINT)
            texel.u[c] = field;
        else if (l.encoding == IR_SINT)
            texel.u[c] = (uint64_t)sign_extend(field, l.bits[c]);
        else if (l.shared_exponent)
            texel.f[c] = (double)field * shared_unit((int)get_field(bytes, SHARED_EXPONENT_OFFSET, 5));
        else
            texel.f[c] = decode_float(channel_encoding(&l, c), field, l.bits[c]);
    }
    complete(&l, &texel);
    return texel;
}

void ir_texel_encode(shale_texel_format format, const ir_texel *texel, void *bytes)
{
    ir_texel_layout l = ir_texel_layout_of(format);
    memset(bytes, 0, l.size);
    if (l.shared_exponent) {
        encode_shared_exponent(&l, texel, bytes);
        return;
    }
    for (uint32_t c = 0; c < 4; c++) {
        if (!l.bits[c])
            continue;
        uint64_t field = l.encoding == IR_UINT || l.encoding == IR_SINT
                             ? saturate(l.encoding, texel->u[c], l.bits[c])
                             : encode_float(channel_encoding(&l, c), texel->f[c], l.bits[c]);
        add_field(bytes, l.offset[c], l.bits[c], field);
    }
}

ir_texel ir_texel_from_numbers(shale_texel_format format, const double rgba[4])
{
    ir_texel_class kind = ir_texel_class_of(format);
    ir_texel texel;
    for (uint32_t c = 0; c < 4; c++) {
        if (kind == IR_TEXEL_FLOAT)
            texel.f[c] = rgba[c];
        else if (kind == IR_TEXEL_UINT)
            texel.u[c] = rgba[c] >= 0x1p64 ? UINT64_MAX : (uint64_t)clamp(rgba[c], 0, 0x1p64);
        else
            texel.u[c] = (uint64_t)(rgba[c] >= 0x1p63 ? INT64_MAX : (int64_t)clamp(rgba[c], -0x1p63, 0x1p63));
    }
    return texel;
}
