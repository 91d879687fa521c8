/* libshale-glslang.so, the only code that is linked against glslang. */
#include "module.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>

#include <stdio.h>
#include <string.h>

static const char allow_includes[] = "#extension GL_GOOGLE_include_directive : enable\n";

static glsl_include_result_t *include_local(void *user, const char *name, const char *includer, size_t depth)
{
    const cli_glslang_job *job = user;
    cli_glslang_file file = job->include(job->user, name, includer, depth);
    glsl_include_result_t *result = file.path ? malloc(sizeof *result) : NULL;
    if (result)
        *result = (glsl_include_result_t){file.path, file.text, strlen(file.text)};
    return result;
}

static glsl_include_result_t *include_system(void *user, const char *name, const char *includer, size_t depth)
{
    (void)includer;
    return include_local(user, name, NULL, depth);
}

static int release_include(void *user, glsl_include_result_t *result)
{
    (void)user;
    free(result);
    return 0;
}

static glslang_input_t describe(const cli_glslang_job *job)
{
#define STAGE(name, glslang_name) GLSLANG_STAGE_##glslang_name,
    static const glslang_stage_t stages[] = {CLI_GLSLANG_STAGES(STAGE)};
    int messages = GLSLANG_MSG_SPV_RULES_BIT | (job->is_for_opengl ? 0 : GLSLANG_MSG_VULKAN_RULES_BIT) |
                   (job->is_hlsl ? GLSLANG_MSG_READ_HLSL_BIT | GLSLANG_MSG_HLSL_OFFSETS_BIT : 0);
    int vulkan = GLSLANG_TARGET_VULKAN_1_0 | job->vulkan_minor << 12;
    return (glslang_input_t){
        .language = job->is_hlsl ? GLSLANG_SOURCE_HLSL : GLSLANG_SOURCE_GLSL,
        .stage = stages[job->stage],
        .client = job->is_for_opengl ? GLSLANG_CLIENT_OPENGL : GLSLANG_CLIENT_VULKAN,
        .client_version = (glslang_target_client_version_t)(job->is_for_opengl ? GLSLANG_TARGET_OPENGL_450 : vulkan),
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = (glslang_target_language_version_t)(GLSLANG_TARGET_SPV_1_0 | job->spirv_minor << 8),
        .code = job->text,
        .default_version = 100,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = (glslang_messages_t)messages,
        .resource = glslang_default_resource(),
        .callbacks = {include_system, include_local, release_include},
        .callbacks_ctx = (void *)job};
}

/* The C interface follows includes only while it preprocesses to text. Other sources are parsed as they are. */
static bool preprocess(glslang_shader_t *shader, const glslang_input_t *input, const cli_glslang_job *job)
{
    glslang_shader_set_preamble(shader, job->macros);
    if (!strstr(job->text, "include")) {
        glslang_shader_set_preprocessed_code(shader, job->text);
        return true;
    }
    const char *extension = job->is_hlsl ? "" : allow_includes;
    size_t size = strlen(extension) + strlen(job->macros) + 1;
    char *preamble = malloc(size);
    if (!preamble)
        return false;
    snprintf(preamble, size, "%s%s", extension, job->macros);
    glslang_shader_set_preamble(shader, preamble);
    bool done = glslang_shader_preprocess(shader, input);
    glslang_shader_set_preamble(shader, extension);
    free(preamble);

    /* The preamble's line is copied to the front of the text, where it would stand before #version. */
    const char *text = glslang_shader_get_preprocessed_code(shader);
    if (done && strncmp(text, extension, strlen(extension)) == 0)
        glslang_shader_set_preprocessed_code(shader, text + strlen(extension));
    return done;
}

static bool link_and_deliver(glslang_shader_t *shader, const glslang_input_t *input, const cli_glslang_job *job)
{
    glslang_program_t *program = glslang_program_create();
    glslang_program_add_shader(program, shader);
    bool done = glslang_program_link(program, (int)input->messages) && glslang_program_map_io(program);
    job->log(job->user, glslang_program_get_info_log(program));
    if (done) {
        glslang_program_SPIRV_generate_with_options(program, input->stage,
                                                    &(glslang_spv_options_t){.disable_optimizer = true});
        const char *notes = glslang_program_SPIRV_get_messages(program);
        job->log(job->user, notes ? notes : "");
        /* glslang then goes on, and leaves the code out. */
        done = !notes || (!strstr(notes, "Missing functionality") && !strstr(notes, "error: "));
    }
    if (done)
        job->deliver(job->user, glslang_program_SPIRV_get_ptr(program),
                     glslang_program_SPIRV_get_size(program) * sizeof(unsigned));
    glslang_program_delete(program);
    return done;
}

static bool compile(const cli_glslang_job *job)
{
#ifndef SHALE_GLSLANG_NAMES_ENTRY_POINTS
    if (job->is_hlsl) {
        job->log(job->user, "ERROR: HLSL needs a newer glslang than shale was built with, such as conda-forge's");
        return false;
    }
#endif
    const glslang_input_t input = describe(job);
    glslang_shader_t *shader = glslang_shader_create(&input);
#ifdef SHALE_GLSLANG_NAMES_ENTRY_POINTS
    if (job->is_hlsl) {
        glslang_shader_set_entry_point(shader, job->entry_point);
        glslang_shader_set_options(shader, GLSLANG_SHADER_AUTO_MAP_BINDINGS | GLSLANG_SHADER_AUTO_MAP_LOCATIONS);
    }
#endif
    bool done = preprocess(shader, &input, job) && glslang_shader_parse(shader, &input);
    job->log(job->user, glslang_shader_get_info_log(shader));
    done = done && link_and_deliver(shader, &input, job);
    glslang_shader_delete(shader);
    return done;
}

static bool start(void)
{
    return glslang_initialize_process();
}

__attribute__((visibility("default"))) const cli_glslang_module shale_glslang_module = {SHALE_VERSION, start, compile};
