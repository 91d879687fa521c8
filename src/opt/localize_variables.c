/*
 * Gives each entry point its own local in place of a private variable that only entry points use.
 *
 * Needs:  inlining, to find much.
 * Leaves: the private variables, unused.
 */
#include "base/map.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/types.h"
#include "opt/debug_info.h"
#include "opt/passes.h"

typedef struct use {
    ir_id user;
    ir_id variable;
    ir_id function;
} use;

/* In a private variable's `scratch`; a deref's is its variable. A function's is ENTRY if nothing else can call it. */
enum { MUST_STAY = 1, IS_STORED = 2, ENTRY = 1 };

typedef struct localizer {
    ir_module *m;
    IR_ARRAY(use) uses;
} localizer;

static bool is_private_pointer(const ir_module *m, ir_id value)
{
    return ir_is_pointer(m, value) && ir_storage(m, value) == SpvStorageClassPrivate;
}

static void find_uses(localizer *l, ir_id function)
{
    ir_module *m = l->m;
    IR_WALK(m, id, function) {
        ir_at(m, id)->scratch = IR_NONE;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id operand = ir_operand(m, id, i);
            if (ir_op_of(m, operand) == IR_OP_FUNCTION)
                ir_at(m, operand)->scratch = 0;
            if (!is_private_pointer(m, operand))
                continue;
            ir_id variable = ir_is_global(m, operand) ? operand : ir_at(m, operand)->scratch;
            if (ir_op_of(m, variable) != IR_OP_VARIABLE)
                continue;
            ir_op op = ir_op_of(m, id);
            bool derives = op == IR_OP_MEMBER || op == IR_OP_ELEMENT;
            if (i || (!derives && op != IR_OP_LOAD && op != IR_OP_STORE))
                ir_at(m, variable)->scratch = MUST_STAY;
            else if (derives)
                ir_at(m, id)->scratch = variable;
            else if (op == IR_OP_STORE && !ir_at(m, variable)->scratch)
                ir_at(m, variable)->scratch = IS_STORED;
            IR_PUSH(m->context, &l->uses, (use){id, variable, function});
        }
    }
}

static void make_local(ir_module *m, ir_id pointer)
{
    ir_id type = ir_pointer_type(m, SpvStorageClassFunction, ir_pointee(m, pointer));
    ir_at(m, pointer)->type = type;
}

static bool rewrite_uses(localizer *l)
{
    ir_module *m = l->m;
    ir_map locals = {0};
    for (const use *u = l->uses.items; u && u < l->uses.items + l->uses.count; u++) {
        if (ir_at(m, u->variable)->scratch == MUST_STAY)
            continue;
        if (ir_has_trait(m, u->user, IR_DEREF))
            make_local(m, u->user);
        if (ir_operand(m, u->user, 0) != u->variable)
            continue;
        ir_id local = ir_map_get(&locals, ir_pair(u->function, u->variable));
        if (!local) {
            local = ir_duplicate(m, u->variable);
            make_local(m, local);
            ir_add_local(m, u->function, local);
            ir_map_set(m->context, &locals, ir_pair(u->function, u->variable), local);
        }
        ir_set_operand(m, u->user, 0, local);
    }
    ir_debug_localize(m, &locals);
    return locals.count;
}

bool ir_localize_variables(ir_module *m, const ir_pass_options *options)
{
    bool has_candidates = false;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        bool is_candidate = is_private_pointer(m, global) && ir_pointee(m, global) &&
                            !ir_find_decoration(m, global, IR_WHOLE, SpvDecorationLinkageAttributes);
        ir_at(m, global)->scratch = is_candidate ? 0 : MUST_STAY;
        has_candidates |= is_candidate;
    }
    if (!has_candidates)
        return false;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_op_of(m, global) == IR_OP_VARIABLE && ir_op_of(m, ir_operand(m, global, 0)) == IR_OP_VARIABLE)
            ir_at(m, ir_operand(m, global, 0))->scratch = MUST_STAY;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        ir_at(m, function)->scratch = 0;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        ir_at(m, ir_operand(m, entry, 0))->scratch = ir_is_exported(m, ir_operand(m, entry, 0)) ? 0 : ENTRY;

    localizer l = {.m = m};
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        find_uses(&l, function);
    /* A library has no start at which a back end could fill a table, so there each function gets its own. */
    bool copies_tables = options->for_target && ir_next(m, IR_ENTRY_POINTS) == IR_ENTRY_POINTS;
    for (const use *u = l.uses.items; u && u < l.uses.items + l.uses.count; u++)
        if (ir_at(m, u->function)->scratch != ENTRY && (!copies_tables || ir_at(m, u->variable)->scratch))
            ir_at(m, u->variable)->scratch = MUST_STAY;
    return l.uses.count && rewrite_uses(&l);
}
