#include "compile/llvm_library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libshale-llvm.so.0"

/* The file that came with this command, or else just the name, for the system to search. */
static char *library_path(void)
{
    static const char *const folders[] = {".", SHALE_LIB_FROM_BIN};
    char *command = realpath("/proc/self/exe", NULL);
    char *path = NULL;
    for (size_t i = 0; command && !path && i < sizeof folders / sizeof *folders; i++) {
        path = cli_format("%.*s/%s/" LIBRARY, (int)(strrchr(command, '/') - command), command, folders[i]);
        if (access(path, F_OK) != 0) {
            free(path);
            path = NULL;
        }
    }
    free(command);
    return path ? path : cli_format(LIBRARY);
}

bool cli_find_llvm_function(const char *name, void *pointer_to_function)
{
    static void *library;
    if (!library) {
        char *path = library_path();
        library = dlopen(path, RTLD_LAZY);
        free(path);
    }
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        return cli_error(NULL, "shale",
                         "this needs libshale-llvm: install LLVM 19 (Debian: llvm-19-dev) and build shale again (%s)",
                         dlerror());
    memcpy(pointer_to_function, (const void *)&function, sizeof function);
    return true;
}

bool cli_compile_with_llvm(const cli_compilation *c, const shale_llvm_options *options, const char *path)
{
    shale_result *(*compile)(const shale_module *, const shale_llvm_options *) = NULL;
    return cli_find_llvm_function("shale_llvm_compile", (void *)&compile) &&
           cli_write_result(c, compile(c->module, options), path);
}
