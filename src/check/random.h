/* SplitMix64: the same numbers for a seed on every host. */
#ifndef IR_CHECK_RANDOM_H
#define IR_CHECK_RANDOM_H

#include <stdint.h>

typedef struct ir_random {
    uint64_t state;
} ir_random;

static inline uint64_t ir_random_bits(ir_random *random)
{
    uint64_t z = random->state += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

static inline uint32_t ir_random_below(ir_random *random, uint32_t bound)
{
    return (uint32_t)((ir_random_bits(random) >> 32) * bound >> 32);
}

#endif
