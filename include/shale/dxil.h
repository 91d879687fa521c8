/* Compiles shaders for Direct3D 12. docs/dxil.md is the manual. */
#ifndef SHALE_DXIL_H
#define SHALE_DXIL_H

#include "shale/shale.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The sets of the two constant buffers that shale adds. Their binding is 0. */
#define SHALE_DXIL_PUSH_CONSTANTS 0xFFFFFFFEU
#define SHALE_DXIL_SYSTEM_VALUES 0xFFFFFFFFU

/* Where a Vulkan binding goes. The elements of an array take consecutive registers. */
typedef struct shale_dxil_binding {
    uint32_t set, binding;
    uint32_t space, first_register;
} shale_dxil_binding;

enum shale_dxil_flag {
    SHALE_DXIL_FLIP_Y = 1 << 0,       /* These two change the position, so give them to the last stage that has one. */
    SHALE_DXIL_OPENGL_DEPTH = 1 << 1, /* The shader's depth runs from -w to w. */
    SHALE_DXIL_ZERO_BASES = 1 << 2,   /* Every draw has 0 as its base vertex and base instance. */
    SHALE_DXIL_READ_ONLY_AS_SRV = 1 << 3 /* NonWritable storage buffers take t registers. */
};

/* Set `size` and zero the rest for the defaults. Later versions may add members at the end. */
typedef struct shale_dxil_options {
    size_t size;                 /* sizeof(shale_dxil_options) */
    uint32_t shader_model;       /* From 60 for 6.0 to 66, which is the default. */
    uint32_t flags;              /* A sum of shale_dxil_flag. */
    uint32_t patch_vertices;     /* Of the patches that a hull or a domain shader takes. */
    const shale_module *partner; /* The other tessellation stage. */
    const shale_dxil_binding *bindings;
    size_t binding_count;
} shale_dxil_options;

typedef struct shale_dxil_resource {
    shale_dxil_binding place;
    uint32_t count;     /* Of registers; 0 for an array without a length. */
    char register_kind; /* 'b', 't', 's' or 'u'. A combined image sampler gives a 't' and an 's'. */
} shale_dxil_resource;

/* Later versions may add members at the end. */
typedef struct shale_dxil_mapping {
    const shale_dxil_resource *resources; /* Those that the shader uses. */
    size_t resource_count;
    uint64_t features; /* What the device must support: a sum of Direct3D's D3D_SHADER_REQUIRES_ flags. */
} shale_dxil_mapping;

/*
 * Specialises and optimises the module, which must have one entry point, and gives a DXIL container. Both kinds of
 * options may be NULL, and so may `mapping`. The mapping lasts as long as the result, and is NULL after a failure.
 * Without DXIL in the build, the result is always SHALE_ERROR_UNSUPPORTED.
 */
SHALE_API shale_result *shale_compile_dxil(const shale_module *module, const shale_options *options,
                                           const shale_dxil_options *dxil, const shale_dxil_mapping **mapping);

#ifdef __cplusplus
}
#endif

#endif
