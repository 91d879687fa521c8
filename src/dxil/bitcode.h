/* An LLVM 3.7 module, as far as DXIL needs one, in scratch memory. Types, values and metadata are named by index. */
#ifndef IR_DXIL_BITCODE_H
#define IR_DXIL_BITCODE_H

#include "base/array.h"
#include "base/map.h"

typedef uint32_t bc_type;
typedef uint32_t bc_value;    /* 0 is none. */
typedef uint32_t bc_block;    /* 0 is none. */
typedef uint32_t bc_metadata; /* 0 is null. */

/* Every module has these types. */
enum { BC_VOID, BC_I1, BC_I8, BC_I16, BC_I32, BC_I64, BC_F16, BC_F32, BC_F64 };

/* The codes of records, from here on, are the format's own. */
enum {
    BC_POINTER = 8,
    BC_ARRAY = 11,
    BC_VECTOR = 12,
    BC_PLAIN_STRUCT = 18,
    BC_STRUCT_NAME = 19,
    BC_STRUCT = 20,
    BC_FUNCTION_TYPE = 21
};
enum { BC_NULL = 2, BC_UNDEF = 3, BC_INTEGER = 4, BC_FLOAT = 6, BC_AGGREGATE = 7, BC_DATA = 22 };
enum { BC_METADATA_STRING = 1, BC_METADATA_VALUE, BC_METADATA_NODE, BC_METADATA_NAME, BC_NAMED_NODE = 10 };
enum {
    BC_BINARY = 2,
    BC_CAST = 3,
    BC_RETURN = 10,
    BC_BRANCH = 11,
    BC_SWITCH = 12,
    BC_PHI = 16,
    BC_ALLOCA = 19,
    BC_LOAD = 20,
    BC_EXTRACT = 26,
    BC_COMPARE = 28,
    BC_SELECT = 29,
    BC_CALL = 34,
    BC_ATOMIC = 38,
    BC_ELEMENT = 43,
    BC_STORE = 44,
    BC_COMPARE_SWAP = 46
};

/* On floats, the signed forms are the only ones. */
enum { BC_ADD, BC_SUB, BC_MUL, BC_UDIV, BC_SDIV, BC_UREM, BC_SREM, BC_SHL, BC_LSHR, BC_ASHR, BC_AND, BC_OR, BC_XOR };
enum { BC_TRUNC, BC_ZEXT, BC_SEXT, BC_F2U, BC_F2S, BC_U2F, BC_S2F, BC_FTRUNC, BC_FEXT, BC_BITCAST = 11 };
enum { BC_EQ = 32, BC_NE, BC_UGT, BC_UGE, BC_ULT, BC_ULE, BC_SGT, BC_SGE, BC_SLT, BC_SLE };
enum { BC_FAST_MATH = 31, BC_SHARED_SPACE = 3 };

/* A function's attributes. All but the first have `nounwind`. */
enum { BC_PLAIN, BC_WRITES, BC_READS, BC_PURE, BC_NO_DUPLICATE, BC_KEEPS_DENORMALS, BC_FLUSHES_DENORMALS };

/* A word of an instruction is a plain number, or has one of these in its top bits. */
#define BC_USE(value) ((value) | 1U << 30)
#define BC_ABSOLUTE(value) ((value) | 2U << 30)
#define BC_LABEL(block) ((block) | 3U << 30)

/* In the order in which they are numbered. */
typedef enum bc_kind { BC_IS_GLOBAL, BC_IS_FUNCTION, BC_IS_SCALAR, BC_IS_AGGREGATE, BC_IS_INSTRUCTION } bc_kind;

typedef struct bc_node {
    uint8_t kind, code;    /* The code of a function is its attributes, and that of a global its address space. */
    bool is_live;          /* Set on what has an effect, and by ir_bc_sweep on what that needs. */
    bc_type type;          /* Of a global or a function, what it points at. */
    uint32_t first, count; /* Its words. A phi's `first` begins a chain of (value, block, next). */
    uint32_t number;
    uint32_t features; /* The caller's own. */
    union {
        uint64_t bits;
        struct {
            uint32_t initializer; /* Or a function's body, from 1. */
            uint32_t name;        /* In `words`: the length, then a word for each character. */
        };
    };
} bc_node;

typedef struct bc_body {
    ir_words prologue, code; /* Instructions, and in `code` also labels. */
} bc_body;

typedef struct bc_module {
    ir_context *context;
    IR_ARRAY(bc_node) nodes;
    IR_ARRAY(bc_body) bodies;
    ir_words words;
    ir_words types, metadata; /* Records: the code, the length, the words. */
    ir_words type_starts;
    uint32_t metadata_count, block_count;
    ir_map known_types, known_scalars[BC_F64 + 1], known_empties, known_metadata;
    bc_block block;   /* Where instructions go: the end of this block of the last body, */
    bool in_prologue; /* or the start of that body. */
} bc_module;

#define BC_LIST_OF(...) ((const uint32_t[]){__VA_ARGS__})
#define BC_LIST(...) BC_LIST_OF(__VA_ARGS__), IR_COUNT_OF(BC_LIST_OF(__VA_ARGS__))

void ir_bc_start(bc_module *b, ir_context *context);

static inline bc_node *bc_at(const bc_module *b, bc_value value)
{
    return &b->nodes.items[value];
}

static inline bc_type bc_type_of(const bc_module *b, bc_value value)
{
    return b->nodes.items[value].type;
}

static inline bool bc_is_known(const bc_module *b, bc_value value)
{
    return b->nodes.items[value].kind == BC_IS_SCALAR;
}

static inline uint32_t bc_bits(bc_type scalar)
{
    return scalar == BC_I1 ? 1 : scalar < BC_F16 ? 2U << scalar : 16U << (scalar - BC_F16);
}

/* A struct needs a name, and is always new. */
bc_type ir_bc_type(bc_module *b, const char *name, uint32_t code, const uint32_t *words, uint32_t count);

bc_value ir_bc_scalar(bc_module *b, bc_type type, uint64_t bits);
/* `code` is BC_NULL or BC_UNDEF. */
bc_value ir_bc_empty(bc_module *b, bc_type type, uint32_t code);
/* Always new, so its words may be changed later. `code` is BC_AGGREGATE or BC_DATA. */
bc_value ir_bc_aggregate(bc_module *b, bc_type type, uint32_t code, const uint32_t *words, uint32_t count);
bc_value ir_bc_global(bc_module *b, const char *name, bc_type type, uint32_t space, bc_value initializer);
bc_value ir_bc_function(bc_module *b, const char *name, bc_type type, uint32_t attributes);
void ir_bc_begin_body(bc_module *b, bc_value function);

static inline bc_block bc_new_block(bc_module *b)
{
    return ++b->block_count;
}

void ir_bc_begin_block(bc_module *b, bc_block block);
/* An instruction without a result is taken to have an effect. */
bc_value ir_bc_emit(bc_module *b, uint32_t code, bc_type type, const uint32_t *words, uint32_t count);
/* A phi is made first, given sources at any time, and placed once. */
bc_value ir_bc_phi(bc_module *b, bc_type type);
void ir_bc_add_source(bc_module *b, bc_value phi, bc_value value);
void ir_bc_place(bc_module *b, bc_value instruction);

bc_metadata ir_bc_text(bc_module *b, const char *text);
bc_metadata ir_bc_wrap(bc_module *b, bc_value value);
bc_metadata ir_bc_node(bc_module *b, const bc_metadata *items, uint32_t count);
void ir_bc_name_node(bc_module *b, const char *name, bc_metadata node);

/* Finds what is live. Gives the sum of those instructions' features, and in `types` a bit for each scalar type. */
uint32_t ir_bc_sweep(bc_module *b, uint32_t *types);

/* After the sweep. Appends the bitcode. */
void ir_bc_write(bc_module *b, const char *data_layout, ir_words *output);

#endif
