/*
 * Removes names, source text, lines and source-level debug information.
 *
 * Needs:  nothing.
 * Leaves: debug printf, which is an effect.
 */
#include "opt/strip_debug.h"

#include "ir/debug.h"
#include "opt/passes.h"

typedef bool (*note_test)(const ir_module *m, ir_id note);

static bool is_for_debugging(const ir_module *m, ir_id note)
{
    return ir_op_of(m, note) == IR_OP_NAME || ir_is_debug_note(m, note);
}

static inline ir_id skip_stripped(const ir_module *m, ir_id note, note_test is_stripped)
{
    while (is_stripped(m, note))
        note = ir_next(m, note);
    return note;
}

static bool is_note(ir_op op)
{
    return op >= IR_OP_NAME && op <= IR_OP_MODE;
}

/* Garbage is stripped along with the rest, which is quicker than telling them apart. */
IR_HOT_INLINE bool strip_node(ir_module *m, ir_id id, note_test is_stripped, bool strips_lines)
{
    ir_node *node = ir_at(m, id);
    ir_op op = ir_op_of(m, id);
    if (op <= IR_OP_REPLACED || op == IR_OP_REGION)
        return false;
    bool changed = false;
    if (!ir_has_trait(m, id, IR_IS_TYPE) && node->location && (strips_lines || is_stripped(m, node->location))) {
        node->location = IR_NONE;
        changed = true;
    }
    if (op == IR_OP_JUMP || ir_has_trait(m, id, IR_CONSTRUCT) || is_stripped(m, id))
        return changed;
    ir_id *link = is_note(op) ? &node->next : &node->notes;
    changed |= is_stripped(m, *link);
    *link = skip_stripped(m, *link, is_stripped);
    return changed;
}

bool ir_strip_notes(ir_module *m, note_test is_stripped)
{
    bool changed = false;
    for (ir_id id = IR_VOID; id < m->node_count; id++)
        changed |= strip_node(m, id, is_stripped, false);
    return changed;
}

/* A module from TGSI keeps its declarations in a source extension that begins with the bytes "TGSI". */
static bool is_interface(const ir_module *m, ir_id directive)
{
    const uint32_t *words = ir_literals(m, directive);
    return words[0] == SpvOpSamplerImageAddressingModeNV ||
           (words[0] == SpvOpSourceExtension && ir_literal_count(m, directive) > 2 && words[1] == 0x49534754);
}

bool ir_strip_debug(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    bool changed = false;
    for (ir_id id = IR_VOID; id < m->node_count; id++)
        changed |= strip_node(m, id, is_for_debugging, true);
    IR_FOR_EACH(m, item, IR_HEADER) {
        if (ir_op_of(m, item) == IR_OP_DEBUG_INFO || (ir_op_of(m, item) == IR_OP_DIRECTIVE && !is_interface(m, item))) {
            ir_remove(m, item);
            changed = true;
        }
    }
    return changed;
}
