/* Reads an opcode with its operands and attributes, which is the same for instructions, declarations and the header. */
#include "text/parser.h"

#include "ir/constants.h"
#include "ir/notes.h"
#include "text/syntax.h"

typedef struct operation {
    ir_op op;
    ir_words operands, literals;
    IR_ARRAY(ir_token) starts; /* By operand: where a constant begins that has yet to be read. */
} operation;

/* The literals that are written before the operands. */
static void parse_leading_literals(ir_parser *p, operation *o)
{
    ir_lexer *lexer = &p->lexer;
    if (ir_carries_opcode(o->op)) {
        const spv_instruction *row =
            ir_spv_instruction_named(SPV_SET_CORE, lexer->text + lexer->token.start, lexer->token.length);
        if (!row)
            ir_unexpected(lexer, "the name of a SPIR-V instruction");
        ir_take(lexer);
        ir_push(p->context, &o->literals, row->opcode);
    } else if (o->op == IR_OP_ENTRY_POINT || o->op == IR_OP_CAPABILITY) {
        uint32_t word = ir_parse_word(p, o->op == IR_OP_CAPABILITY ? SpvKindCapability : SpvKindExecutionModel);
        ir_push(p->context, &o->literals, word);
    } else if (o->op == IR_OP_EXTENSION) {
        if (lexer->token.kind != IR_TOKEN_STRING)
            ir_unexpected(lexer, "a string");
        ir_pack_token(lexer, ir_take(lexer), &o->literals);
    } else if (ir_op_infos[o->op].signature == IR_SIGNATURE_TEXTURE) {
        ir_push(p->context, &o->literals, 0);
    }
}

static uint32_t parse_source_tag(ir_parser *p)
{
    for (uint32_t source = 0; source < IR_SOURCE_COUNT; source++) {
        if (ir_accept(&p->lexer, ir_texture_source_word(source))) {
            ir_expect(&p->lexer, ":");
            return source;
        }
    }
    ir_unexpected(&p->lexer, "a tag such as `lod:`");
}

/* Looks up a name now. Anything else may need the types of later operands, so it waits. */
static void scan_operand(ir_parser *p, operation *o)
{
    ir_lexer *lexer = &p->lexer;
    uint32_t index = o->operands.count;
    uint32_t before_indices = ir_operands_before_indices(o->op);
    if (before_indices && index == before_indices) {
        bool is_undefined = o->op == IR_OP_SHUFFLE && ir_accept(lexer, "undef");
        ir_push(p->context, &o->literals, is_undefined ? IR_UNDEFINED_LANE : ir_parse_word(p, IR_NO_KIND));
        return;
    }
    if (ir_op_infos[o->op].signature == IR_SIGNATURE_TEXTURE)
        ir_push(p->context, &o->literals, index < 2 ? index : parse_source_tag(p));
    ir_token start = lexer->token;
    bool is_name = start.kind == IR_TOKEN_LOCAL ||
                   (start.kind == IR_TOKEN_GLOBAL &&
                    ((o->op == IR_OP_CALL && !index) || !ir_token_is(lexer, ir_token_after(lexer, start), "(")));
    ir_push(p->context, &o->operands, is_name ? ir_look_up(p, ir_take(lexer), false) : IR_NONE);
    IR_PUSH(p->context, &o->starts, start);
    if (!is_name)
        ir_skip_item(lexer, true);
}

static void scan_operands(ir_parser *p, operation *o)
{
    ir_lexer *lexer = &p->lexer;
    if (o->op == IR_OP_CALL) {
        if (lexer->token.kind != IR_TOKEN_GLOBAL)
            ir_unexpected(lexer, "a function");
        scan_operand(p, o);
        ir_expect(lexer, "(");
    }
    if (o->op == IR_OP_CALL ? !ir_sees(lexer, ")") : ir_line_goes_on(lexer) && !ir_sees(lexer, "[")) {
        do
            scan_operand(p, o);
        while (ir_accept(lexer, ","));
    }
    if (o->op == IR_OP_CALL)
        ir_expect(lexer, ")");
}

static void parse_constants(ir_parser *p, operation *o, const ir_recipe *recipe)
{
    ir_lexer *lexer = &p->lexer;
    ir_token resume = lexer->token;
    for (uint32_t i = 0; i < o->operands.count; i++) {
        if (o->operands.items[i])
            continue;
        lexer->token = o->starts.items[i];
        o->operands.items[i] = ir_parse_operand(p, ir_expect_operand(p->m, recipe, i));
        if (ir_line_goes_on(lexer) && !ir_sees(lexer, "[") && !ir_sees(lexer, ")"))
            ir_expect(lexer, ",");
    }
    lexer->token = resume;
}

ir_recipe ir_parse_operation(ir_parser *p, ir_id type, ir_attributes *attributes)
{
    ir_token token = p->lexer.token;
    operation o = {.op = ir_opcode_of(p, token)};
    if (!o.op)
        ir_unexpected(&p->lexer, "an opcode");
    if (o.op <= IR_OP_PENDING || o.op == IR_OP_REGION || o.op == IR_OP_FUNCTION || o.op == IR_OP_JUMP ||
        o.op == IR_OP_PHI || o.op == IR_OP_PARAM || (ir_op_infos[o.op].traits & IR_CONSTRUCT))
        ir_refuse(&p->lexer, token, "it cannot stand here");
    ir_take(&p->lexer);
    parse_leading_literals(p, &o);
    scan_operands(p, &o);
    *attributes = ir_parse_attributes(p, o.op);
    if (attributes->texture_mode)
        o.literals.items[0] = attributes->texture_mode;
    const ir_io io = attributes->io;
    if (ir_is_io_op(o.op))
        ir_push_all(p->context, &o.literals, (const uint32_t[]){io.base, io.location, io.component, io.slots, io.flags},
                    IR_IO_LITERALS);
    ir_push_all(p->context, &o.literals, attributes->memory, ir_memory_literal_count(o.op));
    if (ir_is_barycentric_op(o.op))
        ir_push(p->context, &o.literals, attributes->has_no_perspective ? IR_NO_PERSPECTIVE : IR_PERSPECTIVE);
    ir_push_all(p->context, &o.literals, attributes->literals.items, attributes->literals.count);
    ir_check_literal_count(p, token, o.literals.count);
    ir_recipe recipe = {
        o.op, attributes->flags, type, o.operands.items, o.operands.count, o.literals.items, o.literals.count};
    parse_constants(p, &o, &recipe);
    return recipe;
}

ir_id ir_parse_variable(ir_parser *p, bool is_global)
{
    ir_expect(&p->lexer, ":");
    ir_token token = p->lexer.token;
    uint32_t storage = is_global ? ir_parse_word(p, SpvKindStorageClass) : SpvStorageClassFunction;
    ir_id data = ir_parse_type(p);
    ir_id type = ir_parse_define(p, token, IR_NONE,
                                 IR_RECIPE(.op = IR_OP_TYPE_POINTER, IR_OPERANDS(data), IR_LITERALS(storage, 0)));
    ir_id initializer = ir_accept(&p->lexer, "=") ? ir_parse_operand(p, data) : IR_NONE;
    ir_attributes attributes = ir_parse_attributes(p, IR_OP_NONE);
    ir_id id = ir_create(
        p->m, IR_RECIPE(.op = IR_OP_VARIABLE, .flags = attributes.flags, .type = type, IR_OPERANDS(initializer)));
    ir_annotate(p, id, IR_WHOLE, attributes);
    return id;
}
