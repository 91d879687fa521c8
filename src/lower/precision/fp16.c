#include "lower/precision/fp16.h"

#include "ir/control.h"
#include "ir/notes.h"
#include "lower/passes.h"

enum { EVERY_MODE = 7, ONLY_FLOATS = 1, WHOLE_IMAGES = 2 };

typedef struct pipeline {
    ir_module *m;
    const ir_fp16_options *fp16;
    ir_scratch_mark mark;
} pipeline;

static bool finish_pass(const pipeline *p, const char *name, bool changed)
{
    ir_scratch_restore(p->m->context, p->mark);
    if (p->fp16->after_pass)
        p->fp16->after_pass(p->fp16->user, name, changed);
    return changed;
}

#define LOWER(p, name, function, ...) \
    finish_pass(p, name, function((p)->m, &(function##_arguments){.options = (p)->fp16->options, __VA_ARGS__}))
#define OPTIMIZE(p, name, function) finish_pass(p, name, function((p)->m, (p)->fp16->options))

static bool has_medium_precision(const ir_module *m)
{
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (ir_has_flag(m, id, IR_RELAXED) || ir_op_of(m, id) == IR_OP_FNARROW)
                return true;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_has_flag(m, global, IR_RELAXED))
            return true;
    return false;
}

/* The extension allows 16-bit texels. Coordinates and the other sources must have 32 bits even with it. */
static bool narrow_textures(const pipeline *p)
{
    ir_module *m = p->m;
    if (!p->fp16->allows_16bit_textures && !ir_declares_capability(m, SpvCapabilityFloat16ImageAMD))
        return false;
    const ir_fold_16bit_texture_arguments arguments = {p->fp16->options, .types = ONLY_FLOATS, .results = WHOLE_IMAGES};
    bool changed = ir_fold_16bit_texture(m, &arguments);
    if (changed) {
        ir_add_capability(m, SpvCapabilityFloat16ImageAMD);
        ir_add_extension(m, "SPV_AMD_gpu_shader_half_float_fetch");
    }
    return finish_pass(p, "fold-16bit-texture", changed);
}

bool ir_lower_to_fp16(ir_module *m, const ir_fp16_options *fp16)
{
    const bool all = fp16->relaxes_all;
    if (!all && !has_medium_precision(m))
        return false;
    const pipeline *p = &(pipeline){m, fp16, ir_scratch_save(m->context)};
    bool changed =
        LOWER(p, "lower-mediump-vars", ir_lower_mediump_vars, .modes = EVERY_MODE, .types = ONLY_FLOATS, .all = all);
    changed |= LOWER(p, "lower-mediump-alu", ir_lower_mediump_alu, .all = all);
    if (!changed)
        return false;
    finish_pass(p, "narrow-phis", ir_narrow_phis(m, &(ir_narrow_phis_arguments){fp16->options}));
    narrow_textures(p);
    if (fp16->cleans_up) {
        OPTIMIZE(p, "propagate-copies", ir_propagate_copies);
        OPTIMIZE(p, "dead-code", ir_dead_code);
        OPTIMIZE(p, "dead-globals", ir_dead_globals);
    }
    return true;
}
