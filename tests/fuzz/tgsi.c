#include "fuzz.h"

/* The input may have any format. Whatever is written as TGSI must be read again. */
static void write_back(const uint8_t *data, size_t size)
{
    shale_options *options = fuzz_options();
    shale_options_set_formats(options, SHALE_FORMAT_DEFAULT, SHALE_FORMAT_TGSI);
    shale_options_set_level(options, size % 4 ? SHALE_LEVEL_SPEED : SHALE_LEVEL_NONE);
    shale_result *written = shale_optimize(data, size, options);
    if (shale_result_status(written) == SHALE_OK) {
        shale_module *module = NULL;
        shale_result *read =
            shale_module_read(shale_result_data(written), shale_result_size(written), options, &module);
        if (shale_result_status(read) == SHALE_ERROR_INVALID)
            fuzz_finding("the written TGSI is refused", shale_result_message(read));
        fuzz_succeeded(read);
        shale_module_free(module);
    }
    fuzz_succeeded(written);
    shale_options_free(options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size % 8 == 7)
        fuzz_module(data, size, SHALE_FORMAT_TGSI);
    else
        write_back(data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_text(data, size, room, seed);
}
