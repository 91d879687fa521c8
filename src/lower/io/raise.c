/*
 * Turns input and output instructions back into accesses to the variables that declare them.
 *
 * Needs:  a declaration for each.
 * Leaves: nothing that SPIR-V lacks, so 16-bit slots are unpacked and cull distances are apart again.
 */
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/io/variables.h"
#include "lower/passes.h"
#include "lower/system/values.h"

typedef struct raiser {
    ir_interface interface;
    ir_id entry_point;
} raiser;

static _Noreturn void refuse(const ir_module *m, ir_id id, const char *problem)
{
    ir_io io = ir_io_as_declared(ir_io_of(m, id));
    ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, id), "raise-io: %s of %s %u, component %u: %s",
            ir_op_name(ir_op_of(m, id)), io.flags & IR_IO_BUILT_IN ? "built-in" : "location", io.location, io.component,
            problem);
}

/* ---- Pointers */

/* Takes the index of one array out of an offset. */
static ir_id take_index(ir_builder *b, ir_id *offset, uint32_t stride)
{
    ir_module *m = b->m;
    ir_id whole = *offset;
    ir_id step = ir_constant_u32(m, stride);
    *offset = ir_constant_u32(m, 0);
    if (stride == 1)
        return whole;
    if (ir_op_of(m, whole) == IR_OP_IMUL && ir_operand(m, whole, 1) == step)
        return ir_operand(m, whole, 0);
    ir_id u32 = ir_type_of(m, step);
    whole = ir_build_cast(b, u32, whole);
    *offset = ir_build(b, IR_RECIPE(.op = IR_OP_UMOD, .type = u32, IR_OPERANDS(whole, step)));
    return ir_build(b, IR_RECIPE(.op = IR_OP_UDIV, .type = u32, IR_OPERANDS(whole, step)));
}

static ir_id point_at(ir_builder *b, const ir_interface *interface, uint32_t at, ir_id id, ir_id *offset)
{
    const ir_io_node *node = &interface->nodes.items[at];
    if (!node->parent)
        return node->is_per_vertex ? ir_build_deref(b, node->variable, ir_operand(b->m, id, 1)) : node->variable;
    const ir_io_node *parent = &interface->nodes.items[node->parent];
    ir_id pointer = point_at(b, interface, node->parent, id, offset);
    ir_id index =
        parent->stride ? take_index(b, offset, parent->stride) : ir_constant_u32(b->m, at - parent->first_child);
    return ir_build_deref(b, pointer, index);
}

/* ---- Interpolation */

/* The one opcode that a barycentric comes from, through any phis and selects; IR_OP_NONE if there is no such one. */
static ir_op origin_of(ir_module *m, ir_id barycentric)
{
    if (ir_is_barycentric_op(ir_op_of(m, barycentric)))
        return ir_op_of(m, barycentric);
    ir_words pending = {0};
    ir_map seen = {0};
    ir_op origin = IR_OP_NONE;
    for (ir_push(m->context, &pending, barycentric); pending.count;) {
        ir_id value = ir_pop(&pending);
        ir_op op = ir_op_of(m, value);
        if (op == IR_OP_UNDEF || ir_map_get(&seen, value))
            continue;
        ir_map_set(m->context, &seen, value, 1);
        if (op == IR_OP_SELECT) {
            ir_push_all(m->context, &pending, (const ir_id[]){ir_operand(m, value, 1), ir_operand(m, value, 2)}, 2);
        } else if (op == IR_OP_PHI) {
            uint32_t index = 0;
            ir_id target = ir_previous(m, value);
            for (; ir_op_of(m, target) == IR_OP_PHI; target = ir_previous(m, target))
                index++;
            IR_FOR_EACH_EDGE(m, edge, target)
                ir_push(m->context, &pending, ir_operand(m, edge, index));
        } else if (!ir_is_barycentric_op(op) || (origin && origin != op)) {
            return IR_OP_NONE;
        } else {
            origin = op;
        }
    }
    return origin;
}

/* A barycentric becomes what SPIR-V takes in its place, as the same type, so that phis can go on carrying it. */
static ir_id raise_barycentric(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_BARYCENTRIC_AT_OFFSET)
        return ir_operand(m, id, 0);
    if (op != IR_OP_BARYCENTRIC_AT_SAMPLE)
        return ir_is_barycentric_op(op) ? ir_constant(m, ir_type_of(m, id), 0) : id;
    ir_id sample = ir_operand(m, id, 0);
    ir_id pair = ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = ir_vector_type(m, ir_type_of(m, sample), 2),
                                       IR_OPERANDS(sample, sample)));
    return ir_build_cast(b, ir_type_of(m, id), pair);
}

static ir_id sample_of(ir_builder *b, ir_id barycentric)
{
    ir_module *m = b->m;
    if (ir_op_of(m, barycentric) == IR_OP_BARYCENTRIC_AT_SAMPLE)
        return ir_operand(m, barycentric, 0);
    return ir_build_extract(b, ir_build_cast(b, ir_vector_type(m, ir_int_type(m, 32, true), 2), barycentric), 0);
}

static bool can_interpolate_halves(const ir_module *m)
{
    IR_FOR_EACH(m, item, IR_HEADER)
        if (ir_op_of(m, item) == IR_OP_EXTENSION && ir_text_is(m, item, "SPV_AMD_gpu_shader_half_float"))
            return true;
    return false;
}

static ir_id build_load(ir_builder *b, const ir_io_node *leaf, ir_id id, ir_id pointer)
{
    ir_module *m = b->m;
    ir_op declared = leaf->qualifiers & IR_QUALIFIER_SAMPLE     ? IR_OP_BARYCENTRIC_SAMPLE
                     : leaf->qualifiers & IR_QUALIFIER_CENTROID ? IR_OP_BARYCENTRIC_CENTROID
                                                                : IR_OP_BARYCENTRIC_PIXEL;
    ir_op wanted = ir_op_of(m, id) == IR_OP_LOAD_INTERPOLATED ? origin_of(m, ir_operand(m, id, 1)) : declared;
    ir_id operands[2] = {pointer, IR_NONE};
    ir_op op = IR_OP_LOAD;
    if (wanted != declared) {
        if (!wanted || wanted == IR_OP_BARYCENTRIC_SAMPLE)
            refuse(m, id, "SPIR-V cannot interpolate its variable with this barycentric");
        if (ir_shape_of(m, id).bits == 16 && !can_interpolate_halves(m))
            refuse(m, id, "SPIR-V's interpolation functions need 32 bits, so leave it out of varying_mask");
        ir_add_capability(m, SpvCapabilityInterpolationFunction);
        op = wanted == IR_OP_BARYCENTRIC_CENTROID    ? IR_OP_AT_CENTROID
             : wanted == IR_OP_BARYCENTRIC_AT_SAMPLE ? IR_OP_AT_SAMPLE
                                                     : IR_OP_AT_OFFSET;
        if (op != IR_OP_AT_CENTROID)
            operands[1] = op == IR_OP_AT_SAMPLE ? sample_of(b, ir_operand(m, id, 1)) : ir_operand(m, id, 1);
    }
    return ir_build(b, IR_RECIPE(.op = op, .flags = ir_at(m, id)->flags & IR_RELAXED, .type = ir_pointee(m, pointer),
                                 .operands = operands, .operand_count = operands[1] ? 2 : 1));
}

/* ---- Accesses */

static ir_id raise_access(ir_builder *b, ir_id id, const void *user)
{
    const raiser *r = user;
    ir_module *m = b->m;
    if (!ir_is_io_op(ir_op_of(m, id)))
        return id;
    uint32_t at = ir_declaration_of(&r->interface, r->entry_point, id);
    if (!at)
        refuse(m, id, "the entry point has no variable of its type and size there");
    const ir_io_node *leaf = &r->interface.nodes.items[at];
    ir_id offset = ir_operand(m, id, 0);
    ir_id vector = point_at(b, &r->interface, at, id, &offset);

    ir_id value = ir_io_value(m, id);
    ir_id type = ir_type_of(m, value);
    if (ir_io_of(m, id).flags & IR_IO_WORDS)
        type = ir_vector_type(m, ir_scalar_type(m, leaf->type), ir_shape_of(m, value).lanes / 2U);
    if (value != id)
        value = ir_build_cast(b, type, value);
    ir_shape shape = ir_shape_of_type(m, type);
    bool is_whole = type == leaf->type;
    uint32_t first = (ir_io_as_declared(ir_io_of(m, id)).component - leaf->io.component) / (shape.bits == 64 ? 2 : 1);
    uint32_t count = is_whole ? 1 : shape.lanes;
    ir_id parts[IR_MAX_LANES] = {IR_NONE};
    for (uint32_t i = 0; i < count; i++) {
        ir_id pointer = is_whole ? vector : ir_build_deref(b, vector, ir_constant_u32(m, first + i));
        if (value == id) {
            parts[i] = build_load(b, leaf, id, pointer);
        } else {
            ir_id part = count == 1 ? value : ir_build_extract(b, value, i);
            ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, part)));
        }
    }
    if (value != id)
        return IR_NONE;
    if (count > 1)
        parts[0] =
            ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts, .operand_count = count));
    return ir_build_cast(b, ir_type_of(m, id), parts[0]);
}

/* Code that no entry point reaches has no interface of its own, and any that fits will do. */
static ir_id raise_unreached(ir_builder *b, ir_id id, const void *user)
{
    raiser r = *(const raiser *)user;
    if (ir_is_io_op(ir_op_of(b->m, id)))
        IR_FOR_EACH(b->m, entry, IR_ENTRY_POINTS)
            if (!ir_declaration_of(&r.interface, r.entry_point, id))
                r.entry_point = entry;
    return raise_access(b, id, &r);
}

bool ir_raise_io(ir_module *m, const ir_raise_io_arguments *arguments)
{
    (void)arguments;
    raiser r = {.interface = ir_find_interface(m, m->context)};
    ir_owners owners = ir_find_owners(m);
    bool changed = ir_raise_system_values(m);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        r.entry_point = ir_table_get(&owners.entry_points, function);
        changed |= ir_rewrite_function(m, function, IR_OP_NONE, r.entry_point ? raise_access : raise_unreached, &r);
    }
    return ir_rewrite_each(m, IR_OP_NONE, raise_barycentric, NULL) || changed;
}
