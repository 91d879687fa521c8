/* A list of strings, which it owns. All zeros is empty. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct cli_names {
    char **items;
    size_t count;
} cli_names;

void cli_add_name(cli_names *names, const char *name, size_t length);
/* Adds it unless it is there, or `names` is NULL. */
void cli_note_name(cli_names *names, const char *name);
bool cli_has_name(const cli_names *names, const char *name);
/* Leaves it empty. */
void cli_free_names(cli_names *names);

#endif
