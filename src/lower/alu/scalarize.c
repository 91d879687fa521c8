/*
 * Splits operations and phis on vectors into pieces of at most `width` lanes.
 *
 * Needs:  nothing. Matrix arithmetic is lowered on the way.
 * Leaves: wider vectors only in construct and extract, in casts to and from one scalar, in packing, and where memory,
 *         images, ballots and calls need them.
 */
#include "lower/alu/access.h"
#include "lower/alu/expand.h"
#include "lower/alu/pieces.h"
#include "lower/passes.h"

enum { WIDEST_ACCESS = 4, RECENT_LANES = 64 };

typedef struct scalarizer {
    ir_reformer r;
    uint32_t width, width_of_halves;
    ir_id recent[RECENT_LANES]; /* Extracts that were built lately. */
} scalarizer;

static uint32_t width_for(const ir_reformer *r, ir_shape shape)
{
    const scalarizer *s = (const scalarizer *)r;
    return shape.bits == 16 ? s->width_of_halves : s->width;
}

static bool is_wide(ir_reformer *r, ir_id type)
{
    ir_shape shape = ir_shape_of_type(r->b.m, type);
    return shape.lanes > width_for(r, shape);
}

static ir_id with_lanes(ir_module *m, ir_id type, uint32_t lanes)
{
    return ir_vector_type(m, ir_scalar_type(m, type), lanes);
}

/* The walk goes forwards, so what was built in this region is in scope. */
static ir_id lane_of(ir_builder *b, ir_id value, uint32_t lane)
{
    const ir_module *m = b->m;
    ir_id *recent = &((scalarizer *)b)->recent[(4 * value + lane) % RECENT_LANES];
    if (ir_op_of(m, *recent) == IR_OP_EXTRACT && ir_operand(m, *recent, 0) == value &&
        ir_literal(m, *recent, 0) == lane && ir_parent(m, *recent) == ir_parent(m, b->before))
        return *recent;
    ir_id first_new = m->node_count;
    ir_id part = ir_build_lane(b, value, lane);
    *recent = part >= first_new ? part : *recent;
    return part;
}

static ir_id piece_of(ir_builder *b, ir_id value, uint32_t first, uint32_t count)
{
    ir_module *m = b->m;
    if (count == 1)
        return lane_of(b, value, first);
    if (ir_op_of(m, value) != IR_OP_CONSTRUCT)
        return ir_build_lanes(b, value, first, count);
    for (uint32_t i = 0, at = 0; at <= first; i++) {
        ir_id part = ir_operand(m, value, i);
        if (at == first && ir_shape_of(m, part).lanes == count)
            return part;
        at += ir_shape_of(m, part).lanes;
    }
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++)
        lanes[i] = ir_build_lane(b, value, first + i);
    return ir_build_joined(b, with_lanes(m, ir_type_of(m, value), count), lanes, count);
}

static void push_pieces(ir_reformer *r, ir_id value)
{
    ir_shape shape = ir_shape_of(r->b.m, value);
    uint32_t width = width_for(r, shape);
    for (uint32_t first = 0; first < shape.lanes; first += width)
        ir_push(r->b.m->context, &r->pieces, piece_of(&r->b, value, first, IR_MIN(width, shape.lanes - first)));
}

static ir_id join_phis(ir_reformer *r, ir_id type)
{
    ir_shape shape = ir_shape_of_type(r->b.m, type);
    uint32_t width = width_for(r, shape);
    ir_id pieces[IR_MAX_LANES];
    uint32_t count = 0;
    for (uint32_t first = 0; first < shape.lanes; first += width)
        pieces[count++] = ir_piece_phi(r, with_lanes(r->b.m, type, IR_MIN(width, shape.lanes - first)));
    return ir_build_joined(&r->b, type, pieces, count);
}

/* Cuts the result and the vectors among the first operands, each into the same number of groups of lanes. */
static ir_id split_lanes(ir_reformer *r, ir_id id, uint32_t operands)
{
    ir_module *m = r->b.m;
    ir_shape shape = ir_shape_of(m, id);
    bool votes = ir_op_of(m, id) == IR_OP_VOTE_EQUAL;
    uint32_t groups = votes ? IR_MAX_LANES : shape.lanes;
    uint32_t width = shape.kind == IR_KIND_BOOL ? IR_MAX_LANES : width_for(r, shape);
    for (uint32_t i = 0; i < operands; i++) {
        ir_shape given = ir_shape_of(m, ir_operand(m, id, i));
        if (given.lanes > 1 || ir_op_of(m, id) == IR_OP_BITCAST)
            groups = IR_MIN(groups, given.lanes);
        if (given.lanes > 1 && given.kind != IR_KIND_BOOL)
            width = IR_MIN(width, width_for(r, given));
    }
    if (ir_op_of(m, id) == IR_OP_BITCAST && ir_shape_of(m, ir_operand(m, id, 0)).lanes != shape.lanes)
        width = 1;
    width = width == IR_MAX_LANES ? width_for(r, shape) : width;
    if (groups <= width || (votes && ir_shape_of(m, ir_operand(m, id, 1)).lanes == 1))
        return id;
    ir_id pieces[IR_MAX_LANES];
    uint32_t count = 0;
    for (uint32_t first = 0; first < groups; first += width) {
        uint32_t taken = IR_MIN(width, groups - first);
        ir_id piece =
            ir_duplicate_as(m, id, with_lanes(m, ir_type_of(m, id), votes ? 1 : shape.lanes / groups * taken));
        for (uint32_t i = 0; i < operands; i++) {
            uint32_t size = ir_shape_of(m, ir_operand(m, id, i)).lanes / groups;
            if (size)
                ir_set_operand(m, piece, i, piece_of(&r->b, ir_operand(m, id, i), first * size, taken * size));
        }
        pieces[count++] = ir_build_node(&r->b, piece);
    }
    ir_allow_arithmetic(m, ir_type_of(m, id));
    return votes ? ir_build_reduction(&r->b, IR_OP_AND, 0, pieces, count)
                 : ir_build_joined(&r->b, ir_type_of(m, id), pieces, count);
}

static ir_id gather_lanes(ir_reformer *r, ir_id id)
{
    ir_module *m = r->b.m;
    ir_id first = ir_operand(m, id, 0);
    ir_id second = ir_operand(m, id, 1);
    ir_id type = ir_type_of(m, id);
    bool from_pieces = (ir_op_of(m, first) == IR_OP_CONSTRUCT && is_wide(r, ir_type_of(m, first))) ||
                       (ir_op_of(m, second) == IR_OP_CONSTRUCT && is_wide(r, ir_type_of(m, second)));
    if (!ir_shape_of_type(m, type).kind || (!is_wide(r, type) && !from_pieces))
        return id;
    ir_id lanes[IR_MAX_LANES];
    uint32_t split = ir_shape_of(m, first).lanes;
    for (uint32_t i = 0; i < ir_shape_of_type(m, type).lanes; i++) {
        uint32_t pick = ir_op_of(m, id) == IR_OP_SHUFFLE ? ir_literal(m, id, i) : i == ir_literal(m, id, 0) ? 0 : i + 1;
        if (pick == IR_UNDEFINED_LANE)
            lanes[i] = ir_undef(m, ir_scalar_type(m, type));
        else
            lanes[i] = pick < split ? lane_of(&r->b, first, pick) : lane_of(&r->b, second, pick - split);
    }
    return ir_build_joined(&r->b, type, lanes, ir_shape_of_type(m, type).lanes);
}

/* OpenCL's long vectors are loaded and stored lane by lane. */
static ir_id split_access(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_typed_place place = ir_place_of(m, id);
    ir_id type = ir_pointee(m, place.pointer);
    uint32_t count = ir_shape_of_type(m, type).lanes;
    if (count <= WIDEST_ACCESS)
        return id;
    bool loads = ir_op_of(m, id) == IR_OP_LOAD;
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++) {
        ir_typed_place lane = ir_part_place(b, place, i);
        if (loads)
            lanes[i] = ir_load_place(b, lane);
        else
            ir_store_place(b, lane, ir_build_lane(b, ir_operand(m, id, 1), i));
    }
    return loads ? ir_build_joined(b, type, lanes, count) : IR_NONE;
}

static ir_id scalarize(ir_reformer *r, ir_id id)
{
    ir_module *m = r->b.m;
    ir_op op = ir_op_of(m, id);
    /* OpenCL's select means something else on scalars. */
    if (ir_op_infos[op].traits & IR_PER_LANE && op != IR_OP_SIGN_SELECT)
        return ir_shape_of(m, id).lanes > 1 ? split_lanes(r, id, ir_operand_count(m, id)) : id;
    switch (ir_op_infos[op].signature) {
    case IR_SIGNATURE_EXTRACT:
        return ir_has_trait(m, ir_operand(m, id, 0), IR_PURE | IR_IS_CONSTANT) ? ir_fold(&r->b, id) : id;
    case IR_SIGNATURE_COPY:
        return is_wide(r, ir_type_of(m, id)) ? ir_operand(m, id, 0) : id;
    case IR_SIGNATURE_INSERT:
    case IR_SIGNATURE_SHUFFLE:
        return gather_lanes(r, id);
    case IR_SIGNATURE_LOAD:
    case IR_SIGNATURE_STORE:
        return split_access(&r->b, id);
    case IR_SIGNATURE_SELECT:
    case IR_SIGNATURE_BITCAST:
    case IR_SIGNATURE_FIELD_INSERT:
    case IR_SIGNATURE_FIELD_EXTRACT:
    case IR_SIGNATURE_FROM_FIRST:
    case IR_SIGNATURE_FROM_LANE:
    case IR_SIGNATURE_GROUP_REDUCE:
    case IR_SIGNATURE_VOTE_EQUAL:
        return split_lanes(r, id, IR_MIN(ir_operand_count(m, id), 3));
    case IR_SIGNATURE_MATRIX:
        return ir_expand(&r->b, id);
    case IR_SIGNATURE_PACKING:
        return id;
    default:
        if (op >= IR_OP_DDX && op <= IR_OP_FWIDTH_COARSE)
            return split_lanes(r, id, 1);
        return ir_can_expand(m, id) && is_wide(r, ir_type_of(m, ir_operand(m, id, 0))) ? ir_expand(&r->b, id) : id;
    }
}

static ir_id refine(ir_builder *b, ir_id id)
{
    ir_id value = ir_refine_expansion(b, id);
    return value == id && ir_op_of(b->m, id) != IR_OP_EXTRACT ? scalarize((ir_reformer *)b, id) : value;
}

bool ir_scalarize(ir_module *m, const ir_scalarize_arguments *arguments)
{
    uint32_t width = IR_MAX((uint32_t)arguments->width, 1);
    scalarizer s = {{.b = {.m = m, .refine = refine},
                     .applies = is_wide,
                     .take_apart = push_pieces,
                     .join_phis = join_phis,
                     .rewrite = scalarize},
                    .width = width,
                    .width_of_halves = arguments->keep_16bit_pairs ? IR_MAX(width, 2) : width};
    if (!ir_reform(&s.r))
        return false;
    if (!arguments->options->for_target)
        ir_dead_code(m, arguments->options);
    return true;
}
