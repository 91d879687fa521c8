/* Opening the IR, running a user's pass, and errors. */
#include "api/ir/handle.h"

#include "ir/validate.h"
#include "text/syntax.h"

#include <stdio.h>
#include <string.h>

typedef struct opening {
    ir_context context;
    const ir_module *original;
    shale_ir *ir;
} opening;

static shale_ir handle_for(ir_module *m)
{
    ir_context empty = ir_context_like(m->context);
    return (shale_ir){.own = empty, .m = m, .analyses = empty, .known = IR_KNOWS_VALIDITY};
}

static void open_copy(void *argument)
{
    opening *o = argument;
    ir_module *m = ir_module_clone(&o->context, o->original);
    o->ir = ir_reallocate(&o->context, NULL, 1, sizeof *o->ir);
    *o->ir = handle_for(m);
}

shale_ir *shale_ir_open(const shale_module *module)
{
    if (!module)
        return NULL;
    opening o = {ir_context_like(&module->context), module->ir, NULL};
    if (ir_try(&o.context, open_copy, &o) != SHALE_OK) {
        ir_context_release(&o.context);
        return NULL;
    }
    o.ir->own = o.context;
    o.ir->m->context = &o.ir->own;
    return o.ir;
}

void shale_ir_close(shale_ir *ir)
{
    if (ir && ir_demand(ir, __func__, ir->m->context == &ir->own, IR_NONE, "a pass cannot close its handle")) {
        ir_context_release(&ir->analyses);
        ir_release_handle(&ir->own);
    }
}

bool ir_run_own_pass(ir_module *m, const ir_own_pass *pass)
{
    ir_context *context = m->context;
    shale_ir ir = handle_for(m);
    /* The log hears of an error once, below. */
    shale_log_fn log = context->log;
    context->log = NULL;
    pass->run(pass->user, &ir);
    context->log = log;
    ir_context_release(&ir.analyses);
    ir_context_release(&ir.own);
    if (ir.status != SHALE_OK)
        ir_fail(context, ir.status, ir.offset, "%s: %s", pass->name, ir.message);
    if (ir.has_changed)
        ir_validate(m, SHALE_ERROR_ARGUMENT, pass->name);
    return ir.has_changed;
}

/* ---- Errors */

shale_status shale_ir_status(const shale_ir *ir)
{
    return ir ? ir->status : SHALE_ERROR_MEMORY;
}

const char *shale_ir_message(const shale_ir *ir)
{
    return ir ? ir->message : "out of memory";
}

static void set_error(shale_ir *ir, shale_status status, const char *call, shale_id id, const char *problem)
{
    if (ir->status != SHALE_OK)
        return;
    const ir_module *m = ir->m;
    bool exists = id < m->node_count;
    char node[64] = "";
    if (id)
        (void)snprintf(node, sizeof node, "%s %u: ", exists ? ir_op_name(ir_op_of(m, id)) : "id", id);
    (void)snprintf(ir->message, sizeof ir->message, "%.40s%s%s%.280s", call, *call ? ": " : "", node, problem);
    ir->status = status;
    ir->offset = exists && ir_op_of(m, id) >= IR_OP_IF ? ir_origin_offset(m, id) : SHALE_NO_OFFSET;
}

void shale_ir_refuse(shale_ir *ir, shale_id id, const char *why)
{
    if (ir)
        set_error(ir, SHALE_ERROR_UNSUPPORTED, "", id, why ? why : "refused");
}

typedef struct attempt {
    ir_context *context;
    void (*work)(void *);
    void *argument;
    ir_scratch_mark end;
} attempt;

static void work_and_mark(void *argument)
{
    attempt *a = argument;
    a->work(a->argument);
    a->end = ir_scratch_save(a->context);
}

bool ir_attempt(shale_ir *ir, ir_context *context, void (*work)(void *), void *argument, bool keeps_scratch)
{
    attempt a = {.context = context, .work = work, .argument = argument};
    shale_status status = ir_try(context, work_and_mark, &a);
    if (status != SHALE_OK)
        set_error(ir, status, "", IR_NONE, context->message);
    else if (keeps_scratch)
        ir_scratch_restore(context, a.end);
    return status == SHALE_OK;
}

bool ir_demand(shale_ir *ir, const char *call, bool holds, shale_id id, const char *problem)
{
    if (ir && !holds)
        set_error(ir, SHALE_ERROR_ARGUMENT, call, id, problem);
    return ir && holds;
}

bool ir_demand_node(shale_ir *ir, const char *call, shale_id id)
{
    return ir && ir_demand(ir, call, id < ir->m->node_count && ir_op_of(ir->m, id) > IR_OP_PENDING, id,
                           "there is no such node, or it was replaced or removed");
}

bool ir_demand_instruction(shale_ir *ir, const char *call, shale_id id)
{
    return ir_demand_node(ir, call, id) &&
           ir_demand(ir, call, ir_op_of(ir->m, id) >= IR_OP_IF && ir_parent(ir->m, ir_function_of(ir->m, id)), id,
                     "it is not an instruction of a function");
}

uint32_t ir_demand_flag(shale_ir *ir, const char *call, const char *name)
{
    for (uint32_t bit = 0; name && bit < IR_FLAG_COUNT; bit++)
        if (!strcmp(name, ir_flag_word(bit)))
            return 1U << bit;
    return ir_demand(ir, call, false, IR_NONE, "there is no such flag");
}
