#include "ir/control.h"
#include "lower/constructs.h"
#include "lower/cooperative/matrices.h"
#include "lower/wide/words.h"

enum { COMPONENT, SCOPE, ROWS, COLUMNS };

/* Sizes may be specialization constants. */
static ir_id compute(ir_module *m, ir_op op, ir_id x, ir_id y)
{
    ir_id id = ir_intern(
        m, IR_RECIPE(.op = op, .flags = IR_CONSTANT_EXPRESSION, .type = ir_words_type(m, 1), IR_OPERANDS(x, y)));
    return ir_fold_constant(&(ir_builder){.m = m}, id);
}

static ir_id as_u32(ir_module *m, ir_id size)
{
    return ir_type_of(m, size) == ir_words_type(m, 1) ? size : compute(m, IR_OP_IADD, size, ir_constant_u32(m, 0));
}

static ir_id elements_of(ir_module *m, ir_id type)
{
    return compute(m, IR_OP_IMUL, ir_operand(m, type, ROWS), ir_operand(m, type, COLUMNS));
}

ir_id ir_cells_of(ir_module *m, ir_id type, uint32_t size)
{
    ir_id elements = elements_of(m, type);
    ir_id padded = compute(m, IR_OP_IADD, elements, ir_constant_u32(m, size - 1));
    return compute(m, IR_OP_UDIV, padded, ir_constant_u32(m, size));
}

ir_dealt ir_deal(ir_dealer *d, ir_id type, uint32_t role)
{
    ir_module *m = d->b.m;
    ir_dealt matrix = {ir_map_get(&d->variables, ir_pair(type, role)), .component = ir_operand(m, type, COMPONENT)};
    if (!matrix.variable) {
        ir_id pointer = ir_pointer_type(m, SpvStorageClassFunction, type);
        matrix.variable = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer, IR_OPERANDS(IR_NONE)));
        ir_add_local(m, d->function, matrix.variable);
        ir_map_set(m->context, &d->variables, ir_pair(type, role), matrix.variable);
    }
    matrix.rows = as_u32(m, ir_operand(m, type, ROWS));
    matrix.columns = as_u32(m, ir_operand(m, type, COLUMNS));
    matrix.elements = elements_of(m, type);
    matrix.cells = ir_cells_of(m, type, d->size);
    return matrix;
}

ir_dealt ir_deal_value(ir_dealer *d, ir_id value, uint32_t role)
{
    ir_dealt matrix = ir_deal(d, ir_type_of(d->b.m, value), role);
    ir_build(&d->b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(matrix.variable, value)));
    return matrix;
}

static ir_id point_at(ir_dealer *d, const ir_dealt *matrix, ir_id cell)
{
    ir_id type = ir_pointer_type(d->b.m, SpvStorageClassFunction, matrix->component);
    return ir_build(&d->b, IR_RECIPE(.op = IR_OP_ELEMENT, .type = type, IR_OPERANDS(matrix->variable, cell)));
}

ir_id ir_get_cell(ir_dealer *d, const ir_dealt *matrix, ir_id cell)
{
    return ir_build(&d->b,
                    IR_RECIPE(.op = IR_OP_LOAD, .type = matrix->component, IR_OPERANDS(point_at(d, matrix, cell))));
}

void ir_put_cell(ir_dealer *d, const ir_dealt *matrix, ir_id cell, ir_id value)
{
    value = ir_build_cast(&d->b, matrix->component, value);
    ir_build(&d->b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(point_at(d, matrix, cell), value)));
}

ir_id ir_whole_matrix(ir_dealer *d, const ir_dealt *matrix)
{
    ir_id type = ir_pointee(d->b.m, matrix->variable);
    return ir_build(&d->b, IR_RECIPE(.op = IR_OP_LOAD, .type = type, IR_OPERANDS(matrix->variable)));
}

/* A lane cannot know which of its cells others want, so each cell in the range is offered in turn. */
ir_id ir_fetch_element(ir_dealer *d, const ir_dealt *matrix, ir_id element, ir_id first, ir_id last)
{
    ir_builder *b = &d->b;
    ir_id size = ir_constant_u32(b->m, d->size);
    ir_id scope = ir_constant_u32(b->m, SpvScopeSubgroup);
    ir_id owner = IR_EMIT(b, IR_X(UMOD, element, size));
    ir_id wanted = IR_EMIT(b, IR_X(UDIV, element, size));
    ir_id start = IR_EMIT(b, IR_X(UDIV, first, size));
    ir_id trips = IR_EMIT(b, IR_X(IADD, IR_X(ISUB, IR_X(UDIV, last, size), start), IR_K(1)));
    ir_id value = ir_constant(b->m, matrix->component, 0);
    ir_counted_loop loop = ir_open_counted_loop(b, trips, &value, 1);
    ir_id cell = IR_EMIT(b, IR_X(IADD, start, loop.index));
    ir_id offered = ir_build(b, IR_RECIPE(.op = IR_OP_LANE_SHUFFLE, .type = matrix->component,
                                          IR_OPERANDS(scope, ir_get_cell(d, matrix, cell), owner)));
    value = IR_EMIT(b, IR_X(SELECT, IR_X(IEQ, cell, wanted), offered, value));
    ir_close_counted_loop(b, &loop, &value);
    return value;
}
