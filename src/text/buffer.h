/* Text that grows in a block of a context. All zeros but for the context is empty. */
#ifndef IR_TEXT_BUFFER_H
#define IR_TEXT_BUFFER_H

#include "base/context.h"

typedef struct ir_buffer {
    ir_context *context;
    char *text;
    size_t length, capacity;
} ir_buffer;

void ir_put_bytes(ir_buffer *out, const char *bytes, size_t count);
void ir_put(ir_buffer *out, const char *text);
void ir_put_unsigned(ir_buffer *out, uint64_t value);
void ir_put_format(ir_buffer *out, const char *format, ...) IR_PRINTF(2, 3);

/* The text so far, with a terminator. `length` may be NULL. */
char *ir_buffer_text(ir_buffer *out, size_t *length);

#endif
