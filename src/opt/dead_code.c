/*
 * Keeps what an effect depends on and removes the rest: values, phis, whole constructs, and stores to memory that
 * nothing reads. It walks backwards, so that it meets most uses before their values; the rest go on a work list.
 *
 * Needs:  nothing.
 * Leaves: unused functions and globals.
 */
#include "analysis/pointers.h"
#include "ir/notes.h"
#include "ir/restructure.h"
#include "opt/passes.h"

enum { LIVE = 1, PASSED = 2 };

/* The `scratch` of a phi, or of a variable that has stores, is the index of one of these. */
typedef struct link {
    ir_id node;     /* A phi's target, or a store. */
    uint32_t value; /* A phi's position, or the link of the variable's next store. */
} link;

typedef struct marker {
    ir_module *m;
    uint16_t *states; /* Not bytes, which the compiler must assume to alias everything. */
    ir_words work;
    ir_words unused; /* When they were passed. */
    IR_ARRAY(link) links;
    IR_ARRAY(bool) keep;
    bool has_private_workgroup_memory;
} marker;

IR_HOT_INLINE void mark(marker *k, ir_id id)
{
    uint16_t state = k->states[id];
    k->states[id] = state | LIVE;
    if (IR_UNLIKELY(state == PASSED))
        ir_push(k->m->context, &k->work, id);
}

static bool is_live(const marker *k, ir_id id)
{
    return k->states[id] & LIVE;
}

static void add_link(marker *k, ir_id owner, link item)
{
    ir_at(k->m, owner)->scratch = k->links.count;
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
        if (is_live(k, root) || ir_has_flag(m, id, IR_VOLATILE) || !is_unseen(k, root))
            return true;
        add_link(k, root, (link){id, ir_at(m, root)->scratch});
        return false;
    }
    case IR_OP_LOAD:
        return ir_is_volatile_access(m, id) && ir_storage(m, ir_operand(m, id, 0)) != SpvStorageClassInput;
    case IR_OP_LOOP:
        return !ir_next_jump(m, id);
    case IR_OP_PARAM:
        return true;
    default:
        return ir_has_trait(m, id, IR_WRITES) || (ir_has_flag(m, id, IR_VOLATILE) && ir_has_trait(m, id, IR_READS));
    }
}

/* A jump within its own construct simply shares that construct's fate. */
static bool jumps_far(const ir_module *m, ir_id jump)
{
    return ir_target_construct(m, ir_jump_target(m, jump)) != ir_enclosing(m, jump);
}

static void mark_jumps(marker *k, ir_id target)
{
    for (ir_id jump = ir_next_jump(k->m, target); jump; jump = ir_next_jump(k->m, jump))
        mark(k, jump);
}

/* What a live instruction needs beyond its operands. */
static void mark_hidden_dependencies(marker *k, ir_id id)
{
    const ir_module *m = k->m;
    uint32_t linked = ir_at(m, id)->scratch;
    if (ir_op_of(m, id) == IR_OP_PHI) {
        link phi = k->links.items[linked];
        mark(k, ir_target_construct(m, phi.node));
        IR_FOR_EACH_EDGE(m, edge, phi.node)
            mark(k, ir_operand(m, edge, phi.value));
    } else if (ir_op_of(m, id) == IR_OP_VARIABLE) {
        for (; linked; linked = k->links.items[linked].value)
            mark(k, k->links.items[linked].node);
    } else if (ir_has_trait(m, id, IR_CONSTRUCT)) {
        mark_jumps(k, id);
        IR_FOR_EACH_REGION(m, region, id)
            mark_jumps(k, region);
    }
}

IR_HOT_INLINE void mark_operands(marker *k, ir_id id)
{
    const ir_module *m = k->m;
    const ir_id *operands = ir_raw_operands(m, id);
    for (uint32_t i = ir_operand_count(m, id); i--;)
        mark(k, ir_resolve(m, operands[i]));
}

static void link_phis(marker *k, ir_id target)
{
    uint32_t position = 0;
    IR_FOR_EACH_PHI(k->m, phi, target)
        add_link(k, phi, (link){target, position++});
}

static void visit_region(marker *k, ir_id region);

/* Gives whether it is known to be live. */
static bool visit_impure(marker *k, ir_id id)
{
    const ir_module *m = k->m;
    ir_op op = ir_op_of(m, id);
    if (ir_has_trait(m, id, IR_CONSTRUCT))
        IR_FOR_EACH_REGION(m, inner, id)
            visit_region(k, inner);
    if (op == IR_OP_PHI && ir_op_of(m, ir_next(m, id)) != IR_OP_PHI) {
        ir_id target = id;
        while (ir_op_of(m, target) == IR_OP_PHI)
            target = ir_previous(m, target);
        link_phis(k, target);
    }
    if (!is_live(k, id) && !is_root(k, id))
        return false;
    if (op != IR_OP_LOAD && op != IR_OP_STORE)
        mark_hidden_dependencies(k, id);
    return true;
}

static void visit_region(marker *k, ir_id region)
{
    const ir_module *m = k->m;
    ir_id id = ir_terminator(m, region);
    bool has_live = false;
    if (ir_op_of(m, id) == IR_OP_JUMP || ir_op_of(m, id) == IR_OP_UNREACHABLE) {
        if (ir_op_of(m, id) == IR_OP_JUMP && jumps_far(m, id)) {
            has_live = is_live(k, id);
            k->states[id] |= PASSED;
        }
        id = ir_previous(m, id);
    }
    for (; id != region; id = ir_previous(m, id)) {
        if (ir_has_trait(m, id, IR_PURE) ? is_live(k, id) : visit_impure(k, id)) {
            k->states[id] = LIVE;
            mark_operands(k, id);
            has_live = true;
        } else {
            k->states[id] = PASSED;
            ir_push(m->context, &k->unused, id);
        }
    }
    if (has_live)
        mark(k, ir_parent(m, region));
}

static void mark_work(marker *k)
{
    while (k->work.count) {
        ir_id id = ir_pop(&k->work);
        mark(k, ir_enclosing(k->m, id));
        if (ir_op_of(k->m, id) == IR_OP_JUMP)
            continue;
        mark_operands(k, id);
        mark_hidden_dependencies(k, id);
    }
}

static void remove_dead_phis(marker *k, ir_id target)
{
    ir_module *m = k->m;
    k->keep.count = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        IR_PUSH(m->context, &k->keep, is_live(k, phi));
        if (!is_live(k, phi))
            ir_remove(m, phi);
    }
    ir_compact_edges(m, target, k->keep.items);
}

static void visit_function(marker *k, ir_id function)
{
    ir_module *m = k->m;
    ir_id body = ir_first_region(m, function);
    for (ir_id id = ir_next(m, body); ir_op_of(m, id) == IR_OP_PARAM || ir_op_of(m, id) == IR_OP_VARIABLE;
         id = ir_next(m, id))
        ir_at(m, id)->scratch = 0;
    visit_region(k, body);
}

bool ir_dead_code(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    marker k = {.m = m, .states = ir_scratch_zeroed(m->context, m->node_count, sizeof *k.states)};
    /* Explicitly laid-out blocks overlap, and a kernel's constants can hold addresses. */
    k.has_private_workgroup_memory =
        !ir_is_kernel_module(m) && !ir_declares_capability(m, SpvCapabilityWorkgroupMemoryExplicitLayoutKHR);
    IR_PUSH(m->context, &k.links, (link){0});
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        ir_at(m, global)->scratch = 0;
        if (ir_op_of(m, global) == IR_OP_VARIABLE) {
            k.states[global] |= is_unseen(&k, global) ? PASSED : LIVE;
            mark_operands(&k, global);
        }
    }
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        visit_function(&k, function);
    mark_work(&k);

    bool changed = false;
    for (uint32_t i = 0; i < k.unused.count; i++) {
        ir_id id = k.unused.items[i];
        if (is_live(&k, id) || ir_op_of(m, id) == IR_OP_REMOVED)
            continue;
        if (ir_op_of(m, id) == IR_OP_PHI)
            remove_dead_phis(&k, k.links.items[ir_at(m, id)->scratch].node);
        else
            ir_remove(m, id);
        changed = true;
    }
    return changed;
}
