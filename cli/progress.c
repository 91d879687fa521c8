#include "progress.h"

#include "messages.h"
#include "timings.h"

static const double seconds_between_drawings = 0.2;

cli_progress cli_start_progress(size_t total, bool quiet)
{
    double now = cli_now();
    return (cli_progress){.total = total, .start = now, .last_drawn = now, .is_live = !quiet && cli_has_terminal()};
}

void cli_count_file(cli_progress *progress, bool succeeded, size_t bytes_in, size_t bytes_out)
{
    enum { BAR_WIDTH = 20 };
    progress->done++;
    progress->refused += !succeeded;
    progress->bytes_in += succeeded ? bytes_in : 0;
    progress->bytes_out += succeeded ? bytes_out : 0;
    if (!progress->is_live || cli_now() - progress->last_drawn < seconds_between_drawings)
        return;
    fprintf(stderr, "\r[%-*.*s] %zu of %zu", BAR_WIDTH, (int)(BAR_WIDTH * progress->done / progress->total),
            "####################", progress->done, progress->total);
    fflush(stderr);
    progress->last_drawn = cli_now();
    progress->is_drawn = true;
}

void cli_erase_progress(cli_progress *progress)
{
    if (progress->is_drawn)
        fputs("\r\x1b[K", stderr);
    progress->is_drawn = false;
}

void cli_print_summary(const cli_progress *progress)
{
    size_t written = progress->done - progress->refused;
    cli_put_colored(stderr, progress->refused ? CLI_RED : CLI_GREEN, "shale:");
    fprintf(stderr, " %zu module%s written", written, written == 1 ? "" : "s");
    if (progress->refused)
        fprintf(stderr, ", %zu refused", progress->refused);
    fprintf(stderr, "; %zu bytes became %zu", progress->bytes_in, progress->bytes_out);
    /* A log stays the same from run to run. */
    if (progress->is_live)
        fprintf(stderr, " in %.2f s", cli_now() - progress->start);
    fputc('\n', stderr);
}
