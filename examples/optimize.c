/* Optimises one module: optimize IN OUT */
#include <shale/shale.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    static char input[1 << 24];
    FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    shale_result *result = shale_optimize(input, fread(input, 1, sizeof input, file), NULL);
    fclose(file);
    fputs(shale_result_message(result), stderr);
    file = shale_result_status(result) == SHALE_OK ? fopen(argv[2], "wb") : NULL;
    bool is_written = file && fwrite(shale_result_data(result), shale_result_size(result), 1, file) == 1;
    is_written &= file && fclose(file) == 0;
    shale_result_free(result);
    return !is_written;
}
