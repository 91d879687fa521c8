/* Brings a module down to what the translator takes, with the passes of the driver kit. */
#include "dxil/dxil.h"

#include "ir/control.h"
#include "ir/notes.h"
#include "ir/types.h"

void ir_dxil_admit(const ir_module *m)
{
    uint32_t count = 0;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        count++;
    if (count != 1)
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                "a DXIL shader has one entry point, and the module has %u%s", count, count ? ": choose one" : "");
    uint32_t model = ir_literal(m, ir_next(m, IR_ENTRY_POINTS), 0);
    if (model > SpvExecutionModelGLCompute)
        ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET, "%s shaders cannot be compiled to DXIL",
                dx_name_of(SpvKindExecutionModel, model));
    static const uint16_t lacked[] = {
        SpvCapabilityCooperativeMatrixKHR, SpvCapabilityCooperativeMatrixNV, SpvCapabilityCooperativeVectorNV,
        SpvCapabilityBFloat16TypeKHR,      SpvCapabilityFloat8EXT,           SpvCapabilityTensorsARM};
    for (uint32_t i = 0; i < IR_COUNT_OF(lacked); i++)
        if (m->has_made[IR_OP_TYPE_CARRIED] | m->has_made[IR_OP_CARRIED_PURE] && ir_declares_capability(m, lacked[i]))
            ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET, "shader model 6.6 lacks %s",
                    dx_name_of(SpvKindCapability, lacked[i]));
}

typedef struct lowering {
    ir_module *m;
    ir_named_pass_runner run;
    void *user;
} lowering;

static bool run(const lowering *l, const char *pass)
{
    return l->run(l->user, pass);
}

static bool has_made(const ir_module *m, ir_op first, ir_op last)
{
    for (uint32_t op = first; op <= last; op++)
        if (m->has_made[op])
            return true;
    return false;
}

static bool has_any(const ir_module *m, bool (*test)(const ir_module *m, ir_id id))
{
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (test(m, id))
                return true;
    return false;
}

/* Waves scan only sums and products. */
static bool is_other_scan(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) > IR_OP_GROUP_FMUL && ir_op_of(m, id) <= IR_OP_GROUP_XOR &&
           ir_literal(m, ir_operand(m, id, 1), 0) != SpvGroupOperationReduce;
}

/* DXIL neither rounds doubles nor takes their roots. */
static bool is_other_double(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) >= IR_OP_FLOOR && ir_op_of(m, id) <= IR_OP_RSQRT && ir_shape_of(m, id).bits == 64;
}

static void lower_variables(const lowering *l, uint32_t stage)
{
    const ir_module *m = l->m;
    bool changed = m->has_made[IR_OP_CALL] && run(l, "inline");
    if (stage != SpvExecutionModelGLCompute)
        changed |= run(l, "io-to-temporaries(modes=out)");
    if (has_made(m, IR_OP_COPY_MEMORY, IR_OP_COPY_MEMORY_SIZED))
        changed |= run(l, "lower-var-copies");
    changed |= run(l, "localize-variables");
    if (changed || m->has_made[IR_OP_VARIABLE]) {
        changed |= run(l, "split-variables");
        changed |= run(l, "variables-to-ssa");
    }
    if (changed)
        run(l, "propagate-copies");
    if (m->has_made[IR_OP_TYPE_IMAGE] || m->has_made[IR_OP_TYPE_SAMPLER]) {
        run(l, "lower-samplers");
        run(l, "lower-input-attachments");
        run(l, "lower-cube-to-array(kinds=storage)");
        run(l, "lower-tex(projection, rectangles, gather_offsets)");
    }
    if (m->environment == SHALE_ENVIRONMENT_OPENGL) {
        run(l, "uniforms-to-ubo");
        run(l, "lower-atomic-counters");
        run(l, "assign-locations");
    }
    if (stage != SpvExecutionModelGLCompute)
        run(l, "lower-io");
    run(l, "lower-system-values");
}

static void lower_subgroups(const lowering *l)
{
    const ir_module *m = l->m;
    if (m->version < SPV_VERSION(1, 3) && !m->has_made[IR_OP_EXTENSION])
        return;
#define LACKED "lower-subgroups(to_scalar, operations=masks|ballot_bits|relative|xor|rotate|clusters"
    if (ir_declares_capability(m, SpvCapabilityGroupNonUniform) || has_made(m, IR_OP_ELECT, IR_OP_GROUP_XOR) ||
        m->has_made[IR_OP_SYSTEM_VALUE])
        run(l, "lower-compute-ids(subgroup_ids)");
    run(l, LACKED ")");
    if (has_made(m, IR_OP_GROUP_SMIN, IR_OP_GROUP_XOR) && has_any(m, is_other_scan))
        run(l, LACKED "|scans)");
#undef LACKED
}

static void lower_operations(const lowering *l)
{
    run(l, "lower-alu(keep=fract|ceil|trunc|round_even|bit_count|bit_reverse|find_lsb|find_umsb|pack_half2x16|unpack_"
           "half2x16)");
}

void ir_dxil_lower(ir_module *m, const shale_dxil_options *options, ir_named_pass_runner runner, void *user)
{
    const lowering *l = &(lowering){m, runner, user};
    lower_variables(l, ir_literal(m, ir_next(m, IR_ENTRY_POINTS), 0));
    if (ir_dxil_place_tables(m, ir_operand(m, ir_next(m, IR_ENTRY_POINTS), 0)))
        run(l, "dead-code");
    lower_subgroups(l);
    if (m->has_made[IR_OP_TYPE_MATRIX])
        run(l, "lower-matrices");
    lower_operations(l);
    run(l, "lower-aggregates");
    if (run(l, "lower-explicit-io(temporary=offset32)"))
        run(l, "lower-aggregates");
    if (ir_declares_capability(m, SpvCapabilityFloat64) && has_any(m, is_other_double)) {
        run(l, "lower-doubles");
        run(l, "inline");
        lower_operations(l);
        run(l, "lower-aggregates");
    }
    if (options->shader_model >= 62) {
        run(l, "lower-memory-bit-sizes(spaces=storage, sizes=16|32)");
        run(l, "lower-memory-bit-sizes(spaces=uniform|push_constant|shared|scratch|constant)");
    } else {
        run(l, "lower-memory-bit-sizes");
    }
    lower_operations(l);
    run(l, "lower-bit-size(types=int8)");
    run(l, "number-values");
    run(l, "dead-code");
}
