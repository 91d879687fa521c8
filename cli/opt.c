/* shale opt */
#include "command.h"
#include "compiler.h"
#include "directory.h"
#include "threads.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

typedef struct task {
    const cli_entry *input;
    char *output;
    cli_messages messages;
    bool done;
} task;

typedef struct batch {
    const cli_settings *settings;
    task **queue;
    size_t count;
    atomic_size_t next;
    pthread_mutex_t lock; /* For the timings. */
    cli_timings timings;
} batch;

static void *work_through(void *shared)
{
    batch *b = shared;
    cli_compiler compiler;
    cli_start_compiler(&compiler, b->settings, false);
    for (size_t index; (index = atomic_fetch_add(&b->next, 1U)) < b->count;) {
        task *t = b->queue[index];
        compiler.messages = &t->messages;
        t->done = cli_compile_file(&compiler, t->input->path, t->output, SHALE_FORMAT_SPIRV);
    }
    pthread_mutex_lock(&b->lock);
    for (size_t i = 0; i < compiler.timings.count; i++)
        cli_add_timing(&b->timings, compiler.timings.rows[i]);
    pthread_mutex_unlock(&b->lock);
    cli_finish_compiler(&compiler);
    return NULL;
}

/* So that no thread begins a large module when the others are about to finish. */
static int larger_first(const void *left, const void *right)
{
    size_t a = (*(task *const *)left)->input->size;
    size_t b = (*(task *const *)right)->input->size;
    return (a < b) - (a > b);
}

static bool in_same_folder(const char *a, const char *b)
{
    size_t length = (size_t)(strrchr(a, '/') - a);
    return (size_t)(strrchr(b, '/') - b) == length && memcmp(a, b, length) == 0;
}

static bool optimize_listing(const cli_settings *settings, const cli_listing *listing, const char *output,
                             uint32_t threads)
{
    batch b = {.settings = settings, .count = listing->count, .lock = PTHREAD_MUTEX_INITIALIZER};
    task *tasks = cli_resize(NULL, b.count, sizeof *tasks);
    b.queue = cli_resize(NULL, b.count, sizeof *b.queue);
    for (size_t i = 0; i < b.count; i++) {
        tasks[i] = (task){.input = &listing->entries[i], .output = cli_join_path(output, listing->entries[i].relative)};
        b.queue[i] = &tasks[i];
        if (i == 0 || !in_same_folder(tasks[i - 1].output, tasks[i].output))
            cli_make_parents(tasks[i].output);
    }
    qsort(b.queue, b.count, sizeof *b.queue, larger_first);
    cli_run_threads(threads < b.count ? threads : (uint32_t)b.count, work_through, &b);

    bool all_done = true;
    for (size_t i = 0; i < b.count; i++) {
        all_done &= tasks[i].done;
        cli_flush_messages(&tasks[i].messages);
        free(tasks[i].output);
    }
    cli_print_timings(&b.timings);
    free(b.timings.rows);
    free(b.queue);
    free(tasks);
    return all_done;
}

/* Looks before anything is written, since a mistyped name beside --freeze-spec would ruin a tree optimised in place. */
static bool some_module_has_each_spec(const cli_settings *settings, const cli_listing *listing, const char *input)
{
    bool *found = cli_checked(calloc(settings->spec_count + 1, sizeof *found));
    size_t missing = settings->spec_count;
    for (size_t i = 0; missing && i < listing->count; i++) {
        /* A file that cannot be read is reported when its turn comes. */
        cli_messages ignored = {0};
        cli_bytes bytes;
        shale_module *module = NULL;
        if (cli_read_file(&ignored, listing->entries[i].path, &bytes))
            shale_result_free(shale_module_read(bytes.data, bytes.size, NULL, &module));
        for (size_t k = 0; module && k < settings->spec_count; k++) {
            if (!found[k] && cli_defines_constant(module, &settings->specs[k])) {
                found[k] = true;
                missing--;
            }
        }
        shale_module_free(module);
        free(bytes.data);
        cli_drop_messages(&ignored);
    }
    cli_check_specs(settings, found, input);
    free(found);
    return !missing;
}

static bool make_output_directory(const char *output)
{
    if (cli_is_directory(output))
        return true;
    cli_make_parents(output);
    int error = mkdir(output, 0777) == 0 ? 0 : errno;
    return cli_is_directory(output) || cli_error(NULL, output, "cannot make the directory: %s", strerror(error));
}

static int optimize_directory(const cli_settings *settings, const char *input, const char *output, uint32_t threads)
{
#ifdef __GLIBC__
    /* Memory given back to the system after one module would be faulted in again for the next. */
    mallopt(M_TRIM_THRESHOLD, 256 * 1024 * 1024);
    mallopt(M_MMAP_THRESHOLD, 32 * 1024 * 1024);
#endif
    cli_listing listing;
    bool complete = cli_list_modules(input, output, &listing);
    if (complete && !listing.count && !settings->quiet) {
        cli_put_escaped(stderr, input);
        fputs(": warning: there is no .spv file below this directory\n", stderr);
    }
    bool done = some_module_has_each_spec(settings, &listing, input) && make_output_directory(output) &&
                optimize_listing(settings, &listing, output, threads ? threads : cli_core_count());
    cli_free_listing(&listing);
    return complete && done ? CLI_DONE : CLI_REFUSED;
}

static int run_opt(cli_arguments *arguments)
{
    cli_settings settings = {.level = SHALE_LEVEL_SPEED};
    const char *input = NULL;
    const char *output = NULL;
    uint32_t threads = 0;
    while (cli_more(arguments))
        if (!cli_take_operand(arguments, &input) && !cli_take_value(arguments, "-o", &output) &&
            !cli_take_number(arguments, "-j", 1, CLI_MOST_THREADS, &threads) && !cli_take_setting(arguments, &settings))
            cli_reject(arguments);
    if (!input)
        cli_usage_error(arguments, "name a module or a directory");
    if (!output || !*output)
        cli_usage_error(arguments, "name the output with -o");

    bool is_directory = cli_is_directory(input);
    if (strcmp(output, "-") == 0 && is_directory)
        cli_usage_error(arguments, "a directory cannot go to standard output");
    if (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        cli_usage_error(arguments,
                        "standard output is a terminal, and SPIR-V is not text; `shale print` shows a module");

    int status = is_directory ? optimize_directory(&settings, input, output, threads)
                              : cli_convert(&settings, input, output, cli_format_of(output));
    cli_free_settings(&settings);
    return status;
}

const cli_command cli_opt_command = {
    .name = "opt",
    .summary = "optimise a module, or a directory of them",
    .help = "usage: shale opt IN -o OUT [FLAGS]\n\n"
            "Optimises a module, by default with -O. OUT may be IN, and `-` is standard input or output.\n"
            "The format follows the extension: .spv (SPIR-V), .ir (text), .irb (binary IR), .dot (Graphviz).\n"
            "If IN is a directory, every .spv below it goes to the same place below OUT.\n\n"
            "  -j N                       threads for a directory (default: all cores)\n",
    .takes_settings = true,
    .run = run_opt};
