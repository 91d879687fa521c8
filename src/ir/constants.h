/* Constants. Equal ones have equal ids. Scalars and vectors that are known are always spelled out, never `null`. */
#ifndef IR_IR_CONSTANTS_H
#define IR_IR_CONSTANTS_H

#include "ir/types.h"

#define IR_NO_SPEC_ID UINT32_MAX
#define IR_UNDEFINED_LANE UINT32_MAX

static inline uint64_t ir_bit_mask(uint32_t bits)
{
    return bits >= 64 ? UINT64_MAX : ((uint64_t)1 << bits) - 1;
}

static inline int64_t ir_sign_extend(uint64_t value, uint32_t bits)
{
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return (int64_t)(((value & ir_bit_mask(bits)) ^ sign) - sign);
}

/* Whether the value is known now. Parts of it may be undefined. A specialization constant is not known. */
static inline bool ir_is_known(const ir_module *m, ir_id value)
{
    ir_op op = ir_op_of(m, value);
    return op == IR_OP_CONSTANT || op == IR_OP_COMPOSITE || op == IR_OP_NULL;
}

/* Whether it is known, undefined, or fixed once the module is specialised. */
static inline bool ir_is_constant(const ir_module *m, ir_id value)
{
    return ir_has_trait(m, value, IR_IS_CONSTANT) || ir_has_flag(m, value, IR_CONSTANT_EXPRESSION);
}

/* Of a known scalar, or the default of a specialization constant. */
static inline uint64_t ir_constant_bits(const ir_module *m, ir_id scalar)
{
    const uint32_t *words = ir_literals(m, scalar);
    return (uint64_t)words[1] << 32 | words[0];
}

/* A scalar, or a vector with these bits in every lane. Bits past the width are dropped. */
ir_id ir_constant(ir_module *m, ir_id type, uint64_t bits);
ir_id ir_constant_from_lanes(ir_module *m, ir_id type, const uint64_t *lanes);
ir_id ir_constant_u32(ir_module *m, uint32_t value);
ir_id ir_null(ir_module *m, ir_id type);
ir_id ir_undef(ir_module *m, ir_id type);

/* A composite of constants: known if they all are, else a constant expression. `parts` is outside the module. */
ir_id ir_composite(ir_module *m, ir_id type, const ir_id *parts, uint32_t count);

/* A part of a known or undefined composite, whose index the caller has checked. */
ir_id ir_constant_part(ir_module *m, ir_id value, uint32_t index);

/* Gives false unless it is a known scalar or vector. Undefined lanes read as 0. */
bool ir_known_lanes(const ir_module *m, ir_id value, uint64_t lanes[IR_MAX_LANES]);

/* Gives false unless it is a known scalar, or a vector with one known value in all lanes. */
bool ir_known_splat(const ir_module *m, ir_id value, uint64_t *bits);

ir_id ir_literal_node(ir_module *m, uint32_t word);

#endif
