/* 64-bit values as 32-bit words. A scalar is a cast of a pair of words, low first, so that a split cancels a join. */
#ifndef IR_LOWER_WIDE_WORDS_H
#define IR_LOWER_WIDE_WORDS_H

#include "lower/expression.h"

static inline bool ir_is_wide(const ir_module *m, ir_id value)
{
    return ir_shape_of(m, value).bits == 64;
}

/* Whether its result or an operand is a 64-bit scalar or vector of this kind, or of any for IR_KIND_OTHER. */
bool ir_touches_wide(const ir_module *m, ir_id id, ir_kind kind);

/* False if the module has no such type at all, which spares a walk. */
bool ir_has_wide_type(const ir_module *m, ir_kind kind);

/* u32, or a vector of them. */
ir_id ir_words_type(ir_module *m, uint32_t count);

/* What stands for a 64-bit scalar or vector in a variable: a pair of words, or an array of them. */
ir_id ir_pairs_type(ir_module *m, uint32_t count);

/* From as many scalars as the type has lanes. */
ir_id ir_from_lanes(ir_builder *b, ir_id type, const ir_id *lanes);

/* These take or give a 64-bit scalar. */
ir_id ir_split_pair(ir_builder *b, ir_id value);
ir_id ir_split_word(ir_builder *b, ir_id value, uint32_t index);
void ir_split_words(ir_builder *b, ir_id value, ir_id words[2]);
ir_id ir_join_words(ir_builder *b, ir_id type, ir_id low, ir_id high);

/* The lanes of a 64-bit value as a vector of twice as many words, and back. */
ir_id ir_build_words(ir_builder *b, ir_id value, uint32_t first, uint32_t count);
ir_id ir_lane_from_words(ir_builder *b, ir_id scalar, ir_id words, uint32_t lane);

/* A select of 64-bit scalars, made on their words. */
ir_id ir_select_words(ir_builder *b, ir_id condition, ir_id if_true, ir_id if_false);

/* An extract_dynamic or an insert_dynamic as selects of its lanes, or with `on_words` of their words. */
ir_id ir_select_dynamic_lane(ir_builder *b, ir_id id, bool on_words);

/* A copy of an instruction, with another type and with `value` as operand `at`. It is not folded. */
ir_id ir_build_variant(ir_builder *b, ir_id id, ir_id type, uint32_t at, ir_id value);

/* The invocation's number in its subgroup, without a built-in variable. It needs GroupNonUniformBallot. */
ir_id ir_build_lane_index(ir_builder *b);

/* phis.c: splits each 64-bit phi with at least `least_lanes`: into pairs of lanes, or with `to_words` into words. */
bool ir_split_wide_phis(ir_module *m, uint32_t least_lanes, bool to_words);

/* accesses.c: moves two lanes at a time, or with `to_words` their words, in a lowered load or store. Else gives `id`.
 */
ir_id ir_split_wide_access(ir_builder *b, ir_id id, bool to_words);

/* variables.c: gives pairs of words to the variables that only this module sees, and to their loads and stores. */
bool ir_split_wide_variables(ir_module *m);

#endif
