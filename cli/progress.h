/* How far a run over many files has come, on standard error. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct cli_progress {
    size_t total, done, refused;
    size_t bytes_in, bytes_out; /* Of those that were not refused. */
    double start, last_drawn;
    bool is_live, is_drawn;
} cli_progress;

/* Nothing is drawn if it is `quiet`, outside a terminal, or while the run is still short. */
cli_progress cli_start_progress(size_t total, bool quiet);
/* One thread at a time. */
void cli_count_file(cli_progress *progress, bool succeeded, size_t bytes_in, size_t bytes_out);
void cli_erase_progress(cli_progress *progress);
void cli_print_summary(const cli_progress *progress);

#endif
