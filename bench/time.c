/*
 * Times shale and spirv-opt on the same modules, in memory, on one thread. compare.py runs it and sums up.
 *
 *     bench-time PEER optimize|size|variant FILE...
 *
 * PEER is libSPIRV-Tools-opt.so or, failing that, the spirv-opt program, whose start-up then counts too. A variant has
 * its specialization constants frozen; shale makes it from a module that it has read before the clock starts.
 * Each line gives seconds, instructions and bytes for shale, the same for the peer, and the file. 0 seconds: it failed.
 */
#include <shale/shale.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A round takes each module once, so that no run finds the caches and branch predictors trained on its input. */
enum { MOST_ROUNDS = 3, SECONDS_FOR_ROUNDS = 2 };

typedef struct mode {
    const char *name;
    shale_level level;
    uint32_t flags;
    const char *peer_flags[4];
} mode;

static const mode modes[] = {{"optimize", SHALE_LEVEL_SPEED, 0, {"-O"}},
                             {"size", SHALE_LEVEL_SIZE, 0, {"-Os"}},
                             {"variant",
                              SHALE_LEVEL_SPEED,
                              SHALE_FREEZE_SPEC_CONSTANTS,
                              {"--freeze-spec-const", "--fold-spec-const-op-composite", "-O"}}};

/* Laid out as SPIRV-Tools' spv_binary_t. */
typedef struct words {
    uint32_t *code;
    size_t count;
} words;

typedef struct input {
    const char *path;
    words spirv;
    shale_module *module;
} input;

typedef struct measure {
    double seconds;
    size_t instructions, bytes;
} measure;

/* The part of SPIRV-Tools' C interface that is needed, found at run time so that building needs none of it. */
typedef struct peer_library {
    bool (*parse_environment)(const char *name, int *environment);
    void *(*create)(int environment);
    void (*destroy)(void *optimizer);
    bool (*add_pass)(void *optimizer, const char *flag);
    void *(*create_options)(void);
    void (*set_validation)(void *options, bool on);
    int (*run)(void *optimizer, const uint32_t *code, size_t count, words **output, void *options);
    void (*free_output)(words *output);
    void *options;
    int environment;
} peer_library;

typedef struct bench {
    const mode *mode;
    input *inputs;
    size_t count;
    shale_options *options;
    const char *peer_path;
    peer_library peer;
} bench;

static _Noreturn void fail(const char *what, const char *why)
{
    fprintf(stderr, "bench-time: %s: %s\n", what, why);
    exit(1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static words read_words(FILE *file, const char *name)
{
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    words result = {size >= 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)size + 1) : NULL, 0};
    if (!result.code)
        fail(name, "cannot read");
    result.count = fread(result.code, sizeof *result.code, (size_t)size / sizeof *result.code, file);
    fclose(file);
    return result;
}

/* Instructions in function bodies, and bytes; neither with names, source text or lines. */
static measure measure_output(double seconds, const uint32_t *code, size_t count)
{
    enum {
        HEADER = 5,
        SOURCE_CONTINUED = 2,
        LINE = 8,
        FUNCTION = 54,
        FUNCTION_END = 56,
        NO_LINE = 317,
        PROCESSED = 330
    };
    measure result = {seconds, 0, HEADER * sizeof *code};
    bool in_function = false;
    for (size_t at = HEADER; at < count && code[at] >> 16; at += code[at] >> 16) {
        uint32_t opcode = code[at] & 0xFFFF;
        if ((opcode >= SOURCE_CONTINUED && opcode <= LINE) || opcode == NO_LINE || opcode == PROCESSED)
            continue;
        result.bytes += (code[at] >> 16) * sizeof *code;
        result.instructions += in_function && opcode != FUNCTION_END;
        in_function = opcode == FUNCTION || (in_function && opcode != FUNCTION_END);
    }
    return result;
}

static measure run_shale(const bench *b, const input *in)
{
    double start = now();
    shale_result *result = in->module ? shale_module_optimize(in->module, b->options)
                                      : shale_optimize(in->spirv.code, 4 * in->spirv.count, b->options);
    double seconds = shale_result_status(result) == SHALE_OK ? now() - start : 0;
    measure output = measure_output(seconds, shale_result_data(result), shale_result_size(result) / 4);
    shale_result_free(result);
    return output;
}

static measure run_peer_library(const bench *b, const input *in)
{
    const peer_library *peer = &b->peer;
    double start = now();
    void *optimizer = peer->create(peer->environment);
    for (const char *const *flag = b->mode->peer_flags; *flag; flag++)
        if (!peer->add_pass(optimizer, *flag))
            fail(*flag, "spirv-opt has no such flag");
    words *output = NULL;
    int error = peer->run(optimizer, in->spirv.code, in->spirv.count, &output, peer->options);
    peer->destroy(optimizer);
    if (error)
        return (measure){0};
    measure result = measure_output(now() - start, output->code, output->count);
    peer->free_output(output);
    return result;
}

static measure run_peer_program(const bench *b, const input *in)
{
    const char *const *flags = b->mode->peer_flags;
    FILE *file = tmpfile();
    double start = now();
    pid_t child = file ? fork() : -1;
    if (child == 0) {
        dup2(fileno(file), STDOUT_FILENO);
        execl(b->peer_path, "spirv-opt", "--skip-validation", in->path, "-o", "-", flags[0], flags[1], flags[2], NULL);
        _exit(1);
    }
    int status = 1;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        fail(b->peer_path, "cannot run");
    double seconds = status == 0 ? now() - start : 0;
    words output = read_words(file, "spirv-opt's output");
    measure result = measure_output(seconds, output.code, output.count);
    free(output.code);
    return result;
}

static void find_function(void *library, const char *name, void *pointer)
{
    void *function = dlsym(library, name);
    if (!function)
        fail(name, "the library lacks this function");
    memcpy(pointer, &function, sizeof function);
}

static void load_peer(const char *path, peer_library *peer)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        fail(path, dlerror());
    find_function(library, "spvParseTargetEnv", &peer->parse_environment);
    find_function(library, "spvOptimizerCreate", &peer->create);
    find_function(library, "spvOptimizerDestroy", &peer->destroy);
    find_function(library, "spvOptimizerRegisterPassFromFlag", &peer->add_pass);
    find_function(library, "spvOptimizerOptionsCreate", &peer->create_options);
    find_function(library, "spvOptimizerOptionsSetRunValidator", &peer->set_validation);
    find_function(library, "spvOptimizerRun", &peer->run);
    find_function(library, "spvBinaryDestroy", &peer->free_output);
    peer->parse_environment("spv1.6", &peer->environment);
    peer->options = peer->create_options();
    peer->set_validation(peer->options, false);
}

static void *shared_zeros(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fail("mmap", "out of memory");
    return memory;
}

static void run_rounds(const bench *b, measure (*run)(const bench *, const input *), measure *best, size_t *started,
                       double deadline)
{
    while (*started < MOST_ROUNDS * b->count && (*started < b->count || now() < deadline)) {
        size_t index = (*started)++ % b->count;
        measure result = run(b, &b->inputs[index]);
        if (result.seconds > 0 && (best[index].seconds == 0 || result.seconds < best[index].seconds))
            best[index] = result;
    }
}

/* A child process does the work, so that after a crash another can go on with the next module. */
static const measure *best_times(const bench *b, measure (*run)(const bench *, const input *))
{
    measure *best = shared_zeros(b->count * sizeof *best);
    size_t *started = shared_zeros(sizeof *started);
    double deadline = now() + SECONDS_FOR_ROUNDS;
    int status = 0;
    do {
        pid_t child = fork();
        if (child == 0) {
            run_rounds(b, run, best, started, deadline);
            _exit(0);
        }
        if (child < 0 || waitpid(child, &status, 0) < 0)
            fail("fork", "cannot start a process");
    } while (WIFSIGNALED(status));
    if (status != 0)
        exit(1);
    return best;
}

int main(int argc, char **argv)
{
    bench b = {.options = shale_options_create(NULL, NULL)};
    for (size_t i = 0; argc > 3 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[2], modes[i].name) == 0)
            b.mode = &modes[i];
    if (!b.mode || !b.options)
        fail("usage", "bench-time PEER optimize|size|variant FILE...");
    shale_options_set_level(b.options, b.mode->level);
    shale_options_set_flags(b.options, b.mode->flags);
    b.peer_path = argv[1];
    if (strstr(b.peer_path, "libSPIRV-Tools-opt"))
        load_peer(b.peer_path, &b.peer);

    b.count = (size_t)argc - 3;
    b.inputs = shared_zeros(b.count * sizeof *b.inputs);
    for (size_t i = 0; i < b.count; i++) {
        input *in = &b.inputs[i];
        in->path = argv[3 + i];
        in->spirv = read_words(fopen(in->path, "rb"), in->path);
        if (b.mode->flags & SHALE_FREEZE_SPEC_CONSTANTS)
            shale_result_free(shale_module_read(in->spirv.code, 4 * in->spirv.count, NULL, &in->module));
    }

    const measure *ours = best_times(&b, run_shale);
    const measure *theirs = best_times(&b, b.peer.run ? run_peer_library : run_peer_program);
    for (size_t i = 0; i < b.count; i++)
        printf("%.9f\t%zu\t%zu\t%.9f\t%zu\t%zu\t%s\n", ours[i].seconds, ours[i].instructions, ours[i].bytes,
               theirs[i].seconds, theirs[i].instructions, theirs[i].bytes, b.inputs[i].path);
    return 0;
}
