/* What execution modes and instructions say of geometry, tessellation and ray-tracing shaders. */
#ifndef IR_IR_STAGES_H
#define IR_IR_STAGES_H

#include "ir/notes.h"

enum { IR_MAX_STREAMS = 4 };

/* Resume shader N of an entry point has that one's name, then this, then N. */
#define IR_RESUME_INFIX ".resume."

static inline bool ir_is_ray_stage(uint32_t model)
{
    return model >= SpvExecutionModelRayGenerationKHR && model <= SpvExecutionModelCallableKHR;
}

/* Tessellation and geometry. */
static inline bool ir_is_primitive_stage(uint32_t model)
{
    return model >= SpvExecutionModelTessellationControl && model <= SpvExecutionModelGeometry;
}

/* Whether those inputs or outputs belong to a patch that do not belong to a vertex. */
static inline bool ir_has_patch_variables(uint32_t model, bool is_output)
{
    return model == (is_output ? SpvExecutionModelTessellationControl : SpvExecutionModelTessellationEvaluation);
}

/* Whether it emits a vertex or ends a primitive, in SPIR-V's form. */
static inline bool ir_is_emission_op(ir_op op)
{
    return op >= IR_OP_EMIT_VERTEX && op <= IR_OP_END_STREAM_PRIMITIVE;
}

/* In either form. */
static inline bool ir_emits_vertex(ir_op op)
{
    return op == IR_OP_EMIT_VERTEX || op == IR_OP_EMIT_STREAM_VERTEX || op == IR_OP_EMIT_VERTEX_AT;
}

/* The mode's first parameter, or `absent`. */
uint32_t ir_mode_value(const ir_module *m, ir_id function, uint32_t mode, uint32_t absent);

/* Of one point, line or triangle that a geometry shader takes, or gives. */
uint32_t ir_vertices_per_input(const ir_module *m, ir_id function);
uint32_t ir_vertices_per_output(const ir_module *m, ir_id function);

/* Whether it traces a ray or runs a callable shader. */
bool ir_is_shader_call(const ir_module *m, ir_id id);

/* The name of a resume shader, in scratch memory. */
const char *ir_resume_name(const ir_module *m, ir_context *context, ir_id entry_point, uint32_t number);
/* Its entry point, or IR_NONE. */
ir_id ir_find_resume_shader(const ir_module *m, ir_context *context, ir_id entry_point, uint32_t number);

#endif
