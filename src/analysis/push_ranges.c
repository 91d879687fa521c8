#include "analysis/push_ranges.h"

#include "analysis/pointers.h"
#include "ir/control.h"
#include "ir/notes.h"

#include <stdlib.h>

/* Ranges that only touch are joined up to the push constants that every Vulkan device has. */
enum { GRAIN = 16, LARGEST_JOINED = 128, LOOP_WEIGHT = 4, MOST_LOOPS = 3, MOST_STEPS = 256, FARTHEST = 1 << 30 };

/* A value in a buffer, or an array of buffers. */
typedef struct place {
    ir_id type;
    uint64_t element, offset;
    uint32_t matrix_stride, lane_stride; /* The second is not 0 in a column of a row-major matrix. */
    bool is_row_major, is_in_block;
} place;

static place step_into(const ir_module *m, place p, uint32_t index)
{
    ir_id whole = p.type;
    ir_op op = ir_op_of(m, whole);
    p.type = ir_part_type(m, whole, index);
    uint32_t scalar = ir_shape_of_type(m, p.type).bits / 8U;
    if (op == IR_OP_TYPE_STRUCT) {
        p.offset += ir_decoration_value(m, whole, index, SpvDecorationOffset, FARTHEST);
        p.matrix_stride = ir_decoration_value(m, whole, index, SpvDecorationMatrixStride, 0);
        p.is_row_major = ir_find_decoration(m, whole, index, SpvDecorationRowMajor);
        p.is_in_block = true;
    } else if (!p.is_in_block) {
        p.element = IR_MIN(p.element * ir_part_count(m, whole) + index, FARTHEST);
    } else if (op == IR_OP_TYPE_MATRIX) {
        p.offset += (uint64_t)index * (p.is_row_major ? scalar : p.matrix_stride);
        p.lane_stride = p.is_row_major ? p.matrix_stride : 0;
    } else {
        p.offset += (uint64_t)index * (op != IR_OP_TYPE_VECTOR ? ir_literal(m, whole, 0)
                                       : p.lane_stride         ? p.lane_stride
                                                               : scalar);
    }
    p.offset = IR_MIN(p.offset, FARTHEST);
    return p;
}

/* It has no type if an index is not known. */
static place place_of(const ir_module *m, ir_id pointer)
{
    uint32_t index = 0;
    if (ir_op_of(m, pointer) == IR_OP_VARIABLE)
        return (place){.type = ir_pointee(m, pointer)};
    if (!ir_known_part(m, pointer, &index))
        return (place){0};
    place whole = place_of(m, ir_operand(m, pointer, 0));
    return whole.type ? step_into(m, whole, index) : whole;
}

/* The byte after it, or FARTHEST or more if that is not known. */
static uint64_t end_of(const ir_module *m, place p, uint32_t *budget)
{
    uint32_t count = ir_part_count(m, p.type);
    uint32_t size = ir_op_of(m, p.type) == IR_OP_TYPE_POINTER ? 8 : ir_shape_of_type(m, p.type).bits / 8U;
    if (!count)
        return size ? p.offset + size : FARTHEST;
    uint64_t end = 0;
    for (uint32_t i = ir_op_of(m, p.type) == IR_OP_TYPE_STRUCT ? 0 : count - 1; i < count; i++) {
        if (!*budget)
            return FARTHEST;
        --*budget;
        uint64_t part = end_of(m, step_into(m, p, i), budget);
        end = IR_MAX(end, part);
    }
    return end;
}

static uint32_t weight_of(const ir_module *m, ir_id id)
{
    uint32_t weight = 1;
    for (uint32_t loops = 0; loops < MOST_LOOPS && ir_op_of(m, id) != IR_OP_FUNCTION; id = ir_enclosing(m, id)) {
        if (ir_op_of(m, id) == IR_OP_LOOP) {
            weight *= LOOP_WEIGHT;
            loops++;
        }
    }
    return weight;
}

static void note_load(const ir_module *m, ir_context *context, ir_id load, ir_push_ranges *ranges)
{
    ir_id pointer = ir_operand(m, load, 0);
    ir_id variable = ir_pointer_root(m, pointer);
    if (ir_storage(m, pointer) != SpvStorageClassUniform || ir_is_volatile_access(m, load) ||
        !ir_find_decoration(m, ir_without_arrays(m, ir_pointee(m, variable)), IR_WHOLE, SpvDecorationBlock))
        return;
    place p = place_of(m, pointer);
    bool is_in_one_buffer = p.is_in_block || ir_op_of(m, p.type) == IR_OP_TYPE_STRUCT;
    uint64_t end = is_in_one_buffer ? end_of(m, p, &(uint32_t){MOST_STEPS}) : FARTHEST;
    if (end >= FARTHEST || end <= p.offset || p.element >= FARTHEST)
        return;
    uint32_t offset = (uint32_t)p.offset / GRAIN * GRAIN;
    IR_PUSH(context, ranges,
            (ir_push_range){ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0),
                            ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBinding, 0), (uint32_t)p.element,
                            offset, ((uint32_t)end + GRAIN - 1) / GRAIN * GRAIN - offset, weight_of(m, load)});
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_places(const void *left, const void *right)
{
    const ir_push_range *a = left;
    const ir_push_range *b = right;
    const uint32_t keys[][2] = {{a->set, b->set},
                                {a->binding, b->binding},
                                {a->element, b->element},
                                {a->offset, b->offset},
                                {b->size, a->size}};
    for (uint32_t i = 0; i < IR_COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return compare_numbers(keys[i][0], keys[i][1]);
    return 0;
}

static int compare_worth(const void *left, const void *right)
{
    const ir_push_range *a = left;
    const ir_push_range *b = right;
    int order = compare_numbers((uint64_t)b->loads * a->size, (uint64_t)a->loads * b->size);
    return order ? order : compare_places(a, b);
}

/* Joins each range to the one before it, if they overlap, or if they touch and together have at most `largest` bytes.
 */
static void join(ir_push_ranges *ranges, uint32_t largest)
{
    uint32_t count = 1;
    for (uint32_t i = 1; i < ranges->count; i++) {
        ir_push_range *last = &ranges->items[count - 1];
        ir_push_range next = ranges->items[i];
        uint32_t end = last->offset + last->size;
        bool meets = next.offset < end || (next.offset == end && last->size + next.size <= largest);
        if (!meets || next.set != last->set || next.binding != last->binding || next.element != last->element) {
            ranges->items[count++] = next;
            continue;
        }
        last->size = IR_MAX(end, next.offset + next.size) - last->offset;
        last->loads = (uint32_t)IR_MIN((uint64_t)last->loads + next.loads, UINT32_MAX);
    }
    ranges->count = count;
}

ir_push_ranges ir_find_push_ranges(const ir_module *m, ir_context *context, const ir_words *functions)
{
    ir_push_ranges ranges = {0};
    for (uint32_t i = 0; i < functions->count; i++)
        IR_WALK(m, id, functions->items[i])
            if (ir_op_of(m, id) == IR_OP_LOAD)
                note_load(m, context, id, &ranges);
    if (!ranges.count)
        return ranges;
    qsort(ranges.items, ranges.count, sizeof *ranges.items, compare_places);
    join(&ranges, 0);
    join(&ranges, LARGEST_JOINED);
    qsort(ranges.items, ranges.count, sizeof *ranges.items, compare_worth);
    return ranges;
}
