/*
 * Everything starts uniform, and divergence spreads along two kinds of edge. Data: from an operand to its user.
 * Control: once invocations part in a construct, each later jump inside it that reaches or passes its end is divergent,
 * which parts the invocations of that jump's target in turn. A tree over the jumps finds each of those once.
 */
#include "analysis/divergence.h"

#include "analysis/pointers.h"
#include "ir/control.h"
#include "ir/io.h"
#include "ir/memory.h"
#include "ir/notes.h"

#define TAKEN UINT32_MAX

/* Of a construct or a function, which has depth 0. */
typedef struct scope {
    ir_id id;
    uint32_t depth;
    uint32_t first_jump, end_jump;
    uint32_t outer_loops;
    uint32_t loop;  /* The nearest around it. */
    uint32_t reach; /* Of a loop: one more than the least depth that a divergent jump out of it goes to, or 0. */
} scope;

typedef struct jump {
    ir_id id;
    uint32_t target, loop; /* Scopes. */
    uint32_t first_later;  /* The first jump that can run after it before its target ends or repeats. */
} jump;

typedef struct facts {
    uint32_t first_user;
    uint32_t index;      /* Of its scope or jump. */
    uint32_t loop_depth; /* Of the nearest loop around a value. */
    bool are_phis_marked;
} facts;

typedef struct user {
    ir_id id;
    uint32_t next;
} user;

typedef struct analysis {
    const ir_module *m;
    ir_context *context;
    bool *is_divergent;
    facts *facts;
    IR_ARRAY(scope) scopes; /* Index 0 of these two means none. */
    IR_ARRAY(user) users;
    IR_ARRAY(jump) jumps;
    ir_words loops, pending;
    uint32_t *least_depth; /* The tree: of the targets of the jumps below that are still uniform. */
    uint32_t leaves;
} analysis;

static void mark(analysis *a, ir_id id)
{
    if (!a->is_divergent[id])
        ir_push(a->context, &a->pending, id);
    a->is_divergent[id] = true;
}

static void depend(analysis *a, ir_id id, ir_id source)
{
    if (!source || ir_has_trait(a->m, source, IR_IS_CONSTANT | IR_IS_TYPE))
        return;
    IR_PUSH(a->context, &a->users, (user){id, a->facts[source].first_user});
    a->facts[source].first_user = a->users.count - 1;
}

/* ---- Where divergence starts */

static bool is_uniform_built_in(uint32_t built_in)
{
    switch (built_in) {
    case SpvBuiltInNumWorkgroups:
    case SpvBuiltInWorkgroupSize:
    case SpvBuiltInWorkgroupId:
    case SpvBuiltInWorkDim:
    case SpvBuiltInGlobalSize:
    case SpvBuiltInEnqueuedWorkgroupSize:
    case SpvBuiltInGlobalOffset:
    case SpvBuiltInSubgroupSize:
    case SpvBuiltInSubgroupMaxSize:
    case SpvBuiltInNumSubgroups:
    case SpvBuiltInNumEnqueuedSubgroups:
    case SpvBuiltInSubgroupId:
    case SpvBuiltInBaseVertex:
    case SpvBuiltInBaseInstance:
    case SpvBuiltInDrawIndex:
    case SpvBuiltInDeviceIndex:
    case SpvBuiltInLaunchSizeKHR:
    case IR_BUILT_IN_BASE_WORKGROUP:
        return true;
    default:
        return false;
    }
}

static bool is_shared_storage(uint32_t storage)
{
    return storage == SpvStorageClassUniformConstant || storage == SpvStorageClassUniform ||
           storage == SpvStorageClassStorageBuffer || storage == SpvStorageClassPushConstant ||
           storage == SpvStorageClassWorkgroup || storage == SpvStorageClassCrossWorkgroup ||
           storage == SpvStorageClassPhysicalStorageBuffer || storage == SpvStorageClassTaskPayloadWorkgroupEXT;
}

/* Whether equal pointers of this kind lead all invocations to the same data. */
static bool is_shared(const ir_module *m, ir_id pointer)
{
    if (ir_storage(m, pointer) != SpvStorageClassInput)
        return is_shared_storage(ir_storage(m, pointer));
    ir_id root = ir_pointer_root(m, pointer);
    return ir_op_of(m, root) == IR_OP_VARIABLE &&
           is_uniform_built_in(ir_decoration_value(m, root, IR_WHOLE, SpvDecorationBuiltIn, 0));
}

static bool reads_at_fragment(const ir_module *m, ir_id id)
{
    ir_id type = ir_type_of(m, ir_operand(m, id, 0));
    return ir_op_of(m, type) != IR_OP_TYPE_IMAGE || ir_literal(m, type, 0) >= SpvDimSubpassData;
}

static bool is_whole_reduction(const ir_module *m, ir_id id)
{
    return ir_literal(m, ir_operand(m, id, 1), 0) == SpvGroupOperationReduce;
}

typedef enum rule { DIVERGENT, UNIFORM, AS_OPERANDS, AS_LANE } rule;

static rule rule_of(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    switch (op) {
    case IR_OP_SYSTEM_VALUE:
    case IR_OP_VOLATILE_VALUE:
        return is_uniform_built_in(ir_literal(m, id, 0)) ? UNIFORM : DIVERGENT;
    case IR_OP_LOAD_INPUT:
        return ir_io_of(m, id).flags & IR_IO_BUILT_IN && is_uniform_built_in(ir_io_of(m, id).location) ? AS_OPERANDS
                                                                                                       : DIVERGENT;
    case IR_OP_LOAD:
        return is_shared(m, ir_operand(m, id, 0)) && !ir_is_volatile_access(m, id) ? AS_OPERANDS : DIVERGENT;
    case IR_OP_LOAD_MEMORY:
    case IR_OP_MEMORY_ADDRESS:
    case IR_OP_TO_POINTER:
        return ir_has_flag(m, id, IR_VOLATILE) || ir_space_of(m, id) == IR_SPACE_SCRATCH ||
                       ir_space_of(m, id) == IR_SPACE_GENERIC
                   ? DIVERGENT
                   : AS_OPERANDS;
    case IR_OP_IMAGE_READ:
        return ir_has_flag(m, id, IR_VOLATILE) || reads_at_fragment(m, id) ? DIVERGENT : AS_OPERANDS;
    case IR_OP_VOTE_ALL:
    case IR_OP_VOTE_ANY:
    case IR_OP_VOTE_EQUAL:
    case IR_OP_BALLOT:
    case IR_OP_BALLOT_MASK:
    case IR_OP_BROADCAST_FIRST:
        return UNIFORM;
    case IR_OP_BROADCAST:
    case IR_OP_LANE_SHUFFLE:
        return AS_LANE;
    case IR_OP_BALLOT_COUNT:
        return is_whole_reduction(m, id) ? AS_OPERANDS : DIVERGENT;
    case IR_OP_BALLOT_BIT:
    case IR_OP_BALLOT_LSB:
    case IR_OP_BALLOT_MSB:
        return AS_OPERANDS;
    default:
        if (ir_op_infos[op].signature == IR_SIGNATURE_GROUP_REDUCE)
            return is_whole_reduction(m, id) ? UNIFORM : DIVERGENT;
        return ir_has_trait(m, id, IR_PURE) && ir_operand_count(m, id) && !ir_is_lowered_io_op(op) ? AS_OPERANDS
                                                                                                   : DIVERGENT;
    }
}

/* ---- Edges */

/* Pairs operands with the phis or parameters that follow `after`. */
static void pass_values(analysis *a, ir_id id, uint32_t first, ir_id after)
{
    for (uint32_t i = first; i < ir_operand_count(a->m, id); i++) {
        after = ir_next(a->m, after);
        depend(a, after, ir_operand(a->m, id, i));
    }
}

static void mark_parameters(analysis *a, ir_id function)
{
    const ir_module *m = a->m;
    for (ir_id id = ir_next(m, ir_first_region(m, function)); ir_op_of(m, id) == IR_OP_PARAM; id = ir_next(m, id))
        mark(a, id);
}

static void add_instruction(analysis *a, ir_id id)
{
    const ir_module *m = a->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_CALL) {
        depend(a, id, ir_operand(m, id, 0));
        pass_values(a, id, 1, ir_first_region(m, ir_operand(m, id, 0)));
        return;
    }
    if (op == IR_OP_PARAM && ir_is_pointer(m, id) && !is_shared(m, id))
        mark(a, id);
    if (op == IR_OP_PHI || op == IR_OP_PARAM)
        return;
    rule how = ir_type_of(m, id) ? rule_of(m, id) : UNIFORM;
    if (how == DIVERGENT)
        mark(a, id);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (ir_op_of(m, operand) == IR_OP_FUNCTION)
            mark_parameters(a, operand);
        if (how == AS_OPERANDS || (how == AS_LANE && i == 2))
            depend(a, id, operand);
    }
}

static uint32_t innermost_loop(const analysis *a)
{
    return a->loops.count ? a->loops.items[a->loops.count - 1] : 0;
}

static void add_jump(analysis *a, ir_id id, ir_id target)
{
    uint32_t index = a->facts[ir_target_construct(a->m, target)].index;
    /* Whatever is in a loop that the jump leaves can run again for the invocations that stay. */
    uint32_t loops = a->scopes.items[index].outer_loops;
    loops += ir_op_of(a->m, target) == IR_OP_REGION && ir_op_of(a->m, ir_parent(a->m, target)) == IR_OP_LOOP;
    uint32_t first = loops < a->loops.count ? a->scopes.items[a->loops.items[loops]].first_jump : a->jumps.count;
    a->facts[id].index = a->jumps.count;
    IR_PUSH(a->context, &a->jumps, (jump){id, index, innermost_loop(a), first});
}

static void add_scope(analysis *a, ir_id owner, ir_id function, uint32_t depth)
{
    const ir_module *m = a->m;
    uint32_t index = a->facts[owner].index = a->scopes.count;
    IR_PUSH(a->context, &a->scopes, (scope){owner, depth, a->jumps.count, 0, a->loops.count, innermost_loop(a), 0});
    if (ir_op_of(m, owner) == IR_OP_LOOP)
        ir_push(a->context, &a->loops, index);
    IR_FOR_EACH_REGION(m, region, owner) {
        pass_values(a, region, 0, region);
        IR_FOR_EACH(m, id, region) {
            a->facts[id].loop_depth = a->scopes.items[innermost_loop(a)].depth;
            if (ir_has_trait(m, id, IR_CONSTRUCT)) {
                /* Its first region stands for its selector. */
                if (ir_operand_count(m, id))
                    depend(a, ir_first_region(m, id), ir_operand(m, id, 0));
                add_scope(a, id, function, depth + 1);
            } else if (ir_op_of(m, id) == IR_OP_JUMP) {
                pass_values(a, id, 0, ir_jump_target(m, id));
                add_jump(a, id, ir_jump_target(m, id));
            } else if (ir_op_of(m, id) == IR_OP_RETURN) {
                depend(a, function, ir_operand_count(m, id) ? ir_operand(m, id, 0) : IR_NONE);
                add_jump(a, id, function);
            } else {
                add_instruction(a, id);
            }
        }
    }
    a->loops.count -= ir_op_of(m, owner) == IR_OP_LOOP;
    a->scopes.items[index].end_jump = a->jumps.count;
}

/* ---- Spreading */

static void plant_tree(analysis *a)
{
    for (a->leaves = 1; a->leaves < a->jumps.count;)
        a->leaves *= 2;
    uint32_t *tree = a->least_depth = ir_scratch(a->context, 2 * (size_t)a->leaves, sizeof *tree);
    for (uint32_t i = 0; i < a->leaves; i++)
        tree[a->leaves + i] = i < a->jumps.count ? a->scopes.items[a->jumps.items[i].target].depth : TAKEN;
    for (size_t i = a->leaves; --i;)
        tree[i] = IR_MIN(tree[2 * i], tree[2 * i + 1]);
}

/* Marks the jumps from `first` on that reach or pass the end of a scope. `node` covers `count` jumps from `start`. */
static void mark_jumps(analysis *a, const scope *s, uint32_t first, size_t node, uint32_t start, uint32_t count)
{
    uint32_t *tree = a->least_depth;
    if (tree[node] > s->depth || start >= s->end_jump || start + count <= first)
        return;
    if (count == 1) {
        tree[node] = TAKEN;
        mark(a, a->jumps.items[start].id);
        return;
    }
    mark_jumps(a, s, first, 2 * node, start, count / 2);
    mark_jumps(a, s, first, 2 * node + 1, start + count / 2, count / 2);
    tree[node] = IR_MIN(tree[2 * node], tree[2 * node + 1]);
}

/* A phi stays uniform only if every edge gives it one value, which is not computed again before all have arrived. */
static void mark_phis(analysis *a, ir_id target, uint32_t depth)
{
    const ir_module *m = a->m;
    bool repeats = ir_op_of(m, target) == IR_OP_REGION && ir_op_of(m, ir_parent(m, target)) == IR_OP_LOOP;
    ir_id first = repeats ? ir_next_jump(m, target) : ir_first_edge(m, target);
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        ir_id value = ir_operand(m, first, index);
        bool differs = a->facts[value].loop_depth >= depth + repeats;
        for (ir_id edge = first; edge && !differs; edge = ir_next_jump(m, edge))
            differs = ir_operand(m, edge, index) != value;
        if (differs)
            mark(a, phi);
        index++;
    }
}

static void spread_from_jump(analysis *a, const jump *j)
{
    const ir_module *m = a->m;
    const scope *s = &a->scopes.items[j->target];
    mark_jumps(a, s, j->first_later, 1, 0, a->leaves);
    for (scope *loop = &a->scopes.items[j->loop];
         loop->depth > s->depth && (!loop->reach || loop->reach > s->depth + 1); loop = &a->scopes.items[loop->loop]) {
        loop->reach = s->depth + 1;
        mark(a, loop->id);
    }
    if (ir_op_of(m, j->id) == IR_OP_RETURN) {
        if (ir_operand_count(m, j->id))
            mark(a, s->id);
        return;
    }
    mark(a, s->id);
    ir_id target = ir_jump_target(m, j->id);
    if (!a->facts[target].are_phis_marked)
        mark_phis(a, target, s->depth);
    a->facts[target].are_phis_marked = true;
}

static void spread(analysis *a, ir_id id)
{
    const ir_module *m = a->m;
    if (ir_op_of(m, id) == IR_OP_REGION) {
        const scope *s = &a->scopes.items[a->facts[ir_parent(m, id)].index];
        mark(a, s->id);
        mark_jumps(a, s, s->first_jump, 1, 0, a->leaves);
    } else if (ir_has_trait(m, id, IR_TERMINATOR)) {
        spread_from_jump(a, &a->jumps.items[a->facts[id].index]);
    }
    for (uint32_t i = a->facts[id].first_user; i; i = a->users.items[i].next)
        mark(a, a->users.items[i].id);
}

ir_divergence ir_find_divergence(const ir_module *m, ir_context *context)
{
    analysis a = {.m = m, .context = context, .is_divergent = ir_scratch_zeroed(context, m->node_count, sizeof(bool))};
    ir_scratch_mark start = ir_scratch_save(context);
    a.facts = ir_scratch_zeroed(context, m->node_count, sizeof *a.facts);
    IR_PUSH(context, &a.scopes, (scope){0});
    IR_PUSH(context, &a.users, (user){0});
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_op_of(m, global) == IR_OP_VARIABLE && !is_shared(m, global))
            mark(&a, global);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        if (ir_is_declaration(m, function))
            mark(&a, function);
        else
            add_scope(&a, function, function, 0);
        if (ir_is_exported(m, function))
            mark_parameters(&a, function);
    }
    plant_tree(&a);
    while (a.pending.count)
        spread(&a, ir_pop(&a.pending));
    ir_scratch_restore(context, start);
    return (ir_divergence){a.is_divergent, m->node_count};
}
