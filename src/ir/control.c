#include "ir/control.h"

ir_id ir_create_region(ir_module *m, const uint32_t *literals, uint32_t literal_count)
{
    ir_id region = ir_create(m, IR_RECIPE(.op = IR_OP_REGION, .literals = literals, .literal_count = literal_count));
    ir_at(m, region)->previous = region;
    ir_at(m, region)->next = region;
    return region;
}

void ir_attach_region(ir_module *m, ir_id construct, ir_id previous, ir_id region)
{
    ir_id *link = previous ? &ir_at(m, previous)->sibling : ir_literals(m, construct);
    ir_at(m, region)->parent = construct;
    ir_at(m, region)->sibling = *link;
    *link = region;
}

ir_id ir_create_function(ir_module *m, ir_id type, uint32_t control)
{
    ir_id function = ir_create(m, IR_RECIPE(.op = IR_OP_FUNCTION, .type = type, IR_LITERALS(IR_NONE, control)));
    ir_id body = ir_create_region(m, NULL, 0);
    ir_attach_region(m, function, IR_NONE, body);
    for (uint32_t i = 1; i < ir_operand_count(m, type); i++)
        ir_append(m, body, ir_allocate(m, IR_OP_PARAM, ir_operand(m, type, i), 0, 0));
    ir_append(m, IR_FUNCTIONS, function);
    return function;
}

void ir_add_local(ir_module *m, ir_id function, ir_id variable)
{
    ir_id before = ir_next(m, ir_first_region(m, function));
    while (ir_op_of(m, before) == IR_OP_PARAM)
        before = ir_next(m, before);
    ir_insert_before(m, variable, before);
}

ir_id ir_create_construct(ir_module *m, ir_op op, ir_id operand)
{
    ir_id construct =
        ir_create(m, IR_RECIPE(.op = op, .operands = &operand, .operand_count = operand != IR_NONE, IR_LITERALS(0)));
    uint32_t regions = op == IR_OP_IF ? 2 : op != IR_OP_SWITCH;
    for (uint32_t i = 0; i < regions; i++)
        ir_attach_region(m, construct, IR_NONE, ir_create_region(m, NULL, 0));
    return construct;
}

ir_id ir_create_jump(ir_module *m, ir_id target, uint32_t value_count)
{
    ir_id jump = ir_allocate(m, IR_OP_JUMP, IR_NONE, value_count, 1);
    for (uint32_t i = 0; i < value_count; i++)
        ir_set_operand(m, jump, i, IR_NONE);
    ir_literals(m, jump)[0] = target;
    ir_at(m, jump)->edges = ir_next_jump(m, target);
    ir_at(m, target)->edges = jump;
    return jump;
}

ir_id ir_retarget(ir_module *m, ir_id jump, ir_id target)
{
    ir_id moved = ir_create_jump(m, target, ir_operand_count(m, jump));
    for (uint32_t i = 0; i < ir_operand_count(m, jump); i++)
        ir_set_operand(m, moved, i, ir_operand(m, jump, i));
    ir_at(m, moved)->location = ir_at(m, jump)->location;
    ir_at(m, moved)->origin = ir_at(m, jump)->origin;
    ir_insert_before(m, moved, jump);
    ir_remove(m, jump);
    return moved;
}

ir_id ir_add_phi(ir_module *m, ir_id previous, ir_id type)
{
    ir_id phi = ir_allocate(m, IR_OP_PHI, type, 0, 0);
    ir_insert_after(m, phi, previous);
    return phi;
}

void ir_discard_region(ir_module *m, ir_id region)
{
    IR_FOR_EACH(m, item, region) {
        if (ir_has_trait(m, item, IR_CONSTRUCT))
            IR_FOR_EACH_REGION(m, inner, item)
                ir_discard_region(m, inner);
        ir_at(m, item)->op = IR_OP_REMOVED;
    }
    ir_at(m, region)->op = IR_OP_REMOVED;
}

void ir_move_rest(ir_module *m, ir_id first, ir_id before)
{
    while (ir_op_of(m, first) != IR_OP_REGION) {
        ir_id next = ir_next(m, first);
        ir_unlink(m, first);
        ir_insert_before(m, first, before);
        first = next;
    }
}

bool ir_is_inside(const ir_module *m, ir_id id, ir_id owner)
{
    do
        id = ir_parent(m, id);
    while (id && id != owner);
    return id == owner;
}

ir_id ir_function_of(const ir_module *m, ir_id id)
{
    while (id && ir_op_of(m, id) != IR_OP_FUNCTION)
        id = ir_parent(m, id);
    return id;
}

uint32_t ir_depth_of(const ir_module *m, ir_id id)
{
    uint32_t depth = 0;
    for (id = ir_enclosing(m, id); ir_has_trait(m, id, IR_CONSTRUCT); id = ir_enclosing(m, id))
        depth++;
    return depth;
}

ir_id ir_case_for(const ir_module *m, ir_id construct, uint64_t selector)
{
    ir_id fallback = IR_NONE;
    IR_FOR_EACH_REGION(m, region, construct) {
        const uint32_t *values = ir_literals(m, region);
        for (uint32_t i = 0; i < ir_literal_count(m, region); i += 2)
            if (((uint64_t)values[i + 1] << 32 | values[i]) == selector)
                return region;
        if (ir_has_flag(m, region, IR_DEFAULT))
            fallback = region;
    }
    return fallback;
}
