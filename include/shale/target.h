/* Describe what a back end supports, and shale lowers all else. docs/targets.md is the manual. */
#ifndef SHALE_TARGET_H
#define SHALE_TARGET_H

#include "shale/shale.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What a target has. */
enum shale_target_feature {
    SHALE_TARGET_INT8 = 1 << 0, /* These three: arithmetic at that size, and not just conversions and moves. */
    SHALE_TARGET_INT16 = 1 << 1,
    SHALE_TARGET_FLOAT16 = 1 << 2,
    SHALE_TARGET_INT64 = 1 << 3, /* With neither of these two, no value has 64 bits. */
    SHALE_TARGET_FLOAT64 = 1 << 4,
    SHALE_TARGET_INTEGER_DIVISION = 1 << 5,
    SHALE_TARGET_BOOLEANS = 1 << 6,       /* Otherwise they are 32-bit integers, 0 or all ones. */
    SHALE_TARGET_PHIS = 1 << 7,           /* Otherwise registers. */
    SHALE_TARGET_CALLS = 1 << 8,          /* Otherwise all is inlined. */
    SHALE_TARGET_SMALL_ACCESSES = 1 << 9, /* Loads and stores of 8 and 16 bits. */
    SHALE_TARGET_COOPERATIVE_MATRICES = 1 << 10,
    SHALE_TARGET_OPENCL_LIBRARY = 1 << 11, /* The OpenCL functions that shale cannot build at OpenCL's precision. */
    SHALE_TARGET_WORD_PAIRS = 1 << 12 /* Without 64-bit types: 64-bit atomics, texels and printf on two registers. */
};

/* How uniform and storage buffers are reached. */
typedef enum shale_buffer_access {
    SHALE_BUFFERS_BY_INDEX = 0, /* A buffer's index, and a 32-bit offset. */
    SHALE_BUFFERS_BY_ADDRESS = 1,
    SHALE_BUFFERS_BY_BOUNDED_ADDRESS = 2 /* A 64-bit address, and checks against the buffer's size. */
} shale_buffer_access;

/* Later versions may add members at the end. Lists are words parted by |, or NULL for none. */
typedef struct shale_target {
    size_t size;            /* sizeof(shale_target) */
    uint32_t features;      /* A sum of shale_target_feature. */
    uint32_t vector_width;  /* The most lanes of arithmetic, from 1 to 4. */
    uint32_t address_bits;  /* 32 or 64 */
    uint32_t subgroup_size; /* A power of two up to 128, or 0 if it varies. */
    shale_buffer_access buffers;
    const char *extra_operations;            /* Opcodes beyond the core that it has, such as "fract|pow". */
    const char *missing_operations;          /* Opcodes of the core that it lacks, such as "fsub". */
    const char *missing_subgroup_operations; /* As lower-subgroups names them, such as "scans|clusters". */
    const char *texture_lowering;            /* NULL, or the arguments of lower-tex, such as "projection". */
} shale_target;

/* "scalar32", "scalar64" or "vec4", to use or to copy and change. NULL for any other name. */
SHALE_API const shale_target *shale_target_named(const char *name);

/*
 * After all other passes, modules are lowered for this target; what it still lacks then is SHALE_ERROR_UNSUPPORTED.
 * The result can be written as text or binary, run, or walked with shale/ir.h. NULL turns lowering off again. The log
 * hears why a target is refused.
 */
SHALE_API shale_status shale_options_set_target(shale_options *options, const shale_target *target);

#ifdef __cplusplus
}
#endif

#endif
