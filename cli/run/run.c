/* shale run */

#include "amber/amber.h"
#include "command.h"
#include "compile/llvm_library.h"
#include "compiler.h"
#include "run/resources.h"
#include "threads.h"

#include <math.h>
#include <string.h>

typedef struct request {
    const char *input;
    run_settings settings;
    resource_set resources;
    uint32_t groups[3], local_size[3]; /* Zero if not given. */
    uint32_t timed_runs;
} request;

/* ---- Flags */

static bool take_extents(cli_arguments *arguments, const char *flag, uint32_t extents[3])
{
    const char *text;
    if (!cli_take_value(arguments, flag, &text))
        return false;
    if (!parse_extents(text, ',', extents))
        cli_usage_error(arguments, "%s takes X, X,Y or X,Y,Z, each at least 1, not \"%s\"", flag, text);
    return true;
}

static bool take_work(cli_arguments *arguments, request *r)
{
    const char *text;
    if (cli_take_value(arguments, "--size", &text)) {
        uint32_t extents[3];
        if (parse_extents(text, 'x', extents) != 2)
            cli_usage_error(arguments, "--size takes WIDTHxHEIGHT, not \"%s\"", text);
        r->resources.width = extents[0];
        r->resources.height = extents[1];
        return true;
    }
    return take_extents(arguments, "--groups", r->groups) || take_extents(arguments, "--local-size", r->local_size) ||
           cli_take_number(arguments, "--vertices", 1, UINT32_MAX, &r->resources.vertices) ||
           cli_take_number(arguments, "--time", 1, UINT32_MAX, &r->timed_runs);
}

static bool take_engine_setting(cli_arguments *arguments, run_settings *settings)
{
    const char *text;
    if (cli_take_value(arguments, "--engine", &text)) {
        settings->compiles = strcmp(text, "cpu") == 0;
        if (!settings->compiles && strcmp(text, "interp") != 0)
            cli_usage_error(arguments, "--engine takes interp or cpu, not \"%s\"", text);
    } else if (cli_take_number(arguments, "--subgroup-size", 4, 128, &settings->subgroup_size)) {
        if (settings->subgroup_size & (settings->subgroup_size - 1))
            cli_usage_error(arguments, "--subgroup-size takes a power of two");
    } else if (cli_take_value(arguments, "--step-limit", &text)) {
        number limit;
        if (!number_parse(text, &limit) || !limit.is_integer || limit.is_negative || !limit.integer)
            cli_usage_error(arguments, "--step-limit takes a whole number from 1, not \"%s\"", text);
        settings->step_limit = limit.integer;
    } else if (cli_take_flag(arguments, "--robust")) {
        settings->robust = true;
    } else if (cli_take_flag(arguments, "--strict")) {
        settings->strict = true;
    } else if (cli_take_flag(arguments, "--unchecked")) {
        settings->unchecked = true;
    } else {
        return cli_take_number(arguments, "-j", 1, CLI_MOST_THREADS, &settings->threads);
    }
    return true;
}

static bool is_script(const char *path)
{
    return run_has_extension(path, ".amber") || run_has_extension(path, ".vkscript");
}

static void read_flags(cli_arguments *arguments, request *r)
{
    while (cli_more(arguments))
        if (!cli_take_operand(arguments, &r->input) && !cli_take_setting(arguments, &r->settings.compile) &&
            !take_engine_setting(arguments, &r->settings) && !take_work(arguments, r) &&
            !resources_take_flag(arguments, &r->resources))
            cli_reject(arguments);
    if (!r->input)
        cli_usage_error(arguments, "name a module or an Amber script");
    if (r->settings.compiles ? r->settings.strict || r->settings.step_limit : r->settings.unchecked)
        cli_usage_error(arguments,
                        "--strict and --step-limit are for the interpreter, and --unchecked for --engine cpu");
    int kinds = (r->groups[0] || r->local_size[0]) + (r->resources.width != 0) + (r->resources.vertices != 0);
    if (kinds > 1)
        cli_usage_error(arguments, "give only one of --groups, --size and --vertices");
    if (is_script(r->input) && (kinds || r->resources.count || r->timed_runs))
        cli_usage_error(arguments, "a script says for itself what is bound and run");
}

/* ---- Running a module */

static shale_status execute(const request *r, shale_run *run)
{
    if (r->resources.width)
        return shale_run_draw(run, r->resources.width, r->resources.height);
    if (r->resources.vertices)
        return shale_run_vertices(run, r->resources.vertices);
    static const uint32_t one_group[3] = {1, 1, 1};
    return shale_run_dispatch(run, r->groups[0] ? r->groups : one_group, r->local_size[0] ? r->local_size : NULL);
}

/* Every run starts from the same bytes. Gives the seconds of the quickest. */
static double execute_all(const request *r, shale_run *run)
{
    const resource_set *set = &r->resources;
    byte_string *originals = run_allocate(set->count, sizeof *originals);
    for (size_t i = 0; r->timed_runs > 1 && i < set->count; i++) {
        byte_string bytes = set->items[i].content.numbers.bytes;
        originals[i] = (byte_string){run_copy(bytes.data, bytes.size), bytes.size};
    }
    double best = INFINITY;
    for (uint32_t round = 0; round == 0 || round < r->timed_runs; round++) {
        for (size_t i = 0; i < set->count; i++)
            if (originals[i].size)
                memcpy(set->items[i].content.numbers.bytes.data, originals[i].data, originals[i].size);
        double start = cli_now();
        run_check((place){.name = cli_input_name(r->input)}, run, execute(r, run));
        best = fmin(best, cli_now() - start);
    }
    return best;
}

/* What an error may leave behind stays reachable from here, which keeps leak checkers quiet about it. */
typedef struct session {
    request request;
    shale_module *module;
    shale_run *run;
} session;

static bool run_module(session *s)
{
    request *r = &s->request;
    resources_complete(&r->resources);
    void *function = NULL; /* Loading LLVM is no part of the time to compile. */
    if (r->settings.compiles && !cli_find_llvm_function("shale_llvm_compile_run", (void *)&function))
        return false;
    double start = cli_now();
    s->module = cli_load_module(&r->settings.compile, r->input);
    if (!s->module)
        return false;
    s->run =
        run_start((place){.name = cli_input_name(r->input)}, &r->settings, s->module, r->settings.compile.entry_point);
    double compile_seconds = cli_now() - start;

    resources_bind(&r->resources, s->run);
    double run_seconds = execute_all(r, s->run);
    bool saved = resources_report(&r->resources, s->run, r->settings.compile.quiet);
    if (r->timed_runs)
        printf("compile_ms %.3f run_ms %.3f\n", 1000 * compile_seconds, 1000 * run_seconds);
    return saved;
}

static int run_command(cli_arguments *arguments)
{
    session *s = run_allocate(1, sizeof *s);
    read_flags(arguments, &s->request);
    bool succeeded = is_script(s->request.input) ? amber_run(s->request.input, &s->request.settings) : run_module(s);
    shale_run_free(s->run);
    shale_module_free(s->module);
    cli_free_settings(&s->request.settings.compile);
    run_release();
    return succeeded ? CLI_DONE : CLI_REFUSED;
}

const cli_command cli_run_command = {
    .name = "run",
    .summary = "run a shader, or an Amber script, on the interpreter or as machine code",
    .help = "usage: shale run IN [FLAGS]\n"
            "       shale run SCRIPT.amber [FLAGS]\n\n"
            "Runs a shader, by default without optimising it. A script passes if all its expectations hold.\n"
            "\nWhat to run:\n"
            "  --groups X,Y,Z             workgroups of a compute shader or kernel (default: 1)\n"
            "  --local-size X,Y,Z         the workgroup size of a kernel that declares none\n"
            "  --size WxH                 a fragment shader, over a whole picture\n"
            "  --vertices N               a vertex shader\n"
            "\nData:\n"
            "  --bind SLOT=DATA           a buffer, an image, a kernel argument or an input\n"
            "  --push DATA                push constants\n"
            "  --image SLOT=FORMAT[,WxHxD][,layers=N][,levels=N][,samples=N]\n"
            "                             make the slot an image, such as R32_SFLOAT,64x64; zero unless bound\n"
            "  --sampler SLOT=WORDS       nearest|linear, repeat|mirror|clamp|border|mirror-clamp, less|...\n"
            "  --save SLOT=[TYPE:]FILE    afterwards, write raw bytes, .npy or .png\n"
            "  -o FILE                    the same for out:0\n"
            "  --print SLOT[=TYPE]        afterwards, print a typed list\n\n"
            "  SLOT  SET:BINDING[:ELEMENT], arg:N, in:LOCATION, out:LOCATION, out:position, out:depth;\n"
            "        for OpenGL also ubo:N, atomic:N, image:N, uniform:LOCATION\n"
            "  DATA  a file (raw bytes, .npy, .png), or a list: f32:1,2.5,u32:0*64,address:0:1\n"
            "  TYPE  i8 to i64, u8 to u64, f16, f32, f64\n"
            "\nThe engine:\n"
            "  --engine interp|cpu        the reference interpreter, or optimised machine code through LLVM\n"
            "  --subgroup-size N          4 to 128 (default: 32); for cpu, 4 to 32\n"
            "  --step-limit N             instructions that one subgroup may run (default: 2^28)\n"
            "  --robust                   out of bounds, read zero and write nothing instead of failing\n"
            "  --strict                   fail if an undefined value decides a branch or an address\n"
            "  --time N                   run N times, then print `compile_ms A run_ms B` for the best\n"
            "  --unchecked                for cpu: trust the shader to stay inside its buffers\n"
            "  -j N                       at most N threads; the interpreter uses one\n",
    .takes_settings = true,
    .run = run_command};
