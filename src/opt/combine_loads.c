#include "opt/combine_loads.h"

#include "analysis/alias.h"
#include "analysis/pointers.h"
#include "ir/builder.h"

enum { MOST_PARTS = 8, MAX_PATH = 8 };

/* A load, and its place in the demand's list. */
typedef struct timed {
    ir_id load;
    uint32_t time;
} timed;

/* The loads of what one pointer points at. All lie in the scope of the first. */
typedef struct group {
    timed first;
    ir_id whole;
    uint32_t count;
    ir_id parts[MOST_PARTS];
} group;

typedef struct widener {
    ir_module *m;
    IR_ARRAY(group) groups;
    ir_map group_of; /* By pointer, counting from 1. */
    bool changed;
} widener;

static bool is_simple_load(const ir_module *m, ir_id load)
{
    return ir_op_of(m, load) == IR_OP_LOAD && !(ir_at(m, load)->flags & ~(uint32_t)IR_RELAXED) &&
           ir_operand_count(m, load) == 1 && !ir_literal_count(m, load) &&
           !ir_has_flag(m, ir_operand(m, load, 0), IR_NON_UNIFORM | IR_DISTINCT | IR_VOLATILE) &&
           ir_pointee(m, ir_operand(m, load, 0)) &&
           !ir_type_has_trait(m, ir_type_of(m, load), IR_TYPE_OPAQUE | IR_TYPE_EXOTIC);
}

/* ---- Widening */

static group *group_in_scope(const widener *w, ir_id pointer, timed at)
{
    uint32_t number = ir_map_get(&w->group_of, pointer);
    if (!number)
        return NULL;
    group *g = &w->groups.items[number - 1];
    ir_id region = ir_parent(w->m, ir_resolve(w->m, g->first.load));
    if (g->first.time > at.time)
        return !g->whole && region == ir_parent(w->m, at.load) ? g : NULL;
    return ir_at(w->m, region)->scratch > at.time ? g : NULL;
}

static group *start_group(widener *w, ir_id pointer, timed first)
{
    IR_PUSH(w->m->context, &w->groups, (group){.first = first});
    ir_map_set(w->m->context, &w->group_of, pointer, w->groups.count);
    return &w->groups.items[w->groups.count - 1];
}

static void extract_instead(widener *w, ir_id load, ir_id whole, const uint32_t *path, uint32_t count)
{
    ir_module *m = w->m;
    uint32_t relaxed = ir_at(m, load)->flags & IR_RELAXED;
    whole = ir_resolve(m, whole);
    ir_at(m, whole)->flags &= relaxed | ~(uint32_t)IR_RELAXED;
    ir_at(m, whole)->scratch += IR_ONE_USE;
    ir_builder b = ir_builder_before(m, load);
    b.refine = NULL;
    ir_id part = ir_build(&b, IR_RECIPE(.op = IR_OP_EXTRACT, .flags = relaxed, .type = ir_type_of(m, load),
                                        IR_OPERANDS(whole), .literals = path, .literal_count = count));
    ir_replace_counted(m, load, part);
    w->changed = true;
}

static bool reuse_whole(widener *w, timed at)
{
    const ir_module *m = w->m;
    uint32_t path[MAX_PATH];
    ir_id pointer = ir_operand(m, at.load, 0);
    for (uint32_t first = MAX_PATH; first && ir_known_part(m, pointer, &path[first - 1]);) {
        first--;
        pointer = ir_operand(m, pointer, 0);
        const group *g = group_in_scope(w, pointer, at);
        if (g && g->whole) {
            extract_instead(w, at.load, g->whole, path + first, MAX_PATH - first);
            return true;
        }
    }
    return false;
}

static void settle_group(widener *w, group *g, ir_id whole)
{
    g->whole = g->first.load = whole;
    for (uint32_t i = 0; i < MOST_PARTS; i++)
        if (g->parts[i])
            extract_instead(w, g->parts[i], whole, &i, 1);
}

static bool can_load_whole(const ir_module *m, ir_id type)
{
    return !ir_type_has_trait(m, type, IR_TYPE_OPAQUE | IR_TYPE_EXOTIC | IR_TYPE_UNSIZED) &&
           ir_can_compute_with(m, type);
}

static void visit_load(widener *w, timed at);

/* Two lanes are reason enough to load a vector. Anything larger is only loaded if one region reads all of it. */
static void add_part(widener *w, timed at, uint32_t index)
{
    ir_module *m = w->m;
    ir_id holder = ir_operand(m, ir_operand(m, at.load, 0), 0);
    ir_id type = ir_pointee(m, holder);
    bool is_vector = ir_shape_of_type(m, type).kind;
    bool is_small = ir_shape_of(m, at.load).kind || ir_op_of(m, ir_type_of(m, at.load)) == IR_OP_TYPE_MATRIX;
    if (ir_part_count(m, type) > MOST_PARTS || !is_small || ir_has_flag(m, holder, IR_NON_UNIFORM) ||
        !can_load_whole(m, type))
        return;
    group *g = group_in_scope(w, holder, at);
    if (!g)
        g = start_group(w, holder, at);
    if (g->parts[index] || (!is_vector && ir_parent(m, g->first.load) != ir_parent(m, at.load)))
        return;
    g->parts[index] = at.load;
    g->first = at.time < g->first.time ? at : g->first;
    if (++g->count < (is_vector ? 2 : IR_MAX(ir_part_count(m, type), 2)))
        return;
    ir_builder b = ir_builder_before(m, g->first.load);
    settle_group(w, g,
                 ir_build(&b, IR_RECIPE(.op = IR_OP_LOAD, .flags = is_vector ? IR_RELAXED : 0, .type = type,
                                        IR_OPERANDS(holder))));
    visit_load(w, g->first);
}

static void add_whole(widener *w, timed at)
{
    ir_module *m = w->m;
    ir_id pointer = ir_operand(m, at.load, 0);
    group *g = group_in_scope(w, pointer, at);
    if (!g || g->whole || !ir_shape_of(m, at.load).kind) {
        start_group(w, pointer, at)->whole = at.load;
        return;
    }
    ir_unlink(m, at.load);
    ir_insert_before(m, at.load, g->first.load);
    settle_group(w, g, at.load);
}

static void visit_load(widener *w, timed at)
{
    uint32_t index = 0;
    if (ir_known_part(w->m, ir_operand(w->m, at.load, 0), &index) && !reuse_whole(w, at))
        add_part(w, at, index);
}

bool ir_widen_loads(ir_module *m, const ir_demand *demand)
{
    widener w = {.m = m};
    for (uint32_t time = 0; time < demand->list.count; time++) {
        timed at = {demand->list.items[time].id, time};
        if (!is_simple_load(m, at.load) || !ir_has_flag(m, ir_pointer_root(m, ir_operand(m, at.load, 0)), IR_READ_ONLY))
            continue;
        if (ir_shape_of(m, at.load).lanes != 1 && can_load_whole(m, ir_type_of(m, at.load))) {
            add_whole(&w, at);
            at = group_in_scope(&w, ir_operand(m, at.load, 0), at)->first;
        }
        visit_load(&w, at);
    }
    return w.changed;
}

/* ---- Narrowing */

bool ir_can_narrow_load(const ir_module *m, ir_id load)
{
    if (!is_simple_load(m, load) || ir_use_count(m, load) != 1 || ir_is_volatile_access(m, load))
        return false;
    /* The new steps join the chain that is there, so long as it is of their kind. */
    ir_id pointer = ir_operand(m, load, 0);
    return !ir_has_flag(m, pointer, IR_IN_BOUNDS) && !ir_is_physical_storage(m, ir_storage(m, pointer));
}

ir_id ir_narrow_load(ir_module *m, ir_id load, const uint32_t *path, uint32_t count)
{
    ir_builder b = ir_builder_before(m, load);
    ir_id pointer = ir_operand(m, load, 0);
    for (uint32_t i = 0; i < count; i++)
        pointer = ir_build_part_pointer(&b, pointer, path[i]);
    return ir_build(&b, IR_RECIPE(.op = IR_OP_LOAD, .flags = ir_at(m, load)->flags, .type = ir_pointee(m, pointer),
                                  IR_OPERANDS(pointer)));
}
