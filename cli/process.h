/* Other programs, which are started directly, without a shell. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

/* These give 0 or an errno value. */

/* A `program` without a slash is looked for in $PATH. It reads the file `input`, and says all it says into `log`. */
int cli_spawn_and_wait(const char *program, const char *const *words, const char *input, const char *log,
                       bool *succeeded);

/* For a file in a temporary folder, while interrupts are held. */
int cli_write_temporary(const char *path, const void *data, size_t size);

#endif
