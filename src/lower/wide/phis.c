/*
 * Splits each 64-bit phi into two of 32 bits.
 *
 * Needs:  nothing. Phis of structs, arrays and matrices stay: see lower-aggregates.
 * Leaves: no phi of 64-bit scalars or vectors. A vector's low words are one phi, and its high words the other.
 */
#include "ir/control.h"
#include "lower/passes.h"
#include "lower/wide/words.h"

typedef struct splitter {
    ir_module *m;
    bool to_words;
    uint32_t least_lanes;
    ir_words phis, counts;
} splitter;

/* 0 for a phi that stays. */
static uint32_t piece_count(const splitter *s, ir_id phi)
{
    uint32_t lanes = ir_shape_of(s->m, phi).lanes;
    if (!ir_is_wide(s->m, phi) || lanes < s->least_lanes)
        return 0;
    return s->to_words ? 2 : (lanes + 1) / 2;
}

static ir_id piece_type(const splitter *s, ir_id type, uint32_t index)
{
    uint32_t lanes = ir_shape_of_type(s->m, type).lanes;
    if (s->to_words)
        return ir_words_type(s->m, lanes);
    return ir_vector_type(s->m, ir_scalar_type(s->m, type), IR_MIN(lanes - 2 * index, 2));
}

static ir_id take_piece(const splitter *s, ir_builder *b, ir_id value, uint32_t index)
{
    ir_id type = piece_type(s, ir_type_of(s->m, value), index);
    uint32_t count = ir_shape_of_type(s->m, type).lanes;
    if (ir_op_of(s->m, value) == IR_OP_UNDEF)
        return ir_undef(s->m, type);
    if (!s->to_words)
        return ir_build_lanes(b, value, 2 * index, count);
    ir_id words[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++)
        words[i] = ir_split_word(b, ir_build_lane(b, value, i), index);
    return ir_from_lanes(b, type, words);
}

static ir_id join_pieces(const splitter *s, ir_builder *b, ir_id type, const ir_id *pieces, uint32_t count)
{
    if (!s->to_words)
        return ir_build_vector(b, pieces, count);
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < ir_shape_of_type(s->m, type).lanes; i++) {
        ir_id low = ir_build_lane(b, pieces[0], i);
        ir_id high = ir_build_lane(b, pieces[1], i);
        lanes[i] = ir_join_words(b, ir_scalar_type(s->m, type), low, high);
    }
    return ir_from_lanes(b, type, lanes);
}

/* The first piece takes the phi's place, and the others go behind all phis. `counts` has an entry for each old one. */
static void split_edge(splitter *s, ir_id edge, const ir_words *counts)
{
    ir_module *m = s->m;
    ir_builder b = ir_builder_before(m, ir_op_of(m, edge) == IR_OP_REGION ? ir_parent(m, edge) : edge);
    for (uint32_t i = 0; i < counts->count; i++) {
        ir_id value = ir_operand(m, edge, i);
        for (uint32_t index = 0; index < counts->items[i]; index++) {
            ir_id piece = take_piece(s, &b, value, index);
            if (index)
                ir_append_operand(m, edge, piece);
            else
                ir_set_operand(m, edge, i, piece);
        }
    }
}

static bool split_target(splitter *s, ir_id target)
{
    ir_module *m = s->m;
    ir_words *counts = &s->counts;
    s->phis.count = counts->count = 0;
    bool any = false;
    IR_FOR_EACH_PHI(m, phi, target) {
        ir_push(m->context, &s->phis, phi);
        ir_push(m->context, counts, piece_count(s, phi));
        any |= piece_count(s, phi) != 0;
    }
    if (!any)
        return false;
    ir_builder b = ir_builder_before(m, ir_skip_phis(m, target));
    ir_id last = s->phis.items[s->phis.count - 1];
    for (uint32_t i = 0; i < s->phis.count; i++) {
        ir_id phi = s->phis.items[i];
        ir_id type = ir_type_of(m, phi);
        ir_id pieces[IR_MAX_LANES];
        for (uint32_t index = 0; index < counts->items[i]; index++) {
            pieces[index] = ir_add_phi(m, index ? last : phi, piece_type(s, type, index));
            last = index || last == phi ? pieces[index] : last;
        }
        if (counts->items[i])
            ir_replace(m, phi, join_pieces(s, &b, type, pieces, counts->items[i]));
    }
    IR_FOR_EACH_EDGE(m, edge, target)
        split_edge(s, edge, counts);
    return true;
}

bool ir_split_wide_phis(ir_module *m, uint32_t least_lanes, bool to_words)
{
    splitter s = {.m = m, .to_words = to_words, .least_lanes = least_lanes};
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (ir_op_of(m, id) == IR_OP_REGION || ir_has_trait(m, id, IR_CONSTRUCT))
                changed |= split_target(&s, id);
    return changed;
}

bool ir_split_64bit_phis(ir_module *m, const ir_split_64bit_phis_arguments *arguments)
{
    (void)arguments;
    return ir_has_wide_type(m, IR_KIND_OTHER) && ir_split_wide_phis(m, 1, true);
}
