/* Whole files in and out. `-` is standard input or output. What fails has left a message. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "messages.h"
#include "shale/shale.h"

/* The caller frees `data`, which is followed by a zero byte. */
typedef struct cli_bytes {
    char *data;
    size_t size;
    bool is_compiled; /* Made from the source in a file. */
} cli_bytes;

bool cli_read_file(cli_messages *messages, const char *path, cli_bytes *bytes);

/* Drops a byte-order mark, and turns the UTF-16 or UTF-32 that it announces into UTF-8. A failure frees the bytes. */
bool cli_decode_text(cli_messages *messages, const char *path, cli_bytes *bytes);

/* Refuses a zero byte. */
bool cli_check_text(cli_messages *messages, const char *path, const cli_bytes *bytes);

/* A file is replaced in one step and keeps its mode, so a failure leaves it as it was. Links are followed. */
bool cli_write_file(cli_messages *messages, const char *path, const void *data, size_t size);

typedef struct cli_output {
    const char *path;
    const void *data;
    size_t size;
} cli_output;

/* The same for one or more files that belong together: neither a full disk nor an interrupt replaces only some. */
bool cli_write_files(cli_messages *messages, const cli_output *outputs, size_t count);

/* What messages call an input. */
const char *cli_input_name(const char *path);

/* What follows the last slash. */
const char *cli_file_name(const char *path);

/* In either case. */
bool cli_ends_with(const char *text, const char *suffix);

/* By extension; SHALE_FORMAT_DEFAULT if that does not say. */
shale_format cli_format_of(const char *path);

#endif
