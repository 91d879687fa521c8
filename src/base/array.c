#include "base/array.h"

#include <string.h>

enum { SMALLEST_CAPACITY = 32 };

IR_NO_INLINE void *ir_array_grow(ir_context *context, void *items, uint32_t count, uint32_t *capacity, size_t more,
                                 size_t size)
{
    uint64_t wanted = IR_MAX((uint64_t)count + more, IR_MAX(2 * (uint64_t)*capacity, SMALLEST_CAPACITY));
    if (wanted > UINT32_MAX)
        ir_fail(context, SHALE_ERROR_MEMORY, SHALE_NO_OFFSET, "out of memory");
    void *grown = ir_scratch(context, (size_t)wanted, size);
    if (count)
        memcpy(grown, items, count * size);
    *capacity = (uint32_t)wanted;
    return grown;
}

void ir_push_all(ir_context *context, ir_words *array, const uint32_t *words, uint32_t count)
{
    if (!count)
        return;
    IR_RESERVE(context, array, count);
    memcpy(array->items + array->count, words, count * sizeof *words);
    array->count += count;
}

void ir_table_extend(ir_context *context, ir_words *table, uint32_t count)
{
    if (count <= table->count)
        return;
    IR_RESERVE(context, table, count - table->count);
    memset(table->items + table->count, 0, (table->capacity - table->count) * sizeof *table->items);
    table->count = table->capacity;
}
