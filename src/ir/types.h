/* Types. Equal types have equal ids, except those that are IR_DISTINCT. */
#ifndef IR_IR_TYPES_H
#define IR_IR_TYPES_H

#include "ir/module.h"

ir_id ir_int_type(ir_module *m, uint32_t bits, bool is_signed);
ir_id ir_float_type(ir_module *m, uint32_t bits);
/* The scalar itself for one lane. */
ir_id ir_vector_type(ir_module *m, ir_id scalar, uint32_t lanes);
/* One without a stride. */
ir_id ir_pointer_type(ir_module *m, uint32_t storage, ir_id pointee);
/* An integer scalar or vector type with the given signedness. */
ir_id ir_type_with_sign(ir_module *m, ir_id type, bool is_signed);

/* Works out a type's shape and depth from its parts. Interning does this. */
void ir_describe_type(ir_module *m, ir_id type);

/* Whether the module ever had a number of this kind, or of any if that is IR_KIND_OTHER, in one of these widths. */
static inline bool ir_has_made_width(const ir_module *m, ir_kind kind, uint32_t widths)
{
    return (kind ? m->made_widths[kind] : m->made_widths[IR_KIND_INT] | m->made_widths[IR_KIND_FLOAT]) & widths;
}

static inline ir_shape ir_shape_of_type(const ir_module *m, ir_id type)
{
    return m->nodes[type].shape;
}

static inline ir_shape ir_shape_of(const ir_module *m, ir_id value)
{
    return m->nodes[m->nodes[value].type].shape;
}

/* Whether both are scalars or vectors that differ at most in signedness. */
static inline bool ir_same_shape(ir_shape a, ir_shape b)
{
    return a.kind && a.kind == b.kind && a.bits == b.bits && a.lanes == b.lanes;
}

static inline bool ir_type_has_trait(const ir_module *m, ir_id type, uint32_t traits)
{
    return m->nodes[type].shape.traits & traits;
}

/* The component of a vector type; any other type itself. */
static inline ir_id ir_scalar_type(const ir_module *m, ir_id type)
{
    return ir_op_of(m, type) == IR_OP_TYPE_VECTOR ? ir_operand(m, type, 0) : type;
}

/* Whether a value can have it. */
static inline bool ir_is_data_type(const ir_module *m, ir_id type)
{
    return ir_has_trait(m, type, IR_IS_TYPE) && type != IR_VOID && ir_op_of(m, type) != IR_OP_TYPE_FUNCTION;
}

static inline bool ir_is_array_type(const ir_module *m, ir_id type)
{
    return ir_op_of(m, type) == IR_OP_TYPE_ARRAY || ir_op_of(m, type) == IR_OP_TYPE_RUNTIME_ARRAY;
}

static inline bool ir_is_aggregate(const ir_module *m, ir_id type)
{
    ir_op op = ir_op_of(m, type);
    return op == IR_OP_TYPE_STRUCT || op == IR_OP_TYPE_ARRAY || op == IR_OP_TYPE_RUNTIME_ARRAY ||
           op == IR_OP_TYPE_MATRIX;
}

/* An image, a sampler, or both. */
static inline bool ir_is_texture_type(const ir_module *m, ir_id type)
{
    return ir_op_of(m, type) >= IR_OP_TYPE_IMAGE && ir_op_of(m, type) <= IR_OP_TYPE_SAMPLED_IMAGE;
}

/* What an array, or an array of arrays, is made of; any other type itself. */
static inline ir_id ir_without_arrays(const ir_module *m, ir_id type)
{
    while (ir_is_array_type(m, type))
        type = ir_operand(m, type, 0);
    return type;
}

static inline bool ir_is_pointer(const ir_module *m, ir_id value)
{
    return ir_op_of(m, ir_type_of(m, value)) == IR_OP_TYPE_POINTER;
}

/* These two take a pointer value, not its type. An untyped pointer has the pointee IR_NONE. */
static inline ir_id ir_pointee(const ir_module *m, ir_id pointer)
{
    return ir_operand(m, ir_type_of(m, pointer), 0);
}

static inline uint32_t ir_storage(const ir_module *m, ir_id pointer)
{
    return ir_literal(m, ir_type_of(m, pointer), 0);
}

/* Whether pointers of this storage class are addresses, which may be stored, cast and chosen between freely. */
bool ir_is_physical_storage(const ir_module *m, uint32_t storage);

/* The number of parts of a vector, matrix, array or struct; 0 if it is not known, or for any other type. */
uint32_t ir_part_count(const ir_module *m, ir_id type);

/* The type of a part; IR_NONE if it has no parts, or no such member. Only a struct's index is checked. */
ir_id ir_part_type(const ir_module *m, ir_id type, uint32_t index);

/*
 * False for 8- and 16-bit types that the module may only load, store and convert: there can be no constant, phi or
 * other instruction of such a type.
 */
bool ir_can_compute_with(const ir_module *m, ir_id type);

#endif
