#include "ir/rewrite.h"

#include "ir/control.h"

static bool rewrite_one(ir_module *m, ir_id id, ir_rewriter rewrite, const void *user)
{
    ir_builder b = ir_builder_before(m, id);
    ir_id value = rewrite(&b, id, user);
    if (!value)
        ir_remove(m, id);
    else if (value != id)
        ir_replace(m, id, value);
    return b.changed || value != id;
}

bool ir_rewrite_function(ir_module *m, ir_id function, ir_op op, ir_rewriter rewrite, const void *user)
{
    bool changed = false;
    for (ir_id id = ir_first_region(m, function), next = IR_NONE; id; id = next) {
        next = ir_walk_next(m, id, function);
        if (op ? ir_op_of(m, id) == op : ir_op_of(m, id) != IR_OP_REGION)
            changed |= rewrite_one(m, id, rewrite, user);
    }
    return changed;
}

bool ir_rewrite_where(ir_module *m, ir_op_filter is_wanted, ir_rewriter rewrite, const void *user)
{
    enum { NOT_ASKED, UNWANTED, WANTED };
    uint8_t verdicts[IR_OP_COUNT] = {[IR_OP_REGION] = UNWANTED};
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        for (ir_id id = ir_first_region(m, function), next = IR_NONE; id; id = next) {
            next = ir_walk_next(m, id, function);
            ir_op op = ir_op_of(m, id);
            if (verdicts[op] == NOT_ASKED)
                verdicts[op] = is_wanted(op, user) ? WANTED : UNWANTED;
            if (verdicts[op] == WANTED)
                changed |= rewrite_one(m, id, rewrite, user);
        }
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
