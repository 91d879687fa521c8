#include "timings.h"

#include "messages.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

double cli_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void cli_add_timing(cli_timings *timings, cli_timing timing)
{
    for (size_t i = 0; i < timings->count; i++) {
        cli_timing *row = &timings->rows[i];
        if (strcmp(row->step, timing.step) == 0) {
            row->runs += timing.runs;
            row->changes += timing.changes;
            row->seconds += timing.seconds;
            return;
        }
    }
    timings->rows = cli_resize(timings->rows, timings->count + 1, sizeof timing);
    timings->rows[timings->count++] = timing;
}

static int slower_first(const void *left, const void *right)
{
    const cli_timing *a = left;
    const cli_timing *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

void cli_print_timings(cli_timings *timings)
{
    if (!timings->count)
        return;
    qsort(timings->rows, timings->count, sizeof *timings->rows, slower_first);
    double total = 0;
    for (size_t i = 0; i < timings->count; i++)
        total += timings->rows[i].seconds;
    fprintf(stderr, "%-24s %8s %8s %11s %7s\n", "step", "runs", "changed", "ms", "share");
    for (size_t i = 0; i < timings->count; i++) {
        const cli_timing *row = &timings->rows[i];
        fprintf(stderr, "%-24s %8zu %8zu %11.3f %6.1f%%\n", row->step, row->runs, row->changes, row->seconds * 1e3,
                total > 0 ? 100 * row->seconds / total : 0);
    }
    fprintf(stderr, "%-42s %11.3f\n", "total", total * 1e3);
}
