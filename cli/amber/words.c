#include "amber/words.h"

#include <string.h>

#define SPACES " \t\r\f\v"

static void skip_spaces(words *w)
{
    for (;;) {
        w->at += strspn(w->at, SPACES);
        if (*w->at == '#')
            w->at += strcspn(w->at, "\n");
        size_t joint = *w->at == '\\' ? 1 + strspn(w->at + 1, SPACES) : 0;
        if (!joint || w->at[joint] != '\n')
            return;
        w->at += joint + 1;
        w->line++;
    }
}

static void advance(words *w)
{
    w->last_line = w->next.line;
    skip_spaces(w);
    w->at_end = !*w->at;
    w->next = (word){"", w->line, w->at_end || *w->at == '\n'};
    if (*w->at == '\n') {
        w->at++;
        w->line++;
    } else if (*w->at == '"') {
        size_t length = strcspn(++w->at, "\"\n");
        if (w->at[length] != '"')
            run_fail((place){w->path, w->line, false}, "the string has no closing quote");
        w->next.text = run_copy(w->at, length);
        w->at += length + 1;
    } else if (!w->at_end) {
        size_t length = 1 + strcspn(w->at + 1, SPACES "\n#\\");
        w->next.text = run_copy(w->at, length);
        w->at += length;
    }
}

words words_open(const char *path, byte_string text)
{
    words w = {.path = path, .at = (const char *)text.data, .line = 1};
    if (strlen(w.at) != text.size)
        run_fail((place){.name = path}, "not a text file: byte %zu is zero", strlen(w.at));
    advance(&w);
    return w;
}

place words_place(const words *w)
{
    return (place){w->path, w->last_line, false};
}

bool words_next_line(words *w)
{
    while (w->next.ends_line && !w->at_end)
        advance(w);
    return !w->at_end;
}

void words_skip_line(words *w)
{
    while (!w->next.ends_line)
        advance(w);
}

void words_fail_expecting(const words *w, const char *what)
{
    const char *found = w->next.ends_line ? "the end of the line" : run_format("'%s'", w->next.text);
    run_fail((place){w->path, w->next.line, false}, "expected %s, found %s", what,
             w->at_end ? "the end of the file" : found);
}

void words_end_line(words *w)
{
    if (!w->next.ends_line)
        words_fail_expecting(w, "the end of the line");
}

bool words_end_block(words *w, const char *what)
{
    if (!words_next_line(w))
        words_fail_expecting(w, run_format("the END of %s", what));
    return words_accept(w, "END");
}

bool words_accept(words *w, const char *text)
{
    if (strcmp(w->next.text, text) != 0)
        return false;
    advance(w);
    return true;
}

void words_expect(words *w, const char *text)
{
    if (!words_accept(w, text))
        words_fail_expecting(w, text);
}

const char *words_take(words *w, const char *what)
{
    if (w->next.ends_line)
        words_fail_expecting(w, what);
    const char *text = w->next.text;
    advance(w);
    return text;
}

int words_choice(words *w, const char *choices)
{
    int index = run_word_index(choices, w->next.text);
    if (index < 0)
        words_fail_expecting(w, run_format("one of: %s", choices));
    advance(w);
    return index;
}

bool words_has_number(const words *w)
{
    number n;
    return number_parse(w->next.text, &n);
}

number words_number(words *w)
{
    number n;
    if (!number_parse(w->next.text, &n))
        words_fail_expecting(w, "a number");
    advance(w);
    return n;
}

uint32_t words_count(words *w)
{
    number n;
    if (!number_parse(w->next.text, &n) || !n.is_integer || n.integer > UINT32_MAX)
        words_fail_expecting(w, "an integer from 0 to 4294967295");
    advance(w);
    return (uint32_t)n.integer;
}

byte_string words_source(words *w, bool (*is_end)(const char *line))
{
    words_end_line(w);
    const char *start = w->at;
    for (; *w->at && !is_end(w->at + strspn(w->at, SPACES)); w->line++) {
        w->at += strcspn(w->at, "\n");
        w->at += *w->at == '\n';
    }
    size_t size = (size_t)(w->at - start);
    advance(w);
    return (byte_string){run_copy(start, size), size};
}
