/*
 * Gives each generic input and output that has no location the lowest that is free, in the order of the interface.
 * With `renumber`, the locations that are there first close up, keeping their order and what they share.
 *
 * Needs:  variables, not lowered code.
 */
#include "ir/notes.h"
#include "lower/io/variables.h"
#include "lower/passes.h"

/* The inputs or the outputs of one entry point. Patch and per-vertex variables count together, as OpenGL needs. */
typedef struct side {
    ir_module *m;
    ir_words variables;
    uint32_t stage;
    bool has_wide_locations;
    ir_words is_taken; /* By location. */
} side;

static ir_id block_of(const ir_module *m, ir_id variable)
{
    return ir_without_arrays(m, ir_pointee(m, variable));
}

static bool has_decoration(const ir_module *m, ir_id variable, uint32_t decoration)
{
    return ir_find_decoration(m, variable, IR_WHOLE, decoration) ||
           ir_find_decoration(m, block_of(m, variable), IR_ANY_MEMBER, decoration);
}

static uint32_t slots_of(const side *s, ir_id type)
{
    uint32_t slots = ir_io_slot_count(s->m, type, s->has_wide_locations);
    if (!slots)
        ir_fail(s->m->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET,
                "assign-locations: an input or output is too large, or its size needs a specialization constant");
    return slots;
}

static uint32_t take(side *s, uint32_t location, ir_id type)
{
    if (location >= IR_MAX_IO_LOCATION)
        ir_fail(s->m->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "assign-locations: location %u is too large",
                location);
    uint32_t end = location + slots_of(s, type);
    for (; location < end; location++)
        ir_table_set(s->m->context, &s->is_taken, location, 1);
    return end;
}

static void take_located(side *s)
{
    const ir_module *m = s->m;
    s->is_taken = (ir_words){0};
    for (uint32_t i = 0; i < s->variables.count; i++) {
        ir_id variable = s->variables.items[i];
        ir_id block = block_of(m, variable);
        uint32_t next = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationLocation, 0);
        if (ir_find_decoration(m, block, IR_ANY_MEMBER, SpvDecorationLocation))
            for (uint32_t k = 0; k < ir_operand_count(m, block); k++)
                next = take(s, ir_decoration_value(m, block, k, SpvDecorationLocation, next), ir_operand(m, block, k));
        else if (has_decoration(m, variable, SpvDecorationLocation))
            take(s, next, ir_io_variable_type(m, variable, s->stage));
    }
}

/* Chains of notes can be shared, so this makes a new one. */
static bool renumber_notes(ir_module *m, ir_id owner, const ir_words *numbers)
{
    bool changed = false;
    ir_id last = IR_NONE;
    IR_FOR_EACH_NOTE(m, note, owner) {
        ir_id copy = ir_duplicate(m, note);
        ir_at(m, copy)->next = IR_NONE;
        *(last ? &ir_at(m, last)->next : &ir_at(m, owner)->notes) = copy;
        last = copy;
        if (ir_op_of(m, copy) == IR_OP_DECORATION && ir_literal(m, copy, 1) == SpvDecorationLocation) {
            ir_literals(m, copy)[2] = ir_table_get(numbers, ir_literal(m, note, 2));
            changed |= ir_literal(m, copy, 2) != ir_literal(m, note, 2);
        }
    }
    return changed;
}

static bool close_up(side *s)
{
    ir_module *m = s->m;
    ir_words numbers = {0};
    for (uint32_t location = 0, next = 0; location < s->is_taken.count; next += s->is_taken.items[location++])
        ir_push(m->context, &numbers, next);
    bool changed = false;
    for (uint32_t i = 0; i < s->variables.count; i++) {
        ir_id block = block_of(m, s->variables.items[i]);
        changed |= renumber_notes(m, s->variables.items[i], &numbers);
        if (ir_find_decoration(m, block, IR_ANY_MEMBER, SpvDecorationLocation))
            changed |= renumber_notes(m, block, &numbers);
    }
    return changed;
}

static bool place_the_rest(side *s)
{
    ir_module *m = s->m;
    bool changed = false;
    for (uint32_t i = 0; i < s->variables.count; i++) {
        ir_id variable = s->variables.items[i];
        if (has_decoration(m, variable, SpvDecorationLocation))
            continue;
        ir_id type = ir_io_variable_type(m, variable, s->stage);
        uint32_t slots = slots_of(s, type);
        uint32_t first = 0;
        for (uint32_t at = 0; at < first + slots; at++)
            if (ir_table_get(&s->is_taken, at))
                first = at + 1;
        take(s, first, type);
        ir_add_note(m, variable,
                    IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(IR_WHOLE, SpvDecorationLocation, first)));
        changed = true;
    }
    return changed;
}

static side side_of(ir_module *m, ir_id entry, uint32_t storage)
{
    side s = {.m = m, .stage = ir_literal(m, entry, 0)};
    s.has_wide_locations = ir_has_wide_locations(m, s.stage, storage == SpvStorageClassOutput);
    for (uint32_t i = 2; i < ir_operand_count(m, entry); i++) {
        ir_id variable = ir_operand(m, entry, i);
        if (ir_is_stage_variable(m, variable, s.stage) && ir_storage(m, variable) == storage &&
            !has_decoration(m, variable, SpvDecorationBuiltIn))
            ir_push(m->context, &s.variables, variable);
    }
    return s;
}

/* What holds a location counts its listings in `scratch`: one that two places share cannot move for either. */
static ir_id holder_of(const ir_module *m, ir_id variable)
{
    ir_id block = block_of(m, variable);
    return ir_find_decoration(m, block, IR_ANY_MEMBER, SpvDecorationLocation) ? block : variable;
}

static bool assign(side s, bool renumber)
{
    bool is_complete = true;
    for (uint32_t i = 0; i < s.variables.count; i++) {
        renumber &= ir_at(s.m, holder_of(s.m, s.variables.items[i]))->scratch == 1;
        is_complete &= has_decoration(s.m, s.variables.items[i], SpvDecorationLocation);
    }
    if (is_complete && !renumber)
        return false;
    take_located(&s);
    bool changed = renumber && close_up(&s);
    if (changed)
        take_located(&s);
    return place_the_rest(&s) || changed;
}

bool ir_assign_locations(ir_module *m, const ir_assign_locations_arguments *arguments)
{
    if (arguments->renumber && ir_has_io_accesses(m, true, true))
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                "assign-locations(renumber) must run before lower-io");
    ir_clear_scratch(m);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        for (uint32_t i = 2; i < ir_operand_count(m, entry); i++)
            ir_at(m, holder_of(m, ir_operand(m, entry, i)))->scratch++;
    bool changed = false;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        if (arguments->modes & IR_MODE_IN)
            changed |= assign(side_of(m, entry, SpvStorageClassInput), arguments->renumber);
        if (arguments->modes & IR_MODE_OUT)
            changed |= assign(side_of(m, entry, SpvStorageClassOutput), arguments->renumber);
    }
    return changed;
}
