#include "report.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *copy_of_setting(const char *name)
{
    const char *value = setting(name);
    return value ? strdup(value) : NULL;
}

static shale_level read_level(void)
{
    const char *level = setting("SHALE_LAYER_LEVEL");
    if (!level || !strcmp(level, "speed"))
        return SHALE_LEVEL_SPEED;
    if (!strcmp(level, "size"))
        return SHALE_LEVEL_SIZE;
    if (!strcmp(level, "none"))
        return SHALE_LEVEL_NONE;
    fprintf(stderr, "shale layer: SHALE_LAYER_LEVEL is \"%s\", not speed, size or none; using speed\n", level);
    return SHALE_LEVEL_SPEED;
}

void layer_open_report(layer_report *report)
{
    const char *logs = setting("SHALE_LAYER_LOG");
    *report = (layer_report){.level = read_level(),
                             .logs = logs && strcmp(logs, "0") != 0,
                             .skip_list = copy_of_setting("SHALE_LAYER_SKIP"),
                             .dump_folder = copy_of_setting("SHALE_LAYER_DUMP"),
                             .count_file = copy_of_setting("SHALE_LAYER_COUNT"),
                             .process = getpid()};
}

void layer_close_report(layer_report *report)
{
    free(report->skip_list);
    free(report->dump_folder);
    free(report->count_file);
}

bool layer_skips(const layer_report *report, const char *name)
{
    for (const char *at = report->skip_list; at && *at; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ", ");
        if (length && !strncmp(at, name, length))
            return true;
        at += length;
    }
    return false;
}

void layer_log(const layer_report *report, const char *name, const char *event, const char *detail)
{
    if (report->logs)
        fprintf(stderr, "shale layer: %s: %s: %s\n", name, event, detail);
}

/* Closes the file. */
static bool write_all(int file, const char *data, size_t size)
{
    while (size) {
        ssize_t written = write(file, data, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            break;
        data += written;
        size -= (size_t)written;
    }
    return close(file) == 0 && !size;
}

static bool make_folders_above(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        bool exists = mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists)
            return false;
    }
    return true;
}

/* In one step, since other threads and processes may be dumping the same shader. */
static bool replace_file(char *path, const void *data, size_t size)
{
    static atomic_uint serial;
    char temporary[PATH_MAX + 32];
    (void)snprintf(temporary, sizeof temporary, "%s.%d.%u", path, (int)getpid(), serial++);
    int file = make_folders_above(path) ? open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (file < 0)
        return false;
    if (write_all(file, data, size) && rename(temporary, path) == 0)
        return true;
    int error = errno;
    unlink(temporary);
    errno = error;
    return false;
}

void layer_dump(layer_report *report, const char *side, const char *name, const char *extension, const void *data,
                size_t size)
{
    if (!report->dump_folder)
        return;
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(path, sizeof path, "%s/%s/%s.%s", report->dump_folder, side, name, extension) < PATH_MAX &&
        replace_file(path, data, size))
        return;
    if (!atomic_flag_test_and_set(&report->has_failed_to_dump))
        fprintf(stderr, "shale layer: cannot write %s: %s\n", path, strerror(errno));
}

void layer_write_count(layer_report *report)
{
    /* A forked child would count its parent's shaders again. */
    if (!report->count_file || report->process != getpid() || atomic_flag_test_and_set(&report->has_counted))
        return;
    long n[LAYER_COUNTERS];
    for (int i = 0; i < LAYER_COUNTERS; i++)
        n[i] = report->counts[i];
    char line[512];
    int length = snprintf(line, sizeof line,
                          "{\"seen\": %ld, \"optimized\": %ld, \"specialized\": %ld, \"refused\": %ld, "
                          "\"rejected\": %ld, \"skipped\": %ld, \"stages\": %ld, \"stages_replaced\": %ld}\n",
                          n[LAYER_OPTIMIZED] + n[LAYER_REFUSED] + n[LAYER_REJECTED] + n[LAYER_SKIPPED],
                          n[LAYER_OPTIMIZED], n[LAYER_SPECIALIZED], n[LAYER_REFUSED], n[LAYER_REJECTED],
                          n[LAYER_SKIPPED], n[LAYER_STAGES], n[LAYER_STAGES_REPLACED]);
    int file = open(report->count_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0 || !write_all(file, line, (size_t)length))
        fprintf(stderr, "shale layer: cannot write %s: %s\n", report->count_file, strerror(errno));
}
