#include "settings.h"

#include "source/source.h"
#include "spirv_opt.h"
#include "suggest.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char cli_settings_help[] =
    "\nOptimising:\n"
    "  -O0, -O, -Os               no passes; optimise; optimise for size\n"
    "  --passes LIST              run these passes instead, in order: NAME or NAME(A=1,B); see `shale passes`\n"
    "  --spec ID|NAME=VALUE       fix a specialization constant: true, false, -3, 0.5, or bits as 0x3f00\n"
    "  --freeze-spec              fix the other specialization constants at their defaults\n"
    "  --fp16, --fp16=all         compute in 16 bits: RelaxedPrecision floats, or nearly all floats\n"
    "  --lower TARGET             then lower all that this target lacks: scalar32, scalar64 or vec4\n"
    "  --strip-debug              remove names, source text and all debug information\n"
    "  --preserve-bindings        keep unused resources\n"
    "  --preserve-interface       keep unused inputs and outputs\n"
    "  --preserve-spec-constants  keep unused specialization constants\n"
    "\nReading:\n"
    "  --env vulkan|opengl|opencl the environment (default: told from the module)\n"
    "  --entry NAME               keep only the entry points of this name\n"
    "  --capabilities LIST        refuse a module that needs any other SPIR-V capability\n"
    "  --limit NAME=N             the most bytes, ids, nodes, nesting, type-depth, type-parts or inline-growth\n"
    "\nSeeing what happens, on standard error:\n"
    "  --print-after LIST|all     the IR after these passes, or after `read` or `specialize`\n"
    "  --time-passes              the time that each step takes\n"
    "  --log error|warning|info   how much to say (default: warning)\n";

static bool is_pass(const char *name)
{
    size_t index = 0;
    while (shale_pass_name(index) && strcmp(shale_pass_name(index), name) != 0)
        index++;
    return shale_pass_name(index) != NULL;
}

static bool is_step(const char *name)
{
    return is_pass(name) || strcmp(name, "all") == 0 || strcmp(name, "read") == 0 || strcmp(name, "specialize") == 0;
}

static bool is_capability(const char *name)
{
    shale_options *trial = cli_checked(shale_options_create(NULL, NULL));
    shale_status status = shale_options_allow_capability(trial, name);
    shale_options_free(trial);
    return status != SHALE_ERROR_ARGUMENT;
}

/* Appends a list with commas. */
static bool take_names(cli_arguments *arguments, const char *flag, bool (*exists)(const char *), const char *noun,
                       cli_names *names)
{
    const char *list = NULL;
    if (!cli_take_value(arguments, flag, &list))
        return false;
    do {
        size_t length = strcspn(list, ",");
        cli_add_name(names, list, length);
        cli_suggestion nearest = {.typed = names->items[names->count - 1]};
        if (!exists(nearest.typed)) {
            if (exists == is_step)
                cli_consider_passes(&nearest);
            cli_usage_error(arguments, "%s: there is no %s \"%s\"%s", flag, noun, nearest.typed, nearest.hint);
        }
        list += length;
    } while (*list++);
    return true;
}

static void keep_message(void *user, shale_log_level level, size_t offset, const char *message)
{
    (void)level;
    (void)offset;
    *(char **)user = cli_format("%s", message);
}

size_t cli_pass_length(const char *list)
{
    size_t length = strcspn(list, ",(");
    if (list[length] == '(') {
        length += strcspn(list + length, ")");
        length += strcspn(list + length, ",");
    }
    return length;
}

static bool take_passes(cli_arguments *arguments, cli_settings *settings)
{
    cli_names *passes = &settings->passes;
    const char *list = NULL;
    if (!cli_take_value(arguments, "--passes", &list))
        return false;
    do {
        size_t length = cli_pass_length(list);
        cli_add_name(passes, list, length);
        cli_add_name(&settings->steps, list, length);
        list += length;

        char *fault = NULL;
        shale_options *trial = cli_checked(shale_options_create(NULL, NULL));
        shale_options_set_log(trial, keep_message, (void *)&fault);
        shale_options_add_pass(trial, passes->items[passes->count - 1]);
        shale_options_free(trial);
        cli_suggestion nearest = {.typed = passes->items[passes->count - 1]};
        if (fault && strstr(fault, "there is no pass"))
            cli_consider_passes(&nearest);
        if (fault)
            cli_usage_error(arguments, "--passes: %s%s", fault, nearest.hint);
    } while (*list++);
    return true;
}

static bool take_choice(cli_arguments *arguments, const char *flag, const char *const choices[3], int *index)
{
    const char *text = NULL;
    if (!cli_take_value(arguments, flag, &text))
        return false;
    for (*index = 0; *index < 3; ++*index)
        if (strcmp(text, choices[*index]) == 0)
            return true;
    cli_usage_error(arguments, "%s takes %s, %s or %s, not \"%s\"", flag, choices[0], choices[1], choices[2], text);
}

bool cli_parse_scalar(const char *text, shale_scalar *value)
{
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        *value = (shale_scalar){SHALE_SCALAR_BOOL, {.b = text[0] == 't'}};
        return true;
    }
    const char *digits = text + (text[0] == '-' || text[0] == '+');
    bool is_integer = !digits[strspn(digits, "0123456789")];
    bool is_bits = text[0] == '0' && (text[1] == 'x' || text[1] == 'X') && !strpbrk(text, ".pP");
    char *end = NULL;
    errno = 0;
    if (is_bits)
        *value = (shale_scalar){SHALE_SCALAR_BITS, {.u = strtoull(text, &end, 16)}};
    else if (is_integer && text[0] != '-')
        *value = (shale_scalar){SHALE_SCALAR_UINT, {.u = strtoull(text, &end, 10)}};
    else if (is_integer && digits[strspn(digits, "0")]) /* Only a float can keep the sign of -0. */
        *value = (shale_scalar){SHALE_SCALAR_INT, {.i = strtoll(text, &end, 10)}};
    else
        *value = (shale_scalar){SHALE_SCALAR_FLOAT, {.f = strtod(text, &end)}};
    bool only_tiny = value->kind == SHALE_SCALAR_FLOAT && isfinite(value->as.f);
    return end != text && !*end && (!errno || only_tiny);
}

static void add_spec(const cli_arguments *arguments, cli_settings *settings, const char *text)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        cli_usage_error(arguments, "--spec needs ID=VALUE or NAME=VALUE, not \"%s\"", text);
    cli_spec spec = {.key = cli_checked(strndup(text, (size_t)(equals - text)))};
    spec.by_id = cli_parse_number(spec.key, &spec.id);
    if (!cli_parse_scalar(equals + 1, &spec.value))
        cli_usage_error(arguments, "--spec %s: the value is not true, false or a number of at most 64 bits", text);
    settings->specs = cli_resize(settings->specs, settings->spec_count + 1, sizeof spec);
    settings->specs[settings->spec_count++] = spec;
}

void cli_set_limit(const cli_arguments *arguments, cli_settings *settings, const char *text)
{
    static const char *const names[CLI_LIMIT_COUNT] = {"bytes",      "ids",           "nodes",     "nesting",
                                                       "type-depth", "inline-growth", "type-parts"};
    size_t length = strcspn(text, "=");
    size_t limit = 0;
    while (limit < CLI_LIMIT_COUNT && (strncmp(names[limit], text, length) != 0 || names[limit][length]))
        limit++;
    if (limit == CLI_LIMIT_COUNT)
        cli_usage_error(arguments, "--limit: there is no limit \"%.*s\"", (int)length, text);
    uint32_t *value = &settings->limits[limit];
    if (!text[length] || !cli_parse_number(text + length + 1, value) || !*value)
        cli_usage_error(arguments, "--limit needs %s=N with a number from 1, not \"%s\"", names[limit], text);
    shale_options *trial = cli_checked(shale_options_create(NULL, NULL));
    shale_status status = shale_options_set_limit(trial, (shale_limit)limit, *value);
    shale_options_free(trial);
    if (status != SHALE_OK)
        cli_usage_error(arguments, "--limit %s: the limit cannot be that high", text);
}

static void set_level(cli_settings *settings, shale_level level)
{
    static const char *const passes[] = {[SHALE_LEVEL_SPEED] = "optimize", [SHALE_LEVEL_SIZE] = "optimize(for_size)"};
    settings->level = level;
    settings->has_level = true;
    cli_names *steps = settings->follows_flags ? &settings->passes : &settings->steps;
    if (level != SHALE_LEVEL_NONE) {
        cli_add_name(steps, passes[level], strlen(passes[level]));
        return;
    }
    /* -O0 takes back the levels before it. */
    size_t kept = 0;
    for (size_t i = 0; i < steps->count; i++) {
        if (strncmp(steps->items[i], "optimize", strlen("optimize")) == 0)
            free(steps->items[i]);
        else
            steps->items[kept++] = steps->items[i];
    }
    steps->count = kept;
}

static bool take_switch(cli_arguments *arguments, cli_settings *settings)
{
    if (cli_take_flag(arguments, "-O0"))
        set_level(settings, SHALE_LEVEL_NONE);
    else if (cli_take_flag(arguments, "-O"))
        set_level(settings, SHALE_LEVEL_SPEED);
    else if (cli_take_flag(arguments, "-Os"))
        set_level(settings, SHALE_LEVEL_SIZE);
    else if (cli_take_flag(arguments, "--freeze-spec"))
        settings->flags |= SHALE_FREEZE_SPEC_CONSTANTS;
    else if (cli_take_flag(arguments, "--fp16=all"))
        settings->flags |= SHALE_FP16_ALL;
    else if (cli_take_flag(arguments, "--fp16"))
        settings->flags |= SHALE_FP16;
    else if (cli_take_flag(arguments, "--strip-debug"))
        settings->flags |= SHALE_STRIP_DEBUG;
    else if (cli_take_flag(arguments, "--preserve-bindings"))
        settings->flags |= SHALE_PRESERVE_BINDINGS;
    else if (cli_take_flag(arguments, "--preserve-interface"))
        settings->flags |= SHALE_PRESERVE_INTERFACE;
    else if (cli_take_flag(arguments, "--preserve-spec-constants"))
        settings->flags |= SHALE_PRESERVE_SPEC_CONSTANTS;
    else if (cli_take_flag(arguments, "--time-passes"))
        settings->time_passes = true;
    else
        return false;
    return true;
}

bool cli_take_setting(cli_arguments *arguments, cli_settings *settings)
{
    const char *text = NULL;
    int choice = 0;
    if (cli_take_value(arguments, "--spec", &text)) {
        add_spec(arguments, settings, text);
        return true;
    }
    if (cli_take_value(arguments, "--limit", &text)) {
        cli_set_limit(arguments, settings, text);
        return true;
    }
    if (cli_take_value(arguments, "--lower", &text)) {
        settings->target = shale_target_named(text);
        if (!settings->target)
            cli_usage_error(arguments, "--lower takes scalar32, scalar64 or vec4, not \"%s\"", text);
        return true;
    }
    if (take_choice(arguments, "--env", (const char *[]){"vulkan", "opengl", "opencl"}, &choice)) {
        settings->environment = (shale_environment)(SHALE_ENVIRONMENT_VULKAN + choice);
        return true;
    }
    if (take_choice(arguments, "--log", (const char *[]){"error", "warning", "info"}, &choice)) {
        settings->quiet = choice == SHALE_LOG_ERROR;
        settings->verbose = choice == SHALE_LOG_INFO;
        return true;
    }
    return take_switch(arguments, settings) || cli_take_value(arguments, "--entry", &settings->entry_point) ||
           take_passes(arguments, settings) || cli_take_source_flag(arguments, &settings->source) ||
           take_names(arguments, "--print-after", is_step, "pass", &settings->print_after) ||
           take_names(arguments, "--capabilities", is_capability, "SPIR-V capability", &settings->capabilities) ||
           cli_take_spirv_opt_flag(arguments, settings);
}

void cli_free_settings(cli_settings *settings)
{
    cli_free_names(&settings->capabilities);
    cli_free_names(&settings->passes);
    cli_free_names(&settings->print_after);
    for (size_t i = 0; i < settings->spec_count; i++)
        free(settings->specs[i].key);
    free(settings->specs);
    free(settings->defaults);
    cli_free_names(&settings->steps);
    cli_free_names(&settings->config_files);
    cli_free_names(&settings->config_words);
    cli_free_names(&settings->source.include_folders);
    cli_free_names(&settings->source.macros);
}

/* The settings were checked as they were taken, so only memory can fail. */
static void require(shale_status status)
{
    if (status != SHALE_OK)
        cli_checked(NULL);
}

shale_options *cli_make_options(const cli_settings *settings)
{
    shale_options *options = cli_checked(shale_options_create(NULL, NULL));
    require(shale_options_set_level(options, settings->level));
    require(shale_options_set_flags(options, settings->flags));
    require(shale_options_set_environment(options, settings->environment));
    require(shale_options_set_entry_point(options, settings->entry_point));
    require(shale_options_set_target(options, settings->target));
    for (size_t i = 0; i < CLI_LIMIT_COUNT; i++)
        require(shale_options_set_limit(options, (shale_limit)i, settings->limits[i]));
    for (size_t i = 0; i < settings->capabilities.count; i++)
        require(shale_options_allow_capability(options, settings->capabilities.items[i]));
    for (size_t i = 0; i < settings->passes.count; i++)
        require(shale_options_add_pass(options, settings->passes.items[i]));
    for (size_t i = 0; i < settings->spec_count; i++) {
        const cli_spec *spec = &settings->specs[i];
        require(spec->by_id ? shale_options_specialize(options, spec->id, spec->value)
                            : shale_options_specialize_named(options, spec->key, spec->value));
    }
    for (size_t i = 0; i < settings->default_count; i++)
        require(shale_options_set_spec_default(options, settings->defaults[i].id, settings->defaults[i].value));
    return options;
}

bool cli_defines_constant(const shale_module *module, const cli_spec *spec)
{
    const shale_spec_constant *constant = NULL;
    for (size_t i = 0; (constant = shale_module_spec_constant(module, i)) != NULL; i++)
        if (spec->by_id ? constant->id == spec->id : strcmp(constant->name, spec->key) == 0)
            return true;
    return false;
}
