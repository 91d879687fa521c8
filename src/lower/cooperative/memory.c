/*
 * Loads and stores of cooperative matrices. A line is a row or a column, as the layout says. Memory is an array of
 * scalars or vectors, whose components, the units, may be larger or smaller than the matrix's.
 */
#include "lower/constructs.h"
#include "lower/cooperative/matrices.h"
#include "lower/wide/words.h"

typedef struct access {
    ir_dealer *d;
    ir_dealt matrix;
    ir_id pointer, unit, stride, by_columns, scope;
    uint32_t flags;
    uint32_t bits, unit_bits;
} access;

static uint32_t writes(const ir_module *m, ir_id id)
{
    return ir_literal(m, id, 0) == SpvOpCooperativeMatrixStoreKHR;
}

static bool is_integer(const ir_module *m, ir_id value)
{
    return ir_shape_of(m, value).kind == IR_KIND_INT && ir_shape_of(m, value).lanes == 1;
}

/* (pointer, [matrix,] layout, stride, [memory operands...]) */
bool ir_can_lower_matrix_access(const ir_module *m, ir_id id)
{
    uint32_t at = 1 + writes(m, id);
    if (ir_operand_count(m, id) < at + 2 || !ir_is_pointer(m, ir_operand(m, id, 0)))
        return false;
    ir_id layout = ir_operand(m, id, at);
    ir_shape unit = ir_shape_of_type(m, ir_pointee(m, ir_operand(m, id, 0)));
    uint32_t bits = ir_shape_of_type(m, ir_part_type(m, ir_type_of(m, at == 2 ? ir_operand(m, id, 1) : id), 0)).bits;
    return unit.kind >= IR_KIND_INT && bits && unit.bits * 4U >= bits && is_integer(m, layout) &&
           is_integer(m, ir_operand(m, id, at + 1)) && (!ir_is_known(m, layout) || ir_constant_bits(m, layout) <= 1);
}

static void read_memory_operands(access *a, ir_id id, uint32_t at)
{
    const ir_module *m = a->d->b.m;
    if (at >= ir_operand_count(m, id) || ir_op_of(m, ir_operand(m, id, at)) != IR_OP_LITERAL)
        return;
    uint32_t mask = ir_literal(m, ir_operand(m, id, at), 0);
    a->flags |= mask & SpvMemoryAccessVolatileMask ? IR_VOLATILE : 0;
    a->flags |= mask & SpvMemoryAccessNontemporalMask ? IR_NONTEMPORAL : 0;
    a->flags |= mask & SpvMemoryAccessNonPrivatePointerMask ? IR_NON_PRIVATE : 0;
    at += mask & SpvMemoryAccessAlignedMask ? 2 : 1;
    if (at < ir_operand_count(m, id) && is_integer(m, ir_operand(m, id, at)))
        a->scope = ir_operand(m, id, at);
}

static ir_id point_at_unit(const access *a, ir_id line, ir_id unit)
{
    ir_builder *b = &a->d->b;
    ir_module *m = b->m;
    uint32_t lanes = ir_shape_of_type(m, ir_pointee(m, a->pointer)).lanes;
    ir_id steps = IR_EMIT(b, IR_X(IADD, IR_X(IMUL, line, a->stride), IR_X(UDIV, unit, IR_K(lanes))));
    ir_id base = a->pointer;
    bool is_element = ir_op_of(m, base) == IR_OP_ELEMENT;
    if (is_element) {
        ir_id start = ir_operand(m, base, 1);
        ir_id type = ir_is_wide(m, start) ? ir_type_of(m, start) : ir_type_of(m, steps);
        steps = IR_EMIT(b, IR_X(IADD, IR_X(UCONVERT, type, steps), IR_X(SCONVERT, type, start)));
        base = ir_operand(m, base, 0);
    }
    uint32_t flags = ir_at(m, a->pointer)->flags & IR_NON_UNIFORM;
    ir_id pointer = ir_build(b, IR_RECIPE(is_element ? IR_OP_ELEMENT : IR_OP_OFFSET, flags, ir_type_of(m, a->pointer),
                                          IR_OPERANDS(base, steps)));
    if (lanes == 1)
        return pointer;
    ir_id lane = IR_EMIT(b, IR_X(UMOD, unit, IR_K(lanes)));
    ir_id type = ir_pointer_type(m, ir_storage(m, pointer), a->unit);
    return ir_build(b, IR_RECIPE(IR_OP_ELEMENT, flags, type, IR_OPERANDS(pointer, lane)));
}

/* Stores `value`, or loads if there is none. */
static ir_id move_unit(const access *a, ir_id line, ir_id unit, ir_id value)
{
    ir_builder *b = &a->d->b;
    ir_id operands[3] = {point_at_unit(a, line, unit), value ? ir_build_cast(b, a->unit, value) : a->scope, a->scope};
    return ir_build(b, IR_RECIPE(value ? IR_OP_STORE : IR_OP_LOAD, a->flags, value ? IR_NONE : a->unit, operands,
                                 1U + (value != IR_NONE) + (a->scope != IR_NONE), (const uint32_t[]){a->unit_bits / 8},
                                 ir_is_physical_storage(b->m, ir_storage(b->m, a->pointer))));
}

/* An element out of a larger unit. */
static ir_id load_packed(const access *a, ir_id line, ir_id place)
{
    ir_builder *b = &a->d->b;
    uint32_t ratio = a->unit_bits / a->bits;
    ir_id unit = move_unit(a, line, IR_EMIT(b, IR_X(UDIV, place, IR_K(ratio))), IR_NONE);
    ir_id index = IR_EMIT(b, IR_X(UMOD, place, IR_K(ratio)));
    if (ratio > 4) {
        ir_id bits = ir_build_cast(b, ir_int_type(b->m, 64, false), unit);
        return IR_EMIT(b, IR_X(UCONVERT, ir_int_type(b->m, 8, false), IR_X(USHR, bits, IR_X(IMUL, index, IR_K(8)))));
    }
    ir_id parts = ir_build_cast(b, ir_vector_type(b->m, a->matrix.component, ratio), unit);
    return ir_build(b, IR_RECIPE(.op = IR_OP_EXTRACT_DYNAMIC, .type = a->matrix.component, IR_OPERANDS(parts, index)));
}

/* An element that is one unit or several. */
static ir_id move_element(const access *a, ir_id line, ir_id place, ir_id value)
{
    ir_builder *b = &a->d->b;
    uint32_t ratio = a->bits / a->unit_bits;
    ir_id units[4];
    if (value)
        value = ir_build_cast(b, ir_vector_type(b->m, a->unit, ratio), value);
    for (uint32_t i = 0; i < ratio; i++) {
        ir_id unit = ratio == 1 ? place : IR_EMIT(b, IR_X(IADD, IR_X(IMUL, place, IR_K(ratio)), IR_K(i)));
        units[i] = move_unit(a, line, unit, value ? ir_build_lane(b, value, i) : IR_NONE);
    }
    return value ? IR_NONE : ir_build_vector(b, units, ratio);
}

/* Each lane moves its own elements. */
static void move_own_cells(const access *a, bool stores)
{
    ir_builder *b = &a->d->b;
    const ir_dealt *matrix = &a->matrix;
    uint32_t size = a->d->size;
    ir_id lane = ir_build_lane_index(b);
    ir_id trips = matrix->cells;
    if (!ir_is_known(b->m, matrix->elements) || ir_constant_bits(b->m, matrix->elements) % size)
        trips = IR_EMIT(b, IR_X(UDIV, IR_X(ISUB, IR_X(IADD, matrix->elements, IR_K(size - 1)), lane), IR_K(size)));
    ir_counted_loop loop = ir_open_counted_loop(b, trips, NULL, 0);
    ir_id element = IR_EMIT(b, IR_X(IADD, IR_X(IMUL, loop.index, IR_K(size)), lane));
    ir_id row = IR_EMIT(b, IR_X(UDIV, element, matrix->columns));
    ir_id column = IR_EMIT(b, IR_X(UMOD, element, matrix->columns));
    ir_id line = IR_EMIT(b, IR_X(SELECT, a->by_columns, column, row));
    ir_id place = IR_EMIT(b, IR_X(SELECT, a->by_columns, row, column));
    if (stores)
        move_element(a, line, place, ir_get_cell(a->d, matrix, loop.index));
    else
        ir_put_cell(a->d, matrix, loop.index,
                    a->unit_bits > a->bits ? load_packed(a, line, place) : move_element(a, line, place, IR_NONE));
    ir_close_counted_loop(b, &loop, NULL);
}

/* Lanes that shared a unit would race for it, so one lane fetches all of a unit's elements and stores it. */
static void store_packed(const access *a)
{
    ir_builder *b = &a->d->b;
    ir_module *m = b->m;
    const ir_dealt *matrix = &a->matrix;
    uint32_t size = a->d->size;
    uint32_t ratio = a->unit_bits / a->bits;
    ir_id word = ir_int_type(m, a->unit_bits, false);
    ir_id lane = ir_build_lane_index(b);
    ir_id length = IR_EMIT(b, IR_X(SELECT, a->by_columns, matrix->rows, matrix->columns));
    ir_id per_line = IR_EMIT(b, IR_X(UDIV, IR_X(IADD, length, IR_K(ratio - 1)), IR_K(ratio)));
    ir_id total = IR_EMIT(b, IR_X(IMUL, per_line, IR_X(SELECT, a->by_columns, matrix->columns, matrix->rows)));
    ir_id last = IR_EMIT(b, IR_X(ISUB, matrix->elements, IR_K(1)));
    ir_counted_loop units =
        ir_open_counted_loop(b, IR_EMIT(b, IR_X(UDIV, IR_X(IADD, total, IR_K(size - 1)), IR_K(size))), NULL, 0);
    ir_id own = IR_EMIT(b, IR_X(IADD, IR_X(IMUL, units.index, IR_K(size)), lane));
    ir_id line = IR_EMIT(b, IR_X(UDIV, own, per_line));
    ir_id unit = IR_EMIT(b, IR_X(UMOD, own, per_line));

    /* The bits to store, and a mask of those past the end of the line. */
    ir_id bits[2] = {ir_constant(m, word, 0), ir_constant(m, word, UINT64_MAX)};
    ir_counted_loop parts = ir_open_counted_loop(b, ir_constant_u32(m, ratio), bits, 2);
    ir_id place = IR_EMIT(b, IR_X(IADD, IR_X(IMUL, unit, IR_K(ratio)), parts.index));
    ir_id element = IR_EMIT(b, IR_X(IADD, IR_X(IMUL, IR_X(SELECT, a->by_columns, place, line), matrix->columns),
                                    IR_X(SELECT, a->by_columns, line, place)));
    ir_id value = ir_fetch_element(a->d, matrix, element, ir_constant_u32(m, 0), last);
    ir_id zero = ir_constant(m, matrix->component, 0);
    ir_id is_inside = IR_EMIT(b, IR_X(ULT, place, length));
    ir_id padded[4] = {IR_EMIT(b, IR_X(SELECT, is_inside, value, zero)), zero, zero, zero};
    value = ir_build_vector(b, padded, IR_MIN(ratio, 4));
    value = ir_build_cast(b, ratio > 4 ? ir_words_type(m, 1) : word, value);
    ir_id shift = IR_EMIT(b, IR_X(IMUL, parts.index, IR_K(a->bits)));
    ir_id mask = ir_constant(m, word, ir_bit_mask(a->bits));
    bits[0] = IR_EMIT(b, IR_X(IOR, bits[0], IR_X(ISHL, IR_X(UCONVERT, word, value), shift)));
    bits[1] = IR_EMIT(b, IR_X(SELECT, is_inside, IR_X(IXOR, bits[1], IR_X(ISHL, mask, shift)), bits[1]));
    ir_close_counted_loop(b, &parts, bits);

    /* These two loops run once or not at all. */
    ir_id u32 = ir_type_of(m, own);
    ir_counted_loop stores =
        ir_open_counted_loop(b, IR_EMIT(b, IR_X(SELECT, u32, IR_X(ULT, own, total), IR_K(1), IR_K(0))), NULL, 0);
    ir_counted_loop keeps =
        ir_open_counted_loop(b, IR_EMIT(b, IR_X(SELECT, u32, IR_X(INE, bits[1], IR_K(0)), IR_K(1), IR_K(0))), bits, 1);
    ir_id old = ir_build_cast(b, word, move_unit(a, line, unit, IR_NONE));
    bits[0] = IR_EMIT(b, IR_X(IOR, bits[0], IR_X(IAND, old, bits[1])));
    ir_close_counted_loop(b, &keeps, bits);
    move_unit(a, line, unit, bits[0]);
    ir_close_counted_loop(b, &stores, NULL);
    ir_close_counted_loop(b, &units, NULL);
}

ir_id ir_lower_matrix_access(ir_dealer *d, ir_id id)
{
    ir_builder *b = &d->b;
    ir_module *m = b->m;
    uint32_t stores = writes(m, id);
    access a = {d, stores ? ir_deal_value(d, ir_operand(m, id, 1), 0) : ir_deal(d, ir_type_of(m, id), 0),
                .pointer = ir_operand(m, id, 0)};
    a.unit = ir_scalar_type(m, ir_pointee(m, a.pointer));
    a.bits = ir_shape_of_type(m, a.matrix.component).bits;
    a.unit_bits = ir_shape_of_type(m, a.unit).bits;
    a.by_columns = IR_EMIT(b, IR_X(INE, ir_operand(m, id, 1 + stores), IR_K(0)));
    a.stride = IR_EMIT(b, IR_X(UCONVERT, ir_words_type(m, 1), ir_operand(m, id, 2 + stores)));
    read_memory_operands(&a, id, 3 + stores);
    if (stores && a.unit_bits > a.bits)
        store_packed(&a);
    else
        move_own_cells(&a, stores);
    return stores ? IR_NONE : ir_whole_matrix(d, &a.matrix);
}
