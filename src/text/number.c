#include "text/number.h"

#include "ir/constants.h"
#include "ir/evaluate.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 800, LARGEST_EXPONENT = 9999, LARGEST_DECIMAL = 99999 };

static bool is(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && !memcmp(text, word, length);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_hexadecimal(const char *text, size_t length)
{
    return length > 2 && text[0] == '0' && text[1] == 'x';
}

bool ir_parse_unsigned(const char *text, size_t length, uint64_t *value)
{
    uint64_t base = is_hexadecimal(text, length) ? 16 : 10;
    *value = 0;
    for (size_t i = base == 16 ? 2 : 0; i < length; i++) {
        int lower = text[i] | 0x20;
        int digit = is_digit(text[i]) ? text[i] - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
        if ((uint64_t)digit >= base || *value > (UINT64_MAX - (uint64_t)digit) / base)
            return false;
        *value = *value * base + (uint64_t)digit;
    }
    return length;
}

ir_spelling ir_spelling_of(const char *text, size_t length)
{
    if (is(text, length, "true") || is(text, length, "false"))
        return IR_SPELLED_BOOL;
    size_t sign = length && text[0] == '-';
    if (!is_hexadecimal(text + sign, length - sign))
        for (size_t i = sign; i < length; i++)
            if (!is_digit(text[i]))
                return IR_SPELLED_FLOAT;
    return sign ? IR_SPELLED_SIGNED : IR_SPELLED_UNSIGNED;
}

/* Hands strtod digits and an exponent but no decimal point, which is all that a locale can change. */
static bool parse_decimal(const char *text, size_t length, uint32_t width, double *value)
{
    char plain[MOST_DIGITS + 16];
    size_t count = 0;
    size_t at = 0;
    long exponent = 0;
    for (bool after_point = false; at < length && (text[at] | 0x20) != 'e'; at++) {
        if (text[at] == '.' && !after_point) {
            after_point = true;
            continue;
        }
        if (!is_digit(text[at]) || count == MOST_DIGITS)
            return false;
        plain[count++] = text[at];
        exponent -= after_point;
    }
    if (at++ < length) {
        bool is_negative = at < length && text[at] == '-';
        at += is_negative || (at < length && text[at] == '+');
        uint64_t size = 0;
        if (!ir_parse_unsigned(text + at, length - at, &size) || size > LARGEST_EXPONENT)
            return false;
        exponent += is_negative ? -(long)size : (long)size;
    }
    (void)snprintf(plain + count, sizeof plain - count, "e%ld", exponent);
    *value = width == 32 ? strtof(plain, NULL) : strtod(plain, NULL);
    return count;
}

static uint64_t infinity_bits(uint32_t width)
{
    return width == 16 ? 0x7C00 : width == 32 ? 0x7F800000 : 0x7FF0000000000000;
}

static uint64_t nan_bits(uint32_t width)
{
    return infinity_bits(width) | infinity_bits(width) >> 1;
}

static const char *parse_float(uint32_t width, const char *text, size_t length, uint64_t *bits)
{
    size_t sign = length && text[0] == '-';
    double value = 0;
    if (is(text + sign, length - sign, "inf")) {
        *bits = infinity_bits(width);
    } else if (is(text + sign, length - sign, "nan")) {
        *bits = nan_bits(width);
    } else {
        if (!parse_decimal(text + sign, length - sign, width, &value))
            return "it is not a number";
        *bits = ir_float_bits(value, width);
        if (*bits == infinity_bits(width))
            return "it is too large for its type";
    }
    *bits |= (uint64_t)sign << (width - 1);
    return NULL;
}

const char *ir_parse_number(const ir_module *m, ir_id type, const char *text, size_t length, uint64_t *bits)
{
    ir_op op = ir_op_of(m, type);
    if (op == IR_OP_TYPE_BOOL) {
        *bits = is(text, length, "true");
        return *bits || is(text, length, "false") ? NULL : "a bool is true or false";
    }
    if (op != IR_OP_TYPE_INT && op != IR_OP_TYPE_FLOAT)
        return "the type wanted here is not a scalar";
    uint32_t width = ir_literal(m, type, 0);
    if (op == IR_OP_TYPE_FLOAT && !is_hexadecimal(text, length))
        return ir_shape_of_type(m, type).kind ? parse_float(width, text, length, bits)
                                              : "a float of this encoding is written as its bits, in hexadecimal";
    size_t sign = length && text[0] == '-';
    if (!ir_parse_unsigned(text + sign, length - sign, bits))
        return "it is not an integer of up to 64 bits";
    if (*bits > (sign ? (uint64_t)1 << (width - 1) : ir_bit_mask(width)))
        return "it is too large for its type";
    *bits = (sign ? 0 - *bits : *bits) & ir_bit_mask(width);
    return NULL;
}

/* A value that is not negative, to so many significant digits. */
static void format_decimal(double value, int digits, char *text, size_t size)
{
    char raw[IR_NUMBER_SIZE];
    char plain[IR_NUMBER_SIZE] = "";
    (void)snprintf(raw, sizeof raw, "%.*e", digits - 1, value);
    int count = 0;
    const char *at = raw;
    for (; *at != 'e'; at++)
        if (is_digit(*at))
            plain[count++] = *at;
    int exponent = (int)strtol(at + 1, NULL, 10);
    if (exponent < -4 || exponent > 8)
        (void)snprintf(text, size, "%c%s%.17se%d", plain[0], count > 1 ? "." : "", plain + 1, exponent);
    else if (exponent < 0)
        (void)snprintf(text, size, "0.%.*s%.17s", -exponent - 1, "000", plain);
    else if (exponent + 1 < count)
        (void)snprintf(text, size, "%.*s.%.17s", exponent + 1, plain, plain + exponent + 1);
    else
        (void)snprintf(text, size, "%.17s%.*s.0", plain, exponent + 1 - count, "00000000");
}

static bool format_float(uint64_t bits, uint32_t width, char text[IR_NUMBER_SIZE])
{
    uint64_t magnitude = bits & ir_bit_mask(width - 1);
    if (magnitude != bits)
        *text++ = '-';
    if (magnitude == infinity_bits(width) || magnitude == nan_bits(width)) {
        memcpy(text, magnitude == nan_bits(width) ? "nan" : "inf", 4);
        return true;
    }
    for (int digits = 1; magnitude < infinity_bits(width) && digits <= 17; digits++) {
        uint64_t parsed = 0;
        format_decimal(ir_float_value(magnitude, width), digits, text, IR_NUMBER_SIZE - 1);
        if (!parse_float(width, text, strlen(text), &parsed) && parsed == magnitude)
            return true;
    }
    return false;
}

void ir_format_number(const ir_module *m, ir_id type, uint64_t bits, char text[IR_NUMBER_SIZE])
{
    ir_shape shape = ir_shape_of_type(m, type);
    bool is_integer = ir_op_of(m, type) == IR_OP_TYPE_INT;
    if (shape.kind == IR_KIND_BOOL)
        (void)snprintf(text, IR_NUMBER_SIZE, "%s", bits ? "true" : "false");
    else if (is_integer && ir_literal(m, type, 1))
        (void)snprintf(text, IR_NUMBER_SIZE, "%" PRId64, ir_sign_extend(bits, ir_literal(m, type, 0)));
    else if (is_integer && bits <= LARGEST_DECIMAL)
        (void)snprintf(text, IR_NUMBER_SIZE, "%" PRIu64, bits);
    else if (shape.kind != IR_KIND_FLOAT || !format_float(bits, shape.bits, text))
        (void)snprintf(text, IR_NUMBER_SIZE, "0x%" PRIx64, bits);
}
