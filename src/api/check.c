/* The public functions of shale/check.h: they collect the versions to compare. */
#include "check/check.h"

#include "api/pipeline.h"
#include "binary/binary.h"
#include "ir/io.h"
#include "ir/memory.h"
#include "ir/validate.h"
#include "lower/passes.h"
#include "spirv/spirv.h"

#include <string.h>

typedef struct job {
    ir_context context;
    const shale_module *before, *after;
    const shale_options *options;
    uint32_t seed, inputs;

    ir_version *versions;
    uint32_t count;
    uint8_t *last; /* The binary form of the last version. */
    size_t last_size;
    ir_check_result result;
} job;

static void add_version(job *j, const char *name, const ir_module *m)
{
    j->versions = ir_reallocate(&j->context, j->versions, (size_t)j->count + 1, sizeof *j->versions);
    j->versions[j->count] = (ir_version){name, ir_module_clone(&j->context, m)};
    j->count++;
}

/* Does not rely on what the pass says about having changed the module. */
static void after_step(void *user, const char *step, bool changed, const shale_module *view)
{
    job *j = user;
    if (j->options->hook)
        j->options->hook(j->options->hook_user, step, changed, view);
    ir_validate(view->ir, SHALE_ERROR_INTERNAL, step);
    /* Specialising is meant to change results, so its outcome is the original. */
    if (!strcmp(step, "specialize"))
        j->count = 0;
    size_t size = 0;
    uint8_t *bytes = ir_binary_write(view->ir, &j->context, &size);
    if (!j->count || size != j->last_size || memcmp(bytes, j->last, size) != 0)
        add_version(j, step, view->ir);
    ir_free(&j->context, j->last);
    j->last = bytes;
    j->last_size = size;
}

static void collect_steps(job *j)
{
    ir_module *m = ir_module_clone(&j->context, j->before->ir);
    ir_validate(m, SHALE_ERROR_INVALID, "");
    add_version(j, "read", m);
    j->last = ir_binary_write(m, &j->context, &j->last_size);
    shale_options options = *j->options;
    options.hook = after_step;
    options.hook_user = j;
    ir_transform(m, &options);

    if (ir_has_lowered_memory(m))
        return;
    static const char last_step[] = "writing SPIR-V";
    size_t count = 0;
    if (ir_has_lowered_io(m))
        ir_raise_io(m, &(ir_raise_io_arguments){0});
    ir_registers_to_ssa(m, &(ir_registers_to_ssa_arguments){0});
    if (!ir_spirv_can_write(m))
        return;
    const uint32_t *words = ir_spirv_write(m, &count);
    m = ir_spirv_read(&j->context, words, count * sizeof *words,
                      &(ir_spirv_read_options){.environment = m->environment});
    ir_validate(m, SHALE_ERROR_INTERNAL, last_step);
    add_version(j, last_step, m);
}

static void run_job(void *argument)
{
    job *j = argument;
    if (j->after) {
        add_version(j, NULL, j->before->ir);
        add_version(j, NULL, j->after->ir);
        ir_validate(j->versions[0].module, SHALE_ERROR_INVALID, "the first module");
        ir_validate(j->versions[1].module, SHALE_ERROR_INVALID, "the second module");
    } else {
        collect_steps(j);
    }
    /* Inputs that cannot be made up are part of the report, not errors to log. */
    j->context.log = NULL;
    j->result = ir_check(&j->context, j->versions, j->count, j->seed, j->inputs);
}

static shale_result *give_report(job *j, shale_verdict *verdict)
{
    *verdict = ir_try(&j->context, run_job, j) == SHALE_OK ? j->result.verdict : SHALE_VERDICT_INCONCLUSIVE;
    return ir_finish(&j->context, j->result.report, j->result.report_length);
}

shale_result *shale_check_passes(const shale_module *module, const shale_options *options, uint32_t seed,
                                 uint32_t inputs, shale_verdict *verdict)
{
    options = ir_options_or_default(options);
    job j = {.context = ir_context_for(options), .before = module, .options = options, .seed = seed, .inputs = inputs};
    return give_report(&j, verdict);
}

shale_result *shale_check_modules(const shale_module *before, const shale_module *after, uint32_t seed, uint32_t inputs,
                                  shale_verdict *verdict)
{
    job j = {
        .context = ir_context_like(&before->context), .before = before, .after = after, .seed = seed, .inputs = inputs};
    return give_report(&j, verdict);
}
