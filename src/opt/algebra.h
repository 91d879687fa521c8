/* Applies the algebraic rules of src/opt/rules. */
#ifndef IR_OPT_ALGEBRA_H
#define IR_OPT_ALGEBRA_H

#include "analysis/float_freedoms.h"
#include "ir/builder.h"
#include "opt/rule.h"

enum { IR_USE_COUNT_MASK = (1 << 30) - 1 };

/* What one pass over one module keeps. All zeros is a fresh one. */
typedef struct ir_algebra {
    /* Each value's `scratch` holds its number of uses, and only the rules that need `single_use` apply. */
    bool counts_uses;
    uint32_t withheld_freedoms;
    uint8_t rule_trait; /* That of the module, once known. */
    ir_float_freedoms freedoms;
    const ir_rule *last_applied;
} ir_algebra;

ir_id ir_try_rules(ir_algebra *algebra, ir_builder *b, ir_id id, const ir_rule_group *group);

/* A refiner: see builder.h. */
static inline ir_id ir_apply_rules(ir_algebra *algebra, ir_builder *b, ir_id id)
{
    const ir_rule_group *group = &ir_rule_groups[algebra->counts_uses][ir_op_of(b->m, id)];
    return group->needs ? ir_try_rules(algebra, b, id, group) : id;
}

#endif
