#include "files.h"
#include "run/support.h"

#include <stdlib.h>
#include <string.h>

byte_string run_read_text(place where, const char *path)
{
    byte_string file = run_read_file(where, path);
    cli_bytes text = {.data = memcpy(cli_resize(NULL, file.size + 1, 1), file.data, file.size + 1), .size = file.size};
    if (!cli_decode_text(NULL, path, &text))
        exit(CLI_REFUSED);
    file = (byte_string){run_copy(text.data, text.size), text.size};
    free(text.data);
    return file;
}
