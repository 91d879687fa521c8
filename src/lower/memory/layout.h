/* Sizes and offsets of types. They are u32 constants, or constant expressions where a length awaits specialisation. */
#ifndef IR_LOWER_MEMORY_LAYOUT_H
#define IR_LOWER_MEMORY_LAYOUT_H

#include "base/map.h"
#include "ir/constants.h"

/* In the order of the words of assign-explicit-layout. Packed is how OpenGL's loose uniforms are bound. */
typedef enum ir_rules { IR_RULES_SCALAR, IR_RULES_STD430, IR_RULES_STD140, IR_RULES_OPENCL, IR_RULES_PACKED } ir_rules;

/* What decorations say of memory. */
enum { IR_IS_COHERENT = 1, IR_IS_VOLATILE = 2, IR_IS_NON_WRITABLE = 4, IR_IS_RESTRICT = 8 };

static inline uint32_t ir_quality_flags(uint32_t qualities)
{
    return (qualities & IR_IS_COHERENT ? IR_NON_PRIVATE : 0) | (qualities & IR_IS_VOLATILE ? IR_VOLATILE : 0);
}

typedef struct ir_extent {
    ir_id size;
    ir_id stride; /* Between the parts of anything but a struct. */
    uint32_t alignment;
    uint32_t leaves; /* Scalars and vectors in it; UINT32_MAX if that is many more, or not known. */
    uint32_t first_field;
    uint8_t qualities;        /* Of any member, at any depth. */
    bool holds_handles;       /* Or anything else that has no bytes. */
    uint32_t logical_targets; /* A bit for each storage class that it holds logical pointers to. */
} ir_extent;

typedef struct ir_field {
    ir_id offset;
    uint32_t matrix_stride; /* 0 for the natural one. */
    bool is_row_major;
    uint8_t qualities;
} ir_field;

/* Set the first three members, and zero the rest. The rules apply where decorations are missing, or are ignored. */
typedef struct ir_measurer {
    ir_module *m;
    ir_rules rules;
    bool ignores_decorations;
    ir_map known;
    IR_ARRAY(ir_extent) extents;
    IR_ARRAY(ir_field) fields;
} ir_measurer;

ir_extent ir_measure(ir_measurer *r, ir_id type);
ir_field ir_field_of(ir_measurer *r, ir_id type, uint32_t member);
uint8_t ir_qualities_of(const ir_module *m, ir_id id);

/* IADD, IMUL or UMAX. A known size stops at UINT32_MAX. */
ir_id ir_combine_sizes(ir_module *m, ir_op op, ir_id a, ir_id b);
ir_id ir_align_size(ir_module *m, ir_id size, uint32_t alignment);

/* Of a sized array, as a u32. */
ir_id ir_length_of(ir_module *m, ir_id array);

/* What a variable holds, even if its pointer is untyped. */
static inline ir_id ir_data_type(const ir_module *m, ir_id variable)
{
    return ir_pointee(m, variable) ? ir_pointee(m, variable) : ir_operand(m, variable, 1);
}

/* The alignment of an aligned address plus a number. */
static inline uint32_t ir_alignment_after(uint32_t alignment, uint64_t step)
{
    step |= alignment;
    return (uint32_t)(step & (0 - step));
}

#endif
