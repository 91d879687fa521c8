#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity */
#include "threads.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

/* Passes recurse as deep as constructs nest, and some systems give a thread very little. */
enum { STACK_SIZE = 8 * 1024 * 1024 };

uint32_t cli_core_count(void)
{
#ifdef CPU_COUNT
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        return (uint32_t)CPU_COUNT(&cores);
#endif
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (uint32_t)count : 1;
}

void cli_run_threads(uint32_t count, void *(*work)(void *shared), void *shared)
{
    pthread_t threads[CLI_MOST_THREADS];
    uint32_t started = 0;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, STACK_SIZE);
        while (started + 1 < count && started < CLI_MOST_THREADS &&
               pthread_create(&threads[started], &attributes, work, shared) == 0)
            started++;
        pthread_attr_destroy(&attributes);
    }
    work(shared);
    while (started)
        pthread_join(threads[--started], NULL);
}
