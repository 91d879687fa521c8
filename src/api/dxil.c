/* The public function of shale/dxil.h. */
#include "dxil/dxil.h"

#include "api/pipeline.h"
#include "spirv/write/legalize.h"

#include <string.h>

typedef struct job {
    ir_context context;
    const shale_module *source;
    shale_options options;
    const shale_dxil_options *given;
    ir_module *m;

    uint8_t *output;
    size_t output_size;
    const shale_dxil_mapping *mapping;
} job;

#ifdef SHALE_WITHOUT_DXIL

static void compile(void *argument)
{
    job *j = argument;
    ir_fail(&j->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET,
            "this shale was built without DXIL (SHALE_DXIL=OFF)");
}

#else

#define REFUSE(j, ...) ir_fail(&(j)->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, __VA_ARGS__)

static shale_dxil_options checked_options(job *j)
{
    if (j->given && j->given->size != sizeof *j->given)
        REFUSE(j, "the size of the DXIL options is %zu, not %zu", j->given->size, sizeof *j->given);
    shale_dxil_options o = j->given ? *j->given : (shale_dxil_options){0};
    o.shader_model = o.shader_model ? o.shader_model : 66;
    if (o.shader_model < 60 || o.shader_model > 66)
        REFUSE(j, "the shader model is %u, and must be from 60 to 66", o.shader_model);
    if (o.flags >= 2 * SHALE_DXIL_READ_ONLY_AS_SRV)
        REFUSE(j, "the DXIL options have flags that this version does not know");
    if (o.binding_count && !o.bindings)
        REFUSE(j, "the DXIL options count bindings, but have none");
    if (j->options.target)
        REFUSE(j, "DXIL is a target of its own, so the options must have none");
    return o;
}

static bool run_pass(void *user, const char *text)
{
    job *j = user;
    const ir_scratch_mark mark = ir_scratch_save(&j->context);
    const ir_pass_call call = ir_parse_pass_call(&j->context, text);
    const ir_pass_options options = {.for_target = true, .inlines_all = true, .preserve_interface = true};
    bool changed = ir_call_pass(j->m, call.pass, call.values, &options);
    ir_scratch_restore(&j->context, mark);
    ir_after_step(j->m, &j->options, shale_pass_name(call.pass), changed);
    return changed;
}

static void note_pass(void *user, const char *name, bool changed)
{
    job *j = user;
    ir_after_step(j->m, &j->options, name, changed);
}

/* One block holds the container, the mapping and its resources. */
static void keep(job *j, const ir_dxil *dxil)
{
    j->output_size = (size_t)4 * dxil->container.count;
    const size_t at = (j->output_size + 7) / 8 * 8,
                 list_size = dxil->mapping.resource_count * sizeof(shale_dxil_resource);
    j->output = ir_reallocate(&j->context, NULL, 1, at + sizeof dxil->mapping + list_size);
    for (uint32_t i = 0; i < dxil->container.count; i++) {
        const uint32_t word = dxil->container.items[i];
        const uint8_t bytes[] = {(uint8_t)word, (uint8_t)(word >> 8), (uint8_t)(word >> 16), (uint8_t)(word >> 24)};
        memcpy(j->output + sizeof bytes * i, bytes, sizeof bytes);
    }
    shale_dxil_mapping *mapping = (void *)(j->output + at);
    *mapping = dxil->mapping;
    mapping->resources = memcpy(mapping + 1, dxil->mapping.resources, list_size);
    j->mapping = mapping;
}

static void compile(void *argument)
{
    job *j = argument;
    const shale_dxil_options options = checked_options(j);
    j->m = ir_module_clone(&j->context, j->source->ir);
    ir_dxil_admit(j->m);
    /* Direct3D cannot specialise later, and the next stage may declare an output that this one never writes. */
    j->options.flags |= SHALE_FREEZE_SPEC_CONSTANTS | SHALE_PRESERVE_INTERFACE;
    ir_transform(j->m, &j->options);
    ir_dxil_lower(j->m, &options, &(ir_dxil_runner){run_pass, note_pass, j});
    /*
     * Drivers expect the jumps that HLSL can make, and one way back to a loop's head. SPIR-V's rules give both.
     * dxil-spirv can hang on cases that leave their loop too, and a wave would not meet after such a switch.
     */
    ir_spv_legalize(j->m, ir_operand(j->m, ir_next(j->m, IR_ENTRY_POINTS), 0), IR_SPV_SWITCH_END_ONLY);
    const ir_dxil dxil = ir_write_dxil(j->m, &options, options.partner ? options.partner->ir : NULL);
    keep(j, &dxil);
}

#endif

shale_result *shale_compile_dxil(const shale_module *module, const shale_options *options,
                                 const shale_dxil_options *dxil, const shale_dxil_mapping **mapping)
{
    options = ir_options_or_default(options);
    job j = {.context = ir_context_for(options), .source = module, .options = *options, .given = dxil};
    ir_try(&j.context, compile, &j);
    shale_result *result = ir_finish(&j.context, j.output, j.output_size);
    if (mapping)
        *mapping = shale_result_status(result) == SHALE_OK ? j.mapping : NULL;
    return result;
}
