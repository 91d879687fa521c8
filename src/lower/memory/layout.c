#include "lower/memory/layout.h"

#include "ir/notes.h"

/* A logical pointer has room for the widest format. */
enum { LOGICAL_POINTER_SIZE = 16, STD140_ALIGNMENT = 16 };

ir_id ir_combine_sizes(ir_module *m, ir_op op, ir_id a, ir_id b)
{
    if (ir_op_of(m, a) != IR_OP_CONSTANT || ir_op_of(m, b) != IR_OP_CONSTANT)
        return ir_intern(m, IR_RECIPE(op, IR_CONSTANT_EXPRESSION, ir_type_of(m, a), IR_OPERANDS(a, b)));
    uint64_t x = ir_constant_bits(m, a);
    uint64_t y = ir_constant_bits(m, b);
    uint64_t result = op == IR_OP_IADD ? x + y : op == IR_OP_IMUL ? x * y : IR_MAX(x, y);
    return ir_intern_scalar(m, ir_type_of(m, a), IR_MIN(result, UINT32_MAX));
}

ir_id ir_align_size(ir_module *m, ir_id size, uint32_t alignment)
{
    if (ir_op_of(m, size) == IR_OP_CONSTANT) {
        uint64_t aligned = (ir_constant_bits(m, size) + alignment - 1) & (0 - (uint64_t)alignment);
        return ir_intern_scalar(m, ir_type_of(m, size), IR_MIN(aligned, UINT32_MAX));
    }
    size = ir_combine_sizes(m, IR_OP_IADD, size, ir_constant_u32(m, alignment - 1));
    return ir_combine_sizes(m, IR_OP_IAND, size, ir_constant_u32(m, 0 - alignment));
}

ir_id ir_length_of(ir_module *m, ir_id array)
{
    ir_id length = ir_operand(m, array, 1);
    ir_id u32 = ir_int_type(m, 32, false);
    if (ir_op_of(m, length) == IR_OP_CONSTANT)
        return ir_constant_u32(m, (uint32_t)IR_MIN(ir_constant_bits(m, length), UINT32_MAX));
    ir_op op = ir_shape_of(m, length).bits == 32 ? IR_OP_BITCAST : IR_OP_UCONVERT;
    return ir_type_of(m, length) == u32 ? length
                                        : ir_intern(m, IR_RECIPE(op, IR_CONSTANT_EXPRESSION, u32, IR_OPERANDS(length)));
}

static uint8_t quality_of(uint32_t decoration)
{
    return decoration == SpvDecorationCoherent      ? IR_IS_COHERENT
           : decoration == SpvDecorationVolatile    ? IR_IS_VOLATILE
           : decoration == SpvDecorationNonWritable ? IR_IS_NON_WRITABLE
           : decoration == SpvDecorationRestrict    ? IR_IS_RESTRICT
                                                    : 0;
}

uint8_t ir_qualities_of(const ir_module *m, ir_id id)
{
    uint8_t qualities = 0;
    IR_FOR_EACH_NOTE(m, note, id)
        if (ir_op_of(m, note) == IR_OP_DECORATION)
            qualities |= quality_of(ir_literal(m, note, 1));
    return qualities;
}

static ir_extent leaf(const ir_measurer *r, uint32_t size)
{
    return (ir_extent){.size = ir_constant_u32(r->m, size),
                       .alignment = r->rules == IR_RULES_PACKED ? 1 : ir_alignment_after(8, size),
                       .leaves = 1};
}

static ir_extent sequence(ir_measurer *r, ir_id type)
{
    ir_module *m = r->m;
    ir_op op = ir_op_of(m, type);
    ir_extent e = ir_measure(r, ir_operand(m, type, 0));
    uint32_t count = ir_part_count(m, type);
    uint32_t stride = ir_is_array_type(m, type) && !r->ignores_decorations ? ir_literal(m, type, 0) : 0;
    if (op != IR_OP_TYPE_VECTOR && r->rules == IR_RULES_STD140)
        e.alignment = IR_MAX(e.alignment, STD140_ALIGNMENT);
    e.stride = stride ? ir_constant_u32(m, stride) : ir_align_size(m, e.size, e.alignment);
    if (op == IR_OP_TYPE_VECTOR && r->rules != IR_RULES_SCALAR && r->rules != IR_RULES_PACKED) {
        count += count == 3 && r->rules == IR_RULES_OPENCL;
        e.alignment *= ir_alignment_after(IR_MAX_LANES, count + (count == 3));
    }
    ir_id length = op == IR_OP_TYPE_ARRAY ? ir_length_of(m, type) : ir_constant_u32(m, count);
    e.size = ir_combine_sizes(m, IR_OP_IMUL, e.stride, length);
    if (op != IR_OP_TYPE_VECTOR)
        e.leaves = count ? (uint32_t)IR_MIN((uint64_t)count * e.leaves, UINT32_MAX) : UINT32_MAX;
    return e;
}

static void read_decorations(const ir_measurer *r, ir_id type, ir_field *fields)
{
    ir_module *m = r->m;
    IR_FOR_EACH_NOTE(m, note, type) {
        if (ir_op_of(m, note) != IR_OP_DECORATION || ir_literal(m, note, 0) == IR_WHOLE)
            continue;
        ir_field *field = &fields[ir_literal(m, note, 0)];
        uint32_t decoration = ir_literal(m, note, 1);
        field->qualities |= quality_of(decoration);
        if (r->ignores_decorations)
            continue;
        if (decoration == SpvDecorationOffset)
            field->offset = ir_constant_u32(m, ir_literal(m, note, 2));
        else if (decoration == SpvDecorationMatrixStride)
            field->matrix_stride = ir_literal(m, note, 2);
        field->is_row_major |= decoration == SpvDecorationRowMajor;
    }
}

static ir_extent structure(ir_measurer *r, ir_id type)
{
    ir_module *m = r->m;
    uint32_t count = ir_operand_count(m, type);
    ir_extent e = {.size = ir_constant_u32(m, 0), .alignment = 1, .first_field = r->fields.count};
    for (uint32_t i = 0; i < count; i++)
        IR_PUSH(m->context, &r->fields, (ir_field){0});
    if (count)
        read_decorations(r, type, r->fields.items + e.first_field);
    bool is_explicit = true;
    for (uint32_t i = 0; i < count; i++)
        is_explicit &= r->fields.items[e.first_field + i].offset != IR_NONE;
    bool is_packed = ir_find_decoration(m, type, IR_WHOLE, SpvDecorationCPacked);
    for (uint32_t i = 0; i < count; i++) {
        ir_id member = ir_operand(m, type, i);
        ir_extent part = ir_measure(r, member);
        ir_field *field = &r->fields.items[e.first_field + i];
        if (!is_explicit)
            field->offset = is_packed ? e.size : ir_align_size(m, e.size, part.alignment);
        field->is_row_major &= field->matrix_stride != 0;
        if (field->matrix_stride && ir_op_of(m, member) == IR_OP_TYPE_MATRIX)
            part.size = ir_constant_u32(
                m, field->matrix_stride * ir_part_count(m, field->is_row_major ? ir_operand(m, member, 0) : member));
        ir_id end = ir_combine_sizes(m, IR_OP_IADD, field->offset, part.size);
        e.size = is_explicit ? ir_combine_sizes(m, IR_OP_UMAX, e.size, end) : end;
        e.alignment = IR_MAX(e.alignment, is_packed ? 1 : part.alignment);
        e.leaves = (uint32_t)IR_MIN((uint64_t)e.leaves + part.leaves, UINT32_MAX);
        e.qualities |= part.qualities | field->qualities;
        e.holds_handles |= part.holds_handles;
        e.logical_targets |= part.logical_targets;
    }
    e.leaves = IR_MAX(e.leaves, 1);
    if (r->rules == IR_RULES_STD140)
        e.alignment = IR_MAX(e.alignment, STD140_ALIGNMENT);
    e.size = ir_align_size(m, e.size, e.alignment);
    return e;
}

static ir_extent compute_extent(ir_measurer *r, ir_id type)
{
    const ir_module *m = r->m;
    ir_extent e = leaf(r, LOGICAL_POINTER_SIZE);
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_BOOL:
        return leaf(r, m->memory_model == SpvMemoryModelOpenCL ? 1 : 4);
    case IR_OP_TYPE_INT:
    case IR_OP_TYPE_FLOAT:
        return leaf(r, (ir_literal(m, type, 0) + 7) / 8);
    case IR_OP_TYPE_VECTOR:
    case IR_OP_TYPE_MATRIX:
    case IR_OP_TYPE_ARRAY:
    case IR_OP_TYPE_RUNTIME_ARRAY:
        return sequence(r, type);
    case IR_OP_TYPE_STRUCT:
        return structure(r, type);
    case IR_OP_TYPE_POINTER:
        if (ir_is_physical_storage(m, ir_literal(m, type, 0)))
            return leaf(r, m->addressing_model == SpvAddressingModelPhysical32 ? 4 : 8);
        e.logical_targets = 1U << IR_MIN(ir_literal(m, type, 0), 31);
        return e;
    default:
        e.holds_handles = type != IR_NONE && type != IR_VOID;
        return e;
    }
}

ir_extent ir_measure(ir_measurer *r, ir_id type)
{
    uint32_t known = ir_map_get(&r->known, type);
    if (known)
        return r->extents.items[known - 1];
    ir_extent e = compute_extent(r, type);
    IR_PUSH(r->m->context, &r->extents, e);
    ir_map_set(r->m->context, &r->known, type, r->extents.count);
    return e;
}

ir_field ir_field_of(ir_measurer *r, ir_id type, uint32_t member)
{
    uint32_t first = ir_measure(r, type).first_field;
    return r->fields.items[first + member];
}
