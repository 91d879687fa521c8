/* The commands of AmberScript. */
#include "amber/script.h"

#include <string.h>

static bool is_end(const char *line)
{
    return strncmp(line, "END", 3) == 0 && strchr(" \t\r\n#", line[3]);
}

static void read_inline_source(script *s, shader *sh)
{
    sh->where = words_place(&s->in);
    sh->source = words_source(&s->in, is_end);
    if (!words_accept(&s->in, "END"))
        run_fail(sh->where, "this source text has no END");
}

static void declare_virtual_file(script *s)
{
    read_inline_source(s, script_declare(s, OBJECT_FILE, sizeof(shader)));
}

static void declare_shader(script *s)
{
    words *in = &s->in;
    if (run_word_index("compute multi", in->next.text) < 0)
        script_unsupported(s, run_format("%s shaders in scripts", words_take(in, "a shader type")));
    words_take(in, "a shader type");
    shader *sh = script_declare(s, OBJECT_SHADER, sizeof *sh);
    if (words_accept(in, "OPENCL-C"))
        script_unsupported(s, "OPENCL-C shaders");
    shader_format format = (shader_format)words_choice(in, "GLSL HLSL SPIRV-ASM SPIRV-HEX SPIRV-BIN");
    const char *environment = words_accept(in, "TARGET_ENV") ? words_take(in, "a target environment") : "spv1.0";

    if (words_accept(in, "VIRTUAL_FILE")) {
        *sh = *(const shader *)script_find(s, OBJECT_FILE);
    } else if (words_accept(in, "FILE")) {
        sh->path = script_file_path(s);
        sh->where = words_place(in);
        sh->source = (format == FORMAT_BINARY ? run_read_file : run_read_text)(sh->where, sh->path);
    } else if (format == FORMAT_BINARY) {
        words_fail_expecting(in, "FILE");
    } else {
        read_inline_source(s, sh);
    }
    sh->format = format;
    sh->environment = environment;
}

static void set_engine_data(script *s)
{
    words_expect(&s->in, "ENGINE_DATA");
    words_expect(&s->in, "fence_timeout_ms");
    words_count(&s->in);
}

static void run_pipeline(script *s)
{
    words_accept(&s->in, "TIMED_EXECUTION");
    pipeline_dispatch(s, script_find(s, OBJECT_PIPELINE));
}

static void repeat(script *s);

static const struct {
    const char *keyword;
    void (*run)(script *s);
    bool may_repeat;
} commands[] = {
    {"RUN", run_pipeline, true},
    {"EXPECT", expect, true},
    {"COPY", copy_buffer, true},
    {"REPEAT", repeat, false},
    {"SHADER", declare_shader, false},
    {"VIRTUAL_FILE", declare_virtual_file, false},
    {"BUFFER", declare_buffer, false},
    {"IMAGE", declare_image, false},
    {"SAMPLER", declare_sampler, false},
    {"PIPELINE", declare_pipeline, false},
    {"DERIVE_PIPELINE", derive_pipeline, false},
    {"DEVICE_FEATURE", script_require, false},
    {"DEVICE_PROPERTY", script_require, false},
    {"DEVICE_EXTENSION", script_require, false},
    {"INSTANCE_EXTENSION", script_require, false},
    {"SET", set_engine_data, false},
};

static void run_command(script *s, bool repeating)
{
    for (size_t i = 0; i < RUN_COUNT_OF(commands); i++) {
        if ((commands[i].may_repeat || !repeating) && words_accept(&s->in, commands[i].keyword)) {
            commands[i].run(s);
            words_end_line(&s->in);
            return;
        }
    }
    if (run_word_index("STRUCT ACCELERATION_STRUCTURE DEBUG CLEAR CLEAR_COLOR CLEAR_DEPTH CLEAR_STENCIL",
                       s->in.next.text) >= 0)
        script_unsupported(s, words_take(&s->in, "a command"));
    words_fail_expecting(&s->in, repeating ? "RUN, EXPECT, COPY or END" : "a command");
}

static void repeat(script *s)
{
    uint32_t count = words_count(&s->in);
    if (!count)
        run_fail(words_place(&s->in), "REPEAT needs a count of at least 1");
    const words body = s->in;
    while (count--) {
        s->in = body;
        while (!words_end_block(&s->in, "REPEAT"))
            run_command(s, true);
    }
}

void amberscript_run(script *s)
{
    while (words_next_line(&s->in))
        run_command(s, false);
}
