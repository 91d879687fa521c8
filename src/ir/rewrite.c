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

/* After an instruction that is SKIPPED comes another in the same region. */
typedef enum verdict { NOT_ASKED, SKIPPED, PASSED, WANTED } verdict;

static verdict judge(ir_op op, ir_op_filter is_wanted, const void *user)
{
    if (op != IR_OP_REGION && is_wanted(op, user))
        return WANTED;
    return op <= IR_OP_PARAM || ir_op_infos[op].traits & (IR_CONSTRUCT | IR_TERMINATOR) ? PASSED : SKIPPED;
}

IR_NO_INLINE static bool rewrite_wanted(ir_module *m, ir_id function, uint8_t *verdicts, ir_op_filter is_wanted,
                                        ir_rewriter rewrite, const void *user)
{
    bool changed = false;
    for (ir_id id = ir_first_region(m, function), next = IR_NONE; id; id = next) {
        while (verdicts[ir_op_of(m, id)] == SKIPPED)
            id = ir_next(m, id);
        next = ir_walk_next(m, id, function);
        ir_op op = ir_op_of(m, id);
        if (verdicts[op] == NOT_ASKED)
            verdicts[op] = (uint8_t)judge(op, is_wanted, user);
        if (verdicts[op] == WANTED)
            changed |= rewrite_one(m, id, rewrite, user);
    }
    return changed;
}

bool ir_rewrite_function_where(ir_module *m, ir_id function, ir_op_filter is_wanted, ir_rewriter rewrite,
                               const void *user)
{
    return rewrite_wanted(m, function, (uint8_t[IR_OP_COUNT]){0}, is_wanted, rewrite, user);
}

bool ir_rewrite_where(ir_module *m, ir_op_filter is_wanted, ir_rewriter rewrite, const void *user)
{
    uint8_t verdicts[IR_OP_COUNT] = {0};
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        changed |= rewrite_wanted(m, function, verdicts, is_wanted, rewrite, user);
    return changed;
}

bool ir_rewrite_each(ir_module *m, ir_op op, ir_rewriter rewrite, const void *user)
{
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        changed |= ir_rewrite_function(m, function, op, rewrite, user);
    return changed;
}
