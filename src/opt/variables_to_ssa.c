/*
 * Turns local variables into values. One walk finds which variables each construct stores to; a second gives each
 * construct a phi for those, and replaces every load by the current value.
 *
 * Needs:  nothing. It takes variables that are only loaded and stored, whole, by constant index or by vector lane.
 * Leaves: trivial and dead phis.
 */
#include "opt/variables_to_ssa.h"

#include "ir/builder.h"
#include "ir/control.h"
#include "opt/debug_info.h"
#include "opt/passes.h"

/* Variables count from 1. A pointer's `scratch` is its variable. Times count the instructions walked. */
typedef struct variable {
    ir_id node;
    ir_id value;
    ir_id home; /* The region of the first access, if that stores to all of it. */
    uint32_t first_time, last_time;
    uint32_t stamp;
    uint32_t store_count;
    bool stays;
    bool is_stored_elsewhere;
    bool is_temporary; /* Every access lies in its home, so no value of it enters or leaves. */
} variable;

/* A construct's `scratch` is its index among these. A region's is the time when it ended. */
typedef struct stored_set {
    uint32_t first, count; /* In `sets`. */
    uint32_t start_time;
} stored_set;

typedef struct promoter {
    ir_module *m;
    IR_ARRAY(variable) variables;
    IR_ARRAY(stored_set) constructs;
    ir_words sets;
    ir_words stack; /* In the first walk, variables stored to; in the second, values to restore. */
    ir_words path;
    ir_words unused; /* Variables and derefs to remove at the end. */
    uint32_t time;
    bool has_debug_info;
    ir_id first_variable; /* See ir_promote_variables. */
} promoter;

/* ---- Finding the variables and their stores */

static bool has_known_index(const ir_module *m, ir_id deref)
{
    if (ir_op_of(m, deref) == IR_OP_MEMBER)
        return true;
    ir_id index = ir_operand(m, deref, 1);
    return ir_op_of(m, index) == IR_OP_CONSTANT &&
           ir_constant_bits(m, index) < ir_part_count(m, ir_pointee(m, ir_operand(m, deref, 0)));
}

static void note_use(promoter *p, ir_id user, uint32_t operand, ir_id pointer)
{
    ir_module *m = p->m;
    uint32_t number = ir_at(m, pointer)->scratch;
    variable *v = &p->variables.items[number];
    ir_op op = ir_op_of(m, user);
    if (operand == 0 && (op == IR_OP_MEMBER || op == IR_OP_ELEMENT)) {
        ir_at(m, user)->scratch = number;
        v->stays |= !has_known_index(m, user) && !ir_shape_of_type(m, ir_pointee(m, pointer)).kind;
        return;
    }
    v->stays |= operand || (op != IR_OP_LOAD && op != IR_OP_STORE) || ir_has_flag(m, user, IR_VOLATILE);
    if (!v->first_time) {
        v->first_time = p->time;
        v->home = op == IR_OP_STORE && pointer == v->node ? ir_parent(m, user) : IR_NONE;
    }
    v->last_time = p->time;
    if (op == IR_OP_STORE) {
        v->store_count++;
        v->is_stored_elsewhere |= ir_parent(m, user) != v->home;
        ir_push(m->context, &p->stack, number);
    }
}

static void scan_operands(promoter *p, ir_id id)
{
    const ir_module *m = p->m;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (ir_at(m, operand)->scratch && !ir_is_global(m, operand))
            note_use(p, id, i, operand);
    }
}

static void scan_region(promoter *p, ir_id region);

static void scan_construct(promoter *p, ir_id construct)
{
    ir_module *m = p->m;
    uint32_t bottom = p->stack.count;
    uint32_t start_time = p->time;
    IR_FOR_EACH_REGION(m, region, construct) {
        scan_operands(p, region);
        scan_region(p, region);
    }
    uint32_t top = bottom;
    for (uint32_t i = bottom; i < p->stack.count; i++) {
        variable *v = &p->variables.items[p->stack.items[i]];
        if (v->stamp != construct && !v->stays)
            p->stack.items[top++] = p->stack.items[i];
        v->stamp = construct;
    }
    p->stack.count = top;
    ir_at(m, construct)->scratch = p->constructs.count;
    IR_PUSH(m->context, &p->constructs, (stored_set){p->sets.count, top - bottom, start_time});
    if (top > bottom)
        ir_push_all(m->context, &p->sets, p->stack.items + bottom, top - bottom);
}

static void scan_region(promoter *p, ir_id region)
{
    ir_module *m = p->m;
    IR_FOR_EACH(m, id, region) {
        p->time++;
        if (ir_op_of(m, id) != IR_OP_VARIABLE)
            ir_at(m, id)->scratch = 0;
        if (ir_has_trait(m, id, IR_CONSTRUCT))
            scan_construct(p, id);
        else if (!ir_has_trait(m, id, IR_PER_LANE))
            scan_operands(p, id);
    }
    ir_at(m, region)->scratch = p->time;
}

static bool find_variables(promoter *p, ir_id body)
{
    ir_module *m = p->m;
    p->variables.count = p->constructs.count = p->sets.count = p->stack.count = 0;
    IR_PUSH(m->context, &p->variables, (variable){.stays = true});
    for (ir_id id = ir_next(m, body); ir_op_of(m, id) == IR_OP_PARAM || ir_op_of(m, id) == IR_OP_VARIABLE;
         id = ir_next(m, id)) {
        bool is_candidate = ir_op_of(m, id) == IR_OP_VARIABLE && ir_pointee(m, id) &&
                            !ir_has_flag(m, id, IR_VOLATILE) && id >= p->first_variable;
        ir_at(m, id)->scratch = is_candidate ? p->variables.count : 0;
        if (is_candidate)
            IR_PUSH(m->context, &p->variables, (variable){.node = id, .value = ir_operand(m, id, 0)});
    }
    return p->variables.count > 1;
}

static bool choose_variables(promoter *p)
{
    ir_module *m = p->m;
    bool found = false;
    for (variable *v = p->variables.items + 1; v < p->variables.items + p->variables.count; v++) {
        v->is_temporary = v->home && v->last_time <= ir_at(m, v->home)->scratch;
        /* Handles must never meet in a phi. */
        if (!p->first_variable && ir_type_has_trait(m, ir_pointee(m, v->node), IR_TYPE_OPAQUE))
            v->stays |= v->is_stored_elsewhere || (!v->is_temporary && (v->home || !v->value));
        found |= !v->stays;
        if (p->has_debug_info && !v->stays && v->value)
            ir_debug_store(m, v->node, v->value, v->node, !v->store_count);
    }
    return found;
}

/* ---- Rewriting */

static ir_id current_value(promoter *p, uint32_t number)
{
    variable *v = &p->variables.items[number];
    if (!v->value)
        v->value = ir_undef(p->m, ir_pointee(p->m, v->node));
    return v->value;
}

static uint32_t relaxation_of(const promoter *p, uint32_t number)
{
    return ir_at(p->m, p->variables.items[number].node)->flags & IR_RELAXED;
}

/* Leaves in `path` the indices from the variable to a pointer that has only known ones. */
static void find_path(promoter *p, ir_id pointer)
{
    ir_module *m = p->m;
    p->path.count = 0;
    if (!ir_has_trait(m, pointer, IR_DEREF))
        return;
    find_path(p, ir_operand(m, pointer, 0));
    ir_push(m->context, &p->path,
            ir_literal(m, ir_op_of(m, pointer) == IR_OP_MEMBER ? pointer : ir_operand(m, pointer, 1), 0));
}

static ir_id read_part(promoter *p, ir_builder *b, ir_id pointer, uint32_t number)
{
    ir_module *m = p->m;
    if (ir_op_of(m, pointer) == IR_OP_VARIABLE)
        return current_value(p, number);
    ir_recipe recipe = {.op = IR_OP_EXTRACT, .flags = relaxation_of(p, number), .type = ir_pointee(m, pointer)};
    ir_id operands[2] = {current_value(p, number)};
    recipe.operands = operands;
    recipe.operand_count = 1;
    if (has_known_index(m, pointer)) {
        find_path(p, pointer);
        recipe.literals = p->path.items;
        recipe.literal_count = p->path.count;
    } else {
        recipe.op = IR_OP_EXTRACT_DYNAMIC;
        operands[0] = read_part(p, b, ir_operand(m, pointer, 0), number);
        operands[recipe.operand_count++] = ir_operand(m, pointer, 1);
    }
    return ir_build(b, &recipe);
}

/* Gives the variable's new value. */
static ir_id write_part(promoter *p, ir_builder *b, ir_id pointer, uint32_t number, ir_id part)
{
    ir_module *m = p->m;
    if (ir_op_of(m, pointer) == IR_OP_VARIABLE)
        return part;
    uint32_t flags = relaxation_of(p, number);
    if (!has_known_index(m, pointer)) {
        ir_id vector = read_part(p, b, ir_operand(m, pointer, 0), number);
        ir_id lane = ir_operand(m, pointer, 1);
        vector = ir_build(b, IR_RECIPE(.op = IR_OP_INSERT_DYNAMIC, .flags = flags, .type = ir_type_of(m, vector),
                                       IR_OPERANDS(vector, part, lane)));
        return write_part(p, b, ir_operand(m, pointer, 0), number, vector);
    }
    ir_id whole = current_value(p, number);
    find_path(p, pointer);
    return ir_build(b, IR_RECIPE(.op = IR_OP_INSERT, .flags = flags, .type = ir_type_of(m, whole),
                                 IR_OPERANDS(part, whole), .literals = p->path.items, .literal_count = p->path.count));
}

static void tell_debugger(promoter *p, uint32_t number, ir_id at)
{
    const variable *v = &p->variables.items[number];
    if (IR_UNLIKELY(p->has_debug_info))
        ir_debug_store(p->m, v->node, v->value, at, v->store_count == 1 && !ir_operand(p->m, v->node, 0));
}

static void rewrite_access(promoter *p, ir_id id)
{
    ir_module *m = p->m;
    ir_id pointer = ir_operand(m, id, 0);
    /* A pointer that was loaded from a variable just now may look like one of ours, but those all stay. */
    uint32_t number = ir_is_global(m, pointer) ? 0 : ir_at(m, pointer)->scratch;
    if (p->variables.items[number].stays)
        return;
    ir_builder b = {.m = m};
    ir_builder_move(&b, id);
    if (ir_op_of(m, id) == IR_OP_LOAD) {
        ir_replace(m, id, read_part(p, &b, pointer, number));
    } else {
        p->variables.items[number].value = write_part(p, &b, pointer, number, ir_operand(m, id, 1));
        tell_debugger(p, number, id);
        ir_remove(m, id);
    }
}

static stored_set *set_of(const promoter *p, ir_id construct)
{
    return &p->constructs.items[ir_at(p->m, construct)->scratch];
}

static void pass_values(promoter *p, ir_id edge, stored_set set)
{
    for (uint32_t i = 0; i < set.count; i++)
        ir_append_operand(p->m, edge, current_value(p, p->sets.items[set.first + i]));
}

static void receive_values(promoter *p, ir_id target, stored_set set)
{
    ir_module *m = p->m;
    ir_id last = ir_previous(m, ir_skip_phis(m, target));
    for (uint32_t i = 0; i < set.count; i++) {
        uint32_t number = p->sets.items[set.first + i];
        variable *v = &p->variables.items[number];
        v->value = last = ir_add_phi(m, last, ir_pointee(m, v->node));
        ir_at(m, last)->flags = relaxation_of(p, number);
        tell_debugger(p, number, last);
    }
}

static void rewrite_region(promoter *p, ir_id region);

static void rewrite_construct(promoter *p, ir_id construct)
{
    ir_module *m = p->m;
    stored_set set = *set_of(p, construct);
    uint32_t bottom = p->stack.count;
    set.count = 0;
    for (uint32_t i = 0; i < set_of(p, construct)->count; i++) {
        uint32_t number = p->sets.items[set.first + i];
        const variable *v = &p->variables.items[number];
        if (v->stays || (v->is_temporary && v->first_time > set.start_time))
            continue;
        p->sets.items[set.first + set.count++] = number;
        ir_push(m->context, &p->stack, v->value);
    }
    *set_of(p, construct) = set;
    IR_FOR_EACH_REGION(m, region, construct) {
        for (uint32_t i = 0; i < set.count; i++)
            p->variables.items[p->sets.items[set.first + i]].value = p->stack.items[bottom + i];
        if (ir_next_jump(m, region)) {
            pass_values(p, region, set);
            receive_values(p, region, set);
        }
        rewrite_region(p, region);
    }
    p->stack.count = bottom;
    receive_values(p, construct, set);
}

static void rewrite_region(promoter *p, ir_id region)
{
    ir_module *m = p->m;
    IR_FOR_EACH(m, id, region) {
        ir_op op = ir_op_of(m, id);
        if (op == IR_OP_LOAD || op == IR_OP_STORE)
            rewrite_access(p, id);
        else if (op == IR_OP_JUMP)
            pass_values(p, id, *set_of(p, ir_target_construct(m, ir_jump_target(m, id))));
        else if (ir_has_trait(m, id, IR_CONSTRUCT))
            rewrite_construct(p, id);
        else if ((op == IR_OP_VARIABLE || ir_has_trait(m, id, IR_DEREF)) &&
                 !p->variables.items[ir_at(m, id)->scratch].stays)
            ir_push(m->context, &p->unused, id);
    }
}

bool ir_promote_variables(ir_module *m, ir_id first)
{
    promoter p = {.m = m, .has_debug_info = ir_find_debug_info(m), .first_variable = first};
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_id body = ir_first_region(m, function);
        if (!find_variables(&p, body))
            continue;
        scan_region(&p, body);
        if (!choose_variables(&p))
            continue;
        rewrite_region(&p, body);
        while (p.unused.count)
            ir_remove(m, ir_pop(&p.unused));
        changed = true;
    }
    return changed;
}

bool ir_variables_to_ssa(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    return ir_promote_variables(m, IR_NONE);
}
