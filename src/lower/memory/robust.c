/*
 * Keeps accesses inside their memory: clamps the indices of derefs, and guards lowered accesses by offset.
 *
 * Needs:  inlining, for a runtime array whose pointer goes to a call.
 * Leaves: guarded loads that give 0 outside, and stores and atomics that do nothing there, all marked in_bounds.
 */
#include "analysis/known_bits.h"
#include "ir/rewrite.h"
#include "lower/memory/lowering.h"
#include "lower/passes.h"

static ir_space space_of_pointer(const ir_module *m, ir_id pointer)
{
    ir_id root = pointer;
    for (uint32_t i = 0; i < IR_MAX_TYPE_DEPTH && ir_has_trait(m, root, IR_DEREF); i++)
        root = ir_operand(m, root, 0);
    ir_class class =
        ir_op_of(m, root) == IR_OP_VARIABLE ? ir_class_of_variable(m, root) : ir_class_of(ir_storage(m, root));
    /* An address may rightly run past the end of an inner array. */
    return class && !ir_is_physical_storage(m, ir_storage(m, root)) ? ir_space_of_class(class) : IR_SPACE_COUNT;
}

/* IR_NONE if nothing tells. */
static ir_id build_last_index(ir_builder *b, ir_id array)
{
    ir_module *m = b->m;
    ir_id type = ir_pointee(m, array);
    if (ir_part_count(m, type))
        return ir_constant_u32(m, ir_part_count(m, type) - 1);
    if (ir_op_of(m, type) == IR_OP_TYPE_ARRAY)
        return IR_EMIT(b, IR_X(ISUB, ir_build_resize(b, ir_operand(m, type, 1), 32, false), IR_K(1)));
    if (ir_op_of(m, type) != IR_OP_TYPE_RUNTIME_ARRAY || ir_op_of(m, array) != IR_OP_MEMBER)
        return IR_NONE;
    ir_id member = ir_literal_node(m, ir_literal(m, array, 0));
    ir_id length = ir_build(b, IR_RECIPE(.op = IR_OP_ARRAY_LENGTH, .type = ir_int_type(m, 32, false),
                                         IR_OPERANDS(ir_operand(m, array, 0), member)));
    return IR_EMIT(b, IR_X(ISUB, IR_X(UMAX, length, IR_K(1)), IR_K(1)));
}

static void clamp_index(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id index = ir_operand(m, id, 1);
    uint32_t bits = ir_shape_of(m, index).bits;
    uint32_t count = ir_part_count(m, ir_pointee(m, ir_operand(m, id, 0)));
    uint64_t largest = ir_possible_ones(m, index);
    if (ir_op_of(m, index) == IR_OP_UMIN && ir_op_of(m, ir_operand(m, index, 1)) == IR_OP_CONSTANT)
        largest = IR_MIN(largest, ir_constant_bits(m, ir_operand(m, index, 1)));
    ir_id last = largest < count && !(largest >> (bits - 1)) ? IR_NONE : build_last_index(b, ir_operand(m, id, 0));
    if (!last)
        return;
    ir_id wide = ir_build_resize(b, index, IR_MAX(bits, 32), true);
    ir_id clamped = IR_EMIT(b, IR_X(UMIN, wide, IR_X(UCONVERT, ir_type_of(m, wide), last)));
    if (!ir_is_global(m, clamped))
        ir_at(m, clamped)->flags |= ir_at(m, index)->flags & IR_NON_UNIFORM;
    ir_set_operand(m, id, 1, clamped);
    b->changed = true;
}

static ir_id guard_access(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    ir_id size = ir_build_space_query(b, IR_OP_MEMORY_SIZE, 32, ir_operand(m, id, IR_ACCESS_INDEX), ir_space_of(m, id));
    uint32_t bytes = ir_bytes_of(ir_shape_of(m, ir_accessed_value(m, id)));
    ir_id branch = ir_enter_then(b, ir_build_fits(b, ir_operand(m, id, IR_ACCESS_ADDRESS), bytes, size));
    ir_id copy = ir_build_node(b, ir_duplicate(m, id));
    ir_at(m, copy)->flags |= IR_IN_BOUNDS;
    ir_enter_else(b, branch, type ? copy : IR_NONE);
    return ir_leave_else(b, branch, type ? ir_constant(m, type, 0) : IR_NONE);
}

static ir_id make_robust(ir_builder *b, ir_id id, const void *user)
{
    const ir_module *m = b->m;
    uint32_t spaces = *(const uint32_t *)user;
    if (ir_op_of(m, id) == IR_OP_ELEMENT && spaces >> space_of_pointer(m, id) & 1)
        clamp_index(b, id);
    bool needs_guard = ir_is_memory_access(ir_op_of(m, id)) && spaces >> ir_space_of(m, id) & 1 &&
                       ir_literal(m, id, IR_MEMORY_ADDRESSING) == IR_BY_OFFSET && !ir_has_flag(m, id, IR_IN_BOUNDS);
    return needs_guard ? guard_access(b, id) : id;
}

bool ir_robust_access(ir_module *m, const ir_robust_access_arguments *arguments)
{
    return ir_rewrite_each(m, IR_OP_NONE, make_robust, &arguments->spaces);
}
