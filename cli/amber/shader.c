/* Turns a script's shaders into SPIR-V with the Khronos tools, which are started directly, without a shell. */
#include "amber/script.h"
#include "interrupts.h"
#include "process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct command_line {
    const char **words;
    size_t count;
} command_line;

static void add(command_line *command, const char *text)
{
    *RUN_APPEND(command->words, command->count) = text;
}

/* A path in $SPIRV_TOOLS_BIN, or else the bare name, to be looked for in $PATH. */
static const char *locate(const char *tool)
{
    const char *folder = getenv("SPIRV_TOOLS_BIN");
    const char *path = folder && *folder ? run_format("%s/%s", folder, tool) : NULL;
    return path && access(path, X_OK) == 0 ? path : tool;
}

static byte_string run_tool(const shader *sh, command_line command, byte_string input)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = run_format("%s/shale-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    cli_hold_interrupts();
    if (!mkdtemp(folder))
        run_fail(sh->where, "cannot create %s: %s", folder, strerror(errno));
    const char *input_path = run_format("%s/input", folder);
    const char *output_path = run_format("%s/output.spv", folder);
    const char *log_path = run_format("%s/log", folder);
    add(&command, "-o");
    add(&command, output_path);
    add(&command, NULL);

    bool succeeded = false;
    int error = cli_write_temporary(input_path, input.data, input.size);
    if (!error)
        error = cli_spawn_and_wait(locate(command.words[0]), command.words, input_path, log_path, &succeeded);
    if (error == ENOENT && strcmp(command.words[0], "glslang") == 0) {
        command.words[0] = "glslangValidator";
        error = cli_spawn_and_wait(locate(command.words[0]), command.words, input_path, log_path, &succeeded);
    }
    byte_string output = {0};
    byte_string log = {0};
    succeeded = succeeded && run_try_read_file(output_path, &output);
    run_try_read_file(log_path, &log);
    unlink(input_path);
    unlink(output_path);
    unlink(log_path);
    rmdir(folder);
    cli_release_interrupts();

    if (error)
        run_fail(sh->where, "cannot run %s from $SPIRV_TOOLS_BIN or $PATH: %s", command.words[0], strerror(error));
    while (log.size && log.data[log.size - 1] == '\n')
        log.size--;
    if (!succeeded)
        run_fail(sh->where, "%s refused %s:\n%.*s", command.words[0], sh->path ? sh->path : "this shader",
                 (int)log.size, log.size ? (const char *)log.data : "");
    return output;
}

/* With empty lines in front, so that the tools count lines as the script does. */
static byte_string positioned_source(const shader *sh)
{
    size_t lines = sh->path ? 0 : sh->where.line;
    byte_string text = {run_allocate(lines + sh->source.size, 1), lines + sh->source.size};
    memset(text.data, '\n', lines);
    memcpy(text.data + lines, sh->source.data, sh->source.size);
    return text;
}

/* The same for GLSL, where nothing may come before the #version of an ES shader. */
static byte_string positioned_glsl(const shader *sh)
{
    const char *source = (const char *)sh->source.data;
    const char *version = source + strspn(source, " \t\r\n");
    if (strncmp(version, "#version", strlen("#version")) != 0)
        return positioned_source(sh);
    size_t length = strcspn(version, "\n");
    byte_string text = positioned_source(sh);
    size_t before = text.size - sh->source.size + (size_t)(version - source);
    memmove(text.data + length, text.data, before);
    memcpy(text.data, version, length);
    return text;
}

static void add_glslang_environment(const shader *sh, command_line *command)
{
    /* The first version of Vulkan that takes each version of SPIR-V. */
    static const char *const vulkan[] = {"vulkan1.0", "vulkan1.1", "vulkan1.1", "vulkan1.1",
                                         "vulkan1.1", "vulkan1.2", "vulkan1.3"};
    const char *name = strcmp(sh->environment, "vulkan1.1spv1.4") == 0 ? "spv1.4" : sh->environment;
    int minor = run_word_index("spv1.0 spv1.1 spv1.2 spv1.3 spv1.4 spv1.5 spv1.6", name);
    add(command, "--target-env");
    add(command, minor < 0 ? name : vulkan[minor]);
    if (minor >= 0) {
        add(command, "--target-env");
        add(command, run_format("spirv1.%d", minor));
    }
}

static byte_string run_glslang(const shader *sh, const char *entry_point)
{
    static const char *const start[] = {"glslang", "-V", "-g", "--quiet", "--stdin", "-S", "comp"};
    command_line command = {0};
    for (size_t i = 0; i < RUN_COUNT_OF(start); i++)
        add(&command, start[i]);
    add_glslang_environment(sh, &command);
    if (sh->format == FORMAT_HLSL) {
        add(&command, "-D");
        add(&command, "-e");
        add(&command, entry_point);
    }
    return run_tool(sh, command, positioned_glsl(sh));
}

static byte_string run_assembler(const shader *sh)
{
    command_line command = {0};
    add(&command, "spirv-as");
    add(&command, "--target-env");
    add(&command, sh->environment);
    add(&command, "-");
    return run_tool(sh, command, positioned_source(sh));
}

static byte_string decode_hex(const shader *sh)
{
    words in = words_open(sh->path ? sh->path : sh->where.name, positioned_source(sh));
    byte_string spirv = {0};
    while (words_next_line(&in)) {
        char *end;
        unsigned long byte = strtoul(in.next.text, &end, 16);
        if (*end || byte > UINT8_MAX)
            words_fail_expecting(&in, "a byte in hexadecimal");
        words_take(&in, "a byte");
        *RUN_APPEND(spirv.data, spirv.size) = (uint8_t)byte;
    }
    return spirv;
}

byte_string shader_compile(shader *sh, const char *entry_point)
{
    /* HLSL is compiled for one entry point, so its result cannot be kept. */
    if (sh->spirv.size && sh->format != FORMAT_HLSL)
        return sh->spirv;
    if (sh->format == FORMAT_GLSL || sh->format == FORMAT_HLSL)
        sh->spirv = run_glslang(sh, entry_point);
    else if (sh->format == FORMAT_ASSEMBLY)
        sh->spirv = run_assembler(sh);
    else
        sh->spirv = sh->format == FORMAT_HEX ? decode_hex(sh) : sh->source;
    return sh->spirv;
}

byte_string shader_run_spirv_opt(const shader *sh, const char *const *passes, size_t count)
{
    command_line command = {0};
    add(&command, "spirv-opt");
    add(&command, "-");
    for (size_t i = 0; i < count; i++)
        add(&command, passes[i]);
    return run_tool(sh, command, sh->spirv);
}
