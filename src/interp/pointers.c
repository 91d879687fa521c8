/* Instructions that make and compare pointers. None of them fails: only an access through a stray pointer does. */
#include "interp/machine.h"

/* A pointer's second cell: the object, three flags, and the matrix stride in the upper half. */
enum { OBJECT_BITS = 29, ROW_MAJOR_BIT = 29, STRAY_BIT = 30, UNBOUND_BIT = 31 };

ir_pointer ir_read_pointer(const ir_subgroup *s, ir_id value, uint32_t lane)
{
    ir_scalar address = ir_read(s, value, 0, lane);
    uint64_t tag = ir_read(s, value, 1, lane).bits;
    uint32_t object = (uint32_t)(tag & ir_bit_mask(OBJECT_BITS));
    return (ir_pointer){.address = address.bits,
                        .object = object < s->machine->objects.count ? object : 0,
                        .matrix = {(uint32_t)(tag >> 32), tag >> ROW_MAJOR_BIT & 1},
                        .is_stray = tag >> STRAY_BIT & 1,
                        .is_unbound = tag >> UNBOUND_BIT & 1,
                        .undefined = address.undefined};
}

void ir_write_pointer(const ir_subgroup *s, ir_id value, uint32_t lane, ir_pointer pointer)
{
    uint64_t tag = (uint64_t)pointer.matrix.stride << 32 | (uint64_t)pointer.matrix.is_row_major << ROW_MAJOR_BIT |
                   (uint64_t)pointer.is_stray << STRAY_BIT | (uint64_t)pointer.is_unbound << UNBOUND_BIT |
                   pointer.object;
    ir_write(s, value, 0, lane, (ir_scalar){pointer.address, pointer.undefined});
    ir_write(s, value, 1, lane, (ir_scalar){tag, 0});
}

ir_pointer ir_advance_pointer(const ir_machine *machine, ir_pointer pointer, ir_scalar count, uint64_t stride)
{
    if (!pointer.is_unbound)
        pointer.address = (pointer.address + count.bits * stride) & machine->address_mask;
    if (count.undefined)
        pointer.undefined = IR_ALL_UNDEFINED;
    return pointer;
}

uint64_t ir_pointer_stride(ir_machine *machine, ir_id pointer)
{
    const ir_module *m = machine->m;
    if (!ir_is_pointer(m, pointer))
        ir_stop_malformed(machine);
    uint32_t stride = ir_literal(m, ir_type_of(m, pointer), 1);
    /* Shared memory has an explicit layout only if it is declared in blocks. */
    if (ir_storage(m, pointer) == SpvStorageClassWorkgroup && !machine->aliased_blocks && ir_pointee(m, pointer))
        stride = 0;
    return stride ? stride : ir_layout_of(machine, ir_pointee(m, pointer))->size;
}

static ir_pointer pick_descriptor(ir_machine *machine, ir_pointer pointer, ir_id part, ir_scalar index)
{
    uint64_t inside = 1;
    ir_id type = part;
    for (; ir_op_of(machine->m, type) == IR_OP_TYPE_ARRAY; type = ir_operand(machine->m, type, 0))
        inside *= ir_layout_of(machine, type)->count;
    pointer = ir_advance_pointer(machine, pointer, index, inside);
    return type == part ? ir_follow_descriptor(machine, pointer) : pointer;
}

/* An address may run past the end of an inner array; a logical pointer may not. */
static ir_pointer step_in(ir_machine *machine, ir_pointer pointer, ir_id *type, ir_scalar index, bool is_physical)
{
    const ir_layout *layout = ir_layout_of(machine, *type);
    if (layout->members ? index.bits >= layout->count : !layout->part)
        ir_stop_malformed(machine);
    pointer.is_stray |= !is_physical && index.bits >= (layout->count ? layout->count : (uint64_t)1 << 32);
    uint64_t offset = ir_enter_part(machine, type, &pointer.matrix, index.bits);
    if (machine->objects.items[pointer.object].kind == IR_OBJECT_DESCRIPTORS && !pointer.is_unbound)
        return pick_descriptor(machine, pointer, *type, index);
    return ir_advance_pointer(machine, pointer, (ir_scalar){offset, index.undefined}, 1);
}

static void take_part(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_id base = ir_operand(m, id, 0);
    ir_id element = ir_op_of(m, id) == IR_OP_ELEMENT ? ir_operand(m, id, 1) : IR_NONE;
    bool is_physical = ir_is_physical_storage(m, ir_storage(m, base));
    bool is_uniform = (!element || ir_is_uniform(s, element)) && ir_is_uniform(s, base);
    IR_FOR_EACH_LANE(s, lane) {
        ir_id type = ir_pointee(m, base);
        ir_scalar index = element ? ir_read_signed(s, element, 0, lane) : (ir_scalar){ir_literal(m, id, 0), 0};
        ir_write_pointer(s, id, lane, step_in(s->machine, ir_read_pointer(s, base, lane), &type, index, is_physical));
        if (is_uniform) {
            ir_spread_lane(s, id, lane);
            break;
        }
    }
}

static void offset_pointer(ir_subgroup *s, ir_id id)
{
    ir_id base = ir_operand(s->machine->m, id, 0);
    uint64_t stride = ir_pointer_stride(s->machine, base);
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar count = ir_read_signed(s, ir_operand(s->machine->m, id, 1), 0, lane);
        ir_write_pointer(s, id, lane, ir_advance_pointer(s->machine, ir_read_pointer(s, base, lane), count, stride));
    }
}

/* (base type, base, [element,] indices...) */
static void follow_untyped_chain(ir_subgroup *s, ir_id id)
{
    ir_machine *machine = s->machine;
    const ir_module *m = machine->m;
    uint32_t opcode = ir_carried_opcode(m, id);
    bool has_element = opcode == SpvOpUntypedPtrAccessChainKHR || opcode == SpvOpUntypedInBoundsPtrAccessChainKHR;
    ir_id base = ir_argument(s, id, 1);
    uint64_t stride = ir_pointer_stride(machine, base);
    if (!ir_literal(m, ir_type_of(m, base), 1))
        stride = ir_layout_of(machine, ir_argument(s, id, 0))->size;
    bool is_physical = ir_is_physical_storage(m, ir_storage(m, base));
    IR_FOR_EACH_LANE(s, lane) {
        ir_id type = ir_argument(s, id, 0);
        ir_pointer pointer = ir_read_pointer(s, base, lane);
        pointer.matrix = (ir_matrix_layout){0};
        for (uint32_t i = 2; i < ir_operand_count(m, id); i++) {
            ir_scalar index = ir_read_signed(s, ir_operand(m, id, i), 0, lane);
            pointer = has_element && i == 2 ? ir_advance_pointer(machine, pointer, index, stride)
                                            : step_in(machine, pointer, &type, index, is_physical);
        }
        ir_write_pointer(s, id, lane, pointer);
    }
}

static void write_number(const ir_subgroup *s, ir_id id, uint32_t lane, uint64_t number, bool is_undefined)
{
    ir_write(s, id, 0, lane, ir_scalar_of(number & ir_bit_mask(ir_shape_of(s->machine->m, id).bits), is_undefined));
}

static void measure_array(ir_subgroup *s, ir_id id)
{
    ir_machine *machine = s->machine;
    uint32_t first = ir_op_of(machine->m, id) != IR_OP_ARRAY_LENGTH;
    ir_id block = ir_argument(s, id, first);
    ir_id type = first ? ir_argument(s, id, 0) : ir_pointee(machine->m, block);
    uint32_t member = ir_literal_argument(s, id, first + 1);
    const ir_layout *layout = ir_layout_of(machine, type);
    if (!layout->members || member >= layout->count)
        ir_stop_malformed(machine);
    uint64_t stride = ir_layout_of(machine, ir_operand(machine->m, type, member))->stride;
    IR_FOR_EACH_LANE(s, lane) {
        ir_access access = ir_open_access(s, lane, ir_read_pointer(s, block, lane), false);
        uint64_t start = access.start + layout->members[member].offset;
        uint64_t length = stride && start < access.size ? (access.size - start) / stride : 0;
        write_number(s, id, lane, length, access.pointer.undefined || access.pointer.is_stray);
    }
}

/* The integer may be a vector, with the low bits first. */
static void to_integer(ir_subgroup *s, ir_id id)
{
    uint32_t bits = ir_shape_of(s->machine->m, id).bits;
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar address = ir_read(s, ir_operand(s->machine->m, id, 0), 0, lane);
        for (uint32_t i = 0; i < ir_cell_count(s, id); i++)
            ir_write(s, id, i, lane,
                     ir_scalar_of(address.bits >> i * bits % 64 & ir_bit_mask(bits), address.undefined));
    }
}

static void from_integer(ir_subgroup *s, ir_id id)
{
    ir_id number = ir_operand(s->machine->m, id, 0);
    uint32_t bits = ir_shape_of(s->machine->m, number).bits;
    IR_FOR_EACH_LANE(s, lane) {
        ir_pointer pointer = {0};
        for (uint32_t i = 0; i < ir_cell_count(s, number); i++)
            pointer =
                ir_advance_pointer(s->machine, pointer, ir_read(s, number, i, lane), (uint64_t)1 << i * bits % 64);
        ir_write_pointer(s, id, lane, pointer);
    }
}

static void compare_pointers(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_op op = ir_op_of(m, id);
    int64_t stride = (int64_t)ir_pointer_stride(s->machine, ir_operand(m, id, 0));
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar a = ir_read(s, ir_operand(m, id, 0), 0, lane);
        ir_scalar b = ir_read(s, ir_operand(m, id, 1), 0, lane);
        uint64_t result = (a.bits == b.bits) == (op == IR_OP_POINTER_EQ);
        bool is_undefined = a.undefined || b.undefined;
        if (op == IR_OP_POINTER_DIFF) {
            result = (uint64_t)((int64_t)(a.bits - b.bits) / IR_MAX(stride, 1));
            /* Only pointers into one object have a distance. */
            is_undefined |= ir_object_at(s->machine, a.bits) != ir_object_at(s->machine, b.bits);
        }
        write_number(s, id, lane, result, is_undefined);
    }
}

static uint32_t storage_at(const ir_machine *machine, ir_pointer pointer)
{
    return machine->objects.items[pointer.object ? pointer.object : ir_object_at(machine, pointer.address)].storage;
}

static void cast_if_storage_matches(ir_subgroup *s, ir_id id)
{
    IR_FOR_EACH_LANE(s, lane) {
        ir_pointer pointer = ir_read_pointer(s, ir_argument(s, id, 0), lane);
        bool matches = storage_at(s->machine, pointer) == ir_literal_argument(s, id, 1);
        ir_write_pointer(s, id, lane, matches ? pointer : (ir_pointer){.undefined = pointer.undefined});
    }
}

static void measure_pointee(ir_subgroup *s, ir_id id)
{
    IR_FOR_EACH_LANE(s, lane)
        write_number(s, id, lane, ir_pointer_stride(s->machine, ir_argument(s, id, 0)), false);
}

static ir_handler carried_pointer_handler(uint32_t opcode)
{
    switch (opcode) {
    case SpvOpUntypedAccessChainKHR:
    case SpvOpUntypedInBoundsAccessChainKHR:
    case SpvOpUntypedPtrAccessChainKHR:
    case SpvOpUntypedInBoundsPtrAccessChainKHR:
        return follow_untyped_chain;
    case SpvOpUntypedArrayLengthKHR:
        return measure_array;
    case SpvOpGenericCastToPtrExplicit:
        return cast_if_storage_matches;
    case SpvOpSizeOf:
        return measure_pointee;
    default:
        return NULL;
    }
}

ir_handler ir_pointer_handler(ir_machine *machine, ir_id id)
{
    const ir_module *m = machine->m;
    switch (ir_op_of(m, id)) {
    case IR_OP_MEMBER:
    case IR_OP_ELEMENT:
        return take_part;
    case IR_OP_OFFSET:
        return offset_pointer;
    case IR_OP_ARRAY_LENGTH:
        return measure_array;
    case IR_OP_TO_GENERIC:
    case IR_OP_FROM_GENERIC:
        return ir_run_copy;
    case IR_OP_POINTER_TO_INT:
    case IR_OP_INT_TO_POINTER:
    case IR_OP_BITCAST:
        if (ir_is_pointer(m, ir_operand(m, id, 0)))
            return ir_is_pointer(m, id) ? ir_run_copy : to_integer;
        return ir_is_pointer(m, id) ? from_integer : NULL;
    case IR_OP_POINTER_EQ:
    case IR_OP_POINTER_NE:
    case IR_OP_POINTER_DIFF:
        return compare_pointers;
    default:
        return carried_pointer_handler(ir_carried_opcode(m, id));
    }
}
