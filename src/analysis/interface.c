#include "analysis/interface.h"

#include "ir/notes.h"
#include "ir/stages.h"
#include "ir/types.h"

#define NO_LOCATION UINT32_MAX
#define NO_ROOT UINT32_MAX /* In `roots`, which gives 0 for a variable that is yet to be seen. */

static uint32_t words_of(ir_shape shape)
{
    return shape.lanes * (shape.bits == 64 ? 2U : 1U);
}

uint32_t ir_io_slot_count(const ir_module *m, ir_id type, bool has_wide_locations)
{
    ir_shape shape = ir_shape_of_type(m, type);
    if (shape.kind)
        return shape.lanes > 4 ? 0 : has_wide_locations ? 1 : (words_of(shape) + 3) / 4;
    if (ir_at(m, type)->depth > IR_MAX_IO_DEPTH || !ir_part_count(m, type))
        return 0;
    uint64_t slots = 0;
    if (ir_op_of(m, type) != IR_OP_TYPE_STRUCT)
        slots = (uint64_t)ir_part_count(m, type) * ir_io_slot_count(m, ir_operand(m, type, 0), has_wide_locations);
    for (uint32_t i = 0; ir_op_of(m, type) == IR_OP_TYPE_STRUCT && i < ir_operand_count(m, type); i++) {
        uint32_t member = ir_io_slot_count(m, ir_operand(m, type, i), has_wide_locations);
        slots += member;
        if (!member || slots > IR_MAX_IO_SLOTS)
            return 0;
    }
    return slots <= IR_MAX_IO_SLOTS ? (uint32_t)slots : 0;
}

bool ir_is_stage_variable(const ir_module *m, ir_id variable, uint32_t stage)
{
    uint32_t storage = ir_storage(m, variable);
    return (storage == SpvStorageClassInput || storage == SpvStorageClassOutput) && ir_pointee(m, variable) &&
           stage <= SpvExecutionModelFragment;
}

static bool has_decoration(const ir_module *m, ir_id variable, uint32_t decoration)
{
    return ir_find_decoration(m, variable, IR_WHOLE, decoration) ||
           ir_find_decoration(m, ir_without_arrays(m, ir_pointee(m, variable)), IR_ANY_MEMBER, decoration);
}

static bool is_per_vertex(const ir_module *m, ir_id variable, uint32_t stage)
{
    bool is_input = ir_storage(m, variable) == SpvStorageClassInput;
    if (stage == SpvExecutionModelFragment)
        return is_input && has_decoration(m, variable, SpvDecorationPerVertexKHR);
    if (stage == SpvExecutionModelVertex || (!is_input && stage != SpvExecutionModelTessellationControl))
        return false;
    switch (ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBuiltIn, SpvBuiltInPosition)) {
    case SpvBuiltInPosition:
    case SpvBuiltInPointSize:
    case SpvBuiltInClipDistance:
    case SpvBuiltInCullDistance:
        return !has_decoration(m, variable, SpvDecorationPatch);
    default:
        return false;
    }
}

ir_id ir_io_variable_type(const ir_module *m, ir_id variable, uint32_t stage)
{
    ir_id type = ir_pointee(m, variable);
    return ir_op_of(m, type) == IR_OP_TYPE_ARRAY && is_per_vertex(m, variable, stage) ? ir_operand(m, type, 0) : type;
}

static void read_decoration(const ir_module *m, ir_id note, ir_io_node *node)
{
    uint32_t value = ir_literal_count(m, note) > 2 ? ir_literal(m, note, 2) : 0;
    ir_io *io = &node->io;
    /* clang-format off */
    switch (ir_literal(m, note, 1)) {
    case SpvDecorationLocation:         io->location = io->flags & IR_IO_BUILT_IN ? io->location : value; break;
    case SpvDecorationBuiltIn:          io->location = value; io->flags |= IR_IO_BUILT_IN; break;
    case SpvDecorationComponent:        io->component = value; break;
    case SpvDecorationPatch:            io->flags |= IR_IO_PATCH; break;
    case SpvDecorationRelaxedPrecision: io->flags |= IR_IO_MEDIUM; break;
    case SpvDecorationIndex:            io->flags |= value && node->is_output ? IR_IO_SECOND_SOURCE : 0; break;
    case SpvDecorationOffset:           io->flags |= node->is_output ? IR_IO_CAPTURED : 0; break;
    case SpvDecorationNoPerspective:    node->qualifiers |= IR_QUALIFIER_NO_PERSPECTIVE; break;
    case SpvDecorationCentroid:         node->qualifiers |= IR_QUALIFIER_CENTROID; break;
    case SpvDecorationSample:           node->qualifiers |= IR_QUALIFIER_SAMPLE; break;
    case SpvDecorationFlat:
    case SpvDecorationPerPrimitiveEXT:  node->qualifiers |= IR_QUALIFIER_FLAT; break;
    default:                            break;
    }
    /* clang-format on */
}

static uint32_t slots_of(const ir_module *m, const ir_io_node *node, ir_id type)
{
    return ir_io_slot_count(m, type, ir_has_wide_locations(m, node->stage, node->is_output));
}

static bool finish_leaf(const ir_module *m, ir_io_node *leaf)
{
    ir_shape shape = ir_shape_of_type(m, leaf->type);
    uint32_t words = words_of(shape);
    leaf->io.slots += slots_of(m, leaf, leaf->type);
    if (shape.bits != 32)
        leaf->io.flags &= ~(uint32_t)IR_IO_MEDIUM;
    return leaf->io.location < IR_MAX_IO_LOCATION && leaf->io.component < 4 &&
           (!leaf->io.component || leaf->io.component + words <= 4) &&
           (shape.bits != 64 || leaf->io.component % 2 == 0) && !(leaf->is_per_vertex && leaf->io.flags & IR_IO_PATCH);
}

/* Until a leaf is finished, `slots` is the furthest that the arrays around it can move it. */
static bool add_members(ir_interface *interface, const ir_io_node *parent, uint32_t at)
{
    const ir_module *m = interface->m;
    uint32_t count = ir_operand_count(m, parent->type);
    for (uint32_t i = 0; i < count; i++) {
        ir_io_node member = *parent;
        member.type = ir_operand(m, parent->type, i);
        member.parent = at;
        member.io.location = NO_LOCATION;
        member.io.component = 0;
        IR_PUSH(interface->context, &interface->nodes, member);
    }
    ir_io_node *members = interface->nodes.items + interface->nodes.count - count;
    IR_FOR_EACH_NOTE(m, note, parent->type)
        if (ir_op_of(m, note) == IR_OP_DECORATION && ir_literal(m, note, 0) < count)
            read_decoration(m, note, &members[ir_literal(m, note, 0)]);
    uint32_t next = parent->io.location;
    for (ir_io_node *member = members; member < members + count; member++) {
        if (member->io.location == NO_LOCATION)
            member->io.location = next;
        else if (parent->io.slots)
            return false;
        if (member->io.location >= IR_MAX_IO_LOCATION)
            return false;
        next =
            member->io.flags & IR_IO_BUILT_IN ? NO_LOCATION : member->io.location + slots_of(m, member, member->type);
    }
    return !(parent->io.flags & IR_IO_BUILT_IN);
}

static bool add_children(ir_interface *interface, uint32_t at)
{
    const ir_module *m = interface->m;
    ir_io_node node = interface->nodes.items[at];
    if (ir_shape_of_type(m, node.type).kind)
        return finish_leaf(m, &interface->nodes.items[at]);
    interface->nodes.items[at].first_child = interface->nodes.count;
    if (ir_op_of(m, node.type) == IR_OP_TYPE_STRUCT)
        return add_members(interface, &node, at);
    ir_id element = ir_operand(m, node.type, 0);
    ir_shape shape = ir_shape_of_type(m, element);
    uint32_t stride = slots_of(m, &node, element);
    interface->nodes.items[at].stride = stride;
    node.io.slots += (ir_part_count(m, node.type) - 1) * stride;
    if (node.io.flags & IR_IO_BUILT_IN && shape.lanes == 1 && shape.bits == 32)
        node.io.flags |= IR_IO_COMPACT;
    node.type = element;
    node.parent = at;
    IR_PUSH(interface->context, &interface->nodes, node);
    return true;
}

static uint32_t add_variable(ir_interface *interface, ir_id variable, uint32_t stage)
{
    const ir_module *m = interface->m;
    ir_io_node root = {
        .variable = variable,
        .type = ir_io_variable_type(m, variable, stage),
        .stage = stage,
        .is_output = ir_storage(m, variable) == SpvStorageClassOutput,
        .io = {.location = NO_LOCATION, .flags = ir_has_flag(m, variable, IR_RELAXED) ? IR_IO_MEDIUM : 0}};
    root.is_per_vertex = root.type != ir_pointee(m, variable);
    if (!slots_of(m, &root, root.type))
        return NO_ROOT;
    IR_FOR_EACH_NOTE(m, note, variable)
        if (ir_op_of(m, note) == IR_OP_DECORATION)
            read_decoration(m, note, &root);
    uint32_t first = interface->nodes.count;
    IR_PUSH(interface->context, &interface->nodes, root);
    for (uint32_t at = first; at < interface->nodes.count; at++) {
        if (!add_children(interface, at)) {
            interface->nodes.count = first;
            return NO_ROOT;
        }
    }
    return first;
}

static uint64_t key_of(ir_id entry_point, bool is_output, ir_io io)
{
    uint32_t space = (io.flags & (IR_IO_BUILT_IN | IR_IO_PATCH)) | (io.flags & IR_IO_SECOND_SOURCE ? 4 : 0);
    return ir_pair(entry_point, io.location << 7 | io.component << 4 | space << 1 | is_output);
}

/* OpenGL lets variables share a place. Up to this many do so as long as an instruction can tell them apart. */
enum { MOST_CLAIMS = 4, CLAIM_SHIFT = 30 };
_Static_assert(IR_MAX_IO_LOCATION <= 1 << (CLAIM_SHIFT - 7), "a key has no room for the claim's number");

static uint32_t claimant(const ir_interface *interface, uint64_t key, uint32_t claim)
{
    return ir_map_get(&interface->leaves, key | (uint64_t)claim << CLAIM_SHIFT);
}

static bool look_alike(const ir_io_node *a, const ir_io_node *b)
{
    return a->type == b->type && a->io.component == b->io.component && a->io.slots == b->io.slots;
}

static void claim_place(ir_interface *interface, uint64_t key, uint32_t at)
{
    const ir_io_node *nodes = interface->nodes.items;
    for (uint32_t claim = 0; claim < MOST_CLAIMS; claim++) {
        uint32_t other = claimant(interface, key, claim);
        if (!other || other == at) {
            ir_map_set(interface->context, &interface->leaves, key | (uint64_t)claim << CLAIM_SHIFT, at);
            return;
        }
        if (look_alike(&nodes[other], &nodes[at]) || claim == MOST_CLAIMS - 1) {
            ir_map_set(interface->context, &interface->roots, nodes[other].variable, NO_ROOT);
            ir_map_set(interface->context, &interface->roots, nodes[at].variable, NO_ROOT);
        }
    }
}

static void claim_places(ir_interface *interface, ir_id entry_point, uint32_t root)
{
    const ir_io_node *nodes = interface->nodes.items;
    for (uint32_t at = root; at < interface->nodes.count && nodes[at].variable == nodes[root].variable; at++) {
        ir_io io = nodes[at].io;
        for (uint32_t i = words_of(ir_shape_of_type(interface->m, nodes[at].type)); i--; io.component++)
            claim_place(interface, key_of(entry_point, nodes[at].is_output, io), at);
    }
}

ir_interface ir_find_interface(const ir_module *m, ir_context *context)
{
    ir_interface interface = {.m = m, .context = context};
    IR_PUSH(context, &interface.nodes, (ir_io_node){0});
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        uint32_t stage = ir_literal(m, entry, 0);
        for (uint32_t i = 2; i < ir_operand_count(m, entry); i++) {
            ir_id variable = ir_operand(m, entry, i);
            uint32_t root = ir_map_get(&interface.roots, variable);
            if (!root)
                root = ir_is_stage_variable(m, variable, stage) ? add_variable(&interface, variable, stage) : NO_ROOT;
            if (root != NO_ROOT && interface.nodes.items[root].stage != stage)
                root = NO_ROOT;
            ir_map_set(context, &interface.roots, variable, root);
            if (root != NO_ROOT)
                claim_places(&interface, entry, root);
        }
    }
    return interface;
}

uint32_t ir_interface_root(const ir_interface *interface, ir_id variable)
{
    uint32_t root = ir_map_get(&interface->roots, variable);
    return root == NO_ROOT ? 0 : root;
}

static bool can_declare(const ir_module *m, const ir_io_node *leaf, ir_id instruction, ir_io io)
{
    ir_id type = ir_type_of(m, ir_io_value(m, instruction));
    bool has_type = io.flags & IR_IO_WORDS ? ir_shape_of_type(m, leaf->type).bits == 64
                                           : ir_scalar_type(m, type) == ir_scalar_type(m, leaf->type);
    return has_type && leaf->is_per_vertex == ir_is_per_vertex_op(ir_op_of(m, instruction)) &&
           io.slots <= leaf->io.slots &&
           io.component + words_of(ir_shape_of_type(m, type)) <=
               leaf->io.component + words_of(ir_shape_of_type(m, leaf->type));
}

uint32_t ir_declaration_of(const ir_interface *interface, ir_id entry_point, ir_id instruction)
{
    const ir_module *m = interface->m;
    ir_io io = ir_io_as_declared(ir_io_of(m, instruction));
    uint64_t key = key_of(entry_point, ir_is_output_op(ir_op_of(m, instruction)), io);
    const ir_io_node whole = {.type = ir_type_of(m, ir_io_value(m, instruction)), .io = io};
    uint32_t best = 0;
    for (uint32_t claim = 0, at = 0; claim < MOST_CLAIMS && (at = claimant(interface, key, claim)) != 0; claim++) {
        const ir_io_node *leaf = &interface->nodes.items[at];
        if (can_declare(m, leaf, instruction, io) && (!best || look_alike(leaf, &whole)))
            best = at;
    }
    return best;
}

uint32_t ir_stream_of(const ir_module *m, ir_id variable)
{
    uint32_t of_member =
        ir_decoration_value(m, ir_without_arrays(m, ir_pointee(m, variable)), IR_ANY_MEMBER, SpvDecorationStream, 0);
    return ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationStream, of_member) % IR_MAX_STREAMS;
}
