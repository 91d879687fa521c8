/*
 * Replaces struct, array and matrix values by their scalars and vectors.
 *
 * Needs:  nothing.
 * Leaves: aggregates in memory, and as values only where the outside fixes them: see docs/lowering/arithmetic.md.
 */
#include "ir/control.h"
#include "lower/alu/access.h"
#include "lower/alu/expand.h"
#include "lower/alu/pieces.h"
#include "lower/alu/spill.h"
#include "lower/passes.h"

static bool is_small(ir_reformer *r, ir_id type)
{
    return ir_is_aggregate(r->b.m, type) && !ir_is_big(r->b.m, type);
}

static void push_leaves(ir_reformer *r, ir_id value)
{
    ir_module *m = r->b.m;
    ir_id type = ir_type_of(m, value);
    if (!ir_is_aggregate(m, type)) {
        ir_push(m->context, &r->pieces, value);
        return;
    }
    for (uint32_t i = 0; i < ir_part_count(m, type); i++)
        push_leaves(r, ir_build_part(&r->b, value, i));
}

/* From the pieces at `*next` and on, or from new phis if that is NULL. */
static ir_id join_leaves(ir_reformer *r, ir_id type, uint32_t *next)
{
    ir_module *m = r->b.m;
    if (!ir_is_aggregate(m, type))
        return next ? r->pieces.items[(*next)++] : ir_piece_phi(r, type);
    uint32_t first = r->pieces.count;
    for (uint32_t i = 0; i < ir_part_count(m, type); i++)
        ir_push(m->context, &r->pieces, join_leaves(r, ir_part_type(m, type, i), next));
    return ir_join_pushed(&r->b, type, &r->pieces, first);
}

static ir_id join_phis(ir_reformer *r, ir_id type)
{
    return join_leaves(r, type, NULL);
}

/* Loads each leaf to a new piece, or stores the pieces at `*next` and on. */
static void access_leaves(ir_reformer *r, ir_typed_place place, uint32_t *next)
{
    ir_module *m = r->b.m;
    ir_id type = ir_pointee(m, place.pointer);
    if (ir_is_aggregate(m, type)) {
        for (uint32_t i = 0; i < ir_part_count(m, type); i++)
            access_leaves(r, ir_part_place(&r->b, place, i), next);
    } else if (next) {
        ir_store_place(&r->b, place, r->pieces.items[(*next)++]);
    } else {
        ir_push(m->context, &r->pieces, ir_load_place(&r->b, place));
    }
}

static void select_leaves(ir_reformer *r, ir_id select)
{
    ir_module *m = r->b.m;
    push_leaves(r, ir_operand(m, select, 1));
    uint32_t count = r->pieces.count;
    push_leaves(r, ir_operand(m, select, 2));
    for (ir_id *leaf = r->pieces.items; count && leaf < r->pieces.items + count; leaf++) {
        ir_id condition = ir_operand(m, select, 0);
        if (m->version < SPV_VERSION(1, 4))
            condition = ir_build_splat(&r->b, condition, ir_shape_of(m, *leaf).lanes);
        *leaf = ir_build(&r->b, IR_RECIPE(.op = IR_OP_SELECT, .flags = ir_at(m, select)->flags & IR_NON_UNIFORM,
                                          .type = ir_type_of(m, *leaf), IR_OPERANDS(condition, *leaf, leaf[count])));
    }
}

/* What is left of an extract or an insert at a vector, or at a type that shale only carries. */
static ir_id with_rest_of_path(ir_reformer *r, ir_id id, ir_id whole, uint32_t depth)
{
    ir_module *m = r->b.m;
    bool inserts = ir_op_of(m, id) == IR_OP_INSERT;
    uint32_t count = ir_literal_count(m, id) - depth;
    if (!count)
        return inserts ? ir_operand(m, id, 0) : whole;
    ir_id rest = ir_allocate(m, ir_op_of(m, id), ir_type_of(m, inserts ? whole : id), inserts ? 2 : 1, count);
    ir_set_operand(m, rest, 0, ir_operand(m, id, 0));
    ir_set_operand(m, rest, inserts, whole);
    for (uint32_t i = 0; i < count; i++)
        ir_literals(m, rest)[i] = ir_literal(m, id, depth + i);
    return ir_build_node(&r->b, rest);
}

static ir_id follow_path(ir_reformer *r, ir_id id, ir_id whole, uint32_t depth)
{
    ir_module *m = r->b.m;
    ir_id type = ir_type_of(m, whole);
    if (depth == ir_literal_count(m, id) || !ir_is_aggregate(m, type))
        return with_rest_of_path(r, id, whole, depth);
    uint32_t index = ir_literal(m, id, depth);
    ir_id changed = follow_path(r, id, ir_build_part(&r->b, whole, index), depth + 1);
    if (ir_op_of(m, id) == IR_OP_EXTRACT)
        return changed;
    for (uint32_t i = 0; i < ir_part_count(m, type); i++)
        ir_push(m->context, &r->pieces, i == index ? changed : ir_build_part(&r->b, whole, i));
    return ir_join_pushed(&r->b, type, &r->pieces, 0);
}

static ir_id lower_value(ir_reformer *r, ir_id id)
{
    ir_module *m = r->b.m;
    ir_op op = ir_op_of(m, id);
    uint8_t signature = ir_op_infos[op].signature;
    if (signature == IR_SIGNATURE_MATRIX || signature == IR_SIGNATURE_INT_PAIR || signature == IR_SIGNATURE_FLOAT_PAIR)
        return ir_expand(&r->b, id);
    ir_id value = op == IR_OP_STORE || op == IR_OP_EXTRACT ? ir_operand(m, id, op == IR_OP_STORE) : id;
    if (ir_shape_of(m, value).kind || !is_small(r, ir_type_of(m, value)))
        return id;
    if ((op == IR_OP_LOAD || op == IR_OP_STORE) && !ir_pointee(m, ir_operand(m, id, 0)))
        return id;
    uint32_t next = r->pieces.count = 0;
    switch (op) {
    case IR_OP_EXTRACT:
        if (ir_op_of(m, value) != IR_OP_CONSTRUCT && !ir_has_trait(m, value, IR_IS_CONSTANT))
            return ir_fold(&r->b, id);
        return follow_path(r, id, value, 0);
    case IR_OP_INSERT:
        return follow_path(r, id, ir_operand(m, id, 1), 0);
    case IR_OP_STORE:
        push_leaves(r, value);
        access_leaves(r, ir_place_of(m, id), &next);
        return IR_NONE;
    case IR_OP_LOAD:
        access_leaves(r, ir_place_of(m, id), NULL);
        break;
    case IR_OP_COPY:
    case IR_OP_COPY_LOGICAL:
        push_leaves(r, ir_operand(m, id, 0));
        break;
    case IR_OP_SELECT:
        select_leaves(r, id);
        break;
    default:
        return id;
    }
    return join_leaves(r, ir_type_of(m, id), &next);
}

typedef enum size_class { NO_AGGREGATE, SMALL, BIG } size_class;

/* Decides whether a node needs work. A function may be declared to give an aggregate, and never return. */
static ir_id deciding_type(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_FUNCTION)
        return ir_return_type(m, id);
    if (op == IR_OP_STORE || op == IR_OP_EXTRACT || op == IR_OP_DETERMINANT || op == IR_OP_MATRIX_VECTOR)
        return ir_type_of(m, ir_operand(m, id, op == IR_OP_STORE));
    return ir_type_of(m, op == IR_OP_VECTOR_MATRIX ? ir_operand(m, id, 1) : id);
}

/* Clears `scratch` if there is any. A constant counts only where it is used: most are just initial values. */
static size_class largest_aggregate(ir_module *m)
{
    size_class largest = NO_AGGREGATE;
    for (ir_id id = IR_FIRST_FREE_ID; id < m->node_count && largest != BIG; id++) {
        if (ir_parent(m, id) < IR_FUNCTIONS || !ir_is_aggregate(m, deciding_type(m, id)))
            continue;
        if (!largest)
            ir_clear_scratch(m);
        largest = ir_is_big(m, deciding_type(m, id)) ? BIG : SMALL;
    }
    return largest;
}

bool ir_lower_aggregates(ir_module *m, const ir_lower_aggregates_arguments *arguments)
{
    size_class largest = largest_aggregate(m);
    if (!largest)
        return false;
    ir_reformer r = {.b = {.m = m, .refine = ir_refine_expansion, .changed = ir_spill_aggregates(m, largest == BIG)},
                     .applies = is_small,
                     .take_apart = push_leaves,
                     .join_phis = join_phis,
                     .rewrite = lower_value};
    if (!ir_reform(&r))
        return false;
    ir_dead_code(m, arguments->options);
    return true;
}
