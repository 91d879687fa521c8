#include "files.h"

#include "interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STREAM_BUFFER_SIZE = 64 * 1024, MOST_LINKS = 40 };

/* A device that never ends, or a huge file, would otherwise take all memory. */
static const size_t largest_input = (size_t)1 << 31;

static bool is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *cli_input_name(const char *path)
{
    return is_standard_stream(path) ? "<stdin>" : path;
}

const char *cli_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool cli_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcasecmp(text + length - strlen(suffix), suffix) == 0;
}

shale_format cli_format_of(const char *path)
{
    if (cli_ends_with(path, ".spv"))
        return SHALE_FORMAT_SPIRV;
    if (cli_ends_with(path, ".ir"))
        return SHALE_FORMAT_TEXT;
    if (cli_ends_with(path, ".irb"))
        return SHALE_FORMAT_BINARY;
    if (cli_ends_with(path, ".tgsi"))
        return SHALE_FORMAT_TGSI;
    return cli_ends_with(path, ".dot") ? SHALE_FORMAT_DOT : SHALE_FORMAT_DEFAULT;
}

/* ---- Reading. From here on, an `int` result is 0 or an errno value. */

static int read_all(int file, cli_bytes *bytes)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return errno;
    if (S_ISREG(status.st_mode) && (uintmax_t)status.st_size > largest_input)
        return EFBIG;
    size_t expected = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    size_t capacity = 0;
    for (;;) {
        if (bytes->size == capacity) {
            if (!expected && capacity >= largest_input)
                return EFBIG;
            capacity = capacity ? 2 * capacity : expected ? expected + 1 : STREAM_BUFFER_SIZE;
            char *larger = realloc(bytes->data, capacity);
            if (!larger)
                return ENOMEM;
            bytes->data = larger;
        }
        ssize_t count = read(file, bytes->data + bytes->size, capacity - bytes->size);
        if (count < 0 && errno != EINTR)
            return errno;
        bytes->size += count > 0 ? (size_t)count : 0;
        /* There was room for one byte more, so reaching the known size is the end without asking again. */
        if (count == 0 || (expected && bytes->size == expected)) {
            bytes->data[bytes->size] = 0;
            return 0;
        }
    }
}

bool cli_read_file(cli_messages *messages, const char *path, cli_bytes *bytes)
{
    *bytes = (cli_bytes){0};
    int file = is_standard_stream(path) ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    int error = file < 0 ? errno : read_all(file, bytes);
    if (file >= 0 && !is_standard_stream(path))
        close(file);
    if (!error)
        return true;
    free(bytes->data);
    *bytes = (cli_bytes){0};
    return cli_error(messages, cli_input_name(path), "cannot read: %s", strerror(error));
}

static bool begins_with(const cli_bytes *bytes, const char *mark, size_t size)
{
    return bytes->size >= size && memcmp(bytes->data, mark, size) == 0;
}

bool cli_decode_text(cli_messages *messages, const char *path, cli_bytes *bytes)
{
    if (begins_with(bytes, "\xEF\xBB\xBF", 3)) {
        bytes->size -= 3;
        memmove(bytes->data, bytes->data + 3, bytes->size + 1);
        return true;
    }
    bool is_utf32 = begins_with(bytes, "\xFF\xFE\0\0", 4) || begins_with(bytes, "\0\0\xFE\xFF", 4);
    if (!is_utf32 && !begins_with(bytes, "\xFF\xFE", 2) && !begins_with(bytes, "\xFE\xFF", 2))
        return true;

    const char *encoding = is_utf32 ? "UTF-32" : "UTF-16";
    cli_bytes in = *bytes;
    cli_bytes out = {.data = cli_resize(NULL, in.size, 2), .size = 2 * in.size - 1};
    char *text = out.data;
    iconv_t converter = iconv_open("UTF-8", encoding);
    bool can_convert = (intptr_t)converter != -1;
    bool done = can_convert && iconv(converter, &in.data, &in.size, &out.data, &out.size) != (size_t)-1;
    if (can_convert)
        iconv_close(converter);
    if (!done)
        cli_error(messages, cli_input_name(path), "it begins as %s text, but cannot be read so from byte %zu on",
                  encoding, bytes->size - in.size);
    *out.data = 0;
    free(bytes->data);
    *bytes = done ? (cli_bytes){.data = text, .size = (size_t)(out.data - text)} : (cli_bytes){0};
    if (!done)
        free(text);
    return done;
}

bool cli_check_text(cli_messages *messages, const char *path, const cli_bytes *bytes)
{
    size_t length = strlen(bytes->data);
    return length == bytes->size || cli_error(messages, path, "this is not text: byte %zu is zero%s", length,
                                              length < 2 ? "; UTF-16 needs a byte-order mark" : "");
}

/* ---- Writing */

static int write_all(int file, const char *data, size_t size)
{
    while (size) {
        ssize_t count = write(file, data, size);
        if (count < 0 && errno != EINTR)
            return errno;
        if (count > 0) {
            data += count;
            size -= (size_t)count;
        }
    }
    return 0;
}

static int write_and_close(int file, const void *data, size_t size)
{
    int error = write_all(file, data, size);
    return close(file) != 0 && !error ? errno : error;
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* A regular file that is to be made or replaced. */
typedef struct replacement {
    char *path; /* NULL if the output is no such file. */
    char *temporary;
    bool exists;
    mode_t mode;
} replacement;

static int write_temporary(replacement *r, const cli_output *output)
{
    static atomic_uint serial;
    static _Thread_local long process;
    if (!process)
        process = getpid();
    if (r->exists && !(r->mode & S_IWUSR) && access(r->path, W_OK) != 0)
        return errno;

    for (;;) {
        char *name = cli_format("%.*s.shale-%ld-%u.tmp", folder_length(r->path), r->path, process,
                                atomic_fetch_add(&serial, 1U));
        int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, r->exists ? 0600 : 0666);
        if (file >= 0) {
            r->temporary = name;
            /* Some file systems have no modes, and that is no reason to fail. */
            if (r->exists)
                fchmod(file, r->mode & 0777);
            return write_and_close(file, output->data, output->size);
        }
        int error = errno;
        free(name);
        if (error != EEXIST)
            return error;
    }
}

/* Such a link stands for a file that is already open, like /dev/stdout. */
static bool is_descriptor_link(const char *path)
{
    return strncmp(path, "/proc/", strlen("/proc/")) == 0 || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

/* Follows links. What cannot be replaced, such as a pipe, is written at once. */
static int find_replacement(const char *path, int links_left, const cli_output *output, replacement *r)
{
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return errno;
    if (!exists || S_ISREG(old.st_mode)) {
        *r = (replacement){.path = cli_checked(strdup(path)), .exists = exists, .mode = exists ? old.st_mode : 0};
        return 0;
    }
    if (!S_ISLNK(old.st_mode) || is_descriptor_link(path)) {
        int file = open(path, O_WRONLY | O_CLOEXEC | (S_ISLNK(old.st_mode) ? O_APPEND : 0));
        return file < 0 ? errno : write_and_close(file, output->data, output->size);
    }

    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    if (length <= 0 || !links_left)
        return length < 0 ? errno : ELOOP;
    char *next = cli_format("%.*s%.*s", target[0] == '/' ? 0 : folder_length(path), path, (int)length, target);
    int error = find_replacement(next, links_left - 1, output, r);
    free(next);
    return error;
}

/* Nothing is renamed until all is written. `last` becomes the place of the one that failed. */
static int replace_files(replacement *files, const cli_output *outputs, size_t count, size_t *last)
{
    int error = 0;
    cli_hold_interrupts();
    for (size_t i = 0; !error && i < count; *last = i++)
        error = files[i].path ? write_temporary(&files[i], &outputs[i]) : 0;
    for (size_t i = 0; i < count; i++) {
        if (!error && files[i].temporary && rename(files[i].temporary, files[i].path) != 0) {
            error = errno;
            *last = i;
        }
        if (error && files[i].temporary)
            unlink(files[i].temporary);
    }
    cli_release_interrupts();
    return error;
}

bool cli_write_files(cli_messages *messages, const cli_output *outputs, size_t count)
{
    replacement *files = cli_checked(calloc(count, sizeof *files));
    int error = 0;
    size_t last = 0;
    for (size_t i = 0; !error && i < count; last = i++)
        if (is_standard_stream(outputs[i].path))
            error = fflush(stdout) != 0 ? errno : write_all(STDOUT_FILENO, outputs[i].data, outputs[i].size);
        else
            error = find_replacement(outputs[i].path, MOST_LINKS, &outputs[i], &files[i]);
    error = error ? error : replace_files(files, outputs, count, &last);
    for (size_t i = 0; i < count; i++) {
        free(files[i].path);
        free(files[i].temporary);
    }
    free(files);
    const char *path = is_standard_stream(outputs[last].path) ? "<stdout>" : outputs[last].path;
    return !error || cli_error(messages, path, "cannot write: %s", strerror(error));
}

bool cli_write_file(cli_messages *messages, const char *path, const void *data, size_t size)
{
    return cli_write_files(messages, &(cli_output){path, data, size}, 1);
}
