/* What the user asked for in the environment, and what the layer tells in return: messages, dumps and the count. */
#ifndef LAYER_REPORT_H
#define LAYER_REPORT_H

#include "shale/shale.h"

#include <stdatomic.h>
#include <sys/types.h>

typedef enum layer_counter {
    /* Each shader is under one of these four. */
    LAYER_OPTIMIZED,
    LAYER_REFUSED,
    LAYER_REJECTED,
    LAYER_SKIPPED,

    LAYER_SPECIALIZED,
    LAYER_STAGES,
    LAYER_STAGES_REPLACED,
    LAYER_COUNTERS
} layer_counter;

/* A string that is not set is NULL. */
typedef struct layer_report {
    shale_level level;
    bool logs;
    char *skip_list, *dump_folder, *count_file;
    pid_t process;
    atomic_long counts[LAYER_COUNTERS];
    atomic_flag has_counted, has_failed_to_dump;
} layer_report;

void layer_open_report(layer_report *report);
void layer_close_report(layer_report *report);

/* Whether the user asked to leave the shader of this name alone. */
bool layer_skips(const layer_report *report, const char *name);

void layer_log(const layer_report *report, const char *name, const char *event, const char *detail);

/* Writes DUMP/side/name.extension. */
void layer_dump(layer_report *report, const char *side, const char *name, const char *extension, const void *data,
                size_t size);

/* Only the first call writes. */
void layer_write_count(layer_report *report);

#endif
