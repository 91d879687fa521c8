/*
 * Medium precision at the edges of a stage: marking it, narrowing it to 16 bits, and packing two varyings in a slot.
 * One rule decides for instructions and for their declarations, so a part that a stage never touches changes too.
 *
 * Needs:  lower-io.
 * Leaves: built-ins as they are.
 */
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/io/variables.h"
#include "lower/passes.h"

/* The bits of the `types` parameter. */
enum { TYPE_FLOAT = 1 << 0, TYPE_INT = 1 << 1, TYPE_UINT = 1 << 2 };

typedef struct job {
    ir_module *m;
    const ir_lower_mediump_io_arguments *narrow; /* One of these two. */
    const ir_force_mediump_io_arguments *force;
    uint32_t stage;
} job;

static bool is_varying(const ir_io_node *leaf)
{
    return leaf->stage != (leaf->is_output ? SpvExecutionModelFragment : SpvExecutionModelVertex);
}

static bool is_in_mask(uint64_t mask, ir_io io)
{
    if (io.location + io.slots > 64)
        return mask == UINT64_MAX;
    return !(~mask >> io.location & ir_bit_mask(io.slots));
}

static bool is_selected(const job *j, const ir_io_node *leaf)
{
    ir_shape shape = ir_shape_of_type(j->m, leaf->type);
    uint32_t flags = leaf->io.flags;
    if (shape.bits != 32 || flags & (IR_IO_BUILT_IN | IR_IO_WORDS))
        return false;
    if (j->force) {
        uint32_t type = shape.kind == IR_KIND_FLOAT ? TYPE_FLOAT : shape.traits & IR_TYPE_SIGNED ? TYPE_INT : TYPE_UINT;
        return !(flags & IR_IO_MEDIUM) && j->force->types & type && ir_has_mode(j->force->modes, leaf->is_output);
    }
    /* A transform feedback buffer has room for 32 bits. */
    if (!(flags & IR_IO_MEDIUM) || flags & IR_IO_CAPTURED || !ir_has_mode(j->narrow->modes, leaf->is_output))
        return false;
    return !is_varying(leaf) || flags & IR_IO_PATCH || is_in_mask(j->narrow->varying_mask, leaf->io);
}

/* Also declares what the type needs. */
static ir_id narrow_type(ir_module *m, ir_id type)
{
    ir_shape shape = ir_shape_of_type(m, type);
    bool is_float = shape.kind == IR_KIND_FLOAT;
    ir_add_capability(m, is_float ? SpvCapabilityFloat16 : SpvCapabilityInt16);
    ir_add_capability(m, SpvCapabilityStorageInputOutput16);
    if (m->version < SPV_VERSION(1, 3))
        ir_add_extension(m, "SPV_KHR_16bit_storage");
    ir_id scalar = is_float ? ir_float_type(m, 16) : ir_int_type(m, 16, shape.traits & IR_TYPE_SIGNED);
    return ir_vector_type(m, scalar, shape.lanes);
}

/* ---- Instructions */

static ir_id narrow_access(ir_builder *b, ir_id id, ir_io io)
{
    ir_module *m = b->m;
    ir_id value = ir_io_value(m, id);
    ir_id wide = ir_type_of(m, value);
    ir_id narrow = narrow_type(m, wide);
    ir_shape shape = ir_shape_of_type(m, wide);
    if (value != id) {
        ir_op op = shape.kind == IR_KIND_FLOAT ? IR_OP_FNARROW : IR_OP_INARROW;
        value = ir_build(b, IR_RECIPE(.op = op, .type = narrow, IR_OPERANDS(value)));
        ir_set_operand(m, id, ir_operand_count(m, id) - 1, value);
        ir_set_io(m, id, io);
        return id;
    }
    uint32_t count = ir_operand_count(m, id);
    const ir_id operands[] = {ir_operand(m, id, 0), ir_operand(m, id, count - 1)};
    value = ir_build(b, IR_RECIPE(.op = ir_op_of(m, id), .type = narrow, .operands = operands, .operand_count = count,
                                  IR_LITERALS(io.base, io.location, io.component, io.slots, io.flags)));
    ir_op op = shape.kind == IR_KIND_FLOAT     ? IR_OP_FCONVERT
               : shape.traits & IR_TYPE_SIGNED ? IR_OP_SCONVERT
                                               : IR_OP_UCONVERT;
    return ir_build(b,
                    IR_RECIPE(.op = op, .flags = ir_at(m, id)->flags & IR_RELAXED, .type = wide, IR_OPERANDS(value)));
}

static ir_id change_access(ir_builder *b, ir_id id, const void *user)
{
    const job *j = user;
    ir_module *m = b->m;
    if (!ir_is_io_op(ir_op_of(m, id)))
        return id;
    ir_io_node leaf = {.type = ir_type_of(m, ir_io_value(m, id)),
                       .stage = j->stage,
                       .is_output = ir_is_output_op(ir_op_of(m, id)),
                       .io = ir_io_of(m, id)};
    if (!is_selected(j, &leaf))
        return id;
    b->changed = true;
    if (j->force) {
        leaf.io.flags |= IR_IO_MEDIUM;
        ir_set_io(m, id, leaf.io);
        return id;
    }
    if (j->narrow->use_16bit_slots && is_varying(&leaf) && !(leaf.io.flags & IR_IO_SPACE)) {
        leaf.io.flags |= IR_IO_HALF_SLOT | (leaf.io.location % 2 ? IR_IO_HIGH : 0);
        leaf.io.location /= 2;
    }
    return narrow_access(b, id, leaf.io);
}

/* ---- Declarations */

/* A type like `model` with other parts. Other variables may have the old one, so a struct is copied. */
static ir_id with_parts(ir_module *m, ir_id model, const ir_id *parts)
{
    uint32_t literal = ir_literal_count(m, model) ? ir_literal(m, model, 0) : 0;
    ir_id type = ir_intern(m, IR_RECIPE(.op = ir_op_of(m, model), .flags = ir_at(m, model)->flags, .operands = parts,
                                        .operand_count = ir_operand_count(m, model), .literals = &literal,
                                        .literal_count = ir_literal_count(m, model)));
    if (ir_has_flag(m, model, IR_DISTINCT))
        ir_at(m, type)->notes = ir_at(m, model)->notes;
    return type;
}

static ir_id with_element(ir_module *m, ir_id array, ir_id element)
{
    return with_parts(m, array, (const ir_id[]){element, ir_operand(m, array, ir_operand_count(m, array) - 1)});
}

/* Gives the node's new type. `*needs_mark` asks the member or variable around it to say medium precision. */
static ir_id change_type(const job *j, const ir_io_node *nodes, const ir_io_node *node, bool *needs_mark)
{
    ir_module *m = j->m;
    if (!node->first_child) {
        *needs_mark = j->force && is_selected(j, node);
        return j->narrow && is_selected(j, node) ? narrow_type(m, node->type) : node->type;
    }
    if (node->stride)
        return with_element(m, node->type, change_type(j, nodes, &nodes[node->first_child], needs_mark));
    uint32_t count = ir_operand_count(m, node->type);
    ir_id *members = ir_scratch(m->context, count, sizeof *members);
    bool *marks = ir_scratch_zeroed(m->context, count, sizeof *marks);
    bool differs = false;
    for (uint32_t i = 0; i < count; i++) {
        members[i] = change_type(j, nodes, &nodes[node->first_child + i], &marks[i]);
        differs |= marks[i] || members[i] != ir_operand(m, node->type, i);
    }
    ir_id type = differs ? with_parts(m, node->type, members) : node->type;
    for (uint32_t i = 0; i < count; i++)
        if (marks[i])
            ir_add_note(m, type, IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(i, SpvDecorationRelaxedPrecision)));
    return type;
}

static bool change_declarations(const job *j)
{
    ir_module *m = j->m;
    ir_io_variables v = ir_find_io_variables(m, IR_MODE_IN | IR_MODE_OUT);
    const ir_io_node *nodes = v.interface.nodes.items;
    bool changed = false;
    IR_FOR_EACH(m, variable, IR_GLOBALS) {
        if (ir_at(m, variable)->scratch != IR_IO_CHOSEN)
            continue;
        const ir_io_node *root = &nodes[ir_interface_root(&v.interface, variable)];
        bool needs_mark = false;
        ir_id type = change_type(j, nodes, root, &needs_mark);
        if (!needs_mark && type == root->type)
            continue;
        if (root->is_per_vertex)
            type = with_element(m, ir_pointee(m, variable), type);
        type = ir_pointer_type(m, ir_storage(m, variable), type);
        ir_at(m, variable)->type = type;
        ir_at(m, variable)->flags |= needs_mark ? IR_RELAXED : 0;
        changed = true;
    }
    return changed;
}

/* ---- The passes */

static bool run_job(job j)
{
    ir_module *m = j.m;
    if (ir_next(m, IR_ENTRY_POINTS) == IR_ENTRY_POINTS || !ir_has_lowered_io(m))
        return false;
    ir_owners owners = ir_find_owners(m);
    bool changed = change_declarations(&j);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_id owner = ir_table_get(&owners.entry_points, function);
        j.stage = ir_literal(m, owner ? owner : ir_next(m, IR_ENTRY_POINTS), 0);
        changed |= ir_rewrite_function(m, function, IR_OP_NONE, change_access, &j);
    }
    return changed;
}

bool ir_force_mediump_io(ir_module *m, const ir_force_mediump_io_arguments *arguments)
{
    return run_job((job){m, .force = arguments});
}

bool ir_lower_mediump_io(ir_module *m, const ir_lower_mediump_io_arguments *arguments)
{
    bool changed = run_job((job){m, .narrow = arguments});
    if (changed && arguments->use_16bit_slots)
        ir_recompute_io_bases(m, &(ir_recompute_io_bases_arguments){arguments->options, arguments->modes});
    return changed;
}

static ir_id unpack_slot(ir_builder *b, ir_id id, const void *modes)
{
    ir_op op = ir_op_of(b->m, id);
    if (ir_is_io_op(op) && ir_has_mode(*(const uint32_t *)modes, ir_is_output_op(op)))
        b->changed = ir_set_io(b->m, id, ir_io_unpacked(ir_io_of(b->m, id)));
    return id;
}

bool ir_unpack_16bit_slots(ir_module *m, const ir_unpack_16bit_slots_arguments *arguments)
{
    if (!ir_rewrite_each(m, IR_OP_NONE, unpack_slot, &arguments->modes))
        return false;
    ir_recompute_io_bases(m, &(ir_recompute_io_bases_arguments){arguments->options, arguments->modes});
    return true;
}
