/* The SPIR-V grammar. It lies below the IR, which borrows its vocabulary and carries what it has no opcode for. */
#ifndef IR_GRAMMAR_GRAMMAR_H
#define IR_GRAMMAR_GRAMMAR_H

#include "grammar/enums_generated.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SPV_MAGIC = 0x07230203, SPV_HEADER_WORDS = 5, SPV_MAX_INSTRUCTION_WORDS = 0xFFFF, SPV_MAX_ID_BOUND = 0x3FFFFF };

#define SPV_VERSION(major, minor) ((uint32_t)(major) << 16 | (uint32_t)(minor) << 8)

typedef enum spv_set { SPV_SET_CORE, SPV_SET_GLSL, SPV_SET_OPENCL } spv_set;
enum { SPV_ONE, SPV_OPTIONAL, SPV_ANY };
enum { SPV_CLASS_OTHER, SPV_CLASS_TYPE, SPV_CLASS_CONSTANT, SPV_CLASS_ARITHMETIC };
enum {
    SPV_FORM_ID,
    SPV_FORM_WORD,
    SPV_FORM_STRING,
    SPV_FORM_REST,
    SPV_FORM_WORD_AND_ID,
    SPV_FORM_ID_AND_WORD,
    SPV_FORM_ENUM,
    SPV_FORM_MASK
};

typedef struct spv_operand {
    uint8_t kind; /* SpvKind... */
    uint8_t quantifier;
} spv_operand;

typedef struct spv_operand_list {
    uint16_t first : 11;
    uint16_t count : 5;
} spv_operand_list;

typedef struct spv_instruction {
    uint16_t opcode;
    uint16_t name;
    spv_operand_list operands; /* Those after the type and the result. */
    bool has_type : 1;
    bool has_result : 1;
    uint8_t group; /* SPV_CLASS_... */
} spv_instruction;

typedef struct spv_enumerant {
    uint32_t value;
    uint16_t name;
    spv_operand_list parameters;
} spv_enumerant;

typedef struct spv_kind {
    uint16_t name;
    uint16_t first_enumerant;
    uint16_t enumerant_count;
    uint8_t form;
} spv_kind;

/* Look-ups give NULL for what the grammar lacks. `kind` is one of SpvKind... */
const spv_instruction *ir_spv_instruction(spv_set set, uint32_t opcode);
const spv_instruction *ir_spv_instruction_named(spv_set set, const char *name, size_t length);
const spv_enumerant *ir_spv_enumerant(uint32_t kind, uint32_t value);
const spv_enumerant *ir_spv_enumerant_named(uint32_t kind, const char *name, size_t length);
const char *ir_spv_enumerant_name(uint32_t kind, uint32_t value);

const spv_kind *ir_spv_kind(uint32_t kind);
const spv_operand *ir_spv_operands(spv_operand_list list);
const char *ir_spv_name(uint16_t name);

/* Whether declaring `declared` also declares `wanted`. */
bool ir_spv_capability_implies(uint32_t declared, uint32_t wanted);

/* The number of words that the string at `words` takes, or 0 if it has no terminator within `count`. */
uint32_t ir_spv_string_words(const uint32_t *words, uint32_t count);

/* Sets `is_id` for each word by the grammar. Gives NULL, or what is wrong with the words. */
const char *ir_spv_find_ids(spv_operand_list list, const uint32_t *words, uint32_t count, bool *is_id);

#endif
