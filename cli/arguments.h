/*
 * A cursor over a command's arguments. Each cli_take_ function takes the next one only if it matches:
 *
 *     while (cli_more(arguments))
 *         if (!cli_take_value(arguments, "-o", &output) && !cli_take_operand(arguments, &input))
 *             cli_reject(arguments);
 */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "messages.h"

#include <stdint.h>

enum { CLI_MOST_HELPS = 5 };

typedef struct cli_arguments {
    const char *command;               /* As the user would type it, such as "shale opt". NULL is "shale". */
    const char *helps[CLI_MOST_HELPS]; /* Texts that name the flags, for suggestions. */
    const char *file;                  /* Where the words come from, if not from the command line. */
    char **next;
    bool only_operands; /* After `--`. */
} cli_arguments;

bool cli_more(cli_arguments *arguments);

bool cli_take_flag(cli_arguments *arguments, const char *flag);
/* `-o X`, `-oX`, `--name X` or `--name=X`. */
bool cli_take_value(cli_arguments *arguments, const char *flag, const char **value);
bool cli_take_number(cli_arguments *arguments, const char *flag, uint32_t least, uint32_t most, uint32_t *number);
/* What is not a flag, or is `-`, provided that `*operand` is still NULL. */
bool cli_take_operand(cli_arguments *arguments, const char **operand);

/* Whether all of the text is a decimal number that fits. */
bool cli_parse_number(const char *text, uint32_t *number);

/* These exit with CLI_WRONG_USAGE. The first is for the next argument, when nothing takes it. */
_Noreturn void cli_reject(const cli_arguments *arguments);
_Noreturn void cli_usage_error(const cli_arguments *arguments, const char *format, ...) CLI_PRINTF(2, 3);

#endif
