/* Reads what stands in brackets, in two visits: first flags and literals, and once the node exists, its notes. */
#include "text/parser.h"

#include "ir/memory.h"
#include "ir/notes.h"
#include "text/syntax.h"

static bool item_goes_on(const ir_parser *p)
{
    return p->lexer.token.kind == IR_TOKEN_WORD || p->lexer.token.kind == IR_TOKEN_STRING;
}

static bool parse_io(ir_parser *p, ir_io *io)
{
    const struct {
        const char *word;
        uint32_t *value;
    } numbers[] = {
        {"base", &io->base}, {"location", &io->location}, {"component", &io->component}, {"slots", &io->slots}};
    for (uint32_t i = 0; i < IR_COUNT_OF(numbers); i++) {
        if (ir_accept(&p->lexer, numbers[i].word)) {
            *numbers[i].value = ir_parse_word(p, IR_NO_KIND);
            return true;
        }
    }
    for (uint32_t bit = 0; bit < IR_IO_FLAG_COUNT; bit++) {
        if (ir_accept(&p->lexer, ir_io_flag_word(bit))) {
            io->flags |= 1U << bit;
            if (1U << bit == IR_IO_BUILT_IN)
                io->location = ir_parse_word(p, SpvKindBuiltIn);
            return true;
        }
    }
    return false;
}

static bool parse_memory(ir_parser *p, ir_op op, uint32_t *literals)
{
    for (uint32_t i = 0; i < ir_memory_literal_count(op); i++) {
        if (i == IR_MEMORY_ALIGNMENT && ir_accept(&p->lexer, "align")) {
            literals[i] = ir_parse_word(p, IR_NO_KIND);
            return true;
        }
        for (uint32_t value = 0; ir_memory_word(i, value); value++) {
            if (ir_accept(&p->lexer, ir_memory_word(i, value))) {
                literals[i] = value;
                return true;
            }
        }
    }
    return false;
}

/* Reads one attribute, unless it is a note or a location. */
static bool parse_plain(ir_parser *p, ir_op op, ir_attributes *attributes)
{
    ir_lexer *lexer = &p->lexer;
    for (uint32_t bit = 0; bit < IR_FLAG_COUNT; bit++) {
        if (ir_accept(lexer, ir_flag_word(bit))) {
            attributes->flags |= 1U << bit;
            return true;
        }
    }
    for (uint32_t bit = 0; ir_op_infos[op].signature == IR_SIGNATURE_TEXTURE && bit < IR_TEXTURE_MODE_COUNT; bit++) {
        if (ir_accept(lexer, ir_texture_mode_word(bit))) {
            attributes->texture_mode |= 1U << bit;
            return true;
        }
    }
    if (ir_is_memory_op(op))
        return parse_memory(p, op, attributes->memory);
    if (ir_is_io_op(op))
        return parse_io(p, &attributes->io);
    if (ir_is_barycentric_op(op) && ir_accept(lexer, "no_perspective")) {
        attributes->has_no_perspective = true;
        return true;
    }
    if (ir_is_system_value_op(op) && ir_accept(lexer, "base_workgroup")) {
        ir_push(p->context, &attributes->literals, IR_BUILT_IN_BASE_WORKGROUP);
        return true;
    }
    if (op == IR_OP_FUNCTION && ir_accept(lexer, "type")) {
        attributes->type = ir_parse_type(p);
        return true;
    }
    if (op == IR_OP_NONE || !ir_accept(lexer, ir_literals_word(op)))
        return false;
    do {
        if (lexer->token.kind == IR_TOKEN_STRING) {
            ir_pack_token(lexer, ir_take(lexer), &attributes->literals);
            continue;
        }
        uint32_t word = ir_parse_word(p, attributes->literals.count ? IR_NO_KIND : ir_literals_kind(op));
        ir_push(p->context, &attributes->literals, word);
    } while (item_goes_on(p));
    return true;
}

ir_attributes ir_parse_attributes(ir_parser *p, ir_op op)
{
    ir_attributes attributes = {.io.slots = 1};
    if (p->lexer.token.starts_line || !ir_accept(&p->lexer, "["))
        return attributes;
    do {
        ir_token start = p->lexer.token;
        if (parse_plain(p, op, &attributes))
            continue;
        if (start.kind != IR_TOKEN_WORD)
            ir_unexpected(&p->lexer, "an attribute");
        IR_PUSH(p->context, &attributes.notes, start);
        ir_skip_item(&p->lexer, false);
    } while (ir_accept(&p->lexer, ","));
    ir_expect(&p->lexer, "]");
    return attributes;
}

void ir_annotate(ir_parser *p, ir_id owner, uint32_t member, ir_attributes attributes)
{
    for (uint32_t i = 0; i < attributes.notes.count; i++)
        IR_PUSH(p->context, &p->pending, (ir_pending_note){attributes.notes.items[i], owner, member});
}

static void add_note(ir_parser *p, ir_token token, ir_id owner, ir_op op, ir_words operands, ir_words literals)
{
    const ir_module *m = p->m;
    if (ir_op_of(m, owner) == IR_OP_REGION || ir_op_of(m, owner) == IR_OP_JUMP || ir_has_trait(m, owner, IR_CONSTRUCT))
        ir_refuse(&p->lexer, token, "constructs, cases and jumps take no notes");
    ir_check_literal_count(p, token, literals.count);
    ir_add_note(p->m, owner, IR_RECIPE(op, 0, IR_NONE, operands.items, operands.count, literals.items, literals.count));
}

void ir_add_name(ir_parser *p, ir_id owner, uint32_t member, ir_token name)
{
    char first = p->lexer.text[name.start + (member == IR_WHOLE)];
    if (first >= '0' && first <= '9')
        return;
    ir_words literals = {0};
    ir_push(p->context, &literals, member);
    ir_pack_token(&p->lexer, name, &literals);
    add_note(p, name, owner, IR_OP_NAME, (ir_words){0}, literals);
}

/* `(operands, literals)`, where a bare number is a literal. */
static void parse_content(ir_parser *p, ir_words *operands, ir_words *literals)
{
    ir_lexer *lexer = &p->lexer;
    ir_expect(lexer, "(");
    if (ir_accept(lexer, ")"))
        return;
    do {
        int first = lexer->token.length ? lexer->text[lexer->token.start] : 0;
        if (literals->count || (first >= '0' && first <= '9'))
            ir_push(p->context, literals, ir_parse_word(p, IR_NO_KIND));
        else
            ir_push(p->context, operands, ir_parse_operand(p, IR_VOID));
    } while (ir_accept(lexer, ","));
    ir_expect(lexer, ")");
}

/* `Name(operands) parameters` */
static void parse_enumerant(ir_parser *p, uint32_t kind, ir_words *operands, ir_words *literals)
{
    ir_lexer *lexer = &p->lexer;
    uint32_t value = ir_parse_word(p, kind);
    ir_push(p->context, literals, value);
    if (ir_accept(lexer, "(")) {
        do
            ir_push(p->context, operands, ir_parse_operand(p, IR_NONE));
        while (ir_accept(lexer, ","));
        ir_expect(lexer, ")");
    }
    for (uint32_t index = 0; item_goes_on(p); index++) {
        if (lexer->token.kind == IR_TOKEN_STRING)
            ir_pack_token(lexer, ir_take(lexer), literals);
        else
            ir_push(p->context, literals, ir_parse_word(p, ir_parameter_kind(ir_spv_enumerant(kind, value), index)));
    }
}

static void parse_location(ir_parser *p, ir_token token, ir_id owner)
{
    if (ir_op_of(p->m, owner) == IR_OP_REGION || ir_has_trait(p->m, owner, IR_IS_TYPE))
        ir_refuse(&p->lexer, token, "types and cases have no location");
    ir_id location = IR_NONE;
    if (p->lexer.token.kind == IR_TOKEN_GLOBAL) {
        location = ir_look_up(p, ir_take(&p->lexer), false);
    } else {
        ir_words operands = {0};
        ir_words literals = {0};
        parse_content(p, &operands, &literals);
        location = ir_parse_define(
            p, token, IR_NONE,
            IR_RECIPE(IR_OP_LOCATION, 0, IR_NONE, operands.items, operands.count, literals.items, literals.count));
    }
    ir_at(p->m, owner)->location = location;
}

static void parse_note(ir_parser *p, ir_id owner, uint32_t member)
{
    ir_lexer *lexer = &p->lexer;
    if (ir_accept(lexer, "member"))
        member = ir_parse_word(p, IR_NO_KIND);
    ir_token token = lexer->token;
    ir_op op = ir_opcode_of(p, token);
    ir_words operands = {0};
    ir_words literals = {0};
    if (ir_accept(lexer, "at")) {
        parse_location(p, token, owner);
        return;
    }
    if (ir_accept(lexer, "name")) {
        if (lexer->token.kind != IR_TOKEN_STRING)
            ir_unexpected(lexer, "a string");
        ir_push(p->context, &literals, member);
        ir_pack_token(lexer, ir_take(lexer), &literals);
    } else if (ir_accept(lexer, "mode")) {
        parse_enumerant(p, SpvKindExecutionMode, &operands, &literals);
    } else if (op > IR_OP_NAME && op < IR_OP_CAPABILITY) {
        ir_take(lexer);
        parse_content(p, &operands, &literals);
    } else {
        op = ir_accept(lexer, "text") ? IR_OP_TEXT_DECORATION : IR_OP_DECORATION;
        if (!ir_spv_enumerant_named(SpvKindDecoration, lexer->text + lexer->token.start, lexer->token.length))
            ir_unexpected(lexer, "a flag, a decoration or another attribute that suits this line");
        ir_push(p->context, &literals, member);
        parse_enumerant(p, SpvKindDecoration, &operands, &literals);
    }
    add_note(p, token, owner, op, operands, literals);
}

void ir_apply_pending(ir_parser *p)
{
    ir_token resume = p->lexer.token;
    for (uint32_t i = 0; i < p->pending.count; i++) {
        ir_pending_note note = p->pending.items[i];
        p->lexer.token = note.start;
        parse_note(p, note.owner, note.member);
        if (!ir_sees(&p->lexer, ","))
            ir_expect(&p->lexer, "]");
    }
    p->pending.count = 0;
    p->lexer.token = resume;
}
