/* What the fuzz targets share. A finding ends the process, as libFuzzer expects. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "shale/shale.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static inline uint32_t fuzz_below(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % bound;
}

/* Both give the new size. What is not framed as SPIR-V is changed as bytes. */
size_t fuzz_mutate_spirv(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t room, unsigned seed);

_Noreturn void fuzz_finding(const char *what, const char *message);

/* With a limit on nodes that keeps each input quick. */
shale_options *fuzz_options(void);

/* Frees the result, and says whether it is a success. An internal error, or an error without a message, is a finding.
 */
bool fuzz_succeeded(shale_result *result);

/* `step` takes the blame. */
void fuzz_require_valid(const shale_module *module, const char *step);

/* Transforms the module as the options say. The IR must be valid before and after, and is written in every form. */
void fuzz_transform(const shale_module *module, const shale_options *options);

/* Reads the input, and transforms it with options that depend on its size. */
void fuzz_module(const uint8_t *data, size_t size, shale_format format);

#endif
