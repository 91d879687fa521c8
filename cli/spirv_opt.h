/* spirv-opt's flags, as settings. */
#ifndef CLI_SPIRV_OPT_H
#define CLI_SPIRV_OPT_H

#include "settings.h"

/* A line for each flag. */
extern const char cli_spirv_opt_help[], cli_spirv_opt_pass_help[], cli_spirv_opt_lacking_help[];

bool cli_take_spirv_opt_flag(cli_arguments *arguments, cli_settings *settings);

#endif
