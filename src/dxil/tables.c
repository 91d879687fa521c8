/*
 * Moves tables of constants out of scratch memory, where each invocation would have to fill them.
 *
 * Needs:  inlining.
 * Leaves: loads of constant memory in place of each local array of 32-bit numbers that only ever has one known value.
 */
#include "dxil/dxil.h"

#include "ir/builder.h"
#include "ir/control.h"
#include "ir/memory.h"
#include "ir/notes.h"

enum { MOST_WORDS = 1 << 16 };

typedef struct table {
    ir_id variable, value;
    bool is_spoilt;
    uint32_t offset;
} table;

typedef struct finder {
    ir_module *m;
    IR_ARRAY(table) tables;
    ir_words table_of; /* By the id of a pointer, from 1. */
    ir_words data;
} finder;

/* 0 unless it is made of 32-bit numbers alone, and not too many. */
static uint32_t words_of(const ir_module *m, ir_id type)
{
    uint64_t count = 1;
    for (; ir_op_of(m, type) == IR_OP_TYPE_ARRAY && count <= MOST_WORDS; type = ir_operand(m, type, 0))
        count *= ir_part_count(m, type);
    ir_shape shape = ir_shape_of_type(m, type);
    return shape.bits == 32 && shape.lanes <= 4 && count <= MOST_WORDS ? (uint32_t)count * shape.lanes : 0;
}

static bool is_number(const ir_module *m, ir_id value)
{
    return ir_shape_of(m, value).kind;
}

/* Before a store without an initializer the content is undefined, so it does not matter where that store is. */
static void note_use(finder *f, ir_id id, uint32_t operand, uint32_t number)
{
    const ir_module *m = f->m;
    table *t = &f->tables.items[number - 1];
    ir_op op = operand ? IR_OP_NONE : ir_op_of(m, id);
    ir_id stored = op == IR_OP_STORE && ir_operand(m, id, 0) == t->variable ? ir_operand(m, id, 1) : IR_NONE;
    if (op == IR_OP_ELEMENT && ir_shape_of(m, ir_operand(m, id, 1)).bits == 32)
        ir_table_set(m->context, &f->table_of, id, number);
    else if (stored && (!t->value || t->value == stored))
        t->value = stored;
    else
        t->is_spoilt |= op != IR_OP_LOAD || !is_number(m, id);
}

static void find_tables(finder *f, ir_id function)
{
    const ir_module *m = f->m;
    IR_WALK(m, id, function) {
        if (ir_op_of(m, id) == IR_OP_VARIABLE && ir_op_of(m, ir_pointee(m, id)) == IR_OP_TYPE_ARRAY &&
            words_of(m, ir_pointee(m, id))) {
            IR_PUSH(m->context, &f->tables, (table){.variable = id, .value = ir_operand(m, id, 0)});
            ir_table_set(m->context, &f->table_of, id, f->tables.count);
        }
        if (!f->tables.count && ir_op_of(m, id) != IR_OP_VARIABLE && ir_op_of(m, id) != IR_OP_REGION)
            return;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
            if (ir_table_get(&f->table_of, ir_operand(m, id, i)))
                note_use(f, id, i, ir_table_get(&f->table_of, ir_operand(m, id, i)));
    }
}

static void append(finder *f, ir_id value)
{
    ir_module *m = f->m;
    uint64_t bits = 0;
    if (ir_shape_of(m, value).lanes == 1) {
        ir_known_splat(m, value, &bits);
        ir_push(m->context, &f->data, ir_constant_u32(m, (uint32_t)bits));
    }
    for (uint32_t i = 0; i < ir_part_count(m, ir_type_of(m, value)); i++)
        append(f, ir_constant_part(m, value, i));
}

static ir_id offset_of(ir_builder *b, const table *t, ir_id pointer)
{
    ir_module *m = b->m;
    if (pointer == t->variable)
        return ir_constant_u32(m, t->offset);
    ir_id before = offset_of(b, t, ir_operand(m, pointer, 0)), u32 = ir_type_of(m, before);
    ir_id stride = ir_constant_u32(m, 4 * words_of(m, ir_pointee(m, pointer)));
    ir_id step = ir_build(b, IR_RECIPE(.op = IR_OP_IMUL, .type = u32, IR_OPERANDS(ir_operand(m, pointer, 1), stride)));
    return ir_build(b, IR_RECIPE(.op = IR_OP_IADD, .type = u32, IR_OPERANDS(step, before)));
}

static void add_variable(finder *f)
{
    ir_module *m = f->m;
    ir_id length = ir_constant_u32(m, f->data.count);
    ir_id type =
        ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(ir_type_of(m, length), length), IR_LITERALS(0)));
    ir_id data = ir_composite(m, type, f->data.items, f->data.count);
    type = ir_pointer_type(m, SpvStorageClassUniformConstant, type);
    ir_id variable = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = type, IR_OPERANDS(data)));
    ir_add_note(m, variable, IR_RECIPE(.op = IR_OP_PLACEMENT, IR_LITERALS(IR_SPACE_CONSTANT, 0, 0)));
    ir_append(m, IR_GLOBALS, variable);
}

bool ir_dxil_place_tables(ir_module *m, ir_id function)
{
    finder f = {.m = m};
    find_tables(&f, function);
    for (uint32_t i = 0; i < f.tables.count; i++) {
        table *t = &f.tables.items[i];
        t->is_spoilt |=
            !ir_is_known(m, t->value) || f.data.count > MOST_WORDS || ir_space_variable(m, IR_SPACE_CONSTANT);
        t->offset = 4 * f.data.count;
        if (!t->is_spoilt)
            append(&f, t->value);
    }
    if (!f.data.count)
        return false;
    add_variable(&f);
    IR_WALK(m, id, function) {
        ir_op op = ir_op_of(m, id);
        uint32_t number = op == IR_OP_LOAD || op == IR_OP_STORE ? ir_table_get(&f.table_of, ir_operand(m, id, 0)) : 0;
        if (!number || f.tables.items[number - 1].is_spoilt)
            continue;
        if (op == IR_OP_STORE) {
            ir_remove(m, id);
            continue;
        }
        ir_builder b = ir_builder_before(m, id);
        ir_id offset = offset_of(&b, &f.tables.items[number - 1], ir_operand(m, id, 0));
        ir_replace(m, id,
                   ir_build(&b, IR_RECIPE(.op = IR_OP_LOAD_MEMORY, .flags = IR_READ_ONLY, .type = ir_type_of(m, id),
                                          IR_OPERANDS(ir_constant_u32(m, 0), offset),
                                          IR_LITERALS(IR_SPACE_CONSTANT, IR_BY_OFFSET, 4))));
    }
    return true;
}
