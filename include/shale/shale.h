/*
 * shale: optimise, specialise and convert shaders. docs/library.md is the manual.
 *
 * The library has no global state, and never prints or exits. Whatever a function takes as const may be shared between
 * threads.
 */
#ifndef SHALE_SHALE_H
#define SHALE_SHALE_H

#include "shale/types.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shale_options shale_options;
typedef struct shale_result shale_result;
typedef struct shale_module shale_module;

/* "MAJOR.MINOR.PATCH" */
SHALE_API const char *shale_version(void);

/* ---- One call */

/* Reads, specialises, optimises and writes. NULL options mean -O, with SPIR-V out. */
SHALE_API shale_result *shale_optimize(const void *spirv, size_t bytes, const shale_options *options);

/* ---- Results. No function gives a NULL result, even without memory, and every result must be freed. */

SHALE_API shale_status shale_result_status(const shale_result *result);
/* Aligned for 32-bit words. Text is followed by a zero byte. NULL after a failure. */
SHALE_API const void *shale_result_data(const shale_result *result);
/* In bytes. */
SHALE_API size_t shale_result_size(const shale_result *result);
/* What went wrong, or "". */
SHALE_API const char *shale_result_message(const shale_result *result);
/* The byte of the input at which it went wrong, or SHALE_NO_OFFSET. */
SHALE_API size_t shale_result_offset(const shale_result *result);
/* Like every function here that frees, it accepts NULL. */
SHALE_API void shale_result_free(shale_result *result);

/* ---- Options. They copy the strings that they are given. A setter that fails changes nothing. */

typedef enum shale_level { SHALE_LEVEL_NONE = 0, SHALE_LEVEL_SPEED = 1, SHALE_LEVEL_SIZE = 2 } shale_level;

typedef enum shale_format {
    SHALE_FORMAT_DEFAULT = 0, /* For input, told from the content. For output, SPIR-V. */
    SHALE_FORMAT_SPIRV = 1,
    SHALE_FORMAT_TEXT = 2,   /* .ir */
    SHALE_FORMAT_BINARY = 3, /* .irb */
    SHALE_FORMAT_DOT = 4,    /* Graphviz. Output only. */
    SHALE_FORMAT_TGSI = 5    /* Gallium's, as text. A build may leave it out: then SHALE_ERROR_UNSUPPORTED. */
} shale_format;

enum shale_flag {
    SHALE_STRIP_DEBUG = 1 << 0,             /* Remove names, source text and all debug information. */
    SHALE_PRESERVE_BINDINGS = 1 << 1,       /* Keep unused resources. */
    SHALE_PRESERVE_INTERFACE = 1 << 2,      /* Keep unused inputs and outputs. */
    SHALE_PRESERVE_SPEC_CONSTANTS = 1 << 3, /* Keep unused specialization constants. */
    SHALE_FREEZE_SPEC_CONSTANTS = 1 << 4,   /* Fix those that are given no value at their defaults. */
    SHALE_FP16 = 1 << 5,                    /* Compute RelaxedPrecision floats in 16 bits. */
    SHALE_FP16_ALL = 1 << 6,                /* Also all others that feed no position, depth or texture coordinate. */
    SHALE_VALIDATE_STEPS = 1 << 7           /* Check the IR after reading and after each pass. */
};

/* All memory for these options, and for work done with them, comes from `allocate`; NULL means malloc. */
SHALE_API shale_options *shale_options_create(shale_realloc_fn allocate, void *user);
SHALE_API void shale_options_free(shale_options *options);

SHALE_API void shale_options_set_log(shale_options *options, shale_log_fn log, void *user);
SHALE_API shale_status shale_options_set_formats(shale_options *options, shale_format input, shale_format output);
/* The default is SHALE_LEVEL_SPEED. */
SHALE_API shale_status shale_options_set_level(shale_options *options, shale_level level);
/* A sum of shale_flag, in place of the earlier one. */
SHALE_API shale_status shale_options_set_flags(shale_options *options, uint32_t flags);
/* From 1 to the limit's highest value, or 0 for its default. */
SHALE_API shale_status shale_options_set_limit(shale_options *options, shale_limit limit, uint64_t value);

/* The next three apply when a module is read. */
SHALE_API shale_status shale_options_set_environment(shale_options *options, shale_environment environment);
/* Entry points of other names are dropped. NULL keeps them all. */
SHALE_API shale_status shale_options_set_entry_point(shale_options *options, const char *name);
/* By SPIR-V name, such as "Float64". Once one is given, all that are neither given nor implied are refused. */
SHALE_API shale_status shale_options_allow_capability(shale_options *options, const char *name);

/* ---- Passes */

/* NULL past the last. */
SHALE_API const char *shale_pass_name(size_t index);
/* One line, followed by a line for each parameter. */
SHALE_API const char *shale_pass_summary(size_t index);

/*
 * Once a pass is added, the added ones run in order, in place of the level's pipeline. Arguments may follow the name:
 * "lower-mediump-io(modes=in|out, varying_mask=0xff, use_16bit_slots)". The log hears why a name is refused.
 */
SHALE_API shale_status shale_options_add_pass(shale_options *options, const char *name);

/* Called after each step: "read", "specialize" or a pass. `module` lasts for the call; clone it to keep it. */
typedef void (*shale_step_fn)(void *user, const char *step, bool changed, const shale_module *module);
SHALE_API void shale_options_set_step_hook(shale_options *options, shale_step_fn hook, void *user);

/* ---- Specialization */

typedef enum shale_scalar_kind {
    SHALE_SCALAR_BOOL = 0,
    SHALE_SCALAR_INT = 1,
    SHALE_SCALAR_UINT = 2,
    SHALE_SCALAR_FLOAT = 3,
    SHALE_SCALAR_BITS = 4 /* In `u`: the bits of whatever type the constant has, as in VkSpecializationInfo. */
} shale_scalar_kind;

typedef struct shale_scalar {
    shale_scalar_kind kind;
    union {
        bool b;
        int64_t i;
        uint64_t u;
        double f;
    } as;
} shale_scalar;

/*
 * The value is converted to the constant's type when it is applied, and is an error then if it does not fit. Ids and
 * names that a module lacks are ignored, as in Vulkan. Of two values for one constant the later counts.
 */
SHALE_API shale_status shale_options_specialize(shale_options *options, uint32_t id, shale_scalar value);
SHALE_API shale_status shale_options_specialize_named(shale_options *options, const char *name, shale_scalar value);
/* Changes a constant's default in the same way, and leaves it open. */
SHALE_API shale_status shale_options_set_spec_default(shale_options *options, uint32_t id, shale_scalar value);

/* Later versions may add members at the end. */
typedef struct shale_spec_constant {
    uint32_t id;
    const char *name;           /* "" if it has none. */
    uint32_t bits;              /* 1 for a bool. */
    shale_scalar default_value; /* Of the constant's own kind, never SHALE_SCALAR_BITS. */
} shale_spec_constant;

/* The constants that are still open, in order of id; NULL past the last. Each lasts as long as the module. */
SHALE_API const shale_spec_constant *shale_module_spec_constant(const shale_module *module, size_t index);

/* ---- Modules. A module never changes, so any number of threads may make variants of one at once. */

/*
 * The functions that make a module give a result without data, and set the module to NULL if they fail. The module
 * needs neither the input nor the options afterwards.
 */

/* Only reads: no specialization and no passes. */
SHALE_API shale_result *shale_module_read(const void *data, size_t bytes, const shale_options *options,
                                          shale_module **module);
/* Specialises and optimises into a new module. */
SHALE_API shale_result *shale_module_derive(const shale_module *module, const shale_options *options,
                                            shale_module **derived);
SHALE_API shale_result *shale_module_clone(const shale_module *module, shale_module **copy);
SHALE_API void shale_module_free(shale_module *module);

/* Specialises, optimises and writes: the bytes that shale_optimize gives, without reading again. */
SHALE_API shale_result *shale_module_optimize(const shale_module *module, const shale_options *options);
/* Writes the module as it is. */
SHALE_API shale_result *shale_module_write(const shale_module *module, shale_format format);

#ifdef __cplusplus
}
#endif

#endif
