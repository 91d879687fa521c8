#include "run/data.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

scalar_type take_type_prefix(const char **text)
{
    size_t length = strcspn(*text, ":");
    scalar_type type = (*text)[length] ? scalar_type_named(run_copy(*text, length)) : (scalar_type){0};
    *text += type.kind ? length + 1 : 0;
    return type;
}

/* ---- Typed lists */

static const char address_prefix[] = "address:";

static bool is_address(const char *text)
{
    return strncmp(text, address_prefix, strlen(address_prefix)) == 0;
}

/* Hexadecimal without a point or an exponent gives the bits, whatever the type. */
static uint64_t parse_value(place argument, scalar_type type, const char *text)
{
    number n;
    if (!number_parse(text, &n))
        run_fail(argument, "\"%s\" is not a number", text);
    bool is_bits = n.is_integer && !n.is_negative && strpbrk(text, "xX");
    if (type.kind == 'f' && !is_bits) {
        uint64_t bits = scalar_from_real(type, n.real);
        if (!isinf(scalar_value(type, bits)) || strpbrk(text, "iI"))
            return bits;
    } else if (n.is_integer) {
        bool negative = n.is_negative && n.integer;
        scalar_type range = {(char)(is_bits ? 'u' : type.kind), type.size};
        bool wrapped_negative = range.kind == 'i' && (int64_t)n.integer < 0;
        if (scalar_wrap(range, n.integer) == n.integer && negative == wrapped_negative)
            return n.integer;
    }
    run_fail(argument, "%s does not fit %c%d", text, type.kind, 8 * type.size);
}

typedef struct list_item {
    scalar_type type;
    uint64_t bits;
    size_t offset, count;
} list_item;

static size_t take_repeat_count(place argument, char *item)
{
    char *star = strchr(item, '*');
    if (!star)
        return 1;
    *star = 0;
    number n;
    if (!number_parse(star + 1, &n) || !n.is_integer || n.integer > UINT32_MAX)
        run_fail(argument, "\"%s\" is not a count", star + 1);
    return n.integer;
}

static data parse_list(place argument, const char *text)
{
    data result = {0};
    list_item *items = NULL;
    size_t count = 0;
    size_t size = 0;
    scalar_type type = {0};
    do {
        scalar_type named = is_address(text) ? (scalar_type){'u', 8} : take_type_prefix(&text);
        type = named.kind ? named : type;
        result.numbers.type = count ? result.numbers.type : type;
        size_t length = strcspn(text, ",");
        char *written = run_copy(text, length);
        text += length;

        list_item item = {type, 0, (size + type.size - 1) / type.size * type.size, 1};
        if (is_address(written)) {
            *RUN_APPEND(result.addresses, result.address_count) =
                (address_use){item.offset, written + strlen(address_prefix)};
        } else {
            item.count = take_repeat_count(argument, written);
            item.bits = parse_value(argument, type, written);
        }
        size = item.offset + item.count * type.size;
        *RUN_APPEND(items, count) = item;
    } while (*text++);

    result.numbers.bytes = (byte_string){run_allocate(size, 1), size};
    for (const list_item *item = items; item < items + count; item++)
        for (size_t i = 0; i < item->count; i++)
            scalar_store(item->type, result.numbers.bytes.data + item->offset + i * item->type.size, item->bits);
    return result;
}

data data_read(place argument, const char *source)
{
    const char *rest = source;
    if (is_address(source) || take_type_prefix(&rest).kind)
        return parse_list(argument, source);
    place file = {.name = source};
    byte_string content = run_read_file((place){0}, source);
    if (run_has_extension(source, ".npy"))
        return (data){.numbers = npy_decode(file, content)};
    if (run_has_extension(source, ".png"))
        return (data){.numbers = picture_decode(file, content), .is_picture = true};
    return (data){.numbers = {.bytes = content}};
}

void array_print(const array *a)
{
    printf("%c%d:", a->type.kind, 8 * a->type.size);
    for (size_t at = 0; at < a->bytes.size; at += a->type.size)
        printf("%s%s", at ? "," : "", scalar_print(a->type, scalar_load(a->type, a->bytes.data + at)).text);
    putchar('\n');
}

/* ---- Pictures */

/* Four bytes in RGBA order hold a picture's own values, whether they mean sRGB, integers or fractions. */
static bool holds_picture_bytes(shale_texel_format format)
{
    return format >= SHALE_TEXEL_R8G8B8A8_UNORM && format <= SHALE_TEXEL_R8G8B8A8_SRGB;
}

static shale_image view_picture(const array *picture, shale_texel_format other)
{
    shale_texel_format bytes = holds_picture_bytes(other) ? other : SHALE_TEXEL_R8G8B8A8_UNORM;
    return (shale_image){picture->bytes.data, picture->bytes.size,
                         picture->type.size == 1 ? bytes : SHALE_TEXEL_R16G16B16A16_UNORM,
                         .width = (uint32_t)picture->shape[1], .height = (uint32_t)picture->shape[0]};
}

static void convert(const shale_image *from, const shale_image *to, size_t count)
{
    double rgba[4];
    for (size_t i = 0; i < count && shale_image_get_texel(from, i, rgba); i++)
        shale_image_set_texel(to, i, rgba);
}

void image_from_picture(const shale_image *image, const array *picture)
{
    shale_image from = view_picture(picture, image->format);
    convert(&from, image, picture->shape[0] * picture->shape[1]);
}

array picture_from_image(const shale_image *image)
{
    size_t rows = (size_t)image->height * image->depth * image->layers;
    size_t columns = (size_t)image->width * image->samples;
    array picture = {
        .type = {'u', image->format == SHALE_TEXEL_R16G16B16A16_UNORM ? 2 : 1}, .rank = 3, .shape = {rows, columns, 4}};
    size_t row_size = columns * 4 * picture.type.size;
    picture.bytes = (byte_string){run_allocate(rows, row_size), rows * row_size};
    shale_image to = view_picture(&picture, image->format);
    convert(image, &to, rows * columns);
    return picture;
}
