#include "lower/io/parts.h"

ir_io_parts ir_find_io_parts(ir_module *m, uint32_t modes)
{
    ir_io_parts p = {.variables = ir_find_io_variables(m, modes)};
    p.is_split = ir_scratch_zeroed(m->context, p.variables.interface.nodes.count, sizeof(bool));
    IR_PUSH(m->context, &p.parts, (ir_io_part){0});
    return p;
}

static uint32_t add_part(ir_io_parts *p, ir_io_part part)
{
    ir_module *m = p->variables.m;
    const ir_io_node *node = &p->variables.interface.nodes.items[part.node];
    ir_id type = node->type;
    if (node->is_per_vertex) {
        ir_id length = ir_operand(m, ir_pointee(m, node->variable), 1);
        type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(type, length), IR_LITERALS(0)));
    }
    type = ir_pointer_type(m, p->is_private ? SpvStorageClassPrivate : ir_storage(m, node->variable), type);
    part.variable =
        ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .flags = node->io.flags & IR_IO_MEDIUM ? IR_RELAXED : 0,
                               .type = type, IR_OPERANDS(IR_NONE)));
    ir_insert_before(m, part.variable, node->variable);

    uint32_t index = p->parts.count;
    uint32_t last = ir_map_get(&p->last_of, node->variable);
    IR_PUSH(m->context, &p->parts, part);
    if (last)
        p->parts.items[last].next = index;
    else
        ir_map_set(m->context, &p->first_of, node->variable, index);
    ir_map_set(m->context, &p->last_of, node->variable, index);
    ir_map_set(m->context, &p->by_place, ir_pair(part.node, part.offset), index);
    return index;
}

uint32_t ir_io_part_at(ir_io_parts *p, ir_id variable, const ir_id *path, uint32_t count)
{
    const ir_interface *interface = &p->variables.interface;
    ir_io_part part = {.path.variable = variable, .node = ir_interface_root(interface, variable)};
    for (; p->is_split[part.node]; path++) {
        if (part.path.count == count)
            return 0;
        part.path.indices[part.path.count++] = *path;
        part.offset += ir_literal(interface->m, *path, 0) * interface->nodes.items[part.node].stride;
        part.node = ir_io_child(interface, part.node, *path);
    }
    uint32_t known = ir_map_get(&p->by_place, ir_pair(part.node, part.offset));
    return known ? known : add_part(p, part);
}

static bool redirect(ir_builder *b, const ir_io_access *access, ir_id type, ir_id *value, void *user)
{
    (void)type;
    ir_io_parts *p = user;
    const ir_interface *interface = &p->variables.interface;
    ir_id pointer = access->variable;
    uint32_t next = 0;
    if (!p->is_private || ir_op_infos[ir_op_of(b->m, access->id)].signature != IR_SIGNATURE_INTERPOLATE) {
        next = interface->nodes.items[ir_interface_root(interface, access->variable)].is_per_vertex;
        uint32_t index =
            access->count < next ? 0 : ir_io_part_at(p, access->variable, access->indices + next, access->count - next);
        if (!index)
            return false;
        ir_io_part *part = &p->parts.items[index];
        part->is_written |= *value != IR_NONE;
        pointer = next ? ir_build_deref(b, part->variable, access->indices[0]) : part->variable;
        next += part->path.count;
    }
    for (; next < access->count; next++)
        pointer = ir_build_deref(b, pointer, access->indices[next]);
    *value = ir_build_access_like(b, access->id, pointer, *value);
    return true;
}

bool ir_redirect_to_parts(ir_io_parts *p)
{
    return ir_rewrite_io_accesses(&p->variables, redirect, p);
}
