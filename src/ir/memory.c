#include "ir/memory.h"

#include "ir/control.h"
#include "ir/notes.h"
#include "ir/types.h"

uint32_t ir_memory_literal_count(ir_op op)
{
    if (!ir_is_memory_op(op) || op == IR_OP_BUFFER_INDEX)
        return 0;
    return 1U + (op >= IR_OP_TO_POINTER) + (op >= IR_OP_LOAD_MEMORY) + (op == IR_OP_ATOMIC_MEMORY);
}

const char *ir_memory_word(uint32_t literal, uint32_t value)
{
    static const char spaces[IR_SPACE_COUNT][14] = {"uniform", "storage", "global",   "push_constant",
                                                    "shared",  "scratch", "constant", "generic",
                                                    "texture", "sampler", "image"};
    static const char atomics[IR_ATOMIC_COUNT][13] = {"load", "store", "exchange", "iadd", "smin",
                                                      "umin", "smax",  "umax",     "and",  "or",
                                                      "xor",  "fadd",  "fmin",     "fmax", "compare_swap"};
    if (literal == IR_MEMORY_SPACE)
        return value < IR_SPACE_COUNT ? spaces[value] : NULL;
    if (literal == IR_MEMORY_ADDRESSING && value <= IR_BY_ADDRESS)
        return value == IR_BY_ADDRESS ? "address" : "offset";
    return literal == IR_MEMORY_ATOMIC && value < IR_ATOMIC_COUNT ? atomics[value] : NULL;
}

ir_id ir_find_placement(const ir_module *m, ir_id id)
{
    IR_FOR_EACH_NOTE(m, note, id)
        if (ir_op_of(m, note) == IR_OP_PLACEMENT)
            return note;
    return IR_NONE;
}

ir_id ir_space_variable(const ir_module *m, ir_space space)
{
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        ir_id note = ir_find_placement(m, global);
        if (note && ir_space_of(m, note) == space && !ir_literal(m, note, IR_PLACED_COUNT))
            return global;
    }
    return IR_NONE;
}

uint32_t ir_space_words(const ir_module *m, ir_space space)
{
    ir_id variable = ir_space_variable(m, space);
    return variable ? ir_part_count(m, ir_pointee(m, variable)) : 0;
}

ir_id ir_space_initializer(const ir_module *m, ir_space space)
{
    ir_id variable = ir_space_variable(m, space);
    return variable ? ir_operand(m, variable, 0) : IR_NONE;
}

bool ir_has_lowered_memory(const ir_module *m)
{
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (ir_is_memory_op(ir_op_of(m, id)) || (ir_op_of(m, id) == IR_OP_PARAM && ir_find_placement(m, id)))
                return true;
    return false;
}

static const char *check_atomic(const ir_module *m, ir_id id)
{
    uint32_t atomic = ir_literal(m, id, IR_MEMORY_ATOMIC);
    uint32_t count = ir_operand_count(m, id);
    if (count != (uint32_t)IR_ATOMIC_VALUE + (atomic != IR_ATOMIC_LOAD) + (atomic == IR_ATOMIC_COMPARE_SWAP))
        return "it has the wrong number of operands";
    ir_id type = ir_type_of(m, atomic == IR_ATOMIC_STORE ? ir_operand(m, id, IR_ATOMIC_VALUE) : id);
    ir_shape shape = ir_shape_of_type(m, type);
    bool fits = shape.kind >= IR_KIND_INT && (atomic != IR_ATOMIC_STORE || !ir_type_of(m, id));
    if (atomic > IR_ATOMIC_EXCHANGE)
        fits &= (shape.kind == IR_KIND_FLOAT) == (atomic >= IR_ATOMIC_FADD && atomic <= IR_ATOMIC_FMAX);
    for (uint32_t i = 0; i < count; i++) {
        ir_id operand = ir_operand(m, id, i);
        ir_shape given = ir_shape_of(m, operand);
        fits &= i < IR_ATOMIC_VALUE ? given.kind == IR_KIND_INT && given.lanes == 1 : ir_type_of(m, operand) == type;
    }
    return fits ? NULL : "its types do not suit the operation";
}

const char *ir_check_memory(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    uint32_t count = ir_literal_count(m, id);
    if (count != ir_memory_literal_count(op) || ir_has_flag(m, id, IR_CONSTANT_EXPRESSION))
        return "it has the wrong number of literals, or stands outside a function";
    for (uint32_t i = 0; i < count; i++) {
        uint32_t value = ir_literal(m, id, i);
        if (i == IR_MEMORY_ALIGNMENT ? !value || value & (value - 1) : !ir_memory_word(i, value))
            return "its space, addressing or operation is unknown, or its alignment is no power of two";
    }
    const char *problem = op == IR_OP_ATOMIC_MEMORY ? check_atomic(m, id) : NULL;
    if (problem)
        return problem;
    ir_id first = ir_operand(m, id, 0);
    if (ir_shape_of(m, op == IR_OP_BUFFER_INDEX ? ir_operand(m, id, 1) : first).bits != 32)
        return "its index does not have 32 bits";
    if (op == IR_OP_BUFFER_INDEX)
        return ir_op_of(m, first) == IR_OP_VARIABLE && ir_is_global(m, first) && ir_shape_of(m, id).bits == 32
                   ? NULL
                   : "it takes a global variable and gives 32 bits";
    if ((ir_space_of(m, id) >= IR_SPACE_TEXTURE) != (op == IR_OP_DESCRIPTOR))
        return "its space does not suit it";
    if (op == IR_OP_DESCRIPTOR) {
        ir_id type = ir_is_pointer(m, id) ? ir_pointee(m, id) : ir_type_of(m, id);
        return ir_is_texture_type(m, type) ? NULL : "it gives an image, a sampler or a pointer to one";
    }
    uint32_t bits = ir_shape_of(m, op >= IR_OP_TO_POINTER ? ir_operand(m, id, IR_ACCESS_ADDRESS) : id).bits;
    bool may_be_wide = op == IR_OP_MEMORY_ADDRESS || (count > 1 && ir_literal(m, id, IR_MEMORY_ADDRESSING));
    if (bits != 32 && (bits != 64 || !may_be_wide))
        return "an offset or a size has 32 bits, and an address 32 or 64";
    ir_id value = op == IR_OP_STORE_MEMORY ? ir_operand(m, id, IR_ACCESS_VALUE) : id;
    return ir_shape_of(m, value).kind == IR_KIND_BOOL ? "memory holds no booleans" : NULL;
}

const char *ir_check_placement(const ir_module *m, ir_id note, ir_id owner)
{
    if (ir_operand_count(m, note) || ir_literal_count(m, note) != 3 || ir_space_of(m, note) >= IR_SPACE_COUNT)
        return "it needs a space and two numbers";
    if (ir_op_of(m, owner) == IR_OP_VARIABLE && ir_is_global(m, owner))
        return NULL;
    bool is_address = ir_op_of(m, owner) == IR_OP_PARAM && ir_shape_of(m, owner).kind == IR_KIND_INT &&
                      ir_shape_of(m, owner).bits >= 32 &&
                      ir_shape_of(m, owner).bits * ir_shape_of(m, owner).lanes <= 64;
    return is_address ? NULL : "only a global variable or an address among parameters has one";
}
