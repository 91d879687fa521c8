/*
 * Moves a shader's tables, the arrays that keep their initial values, into constant memory. Otherwise each invocation
 * would first write its own copy to scratch memory.
 *
 * Needs: everything inlined, and no memory lowered yet.
 */
#include "analysis/pointers.h"
#include "ir/rewrite.h"
#include "lower/memory/emit.h"
#include "lower/memory/layout.h"
#include "llvm/gpu/gpu.h"

/* A variable's `scratch` is one of these, or PLACED plus its offset. */
enum { STAYS, IS_TABLE, PLACED };
enum { MOST_BYTES = 1 << 20, TABLE_ALIGNMENT = 16 };

typedef struct mover {
    ir_module *m;
    ir_measurer measurer;
    ir_words data;
} mover;

static bool holds_only_numbers(const ir_module *m, ir_id type)
{
    ir_op op = ir_op_of(m, type);
    if (op == IR_OP_TYPE_ARRAY || op == IR_OP_TYPE_MATRIX)
        return holds_only_numbers(m, ir_operand(m, type, 0));
    if (op != IR_OP_TYPE_STRUCT)
        return ir_shape_of_type(m, type).kind >= IR_KIND_INT;
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++)
        if (!holds_only_numbers(m, ir_operand(m, type, i)))
            return false;
    return true;
}

static uint32_t known(const mover *v, ir_id size)
{
    return (uint32_t)ir_constant_bits(v->m, size);
}

static void consider(mover *v, ir_id id)
{
    ir_module *m = v->m;
    if (ir_op_of(m, id) != IR_OP_VARIABLE || ir_op_of(m, ir_operand(m, id, 0)) != IR_OP_COMPOSITE ||
        (ir_storage(m, id) != SpvStorageClassPrivate && ir_storage(m, id) != SpvStorageClassFunction))
        return;
    ir_id type = ir_pointee(m, id);
    if (ir_op_of(m, type) == IR_OP_TYPE_ARRAY && ir_at(m, type)->tree_size < MOST_BYTES &&
        holds_only_numbers(m, type) && known(v, ir_measure(&v->measurer, type).size) <= MOST_BYTES)
        ir_at(m, id)->scratch = IS_TABLE;
}

/* A table may only be indexed and have numbers loaded from it. */
static void check_uses(ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    bool only_reads = op == IR_OP_MEMBER || op == IR_OP_ELEMENT || (op == IR_OP_LOAD && ir_shape_of(m, id).kind);
    for (uint32_t i = only_reads; i < ir_operand_count(m, id); i++)
        ir_at(m, ir_pointer_root(m, ir_operand(m, id, i)))->scratch = STAYS;
}

static void put_constant(mover *v, ir_id value, uint32_t offset)
{
    ir_module *m = v->m;
    ir_id type = ir_type_of(m, value);
    if (ir_op_of(m, value) == IR_OP_CONSTANT)
        for (uint32_t bit = 0; bit < ir_shape_of(m, value).bits; bit += 8, offset++)
            v->data.items[offset / 4] |= (uint32_t)(ir_constant_bits(m, value) >> bit & 0xFF) << offset % 4 * 8;
    for (uint32_t i = 0; ir_op_of(m, value) == IR_OP_COMPOSITE && i < ir_operand_count(m, value); i++)
        put_constant(v, ir_operand(m, value, i),
                     offset + (ir_op_of(m, type) == IR_OP_TYPE_STRUCT
                                   ? known(v, ir_field_of(&v->measurer, type, i).offset)
                                   : i * known(v, ir_measure(&v->measurer, type).stride)));
}

static uint32_t place_of(mover *v, ir_id table)
{
    ir_module *m = v->m;
    if (ir_at(m, table)->scratch == IS_TABLE) {
        uint32_t offset = 4 * v->data.count;
        uint32_t size =
            known(v, ir_align_size(m, ir_measure(&v->measurer, ir_pointee(m, table)).size, TABLE_ALIGNMENT));
        ir_table_extend(m->context, &v->data, (offset + size) / 4);
        put_constant(v, ir_operand(m, table, 0), offset);
        ir_at(m, table)->scratch = PLACED + offset;
    }
    return ir_at(m, table)->scratch - PLACED;
}

/* Indices are clamped, since a read far outside the data would fault. */
static ir_id load_from_table(ir_builder *b, ir_id id, const void *user)
{
    mover *v = *(mover *const *)user;
    ir_module *m = b->m;
    ir_id table = ir_pointer_root(m, ir_operand(m, id, 0));
    if (ir_op_of(m, table) != IR_OP_VARIABLE || ir_at(m, table)->scratch == STAYS)
        return id;
    ir_id u32 = ir_int_type(m, 32, false);
    ir_id offset = ir_constant_u32(m, place_of(v, table));
    uint32_t alignment = TABLE_ALIGNMENT;
    for (ir_id pointer = ir_operand(m, id, 0); pointer != table; pointer = ir_operand(m, pointer, 0)) {
        ir_id whole = ir_pointee(m, ir_operand(m, pointer, 0));
        bool is_member = ir_op_of(m, pointer) == IR_OP_MEMBER;
        ir_id step = is_member ? ir_field_of(&v->measurer, whole, ir_literal(m, pointer, 0)).offset
                               : ir_measure(&v->measurer, whole).stride;
        alignment = ir_alignment_after(alignment, known(v, step));
        if (!is_member) {
            ir_id index = ir_build_resize(b, ir_operand(m, pointer, 1), 32, false);
            ir_id last = ir_constant_u32(m, ir_part_count(m, whole) - 1);
            index = ir_build(b, IR_RECIPE(.op = IR_OP_UMIN, .type = u32, IR_OPERANDS(index, last)));
            step = ir_build(b, IR_RECIPE(.op = IR_OP_IMUL, .type = u32, IR_OPERANDS(index, step)));
        }
        offset = ir_build(b, IR_RECIPE(.op = IR_OP_IADD, .type = u32, IR_OPERANDS(step, offset)));
    }
    ir_id index = ir_constant_u32(m, 0);
    return ir_build(b, IR_RECIPE(IR_OP_LOAD_MEMORY, IR_READ_ONLY, ir_type_of(m, id), IR_OPERANDS(index, offset),
                                 IR_LITERALS(IR_SPACE_CONSTANT, IR_BY_OFFSET, alignment)));
}

bool ir_gpu_move_tables(ir_gpu *g)
{
    ir_module *m = g->t->m;
    ir_id function = ir_operand(m, g->t->entry_point, 0);
    mover *v = &(mover){m, {.m = m, .rules = IR_RULES_STD430, .ignores_decorations = true}, {0}};
    ir_clear_scratch(m);
    IR_FOR_EACH(m, global, IR_GLOBALS)
        consider(v, global);
    IR_FOR_EACH(m, global, IR_GLOBALS)
        check_uses(m, global);
    IR_WALK(m, id, function) {
        consider(v, id);
        check_uses(m, id);
    }
    bool changed = ir_rewrite_function(m, function, IR_OP_LOAD, load_from_table, (const void *)&v);
    g->tables = v->data;
    return changed;
}
