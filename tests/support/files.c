#include "support/files.h"

#include <stdio.h>

enum { CHUNK = 4096 };

char *test_read_file(ir_context *context, const char *path, size_t *size)
{
    char whole[CHUNK];
    (void)snprintf(whole, sizeof whole, "%s%s", path[0] == '/' ? "" : SHALE_SOURCE_DIR "/", path);
    FILE *file = fopen(whole, "rb");
    if (!file)
        ir_fail(context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "cannot open %s", path);
    char *data = NULL;
    *size = 0;
    for (size_t got = CHUNK; got == CHUNK; *size += got) {
        data = ir_reallocate(context, data, *size + CHUNK + 1, 1);
        got = fread(data + *size, 1, CHUNK, file);
    }
    (void)fclose(file);
    data[*size] = '\0';
    return data;
}
