/* Reads functions: their heads, their statements and their control flow. */
#include "text/parser.h"

#include "ir/control.h"
#include "ir/limits.h"
#include "ir/notes.h"
#include "ir/types.h"
#include "text/syntax.h"

#include <string.h>

/* `%name: type [attributes]`, where a statement's only result may leave out the type. */
typedef struct binding {
    ir_token name;
    ir_id type;
    ir_attributes attributes;
    ir_id id;
} binding;

typedef IR_ARRAY(binding) bindings;

static binding parse_binding(ir_parser *p, bool needs_type)
{
    if (p->lexer.token.kind != IR_TOKEN_LOCAL)
        ir_unexpected(&p->lexer, "a name that begins with `%`");
    binding b = {.name = ir_take(&p->lexer)};
    if (needs_type || ir_sees(&p->lexer, ":")) {
        ir_expect(&p->lexer, ":");
        b.type = ir_parse_type(p);
    }
    b.attributes = ir_parse_attributes(p, IR_OP_NONE);
    return b;
}

static void bind(ir_parser *p, const binding *b, ir_id id)
{
    ir_bind(p, b->name, id);
    ir_add_name(p, id, IR_WHOLE, b->name);
    ir_place(p, id, b->name);
    ir_at(p->m, id)->flags |= b->attributes.flags;
    ir_annotate(p, id, IR_WHOLE, b->attributes);
}

static ir_id add_phi(ir_parser *p, ir_id previous, binding *b)
{
    if (!b->type)
        ir_refuse(&p->lexer, b->name, "a result of a construct needs a type");
    b->id = ir_add_phi(p->m, previous, b->type);
    return b->id;
}

/* `(%name: type = value, ...)` of a loop or a case. */
static void parse_entry_values(ir_parser *p, ir_id region, bindings *phis)
{
    if (!ir_accept(&p->lexer, "("))
        return;
    ir_id previous = region;
    do {
        binding b = parse_binding(p, true);
        ir_expect(&p->lexer, "=");
        ir_append_operand(p->m, region, ir_parse_operand(p, b.type));
        previous = add_phi(p, previous, &b);
        IR_PUSH(p->context, phis, b);
    } while (ir_accept(&p->lexer, ","));
    ir_expect(&p->lexer, ")");
}

static void bind_all(ir_parser *p, const bindings *phis)
{
    for (uint32_t i = 0; i < phis->count; i++)
        bind(p, &phis->items[i], phis->items[i].id);
}

static void append_exit(ir_parser *p, ir_id region, ir_token token)
{
    ir_id jump = ir_create_jump(p->m, ir_parent(p->m, region), 0);
    ir_append(p->m, region, jump);
    ir_place(p, jump, token);
}

static void parse_statement(ir_parser *p, ir_id region);

static void parse_region(ir_parser *p, ir_id region)
{
    ir_module *m = p->m;
    ir_expect(&p->lexer, "{");
    while (!ir_sees(&p->lexer, "}")) {
        parse_statement(p, region);
        if (ir_line_goes_on(&p->lexer))
            ir_unexpected(&p->lexer, "the end of the line");
    }
    ir_token end = ir_take(&p->lexer);
    ir_id owner = ir_parent(m, region);
    if (ir_has_trait(m, ir_terminator(m, region), IR_TERMINATOR))
        return;
    if (ir_op_of(m, owner) == IR_OP_LOOP)
        ir_refuse(&p->lexer, end, "a loop's body must end in `repeat`, `exit` or another terminator");
    if (owner != p->function) {
        append_exit(p, region, end);
        return;
    }
    if (ir_return_type(m, owner) != IR_VOID)
        ir_refuse(&p->lexer, end, "the function ends without returning a value");
    ir_append(m, region, ir_create(m, IR_RECIPE(.op = IR_OP_RETURN)));
}

/* ---- Switches. A case falls into the next, so all the heads are read before any body. */

typedef struct case_head {
    ir_id region;
    ir_token body;
    bindings phis;
} case_head;

static case_head parse_case_head(ir_parser *p, ir_id construct, ir_id previous)
{
    ir_module *m = p->m;
    ir_token token = p->lexer.token;
    if (!ir_accept(&p->lexer, "case") && !ir_sees(&p->lexer, "default"))
        ir_unexpected(&p->lexer, "`case`, `default` or `}`");
    ir_words values = {0};
    uint32_t flags = 0;
    do {
        if (ir_accept(&p->lexer, "default")) {
            flags = IR_DEFAULT;
            continue;
        }
        uint64_t value = ir_parse_bits(p, ir_type_of(m, ir_operand(m, construct, 0)));
        ir_push_all(p->context, &values, (const uint32_t[]){(uint32_t)value, (uint32_t)(value >> 32)}, 2);
    } while (ir_accept(&p->lexer, ","));
    ir_check_literal_count(p, token, values.count);
    case_head head = {.region = ir_create_region(m, values.items, values.count)};
    ir_attach_region(m, construct, previous, head.region);
    ir_place(p, head.region, token);
    parse_entry_values(p, head.region, &head.phis);
    ir_attributes attributes = ir_parse_attributes(p, IR_OP_NONE);
    ir_at(m, head.region)->flags |= flags | attributes.flags;
    ir_annotate(p, head.region, IR_WHOLE, attributes);
    head.body = p->lexer.token;
    return head;
}

static void parse_cases(ir_parser *p, ir_id construct)
{
    ir_lexer *lexer = &p->lexer;
    ir_expect(lexer, "{");
    IR_ARRAY(case_head) heads = {0};
    for (ir_id previous = IR_NONE; !ir_sees(lexer, "}");) {
        case_head head = parse_case_head(p, construct, previous);
        IR_PUSH(p->context, &heads, head);
        previous = head.region;
        ir_skip_braces(p);
    }
    ir_token end = lexer->token;
    for (uint32_t i = 0; i < heads.count; i++) {
        p->open.items[p->open.count - 1].body = ir_sibling(p->m, heads.items[i].region);
        lexer->token = heads.items[i].body;
        bind_all(p, &heads.items[i].phis);
        parse_region(p, heads.items[i].region);
    }
    lexer->token = end;
    ir_take(lexer);
}

/* ---- Constructs and jumps */

/* Everything up to the first brace. Opens the construct. */
static ir_id parse_construct_head(ir_parser *p, ir_id region, const bindings *results)
{
    ir_module *m = p->m;
    ir_token token = ir_take(&p->lexer);
    ir_op op = ir_opcode_of(p, token);
    if (p->open.count == ir_limit(p->context, SHALE_LIMIT_NESTING))
        ir_fail_at(&p->lexer, SHALE_ERROR_LIMIT, token.start, "%s", ir_limit_message(p->context, SHALE_LIMIT_NESTING));
    ir_open_construct open = {0};
    if (p->lexer.token.kind == IR_TOKEN_LABEL)
        open.label = ir_take(&p->lexer);
    bool has_operand = op == IR_OP_IF || op == IR_OP_SWITCH;
    ir_id operand = has_operand ? ir_parse_operand(p, IR_NONE) : IR_NONE;
    ir_id first = op == IR_OP_SWITCH ? IR_NONE : ir_create_region(m, NULL, 0);
    bindings phis = {0};
    if (op == IR_OP_LOOP) {
        open.body = first;
        parse_entry_values(p, first, &phis);
        bind_all(p, &phis);
    }
    ir_attributes attributes = ir_parse_attributes(p, op);
    ir_words literals = {0};
    ir_push(p->context, &literals, IR_NONE);
    ir_push_all(p->context, &literals, attributes.literals.items, attributes.literals.count);
    ir_check_literal_count(p, token, literals.count);
    ir_id id =
        ir_create(m, IR_RECIPE(op, attributes.flags, IR_NONE, &operand, has_operand, literals.items, literals.count));
    if (first) {
        ir_attach_region(m, id, IR_NONE, first);
        ir_place(p, first, token);
    }
    ir_append(m, region, id);
    ir_place(p, id, token);
    ir_annotate(p, id, IR_WHOLE, attributes);
    for (uint32_t i = 0, previous = id; i < results->count; i++)
        previous = add_phi(p, previous, &results->items[i]);
    open.construct = id;
    IR_PUSH(p->context, &p->open, open);
    return id;
}

static void parse_construct(ir_parser *p, ir_id region, const bindings *results)
{
    ir_module *m = p->m;
    ir_token token = p->lexer.token;
    ir_id id = parse_construct_head(p, region, results);
    if (ir_op_of(m, id) == IR_OP_SWITCH)
        parse_cases(p, id);
    else
        parse_region(p, ir_first_region(m, id));
    if (ir_op_of(m, id) == IR_OP_IF) {
        ir_id other = ir_create_region(m, NULL, 0);
        ir_attach_region(m, id, ir_first_region(m, id), other);
        if (ir_accept(&p->lexer, "else"))
            parse_region(p, other);
        else
            append_exit(p, other, token);
    }
    p->open.count--;
    bind_all(p, results);
}

/* Without a label, a jump means the innermost construct that it can: of the kind `op`, or any for IR_OP_NONE. */
static ir_id parse_target(ir_parser *p, ir_token keyword, ir_op op)
{
    const ir_lexer *lexer = &p->lexer;
    ir_token label = lexer->token.kind == IR_TOKEN_LABEL ? ir_take(&p->lexer) : (ir_token){0};
    for (uint32_t i = p->open.count; i--;) {
        const ir_open_construct *open = &p->open.items[i];
        bool is_meant =
            !label.length || (label.length == open->label.length &&
                              !memcmp(lexer->text + label.start, lexer->text + open->label.start, label.length));
        if (!is_meant || (op && op != ir_op_of(p->m, open->construct)))
            continue;
        if (op && !open->body)
            ir_refuse(lexer, keyword, "the last case has none to fall into");
        return op ? open->body : open->construct;
    }
    ir_refuse(lexer, label.length ? label : keyword,
              op == IR_OP_LOOP ? "no such loop encloses this line"
              : op             ? "no such switch encloses this line"
                               : "no such construct encloses this line");
}

static bool has_operands(const ir_parser *p)
{
    return ir_line_goes_on(&p->lexer) && !ir_sees(&p->lexer, "[");
}

static ir_id parse_jump(ir_parser *p, ir_op op)
{
    ir_module *m = p->m;
    ir_token keyword = ir_take(&p->lexer);
    ir_id target = parse_target(p, keyword, op);
    ir_words values = {0};
    if (has_operands(p)) {
        ir_id phi = ir_next(m, target);
        do {
            bool is_phi = ir_op_of(m, phi) == IR_OP_PHI;
            ir_push(p->context, &values, ir_parse_operand(p, is_phi ? ir_type_of(m, phi) : IR_NONE));
            phi = is_phi ? ir_next(m, phi) : phi;
        } while (ir_accept(&p->lexer, ","));
    }
    ir_id jump = ir_create_jump(m, target, values.count);
    for (uint32_t i = 0; i < values.count; i++)
        ir_set_operand(m, jump, i, values.items[i]);
    return jump;
}

static ir_id parse_return(ir_parser *p)
{
    ir_take(&p->lexer);
    bool has_value = has_operands(p);
    ir_id type = ir_return_type(p->m, p->function);
    ir_id value = has_value ? ir_parse_operand(p, type == IR_VOID ? IR_NONE : type) : IR_NONE;
    return ir_create(p->m, IR_RECIPE(.op = IR_OP_RETURN, .operands = &value, .operand_count = has_value));
}

/* ---- Statements */

/* Gives false if it is not a jump or a return. */
static bool try_terminator(ir_parser *p, ir_id region)
{
    ir_lexer *lexer = &p->lexer;
    ir_token token = lexer->token;
    ir_id id = ir_sees(lexer, "return")        ? parse_return(p)
               : ir_sees(lexer, "exit")        ? parse_jump(p, IR_OP_NONE)
               : ir_sees(lexer, "repeat")      ? parse_jump(p, IR_OP_LOOP)
               : ir_sees(lexer, "fallthrough") ? parse_jump(p, IR_OP_SWITCH)
                                               : IR_NONE;
    if (!id)
        return false;
    ir_attributes attributes = ir_parse_attributes(p, IR_OP_NONE);
    ir_at(p->m, id)->flags = attributes.flags;
    ir_annotate(p, id, IR_WHOLE, attributes);
    ir_append(p->m, region, id);
    ir_place(p, id, token);
    return true;
}

static void parse_local(ir_parser *p, ir_id region)
{
    if (p->lexer.token.kind != IR_TOKEN_LOCAL)
        ir_unexpected(&p->lexer, "a name that begins with `%`");
    binding b = {.name = ir_take(&p->lexer)};
    ir_id id = ir_parse_variable(p, false);
    ir_append(p->m, region, id);
    bind(p, &b, id);
}

static void parse_instruction(ir_parser *p, ir_id region, const bindings *results)
{
    ir_module *m = p->m;
    ir_token token = p->lexer.token;
    if (results->count > 1)
        ir_refuse(&p->lexer, results->items[1].name, "only a construct has several results");
    ir_attributes attributes;
    ir_recipe recipe = ir_parse_operation(p, results->count ? results->items[0].type : IR_NONE, &attributes);
    if (!recipe.type)
        recipe.type = ir_make_implied(m, ir_imply_type(m, &recipe));
    if (!recipe.type && results->count)
        ir_refuse(&p->lexer, results->items[0].name, "the operands do not imply its type, so write one after a colon");
    if (!recipe.type && ir_carries_opcode(recipe.op) && ir_spv_instruction(SPV_SET_CORE, recipe.literals[0])->has_type)
        recipe.type = IR_VOID;
    if (recipe.op < IR_OP_IF)
        ir_refuse(&p->lexer, token, "it is not an instruction");
    ir_id id = ir_create(m, &recipe);
    ir_append(m, region, id);
    ir_place(p, id, token);
    if (results->count)
        bind(p, &results->items[0], id);
    ir_annotate(p, id, IR_WHOLE, attributes);
}

static void parse_statement(ir_parser *p, ir_id region)
{
    ir_lexer *lexer = &p->lexer;
    if (try_terminator(p, region))
        return;
    if (ir_accept(lexer, "var")) {
        parse_local(p, region);
        return;
    }
    bindings results = {0};
    if (lexer->token.kind == IR_TOKEN_LOCAL) {
        /* Most statements have one result, which then takes no more memory than it needs. */
        results = (bindings){ir_scratch(p->context, 1, sizeof(binding)), 0, 1};
        do {
            IR_RESERVE(p->context, &results, 1U);
            results.items[results.count++] = parse_binding(p, false);
        } while (ir_accept(lexer, ","));
        ir_expect(lexer, "=");
    }
    if (ir_op_infos[ir_opcode_of(p, lexer->token)].traits & IR_CONSTRUCT)
        parse_construct(p, region, &results);
    else
        parse_instruction(p, region, &results);
}

/* ---- Functions */

static ir_attributes parse_head(ir_parser *p, bindings *params, ir_id *result)
{
    ir_expect(&p->lexer, "(");
    if (!ir_sees(&p->lexer, ")")) {
        do {
            binding b = parse_binding(p, true);
            IR_PUSH(p->context, params, b);
        } while (ir_accept(&p->lexer, ","));
    }
    ir_expect(&p->lexer, ")");
    *result = ir_accept(&p->lexer, "->") ? ir_parse_type(p) : IR_VOID;
    return ir_parse_attributes(p, IR_OP_FUNCTION);
}

ir_id ir_parse_function_type(ir_parser *p)
{
    ir_module *m = p->m;
    ir_token token = p->lexer.token;
    bindings params = {0};
    ir_id result = IR_NONE;
    ir_attributes attributes = parse_head(p, &params, &result);
    ir_words parts = {0};
    ir_push(p->context, &parts, result);
    for (uint32_t i = 0; i < params.count; i++)
        ir_push(p->context, &parts, params.items[i].type);
    ir_id type = attributes.type;
    if (!type)
        type = ir_parse_define(
            p, token, IR_NONE,
            IR_RECIPE(.op = IR_OP_TYPE_FUNCTION, .operands = parts.items, .operand_count = parts.count));
    if (ir_op_of(m, type) != IR_OP_TYPE_FUNCTION || ir_operand_count(m, type) != parts.count ||
        memcmp(ir_raw_operands(m, type), parts.items, parts.count * sizeof *parts.items) != 0)
        ir_refuse(&p->lexer, token, "the parameters and the result are not those of the function's `type`");
    if (attributes.literals.count > 1)
        ir_refuse(&p->lexer, token, "a function's `control` is one mask");
    ir_id function = ir_create_function(m, type, attributes.literals.count ? attributes.literals.items[0] : 0);
    ir_at(m, function)->flags = attributes.flags;
    ir_annotate(p, function, IR_WHOLE, attributes);
    return function;
}

void ir_parse_function(ir_parser *p, ir_id function)
{
    bindings params = {0};
    ir_id result = IR_NONE;
    parse_head(p, &params, &result);
    p->function = function;
    ir_id body = ir_first_region(p->m, function);
    for (uint32_t i = 0, param = ir_next(p->m, body); i < params.count; i++, param = ir_next(p->m, param))
        bind(p, &params.items[i], param);
    if (ir_sees(&p->lexer, "{"))
        parse_region(p, body);
    p->function = IR_NONE;
}
