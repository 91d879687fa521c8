/* What the passes that stand in for OpenGL's fixed functions share. They work on lowered inputs and outputs. */
#ifndef IR_LOWER_FIXED_STATE_H
#define IR_LOWER_FIXED_STATE_H

#include "ir/control.h"
#include "ir/io.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/passes.h"
#include "lower/system/stages.h"
#include "lower/system/values.h"

/* One entry point under one pass. */
typedef struct ir_fixed {
    ir_module *m;
    const char *pass;
    const void *arguments;
    ir_id entry_point;
    uint32_t stage;
    ir_words functions;
} ir_fixed;

/* Runs lower-io, then `lower` on each entry point of these stages, then lower-io on the accesses that it added. */
bool ir_run_fixed(ir_module *m, const char *pass, const void *arguments, uint32_t stages, bool (*lower)(ir_fixed *f));

/* Visits each instruction that the entry point reaches. */
bool ir_rewrite_fixed(const ir_fixed *f, ir_rewriter rewrite, const void *user);

_Noreturn void ir_refuse_fixed(const ir_fixed *f, const char *problem);

/* A uniform buffer that holds `count` vectors of four floats from `offset` on. */
ir_id ir_declare_state(const ir_fixed *f, uint64_t set, uint64_t binding, uint64_t offset, uint32_t count);
ir_id ir_load_state(ir_builder *b, ir_id state, uint32_t index);

/* A 2D image of floats with its sampler. */
ir_id ir_declare_texture(const ir_fixed *f, uint64_t set, uint64_t binding);
/* The input at this location, declared if there is none. It begins with two floats. */
ir_id ir_declare_coordinate(const ir_fixed *f, uint64_t location);
ir_id ir_sample_at_input(ir_builder *b, ir_id texture, ir_id coordinate);

/* Those that are discarded go on as helpers, so that their neighbours keep their derivatives. */
void ir_discard_if(const ir_fixed *f, ir_builder *b, ir_id condition);

/* The generic locations below 64 that an input or output instruction may touch. */
uint64_t ir_locations_touched(const ir_module *m, ir_id id);

/* The lanes of a vector of four floats that an input instruction loads, in its type. */
ir_id ir_build_as_loaded(ir_builder *b, ir_id load, ir_id vector);

#endif
