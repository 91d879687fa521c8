#include "support/uses.h"

#include "base/map.h"
#include "shale/check.h"
#include "shale/info.h"
#include "shale/link.h"
#include "shale/run.h"
#include "support/files.h"

#include <string.h>

static const char vertex[] = "capability Shader\n"
                             "entry_point Vertex @main, \"main\", @in, @out, @unread\n"
                             "var @in: Input f32 [Location 0]\n"
                             "var @out: Output f32 [Location 0]\n"
                             "var @unread: Output f32 [Location 1]\n"
                             "func @main() { %x = load @in\n store @out, %x\n store @unread, %x }\n";

static const char fragment[] = "capability Shader\n"
                               "entry_point Fragment @main, \"main\", @in, @out\n"
                               "var @in: Input f32 [Location 0]\n"
                               "var @out: Output f32 [Location 0]\n"
                               "func @main() [mode OriginUpperLeft] { %x = load @in\n %y = ddx %x\n store @out, %y }\n";

test_scene test_open_scene(shale_realloc_fn allocate, void *user)
{
    static const char *const paths[] = {"examples/blur.comp.spv", "examples/effect.frag.spv", "examples/skin.vert.spv"};
    test_scene scene = {.allocate = allocate, .user = user, .options = shale_options_create(allocate, user)};
    ir_context files = {0};
    for (size_t i = 0; i < TEST_MODULE_COUNT; i++) {
        const char *data = i == TEST_VERTEX ? vertex : fragment;
        size_t size = strlen(data);
        if (i < IR_COUNT_OF(paths))
            data = test_read_file(&files, paths[i], &size);
        shale_result_free(shale_module_read(data, size, scene.options, &scene.modules[i]));
    }
    ir_context_release(&files);
    return scene;
}

void test_close_scene(test_scene *scene)
{
    for (size_t i = 0; i < TEST_MODULE_COUNT; i++)
        shale_module_free(scene->modules[i]);
    shale_options_free(scene->options);
}

static bool went_well(test_outcome *outcome, shale_status status)
{
    if (outcome->status == SHALE_OK)
        outcome->status = status;
    return outcome->status == SHALE_OK;
}

static bool made(test_outcome *outcome, const void *handle)
{
    return went_well(outcome, handle ? SHALE_OK : SHALE_ERROR_MEMORY);
}

static void digest(test_outcome *outcome, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        outcome->digest = ir_hash_step(outcome->digest, ((const uint8_t *)data)[i]);
}

static bool take(test_outcome *outcome, shale_result *result)
{
    digest(outcome, shale_result_data(result), shale_result_size(result));
    went_well(outcome, shale_result_status(result));
    shale_result_free(result);
    return outcome->status == SHALE_OK;
}

static void optimize(const test_scene *scene, test_outcome *outcome)
{
    take(outcome, shale_module_optimize(scene->modules[TEST_EFFECT], scene->options));
}

static void specialize(const test_scene *scene, test_outcome *outcome)
{
    shale_options *options = shale_options_create(scene->allocate, scene->user);
    shale_module *derived = NULL;
    if (made(outcome, options) && went_well(outcome, shale_options_set_entry_point(options, "main")) &&
        went_well(outcome, shale_options_allow_capability(options, "Float16")) &&
        went_well(outcome, shale_options_set_flags(options, SHALE_FP16_ALL | SHALE_STRIP_DEBUG)) &&
        went_well(outcome,
                  shale_options_specialize_named(options, "radius", (shale_scalar){SHALE_SCALAR_INT, {.i = 3}})) &&
        take(outcome, shale_module_derive(scene->modules[TEST_BLUR], options, &derived)))
        take(outcome, shale_module_write(derived, SHALE_FORMAT_SPIRV));
    shale_module_free(derived);
    shale_options_free(options);
}

static void convert(const test_scene *scene, test_outcome *outcome)
{
    take(outcome, shale_module_write(scene->modules[TEST_BLUR], SHALE_FORMAT_DOT));
    for (shale_format format = SHALE_FORMAT_SPIRV; format <= SHALE_FORMAT_BINARY; format++) {
        shale_result *written = shale_module_write(scene->modules[TEST_BLUR], format);
        if (went_well(outcome, shale_result_status(written)))
            take(outcome, shale_optimize(shale_result_data(written), shale_result_size(written), scene->options));
        take(outcome, written);
    }
}

static void describe(const test_scene *scene, test_outcome *outcome)
{
    shale_module *copy = NULL;
    take(outcome, shale_module_clone(scene->modules[TEST_SKIN], &copy));
    shale_module_free(copy);
    shale_info *info = NULL;
    if (take(outcome, shale_module_info(scene->modules[TEST_SKIN], &info)))
        digest(outcome, info->entry_points[0]->counts, sizeof *info->entry_points[0]->counts);
    shale_info_free(info);
}

static void link_stages(const test_scene *scene, test_outcome *outcome)
{
    const shale_module *const stages[] = {scene->modules[TEST_VERTEX], scene->modules[TEST_FRAGMENT]};
    shale_module *linked[2] = {0};
    if (take(outcome, shale_link(stages, 2, scene->options, SHALE_LINK_MOVE_UNIFORMS, linked)))
        take(outcome, shale_module_write(linked[0], SHALE_FORMAT_SPIRV));
    shale_module_free(linked[0]);
    shale_module_free(linked[1]);
}

static void draw(const test_scene *scene, test_outcome *outcome)
{
    float pixels[4][4] = {0};
    shale_run *run = shale_run_create(scene->modules[TEST_FRAGMENT], NULL);
    if (made(outcome, run) && went_well(outcome, shale_run_bind_output(run, 0, pixels, 4)) &&
        went_well(outcome, shale_run_draw(run, 2, 2)))
        digest(outcome, pixels, sizeof pixels);
    shale_run_free(run);
}

static void check_passes(const test_scene *scene, test_outcome *outcome)
{
    shale_verdict verdict = SHALE_VERDICT_DIFFERENT;
    take(outcome, shale_check_passes(scene->modules[TEST_VERTEX], scene->options, 1, 1, &verdict));
    digest(outcome, &verdict, sizeof verdict);
}

static void check_modules(const test_scene *scene, test_outcome *outcome)
{
    shale_verdict verdict = SHALE_VERDICT_DIFFERENT;
    take(outcome, shale_check_modules(scene->modules[TEST_SKIN], scene->modules[TEST_SKIN], 1, 1, &verdict));
    digest(outcome, &verdict, sizeof verdict);
}

static void run_pass(const test_scene *scene, test_outcome *outcome, size_t module)
{
    shale_options *options = shale_options_create(scene->allocate, scene->user);
    if (made(outcome, options) && went_well(outcome, shale_options_add_pass(options, outcome->name)) &&
        went_well(outcome, shale_options_set_formats(options, SHALE_FORMAT_DEFAULT, SHALE_FORMAT_BINARY)))
        take(outcome, shale_module_optimize(scene->modules[module], options));
    shale_options_free(options);
}

test_outcome test_use(const test_scene *scene, size_t index)
{
    static const struct {
        const char *name;
        void (*use)(const test_scene *scene, test_outcome *outcome);
    } uses[] = {{"optimize", optimize},  {"specialize", specialize},  {"convert", convert},
                {"describe", describe},  {"link", link_stages},       {"draw", draw},
                {"check", check_passes}, {"check two", check_modules}};
    test_outcome outcome = {0};
    if (index < IR_COUNT_OF(uses)) {
        outcome.name = uses[index].name;
        uses[index].use(scene, &outcome);
        return outcome;
    }
    /* Then each pass, on each of the three examples. */
    index -= IR_COUNT_OF(uses);
    outcome = (test_outcome){.name = shale_pass_name(index / TEST_VERTEX), .may_refuse = true};
    if (outcome.name)
        run_pass(scene, &outcome, index % TEST_VERTEX);
    return outcome;
}
