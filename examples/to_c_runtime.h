/* What the C from to_c.c needs, and how to call it. */
#ifndef TO_C_RUNTIME_H
#define TO_C_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SHADER_SETS = 8, SHADER_BINDINGS = 64 };

typedef struct shader_memory {
    void *data;
    uint64_t size;
} shader_memory;

typedef struct shader_dispatch {
    uint32_t groups[3];
    /* Every buffer that the shader uses must be here. An array of buffers has an element for each. */
    const shader_memory *bindings[SHADER_SETS][SHADER_BINDINGS];
    shader_memory push_constants;
    const uint64_t *arguments; /* Of a kernel: addresses, or the bits of scalars. */
} shader_dispatch;

extern const char shader_name[];

/* Runs all workgroups on this thread. Gives false if there is no memory. */
bool shader_run(const shader_dispatch *dispatch);

#ifdef SHADER_IMPLEMENTATION

#include <tgmath.h>

typedef bool u1;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;
#ifdef __FLT16_MAX__
typedef _Float16 f16;
#endif

#define PUN(to_type, lane, from_type, ...) \
    ((union {                              \
        from_type from[16];                \
        to_type to[16];                    \
    }){{__VA_ARGS__}})                     \
        .to[lane]
#define LOAD(type, address) (*(type *)memcpy(&(type){0}, address, sizeof(type)))
#define STORE(type, address, value) memcpy(address, &(type){value}, sizeof(type))

typedef struct invocation {
    const shader_dispatch *dispatch;
    u32 group[3], local[3];
    shader_memory shared, scratch, constant;
    u32 barrier; /* At which it waits, or 0. */
    u64 *saved;  /* The values that are live there. */
    u64 nowhere;
} invocation;

static inline shader_memory buffer(const invocation *self, u32 index)
{
    return self->dispatch->bindings[index >> 24][index >> 16 & 0xFF][index & 0xFFFF];
}

/* Out of bounds, a load gives zero and a store does nothing. */
static inline void *at(invocation *self, shader_memory memory, u64 offset, u64 size)
{
    self->nowhere = 0;
    return offset + size <= memory.size ? (char *)memory.data + offset : (char *)&self->nowhere;
}

static inline void restore(const u64 *saved, void *variable, size_t size)
{
    memcpy(variable, saved, size);
}

typedef struct shader_layout {
    u32 size[3];
    size_t shared_bytes, scratch_bytes, saved_values;
    shader_memory constant;
} shader_layout;

/* The invocations of a workgroup take turns, each up to its next barrier. */
static inline bool run_workgroups(const shader_dispatch *d, shader_layout l, void (*shader)(invocation *))
{
    size_t count = (size_t)l.size[0] * l.size[1] * l.size[2];
    size_t words = l.saved_values + (l.scratch_bytes + 7) / 8;
    invocation *all = calloc(count, sizeof *all);
    u64 *own = calloc(count, 8 * words + 1);
    void *shared = malloc(l.shared_bytes + 1);
    bool has_memory = all && own && shared;
    for (u64 g = 0; has_memory && g < (u64)d->groups[0] * d->groups[1] * d->groups[2]; g++) {
        memset(shared, 0, l.shared_bytes);
        for (size_t i = 0; i < count; i++) {
            all[i] = (invocation){
                .dispatch = d,
                .group = {(u32)(g % d->groups[0]), (u32)(g / d->groups[0] % d->groups[1]),
                          (u32)(g / d->groups[0] / d->groups[1])},
                .local = {(u32)(i % l.size[0]), (u32)(i / l.size[0] % l.size[1]), (u32)(i / l.size[0] / l.size[1])},
                .shared = {shared, l.shared_bytes},
                .scratch = {own + i * words + l.saved_values, l.scratch_bytes},
                .constant = l.constant,
                .saved = own + i * words};
            shader(&all[i]);
        }
        for (bool any_waited = true; any_waited;) {
            any_waited = false;
            for (size_t i = 0; i < count; i++) {
                any_waited |= all[i].barrier != 0;
                if (all[i].barrier)
                    shader(&all[i]);
            }
        }
    }
    free(all);
    free(own);
    free(shared);
    return has_memory;
}

#endif
#endif
