/* Matches `check` lines against printed IR, token by token. */
#include "file_tests.h"

#include "text/lexer.h"

#include <string.h>

typedef struct word {
    const char *text;
    uint32_t length;
} word;

typedef IR_ARRAY(word) words;

typedef struct variable {
    word name, value;
} variable;

typedef struct matcher {
    ir_context *context;
    IR_ARRAY(words) lines;
    IR_ARRAY(variable) variables;
} matcher;

static bool same(word a, word b)
{
    return a.length == b.length && !memcmp(a.text, b.text, a.length);
}

/* The lexer does not know `$`, so it is joined to the token that follows. */
static words split(ir_context *context, const char *text, size_t length)
{
    words line = {0};
    ir_lexer lexer = ir_lexer_create(context, text, (uint32_t)length);
    for (ir_token token = lexer.token; token.kind != IR_TOKEN_END; token = ir_token_after(&lexer, token)) {
        uint32_t start = token.start;
        if (text[start] == '$')
            token = ir_token_after(&lexer, token);
        IR_PUSH(context, &line, (word){text + start, token.start + token.length - start});
    }
    return line;
}

static bool match_word(matcher *m, word wanted, word found)
{
    if (*wanted.text != '$')
        return same(wanted, found);
    for (uint32_t i = 0; i < m->variables.count; i++)
        if (same(m->variables.items[i].name, wanted))
            return same(m->variables.items[i].value, found);
    if (!same(wanted, (word){"$_", 2}))
        IR_PUSH(m->context, &m->variables, (variable){wanted, found});
    return true;
}

/* Whether the pattern from `next` on matches at `at`, or with `may_skip` further right. Binds only on success. */
static bool match_from(matcher *m, const words *pattern, uint32_t next, const words *line, uint32_t at, bool may_skip)
{
    if (next == pattern->count)
        return true;
    if (same(pattern->items[next], (word){"...", 3}))
        return match_from(m, pattern, next + 1, line, at, true);
    uint32_t bound = m->variables.count;
    for (; at < line->count; at++) {
        if (match_word(m, pattern->items[next], line->items[at]) &&
            match_from(m, pattern, next + 1, line, at + 1, false))
            return true;
        m->variables.count = bound;
        if (!may_skip)
            break;
    }
    return false;
}

/* The first line from `first` up to `end` that matches, or else `end`. */
static uint32_t find(matcher *m, const directive *check, uint32_t first, uint32_t end)
{
    words pattern = split(m->context, check->text, strlen(check->text));
    while (first < end && !match_from(m, &pattern, 0, &m->lines.items[first], 0, true))
        first++;
    return first;
}

static void check_absent(matcher *m, const directive *from, const directive *to, uint32_t first, uint32_t end)
{
    for (; from < to; from++)
        if (from->kind == CHECK_NOT && find(m, from, first, end) < end)
            TEST_FAIL(m->context, "line %u: found what must not be there: %s", from->line, from->text);
}

void match_checks(ir_context *context, const directives *all, const char *output)
{
    matcher m = {.context = context};
    for (const char *end = NULL; (end = strchr(output, '\n')) != NULL; output = end + 1) {
        words line = split(context, output, (size_t)(end - output));
        if (line.count)
            IR_PUSH(context, &m.lines, line);
    }
    uint32_t first = 0;
    const directive *previous = all->items;
    for (const directive *check = all->items; check < all->items + all->count; check++) {
        if (check->kind != CHECK && check->kind != CHECK_NEXT)
            continue;
        uint32_t end = check->kind == CHECK ? m.lines.count : IR_MIN(first + 1, m.lines.count);
        uint32_t found = find(&m, check, first, end);
        if (found == end)
            TEST_FAIL(context, "line %u: not found: %s", check->line, check->text);
        check_absent(&m, previous, check, first, found);
        previous = check;
        first = found + 1;
    }
    check_absent(&m, previous, all->items + all->count, first, m.lines.count);
}
