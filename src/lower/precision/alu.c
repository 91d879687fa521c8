/*
 * Computes relaxed float arithmetic in 16 bits. Everything that may be narrow starts out so. Moves at the edge of a
 * group then go back to 32 bits wherever that saves a conversion, and so does each connected group that does not pay.
 *
 * Needs:  nothing, but finds larger groups once variables are values.
 * Leaves: at most one conversion per value, right after it; and conversions that are no longer used.
 */
#include "ir/control.h"
#include "lower/passes.h"
#include "lower/precision/narrow.h"

/* In conversions: what narrowing an operation is worth, and how much more anything counts inside a loop. */
enum { OPERATION_GAIN = 2, LOOP_WEIGHT = 4, MAX_WEIGHT = 64 };

typedef enum role {
    WIDE,       /* Stays as it is. */
    KNOWN,      /* A constant, which converts for free. */
    WIDENING,   /* Its narrow form is there already. */
    NARROWING,  /* Gladly takes a narrow operand. */
    ARITHMETIC, /* These three may go either way. */
    MOVE,
    TEST /* Takes floats and gives something else. */
} role;

/* Narrowing a move or a test changes nothing unless it has both of the first two marks. */
enum mark { HOLDS_FULL_PRECISION = 1, FEEDS_FULL_PRECISION = 2, OUT_OF_RANGE = 4 };

/* A 32-bit float value, or an instruction that could take narrow ones. They count from 1, in their `scratch`. */
typedef struct item {
    ir_id node, converted;
    ir_id last_phi; /* Of a phi, the last of those around it, so that no conversion has to walk there. */
    uint32_t first_use, first_source;
    uint32_t uses[2]; /* By wide and by narrow users. */
    uint32_t group, next_in_group;
    uint16_t weight;
    uint8_t role, marks;
    bool is_relaxed, is_narrow;
} item;

/* Item 0 is the user that stands for all wide ones. */
typedef struct use {
    uint32_t value, user;
    ir_id holder; /* Has the operand: the user itself, or an edge to its phi. */
    uint32_t index;
    uint32_t next_use, next_source;
} use;

typedef struct narrower {
    ir_module *m;
    ir_precisions precisions;
    ir_id function;
    IR_ARRAY(item) items;
    IR_ARRAY(use) uses;
    ir_words work;
} narrower;

#define FOR_EACH_ITEM(n, it) \
    for (item * (it) = (n)->items.items + 1; (it) < (n)->items.items + (n)->items.count; (it)++)
#define FOR_EACH_USE(n, u, it) \
    for (const use *(u) = (n)->uses.items + (it)->first_use; (u)->value; (u) = (n)->uses.items + (u)->next_use)
#define FOR_EACH_SOURCE(n, u, it) \
    for (const use *(u) = (n)->uses.items + (it)->first_source; (u)->value; (u) = (n)->uses.items + (u)->next_source)

/* ---- The graph */

static bool is_wide_float(const ir_module *m, ir_id value)
{
    ir_id type = ir_type_of(m, value);
    if (ir_op_of(m, type) == IR_OP_TYPE_MATRIX)
        type = ir_operand(m, type, 0);
    ir_shape shape = ir_shape_of_type(m, type);
    return shape.kind == IR_KIND_FLOAT && shape.bits == 32 && !(shape.traits & IR_TYPE_EXOTIC);
}

static role role_of(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (ir_is_global(m, id))
        return ir_is_known_or_undefined(m, id) ? KNOWN : WIDE;
    if (ir_has_flag(m, id, IR_DISTINCT | IR_ROUNDING | IR_SATURATE | IR_OPENCL))
        return WIDE;
    if (op == IR_OP_FCONVERT || op == IR_OP_FNARROW)
        return ir_is_widening(m, id) ? WIDENING : ir_is_narrowing(m, id) ? NARROWING : WIDE;
    if ((op >= IR_OP_FEQ && op <= IR_OP_IS_INF) || op == IR_OP_F2U || op == IR_OP_F2S)
        return is_wide_float(m, ir_operand(m, id, 0)) ? TEST : WIDE;
    if (!is_wide_float(m, id))
        return WIDE;
    if (op == IR_OP_EXTRACT)
        return is_wide_float(m, ir_operand(m, id, 0)) ? MOVE : WIDE;
    if (op == IR_OP_PHI || op == IR_OP_TRANSPOSE || (op >= IR_OP_CONSTRUCT && op <= IR_OP_SELECT))
        return MOVE;
    /* Derivatives, interpolation and packing exist only for 32 bits. */
    bool computes = (op >= IR_OP_FNEG && op <= IR_OP_LDEXP) || (op >= IR_OP_DOT && op <= IR_OP_INVERSE);
    return computes || op == IR_OP_U2F || op == IR_OP_S2F ? ARITHMETIC : WIDE;
}

static uint32_t item_for(narrower *n, ir_id id)
{
    ir_module *m = n->m;
    if (ir_at(m, id)->scratch)
        return ir_at(m, id)->scratch;
    item it = {id, .group = n->items.count, .weight = 1, .role = (uint8_t)role_of(m, id)};
    it.is_relaxed = it.role != KNOWN && ir_is_relaxed(&n->precisions, m, id);
    if ((it.role == ARITHMETIC && !it.is_relaxed) || (it.role >= ARITHMETIC && ir_is_pinned(&n->precisions, id)))
        it.role = WIDE;
    ir_at(m, id)->scratch = n->items.count;
    IR_PUSH(m->context, &n->items, it);
    return it.group;
}

static void add_use(narrower *n, uint32_t user, ir_id holder, uint32_t index)
{
    uint32_t value = item_for(n, ir_operand(n->m, holder, index));
    item *items = n->items.items;
    IR_PUSH(n->m->context, &n->uses,
            (use){value, user, holder, index, items[value].first_use, items[user].first_source});
    items[value].first_use = items[user].first_source = n->uses.count - 1;
}

static void add_edge(narrower *n, ir_id edge, ir_id target)
{
    uint32_t index = 0;
    IR_FOR_EACH_PHI(n->m, phi, target) {
        if (is_wide_float(n->m, phi))
            add_use(n, item_for(n, phi), edge, index);
        index++;
    }
}

static void add_region(narrower *n, ir_id region, uint16_t weight)
{
    const ir_module *m = n->m;
    add_edge(n, region, region);
    ir_id last_phi = IR_NONE;
    IR_FOR_EACH(m, id, region) {
        if (ir_op_of(m, id) != IR_OP_PHI)
            last_phi = IR_NONE;
        else if (!last_phi)
            last_phi = ir_previous(m, ir_skip_phis(m, id));
        if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            bool repeats = ir_op_of(m, id) == IR_OP_LOOP && weight < MAX_WEIGHT;
            IR_FOR_EACH_REGION(m, inner, id)
                add_region(n, inner, repeats ? (uint16_t)(weight * LOOP_WEIGHT) : weight);
        } else if (ir_op_of(m, id) == IR_OP_JUMP) {
            add_edge(n, id, ir_jump_target(m, id));
        } else {
            uint32_t user = is_wide_float(m, id) || role_of(m, id) != WIDE ? item_for(n, id) : 0;
            n->items.items[user].weight = weight;
            n->items.items[user].last_phi = last_phi;
            for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
                if (is_wide_float(m, ir_operand(m, id, i)))
                    add_use(n, user, id, i);
        }
    }
}

/* ---- What may be narrow */

static uint8_t own_marks(const ir_module *m, const item *it)
{
    if (it->role == KNOWN) {
        ir_fit fit = ir_fit_in_16_bits(m, it->node);
        return (fit == IR_FITS_EXACTLY ? 0 : HOLDS_FULL_PRECISION) | (fit == IR_OUT_OF_RANGE ? OUT_OF_RANGE : 0);
    }
    if (it->role == WIDE)
        return FEEDS_FULL_PRECISION | (it->is_relaxed ? 0 : HOLDS_FULL_PRECISION);
    return it->role == TEST && !it->is_relaxed ? FEEDS_FULL_PRECISION : 0;
}

static void add_marks(narrower *n, uint32_t number, uint32_t marks)
{
    item *it = &n->items.items[number];
    if (it->role < ARITHMETIC)
        return;
    if (it->is_relaxed)
        marks &= OUT_OF_RANGE;
    if (!(marks & ~(uint32_t)it->marks))
        return;
    it->marks |= (uint8_t)marks;
    if (it->role != ARITHMETIC)
        ir_push(n->m->context, &n->work, number);
}

static void spread_marks(narrower *n)
{
    item *items = n->items.items;
    for (uint32_t i = 0; i < n->items.count; i++) {
        items[i].marks = own_marks(n->m, &items[i]);
        if (items[i].marks)
            ir_push(n->m->context, &n->work, i);
    }
    while (n->work.count) {
        const item *it = &items[ir_pop(&n->work)];
        if (it->marks & (HOLDS_FULL_PRECISION | OUT_OF_RANGE))
            FOR_EACH_USE(n, u, it)
                add_marks(n, u->user, it->marks & (HOLDS_FULL_PRECISION | OUT_OF_RANGE));
        if (it->marks & FEEDS_FULL_PRECISION)
            FOR_EACH_SOURCE(n, u, it)
        add_marks(n, u->value, FEEDS_FULL_PRECISION);
    }
}

static void narrow_all_that_may_be(narrower *n)
{
    item *items = n->items.items;
    FOR_EACH_ITEM(n, it)
    {
        bool would_lose = it->marks >= (HOLDS_FULL_PRECISION | FEEDS_FULL_PRECISION);
        it->is_narrow = it->role >= WIDENING && !would_lose;
    }
    for (const use *u = n->uses.items + 1; u < n->uses.items + n->uses.count; u++)
        items[u->value].uses[items[u->user].is_narrow]++;
}

/* ---- What pays */

static bool is_chosen(const item *it)
{
    return it->is_narrow && it->role >= ARITHMETIC;
}

static int64_t size_of(const ir_module *m, const item *it)
{
    ir_id type = ir_type_of(m, it->node);
    return (int64_t)it->weight * (ir_op_of(m, type) == IR_OP_TYPE_MATRIX ? ir_part_count(m, type) : 1);
}

static int64_t cost_of(const ir_module *m, const item *it)
{
    int64_t conversions = it->role != KNOWN && it->uses[!it->is_narrow];
    return size_of(m, it) * (conversions - (it->role == ARITHMETIC && it->is_narrow ? OPERATION_GAIN : 0));
}

/* Moves an item to the other size, and gives what that adds to the cost. */
static int64_t flip(narrower *n, item *it)
{
    int64_t change = -cost_of(n->m, it);
    it->is_narrow = !it->is_narrow;
    change += cost_of(n->m, it);
    FOR_EACH_SOURCE(n, u, it)
    {
        item *source = &n->items.items[u->value];
        change -= cost_of(n->m, source);
        source->uses[!it->is_narrow]--;
        source->uses[it->is_narrow]++;
        change += cost_of(n->m, source);
    }
    return change;
}

static void widen_unless_dearer(narrower *n, item *it)
{
    /* A wide phi would take a whole register for as long as it lives, so it must save something. */
    int64_t limit = ir_op_of(n->m, it->node) == IR_OP_PHI ? -1 : 0;
    if (is_chosen(it) && it->role != ARITHMETIC && flip(n, it) > limit)
        flip(n, it);
}

static uint32_t group_of(item *items, uint32_t number)
{
    while (items[number].group != number)
        number = items[number].group = items[items[number].group].group;
    return number;
}

/* Afterwards the first item of each group is its own `group`, and the others are chained behind it. */
static void form_groups(narrower *n)
{
    item *items = n->items.items;
    for (const use *u = n->uses.items + 1; u < n->uses.items + n->uses.count; u++) {
        if (!is_chosen(&items[u->value]) || !is_chosen(&items[u->user]))
            continue;
        uint32_t a = group_of(items, u->value);
        uint32_t b = group_of(items, u->user);
        items[IR_MAX(a, b)].group = IR_MIN(a, b);
    }
    for (uint32_t i = 1; i < n->items.count; i++) {
        uint32_t first = group_of(items, i);
        if (first != i) {
            items[i].next_in_group = items[first].next_in_group;
            items[first].next_in_group = i;
        }
    }
}

static int64_t flip_group(narrower *n, uint32_t first)
{
    int64_t change = 0;
    for (uint32_t i = first; i; i = n->items.items[i].next_in_group)
        change += flip(n, &n->items.items[i]);
    return change;
}

static bool keep_what_pays(narrower *n)
{
    item *items = n->items.items;
    for (uint32_t i = n->items.count; --i;)
        widen_unless_dearer(n, &items[i]);
    FOR_EACH_ITEM(n, it)
    widen_unless_dearer(n, it);
    form_groups(n);
    bool found = false;
    for (uint32_t i = 1; i < n->items.count; i++) {
        if (items[i].group == i && is_chosen(&items[i]) && flip_group(n, i) > 0) {
            flip_group(n, i);
            found = true;
        }
    }
    return found;
}

/* ---- Rewriting */

static ir_id other_form(narrower *n, item *it)
{
    if (!it->converted) {
        ir_builder b = ir_builder_after(n->m, it->last_phi ? it->last_phi : it->node, n->function);
        b.refine = NULL; /* Folding would meet instructions whose operands still have the old size. */
        it->converted = it->is_narrow ? ir_build_widening(&b, it->node) : ir_build_narrowing(&b, it->node);
    }
    return it->converted;
}

static void rewrite(narrower *n)
{
    ir_module *m = n->m;
    item *items = n->items.items;
    FOR_EACH_ITEM(n, it)
    {
        if (!is_chosen(it))
            continue;
        ir_id type = ir_type_of(m, it->node);
        ir_id narrow = it->role == TEST ? type : ir_resized_type(m, type, 16);
        ir_at(m, it->node)->type = narrow;
        ir_at(m, it->node)->flags &= ~(uint32_t)(it->role == TEST ? 0 : IR_RELAXED);
    }
    for (const use *u = n->uses.items + 1; u < n->uses.items + n->uses.count; u++) {
        item *value = &items[u->value];
        const item *user = &items[u->user];
        if (value->role == WIDENING && is_chosen(user)) {
            ir_resized_type(m, ir_type_of(m, value->node), 16);
            ir_set_operand(m, u->holder, u->index, ir_operand(m, value->node, 0));
        } else if (user->role != NARROWING && is_chosen(value) != is_chosen(user)) {
            ir_id converted = other_form(n, value);
            ir_set_operand(m, u->holder, u->index, converted);
        }
    }
    FOR_EACH_ITEM(n, it)
    if (it->role == NARROWING && is_chosen(&items[n->uses.items[it->first_source].value]))
        ir_replace(m, it->node, ir_operand(m, it->node, 0));
}

static bool narrow_function(narrower *n)
{
    ir_module *m = n->m;
    n->items.count = n->uses.count = 0;
    IR_PUSH(m->context, &n->items, (item){.role = WIDE});
    IR_PUSH(m->context, &n->uses, (use){0});
    add_region(n, ir_first_region(m, n->function), 1);
    spread_marks(n);
    narrow_all_that_may_be(n);
    bool pays = keep_what_pays(n);
    if (pays)
        rewrite(n);
    FOR_EACH_ITEM(n, it)
    ir_at(m, it->node)->scratch = 0;
    return pays;
}

bool ir_lower_mediump_alu(ir_module *m, const ir_lower_mediump_alu_arguments *arguments)
{
    if (!ir_may_lower_precision(m))
        return false;
    narrower n = {m, ir_find_precisions(m, arguments->all), .function = IR_NONE};
    ir_clear_scratch(m);
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        n.function = function;
        changed |= narrow_function(&n);
    }
    return changed;
}
