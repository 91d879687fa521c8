/* What the memory passes all build. */
#ifndef IR_LOWER_MEMORY_EMIT_H
#define IR_LOWER_MEMORY_EMIT_H

#include "ir/memory.h"
#include "lower/constructs.h"
#include "lower/expression.h"

/* A scalar or vector of unsigned integers, with the capability that it needs. */
ir_id ir_unsigned_type(ir_module *m, uint32_t bits, uint32_t lanes);
/* A scalar integer as an unsigned one of this width. */
ir_id ir_build_resize(ir_builder *b, ir_id value, uint32_t bits, bool is_signed);
ir_id ir_build_add_constant(ir_builder *b, ir_id value, uint64_t constant);

/* Whether `size` bytes at a 32-bit offset lie within `bound`. */
ir_id ir_build_fits(ir_builder *b, ir_id offset, uint32_t size, ir_id bound);

/* MEMORY_ADDRESS, of this width, or MEMORY_SIZE. */
ir_id ir_build_space_query(ir_builder *b, ir_op op, uint32_t bits, ir_id index, ir_space space);

/* The value that a lowered access loads or stores. */
static inline ir_id ir_accessed_value(const ir_module *m, ir_id id)
{
    return ir_type_of(m, id) ? id : ir_operand(m, id, ir_operand_count(m, id) - 1);
}

static inline uint32_t ir_bytes_of(ir_shape shape)
{
    return shape.bits / 8U * shape.lanes;
}

/* A load of `type`, or with a value a store, like `model` but at another address. */
ir_id ir_build_memory_like(ir_builder *b, ir_id model, ir_id address, uint32_t alignment, ir_id type, ir_id value);

#endif
