#include "lower/alu/spill.h"

#include "base/map.h"
#include "ir/carried.h"
#include "ir/notes.h"
#include "ir/restructure.h"
#include "ir/rewrite.h"
#include "lower/alu/access.h"
#include "lower/alu/pieces.h"

/* The `scratch` of a function, and of a big value. */
enum { IS_FIXED = 1, USED_ONCE = 1, USED_AGAIN = 2, OUTLIVES_SOURCE = 4, OWNS_VARIABLE = 8 };

typedef struct spiller {
    ir_builder b;
    ir_module *m;
    ir_id function;
    ir_map plain;  /* From a type or a constant to the same without layout. */
    ir_map homes;  /* From the function and a big value to a pointer to it. */
    ir_map epochs; /* From a big load to the number of writes and branches before it. */
} spiller;

static bool is_spillable(const ir_module *m, ir_id type)
{
    return ir_is_aggregate(m, type) && !ir_type_has_trait(m, type, IR_TYPE_OPAQUE);
}

static bool is_big_value(ir_module *m, ir_id value)
{
    return !ir_shape_of(m, value).kind && is_spillable(m, ir_type_of(m, value)) && ir_is_big(m, ir_type_of(m, value));
}

/* ---- Variables */

static bool has_layout(const ir_module *m, ir_id type)
{
    if (ir_op_of(m, type) == IR_OP_TYPE_ARRAY)
        return ir_literal(m, type, 0);
    return ir_op_of(m, type) == IR_OP_TYPE_STRUCT && ir_find_decoration(m, type, IR_ANY_MEMBER, SpvDecorationOffset);
}

/* From SPIR-V 1.4 on, a local variable's type should have no layout, and copy_logical bridges the difference. */
static ir_id plain_type(spiller *s, ir_id type)
{
    ir_module *m = s->m;
    ir_allow_arithmetic(m, type);
    ir_id plain = ir_is_aggregate(m, type) ? ir_map_get(&s->plain, type) : type;
    if (plain)
        return plain;
    ir_words parts = {0};
    bool is_struct = ir_op_of(m, type) == IR_OP_TYPE_STRUCT;
    bool differs = has_layout(m, type);
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
        ir_id part = ir_operand(m, type, i);
        ir_push(m->context, &parts, is_struct || !i ? plain_type(s, part) : part);
        differs |= parts.items[i] != part;
    }
    plain = type;
    if (differs && m->version >= SPV_VERSION(1, 4))
        plain = ir_intern(m, IR_RECIPE(ir_op_of(m, type), is_struct ? IR_DISTINCT : 0, IR_NONE, parts.items,
                                       parts.count, (const uint32_t[]){0}, !is_struct));
    ir_map_set(m->context, &s->plain, type, plain);
    return plain;
}

/* IR_NONE if it cannot be taken apart. */
static ir_id plain_constant(spiller *s, ir_id value)
{
    ir_module *m = s->m;
    ir_id type = plain_type(s, ir_type_of(m, value));
    ir_id plain = type == ir_type_of(m, value) ? value : ir_map_get(&s->plain, value);
    ir_op op = ir_op_of(m, value);
    if (plain || (op != IR_OP_COMPOSITE && op != IR_OP_CONSTRUCT))
        return op == IR_OP_NULL ? ir_null(m, type) : op == IR_OP_UNDEF ? ir_undef(m, type) : plain;
    ir_words parts = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, value); i++) {
        ir_push(m->context, &parts, plain_constant(s, ir_operand(m, value, i)));
        if (!parts.items[i])
            return IR_NONE;
    }
    plain = ir_composite(m, type, parts.items, parts.count);
    ir_map_set(m->context, &s->plain, value, plain);
    return plain;
}

static ir_id pointer_to_plain(spiller *s, ir_id type)
{
    return ir_pointer_type(s->m, SpvStorageClassFunction, plain_type(s, type));
}

static ir_typed_place new_variable(spiller *s, ir_id type, ir_id initializer)
{
    ir_id pointer = pointer_to_plain(s, type);
    ir_id variable = ir_create(s->m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer, IR_OPERANDS(initializer)));
    ir_add_local(s->m, s->function, variable);
    s->b.changed = true;
    return (ir_typed_place){.pointer = variable};
}

static ir_id as_type(spiller *s, ir_id type, ir_id value)
{
    if (ir_type_of(s->m, value) == type)
        return value;
    return ir_build(&s->b, IR_RECIPE(.op = IR_OP_COPY_LOGICAL, .type = type, IR_OPERANDS(value)));
}

static void store_whole(spiller *s, ir_typed_place to, ir_id value)
{
    ir_store_place(&s->b, to, as_type(s, ir_pointee(s->m, to.pointer), value));
}

/* ---- Functions */

static bool changes_signature(const ir_module *m, ir_id function)
{
    ir_id type = ir_type_of(m, function);
    for (uint32_t i = 0; i < ir_operand_count(m, type) && !ir_at(m, function)->scratch; i++)
        if (is_spillable(m, ir_operand(m, type, i)))
            return !ir_is_declaration(m, function) && !ir_is_exported(m, function);
    return false;
}

/* A function that is named by anything but a call keeps its signature. */
static void mark_fixed_functions(ir_module *m)
{
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        ir_at(m, ir_operand(m, entry, 0))->scratch = IS_FIXED;
    /* No function names itself, so only a constant can name a lone one. */
    if (!m->has_made[IR_OP_CONSTANT_CARRIED] && ir_next(m, IR_FUNCTIONS) == ir_previous(m, IR_FUNCTIONS))
        return;
    for (ir_id id = IR_FIRST_FREE_ID; id < m->node_count; id++) {
        ir_op op = ir_op_of(m, id);
        bool is_carried = op == IR_OP_CONSTANT_CARRIED || ir_is_carried_instruction(op);
        for (uint32_t i = 0; is_carried && i < ir_operand_count(m, id); i++)
            if (ir_op_of(m, ir_operand(m, id, i)) == IR_OP_FUNCTION)
                ir_at(m, ir_operand(m, id, i))->scratch = IS_FIXED;
    }
}

static void pass_arguments(spiller *s, ir_id call)
{
    ir_module *m = s->m;
    ir_id type = ir_type_of(m, call);
    ir_builder_move(&s->b, call);
    ir_id moved = ir_duplicate_as(m, call, is_spillable(m, type) ? IR_VOID : type);
    for (uint32_t i = 1; i < ir_operand_count(m, call); i++) {
        ir_id argument = ir_operand(m, call, i);
        if (is_spillable(m, ir_type_of(m, argument))) {
            ir_typed_place variable = new_variable(s, ir_type_of(m, argument), IR_NONE);
            store_whole(s, variable, argument);
            ir_set_operand(m, moved, i, variable.pointer);
        }
    }
    ir_id result = ir_build_node(&s->b, moved);
    if (is_spillable(m, type)) {
        ir_typed_place variable = new_variable(s, type, IR_NONE);
        ir_append_operand(m, moved, variable.pointer);
        ir_at(m, moved)->flags &= IR_ROOMY;
        result = as_type(s, type, ir_load_place(&s->b, variable));
    }
    ir_replace(m, call, result);
}

static ir_id add_parameter(spiller *s, ir_id type, ir_id before)
{
    ir_id parameter = ir_allocate(s->m, IR_OP_PARAM, pointer_to_plain(s, type), 0, 0);
    ir_insert_before(s->m, parameter, before);
    return parameter;
}

static void take_parameters(spiller *s)
{
    ir_module *m = s->m;
    ir_id body = ir_first_region(m, s->function);
    ir_id result_type = ir_return_type(m, s->function);
    ir_id code = ir_next(m, body);
    while (ir_op_of(m, code) == IR_OP_PARAM || ir_op_of(m, code) == IR_OP_VARIABLE)
        code = ir_next(m, code);
    ir_builder_move(&s->b, code);
    ir_words types = {0};
    ir_push(m->context, &types, is_spillable(m, result_type) ? IR_VOID : result_type);
    ir_id last = body;
    for (ir_id old; ir_op_of(m, old = ir_next(m, last)) == IR_OP_PARAM;) {
        ir_id type = ir_type_of(m, old);
        last = is_spillable(m, type) ? add_parameter(s, type, old) : old;
        if (last != old)
            ir_replace(m, old, as_type(s, type, ir_load_place(&s->b, (ir_typed_place){.pointer = last})));
        ir_push(m->context, &types, ir_type_of(m, last));
    }
    if (is_spillable(m, result_type)) {
        ir_typed_place result = {.pointer = add_parameter(s, result_type, ir_next(m, last))};
        ir_push(m->context, &types, ir_type_of(m, result.pointer));
        IR_WALK(m, id, s->function) {
            if (ir_op_of(m, id) != IR_OP_RETURN)
                continue;
            ir_builder_move(&s->b, id);
            store_whole(s, result, ir_operand(m, id, 0));
            ir_truncate_operands(m, id, 0);
        }
    }
    ir_id type =
        ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_FUNCTION, .operands = types.items, .operand_count = types.count));
    ir_at(m, s->function)->type = type;
    s->b.changed = true;
}

static void pass_by_pointer(spiller *s)
{
    ir_module *m = s->m;
    bool has_any = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_at(m, function)->scratch = changes_signature(m, function) ? 0 : IS_FIXED;
        has_any |= !ir_at(m, function)->scratch;
    }
    for (s->function = ir_next(m, IR_FUNCTIONS); has_any && s->function != IR_FUNCTIONS;
         s->function = ir_next(m, s->function)) {
        IR_WALK(m, id, s->function)
            if (ir_op_of(m, id) == IR_OP_CALL && !ir_at(m, ir_operand(m, id, 0))->scratch)
                pass_arguments(s, id);
        if (!ir_at(m, s->function)->scratch)
            take_parameters(s);
    }
}

/* ---- Big values */

static void spill_phis(spiller *s, ir_id target)
{
    ir_module *m = s->m;
    ir_id end = ir_skip_phis(m, target);
    IR_ARRAY(bool) keep = {0};
    bool has_any = false;
    for (ir_id phi = ir_next(m, target), next = IR_NONE; ir_op_of(m, phi) == IR_OP_PHI; phi = next) {
        next = ir_next(m, phi);
        IR_PUSH(m->context, &keep, !is_big_value(m, phi));
        if (!is_big_value(m, phi))
            continue;
        ir_typed_place variable = new_variable(s, ir_type_of(m, phi), IR_NONE);
        IR_FOR_EACH_EDGE(m, edge, target) {
            ir_builder_move(&s->b, edge == target ? ir_parent(m, edge) : edge);
            store_whole(s, variable, ir_operand(m, edge, keep.count - 1));
        }
        /* Stores may have come to stand before `end`, and the load must precede them. */
        ir_builder_move(&s->b, has_any ? end : ir_skip_phis(m, phi));
        end = ir_load_place(&s->b, variable);
        ir_replace(m, phi, as_type(s, ir_type_of(m, phi), end));
        has_any = true;
    }
    if (has_any)
        ir_compact_edges(m, target, keep.items);
}

static bool is_own_memory(const ir_module *m, ir_id pointer)
{
    return ir_storage(m, pointer) == SpvStorageClassFunction || ir_storage(m, pointer) == SpvStorageClassPrivate;
}

/* A load needs no variable if its users can read its source: they come before any write, and cannot overlap it. */
static void note_uses(spiller *s)
{
    ir_module *m = s->m;
    uint32_t epoch = 1;
    IR_WALK(m, id, s->function) {
        ir_op op = ir_op_of(m, id);
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id value = ir_operand(m, id, i);
            if (!is_big_value(m, value))
                continue;
            bool can_borrow = ir_map_get(&s->epochs, value) == epoch;
            if (op == IR_OP_STORE)
                can_borrow =
                    can_borrow && (is_own_memory(m, ir_operand(m, id, 0)) || is_own_memory(m, ir_operand(m, value, 0)));
            else
                can_borrow &= op == IR_OP_EXTRACT && !is_big_value(m, id);
            uint32_t *marks = &ir_at(m, value)->scratch;
            *marks |= (*marks ? USED_AGAIN : USED_ONCE) | (can_borrow ? 0U : OUTLIVES_SOURCE);
        }
        epoch += ir_has_trait(m, id, IR_WRITES | IR_CONSTRUCT | IR_TERMINATOR);
        if (op == IR_OP_LOAD && is_big_value(m, id))
            ir_map_set(m->context, &s->epochs, id, epoch);
    }
}

/* Has no pointer for a value that comes from outside, such as the parameter of an exported function. */
static ir_typed_place home_of(spiller *s, ir_id value)
{
    ir_module *m = s->m;
    ir_id pointer = ir_map_get(&s->homes, ir_pair(s->function, value));
    ir_id constant =
        !pointer && is_big_value(m, value) && ir_is_constant(m, value) ? plain_constant(s, value) : IR_NONE;
    if (constant) {
        pointer =
            new_variable(s, ir_type_of(m, value), ir_op_of(m, constant) == IR_OP_UNDEF ? IR_NONE : constant).pointer;
        ir_map_set(m->context, &s->homes, ir_pair(s->function, value), pointer);
    }
    return ir_op_of(m, pointer) == IR_OP_LOAD && pointer == value ? ir_place_of(m, value)
                                                                  : (ir_typed_place){.pointer = pointer};
}

static void write_value(spiller *s, ir_typed_place to, ir_id value)
{
    ir_typed_place from = home_of(s, value);
    if (from.pointer)
        ir_copy_place(&s->b, to, from);
    else
        store_whole(s, to, value);
}

static ir_typed_place follow_path(spiller *s, ir_typed_place place, ir_id id)
{
    for (uint32_t i = 0; i < ir_literal_count(s->m, id); i++)
        place = ir_part_place(&s->b, place, ir_literal(s->m, id, i));
    return place;
}

static void write_selected(spiller *s, ir_typed_place to, ir_id select)
{
    ir_module *m = s->m;
    ir_id branch = ir_build_node(&s->b, ir_create_construct(m, IR_OP_IF, ir_operand(m, select, 0)));
    uint32_t operand = 1;
    IR_FOR_EACH_REGION(m, arm, branch) {
        s->b.before = ir_create_jump(m, branch, 0);
        ir_append(m, arm, s->b.before);
        write_value(s, to, ir_operand(m, select, operand++));
    }
}

/* The last user of a value may change its variable in place, which keeps a chain of inserts linear. */
static ir_typed_place write_inserted(spiller *s, ir_id insert)
{
    ir_module *m = s->m;
    ir_id whole = ir_operand(m, insert, 1);
    ir_typed_place place = home_of(s, whole);
    if ((ir_at(m, whole)->scratch & (USED_AGAIN | OWNS_VARIABLE)) != OWNS_VARIABLE ||
        ir_parent(m, whole) != ir_parent(m, insert)) {
        place = new_variable(s, ir_type_of(m, insert), IR_NONE);
        write_value(s, place, whole);
    }
    write_value(s, follow_path(s, place, insert), ir_operand(m, insert, 0));
    return place;
}

static bool is_read_only(const ir_module *m, ir_id pointer)
{
    for (uint32_t steps = 0; steps < IR_MAX_TYPE_DEPTH && ir_has_trait(m, pointer, IR_DEREF); steps++)
        pointer = ir_operand(m, pointer, 0);
    return ir_op_of(m, pointer) == IR_OP_VARIABLE && ir_has_flag(m, pointer, IR_READ_ONLY);
}

/* Gives a pointer, a load that stands for its own place, or IR_NONE. */
static ir_id make_home(spiller *s, ir_id id)
{
    ir_module *m = s->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_COPY || op == IR_OP_COPY_LOGICAL || op == IR_OP_EXTRACT) {
        ir_typed_place whole = home_of(s, ir_operand(m, id, 0));
        if (!whole.pointer || (!whole.alignment && !whole.scope && !whole.flags))
            return whole.pointer ? follow_path(s, whole, id).pointer : IR_NONE;
        ir_typed_place variable = new_variable(s, ir_type_of(m, id), IR_NONE);
        ir_copy_place(&s->b, variable, follow_path(s, whole, id));
        return variable.pointer;
    }
    if (op == IR_OP_LOAD && !ir_pointee(m, ir_operand(m, id, 0)))
        return IR_NONE;
    if (op == IR_OP_LOAD && !ir_has_flag(m, id, IR_VOLATILE) &&
        (!(ir_at(m, id)->scratch & OUTLIVES_SOURCE) || is_read_only(m, ir_operand(m, id, 0))))
        return id;
    if (op != IR_OP_LOAD && op != IR_OP_INSERT && op != IR_OP_SELECT && op != IR_OP_CONSTRUCT)
        return IR_NONE;
    ir_at(m, id)->scratch |= OWNS_VARIABLE;
    if (op == IR_OP_INSERT)
        return write_inserted(s, id).pointer;
    ir_typed_place variable = new_variable(s, ir_type_of(m, id), IR_NONE);
    if (op == IR_OP_SELECT)
        write_selected(s, variable, id);
    for (uint32_t i = 0; op == IR_OP_CONSTRUCT && i < ir_operand_count(m, id); i++)
        write_value(s, ir_part_place(&s->b, variable, i), ir_operand(m, id, i));
    if (op == IR_OP_LOAD) {
        ir_copy_place(&s->b, variable, ir_place_of(m, id));
        ir_at(m, id)->flags &= ~(uint32_t)IR_VOLATILE;
    }
    return variable.pointer;
}

static ir_id spill_value(ir_builder *b, ir_id id, const void *user)
{
    spiller *s = *(spiller *const *)user;
    ir_module *m = s->m;
    ir_builder_move(&s->b, b->before);
    if (is_big_value(m, id)) {
        ir_id home = make_home(s, id);
        if (home)
            ir_map_set(m->context, &s->homes, ir_pair(s->function, id), home);
        return id;
    }
    bool stores = ir_op_of(m, id) == IR_OP_STORE && ir_pointee(m, ir_operand(m, id, 0));
    ir_typed_place from =
        stores || ir_op_of(m, id) == IR_OP_EXTRACT ? home_of(s, ir_operand(m, id, stores)) : (ir_typed_place){0};
    if (!from.pointer)
        return id;
    if (!stores)
        return as_type(s, ir_type_of(m, id), ir_load_place(&s->b, follow_path(s, from, id)));
    ir_copy_place(&s->b, ir_place_of(m, id), from);
    return IR_NONE;
}

bool ir_spill_aggregates(ir_module *m, bool has_big_values)
{
    spiller state = {.b = {.m = m}, .m = m};
    spiller *s = &state;
    mark_fixed_functions(m);
    pass_by_pointer(s);
    if (!has_big_values)
        return s->b.changed;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        s->function = function;
        IR_WALK(m, id, function)
            if (ir_op_of(m, id) != IR_OP_PHI && ir_op_of(m, ir_next(m, id)) == IR_OP_PHI)
                spill_phis(s, id);
        note_uses(s);
        bool changed = ir_rewrite_function(m, function, IR_OP_NONE, spill_value, (const void *)&s);
        s->b.changed |= changed;
    }
    return s->b.changed;
}
