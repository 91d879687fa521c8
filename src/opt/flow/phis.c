/* Replaces phis that have one value, that repeat another phi, or that spell out their `if`'s condition. */
#include "opt/flow/flow.h"

enum { LARGEST_CYCLE = 16, SEARCH_STEPS = 128, DUPLICATE_WINDOW = 16 };

static bool is_in_scope(const ir_module *m, ir_id value)
{
    return ir_is_global(m, value) || ir_at(m, ir_parent(m, value))->scratch;
}

/* The one value in scope that a phi can have, or IR_NONE. Undefined values are taken to be that one too. */
static ir_id only_value(ir_module *m, ir_id target, ir_id phi, uint32_t index)
{
    ir_id only = IR_NONE;
    IR_FOR_EACH_EDGE(m, edge, target) {
        ir_id value = ir_operand(m, edge, index);
        if (value == phi || value == only || ir_op_of(m, value) == IR_OP_UNDEF)
            continue;
        if (only)
            return IR_NONE;
        only = value;
    }
    if (!only)
        return ir_undef(m, ir_type_of(m, phi));
    return is_in_scope(m, only) ? only : IR_NONE;
}

typedef struct cycle {
    ir_id entry;
    ir_id phis[LARGEST_CYCLE];
    uint32_t count;
    uint32_t steps;
} cycle;

/* Whether a value inside a loop is the entry value, handed on through nothing but phis. */
static bool is_entry_value(const ir_module *m, cycle *c, ir_id value)
{
    if (++c->steps > SEARCH_STEPS)
        return false;
    if (value == c->entry || ir_op_of(m, value) == IR_OP_UNDEF)
        return true;
    if (ir_op_of(m, value) != IR_OP_PHI || is_in_scope(m, value))
        return false;
    for (uint32_t i = 0; i < c->count; i++)
        if (c->phis[i] == value)
            return true;
    if (c->count == LARGEST_CYCLE)
        return false;
    c->phis[c->count++] = value;
    ir_id target = ir_previous(m, value);
    uint32_t index = 0;
    for (; ir_op_of(m, target) == IR_OP_PHI; target = ir_previous(m, target), index++)
        if (++c->steps > SEARCH_STEPS)
            return false;
    IR_FOR_EACH_EDGE(m, edge, target)
        if (!is_entry_value(m, c, ir_operand(m, edge, index)))
            return false;
    return true;
}

static ir_id value_of_cycle(const ir_module *m, ir_id region, ir_id phi, uint32_t index)
{
    cycle c;
    c.entry = ir_operand(m, region, index);
    c.phis[0] = phi;
    c.count = 1;
    c.steps = 0;
    for (ir_id jump = ir_next_jump(m, region); jump; jump = ir_next_jump(m, jump))
        if (!is_entry_value(m, &c, ir_operand(m, jump, index)))
            return IR_NONE;
    return c.entry;
}

/* Whether two values are equal if the two phis are: `i + 1` and `j + 1`, say. */
static bool keep_in_step(const ir_module *m, ir_id a, ir_id b, const ir_id phis[2])
{
    if (a == phis[0] && b == phis[1])
        return true;
    if (!ir_has_trait(m, a, IR_PURE) || ir_is_global(m, a) || ir_is_global(m, b) || !ir_same_operation(m, a, b))
        return false;
    for (uint32_t i = 0; i < ir_operand_count(m, a); i++) {
        ir_id x = ir_operand(m, a, i);
        ir_id y = ir_operand(m, b, i);
        if (x != y && (x != phis[0] || y != phis[1]))
            return false;
    }
    return true;
}

static bool are_duplicates(const ir_module *m, ir_id target, const ir_id phis[2], uint32_t earlier, uint32_t index)
{
    bool is_loop = ir_op_of(m, target) == IR_OP_REGION && ir_op_of(m, ir_parent(m, target)) == IR_OP_LOOP;
    IR_FOR_EACH_EDGE(m, edge, target) {
        ir_id a = ir_operand(m, edge, earlier);
        ir_id b = ir_operand(m, edge, index);
        if (a != b && !(is_loop && edge != target && keep_in_step(m, a, b, phis)))
            return false;
    }
    return ir_same_operation(m, phis[0], phis[1]);
}

static ir_id earlier_duplicate(const ir_flow *f, ir_id target, ir_id phi, uint32_t index)
{
    const ir_module *m = f->b->m;
    ir_id phis[2] = {phi, phi};
    for (uint32_t earlier = index; earlier-- && index - earlier <= DUPLICATE_WINDOW;) {
        phis[0] = ir_previous(m, phis[0]);
        if (ir_type_of(m, phis[0]) == ir_type_of(m, phi) && f->keep.items[earlier] &&
            are_duplicates(m, target, phis, earlier, index))
            return phis[0];
    }
    return IR_NONE;
}

static ir_id as_condition(const ir_module *m, ir_id construct, uint32_t index)
{
    ir_id condition = ir_operand(m, construct, 0);
    IR_FOR_EACH_EDGE(m, edge, construct) {
        ir_id value = ir_operand(m, edge, index);
        bool is_then = ir_parent(m, edge) == ir_first_region(m, construct);
        if (value != condition && (ir_enclosing(m, edge) != construct || ir_op_of(m, value) != IR_OP_CONSTANT ||
                                   (ir_constant_bits(m, value) != 0) != is_then))
            return IR_NONE;
    }
    return condition;
}

static ir_id simpler_value(ir_flow *f, ir_id target, ir_id phi, uint32_t index)
{
    ir_module *m = f->b->m;
    ir_id value = only_value(m, target, phi, index);
    if (!value && ir_op_of(m, target) == IR_OP_REGION)
        value = value_of_cycle(m, target, phi, index);
    if (!value && ir_op_of(m, target) == IR_OP_IF && ir_type_of(m, phi) == IR_BOOL)
        value = as_condition(m, target, index);
    return value ? value : earlier_duplicate(f, target, phi, index);
}

bool ir_simplify_phis(ir_flow *f, ir_id target)
{
    ir_module *m = f->b->m;
    bool found = false;
    f->keep.count = f->values.count = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        ir_id value = simpler_value(f, target, phi, f->keep.count);
        IR_PUSH(m->context, &f->keep, !value);
        ir_push(m->context, &f->values, value);
        found |= value != IR_NONE;
    }
    if (!found)
        return false;
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, target)
        if (f->values.items[index++])
            ir_replace(m, phi, f->values.items[index - 1]);
    ir_compact_edges(m, target, f->keep.items);
    f->b->changed = true;
    return true;
}
