/*
 * Source-level debug information, kept where no pass can take it for code. Its global instructions are records, listed
 * by one item of the header; scopes and lines are part of a location; and what a source variable holds is a note.
 *
 * A note on a value says that the variable has that value from there on. One with a constant, or whose value is lost,
 * only borrows its owner's place. Debug notes are never shared, so they can change owner without making a node.
 */
#ifndef IR_IR_DEBUG_H
#define IR_IR_DEBUG_H

#include "ir/module.h"

/* The numbers that NonSemantic.Shader.DebugInfo and OpenCL.DebugInfo.100 share. Only the first has those past 100. */
enum ir_debug_instruction {
    IR_DEBUG_INFO_NONE = 0,
    IR_DEBUG_TYPE_ARRAY = 5,
    IR_DEBUG_TEMPLATE_PARAMETER = 15,
    IR_DEBUG_GLOBAL_VARIABLE = 18,
    IR_DEBUG_FUNCTION = 20,
    IR_DEBUG_SCOPE = 23,
    IR_DEBUG_NO_SCOPE = 24,
    IR_DEBUG_INLINED_AT = 25,
    IR_DEBUG_LOCAL_VARIABLE = 26,
    IR_DEBUG_DECLARE = 28,
    IR_DEBUG_VALUE = 29,
    IR_DEBUG_OPERATION = 30,
    IR_DEBUG_EXPRESSION = 31,
    IR_DEBUG_FUNCTION_DEFINITION = 101,
    IR_DEBUG_LINE = 103,
    IR_DEBUG_NO_LINE = 104
};

/* The operands of records that name a part of the program. The last is OpenCL's alone, and is held as a note. */
enum { IR_DEBUG_TEMPLATE_VALUE_AT = 2, IR_DEBUG_GLOBAL_AT = 7, IR_DEBUG_FUNCTION_AT = 9 };

/* The operands of a debug_declare or a debug_value, and the bits of its first literal. */
enum { IR_NOTE_VARIABLE, IR_NOTE_EXPRESSION, IR_NOTE_LOCATION, IR_NOTE_CONSTANT, IR_NOTE_OPERANDS };
enum {
    IR_ASSIGNED_ONCE = 1, /* The variable has no other value, so it does no harm to tell this one early. */
    IR_VALUE_LOST = 2
};

enum { IR_MAX_DEBUG_NOTES = 32, IR_MAX_DEBUG_INDICES = 16 };

/* A location, unpacked. `source`, `scope` and `inlined_at` are records. */
typedef struct ir_position {
    ir_id file, source, scope, inlined_at;
    uint32_t line, column, last_line, last_column;
} ir_position;

ir_position ir_position_of(const ir_module *m, ir_id location);

/* IR_NONE if the position is empty. */
ir_id ir_location(ir_module *m, const ir_position *position);

/* The header's debug_info, or IR_NONE. */
ir_id ir_find_debug_info(const ir_module *m);
bool ir_is_opencl_debug_info(const ir_module *m, ir_id info);

static inline bool ir_is_debug_record(const ir_module *m, ir_id id, uint32_t instruction)
{
    return ir_op_of(m, id) == IR_OP_DEBUG && ir_literal(m, id, 0) == instruction;
}

static inline bool ir_is_debug_note(const ir_module *m, ir_id note)
{
    return ir_op_of(m, note) >= IR_OP_DEBUG_DEFINITION && ir_op_of(m, note) <= IR_OP_DEBUG_VALUE;
}

/* Whether a note tells its owner's own value. */
static inline bool ir_tells_of_owner(const ir_module *m, ir_id note)
{
    return !ir_operand(m, note, IR_NOTE_CONSTANT) && !(ir_literal(m, note, 0) & IR_VALUE_LOST);
}

/* A known scalar or vector that needs no capability, so that debug information can use it without a trace. */
bool ir_is_plain_constant(const ir_module *m, ir_id value);

/* The DebugFunction of a function, or IR_NONE. */
ir_id ir_debug_function(const ir_module *m, ir_id function);

/* Gives a debug_declare that has no owner to a local variable or a parameter. Anything else does not take it. */
void ir_debug_declare(ir_module *m, ir_id note, ir_id variable);

/* Places a debug_value that has no owner: it has `value`, which may be IR_NONE, after an instruction or a region's
 * start. */
void ir_debug_assign(ir_module *m, ir_id note, ir_id value, ir_id after);

/* For module.c: an instruction that has notes is about to be replaced, or with IR_NONE removed; or it is a fresh copy.
 */
void ir_hand_on_debug_notes(ir_module *m, ir_id id, ir_id with);
void ir_unshare_debug_notes(ir_module *m, ir_id id);

/* For the validator: NULL, or what is wrong with a record, a debug note, a location or the debug_info. */
const char *ir_check_debug(const ir_module *m, ir_id id);

#endif
