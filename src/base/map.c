#include "base/map.h"

enum { FIRST_CAPACITY = 32 };

static ir_map_entry *find(const ir_map *map, uint64_t key)
{
    uint32_t at = ir_hash_step(ir_hash_step(0, (uint32_t)(key >> 32)), (uint32_t)key);
    for (;; at++) {
        ir_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->value || entry->key == key)
            return entry;
    }
}

uint32_t ir_map_get(const ir_map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : 0;
}

void ir_map_set(ir_context *context, ir_map *map, uint64_t key, uint32_t value)
{
    if (map->count >= map->capacity / 2) {
        ir_map old = *map;
        map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
        map->entries = ir_scratch_zeroed(context, map->capacity, sizeof *map->entries);
        for (uint32_t i = 0; i < old.capacity; i++)
            if (old.entries[i].value)
                *find(map, old.entries[i].key) = old.entries[i];
    }
    ir_map_entry *entry = find(map, key);
    map->count += !entry->value;
    *entry = (ir_map_entry){key, value};
}
