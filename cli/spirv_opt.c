#include "spirv_opt.h"

#include "files.h"
#include "suggest.h"

#include <stdlib.h>
#include <string.h>

typedef struct flag_row {
    const char *flag;
    const char *passes; /* NULL for a flag that is no pass. */
    bool is_lacking;
} flag_row;

static const flag_row rows[] = {
#define RUNS(flag, passes) {flag, passes, false},
#define DONE(flag, why) {flag, "", false},
#define LAX(flag) {flag, NULL, false},
#define LACKS(flag) {flag, NULL, true},
#include "spirv_opt.def"
#undef RUNS
#undef DONE
#undef LAX
#undef LACKS
};

const char cli_spirv_opt_help[] =
    "\nFrom spirv-opt (`shale-opt --help` lists its passes, which run in the order given):\n"
    "  -Oconfig=FILE              take flags from a file\n"
    "  --target-env ENV           such as vulkan1.2: the newest SPIR-V to accept, and what to compile source for\n"
    "  --set-spec-const-default-value \"ID:VALUE ...\"\n"
    "                             change defaults, and leave the constants open\n"
    "  --switch-descriptorset FROM:TO\n"
    "                             move a descriptor set\n"
    "  --modify-maximal-reconvergence add|remove\n"
    "                             set or drop that execution mode\n"
    "  --max-id-bound N           the same as --limit ids=N\n"
    "  --validate-after-all       check the IR after every pass\n"
    "  --print-all                the same as --print-after all\n"
    "  --time-report              the same as --time-passes\n";

#define RUNS(flag, passes) "  " flag "  runs " passes "\n"
#define DONE(flag, why) "  " flag "  " why "\n"
#define LAX(flag) "  " flag "  accepted: shale does not make this check\n"
#define LACKS(flag)
const char cli_spirv_opt_pass_help[] = "\nspirv-opt's passes and validator flags:\n"
#include "spirv_opt.def"
    ;
#undef RUNS
#undef DONE
#undef LAX
#undef LACKS

#define RUNS(flag, passes)
#define DONE(flag, why)
#define LAX(flag)
#define LACKS(flag) "    " flag "\n"
const char cli_spirv_opt_lacking_help[] = "\nThese are errors, since shale cannot give their effect:\n"
#include "spirv_opt.def"
    ;

/* From the first of these flags on, the flags alone say what runs, and -O is a step among the others. */
static void add_steps(cli_settings *settings, const char *list)
{
    if (!settings->follows_flags) {
        cli_names earlier = settings->passes;
        settings->passes = settings->steps;
        settings->steps = earlier;
        settings->follows_flags = true;
        if (!settings->has_level)
            settings->level = SHALE_LEVEL_NONE;
    }
    while (*list) {
        size_t length = cli_pass_length(list);
        cli_add_name(&settings->passes, list, length);
        list += length + (list[length] == ',');
    }
}

static bool take_row(cli_arguments *arguments, cli_settings *settings, const flag_row *row)
{
    const char *word = *arguments->next;
    size_t length = strcspn(row->flag, "=");
    if (strncmp(word, row->flag, length) != 0 || (word[length] && word[length] != '=') ||
        !cli_take_flag(arguments, word))
        return false;
    if (row->is_lacking)
        cli_usage_error(arguments,
                        "shale cannot give the effect of spirv-opt's %s; leave it out, or run spirv-opt for it",
                        row->flag);
    if (word[length] && !row->flag[length])
        cli_usage_error(arguments, "%s takes no value", row->flag);
    const char *value = word + length + 1;
    if (word[length] && (!*value || value[strspn(value, "0123456789.")]))
        cli_usage_error(arguments, "%s takes a number, not \"%s\"", row->flag, value);
    if (row->passes)
        add_steps(settings, row->passes);
    return true;
}

static void set_target(const cli_arguments *arguments, cli_settings *settings, const char *name)
{
    enum { ANY = SHALE_ENVIRONMENT_AUTO, VULKAN, OPENGL, OPENCL };
    static const cli_target_env known[] = {{"vulkan1.0", VULKAN, 10, 0},
                                           {"vulkan1.1", VULKAN, 11, 3},
                                           {"vulkan1.1spv1.4", VULKAN, 11, 4},
                                           {"vulkan1.2", VULKAN, 12, 5},
                                           {"vulkan1.3", VULKAN, 13, 6},
                                           {"vulkan1.4", VULKAN, 14, 6},
                                           {"spv1.0", ANY, 10, 0},
                                           {"spv1.1", ANY, 11, 1},
                                           {"spv1.2", ANY, 11, 2},
                                           {"spv1.3", ANY, 11, 3},
                                           {"spv1.4", ANY, 11, 4},
                                           {"spv1.5", ANY, 12, 5},
                                           {"spv1.6", ANY, 13, 6},
                                           {"opencl1.2", OPENCL, 12, 0},
                                           {"opencl2.0", OPENCL, 20, 0},
                                           {"opencl2.1", OPENCL, 21, 0},
                                           {"opencl2.2", OPENCL, 22, 2},
                                           {"opencl1.2embedded", OPENCL, 12, 0},
                                           {"opencl2.0embedded", OPENCL, 20, 0},
                                           {"opencl2.1embedded", OPENCL, 21, 0},
                                           {"opencl2.2embedded", OPENCL, 22, 2},
                                           {"opengl4.0", OPENGL, 40, 0},
                                           {"opengl4.1", OPENGL, 41, 0},
                                           {"opengl4.2", OPENGL, 42, 0},
                                           {"opengl4.3", OPENGL, 43, 0},
                                           {"opengl4.5", OPENGL, 45, 0}};
    cli_suggestion nearest = {.typed = name};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        cli_consider(&nearest, known[i].name, strlen(known[i].name));
        if (strcmp(name, known[i].name) == 0) {
            settings->target_env = &known[i];
            if (known[i].environment != ANY)
                settings->environment = (shale_environment)known[i].environment;
            return;
        }
    }
    cli_usage_error(arguments, "--target-env: there is no environment \"%s\"%s", name, nearest.hint);
}

static void set_defaults(const cli_arguments *arguments, cli_settings *settings, const char *list)
{
    add_steps(settings, "");
    for (list += strspn(list, " \t"); *list; list += strspn(list, " \t")) {
        cli_spec spec = {.key = cli_checked(strndup(list, strcspn(list, " \t"))), .by_id = true};
        list += strlen(spec.key);
        char *colon = strchr(spec.key, ':');
        if (colon)
            *colon = 0;
        if (!colon || !cli_parse_number(spec.key, &spec.id) || !cli_parse_scalar(colon + 1, &spec.value))
            cli_usage_error(arguments, "--set-spec-const-default-value needs ID:VALUE, not \"%s%s%s\"", spec.key,
                            colon ? ":" : "", colon ? colon + 1 : "");
        free(spec.key);
        spec.key = NULL;
        /* Defaults are set before any pass runs, but a constant that is frozen by now has none. */
        if (cli_has_name(&settings->passes, "freeze-spec"))
            continue;
        settings->defaults = cli_resize(settings->defaults, settings->default_count + 1, sizeof spec);
        settings->defaults[settings->default_count++] = spec;
    }
}

static void switch_set(const cli_arguments *arguments, cli_settings *settings, const char *text)
{
    uint32_t from = 0;
    uint32_t to = 0;
    char *first = cli_checked(strndup(text, strcspn(text, ":")));
    if (!text[strlen(first)] || !cli_parse_number(first, &from) || !cli_parse_number(text + strlen(first) + 1, &to))
        cli_usage_error(arguments, "--switch-descriptorset needs FROM:TO, not \"%s\"", text);
    char *pass = cli_format("move-descriptor-set(from=%u,to=%u)", from, to);
    add_steps(settings, pass);
    free(pass);
    free(first);
}

/* Words are parted by white space, except between double quotes. One that begins with # ends its line. */
static char **split_words(const cli_arguments *arguments, const char *text, cli_names *kept)
{
    static const char spaces[] = " \t\r\n\f\v";
    size_t first = kept->count;
    for (text += strspn(text, spaces); *text; text += strspn(text, spaces)) {
        if (*text == '#') {
            text += strcspn(text, "\r\n");
            continue;
        }
        char *word = cli_resize(NULL, strlen(text) + 1, 1);
        size_t length = 0;
        bool is_quoted = false;
        for (; *text && (is_quoted || !strchr(spaces, *text)); text++) {
            is_quoted ^= *text == '"';
            if (*text != '"')
                word[length++] = *text;
        }
        if (is_quoted)
            cli_usage_error(arguments, "a quote is not closed");
        cli_add_name(kept, word, length);
        free(word);
    }
    char **words = cli_checked(calloc(kept->count - first + 1, sizeof *words));
    for (size_t i = first; i < kept->count; i++)
        words[i - first] = kept->items[i];
    return words;
}

static void read_config(const cli_arguments *outer, cli_settings *settings, const char *path)
{
    if (outer->file)
        cli_usage_error(outer, "a file of flags cannot name another");
    cli_bytes text;
    if (!cli_read_file(NULL, path, &text) || !cli_decode_text(NULL, path, &text) || !cli_check_text(NULL, path, &text))
        _Exit(CLI_REFUSED);
    cli_arguments arguments = *outer;
    arguments.file = path;
    cli_add_name(&settings->config_files, path, strlen(path));
    char **words = split_words(&arguments, text.data, &settings->config_words);
    add_steps(settings, "");
    for (arguments.next = words; cli_more(&arguments);)
        if (!cli_take_setting(&arguments, settings))
            cli_reject(&arguments);
    free(words);
    free(text.data);
}

static bool take_valued_flag(cli_arguments *arguments, cli_settings *settings)
{
    const char *text = *arguments->next;
    if (strncmp(text, "-Oconfig=", strlen("-Oconfig=")) == 0 && cli_take_flag(arguments, text)) {
        read_config(arguments, settings, text + strlen("-Oconfig="));
    } else if (cli_take_value(arguments, "--target-env", &text)) {
        set_target(arguments, settings, text);
    } else if (cli_take_value(arguments, "--set-spec-const-default-value", &text)) {
        set_defaults(arguments, settings, text);
    } else if (cli_take_value(arguments, "--switch-descriptorset", &text)) {
        switch_set(arguments, settings, text);
    } else if (cli_take_value(arguments, "--modify-maximal-reconvergence", &text)) {
        if (strcmp(text, "add") != 0 && strcmp(text, "remove") != 0)
            cli_usage_error(arguments, "--modify-maximal-reconvergence takes add or remove, not \"%s\"", text);
        add_steps(settings, text[0] == 'a' ? "set-reconvergence" : "set-reconvergence(maximal=false)");
    } else if (cli_take_value(arguments, "--max-id-bound", &text)) {
        char *limit = cli_format("ids=%s", text);
        cli_set_limit(arguments, settings, limit);
        free(limit);
    } else {
        return false;
    }
    return true;
}

bool cli_take_spirv_opt_flag(cli_arguments *arguments, cli_settings *settings)
{
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (take_row(arguments, settings, &rows[i]))
            return true;
    if (cli_take_flag(arguments, "--validate-after-all"))
        settings->flags |= SHALE_VALIDATE_STEPS;
    else if (cli_take_flag(arguments, "--print-all"))
        cli_add_name(&settings->print_after, "all", strlen("all"));
    else if (cli_take_flag(arguments, "--time-report"))
        settings->time_passes = true;
    else
        return take_valued_flag(arguments, settings);
    return true;
}
