/* Inputs and outputs as instructions. A barycentric is the offset from the pixel's centre, where its one sample is. */
#include "interp/machine.h"
#include "ir/io.h"

struct ir_stored_output {
    ir_port port;
    ir_mask lanes;
    ir_scalar *values;
};

static ir_port port_of(const ir_machine *machine, ir_id id, uint32_t offset, uint32_t cell, uint32_t *location)
{
    const ir_module *m = machine->m;
    ir_io io = ir_io_as_declared(ir_io_of(m, id));
    ir_shape shape = ir_shape_of(m, ir_io_value(m, id));
    uint32_t words = shape.bits == 64 ? 2 : 1;
    uint32_t word = io.component + cell * words + offset * (io.flags & IR_IO_COMPACT ? 1 : 4);
    bool is_built_in = io.flags & IR_IO_BUILT_IN;
    *location = word / 4 + (is_built_in                      ? SHALE_BUILT_IN(io.location)
                            : io.flags & IR_IO_SECOND_SOURCE ? SHALE_SECOND_SOURCE(io.location)
                                                             : io.location);
    if (!is_built_in && io.component + cell * words >= 4 &&
        ir_has_wide_locations(m, machine->model, ir_is_output_op(ir_op_of(m, id))))
        *location = SHALE_SECOND_SOURCE(io.location + offset);
    if (!is_built_in && io.flags & IR_IO_PATCH)
        *location = SHALE_PATCH(*location);
    ir_binding_kind kind = ir_is_output_op(ir_op_of(m, id)) ? IR_BIND_OUTPUT : IR_BIND_INPUT;
    return (ir_port){.shape = shape,
                     .size = IR_MAX(shape.bits / 8U, 1),
                     .built_in = is_built_in ? io.location : IR_NOT_BUILT_IN,
                     .index = word / words,
                     .component = word % 4,
                     .is_per_vertex = ir_is_per_vertex_op(ir_op_of(m, id)),
                     .is_flat = shape.kind != IR_KIND_FLOAT || (!is_built_in && ir_op_of(m, id) == IR_OP_LOAD_INPUT),
                     .binding = ir_find_binding(machine->run, kind, (shale_slot){0, *location, 0})};
}

/* Gives false if the access has no place. */
static bool read_offset(ir_subgroup *s, ir_id id, uint32_t lane, uint32_t *offset)
{
    const ir_module *m = s->machine->m;
    ir_scalar value = ir_read(s, ir_operand(m, id, 0), 0, lane);
    *offset = (uint32_t)value.bits;
    if (value.undefined && !ir_type_of(m, id))
        ir_note_undefined_use(s, lane);
    if (value.undefined || *offset < ir_io_of(m, id).slots)
        return !value.undefined;
    if (!s->machine->run->is_robust && !ir_mask_has(s->helpers, lane))
        ir_stop_fault(s, lane, IR_FAULT_OUT_OF_BOUNDS, "offset %u is past the last of %u slots", *offset,
                      ir_io_of(m, id).slots);
    return false;
}

static ir_stored_output *stored_output(ir_machine *machine, const ir_port *port, uint32_t location)
{
    uint64_t key = ir_pair(location, port->component);
    if (!ir_map_get(&machine->stored_places, key)) {
        ir_stored_output output = {
            *port,
            .values = ir_take_memory(machine, IR_MAX(machine->width, machine->per_primitive), sizeof(ir_scalar))};
        /* Only the declaration knows the stream. */
        for (uint32_t i = 0; i < machine->outputs.count; i++)
            if (machine->outputs.items[i].binding == port->binding &&
                machine->outputs.items[i].component == port->component)
                output.port.stream = machine->outputs.items[i].stream;
        IR_PUSH(machine->context, &machine->stored_outputs, output);
        ir_map_set(machine->context, &machine->stored_places, key, machine->stored_outputs.count);
    }
    return &machine->stored_outputs.items[ir_map_get(&machine->stored_places, key) - 1];
}

static ir_scalar input_at(ir_subgroup *s, const ir_port *port, uint32_t lane)
{
    return ir_scalar_of(ir_input_value(s, port, lane) & ir_bit_mask(port->shape.bits), false);
}

static ir_scalar interpolated(ir_subgroup *s, const ir_port *port, ir_id barycentric, uint32_t lane)
{
    ir_machine *machine = s->machine;
    ir_scalar value = input_at(s, port, lane);
    for (uint32_t axis = 0; axis < 2; axis++) {
        ir_scalar step = ir_read(s, barycentric, axis, lane);
        if (!step.bits && !step.undefined)
            continue;
        step.bits = ir_float_bits(ir_float_value(step.bits, 32), port->shape.bits);
        ir_scalar slope = ir_combine_scalars(machine, IR_OP_FSUB, port->shape, input_at(s, port, lane | 1U << axis),
                                             input_at(s, port, lane & ~(1U << axis)));
        value = ir_combine_scalars(machine, IR_OP_FADD, port->shape, value,
                                   ir_combine_scalars(machine, IR_OP_FMUL, port->shape, slope, step));
    }
    return value;
}

/* Gives false if there is no such vertex. Only a tessellation control shader has several to write. */
static bool read_vertex(ir_subgroup *s, ir_id id, uint32_t lane, uint32_t *vertex)
{
    const ir_machine *machine = s->machine;
    ir_op op = ir_op_of(machine->m, id);
    if (!ir_is_per_vertex_op(op))
        return true;
    if (ir_is_output_op(op) ? machine->model != SpvExecutionModelTessellationControl
                            : !ir_is_primitive_stage(machine->model))
        ir_stop_unsupported(s, id);
    ir_scalar value = ir_read(s, ir_operand(machine->m, id, 1), 0, lane);
    uint32_t count = ir_is_output_op(op) ? machine->output_vertices : machine->input_vertices;
    *vertex = (uint32_t)value.bits;
    if (op == IR_OP_STORE_VERTEX_OUTPUT && value.undefined)
        ir_note_undefined_use(s, lane);
    else if (op == IR_OP_STORE_VERTEX_OUTPUT && value.bits >= count && !machine->run->is_robust)
        ir_stop_fault(s, lane, IR_FAULT_OUT_OF_BOUNDS, "vertex %u is past the last of %u", *vertex, count);
    return !value.undefined && value.bits < count;
}

static ir_scalar access_cell(ir_subgroup *s, ir_id id, uint32_t offset, uint32_t vertex, uint32_t cell, uint32_t lane)
{
    const ir_module *m = s->machine->m;
    uint32_t location = 0;
    ir_port port = port_of(s->machine, id, offset, cell, &location);
    port.vertex = vertex;
    if (ir_op_of(m, id) == IR_OP_LOAD_INTERPOLATED)
        return interpolated(s, &port, ir_operand(m, id, 1), lane);
    if (!ir_is_output_op(ir_op_of(m, id)))
        return input_at(s, &port, lane);
    ir_stored_output *output = stored_output(s->machine, &port, location);
    uint32_t place = s->machine->model == SpvExecutionModelTessellationControl ? vertex : lane;
    if (!ir_type_of(m, id)) {
        output->values[place] = ir_read(s, ir_io_value(m, id), cell, lane);
        ir_mask_add(&output->lanes, place);
    }
    return ir_mask_has(output->lanes, place) ? output->values[place] : ir_scalar_of(0, true);
}

static void run_access(ir_subgroup *s, ir_id id)
{
    ir_id value = ir_io_value(s->machine->m, id);
    IR_FOR_EACH_LANE(s, lane) {
        uint32_t offset = 0;
        uint32_t vertex = 0;
        bool has_place = read_offset(s, id, lane, &offset) && read_vertex(s, id, lane, &vertex);
        for (uint32_t cell = 0; cell < ir_cell_count(s, value); cell++) {
            ir_scalar result = has_place ? access_cell(s, id, offset, vertex, cell, lane) : ir_scalar_of(0, true);
            if (value == id)
                ir_write(s, id, cell, lane, result);
        }
    }
}

static void at_centre(ir_subgroup *s, ir_id id)
{
    ir_fill_cells(s, id, ir_scalar_of(0, false));
}

ir_handler ir_lowered_io_handler(ir_machine *machine, ir_id id)
{
    ir_op op = ir_op_of(machine->m, id);
    if (ir_is_system_value_op(op) || op == IR_OP_BALLOT_MASK)
        return ir_system_value_handler(machine, id);
    if (ir_is_barycentric_op(op))
        return op == IR_OP_BARYCENTRIC_AT_OFFSET ? ir_run_copy : at_centre;
    return ir_is_io_op(op) ? run_access : NULL;
}

const ir_port *ir_stored_value(const ir_machine *machine, uint32_t index, uint32_t lane, ir_scalar *value)
{
    const ir_stored_output *output = &machine->stored_outputs.items[index];
    *value = output->values[lane];
    return ir_mask_has(output->lanes, lane) ? &output->port : NULL;
}

void ir_forget_stored_outputs(ir_machine *machine, ir_mask lanes)
{
    for (uint32_t i = 0; i < machine->stored_outputs.count; i++)
        machine->stored_outputs.items[i].lanes = ir_mask_without(machine->stored_outputs.items[i].lanes, lanes);
}
