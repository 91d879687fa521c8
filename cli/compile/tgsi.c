/* `shale compile --target tgsi` */
#include "compile/compile.h"

int cli_compile_tgsi(cli_arguments *arguments)
{
    cli_compilation c = cli_default_compilation();
    while (cli_more(arguments))
        if (!cli_take_compilation(arguments, &c))
            cli_reject(arguments);
    bool done = cli_begin_compilation(arguments, &c) &&
                cli_write_result(&c, shale_module_write(c.module, SHALE_FORMAT_TGSI), c.output);
    return cli_end_compilation(&c, done);
}
