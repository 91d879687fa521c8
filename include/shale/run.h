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

/*
 * A uniform or storage buffer; for an offset, add it to `data`. A kernel's pointer argument gets the buffer's address,
 * and any other argument its bytes. For a pointer to local memory only `size` counts, and `data` may be NULL.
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

/* Counts the bytes in a range of bound memory that hold undefined values. `flags` is NULL, or gets 0 or 1 for each. */
SHALE_API size_t shale_run_undefined_bytes(const shale_run *run, const void *data, size_t size, uint8_t *flags);

#ifdef __cplusplus
}
#endif

#endif
