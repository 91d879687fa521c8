/* shale compile --target amdgpu, and --target ptx */
#include "compile/llvm_library.h"

#include <stdlib.h>
#include <string.h>

static bool take_flag(cli_arguments *arguments, shale_llvm_options *options)
{
    if (cli_take_flag(arguments, "--unchecked")) {
        options->flags |= SHALE_LLVM_UNCHECKED;
        return true;
    }
    return cli_take_value(arguments, "--cpu", &options->processor) ||
           cli_take_value(arguments, "--symbol", &options->symbol) ||
           cli_take_local_size(arguments, options->local_size);
}

/* The library's last note has the counts. */
static void keep_note(void *user, shale_log_level level, size_t offset, const char *message)
{
    char **note = (char **)user;
    (void)offset;
    if (level == SHALE_LOG_INFO) {
        free(*note);
        *note = cli_format("%s", message);
    }
}

static int compile(cli_arguments *arguments, shale_llvm_target target)
{
    cli_compilation c = cli_default_compilation();
    char *note = NULL;
    shale_llvm_options options = {
        .size = sizeof options, .target = target, .log = keep_note, .log_user = (void *)&note};
    while (cli_more(arguments))
        if (!take_flag(arguments, &options) && !cli_take_compilation(arguments, &c))
            cli_reject(arguments);
    if (!cli_begin_compilation(arguments, &c))
        return cli_end_compilation(&c, false);

    if (cli_ends_with(c.output, ".ll"))
        options.output = SHALE_LLVM_IR;
    else if (strcmp(c.output, "-") == 0 || cli_ends_with(c.output, ".s"))
        options.output = SHALE_LLVM_ASSEMBLY;
    bool done = cli_compile_with_llvm(&c, &options, c.output);
    if (done && note && target == SHALE_LLVM_AMDGPU && options.output != SHALE_LLVM_IR && !c.settings.quiet) {
        cli_put_escaped(stderr, cli_input_name(c.input));
        fprintf(stderr, ": %s\n", note);
    }
    free(note);
    return cli_end_compilation(&c, done);
}

int cli_compile_amdgpu(cli_arguments *arguments)
{
    return compile(arguments, SHALE_LLVM_AMDGPU);
}

int cli_compile_ptx(cli_arguments *arguments)
{
    return compile(arguments, SHALE_LLVM_PTX);
}
