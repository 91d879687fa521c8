/* `shale info --compare`: modules of the same path in two trees. */
#include "directory.h"
#include "info.h"
#include "table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { INSTRUCTIONS, ARITHMETIC, MEMORY, IMAGE, CONTROL_FLOW, OTHER, LOOPS, FUNCTIONS, BYTES, MEASURE_COUNT };
enum { MOST_LISTED = 10 };

static const char *const measure_names[MEASURE_COUNT] = {
    "instructions", "  arithmetic", "  memory", "  image", "  control flow", "  other", "loops", "functions", "bytes"};

typedef struct pair {
    const char *name;
    uint64_t before[MEASURE_COUNT], after[MEASURE_COUNT];
} pair;

typedef struct comparison {
    const cli_settings *settings;
    pair *pairs;
    size_t count;
    size_t only_before, only_after, refused;
} comparison;

static bool measure(const cli_settings *settings, const cli_entry *file, uint64_t measures[MEASURE_COUNT])
{
    shale_info *info = cli_load_info(settings, file->path);
    if (!info)
        return false;
    const shale_instruction_counts *c = info->counts;
    const uint64_t values[MEASURE_COUNT] = {c->total, c->arithmetic, c->memory,    c->image,  c->control_flow,
                                            c->other, c->loops,      c->functions, file->size};
    memcpy(measures, values, sizeof values);
    shale_info_free(info);
    return true;
}

static void add_pair(comparison *c, const cli_entry *before, const cli_entry *after)
{
    pair *p = &c->pairs[c->count];
    p->name = before->relative;
    if (measure(c->settings, before, p->before) && measure(c->settings, after, p->after))
        c->count++;
    else
        c->refused++;
}

static void pair_up(comparison *c, const cli_listing *before, const cli_listing *after)
{
    c->pairs = cli_resize(NULL, before->count, sizeof *c->pairs);
    size_t i = 0;
    size_t k = 0;
    while (i < before->count && k < after->count) {
        int order = strcmp(before->entries[i].relative, after->entries[k].relative);
        if (order == 0)
            add_pair(c, &before->entries[i], &after->entries[k]);
        i += order <= 0;
        k += order >= 0;
    }
    c->only_before = before->count - c->count - c->refused;
    c->only_after = after->count - c->count - c->refused;
}

static void add_change(cli_table *table, const char *name, uint64_t before, uint64_t after)
{
    cli_add_text(table, name);
    cli_add_cell(table, cli_format("%" PRIu64, before));
    cli_add_cell(table, cli_format("%" PRIu64, after));
    cli_add_cell(table, before ? cli_format("%+.1f%%", 100 * ((double)after / (double)before - 1)) : NULL);
}

static void print_totals(const comparison *c)
{
    static const char *const headings[] = {"", "before", "after", "change", "helped", "hurt"};
    cli_table table = {.alignment = "lrrrrr"};
    for (size_t i = 0; i < sizeof headings / sizeof *headings; i++)
        cli_add_text(&table, headings[i]);
    for (size_t which = 0; which < MEASURE_COUNT; which++) {
        uint64_t before = 0;
        uint64_t after = 0;
        size_t helped = 0;
        size_t hurt = 0;
        for (const pair *p = c->pairs; p < c->pairs + c->count; p++) {
            before += p->before[which];
            after += p->after[which];
            helped += p->after[which] < p->before[which];
            hurt += p->after[which] > p->before[which];
        }
        add_change(&table, measure_names[which], before, after);
        cli_add_cell(&table, cli_format("%zu", helped));
        cli_add_cell(&table, cli_format("%zu", hurt));
    }
    cli_print_table(&table);
}

static int most_helped_first(const void *left, const void *right)
{
    const pair *a = left;
    const pair *b = right;
    /* Ratios, compared without dividing. One is added because a module may have no instructions. */
    uint64_t x = (a->after[INSTRUCTIONS] + 1) * (b->before[INSTRUCTIONS] + 1);
    uint64_t y = (b->after[INSTRUCTIONS] + 1) * (a->before[INSTRUCTIONS] + 1);
    return x != y ? (x > y) - (x < y) : strcmp(a->name, b->name);
}

static void print_extremes(const comparison *c, bool helped)
{
    cli_table table = {.alignment = "lrrr"};
    for (size_t i = 0; i < c->count && i < MOST_LISTED; i++) {
        const pair *p = &c->pairs[helped ? i : c->count - 1 - i];
        uint64_t before = p->before[INSTRUCTIONS];
        uint64_t after = p->after[INSTRUCTIONS];
        if (helped ? after < before : after > before)
            add_change(&table, p->name, before, after);
    }
    if (table.count)
        printf("\nmost %s, in instructions\n", helped ? "helped" : "hurt");
    cli_print_table(&table);
}

static void print_comparison(comparison *c)
{
    printf("%zu module%s compared", c->count, c->count == 1 ? "" : "s");
    if (c->only_before || c->only_after || c->refused)
        printf("; left out: %zu only before, %zu only after, %zu refused", c->only_before, c->only_after, c->refused);
    putchar('\n');
    print_totals(c);
    qsort(c->pairs, c->count, sizeof *c->pairs, most_helped_first);
    print_extremes(c, true);
    print_extremes(c, false);
}

/* A lone file is listed under `name`, so that it pairs with the other. */
static bool list_side(const char *path, const char *name, cli_listing *listing)
{
    if (cli_is_directory(path))
        return cli_list_modules(path, NULL, listing);
    struct stat status;
    *listing = (cli_listing){cli_resize(NULL, 1, sizeof(cli_entry)), 1, 1};
    *listing->entries = (cli_entry){cli_format("%s", path), name, stat(path, &status) ? 0 : (size_t)status.st_size};
    return true;
}

int cli_compare(const cli_settings *settings, const char *before, const char *after)
{
    if (cli_is_directory(before) != cli_is_directory(after)) {
        cli_error(NULL, cli_is_directory(before) ? after : before, "not a directory, as the other side is");
        return CLI_REFUSED;
    }
    cli_listing old;
    cli_listing new;
    bool complete = list_side(before, before, &old);
    complete &= list_side(after, before, &new);
    comparison c = {.settings = settings};
    pair_up(&c, &old, &new);
    if (c.count)
        print_comparison(&c);
    else if (!c.refused)
        cli_error(NULL, after, "no module here has the same path below %s", before);
    free(c.pairs);
    cli_free_listing(&old);
    cli_free_listing(&new);
    return complete && c.count && !c.refused ? CLI_DONE : CLI_REFUSED;
}
