#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_module(data, size, SHALE_FORMAT_TEXT);
    return 0;
}
