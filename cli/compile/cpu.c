/* shale compile --target cpu, and --target llvm */
#include "compile/llvm_library.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool cli_take_local_size(cli_arguments *arguments, uint32_t size[3])
{
    const char *text = NULL;
    if (!cli_take_value(arguments, "--local-size", &text))
        return false;
    size[1] = size[2] = 1;
    const char *rest = text;
    for (int axis = 0; axis < 3; axis++) {
        size_t length = strcspn(rest, ",");
        char *number = cli_checked(strndup(rest, length));
        bool is_number = cli_parse_number(number, &size[axis]) && size[axis];
        free(number);
        if (!is_number)
            break;
        if (!rest[length])
            return true;
        rest += length + 1;
    }
    cli_usage_error(arguments, "--local-size takes up to three numbers above 0, as in 8,8,1, not \"%s\"", text);
}

static bool take_flag(cli_arguments *arguments, shale_llvm_options *options)
{
    if (cli_take_flag(arguments, "--unchecked")) {
        options->flags |= SHALE_LLVM_UNCHECKED;
        return true;
    }
    return cli_take_value(arguments, "--cpu", &options->processor) ||
           cli_take_value(arguments, "--symbol", &options->symbol) ||
           cli_take_local_size(arguments, options->local_size) ||
           cli_take_number(arguments, "--subgroup-size", 4, 32, &options->subgroup_size);
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The prefix keeps it apart from C's keywords and library: sin.o holds shader_sin. */
static char *symbol_for(const char *path)
{
    const char *name = strcmp(path, "-") == 0 ? "main" : file_name(path);
    char *symbol = cli_format("shader_%.*s", (int)strcspn(name, "."), name);
    for (char *c = symbol; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    return symbol;
}

static bool write_header(const cli_compilation *c, shale_llvm_options options)
{
    const char *dot = strrchr(file_name(c->output), '.');
    char *path = cli_format("%.*s.h", (int)(dot ? (size_t)(dot - c->output) : strlen(c->output)), c->output);
    options.output = SHALE_LLVM_HEADER;
    bool done = cli_compile_with_llvm(c, &options, path);
    free(path);
    return done;
}

static int compile(cli_arguments *arguments, shale_llvm_output output)
{
    cli_compilation c = cli_default_compilation();
    shale_llvm_options options = {.size = sizeof options, .output = output};
    while (cli_more(arguments))
        if (!take_flag(arguments, &options) && !cli_take_compilation(arguments, &c))
            cli_reject(arguments);
    bool is_code = output == SHALE_LLVM_OBJECT && c.output;
    if (is_code && cli_ends_with(c.output, ".h"))
        cli_usage_error(arguments, "-o names the object file; the header is written beside it");
    if (!cli_begin_compilation(arguments, &c))
        return cli_end_compilation(&c, false);

    bool to_terminal = strcmp(c.output, "-") == 0;
    if (is_code && (to_terminal || cli_ends_with(c.output, ".s")))
        options.output = SHALE_LLVM_ASSEMBLY;
    char *symbol = symbol_for(c.output);
    options.symbol = options.symbol ? options.symbol : symbol;
    bool done = cli_compile_with_llvm(&c, &options, c.output) && (!is_code || to_terminal || write_header(&c, options));
    free(symbol);
    return cli_end_compilation(&c, done);
}

int cli_compile_cpu(cli_arguments *arguments)
{
    return compile(arguments, SHALE_LLVM_OBJECT);
}

int cli_compile_llvm(cli_arguments *arguments)
{
    return compile(arguments, SHALE_LLVM_IR);
}
