/* libshale-llvm, which the command loads only when it is needed: that takes longer than optimising a shader. */
#ifndef CLI_COMPILE_LLVM_LIBRARY_H
#define CLI_COMPILE_LLVM_LIBRARY_H

#include "compile/compile.h"
#include "shale/llvm.h"

/* Sets a pointer to the library's function of this name. If there is none, says what to install and gives false. */
bool cli_find_llvm_function(const char *name, void *pointer_to_function);

/* --local-size X,Y,Z */
bool cli_take_local_size(cli_arguments *arguments, uint32_t size[3]);

/* Compiles the loaded module, and writes it to `path`. */
bool cli_compile_with_llvm(const cli_compilation *c, const shale_llvm_options *options, const char *path);

#endif
