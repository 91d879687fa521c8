/* What a subcommand of `shale` is. To add one, define it and give it a row in commands.def. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "arguments.h"

typedef struct cli_command {
    const char *name;
    const char *summary;
    const char *help;                     /* The usage line and its own flags. */
    bool takes_settings;                  /* Whether the help goes on to the flags of settings.h. */
    int (*run)(cli_arguments *arguments); /* Gives the exit status. */
} cli_command;

/* `shale-opt`: `opt` with the defaults of spirv-opt. */
extern const cli_command cli_stand_in_command;

#define CLI_COMMAND(name) extern const cli_command cli_##name##_command;
#include "commands.def"
#undef CLI_COMMAND

#endif
