#include "run/support.h"

#include "messages.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef union block {
    union block *previous;
    max_align_t alignment;
} block;

static block *last_block;

void run_report(place where, const char *kind, const char *format, va_list arguments)
{
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
    fflush(stdout);
    cli_put_escaped(stderr, where.name ? where.name : "shale");
    if (where.line)
        fprintf(stderr, ":%zu", where.line);
    cli_put_severity(stderr, kind);
    for (char *line = message, *end; line; line = end ? end + 1 : NULL) {
        end = strchr(line, '\n');
        if (end)
            *end = 0;
        cli_put_escaped(stderr, line);
        fputs(end ? "\n  " : "\n", stderr);
    }
}

void run_warn(place where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    run_report(where, "warning", format, arguments);
    va_end(arguments);
}

void run_fail(place where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    run_report(where, "error", format, arguments);
    va_end(arguments);
    exit(where.is_argument ? CLI_WRONG_USAGE : CLI_REFUSED);
}

void *run_allocate(size_t count, size_t size)
{
    /* Far more than the interpreter can work through, and little enough that asking for it is harmless. */
    const size_t largest = (size_t)2 << 30;
    block *b = size && count > largest / size ? NULL : calloc(1, sizeof(block) + count * size + 1);
    if (!b)
        run_fail((place){0}, "no memory for %zu items of %zu bytes (a buffer may have up to 2 GiB)", count, size);
    b->previous = last_block;
    last_block = b;
    return b + 1;
}

void *run_copy(const void *data, size_t size)
{
    void *copy = run_allocate(size, 1);
    return size ? memcpy(copy, data, size) : copy;
}

char *run_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = run_allocate(length, 1);
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void run_release(void)
{
    while (last_block) {
        block *previous = last_block->previous;
        free(last_block);
        last_block = previous;
    }
}

void *run_grow(void *items, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if (count & (count - 1))
        return items;
    void *larger = run_allocate(count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

bool run_try_read_file(const char *path, byte_string *content)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    size_t capacity = 4096;
    *content = (byte_string){run_allocate(capacity, 1), 0};
    while ((content->size += fread(content->data + content->size, 1, capacity - content->size, file)) == capacity) {
        content->data = run_grow(content->data, capacity, 1);
        capacity *= 2;
    }
    int error = ferror(file) ? errno : 0;
    fclose(file);
    errno = error;
    return !error;
}

byte_string run_read_file(place where, const char *path)
{
    byte_string content;
    if (!run_try_read_file(path, &content))
        run_fail(where, "cannot read %s: %s", path, strerror(errno));
    return content;
}

bool run_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

int run_word_index(const char *list, const char *word)
{
    for (int index = 0; *list; index++) {
        size_t length = strcspn(list, " ");
        if (strncmp(list, word, length) == 0 && !word[length])
            return index;
        list += length + (list[length] == ' ');
    }
    return -1;
}
