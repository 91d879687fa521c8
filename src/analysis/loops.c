#include "analysis/loops.h"

#include "ir/constants.h"
#include "ir/operation.h"
#include "ir/restructure.h"

#include <math.h>

enum { MOST_SLOTS = 16, MOST_TESTS = 4, DEEPEST_CONDITION = 3, LONGEST_BLOCK_HEAD = 64 };

static ir_id repeat_of(const ir_module *m, ir_id loop)
{
    ir_id body = ir_first_region(m, loop);
    ir_id repeat = ir_only_exit(m, body);
    return repeat == ir_terminator(m, body) ? repeat : IR_NONE;
}

static bool is_phi_of(const ir_module *m, ir_id loop, ir_id value)
{
    if (ir_op_of(m, value) != IR_OP_PHI || ir_enclosing(m, value) != loop)
        return false;
    ir_id body = ir_first_region(m, loop);
    return ir_value_on_edge(m, value, body, body) != value;
}

/* ---- Induction variables */

/* Takes a known addend off a value, and gives it. */
static uint64_t split_addend(const ir_module *m, ir_id *value)
{
    ir_op op = ir_op_of(m, *value);
    for (uint32_t i = op == IR_OP_ISUB; i < 2 && (op == IR_OP_IADD || op == IR_OP_ISUB); i++) {
        ir_id addend = ir_operand(m, *value, i);
        if (ir_op_of(m, addend) == IR_OP_CONSTANT) {
            *value = ir_operand(m, *value, !i);
            return op == IR_OP_ISUB ? 0 - ir_constant_bits(m, addend) : ir_constant_bits(m, addend);
        }
    }
    return 0;
}

bool ir_find_induction(const ir_module *m, ir_id loop, ir_id phi, ir_induction *induction)
{
    ir_id body = ir_first_region(m, loop);
    ir_id repeat = repeat_of(m, loop);
    if (!repeat || !is_phi_of(m, loop, phi) || ir_op_of(m, ir_type_of(m, phi)) != IR_OP_TYPE_INT)
        return false;
    ir_id next = ir_value_on_edge(m, phi, body, repeat);
    induction->start = ir_value_on_edge(m, phi, body, body);
    induction->step = split_addend(m, &next) & ir_bit_mask(ir_shape_of(m, phi).bits);
    return next == phi;
}

/* ---- Counting by formula */

typedef struct bound {
    bool is_signed, is_upper, is_inclusive;
} bound;

static bool describe_bound(ir_op op, bound *b)
{
    b->is_signed = op == IR_OP_SLT || op == IR_OP_SLE || op == IR_OP_SGT || op == IR_OP_SGE;
    b->is_upper = op == IR_OP_ULT || op == IR_OP_ULE || op == IR_OP_SLT || op == IR_OP_SLE;
    b->is_inclusive = op == IR_OP_ULE || op == IR_OP_UGE || op == IR_OP_SLE || op == IR_OP_SGE;
    return b->is_signed || b->is_upper || op == IR_OP_UGT || op == IR_OP_UGE;
}

typedef enum verdict { UNDECIDED, COUNTED, UNKNOWABLE } verdict;

/* For `counter < constant` and its like, unless the counter wraps round first. */
static verdict solve(const ir_module *m, ir_id loop, ir_id condition, bool stays_if, uint64_t *repeats)
{
    bound b;
    if (!describe_bound(ir_op_of(m, condition), &b))
        return UNDECIDED;
    bool is_swapped = ir_op_of(m, ir_operand(m, condition, 0)) == IR_OP_CONSTANT;
    ir_id counter = ir_operand(m, condition, is_swapped);
    ir_id limit = ir_operand(m, condition, !is_swapped);
    if (ir_is_global(m, limit) && ir_op_of(m, limit) != IR_OP_CONSTANT)
        return UNKNOWABLE;
    uint64_t offset = split_addend(m, &counter);
    ir_induction induction;
    if (ir_op_of(m, limit) != IR_OP_CONSTANT || !ir_find_induction(m, loop, counter, &induction) ||
        ir_op_of(m, induction.start) != IR_OP_CONSTANT)
        return UNDECIDED;

    /* Recast as an unsigned counter that goes up. */
    uint64_t mask = ir_bit_mask(ir_shape_of(m, counter).bits);
    bool goes_up = (b.is_upper != is_swapped) == stays_if;
    uint64_t flip = (b.is_signed ? mask - mask / 2 : 0) ^ (goes_up ? 0 : mask);
    uint64_t first = ((ir_constant_bits(m, induction.start) + offset) & mask) ^ flip;
    uint64_t end = ir_constant_bits(m, limit) ^ flip;
    uint64_t step = (goes_up ? induction.step : 0 - induction.step) & mask;
    if (b.is_inclusive == stays_if && end++ == mask)
        return UNKNOWABLE;
    *repeats = 0;
    if (first >= end)
        return COUNTED;
    if (!step)
        return UNKNOWABLE;
    *repeats = (end - first - 1) / step + 1;
    return step <= mask - (first + (*repeats - 1) * step) ? COUNTED : UNDECIDED;
}

/* ---- Counting by running all that the test depends on */

typedef struct slot {
    ir_id id;
    uint64_t bits;
    uint32_t inputs[2]; /* Earlier slots. A phi has one, which may be any: its next value. */
    ir_operation operation;
} slot;

typedef struct slice {
    const ir_module *m;
    ir_id loop;
    slot slots[MOST_SLOTS];
    uint32_t count;
} slice;

/* The float operations that every device gets right when the result needs no rounding. */
static bool is_dependable(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    return ir_shape_of(m, id).kind != IR_KIND_FLOAT || op == IR_OP_FADD || op == IR_OP_FSUB || op == IR_OP_FMUL ||
           op == IR_OP_FNEG || op == IR_OP_S2F || op == IR_OP_U2F;
}

static bool add_slot(slice *s, ir_id id, uint32_t depth, uint32_t *index)
{
    const ir_module *m = s->m;
    for (*index = 0; *index < s->count; ++*index)
        if (s->slots[*index].id == id)
            return true;
    slot added = {.id = id};
    if (depth == MOST_SLOTS || ir_shape_of(m, id).lanes != 1 || ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_EXOTIC))
        return false;
    if (ir_op_of(m, id) == IR_OP_CONSTANT || is_phi_of(m, s->loop, id)) {
        ir_id body = ir_first_region(m, s->loop);
        ir_id start = ir_value_on_edge(m, id, body, body);
        if (ir_op_of(m, start) != IR_OP_CONSTANT)
            return false;
        added.bits = ir_constant_bits(m, start);
    } else {
        if ((!ir_has_trait(m, id, IR_PER_LANE) && ir_op_of(m, id) != IR_OP_BITCAST) || ir_operand_count(m, id) > 2 ||
            ir_has_flag(m, id, IR_DISTINCT) || !is_dependable(m, id))
            return false;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
            if (!add_slot(s, ir_operand(m, id, i), depth + 1, &added.inputs[i]))
                return false;
        if (!ir_describe_operation(m, id, &added.operation))
            return false;
    }
    if (s->count == MOST_SLOTS)
        return false;
    *index = s->count++;
    s->slots[*index] = added;
    return true;
}

/* Whether a float needed no rounding. Sums of numbers in this range are exact as doubles. */
static bool is_exact(const slice *s, const slot *at)
{
    const ir_operation *operation = &at->operation;
    uint64_t a_bits = s->slots[at->inputs[0]].bits;
    uint32_t width = operation->operands[0].bits;
    double result = ir_float_value(at->bits, operation->result.bits);
    if (result != (float)result || fabs(result) > 0x1p24 || result * 0x1p14 != trunc(result * 0x1p14))
        return false;
    if (operation->op == IR_OP_S2F || operation->op == IR_OP_U2F)
        return result == (operation->op == IR_OP_S2F ? (double)ir_sign_extend(a_bits, width) : (double)a_bits);
    if (operation->op == IR_OP_FNEG)
        return true;
    double a = ir_float_value(a_bits, width);
    double b = ir_float_value(s->slots[at->inputs[1]].bits, width);
    if (operation->op == IR_OP_FMUL)
        return fma(a, b, -result) == 0;
    b = operation->op == IR_OP_FSUB ? -b : b;
    return result - a == b && result - b == a;
}

static bool run_once(slice *s)
{
    bool is_undefined = false;
    for (slot *at = s->slots; at < s->slots + s->count; at++) {
        uint64_t a = s->slots[at->inputs[0]].bits;
        if (at->operation.op == IR_OP_BITCAST) {
            at->bits = a;
        } else if (at->operation.op) {
            at->bits = ir_evaluate_scalar(&at->operation, a, s->slots[at->inputs[1]].bits, &is_undefined);
            is_undefined |= at->operation.result.kind == IR_KIND_FLOAT && !is_exact(s, at);
        }
    }
    return !is_undefined;
}

static bool simulate(const ir_module *m, ir_id loop, ir_id condition, bool stays_if, uint64_t limit, uint64_t *repeats)
{
    slice s;
    s.m = m;
    s.loop = loop;
    s.count = 0;
    uint32_t test = 0;
    if (!add_slot(&s, condition, 0, &test))
        return false;
    for (uint32_t i = 0; i < s.count; i++) {
        uint32_t next = i;
        if (s.slots[i].operation.op)
            continue;
        if (!add_slot(&s, ir_value_on_edge(m, s.slots[i].id, ir_first_region(m, loop), repeat_of(m, loop)), 0, &next))
            return false;
        s.slots[i].inputs[0] = next;
    }
    for (*repeats = 0; *repeats <= limit && run_once(&s); ++*repeats) {
        if ((s.slots[test].bits != 0) != stays_if)
            return true;
        uint64_t next[MOST_SLOTS];
        for (uint32_t i = 0; i < s.count; i++)
            next[i] = s.slots[s.slots[i].inputs[0]].bits;
        for (uint32_t i = 0; i < s.count; i++)
            s.slots[i].bits = next[i];
    }
    return false;
}

/* ---- Finding the tests */

typedef struct search {
    const ir_module *m;
    ir_id loop;
    uint64_t limit;
    uint32_t tests;
    ir_trip_count best;
} search;

static void try_condition(search *s, ir_id test, ir_id condition, bool stays_if, uint32_t depth)
{
    const ir_module *m = s->m;
    ir_op op = ir_op_of(m, condition);
    uint64_t repeats = 0;
    verdict solved = solve(m, s->loop, condition, stays_if, &repeats);
    if (solved == COUNTED || (solved == UNDECIDED && simulate(m, s->loop, condition, stays_if, s->limit, &repeats))) {
        if (repeats <= s->limit && (!s->best.test || repeats < s->best.repeats))
            s->best = (ir_trip_count){test, repeats, depth == 0};
    } else if (depth < DEEPEST_CONDITION && op == (stays_if ? IR_OP_AND : IR_OP_OR)) {
        try_condition(s, test, ir_operand(m, condition, 0), stays_if, depth + 1);
        try_condition(s, test, ir_operand(m, condition, 1), stays_if, depth + 1);
    }
}

static void try_test(search *s, ir_id id)
{
    ir_id leaving = ir_leaving_arm(s->m, id);
    if (leaving && s->tests++ < MOST_TESTS)
        try_condition(s, id, ir_operand(s->m, id, 0), leaving != ir_first_region(s->m, id), 0);
}

/* Those that come before the first `continue`. A test is tried once all that is in it has been seen. */
static void try_tests_in_block(search *s, ir_id block)
{
    const ir_module *m = s->m;
    uint32_t count = 0;
    IR_WALK(m, id, block) {
        if (ir_op_of(m, id) != IR_OP_REGION && ir_enclosing(m, id) == block)
            try_test(s, ir_previous(m, id));
        if (ir_jumps_to(m, id, block) || ++count == LONGEST_BLOCK_HEAD)
            break;
    }
}

bool ir_count_trips(const ir_module *m, ir_id loop, uint64_t limit, ir_trip_count *count)
{
    ir_id body = ir_first_region(m, loop);
    if (!repeat_of(m, loop))
        return false;
    search s = {.m = m, .loop = loop, .limit = limit};
    IR_FOR_EACH(m, id, body) {
        if (ir_op_of(m, id) == IR_OP_BLOCK)
            try_tests_in_block(&s, id);
        else if (ir_op_of(m, id) == IR_OP_IF)
            try_test(&s, id);
    }
    *count = s.best;
    return s.best.test != IR_NONE;
}
