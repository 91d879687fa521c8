/*
 * Errors, memory and files for `shale run`.
 *
 * A run is one piece of work in a short-lived process: an error ends the process, and memory lasts until run_release.
 */
#ifndef CLI_RUN_SUPPORT_H
#define CLI_RUN_SUPPORT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RUN_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define RUN_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* What a message is about: a file, with a line unless that is 0, or an argument of the command. */
typedef struct place {
    const char *name;
    size_t line;
    bool is_argument;
} place;

/* `data` is followed by a zero byte. */
typedef struct byte_string {
    uint8_t *data;
    size_t size;
} byte_string;

/* Prints "name:line: kind: message", with control characters escaped. */
void run_report(place where, const char *kind, const char *format, va_list arguments);
void run_warn(place where, const char *format, ...) RUN_PRINTF(2);

/* Reports an error and exits: with status 2 for an argument, else 1. */
_Noreturn void run_fail(place where, const char *format, ...) RUN_PRINTF(2);

/* Zeroed, and followed by a zero byte. */
void *run_allocate(size_t count, size_t size);
void *run_copy(const void *data, size_t size);
char *run_format(const char *format, ...) RUN_PRINTF(1);
void run_release(void);

/* Gives `items`, or a larger copy, with room for one more than `count`. Arrays start as NULL and grow only so. */
void *run_grow(void *items, size_t count, size_t size);
#define RUN_APPEND(items, count) ((items) = run_grow(items, count, sizeof *(items)), &(items)[(count)++])

/* Gives false, with errno set, if the file cannot be read. */
bool run_try_read_file(const char *path, byte_string *content);
byte_string run_read_file(place where, const char *path);
/* As UTF-8, without a byte-order mark. */
byte_string run_read_text(place where, const char *path);

bool run_has_extension(const char *path, const char *extension);

/* The index of `word` among the words of `list`, which spaces separate, or -1. */
int run_word_index(const char *list, const char *word);

#endif
