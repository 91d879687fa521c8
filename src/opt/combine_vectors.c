/*
 * Changes to vectors and aggregates that pay only when the values in between have no other use: it gives up parts that
 * nothing uses, computes just the lanes that are taken, and turns the same work on several lanes into one instruction.
 *
 * Needs:  no dead code, which would count as uses.
 * Leaves: dead code.
 */
#include "ir/builder.h"
#include "ir/control.h"
#include "opt/combine_loads.h"
#include "opt/passes.h"
#include "opt/vectorize.h"

enum { MAX_DEPTH = 6, MOST_OPERANDS = 3, MAX_PATH = 8 };

typedef struct lanes {
    uint32_t count;
    uint32_t indices[IR_MAX_LANES];
} lanes;

/* ---- Dead components */

static bool give_up_operand(ir_module *m, ir_id id, uint32_t index)
{
    ir_id operand = ir_operand(m, id, index);
    ir_id type = ir_type_of(m, operand);
    if (ir_is_global(m, operand) || ir_demanded_parts(m, operand) || !ir_can_compute_with(m, type) ||
        ir_type_has_trait(m, type, IR_TYPE_OPAQUE | IR_TYPE_EXOTIC))
        return false;
    /* Zero, where there is one: an undefined lane would make all that is computed from its vector suspect. */
    ir_id filler = ir_shape_of_type(m, type).kind ? ir_null(m, type) : ir_undef(m, type);
    ir_set_operand(m, id, index, filler);
    return true;
}

static bool give_up_parts(ir_module *m, const ir_listed *item)
{
    ir_id id = item->id;
    ir_op op = ir_op_of(m, id);
    bool changed = false;
    if ((op != IR_OP_INSERT && op != IR_OP_CONSTRUCT && op != IR_OP_SHUFFLE) || !ir_demanded_parts(m, id))
        return false;
    if (op == IR_OP_INSERT && !ir_demand_on_operand(m, id, 0)) {
        ir_replace_counted(m, id, ir_operand(m, id, 1));
        return true;
    }
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        changed |= give_up_operand(m, id, i);
    return changed;
}

static bool remove_dead_components(ir_module *m, const ir_demand *demand)
{
    bool changed = false;
    for (uint32_t i = 0; demand->knows_parts && i < demand->list.count; i++)
        changed |= give_up_parts(m, &demand->list.items[i]);
    return changed;
}

/* ---- Taking lanes early */

static bool takes_all_in_order(const ir_module *m, ir_id vector, const lanes *taken)
{
    for (uint32_t i = 0; i < taken->count; i++)
        if (taken->indices[i] != i)
            return false;
    return taken->count == ir_shape_of(m, vector).lanes;
}

static bool can_narrow_operation(const ir_module *m, ir_id id, uint32_t depth)
{
    return depth < MAX_DEPTH && ir_use_count(m, id) == 1 &&
           (ir_is_lanewise(m, id) || ir_op_of(m, id) == IR_OP_VECTOR_SCALE);
}

static bool saves_by_narrowing(const ir_module *m, ir_id load)
{
    if (!ir_can_narrow_load(m, load))
        return false;
    ir_id pointer = ir_operand(m, load, 0);
    return ir_has_trait(m, pointer, IR_DEREF) && ir_use_count(m, pointer) == 1;
}

static bool repeats_operand(const ir_module *m, ir_id id, uint32_t index)
{
    return index && ir_operand(m, id, index) == ir_operand(m, id, index - 1);
}

/* How many more instructions there will be once these lanes are a value, and the vector has lost a user. */
static int cost_of_lanes(const ir_module *m, ir_id vector, const lanes *taken, uint32_t depth)
{
    if (ir_shape_of(m, vector).lanes == 1 || ir_is_known(m, vector) || takes_all_in_order(m, vector, taken))
        return 0;
    if (can_narrow_operation(m, vector, depth)) {
        int cost = 0;
        for (uint32_t i = 0; i < ir_operand_count(m, vector); i++)
            cost += repeats_operand(m, vector, i) ? 0 : cost_of_lanes(m, ir_operand(m, vector, i), taken, depth + 1);
        return cost;
    }
    int dies = ir_use_count(m, vector) == 1;
    if (ir_op_of(m, vector) == IR_OP_CONSTRUCT && ir_operand_count(m, vector) == ir_shape_of(m, vector).lanes)
        return (taken->count > 1) - dies;
    if (ir_op_of(m, vector) == IR_OP_CONSTRUCT && takes_all_in_order(m, ir_operand(m, vector, 0), taken))
        return -dies;
    if (ir_op_of(m, vector) == IR_OP_CONSTRUCT || ir_op_of(m, vector) == IR_OP_SHUFFLE)
        return 1 - dies;
    return taken->count > 1 || !saves_by_narrowing(m, vector);
}

static ir_id take_lanes(ir_builder *b, ir_id vector, const lanes *taken, uint32_t depth)
{
    ir_module *m = b->m;
    if (ir_shape_of(m, vector).lanes == 1 || takes_all_in_order(m, vector, taken))
        return vector;
    ir_recipe recipe = {.type = ir_vector_type(m, ir_scalar_type(m, ir_type_of(m, vector)), taken->count)};
    if (can_narrow_operation(m, vector, depth)) {
        /* In the old one's place, which may be outside a loop. */
        ir_builder there = ir_builder_before(m, vector);
        ir_id operands[MOST_OPERANDS];
        for (uint32_t i = 0; i < ir_operand_count(m, vector); i++)
            operands[i] = repeats_operand(m, vector, i)
                              ? operands[i - 1]
                              : take_lanes(&there, ir_operand(m, vector, i), taken, depth + 1);
        ir_op op = ir_op_of(m, vector) == IR_OP_VECTOR_SCALE && taken->count == 1 ? IR_OP_FMUL : ir_op_of(m, vector);
        return ir_build(&there,
                        IR_RECIPE(.op = op, .flags = ir_at(m, vector)->flags & ~(uint32_t)IR_ROOMY, .type = recipe.type,
                                  .operands = operands, .operand_count = ir_operand_count(m, vector)));
    }
    if (taken->count == 1 && saves_by_narrowing(m, vector))
        return ir_narrow_load(m, vector, taken->indices, 1);
    return ir_build(b, IR_RECIPE(.op = taken->count == 1 ? IR_OP_EXTRACT : IR_OP_SHUFFLE,
                                 .flags = ir_at(m, vector)->flags & IR_RELAXED, .type = recipe.type,
                                 .operands = (ir_id[]){vector, vector}, .operand_count = taken->count == 1 ? 1 : 2,
                                 .literals = taken->indices, .literal_count = taken->count));
}

/* For an extract or a shuffle. */
static ir_id take_lanes_early(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id vector = ir_operand(m, id, 0);
    uint32_t available = ir_shape_of(m, vector).lanes;
    lanes taken = {.count = ir_literal_count(m, id)};
    if (available < 2 || taken.count > available || !can_narrow_operation(m, vector, 0))
        return id;
    for (uint32_t i = 0; i < taken.count; i++) {
        taken.indices[i] = ir_literal(m, id, i);
        if (taken.indices[i] >= available)
            return id;
    }
    return cost_of_lanes(m, vector, &taken, 0) < 1 ? take_lanes(b, vector, &taken, 0) : id;
}

static ir_id combine_extract(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id whole = ir_operand(m, id, 0);
    uint32_t count = ir_literal_count(m, id);
    if (ir_op_of(m, whole) != IR_OP_LOAD)
        return take_lanes_early(b, id);
    /* To load less of an aggregate is a gain in itself. */
    if (count > MAX_PATH || !(ir_shape_of(m, whole).kind ? saves_by_narrowing(m, whole) : ir_can_narrow_load(m, whole)))
        return id;
    uint32_t path[MAX_PATH];
    for (uint32_t i = 0; i < count; i++)
        path[i] = ir_literal(m, id, i);
    return ir_narrow_load(m, whole, path, count);
}

/* ---- */

static bool has_new_operand(const ir_module *m, ir_id id)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (ir_raw_operands(m, id)[i] != ir_operand(m, id, i))
            return true;
    return false;
}

static ir_id combine(ir_builder *b, ir_id id, ir_float_freedoms *freedoms)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if ((op != IR_OP_EXTRACT && op != IR_OP_SHUFFLE && op != IR_OP_CONSTRUCT && op != IR_OP_INSERT &&
         op != IR_OP_FADD) ||
        ir_has_flag(m, id, IR_DISTINCT))
        return id;
    ir_builder_move(b, id);
    ir_id folded = op != IR_OP_FADD && has_new_operand(m, id) ? ir_fold(b, id) : id;
    if (folded != id)
        return folded;
    switch (op) {
    case IR_OP_EXTRACT:
        return combine_extract(b, id);
    case IR_OP_SHUFFLE:
        return take_lanes_early(b, id);
    case IR_OP_CONSTRUCT:
        return ir_vectorize_construct(b, id);
    case IR_OP_FADD:
        return ir_vectorize_sum(b, id, freedoms);
    default:
        return id;
    }
}

static bool combine_function(ir_module *m, const ir_demand *demand, ir_float_freedoms *freedoms)
{
    ir_builder b = {.m = m, .refine = ir_fold};
    b.changed = remove_dead_components(m, demand);
    b.changed |= ir_widen_loads(m, demand);
    for (uint32_t i = 0; i < demand->list.count; i++) {
        ir_id id = demand->list.items[i].id;
        ir_id value = combine(&b, id, freedoms);
        if (value != id) {
            ir_replace_counted(m, id, value);
            b.changed = true;
        }
    }
    return b.changed;
}

bool ir_dead_components(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    ir_demand demand = {0};
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_find_demand(&demand, m, function);
        changed |= remove_dead_components(m, &demand);
    }
    return changed;
}

bool ir_combine_vectors(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    ir_demand demand = {0};
    ir_float_freedoms freedoms = {0};
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_find_demand(&demand, m, function);
        changed |= combine_function(m, &demand, &freedoms);
    }
    return changed;
}
