/*
 * Reads system values that are the same for a whole draw or dispatch from a uniform buffer.
 *
 * Needs:  inlining, if such a variable is passed to a function. Works before and after lower-io and
 *         lower-system-values.
 * Leaves: no load of the chosen built-ins. The buffer's layout is fixed, whichever are chosen.
 */
#include "ir/io.h"
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/resources/globals.h"

/* In the order of the parameter's words, and of the buffer's members. */
static const struct {
    uint16_t built_in, capability;
    uint8_t offset, lanes;
    char name[16];
} sysvals[] = {{SpvBuiltInBaseVertex, SpvCapabilityDrawParameters, 0, 1, "base_vertex"},
               {SpvBuiltInBaseInstance, SpvCapabilityDrawParameters, 4, 1, "base_instance"},
               {SpvBuiltInDrawIndex, SpvCapabilityDrawParameters, 8, 1, "draw_index"},
               {SpvBuiltInViewIndex, SpvCapabilityMultiView, 12, 1, "view_index"},
               {SpvBuiltInNumWorkgroups, SpvCapabilityShader, 16, 3, "workgroup_count"},
               {SpvBuiltInDeviceIndex, SpvCapabilityDeviceGroup, 28, 1, "device_index"}};

enum { SYSVAL_COUNT = IR_COUNT_OF(sysvals) };

typedef struct lowering {
    const ir_sysvals_to_ubo_arguments *arguments;
    ir_id *buffer; /* Declared on first use. */
} lowering;

static uint32_t member_for(uint32_t built_in, uint32_t chosen)
{
    uint32_t member = 0;
    while (member < SYSVAL_COUNT && (sysvals[member].built_in != built_in || !(chosen >> member & 1)))
        member++;
    return member;
}

static uint32_t member_of(const ir_module *m, ir_id variable, uint32_t chosen)
{
    return member_for(ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBuiltIn, IR_WHOLE), chosen);
}

static bool is_chosen(const ir_module *m, ir_id variable, const void *user)
{
    uint32_t member = member_of(m, variable, *(const uint32_t *)user);
    ir_shape shape = ir_shape_of_type(m, ir_pointee(m, variable));
    return member < SYSVAL_COUNT && ir_storage(m, variable) == SpvStorageClassInput && shape.kind == IR_KIND_INT &&
           shape.lanes == sysvals[member].lanes;
}

static ir_id declare_buffer(ir_module *m, const ir_sysvals_to_ubo_arguments *arguments)
{
    ir_id members[SYSVAL_COUNT];
    for (uint32_t i = 0; i < SYSVAL_COUNT; i++)
        members[i] = ir_number_type(m, IR_KIND_INT, 32, sysvals[i].lanes);
    ir_id block =
        ir_intern(m, IR_RECIPE(IR_OP_TYPE_STRUCT, IR_DISTINCT, .operands = members, .operand_count = SYSVAL_COUNT));
    for (uint32_t i = SYSVAL_COUNT; i--;) {
        ir_decorate_with(m, block, i, SpvDecorationOffset, sysvals[i].offset);
        ir_note_name(m, block, i, sysvals[i].name);
    }
    ir_decorate_plainly(m, block, SpvDecorationBlock);
    uint32_t set = (uint32_t)arguments->set;
    ir_id buffer = ir_declare_resource(m, SpvStorageClassUniform, block, set,
                                       ir_claim_bindings(m, set, (uint32_t)arguments->binding, 1));
    ir_note_name(m, buffer, IR_WHOLE, "sysvals");
    return buffer;
}

static ir_id point_at(ir_builder *b, const lowering *l, uint32_t member)
{
    if (!*l->buffer)
        *l->buffer = declare_buffer(b->m, l->arguments);
    return ir_build_part_pointer(b, *l->buffer, member);
}

static ir_id load(ir_builder *b, ir_id pointer)
{
    return ir_build_load(b, pointer);
}

/* IR_NONE unless the built-in is chosen, and has these lanes. */
static ir_id load_lanes(ir_builder *b, const lowering *l, uint32_t built_in, uint32_t first, ir_shape shape)
{
    uint32_t member = member_for(built_in, l->arguments->values);
    if (member == SYSVAL_COUNT || shape.kind != IR_KIND_INT || first + shape.lanes > sysvals[member].lanes)
        return IR_NONE;
    return ir_build_lanes(b, load(b, point_at(b, l, member)), first, shape.lanes);
}

static ir_id lower_load(ir_builder *b, ir_id id, const void *user)
{
    const lowering *l = user;
    ir_module *m = b->m;
    ir_id value = IR_NONE;
    if (ir_op_of(m, id) == IR_OP_LOAD && ir_traced_place(m, ir_operand(m, id, 0))) {
        ir_id old = ir_operand(m, id, 0);
        bool is_lane = ir_op_of(m, old) == IR_OP_ELEMENT;
        ir_id pointer = point_at(b, l, member_of(m, is_lane ? ir_operand(m, old, 0) : old, l->arguments->values));
        value = load(b, is_lane ? ir_build_element_like(b, old, pointer, ir_operand(m, old, 1)) : pointer);
    } else if (ir_op_of(m, id) == IR_OP_LOAD_INPUT && ir_io_of(m, id).flags & IR_IO_BUILT_IN) {
        ir_io io = ir_io_of(m, id);
        value =
            load_lanes(b, l, io.location, io.component / (ir_shape_of(m, id).bits == 64 ? 2 : 1), ir_shape_of(m, id));
    } else if (ir_op_of(m, id) == IR_OP_SYSTEM_VALUE) {
        value = load_lanes(b, l, ir_literal(m, id, 0), 0, ir_shape_of(m, id));
    }
    return value ? IR_EMIT(b, IR_X(UCONVERT, ir_type_of(m, id), value)) : id;
}

/* A bit for each system value that a variable or a member still declares. */
static uint32_t find_declared(const ir_module *m)
{
    uint32_t declared = 0;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (ir_op_of(m, global) != IR_OP_VARIABLE)
            continue;
        declared |= 1U << member_of(m, global, UINT32_MAX);
        IR_FOR_EACH_NOTE(m, note, ir_without_arrays(m, ir_pointee(m, global)))
            if (ir_op_of(m, note) == IR_OP_DECORATION && ir_literal_count(m, note) > 2 &&
                ir_literal(m, note, 1) == SpvDecorationBuiltIn)
                declared |= 1U << member_for(ir_literal(m, note, 2), UINT32_MAX);
    }
    return declared;
}

static void give_up_capabilities(ir_module *m, uint32_t chosen)
{
    uint32_t declared = find_declared(m);
    for (uint32_t i = 0; i < SYSVAL_COUNT; i++) {
        bool is_needed = !(chosen >> i & 1) || sysvals[i].capability == SpvCapabilityShader;
        for (uint32_t k = 0; k < SYSVAL_COUNT; k++)
            is_needed |= declared >> k & 1 && sysvals[k].capability == sysvals[i].capability;
        if (!is_needed)
            ir_give_up_capability(m, sysvals[i].capability, NULL);
    }
}

bool ir_sysvals_to_ubo(ir_module *m, const ir_sysvals_to_ubo_arguments *arguments)
{
    ir_traced t = ir_trace_variables(m, is_chosen, ir_is_loaded, &arguments->values);
    if (ir_is_kernel_module(m) || (!t.variables.count && !m->has_made[IR_OP_SYSTEM_VALUE]))
        return false;
    if (!t.variables.count)
        ir_clear_scratch(m);
    ir_id buffer = IR_NONE;
    if (!ir_rewrite_each(m, IR_OP_NONE, lower_load, &(lowering){arguments, &buffer}) && !t.variables.count)
        return false;
    ir_retire_traced(&t);
    give_up_capabilities(m, arguments->values);
    return true;
}
