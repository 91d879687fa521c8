/* The public interface, on the shaders in examples/. */
#include "shale/info.h"
#include "support/allocator.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

typedef struct example {
    char bytes[16384];
    size_t size;
} example;

static example blur, fade, skin, spheres;

static void load(example *into, const char *path)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    into->size = fread(into->bytes, 1, sizeof into->bytes, file);
    assert_in_range(into->size, 20, sizeof into->bytes - 1);
    fclose(file);
}

static int load_examples(void **state)
{
    (void)state;
    load(&blur, SHALE_SOURCE_DIR "/examples/blur.comp.spv");
    load(&fade, SHALE_SOURCE_DIR "/examples/fade.frag.spv");
    load(&skin, SHALE_SOURCE_DIR "/examples/skin.vert.spv");
    load(&spheres, SHALE_SOURCE_DIR "/examples/spheres.frag.spv");
    return 0;
}

static shale_result *good(shale_result *result)
{
    assert_string_equal(shale_result_message(result), "");
    assert_int_equal(shale_result_status(result), SHALE_OK);
    return result;
}

static void assert_fails(shale_result *result, shale_status status, const char *words)
{
    assert_int_equal(shale_result_status(result), status);
    assert_null(shale_result_data(result));
    assert_int_equal(shale_result_size(result), 0);
    if (!strstr(shale_result_message(result), words))
        fail_msg("\"%s\" does not mention \"%s\"", shale_result_message(result), words);
    shale_result_free(result);
}

static bool same_bytes(const shale_result *a, const shale_result *b)
{
    return shale_result_size(a) && shale_result_size(a) == shale_result_size(b) &&
           memcmp(shale_result_data(a), shale_result_data(b), shale_result_size(a)) == 0;
}

static void assert_same_and_free(shale_result *a, shale_result *b)
{
    assert_true(same_bytes(good(a), good(b)));
    shale_result_free(a);
    shale_result_free(b);
}

static shale_module *read_bytes(const void *bytes, size_t size)
{
    shale_module *module = NULL;
    shale_result_free(good(shale_module_read(bytes, size, NULL, &module)));
    assert_non_null(module);
    return module;
}

static shale_scalar integer(int64_t value)
{
    return (shale_scalar){SHALE_SCALAR_INT, {.i = value}};
}

static void one_call_makes_a_smaller_module(void **state)
{
    (void)state;
    shale_result *result = good(shale_optimize(fade.bytes, fade.size, NULL));
    assert_int_equal(shale_result_offset(result), SHALE_NO_OFFSET);
    assert_in_range(shale_result_size(result), 20, fade.size - 200);
    assert_int_equal(*(const uint32_t *)shale_result_data(result), 0x07230203);

    shale_options *options = shale_options_create(NULL, NULL);
    char unaligned[sizeof fade.bytes + 1];
    memcpy(unaligned + 1, fade.bytes, fade.size);
    assert_same_and_free(result, shale_optimize(unaligned + 1, fade.size, options));
    shale_options_free(options);
}

static void record_offset(void *user, shale_log_level level, size_t offset, const char *message)
{
    assert_int_equal(level, SHALE_LOG_ERROR);
    assert_true(*message);
    *(size_t *)user = offset;
}

static void damage_is_reported_with_its_offset(void **state)
{
    (void)state;
    example damaged = fade;
    damaged.bytes[22] = 0; /* The word count of the first instruction. */
    size_t logged = 0;
    shale_options *options = shale_options_create(NULL, NULL);
    shale_options_set_log(options, record_offset, &logged);
    shale_result *result = shale_optimize(damaged.bytes, damaged.size, options);
    assert_int_equal(shale_result_offset(result), 20);
    assert_int_equal(logged, 20);
    assert_fails(result, SHALE_ERROR_INVALID, "word");
    shale_options_free(options);

    shale_module *module = (shale_module *)&damaged;
    assert_fails(shale_module_read(NULL, 0, NULL, &module), SHALE_ERROR_INVALID, "empty");
    assert_null(module);
    assert_fails(shale_optimize(NULL, 20, NULL), SHALE_ERROR_ARGUMENT, "null");
}

static void wrong_options_are_refused_and_change_nothing(void **state)
{
    (void)state;
    shale_options *options = shale_options_create(NULL, NULL);
    const shale_status statuses[] = {
        shale_options_set_level(options, (shale_level)3),
        shale_options_set_flags(options, SHALE_STRIP_DEBUG | 1U << 20),
        shale_options_set_environment(options, (shale_environment)4),
        shale_options_set_formats(options, SHALE_FORMAT_DOT, SHALE_FORMAT_TEXT),
        shale_options_allow_capability(options, "Teleportation"),
        shale_options_add_pass(options, "inlin"),
        shale_options_specialize(options, 0, (shale_scalar){.kind = (shale_scalar_kind)5}),
        shale_options_specialize_named(options, "", integer(1)),
    };
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        assert_int_equal(statuses[i], SHALE_ERROR_ARGUMENT);
    assert_same_and_free(shale_optimize(blur.bytes, blur.size, options), shale_optimize(blur.bytes, blur.size, NULL));
    shale_options_free(options);
}

static void the_target_is_checked_in_every_format(void **state)
{
    (void)state;
    shale_module *module = read_bytes(fade.bytes, fade.size);
    for (shale_format format = SHALE_FORMAT_SPIRV; format <= SHALE_FORMAT_BINARY; format++) {
        shale_result *written = good(shale_module_write(module, format));
        const void *data = shale_result_data(written);
        size_t size = shale_result_size(written);
        shale_options *options = shale_options_create(NULL, NULL);
        shale_options_allow_capability(options, "Kernel");
        assert_fails(shale_optimize(data, size, options), SHALE_ERROR_UNSUPPORTED, "Shader");
        shale_options_allow_capability(options, "Geometry"); /* Implies Shader. */
        shale_options_set_entry_point(options, "absent");
        assert_fails(shale_optimize(data, size, options), SHALE_ERROR_ARGUMENT, "absent");
        shale_options_set_entry_point(options, "main");
        shale_result_free(good(shale_optimize(data, size, options)));
        shale_options_free(options);
        shale_result_free(written);
    }
    shale_module_free(module);
}

static void a_module_gives_the_bytes_of_one_call_and_stays_as_it_was(void **state)
{
    (void)state;
    shale_module *module = read_bytes(spheres.bytes, spheres.size);
    shale_result *before = shale_module_write(module, SHALE_FORMAT_TEXT);
    assert_int_equal(strlen(shale_result_data(before)), shale_result_size(before));
    assert_same_and_free(shale_module_optimize(module, NULL), shale_optimize(spheres.bytes, spheres.size, NULL));

    shale_module *derived = NULL;
    shale_module *copy = NULL;
    shale_result_free(good(shale_module_derive(module, NULL, &derived)));
    shale_result_free(good(shale_module_write(module, SHALE_FORMAT_SPIRV)));
    shale_result_free(good(shale_module_clone(module, &copy)));
    assert_fails(shale_module_write(module, (shale_format)9), SHALE_ERROR_ARGUMENT, "format");
    shale_module_free(module);

    assert_same_and_free(shale_module_write(derived, SHALE_FORMAT_DEFAULT),
                         shale_optimize(spheres.bytes, spheres.size, NULL));
    assert_same_and_free(shale_module_write(copy, SHALE_FORMAT_TEXT), before);
    shale_module_free(derived);
    shale_module_free(copy);
}

typedef struct trace {
    char steps[200];
    shale_module *last;
} trace;

static void record_step(void *user, const char *step, bool changed, const shale_module *module)
{
    trace *t = user;
    size_t length = strlen(t->steps);
    snprintf(t->steps + length, sizeof t->steps - length, "%s%s ", step, changed ? "" : "=");
    shale_module_free(t->last);
    shale_result_free(good(shale_module_clone(module, &t->last)));
}

static void the_hook_sees_each_step_in_order(void **state)
{
    (void)state;
    trace t = {0};
    shale_options *options = shale_options_create(NULL, NULL);
    shale_options_set_step_hook(options, record_step, &t);
    shale_options_set_flags(options, SHALE_STRIP_DEBUG);
    shale_options_specialize_named(options, "radius", integer(3));
    shale_options_add_pass(options, "inline");
    shale_options_add_pass(options, "inline");
    shale_result *result = shale_optimize(blur.bytes, blur.size, options);
    assert_string_equal(t.steps, "read specialize strip-debug inline inline= ");
    assert_same_and_free(result, shale_module_write(t.last, SHALE_FORMAT_SPIRV));
    shale_module_free(t.last);
    shale_options_free(options);
}

static void every_pass_runs_alone(void **state)
{
    (void)state;
    size_t index = 0;
    for (; shale_pass_name(index); index++) {
        assert_true(*shale_pass_summary(index));
        shale_options *options = shale_options_create(NULL, NULL);
        assert_int_equal(shale_options_add_pass(options, shale_pass_name(index)), SHALE_OK);
        assert_int_equal(shale_options_add_pass(options, "raise-io"), SHALE_OK);
        /* Some lowered forms cannot be written as SPIR-V. */
        shale_result *result = shale_optimize(skin.bytes, skin.size, options);
        bool is_lowered = !strncmp(shale_result_message(result), "SPIR-V has no ", strlen("SPIR-V has no "));
        shale_result_free(is_lowered ? result : good(result));
        shale_options_free(options);
    }
    assert_true(index > 0);
    assert_null(shale_pass_summary(index));
}

static void constants_are_listed_until_they_are_fixed(void **state)
{
    (void)state;
    shale_module *module = read_bytes(blur.bytes, blur.size);
    shale_options *options = shale_options_create(NULL, NULL);
    shale_options_specialize(options, 0, integer(16));
    shale_options_specialize(options, 99, integer(1));
    shale_options_specialize_named(options, "radius", integer(1));
    shale_module *variant = NULL;
    shale_result_free(good(shale_module_derive(module, options, &variant)));

    assert_int_equal(shale_module_spec_constant(module, 0)->id, 0);
    const shale_spec_constant *gaussian = shale_module_spec_constant(variant, 0);
    assert_string_equal(gaussian->name, "gaussian");
    assert_true(gaussian->id == 2 && gaussian->bits == 1 && gaussian->default_value.as.b);
    const shale_spec_constant *sigma = shale_module_spec_constant(variant, 1);
    assert_true(sigma->bits == 32 && sigma->default_value.kind == SHALE_SCALAR_FLOAT);
    assert_true(sigma->default_value.as.f == 1.5);
    assert_null(shale_module_spec_constant(variant, 2));

    shale_info *info = NULL;
    shale_result_free(good(shale_module_info(variant, &info)));
    shale_module_free(variant);
    assert_int_equal(info->entry_points[0]->workgroup_size[0], 16);
    assert_int_equal(info->entry_points[0]->workgroup_spec_id[0], SHALE_ABSENT);
    shale_info_free(info);
    shale_options_free(options);
    shale_module_free(module);
}

static void the_later_value_counts_by_id_or_by_name(void **state)
{
    (void)state;
    shale_options *once = shale_options_create(NULL, NULL);
    shale_options *often = shale_options_create(NULL, NULL);
    shale_options_specialize(once, 1, integer(5));
    shale_options_specialize(often, 1, integer(3));
    shale_options_specialize_named(often, "radius", integer(4));
    shale_options_specialize(often, 1, (shale_scalar){SHALE_SCALAR_FLOAT, {.f = 5}});
    assert_same_and_free(shale_optimize(blur.bytes, blur.size, once), shale_optimize(blur.bytes, blur.size, often));
    shale_options_specialize(often, 1, (shale_scalar){SHALE_SCALAR_FLOAT, {.f = 5.5}});
    assert_fails(shale_optimize(blur.bytes, blur.size, often), SHALE_ERROR_ARGUMENT, "5.5 does not fit");
    shale_options_free(once);
    shale_options_free(often);
}

/* ---- Threads */

enum { THREADS = 4, VARIANTS = 12 };

typedef struct worker {
    const shale_module *module;
    shale_options *const *options;
    shale_result *const *expected;
    int matches;
} worker;

static void *make_variants(void *argument)
{
    worker *w = argument;
    for (int i = 0; i < VARIANTS; i++) {
        shale_result *variant = shale_module_optimize(w->module, w->options[i]);
        shale_result *plain = shale_module_write(w->module, SHALE_FORMAT_SPIRV);
        w->matches += same_bytes(variant, w->expected[i]) && same_bytes(plain, w->expected[VARIANTS]);
        shale_result_free(variant);
        shale_result_free(plain);
    }
    return NULL;
}

static void threads_share_a_module_and_options(void **state)
{
    (void)state;
    shale_module *module = read_bytes(blur.bytes, blur.size);
    shale_options *options[VARIANTS];
    shale_result *expected[VARIANTS + 1] = {[VARIANTS] = good(shale_module_write(module, SHALE_FORMAT_SPIRV))};
    for (int i = 0; i < VARIANTS; i++) {
        options[i] = shale_options_create(NULL, NULL);
        shale_options_specialize(options[i], 1, integer(i + 1));
        expected[i] = good(shale_optimize(blur.bytes, blur.size, options[i]));
    }
    assert_false(same_bytes(expected[0], expected[1]));

    pthread_t threads[THREADS];
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){module, options, expected, 0};
        assert_int_equal(pthread_create(&threads[i], NULL, make_variants, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(workers[i].matches, VARIANTS);

    for (int i = 0; i < VARIANTS; i++) {
        shale_options_free(options[i]);
        shale_result_free(expected[i]);
    }
    shale_result_free(expected[VARIANTS]);
    shale_module_free(module);
}

/* ---- Running out of memory */

static bool has_memory(shale_status status)
{
    assert_true(status == SHALE_OK || status == SHALE_ERROR_MEMORY);
    return status == SHALE_OK;
}

static bool had_memory(shale_result *result)
{
    bool had = has_memory(shale_result_status(result));
    assert_string_equal(shale_result_message(result), had ? "" : "out of memory");
    shale_result_free(result);
    return had;
}

static bool convert_and_read_back(const shale_module *module, shale_format format, const shale_options *options)
{
    shale_result *written = shale_module_write(module, format);
    bool done = has_memory(shale_result_status(written)) &&
                had_memory(shale_optimize(shale_result_data(written), shale_result_size(written), options));
    shale_result_free(written);
    return done;
}

static bool use_everything(const example *input, test_allocator *allocator)
{
    shale_options *options = shale_options_create(test_allocate, allocator);
    shale_module *module = NULL;
    shale_module *derived = NULL;
    shale_module *copy = NULL;
    shale_info *info = NULL;
    bool done = options && has_memory(shale_options_set_entry_point(options, "main")) &&
                has_memory(shale_options_allow_capability(options, "Shader")) &&
                has_memory(shale_options_specialize_named(options, "radius", integer(3))) &&
                had_memory(shale_module_read(input->bytes, input->size, options, &module)) &&
                had_memory(shale_module_optimize(module, options)) &&
                had_memory(shale_module_derive(module, options, &derived)) &&
                had_memory(shale_module_clone(derived, &copy)) && had_memory(shale_module_info(copy, &info)) &&
                had_memory(shale_module_write(copy, SHALE_FORMAT_DOT)) &&
                has_memory(shale_options_add_pass(options, "dead-code")) &&
                convert_and_read_back(module, SHALE_FORMAT_SPIRV, options) &&
                convert_and_read_back(module, SHALE_FORMAT_TEXT, options) &&
                convert_and_read_back(module, SHALE_FORMAT_BINARY, options);
    shale_options_free(options);
    shale_module_free(module);
    shale_module_free(derived);
    shale_module_free(copy);
    shale_info_free(info);
    assert_int_equal(allocator->live, 0);
    return done;
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    const example *const inputs[] = {&blur, &spheres};
    for (size_t i = 0; i < 2; i++) {
        test_allocator plenty = {0};
        assert_true(use_everything(inputs[i], &plenty));
        assert_true(plenty.calls > 20);
        for (size_t call = 1; call <= plenty.calls; call++)
            assert_false(use_everything(inputs[i], &(test_allocator){.failing_call = call}));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_call_makes_a_smaller_module),
        cmocka_unit_test(damage_is_reported_with_its_offset),
        cmocka_unit_test(wrong_options_are_refused_and_change_nothing),
        cmocka_unit_test(the_target_is_checked_in_every_format),
        cmocka_unit_test(a_module_gives_the_bytes_of_one_call_and_stays_as_it_was),
        cmocka_unit_test(the_hook_sees_each_step_in_order),
        cmocka_unit_test(every_pass_runs_alone),
        cmocka_unit_test(constants_are_listed_until_they_are_fixed),
        cmocka_unit_test(the_later_value_counts_by_id_or_by_name),
        cmocka_unit_test(threads_share_a_module_and_options),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, load_examples, NULL);
}
