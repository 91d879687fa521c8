/*
 * Turns KHR cooperative matrices at subgroup scope into an array in each invocation.
 *
 * Needs:  subgroups of the given size. Pointers that are still derefs, so it runs before lower-explicit-io.
 * Leaves: loops over those arrays, plain loads and stores, and shuffles. A module is left as it is if it does anything
 *         with such a matrix that only another extension allows.
 */
#include "lower/cooperative/matrices.h"

#include "ir/carried.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "ir/signature.h"
#include "lower/constructs.h"
#include "lower/passes.h"
#include "lower/system/values.h"
#include "lower/wide/words.h"
#include "opt/specialize.h"

#include <string.h>

enum { A_IS_SIGNED = 1, B_IS_SIGNED = 2, C_IS_SIGNED = 4, RESULT_IS_SIGNED = 8, SATURATES = 16 };
enum { LARGEST_SPELLED_OUT = 1024 };

/* ---- What can be lowered */

static bool is_size(const ir_module *m, ir_id value)
{
    return ir_is_constant(m, value) && ir_op_of(m, value) != IR_OP_UNDEF &&
           ir_same_shape(ir_shape_of(m, value), (ir_shape){IR_KIND_INT, 32, 1, 0}) &&
           (!ir_is_known(m, value) || ir_constant_bits(m, value) - 1 < UINT16_MAX);
}

static bool is_matrix_type(const ir_module *m, ir_id type)
{
    if (ir_op_of(m, type) != IR_OP_TYPE_CARRIED || ir_carried_opcode(m, type) != SpvOpTypeCooperativeMatrixKHR ||
        ir_operand_count(m, type) != 5)
        return false;
    ir_shape component = ir_shape_of_type(m, ir_part_type(m, type, 0));
    uint64_t scope = 0;
    return component.kind >= IR_KIND_INT && component.lanes == 1 && ir_known_splat(m, ir_operand(m, type, 1), &scope) &&
           scope == SpvScopeSubgroup && is_size(m, ir_operand(m, type, 2)) && is_size(m, ir_operand(m, type, 3));
}

static bool is_matrix(const ir_module *m, ir_id value)
{
    return is_matrix_type(m, ir_type_of(m, value));
}

/* Of a matrix's components, or of any other value. */
static ir_shape component_shape(const ir_module *m, ir_id value)
{
    return is_matrix(m, value) ? ir_shape_of_type(m, ir_operand(m, ir_type_of(m, value), 0)) : ir_shape_of(m, value);
}

/* The scalar that fills a matrix, if `id` is such a constant or instruction. */
static ir_id filler_of(const ir_module *m, ir_id id)
{
    uint32_t opcode = ir_carried_opcode(m, id);
    bool fills = ir_op_of(m, id) == IR_OP_CONSTRUCT || ir_op_of(m, id) == IR_OP_COMPOSITE ||
                 (opcode >= SpvOpConstantCompositeReplicateEXT && opcode <= SpvOpCompositeConstructReplicateEXT);
    return fills && is_matrix(m, id) && ir_operand_count(m, id) == 1 &&
                   ir_type_of(m, ir_operand(m, id, 0)) == ir_operand(m, ir_type_of(m, id), 0)
               ? ir_operand(m, id, 0)
               : IR_NONE;
}

/* What a carried instruction does to each element, or IR_OP_NONE. */
static ir_op elementwise_op(const ir_module *m, ir_id id)
{
    static const uint16_t ops[][2] = {
        {SpvOpFNegate, IR_OP_FNEG},      {SpvOpSNegate, IR_OP_INEG},      {SpvOpFAdd, IR_OP_FADD},
        {SpvOpIAdd, IR_OP_IADD},         {SpvOpFSub, IR_OP_FSUB},         {SpvOpISub, IR_OP_ISUB},
        {SpvOpFMul, IR_OP_FMUL},         {SpvOpIMul, IR_OP_IMUL},         {SpvOpFDiv, IR_OP_FDIV},
        {SpvOpSDiv, IR_OP_SDIV},         {SpvOpUDiv, IR_OP_UDIV},         {SpvOpFConvert, IR_OP_FCONVERT},
        {SpvOpSConvert, IR_OP_SCONVERT}, {SpvOpUConvert, IR_OP_UCONVERT}, {SpvOpConvertFToS, IR_OP_F2S},
        {SpvOpConvertFToU, IR_OP_F2U},   {SpvOpConvertSToF, IR_OP_S2F},   {SpvOpConvertUToF, IR_OP_U2F},
        {SpvOpBitcast, IR_OP_BITCAST}};
    if (ir_carried_opcode(m, id) == SpvOpMatrixTimesScalar)
        return component_shape(m, id).kind == IR_KIND_INT ? IR_OP_IMUL : IR_OP_FMUL;
    for (uint32_t i = 0; i < IR_COUNT_OF(ops); i++)
        if (ops[i][0] == ir_carried_opcode(m, id))
            return (ir_op)ops[i][1];
    return IR_OP_NONE;
}

/* Nothing has checked the operands of a carried instruction. */
static bool can_lower_elementwise(const ir_module *m, ir_id id)
{
    ir_op op = elementwise_op(m, id);
    const char *pattern = op == IR_OP_BITCAST ? "nN" : ir_signature_pattern(op);
    ir_shape result = component_shape(m, id);
    bool fits = op && is_matrix(m, id) && ir_operand_count(m, id) + 1 == strlen(pattern);
    for (uint32_t i = 0; fits && pattern[i]; i++) {
        ir_id value = i ? ir_operand(m, id, i - 1) : id;
        ir_shape shape = component_shape(m, value);
        if (pattern[i] == 'i' || pattern[i] == 'f')
            fits = shape.kind == (pattern[i] == 'i' ? IR_KIND_INT : IR_KIND_FLOAT) && shape.lanes == 1;
        else
            fits = op == IR_OP_BITCAST ? shape.lanes == 1 && shape.bits == result.bits : ir_same_shape(shape, result);
        /* A conversion that changes a matrix's use may also transpose it. */
        if (fits && is_matrix(m, value))
            fits = ir_operand(m, ir_type_of(m, value), 4) == ir_operand(m, ir_type_of(m, id), 4);
    }
    return fits;
}

static bool can_lower(const ir_module *m, ir_id id)
{
    uint32_t count = ir_operand_count(m, id);
    switch (ir_carried_opcode(m, id)) {
    case SpvOpCooperativeMatrixLoadKHR:
        return is_matrix(m, id) && ir_can_lower_matrix_access(m, id);
    case SpvOpCooperativeMatrixStoreKHR:
        return count > 1 && is_matrix(m, ir_operand(m, id, 1)) && ir_can_lower_matrix_access(m, id);
    case SpvOpCooperativeMatrixLengthKHR:
        return count == 1 && is_matrix_type(m, ir_operand(m, id, 0)) &&
               ir_same_shape(ir_shape_of(m, id), (ir_shape){IR_KIND_INT, 32, 1, 0});
    case SpvOpCooperativeMatrixMulAddKHR:
        for (uint32_t i = 0; i < 3; i++)
            if (i >= count || !is_matrix(m, ir_operand(m, id, i)) ||
                component_shape(m, ir_operand(m, id, i)).kind != component_shape(m, id).kind)
                return false;
        return is_matrix(m, id) && (count == 3 || ir_op_of(m, ir_operand(m, id, 3)) == IR_OP_LITERAL);
    default:
        return filler_of(m, id) || can_lower_elementwise(m, id);
    }
}

/* Whether it is an instruction that would not do for arrays what it does for matrices. */
static bool needs_lowering(const ir_module *m, ir_id id)
{
    if (ir_op_of(m, id) == IR_OP_CONSTRUCT || ir_op_of(m, id) == IR_OP_COMPOSITE)
        return is_matrix(m, id);
    if (!ir_carried_opcode(m, id) || ir_has_trait(m, id, IR_IS_TYPE))
        return false;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (is_matrix(m, ir_operand(m, id, i)) || is_matrix_type(m, ir_operand(m, id, i)))
            return true;
    return is_matrix(m, id);
}

/* ---- Instructions */

static ir_id fill(ir_dealer *d, ir_id type, ir_id value)
{
    ir_dealt result = ir_deal(d, type, 0);
    ir_counted_loop loop = ir_open_counted_loop(&d->b, result.cells, NULL, 0);
    ir_put_cell(d, &result, loop.index, value);
    ir_close_counted_loop(&d->b, &loop, NULL);
    return ir_whole_matrix(d, &result);
}

static ir_id lower_elementwise(ir_dealer *d, ir_id id)
{
    ir_module *m = d->b.m;
    ir_op op = elementwise_op(m, id);
    uint32_t count = ir_operand_count(m, id);
    ir_dealt result = ir_deal(d, ir_type_of(m, id), 0);
    ir_dealt in[2] = {{0}};
    for (uint32_t i = 0; i < count; i++)
        if (is_matrix(m, ir_operand(m, id, i)))
            in[i] = ir_deal_value(d, ir_operand(m, id, i), i);
    ir_counted_loop loop = ir_open_counted_loop(&d->b, result.cells, NULL, 0);
    ir_id operands[2];
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = in[i].variable ? ir_get_cell(d, &in[i], loop.index) : ir_operand(m, id, i);
        if (op == IR_OP_UDIV)
            operands[i] = ir_build_cast(&d->b, result.component, operands[i]);
    }
    uint32_t flags = ir_at(m, id)->flags & ~(uint32_t)(IR_DISTINCT | IR_ROOMY);
    ir_put_cell(d, &result, loop.index,
                ir_build(&d->b, IR_RECIPE(op, flags, result.component, operands, count, NULL, 0)));
    ir_close_counted_loop(&d->b, &loop, NULL);
    return ir_whole_matrix(d, &result);
}

static ir_id convert(ir_builder *b, ir_id type, ir_id value, bool is_signed)
{
    ir_op resize = is_signed ? IR_OP_SCONVERT : IR_OP_UCONVERT;
    return IR_EMIT(b, IR_APPLY(ir_shape_of(b->m, value).kind == IR_KIND_FLOAT ? IR_OP_FCONVERT : resize, type, value));
}

static ir_id add_integers(ir_builder *b, ir_id x, ir_id y, uint32_t options)
{
    ir_id sum = IR_EMIT(b, IR_X(IADD, x, y));
    if (!(options & SATURATES))
        return sum;
    if (!(options & RESULT_IS_SIGNED))
        return IR_EMIT(b, IR_X(SELECT, IR_X(ULT, sum, x), IR_K(-1), sum));
    return IR_EMIT(b, IR_X(SELECT, IR_X(SLT, IR_X(IAND, IR_X(IXOR, sum, x), IR_X(IXOR, sum, y)), IR_K(0)),
                           IR_X(IXOR, IR_X(SSHR, x, IR_WIDTH(-1)), IR_TOP(-1)), sum));
}

/* Floats are summed in at least 32 bits. A lane without an element in the last cell computes the last one again. */
static ir_id multiply_add(ir_dealer *d, ir_id id)
{
    ir_builder *b = &d->b;
    ir_module *m = b->m;
    uint32_t options = ir_operand_count(m, id) > 3 ? ir_literal(m, ir_operand(m, id, 3), 0) : 0;
    ir_dealt in[3];
    uint32_t bits = component_shape(m, id).bits;
    bool is_float = component_shape(m, id).kind == IR_KIND_FLOAT;
    for (uint32_t i = 0; i < 3; i++) {
        in[i] = ir_deal_value(d, ir_operand(m, id, i), 2 - i);
        bits = is_float && component_shape(m, ir_operand(m, id, i)).bits == 64 ? 64 : bits;
    }
    ir_dealt result = ir_deal(d, ir_type_of(m, id), 0);
    ir_id type = is_float ? ir_float_type(m, IR_MAX(bits, 32)) : ir_int_type(m, bits, false);
    ir_id depth = in[0].columns;
    ir_id lane = ir_build_lane_index(b);
    ir_id last = IR_EMIT(b, IR_X(ISUB, result.elements, IR_K(1)));

    ir_counted_loop cells = ir_open_counted_loop(b, result.cells, NULL, 0);
    ir_id start = IR_EMIT(b, IR_X(IMUL, cells.index, IR_K(d->size)));
    /* Where A's row begins for the first lane, for this one, and for the last. */
    ir_id rows[3] = {ir_constant_u32(m, 0), lane, ir_constant_u32(m, d->size - 1)};
    for (uint32_t i = 0; i < 3; i++)
        rows[i] =
            IR_EMIT(b, IR_X(IMUL, IR_X(UDIV, IR_X(UMIN, IR_X(IADD, start, rows[i]), last), result.columns), depth));
    ir_id column = IR_EMIT(b, IR_X(UMOD, IR_X(IADD, start, lane), result.columns));
    ir_id addend = convert(b, type, ir_get_cell(d, &in[2], cells.index), options & C_IS_SIGNED);
    ir_id sum = is_float ? addend : ir_constant(m, type, 0);

    ir_counted_loop steps = ir_open_counted_loop(b, depth, &sum, 1);
    ir_id at[3];
    for (uint32_t i = 0; i < 3; i++)
        at[i] = IR_EMIT(b, IR_X(IADD, rows[i], steps.index));
    ir_id x = convert(b, type, ir_fetch_element(d, &in[0], at[1], at[0], at[2]), options & A_IS_SIGNED);
    at[0] = IR_EMIT(b, IR_X(IMUL, steps.index, result.columns));
    at[1] = IR_EMIT(b, IR_X(IADD, at[0], column));
    at[2] = IR_EMIT(b, IR_X(IADD, at[0], IR_X(ISUB, result.columns, IR_K(1))));
    ir_id y = convert(b, type, ir_fetch_element(d, &in[1], at[1], at[0], at[2]), options & B_IS_SIGNED);
    sum = is_float ? IR_EMIT(b, IR_X(FMA, x, y, sum)) : IR_EMIT(b, IR_X(IADD, IR_X(IMUL, x, y), sum));
    ir_close_counted_loop(b, &steps, &sum);

    sum = is_float ? convert(b, result.component, sum, false) : add_integers(b, sum, addend, options);
    ir_put_cell(d, &result, cells.index, sum);
    ir_close_counted_loop(b, &cells, NULL);
    return ir_whole_matrix(d, &result);
}

/* ---- Constants */

/* An array for a constant that fills a matrix, or IR_NONE if that needs a loop. */
static ir_id spell_out(ir_module *m, ir_id constant, uint32_t size)
{
    ir_id type = ir_type_of(m, constant);
    ir_id value = filler_of(m, constant);
    ir_id cells = ir_cells_of(m, type, size);
    if (ir_op_of(m, value) == IR_OP_CONSTANT && !ir_constant_bits(m, value))
        return ir_null(m, type);
    if (!ir_is_known(m, cells) || ir_constant_bits(m, cells) > LARGEST_SPELLED_OUT)
        return IR_NONE;
    ir_words parts = {0};
    while (parts.count < ir_constant_bits(m, cells))
        ir_push(m->context, &parts, value);
    return ir_composite(m, type, parts.items, parts.count);
}

static void fill_constant_operands(ir_dealer *d, ir_id id)
{
    ir_module *m = d->b.m;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (ir_is_constant(m, operand) && filler_of(m, operand) && !spell_out(m, operand, d->size)) {
            ir_id value = fill(d, ir_type_of(m, operand), filler_of(m, operand));
            ir_set_operand(m, id, i, value);
        }
    }
}

static ir_id lower(ir_builder *b, ir_id id, const void *user)
{
    ir_dealer *d = *(ir_dealer *const *)user;
    ir_module *m = b->m;
    d->b = *b;
    fill_constant_operands(d, id);
    if (ir_has_trait(m, id, IR_CONSTRUCT))
        IR_FOR_EACH_REGION(m, region, id)
            fill_constant_operands(d, region);
    if (!needs_lowering(m, id))
        return id;
    switch (ir_carried_opcode(m, id)) {
    case SpvOpCooperativeMatrixLoadKHR:
    case SpvOpCooperativeMatrixStoreKHR:
        return ir_lower_matrix_access(d, id);
    case SpvOpCooperativeMatrixLengthKHR:
        return ir_build_cast(b, ir_type_of(m, id), ir_cells_of(m, ir_operand(m, id, 0), d->size));
    case SpvOpCooperativeMatrixMulAddKHR:
        return multiply_add(d, id);
    default:
        return filler_of(m, id) ? fill(d, ir_type_of(m, id), filler_of(m, id)) : lower_elementwise(d, id);
    }
}

/* ---- The module */

static bool can_lower_module(ir_module *m, uint32_t size, uint32_t node_count)
{
    bool any = false;
    for (ir_id id = IR_FIRST_FREE_ID; id < node_count; id++) {
        if (ir_op_of(m, id) <= IR_OP_REPLACED)
            continue;
        any |= ir_op_of(m, id) == IR_OP_TYPE_CARRIED && is_matrix_type(m, id);
        bool is_global_use = ir_is_constant(m, id) || ir_op_of(m, id) == IR_OP_VARIABLE;
        if ((ir_parent(m, id) || is_global_use) && needs_lowering(m, id) && !can_lower(m, id))
            return false;
        /* No loop can run in another constant, or in an initializer. */
        for (uint32_t i = 0; is_global_use && i < ir_operand_count(m, id); i++)
            if (filler_of(m, ir_operand(m, id, i)) && !spell_out(m, ir_operand(m, id, i), size))
                return false;
    }
    return any;
}

/* Gives whether any other kind of cooperative matrix is left. */
static bool replace_globals(ir_module *m, uint32_t size)
{
    uint32_t node_count = m->node_count;
    for (ir_id id = IR_FIRST_FREE_ID; id < node_count; id++) {
        if (ir_shape_of(m, id).kind || !ir_is_constant(m, id) || !filler_of(m, id))
            continue;
        ir_id array = spell_out(m, id, size);
        if (array != id)
            ir_replace(m, id, array ? array : ir_undef(m, ir_type_of(m, id)));
    }
    bool has_others = false;
    for (ir_id id = IR_FIRST_FREE_ID; id < node_count; id++) {
        if (ir_op_of(m, id) != IR_OP_TYPE_CARRIED)
            continue;
        if (is_matrix_type(m, id)) {
            ir_id cells = ir_cells_of(m, id, size);
            ir_replace(m, id,
                       ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(ir_operand(m, id, 0), cells),
                                              IR_LITERALS(0))));
        }
        has_others |= ir_carried_opcode(m, id) == SpvOpTypeCooperativeMatrixKHR;
    }
    ir_settle_replaced_globals(m);
    return has_others;
}

bool ir_lower_cooperative_matrices(ir_module *m, const ir_lower_cooperative_matrices_arguments *arguments)
{
    ir_dealer dealer = {.size = 1U << arguments->subgroup_size};
    if (!m->has_made[IR_OP_TYPE_CARRIED] || !can_lower_module(m, dealer.size, m->node_count))
        return false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        dealer.function = function;
        dealer.variables = (ir_map){0};
        ir_rewrite_function(m, function, IR_OP_NONE, lower, &(ir_dealer *){&dealer});
    }
    if (!replace_globals(m, dealer.size))
        IR_FOR_EACH_SAFE(m, item, IR_HEADER)
            if ((ir_op_of(m, item) == IR_OP_CAPABILITY &&
                 ir_literal(m, item, 0) == SpvCapabilityCooperativeMatrixKHR) ||
                (ir_op_of(m, item) == IR_OP_EXTENSION && ir_text_is(m, item, "SPV_KHR_cooperative_matrix")))
                ir_remove(m, item);
    ir_need_subgroups(m, SpvCapabilityGroupNonUniformBallot);
    ir_need_subgroups(m, SpvCapabilityGroupNonUniformShuffle);
    return true;
}
