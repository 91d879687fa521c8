#include "ir/debug.h"

#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"

#include <string.h>

/* ---- Locations and records */

ir_position ir_position_of(const ir_module *m, ir_id location)
{
    if (!location)
        return (ir_position){0};
    const uint32_t *words = ir_raw_operands(m, location);
    if (ir_operand_count(m, location) == 1)
        return (ir_position){.file = words[0], .line = words[1], .column = words[2]};
    return (ir_position){words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7]};
}

ir_id ir_location(ir_module *m, const ir_position *p)
{
    if (p->source || p->scope)
        return ir_intern(m, IR_RECIPE(.op = IR_OP_LOCATION, IR_OPERANDS(p->file, p->source, p->scope, p->inlined_at),
                                      IR_LITERALS(p->line, p->column, p->last_line, p->last_column)));
    if (!p->file)
        return IR_NONE;
    return ir_intern(m, IR_RECIPE(.op = IR_OP_LOCATION, IR_OPERANDS(p->file), IR_LITERALS(p->line, p->column)));
}

ir_id ir_find_debug_info(const ir_module *m)
{
    IR_FOR_EACH(m, item, IR_HEADER)
        if (ir_op_of(m, item) == IR_OP_DEBUG_INFO)
            return item;
    return IR_NONE;
}

bool ir_is_opencl_debug_info(const ir_module *m, ir_id info)
{
    return ir_text_begins(m, ir_operand(m, info, 0), "OpenCL");
}

bool ir_is_plain_constant(const ir_module *m, ir_id value)
{
    ir_shape shape = ir_shape_of(m, value);
    return ir_is_known(m, value) && (shape.bits == 32 || shape.kind == IR_KIND_BOOL) && shape.lanes <= 4;
}

ir_id ir_debug_function(const ir_module *m, ir_id function)
{
    IR_FOR_EACH_NOTE(m, note, function)
        if (ir_op_of(m, note) == IR_OP_DEBUG_DEFINITION)
            return ir_operand(m, note, 0);
    return IR_NONE;
}

/* ---- Notes */

static ir_id inlined_at(const ir_module *m, ir_id note)
{
    return ir_position_of(m, ir_operand(m, note, IR_NOTE_LOCATION)).inlined_at;
}

static bool tell_of_same_part(const ir_module *m, ir_id a, ir_id b)
{
    uint32_t count = ir_literal_count(m, a);
    return ir_op_of(m, a) == ir_op_of(m, b) &&
           ir_operand(m, a, IR_NOTE_VARIABLE) == ir_operand(m, b, IR_NOTE_VARIABLE) &&
           count == ir_literal_count(m, b) && inlined_at(m, a) == inlined_at(m, b) &&
           !memcmp(ir_literals(m, a) + 1, ir_literals(m, b) + 1, (count - 1) * sizeof(uint32_t));
}

/* An owner keeps one note for each part of a variable: the later in the program. */
static void attach(ir_module *m, ir_id note, ir_id owner, bool is_later)
{
    uint32_t count = 0;
    for (ir_id *link = &ir_at(m, owner)->notes; *link; link = &ir_at(m, *link)->next) {
        if (tell_of_same_part(m, note, *link)) {
            if (!is_later)
                return;
            *link = ir_next(m, *link);
            break;
        }
        if (++count == IR_MAX_DEBUG_NOTES)
            return;
    }
    ir_at(m, note)->next = ir_at(m, owner)->notes;
    ir_at(m, owner)->notes = note;
}

static bool can_own_notes(const ir_module *m, ir_id id)
{
    return ir_can_have_notes(m, id) && !ir_has_trait(m, id, IR_TERMINATOR);
}

/* Gives a note that does not tell of its owner to one of the two instructions around its place. */
static void anchor(ir_module *m, ir_id note, ir_id previous, ir_id next)
{
    if (can_own_notes(m, previous))
        attach(m, note, previous, true);
    else if (can_own_notes(m, next))
        attach(m, note, next, false);
}

/* Whether no other assignment can lie between a value and the place after `previous`, where the note belongs. */
static bool is_fresh(const ir_module *m, ir_id note, ir_id value, ir_id previous)
{
    if (value == previous || (ir_op_of(m, previous) == IR_OP_STORE && value == ir_previous(m, previous)))
        return true;
    ir_id region = ir_op_of(m, previous) == IR_OP_REGION ? previous : ir_parent(m, previous);
    if (ir_parent(m, value) != region)
        return ir_is_inside(m, value, region);
    if (ir_op_of(m, value) == IR_OP_PHI)
        return ir_op_of(m, previous) == IR_OP_PHI && ir_at(m, value)->location == ir_at(m, previous)->location;
    ir_position made = ir_position_of(m, ir_at(m, value)->location);
    ir_position assigned = ir_position_of(m, ir_operand(m, note, IR_NOTE_LOCATION));
    return made.line == assigned.line && made.inlined_at == assigned.inlined_at;
}

/* Gives false if the note cannot tell this value. */
static bool tell(ir_module *m, ir_id note, ir_id value, ir_id previous, ir_id next)
{
    if (ir_is_plain_constant(m, value)) {
        ir_set_operand(m, note, IR_NOTE_CONSTANT, value);
        anchor(m, note, previous, next);
        return true;
    }
    if (ir_is_global(m, value) || !can_own_notes(m, value) ||
        !(ir_literal(m, note, 0) & IR_ASSIGNED_ONCE || is_fresh(m, note, value, previous)))
        return false;
    attach(m, note, value, true);
    return true;
}

/* Without this, a debugger would go on showing the variable's last value. */
static void lose(ir_module *m, ir_id note, ir_id previous, ir_id next)
{
    if (ir_literal(m, note, 0) & IR_ASSIGNED_ONCE)
        return;
    ir_literals(m, note)[0] |= IR_VALUE_LOST;
    anchor(m, note, previous, next);
}

void ir_debug_declare(ir_module *m, ir_id note, ir_id variable)
{
    ir_op op = ir_op_of(m, variable);
    if ((op == IR_OP_VARIABLE || op == IR_OP_PARAM) && !ir_is_global(m, variable))
        attach(m, note, variable, true);
}

void ir_debug_assign(ir_module *m, ir_id note, ir_id value, ir_id after)
{
    if (!tell(m, note, value, after, ir_next(m, after)))
        lose(m, note, after, ir_next(m, after));
}

static void hand_on(ir_module *m, ir_id note, ir_id id, ir_id with)
{
    ir_id previous = ir_previous(m, id);
    ir_id next = ir_next(m, id);
    if (ir_op_of(m, note) == IR_OP_DEBUG_DECLARE)
        ir_debug_declare(m, note, with);
    else if (!ir_tells_of_owner(m, note))
        anchor(m, note, previous, next);
    else if (!tell(m, note, with, previous, next) && ir_op_of(m, id) != IR_OP_PHI) /* A phi is no assignment. */
        lose(m, note, previous, next);
}

void ir_hand_on_debug_notes(ir_module *m, ir_id id, ir_id with)
{
    /* A parameter is replaced by inlining, which moves its notes into the caller's scopes itself. */
    if (ir_is_global(m, id) || ir_op_of(m, id) == IR_OP_PARAM)
        return;
    ir_id oldest = IR_NONE;
    for (ir_id note = ir_at(m, id)->notes, next = IR_NONE; note; note = next) {
        next = ir_next(m, note);
        if (ir_is_debug_note(m, note)) {
            ir_at(m, note)->next = oldest;
            oldest = note;
        }
    }
    if (oldest)
        ir_at(m, id)->notes = IR_NONE;
    for (ir_id note = oldest, next = IR_NONE; note; note = next) {
        next = ir_next(m, note);
        hand_on(m, note, id, with);
    }
}

/* The chain is its owner's up to its last debug note. */
void ir_unshare_debug_notes(ir_module *m, ir_id id)
{
    ir_id last = IR_NONE;
    IR_FOR_EACH_NOTE(m, note, id)
        last = ir_is_debug_note(m, note) ? note : last;
    for (ir_id note = ir_at(m, id)->notes, previous = IR_NONE; last; note = ir_next(m, note)) {
        ir_id copy = ir_duplicate(m, note);
        ir_at(m, copy)->next = ir_next(m, note);
        *(previous ? &ir_at(m, previous)->next : &ir_at(m, id)->notes) = copy;
        previous = copy;
        if (note == last)
            break;
    }
}

/* ---- Validation */

static bool is_record(const ir_module *m, ir_id id, uint32_t index)
{
    return ir_op_of(m, ir_operand(m, id, index)) == IR_OP_DEBUG;
}

static bool are_records(const ir_module *m, ir_id id, uint32_t first, bool may_be_absent)
{
    for (uint32_t i = first; i < ir_operand_count(m, id); i++)
        if (!is_record(m, id, i) && (!may_be_absent || ir_operand(m, id, i)))
            return false;
    return true;
}

static bool is_valid_record(const ir_module *m, ir_id id)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        ir_op op = ir_op_of(m, operand);
        if (operand && op != IR_OP_DEBUG && op != IR_OP_STRING && op != IR_OP_LITERAL && op != IR_OP_VARIABLE &&
            !ir_has_trait(m, operand, IR_IS_TYPE) && !ir_is_constant(m, operand))
            return false;
    }
    return ir_literal_count(m, id) == 1;
}

static bool is_valid_location(const ir_module *m, ir_id id)
{
    uint32_t count = ir_operand_count(m, id);
    if ((count != 1 && count != 4) || ir_literal_count(m, id) != IR_MAX(count, 2))
        return false;
    ir_id file = ir_operand(m, id, 0);
    return (!file || ir_op_of(m, file) == IR_OP_STRING) && are_records(m, id, 1, true);
}

static bool is_valid_note(const ir_module *m, ir_id id)
{
    if (ir_operand_count(m, id) != IR_NOTE_OPERANDS || ir_literal_count(m, id) - 1 > IR_MAX_DEBUG_INDICES)
        return false;
    ir_id location = ir_operand(m, id, IR_NOTE_LOCATION);
    ir_id constant = ir_operand(m, id, IR_NOTE_CONSTANT);
    return is_record(m, id, IR_NOTE_VARIABLE) && is_record(m, id, IR_NOTE_EXPRESSION) &&
           (!location || ir_op_of(m, location) == IR_OP_LOCATION) && (!constant || ir_is_plain_constant(m, constant));
}

const char *ir_check_debug(const ir_module *m, ir_id id)
{
    uint32_t count = ir_operand_count(m, id);
    switch (ir_op_of(m, id)) {
    case IR_OP_DEBUG:
        return is_valid_record(m, id) ? NULL : "it needs an instruction's number, and operands that a record can name";
    case IR_OP_LOCATION:
        return is_valid_location(m, id) ? NULL : "it needs a file, a line and a column";
    case IR_OP_DEBUG_INFO:
        return count && ir_op_of(m, ir_operand(m, id, 0)) == IR_OP_STRING && are_records(m, id, 1, false)
                   ? NULL
                   : "it needs a set's name and then records";
    case IR_OP_DEBUG_DEFINITION:
        return count == 1 && is_record(m, id, 0) ? NULL : "it needs one record";
    default:
        return is_valid_note(m, id) ? NULL : "it needs two records, a location, a plain constant or none, and flags";
    }
}
