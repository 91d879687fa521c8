/* Where each scalar of each generic input or output lies. */
#include "link/varyings.h"

#include "analysis/interface.h"
#include "ir/notes.h"

#define NO_LOCATION UINT32_MAX

uint32_t ir_lanes_in(const ir_module *m, ir_id type)
{
    uint32_t lanes = ir_shape_of_type(m, type).lanes;
    return lanes ? lanes : ir_lanes_before(m, type, ir_part_count(m, type));
}

uint32_t ir_lanes_before(const ir_module *m, ir_id type, uint32_t index)
{
    if (ir_op_of(m, type) != IR_OP_TYPE_STRUCT)
        return index ? index * ir_lanes_in(m, ir_operand(m, type, 0)) : 0;
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < index; i++)
        lanes += ir_lanes_in(m, ir_operand(m, type, i));
    return lanes;
}

uint32_t ir_part_with_lane(const ir_module *m, ir_id type, uint32_t *lane)
{
    for (uint32_t index = 0;; index++) {
        uint32_t lanes = ir_lanes_in(m, ir_part_type(m, type, index));
        if (*lane < lanes)
            return index;
        *lane -= lanes;
    }
}

static uint64_t place_of(const ir_lane *lane)
{
    return ir_pair(lane->location, lane->component << 1 | !!(lane->traits & IR_LANE_PATCH));
}

ir_lane *ir_lane_facing(const ir_side *side, const ir_lane *lane)
{
    uint32_t found = ir_map_get(&side->places, place_of(lane));
    return found ? &side->lanes.items[found - 1] : NULL;
}

static void read_decoration(const ir_module *m, ir_id note, ir_varying *varying, ir_lane *next)
{
    uint32_t value = ir_literal_count(m, note) > 2 ? ir_literal(m, note, 2) : 0;
    /* clang-format off */
    switch (ir_literal(m, note, 1)) {
    case SpvDecorationLocation:         next->location = value; break;
    case SpvDecorationComponent:        next->component = value; break;
    case SpvDecorationFlat:             next->traits |= IR_LANE_FLAT; break;
    case SpvDecorationNoPerspective:    next->traits |= IR_LANE_NO_PERSPECTIVE; break;
    case SpvDecorationCentroid:         next->traits |= IR_LANE_CENTROID; break;
    case SpvDecorationSample:           next->traits |= IR_LANE_SAMPLE; break;
    case SpvDecorationPatch:            next->traits |= IR_LANE_PATCH; break;
    case SpvDecorationPerPrimitiveEXT:  next->traits |= IR_LANE_PER_PRIMITIVE; break;
    case SpvDecorationRelaxedPrecision: next->traits |= IR_LANE_RELAXED; break;
    case SpvDecorationBlock:
    case SpvDecorationXfbBuffer: /* Only an offset makes transform feedback capture it. */
    case SpvDecorationXfbStride:        break;
    case SpvDecorationInvariant:
    case SpvDecorationPerVertexKHR:
    case SpvDecorationExplicitInterpAMD: varying->is_whole = true; break;
    default:                            varying->is_whole = varying->is_fixed = true; break;
    }
    /* clang-format on */
}

static void read_decorations(const ir_module *m, ir_id id, uint32_t member, ir_varying *varying, ir_lane *next)
{
    IR_FOR_EACH_NOTE(m, note, id)
        if (ir_op_of(m, note) == IR_OP_DECORATION && ir_literal(m, note, 0) == member)
            read_decoration(m, note, varying, next);
}

static void add_leaf(ir_side *side, ir_varying *varying, ir_lane lane)
{
    ir_module *m = side->m;
    ir_shape shape = ir_shape_of_type(m, lane.leaf);
    varying->is_whole |= shape.bits > 32 || shape.traits & IR_TYPE_EXOTIC || !ir_can_compute_with(m, lane.leaf);
    side->is_unknown |= lane.location >= IR_MAX_IO_LOCATION || lane.component > 3 ||
                        (shape.bits <= 32 && lane.component + shape.lanes > 4) ||
                        side->lanes.count >= IR_MAX_LINKED_LANES;
    for (; !side->is_unknown && lane.in_leaf < shape.lanes; lane.in_leaf++) {
        side->is_unknown |= ir_lane_facing(side, &lane) != NULL;
        IR_PUSH(m->context, &side->lanes, lane);
        ir_map_set(m->context, &side->places, place_of(&lane), side->lanes.count);
        lane.component += shape.bits == 64 ? 2 : 1;
        lane.location += lane.component / 4;
        lane.component %= 4;
    }
}

/* Gives the location after it. */
static uint32_t add_lanes(ir_side *side, ir_varying *varying, ir_id type, ir_lane next)
{
    const ir_module *m = side->m;
    if (ir_shape_of_type(m, type).kind) {
        next.leaf = type;
        add_leaf(side, varying, next);
        return next.location + ir_io_slot_count(m, type, false);
    }
    for (uint32_t i = 0; !side->is_unknown && i < ir_part_count(m, type); i++) {
        ir_lane part = next;
        if (ir_op_of(m, type) == IR_OP_TYPE_STRUCT)
            read_decorations(m, type, i, varying, &part);
        next.location = add_lanes(side, varying, ir_part_type(m, type, i), part);
    }
    return next.location;
}

static bool has_decoration(const ir_module *m, ir_id variable, uint32_t decoration)
{
    return ir_find_decoration(m, variable, IR_WHOLE, decoration) ||
           ir_find_decoration(m, ir_without_arrays(m, ir_pointee(m, variable)), IR_ANY_MEMBER, decoration);
}

static void add_varying(ir_side *side, ir_id variable)
{
    ir_module *m = side->m;
    ir_id outer = ir_pointee(m, variable);
    ir_varying varying = {.variable = variable,
                          .type = ir_io_variable_type(m, variable, side->stage),
                          .first_lane = side->lanes.count,
                          .is_whole = ir_operand(m, variable, 0) || ir_has_flag(m, variable, IR_VOLATILE)};
    if (ir_is_mesh_stage(side->stage) && ir_op_of(m, outer) == IR_OP_TYPE_ARRAY)
        varying.type = ir_operand(m, outer, 0);
    if (varying.type != outer)
        varying.length = ir_operand(m, outer, 1);
    ir_lane first = {.varying = side->varyings.count,
                     .location = NO_LOCATION,
                     .traits = ir_has_flag(m, variable, IR_RELAXED) ? IR_LANE_RELAXED : 0};
    read_decorations(m, variable, IR_WHOLE, &varying, &first);
    side->is_unknown |=
        !ir_io_slot_count(m, varying.type, false) || has_decoration(m, variable, SpvDecorationPerViewNV);
    if (!side->is_unknown)
        add_lanes(side, &varying, varying.type, first);
    varying.lane_count = side->lanes.count - varying.first_lane;
    IR_PUSH(m->context, &side->varyings, varying);
}

ir_side ir_describe_side(ir_module *m, bool is_output)
{
    ir_side side = {
        .m = m, .entry_point = ir_next(m, IR_ENTRY_POINTS), .stage = ir_stage_of(m), .is_output = is_output};
    /* What such a shader passes through is not declared as an output. */
    side.is_unknown = ir_declares_capability(m, SpvCapabilityGeometryShaderPassthroughNV);
    ir_map seen = {0};
    for (uint32_t i = 2; i < ir_operand_count(m, side.entry_point); i++) {
        ir_id variable = ir_operand(m, side.entry_point, i);
        if (ir_storage(m, variable) != (is_output ? SpvStorageClassOutput : SpvStorageClassInput) ||
            ir_map_get(&seen, variable))
            continue;
        ir_map_set(m->context, &seen, variable, 1);
        if (!ir_pointee(m, variable))
            side.is_unknown = true;
        else if (!has_decoration(m, variable, SpvDecorationBuiltIn))
            add_varying(&side, variable);
    }
    return side;
}
