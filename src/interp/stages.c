/* Stage inputs, outputs and built-ins. Each scalar of such a variable is a port, fed before and read after a run. */
#include "analysis/interface.h"
#include "interp/machine.h"

#include <inttypes.h>
#include <string.h>

typedef struct port_walk {
    ir_machine *machine;
    ir_id variable;
    uint32_t location, component;
    uint32_t built_in, index;
    uint32_t vertex, stream;
    bool is_flat, is_per_vertex;
} port_walk;

static void read_decorations(port_walk *walk, ir_id id, uint32_t member)
{
    const ir_module *m = walk->machine->m;
    walk->location = ir_decoration_value(m, id, member, SpvDecorationLocation, walk->location);
    walk->component = ir_decoration_value(m, id, member, SpvDecorationComponent, 0);
    walk->built_in = ir_decoration_value(m, id, member, SpvDecorationBuiltIn, IR_NOT_BUILT_IN);
    walk->stream = ir_decoration_value(m, id, member, SpvDecorationStream, walk->stream);
    walk->index = 0;
    walk->is_flat |= ir_find_decoration(m, id, member, SpvDecorationFlat) != IR_NONE;
    if (ir_decoration_value(m, id, member, SpvDecorationIndex, 0))
        walk->location = SHALE_SECOND_SOURCE(walk->location);
    if (ir_find_decoration(m, id, member, SpvDecorationPerVertexKHR))
        ir_stop(walk->machine, SHALE_ERROR_UNSUPPORTED, "the interpreter has no inputs that are PerVertexKHR");
}

static void add_scalars(port_walk *walk, ir_id type, uint64_t offset)
{
    ir_machine *machine = walk->machine;
    const ir_module *m = machine->m;
    ir_shape shape = ir_shape_of_type(m, type);
    if (!shape.kind)
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "the interpreter has no inputs or outputs of the type of %s",
                ir_quoted_name(machine, walk->variable, "this variable"));
    bool is_input = ir_storage(m, walk->variable) == SpvStorageClassInput;
    bool is_built_in = walk->built_in != IR_NOT_BUILT_IN;
    uint32_t size = (uint32_t)ir_layout_of(machine, ir_scalar_type(m, type))->size;
    uint32_t words = size == 8 ? 2 : 1;
    uint32_t component = (is_built_in ? walk->index * words : walk->component) / words * words;
    bool is_wide = !is_built_in && ir_has_wide_locations(m, machine->model, !is_input);
    for (uint32_t i = 0; i < shape.lanes; i++, component += words) {
        uint32_t location = (is_built_in ? SHALE_BUILT_IN(walk->built_in) : walk->location) + component / 4;
        if (is_wide && component >= 4)
            location = SHALE_SECOND_SOURCE(walk->location);
        if (!is_built_in && !walk->is_per_vertex && ir_has_patch_variables(machine->model, !is_input))
            location = SHALE_PATCH(location);
        ir_port port = {.object = machine->plans[walk->variable].object,
                        .offset = offset + (uint64_t)i * size,
                        .shape = shape,
                        .size = size,
                        .built_in = walk->built_in,
                        .index = walk->index++,
                        .component = component % 4,
                        .vertex = walk->vertex,
                        .stream = machine->model == SpvExecutionModelGeometry ? walk->stream : 0,
                        .is_per_vertex = walk->is_per_vertex,
                        .is_flat = walk->is_flat || shape.kind != IR_KIND_FLOAT};
        port.binding =
            ir_find_binding(machine->run, is_input ? IR_BIND_INPUT : IR_BIND_OUTPUT, (shale_slot){0, location, 0});
        if (is_input)
            IR_PUSH(machine->context, &machine->inputs, port);
        else if (port.binding || port.built_in == SpvBuiltInSampleMask)
            IR_PUSH(machine->context, &machine->outputs, port);
    }
    walk->location += is_wide ? 1 : (component + 3) / 4;
}

static void add_parts(port_walk *walk, ir_id type, uint64_t offset)
{
    const ir_layout *layout = ir_layout_of(walk->machine, type);
    if (!layout->members && (!layout->part || ir_shape_of_type(walk->machine->m, type).kind)) {
        add_scalars(walk, type, offset);
        return;
    }
    bool is_flat = walk->is_flat;
    uint32_t stream = walk->stream;
    for (uint32_t i = 0; layout->cells && i < layout->count; i++) {
        ir_id part = type;
        ir_matrix_layout matrix = {0};
        uint64_t at = offset + ir_enter_part(walk->machine, &part, &matrix, i);
        if (layout->members)
            read_decorations(walk, type, i);
        add_parts(walk, part, at);
        walk->is_flat = is_flat;
        walk->stream = stream;
    }
}

void ir_add_ports(ir_machine *machine, ir_id variable)
{
    enum { MAX_SCALARS = 1 << 16 };
    ir_id type = ir_variable_type(machine->m, variable);
    if (ir_layout_of(machine, type)->cells > MAX_SCALARS)
        ir_stop(machine, SHALE_ERROR_LIMIT, "an input or output has more than %d scalars", MAX_SCALARS);
    port_walk walk = {.machine = machine, .variable = variable};
    read_decorations(&walk, variable, IR_WHOLE);
    ir_id element =
        ir_is_primitive_stage(machine->model) ? ir_io_variable_type(machine->m, variable, machine->model) : type;
    if (!element || element == type) {
        add_parts(&walk, type, 0);
        return;
    }
    const ir_layout *array = ir_layout_of(machine, type);
    bool is_input = ir_storage(machine->m, variable) == SpvStorageClassInput;
    uint32_t vertices = IR_MIN(array->count, is_input ? machine->input_vertices : machine->output_vertices);
    for (walk.is_per_vertex = true; array->cells && walk.vertex < vertices; walk.vertex++) {
        port_walk one = walk;
        add_parts(&one, element, walk.vertex * array->stride);
    }
}

void ir_local_id(const ir_subgroup *s, uint32_t lane, uint32_t id[3])
{
    const uint32_t *size = s->machine->local_size;
    uint32_t index = (uint32_t)s->first + lane;
    id[0] = index % size[0];
    id[1] = index / size[0] % size[1];
    id[2] = index / size[0] / size[1];
    if (s->machine->forms_quads) {
        id[0] = index % (2 * size[0]) / 4 * 2 + index % 2;
        id[1] = id[1] / 2 * 2 + index / 2 % 2;
    }
}

void ir_pixel_of(const ir_subgroup *s, uint32_t lane, uint32_t pixel[2])
{
    uint64_t quad = (s->first + lane) / 4;
    uint32_t across = (s->machine->picture[0] + 1) / 2;
    pixel[0] = (uint32_t)(quad % across) * 2 + lane % 2;
    pixel[1] = (uint32_t)(quad / across) * 2 + lane / 2 % 2;
}

static uint64_t workgroup_built_in(const ir_subgroup *s, uint32_t lane, uint32_t built_in, uint32_t axis)
{
    const ir_machine *machine = s->machine;
    const uint32_t *size = machine->local_size;
    uint32_t local[3];
    ir_local_id(s, lane, local);
    uint64_t global[3];
    uint64_t extent[3];
    for (uint32_t i = 0; i < 3; i++) {
        global[i] = (uint64_t)machine->group[i] * size[i] + local[i];
        extent[i] = (uint64_t)machine->groups[i] * size[i];
    }
    uint32_t invocations = size[0] * size[1] * size[2];
    /* clang-format off */
    switch (built_in) {
    case SpvBuiltInWorkgroupSize: case SpvBuiltInEnqueuedWorkgroupSize: return size[axis];
    case SpvBuiltInNumSubgroups: case SpvBuiltInNumEnqueuedSubgroups:   return (invocations - 1) / machine->subgroup_size + 1;
    case SpvBuiltInNumWorkgroups:        return machine->groups[axis];
    case SpvBuiltInWorkgroupId:          return machine->group[axis];
    case SpvBuiltInLocalInvocationId:    return local[axis];
    case SpvBuiltInGlobalInvocationId:   return global[axis];
    case SpvBuiltInGlobalSize:           return extent[axis];
    case SpvBuiltInLocalInvocationIndex: return (local[2] * size[1] + local[1]) * size[0] + local[0];
    case SpvBuiltInGlobalLinearId:       return (global[2] * extent[1] + global[1]) * extent[0] + global[0];
    case SpvBuiltInWorkDim:              return extent[2] > 1 ? 3 : 1U + (extent[1] > 1);
    case SpvBuiltInSubgroupId:           return s->first / machine->subgroup_size;
    default:                             break;
    }
    /* clang-format on */
    const char *name = ir_spv_enumerant_name(SpvKindBuiltIn, built_in);
    ir_stop(s->machine, SHALE_ERROR_UNSUPPORTED, "the interpreter has no value for the built-in %s unless one is bound",
            name ? name : "of this number");
}

static uint64_t lane_range(const ir_port *port, uint32_t first, uint32_t end)
{
    ir_mask mask = ir_mask_without(ir_mask_below(end), ir_mask_below(first));
    uint32_t at = port->index * port->shape.bits;
    return at < IR_MAX_SUBGROUP_SIZE ? mask.word[at / 64] >> at % 64 : 0;
}

static uint64_t launch_id(const uint32_t size[3], uint64_t invocation, uint32_t axis)
{
    for (uint32_t i = 0; i < axis; i++)
        invocation /= size[i];
    return invocation % size[axis];
}

static uint64_t integer_built_in(const ir_subgroup *s, const ir_port *port, uint32_t lane)
{
    const ir_machine *machine = s->machine;
    uint32_t size = machine->subgroup_size;
    switch (port->built_in) {
    case SpvBuiltInVertexId:
    case SpvBuiltInVertexIndex:
        return s->first + lane;
    case SpvBuiltInInvocationId:
        return (s->first + lane) % machine->per_primitive;
    case SpvBuiltInPrimitiveId:
        return ir_is_primitive_stage(machine->model) ? (s->first + lane) / machine->per_primitive : 0;
    case SpvBuiltInPatchVertices:
        return machine->input_vertices;
    case SpvBuiltInLaunchIdKHR:
        return launch_id(machine->groups, s->first + lane, port->index % 3);
    case SpvBuiltInLaunchSizeKHR:
        return machine->groups[port->index % 3];
    case SpvBuiltInFrontFacing:
        return 1;
    case SpvBuiltInSampleMask:
        return port->index == 0 && !ir_mask_has(s->helpers, lane);
    case SpvBuiltInHelperInvocation:
        return ir_mask_has(s->helpers, lane);
    case SpvBuiltInSubgroupSize: /* A kernel's is that of this subgroup, which may be the last and smaller. */
        return machine->model == SpvExecutionModelKernel ? s->lane_count : size;
    case SpvBuiltInSubgroupMaxSize:
        return size;
    case SpvBuiltInSubgroupLocalInvocationId:
        return lane;
    case SpvBuiltInSubgroupEqMask:
        return lane_range(port, lane, lane + 1);
    case SpvBuiltInSubgroupGeMask:
    case SpvBuiltInSubgroupGtMask:
        return lane_range(port, lane + (port->built_in == SpvBuiltInSubgroupGtMask), size);
    case SpvBuiltInSubgroupLeMask:
    case SpvBuiltInSubgroupLtMask:
        return lane_range(port, 0, lane + (port->built_in == SpvBuiltInSubgroupLeMask));
    case SpvBuiltInInstanceId:
    case SpvBuiltInInstanceIndex:
    case SpvBuiltInBaseVertex:
    case SpvBuiltInBaseInstance:
    case SpvBuiltInDrawIndex:
    case SpvBuiltInDeviceIndex:
    case SpvBuiltInViewIndex:
    case SpvBuiltInLayer:
    case SpvBuiltInViewportIndex:
    case SpvBuiltInSampleId:
    case SpvBuiltInShadingRateKHR:
    case SpvBuiltInGlobalOffset:
        return 0;
    default:
        return workgroup_built_in(s, lane, port->built_in, port->index % 3);
    }
}

static uint64_t bound_value(const ir_port *port, uint64_t index)
{
    const uint8_t *bytes = (const uint8_t *)port->binding->data + index * IR_LOCATION_SIZE + port->component * 4;
    uint64_t bits = 0;
    for (uint32_t i = 0; i < port->size; i++)
        bits |= (uint64_t)bytes[i] << 8 * i;
    return bits;
}

static uint64_t checked_index(ir_machine *machine, const ir_binding *binding, uint64_t index)
{
    if (index >= binding->size / IR_LOCATION_SIZE)
        ir_stop(machine, SHALE_ERROR_ARGUMENT, "the %s at location %u has %zu values, but needs more than %" PRIu64,
                binding->kind == IR_BIND_INPUT ? "input" : "output", binding->slot.binding,
                binding->size / IR_LOCATION_SIZE, index);
    return index;
}

/* Which of the values of an input is this lane's. */
static uint64_t input_index(const ir_subgroup *s, const ir_port *port, uint32_t lane)
{
    const ir_machine *machine = s->machine;
    if (machine->model > SpvExecutionModelGeometry && !ir_is_ray_stage(machine->model))
        return 0;
    if (port->built_in == SpvBuiltInTessCoord)
        return (s->first + lane) % machine->per_primitive;
    uint64_t primitive = (s->first + lane) / machine->per_primitive;
    return port->is_per_vertex ? primitive * machine->input_vertices + port->vertex : primitive;
}

/* `place` runs from 0 to 1 over the picture, rightwards and downwards. */
static uint64_t interpolate(const ir_port *port, const double place[2])
{
    double corner[3];
    for (uint32_t i = 0; i < 3; i++)
        corner[i] = ir_float_value(bound_value(port, i), port->shape.bits);
    return ir_float_bits(corner[0] + (corner[1] - corner[0]) * place[0] + (corner[2] - corner[0]) * place[1],
                         port->shape.bits);
}

/* Where a lane is in the picture. */
typedef struct fragment {
    uint32_t pixel[2];
    double place[2];
} fragment;

static uint64_t input_value(const ir_subgroup *s, const ir_port *port, uint32_t lane, const fragment *at)
{
    const ir_machine *machine = s->machine;
    bool is_fragment = machine->model == SpvExecutionModelFragment;
    bool varies = is_fragment && !port->is_flat;
    uint32_t bits = port->shape.bits;
    if (port->built_in == SpvBuiltInFragCoord && port->index < 2 && varies)
        return ir_float_bits(at->pixel[port->index] + (machine->has_integer_centers ? 0 : 0.5), bits);
    if (port->built_in == SpvBuiltInRayTmaxKHR && ir_mask_has(machine->have_hit, lane))
        return machine->nearest_hits[lane];
    if (port->binding && port->binding->size == IR_LOCATION_SIZE)
        return bound_value(port, 0);
    if (port->binding)
        return varies ? interpolate(port, at->place)
                      : bound_value(port, checked_index(s->machine, port->binding, input_index(s, port, lane)));
    switch (port->built_in) {
    case SpvBuiltInSamplePosition:
        return varies ? ir_float_bits(0.5, bits) : 0;
    case SpvBuiltInClipDistance:
    case SpvBuiltInCullDistance:
    case SpvBuiltInPointSize:
    case SpvBuiltInTessLevelOuter:
    case SpvBuiltInTessLevelInner:
    case SpvBuiltInTessCoord:
        return 0;
    case SpvBuiltInPosition:
    case SpvBuiltInFragCoord:
    case SpvBuiltInPointCoord:
    case IR_NOT_BUILT_IN:
        if (port->shape.kind != IR_KIND_FLOAT)
            return port->component == 3;
        if (varies && port->component < 2 && bits < 64)
            return ir_float_bits(at->place[port->component], bits);
        return ir_float_bits(port->component == 3, bits);
    default:
        return integer_built_in(s, port, lane);
    }
}

static bool is_medium(const ir_port *port)
{
    return port->binding && port->binding->medium_components >> port->component & 1 && port->shape.bits <= 32;
}

static uint64_t resize(const ir_port *port, uint64_t bits, uint32_t from, uint32_t to)
{
    if (port->shape.kind == IR_KIND_FLOAT)
        return ir_float_bits(ir_float_value(bits, from), to);
    return (port->shape.traits & IR_TYPE_SIGNED ? (uint64_t)ir_sign_extend(bits, from) : bits) & ir_bit_mask(to);
}

static uint64_t port_value(const ir_subgroup *s, const ir_port *port, uint32_t lane, const fragment *at)
{
    if (!is_medium(port))
        return input_value(s, port, lane, at);
    ir_port wide = *port;
    wide.shape.bits = 32;
    wide.size = 4;
    return resize(port, resize(port, input_value(s, &wide, lane, at), 32, 16), 16, port->shape.bits);
}

static fragment fragment_of(const ir_subgroup *s, uint32_t lane)
{
    const ir_machine *machine = s->machine;
    fragment at = {0};
    if (machine->model != SpvExecutionModelFragment)
        return at;
    ir_pixel_of(s, lane, at.pixel);
    for (uint32_t i = 0; i < 2; i++)
        at.place[i] = (at.pixel[i] + 0.5) / machine->picture[i];
    if (machine->is_upside_down)
        at.place[1] = 1 - at.place[1];
    return at;
}

uint64_t ir_input_value(const ir_subgroup *s, const ir_port *port, uint32_t lane)
{
    fragment at = fragment_of(s, lane);
    return port_value(s, port, lane, &at);
}

static ir_access open_port(ir_subgroup *s, const ir_port *port, uint32_t lane, bool writes)
{
    ir_pointer pointer = {.address = s->machine->objects.items[port->object].address + port->offset,
                          .object = port->object};
    return ir_open_access(s, lane, pointer, writes);
}

static void feed(ir_subgroup *s, const ir_port *port, uint32_t lane, uint64_t bits)
{
    ir_access access = open_port(s, port, lane, true);
    ir_store_scalar(&access, 0, port->size, (ir_scalar){bits, 0});
}

void ir_feed_inputs(ir_subgroup *s)
{
    const ir_machine *machine = s->machine;
    IR_FOR_EACH_LANE(s, lane) {
        fragment at = fragment_of(s, lane);
        if (machine->model == SpvExecutionModelFragment &&
            (at.pixel[0] >= machine->picture[0] || at.pixel[1] >= machine->picture[1]))
            ir_mask_add(&s->helpers, lane);
        for (uint32_t i = 0; i < machine->inputs.count; i++)
            feed(s, &machine->inputs.items[i], lane, port_value(s, &machine->inputs.items[i], lane, &at));
    }
}

void ir_change_input(ir_subgroup *s, uint32_t lane, uint32_t built_in, uint64_t bits)
{
    if (built_in == SpvBuiltInRayTmaxKHR) {
        ir_mask_add(&s->with_hits, lane);
        s->hit_distances[lane] = (uint32_t)bits;
    }
    for (uint32_t i = 0; i < s->machine->inputs.count; i++)
        if (s->machine->inputs.items[i].built_in == built_in)
            feed(s, &s->machine->inputs.items[i], lane, bits);
}

/* A pixel's one sample is the first. */
static bool is_masked_out(ir_subgroup *s, uint32_t lane)
{
    for (uint32_t i = 0; i < s->machine->stored_outputs.count; i++) {
        ir_scalar mask;
        const ir_port *port = ir_stored_value(s->machine, i, lane, &mask);
        if (port && port->built_in == SpvBuiltInSampleMask && port->index == 0)
            return !mask.undefined && !(mask.bits & 1);
    }
    for (uint32_t i = 0; i < s->machine->outputs.count; i++) {
        const ir_port *port = &s->machine->outputs.items[i];
        if (port->built_in == SpvBuiltInSampleMask && port->index == 0) {
            ir_access access = open_port(s, port, lane, false);
            ir_scalar mask = ir_load_scalar(&access, 0, 1);
            return !mask.undefined && !(mask.bits & 1);
        }
    }
    return false;
}

static void deliver(ir_subgroup *s, const ir_port *port, uint32_t lane, uint64_t index, ir_scalar value)
{
    if (!port->binding)
        return;
    checked_index(s->machine, port->binding, index);
    value.undefined &= (uint8_t)ir_bit_mask(port->size);
    if (is_medium(port))
        value = ir_scalar_of(resize(port, resize(port, value.bits, port->shape.bits, 16), 16, 32), value.undefined);
    ir_access to = ir_open_access(s, lane, ir_pointer_to_binding(s->machine, port->binding), true);
    ir_store_scalar(&to, index * IR_LOCATION_SIZE + port->component * 4, IR_MAX(port->size, 4), value);
}

static void deliver_variable(ir_subgroup *s, const ir_port *port, uint32_t lane, uint64_t index)
{
    ir_access from = open_port(s, port, lane, false);
    deliver(s, port, lane, index, ir_load_scalar(&from, 0, port->size));
}

void ir_deliver_word(ir_subgroup *s, uint32_t lane, uint32_t location, uint64_t index, uint32_t component,
                     uint32_t word)
{
    ir_port port = {.size = 4, .component = component};
    port.binding = ir_find_binding(s->machine->run, IR_BIND_OUTPUT, (shale_slot){0, location, 0});
    deliver(s, &port, lane, index, (ir_scalar){word, 0});
}

void ir_deliver_vertex(ir_subgroup *s, uint32_t lane, uint64_t index, uint32_t stream)
{
    const ir_machine *machine = s->machine;
    for (uint32_t i = 0; i < machine->outputs.count; i++)
        if (machine->outputs.items[i].stream == stream)
            deliver_variable(s, &machine->outputs.items[i], lane, index);
    /* After the variables, which are undefined where they only declare these. */
    for (uint32_t i = 0; i < machine->stored_outputs.count; i++) {
        ir_scalar value;
        const ir_port *port = ir_stored_value(machine, i, lane, &value);
        if (port && port->stream == stream)
            deliver(s, port, lane, index, value);
    }
}

void ir_forget_outputs(ir_subgroup *s, uint32_t lane)
{
    ir_machine *machine = s->machine;
    for (uint32_t i = 1; i < machine->objects.count; i++) {
        if (machine->objects.items[i].storage == SpvStorageClassOutput) {
            ir_access access = open_port(s, &(ir_port){.object = i}, lane, true);
            memset(access.shadow, 1, (size_t)access.size);
        }
    }
    ir_mask lanes = {0};
    ir_mask_add(&lanes, lane);
    ir_forget_stored_outputs(machine, lanes);
}

void ir_collect_outputs(ir_subgroup *s)
{
    ir_machine *machine = s->machine;
    IR_FOR_EACH_LANE(s, lane) {
        if (ir_mask_has(s->helpers, lane) || is_masked_out(s, lane))
            continue;
        uint64_t index = s->first + lane;
        if (machine->model == SpvExecutionModelFragment) {
            uint32_t pixel[2];
            ir_pixel_of(s, lane, pixel);
            index = (uint64_t)(machine->is_upside_down ? machine->picture[1] - 1 - pixel[1] : pixel[1]) *
                        machine->picture[0] +
                    pixel[0];
        }
        ir_deliver_vertex(s, lane, index, 0);
    }
}

void ir_collect_patch(ir_subgroup *s, uint64_t patch)
{
    const ir_machine *machine = s->machine;
    uint64_t first = patch * machine->output_vertices;
    for (uint32_t i = 0; i < machine->outputs.count; i++) {
        const ir_port *port = &machine->outputs.items[i];
        deliver_variable(s, port, 0, port->is_per_vertex ? first + port->vertex : patch);
    }
    for (uint32_t i = 0; i < machine->stored_outputs.count; i++) {
        for (uint32_t vertex = 0; vertex < machine->output_vertices; vertex++) {
            ir_scalar value;
            const ir_port *port = ir_stored_value(machine, i, vertex, &value);
            if (port)
                deliver(s, port, 0, port->is_per_vertex ? first + vertex : patch, value);
        }
    }
}
