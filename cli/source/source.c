#include "source/source.h"

#include "glslang/module.h"
#include "header.h"
#include "suggest.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char cli_source_help[] =
    "\nSource (NAME.frag, NAME.frag.glsl, NAME.frag.hlsl and so on, or NAME.cl):\n"
    "  -I DIR                     look for included files here too\n"
    "  -D NAME[=VALUE]            define a macro\n"
    "  --stage STAGE              vert, tesc, tese, geom, frag, comp, task, mesh, rgen, rint, rahit, rchit, rmiss, "
    "rcall\n"
    "  --language glsl|hlsl|opencl\n"
    "                             the language, if the name does not say (--entry names HLSL's function)\n";

#define STAGE(name, glslang_name) #name,
static const char stages[][6] = {CLI_GLSLANG_STAGES(STAGE)};
#undef STAGE
enum { STAGE_COUNT = sizeof stages / sizeof *stages };

/* Gives -1 if it is none. */
static int find_stage(const char *word, size_t length)
{
    for (int i = 0; i < STAGE_COUNT; i++)
        if (strlen(stages[i]) == length && strncasecmp(stages[i], word, length) == 0)
            return i;
    return -1;
}

static int stage_in_name(const char *path)
{
    const char *name = cli_file_name(path);
    size_t end = strlen(name) - (cli_ends_with(name, ".glsl") || cli_ends_with(name, ".hlsl") ? strlen(".glsl") : 0);
    size_t start = end;
    while (start && name[start - 1] != '.')
        start--;
    return start ? find_stage(name + start, end - start) : -1;
}

static cli_language language_of(const cli_source_settings *settings, const char *path)
{
    if (settings->language)
        return settings->language;
    if (cli_ends_with(path, ".hlsl"))
        return CLI_HLSL;
    if (cli_ends_with(path, ".cl"))
        return CLI_OPENCL_C;
    return settings->stage || cli_ends_with(path, ".glsl") || stage_in_name(path) >= 0 ? CLI_GLSL : CLI_NO_LANGUAGE;
}

bool cli_names_a_shader(const char *path)
{
    return stage_in_name(path) >= 0 || cli_ends_with(path, ".cl");
}

bool cli_is_source(const cli_source_settings *settings, const char *path, const cli_bytes *content)
{
    if (cli_format_of(path) != SHALE_FORMAT_DEFAULT || !language_of(settings, path))
        return false;
    /* SPIR-V in either byte order, the binary IR, and the text IR, which may begin with a comment. */
    static const char starts[][8] = {"\x03\x02\x23\x07", "\x07\x23\x02\x03", "\x89IRB", "shale ", ";"};
    const char *start = content->data + strspn(content->data, " \t\r\n");
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(start, starts[i], strlen(starts[i])) == 0)
            return false;
    return true;
}

static void set_stage(const cli_arguments *arguments, cli_source_settings *settings, const char *name)
{
    cli_suggestion nearest = {.typed = name};
    for (int i = 0; i < STAGE_COUNT; i++)
        cli_consider(&nearest, stages[i], strlen(stages[i]));
    if (find_stage(name, strlen(name)) < 0)
        cli_usage_error(arguments, "--stage: there is no stage \"%s\"%s", name, nearest.hint);
    settings->stage = name;
}

bool cli_take_source_flag(cli_arguments *arguments, cli_source_settings *settings)
{
    const char *text = NULL;
    if (cli_take_value(arguments, "-I", &text)) {
        cli_note_name(&settings->include_folders, *text ? text : ".");
    } else if (cli_take_value(arguments, "-D", &text)) {
        if (!cli_is_identifier(text, strcspn(text, "=(")) || strpbrk(text, "\r\n") || cli_ends_with(text, "\\"))
            cli_usage_error(arguments, "-D needs NAME or NAME=VALUE on one line, not \"%s\"", text);
        cli_add_name(&settings->macros, text, strlen(text));
    } else if (cli_take_value(arguments, "--stage", &text)) {
        set_stage(arguments, settings, text);
    } else if (cli_take_value(arguments, "--language", &text)) {
        static const char *const names[] = {[CLI_GLSL] = "glsl", [CLI_HLSL] = "hlsl", [CLI_OPENCL_C] = "opencl"};
        for (settings->language = CLI_GLSL; strcmp(text, names[settings->language]) != 0; settings->language++)
            if (settings->language == CLI_OPENCL_C)
                cli_usage_error(arguments, "--language takes glsl, hlsl or opencl, not \"%s\"", text);
    } else {
        return false;
    }
    return true;
}

/* What is unused stays, for the settings to decide. */
static bool legalize(const cli_source *source, cli_bytes *spirv)
{
    shale_options *options = cli_checked(shale_options_create(NULL, NULL));
    shale_options_set_flags(options,
                            SHALE_PRESERVE_BINDINGS | SHALE_PRESERVE_INTERFACE | SHALE_PRESERVE_SPEC_CONSTANTS);
    for (size_t i = 0; i < CLI_LIMIT_COUNT; i++)
        shale_options_set_limit(options, (shale_limit)i, source->settings->limits[i]);
    if (shale_options_add_pass(options, "legalize-hlsl") != SHALE_OK)
        cli_checked(NULL);
    shale_result *result = shale_optimize(spirv->data, spirv->size, options);
    bool done = shale_result_status(result) == SHALE_OK;
    if (done) {
        spirv->size = shale_result_size(result);
        spirv->data = memcpy(cli_resize(spirv->data, spirv->size, 1), shale_result_data(result), spirv->size);
    } else {
        cli_error(source->messages, cli_input_name(source->path), "cannot legalise what glslang made of it: %s",
                  shale_result_message(result));
    }
    shale_result_free(result);
    shale_options_free(options);
    return done;
}

bool cli_compile_source(const cli_source *source, cli_bytes *bytes)
{
    const cli_source_settings *settings = &source->settings->source;
    cli_language language = language_of(settings, source->path);
    int stage = settings->stage ? find_stage(settings->stage, strlen(settings->stage)) : stage_in_name(source->path);
    const char *name = cli_input_name(source->path);
    if (!bytes->size)
        return cli_error(source->messages, name, "the file is empty");
    if (!cli_check_text(source->messages, name, bytes))
        return false;
    if (stage < 0 && language != CLI_OPENCL_C)
        return cli_error(source->messages, name, "its stage is not known: give --stage, or a name such as NAME.frag.%s",
                         language == CLI_HLSL ? "hlsl" : "glsl");
    cli_bytes spirv = {0};
    bool done = language == CLI_OPENCL_C ? cli_run_clang(source, bytes->data, &spirv)
                                         : cli_run_glslang(source, language == CLI_HLSL, stage, bytes->data, &spirv);
    done = done && (language != CLI_HLSL || legalize(source, &spirv));
    free(bytes->data);
    *bytes = spirv;
    bytes->is_compiled = true;
    return done;
}
