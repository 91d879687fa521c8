/*
 * Growable arrays in scratch memory. They are never freed: restoring an earlier mark ends them. So do not grow one
 * between a later mark and its restoring.
 */
#ifndef IR_BASE_ARRAY_H
#define IR_BASE_ARRAY_H

#include "base/context.h"

/* All zeros is empty. */
#define IR_ARRAY(item_type) \
    struct {                \
        item_type *items;   \
        uint32_t count;     \
        uint32_t capacity;  \
    }

typedef IR_ARRAY(uint32_t) ir_words;

void *ir_array_grow(ir_context *context, void *items, uint32_t count, uint32_t *capacity, size_t more, size_t size);

/* Makes room for `more` items after the last. */
#define IR_RESERVE(context, array, more)                                                                            \
    (IR_UNLIKELY((array)->capacity - (array)->count < (more))                                                       \
         ? (void)((array)->items = ir_array_grow(context, (array)->items, (array)->count, &(array)->capacity, more, \
                                                 sizeof *(array)->items))                                           \
         : (void)0)

/* C forbids adding even 0 to the NULL of an array that has never grown. */
#define IR_ITEMS_FROM(array, first) ((array)->items ? (array)->items + (first) : NULL)

/* Working out the item must not touch the array. */
#define IR_PUSH(context, array, ...) \
    (IR_RESERVE(context, array, 1U), (array)->items[(array)->count] = (__VA_ARGS__), (void)(array)->count++)

static inline void ir_push(ir_context *context, ir_words *array, uint32_t word)
{
    IR_PUSH(context, array, word);
}

static inline uint32_t ir_pop(ir_words *array)
{
    return array->items[--array->count];
}

void ir_push_all(ir_context *context, ir_words *array, const uint32_t *words, uint32_t count);

/* An array as a table by index, in which what was never set reads as 0. */
void ir_table_extend(ir_context *context, ir_words *table, uint32_t count);

static inline uint32_t ir_table_get(const ir_words *table, uint32_t index)
{
    return index < table->count ? table->items[index] : 0;
}

static inline void ir_table_set(ir_context *context, ir_words *table, uint32_t index, uint32_t value)
{
    if (IR_UNLIKELY(index >= table->count))
        ir_table_extend(context, table, index + 1);
    table->items[index] = value;
}

#endif
