#include "lower/io/prepare.h"

#include "ir/control.h"
#include "ir/notes.h"
#include "lower/constructs.h"
#include "lower/expression.h"
#include "lower/io/variables.h"
#include "lower/system/values.h"

ir_id ir_load_integer_built_in(ir_builder *b, ir_id entry_point, uint32_t built_in)
{
    ir_module *m = b->m;
    ir_built_in_place place = ir_find_built_in(m, entry_point, SpvStorageClassInput, built_in);
    if (!place.variable) {
        place = (ir_built_in_place){.member = IR_WHOLE, .type = ir_int_type(m, 32, true)};
        place.variable = ir_declare_variable(m, SpvStorageClassInput, place.type, SpvDecorationBuiltIn, built_in);
        ir_list_in_interface(m, entry_point, place.variable);
    }
    if (ir_shape_of_type(m, place.type).kind != IR_KIND_INT || ir_shape_of_type(m, place.type).lanes != 1)
        ir_fail(m->context, SHALE_ERROR_INVALID, ir_origin_offset(m, place.variable), "%s is not an integer",
                ir_spv_enumerant_name(SpvKindBuiltIn, built_in));
    ir_id pointer = place.member == IR_WHOLE ? place.variable : ir_build_part_pointer(b, place.variable, place.member);
    ir_id value = ir_build_load(b, pointer);
    return IR_EMIT(b, IR_X(UCONVERT, ir_int_type(m, 32, false), value));
}

/* The invocations share their outputs, so one stores while the others wait. */
static void store_initializers(ir_module *m, ir_id entry, ir_words *stored)
{
    enum { OUTPUTS_IN_VULKAN_MODEL = 0x1000 };
    ir_builder inner = {0};
    for (uint32_t i = 2; i < ir_operand_count(m, entry); i++) {
        ir_id variable = ir_operand(m, entry, i);
        if (ir_storage(m, variable) != SpvStorageClassOutput || !ir_operand(m, variable, 0))
            continue;
        if (!inner.m) {
            ir_builder b = ir_builder_at_start(m, ir_operand(m, entry, 0));
            ir_id invocation = ir_load_integer_built_in(&b, entry, SpvBuiltInInvocationId);
            inner = ir_only_where(&b, IR_EMIT(&b, IR_X(IEQ, invocation, IR_K(0))));
            ir_id all = ir_constant_u32(m, SpvScopeWorkgroup);
            ir_id own = ir_constant_u32(m, SpvScopeInvocation);
            ir_id memory = ir_constant_u32(m, m->memory_model == SpvMemoryModelVulkan ? OUTPUTS_IN_VULKAN_MODEL : 0);
            ir_build(&b, IR_RECIPE(.op = IR_OP_CONTROL_BARRIER, IR_OPERANDS(all, own, memory)));
        }
        ir_build_store(&inner, variable, ir_operand(m, variable, 0));
        ir_push(m->context, stored, variable);
    }
}

bool ir_store_patch_initializers(ir_module *m)
{
    ir_words stored = {0};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        if (ir_literal(m, entry, 0) == SpvExecutionModelTessellationControl &&
            !ir_is_declaration(m, ir_operand(m, entry, 0)))
            store_initializers(m, entry, &stored);
    /* Only now, since entry points may share them. */
    for (uint32_t i = 0; i < stored.count; i++)
        ir_set_operand(m, stored.items[i], 0, IR_NONE);
    return stored.count;
}

static void use_copies(ir_module *m, ir_id user, uint32_t stage, const ir_map *copies)
{
    for (uint32_t i = 0; i < ir_operand_count(m, user); i++) {
        ir_id copy = ir_map_get(copies, ir_pair(ir_operand(m, user, i), stage));
        if (copy)
            ir_set_operand(m, user, i, copy);
    }
}

bool ir_separate_stage_variables(ir_module *m, uint32_t modes)
{
    if (ir_next(m, IR_ENTRY_POINTS) == ir_previous(m, IR_ENTRY_POINTS))
        return false;
    ir_owners owners = ir_find_owners(m);
    if (owners.are_shared)
        return false;
    ir_words first_entries = {0};
    ir_map copies = {0};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        uint32_t stage = ir_literal(m, entry, 0);
        for (uint32_t i = 2; i < ir_operand_count(m, entry); i++) {
            ir_id variable = ir_operand(m, entry, i);
            ir_id first = ir_table_get(&first_entries, variable);
            if (!ir_is_stage_variable(m, variable, stage) ||
                !ir_has_mode(modes, ir_storage(m, variable) == SpvStorageClassOutput))
                continue;
            if (!first) {
                ir_table_set(m->context, &first_entries, variable, entry);
            } else if (ir_literal(m, first, 0) != stage && !ir_map_get(&copies, ir_pair(variable, stage))) {
                ir_id copy = ir_duplicate(m, variable);
                ir_append(m, IR_GLOBALS, copy);
                ir_map_set(m->context, &copies, ir_pair(variable, stage), copy);
            }
        }
        use_copies(m, entry, stage, &copies);
    }
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_id entry = ir_table_get(&owners.entry_points, function);
        if (entry && copies.count)
            IR_WALK(m, id, function)
                use_copies(m, id, ir_literal(m, entry, 0), &copies);
    }
    return copies.count;
}
