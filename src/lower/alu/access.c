#include "lower/alu/access.h"

#include "ir/control.h"
#include "ir/notes.h"
#include "lower/constructs.h"
#include "lower/expression.h"

/* Structs cannot be copied by loops, and a few nested ones can have any number of parts. */
enum { MOST_NODES_PER_COPY = 1 << 20 };

static uint32_t count_leaves(ir_module *m, ir_id type)
{
    if (!ir_is_aggregate(m, type))
        return 1;
    if (!ir_at(m, type)->scratch) {
        uint32_t leaves = ir_type_has_trait(m, type, IR_TYPE_UNSIZED) ? IR_MOST_LEAVES + 1 : 0;
        for (uint32_t i = 0; i < ir_part_count(m, type) && leaves <= IR_MOST_LEAVES; i++)
            leaves += count_leaves(m, ir_part_type(m, type, i));
        ir_at(m, type)->scratch = IR_MIN(IR_MAX(leaves, 1), IR_MOST_LEAVES + 1);
    }
    return ir_at(m, type)->scratch;
}

bool ir_is_big(ir_module *m, ir_id type)
{
    return count_leaves(m, type) > IR_MOST_LEAVES;
}

ir_typed_place ir_place_of(const ir_module *m, ir_id access)
{
    uint32_t scope_at = ir_op_of(m, access) == IR_OP_STORE ? 2 : 1;
    return (ir_typed_place){ir_operand(m, access, 0),
                            ir_operand_count(m, access) > scope_at ? ir_operand(m, access, scope_at) : IR_NONE,
                            ir_at(m, access)->flags & ~(uint32_t)(IR_ROOMY | IR_DISTINCT),
                            ir_literal_count(m, access) ? ir_literal(m, access, 0) : 0};
}

/* A number that divides the part's offset. */
static uint32_t offset_factor(const ir_module *m, ir_id type, uint32_t index)
{
    ir_id first = ir_part_type(m, type, index);
    while (ir_is_aggregate(m, first))
        first = ir_part_type(m, first, 0);
    uint32_t natural = ir_op_of(m, first) == IR_OP_TYPE_POINTER ? 4 : IR_MAX(ir_shape_of_type(m, first).bits / 8U, 1);
    if (ir_op_of(m, type) == IR_OP_TYPE_ARRAY && ir_literal(m, type, 0))
        return ir_literal(m, type, 0) * index;
    if (ir_op_of(m, type) != IR_OP_TYPE_STRUCT)
        return natural * index;
    bool is_packed = ir_is_kernel_module(m) && ir_find_decoration(m, type, IR_WHOLE, SpvDecorationCPacked);
    return ir_decoration_value(m, type, index, SpvDecorationOffset, is_packed ? 1 : natural);
}

static ir_typed_place moved_to(const ir_module *m, ir_typed_place whole, ir_id pointer, uint32_t index)
{
    ir_at(m, pointer)->flags |= ir_at(m, whole.pointer)->flags & IR_NON_UNIFORM;
    if (whole.alignment) {
        uint32_t factors = whole.alignment | offset_factor(m, ir_pointee(m, whole.pointer), index);
        whole.alignment = factors & (0 - factors);
    }
    whole.pointer = pointer;
    return whole;
}

ir_typed_place ir_part_place(ir_builder *b, ir_typed_place whole, uint32_t index)
{
    return moved_to(b->m, whole, ir_build_part_pointer(b, whole.pointer, index), index);
}

static ir_typed_place element_place(ir_builder *b, ir_typed_place whole, ir_id index)
{
    ir_module *m = b->m;
    ir_id type = ir_pointer_type(m, ir_storage(m, whole.pointer), ir_part_type(m, ir_pointee(m, whole.pointer), 0));
    ir_id pointer = ir_build(b, IR_RECIPE(.op = IR_OP_ELEMENT, .type = type, IR_OPERANDS(whole.pointer, index)));
    return moved_to(m, whole, pointer, 1);
}

ir_id ir_load_place(ir_builder *b, ir_typed_place from)
{
    const ir_id operands[] = {from.pointer, from.scope};
    return ir_build(b, IR_RECIPE(IR_OP_LOAD, from.flags, ir_pointee(b->m, from.pointer), operands, from.scope ? 2 : 1,
                                 &from.alignment, from.alignment != 0));
}

void ir_store_place(ir_builder *b, ir_typed_place to, ir_id value)
{
    const ir_id operands[] = {to.pointer, value, to.scope};
    ir_build(b,
             IR_RECIPE(IR_OP_STORE, to.flags, IR_NONE, operands, to.scope ? 3 : 2, &to.alignment, to.alignment != 0));
}

static void copy_parts(ir_builder *b, ir_typed_place to, ir_typed_place from, uint32_t first_node)
{
    ir_module *m = b->m;
    ir_id type = ir_pointee(m, from.pointer);
    if (m->node_count - first_node > MOST_NODES_PER_COPY || ir_op_of(m, type) == IR_OP_TYPE_RUNTIME_ARRAY)
        ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, b->before), "a copy has too many parts");
    if (!ir_is_aggregate(m, type)) {
        ir_store_place(b, to, ir_load_place(b, from));
    } else if (ir_op_of(m, type) == IR_OP_TYPE_ARRAY && ir_is_big(m, type)) {
        ir_counted_loop loop = ir_open_counted_loop(b, ir_operand(m, type, 1), NULL, 0);
        ir_typed_place source = element_place(b, from, loop.index);
        copy_parts(b, element_place(b, to, loop.index), source, first_node);
        ir_close_counted_loop(b, &loop, NULL);
    } else {
        for (uint32_t i = 0; i < ir_part_count(m, type); i++) {
            ir_typed_place source = ir_part_place(b, from, i);
            copy_parts(b, ir_part_place(b, to, i), source, first_node);
        }
    }
}

void ir_copy_place(ir_builder *b, ir_typed_place to, ir_typed_place from)
{
    copy_parts(b, to, from, b->m->node_count);
}
