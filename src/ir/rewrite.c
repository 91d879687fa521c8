#include "ir/rewrite.h"

#include "ir/control.h"

bool ir_rewrite_function(ir_module *m, ir_id function, ir_op op, ir_rewriter rewrite, const void *user)
{
    bool changed = false;
    for (ir_id id = ir_first_region(m, function), next = IR_NONE; id; id = next) {
        next = ir_walk_next(m, id, function);
        if (op ? ir_op_of(m, id) != op : ir_op_of(m, id) == IR_OP_REGION)
            continue;
        ir_builder b = ir_builder_before(m, id);
        ir_id value = rewrite(&b, id, user);
        if (!value)
            ir_remove(m, id);
        else if (value != id)
            ir_replace(m, id, value);
        changed |= b.changed || value != id;
    }
    return changed;
}

bool ir_rewrite_each(ir_module *m, ir_op op, ir_rewriter rewrite, const void *user)
{
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        changed |= ir_rewrite_function(m, function, op, rewrite, user);
    return changed;
}
