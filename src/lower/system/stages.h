/* What the passes that add code to certain stages share. */
#ifndef IR_LOWER_SYSTEM_STAGES_H
#define IR_LOWER_SYSTEM_STAGES_H

#include "ir/builder.h"
#include "lower/constructs.h"

#define IR_STAGE_BIT(name) (1U << SpvExecutionModel##name)
enum { IR_VERTEX_PRODUCERS = IR_STAGE_BIT(Vertex) | IR_STAGE_BIT(TessellationEvaluation) | IR_STAGE_BIT(Geometry) };

static inline uint32_t ir_stage_bit_of(const ir_module *m, ir_id entry_point)
{
    return 1U << IR_MIN(ir_literal(m, entry_point, 0), SpvExecutionModelKernel);
}

/* The functions that an entry point reaches, its own first. */
ir_words ir_reached_functions(const ir_module *m, ir_id entry_point);

/* Refuses the module if an entry point of these stages shares a function with another. Gives whether it has one. */
bool ir_require_own_functions(const ir_module *m, uint32_t stages, const char *pass);

/* Where a vertex's outputs are complete: each emit of a geometry shader, or else each return of the entry point. */
ir_words ir_find_vertex_ends(const ir_module *m, ir_id entry_point);

/* The variable of the interface at this location, or IR_NONE. */
ir_id ir_find_varying(const ir_module *m, ir_id entry_point, uint32_t storage, uint32_t location);

void ir_build_store_to(ir_builder *b, ir_id pointer, ir_id value);

#endif
