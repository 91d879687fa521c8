/* What the 16-bit passes share: narrow types and constants, conversions, and which values must keep their bits. */
#ifndef IR_LOWER_PRECISION_NARROW_H
#define IR_LOWER_PRECISION_NARROW_H

#include "ir/builder.h"

/* The shape of the scalars or vectors in a matrix or an array; of any other type, its own. */
ir_shape ir_leaf_shape(const ir_module *m, ir_id type);

/* The same scalar, vector, matrix or array with numbers of another size. Declares the capability for 16 bits. */
ir_id ir_resized_type(ir_module *m, ir_id type, uint32_t bits);

/* From best to worst. A float that would become infinite, denormal or zero is out of range. */
typedef enum ir_fit { IR_FITS_EXACTLY, IR_FITS_ROUNDED, IR_OUT_OF_RANGE } ir_fit;

static inline bool ir_is_known_or_undefined(const ir_module *m, ir_id value)
{
    return ir_is_known(m, value) || ir_op_of(m, value) == IR_OP_UNDEF;
}

/* Both take a known or undefined value that is made of 32-bit numbers. */
ir_fit ir_fit_in_16_bits(const ir_module *m, ir_id constant);
ir_id ir_narrow_constant(ir_module *m, ir_id constant);

/* Between 32 bits and medium precision, for a scalar, a vector or a matrix. Integers widen as their type says. */
ir_id ir_build_narrowing(ir_builder *b, ir_id value);
ir_id ir_build_widening(ir_builder *b, ir_id value);

/* Whether it converts from 16 to 32 bits, or from 32 to 16, within floats or within integers. */
bool ir_is_widening(const ir_module *m, ir_id id);
bool ir_is_narrowing(const ir_module *m, ir_id id);

/* Whether it is a conversion that has nothing left to do, because its operand was narrowed in place. */
bool ir_is_spent_conversion(const ir_module *m, ir_id id);

/* A builder at the first place in `function` that can use the value. */
ir_builder ir_builder_after(ir_module *m, ir_id value, ir_id function);

/* False for kernels, and where float controls promise something of 32 bits that they do not promise of 16. */
bool ir_may_lower_precision(const ir_module *m);

/* Which instructions and variables may have medium precision. Lives in scratch memory. */
typedef struct ir_precisions {
    uint8_t *needs; /* By id: see precisions.c. */
    uint32_t count;
    bool relaxes_all;
} ir_precisions;

ir_precisions ir_find_precisions(const ir_module *m, bool relaxes_all);

/* Whether it feeds an invariant output or a precise operation, and so must be computed as it is written. */
bool ir_is_pinned(const ir_precisions *precisions, ir_id id);
bool ir_is_relaxed(const ir_precisions *precisions, const ir_module *m, ir_id id);

static inline bool ir_is_texture_op(ir_op op)
{
    return op >= IR_OP_SAMPLE && op <= IR_OP_IMAGE_WRITE;
}

#endif
