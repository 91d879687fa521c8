/* Dependencies in the form that make, Ninja and compilers share. */
#ifndef CLI_DEPFILE_H
#define CLI_DEPFILE_H

#include "names.h"

bool cli_write_depfile(const char *path, const cli_names *outputs, const cli_names *inputs);

/* Adds what the first rule depends on, but for its first input. */
void cli_parse_depfile(char *text, cli_names *inputs);

#endif
