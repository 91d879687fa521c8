/* The options handle. */
#include "api/handles.h"
#include "api/pipeline.h"
#include "ir/limits.h"

#include <string.h>

enum {
    ALL_FLAGS = SHALE_STRIP_DEBUG | SHALE_PRESERVE_BINDINGS | SHALE_PRESERVE_INTERFACE | SHALE_PRESERVE_SPEC_CONSTANTS |
                SHALE_FREEZE_SPEC_CONSTANTS | SHALE_FP16 | SHALE_FP16_ALL | SHALE_VALIDATE_STEPS
};

static const shale_options defaults = {.level = SHALE_LEVEL_SPEED};

const shale_options *ir_options_or_default(const shale_options *options)
{
    return options ? options : &defaults;
}

typedef struct resizing {
    ir_context *context;
    void *block;
    size_t count, size;
} resizing;

static void resize_work(void *argument)
{
    resizing *r = argument;
    r->block = ir_reallocate(r->context, r->block, r->count, r->size);
}

/* NULL if there is no memory, and then the block is as it was. */
static void *resize(ir_context *context, void *block, size_t count, size_t size)
{
    resizing r = {context, block, count, size};
    return ir_try(context, resize_work, &r) == SHALE_OK ? r.block : NULL;
}

static char *copy_text(ir_context *context, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = resize(context, NULL, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

shale_options *shale_options_create(shale_realloc_fn allocate, void *user)
{
    ir_context context = {.allocate = allocate, .allocate_user = user};
    shale_options *options = resize(&context, NULL, 1, sizeof *options);
    if (options) {
        *options = defaults;
        options->context = context;
    }
    return options;
}

void shale_options_free(shale_options *options)
{
    if (options)
        ir_release_handle(&options->context);
}

void shale_options_set_log(shale_options *options, shale_log_fn log, void *user)
{
    options->log = log;
    options->log_user = user;
}

void shale_options_set_step_hook(shale_options *options, shale_step_fn hook, void *user)
{
    options->hook = hook;
    options->hook_user = user;
}

shale_status shale_options_set_formats(shale_options *options, shale_format input, shale_format output)
{
    if ((unsigned)input > SHALE_FORMAT_TGSI || input == SHALE_FORMAT_DOT || (unsigned)output > SHALE_FORMAT_TGSI)
        return SHALE_ERROR_ARGUMENT;
    options->input_format = input;
    options->output_format = output;
    return SHALE_OK;
}

shale_status shale_options_set_level(shale_options *options, shale_level level)
{
    if ((unsigned)level > SHALE_LEVEL_SIZE)
        return SHALE_ERROR_ARGUMENT;
    options->level = level;
    return SHALE_OK;
}

shale_status shale_options_set_flags(shale_options *options, uint32_t flags)
{
    if (flags & ~(uint32_t)ALL_FLAGS)
        return SHALE_ERROR_ARGUMENT;
    options->flags = flags;
    return SHALE_OK;
}

shale_status shale_options_set_limit(shale_options *options, shale_limit limit, uint64_t value)
{
    if ((unsigned)limit >= IR_LIMIT_COUNT || value > ir_highest_limit(limit))
        return SHALE_ERROR_ARGUMENT;
    options->context.limits.values[limit] = (uint32_t)value;
    return SHALE_OK;
}

shale_status shale_options_set_environment(shale_options *options, shale_environment environment)
{
    if ((unsigned)environment > SHALE_ENVIRONMENT_OPENCL)
        return SHALE_ERROR_ARGUMENT;
    options->environment = environment;
    return SHALE_OK;
}

shale_status shale_options_set_entry_point(shale_options *options, const char *name)
{
    char *copy = name ? copy_text(&options->context, name) : NULL;
    if (name && !copy)
        return SHALE_ERROR_MEMORY;
    ir_free(&options->context, options->entry_point);
    options->entry_point = copy;
    return SHALE_OK;
}

shale_status shale_options_allow_capability(shale_options *options, const char *name)
{
    const spv_enumerant *capability = ir_spv_enumerant_named(SpvKindCapability, name, strlen(name));
    if (!capability)
        return SHALE_ERROR_ARGUMENT;
    uint32_t *list = resize(&options->context, options->capabilities, options->capability_count + 1, sizeof *list);
    if (!list)
        return SHALE_ERROR_MEMORY;
    list[options->capability_count++] = capability->value;
    options->capabilities = list;
    return SHALE_OK;
}

static ir_own_pass *find_own_pass(const shale_options *options, const char *name)
{
    for (uint32_t i = 0; i < options->own_pass_count; i++)
        if (!strcmp(options->own_passes[i].name, name))
            return &options->own_passes[i];
    return NULL;
}

shale_status shale_options_register_pass(shale_options *options, const char *name, shale_pass_fn pass, void *user)
{
    if (!options || !pass || !name || !*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")] ||
        find_own_pass(options, name))
        return SHALE_ERROR_ARGUMENT;
    ir_own_pass *list = resize(&options->context, options->own_passes, options->own_pass_count + 1, sizeof *list);
    if (!list)
        return SHALE_ERROR_MEMORY;
    options->own_passes = list;
    char *copy = copy_text(&options->context, name);
    if (!copy)
        return SHALE_ERROR_MEMORY;
    list[options->own_pass_count++] = (ir_own_pass){copy, pass, user};
    return SHALE_OK;
}

typedef struct parsing {
    ir_context context;
    const char *text;
    ir_pass_call call;
} parsing;

static void parse_work(void *argument)
{
    parsing *p = argument;
    p->call = ir_parse_pass_call(&p->context, p->text);
}

shale_status shale_options_add_pass(shale_options *options, const char *name)
{
    parsing p = {.context = ir_context_for(options), .text = name};
    const ir_own_pass *own = find_own_pass(options, name);
    if (own)
        p.call.pass = IR_FIRST_OWN_PASS + (uint32_t)(own - options->own_passes);
    else if (ir_try(&p.context, parse_work, &p) != SHALE_OK)
        return SHALE_ERROR_ARGUMENT;
    ir_pass_call *list = resize(&options->context, options->passes, options->pass_count + 1, sizeof *list);
    if (!list)
        return SHALE_ERROR_MEMORY;
    list[options->pass_count++] = p.call;
    options->passes = list;
    return SHALE_OK;
}

static shale_status add_spec(shale_options *options, const char *name, uint32_t id, shale_scalar value, bool stays_open)
{
    if ((unsigned)value.kind > SHALE_SCALAR_BITS)
        return SHALE_ERROR_ARGUMENT;

    /* Options may be reused for any number of variants, so a new value takes the place of the old. */
    ir_spec_request *list = options->specs;
    for (uint32_t i = 0; i < options->spec_count; i++) {
        ir_spec_request old = list[i];
        if (name ? old.name && strcmp(old.name, name) == 0
                 : !old.name && old.id == id && old.stays_open == stays_open) {
            memmove(list + i, list + i + 1, (options->spec_count - i - 1) * sizeof *list);
            list[options->spec_count - 1] = (ir_spec_request){old.name, id, value, stays_open};
            return SHALE_OK;
        }
    }

    list = resize(&options->context, list, options->spec_count + 1, sizeof *list);
    if (!list)
        return SHALE_ERROR_MEMORY;
    options->specs = list;
    char *copy = name ? copy_text(&options->context, name) : NULL;
    if (name && !copy)
        return SHALE_ERROR_MEMORY;
    list[options->spec_count++] = (ir_spec_request){copy, id, value, stays_open};
    return SHALE_OK;
}

shale_status shale_options_specialize(shale_options *options, uint32_t id, shale_scalar value)
{
    return add_spec(options, NULL, id, value, false);
}

shale_status shale_options_set_spec_default(shale_options *options, uint32_t id, shale_scalar value)
{
    return add_spec(options, NULL, id, value, true);
}

shale_status shale_options_specialize_named(shale_options *options, const char *name, shale_scalar value)
{
    return name && *name ? add_spec(options, name, 0, value, false) : SHALE_ERROR_ARGUMENT;
}
