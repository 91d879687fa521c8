/* Moves cheap expressions of uniform buffers and push constants to the stage that reads their results. */
#include "link/boundary.h"

#include "analysis/alias.h"
#include "ir/notes.h"
#include "lower/io/variables.h"

/* Beyond these, the interpolator is likely cheaper than computing for each fragment. */
enum { MAX_OPERATIONS = 4, MAX_LOADS = 4, MAX_NODES = 48, MAX_TYPE_NODES = 4096 };

typedef struct budget {
    uint32_t operations, loads, nodes, type_nodes;
} budget;

/* Whether it is a type that needs no capability, or a known constant of one. */
static bool is_portable(const ir_module *m, ir_id id, budget *spent)
{
    ir_op op = ir_op_of(m, id);
    if (++spent->type_nodes > MAX_TYPE_NODES ||
        (ir_has_trait(m, id, IR_IS_TYPE) && ir_at(m, id)->depth > IR_MAX_IO_DEPTH))
        return false;
    if (op == IR_OP_TYPE_INT || op == IR_OP_TYPE_FLOAT)
        return ir_literal(m, id, 0) == 32;
    if (op != IR_OP_TYPE_VECTOR && op != IR_OP_TYPE_MATRIX && op != IR_OP_TYPE_ARRAY && op != IR_OP_TYPE_STRUCT &&
        op != IR_OP_TYPE_BOOL && !ir_is_known(m, id))
        return false;
    if (ir_type_of(m, id) ? !is_portable(m, ir_type_of(m, id), spent) : ir_type_has_trait(m, id, IR_TYPE_EXOTIC))
        return false;
    IR_FOR_EACH_NOTE(m, note, id)
        if (ir_op_of(m, note) == IR_OP_DECORATION && ir_operand_count(m, note))
            return false;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (!is_portable(m, ir_operand(m, id, i), spent))
            return false;
    return true;
}

static bool same_member_layout(const ir_module *a, ir_id x, const ir_module *b, ir_id y, uint32_t member)
{
    static const uint32_t decorations[] = {SpvDecorationOffset, SpvDecorationMatrixStride};
    for (uint32_t i = 0; i < IR_COUNT_OF(decorations); i++)
        if (ir_decoration_value(a, x, member, decorations[i], 0) !=
            ir_decoration_value(b, y, member, decorations[i], 0))
            return false;
    return !ir_find_decoration(a, x, member, SpvDecorationRowMajor) ==
           !ir_find_decoration(b, y, member, SpvDecorationRowMajor);
}

/* Of a portable type or constant in `a`, and any in `b`. */
static bool same_layout(const ir_module *a, ir_id x, const ir_module *b, ir_id y)
{
    if (ir_op_of(a, x) != ir_op_of(b, y) || ir_operand_count(a, x) != ir_operand_count(b, y) ||
        ir_literal_count(a, x) != ir_literal_count(b, y))
        return false;
    for (uint32_t i = 0; i < ir_literal_count(a, x); i++)
        if (ir_literal(a, x, i) != ir_literal(b, y, i))
            return false;
    for (uint32_t i = 0; i < ir_operand_count(a, x); i++)
        if (!same_layout(a, ir_operand(a, x, i), b, ir_operand(b, y, i)) ||
            (ir_op_of(a, x) == IR_OP_TYPE_STRUCT && !same_member_layout(a, x, b, y, i)))
            return false;
    return true;
}

/* The other stage's variable for the same binding, or for push constants. */
static ir_id find_counterpart(const ir_mover *mover, ir_id variable)
{
    const ir_module *from = mover->from;
    const ir_module *to = mover->to;
    uint32_t set = ir_decoration_value(from, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0);
    uint32_t binding = ir_decoration_value(from, variable, IR_WHOLE, SpvDecorationBinding, UINT32_MAX);
    bool is_push = ir_storage(from, variable) == SpvStorageClassPushConstant;
    IR_FOR_EACH(to, other, IR_GLOBALS) {
        if (ir_op_of(to, other) != IR_OP_VARIABLE)
            continue;
        if (is_push ? ir_storage(to, other) == SpvStorageClassPushConstant
                    : ir_decoration_value(to, other, IR_WHOLE, SpvDecorationDescriptorSet, 0) == set &&
                          ir_decoration_value(to, other, IR_WHOLE, SpvDecorationBinding, UINT32_MAX) == binding &&
                          ir_find_decoration(to, other, IR_WHOLE, SpvDecorationBinding))
            return other;
    }
    return IR_NONE;
}

static bool can_share(const ir_mover *mover, ir_id variable, budget *spent)
{
    const ir_module *m = mover->from;
    ir_id block = ir_pointee(m, variable);
    uint32_t storage = ir_storage(m, variable);
    if ((storage != SpvStorageClassUniform && storage != SpvStorageClassPushConstant) ||
        !ir_find_decoration(m, block, IR_WHOLE, SpvDecorationBlock) || !is_portable(m, block, spent))
        return false;
    ir_id other = find_counterpart(mover, variable);
    if (!other)
        return storage == SpvStorageClassPushConstant ||
               ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationBinding);
    ir_id other_block = ir_pointee(mover->to, other);
    return ir_storage(mover->to, other) == storage &&
           ir_find_decoration(mover->to, other_block, IR_WHOLE, SpvDecorationBlock) &&
           same_layout(m, block, mover->to, other_block);
}

/* Whether it may move at all, as far as the instruction itself goes. */
static bool charge(const ir_module *m, ir_id id, budget *spent)
{
    switch (ir_op_of(m, id)) {
    case IR_OP_MEMBER:
        return true;
    case IR_OP_ELEMENT: /* The load may be guarded by a check of any other index. */
        return ir_op_of(m, ir_operand(m, id, 1)) == IR_OP_CONSTANT;
    case IR_OP_LOAD:
        return ir_is_plain_access(m, id) && ++spent->loads <= MAX_LOADS;
    case IR_OP_EXTRACT:
    case IR_OP_CONSTRUCT:
    case IR_OP_SHUFFLE:
    case IR_OP_INSERT:
    case IR_OP_BITCAST:
    case IR_OP_FNEG:
    case IR_OP_FABS:
        return true;
    case IR_OP_FADD:
    case IR_OP_FSUB:
    case IR_OP_FMUL:
    case IR_OP_FMA:
    case IR_OP_FMIN:
    case IR_OP_FMAX:
    case IR_OP_FCLAMP:
    case IR_OP_MIX:
    case IR_OP_DOT:
    case IR_OP_VECTOR_SCALE:
    case IR_OP_IADD:
    case IR_OP_ISUB:
    case IR_OP_IMUL:
    case IR_OP_IAND:
    case IR_OP_S2F:
    case IR_OP_U2F:
        return ++spent->operations <= MAX_OPERATIONS;
    default:
        return false;
    }
}

static bool is_movable(const ir_mover *mover, ir_id id, budget *spent)
{
    const ir_module *m = mover->from;
    if (ir_op_of(m, id) == IR_OP_VARIABLE)
        return can_share(mover, id, spent);
    if (ir_is_global(m, id))
        return is_portable(m, id, spent);
    if (++spent->nodes > MAX_NODES || ir_has_flag(m, id, IR_DISTINCT | IR_FAST_MATH) || !charge(m, id, spent))
        return false;
    /* A struct has no equal in the other module, so none may be a value. */
    ir_id type = ir_type_of(m, id);
    bool is_numbers = ir_shape_of_type(m, type).kind || ir_op_of(m, type) == IR_OP_TYPE_MATRIX;
    if (!ir_has_trait(m, id, IR_DEREF) && !(is_numbers && is_portable(m, type, spent)))
        return false;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (!is_movable(mover, ir_operand(m, id, i), spent))
            return false;
    return true;
}

bool ir_can_move(ir_mover *mover, ir_source source)
{
    return is_movable(mover, source.value, &(budget){0});
}

/* ---- Copying */

static void copy_notes(const ir_mover *mover, ir_id original, ir_id copy)
{
    const ir_module *m = mover->from;
    IR_FOR_EACH_NOTE(m, note, original)
        if ((ir_op_of(m, note) == IR_OP_NAME || ir_op_of(m, note) == IR_OP_DECORATION) && !ir_operand_count(m, note))
            ir_add_note(mover->to, copy,
                        IR_RECIPE(.op = ir_op_of(m, note), .literals = ir_literals(m, note),
                                  .literal_count = ir_literal_count(m, note)));
}

static ir_id import(ir_mover *mover, ir_id id);

static ir_id import_variable(ir_mover *mover, ir_id variable)
{
    ir_module *to = mover->to;
    ir_id entry = ir_next(to, IR_ENTRY_POINTS);
    ir_id copy = find_counterpart(mover, variable);
    if (!copy) {
        ir_id type = import(mover, ir_type_of(mover->from, variable));
        copy = ir_create(to, IR_RECIPE(.op = IR_OP_VARIABLE, .type = type, IR_OPERANDS(IR_NONE)));
        copy_notes(mover, variable, copy);
        ir_append(to, IR_GLOBALS, copy);
        ir_classify_variable(to, copy);
    }
    for (uint32_t i = 2; i < ir_operand_count(to, entry); i++)
        if (ir_operand(to, entry, i) == copy)
            return copy;
    if (to->version >= SPV_VERSION(1, 4))
        ir_append_operand(to, entry, copy);
    return copy;
}

static ir_id import_node(ir_mover *mover, ir_id id)
{
    const ir_module *m = mover->from;
    const uint32_t count = ir_operand_count(m, id);
    ir_id *operands = ir_scratch(m->context, count, sizeof *operands);
    for (uint32_t i = 0; i < count; i++)
        operands[i] = import(mover, ir_operand(m, id, i));
    if (ir_op_of(m, id) == IR_OP_MEMBER)
        return ir_build_part_pointer(&mover->builder, operands[0], ir_literal(m, id, 0));
    if (ir_op_of(m, id) == IR_OP_ELEMENT)
        return ir_build_deref(&mover->builder, operands[0], operands[1]);
    const ir_recipe recipe = {.op = ir_op_of(m, id),
                              .flags = ir_at(m, id)->flags & (IR_RELAXED | IR_EXACT | IR_DISTINCT),
                              .type = ir_type_of(m, id) ? import(mover, ir_type_of(m, id)) : IR_NONE,
                              .operands = operands,
                              .operand_count = count,
                              .literals = ir_literals(m, id),
                              .literal_count = ir_literal_count(m, id)};
    if (!ir_is_global(m, id))
        return ir_build(&mover->builder, &recipe);
    ir_id copy = ir_intern(mover->to, &recipe);
    if (recipe.flags & IR_DISTINCT)
        copy_notes(mover, id, copy);
    return copy;
}

static ir_id import(ir_mover *mover, ir_id id)
{
    ir_id copy = id == IR_BOOL ? id : ir_map_get(&mover->copies, id);
    if (!copy) {
        copy = ir_op_of(mover->from, id) == IR_OP_VARIABLE ? import_variable(mover, id) : import_node(mover, id);
        ir_map_set(mover->to->context, &mover->copies, id, copy);
    }
    return copy;
}

ir_id ir_move(ir_mover *mover, ir_source source)
{
    ir_module *to = mover->to;
    if (!mover->builder.m)
        mover->builder = ir_builder_at_start(to, ir_operand(to, ir_next(to, IR_ENTRY_POINTS), 0));
    ir_id value = import(mover, source.value);
    while (ir_shape_of(to, value).lanes != 1)
        value = ir_build_extract(&mover->builder, value, ir_part_with_lane(to, ir_type_of(to, value), &source.lane));
    return value;
}
