/*
 * Which accesses can touch the same memory. Two buffer variables may always be one buffer unless one is Restrict,
 * because applications bind a buffer twice without saying Aliased.
 */
#ifndef IR_ANALYSIS_ALIAS_H
#define IR_ANALYSIS_ALIAS_H

#include "base/map.h"
#include "ir/types.h"

/* A set of kinds of memory. Accesses whose sets do not meet are disjoint. The bits past these go to local variables. */
typedef uint32_t ir_memory;

enum {
    IR_MEMORY_BUFFER = 1 << 0, /* However it is reached: by descriptor, by address or as an image. */
    IR_MEMORY_WORKGROUP = 1 << 1,
    IR_MEMORY_OUTPUT = 1 << 2,
    IR_MEMORY_OTHER = 1 << 3,
    IR_MEMORY_PRIVATE = 1 << 4,
    IR_MEMORY_CALLER = 1 << 5, /* Local variables of other functions. */
    IR_MEMORY_KIND_COUNT = 6,

    IR_MEMORY_SHARED = IR_MEMORY_BUFFER | IR_MEMORY_WORKGROUP | IR_MEMORY_OUTPUT | IR_MEMORY_OTHER,
    IR_MEMORY_NOT_LOCAL = IR_MEMORY_SHARED | IR_MEMORY_PRIVATE | IR_MEMORY_CALLER
};

enum ir_address_trait {
    IR_ADDRESS_UNSTABLE = 1 << 0,  /* Volatile or coherent, or it may be: every access counts. */
    IR_ADDRESS_SEPARATE = 1 << 1,  /* Its variable overlaps no other variable. */
    IR_ADDRESS_RESTRICT = 1 << 2,  /* Its variable is reached by no other means. */
    IR_ADDRESS_BOUND = 1 << 3,     /* In a buffer that a descriptor names. */
    IR_ADDRESS_SEVERAL = 1 << 4,   /* The first index chooses a descriptor. */
    IR_ADDRESS_UNCHECKED = 1 << 5, /* It may lie outside its buffer, where robust access drops stores. */
    IR_ADDRESS_VAGUE = 1 << 6      /* Only the root is known. */
};

enum { IR_MAX_ADDRESS_STEPS = 8 };

/* A value, or without one a constant. */
typedef struct ir_index {
    ir_id value;
    uint32_t constant;
} ir_index;

typedef struct ir_address {
    ir_memory memory;
    ir_id root; /* A variable, or a pointer of unknown origin. */
    ir_id base; /* Where the steps start: the root, or the last pointer that is seen as an array. */
    uint16_t traits;
    uint16_t step_count;
    ir_index steps[IR_MAX_ADDRESS_STEPS]; /* The first is the offset from the base; the others choose parts. */
} ir_address;

typedef enum ir_overlap {
    IR_OVERLAP_NONE,
    IR_OVERLAP_MAYBE,
    IR_OVERLAP_SAME,
    IR_OVERLAP_CONTAINS, /* The second is a part of the first. */
    IR_OVERLAP_INSIDE
} ir_overlap;

typedef struct ir_effects {
    ir_memory reads, writes;
} ir_effects;

/* Lives in scratch memory. Set `m`, zero the rest, and begin each function with ir_alias_function. */
typedef struct ir_aliasing {
    const ir_module *m;
    ir_id function;
    ir_map known; /* About variables and struct types. */
    uint32_t local_count;
    ir_memory escaped; /* What a pointer to a local of unknown origin can reach; 0 until it is asked for. */
} ir_aliasing;

void ir_alias_function(ir_aliasing *a, ir_id function);

void ir_find_address(ir_aliasing *a, ir_id pointer, ir_address *address);

/* Holds where the values in both addresses are those of one moment, not of two trips round a loop. */
ir_overlap ir_compare_addresses(const ir_module *m, const ir_address *first, const ir_address *second);

/* What an instruction may read and change, counting what it lets other invocations see and change. */
ir_effects ir_effects_of(ir_aliasing *a, ir_id id);

/* Whether a load or store is no more than that: not volatile, no part of a synchronisation, with no unknown note. */
static inline bool ir_is_plain_access(const ir_module *m, ir_id access)
{
    return !ir_has_flag(m, access, IR_VOLATILE | IR_NON_PRIVATE | IR_DISTINCT) &&
           ir_operand_count(m, access) == (ir_op_of(m, access) == IR_OP_LOAD ? 1U : 2U);
}

#endif
