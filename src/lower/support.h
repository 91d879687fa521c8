/* Whether a target has all that is left in a module. It asks no pass, so it also finds what a pass has missed. */
#ifndef IR_LOWER_SUPPORT_H
#define IR_LOWER_SUPPORT_H

#include "lower/passes.h"
#include "shale/target.h"

typedef struct ir_support {
    uint32_t features; /* shale_target_feature */
    uint32_t vector_width;
    ir_op_set extra_operations, missing_operations;
} ir_support;

/* Fails with SHALE_ERROR_UNSUPPORTED at the first instruction that the target lacks. */
void ir_require_support(const ir_module *m, const ir_support *support);

/* Whether a kernel needs SHALE_TARGET_OPENCL_LIBRARY for it. */
bool ir_is_library_function(ir_op op);

#endif
