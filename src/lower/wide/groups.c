/* Subgroup operations on 64-bit numbers, by those on words. */
#include "ir/carried.h"
#include "ir/notes.h"
#include "lower/constructs.h"
#include "lower/wide/emulator.h"

/* Does the same to the words of each lane of operand `at`. */
static ir_id on_pairs(ir_builder *b, ir_id id, uint32_t at)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    if (!ir_is_wide(m, id) || at >= ir_operand_count(m, id) || ir_type_of(m, ir_operand(m, id, at)) != type)
        return id;
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < ir_shape_of(m, id).lanes; i++) {
        ir_id pair = ir_build_words(b, ir_operand(m, id, at), i, 1);
        lanes[i] = ir_build_cast(b, ir_scalar_type(m, type), ir_build_variant(b, id, ir_type_of(m, pair), at, pair));
    }
    return ir_from_lanes(b, type, lanes);
}

ir_id ir_split_group_move(ir_builder *b, ir_id id)
{
    uint32_t signature = ir_op_infos[ir_op_of(b->m, id)].signature;
    uint32_t opcode = ir_carried_opcode(b->m, id);
    if (signature == IR_SIGNATURE_FROM_FIRST || signature == IR_SIGNATURE_FROM_LANE || opcode == SpvOpGroupBroadcast)
        return on_pairs(b, id, 1);
    bool moves = opcode == SpvOpSubgroupFirstInvocationKHR || opcode == SpvOpSubgroupReadInvocationKHR ||
                 opcode == SpvOpSubgroupShuffleINTEL || opcode == SpvOpSubgroupShuffleXorINTEL;
    return moves ? on_pairs(b, id, 0) : id;
}

/* Builds an instruction on 64 bits, and lowers it as far as the emulator can. */
static ir_id emit(ir_emulator *e, const ir_recipe *recipe)
{
    ir_module *m = e->b.m;
    ir_id id = ir_create(m, recipe);
    ir_insert_before(m, id, e->b.before);
    ir_at(m, id)->location = e->b.location;
    ir_id value = ir_split_group_move(&e->b, id);
    if (value == id)
        value = ir_emulate(e, id);
    if (value != id)
        ir_replace(m, id, value);
    return value;
}

/* Sums of 16-bit digits cannot overflow a word, even over a workgroup. */
static ir_id add_by_digits(ir_emulator *e, ir_id id)
{
    ir_builder *b = &e->b;
    ir_module *m = b->m;
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < ir_shape_of(m, id).lanes; i++) {
        ir_id pair = ir_build_words(b, ir_operand(m, id, 2), i, 1);
        ir_id digits[4] = {IR_EMIT(b, IR_X(IAND, pair, IR_K(0xffff)))};
        digits[1] = IR_EMIT(b, IR_X(USHR, pair, IR_K(16)));
        ir_id sums = ir_build_variant(b, id, ir_words_type(m, 4), 2, ir_build_vector(b, digits, 2));
        for (uint32_t digit = 0; digit < 4; digit++)
            digits[digit] = ir_build_extract(b, sums, digit);
        lanes[i] = ir_build_cast(b, ir_scalar_type(m, ir_type_of(m, id)), ir_run_named(e, "add_digits", digits));
    }
    return ir_from_lanes(b, ir_type_of(m, id), lanes);
}

static ir_id vote_equal(ir_emulator *e, ir_id id)
{
    ir_builder *b = &e->b;
    ir_module *m = b->m;
    ir_id scope = ir_operand(m, id, 0);
    ir_id all = IR_NONE;
    for (uint32_t i = 0; i < ir_shape_of(m, ir_operand(m, id, 1)).lanes; i++) {
        ir_id lane = ir_build_lane(b, ir_operand(m, id, 1), i);
        ir_id vote = IR_NONE;
        if (e->kind == IR_KIND_INT) {
            vote = ir_build_variant(b, id, IR_BOOL, 1, ir_split_pair(b, lane));
        } else {
            ir_add_capability(m, SpvCapabilityGroupNonUniformBallot);
            ir_id first =
                emit(e, IR_RECIPE(.op = IR_OP_BROADCAST_FIRST, .type = ir_type_of(m, lane), IR_OPERANDS(scope, lane)));
            ir_id same = emit(e, IR_RECIPE(.op = IR_OP_FEQ, .type = IR_BOOL, IR_OPERANDS(lane, first)));
            vote = ir_build(b, IR_RECIPE(.op = IR_OP_VOTE_ALL, .type = IR_BOOL, IR_OPERANDS(scope, same)));
        }
        all = all ? IR_EMIT(b, IR_X(AND, all, vote)) : vote;
    }
    return all;
}

static ir_id has_bit(ir_builder *b, ir_id scope, ir_id mask, ir_id index)
{
    return ir_build(b, IR_RECIPE(.op = IR_OP_BALLOT_BIT, .type = IR_BOOL, IR_OPERANDS(scope, mask, index)));
}

/* Whether the invocation `other` has a share in the result of `own`, if it is active. */
static ir_id contributes(ir_builder *b, ir_id id, ir_id own, ir_id other)
{
    ir_module *m = b->m;
    uint32_t kind = ir_literal(m, ir_operand(m, id, 1), 0);
    ir_id extra = ir_operand_count(m, id) > 3 ? ir_operand(m, id, 3) : IR_NONE;
    ir_id counts = ir_constant(m, IR_BOOL, true);
    if (kind == SpvGroupOperationClusteredReduce && extra)
        return IR_EMIT(b, IR_X(ULT, IR_X(IXOR, own, other), IR_X(UCONVERT, ir_type_of(m, own), extra)));
    if (kind >= SpvGroupOperationPartitionedReduceEXT && extra) {
        counts = has_bit(b, ir_operand(m, id, 0), extra, other);
        kind -= SpvGroupOperationPartitionedReduceEXT;
    }
    if (kind == SpvGroupOperationReduce)
        return counts;
    return IR_EMIT(
        b, IR_X(AND, counts, IR_APPLY(kind == SpvGroupOperationInclusiveScan ? IR_OP_ULE : IR_OP_ULT, other, own)));
}

/* Each invocation folds the values of the others in their order, which suits any set of active ones. */
static ir_id fold_in_order(ir_emulator *e, ir_id id, ir_op op, uint64_t identity)
{
    ir_builder *b = &e->b;
    ir_module *m = b->m;
    ir_add_capability(m, SpvCapabilityGroupNonUniformBallot);
    ir_add_capability(m, SpvCapabilityGroupNonUniformShuffle);
    ir_id scope = ir_operand(m, id, 0);
    ir_id type = ir_type_of(m, id);
    ir_id own = ir_build_lane_index(b);
    ir_id yes = ir_constant(m, IR_BOOL, true);
    ir_id active = ir_build(b, IR_RECIPE(.op = IR_OP_BALLOT, .type = ir_words_type(m, 4), IR_OPERANDS(scope, yes)));
    ir_id last = ir_build(b, IR_RECIPE(.op = IR_OP_BALLOT_MSB, .type = e->u32, IR_OPERANDS(scope, active)));
    ir_id total = ir_constant(m, type, identity);
    ir_counted_loop loop = ir_open_counted_loop(b, IR_EMIT(b, IR_X(IADD, last, IR_K(1))), &total, 1);
    ir_id value = emit(
        e, IR_RECIPE(.op = IR_OP_LANE_SHUFFLE, .type = type, IR_OPERANDS(scope, ir_operand(m, id, 2), loop.index)));
    uint32_t flags = op != IR_OP_IMUL && op != IR_OP_FADD && op != IR_OP_FMUL && ir_is_kernel_module(m) ? IR_OPENCL : 0;
    ir_id more = emit(e, IR_RECIPE(.op = op, .flags = flags, .type = type, IR_OPERANDS(total, value)));
    ir_id counts = has_bit(b, scope, active, loop.index);
    ir_id shares = contributes(b, id, own, loop.index);
    counts = ir_build_splat(b, IR_EMIT(b, IR_X(AND, counts, shares)), ir_shape_of(m, id).lanes);
    total = emit(e, IR_RECIPE(.op = IR_OP_SELECT, .type = type, IR_OPERANDS(counts, more, total)));
    ir_close_counted_loop(b, &loop, &total);
    e->recent = (ir_recent_splits){0};
    return total;
}

ir_id ir_emulate_group(ir_emulator *e, ir_id id)
{
    static const struct {
        uint16_t group_op, op;
        uint64_t identity;
    } folds[] = {{IR_OP_GROUP_IMUL, IR_OP_IMUL, 1},
                 {IR_OP_GROUP_SMIN, IR_OP_SMIN, INT64_MAX},
                 {IR_OP_GROUP_UMIN, IR_OP_UMIN, UINT64_MAX},
                 {IR_OP_GROUP_SMAX, IR_OP_SMAX, 0x8000000000000000},
                 {IR_OP_GROUP_UMAX, IR_OP_UMAX, 0},
                 {IR_OP_GROUP_FADD, IR_OP_FADD, 0},
                 {IR_OP_GROUP_FMUL, IR_OP_FMUL, 0x3ff0000000000000},
                 {IR_OP_GROUP_FMIN, IR_OP_NMIN, 0x7ff0000000000000},
                 {IR_OP_GROUP_FMAX, IR_OP_NMAX, 0xfff0000000000000}};
    const ir_module *m = e->b.m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_VOTE_EQUAL && ir_is_wide(m, ir_operand(m, id, 1)))
        return vote_equal(e, id);
    if (!ir_is_wide(m, id) || ir_shape_of(m, id).kind != e->kind)
        return id;
    bool adds = op == IR_OP_GROUP_IADD || (ir_carried_opcode(m, id) == SpvOpGroupIAdd && ir_operand_count(m, id) == 3 &&
                                           ir_type_of(m, ir_operand(m, id, 2)) == ir_type_of(m, id));
    if (adds && e->kind == IR_KIND_INT)
        return add_by_digits(e, id);
    if (op == IR_OP_GROUP_IAND || op == IR_OP_GROUP_IOR || op == IR_OP_GROUP_IXOR)
        return on_pairs(&e->b, id, 2);
    for (uint32_t i = 0; i < IR_COUNT_OF(folds); i++)
        if (folds[i].group_op == op && (folds[i].op >= IR_OP_FNEG) == (e->kind == IR_KIND_FLOAT))
            return fold_in_order(e, id, (ir_op)folds[i].op, folds[i].identity);
    return ir_split_group_move(&e->b, id);
}
