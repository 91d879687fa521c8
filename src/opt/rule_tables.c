/* Each table takes its own columns from the generated rows. */
#include "opt/rule.h"

#define BOOL IR_LIKE_BOOL
#define WIDE IR_LIKE_WIDE
#define MATCH(op, operand_count, mirror)             \
    {                                                \
        IR_OP_##op, 0, operand_count, IR_OP_##mirror \
    }
#define MAKE(op, like, operand_count, is_extended)   \
    {                                                \
        IR_OP_##op, like, operand_count, is_extended \
    }
#define S(kind, like, value)           \
    {                                  \
        IR_STEP_##kind, like, 0, value \
    }
#define END S(END, 0, 0)

#define FILTER_BIT(op, bit)
#define ROOT(is_late, op, needs, first_run)
#define RUN(needs, first, count)
#define STEP(code, step)

const ir_step_code ir_rule_steps[] = {
#define RULE(name, filter, freedoms, traits, first_step, ...) __VA_ARGS__,
#include "opt/rules_generated.inc"
#undef RULE
};

const ir_rule ir_rules[] = {
#define RULE(name, filter, freedoms, traits, first_step, ...) {filter, freedoms, traits, first_step},
#include "opt/rules_generated.inc"
#undef RULE
};

#define RULE(...)

const ir_step ir_steps[] = {
#undef STEP
#define STEP(code, step) [code] = step, /* NOLINT(bugprone-macro-parentheses): it is a list in braces. */
#include "opt/rules_generated.inc"
#undef STEP
#define STEP(...)
};

const ir_rule_run ir_rule_runs[] = {
#undef RUN
#define RUN(needs, first, count) {needs, first, count},
#include "opt/rules_generated.inc"
#undef RUN
#define RUN(...)
};

const ir_rule_group ir_rule_groups[2][IR_OP_COUNT] = {
#undef ROOT
#define ROOT(is_late, op, needs, first_run) [is_late][IR_OP_##op] = {needs, first_run},
#include "opt/rules_generated.inc"
#undef ROOT
#define ROOT(...)
};

const uint8_t ir_filter_bits[IR_OP_COUNT] = {
    [IR_OP_CONSTANT] = IR_KNOWN_FILTER_BIT,
    [IR_OP_COMPOSITE] = IR_KNOWN_FILTER_BIT,
    [IR_OP_UNDEF] = IR_KNOWN_FILTER_BIT,
#undef FILTER_BIT
#define FILTER_BIT(op, bit) [IR_OP_##op] = (bit),
#include "opt/rules_generated.inc"
};
