/*
 * Takes each module through the text and binary forms and back, and compares the binary form's size and loading time
 * with those of SPIR-V. Sizes and times are for modules without debug information.
 *
 *     bench-forms FILE...
 */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static shale_module *load(const shale_result *stored, double *seconds)
{
    shale_module *module = NULL;
    double start = bench_seconds();
    shale_result_free(
        bench_checked(shale_module_read(shale_result_data(stored), shale_result_size(stored), NULL, &module)));
    *seconds += bench_seconds() - start;
    return module;
}

static void check_round_trip(const shale_module *module, const shale_result *text, shale_format format)
{
    double ignored = 0;
    shale_result *stored = bench_checked(shale_module_write(module, format));
    shale_module *loaded = load(stored, &ignored);
    shale_result *again = bench_checked(shale_module_write(loaded, SHALE_FORMAT_TEXT));
    bench_require(strcmp(shale_result_data(text), shale_result_data(again)) == 0, "the round trip changes the text");
    shale_result_free(again);
    shale_module_free(loaded);
    shale_result_free(stored);
}

int main(int argc, char **argv)
{
    static const shale_format formats[2] = {SHALE_FORMAT_SPIRV, SHALE_FORMAT_BINARY};
    bench_require(argc > 1, "usage: bench-forms FILE...");
    shale_options *stripping = shale_options_create(NULL, NULL);
    shale_options_set_level(stripping, SHALE_LEVEL_NONE);
    shale_options_set_flags(stripping, SHALE_STRIP_DEBUG);
    double bytes[2] = {0};
    double seconds[2] = {0};
    for (int i = 1; i < argc; i++) {
        bench_file file = bench_read_file(argv[i]);
        shale_module *module = NULL;
        shale_result_free(bench_checked(shale_module_read(file.data, file.size, NULL, &module)));
        free(file.data);
        shale_result *text = bench_checked(shale_module_write(module, SHALE_FORMAT_TEXT));
        check_round_trip(module, text, SHALE_FORMAT_TEXT);
        check_round_trip(module, text, SHALE_FORMAT_BINARY);
        shale_result_free(text);
        for (int turn = 0; turn < 2; turn++) {
            int form = (turn + i) % 2; /* Neither always finds the caches warm. */
            shale_options_set_formats(stripping, SHALE_FORMAT_DEFAULT, formats[form]);
            shale_result *stored = bench_checked(shale_module_optimize(module, stripping));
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
