/* The nearest known word to a mistyped one. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include <stddef.h>

/* Set `typed`, of which what follows `=` or `(` does not count, and leave the rest zero. */
typedef struct cli_suggestion {
    const char *typed;
    size_t distance;
    char hint[96]; /* "; did you mean WORD?", or "" while nothing is near. */
} cli_suggestion;

/* Of two that are equally near, the first stays. */
void cli_consider(cli_suggestion *nearest, const char *word, size_t length);
/* Every flag that a help text names. */
void cli_consider_flags(cli_suggestion *nearest, const char *help);
void cli_consider_passes(cli_suggestion *nearest);

#endif
