/*
 * The control-flow tree. A function owns a region; a region is a list of instructions that ends in a terminator; a
 * construct (if, switch, loop, block) is an instruction that owns regions.
 *
 * A jump's target is an enclosing construct, which it leaves; the body of an enclosing loop, which it repeats; or the
 * next case of an enclosing switch. The target's phis follow it, and each edge to it has one operand per phi. The
 * edges are the jumps, and for a loop's body or a case also the region itself, whose operands are the values on entry.
 *
 * A value can be used in the rest of its region, at any depth, and nowhere else. Invocations that part inside a
 * construct meet again at its end, and those that repeat a loop meet at the start of its body. A `continue` is an exit
 * from a block inside the loop.
 */
#ifndef IR_IR_CONTROL_H
#define IR_IR_CONTROL_H

#include "ir/module.h"

/* Of a construct or a function. */
static inline ir_id ir_first_region(const ir_module *m, ir_id owner)
{
    return ir_literal(m, owner, 0);
}

static inline ir_id ir_sibling(const ir_module *m, ir_id region)
{
    return m->nodes[region].sibling;
}

static inline ir_id ir_terminator(const ir_module *m, ir_id region)
{
    return ir_previous(m, region);
}

static inline ir_id ir_jump_target(const ir_module *m, ir_id jump)
{
    return ir_literal(m, jump, 0);
}

static inline bool ir_jumps_to(const ir_module *m, ir_id id, ir_id target)
{
    return ir_op_of(m, id) == IR_OP_JUMP && ir_jump_target(m, id) == target;
}

/* The construct that a jump leaves, repeats or moves on in. */
static inline ir_id ir_target_construct(const ir_module *m, ir_id target)
{
    return ir_op_of(m, target) == IR_OP_REGION ? ir_parent(m, target) : target;
}

/* The construct or function around an instruction. */
static inline ir_id ir_enclosing(const ir_module *m, ir_id id)
{
    return ir_parent(m, ir_parent(m, id));
}

/* Of a target, its first jump; of a jump, the next one to the same target. The order means nothing. */
static inline ir_id ir_next_jump(const ir_module *m, ir_id id)
{
    do
        id = m->nodes[id].edges;
    while (m->nodes[id].op == IR_OP_REMOVED);
    return id;
}

static inline ir_id ir_first_edge(const ir_module *m, ir_id target)
{
    return ir_op_of(m, target) == IR_OP_REGION ? target : ir_next_jump(m, target);
}

/* The first instruction after a target's phis. */
static inline ir_id ir_skip_phis(const ir_module *m, ir_id target)
{
    do
        target = ir_next(m, target);
    while (ir_op_of(m, target) == IR_OP_PHI);
    return target;
}

/* The next instruction or region in the order of the text, or IR_NONE at the end of `owner`. */
static inline ir_id ir_walk_next(const ir_module *m, ir_id id, ir_id owner)
{
    /* Compiled for size, ir_has_trait would be one more call at each step. */
    if (ir_op_infos[ir_op_of(m, id)].traits & IR_CONSTRUCT)
        return ir_first_region(m, id);
    const ir_node *next = ir_at(m, ir_next(m, id));
    if (next->op != IR_OP_REGION)
        return ir_next(m, id);
    if (next->sibling)
        return next->sibling;
    return next->parent == owner ? IR_NONE : ir_next(m, next->parent);
}

#define IR_FOR_EACH_REGION(m, region, owner) \
    for (ir_id region = ir_first_region(m, owner); region; (region) = ir_sibling(m, region))

#define IR_FOR_EACH_PHI(m, phi, target) \
    for (ir_id phi = ir_next(m, target); ir_op_of(m, phi) == IR_OP_PHI; (phi) = ir_next(m, phi))

#define IR_FOR_EACH_EDGE(m, edge, target) \
    for (ir_id edge = ir_first_edge(m, target); edge; (edge) = ir_next_jump(m, edge))

/*
 * Every region and instruction inside a function or a construct, without recursion. The loop's body may remove or
 * replace `item` unless it is a construct or a region.
 */
#define IR_WALK(m, item, owner) \
    for (ir_id item = ir_first_region(m, owner); item; (item) = ir_walk_next(m, item, owner))

/* A function with a parameter for each in its type. Until it gets a terminator it is a declaration. */
ir_id ir_create_function(ir_module *m, ir_id type, uint32_t control);

static inline bool ir_is_declaration(const ir_module *m, ir_id function)
{
    return !ir_has_trait(m, ir_terminator(m, ir_first_region(m, function)), IR_TERMINATOR);
}

static inline ir_id ir_return_type(const ir_module *m, ir_id function)
{
    return ir_operand(m, ir_type_of(m, function), 0);
}

/* Adds a local variable, in its place at the start of the function. */
void ir_add_local(ir_module *m, ir_id function, ir_id variable);

/* An empty region without an owner. A case's values are its literals. */
ir_id ir_create_region(ir_module *m, const uint32_t *literals, uint32_t literal_count);

/* Gives a region to a construct, after `previous`, or first if that is IR_NONE. */
void ir_attach_region(ir_module *m, ir_id construct, ir_id previous, ir_id region);

/* A construct in no region. An if has two empty regions, a loop or a block one, and a switch none. */
ir_id ir_create_construct(ir_module *m, ir_op op, ir_id operand);

/* A jump in no region, whose `value_count` operands are IR_NONE until the caller sets them. */
ir_id ir_create_jump(ir_module *m, ir_id target, uint32_t value_count);

/* Puts a jump with the same operands and another target in this one's place. */
ir_id ir_retarget(ir_module *m, ir_id jump, ir_id target);

/* Adds a phi after `previous`: the target, or its last phi. Each edge then needs one more operand. */
ir_id ir_add_phi(ir_module *m, ir_id previous, ir_id type);

/* Marks a region and all in it as removed. Its owner must be going too, or must forget it. */
void ir_discard_region(ir_module *m, ir_id region);

/* Moves `first` and all that follows it in its region to before `before`. */
void ir_move_rest(ir_module *m, ir_id first, ir_id before);

/* Whether `id` lies inside `owner`, a construct or a region, at any depth. */
bool ir_is_inside(const ir_module *m, ir_id id, ir_id owner);

ir_id ir_function_of(const ir_module *m, ir_id id);

/* The number of constructs around an instruction. */
uint32_t ir_depth_of(const ir_module *m, ir_id id);

/* The case of a switch that runs for this selector. */
ir_id ir_case_for(const ir_module *m, ir_id construct, uint64_t selector);

#endif
