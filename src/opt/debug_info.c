#include "opt/debug_info.h"

#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"

#include <string.h>

/* Copying a function copies its chains of calls, so their length is bounded; the calls in the middle are left out. */
enum { LONGEST_COPIED_CHAIN = 64, FLAG_IS_LOCAL = 4 };

static ir_id number_operand(ir_module *m, ir_id info, uint32_t value)
{
    return ir_is_opencl_debug_info(m, info) ? ir_literal_node(m, value) : ir_constant_u32(m, value);
}

/* ---- Inlining */

static ir_id create_inlined_at(ir_module *m, ir_id line, ir_id scope, ir_id outer)
{
    const ir_id operands[] = {line, scope, outer};
    return ir_create(m, IR_RECIPE(.op = IR_OP_DEBUG, .flags = IR_DISTINCT, .operands = operands,
                                  .operand_count = outer ? 3 : 2, IR_LITERALS(IR_DEBUG_INLINED_AT)));
}

static ir_id extend_chain(ir_debug_inliner *d, ir_id chain, uint32_t length)
{
    ir_module *m = d->m;
    if (!ir_is_debug_record(m, chain, IR_DEBUG_INLINED_AT) || ir_operand_count(m, chain) < 2 ||
        length == LONGEST_COPIED_CHAIN)
        return d->site;
    ir_id extended = ir_map_get(&d->moved, ir_pair(d->site, chain));
    if (!extended) {
        ir_id outer = extend_chain(d, ir_operand_count(m, chain) > 2 ? ir_operand(m, chain, 2) : IR_NONE, length + 1);
        extended = create_inlined_at(m, ir_operand(m, chain, 0), ir_operand(m, chain, 1), outer);
        ir_map_set(m->context, &d->moved, ir_pair(d->site, chain), extended);
    }
    return extended;
}

static ir_id move_location(ir_debug_inliner *d, ir_id location)
{
    ir_position position = ir_position_of(d->m, location);
    if (!position.scope || !d->site)
        return location;
    position.inlined_at = extend_chain(d, position.inlined_at, 0);
    return ir_location(d->m, &position);
}

static void move_note(ir_debug_inliner *d, ir_id note)
{
    ir_id location = move_location(d, ir_operand(d->m, note, IR_NOTE_LOCATION));
    ir_set_operand(d->m, note, IR_NOTE_LOCATION, location);
}

static void pass_argument(ir_debug_inliner *d, ir_id param, ir_id argument, ir_id call)
{
    ir_module *m = d->m;
    IR_FOR_EACH_NOTE(m, note, param) {
        if (!ir_is_debug_note(m, note))
            continue;
        ir_id copy = ir_duplicate(m, note);
        move_note(d, copy);
        ir_id constant = ir_operand(m, note, IR_NOTE_CONSTANT);
        if (ir_op_of(m, note) == IR_OP_DEBUG_DECLARE && ir_is_pointer(m, argument)) {
            ir_debug_declare(m, copy, argument);
        } else {
            ir_at(m, copy)->op = IR_OP_DEBUG_VALUE;
            ir_debug_assign(m, copy, ir_tells_of_owner(m, note) ? argument : constant, ir_previous(m, call));
        }
    }
}

void ir_debug_begin_call(ir_debug_inliner *d, ir_id call, ir_id caller)
{
    ir_module *m = d->m;
    ir_position at = ir_position_of(m, ir_at(m, call)->location);
    ir_id scope = at.scope ? at.scope : ir_debug_function(m, caller);
    d->site = scope ? create_inlined_at(m, number_operand(m, d->info, at.line), scope, at.inlined_at) : IR_NONE;
    ir_id param = ir_first_region(m, ir_operand(m, call, 0));
    for (uint32_t i = 1; i < ir_operand_count(m, call); i++) {
        param = ir_next(m, param);
        pass_argument(d, param, ir_operand(m, call, i), call);
    }
}

void ir_debug_end_call(ir_debug_inliner *d, ir_id block)
{
    ir_module *m = d->m;
    ir_id original = IR_NONE;
    ir_id moved = IR_NONE;
    IR_WALK(m, item, block) {
        if (ir_op_of(m, item) == IR_OP_REGION)
            continue;
        if (ir_at(m, item)->location != original) {
            original = ir_at(m, item)->location;
            moved = move_location(d, original);
        }
        ir_at(m, item)->location = moved;
        if (ir_can_have_notes(m, item))
            IR_FOR_EACH_NOTE(m, note, item)
                if (ir_is_debug_note(m, note))
                    move_note(d, note);
    }
}

/* ---- Variables */

void ir_debug_narrow(ir_module *m, ir_id part, const uint32_t *indices, uint32_t count)
{
    ir_id declares[IR_MAX_DEBUG_NOTES];
    uint32_t found = 0;
    for (ir_id *link = &ir_at(m, part)->notes; *link;) {
        ir_id note = *link;
        if (!ir_is_debug_note(m, note)) {
            link = &ir_at(m, note)->next;
            continue;
        }
        *link = ir_next(m, note);
        if (ir_op_of(m, note) == IR_OP_DEBUG_DECLARE && found < IR_MAX_DEBUG_NOTES &&
            ir_literal_count(m, note) - 1 + count <= IR_MAX_DEBUG_INDICES)
            declares[found++] = note;
    }
    while (found--) {
        uint32_t known = ir_literal_count(m, declares[found]);
        ir_id note = ir_allocate(m, IR_OP_DEBUG_DECLARE, IR_NONE, IR_NOTE_OPERANDS, known + count);
        memcpy(ir_raw_operands(m, note), ir_raw_operands(m, declares[found]),
               (IR_NOTE_OPERANDS + known) * sizeof(ir_id));
        memcpy(ir_literals(m, note) + known, indices, count * sizeof *indices);
        ir_debug_declare(m, note, part);
    }
}

/* The line is that of the store, but the scope is the declaration's: a caller stores to a callee's parameter. */
static ir_id location_of_store(ir_module *m, ir_id declared, ir_id stored)
{
    ir_position declaration = ir_position_of(m, declared);
    ir_position store = ir_position_of(m, stored);
    return store.scope && store.inlined_at == declaration.inlined_at ? stored : declared;
}

void ir_debug_store(ir_module *m, ir_id variable, ir_id value, ir_id at, bool is_only_store)
{
    /* New notes may go to the variable itself, and displace those that follow this one, but never a declaration. */
    IR_FOR_EACH_NOTE(m, declare, variable) {
        if (ir_op_of(m, declare) != IR_OP_DEBUG_DECLARE)
            continue;
        ir_id note = ir_duplicate(m, declare);
        ir_at(m, note)->op = IR_OP_DEBUG_VALUE;
        ir_literals(m, note)[0] = is_only_store ? IR_ASSIGNED_ONCE : 0;
        ir_id location = location_of_store(m, ir_operand(m, note, IR_NOTE_LOCATION), ir_at(m, at)->location);
        ir_set_operand(m, note, IR_NOTE_LOCATION, location);
        ir_debug_assign(m, note, value, at);
    }
}

static void declare_as_local(ir_module *m, ir_id info, ir_id global, ir_id local, ir_id scope)
{
    enum { SHARED_OPERANDS = 5 }; /* Name, type, source, line and column. */
    ir_id operands[] = {[SHARED_OPERANDS] = scope, number_operand(m, info, FLAG_IS_LOCAL)};
    memcpy(operands, ir_raw_operands(m, global), SHARED_OPERANDS * sizeof *operands);
    ir_id variable =
        ir_intern(m, IR_RECIPE(.op = IR_OP_DEBUG, .operands = operands, .operand_count = IR_COUNT_OF(operands),
                               IR_LITERALS(IR_DEBUG_LOCAL_VARIABLE)));
    ir_id expression = ir_intern(m, IR_RECIPE(.op = IR_OP_DEBUG, IR_LITERALS(IR_DEBUG_EXPRESSION)));
    ir_id location = ir_location(m, &(ir_position){.scope = scope});
    ir_id note = ir_create(
        m, IR_RECIPE(.op = IR_OP_DEBUG_DECLARE, IR_OPERANDS(variable, expression, location, IR_NONE), IR_LITERALS(0)));
    ir_debug_declare(m, note, local);
}

void ir_debug_localize(ir_module *m, const ir_map *locals)
{
    ir_id info = ir_find_debug_info(m);
    for (uint32_t i = 1; i < ir_operand_count(m, info); i++) {
        ir_id record = ir_operand(m, info, i);
        if (!ir_is_debug_record(m, record, IR_DEBUG_GLOBAL_VARIABLE) ||
            ir_operand_count(m, record) <= IR_DEBUG_GLOBAL_AT)
            continue;
        IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
            ir_id function = ir_operand(m, entry, 0);
            ir_id local = ir_map_get(locals, ir_pair(function, ir_operand(m, record, IR_DEBUG_GLOBAL_AT)));
            if (local && ir_debug_function(m, function))
                declare_as_local(m, info, record, local, ir_debug_function(m, function));
        }
    }
}

/* ---- Dead globals */

static bool can_stay(const ir_module *m, ir_id operand, const bool *is_live)
{
    ir_id type = ir_type_of(m, operand);
    if (!type)
        return operand == IR_VOID || is_live[operand] ||
               (ir_op_of(m, operand) != IR_OP_REMOVED && !ir_has_trait(m, operand, IR_IS_TYPE));
    return is_live[operand] || ir_is_plain_constant(m, operand) || (ir_is_known(m, operand) && is_live[type]);
}

void ir_debug_forget(ir_module *m, const bool *is_live)
{
    if (!ir_find_debug_info(m))
        return;
    for (ir_id record = IR_FIRST_FREE_ID, end = m->node_count; record < end; record++) {
        if (ir_op_of(m, record) != IR_OP_DEBUG)
            continue;
        for (uint32_t i = 0; i < ir_operand_count(m, record); i++) {
            ir_id operand = ir_operand(m, record, i);
            if (can_stay(m, operand, is_live))
                continue;
            bool fits = ir_op_of(m, operand) == IR_OP_CONSTANT && ir_shape_of(m, operand).kind == IR_KIND_INT &&
                        ir_constant_bits(m, operand) <= UINT32_MAX;
            ir_id narrowed = fits ? ir_constant_u32(m, ir_literal(m, operand, 0)) : IR_NONE;
            ir_set_operand(m, record, i, narrowed);
        }
    }
}
