/*
 * Types as rows of cells and as bytes. Layout decorations count wherever they are. Without them a kernel has OpenCL C's
 * layout, and a shader has no padding at all.
 */
#include "interp/machine.h"

#define HUGE_SIZE ((uint64_t)1 << 40)
enum { HUGE_CELLS = 1 << 30, HANDLE_SIZE = 8, LOGICAL_POINTER_SIZE = 16 };

static uint64_t times(uint64_t count, uint64_t size)
{
    return size && count > HUGE_SIZE / size ? HUGE_SIZE : count * size;
}

static uint64_t round_up(uint64_t size, uint32_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static ir_layout leaf(const ir_machine *machine, uint32_t size, uint32_t cells)
{
    return (ir_layout){.size = size, .cells = cells, .alignment = machine->has_natural_layout ? size : 1};
}

static ir_layout sequence(ir_machine *machine, ir_id part_type, uint64_t count, uint32_t stride)
{
    const ir_layout *part = ir_layout_of(machine, part_type);
    ir_layout layout = {.stride = stride ? stride : part->size, .alignment = part->alignment, .part = part_type};
    layout.count = (uint32_t)IR_MIN(count, UINT32_MAX);
    layout.size = times(count, layout.stride);
    layout.cells = (uint32_t)IR_MIN(times(count, part->cells), HUGE_CELLS);
    return layout;
}

static ir_layout vector(ir_machine *machine, ir_id component, uint64_t count)
{
    ir_layout layout = sequence(machine, component, count, 0);
    if (machine->has_natural_layout && count && count <= IR_MAX_LANES) {
        layout.size += count == 3 ? layout.stride : 0;
        layout.alignment = (uint32_t)IR_MAX(layout.size, 1);
    }
    return layout;
}

static uint64_t member_size(ir_machine *machine, ir_id type, ir_matrix_layout matrix)
{
    const ir_layout *layout = ir_layout_of(machine, type);
    if (ir_op_of(machine->m, type) != IR_OP_TYPE_MATRIX || !matrix.stride)
        return layout->size;
    return times(matrix.is_row_major ? ir_layout_of(machine, layout->part)->count : layout->count, matrix.stride);
}

static void read_member_decorations(const ir_module *m, ir_id type, ir_member_layout *members)
{
    IR_FOR_EACH_NOTE(m, note, type) {
        if (ir_op_of(m, note) != IR_OP_DECORATION || ir_literal(m, note, 0) >= ir_operand_count(m, type))
            continue;
        ir_member_layout *member = &members[ir_literal(m, note, 0)];
        uint32_t decoration = ir_literal(m, note, 1);
        uint32_t value = ir_literal_count(m, note) > 2 ? ir_literal(m, note, 2) : 0;
        if (decoration == SpvDecorationOffset)
            member->offset = value;
        else if (decoration == SpvDecorationMatrixStride)
            member->matrix.stride = value;
        else if (decoration == SpvDecorationRowMajor)
            member->matrix.is_row_major = true;
    }
}

static ir_layout structure(ir_machine *machine, ir_id type)
{
    const ir_module *m = machine->m;
    ir_layout layout = {.count = ir_operand_count(m, type), .alignment = 1};
    layout.members = ir_take_memory(machine, layout.count + 1, sizeof *layout.members);
    for (uint32_t i = 0; i < layout.count; i++)
        layout.members[i].offset = UINT64_MAX;
    read_member_decorations(m, type, layout.members);
    /* In a block of stage outputs, Offset is for transform feedback, and some members may lack it. */
    bool is_explicit = !ir_find_decoration(m, type, IR_ANY_MEMBER, SpvDecorationXfbBuffer);
    for (uint32_t i = 0; i < layout.count; i++)
        is_explicit &= layout.members[i].offset != UINT64_MAX;
    bool is_packed = ir_find_decoration(m, type, IR_WHOLE, SpvDecorationCPacked);
    for (uint32_t i = 0; i < layout.count; i++) {
        ir_member_layout *member = &layout.members[i];
        const ir_layout *part = ir_layout_of(machine, ir_operand(m, type, i));
        uint32_t alignment = is_packed ? 1 : part->alignment;
        if (!is_explicit)
            member->offset = round_up(layout.size, alignment);
        member->matrix.is_row_major &= member->matrix.stride != 0;
        member->first_cell = layout.cells;
        uint64_t end = member->offset + member_size(machine, ir_operand(m, type, i), member->matrix);
        layout.size = IR_MAX(layout.size, IR_MIN(end, HUGE_SIZE));
        layout.cells = IR_MIN(layout.cells + part->cells, HUGE_CELLS);
        layout.alignment = IR_MAX(layout.alignment, alignment);
    }
    layout.size = round_up(layout.size, layout.alignment);
    return layout;
}

/* The operands are the component type, then a vector's length or a matrix's scope, rows and columns. */
static ir_layout carried(ir_machine *machine, ir_id type)
{
    const ir_module *m = machine->m;
    uint32_t opcode = ir_carried_opcode(m, type);
    uint32_t count = ir_operand_count(m, type);
    ir_id part = ir_part_type(m, type, 0);
    if (opcode == SpvOpTypeVectorIdEXT && count == 2 && part)
        return vector(machine, part, ir_constant_cell(machine, ir_operand(m, type, 1), 0));
    if (opcode != SpvOpTypeCooperativeMatrixKHR || count != 5 || !part)
        return leaf(machine, HANDLE_SIZE, 1);
    uint64_t rows = ir_constant_cell(machine, ir_operand(m, type, 2), 0);
    uint64_t size = times(rows, ir_constant_cell(machine, ir_operand(m, type, 3), 0));
    return sequence(machine, part, (size + machine->subgroup_size - 1) / machine->subgroup_size, 0);
}

static ir_layout compute_layout(ir_machine *machine, ir_id type)
{
    const ir_module *m = machine->m;
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_BOOL:
        return leaf(machine, machine->has_natural_layout ? 1 : 4, 1);
    case IR_OP_TYPE_INT:
    case IR_OP_TYPE_FLOAT:
        return leaf(machine, (ir_literal(m, type, 0) + 7) / 8, 1);
    case IR_OP_TYPE_VECTOR:
        return vector(machine, ir_operand(m, type, 0), ir_literal(m, type, 0));
    case IR_OP_TYPE_MATRIX:
        return sequence(machine, ir_operand(m, type, 0), ir_literal(m, type, 0), 0);
    case IR_OP_TYPE_ARRAY: {
        uint64_t length = ir_constant_cell(machine, ir_operand(m, type, 1), 0);
        return sequence(machine, ir_operand(m, type, 0), length, ir_literal(m, type, 0));
    }
    case IR_OP_TYPE_RUNTIME_ARRAY:
        return sequence(machine, ir_operand(m, type, 0), 0, ir_literal(m, type, 0));
    case IR_OP_TYPE_STRUCT:
        return structure(machine, type);
    case IR_OP_TYPE_POINTER:
        if (!ir_is_physical_storage(m, ir_literal(m, type, 0)))
            return leaf(machine, LOGICAL_POINTER_SIZE, 2);
        return leaf(machine, machine->address_mask == UINT32_MAX ? 4 : 8, 2);
    case IR_OP_TYPE_IMAGE:
    case IR_OP_TYPE_SAMPLER:
    case IR_OP_TYPE_SAMPLED_IMAGE:
        return leaf(machine, HANDLE_SIZE, 1);
    case IR_OP_TYPE_CARRIED:
        return carried(machine, type);
    default:
        return (ir_layout){.alignment = 1};
    }
}

const ir_layout *ir_layout_of(ir_machine *machine, ir_id type)
{
    if (IR_UNLIKELY(type && !ir_has_trait(machine->m, type, IR_IS_TYPE)))
        ir_stop_malformed(machine);
    ir_plan *plan = &machine->plans[type];
    if (IR_UNLIKELY(!plan->layout)) {
        ir_layout *layout = ir_take_memory(machine, 1, sizeof *layout);
        *layout = compute_layout(machine, type);
        plan->layout = layout;
    }
    return plan->layout;
}

uint64_t ir_enter_part(ir_machine *machine, ir_id *type, ir_matrix_layout *matrix, uint64_t index)
{
    const ir_layout *layout = ir_layout_of(machine, *type);
    ir_op op = ir_op_of(machine->m, *type);
    if (op == IR_OP_TYPE_STRUCT) {
        *type = ir_operand(machine->m, *type, (uint32_t)index);
        *matrix = layout->members[index].matrix;
        return layout->members[index].offset;
    }
    uint64_t stride = layout->stride;
    *type = layout->part;
    if (op == IR_OP_TYPE_MATRIX && matrix->is_row_major) {
        stride = ir_layout_of(machine, layout->part)->stride;
    } else if (op == IR_OP_TYPE_MATRIX || op == IR_OP_TYPE_VECTOR) {
        if (op == IR_OP_TYPE_MATRIX ? matrix->stride != 0 : matrix->is_row_major)
            stride = matrix->stride;
        *matrix = (ir_matrix_layout){0};
    }
    return index * stride;
}
