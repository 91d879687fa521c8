/*
 * The input is a script. What follows its first zero byte is the content of every file that it names.
 *
 * The linker's --wrap cuts the script off from the system: it starts no program, opens no file, and has little time and
 * memory. One small shader stands in for whatever a tool would have compiled.
 */
#include "fuzz.h"

#include "amber/script.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_BLOCK = 1 << 18, MOST_MEMORY = 1 << 24, MOST_BLOCKS = 1024, MOST_ROUNDS = 2000, DISPATCH_ROUNDS = 200 };

/* It uses no resource, so that a script goes on whatever it binds. */
static const char stand_in[] = "capability Shader\n"
                               "entry_point GLCompute @main, \"main\"\n"
                               "func @main() [mode LocalSize 1 1 1] {}\n";

static struct {
    bool is_running;
    jmp_buf escape;
    byte_string script, file;
    size_t memory, rounds;
    void *blocks[MOST_BLOCKS]; /* The library's, which an exit leaves behind. */
} sandbox;

static void *allocate(void *user, void *block, size_t size)
{
    (void)user;
    size_t i = 0;
    while (i < MOST_BLOCKS && sandbox.blocks[i] != block)
        i++;
    if (i == MOST_BLOCKS || size > MOST_MEMORY)
        return NULL;
    if (!size)
        free(block);
    sandbox.blocks[i] = size ? realloc(block, size) : NULL;
    return sandbox.blocks[i];
}

static void spend(size_t rounds)
{
    sandbox.rounds += rounds;
    if (sandbox.rounds > MOST_ROUNDS)
        longjmp(sandbox.escape, 1);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */

void *__real_calloc(size_t count, size_t size);
_Noreturn void __real_exit(int status);
FILE *__real_fopen(const char *path, const char *mode);
byte_string __real_shader_compile(shader *sh, const char *entry_point);
shale_options *__real_shale_options_create(shale_realloc_fn allocator, void *user);
shale_status __real_shale_run_dispatch(shale_run *run, const uint32_t groups[3], const uint32_t local_size[3]);
bool __real_words_end_block(words *w, const char *what);

void *__wrap_calloc(size_t count, size_t size)
{
    sandbox.memory += count * size;
    bool is_refused = sandbox.is_running && (count * size > LARGEST_BLOCK || sandbox.memory > MOST_MEMORY);
    return is_refused ? NULL : __real_calloc(count, size);
}

void __wrap_exit(int status)
{
    if (sandbox.is_running)
        longjmp(sandbox.escape, 1);
    __real_exit(status);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    if (sandbox.is_running)
        fuzz_finding("the script would open a file", path);
    return __real_fopen(path, mode);
}

void __wrap_mkdtemp(const char *path)
{
    fuzz_finding("the script would make a folder", path);
}

void __wrap_posix_spawnp(const void *child, const char *program)
{
    (void)child;
    fuzz_finding("the script would start a program", program);
}

byte_string __wrap_run_read_file(place where, const char *path)
{
    (void)path;
    const byte_string content = where.name ? sandbox.file : sandbox.script;
    return (byte_string){run_copy(content.data, content.size), content.size};
}

byte_string __wrap_shader_compile(shader *sh, const char *entry_point)
{
    if (sh->format == FORMAT_HEX || sh->format == FORMAT_BINARY)
        return __real_shader_compile(sh, entry_point);
    sh->spirv = (byte_string){run_copy(stand_in, strlen(stand_in)), strlen(stand_in)};
    return sh->spirv;
}

byte_string __wrap_shader_run_spirv_opt(const shader *sh, const char *const *passes, size_t count)
{
    (void)passes;
    (void)count;
    return sh->spirv;
}

shale_options *__wrap_shale_options_create(shale_realloc_fn allocator, void *user)
{
    (void)allocator;
    return __real_shale_options_create(allocate, user);
}

shale_status __wrap_shale_run_dispatch(shale_run *run, const uint32_t groups[3], const uint32_t local_size[3])
{
    spend(DISPATCH_ROUNDS);
    const uint32_t few[3] = {groups[0] % 3, groups[1] != 0, groups[2] != 0};
    return __real_shale_run_dispatch(run, few, local_size);
}

/* Each round of a REPEAT comes this way. */
bool __wrap_words_end_block(words *w, const char *what)
{
    spend(1);
    return __real_words_end_block(w, what);
}

/* NOLINTEND(bugprone-reserved-identifier) */

static void run_script(void)
{
    if (setjmp(sandbox.escape) == 0)
        amber_run("script.amber", &(run_settings){.compile = {.level = SHALE_LEVEL_SPEED}, .step_limit = 2000});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t length = strnlen((const char *)data, size);
    const size_t rest = length + (length < size);
    sandbox.script = (byte_string){(uint8_t *)data, length};
    sandbox.file = (byte_string){(uint8_t *)data + rest, size - rest};
    sandbox.memory = sandbox.rounds = 0;
    sandbox.is_running = true;
    run_script();
    sandbox.is_running = false;
    run_release();
    for (size_t i = 0; i < MOST_BLOCKS; i++) {
        free(sandbox.blocks[i]);
        sandbox.blocks[i] = NULL;
    }
    return 0;
}
