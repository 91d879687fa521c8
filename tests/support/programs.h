/* Random structured programs, which always end and compute nothing undefined. */
#ifndef TEST_SUPPORT_PROGRAMS_H
#define TEST_SUPPORT_PROGRAMS_H

#include "base/context.h"

/* A compute shader in the text form, in a block of the context. It depends on the seed alone. */
char *test_random_program(ir_context *context, uint64_t seed, size_t *length);

#endif
