#ifndef CLI_THREADS_H
#define CLI_THREADS_H

#include <stdint.h>

enum { CLI_MOST_THREADS = 1024 };

/* The cores that this process may use. */
uint32_t cli_core_count(void);

/* Runs `work` on up to `count` threads, this one among them, and waits. They must share the work out themselves. */
void cli_run_threads(uint32_t count, void *(*work)(void *shared), void *shared);

#endif
