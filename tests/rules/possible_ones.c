/* Rules trust ir_possible_ones, so masking a random expression with its answer must change nothing. */
#include "rule_tests.h"

#include "analysis/known_bits.h"
#include "ir/control.h"

#include <stdio.h>

enum { EXPRESSION_COUNT = 6000, DEPTH = 2 };

typedef struct survey {
    ir_context context;
    bool is_wrong;
    uint32_t informative;
} survey;

static ir_id random_expression(instance *in, ir_id type, uint32_t depth)
{
    static const ir_op ops[] = {IR_OP_IAND,     IR_OP_IOR,       IR_OP_IXOR,    IR_OP_UMIN,   IR_OP_IADD,
                                IR_OP_IMUL,     IR_OP_ISHL,      IR_OP_USHR,    IR_OP_UDIV,   IR_OP_UMOD,
                                IR_OP_UCONVERT, IR_OP_BIT_COUNT, IR_OP_BITCAST, IR_OP_SELECT, IR_OP_FIELD_UEXTRACT};
    ir_module *m = in->m;
    ir_shape shape = ir_shape_of_type(m, type);
    if (!random_below(in, 4))
        return ir_constant(m, type, random_lane(in, shape));
    if (!depth) {
        ir_id mask = ir_constant(m, type, random_lane(in, shape));
        return add_instruction(in,
                               IR_RECIPE(.op = IR_OP_IAND, .type = type, IR_OPERANDS(add_parameter(in, type), mask)));
    }
    ir_op op = ops[random_below(in, IR_COUNT_OF(ops))];
    bool resizes = op == IR_OP_UCONVERT || op == IR_OP_BIT_COUNT;
    uint32_t count = resizes || op == IR_OP_BITCAST ? 1 : op == IR_OP_SELECT || op == IR_OP_FIELD_UEXTRACT ? 3 : 2;
    ir_id operand_type = resizes ? ir_int_type(m, 8U << random_below(in, 4), false) : type;
    ir_id operands[3];
    for (uint32_t i = 0; i < count; i++)
        operands[i] =
            op == IR_OP_SELECT && !i ? add_parameter(in, IR_BOOL) : random_expression(in, operand_type, depth - 1);
    return add_instruction(in, IR_RECIPE(op, 0, type, operands, count, NULL, 0));
}

static void survey_expressions(void *argument)
{
    survey *s = argument;
    instance in = {.m = ir_module_create(&s->context, 0), .random = 0x9E3779B97F4A7C15U, .rule = &(ir_rule){0}};
    for (uint32_t i = 0; i < EXPRESSION_COUNT && !s->is_wrong; i++) {
        uint32_t bits = 8U << random_below(&in, 4);
        ir_id type = ir_int_type(in.m, bits, false);
        in.region = ir_create_region(in.m, NULL, 0);
        ir_id value = random_expression(&in, type, DEPTH);
        uint64_t ones = ir_possible_ones(in.m, value);
        ir_id mask = ir_constant(in.m, type, ones);
        ir_id masked = add_instruction(&in, IR_RECIPE(.op = IR_OP_IAND, .type = type, IR_OPERANDS(value, mask)));
        s->is_wrong = compare_values(&in, value, masked, false) < 0;
        s->informative += !ir_is_known(in.m, value) && ones != ir_bit_mask(bits);
    }
}

bool check_possible_ones(void)
{
    survey s = {0};
    bool passes = !ir_try(&s.context, survey_expressions, &s) && !s.is_wrong && s.informative > EXPRESSION_COUNT / 4;
    ir_context_release(&s.context);
    if (!passes)
        printf("FAILED ir_possible_ones: %s\n", s.is_wrong ? "it misses a bit, as above" : "it seldom rules a bit out");
    return passes;
}
