#include "run/interpreter.h"

void run_check(place where, const shale_run *run, shale_status status)
{
    if (status != SHALE_OK)
        run_fail(where, "%s%s", status == SHALE_ERROR_UNSUPPORTED ? "not supported: " : "", shale_run_message(run));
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
    return run;
}
