#include "lower/counted_loop.h"

#include "ir/control.h"
#include "ir/limits.h"
#include "lower/expression.h"

static ir_id add_jump(ir_module *m, ir_id region, ir_id target, uint32_t count)
{
    ir_id jump = ir_create_jump(m, target, count);
    ir_append(m, region, jump);
    return jump;
}

static ir_id add_construct(ir_builder *b, ir_op op, ir_id operand)
{
    ir_id construct = ir_create_construct(b->m, op, operand);
    ir_at(b->m, construct)->location = b->location;
    ir_at(b->m, construct)->origin = b->origin;
    ir_insert_before(b->m, construct, b->before);
    return construct;
}

ir_counted_loop ir_open_counted_loop(ir_builder *b, ir_id trips, ir_id *values, uint32_t count)
{
    ir_module *m = b->m;
    ir_check_limit(m->context, SHALE_LIMIT_NESTING, ir_depth_of(m, b->before) + 2, ir_origin_offset(m, b->before));
    ir_counted_loop loop = {.resume = b->before};
    loop.construct = add_construct(b, IR_OP_LOOP, IR_NONE);
    ir_id body = ir_first_region(m, loop.construct);
    ir_id zero = ir_constant_u32(m, 0);
    loop.index = ir_add_phi(m, body, ir_type_of(m, zero));
    ir_append_operand(m, body, zero);
    for (uint32_t i = 0; i < count; i++) {
        ir_append_operand(m, body, values[i]);
        values[i] = ir_add_phi(m, i ? values[i - 1] : loop.index, ir_type_of(m, values[i]));
    }
    loop.repeat = add_jump(m, body, body, 1 + count);
    b->before = loop.repeat;
    ir_id test = add_construct(b, IR_OP_IF, IR_EMIT(b, IR_X(UGE, loop.index, trips)));
    ir_id leave = add_jump(m, ir_first_region(m, test), loop.construct, count);
    for (uint32_t i = 0; i < count; i++)
        ir_set_operand(m, leave, i, values[i]);
    add_jump(m, ir_sibling(m, ir_first_region(m, test)), test, 0);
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
