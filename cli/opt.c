/* shale opt */
#include "command.h"
#include "compiler.h"
#include "depfile.h"
#include "directory.h"
#include "header.h"
#include "progress.h"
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

typedef struct request {
    cli_settings settings;
    const char *input, *output, *depfile, *header_name;
    uint32_t threads;
    bool takes_sources;
} request;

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
    pthread_mutex_t lock; /* For the timings and the progress. */
    cli_progress progress;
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
        pthread_mutex_lock(&b->lock);
        cli_count_file(&b->progress, t->done, compiler.bytes_in, compiler.bytes_out);
        pthread_mutex_unlock(&b->lock);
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

static char *output_path(const char *folder, const char *relative)
{
    char *path = cli_join_path(folder, relative);
    if (cli_ends_with(path, ".spv"))
        return path;
    char *longer = cli_format("%s.spv", path);
    free(path);
    return longer;
}

static bool optimize_listing(const cli_settings *settings, const cli_listing *listing, const char *output,
                             uint32_t threads)
{
    batch b = {.settings = settings, .count = listing->count, .lock = PTHREAD_MUTEX_INITIALIZER};
    task *tasks = cli_resize(NULL, b.count, sizeof *tasks);
    b.queue = cli_resize(NULL, b.count, sizeof *b.queue);
    for (size_t i = 0; i < b.count; i++) {
        tasks[i] = (task){.input = &listing->entries[i], .output = output_path(output, listing->entries[i].relative)};
        b.queue[i] = &tasks[i];
        if (i == 0 || !in_same_folder(tasks[i - 1].output, tasks[i].output))
            cli_make_parents(tasks[i].output);
    }
    qsort(b.queue, b.count, sizeof *b.queue, larger_first);
    b.progress = cli_start_progress(b.count, settings->quiet);
    cli_run_threads(threads < b.count ? threads : (uint32_t)b.count, work_through, &b);
    cli_erase_progress(&b.progress);

    bool all_done = true;
    for (size_t i = 0; i < b.count; i++) {
        all_done &= tasks[i].done;
        cli_flush_messages(&tasks[i].messages);
        free(tasks[i].output);
    }
    cli_print_timings(&b.timings);
    if (b.count && !settings->quiet)
        cli_print_summary(&b.progress);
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
        if (cli_read_module(&ignored, settings, listing->entries[i].path, &bytes, NULL))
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

static int optimize_directory(const request *r)
{
    const cli_settings *settings = &r->settings;
    const char *input = r->input;
    const char *output = r->output;
#ifdef __GLIBC__
    /* Memory given back to the system after one module would be faulted in again for the next. */
    mallopt(M_TRIM_THRESHOLD, 256 * 1024 * 1024);
    mallopt(M_MMAP_THRESHOLD, 32 * 1024 * 1024);
#endif
    cli_listing listing;
    bool complete = (r->takes_sources ? cli_list_sources : cli_list_modules)(input, output, &listing);
    if (complete && !listing.count && !settings->quiet) {
        cli_put_escaped(stderr, input);
        cli_put_severity(stderr, "warning");
        fprintf(stderr, "there is no .spv file below this directory%s\n",
                r->takes_sources ? ", and no shader source" : "; --sources compiles shader source");
    }
    bool done = some_module_has_each_spec(settings, &listing, input) && make_output_directory(output) &&
                optimize_listing(settings, &listing, output, r->threads ? r->threads : cli_core_count());
    cli_free_listing(&listing);
    return complete && done ? CLI_DONE : CLI_REFUSED;
}

static int optimize_file(const request *r)
{
    cli_names read = {0};
    cli_compiler compiler;
    cli_start_compiler(&compiler, &r->settings, true);
    compiler.files_read = r->depfile ? &read : NULL;
    compiler.header_name = r->header_name;
    bool done = cli_compile_file(&compiler, r->input, r->output, cli_format_of(r->output));
    cli_print_timings(&compiler.timings);
    cli_finish_compiler(&compiler);
    if (done && r->depfile) {
        cli_names outputs = {0};
        cli_note_name(&outputs, r->output);
        for (size_t i = 0; i < r->settings.config_files.count; i++)
            cli_note_name(&read, r->settings.config_files.items[i]);
        done = cli_write_depfile(r->depfile, &outputs, &read);
        cli_free_names(&outputs);
    }
    cli_free_names(&read);
    return done ? CLI_DONE : CLI_REFUSED;
}

static void check_usage(const cli_arguments *arguments, const request *r, bool is_directory)
{
    if (!r->output || !*r->output)
        cli_usage_error(arguments, "name the output with -o");
    bool is_piped = strcmp(r->output, "-") == 0;
    if (is_piped && is_directory)
        cli_usage_error(arguments, "a directory cannot go to standard output");
    if (is_piped && isatty(STDOUT_FILENO))
        cli_usage_error(arguments,
                        "standard output is a terminal, and SPIR-V is not text; `shale print` shows a module");
    if (r->depfile && (is_piped || is_directory))
        cli_usage_error(arguments, "--depfile needs one input, and a file as the output");
    if (r->header_name && (is_directory || !cli_is_header(r->output)))
        cli_usage_error(arguments, "--header-name needs an output that ends in .h");
    if (r->header_name && !cli_is_identifier(r->header_name, strlen(r->header_name)))
        cli_usage_error(arguments, "--header-name needs a C identifier, not \"%s\"", r->header_name);
}

static int run_request(cli_arguments *arguments, request *r)
{
    while (cli_more(arguments)) {
        if (cli_take_flag(arguments, "--sources"))
            r->takes_sources = true;
        else if (!cli_take_operand(arguments, &r->input) && !cli_take_value(arguments, "-o", &r->output) &&
                 !cli_take_value(arguments, "--depfile", &r->depfile) &&
                 !cli_take_value(arguments, "--header-name", &r->header_name) &&
                 !cli_take_number(arguments, "-j", 1, CLI_MOST_THREADS, &r->threads) &&
                 !cli_take_setting(arguments, &r->settings))
            cli_reject(arguments);
    }
    /* spirv-opt reads standard input if no file is named. */
    if (!r->input && (r->settings.follows_flags || r->settings.has_level) && !isatty(STDIN_FILENO))
        r->input = "-";
    if (!r->input)
        cli_usage_error(arguments, "name a module or a directory");
    bool is_directory = cli_is_directory(r->input);
    check_usage(arguments, r, is_directory);
    int status = is_directory ? optimize_directory(r) : optimize_file(r);
    cli_free_settings(&r->settings);
    return status;
}

static int run_opt(cli_arguments *arguments)
{
    return run_request(arguments, &(request){.settings = {.level = SHALE_LEVEL_SPEED}});
}

static int run_stand_in(cli_arguments *arguments)
{
    return run_request(arguments, &(request){.settings = {.follows_flags = true}});
}

#define OWN_FLAGS                                                                                              \
    "  -o OUT                     the output\n"                                                                \
    "  -j N                       threads for a directory (default: all cores)\n"                              \
    "  --sources                  in a directory, also compile each NAME.frag and the like to NAME.frag.spv\n" \
    "  --depfile FILE             list the files that were read, for make or Ninja\n"                          \
    "  --header-name NAME         the array in a C header (default: from the file's name)\n"

const cli_command cli_stand_in_command = {
    .name = "opt",
    .help = "usage: shale-opt [FLAGS] [IN] -o OUT\n\n"
            "Takes the place of spirv-opt. It is `shale opt`, but runs only the passes and levels that are named, in\n"
            "their order. Without IN it reads standard input.\n\n" OWN_FLAGS,
    .takes_settings = true,
    .run = run_stand_in};

const cli_command cli_opt_command = {
    .name = "opt",
    .summary = "optimise a module, or a directory of them",
    .help = "usage: shale opt IN -o OUT [FLAGS]\n\n"
            "Optimises a module, by default with -O. OUT may be IN, and `-` is standard input or output.\n"
            "The format follows the extension: .spv (SPIR-V), .ir (text), .irb (binary IR), .dot (Graphviz),\n"
            ".tgsi (Gallium's TGSI), .h (a C header). IN may also be GLSL, HLSL or OpenCL C.\n"
            "If IN is a directory, every .spv below it goes to the same place below OUT.\n\n" OWN_FLAGS,
    .takes_settings = true,
    .run = run_opt};
