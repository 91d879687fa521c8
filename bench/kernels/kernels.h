/* The kernels of bench-kernels, and what runs them. */
#ifndef BENCH_KERNELS_KERNELS_H
#define BENCH_KERNELS_KERNELS_H

#include "../support.h"

enum { MOST_BINDINGS = 5, MOST_PUSH_WORDS = 17, MOST_CONSTANTS = 2, KERNEL_COUNT = 16 };

/* What a binding holds. It starts with random values of that kind. Pixels are a square RGBA8 storage image. */
typedef enum contents { UNUSED, FLOATS, WORDS, COUNTS, PIXELS, QUANTISED } contents;

typedef struct kernel {
    const char *name;
    enum { MEMORY_BOUND, COMPUTE_BOUND, FROM_GGML } kind;
    uint32_t groups[3];
    struct {
        contents contents;
        size_t size;
    } bindings[MOST_BINDINGS];
    uint32_t result; /* A binding. */
    uint32_t push[MOST_PUSH_WORDS];
    uint32_t constants[MOST_CONSTANTS]; /* By specialization id; 0 leaves the default. */
    void (*plain)(void *const *memory);
} kernel;

enum { PICTURE_SIDE = 1024 };

extern const kernel kernels[KERNEL_COUNT];

/* An engine compiles a kernel for the given memory, and can then run it again and again. */
typedef struct engine {
    void (*compile)(const kernel *k, bench_file spirv, void *const *memory);
    void (*run)(const kernel *k, const uint32_t groups[3]);
    void (*forget)(void); /* What it has compiled. */
} engine;

/* The Vulkan engine works in memory of its own. */
void vulkan_allocate(const kernel *k, void **memory);
void vulkan_free(void);
const char *vulkan_open(void);
extern const engine vulkan_engine;

#endif
