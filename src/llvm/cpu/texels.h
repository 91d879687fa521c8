/* Bound images as running code sees them. */
#ifndef IR_LLVM_CPU_TEXELS_H
#define IR_LLVM_CPU_TEXELS_H

#include "interp/image.h"
#include "llvm/cpu/program.h"

#define IR_CPU_FOR_EACH_LANE(lane, lanes)                                                                         \
    for (uint32_t lane##_rest = (lanes), lane; lane##_rest && ((lane) = (uint32_t)__builtin_ctz(lane##_rest), 1); \
         lane##_rest &= lane##_rest - 1)

/* Floats hold every half of a texel along such a side exactly. */
enum { IR_CPU_MOST_LEVELS = 23, IR_CPU_LONGEST_SIDE = 1 << (IR_CPU_MOST_LEVELS - 1) };

typedef struct ir_cpu_image {
    ir_binding binding;
    shale_texel_format plain_format; /* Its format, if 32-bit offsets into rows of texels reach all its first level. */
    uint32_t suited_views;           /* Bit 2 * dim + arrayed: ir_image_problem finds none. */
    bool has_floats;

    bool is_common; /* Otherwise it is left to the interpreter's code, and the rest is not set. */
    ir_texel_layout layout;
    int32_t size[3], layers, levels;
    int32_t level_starts[IR_CPU_MOST_LEVELS]; /* In texels. */
    const float *linear;                      /* Of each byte of sRGB. */
} ir_cpu_image;

/* One call of an image instruction, for lanes that share a handle. */
typedef struct ir_cpu_request {
    const ir_cpu_site *site;
    const ir_cpu_image *image;
    const shale_sampler *sampler;
    ir_cpu_row *rows;
} ir_cpu_request;

/* sampling.c, in two builds. They need a site and an image that are common, and give the lanes that are left undone. */
uint32_t ir_cpu_serve(const ir_cpu_request *r, uint32_t lanes);
uint32_t ir_cpu_serve_with_avx2(const ir_cpu_request *r, uint32_t lanes);

#endif
