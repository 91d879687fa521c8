/* The text and binary forms: stored files, limits, and seeded damage. tests/ir has the syntax and its errors. */
#include "api/pipeline.h"
#include "binary/binary.h"
#include "binary/format.h"
#include "check/random.h"
#include "ir/validate.h"
#include "spirv/spirv.h"
#include "support/files.h"
#include "support/programs.h"
#include "text/buffer.h"
#include "text/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct test {
    void (*run)(ir_context *context);
    ir_context context;
} test;

static void run_body(void *argument)
{
    test *t = argument;
    t->run(&t->context);
}

static void in_context(void **state)
{
    test *t = *state;
    shale_status status = ir_try(&t->context, run_body, t);
    ir_context_release(&t->context);
    if (status)
        fail_msg("%s", t->context.message);
}

static ir_module *parse(ir_context *context, const char *text)
{
    return ir_parse(context, text, strlen(text));
}

static ir_module *stored_text(ir_context *context)
{
    size_t size = 0;
    return parse(context, test_read_file(context, "tests/stored/format-1.ir", &size));
}

static void assert_same_module(const ir_module *a, const ir_module *b)
{
    ir_context *context = a->context;
    assert_string_equal(ir_print(a, context, NULL), ir_print(b, context, NULL));
    size_t a_count = 0;
    size_t b_count = 0;
    const uint32_t *a_words = ir_spirv_write(ir_module_clone(context, a), &a_count);
    const uint32_t *b_words = ir_spirv_write(ir_module_clone(context, b), &b_count);
    assert_int_equal(a_count, b_count);
    assert_memory_equal(a_words, b_words, a_count * sizeof *a_words);
}

static void assert_round_trips(const ir_module *m)
{
    size_t size = 0;
    const uint8_t *bytes = ir_binary_write(m, m->context, &size);
    assert_same_module(m, ir_binary_read(m->context, bytes, size));
    assert_same_module(m, parse(m->context, ir_print(m, m->context, NULL)));
}

/* The text names every flag and opcode, so this fails if a number that the binary form stores has moved. */
static void stored_files_open_and_agree(ir_context *context)
{
    size_t size = 0;
    const char *bytes = test_read_file(context, "tests/stored/format-1.irb", &size);
    assert_same_module(stored_text(context), ir_binary_read(context, bytes, size));
    assert_round_trips(stored_text(context));
}

static void stored_numbers_have_not_moved(ir_context *context)
{
    ir_module *m =
        parse(context, "func @f(%x: f32) { %y = fneg %x [relaxed, exact, round_down, allow_transform, default] }");
    ir_id body = ir_literal(m, ir_next(m, IR_FUNCTIONS), 0);
    assert_int_equal(ir_at(m, ir_next(m, ir_next(m, body)))->flags, 0x20201011);
    assert_int_equal(IR_RELAXED | IR_EXACT | IR_ROUND_DOWN | IR_ALLOW_TRANSFORM | IR_DEFAULT, 0x20201011);
    assert_int_equal(IR_SOURCE_OFFSETS, 16);
    assert_int_equal(IR_TEXTURE_ZERO_EXTEND, 8);
}

static void optimised_programs_round_trip(ir_context *context)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        ir_module *m = parse(context, test_random_program(context, seed, NULL));
        assert_round_trips(m);
        ir_transform(m, &(shale_options){.level = SHALE_LEVEL_SPEED});
        assert_round_trips(m);
    }
}

static void a_byte_order_mark_and_crlf_change_nothing(ir_context *context)
{
    ir_buffer text = {.context = context};
    ir_put(&text, "\xEF\xBB\xBF");
    for (const char *c = ir_print(stored_text(context), context, NULL); *c; c++)
        ir_put_bytes(&text, *c == '\n' ? "\r\n" : c, *c == '\n' ? 2 : 1);
    assert_true(ir_looks_like_text(text.text, text.length));
    assert_same_module(stored_text(context), ir_parse(context, text.text, text.length));
    assert_false(ir_looks_like_text("#version 450\n", 13));
    assert_false(ir_looks_like_text("const int x = 1;\n", 17));
}

static void graphviz_keeps_names_as_text(ir_context *context)
{
    const char *dot = ir_print_dot(parse(context, "func @\"a\\\"]; x -> y &lt; \\\\N\"(%c: bool) {\n"
                                                  "loop { if %c { repeat }\n exit } }"),
                                   context, NULL);
    assert_non_null(strstr(dot, "label=\"func @\\\"a\\\\\\\"]; x -> y &amp;lt; \\\\\\\\N\\\"(%c: bool)\";"));
    assert_non_null(strstr(dot, "b3 -> b5 [label=\"true\"];"));
    assert_non_null(strstr(dot, "b5 -> b3 [style=dashed"));
}

/* ---- Input that may be refused */

typedef struct attempt {
    ir_context context;
    void *data;
    size_t size;
    bool is_text;
    bool was_read;
} attempt;

/* What is accepted must be safe to print, optimise and write. */
static void read_and_use(void *argument)
{
    attempt *a = argument;
    ir_context *context = &a->context;
    ir_module *m = a->is_text ? ir_parse(context, a->data, a->size) : ir_binary_read(context, a->data, a->size);
    a->was_read = true;
    assert_round_trips(m);
    ir_print_dot(m, context, NULL);
    ir_transform(m, &(shale_options){.level = SHALE_LEVEL_SPEED});
    ir_validate(m, SHALE_ERROR_INTERNAL, "-O");
    ir_spirv_write(m, &(size_t){0});
}

/* Reads a copy of the exact size, so a sanitizer sees any access past its end. */
static attempt try_input(const void *data, size_t size, bool is_text)
{
    attempt a = {.data = memcpy(malloc(size + !size), data, size), .size = size, .is_text = is_text};
    shale_status status = ir_try(&a.context, read_and_use, &a);
    ir_context_release(&a.context);
    free(a.data);
    if (status == SHALE_ERROR_INTERNAL || status == SHALE_ERROR_MEMORY || (a.was_read && status == SHALE_ERROR_INVALID))
        fail_msg("%s", a.context.message);
    if (is_text && !a.was_read)
        assert_memory_equal(a.context.message, "line ", 5);
    return a;
}

static attempt try_nest(ir_context *context, const char *const parts[5], uint32_t depth)
{
    ir_buffer text = {.context = context};
    for (uint32_t part = 0; part < 5; part++)
        for (uint32_t i = 0; i < (part % 2 ? depth : 1); i++)
            ir_put(&text, parts[part]);
    return try_input(text.text, text.length, true);
}

static void depth_has_limits(ir_context *context)
{
    static const char *const blocks[] = {"func @f() {", "block {", "", "}", "}"};
    static const char *const arrays[] = {"var @v: Private ", "array<", "u32", ", 1>", ""};
    static const char *const casts[] = {"const @k: u32 = ", "(", "1", ")", ""};
    assert_true(try_nest(context, blocks, IR_MAX_DEPTH).was_read);
    assert_non_null(strstr(try_nest(context, blocks, IR_MAX_DEPTH + 1).context.message, "nest more than 2048 deep"));
    assert_true(try_nest(context, arrays, IR_MAX_TYPE_DEPTH - 2).was_read);
    assert_non_null(
        strstr(try_nest(context, arrays, IR_MAX_TYPE_DEPTH - 1).context.message, "nest more than 512 deep"));
    assert_int_equal(try_nest(context, arrays, 100000).context.status, SHALE_ERROR_LIMIT);
    assert_int_equal(try_nest(context, casts, 100000).context.status, SHALE_ERROR_LIMIT);
}

static void any_changed_byte_or_cut_is_noticed(ir_context *context)
{
    size_t size = 0;
    uint8_t *bytes = ir_binary_write(stored_text(context), context, &size);
    for (size_t at = 0; at < size; at++) {
        assert_false(try_input(bytes, at, false).was_read);
        bytes[at] ^= (uint8_t)(1U << at % 8);
        assert_false(try_input(bytes, size, false).was_read);
        bytes[at] ^= (uint8_t)(1U << at % 8);
    }
    bytes[IRB_VERSION_AT] = IRB_VERSION + 1;
    assert_int_equal(try_input(bytes, size, false).context.status, SHALE_ERROR_UNSUPPORTED);
}

/* SHALE_DAMAGE_ROUNDS asks for a longer run. */
static uint64_t damage_rounds(void)
{
    const char *wanted = getenv("SHALE_DAMAGE_ROUNDS");
    return wanted ? strtoull(wanted, NULL, 10) : 1500;
}

/* Gives the new size, which is no larger. */
static size_t damage(uint8_t *bytes, size_t size, ir_random *random)
{
    for (uint32_t count = 1 + ir_random_below(random, 2); count; count--) {
        size_t at = ir_random_below(random, (uint32_t)size);
        size_t other = ir_random_below(random, (uint32_t)size);
        size_t length = IR_MIN(1 + other % 8, size - IR_MAX(at, other));
        uint32_t kind = ir_random_below(random, 8);
        if (kind == 0) {
            size -= length;
            memmove(bytes + at, bytes + at + length, size - at);
        } else if (kind < 3) {
            memmove(bytes + at, bytes + other, kind == 1 ? length : 1);
        } else {
            bytes[at] = (uint8_t)(kind == 3   ? other
                                  : kind == 4 ? bytes[at] ^ 1U << other % 8
                                              : bytes[at] + other % 5 - 2);
        }
    }
    return size;
}

static void try_damage(ir_context *context, bool is_text)
{
    const ir_module *modules[] = {stored_text(context), parse(context, test_random_program(context, 6, NULL))};
    uint64_t accepted = 0;
    for (uint32_t i = 0; i < IR_COUNT_OF(modules); i++) {
        size_t size = 0;
        const void *whole =
            is_text ? (void *)ir_print(modules[i], context, &size) : ir_binary_write(modules[i], context, &size);
        uint8_t *bytes = ir_scratch(context, size, 1);
        for (uint64_t round = 0; round < damage_rounds(); round++) {
            size_t new_size = damage(memcpy(bytes, whole, size), size, &(ir_random){round});
            if (!is_text)
                irb_store_word(bytes + IRB_CHECKSUM_AT, irb_checksum(bytes, new_size));
            accepted += try_input(bytes, new_size, is_text).was_read;
        }
    }
    /* Both outcomes must occur, or the damage tests nothing. */
    assert_in_range(accepted, damage_rounds() / 20, damage_rounds());
}

static void damage_with_a_right_checksum_is_safe(ir_context *context)
{
    try_damage(context, false);
}

static void damaged_text_is_safe(ir_context *context)
{
    try_damage(context, true);
}

#define IN_CONTEXT(function)                       \
    {                                              \
#function, in_context, NULL, NULL, &(test) \
        {                                          \
            .run = (function)                      \
        }                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(stored_files_open_and_agree),
        IN_CONTEXT(stored_numbers_have_not_moved),
        IN_CONTEXT(optimised_programs_round_trip),
        IN_CONTEXT(a_byte_order_mark_and_crlf_change_nothing),
        IN_CONTEXT(graphviz_keeps_names_as_text),
        IN_CONTEXT(depth_has_limits),
        IN_CONTEXT(any_changed_byte_or_cut_is_noticed),
        IN_CONTEXT(damage_with_a_right_checksum_is_safe),
        IN_CONTEXT(damaged_text_is_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
