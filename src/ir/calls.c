#include "ir/calls.h"

#include "base/map.h"
#include "ir/control.h"

static void add_references(const ir_module *m, ir_call_graph *graph, ir_id user)
{
    for (uint32_t i = 0; i < ir_operand_count(m, user); i++) {
        if (ir_op_of(m, ir_operand(m, user, i)) == IR_OP_FUNCTION) {
            ir_push(m->context, &graph->calls, user);
            ir_push(m->context, &graph->callees, ir_operand(m, user, i));
        }
    }
}

static void list_calls(const ir_module *m, ir_call_graph *graph)
{
    ir_map numbers = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_function_calls row = {.function = function, .first_call = graph->calls.count};
        IR_WALK(m, item, function) {
            row.size++;
            if (ir_may_call(ir_op_of(m, item)))
                add_references(m, graph, item);
        }
        row.call_count = graph->calls.count - row.first_call;
        IR_PUSH(m->context, &graph->functions, row);
        ir_map_set(m->context, &numbers, function, graph->functions.count);
    }
    for (uint32_t i = 0; i < graph->callees.count; i++)
        graph->callees.items[i] = ir_map_get(&numbers, graph->callees.items[i]) - 1;
}

ir_call_graph ir_find_calls(const ir_module *m)
{
    enum { UNSEEN, FINISHED, OPEN };
    ir_call_graph graph = {0};
    list_calls(m, &graph);
    /* An open function's state is OPEN plus the number of its calls that have been followed. */
    uint32_t *states = ir_scratch_zeroed(m->context, graph.functions.count, sizeof *states);
    ir_words path = {0};
    for (uint32_t root = 0; root < graph.functions.count; root++) {
        if (states[root] == UNSEEN) {
            states[root] = OPEN;
            ir_push(m->context, &path, root);
        }
        while (path.count) {
            uint32_t caller = path.items[path.count - 1];
            uint32_t followed = states[caller]++ - OPEN;
            if (followed == graph.functions.items[caller].call_count) {
                states[caller] = FINISHED;
                ir_push(m->context, &graph.callees_first, ir_pop(&path));
                continue;
            }
            uint32_t call = graph.functions.items[caller].first_call + followed;
            uint32_t callee = graph.callees.items[call];
            if (states[callee] >= OPEN) {
                graph.recursive_call = graph.calls.items[call];
                return graph;
            }
            if (states[callee] == UNSEEN) {
                states[callee] = OPEN;
                ir_push(m->context, &path, callee);
            }
        }
    }
    return graph;
}

ir_words ir_functions_below(ir_context *context, const ir_module *m, ir_id root)
{
    ir_words functions = {0};
    ir_map seen = {0};
    ir_push(context, &functions, root);
    for (uint32_t i = 0; i < functions.count; i++) {
        IR_WALK(m, item, functions.items[i]) {
            if (ir_op_of(m, item) == IR_OP_CALL && !ir_map_get(&seen, ir_operand(m, item, 0))) {
                ir_map_set(context, &seen, ir_operand(m, item, 0), 1);
                ir_push(context, &functions, ir_operand(m, item, 0));
            }
        }
    }
    return functions;
}
