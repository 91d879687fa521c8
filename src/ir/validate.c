/* Checks how nodes fit together, in one walk. layout.c and signature.c hold the rules of single nodes. */
#include "ir/validate.h"

#include "base/map.h"
#include "ir/calls.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/debug.h"
#include "ir/graph.h"
#include "ir/layout.h"
#include "ir/notes.h"
#include "ir/registers.h"

#include <stdio.h>
#include <string.h>

/* Further states of a node, after the graph's own. A region or a construct is IR_OPEN while the walk is inside it. */
enum { CHECKED = IR_DONE + 1, LISTED };

typedef struct validator {
    const ir_module *m;
    shale_status status;
    const char *when;
    ir_graph graph;
    uint8_t *state;
    uint32_t checked_count; /* Of the graph's order. */
    bool is_loaded;         /* See ir_validate_loaded. */
    ir_map contents;        /* Interned nodes, by a hash of their content. */

    ir_id function;
    uint32_t unlisted_jumps;
    ir_words callees;
    ir_map first_callee; /* By function: one more than the start of its run in `callees`, which ends with IR_NONE. */
} validator;

static _Noreturn void fail_at(const validator *v, ir_id id, ir_id position, const char *problem)
{
    const ir_module *m = v->m;
    char place[96] = "";
    ir_id name = v->function && v->function != id ? ir_find_name(m, v->function, IR_WHOLE) : IR_NONE;
    if (name)
        (void)snprintf(place, sizeof place, " (in function \"%.60s\")", ir_text(m, m->context, name));
    for (char *c = place; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    ir_fail(m->context, v->status, ir_origin_offset(m, position), "%s%s%s: %s%s", v->when, *v->when ? ": " : "",
            ir_op_name(ir_op_of(m, id)), problem, place);
}

static void require(const validator *v, bool holds, ir_id id, const char *problem)
{
    if (IR_UNLIKELY(!holds))
        fail_at(v, id, id, problem);
}

static void report(const validator *v, ir_id id, const char *problem)
{
    require(v, !problem, id, problem);
}

/* ---- Global nodes */

static bool can_be_operand(const ir_module *m, ir_id id)
{
    return ir_parent(m, id) != IR_HEADER && ir_parent(m, id) != IR_ENTRY_POINTS;
}

static bool have_same_content(const ir_module *m, ir_id a, ir_id b)
{
    const ir_node *x = ir_at(m, a);
    const ir_node *y = ir_at(m, b);
    if (x->op != y->op || x->type != y->type || x->flags != y->flags || x->operand_count != y->operand_count ||
        x->literal_count != y->literal_count)
        return false;
    for (uint32_t i = 0; i < x->operand_count; i++)
        if (ir_operand(m, a, i) != ir_operand(m, b, i))
            return false;
    return !memcmp(ir_literals(m, a), ir_literals(m, b), x->literal_count * sizeof(uint32_t));
}

static void check_unique(validator *v, ir_id id)
{
    const ir_module *m = v->m;
    uint32_t hash = ir_hash_step(ir_op_of(m, id), ir_at(m, id)->flags);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        hash = ir_hash_step(hash, ir_operand(m, id, i));
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++)
        hash = ir_hash_step(hash, ir_literal(m, id, i));
    uint64_t key = ir_pair(ir_type_of(m, id), hash);
    ir_id other = ir_map_get(&v->contents, key);
    require(v, !other || !have_same_content(m, id, other), id, "an equal node exists, so it is not interned");
    ir_map_set(m->context, &v->contents, key, id);
}

static void check_annotations(validator *v, ir_id id)
{
    const ir_module *m = v->m;
    ir_id location = ir_location_of(m, id);
    if (location) {
        require(v, ir_op_of(m, location) == IR_OP_LOCATION, id, "its location is not one");
        ir_graph_reach(&v->graph, location);
    }
    for (ir_id note = ir_notes_of(m, id); note; note = ir_next(m, note)) {
        const char *problem = ir_check_note(m, note, id);
        for (uint32_t i = 0; !problem && i < ir_operand_count(m, note); i++) {
            ir_id operand = ir_operand(m, note, i);
            if ((!operand && !ir_is_debug_note(m, note)) || !ir_is_global(m, operand) || !can_be_operand(m, operand) ||
                ir_op_of(m, operand) == IR_OP_LITERAL || ir_op_of(m, operand) == IR_OP_FUNCTION)
                problem = "an operand is not a global value or a type";
            ir_graph_reach(&v->graph, operand);
        }
        if (problem)
            fail_at(v, note, id, problem);
    }
}

static void check_global(validator *v, ir_id id)
{
    const ir_module *m = v->m;
    ir_id type = ir_type_of(m, id);
    require(v, !type || (ir_has_trait(m, type, IR_IS_TYPE) && v->state[type] == CHECKED), id, "its type is not a type");
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        require(v, ir_is_global(m, operand) && can_be_operand(m, operand), id, "an operand is not a global value");
        /* Passes find the uses of a function in code and in entry points alone. */
        require(v, ir_op_of(m, operand) != IR_OP_FUNCTION || ir_op_of(m, id) == IR_OP_ENTRY_POINT, id,
                "it cannot refer to a function");
        require(v, v->state[operand] == CHECKED || ir_may_come_later(m, id, operand), id, "it depends on itself");
    }
    report(v, id, ir_check_global(m, id));
    if (!v->is_loaded && ir_has_trait(m, id, IR_IS_TYPE | IR_IS_CONSTANT) && !ir_has_flag(m, id, IR_DISTINCT))
        check_unique(v, id);
    v->state[id] = CHECKED;
    if (ir_at(m, id)->notes || ir_location_of(m, id))
        check_annotations(v, id);
}

static void check_reached(validator *v)
{
    while (v->checked_count < v->graph.order.count)
        check_global(v, v->graph.order.items[v->checked_count++]);
}

static void need_global(validator *v, ir_id id)
{
    if (v->state[id] != CHECKED) {
        ir_graph_reach(&v->graph, id);
        check_reached(v);
    }
}

/* The item after `id` in `region`. Checking both links rules out a ring that never returns. */
static inline ir_id step(const validator *v, ir_id region, ir_id id)
{
    ir_id next = ir_next(v->m, id);
    require(v, next && ir_previous(v->m, next) == id, id, "its region's ring is broken");
    require(v, next == region || (ir_parent(v->m, next) == region && ir_op_of(v->m, next) != IR_OP_REGION), next,
            "its parent is not the region that holds it");
    return next;
}

/* ---- Instructions */

static void check_operands(validator *v, ir_id id)
{
    const ir_module *m = v->m;
    for (uint32_t i = 0; !v->is_loaded && i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (ir_is_global(m, operand)) {
            require(v, ir_op_of(m, operand) != IR_OP_REMOVED && can_be_operand(m, operand), id,
                    "an operand has been removed, or is not a value");
            need_global(v, operand);
        } else {
            require(v, v->state[operand] == CHECKED && v->state[ir_parent(m, operand)] == IR_OPEN, id,
                    "an operand is not in scope");
            require(v, ir_type_of(m, operand), id, "an operand has no result");
        }
    }
}

static void check_edge(const validator *v, ir_id edge, ir_id target)
{
    const ir_module *m = v->m;
    ir_id phi = ir_next(m, target);
    for (uint32_t i = 0; i < ir_operand_count(m, edge); i++, phi = ir_next(m, phi)) {
        require(v, ir_op_of(m, phi) == IR_OP_PHI, edge, "it has more values than its target takes");
        require(v, ir_type_of(m, ir_operand(m, edge, i)) == ir_type_of(m, phi), edge,
                "a value has another type than its target takes");
    }
    require(v, ir_op_of(m, phi) != IR_OP_PHI, edge, "it has fewer values than its target takes");
}

/* A case that the open one can fall into is marked IR_DONE. */
static void check_jump(validator *v, ir_id jump)
{
    const ir_module *m = v->m;
    require(v, ir_literal_count(m, jump) == 1 && !ir_type_of(m, jump), jump, "it needs a target and has no result");
    ir_id target = ir_jump_target(m, jump);
    bool is_legal = ir_has_trait(m, target, IR_CONSTRUCT) && v->state[target] == IR_OPEN;
    if (ir_op_of(m, target) == IR_OP_REGION) {
        ir_op owner = ir_op_of(m, ir_parent(m, target));
        is_legal = (owner == IR_OP_LOOP && v->state[target] == IR_OPEN) ||
                   (owner == IR_OP_SWITCH && v->state[target] == IR_DONE);
    }
    require(v, is_legal, jump, "its target is not an enclosing construct, an enclosing loop's body or the next case");
    check_edge(v, jump, target);
    v->unlisted_jumps++;
}

static void check_edge_list(validator *v, ir_id target)
{
    const ir_module *m = v->m;
    for (ir_id jump = ir_next_jump(m, target); jump; jump = ir_next_jump(m, jump)) {
        require(v, v->state[jump] == CHECKED && ir_jumps_to(m, jump, target), target,
                "its list of edges holds something that is not a jump to it");
        v->state[jump] = LISTED;
        v->unlisted_jumps--;
    }
}

static void check_return(const validator *v, ir_id id)
{
    const ir_module *m = v->m;
    ir_id type = ir_return_type(m, v->function);
    bool has_value = type != IR_VOID;
    require(v, !ir_type_of(m, id) && !ir_literal_count(m, id), id, "it has no result and no literals");
    require(v, ir_operand_count(m, id) == has_value && (!has_value || ir_type_of(m, ir_operand(m, id, 0)) == type), id,
            "it does not give what the function returns");
}

static void check_cases(const validator *v, ir_id construct)
{
    const ir_module *m = v->m;
    ir_scratch_mark mark = ir_scratch_save(m->context);
    uint64_t largest = ir_bit_mask(ir_shape_of(m, ir_operand(m, construct, 0)).bits);
    ir_map seen = {0};
    uint32_t defaults = 0;
    IR_FOR_EACH_REGION(m, region, construct) {
        uint32_t count = ir_literal_count(m, region);
        defaults += ir_has_flag(m, region, IR_DEFAULT);
        require(v, count % 2 == 0 && (count || ir_has_flag(m, region, IR_DEFAULT)), construct, "a case has no value");
        for (uint32_t i = 0; i < count; i += 2) {
            uint64_t value = ir_pair(ir_literal(m, region, i + 1), ir_literal(m, region, i));
            require(v, value <= largest, construct, "a case's value is wider than the selector");
            require(v, !ir_map_get(&seen, value), construct, "two cases have the same value");
            ir_map_set(m->context, &seen, value, 1);
        }
    }
    require(v, defaults == 1, construct, "it needs exactly one default case");
    ir_scratch_restore(m->context, mark);
}

static void check_items(validator *v, ir_id region, ir_id first, uint32_t depth);

static void check_construct(validator *v, ir_id id, uint32_t depth)
{
    const ir_module *m = v->m;
    ir_op op = ir_op_of(m, id);
    require(v, depth < IR_MAX_DEPTH, id, "constructs are nested too deeply");
    require(v, ir_literal_count(m, id) && !ir_type_of(m, id), id, "it needs a region and has no type");
    v->state[id] = IR_OPEN;
    uint32_t count = 0;
    IR_FOR_EACH_REGION(m, region, id) {
        require(v, ir_op_of(m, region) == IR_OP_REGION && ir_parent(m, region) == id && v->state[region] != CHECKED, id,
                "a region of it has another parent, or comes twice");
        bool is_plain = !ir_literal_count(m, region) && !(ir_at(m, region)->flags & ~(uint32_t)IR_ROOMY);
        require(v, !ir_type_of(m, region) && (op == IR_OP_SWITCH || is_plain), id, "only a switch has cases");
        require(v, op == IR_OP_SWITCH || op == IR_OP_LOOP || ir_op_of(m, ir_next(m, region)) != IR_OP_PHI, id,
                "only a loop's body or a case begins with phis");
        check_operands(v, region);
        check_edge(v, region, region);
        if (op == IR_OP_SWITCH && ir_sibling(m, region) && v->state[ir_sibling(m, region)] == IR_UNSEEN)
            v->state[ir_sibling(m, region)] = IR_DONE;
        v->state[region] = IR_OPEN;
        check_items(v, region, step(v, region, region), depth + 1);
        check_edge_list(v, region);
        count++;
    }
    require(v, op == IR_OP_SWITCH || count == (op == IR_OP_IF ? 2 : 1), id, "it has the wrong number of regions");
    if (op == IR_OP_SWITCH)
        check_cases(v, id);
    check_edge_list(v, id);
}

static void check_phi(const validator *v, ir_id id)
{
    const ir_module *m = v->m;
    ir_id before = ir_previous(m, id);
    ir_id type = ir_type_of(m, id);
    require(v,
            ir_op_of(m, before) == IR_OP_PHI || ir_has_trait(m, before, IR_CONSTRUCT) ||
                (ir_op_of(m, before) == IR_OP_REGION && ir_parent(m, before) != v->function),
            id, "it does not follow a target");
    require(v, type && type != IR_VOID && ir_op_of(m, type) != IR_OP_TYPE_FUNCTION, id, "it needs a data type");
    require(v, !ir_operand_count(m, id) && !ir_literal_count(m, id), id, "it takes no operands");
}

static void check_variable(const validator *v, ir_id id)
{
    const ir_module *m = v->m;
    ir_id before = ir_previous(m, id);
    require(v,
            ir_enclosing(m, id) == v->function && (before == ir_parent(m, id) || ir_op_of(m, before) == IR_OP_PARAM ||
                                                   ir_op_of(m, before) == IR_OP_VARIABLE),
            id, "local variables come first in their function");
    require(v, ir_storage(m, id) == SpvStorageClassFunction, id, "a local variable has the storage class Function");
}

static void list_callees(validator *v, ir_id caller)
{
    for (uint32_t i = 0; i < ir_operand_count(v->m, caller); i++)
        if (ir_op_of(v->m, ir_operand(v->m, caller, i)) == IR_OP_FUNCTION)
            ir_push(v->m->context, &v->callees, ir_operand(v->m, caller, i));
}

static void check_instruction(validator *v, ir_id id, uint32_t depth)
{
    const ir_module *m = v->m;
    ir_op op = ir_op_of(m, id);
    ir_id type = ir_type_of(m, id);
    require(v, op >= IR_OP_IF && op != IR_OP_PARAM && !ir_has_flag(m, id, IR_CONSTANT_EXPRESSION), id,
            "it cannot stand here");
    require(v, !type || (ir_has_trait(m, type, IR_IS_TYPE) && ir_is_global(m, type)), id, "its type is not a type");
    need_global(v, type);
    check_operands(v, id);
    if (op == IR_OP_PHI)
        check_phi(v, id);
    else if (op == IR_OP_JUMP)
        check_jump(v, id);
    else if (op == IR_OP_RETURN)
        check_return(v, id);
    else
        report(v, id, ir_check_instruction(m, id));

    if (op == IR_OP_VARIABLE)
        check_variable(v, id);
    else if (ir_may_call(op))
        list_callees(v, id);
    else if (ir_has_trait(m, id, IR_CONSTRUCT))
        check_construct(v, id, depth);
    v->state[id] = CHECKED;
    if (ir_at(m, id)->notes | ir_at(m, id)->location)
        check_annotations(v, id);
}

static void check_items(validator *v, ir_id region, ir_id first, uint32_t depth)
{
    const ir_module *m = v->m;
    for (ir_id id = first; id != region; id = step(v, region, id)) {
        if (v->is_loaded && ir_is_plain(ir_op_of(m, id)) && !(ir_at(m, id)->notes | ir_at(m, id)->location))
            continue;
        check_instruction(v, id, depth);
        require(v, !ir_has_trait(m, id, IR_TERMINATOR) || ir_next(m, id) == region, id,
                "a terminator must end its region");
    }
    bool is_declaration = !depth && first == region;
    require(v, is_declaration || ir_has_trait(m, ir_terminator(m, region), IR_TERMINATOR), ir_parent(m, region),
            "a region of it has no terminator");
    v->state[region] = CHECKED;
}

/* ---- Functions */

static void check_function(validator *v, ir_id function)
{
    const ir_module *m = v->m;
    ir_id body = ir_first_region(m, function);
    ir_id type = ir_type_of(m, function);
    require(v,
            ir_op_of(m, body) == IR_OP_REGION && ir_parent(m, body) == function && !ir_sibling(m, body) &&
                !ir_operand_count(m, body) && !ir_literal_count(m, body),
            function, "it needs one plain region");
    v->function = function;
    v->state[body] = IR_OPEN;
    ir_id id = step(v, body, body);
    for (uint32_t i = 1; i < ir_operand_count(m, type); i++, id = step(v, body, id)) {
        require(v,
                ir_op_of(m, id) == IR_OP_PARAM && ir_type_of(m, id) == ir_operand(m, type, i) &&
                    !ir_operand_count(m, id) && !ir_literal_count(m, id) && !ir_has_flag(m, id, IR_CONSTANT_EXPRESSION),
                function, "its parameters are not those of its type");
        v->state[id] = CHECKED;
        check_annotations(v, id);
    }
    uint32_t first_callee = v->callees.count;
    check_items(v, body, id, 0);
    require(v, !v->unlisted_jumps, function, "a jump is missing from its target's list of edges");
    ir_id misuse = m->has_made[IR_OP_REGISTER] ? ir_find_misused_register(m, function) : IR_NONE;
    require(v, !misuse, misuse, "a register can only be loaded and stored");
    if (v->callees.count > first_callee) {
        ir_map_set(m->context, &v->first_callee, function, first_callee + 1);
        ir_push(m->context, &v->callees, IR_NONE);
    }
    v->function = IR_NONE;
}

/* A search in depth. The stack holds each open function and its place in `callees`. */
static void check_no_recursion(validator *v, ir_id root)
{
    ir_words *stack = &v->graph.stack;
    for (ir_id callee = root; callee || stack->count;) {
        require(v, v->state[callee] != IR_OPEN, callee, "it calls itself, directly or through others");
        uint32_t first = callee && v->state[callee] == CHECKED ? ir_map_get(&v->first_callee, callee) : 0;
        if (first) {
            v->state[callee] = IR_OPEN;
            ir_push(v->m->context, stack, callee);
            ir_push(v->m->context, stack, first - 1);
        } else if (!callee) {
            ir_pop(stack);
            v->state[ir_pop(stack)] = LISTED;
        }
        callee = stack->count ? v->callees.items[stack->items[stack->count - 1]++] : IR_NONE;
    }
}

static void check_module(validator *v)
{
    const ir_module *m = v->m;
    if (m->version < SPV_VERSION(1, 0) || m->version > SPV_VERSION(1, 6) || (m->version & 0xFF) ||
        !ir_spv_enumerant(SpvKindAddressingModel, m->addressing_model) ||
        !ir_spv_enumerant(SpvKindMemoryModel, m->memory_model) || m->environment > SHALE_ENVIRONMENT_OPENCL)
        ir_fail(m->context, v->status, SHALE_NO_OFFSET, "%s%sthe module's version, models or environment are unknown",
                v->when, *v->when ? ": " : "");
    for (ir_id list = IR_HEADER; list <= IR_FUNCTIONS; list++)
        for (ir_id id = step(v, list, list); id != list; id = step(v, list, id))
            need_global(v, id);
    ir_id size = ir_resolve(m, m->workgroup_size);
    if (size) {
        require(v, ir_is_global(m, size) && ir_is_constant(m, size), size, "the workgroup size is not a constant");
        need_global(v, size);
        require(v, ir_shape_of(m, size).kind == IR_KIND_INT && ir_shape_of(m, size).lanes == 3, size,
                "the workgroup size is not three integers");
    }
}

static void validate(const ir_module *m, shale_status status, const char *when, const ir_id *globals, uint32_t count)
{
    ir_scratch_mark mark = ir_scratch_save(m->context);
    validator v = {.m = m, .status = status, .when = when ? when : "", .graph = ir_graph_create(m, m->context)};
    v.state = v.graph.state;
    v.state[IR_NONE] = CHECKED;

    v.is_loaded = globals;
    for (uint32_t i = 0; i < count; i++)
        v.state[globals[i]] = IR_DONE;
    for (uint32_t i = 0; i < count; i++)
        check_global(&v, globals[i]);
    check_module(&v);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        check_function(&v, function);
    check_reached(&v);
    IR_FOR_EACH(m, item, IR_ENTRY_POINTS)
        require(&v, !ir_is_declaration(m, ir_operand(m, item, 0)), item, "its function has no body");
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        check_no_recursion(&v, function);
    ir_scratch_restore(m->context, mark);
}

void ir_validate(const ir_module *m, shale_status status, const char *when)
{
    validate(m, status, when, NULL, 0);
}

void ir_validate_loaded(const ir_module *m, const ir_id *globals, uint32_t count, const char *when)
{
    validate(m, SHALE_ERROR_INVALID, when, globals, count);
}
