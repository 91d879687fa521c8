/* Target descriptions: what is refused, and that any sound one keeps what random programs compute. */
#include "shale/target.h"

#include "check/random.h"
#include "shale/check.h"
#include "support/programs.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static shale_status status_of(shale_target target)
{
    shale_options *options = shale_options_create(NULL, NULL);
    shale_status status = shale_options_set_target(options, &target);
    shale_options_free(options);
    return status;
}

#define ASSERT_REFUSED(member, value)                               \
    do {                                                            \
        shale_target changed = *shale_target_named("vec4");         \
        changed.member = (value);                                   \
        assert_int_equal(status_of(changed), SHALE_ERROR_ARGUMENT); \
    } while (0)

static void unsound_descriptions_are_refused(void **state)
{
    (void)state;
    assert_null(shale_target_named("vec5"));
    assert_int_equal(status_of(*shale_target_named("vec4")), SHALE_OK);
    ASSERT_REFUSED(size, 8);
    ASSERT_REFUSED(features, 1U << 30);
    ASSERT_REFUSED(vector_width, 0);
    ASSERT_REFUSED(address_bits, 64);
    ASSERT_REFUSED(subgroup_size, 24);
    ASSERT_REFUSED(buffers, SHALE_BUFFERS_BY_BOUNDED_ADDRESS);
    ASSERT_REFUSED(extra_operations, "fract|frct");
    ASSERT_REFUSED(missing_operations, "fsub), keep=(");
    ASSERT_REFUSED(missing_subgroup_operations, "scan");
    ASSERT_REFUSED(texture_lowering, "projections");
}

static shale_result *lower_text(const char *function, const shale_target *target)
{
    char text[1000] = "shale 1\nspirv 1.0\nenvironment vulkan\nmemory_model Logical GLSL450\n"
                      "capability Shader\ncapability Linkage\n";
    strncat(text, function, sizeof text - strlen(text) - 1);
    shale_options *options = shale_options_create(NULL, NULL);
    shale_options_set_formats(options, SHALE_FORMAT_TEXT, SHALE_FORMAT_TEXT);
    assert_int_equal(shale_options_set_target(options, shale_target_named("scalar32")), SHALE_OK);
    assert_int_equal(shale_options_set_target(options, target), SHALE_OK);
    shale_result *result = shale_optimize(text, strlen(text), options);
    shale_options_free(options);
    return result;
}

static bool keeps(const shale_target *target, const char *opcode)
{
    shale_result *result = lower_text("func @f(%x: f32, %y: f32) -> f32 [LinkageAttributes \"f\" Export] {\n"
                                      "%a = fsub %x, %y\n%b = ceil %a\n%c = sin %b\nreturn %c\n}\n",
                                      target);
    assert_string_equal(shale_result_message(result), "");
    bool is_there = strstr(shale_result_data(result), opcode) != NULL;
    shale_result_free(result);
    return is_there;
}

static void lists_choose_the_operations(void **state)
{
    (void)state;
    shale_target target = *shale_target_named("scalar64");
    assert_true(keeps(NULL, "ceil"));
    assert_true(keeps(&target, "fsub") && !keeps(&target, "ceil"));
    target.extra_operations = "ceil";
    target.missing_operations = "fsub";
    assert_true(!keeps(&target, "fsub") && keeps(&target, "ceil"));

    target.missing_operations = "sin";
    shale_result *result =
        lower_text("func @f(%x: f32) -> f32 [LinkageAttributes \"f\" Export] {\n%y = sin %x\nreturn %y\n}\n", &target);
    assert_int_equal(shale_result_status(result), SHALE_ERROR_UNSUPPORTED);
    assert_non_null(strstr(shale_result_message(result), "(sin)"));
    shale_result_free(result);
}

static shale_target random_target(ir_random *random)
{
    shale_target target = {sizeof target, .features = ir_random_below(random, 2 * SHALE_TARGET_WORD_PAIRS),
                           .vector_width = 1 + ir_random_below(random, 4), .address_bits = 32};
    if (target.features & (SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64) && ir_random_below(random, 2))
        target.address_bits = 64;
    target.buffers = (shale_buffer_access)ir_random_below(random, target.address_bits == 64 ? 3 : 2);
    target.missing_operations = ir_random_below(random, 2) ? "fsub|ineg|inot|smin|umax|ugt|sle|fgt|beq" : NULL;
    target.extra_operations = ir_random_below(random, 2) ? "dot|iabs|uclamp|bit_count" : NULL;
    return target;
}

/* SHALE_ROUNDS tries more. */
static void random_targets_keep_results(void **state)
{
    (void)state;
    const char *rounds = getenv("SHALE_ROUNDS");
    for (uint64_t seed = 0; seed < (rounds ? strtoull(rounds, NULL, 10) : 12); seed++) {
        ir_context context = {0};
        size_t length = 0;
        const char *text = test_random_program(&context, seed, &length);
        shale_module *module = NULL;
        shale_result_free(shale_module_read(text, length, NULL, &module));
        shale_target target = random_target(&(ir_random){seed});
        shale_options *options = shale_options_create(NULL, NULL);
        shale_options_set_level(options, seed % 2 ? SHALE_LEVEL_SPEED : SHALE_LEVEL_NONE);
        assert_int_equal(shale_options_set_target(options, &target), SHALE_OK);
        shale_module *lowered = NULL;
        shale_result *result = shale_module_derive(module, options, &lowered);
        if (!lowered)
            fail_msg("seed %d: %s", (int)seed, shale_result_message(result));
        shale_result_free(result);
        shale_verdict verdict = SHALE_VERDICT_INCONCLUSIVE;
        result = shale_check_modules(module, lowered, 0, 1, &verdict);
        if (verdict != SHALE_VERDICT_SAME)
            fail_msg("seed %d: %.300s", (int)seed, (const char *)shale_result_data(result));
        shale_result_free(result);
        shale_options_free(options);
        shale_module_free(lowered);
        shale_module_free(module);
        ir_context_release(&context);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(unsound_descriptions_are_refused),
                                       cmocka_unit_test(lists_choose_the_operations),
                                       cmocka_unit_test(random_targets_keep_results)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
