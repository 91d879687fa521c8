/* What is behind a shale_run. */
#ifndef IR_API_RUN_H
#define IR_API_RUN_H

#include "api/handles.h"
#include "interp/interp.h"

/* Compiled code in place of the interpreter. It fails through the run's context, of which it is a block. */
typedef struct ir_engine ir_engine;
struct ir_engine {
    /* The size counts workgroups, vertices or pixels. */
    void (*launch)(ir_engine *engine, uint32_t stage, const uint32_t size[3], const uint32_t *local_size);
    void (*release)(ir_engine *engine);
};

struct shale_run {
    ir_context context;
    ir_run state;
    ir_id entry_point; /* IR_NONE if creation failed. */
    ir_engine *engine;
};

#endif
