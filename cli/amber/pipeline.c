/* Runs a compute pipeline on the interpreter. */
#include "amber/script.h"
#include "compiler.h"

#include <stdlib.h>

static void check_run(const script *s, const pipeline *p, shale_status status)
{
    run_check(words_place(&s->in), p->run, status);
}

static void make_module(const script *s, pipeline *p, byte_string spirv)
{
    cli_compiler compiler;
    cli_start_compiler(&compiler, &s->settings.compile, false);
    compiler.name = run_format("%s:%zu", p->shader->where.name, p->shader->where.line);
    compiler.counts_words = true;
    compiler.step_start = cli_now();
    for (size_t i = 0; i < p->specialization_count; i++) {
        shale_scalar value = {SHALE_SCALAR_BITS, {.u = p->specializations[i].bits}};
        if (shale_options_specialize(compiler.options, p->specializations[i].id, value) != SHALE_OK)
            run_fail(words_place(&s->in), "out of memory");
    }
    shale_module *original;
    if (cli_succeeded(shale_module_read(spirv.data, spirv.size, compiler.options, &original), compiler.name))
        cli_succeeded(shale_module_derive(original, compiler.options, &p->module), compiler.name);
    shale_module_free(original);
    cli_print_timings(&compiler.timings);
    cli_finish_compiler(&compiler);
    if (!p->module)
        exit(CLI_REFUSED);
}

static void prepare(const script *s, pipeline *p)
{
    byte_string spirv = shader_compile(p->shader, p->entry_point);
    if (p->spirv_opt_pass_count)
        spirv = shader_run_spirv_opt(p->shader, p->spirv_opt_passes, p->spirv_opt_pass_count);
    make_module(s, p, spirv);

    run_settings settings = s->settings;
    if (p->subgroup_size)
        settings.subgroup_size = p->subgroup_size;
    p->run = run_start(words_place(&s->in), &settings, p->module, p->entry_point);
}

static shale_image bound_image(const script *s, const binding *b)
{
    shale_image image = buffer_image(s, b->buffer);
    if (!b->base_level)
        return image;
    if (b->base_level >= image.levels)
        run_fail(words_place(&s->in), "%s has no mip level %u", b->buffer->name, b->base_level);
    shale_image skipped = image;
    skipped.levels = b->base_level;
    image.data = b->buffer->bytes.data + shale_image_size(&skipped);
    image.size -= shale_image_size(&skipped);
    image.levels -= b->base_level;
    image.width = image.width >> b->base_level ? image.width >> b->base_level : 1;
    image.height >>= b->base_level;
    image.depth >>= b->base_level;
    return image;
}

static shale_status bind_resource(const script *s, shale_run *run, const binding *b)
{
    if (b->kind == BINDING_SAMPLER)
        return shale_run_bind_image(run, b->slot, NULL, b->sampler);
    if (b->kind == BINDING_IMAGE) {
        shale_image image = bound_image(s, b);
        return shale_run_bind_image(run, b->slot, &image, b->sampler);
    }
    byte_string bytes = b->buffer->bytes;
    if (b->offset + b->range > bytes.size)
        run_fail(words_place(&s->in), "%s is bound past its %zu bytes", b->buffer->name, bytes.size);
    return shale_run_bind_buffer(run, b->slot, bytes.data + b->offset, b->range ? b->range : bytes.size - b->offset);
}

void pipeline_dispatch(script *s, pipeline *p)
{
    uint32_t groups[3];
    for (size_t axis = 0; axis < 3; axis++)
        groups[axis] = words_count(&s->in);
    if (!p->run)
        prepare(s, p);
    for (size_t i = 0; i < p->binding_count; i++)
        check_run(s, p, bind_resource(s, p->run, &p->bindings[i]));
    if (p->push_constants)
        check_run(s, p,
                  shale_run_bind_push_constants(p->run, p->push_constants->bytes.data, p->push_constants->bytes.size));
    check_run(s, p, shale_run_dispatch(p->run, groups, NULL));
}

void pipeline_release(pipeline *p)
{
    shale_run_free(p->run);
    shale_module_free(p->module);
    p->run = NULL;
    p->module = NULL;
}
