/* Finds the subcommand, and answers --help and --version. */
#include "command.h"
#include "files.h"
#include "interrupts.h"
#include "source/source.h"
#include "spirv_opt.h"
#include "suggest.h"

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
        fprintf(stream, "  %-9s%s\n", (*command)->name, (*command)->summary);
    fputs("\n`shale COMMAND --help` lists a command's flags; `shale --version` gives the version.\n"
          "Exit status: 0 done, 1 the input or a path was refused, 2 wrong usage.\n",
          stream);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int print_version(void)
{
    printf("shale %s\n", shale_version());
    return CLI_DONE;
}

static int print_help(const cli_command *command)
{
    fputs(command->help, stdout);
    if (command->takes_settings)
        printf("%s%s%s", cli_settings_help, cli_source_help, cli_spirv_opt_help);
    if (command == &cli_stand_in_command)
        printf("%s%s", cli_spirv_opt_pass_help, cli_spirv_opt_lacking_help);
    return CLI_DONE;
}

static int run_command(const cli_command *command, char **words)
{
    for (char **word = words; *word && strcmp(*word, "--") != 0; word++) {
        if (is_help(*word))
            return print_help(command);
        if (strcmp(*word, "--version") == 0)
            return print_version();
    }
    char name[32];
    stpcpy(stpcpy(name, command == &cli_stand_in_command ? "shale-" : "shale "), command->name);
    cli_arguments arguments = {.command = name, .helps = {command->help}, .next = words};
    const char *const shared[] = {cli_settings_help, cli_source_help, cli_spirv_opt_help, cli_spirv_opt_pass_help};
    if (command->takes_settings)
        memcpy(arguments.helps + 1, shared, sizeof shared);
    return command->run(&arguments);
}

static int dispatch(char **words)
{
    if (is_help(words[0])) {
        print_overview(stdout);
        return CLI_DONE;
    }
    if (strcmp(words[0], "--version") == 0)
        return print_version();
    cli_suggestion nearest = {.typed = words[0]};
    for (const cli_command *const *command = commands; *command; command++) {
        if (strcmp(words[0], (*command)->name) == 0)
            return run_command(*command, words + 1);
        cli_consider(&nearest, (*command)->name, strlen((*command)->name));
    }
    cli_consider_flags(&nearest, " --help --version");
    cli_usage_error(&(cli_arguments){0}, "there is no command \"%s\"%s", words[0], nearest.hint);
}

int main(int argc, char **argv)
{
    const char *program = argc ? cli_file_name(argv[0]) : "";
    bool stands_in = strcmp(program, "shale-opt") == 0 || strcmp(program, "spirv-opt") == 0;
    if (argc < 2 && !stands_in) {
        print_overview(stderr);
        return CLI_WRONG_USAGE;
    }
    /* Passing the limit on file size is then a failed write, after which the temporary file is removed. */
    signal(SIGXFSZ, SIG_IGN);
    cli_catch_interrupts();
    /* Whole lines, so that messages from a parallel build do not run into each other. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);

    int status = stands_in ? run_command(&cli_stand_in_command, argv + 1) : dispatch(argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_error(NULL, "<stdout>", "cannot write: %s", strerror(errno));
        return CLI_REFUSED;
    }
    return status;
}
