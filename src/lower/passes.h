/* The lowering passes. Each keeps the module valid, and reports whether it changed anything. */
#ifndef IR_LOWER_PASSES_H
#define IR_LOWER_PASSES_H

#include "opt/passes.h"

/* A bit per opcode. That of IR_COMPOUND_OPS stands for the word "compound": all that are not in the core. */
enum { IR_OP_SET_WORDS = 10 };
#define IR_COMPOUND_OPS IR_OP_NONE
typedef struct ir_op_set {
    uint64_t words[IR_OP_SET_WORDS];
} ir_op_set;
_Static_assert(IR_OP_COUNT <= 64 * IR_OP_SET_WORDS, "ir_op_set is too small");

static inline bool ir_op_set_has(const ir_op_set *set, ir_op op)
{
    return set->words[op / 64] >> op % 64 & 1;
}

static inline void ir_op_set_add(ir_op_set *set, ir_op op)
{
    set->words[op / 64] |= (uint64_t)1 << op % 64;
}

typedef struct ir_numbers {
    const uint64_t *items;
    uint32_t count;
} ir_numbers;

/* A pass's arguments are a struct named after its function, with the common options and a member per parameter. */
#define IR_NO_PARAMETERS
#define IR_FLAG(name, initial) bool name;
#define IR_NUMBER(name, largest, initial) uint64_t name;
#define IR_CHOICE(name, words, initial) uint32_t name;
#define IR_SET(name, words, initial) uint32_t name;
#define IR_OPCODES(name, initial) ir_op_set name;
#define IR_LIST(name, item) ir_numbers name;
#define IR_LOWERING(name, function, summary, parameters) \
    typedef struct function##_arguments {                \
        const ir_pass_options *options;                  \
        parameters                                       \
    } function##_arguments;                              \
    bool function(ir_module *m, const function##_arguments *arguments);
#include "lower/passes.def"
#undef IR_LOWERING
#undef IR_FLAG
#undef IR_NUMBER
#undef IR_CHOICE
#undef IR_SET
#undef IR_OPCODES
#undef IR_LIST

#endif
