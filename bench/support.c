#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char *current_file = "error";

static _Noreturn void fail(const char *problem)
{
    fprintf(stderr, "%s: %s\n", current_file, problem);
    exit(1);
}

void bench_require(bool holds, const char *problem)
{
    if (!holds)
        fail(problem);
}

shale_result *bench_checked(shale_result *result)
{
    bench_require(shale_result_status(result) == SHALE_OK, shale_result_message(result));
    return result;
}

bench_file bench_read_file(const char *path)
{
    current_file = path;
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *data = size >= 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)size + 1) : NULL;
    if (!data || fread(data, 1, (size_t)size, file) != (size_t)size)
        fail("cannot read it");
    fclose(file);
    return (bench_file){data, (size_t)size};
}

double bench_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}
