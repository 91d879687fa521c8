/* Makes instructions that a rule should match, and compares them with what the rule makes of them. */
#ifndef TESTS_RULES_RULE_TESTS_H
#define TESTS_RULES_RULE_TESTS_H

#include "opt/algebra.h"

typedef struct instance {
    ir_module *m;
    uint64_t random;
    uint64_t last_constant;
    const ir_rule *rule;
    const ir_step_code *pattern;
    uint32_t slot_count;
    uint32_t first_operand[IR_RULE_MAX_SLOTS]; /* The slot of each instruction's first operand. */
    ir_id types[IR_RULE_MAX_SLOTS];
    ir_id values[IR_RULE_MAX_SLOTS];
    ir_id region; /* The parameters, then the instructions. */
} instance;

uint64_t random_below(instance *in, uint64_t limit);

/* Mostly edge values. A rule that may round differently gets floats that are small, or special. */
uint64_t random_lane(instance *in, ir_shape shape);

/* Starts a module for the rule. */
void begin_instances(instance *in, ir_context *context, const ir_rule *rule, bool is_kernel);

/* These give false if their random choices do not fit together. `int_bits` is the width that most integers get. */
bool choose_types(instance *in, uint32_t int_bits, uint32_t lanes);
/* If `first_constant` is not NULL, it gives the bits of the pattern's first `#` value. */
bool build_instance(instance *in, const uint64_t *first_constant);

ir_id add_parameter(instance *in, ir_id type);
ir_id add_instruction(instance *in, const ir_recipe *recipe);

/* The bits of all parameters together. */
uint32_t input_bits(const instance *in);

/* Gives the number of lanes that were compared, or -1 after printing a difference. */
long compare_values(instance *in, ir_id original, ir_id rewritten, bool is_exhaustive);

bool check_possible_ones(void);

#endif
