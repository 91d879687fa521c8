/* Uniform and storage buffers through buffer instructions, which check their bounds at no cost. */
#include "llvm/gpu/amdgpu.h"

#include <stdio.h>

enum { GLC = 1, DLC = 4, SC1 = 16, MOST_WORDS = 4 };

typedef struct buffer_access {
    ir_gpu *g;
    LLVMValueRef descriptor, offset, policy;
} buffer_access;

LLVMValueRef ir_amd_cache_policy(const ir_gpu *g, bool is_coherent, bool is_load)
{
    ir_amd_chip chip = ir_amd_chip_of(g);
    uint32_t bits = chip == IR_AMD_GFX942 ? SC1 : chip == IR_AMD_GFX1030 && is_load ? GLC | DLC : GLC;
    return ir_gpu_u32(g, is_coherent ? bits : 0);
}

const char *ir_amd_atomic_name(ir_atomic kind)
{
    static const char names[IR_ATOMIC_COUNT][8] = {[IR_ATOMIC_STORE] = "swap",
                                                   [IR_ATOMIC_EXCHANGE] = "swap",
                                                   [IR_ATOMIC_IADD] = "add",
                                                   [IR_ATOMIC_SMIN] = "smin",
                                                   [IR_ATOMIC_UMIN] = "umin",
                                                   [IR_ATOMIC_SMAX] = "smax",
                                                   [IR_ATOMIC_UMAX] = "umax",
                                                   [IR_ATOMIC_AND] = "and",
                                                   [IR_ATOMIC_OR] = "or",
                                                   [IR_ATOMIC_XOR] = "xor",
                                                   [IR_ATOMIC_COMPARE_SWAP] = "cmpswap"};
    return names[kind];
}

/* An access moves up to four aligned words, or one short or byte. */
typedef struct pieces {
    LLVMTypeRef unit;
    uint32_t unit_bytes, count, step;
} pieces;

static pieces pieces_of(const ir_gpu *g, ir_id id, ir_id value)
{
    ir_shape shape = ir_shape_of(g->m, value);
    uint32_t bytes = shape.bits / 8U * shape.lanes;
    uint32_t sizes = bytes | ir_literal(g->m, id, IR_MEMORY_ALIGNMENT) | 4;
    uint32_t unit = sizes & (0 - sizes);
    return (pieces){LLVMIntTypeInContext(g->t->llvm, 8 * unit), unit, bytes / unit, unit == 4 ? MOST_WORDS : 1};
}

static LLVMTypeRef vector_of(LLVMTypeRef unit, uint32_t count)
{
    return count == 1 ? unit : LLVMVectorType(unit, count);
}

static LLVMValueRef offset_by(const buffer_access *a, uint32_t bytes)
{
    return bytes ? LLVMBuildAdd(a->g->b, a->offset, ir_gpu_u32(a->g, bytes), "") : a->offset;
}

static LLVMValueRef load(const buffer_access *a, ir_id id)
{
    ir_gpu *g = a->g;
    pieces p = pieces_of(g, id, id);
    /* LLVM makes this a vector load where the offset diverges, but trusts that the descriptor does not. */
    bool is_scalar = ir_has_flag(g->m, id, IR_READ_ONLY) && p.unit_bytes == 4 &&
                     !ir_is_divergent(&g->divergence, g->m, ir_operand(g->m, id, IR_ACCESS_INDEX));
    bool can_change = ir_has_flag(g->m, id, IR_VOLATILE) || ir_op_of(g->m, id) == IR_OP_ATOMIC_MEMORY;
    LLVMValueRef zero = ir_gpu_u32(g, 0);
    LLVMValueRef whole = LLVMGetPoison(LLVMVectorType(p.unit, p.count));
    for (uint32_t first = 0; first < p.count; first += p.step) {
        uint32_t count = IR_MIN(p.step, p.count - first);
        LLVMTypeRef type = vector_of(p.unit, count);
        LLVMValueRef offset = offset_by(a, first * p.unit_bytes);
        LLVMValueRef piece = is_scalar
                                 ? ir_amd_call(g, "s.buffer.load", type, IR_LLVM_VALUES(a->descriptor, offset, zero))
                                 : ir_amd_call(g, can_change ? "raw.atomic.buffer.load" : "raw.buffer.load", type,
                                               IR_LLVM_VALUES(a->descriptor, offset, zero, a->policy));
        for (uint32_t i = 0; i < count; i++)
            whole = LLVMBuildInsertElement(g->b, whole, ir_gpu_lane(g, piece, i), ir_gpu_u32(g, first + i), "");
    }
    return ir_gpu_cast(g, whole, ir_gpu_type(g, id));
}

static void store(const buffer_access *a, ir_id id, ir_id value)
{
    ir_gpu *g = a->g;
    pieces p = pieces_of(g, id, value);
    LLVMValueRef whole = ir_gpu_cast(g, ir_llvm_value(g->t, value), vector_of(p.unit, p.count));
    for (uint32_t first = 0; first < p.count; first += p.step) {
        uint32_t count = IR_MIN(p.step, p.count - first);
        LLVMValueRef units[MOST_WORDS];
        for (uint32_t i = 0; i < count; i++)
            units[i] = ir_gpu_lane(g, whole, first + i);
        LLVMValueRef piece = ir_llvm_join(g->t, units, count);
        LLVMValueRef offset = offset_by(a, first * p.unit_bytes);
        ir_amd_call(g, "raw.buffer.store", LLVMTypeOf(piece),
                    IR_LLVM_VALUES(piece, a->descriptor, offset, ir_gpu_u32(g, 0), a->policy));
    }
}

/* `comparator` is NULL except for a swap. */
static LLVMValueRef integer_atomic(const buffer_access *a, ir_atomic kind, LLVMValueRef value, LLVMValueRef comparator)
{
    char name[32];
    snprintf(name, sizeof name, "raw.buffer.atomic.%s", ir_amd_atomic_name(kind));
    LLVMValueRef zero = ir_gpu_u32(a->g, 0);
    LLVMValueRef arguments[] = {value, comparator ? comparator : value, a->descriptor, a->offset, zero, zero};
    return ir_amd_call(a->g, name, LLVMTypeOf(value), arguments + !comparator, IR_COUNT_OF(arguments) - !comparator);
}

/* Swaps until the memory held what the new value was computed from. Outside the buffer that is so at once, with 0. */
static LLVMValueRef float_atomic(const buffer_access *a, ir_atomic kind, LLVMValueRef value, LLVMTypeRef bits)
{
    ir_gpu *g = a->g;
    LLVMBasicBlockRef edges[] = {LLVMGetInsertBlock(g->b), ir_llvm_block(g->t, "swap")};
    LLVMBasicBlockRef done = ir_llvm_block(g->t, "");
    LLVMBuildBr(g->b, edges[1]);
    LLVMPositionBuilderAtEnd(g->b, edges[1]);
    LLVMValueRef guess = LLVMBuildPhi(g->b, bits, "");
    LLVMValueRef old = ir_gpu_cast(g, guess, LLVMTypeOf(value));
    LLVMValueRef next =
        kind == IR_ATOMIC_FADD
            ? LLVMBuildFAdd(g->b, old, value, "")
            : ir_llvm_apply(g->t, kind == IR_ATOMIC_FMIN ? "llvm.minnum" : "llvm.maxnum", IR_LLVM_VALUES(old, value));
    LLVMValueRef found = integer_atomic(a, IR_ATOMIC_COMPARE_SWAP, ir_gpu_cast(g, next, bits), guess);
    LLVMAddIncoming(guess, (LLVMValueRef[]){LLVMConstNull(bits), found}, edges, 2);
    LLVMBuildCondBr(g->b, ir_llvm_compare(g->t, LLVMIntEQ, found, guess), done, edges[1]);
    LLVMPositionBuilderAtEnd(g->b, done);
    return old;
}

static LLVMValueRef atomic(const buffer_access *a, ir_id id)
{
    ir_gpu *g = a->g;
    ir_atomic kind = (ir_atomic)ir_literal(g->m, id, IR_MEMORY_ATOMIC);
    if (kind == IR_ATOMIC_LOAD)
        return load(a, id);
    ir_id operand = ir_operand(g->m, id, IR_ATOMIC_VALUE);
    if (kind == IR_ATOMIC_STORE) {
        store(a, id, operand);
        return NULL;
    }
    ir_shape shape = ir_shape_of(g->m, operand);
    if (shape.lanes > 1 || shape.bits < 32)
        ir_gpu_refuse(g, id, "atomics on vectors, or on fewer than 32 bits");
    LLVMTypeRef bits = LLVMIntTypeInContext(g->t->llvm, shape.bits);
    LLVMValueRef value = ir_llvm_value(g->t, operand);
    if (kind >= IR_ATOMIC_FADD && kind <= IR_ATOMIC_FMAX)
        return float_atomic(a, kind, value, bits);
    LLVMValueRef comparator =
        kind == IR_ATOMIC_COMPARE_SWAP ? ir_gpu_cast(g, ir_llvm_operand(g->t, id, IR_ATOMIC_VALUE + 1), bits) : NULL;
    return ir_gpu_cast(g, integer_atomic(a, kind, ir_gpu_cast(g, value, bits), comparator), LLVMTypeOf(value));
}

bool ir_amd_translate_buffer_access(ir_gpu *g, ir_id id)
{
    ir_llvm *t = g->t;
    ir_op op = ir_op_of(g->m, id);
    if (!ir_is_memory_access(op) || ir_space_of(g->m, id) > IR_SPACE_STORAGE ||
        ir_literal(g->m, id, IR_MEMORY_ADDRESSING) != IR_BY_OFFSET || t->options->flags & SHALE_LLVM_UNCHECKED)
        return false;
    bool is_atomic = op == IR_OP_ATOMIC_MEMORY;
    bool is_load = op == IR_OP_LOAD_MEMORY || (is_atomic && ir_literal(g->m, id, IR_MEMORY_ATOMIC) == IR_ATOMIC_LOAD);
    buffer_access a = {
        g, ir_gpu_load_constant(g, LLVMVectorType(t->i32, 4), ir_gpu_buffer_slot(g, id), 0),
        ir_llvm_operand(t, id, IR_ACCESS_ADDRESS),
        ir_amd_cache_policy(g, is_atomic || ir_has_flag(g->m, id, IR_VOLATILE | IR_NON_PRIVATE), is_load)};
    if (op == IR_OP_LOAD_MEMORY) {
        t->values[id] = load(&a, id);
    } else if (op == IR_OP_STORE_MEMORY) {
        store(&a, id, ir_operand(g->m, id, IR_ACCESS_VALUE));
    } else {
        ir_gpu_order(g, id, IR_ATOMIC_SCOPE, SpvMemorySemanticsReleaseMask);
        t->values[id] = atomic(&a, id);
        ir_gpu_order(g, id, IR_ATOMIC_SCOPE, SpvMemorySemanticsAcquireMask);
    }
    return true;
}
