/* Loads, stores, copies and atomics at places. Aggregates go as scalars and vectors, and long arrays in loops. */
#include "lower/memory/lowering.h"

#include "analysis/known_bits.h"
#include "ir/control.h"

enum { MOST_UNROLLED = 32, MOST_SPELLED_OUT = 4096, MOST_UNROLLED_CHUNKS = 8, MOST_LEAVES_PER_ROW = 16 };

typedef struct access {
    ir_op op;
    ir_atomic atomic;
    ir_id type; /* Of what is in memory. */
    bool has_result;
    const ir_id *operands;
    uint32_t count;
} access;

static uint32_t flags_at(const ir_place *p, ir_op op)
{
    uint32_t flags = p->flags | ir_quality_flags(p->qualities);
    /* Without Restrict, another binding may write the same bytes. */
    if (p->space == IR_SPACE_STORAGE && p->qualities == (IR_IS_NON_WRITABLE | IR_IS_RESTRICT) &&
        !(flags & IR_NON_PRIVATE))
        flags |= IR_READ_ONLY;
    if (op != IR_OP_LOAD_MEMORY)
        flags &= ~(uint32_t)(IR_READ_ONLY | IR_RELAXED);
    return flags & IR_VOLATILE ? flags & ~(uint32_t)IR_READ_ONLY : flags;
}

static ir_id build_unchecked(ir_memory_lowering *l, const ir_place *p, const access *a)
{
    ir_addressing addressing = ir_addressing_of(p->format);
    ir_id operands[IR_ATOMIC_VALUE + 2] = {addressing == IR_BY_OFFSET ? p->index : ir_constant_u32(l->m, 0)};
    operands[IR_ACCESS_ADDRESS] = ir_address_of_place(l, p);
    for (uint32_t i = 0; i < a->count; i++)
        operands[IR_ACCESS_VALUE + i] = a->operands[i];
    bool is_global = p->space == IR_SPACE_CONSTANT && l->constant_as_global;
    const uint32_t literals[] = {is_global ? IR_SPACE_GLOBAL : p->space, addressing,
                                 IR_MIN(ir_alignment_of_place(p), IR_LARGEST_ALIGNMENT), a->atomic};
    ir_id id = ir_build(&l->b, IR_RECIPE(a->op, flags_at(p, a->op), a->has_result ? a->type : IR_NONE, operands,
                                         IR_ACCESS_VALUE + a->count, literals, ir_memory_literal_count(a->op)));
    return a->has_result ? id : IR_NONE;
}

/* Asks for each space that has offsets, from `class` on, whether the pointer leads there. */
static ir_id build_generic(ir_memory_lowering *l, ir_place p, const access *a, ir_class class)
{
    ir_builder *b = &l->b;
    if (class > IR_CLASS_TEMPORARY) {
        if (l->formats[IR_CLASS_SHARED] == IR_FORMAT_OFFSET32 && l->formats[IR_CLASS_TEMPORARY] == IR_FORMAT_OFFSET32)
            p.space = IR_SPACE_GLOBAL;
        return build_unchecked(l, &p, a);
    }
    if (l->formats[class] != IR_FORMAT_OFFSET32 || !l->is_whole[class])
        return build_generic(l, p, a, class + 1);
    p.packed = ir_pack_place(l, p);
    ir_id branch = ir_enter_then(b, ir_points_into(l, p.packed, class));
    uint32_t storage = class == IR_CLASS_SHARED ? SpvStorageClassWorkgroup : SpvStorageClassFunction;
    ir_place named = ir_place_from(l, p.packed, ir_pointer_type(l->m, storage, a->type));
    named.flags = p.flags;
    ir_open_place(l, &named);
    ir_assume_alignment(&named, ir_alignment_of_place(&p));
    ir_enter_else(b, branch, build_unchecked(l, &named, a));
    return ir_leave_else(b, branch, build_generic(l, p, a, class + 1));
}

static ir_id build_access(ir_memory_lowering *l, const ir_place *p, const access *a)
{
    ir_builder *b = &l->b;
    if (p->space == IR_SPACE_GENERIC)
        return build_generic(l, *p, a, IR_CLASS_SHARED);
    if (!p->bound)
        return build_unchecked(l, p, a);
    ir_id offset =
        p->offset ? ir_build_add_constant(b, p->offset, p->constant) : ir_bits_like(l->m, p->bound, p->constant);
    ir_id branch = ir_enter_then(b, ir_build_fits(b, offset, ir_bytes_of(ir_shape_of_type(l->m, a->type)), p->bound));
    ir_enter_else(b, branch, build_unchecked(l, p, a));
    return ir_leave_else(b, branch, a->has_result ? ir_constant(l->m, a->type, 0) : IR_NONE);
}

ir_id ir_atomic_at_place(ir_memory_lowering *l, ir_place p, ir_atomic atomic, ir_id type, const ir_id *operands)
{
    uint32_t count = 2U + (atomic != IR_ATOMIC_LOAD) + (atomic == IR_ATOMIC_COMPARE_SWAP);
    ir_open_place(l, &p);
    ir_assume_alignment(&p, ir_shape_of_type(l->m, type).bits / 8U);
    return build_access(l, &p,
                        &(access){IR_OP_ATOMIC_MEMORY, atomic, type, atomic != IR_ATOMIC_STORE, operands, count});
}

/* A load, or with a value a store. */
static ir_id transfer_leaf(ir_memory_lowering *l, ir_place p, ir_id value)
{
    ir_module *m = l->m;
    ir_builder *b = &l->b;
    ir_id type = ir_lowered_type(l, p.type);
    ir_shape shape = ir_shape_of_type(m, type);
    ir_id stored = type;
    bool is_pointer = ir_op_of(m, type) == IR_OP_TYPE_POINTER && ir_is_physical_storage(m, ir_literal(m, type, 0));
    if (is_pointer || shape.kind == IR_KIND_BOOL) {
        uint32_t bits = 8 * ir_literal(m, ir_measure(&l->measurer, ir_scalar_type(m, type)).size, 0);
        stored = ir_unsigned_type(m, bits, IR_MAX(shape.lanes, 1));
    } else if (!shape.kind) {
        /* No instruction of the IR's own computes with such a type. */
        p.packed = ir_place_to_pointer(l, p, ir_pointer_type(m, SpvStorageClassGeneric, type));
        p.format = IR_FORMAT_KEEP;
        p.flags = flags_at(&p, IR_OP_STORE_MEMORY);
        if (value)
            ir_store_to(l, p, value);
        return value ? IR_NONE : ir_load_from(l, p);
    }
    if (value && stored != type)
        value = is_pointer ? ir_build(b, IR_RECIPE(.op = IR_OP_POINTER_TO_INT, .type = stored, IR_OPERANDS(value)))
                           : IR_EMIT(b, IR_X(SELECT, stored, value, IR_K(1), IR_K(0)));
    if (shape.bits != 32)
        p.flags &= ~(uint32_t)IR_RELAXED;
    ir_id result = build_access(
        l, &p, &(access){value ? IR_OP_STORE_MEMORY : IR_OP_LOAD_MEMORY, 0, stored, !value, &value, !!value});
    if (value || stored == type)
        return result;
    return is_pointer ? ir_build(b, IR_RECIPE(.op = IR_OP_INT_TO_POINTER, .type = type, IR_OPERANDS(result)))
                      : IR_EMIT(b, IR_X(INE, result, IR_K(0)));
}

static bool is_leaf(const ir_module *m, const ir_place *p)
{
    ir_op op = ir_op_of(m, p->type);
    if (op == IR_OP_TYPE_VECTOR)
        return !p->is_row_major;
    return op != IR_OP_TYPE_STRUCT && op != IR_OP_TYPE_MATRIX && !ir_is_array_type(m, p->type);
}

static uint32_t leaves_of(ir_memory_lowering *l, ir_id type)
{
    return ir_shape_of_type(l->m, type).kind ? 1 : ir_measure(&l->measurer, type).leaves;
}

/* A value that is too large to take apart passes through a variable that is not lowered. */
static ir_place add_temporary(ir_memory_lowering *l, ir_id type)
{
    ir_module *m = l->m;
    ir_id pointer = ir_pointer_type(m, SpvStorageClassFunction, ir_lowered_type(l, type));
    ir_id variable = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer, IR_OPERANDS(IR_NONE)));
    ir_add_local(m, l->function, variable);
    return (ir_place){.packed = variable, .type = type};
}

static uint32_t kept_flags(const ir_place *p)
{
    return p->flags & (IR_VOLATILE | IR_NONTEMPORAL | IR_NON_PRIVATE);
}

ir_id ir_load_from(ir_memory_lowering *l, ir_place p)
{
    ir_module *m = l->m;
    ir_id type = ir_lowered_type(l, p.type);
    if (p.format == IR_FORMAT_KEEP)
        return ir_build(&l->b, IR_RECIPE(IR_OP_LOAD, kept_flags(&p), type, IR_OPERANDS(p.packed)));
    ir_open_place(l, &p);
    if (is_leaf(m, &p))
        return transfer_leaf(l, p, IR_NONE);
    if (leaves_of(l, p.type) > MOST_SPELLED_OUT) {
        ir_place temporary = add_temporary(l, p.type);
        ir_copy_between(l, temporary, p);
        return ir_load_from(l, temporary);
    }
    uint32_t count = ir_part_count(m, p.type);
    ir_id few[4];
    ir_id *parts = count <= IR_COUNT_OF(few) ? few : ir_scratch(m->context, count, sizeof *parts);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = ir_load_from(l, ir_part_of_place(l, p, IR_NONE, i));
    return ir_build(&l->b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts, .operand_count = count));
}

static bool needs_loop(ir_memory_lowering *l, ir_id type)
{
    return ir_op_of(l->m, type) == IR_OP_TYPE_ARRAY && leaves_of(l, type) > MOST_UNROLLED;
}

/* A table that the module spells out itself may have any length. */
static bool is_too_large_to_spell(ir_memory_lowering *l, ir_id type, ir_id value)
{
    uint32_t rows = ir_op_of(l->m, value) == IR_OP_COMPOSITE ? ir_operand_count(l->m, value) : 0;
    return leaves_of(l, type) > MOST_SPELLED_OUT && leaves_of(l, type) / MOST_LEAVES_PER_ROW > rows;
}

void ir_store_to(ir_memory_lowering *l, ir_place p, ir_id value)
{
    ir_module *m = l->m;
    ir_builder *b = &l->b;
    if (p.format == IR_FORMAT_KEEP) {
        ir_build(b, IR_RECIPE(IR_OP_STORE, kept_flags(&p), IR_NONE, IR_OPERANDS(p.packed, value)));
        return;
    }
    ir_open_place(l, &p);
    ir_op op = ir_op_of(m, value);
    if (is_leaf(m, &p)) {
        transfer_leaf(l, p, value);
    } else if (op == IR_OP_UNDEF) {
        return;
    } else if (op == IR_OP_NULL && needs_loop(l, p.type)) {
        ir_counted_loop loop = ir_open_counted_loop(b, ir_length_of(m, p.type), NULL, 0);
        ir_id zero = ir_constant_part(m, value, 0);
        ir_store_to(l, ir_part_of_place(l, p, loop.index, 0), zero);
        ir_close_counted_loop(b, &loop, NULL);
    } else if (op != IR_OP_NULL && is_too_large_to_spell(l, p.type, value)) {
        ir_place temporary = add_temporary(l, p.type);
        ir_store_to(l, temporary, value);
        ir_copy_between(l, p, temporary);
    } else {
        for (uint32_t i = 0; i < ir_part_count(m, p.type); i++) {
            ir_id part = ir_is_known(m, value) ? ir_constant_part(m, value, i) : ir_build_extract(b, value, i);
            ir_store_to(l, ir_part_of_place(l, p, IR_NONE, i), part);
        }
    }
}

void ir_copy_between(ir_memory_lowering *l, ir_place to, ir_place from)
{
    ir_module *m = l->m;
    if (needs_loop(l, to.type)) {
        ir_counted_loop loop = ir_open_counted_loop(&l->b, ir_length_of(m, to.type), NULL, 0);
        to = ir_part_of_place(l, to, loop.index, 0);
        ir_copy_between(l, to, ir_part_of_place(l, from, loop.index, 0));
        ir_close_counted_loop(&l->b, &loop, NULL);
    } else if (leaves_of(l, to.type) > MOST_UNROLLED) {
        for (uint32_t i = 0; i < ir_part_count(m, to.type); i++) {
            ir_place part = ir_part_of_place(l, to, IR_NONE, i);
            ir_copy_between(l, part, ir_part_of_place(l, from, IR_NONE, i));
        }
    } else {
        ir_store_to(l, to, ir_load_from(l, from));
    }
}

static void copy_chunk(ir_memory_lowering *l, ir_place to, ir_place from, ir_id index, uint32_t size)
{
    ir_advance_place(l, &to, index, ir_constant_u32(l->m, size));
    ir_advance_place(l, &from, index, ir_constant_u32(l->m, size));
    ir_store_to(l, to, ir_load_from(l, from));
}

void ir_copy_bytes_between(ir_memory_lowering *l, ir_place to, ir_place from, ir_id size)
{
    ir_module *m = l->m;
    ir_builder *b = &l->b;
    ir_open_place(l, &to);
    ir_open_place(l, &from);
    uint32_t alignment = IR_MIN(ir_alignment_of_place(&to), ir_alignment_of_place(&from));
    uint32_t chunk = ir_alignment_after(alignment < 4 ? alignment : IR_LARGEST_ALIGNMENT, ir_possible_ones(m, size));
    to.type = from.type = ir_unsigned_type(m, 8 * IR_MIN(chunk, 4), (chunk + 3) / 4);
    to.is_row_major = from.is_row_major = false;
    ir_id count = ir_build_resize(b, size, IR_MAX(ir_shape_of(m, size).bits, 32), false);
    count = IR_EMIT(b, IR_X(UDIV, count, IR_K(chunk)));
    if (ir_op_of(m, count) == IR_OP_CONSTANT && ir_constant_bits(m, count) <= MOST_UNROLLED_CHUNKS) {
        for (uint32_t i = 0; i < ir_constant_bits(m, count); i++)
            copy_chunk(l, to, from, ir_constant_u32(m, i), chunk);
        return;
    }
    ir_counted_loop loop = ir_open_counted_loop(b, count, NULL, 0);
    copy_chunk(l, to, from, loop.index, chunk);
    ir_close_counted_loop(b, &loop, NULL);
}
