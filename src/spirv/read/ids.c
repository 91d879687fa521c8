/* Turns the input's ids into nodes, and says what is wrong where it cannot. */
#include "spirv/read/reader.h"

#include <stdarg.h>
#include <stdio.h>

void ir_spv_fail(spv_reader *r, shale_status status, const char *format, ...)
{
    char cause[IR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const spv_instruction *grammar = ir_spv_instruction(SPV_SET_CORE, r->opcode);
    size_t offset = 4 * (size_t)r->at;
    if (!grammar)
        ir_fail(r->context, status, offset, "opcode %u: %s", r->opcode, cause);
    ir_fail(r->context, status, offset, "%s: %s", ir_spv_name(grammar->name), cause);
}

void ir_spv_bad_length(spv_reader *r)
{
    if (r->length == 0)
        SPV_INVALID(r, "its word count is 0");
    SPV_INVALID(r, "it has %u words, but the file ends after %u; is it cut short?", r->length, r->word_count - r->at);
}

const spv_instruction *ir_spv_grammar(spv_reader *r, uint32_t opcode)
{
    const spv_instruction *grammar = ir_spv_instruction(SPV_SET_CORE, opcode);
    if (!grammar)
        ir_fail(r->context, SHALE_ERROR_UNSUPPORTED, 4 * (size_t)r->at, "unknown opcode %u", opcode);
    return grammar;
}

spv_slot *ir_spv_unusual_slot(spv_reader *r, uint32_t id)
{
    if (id == 0 || id >= r->bound)
        SPV_INVALID(r, "id %u is out of range; the module's bound is %u", id, r->bound);
    uint32_t index = ir_map_get(&r->sparse, id);
    if (!index) {
        index = ++r->slot_count;
        ir_map_set(r->context, &r->sparse, id, index);
    }
    return &r->slots[index];
}

void ir_spv_wrong_kind(spv_reader *r, uint32_t id, const char *wanted)
{
    if (spv_slot_of(r, id)->kind == SPV_ID_UNDEFINED)
        SPV_INVALID(r, "%%%u is not defined before this use", id);
    SPV_INVALID(r, "%%%u is not %s", id, wanted);
}

ir_id ir_spv_unusual_value(spv_reader *r, uint32_t id)
{
    const spv_slot *slot = spv_slot_of(r, id);
    if (slot->kind != SPV_ID_NODE || ir_type_of(r->m, slot->node) <= IR_VOID)
        ir_spv_wrong_kind(r, id, "a value");
    ir_id value = r->region ? ir_spv_bring_into_scope(r, slot->node) : IR_NONE;
    if (!value)
        SPV_INVALID(r, "the definition of %%%u does not dominate this use", id);
    return value;
}

ir_id ir_spv_any(spv_reader *r, uint32_t id)
{
    const spv_slot *slot = spv_slot_of(r, id);
    if (slot->kind == SPV_ID_NODE && ir_is_global(r->m, slot->node)) {
        if (ir_op_of(r->m, slot->node) == IR_OP_FUNCTION)
            r->calls_earlier = r->calls_later = true;
        return slot->node;
    }
    return spv_value(r, id);
}

void ir_spv_take_notes(spv_reader *r, spv_slot *slot, ir_id node)
{
    ir_module *m = r->m;
    bool is_shared = !ir_parent(m, node) && !ir_has_flag(m, node, IR_DISTINCT);
    if (ir_parent(m, node) && ir_op_of(m, node) != IR_OP_SPEC)
        ir_at(m, node)->flags |= slot->flags;
    if (!slot->notes || (is_shared && ir_at(m, node)->notes))
        return;
    ir_op op = ir_op_of(m, node);
    if (!ir_is_global(m, node) && op != IR_OP_VARIABLE && op != IR_OP_PARAM && ir_spv_is_decorated(r, slot))
        ir_at(m, node)->flags |= IR_DISTINCT;
    /* They were gathered last first. */
    while (slot->notes) {
        ir_id note = slot->notes;
        slot->notes = ir_next(m, note);
        uint32_t member = ir_literal(m, note, 0);
        if (member != IR_WHOLE && (op != IR_OP_TYPE_STRUCT || member >= ir_operand_count(m, node))) {
            if (ir_op_of(m, note) == IR_OP_NAME)
                continue;
            SPV_INVALID(r, "its member %u is decorated, but it has no such member", member);
        }
        /* A constant is uniform anyway, and may be the very one that names the scope. */
        if (is_shared && ir_op_of(m, note) == IR_OP_DECORATION && ir_literal(m, note, 1) == SpvDecorationUniformId)
            continue;
        /* A group can bring this hint to a parameter, on which it is not valid alone. */
        if (op == IR_OP_PARAM && ir_op_of(m, note) == IR_OP_DECORATION &&
            ir_literal(m, note, 1) == SpvDecorationConstant)
            continue;
        ir_at(m, note)->next = ir_at(m, node)->notes;
        ir_at(m, node)->notes = note;
    }
}

void ir_spv_find_operand_ids(spv_reader *r, spv_operand_list list, uint32_t first)
{
    spv_word(r, first - 1);
    uint32_t count = r->length - first;
    IR_RESERVE(r->context, &r->is_id, count);
    const char *problem = ir_spv_find_ids(list, r->words + r->at + first, count, r->is_id.items);
    if (problem)
        SPV_INVALID(r, "%s", problem);
}

void ir_spv_read_operands(spv_reader *r, spv_operand_list list, uint32_t first)
{
    ir_spv_find_operand_ids(r, list, first);
    for (uint32_t i = first; i < r->length; i++) {
        uint32_t word = r->words[r->at + i];
        ir_push(r->context, &r->operands,
                r->is_id.items[i - first] ? ir_spv_any(r, word) : ir_literal_node(r->m, word));
    }
}

uint32_t ir_spv_string_length(spv_reader *r, uint32_t first)
{
    spv_word(r, first);
    uint32_t count = ir_spv_string_words(r->words + r->at + first, r->length - first);
    if (!count)
        SPV_INVALID(r, "a string has no terminator");
    return count;
}
