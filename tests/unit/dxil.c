/* The function of shale/dxil.h. tests/cli/test_dxil.py reads what it writes. */
#include "shale/dxil.h"

#include "dxil/hash.h"
#include "support/allocator.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static shale_module *read_shader(void)
{
    static const char text[] = "capability Shader\n"
                               "entry_point Vertex @main, \"main\", @index, @out\n"
                               "var @index: Input u32 [BuiltIn VertexIndex]\n"
                               "var @out: Output u32 [Location 0]\n"
                               "func @main() { %x = load @index\n store @out, %x }\n";
    shale_module *module = NULL;
    shale_result_free(shale_module_read(text, strlen(text), NULL, &module));
    assert_non_null(module);
    return module;
}

static shale_status status_of(const shale_options *options, shale_dxil_options dxil)
{
    shale_module *module = read_shader();
    const shale_dxil_mapping *mapping = &(shale_dxil_mapping){0};
    shale_result *result = shale_compile_dxil(module, options, &dxil, &mapping);
    shale_status status = shale_result_status(result);
    assert_int_equal(mapping != NULL, status == SHALE_OK);
    shale_result_free(result);
    shale_module_free(module);
    return status;
}

#define OPTIONS(...)                                    \
    (shale_dxil_options)                                \
    {                                                   \
        .size = sizeof(shale_dxil_options), __VA_ARGS__ \
    }

#ifdef SHALE_WITHOUT_DXIL

static void is_left_out(void **state)
{
    (void)state;
    assert_int_equal(status_of(NULL, OPTIONS()), SHALE_ERROR_UNSUPPORTED);
}

#define TESTS cmocka_unit_test(is_left_out)

#else

static void wrong_options_are_refused(void **state)
{
    (void)state;
    assert_int_equal(status_of(NULL, OPTIONS(.shader_model = 60)), SHALE_OK);
    assert_int_equal(status_of(NULL, (shale_dxil_options){.size = 4}), SHALE_ERROR_ARGUMENT);
    assert_int_equal(status_of(NULL, OPTIONS(.shader_model = 67)), SHALE_ERROR_ARGUMENT);
    assert_int_equal(status_of(NULL, OPTIONS(.flags = 1U << 30)), SHALE_ERROR_ARGUMENT);
    assert_int_equal(status_of(NULL, OPTIONS(.binding_count = 1)), SHALE_ERROR_ARGUMENT);
}

static void the_result_holds_its_mapping_and_digest(void **state)
{
    (void)state;
    shale_module *module = read_shader();
    const shale_dxil_binding moved = {SHALE_DXIL_SYSTEM_VALUES, 0, 31, 2};
    const shale_dxil_mapping *mapping = NULL;
    shale_result *result = shale_compile_dxil(module, NULL, &OPTIONS(.bindings = &moved, .binding_count = 1), &mapping);
    shale_module_free(module);
    assert_int_equal(mapping->resource_count, 1);
    assert_memory_equal(&mapping->resources->place, &moved, sizeof moved);
    assert_int_equal(mapping->resources->register_kind, 'b');

    const uint32_t *words = shale_result_data(result);
    uint32_t digest[4];
    assert_int_equal(words[6], shale_result_size(result));
    ir_dxil_hash(words + 5, words[6] / 4 - 5, digest);
    assert_memory_equal(words + 1, digest, sizeof digest);
    shale_result_free(result);
}

/* Recorded while the function also gave the digests in containers from Microsoft's compiler, with both paddings. */
static void digests_stay(void **state)
{
    (void)state;
    static const uint32_t known[][5] = {{29, 0x4F191815, 0x3D5BAC31, 0x8F62A184, 0xD121EC48},
                                        {30, 0x5D031AD9, 0xAEACF45E, 0x5C3E24B1, 0xF8396F04},
                                        {32, 0xC5634E5F, 0xFF612BA8, 0xDBF01067, 0x7408FC5F}};
    uint32_t words[32], digest[4];
    for (uint32_t i = 0; i < 32; i++)
        words[i] = i;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        ir_dxil_hash(words, known[i][0], digest);
        assert_memory_equal(digest, known[i] + 1, sizeof digest);
    }
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    test_allocator allocator = {0};
    shale_options *options = shale_options_create(test_allocate, &allocator);
    const size_t before = allocator.calls;
    assert_int_equal(status_of(options, OPTIONS()), SHALE_OK);
    for (size_t call = allocator.calls - before; call; call--) {
        allocator.failing_call = allocator.calls + call;
        assert_int_equal(status_of(options, OPTIONS()), SHALE_ERROR_MEMORY);
    }
    shale_options_free(options);
    assert_int_equal(allocator.live, 0);
}

#define TESTS                                                                                               \
    cmocka_unit_test(wrong_options_are_refused), cmocka_unit_test(the_result_holds_its_mapping_and_digest), \
        cmocka_unit_test(digests_stay), cmocka_unit_test(each_allocation_may_fail)

#endif

int main(void)
{
    const struct CMUnitTest tests[] = {TESTS};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
