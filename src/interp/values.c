/* Instructions on values alone: composites, and arithmetic by way of the evaluator. */
#include "interp/machine.h"
#include "ir/registers.h"

#include <string.h>

void ir_do_nothing(ir_subgroup *s, ir_id id)
{
    (void)s;
    (void)id;
}

static void copy_scalars(ir_batch to, ir_batch from, size_t count)
{
    memcpy(to.bits, from.bits, count * sizeof *to.bits);
    memcpy(to.undefined, from.undefined, count);
}

void ir_copy_active(const ir_subgroup *s, ir_batch to, ir_batch from, uint32_t cells)
{
    size_t width = s->machine->width;
    if (s->lane_count == width) {
        copy_scalars(to, from, cells * width);
        return;
    }
    for (size_t at = 0; at < cells * width; at += width) {
        IR_FOR_EACH_LANE(s, lane) {
            to.bits[at + lane] = from.bits[at + lane];
            to.undefined[at + lane] = from.undefined[at + lane];
        }
    }
}

void ir_copy_cells(ir_subgroup *s, ir_id to, uint32_t to_cell, ir_id from, uint32_t from_cell, uint32_t cells)
{
    size_t width = s->machine->width;
    if ((uint64_t)to_cell + cells > ir_cell_count(s, to) || (uint64_t)from_cell + cells > ir_cell_count(s, from))
        ir_stop_malformed(s->machine);
    copy_scalars(ir_batch_from(ir_cells(s, to), to_cell * width), ir_batch_from(ir_cells(s, from), from_cell * width),
                 cells * width);
}

static void fill(ir_batch to, ir_scalar value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to.bits[i] = value.bits;
    memset(to.undefined, value.undefined, count);
}

void ir_fill_cells(ir_subgroup *s, ir_id id, ir_scalar value)
{
    fill(ir_cells(s, id), value, (size_t)ir_cell_count(s, id) * s->machine->width);
}

bool ir_is_uniform(const ir_subgroup *s, ir_id value)
{
    if (s->machine->plans[value].constant.bits)
        return true;
    uint32_t first = s->lanes[0];
    uint64_t difference = 0;
    ir_batch cell = ir_cells(s, value);
    for (uint32_t i = ir_cell_count(s, value); i > 0 && !difference; i--, cell = ir_batch_from(cell, s->machine->width))
        IR_FOR_EACH_LANE(s, lane)
            difference |=
                (cell.bits[lane] ^ cell.bits[first]) | (uint8_t)(cell.undefined[lane] ^ cell.undefined[first]);
    return !difference;
}

void ir_spread_lane(const ir_subgroup *s, ir_id id, uint32_t lane)
{
    ir_batch cell = ir_cells(s, id);
    for (uint32_t i = ir_cell_count(s, id); i > 0; i--, cell = ir_batch_from(cell, s->machine->width))
        fill(cell, (ir_scalar){cell.bits[lane], cell.undefined[lane]}, s->machine->width);
}

void ir_run_copy(ir_subgroup *s, ir_id id)
{
    ir_copy_cells(s, id, 0, ir_argument(s, id, 0), 0, ir_cell_count(s, id));
}

/* One part stands for all in a cooperative matrix, and in the instructions that replicate. */
static void construct(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    uint32_t count = ir_operand_count(m, id);
    uint32_t cells = ir_cell_count(s, id);
    for (uint32_t i = 0, at = 0; at < cells; i++) {
        ir_id part = ir_argument(s, id, count == 1 && i < cells ? 0 : i);
        ir_copy_cells(s, id, at, part, 0, ir_cell_count(s, part));
        at += ir_cell_count(s, part);
    }
}

/* Gives false for an index past a length that was only known after specialisation. */
static bool find_part(ir_machine *machine, ir_id id, ir_id type, uint32_t *cell)
{
    const ir_module *m = machine->m;
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
        const ir_layout *layout = ir_layout_of(machine, type);
        uint32_t index = ir_literal(m, id, i);
        if (index >= layout->count)
            return false;
        type = ir_part_type(m, type, index);
        *cell += layout->members ? layout->members[index].first_cell : index * ir_layout_of(machine, type)->cells;
    }
    return true;
}

static void extract(ir_subgroup *s, ir_id id)
{
    ir_id whole = ir_operand(s->machine->m, id, 0);
    uint32_t cell = 0;
    if (find_part(s->machine, id, ir_type_of(s->machine->m, whole), &cell))
        ir_copy_cells(s, id, 0, whole, cell, ir_cell_count(s, id));
    else
        ir_fill_cells(s, id, ir_scalar_of(0, true));
}

static void insert(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_id part = ir_operand(m, id, 0);
    uint32_t cell = 0;
    ir_copy_cells(s, id, 0, ir_operand(m, id, 1), 0, ir_cell_count(s, id));
    if (find_part(s->machine, id, ir_type_of(m, id), &cell))
        ir_copy_cells(s, id, cell, part, 0, ir_cell_count(s, part));
    else
        ir_fill_cells(s, id, ir_scalar_of(0, true));
}

static void shuffle(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    size_t width = s->machine->width;
    uint32_t in_first = ir_cell_count(s, ir_operand(m, id, 0));
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
        uint32_t index = ir_literal(m, id, i);
        if (index == IR_UNDEFINED_LANE)
            fill(ir_batch_from(ir_cells(s, id), i * width), ir_scalar_of(0, true), width);
        else
            ir_copy_cells(s, id, i, ir_operand(m, id, index >= in_first), index - (index < in_first ? 0 : in_first), 1);
    }
}

static void clear_register(ir_subgroup *s, ir_id id)
{
    ir_fill_cells(s, id, ir_scalar_of(0, true));
}

/* The lanes that are not active may still need what the register holds. */
static void store_register(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_id value = ir_operand(m, id, 1);
    ir_batch to = ir_cells(s, ir_operand(m, id, 0));
    uint32_t mask = ir_write_mask(m, id);
    size_t width = s->machine->width;
    size_t step = ir_cell_count(s, value) > 1 ? width : 0;
    if (!mask)
        ir_copy_active(s, to, ir_cells(s, value), ir_cell_count(s, value));
    for (uint32_t i = 0; mask >> i; i++)
        if (mask >> i & 1)
            ir_copy_active(s, ir_batch_from(to, i * width), ir_batch_from(ir_cells(s, value), i * step), 1);
}

static void select_cells(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    size_t width = s->machine->width;
    bool has_one_condition = ir_cell_count(s, ir_operand(m, id, 0)) == 1;
    ir_batch condition = ir_cells(s, ir_operand(m, id, 0));
    ir_batch yes = ir_cells(s, ir_operand(m, id, 1));
    ir_batch no = ir_cells(s, ir_operand(m, id, 2));
    ir_batch result = ir_cells(s, id);
    for (size_t at = 0; at < ir_cell_count(s, id) * width; at += width) {
        IR_FOR_EACH_LANE(s, lane) {
            size_t i = at + lane;
            size_t choice = has_one_condition ? lane : i;
            result.bits[i] = condition.bits[choice] ? yes.bits[i] : no.bits[i];
            result.undefined[i] = condition.bits[choice] ? yes.undefined[i] : no.undefined[i];
            if (condition.undefined[choice] && (yes.bits[i] != no.bits[i] || yes.undefined[i] || no.undefined[i]))
                result.undefined[i] = IR_ALL_UNDEFINED;
        }
    }
}

void ir_run_lanewise(ir_subgroup *s, ir_id id)
{
    const ir_operation *operation = s->machine->plans[id].operation;
    uint32_t width = s->machine->width;
    size_t total = (size_t)ir_cell_count(s, id) * width;
    ir_batch starts[IR_MAX_EVALUATED_OPERANDS];
    size_t is_row[IR_MAX_EVALUATED_OPERANDS];
    bool is_one_run = s->lane_count == width;
    for (uint32_t k = 0; k < operation->operand_count; k++) {
        ir_id operand = ir_operand(s->machine->m, id, k);
        starts[k] = ir_cells(s, operand);
        is_row[k] = ir_cell_count(s, operand) == ir_cell_count(s, id);
        is_one_run &= is_row[k] != 0;
    }
    /* Either all cells as one long run, or cell by cell from the first active lane to the last. */
    uint32_t first = s->lanes[0];
    for (size_t at = 0; at < total; at += is_one_run ? IR_MAX_BATCH : width) {
        ir_batch operands[IR_MAX_EVALUATED_OPERANDS];
        for (uint32_t k = 0; k < operation->operand_count; k++)
            operands[k] = ir_batch_from(starts[k], at * is_row[k] + first);
        size_t count = is_one_run ? IR_MIN(total - at, IR_MAX_BATCH) : s->lanes[s->lane_count - 1] + 1U - first;
        ir_evaluate_batch(operation, operands, ir_batch_from(ir_cells(s, id), at + first), (uint32_t)count);
    }
}

void ir_gather_lanes(const ir_subgroup *s, ir_id value, uint32_t lane, ir_lanes *lanes)
{
    ir_batch cells = ir_batch_from(ir_cells(s, value), lane);
    size_t width = s->machine->width;
    uint32_t count = IR_MIN(ir_cell_count(s, value), IR_COUNT_OF(lanes->lane));
    uint32_t undefined = 0;
    for (uint32_t i = 0; i < count; i++) {
        lanes->lane[i] = cells.bits[i * width];
        undefined |= (uint32_t)(cells.undefined[i * width] != 0) << i;
    }
    lanes->undefined = undefined;
}

static void evaluate_whole(ir_subgroup *s, ir_id id)
{
    const ir_operation *operation = s->machine->plans[id].operation;
    size_t width = s->machine->width;
    uint32_t cells = ir_cell_count(s, id);
    ir_batch out = ir_cells(s, id);
    ir_lanes operands[IR_MAX_EVALUATED_OPERANDS];
    ir_lanes result;
    IR_FOR_EACH_LANE(s, lane) {
        for (uint32_t k = 0; k < operation->operand_count; k++)
            ir_gather_lanes(s, ir_operand(s->machine->m, id, k), lane, &operands[k]);
        ir_evaluate_operation(operation, operands, &result);
        for (uint32_t i = 0; i < cells; i++) {
            out.bits[i * width + lane] = result.lane[i];
            out.undefined[i * width + lane] = result.undefined >> i & 1 ? IR_ALL_UNDEFINED : 0;
        }
    }
}

void ir_apply_float_controls(const ir_machine *machine, ir_operation *operation)
{
    operation->flushed_widths = machine->flushed_widths;
    if (operation->result.kind == IR_KIND_FLOAT && machine->truncated_widths & operation->result.bits &&
        !(operation->flags & IR_ROUNDING))
        operation->flags |= IR_ROUND_ZERO;
}

ir_scalar ir_combine_scalars(ir_machine *machine, ir_op op, ir_shape shape, ir_scalar a, ir_scalar b)
{
    if (!shape.kind)
        ir_stop_unsupported(&machine->setup, machine->at);
    ir_grid grid = {shape.kind, shape.bits, 1, 1};
    ir_operation operation = {.op = op, .operand_count = 2, .result = grid, .operands = {grid, grid}};
    ir_apply_float_controls(machine, &operation);
    ir_scalar result;
    const ir_batch operands[] = {{&a.bits, &a.undefined}, {&b.bits, &b.undefined}};
    ir_evaluate_batch(&operation, operands, (ir_batch){&result.bits, &result.undefined}, 1);
    return result;
}

static ir_handler arithmetic_handler(ir_machine *machine, ir_id id)
{
    ir_operation operation;
    if (!ir_describe_operation(machine->m, id, &operation))
        return NULL;
    if (operation.op == IR_OP_BITCAST && operation.result.bits == operation.operands[0].bits)
        return ir_run_copy;
    if (operation.op == IR_OP_VECTOR_SCALE || operation.op == IR_OP_MATRIX_SCALE)
        operation.op = IR_OP_FMUL;
    ir_apply_float_controls(machine, &operation);
    machine->plans[id].operation = memcpy(ir_take_memory(machine, 1, sizeof operation), &operation, sizeof operation);
    return ir_op_infos[operation.op].traits & IR_PER_LANE ? ir_run_lanewise : evaluate_whole;
}

ir_handler ir_value_handler(ir_machine *machine, ir_id id)
{
    switch (ir_carried_opcode(machine->m, id)) {
    case SpvOpConstantCompositeReplicateEXT:
    case SpvOpSpecConstantCompositeReplicateEXT:
    case SpvOpCompositeConstructReplicateEXT:
        return construct;
    default:
        break;
    }
    switch (ir_op_of(machine->m, id)) {
    case IR_OP_COMPOSITE:
    case IR_OP_CONSTRUCT:
        return construct;
    case IR_OP_EXTRACT:
        return extract;
    case IR_OP_INSERT:
        return insert;
    case IR_OP_SHUFFLE:
        return shuffle;
    case IR_OP_SELECT:
        return select_cells;
    case IR_OP_REGISTER:
        return clear_register;
    case IR_OP_STORE_REGISTER:
        return store_register;
    case IR_OP_LOAD_REGISTER:
    case IR_OP_COPY:
    case IR_OP_COPY_LOGICAL:
        return ir_run_copy;
    default:
        return arithmetic_handler(machine, id);
    }
}
