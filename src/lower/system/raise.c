/* The part of raise-io that turns system values back into loads of built-in variables, and ballot masks into ballots.
 */
#include "ir/control.h"
#include "ir/io.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/io/variables.h"
#include "lower/system/values.h"

typedef struct raiser {
    ir_id entry_point;
    bool is_shared; /* Other entry points may reach the function too. */
} raiser;

static void add_capabilities(ir_module *m, uint32_t built_in)
{
    if (built_in == SpvBuiltInViewIndex) {
        ir_add_capability(m, SpvCapabilityMultiView);
        if (m->version < SPV_VERSION(1, 3))
            ir_add_extension(m, "SPV_KHR_multiview");
    } else if (built_in == SpvBuiltInBaseInstance || built_in == SpvBuiltInBaseVertex) {
        ir_add_capability(m, SpvCapabilityDrawParameters);
        if (m->version < SPV_VERSION(1, 3))
            ir_add_extension(m, "SPV_KHR_shader_draw_parameters");
    } else if (built_in >= SpvBuiltInSubgroupEqMask && built_in <= SpvBuiltInSubgroupLtMask) {
        ir_need_subgroups(m, SpvCapabilityGroupNonUniformBallot);
    } else if (built_in >= SpvBuiltInSubgroupSize && built_in <= SpvBuiltInSubgroupLocalInvocationId &&
               !ir_is_kernel_module(m)) {
        ir_need_subgroups(m, SpvCapabilityGroupNonUniform);
    }
}

static ir_built_in_place declare(ir_module *m, ir_id entry_point, ir_id id)
{
    uint32_t built_in = ir_literal(m, id, 0);
    ir_id type = ir_type_of(m, id);
    ir_id variable = ir_declare_variable(m, SpvStorageClassInput, type, SpvDecorationBuiltIn, built_in);
    add_capabilities(m, built_in);
    bool is_integer = ir_shape_of_type(m, type).kind == IR_KIND_INT;
    if (ir_op_of(m, id) == IR_OP_VOLATILE_VALUE && m->memory_model != SpvMemoryModelVulkan)
        ir_decorate_plainly(m, variable, SpvDecorationVolatile);
    if (is_integer && entry_point && ir_literal(m, entry_point, 0) == SpvExecutionModelFragment)
        ir_decorate_plainly(m, variable, SpvDecorationFlat);
    return (ir_built_in_place){variable, IR_WHOLE, type};
}

static ir_built_in_place find_place(ir_module *m, const raiser *r, ir_id id)
{
    uint32_t built_in = ir_literal(m, id, 0);
    ir_built_in_place place = ir_find_built_in(m, r->entry_point, SpvStorageClassInput, built_in);
    if (!place.variable && ir_literal_count(m, id) > 1)
        place = ir_find_built_in(m, IR_NONE, SpvStorageClassInput, built_in);
    if (!place.variable && ir_literal_count(m, id) == 1)
        place = declare(m, r->entry_point, id);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        bool may_reach = entry == r->entry_point || (r->is_shared && r->entry_point &&
                                                     ir_literal(m, entry, 0) == ir_literal(m, r->entry_point, 0));
        if (may_reach && place.variable && !ir_find_built_in(m, entry, SpvStorageClassInput, built_in).variable)
            ir_list_in_interface(m, entry, place.variable);
    }
    return place;
}

static ir_id raise_value(ir_builder *b, const raiser *r, ir_id id)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    /* SPIR-V's WorkgroupId has the base in it. */
    if (ir_literal(m, id, 0) == IR_BUILT_IN_BASE_WORKGROUP)
        return ir_constant(m, type, 0);
    ir_built_in_place place = find_place(m, r, id);
    bool is_part = ir_literal_count(m, id) > 1;
    bool fits = place.variable && (!is_part || ir_literal(m, id, 1) < ir_part_count(m, place.type));
    ir_id declared = fits && is_part ? ir_part_type(m, place.type, ir_literal(m, id, 1)) : place.type;
    ir_shape have = ir_shape_of_type(m, declared);
    ir_shape want = ir_shape_of_type(m, type);
    if (!fits || have.kind != want.kind || have.lanes < want.lanes)
        ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, id),
                "raise-io: no variable of this type declares the built-in %u", ir_literal(m, id, 0));
    ir_id pointer = place.member == IR_WHOLE ? place.variable : ir_build_part_pointer(b, place.variable, place.member);
    if (is_part)
        pointer = ir_build_part_pointer(b, pointer, ir_literal(m, id, 1));
    uint32_t flags = ir_at(m, id)->flags & IR_RELAXED;
    if (ir_op_of(m, id) == IR_OP_VOLATILE_VALUE && m->memory_model == SpvMemoryModelVulkan)
        flags |= IR_VOLATILE;
    ir_id value = ir_build(b, IR_RECIPE(.op = IR_OP_LOAD, .flags = flags, .type = declared, IR_OPERANDS(pointer)));
    value = ir_build_lanes(b, value, 0, want.lanes);
    if (ir_type_of(m, value) == type)
        return value;
    return IR_EMIT(b, IR_APPLY(want.kind == IR_KIND_FLOAT ? IR_OP_FCONVERT : IR_OP_UCONVERT, type, value));
}

static ir_id raise_ballot(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_shape shape = ir_shape_of(m, id);
    ir_need_subgroups(m, SpvCapabilityGroupNonUniformBallot);
    ir_id type = ir_number_type(m, IR_KIND_INT, 32, 4);
    ir_id scope = ir_constant_u32(m, SpvScopeSubgroup);
    ir_id ballot = ir_build(b, IR_RECIPE(.op = IR_OP_BALLOT, .type = type, IR_OPERANDS(scope, ir_operand(m, id, 0))));
    return ir_build_cast(b, ir_type_of(m, id), ir_build_lanes(b, ballot, 0, shape.bits / 32U * shape.lanes));
}

static ir_id raise_any(ir_builder *b, ir_id id, const void *user)
{
    ir_op op = ir_op_of(b->m, id);
    return op == IR_OP_BALLOT_MASK ? raise_ballot(b, id) : ir_is_system_value_op(op) ? raise_value(b, user, id) : id;
}

bool ir_raise_system_values(ir_module *m)
{
    if (!m->has_made[IR_OP_SYSTEM_VALUE] && !m->has_made[IR_OP_VOLATILE_VALUE] && !m->has_made[IR_OP_BALLOT_MASK])
        return false;
    ir_owners owners = ir_find_owners(m);
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        raiser r = {ir_table_get(&owners.entry_points, function), owners.are_shared};
        changed |= ir_rewrite_function(m, function, IR_OP_NONE, raise_any, &r);
    }
    return changed;
}
