/* Trees of modules. */
#ifndef CLI_DIRECTORY_H
#define CLI_DIRECTORY_H

#include "messages.h"

typedef struct cli_entry {
    char *path;
    const char *relative; /* The end of `path`, from below the root. */
    size_t size;
} cli_entry;

typedef struct cli_listing {
    cli_entry *entries;
    size_t count, capacity;
} cli_listing;

bool cli_is_directory(const char *path);

/*
 * Every .spv file below `root`, sorted by path. It does not enter `skipped`, which may be NULL, nor links to
 * directories. Gives false if it has reported a part that it cannot read; the rest is listed.
 */
bool cli_list_modules(const char *root, const char *skipped, cli_listing *listing);
/* The same with shader source too, each in place of the .spv file of its name. */
bool cli_list_sources(const char *root, const char *skipped, cli_listing *listing);
void cli_free_listing(cli_listing *listing);

/* The caller frees it. */
char *cli_join_path(const char *folder, const char *name);

/* Makes the folders that lead to `path`. Whatever fails here shows when the file is written. */
void cli_make_parents(const char *path);

#endif
