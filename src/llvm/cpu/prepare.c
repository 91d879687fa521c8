/* Chooses the number of lanes, and lowers the module for the CPU. */
#include "analysis/shader_info.h"
#include "ir/io.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/system/values.h"
#include "llvm/cpu/cpu.h"

#include <string.h>

enum { MOST_INVOCATIONS = 1 << 16, LEAST_LANES = 4 };

#define FAIL(c, status, ...) ir_fail((c)->t->context, status, SHALE_NO_OFFSET, __VA_ARGS__)

bool ir_cpu_declares_local_size(const ir_module *m, ir_id entry_point)
{
    ir_id function = ir_operand(m, entry_point, 0);
    return m->workgroup_size || ir_find_mode(m, function, SpvExecutionModeLocalSize) ||
           ir_find_mode(m, function, SpvExecutionModeLocalSizeId);
}

static void check_stage(const ir_cpu *c)
{
    const ir_llvm *t = c->t;
    const char *name = ir_spv_enumerant_name(SpvKindExecutionModel, t->stage);
    if (!ir_cpu_has_workgroups(t) && t->stage != SpvExecutionModelVertex && t->stage != SpvExecutionModelFragment)
        FAIL(c, SHALE_ERROR_UNSUPPORTED, "the CPU target lacks the stage %s", name ? name : "of this entry point");
    if (!ir_cpu_has_workgroups(t) && !c->program->runs_here)
        FAIL(c, SHALE_ERROR_UNSUPPORTED, "the stage %s works only in the CPU engine, and not in an object file", name);
}

static uint32_t find_local_size(ir_cpu *c)
{
    ir_llvm *t = c->t;
    uint32_t *size = c->program->local_size;
    bool is_declared = ir_cpu_declares_local_size(c->m, t->entry_point);
    ir_shader_info info = ir_gather_shader_info(c->m, t->context, t->entry_point);
    uint64_t invocations = 1;
    for (uint32_t i = 0; i < 3; i++) {
        size[i] = !ir_cpu_has_workgroups(t) ? 1
                  : is_declared             ? info.workgroup_size[i]
                                            : IR_MAX(t->options->local_size[i], 1);
        invocations = IR_MIN(invocations * size[i], UINT32_MAX);
    }
    if (!invocations || invocations > MOST_INVOCATIONS)
        FAIL(c, SHALE_ERROR_LIMIT, "the workgroup size is %u,%u,%u, but must come to between 1 and %d invocations",
             size[0], size[1], size[2], MOST_INVOCATIONS);
    if (ir_cpu_has_workgroups(t) && !is_declared)
        ir_add_note(c->m, t->entry_function,
                    IR_RECIPE(.op = IR_OP_MODE, IR_LITERALS(SpvExecutionModeLocalSize, size[0], size[1], size[2])));
    return (uint32_t)invocations;
}

static bool sees_subgroups(const ir_module *m)
{
    IR_FOR_EACH(m, item, IR_HEADER) {
        const char *name = ir_op_of(m, item) == IR_OP_CAPABILITY
                               ? ir_spv_enumerant_name(SpvKindCapability, ir_literal(m, item, 0))
                               : NULL;
        if (name && (strstr(name, "Group") || strstr(name, "Subgroup") || strstr(name, "Cooperative")))
            return true;
    }
    return false;
}

/* Two registers for each value hide the latency of one, and halve the cost of branches and barriers. */
static uint32_t choose_width(const ir_cpu *c, uint32_t native, uint32_t invocations)
{
    uint32_t wanted = c->t->options->subgroup_size;
    if (wanted && (wanted < LEAST_LANES || wanted > IR_CPU_MOST_LANES || wanted & (wanted - 1)))
        FAIL(c, SHALE_ERROR_ARGUMENT, "the CPU target's subgroup size is 4, 8, 16 or 32, not %u", wanted);
    ir_id declared = ir_find_mode(c->m, c->t->entry_function, SpvExecutionModeSubgroupSize);
    uint32_t required = ir_literal_count(c->m, declared) == 2 ? ir_literal(c->m, declared, 1) : 0;
    if (wanted || (required >= LEAST_LANES && required <= IR_CPU_MOST_LANES && !(required & (required - 1))))
        return wanted ? wanted : required;
    if (sees_subgroups(c->m))
        return 2 * native;
    if (!ir_cpu_has_workgroups(c->t))
        return native;
    uint32_t width = c->program->local_size[0] % (2 * native) ? native : 2 * native;
    while (width > LEAST_LANES && width >= 2 * invocations)
        width /= 2;
    return width;
}

static bool forms_quads(const ir_cpu *c)
{
    const uint32_t *size = c->program->local_size;
    return ir_find_mode(c->m, c->t->entry_function, SpvExecutionModeDerivativeGroupQuadsKHR) && size[0] % 2 == 0 &&
           size[1] % 2 == 0;
}

/* Where a subgroup stays within a row, the ids along y and z are built to be plainly uniform. */
static ir_id build_local_id(ir_builder *b, ir_id id, const void *user)
{
    const ir_cpu *c = user;
    ir_module *m = b->m;
    const uint32_t *size = c->program->local_size;
    if (ir_literal(m, id, 0) != SpvBuiltInLocalInvocationId || ir_shape_of(m, id).lanes != 3)
        return id;
    ir_id word = ir_int_type(m, 32, false);
    ir_id first = IR_EMIT(b, IR_X(IMUL, ir_build_system_value(b, SpvBuiltInSubgroupId, word), IR_K(c->width)));
    ir_id lane = ir_build_system_value(b, SpvBuiltInSubgroupLocalInvocationId, word);
    ir_id index = IR_EMIT(b, IR_X(IADD, first, lane));
    bool is_in_row = size[0] % c->width == 0 && !forms_quads(c);
    ir_id row = IR_EMIT(b, IR_X(UDIV, is_in_row ? first : index, IR_K(size[0])));
    ir_id ids[3] = {index, row, ir_constant_u32(m, 0)};
    if (size[1] * size[2] > 1)
        ids[0] = IR_EMIT(b, IR_X(UMOD, index, IR_K(size[0])));
    if (size[2] > 1) {
        ids[1] = IR_EMIT(b, IR_X(UMOD, row, IR_K(size[1])));
        ids[2] = IR_EMIT(b, IR_X(UDIV, row, IR_K(size[1])));
    }
    if (forms_quads(c)) {
        ids[0] = IR_EMIT(b, IR_X(IADD, IR_X(IMUL, IR_X(UDIV, IR_X(UMOD, index, IR_K(2 * size[0])), IR_K(4)), IR_K(2)),
                                 IR_X(IAND, index, IR_K(1))));
        ids[1] = IR_EMIT(b, IR_X(IADD, IR_X(IAND, ids[1], IR_K(-2)), IR_X(IAND, IR_X(USHR, index, IR_K(1)), IR_K(1))));
    }
    ir_id scalar = ir_scalar_type(m, ir_type_of(m, id));
    for (uint32_t i = 0; i < 3; i++)
        ids[i] = size[i] == 1 ? ir_constant(m, scalar, 0) : IR_EMIT(b, IR_X(UCONVERT, scalar, ids[i]));
    return ir_build_vector(b, ids, 3);
}

/* Before anything that only serves it, so that the message names the feature. */
static void refuse_carried(const ir_cpu *c)
{
    IR_WALK(c->m, id, c->t->entry_function) {
        uint32_t opcode = ir_carried_opcode(c->m, id);
        if (opcode && opcode != SpvOpReadClockKHR && opcode != SpvOpArithmeticFenceEXT)
            ir_llvm_refuse(c->t, id);
    }
}

void ir_cpu_prepare(ir_cpu *c, uint32_t native_lanes)
{
    ir_llvm *t = c->t;
    check_stage(c);
    uint32_t invocations = find_local_size(c);
    c->width = c->program->width = choose_width(c, native_lanes, invocations);
    c->subgroups = (invocations + c->width - 1) / c->width;

    ir_llvm_run_passes(
        t,
        "strip-debug; lower-atomic-counters(set=%u, binding=0); lower-input-attachments; lower-var-copies;"
        "lower-indirect-derefs(modes=in|out, max_length=4096); lower-system-values;"
        "lower-compute-ids(local=%s)",
        SHALE_SET_GL_ATOMIC_COUNTERS, forms_quads(c) ? "id" : "both");
    ir_rewrite_each(c->m, IR_OP_SYSTEM_VALUE, build_local_id, c);
    ir_cpu_rewrite_rare(c);
    ir_cpu_rewrite_workgroups(c);
    ir_cpu_make_tables(c);
    ir_llvm_run_passes(t, "simplify; dead-code; dead-globals");
    ir_cpu_apply_float_modes(c);
    /* OpenGL's loose uniforms are bound one by one, as for the interpreter. */
    ir_llvm_lower_without(
        t, "uniforms-to-ubo",
        &(shale_target){
            sizeof(shale_target),
            SHALE_TARGET_INT8 | SHALE_TARGET_INT16 | SHALE_TARGET_FLOAT16 | SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64 |
                SHALE_TARGET_INTEGER_DIVISION | SHALE_TARGET_BOOLEANS | SHALE_TARGET_PHIS |
                SHALE_TARGET_SMALL_ACCESSES | SHALE_TARGET_OPENCL_LIBRARY,
            .vector_width = 1, .address_bits = c->m->addressing_model == SpvAddressingModelPhysical32 ? 32 : 64,
            .subgroup_size = c->width, .extra_operations = IR_LLVM_OPERATIONS "|exp|log",
            .missing_subgroup_operations = "masks|ballot_bits|vote_equal|broadcast|relative|xor|rotate|quad|clusters",
            .texture_lowering = "projection, gather_offsets"});
    ir_llvm_run_passes(t, "apply-pipeline-layout");
    if (ir_llvm_run_passes(t, "lower-memory-bit-sizes(spaces=scratch, sizes=8|16|32)"))
        ir_llvm_run_passes(t, "scalarize");
    ir_llvm_run_passes(t, "fold-constants; number-values; dead-code");
    refuse_carried(c);
}
