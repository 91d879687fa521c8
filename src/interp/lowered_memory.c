/* Offsets, addresses and table indices, which all lead back to the objects that pointers lead to. */
#include "interp/machine.h"
#include "ir/memory.h"

/* An index that no table gave is an object's number, with this bit. */
#define OBJECT_INDEX 0x80000000U
enum { ARGUMENT_ALIGNMENT = 128 };

static ir_pointer start_of(const ir_machine *machine, uint32_t object)
{
    return (ir_pointer){.address = machine->objects.items[object].address, .object = object};
}

static ir_pointer element_of(ir_machine *machine, ir_id variable, uint32_t element)
{
    ir_pointer pointer = ir_read_pointer(&machine->setup, variable, 0);
    if (machine->objects.items[pointer.object].kind != IR_OBJECT_DESCRIPTORS || pointer.is_unbound)
        return pointer;
    pointer.address += element;
    return ir_follow_descriptor(machine, pointer);
}

/* Where a buffer or a space begins. */
static ir_pointer find_start(ir_machine *machine, ir_space space, ir_scalar index)
{
    ir_pointer pointer = {.is_stray = true};
    uint32_t number = (uint32_t)index.bits;
    if (number >= OBJECT_INDEX && number - OBJECT_INDEX < machine->objects.count) {
        pointer = start_of(machine, number - OBJECT_INDEX);
        pointer.is_unbound = machine->objects.items[pointer.object].kind == IR_OBJECT_DESCRIPTORS;
    }
    for (uint32_t i = 0; pointer.is_stray && i < machine->placements.count; i += 2) {
        const uint32_t *placed = ir_literals(machine->m, machine->placements.items[i + 1]);
        uint32_t element = number - placed[IR_PLACED_FIRST];
        if (placed[IR_PLACED_SPACE] == space && element < IR_MAX(placed[IR_PLACED_COUNT], 1))
            pointer = element_of(machine, machine->placements.items[i], element);
    }
    pointer.undefined = index.undefined;
    return pointer;
}

/* The low halves of addresses differ too, so that 32 bits are enough to find an object. */
static ir_pointer widen_address(const ir_machine *machine, uint32_t address)
{
    for (uint32_t i = 1; i < machine->objects.count; i++) {
        const ir_object *object = &machine->objects.items[i];
        uint32_t offset = address - (uint32_t)object->address;
        if (offset <= object->size)
            return (ir_pointer){.address = object->address + offset, .object = i};
    }
    return (ir_pointer){.address = address};
}

static ir_pointer pointer_of(const ir_subgroup *s, ir_id id, uint32_t lane)
{
    ir_machine *machine = s->machine;
    const ir_module *m = machine->m;
    ir_id operand = ir_operand(m, id, IR_ACCESS_ADDRESS);
    ir_scalar address = ir_read(s, operand, 0, lane);
    if (ir_literal(m, id, IR_MEMORY_ADDRESSING) == IR_BY_OFFSET) {
        ir_scalar index = ir_read(s, ir_operand(m, id, IR_ACCESS_INDEX), 0, lane);
        return ir_advance_pointer(machine, find_start(machine, ir_space_of(m, id), index), address, 1);
    }
    ir_pointer pointer = {.address = address.bits};
    if (ir_shape_of(m, operand).bits == 32)
        pointer = widen_address(machine, (uint32_t)address.bits);
    pointer.undefined = address.undefined;
    return pointer;
}

static void run_query(ir_subgroup *s, ir_id id)
{
    ir_machine *machine = s->machine;
    const ir_module *m = machine->m;
    ir_op op = ir_op_of(m, id);
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar index = ir_read(s, ir_operand(m, id, op == IR_OP_BUFFER_INDEX), 0, lane);
        ir_pointer start = op == IR_OP_BUFFER_INDEX ? element_of(machine, ir_operand(m, id, 0), (uint32_t)index.bits)
                           : op == IR_OP_TO_POINTER ? pointer_of(s, id, lane)
                                                    : find_start(machine, ir_space_of(m, id), index);
        uint64_t bits = op == IR_OP_BUFFER_INDEX ? OBJECT_INDEX | start.object : start.address;
        if (op == IR_OP_MEMORY_SIZE)
            bits = IR_MIN(machine->objects.items[start.object].size, UINT32_MAX);
        if (ir_is_pointer(m, id)) {
            ir_write_pointer(s, id, lane, start);
        } else if (op == IR_OP_DESCRIPTOR) {
            ir_access access = ir_open_access(s, lane, start, false);
            ir_transfer(&access, ir_type_of(m, id), ir_batch_from(ir_cells(s, id), lane), machine->width);
        } else {
            ir_write(s, id, 0, lane, ir_scalar_of(bits & ir_bit_mask(ir_shape_of(m, id).bits), index.undefined));
        }
    }
}

static ir_access open_aligned(ir_subgroup *s, ir_id id, uint32_t lane, bool writes)
{
    ir_access access = ir_open_access(s, lane, pointer_of(s, id, lane), writes);
    ir_require_alignment(&access, ir_literal(s->machine->m, id, IR_MEMORY_ALIGNMENT));
    return access;
}

/*
 * An `exact` access stands for some bytes of its words. The others may be undefined, or lie past the end of a buffer
 * whose size is no multiple of four, and must not spoil them.
 */
static uint32_t bytes_present(const ir_access *access, ir_id id, uint64_t offset, uint32_t size)
{
    uint64_t rest = access->size - access->start - offset;
    return ir_has_flag(access->s->machine->m, id, IR_EXACT) && rest && rest < size ? (uint32_t)rest : size;
}

static ir_scalar settle(const ir_subgroup *s, ir_id id, ir_scalar value)
{
    value.undefined = ir_has_flag(s->machine->m, id, IR_EXACT) ? 0 : value.undefined;
    return value;
}

static void run_access(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    bool writes = ir_op_of(m, id) == IR_OP_STORE_MEMORY;
    ir_id value = writes ? ir_operand(m, id, IR_ACCESS_VALUE) : id;
    ir_shape shape = ir_shape_of(m, value);
    s->polls += ir_has_flag(m, id, IR_VOLATILE);
    IR_FOR_EACH_LANE(s, lane) {
        ir_access access = open_aligned(s, id, lane, writes);
        for (uint32_t i = 0; i < shape.lanes; i++) {
            uint64_t offset = i * shape.bits / 8U;
            uint32_t size = bytes_present(&access, id, offset, shape.bits / 8U);
            if (writes)
                ir_store_scalar(&access, offset, size, settle(s, id, ir_read(s, value, i, lane)));
            else
                ir_write(s, id, i, lane, settle(s, id, ir_load_scalar(&access, offset, size)));
        }
    }
}

static ir_scalar update(ir_subgroup *s, ir_id id, uint32_t cell, uint32_t lane, ir_scalar old)
{
    static const uint16_t operations[] = {IR_OP_IADD, IR_OP_SMIN, IR_OP_UMIN, IR_OP_SMAX, IR_OP_UMAX, IR_OP_IAND,
                                          IR_OP_IOR,  IR_OP_IXOR, IR_OP_FADD, IR_OP_NMIN, IR_OP_NMAX};
    const ir_module *m = s->machine->m;
    uint32_t atomic = ir_literal(m, id, IR_MEMORY_ATOMIC);
    ir_scalar value = ir_read(s, ir_operand(m, id, IR_ATOMIC_VALUE), cell, lane);
    if (atomic < IR_ATOMIC_IADD)
        return value;
    if (atomic != IR_ATOMIC_COMPARE_SWAP)
        return ir_combine_scalars(s->machine, operations[atomic - IR_ATOMIC_IADD], ir_shape_of(m, id), old, value);
    ir_scalar expected = ir_read(s, ir_operand(m, id, IR_ATOMIC_VALUE + 1), cell, lane);
    ir_scalar chosen = old.bits == expected.bits ? value : old;
    return old.undefined || expected.undefined ? ir_scalar_of(chosen.bits, true) : chosen;
}

static void run_atomic(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    bool has_result = ir_type_of(m, id);
    ir_shape shape = ir_shape_of(m, has_result ? id : ir_operand(m, id, IR_ATOMIC_VALUE));
    s->polls++;
    IR_FOR_EACH_LANE(s, lane) {
        ir_access access = open_aligned(s, id, lane, ir_literal(m, id, IR_MEMORY_ATOMIC) != IR_ATOMIC_LOAD);
        for (uint32_t i = 0; i < shape.lanes; i++) {
            uint64_t offset = i * shape.bits / 8U;
            uint32_t size = bytes_present(&access, id, offset, shape.bits / 8U);
            ir_scalar old = ir_load_scalar(&access, offset, size);
            if (access.writes)
                ir_store_scalar(&access, offset, size, settle(s, id, update(s, id, i, lane, old)));
            if (ir_mask_has(s->helpers, lane))
                old.undefined = IR_ALL_UNDEFINED;
            if (has_result)
                ir_write(s, id, i, lane, old);
        }
    }
}

static void prepare_placed(ir_machine *machine, ir_space space)
{
    const ir_module *m = machine->m;
    if (machine->placed_spaces >> space & 1)
        return;
    machine->placed_spaces |= 1U << space;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        ir_id note = ir_find_placement(m, global);
        if (note && ir_space_of(m, note) == space) {
            ir_prepare_global(machine, global);
            ir_push_all(machine->context, &machine->placements, (const ir_id[]){global, note}, 2);
        }
    }
}

/* Each local argument follows what shared memory holds so far, in a larger object that takes the old one's place. */
uint64_t ir_lowered_argument(ir_machine *machine, ir_id parameter, const ir_binding *binding)
{
    const ir_module *m = machine->m;
    if (ir_space_of(m, ir_find_placement(m, parameter)) != IR_SPACE_SHARED)
        return ir_pointer_to_binding(machine, binding).address;
    ir_id variable = ir_space_variable(m, IR_SPACE_SHARED);
    if (!variable)
        ir_stop_malformed(machine);
    prepare_placed(machine, IR_SPACE_SHARED);
    ir_object object = machine->objects.items[ir_read_pointer(&machine->setup, variable, 0).object];
    uint64_t offset = (object.size / ARGUMENT_ALIGNMENT + 1) * ARGUMENT_ALIGNMENT;
    object.size = offset + binding->size;
    object.initial = object.initial ? ir_take_memory(machine, object.size, 2) : NULL;
    object.address = 0;
    ir_write_pointer(&machine->setup, variable, 0, ir_add_object(machine, object));
    return offset;
}

void ir_pass_lowered_argument(ir_subgroup *s, ir_id parameter, uint32_t lane, uint64_t place)
{
    const ir_module *m = s->machine->m;
    ir_id note = ir_find_placement(m, parameter);
    ir_shape shape = ir_shape_of(m, parameter);
    uint32_t bits = shape.bits * shape.lanes;
    if (ir_space_of(m, note) == IR_SPACE_SHARED)
        place += ir_literal(m, note, IR_MEMORY_ADDRESSING) == IR_BY_OFFSET
                     ? ir_space_tag(IR_SPACE_SHARED, bits)
                     : find_start(s->machine, IR_SPACE_SHARED, (ir_scalar){0}).address;
    for (uint32_t i = 0; i < shape.lanes; i++)
        ir_write(s, parameter, i, lane, (ir_scalar){place >> 32 * i & ir_bit_mask(shape.bits), 0});
}

ir_handler ir_lowered_memory_handler(ir_machine *machine, ir_id id)
{
    ir_op op = ir_op_of(machine->m, id);
    if (!ir_is_memory_op(op))
        return NULL;
    if (op != IR_OP_BUFFER_INDEX)
        prepare_placed(machine, ir_space_of(machine->m, id));
    machine->interleaves |= op == IR_OP_ATOMIC_MEMORY || ir_has_flag(machine->m, id, IR_VOLATILE);
    return op == IR_OP_ATOMIC_MEMORY ? run_atomic : ir_is_memory_access(op) ? run_access : run_query;
}
