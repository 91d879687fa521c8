/*
 * Keeps what an effect depends on and removes the rest: values, phis, whole constructs, and stores to memory that
 * nothing reads.
 *
 * Needs:  nothing.
 * Leaves: unused functions and globals.
 */
#include "analysis/pointers.h"
#include "ir/notes.h"
#include "ir/restructure.h"
#include "opt/passes.h"

/* `scratch` holds LIVE, and above it an index into `links` for a phi or for a variable that has stores. */
enum { LIVE = 1, LINK_SHIFT = 1 };

typedef struct link {
    ir_id node;     /* A phi's target, or a store. */
    uint32_t value; /* A phi's position, or the link of the variable's previous store. */
} link;

typedef struct marker {
    ir_module *m;
    ir_words work;
    IR_ARRAY(link) links;
    IR_ARRAY(bool) keep;
    bool has_private_workgroup_memory;
    uint32_t dead_count;
} marker;

static void mark(marker *k, ir_id id)
{
    ir_node *node = ir_at(k->m, id);
    if (node->parent > IR_FUNCTIONS || node->op == IR_OP_VARIABLE) {
        if (node->scratch & LIVE)
            return;
        node->scratch |= LIVE;
        k->dead_count -= node->parent > IR_FUNCTIONS;
        ir_push(k->m->context, &k->work, id);
    }
}

static void add_link(marker *k, ir_id owner, link item)
{
    ir_at(k->m, owner)->scratch = (ir_at(k->m, owner)->scratch & LIVE) | k->links.count << LINK_SHIFT;
    IR_PUSH(k->m->context, &k->links, item);
}

/* Whether only this module's own loads can see what is stored to a variable. */
static bool is_unseen(const marker *k, ir_id variable)
{
    const ir_module *m = k->m;
    if (ir_op_of(m, variable) != IR_OP_VARIABLE || ir_has_flag(m, variable, IR_VOLATILE))
        return false;
    uint32_t storage = ir_storage(m, variable);
    if (storage == SpvStorageClassFunction)
        return true;
    return (storage == SpvStorageClassPrivate ||
            (storage == SpvStorageClassWorkgroup && k->has_private_workgroup_memory)) &&
           !ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationLinkageAttributes);
}

static bool is_root(marker *k, ir_id id)
{
    ir_module *m = k->m;
    switch (ir_op_of(m, id)) {
    case IR_OP_STORE: {
        ir_id root = ir_pointer_root(m, ir_operand(m, id, 0));
        if (ir_has_flag(m, id, IR_VOLATILE) || !is_unseen(k, root))
            return true;
        add_link(k, root, (link){id, ir_at(m, root)->scratch >> LINK_SHIFT});
        return false;
    }
    case IR_OP_LOAD:
        return ir_is_volatile_access(m, id) && ir_storage(m, ir_operand(m, id, 0)) != SpvStorageClassInput;
    case IR_OP_PARAM:
    case IR_OP_UNREACHABLE:
        return false;
    default:
        /* A construct that never ends, or ends by jumping further, decides what runs next. */
        if (ir_has_trait(m, id, IR_CONSTRUCT))
            return !ir_next_jump(m, id) && ir_op_of(m, id) == IR_OP_LOOP;
        return ir_has_trait(m, id, IR_WRITES) || (ir_has_flag(m, id, IR_VOLATILE) && ir_has_trait(m, id, IR_READS));
    }
}

static void find_roots(marker *k, ir_id function)
{
    ir_module *m = k->m;
    ir_id target = IR_NONE;
    uint32_t position = 0;
    IR_WALK(m, id, function) {
        ir_op op = ir_op_of(m, id);
        ir_at(m, id)->scratch = 0;
        if (op == IR_OP_REGION || op == IR_OP_PARAM || op == IR_OP_UNREACHABLE)
            continue;
        k->dead_count++;
        if (op == IR_OP_PHI) {
            if (ir_op_of(m, ir_previous(m, id)) != IR_OP_PHI) {
                target = ir_previous(m, id);
                position = 0;
            }
            add_link(k, id, (link){target, position++});
        } else if (!ir_has_trait(m, id, IR_PURE) && is_root(k, id)) {
            mark(k, id);
        }
    }
}

static void mark_jumps(marker *k, ir_id target)
{
    for (ir_id jump = ir_next_jump(k->m, target); jump; jump = ir_next_jump(k->m, jump))
        mark(k, jump);
}

static void mark_dependencies(marker *k, ir_id id)
{
    ir_module *m = k->m;
    uint32_t linked = ir_at(m, id)->scratch >> LINK_SHIFT;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_PARAM) {
        k->dead_count++;
        return;
    }
    mark(k, ir_enclosing(m, id));
    if (op == IR_OP_PHI) {
        link phi = k->links.items[linked];
        mark(k, ir_target_construct(m, phi.node));
        IR_FOR_EACH_EDGE(m, edge, phi.node)
            mark(k, ir_operand(m, edge, phi.value));
        return;
    }
    if (op == IR_OP_JUMP)
        return;
    for (uint32_t i = ir_operand_count(m, id); i--;)
        mark(k, ir_operand(m, id, i));
    for (; linked; linked = k->links.items[linked].value)
        mark(k, k->links.items[linked].node);
    if (ir_has_trait(m, id, IR_CONSTRUCT)) {
        mark_jumps(k, id);
        IR_FOR_EACH_REGION(m, region, id)
            mark_jumps(k, region);
    }
}

static bool is_live(const ir_module *m, ir_id id)
{
    return ir_at(m, id)->scratch & LIVE;
}

static void remove_dead_phis(marker *k, ir_id target)
{
    ir_module *m = k->m;
    bool found = false;
    k->keep.count = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        IR_PUSH(m->context, &k->keep, is_live(m, phi));
        if (!is_live(m, phi)) {
            ir_remove(m, phi);
            found = true;
        }
    }
    if (found)
        ir_compact_edges(m, target, k->keep.items);
}

static void remove_dead(marker *k, ir_id region)
{
    ir_module *m = k->m;
    remove_dead_phis(k, region);
    IR_FOR_EACH(m, id, region) {
        if (!is_live(m, id)) {
            if (ir_op_of(m, id) != IR_OP_PARAM && ir_op_of(m, id) != IR_OP_UNREACHABLE)
                ir_remove(m, id);
        } else if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            IR_FOR_EACH_REGION(m, inner, id)
                remove_dead(k, inner);
            remove_dead_phis(k, id);
        }
    }
}

bool ir_dead_code(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    marker k = {.m = m};
    /* Explicitly laid-out blocks overlap, and a kernel's constants can hold addresses. */
    k.has_private_workgroup_memory =
        !ir_is_kernel_module(m) && !ir_declares_capability(m, SpvCapabilityWorkgroupMemoryExplicitLayoutKHR);
    IR_PUSH(m->context, &k.links, (link){0});
    IR_FOR_EACH(m, global, IR_GLOBALS)
        ir_at(m, global)->scratch = 0;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_op_of(m, global) == IR_OP_VARIABLE)
            mark(&k, ir_operand(m, global, 0));
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        find_roots(&k, function);
    while (k.work.count)
        mark_dependencies(&k, ir_pop(&k.work));
    if (!k.dead_count)
        return false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        remove_dead(&k, ir_first_region(m, function));
    return true;
}
