/* Splits text into tokens. A reader can go back to any token that it has kept. */
#ifndef IR_TEXT_LEXER_H
#define IR_TEXT_LEXER_H

#include "base/array.h"

typedef enum ir_token_kind {
    IR_TOKEN_END,
    IR_TOKEN_WORD, /* Numbers too. */
    IR_TOKEN_STRING,
    IR_TOKEN_LOCAL,  /* %name */
    IR_TOKEN_GLOBAL, /* @name */
    IR_TOKEN_LABEL,  /* ^name */
    IR_TOKEN_MARK,   /* Punctuation */
    IR_TOKEN_BAD
} ir_token_kind;

typedef struct ir_token {
    uint32_t start, length;
    ir_token_kind kind;
    bool starts_line;
} ir_token;

typedef struct ir_lexer {
    ir_context *context;
    const char *text;
    uint32_t size;
    ir_token token; /* The current one. */
} ir_lexer;

/* Stands at the first token. */
ir_lexer ir_lexer_create(ir_context *context, const char *text, uint32_t size);

/* The token after `token`. This alone never fails. */
ir_token ir_token_after(const ir_lexer *lexer, ir_token token);

/* Gives the current token and moves on. */
ir_token ir_take(ir_lexer *lexer);

bool ir_token_is(const ir_lexer *lexer, ir_token token, const char *text);
bool ir_sees(const ir_lexer *lexer, const char *text);
bool ir_accept(ir_lexer *lexer, const char *text);
void ir_expect(ir_lexer *lexer, const char *text);

/* Whether the current line, or the braces that it stands in, have more tokens. */
bool ir_line_goes_on(const ir_lexer *lexer);

/* Skips to the next comma or unmatched closing bracket. With `in_line`, also to attributes or the end of the line. */
void ir_skip_item(ir_lexer *lexer, bool in_line);

/* Appends a string or an identifier as SPIR-V packs it. A name's sigil and suffix are left out. */
void ir_pack_token(const ir_lexer *lexer, ir_token token, ir_words *words);

_Noreturn void ir_fail_at(const ir_lexer *lexer, shale_status status, uint32_t offset, const char *format, ...)
    IR_PRINTF(4, 5);
/* "`token`: problem" */
_Noreturn void ir_refuse(const ir_lexer *lexer, ir_token token, const char *problem);
/* "expected `wanted`, found the current token" */
_Noreturn void ir_unexpected(const ir_lexer *lexer, const char *wanted);

#endif
