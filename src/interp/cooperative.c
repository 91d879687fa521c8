/*
 * SPV_KHR_cooperative_matrix at subgroup scope. A matrix's elements, row after row, are dealt out to the lanes in turn,
 * so element e is cell e / size of lane e % size.
 */
#include "interp/machine.h"
#include "ir/signature.h"

#include <string.h>

enum { COLUMN_MAJOR = 1 };
enum { A_IS_SIGNED = 1, B_IS_SIGNED = 2, C_IS_SIGNED = 4, RESULT_IS_SIGNED = 8, SATURATES = 16 };

typedef struct matrix {
    ir_id value;
    ir_shape shape;
    uint32_t rows, columns;
} matrix;

static bool is_cooperative(const ir_module *m, ir_id type)
{
    return ir_carried_opcode(m, type) == SpvOpTypeCooperativeMatrixKHR && ir_operand_count(m, type) == 5 &&
           ir_part_type(m, type, 0);
}

static matrix matrix_of(ir_subgroup *s, ir_id value)
{
    ir_machine *machine = s->machine;
    const ir_module *m = machine->m;
    ir_id type = ir_type_of(m, value);
    if (!is_cooperative(m, type))
        ir_stop_malformed(machine);
    ir_shape shape = ir_shape_of_type(m, ir_operand(m, type, 0));
    if (shape.kind < IR_KIND_INT || shape.lanes != 1 ||
        ir_constant_cell(machine, ir_operand(m, type, 1), 0) != SpvScopeSubgroup)
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED,
                "the interpreter's cooperative matrices are of integers or IEEE floats, at subgroup scope");
    if (s->lane_count != machine->subgroup_size)
        ir_stop_fault(s, s->lanes[0], IR_FAULT_DIVERGENT_BARRIER,
                      "a cooperative matrix needs all %u invocations of a subgroup", machine->subgroup_size);
    return (matrix){value, shape, (uint32_t)ir_constant_cell(machine, ir_operand(m, type, 2), 0),
                    (uint32_t)ir_constant_cell(machine, ir_operand(m, type, 3), 0)};
}

static ir_scalar get(const ir_subgroup *s, const matrix *from, uint32_t row, uint32_t column)
{
    uint32_t element = row * from->columns + column;
    return ir_read(s, from->value, element / s->lane_count, element % s->lane_count);
}

static void put(const ir_subgroup *s, const matrix *to, uint32_t row, uint32_t column, ir_scalar value)
{
    uint32_t element = row * to->columns + column;
    ir_write(s, to->value, element / s->lane_count, element % s->lane_count, value);
}

/* (pointer, [matrix,] layout, stride). The stride counts what the pointer points at. */
static void load_or_store(ir_subgroup *s, ir_id id)
{
    ir_machine *machine = s->machine;
    uint32_t writes = ir_carried_opcode(machine->m, id) == SpvOpCooperativeMatrixStoreKHR;
    matrix whole = matrix_of(s, writes ? ir_argument(s, id, 1) : id);
    ir_id pointer = ir_argument(s, id, 0);
    uint32_t size = whole.shape.bits / 8U;
    uint64_t unit = ir_pointer_stride(machine, pointer);
    uint64_t order = ir_read(s, ir_argument(s, id, 1 + writes), 0, 0).bits;
    if (order > COLUMN_MAJOR)
        ir_stop_unsupported(s, id);
    ir_scalar stride = ir_read(s, ir_argument(s, id, 2 + writes), 0, 0);
    bool by_columns = order == COLUMN_MAJOR;
    for (uint32_t line = 0; line < (by_columns ? whole.columns : whole.rows); line++) {
        ir_pointer start =
            ir_advance_pointer(machine, ir_read_pointer(s, pointer, 0), stride, (unit ? unit : size) * line);
        ir_access access = ir_open_access(s, 0, start, writes);
        for (uint32_t i = 0; i < (by_columns ? whole.rows : whole.columns); i++) {
            uint32_t row = by_columns ? i : line;
            uint32_t column = by_columns ? line : i;
            if (writes)
                ir_store_scalar(&access, (uint64_t)i * size, size, get(s, &whole, row, column));
            else
                put(s, &whole, row, column, ir_load_scalar(&access, (uint64_t)i * size, size));
        }
    }
}

static uint64_t extend(ir_scalar value, const matrix *from, bool is_signed)
{
    return is_signed ? (uint64_t)ir_sign_extend(value.bits, from->shape.bits) : value.bits;
}

/* One element of in[0] * in[1] + in[2]. Floats are summed in double precision and rounded once. */
static ir_scalar multiply_element(ir_subgroup *s, const matrix *in, ir_shape shape, uint32_t flags,
                                  const uint32_t at[2])
{
    ir_scalar c = get(s, &in[2], at[0], at[1]);
    bool is_float = shape.kind == IR_KIND_FLOAT;
    double real = is_float ? ir_float_value(c.bits, in[2].shape.bits) : 0;
    uint64_t whole = 0;
    uint8_t undefined = c.undefined;
    for (uint32_t k = 0; k < in[0].columns; k++) {
        ir_scalar a = get(s, &in[0], at[0], k);
        ir_scalar b = get(s, &in[1], k, at[1]);
        undefined |= a.undefined | b.undefined;
        if (is_float)
            real += ir_float_value(a.bits, in[0].shape.bits) * ir_float_value(b.bits, in[1].shape.bits);
        else
            whole += extend(a, &in[0], flags & A_IS_SIGNED) * extend(b, &in[1], flags & B_IS_SIGNED);
    }
    if (is_float)
        return ir_scalar_of(ir_float_bits(real, shape.bits), undefined);
    ir_op add = flags & RESULT_IS_SIGNED ? IR_OP_S_ADD_SAT : IR_OP_U_ADD_SAT;
    uint64_t mask = ir_bit_mask(shape.bits);
    return ir_combine_scalars(s->machine, flags & SATURATES ? add : IR_OP_IADD, shape,
                              ir_scalar_of(whole & mask, undefined),
                              (ir_scalar){extend(c, &in[2], flags & C_IS_SIGNED) & mask, 0});
}

static void multiply_add(ir_subgroup *s, ir_id id)
{
    matrix result = matrix_of(s, id);
    matrix in[3];
    for (uint32_t i = 0; i < 3; i++) {
        in[i] = matrix_of(s, ir_argument(s, id, i));
        if (in[i].shape.kind != result.shape.kind)
            ir_stop_unsupported(s, id);
    }
    uint32_t flags = ir_operand_count(s->machine->m, id) > 3 ? ir_literal_argument(s, id, 3) : 0;
    uint32_t at[2];
    for (at[0] = 0; at[0] < result.rows; at[0]++)
        for (at[1] = 0; at[1] < result.columns; at[1]++)
            put(s, &result, at[0], at[1], multiply_element(s, in, result.shape, flags, at));
}

static void count_elements(ir_subgroup *s, ir_id id)
{
    ir_fill_cells(s, id, (ir_scalar){ir_layout_of(s->machine, ir_argument(s, id, 0))->count, 0});
}

static ir_op elementwise_op(uint32_t opcode)
{
    /* clang-format off */
    switch (opcode) {
    case SpvOpFMul: case SpvOpMatrixTimesScalar: return IR_OP_FMUL;
    case SpvOpFNegate:     return IR_OP_FNEG;
    case SpvOpSNegate:     return IR_OP_INEG;
    case SpvOpFAdd:        return IR_OP_FADD;
    case SpvOpIAdd:        return IR_OP_IADD;
    case SpvOpFSub:        return IR_OP_FSUB;
    case SpvOpISub:        return IR_OP_ISUB;
    case SpvOpIMul:        return IR_OP_IMUL;
    case SpvOpFDiv:        return IR_OP_FDIV;
    case SpvOpSDiv:        return IR_OP_SDIV;
    case SpvOpUDiv:        return IR_OP_UDIV;
    case SpvOpFConvert:    return IR_OP_FCONVERT;
    case SpvOpSConvert:    return IR_OP_SCONVERT;
    case SpvOpUConvert:    return IR_OP_UCONVERT;
    case SpvOpConvertFToS: return IR_OP_F2S;
    case SpvOpConvertFToU: return IR_OP_F2U;
    case SpvOpConvertSToF: return IR_OP_S2F;
    case SpvOpConvertUToF: return IR_OP_U2F;
    default:               return IR_OP_NONE;
    }
    /* clang-format on */
}

/* Of a cooperative matrix or a scalar; no kind for anything else. */
static ir_grid element_grid(const ir_module *m, ir_id value)
{
    ir_id type = ir_type_of(m, value);
    ir_shape shape = ir_shape_of_type(m, is_cooperative(m, type) ? ir_operand(m, type, 0) : type);
    return shape.lanes == 1 && shape.kind >= IR_KIND_INT ? (ir_grid){shape.kind, shape.bits, 1, 1} : (ir_grid){0};
}

static ir_handler elementwise_handler(ir_machine *machine, ir_id id)
{
    const ir_module *m = machine->m;
    uint32_t opcode = ir_carried_opcode(m, id);
    ir_operation operation = {.op = elementwise_op(opcode),
                              .flags = ir_at(m, id)->flags,
                              .operand_count = ir_operand_count(m, id),
                              .result = element_grid(m, id)};
    if (opcode == SpvOpBitcast)
        return ir_run_copy;
    if (opcode == SpvOpMatrixTimesScalar && operation.result.kind == IR_KIND_INT)
        operation.op = IR_OP_IMUL;
    const char *pattern = ir_signature_pattern(operation.op);
    if (!operation.op || operation.operand_count + 1 != strlen(pattern))
        return NULL;
    ir_kind kind = pattern[0] == 'f' ? IR_KIND_FLOAT : IR_KIND_INT;
    if (operation.result.kind != kind)
        return NULL;
    for (uint32_t i = 0; i < operation.operand_count; i++) {
        uint32_t cells = machine->plans[ir_operand(m, id, i)].cells;
        if (pattern[i + 1] == 'f' || pattern[i + 1] == 'i')
            kind = pattern[i + 1] == 'f' ? IR_KIND_FLOAT : IR_KIND_INT;
        operation.operands[i] = element_grid(m, ir_operand(m, id, i));
        if (operation.operands[i].kind != kind || (cells != 1 && cells != machine->plans[id].cells))
            return NULL;
    }
    ir_apply_float_controls(machine, &operation);
    machine->plans[id].operation = memcpy(ir_take_memory(machine, 1, sizeof operation), &operation, sizeof operation);
    return ir_run_lanewise;
}

ir_handler ir_cooperative_handler(ir_machine *machine, ir_id id)
{
    switch (ir_carried_opcode(machine->m, id)) {
    case SpvOpCooperativeMatrixLoadKHR:
    case SpvOpCooperativeMatrixStoreKHR:
        return load_or_store;
    case SpvOpCooperativeMatrixMulAddKHR:
        return multiply_add;
    case SpvOpCooperativeMatrixLengthKHR:
        return count_elements;
    default:
        return is_cooperative(machine->m, ir_type_of(machine->m, id)) ? elementwise_handler(machine, id) : NULL;
    }
}
