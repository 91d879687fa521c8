/*
 * Finds local and private variables that only ever hold one thing. One that holds a constant becomes an initialised
 * table, and one that holds a copy of unchanging memory is read from there. A read that comes before the store is
 * undefined, so it may as well see the same.
 *
 * Needs:  folded constants, to find much.
 * Leaves: dead code.
 */
#include "analysis/alias.h"
#include "analysis/pointers.h"
#include "ir/builder.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "opt/passes.h"

#include <string.h>

enum { MAX_PATH = 8, MOST_GAPS_PER_STORE = 4 };

/* A pointer, and known indices into what it points at. */
typedef struct place {
    ir_id base;
    uint32_t count;
    uint32_t indices[MAX_PATH];
} place;

/* Links in a list of a variable's users. They count from 1. */
typedef struct use {
    ir_id user;
    uint32_t next;
} use;

/* A pointer's `scratch` is its variable, counting from 1. A region's says whether the walk has left it. */
typedef struct variable {
    ir_id node;
    uint32_t stores, loads, derefs;
    bool is_unfit;
    bool is_read_elsewhere; /* Somewhere that the first store does not come before. */
    ir_id first_store;
} variable;

typedef struct finder {
    ir_module *m;
    IR_ARRAY(variable) variables;
    IR_ARRAY(use) uses;
    ir_map tables;
    uint32_t budget; /* For tracing values, which many variables can share. */
    bool changed;
} finder;

#define FOR_EACH_USE(f, at, first) for (uint32_t at = (first); at; (at) = (f)->uses.items[at].next)

/* Takes off as many known indices as it can. */
static place place_of(const ir_module *m, ir_id pointer)
{
    uint32_t reversed[MAX_PATH];
    place p = {.base = pointer};
    while (p.count < MAX_PATH && ir_known_part(m, p.base, &reversed[p.count]) &&
           !ir_has_flag(m, p.base, IR_NON_UNIFORM | IR_DISTINCT)) {
        p.base = ir_operand(m, p.base, 0);
        p.count++;
    }
    for (uint32_t i = 0; i < p.count; i++)
        p.indices[i] = reversed[p.count - 1 - i];
    return p;
}

/* ---- Finding the uses */

static void consider(finder *f, ir_id node, bool is_candidate)
{
    ir_module *m = f->m;
    ir_id type = is_candidate ? ir_pointee(m, node) : IR_NONE;
    ir_at(m, node)->scratch = 0;
    if (!type || ir_has_flag(m, node, IR_VOLATILE | IR_DISTINCT) ||
        ir_type_has_trait(m, type, IR_TYPE_OPAQUE | IR_TYPE_EXOTIC | IR_TYPE_UNSIZED) ||
        ir_find_decoration(m, node, IR_WHOLE, SpvDecorationLinkageAttributes))
        return;
    IR_PUSH(m->context, &f->variables, (variable){.node = node});
    ir_at(m, node)->scratch = f->variables.count;
}

static void add_use(finder *f, uint32_t *list, ir_id user)
{
    IR_PUSH(f->m->context, &f->uses, (use){user, *list});
    *list = f->uses.count - 1;
}

static void note_use(finder *f, ir_id user, uint32_t operand, uint32_t number)
{
    ir_module *m = f->m;
    variable *v = &f->variables.items[number - 1];
    ir_op op = ir_op_of(m, user);
    if (!operand && (op == IR_OP_MEMBER || op == IR_OP_ELEMENT)) {
        ir_at(m, user)->scratch = number;
        add_use(f, &v->derefs, user);
    } else if (operand || (op != IR_OP_LOAD && op != IR_OP_STORE) || !ir_is_plain_access(m, user)) {
        v->is_unfit = true;
    } else if (op == IR_OP_LOAD) {
        v->is_read_elsewhere |= !v->first_store || ir_at(m, ir_parent(m, v->first_store))->scratch;
        add_use(f, &v->loads, user);
    } else {
        v->is_unfit |= place_of(m, ir_operand(m, user, 0)).base != v->node;
        v->first_store = v->first_store ? v->first_store : user;
        add_use(f, &v->stores, user);
    }
}

static void find_uses(finder *f, ir_id function)
{
    ir_module *m = f->m;
    IR_WALK(m, id, function) {
        if (ir_op_of(m, id) != IR_OP_VARIABLE)
            ir_at(m, id)->scratch = 0;
        if (ir_has_trait(m, id, IR_PER_LANE))
            continue;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id operand = ir_operand(m, id, i);
            if (ir_at(m, operand)->scratch && (!ir_is_global(m, operand) || ir_op_of(m, operand) == IR_OP_VARIABLE))
                note_use(f, id, i, ir_at(m, operand)->scratch);
        }
        if (ir_has_trait(m, id, IR_TERMINATOR))
            ir_at(m, ir_parent(m, id))->scratch = true;
    }
}

/* Private variables that one function has to itself are locals by now, but for tables. */
static bool consider_globals(finder *f)
{
    ir_module *m = f->m;
    bool has_one_function = ir_next(m, ir_next(m, IR_FUNCTIONS)) == IR_FUNCTIONS;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        consider(f, global,
                 ir_op_of(m, global) == IR_OP_VARIABLE && ir_storage(m, global) == SpvStorageClassPrivate &&
                     (!has_one_function || ir_operand(m, global, 0)));
    return f->variables.count;
}

static bool consider_locals(finder *f, ir_id function)
{
    ir_module *m = f->m;
    uint32_t count = f->variables.count;
    for (ir_id id = ir_next(m, ir_first_region(m, function));
         ir_op_of(m, id) == IR_OP_PARAM || ir_op_of(m, id) == IR_OP_VARIABLE; id = ir_next(m, id))
        consider(f, id, ir_op_of(m, id) == IR_OP_VARIABLE);
    return f->variables.count > count;
}

/* A variable can be initialised with the address of another. */
static void note_initializers(finder *f, ir_id list)
{
    const ir_module *m = f->m;
    for (ir_id id = ir_next(m, list); id != list; id = ir_next(m, id)) {
        ir_id initializer = ir_op_of(m, id) == IR_OP_VARIABLE ? ir_operand(m, id, 0) : IR_NONE;
        if (ir_op_of(m, initializer) == IR_OP_VARIABLE && ir_at(m, initializer)->scratch)
            note_use(f, id, 0, ir_at(m, initializer)->scratch);
    }
}

/* ---- Constant tables */

/* IR_NONE if the constant is not known that far down. */
static ir_id part_at(ir_module *m, ir_id constant, const place *p, uint32_t depth)
{
    for (; constant && depth < p->count; depth++)
        constant = ir_is_known(m, constant) ? ir_constant_part(m, constant, p->indices[depth]) : IR_NONE;
    return constant;
}

static place target_of(const finder *f, uint32_t store)
{
    return place_of(f->m, ir_operand(f->m, f->uses.items[store].user, 0));
}

static ir_id value_of(const finder *f, uint32_t store)
{
    return ir_operand(f->m, f->uses.items[store].user, 1);
}

/* The one constant that agrees with `whole`, if given, and with these stores into a part `depth` levels down. */
static ir_id assemble(finder *f, ir_id type, ir_id whole, uint32_t stores, uint32_t depth)
{
    ir_module *m = f->m;
    uint64_t store_count = 0;
    FOR_EACH_USE(f, at, stores) {
        whole = !whole && target_of(f, at).count == depth ? value_of(f, at) : whole;
        store_count++;
    }
    if (whole) {
        FOR_EACH_USE(f, at, stores) {
            place target = target_of(f, at);
            if (part_at(m, whole, &target, depth) != value_of(f, at))
                return IR_NONE;
        }
        return whole;
    }
    uint32_t count = ir_part_count(m, type);
    if (!stores || count > MOST_GAPS_PER_STORE * store_count)
        return stores ? IR_NONE : ir_null(m, type);
    /* First the stores into each part, then its constant. */
    uint32_t *parts = ir_scratch_zeroed(m->context, count, sizeof *parts);
    FOR_EACH_USE(f, at, stores)
        add_use(f, &parts[target_of(f, at).indices[depth]], f->uses.items[at].user);
    for (uint32_t i = 0; i < count; i++) {
        ir_id part_type = ir_part_type(m, type, i);
        /* There is no null device address. */
        if (!parts[i] && m->addressing_model != SpvAddressingModelLogical && !ir_shape_of_type(m, part_type).kind)
            return IR_NONE;
        parts[i] = assemble(f, part_type, IR_NONE, parts[i], depth + 1);
        if (!parts[i])
            return IR_NONE;
    }
    return ir_composite(m, type, parts, count);
}

static ir_id only_constant(finder *f, const variable *v)
{
    ir_module *m = f->m;
    ir_id initializer = ir_operand(m, v->node, 0);
    if (initializer ? !ir_is_constant(m, initializer) : !v->stores)
        return IR_NONE;
    FOR_EACH_USE(f, at, v->stores)
        if (!ir_is_constant(m, value_of(f, at)) || ir_op_of(m, value_of(f, at)) == IR_OP_UNDEF)
            return IR_NONE;
    ir_id type = ir_pointee(m, v->node);
    return ir_can_compute_with(m, type) ? assemble(f, type, initializer, v->stores, 0) : IR_NONE;
}

static void list_in_interfaces(ir_module *m, ir_id table)
{
    if (m->version >= SPV_VERSION(1, 4))
        IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
            ir_append_operand(m, entry, table);
}

static ir_id create_table(ir_module *m, ir_id model, ir_id constant)
{
    ir_id type = ir_pointer_type(m, SpvStorageClassPrivate, ir_type_of(m, constant));
    ir_id table = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .flags = ir_at(m, model)->flags & IR_RELAXED,
                                         .type = type, IR_OPERANDS(constant)));
    ir_id name = ir_find_name(m, model, IR_WHOLE);
    if (name) {
        ir_words words = {0};
        ir_push_all(m->context, &words, ir_literals(m, name), ir_literal_count(m, name));
        ir_add_note(m, table, IR_RECIPE(.op = IR_OP_NAME, .literals = words.items, .literal_count = words.count));
    }
    ir_append(m, IR_GLOBALS, table);
    list_in_interfaces(m, table);
    return table;
}

/* Kernels have no private memory. From SPIR-V 1.4 entry points list it, which is only cheap and sure with just one. */
static bool can_share_tables(const ir_module *m)
{
    if (!ir_declares_capability(m, SpvCapabilityShader) || ir_is_physical_storage(m, SpvStorageClassFunction))
        return false;
    return m->version < SPV_VERSION(1, 4) || (ir_next(m, ir_next(m, IR_ENTRY_POINTS)) == IR_ENTRY_POINTS &&
                                              !ir_declares_capability(m, SpvCapabilityLinkage));
}

static void share_table(finder *f, const variable *v, ir_id constant)
{
    ir_module *m = f->m;
    uint64_t key = ir_pair(constant, ir_at(m, v->node)->flags & IR_RELAXED);
    ir_id table = ir_map_get(&f->tables, key);
    if (!table) {
        table = ir_is_global(m, v->node) ? v->node : create_table(m, v->node, constant);
        ir_map_set(m->context, &f->tables, key, table);
    }
    if (table == v->node)
        return;
    FOR_EACH_USE(f, at, v->derefs) {
        ir_id deref = f->uses.items[at].user;
        ir_id type = ir_pointer_type(m, SpvStorageClassPrivate, ir_pointee(m, deref));
        ir_at(m, deref)->type = type;
        if (ir_operand(m, deref, 0) == v->node)
            ir_set_operand(m, deref, 0, table);
    }
    f->changed = true;
}

static void remove_stores(finder *f, const variable *v)
{
    FOR_EACH_USE(f, at, v->stores)
        ir_remove(f->m, f->uses.items[at].user);
    f->changed |= v->stores != 0;
}

static void make_table(finder *f, const variable *v, ir_id constant)
{
    ir_module *m = f->m;
    bool is_indexed = false;
    FOR_EACH_USE(f, at, v->loads) {
        ir_id load = f->uses.items[at].user;
        place source = place_of(m, ir_operand(m, load, 0));
        ir_id part = source.base == v->node ? part_at(m, constant, &source, 0) : IR_NONE;
        if (part)
            ir_replace(m, load, part);
        is_indexed |= !part;
        f->changed |= part != IR_NONE;
    }
    remove_stores(f, v);
    ir_set_operand(m, v->node, 0, constant);
    if (is_indexed && can_share_tables(m))
        share_table(f, v, constant);
}

/* ---- Copies of unchanging memory */

static bool same_place(const place *a, const place *b)
{
    return a->base == b->base && a->count == b->count && !memcmp(a->indices, b->indices, a->count * sizeof *a->indices);
}

static bool drop_last_index(place *p, uint32_t index)
{
    return p->count && p->indices[--p->count] == index;
}

static bool find_source(finder *f, ir_id value, place *source, uint32_t depth);

static bool find_source_of_parts(finder *f, ir_id construct, place *source, uint32_t depth)
{
    const ir_module *m = f->m;
    uint32_t count = ir_operand_count(m, construct);
    if (!count || count != ir_part_count(m, ir_type_of(m, construct)))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        place part;
        if (!find_source(f, ir_operand(m, construct, i), &part, depth + 1) || !drop_last_index(&part, i) ||
            (i && !same_place(&part, source)))
            return false;
        *source = part;
    }
    return true;
}

/* The place that holds, at each path into the value, the same as the value does. */
static bool find_source(finder *f, ir_id value, place *source, uint32_t depth)
{
    const ir_module *m = f->m;
    if (!f->budget || depth > 2 * MAX_PATH || ir_has_flag(m, value, IR_DISTINCT | IR_NON_UNIFORM))
        return false;
    f->budget--;
    switch (ir_op_of(m, value)) {
    case IR_OP_LOAD:
        *source = place_of(m, ir_operand(m, value, 0));
        return ir_is_plain_access(m, value) && ir_has_flag(m, ir_pointer_root(m, source->base), IR_READ_ONLY);
    case IR_OP_COPY_LOGICAL:
        return find_source(f, ir_operand(m, value, 0), source, depth + 1);
    case IR_OP_CONSTRUCT:
        return find_source_of_parts(f, value, source, depth);
    case IR_OP_EXTRACT:
        if (!find_source(f, ir_operand(m, value, 0), source, depth + 1) ||
            source->count + ir_literal_count(m, value) > MAX_PATH)
            return false;
        for (uint32_t i = 0; i < ir_literal_count(m, value); i++)
            source->indices[source->count++] = ir_literal(m, value, i);
        return true;
    default:
        return false;
    }
}

static bool find_only_source(finder *f, const variable *v, place *source)
{
    if (!v->stores || ir_operand(f->m, v->node, 0))
        return false;
    FOR_EACH_USE(f, at, v->stores) {
        place target = target_of(f, at);
        place from;
        if (!find_source(f, value_of(f, at), &from, 0))
            return false;
        while (target.count)
            if (!drop_last_index(&from, target.indices[--target.count]))
                return false;
        if (at != v->stores && !same_place(&from, source))
            return false;
        *source = from;
    }
    return ir_is_global(f->m, source->base) || !v->is_read_elsewhere;
}

/* Push constants and descriptors may only be indexed by uniform values. */
static bool can_index_freely(const ir_module *m, const place *source)
{
    uint32_t storage = ir_storage(m, source->base);
    bool is_whole = !source->count && ir_is_global(m, source->base);
    for (ir_id pointer = source->base; ir_has_trait(m, pointer, IR_DEREF); pointer = ir_operand(m, pointer, 0))
        if (ir_has_flag(m, pointer, IR_NON_UNIFORM))
            return false;
    if (storage == SpvStorageClassUniform)
        return !is_whole || ir_op_of(m, ir_pointee(m, source->base)) == IR_OP_TYPE_STRUCT;
    return storage == SpvStorageClassInput || storage == SpvStorageClassUniformConstant;
}

/* The type that a pointer into the copy would have in the source, or IR_NONE if the two are built differently. */
static ir_id type_in_source(const ir_module *m, ir_id pointer, const place *source)
{
    if (!ir_has_trait(m, pointer, IR_DEREF)) {
        ir_id type = ir_pointee(m, source->base);
        for (uint32_t i = 0; i < source->count; i++)
            type = ir_part_type(m, type, source->indices[i]);
        return type;
    }
    ir_id holder = type_in_source(m, ir_operand(m, pointer, 0), source);
    ir_id own = ir_pointee(m, ir_operand(m, pointer, 0));
    bool is_member = ir_op_of(m, pointer) == IR_OP_MEMBER;
    if (is_member != (ir_op_of(m, holder) == IR_OP_TYPE_STRUCT) || ir_part_count(m, holder) < ir_part_count(m, own))
        return IR_NONE;
    return ir_part_type(m, holder, is_member ? ir_literal(m, pointer, 0) : 0);
}

static ir_id pointer_in_source(ir_builder *b, ir_id pointer, const place *source)
{
    ir_module *m = b->m;
    if (!ir_has_trait(m, pointer, IR_DEREF)) {
        pointer = source->base;
        for (uint32_t i = 0; i < source->count; i++)
            pointer = ir_build_part_pointer(b, pointer, source->indices[i]);
        return pointer;
    }
    ir_id holder = pointer_in_source(b, ir_operand(m, pointer, 0), source);
    if (ir_op_of(m, pointer) == IR_OP_MEMBER)
        return ir_build_part_pointer(b, holder, ir_literal(m, pointer, 0));
    ir_id type = ir_pointer_type(m, ir_storage(m, holder), ir_part_type(m, ir_pointee(m, holder), 0));
    return ir_build(b, IR_RECIPE(.op = IR_OP_ELEMENT, .type = type, IR_OPERANDS(holder, ir_operand(m, pointer, 1))));
}

static void read_from_source(finder *f, const variable *v, const place *source)
{
    ir_module *m = f->m;
    FOR_EACH_USE(f, at, v->loads) {
        ir_id load = f->uses.items[at].user;
        if (type_in_source(m, ir_operand(m, load, 0), source) != ir_type_of(m, load) || ir_literal_count(m, load))
            return;
    }
    FOR_EACH_USE(f, at, v->loads) {
        ir_id load = f->uses.items[at].user;
        ir_builder b = ir_builder_before(m, load);
        ir_id pointer = pointer_in_source(&b, ir_operand(m, load, 0), source);
        ir_set_operand(m, load, 0, pointer);
    }
    remove_stores(f, v);
}

/* ---- */

/* An index past the end of the source would give a wild address, where the copy's was only a wrong one. */
static bool may_hold_addresses(const ir_module *m, ir_id local)
{
    ir_op op = ir_op_of(m, ir_without_arrays(m, ir_pointee(m, local)));
    return m->addressing_model == SpvAddressingModelPhysicalStorageBuffer64 &&
           (op == IR_OP_TYPE_POINTER || op == IR_OP_TYPE_STRUCT);
}

static void forward(finder *f, const variable *v)
{
    if (v->is_unfit || !v->loads)
        return;
    place source = {0};
    ir_id constant = only_constant(f, v);
    if (constant)
        make_table(f, v, constant);
    /* A function that shares a private variable may belong to a stage without that source. */
    else if (!ir_is_global(f->m, v->node) && !may_hold_addresses(f->m, v->node) && find_only_source(f, v, &source) &&
             can_index_freely(f->m, &source))
        read_from_source(f, v, &source);
}

bool ir_forward_variables(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    finder f = {.m = m, .budget = 4 * m->node_count};
    IR_PUSH(m->context, &f.uses, (use){0});
    bool has_globals = consider_globals(&f);
    note_initializers(&f, IR_GLOBALS);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        if (consider_locals(&f, function) || has_globals)
            find_uses(&f, function);
    for (uint32_t i = 0; i < f.variables.count; i++)
        forward(&f, &f.variables.items[i]);
    return f.changed;
}
