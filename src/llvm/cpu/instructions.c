/* Hands each instruction to its family, and keeps what is uniform a scalar. */
#include "llvm/cpu/cpu.h"

/* One that has a stride follows from lane 0 of its operands. */
static bool translate_by_first_lane(ir_cpu *c, ir_id id)
{
    const ir_module *m = c->m;
    ir_op op = ir_op_of(m, id);
    bool has_stride = false;
    LLVMValueRef operands[2];
    if (c->facts[id].stride == IR_NO_STRIDE || op < IR_OP_BITCAST || op > IR_OP_SSHR || ir_operand_count(m, id) > 2 ||
        ir_shape_of(m, id).kind != IR_KIND_INT || ir_shape_of(m, id).lanes != 1)
        return false;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (c->facts[operand].stride == IR_NO_STRIDE)
            return false;
        has_stride |= c->facts[operand].stride != 0;
        operands[i] = ir_cpu_first_lane(c, operand);
    }
    if (has_stride)
        ir_cpu_set_first_lane(c, id, op == IR_OP_BITCAST ? operands[0] : ir_llvm_arithmetic(c->t, id, operands));
    return has_stride;
}

static uint64_t scope_of(const ir_cpu *c, ir_id id, uint32_t index)
{
    uint64_t scope = SpvScopeDevice;
    ir_known_splat(c->m, ir_operand(c->m, id, index), &scope);
    return scope;
}

/* A workgroup has one thread, so only wider scopes need a fence. */
static void translate_barrier(ir_cpu *c, ir_id id)
{
    bool waits = ir_op_of(c->m, id) == IR_OP_CONTROL_BARRIER;
    uint64_t memory = scope_of(c, id, waits);
    if (memory < SpvScopeWorkgroup || memory > SpvScopeInvocation)
        LLVMBuildFence(c->b, LLVMAtomicOrderingAcquireRelease, false, "");
    if (waits && scope_of(c, id, 0) <= SpvScopeWorkgroup && c->subgroups > 1) {
        LLVMBasicBlockRef resume = ir_llvm_block(c->t, "resume");
        ir_cpu_go_to(c, resume);
        IR_PUSH(c->t->context, &c->resumes, resume);
    }
}

/* As one number of 64 bits, or two of 32. */
static bool read_clock(ir_cpu *c, ir_id id)
{
    ir_shape shape = ir_shape_of(c->m, id);
    if (shape.kind != IR_KIND_INT || shape.bits * shape.lanes != 64)
        return false;
    /* On aarch64 a program may not read the cycle counter. */
    LLVMValueRef ticks =
        ir_llvm_intrinsic(c->t, c->is_x86 ? "llvm.readcyclecounter" : "llvm.readsteadycounter", NULL, 0, NULL, 0);
    LLVMValueRef parts[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++)
        parts[i] = ir_cpu_resize(c, LLVMBuildLShr(c->b, ticks, ir_cpu_u64(c, i * shape.bits), ""),
                                 ir_llvm_scalar_type(c->t, shape));
    c->t->values[id] = ir_llvm_join(c->t, parts, shape.lanes);
    return true;
}

static bool fence_arithmetic(ir_cpu *c, ir_id id)
{
    ir_shape shape = ir_shape_of(c->m, id);
    ir_id value = ir_operand_count(c->m, id) == 1 ? ir_operand(c->m, id, 0) : IR_NONE;
    if (shape.kind != IR_KIND_FLOAT || ir_type_of(c->m, value) != ir_type_of(c->m, id))
        return false;
    LLVMValueRef parts[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++) {
        parts[i] = ir_llvm_part(c->t, value, i);
        parts[i] = ir_llvm_apply(c->t, "llvm.arithmetic.fence", &parts[i], 1);
    }
    c->t->values[id] = ir_llvm_join(c->t, parts, shape.lanes);
    return true;
}

static bool translate_other(ir_cpu *c, ir_id id)
{
    ir_op op = ir_op_of(c->m, id);
    if (op == IR_OP_CONTROL_BARRIER || op == IR_OP_MEMORY_BARRIER) {
        translate_barrier(c, id);
        return true;
    }
    if (ir_carried_opcode(c->m, id))
        return ir_carried_opcode(c->m, id) == SpvOpReadClockKHR ? read_clock(c, id) : fence_arithmetic(c, id);
    /* What goes through such a pointer is refused, if there is any. */
    return op == IR_OP_TO_POINTER;
}

static void make_uniform(ir_cpu *c, ir_id id)
{
    LLVMValueRef parts[IR_MAX_LANES];
    uint32_t count = IR_MAX(ir_shape_of(c->m, id).lanes, 1U);
    bool varies = false;
    for (uint32_t i = 0; i < count; i++) {
        parts[i] = ir_llvm_part(c->t, id, i);
        varies |= ir_llvm_width(parts[i]) != 0;
        parts[i] = ir_cpu_first_active(c, parts[i]);
    }
    if (varies)
        c->t->values[id] = ir_llvm_join(c->t, parts, count);
}

void ir_cpu_translate(ir_cpu *c, ir_id id)
{
    if (!translate_by_first_lane(c, id) && !ir_llvm_translate(c->t, id) && !ir_cpu_translate_memory(c, id) &&
        !ir_cpu_translate_stage(c, id) && !ir_cpu_translate_subgroup(c, id) && !ir_cpu_translate_image(c, id) &&
        !ir_cpu_translate_resource(c, id) && !translate_other(c, id))
        ir_llvm_refuse(c->t, id);
    if (c->t->values[id] && !c->facts[id].stride)
        make_uniform(c, id);
}
