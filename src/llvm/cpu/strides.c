/*
 * Finds the integers that rise by a constant from lane to lane, so that an access through them needs no gather, and
 * how large each can be. Phis start with the facts of their first edge, and lose them until nothing changes.
 */
#include "analysis/loops.h"
#include "ir/io.h"
#include "llvm/cpu/cpu.h"

enum { LARGEST_STRIDE = 1 << 24, MOST_TRIPS = 1024 };

static uint8_t trailing_zeros(uint64_t value)
{
    return value ? (uint8_t)__builtin_ctzll(value) : 64;
}

static int32_t stride_from(int64_t stride)
{
    return stride > -LARGEST_STRIDE && stride < LARGEST_STRIDE ? (int32_t)stride : IR_NO_STRIDE;
}

static uint64_t capped_product(uint64_t a, uint64_t b)
{
    return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

/* A power of two such that all lanes lie between the same two of its multiples, or 0. */
static uint64_t block_of(const ir_cpu *c, ir_lane_facts x)
{
    uint64_t block = c->width;
    while (x.stride > 0 && block < (uint64_t)x.stride * c->width)
        block *= 2;
    return x.stride > 0 && x.zeros >= trailing_zeros(block) ? block : 0;
}

static ir_lane_facts scaled(ir_lane_facts x, uint64_t factor, uint32_t bits)
{
    int32_t small = stride_from(ir_sign_extend(factor, bits));
    if (x.stride)
        x.stride =
            x.stride == IR_NO_STRIDE || small == IR_NO_STRIDE ? IR_NO_STRIDE : stride_from((int64_t)x.stride * small);
    x.zeros = (uint8_t)IR_MIN(x.zeros + trailing_zeros(factor), 64);
    x.most = capped_product(x.most, factor);
    return x;
}

/* An operation with a constant as its second operand. */
static void apply_constant(const ir_cpu *c, ir_op op, ir_lane_facts x, uint64_t k, uint32_t bits, ir_lane_facts *f)
{
    uint64_t block = block_of(c, x);
    if (op == IR_OP_ISHL || op == IR_OP_USHR) {
        k = (uint64_t)1 << (k & (bits - 1));
        op = op == IR_OP_ISHL ? IR_OP_IMUL : IR_OP_UDIV;
    }
    if (op == IR_OP_IMUL) {
        *f = scaled(x, k, bits);
    } else if (op == IR_OP_UDIV && k) {
        f->most = x.most / k;
        f->stride = block && k % block == 0 ? 0 : f->stride;
    } else if (op == IR_OP_UMOD && k) {
        f->most = IR_MIN(x.most, k - 1);
        f->zeros = IR_MIN(x.zeros, trailing_zeros(k));
        f->stride = block && k % block == 0 ? x.stride : f->stride;
    } else if (op == IR_OP_IAND) {
        f->most = IR_MIN(x.most, k);
        f->zeros = IR_MAX(x.zeros, trailing_zeros(k));
        if (block && (k % block == 0 || k % block == block - 1))
            f->stride = k % block ? x.stride : 0;
    }
}

static void apply_integer(const ir_cpu *c, ir_id id, ir_lane_facts *f)
{
    const ir_module *m = c->m;
    ir_op op = ir_op_of(m, id);
    uint32_t bits = ir_shape_of(m, id).bits;
    ir_id left = ir_operand(m, id, 0);
    ir_id right = ir_operand(m, id, ir_operand_count(m, id) - 1);
    if (ir_has_trait(m, id, IR_COMMUTES) && ir_op_of(m, left) == IR_OP_CONSTANT) {
        left = right;
        right = ir_operand(m, id, 0);
    }
    ir_lane_facts x = c->facts[left];
    ir_lane_facts y = c->facts[right];
    ir_shape from = ir_shape_of(m, left);
    if (from.kind != IR_KIND_INT || from.lanes != 1)
        return;
    if (op == IR_OP_IADD || op == IR_OP_ISUB) {
        if (x.stride != IR_NO_STRIDE && y.stride != IR_NO_STRIDE)
            f->stride = stride_from(op == IR_OP_IADD ? x.stride + y.stride : x.stride - y.stride);
        f->zeros = IR_MIN(x.zeros, y.zeros);
        f->most = op == IR_OP_IADD && x.most + y.most >= x.most ? x.most + y.most : UINT64_MAX;
        f->parameter = x.parameter || op == IR_OP_ISUB ? x.parameter : y.parameter;
    } else if (op == IR_OP_BITCAST || op == IR_OP_UCONVERT || op == IR_OP_SCONVERT) {
        bool is_exact = from.bits >= bits || x.most <= ir_bit_mask(from.bits - 1U);
        if (is_exact)
            *f = x;
        else if (op == IR_OP_UCONVERT)
            f->most = x.most;
        if (!is_exact && block_of(c, x) && block_of(c, x) <= ir_bit_mask(from.bits - 1U))
            f->stride = x.stride;
        f->zeros = x.zeros;
    } else if (op == IR_OP_UMIN) {
        f->most = IR_MIN(x.most, y.most);
    } else if (left != right && ir_op_of(m, right) == IR_OP_CONSTANT) {
        apply_constant(c, op, x, ir_constant_bits(m, right), bits, f);
    } else if (op == IR_OP_IMUL) {
        f->zeros = (uint8_t)IR_MIN(x.zeros + y.zeros, 64);
    }
}

static void apply_built_in(const ir_cpu *c, uint32_t built_in, ir_lane_facts *f)
{
    if (built_in == SpvBuiltInSubgroupLocalInvocationId)
        *f = (ir_lane_facts){1, 64, .most = c->width - 1};
    else if (built_in == SpvBuiltInLocalInvocationIndex && ir_cpu_has_workgroups(c->t))
        *f = (ir_lane_facts){1, trailing_zeros(c->width), .most = c->subgroups * c->width - 1};
    else if (built_in == SpvBuiltInSubgroupId)
        f->most = c->subgroups - 1;
}

static bool follows_operands(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_LOAD_MEMORY)
        return ir_space_of(m, id) != IR_SPACE_SCRATCH;
    return op >= IR_OP_CONSTRUCT && op <= IR_OP_SIGN_SELECT;
}

static bool is_regular_test(const ir_cpu *c, ir_id id)
{
    ir_op op = ir_op_of(c->m, id);
    bool joins = op >= IR_OP_NOT && op <= IR_OP_OR;
    bool is_regular = joins || (op >= IR_OP_IEQ && op <= IR_OP_SGE);
    for (uint32_t i = 0; is_regular && i < ir_operand_count(c->m, id); i++) {
        ir_lane_facts x = c->facts[ir_operand(c->m, id, i)];
        is_regular = joins ? x.is_regular : x.stride != IR_NO_STRIDE;
    }
    return is_regular;
}

static ir_lane_facts facts_of(const ir_cpu *c, ir_id id)
{
    const ir_module *m = c->m;
    ir_shape shape = ir_shape_of(m, id);
    ir_lane_facts f = {IR_NO_STRIDE, .most = UINT64_MAX};
    bool is_uniform = follows_operands(m, id);
    bool is_from_memory = ir_has_trait(m, id, IR_READS) || ir_op_of(m, id) == IR_OP_F2S || ir_op_of(m, id) == IR_OP_F2U;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        is_uniform &= !c->facts[ir_operand(m, id, i)].stride;
        is_from_memory |= c->facts[ir_operand(m, id, i)].is_from_memory;
    }
    if (ir_op_of(m, id) == IR_OP_SYSTEM_VALUE)
        apply_built_in(c, ir_literal(m, id, 0), &f);
    else if (shape.kind == IR_KIND_INT && shape.lanes == 1 && ir_has_trait(m, id, IR_PURE) && ir_operand_count(m, id))
        apply_integer(c, id, &f);
    if (is_uniform || !ir_is_divergent(&c->divergence, m, id))
        f.stride = 0;
    if (ir_op_of(m, id) == IR_OP_PARAM && ir_find_placement(m, id) && ir_cpu_entry_of(c, id) != UINT32_MAX)
        f.parameter = id;
    f.is_from_memory = is_from_memory && f.stride == IR_NO_STRIDE;
    f.is_regular = !f.stride || is_regular_test(c, id);
    f.most = IR_MIN(f.most, ir_bit_mask(shape.bits));
    return f;
}

/* Whether the lanes that are active after this target have all come by one edge, at one time. */
static bool arrive_together(const ir_cpu *c, ir_id target)
{
    const ir_module *m = c->m;
    ir_id first = ir_next_jump(m, target);
    if (ir_op_of(m, target) == IR_OP_REGION && ir_op_of(m, ir_parent(m, target)) == IR_OP_LOOP &&
        (!first || (first == ir_terminator(m, target) && !ir_next_jump(m, first))))
        return true;
    return !ir_is_divergent(&c->divergence, m, ir_target_construct(m, target));
}

static uint64_t most_of_counter(const ir_cpu *c, ir_id phi)
{
    const ir_module *m = c->m;
    ir_id loop = ir_enclosing(m, phi);
    ir_induction counter;
    ir_trip_count trips;
    if (ir_find_induction(m, loop, phi, &counter) && ir_op_of(m, counter.start) == IR_OP_CONSTANT &&
        !(counter.step >> 31) && !(ir_constant_bits(m, counter.start) >> 32) &&
        ir_count_trips(m, loop, MOST_TRIPS, &trips))
        return ir_constant_bits(m, counter.start) + counter.step * trips.repeats;
    return UINT64_MAX;
}

/* Only edges that have been seen count, so a loop's phis start with what enters it. */
static bool update_phis(ir_cpu *c, ir_id target, const bool *is_seen)
{
    const ir_module *m = c->m;
    bool changed = false;
    bool is_loop = ir_op_of(m, target) == IR_OP_REGION && ir_op_of(m, ir_parent(m, target)) == IR_OP_LOOP;
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        ir_lane_facts *f = &c->facts[phi];
        ir_lane_facts old = *f;
        bool is_new = !is_seen[target];
        IR_FOR_EACH_EDGE(m, edge, target) {
            ir_lane_facts x = c->facts[ir_operand(m, edge, index)];
            if (edge != target && !is_seen[edge])
                continue;
            *f = is_new ? x : *f;
            f->stride = f->stride == x.stride && arrive_together(c, target) ? x.stride : IR_NO_STRIDE;
            f->zeros = IR_MIN(f->zeros, x.zeros);
            f->is_from_memory |= x.is_from_memory;
            f->parameter = f->parameter == x.parameter ? x.parameter : IR_NONE;
            is_new = false;
        }
        if (!ir_is_divergent(&c->divergence, m, phi))
            f->stride = 0;
        else if (is_new)
            f->stride = IR_NO_STRIDE;
        f->most = is_seen[target]
                      ? old.most
                      : IR_MIN(is_loop ? most_of_counter(c, phi) : UINT64_MAX, ir_bit_mask(ir_shape_of(m, phi).bits));
        changed |=
            !is_seen[target] || f->stride != old.stride || f->zeros != old.zeros || f->parameter != old.parameter;
        index++;
    }
    return changed;
}

/* The construct or region whose phis begin here. */
static ir_id target_before(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_PHI && ir_op_of(m, ir_previous(m, id)) != IR_OP_PHI ? ir_previous(m, id) : IR_NONE;
}

static void survey_uses(ir_cpu *c)
{
    const ir_module *m = c->m;
    c->uses = ir_scratch_zeroed(c->t->context, m->node_count, sizeof *c->uses);
    IR_WALK(m, id, c->t->entry_function) {
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
            c->uses[ir_operand(m, id, i)] = c->uses[ir_operand(m, id, i)] ? 2 : 1;
        if (ir_op_of(m, id) == IR_OP_IF || ir_op_of(m, id) == IR_OP_SWITCH)
            c->has_irregular_masks |=
                c->facts[ir_operand(m, id, 0)].stride && !c->facts[ir_operand(m, id, 0)].is_regular;
    }
}

void ir_cpu_find_strides(ir_cpu *c)
{
    const ir_module *m = c->m;
    c->facts = ir_scratch_zeroed(c->t->context, m->node_count, sizeof *c->facts);
    bool *is_seen = ir_scratch_zeroed(c->t->context, m->node_count, sizeof *is_seen);
    for (ir_id id = 0; id < m->node_count; id++) {
        bool is_known = ir_op_of(m, id) == IR_OP_CONSTANT;
        c->facts[id].most = is_known ? ir_constant_bits(m, id) : UINT64_MAX;
        c->facts[id].zeros = is_known ? trailing_zeros(ir_constant_bits(m, id)) : 0;
    }
    for (bool changed = true; changed;) {
        changed = false;
        IR_WALK(m, id, c->t->entry_function) {
            ir_id target = target_before(m, id);
            if (target)
                changed |= update_phis(c, target, is_seen);
            else if (ir_op_of(m, id) != IR_OP_PHI && ir_type_of(m, id))
                c->facts[id] = facts_of(c, id);
            if (target || ir_op_of(m, id) == IR_OP_JUMP)
                is_seen[target ? target : id] = true;
        }
    }
    survey_uses(c);
}
