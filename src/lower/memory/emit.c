#include "lower/memory/emit.h"

#include "ir/control.h"
#include "ir/notes.h"

ir_id ir_unsigned_type(ir_module *m, uint32_t bits, uint32_t lanes)
{
    if (bits != 32)
        ir_add_capability(m, bits == 8 ? SpvCapabilityInt8 : bits == 16 ? SpvCapabilityInt16 : SpvCapabilityInt64);
    return ir_number_type(m, IR_KIND_INT, bits, lanes);
}

ir_id ir_build_resize(ir_builder *b, ir_id value, uint32_t bits, bool is_signed)
{
    ir_shape shape = ir_shape_of(b->m, value);
    if (shape.bits == bits && !(shape.traits & IR_TYPE_SIGNED))
        return value;
    ir_op op = shape.bits == bits ? IR_OP_BITCAST : is_signed && shape.bits < bits ? IR_OP_SCONVERT : IR_OP_UCONVERT;
    return ir_build(b, IR_RECIPE(.op = op, .type = ir_unsigned_type(b->m, bits, 1), IR_OPERANDS(value)));
}

ir_id ir_build_add_constant(ir_builder *b, ir_id value, uint64_t constant)
{
    if (!constant)
        return value;
    ir_id step = ir_bits_like(b->m, value, constant);
    return ir_build(b, IR_RECIPE(.op = IR_OP_IADD, .type = ir_type_of(b->m, value), IR_OPERANDS(value, step)));
}

/* Not `offset + size <= bound`, which could wrap. All but the last step is the same for every offset. */
ir_id ir_build_fits(ir_builder *b, ir_id offset, uint32_t size, ir_id bound)
{
    return IR_EMIT(b, IR_X(ULT, offset, IR_X(ISUB, IR_X(UMAX, bound, IR_K(size - 1)), IR_K(size - 1))));
}

ir_id ir_build_space_query(ir_builder *b, ir_op op, uint32_t bits, ir_id index, ir_space space)
{
    return ir_build(b, IR_RECIPE(.op = op, .flags = ir_at(b->m, index)->flags & IR_NON_UNIFORM,
                                 .type = ir_unsigned_type(b->m, bits, 1), IR_OPERANDS(index), IR_LITERALS(space)));
}

ir_id ir_build_memory_like(ir_builder *b, ir_id model, ir_id address, uint32_t alignment, ir_id type, ir_id value)
{
    const ir_module *m = b->m;
    const ir_id operands[] = {ir_operand(m, model, IR_ACCESS_INDEX), address, value};
    return ir_build(
        b, IR_RECIPE(value ? IR_OP_STORE_MEMORY : IR_OP_LOAD_MEMORY,
                     ir_at(m, model)->flags & ~(uint32_t)(IR_RELAXED | IR_ROOMY), value ? IR_NONE : type, operands,
                     value ? 3 : 2,
                     IR_LITERALS(ir_space_of(m, model), ir_literal(m, model, IR_MEMORY_ADDRESSING), alignment)));
}
