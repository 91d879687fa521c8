/*
 * Turns matrix arithmetic into arithmetic on columns.
 *
 * Needs:  nothing.
 * Leaves: matrices only where they are moved, put together and taken apart; lower-aggregates ends those.
 */
#include "lower/alu/expand.h"
#include "lower/alu/pieces.h"
#include "lower/passes.h"

typedef struct matrix {
    ir_builder *b;
    uint32_t flags, count;
    ir_id columns[4];
    ir_id cells[4][4];
    ir_id minors[256]; /* By the sets of rows and columns. */
    ir_id reciprocal;  /* Of the determinant. */
} matrix;

/* A vector is one column. */
static uint32_t take_columns(ir_builder *b, ir_id value, ir_id *columns)
{
    ir_id type = ir_type_of(b->m, value);
    columns[0] = value;
    if (ir_op_of(b->m, type) != IR_OP_TYPE_MATRIX)
        return 1;
    for (uint32_t i = 0; i < ir_part_count(b->m, type); i++)
        columns[i] = ir_build_part(b, value, i);
    return ir_part_count(b->m, type);
}

static ir_id times_vector(const matrix *a, ir_id vector)
{
    bool may_contract = !(a->flags & IR_EXACT) && (a->flags & IR_ALLOW_CONTRACT || !(a->flags & IR_FAST_MATH));
    /* An fma of doubles is an extra feature in Direct3D, and longer to emulate than a product and a sum. */
    bool fuses = may_contract && ir_shape_of(a->b->m, vector).bits < 64;
    ir_id sum = IR_NONE;
    for (uint32_t i = a->count; i--;) {
        ir_id factor = ir_build_lane(a->b, vector, i);
        if (sum && fuses) {
            sum = IR_EMIT_WITH(a->b, a->flags, IR_X(FMA, a->columns[i], factor, sum));
            continue;
        }
        ir_id product = IR_EMIT_WITH(a->b, a->flags, IR_X(FMUL, a->columns[i], factor));
        sum = sum ? IR_EMIT_WITH(a->b, a->flags, IR_X(FADD, sum, product)) : product;
    }
    return sum;
}

/* Expands along the first column that is left. */
static ir_id minor_of(matrix *a, uint32_t rows, uint32_t columns)
{
    ir_id *sum = &a->minors[rows << 4 | columns];
    if (*sum)
        return *sum;
    uint32_t column = 0;
    while (!(columns >> column & 1))
        column++;
    uint32_t others = columns & (columns - 1);
    for (uint32_t row = 0, seen = 0; row < a->count; row++) {
        if (!(rows >> row & 1))
            continue;
        ir_id term = a->cells[column][row];
        if (others) {
            ir_id rest = minor_of(a, rows & ~(1U << row), others);
            term = IR_EMIT_WITH(a->b, a->flags, IR_X(FMUL, term, rest));
        }
        ir_op op = seen % 2 ? IR_OP_FSUB : IR_OP_FADD;
        *sum = seen++ ? IR_EMIT_WITH(a->b, a->flags, IR_APPLY(op, *sum, term)) : term;
    }
    return *sum;
}

static ir_id inverse_column(matrix *a, uint32_t column)
{
    uint32_t all = (1U << a->count) - 1;
    ir_id cofactors[4];
    for (uint32_t row = 0; row < a->count; row++) {
        ir_id minor = minor_of(a, all & ~(1U << column), all & ~(1U << row));
        cofactors[row] = (row + column) % 2 ? IR_EMIT_WITH(a->b, a->flags, IR_X(FNEG, minor)) : minor;
    }
    ir_id adjugate = ir_build_vector(a->b, cofactors, a->count);
    if (!a->reciprocal)
        a->reciprocal = IR_EMIT_WITH(a->b, a->flags, IR_X(FDIV, IR_K(1), minor_of(a, all, all)));
    return IR_EMIT_WITH(a->b, a->flags, IR_X(FMUL, adjugate, a->reciprocal));
}

/* A column of the result, or a lane if a vector is multiplied by a matrix. */
static ir_id result_part(matrix *a, ir_op op, const ir_id *second, uint32_t i)
{
    ir_id row[4];
    switch (op) {
    case IR_OP_MATRIX_SCALE:
        return IR_EMIT_WITH(a->b, a->flags, IR_X(FMUL, a->columns[i], second[0]));
    case IR_OP_VECTOR_MATRIX:
        return IR_EMIT_WITH(a->b, a->flags, IR_X(DOT, a->columns[0], second[i]));
    case IR_OP_MATRIX_MATRIX:
        return times_vector(a, second[i]);
    case IR_OP_OUTER_PRODUCT:
        return times_vector(a, ir_build_lane(a->b, second[0], i));
    case IR_OP_TRANSPOSE:
        for (uint32_t column = 0; column < a->count; column++)
            row[column] = a->cells[column][i];
        return ir_build_vector(a->b, row, a->count);
    default:
        return inverse_column(a, i);
    }
}

static ir_id resize(const matrix *a, ir_id value, uint32_t bits)
{
    ir_module *m = a->b->m;
    ir_id type = ir_vector_type(m, ir_float_type(m, bits), ir_shape_of(m, value).lanes);
    return ir_build(a->b, IR_RECIPE(.op = IR_OP_FCONVERT, .type = type, IR_OPERANDS(value)));
}

ir_id ir_expand_matrix(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    matrix a = {.b = b, .flags = ir_expansion_flags(m, id)};
    ir_id second[4] = {0};
    ir_id parts[4];
    a.count = take_columns(b, ir_operand(m, id, 0), a.columns);
    /* Cofactors cancel, and in 16 bits would leave no digit right. */
    bool widens = (op == IR_OP_DETERMINANT || op == IR_OP_INVERSE) && ir_shape_of(m, a.columns[0]).bits == 16;
    for (uint32_t i = 0; widens && i < a.count; i++)
        a.columns[i] = resize(&a, a.columns[i], 32);
    if (ir_operand_count(m, id) == 2)
        take_columns(b, ir_operand(m, id, 1), second);
    for (uint32_t column = 0; !second[0] && column < a.count; column++)
        for (uint32_t row = 0; row < ir_shape_of(m, a.columns[0]).lanes; row++)
            a.cells[column][row] = ir_build_lane(b, a.columns[column], row);
    if (op == IR_OP_MATRIX_VECTOR)
        return times_vector(&a, second[0]);
    if (op == IR_OP_DETERMINANT) {
        ir_id determinant = minor_of(&a, (1U << a.count) - 1, (1U << a.count) - 1);
        return widens ? resize(&a, determinant, 16) : determinant;
    }
    uint32_t count = ir_part_count(m, ir_type_of(m, id));
    for (uint32_t i = 0; i < count; i++) {
        parts[i] = result_part(&a, op, second, i);
        parts[i] = widens ? resize(&a, parts[i], 16) : parts[i];
    }
    return ir_build_joined(b, ir_type_of(m, id), parts, count);
}

static bool is_matrix_op(ir_op op, const void *user)
{
    (void)user;
    return ir_op_infos[op].signature == IR_SIGNATURE_MATRIX;
}

static ir_id lower_matrix(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    return ir_expand_matrix(b, id);
}

bool ir_lower_matrices(ir_module *m, const ir_lower_matrices_arguments *arguments)
{
    (void)arguments;
    return ir_has_made_any(m, IR_OP_MATRIX_SCALE, IR_OP_INVERSE) &&
           ir_rewrite_where(m, is_matrix_op, lower_matrix, NULL);
}
