/* A hash table in scratch memory, from 64-bit keys to non-zero 32-bit values. */
#ifndef IR_BASE_MAP_H
#define IR_BASE_MAP_H

#include "base/context.h"

typedef struct ir_map_entry {
    uint64_t key;
    uint32_t value;
} ir_map_entry;

/* All zeros is empty. */
typedef struct ir_map {
    ir_map_entry *entries;
    uint32_t count;
    uint32_t capacity;
} ir_map;

/* 0 if the key is absent. */
uint32_t ir_map_get(const ir_map *map, uint64_t key);
void ir_map_set(ir_context *context, ir_map *map, uint64_t key, uint32_t value);

static inline uint64_t ir_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint32_t ir_hash_step(uint32_t hash, uint32_t word)
{
    hash = (hash ^ word) * 0x9E3779B1U;
    return hash ^ hash >> 15;
}

#endif
