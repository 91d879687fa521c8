/* TGSI as a list of instructions: what the parser gives the reader, and what the writer improves and prints. */
#ifndef IR_TGSI_PROGRAM_H
#define IR_TGSI_PROGRAM_H

#include "base/map.h"
#include "text/buffer.h"
#include "text/lexer.h"
#include "tgsi/tgsi.h"

typedef enum tgsi_op {
#define TGSI_OP(name, ...) TGSI_##name,
#include "tgsi/opcodes.def"
#undef TGSI_OP
    TGSI_OP_COUNT
} tgsi_op;

typedef enum tgsi_form {
    TGSI_FORM_LANES,  /* Each lane comes from that lane of the sources. */
    TGSI_FORM_SCALAR, /* One result goes to all lanes. */
    TGSI_FORM_VECTOR, /* Each lane has a meaning of its own. */
    TGSI_FORM_PAIRS,  /* A 64-bit number is xy or zw. */
    TGSI_FORM_EFFECT,
    TGSI_FORM_FLOW
} tgsi_form;

typedef struct tgsi_op_info {
    char name[16], result[2], sources[5];
    uint8_t form;
    uint16_t ir_op;
} tgsi_op_info;

typedef enum tgsi_file {
    TGSI_NO_FILE,
    TGSI_TEMP,
    TGSI_ADDR,
    TGSI_OUT,
    TGSI_IN,
    TGSI_SV,
    TGSI_IMM,
    TGSI_CONST,
    TGSI_SAMP,
    TGSI_SVIEW,
    TGSI_BUFFER,
    TGSI_IMAGE,
    TGSI_MEMORY,
    TGSI_VALUE /* The writer's, until it gets a TEMP. */
} tgsi_file;

enum {
    TGSI_MAX_OPERANDS = 6,
    TGSI_MAX_REGISTERS = 1 << 15,
    TGSI_MAX_UNITS = 32, /* Of constant buffers, samplers, buffers and images, each. */
    TGSI_MAX_CONSTANTS = 4096,
    TGSI_FIXED_LOCATIONS = 96 /* The first of those that stand for other semantics than GENERIC. */
};

enum tgsi_modifier { TGSI_NEGATE = 1, TGSI_ABSOLUTE = 2 };
enum tgsi_qualifier { TGSI_COHERENT = 1, TGSI_VOLATILE = 2, TGSI_RESTRICT = 4 };
enum { TGSI_CONSTANT = 1, TGSI_LINEAR, TGSI_PERSPECTIVE, TGSI_CENTROID = 1, TGSI_SAMPLE };
enum { TGSI_FLOAT, TGSI_SINT, TGSI_UINT };
/* Bits of SPIR-V's memory semantics. */
enum { TGSI_ORDERS = 0x8, TGSI_ORDERS_BUFFERS = 0x40, TGSI_ORDERS_SHARED = 0x100, TGSI_ORDERS_IMAGES = 0x800 };

/* What stands between brackets: a number, plus a lane of a register if it has a file. */
typedef struct tgsi_index {
    uint32_t offset;
    uint16_t address;
    uint8_t file, lane;
} tgsi_index;

typedef struct tgsi_operand {
    uint8_t file, modifiers;
    uint8_t mask; /* The lanes that are written. Of the writer's sources, the places in the swizzle that count. */
    bool has_dimension;
    uint8_t swizzle[4];
    tgsi_index index, dimension;
    uint32_t array;
    union {
        uint32_t at;      /* In the text. */
        uint32_t bits[4]; /* The writer's immediates, by place in the swizzle. */
    };
} tgsi_operand;

/* Operand 0 is the result, with or without a file. A texture's offset follows the sources. */
typedef struct tgsi_instruction {
    uint8_t op, count;
    bool saturates, is_precise;
    uint8_t target, format, qualifiers; /* A row of ir_tgsi_targets, from 1; a SpvImageFormat; tgsi_qualifier. */
    uint32_t label, at;
    tgsi_operand operands[TGSI_MAX_OPERANDS];
} tgsi_instruction;

typedef struct tgsi_target {
    char name[16];
    uint8_t dim, coordinates;
    bool is_arrayed, is_shadow, is_multisampled;
} tgsi_target;

enum tgsi_semantic_use { TGSI_AS_VARYING = 1, TGSI_AS_FRAGMENT_IN = 2, TGSI_AS_FRAGMENT_OUT = 4, TGSI_AS_SV = 8 };

typedef struct tgsi_semantic {
    char name[18];
    uint8_t uses;
    char type;          /* f, u or b; in capitals for an array. */
    uint8_t lane, size; /* The first lane of a built-in, and how many it has. For a location, the most indices. */
    bool is_built_in, is_patch;
    uint16_t place; /* A SpvBuiltIn, or the location of index 0. */
    uint16_t capability;
} tgsi_semantic;

/* A property that is an execution mode. Without a value, the number is the mode's parameter. */
typedef struct tgsi_property {
    char name[24], value[20];
    uint16_t stage, mode;
} tgsi_property;

typedef struct tgsi_declaration {
    uint8_t file, interpolation, sampling, target, format, texel, stream;
    bool is_per_vertex, is_invariant;
    const tgsi_semantic *semantic;
    uint32_t first, last, semantic_index, array, at;
    ir_id variable; /* The reader's. */
} tgsi_declaration;

typedef struct tgsi_program {
    ir_context *context;
    ir_lexer source;  /* For positions. */
    uint32_t stage;   /* SpvExecutionModel */
    ir_buffer header; /* The stage, and the lines that make the interface. */
    IR_ARRAY(tgsi_declaration) declarations;
    IR_ARRAY(tgsi_instruction) code;
    ir_words immediates; /* Four words each. */
    ir_words modes;      /* Pairs of a row of ir_tgsi_properties and the number. */
    ir_map declared;     /* By file and register: one more than the declaration's place. */
    uint32_t file_sizes[TGSI_VALUE];
    uint32_t constant_sizes[TGSI_MAX_UNITS];
    uint32_t block_size[3], clip_count, cull_count;
} tgsi_program;

/* Each table of structs ends in a row without a name. */
extern const tgsi_op_info ir_tgsi_ops[TGSI_OP_COUNT];
extern const tgsi_target ir_tgsi_targets[];
extern const tgsi_semantic ir_tgsi_semantics[];
extern const tgsi_property ir_tgsi_properties[];
extern const char ir_tgsi_files[TGSI_VALUE][8], ir_tgsi_stages[6][10], ir_tgsi_formats[40][20];
extern const char ir_tgsi_interpolations[5][12], ir_tgsi_samplings[3][9], ir_tgsi_texels[3][6],
    ir_tgsi_qualifiers[3][9];

/* SPIR-V lets either tessellation stage state what concerns the other. */
static inline bool tgsi_has_property(uint32_t stage, const tgsi_property *property)
{
    const uint32_t both = 1U << SpvExecutionModelTessellationControl | 1U << SpvExecutionModelTessellationEvaluation;
    return stage == property->stage || (1U << stage | 1U << property->stage) == both;
}

/* Adds what the text holds. The first text begins with the stage. */
void ir_tgsi_parse(tgsi_program *p, const char *text, size_t length);

/* NULL if there is none. The pointer lasts until more is parsed. */
tgsi_declaration *ir_tgsi_declaration(const tgsi_program *p, uint32_t file, uint32_t index);

/* The tgsi_semantic_use of a file in this stage. */
uint32_t ir_tgsi_semantic_use(const tgsi_program *p, uint32_t file);

/* Whether inputs or outputs with this semantic have a vertex as their first index. */
bool ir_tgsi_is_per_vertex(const tgsi_program *p, uint32_t file, const tgsi_semantic *semantic);

static inline tgsi_form tgsi_form_of(const tgsi_instruction *in)
{
    return (tgsi_form)ir_tgsi_ops[in->op].form;
}

static inline bool tgsi_is_wide(char type)
{
    return type == 'd' || type == 'q';
}

static inline bool tgsi_is_texture_op(uint32_t op)
{
    return op >= TGSI_TEX && op <= TGSI_LODQ;
}

static inline bool tgsi_has_levels(const tgsi_target *t)
{
    return t->dim <= SpvDimCube && !t->is_multisampled;
}

/* The lane of a depth reference; 4 is the next operand's x. */
static inline uint32_t tgsi_reference_lane(const tgsi_target *t)
{
    return IR_MAX(t->coordinates, 2U);
}

#define TGSI_FOR_EACH_LANE(lane, mask)            \
    for (uint32_t lane = 0; (lane) < 4; (lane)++) \
        if ((uint32_t)(mask) >> (lane)&1)

#endif
