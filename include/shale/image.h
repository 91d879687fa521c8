/* Images in the caller's memory, and samplers, for the interpreter. Enumerations have Vulkan's values. */
#ifndef SHALE_IMAGE_H
#define SHALE_IMAGE_H

#include "shale/types.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A VkFormat: any uncompressed colour format of one plane, or a format of depth alone. The usual ones have names. */
typedef uint32_t shale_texel_format;

enum {
    SHALE_TEXEL_UNDEFINED = 0,
    SHALE_TEXEL_R8G8B8A8_UNORM = 37,
    SHALE_TEXEL_R8G8B8A8_SRGB = 43,
    SHALE_TEXEL_R16G16B16A16_UNORM = 91,
    SHALE_TEXEL_R16G16B16A16_SFLOAT = 97,
    SHALE_TEXEL_R32_UINT = 98,
    SHALE_TEXEL_R32_SINT = 99,
    SHALE_TEXEL_R32_SFLOAT = 100,
    SHALE_TEXEL_R32G32B32A32_UINT = 107,
    SHALE_TEXEL_R32G32B32A32_SINT = 108,
    SHALE_TEXEL_R32G32B32A32_SFLOAT = 109,
    SHALE_TEXEL_D32_SFLOAT = 126
};

/*
 * Texels are little-endian and tightly packed. From the outside in: mip level, layer, z, y, x, sample.
 * The shader's declaration says whether it is 1D, 2D, 3D, a cube, an array or a texel buffer. A cube has six layers
 * (+X, -X, +Y, -Y, +Z, -Z). A count of 0 means 1, except for the width.
 */
typedef struct shale_image {
    void *data;
    size_t size; /* In bytes: at least shale_image_size. */
    shale_texel_format format;
    uint32_t width, height, depth;
    uint32_t layers, levels, samples;
} shale_image;

typedef enum shale_filter { SHALE_FILTER_NEAREST = 0, SHALE_FILTER_LINEAR = 1 } shale_filter;

typedef enum shale_address_mode {
    SHALE_ADDRESS_REPEAT = 0,
    SHALE_ADDRESS_MIRRORED_REPEAT = 1,
    SHALE_ADDRESS_CLAMP_TO_EDGE = 2,
    SHALE_ADDRESS_CLAMP_TO_BORDER = 3,
    SHALE_ADDRESS_MIRROR_CLAMP_TO_EDGE = 4
} shale_address_mode;

typedef enum shale_compare {
    SHALE_COMPARE_NEVER = 0,
    SHALE_COMPARE_LESS = 1,
    SHALE_COMPARE_EQUAL = 2,
    SHALE_COMPARE_LESS_OR_EQUAL = 3,
    SHALE_COMPARE_GREATER = 4,
    SHALE_COMPARE_NOT_EQUAL = 5,
    SHALE_COMPARE_GREATER_OR_EQUAL = 6,
    SHALE_COMPARE_ALWAYS = 7
} shale_compare;

/* All zeros takes the nearest texel of level 0 and repeats. */
typedef struct shale_sampler {
    shale_filter mag_filter, min_filter, mip_filter;
    shale_address_mode address[3];
    shale_compare compare; /* For instructions with a reference value: reference OP texel. */
    float lod_bias, min_lod, max_lod;
    float border[4]; /* RGBA. Truncated for an integer format. */
    bool unnormalized;
} shale_sampler;

/* By Vulkan's name without its prefix, in either case: "R8G8B8A8_UNORM". SHALE_TEXEL_UNDEFINED if there is none. */
SHALE_API shale_texel_format shale_texel_format_named(const char *name);

/* The bytes that the description needs; `data` and `size` are not read. 0 if the description is not valid. */
SHALE_API size_t shale_image_size(const shale_image *image);

/* The index-th texel in memory as RGBA, converted as a shader sees it. False if there is no such texel. */
SHALE_API bool shale_image_get_texel(const shale_image *image, size_t index, double rgba[4]);
SHALE_API bool shale_image_set_texel(const shale_image *image, size_t index, const double rgba[4]);

#ifdef __cplusplus
}
#endif

#endif
