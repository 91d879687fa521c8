#include "opt/flow/facts.h"

#include "ir/constants.h"
#include "ir/restructure.h"

enum { DEEPEST_CONDITION = 4, MOST_COMPARED_FACTS = 8 };

static ir_id constant_like(ir_facts *facts, ir_module *m, ir_id value, uint64_t bits)
{
    if (ir_type_of(m, value) != IR_BOOL)
        return ir_constant(m, ir_type_of(m, value), bits);
    if (!facts->booleans[bits])
        facts->booleans[bits] = ir_constant(m, IR_BOOL, bits);
    return facts->booleans[bits];
}

static void assume(ir_facts *facts, ir_module *m, ir_id value, uint64_t bits, uint32_t depth)
{
    if (ir_is_known(m, value) || ir_op_of(m, value) == IR_OP_UNDEF || ir_table_get(&facts->constants, value) ||
        depth > DEEPEST_CONDITION)
        return;
    /* A relaxed value may be compared by its low bits alone. */
    if (ir_has_flag(m, value, IR_RELAXED | IR_DISTINCT) && ir_op_of(m, value) != IR_OP_SPEC)
        return;
    ir_table_set(m->context, &facts->constants, value, constant_like(facts, m, value, bits));
    ir_push(m->context, &facts->values, value);
    ir_op op = ir_op_of(m, value);
    if (op == IR_OP_NOT) {
        assume(facts, m, ir_operand(m, value, 0), !bits, depth + 1);
    } else if (op == (bits ? IR_OP_AND : IR_OP_OR)) {
        assume(facts, m, ir_operand(m, value, 0), bits, depth + 1);
        assume(facts, m, ir_operand(m, value, 1), bits, depth + 1);
    } else if (op == (bits ? IR_OP_IEQ : IR_OP_INE)) {
        for (uint32_t i = 0; i < 2; i++)
            if (ir_op_of(m, ir_operand(m, value, i)) == IR_OP_CONSTANT)
                assume(facts, m, ir_operand(m, value, !i), ir_constant_bits(m, ir_operand(m, value, i)), depth + 1);
    }
}

void ir_assume_inside(ir_facts *facts, ir_module *m, ir_id region)
{
    ir_id construct = ir_parent(m, region);
    if (ir_is_bare(m, region) && !ir_operand_count(m, ir_next(m, region)))
        return;
    if (ir_op_of(m, construct) == IR_OP_IF)
        assume(facts, m, ir_operand(m, construct, 0), region == ir_first_region(m, construct), 0);
    else if (ir_op_of(m, construct) == IR_OP_SWITCH && ir_literal_count(m, region) == 2 &&
             !ir_has_flag(m, region, IR_DEFAULT) && !ir_next_jump(m, region))
        assume(facts, m, ir_operand(m, construct, 0), ir_constant_bits(m, region), 0);
}

void ir_assume_after(ir_facts *facts, ir_module *m, ir_id construct)
{
    ir_id leaving = ir_leaving_arm(m, construct);
    if (leaving)
        assume(facts, m, ir_operand(m, construct, 0), leaving != ir_first_region(m, construct), 0);
}

bool ir_apply_facts(const ir_facts *facts, ir_module *m, ir_id id)
{
    /* A number that an edge hands on stays as it is, or a phi with one value would come to have two. */
    bool is_jump = ir_op_of(m, id) == IR_OP_JUMP;
    if (!is_jump && !ir_has_trait(m, id, IR_PURE | IR_CONSTRUCT))
        return false;
    bool changed = false;
    ir_id *operands = ir_raw_operands(m, id);
    for (uint32_t i = ir_operand_count(m, id); i--;) {
        ir_id constant = ir_table_get(&facts->constants, operands[i]);
        if (IR_UNLIKELY(constant) && (!is_jump || ir_type_of(m, constant) == IR_BOOL)) {
            operands[i] = constant;
            changed = true;
        }
    }
    return changed;
}

/* ---- Comparisons, as the outcomes for which they hold */

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8, ORDERED = LESS | EQUAL | GREATER };
enum { EITHER_SIGN = 1, UNSIGNED, SIGNED, FLOAT };

typedef struct relation {
    uint8_t order;
    uint8_t outcomes;
} relation;

static const relation relations[IR_OP_COUNT] = {
    [IR_OP_IEQ] = {EITHER_SIGN, EQUAL},
    [IR_OP_INE] = {EITHER_SIGN, LESS | GREATER},
    [IR_OP_ULT] = {UNSIGNED, LESS},
    [IR_OP_ULE] = {UNSIGNED, LESS | EQUAL},
    [IR_OP_UGT] = {UNSIGNED, GREATER},
    [IR_OP_UGE] = {UNSIGNED, GREATER | EQUAL},
    [IR_OP_SLT] = {SIGNED, LESS},
    [IR_OP_SLE] = {SIGNED, LESS | EQUAL},
    [IR_OP_SGT] = {SIGNED, GREATER},
    [IR_OP_SGE] = {SIGNED, GREATER | EQUAL},
    [IR_OP_FEQ] = {FLOAT, EQUAL},
    [IR_OP_FNE] = {FLOAT, LESS | GREATER},
    [IR_OP_FLT] = {FLOAT, LESS},
    [IR_OP_FLE] = {FLOAT, LESS | EQUAL},
    [IR_OP_FGT] = {FLOAT, GREATER},
    [IR_OP_FGE] = {FLOAT, GREATER | EQUAL},
    [IR_OP_FEQU] = {FLOAT, UNORDERED | EQUAL},
    [IR_OP_FNEU] = {FLOAT, UNORDERED | LESS | GREATER},
    [IR_OP_FLTU] = {FLOAT, UNORDERED | LESS},
    [IR_OP_FLEU] = {FLOAT, UNORDERED | LESS | EQUAL},
    [IR_OP_FGTU] = {FLOAT, UNORDERED | GREATER},
    [IR_OP_FGEU] = {FLOAT, UNORDERED | GREATER | EQUAL},
};

static uint32_t mirrored(uint32_t outcomes)
{
    return (outcomes & (EQUAL | UNORDERED)) | (outcomes & LESS ? GREATER : 0) | (outcomes & GREATER ? LESS : 0);
}

/* How a value can compare with `to`, given how it compares with `from`. Both are known integers. */
static uint32_t rebased(const ir_module *m, uint32_t outcomes, ir_id from, ir_id to, bool is_signed)
{
    uint64_t bias = is_signed ? (uint64_t)1 << (ir_shape_of(m, from).bits - 1) : 0;
    uint64_t low = ir_constant_bits(m, from) ^ bias;
    uint64_t high = ir_constant_bits(m, to) ^ bias;
    if (low == high)
        return outcomes;
    if (low > high)
        return mirrored(rebased(m, mirrored(outcomes) & ORDERED, to, from, is_signed));
    uint32_t above = high - low == 1 ? EQUAL | GREATER : ORDERED;
    return (outcomes & (LESS | EQUAL) ? LESS : 0) | (outcomes & GREATER ? above : 0);
}

/* The outcomes that `query` can still have once `fact` is known, or 0 if it says nothing. */
static uint32_t possible_outcomes(const ir_module *m, ir_id fact, bool holds, ir_id query)
{
    relation known = relations[ir_op_of(m, fact)];
    uint32_t order = relations[ir_op_of(m, query)].order;
    if (known.order != order && known.order != EITHER_SIGN && order != EITHER_SIGN)
        return 0;
    uint32_t outcomes = holds ? known.outcomes : known.outcomes ^ (order == FLOAT ? ORDERED | UNORDERED : ORDERED);
    for (uint32_t i = 0; i < 4; i++) {
        uint32_t in_fact = i & 1;
        uint32_t in_query = i >> 1;
        if (ir_operand(m, fact, in_fact) != ir_operand(m, query, in_query))
            continue;
        ir_id from = ir_operand(m, fact, !in_fact);
        ir_id to = ir_operand(m, query, !in_query);
        uint32_t found = in_fact ? mirrored(outcomes) : outcomes;
        if (from != to) {
            if (order == FLOAT || ir_op_of(m, from) != IR_OP_CONSTANT || ir_op_of(m, to) != IR_OP_CONSTANT)
                continue;
            found = rebased(m, found, from, to, order == SIGNED || known.order == SIGNED);
        }
        return in_query ? mirrored(found) : found;
    }
    return 0;
}

ir_id ir_implied_value(const ir_facts *facts, ir_module *m, ir_id id)
{
    uint32_t wanted = relations[ir_op_of(m, id)].outcomes;
    if (!wanted || ir_has_flag(m, id, IR_RELAXED | IR_DISTINCT))
        return id;
    const ir_id *operands = ir_raw_operands(m, id);
    ir_id variable = operands[ir_op_of(m, operands[0]) == IR_OP_CONSTANT];
    for (uint32_t i = facts->values.count; i-- && facts->values.count - i <= MOST_COMPARED_FACTS;) {
        ir_id fact = facts->values.items[i];
        if (!relations[ir_op_of(m, fact)].order ||
            (ir_raw_operands(m, fact)[0] != variable && ir_raw_operands(m, fact)[1] != variable))
            continue;
        uint32_t possible = possible_outcomes(m, fact, ir_constant_bits(m, facts->constants.items[fact]), id);
        if (possible && (!(possible & wanted) || !(possible & ~wanted)))
            return ir_constant(m, IR_BOOL, (possible & wanted) != 0);
    }
    return id;
}
