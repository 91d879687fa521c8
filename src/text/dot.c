/* Draws control flow for Graphviz. A box runs from a target, which is a region or a construct's end, to a branch. */
#include "text/text.h"

#include "ir/control.h"
#include "text/printer.h"

typedef struct drawing {
    ir_printer line; /* Its buffer holds one line at a time. */
    ir_buffer out;
    uint32_t *boxes; /* By target. */
} drawing;

/* Moves the printer's line into a quoted string, where it must stay plain text. */
static void put_line(drawing *d)
{
    for (size_t i = 0; i < d->line.out.length; i++) {
        char c = d->line.out.text[i];
        if (c == '"' || c == '\\')
            ir_put(&d->out, "\\");
        if (c == '&')
            ir_put(&d->out, "&amp;");
        else
            ir_put_bytes(&d->out, &c, 1);
    }
    d->line.out.length = 0;
}

static void draw_branches(drawing *d, uint32_t box, ir_id construct)
{
    const ir_module *m = d->line.m;
    IR_FOR_EACH_REGION(m, region, construct) {
        ir_put_format(&d->out, "        b%u -> b%u [label=\"", box, d->boxes[region]);
        if (ir_op_of(m, construct) == IR_OP_IF)
            ir_put(&d->out, region == ir_first_region(m, construct) ? "true" : "false");
        else if (ir_op_of(m, construct) == IR_OP_SWITCH)
            ir_print_case(&d->line, region);
        put_line(d);
        ir_put(&d->out, "\"];\n");
    }
}

static void draw_box(drawing *d, ir_id target)
{
    const ir_module *m = d->line.m;
    ir_put_format(&d->out, "        b%u [label=\"", d->boxes[target]);
    ir_id item = target;
    do {
        item = ir_next(m, item);
        if (ir_op_of(m, item) == IR_OP_PHI || ir_op_of(m, item) == IR_OP_PARAM)
            continue;
        ir_print_instruction(&d->line, item);
        put_line(d);
        ir_put(&d->out, "\\l");
    } while (!ir_has_trait(m, item, IR_CONSTRUCT | IR_TERMINATOR));
    ir_put(&d->out, "\"];\n");

    if (ir_has_trait(m, item, IR_CONSTRUCT)) {
        draw_branches(d, d->boxes[target], item);
    } else if (ir_op_of(m, item) == IR_OP_JUMP) {
        ir_id to = ir_jump_target(m, item);
        bool repeats = ir_op_of(m, to) == IR_OP_REGION && ir_op_of(m, ir_parent(m, to)) == IR_OP_LOOP;
        ir_put_format(&d->out, "        b%u -> b%u%s;\n", d->boxes[target], d->boxes[to],
                      repeats ? " [style=dashed, constraint=false]" : "");
    }
}

char *ir_print_dot(const ir_module *m, ir_context *context, size_t *length)
{
    ir_scratch_mark mark = ir_scratch_save(context);
    drawing d = {.line = ir_printer_create(m, context), .out = {.context = context}};
    d.boxes = ir_scratch_zeroed(context, m->node_count, sizeof *d.boxes);
    uint32_t count = 0;
    ir_put(&d.out, "digraph shale {\n    graph [fontname=monospace, labeljust=l];\n"
                   "    node [fontname=monospace, shape=box];\n    edge [fontname=monospace];\n");
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        if (ir_is_declaration(m, function))
            continue;
        ir_put_format(&d.out, "    subgraph cluster_%u {\n        label=\"", count);
        ir_print_function_head(&d.line, function);
        put_line(&d);
        ir_put(&d.out, "\";\n");
        IR_WALK(m, item, function)
            if (ir_op_of(m, item) == IR_OP_REGION || ir_has_trait(m, item, IR_CONSTRUCT))
                d.boxes[item] = ++count;
        IR_WALK(m, item, function)
            if (d.boxes[item])
                draw_box(&d, item);
        ir_put(&d.out, "    }\n");
    }
    ir_put(&d.out, "}\n");
    ir_free(context, d.line.out.text);
    ir_scratch_restore(context, mark);
    return ir_buffer_text(&d.out, length);
}
