/* Text in columns on standard output. Cells are escaped, and columns that are empty take no room. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "messages.h"

/* `alignment` has 'l' or 'r' for each column. Zero the rest. */
typedef struct cli_table {
    const char *alignment;
    char **cells;
    size_t count, capacity;
} cli_table;

/* Takes over text from cli_format. NULL is an empty cell. */
void cli_add_cell(cli_table *table, char *text);
void cli_add_text(cli_table *table, const char *text);

/* Prints it, indented, and empties it. */
void cli_print_table(cli_table *table);

#endif
