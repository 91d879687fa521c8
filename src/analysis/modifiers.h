/*
 * For targets whose instructions negate, swizzle or saturate for free, or name registers directly: what each operand
 * and result becomes once the instructions that only do such things are folded in. The module stays as it is.
 */
#ifndef IR_ANALYSIS_MODIFIERS_H
#define IR_ANALYSIS_MODIFIERS_H

#include "ir/module.h"

enum ir_modifier {
    IR_FOLD_NEGATE = 1 << 0,    /* fneg, into float arithmetic, selects and stores of registers. */
    IR_FOLD_ABSOLUTE = 1 << 1,  /* fabs, likewise. It applies before negation. */
    IR_FOLD_SATURATE = 1 << 2,  /* A clamp to 0..1 that directly follows the arithmetic that only it uses. */
    IR_FOLD_SWIZZLE = 1 << 3,   /* Extracts, shuffles of one vector and splats, into anything but a jump. */
    IR_FOLD_REGISTERS = 1 << 4, /* Loads that no store overtakes, and stores that directly follow their value. */
    IR_FOLD_ALL = (1 << 5) - 1
};

typedef struct ir_source {
    ir_id value;                   /* A value or a register. */
    uint32_t modifiers;            /* IR_FOLD_NEGATE and IR_FOLD_ABSOLUTE */
    uint8_t swizzle[IR_MAX_LANES]; /* For each lane of the operand, the lane of `value`. */
} ir_source;

typedef struct ir_destination {
    ir_id value;        /* The instruction itself, the clamp that is folded into it, or a register. */
    uint32_t modifiers; /* IR_FOLD_SATURATE */
    uint32_t mask;      /* As ir_write_mask gives it. */
} ir_destination;

/* In scratch memory. */
typedef struct ir_modifiers {
    const ir_module *m;
    uint32_t allowed;
    uint8_t *states;
} ir_modifiers;

ir_modifiers ir_find_modifiers(const ir_module *m, uint32_t allowed);

/* Whether an instruction needs no code of its own, since all that use it have absorbed it. */
bool ir_is_folded(const ir_modifiers *modifiers, ir_id id);

ir_source ir_source_of(const ir_modifiers *modifiers, ir_id user, uint32_t operand);
ir_destination ir_destination_of(const ir_modifiers *modifiers, ir_id id);

#endif
