/* What the parts of the SPIR-V reader share. While it runs, a region's `scratch` says whether it is still open. */
#ifndef IR_SPIRV_READ_READER_H
#define IR_SPIRV_READ_READER_H

#include "base/map.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "spirv/spirv.h"

typedef enum spv_id_kind {
    SPV_ID_UNDEFINED,
    SPV_ID_NODE,
    SPV_ID_LABEL,
    SPV_ID_GROUP,
    SPV_ID_DROPPED, /* The result of a non-semantic instruction. */
    SPV_ID_RECORD,  /* A global instruction of debug information. */
    SPV_ID_GLSL_SET,
    SPV_ID_OPENCL_SET,
    SPV_ID_CARRIED_SET,
    SPV_ID_DEBUG_SET,
    SPV_ID_DROPPED_SET
} spv_id_kind;

/* What is known about one of the input's ids. Notes and flags gather here until its definition takes them. */
typedef struct spv_slot {
    ir_id node; /* For a label, the index of its block. */
    ir_id notes;
    uint32_t flags;
    uint32_t kind;
} spv_slot;

typedef struct spv_reader {
    ir_module *m;
    ir_context *context;
    const ir_spirv_read_options *options;
    const uint32_t *words;
    uint32_t word_count;
    uint32_t bound;

    spv_slot *slots;
    uint32_t direct_ids; /* How many index `slots` themselves: none if the bound is far above the module's size. */
    ir_map sparse;
    uint32_t slot_count;

    /* The instruction being read */
    uint32_t at;
    uint32_t opcode;
    uint32_t length;
    ir_id location;

    ir_id function;
    ir_id region; /* Where instructions go. With IR_NONE they are constant expressions. */
    ir_map threaded;
    bool calls_earlier, calls_later; /* Of a function; recursion needs both, and calling itself counts as both. */
    bool has_groups;
    bool is_kernel;

    ir_words operands; /* For whatever is being made. */
    IR_ARRAY(bool) is_id;
    ir_words postponed;     /* Positions of entry points and execution modes. */
    ir_words id_notes;      /* Decorations whose operands are still the input's ids. */
    ir_words open_pointers; /* Ids and positions of forward pointers. */

    ir_id debug_set; /* Its name. */
    bool has_opencl_debug_info;
    ir_words records;
} spv_reader;

/* ---- ids.c */

/* Fails at the current instruction, whose name begins the message. */
IR_COLD _Noreturn void ir_spv_fail(spv_reader *r, shale_status status, const char *format, ...) IR_PRINTF(3, 4);
#define SPV_INVALID(r, ...) ir_spv_fail(r, SHALE_ERROR_INVALID, __VA_ARGS__)

IR_COLD _Noreturn void ir_spv_bad_length(spv_reader *r);
IR_COLD spv_slot *ir_spv_unusual_slot(spv_reader *r, uint32_t id);
IR_COLD ir_id ir_spv_unusual_value(spv_reader *r, uint32_t id);
IR_COLD _Noreturn void ir_spv_wrong_kind(spv_reader *r, uint32_t id, const char *wanted);

IR_HOT_INLINE void spv_seek(spv_reader *r, uint32_t at)
{
    r->at = at;
    r->opcode = r->words[at] & 0xFFFF;
    r->length = r->words[at] >> 16;
    if (IR_UNLIKELY(r->length - 1 >= r->word_count - at))
        ir_spv_bad_length(r);
}

IR_HOT_INLINE uint32_t spv_word(spv_reader *r, uint32_t index)
{
    if (IR_UNLIKELY(index >= r->length))
        SPV_INVALID(r, "an operand is missing");
    return r->words[r->at + index];
}

IR_HOT_INLINE spv_slot *spv_slot_of(spv_reader *r, uint32_t id)
{
    return IR_UNLIKELY(id - 1 >= r->direct_ids) ? ir_spv_unusual_slot(r, id) : &r->slots[id];
}

IR_HOT_INLINE ir_id spv_type(spv_reader *r, uint32_t id)
{
    const spv_slot *slot = spv_slot_of(r, id);
    if (IR_UNLIKELY(slot->kind != SPV_ID_NODE || !ir_has_trait(r->m, slot->node, IR_IS_TYPE)))
        ir_spv_wrong_kind(r, id, "a type");
    return slot->node;
}

/* The value as it can be used at the end of the current region. */
IR_HOT_INLINE ir_id spv_value(spv_reader *r, uint32_t id)
{
    const spv_slot *slot = spv_slot_of(r, id);
    if (IR_UNLIKELY(slot->kind != SPV_ID_NODE))
        return ir_spv_unusual_value(r, id);
    const ir_node *node = ir_at(r->m, slot->node);
    if (IR_UNLIKELY(node->type <= IR_VOID || !ir_at(r->m, node->parent)->scratch))
        return ir_spv_unusual_value(r, id);
    return slot->node;
}

/* A value, a type, a function or a string. */
ir_id ir_spv_any(spv_reader *r, uint32_t id);

/* The slot of a result id, which must be new. */
IR_HOT_INLINE spv_slot *ir_spv_claim(spv_reader *r, uint32_t id, spv_id_kind kind)
{
    spv_slot *slot = spv_slot_of(r, id);
    if (IR_UNLIKELY(slot->kind != SPV_ID_UNDEFINED))
        SPV_INVALID(r, "%%%u is defined twice", id);
    slot->kind = kind;
    return slot;
}

void ir_spv_take_notes(spv_reader *r, spv_slot *slot, ir_id node);

/* Makes `node` the meaning of a new id, with the notes and flags gathered for it. */
IR_HOT_INLINE void ir_spv_define(spv_reader *r, uint32_t id, ir_id node)
{
    spv_slot *slot = ir_spv_claim(r, id, SPV_ID_NODE);
    slot->node = node;
    if (slot->notes | slot->flags)
        ir_spv_take_notes(r, slot, node);
}

/* Sets `is_id` for the words from `first` on. */
void ir_spv_find_operand_ids(spv_reader *r, spv_operand_list list, uint32_t first);

/* Appends the words from `first` on to `operands`: ids as their nodes, the rest as literal nodes. */
void ir_spv_read_operands(spv_reader *r, spv_operand_list list, uint32_t first);

/* The number of words in the string that starts at word `first`. */
uint32_t ir_spv_string_length(spv_reader *r, uint32_t first);

const spv_instruction *ir_spv_grammar(spv_reader *r, uint32_t opcode);

/* ---- scopes.c */

/* Brings a value that dominates the end of the current region into scope there. IR_NONE if it does not dominate. */
ir_id ir_spv_bring_into_scope(spv_reader *r, ir_id value);

/* ---- annotations.c */

/* Gives false if the instruction is no name or decoration. */
bool ir_spv_read_annotation(spv_reader *r);
void ir_spv_read_line(spv_reader *r);

/* Takes a decoration with one parameter away from a slot. Gives false if there is none. */
bool ir_spv_take_decoration(spv_reader *r, spv_slot *slot, uint32_t decoration, uint32_t *value);
bool ir_spv_is_decorated(const spv_reader *r, const spv_slot *slot);

/* ---- debug.c */

/* Only one set of debug information is kept. */
spv_id_kind ir_spv_import_debug_set(spv_reader *r, ir_id name);
void ir_spv_read_debug(spv_reader *r);

/* Needs the functions to be declared. */
void ir_spv_finish_records(spv_reader *r);

/* ---- globals.c */

void ir_spv_read_global(spv_reader *r);
void ir_spv_read_variable(spv_reader *r);
void ir_spv_check_forward_pointers(spv_reader *r);

/* ---- common.c */

/* Gives false, having changed nothing, unless it is one of the commonest instructions and all is well with it. */
bool ir_spv_read_common(spv_reader *r);

/* ---- instructions.c */

/* IR_OP_NONE if it has none. */
ir_op ir_spv_core_row(uint32_t opcode);

/* An instruction that is no phi, merge or terminator. In a constant expression its operands begin one word later. */
void ir_spv_read_instruction(spv_reader *r);
void ir_spv_read_spec_operation(spv_reader *r);

/* A terminator that is no branch. Gives false for any other opcode. */
bool ir_spv_is_final(uint32_t opcode);
void ir_spv_read_final(spv_reader *r);

/* Checks a new node and adds it to the current region. */
ir_id ir_spv_add(spv_reader *r, ir_id node);
ir_id ir_spv_place(spv_reader *r, ir_id node);

/* ---- memory.c, texture.c: these give IR_NONE, having added nothing, for a form that must be carried instead. */

ir_id ir_spv_read_access_chain(spv_reader *r, uint32_t opcode, uint32_t first);
ir_id ir_spv_read_load_or_store(spv_reader *r);
ir_id ir_spv_read_texture(spv_reader *r);

/* ---- functions.c */

/* Reads from the first OpFunction to the end of the module. */
void ir_spv_read_functions(spv_reader *r, uint32_t at);

#endif
