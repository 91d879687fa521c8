/* Says one operation with simpler ones. The builder's refiner sees each of those, and may expand it in turn. */
#ifndef IR_LOWER_ALU_EXPAND_H
#define IR_LOWER_ALU_EXPAND_H

#include "lower/expression.h"
#include "lower/passes.h"

bool ir_can_expand(const ir_module *m, ir_id id);

/* Gives `id` if it cannot. A struct or a matrix comes as a construct. */
ir_id ir_expand(ir_builder *b, ir_id id);

/* Whether lower-alu would replace this instruction. */
bool ir_alu_lowers(const ir_module *m, ir_id id, const ir_lower_alu_arguments *arguments);

/* A refiner that folds, declares capabilities, and expands what SPIR-V lacks in this kind of module. */
ir_id ir_refine_expansion(ir_builder *b, ir_id id);

/* ---- For the files of this folder */

bool ir_is_compound_op(ir_op op);

/* False if ir_can_expand is false for every instruction with this opcode. */
bool ir_may_expand(ir_op op);

/* Whether only kernels have it and the module is a shader, or the other way round. */
bool ir_is_foreign_op(const ir_module *m, ir_op op);

uint32_t ir_expansion_flags(const ir_module *m, ir_id id);

/* Combines values from the left. */
ir_id ir_build_reduction(ir_builder *b, ir_op op, uint32_t flags, const ir_id *values, uint32_t count);

ir_id ir_expand_matrix(ir_builder *b, ir_id id);
ir_id ir_expand_division(ir_builder *b, ir_id id);
ir_id ir_expand_conversion(ir_builder *b, ir_id id);
ir_id ir_expand_packing(ir_builder *b, ir_id id);

/* The largest power of two up to each lane's size, but a normal number whose reciprocal is normal too. */
#define IR_SCALE_BITS(type, size)                                                                                   \
    IR_X(UMIN, IR_X(UMAX, IR_X(IAND, IR_X(BITCAST, size), IR_INFINITY), IR_X(ISHL, type, IR_K(1), IR_FRACTION(0))), \
         IR_X(ISHL, IR_X(IADD, type, IR_BIAS(0), IR_BIAS(-1)), IR_FRACTION(0)))
#define IR_RECIPROCAL_OF_BITS(type, bits) IR_X(BITCAST, IR_X(ISUB, IR_X(ISHL, type, IR_BIAS(0), IR_FRACTION(1)), bits))

#endif
