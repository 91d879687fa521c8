/* The evaluator's front door: shapes, undefined lanes, and the operations that only move lanes. */
#include "ir/evaluate_parts.h"
#include "ir/io.h"
#include "ir/memory.h"

#include <string.h>

/* No rows if it does not fit ir_lanes. */
static ir_grid grid_of(const ir_module *m, ir_id type)
{
    uint32_t columns = 1;
    ir_op op = ir_op_of(m, type);
    if (op == IR_OP_TYPE_MATRIX || (op == IR_OP_TYPE_STRUCT && ir_operand_count(m, type) == 2)) {
        columns = ir_part_count(m, type);
        ir_shape last = ir_shape_of_type(m, ir_part_type(m, type, 1));
        type = ir_operand(m, type, 0);
        if (last.lanes != ir_shape_of_type(m, type).lanes)
            return (ir_grid){0};
    }
    if (!ir_has_trait(m, type, IR_IS_TYPE))
        return (ir_grid){0};
    ir_shape shape = ir_shape_of_type(m, type);
    return (ir_grid){shape.kind, shape.bits, shape.lanes, (uint8_t)columns};
}

uint32_t ir_lane_count(const ir_module *m, ir_id type)
{
    return ir_grid_size(grid_of(m, type));
}

static bool is_arithmetic(ir_op op)
{
    switch (op) {
    case IR_OP_CONSTRUCT:
    case IR_OP_EXTRACT:
    case IR_OP_INSERT:
    case IR_OP_SHUFFLE:
    case IR_OP_COPY_LOGICAL:
    case IR_OP_CARRIED_PURE:
    case IR_OP_IS_RESIDENT:
        return false;
    default:
        return ir_op_infos[op].traits & IR_PURE && !ir_is_lowered_io_op(op) && !ir_is_memory_op(op);
    }
}

bool ir_describe_operation(const ir_module *m, ir_id instruction, ir_operation *operation)
{
    const ir_node *node = ir_at(m, instruction);
    if (!is_arithmetic((ir_op)node->op) || node->operand_count > IR_MAX_EVALUATED_OPERANDS)
        return false;
    *operation = (ir_operation){.op = (ir_op)node->op, .flags = node->flags, .result = grid_of(m, node->type)};
    for (uint32_t i = 0; i < node->operand_count; i++) {
        ir_id operand = ir_operand(m, instruction, i);
        if (ir_op_of(m, operand) == IR_OP_LITERAL)
            break;
        operation->operands[operation->operand_count++] = grid_of(m, ir_type_of(m, operand));
        if (!operation->operands[i].rows)
            return false;
    }
    if (node->op == IR_OP_FREXP)
        operation->exponent_bits = ir_shape_of_type(m, ir_operand(m, node->type, 1)).bits;
    return operation->result.rows && operation->operand_count;
}

/* The operand that decides the result whatever the other one is. */
static bool find_absorbing(const ir_operation *operation, uint64_t *absorbing)
{
    switch (operation->op) {
    case IR_OP_AND:
    case IR_OP_IAND:
    case IR_OP_IMUL:
    case IR_OP_UMIN:
        *absorbing = 0;
        return true;
    case IR_OP_OR:
    case IR_OP_IOR:
    case IR_OP_UMAX:
        *absorbing = ir_bit_mask(operation->result.bits);
        return true;
    default:
        return false;
    }
}

static void inherit_undefined(const ir_operation *operation, const ir_batch *in, uint8_t *out, uint32_t count)
{
    const uint8_t *a = in[0].undefined;
    const uint8_t *b = in[operation->operand_count > 1].undefined;
    const uint8_t *c = in[operation->operand_count - 1].undefined;
    uint8_t any = 0;
    for (uint32_t i = 0; i < count; i++) {
        out[i] = a[i] | b[i] | c[i] ? IR_ALL_UNDEFINED : 0;
        any |= out[i];
    }
    uint64_t absorbing = 0;
    if (!any || !find_absorbing(operation, &absorbing))
        return;
    for (uint32_t i = 0; i < count; i++)
        if ((!a[i] && in[0].bits[i] == absorbing) || (!b[i] && in[1].bits[i] == absorbing))
            out[i] = 0;
}

void ir_evaluate_batch(const ir_operation *operation, const ir_batch *operands, ir_batch result, uint32_t count)
{
    inherit_undefined(operation, operands, result.undefined, count);
    const ir_batch_job job = {.operation = operation,
                              .a = operands[0].bits,
                              .b = operands[operation->operand_count > 1 ? 1 : 0].bits,
                              .c = operands[operation->operand_count > 2 ? 2 : 0].bits,
                              .bits = result.bits,
                              .undefined = result.undefined,
                              .count = count};
    if (!ir_evaluate_integers(&job) && !ir_evaluate_conversion(&job))
        ir_evaluate_floats(&job);
}

uint64_t ir_evaluate_scalar(const ir_operation *operation, uint64_t a, uint64_t b, bool *is_undefined)
{
    uint64_t bits = 0;
    uint8_t defined = 0;
    uint8_t undefined = 0;
    const ir_batch operands[] = {{&a, &defined}, {&b, &defined}, {&b, &defined}};
    ir_evaluate_batch(operation, operands, (ir_batch){&bits, &undefined}, 1);
    *is_undefined |= undefined != 0;
    return bits;
}

static void evaluate_lanewise(const ir_operation *operation, const ir_lanes *operands, ir_lanes *result)
{
    uint32_t count = operation->result.rows;
    uint8_t undefined[IR_MAX_EVALUATED_OPERANDS + 1][IR_MAX_LANES] = {{0}};
    uint64_t bits[IR_MAX_EVALUATED_OPERANDS][IR_MAX_LANES];
    ir_batch batches[IR_MAX_EVALUATED_OPERANDS] = {{bits[0], undefined[1]}};
    for (uint32_t k = 0; k < operation->operand_count; k++) {
        batches[k] = (ir_batch){bits[k], undefined[k + 1]};
        for (uint32_t i = 0; i < count; i++) {
            bits[k][i] = operands[k].lane[i];
            undefined[k + 1][i] = operands[k].undefined >> i & 1;
        }
    }
    ir_evaluate_batch(operation, batches, (ir_batch){result->lane, undefined[0]}, count);
    for (uint32_t i = 0; i < count; i++)
        result->undefined |= (uint32_t)(undefined[0][i] != 0) << i;
}

static void move_lane(ir_lanes *to, uint32_t index, const ir_lanes *from, uint32_t from_index)
{
    to->lane[index] = from->lane[from_index];
    to->undefined = (to->undefined & ~(1U << index)) | (from->undefined >> from_index & 1) << index;
}

static void copy_lanes(ir_lanes *to, const ir_lanes *from, uint32_t count)
{
    memcpy(to->lane, from->lane, count * sizeof *to->lane);
    to->undefined = from->undefined & ir_lane_mask(count);
}

static void select_lanes(const ir_operation *operation, const ir_lanes *in, ir_lanes *result)
{
    for (uint32_t i = 0; i < ir_grid_size(operation->result); i++) {
        uint32_t choice = operation->operands[0].rows == 1 ? 0 : i;
        move_lane(result, i, in[0].lane[choice] ? &in[1] : &in[2], i);
        bool arms_agree = in[1].lane[i] == in[2].lane[i] && !((in[1].undefined | in[2].undefined) >> i & 1);
        if (in[0].undefined >> choice & 1 && !arms_agree)
            result->undefined |= 1U << i;
    }
}

/* Lower lanes are lower bits. */
static void bitcast_lanes(const ir_operation *operation, const ir_lanes *in, ir_lanes *result)
{
    uint32_t from = operation->operands[0].bits;
    uint32_t to = operation->result.bits;
    uint32_t piece = IR_MIN(from, to);
    memset(result->lane, 0, operation->result.rows * sizeof *result->lane);
    for (uint32_t at = 0; at < to * operation->result.rows; at += piece) {
        result->lane[at / to] |= (in->lane[at / from] >> at % from & ir_bit_mask(piece)) << at % to;
        result->undefined |= (in->undefined >> at / from & 1) << at / to;
    }
}

static void reduce_booleans(const ir_operation *operation, const ir_lanes *in, ir_lanes *result)
{
    bool deciding = operation->op == IR_OP_ANY;
    uint32_t count = operation->operands[0].rows;
    uint32_t deciders = 0;
    for (uint32_t i = 0; i < count; i++)
        deciders |= (uint32_t)((in->lane[i] != 0) == deciding) << i;
    result->lane[0] = (deciders != 0) == deciding;
    result->undefined = (in->undefined & ir_lane_mask(count)) && !(deciders & ~in->undefined);
}

static void index_dynamically(const ir_operation *operation, const ir_lanes *in, ir_lanes *result)
{
    uint32_t count = operation->operands[0].rows;
    const ir_lanes *index = &in[operation->operand_count - 1];
    bool is_inside = index->lane[0] < count;
    if (operation->op == IR_OP_EXTRACT_DYNAMIC) {
        move_lane(result, 0, in, is_inside ? (uint32_t)index->lane[0] : 0);
    } else {
        copy_lanes(result, in, count);
        if (is_inside)
            move_lane(result, (uint32_t)index->lane[0], &in[1], 0);
    }
    if (!is_inside || index->undefined & 1)
        result->undefined = ir_lane_mask(operation->result.rows);
}

static void transpose_lanes(ir_grid grid, const ir_lanes *in, ir_lanes *result)
{
    for (uint32_t column = 0; column < grid.columns; column++)
        for (uint32_t row = 0; row < grid.rows; row++)
            move_lane(result, column * grid.rows + row, in, row * grid.columns + column);
}

void ir_evaluate_operation(const ir_operation *operation, const ir_lanes *operands, ir_lanes *result)
{
    result->undefined = 0;
    switch (operation->op) {
    case IR_OP_COPY:
        copy_lanes(result, operands, ir_grid_size(operation->result));
        break;
    case IR_OP_SELECT:
        select_lanes(operation, operands, result);
        break;
    case IR_OP_BITCAST:
    case IR_OP_PACK_DOUBLE2X32:
    case IR_OP_UNPACK_DOUBLE2X32:
        bitcast_lanes(operation, operands, result);
        break;
    case IR_OP_ANY:
    case IR_OP_ALL:
        reduce_booleans(operation, operands, result);
        break;
    case IR_OP_EXTRACT_DYNAMIC:
    case IR_OP_INSERT_DYNAMIC:
        index_dynamically(operation, operands, result);
        break;
    case IR_OP_TRANSPOSE:
        transpose_lanes(operation->result, operands, result);
        break;
    default:
        if (ir_op_infos[operation->op].traits & IR_PER_LANE)
            evaluate_lanewise(operation, operands, result);
        else if (!ir_evaluate_packing(operation, operands, result) &&
                 !ir_evaluate_compound_integers(operation, operands, result))
            ir_evaluate_linear(operation, operands, result);
    }
}

bool ir_evaluate(const ir_module *m, ir_id instruction, const ir_lanes *operands, ir_lanes *result)
{
    ir_operation operation;
    if (!ir_describe_operation(m, instruction, &operation))
        return false;
    ir_evaluate_operation(&operation, operands, result);
    return true;
}
