/*
 * Runs each use of a descriptor whose index diverges once for every distinct value of that index.
 *
 * Needs:  inlining, and no descriptor in a phi, a select or a variable. Memory and descriptors may be lowered.
 * Leaves: uniform indices without NonUniform, and the old pointers and handles for dead-code.
 */
#include "analysis/divergence.h"
#include "ir/control.h"
#include "ir/memory.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/passes.h"
#include "lower/system/stages.h"
#include "lower/system/values.h"

/* The words of `kinds`. */
enum { UNIFORM = 1 << 0, STORAGE = 1 << 1, TEXTURE = 1 << 2, IMAGE = 1 << 3 };
enum { MOST_STEPS = 64, MOST_INDICES = 8 };

typedef struct pass {
    const ir_lower_divergent_index_arguments *arguments;
    ir_divergence divergence;
} pass;

/* An instruction, and all between it and its descriptors. Operands come before their users. */
typedef struct use {
    const pass *pass;
    ir_id steps[MOST_STEPS], copies[MOST_STEPS];
    ir_id indices[MOST_INDICES], chosen[MOST_INDICES];
    uint32_t step_count, index_count, visits;
} use;

/* Whether it only leads from a descriptor to a pointer or a handle. */
static bool is_step(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_LOAD || op == IR_OP_COPY)
        return ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE) &&
               (op == IR_OP_COPY || ir_storage(m, ir_operand(m, id, 0)) == SpvStorageClassUniformConstant);
    return ir_has_trait(m, id, IR_DEREF) || op == IR_OP_SAMPLED_IMAGE || op == IR_OP_IMAGE ||
           op == IR_OP_TEXEL_POINTER || op == IR_OP_DESCRIPTOR || op == IR_OP_TO_POINTER;
}

static uint32_t kind_of_element(const ir_module *m, ir_id element)
{
    ir_id array = element;
    while (ir_op_of(m, array) == IR_OP_ELEMENT)
        array = ir_operand(m, array, 0);
    ir_id type = ir_without_arrays(m, ir_pointee(m, element));
    if (ir_op_of(m, array) != IR_OP_VARIABLE)
        return 0;
    switch (ir_storage(m, array)) {
    case SpvStorageClassUniform:
    case SpvStorageClassStorageBuffer:
        if (ir_find_decoration(m, type, IR_WHOLE, SpvDecorationBlock))
            return ir_storage(m, array) == SpvStorageClassUniform ? UNIFORM : STORAGE;
        return ir_find_decoration(m, type, IR_WHOLE, SpvDecorationBufferBlock) ? STORAGE : 0;
    case SpvStorageClassUniformConstant:
        if (ir_op_of(m, type) == IR_OP_TYPE_IMAGE)
            return ir_literal(m, type, 4) == 2 ? IMAGE : TEXTURE;
        return ir_op_of(m, type) == IR_OP_TYPE_SAMPLER || ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE ? TEXTURE : 0;
    default:
        return 0;
    }
}

/* The operand that chooses a descriptor, if it has one. */
static uint32_t index_operand(const ir_module *m, ir_id id, uint32_t *kind)
{
    ir_op op = ir_op_of(m, id);
    *kind = op == IR_OP_ELEMENT ? kind_of_element(m, id) : 0;
    if (ir_is_memory_op(op) && op != IR_OP_BUFFER_INDEX) {
        ir_space space = ir_space_of(m, id);
        *kind = space == IR_SPACE_UNIFORM   ? UNIFORM
                : space == IR_SPACE_STORAGE ? STORAGE
                : space == IR_SPACE_IMAGE   ? IMAGE
                : space >= IR_SPACE_TEXTURE ? TEXTURE
                                            : 0;
    }
    return op == IR_OP_ELEMENT;
}

/* Gives whether it depends on an index that must be made uniform. */
static bool trace(const ir_module *m, use *u, ir_id id, bool is_marked)
{
    if (++u->visits > MOST_STEPS)
        return false;
    uint32_t kind = 0;
    uint32_t at = index_operand(m, id, &kind);
    ir_id index = kind & u->pass->arguments->kinds ? ir_operand(m, id, at) : IR_NONE;
    is_marked |= ir_has_flag(m, id, IR_NON_UNIFORM);
    bool depends = index && (is_marked || ir_has_flag(m, index, IR_NON_UNIFORM)) &&
                   ir_is_divergent(&u->pass->divergence, m, index) && u->index_count < MOST_INDICES;
    bool is_new = depends;
    for (uint32_t i = 0; i < u->index_count; i++)
        is_new &= u->indices[i] != index;
    if (is_new)
        u->indices[u->index_count++] = index;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (is_step(m, ir_operand(m, id, i)))
            depends |= trace(m, u, ir_operand(m, id, i), is_marked);
    if (depends)
        u->steps[u->step_count++] = id;
    return depends;
}

/* Gives the copy of the instruction itself. */
static ir_id copy_steps(ir_builder *b, use *u)
{
    ir_module *m = b->m;
    for (uint32_t i = 0; i < u->step_count; i++) {
        ir_id copy = u->copies[i] = ir_duplicate(m, u->steps[i]);
        uint32_t kind = 0;
        uint32_t at = index_operand(m, copy, &kind);
        for (uint32_t k = 0; kind && k < u->index_count; k++)
            if (ir_operand(m, copy, at) == u->indices[k])
                ir_set_operand(m, copy, at, u->chosen[k]);
        for (uint32_t operand = 0; operand < ir_operand_count(m, copy); operand++)
            for (uint32_t k = i; k--;)
                if (ir_operand(m, copy, operand) == u->steps[k])
                    ir_set_operand(m, copy, operand, u->copies[k]);
        ir_at(m, copy)->flags &= ~(uint32_t)IR_NON_UNIFORM;
        ir_insert_before(m, copy, b->before);
    }
    return u->copies[u->step_count - 1];
}

/* Takes the indices of one lane, or of the first for IR_NONE. Gives whether the invocation's own are the same. */
static ir_id choose(ir_builder *b, use *u, ir_id scope, ir_id lane)
{
    ir_id matches = IR_NONE;
    for (uint32_t i = 0; i < u->index_count; i++) {
        ir_id index = u->indices[i];
        u->chosen[i] = ir_build(
            b, IR_RECIPE(.op = lane ? IR_OP_LANE_SHUFFLE : IR_OP_BROADCAST_FIRST, .type = ir_type_of(b->m, index),
                         .operands = (const ir_id[]){scope, index, lane}, .operand_count = lane ? 3 : 2));
        ir_id same = IR_EMIT(b, IR_X(IEQ, index, u->chosen[i]));
        matches = i ? IR_EMIT(b, IR_X(AND, matches, same)) : same;
    }
    return matches;
}

/* loop { if (index == first(index)) exit use(first(index)); } */
static void leave_in_turn(ir_builder *b, use *u, ir_id loop, ir_id scope)
{
    ir_module *m = b->m;
    b->before = ir_end_region(b, ir_first_region(m, loop), ir_first_region(m, loop), NULL, 0);
    ir_id branch = ir_place_construct(b, IR_OP_IF, choose(b, u, scope, IR_NONE));
    b->before = ir_first_region(m, branch);
    ir_id result = copy_steps(b, u);
    ir_end_region(b, b->before, loop, &result, ir_type_of(m, result) != IR_NONE);
    ir_end_region(b, ir_sibling(m, b->before), branch, NULL, 0);
}

/* Derivatives need whole quads, so all lanes sample in every round, and each keeps the result of its own. */
static void stay_together(ir_builder *b, use *u, ir_id loop, ir_id scope, ir_id type)
{
    ir_module *m = b->m;
    ir_need_subgroups(m, SpvCapabilityGroupNonUniformShuffle);
    ir_need_subgroups(m, SpvCapabilityGroupNonUniformVote);
    ir_id body = ir_first_region(m, loop);
    ir_id waits = ir_add_phi(m, body, IR_BOOL);
    ir_id earlier = ir_add_phi(m, waits, type);
    ir_append_operand(m, body, ir_constant(m, IR_BOOL, true));
    ir_append_operand(m, body, ir_undef(m, type));
    ir_id repeat = b->before = ir_end_region(b, body, body, (const ir_id[]){waits, earlier}, 2);
    ir_id u32 = ir_int_type(m, 32, false);
    ir_id waiting =
        ir_build(b, IR_RECIPE(.op = IR_OP_BALLOT, .type = ir_vector_type(m, u32, 4), IR_OPERANDS(scope, waits)));
    ir_id lane = ir_build(b, IR_RECIPE(.op = IR_OP_BALLOT_LSB, .type = u32, IR_OPERANDS(scope, waiting)));
    ir_id matches = choose(b, u, scope, lane);
    ir_id sampled = copy_steps(b, u);

    ir_id keep = ir_place_construct(b, IR_OP_IF, matches);
    ir_end_region(b, ir_first_region(m, keep), keep, &sampled, 1);
    ir_end_region(b, ir_sibling(m, ir_first_region(m, keep)), keep, &earlier, 1);
    ir_id result = ir_add_phi(m, keep, type);
    ir_id still_waits = IR_EMIT(b, IR_X(AND, waits, IR_X(NOT, matches)));
    ir_id goes_on = ir_build(b, IR_RECIPE(.op = IR_OP_VOTE_ANY, .type = IR_BOOL, IR_OPERANDS(scope, still_waits)));
    ir_id test = ir_place_construct(b, IR_OP_IF, goes_on);
    ir_end_region(b, ir_first_region(m, test), test, NULL, 0);
    ir_end_region(b, ir_sibling(m, ir_first_region(m, test)), loop, &result, 1);
    ir_set_operand(m, repeat, 0, still_waits);
    ir_set_operand(m, repeat, 1, result);
}

static ir_id lower_use(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    bool needs_quads = ir_has_trait(m, id, IR_QUAD);
    if (ir_has_trait(m, id, IR_TERMINATOR | IR_CONSTRUCT | (needs_quads ? 0 : IR_CONVERGENT)) || is_step(m, id) ||
        (type && ir_type_has_trait(m, type, IR_TYPE_OPAQUE)))
        return id;
    use u;
    u.pass = user;
    u.step_count = u.index_count = u.visits = 0;
    if (!trace(m, &u, id, u.pass->arguments->unmarked) || (type && !ir_can_compute_with(m, type)))
        return id;
    ir_need_subgroups(m, SpvCapabilityGroupNonUniformBallot);
    ir_id scope = ir_constant_u32(m, SpvScopeSubgroup);
    ir_id loop = ir_place_construct(b, IR_OP_LOOP, IR_NONE);
    if (needs_quads)
        stay_together(b, &u, loop, scope, type);
    else
        leave_in_turn(b, &u, loop, scope);
    if (!type)
        return IR_NONE;
    ir_id result = ir_add_phi(m, loop, type);
    ir_at(m, result)->flags = ir_at(m, id)->flags & (IR_RELAXED | IR_NON_UNIFORM);
    return result;
}

static bool may_have_any(const ir_module *m, bool is_marked)
{
    bool has_tables = m->has_made[IR_OP_PLACEMENT] || m->has_made[IR_OP_BUFFER_INDEX] ||
                      m->has_made[IR_OP_DESCRIPTOR] || m->has_made[IR_OP_LOAD_MEMORY] ||
                      m->has_made[IR_OP_STORE_MEMORY];
    IR_FOR_EACH(m, global, IR_GLOBALS)
        has_tables |= ir_op_of(m, global) == IR_OP_VARIABLE &&
                      ir_without_arrays(m, ir_pointee(m, global)) != ir_pointee(m, global) &&
                      ir_find_decoration(m, global, IR_WHOLE, SpvDecorationBinding);
    for (ir_id id = IR_FIRST_FREE_ID; has_tables && !is_marked && id < m->node_count; id++)
        is_marked = ir_has_flag(m, id, IR_NON_UNIFORM);
    return has_tables && is_marked;
}

bool ir_lower_divergent_index(ir_module *m, const ir_lower_divergent_index_arguments *arguments)
{
    if (!may_have_any(m, arguments->unmarked))
        return false;
    pass p = {arguments, ir_find_divergence(m, m->context)};
    return ir_rewrite_each(m, IR_OP_NONE, lower_use, &p);
}
