/* Runs modules on the reference interpreter with seeded inputs, and compares what they compute. See docs/check.md. */
#ifndef SHALE_CHECK_H
#define SHALE_CHECK_H

#include "shale/shale.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum shale_verdict {
    SHALE_VERDICT_SAME = 0,
    SHALE_VERDICT_DIFFERENT = 1,
    SHALE_VERDICT_INCONCLUSIVE = 2 /* For some entry point or exported function, no input gave a result to compare. */
} shale_verdict;

/*
 * Both try `inputs` sets of inputs, or a default number for 0, which depend on `seed` alone. The result's data is a
 * report for people, whose wording may change. If the result is a failure, the verdict is inconclusive.
 */

/* Compares the module with what each pass of the options' pipeline makes of it, and with the SPIR-V written last. */
SHALE_API shale_result *shale_check_passes(const shale_module *module, const shale_options *options, uint32_t seed,
                                           uint32_t inputs, shale_verdict *verdict);

/* Whether `after` may stand in for `before`. Where `before` is undefined, `after` may do anything. */
SHALE_API shale_result *shale_check_modules(const shale_module *before, const shale_module *after, uint32_t seed,
                                            uint32_t inputs, shale_verdict *verdict);

#ifdef __cplusplus
}
#endif

#endif
