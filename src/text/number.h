/* Scalars as text, whatever the locale. A float in hexadecimal is its bits. */
#ifndef IR_TEXT_NUMBER_H
#define IR_TEXT_NUMBER_H

#include "ir/module.h"

enum { IR_NUMBER_SIZE = 40 };

/* The shortest text that parses back to the same bits. `type` is a scalar type. */
void ir_format_number(const ir_module *m, ir_id type, uint64_t bits, char text[IR_NUMBER_SIZE]);

/* Gives NULL, or what is wrong. */
const char *ir_parse_number(const ir_module *m, ir_id type, const char *text, size_t length, uint64_t *bits);

/* Decimal or hexadecimal, without a sign. */
bool ir_parse_unsigned(const char *text, size_t length, uint64_t *value);

/* What a number is where nothing gives it a type: a bool, or one of the 32-bit types. */
typedef enum ir_spelling { IR_SPELLED_BOOL, IR_SPELLED_UNSIGNED, IR_SPELLED_SIGNED, IR_SPELLED_FLOAT } ir_spelling;
ir_spelling ir_spelling_of(const char *text, size_t length);

#endif
