/* Arrays of numbers in other programs' files: NumPy's .npy, and PNG. */
#ifndef CLI_RUN_ARRAYS_H
#define CLI_RUN_ARRAYS_H

#include "run/scalar.h"

enum { ARRAY_MAX_RANK = 8 };

/* Little-endian, with the last index running fastest. */
typedef struct array {
    byte_string bytes;
    scalar_type type;
    size_t rank;
    size_t shape[ARRAY_MAX_RANK];
} array;

array npy_decode(place where, byte_string file);
byte_string npy_encode(const array *a);

/* A picture is height x width x RGBA, of u8 or u16. The values are those stored: no gamma is applied. */
array picture_decode(place where, byte_string file);
byte_string picture_encode(place where, const array *picture);

#endif
