/*
 * Runs sixteen kernels as plain C, on the CPU engine and on a Vulkan driver, and compares their results and times.
 *
 *     bench-kernels GGML_FOLDER [NAME...]
 *
 * Times are the process's processor time for the best of several tries on one thread. Compiling includes a first
 * dispatch of one workgroup, since lavapipe compiles then. Only the gain from a second thread is measured by the clock.
 */
#include "kernels.h"

#include <shale/llvm.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RUNS = 15, DRIVER_RUNS = 3, MOST_COMPILES = 7, MS_FOR_COMPILES = 1000 };

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* ---- The engines */

static struct {
    shale_module *module;
    shale_run *run;
    uint32_t threads;
    void *const *memory;
} own;

static void check_run(shale_status status)
{
    bench_require(status == SHALE_OK, shale_run_message(own.run));
}

static void compile_shale(const kernel *k, bench_file spirv, void *const *memory)
{
    shale_options *options = shale_options_create(NULL, NULL);
    shale_options_set_level(options, SHALE_LEVEL_NONE);
    for (uint32_t id = 0; id < MOST_CONSTANTS && k->constants[id]; id++)
        shale_options_specialize(options, id, (shale_scalar){SHALE_SCALAR_UINT, {.u = k->constants[id]}});
    shale_module *read = NULL;
    shale_result_free(bench_checked(shale_module_read(spirv.data, spirv.size, options, &read)));
    shale_result_free(bench_checked(shale_module_derive(read, options, &own.module)));
    shale_module_free(read);
    shale_options_free(options);

    own.run = shale_run_create(own.module, NULL);
    check_run(shale_llvm_compile_run(own.run, NULL, own.threads));
    check_run(shale_run_bind_push_constants(own.run, k->push, sizeof k->push));
    for (uint32_t i = 0; i < MOST_BINDINGS && k->bindings[i].contents; i++) {
        shale_image image = {memory[i], k->bindings[i].size, SHALE_TEXEL_R8G8B8A8_UNORM, .width = PICTURE_SIDE,
                             .height = PICTURE_SIDE};
        shale_slot slot = {0, i, 0};
        check_run(k->bindings[i].contents == PIXELS ? shale_run_bind_image(own.run, slot, &image, NULL)
                                                    : shale_run_bind_buffer(own.run, slot, memory[i], image.size));
    }
}

static void run_shale(const kernel *k, const uint32_t groups[3])
{
    (void)k;
    check_run(shale_run_dispatch(own.run, groups, NULL));
}

static void forget_shale(void)
{
    shale_run_free(own.run);
    shale_module_free(own.module);
}

static void compile_plain(const kernel *k, bench_file spirv, void *const *memory)
{
    (void)k;
    (void)spirv;
    own.memory = memory;
}

static void run_plain(const kernel *k, const uint32_t groups[3])
{
    (void)groups;
    k->plain(own.memory);
}

static const engine shale_engine = {compile_shale, run_shale, forget_shale};
static const engine plain_engine = {compile_plain, run_plain, NULL};

/* ---- Data */

static void fill(const kernel *k, void *const *memory)
{
    uint32_t state = 1;
    for (uint32_t i = 0; i < MOST_BINDINGS && k->bindings[i].contents; i++) {
        for (size_t at = 0; at < k->bindings[i].size / 4; at++) {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            if (k->bindings[i].contents == FLOATS)
                ((float *)memory[i])[at] = (float)(state >> 8) * 0x1p-24F;
            else
                ((uint32_t *)memory[i])[at] = state;
        }
        for (size_t at = 1; k->bindings[i].contents == QUANTISED && at < k->bindings[i].size; at += 18)
            ((uint8_t *)memory[i])[at] = 0x2C;
    }
}

/* Rounding may change a pixel by one, and the count of a few points on the edge of the set. */
static bool agrees(const kernel *k, const void *expected, const void *found)
{
    contents kind = k->bindings[k->result].contents;
    size_t count = k->bindings[k->result].size / (kind == PIXELS ? 1 : 4);
    size_t different = 0;
    float largest = 0;
    for (size_t i = 0; kind == FLOATS && i < count; i++)
        largest = fmaxf(largest, fabsf(((const float *)expected)[i]));
    for (size_t i = 0; i < count; i++) {
        if (kind == FLOATS)
            different += !(fabsf(((const float *)expected)[i] - ((const float *)found)[i]) <= 1e-4F * largest);
        else if (kind == PIXELS)
            different += abs(((const uint8_t *)expected)[i] - ((const uint8_t *)found)[i]) > 1;
        else
            different += ((const uint32_t *)expected)[i] != ((const uint32_t *)found)[i];
    }
    return different <= (kind == COUNTS ? count / 500 : 0);
}

/* ---- Measuring */

typedef struct times {
    double compile, run, by_clock;
} times;

static double compile(const engine *e, const kernel *k, bench_file spirv, void *const *memory)
{
    double start = now(CLOCK_PROCESS_CPUTIME_ID);
    e->compile(k, spirv, memory);
    e->run(k, (const uint32_t[]){1, 1, 1});
    return now(CLOCK_PROCESS_CPUTIME_ID) - start;
}

/* The first engine leaves its result in `expected`. */
static times measure(const engine *e, const kernel *k, bench_file spirv, void *const *memory, void *expected)
{
    fill(k, memory);
    times t = {compile(e, k, spirv, memory), INFINITY, INFINITY};
    for (int i = 1; i < MOST_COMPILES && e->forget && (i + 1) * t.compile < MS_FOR_COMPILES; i++) {
        e->forget();
        t.compile = fmin(t.compile, compile(e, k, spirv, memory));
    }
    fill(k, memory);
    for (int i = 0; i < (e == &vulkan_engine ? DRIVER_RUNS : RUNS); i++) {
        double clock = now(CLOCK_MONOTONIC);
        double start = now(CLOCK_PROCESS_CPUTIME_ID);
        e->run(k, k->groups);
        t.run = fmin(t.run, now(CLOCK_PROCESS_CPUTIME_ID) - start);
        t.by_clock = fmin(t.by_clock, now(CLOCK_MONOTONIC) - clock);
        if (!i && e == &plain_engine)
            memcpy(expected, memory[k->result], k->bindings[k->result].size);
        else if (!i)
            bench_require(agrees(k, expected, memory[k->result]),
                          e == &shale_engine ? "shale's result is wrong" : "the driver's result is wrong");
    }
    if (e->forget)
        e->forget();
    return t;
}

typedef struct summary {
    double sum, least; /* The sum is of logarithms. */
    int count;
} summary;

enum { GAIN, OVER_C, COMPILING, TWO_THREADS, SUMMARIES };

static void note(summary *s, double ratio)
{
    s->sum += log(ratio);
    s->least = s->count++ ? fmin(s->least, ratio) : ratio;
}

static void compare(const kernel *k, const char *ggml, summary sums[SUMMARIES])
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.spv", k->kind == FROM_GGML ? ggml : KERNEL_FOLDER, k->name);
    bench_file spirv = bench_read_file(path);
    void *memory[MOST_BINDINGS];
    void *expected = malloc(k->bindings[k->result].size);
    bench_require(expected, "out of memory");
    vulkan_allocate(k, memory);
    times plain = measure(&plain_engine, k, spirv, memory, expected);
    own.threads = 2;
    times two = measure(&shale_engine, k, spirv, memory, expected);
    own.threads = 1;
    times one = measure(&shale_engine, k, spirv, memory, expected);
    times driver = measure(&vulkan_engine, k, spirv, memory, expected);
    vulkan_free();
    if (sums) {
        printf("%-25s %8.2f %8.2f %8.2f %8.1f %8.2f %8.2f %8.1f %8.1f\n", k->name, plain.run, one.run, driver.run,
               driver.run / one.run, one.run / plain.run, one.by_clock / two.by_clock, one.compile, driver.compile);
        note(&sums[GAIN], driver.run / one.run);
        note(&sums[OVER_C], one.run / plain.run);
        note(&sums[COMPILING], driver.compile / one.compile);
        if (k->kind == COMPUTE_BOUND)
            note(&sums[TWO_THREADS], one.by_clock / two.by_clock);
    }
    free(expected);
    free(spirv.data);
}

int main(int argc, char **argv)
{
    bench_require(argc > 1, "usage: bench-kernels GGML_FOLDER [NAME...]");
    setenv("LP_NUM_THREADS", "1", 1);
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    printf("The driver is %s. Times are in ms.\n", vulkan_open());
    compare(&kernels[0], argv[1], NULL); /* Both compilers start up in their first use. */
    printf("%-25s %8s %8s %8s %8s %8s %8s %17s\n", "", "C", "shale", "driver", "gain", "over C", "2 thr.",
           "compiling: both");
    summary sums[SUMMARIES] = {0};
    for (const kernel *k = kernels; k < kernels + KERNEL_COUNT; k++) {
        bool is_wanted = argc == 2;
        for (int i = 2; i < argc; i++)
            is_wanted |= strcmp(argv[i], k->name) == 0;
        if (is_wanted)
            compare(k, argv[1], sums);
    }
    bench_require(sums[GAIN].count, "there is no such kernel");
    static const char *const titles[] = {"Speed over the driver's", "Time over C's",
                                         "Speed of compiling over the driver's",
                                         "Gain from two threads, if compute-bound"};
    for (int i = 0; i < SUMMARIES; i++)
        if (sums[i].count)
            printf("%-40s geometric mean %.2f, least %.2f\n", titles[i], exp(sums[i].sum / sums[i].count),
                   sums[i].least);
    return 0;
}
