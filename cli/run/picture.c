/* PNG files, through libpng. Its simplified interface is avoided because it applies gamma to the data. */
#include "run/arrays.h"

#ifdef SHALE_HAVE_PNG

#include <png.h>
#include <string.h>

typedef struct stream {
    place where;
    byte_string file;
    size_t position;
} stream;

static void on_error(png_structp png, png_const_charp message)
{
    const stream *s = png_get_error_ptr(png);
    run_fail(s->where, "PNG: %s", message);
}

/* Warnings are about chunks that do not hold the pixels. */
static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

/* From the run's memory, which is released as a whole, since an error does not return here. */
static png_voidp allocate(png_structp png, png_alloc_size_t size)
{
    (void)png;
    return run_allocate(size, 1);
}

static void keep(png_structp png, png_voidp block)
{
    (void)png;
    (void)block;
}

static void read_bytes(png_structp png, png_bytep data, size_t size)
{
    stream *s = png_get_io_ptr(png);
    if (size > s->file.size - s->position)
        png_error(png, "the file is cut short");
    memcpy(data, s->file.data + s->position, size);
    s->position += size;
}

static void write_bytes(png_structp png, png_bytep data, size_t size)
{
    stream *s = png_get_io_ptr(png);
    for (size_t i = 0; i < size; i++)
        *RUN_APPEND(s->file.data, s->file.size) = data[i];
}

static void flush_nothing(png_structp png)
{
    (void)png;
}

static png_bytepp rows_of(const array *picture)
{
    png_bytepp rows = (png_bytepp)run_allocate(picture->shape[0], sizeof *rows);
    for (size_t y = 0; y < picture->shape[0]; y++)
        rows[y] = picture->bytes.data + y * picture->shape[1] * 4 * picture->type.size;
    return rows;
}

array picture_decode(place where, byte_string file)
{
    stream s = {where, file, 0};
    png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &s, on_error, on_warning, NULL, allocate, keep);
    png_infop info = png_create_info_struct(png);
    if (!info)
        run_fail(where, "out of memory");
    png_set_read_fn(png, &s, read_bytes);
    png_read_info(png, info);
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
    png_set_swap(png);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);

    array picture = {.type = {'u', png_get_bit_depth(png, info) / 8},
                     .rank = 3,
                     .shape = {png_get_image_height(png, info), png_get_image_width(png, info), 4}};
    size_t row_size = png_get_rowbytes(png, info);
    picture.bytes = (byte_string){run_allocate(picture.shape[0], row_size), picture.shape[0] * row_size};
    png_read_image(png, rows_of(&picture));
    png_destroy_read_struct(&png, &info, NULL);
    return picture;
}

byte_string picture_encode(place where, const array *picture)
{
    stream s = {.where = where};
    png_structp png = png_create_write_struct_2(PNG_LIBPNG_VER_STRING, &s, on_error, on_warning, NULL, allocate, keep);
    png_infop info = png_create_info_struct(png);
    if (!info)
        run_fail(where, "out of memory");
    png_set_write_fn(png, &s, write_bytes, flush_nothing);
    png_set_IHDR(png, info, (png_uint_32)picture->shape[1], (png_uint_32)picture->shape[0], 8 * picture->type.size,
                 PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_rows(png, info, rows_of(picture));
    png_write_png(png, info, PNG_TRANSFORM_SWAP_ENDIAN, NULL);
    png_destroy_write_struct(&png, &info);
    return s.file;
}

#else

array picture_decode(place where, byte_string file)
{
    (void)file;
    run_fail(where, "this shale was built without libpng; use .npy or raw bytes");
}

byte_string picture_encode(place where, const array *picture)
{
    (void)picture;
    run_fail(where, "this shale was built without libpng; use .npy or raw bytes");
}

#endif
