/*
 * A value lives from its place in the text to its last use, or to the end of a loop that uses it from outside. Values
 * of one type whose lives do not overlap share a slot.
 */
#include "lower/stages/frame.h"

#include "analysis/alias.h"
#include "analysis/pointers.h"
#include "analysis/shader_info.h"
#include "ir/builder.h"
#include "ir/control.h"
#include "ir/stages.h"

enum { CHEAP = 6 };
/* Copies may grow by a factor and an amount. Past the first pair they are shared, and past the second refused. */
enum { COPY_FACTOR = 8, FREE_COPIES = 1 << 12, GROWTH_FACTOR = 32, FREE_GROWTH = 1 << 18 };

typedef struct life {
    uint32_t start, first_use, end; /* Places in the text, from 1. */
    uint32_t slot, depth;
    uint32_t cost; /* The instructions that it takes to repeat it; 0 if it is not repeated. */
} life;

typedef struct planner {
    ir_module *m;
    ir_call_frame frame;
    life *lives;
    ir_words order, live;
    ir_map free_slots; /* By type: one more than the first. */
    ir_words next_free;
} planner;

void ir_refuse_shader_call(ir_module *m, ir_id call, shale_status status, const char *problem)
{
    ir_fail(m->context, status, ir_origin_offset(m, call), "lower-shader-calls: %s", problem);
}

static bool has_calls(const ir_module *m, ir_id function)
{
    IR_WALK(m, id, function)
        if (ir_op_of(m, id) == IR_OP_RESUME_IN || ir_is_shader_call(m, id))
            return ir_op_of(m, id) != IR_OP_RESUME_IN;
    return false;
}

static bool can_repeat(const ir_module *m, ir_id id)
{
    if (ir_op_of(m, id) == IR_OP_LOAD) {
        ir_id root = ir_pointer_root(m, ir_operand(m, id, 0));
        return ir_is_plain_access(m, id) &&
               (ir_has_flag(m, root, IR_READ_ONLY) || ir_storage(m, root) == SpvStorageClassUniformConstant);
    }
    return ir_has_trait(m, id, IR_PURE) ||
           (ir_op_of(m, id) == IR_OP_CARRIED && ir_literal(m, id, 0) == SpvOpConvertUToAccelerationStructureKHR);
}

/* Handles and logical pointers cannot be stored, so they are repeated at any cost. */
static uint32_t cost_of(const planner *p, ir_id id)
{
    const ir_module *m = p->m;
    if (!ir_type_of(m, id) || !can_repeat(m, id))
        return 0;
    uint32_t cost = ir_has_trait(m, id, IR_MAY_FAULT) ? CHEAP + 1 : 1;
    for (uint32_t i = 0; cost <= CHEAP && i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (!ir_is_global(m, operand))
            cost += p->lives[operand].cost ? p->lives[operand].cost : CHEAP;
    }
    return cost <= CHEAP || ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE) ? IR_MIN(cost, CHEAP) : 0;
}

static uint32_t end_of(const planner *p, ir_id construct)
{
    return p->lives[ir_next(p->m, construct)].start;
}

static void note_use(planner *p, const ir_words *loops, ir_id value, uint32_t at)
{
    life *l = &p->lives[value];
    uint32_t end = at;
    for (uint32_t i = loops->count; i-- && p->lives[loops->items[i]].start > l->start;) {
        if (p->lives[loops->items[i]].start < at) {
            at = p->lives[loops->items[i]].start;
            end = end_of(p, loops->items[i]);
        }
    }
    l->first_use = l->end ? IR_MIN(l->first_use, at) : at;
    l->end = IR_MAX(l->end, end);
}

/* At worst, each call inside a construct is followed by a copy of that construct and of all that comes after it. */
static bool may_grow_much(const ir_module *m, ir_id function)
{
    uint64_t size = 0;
    uint64_t copies = 0;
    uint64_t calls = 0;
    uint64_t outermost = 0;
    IR_WALK(m, id, function) {
        bool is_nested = ir_parent(m, id) != ir_first_region(m, function);
        outermost = is_nested ? outermost : size;
        if (is_nested && ir_is_shader_call(m, id)) {
            calls++;
            copies += size - outermost;
        }
        size++;
        copies += calls;
    }
    return copies > size * COPY_FACTOR + FREE_COPIES;
}

static void add_joins(ir_module *m, ir_id function)
{
    ir_map has_join = {0};
    IR_WALK(m, id, function) {
        ir_id around = ir_is_shader_call(m, id) ? ir_enclosing(m, id) : function;
        for (; around != function && !ir_map_get(&has_join, around); around = ir_enclosing(m, around)) {
            ir_map_set(m->context, &has_join, around, 1);
            ir_builder b = ir_builder_before(m, ir_skip_phis(m, around));
            if (!ir_has_trait(m, b.before, IR_TERMINATOR))
                ir_build(&b, IR_RECIPE(.op = IR_OP_RESUME_IN, IR_OPERANDS(ir_constant_u32(m, 0))));
        }
    }
}

static void find_lives(planner *p, ir_id function)
{
    ir_module *m = p->m;
    IR_WALK(m, id, function) {
        ir_push(m->context, &p->order, id);
        uint32_t depth = p->lives[ir_parent(m, id)].depth + ir_has_trait(m, id, IR_CONSTRUCT);
        p->lives[id] = (life){.start = p->order.count, .depth = depth, .cost = cost_of(p, id)};
        p->frame.deepest = IR_MAX(p->frame.deepest, depth);
    }
    ir_words loops = {0};
    IR_WALK(m, id, function) {
        while (loops.count && end_of(p, loops.items[loops.count - 1]) <= p->lives[id].start)
            loops.count--;
        /* A region's operands are read on entering its construct. */
        uint32_t at = p->lives[ir_op_of(m, id) == IR_OP_REGION ? ir_parent(m, id) : id].start;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
            if (!ir_is_constant(m, ir_operand(m, id, i)))
                note_use(p, &loops, ir_operand(m, id, i), at);
        if (ir_op_of(m, id) == IR_OP_LOOP)
            ir_push(m->context, &loops, id);
    }
    for (uint32_t at = p->order.count; at--;) {
        ir_id id = p->order.items[at];
        for (uint32_t i = 0; p->lives[id].cost && i < ir_operand_count(m, id); i++) {
            life *operand = &p->lives[ir_operand(m, id, i)];
            operand->end = IR_MAX(operand->end, p->lives[id].end);
        }
    }
}

/* Where other functions may use them, they live throughout. */
static void add_private_variables(planner *p, ir_id entry_point)
{
    ir_module *m = p->m;
    ir_shader_info info = ir_gather_shader_info(m, m->context, entry_point);
    for (uint32_t i = 0; i < info.variables.count; i++) {
        ir_variable_use use = info.variables.items[i];
        if (!use.used || !ir_is_pointer(m, use.variable) || ir_storage(m, use.variable) != SpvStorageClassPrivate)
            continue;
        if (info.functions.count > 1)
            p->lives[use.variable] = (life){.end = UINT32_MAX};
        if (use.access & IR_ACCESS_WRITE || ir_type_has_trait(m, ir_pointee(m, use.variable), IR_TYPE_OPAQUE))
            ir_push(m->context, &p->live, use.variable);
    }
}

static uint32_t take_slot(planner *p, ir_id call, ir_id id)
{
    ir_module *m = p->m;
    ir_id type = ir_op_of(m, id) == IR_OP_VARIABLE ? ir_pointee(m, id) : ir_type_of(m, id);
    if (!type || ir_type_has_trait(m, type, IR_TYPE_OPAQUE) || ir_at(m, type)->depth >= IR_MAX_TYPE_DEPTH - 1)
        ir_refuse_shader_call(m, call, SHALE_ERROR_UNSUPPORTED,
                              "a pointer, handle or ray query lives across this call, and can be neither stored nor "
                              "worked out again");
    uint32_t slot = IR_MAX(ir_map_get(&p->free_slots, type), 1) - 1;
    if (slot) {
        ir_map_set(m->context, &p->free_slots, type, IR_MAX(ir_table_get(&p->next_free, slot), 1));
        return slot;
    }
    ir_push(m->context, &p->frame.slots, type);
    return p->frame.slots.count;
}

static void release_slot(planner *p, uint32_t slot)
{
    ir_id type = p->frame.slots.items[slot - 1];
    ir_table_set(p->m->context, &p->next_free, slot, ir_map_get(&p->free_slots, type));
    ir_map_set(p->m->context, &p->free_slots, type, slot + 1);
}

static void add_site(planner *p, ir_id call)
{
    ir_module *m = p->m;
    uint32_t at = p->lives[call].start;
    uint32_t count = 0;
    for (uint32_t i = 0; i < p->live.count; i++) {
        const life *l = &p->lives[p->live.items[i]];
        if (l->end > at)
            p->live.items[count++] = p->live.items[i];
        else if (l->slot)
            release_slot(p, l->slot);
    }
    p->live.count = count;
    IR_PUSH(m->context, &p->frame.sites, (ir_call_site){call, p->frame.kept.count, count});
    for (uint32_t i = 0; i < count; i++) {
        ir_id id = p->live.items[i];
        life *l = &p->lives[id];
        if (!l->slot && (ir_op_of(m, id) == IR_OP_VARIABLE ? l->first_use <= at : !l->cost))
            l->slot = take_slot(p, call, id);
        IR_PUSH(m->context, &p->frame.kept, (ir_kept){id, l->slot});
    }
    if (p->frame.kept.count > p->frame.budget)
        ir_refuse_shader_call(m, call, SHALE_ERROR_LIMIT, "too many values live across too many calls");
}

ir_call_frame ir_plan_call_frame(ir_module *m, ir_id entry_point)
{
    ir_id function = ir_operand(m, entry_point, 0);
    planner p = {.m = m};
    if (!has_calls(m, function))
        return p.frame;
    if (may_grow_much(m, function))
        add_joins(m, function);
    p.lives = ir_scratch_zeroed(m->context, m->node_count, sizeof *p.lives);
    find_lives(&p, function);
    add_private_variables(&p, entry_point);
    p.frame.budget = (uint64_t)p.order.count * GROWTH_FACTOR + FREE_GROWTH;
    for (uint32_t i = 0; i < p.order.count; i++) {
        ir_id id = p.order.items[i];
        if (ir_is_shader_call(m, id) || ir_op_of(m, id) == IR_OP_RESUME_IN)
            add_site(&p, id);
        else if (p.lives[id].end)
            ir_push(m->context, &p.live, id);
    }
    return p.frame;
}
