/*
 * Moves 64-bit values about as 32-bit words, so that none is left once nothing computes on them.
 *
 * Needs:  lower-doubles and lower-int64 for arithmetic; lower-io and lower-explicit-io for memory that others see;
 *         lower-aggregates for structs, arrays and matrices as values.
 * Leaves: 64-bit values only around what the above have not lowered, in atomics and images, and in the signatures of
 *         functions that are imported or exported. Dead code is removed.
 */
#include "ir/carried.h"
#include "ir/control.h"
#include "ir/io.h"
#include "ir/memory.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/wide/emulator.h"

/* ---- Signatures */

/* A scalar is a pair of words, and a vector an array of pairs. */
static ir_id passed_type(ir_module *m, ir_id type)
{
    ir_shape shape = ir_shape_of_type(m, type);
    return shape.bits == 64 ? ir_pairs_type(m, shape.lanes) : type;
}

static ir_id to_passed(ir_builder *b, ir_id value)
{
    ir_module *m = b->m;
    ir_id pairs[IR_MAX_LANES];
    uint32_t count = ir_shape_of(m, value).lanes;
    if (!ir_is_wide(m, value))
        return value;
    for (uint32_t i = 0; i < count; i++)
        pairs[i] = ir_build_words(b, value, i, 1);
    if (count == 1)
        return pairs[0];
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = ir_pairs_type(m, count), .operands = pairs,
                                 .operand_count = count));
}

/* Puts a copy of a parameter or a call that has the passed type before it, and gives its value from there. */
static ir_id receive(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    ir_id passed = ir_build_variant(&(ir_builder){.m = m, .before = id}, id, passed_type(m, type), 0, IR_NONE);
    ir_id lanes[IR_MAX_LANES];
    uint32_t count = ir_shape_of_type(m, type).lanes;
    for (uint32_t i = 0; i < count; i++)
        lanes[i] = ir_build_cast(b, ir_scalar_type(m, type), count == 1 ? passed : ir_build_extract(b, passed, i));
    return ir_from_lanes(b, type, lanes);
}

enum { OWN, SEEN_OUTSIDE, KERNEL, RETYPED };

static bool retype_function(ir_module *m, ir_id function)
{
    ir_id type = ir_type_of(m, function);
    ir_words types = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
        ir_id part = ir_operand(m, type, i);
        /* A kernel's argument keeps its bytes, which an array would not for three lanes. */
        if (ir_at(m, function)->scratch == KERNEL && ir_shape_of_type(m, part).bits == 64 &&
            ir_shape_of_type(m, part).lanes == 3)
            return false;
        ir_push(m->context, &types, passed_type(m, part));
    }
    ir_id passed =
        ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_FUNCTION, .operands = types.items, .operand_count = types.count));
    if (passed == type)
        return false;
    ir_at(m, function)->type = passed;
    ir_at(m, function)->scratch = RETYPED;
    ir_id start = ir_next(m, ir_first_region(m, function));
    ir_id code = start;
    while (ir_op_of(m, code) == IR_OP_PARAM || ir_op_of(m, code) == IR_OP_VARIABLE)
        code = ir_next(m, code);
    ir_builder b = ir_builder_before(m, code);
    for (ir_id parameter = start, next = IR_NONE; ir_op_of(m, parameter) == IR_OP_PARAM; parameter = next) {
        next = ir_next(m, parameter);
        if (ir_is_wide(m, parameter))
            ir_replace(m, parameter, receive(&b, parameter));
    }
    return true;
}

static ir_id pass_words(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    ir_id function = op == IR_OP_CALL ? ir_operand(m, id, 0) : *(const ir_id *)user;
    if ((op != IR_OP_CALL && op != IR_OP_RETURN) || ir_at(m, function)->scratch != RETYPED)
        return id;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id passed = to_passed(b, ir_operand(m, id, i));
        ir_set_operand(m, id, i, passed);
    }
    return ir_is_wide(m, id) ? receive(b, id) : id;
}

static bool retype_functions(ir_module *m)
{
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        ir_at(m, function)->scratch =
            ir_is_exported(m, function) || ir_is_declaration(m, function) ? SEEN_OUTSIDE : OWN;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        if (ir_at(m, ir_operand(m, entry, 0))->scratch == OWN)
            ir_at(m, ir_operand(m, entry, 0))->scratch = KERNEL;
    for (ir_id id = IR_FIRST_FREE_ID; id < m->node_count; id++)
        if (ir_carried_opcode(m, id))
            for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
                if (ir_op_of(m, ir_operand(m, id, i)) == IR_OP_FUNCTION)
                    ir_at(m, ir_operand(m, id, i))->scratch = SEEN_OUTSIDE;
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        changed |= ir_at(m, function)->scratch != SEEN_OUTSIDE && retype_function(m, function);
    if (changed)
        IR_FOR_EACH(m, function, IR_FUNCTIONS)
            ir_rewrite_function(m, function, IR_OP_NONE, pass_words, &function);
    return changed;
}

/* ---- Instructions */

static ir_id constant_expression(ir_module *m, ir_op op, ir_id type, ir_id x, ir_id y)
{
    return ir_intern(m, IR_RECIPE(.op = op, .flags = IR_CONSTANT_EXPRESSION, .type = type,
                                  .operands = (const ir_id[]){x, y}, .operand_count = y ? 2 : 1));
}

/* A specialization constant stays one, and its words are constant expressions. */
static ir_id lane_words(ir_builder *b, ir_id value, uint32_t lane, bool may_cast_constants)
{
    ir_module *m = b->m;
    ir_id scalar = ir_build_lane(b, value, lane);
    ir_id type = ir_type_of(m, scalar);
    if (ir_op_of(m, scalar) == IR_OP_EXTRACT && ir_is_constant(m, ir_operand(m, scalar, 0)) &&
        ir_literal_count(m, scalar) == 1)
        scalar = ir_intern(m, IR_RECIPE(.op = IR_OP_EXTRACT, .flags = IR_CONSTANT_EXPRESSION, .type = type,
                                        IR_OPERANDS(ir_operand(m, scalar, 0)), IR_LITERALS(ir_literal(m, scalar, 0))));
    if (!ir_is_constant(m, scalar) || ir_is_known(m, scalar) || ir_op_of(m, scalar) == IR_OP_UNDEF)
        return ir_split_pair(b, scalar);
    if (ir_shape_of(m, scalar).kind == IR_KIND_FLOAT)
        return may_cast_constants ? constant_expression(m, IR_OP_BITCAST, ir_words_type(m, 2), scalar, IR_NONE)
                                  : ir_split_pair(b, scalar);
    ir_id words[2] = {scalar, constant_expression(m, IR_OP_USHR, type, scalar, ir_constant_u32(m, 32))};
    for (uint32_t i = 0; i < 2; i++)
        words[i] = constant_expression(m, IR_OP_SCONVERT, ir_words_type(m, 1), words[i], IR_NONE);
    return ir_composite(m, ir_words_type(m, 2), words, 2);
}

static ir_id cast_words(ir_builder *b, ir_id id, bool may_cast_constants)
{
    ir_module *m = b->m;
    ir_id value = ir_operand(m, id, 0);
    ir_id type = ir_type_of(m, id);
    uint32_t count = ir_shape_of(m, ir_is_wide(m, id) ? id : value).lanes;
    if (count > IR_MAX_LANES / 2 && !(ir_is_wide(m, id) && ir_is_wide(m, value)))
        return id;
    ir_id parts[IR_MAX_LANES];
    if (!ir_is_wide(m, value)) {
        if (count == 1 && ir_type_of(m, value) == ir_words_type(m, 2))
            return id;
        value = ir_build_cast(b, ir_words_type(m, 2 * count), value);
    }
    for (uint32_t i = 0; i < count; i++)
        parts[i] =
            ir_is_wide(m, value) ? lane_words(b, value, i, may_cast_constants) : ir_build_lanes(b, value, 2 * i, 2);
    /* A cast of what stays 64 bits is as lowered as it can be. */
    if (count == 1 && ir_is_wide(m, value) && ir_op_of(m, parts[0]) == IR_OP_BITCAST && !ir_is_global(m, parts[0]) &&
        ir_operand(m, parts[0], 0) == value) {
        ir_remove(m, parts[0]);
        return id;
    }
    if (!ir_is_wide(m, id))
        return ir_build_cast(b, type, ir_build_vector(b, parts, count));
    for (uint32_t i = 0; i < count; i++)
        parts[i] = ir_build_cast(b, ir_scalar_type(m, type), parts[i]);
    return ir_from_lanes(b, type, parts);
}

static ir_id select_lanes(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < ir_shape_of(m, id).lanes; i++) {
        ir_id operands[3];
        for (uint32_t at = 0; at < 3; at++)
            operands[at] = ir_build_lane(b, ir_operand(m, id, at), i);
        lanes[i] = ir_select_words(b, operands[0], operands[1], operands[2]);
    }
    return ir_from_lanes(b, ir_type_of(m, id), lanes);
}

static ir_id cast_pointer(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id value = ir_operand(m, id, 0);
    bool is_short = m->addressing_model == SpvAddressingModelPhysical32;
    /* Casts between pointers and vectors came with SPIR-V 1.5. */
    if (!is_short && m->version < SPV_VERSION(1, 5))
        return id;
    if (ir_is_pointer(m, id))
        return is_short ? ir_build_variant(b, id, ir_type_of(m, id), 0, ir_split_word(b, value, 0))
                        : ir_build_cast(b, ir_type_of(m, id), ir_split_pair(b, value));
    if (!is_short)
        return ir_build_cast(b, ir_type_of(m, id), ir_build_cast(b, ir_words_type(m, 2), value));
    ir_id low = ir_build_variant(b, id, ir_words_type(m, 1), 0, IR_NONE);
    return ir_join_words(b, ir_type_of(m, id), low, ir_constant_u32(m, 0));
}

static ir_id move_words(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_module *m = b->m;
    if (!ir_touches_wide(m, id, IR_KIND_OTHER))
        return id;
    switch (ir_op_of(m, id)) {
    case IR_OP_SELECT:
        return select_lanes(b, id);
    case IR_OP_EXTRACT_DYNAMIC:
    case IR_OP_INSERT_DYNAMIC:
        return ir_is_wide(m, ir_operand(m, id, 0)) ? ir_select_dynamic_lane(b, id, true) : id;
    case IR_OP_POINTER_TO_INT:
    case IR_OP_INT_TO_POINTER:
        return cast_pointer(b, id);
    case IR_OP_PACK_DOUBLE2X32:
    case IR_OP_UNPACK_DOUBLE2X32:
        return ir_build_cast(b, ir_type_of(m, id), ir_operand(m, id, 0));
    default:
        break;
    }
    bool is_scalar = ir_is_wide(m, id) && ir_shape_of(m, id).lanes == 1;
    if (ir_carried_opcode(m, id) == SpvOpReadClockKHR && is_scalar)
        return ir_build_cast(b, ir_type_of(m, id), ir_build_variant(b, id, ir_words_type(m, 2), 0, IR_NONE));
    if (ir_carried_opcode(m, id) == SpvOpExpectKHR && ir_operand_count(m, id) &&
        ir_type_of(m, ir_operand(m, id, 0)) == ir_type_of(m, id))
        return ir_operand(m, id, 0);
    ir_id value = ir_split_group_move(b, id);
    return value == id ? ir_split_wide_access(b, id, true) : value;
}

static bool casts_or_moves(ir_op op, const void *user)
{
    (void)user;
    return op == IR_OP_BITCAST || (op > IR_OP_CONSTRUCT && op <= IR_OP_COPY);
}

/* By now every source and every use of a value is a cast, with perhaps some moves between them. */
static ir_id cancel_casts(ir_builder *b, ir_id id, const void *user)
{
    const ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (!ir_touches_wide(m, id, IR_KIND_OTHER))
        return id;
    if (op != IR_OP_BITCAST)
        return ir_fold(b, id);
    if (ir_is_pointer(m, id) || ir_is_pointer(m, ir_operand(m, id, 0)))
        return ir_shape_of(m, id).lanes + ir_shape_of(m, ir_operand(m, id, 0)).lanes == 1 ? cast_pointer(b, id) : id;
    return cast_words(b, id, *(const bool *)user);
}

bool ir_lower_64bit_types(ir_module *m, const ir_lower_64bit_types_arguments *arguments)
{
    if (!ir_has_wide_type(m, IR_KIND_OTHER))
        return false;
    /* Emulation leaves a join of two words after each operation, and few of them are used. */
    bool changed = ir_dead_code(m, arguments->options);
    changed |= ir_split_wide_variables(m);
    changed |= retype_functions(m);
    changed |= ir_split_wide_phis(m, 1, true);
    changed |= ir_rewrite_each(m, IR_OP_NONE, move_words, NULL);
    /* In SPIR-V, only a kernel's constant expressions can hold a bitcast. */
    bool may_cast_constants = ir_is_kernel_module(m) || ir_has_lowered_memory(m) || ir_has_lowered_io(m);
    changed |= ir_rewrite_where(m, casts_or_moves, cancel_casts, &may_cast_constants);
    return ir_dead_code(m, arguments->options) || changed;
}
