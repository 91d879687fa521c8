#include "text/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_CAPACITY = 1024 };

/* Leaves room for a terminator too. */
static char *reserve(ir_buffer *out, size_t more)
{
    if (IR_UNLIKELY(out->capacity - out->length <= more)) {
        size_t capacity = 2 * (out->length + more) + FIRST_CAPACITY;
        out->text = ir_reallocate(out->context, out->text, capacity, 1);
        out->capacity = capacity;
    }
    return out->text + out->length;
}

void ir_put_bytes(ir_buffer *out, const char *bytes, size_t count)
{
    memcpy(reserve(out, count), bytes, count);
    out->length += count;
}

void ir_put(ir_buffer *out, const char *text)
{
    ir_put_bytes(out, text, strlen(text));
}

void ir_put_unsigned(ir_buffer *out, uint64_t value)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + value % 10);
    while (value /= 10);
    ir_put_bytes(out, digits + at, sizeof digits - at);
}

void ir_put_format(ir_buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int needed = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t count = needed < 0 ? 0 : (size_t)needed;
    char *end = reserve(out, count);
    va_start(arguments, format);
    (void)vsnprintf(end, count + 1, format, arguments);
    va_end(arguments);
    out->length += count;
}

char *ir_buffer_text(ir_buffer *out, size_t *length)
{
    *reserve(out, 0) = '\0';
    if (length)
        *length = out->length;
    return out->text;
}
