/*
 * Computes before a loop what is the same on every trip. Each such value holds a register for the whole loop, so only
 * those that save real work move, and only so many. Nothing moves out of a branch.
 *
 * Needs:  nothing.
 * Leaves: values that may equal others.
 */
#include "analysis/pointers.h"
#include "analysis/speculation.h"
#include "ir/restructure.h"
#include "opt/passes.h"

enum { LEAST_SAVING = 3 * IR_UNIT_COST, MOST_HELD_LANES = 8, LONGEST_CHAIN = 16 };

/* A level counts the loops around a place. A region's `scratch` is its level; that of an instruction in a loop is: */
typedef struct invariant {
    uint16_t level; /* The outermost at which it could be. */
    uint8_t saving; /* With the operands that would move along. */
    uint8_t chain;  /* The longest path through them, or 0 if it cannot move. */
} invariant;

typedef struct hoister {
    ir_module *m;
    ir_words loops; /* Those around the walk. */
    uint32_t held_lanes;
    bool changed;
} hoister;

static uint32_t level_of(const ir_module *m, ir_id value)
{
    return ir_is_global(m, value) ? 0 : ir_at(m, ir_parent(m, value))->scratch;
}

static invariant invariant_of(const ir_module *m, ir_id value)
{
    uint32_t level = level_of(m, value);
    uint32_t packed = level ? ir_at(m, value)->scratch : 0;
    if (!packed || packed >> 16 >= level)
        return (invariant){.level = (uint16_t)level};
    return (invariant){(uint16_t)(packed >> 16), (uint8_t)(packed >> 8), (uint8_t)packed};
}

static void hoist(hoister *h, ir_id id, uint32_t level)
{
    ir_module *m = h->m;
    if (level_of(m, id) <= level)
        return;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        hoist(h, ir_operand(m, id, i), level);
    ir_relocate(m, id, h->loops.items[level]);
    ir_drop_promises(m, id);
    h->changed = true;
}

/* Moves the operands that can go further out than their user, which goes to `level` at best. */
static void hoist_operands(hoister *h, ir_id user, uint32_t level)
{
    ir_module *m = h->m;
    for (uint32_t i = 0; i < ir_operand_count(m, user); i++) {
        ir_id operand = ir_operand(m, user, i);
        invariant found = invariant_of(m, operand);
        uint32_t lanes = found.chain ? ir_shape_of(m, operand).lanes : 0;
        if (lanes && found.level < level && found.saving >= LEAST_SAVING && h->held_lanes + lanes <= MOST_HELD_LANES) {
            h->held_lanes += lanes;
            hoist(h, operand, found.level);
        }
    }
}

/* Drivers fold plain integer arithmetic into addresses, or run it on scalar units. */
static uint32_t own_saving(const ir_module *m, ir_id id)
{
    uint32_t cost = ir_cost_of(m, id);
    bool is_plain_integer = ir_shape_of(m, id).kind != IR_KIND_FLOAT && !ir_has_trait(m, id, IR_MAY_FAULT);
    return cost < IR_UNIT_COST || is_plain_integer || ir_op_of(m, id) == IR_OP_LOAD ? 0 : cost;
}

static void visit_instruction(hoister *h, ir_id id, uint32_t floor)
{
    ir_module *m = h->m;
    uint32_t level = floor;
    uint32_t saving = 0;
    uint32_t most_saved = 0;
    uint32_t chain = 0;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        invariant operand = invariant_of(m, ir_operand(m, id, i));
        level = IR_MAX(level, operand.level);
        saving += operand.saving;
        most_saved = IR_MAX(most_saved, operand.saving);
        chain = IR_MAX(chain, operand.chain);
    }
    bool can_move = level < h->loops.count && chain < LONGEST_CHAIN && ir_is_speculatable(m, id) &&
                    (ir_op_of(m, id) != IR_OP_LOAD || ir_loads_constant_memory(m, id));
    if (most_saved >= LEAST_SAVING)
        hoist_operands(h, id, can_move ? level : h->loops.count);
    ir_at(m, id)->scratch = 0;
    if (can_move)
        ir_at(m, id)->scratch = level << 16 | IR_MIN(saving + own_saving(m, id), UINT8_MAX) << 8 | (chain + 1);
}

/* `floor` is the level of the innermost branch. */
static void visit_region(hoister *h, ir_id region, uint32_t floor)
{
    ir_module *m = h->m;
    ir_at(m, region)->scratch = h->loops.count;
    IR_FOR_EACH(m, id, region) {
        if (h->loops.count)
            visit_instruction(h, id, floor);
        if (ir_op_of(m, id) == IR_OP_LOOP) {
            h->held_lanes = h->loops.count ? h->held_lanes : 0;
            ir_push(m->context, &h->loops, id);
            visit_region(h, ir_first_region(m, id), floor);
            h->loops.count--;
        } else if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            IR_FOR_EACH_REGION(m, inner, id)
                visit_region(h, inner, ir_op_of(m, id) == IR_OP_BLOCK ? floor : h->loops.count);
        }
    }
}

bool ir_hoist_invariants(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    hoister h = {.m = m};
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        visit_region(&h, ir_first_region(m, function), 0);
    return h.changed;
}
