/* shale passes */
#include "command.h"
#include "shale/shale.h"

#include <string.h>

static int run_passes(cli_arguments *arguments)
{
    if (cli_more(arguments))
        cli_reject(arguments);
    size_t width = 0;
    for (size_t i = 0; shale_pass_name(i); i++)
        if (strlen(shale_pass_name(i)) > width)
            width = strlen(shale_pass_name(i));
    for (size_t i = 0; shale_pass_name(i); i++) {
        const char *line = shale_pass_summary(i);
        int length = (int)strcspn(line, "\n");
        printf("%-*s  %.*s\n", (int)width, shale_pass_name(i), length, line);
        while (line[length]) {
            line += length + 1;
            length = (int)strcspn(line, "\n");
            printf("%-*s    %.*s\n", (int)width, "", length, line);
        }
    }
    return CLI_DONE;
}

const cli_command cli_passes_command = {
    .name = "passes",
    .summary = "list the passes",
    .help = "usage: shale passes\n\nLists the passes that --passes can run, and their parameters.\n",
    .run = run_passes};
