/*
 * Global nodes as a graph: which ones a module reaches, in an order that does not depend on ids, and how a reader of
 * that order makes them again. A node comes after its type and operands. Its notes and location may name later nodes,
 * and so may the few operands that can close a cycle.
 */
#ifndef IR_IR_GRAPH_H
#define IR_IR_GRAPH_H

#include "ir/module.h"

/* These two fields share their storage with others, so not every node has them. */
static inline ir_id ir_notes_of(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    return op == IR_OP_REGION || op == IR_OP_JUMP || ir_has_trait(m, id, IR_CONSTRUCT) ? IR_NONE : ir_at(m, id)->notes;
}

static inline ir_id ir_location_of(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_REGION || ir_has_trait(m, id, IR_IS_TYPE) ? IR_NONE : ir_at(m, id)->location;
}

/* A distinct node in no list that is neither a type nor a constant. Such nodes may refer to each other in cycles. */
bool ir_is_record(const ir_module *m, ir_id id);

/* Whether `operand` may come after `user`: it is a record, or a struct behind a physical pointer. */
bool ir_may_come_later(const ir_module *m, ir_id user, ir_id operand);

enum { IR_UNSEEN, IR_OPEN, IR_DONE };

typedef struct ir_graph {
    const ir_module *m;
    ir_context *context;
    uint8_t *state; /* By id. The graph only sets that of global nodes. */
    ir_words order; /* All that were reached so far. */
    ir_words stack, later;
} ir_graph;

/* Lives in scratch memory. The module need not be valid: an illegal cycle leaves a user before its operand. */
ir_graph ir_graph_create(const ir_module *m, ir_context *context);

/* Reaches a global node and all that it needs, except the inside of functions. */
void ir_graph_reach(ir_graph *graph, ir_id id);

/* Reaches the module's lists and all that its functions use. The module must be valid. */
void ir_graph_reach_all(ir_graph *graph);

/* A struct or a record that is named before it is defined. */
ir_id ir_declare_global(ir_module *m, bool is_struct);

/*
 * Interns a node from untrusted parts, or defines `declared` if that is not IR_NONE. Checks just enough that the
 * result is safe to build on until the module is validated. On failure gives IR_NONE and sets `problem`.
 */
ir_id ir_define_global(ir_module *m, ir_id declared, const ir_recipe *recipe, const char **problem);

#endif
