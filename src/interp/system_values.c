/* System values, which are what their built-in variables would hold, and ballots of any width. */
#include "interp/machine.h"
#include "ir/io.h"

static ir_port port_of(const ir_machine *machine, ir_id id, uint32_t cell)
{
    const ir_module *m = machine->m;
    ir_shape shape = ir_shape_of(m, id);
    uint32_t built_in = ir_literal(m, id, 0);
    uint32_t index = cell + (ir_literal_count(m, id) > 1 ? ir_literal(m, id, 1) * shape.lanes : 0);
    uint32_t word = index * (shape.bits == 64 ? 2 : 1);
    shale_slot slot = {0, SHALE_BUILT_IN(built_in) + word / 4, 0};
    return (ir_port){.shape = shape,
                     .size = IR_MAX(shape.bits / 8U, 1),
                     .built_in = built_in,
                     .index = index,
                     .component = word % 4,
                     .is_flat = shape.kind != IR_KIND_FLOAT,
                     .binding = ir_find_binding(machine->run, IR_BIND_INPUT, slot)};
}

static void read_system_value(ir_subgroup *s, ir_id id)
{
    /* A kernel's SubgroupSize counts the lanes that are active, as all are when variables get their values. */
    ir_mask active = s->active;
    ir_activate(s, s->launched);
    for (uint32_t cell = 0; cell < ir_cell_count(s, id); cell++) {
        ir_port port = port_of(s->machine, id, cell);
        bool is_zero = port.built_in == IR_BUILT_IN_BASE_WORKGROUP && !port.binding;
        IR_FOR_EACH_LANE(s, lane) {
            uint64_t bits = is_zero ? 0 : ir_input_value(s, &port, lane);
            if (port.built_in == SpvBuiltInRayTmaxKHR && ir_mask_has(s->with_hits, lane))
                bits = s->hit_distances[lane];
            ir_write(s, id, cell, lane, ir_scalar_of(bits & ir_bit_mask(port.shape.bits), false));
        }
    }
    ir_activate(s, active);
}

static void ballot_mask(ir_subgroup *s, ir_id id)
{
    uint32_t bits = ir_shape_of(s->machine->m, id).bits;
    for (uint32_t cell = 0; cell < ir_cell_count(s, id); cell++) {
        ir_scalar word = {0};
        IR_FOR_EACH_LANE(s, lane) {
            ir_scalar voice = ir_read(s, ir_argument(s, id, 0), 0, lane);
            if (lane / bits == cell)
                word = ir_scalar_of(word.bits | (voice.bits & 1) << lane % bits, word.undefined || voice.undefined);
        }
        IR_FOR_EACH_LANE(s, lane)
            ir_write(s, id, cell, lane, word);
    }
}

ir_handler ir_system_value_handler(ir_machine *machine, ir_id id)
{
    return ir_op_of(machine->m, id) == IR_OP_BALLOT_MASK ? ballot_mask : read_system_value;
}
