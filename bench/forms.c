/*
 * Takes each module through the text and binary forms and back, and compares the binary form's size and loading time
 * with those of SPIR-V. Sizes and times are for modules without debug information.
 *
 *     bench-forms FILE...
 */
#include <shale/shale.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_WORDS = 1 << 22 };

static const char *current_file = "usage";

static void require(bool holds, const char *problem)
{
    if (!holds) {
        fprintf(stderr, "bench-forms: %s: %s\n", current_file, problem);
        exit(1);
    }
}

static shale_result *checked(shale_result *result)
{
    require(shale_result_status(result) == SHALE_OK, shale_result_message(result));
    return result;
}

static shale_module *load(const shale_result *stored, double *seconds)
{
    shale_module *module = NULL;
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    shale_result_free(checked(shale_module_read(shale_result_data(stored), shale_result_size(stored), NULL, &module)));
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    *seconds += (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
    return module;
}

static void check_round_trip(const shale_module *module, const shale_result *text, shale_format format)
{
    double ignored = 0;
    shale_result *stored = checked(shale_module_write(module, format));
    shale_module *loaded = load(stored, &ignored);
    shale_result *again = checked(shale_module_write(loaded, SHALE_FORMAT_TEXT));
    require(strcmp(shale_result_data(text), shale_result_data(again)) == 0, "the round trip changes the text");
    shale_result_free(again);
    shale_module_free(loaded);
    shale_result_free(stored);
}

int main(int argc, char **argv)
{
    static uint32_t words[MOST_WORDS];
    static const shale_format formats[2] = {SHALE_FORMAT_SPIRV, SHALE_FORMAT_BINARY};
    require(argc > 1, "bench-forms FILE...");
    shale_options *stripping = shale_options_create(NULL, NULL);
    shale_options_set_level(stripping, SHALE_LEVEL_NONE);
    shale_options_set_flags(stripping, SHALE_STRIP_DEBUG);
    double bytes[2] = {0};
    double seconds[2] = {0};
    for (int i = 1; i < argc; i++) {
        current_file = argv[i];
        FILE *file = fopen(current_file, "rb");
        require(file, "cannot read it");
        size_t size = fread(words, 1, sizeof words, file);
        fclose(file);
        shale_module *module = NULL;
        shale_result_free(checked(shale_module_read(words, size, NULL, &module)));
        shale_result *text = checked(shale_module_write(module, SHALE_FORMAT_TEXT));
        check_round_trip(module, text, SHALE_FORMAT_TEXT);
        check_round_trip(module, text, SHALE_FORMAT_BINARY);
        shale_result_free(text);
        for (int turn = 0; turn < 2; turn++) {
            int form = (turn + i) % 2; /* Neither always finds the caches warm. */
            shale_options_set_formats(stripping, SHALE_FORMAT_DEFAULT, formats[form]);
            shale_result *stored = checked(shale_module_optimize(module, stripping));
            bytes[form] += (double)shale_result_size(stored);
            shale_module_free(load(stored, &seconds[form]));
            shale_result_free(stored);
        }
        shale_module_free(module);
    }
    shale_options_free(stripping);
    printf("%d modules survive both round trips; .irb over SPIR-V: size %.3f, loading time %.3f\n", argc - 1,
           bytes[1] / bytes[0], seconds[1] / seconds[0]);
    return 0;
}
