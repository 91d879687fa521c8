/* NumPy's .npy files: a magic string, a version, a header that is a Python dictionary, then the numbers. */
#include "run/arrays.h"

#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, LENGTH_OFFSET = MAGIC_SIZE + 2, HEADER_ALIGNMENT = 64 };

static const char *field(place where, const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at || !(at = strchr(at, ':')))
        run_fail(where, "the .npy header has no '%s'", key);
    return at + 1 + strspn(at + 1, " ");
}

static scalar_type read_type(place where, const char *text, bool *big_endian)
{
    if (strspn(text, "'\"") == 1 && strspn(text + 1, "<>|=") == 1 && strspn(text + 2, "biuf") == 1 &&
        strspn(text + 3, "1248") == 1 && text[4] == text[0] && strncmp(text + 2, "f1", 2) != 0) {
        *big_endian = text[1] == '>';
        return (scalar_type){(char)(text[2] == 'b' ? 'u' : text[2]), (uint8_t)(text[3] - '0')};
    }
    run_fail(where, "the .npy type %.*s is not supported; use integers, floats or bools", (int)strcspn(text, ","),
             text);
}

/* Gives the number of elements, or SIZE_MAX if that overflows. */
static size_t read_shape(place where, const char *text, array *a)
{
    size_t count = 1;
    for (text += *text == '('; *(text += strspn(text, ", L")) != ')';) {
        if (!strspn(text, "0123456789") || a->rank == ARRAY_MAX_RANK)
            run_fail(where, "the .npy shape must be a tuple of at most %d numbers", ARRAY_MAX_RANK);
        char *end;
        size_t extent = strtoul(text, &end, 10);
        a->shape[a->rank++] = extent;
        count = extent && count > SIZE_MAX / extent ? SIZE_MAX : count * extent;
        text = end;
    }
    return count;
}

/* Where the element that comes index-th in C's order lies in Fortran's. */
static size_t fortran_index(const array *a, size_t index)
{
    size_t result = 0;
    for (size_t axis = a->rank; axis-- > 0; index /= a->shape[axis])
        result = result * a->shape[axis] + index % a->shape[axis];
    return result;
}

array npy_decode(place where, byte_string file)
{
    if (file.size < LENGTH_OFFSET + 4 || memcmp(file.data, magic, MAGIC_SIZE) != 0)
        run_fail(where, "not a .npy file");
    unsigned version = file.data[MAGIC_SIZE];
    if (version < 1 || version > 3)
        run_fail(where, "version %u of .npy is not supported", version);
    scalar_type length_type = {'u', version == 1 ? 2 : 4};
    size_t header_start = (size_t)LENGTH_OFFSET + length_type.size;
    size_t header_size = scalar_load(length_type, file.data + LENGTH_OFFSET);
    if (header_size > file.size - header_start)
        run_fail(where, "the .npy header runs past the end of the file");
    const char *header = run_copy(file.data + header_start, header_size);

    bool big_endian;
    bool fortran = *field(where, header, "fortran_order") == 'T';
    array a = {.type = read_type(where, field(where, header, "descr"), &big_endian)};
    size_t count = read_shape(where, field(where, header, "shape"), &a);
    size_t available = file.size - header_start - header_size;
    size_t size = a.type.size;
    if (count > available / size)
        run_fail(where, "the .npy shape needs more than the %zu bytes of data in the file", available);

    a.bytes = (byte_string){run_allocate(count, size), count * size};
    for (size_t i = 0; i < count; i++) {
        const uint8_t *from = file.data + header_start + header_size + size * (fortran ? fortran_index(&a, i) : i);
        for (size_t byte = 0; byte < size; byte++)
            a.bytes.data[i * size + byte] = from[big_endian ? size - 1 - byte : byte];
    }
    return a;
}

byte_string npy_encode(const array *a)
{
    const char *shape = "";
    for (size_t axis = 0; axis < a->rank; axis++)
        shape = run_format("%s%zu,", shape, a->shape[axis]);
    const char *header = run_format("{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s)}",
                                    a->type.size == 1 ? '|' : '<', a->type.kind, a->type.size, shape);
    size_t header_start = LENGTH_OFFSET + 2;
    size_t length = strlen(header);
    size_t data_start = (header_start + length + HEADER_ALIGNMENT) / HEADER_ALIGNMENT * HEADER_ALIGNMENT;

    byte_string file = {run_allocate(data_start + a->bytes.size, 1), data_start + a->bytes.size};
    memcpy(file.data, magic, MAGIC_SIZE);
    file.data[MAGIC_SIZE] = 1;
    scalar_store((scalar_type){'u', 2}, file.data + LENGTH_OFFSET, data_start - header_start);
    memset(file.data + header_start, ' ', data_start - header_start);
    memcpy(file.data + header_start, header, length);
    file.data[data_start - 1] = '\n';
    memcpy(file.data + data_start, a->bytes.data, a->bytes.size);
    return file;
}
