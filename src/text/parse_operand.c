/* Reads operands: names, types, constants, strings and literal nodes. */
#include "text/parser.h"

#include "ir/constants.h"
#include "ir/graph.h"
#include "ir/limits.h"
#include "text/number.h"
#include "text/syntax.h"

#include <string.h>

enum { DEEPEST_NESTING = 2 * IR_MAX_TYPE_DEPTH, KIND_COUNT = SpvKindTensorOperands + 1 };

static const char *text_of(const ir_parser *p, ir_token token)
{
    return p->lexer.text + token.start;
}

void ir_nest(ir_parser *p)
{
    if (++p->nesting > DEEPEST_NESTING)
        ir_fail_at(&p->lexer, SHALE_ERROR_LIMIT, p->lexer.token.start,
                   "types, constants and names that are declared later nest more than %d deep", DEEPEST_NESTING);
}

void ir_check_literal_count(const ir_parser *p, ir_token token, uint32_t count)
{
    if (count > UINT16_MAX)
        ir_fail_at(&p->lexer, SHALE_ERROR_LIMIT, token.start, "this takes more than %d literal words", UINT16_MAX);
}

ir_id ir_parse_define(ir_parser *p, ir_token token, ir_id declared, const ir_recipe *recipe)
{
    const char *problem = NULL;
    ir_check_literal_count(p, token, recipe->literal_count);
    ir_id id = ir_define_global(p->m, declared, recipe, &problem);
    if (problem)
        ir_refuse(&p->lexer, token, problem);
    if ((problem = ir_check_type_limits(p->m, id)) != NULL)
        ir_fail_at(&p->lexer, SHALE_ERROR_LIMIT, token.start, "%s", problem);
    ir_place(p, id, token);
    return id;
}

static const spv_enumerant *enumerant_of(const ir_parser *p, uint32_t kind, ir_token token)
{
    return kind == IR_NO_KIND ? NULL : ir_spv_enumerant_named(kind, text_of(p, token), token.length);
}

uint32_t ir_parse_word(ir_parser *p, uint32_t kind)
{
    uint32_t value = 0;
    do {
        ir_token token = p->lexer.token;
        const spv_enumerant *enumerant = enumerant_of(p, kind, token);
        uint64_t number = enumerant ? enumerant->value : 0;
        if (!enumerant && (!ir_parse_unsigned(text_of(p, token), token.length, &number) || number > UINT32_MAX)) {
            bool has_names = kind != IR_NO_KIND && ir_spv_kind(kind)->enumerant_count;
            ir_unexpected(&p->lexer, has_names ? ir_spv_name(ir_spv_kind(kind)->name) : "a number of up to 32 bits");
        }
        ir_take(&p->lexer);
        value |= (uint32_t)number;
    } while (ir_accept(&p->lexer, "|"));
    return value;
}

uint64_t ir_parse_bits(ir_parser *p, ir_id type)
{
    if (p->lexer.token.kind != IR_TOKEN_WORD)
        ir_unexpected(&p->lexer, "a number");
    ir_token token = ir_take(&p->lexer);
    uint64_t bits = 0;
    const char *problem = ir_parse_number(p->m, type, text_of(p, token), token.length, &bits);
    if (problem)
        ir_refuse(&p->lexer, token, problem);
    return bits;
}

/* ---- Types */

/* `bool`, `u32`, `f16x4` and the like. Gives IR_NONE for any other word. */
static ir_id number_type(ir_parser *p, ir_token token)
{
    const char *text = text_of(p, token);
    const char *cross = memchr(text, 'x', token.length);
    size_t length = cross ? (size_t)(cross - text) : token.length;
    uint64_t bits = 0;
    uint64_t lanes = 0;
    if (cross && (!ir_parse_unsigned(cross + 1, token.length - length - 1, &lanes) || lanes > UINT32_MAX))
        return IR_NONE;
    ir_id scalar = IR_BOOL;
    if (length != 4 || memcmp(text, "bool", 4) != 0) {
        if (length < 2 || !strchr("uif", *text) || !ir_parse_unsigned(text + 1, length - 1, &bits) || bits > UINT32_MAX)
            return IR_NONE;
        const uint32_t literals[] = {(uint32_t)bits, *text == 'i'};
        bool is_float = *text == 'f';
        scalar = ir_parse_define(p, token, IR_NONE,
                                 IR_RECIPE(.op = is_float ? IR_OP_TYPE_FLOAT : IR_OP_TYPE_INT, .literals = literals,
                                           .literal_count = is_float ? 1 : 2));
    }
    if (!cross)
        return scalar;
    return ir_parse_define(p, token, IR_NONE,
                           IR_RECIPE(.op = IR_OP_TYPE_VECTOR, IR_OPERANDS(scalar), IR_LITERALS((uint32_t)lanes)));
}

static void parse_image_property(ir_parser *p, ir_words *literals)
{
    static const struct {
        char word[14];
        uint8_t literal, value;
    } properties[] = {{"depth", 1, 1},        {"maybe_depth", 1, 2}, {"arrayed", 2, 1},
                      {"multisampled", 3, 1}, {"sampled", 4, 1},     {"storage", 4, 2}};
    for (uint32_t i = 0; i < IR_COUNT_OF(properties); i++) {
        if (ir_accept(&p->lexer, properties[i].word)) {
            literals->items[properties[i].literal] = properties[i].value;
            return;
        }
    }
    if (enumerant_of(p, SpvKindAccessQualifier, p->lexer.token)) {
        uint32_t access = ir_parse_word(p, SpvKindAccessQualifier);
        ir_push(p->context, literals, access);
    } else {
        literals->items[5] = ir_parse_word(p, SpvKindImageFormat);
    }
}

static uint32_t parse_stride(ir_parser *p)
{
    if (!ir_accept(&p->lexer, ","))
        return 0;
    ir_expect(&p->lexer, "stride");
    return ir_parse_word(p, IR_NO_KIND);
}

ir_id ir_parse_pointee(ir_parser *p, uint32_t storage)
{
    if (p->lexer.token.kind != IR_TOKEN_GLOBAL || !ir_is_physical_storage(p->m, storage))
        return ir_parse_type(p);
    ir_token name = ir_take(&p->lexer);
    ir_id type = ir_look_up(p, name, true);
    if (!ir_has_trait(p->m, type, IR_IS_TYPE))
        ir_refuse(&p->lexer, name, "it is not a type");
    return type;
}

/* What stands between the angle brackets. An array without a length changes `*op`. */
static void parse_type_parts(ir_parser *p, ir_op *op, ir_words *operands, ir_words *literals)
{
    ir_lexer *lexer = &p->lexer;
    if (*op == IR_OP_TYPE_POINTER) {
        uint32_t storage = ir_parse_word(p, SpvKindStorageClass);
        ir_expect(lexer, ",");
        ir_push(p->context, operands, ir_accept(lexer, "none") ? IR_NONE : ir_parse_pointee(p, storage));
        ir_push(p->context, literals, storage);
        ir_push(p->context, literals, parse_stride(p));
        return;
    }
    do
        ir_push(p->context, operands, ir_parse_type(p));
    while (*op == IR_OP_TYPE_FUNCTION && ir_accept(lexer, ","));
    if (*op == IR_OP_TYPE_ARRAY) {
        if (!ir_token_is(lexer, ir_token_after(lexer, lexer->token), "stride") && ir_accept(lexer, ","))
            ir_push(p->context, operands, ir_parse_operand(p, IR_NONE));
        else
            *op = IR_OP_TYPE_RUNTIME_ARRAY;
        ir_push(p->context, literals, parse_stride(p));
    } else if (*op != IR_OP_TYPE_FUNCTION && *op != IR_OP_TYPE_SAMPLED_IMAGE) {
        ir_expect(lexer, ",");
        ir_push(p->context, literals, ir_parse_word(p, *op == IR_OP_TYPE_IMAGE ? SpvKindDim : IR_NO_KIND));
    }
    if (*op == IR_OP_TYPE_IMAGE) {
        ir_push_all(p->context, literals, (const uint32_t[5]){0}, 5);
        while (ir_accept(lexer, ","))
            parse_image_property(p, literals);
    }
}

/* A type that is spelled out, or IR_NONE if none begins here. */
static ir_id try_type(ir_parser *p)
{
    static const struct {
        char word[14];
        uint16_t op;
    } words[] = {{"void", IR_OP_TYPE_VOID},     {"sampler", IR_OP_TYPE_SAMPLER},
                 {"ptr", IR_OP_TYPE_POINTER},   {"array", IR_OP_TYPE_ARRAY},
                 {"vector", IR_OP_TYPE_VECTOR}, {"matrix", IR_OP_TYPE_MATRIX},
                 {"image", IR_OP_TYPE_IMAGE},   {"sampled_image", IR_OP_TYPE_SAMPLED_IMAGE},
                 {"func", IR_OP_TYPE_FUNCTION}};
    ir_token token = p->lexer.token;
    ir_id type = token.kind == IR_TOKEN_WORD ? number_type(p, token) : IR_NONE;
    if (type)
        ir_take(&p->lexer);
    for (uint32_t i = 0; !type && i < IR_COUNT_OF(words); i++) {
        if (!ir_accept(&p->lexer, words[i].word))
            continue;
        ir_op op = (ir_op)words[i].op;
        ir_words operands = {0};
        ir_words literals = {0};
        if (op != IR_OP_TYPE_VOID && op != IR_OP_TYPE_SAMPLER) {
            ir_nest(p);
            ir_expect(&p->lexer, "<");
            parse_type_parts(p, &op, &operands, &literals);
            ir_expect(&p->lexer, ">");
            p->nesting--;
        }
        type =
            ir_parse_define(p, token, IR_NONE,
                            IR_RECIPE(op, 0, IR_NONE, operands.items, operands.count, literals.items, literals.count));
    }
    return type;
}

ir_id ir_parse_type(ir_parser *p)
{
    ir_token token = p->lexer.token;
    ir_id type = token.kind == IR_TOKEN_GLOBAL ? ir_look_up(p, ir_take(&p->lexer), false) : try_type(p);
    if (!type)
        ir_unexpected(&p->lexer, "a type");
    if (!ir_has_trait(p->m, type, IR_IS_TYPE))
        ir_refuse(&p->lexer, token, "it is not a type");
    return type;
}

/* ---- Constants */

/* From the opening parenthesis. One part fills a whole vector. */
static ir_id parse_parts(ir_parser *p, ir_id type)
{
    ir_module *m = p->m;
    ir_token token = ir_take(&p->lexer);
    if (!type)
        ir_refuse(&p->lexer, token, "nothing gives this constant a type, so write one before it");
    bool is_scalar = !ir_part_type(m, type, 0) && ir_op_of(m, type) != IR_OP_TYPE_STRUCT;
    ir_words parts = {0};
    ir_nest(p);
    if (is_scalar || !ir_sees(&p->lexer, ")")) {
        do {
            ir_token start = p->lexer.token;
            ir_id part = ir_parse_operand(p, is_scalar ? type : ir_part_type(m, type, parts.count));
            if (!ir_is_constant(m, part) || (is_scalar && ir_type_of(m, part) != type))
                ir_refuse(&p->lexer, start, "it is not a constant of the type wanted here");
            ir_push(p->context, &parts, part);
        } while (!is_scalar && ir_accept(&p->lexer, ","));
    }
    ir_expect(&p->lexer, ")");
    p->nesting--;
    if (is_scalar)
        return parts.items[0];
    for (uint32_t i = 1, lanes = parts.count == 1 ? ir_shape_of_type(m, type).lanes : 0; i < lanes; i++)
        ir_push(p->context, &parts, parts.items[0]);
    ir_id id = ir_composite(m, type, parts.items, parts.count);
    ir_place(p, id, token);
    return id;
}

static ir_id parse_number(ir_parser *p, ir_id type)
{
    ir_module *m = p->m;
    if (!type) {
        ir_spelling spelling = ir_spelling_of(text_of(p, p->lexer.token), p->lexer.token.length);
        type = spelling == IR_SPELLED_BOOL    ? IR_BOOL
               : spelling == IR_SPELLED_FLOAT ? ir_float_type(m, 32)
                                              : ir_int_type(m, 32, spelling == IR_SPELLED_SIGNED);
    }
    bool has_lanes = ir_shape_of_type(m, type).kind;
    ir_id scalar = has_lanes ? ir_scalar_type(m, type) : type;
    uint64_t bits = ir_parse_bits(p, scalar);
    ir_id lane = ir_intern(
        m, IR_RECIPE(.op = IR_OP_CONSTANT, .type = scalar, IR_LITERALS((uint32_t)bits, (uint32_t)(bits >> 32))));
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < IR_MAX_LANES; i++)
        lanes[i] = lane;
    return scalar == type ? lane : ir_composite(m, type, lanes, ir_shape_of_type(m, type).lanes);
}

static ir_id parse_null_or_undef(ir_parser *p, ir_id type)
{
    ir_token token = ir_take(&p->lexer);
    if (ir_accept(&p->lexer, "<")) {
        ir_nest(p);
        type = ir_parse_type(p);
        ir_expect(&p->lexer, ">");
        p->nesting--;
    }
    if (!type)
        ir_refuse(&p->lexer, token, "nothing gives it a type, so write one after it in angle brackets");
    bool is_null = ir_token_is(&p->lexer, token, "null");
    if (is_null && ir_shape_of_type(p->m, type).kind)
        ir_refuse(&p->lexer, token, "a scalar or a vector is zero as 0 or false");
    return ir_parse_define(p, token, IR_NONE, IR_RECIPE(.op = is_null ? IR_OP_NULL : IR_OP_UNDEF, .type = type));
}

/* After `#`: a number, `Kind.Enumerant`, `GLSL.Instruction` or `OpenCL.instruction`. */
static uint32_t parse_literal(ir_parser *p)
{
    ir_token group = p->lexer.token;
    const char *dot = memchr(text_of(p, group), '.', group.length);
    if (!dot)
        return ir_parse_word(p, IR_NO_KIND);
    group.length = (uint32_t)(dot - text_of(p, group));
    ir_token whole = ir_take(&p->lexer);
    size_t length = whole.length - group.length - 1;
    bool is_glsl = ir_token_is(&p->lexer, group, "GLSL");
    if (is_glsl || ir_token_is(&p->lexer, group, "OpenCL")) {
        const spv_instruction *row = ir_spv_instruction_named(is_glsl ? SPV_SET_GLSL : SPV_SET_OPENCL, dot + 1, length);
        if (row)
            return row->opcode;
    }
    for (uint32_t kind = 0; kind < KIND_COUNT; kind++)
        if (ir_token_is(&p->lexer, group, ir_spv_name(ir_spv_kind(kind)->name)) &&
            ir_spv_enumerant_named(kind, dot + 1, length))
            return ir_spv_enumerant_named(kind, dot + 1, length)->value;
    ir_refuse(&p->lexer, whole, "SPIR-V has no such name");
}

static bool is_number(const ir_parser *p)
{
    const ir_lexer *lexer = &p->lexer;
    return lexer->token.kind == IR_TOKEN_WORD &&
           (strchr("-.0123456789", *text_of(p, lexer->token)) || ir_sees(lexer, "true") || ir_sees(lexer, "false") ||
            ir_sees(lexer, "inf") || ir_sees(lexer, "nan"));
}

ir_id ir_parse_operand(ir_parser *p, ir_id expected)
{
    ir_lexer *lexer = &p->lexer;
    ir_token token = lexer->token;
    if (token.kind == IR_TOKEN_STRING) {
        ir_words words = {0};
        ir_pack_token(lexer, ir_take(lexer), &words);
        return ir_parse_define(p, token, IR_NONE,
                               IR_RECIPE(.op = IR_OP_STRING, .literals = words.items, .literal_count = words.count));
    }
    if (is_number(p))
        return parse_number(p, expected);
    if (ir_sees(lexer, "("))
        return parse_parts(p, expected);
    if (ir_sees(lexer, "null") || ir_sees(lexer, "undef"))
        return parse_null_or_undef(p, expected);
    if (ir_accept(lexer, "#"))
        return ir_literal_node(p->m, parse_literal(p));
    if (ir_accept(lexer, "none"))
        return IR_NONE;
    bool is_name = token.kind == IR_TOKEN_LOCAL || token.kind == IR_TOKEN_GLOBAL;
    ir_id id = is_name ? ir_look_up(p, ir_take(lexer), false) : try_type(p);
    if (!id)
        ir_unexpected(lexer, "an operand");
    bool has_parts = ir_has_trait(p->m, id, IR_IS_TYPE) && ir_sees(lexer, "(") && !lexer->token.starts_line;
    return has_parts ? parse_parts(p, id) : id;
}
