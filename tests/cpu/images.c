/* Samples, fetches and writes images of many formats, shapes and samplers, on the CPU engine and the interpreter. */
#include "check/random.h"
#include "shale/llvm.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LANES = 32, RESULTS = 5, LAST_FORMAT = 126, MOST_BYTES = 1 << 16 };

typedef struct view {
    const char *dim, *axes, *offset;
    uint32_t height, depth, layers;
} view;

static const view views[] = {{"1D, arrayed", NULL, "i32(-2)", 1, 1, 3},
                             {"2D", "0, 1", "i32x2(1, -3)", 5, 1, 1},
                             {"2D, arrayed", "0, 1", "i32x2(0, 2)", 8, 1, 3},
                             {"3D", "0, 1, 2", "i32x3(1, 0, -1)", 6, 4, 1},
                             {"Cube", "0, 1, 2", NULL, 7, 1, 6},
                             {"Cube, arrayed", "0, 1, 2", NULL, 7, 1, 12}};

static const char head[] = "spirv 1.4\ncapability Shader\n"
                           "entry_point GLCompute @main, \"main\", @index, @data, @texture, @image\n"
                           "var @index: Input u32 [BuiltIn LocalInvocationIndex]\n"
                           "type @Data = struct [Block] { array<f32x4, stride 16> [Offset 0] }\n"
                           "var @data: StorageBuffer @Data [DescriptorSet 0, Binding 0]\n";

/* Each lane has a place and other numbers, which are followed by its results. */
static const char start[] = "func @main() [mode LocalSize 32 1 1] {\n"
                            "%lane = load @index\n%first = imul %lane, 7\n%all = member @data, 0\n"
                            "%p = element %all, %first\n%at = load %p\n"
                            "%second = iadd %first, 1\n%q = element %all, %second\n%more = load %q\n"
                            "%lod = extract %more, 0\n%reference = extract %more, 3\n"
                            "%wide = fmul %at, f32x4(4.0)\n%place: i32x4 = f2s %wide\n%level: i32 = f2s %lod\n"
                            "%small = fmul %more, f32x4(0.1)\n"
                            "%t = load @texture\n%plain: @Image = image %t\n%storage = load @image\n";

#define PUT(...) (length += (size_t)snprintf(text + length, sizeof text - length, __VA_ARGS__))

static shale_module *make_shader(const view *v, const char *type)
{
    char text[4096];
    size_t length = 0;
    PUT("%stype @Image = image<%s, %s, sampled>\n", head, type, v->dim);
    PUT("var @texture: UniformConstant sampled_image<@Image> [DescriptorSet 0, Binding 1]\n");
    PUT("var @image: UniformConstant image<%s, %s, storage> [DescriptorSet 0, Binding 2]\n%s", type, v->dim, start);
    if (v->axes)
        PUT("%%across = shuffle %%small, %%small, %s\n%%down = fmul %%across, %%across\n", v->axes);
    else
        PUT("%%across = extract %%small, 1\n%%down = extract %%small, 2\n");
    PUT("%%r0 = sample_lod %%t, %%at, lod: %%lod%s%s\n", v->offset ? ", offset: " : "", v->offset ? v->offset : "");
    PUT("%%r1 = sample_lod %%t, %%at, ddx: %%across, ddy: %%down\n");
    PUT(v->axes && v->depth == 1 ? "%%r2 = gather %%t, %%at, component: 1\n" : "%%r2 = copy %%r1\n");
    PUT(v->offset ? "%%r3 = fetch %%plain, %%place, lod: %%level\n" : "%%r3 = copy %%r1\n");
    if (*type == 'f' && v->depth == 1)
        PUT("%%passes: f32 = sample_lod %%t, %%at, comparator: %%reference, lod: %%lod\n%%r4 = insert %%passes, %%r1, "
            "0\n");
    else
        PUT("%%r4 = copy %%r1\n");
    for (int i = 0; i < RESULTS; i++) {
        PUT("%%i%d = iadd %%first, %d\n%%p%d = element %%all, %%i%d\n", i, 2 + i, i, i);
        PUT("%%f%d: f32x4 = %s %%r%d\nstore %%p%d, %%f%d\n", i, *type == 'f' ? "copy" : "s2f", i, i, i);
    }
    PUT(*type == 'f' ? "%%texel = copy %%more\n"
                     : "%%large = fmul %%more, f32x4(90.0)\n%%texel: i32x4 = f2s %%large\n");
    PUT("image_write %%storage, %%place, texel: %%texel\n}\n");
    shale_module *module = NULL;
    shale_result *result = shale_module_read(text, length, NULL, &module);
    if (shale_result_status(result) != SHALE_OK) {
        printf("%s\n%s\n", text, shale_result_message(result));
        exit(1);
    }
    shale_result_free(result);
    return module;
}

static float number(ir_random *random, float low, float high)
{
    return low + (high - low) * (float)ir_random_below(random, 1 << 20) * 0x1p-20F;
}

static shale_sampler make_sampler(ir_random *random)
{
    shale_sampler s = {.max_lod = 2.5F, .border = {1, 0, 2, -1}};
    s.mag_filter = (shale_filter)ir_random_below(random, 2);
    s.min_filter = (shale_filter)ir_random_below(random, 2);
    s.mip_filter = (shale_filter)ir_random_below(random, 2);
    s.compare = (shale_compare)ir_random_below(random, 8);
    s.lod_bias = number(random, -0.5F, 0.5F);
    for (int axis = 0; axis < 3; axis++)
        s.address[axis] = (shale_address_mode)ir_random_below(random, 5);
    return s;
}

typedef struct outcome {
    float data[LANES][2 + RESULTS][4];
    uint8_t written[MOST_BYTES];
} outcome;

static shale_status run_one(shale_run *run, shale_image image, const shale_sampler *sampler, outcome *o)
{
    shale_run_bind_buffer(run, (shale_slot){0, 0, 0}, o->data, sizeof o->data);
    shale_run_bind_image(run, (shale_slot){0, 1, 0}, &image, sampler);
    image.data = o->written;
    shale_run_bind_image(run, (shale_slot){0, 2, 0}, &image, NULL);
    return shale_run_dispatch(run, (const uint32_t[]){1, 1, 1}, NULL);
}

/* Gives -1 if the format does not suit the shader, and otherwise whether the engine differs. */
static int try_format(shale_run *const runs[3], const view *v, shale_texel_format format, ir_random *random)
{
    static uint8_t texels[MOST_BYTES];
    static outcome given, expected, found;
    shale_image image = {texels, 0, format, 7, v->height, v->depth, v->layers, 1 + ir_random_below(random, 3), 1};
    image.size = shale_image_size(&image);
    if (!image.size)
        return -1;
    double rgba[4];
    for (size_t i = 0; shale_image_get_texel(&image, i, rgba); i++) {
        for (int k = 0; k < 4; k++)
            rgba[k] = number(random, -0.6F, 1.1F) * (i % 3 ? 1.F : 30.F);
        shale_image_set_texel(&image, i, rgba);
    }
    for (int i = 0; i < LANES * 8; i++)
        given.data[i / 8][i / 4 % 2][i % 4] = i % 8 < 4 ? number(random, -1.2F, 2.2F) : number(random, -0.7F, 2.7F);
    shale_sampler sampler = make_sampler(random);
    expected = given;
    if (run_one(runs[0], image, &sampler, &expected) != SHALE_OK)
        return -1;
    for (int engine = 1; engine < 3; engine++) {
        found = given;
        bool differs = run_one(runs[engine], image, &sampler, &found) != SHALE_OK;
        differs |= memcmp(expected.written, found.written, image.size) != 0;
        for (int i = 0; !differs && i < LANES * (2 + RESULTS) * 4; i++) {
            int lane = i / 4 / (2 + RESULTS);
            int result = i / 4 % (2 + RESULTS);
            float a = expected.data[lane][result][i % 4];
            float b = found.data[lane][result][i % 4];
            differs = !(fabsf(a - b) <= 2e-4F + 1e-5F * fabsf(a));
            if (differs)
                printf("result %d of lane %d is %g, not %g\n", result - 2, lane, b, a);
        }
        if (differs) {
            printf("%s, format %u, engine %d differs. %s\n", v->dim, format, engine, shale_run_message(runs[engine]));
            return 1;
        }
    }
    return 0;
}

int main(void)
{
    ir_random random = {1};
    int tried = 0;
    int failures = 0;
    for (size_t i = 0; i < 2 * sizeof views / sizeof *views; i++) {
        shale_module *module = make_shader(&views[i / 2], i % 2 ? "i32" : "f32");
        shale_run *runs[3];
        /* Four lanes take the code that needs no AVX2. */
        for (uint32_t k = 0; k < 3; k++) {
            runs[k] = shale_run_create(module, NULL);
            shale_llvm_options options = {sizeof options, .subgroup_size = k == 1 ? 4 : 16};
            failures += k && shale_llvm_compile_run(runs[k], &options, 1) != SHALE_OK;
        }
        for (shale_texel_format format = 1; format <= LAST_FORMAT; format++) {
            int verdict = try_format(runs, &views[i / 2], format, &random);
            tried += verdict >= 0;
            failures += verdict > 0;
        }
        for (int k = 0; k < 3; k++)
            shale_run_free(runs[k]);
        shale_module_free(module);
    }
    printf("%d images, %d failures\n", tried, failures);
    return failures || tried < LAST_FORMAT * (int)(sizeof views / sizeof *views);
}
