/* shale link */
#include "shale/link.h"

#include "command.h"
#include "compiler.h"
#include "depfile.h"
#include "directory.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STAGES = 5 };

typedef struct pipeline {
    const char *paths[MOST_STAGES];
    size_t count;
    const char *folder, *depfile;
    cli_names files_read, sources;
    uint32_t flags;
    shale_module *stages[MOST_STAGES], *linked[MOST_STAGES];
} pipeline;

static bool read_stages(pipeline *p, cli_compiler *compiler)
{
    bool done = true;
    for (size_t i = 0; i < p->count; i++) {
        cli_bytes bytes;
        if (!cli_read_module(NULL, compiler->settings, p->paths[i], &bytes, &p->files_read)) {
            done = false;
            continue;
        }
        if (bytes.is_compiled)
            cli_note_name(&p->sources, p->paths[i]);
        compiler->name = p->paths[i];
        compiler->counts_words = true;
        compiler->step_start = cli_now();
        done &= cli_succeeded(shale_module_read(bytes.data, bytes.size, compiler->options, &p->stages[i]), p->paths[i]);
        free(bytes.data);
    }
    return done;
}

/* No file is touched until every stage is ready, since linked stages work only with each other. */
static bool write_stages(const pipeline *p)
{
    cli_names outputs = {0};
    shale_result *results[MOST_STAGES] = {0};
    char *paths[MOST_STAGES] = {0};
    cli_output files[MOST_STAGES] = {0};
    bool done = true;
    for (size_t i = 0; done && i < p->count; i++) {
        results[i] = shale_module_write(p->linked[i], cli_format_of(p->paths[i]));
        if (shale_result_status(results[i]) != SHALE_OK)
            done = cli_error(NULL, p->paths[i], "%s", shale_result_message(results[i]));
    }
    for (size_t i = 0; done && i < p->count; i++) {
        bool was_source = cli_has_name(&p->sources, p->paths[i]);
        char *name = cli_format("%s%s", cli_file_name(p->paths[i]), was_source ? ".spv" : "");
        char *path = cli_join_path(p->folder, name);
        if (cli_has_name(&outputs, path))
            done = cli_error(NULL, path, "two stages would be written to it");
        cli_note_name(&outputs, path);
        cli_make_parents(path);
        files[i] = (cli_output){paths[i] = path, shale_result_data(results[i]), shale_result_size(results[i])};
        free(name);
    }
    done = done && cli_write_files(NULL, files, p->count);
    done = done && (!p->depfile || cli_write_depfile(p->depfile, &outputs, &p->files_read));
    cli_free_names(&outputs);
    for (size_t i = 0; i < p->count; i++) {
        shale_result_free(results[i]);
        free(paths[i]);
    }
    return done;
}

static bool link_stages(pipeline *p, cli_compiler *compiler)
{
    compiler->name = "shale link";
    if (!cli_check_specs(compiler->settings, compiler->spec_found, compiler->name))
        return false;
    shale_result *result =
        shale_link((const shale_module *const *)p->stages, p->count, compiler->options, p->flags, p->linked);
    if (shale_result_status(result) != SHALE_OK)
        return cli_succeeded(result, compiler->name);
    bool done = write_stages(p);
    if (done)
        fputs(shale_result_data(result), stdout);
    shale_result_free(result);
    return done;
}

static void check_usage(const cli_arguments *arguments, const pipeline *p)
{
    if (p->count < 2)
        cli_usage_error(arguments, "name at least two stages");
    if (!p->folder || !*p->folder || strcmp(p->folder, "-") == 0)
        cli_usage_error(arguments, "name the output directory with -o");
    for (size_t i = 0; i < p->count; i++) {
        if (strcmp(p->paths[i], "-") == 0)
            cli_usage_error(arguments, "a stage is written under its name, so it cannot come from standard input");
        for (size_t k = 0; k < i; k++)
            if (strcmp(cli_file_name(p->paths[i]), cli_file_name(p->paths[k])) == 0)
                cli_usage_error(arguments, "stages %zu and %zu have the same file name", k + 1, i + 1);
    }
}

static int run_link(cli_arguments *arguments)
{
    cli_settings settings = {.level = SHALE_LEVEL_SPEED};
    pipeline p = {0};
    while (cli_more(arguments)) {
        if (p.count < MOST_STAGES && cli_take_operand(arguments, &p.paths[p.count]))
            p.count++;
        else if (cli_take_flag(arguments, "--move-uniforms"))
            p.flags |= SHALE_LINK_MOVE_UNIFORMS;
        else if (!cli_take_value(arguments, "-o", &p.folder) && !cli_take_value(arguments, "--depfile", &p.depfile) &&
                 !cli_take_setting(arguments, &settings))
            cli_reject(arguments);
    }
    check_usage(arguments, &p);

    for (size_t i = 0; i < settings.config_files.count; i++)
        cli_note_name(&p.files_read, settings.config_files.items[i]);
    cli_compiler compiler;
    cli_start_compiler(&compiler, &settings, true);
    bool done = read_stages(&p, &compiler) && link_stages(&p, &compiler);
    cli_print_timings(&compiler.timings);
    cli_finish_compiler(&compiler);
    for (size_t i = 0; i < p.count; i++) {
        shale_module_free(p.stages[i]);
        shale_module_free(p.linked[i]);
    }
    cli_free_names(&p.files_read);
    cli_free_names(&p.sources);
    cli_free_settings(&settings);
    return done ? CLI_DONE : CLI_REFUSED;
}

const cli_command cli_link_command = {
    .name = "link",
    .summary = "optimise the stages of a pipeline together",
    .help = "usage: shale link VERT [TESC TESE] [GEOM] FRAG -o DIR [FLAGS]\n"
            "       shale link [TASK] MESH FRAG -o DIR [FLAGS]\n\n"
            "Removes, forwards, merges and packs the varyings between stages, and writes each stage to DIR under its\n"
            "input's name. The results work only with each other. --fp16 also narrows the varyings.\n\n"
            "  --depfile FILE             list the files that were read, for make or Ninja\n"
            "  --move-uniforms            compute cheap expressions of uniforms in the stage that reads them,\n"
            "                             and list the resources that must become visible there\n",
    .takes_settings = true,
    .run = run_link};
