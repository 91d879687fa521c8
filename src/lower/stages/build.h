/* Small pieces that these passes build. */
#ifndef IR_LOWER_STAGES_BUILD_H
#define IR_LOWER_STAGES_BUILD_H

#include "ir/builder.h"
#include "ir/control.h"

static inline ir_id ir_load_whole(ir_builder *b, ir_id pointer)
{
    return ir_build(b, IR_RECIPE(.op = IR_OP_LOAD, .type = ir_pointee(b->m, pointer), IR_OPERANDS(pointer)));
}

static inline void ir_store_whole(ir_builder *b, ir_id pointer, ir_id value)
{
    ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, value)));
}

/* Adds an `if`, and gives a builder for its first arm. */
static inline ir_builder ir_only_where(const ir_builder *b, ir_id condition)
{
    ir_module *m = b->m;
    ir_id branch = ir_create_construct(m, IR_OP_IF, condition);
    ir_insert_before(m, branch, b->before);
    IR_FOR_EACH_REGION(m, region, branch)
        ir_append(m, region, ir_create_jump(m, branch, 0));
    ir_builder inner = *b;
    inner.before = ir_terminator(m, ir_first_region(m, branch));
    return inner;
}

#endif
