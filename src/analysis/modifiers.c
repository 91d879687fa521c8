#include "analysis/modifiers.h"

#include "ir/constants.h"
#include "ir/control.h"
#include "ir/evaluate.h"
#include "ir/registers.h"

enum { LONGEST_CHAIN = 8 };

enum state {
    USES = 3,          /* Counts up to 2. */
    NEEDED = 1 << 2,   /* As a source, after folding. */
    STALE = 1 << 3,    /* A load whose register may have changed by the time of some use. */
    ABSORBED = 1 << 4, /* A clamp or a store that is part of the instruction before it. */
    FOLDED = 1 << 5
};

static bool is_arithmetic(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    return ir_has_trait(m, id, IR_PER_LANE) || op == IR_OP_DOT || op == IR_OP_VECTOR_SCALE || op == IR_OP_SELECT;
}

/* Gives the one operand whose lanes an instruction rearranges, and which lane goes where; or IR_NONE. */
static ir_id swizzled_operand(const ir_module *m, ir_id id, uint8_t lanes[IR_MAX_LANES])
{
    ir_op op = ir_op_of(m, id);
    if ((op != IR_OP_EXTRACT && op != IR_OP_SHUFFLE && op != IR_OP_CONSTRUCT) || !ir_shape_of(m, id).kind)
        return IR_NONE;
    ir_id source = IR_NONE;
    uint32_t width = ir_shape_of(m, ir_operand(m, id, 0)).lanes;
    if (!width || (op == IR_OP_CONSTRUCT && ir_operand_count(m, id) != ir_shape_of(m, id).lanes))
        return IR_NONE;
    for (uint32_t i = 0; i < ir_shape_of(m, id).lanes; i++) {
        uint32_t lane = op == IR_OP_CONSTRUCT ? 0 : ir_literal(m, id, i);
        if (lane == IR_UNDEFINED_LANE)
            continue;
        ir_id from = ir_operand(m, id, op == IR_OP_CONSTRUCT ? i : lane >= width);
        if (source && from != source)
            return IR_NONE;
        source = from;
        lanes[i] = (uint8_t)(lane >= width ? lane - width : lane);
    }
    return source;
}

/* Takes the source one instruction further back, if that can be folded. */
static bool step_back(const ir_module *m, ir_source *source, uint32_t allowed)
{
    ir_op op = ir_op_of(m, source->value);
    if (ir_is_global(m, source->value))
        return false;
    if ((op == IR_OP_FNEG && allowed & IR_FOLD_NEGATE) || (op == IR_OP_FABS && allowed & IR_FOLD_ABSOLUTE)) {
        if (!(source->modifiers & IR_FOLD_ABSOLUTE))
            source->modifiers ^= op == IR_OP_FNEG ? IR_FOLD_NEGATE : IR_FOLD_ABSOLUTE;
        source->value = ir_operand(m, source->value, 0);
        return true;
    }
    uint8_t lanes[IR_MAX_LANES] = {0};
    ir_id from = allowed & IR_FOLD_SWIZZLE ? swizzled_operand(m, source->value, lanes) : IR_NONE;
    if (!from)
        return false;
    source->value = from;
    for (uint32_t i = 0; i < IR_MAX_LANES; i++)
        source->swizzle[i] = lanes[source->swizzle[i]];
    return true;
}

/* Stops short of registers. */
static ir_source trace(const ir_modifiers *modifiers, ir_id user, uint32_t operand)
{
    const ir_module *m = modifiers->m;
    ir_op op = ir_op_of(m, user);
    ir_source source = {.value = ir_operand(m, user, operand)};
    for (uint32_t i = 0; i < ir_shape_of(m, source.value).lanes; i++)
        source.swizzle[i] = (uint8_t)i;
    /* A clamp or a store that is absorbed reads the instruction before it, whatever that is. */
    if (op == IR_OP_JUMP || op == IR_OP_REGION || modifiers->states[user] & ABSORBED)
        return source;
    uint32_t allowed = modifiers->allowed;
    if (!is_arithmetic(m, user) && op != IR_OP_STORE_REGISTER)
        allowed &= IR_FOLD_SWIZZLE;
    for (uint32_t i = 0; i < LONGEST_CHAIN && step_back(m, &source, allowed);)
        i++;
    return source;
}

ir_source ir_source_of(const ir_modifiers *modifiers, ir_id user, uint32_t operand)
{
    const ir_module *m = modifiers->m;
    ir_source source = trace(modifiers, user, operand);
    if (modifiers->allowed & IR_FOLD_REGISTERS && ir_op_of(m, source.value) == IR_OP_LOAD_REGISTER &&
        !(modifiers->states[source.value] & STALE))
        source.value = ir_operand(m, source.value, 0);
    return source;
}

ir_destination ir_destination_of(const ir_modifiers *modifiers, ir_id id)
{
    const ir_module *m = modifiers->m;
    ir_destination destination = {.value = id};
    for (id = ir_next(m, id); modifiers->states[id] & ABSORBED; id = ir_next(m, id)) {
        if (ir_op_of(m, id) == IR_OP_STORE_REGISTER)
            return (ir_destination){ir_operand(m, id, 0), destination.modifiers, ir_write_mask(m, id)};
        destination = (ir_destination){id, IR_FOLD_SATURATE, 0};
    }
    return destination;
}

bool ir_is_folded(const ir_modifiers *modifiers, ir_id id)
{
    return modifiers->states[id] & (FOLDED | ABSORBED);
}

/* ---- The analysis */

static bool is_saturation(const ir_module *m, ir_id id)
{
    uint64_t low = 0;
    uint64_t high = 0;
    return (ir_op_of(m, id) == IR_OP_FCLAMP || ir_op_of(m, id) == IR_OP_NCLAMP) &&
           ir_known_splat(m, ir_operand(m, id, 1), &low) && ir_known_splat(m, ir_operand(m, id, 2), &high) && !low &&
           high == ir_float_bits(1.0, ir_shape_of(m, id).bits);
}

static bool can_vanish(const ir_modifiers *modifiers, ir_id id)
{
    ir_source source = {.value = id};
    return ir_op_of(modifiers->m, id) == IR_OP_LOAD_REGISTER ? modifiers->allowed & IR_FOLD_REGISTERS
                                                             : step_back(modifiers->m, &source, modifiers->allowed);
}

static bool is_absorbed(const ir_modifiers *modifiers, ir_id id)
{
    const ir_module *m = modifiers->m;
    ir_id before = ir_previous(m, id);
    bool is_store = ir_op_of(m, id) == IR_OP_STORE_REGISTER;
    if (!(modifiers->allowed & (is_store ? IR_FOLD_REGISTERS : IR_FOLD_SATURATE)) ||
        (!is_store && !is_saturation(m, id)) || ir_operand(m, id, is_store) != before ||
        (modifiers->states[before] & USES) != 1 || (is_store && can_vanish(modifiers, before)))
        return false;
    if (!is_store)
        return is_arithmetic(m, before);
    /* Only arithmetic is sure to have a write mask. */
    return ir_write_mask(m, id) ? is_arithmetic(m, before)
                                : ir_op_of(m, before) != IR_OP_PHI && ir_op_of(m, before) != IR_OP_PARAM;
}

/* `times` says when each load ran, and when each register was last stored to. */
static void find_stale_loads(ir_modifiers *modifiers, const ir_words *order)
{
    const ir_module *m = modifiers->m;
    uint32_t *times = ir_scratch_zeroed(m->context, m->node_count, sizeof *times);
    for (uint32_t time = 0; time < order->count; time++) {
        ir_id id = order->items[time];
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id load = trace(modifiers, id, i).value;
            if (ir_op_of(m, load) == IR_OP_LOAD_REGISTER &&
                (ir_parent(m, load) != ir_parent(m, id) || times[ir_operand(m, load, 0)] > times[load]))
                modifiers->states[load] |= STALE;
        }
        times[ir_op_of(m, id) == IR_OP_STORE_REGISTER ? ir_operand(m, id, 0) : id] = time;
    }
}

ir_modifiers ir_find_modifiers(const ir_module *m, uint32_t allowed)
{
    uint8_t *states = ir_scratch_zeroed(m->context, m->node_count, sizeof *states);
    ir_modifiers modifiers = {m, allowed, states};
    ir_words order = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            ir_push(m->context, &order, id);
            for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
                if (states[ir_operand(m, id, i)] < 2)
                    states[ir_operand(m, id, i)]++;
        }
    }
    for (uint32_t i = 0; i < order.count; i++)
        if (is_absorbed(&modifiers, order.items[i]))
            states[order.items[i]] |= ABSORBED;
    if (allowed & IR_FOLD_REGISTERS && m->has_made[IR_OP_LOAD_REGISTER])
        find_stale_loads(&modifiers, &order);
    while (order.count) {
        ir_id id = ir_pop(&order);
        if (!(states[id] & NEEDED) && can_vanish(&modifiers, id)) {
            states[id] |= FOLDED;
            continue;
        }
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
            states[ir_source_of(&modifiers, id, i).value] |= NEEDED;
    }
    return modifiers;
}
