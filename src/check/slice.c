#include "check/slice.h"

#include "base/map.h"
#include "binary/binary.h"
#include "ir/calls.h"
#include "ir/control.h"

typedef struct cut {
    ir_context *context;
    const ir_module *whole;
    uint8_t *bytes;
    ir_module *slice;
} cut;

static void copy_listed(void *argument)
{
    cut *c = argument;
    size_t size = 0;
    c->bytes = ir_binary_write(c->whole, c->context, &size);
    c->slice = ir_binary_read(c->context, c->bytes, size);
}

ir_module *ir_slice(ir_context *context, ir_module *m, ir_id root)
{
    ir_scratch_mark mark = ir_scratch_save(context);
    ir_words functions = ir_functions_below(context, m, root);
    ir_node *saved = ir_scratch(context, functions.count, sizeof *saved);
    ir_node list = *ir_at(m, IR_FUNCTIONS);
    ir_at(m, IR_FUNCTIONS)->previous = ir_at(m, IR_FUNCTIONS)->next = IR_FUNCTIONS;
    for (uint32_t i = 0; i < functions.count; i++) {
        saved[i] = *ir_at(m, functions.items[i]);
        ir_append(m, IR_FUNCTIONS, functions.items[i]);
    }
    cut c = {.context = context, .whole = m};
    ir_try(context, copy_listed, &c);
    context->status = SHALE_OK;
    for (uint32_t i = 0; i < functions.count; i++)
        *ir_at(m, functions.items[i]) = saved[i];
    *ir_at(m, IR_FUNCTIONS) = list;
    ir_free(context, c.bytes);
    ir_scratch_restore(context, mark);
    return c.slice;
}
