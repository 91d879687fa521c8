/*
 * Reads a module once, and makes a variant for each value of one specialization constant.
 *
 *     cc examples/variants.c -Iinclude build/libshale.a -lm -o variants
 *     ./variants examples/blur.comp.spv radius 1 2 8
 */
#include <shale/shale.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool succeeded(const shale_result *result)
{
    if (shale_result_status(result) != SHALE_OK)
        fprintf(stderr, "error: %s\n", shale_result_message(result));
    return shale_result_status(result) == SHALE_OK;
}

static shale_module *read_module(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char *bytes = size >= 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)size + 1) : NULL;
    shale_module *module = NULL;
    if (bytes) {
        shale_result *result = shale_module_read(bytes, fread(bytes, 1, (size_t)size, file), NULL, &module);
        succeeded(result);
        shale_result_free(result);
    } else {
        perror(path);
    }
    free(bytes);
    if (file)
        fclose(file);
    return module;
}

static bool has_constant(const shale_module *module, const char *name)
{
    const shale_spec_constant *constant = NULL;
    for (size_t i = 0; (constant = shale_module_spec_constant(module, i)) != NULL; i++)
        if (strcmp(constant->name, name) == 0)
            return true;
    fprintf(stderr, "error: the module has no specialization constant named %s\n", name);
    return false;
}

/* Any number of threads may do this with one module at once. */
static bool make_variant(const shale_module *module, const char *name, double value)
{
    shale_options *options = shale_options_create(NULL, NULL);
    bool done =
        options && shale_options_set_flags(options, SHALE_FREEZE_SPEC_CONSTANTS) == SHALE_OK &&
        shale_options_specialize_named(options, name, (shale_scalar){SHALE_SCALAR_FLOAT, {.f = value}}) == SHALE_OK;
    if (done) {
        shale_result *result = shale_module_optimize(module, options);
        done = succeeded(result);
        /* An engine would hand shale_result_data(result) to vkCreateShaderModule here. */
        if (done)
            printf("%s = %g: %zu bytes\n", name, value, shale_result_size(result));
        shale_result_free(result);
    }
    shale_options_free(options);
    return done;
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: variants MODULE.spv NAME VALUE...\n", stderr);
        return 2;
    }
    shale_module *module = read_module(argv[1]);
    bool done = module && has_constant(module, argv[2]);
    for (int i = 3; done && i < argc; i++)
        done = make_variant(module, argv[2], strtod(argv[i], NULL));
    shale_module_free(module);
    return done ? 0 : 1;
}
