/* The decorations and masks that the IR keeps as flags. */
#ifndef IR_SPIRV_FLAGS_H
#define IR_SPIRV_FLAGS_H

#include "ir/module.h"

/* X(decoration, flag), for those without a parameter. */
#define SPV_FLAG_DECORATIONS(X)                         \
    X(SpvDecorationRelaxedPrecision, IR_RELAXED)        \
    X(SpvDecorationNonUniform, IR_NON_UNIFORM)          \
    X(SpvDecorationNoContraction, IR_EXACT)             \
    X(SpvDecorationNoSignedWrap, IR_NO_SIGNED_WRAP)     \
    X(SpvDecorationNoUnsignedWrap, IR_NO_UNSIGNED_WRAP) \
    X(SpvDecorationSaturatedConversion, IR_SATURATE)

/* The flags are in the order of SPIR-V's bits, without the gap between the first five and the last three. */
enum { SPV_FAST_MATH_LOW = 0x1F, SPV_FAST_MATH_HIGH = 0x7, SPV_FAST_MATH_HIGH_SHIFT = 16 };

static inline uint32_t spv_fast_math_flags(uint32_t mask)
{
    return IR_FAST_MATH | (mask & SPV_FAST_MATH_LOW) * IR_NO_NAN |
           (mask >> SPV_FAST_MATH_HIGH_SHIFT & SPV_FAST_MATH_HIGH) * IR_ALLOW_CONTRACT;
}

static inline uint32_t spv_fast_math_mask(uint32_t flags)
{
    return (flags / IR_NO_NAN & SPV_FAST_MATH_LOW) | (flags / IR_ALLOW_CONTRACT & SPV_FAST_MATH_HIGH)
                                                         << SPV_FAST_MATH_HIGH_SHIFT;
}

/* Selection and loop controls agree in their first two bits. */
enum { SPV_HINT_BITS = 0x3 };

static inline uint32_t spv_hint_flags(uint32_t control)
{
    return (control & SPV_HINT_BITS) * IR_EXPAND;
}

static inline uint32_t spv_hint_mask(uint32_t flags)
{
    return flags / IR_EXPAND & SPV_HINT_BITS;
}

/* X(flag, memory access bit, image operand bit) */
#define SPV_ACCESS_FLAGS(X)                                                            \
    X(IR_VOLATILE, SpvMemoryAccessVolatileMask, SpvImageOperandsVolatileTexelMask)     \
    X(IR_NONTEMPORAL, SpvMemoryAccessNontemporalMask, SpvImageOperandsNontemporalMask) \
    X(IR_NON_PRIVATE, SpvMemoryAccessNonPrivatePointerMask, SpvImageOperandsNonPrivateTexelMask)

/* The image operand that announces a source, or 0 if the opcode does. */
static inline uint32_t spv_image_operand(uint32_t source)
{
    static const uint32_t bits[IR_SOURCE_COUNT] = {[IR_SOURCE_BIAS] = SpvImageOperandsBiasMask,
                                                   [IR_SOURCE_LOD] = SpvImageOperandsLodMask,
                                                   [IR_SOURCE_DDX] = SpvImageOperandsGradMask,
                                                   [IR_SOURCE_DDY] = SpvImageOperandsGradMask,
                                                   [IR_SOURCE_CONST_OFFSET] = SpvImageOperandsConstOffsetMask,
                                                   [IR_SOURCE_OFFSET] = SpvImageOperandsOffsetMask,
                                                   [IR_SOURCE_CONST_OFFSETS] = SpvImageOperandsConstOffsetsMask,
                                                   [IR_SOURCE_SAMPLE] = SpvImageOperandsSampleMask,
                                                   [IR_SOURCE_MIN_LOD] = SpvImageOperandsMinLodMask,
                                                   [IR_SOURCE_AVAILABLE_SCOPE] = SpvImageOperandsMakeTexelAvailableMask,
                                                   [IR_SOURCE_VISIBLE_SCOPE] = SpvImageOperandsMakeTexelVisibleMask,
                                                   [IR_SOURCE_OFFSETS] = SpvImageOperandsOffsetsMask};
    return bits[source];
}

/* X(opcode, IR opcode, texture mode, the source after the coordinate or 0) */
#define SPV_TEXTURE_OPCODES(X)                                                                            \
    X(SpvOpImageSampleImplicitLod, IR_OP_SAMPLE, 0, 0)                                                    \
    X(SpvOpImageSampleExplicitLod, IR_OP_SAMPLE_LOD, 0, 0)                                                \
    X(SpvOpImageSampleDrefImplicitLod, IR_OP_SAMPLE, 0, IR_SOURCE_COMPARATOR)                             \
    X(SpvOpImageSampleDrefExplicitLod, IR_OP_SAMPLE_LOD, 0, IR_SOURCE_COMPARATOR)                         \
    X(SpvOpImageSampleProjImplicitLod, IR_OP_SAMPLE, IR_TEXTURE_PROJECTIVE, 0)                            \
    X(SpvOpImageSampleProjExplicitLod, IR_OP_SAMPLE_LOD, IR_TEXTURE_PROJECTIVE, 0)                        \
    X(SpvOpImageSampleProjDrefImplicitLod, IR_OP_SAMPLE, IR_TEXTURE_PROJECTIVE, IR_SOURCE_COMPARATOR)     \
    X(SpvOpImageSampleProjDrefExplicitLod, IR_OP_SAMPLE_LOD, IR_TEXTURE_PROJECTIVE, IR_SOURCE_COMPARATOR) \
    X(SpvOpImageFetch, IR_OP_FETCH, 0, 0)                                                                 \
    X(SpvOpImageGather, IR_OP_GATHER, 0, IR_SOURCE_COMPONENT)                                             \
    X(SpvOpImageDrefGather, IR_OP_GATHER, 0, IR_SOURCE_COMPARATOR)                                        \
    X(SpvOpImageRead, IR_OP_IMAGE_READ, 0, 0)                                                             \
    X(SpvOpImageWrite, IR_OP_IMAGE_WRITE, 0, IR_SOURCE_TEXEL)                                             \
    X(SpvOpImageSparseSampleImplicitLod, IR_OP_SAMPLE, IR_TEXTURE_SPARSE, 0)                              \
    X(SpvOpImageSparseSampleExplicitLod, IR_OP_SAMPLE_LOD, IR_TEXTURE_SPARSE, 0)                          \
    X(SpvOpImageSparseSampleDrefImplicitLod, IR_OP_SAMPLE, IR_TEXTURE_SPARSE, IR_SOURCE_COMPARATOR)       \
    X(SpvOpImageSparseSampleDrefExplicitLod, IR_OP_SAMPLE_LOD, IR_TEXTURE_SPARSE, IR_SOURCE_COMPARATOR)   \
    X(SpvOpImageSparseFetch, IR_OP_FETCH, IR_TEXTURE_SPARSE, 0)                                           \
    X(SpvOpImageSparseGather, IR_OP_GATHER, IR_TEXTURE_SPARSE, IR_SOURCE_COMPONENT)                       \
    X(SpvOpImageSparseDrefGather, IR_OP_GATHER, IR_TEXTURE_SPARSE, IR_SOURCE_COMPARATOR)                  \
    X(SpvOpImageSparseRead, IR_OP_IMAGE_READ, IR_TEXTURE_SPARSE, 0)

#endif
