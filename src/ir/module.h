/*
 * A module is one array of nodes. Types, constants, notes, functions, regions and instructions are all nodes, named by
 * their index. A node has operands, which are ids, followed by literals, which are plain words; opcodes.def gives the
 * layouts. Adding a node may move all of them, so hold ids, not pointers, across any call that can add one.
 */
#ifndef IR_IR_MODULE_H
#define IR_IR_MODULE_H

#include "base/array.h"
#include "grammar/grammar.h"
#include "ir/opcodes.h"

typedef uint32_t ir_id;

/* Every module has these nodes. The lists are regions; what is in them or in no region at all is global. */
enum {
    IR_NONE,
    IR_HEADER, /* Capabilities, extensions and directives. */
    IR_ENTRY_POINTS,
    IR_GLOBALS, /* Variables and specialization constants. */
    IR_FUNCTIONS,
    IR_VOID,
    IR_BOOL,
    IR_FIRST_FREE_ID
};

enum {
    IR_MAX_DEPTH = 2048,     /* Of constructs within a function. Passes may recurse this deep. */
    IR_MAX_TYPE_DEPTH = 512, /* Of types within types, not counting those behind a physical pointer to a struct. */
    IR_MAX_TREE_SIZE = (1 << 22) - 1,
    IR_MAX_NODES = 1 << 26,
    IR_MAX_LANES = 16
};

enum ir_flag {
    /* Any value */
    IR_RELAXED = 1 << 0,
    IR_NON_UNIFORM = 1 << 1,
    IR_DISTINCT = 1 << 2, /* Equal to no other node: a struct, or whatever has a decoration that shale only carries. */
    IR_CONSTANT_EXPRESSION = 1 << 3, /* A global instruction over specialization constants. */

    /* Arithmetic */
    IR_EXACT = 1 << 4, /* NoContraction */
    IR_NO_SIGNED_WRAP = 1 << 5,
    IR_NO_UNSIGNED_WRAP = 1 << 6,
    IR_OPENCL = 1 << 7,
    IR_SATURATE = 1 << 8,
    IR_ROUND_EVEN = 1 << 9,
    IR_ROUND_ZERO = 1 << 10,
    IR_ROUND_UP = 1 << 11,
    IR_ROUND_DOWN = 1 << 12,
    IR_FAST_MATH = 1 << 13, /* The next eight flags apply, in place of the function's default. */
    IR_NO_NAN = 1 << 14,
    IR_NO_INF = 1 << 15,
    IR_NO_SIGNED_ZERO = 1 << 16,
    IR_ALLOW_RECIPROCAL = 1 << 17,
    IR_ALLOW_ALL = 1 << 18, /* SPIR-V's older "Fast" */
    IR_ALLOW_CONTRACT = 1 << 19,
    IR_ALLOW_REASSOCIATE = 1 << 20,
    IR_ALLOW_TRANSFORM = 1 << 21,

    /* Memory */
    IR_VOLATILE = 1 << 22, /* On an access, or on a variable of which any part can change by itself. */
    IR_NONTEMPORAL = 1 << 23,
    IR_NON_PRIVATE = 1 << 24,
    IR_IN_BOUNDS = 1 << 25,
    IR_READ_ONLY = 1 << 26, /* A variable that nothing changes while the shader runs. */

    /* Control flow */
    IR_EXPAND = 1 << 27,      /* The author asks to unroll this loop or flatten this branch. */
    IR_DONT_EXPAND = 1 << 28, /* The author asks not to. */
    IR_DEFAULT = 1 << 29,     /* The default case of a switch. */

    IR_ROOMY = 1 << 30, /* Storage only, and no part of the program: operands were allocated with room to grow. */

    IR_ROUNDING = IR_ROUND_EVEN | IR_ROUND_ZERO | IR_ROUND_UP | IR_ROUND_DOWN
};

typedef enum ir_kind { IR_KIND_OTHER, IR_KIND_BOOL, IR_KIND_INT, IR_KIND_FLOAT } ir_kind;

enum ir_type_trait {
    IR_TYPE_SIGNED = 1 << 0,
    IR_TYPE_EXOTIC =
        1 << 1, /* Carried, of floats that are not IEEE 754, or a vector of odd size. Its arithmetic is carried. */
    IR_TYPE_OPAQUE = 1 << 2, /* Is or holds a handle or a logical pointer, which SPIR-V keeps out of most phis. */
    IR_TYPE_SMALL = 1 << 3,  /* Is or holds 8- or 16-bit numbers. */
    IR_TYPE_UNSIZED = 1 << 4 /* Is or holds an array whose length is not known yet. */
};

/* `kind`, `bits` and `lanes` describe a scalar or a vector, and are zero for any other type. A bool has 1 bit. */
typedef struct ir_shape {
    uint8_t kind;
    uint8_t bits;
    uint8_t lanes;
    uint8_t traits;
} ir_shape;

typedef struct ir_node {
    uint16_t op;
    uint16_t literal_count;
    uint32_t flags;
    ir_id type; /* IR_NONE if it has no result. A call or a carried instruction may have IR_VOID. */
    uint32_t words;
    uint32_t operand_count;
    ir_id parent; /* An instruction's region; a region's construct or function. */
    union {
        ir_id notes; /* The first name, decoration or mode. ir_duplicate shares chains, so only ever prepend. */
        ir_id edges; /* On a construct, region or jump: the next jump to the same target. See control.h. */
    };
    union {
        struct {
            ir_id previous; /* A region and its instructions form a ring. */
            ir_id next;
            union {
                ir_id location;
                ir_id sibling; /* On a region: the construct's next region. */
            };
            uint32_t origin; /* The word of the input that it came from, or 0. */
        };
        struct { /* Types */
            ir_shape shape;
            uint32_t depth : 10;
            uint32_t tree_size : 22; /* How many types a walk over it meets. Both stop at their largest values. */
            ir_id last_pointer;      /* A cache for ir_pointer_type. */
        };
    };
    uint32_t scratch; /* The running pass's own; see ir_clear_scratch. */
} ir_node;

typedef struct ir_interned {
    uint32_t hash;
    ir_id id;
} ir_interned;

typedef struct ir_module {
    ir_node *nodes;
    uint32_t *words;
    uint32_t node_count, node_capacity;
    uint32_t word_count, word_capacity;
    ir_interned *interned;
    uint32_t interned_count, interned_capacity;
    ir_context *context;

    uint32_t version; /* Of SPIR-V: see SPV_VERSION. */
    uint32_t generator;
    uint32_t addressing_model;
    uint32_t memory_model;
    shale_environment environment;
    ir_id workgroup_size; /* The constant that is the WorkgroupSize built-in, if any. */

    /* What lets passes skip work. None of it is part of the program. */
    bool has_made[IR_OP_COUNT]; /* Whether a node was ever made with this opcode. */
    ir_id first_unsimplified;   /* Within a pipeline, the node count when `simplify` last ended; else 0. */
    uint8_t made_widths[4];     /* By ir_kind, the sum of the different `bits` that types have ever had. */
    ir_id common_types[4][4];   /* A cache for types.c, of booleans and 32-bit numbers by their lanes. */
    ir_id small_constants[17];  /* A cache for ir_constant_u32. */
} ir_module;

/* What to make a node from. The arrays must not point into the module, which may move. */
typedef struct ir_recipe {
    ir_op op;
    uint32_t flags;
    ir_id type;
    const ir_id *operands;
    uint32_t operand_count;
    const uint32_t *literals;
    uint32_t literal_count;
} ir_recipe;

#define IR_COUNT_ARGUMENTS(...) IR_COUNT_OF(((const uint32_t[]){__VA_ARGS__}))
#define IR_OPERANDS(...) .operands = (const ir_id[]){__VA_ARGS__}, .operand_count = IR_COUNT_ARGUMENTS(__VA_ARGS__)
#define IR_LITERALS(...) .literals = (const uint32_t[]){__VA_ARGS__}, .literal_count = IR_COUNT_ARGUMENTS(__VA_ARGS__)
#define IR_RECIPE(...) (&(const ir_recipe){__VA_ARGS__})

/* The module lives in the context's memory. `expected_words` is the size of its SPIR-V, as a hint. */
ir_module *ir_module_create(ir_context *context, size_t expected_words);
/* Ids stay the same. Only reads the original, so many threads may clone one module at once. */
ir_module *ir_module_clone(ir_context *context, const ir_module *original);
void ir_module_free(ir_module *m);

/* ---- Reading nodes */

static inline ir_node *ir_at(const ir_module *m, ir_id id)
{
    return &m->nodes[id];
}

static inline ir_op ir_op_of(const ir_module *m, ir_id id)
{
    return (ir_op)m->nodes[id].op;
}

static inline ir_id ir_type_of(const ir_module *m, ir_id id)
{
    return m->nodes[id].type;
}

/* Whether a node was ever made with an opcode from `first` to `last`. */
bool ir_has_made_any(const ir_module *m, ir_op first, ir_op last);

/* Whether it has any of the traits. */
static inline bool ir_has_trait(const ir_module *m, ir_id id, uint32_t traits)
{
    return ir_op_infos[m->nodes[id].op].traits & traits;
}

/* Whether it has any of the flags. */
static inline bool ir_has_flag(const ir_module *m, ir_id id, uint32_t flags)
{
    return m->nodes[id].flags & flags;
}

static inline bool ir_is_global(const ir_module *m, ir_id id)
{
    return m->nodes[id].parent <= IR_FUNCTIONS;
}

/* Of an instruction or a region: the others keep their edges in that field. */
static inline bool ir_can_have_notes(const ir_module *m, ir_id id)
{
    return m->nodes[id].op >= IR_OP_PHI && m->nodes[id].op != IR_OP_JUMP;
}

static inline uint32_t ir_operand_count(const ir_module *m, ir_id id)
{
    return m->nodes[id].operand_count;
}

static inline uint32_t ir_literal_count(const ir_module *m, ir_id id)
{
    return m->nodes[id].literal_count;
}

/* Follows replacements to the value that counts now. */
IR_HOT_INLINE ir_id ir_resolve(const ir_module *m, ir_id id)
{
    while (IR_UNLIKELY(m->nodes[id].op == IR_OP_REPLACED))
        id = m->nodes[id].words;
    return id;
}

static inline ir_id ir_operand(const ir_module *m, ir_id id, uint32_t index)
{
    return ir_resolve(m, m->words[m->nodes[id].words + index]);
}

static inline void ir_set_operand(ir_module *m, ir_id id, uint32_t index, ir_id value)
{
    m->words[m->nodes[id].words + index] = value;
}

/* The stored operands, which may have been replaced since: see ir_update_operands. */
static inline ir_id *ir_raw_operands(const ir_module *m, ir_id id)
{
    return m->words + m->nodes[id].words;
}

static inline uint32_t *ir_literals(const ir_module *m, ir_id id)
{
    return m->words + m->nodes[id].words + m->nodes[id].operand_count;
}

static inline uint32_t ir_literal(const ir_module *m, ir_id id, uint32_t index)
{
    return ir_literals(m, id)[index];
}

static inline ir_id ir_parent(const ir_module *m, ir_id id)
{
    return m->nodes[id].parent;
}

/* Of a region, its first instruction. Of the last instruction, the region. */
static inline ir_id ir_next(const ir_module *m, ir_id id)
{
    return m->nodes[id].next;
}

/* Of a region, its last instruction. Of the first instruction, the region. */
static inline ir_id ir_previous(const ir_module *m, ir_id id)
{
    return m->nodes[id].previous;
}

/* The byte offset for a diagnostic about this instruction. */
static inline size_t ir_origin_offset(const ir_module *m, ir_id id)
{
    return m->nodes[id].origin ? (size_t)m->nodes[id].origin * 4 : SHALE_NO_OFFSET;
}

#define IR_FOR_EACH(m, item, region) \
    for (ir_id item = ir_next(m, region); (item) != (region); (item) = ir_next(m, item))

/* The loop's body may remove or move `item`, but not the one after it. */
#define IR_FOR_EACH_SAFE(m, item, region)                                                     \
    for (ir_id item = ir_next(m, region), item##_next = ir_next(m, item); (item) != (region); \
         (item) = item##_next, item##_next = ir_next(m, item))

/* ---- Making and changing nodes */

IR_COLD void ir_grow(ir_module *m, uint32_t more_words);
IR_COLD _Noreturn void ir_too_many_literals(ir_module *m, ir_op op);

/* A node in no region, whose operands and literals the caller must fill in. */
IR_HOT_INLINE ir_id ir_allocate(ir_module *m, ir_op op, ir_id type, uint32_t operand_count, uint32_t literal_count)
{
    uint32_t size = operand_count + literal_count;
    if (IR_UNLIKELY(m->node_count == m->node_capacity || m->word_capacity - m->word_count < size))
        ir_grow(m, size);
    ir_id id = m->node_count++;
    uint32_t words = m->word_count;
    m->word_count = words + size;
    m->has_made[op] = true;
    m->nodes[id] = (ir_node){.op = (uint16_t)op,
                             .literal_count = (uint16_t)literal_count,
                             .type = type,
                             .words = words,
                             .operand_count = operand_count};
    return id;
}

/* A new node in no region. Types and constants come from types.h and constants.h, control flow from control.h. */
static inline ir_id ir_create(ir_module *m, const ir_recipe *recipe)
{
    const ir_recipe r = *recipe;
    if (IR_UNLIKELY(r.literal_count > UINT16_MAX))
        ir_too_many_literals(m, r.op);
    ir_id id = ir_allocate(m, r.op, r.type, r.operand_count, r.literal_count);
    m->nodes[id].flags = r.flags;
    uint32_t *words = ir_raw_operands(m, id);
    for (uint32_t i = 0; i < r.operand_count; i++)
        *words++ = r.operands[i];
    for (uint32_t i = 0; i < r.literal_count; i++)
        *words++ = r.literals[i];
    return id;
}

/* A new node in no region with the same content, notes and position. Not for regions, constructs and jumps. */
ir_id ir_duplicate(ir_module *m, ir_id id);

/* The one node with this content, made if there is none. With IR_DISTINCT, always a new one. */
ir_id ir_intern(ir_module *m, const ir_recipe *recipe);

/* The same for a scalar constant, which is most of what is interned. */
ir_id ir_intern_scalar(ir_module *m, ir_id type, uint64_t bits);

/* Interns a node that was filled in by hand, unless an equal one exists. Gives the one to use. */
ir_id ir_intern_node(ir_module *m, ir_id id);

/* Inserting before a region appends to it. */
static inline void ir_insert_before(ir_module *m, ir_id id, ir_id before)
{
    ir_node *node = &m->nodes[id];
    ir_node *next = &m->nodes[before];
    node->parent = next->op == IR_OP_REGION ? before : next->parent;
    node->previous = next->previous;
    node->next = before;
    m->nodes[next->previous].next = id;
    next->previous = id;
}

/* Inserting after a region prepends to it. */
static inline void ir_insert_after(ir_module *m, ir_id id, ir_id after)
{
    ir_insert_before(m, id, ir_next(m, after));
}

static inline void ir_append(ir_module *m, ir_id region, ir_id id)
{
    ir_insert_before(m, id, region);
}

/* Takes it out of its region, if it is in one. Its `next` still tells where it was. */
static inline void ir_unlink(ir_module *m, ir_id id)
{
    ir_node *node = &m->nodes[id];
    if (node->parent) {
        m->nodes[node->previous].next = node->next;
        m->nodes[node->next].previous = node->previous;
        node->parent = IR_NONE;
    }
}

/* Removes an instruction that is no longer used, with all that is inside it. */
void ir_remove(ir_module *m, ir_id id);

/* Removes a value and makes every use of it a use of `with`, in constant time. */
void ir_replace(ir_module *m, ir_id id, ir_id with);

/* Stores the operands as they resolve now, after which ir_raw_operands is up to date. */
void ir_update_operands(ir_module *m, ir_id id);

void ir_append_operand(ir_module *m, ir_id id, ir_id value);

/* Keeps the first `count` operands, and the literals. */
void ir_truncate_operands(ir_module *m, ir_id id, uint32_t count);

/* Zeroes `scratch` in every node; new nodes start with zero. Only passes use the field, never what they call. */
void ir_clear_scratch(ir_module *m);

#endif
