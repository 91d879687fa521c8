/*
 * Splits a local struct or array into a variable per part, at every level where it is only indexed by constants.
 *
 * Needs:  inlining, since a pointer that is passed on keeps its variable whole.
 * Leaves: a load or store of a split part as one per piece, joined by constructs and extracts.
 */
#include "base/map.h"
#include "ir/builder.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "opt/debug_info.h"
#include "opt/passes.h"

/* An aggregate that is also copied whole is not split into more parts than this. */
enum { MOST_COPIED_PARTS = 64, MOST_COPIED_PIECES = 1024 };

/* A part of a variable that a chain of constant indices names. Places count from 1. */
typedef struct place {
    ir_id type;
    ir_id root; /* The original variable. */
    uint32_t root_place;
    uint32_t parent, index;
    uint32_t slots;  /* Where its first parts are listed in `near_children`, or 0. */
    ir_id variable;  /* The new one, once it is made. */
    uint32_t copies; /* How many pieces a whole copy is cut into at this level, if there is such a copy. */
    bool has_parts;
    bool is_copied;
    bool must_stay_whole;
    bool is_split;
} place;

typedef struct access {
    ir_id user;
    uint32_t place;
} access;

/* A pointer's `scratch` is its place, with INSIDE if it points at some unknown part of it. */
#define INSIDE 0x80000000U

typedef struct splitter {
    ir_module *m;
    ir_id function;
    IR_ARRAY(place) places;
    IR_ARRAY(access) accesses;
    ir_words near_children; /* Whole copies go through these in order, which a hash table would scatter. */
    ir_map far_children;
    ir_words parts;
    bool has_debug_info;
} splitter;

static bool is_splittable(const ir_module *m, ir_id type)
{
    return (ir_op_of(m, type) == IR_OP_TYPE_STRUCT || ir_op_of(m, type) == IR_OP_TYPE_ARRAY) && ir_part_count(m, type);
}

static uint32_t child_place(splitter *s, uint32_t parent, uint32_t index)
{
    ir_context *context = s->m->context;
    place *from = &s->places.items[parent];
    if (!from->slots) {
        from->slots = s->near_children.count + 1;
        for (uint32_t i = IR_MIN(ir_part_count(s->m, from->type), MOST_COPIED_PARTS) + 1; i--;)
            ir_push(context, &s->near_children, 0);
    }
    bool is_near = index < MOST_COPIED_PARTS;
    uint32_t child =
        is_near ? s->near_children.items[from->slots + index] : ir_map_get(&s->far_children, ir_pair(parent, index));
    if (child)
        return child;
    place added = {.type = ir_part_type(s->m, from->type, index),
                   .root = from->root,
                   .root_place = from->root_place,
                   .parent = parent,
                   .index = index};
    if (is_near)
        s->near_children.items[from->slots + index] = s->places.count;
    else
        ir_map_set(context, &s->far_children, ir_pair(parent, index), s->places.count);
    IR_PUSH(context, &s->places, added);
    return s->places.count - 1;
}

static uint32_t follow_deref(splitter *s, ir_id deref, uint32_t from)
{
    ir_module *m = s->m;
    ir_id type = s->places.items[from].type;
    uint64_t index = UINT64_MAX;
    if (ir_op_of(m, deref) == IR_OP_MEMBER)
        index = ir_literal(m, deref, 0);
    else
        ir_known_splat(m, ir_operand(m, deref, 1), &index);
    if (!is_splittable(m, type) || index >= ir_part_count(m, type)) {
        s->places.items[from].must_stay_whole = true;
        return from | INSIDE;
    }
    s->places.items[from].has_parts = true;
    uint32_t child = child_place(s, from, (uint32_t)index);
    IR_PUSH(m->context, &s->accesses, (access){deref, child});
    return child;
}

static void note_use(splitter *s, ir_id user, uint32_t operand, uint32_t pointer)
{
    ir_module *m = s->m;
    ir_op op = ir_op_of(m, user);
    place *p = &s->places.items[pointer & ~INSIDE];
    if (operand == 0 && (op == IR_OP_MEMBER || op == IR_OP_ELEMENT)) {
        ir_at(m, user)->scratch = pointer & INSIDE ? pointer : follow_deref(s, user, pointer);
    } else if (operand == 0 && (op == IR_OP_LOAD || op == IR_OP_STORE) && !ir_has_flag(m, user, IR_VOLATILE)) {
        p->is_copied |= !(pointer & INSIDE);
        if (!(pointer & INSIDE) && is_splittable(m, p->type))
            IR_PUSH(m->context, &s->accesses, (access){user, pointer});
    } else {
        s->places.items[p->root_place].must_stay_whole = true;
    }
}

static bool find_candidates(splitter *s)
{
    ir_module *m = s->m;
    s->places.count = s->accesses.count = s->near_children.count = 0;
    s->far_children = (ir_map){0};
    IR_PUSH(m->context, &s->places, (place){.is_split = true});
    for (ir_id id = ir_next(m, ir_first_region(m, s->function));
         ir_op_of(m, id) == IR_OP_PARAM || ir_op_of(m, id) == IR_OP_VARIABLE; id = ir_next(m, id)) {
        ir_at(m, id)->scratch = 0;
        if (ir_op_of(m, id) == IR_OP_PARAM || !is_splittable(m, ir_pointee(m, id)) || ir_has_flag(m, id, IR_VOLATILE))
            continue;
        ir_id initializer = ir_operand(m, id, 0);
        ir_at(m, id)->scratch = s->places.count;
        IR_PUSH(m->context, &s->places,
                (place){.type = ir_pointee(m, id),
                        .root = id,
                        .root_place = s->places.count,
                        .variable = id,
                        .must_stay_whole = initializer && !ir_is_known(m, initializer)});
    }
    return s->places.count > 1;
}

static void find_accesses(splitter *s)
{
    ir_module *m = s->m;
    IR_WALK(m, id, s->function) {
        if (ir_op_of(m, id) != IR_OP_VARIABLE)
            ir_at(m, id)->scratch = 0;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id operand = ir_operand(m, id, i);
            if (ir_at(m, operand)->scratch && !ir_is_global(m, operand))
                note_use(s, id, i, ir_at(m, operand)->scratch);
        }
    }
}

/* A parent comes before its parts. */
static bool decide(splitter *s)
{
    bool found = false;
    for (place *p = s->places.items + 1; p < s->places.items + s->places.count; p++) {
        const place *parent = &s->places.items[p->parent];
        uint32_t count = ir_part_count(s->m, p->type);
        p->is_split = parent->is_split && p->has_parts && !p->must_stay_whole;
        if (p->is_copied || parent->copies) {
            p->copies = IR_MAX(parent->copies, 1) * IR_MIN(count, MOST_COPIED_PIECES);
            p->is_split &= count <= MOST_COPIED_PARTS && p->copies <= MOST_COPIED_PIECES;
            p->copies = IR_MIN(p->copies, MOST_COPIED_PIECES);
        }
        found |= p->is_split;
    }
    return found;
}

static ir_id initializer_of(splitter *s, uint32_t index)
{
    const place *p = &s->places.items[index];
    if (!p->parent)
        return ir_operand(s->m, p->root, 0);
    ir_id whole = initializer_of(s, p->parent);
    return whole ? ir_constant_part(s->m, whole, p->index) : IR_NONE;
}

static void narrow_debug_notes(splitter *s, uint32_t index)
{
    uint32_t path[IR_MAX_DEBUG_INDICES + 1];
    uint32_t first = IR_COUNT_OF(path);
    for (const place *p = &s->places.items[index]; p->parent && first; p = &s->places.items[p->parent])
        path[--first] = p->index;
    ir_debug_narrow(s->m, s->places.items[index].variable, path + first, IR_COUNT_OF(path) - first);
}

static ir_id variable_of(splitter *s, uint32_t index)
{
    ir_module *m = s->m;
    place *p = &s->places.items[index];
    if (p->variable)
        return p->variable;
    ir_id type = ir_pointer_type(m, SpvStorageClassFunction, p->type);
    ir_id initializer = initializer_of(s, index);
    p->variable = ir_duplicate(m, p->root);
    ir_at(m, p->variable)->type = type;
    ir_set_operand(m, p->variable, 0, ir_op_of(m, initializer) == IR_OP_UNDEF ? IR_NONE : initializer);
    ir_id holder = s->places.items[p->parent].type;
    if (ir_find_decoration(m, holder, p->index, SpvDecorationRelaxedPrecision))
        ir_at(m, p->variable)->flags |= IR_RELAXED;
    ir_insert_before(m, p->variable, p->root);
    if (s->has_debug_info)
        narrow_debug_notes(s, index);
    return p->variable;
}

static ir_id load_pieces(splitter *s, ir_builder *b, uint32_t index)
{
    ir_id type = s->places.items[index].type;
    if (!s->places.items[index].is_split) {
        ir_id variable = variable_of(s, index);
        return ir_build(b, IR_RECIPE(.op = IR_OP_LOAD, .type = type, IR_OPERANDS(variable)));
    }
    uint32_t first = s->parts.count;
    uint32_t count = ir_part_count(s->m, type);
    for (uint32_t i = 0; i < count; i++)
        ir_push(s->m->context, &s->parts, load_pieces(s, b, child_place(s, index, i)));
    s->parts.count = first;
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = IR_ITEMS_FROM(&s->parts, first),
                                 .operand_count = count));
}

static void store_pieces(splitter *s, ir_builder *b, uint32_t index, ir_id value)
{
    if (!s->places.items[index].is_split) {
        ir_id variable = variable_of(s, index);
        ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(variable, value)));
        return;
    }
    for (uint32_t i = 0; i < ir_part_count(s->m, s->places.items[index].type); i++) {
        ir_id part =
            ir_op_of(s->m, value) == IR_OP_CONSTRUCT ? ir_operand(s->m, value, i) : ir_build_extract(b, value, i);
        store_pieces(s, b, child_place(s, index, i), part);
    }
}

static void rewrite(splitter *s, access a)
{
    ir_module *m = s->m;
    const place *p = &s->places.items[a.place];
    if (ir_has_trait(m, a.user, IR_DEREF)) {
        if (p->is_split) {
            ir_remove(m, a.user);
        } else if (s->places.items[p->parent].is_split) {
            ir_id variable = variable_of(s, a.place);
            ir_replace(m, a.user, variable);
        }
    } else if (p->is_split) {
        ir_builder b = ir_builder_before(m, a.user);
        if (ir_op_of(m, a.user) == IR_OP_LOAD) {
            ir_replace(m, a.user, load_pieces(s, &b, a.place));
        } else {
            store_pieces(s, &b, a.place, ir_operand(m, a.user, 1));
            ir_remove(m, a.user);
        }
    }
}

bool ir_split_variables(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    splitter s = {.m = m, .has_debug_info = ir_find_debug_info(m)};
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        s.function = function;
        if (!find_candidates(&s))
            continue;
        find_accesses(&s);
        if (!decide(&s))
            continue;
        for (uint32_t i = 0; i < s.accesses.count; i++)
            rewrite(&s, s.accesses.items[i]);
        for (uint32_t i = 1; i < s.places.count && !s.places.items[i].parent; i++)
            if (s.places.items[i].is_split)
                ir_remove(m, s.places.items[i].root);
        changed = true;
    }
    return changed;
}
