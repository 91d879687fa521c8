/* A target description, turned into the passes that lower for it. */
#ifndef IR_API_TARGET_H
#define IR_API_TARGET_H

#include "api/registry.h"
#include "lower/support.h"

typedef enum ir_step_condition {
    IR_STEP_ALWAYS,
    IR_STEP_FOLLOWS_UP,      /* Only if the last step that runs always, or one since, changed the module. */
    IR_STEP_FOLLOWS_CARRIED, /* The same, and only in a module that has had carried instructions. */
    IR_STEP_BEFORE_EMULATION /* Only if the module may come to need 64-bit numbers that the target lacks. */
} ir_step_condition;

typedef struct ir_target_step {
    ir_step_condition condition;
    ir_pass_call call;
} ir_target_step;

typedef struct ir_target_plan {
    ir_support support;
    uint32_t step_count;
    ir_target_step steps[];
} ir_target_plan;

/* A block of the context. Fails with SHALE_ERROR_ARGUMENT. */
ir_target_plan *ir_plan_for_target(ir_context *context, const shale_target *target);

#endif
