#include "ir/graph.h"

#include "ir/control.h"
#include "ir/signature.h"
#include "ir/types.h"

bool ir_is_record(const ir_module *m, ir_id id)
{
    return (ir_at(m, id)->flags & (IR_DISTINCT | IR_CONSTANT_EXPRESSION)) == IR_DISTINCT && !ir_parent(m, id) &&
           !ir_has_trait(m, id, IR_IS_TYPE | IR_IS_CONSTANT);
}

bool ir_may_come_later(const ir_module *m, ir_id user, ir_id operand)
{
    if (!ir_has_flag(m, operand, IR_DISTINCT))
        return false;
    if (ir_op_of(m, operand) != IR_OP_TYPE_STRUCT)
        return ir_is_record(m, operand);
    return ir_op_of(m, user) == IR_OP_TYPE_POINTER && ir_literal_count(m, user) &&
           ir_is_physical_storage(m, ir_literal(m, user, 0));
}

ir_graph ir_graph_create(const ir_module *m, ir_context *context)
{
    ir_graph graph = {.m = m, .context = context, .state = ir_scratch_zeroed(context, m->node_count, 1)};
    graph.state[IR_NONE] = IR_DONE;
    return graph;
}

static bool is_new(const ir_graph *graph, ir_id id)
{
    return graph->state[id] == IR_UNSEEN && ir_is_global(graph->m, id);
}

static inline void defer(ir_graph *graph, ir_id id)
{
    if (is_new(graph, id))
        ir_push(graph->context, &graph->later, id);
}

static void defer_annotations(ir_graph *graph, ir_id id)
{
    const ir_module *m = graph->m;
    defer(graph, ir_location_of(m, id));
    for (ir_id note = ir_notes_of(m, id); note; note = ir_next(m, note))
        for (uint32_t i = 0; i < ir_operand_count(m, note); i++)
            defer(graph, ir_operand(m, note, i));
}

/* The next new node that `id` needs first, from `*at` on: 0 is its type, and the operands follow. */
static ir_id next_need(ir_graph *graph, ir_id id, uint32_t *at)
{
    const ir_module *m = graph->m;
    while (*at <= ir_operand_count(m, id)) {
        ir_id part = *at ? ir_operand(m, id, *at - 1) : ir_type_of(m, id);
        ++*at;
        if (!is_new(graph, part))
            continue;
        if (!ir_may_come_later(m, id, part))
            return part;
        defer(graph, part);
    }
    return IR_NONE;
}

static void descend(ir_graph *graph, ir_id id)
{
    uint32_t at = 0;
    for (;;) {
        graph->state[id] = IR_OPEN;
        ir_id part = next_need(graph, id, &at);
        if (part) {
            ir_push(graph->context, &graph->stack, id);
            ir_push(graph->context, &graph->stack, at);
            id = part;
            at = 0;
            continue;
        }
        graph->state[id] = IR_DONE;
        ir_push(graph->context, &graph->order, id);
        defer_annotations(graph, id);
        if (!graph->stack.count)
            return;
        at = ir_pop(&graph->stack);
        id = ir_pop(&graph->stack);
    }
}

static void reach_deferred(ir_graph *graph)
{
    for (uint32_t i = 0; i < graph->later.count; i++)
        if (is_new(graph, graph->later.items[i]))
            descend(graph, graph->later.items[i]);
    graph->later.count = 0;
}

void ir_graph_reach(ir_graph *graph, ir_id id)
{
    if (is_new(graph, id)) {
        descend(graph, id);
        reach_deferred(graph);
    }
}

void ir_graph_reach_all(ir_graph *graph)
{
    const ir_module *m = graph->m;
    static const ir_id lists[] = {IR_HEADER, IR_GLOBALS, IR_FUNCTIONS, IR_ENTRY_POINTS};
    for (uint32_t i = 0; i < IR_COUNT_OF(lists); i++)
        IR_FOR_EACH(m, item, lists[i])
            ir_graph_reach(graph, item);
    ir_graph_reach(graph, ir_resolve(m, m->workgroup_size));
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, item, function) {
            defer(graph, ir_type_of(m, item));
            for (uint32_t i = 0; i < ir_operand_count(m, item); i++)
                defer(graph, ir_operand(m, item, i));
            if (ir_at(m, item)->notes || ir_at(m, item)->location)
                defer_annotations(graph, item);
            if (graph->later.count)
                reach_deferred(graph);
        }
    }
}

ir_id ir_declare_global(ir_module *m, bool is_struct)
{
    return ir_create(m, IR_RECIPE(.op = is_struct ? IR_OP_TYPE_STRUCT : IR_OP_PENDING, .flags = IR_DISTINCT));
}

static const char *check_type(const ir_module *m, const ir_recipe *type)
{
    const char *problem = ir_check_type_recipe(m, type);
    if (problem)
        return problem;
    bool is_address = type->op == IR_OP_TYPE_POINTER && ir_is_physical_storage(m, type->literals[0]);
    for (uint32_t i = 0; i < type->operand_count; i++) {
        /* Only a struct that is still undefined has no depth. */
        ir_id part = type->operands[i];
        if (!is_address && ir_op_of(m, part) == IR_OP_TYPE_STRUCT && !ir_at(m, part)->depth)
            return "a struct can only contain itself behind a physical pointer";
    }
    return NULL;
}

static const char *check_global(const ir_module *m, ir_id declared, const ir_recipe *recipe)
{
    uint32_t traits = ir_op_infos[recipe->op].traits;
    if (recipe->op <= IR_OP_PENDING || recipe->op == IR_OP_REGION || recipe->op == IR_OP_FUNCTION ||
        (traits & (IR_CONSTRUCT | IR_TERMINATOR)))
        return "it cannot stand here";
    if (declared) {
        bool is_record = !(traits & (IR_IS_TYPE | IR_IS_CONSTANT)) && !(recipe->flags & IR_CONSTANT_EXPRESSION);
        bool is_struct = ir_op_of(m, declared) == IR_OP_TYPE_STRUCT;
        if (!(recipe->flags & IR_DISTINCT) || !(is_struct ? recipe->op == IR_OP_TYPE_STRUCT : is_record))
            return "it is not what it was declared to be";
    }
    if (recipe->op == IR_OP_CONSTANT && recipe->literal_count != 2)
        return "it needs two words";
    return traits & IR_IS_TYPE ? check_type(m, recipe) : NULL;
}

ir_id ir_define_global(ir_module *m, ir_id declared, const ir_recipe *recipe, const char **problem)
{
    *problem = check_global(m, declared, recipe);
    if (*problem)
        return IR_NONE;
    ir_id id = ir_intern(m, recipe);
    if (!declared)
        return id;
    *ir_at(m, declared) = *ir_at(m, id);
    ir_at(m, id)->op = IR_OP_REMOVED;
    return declared;
}
