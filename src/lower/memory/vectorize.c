/*
 * Joins loads, and stores, of neighbouring bytes. A load moves up to its partner and a store down, within a stretch of
 * code that has no branch, barrier or atomic, and past no access that may touch the same memory.
 *
 * Needs:  lower-explicit-io; number-values, so that equal indices are one value.
 * Leaves: extracts and constructs for simplify.
 */
#include "analysis/pointers.h"
#include "ir/control.h"
#include "lower/memory/emit.h"
#include "lower/memory/layout.h"
#include "lower/passes.h"

#include <string.h>

enum {
    MOST_TERMS = 4,
    MOST_STEPS = 24,
    WINDOW = 48,
    MOST_LANES = 4,
    COMPARED_FLAGS = IR_NONTEMPORAL | IR_READ_ONLY | IR_IN_BOUNDS | IR_NON_UNIFORM | IR_EXACT
};

/* The address is `constant` plus each value times its factor, in wrapping arithmetic. */
typedef struct access {
    ir_id id; /* IR_NONE once it has been joined to another. */
    uint32_t term_count, steps;
    ir_id values[MOST_TERMS];
    uint64_t factors[MOST_TERMS];
    uint64_t constant;
} access;

typedef struct vectorizer {
    ir_module *m;
    const ir_vectorize_memory_arguments *target;
    access window[WINDOW];
    uint32_t count;
    bool changed;
} vectorizer;

/* Gives false if there are too many terms. */
static bool add_terms(const ir_module *m, access *a, ir_id value, uint64_t factor)
{
    ir_op op = ++a->steps > MOST_STEPS ? IR_OP_NONE : ir_op_of(m, value);
    if (op == IR_OP_CONSTANT) {
        a->constant += factor * ir_constant_bits(m, value);
        return true;
    }
    ir_id x = op == IR_OP_BITCAST || (op >= IR_OP_IADD && op <= IR_OP_ISHL) ? ir_operand(m, value, 0) : IR_NONE;
    ir_id y = x && op != IR_OP_BITCAST ? ir_operand(m, value, 1) : IR_NONE;
    if (op == IR_OP_BITCAST && ir_same_shape(ir_shape_of(m, x), ir_shape_of(m, value)))
        return add_terms(m, a, x, factor);
    if (op == IR_OP_IADD || op == IR_OP_ISUB)
        return add_terms(m, a, x, factor) && add_terms(m, a, y, op == IR_OP_IADD ? factor : 0 - factor);
    if (op == IR_OP_IMUL && ir_op_of(m, x) == IR_OP_CONSTANT)
        return add_terms(m, a, y, factor * ir_constant_bits(m, x));
    if (op == IR_OP_IMUL && ir_op_of(m, y) == IR_OP_CONSTANT)
        return add_terms(m, a, x, factor * ir_constant_bits(m, y));
    if (op == IR_OP_ISHL && ir_op_of(m, y) == IR_OP_CONSTANT && ir_constant_bits(m, y) < ir_shape_of(m, value).bits)
        return add_terms(m, a, x, factor << ir_constant_bits(m, y));
    if (a->term_count == MOST_TERMS)
        return false;
    a->values[a->term_count] = value;
    a->factors[a->term_count++] = factor;
    return true;
}

static access describe(const ir_module *m, ir_id id)
{
    access a = {.id = id};
    ir_id address = ir_operand(m, id, IR_ACCESS_ADDRESS);
    return add_terms(m, &a, address, 1) ? a : (access){.id = id, .term_count = 1, .values = {address}, .factors = {1}};
}

/* How far `b` begins after `a`, if that is known. */
static bool find_distance(const ir_module *m, const access *a, const access *b, int64_t *distance)
{
    uint32_t bits = ir_shape_of(m, ir_operand(m, a->id, IR_ACCESS_ADDRESS)).bits;
    *distance = ir_sign_extend(b->constant - a->constant, bits);
    return !memcmp(a->values, b->values, sizeof a->values) && !memcmp(a->factors, b->factors, sizeof a->factors) &&
           !memcmp(ir_literals(m, a->id), ir_literals(m, b->id), IR_MEMORY_ALIGNMENT * sizeof(uint32_t)) &&
           ir_operand(m, a->id, IR_ACCESS_INDEX) == ir_operand(m, b->id, IR_ACCESS_INDEX) &&
           bits == ir_shape_of(m, ir_operand(m, b->id, IR_ACCESS_ADDRESS)).bits;
}

static ir_shape shape_of(const ir_module *m, const access *a)
{
    return ir_shape_of(m, ir_accessed_value(m, a->id));
}

static bool stores(const ir_module *m, const access *a)
{
    return ir_op_of(m, a->id) == IR_OP_STORE_MEMORY;
}

/* Any two buffers may be one. */
static uint32_t memories_of(ir_space space)
{
    return space == IR_SPACE_GENERIC ? UINT32_MAX : space == IR_SPACE_SHARED ? 2 : space == IR_SPACE_SCRATCH ? 4 : 1;
}

static bool can_pass(const ir_module *m, const access *a, const access *b)
{
    ir_space space = ir_space_of(m, a->id);
    if ((!stores(m, a) && !stores(m, b)) || !(memories_of(space) & memories_of(ir_space_of(m, b->id))) ||
        ir_has_flag(m, stores(m, a) ? b->id : a->id, IR_READ_ONLY))
        return true;
    /* What this invocation stores at `i + 1`, its neighbour in step may load at `i`. */
    int64_t distance = 0;
    return (space == IR_SPACE_SCRATCH || !a->term_count) && find_distance(m, a, b, &distance) &&
           (distance >= ir_bytes_of(shape_of(m, a)) || distance <= -(int64_t)ir_bytes_of(shape_of(m, b)));
}

/* The alignment of the two together, or 0 if they cannot be one access. `low` is the one that begins it. */
static uint32_t joint_alignment(const vectorizer *v, const access *a, const access *b, const access **low)
{
    const ir_module *m = v->m;
    int64_t distance = 0;
    if (ir_op_of(m, a->id) != ir_op_of(m, b->id) || !find_distance(m, a, b, &distance) ||
        (ir_at(m, a->id)->flags ^ ir_at(m, b->id)->flags) & COMPARED_FLAGS)
        return 0;
    *low = distance > 0 ? a : b;
    const access *high = distance > 0 ? b : a;
    ir_shape first = shape_of(m, *low);
    ir_shape second = shape_of(m, high);
    uint32_t gap = ir_bytes_of(first);
    uint32_t size = gap + ir_bytes_of(second);
    uint32_t alignment = IR_MAX(ir_literal(m, (*low)->id, IR_MEMORY_ALIGNMENT),
                                ir_alignment_after(ir_literal(m, high->id, IR_MEMORY_ALIGNMENT), gap));
    bool fits = (distance == gap || distance == -(int64_t)gap) && first.bits == second.bits &&
                first.lanes + second.lanes <= MOST_LANES && size <= 4U << v->target->max_bytes &&
                (!v->target->natural_alignment || alignment >= size);
    return fits ? alignment : 0;
}

/* Gives the one of the two that stands for both. */
static access *join(ir_module *m, access *earlier, access *later, const access *low, uint32_t alignment)
{
    bool is_store = stores(m, later);
    access *kept = is_store ? later : earlier;
    const ir_id ids[] = {low->id, low == earlier ? later->id : earlier->id};
    ir_builder b = ir_builder_before(m, kept->id);
    ir_id address =
        ir_build_add_constant(&b, ir_operand(m, kept->id, IR_ACCESS_ADDRESS), low->constant - kept->constant);
    ir_id scalar = ir_scalar_type(m, ir_type_of(m, ir_accessed_value(m, ids[0])));
    ir_id type = ir_vector_type(m, scalar, (uint32_t)shape_of(m, earlier).lanes + shape_of(m, later).lanes);
    ir_id value = is_store ? IR_VECTOR(&b, ir_accessed_value(m, ids[0]), ir_accessed_value(m, ids[1])) : IR_NONE;
    ir_id joined = ir_build_memory_like(&b, kept->id, address, alignment, type, value);
    ir_id parts[2] = {IR_NONE};
    for (uint32_t i = 0, first = 0; !is_store && i < 2; first += ir_shape_of(m, ids[i++]).lanes)
        parts[i] =
            ir_build_cast(&b, ir_type_of(m, ids[i]), ir_build_lanes(&b, joined, first, ir_shape_of(m, ids[i]).lanes));
    for (uint32_t i = 0; i < 2; i++) {
        if (is_store)
            ir_remove(m, ids[i]);
        else
            ir_replace(m, ids[i], parts[i]);
    }
    kept->constant = low->constant;
    earlier->id = later->id = IR_NONE;
    kept->id = joined;
    return kept;
}

/* Gives what `later` has become part of, or NULL. */
static access *join_with_earlier(vectorizer *v, access *later)
{
    for (access *earlier = later; earlier > v->window;) {
        const access *low = NULL;
        uint32_t alignment = (--earlier)->id ? joint_alignment(v, earlier, later, &low) : 0;
        const access *moving = stores(v->m, later) ? earlier : later;
        for (const access *between = earlier + 1; alignment && between < later; between++)
            alignment = !between->id || can_pass(v->m, moving, between) ? alignment : 0;
        if (alignment) {
            v->changed = true;
            return join(v->m, earlier, later, low, alignment);
        }
    }
    return NULL;
}

static bool ends_stretch(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if ((op == IR_OP_LOAD || op == IR_OP_STORE) && !ir_has_flag(m, id, IR_VOLATILE)) {
        ir_id root = ir_pointer_root(m, ir_operand(m, id, 0));
        uint32_t storage = ir_storage(m, root);
        bool is_own =
            storage == SpvStorageClassFunction || storage == SpvStorageClassPrivate || storage == SpvStorageClassOutput;
        return ir_op_of(m, root) != IR_OP_VARIABLE || !(is_own || ir_has_flag(m, root, IR_READ_ONLY));
    }
    return op == IR_OP_REGION || (ir_has_trait(m, id, IR_OPAQUE | IR_CONSTRUCT | IR_TERMINATOR) &&
                                  op != IR_OP_STORE_OUTPUT && op != IR_OP_LOAD_OUTPUT);
}

static void visit(vectorizer *v, ir_id id)
{
    const ir_module *m = v->m;
    ir_op op = ir_op_of(m, id);
    if ((op != IR_OP_LOAD_MEMORY && op != IR_OP_STORE_MEMORY) ||
        ir_has_flag(m, id, IR_VOLATILE | IR_NON_PRIVATE | IR_DISTINCT)) {
        v->count = ends_stretch(m, id) ? 0 : v->count;
        return;
    }
    if (v->count == WINDOW) {
        v->count = WINDOW / 2;
        memcpy(v->window, v->window + v->count, v->count * sizeof *v->window);
    }
    access *a = &v->window[v->count++];
    *a = describe(m, id);
    while (a && v->target->spaces >> ir_space_of(m, a->id) & 1)
        a = join_with_earlier(v, a);
    v->count -= !v->window[v->count - 1].id;
}

bool ir_vectorize_memory(ir_module *m, const ir_vectorize_memory_arguments *arguments)
{
    if (!m->has_made[IR_OP_LOAD_MEMORY] && !m->has_made[IR_OP_STORE_MEMORY])
        return false;
    vectorizer v = {.m = m, .target = arguments};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        for (ir_id id = ir_first_region(m, function), next; id; id = next) {
            next = ir_walk_next(m, id, function);
            visit(&v, id);
        }
    }
    return v.changed;
}
