/*
 * User clip planes. A shader that makes vertices writes their distances from the planes, unless it writes its own.
 * A fragment shader discards where a distance is negative, for targets that cannot clip.
 *
 * Needs:  the planes, in the space of the position or of the clip vertex.
 * Leaves: lowered inputs and outputs, and a private copy of the position for the optimiser to remove.
 */
#include "lower/fixed/state.h"
#include "lower/io/variables.h"

typedef struct clipper {
    const ir_fixed *f;
    uint64_t clip_vertex;
    ir_id copy;
} clipper;

static uint32_t plane_count(uint64_t planes)
{
    uint32_t count = 0;
    while (planes >> count)
        count++;
    return count;
}

/* A block may declare an array that is too short. No instruction names the variable, so its type can change. */
static ir_built_in_place declare_distances(const ir_fixed *f, uint32_t storage, uint32_t count)
{
    ir_module *m = f->m;
    ir_id element = ir_float_type(m, 32);
    ir_id length = ir_constant_u32(m, count);
    ir_id type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(element, length), IR_LITERALS(0)));
    ir_built_in_place place = ir_find_built_in(m, f->entry_point, storage, SpvBuiltInClipDistance);
    ir_add_capability(m, SpvCapabilityClipDistance);
    if (!place.variable) {
        place.variable = ir_declare_variable(m, storage, type, SpvDecorationBuiltIn, SpvBuiltInClipDistance);
        ir_list_in_interface(m, f->entry_point, place.variable);
        return (ir_built_in_place){place.variable, IR_WHOLE, type};
    }
    if (ir_op_of(m, place.type) != IR_OP_TYPE_ARRAY || ir_operand(m, place.type, 0) != element)
        ir_refuse_fixed(f, "ClipDistance is not an array of 32-bit floats");
    if (ir_part_count(m, place.type) >= count)
        return place;
    if (ir_operand(m, place.variable, 0) || ir_at(m, place.variable)->scratch & IR_IO_USED)
        ir_refuse_fixed(f, "ClipDistance is too short, and is in use");
    if (place.member != IR_WHOLE) {
        ir_id block = ir_pointee(m, place.variable);
        ir_words members = {0};
        for (uint32_t i = 0; i < ir_operand_count(m, block); i++)
            ir_push(m->context, &members, i == place.member ? type : ir_operand(m, block, i));
        type = ir_intern(m, IR_RECIPE(IR_OP_TYPE_STRUCT, IR_DISTINCT, IR_NONE, members.items, members.count, NULL, 0));
        ir_at(m, type)->notes = ir_at(m, block)->notes;
    }
    type = ir_pointer_type(m, storage, type);
    ir_at(m, place.variable)->type = type;
    return place;
}

static ir_id distance_pointer(ir_builder *b, ir_built_in_place place, uint32_t plane)
{
    ir_id array = place.member == IR_WHOLE ? place.variable : ir_build_part_pointer(b, place.variable, place.member);
    return ir_build_part_pointer(b, array, plane);
}

static bool discard_outside(const ir_fixed *f, uint64_t planes)
{
    ir_built_in_place distances = declare_distances(f, SpvStorageClassInput, plane_count(planes));
    ir_builder b = ir_builder_at_start(f->m, f->functions.items[0]);
    ir_id any = IR_NONE;
    for (uint32_t i = 0; planes >> i; i++) {
        if (!(planes >> i & 1))
            continue;
        ir_id distance = ir_build_load(&b, distance_pointer(&b, distances, i));
        ir_id is_outside = IR_EMIT(&b, IR_X(FLT, distance, IR_K(0)));
        any = any ? IR_EMIT(&b, IR_X(OR, any, is_outside)) : is_outside;
    }
    ir_discard_if(f, &b, any);
    return true;
}

static bool stores_built_in(const ir_module *m, ir_id id, uint32_t built_in)
{
    ir_io io = ir_io_as_declared(ir_io_of(m, id));
    return io.flags & IR_IO_BUILT_IN && io.location == built_in;
}

static ir_id copy_store(ir_builder *b, ir_id id, const void *user)
{
    const clipper *c = user;
    ir_module *m = b->m;
    if (ir_op_of(m, id) != IR_OP_STORE_OUTPUT ||
        !(c->clip_vertex ? ir_locations_touched(m, id) & c->clip_vertex : stores_built_in(m, id, SpvBuiltInPosition)))
        return id;
    ir_io io = ir_io_of(m, id);
    ir_id value = ir_io_value(m, id);
    ir_shape shape = ir_shape_of(m, value);
    if (shape.kind != IR_KIND_FLOAT || shape.bits > 32 || io.slots > 1)
        ir_refuse_fixed(c->f, "the position or the clip vertex is not a vector of floats");
    value = IR_EMIT(b, IR_X(FCONVERT, ir_float_type(m, 32), value));
    if (shape.lanes == 4)
        ir_build_store_to(b, c->copy, value);
    for (uint32_t i = 0; shape.lanes < 4 && i < shape.lanes; i++) {
        ir_id lane = ir_build_lane(b, value, i);
        ir_build_store_to(b, ir_build_part_pointer(b, c->copy, io.component + i), lane);
    }
    return id;
}

static bool lower_shader(ir_fixed *f)
{
    const ir_lower_user_clip_planes_arguments *arguments = f->arguments;
    ir_module *m = f->m;
    if (f->stage == SpvExecutionModelFragment)
        return discard_outside(f, arguments->planes);
    clipper c = {.f = f};
    for (uint32_t i = 0; i < f->functions.count; i++) {
        IR_WALK(m, id, f->functions.items[i]) {
            if (ir_op_of(m, id) != IR_OP_STORE_OUTPUT)
                continue;
            if (stores_built_in(m, id, SpvBuiltInClipDistance))
                return false;
            if (ir_io_of(m, id).flags & IR_IO_CULL)
                ir_refuse_fixed(f, "it must run before combine-clip-cull");
            c.clip_vertex |= ir_locations_touched(m, id) & arguments->clip_vertex_mask;
        }
    }
    ir_id pointer = ir_pointer_type(m, SpvStorageClassPrivate, ir_number_type(m, IR_KIND_FLOAT, 32, 4));
    c.copy = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer, IR_OPERANDS(IR_NONE)));
    ir_append(m, IR_GLOBALS, c.copy);
    ir_list_in_interface(m, f->entry_point, c.copy);
    ir_rewrite_fixed(f, copy_store, &c);

    uint32_t count = plane_count(arguments->planes);
    ir_id planes = ir_declare_state(f, arguments->set, arguments->binding, arguments->offset, count);
    ir_built_in_place distances = declare_distances(f, SpvStorageClassOutput, count);
    ir_words ends = ir_find_vertex_ends(m, f->entry_point);
    for (uint32_t end = 0; end < ends.count; end++) {
        ir_builder b = ir_builder_before(m, ends.items[end]);
        ir_id position = ir_build_load(&b, c.copy);
        /* Vulkan clips against the whole array, so the planes that are off get a distance that is inside. */
        for (uint32_t i = 0; i < IR_MAX(count, ir_part_count(m, distances.type)); i++) {
            ir_id plane = i < count && arguments->planes >> i & 1 ? ir_load_state(&b, planes, i) : IR_NONE;
            ir_id distance = plane ? IR_EMIT(&b, IR_X(DOT, position, plane)) : ir_constant(m, ir_float_type(m, 32), 0);
            ir_build_store_to(&b, distance_pointer(&b, distances, i), distance);
        }
    }
    return true;
}

bool ir_lower_user_clip_planes(ir_module *m, const ir_lower_user_clip_planes_arguments *arguments)
{
    return arguments->planes && ir_run_fixed(m, "lower-user-clip-planes", arguments,
                                             IR_VERTEX_PRODUCERS | IR_STAGE_BIT(Fragment), lower_shader);
}
