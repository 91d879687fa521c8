#include "lower/constructs.h"

#include "ir/control.h"
#include "ir/limits.h"
#include "lower/expression.h"

static ir_id place(const ir_builder *b, ir_id id, ir_id before)
{
    ir_at(b->m, id)->location = b->location;
    ir_at(b->m, id)->origin = b->origin;
    ir_insert_before(b->m, id, before);
    return id;
}

ir_id ir_place_construct(const ir_builder *b, ir_op op, ir_id operand)
{
    ir_module *m = b->m;
    ir_check_limit(m->context, SHALE_LIMIT_NESTING, ir_depth_of(m, b->before) + 2, ir_origin_offset(m, b->before));
    return place(b, ir_create_construct(m, op, operand), b->before);
}

ir_id ir_end_region(const ir_builder *b, ir_id region, ir_id target, const ir_id *values, uint32_t count)
{
    ir_id jump = ir_create_jump(b->m, target, count);
    for (uint32_t i = 0; values && i < count; i++)
        ir_set_operand(b->m, jump, i, values[i]);
    return place(b, jump, region);
}

ir_builder ir_only_where(const ir_builder *b, ir_id condition)
{
    ir_id branch = ir_place_construct(b, IR_OP_IF, condition);
    ir_id first = ir_first_region(b->m, branch);
    ir_builder inner = *b;
    inner.before = ir_end_region(b, first, branch, NULL, 0);
    ir_end_region(b, ir_sibling(b->m, first), branch, NULL, 0);
    return inner;
}

ir_id ir_enter_then(ir_builder *b, ir_id condition)
{
    ir_id branch = ir_place_construct(b, IR_OP_IF, condition);
    b->before = ir_first_region(b->m, branch);
    return branch;
}

void ir_enter_else(ir_builder *b, ir_id branch, ir_id value)
{
    ir_id first = ir_first_region(b->m, branch);
    ir_end_region(b, first, branch, &value, value != IR_NONE);
    b->before = ir_sibling(b->m, first);
}

ir_id ir_leave_else(ir_builder *b, ir_id branch, ir_id value)
{
    ir_end_region(b, ir_sibling(b->m, ir_first_region(b->m, branch)), branch, &value, value != IR_NONE);
    b->before = ir_next(b->m, branch);
    return value ? ir_add_phi(b->m, branch, ir_type_of(b->m, value)) : IR_NONE;
}

ir_counted_loop ir_open_counted_loop(ir_builder *b, ir_id trips, ir_id *values, uint32_t count)
{
    ir_module *m = b->m;
    ir_counted_loop loop = {.resume = b->before};
    loop.construct = ir_place_construct(b, IR_OP_LOOP, IR_NONE);
    ir_id body = ir_first_region(m, loop.construct);
    ir_id zero = ir_bits_like(m, trips, 0);
    loop.index = ir_add_phi(m, body, ir_type_of(m, zero));
    ir_append_operand(m, body, zero);
    for (uint32_t i = 0; i < count; i++) {
        ir_append_operand(m, body, values[i]);
        values[i] = ir_add_phi(m, i ? values[i - 1] : loop.index, ir_type_of(m, values[i]));
    }
    loop.repeat = ir_end_region(b, body, body, NULL, 1 + count);
    b->before = loop.repeat;
    ir_id test = ir_place_construct(b, IR_OP_IF, IR_EMIT(b, IR_X(UGE, loop.index, trips)));
    ir_end_region(b, ir_first_region(m, test), loop.construct, values, count);
    ir_end_region(b, ir_sibling(m, ir_first_region(m, test)), test, NULL, 0);
    return loop;
}

void ir_close_counted_loop(ir_builder *b, const ir_counted_loop *loop, ir_id *values)
{
    ir_module *m = b->m;
    ir_id next = IR_EMIT(b, IR_X(IADD, loop->index, IR_K(1)));
    ir_set_operand(m, loop->repeat, 0, next);
    for (uint32_t i = 0; i + 1 < ir_operand_count(m, loop->repeat); i++) {
        ir_set_operand(m, loop->repeat, 1 + i, values[i]);
        values[i] = ir_add_phi(m, i ? values[i - 1] : loop->construct, ir_type_of(m, values[i]));
    }
    b->before = loop->resume;
}
