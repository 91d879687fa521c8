/*
 * Gives shared and temporary variables types with offsets and strides, which lower-explicit-io then follows.
 *
 * Needs:  inlining and lower-var-copies: a variable whose pointers are more than accessed keeps its type.
 * Leaves: copy_logical around loads and stores of aggregates. A kernel's layout is its language's, and stays.
 */
#include "ir/builder.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "lower/memory/lowering.h"
#include "lower/passes.h"

/* A variable's scratch. That of a deref is its variable. */
enum { IGNORED, CHOSEN };

typedef struct arranger {
    ir_module *m;
    ir_measurer measurer, declared; /* By the rules, and as lower-explicit-io would have it now. */
    ir_map done;                    /* Types and constants. */
} arranger;

static ir_id arrange(arranger *a, ir_id type);

static void decorate(ir_module *m, ir_id type, uint32_t member, uint32_t decoration, ir_id value)
{
    const uint32_t literals[] = {member, decoration, value ? ir_literal(m, value, 0) : 0};
    ir_add_note(m, type, IR_RECIPE(.op = IR_OP_DECORATION, .literals = literals, .literal_count = value ? 3 : 2));
}

static ir_id arrange_struct(arranger *a, ir_id type)
{
    ir_module *m = a->m;
    bool follows_rules = true;
    for (uint32_t i = 0; follows_rules && i < ir_operand_count(m, type); i++) {
        ir_id member = ir_operand(m, type, i);
        ir_field field = ir_field_of(&a->declared, type, i);
        ir_id matrix = ir_without_arrays(m, member);
        follows_rules = arrange(a, member) == member && field.offset == ir_field_of(&a->measurer, type, i).offset &&
                        !field.is_row_major &&
                        (ir_op_of(m, matrix) != IR_OP_TYPE_MATRIX ||
                         field.matrix_stride == ir_literal(m, ir_measure(&a->measurer, matrix).stride, 0));
    }
    if (follows_rules && (!ir_operand_count(m, type) || ir_find_decoration(m, type, 0, SpvDecorationOffset)))
        return type;
    ir_id copy = ir_duplicate(m, type);
    ir_at(m, copy)->notes = IR_NONE;
    ir_id last = IR_NONE;
    IR_FOR_EACH_NOTE(m, note, type) {
        uint32_t kind = ir_op_of(m, note) == IR_OP_DECORATION ? ir_literal(m, note, 1) : SpvDecorationRelaxedPrecision;
        if (kind == SpvDecorationOffset || (kind >= SpvDecorationBlock && kind <= SpvDecorationMatrixStride))
            continue;
        ir_id kept = ir_duplicate(m, note);
        *(last ? &ir_at(m, last)->next : &ir_at(m, copy)->notes) = kept;
        last = kept;
    }
    for (uint32_t i = ir_operand_count(m, type); i--;) {
        ir_id member = arrange(a, ir_operand(m, type, i));
        ir_id offset = ir_field_of(&a->measurer, type, i).offset;
        if (!member || !ir_is_known(m, offset))
            return IR_NONE;
        ir_set_operand(m, copy, i, member);
        if (ir_op_of(m, ir_without_arrays(m, member)) == IR_OP_TYPE_MATRIX) {
            decorate(m, copy, i, SpvDecorationMatrixStride,
                     ir_measure(&a->measurer, ir_without_arrays(m, member)).stride);
            decorate(m, copy, i, SpvDecorationColMajor, IR_NONE);
        }
        decorate(m, copy, i, SpvDecorationOffset, offset);
    }
    ir_describe_type(m, copy);
    return copy;
}

/* IR_NONE if an offset or a stride awaits specialisation. */
static ir_id arrange(arranger *a, ir_id type)
{
    ir_module *m = a->m;
    ir_op op = ir_op_of(m, type);
    ir_id result = op == IR_OP_TYPE_STRUCT || op == IR_OP_TYPE_ARRAY ? ir_map_get(&a->done, type) : type;
    if (result)
        return result;
    if (op == IR_OP_TYPE_STRUCT) {
        result = arrange_struct(a, type);
    } else {
        ir_id element = arrange(a, ir_operand(m, type, 0));
        ir_id stride = ir_measure(&a->measurer, type).stride;
        if (element && ir_is_known(m, stride))
            result = ir_intern(m, IR_RECIPE(.op = op, IR_OPERANDS(element, ir_operand(m, type, 1)),
                                            IR_LITERALS(ir_literal(m, stride, 0))));
    }
    if (result) {
        ir_map_set(m->context, &a->done, type, result);
        ir_map_set(m->context, &a->done, result, result);
    }
    return result;
}

static ir_id arrange_constant(arranger *a, ir_id value)
{
    ir_module *m = a->m;
    ir_op op = ir_op_of(m, value);
    ir_id type = arrange(a, ir_type_of(m, value));
    if (type == ir_type_of(m, value))
        return value;
    ir_id result = ir_map_get(&a->done, value);
    if (result)
        return result;
    if (op == IR_OP_NULL || op == IR_OP_UNDEF)
        return op == IR_OP_NULL ? ir_null(m, type) : ir_undef(m, type);
    if (op != IR_OP_COMPOSITE && op != IR_OP_CONSTRUCT)
        return ir_intern(m, IR_RECIPE(IR_OP_COPY_LOGICAL, IR_CONSTANT_EXPRESSION, type, IR_OPERANDS(value)));
    ir_words parts = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, value); i++)
        ir_push(m->context, &parts, arrange_constant(a, ir_operand(m, value, i)));
    result = ir_composite(m, type, parts.items, parts.count);
    ir_map_set(m->context, &a->done, value, result);
    return result;
}

static void consider(arranger *a, ir_id id, uint32_t spaces)
{
    ir_module *m = a->m;
    ir_class class = ir_op_of(m, id) == IR_OP_VARIABLE ? ir_class_of(ir_storage(m, id)) : IR_CLASS_OTHER;
    if ((class != IR_CLASS_SHARED && class != IR_CLASS_TEMPORARY) || !(spaces >> (class - IR_CLASS_SHARED) & 1))
        return;
    ir_id type = ir_pointee(m, id);
    bool is_arranged = class == IR_CLASS_SHARED && ir_find_decoration(m, type, IR_WHOLE, SpvDecorationBlock);
    ir_extent e = ir_measure(&a->measurer, type);
    if (type && !is_arranged && !e.holds_handles && !e.logical_targets && !ir_find_placement(m, id) &&
        !ir_find_decoration(m, id, IR_WHOLE, SpvDecorationLinkageAttributes) && arrange(a, type) &&
        arrange(a, type) != type)
        ir_at(m, id)->scratch = CHOSEN;
}

static ir_id variable_of(const ir_module *m, ir_id pointer)
{
    return ir_op_of(m, pointer) == IR_OP_VARIABLE ? pointer : ir_at(m, pointer)->scratch;
}

static void find_uses(ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    bool is_part = op == IR_OP_MEMBER || op == IR_OP_ELEMENT;
    bool accesses =
        op == IR_OP_LOAD || op == IR_OP_STORE || (op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP);
    if (is_part)
        ir_at(m, id)->scratch = variable_of(m, ir_operand(m, id, 0));
    for (uint32_t i = is_part || accesses; i < ir_operand_count(m, id); i++)
        ir_at(m, variable_of(m, ir_operand(m, id, i)))->scratch = IGNORED;
}

static bool is_chosen(const ir_module *m, ir_id pointer)
{
    return ir_at(m, variable_of(m, pointer))->scratch == CHOSEN;
}

static bool retype(arranger *a, ir_id id)
{
    ir_module *m = a->m;
    ir_op op = ir_op_of(m, id);
    if ((op == IR_OP_VARIABLE || op == IR_OP_MEMBER || op == IR_OP_ELEMENT) && is_chosen(m, id)) {
        ir_id type = ir_pointer_type(m, ir_storage(m, id), arrange(a, ir_pointee(m, id)));
        ir_at(m, id)->type = type;
        if (op == IR_OP_VARIABLE && ir_operand(m, id, 0))
            ir_set_operand(m, id, 0, arrange_constant(a, ir_operand(m, id, 0)));
        return true;
    }
    if ((op != IR_OP_LOAD && op != IR_OP_STORE) || !is_chosen(m, ir_operand(m, id, 0)))
        return false;
    ir_id inner = ir_pointee(m, ir_operand(m, id, 0));
    ir_id value = op == IR_OP_LOAD ? id : ir_operand(m, id, 1);
    ir_builder b = ir_builder_before(m, id);
    if (ir_type_of(m, value) == inner)
        return false;
    if (op == IR_OP_STORE) {
        value = ir_is_known(m, value)
                    ? arrange_constant(a, value)
                    : ir_build(&b, IR_RECIPE(.op = IR_OP_COPY_LOGICAL, .type = inner, IR_OPERANDS(value)));
        ir_set_operand(m, id, 1, value);
        return true;
    }
    value = ir_duplicate(m, id);
    ir_at(m, value)->type = inner;
    ir_build_node(&b, value);
    ir_replace(m, id, ir_build(&b, IR_RECIPE(.op = IR_OP_COPY_LOGICAL, .type = ir_type_of(m, id), IR_OPERANDS(value))));
    return true;
}

bool ir_assign_explicit_layout(ir_module *m, const ir_assign_explicit_layout_arguments *arguments)
{
    if (ir_is_physical_storage(m, SpvStorageClassFunction))
        return false;
    arranger a = {m, {.m = m, .rules = (ir_rules)arguments->rules, .ignores_decorations = true}, {.m = m}, {0}};
    ir_clear_scratch(m);
    IR_FOR_EACH(m, global, IR_GLOBALS)
        consider(&a, global, arguments->spaces);
    IR_FOR_EACH(m, global, IR_GLOBALS)
        find_uses(m, global);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            consider(&a, id, arguments->spaces);
            find_uses(m, id);
        }
    }
    bool changed = false;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        changed |= retype(&a, global);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            changed |= retype(&a, id);
    return changed;
}
