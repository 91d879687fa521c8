/*
 * Unrolls loops whose trip count is known, innermost first: those that the shader asks for, while the budgets last, and
 * any other that this makes smaller. A loop that stays keeps its hint for the driver.
 *
 * Needs:  folded bounds, and no dead code.
 * Leaves: much to fold, and local arrays that now have known indices.
 */
#include "analysis/loops.h"
#include "analysis/pointers.h"
#include "ir/builder.h"
#include "ir/copy.h"
#include "ir/restructure.h"
#include "opt/exhaustive.h"
#include "opt/passes.h"

enum {
    MOST_TRIPS = 32,
    MOST_ASKED_TRIPS = 256,
    LARGEST_BODY = 1024,
    MOST_COPIES = 8192,    /* Instructions copied for one loop, before any are folded. */
    LOOP_GROWTH = 128,     /* What one loop may add when the shader asks for it. */
    BRANCHING_GROWTH = 40, /* The same if branches stay in every copy and no array goes, so that little is won. */
    MODULE_GROWTH = 384,   /* What all of them may add, with one more for every GROWTH_SHARE instructions. */
    GROWTH_SHARE = 16,
    LOOP_FRAME = 7, /* The labels, branches and merge of a loop. */
    MOST_GUESSES = 3,
    MOST_EXHAUSTIVE_TRIPS = 4096,
    MOST_EXHAUSTIVE_COPIES = 1 << 20
};

/* What becomes of a value in the copies of the loop that is being weighed. */
enum nature {
    SAME,    /* One copy serves all trips. */
    KNOWN,   /* Folds to a constant. */
    LOCAL,   /* A pointer into a variable that can then be turned into values. */
    VARYING, /* Each trip needs its own. */
    NATURE_BITS = 2
};

typedef struct unroller {
    ir_module *m;
    const ir_pass_options *options;
    ir_id function;
    ir_copier copier;
    ir_words natures; /* By value: the number of the weighing, above its nature. */
    ir_words values;
    ir_words stays_in_memory; /* By local variable. */
    uint32_t weighing;
    bool knows_variables, is_exhaustive;
    uint32_t visited, grown, copied; /* Instructions so far. */
    bool changed;
} unroller;

/* ---- Weighing */

/* Other private variables are locals by now. */
static bool is_table(const ir_module *m, ir_id variable)
{
    return ir_storage(m, variable) == SpvStorageClassPrivate && ir_is_known(m, ir_operand(m, variable, 0));
}

static void set_nature(unroller *u, ir_id id, enum nature nature)
{
    ir_table_set(u->m->context, &u->natures, id, u->weighing << NATURE_BITS | nature);
}

static enum nature nature_of(const unroller *u, ir_id id)
{
    uint32_t entry = ir_table_get(&u->natures, id);
    if (entry >> NATURE_BITS == u->weighing)
        return (enum nature)(entry & ((1U << NATURE_BITS) - 1));
    if (ir_op_of(u->m, id) == IR_OP_VARIABLE && (!ir_is_global(u->m, id) || is_table(u->m, id)))
        return ir_table_get(&u->stays_in_memory, id) ? SAME : LOCAL;
    return ir_is_known(u->m, id) ? KNOWN : SAME;
}

static enum nature nature_from_operands(const unroller *u, ir_id id)
{
    uint32_t seen = 0;
    bool differs = false;
    for (uint32_t i = 0; i < ir_operand_count(u->m, id); i++) {
        ir_id operand = ir_operand(u->m, id, i);
        enum nature nature = nature_of(u, operand);
        seen |= 1U << nature;
        differs |= nature != SAME && !ir_is_known(u->m, operand);
    }
    if (seen == 1U << KNOWN)
        return KNOWN;
    if (ir_has_trait(u->m, id, IR_DEREF) && (seen & ~(1U << KNOWN)) == 1U << LOCAL)
        return LOCAL;
    return differs ? VARYING : SAME;
}

static void start_phis(unroller *u, ir_id body)
{
    uint32_t index = 0;
    IR_FOR_EACH_PHI(u->m, phi, body)
        set_nature(u, phi, ir_is_known(u->m, ir_operand(u->m, body, index++)) ? KNOWN : VARYING);
}

/* Notes the local variables with an index that no unrolling would make known. */
static void find_variables_in_memory(unroller *u)
{
    ir_module *m = u->m;
    ir_trip_count count;
    u->knows_variables = true;
    u->weighing++;
    IR_WALK(m, id, u->function) {
        if (ir_op_of(m, id) == IR_OP_LOOP && !ir_has_flag(m, id, IR_DONT_EXPAND) &&
            ir_count_trips(m, id, MOST_TRIPS, &count))
            start_phis(u, ir_first_region(m, id));
        else if (ir_has_trait(m, id, IR_PER_LANE) && nature_from_operands(u, id) == KNOWN)
            set_nature(u, id, KNOWN);
        else if (ir_op_of(m, id) == IR_OP_ELEMENT && ir_storage(m, id) == SpvStorageClassFunction &&
                 nature_of(u, ir_operand(m, id, 1)) != KNOWN)
            ir_table_set(m->context, &u->stays_in_memory, ir_pointer_root(m, id), true);
    }
}

/* In instructions of SPIR-V. */
typedef struct weight {
    uint32_t count; /* Nodes to copy. */
    uint32_t as_loop;
    uint32_t once, per_trip;
    bool keeps_branches, frees_memory;
} weight;

static uint32_t size_in_spirv(const ir_module *m, ir_id id)
{
    switch (ir_op_of(m, id)) {
    case IR_OP_REGION:
    case IR_OP_MEMBER:
    case IR_OP_JUMP:
        return 0;
    case IR_OP_IF:
        if (ir_is_bare(m, ir_first_region(m, id)) || ir_is_bare(m, ir_sibling(m, ir_first_region(m, id))))
            return 5;
        return LOOP_FRAME;
    default:
        return ir_has_trait(m, id, IR_CONSTRUCT) ? LOOP_FRAME : 1;
    }
}

static enum nature classify(const unroller *u, ir_id id)
{
    const ir_module *m = u->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_LOAD || op == IR_OP_STORE) {
        ir_id pointer = ir_operand(m, id, 0);
        ir_id root = ir_pointer_root(m, pointer);
        if (nature_of(u, pointer) == LOCAL)
            return op == IR_OP_LOAD && ir_is_global(m, root) ? KNOWN : LOCAL;
        return op == IR_OP_LOAD && nature_of(u, pointer) == SAME && ir_loads_constant_memory(m, id) ? SAME : VARYING;
    }
    if (op == IR_OP_IF || op == IR_OP_SWITCH)
        return nature_of(u, ir_operand(m, id, 0)) == KNOWN ? KNOWN : VARYING;
    return ir_has_trait(m, id, IR_PURE) ? nature_from_operands(u, id) : VARYING;
}

static bool weigh_once(unroller *u, ir_id loop, weight *w)
{
    ir_module *m = u->m;
    ir_id body = ir_first_region(m, loop);
    *w = (weight){.as_loop = LOOP_FRAME + ir_operand_count(m, body)};
    for (ir_id id = ir_skip_phis(m, body); id; id = ir_walk_next(m, id, loop)) {
        if (++w->count > LARGEST_BODY)
            return false;
        enum nature nature = classify(u, id);
        uint32_t size = size_in_spirv(m, id);
        if (nature == SAME && ir_parent(m, id) != body)
            nature = VARYING;
        w->as_loop += nature == KNOWN && ir_leaving_arm(m, id) ? 0 : size;
        w->keeps_branches |= nature == VARYING && ir_has_trait(m, id, IR_CONSTRUCT);
        w->frees_memory |= nature == LOCAL;
        w->once += nature == SAME ? size : 0;
        w->per_trip += nature == VARYING ? size : 0;
        set_nature(u, id, nature == LOCAL && !ir_has_trait(m, id, IR_DEREF) ? VARYING : nature);
    }
    return true;
}

/* Guesses that each phi with a known start stays known, and weighs again without those that do not. */
static bool weigh(unroller *u, ir_id loop, weight *w)
{
    ir_module *m = u->m;
    ir_id body = ir_first_region(m, loop);
    u->weighing++;
    start_phis(u, body);
    for (uint32_t guess = 0; guess < MOST_GUESSES && weigh_once(u, loop, w); guess++) {
        bool was_right = true;
        uint32_t index = 0;
        IR_FOR_EACH_PHI(m, phi, body) {
            if (nature_of(u, ir_operand(m, ir_terminator(m, body), index++)) != KNOWN && nature_of(u, phi) == KNOWN) {
                set_nature(u, phi, VARYING);
                was_right = false;
            }
        }
        if (was_right)
            return true;
    }
    return false;
}

static bool is_worth_unrolling(unroller *u, ir_id loop, bool is_asked, const ir_trip_count *count)
{
    ir_module *m = u->m;
    weight w;
    if (!weigh(u, loop, &w))
        return false;
    uint32_t trips = (uint32_t)count->repeats;
    /* What comes before the test runs once more. */
    uint32_t head = 0;
    for (ir_id id = ir_skip_phis(m, ir_first_region(m, loop)); id != count->test && !ir_has_trait(m, id, IR_TERMINATOR);
         id = ir_next(m, id)) {
        if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            head = ir_is_inside(m, count->test, id) ? head : w.per_trip;
            break;
        }
        head += nature_of(u, id) == VARYING;
    }
    uint32_t size = w.once + trips * w.per_trip + head;
    if (ir_next_jump(m, ir_next_jump(m, loop)))
        size += LOOP_FRAME - 2;
    uint32_t copies = (trips + 1) * w.count;
    uint32_t growth = size > w.as_loop ? size - w.as_loop : 0;
    if (copies > MOST_COPIES || u->copied + copies > MOST_COPIES + 2 * u->visited)
        return false;
    uint32_t allowed = w.keeps_branches && !w.frees_memory ? BRANCHING_GROWTH : LOOP_GROWTH;
    if (growth && (!is_asked || growth > allowed || u->grown + growth > MODULE_GROWTH + u->visited / GROWTH_SHARE))
        return false;
    /* So far all local arrays were taken to go. That is worth checking only now. */
    if (w.frees_memory && !u->knows_variables) {
        find_variables_in_memory(u);
        return is_worth_unrolling(u, loop, is_asked, count);
    }
    u->copied += copies;
    u->grown += growth;
    return true;
}

/* ---- Copying */

static void copy_and_fold(unroller *u, ir_id id, ir_id before)
{
    ir_builder b = {.m = u->m};
    ir_id copy = ir_copy_instruction(&u->copier, id, before);
    ir_id value = ir_has_trait(u->m, copy, IR_PURE) ? ir_fold_constant(&b, copy) : copy;
    if (value != copy) {
        ir_remove(u->m, copy);
        ir_substitute(&u->copier, id, value);
    }
}

static void take_edge(unroller *u, ir_id body, ir_id edge)
{
    ir_module *m = u->m;
    u->values.count = 0;
    for (uint32_t i = 0; i < ir_operand_count(m, edge); i++)
        ir_push(m->context, &u->values, ir_copy_of(&u->copier, ir_operand(m, edge, i)));
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, body) {
        ir_id value = u->values.items[index++];
        if (ir_has_flag(m, phi, IR_NON_UNIFORM) && !ir_is_global(m, value) && ir_op_of(m, value) != IR_OP_VARIABLE)
            ir_at(m, value)->flags |= IR_NON_UNIFORM;
        ir_substitute(&u->copier, phi, value);
    }
}

/* Appends one trip to `copies`. The last one ends it. */
static void copy_trip(unroller *u, ir_id body, const ir_trip_count *count, bool is_last, ir_id copies)
{
    ir_module *m = u->m;
    for (ir_id id = ir_skip_phis(m, body); id != ir_terminator(m, body); id = ir_next(m, id)) {
        if (id == count->test && is_last) {
            ir_copy_rest(&u->copier, ir_next(m, ir_leaving_arm(m, id)), copies);
            return;
        }
        if (id != count->test || !count->is_whole)
            copy_and_fold(u, id, copies);
    }
    if (!is_last)
        return;
    /* The test is inside a block. */
    bool leaves_if = ir_leaving_arm(m, count->test) == ir_first_region(m, count->test);
    ir_set_operand(m, ir_copy_of(&u->copier, count->test), 0, ir_constant(m, IR_BOOL, leaves_if));
    ir_append(m, copies, ir_allocate(m, IR_OP_UNREACHABLE, IR_NONE, 0, 0));
}

static void unroll(unroller *u, ir_id loop, const ir_trip_count *count)
{
    ir_module *m = u->m;
    ir_id body = ir_first_region(m, loop);
    ir_id copies = ir_create_region(m, NULL, 0);
    ir_attach_region(m, loop, body, copies);
    for (uint64_t trip = 0; trip <= count->repeats; trip++) {
        take_edge(u, body, trip ? ir_terminator(m, body) : body);
        copy_trip(u, body, count, trip == count->repeats, copies);
    }
    ir_reduce_to_block(m, loop, copies);
    if (ir_only_exit(m, loop) == ir_terminator(m, copies))
        ir_dissolve_block(m, loop);
    u->changed = true;
}

static void unroll_if_marked(unroller *u, ir_id loop)
{
    ir_trip_count count;
    if (!ir_has_flag(u->m, loop, IR_EXPAND) || !ir_count_trips(u->m, loop, MOST_EXHAUSTIVE_TRIPS, &count))
        return;
    uint64_t copies = u->copied;
    IR_WALK(u->m, id, loop)
        copies += count.repeats + 1;
    if (copies <= MOST_EXHAUSTIVE_COPIES) {
        u->copied = (uint32_t)copies;
        unroll(u, loop, &count);
    }
}

static void visit_region(unroller *u, ir_id region)
{
    ir_module *m = u->m;
    for (ir_id id = ir_next(m, region); id != region;) {
        ir_id construct = id;
        u->visited++;
        if (!ir_has_trait(m, construct, IR_CONSTRUCT)) {
            id = ir_next(m, id);
            continue;
        }
        id = ir_skip_phis(m, construct);
        IR_FOR_EACH_REGION(m, inner, construct)
            visit_region(u, inner);
        bool is_asked = ir_has_flag(m, construct, IR_EXPAND) && !u->options->for_size;
        ir_trip_count count;
        if (u->is_exhaustive && ir_op_of(m, construct) == IR_OP_LOOP)
            unroll_if_marked(u, construct);
        else if (ir_op_of(m, construct) == IR_OP_LOOP && !ir_has_flag(m, construct, IR_DONT_EXPAND) &&
                 ir_count_trips(m, construct, is_asked ? MOST_ASKED_TRIPS : MOST_TRIPS, &count) &&
                 is_worth_unrolling(u, construct, is_asked, &count))
            unroll(u, construct, &count);
    }
}

bool ir_unroll_loops(ir_module *m, const ir_pass_options *options)
{
    unroller u = {.m = m, .options = options, .copier = {.m = m}};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        u.function = function;
        u.knows_variables = false;
        visit_region(&u, ir_first_region(m, function));
    }
    return u.changed;
}

bool ir_unroll_exhaustively(ir_module *m)
{
    unroller u = {.m = m, .options = &(ir_pass_options){0}, .copier = {.m = m}, .is_exhaustive = true};
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        visit_region(&u, ir_first_region(m, function));
    return u.changed;
}
