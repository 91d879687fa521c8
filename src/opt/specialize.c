#include "opt/specialize.h"

#include "base/map.h"
#include "ir/builder.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/signature.h"

static bool fix_constants(ir_module *m, const ir_spec_value *values, size_t count, bool freeze)
{
    ir_map given = {0};
    for (size_t i = 0; i < count; i++)
        ir_map_set(m->context, &given, values[i].id, (uint32_t)i + 1);
    bool changed = false;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (ir_op_of(m, global) != IR_OP_SPEC)
            continue;
        uint32_t id = ir_literal(m, global, 2);
        uint32_t found = id == IR_NO_SPEC_ID ? 0 : ir_map_get(&given, id);
        if (!found && !freeze)
            continue;
        uint64_t bits = found ? values[found - 1].bits : ir_constant_bits(m, global);
        ir_replace(m, global, ir_constant(m, ir_type_of(m, global), bits));
        changed = true;
    }
    return changed;
}

static bool has_replaced_part(const ir_module *m, ir_id id)
{
    const ir_id *operands = ir_raw_operands(m, id);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (ir_op_of(m, operands[i]) == IR_OP_REPLACED)
            return true;
    return ir_op_of(m, ir_type_of(m, id)) == IR_OP_REPLACED;
}

static void check_length(ir_module *m, ir_id array)
{
    ir_id length = ir_operand(m, array, 1);
    if (ir_op_of(m, length) != IR_OP_CONSTANT)
        return;
    ir_shape shape = ir_shape_of(m, length);
    uint64_t bits = ir_constant_bits(m, length);
    if (bits == 0 || (shape.traits & IR_TYPE_SIGNED && ir_sign_extend(bits, shape.bits) < 0))
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                "the specialization values give an array the length %lld", (long long)ir_sign_extend(bits, shape.bits));
}

static ir_id settle_constant(ir_module *m, ir_id id)
{
    uint64_t condition = 0;
    if (ir_op_of(m, id) == IR_OP_SELECT && ir_known_splat(m, ir_operand(m, id, 0), &condition))
        return ir_operand(m, id, condition ? 1 : 2);
    if (ir_op_of(m, id) == IR_OP_CONSTRUCT) {
        ir_words parts = {0};
        ir_push_all(m->context, &parts, ir_raw_operands(m, id), ir_operand_count(m, id));
        return ir_composite(m, ir_type_of(m, id), parts.items, parts.count);
    }
    ir_builder b = {.m = m};
    ir_id value = ir_has_flag(m, id, IR_CONSTANT_EXPRESSION) ? ir_fold_constant(&b, id) : id;
    return value == id ? ir_intern_node(m, id) : value;
}

/* Gives whether any type has changed. Parts are older than their users, so one round nearly always does all. */
static bool update_globals(ir_module *m)
{
    bool types_changed = false;
    for (bool changed = true; changed;) {
        changed = false;
        for (ir_id id = IR_FIRST_FREE_ID; id < m->node_count; id++) {
            bool is_type = ir_has_trait(m, id, IR_IS_TYPE);
            if (ir_op_of(m, id) <= IR_OP_REPLACED || (!is_type && !ir_is_constant(m, id)))
                continue;
            if (is_type && types_changed)
                ir_describe_type(m, id);
            if (!has_replaced_part(m, id))
                continue;
            ir_update_operands(m, id);
            ir_at(m, id)->type = ir_resolve(m, ir_type_of(m, id));
            ir_id settled = is_type ? ir_intern_node(m, id) : settle_constant(m, id);
            if (settled != id)
                ir_replace(m, id, settled);
            types_changed |= is_type;
            changed = true;
        }
    }
    return types_changed;
}

/* Now that lengths are known, an index may prove to be out of range, and two types may prove to be one. */
static void update_instruction(ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_COPY_LOGICAL && ir_type_of(m, id) == ir_type_of(m, ir_operand(m, id, 0)))
        ir_replace(m, id, ir_operand(m, id, 0));
    if (op != IR_OP_EXTRACT && op != IR_OP_INSERT && op != IR_OP_CONSTRUCT && op != IR_OP_COMPOSITE &&
        op != IR_OP_COPY_LOGICAL)
        return;
    const char *problem = ir_op_of(m, id) == op ? ir_check_signature(m, id) : NULL;
    if (problem && op == IR_OP_EXTRACT)
        ir_replace(m, id, ir_undef(m, ir_type_of(m, id)));
    else if (problem && op == IR_OP_INSERT)
        ir_replace(m, id, ir_operand(m, id, 1));
    else if (problem)
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, ir_origin_offset(m, id), "with these specialization values, %s: %s",
                ir_op_name(op), problem);
}

static void update_types_of_values(ir_module *m)
{
    for (ir_id id = IR_FIRST_FREE_ID; id < m->node_count; id++)
        ir_at(m, id)->type = ir_resolve(m, ir_type_of(m, id));
    for (ir_id id = IR_FIRST_FREE_ID; id < m->node_count; id++) {
        if (ir_op_of(m, id) == IR_OP_TYPE_ARRAY)
            check_length(m, id);
        else if (ir_parent(m, id) || ir_is_constant(m, id))
            update_instruction(m, id);
    }
}

void ir_settle_replaced_globals(ir_module *m)
{
    update_globals(m);
    update_types_of_values(m);
}

static bool has_zero_part(const ir_module *m, ir_id sizes)
{
    for (uint32_t i = 0; i < ir_operand_count(m, sizes); i++) {
        ir_id size = ir_operand(m, sizes, i);
        if (ir_op_of(m, size) == IR_OP_CONSTANT && !ir_constant_bits(m, size))
            return true;
    }
    return false;
}

static void check_workgroup_sizes(const ir_module *m)
{
    bool is_empty = has_zero_part(m, m->workgroup_size);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        is_empty |= has_zero_part(m, ir_find_mode(m, ir_operand(m, entry, 0), SpvExecutionModeLocalSizeId));
    if (is_empty)
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                "the specialization values make the workgroup size 0");
}

bool ir_specialize(ir_module *m, const ir_spec_value *values, size_t count, bool freeze)
{
    ir_scratch_mark mark = ir_scratch_save(m->context);
    bool changed = fix_constants(m, values, count, freeze);
    if (changed && update_globals(m))
        update_types_of_values(m);
    m->workgroup_size = ir_resolve(m, m->workgroup_size);
    if (changed)
        check_workgroup_sizes(m);
    ir_scratch_restore(m->context, mark);
    return changed;
}
