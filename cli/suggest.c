#include "suggest.h"

#include "shale/shale.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The fewest letters to add, drop, change or swap with their neighbour. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *last = rows[(i + 2) % 3];
        for (size_t k = 0; k <= b_length; k++) {
            if (!i || !k) {
                row[k] = i + k;
                continue;
            }
            bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[k - 1]);
            row[k] = least(least(row[k - 1], last[k]) + 1, last[k - 1] + differs);
            if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1])
                row[k] = least(row[k], rows[(i + 1) % 3][k - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void cli_consider(cli_suggestion *nearest, const char *word, size_t length)
{
    const char *typed = nearest->typed;
    size_t typed_length = strcspn(typed, "=(");
    size_t letters = typed_length - strspn(typed, "-");
    if (!letters || length > LONGEST_WORD || typed_length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(typed, typed_length, word, length);
    size_t allowed = (letters + 1) / 3;
    /* A word that was cut short, or spelled out further, ranks behind every near one. */
    size_t shared = least(length, typed_length);
    if (distance > allowed && shared >= 3 + strspn(typed, "-") && strncmp(typed, word, shared) == 0)
        distance += LONGEST_WORD;
    else if (distance > allowed)
        return;
    bool is_same = length == typed_length && strncmp(typed, word, length) == 0;
    if (!is_same && (!nearest->hint[0] || distance < nearest->distance)) {
        nearest->distance = distance;
        snprintf(nearest->hint, sizeof nearest->hint, "; did you mean %.*s?", (int)length, word);
    }
}

void cli_consider_flags(cli_suggestion *nearest, const char *help)
{
    for (const char *at = help; at && (at = strstr(at, " -")) != NULL; at++)
        cli_consider(nearest, at + 1, strcspn(at + 1, " ,=:;`])\n"));
}

void cli_consider_passes(cli_suggestion *nearest)
{
    for (size_t i = 0; shale_pass_name(i); i++)
        cli_consider(nearest, shale_pass_name(i), strlen(shale_pass_name(i)));
}
