#include "analysis/demand.h"

#include "ir/constants.h"
#include "ir/control.h"

/* Each sweep carries demand once round every loop. */
enum { MAX_SWEEPS = 6 };

/* A division must not meet a lane that was given up, so it needs them all. */
static inline bool passes_parts_on(const ir_module *m, ir_id id)
{
    if (ir_shape_of(m, id).lanes == 1)
        return false;
    switch (ir_op_of(m, id)) {
    case IR_OP_INSERT:
    case IR_OP_SHUFFLE:
    case IR_OP_CONSTRUCT:
    case IR_OP_PHI:
        return (ir_shape_of(m, id).lanes || ir_part_count(m, ir_type_of(m, id))) && !ir_has_flag(m, id, IR_DISTINCT) &&
               !ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_EXOTIC);
    case IR_OP_SELECT:
    case IR_OP_VECTOR_SCALE:
        return ir_shape_of(m, id).lanes > 1;
    default:
        return ir_has_trait(m, id, IR_PER_LANE) && ir_shape_of(m, id).lanes > 1 && !ir_has_trait(m, id, IR_MAY_FAULT);
    }
}

static uint32_t all_if(bool is_used)
{
    return is_used ? IR_ALL_PARTS : 0;
}

static uint32_t demand_on_shuffled(const ir_module *m, ir_id id, uint32_t operand)
{
    uint32_t first_count = ir_shape_of(m, ir_operand(m, id, 0)).lanes;
    uint32_t parts = 0;
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
        uint32_t lane = ir_literal(m, id, i);
        if (ir_demanded_parts(m, id) & ir_part_bit(i) && lane != IR_UNDEFINED_LANE && operand == (lane >= first_count))
            parts |= ir_part_bit(operand ? lane - first_count : lane);
    }
    return first_count && ir_shape_of(m, ir_operand(m, id, 1)).lanes ? parts : IR_ALL_PARTS;
}

uint32_t ir_demand_on_operand(const ir_module *m, ir_id id, uint32_t operand)
{
    uint32_t parts = ir_demanded_parts(m, id);
    switch (ir_op_of(m, id)) {
    case IR_OP_INSERT: {
        uint32_t index = ir_literal(m, id, 0);
        if (operand == 0)
            return all_if(parts & ir_part_bit(index));
        return ir_literal_count(m, id) == 1 && index < IR_LAST_PART ? parts & ~ir_part_bit(index) : parts;
    }
    case IR_OP_SHUFFLE:
        return demand_on_shuffled(m, id, operand);
    case IR_OP_CONSTRUCT:
        if (!ir_shape_of(m, id).kind)
            return all_if(parts & ir_part_bit(operand));
        /* A piece without a shape is a vector of one lane. */
        for (uint32_t i = 0; i < operand; i++)
            parts >>= IR_MAX(ir_shape_of(m, ir_operand(m, id, i)).lanes, 1);
        return parts & ((1U << IR_MAX(ir_shape_of(m, ir_operand(m, id, operand)).lanes, 1)) - 1);
    default:
        return ir_shape_of(m, ir_operand(m, id, operand)).lanes == 1 ? all_if(parts) : parts;
    }
}

static bool add_demand(ir_module *m, ir_id value, uint32_t parts)
{
    bool grows = parts & ~ir_at(m, value)->scratch && !ir_is_global(m, value);
    ir_at(m, value)->scratch |= grows ? parts : 0;
    return grows;
}

/* Gives whether demand reached something that the sweep had passed. */
static bool sweep(const ir_demand *demand, ir_module *m)
{
    bool again = false;
    for (uint32_t index = demand->list.count; index--;) {
        const ir_listed *item = &demand->list.items[index];
        if (item->target) {
            IR_FOR_EACH_EDGE(m, edge, item->target)
                again |= add_demand(m, ir_operand(m, edge, item->position), ir_demanded_parts(m, item->id)) &&
                         edge != item->target && ir_op_of(m, item->target) == IR_OP_REGION;
        } else if (passes_parts_on(m, item->id)) {
            for (uint32_t i = 0; i < ir_operand_count(m, item->id); i++)
                add_demand(m, ir_operand(m, item->id, i), ir_demand_on_operand(m, item->id, i));
        }
    }
    return again;
}

static void count_uses(ir_module *m, ir_id id, uint32_t parts)
{
    ir_id previous = IR_NONE;
    ir_id *operands = ir_raw_operands(m, id);
    for (const ir_id *end = operands + ir_operand_count(m, id); operands != end; operands++) {
        ir_id operand = *operands = ir_resolve(m, *operands);
        /* One that is named twice in a row dies with its user all the same. */
        if (operand != previous && !ir_is_global(m, operand))
            ir_at(m, operand)->scratch = (ir_at(m, operand)->scratch + IR_ONE_USE) | parts;
        previous = operand;
    }
}

/* Edges ask for nothing themselves, so a phi that has no parts asks for everything. */
static void list_phis(ir_demand *demand, ir_module *m, ir_id target)
{
    uint32_t position = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        ir_at(m, phi)->scratch = all_if(!passes_parts_on(m, phi));
        IR_PUSH(m->context, &demand->list, (ir_listed){phi, target, position++});
    }
}

/* Gives whether any part might be dead. */
static bool list_region(ir_demand *demand, ir_module *m, ir_id region)
{
    bool may_waste = false;
    count_uses(m, region, 0);
    list_phis(demand, m, region);
    IR_FOR_EACH(m, id, region) {
        ir_op op = ir_op_of(m, id);
        if (op == IR_OP_PHI)
            continue;
        ir_at(m, id)->scratch = 0;
        bool passes_on = passes_parts_on(m, id);
        if (op == IR_OP_EXTRACT) {
            count_uses(m, id, ir_part_bit(ir_literal(m, id, 0)));
            may_waste = may_waste || ir_op_of(m, ir_operand(m, id, 0)) != IR_OP_LOAD;
        } else {
            count_uses(m, id, all_if(!passes_on && op != IR_OP_JUMP));
            may_waste |= op == IR_OP_INSERT || op == IR_OP_SHUFFLE;
        }
        if (passes_on || op == IR_OP_LOAD || op == IR_OP_EXTRACT || op == IR_OP_FADD) {
            IR_PUSH(m->context, &demand->list, (ir_listed){id, IR_NONE, 0});
        } else if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            IR_FOR_EACH_REGION(m, inner, id)
                may_waste |= list_region(demand, m, inner);
            list_phis(demand, m, id);
        }
    }
    ir_at(m, region)->scratch = demand->list.count;
    return may_waste;
}

void ir_find_demand(ir_demand *demand, ir_module *m, ir_id function)
{
    demand->list.count = 0;
    demand->knows_parts = false;
    bool may_waste = list_region(demand, m, ir_first_region(m, function));
    for (uint32_t sweeps = 0; may_waste && sweeps < MAX_SWEEPS && !demand->knows_parts; sweeps++)
        demand->knows_parts = !sweep(demand, m);
}
