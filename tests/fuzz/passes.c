/* The input is a line as for --passes, and then a module of any form to run them on. */
#include "fuzz.h"

#include "support/pass_lists.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t list_length(const uint8_t *data, size_t size)
{
    const uint8_t *end = size ? memchr(data, '\n', size) : NULL;
    return end ? (size_t)(end - data) + 1 : size;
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
    if (test_add_passes(options, list) &&
        fuzz_succeeded(shale_module_read(data + length, size - length, options, &module)))
        fuzz_transform(module, options);
    shale_module_free(module);
    shale_options_free(options);
    free(list);
    return 0;
}

/* Keeps the old list or not, and adds passes at one end. */
static void change_list(test_list *l, const char *old, size_t length)
{
    const uint32_t choice = length && length < TEST_LONGEST_LIST / 2 ? ir_random_below(&l->random, 3) : 0;
    if (choice == 1) {
        test_put(l, old, length);
        test_put(l, ",", 1);
    }
    for (uint32_t more = ir_random_below(&l->random, 4) + 1; more--;) {
        test_put_pass(l);
        test_put(l, ",", more || choice == 2);
    }
    test_put(l, old, choice == 2 ? length : 0);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    test_list l = {.random = {seed}};
    const size_t old = list_length(data, size);
    const uint32_t choice = ir_random_below(&l.random, 8);
    if (choice == 0 || old == size)
        return LLVMFuzzerMutate(data, size, room);
    const bool is_text = !memchr(data + old, 0, size - old);
    if (choice < 5)
        return old + (is_text ? fuzz_mutate_text : fuzz_mutate_spirv)(data + old, size - old, room - old, seed);
    change_list(&l, (const char *)data, old - 1);
    test_put(&l, "\n", 1);
    const size_t length = strlen(l.text);
    if (size - old + length > room)
        return size;
    memmove(data + length, data + old, size - old);
    memcpy(data, l.text, length);
    return size - old + length;
}
