/*
 * What the targets of `shale compile` share. To add one, give it a row in targets.def and a file like this:
 *
 *     cli_compilation c = cli_default_compilation();
 *     while (cli_more(arguments))
 *         if (!take_own_flag(arguments) && !cli_take_compilation(arguments, &c))
 *             cli_reject(arguments);
 *     bool done = cli_begin_compilation(arguments, &c) && cli_write_result(&c, compile(c.module), c.output);
 *     return cli_end_compilation(&c, done);
 */
#ifndef CLI_COMPILE_COMPILE_H
#define CLI_COMPILE_COMPILE_H

#include "compiler.h"

typedef struct cli_compilation {
    cli_settings settings;
    const char *input, *output;
    shale_module *module; /* Specialised and optimised as the settings say. */
} cli_compilation;

cli_compilation cli_default_compilation(void);
/* The input, -o, --target and the settings. */
bool cli_take_compilation(cli_arguments *arguments, cli_compilation *c);
/* Checks the usage, and loads the module. */
bool cli_begin_compilation(const cli_arguments *arguments, cli_compilation *c);
/* Writes the result's data, or reports its failure, and frees it. */
bool cli_write_result(const cli_compilation *c, shale_result *result, const char *path);
/* Gives the exit status. */
int cli_end_compilation(cli_compilation *c, bool done);

#define CLI_TARGET(name, help) int cli_compile_##name(cli_arguments *arguments);
#include "compile/targets.def"
#undef CLI_TARGET

#endif
