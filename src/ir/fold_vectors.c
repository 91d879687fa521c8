/*
 * Traces each lane of a construct, insert or shuffle to where it really comes from, and says the same with one
 * instruction on those sources. The instructions in between then often die.
 */
#include "ir/builder.h"

enum { MAX_STEPS = 2 * IR_MAX_LANES };

/* A lane is known as a scalar, as a lane of a vector, or as both. With neither it is undefined. */
typedef struct lane_source {
    ir_id scalar;
    ir_id vector;
    uint32_t lane;
} lane_source;

typedef struct form {
    ir_op op;
    uint32_t operand_count, literal_count;
    ir_id operands[IR_MAX_LANES];
    uint32_t literals[IR_MAX_LANES];
} form;

static lane_source from_scalar(const ir_module *m, ir_id scalar)
{
    if (ir_op_of(m, scalar) == IR_OP_UNDEF)
        return (lane_source){0};
    if (ir_op_of(m, scalar) == IR_OP_EXTRACT && ir_shape_of(m, ir_operand(m, scalar, 0)).kind)
        return (lane_source){scalar, ir_operand(m, scalar, 0), ir_literal(m, scalar, 0)};
    return (lane_source){.scalar = scalar};
}

/* A vector of one lane, or of more than IR_MAX_LANES, has no shape to count its lanes by. */
static bool joins_odd_vector(const ir_module *m, ir_id id)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (!ir_shape_of(m, ir_operand(m, id, i)).lanes)
            return true;
    return false;
}

/* The piece of a construct that holds a lane; `lane` becomes the lane within it. */
static ir_id piece_with(const ir_module *m, ir_id construct, uint32_t *lane)
{
    for (uint32_t i = 0;; i++) {
        ir_id piece = ir_operand(m, construct, i);
        if (*lane < ir_shape_of(m, piece).lanes)
            return piece;
        *lane -= ir_shape_of(m, piece).lanes;
    }
}

/* Looks through at most `steps` instructions. */
static lane_source trace(const ir_module *m, ir_id vector, uint32_t lane, uint32_t steps)
{
    for (;; steps--) {
        ir_op op = ir_op_of(m, vector);
        if (op == IR_OP_UNDEF)
            return (lane_source){0};
        if (op == IR_OP_COMPOSITE)
            return from_scalar(m, ir_operand(m, vector, lane));
        if (!steps || ir_is_global(m, vector))
            break;
        if (op == IR_OP_INSERT) {
            if (ir_literal(m, vector, 0) == lane)
                return from_scalar(m, ir_operand(m, vector, 0));
            vector = ir_operand(m, vector, 1);
        } else if (op == IR_OP_CONSTRUCT && !joins_odd_vector(m, vector)) {
            vector = piece_with(m, vector, &lane);
            if (ir_shape_of(m, vector).lanes == 1)
                return from_scalar(m, vector);
        } else if (op == IR_OP_SHUFFLE && !joins_odd_vector(m, vector)) {
            uint32_t first_count = ir_shape_of(m, ir_operand(m, vector, 0)).lanes;
            lane = ir_literal(m, vector, lane);
            if (lane == IR_UNDEFINED_LANE)
                return (lane_source){0};
            vector = ir_operand(m, vector, lane >= first_count);
            lane -= lane >= first_count ? first_count : 0;
        } else {
            break;
        }
    }
    return (lane_source){.vector = vector, .lane = lane};
}

/* At most two vectors, of which one may be made of the known lanes. */
static bool as_shuffle(ir_module *m, ir_id type, const lane_source *sources, uint32_t count, form *result)
{
    ir_id vectors[2] = {IR_NONE, IR_NONE};
    uint64_t known[IR_MAX_LANES] = {0};
    bool has_known = false;
    for (uint32_t i = 0; i < count; i++) {
        ir_id vector = sources[i].vector;
        if (vector) {
            uint32_t slot = vectors[0] && vectors[0] != vector;
            if (vectors[slot] && vectors[slot] != vector)
                return false;
            vectors[slot] = vector;
        } else if (sources[i].scalar) {
            if (ir_op_of(m, sources[i].scalar) != IR_OP_CONSTANT)
                return false;
            known[i] = ir_constant_bits(m, sources[i].scalar);
            has_known = true;
        }
    }
    if (!vectors[0] || (has_known && vectors[1]))
        return false;
    if (!vectors[1])
        vectors[1] = has_known ? ir_constant_from_lanes(m, type, known) : vectors[0];
    uint32_t first_count = ir_shape_of(m, vectors[0]).lanes;
    *result = (form){IR_OP_SHUFFLE, 2, count, {vectors[0], vectors[1]}, {0}};
    for (uint32_t i = 0; i < count; i++) {
        if (sources[i].vector)
            result->literals[i] = sources[i].lane + (sources[i].vector == vectors[0] ? 0 : first_count);
        else
            result->literals[i] = sources[i].scalar ? first_count + i : IR_UNDEFINED_LANE;
    }
    return true;
}

static bool is_whole_vector(const ir_module *m, const lane_source *sources, uint32_t available)
{
    uint32_t count = ir_shape_of(m, sources[0].vector).lanes;
    if (!sources[0].vector || count > available)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (sources[i].vector != sources[0].vector || sources[i].lane != i)
            return false;
    return true;
}

/* Scalars that exist already, and whole vectors. */
static bool as_construct(ir_module *m, ir_id type, const lane_source *sources, uint32_t count, form *result)
{
    result->op = IR_OP_CONSTRUCT;
    result->operand_count = result->literal_count = 0;
    for (uint32_t i = 0; i < count;) {
        ir_id piece = sources[i].scalar;
        if (is_whole_vector(m, sources + i, count - i))
            piece = sources[i].vector;
        else if (!piece && sources[i].vector)
            return false;
        else if (!piece)
            piece = ir_undef(m, ir_scalar_type(m, type));
        result->operands[result->operand_count++] = piece;
        i += ir_shape_of(m, piece).lanes;
    }
    return true;
}

/* The vector that the lanes are in order, if there is one. Undefined lanes match anything. */
static ir_id as_identity(const ir_module *m, ir_id type, const lane_source *sources, uint32_t count)
{
    ir_id vector = IR_NONE;
    for (uint32_t i = 0; i < count; i++) {
        if (!sources[i].vector && !sources[i].scalar)
            continue;
        if (!sources[i].vector || sources[i].lane != i || (vector && vector != sources[i].vector))
            return IR_NONE;
        vector = sources[i].vector;
    }
    return ir_type_of(m, vector) == type ? vector : IR_NONE;
}

/* A construct that needs no extracted scalar is as good as a shuffle, and needs no new constant. */
static bool choose_form(ir_module *m, ir_id type, const lane_source *sources, uint32_t count, form *result)
{
    bool can_construct = as_construct(m, type, sources, count, result);
    bool needs_extracts = false;
    for (uint32_t i = 0; can_construct && i < result->operand_count; i++)
        needs_extracts |= ir_shape_of(m, result->operands[i]).lanes == 1 && from_scalar(m, result->operands[i]).vector;
    return (can_construct && !needs_extracts) || as_shuffle(m, type, sources, count, result) || can_construct;
}

static bool has_form(const ir_module *m, ir_id id, const form *f)
{
    if (ir_op_of(m, id) != f->op || ir_operand_count(m, id) != f->operand_count)
        return false;
    for (uint32_t i = 0; i < f->operand_count; i++)
        if (ir_operand(m, id, i) != f->operands[i])
            return false;
    for (uint32_t i = 0; i < f->literal_count; i++)
        if (ir_literal(m, id, i) != f->literals[i])
            return false;
    return true;
}

static bool hides_lanes(const ir_module *m, ir_id value)
{
    ir_op op = ir_op_of(m, value);
    return op == IR_OP_CONSTRUCT || op == IR_OP_EXTRACT || op == IR_OP_INSERT || op == IR_OP_SHUFFLE ||
           op == IR_OP_UNDEF || op == IR_OP_COMPOSITE;
}

/* The commonest cases, told without tracing: a construct of plain values, and a swizzle of one. */
static bool is_plainly_best(const ir_module *m, ir_id id)
{
    uint32_t count = ir_operand_count(m, id);
    for (uint32_t i = 0; i < count; i++)
        if (hides_lanes(m, ir_operand(m, id, i)))
            return false;
    if (ir_op_of(m, id) != IR_OP_SHUFFLE)
        return ir_op_of(m, id) == IR_OP_CONSTRUCT && count > 1;
    uint32_t available = ir_shape_of(m, ir_operand(m, id, 0)).lanes;
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++)
        if (ir_literal(m, id, i) >= available)
            return false;
    return ir_operand(m, id, 0) == ir_operand(m, id, 1) && ir_literal_count(m, id) < available;
}

ir_id ir_fold_vector(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    if (is_plainly_best(m, id) || joins_odd_vector(m, id))
        return id;
    ir_id type = ir_type_of(m, id);
    uint32_t count = ir_shape_of_type(m, type).lanes;
    lane_source sources[IR_MAX_LANES];
    form best;
    /* If the furthest sources are too many for one instruction, nearer ones may do. */
    static const uint32_t distances[] = {MAX_STEPS, 2, 1};
    for (uint32_t attempt = 0; attempt < IR_COUNT_OF(distances); attempt++) {
        for (uint32_t i = 0; i < count; i++)
            sources[i] = trace(m, id, i, distances[attempt]);
        ir_id same = as_identity(m, type, sources, count);
        if (same)
            return same;
        if (!choose_form(m, type, sources, count, &best))
            continue;
        if (has_form(m, id, &best))
            return id;
        return ir_build(b, IR_RECIPE(best.op, ir_at(m, id)->flags & (IR_RELAXED | IR_NON_UNIFORM), type, best.operands,
                                     best.operand_count, best.literals, best.literal_count));
    }
    return id;
}
