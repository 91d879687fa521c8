/* What the benchmark programs share. Any failure ends the program. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <shale/shale.h>

typedef struct bench_file {
    void *data;
    size_t size;
} bench_file;

/* A failure names the file that was read last. */
void bench_require(bool holds, const char *problem);
shale_result *bench_checked(shale_result *result);

/* The caller frees `data`. */
bench_file bench_read_file(const char *path);

/* The processor time of this thread. */
double bench_seconds(void);

#endif
