/* Small pieces that these passes build. */
#ifndef IR_LOWER_STAGES_BUILD_H
#define IR_LOWER_STAGES_BUILD_H

#include "ir/builder.h"
#include "ir/control.h"
#include "lower/constructs.h"

static inline ir_id ir_load_whole(ir_builder *b, ir_id pointer)
{
    return ir_build(b, IR_RECIPE(.op = IR_OP_LOAD, .type = ir_pointee(b->m, pointer), IR_OPERANDS(pointer)));
}

static inline void ir_store_whole(ir_builder *b, ir_id pointer, ir_id value)
{
    ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, value)));
}

#endif
