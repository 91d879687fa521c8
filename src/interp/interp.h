/*
 * The reference interpreter. shale/run.h describes slots, locations and the layout of what is bound.
 *
 * It only reads the module, which must be valid. Failures leave through the run's context:
 *   SHALE_ERROR_FAULT        the shader did something undefined; `fault` says what
 *   SHALE_ERROR_LIMIT        the step limit (see `fault`), or too much memory
 *   SHALE_ERROR_UNSUPPORTED  it reached an instruction, type or stage that the interpreter lacks
 *   SHALE_ERROR_ARGUMENT     it reached a resource that is not bound, or not bound suitably
 */
#ifndef IR_INTERP_INTERP_H
#define IR_INTERP_INTERP_H

#include "interp/shadow.h"
#include "ir/evaluate.h"
#include "shale/run.h"

typedef enum ir_fault {
    IR_FAULT_NONE,
    IR_FAULT_OUT_OF_BOUNDS,
    IR_FAULT_DIVERGENT_BARRIER,
    IR_FAULT_STEP_LIMIT,
    IR_FAULT_UNREACHABLE,  /* Or a false assumption. */
    IR_FAULT_READ_ONLY,    /* A write to memory that the shader may only read. */
    IR_FAULT_UNDEFINED_USE /* Only if the run is strict. */
} ir_fault;

typedef enum ir_binding_kind {
    IR_BIND_BUFFER,
    IR_BIND_IMAGE, /* An image, a sampler or both. */
    IR_BIND_PUSH_CONSTANTS,
    IR_BIND_MAPPED, /* Made by ir_run_map. */
    IR_BIND_INPUT,  /* For these two, `slot.binding` is the location. */
    IR_BIND_OUTPUT
} ir_binding_kind;

enum { IR_LOCATION_SIZE = 16, IR_MAX_SUBGROUP_SIZE = 128 };

typedef struct ir_binding {
    ir_binding_kind kind;
    shale_slot slot;
    void *data;
    size_t size;               /* In bytes. */
    uint8_t medium_components; /* These hold 32-bit numbers, which pass through 16 bits on their way in or out. */
    bool has_image, has_sampler;
    shale_image image;
    shale_sampler sampler;
} ir_binding;

/* An output with a value per invocation: the vertices and primitives that `set_emitted` gives for this stream. */
#define IR_STREAM_COUNTS(number) SHALE_STREAM(0x100U + (number))

/* Every event that a shale_ray_fn gets is the start of one of these. */
typedef struct ir_ray_event {
    shale_ray_event event;
    ir_id type;               /* Of its data. */
    const uint8_t *undefined; /* 0 or 1 for each byte of that. */
} ir_ray_event;

typedef struct ir_run {
    ir_context *context;
    const ir_module *module;

    /* Options, which the caller may change between dispatches. */
    uint32_t subgroup_size;
    uint64_t step_limit; /* For each subgroup. */
    bool is_robust, is_strict;
    bool moves_variables; /* To other addresses than usual, which shows what depends on them. */
    shale_ray_fn on_ray;
    void *ray_user;
    uint8_t *reached; /* NULL, or the caller's byte per node: set to 1 for each instruction and region that runs. */

    /* What the last dispatch, draw or call found. */
    ir_fault fault;
    ir_id failed_at;     /* The instruction, for any failure that has one. */
    ir_id undefined_use; /* The first at which an undefined value decided a branch or where a write went, if any. */
    uint64_t steps;

    ir_shadow undefined; /* Of bound memory, over all dispatches: see ir_shadow_read. */

    ir_binding *bindings;
    uint32_t binding_count, binding_capacity, mapped_count;
} ir_run;

/* A run with the default options and nothing bound. Its memory is the context's, and not scratch memory. */
ir_run ir_run_start(ir_context *context, const ir_module *m);
void ir_run_release(ir_run *run);

/* Replaces any binding of the same kind and slot. */
void ir_run_bind(ir_run *run, const ir_binding *binding);

/* Gives the device address. */
uint64_t ir_run_map(ir_run *run, void *data, size_t size);

/* The entry point of this name, or the first for NULL. IR_NONE if there is none. */
ir_id ir_run_find_entry_point(const ir_module *m, const char *name);

/* `entry_point` is a node of IR_ENTRY_POINTS. `local_size` may be NULL. */
void ir_run_dispatch(ir_run *run, ir_id entry_point, const uint32_t groups[3], const uint32_t local_size[3]);
void ir_run_vertices(ir_run *run, ir_id entry_point, uint32_t count);
void ir_run_draw(ir_run *run, ir_id entry_point, uint32_t width, uint32_t height);
void ir_run_primitives(ir_run *run, ir_id entry_point, uint32_t count, uint32_t vertices);
void ir_run_rays(ir_run *run, ir_id entry_point, const uint32_t size[3]);

/*
 * Calls any function in one invocation, with an ir_lanes per parameter. Parameters and the result are scalars,
 * vectors, or aggregates whose scalars, in order, fit ir_lanes. Gives false if the invocation was discarded.
 */
bool ir_run_call(ir_run *run, ir_id function, const ir_lanes *arguments, ir_lanes *result);

#endif
