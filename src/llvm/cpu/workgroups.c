/* Rewrites a kernel's operations across a whole workgroup as those of subgroups, shared memory and barriers. */
#include "analysis/groups.h"
#include "ir/carried.h"
#include "ir/rewrite.h"
#include "lower/constructs.h"
#include "lower/expression.h"
#include "lower/system/values.h"
#include "llvm/cpu/cpu.h"

static ir_id read_built_in(ir_builder *b, uint32_t built_in)
{
    return ir_build_system_value(b, built_in, ir_int_type(b->m, 32, false));
}

static ir_id own_index(const ir_cpu *c, ir_builder *b)
{
    ir_id subgroup = read_built_in(b, SpvBuiltInSubgroupId);
    ir_id lane = read_built_in(b, SpvBuiltInSubgroupLocalInvocationId);
    return IR_EMIT(b, IR_X(IADD, IR_X(IMUL, subgroup, IR_K(c->width)), lane));
}

static void wait_for_all(ir_builder *b)
{
    ir_id scope = ir_constant_u32(b->m, SpvScopeWorkgroup);
    ir_id semantics =
        ir_constant_u32(b->m, SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask |
                                  SpvMemorySemanticsCrossWorkgroupMemoryMask);
    ir_build(b, IR_RECIPE(.op = IR_OP_CONTROL_BARRIER, IR_OPERANDS(scope, scope, semantics)));
}

static ir_id add_shared_array(const ir_cpu *c, ir_id type, uint32_t count)
{
    ir_module *m = c->m;
    ir_id length = ir_constant_u32(m, count);
    type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(type, length), IR_LITERALS(0)));
    type = ir_pointer_type(m, SpvStorageClassWorkgroup, type);
    ir_id variable = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = type, IR_OPERANDS(IR_NONE)));
    ir_append(m, IR_GLOBALS, variable);
    ir_list_in_interface(m, c->t->entry_point, variable);
    return variable;
}

static ir_id element_of(ir_builder *b, ir_id array, ir_id index)
{
    ir_id type = ir_pointer_type(b->m, SpvStorageClassWorkgroup, ir_part_type(b->m, ir_pointee(b->m, array), 0));
    return ir_build(b, IR_RECIPE(.op = IR_OP_ELEMENT, .type = type, IR_OPERANDS(array, index)));
}

static ir_id load(ir_builder *b, ir_id pointer)
{
    return ir_build(b, IR_RECIPE(.op = IR_OP_LOAD, .type = ir_pointee(b->m, pointer), IR_OPERANDS(pointer)));
}

static void store(ir_builder *b, ir_id pointer, ir_id value)
{
    ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, value)));
}

/* The source is named by one to three coordinates. */
static ir_id broadcast(const ir_cpu *c, ir_builder *b, ir_id value, ir_id source)
{
    ir_module *m = b->m;
    ir_id index = ir_constant_u32(m, 0);
    ir_id place = element_of(b, add_shared_array(c, ir_type_of(m, value), 1), index);
    for (uint32_t i = IR_MIN(ir_shape_of(m, source).lanes, 3U); i-- > 0;) {
        ir_id part = ir_build_lane(b, source, i);
        index = IR_EMIT(b, IR_X(IADD, IR_X(IMUL, index, IR_K(c->program->local_size[i])),
                                IR_X(UCONVERT, ir_type_of(m, index), part)));
    }
    ir_id own = own_index(c, b);
    ir_builder chosen = ir_only_where(b, IR_EMIT(b, IR_X(IEQ, own, index)));
    store(&chosen, place, value);
    wait_for_all(b);
    value = load(b, place);
    wait_for_all(b);
    return value;
}

static ir_id reduce_in_subgroup(ir_builder *b, ir_op op, uint32_t kind, ir_id value)
{
    ir_id scope = ir_constant_u32(b->m, SpvScopeSubgroup);
    ir_id operation = ir_literal_node(b->m, kind);
    return ir_build(b, IR_RECIPE(.op = op, .type = ir_type_of(b->m, value), IR_OPERANDS(scope, operation, value)));
}

/* Each subgroup publishes its total, and joins those of all, or for a scan those before it. */
static ir_id reduce(const ir_cpu *c, ir_builder *b, ir_op op, uint32_t kind, ir_id value)
{
    ir_module *m = b->m;
    ir_reduction how = ir_reduction_of(op, ir_shape_of(m, value).bits);
    if (ir_shape_of(m, value).kind == IR_KIND_BOOL)
        how.op = how.op == IR_OP_IAND ? IR_OP_AND : how.op == IR_OP_IOR ? IR_OP_OR : IR_OP_BNE;
    ir_id totals = add_shared_array(c, ir_type_of(m, value), c->subgroups);
    ir_id subgroup = read_built_in(b, SpvBuiltInSubgroupId);
    ir_id total = reduce_in_subgroup(b, op, SpvGroupOperationReduce, value);
    store(b, element_of(b, totals, subgroup), total);
    wait_for_all(b);
    total = ir_constant(m, ir_type_of(m, value), how.identity);
    ir_id count = kind == SpvGroupOperationReduce ? ir_constant_u32(m, c->subgroups) : subgroup;
    ir_counted_loop loop = ir_open_counted_loop(b, count, &total, 1);
    ir_id part = load(b, element_of(b, totals, loop.index));
    total = IR_EMIT(b, IR_APPLY(how.op, total, part));
    ir_close_counted_loop(b, &loop, &total);
    wait_for_all(b);
    if (kind == SpvGroupOperationReduce)
        return total;
    part = reduce_in_subgroup(b, op, kind, value);
    return IR_EMIT(b, IR_APPLY(how.op, total, part));
}

static bool is_integer(const ir_module *m, ir_id value)
{
    return ir_shape_of(m, value).kind == IR_KIND_INT && ir_shape_of(m, value).lanes == 1;
}

/* (scope, destination, source, count, stride, event). The stride is for the side in global memory. */
static bool copy(const ir_cpu *c, ir_builder *b, ir_id id, bool is_for_workgroup)
{
    ir_module *m = b->m;
    if (ir_operand_count(m, id) != 6)
        return false;
    ir_id sides[] = {ir_operand(m, id, 1), ir_operand(m, id, 2)};
    ir_id count = ir_operand(m, id, 3);
    if (!ir_is_pointer(m, sides[0]) || !ir_is_pointer(m, sides[1]) || !ir_pointee(m, sides[0]) ||
        ir_pointee(m, sides[0]) != ir_pointee(m, sides[1]) || !is_integer(m, count) ||
        !is_integer(m, ir_operand(m, id, 4)))
        return false;
    const uint32_t *size = c->program->local_size;
    ir_id type = ir_type_of(m, count);
    ir_id members =
        is_for_workgroup ? ir_constant_u32(m, size[0] * size[1] * size[2]) : read_built_in(b, SpvBuiltInSubgroupSize);
    ir_id own = is_for_workgroup ? own_index(c, b) : read_built_in(b, SpvBuiltInSubgroupLocalInvocationId);
    members = IR_EMIT(b, IR_X(UCONVERT, type, members));
    own = IR_EMIT(b, IR_X(UCONVERT, type, own));
    if (is_for_workgroup)
        wait_for_all(b);
    ir_id trips = IR_EMIT(b, IR_X(UDIV, IR_X(IADD, count, IR_X(IADD, members, IR_X(INOT, own))), members));
    ir_counted_loop loop = ir_open_counted_loop(b, trips, NULL, 0);
    for (uint32_t i = 0; i < 2; i++) {
        ir_id index = IR_EMIT(b, IR_X(IADD, IR_X(IMUL, loop.index, members), own));
        if (ir_storage(m, sides[i]) != SpvStorageClassWorkgroup)
            index = IR_EMIT(b, IR_X(IMUL, index, IR_X(UCONVERT, type, ir_operand(m, id, 4))));
        sides[i] = ir_build(b, IR_RECIPE(IR_OP_OFFSET, 0, ir_type_of(m, sides[i]), IR_OPERANDS(sides[i], index)));
    }
    store(b, sides[0], load(b, sides[1]));
    ir_close_counted_loop(b, &loop, NULL);
    if (is_for_workgroup)
        wait_for_all(b);
    return true;
}

static bool is_event(const ir_module *m, ir_id value)
{
    return ir_carried_opcode(m, ir_type_of(m, value)) == SpvOpTypeEvent;
}

static ir_id rewrite_collective(const ir_cpu *c, ir_builder *b, ir_id id, ir_op op)
{
    const ir_module *m = b->m;
    uint32_t count = ir_operand_count(m, id);
    ir_id value = count > 1 ? ir_operand(m, id, op == IR_OP_BROADCAST ? 1 : count - 1) : IR_NONE;
    ir_kind kind = (ir_kind)ir_shape_of(m, value).kind;
    if (!kind || ir_type_of(m, value) != ir_type_of(m, id))
        return id;
    if ((op == IR_OP_VOTE_ALL || op == IR_OP_VOTE_ANY) && kind == IR_KIND_BOOL)
        return reduce(c, b, op == IR_OP_VOTE_ALL ? IR_OP_GROUP_AND : IR_OP_GROUP_OR, SpvGroupOperationReduce, value);
    if (op == IR_OP_BROADCAST && count == 3 && ir_shape_of(m, ir_operand(m, id, 2)).kind == IR_KIND_INT)
        return broadcast(c, b, value, ir_operand(m, id, 2));
    if (op < IR_OP_GROUP_IADD || count != 3 || ir_op_of(m, ir_operand(m, id, 1)) != IR_OP_LITERAL)
        return id;
    bool is_float =
        op == IR_OP_GROUP_FADD || op == IR_OP_GROUP_FMUL || op == IR_OP_GROUP_FMIN || op == IR_OP_GROUP_FMAX;
    uint32_t operation = ir_literal(m, ir_operand(m, id, 1), 0);
    bool fits = kind == (is_float ? IR_KIND_FLOAT : op >= IR_OP_GROUP_AND ? IR_KIND_BOOL : IR_KIND_INT);
    return fits && operation <= SpvGroupOperationExclusiveScan ? reduce(c, b, op, operation, value) : id;
}

/* A copy is done at once, so events mean nothing. */
static ir_id rewrite(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    bool has_scope = false;
    ir_op op = ir_group_op(m, id, &has_scope);
    uint64_t scope = SpvScopeSubgroup;
    if (has_scope && ir_operand_count(m, id))
        ir_known_splat(m, ir_operand(m, id, 0), &scope);
    if (ir_carried_opcode(m, id) == SpvOpGroupAsyncCopy && is_event(m, id))
        return copy(user, b, id, scope <= SpvScopeWorkgroup) ? ir_null(m, ir_type_of(m, id)) : id;
    if ((ir_carried_opcode(m, id) == SpvOpGroupWaitEvents && ir_type_of(m, id) <= IR_VOID) ||
        (op == IR_OP_STORE && is_event(m, ir_operand(m, id, 1))))
        return IR_NONE;
    bool is_collective = op >= IR_OP_VOTE_ALL && op <= IR_OP_GROUP_XOR && scope <= SpvScopeWorkgroup;
    return is_collective ? rewrite_collective(user, b, id, op) : id;
}

void ir_cpu_rewrite_workgroups(ir_cpu *c)
{
    if (ir_cpu_has_workgroups(c->t))
        ir_rewrite_each(c->m, IR_OP_NONE, rewrite, c);
}
