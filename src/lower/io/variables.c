#include "lower/io/variables.h"

#include "analysis/alias.h"
#include "analysis/pointers.h"
#include "ir/control.h"

static bool is_interpolation(const ir_module *m, ir_id id)
{
    return ir_op_infos[ir_op_of(m, id)].signature == IR_SIGNATURE_INTERPOLATE;
}

static bool is_part_deref(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_MEMBER || ir_op_of(m, id) == IR_OP_ELEMENT;
}

static bool is_index_in_range(const ir_module *m, ir_id index, ir_id type)
{
    return ir_op_of(m, index) == IR_OP_CONSTANT && ir_constant_bits(m, index) < ir_part_count(m, type);
}

/* The input or output variable that a value points into, or IR_NONE. */
static ir_id variable_behind(const ir_module *m, ir_id value)
{
    if (!ir_is_pointer(m, value) ||
        (ir_storage(m, value) != SpvStorageClassInput && ir_storage(m, value) != SpvStorageClassOutput))
        return IR_NONE;
    ir_id root = ir_pointer_root(m, value);
    return ir_op_of(m, root) == IR_OP_VARIABLE ? root : IR_NONE;
}

uint32_t ir_io_child(const ir_interface *interface, uint32_t node, ir_id index)
{
    const ir_io_node *parent = &interface->nodes.items[node];
    return parent->first_child + (parent->stride || !parent->first_child ? 0 : ir_literal(interface->m, index, 0));
}

static ir_io_access trace_access(ir_module *m, ir_id id, ir_id pointer)
{
    ir_io_access access = {.id = id, .variable = ir_pointer_root(m, pointer)};
    for (ir_id at = pointer; at != access.variable; at = ir_operand(m, at, 0))
        access.count++;
    for (uint32_t i = access.count; i--; pointer = ir_operand(m, pointer, 0))
        access.indices[i] = ir_op_of(m, pointer) == IR_OP_MEMBER ? ir_constant_u32(m, ir_literal(m, pointer, 0))
                                                                 : ir_operand(m, pointer, 1);
    return access;
}

/* ---- Finding */

/* Without arithmetic on a small type, an access cannot be put together from its parts. */
static bool can_take_apart(const ir_module *m, ir_id type)
{
    return ir_shape_of_type(m, type).kind ||
           (!ir_type_has_trait(m, type, IR_TYPE_UNSIZED) && ir_part_count(m, type) <= IR_MAX_IO_SLOTS &&
            ir_can_compute_with(m, type));
}

static bool is_plain_use(const ir_module *m, ir_id id, uint32_t operand)
{
    ir_id type = ir_pointee(m, ir_operand(m, id, operand));
    switch (ir_op_of(m, id)) {
    case IR_OP_MEMBER:
        return true;
    case IR_OP_ELEMENT:
        return !ir_shape_of_type(m, type).kind || ir_can_compute_with(m, type) ||
               is_index_in_range(m, ir_operand(m, id, 1), type);
    case IR_OP_LOAD:
    case IR_OP_STORE:
        return !operand && ir_is_plain_access(m, id) && can_take_apart(m, type);
    case IR_OP_COPY_MEMORY:
        return ir_operand_count(m, id) == 2 && type == ir_pointee(m, ir_operand(m, id, !operand)) &&
               can_take_apart(m, type);
    case IR_OP_AT_OFFSET:
        return ir_shape_of(m, ir_operand(m, id, ir_operand_count(m, id) - 1)).bits == 32 &&
               ir_shape_of(m, ir_operand(m, id, ir_operand_count(m, id) - 1)).lanes == 2;
    default:
        return is_interpolation(m, id) && ir_operand_count(m, id) == 1U + (ir_op_of(m, id) == IR_OP_AT_SAMPLE);
    }
}

static void note_indices(ir_io_variables *v, ir_id pointer)
{
    ir_io_access access = trace_access(v->m, IR_NONE, pointer);
    uint32_t node = ir_interface_root(&v->interface, access.variable);
    for (uint32_t i = v->interface.nodes.items[node].is_per_vertex; i < access.count; i++) {
        v->is_indexed[node] |= !is_index_in_range(v->m, access.indices[i], v->interface.nodes.items[node].type);
        node = ir_io_child(&v->interface, node, access.indices[i]);
    }
}

static void note_uses(ir_io_variables *v, ir_id id)
{
    ir_module *m = v->m;
    bool is_listed = false;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id variable = variable_behind(m, ir_operand(m, id, i));
        if (!variable)
            continue;
        ir_at(m, variable)->scratch |= IR_IO_USED;
        if (!is_plain_use(m, id, i))
            ir_leave_variable(m, variable);
        if (!ir_is_chosen(m, variable))
            continue;
        if (!is_part_deref(m, id))
            note_indices(v, ir_operand(m, id, i));
        if (!is_listed)
            ir_push(m->context, is_part_deref(m, id) ? &v->derefs : &v->users, id);
        is_listed = true;
    }
}

/* The invocations of a patch share their outputs, so none of them can store an initializer. */
static bool can_choose(const ir_module *m, const ir_io_node *root)
{
    ir_id initializer = ir_operand(m, root->variable, 0);
    return !ir_has_flag(m, root->variable, IR_VOLATILE) &&
           (!initializer ||
            (root->is_output && root->stage != SpvExecutionModelTessellationControl && can_take_apart(m, root->type)));
}

ir_io_variables ir_find_io_variables(ir_module *m, uint32_t modes)
{
    ir_io_variables v = {.m = m, .interface = ir_find_interface(m, m->context)};
    v.is_indexed = ir_scratch_zeroed(m->context, v.interface.nodes.count, sizeof(bool));
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        const ir_io_node *root = &v.interface.nodes.items[ir_interface_root(&v.interface, global)];
        bool is_chosen = root->variable && ir_has_mode(modes, root->is_output) && can_choose(m, root);
        ir_at(m, global)->scratch = is_chosen ? IR_IO_CHOSEN : 0;
        if (root->variable && ir_operand(m, global, 0))
            ir_at(m, global)->scratch |= IR_IO_USED;
    }
    if (v.interface.nodes.count == 1)
        return v;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (!ir_has_trait(m, id, IR_PER_LANE))
                note_uses(&v, id);
    return v;
}

ir_owners ir_find_owners(const ir_module *m)
{
    ir_owners owners = {0};
    ir_words pending = {0};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        for (ir_push(m->context, &pending, ir_operand(m, entry, 0)); pending.count;) {
            ir_id function = ir_pop(&pending);
            ir_id owner = ir_table_get(&owners.entry_points, function);
            owners.are_shared |= owner && owner != entry;
            if (owner)
                continue;
            ir_table_set(m->context, &owners.entry_points, function, entry);
            if (ir_next(m, IR_FUNCTIONS) == ir_previous(m, IR_FUNCTIONS))
                continue;
            IR_WALK(m, id, function)
                if (ir_op_of(m, id) == IR_OP_CALL)
                    ir_push(m->context, &pending, ir_operand(m, id, 0));
        }
    }
    return owners;
}

/* ---- Building */

ir_id ir_build_deref(ir_builder *b, ir_id pointer, ir_id index)
{
    ir_module *m = b->m;
    ir_id whole = ir_pointee(m, pointer);
    bool is_member = ir_op_of(m, whole) == IR_OP_TYPE_STRUCT;
    uint32_t member = is_member ? ir_literal(m, index, 0) : 0;
    ir_id type = ir_pointer_type(m, ir_storage(m, pointer), ir_part_type(m, whole, member));
    if (is_member)
        return ir_build(b, IR_RECIPE(.op = IR_OP_MEMBER, .type = type, IR_OPERANDS(pointer), IR_LITERALS(member)));
    return ir_build(b, IR_RECIPE(.op = IR_OP_ELEMENT, .type = type, IR_OPERANDS(pointer, index)));
}

ir_id ir_build_access_like(ir_builder *b, ir_id model, ir_id pointer, ir_id value)
{
    ir_module *m = b->m;
    uint32_t count = ir_operand_count(m, model);
    const ir_id operands[] = {pointer, value ? value : ir_operand(m, model, count - 1)};
    return ir_build(b, IR_RECIPE(.op = ir_op_of(m, model), .flags = ir_at(m, model)->flags & IR_RELAXED,
                                 .type = value ? IR_NONE : ir_pointee(m, pointer), .operands = operands,
                                 .operand_count = count));
}

ir_builder ir_builder_at_start(ir_module *m, ir_id function)
{
    ir_id first = ir_next(m, ir_first_region(m, function));
    while (ir_op_of(m, first) == IR_OP_PARAM || ir_op_of(m, first) == IR_OP_VARIABLE)
        first = ir_next(m, first);
    return ir_builder_before(m, first);
}

/* ---- Rewriting */

typedef struct rewriter {
    ir_builder b;
    ir_io_access access;
    ir_io_visitor visit;
    void *user;
} rewriter;

static ir_id visit_parts(rewriter *r, ir_id type, ir_id value)
{
    ir_module *m = r->b.m;
    if (r->visit(&r->b, &r->access, type, &value, r->user))
        return value;
    uint32_t count = ir_part_count(m, type);
    ir_id *parts = ir_scratch(m->context, count, sizeof *parts);
    for (uint32_t i = 0; i < count; i++) {
        r->access.indices[r->access.count++] = ir_constant_u32(m, i);
        parts[i] = visit_parts(r, ir_part_type(m, type, i), value ? ir_build_extract(&r->b, value, i) : IR_NONE);
        r->access.count--;
    }
    if (value)
        return value;
    return ir_build(&r->b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts, .operand_count = count));
}

static bool leads_to_chosen(const ir_module *m, ir_id pointer)
{
    ir_id variable = variable_behind(m, pointer);
    return variable && ir_is_chosen(m, variable);
}

static bool rewrite_access(rewriter *r, ir_id id)
{
    ir_module *m = r->b.m;
    ir_id pointer = ir_operand(m, id, 0);
    if (!leads_to_chosen(m, pointer))
        return false;
    bool is_store = ir_op_of(m, id) == IR_OP_STORE;
    r->b = ir_builder_before(m, id);
    r->access = trace_access(m, id, pointer);
    ir_id value = visit_parts(r, ir_pointee(m, pointer), is_store ? ir_operand(m, id, 1) : IR_NONE);
    if (is_store)
        ir_remove(m, id);
    else
        ir_replace(m, id, value);
    return true;
}

static bool rewrite_copy(rewriter *r, ir_id copy)
{
    ir_module *m = r->b.m;
    ir_id to = ir_operand(m, copy, 0);
    ir_id from = ir_operand(m, copy, 1);
    if (!leads_to_chosen(m, to) && !leads_to_chosen(m, from))
        return false;
    ir_builder b = ir_builder_before(m, copy);
    ir_id load = ir_build_load(&b, from);
    ir_id store = ir_build(&b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(to, load)));
    ir_remove(m, copy);
    rewrite_access(r, load);
    rewrite_access(r, store);
    return true;
}

static void store_initializers(ir_io_variables *v)
{
    ir_module *m = v->m;
    ir_words initialized = {0};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        ir_builder b = ir_builder_at_start(m, ir_operand(m, entry, 0));
        for (uint32_t i = 2; i < ir_operand_count(m, entry); i++) {
            ir_id variable = ir_operand(m, entry, i);
            if (!ir_is_chosen(m, variable) || !ir_operand(m, variable, 0))
                continue;
            ir_id store = ir_build(&b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(variable, ir_operand(m, variable, 0))));
            ir_push(m->context, &v->users, store);
            ir_push(m->context, &initialized, variable);
        }
    }
    while (initialized.count)
        ir_set_operand(m, ir_pop(&initialized), 0, IR_NONE);
}

bool ir_rewrite_io_accesses(ir_io_variables *v, ir_io_visitor visit, void *user)
{
    ir_module *m = v->m;
    rewriter r = {.b.m = m, .visit = visit, .user = user};
    bool changed = false;
    store_initializers(v);
    for (uint32_t i = 0; i < v->users.count; i++) {
        ir_id id = v->users.items[i];
        changed |= ir_op_of(m, id) == IR_OP_COPY_MEMORY ? rewrite_copy(&r, id) : rewrite_access(&r, id);
    }
    while (v->derefs.count) {
        ir_id deref = ir_pop(&v->derefs);
        if (leads_to_chosen(m, deref)) {
            ir_remove(m, deref);
            changed = true;
        }
    }
    return changed;
}
