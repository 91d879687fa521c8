/* Trip counts against plain counting, over every comparison and many 8-bit starts, steps and bounds. */
#include "analysis/loops.h"

#include "ir/builder.h"
#include "ir/control.h"

#include <stdarg.h>

#include <cmocka.h>

enum { NEVER = 300 };

typedef struct counting_loop {
    ir_op compare;
    bool stays_if, bound_first, tests_next;
    uint8_t start, step, bound;
} counting_loop;

static const ir_op comparisons[] = {IR_OP_IEQ, IR_OP_INE, IR_OP_ULT, IR_OP_ULE, IR_OP_UGT,
                                    IR_OP_UGE, IR_OP_SLT, IR_OP_SLE, IR_OP_SGT, IR_OP_SGE};

static bool holds(ir_op op, uint8_t a, uint8_t b)
{
    int64_t x = ir_sign_extend(a, 8);
    int64_t y = ir_sign_extend(b, 8);
    const bool results[] = {a == b, a != b, (a < b), a <= b, (a > b), a >= b, (x < y), x <= y, (x > y), x >= y};
    uint32_t index = 0;
    while (comparisons[index] != op)
        index++;
    return results[index];
}

static uint32_t count_plainly(const counting_loop *c)
{
    uint8_t value = c->tests_next ? (uint8_t)(c->start + c->step) : c->start;
    uint32_t repeats = 0;
    for (; repeats < NEVER; repeats++, value = (uint8_t)(value + c->step))
        if (holds(c->compare, c->bound_first ? c->bound : value, c->bound_first ? value : c->bound) != c->stays_if)
            break;
    return repeats;
}

static ir_id build_loop(ir_module *m, const counting_loop *c)
{
    ir_id type = ir_int_type(m, 8, false);
    ir_id step = ir_constant(m, type, c->step);
    ir_id bound = ir_constant(m, type, c->bound);
    ir_id loop = ir_create_construct(m, IR_OP_LOOP, IR_NONE);
    ir_id body = ir_first_region(m, loop);
    ir_append_operand(m, body, ir_constant(m, type, c->start));
    ir_id phi = ir_add_phi(m, body, type);
    ir_builder b = {.m = m, .before = body};
    ir_id next = ir_build(&b, IR_RECIPE(.op = IR_OP_IADD, .type = type, IR_OPERANDS(phi, step)));
    ir_id value = c->tests_next ? next : phi;
    ir_id condition =
        ir_build(&b, IR_RECIPE(.op = c->compare, .type = IR_BOOL,
                               IR_OPERANDS(c->bound_first ? bound : value, c->bound_first ? value : bound)));
    ir_id test = ir_create_construct(m, IR_OP_IF, condition);
    ir_append(m, body, test);
    ir_id first = ir_first_region(m, test);
    ir_append(m, first, ir_create_jump(m, c->stays_if ? test : loop, 0));
    ir_append(m, ir_sibling(m, first), ir_create_jump(m, c->stays_if ? loop : test, 0));
    ir_id repeat = ir_create_jump(m, body, 1);
    ir_set_operand(m, repeat, 0, next);
    ir_append(m, body, repeat);
    return loop;
}

static void check_comparison(ir_module *m, counting_loop c)
{
    static const uint8_t edges[] = {0, 1, 5, 127, 128, 200, 255};
    const uint32_t n = IR_COUNT_OF(edges);
    for (uint32_t i = 0; i < n * n * n; i++) {
        c.start = edges[i % n];
        c.step = edges[i / n % n];
        c.bound = edges[i / n / n];
        ir_trip_count count;
        bool is_counted = ir_count_trips(m, build_loop(m, &c), NEVER - 1, &count);
        assert_int_equal(is_counted ? count.repeats : NEVER, count_plainly(&c));
    }
}

static void counts_match_plain_counting(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 8 * IR_COUNT_OF(comparisons); i++) {
        ir_context context = {0};
        check_comparison(ir_module_create(&context, 0), (counting_loop){.compare = comparisons[i / 8],
                                                                        .stays_if = i & 1,
                                                                        .bound_first = i & 2,
                                                                        .tests_next = i & 4});
        ir_context_release(&context);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_match_plain_counting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
