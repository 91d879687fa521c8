#include "messages.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

FILE *cli_message_stream(cli_messages *messages)
{
    if (!messages)
        return stderr;
    if (!messages->stream)
        messages->stream = cli_checked(open_memstream(&messages->text, &messages->size));
    return messages->stream;
}

void cli_flush_messages(cli_messages *messages)
{
    if (messages->stream && fflush(messages->stream) == 0)
        fwrite(messages->text, 1, messages->size, stderr);
    cli_drop_messages(messages);
}

void cli_drop_messages(cli_messages *messages)
{
    if (messages->stream)
        fclose(messages->stream);
    free(messages->text);
    *messages = (cli_messages){0};
}

bool cli_has_terminal(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

void cli_put_colored(FILE *stream, cli_color color, const char *text)
{
    const char *refusal = getenv("NO_COLOR");
    if (!(refusal && *refusal) && cli_has_terminal())
        fprintf(stream, "\x1b[1;%dm%s\x1b[0m", (int)color, text);
    else
        fputs(text, stream);
}

void cli_put_severity(FILE *stream, const char *severity)
{
    fputs(": ", stream);
    cli_put_colored(stream, severity[0] == 'e' ? CLI_RED : severity[0] == 'w' ? CLI_MAGENTA : CLI_CYAN, severity);
    fputs(": ", stream);
}

bool cli_error(cli_messages *messages, const char *place, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    FILE *stream = cli_message_stream(messages);
    cli_put_escaped(stream, place);
    cli_put_severity(stream, "error");
    cli_put_escaped(stream, text);
    fputc('\n', stream);
    return false;
}

size_t cli_printable_length(const char *text)
{
    static const uint32_t least[] = {0, 0, 0xA0, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0xC0)
        return bytes[0] >= ' ' && bytes[0] <= '~';
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t code = bytes[0] & 0xFFU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    return code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

size_t cli_put_escaped(FILE *stream, const char *text)
{
    size_t characters = 0;
    while (*text) {
        const char *start = text;
        for (size_t length; (length = cli_printable_length(text)) != 0; text += length)
            characters++;
        if (stream)
            fwrite(start, 1, (size_t)(text - start), stream);
        if (*text) {
            if (stream)
                fprintf(stream, "\\x%02x", (unsigned char)*text);
            text++;
            characters += 4;
        }
    }
    return characters;
}

void *cli_checked(void *allocated)
{
    if (!allocated) {
        fputs("shale: error: out of memory\n", stderr);
        _Exit(CLI_REFUSED);
    }
    return allocated;
}

void *cli_resize(void *block, size_t count, size_t size)
{
    if (size && count > SIZE_MAX / size)
        return cli_checked(NULL);
    return cli_checked(realloc(block, count && size ? count * size : 1));
}

void cli_close_text(FILE *stream)
{
    bool failed = ferror(stream);
    if (fclose(stream) != 0 || failed)
        cli_checked(NULL);
}

char *cli_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = cli_resize(NULL, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}
