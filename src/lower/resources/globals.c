#include "lower/resources/globals.h"

#include "analysis/pointers.h"
#include "ir/control.h"

#include <string.h>

enum { MOST_ELEMENTS = 1 << 24 };

/* ---- Declaring */

/* Other nodes may share the chain, so the notes before it are copied. */
void ir_drop_decoration(ir_module *m, ir_id id, uint32_t decoration)
{
    ir_id dropped = ir_find_decoration(m, id, IR_WHOLE, decoration);
    if (!dropped)
        return;
    ir_id last = IR_NONE;
    for (ir_id note = ir_at(m, id)->notes; note != dropped; note = ir_next(m, note)) {
        ir_id copy = ir_duplicate(m, note);
        *(last ? &ir_at(m, last)->next : &ir_at(m, id)->notes) = copy;
        last = copy;
    }
    *(last ? &ir_at(m, last)->next : &ir_at(m, id)->notes) = ir_next(m, dropped);
}

void ir_note_name(ir_module *m, ir_id id, uint32_t member, const char *name)
{
    ir_words text = ir_pack_text(m->context, name, strlen(name));
    ir_words words = {0};
    ir_push(m->context, &words, member);
    ir_push_all(m->context, &words, text.items, text.count);
    ir_add_note(m, id, IR_RECIPE(.op = IR_OP_NAME, .literals = words.items, .literal_count = words.count));
}

void ir_give_up_capability(ir_module *m, uint32_t capability, const char *extension)
{
    if (!ir_declares_capability(m, capability))
        return;
    ir_add_capability(m, SpvCapabilityShader);
    IR_FOR_EACH_SAFE(m, item, IR_HEADER) {
        ir_op op = ir_op_of(m, item);
        if (op == IR_OP_CAPABILITY ? ir_literal(m, item, 0) == capability
                                   : op == IR_OP_EXTENSION && extension && ir_text_is(m, item, extension))
            ir_remove(m, item);
    }
}

void ir_trade_capability(ir_module *m, uint32_t old, uint32_t capability)
{
    if (ir_declares_capability(m, old))
        ir_add_capability(m, capability);
    ir_give_up_capability(m, old, NULL);
}

static bool competes_for_bindings(const ir_module *m, ir_id global, uint32_t set)
{
    if (ir_op_of(m, global) != IR_OP_VARIABLE || !ir_find_decoration(m, global, IR_WHOLE, SpvDecorationBinding) ||
        ir_decoration_value(m, global, IR_WHOLE, SpvDecorationDescriptorSet, 0) != set)
        return false;
    /* OpenGL numbers textures, images and counters apart from buffers. */
    uint32_t storage = ir_storage(m, global);
    return storage != SpvStorageClassAtomicCounter &&
           (storage != SpvStorageClassUniformConstant || m->environment != SHALE_ENVIRONMENT_OPENGL);
}

uint32_t ir_claim_bindings(const ir_module *m, uint32_t set, uint32_t wanted, uint32_t count)
{
    uint64_t next = 0;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (!competes_for_bindings(m, global, set))
            continue;
        uint64_t first = ir_decoration_value(m, global, IR_WHOLE, SpvDecorationBinding, 0);
        uint32_t total = m->environment == SHALE_ENVIRONMENT_OPENGL ? ir_element_total(m, ir_pointee(m, global)) : 1;
        uint64_t end = first + IR_MAX(total, 1);
        if (wanted != IR_NEXT_BINDING && wanted < end && first < (uint64_t)wanted + count)
            ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "set %u, binding %u is in use already", set,
                    (uint32_t)IR_MAX(first, wanted));
        next = IR_MAX(next, end);
    }
    uint64_t first = wanted == IR_NEXT_BINDING ? next : wanted;
    if (first + count >= IR_NEXT_BINDING)
        ir_fail(m->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "set %u has too few bindings left", set);
    return (uint32_t)first;
}

ir_id ir_declare_resource(ir_module *m, uint32_t storage, ir_id type, uint32_t set, uint32_t binding)
{
    ir_id pointer = ir_pointer_type(m, storage, type);
    ir_id variable = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer, IR_OPERANDS(IR_NONE)));
    ir_decorate_with(m, variable, IR_WHOLE, SpvDecorationBinding, binding);
    ir_decorate_with(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, set);
    ir_classify_variable(m, variable);
    ir_append(m, IR_GLOBALS, variable);
    return variable;
}

static bool has_replaced_part(const ir_module *m, ir_id id)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (ir_op_of(m, ir_raw_operands(m, id)[i]) == IR_OP_REPLACED)
            return true;
    return ir_op_of(m, ir_type_of(m, id)) == IR_OP_REPLACED;
}

/* Gives whether it merged any node into another. Parts are older than their users, so one round nearly always does. */
static bool follow_replaced_types(ir_module *m)
{
    bool merged = false;
    for (ir_id id = IR_FIRST_FREE_ID; id < m->node_count; id++) {
        bool is_type = ir_has_trait(m, id, IR_IS_TYPE);
        bool is_stale =
            (is_type || ir_is_constant(m, id)) && ir_op_of(m, id) > IR_OP_REPLACED && has_replaced_part(m, id);
        ir_at(m, id)->type = ir_resolve(m, ir_type_of(m, id));
        if (is_type)
            ir_at(m, id)->last_pointer = IR_NONE;
        ir_id settled = is_stale ? ir_intern_node(m, id) : id;
        if (settled != id)
            ir_replace(m, id, settled);
        merged |= settled != id;
    }
    return merged;
}

bool ir_replace_types(ir_module *m, ir_op op, ir_id (*map)(ir_module *m, ir_id type, const void *user),
                      const void *user)
{
    bool changed = false;
    for (ir_id id = IR_FIRST_FREE_ID, end = m->node_count; id < end; id++) {
        ir_id other = ir_op_of(m, id) == op ? map(m, id, user) : id;
        if (other != id)
            ir_replace(m, id, other);
        changed |= other != id;
    }
    for (bool is_unsettled = changed; is_unsettled;)
        is_unsettled = follow_replaced_types(m);
    return changed;
}

/* ---- Tracing */

uint32_t ir_traced_place(const ir_module *m, ir_id pointer)
{
    return ir_at(m, ir_pointer_root(m, pointer))->scratch;
}

static void trace_operands(ir_traced *t, ir_id id, bool (*accepts)(const ir_module *, ir_id, uint32_t))
{
    ir_module *m = t->m;
    ir_op op = ir_op_of(m, id);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id pointer = ir_operand(m, id, i);
        if (!ir_at(m, pointer)->scratch)
            continue;
        if (accepts && (op == IR_OP_MEMBER || op == IR_OP_ELEMENT)) {
            ir_at(m, id)->scratch = 1;
            ir_push(m->context, &t->derefs, id);
        } else if (accepts && op != IR_OP_OFFSET && accepts(m, id, i)) {
            ir_push(m->context, &t->users, id);
        } else {
            ir_at(m, ir_pointer_root(m, pointer))->scratch = 0;
        }
    }
}

ir_traced ir_trace_variables(ir_module *m, bool (*chooses)(const ir_module *m, ir_id variable, const void *user),
                             bool (*accepts)(const ir_module *m, ir_id instruction, uint32_t operand), const void *user)
{
    ir_traced t = {.m = m, .first_new = m->node_count};
    ir_words chosen = {0};
    if (ir_is_kernel_module(m))
        return t;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_op_of(m, global) == IR_OP_VARIABLE && ir_pointee(m, global) && chooses(m, global, user) &&
            !ir_find_decoration(m, global, IR_WHOLE, SpvDecorationLinkageAttributes))
            ir_push(m->context, &chosen, global);
    if (!chosen.count)
        return t;
    ir_clear_scratch(m);
    for (uint32_t i = 0; i < chosen.count; i++)
        ir_at(m, chosen.items[i])->scratch = 1;
    for (ir_id id = IR_FIRST_FREE_ID; id < m->node_count; id++) {
        ir_op op = ir_op_of(m, id);
        bool may_hold_pointers = op == IR_OP_VARIABLE || op == IR_OP_DECORATION || ir_is_constant(m, id);
        if (may_hold_pointers && op > IR_OP_REPLACED)
            trace_operands(&t, id, NULL);
    }
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            trace_operands(&t, id, accepts);
    for (uint32_t i = 0; i < chosen.count; i++) {
        if (ir_at(m, chosen.items[i])->scratch) {
            ir_push(m->context, &t.variables, chosen.items[i]);
            ir_at(m, chosen.items[i])->scratch = t.variables.count;
        }
    }
    return t;
}

static void update_interface(const ir_traced *t, ir_id entry, const ir_words *declared)
{
    ir_module *m = t->m;
    uint32_t kept = 2;
    for (uint32_t i = 2; i < ir_operand_count(m, entry); i++)
        if (!ir_at(m, ir_operand(m, entry, i))->scratch)
            ir_set_operand(m, entry, kept++, ir_operand(m, entry, i));
    ir_truncate_operands(m, entry, kept);
    for (uint32_t i = 0; m->version >= SPV_VERSION(1, 4) && i < declared->count; i++)
        ir_append_operand(m, entry, declared->items[i]);
}

void ir_retire_traced(const ir_traced *traced)
{
    ir_module *m = traced->m;
    ir_words declared = {0};
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (global >= traced->first_new)
            ir_push(m->context, &declared, global);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        update_interface(traced, entry, &declared);
    for (ir_id id = IR_FIRST_FREE_ID; m->has_made[IR_OP_DEBUG] && id < m->node_count; id++)
        for (uint32_t i = 0; ir_op_of(m, id) == IR_OP_DEBUG && i < ir_operand_count(m, id); i++)
            if (ir_at(m, ir_operand(m, id, i))->scratch)
                ir_set_operand(m, id, i, IR_NONE);
    for (uint32_t i = traced->derefs.count; i--;) {
        ir_id deref = traced->derefs.items[i];
        if (ir_has_trait(m, deref, IR_DEREF) && ir_traced_place(m, deref))
            ir_remove(m, deref);
    }
    for (uint32_t i = 0; i < traced->variables.count; i++)
        if (ir_at(m, traced->variables.items[i])->scratch)
            ir_remove(m, traced->variables.items[i]);
}

bool ir_is_loaded(const ir_module *m, ir_id instruction, uint32_t operand)
{
    return ir_op_of(m, instruction) == IR_OP_LOAD && operand == 0;
}

uint32_t ir_element_total(const ir_module *m, ir_id type)
{
    uint64_t total = 1;
    for (; type != ir_without_arrays(m, type) && total <= MOST_ELEMENTS; type = ir_operand(m, type, 0))
        total *= ir_part_count(m, type);
    return total <= MOST_ELEMENTS ? (uint32_t)total : 0;
}

ir_id ir_build_flat_index(ir_builder *b, ir_id pointer)
{
    ir_module *m = b->m;
    if (!ir_has_trait(m, pointer, IR_DEREF))
        return ir_constant_u32(m, 0);
    ir_id whole = ir_operand(m, pointer, 0);
    ir_id outer = ir_build_flat_index(b, whole);
    if (ir_op_of(m, pointer) == IR_OP_MEMBER)
        return outer;
    ir_id u32 = ir_int_type(m, 32, false);
    ir_id index = IR_EMIT(b, IR_X(SCONVERT, u32, ir_operand(m, pointer, 1)));
    if (outer == ir_constant_u32(m, 0))
        return index;

    ir_id length = ir_constant_u32(m, ir_part_count(m, ir_pointee(m, whole)));
    return IR_EMIT(b, IR_X(IADD, IR_X(IMUL, outer, length), index));
}

ir_id ir_build_element_like(ir_builder *b, ir_id model, ir_id array, ir_id index)
{
    ir_module *m = b->m;
    uint32_t flags = 0;
    for (; ir_has_trait(m, model, IR_DEREF); model = ir_operand(m, model, 0))
        flags |= ir_at(m, model)->flags & IR_NON_UNIFORM;
    if (!ir_is_global(m, index))
        ir_at(m, index)->flags |= flags;
    ir_id type = ir_pointer_type(m, ir_storage(m, array), ir_part_type(m, ir_pointee(m, array), 0));
    return ir_build(b, IR_RECIPE(.op = IR_OP_ELEMENT, .flags = flags, .type = type, IR_OPERANDS(array, index)));
}
