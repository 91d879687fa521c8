/* Loads, stores and atomics. Every byte of memory that a shader touches is checked here against its object's size. */
#include "interp/machine.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

ir_access ir_open_access(ir_subgroup *s, uint32_t lane, ir_pointer pointer, bool writes)
{
    ir_machine *machine = s->machine;
    const ir_object *object =
        &machine->objects.items[pointer.object ? pointer.object : ir_object_at(machine, pointer.address)];
    ir_access access = {.s = s,
                        .lane = lane,
                        .writes = writes,
                        .pointer = pointer,
                        .object = object,
                        .data = object->data,
                        .start = pointer.address - object->address,
                        .size = pointer.is_stray ? 0 : object->size};
    if (object->kind == IR_OBJECT_INVOCATION) {
        if (IR_UNLIKELY(!s->memory))
            ir_stop_malformed(machine);
        access.data = s->memory + object->offset * machine->width + lane * object->size;
        access.shadow = access.data + machine->width * object->size;
    } else if (object->kind == IR_OBJECT_DISPATCH || object->kind == IR_OBJECT_WORKGROUP) {
        access.shadow = object->data + object->size;
    } else if (object->kind == IR_OBJECT_DESCRIPTORS && !pointer.is_stray && !pointer.undefined) {
        ir_stop_unbound(machine, pointer);
    } else if (machine->run->is_robust && object->binding && object->binding->kind != IR_BIND_IMAGE) {
        /* As on a device, an index past an inner array reaches whatever else the buffer holds there. */
        access.size = object->size;
    }
    if (writes && pointer.undefined)
        ir_note_undefined_use(s, lane);
    if (writes && object->is_read_only)
        ir_stop_fault(s, lane, IR_FAULT_READ_ONLY, "a write to memory that is read-only");
    return access;
}

static _Noreturn void stop_out_of_bounds(const ir_access *access, uint64_t at, uint32_t size)
{
    const ir_object *object = access->object;
    const char *verb = access->writes ? "write" : "read";
    char slot[64];
    const char *name = ir_quoted_name(access->s->machine, object->variable, "a variable");
    if (object->binding && object->binding->kind == IR_BIND_BUFFER) {
        (void)snprintf(slot, sizeof slot, "the buffer at set %u, binding %u", object->binding->slot.set,
                       object->binding->slot.binding);
        name = slot;
    } else if (object->binding) {
        name = object->binding->kind == IR_BIND_PUSH_CONSTANTS ? "the push constant block" : "mapped memory";
    }
    if (object->kind == IR_OBJECT_NONE)
        ir_stop_fault(access->s, access->lane, IR_FAULT_OUT_OF_BOUNDS,
                      "out-of-bounds %s: nothing is at address 0x%" PRIx64, verb, at);
    if (access->pointer.is_stray)
        ir_stop_fault(access->s, access->lane, IR_FAULT_OUT_OF_BOUNDS,
                      "out-of-bounds %s: an index into %s is out of range", verb, name);
    ir_stop_fault(access->s, access->lane, IR_FAULT_OUT_OF_BOUNDS,
                  "out-of-bounds %s of %u bytes at offset %" PRId64 ": %s has %" PRIu64 " bytes", verb, size,
                  (int64_t)at, name, object->size);
}

/* What an access outside its object reads, if it is let off. A helper's inputs are extrapolated, so it always is. */
static ir_scalar go_outside(const ir_access *access, uint64_t at, uint32_t size)
{
    const ir_binding *binding = access->object->binding;
    if (binding && access->s->machine->run->is_robust)
        return ir_scalar_of(0, access->pointer.undefined);
    if (!ir_mask_has(access->s->helpers, access->lane) && !(binding && binding->kind == IR_BIND_IMAGE))
        stop_out_of_bounds(access, at, size);
    return ir_scalar_of(0, true);
}

static inline uint64_t get_bytes(const uint8_t *bytes, uint32_t size)
{
    if (size == 4)
        return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    uint64_t bits = 0;
    for (uint32_t i = 0; i < size; i++)
        bits |= (uint64_t)bytes[i] << 8 * i;
    return bits;
}

static inline void put_bytes(uint8_t *bytes, uint32_t size, uint64_t bits)
{
    if (size == 4) {
        const uint8_t word[] = {(uint8_t)bits, (uint8_t)(bits >> 8), (uint8_t)(bits >> 16), (uint8_t)(bits >> 24)};
        memcpy(bytes, word, sizeof word);
        return;
    }
    for (uint32_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(bits >> 8 * i);
}

/* Shadow bytes are 0 or 1. One multiplication gathers them into the top byte, and another spreads them out. */
static inline uint8_t get_shadow(const uint8_t *shadow, uint32_t size)
{
    return (uint8_t)(get_bytes(shadow, size) * 0x0102040810204080U >> 56);
}

static inline void put_shadow(uint8_t *shadow, uint32_t size, uint8_t undefined)
{
    uint64_t low = (undefined & 0x7FU) * 0x0002040810204081U & 0x0101010101010101U;
    put_bytes(shadow, size, low | (uint64_t)(undefined >> 7) << 56);
}

ir_scalar ir_load_scalar(const ir_access *access, uint64_t offset, uint32_t size)
{
    uint64_t at = access->start + offset;
    if (IR_UNLIKELY(at >= access->size || size > access->size - at))
        return go_outside(access, at, size);
    ir_scalar value = {get_bytes(access->data + at, size), 0};
    const ir_shadow *bound = &access->s->machine->run->undefined;
    if (access->pointer.undefined)
        value.undefined = IR_ALL_UNDEFINED;
    else if (access->shadow)
        value.undefined = get_shadow(access->shadow + at, size);
    else if (bound->count)
        value.undefined = ir_shadow_get(bound, access->data + at, size);
    return value;
}

void ir_store_scalar(const ir_access *access, uint64_t offset, uint32_t size, ir_scalar value)
{
    uint64_t at = access->start + offset;
    ir_machine *machine = access->s->machine;
    if (IR_UNLIKELY(at >= access->size || size > access->size - at)) {
        go_outside(access, at, size);
    } else if (access->shadow) {
        put_bytes(access->data + at, size, value.bits);
        put_shadow(access->shadow + at, size, value.undefined);
    } else if (!ir_mask_has(access->s->helpers, access->lane)) {
        put_bytes(access->data + at, size, value.bits);
        ir_shadow_set(machine->context, &machine->run->undefined, access->data + at, size, value.undefined);
    }
}

void ir_copy_bytes(const ir_access *to, const ir_access *from, uint64_t size)
{
    /* Past the end nothing more is written, whether that is a fault or not. */
    size = IR_MIN(size, to->size + 1);
    for (uint64_t at = 0; at < size; at++)
        ir_store_scalar(to, at, 1, ir_load_scalar(from, at, 1));
}

static void transfer_scalar(const ir_access *access, uint64_t offset, uint32_t size, ir_batch cell)
{
    if (access->writes) {
        ir_store_scalar(access, offset, size, (ir_scalar){*cell.bits, *cell.undefined});
        return;
    }
    ir_scalar value = ir_load_scalar(access, offset, size);
    *cell.bits = value.bits;
    *cell.undefined = value.undefined;
}

/* In memory, a physical pointer is its address alone. */
static void transfer_leaf(const ir_access *access, ir_id type, uint64_t offset, ir_batch cells, size_t step)
{
    const ir_layout *layout = ir_layout_of(access->s->machine, type);
    const ir_binding *binding = access->object->binding;
    if (!access->writes && binding && binding->kind == IR_BIND_IMAGE &&
        ir_type_has_trait(access->s->machine->m, type, IR_TYPE_OPAQUE)) {
        *cells.bits = (uint64_t)access->pointer.object << IR_SAMPLER_SHIFT | access->pointer.object;
        *cells.undefined = access->pointer.undefined;
        return;
    }
    transfer_scalar(access, offset, (uint32_t)IR_MIN(layout->size, 8), cells);
    if (layout->size > 8) {
        transfer_scalar(access, offset + 8, 8, ir_batch_from(cells, step));
    } else if (!access->writes && layout->cells == 2) {
        cells.bits[step] = 0;
        cells.undefined[step] = 0;
    } else if (!access->writes && type == IR_BOOL) {
        *cells.bits = *cells.bits != 0;
    }
}

enum { CELLS_PER_STEP = 32 };

/* Recurses as deep as types nest. */
static void transfer(const ir_access *access, ir_id type, uint64_t offset, ir_matrix_layout matrix, ir_batch cells,
                     size_t step)
{
    ir_machine *machine = access->s->machine;
    const ir_layout *layout = ir_layout_of(machine, type);
    ir_shape shape = ir_shape_of_type(machine->m, type);
    if (shape.kind >= IR_KIND_INT) {
        uint64_t stride = matrix.is_row_major ? matrix.stride : shape.bits / 8U;
        for (uint32_t i = 0; i < shape.lanes; i++)
            transfer_scalar(access, offset + i * stride, shape.bits / 8U, ir_batch_from(cells, i * step));
    } else if (layout->cells && !layout->count) {
        transfer_leaf(access, type, offset, cells, step);
    } else {
        for (uint32_t i = 0; layout->cells && i < layout->count; i++) {
            ir_id part = type;
            ir_matrix_layout inner = matrix;
            uint64_t at = offset + ir_enter_part(machine, &part, &inner, i);
            transfer(access, part, at, inner, cells, step);
            cells = ir_batch_from(cells, ir_layout_of(machine, part)->cells * step);
        }
    }
}

void ir_transfer(const ir_access *access, ir_id type, ir_batch cells, size_t step)
{
    /* Or a loop that copies a large array would run for hours within the limit. */
    access->s->steps += ir_layout_of(access->s->machine, type)->cells / CELLS_PER_STEP;
    transfer(access, type, 0, access->pointer.matrix, cells, step);
}

/* Every lane reads the same place, so one reads for all: one that is no helper, since a helper may read anything. */
static void load_for_all(ir_subgroup *s, ir_id id, ir_pointer pointer)
{
    uint32_t reader = s->lanes[0];
    for (uint32_t i = 1; i < s->lane_count && ir_mask_has(s->helpers, reader); i++)
        reader = s->lanes[i];
    ir_access access = ir_open_access(s, reader, pointer, false);
    ir_transfer(&access, ir_type_of(s->machine->m, id), ir_batch_from(ir_cells(s, id), reader), s->machine->width);
    ir_spread_lane(s, id, reader);
}

/* Most accesses before optimisation: 32-bit numbers, at the same place in each lane's copy of a variable. */
static bool access_own_words(ir_subgroup *s, ir_id value, ir_pointer pointer, bool writes)
{
    const ir_object *object = &s->machine->objects.items[pointer.object];
    const size_t width = s->machine->width;
    const size_t size = (size_t)object->size;
    const uint32_t count = s->lane_count;
    ir_shape shape = ir_shape_of(s->machine->m, value);
    uint64_t start = pointer.address - object->address;
    if (shape.bits != 32 || pointer.matrix.is_row_major || pointer.undefined || pointer.is_stray || start >= size ||
        4U * shape.lanes > size - start)
        return false;
    uint8_t *data = s->memory + object->offset * width + start;
    ir_batch cell = ir_cells(s, value);
    for (uint32_t i = 0; i < shape.lanes; i++, data += 4, cell = ir_batch_from(cell, width)) {
        uint8_t *shadow = data + size * width;
        for (size_t lane = 0; !writes && lane < width; lane++) {
            cell.bits[lane] = get_bytes(data + lane * size, 4);
            cell.undefined[lane] = get_shadow(shadow + lane * size, 4);
        }
        for (uint32_t k = 0; writes && k < count; k++) {
            size_t lane = s->lanes[k];
            put_bytes(data + lane * size, 4, cell.bits[lane]);
            put_shadow(shadow + lane * size, 4, cell.undefined[lane]);
        }
    }
    return true;
}

void ir_require_alignment(const ir_access *access, uint32_t alignment)
{
    if (access->start % alignment && access->start < access->size && !access->pointer.undefined &&
        !ir_mask_has(access->s->helpers, access->lane))
        ir_stop_fault(access->s, access->lane, IR_FAULT_OUT_OF_BOUNDS, "an access is not aligned to %u bytes",
                      alignment);
}

static void load_or_store(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    bool writes = ir_op_of(m, id) == IR_OP_STORE;
    ir_id place = ir_operand(m, id, 0);
    ir_id value = writes ? ir_operand(m, id, 1) : id;
    s->polls += ir_has_flag(m, id, IR_VOLATILE);
    uint32_t alignment = s->machine->run->is_strict && ir_literal_count(m, id) ? ir_literal(m, id, 0) : 0;
    if (!alignment && ir_is_uniform(s, place)) {
        ir_pointer pointer = ir_read_pointer(s, place, s->lanes[0]);
        bool is_own = s->machine->objects.items[pointer.object].kind == IR_OBJECT_INVOCATION;
        if (is_own && access_own_words(s, value, pointer, writes))
            return;
        if (!is_own && pointer.object && !writes) {
            load_for_all(s, id, pointer);
            return;
        }
    }
    IR_FOR_EACH_LANE(s, lane) {
        ir_access access = ir_open_access(s, lane, ir_read_pointer(s, place, lane), writes);
        if (alignment)
            ir_require_alignment(&access, alignment);
        ir_transfer(&access, ir_type_of(m, value), ir_batch_from(ir_cells(s, value), lane), s->machine->width);
    }
}

static void copy_memory(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_id target = ir_operand(m, id, 0);
    ir_id source = ir_operand(m, id, 1);
    ir_id type = ir_pointee(m, ir_pointee(m, target) ? target : source);
    IR_FOR_EACH_LANE(s, lane) {
        ir_access from = ir_open_access(s, lane, ir_read_pointer(s, source, lane), false);
        ir_access to = ir_open_access(s, lane, ir_read_pointer(s, target, lane), true);
        if (ir_op_of(m, id) == IR_OP_COPY_MEMORY_SIZED) {
            ir_scalar size = ir_read(s, ir_argument(s, id, 2), 0, lane);
            if (size.undefined)
                ir_note_undefined_use(s, lane);
            ir_copy_bytes(&to, &from, size.bits);
        } else {
            ir_batch cells = ir_temporary(s->machine, ir_layout_of(s->machine, type)->cells);
            ir_transfer(&from, type, cells, 1);
            ir_transfer(&to, type, cells, 1);
        }
    }
}

static ir_op atomic_arithmetic(ir_op op)
{
    /* clang-format off */
    switch (op) {
    case IR_OP_ATOMIC_IADD: case IR_OP_ATOMIC_INCREMENT: return IR_OP_IADD;
    case IR_OP_ATOMIC_ISUB: case IR_OP_ATOMIC_DECREMENT: return IR_OP_ISUB;
    case IR_OP_ATOMIC_SMIN: return IR_OP_SMIN;
    case IR_OP_ATOMIC_UMIN: return IR_OP_UMIN;
    case IR_OP_ATOMIC_SMAX: return IR_OP_SMAX;
    case IR_OP_ATOMIC_UMAX: return IR_OP_UMAX;
    case IR_OP_ATOMIC_AND:  return IR_OP_IAND;
    case IR_OP_ATOMIC_OR:   return IR_OP_IOR;
    case IR_OP_ATOMIC_XOR:  return IR_OP_IXOR;
    case IR_OP_ATOMIC_FADD: return IR_OP_FADD;
    case IR_OP_ATOMIC_FMIN: return IR_OP_NMIN;
    case IR_OP_ATOMIC_FMAX: return IR_OP_NMAX;
    default:                return IR_OP_NONE;
    }
    /* clang-format on */
}

/* (pointer, scope, semantics, [semantics if unequal,] value, [comparator]) */
static ir_scalar atomic_update(ir_subgroup *s, ir_id id, uint32_t cell, uint32_t lane, ir_scalar old)
{
    const ir_module *m = s->machine->m;
    if (ir_operand_count(m, id) == 6) {
        ir_scalar expected = ir_read(s, ir_operand(m, id, 5), 0, lane);
        ir_scalar chosen = old.bits == expected.bits ? ir_read(s, ir_operand(m, id, 4), 0, lane) : old;
        return old.undefined || expected.undefined ? ir_scalar_of(chosen.bits, true) : chosen;
    }
    ir_scalar value = ir_operand_count(m, id) > 3 ? ir_read(s, ir_operand(m, id, 3), cell, lane) : (ir_scalar){1, 0};
    ir_op op = atomic_arithmetic(ir_op_of(m, id));
    return op == IR_OP_NONE ? value : ir_combine_scalars(s->machine, op, ir_shape_of(m, id), old, value);
}

/* Lanes take their turns in order. A helper changes nothing, and what it reads is undefined. */
static void run_atomic(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_op op = ir_op_of(m, id);
    ir_shape shape = ir_shape_of(m, op == IR_OP_ATOMIC_STORE ? ir_operand(m, id, 3) : id);
    uint32_t size = shape.bits / 8U;
    if (!size)
        ir_stop_unsupported(s, id);
    s->polls++;
    IR_FOR_EACH_LANE(s, lane) {
        ir_access access =
            ir_open_access(s, lane, ir_read_pointer(s, ir_argument(s, id, 0), lane), op != IR_OP_ATOMIC_LOAD);
        for (uint32_t i = 0; i < shape.lanes; i++) {
            ir_scalar old = ir_load_scalar(&access, (uint64_t)i * size, size);
            if (access.writes)
                ir_store_scalar(&access, (uint64_t)i * size, size, atomic_update(s, id, i, lane, old));
            if (op != IR_OP_ATOMIC_STORE)
                ir_write(s, id, i, lane, ir_scalar_of(old.bits, old.undefined || ir_mask_has(s->helpers, lane)));
        }
    }
}

static void run_atomic_flag(ir_subgroup *s, ir_id id)
{
    bool sets = ir_carried_opcode(s->machine->m, id) == SpvOpAtomicFlagTestAndSet;
    s->polls++;
    IR_FOR_EACH_LANE(s, lane) {
        ir_access access = ir_open_access(s, lane, ir_read_pointer(s, ir_argument(s, id, 0), lane), true);
        ir_scalar old = ir_load_scalar(&access, 0, 4);
        ir_store_scalar(&access, 0, 4, (ir_scalar){sets, 0});
        if (sets)
            ir_write(s, id, 0, lane, ir_scalar_of(old.bits != 0, old.undefined));
    }
}

ir_handler ir_memory_handler(ir_machine *machine, ir_id id)
{
    ir_op op = ir_op_of(machine->m, id);
    uint32_t opcode = ir_carried_opcode(machine->m, id);
    if (op == IR_OP_LOAD || op == IR_OP_STORE) {
        machine->interleaves |= ir_has_flag(machine->m, id, IR_VOLATILE);
        return load_or_store;
    }
    if (op == IR_OP_COPY_MEMORY || op == IR_OP_COPY_MEMORY_SIZED)
        return copy_memory;
    if (op == IR_OP_MEMORY_BARRIER)
        return ir_do_nothing;
    bool is_flag = opcode == SpvOpAtomicFlagTestAndSet || opcode == SpvOpAtomicFlagClear;
    if (!is_flag && opcode != SpvOpAtomicCompareExchangeWeak &&
        (op < IR_OP_ATOMIC_LOAD || op > IR_OP_ATOMIC_COMPARE_SWAP))
        return NULL;
    machine->interleaves = true;
    return is_flag ? run_atomic_flag : run_atomic;
}
