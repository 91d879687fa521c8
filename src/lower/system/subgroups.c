/*
 * Builds the subgroup operations that a target lacks from ballots, plain shuffles and the lane's number.
 *
 * Needs:  nothing. Any lanes may be inactive.
 * Leaves: operations on the whole workgroup, and no older form of one that has an opcode.
 */
#include "analysis/groups.h"
#include "ir/control.h"
#include "ir/io.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "ir/signature.h"
#include "lower/expression.h"
#include "lower/passes.h"
#include "lower/system/values.h"

/* The words of `operations`. */
enum {
    MASKS = 1 << 0,
    BALLOT_BITS = 1 << 1,
    VOTES = 1 << 2,
    VOTE_EQUAL = 1 << 3,
    ELECT = 1 << 4,
    BROADCAST_FIRST = 1 << 5,
    BROADCAST = 1 << 6,
    RELATIVE = 1 << 7,
    XOR = 1 << 8,
    ROTATE = 1 << 9,
    QUAD = 1 << 10,
    REDUCTIONS = 1 << 11,
    SCANS = 1 << 12,
    CLUSTERS = 1 << 13
};

enum { MOST_WORDS = 4, MOST_OPERANDS = 4 };

typedef struct site {
    ir_builder *b;
    const ir_lower_subgroups_arguments *options;
    uint32_t most_lanes, words;
    bool is_kernel;
    ir_id u32, scope;
    ir_id lane; /* Once it is built. */
} site;

/* A bit for each lane, in the site's number of words. */
typedef struct mask {
    ir_id word[MOST_WORDS];
} mask;

static bool lowers(const site *s, uint32_t operations)
{
    return s->options->operations & operations;
}

static ir_id word_of(const site *s, ir_id value)
{
    return IR_EMIT(s->b, IR_X(UCONVERT, s->u32, value));
}

static ir_id lane_of(site *s)
{
    if (!s->lane)
        s->lane = ir_build_system_value(s->b, SpvBuiltInSubgroupLocalInvocationId, s->u32);
    return s->lane;
}

static uint32_t size_built_in(const site *s)
{
    return s->is_kernel ? SpvBuiltInSubgroupMaxSize : SpvBuiltInSubgroupSize;
}

static ir_id size_of(const site *s)
{
    if (s->options->subgroup_size)
        return ir_constant_u32(s->b->m, s->most_lanes);
    return ir_build_system_value(s->b, size_built_in(s), s->u32);
}

static uint32_t capability_for(ir_op op)
{
    if (op == IR_OP_ELECT)
        return SpvCapabilityGroupNonUniform;
    if (op <= IR_OP_QUAD_ANY)
        return SpvCapabilityGroupNonUniformVote;
    if (op <= IR_OP_BROADCAST)
        return SpvCapabilityGroupNonUniformBallot;
    return op <= IR_OP_LANE_XOR ? SpvCapabilityGroupNonUniformShuffle : SpvCapabilityGroupNonUniformArithmetic;
}

static ir_id build_native(const site *s, ir_op op, ir_id type, ir_id value, ir_id lane)
{
    ir_need_subgroups(s->b->m, capability_for(op));
    return ir_build(s->b, IR_RECIPE(.op = op, .type = type, .operands = (const ir_id[]){s->scope, value, lane},
                                    .operand_count = lane ? 3 : 2));
}

/* ---- Masks */

static mask mask_of(const site *s, ir_id vector)
{
    mask result = {0};
    for (uint32_t i = 0; i < s->words; i++)
        result.word[i] = ir_build_cast(s->b, s->u32, ir_build_lane(s->b, vector, i));
    return result;
}

static ir_id vector_of(const site *s, mask bits)
{
    for (uint32_t i = s->words; i < MOST_WORDS; i++)
        bits.word[i] = ir_constant_u32(s->b->m, 0);
    return ir_build_vector(s->b, bits.word, MOST_WORDS);
}

static mask ballot(const site *s, ir_id condition)
{
    ir_id type = ir_vector_type(s->b->m, s->u32, 1U << s->options->ballot_width);
    if (ir_shape_of_type(s->b->m, type).lanes == MOST_WORDS)
        return mask_of(s, build_native(s, IR_OP_BALLOT, type, condition, IR_NONE));
    return mask_of(s, ir_build(s->b, IR_RECIPE(.op = IR_OP_BALLOT_MASK, .type = type, IR_OPERANDS(condition))));
}

static mask active_lanes(const site *s)
{
    return ballot(s, ir_constant(s->b->m, IR_BOOL, true));
}

/* The first `count` lanes. */
static mask below(const site *s, ir_id count)
{
    mask result = {0};
    for (uint32_t i = 0; i < s->words; i++) {
        ir_id here = i ? IR_EMIT(s->b, IR_X(SMAX, IR_X(ISUB, count, IR_K(32 * i)), IR_K(0))) : count;
        ir_id one = ir_constant_u32(s->b->m, 1);
        ir_id some = IR_EMIT(s->b, IR_X(ISUB, IR_X(ISHL, one, IR_X(IAND, here, IR_K(31))), one));
        result.word[i] =
            s->most_lanes < 32 ? some : IR_EMIT(s->b, IR_X(SELECT, IR_X(ULT, here, IR_K(32)), some, IR_K(-1)));
    }
    return result;
}

static mask both(const site *s, mask x, mask y)
{
    for (uint32_t i = 0; i < s->words; i++)
        x.word[i] = IR_EMIT(s->b, IR_X(IAND, x.word[i], y.word[i]));
    return x;
}

static mask between(const site *s, ir_id first, ir_id end)
{
    mask before = below(s, first);
    for (uint32_t i = 0; i < s->words; i++)
        before.word[i] = IR_EMIT(s->b, IR_X(INOT, before.word[i]));
    return both(s, before, below(s, end));
}

/* The aligned group of this many lanes that the invocation is in. */
static mask cluster(site *s, ir_id size)
{
    ir_id lane = lane_of(s);
    ir_id first = IR_EMIT(s->b, IR_X(IAND, lane, IR_X(INEG, size)));
    return between(s, first, IR_EMIT(s->b, IR_X(IADD, first, size)));
}

static ir_id has_any(const site *s, mask bits)
{
    ir_id all = bits.word[0];
    for (uint32_t i = 1; i < s->words; i++)
        all = IR_EMIT(s->b, IR_X(IOR, all, bits.word[i]));
    return IR_EMIT(s->b, IR_X(INE, all, IR_K(0)));
}

/* The highest or the lowest lane, or -1 for none. */
static ir_id find_lane(const site *s, mask bits, bool is_highest)
{
    ir_builder *b = s->b;
    ir_id found = IR_NONE;
    for (uint32_t step = 0; step < s->words; step++) {
        uint32_t i = is_highest ? step : s->words - 1 - step;
        ir_id word = bits.word[i];
        if (s->is_kernel && !is_highest)
            word = IR_EMIT(b, IR_X(IAND, word, IR_X(INEG, word)));
        ir_id bit = s->is_kernel ? IR_EMIT(b, IR_X(ISUB, IR_K(31), IR_X(CLZ, word)))
                                 : IR_EMIT(b, IR_APPLY(is_highest ? IR_OP_FIND_UMSB : IR_OP_FIND_LSB, word));
        if (i)
            bit = IR_EMIT(b, IR_X(IOR, bit, IR_K(32 * i)));
        found = found ? IR_EMIT(b, IR_X(SELECT, IR_X(INE, word, IR_K(0)), bit, found)) : bit;
    }
    return found;
}

static ir_id has_lane(const site *s, mask bits, ir_id lane)
{
    ir_id word = bits.word[0];
    for (uint32_t i = 1; i < s->words; i++)
        word = IR_EMIT(s->b, IR_X(SELECT, IR_X(UGE, lane, IR_K(32 * i)), bits.word[i], word));
    return IR_EMIT(s->b, IR_X(INE, IR_X(IAND, IR_X(USHR, word, IR_X(IAND, lane, IR_K(31))), IR_K(1)), IR_K(0)));
}

static ir_id next_lane(site *s)
{
    ir_id lane = lane_of(s);
    return IR_EMIT(s->b, IR_X(IADD, lane, IR_K(1)));
}

static ir_id inspect_ballot(site *s, ir_id id)
{
    ir_module *m = s->b->m;
    ir_op op = ir_op_of(m, id);
    ir_id vector = ir_operand(m, id, op == IR_OP_BALLOT_COUNT ? 2 : 1);
    if (ir_shape_of(m, vector).lanes != MOST_WORDS || ir_shape_of(m, vector).bits != 32)
        return id;
    mask bits = mask_of(s, vector);
    if (op == IR_OP_INVERSE_BALLOT || op == IR_OP_BALLOT_BIT)
        return has_lane(s, bits, op == IR_OP_BALLOT_BIT ? word_of(s, ir_operand(m, id, 2)) : lane_of(s));
    uint32_t kind = op == IR_OP_BALLOT_COUNT ? ir_literal(m, ir_operand(m, id, 1), 0) : SpvGroupOperationReduce;
    if (kind != SpvGroupOperationReduce)
        bits = both(s, bits, below(s, kind == SpvGroupOperationInclusiveScan ? next_lane(s) : lane_of(s)));
    else if (s->options->subgroup_size < 32)
        bits = both(s, bits, below(s, size_of(s)));
    ir_id result = op == IR_OP_BALLOT_COUNT ? IR_NONE : find_lane(s, bits, op == IR_OP_BALLOT_MSB);
    for (uint32_t i = 0; op == IR_OP_BALLOT_COUNT && i < s->words; i++) {
        ir_id count = IR_EMIT(s->b, IR_X(BIT_COUNT, bits.word[i]));
        result = i ? IR_EMIT(s->b, IR_X(IADD, result, count)) : count;
    }
    return IR_EMIT(s->b, IR_X(UCONVERT, ir_type_of(m, id), result));
}

static bool is_mask(uint32_t built_in)
{
    return built_in >= SpvBuiltInSubgroupEqMask && built_in <= SpvBuiltInSubgroupLtMask;
}

static ir_id lower_system_value(site *s, ir_id id)
{
    ir_module *m = s->b->m;
    uint32_t built_in = ir_literal(m, id, 0);
    ir_shape shape = ir_shape_of(m, id);
    if (built_in == size_built_in(s) && s->options->subgroup_size && shape.kind == IR_KIND_INT)
        return ir_constant(m, ir_type_of(m, id), s->most_lanes);
    if (!is_mask(built_in) || !lowers(s, MASKS) || shape.kind != IR_KIND_INT || shape.bits < 32 ||
        shape.bits * shape.lanes > 32 * MOST_WORDS)
        return id;
    bool is_above = built_in == SpvBuiltInSubgroupGeMask || built_in == SpvBuiltInSubgroupGtMask;
    ir_id edge =
        built_in == SpvBuiltInSubgroupGeMask || built_in == SpvBuiltInSubgroupLtMask ? lane_of(s) : next_lane(s);
    mask bits = is_above                               ? between(s, edge, size_of(s))
                : built_in == SpvBuiltInSubgroupEqMask ? between(s, s->lane, edge)
                                                       : below(s, edge);
    ir_id words = ir_build_lanes(s->b, vector_of(s, bits), 0, shape.bits / 32U * shape.lanes);
    return ir_build_cast(s->b, ir_type_of(m, id), words);
}

/* ---- Splitting what stays an instruction */

static bool is_too_wide(const site *s, ir_id value)
{
    ir_shape shape = ir_shape_of(s->b->m, value);
    return (s->options->to_scalar && shape.lanes > 1) || (s->options->to_32bit && shape.bits != 32);
}

/* Does what `model` does for each part of a value. Its operand `at` is the value. */
static ir_id build_in_parts(const site *s, const ir_recipe *model, uint32_t at, ir_id value)
{
    ir_builder *b = s->b;
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, value);
    ir_shape shape = ir_shape_of_type(m, type);
    if (!is_too_wide(s, value)) {
        ir_id operands[MOST_OPERANDS];
        for (uint32_t i = 0; i < model->operand_count; i++)
            operands[i] = i == at ? value : model->operands[i];
        return ir_build(b, IR_RECIPE(model->op, model->flags, type, operands, model->operand_count, NULL, 0));
    }
    if (shape.lanes > 1) {
        ir_id parts[IR_MAX_LANES];
        for (uint32_t i = 0; i < shape.lanes; i++)
            parts[i] = build_in_parts(s, model, at, ir_build_extract(b, value, i));
        return ir_build_vector(b, parts, shape.lanes);
    }
    if (shape.bits == 64)
        return ir_build_cast(b, type,
                             build_in_parts(s, model, at, ir_build_cast(b, ir_vector_type(m, s->u32, 2), value)));
    if (shape.kind == IR_KIND_FLOAT) {
        ir_id pair = ir_build_splat(b, value, 2);
        ir_id moved = build_in_parts(s, model, at, ir_build_cast(b, s->u32, pair));
        return ir_build_extract(b, ir_build_cast(b, ir_type_of(m, pair), moved), 0);
    }
    bool is_bool = shape.kind == IR_KIND_BOOL;
    ir_id wide = is_bool ? IR_EMIT(b, IR_X(SELECT, s->u32, value, IR_K(1), IR_K(0))) : word_of(s, value);
    ir_id moved = build_in_parts(s, model, at, wide);
    return is_bool ? IR_EMIT(b, IR_X(INE, moved, IR_K(0))) : IR_EMIT(b, IR_X(UCONVERT, type, moved));
}

static ir_id split(const site *s, ir_id id, uint32_t at)
{
    ir_module *m = s->b->m;
    if (!is_too_wide(s, id))
        return id;
    ir_id operands[MOST_OPERANDS];
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        operands[i] = ir_operand(m, id, i);
    uint32_t flags = ir_shape_of(m, id).bits == 32 ? ir_float_flags(m, id) : 0;
    return build_in_parts(s, IR_RECIPE(ir_op_of(m, id), flags, IR_NONE, operands, ir_operand_count(m, id), NULL, 0), at,
                          operands[at]);
}

/* ---- Moving values between lanes */

static ir_id shuffle(const site *s, ir_id value, ir_id lane)
{
    ir_need_subgroups(s->b->m, SpvCapabilityGroupNonUniformShuffle);
    return build_in_parts(s, IR_RECIPE(.op = IR_OP_LANE_SHUFFLE, IR_OPERANDS(s->scope, value, lane)), 1, value);
}

static ir_id first_value(const site *s, ir_id value)
{
    if (lowers(s, BROADCAST_FIRST))
        return shuffle(s, value, find_lane(s, active_lanes(s), false));
    ir_need_subgroups(s->b->m, SpvCapabilityGroupNonUniformBallot);
    return build_in_parts(s, IR_RECIPE(.op = IR_OP_BROADCAST_FIRST, IR_OPERANDS(s->scope, value)), 1, value);
}

static ir_id source_lane(site *s, ir_id id)
{
    ir_builder *b = s->b;
    ir_op op = ir_op_of(b->m, id);
    ir_id amount = word_of(s, ir_operand(b->m, id, 2));
    if (op == IR_OP_BROADCAST)
        return amount;
    ir_id lane = lane_of(s);
    if (op == IR_OP_QUAD_BROADCAST)
        return IR_EMIT(b, IR_X(IOR, IR_X(IAND, lane, IR_K(-4)), amount));
    if (op == IR_OP_QUAD_SWAP)
        return IR_EMIT(b, IR_X(IXOR, lane, IR_X(IADD, amount, IR_K(1))));
    if (op != IR_OP_LANE_ROTATE)
        return IR_EMIT(b, IR_APPLY(op == IR_OP_LANE_XOR  ? IR_OP_IXOR
                                   : op == IR_OP_LANE_UP ? IR_OP_ISUB
                                                         : IR_OP_IADD,
                                   lane, amount));
    ir_id size = ir_operand_count(b->m, id) > 3 ? word_of(s, ir_operand(b->m, id, 3)) : size_of(s);
    return IR_EMIT(b, IR_X(IOR, IR_X(IAND, IR_X(IADD, lane, amount), IR_X(ISUB, size, IR_K(1))),
                           IR_X(IAND, lane, IR_X(INEG, size))));
}

static ir_id lower_move(site *s, ir_id id)
{
    /* From IR_OP_BROADCAST on. */
    static const uint16_t words[] = {BROADCAST, 0, XOR, RELATIVE, RELATIVE, QUAD, QUAD, ROTATE};
    if (!lowers(s, words[ir_op_of(s->b->m, id) - IR_OP_BROADCAST]))
        return split(s, id, 1);
    return shuffle(s, ir_operand(s->b->m, id, 1), source_lane(s, id));
}

/* ---- Votes */

static ir_id vote(site *s, bool wants_all, ir_id condition, bool is_quad)
{
    if (!is_quad && !lowers(s, VOTES))
        return build_native(s, wants_all ? IR_OP_VOTE_ALL : IR_OP_VOTE_ANY, IR_BOOL, condition, IR_NONE);
    mask voices = ballot(s, wants_all ? IR_EMIT(s->b, IR_X(NOT, condition)) : condition);
    ir_id any = has_any(s, is_quad ? both(s, voices, cluster(s, ir_constant_u32(s->b->m, 4))) : voices);
    return wants_all ? IR_EMIT(s->b, IR_X(NOT, any)) : any;
}

static ir_id vote_equal(site *s, ir_id value)
{
    ir_shape shape = ir_shape_of(s->b->m, value);
    ir_op equals = shape.kind == IR_KIND_FLOAT ? IR_OP_FEQ : shape.kind == IR_KIND_INT ? IR_OP_IEQ : IR_OP_BEQ;
    ir_id first = first_value(s, value);
    ir_id all = IR_NONE;
    for (uint32_t i = 0; i < shape.lanes; i++) {
        ir_id own = ir_build_lane(s->b, value, i);
        ir_id other = ir_build_lane(s->b, first, i);
        ir_id same = IR_EMIT(s->b, IR_APPLY(equals, own, other));
        all = i ? IR_EMIT(s->b, IR_X(AND, all, same)) : same;
    }
    return vote(s, true, all, false);
}

/* ---- Reductions */

static ir_id or_own_lane(site *s, ir_id lane)
{
    return IR_EMIT(s->b, IR_X(SELECT, IR_X(SLT, lane, IR_K(0)), s->lane, lane));
}

/*
 * Each lane points at the member before it. A round joins the value there to its own, and takes over that lane's
 * pointer, which doubles its reach whichever lanes are missing.
 */
static ir_id scan(site *s, ir_id id, ir_op join, ir_id before, uint64_t span)
{
    ir_builder *b = s->b;
    ir_id value = ir_operand(b->m, id, 2);
    for (uint64_t reach = 1; reach < span; reach *= 2) {
        ir_id source = or_own_lane(s, before);
        ir_id other = shuffle(s, value, source);
        value = IR_EMIT_WITH(b, ir_float_flags(b->m, id),
                             IR_X(SELECT, IR_X(SLT, before, IR_K(0)), value, IR_APPLY(join, other, value)));
        if (2 * reach < span)
            before = shuffle(s, before, source);
    }
    return value;
}

static ir_id reduce(site *s, ir_id id, uint32_t kind)
{
    ir_module *m = s->b->m;
    ir_shape shape = ir_shape_of(m, id);
    ir_reduction how = ir_reduction_of(ir_op_of(m, id), shape.bits);
    if (shape.kind == IR_KIND_BOOL)
        how.op = how.op == IR_OP_IAND ? IR_OP_AND : how.op == IR_OP_IOR ? IR_OP_OR : IR_OP_BNE;
    uint64_t span = s->most_lanes;
    mask members = active_lanes(s);
    if (kind == SpvGroupOperationClusteredReduce) {
        ir_known_splat(m, ir_operand(m, id, 3), &span);
        members = both(s, members, cluster(s, word_of(s, ir_operand(m, id, 3))));
    } else if (kind > SpvGroupOperationClusteredReduce) {
        members = both(s, members, mask_of(s, ir_operand(m, id, 3)));
        kind -= SpvGroupOperationPartitionedReduceEXT;
    }
    ir_id before = find_lane(s, both(s, members, below(s, lane_of(s))), true);
    ir_id total = scan(s, id, how.op, before, IR_MIN(span, s->most_lanes));
    if (kind == SpvGroupOperationInclusiveScan)
        return total;
    if (kind != SpvGroupOperationExclusiveScan)
        return shuffle(s, total, find_lane(s, members, true));
    ir_id earlier = shuffle(s, total, or_own_lane(s, before));
    return IR_EMIT(s->b, IR_X(SELECT, IR_X(SLT, before, IR_K(0)), IR_BITS(how.identity), earlier));
}

static bool is_well_formed_reduction(const ir_module *m, ir_id id, uint32_t kind)
{
    ir_op op = ir_op_of(m, id);
    bool is_float =
        op == IR_OP_GROUP_FADD || op == IR_OP_GROUP_FMUL || op == IR_OP_GROUP_FMIN || op == IR_OP_GROUP_FMAX;
    if (ir_shape_of(m, id).kind != (is_float ? IR_KIND_FLOAT : op >= IR_OP_GROUP_AND ? IR_KIND_BOOL : IR_KIND_INT))
        return false;
    if (kind < SpvGroupOperationClusteredReduce)
        return true;
    ir_shape last = ir_operand_count(m, id) > 3 ? ir_shape_of(m, ir_operand(m, id, 3)) : (ir_shape){0};
    if (kind == SpvGroupOperationClusteredReduce)
        return last.lanes == 1;
    return kind - SpvGroupOperationPartitionedReduceEXT < 3 && last.lanes == MOST_WORDS && last.bits == 32;
}

static ir_id lower_reduction(site *s, ir_id id)
{
    ir_module *m = s->b->m;
    uint32_t kind = ir_literal(m, ir_operand(m, id, 1), 0);
    if (!is_well_formed_reduction(m, id, kind))
        return id;
    uint32_t word = kind == SpvGroupOperationReduce           ? REDUCTIONS
                    : kind < SpvGroupOperationClusteredReduce ? SCANS
                                                              : CLUSTERS;
    bool can_stay = !lowers(s, word) && (!s->options->to_32bit || ir_shape_of(m, id).bits == 32);
    return can_stay ? split(s, id, 2) : reduce(s, id, kind);
}

/* ---- The pass */

static ir_id lower_operation(site *s, ir_id id)
{
    ir_module *m = s->b->m;
    ir_op op = ir_op_of(m, id);
    ir_id last = ir_operand(m, id, ir_operand_count(m, id) - 1);
    switch (ir_op_infos[op].signature) {
    case IR_SIGNATURE_ELECT:
        if (lowers(s, ELECT)) {
            ir_id first = find_lane(s, active_lanes(s), false);
            ir_id lane = lane_of(s);
            return IR_EMIT(s->b, IR_X(IEQ, lane, first));
        }
        return id;
    case IR_SIGNATURE_VOTE:
        return lowers(s, VOTES) ? vote(s, op == IR_OP_VOTE_ALL, last, false) : id;
    case IR_SIGNATURE_QUAD_VOTE:
        return lowers(s, QUAD) ? vote(s, op == IR_OP_QUAD_ALL, last, true) : id;
    case IR_SIGNATURE_VOTE_EQUAL:
        return lowers(s, VOTE_EQUAL) || is_too_wide(s, last) ? vote_equal(s, last) : id;
    case IR_SIGNATURE_BALLOT:
        if (1U << s->options->ballot_width == MOST_WORDS || ir_shape_of(m, id).bits != 32 ||
            ir_shape_of(m, id).lanes != MOST_WORDS)
            return id;
        return ir_build_cast(s->b, ir_type_of(m, id), vector_of(s, ballot(s, last)));
    case IR_SIGNATURE_FROM_FIRST:
        return lowers(s, BROADCAST_FIRST) ? first_value(s, last) : split(s, id, 1);
    case IR_SIGNATURE_FROM_LANE:
        return lower_move(s, id);
    case IR_SIGNATURE_GROUP_REDUCE:
        return lower_reduction(s, id);
    default:
        return lowers(s, BALLOT_BITS) ? inspect_ballot(s, id) : id;
    }
}

/* Gives the carried instruction itself if its operands do not fit the opcode. */
static ir_id modernize(site *s, ir_id id, ir_op op, bool has_scope)
{
    ir_module *m = s->b->m;
    ir_id operands[MOST_OPERANDS] = {s->scope};
    uint32_t count = ir_operand_count(m, id) + !has_scope;
    if (count > MOST_OPERANDS)
        return id;
    for (uint32_t i = 1; i < count; i++)
        operands[i] = ir_operand(m, id, i - !has_scope);
    if (op == IR_OP_BROADCAST && !ir_is_constant(m, operands[2]) && m->version < SPV_VERSION(1, 5))
        op = IR_OP_LANE_SHUFFLE;
    ir_id modern = ir_create(m, IR_RECIPE(op, ir_float_flags(m, id), ir_type_of(m, id), operands, count, NULL, 0));
    if (ir_check_signature(m, modern))
        return id;
    if (ir_op_infos[op].signature == IR_SIGNATURE_FROM_LANE) {
        ir_id lane = word_of(s, operands[2]);
        ir_set_operand(m, modern, 2, lane);
    }
    ir_need_subgroups(m, capability_for(op));
    ir_build_node(s->b, modern);
    ir_id value = lower_operation(s, modern);
    if (value != modern)
        ir_replace(m, modern, value);
    return value;
}

static bool may_concern_groups(ir_op op, const void *user)
{
    (void)user;
    return ir_is_system_value_op(op) || ir_op_infos[op].traits & IR_CONVERGENT;
}

static ir_id lower_any(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    bool is_value = ir_is_system_value_op(ir_op_of(m, id));
    bool has_scope = false;
    ir_op op = ir_group_op(m, id, &has_scope);
    uint64_t scope = SpvScopeSubgroup;
    if (!is_value && (op < IR_OP_ELECT || op > IR_OP_GROUP_XOR ||
                      (has_scope && !ir_known_splat(m, ir_operand(m, id, 0), &scope)) || scope != SpvScopeSubgroup))
        return id;
    site s = *(const site *)user;
    s.b = b;
    s.u32 = ir_int_type(m, 32, false);
    s.scope = ir_constant_u32(m, SpvScopeSubgroup);
    if (is_value)
        return lower_system_value(&s, id);
    return op == ir_op_of(m, id) ? lower_operation(&s, id) : modernize(&s, id, op, has_scope);
}

static bool is_replaced_built_in(uint32_t built_in, uint32_t stage, const void *user)
{
    (void)stage;
    const site *s = user;
    return is_mask(built_in) ? lowers(s, MASKS) : built_in == size_built_in(s) && s->options->subgroup_size;
}

bool ir_lower_subgroups(ir_module *m, const ir_lower_subgroups_arguments *arguments)
{
    uint32_t size = (uint32_t)arguments->subgroup_size;
    uint32_t width = 32U << arguments->ballot_width;
    if (size & (size - 1) || size > width)
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                "lower-subgroups: subgroup_size must be a power of two, and at most ballot_width");
    site s = {
        .options = arguments, .most_lanes = size ? size : width, .is_kernel = m->memory_model == SpvMemoryModelOpenCL};
    s.words = (s.most_lanes + 31) / 32;
    bool changed = ir_make_system_values(m, is_replaced_built_in, &s);
    bool has_any = ir_has_made_any(m, IR_OP_SYSTEM_VALUE, IR_OP_BALLOT_MASK) ||
                   ir_has_made_any(m, IR_OP_ELECT, IR_OP_GROUP_XOR) ||
                   ir_has_made_any(m, IR_OP_CARRIED, IR_OP_CARRIED_PURE);
    return (has_any && ir_rewrite_where(m, may_concern_groups, lower_any, &s)) || changed;
}
