/* shale/check.h: what it must find, and what it must not mistake for a fault. */
#include "shale/check.h"
#include "api/handles.h"
#include "ir/control.h"
#include "support/programs.h"
#include "text/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/* A body finds `%x` and `%y` of the type, and `%out` to store to. */
static const char shader[] = "spirv 1.3\ncapability Shader\nentry_point GLCompute @main, \"main\", @id\n"
                             "type @Data = struct [Block] { array<%s, 64, stride 4> [Offset 0] }\n"
                             "var @data: StorageBuffer @Data [DescriptorSet 0, Binding 1]\n"
                             "var @id: Input u32 [BuiltIn LocalInvocationIndex]\n"
                             "spec @k: u32 = 7 [id 0]\n"
                             "func @main() [mode LocalSize 16 1 1] {\n"
                             "%%i = load @id\n%%all = member @data, 0\n%%out = element %%all, %%i\n%%x = load %%out\n"
                             "%%j = iadd %%i, 16\n%%other = element %%all, %%j\n%%y = load %%other\n%s\n}\n";

static char report[1 << 16];

static shale_module *read_text(const char *text)
{
    shale_module *module = NULL;
    shale_result *result = shale_module_read(text, strlen(text), NULL, &module);
    assert_string_equal(shale_result_message(result), "");
    shale_result_free(result);
    return module;
}

static shale_module *read_shader(const char *type, const char *body)
{
    char text[2048];
    (void)snprintf(text, sizeof text, shader, type, body);
    return read_text(text);
}

static void keep_report(shale_result *result)
{
    assert_string_equal(shale_result_message(result), "");
    (void)snprintf(report, sizeof report, "%s", (const char *)shale_result_data(result));
    shale_result_free(result);
}

static void assert_reports(const char *text)
{
    if (!strstr(report, text))
        fail_msg("no \"%s\" in:\n%s", text, report);
}

static shale_verdict compare_modules(shale_module *before, shale_module *after)
{
    shale_verdict verdict = SHALE_VERDICT_SAME;
    keep_report(shale_check_modules(before, after, 0, 0, &verdict));
    shale_module_free(before);
    shale_module_free(after);
    return verdict;
}

static shale_verdict compare(const char *type, const char *before, const char *after)
{
    return compare_modules(read_shader(type, before), read_shader(type, after));
}

/* Makes number-values take every subtraction's operands for interchangeable. */
static void sabotage(void *user, const char *step, bool changed, const shale_module *module)
{
    (void)user;
    (void)changed;
    ir_module *m = module->ir;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, item, function) {
            if (ir_op_of(m, item) != IR_OP_ISUB || strcmp(step, "number-values") != 0)
                continue;
            ir_id left = ir_operand(m, item, 0);
            ir_set_operand(m, item, 0, ir_operand(m, item, 1));
            ir_set_operand(m, item, 1, left);
        }
    }
}

static shale_verdict check_passes(shale_module *module, shale_step_fn hook)
{
    shale_options *options = shale_options_create(NULL, NULL);
    const char *const passes[] = {"inline", "fold-constants", "number-values", "dead-code"};
    for (uint32_t i = 0; i < IR_COUNT_OF(passes); i++)
        assert_int_equal(shale_options_add_pass(options, passes[i]), SHALE_OK);
    shale_options_set_step_hook(options, hook, NULL);
    shale_verdict verdict = SHALE_VERDICT_SAME;
    keep_report(shale_check_passes(module, options, 0, 0, &verdict));
    shale_options_free(options);
    shale_module_free(module);
    return verdict;
}

static void it_names_a_wrong_pass(void **state)
{
    (void)state;
    const char *body = "%c = iadd 2, 3\n%dead = imul %x, %x\n%big = ior %x, 100\n%r = isub %big, %c\nstore %out, %r";
    assert_int_equal(check_passes(read_shader("u32", body), NULL), SHALE_VERDICT_SAME);
    assert_reports("same: compared 12 of 12 runs, which reached 13 of 13 instructions (100%)");
    assert_int_equal(check_passes(read_shader("u32", body), sabotage), SHALE_VERDICT_DIFFERENT);
    assert_reports("different: number-values changes a result\n  entry point \"main\": buffer 0:1, byte 0: 98 before, "
                   "4294967198 after\n  input 1 of seed 0:\n");
    assert_reports("buffer 0:1 = 3 ");
    assert_non_null(strstr(strstr(strstr(report, "before number-values"), "isub %big, 5"), "isub 5, %big"));
}

static void random_programs_expose_a_wrong_pass(void **state)
{
    (void)state;
    ir_context context = {0};
    uint32_t found = 0;
    for (uint64_t seed = 0; seed < 60; seed++)
        found +=
            check_passes(read_text(test_random_program(&context, seed, NULL)), sabotage) == SHALE_VERDICT_DIFFERENT;
    ir_context_release(&context);
    assert_in_range(found, 5, 60);
}

static void rare_integers_and_specializations_are_tried(void **state)
{
    (void)state;
    assert_int_equal(compare("u32", "%r = ushr %x, 1\nstore %out, %r", "%r = sshr %x, 1\nstore %out, %r"),
                     SHALE_VERDICT_DIFFERENT);
    assert_int_equal(compare("u32", "store %out, @k", "store %out, 7"), SHALE_VERDICT_DIFFERENT);
    assert_reports("specialization constant 0 = ");
}

static void undefined_values_may_become_anything_but_not_the_reverse(void **state)
{
    (void)state;
    const char *undefined = "store %out, undef\nstore %other, 100";
    const char *defined = "store %out, 9\nstore %other, 100";
    assert_int_equal(compare("u32", undefined, defined), SHALE_VERDICT_SAME);
    assert_int_equal(compare("u32", defined, undefined), SHALE_VERDICT_DIFFERENT);
    assert_reports("9 before, undefined after");
}

static void rounding_is_no_difference_but_a_small_error_is(void **state)
{
    (void)state;
    const char *cancelling = "%a = fmul %x, 3.3\n%b = fmul %y, 3.3\n%r = fsub %a, %b\nstore %out, %r";
    assert_int_equal(compare("f32", cancelling, "%a = fsub %x, %y\n%r = fmul %a, 3.3\nstore %out, %r"),
                     SHALE_VERDICT_SAME);
    assert_reports("differed by no more than rounding explains");
    assert_int_equal(compare("f32", cancelling, "%a = fsub %x, %y\n%r = fmul %a, 3.301\nstore %out, %r"),
                     SHALE_VERDICT_DIFFERENT);
    assert_int_equal(compare("f32", "%a = fmul %y, 41.0\n%b = fdiv %a, 41.0\n%r = floor %b\nstore %out, %r",
                             "%a = fmul %y, 41.0\n%b = fmul %a, 0.024390243\n%r = floor %b\nstore %out, %r"),
                     SHALE_VERDICT_SAME);
}

/* The triple product of nearly parallel vectors hardly moves with them, but does with the rounding of each term. */
static void the_terms_of_a_cross_product_may_be_rounded(void **state)
{
    (void)state;
    const char *body =
        "%%xy = fmul %%x, %%y\n%%a = construct %%x, %%y, %%xy\n%%d: f32x3 = construct 0.001, 0.003, -0.002\n"
        "%%b = fadd %%a, %%d\n%s\n%%e = shuffle %%d, %%d, 1, 0, 2\n%%p = fadd %%a, %%e\n"
        "%%r = dot %%c, %%p\nstore %%out, %%r";
    const char *terms = "%%a1 = shuffle %%a, %%a, 1, 2, 0\n%%a2 = shuffle %%a, %%a, 2, 0, 1\n"
                        "%%b1 = shuffle %%b, %%b, 1, 2, 0\n%%b2 = shuffle %%b, %%b, 2, 0, 1\n"
                        "%%u = fmul %%a1, %%b2\n%%v = fmul %%a2, %%b1\n%%c = %s %%u, %%v";
    char whole[1024];
    char cross[512];
    char spelt_out[1024];
    (void)snprintf(whole, sizeof whole, body, "%c = cross %a, %b");
    for (int is_wrong = 0; is_wrong < 2; is_wrong++) {
        (void)snprintf(cross, sizeof cross, terms, is_wrong ? "fadd" : "fsub");
        (void)snprintf(spelt_out, sizeof spelt_out, body, cross);
        assert_int_equal(compare("f32", whole, spelt_out), is_wrong ? SHALE_VERDICT_DIFFERENT : SHALE_VERDICT_SAME);
    }
}

static void a_broken_promise_of_alignment_does_not_count(void **state)
{
    (void)state;
    assert_int_equal(compare("u32", "store %out, 1 [align 16]", "store %out, 2"), SHALE_VERDICT_INCONCLUSIVE);
    assert_reports("not aligned to 16 bytes");
    assert_int_equal(compare("u32", "store %out, 1 [align 4]", "store %out, 2"), SHALE_VERDICT_DIFFERENT);
}

static void a_new_fault_is_a_difference(void **state)
{
    (void)state;
    assert_int_equal(compare("u32", "store %out, 100", "%p = element %all, 64\nstore %p, 1"), SHALE_VERDICT_DIFFERENT);
    assert_reports("it ran before, and now fails");
    assert_int_equal(compare("u32", "store %out, 100", "loop { repeat }"), SHALE_VERDICT_DIFFERENT);
}

static void it_says_when_it_cannot_tell(void **state)
{
    (void)state;
    assert_int_equal(compare("u32", "loop { repeat }", "store %out, 100"), SHALE_VERDICT_INCONCLUSIVE);
    assert_reports("step limit");
    const char *guarded = "%c = ieq %x, 123456\nif %c { store %out, 1 }";
    assert_int_equal(compare("u32", guarded, ""), SHALE_VERDICT_INCONCLUSIVE);
    assert_reports("no input made it write a defined result");
    assert_int_equal(compare("u32", "%p = element %all, 40\nstore %p, %i\n%r = load %p\nstore %out, %r",
                             "%p = element %all, 40\nstore %p, %i\nstore %out, %i"),
                     SHALE_VERDICT_INCONCLUSIVE);
    assert_reports("race");
}

static shale_module *read_fragment_shader(const char *coordinate)
{
    char text[1024];
    (void)snprintf(text, sizeof text,
                   "capability Shader\nentry_point Fragment @main, \"main\", @uv, @color\n"
                   "var @t: UniformConstant sampled_image<image<f32, 2D, sampled>> [DescriptorSet 0, Binding 0]\n"
                   "var @uv: Input f32x2 [Location 3]\nvar @color: Output f32x4 [Location 1]\n"
                   "func @main() [mode OriginUpperLeft] {\n%%t = load @t\n%%uv = load @uv\n"
                   "%%at = shuffle %%uv, %%uv, %s\n%%c = sample %%t, %%at\nstore @color, %%c\n}\n",
                   coordinate);
    return read_text(text);
}

static void stage_inputs_and_images_are_made_up(void **state)
{
    (void)state;
    assert_int_equal(compare_modules(read_fragment_shader("0, 1"), read_fragment_shader("2, 3")), SHALE_VERDICT_SAME);
    assert_int_equal(compare_modules(read_fragment_shader("0, 1"), read_fragment_shader("1, 0")),
                     SHALE_VERDICT_DIFFERENT);
    assert_reports("output 1, invocation ");
}

static void a_library_is_checked_by_its_exports(void **state)
{
    (void)state;
    const char *twice = "func @f(%x: u32) -> u32 [LinkageAttributes \"f\" Export] { %r = iadd %x, %x\nreturn %r }";
    const char *shifted = "func @g(%x: u32) -> u32 [LinkageAttributes \"f\" Export] { %r = ishl %x, 1\nreturn %r }";
    const char *squared = "func @f(%x: u32) -> u32 [LinkageAttributes \"f\" Export] { %r = imul %x, %x\nreturn %r }";
    assert_int_equal(compare_modules(read_text(twice), read_text(shifted)), SHALE_VERDICT_SAME);
    assert_int_equal(compare_modules(read_text(twice), read_text(squared)), SHALE_VERDICT_DIFFERENT);
    assert_reports("function \"f\": the result, scalar 0: 6 before, 9 after");
    assert_int_equal(compare_modules(read_text(twice), read_text("shale 1")), SHALE_VERDICT_DIFFERENT);
    assert_reports("it is gone");
}

/* Function `wrong` of many calls its helper with another argument. */
static shale_module *read_large_library(uint32_t wrong)
{
    ir_context context = {0};
    ir_buffer text = {.context = &context};
    ir_put(&text, "func @square(%x: u32) -> u32 { %r = imul %x, %x\nreturn %r }\n");
    for (uint32_t i = 0; i < 600; i++)
        ir_put_format(&text,
                      "func @f%u(%%x: u32) -> u32 [LinkageAttributes \"f%u\" Export] {\n"
                      "%%y = iadd %%x, %u\n%%r = call @square(%%y)\nreturn %%r }\n",
                      i, i, i + (i == wrong));
    shale_module *module = read_text(ir_buffer_text(&text, NULL));
    ir_context_release(&context);
    return module;
}

static void a_large_library_is_checked_in_slices(void **state)
{
    (void)state;
    assert_int_equal(compare_modules(read_large_library(600), read_large_library(600)), SHALE_VERDICT_SAME);
    assert_reports("reached 1802 of 1802 instructions");
    assert_int_equal(compare_modules(read_large_library(600), read_large_library(17)), SHALE_VERDICT_DIFFERENT);
    assert_reports("function \"f17\": the result, scalar 0: 400 before, 441 after");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_names_a_wrong_pass),
        cmocka_unit_test(random_programs_expose_a_wrong_pass),
        cmocka_unit_test(rare_integers_and_specializations_are_tried),
        cmocka_unit_test(undefined_values_may_become_anything_but_not_the_reverse),
        cmocka_unit_test(rounding_is_no_difference_but_a_small_error_is),
        cmocka_unit_test(the_terms_of_a_cross_product_may_be_rounded),
        cmocka_unit_test(a_broken_promise_of_alignment_does_not_count),
        cmocka_unit_test(a_new_fault_is_a_difference),
        cmocka_unit_test(it_says_when_it_cannot_tell),
        cmocka_unit_test(stage_inputs_and_images_are_made_up),
        cmocka_unit_test(a_library_is_checked_by_its_exports),
        cmocka_unit_test(a_large_library_is_checked_in_slices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
