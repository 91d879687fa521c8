/*
 * Times a job against plain -O on the same modules, from SPIR-V in memory to the output in memory. Modules that the job
 * refuses count on neither side.
 *
 *     bench-costs --fp16|--fp16=all FILE...
 *     bench-costs --lower=TARGET FILE...      which writes .irb
 *     bench-costs dxil FILE...
 *     bench-costs link VERTEX FRAGMENT [VERTEX FRAGMENT]...
 */
#include "support.h"

#include <shale/dxil.h>
#include <shale/link.h>
#include <shale/target.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A round takes each module once, so that no run finds the branch predictors trained on its input. */
enum { ROUNDS = 3, LINKED_STAGES = 2 };

typedef struct job {
    shale_options *options;
    bool links, writes_dxil;
} job;

static bool succeeds(shale_result *result)
{
    bool is_done = shale_result_status(result) == SHALE_OK;
    shale_result_free(result);
    return is_done;
}

static bool link_pair(const bench_file *files)
{
    shale_module *stages[LINKED_STAGES] = {0};
    shale_module *linked[LINKED_STAGES] = {0};
    for (int i = 0; i < LINKED_STAGES; i++)
        shale_result_free(bench_checked(shale_module_read(files[i].data, files[i].size, NULL, &stages[i])));
    bool is_done = succeeds(shale_link((const shale_module *const *)stages, LINKED_STAGES, NULL, 0, linked));
    for (int i = 0; i < LINKED_STAGES; i++) {
        is_done = is_done && succeeds(shale_module_write(linked[i], SHALE_FORMAT_SPIRV));
        shale_module_free(linked[i]);
        shale_module_free(stages[i]);
    }
    return is_done;
}

static bool compile_dxil(const bench_file *file)
{
    shale_module *module = NULL;
    bool is_done = succeeds(shale_module_read(file->data, file->size, NULL, &module)) &&
                   succeeds(shale_compile_dxil(module, NULL, NULL, NULL));
    shale_module_free(module);
    return is_done;
}

static bool run(const job *j, const bench_file *files, size_t count)
{
    if (j->links)
        return link_pair(files);
    if (j->writes_dxil)
        return compile_dxil(files);
    bool is_done = true;
    for (size_t i = 0; i < count; i++)
        is_done &= succeeds(shale_optimize(files[i].data, files[i].size, j->options));
    return is_done;
}

/* In processor time, which other work on the machine disturbs less. */
static double time_round(const job *j, const bench_file *files, size_t count, size_t step)
{
    clock_t start = clock();
    for (size_t i = 0; i < count; i += step)
        run(j, files + i, step);
    return (double)(clock() - start) / CLOCKS_PER_SEC;
}

static job job_named(const char *name)
{
    job j = {shale_options_create(NULL, NULL), .links = strcmp(name, "link") == 0, strcmp(name, "dxil") == 0};
    const shale_target *target = strncmp(name, "--lower=", 8) == 0 ? shale_target_named(name + 8) : NULL;
    if (target) {
        shale_options_set_target(j.options, target);
        shale_options_set_formats(j.options, SHALE_FORMAT_SPIRV, SHALE_FORMAT_BINARY);
    } else if (strcmp(name, "--fp16") == 0 || strcmp(name, "--fp16=all") == 0) {
        shale_options_set_flags(j.options, strchr(name, '=') ? SHALE_FP16_ALL : SHALE_FP16);
    } else {
        bench_require(j.links || j.writes_dxil, "there is no such job");
    }
    return j;
}

int main(int argc, char **argv)
{
    bench_require(argc > 2, "usage: bench-costs JOB FILE...");
    const job jobs[2] = {{0}, job_named(argv[1])};
    const size_t step = jobs[1].links ? LINKED_STAGES : 1;
    bench_file *files = calloc((size_t)argc, sizeof *files);
    size_t count = 0;
    for (size_t first = 2; files && first + step <= (size_t)argc; first += step) {
        for (size_t i = 0; i < step; i++)
            files[count + i] = bench_read_file(argv[first + i]);
        if (run(&jobs[1], files + count, step))
            count += step;
        else
            for (size_t i = 0; i < step; i++)
                free(files[count + i].data);
    }
    bench_require(count, "the job refuses every module");

    double best[2] = {0};
    for (int round = 0; round < 2 * ROUNDS; round++) {
        double seconds = time_round(&jobs[round % 2], files, count, step);
        if (round < 2 || seconds < best[round % 2])
            best[round % 2] = seconds;
    }
    printf("%s takes %.2fx the time of -O, on %zu of %d modules\n", argv[1], best[1] / best[0], count, argc - 2);
    while (count)
        free(files[--count].data);
    free(files);
    shale_options_free(jobs[1].options);
    return 0;
}
