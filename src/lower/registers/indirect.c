/*
 * Turns an access by run-time indices into a binary search whose leaves use constant ones. An index that is out of
 * range reaches the last element.
 *
 * Needs:  nothing. It takes loads, stores, copies, atomics and interpolations with at most `max_length` leaves.
 * Leaves: the old pointers, unused; indices of vertices; arrays of unknown length; arrays of handles.
 */
#include "analysis/pointers.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/passes.h"

/* Each run-time index at least doubles the leaves, and adds at most one level more than it must. */
enum { DEEPEST_SEARCH = 24, LONGEST_CHAIN = 32 };

typedef struct settings {
    uint32_t modes;
    uint64_t max_length;
    bool has_vertex_inputs, has_vertex_outputs;
} settings;

/* The derefs of one pointer operand, from the last back to the first with a run-time index. */
typedef struct search {
    const settings *settings;
    ir_builder *b;
    ir_id access;
    ir_id pointers[2]; /* The access's own, or their copies so far. A copy of memory has two. */
    ir_id chains[2][LONGEST_CHAIN];
    uint32_t lengths[2];
} search;

static bool is_chosen(const settings *s, uint32_t storage)
{
    static const uint32_t classes[] = {SpvStorageClassFunction,      SpvStorageClassPrivate,     SpvStorageClassInput,
                                       SpvStorageClassOutput,        SpvStorageClassWorkgroup,   SpvStorageClassUniform,
                                       SpvStorageClassStorageBuffer, SpvStorageClassPushConstant};
    for (uint32_t i = 0; i < IR_COUNT_OF(classes); i++)
        if (classes[i] == storage)
            return s->modes >> i & 1;
    return false;
}

/* An invocation may write only its own vertex, and the index must show that. */
static bool counts_vertices(const ir_module *m, const settings *s, ir_id base)
{
    if (ir_op_of(m, base) != IR_OP_VARIABLE || ir_find_decoration(m, base, IR_WHOLE, SpvDecorationPatch))
        return false;
    return ir_storage(m, base) == SpvStorageClassInput
               ? s->has_vertex_inputs
               : s->has_vertex_outputs && ir_storage(m, base) == SpvStorageClassOutput;
}

/* How many elements a deref chooses from at run time, or 0 if it stays as it is. */
static uint32_t choices_of(const ir_module *m, const settings *s, ir_id deref)
{
    if (ir_op_of(m, deref) != IR_OP_ELEMENT || ir_is_constant(m, ir_operand(m, deref, 1)))
        return 0;
    ir_id base = ir_operand(m, deref, 0);
    uint64_t count = ir_part_count(m, ir_pointee(m, base));
    uint64_t reachable = ir_bit_mask(ir_shape_of(m, ir_operand(m, deref, 1)).bits) / 2 + 1;
    return counts_vertices(m, s, base) ? 0 : (uint32_t)IR_MIN(count, reachable);
}

/* Gives the number of leaves, or 0 if the chain is too long. */
static uint64_t find_chain(search *s, uint32_t side)
{
    const ir_module *m = s->b->m;
    ir_id pointer = ir_operand(m, s->access, side);
    uint64_t leaves = 1;
    s->pointers[side] = pointer;
    if (!ir_is_pointer(m, pointer) || !is_chosen(s->settings, ir_storage(m, pointer)))
        return leaves;
    for (uint32_t length = 0; ir_has_trait(m, pointer, IR_DEREF) && !ir_is_global(m, pointer); length++) {
        if (length == LONGEST_CHAIN)
            return 0;
        uint32_t choices = choices_of(m, s->settings, pointer);
        s->chains[side][length] = pointer;
        pointer = ir_operand(m, pointer, 0);
        if (choices) {
            leaves = IR_MIN(leaves * choices, s->settings->max_length + 1);
            s->lengths[side] = length + 1;
            s->pointers[side] = pointer;
        }
    }
    return leaves;
}

static ir_id build_copy(ir_builder *b, ir_id original, ir_id first, ir_id second)
{
    ir_id copy = ir_duplicate(b->m, original);
    ir_set_operand(b->m, copy, 0, first);
    if (second)
        ir_set_operand(b->m, copy, 1, second);
    return ir_build_node(b, copy);
}

static ir_id descend(search *s);

/* Goes on with the next deref of one side, with this index if it is not IR_NONE. */
static ir_id take_step(search *s, uint32_t side, ir_id index)
{
    ir_id base = s->pointers[side];
    s->pointers[side] = build_copy(s->b, s->chains[side][--s->lengths[side]], base, index);
    ir_id result = descend(s);
    s->pointers[side] = base;
    s->lengths[side]++;
    return result;
}

static ir_id search_range(search *s, uint32_t side, uint32_t first, uint32_t end)
{
    ir_builder *b = s->b;
    ir_module *m = b->m;
    if (end - first == 1)
        return take_step(s, side, ir_constant_u32(m, first));
    ir_id index = ir_operand(m, s->chains[side][s->lengths[side] - 1], 1);
    const uint32_t bounds[] = {first, (first + end) / 2, end};
    ir_id middle = ir_constant(m, ir_type_of(m, index), bounds[1]);
    ir_id is_low = ir_build(b, IR_RECIPE(.op = IR_OP_ULT, .type = IR_BOOL, IR_OPERANDS(index, middle)));
    /* An interpolation needs its whole quad, so every leaf runs. */
    if (ir_has_trait(m, s->access, IR_CONVERGENT)) {
        ir_id low = search_range(s, side, first, bounds[1]);
        return ir_build_select(b, is_low, low, search_range(s, side, bounds[1], end));
    }
    ir_id type = ir_type_of(m, s->access);
    ir_id after = b->before;
    ir_id branch = ir_build_node(b, ir_create_construct(m, IR_OP_IF, is_low));
    const uint32_t *half = bounds;
    IR_FOR_EACH_REGION(m, arm, branch) {
        b->before = arm;
        ir_id value = search_range(s, side, half[0], half[1]);
        ir_id exit = ir_build_node(b, ir_create_jump(m, branch, type != IR_NONE));
        if (type)
            ir_set_operand(m, exit, 0, value);
        half++;
    }
    b->before = after;
    if (!type)
        return IR_NONE;
    ir_id phi = ir_add_phi(m, branch, type);
    ir_at(m, phi)->flags = ir_at(m, s->access)->flags & (IR_RELAXED | IR_NON_UNIFORM);
    return phi;
}

static ir_id descend(search *s)
{
    uint32_t side = !s->lengths[0];
    if (!s->lengths[side]) {
        ir_id copy = build_copy(s->b, s->access, s->pointers[0], s->pointers[1]);
        return ir_type_of(s->b->m, copy) ? copy : IR_NONE;
    }
    uint32_t choices = choices_of(s->b->m, s->settings, s->chains[side][s->lengths[side] - 1]);
    return choices ? search_range(s, side, 0, choices) : take_step(s, side, IR_NONE);
}

static ir_id lower_access(ir_builder *b, ir_id id, const void *user)
{
    const ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    ir_id type = ir_type_of(m, id);
    if (op != IR_OP_LOAD && op != IR_OP_STORE && op != IR_OP_COPY_MEMORY &&
        (op < IR_OP_ATOMIC_LOAD || op > IR_OP_ATOMIC_COMPARE_SWAP) &&
        ir_op_infos[op].signature != IR_SIGNATURE_INTERPOLATE)
        return id;
    search s; /* Most accesses never touch its chains. */
    s.settings = user;
    s.b = b;
    s.access = id;
    s.pointers[1] = s.lengths[0] = s.lengths[1] = 0;
    uint64_t leaves = find_chain(&s, 0);
    leaves *= op == IR_OP_COPY_MEMORY ? find_chain(&s, 1) : 1;
    if (!(s.lengths[0] + s.lengths[1]) || !leaves || leaves > s.settings->max_length ||
        (type && (ir_type_has_trait(m, type, IR_TYPE_OPAQUE) || !ir_can_compute_with(m, type))) ||
        ir_depth_of(m, id) + DEEPEST_SEARCH >= IR_MAX_DEPTH)
        return id;
    b->refine = NULL;
    return descend(&s);
}

bool ir_lower_indirect_derefs(ir_module *m, const ir_lower_indirect_derefs_arguments *arguments)
{
    settings s = {.modes = arguments->modes, .max_length = arguments->max_length};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        uint32_t stage = ir_literal(m, entry, 0);
        s.has_vertex_inputs |= stage >= SpvExecutionModelTessellationControl && stage <= SpvExecutionModelGeometry;
        s.has_vertex_outputs |= stage == SpvExecutionModelTessellationControl || stage == SpvExecutionModelMeshEXT ||
                                stage == SpvExecutionModelMeshNV;
    }
    return m->has_made[IR_OP_ELEMENT] && ir_rewrite_each(m, IR_OP_NONE, lower_access, &s);
}
