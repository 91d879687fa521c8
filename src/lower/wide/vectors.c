/*
 * Splits work on 64-bit vectors of three or more components into work on pairs, which fit a vec4 register.
 *
 * Needs:  lower-matrices and lower-alu first, for operations on whole vectors other than dot products.
 * Leaves: such vectors only where they are put together and taken apart, which dead-code then removes, and in calls.
 *         Through a pointer, they are loaded and stored a component at a time.
 */
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/wide/words.h"

static bool is_long(const ir_module *m, ir_id value)
{
    return ir_is_wide(m, value) && ir_shape_of(m, value).lanes > 2;
}

/* Operands with `lanes` lanes are cut, and the rest are shared. */
static ir_id build_piece(ir_builder *b, ir_id id, uint32_t first, uint32_t lanes)
{
    ir_module *m = b->m;
    uint32_t count = IR_MIN(lanes - first, 2);
    ir_id piece = ir_duplicate(m, id);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        bool is_mask = ir_op_infos[ir_op_of(m, id)].signature == IR_SIGNATURE_GROUP_REDUCE && i == 3;
        if (ir_shape_of(m, operand).lanes == lanes && !is_mask)
            operand = ir_build_lanes(b, operand, first, count);
        ir_set_operand(m, piece, i, operand);
    }
    if (ir_shape_of(m, id).lanes == lanes) {
        ir_id type = ir_vector_type(m, ir_scalar_type(m, ir_type_of(m, id)), count);
        ir_at(m, piece)->type = type;
    }
    if (count == 1 && (ir_op_of(m, id) == IR_OP_DOT || ir_op_of(m, id) == IR_OP_VECTOR_SCALE)) {
        ir_at(m, piece)->op = IR_OP_FMUL;
        m->has_made[IR_OP_FMUL] = true;
    }
    return ir_build_node(b, piece);
}

static ir_id split_operation(ir_builder *b, ir_id id, uint32_t lanes)
{
    ir_id pieces[IR_MAX_LANES] = {0};
    uint32_t count = (lanes + 1) / 2;
    for (uint32_t i = 0; i < count; i++)
        pieces[i] = build_piece(b, id, 2 * i, lanes);
    if (ir_shape_of(b->m, id).lanes == lanes)
        return ir_build_vector(b, pieces, count);
    ir_op join = ir_op_of(b->m, id) == IR_OP_DOT ? IR_OP_FADD : IR_OP_AND;
    for (uint32_t i = 1; i < count; i++)
        pieces[0] = IR_EMIT_WITH(b, ir_float_flags(b->m, id), IR_APPLY(join, pieces[0], pieces[i]));
    return pieces[0];
}

static ir_id split_memory_access(ir_builder *b, ir_id id, ir_id value)
{
    ir_module *m = b->m;
    ir_id pointer = ir_operand(m, id, 0);
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < ir_shape_of(m, value).lanes; i++) {
        ir_id part = ir_build_part_pointer(b, pointer, i);
        ir_at(m, part)->flags |= ir_at(m, pointer)->flags & IR_NON_UNIFORM;
        ir_id stored = value == id ? IR_NONE : ir_build_extract(b, value, i);
        lanes[i] = ir_build_variant(b, id, stored ? IR_NONE : ir_pointee(m, part), 1, stored);
        ir_set_operand(m, lanes[i], 0, part);
        if (i && ir_literal_count(m, id))
            ir_literals(m, lanes[i])[0] = IR_MIN(ir_literal(m, id, 0), 8);
    }
    return value == id ? ir_from_lanes(b, ir_type_of(m, id), lanes) : IR_NONE;
}

static ir_id split(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    const ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    ir_id vector = id;
    for (uint32_t i = 0; i < ir_operand_count(m, id) && !is_long(m, vector); i++)
        vector = ir_operand(m, id, i);
    if (!is_long(m, vector))
        return id;
    if (op == IR_OP_LOAD || op == IR_OP_STORE)
        return ir_pointee(m, ir_operand(m, id, 0)) ? split_memory_access(b, id, vector) : id;
    if (op == IR_OP_EXTRACT || op == IR_OP_SHUFFLE || op == IR_OP_COPY)
        return ir_fold(b, id);
    if (op == IR_OP_EXTRACT_DYNAMIC || op == IR_OP_INSERT_DYNAMIC)
        return ir_select_dynamic_lane(b, id, false);
    uint32_t signature = ir_op_infos[op].signature;
    uint32_t lanes = ir_shape_of(m, vector).lanes;
    bool keeps_lanes = op == IR_OP_BITCAST && ir_shape_of(m, id).lanes == ir_shape_of(m, ir_operand(m, id, 0)).lanes;
    if (ir_has_trait(m, id, IR_PER_LANE) || keeps_lanes || op == IR_OP_SELECT || op == IR_OP_DOT ||
        op == IR_OP_VECTOR_SCALE || op == IR_OP_VOTE_EQUAL || signature == IR_SIGNATURE_FIELD_INSERT ||
        signature == IR_SIGNATURE_FIELD_EXTRACT || signature == IR_SIGNATURE_FROM_FIRST ||
        signature == IR_SIGNATURE_FROM_LANE || signature == IR_SIGNATURE_GROUP_REDUCE)
        /* OpenCL's select means something else for a scalar, which a last odd lane would be. */
        return op == IR_OP_SIGN_SELECT && lanes % 2 ? id : split_operation(b, id, lanes);
    return ir_split_wide_access(b, id, false);
}

bool ir_split_64bit_vectors(ir_module *m, const ir_split_64bit_vectors_arguments *arguments)
{
    (void)arguments;
    if (!ir_has_wide_type(m, IR_KIND_OTHER))
        return false;
    bool changed = ir_split_wide_phis(m, 3, false);
    return ir_rewrite_each(m, IR_OP_NONE, split, NULL) || changed;
}
