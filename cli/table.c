#include "table.h"

#include <stdlib.h>
#include <string.h>

void cli_add_cell(cli_table *table, char *text)
{
    if (table->count == table->capacity) {
        table->capacity = 2 * table->capacity + 64;
        table->cells = cli_resize(table->cells, table->capacity, sizeof *table->cells);
    }
    table->cells[table->count++] = text;
}

void cli_add_text(cli_table *table, const char *text)
{
    cli_add_cell(table, cli_format("%s", text));
}

static size_t width_of(const char *cell)
{
    return cell ? cli_put_escaped(NULL, cell) : 0;
}

static void print_row(const cli_table *table, char *const *cells, const size_t *widths)
{
    size_t blanks = 0;
    for (size_t column = 0; table->alignment[column]; column++) {
        if (!widths[column])
            continue;
        size_t spare = widths[column] - width_of(cells[column]);
        bool to_the_right = table->alignment[column] == 'r';
        blanks += 2 + (to_the_right ? spare : 0);
        if (spare < widths[column]) {
            printf("%*s", (int)blanks, "");
            cli_put_escaped(stdout, cells[column]);
            blanks = 0;
        }
        blanks += to_the_right ? 0 : spare;
    }
    putchar('\n');
}

void cli_print_table(cli_table *table)
{
    size_t columns = strlen(table->alignment);
    size_t *widths = cli_checked(calloc(columns, sizeof *widths));
    for (size_t i = 0; i < table->count; i++)
        if (width_of(table->cells[i]) > widths[i % columns])
            widths[i % columns] = width_of(table->cells[i]);
    for (size_t i = 0; i + columns <= table->count; i += columns)
        print_row(table, table->cells + i, widths);
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i]);
    free(table->cells);
    free(widths);
    *table = (cli_table){.alignment = table->alignment};
}
