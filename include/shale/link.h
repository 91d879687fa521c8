/* Optimises the stages of one pipeline together. docs/link.md is the manual. */
#ifndef SHALE_LINK_H
#define SHALE_LINK_H

#include "shale/shale.h"

#ifdef __cplusplus
extern "C" {
#endif

enum shale_link_flag {
    SHALE_LINK_MOVE_UNIFORMS = 1 << 0 /* Compute cheap expressions of uniforms in the stage that reads them. */
};

/*
 * `stages` are `count` modules in the pipeline's order, with one entry point each. Each is specialised and optimised
 * as the options say; SHALE_FP16 and SHALE_FP16_ALL also narrow the varyings. `flags` is a sum of shale_link_flag.
 *
 * `linked` takes `count` new modules, which work only with each other, or NULLs after a failure. The result's data is
 * text: a line for each resource that a stage reads now and did not before.
 */
SHALE_API shale_result *shale_link(const shale_module *const *stages, size_t count, const shale_options *options,
                                   uint32_t flags, shale_module **linked);

#ifdef __cplusplus
}
#endif

#endif
