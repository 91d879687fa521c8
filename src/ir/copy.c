#include "ir/copy.h"

#include "ir/control.h"

static void map_operands(ir_copier *c, ir_id original, ir_id copy)
{
    for (uint32_t i = ir_operand_count(c->m, original); i--;)
        ir_set_operand(c->m, copy, i, ir_copy_of(c, ir_operand(c->m, original, i)));
}

/* All regions are made first, because a case may jump to the next. */
static void copy_regions(ir_copier *c, ir_id construct, ir_id copy)
{
    ir_module *m = c->m;
    ir_at(m, copy)->edges = IR_NONE;
    ir_literals(m, copy)[0] = IR_NONE;
    ir_id previous = IR_NONE;
    IR_FOR_EACH_REGION(m, region, construct) {
        ir_id empty = ir_duplicate(m, region);
        ir_node *node = ir_at(m, empty);
        node->edges = IR_NONE;
        node->previous = node->next = empty;
        map_operands(c, region, empty);
        ir_attach_region(m, copy, previous, empty);
        ir_substitute(c, region, empty);
        previous = empty;
    }
    IR_FOR_EACH_REGION(m, region, construct)
        ir_copy_rest(c, ir_next(m, region), ir_copy_of(c, region));
}

ir_id ir_copy_instruction(ir_copier *c, ir_id id, ir_id before)
{
    ir_module *m = c->m;
    ir_id copy = IR_NONE;
    if (ir_op_of(m, id) == IR_OP_JUMP) {
        copy = ir_create_jump(m, ir_copy_of(c, ir_jump_target(m, id)), ir_operand_count(m, id));
        ir_at(m, copy)->location = ir_at(m, id)->location;
        ir_at(m, copy)->origin = ir_at(m, id)->origin;
    } else {
        copy = ir_duplicate(m, id);
    }
    map_operands(c, id, copy);
    ir_insert_before(m, copy, before);
    ir_substitute(c, id, copy);
    if (ir_has_trait(m, id, IR_CONSTRUCT))
        copy_regions(c, id, copy);
    return copy;
}

void ir_copy_rest(ir_copier *c, ir_id first, ir_id before)
{
    for (ir_id id = first; ir_op_of(c->m, id) != IR_OP_REGION; id = ir_next(c->m, id))
        ir_copy_instruction(c, id, before);
}
