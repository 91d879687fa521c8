/* The table of --time-passes. */
#ifndef CLI_TIMINGS_H
#define CLI_TIMINGS_H

#include <stddef.h>

typedef struct cli_timing {
    const char *step;
    size_t runs, changes;
    double seconds;
} cli_timing;

/* All zeros is empty. */
typedef struct cli_timings {
    cli_timing *rows;
    size_t count;
} cli_timings;

/* Seconds on a steady clock. */
double cli_now(void);

/* Adds to the step's row. The name is not copied. */
void cli_add_timing(cli_timings *timings, cli_timing timing);

/* On standard error, the slowest first. */
void cli_print_timings(cli_timings *timings);

#endif
