/* Prints what stands in brackets: flags, spare literals, notes and the location. */
#include "text/printer.h"

#include "ir/io.h"
#include "ir/memory.h"
#include "ir/notes.h"
#include "text/syntax.h"

/* Starts the next attribute of a list that is `*is_open` or not. */
static void begin(ir_printer *p, bool *is_open, const char *word)
{
    ir_put(&p->out, *is_open ? ", " : " [");
    ir_put(&p->out, word);
    *is_open = true;
}

static void end(ir_printer *p, bool is_open)
{
    ir_put(&p->out, is_open ? "]" : "");
}

/* `(operands, literals)`. A bare integer is a literal here, so constants carry their type. */
static void print_content(ir_printer *p, ir_id id)
{
    const ir_module *m = p->m;
    ir_put(&p->out, "(");
    for (uint32_t i = 0; i < ir_operand_count(m, id) + ir_literal_count(m, id); i++) {
        ir_put(&p->out, i ? ", " : "");
        if (i < ir_operand_count(m, id))
            ir_print_operand(p, ir_operand(m, id, i), IR_VOID);
        else
            ir_put_unsigned(&p->out, ir_literal(m, id, i - ir_operand_count(m, id)));
    }
    ir_put(&p->out, ")");
}

/* A decoration or a mode, whose enumerant is literal `at`. */
static void print_enumerant(ir_printer *p, ir_id note, uint32_t kind, uint32_t at)
{
    const ir_module *m = p->m;
    const uint32_t *words = ir_literals(m, note);
    const spv_enumerant *enumerant = ir_spv_enumerant(kind, words[at]);
    ir_print_word(p, kind, words[at++]);
    for (uint32_t i = 0; i < ir_operand_count(m, note); i++) {
        ir_put(&p->out, i ? ", " : "(");
        ir_print_operand(p, ir_operand(m, note, i), IR_NONE);
    }
    ir_put(&p->out, ir_operand_count(m, note) ? ")" : "");
    for (uint32_t index = 0; at < ir_literal_count(m, note); index++) {
        uint32_t parameter = ir_parameter_kind(enumerant, index);
        uint32_t length =
            parameter == SpvKindLiteralString ? ir_spv_string_words(words + at, ir_literal_count(m, note) - at) : 0;
        ir_put(&p->out, " ");
        if (length)
            ir_print_string(p, words + at, length);
        else
            ir_print_word(p, parameter, words[at]);
        at += length ? length : 1;
    }
}

static uint32_t member_of(const ir_module *m, ir_id note)
{
    ir_op op = ir_op_of(m, note);
    return op == IR_OP_NAME || op == IR_OP_DECORATION || op == IR_OP_TEXT_DECORATION ? ir_literal(m, note, 0)
                                                                                     : IR_WHOLE;
}

/* `member` is the one that the list belongs to. */
static void print_note(ir_printer *p, bool *is_open, ir_id note, uint32_t member)
{
    const ir_module *m = p->m;
    ir_op op = ir_op_of(m, note);
    begin(p, is_open, "");
    if (member_of(m, note) != member)
        ir_put_format(&p->out, "member %u ", member_of(m, note));
    if (op == IR_OP_NAME) {
        ir_put(&p->out, "name ");
        ir_print_string(p, ir_literals(m, note) + 1, ir_literal_count(m, note) - 1);
    } else if (op == IR_OP_DECORATION || op == IR_OP_TEXT_DECORATION) {
        ir_put(&p->out, op == IR_OP_DECORATION ? "" : "text ");
        print_enumerant(p, note, SpvKindDecoration, 1);
    } else if (op == IR_OP_MODE) {
        ir_put(&p->out, "mode ");
        print_enumerant(p, note, SpvKindExecutionMode, 0);
    } else {
        ir_put(&p->out, ir_op_name(op));
        print_content(p, note);
    }
}

/* Appends to `p->notes` the names, or all other notes, but not the one that the label shows. */
static void collect_notes(ir_printer *p, ir_id id, bool names)
{
    for (ir_id note = ir_notes_of(p->m, id); note; note = ir_next(p->m, note))
        if ((ir_op_of(p->m, note) == IR_OP_NAME) == names && note != p->labels[id].name)
            ir_push(p->context, &p->notes, note);
}

static void print_flags(ir_printer *p, bool *is_open, uint32_t flags)
{
    for (uint32_t bit = 0; bit < IR_FLAG_COUNT && flags >> bit; bit++)
        if (flags >> bit & 1)
            begin(p, is_open, ir_flag_word(bit));
}

static void print_number(ir_printer *p, bool *is_open, const char *word, uint32_t value)
{
    begin(p, is_open, word);
    ir_put_format(&p->out, " %u", value);
}

static void print_io(ir_printer *p, bool *is_open, ir_io io)
{
    print_number(p, is_open, "base", io.base);
    begin(p, is_open, io.flags & IR_IO_BUILT_IN ? "built_in " : "location ");
    ir_print_word(p, io.flags & IR_IO_BUILT_IN ? SpvKindBuiltIn : IR_NO_KIND, io.location);
    if (io.component)
        print_number(p, is_open, "component", io.component);
    if (io.slots != 1)
        print_number(p, is_open, "slots", io.slots);
    for (uint32_t bit = 1; bit < IR_IO_FLAG_COUNT; bit++)
        if (io.flags >> bit & 1)
            begin(p, is_open, ir_io_flag_word(bit));
}

static void print_literals(ir_printer *p, bool *is_open, ir_id id, uint32_t first)
{
    const ir_module *m = p->m;
    ir_op op = ir_op_of(m, id);
    for (; first < ir_memory_literal_count(op); first++) {
        if (first == IR_MEMORY_ALIGNMENT)
            print_number(p, is_open, "align", ir_literal(m, id, first));
        else
            begin(p, is_open, ir_memory_word(first, ir_literal(m, id, first)));
    }
    if (ir_is_system_value_op(op) && ir_literal(m, id, 0) == IR_BUILT_IN_BASE_WORKGROUP &&
        ir_literal_count(m, id) == 1) {
        begin(p, is_open, "base_workgroup");
        return;
    }
    if (ir_is_io_op(op) || ir_is_barycentric_op(op)) {
        if (ir_is_io_op(op))
            print_io(p, is_open, ir_io_of(m, id));
        else if (ir_literal(m, id, 0) == IR_NO_PERSPECTIVE)
            begin(p, is_open, "no_perspective");
        return;
    }
    if (ir_op_infos[op].signature == IR_SIGNATURE_TEXTURE)
        for (uint32_t bit = 0; bit < IR_TEXTURE_MODE_COUNT; bit++)
            if (ir_literal(m, id, 0) >> bit & 1)
                begin(p, is_open, ir_texture_mode_word(bit));
    uint32_t count = ir_literal_count(m, id);
    if (first < count)
        begin(p, is_open, ir_literals_word(op));
    if (op == IR_OP_DIRECTIVE && first < count &&
        ir_spv_string_words(ir_literals(m, id) + first, count - first) == count - first) {
        ir_put(&p->out, " ");
        ir_print_string(p, ir_literals(m, id) + first, count - first);
        return;
    }
    for (uint32_t i = first; i < count; i++) {
        ir_put(&p->out, " ");
        ir_print_word(p, i == first ? ir_literals_kind(op) : IR_NO_KIND, ir_literal(m, id, i));
    }
}

void ir_print_attributes(ir_printer *p, ir_id id, uint32_t implied_flags, uint32_t first_literal)
{
    const ir_module *m = p->m;
    bool is_open = false;
    print_flags(p, &is_open, ir_at(m, id)->flags & ~implied_flags);
    print_literals(p, &is_open, id, first_literal);
    if (ir_op_of(m, id) == IR_OP_FUNCTION && p->labels[ir_type_of(m, id)].number) {
        begin(p, &is_open, "type ");
        ir_print_label(p, ir_type_of(m, id));
    }
    p->notes.count = 0;
    collect_notes(p, id, true);
    collect_notes(p, id, false);
    for (uint32_t i = 0; i < p->notes.count; i++)
        print_note(p, &is_open, p->notes.items[i], IR_WHOLE);
    ir_id location = ir_location_of(m, id);
    if (location && p->labels[location].number) {
        begin(p, &is_open, "at ");
        ir_print_label(p, location);
    } else if (location) {
        begin(p, &is_open, "at");
        print_content(p, location);
    }
    end(p, is_open);
}

/* Notes stand beside their member for as long as that keeps their order; the rest follow the closing brace. */
void ir_print_struct(ir_printer *p, ir_id id)
{
    const ir_module *m = p->m;
    p->notes.count = 0;
    collect_notes(p, id, true);
    uint32_t name_count = p->notes.count;
    collect_notes(p, id, false);
    const ir_id *notes = p->notes.items;
    uint32_t name = 0;
    uint32_t other = name_count;

    bool is_open = false;
    ir_put(&p->out, "struct");
    print_flags(p, &is_open, ir_at(m, id)->flags & ~(uint32_t)IR_DISTINCT);
    while (other < p->notes.count && member_of(m, notes[other]) == IR_WHOLE)
        print_note(p, &is_open, notes[other++], IR_WHOLE);
    end(p, is_open);
    ir_put(&p->out, " {\n");
    for (uint32_t member = 0; member < ir_operand_count(m, id); member++) {
        ir_put(&p->out, "    ");
        if (name < name_count && member_of(m, notes[name]) == member) {
            ir_print_name(p, notes[name++]);
            ir_put(&p->out, ": ");
        }
        ir_print_operand(p, ir_operand(m, id, member), IR_NONE);
        is_open = false;
        while (other < p->notes.count && member_of(m, notes[other]) == member)
            print_note(p, &is_open, notes[other++], member);
        end(p, is_open);
        ir_put(&p->out, "\n");
    }
    ir_put(&p->out, "}");
    is_open = false;
    while (name < name_count)
        print_note(p, &is_open, notes[name++], IR_WHOLE);
    while (other < p->notes.count)
        print_note(p, &is_open, notes[other++], IR_WHOLE);
    end(p, is_open);
}
