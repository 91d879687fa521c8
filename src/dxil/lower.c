/* Brings a module down to what the translator takes, with the passes of the driver kit. */
#include "dxil/dxil.h"

#include "ir/control.h"
#include "ir/notes.h"
#include "ir/types.h"
#include "lower/io/variables.h"
#include "lower/passes.h"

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
    const ir_dxil_runner *runner;
    ir_pass_options options;
    ir_scratch_mark mark;
} lowering;

static bool run(const lowering *l, const char *pass)
{
    return l->runner->run(l->runner->user, pass);
}

static bool finish(const lowering *l, const char *name, bool changed)
{
    ir_scratch_restore(l->m->context, l->mark);
    l->runner->note(l->runner->user, name, changed);
    return changed;
}

#define OPTIMIZE(l, name, pass) finish(l, name, pass((l)->m, &(l)->options))
#define LOWER(l, name, pass, ...) \
    finish(l, name, pass((l)->m, &(pass##_arguments){.options = &(l)->options, __VA_ARGS__}))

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

static bool is_subgroup_value(const ir_module *m, ir_id id)
{
    uint32_t built_in = ir_is_system_value_op(ir_op_of(m, id)) ? ir_literal(m, id, 0) : 0;
    return built_in == SpvBuiltInSubgroupId || built_in == SpvBuiltInNumSubgroups ||
           (built_in >= SpvBuiltInSubgroupEqMask && built_in <= SpvBuiltInSubgroupLtMask);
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
    enum { STORAGE_CUBES = 2 };
    const ir_module *m = l->m;
    bool changed = m->has_made[IR_OP_CALL] && OPTIMIZE(l, "inline", ir_inline);
    if (stage != SpvExecutionModelGLCompute)
        changed |= LOWER(l, "io-to-temporaries", ir_io_to_temporaries, .modes = IR_MODE_OUT);
    if (has_made(m, IR_OP_COPY_MEMORY, IR_OP_COPY_MEMORY_SIZED))
        changed |= run(l, "lower-var-copies");
    changed |= OPTIMIZE(l, "localize-variables", ir_localize_variables);
    if (changed || m->has_made[IR_OP_VARIABLE]) {
        changed |= OPTIMIZE(l, "split-variables", ir_split_variables);
        changed |= OPTIMIZE(l, "variables-to-ssa", ir_variables_to_ssa);
    }
    if (changed)
        OPTIMIZE(l, "propagate-copies", ir_propagate_copies);
    if (m->has_made[IR_OP_TYPE_IMAGE] || m->has_made[IR_OP_TYPE_SAMPLER]) {
        LOWER(l, "lower-samplers", ir_lower_samplers, );
        LOWER(l, "lower-input-attachments", ir_lower_input_attachments, );
        LOWER(l, "lower-cube-to-array", ir_lower_cube_to_array, .kinds = STORAGE_CUBES);
        run(l, "lower-tex(projection, rectangles, gather_offsets)");
    }
    if (m->environment == SHALE_ENVIRONMENT_OPENGL) {
        run(l, "uniforms-to-ubo");
        run(l, "lower-atomic-counters");
        run(l, "assign-locations");
    }
    if (stage != SpvExecutionModelGLCompute)
        LOWER(l, "lower-io", ir_lower_io, .modes = IR_MODE_IN | IR_MODE_OUT);
    LOWER(l, "lower-system-values", ir_lower_system_values, );
}

static void lower_subgroups(const lowering *l)
{
    const ir_module *m = l->m;
    if (!has_made(m, IR_OP_ELECT, IR_OP_GROUP_XOR) && !m->has_made[IR_OP_CARRIED] &&
        !m->has_made[IR_OP_CARRIED_QUERY] && !has_any(m, is_subgroup_value))
        return;
#define LACKED "lower-subgroups(to_scalar, operations=masks|ballot_bits|relative|xor|rotate|clusters"
    run(l, "lower-compute-ids(subgroup_ids)");
    run(l, LACKED ")");
    if (has_made(m, IR_OP_GROUP_SMIN, IR_OP_GROUP_XOR) && has_any(m, is_other_scan))
        run(l, LACKED "|scans)");
#undef LACKED
}

static void lower_operations(const lowering *l)
{
    static const uint16_t kept[] = {IR_OP_FRACT,         IR_OP_CEIL,           IR_OP_TRUNC,    IR_OP_ROUND_EVEN,
                                    IR_OP_BIT_COUNT,     IR_OP_BIT_REVERSE,    IR_OP_FIND_LSB, IR_OP_FIND_UMSB,
                                    IR_OP_PACK_HALF2X16, IR_OP_UNPACK_HALF2X16};
    ir_op_set compound = {0}, keep = {0};
    ir_op_set_add(&compound, IR_COMPOUND_OPS);
    for (uint32_t i = 0; i < IR_COUNT_OF(kept); i++)
        ir_op_set_add(&keep, kept[i]);
    LOWER(l, "lower-alu", ir_lower_alu, .ops = compound, .keep = keep);
}

/* Memory holds words. Only raw buffers also have halves. */
static void lower_sizes(const lowering *l, uint32_t model)
{
    if (!ir_has_made_width(l->m, IR_KIND_OTHER, 8 | 16 | 64) &&
        !ir_declares_capability(l->m, SpvCapabilityLongVectorEXT))
        return;
    bool changed = run(l, model >= 62 ? "lower-memory-bit-sizes(spaces=storage, sizes=16|32)"
                                      : "lower-memory-bit-sizes(spaces=storage)");
    changed |= run(l, "lower-memory-bit-sizes(spaces=uniform|push_constant|shared|scratch|constant)");
    if (changed)
        lower_operations(l);
    if (ir_has_made_width(l->m, IR_KIND_INT, 8))
        run(l, "lower-bit-size(types=int8)");
}

void ir_dxil_lower(ir_module *m, const shale_dxil_options *options, const ir_dxil_runner *runner)
{
    enum { OFFSETS = 1, ADDRESS64 = 2, ALIGNED_TO_16 = 2 }; /* The places of those words in passes.def. */
    const lowering *l = &(lowering){
        m, runner, {.for_target = true, .inlines_all = true, .preserve_interface = true}, ir_scratch_save(m->context)};
    const ir_id entry = ir_next(m, IR_ENTRY_POINTS);
    lower_variables(l, ir_literal(m, entry, 0));
    if (finish(l, "place-tables", ir_dxil_place_tables(m, ir_operand(m, entry, 0))))
        OPTIMIZE(l, "dead-code", ir_dead_code);
    lower_subgroups(l);
    /* DXIL has no merge blocks. Drivers let a wave meet again where all paths do, so a return must not pass that by. */
    if (has_made(m, IR_OP_ELECT, IR_OP_GROUP_XOR))
        LOWER(l, "merge-returns", ir_merge_returns, );
    if (m->has_made[IR_OP_TYPE_MATRIX])
        LOWER(l, "lower-matrices", ir_lower_matrices, );
    lower_operations(l);
    LOWER(l, "lower-aggregates", ir_lower_aggregates, );
    if (LOWER(l, "lower-explicit-io", ir_lower_explicit_io, .uniform = OFFSETS, .storage = OFFSETS,
              .push_constant = OFFSETS, .shared = OFFSETS, .constant = OFFSETS, .temporary = OFFSETS,
              .device_address = ADDRESS64, .global = ADDRESS64, .buffer_alignment = ALIGNED_TO_16))
        LOWER(l, "lower-aggregates", ir_lower_aggregates, );
    lower_operations(l);
    if (ir_has_made_width(m, IR_KIND_FLOAT, 64) && has_any(m, is_other_double)) {
        run(l, "lower-doubles");
        OPTIMIZE(l, "inline", ir_inline);
        lower_operations(l);
        LOWER(l, "lower-aggregates", ir_lower_aggregates, );
        lower_operations(l);
    }
    lower_sizes(l, options->shader_model);
    OPTIMIZE(l, "number-values", ir_number_values);
    OPTIMIZE(l, "dead-code", ir_dead_code);
}
