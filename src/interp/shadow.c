#include "interp/shadow.h"

#include <string.h>

enum { LINE_SIZE = 64, FIRST_CAPACITY = 64 };

/* An open hash table of the lines that have ever held an undefined byte. */
struct ir_shadow_line {
    uintptr_t key; /* The line's number plus one, or 0 if the entry is free. */
    uint64_t undefined;
};

static ir_shadow_line *find_line(const ir_shadow *shadow, uintptr_t key)
{
    size_t index = (size_t)((uint64_t)key * 0x9E3779B97F4A7C15U >> 32);
    for (;; index++) {
        ir_shadow_line *line = &shadow->lines[index & (shadow->capacity - 1)];
        if (line->key == key || !line->key)
            return line;
    }
}

static void grow(ir_context *context, ir_shadow *shadow)
{
    ir_shadow larger = {.count = shadow->count, .capacity = IR_MAX(2 * shadow->capacity, FIRST_CAPACITY)};
    larger.lines = ir_reallocate(context, NULL, larger.capacity, sizeof *larger.lines);
    memset(larger.lines, 0, larger.capacity * sizeof *larger.lines);
    for (size_t i = 0; i < shadow->capacity; i++)
        if (shadow->lines[i].key)
            *find_line(&larger, shadow->lines[i].key) = shadow->lines[i];
    ir_free(context, shadow->lines);
    *shadow = larger;
}

static bool is_undefined(const ir_shadow *shadow, uintptr_t address)
{
    return shadow->count && find_line(shadow, address / LINE_SIZE + 1)->undefined >> address % LINE_SIZE & 1;
}

uint8_t ir_shadow_get(const ir_shadow *shadow, const void *data, uint32_t size)
{
    uint32_t undefined = 0;
    for (uint32_t i = 0; shadow->count && i < size; i++)
        undefined |= (uint32_t)is_undefined(shadow, (uintptr_t)data + i) << i;
    return (uint8_t)undefined;
}

void ir_shadow_set(ir_context *context, ir_shadow *shadow, const void *data, uint32_t size, uint8_t undefined)
{
    if (undefined && 2 * (shadow->count + 2) > shadow->capacity)
        grow(context, shadow);
    for (uint32_t i = 0; (undefined || shadow->count) && i < size; i++) {
        uintptr_t address = (uintptr_t)data + i;
        ir_shadow_line *line = find_line(shadow, address / LINE_SIZE + 1);
        uint64_t bit = (uint64_t)1 << address % LINE_SIZE;
        if (undefined >> i & 1) {
            shadow->count += !line->key;
            *line = (ir_shadow_line){address / LINE_SIZE + 1, line->undefined | bit};
        } else {
            line->undefined &= ~bit;
        }
    }
}

size_t ir_shadow_read(const ir_shadow *shadow, const void *data, size_t size, uint8_t *flags)
{
    size_t count = 0;
    for (size_t i = 0; (flags || shadow->count) && i < size; i++) {
        bool undefined = is_undefined(shadow, (uintptr_t)data + i);
        count += undefined;
        if (flags)
            flags[i] = undefined;
    }
    return count;
}

void ir_shadow_clear(ir_context *context, ir_shadow *shadow)
{
    ir_free(context, shadow->lines);
    *shadow = (ir_shadow){0};
}
