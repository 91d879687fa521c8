/* shale info */
#include "info.h"

#include "command.h"
#include "compiler.h"

#include <inttypes.h>
#include <stdlib.h>

const char *cli_variable_kind_name(shale_variable_kind kind)
{
    static const char *const names[] = {[SHALE_VARIABLE_OTHER] = "other",
                                        [SHALE_VARIABLE_INPUT] = "input",
                                        [SHALE_VARIABLE_OUTPUT] = "output",
                                        [SHALE_VARIABLE_PUSH_CONSTANTS] = "push constants",
                                        [SHALE_VARIABLE_SHARED] = "shared",
                                        [SHALE_VARIABLE_ARGUMENT] = "argument",
                                        [SHALE_VARIABLE_UNIFORM_BUFFER] = "uniform buffer",
                                        [SHALE_VARIABLE_STORAGE_BUFFER] = "storage buffer",
                                        [SHALE_VARIABLE_SAMPLER] = "sampler",
                                        [SHALE_VARIABLE_SAMPLED_IMAGE] = "sampled image",
                                        [SHALE_VARIABLE_COMBINED_IMAGE_SAMPLER] = "combined image sampler",
                                        [SHALE_VARIABLE_STORAGE_IMAGE] = "storage image",
                                        [SHALE_VARIABLE_UNIFORM_TEXEL_BUFFER] = "uniform texel buffer",
                                        [SHALE_VARIABLE_STORAGE_TEXEL_BUFFER] = "storage texel buffer",
                                        [SHALE_VARIABLE_INPUT_ATTACHMENT] = "input attachment",
                                        [SHALE_VARIABLE_ACCELERATION_STRUCTURE] = "acceleration structure",
                                        [SHALE_VARIABLE_UNIFORM] = "uniform",
                                        [SHALE_VARIABLE_ATOMIC_COUNTER] = "atomic counter"};
    return names[kind];
}

const char *cli_environment_name(shale_environment environment)
{
    static const char *const names[] = {"any", "vulkan", "opengl", "opencl"};
    return names[environment];
}

char *cli_constant_type(const shale_spec_constant *constant)
{
    shale_scalar_kind kind = constant->default_value.kind;
    if (kind == SHALE_SCALAR_BOOL)
        return cli_format("bool");
    return cli_format("%c%u", kind == SHALE_SCALAR_FLOAT ? 'f' : kind == SHALE_SCALAR_INT ? 'i' : 'u', constant->bits);
}

/* Enough digits to read back as the same number, and for most numbers no more. */
static char *format_float(double value, uint32_t bits)
{
    char text[32];
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (bits == 64 ? strtod(text, NULL) == value : (float)strtod(text, NULL) == (float)value)
            break;
    }
    return cli_format("%s", text);
}

char *cli_constant_default(const shale_spec_constant *constant)
{
    shale_scalar value = constant->default_value;
    switch (value.kind) {
    case SHALE_SCALAR_BOOL:
        return cli_format("%s", value.as.b ? "true" : "false");
    case SHALE_SCALAR_INT:
        return cli_format("%" PRId64, value.as.i);
    case SHALE_SCALAR_FLOAT:
        return format_float(value.as.f, constant->bits);
    default:
        return cli_format("%" PRIu64, value.as.u);
    }
}

shale_info *cli_load_info(const cli_settings *settings, const char *path)
{
    shale_module *module = cli_load_module(settings, path);
    shale_info *info = NULL;
    if (module)
        cli_succeeded(shale_module_info(module, &info), path);
    shale_module_free(module);
    return info;
}

static int describe(const cli_settings *settings, const char *path, bool json)
{
    shale_info *info = cli_load_info(settings, path);
    if (!info)
        return CLI_REFUSED;
    if (json)
        cli_print_info_json(info);
    else
        cli_print_info_table(info);
    shale_info_free(info);
    return CLI_DONE;
}

static int run_info(cli_arguments *arguments)
{
    cli_settings settings = {0};
    const char *first = NULL;
    const char *second = NULL;
    bool json = false;
    bool compare = false;
    while (cli_more(arguments)) {
        if (cli_take_flag(arguments, "--json"))
            json = true;
        else if (cli_take_flag(arguments, "--compare"))
            compare = true;
        else if (!cli_take_operand(arguments, &first) && !cli_take_operand(arguments, &second) &&
                 !cli_take_setting(arguments, &settings))
            cli_reject(arguments);
    }
    if (compare && (!second || json))
        cli_usage_error(arguments, "--compare takes two files or two directories, and not --json");
    if (!compare && (!first || second))
        cli_usage_error(arguments, "name one module");
    int status = compare ? cli_compare(&settings, first, second) : describe(&settings, first, json);
    cli_free_settings(&settings);
    return status;
}

const cli_command cli_info_command = {
    .name = "info",
    .summary = "list a module's entry points, resources and size, or compare two trees",
    .help = "usage: shale info IN [--json] [FLAGS]\n"
            "       shale info --compare BEFORE AFTER\n\n"
            "Describes a module, by default without optimising it.\n\n"
            "  --json                     for programs\n"
            "  --compare                  sum up two files or directories, and list the most helped and hurt\n",
    .takes_settings = true,
    .run = run_info};
