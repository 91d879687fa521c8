/* Numbers as text, as values and as little-endian bytes. */
#ifndef CLI_RUN_SCALAR_H
#define CLI_RUN_SCALAR_H

#include "run/support.h"

typedef struct scalar_type {
    char kind;    /* 'i', 'u' or 'f'; 0 for no type. */
    uint8_t size; /* In bytes. */
} scalar_type;

/* A literal before it has a type. */
typedef struct number {
    bool is_integer, is_negative;
    uint64_t integer; /* Two's complement. */
    double real;      /* Set for an integer too. */
} number;

/* Decimal, 0x hexadecimal, or whatever else strtod takes. */
bool number_parse(const char *text, number *result);

/* From "i8" to "u64", "f16", "f32" and "f64". */
scalar_type scalar_type_named(const char *name);

uint64_t scalar_load(scalar_type type, const uint8_t *bytes);
void scalar_store(scalar_type type, uint8_t *bytes, uint64_t bits);

/* Keeps the type's bits, and extends its sign. */
uint64_t scalar_wrap(scalar_type type, uint64_t bits);
double scalar_value(scalar_type type, uint64_t bits);
uint64_t scalar_from_real(scalar_type float_type, double value);

/* The shortest text that reads back as the same value. */
typedef struct scalar_text {
    char text[32];
} scalar_text;

scalar_text scalar_print(scalar_type type, uint64_t bits);

#endif
