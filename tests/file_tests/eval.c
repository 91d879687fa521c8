/* Runs `eval` lines. A value is its scalars in order; parentheses and commas are only for the reader. */
#include "file_tests.h"

#include "interp/interp.h"
#include "ir/notes.h"
#include "ir/types.h"
#include "text/lexer.h"
#include "text/number.h"

#include <math.h>
#include <string.h>

static bool has_name(const ir_module *m, ir_id function, const ir_words *name)
{
    IR_FOR_EACH_NOTE(m, note, function) {
        bool is_linkage =
            ir_op_of(m, note) == IR_OP_DECORATION && ir_literal(m, note, 1) == SpvDecorationLinkageAttributes;
        uint32_t first = is_linkage ? 2 : 1;
        if ((is_linkage || ir_op_of(m, note) == IR_OP_NAME) && ir_literal_count(m, note) >= first + name->count &&
            !memcmp(ir_literals(m, note) + first, name->items, name->count * sizeof *name->items))
            return true;
    }
    return false;
}

ir_id eval_target(const ir_module *m, const directive *eval)
{
    ir_lexer lexer = ir_lexer_create(m->context, eval->text, (uint32_t)strlen(eval->text));
    if (lexer.token.kind != IR_TOKEN_GLOBAL)
        return IR_NONE;
    ir_words name = {0};
    ir_pack_token(&lexer, lexer.token, &name);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        if (has_name(m, function, &name))
            return function;
    return IR_NONE;
}

static void list_scalars(const ir_module *m, ir_id type, ir_words *scalars)
{
    if (ir_shape_of_type(m, type).lanes == 1)
        ir_push(m->context, scalars, type);
    for (uint32_t i = 0; i < ir_part_count(m, type) && scalars->count <= 2 * IR_MAX_LANES; i++)
        list_scalars(m, ir_part_type(m, type, i), scalars);
}

static void skip_marks(ir_lexer *lexer)
{
    while (lexer->token.kind == IR_TOKEN_MARK)
        ir_take(lexer);
}

static ir_lanes parse_value(const ir_module *m, const directive *eval, ir_lexer *lexer, ir_id type, ir_words *scalars)
{
    list_scalars(m, type, scalars);
    if (!scalars->count || scalars->count > 2 * IR_MAX_LANES)
        TEST_FAIL(m->context, "line %u: an eval needs values of 1 to %d scalars", eval->line, 2 * IR_MAX_LANES);
    ir_lanes value = {0};
    for (uint32_t i = 0; i < scalars->count; i++) {
        skip_marks(lexer);
        if (ir_accept(lexer, "undef")) {
            value.undefined |= 1U << i;
            continue;
        }
        ir_token token = ir_take(lexer);
        const char *problem =
            ir_parse_number(m, scalars->items[i], eval->text + token.start, token.length, &value.lane[i]);
        if (problem)
            TEST_FAIL(m->context, "line %u: `%.*s`: %s", eval->line, (int)token.length, eval->text + token.start,
                      problem);
    }
    return value;
}

static bool is_nan(const ir_module *m, ir_id type, uint64_t bits)
{
    ir_shape shape = ir_shape_of_type(m, type);
    return shape.kind == IR_KIND_FLOAT && isnan(ir_float_value(bits, shape.bits));
}

static void run_eval(const ir_module *m, const directive *eval, const char *when, bool is_original)
{
    ir_context *context = m->context;
    ir_id function = eval_target(m, eval);
    if (!function)
        TEST_FAIL(context, "line %u: %s there is no such function", eval->line, when);
    ir_lexer lexer = ir_lexer_create(context, eval->text, (uint32_t)strlen(eval->text));
    ir_take(&lexer);
    ir_id type = ir_type_of(m, function);
    ir_lanes *arguments = ir_scratch(context, ir_operand_count(m, type), sizeof *arguments);
    for (uint32_t i = 1; i < ir_operand_count(m, type); i++)
        arguments[i - 1] = parse_value(m, eval, &lexer, ir_operand(m, type, i), &(ir_words){0});
    while (ir_accept(&lexer, "(") || ir_accept(&lexer, ")")) {
    }
    ir_expect(&lexer, "=");
    ir_words scalars = {0};
    ir_lanes expected = parse_value(m, eval, &lexer, ir_operand(m, type, 0), &scalars);
    skip_marks(&lexer);
    if (lexer.token.kind != IR_TOKEN_END)
        TEST_FAIL(context, "line %u: the result has only %u scalars", eval->line, scalars.count);

    ir_run run = ir_run_start(context, m);
    ir_lanes result = {0};
    if (!ir_run_call(&run, function, arguments, &result))
        TEST_FAIL(context, "line %u: %s the invocation is discarded", eval->line, when);
    ir_run_release(&run);
    for (uint32_t i = 0; i < scalars.count; i++) {
        ir_id scalar = scalars.items[i];
        bool is_undefined = result.undefined >> i & 1;
        bool is_equal = result.lane[i] == expected.lane[i] ||
                        (is_nan(m, scalar, result.lane[i]) && is_nan(m, scalar, expected.lane[i]));
        if (expected.undefined >> i & 1 ? is_undefined || !is_original : !is_undefined && is_equal)
            continue;
        char found[IR_NUMBER_SIZE] = "undef";
        if (!is_undefined)
            ir_format_number(m, scalar, result.lane[i], found);
        TEST_FAIL(context, "line %u: %s scalar %u of the result is %s: %s", eval->line, when, i, found, eval->text);
    }
}

void run_evals(const ir_module *m, const directives *all, const char *when, bool is_original)
{
    for (uint32_t i = 0; i < all->count; i++)
        if (all->items[i].kind == EVAL)
            run_eval(m, &all->items[i], when, is_original);
}
