#include "analysis/groups.h"

#include "ir/carried.h"
#include "ir/constants.h"
#include "ir/evaluate.h"

#include <math.h>

/* Older instructions and those of kernels, by the row that does the same. */
static const struct {
    uint16_t opcode, op;
    bool has_scope;
} equivalents[] = {
    {SpvOpSubgroupBallotKHR, IR_OP_BALLOT, false},
    {SpvOpSubgroupFirstInvocationKHR, IR_OP_BROADCAST_FIRST, false},
    {SpvOpSubgroupReadInvocationKHR, IR_OP_BROADCAST, false},
    {SpvOpSubgroupAllKHR, IR_OP_VOTE_ALL, false},
    {SpvOpSubgroupAnyKHR, IR_OP_VOTE_ANY, false},
    {SpvOpSubgroupAllEqualKHR, IR_OP_VOTE_EQUAL, false},
    {SpvOpSubgroupShuffleINTEL, IR_OP_LANE_SHUFFLE, false},
    {SpvOpSubgroupShuffleXorINTEL, IR_OP_LANE_XOR, false},
    {SpvOpGroupAll, IR_OP_VOTE_ALL, true},
    {SpvOpGroupAny, IR_OP_VOTE_ANY, true},
    {SpvOpGroupBroadcast, IR_OP_BROADCAST, true},
    {SpvOpGroupIAdd, IR_OP_GROUP_IADD, true},
    {SpvOpGroupFAdd, IR_OP_GROUP_FADD, true},
    {SpvOpGroupFMin, IR_OP_GROUP_FMIN, true},
    {SpvOpGroupUMin, IR_OP_GROUP_UMIN, true},
    {SpvOpGroupSMin, IR_OP_GROUP_SMIN, true},
    {SpvOpGroupFMax, IR_OP_GROUP_FMAX, true},
    {SpvOpGroupUMax, IR_OP_GROUP_UMAX, true},
    {SpvOpGroupSMax, IR_OP_GROUP_SMAX, true},
    {SpvOpGroupIMulKHR, IR_OP_GROUP_IMUL, true},
    {SpvOpGroupFMulKHR, IR_OP_GROUP_FMUL, true},
    {SpvOpGroupBitwiseAndKHR, IR_OP_GROUP_IAND, true},
    {SpvOpGroupBitwiseOrKHR, IR_OP_GROUP_IOR, true},
    {SpvOpGroupBitwiseXorKHR, IR_OP_GROUP_IXOR, true},
    {SpvOpGroupLogicalAndKHR, IR_OP_GROUP_AND, true},
    {SpvOpGroupLogicalOrKHR, IR_OP_GROUP_OR, true},
    {SpvOpGroupLogicalXorKHR, IR_OP_GROUP_XOR, true},
    {SpvOpGroupIAddNonUniformAMD, IR_OP_GROUP_IADD, true},
    {SpvOpGroupFAddNonUniformAMD, IR_OP_GROUP_FADD, true},
    {SpvOpGroupFMinNonUniformAMD, IR_OP_GROUP_FMIN, true},
    {SpvOpGroupUMinNonUniformAMD, IR_OP_GROUP_UMIN, true},
    {SpvOpGroupSMinNonUniformAMD, IR_OP_GROUP_SMIN, true},
    {SpvOpGroupFMaxNonUniformAMD, IR_OP_GROUP_FMAX, true},
    {SpvOpGroupUMaxNonUniformAMD, IR_OP_GROUP_UMAX, true},
    {SpvOpGroupSMaxNonUniformAMD, IR_OP_GROUP_SMAX, true},
};

ir_op ir_group_op(const ir_module *m, ir_id id, bool *has_scope)
{
    bool is_carried = ir_is_carried_instruction(ir_op_of(m, id));
    uint32_t opcode = is_carried ? ir_literal(m, id, 0) : SpvOpNop;
    for (uint32_t i = 0; opcode && i < IR_COUNT_OF(equivalents); i++) {
        if (equivalents[i].opcode == opcode) {
            *has_scope = equivalents[i].has_scope;
            return (ir_op)equivalents[i].op;
        }
    }
    *has_scope = ir_op_infos[ir_op_of(m, id)].signature != IR_SIGNATURE_QUAD_VOTE;
    return ir_op_of(m, id);
}

ir_reduction ir_reduction_of(ir_op op, uint32_t bits)
{
    uint64_t ones = ir_bit_mask(bits);
    /* clang-format off */
    switch (op) {
    case IR_OP_GROUP_IAND: case IR_OP_GROUP_AND: return (ir_reduction){IR_OP_IAND, ones};
    case IR_OP_GROUP_IOR: case IR_OP_GROUP_OR:   return (ir_reduction){IR_OP_IOR, 0};
    case IR_OP_GROUP_IADD: return (ir_reduction){IR_OP_IADD, 0};
    case IR_OP_GROUP_IMUL: return (ir_reduction){IR_OP_IMUL, 1};
    case IR_OP_GROUP_SMIN: return (ir_reduction){IR_OP_SMIN, ones >> 1};
    case IR_OP_GROUP_UMIN: return (ir_reduction){IR_OP_UMIN, ones};
    case IR_OP_GROUP_SMAX: return (ir_reduction){IR_OP_SMAX, ones ^ ones >> 1};
    case IR_OP_GROUP_UMAX: return (ir_reduction){IR_OP_UMAX, 0};
    case IR_OP_GROUP_FADD: return (ir_reduction){IR_OP_FADD, 0};
    case IR_OP_GROUP_FMUL: return (ir_reduction){IR_OP_FMUL, ir_float_bits(1, bits)};
    case IR_OP_GROUP_FMIN: return (ir_reduction){IR_OP_NMIN, ir_float_bits(INFINITY, bits)};
    case IR_OP_GROUP_FMAX: return (ir_reduction){IR_OP_NMAX, ir_float_bits(-INFINITY, bits)};
    default:               return (ir_reduction){IR_OP_IXOR, 0};
    }
    /* clang-format on */
}
