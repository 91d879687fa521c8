/* Messages for people, and memory for the command. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include <stdbool.h>
#include <stdio.h>

#if defined(__GNUC__)
#define CLI_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define CLI_PRINTF(format_at, first_at)
#endif

enum { CLI_DONE = 0, CLI_REFUSED = 1, CLI_WRONG_USAGE = 2 };

/* Messages held back, so that threads do not decide their order. All zeros is empty; NULL means standard error. */
typedef struct cli_messages {
    FILE *stream;
    char *text;
    size_t size;
} cli_messages;

FILE *cli_message_stream(cli_messages *messages);
/* Writes them to standard error, and frees them. */
void cli_flush_messages(cli_messages *messages);
void cli_drop_messages(cli_messages *messages);

/* Whether standard error is a terminal that can redraw a line. */
bool cli_has_terminal(void);

typedef enum cli_color { CLI_RED = 31, CLI_GREEN = 32, CLI_MAGENTA = 35, CLI_CYAN = 36 } cli_color;

/* For text that ends up on standard error. It is plain unless that is a terminal and $NO_COLOR is empty. */
void cli_put_colored(FILE *stream, cli_color color, const char *text);
/* Writes ": error: ", or the same for "warning" or "note". */
void cli_put_severity(FILE *stream, const char *severity);

/* Writes "PLACE: error: ...". Gives false. */
bool cli_error(cli_messages *messages, const char *place, const char *format, ...) CLI_PRINTF(3, 4);

/* Writes a user's text with control characters and broken UTF-8 as \xNN. Gives its width; a NULL stream only measures.
 */
size_t cli_put_escaped(FILE *stream, const char *text);
/* The bytes of the printable UTF-8 character at `text`, or 0 if there is none. */
size_t cli_printable_length(const char *text);

/* These end the program when there is no memory. */
void *cli_checked(void *allocated);
void *cli_resize(void *block, size_t count, size_t size);
/* Closes a stream from open_memstream. */
void cli_close_text(FILE *stream);
char *cli_format(const char *format, ...) CLI_PRINTF(1, 2);

#endif
