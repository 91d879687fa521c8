/*
 * SPIR-V lets a branch leave the innermost loop, continue it, leave the innermost switch inside that loop, or end the
 * very `if` or case that it is in. Any other jump goes in hops, with a flag that says after each hop to go on.
 */
#include "spirv/write/legalize.h"

#include "base/map.h"
#include "ir/constants.h"
#include "ir/restructure.h"

enum { LARGEST_CONTINUE_CONSTRUCT = 256 };

typedef struct legalizer {
    ir_module *m;
    ir_spv_switch_exits exits;
    ir_map routes; /* From a hop and the final target to the index, plus one, of the hop's first phi for it. */
    ir_map flags;  /* The same, for the routes that have a flag. */
} legalizer;

/* The constructs that a jump can name from one region. */
typedef struct reach {
    ir_id loop;
    ir_id breakable; /* The innermost switch, or block written as one, if no loop is further in. */
    ir_id sealed;    /* The innermost switch that may be left only at its end, if no loop is further in. */
    ir_id region;    /* The innermost one that is not the arm of a conditional jump. */
} reach;

bool ir_spv_is_conditional_jump(const ir_module *m, ir_id id)
{
    if (ir_op_of(m, id) != IR_OP_IF)
        return false;
    ir_id first = spv_bare_jump(m, ir_first_region(m, id));
    ir_id second = spv_bare_jump(m, ir_sibling(m, ir_first_region(m, id)));
    return first && second && ir_jump_target(m, first) != ir_jump_target(m, second);
}

bool ir_spv_is_conditional_break(const ir_module *m, ir_id id, ir_id loop)
{
    if (!ir_spv_is_conditional_jump(m, id) || ir_op_of(m, ir_next(m, id)) == IR_OP_PHI)
        return false;
    IR_FOR_EACH_REGION(m, arm, id)
        if (!ir_jumps_to(m, ir_next(m, arm), id) && !ir_jumps_to(m, ir_next(m, arm), loop))
            return false;
    return true;
}

/* ---- Loops */

/* Makes every repeat an exit from a new block, after which the loop repeats. */
static void gather_repeats(ir_module *m, ir_id body)
{
    ir_id block = ir_create_construct(m, IR_OP_BLOCK, IR_NONE);
    ir_move_rest(m, ir_skip_phis(m, body), ir_first_region(m, block));
    ir_append(m, body, block);
    for (ir_id jump = ir_next_jump(m, body); jump; jump = ir_next_jump(m, jump))
        ir_retarget(m, jump, block);
    ir_id repeat = ir_create_jump(m, body, ir_operand_count(m, body));
    ir_id last = block;
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, body) {
        last = ir_add_phi(m, last, ir_type_of(m, phi));
        ir_at(m, last)->flags = ir_at(m, phi)->flags & (IR_RELAXED | IR_NON_UNIFORM);
        ir_set_operand(m, repeat, index++, last);
    }
    ir_append(m, body, repeat);
}

/* Whether every path through a construct comes out at its end. Large ones are not worth finding out about. */
static bool always_completes(const ir_module *m, ir_id construct, uint32_t *budget)
{
    IR_WALK(m, item, construct) {
        if (*budget == 0)
            return false;
        --*budget;
        if (ir_op_of(m, item) == IR_OP_JUMP) {
            ir_id left = ir_target_construct(m, ir_jump_target(m, item));
            if (left != construct && !ir_is_inside(m, left, construct))
                return false;
        } else if (ir_has_trait(m, item, IR_TERMINATOR)) {
            return false;
        }
    }
    return true;
}

/* The block whose end can be the continue target: what follows it must run through to the back edge. */
static ir_id find_continue_block(const ir_module *m, ir_id loop)
{
    ir_id body = ir_first_region(m, loop);
    ir_id item = ir_previous(m, ir_terminator(m, body));
    if (ir_spv_is_conditional_break(m, item, loop))
        item = ir_previous(m, item);
    uint32_t budget = LARGEST_CONTINUE_CONSTRUCT;
    for (; item != body; item = ir_previous(m, item)) {
        if (ir_op_of(m, item) == IR_OP_BLOCK)
            return item;
        if (ir_has_trait(m, item, IR_CONSTRUCT) && !always_completes(m, item, &budget))
            break;
    }
    return IR_NONE;
}

/* Leaves the continue block in the loop's `scratch`. */
static void prepare_loop(ir_module *m, ir_id loop)
{
    ir_id body = ir_first_region(m, loop);
    ir_id repeat = ir_next_jump(m, body);
    if (!repeat) {
        ir_reduce_to_block(m, loop, body);
        return;
    }
    if (repeat != ir_terminator(m, body) || ir_next_jump(m, repeat))
        gather_repeats(m, body);
    ir_at(m, loop)->scratch = find_continue_block(m, loop);
}

/* ---- Jumps */

static uint32_t count_phis(const ir_module *m, ir_id construct, ir_id *last)
{
    uint32_t count = 0;
    for (*last = construct; ir_op_of(m, ir_next(m, *last)) == IR_OP_PHI; *last = ir_next(m, *last))
        count++;
    return count;
}

/* A value that is in scope after `hop`, as one of the edges to `hop` knows it. */
static ir_id as_seen_from(const ir_module *m, ir_id value, ir_id hop, ir_id edge)
{
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, hop) {
        if (phi == value)
            return ir_operand(m, edge, index);
        index++;
    }
    return value;
}

/* Adds the test that takes `onward` if `flag` is set. */
static void add_flag_test(ir_module *m, ir_id flag, ir_id onward, ir_id after)
{
    ir_id test = ir_create_construct(m, IR_OP_IF, flag);
    ir_id taken = ir_first_region(m, test);
    ir_append(m, taken, onward);
    ir_append(m, ir_sibling(m, taken), ir_create_jump(m, test, 0));
    ir_insert_after(m, test, after);
}

/* Gives `hop` phis for what `jump` carries, and sends them on to its target. */
static void open_route(legalizer *l, ir_id hop, ir_id jump)
{
    ir_module *m = l->m;
    ir_id target = ir_jump_target(m, jump);
    ir_id last = IR_NONE;
    uint32_t count = count_phis(m, hop, &last);
    ir_id following = ir_next(m, last);
    bool goes_there_anyway = ir_jumps_to(m, following, target);
    bool needs_flag = !goes_there_anyway && ir_op_of(m, following) != IR_OP_UNREACHABLE;

    ir_id onward = ir_create_jump(m, target, ir_operand_count(m, jump));
    ir_id model = target;
    for (uint32_t i = 0; i < ir_operand_count(m, jump); i++) {
        model = ir_next(m, model);
        IR_FOR_EACH_EDGE(m, edge, hop)
            ir_append_operand(m, edge,
                              goes_there_anyway ? as_seen_from(m, ir_operand(m, following, i), hop, edge)
                                                : ir_undef(m, ir_type_of(m, model)));
        last = ir_add_phi(m, last, ir_type_of(m, model));
        ir_at(m, last)->flags = ir_at(m, model)->flags & (IR_RELAXED | IR_NON_UNIFORM);
        ir_set_operand(m, onward, i, last);
    }
    ir_map_set(m->context, &l->routes, ir_pair(hop, target), count + 1);
    if (!needs_flag) {
        ir_insert_before(m, onward, following);
        ir_remove(m, following);
        return;
    }
    IR_FOR_EACH_EDGE(m, edge, hop)
        ir_append_operand(m, edge, ir_constant(m, IR_BOOL, false));
    last = ir_add_phi(m, last, IR_BOOL);
    ir_map_set(m->context, &l->flags, ir_pair(hop, target), 1);
    add_flag_test(m, last, onward, last);
}

static void take_route(legalizer *l, ir_id hop, ir_id jump)
{
    ir_module *m = l->m;
    uint64_t key = ir_pair(hop, ir_jump_target(m, jump));
    if (!ir_map_get(&l->routes, key))
        open_route(l, hop, jump);
    uint32_t first = ir_map_get(&l->routes, key) - 1;
    uint32_t end = first + ir_operand_count(m, jump);
    ir_id routed = ir_create_jump(m, hop, 0);
    IR_FOR_EACH_PHI(m, phi, hop) {
        uint32_t index = ir_operand_count(m, routed);
        if (index >= first && index < end)
            ir_append_operand(m, routed, ir_operand(m, jump, index - first));
        else if (ir_type_of(m, phi) == IR_BOOL)
            ir_append_operand(m, routed, ir_constant(m, IR_BOOL, index == end && ir_map_get(&l->flags, key)));
        else
            ir_append_operand(m, routed, ir_undef(m, ir_type_of(m, phi)));
    }
    ir_at(m, routed)->location = ir_at(m, jump)->location;
    ir_insert_before(m, routed, jump);
    ir_remove(m, jump);
}

/* The construct to leave first on the way to the jump's target, or IR_NONE if it can go straight there. */
static ir_id first_hop(const ir_module *m, ir_id jump, reach from)
{
    ir_id target = ir_jump_target(m, jump);
    ir_id here = ir_parent(m, from.region);
    ir_id left = ir_target_construct(m, target);
    if (from.sealed && ir_is_inside(m, from.sealed, left))
        return from.breakable;
    if (left == ir_enclosing(m, jump) || left == here || target == from.loop || target == from.breakable ||
        (from.loop && target == ir_at(m, from.loop)->scratch))
        return IR_NONE;
    if (from.loop && ir_is_inside(m, from.loop, left))
        return from.loop;
    return from.breakable && ir_is_inside(m, from.breakable, left) ? from.breakable : here;
}

static void legalize_region(legalizer *l, ir_id region, reach from);

static void legalize_construct(legalizer *l, ir_id construct, reach from)
{
    ir_module *m = l->m;
    if (ir_op_of(m, construct) == IR_OP_LOOP)
        prepare_loop(m, construct);
    ir_op op = ir_op_of(m, construct);
    bool continues = from.loop && ir_at(m, from.loop)->scratch == construct;
    if (op == IR_OP_BLOCK)
        ir_at(m, construct)->scratch = continues ? from.loop : IR_NONE;
    if (op == IR_OP_LOOP)
        from = (reach){.loop = construct};
    else if (op != IR_OP_IF && !continues)
        from.breakable = construct;
    if (op == IR_OP_SWITCH && l->exits == IR_SPV_SWITCH_END_ONLY)
        from.sealed = construct;
    bool is_transparent = ir_spv_is_conditional_jump(m, construct);
    IR_FOR_EACH_REGION(m, region, construct) {
        if (!is_transparent)
            from.region = region;
        legalize_region(l, region, from);
    }
    /* Both arms may now hop to one place, which SPIR-V can only write with a merge block. */
    if (is_transparent && !ir_spv_is_conditional_jump(m, construct))
        legalize_construct(l, construct, from);
}

static void legalize_region(legalizer *l, ir_id region, reach from)
{
    ir_module *m = l->m;
    IR_FOR_EACH(m, item, region)
        if (ir_has_trait(m, item, IR_CONSTRUCT))
            legalize_construct(l, item, from);
    ir_id last = ir_terminator(m, region);
    ir_id hop = ir_op_of(m, last) == IR_OP_JUMP ? first_hop(m, last, from) : IR_NONE;
    if (hop)
        take_route(l, hop, last);
}

void ir_spv_legalize(ir_module *m, ir_id function, ir_spv_switch_exits exits)
{
    legalizer l = {.m = m, .exits = exits};
    ir_id body = ir_first_region(m, function);
    legalize_region(&l, body, (reach){.region = body});
}
