/*
 * Turns a function's returns into exits from a block, behind which it returns once.
 *
 * Needs:  nothing.
 * Leaves: functions that would need a phi which SPIR-V does not allow, such as one of images.
 */
#include "ir/control.h"
#include "ir/types.h"
#include "lower/passes.h"

static bool can_join(const ir_module *m, ir_id type)
{
    return !ir_type_has_trait(m, type, IR_TYPE_OPAQUE) && ir_can_compute_with(m, type);
}

static bool should_merge(const ir_module *m, ir_id function)
{
    uint32_t returns = 0;
    IR_WALK(m, id, function) {
        returns += ir_op_of(m, id) == IR_OP_RETURN;
        if ((ir_op_of(m, id) == IR_OP_PHI && !can_join(m, ir_type_of(m, id))) ||
            (ir_has_trait(m, id, IR_CONSTRUCT) && ir_depth_of(m, id) >= IR_MAX_DEPTH / 4))
            return false;
    }
    return returns > 1 && can_join(m, ir_return_type(m, function));
}

static void merge(ir_module *m, ir_id function)
{
    ir_id body = ir_first_region(m, function);
    ir_id first = ir_next(m, body);
    while (ir_op_of(m, first) == IR_OP_PARAM || ir_op_of(m, first) == IR_OP_VARIABLE)
        first = ir_next(m, first);
    ir_id block = ir_create_construct(m, IR_OP_BLOCK, IR_NONE);
    ir_move_rest(m, first, ir_first_region(m, block));
    ir_append(m, body, block);
    IR_WALK(m, id, block)
        if (ir_op_of(m, id) == IR_OP_RETURN)
            ir_retarget(m, id, block);
    ir_id type = ir_return_type(m, function);
    ir_id result = type == IR_VOID ? IR_NONE : ir_add_phi(m, block, type);
    ir_append(m, body, ir_create(m, IR_RECIPE(.op = IR_OP_RETURN, .operands = &result, .operand_count = result != 0)));
}

bool ir_merge_returns(ir_module *m, const ir_merge_returns_arguments *arguments)
{
    (void)arguments;
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        if (!ir_is_declaration(m, function) && should_merge(m, function)) {
            merge(m, function);
            changed = true;
        }
    }
    return changed;
}
