/*
 * Texel access and sampling by the Vulkan specification's formulas. Knows nothing of the IR.
 *
 * Every function but ir_image_problem needs a view that ir_image_problem accepts. None of them then touches memory
 * outside the image, whatever the coordinates and the sampler hold.
 */
#ifndef IR_INTERP_IMAGE_H
#define IR_INTERP_IMAGE_H

#include "grammar/grammar.h"
#include "shale/image.h"

/* An image as a shader declares it. Rect, Buffer and SubpassData behave as 2D, 1D and 2D. */
typedef struct ir_image_view {
    const shale_image *image;
    uint32_t dim; /* SpvDim */
    bool arrayed;
} ir_image_view;

/* RGBA: `f` if the format's class is float, else `u` (sign-extended if signed). Missing channels read 0, 0, 0, 1. */
typedef union ir_texel {
    double f[4];
    uint64_t u[4];
} ir_texel;

typedef enum ir_texel_class { IR_TEXEL_FLOAT, IR_TEXEL_UINT, IR_TEXEL_SINT } ir_texel_class;

/* ---- Formats ---- */

typedef enum ir_texel_encoding {
    IR_UNORM,
    IR_SNORM,
    IR_USCALED,
    IR_SSCALED,
    IR_UINT,
    IR_SINT,
    IR_SRGB,
    IR_SFLOAT,
    IR_UFLOAT
} ir_texel_encoding;

/* Where R, G, B and A lie in a texel, counted in bits. A missing channel has no bits. */
typedef struct ir_texel_layout {
    ir_texel_encoding encoding;
    uint32_t size;
    uint32_t offset[4], bits[4];
    bool shared_exponent;
} ir_texel_layout;

ir_texel_layout ir_texel_layout_of(shale_texel_format format);

/* In bytes; 0 for an unknown format. The others need a known one. */
uint32_t ir_texel_size(shale_texel_format format);
ir_texel_class ir_texel_class_of(shale_texel_format format);
bool ir_texel_is_unorm(shale_texel_format format);
ir_texel ir_texel_decode(shale_texel_format format, const void *bytes);
void ir_texel_encode(shale_texel_format format, const ir_texel *texel, void *bytes);

/* For an integer format, truncates and saturates. */
ir_texel ir_texel_from_numbers(shale_texel_format format, const double rgba[4]);

/* Sets the channels that the format lacks to 0, 0, 0, 1. */
void ir_texel_complete(shale_texel_format format, ir_texel *texel);

/* From a SpvImageFormat. Unknown gives SHALE_TEXEL_UNDEFINED. */
shale_texel_format ir_texel_format_from_spirv(uint32_t image_format);

/* ---- Queries ---- */

/* How many coordinates name a texel within a layer or a face. */
uint32_t ir_image_axes(const ir_image_view *view);

/* NULL, or why the image cannot be used this way. */
const char *ir_image_problem(const ir_image_view *view);

/* As OpImageQuerySizeLod: the extents, then the layers (or cubes) if arrayed. False, with zeros, for no such level. */
bool ir_image_query_size(const ir_image_view *view, int64_t level, uint32_t size[4]);
uint32_t ir_image_levels(const ir_image_view *view);
uint32_t ir_image_samples(const ir_image_view *view);

/* ---- Single texels: fetch, read, write, atomics ---- */

typedef struct ir_texel_position {
    int64_t coordinate[3]; /* As in SPIR-V, offset added: the layer follows the others; a cube's is 6 * cube + face. */
    int64_t level, sample;
} ir_texel_position;

/* The ir_texel_size bytes of a texel, not aligned, or NULL outside the image. */
void *ir_image_address(const ir_image_view *view, const ir_texel_position *position);

/* False outside the image: a read then gives zero in the format's channels, and a write does nothing. */
bool ir_image_read(const ir_image_view *view, const ir_texel_position *position, ir_texel *texel);
bool ir_image_write(const ir_image_view *view, const ir_texel_position *position, const ir_texel *texel);

/* ---- Sampling ---- */

/* Zero it, then fill in what the instruction has. The caller divides by the projective coordinate. */
typedef struct ir_sample_request {
    double coordinate[4]; /* As in SPIR-V: the layer follows the others. */
    int32_t offset[3];
    bool has_gradients; /* Explicit or implicit. Without them `lod` counts. */
    bool has_min_lod;
    bool has_reference; /* Compares; the result is in f[0]. */
    double dx[3], dy[3];
    double lod, bias, min_lod, reference;
} ir_sample_request;

/* Integer formats are never filtered. Cubes are seamless. */
ir_texel ir_image_sample(const ir_image_view *view, const shale_sampler *sampler, const ir_sample_request *request);

/* One channel (or the comparison) of four texels of level 0. `offsets` is NULL, or ConstOffsets as x0, y0, x1, ... */
ir_texel ir_image_gather(const ir_image_view *view, const shale_sampler *sampler, const ir_sample_request *request,
                         uint32_t channel, const int32_t *offsets);

/* As OpImageQueryLod: the level that would be read, and the level of detail before clamping. */
void ir_image_query_lod(const ir_image_view *view, const shale_sampler *sampler, const ir_sample_request *request,
                        double result[2]);

#endif
