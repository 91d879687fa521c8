/*
 * Gives each buffer, image and sampler its entries in the table of its kind, and reaches it by that index.
 *
 * Needs:  nothing. Buffers follow when lower-explicit-io runs, before or after.
 * Leaves: the variables as declarations with a placement, and derefs of them for dead-code.
 */
#include "analysis/pointers.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/memory/lowering.h"
#include "lower/passes.h"

#include <stdlib.h>

enum { MOST_ENTRIES = 1 << 30 };

typedef struct entry {
    ir_id variable;
    uint32_t space;
    uint64_t slot;
    uint64_t first, count;
    bool is_given, is_open;
} entry;

/* IR_SPACE_COUNT if it belongs in no table. */
static ir_space table_of(ir_module *m, ir_id variable)
{
    ir_id type = ir_without_arrays(m, ir_data_type(m, variable));
    bool is_loose = ir_storage(m, variable) == SpvStorageClassUniformConstant;
    if (is_loose && ir_is_texture_type(m, type)) {
        if (ir_op_of(m, type) == IR_OP_TYPE_SAMPLER)
            return IR_SPACE_SAMPLER;
        return ir_op_of(m, type) == IR_OP_TYPE_IMAGE && ir_literal(m, type, 4) == 2 ? IR_SPACE_IMAGE : IR_SPACE_TEXTURE;
    }
    ir_class class = ir_class_of_variable(m, variable);
    if (is_loose && (!type || ir_type_has_trait(m, type, IR_TYPE_OPAQUE)))
        return IR_SPACE_COUNT;
    return class == IR_CLASS_UNIFORM ? IR_SPACE_UNIFORM : class == IR_CLASS_STORAGE ? IR_SPACE_STORAGE : IR_SPACE_COUNT;
}

static entry describe(ir_module *m, ir_id variable, ir_space space, const ir_apply_pipeline_layout_arguments *a)
{
    entry e = {variable, space, .count = 1};
    uint32_t set = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0);
    uint32_t binding = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBinding, 0);
    if (space == IR_SPACE_UNIFORM && ir_storage(m, variable) == SpvStorageClassUniformConstant) {
        /* Each of OpenGL's loose uniforms is a buffer of its own, after all blocks. */
        e.slot =
            ir_pair(UINT32_MAX, ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationLocation, 1U << 30 | variable));
        return e;
    }
    e.slot = ir_pair(set, binding);
    for (ir_id type = ir_data_type(m, variable); ir_is_array_type(m, type); type = ir_operand(m, type, 0)) {
        e.is_open |= !ir_part_count(m, type);
        e.count = IR_MIN(e.count * (ir_part_count(m, type) ? ir_part_count(m, type) : IR_MAX(a->runtime_count, 1)),
                         MOST_ENTRIES);
    }
    for (uint32_t i = 0; i < a->bindings.count; i += 3) {
        if (a->bindings.items[i] == set && a->bindings.items[i + 1] == binding) {
            e.is_given = true;
            e.first = a->bindings.items[i + 2];
        }
    }
    return e;
}

/* By table; those with a given index first, in its order; then by set and binding, the longest first. */
static int compare_entries(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    const uint64_t x[] = {a->space, b->is_given, a->first, a->slot, b->count, a->variable};
    const uint64_t y[] = {b->space, a->is_given, b->first, b->slot, a->count, b->variable};
    uint32_t i = 0;
    while (i + 1 < IR_COUNT_OF(x) && x[i] == y[i])
        i++;
    return (x[i] > y[i]) - (x[i] < y[i]);
}

static void assign_indices(ir_module *m, entry *entries, uint32_t count)
{
    qsort(entries, count, sizeof *entries, compare_entries);
    uint64_t end = 0;
    for (uint32_t i = 0, start = 0; i < count; i++) {
        entry *e = &entries[i];
        end = e->space == entries[start].space ? end : 0;
        if (i && e->space == entries[start].space && e->slot == entries[start].slot) {
            e->first = entries[start].first;
            continue;
        }
        /* An array without a length ends where the next binding begins. */
        for (; e->is_given && e->first < end && start < i; start++) {
            entry *before = &entries[start];
            if (before->first + before->count > e->first && (!before->is_open || before->first == e->first))
                ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                        "apply-pipeline-layout: set %u, binding %u overlaps another binding in the %s table",
                        (uint32_t)(e->slot >> 32), (uint32_t)e->slot, ir_memory_word(IR_MEMORY_SPACE, e->space));
            before->count = IR_MIN(before->count, e->first - before->first);
        }
        start = i;
        e->first = e->is_given ? e->first : end;
        end = e->first + e->count;
        if (end > MOST_ENTRIES)
            ir_fail(m->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET,
                    "apply-pipeline-layout: a table has over %d entries", MOST_ENTRIES);
    }
}

static ir_id build_descriptor(ir_builder *b, ir_id pointer, ir_id type, uint32_t flags)
{
    ir_module *m = b->m;
    ir_id variable = ir_pointer_root(m, pointer);
    ir_id note = ir_op_of(m, variable) == IR_OP_VARIABLE ? ir_find_placement(m, variable) : IR_NONE;
    if (!note || ir_space_of(m, note) < IR_SPACE_TEXTURE)
        return IR_NONE;
    ir_id element = IR_NONE;
    ir_id inside = ir_constant_u32(m, 1);
    for (; pointer != variable; pointer = ir_operand(m, pointer, 0)) {
        if (ir_op_of(m, pointer) != IR_OP_ELEMENT)
            return IR_NONE;
        flags |= (ir_at(m, pointer)->flags | ir_at(m, ir_operand(m, pointer, 1))->flags) & IR_NON_UNIFORM;
        ir_id index = ir_build_resize(b, ir_operand(m, pointer, 1), 32, true);
        element = element ? IR_EMIT(b, IR_X(IADD, element, IR_X(IMUL, index, inside))) : index;
        ir_id array = ir_pointee(m, ir_operand(m, pointer, 0));
        if (ir_op_of(m, array) == IR_OP_TYPE_ARRAY)
            inside = ir_combine_sizes(m, IR_OP_IMUL, inside, ir_length_of(m, array));
    }
    ir_id index = ir_build_buffer_index(b, variable, element ? element : ir_constant_u32(m, 0), flags & IR_NON_UNIFORM);
    flags |= ir_quality_flags(ir_qualities_of(m, variable));
    return ir_build(b, IR_RECIPE(IR_OP_DESCRIPTOR, flags, type, IR_OPERANDS(index), IR_LITERALS(ir_space_of(m, note))));
}

static ir_id use_tables(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_module *m = b->m;
    uint32_t flags = ir_at(m, id)->flags & (IR_NON_UNIFORM | IR_RELAXED);
    if (ir_op_of(m, id) == IR_OP_BUFFER_INDEX) {
        ir_id note = ir_find_placement(m, ir_operand(m, id, 0));
        if (!note || !ir_literal(m, note, IR_PLACED_COUNT))
            return id;
        ir_id index = ir_build_buffer_index(b, ir_operand(m, id, 0), ir_operand(m, id, 1), flags);
        return ir_build_cast(b, ir_type_of(m, id), index);
    }
    for (uint32_t i = 0; !ir_has_trait(m, id, IR_PER_LANE | IR_DEREF) && i < ir_operand_count(m, id); i++) {
        ir_id pointer = ir_operand(m, id, i);
        if (!ir_is_pointer(m, pointer) || !ir_is_texture_type(m, ir_pointee(m, pointer)))
            continue;
        bool loads = ir_op_of(m, id) == IR_OP_LOAD;
        ir_id descriptor = build_descriptor(b, pointer, ir_type_of(m, loads ? id : pointer), loads ? flags : 0);
        if (descriptor && loads)
            return descriptor;
        if (descriptor)
            ir_set_operand(m, id, i, descriptor);
        b->changed |= descriptor != IR_NONE;
    }
    return id;
}

bool ir_apply_pipeline_layout(ir_module *m, const ir_apply_pipeline_layout_arguments *arguments)
{
    IR_ARRAY(entry) entries = {0};
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        ir_space space = ir_op_of(m, global) == IR_OP_VARIABLE ? table_of(m, global) : IR_SPACE_COUNT;
        if (space == IR_SPACE_COUNT)
            continue;
        entry e = describe(m, global, space, arguments);
        ir_id note = ir_find_placement(m, global);
        if (note) {
            e.is_given = true;
            e.first = ir_literal(m, note, IR_PLACED_FIRST);
            e.count = ir_literal(m, note, IR_PLACED_COUNT);
        }
        IR_PUSH(m->context, &entries, e);
    }
    if (!entries.count)
        return false;
    assign_indices(m, entries.items, entries.count);
    bool changed = false;
    for (const entry *e = entries.items; e && e < entries.items + entries.count; e++) {
        if (ir_find_placement(m, e->variable))
            continue;
        ir_add_note(m, e->variable,
                    IR_RECIPE(.op = IR_OP_PLACEMENT, IR_LITERALS(e->space, (uint32_t)e->first, (uint32_t)e->count)));
        changed = true;
    }
    return ir_rewrite_each(m, IR_OP_NONE, use_tables, NULL) || changed;
}
