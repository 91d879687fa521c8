/* Barriers, and operations across the lanes of a subgroup or all invocations of a workgroup. Sums go in lane order. */
#include "analysis/groups.h"

#include "interp/machine.h"

/* The invocations that run an instruction together: those of one subgroup, or of all. */
typedef struct group {
    ir_subgroup *subgroups;
    uint32_t width, size;
    ir_op op;       /* The row that the instruction is, or that does the same as a carried one. */
    uint32_t first; /* The first operand after the scope. */
} group;

static group group_of(ir_subgroup *s, ir_id id)
{
    const ir_machine *machine = s->machine;
    bool has_scope = false;
    ir_op op = ir_group_op(machine->m, id, &has_scope);
    uint32_t count = machine->plans[id].is_collective ? machine->subgroup_count : 1;
    return (group){s, machine->width, count * machine->width, op, has_scope};
}

static bool is_member(const group *g, uint64_t index)
{
    return index < g->size && ir_mask_has(g->subgroups[index / g->width].active, index % g->width);
}

#define FOR_EACH_MEMBER(g, index, start, end)                  \
    for (uint32_t index = (start); (index) < (end); (index)++) \
        if (is_member(g, index))

static ir_scalar get(const group *g, ir_id value, uint32_t cell, uint64_t index)
{
    return ir_read(&g->subgroups[index / g->width], value, cell, (uint32_t)(index % g->width));
}

static void put(const group *g, ir_id id, uint32_t cell, uint32_t index, ir_scalar value)
{
    ir_write(&g->subgroups[index / g->width], id, cell, index % g->width, value);
}

static void elect(ir_subgroup *s, ir_id id)
{
    IR_FOR_EACH_LANE(s, lane)
        ir_write(s, id, 0, lane, ir_scalar_of(lane == s->lanes[0], false));
}

static void vote(ir_subgroup *s, ir_id id)
{
    group g = group_of(s, id);
    ir_id value = ir_argument(s, id, g.first);
    ir_shape shape = ir_shape_of(s->machine->m, value);
    ir_shape boolean = ir_shape_of_type(s->machine->m, IR_BOOL);
    ir_op join = g.op == IR_OP_VOTE_ANY || g.op == IR_OP_QUAD_ANY ? IR_OP_OR : IR_OP_AND;
    uint32_t span = g.op == IR_OP_QUAD_ALL || g.op == IR_OP_QUAD_ANY ? 4 : g.size;
    for (uint32_t start = 0; start < g.size; start += span) {
        ir_scalar verdict = {join == IR_OP_AND, 0};
        FOR_EACH_MEMBER(&g, index, start, start + span) {
            for (uint32_t i = 0; i < shape.lanes; i++) {
                ir_scalar voice = get(&g, value, i, index);
                if (g.op == IR_OP_VOTE_EQUAL)
                    voice = ir_combine_scalars(s->machine, shape.kind == IR_KIND_FLOAT ? IR_OP_FEQ : IR_OP_IEQ, shape,
                                               voice, get(&g, value, i, s->lanes[0]));
                verdict = ir_combine_scalars(s->machine, join, boolean, verdict, voice);
            }
        }
        FOR_EACH_MEMBER(&g, index, start, start + span)
            put(&g, id, 0, index, verdict);
    }
}

static void write_mask(const ir_subgroup *s, ir_id id, uint32_t lane, ir_mask mask, ir_mask undefined)
{
    for (uint32_t i = 0; i < 4; i++)
        ir_write(
            s, id, i, lane,
            ir_scalar_of((uint32_t)(mask.word[i / 2] >> i % 2 * 32), (uint32_t)(undefined.word[i / 2] >> i % 2 * 32)));
}

/* Only the bits of lanes that a subgroup has. */
static ir_mask read_mask(const ir_subgroup *s, ir_id value, uint32_t lane, bool *is_undefined)
{
    ir_mask mask = {0};
    for (uint32_t i = 0; i * 32 < s->machine->subgroup_size; i++) {
        ir_scalar word = ir_read(s, value, i, lane);
        mask.word[i / 2] |= (word.bits & ir_bit_mask(IR_MIN(s->machine->subgroup_size, 32))) << i % 2 * 32;
        *is_undefined |= word.undefined != 0;
    }
    return mask;
}

static void ballot(ir_subgroup *s, ir_id id)
{
    ir_id value = ir_argument(s, id, group_of(s, id).first);
    ir_mask mask = {0};
    ir_mask undefined = {0};
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar voice = ir_read(s, value, 0, lane);
        if (voice.bits)
            ir_mask_add(&mask, lane);
        if (voice.undefined)
            ir_mask_add(&undefined, lane);
    }
    IR_FOR_EACH_LANE(s, lane)
        write_mask(s, id, lane, mask, undefined);
}

static ir_scalar inspect_mask(const ir_subgroup *s, ir_id id, uint32_t lane)
{
    const ir_module *m = s->machine->m;
    ir_op op = ir_op_of(m, id);
    bool is_undefined = false;
    ir_mask mask = read_mask(s, ir_operand(m, id, op == IR_OP_BALLOT_COUNT ? 2 : 1), lane, &is_undefined);
    uint32_t end = s->machine->subgroup_size;
    if (op == IR_OP_INVERSE_BALLOT || op == IR_OP_BALLOT_BIT) {
        ir_scalar index = op == IR_OP_BALLOT_BIT ? ir_read(s, ir_operand(m, id, 2), 0, lane) : (ir_scalar){lane, 0};
        return ir_scalar_of(ir_mask_has(mask, index.bits), is_undefined || index.undefined || index.bits >= end);
    }
    if (op == IR_OP_BALLOT_COUNT && ir_literal_argument(s, id, 1) != SpvGroupOperationReduce)
        end = lane + (ir_literal_argument(s, id, 1) == SpvGroupOperationInclusiveScan);
    uint32_t count = 0;
    uint32_t found = 0;
    for (uint32_t i = 0; i < end; i++)
        if (ir_mask_has(mask, i) && (count++ == 0 || op == IR_OP_BALLOT_MSB))
            found = i;
    return op == IR_OP_BALLOT_COUNT ? ir_scalar_of(count, is_undefined) : ir_scalar_of(found, is_undefined || !count);
}

static void inspect_ballot(ir_subgroup *s, ir_id id)
{
    IR_FOR_EACH_LANE(s, lane)
        ir_write(s, id, 0, lane, inspect_mask(s, id, lane));
}

/* A workgroup's broadcast may name its source by two or three coordinates. */
static ir_scalar read_source(const group *g, ir_id value, uint32_t index)
{
    const ir_subgroup *s = g->subgroups;
    ir_scalar source = {0};
    for (uint32_t i = IR_MIN(ir_cell_count(s, value), 3); i-- > 0;) {
        ir_scalar part = get(g, value, i, index);
        source = ir_scalar_of(source.bits * s->machine->local_size[i] + part.bits, source.undefined || part.undefined);
    }
    return source;
}

static uint64_t source_lane(const group *g, ir_id id, uint32_t index, uint64_t amount)
{
    const ir_subgroup *s = g->subgroups;
    uint64_t size = s->machine->subgroup_size;
    switch (g->op) {
    case IR_OP_LANE_XOR:
        return index ^ amount;
    case IR_OP_LANE_UP:
        return amount <= index ? index - amount : UINT64_MAX;
    case IR_OP_LANE_DOWN:
        return amount < size ? index + amount : UINT64_MAX;
    case IR_OP_QUAD_BROADCAST:
        return amount < 4 ? (index & ~3U) + amount : UINT64_MAX;
    case IR_OP_QUAD_SWAP:
        return amount < 3 ? index ^ (amount + 1) : UINT64_MAX;
    case IR_OP_LANE_ROTATE:
        if (ir_operand_count(s->machine->m, id) > 3)
            size = get(g, ir_argument(s, id, 3), 0, index).bits;
        return ((index + amount) & (size - 1)) + (index & ~(size - 1));
    default:
        return amount;
    }
}

static void read_other_lane(ir_subgroup *s, ir_id id)
{
    group g = group_of(s, id);
    ir_id value = ir_argument(s, id, g.first);
    FOR_EACH_MEMBER(&g, index, 0, g.size) {
        ir_scalar amount = {s->lanes[0], 0};
        if (g.op != IR_OP_BROADCAST_FIRST)
            amount = read_source(&g, ir_argument(s, id, g.first + 1), index);
        uint64_t source = source_lane(&g, id, index, amount.bits);
        bool is_there = is_member(&g, source) && !amount.undefined;
        for (uint32_t i = 0; i < ir_cell_count(s, id); i++)
            put(&g, id, i, index, is_there ? get(&g, value, i, source) : ir_scalar_of(0, true));
    }
}

/* Folds one cell over the members from `start` to `end`; with `only`, over those in that partition. */
static void fold_range(const group *g, ir_id id, uint32_t cell, uint32_t start, uint32_t end, const ir_mask *only)
{
    ir_subgroup *s = g->subgroups;
    ir_shape shape = ir_shape_of(s->machine->m, id);
    ir_reduction f = ir_reduction_of(g->op, shape.bits);
    uint32_t kind = ir_literal_argument(s, id, 1) - (only ? SpvGroupOperationPartitionedReduceEXT : 0);
    ir_scalar total = {f.identity, 0};
    bool is_first = true;
    FOR_EACH_MEMBER(g, index, start, end) {
        if (only && !ir_mask_has(*only, index))
            continue;
        ir_scalar before = total;
        ir_scalar value = get(g, ir_argument(s, id, 2), cell, index);
        total = is_first ? value : ir_combine_scalars(s->machine, f.op, shape, total, value);
        is_first = false;
        put(g, id, cell, index, kind == SpvGroupOperationExclusiveScan ? before : total);
    }
    if (kind == SpvGroupOperationInclusiveScan || kind == SpvGroupOperationExclusiveScan)
        return;
    FOR_EACH_MEMBER(g, index, start, end)
        if (!only || ir_mask_has(*only, index))
            put(g, id, cell, index, total);
}

static void reduce(ir_subgroup *s, ir_id id)
{
    group g = group_of(s, id);
    ir_shape shape = ir_shape_of(s->machine->m, id);
    bool wants_floats =
        g.op == IR_OP_GROUP_FADD || g.op == IR_OP_GROUP_FMUL || g.op == IR_OP_GROUP_FMIN || g.op == IR_OP_GROUP_FMAX;
    if (!shape.kind || wants_floats != (shape.kind == IR_KIND_FLOAT))
        ir_stop_malformed(s->machine);
    uint32_t kind = ir_literal_argument(s, id, 1);
    uint64_t span =
        kind == SpvGroupOperationClusteredReduce ? ir_read(s, ir_argument(s, id, 3), 0, s->lanes[0]).bits : g.size;
    ir_fill_cells(s, id, ir_scalar_of(0, true));
    if (kind == SpvGroupOperationClusteredReduce && (!span || span > s->machine->subgroup_size))
        return;
    for (uint32_t cell = 0; cell < shape.lanes; cell++) {
        if (kind < SpvGroupOperationPartitionedReduceEXT) {
            for (uint32_t start = 0; start < g.size; start += (uint32_t)span)
                fold_range(&g, id, cell, start, start + (uint32_t)span, NULL);
            continue;
        }
        IR_FOR_EACH_LANE(s, lane) {
            bool is_undefined = false;
            ir_mask partition = read_mask(s, ir_argument(s, id, 3), lane, &is_undefined);
            if (!is_undefined)
                fold_range(&g, id, cell, 0, g.width, &partition);
        }
    }
}

static void partition_by_value(ir_subgroup *s, ir_id id)
{
    ir_id value = ir_argument(s, id, 0);
    ir_shape shape = ir_shape_of(s->machine->m, value);
    ir_op equals = shape.kind == IR_KIND_FLOAT ? IR_OP_FEQ : IR_OP_IEQ;
    IR_FOR_EACH_LANE(s, lane) {
        ir_mask others = {0};
        ir_mask undefined = {0};
        IR_FOR_EACH_LANE(s, other) {
            for (uint32_t i = 0; other != lane && i < shape.lanes; i++) {
                ir_scalar same = ir_combine_scalars(s->machine, equals, shape, ir_read(s, value, i, lane),
                                                    ir_read(s, value, i, other));
                if (same.undefined || !same.bits)
                    ir_mask_add(same.undefined ? &undefined : &others, other);
            }
        }
        write_mask(s, id, lane, ir_mask_without(s->active, others), undefined);
    }
}

/* (scope, destination, source, count, stride, event). The stride is for the side in global memory. */
static void copy_for_group(ir_subgroup *s, ir_id id)
{
    ir_machine *machine = s->machine;
    ir_id target = ir_argument(s, id, 1);
    uint32_t lane = s->lanes[0];
    uint64_t size = ir_pointer_stride(machine, target);
    uint64_t stride = size * ir_read(s, ir_argument(s, id, 4), 0, lane).bits;
    bool gathers = ir_storage(machine->m, target) == SpvStorageClassWorkgroup;
    uint64_t count = IR_MIN(ir_read(s, ir_argument(s, id, 3), 0, lane).bits, IR_RUN_MEMORY_LIMIT);
    for (ir_scalar i = {0}; size && i.bits < count; i.bits++) {
        ir_pointer source = ir_read_pointer(s, ir_argument(s, id, 2), lane);
        ir_access from =
            ir_open_access(s, lane, ir_advance_pointer(machine, source, i, gathers ? stride : size), false);
        ir_access to = ir_open_access(
            s, lane, ir_advance_pointer(machine, ir_read_pointer(s, target, lane), i, gathers ? size : stride), true);
        ir_copy_bytes(&to, &from, size);
    }
    group g = group_of(s, id);
    FOR_EACH_MEMBER(&g, index, 0, g.size)
        put(&g, id, 0, index, (ir_scalar){1, 0});
}

static ir_handler handler_for(ir_op op, uint32_t opcode)
{
    if (opcode == SpvOpGroupAsyncCopy)
        return copy_for_group;
    if (opcode == SpvOpGroupWaitEvents)
        return ir_do_nothing;
    /* clang-format off */
    switch (ir_op_infos[op].signature) {
    case IR_SIGNATURE_VOTE: case IR_SIGNATURE_VOTE_EQUAL: case IR_SIGNATURE_QUAD_VOTE: return vote;
    case IR_SIGNATURE_BALLOT_TEST: case IR_SIGNATURE_BALLOT_BIT:
    case IR_SIGNATURE_BALLOT_COUNT: case IR_SIGNATURE_BALLOT_FIND:                     return inspect_ballot;
    case IR_SIGNATURE_FROM_FIRST: case IR_SIGNATURE_FROM_LANE:                         return read_other_lane;
    case IR_SIGNATURE_CONTROL_BARRIER: return ir_do_nothing;
    case IR_SIGNATURE_ELECT:           return elect;
    case IR_SIGNATURE_BALLOT:          return ballot;
    case IR_SIGNATURE_GROUP_REDUCE:    return reduce;
    default:                           return NULL;
    }
    /* clang-format on */
}

ir_handler ir_group_handler(ir_machine *machine, ir_id id)
{
    const ir_module *m = machine->m;
    if (ir_carried_opcode(m, id) == SpvOpGroupNonUniformPartitionEXT)
        return partition_by_value;
    bool has_scope = false;
    ir_handler handler = handler_for(ir_group_op(m, id, &has_scope), ir_carried_opcode(m, id));
    if (!handler || !has_scope)
        return handler;
    if (ir_constant_cell(machine, ir_argument(&machine->setup, id, 0), 0) > SpvScopeWorkgroup)
        return handler;
    machine->plans[id].is_collective = true;
    return handler == elect || handler == ballot || handler == inspect_ballot ? ir_stop_unsupported : handler;
}
