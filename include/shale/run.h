/*
 * Runs a shader on the reference interpreter: create a run, bind memory, then dispatch or draw as often as you like.
 *
 * Bound memory stays the caller's and is used in place, so it must outlive the run, as must the module. Ranges may
 * overlap. Binding a slot again replaces what was there. Specialization constants have their defaults: specialise the
 * module first for other values. After a failure, shale_run_message says what went wrong and the run can be used again.
 */
#ifndef SHALE_RUN_H
#define SHALE_RUN_H

#include "shale/image.h"

#ifdef __cplusplus
extern "C" {
#endif

struct shale_module;
typedef struct shale_run shale_run;

/* `entry_point` is a name, or NULL for the first. Gives NULL only without memory: see shale_run_status. */
SHALE_API shale_run *shale_run_create(const struct shale_module *module, const char *entry_point);
SHALE_API void shale_run_free(shale_run *run);

/* Of the last call. A run that could not be created fails every call. The message begins with the source position. */
SHALE_API shale_status shale_run_status(const shale_run *run);
SHALE_API const char *shale_run_message(const shale_run *run);

typedef enum shale_run_option {
    SHALE_RUN_SUBGROUP_SIZE = 0, /* A power of two from 4 to 128. The default is 32. */
    SHALE_RUN_STEP_LIMIT = 1,    /* Instructions that one subgroup may run. The default is 2^28. */
    SHALE_RUN_ROBUST = 2,        /* 1: outside a buffer or an image, reads give zero and writes do nothing. */
    SHALE_RUN_STRICT = 3         /* 1: it is a fault if an undefined value decides a branch or where a write goes. */
} shale_run_option;

SHALE_API shale_status shale_run_set_option(shale_run *run, shale_run_option option, uint64_t value);

/* ---- Resources. A kernel's argument N is set 0, binding N. */

typedef struct shale_slot {
    uint32_t set, binding;
    uint32_t element; /* In an array of descriptors. */
} shale_slot;

/* OpenGL numbers each kind of resource apart. What is not bound in its own set here is looked for in set 0. */
#define SHALE_SET_GL_UNIFORM_BLOCKS 0xFFFFFF00U
#define SHALE_SET_GL_ATOMIC_COUNTERS 0xFFFFFF01U
#define SHALE_SET_GL_IMAGES 0xFFFFFF02U
/* Uniforms outside blocks: the binding is the location, and the bytes are the whole variable, tightly packed. */
#define SHALE_SET_GL_UNIFORMS 0xFFFFFF03U
/* What a ray-tracing shader is given. The first two bindings hold one variable per invocation, tightly packed. */
#define SHALE_SET_RAY 0xFFFFFF04U
#define SHALE_RAY_PAYLOADS 0U /* The incoming payload or callable data, which the shader may change. */
#define SHALE_RAY_HIT_ATTRIBUTES 1U
#define SHALE_RAY_SHADER_RECORD 2U

/*
 * A uniform or storage buffer; for an offset, add it to `data`. A kernel's pointer argument gets the buffer's address,
 * and any other argument its bytes. For a pointer to local memory only `size` counts, and `data` may be NULL.
 * An acceleration structure is eight bytes, which are passed on to shale_ray_event.
 */
SHALE_API shale_status shale_run_bind_buffer(shale_run *run, shale_slot slot, void *data, size_t size);

/* An image or texel buffer, a sampler, or both; the other is NULL. The descriptions are copied, the texels are not. */
SHALE_API shale_status shale_run_bind_image(shale_run *run, shale_slot slot, const shale_image *image,
                                            const shale_sampler *sampler);

SHALE_API shale_status shale_run_bind_push_constants(shale_run *run, const void *data, size_t size);

/* Lets the shader reach this memory through a device address, which depends only on how many were mapped before. */
SHALE_API shale_status shale_run_map(shale_run *run, void *data, size_t size, uint64_t *address);

/*
 * ---- Stage inputs and outputs
 *
 * One value is a location's four 32-bit components: 16 bytes. A 64-bit number takes two components, and a smaller one
 * the low bits of one. Matrices, arrays and structs go on in the following locations.
 */

/* The location of a built-in, by its number in SPIR-V. An array of scalars has four to a location. */
#define SHALE_BUILT_IN(number) (0x80000000U | (uint32_t)(number) << 8)
/* The location of a fragment output with Index 1, or of the third and fourth 64-bit lanes of an OpenGL vertex input. */
#define SHALE_SECOND_SOURCE(location) (0x40000000U | (uint32_t)(location))
/* The location of an input or output with the decoration Patch. */
#define SHALE_PATCH(location) (0x20000000U | (uint32_t)(location))
/* An output of each vertex that is emitted to this stream: component 0 is its number in its strip, from 0. */
#define SHALE_STREAM(number) (0x10000000U | (uint32_t)(number))

/*
 * One value is the same for all invocations. Otherwise a vertex shader takes one per vertex, and a fragment shader
 * three: those at the picture's top left, top right and bottom left corners. A flat input takes the first.
 * An input that is not bound is (0, 0, 0, 1); an interpolated one runs from 0 to 1 over the picture in x and y.
 */
SHALE_API shale_status shale_run_bind_input(shale_run *run, uint32_t location, const void *values, size_t count);

/* One value per vertex, or per pixel in rows from the top. Discarded pixels and absent components stay as they were. */
SHALE_API shale_status shale_run_bind_output(shale_run *run, uint32_t location, void *values, size_t count);

/* ---- Running. SHALE_ERROR_FAULT is an access out of bounds, a divergent barrier or other undefined behaviour. */

/* A compute shader or a kernel. `local_size` may be NULL; it counts only for a kernel that declares none. */
SHALE_API shale_status shale_run_dispatch(shale_run *run, const uint32_t groups[3], const uint32_t local_size[3]);

/* A vertex shader, for the indices 0 to count - 1. */
SHALE_API shale_status shale_run_vertices(shale_run *run, uint32_t count);

/* A fragment shader, once for each pixel. */
SHALE_API shale_status shale_run_draw(shale_run *run, uint32_t width, uint32_t height);

/*
 * A tessellation or geometry shader, for `count` patches or primitives. Each takes `vertices` values of a per-vertex
 * input (a geometry shader knows that number, and ignores this one), and one of any other. Each gives these outputs:
 *
 *   control     OutputVertices values, or one for a patch's own outputs
 *   evaluation  one value for each that is bound as the built-in TessCoord, which all patches share
 *   geometry    OutputVertices values for each of its Invocations. The vertices of each stream fill them from the
 * start.
 */
SHALE_API shale_status shale_run_primitives(shale_run *run, uint32_t count, uint32_t vertices);

typedef enum shale_ray_kind {
    SHALE_RAY_TRACE = 0,
    SHALE_RAY_CALL = 1,     /* Of the callable shader `index`. */
    SHALE_RAY_REPORT = 2,   /* An intersection of the kind `index`, at `t_max`. */
    SHALE_RAY_IGNORE = 3,   /* An any-hit shader ends, and rejects its hit. */
    SHALE_RAY_TERMINATE = 4 /* An any-hit shader ends the search. */
} shale_ray_kind;

/* What does not apply to the kind is 0. Later versions may add members at the end. */
typedef struct shale_ray_event {
    shale_ray_kind kind;
    uint64_t invocation; /* Counted with x fastest. */
    void *data;          /* The payload, callable data or hit attributes, tightly packed. */
    size_t size;
    uint64_t structure;
    uint32_t flags, cull_mask, record_offset, record_stride;
    uint32_t index; /* Of a trace's miss shader. */
    float origin[3], direction[3], t_min, t_max, time;
} shale_ray_event;

/*
 * Writes the result of a trace or a call to `data`, all of which then counts as defined. Returns whether a reported
 * intersection is accepted. It may start other runs, but must not use this one.
 */
typedef int (*shale_ray_fn)(void *user, const shale_ray_event *event);

/*
 * A shader of any ray-tracing stage, once for each point of a launch of this size. Built-ins that describe a ray or a
 * hit are inputs, with one value per invocation. Without a function, payloads stay as they are and hits are accepted.
 */
SHALE_API shale_status shale_run_rays(shale_run *run, const uint32_t size[3], shale_ray_fn function, void *user);

/* Counts the bytes in a range of bound memory that hold undefined values. `flags` is NULL, or gets 0 or 1 for each. */
SHALE_API size_t shale_run_undefined_bytes(const shale_run *run, const void *data, size_t size, uint8_t *flags);

#ifdef __cplusplus
}
#endif

#endif
