/* Memory after lower-explicit-io and apply-pipeline-layout: see docs/lowering/memory.md. Files store these numbers. */
#ifndef IR_IR_MEMORY_H
#define IR_IR_MEMORY_H

#include "ir/module.h"

typedef enum ir_space {
    IR_SPACE_UNIFORM,
    IR_SPACE_STORAGE,
    IR_SPACE_GLOBAL, /* Device addresses too. */
    IR_SPACE_PUSH_CONSTANT,
    IR_SPACE_SHARED,
    IR_SPACE_SCRATCH,
    IR_SPACE_CONSTANT,
    IR_SPACE_GENERIC, /* Global, shared or scratch, at a true address. */
    IR_SPACE_TEXTURE, /* These three hold only descriptors. */
    IR_SPACE_SAMPLER,
    IR_SPACE_IMAGE,
    IR_SPACE_COUNT
} ir_space;

/* What the second operand of an access is. The first is a buffer's index, or 0. */
typedef enum ir_addressing { IR_BY_OFFSET, IR_BY_ADDRESS } ir_addressing;

typedef enum ir_atomic {
    IR_ATOMIC_LOAD,
    IR_ATOMIC_STORE,
    IR_ATOMIC_EXCHANGE,
    IR_ATOMIC_IADD,
    IR_ATOMIC_SMIN,
    IR_ATOMIC_UMIN,
    IR_ATOMIC_SMAX,
    IR_ATOMIC_UMAX,
    IR_ATOMIC_AND,
    IR_ATOMIC_OR,
    IR_ATOMIC_XOR,
    IR_ATOMIC_FADD,
    IR_ATOMIC_FMIN,
    IR_ATOMIC_FMAX,
    IR_ATOMIC_COMPARE_SWAP,
    IR_ATOMIC_COUNT
} ir_atomic;

/* The literals, of which each opcode has the first few. */
enum { IR_MEMORY_SPACE, IR_MEMORY_ADDRESSING, IR_MEMORY_ALIGNMENT, IR_MEMORY_ATOMIC, IR_MEMORY_LITERALS };
/* The operands of an access. An atomic's comparator follows its value. */
enum { IR_ACCESS_INDEX, IR_ACCESS_ADDRESS, IR_ACCESS_VALUE, IR_ATOMIC_SCOPE = 2, IR_ATOMIC_SEMANTICS, IR_ATOMIC_VALUE };
/* The literals of a placement. Without entries in a table, the variable is the whole of its space. */
enum { IR_PLACED_SPACE, IR_PLACED_FIRST, IR_PLACED_COUNT };

static inline bool ir_is_memory_op(ir_op op)
{
    return op >= IR_OP_BUFFER_INDEX && op <= IR_OP_ATOMIC_MEMORY;
}

static inline bool ir_is_memory_access(ir_op op)
{
    return op >= IR_OP_LOAD_MEMORY && op <= IR_OP_ATOMIC_MEMORY;
}

static inline ir_space ir_space_of(const ir_module *m, ir_id id)
{
    return (ir_space)ir_literal(m, id, IR_MEMORY_SPACE);
}

/*
 * A kernel's pointer is a number of the module's pointer width. Where shared, scratch or constant memory is reached
 * by offset, this is added to the offset, which tells the spaces apart and keeps 0 for null.
 */
static inline uint64_t ir_space_tag(ir_space space, uint32_t bits)
{
    return (uint64_t)(space - IR_SPACE_SHARED + 5) << (bits - 3);
}

uint32_t ir_memory_literal_count(ir_op op);
/* How the text form names a literal's value; NULL for a number, and past the last. */
const char *ir_memory_word(uint32_t literal, uint32_t value);

/* The note, or IR_NONE. */
ir_id ir_find_placement(const ir_module *m, ir_id id);
/* The variable that is all of shared, scratch, constant or push-constant memory, or IR_NONE. */
ir_id ir_space_variable(const ir_module *m, ir_space space);
/* Of that variable. Both are 0 without one, though an access through an undefined pointer may still name the space. */
uint32_t ir_space_words(const ir_module *m, ir_space space);
ir_id ir_space_initializer(const ir_module *m, ir_space space);
/* Whether SPIR-V can no longer express the module's memory. */
bool ir_has_lowered_memory(const ir_module *m);

/* For the validator: NULL, or what is wrong beyond the signature. */
const char *ir_check_memory(const ir_module *m, ir_id id);
const char *ir_check_placement(const ir_module *m, ir_id note, ir_id owner);

#endif
