#include "lower/memory/emit.h"

#include "ir/control.h"
#include "ir/notes.h"

static ir_id add_construct(ir_builder *b, ir_op op, ir_id operand)
{
    ir_id construct = ir_create_construct(b->m, op, operand);
    ir_at(b->m, construct)->location = b->location;
    ir_insert_before(b->m, construct, b->before);
    b->before = ir_first_region(b->m, construct);
    return construct;
}

static void add_jump(ir_builder *b, ir_id target, ir_id value)
{
    ir_id jump = ir_create_jump(b->m, target, value != IR_NONE);
    if (value)
        ir_set_operand(b->m, jump, 0, value);
    ir_insert_before(b->m, jump, b->before);
}

ir_id ir_enter_then(ir_builder *b, ir_id condition)
{
    return add_construct(b, IR_OP_IF, condition);
}

void ir_enter_else(ir_builder *b, ir_id branch, ir_id value)
{
    add_jump(b, branch, value);
    b->before = ir_sibling(b->m, ir_first_region(b->m, branch));
}

ir_id ir_leave_else(ir_builder *b, ir_id branch, ir_id value)
{
    add_jump(b, branch, value);
    b->before = ir_next(b->m, branch);
    return value ? ir_add_phi(b->m, branch, ir_type_of(b->m, value)) : IR_NONE;
}

ir_id ir_enter_count(ir_builder *b, ir_id count)
{
    ir_module *m = b->m;
    ir_id loop = add_construct(b, IR_OP_LOOP, IR_NONE);
    ir_id counter = ir_add_phi(m, b->before, ir_type_of(m, count));
    ir_append_operand(m, b->before, ir_bits_like(m, count, 0));
    ir_id branch = ir_enter_then(b, IR_EMIT(b, IR_X(UGE, counter, count)));
    add_jump(b, loop, IR_NONE);
    b->before = ir_sibling(m, b->before);
    ir_leave_else(b, branch, IR_NONE);
    return counter;
}

void ir_leave_count(ir_builder *b, ir_id counter)
{
    ir_id body = ir_parent(b->m, counter);
    add_jump(b, body, ir_build_add_constant(b, counter, 1));
    b->before = ir_next(b->m, ir_parent(b->m, body));
}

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
