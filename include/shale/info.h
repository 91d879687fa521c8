/*
 * What a module declares and uses: the facts of `shale info`.
 *
 * Lists end with NULL. Later versions may add members at the end of any struct. Stages, modes, built-ins and
 * capabilities have their names from SPIR-V. Names from the module are as it gives them: any bytes, or "" for none.
 */
#ifndef SHALE_INFO_H
#define SHALE_INFO_H

#include "shale/shale.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A number that the module does not give. */
#define SHALE_ABSENT UINT32_MAX

typedef struct shale_struct_info shale_struct_info;

/* A variable's content, or a member of a struct. */
typedef struct shale_data_info {
    const char *name;
    const char *type;                   /* For people: "f32x4", "Light[8]". */
    const shale_struct_info *structure; /* The struct that it is, or is an array of, or points to; or NULL. */
    uint64_t size;                      /* In bytes, without a runtime array; 0 if the module gives no layout. */
    uint32_t array_length;              /* Of the outermost array: 0 if it is not known, SHALE_ABSENT for no array. */
    uint32_t offset, array_stride, matrix_stride;
    bool row_major;
    uint32_t location, component;
    const char *built_in; /* Or NULL. */
} shale_data_info;

struct shale_struct_info {
    const char *name;
    uint32_t index; /* In shale_info's list. */
    uint64_t size;
    const shale_data_info *const *members;
};

typedef enum shale_variable_kind {
    SHALE_VARIABLE_OTHER = 0, /* See `storage_class`. */
    SHALE_VARIABLE_INPUT = 1,
    SHALE_VARIABLE_OUTPUT = 2,
    SHALE_VARIABLE_PUSH_CONSTANTS = 3,
    SHALE_VARIABLE_SHARED = 4,
    SHALE_VARIABLE_ARGUMENT = 5, /* Of a kernel. Its position is in `binding`. */
    SHALE_VARIABLE_UNIFORM_BUFFER = 6,
    SHALE_VARIABLE_STORAGE_BUFFER = 7,
    SHALE_VARIABLE_SAMPLER = 8,
    SHALE_VARIABLE_SAMPLED_IMAGE = 9,
    SHALE_VARIABLE_COMBINED_IMAGE_SAMPLER = 10,
    SHALE_VARIABLE_STORAGE_IMAGE = 11,
    SHALE_VARIABLE_UNIFORM_TEXEL_BUFFER = 12,
    SHALE_VARIABLE_STORAGE_TEXEL_BUFFER = 13,
    SHALE_VARIABLE_INPUT_ATTACHMENT = 14,
    SHALE_VARIABLE_ACCELERATION_STRUCTURE = 15,
    SHALE_VARIABLE_UNIFORM = 16, /* OpenGL's, outside a block. */
    SHALE_VARIABLE_ATOMIC_COUNTER = 17
} shale_variable_kind;

typedef struct shale_variable_info {
    const shale_data_info *data;
    shale_variable_kind kind;
    const char *storage_class; /* NULL for an argument that is not a pointer. */
    uint32_t set, binding;
    bool used;          /* Whether code that the entry point can reach mentions it. */
    bool read, written; /* Whether it may be. Asking for a size is neither. */
} shale_variable_info;

/* Instructions of shale's IR, in function bodies. */
typedef struct shale_instruction_counts {
    uint64_t total;
    uint64_t arithmetic, memory, image, control_flow, other; /* These add up to the total. */
    uint64_t loops, functions;
} shale_instruction_counts;

typedef struct shale_mode_info {
    const char *name;
    const uint32_t *parameters; /* For a constant, its value or default; for a type, its width. */
    size_t parameter_count;
} shale_mode_info;

/* Bytes of a uniform buffer that are loaded at known offsets, and that a driver could put in registers beforehand. */
typedef struct shale_push_range {
    uint32_t set, binding;
    uint32_t element;      /* In an array of buffers. */
    uint32_t offset, size; /* Multiples of 16. */
    uint32_t loads;        /* That it would save. Each loop around one, up to three, makes it count four times. */
} shale_push_range;

typedef struct shale_entry_point_info {
    const char *name;
    const char *stage;
    uint32_t workgroup_size[3];    /* 0 if there is none, or if it is an expression over specialization constants. */
    uint32_t workgroup_spec_id[3]; /* The constant that sets each, or SHALE_ABSENT. */
    const shale_mode_info *const *modes;
    const shale_variable_info *const *variables; /* Those that it uses or lists, except private ones. */
    const shale_instruction_counts *counts;      /* Each function that it can reach counts once. */
    const shale_push_range *const *push_ranges;  /* Most loads per byte first. They do not overlap. */
} shale_entry_point_info;

typedef struct shale_info {
    uint32_t version_major, version_minor; /* Of SPIR-V. */
    shale_environment environment;
    const char *addressing_model;
    const char *memory_model;
    const char *const *capabilities;
    const char *const *extensions;
    const shale_entry_point_info *const *entry_points;
    const shale_variable_info *const *other_variables; /* Those of no entry point. */
    const shale_spec_constant *const *spec_constants;
    const shale_struct_info *const *structs;
    const shale_instruction_counts *counts;
} shale_info;

/* Gives a result without data. `*info` is NULL after a failure, and otherwise does not need the module. */
SHALE_API shale_result *shale_module_info(const shale_module *module, shale_info **info);
SHALE_API void shale_info_free(shale_info *info);

#ifdef __cplusplus
}
#endif

#endif
