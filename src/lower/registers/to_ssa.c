/*
 * Turns registers into values and phis, by way of local variables.
 *
 * Needs:  nothing.
 * Leaves: no register; trivial and dead phis.
 */
#include "ir/control.h"
#include "ir/registers.h"
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "opt/variables_to_ssa.h"

static ir_id build_load(ir_builder *b, ir_id variable, uint32_t flags)
{
    return ir_build(
        b, IR_RECIPE(.op = IR_OP_LOAD, .flags = flags, .type = ir_pointee(b->m, variable), IR_OPERANDS(variable)));
}

static ir_id merge_lanes(ir_builder *b, ir_id variable, ir_id value, uint32_t mask)
{
    ir_module *m = b->m;
    ir_id type = ir_pointee(m, variable);
    ir_id vector = build_load(b, variable, 0);
    uint32_t flags = ir_at(m, variable)->flags & IR_RELAXED;
    uint32_t count = ir_part_count(m, type);
    uint32_t lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++) {
        lanes[i] = mask >> i & 1 ? count + i : i;
        if (mask >> i & 1 && ir_type_of(m, value) != type)
            vector = ir_build(b, IR_RECIPE(IR_OP_INSERT, flags, type, IR_OPERANDS(value, vector), IR_LITERALS(i)));
    }
    if (ir_type_of(m, value) != type)
        return vector;
    return ir_build(b, IR_RECIPE(IR_OP_SHUFFLE, flags, type, IR_OPERANDS(vector, value), lanes, count));
}

static ir_id use_variable(ir_builder *b, ir_id id, const void *function)
{
    ir_module *m = b->m;
    if (!ir_is_register_op(ir_op_of(m, id)))
        return id;
    ir_id variable = ir_operand(m, id, 0);
    if (ir_op_of(m, id) == IR_OP_LOAD_REGISTER)
        return build_load(b, variable, ir_at(m, id)->flags & (IR_RELAXED | IR_NON_UNIFORM));
    bool is_store = ir_op_of(m, id) == IR_OP_STORE_REGISTER;
    ir_id value = is_store ? ir_operand(m, id, 1) : ir_undef(m, variable);
    if (!is_store) {
        ir_id type = ir_pointer_type(m, SpvStorageClassFunction, variable);
        variable = ir_create(m, IR_RECIPE(IR_OP_VARIABLE, ir_at(m, id)->flags & IR_RELAXED, type, IR_OPERANDS(0)));
        ir_add_local(m, *(const ir_id *)function, variable);
    } else if (ir_write_mask(m, id)) {
        value = merge_lanes(b, variable, value, ir_write_mask(m, id));
    }
    ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(variable, value)));
    return is_store ? IR_NONE : variable;
}

bool ir_registers_to_ssa(ir_module *m, const ir_registers_to_ssa_arguments *arguments)
{
    (void)arguments;
    if (!m->has_made[IR_OP_REGISTER])
        return false;
    ir_id first = m->node_count;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        ir_rewrite_function(m, function, IR_OP_NONE, use_variable, &function);
    return ir_promote_variables(m, first);
}
