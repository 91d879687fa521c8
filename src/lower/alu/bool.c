/*
 * Keeps booleans as 32-bit numbers: all ones or 1.0 for true, and zero for false.
 *
 * Needs:  lower-aggregates, to reach the booleans in structs and arrays.
 * Leaves: no logic, phi, select or composite of booleans. What gives a boolean goes into a select of the two numbers,
 *         and what takes one gets a comparison.
 */
#include "lower/alu/expand.h"
#include "lower/alu/pieces.h"

enum { TO_INTEGERS, TO_FLOATS, FLOAT_ONE = 0x3F800000 };

typedef struct booleans {
    ir_reformer r;
    bool to_floats;
} booleans;

static bool to_floats(const ir_reformer *r)
{
    return ((const booleans *)r)->to_floats;
}

static bool is_boolean(ir_reformer *r, ir_id type)
{
    return ir_shape_of_type(r->b.m, type).kind == IR_KIND_BOOL;
}

static ir_id number_type(ir_reformer *r, ir_id type)
{
    return ir_number_type(r->b.m, to_floats(r) ? IR_KIND_FLOAT : IR_KIND_INT, 32, ir_shape_of_type(r->b.m, type).lanes);
}

static ir_id as_number(ir_reformer *r, ir_id value)
{
    ir_id number = ir_at(r->b.m, value)->scratch;
    if (number)
        return number;
    ir_id type = number_type(r, ir_type_of(r->b.m, value));
    ir_id yes = ir_constant(r->b.m, type, to_floats(r) ? FLOAT_ONE : UINT32_MAX);
    ir_id no = ir_constant(r->b.m, type, 0);
    return ir_build(&r->b, IR_RECIPE(.op = IR_OP_SELECT, .type = type, IR_OPERANDS(value, yes, no)));
}

/* Leaves the number in the boolean's `scratch`. */
static ir_id as_boolean(ir_reformer *r, ir_id number)
{
    ir_id zero = ir_bits_like(r->b.m, number, 0);
    ir_id type = ir_vector_type(r->b.m, IR_BOOL, ir_shape_of(r->b.m, number).lanes);
    ir_id value = ir_build(&r->b, IR_RECIPE(to_floats(r) ? IR_OP_FNEU : IR_OP_INE, 0, type, IR_OPERANDS(number, zero)));
    if (!ir_is_global(r->b.m, value))
        ir_at(r->b.m, value)->scratch = number;
    return value;
}

static void push_number(ir_reformer *r, ir_id value)
{
    ir_push(r->b.m->context, &r->pieces, as_number(r, value));
}

static ir_id join_phi(ir_reformer *r, ir_id type)
{
    return as_boolean(r, ir_piece_phi(r, number_type(r, type)));
}

/* Floats use selects, so that a deciding operand still hides an undefined one. */
static ir_id lower_logic(ir_reformer *r, ir_id id)
{
    ir_builder *b = &r->b;
    ir_op op = ir_op_of(b->m, id);
    ir_id first = ir_operand(b->m, id, 0);
    if (op == IR_OP_NOT && to_floats(r))
        return IR_EMIT(b, IR_X(SELECT, number_type(r, ir_type_of(b->m, id)), first, IR_K(0), IR_K(1)));
    ir_id y = as_number(r, ir_operand(b->m, id, op != IR_OP_NOT));
    if (op == IR_OP_NOT)
        return IR_EMIT(b, IR_X(INOT, y));
    if (to_floats(r) && op == IR_OP_AND)
        return IR_EMIT(b, IR_X(SELECT, first, y, IR_K(0)));
    if (to_floats(r) && op == IR_OP_OR)
        return IR_EMIT(b, IR_X(SELECT, first, IR_K(1), y));
    ir_id x = as_number(r, first);
    if (to_floats(r))
        return as_number(r, IR_EMIT(b, IR_APPLY(op == IR_OP_BEQ ? IR_OP_FEQ : IR_OP_FNEU, x, y)));
    ir_id value = IR_EMIT(b, IR_APPLY(op == IR_OP_AND ? IR_OP_IAND : op == IR_OP_OR ? IR_OP_IOR : IR_OP_IXOR, x, y));
    return op == IR_OP_BEQ ? IR_EMIT(b, IR_X(INOT, value)) : value;
}

static ir_id lower_boolean(ir_reformer *r, ir_id id)
{
    ir_module *m = r->b.m;
    ir_op op = ir_op_of(m, id);
    if (!is_boolean(r, ir_type_of(m, id)))
        return id;
    if (op >= IR_OP_NOT && op <= IR_OP_BNE)
        return as_boolean(r, lower_logic(r, id));
    if (op == IR_OP_ANY || op == IR_OP_ALL)
        return ir_expand(&r->b, id);
    if (op < IR_OP_CONSTRUCT || op > IR_OP_SELECT || op == IR_OP_COPY_LOGICAL ||
        !is_boolean(r, ir_type_of(m, ir_operand(m, id, 0))))
        return id;
    ir_id moved = ir_duplicate_as(m, id, number_type(r, ir_type_of(m, id)));
    for (uint32_t i = op == IR_OP_SELECT; i < ir_operand_count(m, id); i++)
        if (is_boolean(r, ir_type_of(m, ir_operand(m, id, i))))
            ir_set_operand(m, moved, i, as_number(r, ir_operand(m, id, i)));
    return as_boolean(r, ir_build_node(&r->b, moved));
}

static ir_id refine(ir_builder *b, ir_id id)
{
    ir_id value = ir_fold(b, id);
    return value == id ? lower_boolean((ir_reformer *)b, id) : value;
}

bool ir_lower_bool(ir_module *m, const ir_lower_bool_arguments *arguments)
{
    ir_clear_scratch(m);
    booleans state = {{.b = {.m = m, .refine = refine},
                       .applies = is_boolean,
                       .take_apart = push_number,
                       .join_phis = join_phi,
                       .rewrite = lower_boolean},
                      arguments->to == TO_FLOATS};
    if (!ir_reform(&state.r))
        return false;
    if (!arguments->options->for_target)
        ir_dead_code(m, arguments->options);
    return true;
}
