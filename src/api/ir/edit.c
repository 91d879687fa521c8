/*
 * Changing the IR through the public interface. Each call checks the node that it touches. Whether values are in scope
 * is left to the validator, since a pass may break that for a while.
 */
#include "api/ir/handle.h"
#include "ir/builder.h"
#include "ir/layout.h"
#include "ir/notes.h"
#include "ir/validate.h"
#include "text/syntax.h"

#include <string.h>

typedef struct edit {
    ir_module *m;
    ir_id (*work)(struct edit *e);
    ir_id id, other;
    uint32_t number;
    const void *details;
    ir_id result;
} edit;

static void run_edit(void *argument)
{
    edit *e = argument;
    e->result = e->work(e);
}

/* Any new node outdates the analyses, whose tables are by id. */
static ir_id perform(shale_ir *ir, edit e, bool changes_program)
{
    e.m = ir->m;
    ir->known &= changes_program ? 0 : IR_KNOWS_VALIDITY;
    if (ir_attempt(ir, ir->m->context, run_edit, &e, false))
        ir->has_changed |= changes_program;
    return e.result;
}

static bool is_type(shale_ir *ir, const char *call, shale_id id)
{
    return ir_demand_node(ir, call, id) &&
           ir_demand(ir, call, ir_has_trait(ir->m, id, IR_IS_TYPE), id, "it is not a type");
}

static bool is_data_type(shale_ir *ir, const char *call, shale_id id)
{
    return is_type(ir, call, id) && ir_demand(ir, call, id != IR_VOID && ir_op_of(ir->m, id) != IR_OP_TYPE_FUNCTION, id,
                                              "no value has this type");
}

static bool is_operand(shale_ir *ir, const char *call, shale_id id)
{
    if (!ir_demand_node(ir, call, id))
        return false;
    ir_op op = ir_op_of(ir->m, id);
    bool is_value = ir_type_of(ir->m, id) && (op < IR_OP_IF || ir_parent(ir->m, id) || ir_is_constant(ir->m, id));
    return ir_demand(ir, call,
                     is_value || op == IR_OP_LITERAL || op == IR_OP_STRING || ir_has_trait(ir->m, id, IR_IS_TYPE), id,
                     "it cannot be an operand");
}

static bool has_type_of(shale_ir *ir, const char *call, shale_id value, shale_id model)
{
    return is_operand(ir, call, value) &&
           ir_demand(ir, call, ir_type_of(ir->m, value) && ir_type_of(ir->m, value) == ir_type_of(ir->m, model), value,
                     "it has another type than the value whose place it is to take");
}

/* ---- Types and constants */

static ir_id make_type(edit *e)
{
    const shale_shape *shape = e->details;
    ir_id scalar = IR_BOOL;
    if (shape->kind == SHALE_SCALAR_FLOAT)
        scalar = ir_float_type(e->m, shape->bits);
    else if (shape->kind != SHALE_SCALAR_BOOL)
        scalar = ir_int_type(e->m, shape->bits, shape->kind == SHALE_SCALAR_INT);
    return ir_vector_type(e->m, scalar, shape->lanes);
}

shale_id shale_ir_make_type(shale_ir *ir, shale_shape shape)
{
    bool is_number =
        (unsigned)shape.kind <= SHALE_SCALAR_FLOAT && (shape.bits == 16 || shape.bits == 32 || shape.bits == 64 ||
                                                       (shape.bits == 8 && shape.kind != SHALE_SCALAR_FLOAT));
    bool exists = (shape.kind == SHALE_SCALAR_BOOL ? shape.bits == 1 : is_number) &&
                  (shape.lanes - 1 < 4 || shape.lanes == 8 || shape.lanes == 16);
    if (!ir_demand(ir, __func__, exists, IR_NONE, "no type has this shape"))
        return IR_NONE;
    return perform(ir, (edit){.work = make_type, .details = &shape}, false);
}

static ir_id make_constant(edit *e)
{
    return e->details ? ir_constant_from_lanes(e->m, e->id, e->details) : ir_undef(e->m, e->id);
}

shale_id shale_ir_make_constant(shale_ir *ir, shale_id type, const uint64_t *lanes)
{
    if (!is_data_type(ir, __func__, type) ||
        !ir_demand(ir, __func__, !lanes || ir_shape_of_type(ir->m, type).kind, type, "it is no scalar or vector"))
        return IR_NONE;
    return perform(ir, (edit){.work = make_constant, .id = type, .details = lanes}, false);
}

static ir_id make_literal(edit *e)
{
    return ir_literal_node(e->m, e->number);
}

shale_id shale_ir_make_literal(shale_ir *ir, uint32_t number)
{
    return ir ? perform(ir, (edit){.work = make_literal, .number = number}, false) : IR_NONE;
}

static ir_id add_capability(edit *e)
{
    ir_add_capability(e->m, e->number);
    return IR_NONE;
}

void shale_ir_add_capability(shale_ir *ir, uint32_t capability)
{
    if (ir_demand(ir, __func__, ir_spv_enumerant(SpvKindCapability, capability), 0, "there is no such capability") &&
        !ir_declares_capability(ir->m, capability))
        perform(ir, (edit){.work = add_capability, .number = capability}, true);
}

/* ---- Instructions */

static bool is_preamble(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_PHI || ir_op_of(m, id) == IR_OP_PARAM || ir_op_of(m, id) == IR_OP_VARIABLE;
}

static ir_id place(edit *e, ir_id id)
{
    ir_builder b = {.m = e->m};
    ir_builder_move(&b, e->id);
    while (is_preamble(e->m, b.before))
        b.before = ir_next(e->m, b.before);
    return ir_build_node(&b, id);
}

static ir_id build(edit *e)
{
    ir_module *m = e->m;
    ir_recipe recipe = *(const ir_recipe *)e->details;
    if (!recipe.type)
        recipe.type = ir_make_implied(m, ir_imply_type(m, &recipe));
    ir_id id = ir_create(m, &recipe);
    const char *problem = ir_check_instruction(m, id);
    if (!problem)
        return place(e, id);
    ir_remove(m, id);
    ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "shale_ir_build: %s: %s", ir_op_name(recipe.op),
            problem);
}

static ir_op opcode_named(const char *name)
{
    for (uint32_t op = IR_OP_IF; name && op < IR_OP_COUNT; op++)
        if (*name == *ir_op_name((ir_op)op) && !strcmp(name, ir_op_name((ir_op)op)))
            return (ir_op)op;
    return IR_OP_NONE;
}

shale_id shale_ir_build(shale_ir *ir, shale_id before, const char *opcode, shale_id type, const shale_id *operands,
                        uint32_t operand_count, const uint32_t *literals, uint32_t literal_count)
{
    ir_op op = opcode_named(opcode);
    bool is_right =
        ir_demand_instruction(ir, __func__, before) && (!type || is_type(ir, __func__, type)) &&
        ir_demand(ir, __func__, ir_is_plain(op) || (op >= IR_OP_CALL && op < IR_OP_VARIABLE), IR_NONE,
                  "there is no such opcode, or it is control flow or a variable") &&
        ir_demand(ir, __func__, (operands || !operand_count) && (literals || !literal_count), 0, "an array is NULL");
    for (uint32_t i = 0; is_right && i < operand_count; i++)
        is_right = is_operand(ir, __func__, operands[i]);
    const ir_recipe recipe = {op, 0, type, operands, operand_count, literals, literal_count};
    return is_right ? perform(ir, (edit){.work = build, .id = before, .details = &recipe}, true) : IR_NONE;
}

static ir_id build_if(edit *e)
{
    ir_module *m = e->m;
    ir_id type = e->number;
    ir_id value = type ? ir_undef(m, type) : IR_NONE;
    ir_id phi = type ? ir_allocate(m, IR_OP_PHI, type, 0, 0) : IR_NONE;
    ir_id branch = ir_create_construct(m, IR_OP_IF, e->other);
    IR_FOR_EACH_REGION(m, arm, branch) {
        ir_id exit = ir_create_jump(m, branch, type != IR_NONE);
        if (type)
            ir_set_operand(m, exit, 0, value);
        ir_append(m, arm, exit);
    }
    place(e, branch);
    if (type)
        ir_insert_after(m, phi, branch);
    return branch;
}

shale_id shale_ir_build_if(shale_ir *ir, shale_id before, shale_id condition, shale_id type)
{
    if (!ir_demand_instruction(ir, __func__, before) || !is_operand(ir, __func__, condition) ||
        !ir_demand(ir, __func__, ir_type_of(ir->m, condition) == IR_BOOL, condition, "it is not a boolean") ||
        (type && !is_data_type(ir, __func__, type)) ||
        !ir_demand(ir, __func__, ir_depth_of(ir->m, before) < IR_MAX_DEPTH, before, "it is nested too deeply"))
        return IR_NONE;
    return perform(ir, (edit){.work = build_if, .id = before, .other = condition, .number = type}, true);
}

static void note_change(shale_ir *ir)
{
    ir->has_changed = true;
    ir->known = 0;
}

void shale_ir_set_operand(shale_ir *ir, shale_id id, uint32_t index, shale_id value)
{
    /* A region's operands are the values on entry to a loop or a case. */
    bool is_region = ir_demand_node(ir, __func__, id) && ir_op_of(ir->m, id) == IR_OP_REGION;
    if (!ir_demand_instruction(ir, __func__, is_region ? ir_parent(ir->m, id) : id) ||
        !ir_demand(ir, __func__, index < ir_operand_count(ir->m, id), id, "it has no such operand") ||
        !has_type_of(ir, __func__, value, ir_operand(ir->m, id, index)) || ir_operand(ir->m, id, index) == value)
        return;
    ir_set_operand(ir->m, id, index, value);
    note_change(ir);
}

void shale_ir_set_flag(shale_ir *ir, shale_id id, const char *flag, bool is_set)
{
    uint32_t bit = ir_demand_flag(ir, __func__, flag);
    if (!bit || !ir_demand_instruction(ir, __func__, id) || ir_has_flag(ir->m, id, bit) == is_set ||
        !ir_demand(ir, __func__, !(bit & (IR_DISTINCT | IR_CONSTANT_EXPRESSION | IR_DEFAULT)), id,
                   "this flag cannot be changed"))
        return;
    ir_at(ir->m, id)->flags ^= bit;
    note_change(ir);
}

static ir_id take_away(edit *e)
{
    if (e->other)
        ir_replace(e->m, e->id, e->other);
    else
        ir_remove(e->m, e->id);
    return IR_NONE;
}

static bool can_go(shale_ir *ir, const char *call, shale_id id)
{
    if (!ir_demand_instruction(ir, call, id))
        return false;
    const ir_module *m = ir->m;
    bool is_needed = ir_op_of(m, id) == IR_OP_PHI || ir_op_of(m, id) == IR_OP_PARAM ||
                     ir_has_trait(m, id, IR_TERMINATOR) || ir_op_of(m, ir_next(m, id)) == IR_OP_PHI;
    return ir_demand(ir, call, !is_needed, id, "phis, parameters, terminators and constructs with results must stay");
}

void shale_ir_replace(shale_ir *ir, shale_id id, shale_id with)
{
    if (can_go(ir, __func__, id) && has_type_of(ir, __func__, with, id) && with != id)
        perform(ir, (edit){.work = take_away, .id = id, .other = with}, true);
}

void shale_ir_remove(shale_ir *ir, shale_id id)
{
    if (can_go(ir, __func__, id))
        perform(ir, (edit){.work = take_away, .id = id}, true);
}
