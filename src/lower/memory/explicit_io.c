/*
 * Turns pointers into offsets and addresses, and their accesses into load_memory, store_memory and atomic_memory.
 * lower-vars-to-scratch does the same for large temporaries alone.
 *
 * Needs:  nothing.
 * Leaves: buffer variables as declarations; one variable for all of shared, of scratch and of constant memory; and
 *         to_pointer where an instruction has no lowered form.
 */
#include "lower/memory/lowering.h"

#include "ir/carried.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "lower/passes.h"

enum { DEEPEST_CONSTANT = 512, FARTHEST_STORE = 16, FEWEST_COPIED_LEAVES = 17 };

static void visit(ir_memory_lowering *l, ir_id id);

/* ---- Values */

static void set_place(ir_memory_lowering *l, ir_id id, ir_place p)
{
    IR_PUSH(l->m->context, &l->places, p);
    ir_table_set(l->m->context, &l->place_of, id, l->places.count);
    l->changed = true;
}

/* For a pointer that only its place stands for from now on. */
static void spend(ir_memory_lowering *l, ir_id id, ir_place p)
{
    const ir_module *m = l->m;
    p.pointer_type = ir_type_of(m, id);
    p.type = ir_pointee(m, id);
    p.stride = ir_literal(m, ir_type_of(m, id), 1);
    p.flags |= ir_at(m, id)->flags & IR_NON_UNIFORM;
    set_place(l, id, p);
    ir_push(m->context, &l->spent, id);
}

static bool holds_lowered_pointer(ir_memory_lowering *l, ir_id constant)
{
    ir_id type = ir_type_of(l->m, constant);
    return ir_is_constant(l->m, constant) && ir_lowered_type(l, type) != type;
}

/* Makes a constant that has pointers in it an instruction, and lowers that. */
static ir_id unfold(ir_memory_lowering *l, ir_id constant)
{
    ir_module *m = l->m;
    ir_op op = ir_op_of(m, constant);
    ir_id type = ir_lowered_type(l, ir_type_of(m, constant));
    l->changed = true;
    if (op == IR_OP_NULL || op == IR_OP_UNDEF)
        return op == IR_OP_NULL ? ir_null(m, type) : ir_undef(m, type);
    if (op == IR_OP_CONSTANT_CARRIED || ++l->depth > DEEPEST_CONSTANT)
        ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, l->b.before),
                "a constant that holds pointers is too complex to lower");
    ir_id id = ir_duplicate(m, constant);
    ir_at(m, id)->flags &= ~(uint32_t)(IR_CONSTANT_EXPRESSION | IR_DISTINCT);
    ir_at(m, id)->notes = IR_NONE;
    if (op == IR_OP_COMPOSITE)
        ir_at(m, id)->op = IR_OP_CONSTRUCT;
    m->has_made[IR_OP_CONSTRUCT] = true;
    ir_builder outer = l->b;
    ir_insert_before(m, id, outer.before);
    visit(l, id);
    l->b = outer;
    l->depth--;
    return ir_resolve(m, id);
}

/* Gives false for anything but a lowered pointer. */
static bool find_place(ir_memory_lowering *l, ir_id value, ir_place *p)
{
    uint32_t known = ir_table_get(&l->place_of, value);
    if (known) {
        *p = l->places.items[known - 1];
        return true;
    }
    ir_id type = ir_type_of(l->m, value);
    if (!ir_is_constant(l->m, value) || !ir_is_lowered_type(l, type))
        return false;
    value = unfold(l, value);
    if (!ir_table_get(&l->place_of, value))
        *p = ir_place_from(l, value, type);
    return ir_is_constant(l->m, value) || find_place(l, value, p);
}

static ir_id lowered_value(ir_memory_lowering *l, ir_id value)
{
    ir_place p;
    if (ir_shape_of(l->m, value).kind && !ir_table_get(&l->place_of, value))
        return value;
    if (find_place(l, value, &p))
        return ir_pack_place(l, p);
    return holds_lowered_pointer(l, value) ? unfold(l, value) : value;
}

static void retype(ir_memory_lowering *l, ir_id id, bool stays_pointer)
{
    ir_module *m = l->m;
    ir_id type = ir_type_of(m, id);
    ir_id lowered = stays_pointer ? ir_kept_pointer_type(l, type) : ir_lowered_type(l, type);
    if (lowered == type)
        return;
    if (!stays_pointer && ir_is_lowered_type(l, type)) {
        ir_place p = ir_place_from(l, id, type);
        p.flags |= ir_at(m, id)->flags & IR_NON_UNIFORM;
        p.qualities |= ir_qualities_of(m, id) & (IR_IS_COHERENT | IR_IS_VOLATILE);
        set_place(l, id, p);
    }
    ir_at(m, id)->type = lowered;
    l->changed = true;
}

/* An instruction that only passes values on takes packed pointers; any other gets pointers back. */
static void lower_operands(ir_memory_lowering *l, ir_id id, bool takes_pointers)
{
    ir_module *m = l->m;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        ir_place p;
        if (ir_has_trait(m, operand, IR_IS_TYPE))
            operand = ir_lowered_type(l, operand);
        else if (takes_pointers && find_place(l, operand, &p))
            operand = ir_place_to_pointer(l, p, ir_kept_pointer_type(l, p.pointer_type));
        else
            operand = lowered_value(l, operand);
        ir_set_operand(m, id, i, operand);
    }
}

static void finish(ir_memory_lowering *l, ir_id id, ir_id value)
{
    l->changed = true;
    if (!value)
        ir_remove(l->m, id);
    else if (ir_is_lowered_type(l, ir_type_of(l->m, id)))
        spend(l, id, ir_place_from(l, value, ir_type_of(l->m, id)));
    else
        ir_replace(l->m, id, value);
}

/* ---- Accesses. These give false where the pointer is not lowered. */

/* Without a promise, an access has the alignment of its type. */
static void prepare_access(ir_memory_lowering *l, ir_place *p, ir_id type, uint32_t alignment)
{
    p->type = p->type ? p->type : type;
    ir_open_place(l, p);
    ir_shape shape = ir_shape_of_type(l->m, p->type);
    if (!alignment && !p->is_loose && !p->is_in_packed_struct)
        alignment = shape.lanes == 1 ? shape.bits / 8U : ir_measure(&l->measurer, p->type).alignment;
    ir_assume_alignment(p, alignment & (0 - alignment));
}

/* A large aggregate that is only loaded to be stored is copied instead, which a loop can do. */
static bool becomes_copy(ir_memory_lowering *l, ir_id load)
{
    ir_module *m = l->m;
    if (load >= l->node_count || l->marks[load] != IR_ROOT_USED ||
        ir_operand_count(m, load) + ir_literal_count(m, load) > 1 ||
        ir_has_flag(m, load, IR_VOLATILE | IR_NON_PRIVATE) ||
        ir_measure(&l->measurer, ir_type_of(m, load)).leaves < FEWEST_COPIED_LEAVES)
        return false;
    ir_id store = ir_next(m, load);
    for (uint32_t i = 0; i < FARTHEST_STORE && ir_has_trait(m, store, IR_PURE); i++)
        store = ir_next(m, store);
    if (ir_op_of(m, store) != IR_OP_STORE || ir_operand(m, store, 1) != load ||
        ir_operand_count(m, store) + ir_literal_count(m, store) > 2 ||
        ir_has_flag(m, store, IR_VOLATILE | IR_NON_PRIVATE))
        return false;
    bool is_lowered = false;
    bool cannot_overlap = false;
    for (uint32_t i = 0; i < 2; i++) {
        ir_id pointer = ir_operand(m, i ? store : load, 0);
        ir_id root = l->roots[pointer] ? l->roots[pointer] : pointer;
        if (ir_op_of(m, root) != IR_OP_VARIABLE || !ir_pointee(m, pointer))
            return false;
        is_lowered |= l->marks[root] & IR_ROOT_LOWERED;
        cannot_overlap |= ir_class_of(ir_storage(m, root)) == IR_CLASS_TEMPORARY || ir_has_flag(m, root, IR_READ_ONLY);
    }
    if (!is_lowered || !cannot_overlap)
        return false;
    ir_at(m, store)->op = IR_OP_COPY_MEMORY;
    ir_set_operand(m, store, 1, ir_operand(m, load, 0));
    finish(l, load, IR_NONE);
    return true;
}

static bool lower_load_or_store(ir_memory_lowering *l, ir_id id)
{
    ir_module *m = l->m;
    bool loads = ir_op_of(m, id) == IR_OP_LOAD;
    ir_place p;
    if (loads && !ir_shape_of(m, id).kind && becomes_copy(l, id))
        return true;
    if (!find_place(l, ir_operand(m, id, 0), &p))
        return false;
    ir_id value = loads ? IR_NONE : lowered_value(l, ir_operand(m, id, 1));
    prepare_access(l, &p, ir_type_of(m, loads ? id : value), ir_literal_count(m, id) ? ir_literal(m, id, 0) : 0);
    p.flags |= ir_at(m, id)->flags & (IR_RELAXED | IR_NON_UNIFORM | IR_VOLATILE | IR_NONTEMPORAL | IR_NON_PRIVATE);
    if (!loads)
        ir_store_to(l, p, value);
    finish(l, id, loads ? ir_load_from(l, p) : IR_NONE);
    return true;
}

/* Reads one set of memory operands, from `at` on, and gives the place of the next. */
static uint32_t read_memory_operands(const ir_module *m, ir_id id, uint32_t at, ir_place *p, uint32_t *alignment)
{
    uint32_t count = ir_operand_count(m, id);
    if (at >= count || ir_op_of(m, ir_operand(m, id, at)) != IR_OP_LITERAL)
        return count;
    uint32_t mask = ir_literal(m, ir_operand(m, id, at++), 0);
    p->flags |= (mask & SpvMemoryAccessVolatileMask ? IR_VOLATILE : 0) |
                (mask & SpvMemoryAccessNontemporalMask ? IR_NONTEMPORAL : 0) |
                (mask & SpvMemoryAccessNonPrivatePointerMask ? IR_NON_PRIVATE : 0);
    if (mask & SpvMemoryAccessAlignedMask && at < count && ir_op_of(m, ir_operand(m, id, at)) == IR_OP_LITERAL)
        *alignment = ir_literal(m, ir_operand(m, id, at++), 0);
    while (at < count && ir_op_of(m, ir_operand(m, id, at)) != IR_OP_LITERAL)
        at++;
    return at;
}

static bool lower_copy(ir_memory_lowering *l, ir_id id)
{
    ir_module *m = l->m;
    bool is_sized = ir_op_of(m, id) == IR_OP_COPY_MEMORY_SIZED;
    ir_id size = is_sized && ir_operand_count(m, id) > 2 ? ir_operand(m, id, 2) : IR_NONE;
    ir_place p[2];
    ir_id type = IR_NONE;
    uint32_t lowered = 0;
    for (uint32_t i = 0; i < 2; i++) {
        ir_id pointer = ir_operand(m, id, i);
        if (find_place(l, pointer, &p[i]))
            lowered++;
        else
            p[i] = (ir_place){.packed = pointer, .type = ir_pointee(m, pointer)};
        type = p[i].type && (!type || p[i].format) ? p[i].type : type;
    }
    bool agree = is_sized ? lowered == 2 && ir_shape_of(m, size).kind == IR_KIND_INT && ir_shape_of(m, size).lanes == 1
                          : lowered && type;
    for (uint32_t i = 0; i < 2 && !is_sized; i++)
        agree &= p[i].type ? ir_lowered_type(l, p[i].type) == ir_lowered_type(l, type) : p[i].format != IR_FORMAT_KEEP;
    if (!agree)
        return false;
    uint32_t at = 2U + is_sized;
    for (uint32_t i = 0; i < 2; i++) {
        uint32_t alignment = is_sized;
        uint32_t next = read_memory_operands(m, id, at, &p[i], &alignment);
        at = next < ir_operand_count(m, id) ? next : at;
        p[i].type = type;
        if (p[i].format)
            prepare_access(l, &p[i], type, alignment);
    }
    if (is_sized)
        ir_copy_bytes_between(l, p[0], p[1], size);
    else
        ir_copy_between(l, p[0], p[1]);
    finish(l, id, IR_NONE);
    return true;
}

static bool is_integer(const ir_module *m, ir_id value)
{
    return ir_shape_of(m, value).kind == IR_KIND_INT && ir_shape_of(m, value).lanes == 1;
}

static ir_atomic atomic_of(ir_op op)
{
    if (op >= IR_OP_ATOMIC_SMIN)
        return (ir_atomic)(op - IR_OP_ATOMIC_SMIN + IR_ATOMIC_SMIN);
    return op == IR_OP_ATOMIC_LOAD       ? IR_ATOMIC_LOAD
           : op == IR_OP_ATOMIC_STORE    ? IR_ATOMIC_STORE
           : op == IR_OP_ATOMIC_EXCHANGE ? IR_ATOMIC_EXCHANGE
                                         : IR_ATOMIC_IADD;
}

/* `op` is what a carried atomic amounts to; a flag is a word that is exchanged for 1, or set to 0. */
static bool lower_atomic(ir_memory_lowering *l, ir_id id, ir_op op, bool is_flag)
{
    ir_module *m = l->m;
    ir_atomic atomic = atomic_of(op);
    uint32_t count = ir_operand_count(m, id);
    ir_id operands[4] = {ir_operand(m, id, 1), ir_operand(m, id, 2)};
    for (uint32_t i = count == 6 ? 4 : 3, next = 2; i < count; i++)
        operands[next++] = ir_operand(m, id, i);
    if (is_flag)
        operands[2] = ir_constant_u32(m, atomic == IR_ATOMIC_EXCHANGE);
    ir_id type = ir_type_of(m, operands[2] ? operands[2] : id);
    ir_kind kind = (ir_kind)ir_shape_of_type(m, type).kind;
    bool is_float = atomic >= IR_ATOMIC_FADD && atomic <= IR_ATOMIC_FMAX;
    ir_place p;
    if (kind < IR_KIND_INT || (atomic > IR_ATOMIC_EXCHANGE && is_float != (kind == IR_KIND_FLOAT)) ||
        !is_integer(m, operands[0]) || !is_integer(m, operands[1]) ||
        (count == 6 && ir_type_of(m, operands[3]) != type) ||
        (atomic != IR_ATOMIC_STORE && ir_type_of(m, id) != (is_flag ? IR_BOOL : type)) ||
        !find_place(l, ir_operand(m, id, 0), &p))
        return false;
    if (op == IR_OP_ATOMIC_INCREMENT || op == IR_OP_ATOMIC_DECREMENT)
        operands[2] = ir_constant(m, type, op == IR_OP_ATOMIC_INCREMENT ? 1 : UINT64_MAX);
    else if (op == IR_OP_ATOMIC_ISUB)
        operands[2] = IR_EMIT(&l->b, IR_X(INEG, operands[2]));
    p.flags |= ir_at(m, id)->flags & IR_NON_UNIFORM;
    ir_id old = ir_atomic_at_place(l, p, atomic, type, operands);
    finish(l, id, old && is_flag ? IR_EMIT(&l->b, IR_X(INE, old, IR_K(0))) : old);
    return true;
}

static bool lower_array_length(ir_memory_lowering *l, ir_id id, uint32_t first)
{
    ir_module *m = l->m;
    ir_builder *b = &l->b;
    ir_place p;
    if (!is_integer(m, id) || !find_place(l, ir_operand(m, id, first), &p))
        return false;
    p.type = first ? ir_operand(m, id, 0) : p.type;
    p = ir_part_of_place(l, p, IR_NONE, ir_literal(m, ir_operand(m, id, first + 1), 0));
    if (!ir_is_array_type(m, p.type) || p.bits != 32)
        ir_fail(m->context, SHALE_ERROR_INVALID, ir_origin_offset(m, id),
                "array_length: it names no array in a buffer");
    ir_id size = p.bound ? p.bound : ir_build_space_query(b, IR_OP_MEMORY_SIZE, 32, p.index, p.space);
    ir_id start = p.offset ? ir_build_add_constant(b, p.offset, p.constant) : ir_bits_like(m, size, p.constant);
    ir_id stride = ir_measure(&l->measurer, p.type).stride;
    ir_id type = ir_type_of(m, id);
    finish(l, id, IR_EMIT(b, IR_X(UCONVERT, type, IR_X(UDIV, IR_X(ISUB, IR_X(UMAX, size, start), start), stride))));
    return true;
}

/* ---- Instructions that make and compare pointers */

static bool lower_deref(ir_memory_lowering *l, ir_id id)
{
    const ir_module *m = l->m;
    ir_op op = ir_op_of(m, id);
    ir_place p;
    if (!find_place(l, ir_operand(m, id, 0), &p))
        return false;
    p.flags |= ir_at(m, id)->flags & IR_NON_UNIFORM;
    if (op == IR_OP_OFFSET)
        ir_advance_place(l, &p, ir_operand(m, id, 1), ir_stride_of_place(l, &p));
    else if (op == IR_OP_MEMBER)
        p = ir_part_of_place(l, p, IR_NONE, ir_literal(m, id, 0));
    else if (op == IR_OP_ELEMENT)
        p = ir_part_of_place(l, p, ir_operand(m, id, 1), 0);
    spend(l, id, p);
    return true;
}

/* (base type, base, [element,] indices...) */
static bool lower_untyped_chain(ir_memory_lowering *l, ir_id id)
{
    const ir_module *m = l->m;
    uint32_t opcode = ir_carried_opcode(m, id);
    ir_place p;
    if (!find_place(l, ir_operand(m, id, 1), &p))
        return false;
    p.type = ir_operand(m, id, 0);
    p.matrix_stride = 0;
    p.is_row_major = false;
    p.flags |= ir_at(m, id)->flags & IR_NON_UNIFORM;
    for (uint32_t i = 2; i < ir_operand_count(m, id); i++) {
        ir_id index = ir_operand(m, id, i);
        bool is_offset =
            i == 2 && (opcode == SpvOpUntypedPtrAccessChainKHR || opcode == SpvOpUntypedInBoundsPtrAccessChainKHR);
        bool is_member = !is_offset && ir_op_of(m, p.type) == IR_OP_TYPE_STRUCT;
        if (!is_integer(m, index) || (is_member && ir_op_of(m, index) != IR_OP_CONSTANT))
            ir_fail(m->context, SHALE_ERROR_INVALID, ir_origin_offset(m, id), "an index selects no part");
        if (is_offset)
            ir_advance_place(l, &p, index, p.stride ? ir_constant_u32(l->m, p.stride) : ir_stride_of_place(l, &p));
        else
            p = ir_part_of_place(l, p, is_member ? IR_NONE : index, is_member ? ir_literal(m, index, 0) : 0);
    }
    spend(l, id, p);
    return true;
}

/* Between numbers of any shape, by their low bits. */
static ir_id convert_number(ir_builder *b, ir_id value, ir_id type)
{
    ir_shape from = ir_shape_of(b->m, value);
    ir_shape to = ir_shape_of_type(b->m, type);
    if (ir_bytes_of(from) == ir_bytes_of(to))
        return ir_build_cast(b, type, value);
    if (from.lanes * to.lanes != 1 || from.kind != IR_KIND_INT)
        ir_fail(b->m->context, SHALE_ERROR_INVALID, ir_origin_offset(b->m, b->before),
                "bitcast: the number has another size than the pointer");
    return ir_build_cast(b, type, ir_build_resize(b, value, to.bits, false));
}

static ir_id null_unless_in_class(ir_memory_lowering *l, ir_id packed, ir_class class)
{
    ir_builder *b = &l->b;
    if (class != IR_CLASS_GLOBAL)
        return IR_EMIT(b, IR_X(SELECT, ir_points_into(l, packed, class), packed, IR_K(0)));
    ir_id is_shared = ir_points_into(l, packed, IR_CLASS_SHARED);
    ir_id is_temporary = ir_points_into(l, packed, IR_CLASS_TEMPORARY);
    return IR_EMIT(b, IR_X(SELECT, IR_X(OR, is_shared, is_temporary), IR_K(0), packed));
}

static bool lower_cast(ir_memory_lowering *l, ir_id id)
{
    ir_module *m = l->m;
    ir_builder *b = &l->b;
    ir_id type = ir_type_of(m, id);
    ir_id from = ir_operand(m, id, 0);
    ir_place p;
    bool has_place = find_place(l, from, &p);
    if (!ir_is_lowered_type(l, type)) {
        if (!has_place || ir_shape_of(m, id).kind < IR_KIND_INT || !ir_is_physical_class(l, p.class))
            return false;
        finish(l, id, convert_number(b, ir_pack_place(l, p), type));
        return true;
    }
    ir_class class = ir_class_of(ir_storage(m, id));
    bool is_explicit = ir_carried_opcode(m, id);
    /* A generic pointer of known origin keeps its space. */
    if (has_place &&
        (p.class == class || !ir_is_physical_class(l, class) ||
         (class == IR_CLASS_GENERIC && ir_is_physical_class(l, p.class) && p.class != IR_CLASS_CONSTANT))) {
        p.is_row_major = false;
        spend(l, id, p);
        return true;
    }
    ir_id packed = ir_packed_type(l, class);
    if (has_place)
        from = ir_pack_place(l, p);
    else if (ir_is_pointer(m, from))
        from = ir_build(b, IR_RECIPE(.op = IR_OP_POINTER_TO_INT, .type = packed, IR_OPERANDS(from)));
    from = convert_number(b, from, packed);
    finish(l, id, is_explicit ? null_unless_in_class(l, from, class) : from);
    return true;
}

static bool lower_comparison(ir_memory_lowering *l, ir_id id)
{
    ir_module *m = l->m;
    ir_builder *b = &l->b;
    ir_place p[2];
    if (!find_place(l, ir_operand(m, id, 0), &p[0]) || !find_place(l, ir_operand(m, id, 1), &p[1]))
        return false;
    ir_id x = ir_pack_place(l, p[0]);
    ir_id y = ir_pack_place(l, p[1]);
    ir_id type = ir_type_of(m, id);
    uint32_t last = ir_shape_of(m, x).lanes - 1U;
    if (ir_type_of(m, x) != ir_type_of(m, y))
        return false;
    if (ir_op_of(m, id) == IR_OP_POINTER_DIFF) {
        ir_id distance = ir_build_lane(b, IR_EMIT(b, IR_X(ISUB, x, y)), last);
        ir_id unit = p[0].type || p[0].stride ? ir_stride_of_place(l, &p[0]) : ir_constant_u32(m, 1);
        unit = ir_build_resize(b, unit, ir_shape_of(m, distance).bits, false);
        finish(l, id, IR_EMIT(b, IR_X(SCONVERT, type, IR_X(SDIV, distance, unit))));
        return true;
    }
    ir_id same = IR_EMIT(b, IR_X(IEQ, x, y));
    same = last ? IR_EMIT(b, IR_X(ALL, same)) : same;
    finish(l, id, ir_op_of(m, id) == IR_OP_POINTER_EQ ? same : IR_EMIT(b, IR_X(NOT, same)));
    return true;
}

/* An earlier run left it for an instruction that has been lowered since. */
static bool lower_to_pointer(ir_memory_lowering *l, ir_id id)
{
    const ir_module *m = l->m;
    ir_id address = ir_operand(m, id, IR_ACCESS_ADDRESS);
    if (l->only_variables || l->marks[id] & IR_ROOT_ESCAPES || ir_space_of(m, id) == IR_SPACE_GENERIC ||
        ir_type_has_trait(m, ir_pointee(m, id), IR_TYPE_EXOTIC | IR_TYPE_OPAQUE))
        return false;
    ir_place p = {.index = ir_operand(m, id, IR_ACCESS_INDEX), .alignment = 1, .bits = ir_shape_of(m, address).bits};
    p.offset = ir_build_resize(&l->b, address, p.bits, false);
    p.space = (uint8_t)ir_space_of(m, id);
    p.format = p.bits == 64                              ? IR_FORMAT_ADDRESS64
               : ir_literal(m, id, IR_MEMORY_ADDRESSING) ? IR_FORMAT_ADDRESS32
                                                         : IR_FORMAT_INDEX_OFFSET;
    p.flags = ir_at(m, id)->flags & (IR_VOLATILE | IR_NON_PRIVATE);
    spend(l, id, p);
    return true;
}

/* Whether it derives one pointer from another. Its operands may be numbers by now, and no longer show that. */
static bool has_base(const ir_memory_lowering *l, ir_id id)
{
    return id < l->node_count && l->roots[id];
}

static bool lower_carried(ir_memory_lowering *l, ir_id id)
{
    const ir_module *m = l->m;
    uint32_t opcode = ir_carried_opcode(m, id);
    uint32_t at = opcode == SpvOpExtInst ? ir_extended_pointer(m, id) : 0;
    ir_place p;
    switch (opcode) {
    case SpvOpAtomicFlagTestAndSet:
    case SpvOpAtomicFlagClear:
        return lower_atomic(l, id, opcode == SpvOpAtomicFlagClear ? IR_OP_ATOMIC_STORE : IR_OP_ATOMIC_EXCHANGE, true);
    case SpvOpAtomicCompareExchangeWeak:
        return lower_atomic(l, id, IR_OP_ATOMIC_COMPARE_SWAP, false);
    case SpvOpUntypedArrayLengthKHR:
        return ir_has_trait(m, ir_operand(m, id, 0), IR_IS_TYPE) && lower_array_length(l, id, 1);
    case SpvOpGenericCastToPtrExplicit:
        return lower_cast(l, id);
    case SpvOpSizeOf:
        if (!is_integer(m, id) || !find_place(l, ir_operand(m, id, 0), &p))
            return false;
        finish(l, id, convert_number(&l->b, ir_stride_of_place(l, &p), ir_type_of(m, id)));
        return true;
    case SpvOpExtInst:
    case SpvOpLifetimeStart:
    case SpvOpLifetimeStop:
        if (!find_place(l, ir_operand(m, id, at), &p))
            return false;
        finish(l, id, at ? ir_lower_extended(l, id, p) : IR_NONE);
        return true;
    default:
        return has_base(l, id) && lower_untyped_chain(l, id);
    }
}

static bool lower_instruction(ir_memory_lowering *l, ir_id id)
{
    ir_op op = ir_op_of(l->m, id);
    /* clang-format off */
    switch (op) {
    case IR_OP_MEMBER: case IR_OP_ELEMENT: case IR_OP_OFFSET: case IR_OP_COPY:
        return lower_deref(l, id);
    case IR_OP_LOAD: case IR_OP_STORE:
        return lower_load_or_store(l, id);
    case IR_OP_COPY_MEMORY: case IR_OP_COPY_MEMORY_SIZED:
        return lower_copy(l, id);
    case IR_OP_ARRAY_LENGTH:
        return lower_array_length(l, id, 0);
    case IR_OP_BITCAST: case IR_OP_TO_GENERIC: case IR_OP_FROM_GENERIC: case IR_OP_POINTER_TO_INT:
    case IR_OP_INT_TO_POINTER:
        return lower_cast(l, id);
    case IR_OP_POINTER_EQ: case IR_OP_POINTER_NE: case IR_OP_POINTER_DIFF:
        return lower_comparison(l, id);
    case IR_OP_TO_POINTER:
        return lower_to_pointer(l, id);
    case IR_OP_CARRIED: case IR_OP_CARRIED_QUERY: case IR_OP_CARRIED_PURE:
        return lower_carried(l, id);
    default:
        return op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP && lower_atomic(l, id, op, false);
    }
    /* clang-format on */
}

/* ---- Functions */

static bool is_kernel(const ir_memory_lowering *l, ir_id function)
{
    return ir_table_get(&l->entries, function);
}

/* A kernel takes as a value what it would copy. */
static void load_kernel_arguments(ir_memory_lowering *l, ir_id call)
{
    ir_module *m = l->m;
    ir_id parameter = ir_first_region(m, ir_operand(m, call, 0));
    for (uint32_t i = 1; i < ir_operand_count(m, call); i++) {
        ir_place p;
        parameter = ir_next(m, parameter);
        if (ir_is_by_value(m, parameter) && find_place(l, ir_operand(m, call, i), &p)) {
            prepare_access(l, &p, IR_NONE, 0);
            ir_set_operand(m, call, i, ir_load_from(l, p));
        }
    }
}

static void visit(ir_memory_lowering *l, ir_id id)
{
    ir_module *m = l->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_BUFFER_INDEX || (ir_has_trait(m, id, IR_PER_LANE) && ir_shape_of(m, id).kind))
        return;
    ir_builder_move(&l->b, op == IR_OP_REGION ? ir_parent(m, id) : id);
    if (lower_instruction(l, id))
        return;
    if (op == IR_OP_CALL && is_kernel(l, ir_operand(m, id, 0)))
        load_kernel_arguments(l, id);
    bool is_derived = has_base(l, id) || ir_has_trait(m, id, IR_DEREF) || op == IR_OP_TO_POINTER;
    bool passes_values = op <= IR_OP_CALL || op == IR_OP_STORE || (op >= IR_OP_CONSTRUCT && op <= IR_OP_SELECT);
    lower_operands(l, id, !passes_values);
    if (ir_type_of(m, id))
        retype(l, id, is_derived);
}

/* Gives the value that must be stored at the start, if any. */
static ir_id declare_variable(ir_memory_lowering *l, ir_id variable)
{
    ir_module *m = l->m;
    ir_id initializer = ir_operand(m, variable, 0);
    ir_id type = ir_data_type(m, variable);
    bool is_temporary = ir_class_of(ir_storage(m, variable)) == IR_CLASS_TEMPORARY;
    if (l->marks[variable] & IR_ROOT_LOWERED) {
        set_place(l, variable, ir_place_from(l, variable, ir_type_of(m, variable)));
        if (!ir_is_global(m, variable))
            ir_push(m->context, &l->spent, variable);
        return is_temporary && ir_op_of(m, initializer) != IR_OP_UNDEF ? initializer : IR_NONE;
    }
    ir_id lowered = ir_lowered_type(l, type);
    bool is_plain = !initializer || ir_op_of(m, initializer) == IR_OP_NULL || ir_op_of(m, initializer) == IR_OP_UNDEF;
    /* What is left is a declaration, or is not used. */
    if (lowered == type || l->marks[variable] & IR_ROOT_PINNED || (!is_plain && !is_temporary))
        return IR_NONE;
    retype(l, variable, true);
    if (!ir_pointee(m, variable))
        ir_set_operand(m, variable, 1, lowered);
    ir_set_operand(m, variable, 0, initializer && is_plain ? unfold(l, initializer) : IR_NONE);
    return is_plain ? IR_NONE : initializer;
}

/* Pairs of a variable and its value. */
static void initialize(ir_memory_lowering *l, const ir_words *pairs)
{
    for (uint32_t i = 0; i < pairs->count; i += 2) {
        ir_place p = {.packed = pairs->items[i]};
        if (find_place(l, p.packed, &p))
            p.type = ir_data_type(l->m, pairs->items[i]);
        ir_store_to(l, p, lowered_value(l, pairs->items[i + 1]));
    }
}

static void declare_parameter(ir_memory_lowering *l, ir_id id)
{
    ir_module *m = l->m;
    ir_place p;
    retype(l, id, false);
    if (!find_place(l, id, &p))
        return;
    if (p.class == IR_CLASS_TEMPORARY && p.type && ir_is_by_value(m, id)) {
        ir_extent e = ir_measure(&l->measurer, p.type);
        ir_id offset = ir_take_room(l, IR_SPACE_SCRATCH, e.size, IR_MAX(e.alignment, IR_LARGEST_ALIGNMENT));
        ir_map_set(m->context, &l->offsets, id, offset);
        ir_place copy = p;
        copy.packed = IR_NONE;
        set_place(l, id, copy);
        if (is_kernel(l, l->function)) {
            ir_id type = ir_lowered_type(l, p.type);
            ir_at(m, id)->type = type;
            ir_store_to(l, copy, id);
        } else if (!ir_is_declaration(m, l->function)) {
            prepare_access(l, &p, IR_NONE, 0);
            ir_copy_bytes_between(l, copy, p, e.size);
        }
    } else if (is_kernel(l, l->function) && ir_shape_of(m, id).lanes == 1) {
        ir_add_note(m, id, IR_RECIPE(.op = IR_OP_PLACEMENT, IR_LITERALS(p.space, ir_addressing_of(p.format), 0)));
        if (p.space == IR_SPACE_SHARED)
            ir_take_room(l, IR_SPACE_SHARED, ir_constant_u32(m, 0), 1);
    }
}

static void lower_function(ir_memory_lowering *l, ir_id function, const ir_words *global_values)
{
    ir_module *m = l->m;
    ir_id body = ir_first_region(m, function);
    ir_id first = ir_next(m, body);
    while (ir_op_of(m, first) == IR_OP_PARAM || ir_op_of(m, first) == IR_OP_VARIABLE)
        first = ir_next(m, first);
    l->function = function;
    l->b = ir_builder_before(m, first);
    ir_words signature = {0};
    ir_words values = {0};
    ir_push(m->context, &signature, ir_lowered_type(l, ir_return_type(m, function)));
    for (ir_id id = ir_next(m, body); ir_op_of(m, id) == IR_OP_PARAM || ir_op_of(m, id) == IR_OP_VARIABLE;
         id = ir_next(m, id)) {
        if (ir_op_of(m, id) == IR_OP_PARAM) {
            declare_parameter(l, id);
            ir_push(m->context, &signature, ir_type_of(m, id));
            continue;
        }
        ir_id value = id < l->node_count ? declare_variable(l, id) : IR_NONE;
        if (value)
            ir_push_all(m->context, &values, (const ir_id[]){id, value}, 2);
    }
    bool differs = false;
    for (uint32_t i = 0; i < signature.count; i++)
        differs |= signature.items[i] != ir_operand(m, ir_type_of(m, function), i);
    if (differs) {
        ir_id type =
            ir_intern(m, IR_RECIPE(IR_OP_TYPE_FUNCTION, 0, IR_NONE, signature.items, signature.count, NULL, 0));
        ir_at(m, function)->type = type;
    }
    if (is_kernel(l, function))
        initialize(l, global_values);
    initialize(l, &values);
    for (ir_id id = first == body ? IR_NONE : first, next; id; id = next) {
        next = ir_walk_next(m, id, function);
        visit(l, id);
    }
    while (l->spent.count)
        ir_remove(m, ir_pop(&l->spent));
}

static bool lower_memory(ir_memory_lowering *l)
{
    ir_module *m = l->m;
    if (!ir_plan_lowering(l))
        return false;
    ir_lay_out_spaces(l);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        ir_table_set(m->context, &l->entries, ir_operand(m, entry, 0), entry);
    ir_words values = {0};
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        ir_id value = ir_op_of(m, global) == IR_OP_VARIABLE ? declare_variable(l, global) : IR_NONE;
        if (value)
            ir_push_all(m->context, &values, (const ir_id[]){global, value}, 2);
    }
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        lower_function(l, function, &values);
    ir_declare_spaces(l);
    return l->changed;
}

bool ir_lower_explicit_io(ir_module *m, const ir_lower_explicit_io_arguments *a)
{
    /* Each parameter's words are a choice among the formats. */
    static const uint8_t buffer[] = {IR_FORMAT_KEEP, IR_FORMAT_INDEX_OFFSET, IR_FORMAT_ADDRESS32, IR_FORMAT_ADDRESS64,
                                     IR_FORMAT_BOUNDED64};
    static const uint8_t window[] = {IR_FORMAT_KEEP, IR_FORMAT_OFFSET32, IR_FORMAT_ADDRESS32, IR_FORMAT_ADDRESS64};
    static const uint8_t address[] = {IR_FORMAT_KEEP, IR_FORMAT_ADDRESS32, IR_FORMAT_ADDRESS64};
    ir_memory_lowering l = {.m = m,
                            .formats = {[IR_CLASS_UNIFORM] = buffer[a->uniform],
                                        [IR_CLASS_STORAGE] = buffer[a->storage],
                                        [IR_CLASS_DEVICE] = address[a->device_address],
                                        [IR_CLASS_PUSH_CONSTANT] = window[a->push_constant],
                                        [IR_CLASS_GLOBAL] = address[a->global],
                                        [IR_CLASS_SHARED] = window[a->shared],
                                        [IR_CLASS_TEMPORARY] = window[a->temporary],
                                        [IR_CLASS_CONSTANT] = window[a->constant]},
                            .buffer_alignment = 4U << a->buffer_alignment,
                            .constant_as_global = a->constant_as_global};
    if (a->constant_as_global)
        l.formats[IR_CLASS_CONSTANT] = l.formats[IR_CLASS_GLOBAL];
    return lower_memory(&l);
}

bool ir_lower_vars_to_scratch(ir_module *m, const ir_lower_vars_to_scratch_arguments *a)
{
    static const uint8_t formats[] = {IR_FORMAT_OFFSET32, IR_FORMAT_ADDRESS32, IR_FORMAT_ADDRESS64};
    ir_memory_lowering l = {.m = m,
                            .formats[IR_CLASS_TEMPORARY] = formats[a->format],
                            .only_variables = true,
                            .only_indirect = a->only_indirect,
                            .threshold = a->threshold};
    return lower_memory(&l);
}
