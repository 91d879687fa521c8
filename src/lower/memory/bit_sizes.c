/*
 * Cuts loads and stores into those that a target has. Below its smallest size, a load takes the word around it, and a
 * store changes its bytes of that word with two atomics, so that it cannot undo a neighbour's store.
 *
 * Needs:  lower-explicit-io.
 * Leaves: bitcasts between the pieces and the values; atomics as they are.
 */
#include "ir/rewrite.h"
#include "lower/memory/emit.h"
#include "lower/memory/layout.h"
#include "lower/passes.h"

enum { MOST_GRAINS = 8 * IR_MAX_LANES };

/* The value is handled as a row of grains, which are no larger than its components or any piece. */
typedef struct cutter {
    ir_builder *b;
    const ir_lower_memory_bit_sizes_arguments *target;
    ir_id access;
    uint32_t sizes; /* That the target has, in bytes. Each is its own bit. */
    uint32_t component, size, alignment, grain;
    bool stores;
    ir_id grains[MOST_GRAINS];
} cutter;

typedef struct piece {
    uint32_t at, alignment;
    uint32_t unit, lanes; /* No lanes if it is less than a word that must be accessed whole. */
} piece;

static piece choose_piece(const cutter *c, uint32_t at)
{
    piece p = {at, ir_alignment_after(c->alignment, at), c->component, 0};
    uint32_t room = IR_MIN(c->size - at, p.alignment);
    if (!(c->sizes & p.unit) || p.unit > room)
        for (p.unit = 4; p.unit && (!(c->sizes & p.unit) || p.unit > room);)
            p.unit /= 2;
    if (!p.unit) {
        p.unit = IR_MIN(room, 2);
        return p;
    }
    uint32_t bytes = IR_MIN(c->size - at, 4U << c->target->max_bytes);
    bytes = c->target->natural_alignment ? IR_MIN(bytes, p.alignment) : bytes;
    p.lanes = IR_MIN(bytes / p.unit, IR_MAX((uint32_t)c->target->max_components, 1));
    return p;
}

static void scatter(cutter *c, ir_id value, uint32_t at)
{
    ir_shape shape = ir_shape_of(c->b->m, value);
    uint32_t each = shape.bits / 8U / c->grain;
    ir_id type = ir_unsigned_type(c->b->m, 8 * c->grain, each);
    for (uint32_t lane = 0; lane < shape.lanes; lane++) {
        ir_id parts = ir_build_cast(c->b, type, ir_build_lane(c->b, value, lane));
        for (uint32_t i = 0; i < each; i++)
            c->grains[at / c->grain + lane * each + i] = ir_build_lane(c->b, parts, i);
    }
}

static ir_id gather(cutter *c, ir_id type, uint32_t at)
{
    ir_shape shape = ir_shape_of_type(c->b->m, type);
    uint32_t each = shape.bits / 8U / c->grain;
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t lane = 0; lane < shape.lanes; lane++) {
        ir_id parts = ir_build_vector(c->b, &c->grains[at / c->grain + lane * each], each);
        lanes[lane] = ir_build_cast(c->b, ir_scalar_type(c->b->m, type), parts);
    }
    return ir_build_vector(c->b, lanes, shape.lanes);
}

/* `exact` says that only some of the bytes count, so the others being undefined does not spoil them. */
static ir_id build_word_access(cutter *c, ir_id address, ir_id value)
{
    ir_id id = ir_build_memory_like(c->b, c->access, address, 4, ir_int_type(c->b->m, 32, false), value);
    ir_at(c->b->m, id)->flags |= IR_EXACT;
    return id;
}

static void build_word_atomic(cutter *c, ir_atomic atomic, ir_id address, ir_id value)
{
    ir_module *m = c->b->m;
    ir_space space = ir_space_of(m, c->access);
    ir_id scope = ir_constant_u32(m, space == IR_SPACE_SHARED ? SpvScopeWorkgroup : SpvScopeDevice);
    ir_id relaxed = ir_constant_u32(m, 0);
    uint32_t flags = ir_at(m, c->access)->flags & (IR_NON_UNIFORM | IR_VOLATILE | IR_NON_PRIVATE | IR_IN_BOUNDS);
    ir_build(c->b, IR_RECIPE(IR_OP_ATOMIC_MEMORY, flags | IR_EXACT, ir_type_of(m, value),
                             IR_OPERANDS(ir_operand(m, c->access, IR_ACCESS_INDEX), address, scope, relaxed, value),
                             IR_LITERALS(space, ir_literal(m, c->access, IR_MEMORY_ADDRESSING), 4, atomic)));
}

static void transfer_within_word(cutter *c, piece p)
{
    ir_builder *b = c->b;
    ir_module *m = b->m;
    bool is_known = c->alignment >= 4;
    ir_id address = ir_build_add_constant(b, ir_operand(m, c->access, IR_ACCESS_ADDRESS), is_known ? p.at & ~3U : p.at);
    ir_id shift = ir_constant_u32(m, p.at % 4 * 8);
    if (!is_known) {
        shift = IR_EMIT(b, IR_X(ISHL, IR_X(IAND, ir_build_resize(b, address, 32, false), IR_K(3)), IR_K(3)));
        address = IR_EMIT(b, IR_X(IAND, address, IR_K(-4)));
    }
    if (!c->stores) {
        ir_id word = build_word_access(c, address, IR_NONE);
        scatter(c, ir_build_resize(b, IR_EMIT(b, IR_X(USHR, word, shift)), 8 * p.unit, false), p.at);
        return;
    }
    ir_id value = gather(c, ir_unsigned_type(m, 8 * p.unit, 1), p.at);
    if (ir_op_of(m, value) == IR_OP_UNDEF)
        return;
    ir_id bits = IR_EMIT(b, IR_X(ISHL, ir_build_resize(b, value, 32, false), shift));
    ir_id others = IR_EMIT(b, IR_X(INOT, IR_X(ISHL, ir_constant_u32(m, (1U << 8 * p.unit) - 1), shift)));
    if (ir_space_of(m, c->access) == IR_SPACE_SCRATCH) {
        ir_id old = build_word_access(c, address, IR_NONE);
        build_word_access(c, address, IR_EMIT(b, IR_X(IOR, IR_X(IAND, old, others), bits)));
    } else {
        build_word_atomic(c, IR_ATOMIC_AND, address, others);
        build_word_atomic(c, IR_ATOMIC_OR, address, bits);
    }
}

static void transfer_piece(cutter *c, piece p)
{
    ir_module *m = c->b->m;
    ir_id type = ir_unsigned_type(m, 8 * p.unit, p.lanes);
    ir_id address = ir_build_add_constant(c->b, ir_operand(m, c->access, IR_ACCESS_ADDRESS), p.at);
    ir_id value = c->stores ? gather(c, type, p.at) : IR_NONE;
    value = ir_build_memory_like(c->b, c->access, address, p.alignment, type, value);
    ir_at(m, value)->flags |= p.unit > c->component ? IR_EXACT : 0;
    if (!c->stores)
        scatter(c, value, p.at);
}

static bool is_access(ir_op op, const void *user)
{
    (void)user;
    return op == IR_OP_LOAD_MEMORY || op == IR_OP_STORE_MEMORY;
}

static ir_id cut_access(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    const ir_lower_memory_bit_sizes_arguments *target = user;
    if (!(target->spaces >> ir_space_of(m, id) & 1))
        return id;
    ir_id value = ir_accessed_value(m, id);
    ir_shape shape = ir_shape_of(m, value);
    if (shape.bits == 32 && shape.lanes == 1 && ir_literal(m, id, IR_MEMORY_ALIGNMENT) >= 4)
        return id;
    cutter c = {b,
                target,
                id,
                (target->sizes | 4) & (target->max_bytes ? 15 : 7),
                shape.bits / 8U,
                ir_bytes_of(shape),
                ir_literal(m, id, IR_MEMORY_ALIGNMENT),
                .stores = value != id};
    piece p = choose_piece(&c, 0);
    if (p.unit == c.component && p.lanes == shape.lanes)
        return id;
    c.grain = IR_MIN(c.component, c.alignment);
    if (!(c.sizes & c.grain) && c.sizes & c.grain / 2)
        c.grain /= 2;
    if (c.stores)
        scatter(&c, value, 0);
    for (uint32_t at = 0; at < c.size; at += p.unit * IR_MAX(p.lanes, 1)) {
        p = choose_piece(&c, at);
        (p.lanes ? transfer_piece : transfer_within_word)(&c, p);
    }
    return c.stores ? IR_NONE : gather(&c, ir_type_of(m, id), 0);
}

bool ir_lower_memory_bit_sizes(ir_module *m, const ir_lower_memory_bit_sizes_arguments *arguments)
{
    return (m->has_made[IR_OP_LOAD_MEMORY] || m->has_made[IR_OP_STORE_MEMORY]) &&
           ir_rewrite_where(m, is_access, cut_access, arguments);
}
