#include "run/scalar.h"

#include "shale/image.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool number_parse(const char *text, number *result)
{
    char *end;
    *result = (number){.is_negative = *text == '-', .real = strtod(text, &end)};
    if (end == text || *end || isspace((unsigned char)*text))
        return false;
    const char *digits = text + (*text == '-' || *text == '+');
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x' ? 16 : 10);
    result->is_integer = !*end && !errno && (!result->is_negative || magnitude <= UINT64_C(1) << 63);
    result->integer = result->is_negative ? 0 - magnitude : magnitude;
    return true;
}

scalar_type scalar_type_named(const char *name)
{
    int log_size = *name ? run_word_index("8 16 32 64", name + 1) : -1;
    if (log_size < 0 || !strchr(log_size ? "iuf" : "iu", *name))
        return (scalar_type){0};
    return (scalar_type){*name, (uint8_t)(1 << log_size)};
}

uint64_t scalar_wrap(scalar_type type, uint64_t bits)
{
    uint64_t top = UINT64_C(1) << (8 * type.size - 1);
    bits &= top | (top - 1);
    return type.kind == 'i' ? (bits ^ top) - top : bits;
}

uint64_t scalar_load(scalar_type type, const uint8_t *bytes)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < type.size; i++)
        bits |= (uint64_t)bytes[i] << 8 * i;
    return scalar_wrap(type, bits);
}

void scalar_store(scalar_type type, uint8_t *bytes, uint64_t bits)
{
    for (unsigned i = 0; i < type.size; i++)
        bytes[i] = (uint8_t)(bits >> 8 * i);
}

/* C has no half float, but the library converts texels of them. */
static shale_image half_texel(uint8_t bytes[8])
{
    return (shale_image){bytes, 8, SHALE_TEXEL_R16G16B16A16_SFLOAT, .width = 1};
}

typedef union float_bits {
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
} float_bits;

double scalar_value(scalar_type type, uint64_t bits)
{
    if (type.kind != 'f')
        return type.kind == 'i' ? (double)(int64_t)bits : (double)bits;
    if (type.size != 2)
        return type.size == 4 ? (float_bits){.u32 = (uint32_t)bits}.f32 : (float_bits){.u64 = bits}.f64;
    uint8_t bytes[8] = {0};
    scalar_store(type, bytes, bits);
    shale_image texel = half_texel(bytes);
    double rgba[4];
    shale_image_get_texel(&texel, 0, rgba);
    return rgba[0];
}

uint64_t scalar_from_real(scalar_type float_type, double value)
{
    if (float_type.size != 2)
        return float_type.size == 4 ? (float_bits){.f32 = (float)value}.u32 : (float_bits){.f64 = value}.u64;
    uint8_t bytes[8] = {0};
    shale_image texel = half_texel(bytes);
    shale_image_set_texel(&texel, 0, (const double[4]){value});
    return scalar_load(float_type, bytes);
}

scalar_text scalar_print(scalar_type type, uint64_t bits)
{
    scalar_text result;
    double value = scalar_value(type, bits);
    if (type.kind == 'i') {
        snprintf(result.text, sizeof result.text, "%" PRId64, (int64_t)bits);
    } else if (type.kind == 'u') {
        snprintf(result.text, sizeof result.text, "%" PRIu64, bits);
    } else if (!isfinite(value) || (value == floor(value) && fabs(value) < 1e9)) {
        snprintf(result.text, sizeof result.text, "%.0f", value);
    } else {
        for (int digits = 1; digits <= 17; digits++) {
            snprintf(result.text, sizeof result.text, "%.*g", digits, value);
            if (scalar_from_real(type, strtod(result.text, NULL)) == bits)
                break;
        }
    }
    return result;
}
