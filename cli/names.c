#include "names.h"

#include "messages.h"

#include <stdlib.h>
#include <string.h>

void cli_add_name(cli_names *names, const char *name, size_t length)
{
    names->items = cli_resize(names->items, names->count + 1, sizeof *names->items);
    names->items[names->count++] = cli_checked(strndup(name, length));
}

void cli_note_name(cli_names *names, const char *name)
{
    if (names && !cli_has_name(names, name))
        cli_add_name(names, name, strlen(name));
}

bool cli_has_name(const cli_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    return false;
}

void cli_free_names(cli_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
    *names = (cli_names){0};
}
