/* Drops and merges the cases of a switch, and makes an `if` of a switch with one case. */
#include "opt/flow/flow.h"

#include <string.h>

static ir_id default_case(const ir_module *m, ir_id construct)
{
    ir_id region = ir_first_region(m, construct);
    while (!ir_has_flag(m, region, IR_DEFAULT))
        region = ir_sibling(m, region);
    return region;
}

/* A case's only instruction, if no other case falls into it. */
static ir_id lone_terminator(const ir_module *m, ir_id region)
{
    ir_id first = ir_next(m, region);
    return ir_has_trait(m, first, IR_TERMINATOR) && !ir_next_jump(m, region) ? first : IR_NONE;
}

static bool only_falls_through(const ir_module *m, ir_id region)
{
    ir_id jump = lone_terminator(m, region);
    ir_id next = ir_sibling(m, region);
    return next && ir_jumps_to(m, jump, next) && ir_same_operands(m, jump, next);
}

static bool is_needless(const ir_module *m, ir_id region, ir_id fallback)
{
    ir_id last = lone_terminator(m, region);
    return last && region != fallback &&
           (ir_op_of(m, last) == IR_OP_UNREACHABLE || ir_same_terminator(m, last, ir_next(m, fallback)));
}

static void add_values(ir_module *m, ir_id region, const ir_words *values)
{
    uint32_t size = ir_operand_count(m, region) + ir_literal_count(m, region);
    ir_grow(m, size + values->count);
    memcpy(m->words + m->word_count, ir_raw_operands(m, region), size * sizeof *m->words);
    memcpy(m->words + m->word_count + size, values->items, values->count * sizeof *m->words);
    ir_node *node = ir_at(m, region);
    node->words = m->word_count;
    node->literal_count = (uint16_t)(node->literal_count + values->count);
    node->flags &= ~(uint32_t)IR_ROOMY;
    m->word_count += size + values->count;
}

static bool drop_cases(ir_flow *f, ir_id construct)
{
    ir_module *m = f->b->m;
    ir_id fallback = default_case(m, construct);
    ir_id kept = IR_NONE;
    bool changed = false;
    f->values.count = 0;
    IR_FOR_EACH_REGION(m, region, construct) {
        ir_id next = ir_sibling(m, region);
        if (only_falls_through(m, region) &&
            f->values.count + ir_literal_count(m, region) + ir_literal_count(m, next) <= UINT16_MAX) {
            for (uint32_t i = 0; i < ir_literal_count(m, region); i++)
                ir_push(m->context, &f->values, ir_literal(m, region, i));
            if (region == fallback) {
                fallback = next;
                ir_at(m, next)->flags |= IR_DEFAULT;
            }
        } else if (is_needless(m, region, fallback)) {
            f->values.count = 0;
        } else {
            if (f->values.count)
                add_values(m, region, &f->values);
            f->values.count = 0;
            kept = region;
            continue;
        }
        *(kept ? &ir_at(m, kept)->sibling : ir_literals(m, construct)) = next;
        ir_discard_region(m, region);
        changed = true;
    }
    ir_at(m, fallback)->literal_count = 0;
    return changed;
}

/* The comparison costs an instruction, which a select or a plain conditional jump wins back. */
static bool is_better_as_if(const ir_module *m, ir_id construct)
{
    uint32_t budget = IR_SPECULATION_BUDGET;
    uint32_t exits = 0;
    IR_FOR_EACH_REGION(m, region, construct) {
        ir_id last = ir_terminator(m, region);
        if (ir_next_jump(m, region) || ir_op_of(m, last) != IR_OP_JUMP ||
            !ir_can_speculate(m, ir_next(m, region), last, &budget))
            return false;
        exits += ir_jumps_to(m, last, construct);
    }
    return exits == 2 || budget == IR_SPECULATION_BUDGET;
}

static bool turn_into_if(ir_flow *f, ir_id construct)
{
    ir_module *m = f->b->m;
    ir_id first = ir_first_region(m, construct);
    ir_id second = ir_sibling(m, first);
    if (!second || ir_sibling(m, second))
        return false;
    ir_id chosen = ir_has_flag(m, first, IR_DEFAULT) ? second : first;
    ir_id selector = ir_operand(m, construct, 0);
    if (ir_literal_count(m, chosen) != 2 || !ir_can_compute_with(m, ir_type_of(m, selector)) ||
        !is_better_as_if(m, construct))
        return false;
    ir_id value = ir_constant(m, ir_type_of(m, selector), ir_constant_bits(m, chosen));
    ir_builder_move(f->b, construct);
    ir_id condition = ir_build(f->b, IR_RECIPE(.op = IR_OP_IEQ, .type = IR_BOOL, IR_OPERANDS(selector, value)));
    ir_set_operand(m, construct, 0, condition);
    ir_at(m, construct)->op = IR_OP_IF;
    IR_FOR_EACH_REGION(m, region, construct) {
        ir_at(m, region)->literal_count = 0;
        ir_at(m, region)->flags &= ~(uint32_t)IR_DEFAULT;
    }
    if (chosen != first)
        ir_swap_arms(m, construct);
    return true;
}

bool ir_simplify_switch(ir_flow *f, ir_id construct)
{
    bool changed = drop_cases(f, construct);
    return turn_into_if(f, construct) || changed;
}
