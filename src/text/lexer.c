#include "text/lexer.h"

#include "text/number.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_QUOTE = 40 };

static const char byte_order_mark[] = "\xEF\xBB\xBF";

static char byte_at(const ir_lexer *lexer, uint32_t at)
{
    if (at >= lexer->size)
        return '\0';
    return lexer->text[at];
}

static uint32_t first_offset(const ir_lexer *lexer)
{
    return lexer->size >= 3 && !memcmp(lexer->text, byte_order_mark, 3) ? 3 : 0;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word_byte(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '.';
}

static uint32_t end_of_word(const ir_lexer *lexer, uint32_t at)
{
    while (is_word_byte(byte_at(lexer, at)))
        at++;
    return at;
}

/* 0 if it does not end on its line. */
static uint32_t end_of_string(const ir_lexer *lexer, uint32_t at)
{
    for (at++; at < lexer->size && lexer->text[at] != '\n'; at++) {
        if (lexer->text[at] == '"')
            return at + 1;
        at += lexer->text[at] == '\\' && byte_at(lexer, at + 1) != '\n';
    }
    return 0;
}

static uint32_t end_of_token(const ir_lexer *lexer, uint32_t at, ir_token_kind *kind)
{
    char c = lexer->text[at];
    char next = byte_at(lexer, at + 1);
    if (is_word_byte(c) || (c == '-' && is_word_byte(next))) {
        uint32_t end = end_of_word(lexer, at + 1);
        char sign = byte_at(lexer, end);
        bool has_exponent = (is_digit(c) || c == '-') && (lexer->text[end - 1] | 0x20) == 'e';
        *kind = IR_TOKEN_WORD;
        return has_exponent && (sign == '-' || sign == '+') ? end_of_word(lexer, end + 1) : end;
    }
    if (c == '"') {
        *kind = IR_TOKEN_STRING;
        return end_of_string(lexer, at);
    }
    if ((c == '%' || c == '@' || c == '^') && (next == '"' || is_word_byte(next))) {
        uint32_t end = next == '"' ? end_of_string(lexer, at + 1) : at + 1;
        *kind = c == '%' ? IR_TOKEN_LOCAL : c == '@' ? IR_TOKEN_GLOBAL : IR_TOKEN_LABEL;
        return end ? end_of_word(lexer, end) : 0;
    }
    *kind = IR_TOKEN_MARK;
    if (c == '-' && next == '>')
        return at + 2;
    return c && strchr("()[]{}<>,:=#|", c) ? at + 1 : 0;
}

ir_token ir_token_after(const ir_lexer *lexer, ir_token token)
{
    uint32_t at = token.start + token.length;
    bool starts_line = !token.length;
    for (bool in_comment = false; at < lexer->size; at++) {
        char c = lexer->text[at];
        in_comment = c == ';' || (in_comment && c != '\n');
        starts_line |= c == '\n';
        if (!in_comment && c != ' ' && c != '\n' && c != '\t' && c != '\r')
            break;
    }
    if (at == lexer->size)
        return (ir_token){at, 0, IR_TOKEN_END, true};
    ir_token_kind kind = IR_TOKEN_BAD;
    uint32_t end = end_of_token(lexer, at, &kind);
    return end ? (ir_token){at, end - at, kind, starts_line} : (ir_token){at, 1, IR_TOKEN_BAD, starts_line};
}

ir_lexer ir_lexer_create(ir_context *context, const char *text, uint32_t size)
{
    ir_lexer lexer = {.context = context, .text = text, .size = size};
    lexer.token = ir_token_after(&lexer, (ir_token){.start = first_offset(&lexer)});
    return lexer;
}

ir_token ir_take(ir_lexer *lexer)
{
    ir_token token = lexer->token;
    if (token.kind == IR_TOKEN_BAD) {
        char c = lexer->text[token.start];
        bool is_string = c == '"' || (strchr("%@^", c) && byte_at(lexer, token.start + 1) == '"');
        ir_refuse(lexer, token,
                  is_string ? "the string does not end on its line" : "this character has no meaning here");
    }
    lexer->token = ir_token_after(lexer, token);
    return token;
}

bool ir_token_is(const ir_lexer *lexer, ir_token token, const char *text)
{
    return token.length && lexer->text[token.start] == *text && strlen(text) == token.length &&
           !memcmp(lexer->text + token.start, text, token.length);
}

bool ir_sees(const ir_lexer *lexer, const char *text)
{
    return ir_token_is(lexer, lexer->token, text);
}

bool ir_accept(ir_lexer *lexer, const char *text)
{
    bool is_there = ir_sees(lexer, text);
    if (is_there)
        ir_take(lexer);
    return is_there;
}

void ir_expect(ir_lexer *lexer, const char *text)
{
    if (ir_accept(lexer, text))
        return;
    char wanted[LONGEST_QUOTE];
    (void)snprintf(wanted, sizeof wanted, "`%s`", text);
    ir_unexpected(lexer, wanted);
}

bool ir_line_goes_on(const ir_lexer *lexer)
{
    return !lexer->token.starts_line && !ir_sees(lexer, "}");
}

void ir_skip_item(ir_lexer *lexer, bool in_line)
{
    for (uint32_t depth = 0, taken = 0; lexer->token.kind != IR_TOKEN_END; ir_take(lexer), taken++) {
        int c = lexer->token.kind == IR_TOKEN_MARK ? lexer->text[lexer->token.start] : 0;
        bool closes = c == ')' || c == ']' || c == '>' || c == '}';
        if (!depth && (closes || c == ',' || (in_line && (c == '[' || (taken && lexer->token.starts_line)))))
            return;
        depth += c == '(' || c == '[' || c == '<' || c == '{';
        depth -= closes;
    }
}

/* Reads the escape whose backslash is at `*at`, and leaves `*at` on its last byte. */
static uint32_t read_escape(const ir_lexer *lexer, uint32_t *at)
{
    char c = lexer->text[++*at];
    if (c == '"' || c == '\\' || c == 'n' || c == 't')
        return c == 'n' ? '\n' : c == 't' ? '\t' : (uint32_t)c;
    const char digits[] = {'0', 'x', byte_at(lexer, *at + 1), byte_at(lexer, *at + 2)};
    uint64_t value = 0;
    if (c != 'x' || !ir_parse_unsigned(digits, sizeof digits, &value))
        ir_fail_at(lexer, SHALE_ERROR_INVALID, *at - 1, "the escapes are \\\", \\\\, \\n, \\t and \\xNN");
    *at += 2;
    return (uint32_t)value;
}

void ir_pack_token(const ir_lexer *lexer, ir_token token, ir_words *words)
{
    uint32_t at = token.start + (token.kind != IR_TOKEN_WORD && token.kind != IR_TOKEN_STRING);
    bool is_quoted = lexer->text[at] == '"';
    bool has_zero = false;
    uint32_t count = 0;
    for (at += is_quoted; at < token.start + token.length && lexer->text[at] != (is_quoted ? '"' : '.'); at++) {
        if (count % 4 == 0 && has_zero)
            ir_refuse(lexer, token, "the text goes on past a zero byte");
        uint32_t byte = lexer->text[at] == '\\' ? read_escape(lexer, &at) : (unsigned char)lexer->text[at];
        if (count % 4 == 0)
            ir_push(lexer->context, words, 0);
        words->items[words->count - 1] |= byte << count++ % 4 * 8;
        has_zero |= !byte;
    }
    if (count % 4 == 0 && !has_zero)
        ir_push(lexer->context, words, 0);
}

void ir_fail_at(const ir_lexer *lexer, shale_status status, uint32_t offset, const char *format, ...)
{
    uint32_t line = 1;
    uint32_t column = 1;
    for (uint32_t at = first_offset(lexer); at < offset; at++) {
        bool continues_character = (lexer->text[at] & 0xC0) == 0x80;
        line += lexer->text[at] == '\n';
        column = lexer->text[at] == '\n' ? 1 : column + !continues_character;
    }
    char message[IR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *c = message; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    ir_fail(lexer->context, status, offset, "line %u, column %u: %s", line, column, message);
}

void ir_refuse(const ir_lexer *lexer, ir_token token, const char *problem)
{
    ir_fail_at(lexer, SHALE_ERROR_INVALID, token.start, "`%.*s`: %s", (int)IR_MIN(token.length, LONGEST_QUOTE),
               lexer->text + token.start, problem);
}

void ir_unexpected(const ir_lexer *lexer, const char *wanted)
{
    ir_token token = lexer->token;
    if (token.kind == IR_TOKEN_END)
        ir_fail_at(lexer, SHALE_ERROR_INVALID, token.start, "expected %s, found the end of the text", wanted);
    ir_fail_at(lexer, SHALE_ERROR_INVALID, token.start, "expected %s, found `%.*s`", wanted,
               (int)IR_MIN(token.length, LONGEST_QUOTE), lexer->text + token.start);
}
