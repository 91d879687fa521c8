#include "depfile.h"

#include "files.h"

#include <stdlib.h>
#include <string.h>

static void put_path(FILE *stream, const char *path)
{
    for (const char *at = path; *at; at++) {
        /* Backslashes stand for themselves, except before a space. */
        if (strchr(" #:", *at) || (*at == '\\' && at[strspn(at, "\\")] == ' '))
            fputc('\\', stream);
        if (*at == '$')
            fputc('$', stream);
        fputc(*at, stream);
    }
}

static bool can_name_all(const char *path, const cli_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        if (strpbrk(names->items[i], "\t\r\n"))
            return cli_error(NULL, path, "a depfile cannot name \"%s\", with its tab or line break", names->items[i]);
    return true;
}

bool cli_write_depfile(const char *path, const cli_names *outputs, const cli_names *inputs)
{
    if (!can_name_all(path, outputs) || !can_name_all(path, inputs))
        return false;
    cli_bytes text = {0};
    FILE *stream = cli_checked(open_memstream(&text.data, &text.size));
    for (size_t i = 0; i < outputs->count; i++) {
        put_path(stream, outputs->items[i]);
        fputc(i + 1 < outputs->count ? ' ' : ':', stream);
    }
    for (size_t i = 0; i < inputs->count; i++) {
        fputs(" \\\n  ", stream);
        put_path(stream, inputs->items[i]);
    }
    fputc('\n', stream);
    cli_close_text(stream);
    bool done = cli_write_file(NULL, path, text.data, text.size);
    free(text.data);
    return done;
}

void cli_parse_depfile(char *text, cli_names *inputs)
{
    for (size_t place = 0; *text && *text != '\n'; place++) {
        while (*text == ' ' || strncmp(text, "\\\n", 2) == 0)
            text += *text == ' ' ? 1 : 2;
        char *word = text;
        size_t length = 0;
        while (*text && *text != ' ' && *text != '\n') {
            text += (*text == '\\' && (text[1] == ' ' || text[1] == '#')) || strncmp(text, "$$", 2) == 0;
            word[length++] = *text++;
        }
        if (length && place >= 2)
            cli_add_name(inputs, word, length);
    }
}
