#include "run/interpreter.h"

#include "compile/llvm_library.h"

#include <stdlib.h>

void run_check(place where, const shale_run *run, shale_status status)
{
    if (status != SHALE_OK)
        run_fail(where, "%s%s", status == SHALE_ERROR_UNSUPPORTED ? "not supported: " : "", shale_run_message(run));
}

static void use_cpu_engine(place where, const run_settings *settings, shale_run *run)
{
    shale_status (*compile)(shale_run *, const shale_llvm_options *, uint32_t) = NULL;
    if (!cli_find_llvm_function("shale_llvm_compile_run", (void *)&compile))
        exit(CLI_REFUSED);
    shale_llvm_options options = {sizeof options, .flags = settings->unchecked ? SHALE_LLVM_UNCHECKED : 0,
                                  .subgroup_size = settings->subgroup_size};
    run_check(where, run, compile(run, &options, settings->threads));
}

shale_run *run_start(place where, const run_settings *settings, const shale_module *module, const char *entry_point)
{
    shale_run *run = cli_checked(shale_run_create(module, entry_point));
    run_check(where, run, shale_run_status(run));
    if (settings->subgroup_size)
        run_check(where, run, shale_run_set_option(run, SHALE_RUN_SUBGROUP_SIZE, settings->subgroup_size));
    if (settings->step_limit)
        run_check(where, run, shale_run_set_option(run, SHALE_RUN_STEP_LIMIT, settings->step_limit));
    run_check(where, run, shale_run_set_option(run, SHALE_RUN_ROBUST, settings->robust));
    run_check(where, run, shale_run_set_option(run, SHALE_RUN_STRICT, settings->strict));
    if (settings->compiles)
        use_cpu_engine(where, settings, run);
    return run;
}
