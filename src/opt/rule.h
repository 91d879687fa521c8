/* The algebraic rules as tools/generate_rules.py compiles them. docs/rules.md says what they mean. */
#ifndef IR_OPT_RULE_H
#define IR_OPT_RULE_H

#include "ir/constants.h"

enum { IR_RULE_MAX_SLOTS = 16, IR_RULE_MAX_INSTRUCTIONS = 3, IR_RULE_FLOAT_SCALE = 16 };

/* A step is one of these, or an opcode. `construct` stands for a vector of one scalar. */
enum ir_step_kind {
    IR_STEP_END = IR_OP_COUNT,
    IR_STEP_ANY,
    IR_STEP_SLOT,  /* What slot `value` holds. */
    IR_STEP_KNOWN, /* In a pattern, any known value. In a result, the expression that follows, as a constant. */
    IR_STEP_UNDEF,
    IR_STEP_BITS, /* These three ask about slot `value`. */
    IR_STEP_ONES, /* In a pattern, any integer with a bit that cannot be set. */
    IR_STEP_AXIS,
    IR_STEP_BOOL, /* The rest are literals. */
    IR_STEP_INT,
    IR_STEP_SMALLEST,
    IR_STEP_LARGEST,
    IR_STEP_FLOAT, /* `value` / IR_RULE_FLOAT_SCALE */
    IR_STEP_MINUS_ZERO
};

_Static_assert(IR_STEP_MINUS_ZERO < 1 << 10, "a step's kind must fit its field");

/* Types that no slot has. A wide integer has 64 bits while it is computed, and 32 as a constant. */
enum { IR_LIKE_BOOL = IR_RULE_MAX_SLOTS, IR_LIKE_WIDE };

/*
 * A rule's steps are its pattern, breadth first, with a slot for each; IR_STEP_END; its conditions, depth first;
 * IR_STEP_END; and its result, depth first.
 */
typedef struct ir_step {
    unsigned kind : 10;
    unsigned like : 5; /* Outside the pattern: the slot whose type it has. */
    unsigned operand_count : 3;
    /* Of an opcode in a pattern, the one that matches with swapped operands; in a result, whether it is extended. */
    signed value : 14;
} ir_step;

/* A place in ir_steps. The rules share a few hundred distinct steps. */
typedef uint16_t ir_step_code;

enum ir_rule_trait { IR_RULE_SHADER = 1, IR_RULE_KERNEL = 2 };

/*
 * A filter's low half has a bit for each thing that the root's operands must show between them, and its high half the
 * same for their operands. The bits that are not named here stand for opcodes: see ir_filter_bits.
 */
enum {
    IR_SHOWS_ANYTHING = 1 << 0,
    IR_SHOWS_KNOWN = 1 << 1,
    IR_SHOWS_NOTABLE = 1 << 2, /* A value that a literal other than zero might match. */
    IR_SHOWS_ZERO = 1 << 3,
    IR_SHOWS_REPEAT = 1 << 4,
    IR_KNOWN_FILTER_BIT = 1
};

typedef struct ir_rule {
    uint64_t filter;
    uint32_t freedoms;
    uint16_t traits;
    uint16_t first_step;
} ir_rule;

/* The rules of one root whose filters share a bit. */
typedef struct ir_rule_run {
    uint32_t needs;
    uint16_t first, count;
} ir_rule_run;

/* The runs of one root. Each needs a different bit. */
typedef struct ir_rule_group {
    uint32_t needs;
    uint32_t first_run;
} ir_rule_group;

/* By whether they need use counts, and by the opcode of their root. */
extern const ir_rule_group ir_rule_groups[2][IR_OP_COUNT];
extern const ir_rule_run ir_rule_runs[];
extern const ir_rule ir_rules[];
extern const ir_step_code ir_rule_steps[];
extern const ir_step ir_steps[];
extern const uint8_t ir_filter_bits[IR_OP_COUNT];

/* A pattern that has matched, or is being matched. */
typedef struct ir_match {
    ir_module *m;
    const ir_rule *rule;
    const ir_step_code *pattern;
    uint32_t slot_count;
    ir_id slots[IR_RULE_MAX_SLOTS];
    ir_id examined; /* The last value that matched IR_STEP_ONES or failed to, and the bits that it can have set. */
    uint64_t ones;
} ir_match;

/* A literal's bits in a lane of this shape. Gives false if it is of another kind. */
bool ir_literal_step_bits(ir_step step, ir_shape shape, uint64_t *bits);

/* These two read an expression over known values and move `at` past it. They fail if it is undefined. */
bool ir_condition_holds(const ir_match *match, const ir_step_code **at);
ir_id ir_rule_constant(const ir_match *match, const ir_step_code **at, ir_id type);

#endif
