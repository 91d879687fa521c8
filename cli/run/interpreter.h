/* The interpreter as the command line sets it up, for a module or for a script's pipelines. */
#ifndef CLI_RUN_INTERPRETER_H
#define CLI_RUN_INTERPRETER_H

#include "run/support.h"
#include "settings.h"
#include "shale/run.h"

/* Zero is the default of each. */
typedef struct run_settings {
    cli_settings compile;
    uint32_t subgroup_size;
    uint64_t step_limit;
    bool robust, strict;
    bool compiles, unchecked; /* For the CPU engine. */
    uint32_t threads;
} run_settings;

/* Both exit with the interpreter's message if it fails. */
shale_run *run_start(place where, const run_settings *settings, const shale_module *module, const char *entry_point);
void run_check(place where, const shale_run *run, shale_status status);

#endif
