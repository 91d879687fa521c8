/* The parts of `shale info`. */
#ifndef CLI_INFO_H
#define CLI_INFO_H

#include "settings.h"
#include "shale/info.h"

/* NULL, after a message, if the file is refused. */
shale_info *cli_load_info(const cli_settings *settings, const char *path);

void cli_print_info_table(const shale_info *info);
void cli_print_info_json(const shale_info *info);

/* Two files, or two directories. Gives the exit status. */
int cli_compare(const cli_settings *settings, const char *before, const char *after);

/* Words that the table and the JSON share. */
const char *cli_variable_kind_name(shale_variable_kind kind);
const char *cli_environment_name(shale_environment environment);
/* The caller frees these. */
char *cli_constant_type(const shale_spec_constant *constant);
char *cli_constant_default(const shale_spec_constant *constant);

#endif
