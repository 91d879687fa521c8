/* Data types and values; BUFFER, IMAGE and COPY. */
#include "amber/script.h"
#include "run/arrays.h"

#include <math.h>
#include <string.h>

/* ---- Types */

data_type data_type_make(scalar_type scalar, uint32_t rows, uint32_t columns, bool pad_to_four)
{
    data_type type = {scalar, rows, columns, pad_to_four || rows == 3 ? 4 : rows, SHALE_TEXEL_UNDEFINED, 0};
    if (columns > 1 || type.padded_rows != rows)
        return type;
    const char *name = "";
    for (uint32_t i = 0; i < rows; i++)
        name = run_format("%s%c%d", name, "RGBA"[i], 8 * scalar.size);
    const char *encoding = scalar.kind == 'f' ? "SFLOAT" : scalar.kind == 'i' ? "SINT" : "UINT";
    type.format = shale_texel_format_named(run_format("%s_%s", name, encoding));
    type.channels = (uint8_t)((1U << rows) - 1);
    return type;
}

size_t data_type_size(const data_type *type)
{
    return (size_t)type->columns * type->padded_rows * type->scalar.size;
}

size_t data_type_offset(const data_type *type, size_t index)
{
    return (index / type->rows * type->padded_rows + index % type->rows) * type->scalar.size;
}

/* A script gives a texel's channels as they are stored, and a packed texel as one integer. */
static data_type texel_type(const char *name, shale_texel_format format)
{
    uint32_t rows = 0;
    uint8_t channels = 0;
    for (const char *c = name; *c != '_'; c++) {
        int channel = run_word_index("R G B A D", (const char[]){*c, 0});
        rows += channel >= 0;
        channels |= (uint8_t)(channel >= 0 ? 1 << channel % 4 : 0);
    }
    if (strstr(name, "_PACK") || !rows)
        rows = 1;
    bool is_signed = strstr(name, "_SINT") || strstr(name, "_SNORM") || strstr(name, "_SSCALED");
    size_t size = shale_image_size(&(shale_image){.format = format, .width = 1});
    scalar_type scalar = {(char)(strstr(name, "_SFLOAT") ? 'f' : is_signed ? 'i' : 'u'), (uint8_t)(size / rows)};
    return (data_type){scalar, rows, 1, rows == 3 ? 4 : rows, rows == 3 ? SHALE_TEXEL_UNDEFINED : format, channels};
}

static scalar_type scalar_named(const char *name)
{
    int index = run_word_index("int8 int16 int32 int64 uint8 uint16 uint32 uint64 - float16 float double", name);
    return index < 0 || index == 8 ? (scalar_type){0} : (scalar_type){"iuf"[index / 4], (uint8_t)(1 << index % 4)};
}

static bool is_extent(char c)
{
    return c >= '2' && c <= '4';
}

static data_type read_type(script *s)
{
    const char *written = words_take(&s->in, "a data type");
    bool std140 = words_accept(&s->in, "STD140");
    if (!std140)
        words_accept(&s->in, "STD430");
    shale_texel_format format = *written <= 'Z' ? shale_texel_format_named(written) : SHALE_TEXEL_UNDEFINED;
    if (format)
        return texel_type(written, format);

    size_t length = strlen(written);
    bool is_array = length > 2 && strcmp(written + length - 2, "[]") == 0;
    length -= is_array ? 2 : 0;
    char *name = run_copy(written, length);
    uint32_t rows = 1;
    uint32_t columns = 1;
    if (strncmp(name, "vec", 3) == 0 && is_extent(name[3]) && name[4] == '<' && name[length - 1] == '>') {
        rows = (uint32_t)(name[3] - '0');
        name = run_copy(name + 5, length - 6);
    } else if (strncmp(name, "mat", 3) == 0 && is_extent(name[3]) && name[4] == 'x' && is_extent(name[5]) &&
               name[6] == '<' && name[length - 1] == '>') {
        columns = (uint32_t)(name[3] - '0');
        rows = (uint32_t)(name[5] - '0');
        name = run_copy(name + 7, length - 8);
    }
    scalar_type scalar = scalar_named(name);
    if (!scalar.kind)
        script_unsupported(s, run_format("the data type '%s'", written));
    return data_type_make(scalar, rows, columns, std140 && (is_array || columns > 1));
}

/* ---- Values */

/* As in Amber, integers wrap to their type, and a half float is a float with its last bits dropped. */
static uint64_t value_bits(const words *w, scalar_type type, number n)
{
    if (type.kind != 'f') {
        if (!n.is_integer && !(n.real == floor(n.real) && fabs(n.real) < 0x1p63))
            run_fail(words_place(w), "expected an integer, found %g", n.real);
        return scalar_wrap(type, n.is_integer ? n.integer : (uint64_t)(int64_t)n.real);
    }
    uint64_t bits = scalar_from_real(type, n.real);
    return type.size == 2 && fabs(scalar_value(type, bits)) > fabsf((float)n.real) ? bits - 1 : bits;
}

uint64_t read_value(words *w, scalar_type type)
{
    number n = words_number(w);
    return value_bits(w, type, n);
}

static void append_value(words *w, scalar_type type, value_list *values)
{
    uint64_t bits = read_value(w, type);
    *RUN_APPEND(values->bits, values->count) = bits;
}

value_list read_values(words *w, scalar_type type)
{
    value_list values = {0};
    do
        append_value(w, type, &values);
    while (!w->next.ends_line);
    return values;
}

void store_values(const data_type *type, value_list values, uint8_t *bytes)
{
    for (size_t i = 0; i < values.count; i++)
        scalar_store(type->scalar, bytes + data_type_offset(type, i), values.bits[i]);
}

/* ---- Initialisers */

static size_t values_per_item(const buffer *b)
{
    return (size_t)b->type.rows * b->type.columns;
}

static void allocate_items(buffer *b, size_t count)
{
    size_t size = data_type_size(&b->type);
    b->bytes = (byte_string){run_allocate(count, size), count * size};
}

/* A buffer that has a size grows if it must; an image does not. */
static void set_values(const script *s, buffer *b, value_list values)
{
    if (values.count % values_per_item(b))
        run_fail(words_place(&s->in), "%zu values do not make whole items of %zu", values.count, values_per_item(b));
    size_t items = values.count / values_per_item(b);
    if (items * data_type_size(&b->type) > b->bytes.size) {
        if (b->image.width)
            run_fail(words_place(&s->in), "%zu texels are more than the image holds", items);
        allocate_items(b, items);
    }
    store_values(&b->type, values, b->bytes.data);
}

static void read_data(script *s, buffer *b)
{
    value_list values = {0};
    while (!words_end_block(&s->in, "DATA"))
        append_value(&s->in, b->type.scalar, &values);
    set_values(s, b, values);
}

static void read_series(script *s, buffer *b, bool has_step)
{
    scalar_type scalar = b->type.scalar;
    number value = words_number(&s->in);
    number step = {.is_integer = true};
    if (has_step) {
        words_expect(&s->in, "INC_BY");
        step = words_number(&s->in);
    }
    uint64_t bits = value_bits(&s->in, scalar, value);
    uint64_t step_bits = value_bits(&s->in, scalar, step);
    size_t count = b->bytes.size / data_type_size(&b->type) * values_per_item(b);
    for (size_t i = 0; i < count; i++) {
        scalar_store(scalar, b->bytes.data + data_type_offset(&b->type, i), bits);
        value.real += step.real;
        bits = has_step && scalar.kind == 'f' ? value_bits(&s->in, scalar, value) : bits + step_bits;
    }
}

static void read_file(script *s, buffer *b)
{
    int kind = words_choice(&s->in, "TEXT BINARY PNG");
    const char *path = script_file_path(s);
    byte_string file = run_read_file(words_place(&s->in), path);
    if (kind == 0) {
        words in = words_open(path, file);
        value_list values = {0};
        while (words_next_line(&in))
            append_value(&in, b->type.scalar, &values);
        set_values(s, b, values);
    } else if (kind == 1) {
        if (file.size % data_type_size(&b->type))
            run_fail(words_place(&s->in), "the %zu bytes of %s do not make whole items", file.size, path);
        if (file.size > b->bytes.size)
            b->bytes = file;
        else if (file.size)
            memcpy(b->bytes.data, file.data, file.size);
    } else {
        array picture = picture_decode((place){.name = path}, file);
        if (b->type.rows != 4 || b->type.scalar.size != picture.type.size)
            run_fail(words_place(&s->in), "%s needs a format of four %d-bit channels", path, 8 * picture.type.size);
        b->bytes = picture.bytes;
        b->image = (shale_image){.width = (uint32_t)picture.shape[1], .height = (uint32_t)picture.shape[0]};
    }
}

static void read_initialiser(script *s, buffer *b)
{
    int kind = words_choice(&s->in, "DATA FILE FILL SERIES_FROM");
    if (kind == 0)
        read_data(s, b);
    else if (kind == 1)
        read_file(s, b);
    else
        read_series(s, b, kind == 3);
}

/* ---- Declarations */

static buffer *begin_buffer(script *s)
{
    const char *name = s->in.next.text;
    buffer *b = script_declare(s, OBJECT_BUFFER, sizeof *b);
    b->name = name;
    words_choice(&s->in, "DATA_TYPE FORMAT");
    b->type = read_type(s);
    allocate_items(b, 0);
    return b;
}

static void read_extents(script *s, buffer *b)
{
    shale_image *image = &b->image;
    uint32_t *const fields[] = {&image->width, &image->height, &image->depth, &image->levels, &image->samples};
    for (;;) {
        int field = run_word_index("WIDTH HEIGHT DEPTH MIP_LEVELS SAMPLES DIM_1D DIM_2D DIM_3D", s->in.next.text);
        if (field < 0)
            break;
        const char *keyword = words_take(&s->in, "an extent");
        /* The shader's declaration decides the dimensionality. */
        if (field < (int)RUN_COUNT_OF(fields) && !(*fields[field] = words_count(&s->in)))
            run_fail(words_place(&s->in), "%s must be at least 1", keyword);
    }
    if (!image->width)
        return;
    shale_image of_words = *image;
    of_words.format = SHALE_TEXEL_R32_UINT;
    size_t texels = shale_image_size(&of_words) / sizeof(uint32_t);
    if (!texels)
        run_fail(words_place(&s->in), "the image is too large, or has too many mip levels for its size");
    allocate_items(b, texels);
}

void declare_buffer(script *s)
{
    buffer *b = begin_buffer(s);
    if (words_accept(&s->in, "SIZE"))
        allocate_items(b, words_count(&s->in));
    else
        read_extents(s, b);
    if (!s->in.next.ends_line)
        read_initialiser(s, b);
}

void declare_image(script *s)
{
    buffer *b = begin_buffer(s);
    read_extents(s, b);
    if (!b->image.width)
        words_fail_expecting(&s->in, "WIDTH");
    if (!s->in.next.ends_line)
        read_initialiser(s, b);
}

void copy_buffer(script *s)
{
    const buffer *from = script_find(s, OBJECT_BUFFER);
    words_expect(&s->in, "TO");
    buffer *to = script_find(s, OBJECT_BUFFER);
    if (!to->bytes.size && data_type_size(&to->type) == data_type_size(&from->type)) {
        allocate_items(to, from->bytes.size / data_type_size(&from->type));
        to->image = from->image;
    }
    if (to->bytes.size != from->bytes.size)
        run_fail(words_place(&s->in), "%s has %zu bytes, but %s has %zu", from->name, from->bytes.size, to->name,
                 to->bytes.size);
    memmove(to->bytes.data, from->bytes.data, from->bytes.size);
}

shale_image buffer_image(const script *s, const buffer *b)
{
    if (!b->type.format)
        script_unsupported(s, run_format("the data type of %s as a texel format", b->name));
    shale_image image = b->image;
    if (!image.width)
        image = (shale_image){.width = (uint32_t)(b->bytes.size / data_type_size(&b->type))};
    if (!image.width)
        run_fail(words_place(&s->in), "%s is used as an image, but has no size", b->name);
    image.data = b->bytes.data;
    image.size = b->bytes.size;
    image.format = b->type.format;
    return image;
}
