#include "lower/alu/pieces.h"

#include "ir/control.h"
#include "ir/notes.h"

ir_id ir_piece_phi(ir_reformer *r, ir_id type)
{
    ir_module *m = r->b.m;
    ir_id piece = ir_add_phi(m, ir_previous(m, r->phi), type);
    ir_at(m, piece)->flags = ir_at(m, r->phi)->flags & (IR_RELAXED | IR_NON_UNIFORM);
    return piece;
}

/* Gives the instruction that followed the phis. */
static ir_id reform_phis(ir_reformer *r, ir_id first)
{
    ir_module *m = r->b.m;
    ir_id end = ir_skip_phis(m, first);
    ir_builder_move(&r->b, end);
    for (ir_id phi = first, last = ir_previous(m, end), next = IR_NONE; phi; phi = next) {
        next = phi == last ? IR_NONE : ir_next(m, phi);
        if (r->applies(r, ir_type_of(m, phi))) {
            r->phi = phi;
            ir_replace(m, phi, r->join_phis(r, ir_type_of(m, phi)));
            r->b.changed = true;
        }
    }
    return end;
}

/* Edges and phis are changed each in their turn. They agree again at the end, since types alone decide. */
static void reform_edge(ir_reformer *r, ir_id edge, ir_id before)
{
    ir_module *m = r->b.m;
    bool differs = false;
    r->pieces.count = 0;
    ir_builder_move(&r->b, before);
    for (uint32_t i = 0; i < ir_operand_count(m, edge); i++) {
        ir_id value = ir_operand(m, edge, i);
        if (r->applies(r, ir_type_of(m, value))) {
            r->take_apart(r, value);
            differs = true;
        } else {
            ir_push(m->context, &r->pieces, value);
        }
    }
    if (differs)
        ir_truncate_operands(m, edge, 0);
    for (uint32_t i = 0; differs && i < r->pieces.count; i++)
        ir_append_operand(m, edge, r->pieces.items[i]);
}

static ir_id reform_item(ir_reformer *r, ir_id id)
{
    ir_module *m = r->b.m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_PHI)
        return reform_phis(r, id);
    ir_id next = ir_walk_next(m, id, r->function);
    if (op == IR_OP_REGION || op == IR_OP_JUMP) {
        if (ir_operand_count(m, id))
            reform_edge(r, id, op == IR_OP_JUMP ? id : ir_parent(m, id));
        return next;
    }
    ir_builder_move(&r->b, id);
    ir_id value = r->rewrite(r, id);
    if (!value)
        ir_remove(m, id);
    else if (value != id)
        ir_replace(m, id, value);
    r->b.changed |= value != id;
    return next;
}

bool ir_reform(ir_reformer *r)
{
    IR_FOR_EACH(r->b.m, function, IR_FUNCTIONS) {
        r->function = function;
        for (ir_id id = ir_first_region(r->b.m, function); id;)
            id = reform_item(r, id);
    }
    return r->b.changed;
}

ir_id ir_build_joined(ir_builder *b, ir_id type, const ir_id *parts, uint32_t count)
{
    ir_builder plain = *b;
    plain.refine = NULL;
    return ir_build(&plain, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts, .operand_count = count));
}

ir_id ir_join_pushed(ir_builder *b, ir_id type, ir_words *stack, uint32_t first)
{
    uint32_t count = stack->count - first;
    stack->count = first;
    return ir_build_joined(b, type, IR_ITEMS_FROM(stack, first), count);
}

ir_id ir_duplicate_as(ir_module *m, ir_id id, ir_id type)
{
    uint32_t operand_count = ir_operand_count(m, id);
    ir_id copy = ir_allocate(m, ir_op_of(m, id), type, operand_count, ir_literal_count(m, id));
    for (uint32_t i = 0; i < operand_count + ir_literal_count(m, id); i++)
        ir_set_operand(m, copy, i, ir_raw_operands(m, id)[i]);
    ir_at(m, copy)->flags = ir_at(m, id)->flags & ~(uint32_t)(IR_ROOMY | IR_DISTINCT);
    return copy;
}

void ir_allow_arithmetic(ir_module *m, ir_id type)
{
    ir_shape shape = ir_shape_of_type(m, type);
    if (shape.kind == IR_KIND_FLOAT && shape.bits == 16)
        ir_add_capability(m, SpvCapabilityFloat16);
    else if (shape.kind == IR_KIND_INT && shape.bits == 64)
        ir_add_capability(m, SpvCapabilityInt64);
    else if (shape.kind == IR_KIND_INT && shape.bits < 32)
        ir_add_capability(m, shape.bits == 8 ? SpvCapabilityInt8 : SpvCapabilityInt16);
}
