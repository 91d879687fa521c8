/* shale check */
#include "shale/check.h"
#include "command.h"
#include "compiler.h"

enum { MOST_INPUTS = 1000000 };

typedef struct request {
    cli_settings settings;
    const char *first, *second;
    uint32_t seed, inputs;
} request;

static int finish(shale_result *result, shale_verdict verdict, const char *name)
{
    bool is_written = shale_result_status(result) == SHALE_OK &&
                      cli_write_file(NULL, "-", shale_result_data(result), shale_result_size(result));
    return cli_succeeded(result, name) && is_written && verdict == SHALE_VERDICT_SAME ? CLI_DONE : CLI_REFUSED;
}

/* Reads and specialises, but runs no pass. */
static shale_module *load(const request *r, const char *path)
{
    cli_settings settings = r->settings;
    settings.level = SHALE_LEVEL_NONE;
    settings.passes.count = 0;
    settings.target = NULL;
    settings.flags &= SHALE_FREEZE_SPEC_CONSTANTS;
    return cli_load_module(&settings, path);
}

static int check_passes(const request *r, const shale_module *module)
{
    cli_compiler compiler;
    cli_start_compiler(&compiler, &r->settings, false);
    compiler.name = cli_input_name(r->first);
    compiler.step_start = cli_now();
    shale_verdict verdict = SHALE_VERDICT_INCONCLUSIVE;
    shale_result *result = shale_check_passes(module, compiler.options, r->seed, r->inputs, &verdict);
    cli_finish_compiler(&compiler);
    return finish(result, verdict, r->first);
}

static int check_modules(const request *r, const shale_module *before)
{
    shale_module *after = load(r, r->second);
    if (!after)
        return CLI_REFUSED;
    shale_verdict verdict = SHALE_VERDICT_INCONCLUSIVE;
    shale_result *result = shale_check_modules(before, after, r->seed, r->inputs, &verdict);
    shale_module_free(after);
    return finish(result, verdict, r->second);
}

static int run_check(cli_arguments *arguments)
{
    request r = {.settings = {.level = SHALE_LEVEL_SPEED}};
    while (cli_more(arguments))
        if (!cli_take_number(arguments, "--seed", 0, UINT32_MAX, &r.seed) &&
            !cli_take_number(arguments, "--inputs", 1, MOST_INPUTS, &r.inputs) &&
            !cli_take_operand(arguments, &r.first) && !cli_take_operand(arguments, &r.second) &&
            !cli_take_setting(arguments, &r.settings))
            cli_reject(arguments);
    if (!r.first)
        cli_usage_error(arguments, "name one module, or two");
    if (r.second && (r.settings.passes.count || r.settings.target || r.settings.level == SHALE_LEVEL_SIZE))
        cli_usage_error(arguments, "two modules are compared as they are, without passes");
    shale_module *module = load(&r, r.first);
    int status = !module ? CLI_REFUSED : r.second ? check_modules(&r, module) : check_passes(&r, module);
    shale_module_free(module);
    cli_free_settings(&r.settings);
    return status;
}

const cli_command cli_check_command = {
    .name = "check",
    .summary = "find the pass that changes a result, or compare two modules",
    .help = "usage: shale check IN [FLAGS]\n"
            "       shale check BEFORE AFTER [FLAGS]\n\n"
            "Runs the module on made-up inputs before and after each pass (by default those of -O), or runs both\n"
            "modules. The report begins with `same`, `different` or `inconclusive`; only `same` has exit status 0.\n\n"
            "  --inputs N                 how many sets of inputs to try (default: 12)\n"
            "  --seed N                   which inputs (default: 0)\n",
    .takes_settings = true,
    .run = run_check};
