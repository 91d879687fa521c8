/* Texture lowerings that depend on the sampler or change results: against the specification, and the interpreter's
 * sampler. */
#include "shale/run.h"
#include "support/shaders.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/* Each invocation turns its vector %in into %out. */
#define SHADER(type, body)                                                                               \
    "capability Shader\nentry_point GLCompute @main, \"main\", @index\n"                                 \
    "var @index: Input u32 [BuiltIn LocalInvocationIndex]\n"                                             \
    "type @Data = struct [BufferBlock] { array<f32x4, stride 16> [Offset 0] }\n"                         \
    "var @data: Uniform @Data [DescriptorSet 0, Binding 0]\n"                                            \
    "var @t: UniformConstant " type " [DescriptorSet 0, Binding 1]\n"                                    \
    "func @main() [mode LocalSize 64 1 1] {\n"                                                           \
    "%i = load @index\n%all = member @data, 0\n%own = element %all, %i\n%in = load %own\n%t = load @t\n" \
    "%xy: f32x2 = shuffle %in, %in, 0, 1\n%xyz: f32x3 = shuffle %in, %in, 0, 1, 2\n"                     \
    "%z = extract %in, 2\n%w = extract %in, 3\n%at: i32x2 = f2s %xy\n%k: i32 = f2s %z\n" body            \
    "\nstore %own, %out\n}\n"

#define PLAIN "sampled_image<image<f32, 2D, sampled>>"
#define SHADOW(sources) \
    SHADER(PLAIN,       \
           "%d: f32 = sample_lod %t, %xy, comparator: %z, lod: %w" sources "\n%out: f32x4 = construct %d, %d, %d, %d")

enum { INVOCATIONS = 64, TEXELS = 2048 };

typedef struct scene {
    float data[INVOCATIONS][4];
    float texels[TEXELS][4];
    shale_image image;
    shale_sampler sampler;
    size_t undefined; /* Bytes of the data, after a run. */
} scene;

static float random_float(uint32_t *seed)
{
    *seed = *seed * 1664525U + 1013904223U;
    return (float)(*seed >> 8) / (1 << 24);
}

/* Texels lie from 0 to 1, and inputs from `low` to `high`. */
static scene random_scene(float low, float high)
{
    scene s = {.image = {.format = SHALE_TEXEL_R32G32B32A32_SFLOAT, .width = 8, .height = 8, .levels = 3},
               .sampler.max_lod = 16};
    uint32_t seed = 1;
    for (size_t i = 0; i < TEXELS; i++) {
        for (size_t channel = 0; channel < 4; channel++) {
            s.texels[i][channel] = random_float(&seed);
            s.data[i % INVOCATIONS][channel] = low + (high - low) * random_float(&seed);
        }
    }
    return s;
}

/* Two by two texels, whose channels count from 0 to 15. Every input is the middle. */
static scene counting_scene(void)
{
    scene s = random_scene(0.5F, 0.5F);
    s.image = (shale_image){.format = SHALE_TEXEL_R32G32B32A32_SFLOAT, .width = 2, .height = 2};
    for (size_t i = 0; i < 16; i++)
        s.texels[i / 4][i % 4] = (float)i;
    return s;
}

static scene run(scene s, const char *text, const char *pass)
{
    shale_module *module = test_module(text, pass);
    shale_run *r = shale_run_create(module, NULL);
    s.image.data = s.texels;
    s.image.size = sizeof s.texels;
    shale_run_bind_buffer(r, (shale_slot){0}, s.data, sizeof s.data);
    shale_run_bind_image(r, (shale_slot){.binding = 1}, &s.image, &s.sampler);
    if (shale_run_dispatch(r, (const uint32_t[]){1, 1, 1}, NULL) != SHALE_OK)
        fail_msg("%s", shale_run_message(r));
    s.undefined = shale_run_undefined_bytes(r, s.data, sizeof s.data, NULL);
    shale_run_free(r);
    shale_module_free(module);
    return s;
}

static void expect_vector(const float *got, const float *wanted)
{
    for (size_t i = 0; i < 4; i++)
        if (!(got[i] - wanted[i] < 1e-4F && wanted[i] - got[i] < 1e-4F))
            fail_msg("channel %zu is %g, not %g", i, (double)got[i], (double)wanted[i]);
}

#define EXPECT(vector, ...) expect_vector(vector, (const float[]){__VA_ARGS__})

/* The lowered shader's sampler fails every comparison, so it cannot be what compares. */
static void expect_same(scene s, const char *text, const char *pass)
{
    const scene before = run(s, text, NULL);
    s.sampler.compare = SHALE_COMPARE_NEVER;
    const scene after = run(s, text, pass);
    assert_int_equal(before.undefined + after.undefined, 0);
    for (size_t i = 0; i < INVOCATIONS; i++)
        expect_vector(after.data[i], before.data[i]);
}

static void swizzles_apply_to_samples_fetches_and_gathers(void **state)
{
    (void)state;
    const char *pass = "lower-tex(r=b, g=zero, b=one, a=r)";
    const scene s = counting_scene();
    EXPECT(run(s, SHADER(PLAIN, "%out: f32x4 = sample_lod %t, %xy, lod: 0.0"), pass).data[0], 14, 0, 1, 12);
    EXPECT(run(s, SHADER("image<f32, 2D, sampled>", "%out: f32x4 = fetch %t, i32x2(1, 0)"), pass).data[0], 6, 0, 1, 4);
    /* A gather goes round from the bottom left texel. */
    EXPECT(run(s, SHADER(PLAIN, "%out: f32x4 = gather %t, %xy, component: 0"), pass).data[0], 10, 14, 6, 2);
    EXPECT(run(s, SHADER(PLAIN, "%out: f32x4 = gather %t, %xy, component: 2"), pass).data[0], 1, 1, 1, 1);
    EXPECT(run(s, SHADER(PLAIN, "%c = iadd %k, 3\n%out: f32x4 = gather %t, %xy, component: %c"), pass).data[0], 8, 12,
           4, 0);
    EXPECT(run(s, SHADOW(""), "lower-tex(r=a)").data[0], 1, 1, 1, 1);
}

static void a_binding_limits_the_pass_to_one_texture(void **state)
{
    (void)state;
    const char *text = SHADER(PLAIN, "%out: f32x4 = sample_lod %t, %xy, lod: 0.0");
    EXPECT(run(counting_scene(), text, "lower-tex(r=g, binding=1)").data[0], 13, 13, 14, 15);
    EXPECT(run(counting_scene(), text, "lower-tex(r=g, binding=2)").data[0], 12, 13, 14, 15);
    EXPECT(run(counting_scene(), text, "lower-tex(r=g, dims=3d|cube)").data[0], 12, 13, 14, 15);
}

static void each_function_compares_the_reference_with_the_texel(void **state)
{
    (void)state;
    static const char *const names[] = {"never",   "less",      "equal",         "less_equal",
                                        "greater", "not_equal", "greater_equal", "always"};
    scene s = counting_scene();
    s.data[0][2] = 8;
    for (uint32_t op = 0; op < 8; op++) {
        char pass[64];
        (void)snprintf(pass, sizeof pass, "lower-tex(compare=%s)", names[op]);
        /* The texels are 8, 12, 4 and 0. VkCompareOp has a bit each for less, equal and greater. */
        EXPECT(run(s, SHADER(PLAIN, "%out: f32x4 = gather %t, %xy, comparator: %z"), pass).data[0],
               (float)(op >> 1 & 1), (float)(op & 1), (float)(op >> 2), (float)(op >> 2));
    }
    EXPECT(run(s, SHADER(PLAIN, "%out: f32x4 = gather %t, %xy, comparator: %z"),
               "lower-tex(compare=less, clamp_reference)")
               .data[0],
           1, 1, 1, 0);
}

static void comparisons_come_before_the_filter(void **state)
{
    (void)state;
    scene s = counting_scene();
    s.data[0][2] = 10;
    EXPECT(run(s, SHADOW(""), "lower-tex(compare=less, linear)").data[0], 0.25F, 0.25F, 0.25F, 0.25F);

    s = random_scene(-0.25F, 1.5F);
    s.sampler.compare = SHALE_COMPARE_LESS;
    expect_same(s, SHADOW(""), "lower-tex(compare=less)");
    s.sampler.mag_filter = s.sampler.min_filter = SHALE_FILTER_LINEAR;
    s.sampler.address[1] = SHALE_ADDRESS_MIRRORED_REPEAT;
    expect_same(s, SHADOW(", const_offset: i32x2(1, -2)"), "lower-tex(compare=less, linear)");
    s.sampler.mip_filter = SHALE_FILTER_LINEAR;
    expect_same(s, SHADOW(", const_offset: i32x2(1, -2)"),
                "lower-tex(compare=less, linear, linear_levels, offsets=sample)");
}

static void offsets_count_texels_of_the_level_that_is_read(void **state)
{
    (void)state;
    const char *text = SHADER(PLAIN, "%out: f32x4 = sample_lod %t, %xy, lod: %w, const_offset: i32x2(3, -1)");
    scene s = random_scene(-1, 3);
    expect_same(s, text, "lower-tex(offsets=sample)");
    s.sampler.mag_filter = s.sampler.min_filter = SHALE_FILTER_LINEAR;
    expect_same(s, text, "lower-tex(offsets=sample)");
    s.sampler.mip_filter = SHALE_FILTER_LINEAR;
    expect_same(s, text, "lower-tex(offsets=sample, linear_levels)");
}

static void explicit_levels_still_get_the_samplers_bias_and_limits(void **state)
{
    (void)state;
    scene s = random_scene(-0.5F, 0.5F);
    s.sampler =
        (shale_sampler){.mip_filter = SHALE_FILTER_LINEAR, .lod_bias = -0.5F, .min_lod = 0.25F, .max_lod = 1.5F};
    expect_same(s, SHADER(PLAIN, "%d: f32x2 = construct %z, %w\n%out: f32x4 = sample_lod %t, %xy, ddx: %d, ddy: %xy"),
                "lower-tex(lod=derivatives)");
}

static void cubes_keep_their_faces_layers_and_levels(void **state)
{
    (void)state;
#define CUBES "sampled_image<image<f32, Cube, arrayed, sampled>>"
    scene s = random_scene(-1, 2);
    s.image.layers = 12;
    s.sampler.mip_filter = SHALE_FILTER_LINEAR;
    expect_same(
        s, SHADER(CUBES, "%out: f32x4 = sample_lod %t, %in, ddx: f32x3(0.5, 0.1, -0.3), ddy: f32x3(0.0, 0.7, 0.2)"),
        "lower-cube-to-array");
    /* On the very edge of a face, which a repeating sampler must not wrap. */
    expect_same(s, SHADER(CUBES, "%out: f32x4 = sample_lod %t, f32x4(1.0, -1.0, 1.0, 7.0), lod: 0.0"),
                "lower-cube-to-array");
    EXPECT(run(s,
               SHADER("image<f32, Cube, arrayed, sampled>",
                      "%size: i32x3 = image_size_lod %t, 1\n%f: f32x3 = s2f %size\n%out: f32x4 = construct %f, 0.0"),
               "lower-cube-to-array")
               .data[0],
           4, 4, 2, 0);
#undef CUBES
}

static void set_inputs(scene *s, size_t i, float x, float y, float z)
{
    memcpy(s->data[i], (const float[]){x, y, z, 0}, sizeof s->data[i]);
}

static void reads_outside_an_image_give_zero(void **state)
{
    (void)state;
    scene s = random_scene(-3, 9);
    set_inputs(&s, 0, 3, 3, 1);
    set_inputs(&s, 1, 4, 3, 1);
    set_inputs(&s, 2, 0, 0, 3);
    set_inputs(&s, 3, -1, 0, 0);
    const char *text = SHADER("image<f32, 2D, sampled>", "%out: f32x4 = fetch %t, %at, lod: %k");
    assert_int_not_equal(run(s, text, NULL).undefined, 0);
    scene after = run(s, text, "legalize-image-access");
    assert_int_equal(after.undefined, 0);
    expect_vector(after.data[0], s.texels[8 * 8 + 15]);
    for (size_t i = 1; i < 4; i++)
        EXPECT(after.data[i], 0, 0, 0, 0);

    s.image = (shale_image){.format = SHALE_TEXEL_R32_SFLOAT, .width = 4, .height = 4, .samples = 2};
    after =
        run(s, SHADER("image<f32, 2D, multisampled, storage, R32f>", "%out: f32x4 = image_read %t, %at, sample: %k"),
            "legalize-image-access");
    assert_int_equal(after.undefined, 0);
    EXPECT(after.data[0], s.texels[7][3], 0, 0, 1);
    EXPECT(after.data[2], 0, 0, 0, 1);
}

static void writes_and_atomics_outside_an_image_do_nothing(void **state)
{
    (void)state;
    scene s = random_scene(-9, -2);
    set_inputs(&s, 0, 1, 1, 5);
    set_inputs(&s, 1, 1, 1, 6);
    s.image = (shale_image){.format = SHALE_TEXEL_R32_UINT, .width = 2, .height = 2, .layers = 6};
    uint32_t words[24];
    for (uint32_t i = 0; i < 24; i++)
        words[i] = 100 + i;
    memcpy(s.texels, words, sizeof words);
    const scene after =
        run(s,
            SHADER("image<u32, Cube, storage, R32ui>",
                   "%to: i32x3 = construct %at, %k\nimage_write %t, %to, texel: u32x4(7)\n"
                   "%p: ptr<Image, u32> = texel_pointer @t, %to, 0\n%old: u32 = atomic_iadd %p, 1, 0, 2\n"
                   "%f: f32 = u2f %old\n%out: f32x4 = construct %f, %f, %f, %f"),
            "legalize-image-access");
    assert_int_equal(after.undefined, 0);
    EXPECT(after.data[0], 7, 7, 7, 7);
    EXPECT(after.data[1], 0, 0, 0, 0);
    words[23] = 9;
    assert_memory_equal(after.texels, words, sizeof words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(swizzles_apply_to_samples_fetches_and_gathers),
        cmocka_unit_test(a_binding_limits_the_pass_to_one_texture),
        cmocka_unit_test(each_function_compares_the_reference_with_the_texel),
        cmocka_unit_test(comparisons_come_before_the_filter),
        cmocka_unit_test(offsets_count_texels_of_the_level_that_is_read),
        cmocka_unit_test(explicit_levels_still_get_the_samplers_bias_and_limits),
        cmocka_unit_test(cubes_keep_their_faces_layers_and_levels),
        cmocka_unit_test(reads_outside_an_image_give_zero),
        cmocka_unit_test(writes_and_atomics_outside_an_image_do_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
