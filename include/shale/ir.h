/*
 * The IR itself: walk it to write a back end, or change it in a pass of your own. docs/back-ends.md is the guide.
 *
 * Everything is a node with an id: an opcode, a type, operands (ids) and literals (numbers). Opcodes and flags are
 * known by their names in the text form, which never change. Storage classes, decorations, built-ins and stages have
 * their numbers from SPIR-V.
 *
 * A call that is wrong, or finds no memory, changes nothing and gives 0, false or "". The first such error stays in the
 * handle, so it is enough to check shale_ir_status at the end. One thread at a time may use a handle.
 */
#ifndef SHALE_IR_H
#define SHALE_IR_H

#include "shale/shale.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shale_ir shale_ir;

/* 0 is no node. Types and constants that are equal have the same id, except structs. */
typedef uint32_t shale_id;

/* ---- Handles */

/* A copy of the module's IR, which does not need the module. NULL if there is no memory. */
SHALE_API shale_ir *shale_ir_open(const shale_module *module);
/* Only for what shale_ir_open gave, or NULL. */
SHALE_API void shale_ir_close(shale_ir *ir);

SHALE_API shale_status shale_ir_status(const shale_ir *ir);
SHALE_API const char *shale_ir_message(const shale_ir *ir);
/* Makes SHALE_ERROR_UNSUPPORTED the handle's error, unless it has one. The message names the node, which may be 0. */
SHALE_API void shale_ir_refuse(shale_ir *ir, shale_id id, const char *why);

/* `ir` lasts for the call. If it has an error afterwards, or the IR is not valid, the whole compilation fails. */
typedef void (*shale_pass_fn)(void *user, shale_ir *ir);

/* From now on shale_options_add_pass knows the name, even if a built-in pass has it. Names are of a-z, 0-9 and -. */
SHALE_API shale_status shale_options_register_pass(shale_options *options, const char *name, shale_pass_fn pass,
                                                   void *user);

/* ---- Walking. A list holds nodes; a function or a construct holds regions; a region holds instructions. */

enum shale_ir_list {
    SHALE_IR_ENTRY_POINTS = 2, /* Each has the operands function, name and interface; its literal is the stage. */
    SHALE_IR_GLOBALS = 3,      /* Variables and specialization constants. */
    SHALE_IR_FUNCTIONS = 4
};

/* These give 0 where there is none. */
SHALE_API shale_id shale_ir_first(shale_ir *ir, shale_id holder);
SHALE_API shale_id shale_ir_next(shale_ir *ir, shale_id id);
SHALE_API shale_id shale_ir_parent(shale_ir *ir, shale_id id);
/* Where a jump goes: to the end of a construct, or to the start of a region. */
SHALE_API shale_id shale_ir_target(shale_ir *ir, shale_id jump);
/* All ids are below this, until a node is made. */
SHALE_API uint32_t shale_ir_id_bound(const shale_ir *ir);

/* ---- Nodes */

/* Such as "fadd" or "type_vector". It lasts for ever, and one opcode always gives the same pointer. */
SHALE_API const char *shale_ir_opcode(shale_ir *ir, shale_id id);
/* 0 if it has no result. */
SHALE_API shale_id shale_ir_type(shale_ir *ir, shale_id id);
SHALE_API uint32_t shale_ir_operand_count(shale_ir *ir, shale_id id);
SHALE_API shale_id shale_ir_operand(shale_ir *ir, shale_id id, uint32_t index);
SHALE_API uint32_t shale_ir_literal_count(shale_ir *ir, shale_id id);
SHALE_API uint32_t shale_ir_literal(shale_ir *ir, shale_id id, uint32_t index);
/* Such as "exact", "relaxed", "non_uniform", "volatile", or "default" on a case. */
SHALE_API bool shale_ir_has_flag(shale_ir *ir, shale_id id, const char *flag);

/* A scalar has one lane. A bool has one bit. Any other type has neither, and the kind SHALE_SCALAR_BITS. */
typedef struct shale_shape {
    shale_scalar_kind kind;
    uint32_t bits, lanes;
} shale_shape;

/* Of a type, or of a value's type. */
SHALE_API shale_shape shale_ir_shape(shale_ir *ir, shale_id id);
/* Gives false unless the value is a known scalar or vector. The bits are zero-extended; an undefined lane is 0. */
SHALE_API bool shale_ir_constant(shale_ir *ir, shale_id value, uint32_t lane, uint64_t *bits);

/* For `member`: the node itself, not a member of a struct. */
#define SHALE_IR_WHOLE UINT32_MAX

/* A debug name, an entry point's name or a string's text: any bytes, or "" for none. It lasts as long as the handle. */
SHALE_API const char *shale_ir_name(shale_ir *ir, shale_id id, uint32_t member);
/* Gives whether it has the decoration. If so, sets `*value`, unless that is NULL, to its first number or 0. */
SHALE_API bool shale_ir_decoration(shale_ir *ir, shale_id id, uint32_t member, uint32_t decoration, uint32_t *value);

/* The kinds of memory after lower-explicit-io: the first literal of load_memory and its kin. */
typedef enum shale_space {
    SHALE_SPACE_UNIFORM = 0,
    SHALE_SPACE_STORAGE = 1,
    SHALE_SPACE_GLOBAL = 2,
    SHALE_SPACE_PUSH_CONSTANT = 3,
    SHALE_SPACE_SHARED = 4,
    SHALE_SPACE_SCRATCH = 5,
    SHALE_SPACE_CONSTANT = 6,
    SHALE_SPACE_GENERIC = 7,
    SHALE_SPACE_TEXTURE = 8,
    SHALE_SPACE_SAMPLER = 9,
    SHALE_SPACE_IMAGE = 10
} shale_space;

/* Entries in the table of a space. With none, the variable is all of the space, or the parameter points into it. */
typedef struct shale_placement {
    shale_space space;
    uint32_t first, count;
} shale_placement;

/* Gives whether lowering has placed this global variable or parameter of a kernel, and if so sets `*placement`. */
SHALE_API bool shale_ir_placement(shale_ir *ir, shale_id id, shale_placement *placement);
/* The bytes of shared, scratch or constant memory that lower-explicit-io has laid out. An error until it is known. */
SHALE_API uint64_t shale_ir_memory_size(shale_ir *ir, shale_space space);

/* ---- Changing. Nothing is folded. The id of what is replaced or removed is wrong from then on. */

SHALE_API shale_id shale_ir_make_type(shale_ir *ir, shale_shape shape);
/* A scalar or a vector, from the bits of each lane. With NULL, an undefined value of any type. */
SHALE_API shale_id shale_ir_make_constant(shale_ir *ir, shale_id type, const uint64_t *lanes);
/* The operand that the text form writes as #3. */
SHALE_API shale_id shale_ir_make_literal(shale_ir *ir, uint32_t number);
SHALE_API void shale_ir_add_capability(shale_ir *ir, uint32_t capability);

/*
 * Adds an instruction before another, but behind any phis, parameters and variables, with that one's source position.
 * `type` may be 0 where the text form leaves it out. Not for control flow and variables.
 */
SHALE_API shale_id shale_ir_build(shale_ir *ir, shale_id before, const char *opcode, shale_id type,
                                  const shale_id *operands, uint32_t operand_count, const uint32_t *literals,
                                  uint32_t literal_count);
/* An `if` whose arms hold just a jump. With a type, a phi follows it, and each jump has an operand for you to set. */
SHALE_API shale_id shale_ir_build_if(shale_ir *ir, shale_id before, shale_id condition, shale_id type);
/* The value has the type of the operand that was there. */
SHALE_API void shale_ir_set_operand(shale_ir *ir, shale_id id, uint32_t index, shale_id value);
SHALE_API void shale_ir_set_flag(shale_ir *ir, shale_id id, const char *flag, bool is_set);
/* Removes an instruction, and makes all its uses, wherever they are, uses of a value of the same type. */
SHALE_API void shale_ir_replace(shale_ir *ir, shale_id id, shale_id with);
/* Removes an instruction that nothing uses, with all that is inside it. */
SHALE_API void shale_ir_remove(shale_ir *ir, shale_id id);

/* ---- Analyses. Each runs when it is first asked for, and again after a change. They take instructions. */

/* Whether a value can differ between the invocations of a subgroup, or they can part in a construct. */
SHALE_API bool shale_ir_is_divergent(shale_ir *ir, shale_id id);

/* Positions rise in the order of the text. A value or a register needs its place from its own position... */
SHALE_API uint32_t shale_ir_position(shale_ir *ir, shale_id id);
/* ...up to this one. */
SHALE_API uint32_t shale_ir_live_until(shale_ir *ir, shale_id value);
/* Finer: whether a path from just after `at` may use a value that is in scope there. */
SHALE_API bool shale_ir_is_live_after(shale_ir *ir, shale_id value, shale_id at);

enum shale_fold {
    SHALE_FOLD_NEGATE = 1 << 0,
    SHALE_FOLD_ABSOLUTE = 1 << 1, /* It applies before negation. */
    SHALE_FOLD_SATURATE = 1 << 2,
    SHALE_FOLD_SWIZZLE = 1 << 3,
    SHALE_FOLD_REGISTERS = 1 << 4
};

typedef struct shale_source {
    shale_id value;      /* A value or a register. */
    uint32_t modifiers;  /* SHALE_FOLD_NEGATE and SHALE_FOLD_ABSOLUTE */
    uint8_t swizzle[16]; /* For each lane of the operand, the lane of `value`. */
} shale_source;

typedef struct shale_destination {
    shale_id value;     /* The instruction itself, the clamp that is folded into it, or a register. */
    uint32_t modifiers; /* SHALE_FOLD_SATURATE */
    uint32_t mask;      /* A bit for each lane to write, or 0 for all. */
} shale_destination;

/* What your instructions do for free, as a sum of shale_fold. Liveness and the next three follow it. At first, 0. */
SHALE_API void shale_ir_set_folding(shale_ir *ir, uint32_t folds);
/* Whether an instruction needs no code, since others have absorbed it. */
SHALE_API bool shale_ir_is_folded(shale_ir *ir, shale_id id);
SHALE_API shale_source shale_ir_source(shale_ir *ir, shale_id id, uint32_t operand);
SHALE_API shale_destination shale_ir_destination(shale_ir *ir, shale_id id);

#ifdef __cplusplus
}
#endif

#endif
