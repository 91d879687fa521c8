/* The passes that move resources: a driver's view of their layouts, and the checker's. */
#include "shale/check.h"
#include "shale/info.h"
#include "shale/run.h"
#include "support/shaders.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* The body gives %out. */
#define SHADER(header, globals, body)                                                        \
    "capability Shader\n" header "\ntype @Out = struct [BufferBlock] { u32x4 [Offset 0] }\n" \
    "var @result: Uniform @Out [DescriptorSet 0, Binding 0]\n" globals "\n"                  \
    "func @main() [mode LocalSize 1 1 1] {\n" body "\n%to = member @result, 0\nstore %to, %out\n}\n"

#define VULKAN "entry_point GLCompute @main, \"main\""
#define OPENGL "environment opengl\n" VULKAN

typedef struct buffer {
    uint32_t binding;
    uint32_t *words;
    size_t size;
} buffer;

static void expect_result(shale_run *run, const uint32_t wanted[4])
{
    uint32_t result[4] = {0};
    shale_run_bind_buffer(run, (shale_slot){0}, result, sizeof result);
    if (shale_run_dispatch(run, (const uint32_t[]){1, 1, 1}, NULL) != SHALE_OK)
        fail_msg("%s", shale_run_message(run));
    assert_memory_equal(result, wanted, sizeof result);
}

static void expect(const char *text, const char *pass, buffer bound, const uint32_t wanted[4])
{
    shale_module *module = test_module(text, pass);
    shale_run *run = shale_run_create(module, NULL);
    shale_run_bind_buffer(run, (shale_slot){.binding = bound.binding}, bound.words, bound.size);
    expect_result(run, wanted);
    shale_run_free(run);
    shale_module_free(module);
}

static void expect_same(const char *text, const char *pass)
{
    shale_module *module = test_module(text, NULL);
    shale_options *options = test_options(pass);
    shale_verdict verdict = SHALE_VERDICT_INCONCLUSIVE;
    shale_result *report = shale_check_passes(module, options, 0, 4, &verdict);
    if (verdict != SHALE_VERDICT_SAME)
        fail_msg("%s", (const char *)shale_result_data(report));
    shale_result_free(report);
    shale_options_free(options);
    shale_module_free(module);
}

static void push_constants_keep_their_offsets(void **state)
{
    (void)state;
    const char *text =
        SHADER(VULKAN,
               "type @Push = struct [Block] { u32x4 [Offset 16] }\nvar @push: PushConstant @Push\n"
               "func @get(%p: ptr<PushConstant, @Push>) -> u32x4 {\n%v = member %p, 0\n%x = load %v\nreturn %x\n}",
               "%out = call @get(@push)");
    uint32_t words[] = {1, 2, 3, 4, 5, 6, 7, 8};
    expect(text, "push-constants-to-ubo", (buffer){1, words, sizeof words}, (const uint32_t[]){5, 6, 7, 8});
    expect(text, "push-constants-to-ubo(binding=9)", (buffer){9, words, sizeof words}, (const uint32_t[]){5, 6, 7, 8});
    expect_same(text, "push-constants-to-ubo");
}

static void system_values_have_their_documented_places(void **state)
{
    (void)state;
    const char *text =
        SHADER(VULKAN ", @groups, @a, @b, @c, @d, @e",
               "var @groups: Input u32x3 [BuiltIn NumWorkgroups]\nvar @a: Input u32 [BuiltIn BaseVertex]\n"
               "var @b: Input u32 [BuiltIn BaseInstance]\nvar @c: Input u32 [BuiltIn DrawIndex]\n"
               "var @d: Input u32 [BuiltIn ViewIndex]\nvar @e: Input u32 [BuiltIn DeviceIndex]",
               "%g = load @groups\n%a = load @a\n%b = load @b\n%c = load @c\n%d = load @d\n%e = load @e\n"
               "%low: u32x4 = construct %a, %b, %c, %d\n%high: u32x4 = construct %g, %e\n%out = iadd %low, %high");
    uint32_t words[] = {1, 2, 3, 4, 10, 20, 30, 40};
    const buffer bound = {1, words, sizeof words};
    expect(text, "sysvals-to-ubo", bound, (const uint32_t[]){11, 22, 33, 44});
    expect(text, "sysvals-to-ubo(values=base_instance|device_index)", bound, (const uint32_t[]){1, 3, 1, 40});
    expect_same(text, "sysvals-to-ubo");
}

static void counters_keep_their_bindings_apart_and_their_offsets(void **state)
{
    (void)state;
    const char *text =
        SHADER("capability AtomicStorage\n" OPENGL,
               "var @one: AtomicCounter u32 [Binding 2, Offset 4]\n"
               "var @grid: AtomicCounter array<array<u32, 3>, 2> [Binding 2, Offset 8]",
               "%row = element @grid, 1\n%cell = element %row, 2\n%a: u32 = atomic_increment @one, 1, 0x400\n"
               "%b: u32 = atomic_decrement %cell, 1, 0\n%c: u32 = atomic_load @one, 1, 0\n%out: u32x4 = construct %a, "
               "%b, %c, 0");
    uint32_t words[] = {0, 10, 20, 30, 40, 50, 60, 70};
    expect(text, "lower-atomic-counters(binding=4)", (buffer){6, words, sizeof words},
           (const uint32_t[]){10, 70, 11, 0});
    assert_memory_equal(words, ((const uint32_t[]){0, 11, 20, 30, 40, 50, 60, 69}), sizeof words);
    expect_same(text, "lower-atomic-counters");
}

static void loose_uniforms_follow_std140_in_the_order_of_their_locations(void **state)
{
    (void)state;
    const char *text =
        SHADER(OPENGL,
               "type @S = struct { bool, u32x3 }\nvar @m: UniformConstant matrix<f32x2, 2> [Location 9]\n"
               "var @list: UniformConstant array<@S, 2> [Location 1]\nvar @n: UniformConstant u32 [Location 0]\n"
               "var @preset: UniformConstant array<u32, 2> = (5, 6) [Location 10]",
               "%n = load @n\n%list = load @list\n%flag = extract %list, 1, 0\n%z = extract %list, 1, 1, 2\n"
               "%a = select %flag, %z, 0\n%m = load @m\n%f = extract %m, 1, 1\n%b: u32 = bitcast %f\n"
               "%p = element @preset, 1\n%c = load %p\n%out: u32x4 = construct %n, %a, %b, %c");
    uint32_t words[36];
    for (uint32_t i = 0; i < 36; i++)
        words[i] = 1000 + 4 * i;
    /* n is at 0, the list at 16 with a stride of 32, the matrix at 80, and the preset array at 112. */
    const buffer bound = {1, words, sizeof words};
    expect(text, "uniforms-to-ubo", bound, (const uint32_t[]){1000, 1072, 1100, 6});
    expect(text, "uniforms-to-ubo(initialized)", bound, (const uint32_t[]){1000, 1072, 1100, 1128});
    expect_same(text, "uniforms-to-ubo(initialized)");
}

static void samplers_leave_structs_member_by_member(void **state)
{
    (void)state;
    shale_module *module = test_module(
        SHADER(OPENGL,
               "type @T = image<u32, 2D, sampled>\ntype @S = struct { @T, u32, array<@T, 3> }\n"
               "var @s: UniformConstant array<@S, 2> [Location 0, Binding 4]",
               "%one = element @s, 1\n%first = member %one, 0\n%list = member %one, 2\n%last = element %list, 1\n"
               "%a = load %first\n%b = load %last\n%x: u32x4 = fetch %a, i32x2(0)\n%y: u32x4 = fetch %b, i32x2(0)\n"
               "%out: u32x4 = shuffle %x, %y, 0, 4, 3, 7"),
        "lower-samplers");
    shale_run *run = shale_run_create(module, NULL);
    uint32_t texels[] = {11, 22};
    const shale_slot slots[] = {{0, 4, 1}, {0, 6, 4}};
    for (size_t i = 0; i < 2; i++)
        shale_run_bind_image(run, slots[i],
                             &(shale_image){.data = &texels[i], .size = 4, .format = SHALE_TEXEL_R32_UINT, .width = 1},
                             NULL);
    expect_result(run, (const uint32_t[]){11, 22, 1, 1});
    shale_run_free(run);
    shale_module_free(module);
}

static void push_ranges_are_joined_and_ranked_by_loads_per_byte(void **state)
{
    (void)state;
    shale_module *module = test_module(
        SHADER(VULKAN,
               "type @U = struct [Block] { u32x4 [Offset 0], u32 [Offset 20], array<u32, 4, stride 16> [Offset 64],\n"
               "    matrix<f32x3, 2> [Offset 256, MatrixStride 16, RowMajor] }\n"
               "var @u: Uniform array<@U, 2> [DescriptorSet 1, Binding 3]",
               "%u = element @u, 1\n%p = member %u, 0\n%out = load %p\n%q = member %u, 1\n%i = load %q\n"
               "%list = member %u, 2\n%any = element %list, %i\n%unknown = load %any\n"
               "%m = member %u, 3\n%column = element %m, 1\n%c = load %column\n%r = member @result, 0\n%storage = load "
               "%r\n"
               "loop { %third = element %list, 2\n%hot = load %third\nexit }"),
        NULL);
    shale_info *info = NULL;
    shale_result_free(shale_module_info(module, &info));
    const shale_push_range wanted[] = {{1, 3, 1, 96, 16, 4}, {1, 3, 1, 0, 32, 2}, {1, 3, 1, 256, 48, 1}};
    for (size_t i = 0; i < 3; i++) {
        assert_non_null(info->entry_points[0]->push_ranges[i]);
        assert_memory_equal(info->entry_points[0]->push_ranges[i], &wanted[i], sizeof *wanted);
    }
    assert_null(info->entry_points[0]->push_ranges[3]);
    shale_info_free(info);
    shale_module_free(module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(push_constants_keep_their_offsets),
        cmocka_unit_test(system_values_have_their_documented_places),
        cmocka_unit_test(counters_keep_their_bindings_apart_and_their_offsets),
        cmocka_unit_test(loose_uniforms_follow_std140_in_the_order_of_their_locations),
        cmocka_unit_test(samplers_leave_structs_member_by_member),
        cmocka_unit_test(push_ranges_are_joined_and_ranked_by_loads_per_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
