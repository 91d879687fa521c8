/* Finds the subcommand, and answers --help and --version. */
#include "command.h"
#include "interrupts.h"
#include "settings.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static const cli_command *const commands[] = {
#define CLI_COMMAND(name) &cli_##name##_command,
#include "commands.def"
#undef CLI_COMMAND
    NULL};

static void print_overview(FILE *stream)
{
    fputs("usage: shale COMMAND [ARGUMENTS]\n\nOptimises, runs and inspects SPIR-V shaders.\n\n", stream);
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(stream, "  %-8s%s\n", (*command)->name, (*command)->summary);
    fputs("\n`shale COMMAND --help` lists a command's flags; `shale --version` gives the version.\n"
          "Exit status: 0 done, 1 the input or a path was refused, 2 wrong usage.\n",
          stream);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int run_command(const cli_command *command, char **words)
{
    for (char **word = words; *word && strcmp(*word, "--") != 0; word++) {
        if (is_help(*word)) {
            printf("%s%s", command->help, command->takes_settings ? cli_settings_help : "");
            return CLI_DONE;
        }
    }
    return command->run(&(cli_arguments){.command = command->name, .next = words});
}

static int dispatch(char **words)
{
    if (is_help(words[0])) {
        print_overview(stdout);
        return CLI_DONE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("shale %s\n", shale_version());
        return CLI_DONE;
    }
    for (const cli_command *const *command = commands; *command; command++)
        if (strcmp(words[0], (*command)->name) == 0)
            return run_command(*command, words + 1);
    cli_usage_error(&(cli_arguments){0}, "there is no command \"%s\"", words[0]);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return CLI_WRONG_USAGE;
    }
    /* Passing the limit on file size is then a failed write, after which the temporary file is removed. */
    signal(SIGXFSZ, SIG_IGN);
    cli_catch_interrupts();
    /* Whole lines, so that messages from a parallel build do not run into each other. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);

    int status = dispatch(argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_error(NULL, "<stdout>", "cannot write: %s", strerror(errno));
        return CLI_REFUSED;
    }
    return status;
}
