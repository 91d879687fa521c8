#include "grammar/grammar.h"

#include "base/context.h"

#include <string.h>

typedef struct spv_implication {
    uint16_t declared;
    uint16_t implied;
} spv_implication;

#include "grammar/tables_generated.inc"

static const spv_instruction *instructions_of(spv_set set, uint32_t *count)
{
    if (set == SPV_SET_GLSL) {
        *count = IR_COUNT_OF(glsl_instructions);
        return glsl_instructions;
    }
    if (set == SPV_SET_OPENCL) {
        *count = IR_COUNT_OF(opencl_instructions);
        return opencl_instructions;
    }
    *count = IR_COUNT_OF(core_instructions);
    return core_instructions;
}

const spv_instruction *ir_spv_instruction(spv_set set, uint32_t opcode)
{
    if (set == SPV_SET_CORE && opcode < IR_COUNT_OF(place_of_opcode))
        return place_of_opcode[opcode] ? &core_instructions[place_of_opcode[opcode] - 1] : NULL;
    uint32_t high = 0;
    const spv_instruction *rows = instructions_of(set, &high);
    for (uint32_t low = 0; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (rows[middle].opcode == opcode)
            return &rows[middle];
        if (rows[middle].opcode < opcode)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static bool is_named(uint16_t name, const char *text, size_t length)
{
    return strlen(names + name) == length && memcmp(names + name, text, length) == 0;
}

const spv_instruction *ir_spv_instruction_named(spv_set set, const char *name, size_t length)
{
    uint32_t count = 0;
    const spv_instruction *rows = instructions_of(set, &count);
    for (uint32_t i = 0; i < count; i++)
        if (is_named(rows[i].name, name, length))
            return &rows[i];
    return NULL;
}

const spv_enumerant *ir_spv_enumerant(uint32_t kind, uint32_t value)
{
    const spv_enumerant *rows = enumerants + kinds[kind].first_enumerant;
    /* The common values are numbered from 0 with few gaps. */
    uint32_t count = kinds[kind].enumerant_count;
    for (uint32_t at = value; at < count && value - at <= 2; at--)
        if (rows[at].value == value)
            return &rows[at];
    for (uint32_t low = 0, high = count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (rows[middle].value == value)
            return &rows[middle];
        if (rows[middle].value < value)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static const spv_enumerant *find_named(const spv_enumerant *rows, uint32_t count, const char *name, size_t length)
{
    for (uint32_t i = 0; i < count; i++)
        if (is_named(rows[i].name, name, length))
            return &rows[i];
    return NULL;
}

const spv_enumerant *ir_spv_enumerant_named(uint32_t kind, const char *name, size_t length)
{
    const spv_enumerant *found =
        find_named(enumerants + kinds[kind].first_enumerant, kinds[kind].enumerant_count, name, length);
    if (!found && kind == SpvKindCapability)
        return find_named(capability_aliases, IR_COUNT_OF(capability_aliases), name, length);
    return found;
}

const char *ir_spv_enumerant_name(uint32_t kind, uint32_t value)
{
    const spv_enumerant *found = ir_spv_enumerant(kind, value);
    return found ? names + found->name : NULL;
}

const spv_kind *ir_spv_kind(uint32_t kind)
{
    return &kinds[kind];
}

const spv_operand *ir_spv_operands(spv_operand_list list)
{
    return operands + list.first;
}

const char *ir_spv_name(uint16_t name)
{
    return names + name;
}

bool ir_spv_capability_implies(uint32_t declared, uint32_t wanted)
{
    if (declared == wanted)
        return true;
    for (uint32_t i = 0; i < IR_COUNT_OF(implications) && implications[i].declared <= declared; i++)
        if (implications[i].declared == declared && ir_spv_capability_implies(implications[i].implied, wanted))
            return true;
    return false;
}

uint32_t ir_spv_string_words(const uint32_t *words, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if ((words[i] - 0x01010101U) & ~words[i] & 0x80808080U)
            return i + 1;
    return 0;
}

typedef struct operand_scan {
    const uint32_t *words;
    bool *is_id;
    uint32_t count;
    uint32_t at;
} operand_scan;

static const char *scan_list(operand_scan *scan, spv_operand_list list);

static const char *scan_parameters(operand_scan *scan, uint32_t kind, uint32_t value)
{
    const spv_enumerant *enumerant = ir_spv_enumerant(kind, value);
    return enumerant ? scan_list(scan, enumerant->parameters) : "an operand has a value that SPIR-V does not define";
}

static const char *scan_operand(operand_scan *scan, uint32_t kind)
{
    uint32_t word = scan->words[scan->at];
    uint8_t form = kinds[kind].form;
    switch (form) {
    case SPV_FORM_STRING: {
        uint32_t length = ir_spv_string_words(scan->words + scan->at, scan->count - scan->at);
        scan->at += length;
        return length ? NULL : "a string has no terminator";
    }
    case SPV_FORM_REST:
        scan->at = scan->count;
        return NULL;
    case SPV_FORM_WORD_AND_ID:
    case SPV_FORM_ID_AND_WORD:
        if (scan->count - scan->at < 2)
            return "an operand is missing";
        scan->is_id[scan->at + (form == SPV_FORM_WORD_AND_ID)] = true;
        scan->at += 2;
        return NULL;
    case SPV_FORM_ENUM:
        scan->at++;
        return scan_parameters(scan, kind, word);
    case SPV_FORM_MASK:
        scan->at++;
        for (; word; word &= word - 1) {
            const char *problem = scan_parameters(scan, kind, word & (0U - word));
            if (problem)
                return problem;
        }
        return NULL;
    default:
        scan->is_id[scan->at++] = form == SPV_FORM_ID;
        return NULL;
    }
}

static const char *scan_list(operand_scan *scan, spv_operand_list list)
{
    for (const spv_operand *operand = operands + list.first; operand < operands + list.first + list.count; operand++) {
        if (scan->at == scan->count && operand->quantifier == SPV_ONE)
            return "an operand is missing";
        while (scan->at < scan->count) {
            const char *problem = scan_operand(scan, operand->kind);
            if (problem)
                return problem;
            if (operand->quantifier != SPV_ANY)
                break;
        }
    }
    return NULL;
}

const char *ir_spv_find_ids(spv_operand_list list, const uint32_t *words, uint32_t count, bool *is_id)
{
    for (uint32_t i = 0; i < count; i++)
        is_id[i] = false;
    operand_scan scan = {.words = words, .is_id = is_id, .count = count};
    const char *problem = scan_list(&scan, list);
    return problem || scan.at == count ? problem : "there are more operands than it takes";
}
