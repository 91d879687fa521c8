/* The order of work between reading and writing. */
#include "api/pipeline.h"

#include "api/ir/handle.h"
#include "api/spec_constants.h"
#include "ir/types.h"
#include "ir/validate.h"
#include "lower/precision/fp16.h"

#include <string.h>

void ir_after_step(ir_module *m, const shale_options *options, const char *step, bool changed)
{
    ir_context *context = m->context;
    const ir_scratch_mark mark = ir_scratch_save(context);
#ifdef SHALE_VALIDATE
    ir_validate(m, SHALE_ERROR_INTERNAL, step);
#else
    if (options->flags & SHALE_VALIDATE_STEPS)
        ir_validate(m, SHALE_ERROR_INTERNAL, step);
#endif
    if (options->hook) {
        shale_module view = {.context = ir_context_like(context), .ir = m};
        view.constants = ir_list_spec_constants(m, context, &view.constant_count);
        options->hook(options->hook_user, step, changed, &view);
        ir_free(context, view.constants);
    }
    ir_scratch_restore(context, mark);
}

typedef struct runner {
    ir_module *module;
    const shale_options *options;
    ir_pass_options pass_options;
} runner;

static bool run_with(const runner *r, uint32_t pass, const uint64_t *values)
{
    ir_context *context = r->module->context;
    const ir_scratch_mark mark = ir_scratch_save(context);
    const ir_own_pass *own = pass >= IR_FIRST_OWN_PASS ? &r->options->own_passes[pass - IR_FIRST_OWN_PASS] : NULL;
    bool changed = own ? ir_run_own_pass(r->module, own) : ir_call_pass(r->module, pass, values, &r->pass_options);
    ir_scratch_restore(context, mark);
    ir_after_step(r->module, r->options, own ? own->name : shale_pass_name(pass), changed);
    return changed;
}

static bool run_pass(void *user, ir_pass pass)
{
    return run_with(user, pass, NULL);
}

/* The parts of `optimize` are steps of their own, for the hook to see. */
static void run_added_pass(runner r, const ir_pass_call *call)
{
    if (call->pass >= IR_FIRST_OWN_PASS || strcmp(shale_pass_name(call->pass), "optimize") != 0) {
        run_with(&r, call->pass, call->values);
        return;
    }
    r.pass_options.for_size = call->values[0];
    ir_optimize(r.module, &r.pass_options, run_pass, &r);
}

static void after_fp16_pass(void *user, const char *name, bool changed)
{
    const runner *r = user;
    ir_after_step(r->module, r->options, name, changed);
}

static bool lists_capability(const shale_options *options, uint32_t capability)
{
    for (uint32_t i = 0; i < options->capability_count; i++)
        if (options->capabilities[i] == capability)
            return true;
    return false;
}

static void run_fp16(runner *r)
{
    const shale_options *options = r->options;
    if (options->capability_count && !lists_capability(options, SpvCapabilityFloat16)) {
        ir_log(r->module->context, SHALE_LOG_WARNING, SHALE_NO_OFFSET,
               "nothing is narrowed to 16 bits, since the allowed capabilities lack Float16");
        return;
    }
    ir_lower_to_fp16(
        r->module, &(ir_fp16_options){.options = &r->pass_options,
                                      .relaxes_all = options->flags & SHALE_FP16_ALL,
                                      .cleans_up = options->level != SHALE_LEVEL_NONE,
                                      .allows_16bit_textures = lists_capability(options, SpvCapabilityFloat16ImageAMD),
                                      .after_pass = after_fp16_pass,
                                      .user = r});
}

static bool is_due(const ir_module *m, const ir_target_plan *plan, ir_step_condition condition, bool changed)
{
    switch (condition) {
    case IR_STEP_FOLLOWS_UP:
        return changed;
    case IR_STEP_FOLLOWS_CARRIED:
        return changed && m->has_made[IR_OP_CARRIED];
    case IR_STEP_BEFORE_EMULATION:
        /* Some operations on doubles become arithmetic on their bits. */
        return (ir_has_made_width(m, IR_KIND_OTHER, 64) && !(plan->support.features & SHALE_TARGET_INT64)) ||
               (ir_has_made_width(m, IR_KIND_FLOAT, 64) && !(plan->support.features & SHALE_TARGET_FLOAT64));
    default:
        return true;
    }
}

static void lower_for_target(runner *r, const ir_target_plan *plan)
{
    r->pass_options.for_target = true;
    r->pass_options.inlines_all = !(plan->support.features & SHALE_TARGET_CALLS);
    bool changed = false;
    for (const ir_target_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->condition == IR_STEP_ALWAYS)
            changed = false;
        if (is_due(r->module, plan, step->condition, changed))
            changed |= run_with(r, step->call.pass, step->call.values);
    }
    ir_require_support(r->module, &plan->support);
}

void ir_transform(ir_module *m, const shale_options *options)
{
    runner r = {m,
                options,
                {.for_size = options->level == SHALE_LEVEL_SIZE,
                 .preserve_bindings = options->flags & SHALE_PRESERVE_BINDINGS,
                 .preserve_interface = options->flags & SHALE_PRESERVE_INTERFACE,
                 .preserve_spec_constants = options->flags & SHALE_PRESERVE_SPEC_CONSTANTS}};

    /* Before stripping, since constants may be given by name. */
    if (options->spec_count || options->flags & SHALE_FREEZE_SPEC_CONSTANTS)
        ir_after_step(m, options, "specialize", ir_apply_spec_requests(m, options));
    if (options->flags & SHALE_STRIP_DEBUG)
        run_pass(&r, IR_PASS_ir_strip_debug);

    for (uint32_t i = 0; i < options->pass_count; i++)
        run_added_pass(r, &options->passes[i]);
    if (!options->pass_count && options->level != SHALE_LEVEL_NONE)
        ir_optimize(m, &r.pass_options, run_pass, &r);
    if (options->flags & (SHALE_FP16 | SHALE_FP16_ALL))
        run_fp16(&r);
    if (options->target)
        lower_for_target(&r, options->target);
}
