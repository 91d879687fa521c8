/* The passes that are meant to change results, against values worked out from the OpenGL and Vulkan specifications. */
#include "api/registry.h"
#include "interp/interp.h"
#include "ir/io.h"
#include "ir/validate.h"
#include "text/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { COUNT = 4, UNTOUCHED = -99, MOST_BINDINGS = 8 };

typedef float vectors[COUNT][4];

/* A shader runs on four vertices, on a picture of 2 by 2 pixels, or in two workgroups. */
typedef struct scene {
    const char *text, *pass;
    ir_binding bindings[MOST_BINDINGS];
    uint32_t output;
} scene;

typedef struct job {
    ir_context context;
    const scene *scene;
    const char *before, *after;
    vectors result;
} job;

#define VALUES(type, ...) .data = (type[]){__VA_ARGS__}, .size = sizeof((type[]){__VA_ARGS__})
#define INPUT(location, ...)                                                          \
    {                                                                                 \
        .kind = IR_BIND_INPUT, .slot.binding = (location), VALUES(float, __VA_ARGS__) \
    }
#define BUILT_IN(number, ...)                                                                        \
    {                                                                                                \
        .kind = IR_BIND_INPUT, .slot.binding = SHALE_BUILT_IN(number), VALUES(uint32_t, __VA_ARGS__) \
    }
#define STATE(...)                                                            \
    {                                                                         \
        .kind = IR_BIND_BUFFER, .slot = {1, 2, 0}, VALUES(float, __VA_ARGS__) \
    }
#define TEXTURE(number, across, down, ...)                                                                \
    {                                                                                                     \
        .kind = IR_BIND_IMAGE, .slot = {1, number, 0}, .has_image = true, .has_sampler = true, .image = { \
            VALUES(float, __VA_ARGS__),                                                                   \
            .format = SHALE_TEXEL_R32G32B32A32_SFLOAT,                                                    \
            .width = (across),                                                                            \
            .height = (down),                                                                             \
            .depth = 1,                                                                                   \
            .layers = 1,                                                                                  \
            .levels = 1,                                                                                  \
            .samples = 1                                                                                  \
        }                                                                                                 \
    }
#define EXPECT(scene, ...) expect(scene, (const float[COUNT * 4]){__VA_ARGS__})
#define NOTHING UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED

#define FRAGMENT(modes, interface, globals, body)                                               \
    "capability Shader\nentry_point Fragment @main, \"main\", @out" interface "\n" globals "\n" \
    "var @out: Output f32x4 [Location 0]\nfunc @main() [" modes "] {\n" body "\n}\n"
#define UPPER "mode OriginUpperLeft"
#define COLOR_SHADER \
    FRAGMENT(UPPER, ", @color", "var @color: Input f32x4 [Location 0]", "%c = load @color\nstore @out, %c")

static void run_pass(ir_module *m, const char *text)
{
    if (!text)
        return;
    ir_pass_call call = ir_parse_pass_call(m->context, text);
    ir_call_pass(m, call.pass, call.values, &(ir_pass_options){0});
    ir_validate(m, SHALE_ERROR_INTERNAL, text);
}

static void run_scene(void *argument)
{
    job *j = argument;
    const scene *s = j->scene;
    ir_module *m = ir_parse(&j->context, s->text, strlen(s->text));
    run_pass(m, j->before);
    run_pass(m, s->pass);
    run_pass(m, j->after);
    ir_run run = ir_run_start(&j->context, m);
    for (uint32_t i = 0; i < MOST_BINDINGS; i++)
        if (s->bindings[i].data || s->bindings[i].has_image)
            ir_run_bind(&run, &s->bindings[i]);
    ir_id entry = ir_run_find_entry_point(m, NULL);
    uint32_t stage = ir_literal(m, entry, 0);
    bool is_buffer = stage == SpvExecutionModelGLCompute || s->output == UINT32_MAX;
    ir_run_bind(&run, &(ir_binding){is_buffer ? IR_BIND_BUFFER : IR_BIND_OUTPUT,
                                    {0, is_buffer ? 0 : s->output, 0},
                                    .data = j->result,
                                    .size = sizeof j->result});
    if (stage == SpvExecutionModelFragment)
        ir_run_draw(&run, entry, 2, 2);
    else if (stage == SpvExecutionModelVertex)
        ir_run_vertices(&run, entry, COUNT);
    else if (stage == SpvExecutionModelGeometry)
        ir_run_primitives(&run, entry, 2, 1);
    else
        ir_run_dispatch(&run, entry, (const uint32_t[]){2, 1, 1}, NULL);
}

/* On variables and on lowered forms alike. A small integer in the result stands for its value. */
static void expect(const scene *s, const float *wanted)
{
    static const char *const around[][2] = {
        {NULL, NULL}, {"lower-io", NULL}, {"lower-system-values", "simplify"}, {NULL, "raise-io"}};
    for (uint32_t way = 0; way < IR_COUNT_OF(around) - (strstr(s->pass, "base_workgroup") != NULL); way++) {
        job j = {.scene = s,
                 .before = around[way][0],
                 .after = around[way][1],
                 .result = {{NOTHING}, {NOTHING}, {NOTHING}, {NOTHING}}};
        shale_status status = ir_try(&j.context, run_scene, &j);
        ir_context_release(&j.context);
        if (status != SHALE_OK)
            fail_msg("%s, way %u: %s", s->pass, way, j.context.message);
        for (uint32_t i = 0; i < COUNT * 4; i++) {
            uint32_t bits = 0;
            memcpy(&bits, &j.result[i / 4][i % 4], sizeof bits);
            float got = bits < 1000 ? (float)bits : j.result[i / 4][i % 4];
            if (got != wanted[i])
                fail_msg("%s, way %u: value %u, component %u is %g, not %g", s->pass, way, i / 4, i % 4, (double)got,
                         (double)wanted[i]);
        }
    }
}

static void clip_distances_are_products_with_the_planes(void **state)
{
    (void)state;
    scene s = {"capability Shader\nentry_point Vertex @main, \"main\", @in, @block, @eye\n"
               "type @Block = struct [Block] { f32x4 [BuiltIn Position], array<f32, 1> [BuiltIn ClipDistance] }\n"
               "var @in: Input f32x4 [Location 0]\nvar @block: Output @Block\nvar @eye: Output f32x4 [Location 5]\n"
               "func @main() {\n%v = load @in\n%p = member @block, 0\nstore %p, %v\n%e = fneg %v\nstore @eye, %e\n"
               "%x = extract %v, 0\n%early = flt %x, 0.0\nif %early { return }\n%w = element %p, 3\nstore %w, 2.0\n}",
               "lower-user-clip-planes(planes=5, set=1, binding=2, offset=16)",
               {INPUT(0, 1, 2, 3, 1, -1, 2, 3, 1, 0, 0, 0, 1, 4, -4, 0, 1),
                STATE(9, 9, 9, 9, 1, 0, 0, 1, 9, 9, 9, 9, 0, 1, -1, 0.5F)},
               SHALE_BUILT_IN(SpvBuiltInClipDistance)};
    EXPECT(&s, 3, 0, 0, UNTOUCHED, 0, 0, -0.5F, UNTOUCHED, 2, 0, 1, UNTOUCHED, 6, 0, -3, UNTOUCHED);
    s.pass = "lower-user-clip-planes(planes=5, set=1, binding=2, offset=16, clip_vertex_mask=0x20)";
    EXPECT(&s, -2, 0, 0.5F, UNTOUCHED, 0, 0, 0.5F, UNTOUCHED, -1, 0, -0.5F, UNTOUCHED, -5, 0, 3.5F, UNTOUCHED);
}

#define GEOMETRY                                                                                                   \
    "capability Geometry\nentry_point Geometry @main, \"main\", @in, @position\n"                                  \
    "var @in: Input array<f32x4, 1> [Location 0]\nvar @position: Output f32x4 [BuiltIn Position]\n"                \
    "func @main() [mode InputPoints, mode OutputPoints, mode OutputVertices 2, mode Invocations 1] {\n"            \
    "%p = element @in, 0\n%v = load %p\nstore @position, %v\nemit_vertex\n%w = fadd %v, %v\nstore @position, %w\n" \
    "emit_vertex\n}"
#define ONLY(value) value, UNTOUCHED, UNTOUCHED, UNTOUCHED

static void each_emitted_vertex_is_clipped(void **state)
{
    (void)state;
    scene s = {GEOMETRY,
               "lower-user-clip-planes(planes=1, set=1, binding=2)",
               {INPUT(0, 1, 2, 0, 1, -3, 0, 0, 1), STATE(1, 1, 0, 0)},
               SHALE_BUILT_IN(SpvBuiltInClipDistance)};
    EXPECT(&s, ONLY(3), ONLY(6), ONLY(-3), ONLY(-6));
}

static void a_fragment_goes_if_an_enabled_distance_is_negative(void **state)
{
    (void)state;
    /* At the four pixels, distance 0 is (-1, 1, 0, 2). Distance 1 is negative but off, and 2 is zero. */
    scene s = {COLOR_SHADER,
               "lower-user-clip-planes(planes=5)",
               {INPUT(0, 1, 2, 3, 4),
                INPUT(SHALE_BUILT_IN(SpvBuiltInClipDistance), -2.5F, -1, 0, 0, 1.5F, -1, 0, 0, -0.5F, -1, 0, 0)},
               0};
    EXPECT(&s, NOTHING, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4);
}

#define EVERYWHERE(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__

static void colors_are_clamped_after_the_shader(void **state)
{
    (void)state;
    scene s = {COLOR_SHADER, "clamp-color-outputs", {INPUT(0, -1, 0.25F, 1, 7)}, 0};
    EXPECT(&s, EVERYWHERE(0, 0.25F, 1, 1));
    s.pass = "clamp-color-outputs(target_mask=2)";
    EXPECT(&s, EVERYWHERE(-1, 0.25F, 1, 7));
    s.pass = "clamp-color-outputs";
    s.text = FRAGMENT(UPPER, ", @color", "var @color: Input f32x4 [Location 0]",
                      "%c = load @color\nstore @out, %c\n%back = load @out\n%half = fmul %back, 0.125\n"
                      "%less = fadd %half, 0.25\nstore @out, %less");
    EXPECT(&s, EVERYWHERE(0.125F, 0.28125F, 0.375F, 1));
    s.text = "capability Shader\nentry_point Vertex @main, \"main\", @in, @out, @i\nvar @in: Input f32x4 [Location 0]\n"
             "var @i: Input u32 [BuiltIn VertexIndex]\nvar @out: Output array<f32x4, 2> [Location 3]\n"
             "func @main() {\n%v = load @in\n%n = load @i\n%k = iand %n, 1\n%l = ixor %k, 1\n%p = element @out, %k\n"
             "store %p, %v\n%q = element @out, %l\nstore %q, %v\n}";
    s.pass = "clamp-color-outputs(varying_mask=0x10)";
    s.output = 3;
    EXPECT(&s, EVERYWHERE(-1, 0.25F, 1, 7));
    s.output = 4;
    EXPECT(&s, EVERYWHERE(0, 0.25F, 1, 1));
}

static void a_back_face_has_the_back_color(void **state)
{
    (void)state;
    scene s = {FRAGMENT(UPPER, ", @first, @second",
                        "var @first: Input f32x4 [Location 0]\nvar @second: Input f32x4 [Location 2, Flat]",
                        "%a = load @first\n%b = load @second\n%c = fadd %a, %b\nstore @out, %c"),
               "lower-two-sided-color(front_mask=5, back_mask=0x30)",
               {INPUT(0, 1, 2, 3, 4), INPUT(2, 10, 10, 10, 10), INPUT(4, 0, 0, 0, 0, 4, 0, 0, 0, 0, 8, 0, 0),
                INPUT(5, 20, 20, 20, 20, 0, 0, 0, 0, 0, 0, 0, 0)},
               0};
    EXPECT(&s, EVERYWHERE(11, 12, 13, 14));
    s.bindings[4] = (ir_binding)BUILT_IN(SpvBuiltInFrontFacing, 0, 0, 0, 0);
    EXPECT(&s, 21, 22, 20, 20, 23, 22, 20, 20, 21, 26, 20, 20, 23, 26, 20, 20);
}

#define COORDINATE_SHADER(modes)                                                            \
    FRAGMENT(modes, ", @coord", "var @coord: Input f32x4 [BuiltIn FragCoord]",              \
             "%c = load @coord\n%x = extract %c, 0\n%p = element @coord, 1\n%y = load %p\n" \
             "%dx = ddx %x\n%dy = ddy %y\n%all = construct %x, %y, %dx, %dy\nstore @out, %all")

static void window_coordinates_follow_the_shaders_convention(void **state)
{
    (void)state;
    /* The first row of memory is the top of a window of 10 rows. */
    scene s = {
        COORDINATE_SHADER("mode OriginLowerLeft"), "lower-frag-coord(set=1, binding=2)", {STATE(-1, 10, 0, 0)}, 0};
    EXPECT(&s, 0.5F, 9.5F, 1, 1, 1.5F, 9.5F, 1, 1, 0.5F, 8.5F, 1, 1, 1.5F, 8.5F, 1, 1);
    s.pass = "lower-frag-coord(set=1, binding=2, centers=integer)";
    EXPECT(&s, 0.5F, 9.5F, 1, 1, 1.5F, 9.5F, 1, 1, 0.5F, 8.5F, 1, 1, 1.5F, 8.5F, 1, 1);
    s.text = COORDINATE_SHADER("mode OriginLowerLeft, mode PixelCenterInteger");
    EXPECT(&s, 0, 9, 1, 1, 1, 9, 1, 1, 0, 8, 1, 1, 1, 8, 1, 1);
    s.pass = "lower-frag-coord(set=1, binding=2)";
    EXPECT(&s, 0, 9, 1, 1, 1, 9, 1, 1, 0, 8, 1, 1, 1, 8, 1, 1);
    /* The origin moves FragCoord alone: derivatives are still taken upwards. */
    s.text = COORDINATE_SHADER(UPPER);
    EXPECT(&s, 0.5F, 0.5F, 1, -1, 1.5F, 0.5F, 1, -1, 0.5F, 1.5F, 1, -1, 1.5F, 1.5F, 1, -1);
    s.bindings[0] = (ir_binding)STATE(1, 10, 0, 0);
    EXPECT(&s, 0.5F, 9.5F, 1, -1, 1.5F, 9.5F, 1, -1, 0.5F, 8.5F, 1, -1, 1.5F, 8.5F, 1, -1);
    s.text = COORDINATE_SHADER("mode OriginLowerLeft");
    EXPECT(&s, 0.5F, 0.5F, 1, 1, 1.5F, 0.5F, 1, 1, 0.5F, 1.5F, 1, 1, 1.5F, 1.5F, 1, 1);
}

static void places_within_a_pixel_flip_too(void **state)
{
    (void)state;
    /* The input grows by 4 for each column, and by 8 for each row of memory. */
    scene s = {FRAGMENT("mode OriginLowerLeft", ", @v, @sample",
                        "var @v: Input f32 [Location 0]\nvar @sample: Input f32x2 [BuiltIn SamplePosition]",
                        "%here = load @v\n%there = at_offset @v, f32x2(0.25, 0.375)\n%step = fsub %there, %here\n"
                        "%s = load @sample\n%all = construct %s, %step, 0.0\nstore @out, %all"),
               "lower-frag-coord(set=1, binding=2)",
               {STATE(-1, 2, 0, 0), INPUT(0, 0, 0, 0, 0, 8, 0, 0, 0, 16, 0, 0, 0),
                INPUT(SHALE_BUILT_IN(SpvBuiltInSamplePosition), 0.375F, 0.125F, 0, 0)},
               0};
    EXPECT(&s, EVERYWHERE(0.375F, 0.875F, -2, 0));
    s.bindings[0] = (ir_binding)STATE(1, 2, 0, 0);
    EXPECT(&s, EVERYWHERE(0.375F, 0.125F, 4, 0));
}

static void only_set_bits_give_fragments(void **state)
{
    (void)state;
    scene s = {FRAGMENT(UPPER, ", @color", "var @color: Input f32x4 [Location 0]",
                        "%c = load @color\n%slope = ddx %c\nstore @out, %slope"),
               "lower-bitmap(texture_set=1, texture_binding=3, location=7, channel=3)",
               {INPUT(0, 0, 0, 0, 0, 2, 4, 6, 8, 0, 0, 0, 0),
                TEXTURE(3, 2, 2, 0, 0, 0, 1, 1, 1, 1, 0, 1, 1, 1, 0, 0, 0, 0, 1)},
               0};
    EXPECT(&s, 1, 2, 3, 4, NOTHING, NOTHING, 1, 2, 3, 4);
}

static void pixels_are_scaled_biased_and_mapped(void **state)
{
    (void)state;
    scene s = {
        COLOR_SHADER,
        "lower-draw-pixels(texture_set=1, texture_binding=3)",
        {INPUT(0, 9, 9, 9, 9), TEXTURE(3, 2, 2, 0, 0.25F, 0.5F, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0.5F, 0.5F, 0.125F, 0.25F),
         STATE(2, 1, 1, -1, 0, 0.125F, 0, 0.5F), TEXTURE(4, 3, 1, 10, 20, 30, 40, 11, 21, 31, 41, 12, 22, 32, 42)},
        0};
    EXPECT(&s, 0, 0.25F, 0.5F, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0.5F, 0.5F, 0.125F, 0.25F);
    s.pass = "lower-draw-pixels(texture_set=1, texture_binding=3, scale_bias, set=1, binding=2)";
    EXPECT(&s, 0, 0.375F, 0.5F, -0.5F, 2, 1.125F, 1, -0.5F, 0, 0.125F, 0, 0.5F, 1, 0.625F, 0.125F, 0.25F);
    s.pass = "lower-draw-pixels(texture_set=1, texture_binding=3, scale_bias, set=1, binding=2, pixel_maps, "
             "maps_set=1, maps_binding=4)";
    EXPECT(&s, 10, 21, 31, 40, 12, 22, 32, 40, 10, 20, 30, 41, 12, 21, 30, 41);
}

static void instances_are_dealt_out_to_the_views(void **state)
{
    (void)state;
    /* The views are 1, 2 and 5, and the first instance is 10. */
    scene s = {"capability Shader\nentry_point Vertex @main, \"main\", @view, @instance, @out\n"
               "var @view: Input i32 [BuiltIn ViewIndex]\nvar @instance: Input i32 [BuiltIn InstanceIndex]\n"
               "var @out: Output i32x2 [Location 0]\n"
               "func @main() {\n%v = load @view\n%i = load @instance\n%both = construct %v, %i\nstore @out, %both\n}",
               "lower-multiview(view_mask=0x26)",
               {BUILT_IN(SpvBuiltInInstanceIndex, 10, 0, 0, 0, 11, 0, 0, 0, 12, 0, 0, 0, 16, 0, 0, 0),
                BUILT_IN(SpvBuiltInBaseInstance, 10, 0, 0, 0)},
               0};
    EXPECT(&s, 1, 10, UNTOUCHED, UNTOUCHED, 2, 10, UNTOUCHED, UNTOUCHED, 5, 10, UNTOUCHED, UNTOUCHED, 1, 12, UNTOUCHED,
           UNTOUCHED);
    s.output = SHALE_BUILT_IN(SpvBuiltInLayer);
    EXPECT(&s, ONLY(1), ONLY(2), ONLY(5), ONLY(1));
    s.pass = "lower-multiview(view_mask=8)";
    EXPECT(&s, EVERYWHERE(ONLY(3)));
    s.pass = "lower-multiview(view_mask=0x26, last_stage=geometry, location=9)";
    s.output = 9;
    EXPECT(&s, ONLY(1), ONLY(2), ONLY(5), ONLY(1));

    s.text = GEOMETRY;
    s.bindings[0] = (ir_binding){.kind = IR_BIND_INPUT, .slot.binding = 9, VALUES(uint32_t, 5, 0, 0, 0, 2, 0, 0, 0)};
    s.output = SHALE_BUILT_IN(SpvBuiltInLayer);
    EXPECT(&s, ONLY(5), ONLY(5), ONLY(2), ONLY(2));

    s.text = FRAGMENT(UPPER, ", @view", "var @view: Input u32 [BuiltIn ViewIndex, Flat]",
                      "%v = load @view\n%f: f32 = u2f %v\n%all = construct %f, %f, %f, %f\nstore @out, %all");
    s.bindings[0] = (ir_binding)BUILT_IN(SpvBuiltInLayer, 5, 0, 0, 0);
    s.output = 0;
    EXPECT(&s, EVERYWHERE(5, 5, 5, 5));
}

#define ROWS                                                                                               \
    "type @Rows = struct [BufferBlock] { array<u32, 16, stride 4> [Offset 0] }\nvar @rows: Uniform @Rows " \
    "[DescriptorSet 0, Binding 0]\n"

/* The interpreter masks its own helpers, so the shader is only told that it is one. */
static void a_helper_writes_nothing(void **state)
{
    (void)state;
    scene s = {FRAGMENT(UPPER, "", ROWS,
                        "%all = member @rows, 0\n%a = element %all, 0\nstore %a, 5\n%b = element %all, 4\n"
                        "%old = atomic_exchange %b, 1, 0, 6"),
               "lower-helper-writes",
               {{0}},
               UINT32_MAX};
    EXPECT(&s, ONLY(5), ONLY(6), NOTHING, NOTHING);
    s.bindings[0] = (ir_binding)BUILT_IN(SpvBuiltInHelperInvocation, 1, 0, 0, 0);
    EXPECT(&s, EVERYWHERE(NOTHING));
    s.pass = "lower-helper-writes(writes=atomics)";
    EXPECT(&s, ONLY(5), NOTHING, NOTHING, NOTHING);
}

static void a_dispatch_starts_at_its_base(void **state)
{
    (void)state;
    scene s = {"capability Shader\nentry_point GLCompute @main, \"main\", @global, @group\n" ROWS
               "var @global: Input u32x3 [BuiltIn GlobalInvocationId]\nvar @group: Input u32x3 [BuiltIn WorkgroupId]\n"
               "func @main() [mode LocalSize 4 1 1] {\n%g = load @global\n%x = extract %g, 0\n%w = load @group\n"
               "%y = extract %w, 1\n%all = member @rows, 0\n%p = element %all, %x\nstore %p, %y\n}",
               "lower-compute-ids(base_workgroup)",
               {BUILT_IN(IR_BUILT_IN_BASE_WORKGROUP, 1, 7, 0, 0)},
               0};
    EXPECT(&s, NOTHING, 7, 7, 7, 7, 7, 7, 7, 7, NOTHING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(clip_distances_are_products_with_the_planes),
                                       cmocka_unit_test(each_emitted_vertex_is_clipped),
                                       cmocka_unit_test(a_fragment_goes_if_an_enabled_distance_is_negative),
                                       cmocka_unit_test(colors_are_clamped_after_the_shader),
                                       cmocka_unit_test(a_back_face_has_the_back_color),
                                       cmocka_unit_test(window_coordinates_follow_the_shaders_convention),
                                       cmocka_unit_test(places_within_a_pixel_flip_too),
                                       cmocka_unit_test(only_set_bits_give_fragments),
                                       cmocka_unit_test(pixels_are_scaled_biased_and_mapped),
                                       cmocka_unit_test(instances_are_dealt_out_to_the_views),
                                       cmocka_unit_test(a_helper_writes_nothing),
                                       cmocka_unit_test(a_dispatch_starts_at_its_base)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
