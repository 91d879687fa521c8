/* What a ray-tracing shader must keep across each of its traces and calls, and where. All is scratch memory. */
#ifndef IR_LOWER_STAGES_FRAME_H
#define IR_LOWER_STAGES_FRAME_H

#include "ir/module.h"

typedef struct ir_kept {
    ir_id id;      /* A value, or a variable with its contents. */
    uint32_t slot; /* From 1. With 0, the instruction is repeated; for a variable, nothing is in it yet. */
} ir_kept;

typedef struct ir_call_site {
    ir_id call;                      /* Or a resume_in without its number, where paths join in one resume shader. */
    uint32_t first_kept, kept_count; /* Each comes after its operands. */
} ir_call_site;

typedef struct ir_call_frame {
    IR_ARRAY(ir_call_site) sites; /* In the order of the text. */
    IR_ARRAY(ir_kept) kept;
    ir_words slots;   /* Their types. */
    uint32_t deepest; /* The nesting of the function's constructs. */
    uint64_t budget;  /* The most nodes that lowering may add. */
} ir_call_frame;

/* Has no sites if the entry point's own function makes no call, or is lowered already. */
ir_call_frame ir_plan_call_frame(ir_module *m, ir_id entry_point);

_Noreturn void ir_refuse_shader_call(ir_module *m, ir_id call, shale_status status, const char *problem);

#endif
