/* For sampling.c: a register of lanes, and their texels in nearly any format. Integers travel as the bits of floats. */
#ifndef IR_LLVM_CPU_TEXEL_VECTORS_H
#define IR_LLVM_CPU_TEXEL_VECTORS_H

#include "llvm/cpu/texels.h"

#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
enum { LANES = 8 };
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
enum { LANES = 4 };
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#endif

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef double doubles __attribute__((vector_size(8 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES))); /* Also masks. */
typedef uint32_t words __attribute__((vector_size(4 * LANES)));

#define CONVERT(value, type) __builtin_convertvector(value, type)
#define INTS(value) ((ints){0} + (value))
#define FLOATS(value) ((value) - (floats){0})
#define INLINE static inline __attribute__((always_inline))
#define FOR_EACH_UNROLLED(i, count) _Pragma("GCC unroll 4") for (uint32_t i = 0; i < (count); i++) /* NOLINT */
#define LANE_NUMBER(lane) (lane)

INLINE ints choose(ints mask, ints a, ints b)
{
    return (a & mask) | (b & ~mask);
}

INLINE floats choose_float(ints mask, floats a, floats b)
{
    return (floats)choose(mask, (ints)a, (ints)b);
}

INLINE ints least(ints a, ints b)
{
    return choose(a < b, a, b);
}

INLINE ints most(ints a, ints b)
{
    return choose(a > b, a, b);
}

/* NaN becomes `low`. */
INLINE floats clamp(floats x, floats low, floats high)
{
    x = choose_float(x > low, x, low);
    return choose_float(x < high, x, high);
}

INLINE floats size_of(floats x)
{
    return (floats)((ints)x & INT32_MAX);
}

INLINE ints is_nan(floats x)
{
    return (ints)size_of(x) > 0x7F800000;
}

INLINE uint32_t bits_of(ints mask)
{
#ifdef __AVX2__
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
#else
    mask &= (ints){1, 2, 4, 8};
    return (uint32_t)(mask[0] | mask[1] | mask[2] | mask[3]);
#endif
}

/* With one rounding, near enough. */
INLINE floats multiply_add(floats a, floats b, floats c)
{
#ifdef __AVX2__
    return _mm256_fmadd_ps(a, b, c);
#else
    return CONVERT(CONVERT(a, doubles) * CONVERT(b, doubles) + CONVERT(c, doubles), floats);
#endif
}

/* ---- Reading */

INLINE uint32_t word_at(const void *data, uint32_t offset)
{
    uint32_t word;
    memcpy(&word, (const uint8_t *)data + offset, sizeof word);
    return word;
}

INLINE words gather_words(const void *data, ints offsets)
{
#define WORD_OF_LANE(lane) word_at(data, (uint32_t)offsets[lane])
    return (words){EACH_LANE(WORD_OF_LANE)};
}

/* A texel's last word may reach past the image, so it is read from earlier and shifted. */
INLINE words gather_part(const ir_cpu_image *image, ints offsets, int32_t first_byte)
{
    const shale_image *bound = &image->binding.image;
    offsets += first_byte;
    if (image->layout.size % 4 == 0)
        return gather_words(bound->data, offsets);
    ints inside = least(offsets, INTS((int32_t)bound->size - 4));
    return gather_words(bound->data, inside) >> (words)(8 * (offsets - inside));
}

/* Denormals are computed from their integer, since arithmetic on a float's own is slow. */
INLINE floats widen_halves(ints halves)
{
    ints size = halves & 0x7FFF;
    ints small = (ints)(CONVERT(size, floats) * 0x1p-24F);
    ints large = ((size << 13) + (112 << 23)) | ((size >= 0x7C00) & 0x7F800000);
    return (floats)(choose(size < 0x400, small, large) | ((halves != size) & INT32_MIN));
}

/* `word` has the field in its highest bits. */
INLINE floats decode_field(const ir_cpu_image *image, uint32_t channel, words word)
{
    uint32_t bits = image->layout.bits[channel];
    ir_texel_encoding encoding = image->layout.encoding;
    ints field = (ints)(word >> (32 - bits));
    if (encoding == IR_UNORM || (encoding == IR_SRGB && channel == 3))
        return CONVERT(field, floats) / (float)((1 << bits) - 1);
    if (encoding == IR_SRGB)
        return (floats)gather_words(image->linear, 4 * field);
    if (encoding >= IR_SFLOAT)
        return widen_halves(encoding == IR_SFLOAT ? field : field << (15 - bits));
    if (encoding == IR_SNORM || encoding == IR_SSCALED || encoding == IR_SINT)
        field = (ints)word >> (32 - bits);
    if (encoding == IR_SNORM)
        return clamp(CONVERT(field, floats) / (float)((1 << (bits - 1)) - 1), FLOATS(-1), FLOATS(1));
    return image->has_floats ? CONVERT(field, floats) : (floats)field;
}

INLINE floats missing_channel(const ir_cpu_image *image, uint32_t channel)
{
    return channel < 3 ? FLOATS(0) : image->has_floats ? FLOATS(1) : (floats)INTS(1);
}

static void read_any_texels(const ir_cpu_image *image, ints index, floats texel[4])
{
    const ir_texel_layout *l = &image->layout;
    ints offsets = index * (int32_t)l->size;
    words low = gather_part(image, offsets, 0);
    words high = l->size > 4 ? gather_part(image, offsets, 4) : low;
    FOR_EACH_UNROLLED(i, 4) {
        words word = l->offset[i] < 32 ? low : high;
        if (!l->bits[i])
            texel[i] = missing_channel(image, i);
        else if (l->bits[i] == 32)
            texel[i] = (floats)(i < 2 ? word : gather_part(image, offsets, 4 * (int32_t)i));
        else
            texel[i] = decode_field(image, i, word << (32 - l->offset[i] % 32 - l->bits[i]));
    }
}

#ifdef __AVX2__
INLINE void read_quadruples(const uint8_t *data, ints offsets, floats texel[4])
{
    __m256 rows[4];
    __m256 pairs[4];
    FOR_EACH_UNROLLED(i, 4)
        rows[i] = _mm256_loadu2_m128((const float *)(data + (uint32_t)offsets[i + 4]),
                                     (const float *)(data + (uint32_t)offsets[i]));
    FOR_EACH_UNROLLED(i, 2) {
        pairs[i] = _mm256_unpacklo_ps(rows[2 * i], rows[2 * i + 1]);
        pairs[2 + i] = _mm256_unpackhi_ps(rows[2 * i], rows[2 * i + 1]);
    }
    FOR_EACH_UNROLLED(i, 2) {
        texel[2 * i] = _mm256_shuffle_ps(pairs[2 * i], pairs[2 * i + 1], 0x44);
        texel[2 * i + 1] = _mm256_shuffle_ps(pairs[2 * i], pairs[2 * i + 1], 0xEE);
    }
}
#endif

/* Every index must be inside the image. */
INLINE void read_texels(const ir_cpu_image *image, ints index, floats texel[4])
{
    const shale_image *bound = &image->binding.image;
    if (bound->format == SHALE_TEXEL_R8G8B8A8_UNORM) {
        words word = gather_words(bound->data, 4 * index);
        /* 1 / 255 in two pieces gives the rounded quotient without a division. */
        FOR_EACH_UNROLLED(i, 4) {
            floats byte = CONVERT((ints)(word >> 8 * i & 0xFF), floats);
            texel[i] = multiply_add(byte, FLOATS(0x1.01p-8F), byte * (float)(1. / 255 - 0x1.01p-8));
        }
#ifdef __AVX2__
    } else if (image->layout.size == sizeof(__m128)) {
        read_quadruples(bound->data, 16 * index, texel);
#endif
    } else {
        floats own[4]; /* So that the caller's may stay in registers. */
        read_any_texels(image, index, own);
        FOR_EACH_UNROLLED(i, 4)
            texel[i] = own[i];
    }
}

/* ---- Writing */

INLINE bool can_encode(const ir_cpu_image *image)
{
    ir_texel_encoding e = image->layout.encoding;
    return e == IR_UNORM || e == IR_SNORM || e == IR_UINT || e == IR_SINT || e == IR_SFLOAT;
}

/* Adding 0.5 leaves a denormal half's digits in the low bits, rounded. */
INLINE ints narrow_to_halves(floats x)
{
    ints size = least((ints)size_of(x), INTS(0x47800000));
    ints small = (ints)((floats)size + 0.5F) - (ints)FLOATS(0.5F);
    ints large = ((size + 0xFFF + (size >> 13 & 1)) >> 13) - (112 << 10);
    ints half = choose(size < 0x38800000, small, large) | (((ints)x < 0) & 0x8000);
    return choose(is_nan(x), INTS(0x7E00), half);
}

INLINE words encode_field(ir_texel_encoding encoding, uint32_t bits, floats x)
{
    int32_t ones = (1 << bits) - 1;
    ints field;
    if (encoding == IR_UINT) {
        field = choose((words)x < (uint32_t)ones, (ints)x, INTS(ones));
    } else if (encoding == IR_SINT) {
        field = most(least((ints)x, INTS(ones / 2)), INTS(-ones / 2 - 1));
    } else if (encoding == IR_SFLOAT) {
        field = narrow_to_halves(x);
    } else {
        const double rounder = 0x1.8p52;
        x = clamp(choose_float(is_nan(x), FLOATS(0), x), FLOATS(encoding == IR_SNORM ? -1.F : 0.F), FLOATS(1));
        field = CONVERT(CONVERT(x, doubles) * (double)(ones >> (encoding == IR_SNORM)) + rounder - rounder, ints);
    }
    return (words)(field & ones);
}

INLINE void write_texels(const ir_cpu_image *image, ints index, uint32_t lanes, const floats texel[4])
{
    const ir_texel_layout *l = &image->layout;
    words parts[4] = {0};
    for (uint32_t i = 0; i < 4; i++)
        if (l->bits[i])
            parts[l->offset[i] / 32] |= l->bits[i] == 32
                                            ? (words)texel[i]
                                            : encode_field(l->encoding, l->bits[i], texel[i]) << l->offset[i] % 32;
    IR_CPU_FOR_EACH_LANE(lane, lanes) {
        uint8_t *to = (uint8_t *)image->binding.image.data + (size_t)index[lane] * l->size;
        uint32_t at = 0;
        for (; at + 4 <= l->size; at += 4)
            memcpy(to + at, &(uint32_t){parts[at / 4][lane]}, 4);
        for (; at < l->size; at++)
            to[at] = (uint8_t)(parts[at / 4][lane] >> at % 4 * 8);
    }
}

#endif
