/*
 * What can differ between the invocations of a subgroup. A value is uniform if all that compute it together get the
 * same, which may still be only a part of the subgroup. It relies on invocations meeting where control.h says they do.
 */
#ifndef IR_ANALYSIS_DIVERGENCE_H
#define IR_ANALYSIS_DIVERGENCE_H

#include "ir/module.h"

/* In scratch memory. */
typedef struct ir_divergence {
    const bool *by_node;
    uint32_t node_count;
} ir_divergence;

/* For the whole module, through calls. */
ir_divergence ir_find_divergence(const ir_module *m, ir_context *context);

/*
 * A value:         it may differ. The address of an invocation's own memory does.
 * A construct:     invocations may part inside it and meet at its end, or leave a loop at different times.
 * A jump, return:  some invocations that are inside its target may not take it along with the others.
 * A function:      its result may differ.
 * So is any node that was made after the analysis, unless it is a constant.
 */
static inline bool ir_is_divergent(const ir_divergence *divergence, const ir_module *m, ir_id id)
{
    return id < divergence->node_count ? divergence->by_node[id] : !ir_has_trait(m, id, IR_IS_CONSTANT);
}

#endif
