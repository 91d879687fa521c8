/*
 * Copies each use of a resource that is chosen at run time into a switch, with a case for each resource that it can be.
 * A phi or select of resources becomes one of tokens: a number for the resource, and then its run-time indices.
 *
 * Needs:  inlining. An index that is out of range reaches the last element.
 * Leaves: dead code.
 */
#include "lower/hlsl/choices.h"

#include "analysis/pointers.h"
#include "base/map.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/passes.h"

enum { MOST_STEPS = 64, MOST_CASES = 4096, TOKEN_LANES = 4 };

typedef enum choice_kind { LOCAL_INDEX, DESCRIPTOR_INDEX, HANDLE } choice_kind;

typedef struct chooser {
    ir_module *m;
    choice_kind kind;
    ir_words sources; /* One example of each way to reach a resource. A token begins with an index into these. */
    ir_words tokens;  /* By phi or select of resources: that of tokens. */
    ir_words seen;    /* By phi, select or source: the last search that met it. */
    uint32_t search;
    ir_map numbers; /* By what a phi or select is given: its source, from 1. */
    ir_id token_type;
} chooser;

static bool is_opaque(const ir_module *m, ir_id value)
{
    return ir_type_has_trait(m, ir_type_of(m, value), IR_TYPE_OPAQUE);
}

static bool is_join(const ir_module *m, ir_id id)
{
    if ((ir_op_of(m, id) != IR_OP_PHI && ir_op_of(m, id) != IR_OP_SELECT) || !is_opaque(m, id))
        return false;
    if (!ir_is_pointer(m, id))
        return !ir_declares_capability(m, SpvCapabilityBindlessTextureNV);
    return (ir_storage(m, id) != SpvStorageClassStorageBuffer && ir_storage(m, id) != SpvStorageClassWorkgroup) ||
           (!ir_declares_capability(m, SpvCapabilityVariablePointers) &&
            !ir_declares_capability(m, SpvCapabilityVariablePointersStorageBuffer));
}

/* Whether it only leads from one handle or pointer to another, and so can be worked out again anywhere. */
static bool is_step(const ir_module *m, ir_id id)
{
    if (ir_is_global(m, id) || !is_opaque(m, id) || ir_op_of(m, id) == IR_OP_SELECT)
        return false;
    if (ir_op_of(m, id) == IR_OP_LOAD)
        return ir_storage(m, ir_operand(m, id, 0)) == SpvStorageClassUniformConstant;
    return ir_has_trait(m, id, IR_PURE);
}

static bool has_open_index(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_ELEMENT && !ir_is_constant(m, ir_operand(m, id, 1));
}

static uint32_t element_count(const ir_module *m, ir_id element)
{
    return ir_part_count(m, ir_pointee(m, ir_operand(m, element, 0)));
}

static bool is_choice(const chooser *c, ir_id id)
{
    const ir_module *m = c->m;
    if (c->kind == HANDLE)
        return ir_table_get(&c->tokens, id);
    if (!has_open_index(m, id) || !element_count(m, id) || element_count(m, id) > MOST_CASES ||
        ir_shape_of(m, ir_operand(m, id, 1)).bits < 16)
        return false;
    if (c->kind == LOCAL_INDEX)
        return ir_storage(m, id) == SpvStorageClassFunction && ir_type_has_trait(m, ir_pointee(m, id), IR_TYPE_OPAQUE);
    ir_id array = ir_operand(m, id, 0);
    return ir_op_of(m, array) == IR_OP_VARIABLE && ir_op_of(m, ir_pointee(m, array)) == IR_OP_TYPE_ARRAY &&
           ir_find_decoration(m, array, IR_WHOLE, SpvDecorationBinding) &&
           ir_storage(m, array) != SpvStorageClassAtomicCounter;
}

/* Leaves in `path` the steps from an instruction to a choice that it depends on. Gives their number, or 0. */
static uint32_t find_choice(const chooser *c, ir_id path[MOST_STEPS], uint32_t length, uint32_t *budget)
{
    for (uint32_t i = 0; i < ir_operand_count(c->m, path[length - 1]) && length < MOST_STEPS && *budget; i++) {
        path[length] = ir_operand(c->m, path[length - 1], i);
        if (is_choice(c, path[length]))
            return length + 1;
        if (!is_step(c->m, path[length]))
            continue;
        --*budget;
        uint32_t found = find_choice(c, path, length + 1, budget);
        if (found)
            return found;
    }
    return 0;
}

static ir_id copy_with(ir_builder *b, ir_id original, ir_id operand, ir_id with)
{
    ir_id copy = ir_duplicate(b->m, original);
    for (uint32_t i = 0; i < ir_operand_count(b->m, copy); i++)
        if (ir_operand(b->m, copy, i) == operand)
            ir_set_operand(b->m, copy, i, with);
    return ir_build_node(b, copy);
}

/* ---- Tokens */

static bool same_source(const ir_module *m, ir_id a, ir_id b)
{
    for (; a != b; a = ir_operand(m, a, 0), b = ir_operand(m, b, 0)) {
        if (!is_step(m, a) || ir_op_of(m, a) != ir_op_of(m, b) || ir_at(m, a)->flags != ir_at(m, b)->flags)
            return false;
        if (ir_op_of(m, a) == IR_OP_MEMBER && ir_literal(m, a, 0) != ir_literal(m, b, 0))
            return false;
        if (ir_op_of(m, a) == IR_OP_ELEMENT && ir_operand(m, a, 1) != ir_operand(m, b, 1) &&
            !(has_open_index(m, a) && has_open_index(m, b)))
            return false;
    }
    return true;
}

static _Noreturn void refuse(const ir_module *m, ir_id id)
{
    ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, id),
            "cannot tell which resource is used here: it is chosen at run time, and not just among global ones");
}

static ir_id build_token(chooser *c, ir_id before, ir_id value)
{
    ir_module *m = c->m;
    if (is_join(m, value))
        return ir_table_get(&c->tokens, value);
    if (ir_is_constant(m, value))
        return ir_undef(m, c->token_type);
    ir_builder b = ir_builder_before(m, before);
    ir_id zero = ir_constant_u32(m, 0);
    ir_id lanes[TOKEN_LANES] = {zero, zero, zero, zero};
    uint32_t count = 1;
    uint32_t steps = 0;
    for (ir_id step = value; ir_op_of(m, step) != IR_OP_VARIABLE; step = ir_operand(m, step, 0)) {
        ir_op op = ir_op_of(m, step);
        if (!is_step(m, step) || (op != IR_OP_LOAD && op != IR_OP_ELEMENT && op != IR_OP_MEMBER) ||
            ++steps == MOST_STEPS ||
            (has_open_index(m, step) && (count == TOKEN_LANES || ir_shape_of(m, ir_operand(m, step, 1)).bits != 32)))
            refuse(m, value);
        if (has_open_index(m, step))
            lanes[count++] = ir_build_cast(&b, ir_type_of(m, zero), ir_operand(m, step, 1));
    }
    uint32_t number = 0;
    while (number < c->sources.count && !same_source(m, c->sources.items[number], value))
        number++;
    if (number == c->sources.count)
        ir_push(m->context, &c->sources, value);
    ir_map_set(m->context, &c->numbers, value, number + 1);
    lanes[0] = ir_constant_u32(m, number);
    return ir_build_vector(&b, lanes, TOKEN_LANES);
}

static ir_id build_source(ir_builder *b, ir_id source, ir_id token, uint32_t lane)
{
    ir_module *m = b->m;
    if (ir_op_of(m, source) == IR_OP_VARIABLE)
        return source;
    ir_id base = build_source(b, ir_operand(m, source, 0), token, lane + has_open_index(m, source));
    ir_id index = has_open_index(m, source) ? ir_build_extract(b, token, lane) : IR_NONE;
    ir_id copy = ir_duplicate(m, source);
    ir_set_operand(m, copy, 0, base);
    if (index)
        ir_set_operand(m, copy, 1, index);
    return ir_build_node(b, copy);
}

static ir_id target_of(const ir_module *m, ir_id phi, uint32_t *place)
{
    for (*place = 0; ir_op_of(m, phi = ir_previous(m, phi)) == IR_OP_PHI;)
        ++*place;
    return phi;
}

/* Appends what a phi or a select chooses between. */
static void push_inputs(const ir_module *m, ir_id join, ir_words *values)
{
    if (ir_op_of(m, join) == IR_OP_SELECT) {
        ir_push(m->context, values, ir_operand(m, join, 1));
        ir_push(m->context, values, ir_operand(m, join, 2));
        return;
    }
    uint32_t place = 0;
    ir_id target = target_of(m, join, &place);
    IR_FOR_EACH_EDGE(m, edge, target)
        ir_push(m->context, values, ir_operand(m, edge, place));
}

static ir_words sources_of(chooser *c, ir_id join)
{
    ir_words numbers = {0};
    ir_words work = {0};
    c->search++;
    ir_push(c->m->context, &work, join);
    while (work.count) {
        ir_id value = ir_pop(&work);
        uint32_t number = ir_map_get(&c->numbers, value);
        value = number ? c->sources.items[number - 1] : value;
        if (ir_table_get(&c->seen, value) == c->search)
            continue;
        ir_table_set(c->m->context, &c->seen, value, c->search);
        if (number)
            ir_push(c->m->context, &numbers, number - 1);
        else if (is_join(c->m, value))
            push_inputs(c->m, value, &work);
    }
    return numbers;
}

static ir_id add_token(chooser *c, ir_id join)
{
    ir_module *m = c->m;
    uint32_t place = 0;
    if (ir_op_of(m, join) == IR_OP_PHI)
        return ir_add_phi(m, ir_previous(m, ir_skip_phis(m, target_of(m, join, &place))), c->token_type);
    ir_builder b = ir_builder_before(m, join);
    b.refine = NULL;
    ir_id condition = ir_build_splat(&b, ir_operand(m, join, 0), TOKEN_LANES);
    return ir_build(&b, IR_RECIPE(.op = IR_OP_SELECT, .type = c->token_type, IR_OPERANDS(condition, IR_NONE, IR_NONE)));
}

static void fill_token(chooser *c, ir_id join)
{
    ir_module *m = c->m;
    if (ir_op_of(m, join) == IR_OP_SELECT) {
        ir_id token = ir_table_get(&c->tokens, join);
        for (uint32_t i = 1; i <= 2; i++)
            ir_set_operand(m, token, i, build_token(c, token, ir_operand(m, join, i)));
        return;
    }
    uint32_t place = 0;
    ir_id target = target_of(m, join, &place);
    IR_FOR_EACH_EDGE(m, edge, target) {
        ir_id before = edge == target ? ir_parent(m, target) : edge;
        ir_append_operand(m, edge, build_token(c, before, ir_operand(m, edge, place)));
    }
}

/* ---- Switches */

static ir_id switch_around(ir_builder *b, ir_id use, const void *user);

static ir_id build_case(ir_builder *b, chooser *c, const ir_id *path, uint32_t length, uint32_t number)
{
    ir_module *m = b->m;
    ir_id choice = path[length - 1];
    ir_id value = c->kind == HANDLE ? build_source(b, c->sources.items[number], ir_table_get(&c->tokens, choice), 1)
                                    : copy_with(b, choice, ir_operand(m, choice, 1), ir_constant_u32(m, number));
    for (uint32_t i = length - 1; i--;)
        value = copy_with(b, path[i], path[i + 1], value);

    /* The copy may depend on a second choice, as when both the image and the sampler are chosen. */
    ir_builder inner = *b;
    inner.before = value;
    ir_id result = switch_around(&inner, value, &c);
    if (result != value)
        ir_remove(m, value);
    return result;
}

static ir_id switch_around(ir_builder *b, ir_id use, const void *user)
{
    chooser *c = *(chooser *const *)user;
    ir_module *m = b->m;
    ir_id path[MOST_STEPS];
    path[0] = use;
    bool passes_on = is_step(m, use) || is_join(m, use) || ir_has_trait(m, use, IR_TERMINATOR | IR_CONSTRUCT) ||
                     ir_op_of(m, use) == IR_OP_REGION;
    uint32_t length = passes_on ? 0 : find_choice(c, path, 1, &(uint32_t){MOST_STEPS});
    ir_id type = ir_type_of(m, use) == IR_VOID ? IR_NONE : ir_type_of(m, use);
    if (!length || ir_depth_of(m, use) >= IR_MAX_DEPTH / 4 || (type && !ir_can_compute_with(m, type)) ||
        (c->kind == DESCRIPTOR_INDEX && is_opaque(m, use)))
        return use;

    ir_id choice = path[length - 1];
    const ir_words numbers = c->kind == HANDLE ? sources_of(c, choice) : (ir_words){0};
    uint32_t count = c->kind == HANDLE ? numbers.count : element_count(m, choice);
    if (!count)
        refuse(m, use);
    b->refine = NULL;
    ir_id selector =
        c->kind == HANDLE ? ir_build_extract(b, ir_table_get(&c->tokens, choice), 0) : ir_operand(m, choice, 1);
    ir_id construct = ir_build_node(b, ir_create_construct(m, IR_OP_SWITCH, selector));
    ir_builder inner = *b;
    ir_id previous = IR_NONE;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t value[2] = {c->kind == HANDLE ? numbers.items[i] : i, 0};
        inner.before = ir_create_region(m, value, i + 1 < count ? 2 : 0);
        ir_at(m, inner.before)->flags = i + 1 < count ? 0 : IR_DEFAULT;
        ir_attach_region(m, construct, previous, inner.before);
        previous = inner.before;
        ir_id result = build_case(&inner, c, path, length, value[0]);
        ir_id exit = ir_build_node(&inner, ir_create_jump(m, construct, type != IR_NONE));
        if (type)
            ir_set_operand(m, exit, 0, result);
    }
    if (!type)
        return IR_NONE;
    ir_id phi = ir_add_phi(m, construct, type);
    ir_at(m, phi)->flags = ir_at(m, use)->flags & (IR_RELAXED | IR_NON_UNIFORM);
    return phi;
}

static bool switch_everywhere(chooser *c)
{
    return ir_rewrite_each(c->m, IR_OP_NONE, switch_around, &c);
}

bool ir_switch_on_local_indices(ir_module *m)
{
    return switch_everywhere(&(chooser){.m = m, .kind = LOCAL_INDEX});
}

bool ir_lower_descriptor_index(ir_module *m, const ir_lower_descriptor_index_arguments *arguments)
{
    (void)arguments;
    return switch_everywhere(&(chooser){.m = m, .kind = DESCRIPTOR_INDEX});
}

bool ir_switch_on_handles(ir_module *m)
{
    ir_words joins = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (is_join(m, id))
                ir_push(m->context, &joins, id);
    if (!joins.count)
        return false;
    chooser c = {.m = m, .kind = HANDLE, .token_type = ir_number_type(m, IR_KIND_INT, 32, TOKEN_LANES)};
    for (uint32_t i = 0; i < joins.count; i++)
        ir_table_set(m->context, &c.tokens, joins.items[i], add_token(&c, joins.items[i]));
    for (uint32_t i = 0; i < joins.count; i++)
        fill_token(&c, joins.items[i]);
    switch_everywhere(&c);
    return true;
}
