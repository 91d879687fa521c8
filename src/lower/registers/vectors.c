/*
 * Builds vectors the way a vec4 machine does: by one masked store to a register for each value that gives some lanes.
 *
 * Needs:  nothing. After out-of-ssa, a vector that only goes to a register is built right there.
 * Leaves: no construct or insert that gives a vector, and no shuffle of two. A shuffle of one vector is a swizzle.
 */
#include "ir/builder.h"
#include "ir/control.h"
#include "ir/registers.h"
#include "lower/passes.h"

enum { LONGEST_TRACE = 2 * IR_MAX_LANES, WINDOW = 32 };

/* A value's `scratch` counts its uses by the instructions that stay. */

typedef struct lane_source {
    ir_id value; /* IR_NONE if the lane needs no store. */
    uint32_t lane;
} lane_source;

static bool moves_lanes(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (op != IR_OP_CONSTRUCT && op != IR_OP_INSERT && op != IR_OP_SHUFFLE && op != IR_OP_EXTRACT)
        return false;
    return !ir_is_global(m, id) && ir_shape_of(m, op == IR_OP_EXTRACT ? ir_operand(m, id, 0) : id).lanes > 1;
}

static lane_source step_back(const ir_module *m, ir_id id, uint32_t lane)
{
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_INSERT)
        return lane == ir_literal(m, id, 0) ? (lane_source){ir_operand(m, id, 0), 0}
                                            : (lane_source){ir_operand(m, id, 1), lane};
    if (op != IR_OP_CONSTRUCT)
        lane = ir_literal(m, id, lane);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id part = ir_operand(m, id, i);
        if (lane < ir_shape_of(m, part).lanes)
            return (lane_source){part, lane};
        lane -= ir_shape_of(m, part).lanes;
    }
    return (lane_source){0};
}

/* Goes no further than a vector that is built anyway. */
static lane_source find_source(ir_module *m, ir_id vector, uint32_t lane)
{
    lane_source s = step_back(m, vector, lane);
    for (uint32_t i = 0; i < LONGEST_TRACE && moves_lanes(m, s.value); i++) {
        if (ir_at(m, s.value)->scratch && ir_op_of(m, s.value) != IR_OP_EXTRACT)
            break;
        s = step_back(m, s.value, s.lane);
    }
    if (ir_op_of(m, s.value) == IR_OP_COMPOSITE)
        s = (lane_source){ir_operand(m, s.value, s.lane), 0};
    return ir_op_of(m, s.value) == IR_OP_UNDEF ? (lane_source){0} : s;
}

/* Whether `value` is what the register holds when `at` runs. */
static bool is_current(const ir_module *m, ir_id value, ir_id destination, ir_id at)
{
    if (ir_op_of(m, value) != IR_OP_LOAD_REGISTER || ir_operand(m, value, 0) != destination)
        return false;
    for (uint32_t i = 0; i < WINDOW && at != value; i++, at = ir_previous(m, at))
        if (ir_op_of(m, at) == IR_OP_REGION || ir_has_trait(m, at, IR_CONSTRUCT) ||
            (ir_op_of(m, at) == IR_OP_STORE_REGISTER && ir_operand(m, at, 0) == destination))
            return false;
    return at == value;
}

/* Takes the lanes that come from the same place as lane `first`, as one value. All constants count as one place. */
static ir_id take_lanes(ir_builder *b, ir_id vector, lane_source *sources, uint32_t first, uint32_t *mask)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, vector);
    ir_id from = sources[first].value;
    bool is_constant = ir_op_of(m, from) == IR_OP_CONSTANT;
    bool is_in_place = ir_type_of(m, from) == type;
    uint32_t count = ir_part_count(m, type);
    uint32_t lanes[IR_MAX_LANES];
    uint64_t bits[IR_MAX_LANES] = {0};
    for (uint32_t i = 0; i < count; i++) {
        lanes[i] = IR_UNDEFINED_LANE;
        if (is_constant ? ir_op_of(m, sources[i].value) != IR_OP_CONSTANT : sources[i].value != from)
            continue;
        *mask |= 1U << i;
        lanes[i] = sources[i].lane;
        bits[i] = is_constant ? ir_constant_bits(m, sources[i].value) : 0;
        is_in_place &= lanes[i] == i;
        sources[i].value = IR_NONE;
    }
    if (is_constant)
        return ir_constant_from_lanes(m, type, bits);
    ir_at(m, from)->scratch++;
    if (is_in_place || ir_shape_of(m, from).lanes == 1)
        return from;
    uint32_t flags = ir_at(m, vector)->flags & (IR_RELAXED | IR_NON_UNIFORM);
    return ir_build(b, IR_RECIPE(IR_OP_SHUFFLE, flags, type, IR_OPERANDS(from, from), lanes, count));
}

static bool is_swizzle(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_EXTRACT ||
           (ir_op_of(m, id) == IR_OP_SHUFFLE && ir_operand(m, id, 0) == ir_operand(m, id, 1));
}

/* The register that the next instruction, the vector's only user, stores it to; or IR_NONE. */
static ir_id find_destination(const ir_module *m, ir_id vector)
{
    ir_id next = ir_next(m, vector);
    bool is_stored = ir_op_of(m, next) == IR_OP_STORE_REGISTER && ir_operand(m, next, 1) == vector;
    return is_stored && !ir_write_mask(m, next) && ir_at(m, vector)->scratch == 1 ? ir_operand(m, next, 0) : IR_NONE;
}

/* Moves a store up to the arithmetic that only it uses, which can then write the lanes itself. */
static void join_source(ir_module *m, ir_id store)
{
    ir_id declaration = ir_operand(m, store, 0);
    ir_id value = ir_operand(m, store, 1);
    if (ir_parent(m, value) != ir_parent(m, store) || ir_at(m, value)->scratch != 1 ||
        (!ir_has_trait(m, value, IR_PER_LANE) && ir_op_of(m, value) != IR_OP_DOT))
        return;
    bool passes_declaration = false;
    ir_id at = store;
    for (uint32_t i = 0; i < WINDOW && at != value; i++, at = ir_previous(m, at))
        passes_declaration |= at == declaration;
    if (at != value)
        return;
    ir_unlink(m, store);
    ir_insert_after(m, store, value);
    if (passes_declaration) {
        ir_unlink(m, declaration);
        ir_insert_before(m, declaration, value);
    }
}

static void lower_vector(ir_module *m, ir_id vector)
{
    ir_builder b = {.m = m};
    ir_builder_move(&b, vector);
    ir_id type = ir_type_of(m, vector);
    uint32_t count = ir_part_count(m, type);
    uint32_t flags = ir_at(m, vector)->flags & (IR_RELAXED | IR_NON_UNIFORM);
    ir_id given = find_destination(m, vector);
    lane_source sources[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++) {
        sources[i] = find_source(m, vector, i);
        if (sources[i].lane == i && is_current(m, sources[i].value, given, vector))
            sources[i].value = IR_NONE;
    }
    ir_id values[IR_MAX_LANES];
    uint32_t masks[IR_MAX_LANES] = {0};
    uint32_t stores = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (sources[i].value) {
            values[stores] = take_lanes(&b, vector, sources, i, &masks[stores]);
            stores++;
        }
    }
    if (!given && stores == 1 && ir_type_of(m, values[0]) == type) {
        ir_at(m, values[0])->scratch += ir_at(m, vector)->scratch;
        ir_replace(m, vector, values[0]);
        return;
    }
    ir_id to = given ? given : ir_build_node(&b, ir_create_register(m, type, flags & IR_RELAXED));
    for (uint32_t i = 0; i < stores; i++) {
        ir_id store =
            ir_build(&b, IR_RECIPE(.op = IR_OP_STORE_REGISTER, IR_OPERANDS(to, values[i]), IR_LITERALS(masks[i])));
        if (!given)
            join_source(m, store);
    }
    if (given) {
        ir_remove(m, ir_next(m, vector));
        ir_remove(m, vector);
    } else {
        ir_replace(m, vector, ir_build(&b, IR_RECIPE(IR_OP_LOAD_REGISTER, flags, type, IR_OPERANDS(to))));
    }
}

static void count_uses(ir_module *m, ir_id id)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        ir_at(m, ir_operand(m, id, i))->scratch++;
}

bool ir_vectors_to_registers(ir_module *m, const ir_vectors_to_registers_arguments *arguments)
{
    (void)arguments;
    ir_words movers = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            ir_at(m, id)->scratch = 0;
            if (moves_lanes(m, id))
                ir_push(m->context, &movers, id);
            else
                count_uses(m, id);
        }
    }
    /* Backwards, so that the links of a chain of inserts are never built. */
    bool changed = false;
    while (movers.count) {
        ir_id id = ir_pop(&movers);
        if (ir_at(m, id)->scratch && is_swizzle(m, id)) {
            count_uses(m, id);
            continue;
        }
        if (ir_at(m, id)->scratch)
            lower_vector(m, id);
        else
            ir_remove(m, id);
        changed = true;
    }
    return changed;
}
