/* Texel formats, addressing and sampling, against values worked out from the Vulkan specification. */
#include "interp/image.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define assert_near(a, b) assert_true(fabs((a) - (b)) < 1e-6)

static const shale_sampler nearest = {.max_lod = 100};
static const shale_sampler linear = {SHALE_FILTER_LINEAR, SHALE_FILTER_LINEAR, SHALE_FILTER_LINEAR, .max_lod = 100};

/* A float image whose every texel holds its own index. */
typedef struct counting {
    float texels[256];
    shale_image image;
    ir_image_view view;
} counting;

static const ir_image_view *count(counting *c, uint32_t dim, bool arrayed, shale_image shape)
{
    for (int i = 0; i < 256; i++)
        c->texels[i] = (float)i;
    c->image = shape;
    c->image.data = c->texels;
    c->image.size = sizeof c->texels;
    c->image.format = SHALE_TEXEL_R32_SFLOAT;
    c->view = (ir_image_view){&c->image, dim, arrayed};
    assert_null(ir_image_problem(&c->view));
    return &c->view;
}

#define SAMPLE(view, sampler, ...) ir_image_sample(view, sampler, &(ir_sample_request){__VA_ARGS__}).f[0]

static void names_have_vulkans_numbers(void **state)
{
    (void)state;
    assert_int_equal(shale_texel_format_named("R8G8B8A8_SRGB"), 43);
    assert_int_equal(shale_texel_format_named("r16g16_sfloat"), 83);
    assert_int_equal(shale_texel_format_named("A2B10G10R10_UINT_PACK32"), 68);
    assert_int_equal(shale_texel_format_named("X8_D24_UNORM_PACK32"), 125);
    assert_int_equal(shale_texel_format_named("R64_SINT"), ir_texel_format_from_spirv(SpvImageFormatR64i));
    assert_int_equal(shale_texel_format_named("R32_UNORM"), 0);
    assert_int_equal(shale_texel_format_named("R8_UINT_"), 0);
    assert_int_equal(shale_texel_format_named(""), 0);
}

static void texels_have_the_specified_bits(void **state)
{
    (void)state;
    static const struct {
        const char *format;
        double rgba[4];
        uint32_t bits;
    } cases[] = {
        {"R8G8B8A8_UNORM", {1, 0.2, -3, 7}, 0xff0033ff},
        {"B8G8R8A8_UNORM", {1, 0.2, NAN, 0}, 0x00ff3300},
        {"R8G8B8A8_SRGB", {0.5, 0.001, 1, 0.2}, 0x33ff03bc},
        {"R8G8_SNORM", {-2, 1}, 0x7f81},
        {"R8G8_SINT", {-200, 200}, 0x7f80},
        {"R16G16_SFLOAT", {1, -2}, 0xc0003c00},
        {"R5G6B5_UNORM_PACK16", {1, 0, 0}, 0xf800},
        {"A2B10G10R10_UINT_PACK32", {1, 2, 5000, 2}, 0xbff00801},
        {"B10G11R11_UFLOAT_PACK32", {1, 1e9, 0.5}, 0x703dfbc0},
        {"B10G11R11_UFLOAT_PACK32", {0x1p-20, -1, INFINITY}, 0xf8000001},
        {"E5B9G9R9_UFLOAT_PACK32", {1, 0.5, 0}, 0x80010100},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        uint32_t bits = 0;
        shale_image image = {&bits, sizeof bits, shale_texel_format_named(cases[i].format), .width = 1};
        assert_true(shale_image_set_texel(&image, 0, cases[i].rgba));
        assert_int_equal(bits, cases[i].bits);
        assert_false(shale_image_set_texel(&image, 1, cases[i].rgba));
    }
}

static void every_format_keeps_its_own_values(void **state)
{
    (void)state;
    uint32_t seed = 1;
    for (shale_texel_format format = 1; format <= SHALE_TEXEL_D32_SFLOAT; format++) {
        assert_in_range(ir_texel_size(format), 1, 32);
        for (int round = 0; round < 50; round++) {
            uint8_t bytes[32];
            for (int i = 0; i < 32; i++) {
                seed = seed * 1664525 + 1013904223;
                bytes[i] = (uint8_t)(seed >> 24);
            }
            ir_texel before = ir_texel_decode(format, bytes);
            ir_texel_encode(format, &before, bytes);
            ir_texel after = ir_texel_decode(format, bytes);
            for (int c = 0; c < 4; c++)
                if (ir_texel_class_of(format) != IR_TEXEL_FLOAT || !isnan(before.f[c]))
                    assert_int_equal(before.u[c], after.u[c]);
        }
    }
}

static void bad_descriptions_are_refused(void **state)
{
    (void)state;
    uint8_t data[64];
    shale_image image = {data, sizeof data, SHALE_TEXEL_R32_UINT, .width = 4, .height = 4};
    assert_null(ir_image_problem(&(ir_image_view){&image, SpvDim2D, false}));
    assert_non_null(ir_image_problem(&(ir_image_view){&image, SpvDim1D, false}));
    assert_non_null(ir_image_problem(&(ir_image_view){&image, SpvDimCube, false}));
    image.levels = 3;
    assert_int_equal(shale_image_size(&image), 84);
    assert_non_null(ir_image_problem(&(ir_image_view){&image, SpvDim2D, false}));
    image.levels = 4;
    assert_int_equal(shale_image_size(&image), 0);
    image.width = image.height = image.depth = UINT32_MAX;
    assert_int_equal(shale_image_size(&image), 0);
}

static void texels_lie_in_the_documented_order(void **state)
{
    (void)state;
    counting c;
    const ir_image_view *view =
        count(&c, SpvDim2D, true, (shale_image){.width = 4, .height = 2, .layers = 3, .levels = 2});
    assert_ptr_equal(ir_image_address(view, &(ir_texel_position){{3, 1, 2}, 0, 0}), &c.texels[23]);
    assert_ptr_equal(ir_image_address(view, &(ir_texel_position){{1, 0, 1}, 1, 0}), &c.texels[27]);
    assert_null(ir_image_address(view, &(ir_texel_position){{2, 0, 0}, 1, 0}));
    assert_null(ir_image_address(view, &(ir_texel_position){{0, 0, 3}, 0, 0}));
    assert_null(ir_image_address(view, &(ir_texel_position){{0, 0, 0}, 2, 0}));
    uint32_t size[4];
    assert_true(ir_image_query_size(view, 1, size));
    assert_memory_equal(size, ((uint32_t[]){2, 1, 3, 0}), sizeof size);

    view = count(&c, SpvDim2D, false, (shale_image){.width = 2, .height = 2, .samples = 4});
    assert_ptr_equal(ir_image_address(view, &(ir_texel_position){{1, 1}, 0, 2}), &c.texels[14]);
    ir_texel texel;
    assert_false(ir_image_read(view, &(ir_texel_position){{1, 1}, 0, 4}, &texel));
    assert_true(texel.f[0] == 0 && texel.f[3] == 1);
}

static void address_modes_wrap(void **state)
{
    (void)state;
    static const int expected[5][8] = {{2, 3, 0, 1, 2, 3, 0, 1},
                                       {1, 0, 0, 1, 2, 3, 3, 2},
                                       {0, 0, 0, 1, 2, 3, 3, 3},
                                       {9, 9, 0, 1, 2, 3, 9, 9},
                                       {1, 0, 0, 1, 2, 3, 3, 3}};
    counting c;
    const ir_image_view *view = count(&c, SpvDim1D, false, (shale_image){.width = 4});
    for (int mode = 0; mode < 5; mode++) {
        shale_sampler sampler = {.address = {(shale_address_mode)mode}, .border = {9}};
        for (int i = 0; i < 8; i++) {
            assert_near(SAMPLE(view, &sampler, .coordinate = {(i - 1.5) / 4}), expected[mode][i]);
            assert_near(SAMPLE(view, &sampler, .coordinate = {0.1}, .offset = {i - 2}), expected[mode][i]);
        }
        assert_true(isfinite(SAMPLE(view, &sampler, .coordinate = {INFINITY}, .lod = NAN)));
    }
}

static void linear_filters_blend(void **state)
{
    (void)state;
    counting c;
    const ir_image_view *view = count(&c, SpvDim3D, false, (shale_image){.width = 2, .height = 2, .depth = 2});
    assert_near(SAMPLE(view, &linear, .coordinate = {0.5, 0.375, 0.625}), 0.5 + 2 * 0.25 + 4 * 0.75);
    shale_sampler by_texel = linear;
    by_texel.unnormalized = true;
    view = count(&c, SpvDim2D, true, (shale_image){.width = 2, .height = 2, .layers = 4});
    assert_near(SAMPLE(view, &by_texel, .coordinate = {1, 1.5, 2.5}), 8 + 2.5);
    assert_near(SAMPLE(view, &by_texel, .coordinate = {0.5, 0.5, 99}), 12);
}

static void gradients_choose_the_level(void **state)
{
    (void)state;
    counting c;
    const ir_image_view *view = count(&c, SpvDim2D, false, (shale_image){.width = 4, .height = 4, .levels = 3});
    assert_near(SAMPLE(view, &nearest, .has_gradients = true, .dy = {0.3, 0.4}), 16);
    assert_near(SAMPLE(view, &nearest, .has_gradients = true, .dx = {0.5}, .bias = 1), 20);
    assert_near(SAMPLE(view, &nearest, .has_gradients = true, .has_min_lod = true, .min_lod = 1), 16);
    assert_near(SAMPLE(view, &nearest, .lod = 0.5), 0);
    assert_near(SAMPLE(view, &linear, .coordinate = {0.25, 0.25}, .lod = 1.25), 17);
    double lod[2];
    ir_image_query_lod(view, &linear, &(ir_sample_request){.has_gradients = true, .dx = {4}}, lod);
    assert_true(lod[0] == 2 && lod[1] == 4);
}

static void gather_and_comparison_see_four_texels(void **state)
{
    (void)state;
    counting c;
    const ir_image_view *view = count(&c, SpvDim2D, false, (shale_image){.width = 4, .height = 4});
    ir_sample_request request = {.coordinate = {0.5, 0.5}};
    ir_texel four = ir_image_gather(view, &nearest, &request, 0, NULL);
    assert_memory_equal(four.f, ((double[]){9, 10, 6, 5}), sizeof four);
    four = ir_image_gather(view, &nearest, &request, 0, (const int32_t[]){0, 0, -1, -1, 2, 0, 0, 2});
    assert_memory_equal(four.f, ((double[]){5, 0, 7, 13}), sizeof four);

    shale_sampler shadow = linear;
    shadow.compare = SHALE_COMPARE_LESS;
    assert_near(SAMPLE(view, &shadow, .coordinate = {0.5, 0.5}, .has_reference = true, .reference = 5), 0.75);
}

static void cubes_are_seamless(void **state)
{
    (void)state;
    counting c;
    const ir_image_view *view = count(&c, SpvDimCube, true, (shale_image){.width = 2, .height = 2, .layers = 12});
    assert_near(SAMPLE(view, &nearest, .coordinate = {1, 0.5, -0.5}), 1);
    assert_near(SAMPLE(view, &nearest, .coordinate = {0.5, -1, 0.5, 1}), 24 + 13);
    assert_near(SAMPLE(view, &linear, .coordinate = {1, 1, 1}), (0 + 11 + 17) / 3.0);

    /* The value is continuous across every edge: tipping the direction to either face gives the same. */
    for (int axis = 0; axis < 3; axis++) {
        for (int signs = 0; signs < 4; signs++) {
            double side[2];
            for (int tip = 0; tip < 2; tip++) {
                ir_sample_request request = {0};
                request.coordinate[axis] = 0.3;
                request.coordinate[(axis + 1) % 3] = (signs & 1 ? -1 : 1) * (tip ? 1 + 1e-9 : 1 - 1e-9);
                request.coordinate[(axis + 2) % 3] = signs & 2 ? -1 : 1;
                side[tip] = ir_image_sample(view, &linear, &request).f[0];
            }
            assert_near(side[0], side[1]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_have_vulkans_numbers),
        cmocka_unit_test(texels_have_the_specified_bits),
        cmocka_unit_test(every_format_keeps_its_own_values),
        cmocka_unit_test(bad_descriptions_are_refused),
        cmocka_unit_test(texels_lie_in_the_documented_order),
        cmocka_unit_test(address_modes_wrap),
        cmocka_unit_test(linear_filters_blend),
        cmocka_unit_test(gradients_choose_the_level),
        cmocka_unit_test(gather_and_comparison_see_four_texels),
        cmocka_unit_test(cubes_are_seamless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
