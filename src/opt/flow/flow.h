/*
 * What a walk in program order does to control flow. The walker keeps each region's `scratch` true while it is inside,
 * and calls ir_flow_enter and ir_flow_leave around each construct.
 */
#ifndef IR_OPT_FLOW_FLOW_H
#define IR_OPT_FLOW_FLOW_H

#include "analysis/speculation.h"
#include "ir/builder.h"
#include "ir/restructure.h"

enum ir_flow_work {
    IR_FLOW_PRUNE = 1,
    IR_FLOW_PHIS = 2,
    IR_FLOW_SELECTS = 4, /* Also switches, and branches that cannot or need not be taken. */
    IR_FLOW_MERGE = 8    /* Moves code between regions, so the walker must remember nothing about what it has passed. */
};

typedef struct ir_flow {
    ir_builder *b;
    uint32_t work;
    IR_ARRAY(bool) keep;
    ir_words values;
    uint32_t deepest;      /* For IR_FLOW_MERGE: the deepest nesting in the construct that is being left. */
    bool missed_something; /* Code that the walk has passed may simplify further. */
} ir_flow;

/* `b` has at least as many. */
static inline bool ir_same_operands(const ir_module *m, ir_id a, ir_id b)
{
    for (uint32_t i = 0; i < ir_operand_count(m, a); i++)
        if (ir_operand(m, a, i) != ir_operand(m, b, i))
            return false;
    return true;
}

/* constructs.c. Gives false if the construct is gone, and the walk is to go on with what is in its place. */
bool ir_flow_enter(ir_flow *f, ir_id construct);

/* Gives the instruction to go on with, or the region at its end. */
ir_id ir_flow_leave(ir_flow *f, ir_id construct);

/* ---- The steps. Each gives whether it changed anything. */

/* phis.c: trivial and duplicate ones. The walk must be outside the target's construct. */
bool ir_simplify_phis(ir_flow *f, ir_id target);

/* selects.c */
bool ir_flatten_if(ir_flow *f, ir_id construct);

/* Moves `first` up to `end`, which ir_can_speculate accepts, to before `before`. */
void ir_speculate(ir_flow *f, ir_id first, ir_id end, ir_id before);

enum { IR_SPECULATION_BUDGET = 8 };

/* switches.c */
bool ir_simplify_switch(ir_flow *f, ir_id construct);

/* ifs.c. This one may remove the `if`. */
bool ir_merge_ifs(ir_flow *f, ir_id construct);

/* arms.c: moves what both arms do to before or after the `if`. */
bool ir_merge_arms(ir_flow *f, ir_id construct);

/* exits.c */
bool ir_shorten_exits(ir_flow *f, ir_id construct);
bool ir_nest_last_guard(ir_flow *f, ir_id region);

#endif
