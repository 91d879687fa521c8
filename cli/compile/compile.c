/* shale compile */
#include "compile/compile.h"

#include "command.h"

#include <string.h>

cli_compilation cli_default_compilation(void)
{
    return (cli_compilation){.settings.level = SHALE_LEVEL_SPEED};
}

bool cli_take_compilation(cli_arguments *arguments, cli_compilation *c)
{
    const char *target = NULL;
    return cli_take_operand(arguments, &c->input) || cli_take_value(arguments, "-o", &c->output) ||
           cli_take_value(arguments, "--target", &target) || cli_take_setting(arguments, &c->settings);
}

bool cli_begin_compilation(const cli_arguments *arguments, cli_compilation *c)
{
    if (!c->input)
        cli_usage_error(arguments, "name a module");
    if (!c->output || !*c->output)
        cli_usage_error(arguments, "name the output with -o, or use `-o -` for standard output");
    c->module = cli_load_module(&c->settings, c->input);
    return c->module != NULL;
}

bool cli_write_result(const cli_compilation *c, shale_result *result, const char *path)
{
    if (shale_result_status(result) != SHALE_OK)
        return cli_succeeded(result, c->input);
    bool done = cli_write_file(NULL, path, shale_result_data(result), shale_result_size(result));
    shale_result_free(result);
    return done;
}

int cli_end_compilation(cli_compilation *c, bool done)
{
    shale_module_free(c->module);
    cli_free_settings(&c->settings);
    return done ? CLI_DONE : CLI_REFUSED;
}

/* The target decides which other flags there are, so it is looked for first. */
static const char *find_target(cli_arguments rest)
{
    const char *name = NULL;
    while (cli_more(&rest))
        if (!cli_take_value(&rest, "--target", &name))
            rest.next++;
    return name;
}

static int run_compile(cli_arguments *arguments)
{
    const char *target = find_target(*arguments);
#define CLI_TARGET(name, help)                \
    if (target && strcmp(target, #name) == 0) \
        return cli_compile_##name(arguments);
#include "compile/targets.def"
#undef CLI_TARGET

    static const char names[] =
#define CLI_TARGET(name, help) ", " #name
#include "compile/targets.def"
#undef CLI_TARGET
        ;
    if (target)
        cli_usage_error(arguments, "there is no target \"%s\"; the targets are %s", target, &names[2]);
    cli_usage_error(arguments, "name a target with --target: %s", &names[2]);
}

static const char help[] = "usage: shale compile IN --target NAME -o OUT [FLAGS]\n\n"
                           "Optimises one entry point, and writes it as code for a target.\n\n"
#define CLI_TARGET(name, help) help
#include "compile/targets.def"
#undef CLI_TARGET
    ;

const cli_command cli_compile_command = {.name = "compile",
                                         .summary = "turn a shader into code for a CPU, a GPU or another API",
                                         .help = help,
                                         .takes_settings = true,
                                         .run = run_compile};
