/* Runs the library on files as the settings say, and turns what it reports into messages. What fails has said why. */
#ifndef CLI_COMPILER_H
#define CLI_COMPILER_H

#include "files.h"
#include "settings.h"
#include "timings.h"

/* Reads a file, then specialises and optimises it. NULL if that fails, or if a --spec names nothing in it. */
shale_module *cli_load_module(const cli_settings *settings, const char *path);
/* The same for bytes in memory, which messages call `name`. */
shale_module *cli_load_bytes(const cli_settings *settings, const char *name, const void *data, size_t size);

/* From one file to another. Gives the exit status. */
int cli_convert(const cli_settings *settings, const char *input, const char *output, shale_format format);

/* Gives the bytes of a module, having compiled them if the file is source. Notes each file read, if `read` is given. */
bool cli_read_module(cli_messages *messages, const cli_settings *settings, const char *path, cli_bytes *bytes,
                     cli_names *read);

/* Frees the result. If it is a failure, reports it for the input `name` and gives false. */
bool cli_succeeded(shale_result *result, const char *name);

/* ---- For many files. One thread uses it, and it must not move. */

typedef struct cli_compiler {
    const cli_settings *settings;
    shale_options *options;
    cli_messages *messages;
    bool *spec_found; /* If not NULL: for each --spec, whether a module read so far defines it. */
    cli_timings timings;
    cli_names *files_read;   /* May be NULL. */
    const char *header_name; /* May be NULL. */

    const char *name; /* These describe the current input. */
    bool counts_words;
    bool is_compiled; /* Positions in it then mean nothing to the user. */
    size_t bytes_in, bytes_out;
    double step_start;
} cli_compiler;

/* With `check_specs`, a --spec that names nothing is an error. */
void cli_start_compiler(cli_compiler *compiler, const cli_settings *settings, bool check_specs);
void cli_finish_compiler(cli_compiler *compiler);

bool cli_compile_file(cli_compiler *compiler, const char *input, const char *output, shale_format format);

/* Reports each --spec that was not found; `owner` is a file or a directory. */
bool cli_check_specs(const cli_settings *settings, const bool *found, const char *owner);

#endif
