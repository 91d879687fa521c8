/* Rewrites a function's control flow into what structured SPIR-V can say. */
#ifndef IR_SPIRV_WRITE_LEGALIZE_H
#define IR_SPIRV_WRITE_LEGALIZE_H

#include "ir/control.h"

/* A region's jump, if that is all it holds. */
static inline ir_id spv_bare_jump(const ir_module *m, ir_id region)
{
    ir_id first = ir_next(m, region);
    return ir_op_of(m, first) == IR_OP_JUMP ? first : IR_NONE;
}

/* Whether it is an `if` that only decides whether to jump elsewhere, and so needs no merge block. */
bool ir_spv_is_conditional_jump(const ir_module *m, ir_id id);

/* Whether it is such an `if`, and all it can do is leave `loop`. */
bool ir_spv_is_conditional_break(const ir_module *m, ir_id id, ir_id loop);

/* Where a case may jump, beside the next case: to the switch's end or its loop's, or only to the former. */
typedef enum ir_spv_switch_exits { IR_SPV_SWITCH_OR_LOOP, IR_SPV_SWITCH_END_ONLY } ir_spv_switch_exits;

/*
 * Afterwards each loop repeats only from its body's terminator, and each jump is one that SPIR-V allows. A block's
 * `scratch` is then its loop if its end is that loop's continue target, and otherwise 0.
 */
void ir_spv_legalize(ir_module *m, ir_id function, ir_spv_switch_exits exits);

#endif
