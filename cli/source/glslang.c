/* GLSL and HLSL: loads the module that has glslang, finds included files for it, and rewords its messages. */
#include "directory.h"
#include "glslang/module.h"
#include "source/source.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_INCLUDE = 200 };

static const cli_glslang_module *module;
static char why_not[512] = "this shale was built or installed without it";

/* It lies beside the command in a build, and among the libraries in an installed tree, wherever that is now. */
static void load_module(void)
{
    char folder[PATH_MAX] = "";
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) <= 0)
        return;
    folder[cli_file_name(folder) - folder] = 0;
    const char *const places[] = {".", SHALE_MODULES_FROM_COMMAND};
    for (size_t i = 0; i < 2 && !module; i++) {
        char *path = cli_format("%s%s/libshale-glslang.so", folder, places[i]);
        if (access(path, F_OK) == 0) {
            void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
            const cli_glslang_module *found = library ? dlsym(library, CLI_GLSLANG_SYMBOL) : NULL;
            if (found && strcmp(found->version, shale_version()) == 0 && found->start())
                module = found;
            else
                snprintf(why_not, sizeof why_not, "%s", found ? "it is from another version of shale" : dlerror());
        }
        free(path);
    }
}

typedef struct session {
    const cli_source *source;
    cli_names paths, texts; /* Of included files. */
    cli_bytes *spirv;
    bool has_failed;
} session;

static cli_glslang_file open_include(session *s, const char *folder, const char *name)
{
    char *path = *folder ? cli_join_path(folder, name) : cli_format("%s", name);
    size_t index = 0;
    while (index < s->paths.count && strcmp(s->paths.items[index], path) != 0)
        index++;
    struct stat status;
    if (index == s->paths.count && stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        cli_messages *messages = s->source->messages;
        cli_bytes text;
        if (!cli_read_file(messages, path, &text) || !cli_decode_text(messages, path, &text) ||
            !cli_check_text(messages, path, &text)) {
            s->has_failed = true;
        } else {
            cli_add_name(&s->paths, path, strlen(path));
            cli_add_name(&s->texts, text.data, text.size);
            cli_note_name(s->source->files_read, path);
        }
        free(text.data);
    }
    free(path);
    return index < s->paths.count ? (cli_glslang_file){s->paths.items[index], s->texts.items[index]}
                                  : (cli_glslang_file){0};
}

/* glslang asks for "name" beside its includer first, and then as if it were <name>. */
static cli_glslang_file find_include(void *user, const char *name, const char *includer, size_t depth)
{
    session *s = user;
    if (depth > DEEPEST_INCLUDE && !s->has_failed)
        s->has_failed = !cli_error(s->source->messages, name, "includes nest more than %d deep", DEEPEST_INCLUDE);
    cli_glslang_file file = {0};
    if (s->has_failed)
        return file;
    if (*name == '/')
        return open_include(s, "", name);
    if (includer) {
        const char *path = depth > 1 ? includer : s->source->path;
        char *folder = cli_checked(strndup(path, (size_t)(cli_file_name(path) - path)));
        file = open_include(s, folder, name);
        free(folder);
    }
    const cli_names *folders = &s->source->settings->source.include_folders;
    for (size_t i = 0; !includer && !file.path && i < folders->count; i++)
        file = open_include(s, folders->items[i], name);
    return file;
}

/* The length of "FILE:LINE" at the start of a message, or 0. */
static size_t position_length(const char *text)
{
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits && colon[digits + 1] == ':')
            return (size_t)(colon - text) + digits + 1;
    }
    return 0;
}

/* From "ERROR: 0:12: 'x' : undeclared identifier" to "blur.frag:12: error: 'x' : undeclared identifier". */
static void report_line(const session *s, char *line)
{
    bool is_warning = strncmp(line, "WARNING: ", strlen("WARNING: ")) == 0 || strncmp(line, "warning: ", 9) == 0 ||
                      strncmp(line, "TBD", 3) == 0;
    if (strstr(line, "compilation terminated") || strstr(line, "No code generated") ||
        strstr(line, "HLSL parsing failed") || !line[strspn(line, " ")] || (is_warning && s->source->settings->quiet))
        return;
    size_t label = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    line += label && strncmp(line + label, ": ", 2) == 0 ? label + 2 : 0;
    FILE *stream = cli_message_stream(s->source->messages);
    size_t length = position_length(line);
    bool is_in_first_file = !length || strncmp(line, "0:", 2) == 0;
    if (is_in_first_file)
        cli_put_escaped(stream, cli_input_name(s->source->path));
    if (length) {
        line[length] = 0;
        cli_put_escaped(stream, line + is_in_first_file);
        line += length + 1;
    }
    cli_put_severity(stream, is_warning ? "warning" : "error");
    line += strspn(line, " ");
    for (size_t end = strlen(line); end && line[end - 1] == ' ';)
        line[--end] = 0;
    cli_put_escaped(stream, line + (strncmp(line, "'' :", 4) == 0 ? 4 + strspn(line + 4, " ") : 0));
    fputc('\n', stream);
}

static void report(void *user, const char *log)
{
    char *copy = cli_format("%s", log);
    char *rest = NULL;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        report_line(user, line);
    free(copy);
}

static void keep_module(void *user, const void *spirv, size_t size)
{
    *((session *)user)->spirv = (cli_bytes){.data = memcpy(cli_resize(NULL, size, 1), spirv, size), .size = size};
}

static char *define_macros(const cli_names *macros)
{
    cli_bytes text = {0};
    FILE *stream = cli_checked(open_memstream(&text.data, &text.size));
    for (size_t i = 0; i < macros->count; i++) {
        const char *macro = macros->items[i];
        size_t length = strcspn(macro, "=");
        fprintf(stream, "#undef %.*s\n", (int)strcspn(macro, "=("), macro);
        fprintf(stream, "#define %.*s %s\n", (int)length, macro, macro[length] ? macro + length + 1 : "1");
    }
    cli_close_text(stream);
    return text.data;
}

bool cli_run_glslang(const cli_source *source, bool is_hlsl, int stage, const char *text, cli_bytes *spirv)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_module);
    const cli_settings *settings = source->settings;
    const char *name = cli_input_name(source->path);
    if (!module)
        return cli_error(source->messages, name,
                         "%s source needs libshale-glslang.so: %s. Install a recent glslang (conda-forge: glslang; "
                         "Debian 13: glslang-dev) where the loader finds it, or build shale again with it",
                         is_hlsl ? "HLSL" : "GLSL", why_not);
    if (settings->environment == SHALE_ENVIRONMENT_OPENCL)
        return cli_error(source->messages, name, "a shader cannot be compiled for OpenCL");

    const cli_target_env *target = settings->target_env;
    bool is_new = stage >= CLI_FIRST_NEW_STAGE;
    session s = {.source = source, .spirv = spirv};
    char *macros = define_macros(&settings->source.macros);
    bool done =
        module->compile(&(cli_glslang_job){.text = text,
                                           .macros = macros,
                                           .entry_point = settings->entry_point ? settings->entry_point : "main",
                                           .stage = stage,
                                           .is_hlsl = is_hlsl,
                                           .is_for_opengl = settings->environment == SHALE_ENVIRONMENT_OPENGL,
                                           .vulkan_minor = target ? target->version % 10 : is_new,
                                           .spirv_minor = target ? target->spirv_minor : 4 * is_new,
                                           .user = &s,
                                           .include = find_include,
                                           .log = report,
                                           .deliver = keep_module});
    free(macros);
    cli_free_names(&s.paths);
    cli_free_names(&s.texts);
    return done && !s.has_failed;
}
