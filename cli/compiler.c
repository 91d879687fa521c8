#include "compiler.h"

#include "header.h"
#include "source/source.h"

#include <stdlib.h>
#include <string.h>

/* The text parser begins its messages with "line L, column C: ". Gives the rest, having written ":L:C". */
static const char *put_line_and_column(FILE *stream, const char *message)
{
    char line[12];
    char column[12];
    int length = 0;
    if (sscanf(message, "line %11[0-9], column %11[0-9]: %n", line, column, &length) != 2 || !length)
        return NULL;
    fprintf(stream, ":%s:%s", line, column);
    return message + length;
}

static void report(const cli_compiler *c, shale_log_level level, size_t offset, const char *message)
{
    FILE *stream = cli_message_stream(c->messages);
    cli_put_escaped(stream, c->name);
    const char *rest = put_line_and_column(stream, message);
    if (!rest && !c->is_compiled && offset != SHALE_NO_OFFSET)
        fprintf(stream, c->counts_words ? ": word %zu" : ": byte %zu", c->counts_words ? offset / 4 : offset);
    cli_put_severity(stream, level == SHALE_LOG_ERROR ? "error" : level == SHALE_LOG_WARNING ? "warning" : "note");
    cli_put_escaped(stream, rest ? rest : message);
    fputc('\n', stream);
}

static bool check_result(const cli_compiler *c, const shale_result *result)
{
    if (shale_result_status(result) != SHALE_OK)
        report(c, SHALE_LOG_ERROR, shale_result_offset(result), shale_result_message(result));
    return shale_result_status(result) == SHALE_OK;
}

static bool consume_result(const cli_compiler *c, shale_result *result)
{
    bool succeeded = check_result(c, result);
    shale_result_free(result);
    return succeeded;
}

bool cli_succeeded(shale_result *result, const char *name)
{
    return consume_result(&(cli_compiler){.name = cli_input_name(name), .counts_words = true}, result);
}

/* An error comes with the result as well, and is reported from there. */
static void on_log(void *user, shale_log_level level, size_t offset, const char *message)
{
    const cli_compiler *c = user;
    if (level == SHALE_LOG_WARNING ? !c->settings->quiet : level == SHALE_LOG_INFO && c->settings->verbose)
        report(c, level, offset, message);
}

static void print_step(const cli_compiler *c, const char *step, bool changed, const shale_module *module)
{
    FILE *stream = cli_message_stream(c->messages);
    fputs("; ", stream);
    cli_put_escaped(stream, c->name);
    fprintf(stream, " after %s%s\n", step, changed ? "" : " (no change)");
    if (!changed && !cli_has_name(&c->settings->print_after, step))
        return;
    shale_result *text = shale_module_write(module, SHALE_FORMAT_TEXT);
    if (check_result(c, text))
        fwrite(shale_result_data(text), 1, shale_result_size(text), stream);
    shale_result_free(text);
}

static void time_step(cli_compiler *c, const char *step, bool changed)
{
    if (c->settings->time_passes)
        cli_add_timing(&c->timings, (cli_timing){step, 1, changed, cli_now() - c->step_start});
}

static void on_step(void *user, const char *step, bool changed, const shale_module *module)
{
    cli_compiler *c = user;
    const cli_settings *settings = c->settings;
    time_step(c, step, changed);
    if (c->spec_found && strcmp(step, "read") == 0)
        for (size_t i = 0; i < settings->spec_count; i++)
            c->spec_found[i] |= cli_defines_constant(module, &settings->specs[i]);
    if (cli_has_name(&settings->print_after, step) || cli_has_name(&settings->print_after, "all"))
        print_step(c, step, changed, module);
    c->step_start = cli_now();
}

void cli_start_compiler(cli_compiler *compiler, const cli_settings *settings, bool check_specs)
{
    *compiler = (cli_compiler){.settings = settings, .options = cli_make_options(settings)};
    if (check_specs && settings->spec_count)
        compiler->spec_found = cli_checked(calloc(settings->spec_count, sizeof(bool)));
    shale_options_set_log(compiler->options, on_log, compiler);
    if (compiler->spec_found || settings->time_passes || settings->print_after.count)
        shale_options_set_step_hook(compiler->options, on_step, compiler);
}

void cli_finish_compiler(cli_compiler *compiler)
{
    shale_options_free(compiler->options);
    free(compiler->spec_found);
    free(compiler->timings.rows);
}

bool cli_check_specs(const cli_settings *settings, const bool *found, const char *owner)
{
    bool all_found = true;
    for (size_t i = 0; found && i < settings->spec_count; i++)
        if (!found[i])
            all_found = cli_error(NULL, owner, "there is no specialization constant %s %s; `shale info` lists them",
                                  settings->specs[i].by_id ? "with id" : "named", settings->specs[i].key);
    return all_found;
}

/* The minor version of SPIR-V in either byte order, or -1 for anything else. */
static int spirv_version(const char *data, size_t size)
{
    if (size >= 4 && memcmp(data, "\x03\x02\x23\x07", 4) == 0)
        return size < 8 ? 0 : (unsigned char)data[5];
    if (size >= 4 && memcmp(data, "\x07\x23\x02\x03", 4) == 0)
        return size < 8 ? 0 : (unsigned char)data[6];
    return -1;
}

bool cli_read_module(cli_messages *messages, const cli_settings *settings, const char *path, cli_bytes *bytes,
                     cli_names *read)
{
    if (!cli_read_file(messages, path, bytes))
        return false;
    if (strcmp(path, "-") != 0)
        cli_note_name(read, path);
    shale_format format = cli_format_of(path);
    bool done = format == SHALE_FORMAT_SPIRV || format == SHALE_FORMAT_BINARY || cli_decode_text(messages, path, bytes);
    if (done && cli_is_source(&settings->source, path, bytes))
        done = cli_compile_source(&(cli_source){messages, settings, path, read}, bytes);
    const cli_target_env *target = settings->target_env;
    int version = done ? spirv_version(bytes->data, bytes->size) : -1;
    if (target && version > target->spirv_minor)
        done = cli_error(messages, cli_input_name(path), "this is SPIR-V 1.%d, but --target-env %s takes at most 1.%d",
                         version, target->name, target->spirv_minor);
    if (!done) {
        free(bytes->data);
        *bytes = (cli_bytes){0};
    }
    return done;
}

static bool write_output(const cli_compiler *c, const char *path, const shale_result *result)
{
    const void *data = shale_result_data(result);
    size_t size = shale_result_size(result);
    return cli_is_header(path) ? cli_write_header(c->messages, path, c->header_name, data, size)
                               : cli_write_file(c->messages, path, data, size);
}

static void begin_input(cli_compiler *c, const char *name, const void *data, size_t size, shale_format output)
{
    shale_format input = cli_format_of(name) == SHALE_FORMAT_DOT ? SHALE_FORMAT_DEFAULT : cli_format_of(name);
    shale_options_set_formats(c->options, input, output);
    c->name = name;
    c->counts_words = input == SHALE_FORMAT_SPIRV || spirv_version(data, size) >= 0;
    c->bytes_in = size;
    if (c->settings->time_passes)
        c->step_start = cli_now();
}

bool cli_compile_file(cli_compiler *compiler, const char *input, const char *output, shale_format format)
{
    cli_bytes bytes;
    if (!cli_read_module(compiler->messages, compiler->settings, input, &bytes, compiler->files_read))
        return false;
    compiler->is_compiled = bytes.is_compiled;
    begin_input(compiler, cli_input_name(input), bytes.data, bytes.size, format);
    shale_result *result = shale_optimize(bytes.data, bytes.size, compiler->options);
    if (shale_result_status(result) == SHALE_OK)
        time_step(compiler, "write", true);
    free(bytes.data);
    bool done = check_result(compiler, result) &&
                cli_check_specs(compiler->settings, compiler->spec_found, compiler->name) &&
                write_output(compiler, output, result);
    compiler->bytes_out = shale_result_size(result);
    shale_result_free(result);
    return done;
}

int cli_convert(const cli_settings *settings, const char *input, const char *output, shale_format format)
{
    cli_compiler compiler;
    cli_start_compiler(&compiler, settings, true);
    bool done = cli_compile_file(&compiler, input, output, format);
    cli_print_timings(&compiler.timings);
    cli_finish_compiler(&compiler);
    return done ? CLI_DONE : CLI_REFUSED;
}

static shale_module *load(const cli_settings *settings, const char *name, const void *data, size_t size,
                          bool is_compiled)
{
    cli_compiler compiler;
    cli_start_compiler(&compiler, settings, true);
    compiler.is_compiled = is_compiled;
    begin_input(&compiler, name, data, size, SHALE_FORMAT_DEFAULT);
    shale_module *original = NULL;
    shale_module *module = NULL;
    if (consume_result(&compiler, shale_module_read(data, size, compiler.options, &original)) &&
        cli_check_specs(settings, compiler.spec_found, name))
        consume_result(&compiler, shale_module_derive(original, compiler.options, &module));
    shale_module_free(original);
    cli_print_timings(&compiler.timings);
    cli_finish_compiler(&compiler);
    return module;
}

shale_module *cli_load_bytes(const cli_settings *settings, const char *name, const void *data, size_t size)
{
    return load(settings, name, data, size, false);
}

shale_module *cli_load_module(const cli_settings *settings, const char *path)
{
    cli_bytes bytes;
    if (!cli_read_module(NULL, settings, path, &bytes, NULL))
        return NULL;
    shale_module *module = load(settings, cli_input_name(path), bytes.data, bytes.size, bytes.is_compiled);
    free(bytes.data);
    return module;
}
