/* Names, decorations and source lines. Decoration groups are flattened. */
#include "ir/debug.h"
#include "spirv/flags.h"
#include "spirv/read/reader.h"

#include <string.h>

static bool is_gathered(const ir_module *m, const spv_slot *slot, ir_id note)
{
    size_t size = (ir_operand_count(m, note) + ir_literal_count(m, note)) * sizeof(uint32_t);
    for (ir_id other = slot->notes; other; other = ir_next(m, other))
        if (ir_op_of(m, other) == ir_op_of(m, note) && ir_operand_count(m, other) == ir_operand_count(m, note) &&
            ir_literal_count(m, other) == ir_literal_count(m, note) &&
            memcmp(ir_raw_operands(m, other), ir_raw_operands(m, note), size) == 0)
            return true;
    return false;
}

IR_HOT_INLINE void gather(spv_reader *r, spv_slot *slot, ir_id note)
{
    if (slot->kind != SPV_ID_UNDEFINED && slot->kind != SPV_ID_GROUP) {
        if (slot->kind == SPV_ID_NODE && ir_op_of(r->m, note) != IR_OP_NAME &&
            ir_op_of(r->m, slot->node) != IR_OP_STRING)
            SPV_INVALID(r, "it comes after the definition of its target");
        return;
    }
    /* Groups may say a thing twice, where plain decorations may not. */
    if (r->has_groups && is_gathered(r->m, slot, note))
        return;
    ir_at(r->m, note)->next = slot->notes;
    slot->notes = note;
}

/* A note whose literals are the member and then `count` of the instruction's words. */
IR_HOT_INLINE ir_id create_note(spv_reader *r, ir_op op, uint32_t member, uint32_t first, uint32_t count, uint32_t ids)
{
    ir_id note = ir_allocate(r->m, op, IR_NONE, ids, 1 + count);
    uint32_t *literals = ir_literals(r->m, note);
    literals[0] = member;
    for (uint32_t i = 0; i < count; i++)
        literals[1 + i] = r->words[r->at + first + i];
    return note;
}

static uint32_t member_at(spv_reader *r, uint32_t index)
{
    uint32_t member = spv_word(r, index);
    if (member >= IR_ANY_MEMBER)
        SPV_INVALID(r, "member %u is out of range", member);
    return member;
}

static void read_name(spv_reader *r, bool of_member)
{
    uint32_t first = of_member ? 3 : 2;
    uint32_t count = ir_spv_string_length(r, first);
    ir_id note = create_note(r, IR_OP_NAME, of_member ? member_at(r, 2) : IR_WHOLE, first, count, 0);
    gather(r, spv_slot_of(r, spv_word(r, 1)), note);
}

static uint32_t flags_for(spv_reader *r, uint32_t decoration)
{
    switch (decoration) {
#define X(name, flag) \
    case name:        \
        return flag;
        SPV_FLAG_DECORATIONS(X)
#undef X
    case SpvDecorationFPFastMathMode:
        return spv_fast_math_flags(spv_word(r, 3));
    case SpvDecorationFPRoundingMode:
        return (uint32_t)IR_ROUND_EVEN << (spv_word(r, 3) & 3);
    default:
        return 0;
    }
}

/* Gives whether they are ids. */
static bool check_parameters(spv_reader *r, uint32_t first)
{
    uint32_t decoration = spv_word(r, first);
    const spv_enumerant *grammar = ir_spv_enumerant(SpvKindDecoration, decoration);
    if (!grammar)
        ir_spv_fail(r, SHALE_ERROR_UNSUPPORTED, "unknown decoration %u", decoration);
    uint32_t count = r->length - first - 1;
    if (count == grammar->parameters.count &&
        (!count || (count == 1 && ir_spv_operands(grammar->parameters)->kind == SpvKindLiteralInteger)))
        return false;
    ir_spv_find_operand_ids(r, grammar->parameters, first + 1);
    return count && r->is_id.items[0];
}

static void read_decoration(spv_reader *r, ir_op op, bool of_member)
{
    uint32_t first = of_member ? 3 : 2;
    bool has_ids = check_parameters(r, first);
    spv_slot *slot = spv_slot_of(r, spv_word(r, 1));
    uint32_t member = of_member ? member_at(r, 2) : IR_WHOLE;
    uint32_t flags = of_member ? 0 : flags_for(r, spv_word(r, first));
    uint32_t count = r->length - first - 1;
    if (flags) {
        slot->flags |= flags;
    } else if (has_ids) {
        ir_id note = create_note(r, op, member, first, 1, count);
        memcpy(ir_raw_operands(r->m, note), r->words + r->at + first + 1, count * sizeof(uint32_t));
        ir_at(r->m, note)->origin = r->at;
        ir_push(r->context, &r->id_notes, note);
        gather(r, slot, note);
    } else {
        gather(r, slot, create_note(r, op, member, first, count + 1, 0));
    }
}

static void apply_group(spv_reader *r, const spv_slot *group, spv_slot *target, uint32_t member)
{
    ir_module *m = r->m;
    if (target->kind == SPV_ID_GROUP)
        SPV_INVALID(r, "its target is a group");
    for (ir_id note = group->notes; note; note = ir_next(m, note)) {
        if (ir_op_of(m, note) == IR_OP_NAME)
            continue;
        ir_id copy = ir_duplicate(m, note);
        ir_literals(m, copy)[0] = member;
        if (ir_operand_count(m, copy))
            ir_push(r->context, &r->id_notes, copy);
        gather(r, target, copy);
    }
    if (member == IR_WHOLE)
        target->flags |= group->flags;
    else if (group->flags & IR_RELAXED)
        gather(r, target,
               ir_create(m, IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(member, SpvDecorationRelaxedPrecision))));
}

static void read_group_use(spv_reader *r, bool of_members)
{
    const spv_slot *group = spv_slot_of(r, spv_word(r, 1));
    if (group->kind != SPV_ID_GROUP)
        ir_spv_wrong_kind(r, spv_word(r, 1), "a decoration group");
    for (uint32_t i = 2; i < r->length; i += of_members ? 2 : 1)
        apply_group(r, group, spv_slot_of(r, spv_word(r, i)), of_members ? member_at(r, i + 1) : IR_WHOLE);
}

bool ir_spv_read_annotation(spv_reader *r)
{
    uint32_t opcode = r->opcode;
    switch (opcode) {
    case SpvOpName:
    case SpvOpMemberName:
        read_name(r, opcode == SpvOpMemberName);
        return true;
    case SpvOpDecorate:
    case SpvOpDecorateId:
        read_decoration(r, IR_OP_DECORATION, false);
        return true;
    case SpvOpMemberDecorate:
    case SpvOpMemberDecorateIdEXT:
        read_decoration(r, IR_OP_DECORATION, true);
        return true;
    case SpvOpDecorateString:
    case SpvOpMemberDecorateString:
        read_decoration(r, IR_OP_TEXT_DECORATION, opcode == SpvOpMemberDecorateString);
        return true;
    case SpvOpDecorationGroup:
        ir_spv_claim(r, spv_word(r, 1), SPV_ID_GROUP);
        r->has_groups = true;
        return true;
    case SpvOpGroupDecorate:
    case SpvOpGroupMemberDecorate:
        read_group_use(r, opcode == SpvOpGroupMemberDecorate);
        return true;
    default:
        return false;
    }
}

void ir_spv_read_line(spv_reader *r)
{
    ir_position old = ir_position_of(r->m, r->location);
    ir_position position = {.scope = old.scope, .inlined_at = old.inlined_at};
    if (r->opcode == SpvOpLine) {
        position.file = ir_spv_any(r, spv_word(r, 1));
        if (ir_op_of(r->m, position.file) != IR_OP_STRING)
            ir_spv_wrong_kind(r, spv_word(r, 1), "a string");
        position.line = spv_word(r, 2);
        position.column = spv_word(r, 3);
    }
    /* A DebugLine says more. */
    if (!old.source)
        r->location = ir_location(r->m, &position);
}

bool ir_spv_take_decoration(spv_reader *r, spv_slot *slot, uint32_t decoration, uint32_t *value)
{
    ir_module *m = r->m;
    bool found = false;
    for (ir_id *link = &slot->notes; *link;) {
        ir_id note = *link;
        if (ir_op_of(m, note) == IR_OP_DECORATION && ir_literal_count(m, note) == 3 &&
            ir_literal(m, note, 0) == IR_WHOLE && ir_literal(m, note, 1) == decoration) {
            *value = ir_literal(m, note, 2);
            *link = ir_next(m, note);
            found = true;
        } else {
            link = &ir_at(m, note)->next;
        }
    }
    return found;
}

bool ir_spv_is_decorated(const spv_reader *r, const spv_slot *slot)
{
    for (ir_id note = slot->notes; note; note = ir_next(r->m, note))
        if (ir_op_of(r->m, note) != IR_OP_NAME)
            return true;
    return false;
}
