/* Reads a whole module: finds its declarations, reads each when it is needed, and validates the result. */
#include "text/text.h"

#include "ir/constants.h"
#include "ir/graph.h"
#include "ir/limits.h"
#include "ir/notes.h"
#include "ir/validate.h"
#include "text/parser.h"
#include "text/syntax.h"

#include <string.h>

/* ---- Names */

static uint32_t hash_text(const char *text, size_t length)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = ir_hash_step(hash, (unsigned char)text[i]);
    return hash;
}

/* The key that a name has in the map, or else the one that it is to get. */
static uint64_t key_of(const ir_parser *p, ir_token name)
{
    const char *text = p->lexer.text + name.start;
    for (uint32_t hash = hash_text(text, name.length);; hash++) {
        uint64_t key = ir_pair(name.kind == IR_TOKEN_LOCAL ? p->function : IR_NONE, hash);
        uint32_t found = ir_map_get(&p->names, key);
        const ir_token *other = found ? &p->symbols.items[found - 1].name : NULL;
        if (!other || (other->length == name.length && !memcmp(p->lexer.text + other->start, text, name.length)))
            return key;
    }
}

uint32_t ir_bind(ir_parser *p, ir_token name, ir_id id)
{
    uint64_t key = key_of(p, name);
    if (ir_map_get(&p->names, key))
        ir_refuse(&p->lexer, name, "this name is taken");
    IR_PUSH(p->context, &p->symbols, (ir_symbol){.name = name, .id = id, .state = id ? IR_DONE : IR_UNSEEN});
    ir_map_set(p->context, &p->names, key, p->symbols.count);
    return p->symbols.count - 1;
}

static void list_opcodes(ir_parser *p)
{
    for (uint32_t op = 1; op < IR_OP_COUNT; op++) {
        const char *name = ir_op_name((ir_op)op);
        uint64_t key = hash_text(name, strlen(name));
        while (ir_map_get(&p->opcodes, key))
            key++;
        ir_map_set(p->context, &p->opcodes, key, op);
    }
}

ir_op ir_opcode_of(const ir_parser *p, ir_token token)
{
    for (uint64_t key = hash_text(p->lexer.text + token.start, token.length);; key++) {
        ir_op op = (ir_op)ir_map_get(&p->opcodes, key);
        if (!op || ir_token_is(&p->lexer, token, ir_op_name(op)))
            return op;
    }
}

/* Until the module has been validated, `origin` is one more than a byte offset. */
void ir_place(ir_parser *p, ir_id id, ir_token token)
{
    if (!ir_at(p->m, id)->origin)
        ir_at(p->m, id)->origin = token.start + 1;
}

void ir_skip_braces(ir_parser *p)
{
    uint32_t start = p->lexer.token.start;
    ir_expect(&p->lexer, "{");
    p->lexer.token = ir_token_after(&p->lexer, (ir_token){.start = ir_map_get(&p->braces, start), .length = 1});
}

/* ---- Declarations */

static ir_id parse_struct(ir_parser *p, const ir_symbol *symbol)
{
    ir_lexer *lexer = &p->lexer;
    ir_attributes before = ir_parse_attributes(p, IR_OP_NONE);
    ir_annotate(p, symbol->id, IR_WHOLE, before);
    ir_words types = {0};
    IR_ARRAY(ir_token) names = {0};
    for (ir_expect(lexer, "{"); !ir_accept(lexer, "}"); ir_accept(lexer, ",")) {
        ir_token name = {0};
        bool can_be_name = lexer->token.kind == IR_TOKEN_WORD || lexer->token.kind == IR_TOKEN_STRING;
        if (can_be_name && ir_token_is(lexer, ir_token_after(lexer, lexer->token), ":")) {
            name = ir_take(lexer);
            ir_take(lexer);
        }
        IR_PUSH(p->context, &names, name);
        ir_push(p->context, &types, ir_parse_type(p));
        ir_token start = lexer->token;
        ir_attributes attributes = ir_parse_attributes(p, IR_OP_NONE);
        if (attributes.flags)
            ir_refuse(lexer, start, "a member takes decorations, but no flags");
        ir_annotate(p, symbol->id, types.count - 1, attributes);
    }
    ir_attributes after = ir_parse_attributes(p, IR_OP_NONE);
    ir_annotate(p, symbol->id, IR_WHOLE, after);
    ir_parse_define(p, symbol->name, symbol->id,
                    IR_RECIPE(.op = IR_OP_TYPE_STRUCT, .flags = IR_DISTINCT | before.flags | after.flags,
                              .operands = types.items, .operand_count = types.count));
    ir_add_name(p, symbol->id, IR_WHOLE, symbol->name);
    for (uint32_t i = 0; i < names.count; i++)
        if (names.items[i].length)
            ir_add_name(p, symbol->id, i, names.items[i]);
    return symbol->id;
}

static ir_id parse_spec(ir_parser *p, ir_token name, ir_id type)
{
    uint64_t bits = ir_parse_bits(p, type);
    ir_attributes attributes = ir_parse_attributes(p, IR_OP_SPEC);
    if (attributes.literals.count > 1)
        ir_refuse(&p->lexer, name, "its `id` is one number");
    uint32_t spec_id = attributes.literals.count ? attributes.literals.items[0] : IR_NO_SPEC_ID;
    ir_id id = ir_create(p->m, IR_RECIPE(.op = IR_OP_SPEC, .flags = IR_DISTINCT | attributes.flags, .type = type,
                                         IR_LITERALS((uint32_t)bits, (uint32_t)(bits >> 32), spec_id)));
    ir_annotate(p, id, IR_WHOLE, attributes);
    return id;
}

/* A type or a constant in the form that it has as an operand. Flags make it another node. */
static ir_id parse_spelled_out(ir_parser *p, const ir_symbol *symbol, ir_id type)
{
    ir_module *m = p->m;
    ir_id id = ir_token_is(&p->lexer, symbol->keyword, "type") ? ir_parse_type(p) : ir_parse_operand(p, type);
    if (!id || ir_parent(m, id) || (type && ir_type_of(m, id) != type))
        ir_refuse(&p->lexer, symbol->name, "its value is not a constant of its type");
    ir_attributes attributes = ir_parse_attributes(p, IR_OP_NONE);
    if (attributes.flags) {
        ir_words words = {0};
        uint32_t count = ir_operand_count(m, id);
        ir_push(p->context, &words, 0);
        ir_push_all(p->context, &words, ir_raw_operands(m, id), count + ir_literal_count(m, id));
        id = ir_parse_define(p, symbol->name, IR_NONE,
                             IR_RECIPE(ir_op_of(m, id), ir_at(m, id)->flags | attributes.flags, ir_type_of(m, id),
                                       words.items + 1, count, words.items + 1 + count, ir_literal_count(m, id)));
    }
    ir_annotate(p, id, IR_WHOLE, attributes);
    return id;
}

static ir_id parse_by_opcode(ir_parser *p, const ir_symbol *symbol, ir_id type)
{
    ir_attributes attributes;
    ir_recipe recipe = ir_parse_operation(p, type, &attributes);
    uint32_t traits = ir_op_infos[recipe.op].traits;
    if (ir_token_is(&p->lexer, symbol->keyword, "type") != ((traits & IR_IS_TYPE) != 0))
        ir_refuse(&p->lexer, symbol->keyword, "`type` declares types, and nothing else does");
    if (ir_token_is(&p->lexer, symbol->keyword, "const") && !(traits & IR_IS_CONSTANT)) {
        recipe.flags |= IR_CONSTANT_EXPRESSION;
        recipe.type = type ? type : ir_make_implied(p->m, ir_imply_type(p->m, &recipe));
    }
    bool is_listed = ir_token_is(&p->lexer, symbol->keyword, "global");
    if (is_listed && (traits & (IR_IS_TYPE | IR_IS_CONSTANT)))
        ir_refuse(&p->lexer, symbol->keyword, "it does not declare types or constants");
    ir_id id = is_listed ? ir_create(p->m, &recipe) : ir_parse_define(p, symbol->name, symbol->id, &recipe);
    ir_annotate(p, id, IR_WHOLE, attributes);
    return id;
}

/* From after the name. */
static ir_id parse_declaration(ir_parser *p, const ir_symbol *symbol)
{
    ir_lexer *lexer = &p->lexer;
    if (ir_token_is(lexer, symbol->keyword, "func"))
        return ir_parse_function_type(p);
    if (ir_token_is(lexer, symbol->keyword, "var"))
        return ir_parse_variable(p, true);
    bool is_type = ir_token_is(lexer, symbol->keyword, "type");
    ir_id type = !is_type && ir_accept(lexer, ":") ? ir_parse_type(p) : IR_NONE;
    ir_expect(lexer, "=");
    if (ir_token_is(lexer, symbol->keyword, "spec"))
        return parse_spec(p, symbol->name, type);
    if (is_type && ir_accept(lexer, "struct"))
        return parse_struct(p, symbol);
    ir_op op = ir_opcode_of(p, lexer->token);
    bool is_spelled_out =
        is_type ? !(ir_op_infos[op].traits & IR_IS_TYPE)
                : ir_token_is(lexer, symbol->keyword, "const") && (!op || op == IR_OP_NULL || op == IR_OP_UNDEF);
    return is_spelled_out ? parse_spelled_out(p, symbol, type) : parse_by_opcode(p, symbol, type);
}

static ir_id resolve(ir_parser *p, uint32_t index, ir_token use)
{
    ir_symbol symbol = p->symbols.items[index];
    if (symbol.state == IR_DONE)
        return symbol.id;
    if (symbol.state == IR_OPEN)
        ir_refuse(&p->lexer, use, "it depends on itself");
    ir_token resume = p->lexer.token;
    ir_id function = p->function;
    ir_nest(p);
    p->function = IR_NONE;
    p->symbols.items[index].state = IR_OPEN;
    p->lexer.token = ir_token_after(&p->lexer, symbol.name);
    ir_id id = parse_declaration(p, &symbol);
    if (id != symbol.id || ir_op_of(p->m, id) != IR_OP_TYPE_STRUCT)
        ir_add_name(p, id, IR_WHOLE, symbol.name);
    ir_place(p, id, symbol.name);
    p->symbols.items[index] = (ir_symbol){symbol.name, id, symbol.keyword, p->lexer.token, IR_DONE};
    p->function = function;
    p->nesting--;
    p->lexer.token = resume;
    return id;
}

ir_id ir_look_up(ir_parser *p, ir_token name, bool may_come_later)
{
    uint32_t found = ir_map_get(&p->names, key_of(p, name));
    if (!found)
        ir_refuse(&p->lexer, name,
                  name.kind == IR_TOKEN_LOCAL ? "no earlier value has this name" : "it is not declared");
    ir_id id = p->symbols.items[found - 1].id;
    bool can_wait = id && (may_come_later || ir_op_of(p->m, id) == IR_OP_PENDING);
    return can_wait ? id : resolve(p, found - 1, name);
}

/* ---- The module */

static bool is_declaration_keyword(const ir_lexer *lexer, ir_token token)
{
    static const char keywords[][8] = {"type", "const", "spec", "var", "func", "global", "node"};
    for (uint32_t i = 0; i < IR_COUNT_OF(keywords); i++)
        if (ir_token_is(lexer, token, keywords[i]))
            return true;
    return false;
}

static void parse_version(ir_parser *p)
{
    ir_token token = p->lexer.token;
    const char *text = p->lexer.text + token.start;
    if (token.length != 3 || memcmp(text, "1.", 2) != 0 || text[2] < '0' || text[2] > '6')
        ir_unexpected(&p->lexer, "a version from 1.0 to 1.6");
    p->m->version = SPV_VERSION(1, text[2] - '0');
    ir_take(&p->lexer);
}

static void parse_environment(ir_parser *p)
{
    for (uint32_t environment = 0; environment <= SHALE_ENVIRONMENT_OPENCL; environment++) {
        if (ir_accept(&p->lexer, ir_environment_word(environment))) {
            p->m->environment = (shale_environment)environment;
            return;
        }
    }
    ir_unexpected(&p->lexer, "`vulkan`, `opengl` or `opencl`");
}

/* Reads a line that sets a field of the module, if this is one. */
static bool try_setting(ir_parser *p)
{
    ir_lexer *lexer = &p->lexer;
    ir_token token = lexer->token;
    if (ir_accept(lexer, "shale")) {
        uint32_t version = ir_parse_word(p, IR_NO_KIND);
        if (!version || version > IR_TEXT_VERSION)
            ir_fail_at(lexer, SHALE_ERROR_UNSUPPORTED, token.start, "the text is of format %u, but shale reads 1 to %d",
                       version, IR_TEXT_VERSION);
    } else if (ir_accept(lexer, "spirv")) {
        parse_version(p);
    } else if (ir_accept(lexer, "environment")) {
        parse_environment(p);
    } else if (ir_accept(lexer, "generator")) {
        p->m->generator = ir_parse_word(p, IR_NO_KIND);
    } else if (ir_accept(lexer, "memory_model")) {
        p->m->addressing_model = ir_parse_word(p, SpvKindAddressingModel);
        p->m->memory_model = ir_parse_word(p, SpvKindMemoryModel);
    } else {
        return false;
    }
    return true;
}

/* Structs and records get their ids now, since they may be used before they are read. */
static void note_declaration(ir_parser *p)
{
    ir_lexer *lexer = &p->lexer;
    ir_token keyword = ir_take(lexer);
    if (lexer->token.kind != IR_TOKEN_GLOBAL)
        ir_unexpected(lexer, "a name that begins with `@`");
    uint32_t index = ir_bind(p, ir_take(lexer), IR_NONE);
    ir_symbol *symbol = &p->symbols.items[index];
    symbol->keyword = keyword;
    if (ir_token_is(lexer, keyword, "type") && ir_token_is(lexer, ir_token_after(lexer, lexer->token), "struct"))
        symbol->id = ir_declare_global(p->m, true);
    for (ir_token token = lexer->token; ir_token_is(lexer, keyword, "node") && !token.starts_line && !symbol->id;
         token = ir_token_after(lexer, token))
        if (ir_token_is(lexer, token, "distinct"))
            symbol->id = ir_declare_global(p->m, false);
}

/* The first pass: the settings, on which types depend; the declarations' names; and the pairs of braces. */
static void survey(ir_parser *p)
{
    ir_lexer *lexer = &p->lexer;
    ir_words braces = {0};
    while (lexer->token.kind != IR_TOKEN_END) {
        bool starts_item = !braces.count && lexer->token.starts_line;
        if (starts_item && try_setting(p))
            continue;
        if (starts_item && is_declaration_keyword(lexer, lexer->token)) {
            note_declaration(p);
            continue;
        }
        ir_token token = ir_take(lexer);
        if (ir_token_is(lexer, token, "{"))
            ir_push(p->context, &braces, token.start);
        else if (ir_token_is(lexer, token, "}") && braces.count)
            ir_map_set(p->context, &p->braces, ir_pop(&braces), token.start);
    }
    if (braces.count)
        ir_fail_at(lexer, SHALE_ERROR_INVALID, ir_pop(&braces), "this brace is never closed");
}

static void finish_declaration(ir_parser *p)
{
    ir_lexer *lexer = &p->lexer;
    ir_token keyword = ir_take(lexer);
    ir_token name = ir_take(lexer);
    uint32_t found = ir_map_get(&p->names, key_of(p, name));
    if (!found || p->symbols.items[found - 1].name.start != name.start)
        ir_refuse(lexer, keyword, "a declaration cannot stand here");
    ir_id id = resolve(p, found - 1, name);
    if (ir_token_is(lexer, keyword, "func")) {
        ir_unlink(p->m, id);
        ir_append(p->m, IR_FUNCTIONS, id);
        ir_parse_function(p, id);
        return;
    }
    if (ir_token_is(lexer, keyword, "var") || ir_token_is(lexer, keyword, "spec") ||
        ir_token_is(lexer, keyword, "global"))
        ir_append(p->m, IR_GLOBALS, id);
    lexer->token = p->symbols.items[found - 1].end;
}

static void parse_header_item(ir_parser *p)
{
    ir_token token = p->lexer.token;
    ir_op op = ir_opcode_of(p, token);
    if (op < IR_OP_CAPABILITY || op >= IR_OP_FUNCTION)
        ir_unexpected(&p->lexer, "a declaration or a line of the header");
    ir_attributes attributes;
    ir_recipe recipe = ir_parse_operation(p, IR_NONE, &attributes);
    ir_id id = ir_create(p->m, &recipe);
    ir_append(p->m, op == IR_OP_ENTRY_POINT ? IR_ENTRY_POINTS : IR_HEADER, id);
    ir_place(p, id, token);
    ir_annotate(p, id, IR_WHOLE, attributes);
}

static void parse_items(ir_parser *p)
{
    ir_lexer *lexer = &p->lexer;
    while (lexer->token.kind != IR_TOKEN_END) {
        if (is_declaration_keyword(lexer, lexer->token))
            finish_declaration(p);
        else if (ir_accept(lexer, "workgroup_size"))
            p->m->workgroup_size = ir_parse_operand(p, IR_NONE);
        else if (!try_setting(p))
            parse_header_item(p);
        if (!lexer->token.starts_line)
            ir_unexpected(lexer, "the end of the line");
    }
    ir_apply_pending(p);
}

static void run_validator(void *module)
{
    ir_validate(module, SHALE_ERROR_INVALID, "");
}

/* Restates the validator's complaint with a line and a column. */
static void validate(ir_parser *p)
{
    ir_context *context = p->context;
    shale_log_fn log = context->log;
    context->log = NULL;
    shale_status status = ir_try(context, run_validator, p->m);
    context->log = log;
    if (status) {
        uint32_t offset = context->offset == SHALE_NO_OFFSET ? 0 : (uint32_t)(context->offset / 4 - 1);
        ir_fail_at(&p->lexer, status, offset, "%s", context->message);
    }
}

/* Forgets the places, and turns each chain of notes round into the order of the text. */
static void tidy(ir_module *m)
{
    for (ir_id id = 0; id < m->node_count; id++) {
        ir_at(m, id)->origin = 0;
        for (ir_id note = ir_notes_of(m, id), turned = IR_NONE; note;) {
            ir_id next = ir_next(m, note);
            ir_at(m, note)->next = turned;
            ir_at(m, id)->notes = turned = note;
            note = next;
        }
    }
}

ir_module *ir_parse(ir_context *context, const char *text, size_t length)
{
    ir_scratch_mark mark = ir_scratch_save(context);
    ir_parser p = {.lexer = ir_lexer_create(context, text, (uint32_t)length),
                   .m = ir_module_create(context, length / 8),
                   .context = context};
    ir_token first = p.lexer.token;
    if (first.kind == IR_TOKEN_END)
        ir_unexpected(&p.lexer, "`shale 1`");
    list_opcodes(&p);
    survey(&p);
    p.lexer.token = first;
    parse_items(&p);
    validate(&p);
    tidy(p.m);
    ir_scratch_restore(context, mark);
    return p.m;
}

bool ir_looks_like_text(const void *bytes, size_t size)
{
    static const char starts[][16] = {"shale",      "spirv",     "environment", "memory_model",
                                      "capability", "extension", "entry_point"};
    ir_lexer lexer = ir_lexer_create(NULL, bytes, (uint32_t)IR_MIN(size, IR_MAX_INPUT_BYTES));
    for (uint32_t i = 0; i < IR_COUNT_OF(starts); i++)
        if (ir_sees(&lexer, starts[i]))
            return true;
    return is_declaration_keyword(&lexer, lexer.token) && ir_token_after(&lexer, lexer.token).kind == IR_TOKEN_GLOBAL;
}
