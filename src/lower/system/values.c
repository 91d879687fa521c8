/*
 * Turns each read of a built-in input into system_value instructions, each of a scalar or a vector.
 *
 * Needs:  nothing; lower-io may have run. A variable whose pointer goes to a call needs inlining.
 * Leaves: the variables as unused declarations, and the built-ins that come from the stage before as inputs.
 */
#include "lower/system/values.h"

#include "analysis/pointers.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/io/variables.h"
#include "lower/passes.h"

/* In a variable's `scratch`. */
enum { HAS_BUILT_INS = 1 << 0, IS_STILL_USED = 1 << 1 };

typedef struct maker {
    ir_built_in_filter is_wanted;
    const void *user;
    uint32_t stage;
    ir_words *derefs;
} maker;

/* One built-in, as a whole. */
typedef struct source {
    uint32_t built_in;
    ir_id type;
    uint32_t flags;
} source;

static ir_id build_part(ir_builder *b, const source *s, ir_id type, uint32_t index)
{
    ir_module *m = b->m;
    bool can_change = ir_built_in_can_change(m, s->built_in);
    if (s->built_in == SpvBuiltInHelperInvocation) {
        if (type == IR_BOOL && ir_declares_capability(m, SpvCapabilityDemoteToHelperInvocation))
            return ir_build(b, IR_RECIPE(.op = IR_OP_IS_HELPER, .type = IR_BOOL));
        can_change = false;
    }
    return ir_build(b, IR_RECIPE(.op = can_change ? IR_OP_VOLATILE_VALUE : IR_OP_SYSTEM_VALUE, .flags = s->flags,
                                 .type = type, .literals = (const uint32_t[]){s->built_in, index},
                                 .literal_count = type == s->type ? 1 : 2));
}

ir_id ir_build_system_value(ir_builder *b, uint32_t built_in, ir_id type)
{
    return build_part(b, &(source){built_in, type, 0}, type, 0);
}

static bool is_vector(const ir_module *m, ir_id type)
{
    return ir_shape_of_type(m, type).kind && ir_shape_of_type(m, type).lanes <= 4;
}

static bool can_lower(const maker *k, const ir_module *m, const source *s)
{
    uint32_t count = ir_part_count(m, s->type);
    bool is_list = ir_op_of(m, s->type) == IR_OP_TYPE_ARRAY || ir_op_of(m, s->type) == IR_OP_TYPE_MATRIX;
    return s->built_in < IR_MAX_IO_LOCATION && k->is_wanted(s->built_in, k->stage, k->user) &&
           (is_vector(m, s->type) ||
            (is_list && count && count <= IR_MAX_SYSTEM_VALUE_PARTS && is_vector(m, ir_operand(m, s->type, 0))));
}

static ir_id build_whole(ir_builder *b, const source *s)
{
    if (is_vector(b->m, s->type))
        return build_part(b, s, s->type, 0);
    ir_id parts[IR_MAX_SYSTEM_VALUE_PARTS];
    uint32_t count = ir_part_count(b->m, s->type);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = build_part(b, s, ir_operand(b->m, s->type, 0), i);
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = s->type, .operands = parts, .operand_count = count));
}

static bool is_index_below(const ir_module *m, ir_id index, uint32_t count)
{
    return ir_op_of(m, index) == IR_OP_CONSTANT && ir_constant_bits(m, index) < count;
}

/* Of an array or a matrix. */
static ir_id build_element(ir_builder *b, const source *s, ir_id index)
{
    ir_module *m = b->m;
    ir_id type = ir_operand(m, s->type, 0);
    uint32_t count = ir_part_count(m, s->type);
    if (is_index_below(m, index, count))
        return build_part(b, s, type, ir_literal(m, index, 0));
    ir_id value = build_part(b, s, type, 0);
    for (uint32_t i = 1; i < count; i++) {
        ir_id other = build_part(b, s, type, i);
        value = IR_EMIT(b, IR_X(SELECT, IR_X(IEQ, index, IR_K(i)), other, value));
    }
    return value;
}

static uint32_t built_in_at(const ir_module *m, ir_id pointer)
{
    if (ir_op_of(m, pointer) == IR_OP_VARIABLE)
        return ir_decoration_value(m, pointer, IR_WHOLE, SpvDecorationBuiltIn, IR_NO_BUILT_IN);
    if (ir_op_of(m, pointer) != IR_OP_MEMBER || ir_op_of(m, ir_operand(m, pointer, 0)) != IR_OP_VARIABLE)
        return IR_NO_BUILT_IN;
    return ir_decoration_value(m, ir_pointee(m, ir_operand(m, pointer, 0)), ir_literal(m, pointer, 0),
                               SpvDecorationBuiltIn, IR_NO_BUILT_IN);
}

/* Gives IR_NONE to leave the access alone. */
static ir_id read_pointer(ir_builder *b, const maker *k, ir_id pointer, uint32_t flags)
{
    ir_module *m = b->m;
    ir_id indices[2];
    uint32_t count = 0;
    for (; ir_op_of(m, pointer) == IR_OP_ELEMENT && count < 2; pointer = ir_operand(m, pointer, 0))
        indices[count++] = ir_operand(m, pointer, 1);
    source s = {built_in_at(m, pointer), ir_pointee(m, pointer), flags};
    if (!can_lower(k, m, &s))
        return IR_NONE;
    ir_id value = count && !is_vector(m, s.type) ? build_element(b, &s, indices[--count]) : build_whole(b, &s);
    if (count && is_index_below(m, indices[0], ir_shape_of(m, value).lanes))
        return ir_build_extract(b, value, ir_literal(m, indices[0], 0));
    return count ? IR_EMIT(b, IR_X(EXTRACT_DYNAMIC, value, indices[0])) : value;
}

static ir_id lower_input(ir_builder *b, const maker *k, ir_id id)
{
    ir_module *m = b->m;
    ir_io io = ir_io_of(m, id);
    if (!(io.flags & IR_IO_BUILT_IN))
        return id;
    ir_shape shape = ir_shape_of(m, id);
    ir_id scalar = ir_scalar_type(m, ir_type_of(m, id));
    uint32_t first = io.component / (shape.bits == 64 ? 2 : 1);
    source s = {io.location, ir_find_built_in(m, IR_NONE, SpvStorageClassInput, io.location).type,
                ir_at(m, id)->flags & IR_RELAXED};
    if (!s.type && io.slots == 1 && !(io.flags & IR_IO_COMPACT))
        s.type = ir_vector_type(m, scalar, first + shape.lanes);
    if (!s.type || !can_lower(k, m, &s))
        return id;
    ir_shape part = ir_shape_of_type(m, is_vector(m, s.type) ? s.type : ir_operand(m, s.type, 0));
    if (part.kind != shape.kind || part.bits != shape.bits || first + shape.lanes > part.lanes)
        return id;
    ir_id value = is_vector(m, s.type) ? build_whole(b, &s) : build_element(b, &s, ir_operand(m, id, 0));
    return ir_build_cast(b, ir_type_of(m, id), ir_build_lanes(b, value, first, shape.lanes));
}

/* The variable with built-ins that a value points into, or IR_NONE. */
static ir_id variable_behind(const ir_module *m, ir_id value)
{
    if (!ir_is_pointer(m, value) || ir_storage(m, value) != SpvStorageClassInput)
        return IR_NONE;
    ir_id root = ir_pointer_root(m, value);
    return ir_op_of(m, root) == IR_OP_VARIABLE && ir_at(m, root)->parent == IR_GLOBALS && ir_at(m, root)->scratch
               ? root
               : IR_NONE;
}

static bool may_take_pointer(ir_op op, const void *user)
{
    (void)user;
    return !(ir_op_infos[op].traits & IR_PER_LANE) && op != IR_OP_EXTRACT && op != IR_OP_SHUFFLE && op != IR_OP_PHI;
}

static ir_id lower_read(ir_builder *b, ir_id id, const void *user)
{
    const maker *k = user;
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_LOAD_INPUT)
        return lower_input(b, k, id);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id pointer = ir_operand(m, id, i);
        ir_id variable = variable_behind(m, pointer);
        if (!variable)
            continue;
        if (ir_has_trait(m, id, IR_DEREF)) {
            ir_push(m->context, k->derefs, id);
            break;
        }
        bool is_copy = op == IR_OP_COPY_MEMORY && i == 1 && ir_operand_count(m, id) == 2 &&
                       ir_pointee(m, pointer) == ir_pointee(m, ir_operand(m, id, 0));
        bool is_load = op == IR_OP_LOAD && ir_type_of(m, id) == ir_pointee(m, pointer);
        ir_id value = is_load || is_copy ? read_pointer(b, k, pointer, ir_at(m, id)->flags & IR_RELAXED) : IR_NONE;
        if (value && is_copy)
            ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(ir_operand(m, id, 0), value)));
        if (value)
            return is_copy ? IR_NONE : value;
        ir_at(m, variable)->scratch |= IS_STILL_USED;
    }
    return id;
}

bool ir_make_system_values(ir_module *m, ir_built_in_filter is_wanted, const void *user)
{
    bool has_any = false;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        bool is_input = ir_op_of(m, global) == IR_OP_VARIABLE && ir_storage(m, global) == SpvStorageClassInput;
        uint32_t built_in = is_input ? built_in_at(m, global) : IR_NO_BUILT_IN;
        bool is_chosen = built_in != IR_NO_BUILT_IN
                             ? is_wanted(built_in, IR_NO_STAGE, user)
                             : is_input && ir_op_of(m, ir_pointee(m, global)) == IR_OP_TYPE_STRUCT;
        ir_at(m, global)->scratch = is_chosen ? HAS_BUILT_INS : 0;
        has_any |= is_chosen;
    }
    if (!has_any && !m->has_made[IR_OP_LOAD_INPUT])
        return false;
    ir_words derefs = {0};
    ir_owners owners = ir_find_owners(m);
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_id entry = ir_table_get(&owners.entry_points, function);
        maker k = {is_wanted, user, entry ? ir_literal(m, entry, 0) : IR_NO_STAGE, &derefs};
        changed |= has_any ? ir_rewrite_function_where(m, function, may_take_pointer, lower_read, &k)
                           : ir_rewrite_function(m, function, IR_OP_LOAD_INPUT, lower_read, &k);
    }
    while (changed && derefs.count) {
        ir_id deref = ir_pop(&derefs);
        if (!(ir_at(m, ir_pointer_root(m, deref))->scratch & IS_STILL_USED))
            ir_remove(m, deref);
    }
    if (changed && m->has_made[IR_OP_LOAD_INPUT])
        ir_recompute_io_bases(m, &(ir_recompute_io_bases_arguments){.modes = IR_MODE_IN});
    return changed;
}

static bool is_system_value(uint32_t built_in, uint32_t stage, const void *user)
{
    /* In the order of the parameter's words. */
    static const uint16_t optional[] = {SpvBuiltInFragCoord,    SpvBuiltInViewIndex,   SpvBuiltInPointCoord,
                                        SpvBuiltInFrontFacing,  SpvBuiltInPrimitiveId, SpvBuiltInLayer,
                                        SpvBuiltInViewportIndex};
    uint32_t inputs = ((const ir_lower_system_values_arguments *)user)->inputs;
    for (uint32_t i = 0; i < IR_COUNT_OF(optional); i++)
        if (built_in == optional[i])
            return !(inputs >> i & 1) || stage != SpvExecutionModelFragment;
    if (built_in == SpvBuiltInTessLevelOuter || built_in == SpvBuiltInTessLevelInner)
        return !(inputs >> IR_COUNT_OF(optional) & 1);
    return built_in > SpvBuiltInCullDistance &&
           (built_in < SpvBuiltInViewportMaskNV || built_in > SpvBuiltInViewportMaskPerViewNV);
}

bool ir_lower_system_values(ir_module *m, const ir_lower_system_values_arguments *arguments)
{
    return ir_make_system_values(m, is_system_value, arguments);
}
