#include "support/pass_lists.h"

#include <stdio.h>
#include <string.h>

void test_put(test_list *l, const char *text, size_t length)
{
    const size_t used = strlen(l->text);
    (void)snprintf(l->text + used, sizeof l->text - used, "%.*s", (int)length, text);
}

static void put_one_of(test_list *l, const char *words)
{
    uint32_t count = 1;
    for (const char *at = words; *at && *at != ' '; at++)
        count += *at == '|';
    for (uint32_t skipped = ir_random_below(&l->random, count); skipped; skipped--)
        words += strcspn(words, "|") + 1;
    test_put(l, words, strcspn(words, "| "));
}

/* `line` is as in shale_pass_summary: "modes: any of in|out (default in)". */
static void put_argument(test_list *l, const char *line)
{
    const char *kind = line + strcspn(line, ":");
    test_put(l, line, (size_t)(kind - line));
    test_put(l, "=", 1);
    if (strncmp(kind, ": any of ", strlen(": any of ")) == 0 && ir_random_below(&l->random, 2))
        put_one_of(l, "all");
    else if (strncmp(kind + strlen(": any"), " of ", strlen(" of ")) == 0)
        put_one_of(l, kind + strlen(": any of "));
    else if (strncmp(kind, ": true", strlen(": true")) == 0)
        put_one_of(l, "true|true|false");
    else
        put_one_of(l, "0|1|1|2|3|4|4|8|16|16|32|32|64|128|255|4096|0xffffffff");
}

void test_put_pass(test_list *l)
{
    uint32_t count = 1;
    while (shale_pass_name(count))
        count++;
    const uint32_t pass = ir_random_below(&l->random, count);
    test_put(l, shale_pass_name(pass), strlen(shale_pass_name(pass)));
    const char *separator = "(";
    for (const char *line = strchr(shale_pass_summary(pass), '\n'); line; line = strchr(line + 1, '\n')) {
        if (ir_random_below(&l->random, 2))
            continue;
        test_put(l, separator, 1);
        put_argument(l, line + 1);
        separator = ",";
    }
    test_put(l, ")", *separator == ',');
}

bool test_add_passes(shale_options *options, const char *list)
{
    while (*list) {
        size_t length = strcspn(list, ",(");
        if (list[length] == '(')
            length += strcspn(list + length, ")");
        length += strcspn(list + length, ",");
        char pass[TEST_LONGEST_LIST];
        (void)snprintf(pass, sizeof pass, "%.*s", (int)length, list);
        if (shale_options_add_pass(options, pass) != SHALE_OK)
            return false;
        list += length + (list[length] == ',');
    }
    return true;
}
