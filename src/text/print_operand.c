/* Gives labels in order of appearance, and prints operands: labels, types, constants and strings. */
#include "text/printer.h"

#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "text/number.h"
#include "text/syntax.h"

#include <string.h>

enum { LONGEST_INLINE_STRING = 16, DEEPEST_INLINE_TYPE = 6 };

/* ---- Labels */

/* Only the first name note can give the label, since the parser puts it back first. */
static ir_id label_note(const ir_module *m, ir_id id)
{
    for (ir_id note = ir_notes_of(m, id); note; note = ir_next(m, note))
        if (ir_op_of(m, note) == IR_OP_NAME)
            return ir_literal(m, note, 0) == IR_WHOLE ? note : IR_NONE;
    return IR_NONE;
}

static void give_label(ir_printer *p, ir_id id, ir_id scope, uint32_t *counter)
{
    ir_label *label = &p->labels[id];
    label->name = label_note(p->m, id);
    if (!label->name) {
        label->number = ++*counter;
        return;
    }
    /* Names that only share a hash get a needless suffix, which does no harm. */
    uint32_t hash = 0;
    for (uint32_t i = 1; i < ir_literal_count(p->m, label->name); i++)
        hash = ir_hash_step(hash, ir_literal(p->m, label->name, i));
    label->number = ir_map_get(&p->namesakes, ir_pair(scope, hash)) + 1;
    ir_map_set(p->context, &p->namesakes, ir_pair(scope, hash), label->number);
}

static bool is_usual_image(const ir_module *m, ir_id type)
{
    const uint32_t *words = ir_literals(m, type);
    return ir_spv_enumerant(SpvKindDim, words[0]) && words[1] <= 2 && words[2] <= 1 && words[3] <= 1 && words[4] <= 2 &&
           ir_spv_enumerant(SpvKindImageFormat, words[5]) &&
           (ir_literal_count(m, type) == 6 || ir_spv_enumerant(SpvKindAccessQualifier, words[6]));
}

bool ir_can_spell_out(const ir_module *m, ir_id id)
{
    switch (ir_op_of(m, id)) {
    case IR_OP_TYPE_FLOAT:
        return ir_literal_count(m, id) == 1;
    case IR_OP_TYPE_IMAGE:
        return is_usual_image(m, id);
    case IR_OP_TYPE_VOID:
    case IR_OP_TYPE_BOOL:
    case IR_OP_TYPE_INT:
    case IR_OP_TYPE_VECTOR:
    case IR_OP_TYPE_MATRIX:
    case IR_OP_TYPE_ARRAY:
    case IR_OP_TYPE_RUNTIME_ARRAY:
    case IR_OP_TYPE_POINTER:
    case IR_OP_TYPE_FUNCTION:
    case IR_OP_TYPE_SAMPLER:
    case IR_OP_TYPE_SAMPLED_IMAGE:
    case IR_OP_CONSTANT:
    case IR_OP_COMPOSITE:
    case IR_OP_NULL:
    case IR_OP_UNDEF:
    case IR_OP_STRING:
    case IR_OP_LITERAL:
        return true;
    default:
        return false;
    }
}

/* Whatever could be large is declared once, so the text stays in proportion to the module. */
static bool needs_declaration(const ir_printer *p, ir_id id)
{
    const ir_module *m = p->m;
    ir_id list = ir_parent(m, id);
    if (list)
        return list == IR_GLOBALS || list == IR_FUNCTIONS;
    if ((ir_at(m, id)->flags & ~(uint32_t)IR_ROOMY) || ir_notes_of(m, id) || ir_location_of(m, id))
        return true;
    switch (ir_op_of(m, id)) {
    case IR_OP_LOCATION:
    case IR_OP_TYPE_FUNCTION:
        return p->labels[id].is_operand;
    case IR_OP_STRING:
        return ir_literal_count(m, id) > LONGEST_INLINE_STRING;
    case IR_OP_COMPOSITE:
        return !ir_shape_of(m, id).kind;
    default:
        return !ir_can_spell_out(m, id) ||
               (ir_has_trait(m, id, IR_IS_TYPE) && ir_at(m, id)->depth > DEEPEST_INLINE_TYPE &&
                ir_op_of(m, id) != IR_OP_TYPE_POINTER) ||
               (ir_op_of(m, id) == IR_OP_TYPE_POINTER && ir_op_of(m, ir_operand(m, id, 0)) == IR_OP_TYPE_POINTER);
    }
}

static void mark_operands(ir_printer *p, ir_id id)
{
    const ir_module *m = p->m;
    if (ir_op_of(m, id) != IR_OP_FUNCTION)
        p->labels[ir_type_of(m, id)].is_operand = true;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        p->labels[ir_operand(m, id, i)].is_operand = true;
    for (ir_id note = ir_notes_of(m, id); note; note = ir_next(m, note))
        for (uint32_t i = 0; i < ir_operand_count(m, note); i++)
            p->labels[ir_operand(m, note, i)].is_operand = true;
}

static bool is_left_from_afar(const ir_module *m, ir_id target, ir_id construct)
{
    for (ir_id jump = ir_next_jump(m, target); jump; jump = ir_next_jump(m, jump))
        if (ir_enclosing(m, jump) != construct)
            return true;
    return false;
}

static void label_function(ir_printer *p, ir_id function)
{
    const ir_module *m = p->m;
    uint32_t values = 0;
    uint32_t constructs = 0;
    IR_WALK(m, item, function) {
        ir_op op = ir_op_of(m, item);
        if (ir_has_trait(m, item, IR_CONSTRUCT)) {
            bool is_named = is_left_from_afar(m, item, item);
            IR_FOR_EACH_REGION(m, region, item)
                is_named = is_named || is_left_from_afar(m, region, item);
            p->labels[item].number = is_named ? ++constructs : 0;
            IR_FOR_EACH_PHI(m, phi, item)
                give_label(p, phi, function, &values);
        } else if (ir_type_of(m, item) && !p->labels[item].number) {
            bool is_silent = ir_type_of(m, item) == IR_VOID && !p->labels[item].is_operand &&
                             (op == IR_OP_CALL || ir_carries_opcode(op));
            if (!is_silent)
                give_label(p, item, function, &values);
        }
    }
}

ir_printer ir_printer_create(const ir_module *m, ir_context *context)
{
    ir_printer p = {.m = m, .context = context, .out = {.context = context}, .graph = ir_graph_create(m, context)};
    p.labels = ir_scratch_zeroed(context, m->node_count, sizeof *p.labels);
    ir_graph_reach_all(&p.graph);
    const ir_words *order = &p.graph.order;
    for (uint32_t i = 0; i < order->count; i++)
        mark_operands(&p, order->items[i]);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, item, function)
            mark_operands(&p, item);
    uint32_t counter = 0;
    for (uint32_t i = 0; i < order->count; i++)
        if (needs_declaration(&p, order->items[i]))
            give_label(&p, order->items[i], IR_NONE, &counter);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        label_function(&p, function);
    return p;
}

/* ---- Strings and names */

static unsigned char byte_of(const uint32_t *words, uint32_t index)
{
    return (unsigned char)(words[index / 4] >> index % 4 * 8);
}

static uint32_t length_of(const uint32_t *words, uint32_t count)
{
    uint32_t length = 4 * count;
    while (length && !byte_of(words, length - 1))
        length--;
    return length;
}

void ir_print_string(ir_printer *p, const uint32_t *words, uint32_t count)
{
    ir_put(&p->out, "\"");
    for (uint32_t i = 0, length = length_of(words, count); i < length; i++) {
        unsigned char c = byte_of(words, i);
        if (c == '"' || c == '\\' || c == '\n' || c == '\t')
            ir_put(&p->out, c == '"' ? "\\\"" : c == '\\' ? "\\\\" : c == '\n' ? "\\n" : "\\t");
        else if (c < ' ' || c > '~')
            ir_put_format(&p->out, "\\x%02x", c);
        else
            ir_put_bytes(&p->out, (const char *)&c, 1);
    }
    ir_put(&p->out, "\"");
}

void ir_print_name(ir_printer *p, ir_id note)
{
    const uint32_t *words = ir_literals(p->m, note) + 1;
    uint32_t count = ir_literal_count(p->m, note) - 1;
    uint32_t length = length_of(words, count);
    bool is_identifier = length;
    for (uint32_t i = 0; i < length; i++) {
        unsigned char c = byte_of(words, i);
        is_identifier &= ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (i && c >= '0' && c <= '9');
    }
    if (!is_identifier)
        ir_print_string(p, words, count);
    for (uint32_t i = 0; is_identifier && i < length; i++)
        ir_put_bytes(&p->out, &(char){(char)byte_of(words, i)}, 1);
}

void ir_print_label(ir_printer *p, ir_id id)
{
    const ir_label *label = &p->labels[id];
    ir_put(&p->out, ir_is_global(p->m, id) ? "@" : ir_has_trait(p->m, id, IR_CONSTRUCT) ? "^" : "%");
    if (label->name) {
        ir_print_name(p, label->name);
        if (label->number == 1)
            return;
        ir_put(&p->out, ".");
    }
    ir_put_unsigned(&p->out, label->number - 1);
}

void ir_print_word(ir_printer *p, uint32_t kind, uint32_t value)
{
    uint32_t form = kind == IR_NO_KIND ? SPV_FORM_WORD : ir_spv_kind(kind)->form;
    bool has_names = form == SPV_FORM_MASK || form == SPV_FORM_ENUM;
    for (uint32_t rest = value; form == SPV_FORM_MASK && rest; rest &= rest - 1)
        has_names = has_names && ir_spv_enumerant(kind, rest & (0U - rest));
    if (has_names && form == SPV_FORM_MASK && value) {
        for (; value; value &= value - 1)
            ir_put_format(&p->out, "%s%s", ir_spv_enumerant_name(kind, value & (0U - value)),
                          value & (value - 1) ? "|" : "");
    } else if (has_names && ir_spv_enumerant(kind, value)) {
        ir_put(&p->out, ir_spv_enumerant_name(kind, value));
    } else {
        ir_put_unsigned(&p->out, value);
    }
}

/* ---- Types */

static void print_image_type(ir_printer *p, ir_id type)
{
    const uint32_t *words = ir_literals(p->m, type);
    ir_put(&p->out, ", ");
    ir_print_word(p, SpvKindDim, words[0]);
    ir_put(&p->out, words[1] == 1 ? ", depth" : words[1] ? ", maybe_depth" : "");
    ir_put(&p->out, words[2] ? ", arrayed" : "");
    ir_put(&p->out, words[3] ? ", multisampled" : "");
    ir_put(&p->out, words[4] == 1 ? ", sampled" : words[4] ? ", storage" : "");
    if (words[5])
        ir_put_format(&p->out, ", %s", ir_spv_enumerant_name(SpvKindImageFormat, words[5]));
    if (ir_literal_count(p->m, type) > 6)
        ir_put_format(&p->out, ", %s", ir_spv_enumerant_name(SpvKindAccessQualifier, words[6]));
}

static void print_function_type(ir_printer *p, ir_id type)
{
    ir_put(&p->out, "func<");
    for (uint32_t i = 0; i < ir_operand_count(p->m, type); i++) {
        ir_put(&p->out, i ? ", " : "");
        ir_print_operand(p, ir_operand(p->m, type, i), IR_NONE);
    }
    ir_put(&p->out, ">");
}

/* Those of the form `word<...>`. */
static void print_compound_type(ir_printer *p, ir_id type)
{
    const ir_module *m = p->m;
    ir_op op = ir_op_of(m, type);
    if (op == IR_OP_TYPE_POINTER)
        ir_put_format(&p->out, "ptr<%s, ", ir_spv_enumerant_name(SpvKindStorageClass, ir_literal(m, type, 0)));
    else
        ir_put_format(&p->out, "%s<", op == IR_OP_TYPE_RUNTIME_ARRAY ? "array" : ir_op_name(op) + strlen("type_"));
    ir_print_operand(p, ir_operand(m, type, 0), IR_NONE);
    if (op == IR_OP_TYPE_ARRAY) {
        ir_put(&p->out, ", ");
        ir_print_operand(p, ir_operand(m, type, 1), IR_NONE);
    }
    uint32_t last = ir_literal_count(m, type) ? ir_literal(m, type, ir_literal_count(m, type) - 1) : 0;
    if (op == IR_OP_TYPE_IMAGE)
        print_image_type(p, type);
    else if (last)
        ir_put_format(&p->out, op == IR_OP_TYPE_VECTOR || op == IR_OP_TYPE_MATRIX ? ", %u" : ", stride %u", last);
    ir_put(&p->out, ">");
}

static void print_type(ir_printer *p, ir_id type)
{
    const ir_module *m = p->m;
    ir_op op = ir_op_of(m, type);
    ir_id scalar = ir_scalar_type(m, type);
    if (op == IR_OP_TYPE_INT || op == IR_OP_TYPE_FLOAT) {
        ir_put(&p->out, op == IR_OP_TYPE_FLOAT ? "f" : ir_literal(m, type, 1) ? "i" : "u");
        ir_put_unsigned(&p->out, ir_literal(m, type, 0));
    } else if (op == IR_OP_TYPE_FUNCTION) {
        print_function_type(p, type);
    } else if (!ir_operand_count(m, type)) {
        ir_put(&p->out, ir_op_name(op) + strlen("type_"));
    } else if (scalar != type && !p->labels[scalar].number && !ir_operand_count(m, scalar)) {
        print_type(p, scalar);
        ir_put(&p->out, "x");
        ir_put_unsigned(&p->out, ir_literal(m, type, 0));
    } else {
        print_compound_type(p, type);
    }
}

/* ---- Constants */

static bool is_spelled_as(const ir_module *m, const char *number, ir_id type)
{
    ir_shape shape = ir_shape_of_type(m, type);
    ir_spelling spelling = shape.kind == IR_KIND_BOOL      ? IR_SPELLED_BOOL
                           : shape.kind == IR_KIND_FLOAT   ? IR_SPELLED_FLOAT
                           : shape.traits & IR_TYPE_SIGNED ? IR_SPELLED_SIGNED
                                                           : IR_SPELLED_UNSIGNED;
    return (type == IR_BOOL || (shape.bits == 32 && !ir_at(m, type)->flags)) &&
           ir_spelling_of(number, strlen(number)) == spelling;
}

static void print_scalar(ir_printer *p, ir_id id, ir_id expected)
{
    ir_id type = ir_type_of(p->m, id);
    char number[IR_NUMBER_SIZE];
    ir_format_number(p->m, type, ir_constant_bits(p->m, id), number);
    if (expected ? expected == type : is_spelled_as(p->m, number, type)) {
        ir_put(&p->out, number);
    } else {
        ir_print_operand(p, type, IR_NONE);
        ir_put_format(&p->out, "(%s)", number);
    }
}

static void print_composite(ir_printer *p, ir_id id, ir_id expected)
{
    const ir_module *m = p->m;
    ir_id type = ir_type_of(m, id);
    uint64_t bits = 0;
    bool is_splat = ir_known_splat(m, id, &bits) && !p->labels[ir_operand(m, id, 0)].number;
    bool is_bare = is_splat && expected == type;
    if (expected != type)
        ir_print_operand(p, type, IR_NONE);
    ir_put(&p->out, is_bare ? "" : "(");
    for (uint32_t i = 0; i < (is_splat ? 1 : ir_operand_count(m, id)); i++) {
        ir_put(&p->out, i ? ", " : "");
        ir_print_operand(p, ir_operand(m, id, i), ir_part_type(m, type, i));
    }
    ir_put(&p->out, is_bare ? "" : ")");
}

void ir_spell_out(ir_printer *p, ir_id id, ir_id expected)
{
    const ir_module *m = p->m;
    switch (ir_op_of(m, id)) {
    case IR_OP_NONE:
        ir_put(&p->out, "none");
        break;
    case IR_OP_LITERAL:
        ir_put_format(&p->out, "#%u", ir_literal(m, id, 0));
        break;
    case IR_OP_STRING:
        ir_print_string(p, ir_literals(m, id), ir_literal_count(m, id));
        break;
    case IR_OP_CONSTANT:
        print_scalar(p, id, expected);
        break;
    case IR_OP_COMPOSITE:
        print_composite(p, id, expected);
        break;
    case IR_OP_NULL:
    case IR_OP_UNDEF:
        ir_put(&p->out, ir_op_name(ir_op_of(m, id)));
        if (expected != ir_type_of(m, id)) {
            ir_put(&p->out, "<");
            ir_print_operand(p, ir_type_of(m, id), IR_NONE);
            ir_put(&p->out, ">");
        }
        break;
    default:
        print_type(p, id);
    }
}

void ir_print_operand(ir_printer *p, ir_id id, ir_id expected)
{
    if (p->labels[id].number)
        ir_print_label(p, id);
    else
        ir_spell_out(p, id, expected);
}
