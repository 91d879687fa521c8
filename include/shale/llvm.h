/* Machine code through LLVM. These functions are in libshale-llvm, which needs libshale. docs/llvm.md is the manual. */
#ifndef SHALE_LLVM_H
#define SHALE_LLVM_H

#include "shale/run.h"
#include "shale/shale.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum shale_llvm_target { SHALE_LLVM_CPU = 0, SHALE_LLVM_AMDGPU = 1, SHALE_LLVM_PTX = 2 } shale_llvm_target;

typedef enum shale_llvm_output {
    SHALE_LLVM_OBJECT = 0,
    SHALE_LLVM_ASSEMBLY = 1,
    SHALE_LLVM_IR = 2,    /* As text, after LLVM's optimisations. */
    SHALE_LLVM_HEADER = 3 /* For a CPU object: the C declarations to call it with. */
} shale_llvm_output;

enum shale_llvm_flag {
    SHALE_LLVM_UNCHECKED = 1 << 0 /* The caller promises that the shader stays inside its memory. */
};

/* Zero or NULL is each member's default. Later versions may add members at the end. */
typedef struct shale_llvm_options {
    size_t size; /* sizeof(shale_llvm_options) */
    shale_llvm_target target;
    shale_llvm_output output;
    const char *processor;   /* By LLVM's name, such as "x86-64-v3" or "gfx1030". */
    const char *entry_point; /* The default is the first. */
    const char *symbol;      /* What the output calls it. */
    uint32_t flags;          /* A sum of shale_llvm_flag. */
    uint32_t subgroup_size;
    uint32_t local_size[3]; /* For a kernel that declares none. */
    shale_log_fn log;
    void *log_user;
} shale_llvm_options;

/*
 * Optimises, lowers and compiles one entry point. Specialization constants that are still open get their defaults.
 * What the target lacks is SHALE_ERROR_UNSUPPORTED.
 */
SHALE_API shale_result *shale_llvm_compile(const shale_module *module, const shale_llvm_options *options);

/*
 * Compiles the run's shader for this machine. From then on shale_run_dispatch, shale_run_vertices and shale_run_draw
 * use that code, on at most `threads` threads (0 for one on each processor), and the run's own options have no effect.
 * Outside its memory the shader reads zeros and writes nothing. It has no step limit, and no byte counts as undefined.
 *
 * `options` may be NULL; only its flags and subgroup size count. A kernel that declares no workgroup size, or has
 * arguments in local memory, is compiled when a dispatch first gives new sizes. After a failure the run is as it was.
 */
SHALE_API shale_status shale_llvm_compile_run(shale_run *run, const shale_llvm_options *options, uint32_t threads);

#ifdef __cplusplus
}
#endif

#endif
