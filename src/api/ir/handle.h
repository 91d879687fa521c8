/* What is behind a shale_ir. The user's code runs between the calls, so no failure may leave one by a long jump. */
#ifndef IR_API_IR_HANDLE_H
#define IR_API_IR_HANDLE_H

#include "analysis/divergence.h"
#include "analysis/liveness.h"
#include "api/handles.h"
#include "ir/control.h"

enum ir_analysis { IR_KNOWS_VALIDITY = 1, IR_KNOWS_DIVERGENCE = 2, IR_KNOWS_MODIFIERS = 4, IR_KNOWS_LIVENESS = 8 };

struct shale_ir {
    ir_context own; /* Holds names; for shale_ir_open also the module and the handle. */
    ir_module *m;
    bool has_changed;

    shale_status status;
    size_t offset;
    char message[IR_MESSAGE_SIZE];

    ir_context analyses;
    ir_module view; /* The module, with that context. */
    uint32_t known, folds;
    ir_divergence divergence;
    ir_modifiers modifiers;
    ir_liveness liveness;
};

/* Runs a user's pass, and fails if that did. Gives whether it changed anything. */
bool ir_run_own_pass(ir_module *m, const ir_own_pass *pass);

/* Makes a failure the handle's error. The scratch memory that `work` takes stays if `keeps_scratch`. */
bool ir_attempt(shale_ir *ir, ir_context *context, void (*work)(void *), void *argument, bool keeps_scratch);

/* Each gives `holds`, or whether the id is of that kind, and otherwise sets the error. `call` is __func__. */
bool ir_demand(shale_ir *ir, const char *call, bool holds, shale_id id, const char *problem);
bool ir_demand_node(shale_ir *ir, const char *call, shale_id id);
bool ir_demand_instruction(shale_ir *ir, const char *call, shale_id id);

/* The bit, or 0 and an error. */
uint32_t ir_demand_flag(shale_ir *ir, const char *call, const char *name);

#endif
