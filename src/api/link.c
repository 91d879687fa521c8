/* The public function that links stages. */
#include "shale/link.h"

#include "api/pipeline.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "link/link.h"
#include "link/varyings.h"

#include <stdio.h>
#include <string.h>

enum { LINE_SIZE = 128 };

typedef struct job {
    ir_context context;
    const shale_options *options;
    const shale_module *const *sources;
    size_t count;
    uint32_t flags;

    ir_module *stages[IR_MAX_STAGES];
    shale_module **linked;
    char *report;
    size_t report_size;
} job;

static void prepare(void *user, ir_module *m)
{
    shale_options options = *((const job *)user)->options;
    options.flags &= ~(uint32_t)(SHALE_FP16 | SHALE_FP16_ALL);
    ir_transform(m, &options);
}

static void optimize(void *user, ir_module *m)
{
    shale_options options = *((const job *)user)->options;
    options.flags &= SHALE_PRESERVE_BINDINGS | SHALE_PRESERVE_INTERFACE | SHALE_PRESERVE_SPEC_CONSTANTS;
    options.spec_count = 0;
    ir_transform(m, &options);
}

static bool allows(const shale_options *options, uint32_t capability)
{
    for (uint32_t i = 0; i < options->capability_count; i++)
        if (options->capabilities[i] == capability)
            return true;
    return !options->capability_count;
}

/* ---- The report */

static void add_line(job *j, const char *line)
{
    size_t length = strlen(line);
    j->report = ir_reallocate(&j->context, j->report, j->report_size + length + 1, 1);
    memcpy(j->report + j->report_size, line, length + 1);
    j->report_size += length;
}

/* Notes the uniform blocks that a stage reads, and reports those that are new if `stage` is given. */
static void note_blocks(job *j, const ir_module *m, ir_map *known, const char *stage)
{
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            ir_id variable = ir_operand_count(m, id) ? ir_operand(m, id, 0) : IR_NONE;
            if (ir_op_of(m, variable) != IR_OP_VARIABLE)
                continue;
            bool is_push = ir_storage(m, variable) == SpvStorageClassPushConstant;
            if (!is_push && ir_storage(m, variable) != SpvStorageClassUniform)
                continue;
            uint32_t set = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0);
            uint32_t binding = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBinding, 0);
            uint64_t key = is_push ? UINT64_MAX : ir_pair(set, binding);
            if (ir_map_get(known, key))
                continue;
            ir_map_set(&j->context, known, key, 1);
            if (!stage)
                continue;
            char line[LINE_SIZE];
            if (is_push)
                snprintf(line, sizeof line, "the %s shader now reads the push constants\n", stage);
            else
                snprintf(line, sizeof line, "the %s shader now reads the uniform buffer at set %u, binding %u\n", stage,
                         set, binding);
            add_line(j, line);
        }
    }
}

static void report_new_resources(job *j)
{
    add_line(j, "");
    for (size_t i = 1; j->flags & SHALE_LINK_MOVE_UNIFORMS && i < j->count; i++) {
        ir_map known = {0};
        note_blocks(j, j->sources[i]->ir, &known, NULL);
        note_blocks(j, j->stages[i], &known, ir_linked_stage_name(ir_stage_of(j->stages[i])));
    }
}

/* ---- Linking */

static void link_stages(job *j)
{
    const shale_options *options = j->options;
    const ir_pass_options pass_options = {.for_size = options->level == SHALE_LEVEL_SIZE,
                                          .preserve_bindings = options->flags & SHALE_PRESERVE_BINDINGS,
                                          .preserve_interface = options->flags & SHALE_PRESERVE_INTERFACE,
                                          .preserve_spec_constants = options->flags & SHALE_PRESERVE_SPEC_CONSTANTS};
    const ir_fp16_options fp16 = {.options = &pass_options,
                                  .relaxes_all = options->flags & SHALE_FP16_ALL,
                                  .cleans_up = options->level != SHALE_LEVEL_NONE,
                                  .allows_16bit_textures =
                                      options->capability_count && allows(options, SpvCapabilityFloat16ImageAMD)};
    bool narrows = options->flags & (SHALE_FP16 | SHALE_FP16_ALL);
    if (narrows && !allows(options, SpvCapabilityFloat16)) {
        ir_log(&j->context, SHALE_LOG_WARNING, SHALE_NO_OFFSET,
               "nothing is narrowed to 16 bits, since the allowed capabilities lack Float16");
        narrows = false;
    }
    ir_link(j->stages, (uint32_t)j->count,
            &(ir_link_options){.options = &pass_options,
                               .fp16 = narrows ? &fp16 : NULL,
                               .narrows_varyings = allows(options, SpvCapabilityStorageInputOutput16),
                               .moves_uniforms = j->flags & SHALE_LINK_MOVE_UNIFORMS,
                               .prepare = prepare,
                               .optimize = optimize,
                               .user = j});
}

static void work(void *argument)
{
    job *j = argument;
    if (j->count < 2 || j->count > IR_MAX_STAGES)
        ir_fail(&j->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "linking takes from 2 to %d stages", IR_MAX_STAGES);
    if (j->flags & ~(uint32_t)SHALE_LINK_MOVE_UNIFORMS)
        ir_fail(&j->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "unknown link flags: %#x", j->flags);
    for (size_t i = 0; i < j->count; i++)
        j->stages[i] = ir_module_clone(&j->context, j->sources[i]->ir);
    link_stages(j);
    report_new_resources(j);
    for (size_t i = 0; i < j->count; i++) {
        ir_after_step(j->stages[i], j->options, "link", true);
        /* The stages share a context, and each handle needs its own. */
        const shale_module view = {.context = ir_context_like(&j->context), .ir = j->stages[i]};
        shale_result_free(shale_module_clone(&view, &j->linked[i]));
        if (!j->linked[i])
            ir_fail(&j->context, SHALE_ERROR_MEMORY, SHALE_NO_OFFSET, "out of memory");
    }
}

shale_result *shale_link(const shale_module *const *stages, size_t count, const shale_options *options, uint32_t flags,
                         shale_module **linked)
{
    options = ir_options_or_default(options);
    shale_module *made[IR_MAX_STAGES] = {0};
    job j = {ir_context_for(options), options, stages, count, flags, .linked = made};
    ir_try(&j.context, work, &j);
    shale_result *result = ir_finish(&j.context, j.report, j.report_size);
    const bool failed = shale_result_status(result) != SHALE_OK;
    for (size_t i = 0; failed && i < IR_MAX_STAGES; i++)
        shale_module_free(made[i]);
    for (size_t i = 0; i < count; i++)
        linked[i] = failed ? NULL : made[i];
    return result;
}
