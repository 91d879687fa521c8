/* Lays out a whole module: its settings and header, its declarations, and its functions. */
#include "text/text.h"

#include "ir/constants.h"
#include "ir/control.h"
#include "text/number.h"
#include "text/printer.h"
#include "text/syntax.h"

/* Deeper lines are not indented further, so the text stays in proportion to the module. */
enum { DEEPEST_INDENT = 40 };

static void indent(ir_printer *p, uint32_t depth)
{
    for (uint32_t i = 0; i < IR_MIN(depth, DEEPEST_INDENT); i++)
        ir_put_bytes(&p->out, "    ", 4);
}

static bool goes_without_saying(const ir_module *m, ir_id id)
{
    ir_id construct = ir_enclosing(m, id);
    return ir_jumps_to(m, id, construct) && ir_op_of(m, construct) != IR_OP_LOOP && !ir_operand_count(m, id) &&
           !ir_has_flag(m, id, ~(uint32_t)IR_ROOMY) && !ir_location_of(m, id);
}

static void print_region(ir_printer *p, ir_id region, uint32_t depth);

static void print_regions(ir_printer *p, ir_id construct, uint32_t depth)
{
    const ir_module *m = p->m;
    ir_id first = ir_first_region(m, construct);
    if (ir_op_of(m, construct) != IR_OP_SWITCH) {
        print_region(p, first, depth);
        if (ir_sibling(m, first) && !goes_without_saying(m, ir_next(m, ir_sibling(m, first)))) {
            ir_put(&p->out, " else");
            print_region(p, ir_sibling(m, first), depth);
        }
        return;
    }
    ir_put(&p->out, " {\n");
    IR_FOR_EACH_REGION(m, region, construct) {
        indent(p, depth + 1);
        ir_print_case(p, region);
        print_region(p, region, depth + 1);
        ir_put(&p->out, "\n");
    }
    indent(p, depth);
    ir_put(&p->out, "}");
}

static void print_region(ir_printer *p, ir_id region, uint32_t depth)
{
    const ir_module *m = p->m;
    ir_put(&p->out, " {\n");
    IR_FOR_EACH(m, item, region) {
        if (ir_op_of(m, item) == IR_OP_PHI || ir_op_of(m, item) == IR_OP_PARAM || goes_without_saying(m, item))
            continue;
        indent(p, depth + 1);
        ir_print_instruction(p, item);
        if (ir_has_trait(m, item, IR_CONSTRUCT))
            print_regions(p, item, depth + 1);
        ir_put(&p->out, "\n");
    }
    indent(p, depth);
    ir_put(&p->out, "}");
}

static const char *keyword_of(const ir_module *m, ir_id id)
{
    if (ir_parent(m, id))
        return ir_op_of(m, id) == IR_OP_SPEC ? "spec " : "global ";
    if (ir_has_trait(m, id, IR_IS_TYPE))
        return "type ";
    return ir_is_constant(m, id) || ir_can_spell_out(m, id) ? "const " : "node ";
}

static void print_declaration(ir_printer *p, ir_id id)
{
    const ir_module *m = p->m;
    ir_id type = ir_type_of(m, id);
    ir_put(&p->out, keyword_of(m, id));
    ir_print_label(p, id);
    if (type) {
        ir_put(&p->out, ": ");
        ir_print_operand(p, type, IR_NONE);
    }
    ir_put(&p->out, " = ");
    if (ir_op_of(m, id) == IR_OP_SPEC) {
        char number[IR_NUMBER_SIZE];
        ir_format_number(m, type, ir_constant_bits(m, id), number);
        ir_put(&p->out, number);
        ir_print_attributes(p, id, IR_DISTINCT, ir_literal(m, id, 2) == IR_NO_SPEC_ID ? 3 : 2);
    } else if (ir_op_of(m, id) == IR_OP_TYPE_STRUCT) {
        ir_print_struct(p, id);
    } else if (ir_can_spell_out(m, id)) {
        ir_spell_out(p, id, type);
        ir_print_attributes(p, id, 0, ir_literal_count(m, id));
    } else {
        ir_print_operation(p, id, true, IR_CONSTANT_EXPRESSION);
    }
}

static void print_global(ir_printer *p, ir_id id)
{
    if (ir_op_of(p->m, id) == IR_OP_VARIABLE)
        ir_print_variable(p, id);
    else
        print_declaration(p, id);
    ir_put(&p->out, "\n");
}

/* Each comes after what it uses, except that those in IR_GLOBALS must keep the order of that list. */
static void print_declarations(ir_printer *p)
{
    const ir_module *m = p->m;
    ir_id listed = IR_GLOBALS;
    const char *gap = "\n";
    for (uint32_t i = 0; i < p->graph.order.count; i++) {
        ir_id id = p->graph.order.items[i];
        if (!p->labels[id].number || ir_parent(m, id) == IR_FUNCTIONS)
            continue;
        ir_put(&p->out, gap);
        gap = "";
        if (ir_parent(m, id) == IR_GLOBALS)
            id = listed = ir_next(m, listed);
        print_global(p, id);
    }
}

static void print_header(ir_printer *p)
{
    const ir_module *m = p->m;
    ir_put_format(&p->out, "shale %d\nspirv %u.%u\nenvironment %s\nmemory_model ", IR_TEXT_VERSION, m->version >> 16,
                  m->version >> 8 & 0xFF, ir_environment_word(m->environment));
    ir_print_word(p, SpvKindAddressingModel, m->addressing_model);
    ir_put(&p->out, " ");
    ir_print_word(p, SpvKindMemoryModel, m->memory_model);
    ir_put(&p->out, "\n");
    if (m->generator)
        ir_put_format(&p->out, "generator 0x%x\n", m->generator);
    for (ir_id list = IR_HEADER; list <= IR_ENTRY_POINTS; list++) {
        IR_FOR_EACH(m, item, list) {
            ir_print_operation(p, item, false, 0);
            ir_put(&p->out, "\n");
        }
    }
    if (m->workgroup_size) {
        ir_put(&p->out, "workgroup_size ");
        ir_print_operand(p, ir_resolve(m, m->workgroup_size), IR_NONE);
        ir_put(&p->out, "\n");
    }
}

char *ir_print(const ir_module *m, ir_context *context, size_t *length)
{
    ir_scratch_mark mark = ir_scratch_save(context);
    ir_printer p = ir_printer_create(m, context);
    print_header(&p);
    print_declarations(&p);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_put(&p.out, "\n");
        ir_print_function_head(&p, function);
        if (!ir_is_declaration(m, function))
            print_region(&p, ir_first_region(m, function), 0);
        ir_put(&p.out, "\n");
    }
    ir_scratch_restore(context, mark);
    return ir_buffer_text(&p.out, length);
}
