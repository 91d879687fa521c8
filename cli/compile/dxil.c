/* shale compile --target dxil */
#include "shale/dxil.h"

#include "compile/compile.h"

#include <stdlib.h>
#include <string.h>

typedef struct request {
    shale_dxil_options options;
    shale_dxil_binding *bindings;
    const char *partner, *mapping;
} request;

static const char *const added_buffers[] = {"push_constants", "system_values"};

static bool take_model(cli_arguments *arguments, uint32_t *model)
{
    const char *text = NULL;
    if (!cli_take_value(arguments, "--shader-model", &text))
        return false;
    if (strncmp(text, "6.", 2) != 0 || text[2] < '0' || text[2] > '6' || text[3])
        cli_usage_error(arguments, "--shader-model takes 6.0 to 6.6, not \"%s\"", text);
    *model = 60 + (uint32_t)(text[2] - '0');
    return true;
}

/* Two numbers around a colon. Changes the text. */
static bool parse_pair(char *text, uint32_t *first, uint32_t *second)
{
    char *colon = strchr(text, ':');
    if (colon)
        *colon = '\0';
    return colon && cli_parse_number(text, first) && cli_parse_number(colon + 1, second);
}

static bool parse_binding(char *text, shale_dxil_binding *binding)
{
    char *equals = strchr(text, '=');
    if (!equals)
        return false;
    *equals = '\0';
    for (uint32_t i = 0; i < 2; i++)
        if (strcmp(text, added_buffers[i]) == 0)
            binding->set = SHALE_DXIL_PUSH_CONSTANTS + i;
    return (binding->set || parse_pair(text, &binding->set, &binding->binding)) &&
           parse_pair(equals + 1, &binding->space, &binding->first_register);
}

static bool take_binding(cli_arguments *arguments, request *r)
{
    const char *text = NULL;
    if (!cli_take_value(arguments, "--bind", &text))
        return false;
    shale_dxil_binding binding = {0};
    char *copy = cli_format("%s", text);
    bool is_right = parse_binding(copy, &binding);
    free(copy);
    if (!is_right)
        cli_usage_error(arguments, "--bind takes SET:BINDING=SPACE:REGISTER, as in 0:3=1:0, not \"%s\"", text);
    r->bindings = cli_resize(r->bindings, r->options.binding_count + 1, sizeof binding);
    r->bindings[r->options.binding_count++] = binding;
    r->options.bindings = r->bindings;
    return true;
}

static bool take_flag(cli_arguments *arguments, request *r)
{
    static const char *const flags[] = {"--flip-y", "--opengl-depth", "--zero-bases", "--read-only-as-srv"};
    for (uint32_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        if (cli_take_flag(arguments, flags[i])) {
            r->options.flags |= 1U << i;
            return true;
        }
    }
    return take_model(arguments, &r->options.shader_model) || take_binding(arguments, r) ||
           cli_take_number(arguments, "--patch-vertices", 1, 32, &r->options.patch_vertices) ||
           cli_take_value(arguments, "--partner", &r->partner) || cli_take_value(arguments, "--mapping", &r->mapping);
}

static bool write_mapping(const shale_dxil_mapping *mapping, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *json = cli_checked(open_memstream(&text, &size));
    fprintf(json, "{\n  \"features\": %llu,\n  \"resources\": [", (unsigned long long)mapping->features);
    for (size_t i = 0; i < mapping->resource_count; i++) {
        const shale_dxil_resource *r = &mapping->resources[i];
        fputs(i ? ",\n    {" : "\n    {", json);
        if (r->place.set >= SHALE_DXIL_PUSH_CONSTANTS)
            fprintf(json, "\"buffer\": \"%s\"", added_buffers[r->place.set - SHALE_DXIL_PUSH_CONSTANTS]);
        else
            fprintf(json, "\"set\": %u, \"binding\": %u", r->place.set, r->place.binding);
        fprintf(json, ", \"kind\": \"%c\", \"space\": %u, \"register\": %u, \"count\": %u}", r->register_kind,
                r->place.space, r->place.first_register, r->count);
    }
    fputs(mapping->resource_count ? "\n  ]\n}\n" : "]\n}\n", json);
    cli_close_text(json);
    bool done = cli_write_file(NULL, path, text, size);
    free(text);
    return done;
}

/* The module is optimised already. */
static bool compile(const cli_compilation *c, const request *r)
{
    cli_settings limits = {0};
    memcpy(limits.limits, c->settings.limits, sizeof limits.limits);
    shale_options *options = cli_make_options(&limits);
    const shale_dxil_mapping *mapping = NULL;
    shale_result *result = shale_compile_dxil(c->module, options, &r->options, &mapping);
    shale_options_free(options);
    if (mapping && r->mapping && !write_mapping(mapping, r->mapping)) {
        shale_result_free(result);
        return false;
    }
    return cli_write_result(c, result, c->output);
}

int cli_compile_dxil(cli_arguments *arguments)
{
    cli_compilation c = cli_default_compilation();
    request r = {.options.size = sizeof r.options};
    while (cli_more(arguments))
        if (!take_flag(arguments, &r) && !cli_take_compilation(arguments, &c))
            cli_reject(arguments);
    if (r.mapping && c.output && strcmp(r.mapping, c.output) == 0)
        cli_usage_error(arguments, "--mapping and -o name the same output");
    c.settings.flags |= SHALE_FREEZE_SPEC_CONSTANTS | SHALE_PRESERVE_INTERFACE;
    bool done = cli_begin_compilation(arguments, &c);
    shale_module *partner = NULL;
    if (done && r.partner) {
        cli_settings plain = {.flags = SHALE_FREEZE_SPEC_CONSTANTS, .source = c.settings.source};
        plain.source.stage = NULL;
        r.options.partner = partner = cli_load_module(&plain, r.partner);
        done = partner != NULL;
    }
    done = done && compile(&c, &r);
    shale_module_free(partner);
    free(r.bindings);
    return cli_end_compilation(&c, done);
}
