/*
 * The state of lower-explicit-io and lower-vars-to-scratch, which their files share.
 *
 * A lowered pointer is followed as a place, and is packed into a number only where it is used as a value. Either all
 * pointers of a class are lowered, whatever their origin, or only those into variables that are merely accessed.
 */
#ifndef IR_LOWER_MEMORY_LOWERING_H
#define IR_LOWER_MEMORY_LOWERING_H

#include "lower/memory/emit.h"
#include "lower/memory/layout.h"

/* In the order of the parameters' words. */
typedef enum ir_format {
    IR_FORMAT_KEEP,
    IR_FORMAT_OFFSET32,
    IR_FORMAT_INDEX_OFFSET,
    IR_FORMAT_ADDRESS32,
    IR_FORMAT_ADDRESS64,
    IR_FORMAT_BOUNDED64
} ir_format;

/* Storage classes, with Function and Private as one. Those from GLOBAL on are a kernel's. */
typedef enum ir_class {
    IR_CLASS_OTHER,
    IR_CLASS_UNIFORM,
    IR_CLASS_STORAGE,
    IR_CLASS_DEVICE,
    IR_CLASS_PUSH_CONSTANT,
    IR_CLASS_GLOBAL,
    IR_CLASS_SHARED,
    IR_CLASS_TEMPORARY,
    IR_CLASS_CONSTANT,
    IR_CLASS_GENERIC,
    IR_CLASS_COUNT
} ir_class;

/* What ir_plan_lowering finds out about a node. */
enum { IR_ROOT_USED = 1, IR_ROOT_ESCAPES = 2, IR_ROOT_PINNED = 4, IR_ROOT_LOWERED = 8, IR_USED_TWICE = 16 };

enum { IR_LARGEST_ALIGNMENT = 16, IR_SPACE_ALIGNMENT = 128 };

/* The sum of `base`, `offset` and `constant`. With IR_FORMAT_KEEP, just the pointer in `packed`. */
typedef struct ir_place {
    ir_id source; /* The variable or the number that is yet to be opened, in which case the parts are not set. */
    ir_id packed; /* The place as a number, if that is at hand. */
    ir_id type;   /* What lies there, as it was before lowering. */
    ir_id pointer_type;
    ir_id index, base, bound, offset;
    ir_id descriptors; /* A variable of which `offset` and `constant` still count the elements. */
    uint64_t constant;
    uint64_t aligned_at;
    uint32_t alignment; /* Which it would have if `constant` were `aligned_at`. */
    uint32_t stride;    /* Of the pointer's type. */
    uint32_t matrix_stride;
    uint32_t flags;
    uint8_t class, space, format;
    uint8_t bits; /* Of `offset`. */
    uint8_t qualities;
    bool is_row_major, is_loose;
    bool is_in_packed_struct;
} ir_place;

static inline uint32_t ir_alignment_of_place(const ir_place *p)
{
    return ir_alignment_after(p->alignment, p->constant - p->aligned_at);
}

typedef struct ir_memory_lowering {
    ir_module *m;
    uint8_t formats[IR_CLASS_COUNT];
    uint32_t buffer_alignment;
    bool constant_as_global;
    bool only_variables; /* Lowers no class as a whole, and only variables of at least `threshold` bytes. */
    bool only_indirect;
    uint64_t threshold;

    bool is_whole[IR_CLASS_COUNT];
    bool keeps_variables[IR_CLASS_COUNT]; /* Those that do not escape. */
    uint8_t qualities[IR_CLASS_COUNT];    /* That a pointer of unknown origin may have. */
    uint8_t uniform_class;                /* Or IR_CLASS_STORAGE, if all of Uniform are storage buffers. */
    uint32_t pointer_bits;
    uint32_t node_count; /* At the start, which is the length of the next two. */
    ir_id *roots;
    uint8_t *marks;
    ir_measurer measurer, loose_measurer;
    ir_id sizes[IR_SPACE_COUNT];
    ir_map offsets; /* Of variables in shared, scratch and constant memory. */
    ir_words constant_data;
    bool has_shared_blocks, zeroes_shared, has_constant_parameters;

    ir_builder b;
    ir_id function;
    ir_words entries; /* By function. */
    ir_words place_of;
    IR_ARRAY(ir_place) places;
    ir_map types;
    ir_words spent; /* Pointers that nothing will use once the function is done. */
    uint32_t depth;
    bool changed;
} ir_memory_lowering;

/* ---- plan.c */

/* Gives false if there is nothing to lower. */
bool ir_plan_lowering(ir_memory_lowering *l);
ir_class ir_class_of(uint32_t storage);
/* The class whose format a variable has. */
ir_class ir_class_of_variable(const ir_module *m, ir_id variable);
bool ir_is_physical_class(const ir_memory_lowering *l, ir_class class);
bool ir_is_lowered_type(ir_memory_lowering *l, ir_id type);
bool ir_is_by_value(const ir_module *m, ir_id parameter);

/* ---- spaces.c */

void ir_lay_out_spaces(ir_memory_lowering *l);
/* Gives the offset of that much room. */
ir_id ir_take_room(ir_memory_lowering *l, ir_space space, ir_id size, uint32_t alignment);
uint32_t ir_variable_alignment(ir_memory_lowering *l, ir_id variable);
/* Declares the spaces, and removes the global variables that went into them. */
void ir_declare_spaces(ir_memory_lowering *l);

/* ---- places.c */

ir_space ir_space_of_class(ir_class class);
ir_id ir_packed_type(ir_memory_lowering *l, ir_class class);
/* Where a variable or a packed pointer of this type leads. */
ir_place ir_place_from(ir_memory_lowering *l, ir_id source, ir_id pointer_type);
void ir_open_place(ir_memory_lowering *l, ir_place *p);
ir_id ir_pack_place(ir_memory_lowering *l, ir_place p);
void ir_advance_place(ir_memory_lowering *l, ir_place *p, ir_id count, ir_id stride);
/* A member, or an element: `index` if there is one, else `number`. */
ir_place ir_part_of_place(ir_memory_lowering *l, ir_place p, ir_id index, uint32_t number);
ir_id ir_stride_of_place(ir_memory_lowering *l, const ir_place *p);
/* Takes an access at its word. */
void ir_assume_alignment(ir_place *p, uint32_t alignment);
/* The offset or address operand of an open place. */
ir_id ir_address_of_place(ir_memory_lowering *l, const ir_place *p);
ir_addressing ir_addressing_of(ir_format format);
/* Whether a generic pointer leads into shared or temporary memory. */
ir_id ir_points_into(ir_memory_lowering *l, ir_id packed, ir_class class);
ir_id ir_place_to_pointer(ir_memory_lowering *l, ir_place p, ir_id type);
ir_id ir_build_buffer_index(ir_builder *b, ir_id variable, ir_id element, uint32_t flags);

/* ---- transfer.c */

ir_id ir_load_from(ir_memory_lowering *l, ir_place p);
void ir_store_to(ir_memory_lowering *l, ir_place p, ir_id value);
void ir_copy_between(ir_memory_lowering *l, ir_place to, ir_place from);
void ir_copy_bytes_between(ir_memory_lowering *l, ir_place to, ir_place from, ir_id size);
/* `operands` are the scope, the semantics and the values. */
ir_id ir_atomic_at_place(ir_memory_lowering *l, ir_place p, ir_atomic atomic, ir_id type, const ir_id *operands);

/* ---- extended.c */

/* The place among its operands of the pointer that an extended instruction accesses, or 0. */
uint32_t ir_extended_pointer(const ir_module *m, ir_id id);
ir_id ir_lower_extended(ir_memory_lowering *l, ir_id id, ir_place p);

/* ---- retype.c */

/* With numbers for the lowered pointers in it. */
ir_id ir_lowered_type(ir_memory_lowering *l, ir_id type);
/* The same for what a pointer type points at, which stays a pointer. */
ir_id ir_kept_pointer_type(ir_memory_lowering *l, ir_id type);

#endif
