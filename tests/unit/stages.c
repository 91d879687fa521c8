/* Geometry, tessellation and ray-tracing shaders on the interpreter, against values worked out from the specification.
 */
#include "interp/interp.h"
#include "shale/check.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum { POSITION = 0, OUTER_LEVELS = 11, TESS_COORD = 13, RAY_T_MAX = 5326, UNTOUCHED = 0x55555555 };

typedef uint32_t value[4];

typedef struct shader {
    shale_module *module;
    shale_run *run;
} shader;

static void succeed(shale_result *result)
{
    assert_string_equal(shale_result_message(result), "");
    shale_result_free(result);
}

/* `pass` may be NULL. */
static shader load(const char *text, const char *pass)
{
    shader s = {0};
    succeed(shale_module_read(text, strlen(text), NULL, &s.module));
    if (pass) {
        shale_options *options = shale_options_create(NULL, NULL);
        assert_int_equal(shale_options_add_pass(options, pass), SHALE_OK);
        shale_module *original = s.module;
        succeed(shale_module_derive(original, options, &s.module));
        shale_module_free(original);
        shale_options_free(options);
    }
    s.run = shale_run_create(s.module, NULL);
    return s;
}

static void finish(shader s)
{
    assert_string_equal(shale_run_message(s.run), "");
    shale_run_free(s.run);
    shale_module_free(s.module);
}

static void bind_output(shader s, uint32_t location, value *values, size_t count)
{
    memset(values, UNTOUCHED & 0xFF, count * sizeof *values);
    shale_run_bind_output(s.run, location, values, count);
}

/* ---- Geometry */

/* Of each line, a strip of one vertex, then one of three with the last past the maximum. Stream 1 gets one vertex. */
static const char geometry[] =
    "entry_point Geometry @main, \"main\", @in, @invocation, @out, @side\n"
    "var @in: Input array<u32, 2> [Location 0]\n"
    "var @invocation: Input u32 [BuiltIn InvocationId]\n"
    "var @out: Output u32 [Location 0]\n"
    "var @side: Output u32 [Location 1, Stream 1]\n"
    "func @main() [mode InputLines, mode Invocations 2, mode OutputLineStrip, mode OutputVertices 3] {\n"
    "%line = load @in\n%a = extract %line, 0\n%b = extract %line, 1\n%i = load @invocation\n"
    "store @out, %a\nemit_vertex\nend_primitive\n"
    "store @out, %b\nemit_vertex\n"
    "store @side, %i\nemit_stream_vertex 1\n"
    "emit_vertex\n"
    "store @out, 99\nemit_vertex\n}\n";

static void emit_lines(const char *pass, uint32_t counted_vertices)
{
    shader s = load(geometry, pass);
    const value in[] = {{10}, {11}, {20}, {21}};
    value out[12];
    value side[12];
    value strips[12];
    value counts[4];
    shale_run_bind_input(s.run, 0, in, 4);
    bind_output(s, 0, out, 12);
    bind_output(s, 1, side, 12);
    bind_output(s, SHALE_STREAM(0), strips, 12);
    bind_output(s, IR_STREAM_COUNTS(0), counts, 4);
    assert_int_equal(shale_run_primitives(s.run, 2, 0), SHALE_OK);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(out[3 * i][0], i < 2 ? 10 : 20);
        assert_int_equal(out[3 * i + 1][0], i < 2 ? 11 : 21);
        /* Emitting to any stream leaves all outputs undefined. */
        assert_int_equal(shale_run_undefined_bytes(s.run, out[3 * i], 3 * sizeof(value), NULL), 4);
        assert_int_equal(shale_run_undefined_bytes(s.run, out[3 * i + 2], sizeof(value), NULL), 4);
        for (size_t k = 0; k < 3; k++) {
            assert_int_equal(strips[3 * i + k][0], k == 2);
            assert_int_equal(side[3 * i + k][0], k ? UNTOUCHED : i % 2);
        }
        assert_int_equal(counts[i][0], counted_vertices);
        assert_int_equal(counts[i][1], counted_vertices == UNTOUCHED ? UNTOUCHED : 1);
    }
    bind_output(s, 0, out, 11);
    assert_int_equal(shale_run_primitives(s.run, 2, 0), SHALE_ERROR_ARGUMENT);
    assert_int_equal(shale_run_primitives(s.run, 1, 0), SHALE_OK);
    finish(s);
}

static void geometry_shaders_emit_strips_to_streams(void **state)
{
    (void)state;
    emit_lines(NULL, UNTOUCHED);
    emit_lines("lower-io", UNTOUCHED);
    emit_lines("lower-geometry-counters", 3);
    emit_lines("lower-geometry-counters(drop_incomplete)", 2);
}

static void wrong_counts_are_faults(void **state)
{
    (void)state;
    const char *bodies[] = {
        "emit_vertex_at 0, 1, 0", "emit_vertex_at 0, 0, 1", "emit_vertex_at 0, 0, 0\nemit_vertex_at 0, 1, 1",
        "emit_vertex_at 0, 0, 0\nend_primitive_at 0, 0, 1", "emit_vertex_at 0, 0, 0\nset_emitted 0, 1, 0"};
    for (size_t i = 0; i < IR_COUNT_OF(bodies); i++) {
        char text[256];
        (void)snprintf(
            text, sizeof text,
            "entry_point Geometry @main, \"main\"\nfunc @main() [mode OutputPoints, mode OutputVertices 1] {\n%s\n}\n",
            bodies[i]);
        shader s = load(text, NULL);
        assert_int_equal(shale_run_primitives(s.run, 1, 0), SHALE_ERROR_FAULT);
        assert_int_equal(shale_run_primitives(s.run, 0, 0), SHALE_OK);
        finish(s);
    }
}

/* ---- Tessellation */

/* Six vertices, more than a subgroup of four. After the barrier each adds its neighbour's position to its own. */
static const char control[] =
    "entry_point TessellationControl @main, \"main\", @id, @in, @position, @wide, @small, @patch, @levels\n"
    "var @id: Input u32 [BuiltIn InvocationId]\n"
    "var @in: Input array<u32, 32> [Location 0]\n"
    "var @position: Output array<u32x4, 6> [BuiltIn Position]\n"
    "var @wide: Output array<u64x3, 6> [Location 0]\n"
    "var @small: Output array<u16, 6> [Location 1, Component 3]\n"
    "var @patch: Output array<u32, 6> [Location 0, Patch]\n"
    "var @levels: Output array<f32, 4> [BuiltIn TessLevelOuter, Patch]\n"
    "func @main() [mode OutputVertices 6] {\n"
    "%id = load @id\n%half = ushr %id, 1\n%from = element @in, %half\n%x = load %from\n"
    "%own = iadd %x, %id\n%four: u32x4 = construct %own, 0, 0, 1\n"
    "%position = element @position, %id\nstore %position, %four\n"
    "%low: u64 = uconvert %own\n%big = ishl %low, 33\n%three: u64x3 = construct %low, %low, %big\n"
    "%wide = element @wide, %id\nstore %wide, %three\n"
    "%short: u16 = uconvert %own\n%small = element @small, %id\nstore %small, %short\n"
    "control_barrier 2, 4, 0\n"
    "%mirror = isub 5, %id\n%theirs = element @position, %mirror\n%their_x = element %theirs, 0\n"
    "%y = load %their_x\n%slot = element @patch, %id\nstore %slot, %y\n"
    "store @levels, (1.0, 2.0, 3.0, 4.0)\n}\n";

/* Each point reads the vertex and the patch's location that its coordinate names. */
static const char evaluation[] =
    "entry_point TessellationEvaluation @main, \"main\", @at, @position, @wide, @small, @patch, @levels, @out\n"
    "var @at: Input f32x3 [BuiltIn TessCoord]\n"
    "var @position: Input array<u32x4, 32> [BuiltIn Position]\n"
    "var @wide: Input array<u64x3, 32> [Location 0]\n"
    "var @small: Input array<u16, 32> [Location 1, Component 3]\n"
    "var @patch: Input array<u32, 6> [Location 0, Patch]\n"
    "var @levels: Input array<f32, 4> [BuiltIn TessLevelOuter, Patch]\n"
    "var @out: Output u32x4 [Location 0]\n"
    "func @main() {\n"
    "%at = load @at\n%u = extract %at, 0\n%i: u32 = f2u %u\n"
    "%position = element @position, %i\n%four = load %position\n%x = extract %four, 0\n"
    "%wide = element @wide, %i\n%three = load %wide\n%big = extract %three, 2\n"
    "%down = ushr %big, 32\n%twice: u32 = uconvert %down\n"
    "%small = element @small, %i\n%short = load %small\n%once: u32 = uconvert %short\n"
    "%thrice = iadd %twice, %once\n%slot = element @patch, %i\n%mirrored = load %slot\n"
    "%level = element @levels, 2\n%outer = load %level\n%whole: u32 = f2u %outer\n"
    "%all: u32x4 = construct %x, %thrice, %mirrored, %whole\nstore @out, %all\n}\n";

enum { VERTEX_SLOTS = 6 + 2, PATCH_SLOTS = 2 + 6 + 6 * VERTEX_SLOTS };

static void tessellate(const char *pass, bool uses_memory)
{
    const uint32_t locations[] = {SHALE_BUILT_IN(POSITION),
                                  0,
                                  1,
                                  SHALE_PATCH(0),
                                  SHALE_PATCH(1),
                                  SHALE_PATCH(2),
                                  SHALE_PATCH(3),
                                  SHALE_PATCH(4),
                                  SHALE_PATCH(5),
                                  SHALE_BUILT_IN(OUTER_LEVELS)};
    const value in[] = {{10}, {20}, {30}, {40}, {50}, {60}};
    value in_memory[6][VERTEX_SLOTS] = {0};
    value between[IR_COUNT_OF(locations)][12];
    value memory[2 * PATCH_SLOTS] = {0};
    shader first = load(control, pass);
    shader second = load(evaluation, pass);
    for (size_t i = 0; i < 6; i++)
        in_memory[i][6][0] = in[i][0];
    for (size_t i = 0; !uses_memory && i < IR_COUNT_OF(locations); i++) {
        bind_output(first, locations[i], between[i], 12);
        shale_run_bind_input(second.run, locations[i], between[i], 12);
    }
    if (!uses_memory)
        shale_run_bind_input(first.run, 0, in, 6);
    shale_run_bind_buffer(first.run, (shale_slot){0, 31, 0}, in_memory, sizeof in_memory);
    shale_run_bind_buffer(first.run, (shale_slot){0, 30, 0}, memory, sizeof memory);
    shale_run_bind_buffer(second.run, (shale_slot){0, 30, 0}, memory, sizeof memory);
    shale_run_set_option(first.run, SHALE_RUN_SUBGROUP_SIZE, 4);
    shale_run_primitives(first.run, 2, 3);
    finish(first);

    const float points[2][4] = {{0}, {5}};
    value out[4];
    shale_run_bind_input(second.run, SHALE_BUILT_IN(TESS_COORD), points, 2);
    bind_output(second, 0, out, 4);
    shale_run_primitives(second.run, 2, 6);
    finish(second);
    const value expected[] = {{10, 30, 35, 3}, {35, 105, 10, 3}, {40, 120, 65, 3}, {65, 195, 40, 3}};
    assert_memory_equal(out, expected, sizeof expected);
    if (!uses_memory)
        return;
    /* The documented places, in the second patch: its location 5, and its vertex 1's position and location 1. */
    assert_int_equal(memory[PATCH_SLOTS + 2 + 5][0], 40);
    assert_memory_equal(memory[PATCH_SLOTS + 8 + VERTEX_SLOTS], ((value){41, 0, 0, 1}), sizeof(value));
    assert_memory_equal(memory[PATCH_SLOTS + 8 + VERTEX_SLOTS + 6 + 1], ((value){0, 82, 0, 41}), sizeof(value));
}

static void a_patch_passes_between_the_tessellation_stages(void **state)
{
    (void)state;
    tessellate(NULL, false);
    tessellate("lower-io", false);
    tessellate("lower-tess-io(locations=2, patch_locations=6, inputs)", true);
}

/* ---- Ray tracing */

#define RAY_SHADER(stage, body)                                                                          \
    "spirv 1.4\nentry_point " stage " @main, \"main\", @id, @t_max, @scene, @record, @in, @out, @hit\n"  \
    "type @Scene = type_carried OpTypeAccelerationStructureKHR\n"                                        \
    "type @Record = struct [Block] { u32 [Offset 4] }\n"                                                 \
    "var @id: Input u32x3 [BuiltIn LaunchIdKHR]\nvar @t_max: Input f32 [volatile, BuiltIn RayTmaxKHR]\n" \
    "var @scene: UniformConstant @Scene [DescriptorSet 0, Binding 0]\n"                                  \
    "var @record: ShaderRecordBufferKHR @Record\nvar @in: IncomingRayPayloadKHR u32\n"                   \
    "var @out: RayPayloadKHR u32\nvar @hit: HitAttributeKHR u32\nfunc @main() {\n" body "\n}\n"

static const char closest_hit[] = RAY_SHADER(
    "ClosestHitKHR",
    "%id = load @id\n%y = extract %id, 1\n%hit = load @hit\n%given = load @in\nstore @out, %hit\n"
    "%scene = load @scene\n%field = member @record, 0\n%miss = load %field\n"
    "carried OpTraceRayKHR %scene, 1, 255, 3, %y, %miss, f32x3(1.0, 2.0, 3.0), 0.5, f32x3(4.0, 5.0, 6.0), 9.0, @out\n"
    "%got = load @out\n%sum = iadd %got, %given\nstore @in, %sum");

typedef struct events {
    shale_ray_event items[4];
    uint32_t data[4];
    size_t count;
} events;

/* A trace gives ten times its payload, and only the first hit is accepted. */
static int answer(void *user, const shale_ray_event *event)
{
    events *seen = user;
    assert_in_range(seen->count, 0, 3);
    seen->items[seen->count] = *event;
    if (event->size)
        memcpy(&seen->data[seen->count], event->data, sizeof(uint32_t));
    if (event->kind == SHALE_RAY_TRACE)
        memcpy(event->data, &(uint32_t){10 * seen->data[seen->count]}, sizeof(uint32_t));
    return !seen->count++;
}

static events launch(const char *text, const char *pass, uint32_t payloads[2], uint32_t height)
{
    shader s = load(text, pass);
    uint64_t structure = 0x123456789;
    uint32_t hits[] = {7, 8};
    uint32_t record[] = {0, 6};
    events seen = {0};
    shale_run_bind_buffer(s.run, (shale_slot){0}, &structure, sizeof structure);
    shale_run_bind_buffer(s.run, (shale_slot){SHALE_SET_RAY, SHALE_RAY_PAYLOADS, 0}, payloads, 2 * sizeof *payloads);
    shale_run_bind_buffer(s.run, (shale_slot){SHALE_SET_RAY, SHALE_RAY_HIT_ATTRIBUTES, 0}, hits, sizeof hits);
    shale_run_bind_buffer(s.run, (shale_slot){SHALE_SET_RAY, SHALE_RAY_SHADER_RECORD, 0}, record, sizeof record);
    const float t_max[4] = {100};
    shale_run_bind_input(s.run, SHALE_BUILT_IN(RAY_T_MAX), t_max, 1);
    shale_run_rays(s.run, (const uint32_t[]){1, height, 1}, answer, &seen);
    finish(s);
    return seen;
}

static void the_caller_answers_each_trace(void **state)
{
    (void)state;
    for (int lowers = 0; lowers < 2; lowers++) {
        uint32_t payloads[] = {1, 2};
        events seen = launch(closest_hit, lowers ? "lower-shader-calls" : NULL, payloads, 2);
        assert_memory_equal(payloads, ((uint32_t[]){71, 82}), sizeof payloads);
        assert_int_equal(seen.count, 2);
        shale_ray_event e = seen.items[1];
        const uint64_t integers[] = {e.kind,      e.invocation,    e.size,          e.structure, e.flags,
                                     e.cull_mask, e.record_offset, e.record_stride, e.index};
        assert_memory_equal(integers, ((uint64_t[]){SHALE_RAY_TRACE, 1, 4, 0x123456789, 1, 255, 3, 1, 6}),
                            sizeof integers);
        const float floats[] = {e.origin[0], e.origin[2], e.direction[0], e.direction[2], e.t_min, e.t_max, e.time};
        assert_memory_equal(floats, ((float[]){1, 3, 4, 6, 0.5F, 9, 0}), sizeof floats);
    }
}

static void an_accepted_hit_shortens_the_ray(void **state)
{
    (void)state;
    static const char text[] = RAY_SHADER(
        "IntersectionKHR", "store @hit, 5\n%yes: bool = carried OpReportIntersectionKHR 40.0, 1\n"
                           "%no: bool = carried OpReportIntersectionKHR 20.0, 2\n%t = load @t_max\n"
                           "%kind: u32 = select %yes, 3, 4\n%last: bool = carried OpReportIntersectionKHR %t, %kind");
    for (int lowers = 0; lowers < 2; lowers++) {
        events seen = launch(text, lowers ? "lower-system-values" : NULL, (uint32_t[2]){0}, 1);
        assert_int_equal(seen.count, 3);
        assert_int_equal(seen.items[0].kind, SHALE_RAY_REPORT);
        assert_int_equal(seen.data[0], 5);
        assert_int_equal(seen.items[2].t_max, 40);
        assert_int_equal(seen.items[2].index, 3);
    }
}

static void an_ignored_hit_keeps_its_payload(void **state)
{
    (void)state;
    uint32_t payloads[] = {1, 2};
    events seen = launch(RAY_SHADER("AnyHitKHR", "%hit = load @hit\nstore @in, %hit\n%first = ieq %hit, 7\n"
                                                 "if %first { ignore_hit }\nstore @in, 9\nterminate_ray"),
                         NULL, payloads, 2);
    assert_memory_equal(payloads, ((uint32_t[]){7, 9}), sizeof payloads);
    assert_int_equal(seen.count, 2);
    assert_int_equal(seen.items[0].kind, SHALE_RAY_IGNORE);
    assert_int_equal(seen.items[1].kind, SHALE_RAY_TERMINATE);
}

static size_t binary_size(const shale_module *module)
{
    shale_result *result = shale_module_write(module, SHALE_FORMAT_BINARY);
    size_t size = shale_result_size(result);
    succeed(result);
    return size;
}

/* Copying all that follows each call would make this shader about a hundred times as large. */
static void many_calls_in_branches_share_what_follows(void **state)
{
    (void)state;
    enum { CALLS = 200 };
    static char text[CALLS * 256];
    int length = snprintf(
        text, sizeof text,
        "spirv 1.4\nentry_point CallableKHR @main, \"main\", @in, @data\n"
        "var @in: IncomingCallableDataKHR u32\nvar @data: CallableDataKHR u32\nfunc @main() {\n%%x0 = load @in\n");
    for (int i = 0; i < CALLS; i++)
        length += snprintf(text + length, sizeof text - (size_t)length,
                           "%%c%d = ult %%x%d, 2\n%%x%d: u32 = if %%c%d {\ncarried OpExecuteCallableKHR %d, @data\n"
                           "%%r%d = load @data\nexit %%r%d\n} else {\n%%d%d = isub %%x%d, 1\nexit %%d%d\n}\n",
                           i, i, i + 1, i, i, i, i, i, i, i);
    (void)snprintf(text + length, sizeof text - (size_t)length, "store @in, %%x%d\n}\n", CALLS);
    shader before = load(text, NULL);
    shader after = load(text, "lower-shader-calls");
    assert_in_range(binary_size(after.module), 2 * binary_size(before.module), 12 * binary_size(before.module));
    shale_verdict verdict = SHALE_VERDICT_DIFFERENT;
    succeed(shale_check_modules(before.module, after.module, 0, 2, &verdict));
    assert_int_equal(verdict, SHALE_VERDICT_SAME);
    finish(before);
    finish(after);
}

/* ---- What the checker sees */

/* Compares a shader with itself, once `from` is replaced by `to`. */
static void assert_check_says(const char *text, const char *from, const char *to, const char *expected)
{
    char changed[2048];
    const char *at = strstr(text, from);
    assert_non_null(at);
    (void)snprintf(changed, sizeof changed, "%.*s%s%s", (int)(at - text), text, to, at + strlen(from));
    shader before = load(text, NULL);
    shader after = load(changed, NULL);
    shale_verdict verdict = SHALE_VERDICT_SAME;
    shale_result *report = shale_check_modules(before.module, after.module, 0, 4, &verdict);
    if (!strstr(shale_result_data(report), expected))
        fail_msg("no \"%s\" in:\n%s", expected, (const char *)shale_result_data(report));
    shale_result_free(report);
    finish(before);
    finish(after);
}

static void the_checker_sees_every_kind_of_result(void **state)
{
    (void)state;
    assert_check_says(geometry, "store @out, 99", "store @out, 98", "same");
    assert_check_says(geometry, "end_primitive", "", "the strips of stream 0");
    assert_check_says(geometry, "@side, %i", "@side, 1", ": output 1,");
    assert_check_says(control, "isub 5, %id", "isub %id, 0", "patch output");
    assert_check_says(control, "4.0", "4.5", "output TessLevelOuter");
    assert_check_says(evaluation, "@levels, 2", "@levels, 1", ": output 0,");
    assert_check_says(closest_hit, "9.0", "9.000001", "same");
    assert_check_says(closest_hit, "9.0", "9.5", "event 0, t_max: 9 before, 9.5 after");
    assert_check_says(closest_hit, "255", "127", "event 0, cull mask: 255 before, 127 after");
    assert_check_says(closest_hit, "@out, %hit", "@out, %given", "byte 0 of its data");
    assert_check_says(closest_hit, "iadd %got", "iadd %hit", ": incoming payloads");
    assert_check_says(RAY_SHADER("AnyHitKHR", "ignore_hit"), "ignore_hit", "terminate_ray", "event 0, kind");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(geometry_shaders_emit_strips_to_streams),
        cmocka_unit_test(wrong_counts_are_faults),
        cmocka_unit_test(a_patch_passes_between_the_tessellation_stages),
        cmocka_unit_test(the_caller_answers_each_trace),
        cmocka_unit_test(an_accepted_hit_shortens_the_ray),
        cmocka_unit_test(an_ignored_hit_keeps_its_payload),
        cmocka_unit_test(many_calls_in_branches_share_what_follows),
        cmocka_unit_test(the_checker_sees_every_kind_of_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
