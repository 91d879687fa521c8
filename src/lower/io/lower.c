/*
 * Turns each access to an input or output variable into loads and stores of scalars and vectors.
 *
 * Needs:  nothing. A variable whose pointer goes to a call needs inlining.
 * Leaves: the variables as unused declarations, and bases without holes.
 */
#include "ir/control.h"
#include "lower/constructs.h"
#include "lower/io/prepare.h"
#include "lower/io/variables.h"
#include "lower/passes.h"

/* One leaf of one element. */
typedef struct place {
    const ir_io_node *leaf;
    ir_id offset, vertex;
} place;

static ir_id as_word(ir_builder *b, ir_id index)
{
    if (ir_shape_of(b->m, index).bits == 32)
        return index;
    return ir_build(b, IR_RECIPE(.op = IR_OP_SCONVERT, .type = ir_int_type(b->m, 32, false), IR_OPERANDS(index)));
}

static ir_id add_to_offset(ir_builder *b, ir_id offset, ir_id index, uint32_t stride)
{
    ir_module *m = b->m;
    ir_id u32 = ir_int_type(m, 32, false);
    ir_id zero = ir_constant_u32(m, 0);
    index = as_word(b, index);
    if (ir_op_of(m, index) == IR_OP_CONSTANT)
        index = ir_constant_u32(m, ir_literal(m, index, 0) * stride);
    else if (stride > 1)
        index = ir_build(b, IR_RECIPE(.op = IR_OP_IMUL, .type = u32, IR_OPERANDS(index, ir_constant_u32(m, stride))));
    if (offset == zero || index == zero)
        return offset == zero ? index : offset;
    return ir_build(b, IR_RECIPE(.op = IR_OP_IADD, .type = u32, IR_OPERANDS(offset, index)));
}

static bool is_interpolated(const ir_module *m, const ir_io_node *leaf)
{
    ir_shape shape = ir_shape_of_type(m, leaf->type);
    return leaf->stage == SpvExecutionModelFragment && !leaf->is_output && !leaf->is_per_vertex &&
           shape.kind == IR_KIND_FLOAT && !(leaf->qualifiers & IR_QUALIFIER_FLAT);
}

static ir_id build_barycentric(ir_builder *b, const ir_io_node *leaf, ir_id access)
{
    ir_module *m = b->m;
    ir_op how = ir_op_of(m, access);
    ir_op op = leaf->qualifiers & IR_QUALIFIER_SAMPLE     ? IR_OP_BARYCENTRIC_SAMPLE
               : leaf->qualifiers & IR_QUALIFIER_CENTROID ? IR_OP_BARYCENTRIC_CENTROID
                                                          : IR_OP_BARYCENTRIC_PIXEL;
    ir_id operand = IR_NONE;
    if (how == IR_OP_AT_CENTROID) {
        op = IR_OP_BARYCENTRIC_CENTROID;
    } else if (how != IR_OP_LOAD) {
        op = how == IR_OP_AT_SAMPLE ? IR_OP_BARYCENTRIC_AT_SAMPLE : IR_OP_BARYCENTRIC_AT_OFFSET;
        operand = as_word(b, ir_operand(m, access, 1));
    }
    uint32_t mode = leaf->qualifiers & IR_QUALIFIER_NO_PERSPECTIVE ? IR_NO_PERSPECTIVE : IR_PERSPECTIVE;
    return ir_build(b, IR_RECIPE(.op = op, .type = ir_vector_type(m, ir_float_type(m, 32), 2), .operands = &operand,
                                 .operand_count = operand != IR_NONE, IR_LITERALS(mode)));
}

/* Of `type`, from this lane on. Without a value it is a load. */
static ir_id build_io(ir_builder *b, const place *p, ir_id access, ir_id type, uint32_t lane, ir_id value)
{
    ir_module *m = b->m;
    ir_io io = p->leaf->io;
    io.component += lane * (ir_shape_of_type(m, type).bits == 64 ? 2 : 1);
    ir_id operands[3] = {p->offset, p->vertex};
    uint32_t count = p->vertex ? 2 : 1;
    ir_op op = p->vertex ? IR_OP_LOAD_VERTEX_INPUT : IR_OP_LOAD_INPUT;
    if (value) {
        op = p->vertex ? IR_OP_STORE_VERTEX_OUTPUT : IR_OP_STORE_OUTPUT;
        operands[count++] = value;
    } else if (p->leaf->is_output) {
        op = p->vertex ? IR_OP_LOAD_VERTEX_OUTPUT : IR_OP_LOAD_OUTPUT;
    } else if (is_interpolated(m, p->leaf) && (!(io.flags & IR_IO_BUILT_IN) || ir_op_of(m, access) != IR_OP_LOAD)) {
        op = IR_OP_LOAD_INTERPOLATED;
        operands[count++] = build_barycentric(b, p->leaf, access);
    }
    return ir_build(b, IR_RECIPE(.op = op, .flags = ir_at(m, access)->flags & IR_RELAXED,
                                 .type = value ? IR_NONE : type, .operands = operands, .operand_count = count,
                                 IR_LITERALS(io.base, io.location, io.component, io.slots, io.flags)));
}

/* Branches, since storing the other lanes back would race with the rest of a patch. */
static void store_any_lane(ir_builder *b, const place *p, ir_id access, ir_id index, ir_id value)
{
    ir_module *m = b->m;
    for (uint32_t lane = 0; lane < ir_part_count(m, p->leaf->type); lane++) {
        ir_id number = ir_constant(m, ir_type_of(m, index), lane);
        ir_id is_chosen = ir_build(b, IR_RECIPE(.op = IR_OP_IEQ, .type = IR_BOOL, IR_OPERANDS(index, number)));
        ir_builder inner = ir_only_where(b, is_chosen);
        build_io(&inner, p, access, ir_type_of(m, value), lane, value);
    }
}

static ir_id lower_lane(ir_builder *b, const place *p, ir_id access, ir_id index, ir_id value)
{
    ir_module *m = b->m;
    ir_id vector = p->leaf->type;
    ir_id scalar = ir_scalar_type(m, vector);
    if (ir_op_of(m, index) == IR_OP_CONSTANT && ir_constant_bits(m, index) < ir_part_count(m, vector))
        return build_io(b, p, access, scalar, ir_literal(m, index, 0), value);
    if (value) {
        store_any_lane(b, p, access, as_word(b, index), value);
        return value;
    }
    ir_id whole = build_io(b, p, access, vector, 0, IR_NONE);
    return ir_build(b, IR_RECIPE(.op = IR_OP_EXTRACT_DYNAMIC, .flags = ir_at(m, access)->flags & IR_RELAXED,
                                 .type = scalar, IR_OPERANDS(whole, index)));
}

static bool lower_access(ir_builder *b, const ir_io_access *access, ir_id type, ir_id *value, void *user)
{
    const ir_interface *interface = user;
    if (!ir_shape_of_type(b->m, type).kind)
        return false;
    uint32_t node = ir_interface_root(interface, access->variable);
    place p = {&interface->nodes.items[node], ir_constant_u32(b->m, 0), IR_NONE};
    uint32_t i = 0;
    if (p.leaf->is_per_vertex)
        p.vertex = access->indices[i++];
    for (; p.leaf->first_child; i++) {
        if (p.leaf->stride)
            p.offset = add_to_offset(b, p.offset, access->indices[i], p.leaf->stride);
        node = ir_io_child(interface, node, access->indices[i]);
        p.leaf = &interface->nodes.items[node];
    }
    *value = i < access->count ? lower_lane(b, &p, access->id, access->indices[i], *value)
                               : build_io(b, &p, access->id, type, 0, *value);
    return true;
}

bool ir_lower_io(ir_module *m, const ir_lower_io_arguments *arguments)
{
    bool changed = ir_separate_stage_variables(m, arguments->modes);
    changed |= arguments->modes & IR_MODE_OUT && ir_store_patch_initializers(m);
    ir_io_variables v = ir_find_io_variables(m, arguments->modes);
    if (!ir_rewrite_io_accesses(&v, lower_access, &v.interface))
        return changed;
    ir_recompute_io_bases(m, &(ir_recompute_io_bases_arguments){arguments->options, arguments->modes});
    return true;
}
