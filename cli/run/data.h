/* The numbers that `shale run` gives to a shader and takes from it: typed lists and files. */
#ifndef CLI_RUN_DATA_H
#define CLI_RUN_DATA_H

#include "run/arrays.h"
#include "shale/image.h"

/* Where a typed list wants the device address of another buffer. */
typedef struct address_use {
    size_t offset;
    const char *slot;
} address_use;

typedef struct data {
    array numbers; /* Raw bytes have no type, and only .npy and PNG files have a shape. */
    bool is_picture;
    address_use *addresses;
    size_t address_count;
} data;

/* Takes "TYPE:" from the front of `*text`, if it is there. */
scalar_type take_type_prefix(const char **text);

/* A typed list, or a file by its extension. */
data data_read(place argument, const char *source);

/* Turns a picture into level 0 of an image of the same size, and back. */
void image_from_picture(const shale_image *image, const array *picture);
array picture_from_image(const shale_image *image);

/* As a typed list, on a line of standard output. */
void array_print(const array *a);

#endif
