/* The public functions that read, transform and write modules. */
#include "api/pipeline.h"
#include "api/spec_constants.h"

const char *shale_version(void)
{
    return SHALE_VERSION;
}

typedef struct job {
    ir_context context;
    const shale_options *options;
    const shale_module *source; /* If NULL, the module is read from `input`. */
    const void *input;
    size_t input_size;
    bool transform;
    shale_format format;

    void *output;
    size_t output_size;
    shale_module *module;
} job;

static job job_with(const shale_options *options)
{
    options = ir_options_or_default(options);
    return (job){.context = ir_context_for(options), .options = options, .format = options->output_format};
}

static ir_module *build(job *j)
{
    ir_module *m = j->source ? ir_module_clone(&j->context, j->source->ir)
                             : ir_read(&j->context, j->input, j->input_size, j->options);
    if (j->transform)
        ir_transform(m, j->options);
    return m;
}

static void build_and_write(void *argument)
{
    job *j = argument;
    j->output = ir_write(build(j), j->format, &j->output_size);
}

static void only_write(void *argument)
{
    job *j = argument;
    j->output = ir_write_shared(j->source->ir, &j->context, j->format, &j->output_size);
}

static void build_handle(void *argument)
{
    job *j = argument;
    shale_module module = {.ir = build(j)};
    module.constants = ir_list_spec_constants(module.ir, &j->context, &module.constant_count);
    j->module = ir_reallocate(&j->context, NULL, 1, sizeof module);
    *j->module = module;
}

static shale_result *give_bytes(job *j, void (*work)(void *))
{
    ir_try(&j->context, work, j);
    return ir_finish(&j->context, j->output, j->output_size);
}

static shale_result *give_module(job *j, shale_module **module)
{
    *module = NULL;
    if (ir_try(&j->context, build_handle, j) != SHALE_OK)
        return ir_finish(&j->context, NULL, 0);
    ir_context_free_scratch(&j->context);
    j->context.log = NULL;
    j->module->context = j->context;
    j->module->ir->context = &j->module->context;
    *module = j->module;
    return ir_success();
}

shale_result *shale_optimize(const void *spirv, size_t bytes, const shale_options *options)
{
    job j = job_with(options);
    j.input = spirv;
    j.input_size = bytes;
    j.transform = true;
    return give_bytes(&j, build_and_write);
}

shale_result *shale_module_optimize(const shale_module *module, const shale_options *options)
{
    job j = job_with(options);
    j.source = module;
    j.transform = true;
    return give_bytes(&j, build_and_write);
}

shale_result *shale_module_write(const shale_module *module, shale_format format)
{
    job j = {.context = ir_context_like(&module->context), .source = module, .format = format};
    return give_bytes(&j, only_write);
}

shale_result *shale_module_read(const void *data, size_t bytes, const shale_options *options, shale_module **module)
{
    job j = job_with(options);
    j.input = data;
    j.input_size = bytes;
    return give_module(&j, module);
}

shale_result *shale_module_derive(const shale_module *module, const shale_options *options, shale_module **derived)
{
    job j = job_with(options);
    j.source = module;
    j.transform = true;
    return give_module(&j, derived);
}

shale_result *shale_module_clone(const shale_module *module, shale_module **copy)
{
    job j = {.context = ir_context_like(&module->context), .source = module};
    return give_module(&j, copy);
}

void shale_module_free(shale_module *module)
{
    if (module)
        ir_release_handle(&module->context);
}

const shale_spec_constant *shale_module_spec_constant(const shale_module *module, size_t index)
{
    return index < module->constant_count ? &module->constants[index] : NULL;
}
