/*
 * Gives opaque uniforms flat indices.
 *
 * Needs:  inlining, if an array or a struct of them is passed to a function.
 * Leaves: each sampler and image in a variable of its own, or in an array of one dimension.
 */
#include "analysis/pointers.h"
#include "base/map.h"
#include "lower/passes.h"
#include "lower/resources/globals.h"

#include <stdio.h>

enum { MOST_PARTS = 1 << 12, MOST_UNITS = 1 << 24, LONGEST_NAME = 256 };

/* A variable is a tree of parts, in which arrays do not show. A part is numbered from 1. */
typedef struct flattening {
    ir_module *m;
    ir_map children; /* By part and member. */
    ir_words leaves; /* By part: its new variable. */
    uint32_t part_count;
    ir_id variable;
    uint32_t binding;
    bool has_data;
} flattening;

static bool is_handle(const ir_module *m, ir_id type)
{
    return ir_type_has_trait(m, type, IR_TYPE_OPAQUE) && ir_op_of(m, type) != IR_OP_TYPE_STRUCT &&
           type == ir_without_arrays(m, type);
}

/* The handles in a type. More than MOST_UNITS if they cannot be counted, or `budget` runs out. */
static uint64_t count_units(const ir_module *m, ir_id type, uint32_t *budget)
{
    if (!ir_type_has_trait(m, type, IR_TYPE_OPAQUE))
        return 0;
    uint64_t total = ir_element_total(m, type);
    if (!total || !*budget)
        return MOST_UNITS + 1;
    --*budget;
    type = ir_without_arrays(m, type);
    uint64_t each = is_handle(m, type);
    for (uint32_t i = 0; !is_handle(m, type) && i < ir_operand_count(m, type); i++)
        each += count_units(m, ir_operand(m, type, i), budget);
    return IR_MIN(IR_MIN(each, MOST_UNITS + 1) * total, MOST_UNITS + 1);
}

static uint64_t units_of(const ir_module *m, ir_id variable)
{
    return count_units(m, ir_pointee(m, variable), &(uint32_t){MOST_PARTS});
}

static bool is_nested(const ir_module *m, ir_id variable, const void *user)
{
    (void)user;
    ir_id type = ir_pointee(m, variable);
    bool is_flat =
        is_handle(m, type) || (ir_op_of(m, type) != IR_OP_TYPE_STRUCT && is_handle(m, ir_part_type(m, type, 0)));
    if (ir_storage(m, variable) != SpvStorageClassUniformConstant || is_flat || ir_operand(m, variable, 0))
        return false;
    uint64_t units = units_of(m, variable);
    return units && units <= MOST_UNITS;
}

static bool is_past_nesting(const ir_module *m, ir_id id, uint32_t operand)
{
    ir_id type = ir_pointee(m, ir_operand(m, id, operand));
    return is_handle(m, type) || !ir_type_has_trait(m, type, IR_TYPE_OPAQUE);
}

/* Those of a member or a variable, but for its place. */
static void copy_decorations(ir_module *m, ir_id from, uint32_t member, ir_id to)
{
    IR_FOR_EACH_NOTE(m, note, from) {
        if (ir_op_of(m, note) != IR_OP_DECORATION || ir_literal(m, note, 0) != member || ir_operand_count(m, note))
            continue;
        uint32_t decoration = ir_literal(m, note, 1);
        bool is_place = decoration == SpvDecorationLocation || decoration == SpvDecorationOffset;
        if (is_place || ir_find_decoration(m, to, IR_WHOLE, decoration))
            continue;
        ir_id copy = ir_duplicate(m, note);
        ir_literals(m, copy)[0] = IR_WHOLE;
        ir_at(m, copy)->next = ir_at(m, to)->notes;
        ir_at(m, to)->notes = copy;
    }
}

/* `count` is 0 outside all arrays. */
static ir_id declare_leaf(flattening *f, ir_id type, uint32_t count, const char *name)
{
    ir_module *m = f->m;
    if (count) {
        ir_id length = ir_constant_u32(m, count);
        type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(type, length), IR_LITERALS(0)));
    }
    uint32_t set = ir_decoration_value(m, f->variable, IR_WHOLE, SpvDecorationDescriptorSet, 0);
    ir_id leaf = ir_declare_resource(m, SpvStorageClassUniformConstant, type, set, f->binding);
    f->binding += IR_MAX(count, 1);
    copy_decorations(m, f->variable, IR_WHOLE, leaf);
    ir_at(m, leaf)->flags = ir_at(m, f->variable)->flags & ~(uint32_t)IR_ROOMY;
    if (*name)
        ir_note_name(m, leaf, IR_WHOLE, name);
    return leaf;
}

static const char *member_name(const ir_module *m, const char *outer, ir_id type, uint32_t member)
{
    char *name = ir_scratch(m->context, LONGEST_NAME, 1);
    const char *own = ir_text(m, m->context, ir_find_name(m, type, member));
    int length =
        *own ? snprintf(name, LONGEST_NAME, "%s.%s", outer, own) : snprintf(name, LONGEST_NAME, "%s.%u", outer, member);
    return *outer && length < LONGEST_NAME ? name : "";
}

/* Gives the part's new variable, if it is a leaf. */
static ir_id declare_part(flattening *f, uint32_t part, ir_id type, uint32_t count, const char *name)
{
    ir_module *m = f->m;
    if (!ir_type_has_trait(m, type, IR_TYPE_OPAQUE)) {
        f->has_data = true;
        return IR_NONE;
    }
    if (type != ir_without_arrays(m, type))
        count = IR_MAX(count, 1) * ir_element_total(m, type);
    type = ir_without_arrays(m, type);
    if (is_handle(m, type)) {
        ir_table_set(m->context, &f->leaves, part, declare_leaf(f, type, count, name));
        return f->leaves.items[part];
    }
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
        uint32_t child = ++f->part_count;
        ir_map_set(m->context, &f->children, ir_pair(part, i), child);
        ir_id leaf = declare_part(f, child, ir_operand(m, type, i), count, member_name(m, name, type, i));
        if (leaf)
            copy_decorations(m, type, i, leaf);
    }
    return IR_NONE;
}

static uint32_t part_of(const flattening *f, ir_id pointer)
{
    const ir_module *m = f->m;
    if (!ir_has_trait(m, pointer, IR_DEREF))
        return ir_at(m, pointer)->scratch;
    uint32_t part = part_of(f, ir_operand(m, pointer, 0));
    return part && ir_op_of(m, pointer) == IR_OP_MEMBER
               ? ir_map_get(&f->children, ir_pair(part, ir_literal(m, pointer, 0)))
               : part;
}

/* The first unit above those of all opaque uniforms that have a binding. */
static uint64_t first_free_unit(const ir_module *m)
{
    uint64_t next = 0;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (!ir_find_decoration(m, global, IR_WHOLE, SpvDecorationBinding) || ir_op_of(m, global) != IR_OP_VARIABLE)
            continue;
        uint64_t units = units_of(m, global);
        uint64_t end =
            ir_decoration_value(m, global, IR_WHOLE, SpvDecorationBinding, 0) + (units > MOST_UNITS ? 1 : units);
        next = units ? IR_MAX(next, end) : next;
    }
    return next;
}

/* Gives the variables that also hold numbers. One without a binding whose handles are unused is left as it is. */
static ir_words declare_leaves(flattening *f, const ir_traced *t)
{
    ir_module *m = f->m;
    bool *is_used = ir_scratch_zeroed(m->context, t->variables.count + 1, sizeof *is_used);
    for (uint32_t i = 0; i < t->derefs.count; i++)
        is_used[ir_traced_place(m, t->derefs.items[i])] |= is_handle(m, ir_pointee(m, t->derefs.items[i]));
    ir_words mixed = {0};
    uint64_t next = first_free_unit(m);
    for (uint32_t i = 0; i < t->variables.count; i++) {
        f->variable = t->variables.items[i];
        f->has_data = false;
        bool is_bound = ir_find_decoration(m, f->variable, IR_WHOLE, SpvDecorationBinding);
        if (!is_bound && !is_used[i + 1]) {
            ir_at(m, f->variable)->scratch = 0;
            continue;
        }
        uint64_t first = is_bound ? ir_decoration_value(m, f->variable, IR_WHOLE, SpvDecorationBinding, 0) : next;
        uint64_t end = first + units_of(m, f->variable);
        if (end >= IR_NEXT_BINDING)
            ir_fail(m->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "too few bindings are left for the samplers");
        next = IR_MAX(next, end);
        f->binding = (uint32_t)first;
        const char *name = ir_text(m, m->context, ir_find_name(m, f->variable, IR_WHOLE));
        declare_part(f, i + 1, ir_pointee(m, f->variable), 0, name);
        if (f->has_data)
            ir_push(m->context, &mixed, f->variable);
    }
    return mixed;
}

bool ir_lower_samplers(ir_module *m, const ir_lower_samplers_arguments *arguments)
{
    (void)arguments;
    ir_traced t = ir_trace_variables(m, is_nested, is_past_nesting, NULL);
    if (!t.variables.count)
        return false;
    flattening f = {.m = m, .part_count = t.variables.count};
    ir_words mixed = declare_leaves(&f, &t);
    for (uint32_t i = 0; i < t.derefs.count; i++) {
        ir_id deref = t.derefs.items[i];
        ir_id leaf = is_handle(m, ir_pointee(m, deref)) ? ir_table_get(&f.leaves, part_of(&f, deref)) : IR_NONE;
        if (!leaf)
            continue;
        ir_builder b = ir_builder_before(m, deref);
        bool is_array = !is_handle(m, ir_pointee(m, leaf));
        ir_replace(m, deref, is_array ? ir_build_element_like(&b, deref, leaf, ir_build_flat_index(&b, deref)) : leaf);
    }
    /* They stay for the sake of their numbers. */
    for (uint32_t i = 0; i < mixed.count; i++) {
        ir_drop_decoration(m, mixed.items[i], SpvDecorationBinding);
        ir_at(m, mixed.items[i])->scratch = 0;
    }
    ir_retire_traced(&t);
    return f.leaves.count;
}
