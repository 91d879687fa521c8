/* What the command and libshale-glslang.so say to each other. They come from one build, so this is not public. */
#ifndef CLI_GLSLANG_MODULE_H
#define CLI_GLSLANG_MODULE_H

#include <stdbool.h>
#include <stddef.h>

/* A stage's number is its place here. Those from CLI_FIRST_NEW_STAGE on need SPIR-V 1.4. */
/* clang-format off */
#define CLI_GLSLANG_STAGES(X)                                                                                         \
    X(vert, VERTEX) X(tesc, TESSCONTROL) X(tese, TESSEVALUATION) X(geom, GEOMETRY) X(frag, FRAGMENT) X(comp, COMPUTE) \
    X(task, TASK) X(mesh, MESH) X(rgen, RAYGEN) X(rint, INTERSECT) X(rahit, ANYHIT) X(rchit, CLOSESTHIT)              \
    X(rmiss, MISS) X(rcall, CALLABLE)
/* clang-format on */
enum { CLI_FIRST_NEW_STAGE = 6 };

typedef struct cli_glslang_file {
    const char *path, *text;
} cli_glslang_file;

typedef struct cli_glslang_job {
    const char *text;
    const char *macros; /* Lines of #define. */
    const char *entry_point;
    int stage;
    bool is_hlsl, is_for_opengl;
    int vulkan_minor, spirv_minor;

    void *user;
    /* `includer` is NULL for <name>, and "" in the first file. What it gives lasts for the job; no path is a miss. */
    cli_glslang_file (*include)(void *user, const char *name, const char *includer, size_t depth);
    void (*log)(void *user, const char *text);
    void (*deliver)(void *user, const void *spirv, size_t size);
} cli_glslang_job;

typedef struct cli_glslang_module {
    const char *version; /* shale's */
    bool (*start)(void);
    /* Any number of threads may call it, after one has called `start`. */
    bool (*compile)(const cli_glslang_job *job);
} cli_glslang_module;

#define CLI_GLSLANG_SYMBOL "shale_glslang_module"

#endif
