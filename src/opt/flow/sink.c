/*
 * Moves a value into the one branch that uses it, but never into a loop. One walk backwards finds for each value the
 * innermost region that holds all its uses.
 *
 * Needs:  nothing.
 * Leaves: nothing to clean up.
 */
#include "ir/restructure.h"
#include "ir/types.h"
#include "opt/passes.h"

enum { FURTHEST_MOVE = 8 };

/* A region's `scratch` is its depth. */
typedef struct sinker {
    ir_module *m;
    ir_id *homes; /* By value: the region that holds the uses seen so far. */
    bool changed;
} sinker;

/* Both lie in `outermost`, which is the answer too if they are far apart. */
static ir_id common_region(const ir_module *m, ir_id a, ir_id b, ir_id outermost)
{
    for (uint32_t steps = 0; a != b; steps++) {
        if (steps == 2 * FURTHEST_MOVE)
            return outermost;
        if (ir_at(m, a)->scratch > ir_at(m, b)->scratch)
            a = ir_enclosing(m, a);
        else
            b = ir_enclosing(m, b);
    }
    return a;
}

/* A derivative or a shuffle reads lanes that its branch may have left out, so its operands stay where they are. */
static void note_uses(sinker *s, ir_id user, ir_id region)
{
    const ir_module *m = s->m;
    bool pins = ir_has_trait(m, user, IR_CONVERGENT);
    for (uint32_t i = ir_operand_count(m, user); i--;) {
        ir_id value = ir_operand(m, user, i);
        ir_id own = ir_parent(m, value);
        ir_id *home = &s->homes[value];
        if (own <= IR_FUNCTIONS || *home == own)
            continue;
        if (pins || own == region)
            *home = own;
        else
            *home = *home ? common_region(m, *home, region, own) : region;
    }
}

/* Loads stay, even from constant memory: drivers fetch those that stand together at once. */
static bool can_sink(const ir_module *m, ir_id id)
{
    return ir_has_trait(m, id, IR_PURE) && ir_op_of(m, id) != IR_OP_CARRIED_PURE && !ir_has_flag(m, id, IR_DISTINCT) &&
           (ir_has_trait(m, id, IR_DEREF) || !ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE | IR_TYPE_EXOTIC));
}

/* The innermost arm or case on the way out from `home` that is in no loop. An empty one would cost a block. */
static ir_id destination(const ir_module *m, ir_id home, ir_id own)
{
    ir_id best = IR_NONE;
    if (ir_at(m, home)->scratch > ir_at(m, own)->scratch + FURTHEST_MOVE)
        return IR_NONE;
    for (; home != own; home = ir_enclosing(m, home)) {
        ir_op op = ir_op_of(m, ir_parent(m, home));
        if (op == IR_OP_LOOP)
            best = IR_NONE;
        else if (!best && op != IR_OP_BLOCK && !ir_is_bare(m, home))
            best = home;
    }
    return best;
}

static void visit_region(sinker *s, ir_id region, uint32_t depth)
{
    ir_module *m = s->m;
    ir_at(m, region)->scratch = depth;
    for (ir_id id = ir_terminator(m, region), previous = IR_NONE; id != region; id = previous) {
        previous = ir_previous(m, id);
        ir_id home = s->homes[id];
        if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            IR_FOR_EACH_REGION(m, inner, id) {
                visit_region(s, inner, depth + 1);
                note_uses(s, inner, region);
            }
        } else if (home && home != region && can_sink(m, id) && (home = destination(m, home, region))) {
            ir_relocate(m, id, ir_skip_phis(m, home));
            s->changed = true;
        }
        note_uses(s, id, ir_parent(m, id));
    }
}

static bool has_constructs(const ir_module *m, ir_id region)
{
    IR_FOR_EACH(m, id, region)
        if (ir_has_trait(m, id, IR_CONSTRUCT))
            return true;
    return false;
}

bool ir_sink(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    sinker s = {.m = m};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        if (!has_constructs(m, ir_first_region(m, function)))
            continue;
        if (!s.homes)
            s.homes = ir_scratch_zeroed(m->context, m->node_count, sizeof *s.homes);
        visit_region(&s, ir_first_region(m, function), 0);
    }
    return s.changed;
}
