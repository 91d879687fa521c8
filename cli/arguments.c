#include "arguments.h"

#include "suggest.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool cli_more(cli_arguments *arguments)
{
    if (*arguments->next && cli_take_flag(arguments, "--"))
        arguments->only_operands = true;
    return *arguments->next != NULL;
}

static bool next_is_flag(const cli_arguments *arguments)
{
    const char *word = *arguments->next;
    return !arguments->only_operands && word[0] == '-' && word[1];
}

bool cli_take_flag(cli_arguments *arguments, const char *flag)
{
    if (!next_is_flag(arguments) || strcmp(*arguments->next, flag) != 0)
        return false;
    arguments->next++;
    return true;
}

bool cli_take_value(cli_arguments *arguments, const char *flag, const char **value)
{
    size_t length = strlen(flag);
    if (!next_is_flag(arguments) || strncmp(*arguments->next, flag, length) != 0)
        return false;
    const char *rest = *arguments->next + length;
    bool is_long = flag[1] == '-';
    if (is_long && *rest && *rest != '=')
        return false;
    arguments->next++;
    if (!*rest && !*arguments->next)
        cli_usage_error(arguments, "%s needs a value", flag);
    *value = *rest ? rest + is_long : *arguments->next++;
    return true;
}

bool cli_parse_number(const char *text, uint32_t *number)
{
    if (!*text || text[strspn(text, "0123456789")])
        return false;
    unsigned long long value = strtoull(text, NULL, 10);
    *number = (uint32_t)value;
    return value <= UINT32_MAX;
}

bool cli_take_number(cli_arguments *arguments, const char *flag, uint32_t least, uint32_t most, uint32_t *number)
{
    const char *text = NULL;
    if (!cli_take_value(arguments, flag, &text))
        return false;
    if (!cli_parse_number(text, number) || *number < least || *number > most)
        cli_usage_error(arguments, "%s needs a number from %u to %u, not \"%s\"", flag, least, most, text);
    return true;
}

bool cli_take_operand(cli_arguments *arguments, const char **operand)
{
    if (*operand || next_is_flag(arguments))
        return false;
    *operand = *arguments->next++;
    return true;
}

void cli_reject(const cli_arguments *arguments)
{
    cli_suggestion nearest = {.typed = *arguments->next};
    for (size_t i = 0; i < CLI_MOST_HELPS; i++)
        cli_consider_flags(&nearest, arguments->helps[i]);
    if (next_is_flag(arguments))
        cli_usage_error(arguments, "there is no flag %s%s", *arguments->next, nearest.hint);
    cli_usage_error(arguments, "\"%s\" is one argument too many", *arguments->next);
}

void cli_usage_error(const cli_arguments *arguments, const char *format, ...)
{
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);

    const char *program = arguments->command ? arguments->command : "shale";
    cli_error(NULL, arguments->file ? arguments->file : program, "%s", text);
    fprintf(stderr, "See `%s --help`.\n", program);
    _Exit(CLI_WRONG_USAGE);
}
