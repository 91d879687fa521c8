/* NonSemantic.Shader.DebugInfo and OpenCL.DebugInfo.100. Nothing here adds an instruction or counts as a use. */
#include "ir/debug.h"

#include "spirv/read/reader.h"

enum { FIRST_OPERAND = 5 };

/* A bit for each operand of an OpenCL.DebugInfo.100 instruction that is a number, by instruction. */
static const uint16_t opencl_numbers[] = {
    [1] = 0xB,    [2] = 0x4,    [3] = 0x6,    [4] = 0x2,   [6] = 0x2,   [7] = 0x18,  [8] = 0x1,
    [9] = 0x98,   [10] = 0x11A, [11] = 0x118, [12] = 0x10, [15] = 0x30, [16] = 0x18, [17] = 0xC,
    [18] = 0x118, [19] = 0x98,  [20] = 0x198, [21] = 0x6,  [22] = 0x2,  [25] = 0x1,  [26] = 0xD8,
    [32] = 0x2,   [33] = 0x2,   [34] = 0x32,  [36] = 0x88};

static bool is_number(const spv_reader *r, uint32_t instruction, uint32_t index)
{
    if (!r->has_opencl_debug_info)
        return false;
    return instruction == IR_DEBUG_OPERATION ||
           (instruction < IR_COUNT_OF(opencl_numbers) && index < 16 && opencl_numbers[instruction] >> index & 1);
}

spv_id_kind ir_spv_import_debug_set(spv_reader *r, ir_id name)
{
    if (r->debug_set && r->debug_set != name)
        return SPV_ID_DROPPED_SET;
    r->debug_set = name;
    r->has_opencl_debug_info = ir_text_begins(r->m, name, "OpenCL");
    return SPV_ID_DEBUG_SET;
}

/* ---- Records. They may name later ones, so their operands are read once all are known. */

static void declare_record(spv_reader *r)
{
    ir_id record = ir_allocate(r->m, IR_OP_DEBUG, IR_NONE, r->length - FIRST_OPERAND, 1);
    ir_literals(r->m, record)[0] = spv_word(r, 4);
    ir_at(r->m, record)->flags = IR_DISTINCT;
    ir_at(r->m, record)->origin = r->at;
    ir_spv_claim(r, spv_word(r, 2), SPV_ID_RECORD)->node = record;
    ir_push(r->context, &r->records, record);
}

static void define_function(spv_reader *r, ir_id function, ir_id record)
{
    if (record && !ir_debug_function(r->m, function))
        ir_add_note(r->m, function, IR_RECIPE(.op = IR_OP_DEBUG_DEFINITION, IR_OPERANDS(record)));
}

static ir_id record_operand(spv_reader *r, ir_id record, uint32_t id)
{
    const spv_slot *slot = spv_slot_of(r, id);
    if (slot->kind == SPV_ID_RECORD)
        return slot->node;
    if (slot->kind == SPV_ID_DROPPED)
        return IR_NONE;
    if (slot->kind != SPV_ID_NODE)
        ir_spv_wrong_kind(r, id, "something that debug information can name");
    if (ir_op_of(r->m, slot->node) != IR_OP_FUNCTION)
        return slot->node;
    define_function(r, slot->node, record);
    return IR_NONE;
}

void ir_spv_finish_records(spv_reader *r)
{
    ir_module *m = r->m;
    ir_id info = ir_allocate(m, IR_OP_DEBUG_INFO, IR_NONE, 1 + r->records.count, 0);
    ir_set_operand(m, info, 0, r->debug_set);
    ir_append(m, IR_HEADER, info);
    for (uint32_t i = 0; i < r->records.count; i++) {
        ir_id record = r->records.items[i];
        ir_set_operand(m, info, 1 + i, record);
        spv_seek(r, ir_at(m, record)->origin);
        const uint32_t *words = r->words + r->at + FIRST_OPERAND;
        uint32_t instruction = ir_literal(m, record, 0);
        for (uint32_t k = 0, count = r->length - FIRST_OPERAND; k < count; k++) {
            ir_id operand =
                is_number(r, instruction, k) ? ir_literal_node(m, words[k]) : record_operand(r, record, words[k]);
            ir_set_operand(m, record, k, operand);
        }
    }
}

/* ---- Inside functions */

/* IR_NONE for one that was dropped. */
static ir_id record_at(spv_reader *r, uint32_t index)
{
    uint32_t id = spv_word(r, FIRST_OPERAND + index);
    const spv_slot *slot = spv_slot_of(r, id);
    if (slot->kind != SPV_ID_RECORD && slot->kind != SPV_ID_DROPPED)
        ir_spv_wrong_kind(r, id, "debug information");
    return slot->node;
}

/* Gives false unless it is a known integer. */
static bool number_at(spv_reader *r, uint32_t index, uint32_t *number)
{
    const spv_slot *slot = spv_slot_of(r, spv_word(r, FIRST_OPERAND + index));
    bool is_known = slot->kind == SPV_ID_NODE && ir_op_of(r->m, slot->node) == IR_OP_CONSTANT;
    *number = is_known ? ir_literal(r->m, slot->node, 0) : 0;
    return is_known;
}

static void read_line(spv_reader *r, ir_position *position)
{
    position->source = record_at(r, 0);
    ir_id file = ir_operand_count(r->m, position->source) ? ir_operand(r->m, position->source, 0) : IR_NONE;
    position->file = ir_op_of(r->m, file) == IR_OP_STRING ? file : IR_NONE;
    number_at(r, 1, &position->line);
    number_at(r, 2, &position->last_line);
    number_at(r, 3, &position->column);
    number_at(r, 4, &position->last_column);
}

static void read_position(spv_reader *r, uint32_t instruction)
{
    ir_position position = ir_position_of(r->m, r->location);
    if (instruction == IR_DEBUG_LINE) {
        read_line(r, &position);
    } else if (instruction == IR_DEBUG_NO_LINE) {
        position = (ir_position){.scope = position.scope, .inlined_at = position.inlined_at};
    } else {
        position.scope = instruction == IR_DEBUG_SCOPE ? record_at(r, 0) : IR_NONE;
        position.inlined_at = position.scope && r->length > FIRST_OPERAND + 1 ? record_at(r, 1) : IR_NONE;
    }
    r->location = ir_location(r->m, &position);
}

static void read_variable_note(spv_reader *r, ir_op op)
{
    enum { FIRST_INDEX = 3 };
    ir_module *m = r->m;
    ir_id variable = record_at(r, 0);
    ir_id expression = record_at(r, 2);
    const spv_slot *slot = spv_slot_of(r, spv_word(r, FIRST_OPERAND + 1));
    ir_id value = slot->kind == SPV_ID_NODE ? slot->node : IR_NONE;
    uint32_t index_count = r->length - FIRST_OPERAND - FIRST_INDEX;
    if (!variable || !expression || index_count > IR_MAX_DEBUG_INDICES)
        return;
    uint32_t literals[1 + IR_MAX_DEBUG_INDICES] = {0};
    for (uint32_t i = 0; i < index_count; i++) {
        if (!number_at(r, FIRST_INDEX + i, &literals[1 + i])) {
            /* Any part from here down may have changed. */
            index_count = i;
            value = IR_NONE;
        }
    }
    /* What a parameter gives to a variable before any code has run is told early without harm. */
    ir_op last = ir_op_of(m, ir_previous(m, r->region));
    if (ir_op_of(m, value) == IR_OP_PARAM && (last == IR_OP_PARAM || last == IR_OP_VARIABLE))
        literals[0] = IR_ASSIGNED_ONCE;
    ir_id note = ir_create(m, IR_RECIPE(.op = op, IR_OPERANDS(variable, expression, r->location, IR_NONE),
                                        .literals = literals, .literal_count = 1 + index_count));
    if (op == IR_OP_DEBUG_DECLARE)
        ir_debug_declare(m, note, value);
    else
        ir_debug_assign(m, note, value, ir_previous(m, r->region));
}

void ir_spv_read_debug(spv_reader *r)
{
    uint32_t instruction = spv_word(r, 4);
    if (!r->region) {
        declare_record(r);
        return;
    }
    ir_spv_claim(r, spv_word(r, 2), SPV_ID_DROPPED);
    switch (instruction) {
    case IR_DEBUG_SCOPE:
    case IR_DEBUG_NO_SCOPE:
    case IR_DEBUG_LINE:
    case IR_DEBUG_NO_LINE:
        read_position(r, instruction);
        break;
    case IR_DEBUG_DECLARE:
    case IR_DEBUG_VALUE:
        read_variable_note(r, instruction == IR_DEBUG_DECLARE ? IR_OP_DEBUG_DECLARE : IR_OP_DEBUG_VALUE);
        break;
    case IR_DEBUG_FUNCTION_DEFINITION:
        define_function(r, r->function, record_at(r, 0));
        break;
    default:
        break;
    }
}
