/*
 * Makes the shader work on private copies: inputs are read once at the start, and outputs are written once at each
 * return, or before each vertex that a geometry shader emits. Members that are never written are not copied out.
 *
 * Needs:  nothing.
 * Leaves: interpolation functions on the input itself; a patch's outputs, which its invocations share; and its
 *         per-vertex inputs, whose number is not known.
 */
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/stages.h"
#include "lower/io/parts.h"
#include "lower/passes.h"

static bool can_copy(const ir_module *m, const ir_io_node *root, bool shares_functions)
{
    ir_id type = ir_pointee(m, root->variable);
    if (!ir_can_compute_with(m, type) || ir_type_has_trait(m, type, IR_TYPE_UNSIZED))
        return false;
    if (root->is_output)
        return root->stage != SpvExecutionModelTessellationControl && !shares_functions;
    return !root->is_per_vertex ||
           (root->stage == SpvExecutionModelGeometry && ir_part_count(m, type) <= IR_MAX_IO_SLOTS);
}

/* A block cannot be private, so each of its members has its own copy. */
static void choose_variables(ir_io_parts *p, bool shares_functions)
{
    ir_module *m = p->variables.m;
    const ir_interface *interface = &p->variables.interface;
    for (uint32_t at = 1; at < interface->nodes.count; at++) {
        const ir_io_node *node = &interface->nodes.items[at];
        ir_id inner = ir_without_arrays(m, node->type);
        p->is_split[at] = ir_find_decoration(m, inner, IR_WHOLE, SpvDecorationBlock) ||
                          ir_find_decoration(m, inner, IR_ANY_MEMBER, SpvDecorationBuiltIn);
        if ((p->is_split[at] && p->variables.is_indexed[at]) ||
            (!node->parent && !can_copy(m, node, shares_functions && node->stage == SpvExecutionModelGeometry)))
            ir_leave_variable(m, node->variable);
    }
}

static void copy_part(ir_builder *b, const ir_io_part *part, ir_id vertex, bool is_output)
{
    ir_id outer = vertex ? ir_build_deref(b, part->path.variable, vertex) : part->path.variable;
    for (uint32_t i = 0; i < part->path.count; i++)
        outer = ir_build_deref(b, outer, part->path.indices[i]);
    ir_id inner = vertex ? ir_build_deref(b, part->variable, vertex) : part->variable;
    ir_id value = ir_build(b, IR_RECIPE(.op = IR_OP_LOAD, .flags = ir_at(b->m, part->variable)->flags & IR_RELAXED,
                                        .type = ir_pointee(b->m, inner), IR_OPERANDS(is_output ? inner : outer)));
    ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(is_output ? outer : inner, value)));
}

static void copy_all(const ir_io_parts *p, ir_builder b, ir_id entry, bool is_output)
{
    ir_module *m = b.m;
    for (uint32_t i = 2; i < ir_operand_count(m, entry); i++) {
        for (const ir_io_part *part = ir_first_part(p, ir_operand(m, entry, i)); part; part = ir_next_part(p, part)) {
            const ir_io_node *node = &p->variables.interface.nodes.items[part->node];
            if (node->is_output != is_output || (is_output && !part->is_written))
                continue;
            if (!node->is_per_vertex)
                copy_part(&b, part, IR_NONE, is_output);
            for (uint32_t k = 0; node->is_per_vertex && k < ir_part_count(m, ir_pointee(m, node->variable)); k++)
                copy_part(&b, part, ir_constant_u32(m, k), is_output);
        }
    }
}

static void copy_outputs(const ir_io_parts *p, ir_id function, ir_id entry)
{
    ir_module *m = p->variables.m;
    bool emits = ir_literal(m, entry, 0) == SpvExecutionModelGeometry;
    IR_WALK(m, id, function) {
        ir_op op = ir_op_of(m, id);
        if (emits ? ir_emits_vertex(op) : op == IR_OP_RETURN)
            copy_all(p, ir_builder_before(m, id), entry, true);
    }
}

bool ir_io_to_temporaries(ir_module *m, const ir_io_to_temporaries_arguments *arguments)
{
    ir_owners owners = ir_find_owners(m);
    ir_io_parts p = ir_find_io_parts(m, arguments->modes);
    p.is_private = true;
    choose_variables(&p, owners.are_shared);
    /* Entry points that are one function have an interface each, but only one place to copy. */
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        ir_id owner = ir_table_get(&owners.entry_points, ir_operand(m, entry, 0));
        for (uint32_t i = 2; owner != entry && i < ir_operand_count(m, entry); i++)
            ir_leave_variable(m, ir_operand(m, entry, i));
    }
    if (!ir_redirect_to_parts(&p))
        return false;

    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_id entry = ir_table_get(&owners.entry_points, function);
        if (!entry)
            continue;
        bool is_main = ir_operand(m, entry, 0) == function;
        if (is_main)
            copy_all(&p, ir_builder_at_start(m, function), entry, false);
        if (is_main || ir_literal(m, entry, 0) == SpvExecutionModelGeometry)
            copy_outputs(&p, function, entry);
    }
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        for (uint32_t i = 2; m->version >= SPV_VERSION(1, 4) && i < ir_operand_count(m, entry); i++)
            for (const ir_io_part *part = ir_first_part(&p, ir_operand(m, entry, i)); part;
                 part = ir_next_part(&p, part))
                ir_append_operand(m, entry, part->variable);
    return true;
}
