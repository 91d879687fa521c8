/* shale_link's arguments, and what it leaves when memory runs out. cli/test_link.py tests the rules. */
#include "shale/link.h"

#include "support/allocator.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char *const sources[] = {"shale 1\n"
                                      "spirv 1.0\n"
                                      "environment vulkan\n"
                                      "memory_model Logical GLSL450\n"
                                      "generator 0x8000b\n"
                                      "capability Shader\n"
                                      "entry_point Vertex @3, \"main\", @0\n"
                                      "var @0: Output f32 [Location 0]\n"
                                      "type @1 = struct [Block] {\n"
                                      "    f32 [Offset 0]\n"
                                      "}\n"
                                      "var @2: PushConstant @1 [read_only]\n"
                                      "func @3() {\n"
                                      "    %0 = member @2, 0\n"
                                      "    %1 = load %0\n"
                                      "    store @0, %1\n"
                                      "    return\n"
                                      "}\n",
                                      "shale 1\n"
                                      "spirv 1.0\n"
                                      "environment vulkan\n"
                                      "memory_model Logical GLSL450\n"
                                      "generator 0x8000b\n"
                                      "capability Shader\n"
                                      "entry_point Fragment @2, \"main\", @0, @1\n"
                                      "var @0: Output f32 [Location 0]\n"
                                      "var @1: Input f32 [read_only, Location 0]\n"
                                      "func @2() [mode OriginUpperLeft] {\n"
                                      "    %0 = load @1\n"
                                      "    store @0, %0\n"
                                      "    return\n"
                                      "}\n"};

static int read_stages(void **state)
{
    static shale_module *stages[2];
    for (size_t i = 0; i < 2; i++)
        shale_result_free(shale_module_read(sources[i], strlen(sources[i]), NULL, &stages[i]));
    *state = (void *)stages;
    return !stages[0] || !stages[1];
}

static int free_stages(void **state)
{
    shale_module **stages = *state;
    shale_module_free(stages[0]);
    shale_module_free(stages[1]);
    return 0;
}

static shale_status try_link(void **state, size_t count, const shale_options *options, uint32_t flags)
{
    shale_module *linked[2] = {0};
    shale_result *result = shale_link(*state, count, options, flags, linked);
    shale_status status = shale_result_status(result);
    if (status == SHALE_OK)
        assert_string_equal(shale_result_data(result), "the fragment shader now reads the push constants\n");
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(linked[i] != NULL, status == SHALE_OK);
        shale_module_free(linked[i]);
    }
    shale_result_free(result);
    return status;
}

static void refuses_wrong_arguments(void **state)
{
    assert_int_equal(try_link(state, 1, NULL, 0), SHALE_ERROR_ARGUMENT);
    assert_int_equal(try_link(state, 2, NULL, 1U << 20), SHALE_ERROR_ARGUMENT);
    assert_int_equal(try_link(state, 2, NULL, SHALE_LINK_MOVE_UNIFORMS), SHALE_OK);
}

static void survives_each_failed_allocation(void **state)
{
    test_allocator allocator = {0};
    shale_options *options = shale_options_create(test_allocate, &allocator);
    const size_t held = allocator.live;
    size_t failures = 0;
    for (shale_status status = SHALE_ERROR_MEMORY; status != SHALE_OK; failures++) {
        allocator.failing_call = allocator.calls + failures + 1;
        status = try_link(state, 2, options, SHALE_LINK_MOVE_UNIFORMS);
        assert_true(status == SHALE_OK || status == SHALE_ERROR_MEMORY);
        assert_int_equal(allocator.live, held);
    }
    assert_true(failures > 1);
    shale_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(refuses_wrong_arguments),
                                       cmocka_unit_test(survives_each_failed_allocation)};
    return cmocka_run_group_tests(tests, read_stages, free_stages);
}
