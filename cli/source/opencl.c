/* OpenCL C, through clang and llvm-spirv. */
#include "depfile.h"
#include "directory.h"
#include "interrupts.h"
#include "process.h"
#include "source/source.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OLDEST_LLVM = 13, NEWEST_LLVM = 40 };

enum { SOURCE, BITCODE, SPIRV, DEPENDENCIES, LOG, FILE_COUNT };
static const char *const file_names[FILE_COUNT] = {"shale-source", "kernel.bc", "kernel.spv", "kernel.d", "log"};

typedef struct workshop {
    const cli_source *source;
    char suffix[16]; /* Of both programs' names. */
    char *files[FILE_COUNT];
} workshop;

static bool is_on_path(const char *name, const char *suffix)
{
    bool found = false;
    for (const char *at = getenv("PATH"); at && *at && !found; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        char *path = cli_format("%.*s/%s%s", length ? length : 1, length ? at : ".", name, suffix);
        found = access(path, X_OK) == 0;
        free(path);
        at += length;
    }
    return found;
}

/* llvm-spirv reads only the bitcode of its own LLVM, so a numbered pair is the safer choice. */
static bool find_programs(workshop *w)
{
    bool has_clang = false;
    for (int version = NEWEST_LLVM; version >= OLDEST_LLVM - 1; version--) {
        snprintf(w->suffix, sizeof w->suffix, "-%d", version);
        if (version < OLDEST_LLVM)
            w->suffix[0] = 0;
        has_clang |= is_on_path("clang", w->suffix);
        if (is_on_path("clang", w->suffix) && is_on_path("llvm-spirv", w->suffix))
            return true;
    }
    return cli_error(w->source->messages, cli_input_name(w->source->path),
                     "OpenCL C needs %s on $PATH (Debian: clang-N and llvm-spirv-N, such as llvm-spirv-14; "
                     "conda-forge: clang and llvm-spirv)",
                     has_clang ? "an llvm-spirv of clang's version" : "clang and llvm-spirv");
}

/* The words end with NULL. */
static void add(cli_names *command, ...)
{
    va_list words;
    va_start(words, command);
    for (const char *word; (word = va_arg(words, const char *)) != NULL;)
        cli_add_name(command, word, strlen(word));
    va_end(words);
}

/* Frees the command, and passes on what it says. */
static bool run(const workshop *w, const char *name, cli_names *command)
{
    cli_messages *messages = w->source->messages;
    char *program = cli_format("%s%s", name, w->suffix);
    const char **words = cli_checked(calloc(command->count + 2, sizeof *words));
    words[0] = program;
    memcpy(words + 1, command->items, command->count * sizeof *words);
    bool succeeded = false;
    int error = cli_spawn_and_wait(program, words, "/dev/null", w->files[LOG], &succeeded);
    cli_bytes log = {0};
    if (!error && !(succeeded && w->source->settings->quiet) && cli_read_file(messages, w->files[LOG], &log)) {
        char *rest = NULL;
        for (char *line = strtok_r(log.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
            cli_put_escaped(cli_message_stream(messages), line);
            fputc('\n', cli_message_stream(messages));
        }
    }
    if (!succeeded)
        cli_error(messages, cli_input_name(w->source->path), "%s %s%s", program,
                  error ? "cannot be started: " : "refused it", error ? strerror(error) : "");
    free(log.data);
    free(words);
    free(program);
    cli_free_names(command);
    return succeeded;
}

/* clang gets the text as UTF-8, under the name of the user's file. */
static bool write_source(const workshop *w, const char *text)
{
    cli_bytes copy = {0};
    FILE *stream = cli_checked(open_memstream(&copy.data, &copy.size));
    fputs("#line 1 \"", stream);
    for (const char *at = cli_input_name(w->source->path); *at; at++)
        fprintf(stream, "\\%03o", (unsigned char)*at);
    fprintf(stream, "\"\n%s", text);
    cli_close_text(stream);
    int error = cli_write_temporary(w->files[SOURCE], copy.data, copy.size);
    free(copy.data);
    return !error || cli_error(w->source->messages, w->files[SOURCE], "cannot write: %s", strerror(error));
}

/* Joined, since clang would read a word that begins with @ as a file of flags. */
static void add_joined(cli_names *command, const char *flag, const char *value, size_t length)
{
    char *word =
        cli_format("%s%s%.*s", flag, *value == '@' || *value == '=' || *value == '-' ? "./" : "", (int)length, value);
    add(command, word, NULL);
    free(word);
}

static bool run_clang(const workshop *w)
{
    const cli_settings *settings = w->source->settings;
    const cli_target_env *target = settings->target_env;
    bool is_second = target && target->environment == SHALE_ENVIRONMENT_OPENCL && target->version >= 20;
    cli_names command = {0};
    /* -O0 would forbid inlining, and LLVM's passes make what llvm-spirv cannot always take. */
    add(&command, "-c", "-x", "cl", is_second ? "-cl-std=CL2.0" : "-cl-std=CL1.2", "--target=spir64", "-emit-llvm",
        "-O1", "-Xclang", "-disable-llvm-passes", "-fno-caret-diagnostics", "-MMD", "-MT", "kernel", "-MF",
        w->files[DEPENDENCIES], "-o", w->files[BITCODE], w->files[SOURCE], NULL);
    const char *path = w->source->path;
    size_t length = (size_t)(cli_file_name(path) - path);
    add_joined(&command, "-iquote", length ? path : ".", length ? length : 1);
    const cli_names *folders = &settings->source.include_folders;
    for (size_t i = 0; i < folders->count; i++)
        add_joined(&command, "-I", folders->items[i], strlen(folders->items[i]));
    for (size_t i = 0; i < settings->source.macros.count; i++)
        add_joined(&command, "-D", settings->source.macros.items[i], strlen(settings->source.macros.items[i]));
    return run(w, "clang", &command);
}

static bool translate(const workshop *w, cli_bytes *spirv)
{
    cli_names command = {0};
    add(&command, w->files[BITCODE], "-o", w->files[SPIRV], NULL);
    const cli_target_env *target = w->source->settings->target_env;
    if (target && target->spirv_minor < 4)
        add_joined(&command, "--spirv-max-version=1.", &"0123"[target->spirv_minor], 1);
    cli_bytes rule = {0};
    bool done = run(w, "llvm-spirv", &command) && cli_read_file(w->source->messages, w->files[SPIRV], spirv) &&
                cli_read_file(w->source->messages, w->files[DEPENDENCIES], &rule);
    if (done && w->source->files_read)
        cli_parse_depfile(rule.data, w->source->files_read);
    free(rule.data);
    return done;
}

bool cli_run_clang(const cli_source *source, const char *text, cli_bytes *spirv)
{
    workshop w = {.source = source};
    if (!find_programs(&w))
        return false;
    const char *temporary = getenv("TMPDIR");
    char *folder = cli_join_path(temporary && *temporary ? temporary : "/tmp", "shale-XXXXXX");
    cli_hold_interrupts();
    bool done = mkdtemp(folder) || cli_error(source->messages, folder, "cannot make it: %s", strerror(errno));
    if (done) {
        for (size_t i = 0; i < FILE_COUNT; i++)
            w.files[i] = cli_join_path(folder, file_names[i]);
        done = write_source(&w, text) && run_clang(&w) && translate(&w, spirv);
        for (size_t i = 0; i < FILE_COUNT; i++) {
            unlink(w.files[i]);
            free(w.files[i]);
        }
        rmdir(folder);
    }
    cli_release_interrupts();
    free(folder);
    return done;
}
