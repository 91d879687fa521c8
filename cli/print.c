/* shale print */
#include "command.h"
#include "compiler.h"

static int run_print(cli_arguments *arguments)
{
    cli_settings settings = {0};
    const char *input = NULL;
    shale_format format = SHALE_FORMAT_TEXT;
    while (cli_more(arguments)) {
        if (cli_take_flag(arguments, "--dot"))
            format = SHALE_FORMAT_DOT;
        else if (!cli_take_operand(arguments, &input) && !cli_take_setting(arguments, &settings))
            cli_reject(arguments);
    }
    if (!input)
        cli_usage_error(arguments, "name a module");
    int status = cli_convert(&settings, input, "-", format);
    cli_free_settings(&settings);
    return status;
}

const cli_command cli_print_command = {.name = "print",
                                       .summary = "show a module as text, or its control flow as a graph",
                                       .help = "usage: shale print IN [--dot] [FLAGS]\n\n"
                                               "Writes the module's IR as text, by default without optimising it.\n\n"
                                               "  --dot                      write its control flow for Graphviz\n",
                                       .takes_settings = true,
                                       .run = run_print};
