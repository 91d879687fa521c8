/* Splits a script into words. `#` starts a comment, and a backslash joins lines. */
#ifndef CLI_AMBER_WORDS_H
#define CLI_AMBER_WORDS_H

#include "run/scalar.h"

typedef struct word {
    const char *text; /* "" at the end of a line, and of the file. */
    size_t line;
    bool ends_line;
} word;

typedef struct words {
    const char *path;
    const char *at; /* Just past `next`. */
    size_t line;    /* Of `at`. */
    word next;
    bool at_end;
    size_t last_line; /* Of the word taken last. */
} words;

/* A copy of the struct is a bookmark. */
words words_open(const char *path, byte_string text);
place words_place(const words *w);

/* Skips empty lines; false at the end of the file. */
bool words_next_line(words *w);
void words_skip_line(words *w);
void words_end_line(words *w);

/* Skips empty lines, then takes END if it comes. Fails at the end of the file. */
bool words_end_block(words *w, const char *what);

bool words_accept(words *w, const char *text);
void words_expect(words *w, const char *text);
_Noreturn void words_fail_expecting(const words *w, const char *what);

const char *words_take(words *w, const char *what);
/* Gives the word's index among `choices`, which spaces separate. */
int words_choice(words *w, const char *choices);
bool words_has_number(const words *w);
number words_number(words *w);
uint32_t words_count(words *w);

/* At the end of a line: takes the text as it is, up to the first line for which `is_end` holds. */
byte_string words_source(words *w, bool (*is_end)(const char *line));

#endif
