#include "lower/wide/words.h"

static bool is_wide_kind(ir_shape shape, ir_kind kind)
{
    return shape.bits == 64 && (!kind || shape.kind == kind);
}

bool ir_touches_wide(const ir_module *m, ir_id id, ir_kind kind)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (is_wide_kind(ir_shape_of(m, ir_operand(m, id, i)), kind))
            return true;
    return is_wide_kind(ir_shape_of(m, id), kind);
}

bool ir_has_wide_type(const ir_module *m, ir_kind kind)
{
    return ir_has_made_width(m, kind, 64);
}

ir_id ir_words_type(ir_module *m, uint32_t count)
{
    return ir_vector_type(m, ir_int_type(m, 32, false), count);
}

ir_id ir_pairs_type(ir_module *m, uint32_t count)
{
    ir_id pair = ir_words_type(m, 2);
    ir_id length = ir_constant_u32(m, count);
    return count == 1 ? pair
                      : ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(pair, length), IR_LITERALS(0)));
}

ir_id ir_from_lanes(ir_builder *b, ir_id type, const ir_id *lanes)
{
    uint32_t count = ir_shape_of_type(b->m, type).lanes;
    if (count == 1)
        return lanes[0];
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = lanes, .operand_count = count));
}

ir_id ir_split_pair(ir_builder *b, ir_id value)
{
    ir_id pair = ir_words_type(b->m, 2);
    return ir_op_of(b->m, value) == IR_OP_UNDEF ? ir_undef(b->m, pair) : ir_build_cast(b, pair, value);
}

void ir_split_words(ir_builder *b, ir_id value, ir_id words[2])
{
    ir_module *m = b->m;
    /* What was just joined is most of what is split, and this makes no node to fold away. */
    ir_id pair = ir_op_of(m, value) == IR_OP_BITCAST ? ir_operand(m, value, 0) : IR_NONE;
    bool is_join = ir_op_of(m, pair) == IR_OP_CONSTRUCT && ir_operand_count(m, pair) == 2 &&
                   ir_type_of(m, pair) == ir_words_type(m, 2);
    bool is_constant = ir_op_of(m, value) == IR_OP_CONSTANT;
    if (!is_join && !is_constant)
        pair = ir_split_pair(b, value);
    for (uint32_t i = 0; i < 2; i++) {
        if (is_constant)
            words[i] = ir_constant_u32(m, ir_literal(m, value, i));
        else
            words[i] = is_join ? ir_operand(m, pair, i) : ir_build_extract(b, pair, i);
    }
}

ir_id ir_split_word(ir_builder *b, ir_id value, uint32_t index)
{
    ir_id words[2];
    ir_split_words(b, value, words);
    return words[index];
}

ir_id ir_join_words(ir_builder *b, ir_id type, ir_id low, ir_id high)
{
    return ir_build_cast(b, type, ir_from_lanes(b, ir_words_type(b->m, 2), (const ir_id[]){low, high}));
}

ir_id ir_build_words(ir_builder *b, ir_id value, uint32_t first, uint32_t count)
{
    ir_id pairs[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++)
        pairs[i] = ir_split_pair(b, ir_build_lane(b, value, first + i));
    return ir_build_vector(b, pairs, count);
}

ir_id ir_lane_from_words(ir_builder *b, ir_id scalar, ir_id words, uint32_t lane)
{
    return ir_build_cast(b, scalar, ir_build_lanes(b, words, 2 * lane, 2));
}

ir_id ir_select_words(ir_builder *b, ir_id condition, ir_id if_true, ir_id if_false)
{
    ir_id words[2];
    for (uint32_t i = 0; i < 2; i++) {
        ir_id chosen = ir_split_word(b, if_true, i);
        words[i] = ir_build_select(b, condition, chosen, ir_split_word(b, if_false, i));
    }
    return ir_join_words(b, ir_type_of(b->m, if_true), words[0], words[1]);
}

ir_id ir_select_dynamic_lane(ir_builder *b, ir_id id, bool on_words)
{
    ir_module *m = b->m;
    bool inserts = ir_op_of(m, id) == IR_OP_INSERT_DYNAMIC;
    ir_id vector = ir_operand(m, id, 0);
    ir_id lanes[IR_MAX_LANES] = {0};
    uint32_t count = ir_shape_of(m, vector).lanes;
    for (uint32_t i = 0; i < count; i++) {
        lanes[i] = ir_build_lane(b, vector, i);
        if (!i && !inserts)
            continue;
        ir_id matches = IR_EMIT(b, IR_X(IEQ, ir_operand(m, id, 1 + inserts), IR_K(i)));
        lanes[i] = (on_words ? ir_select_words : ir_build_select)(b, matches, inserts ? ir_operand(m, id, 1) : lanes[i],
                                                                  lanes[i - !inserts]);
    }
    return inserts ? ir_from_lanes(b, ir_type_of(m, id), lanes) : lanes[count - 1];
}

ir_id ir_build_variant(ir_builder *b, ir_id id, ir_id type, uint32_t at, ir_id value)
{
    ir_module *m = b->m;
    ir_id copy = ir_duplicate(m, id);
    ir_at(m, copy)->type = type;
    if (value)
        ir_set_operand(m, copy, at, value);
    ir_insert_before(m, copy, b->before);
    return copy;
}

ir_id ir_build_lane_index(ir_builder *b)
{
    ir_module *m = b->m;
    ir_id scope = ir_constant_u32(m, SpvScopeSubgroup);
    ir_id below = ir_literal_node(m, SpvGroupOperationExclusiveScan);
    ir_id everyone = ir_constant(m, ir_words_type(m, 4), UINT32_MAX);
    return ir_build(
        b, IR_RECIPE(.op = IR_OP_BALLOT_COUNT, .type = ir_type_of(m, scope), IR_OPERANDS(scope, below, everyone)));
}
