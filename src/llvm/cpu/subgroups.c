/* The operations across lanes that lower-subgroups leaves: votes, ballots, shuffles, reductions and scans. */
#include "analysis/groups.h"
#include "llvm/cpu/cpu.h"

static LLVMValueRef voters(ir_cpu *c, LLVMValueRef condition)
{
    return LLVMBuildAnd(c->b, ir_cpu_mask_of(c, condition), c->mask, "");
}

static LLVMValueRef ballot(ir_cpu *c, ir_id id)
{
    ir_shape shape = ir_shape_of(c->m, id);
    LLVMTypeRef type = ir_llvm_scalar_type(c->t, shape);
    LLVMValueRef parts[IR_MAX_LANES];
    LLVMValueRef condition = ir_llvm_operand(c->t, id, ir_operand_count(c->m, id) - 1);
    for (uint32_t i = 0; i < shape.lanes; i++)
        parts[i] = i ? LLVMConstNull(type) : ir_cpu_resize(c, ir_cpu_bits(c, voters(c, condition)), type);
    return ir_llvm_join(c->t, parts, shape.lanes);
}

static LLVMValueRef shuffle(ir_cpu *c, LLVMValueRef value, LLVMValueRef lanes)
{
    if (!ir_llvm_width(value))
        return value;
    lanes = ir_llvm_binary(c->t, LLVMAnd, ir_cpu_resize(c, lanes, c->t->i32), ir_cpu_u32(c, c->width - 1));
    if (!ir_llvm_width(lanes))
        return ir_cpu_lane(c, value, lanes);
    if (LLVMIsConstant(lanes))
        return LLVMBuildShuffleVector(c->b, value, value, lanes, "");
    /* LLVM knows this pattern as a permutation. */
    LLVMValueRef result = LLVMGetPoison(LLVMTypeOf(value));
    for (uint32_t i = 0; i < c->width; i++) {
        LLVMValueRef part = ir_cpu_lane(c, value, ir_cpu_lane(c, lanes, ir_cpu_u32(c, i)));
        result = LLVMBuildInsertElement(c->b, result, part, ir_cpu_u32(c, i), "");
    }
    return result;
}

static LLVMValueRef combine(ir_cpu *c, ir_op op, LLVMValueRef a, LLVMValueRef b)
{
    /* clang-format off */
    switch (op) {
    case IR_OP_IADD: return LLVMBuildAdd(c->b, a, b, "");
    case IR_OP_FADD: return LLVMBuildFAdd(c->b, a, b, "");
    case IR_OP_IMUL: return LLVMBuildMul(c->b, a, b, "");
    case IR_OP_FMUL: return LLVMBuildFMul(c->b, a, b, "");
    case IR_OP_IAND: return LLVMBuildAnd(c->b, a, b, "");
    case IR_OP_IOR:  return LLVMBuildOr(c->b, a, b, "");
    case IR_OP_IXOR: return LLVMBuildXor(c->b, a, b, "");
    case IR_OP_SMIN: return ir_llvm_apply(c->t, "llvm.smin", IR_LLVM_VALUES(a, b));
    case IR_OP_UMIN: return ir_llvm_apply(c->t, "llvm.umin", IR_LLVM_VALUES(a, b));
    case IR_OP_SMAX: return ir_llvm_apply(c->t, "llvm.smax", IR_LLVM_VALUES(a, b));
    case IR_OP_UMAX: return ir_llvm_apply(c->t, "llvm.umax", IR_LLVM_VALUES(a, b));
    case IR_OP_NMIN: case IR_OP_FMIN: return ir_llvm_apply(c->t, "llvm.minnum", IR_LLVM_VALUES(a, b));
    default:         return ir_llvm_apply(c->t, "llvm.maxnum", IR_LLVM_VALUES(a, b));
    }
    /* clang-format on */
}

static LLVMValueRef move_up(ir_cpu *c, LLVMValueRef value, uint32_t distance, LLVMValueRef filler)
{
    LLVMValueRef lanes = ir_cpu_steps(c->t->i32, c->width - distance, 1, c->width);
    return LLVMBuildShuffleVector(c->b, filler, value, lanes, "");
}

/* Inactive lanes take the identity. */
LLVMValueRef ir_cpu_reduce(ir_cpu *c, ir_op op, uint32_t kind, LLVMValueRef value, LLVMValueRef mask)
{
    LLVMTypeRef type = ir_llvm_element(value);
    uint32_t bits = type == c->t->i1 ? 1 : 8 * ir_cpu_size_of(c, type);
    ir_reduction r = ir_reduction_of(op, bits);
    LLVMValueRef identity = ir_llvm_int(LLVMIntTypeInContext(c->t->llvm, bits), r.identity);
    identity = ir_cpu_spread(c, ir_cpu_bitcast(c, identity, type));
    value = ir_llvm_select(c->t, ir_cpu_booleans(c, mask), value, identity);
    if (kind == SpvGroupOperationReduce) {
        for (uint32_t half = c->width / 2; half; half /= 2) {
            LLVMValueRef low = LLVMBuildShuffleVector(c->b, value, value, ir_cpu_steps(c->t->i32, 0, 1, half), "");
            value = combine(c, r.op, low,
                            LLVMBuildShuffleVector(c->b, value, value, ir_cpu_steps(c->t->i32, half, 1, half), ""));
        }
        return ir_cpu_lane(c, value, ir_cpu_u32(c, 0));
    }
    if (kind > SpvGroupOperationExclusiveScan)
        return NULL;
    for (uint32_t distance = 1; distance < c->width; distance *= 2)
        value = combine(c, r.op, move_up(c, value, distance, identity), value);
    return kind == SpvGroupOperationInclusiveScan ? value : move_up(c, value, 1, identity);
}

static LLVMValueRef across_lanes(ir_cpu *c, ir_id id)
{
    ir_llvm *t = c->t;
    switch (ir_op_of(c->m, id)) {
    case IR_OP_ELECT: {
        LLVMValueRef bits = ir_cpu_bits(c, c->mask);
        return ir_cpu_booleans(c, ir_cpu_mask_from_bits(c, LLVMBuildAnd(c->b, bits, LLVMBuildNeg(c->b, bits, ""), "")));
    }
    case IR_OP_VOTE_ANY:
        return ir_cpu_any(c, voters(c, ir_llvm_operand(t, id, 1)));
    case IR_OP_VOTE_ALL:
        return LLVMBuildNot(c->b, ir_cpu_any(c, voters(c, LLVMBuildNot(c->b, ir_llvm_operand(t, id, 1), ""))), "");
    case IR_OP_BALLOT:
    case IR_OP_BALLOT_MASK:
        return ballot(c, id);
    case IR_OP_BROADCAST_FIRST:
        return ir_cpu_first_active(c, ir_llvm_operand(t, id, 1));
    case IR_OP_LANE_SHUFFLE:
        return shuffle(c, ir_llvm_operand(t, id, 1), ir_llvm_operand(t, id, 2));
    default:
        if (ir_op_of(c->m, id) < IR_OP_GROUP_IADD)
            return NULL;
        return ir_cpu_reduce(c, ir_op_of(c->m, id), ir_literal(c->m, ir_operand(c->m, id, 1), 0),
                             ir_llvm_operand(t, id, 2), c->mask);
    }
}

bool ir_cpu_translate_subgroup(ir_cpu *c, ir_id id)
{
    ir_op op = ir_op_of(c->m, id);
    bool is_ballot = op == IR_OP_BALLOT || op == IR_OP_BALLOT_MASK;
    uint64_t scope = SpvScopeSubgroup;
    if (op != IR_OP_BALLOT_MASK && (op < IR_OP_ELECT || op > IR_OP_GROUP_XOR))
        return false;
    if (op != IR_OP_BALLOT_MASK && ir_known_splat(c->m, ir_operand(c->m, id, 0), &scope) && scope != SpvScopeSubgroup)
        return false;
    if (!is_ballot && ir_shape_of(c->m, id).lanes != 1)
        return false;
    c->t->values[id] = across_lanes(c, id);
    return c->t->values[id] != NULL;
}
