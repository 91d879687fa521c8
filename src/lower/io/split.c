/*
 * Splits input and output structs, matrices and arrays into a variable for each part, at the same locations.
 *
 * Needs:  nothing.
 * Leaves: whole what is indexed dynamically, built-in arrays, per-vertex arrays, and what transform feedback captures.
 */
#include "ir/notes.h"
#include "lower/io/parts.h"
#include "lower/passes.h"
#include "opt/debug_info.h"

#include <stdio.h>
#include <string.h>

/* The bits of the `types` parameter. */
enum { STRUCTS = 1 << 0, MATRICES = 1 << 1, ARRAYS = 1 << 2 };

static void choose_splits(ir_io_parts *p, uint32_t types)
{
    ir_module *m = p->variables.m;
    const ir_interface *interface = &p->variables.interface;
    for (uint32_t at = 1; at < interface->nodes.count; at++) {
        const ir_io_node *node = &interface->nodes.items[at];
        ir_op op = ir_op_of(m, node->type);
        uint32_t type = op == IR_OP_TYPE_STRUCT ? STRUCTS : op == IR_OP_TYPE_MATRIX ? MATRICES : ARRAYS;
        p->is_split[at] =
            node->first_child && types & type && !p->variables.is_indexed[at] && !(node->io.flags & IR_IO_BUILT_IN);
        if (node->io.flags & IR_IO_CAPTURED || (!node->parent && !p->is_split[at]))
            ir_leave_variable(m, node->variable);
    }
}

/* The other stage counts on every generic part. A built-in that nothing uses is better left undeclared. */
static void make_parts(ir_io_parts *p, ir_io_access *path, uint32_t at)
{
    ir_module *m = p->variables.m;
    const ir_io_node *node = &p->variables.interface.nodes.items[at];
    if (!p->is_split[at] && !(node->io.flags & IR_IO_BUILT_IN))
        ir_io_part_at(p, node->variable, path->indices, path->count);
    for (uint32_t i = 0; p->is_split[at] && i < ir_part_count(m, node->type); i++) {
        ir_id index = ir_constant_u32(m, i);
        path->indices[path->count++] = index;
        make_parts(p, path, ir_io_child(&p->variables.interface, at, index));
        path->count--;
    }
}

static void decorate(ir_module *m, ir_id variable, uint32_t decoration, uint32_t value)
{
    ir_add_note(m, variable, IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(IR_WHOLE, decoration, value)));
}

static void inherit_decorations(ir_module *m, ir_id variable, ir_id from, uint32_t member)
{
    IR_FOR_EACH_NOTE(m, note, from) {
        if (ir_op_of(m, note) != IR_OP_DECORATION || ir_literal(m, note, 0) != member)
            continue;
        switch (ir_literal(m, note, 1)) {
        case SpvDecorationLocation:
        case SpvDecorationComponent:
        case SpvDecorationRelaxedPrecision:
        case SpvDecorationOffset:
        case SpvDecorationMatrixStride:
        case SpvDecorationRowMajor:
        case SpvDecorationColMajor:
            break;
        default:
            if (!ir_find_decoration(m, variable, IR_WHOLE, ir_literal(m, note, 1))) {
                ir_id copy = ir_duplicate(m, note);
                ir_literals(m, copy)[0] = IR_WHOLE;
                ir_at(m, copy)->next = ir_at(m, variable)->notes;
                ir_at(m, variable)->notes = copy;
            }
        }
    }
}

/* As "light.colors.2". */
static void name_part(ir_module *m, const ir_io_part *part, ir_id type)
{
    char name[256];
    ir_id whole = ir_find_name(m, part->path.variable, IR_WHOLE);
    (void)snprintf(name, sizeof name, "%s", ir_text(m, m->context, whole));
    for (uint32_t i = 0; i < part->path.count; i++) {
        uint32_t index = ir_literal(m, part->path.indices[i], 0);
        ir_id member = ir_find_name(m, type, index);
        size_t length = strlen(name);
        if (member)
            (void)snprintf(name + length, sizeof name - length, "%s%s", length ? "." : "",
                           ir_text(m, m->context, member));
        else
            (void)snprintf(name + length, sizeof name - length, ".%u", index);
        type = ir_part_type(m, type, index);
    }
    /* Cutting it short could split a character. */
    if (!whole || strlen(name) + 1 == sizeof name)
        return;
    ir_words text = ir_pack_text(m->context, name, strlen(name));
    ir_words literals = {0};
    ir_push(m->context, &literals, IR_WHOLE);
    ir_push_all(m->context, &literals, text.items, text.count);
    ir_add_note(m, part->variable,
                IR_RECIPE(.op = IR_OP_NAME, .literals = literals.items, .literal_count = literals.count));
}

/* Validators ask this of a variable, though not of a struct's member. */
static bool must_be_flat(const ir_module *m, const ir_io_node *node)
{
    ir_shape shape = ir_shape_of_type(m, ir_without_arrays(m, node->type));
    return node->stage == SpvExecutionModelFragment && !node->is_output && !node->is_per_vertex &&
           !(node->qualifiers & IR_QUALIFIER_FLAT) && (shape.kind == IR_KIND_INT || shape.bits == 64);
}

static void describe_part(ir_module *m, const ir_io_node *nodes, const ir_io_part *part)
{
    const ir_io_node *node = &nodes[part->node];
    if (!(node->io.flags & IR_IO_BUILT_IN))
        decorate(m, part->variable, SpvDecorationLocation, node->io.location + part->offset);
    if (node->io.component)
        decorate(m, part->variable, SpvDecorationComponent, node->io.component);
    if (must_be_flat(m, node))
        ir_add_note(m, part->variable, IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(IR_WHOLE, SpvDecorationFlat)));
    for (; node->parent; node = &nodes[node->parent])
        if (!nodes[node->parent].stride)
            inherit_decorations(m, part->variable, nodes[node->parent].type,
                                (uint32_t)(node - nodes) - nodes[node->parent].first_child);
    inherit_decorations(m, part->variable, node->variable, IR_WHOLE);
    ir_at(m, part->variable)->flags |= ir_at(m, node->variable)->flags & (IR_DISTINCT | IR_READ_ONLY);
    name_part(m, part, node->type);
}

static void replace_in_interface(const ir_io_parts *p, ir_id entry)
{
    ir_module *m = p->variables.m;
    ir_words list = {0};
    for (uint32_t i = 2; i < ir_operand_count(m, entry); i++) {
        ir_id variable = ir_operand(m, entry, i);
        if (!ir_is_chosen(m, variable))
            ir_push(m->context, &list, variable);
        for (const ir_io_part *part = ir_first_part(p, variable); part; part = ir_next_part(p, part))
            ir_push(m->context, &list, part->variable);
    }
    ir_truncate_operands(m, entry, 2);
    for (uint32_t i = 0; i < list.count; i++)
        ir_append_operand(m, entry, list.items[i]);
}

static void remove_originals(ir_module *m)
{
    bool *is_live = memset(ir_scratch(m->context, m->node_count, sizeof(bool)), true, m->node_count * sizeof(bool));
    IR_FOR_EACH(m, global, IR_GLOBALS)
        is_live[global] = !ir_is_chosen(m, global);
    ir_debug_forget(m, is_live);
    IR_FOR_EACH_SAFE(m, global, IR_GLOBALS)
        if (ir_is_chosen(m, global))
            ir_remove(m, global);
}

bool ir_split_io_types(ir_module *m, const ir_split_io_types_arguments *arguments)
{
    ir_io_parts p = ir_find_io_parts(m, arguments->modes);
    choose_splits(&p, arguments->types);
    bool has_declarations = ir_has_lowered_io(m);
    bool changed = false;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (has_declarations && !(ir_at(m, global)->scratch & IR_IO_USED))
            ir_leave_variable(m, global);
        if (ir_is_chosen(m, global)) {
            make_parts(&p, &(ir_io_access){0}, ir_interface_root(&p.variables.interface, global));
            changed = true;
        }
    }
    if (!changed)
        return false;
    ir_redirect_to_parts(&p);
    for (uint32_t i = 1; i < p.parts.count; i++)
        describe_part(m, p.variables.interface.nodes.items, &p.parts.items[i]);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        replace_in_interface(&p, entry);
    remove_originals(m);
    return true;
}
