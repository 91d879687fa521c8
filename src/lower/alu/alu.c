/*
 * Replaces the operations that a target lacks by those that it has.
 *
 * Needs:  nothing.
 * Leaves: of the chosen opcodes only what cannot be had at OpenCL's precision: see docs/lowering/arithmetic.md.
 */
#include "ir/rewrite.h"
#include "lower/alu/expand.h"

typedef struct lowerer {
    ir_builder b;
    const ir_lower_alu_arguments *arguments;
} lowerer;

static bool is_chosen(ir_op op, const void *user)
{
    const ir_lower_alu_arguments *arguments = user;
    if (!ir_may_expand(op) || ir_op_set_has(&arguments->keep, op))
        return false;
    return ir_op_set_has(&arguments->ops, op) ||
           (ir_op_set_has(&arguments->ops, IR_COMPOUND_OPS) && ir_is_compound_op(op));
}

bool ir_alu_lowers(const ir_module *m, ir_id id, const ir_lower_alu_arguments *arguments)
{
    return is_chosen(ir_op_of(m, id), arguments) && ir_can_expand(m, id);
}

static ir_id refine(ir_builder *b, ir_id id)
{
    const ir_lower_alu_arguments *arguments = ((const lowerer *)b)->arguments;
    if (ir_op_set_has(&arguments->keep, ir_op_of(b->m, id)) && ir_is_foreign_op(b->m, ir_op_of(b->m, id)))
        return ir_fold(b, id);
    ir_id value = ir_refine_expansion(b, id);
    return value == id && ir_alu_lowers(b->m, id, arguments) ? ir_expand(b, id) : value;
}

static ir_id lower_operation(ir_builder *b, ir_id id, const void *user)
{
    lowerer l = {*b, user};
    l.b.refine = refine;
    return ir_expand(&l.b, id);
}

bool ir_lower_alu(ir_module *m, const ir_lower_alu_arguments *arguments)
{
    return !ir_op_set_has(&arguments->keep, IR_COMPOUND_OPS) &&
           ir_rewrite_where(m, is_chosen, lower_operation, arguments);
}
