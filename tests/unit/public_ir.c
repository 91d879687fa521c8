/* shale/ir.h as its users see it: walking, changing, analyses, misuse, and running out of memory. */
#include "shale/ir.h"
#include "support/allocator.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { DECORATION_BINDING = 33, DECORATION_OFFSET = 35, STAGE_COMPUTE = 5, CAPABILITY_INT64 = 11 };

static const char shader[] = "capability Shader\n"
                             "entry_point GLCompute @main, \"start\", @id\n"
                             "type @Data = struct [BufferBlock] { first: u32 [Offset 0], second: u32 [Offset 4] }\n"
                             "var @data: Uniform @Data [DescriptorSet 0, Binding 3]\n"
                             "var @id: Input u32 [BuiltIn LocalInvocationIndex]\n"
                             "func @main() [mode LocalSize 4 1 1] {\n"
                             "    %lane = load @id\n"
                             "    %p = member @data, 1\n"
                             "    %limit = load %p\n"
                             "    %total: u32 = loop ^again (%i: u32 = 0) {\n"
                             "        %done = uge %i, %limit\n"
                             "        %next = iadd %i, %lane [relaxed]\n"
                             "        if %done { exit ^again %next }\n"
                             "        repeat %next\n"
                             "    }\n"
                             "    %big = ugt %total, 9\n"
                             "    if %big {\n"
                             "        %early = imul %limit, 7\n"
                             "        store %p, %early\n"
                             "    } else {\n"
                             "        store %p, %total\n"
                             "    }\n"
                             "}\n";

static const char arithmetic[] = "capability Shader\n"
                                 "func @f(%v: f32x4, %w: f32x4) -> f32x4 {\n"
                                 "    %r = register f32x4\n"
                                 "    %turned = shuffle %v, %v, 1, 2, 3, 0\n"
                                 "    %inner = fneg %turned\n"
                                 "    %size = fabs %inner\n"
                                 "    %again = shuffle %size, %size, 3, 3, 0, 1\n"
                                 "    %minus = fneg %again\n"
                                 "    %sum = fadd %minus, %w\n"
                                 "    %unit = fclamp %sum, 0.0, 1.0\n"
                                 "    store_register %r, %unit [mask 5]\n"
                                 "    %old = load_register %r\n"
                                 "    store_register %r, %w\n"
                                 "    %new = load_register %r\n"
                                 "    %product = fmul %old, %new\n"
                                 "    %wide = fclamp %product, 0.0, 2.0\n"
                                 "    %result = fneg %wide\n"
                                 "    return %result\n"
                                 "}\n";

static shale_ir *open_text(const char *text)
{
    shale_module *module = NULL;
    shale_result *result = shale_module_read(text, strlen(text), NULL, &module);
    assert_string_equal(shale_result_message(result), "");
    shale_result_free(result);
    shale_ir *ir = shale_ir_open(module);
    shale_module_free(module);
    return ir;
}

static shale_id find_in(shale_ir *ir, shale_id holder, const char *name)
{
    shale_id found = 0;
    for (shale_id id = shale_ir_first(ir, holder); id && !found; id = shale_ir_next(ir, id))
        found = strcmp(shale_ir_name(ir, id, SHALE_IR_WHOLE), name) ? find_in(ir, id, name) : id;
    return found;
}

static shale_id find(shale_ir *ir, const char *name)
{
    return find_in(ir, SHALE_IR_FUNCTIONS, name);
}

static void close_without_error(shale_ir *ir)
{
    assert_string_equal(shale_ir_message(ir), "");
    shale_ir_close(ir);
}

static void walks_a_module(void **state)
{
    (void)state;
    shale_ir *ir = open_text(shader);
    shale_id entry = shale_ir_first(ir, SHALE_IR_ENTRY_POINTS);
    assert_string_equal(shale_ir_name(ir, entry, SHALE_IR_WHOLE), "start");
    assert_int_equal(shale_ir_literal(ir, entry, 0), STAGE_COMPUTE);
    assert_int_equal(shale_ir_operand(ir, entry, 0), find(ir, "main"));

    uint32_t number = 0;
    shale_id data = find_in(ir, SHALE_IR_GLOBALS, "data");
    shale_id block = shale_ir_operand(ir, shale_ir_type(ir, data), 0);
    assert_true(shale_ir_decoration(ir, data, SHALE_IR_WHOLE, DECORATION_BINDING, &number) && number == 3);
    assert_true(shale_ir_decoration(ir, block, 1, DECORATION_OFFSET, &number) && number == 4);
    assert_false(shale_ir_decoration(ir, data, SHALE_IR_WHOLE, DECORATION_OFFSET, NULL));
    assert_string_equal(shale_ir_name(ir, block, 1), "second");

    shale_id body = shale_ir_parent(ir, find(ir, "i"));
    shale_id branch = shale_ir_next(ir, find(ir, "next"));
    assert_string_equal(shale_ir_opcode(ir, branch), "if");
    assert_int_equal(shale_ir_literal_count(ir, branch), 0);
    assert_int_equal(shale_ir_target(ir, shale_ir_next(ir, branch)), body);
    assert_int_equal(shale_ir_target(ir, shale_ir_first(ir, shale_ir_first(ir, branch))), shale_ir_parent(ir, body));
    assert_true(shale_ir_has_flag(ir, find(ir, "next"), "relaxed"));
    assert_false(shale_ir_has_flag(ir, find(ir, "next"), "exact"));

    uint64_t bits = 0;
    assert_true(shale_ir_constant(ir, shale_ir_operand(ir, find(ir, "early"), 1), 0, &bits) && bits == 7);
    assert_false(shale_ir_constant(ir, find(ir, "early"), 0, &bits));
    assert_int_equal(shale_ir_make_type(ir, shale_ir_shape(ir, find(ir, "i"))), shale_ir_type(ir, find(ir, "i")));
    assert_int_equal(shale_ir_shape(ir, data).lanes, 0);
    close_without_error(ir);
}

static void tells_liveness_and_divergence(void **state)
{
    (void)state;
    shale_ir *ir = open_text(shader);
    assert_true(shale_ir_is_live_after(ir, find(ir, "lane"), find(ir, "next"))); /* For the next trip. */
    assert_false(shale_ir_is_live_after(ir, find(ir, "lane"), find(ir, "total")));
    assert_false(shale_ir_is_live_after(ir, find(ir, "i"), find(ir, "next")));
    assert_true(shale_ir_is_live_after(ir, find(ir, "total"), find(ir, "big")));
    assert_false(shale_ir_is_live_after(ir, find(ir, "total"), find(ir, "early"))); /* Only the other arm uses it. */
    assert_int_equal(shale_ir_live_until(ir, find(ir, "i")), shale_ir_position(ir, find(ir, "next")));
    assert_true(shale_ir_is_divergent(ir, find(ir, "next")));
    assert_false(shale_ir_is_divergent(ir, find(ir, "early")));

    shale_ir_set_operand(ir, find(ir, "early"), 0, find(ir, "lane"));
    assert_true(shale_ir_is_divergent(ir, find(ir, "early")));
    assert_true(shale_ir_is_live_after(ir, find(ir, "lane"), find(ir, "total")));
    close_without_error(ir);
}

static void folds_modifiers(void **state)
{
    (void)state;
    shale_ir *ir = open_text(arithmetic);
    shale_id sum = find(ir, "sum");
    assert_int_equal(shale_ir_source(ir, sum, 0).value, find(ir, "minus"));
    shale_ir_set_folding(ir, SHALE_FOLD_NEGATE | SHALE_FOLD_SATURATE);
    assert_int_equal(shale_ir_source(ir, sum, 0).value, find(ir, "again"));
    assert_int_equal(shale_ir_destination(ir, sum).value, find(ir, "unit"));
    assert_false(shale_ir_is_folded(ir, find(ir, "size")));

    shale_ir_set_folding(ir, SHALE_FOLD_NEGATE | SHALE_FOLD_ABSOLUTE | SHALE_FOLD_SATURATE | SHALE_FOLD_SWIZZLE |
                                 SHALE_FOLD_REGISTERS);
    shale_source source = shale_ir_source(ir, sum, 0);
    assert_int_equal(source.value, find(ir, "v"));
    assert_int_equal(source.modifiers, SHALE_FOLD_NEGATE | SHALE_FOLD_ABSOLUTE);
    assert_memory_equal(source.swizzle, ((uint8_t[]){0, 0, 1, 2}), 4);
    shale_destination destination = shale_ir_destination(ir, sum);
    assert_true(destination.value == find(ir, "r") && destination.modifiers == SHALE_FOLD_SATURATE);
    assert_int_equal(destination.mask, 5);
    assert_int_equal(shale_ir_live_until(ir, find(ir, "v")), shale_ir_position(ir, sum));
    assert_int_equal(shale_ir_source(ir, find(ir, "product"), 0).value, find(ir, "old"));
    assert_int_equal(shale_ir_source(ir, find(ir, "product"), 1).value, find(ir, "r"));

    static const char *const folded[] = {"turned", "inner", "size", "again", "minus", "unit", "new"};
    static const char *const kept[] = {"sum", "old", "product", "wide", "result"};
    for (size_t i = 0; i < sizeof folded / sizeof *folded; i++)
        assert_true(shale_ir_is_folded(ir, find(ir, folded[i])));
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        assert_false(shale_ir_is_folded(ir, find(ir, kept[i])));
    close_without_error(ir);
}

/* ---- Passes */

static shale_result *run(shale_pass_fn pass, void *user, test_allocator *allocator)
{
    shale_options *options = shale_options_create(allocator ? test_allocate : NULL, allocator);
    bool is_ready = options && !shale_options_register_pass(options, "mine", pass, user) &&
                    !shale_options_add_pass(options, "mine") && !shale_options_add_pass(options, "dead-code") &&
                    !shale_options_set_formats(options, SHALE_FORMAT_TEXT, SHALE_FORMAT_TEXT);
    shale_result *result = is_ready ? shale_optimize(shader, strlen(shader), options) : NULL;
    shale_options_free(options);
    return result;
}

/* Counts its entries and its returns. */
static void guard_product(void *user, shale_ir *ir)
{
    int *calls = user;
    calls[0]++;
    shale_id product = find(ir, "early");
    shale_id type = shale_ir_type(ir, product);
    shale_id branch = shale_ir_build_if(ir, product, find(ir, "big"), type);
    shale_id exit = shale_ir_first(ir, shale_ir_first(ir, branch));
    shale_id three = shale_ir_make_constant(ir, type, (uint64_t[]){3});
    shale_id shifted = shale_ir_build(ir, exit, "ishl", 0, (shale_id[]){find(ir, "limit"), three}, 2, NULL, 0);
    shale_ir_set_flag(ir, shifted, "no_unsigned_wrap", true);
    shale_ir_set_operand(ir, exit, 0, shifted);
    shale_ir_replace(ir, product, shale_ir_next(ir, branch));
    shale_ir_add_capability(ir, CAPABILITY_INT64);
    shale_ir_is_live_after(ir, shifted, exit);
    shale_ir_is_divergent(ir, shifted);
    calls[1]++;
}

static void runs_a_pass(void **state)
{
    (void)state;
    shale_result *result = run(guard_product, (int[2]){0}, NULL);
    assert_string_equal(shale_result_message(result), "");
    assert_non_null(strstr(shale_result_data(result), "ishl %limit, 3 [no_unsigned_wrap]"));
    assert_non_null(strstr(shale_result_data(result), "capability Int64"));
    assert_null(strstr(shale_result_data(result), "imul"));
    shale_result_free(result);

    shale_options *options = shale_options_create(NULL, NULL);
    assert_int_equal(shale_options_add_pass(options, "mine"), SHALE_ERROR_ARGUMENT);
    assert_int_equal(shale_options_register_pass(options, "a(b)", guard_product, NULL), SHALE_ERROR_ARGUMENT);
    assert_int_equal(shale_options_register_pass(options, "mine", NULL, NULL), SHALE_ERROR_ARGUMENT);
    assert_int_equal(shale_options_register_pass(options, "mine", guard_product, NULL), SHALE_OK);
    assert_int_equal(shale_options_register_pass(options, "mine", guard_product, NULL), SHALE_ERROR_ARGUMENT);
    shale_options_free(options);
}

static void returns_to_the_pass_without_memory(void **state)
{
    (void)state;
    for (size_t failing = 1;; failing++) {
        int calls[2] = {0};
        test_allocator allocator = {.failing_call = failing};
        shale_result *result = run(guard_product, calls, &allocator);
        shale_status status = result ? shale_result_status(result) : SHALE_ERROR_MEMORY;
        shale_result_free(result);
        assert_int_equal(calls[0], calls[1]);
        assert_int_equal(allocator.live, 0);
        assert_int_equal(status, allocator.calls < failing ? SHALE_OK : SHALE_ERROR_MEMORY);
        if (allocator.calls < failing)
            break;
    }
}

static void make_mistake(void *user, shale_ir *ir)
{
    shale_id early = find(ir, "early");
    shale_id big = find(ir, "big");
    switch (*(int *)user) {
    case 0:
        shale_ir_opcode(ir, 1U << 30);
        break;
    case 1:
        shale_ir_build(ir, early, "fadd", 0, (shale_id[]){big, big}, 2, NULL, 0);
        break;
    case 2:
        shale_ir_build(ir, early, "frobnicate", 0, NULL, 0, NULL, 0);
        break;
    case 3:
        shale_ir_replace(ir, early, big);
        break;
    case 4:
        shale_ir_remove(ir, early);
        break;
    case 5:
        shale_ir_set_operand(ir, big, 0, early);
        break;
    case 6:
        shale_ir_close(ir);
        break;
    default:
        shale_ir_refuse(ir, early, "no multiplier");
    }
}

static void reports_mistakes(void **state)
{
    (void)state;
    static const char *const messages[] = {"no such node", "fadd: the result type", "no such opcode", "another type",
                                           "removed",      "not in scope",          "cannot close",   "no multiplier"};
    for (int i = 0; i < 8; i++) {
        shale_result *result = run(make_mistake, &i, NULL);
        assert_int_equal(shale_result_status(result), i == 7 ? SHALE_ERROR_UNSUPPORTED : SHALE_ERROR_ARGUMENT);
        assert_memory_equal(shale_result_message(result), "mine: ", 6);
        assert_non_null(strstr(shale_result_message(result), messages[i]));
        shale_result_free(result);
    }
}

static uint32_t draw(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % bound;
}

static void read_at_random(shale_ir *ir, shale_id a, shale_id b, uint32_t n)
{
    shale_ir_first(ir, a);
    shale_ir_next(ir, a);
    shale_ir_target(ir, a);
    shale_ir_operand(ir, a, n);
    shale_ir_literal(ir, a, n);
    shale_ir_shape(ir, a);
    shale_ir_constant(ir, a, n, NULL);
    assert_non_null(shale_ir_name(ir, a, n - 1));
    shale_ir_decoration(ir, a, n - 1, DECORATION_OFFSET, &n);
    shale_ir_is_divergent(ir, a);
    shale_ir_is_live_after(ir, a, b);
    shale_ir_source(ir, a, n);
    shale_ir_destination(ir, a);
}

/* Any ids in any place: whatever the calls make of them, they return. */
static void survives_any_ids(void **state)
{
    (void)state;
    static const char *const opcodes[] = {"iadd",    "load",   "store",    "member",        "extract", "call",
                                          "carried", "sample", "register", "load_register", "select",  "construct"};
    uint32_t built = 0;
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        shale_ir *ir = open_text(round % 2 ? shader : arithmetic);
        shale_ir_set_folding(ir, draw(&seed, 32));
        for (int step = 0; step < 100; step++) {
            shale_id ids[4];
            for (int i = 0; i < 4; i++)
                ids[i] = draw(&seed, shale_ir_id_bound(ir) + 2);
            uint32_t n = draw(&seed, 4);
            read_at_random(ir, ids[0], ids[1], n);
            built += !!shale_ir_build(ir, ids[3], opcodes[draw(&seed, 12)], n % 2 ? ids[2] : 0, ids, n, &n, n / 3);
            shale_ir_make_constant(ir, ids[0], NULL);
            shale_ir_build_if(ir, ids[0], ids[1], n ? 0 : ids[2]);
            shale_ir_set_operand(ir, ids[1], n, ids[2]);
            shale_ir_replace(ir, ids[2], ids[3]);
            shale_ir_remove(ir, step % 16 == 15 ? ids[0] : 0);
        }
        assert_int_equal(shale_ir_status(ir), SHALE_ERROR_ARGUMENT);
        shale_ir_close(ir);
    }
    assert_true(built > 0);
    read_at_random(NULL, 1, 2, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_a_module),   cmocka_unit_test(tells_liveness_and_divergence),
        cmocka_unit_test(folds_modifiers),  cmocka_unit_test(runs_a_pass),
        cmocka_unit_test(reports_mistakes), cmocka_unit_test(returns_to_the_pass_without_memory),
        cmocka_unit_test(survives_any_ids)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
