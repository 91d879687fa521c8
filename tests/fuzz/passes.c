/* The input is a line as for --passes, and then a module of any form to run them on. */
#include "fuzz.h"

#include "settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LIST = 1024 };

static size_t list_length(const uint8_t *data, size_t size)
{
    const uint8_t *end = size ? memchr(data, '\n', size) : NULL;
    return end ? (size_t)(end - data) + 1 : size;
}

static bool add_passes(shale_options *options, char *list)
{
    for (bool is_last = false; !is_last;) {
        const size_t length = cli_pass_length(list);
        is_last = !list[length];
        list[length] = '\0';
        if (shale_options_add_pass(options, list) != SHALE_OK)
            return false;
        list += length + 1;
    }
    return true;
}

/* The next pass may rely on it, so the blame belongs here. */
static void check_step(void *user, const char *step, bool changed, const shale_module *module)
{
    (void)user;
    if (changed)
        fuzz_require_valid(module, step);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t length = list_length(data, size);
    char *list = strndup((const char *)data, length - (length > 0));
    shale_options *options = fuzz_options();
    shale_options_set_step_hook(options, check_step, NULL);
    shale_module *module = NULL;
    if (add_passes(options, list) && fuzz_succeeded(shale_module_read(data + length, size - length, options, &module)))
        fuzz_transform(module, options);
    shale_module_free(module);
    shale_options_free(options);
    free(list);
    return 0;
}

/* ---- Making lists that are accepted, from what the passes say of themselves */

typedef struct list_maker {
    uint64_t random;
    char text[LONGEST_LIST];
} list_maker;

static void put(list_maker *l, const char *text, size_t length)
{
    const size_t used = strlen(l->text);
    (void)snprintf(l->text + used, sizeof l->text - used, "%.*s", (int)length, text);
}

static void put_one_of(list_maker *l, const char *words)
{
    uint32_t count = 1;
    for (const char *at = words; *at && *at != ' '; at++)
        count += *at == '|';
    for (uint32_t skipped = fuzz_below(&l->random, count); skipped; skipped--)
        words += strcspn(words, "|") + 1;
    put(l, words, strcspn(words, "| "));
}

/* `line` is as in shale_pass_summary: "modes: any of in|out (default in)". */
static void put_argument(list_maker *l, const char *line)
{
    const char *kind = line + strcspn(line, ":");
    put(l, line, (size_t)(kind - line));
    put(l, "=", 1);
    if (strncmp(kind, ": any of ", strlen(": any of ")) == 0 && fuzz_below(&l->random, 2))
        put_one_of(l, "all");
    else if (strncmp(kind + strlen(": any"), " of ", strlen(" of ")) == 0)
        put_one_of(l, kind + strlen(": any of "));
    else if (strncmp(kind, ": true", strlen(": true")) == 0)
        put_one_of(l, "true|true|false");
    else
        put_one_of(l, "0|1|1|2|3|4|4|8|16|16|32|32|64|128|255|4096|0xffffffff");
}

static void put_pass(list_maker *l)
{
    uint32_t count = 1;
    while (shale_pass_name(count))
        count++;
    const uint32_t pass = fuzz_below(&l->random, count);
    put(l, shale_pass_name(pass), strlen(shale_pass_name(pass)));
    const char *separator = "(";
    for (const char *line = strchr(shale_pass_summary(pass), '\n'); line; line = strchr(line + 1, '\n')) {
        if (fuzz_below(&l->random, 2))
            continue;
        put(l, separator, 1);
        put_argument(l, line + 1);
        separator = ",";
    }
    put(l, ")", *separator == ',');
}

/* Keeps the old list or not, and adds passes at one end. */
static void change_list(list_maker *l, const char *old, size_t length)
{
    const uint32_t choice = length && length < LONGEST_LIST / 2 ? fuzz_below(&l->random, 3) : 0;
    if (choice == 1) {
        put(l, old, length);
        put(l, ",", 1);
    }
    for (uint32_t more = fuzz_below(&l->random, 4) + 1; more--;) {
        put_pass(l);
        put(l, ",", more || choice == 2);
    }
    put(l, old, choice == 2 ? length : 0);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    list_maker l = {.random = seed};
    const size_t old = list_length(data, size);
    const uint32_t choice = fuzz_below(&l.random, 8);
    if (choice == 0 || old == size)
        return LLVMFuzzerMutate(data, size, room);
    const bool is_text = !memchr(data + old, 0, size - old);
    if (choice < 5)
        return old + (is_text ? fuzz_mutate_text : fuzz_mutate_spirv)(data + old, size - old, room - old, seed);
    change_list(&l, (const char *)data, old - 1);
    put(&l, "\n", 1);
    const size_t length = strlen(l.text);
    if (size - old + length > room)
        return size;
    memmove(data + length, data + old, size - old);
    memcpy(data, l.text, length);
    return size - old + length;
}
