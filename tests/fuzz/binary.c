/* The checksum is put right first, or it would turn away every changed input. */
#include "fuzz.h"

#include "binary/format.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *file = memcpy(malloc(size ? size : 1), data, size);
    const uint32_t checksum = size >= IRB_HEADER_SIZE ? irb_checksum(file, size) : 0;
    for (size_t i = 0; size >= IRB_HEADER_SIZE && i < sizeof checksum; i++)
        file[IRB_CHECKSUM_AT + i] = (uint8_t)(checksum >> 8 * i);
    fuzz_module(file, size, SHALE_FORMAT_BINARY);
    free(file);
    return 0;
}
