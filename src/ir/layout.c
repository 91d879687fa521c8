#include "ir/layout.h"

#include "ir/constants.h"
#include "ir/debug.h"
#include "ir/io.h"
#include "ir/memory.h"
#include "ir/notes.h"
#include "ir/registers.h"
#include "ir/signature.h"

static const char wrong_count[] = "it has the wrong number of operands or literals";

static const char *require(bool holds, const char *problem)
{
    return holds ? NULL : problem;
}

static bool has_counts(const ir_module *m, ir_id id, uint32_t operands, uint32_t literals)
{
    return ir_operand_count(m, id) == operands && ir_literal_count(m, id) == literals;
}

static const char *check_string(const ir_module *m, ir_id id, uint32_t first)
{
    uint32_t count = ir_literal_count(m, id);
    return require(!ir_operand_count(m, id) && count > first &&
                       ir_spv_string_words(ir_literals(m, id) + first, count - first) == count - first,
                   "its text does not end in its last word");
}

/* Whether words follow the grammar, with ids exactly where `wanted` says. */
static const char *check_words(const ir_module *m, spv_operand_list list, const uint32_t *words, const bool *wanted,
                               uint32_t count)
{
    bool *is_id = ir_scratch(m->context, count + 1, sizeof *is_id);
    const char *problem = ir_spv_find_ids(list, words, count, is_id);
    for (uint32_t i = 0; !problem && i < count; i++)
        if (is_id[i] != wanted[i])
            problem = "it has a number where SPIR-V wants an id, or the reverse";
    return problem;
}

/* The enumerant at literal `at`, whose parameters are the remaining literals and then the operands. */
static const char *check_enumerant(const ir_module *m, ir_id id, uint32_t kind, uint32_t at)
{
    if (ir_literal_count(m, id) <= at)
        return wrong_count;
    const spv_enumerant *enumerant = ir_spv_enumerant(kind, ir_literal(m, id, at));
    if (!enumerant)
        return "SPIR-V does not define its value";
    uint32_t literals = ir_literal_count(m, id) - at - 1;
    uint32_t count = literals + ir_operand_count(m, id);
    /* Most have no parameter, or one number. */
    if (count == enumerant->parameters.count &&
        (!count || (count == 1 && literals && ir_spv_operands(enumerant->parameters)->kind == SpvKindLiteralInteger)))
        return NULL;
    ir_scratch_mark mark = ir_scratch_save(m->context);
    uint32_t *words = ir_scratch(m->context, count + 1, sizeof *words + sizeof(bool));
    bool *is_id = (bool *)(words + count);
    for (uint32_t i = 0; i < count; i++) {
        is_id[i] = i >= literals;
        words[i] = is_id[i] ? 0 : ir_literal(m, id, at + 1 + i);
    }
    const char *problem = check_words(m, enumerant->parameters, words, is_id, count);
    ir_scratch_restore(m->context, mark);
    return problem;
}

static const char *check_member(const ir_module *m, ir_id note, ir_id owner)
{
    uint32_t member = ir_literal(m, note, 0);
    return require(member == IR_WHOLE ||
                       (ir_op_of(m, owner) == IR_OP_TYPE_STRUCT && member < ir_operand_count(m, owner)),
                   "there is no such member");
}

const char *ir_check_note(const ir_module *m, ir_id note, ir_id owner)
{
    const char *problem = NULL;
    ir_op op = ir_op_of(m, note);
    switch (op) {
    case IR_OP_NAME:
        problem = check_string(m, note, 1);
        return problem ? problem : check_member(m, note, owner);
    case IR_OP_DECORATION:
    case IR_OP_TEXT_DECORATION:
        problem = check_enumerant(m, note, SpvKindDecoration, 1);
        return problem ? problem : check_member(m, note, owner);
    case IR_OP_MODE:
        problem = check_enumerant(m, note, SpvKindExecutionMode, 0);
        return problem ? problem : require(ir_op_of(m, owner) == IR_OP_FUNCTION, "only a function has modes");
    case IR_OP_PLACEMENT:
        return ir_check_placement(m, note, owner);
    case IR_OP_DEBUG_DEFINITION:
        return ir_op_of(m, owner) == IR_OP_FUNCTION ? ir_check_debug(m, note) : "only a function has a definition";
    case IR_OP_DEBUG_DECLARE:
    case IR_OP_DEBUG_VALUE:
        return ir_is_global(m, owner) ? "only an instruction can tell of a variable" : ir_check_debug(m, note);
    default:
        return "it is not a note";
    }
}

/* The words are the operands, and then any literals after the opcode. */
static const char *check_carried_words(const ir_module *m, ir_id id, spv_operand_list list)
{
    uint32_t operands = ir_operand_count(m, id);
    uint32_t count = operands + ir_literal_count(m, id) - 1;
    ir_scratch_mark mark = ir_scratch_save(m->context);
    uint32_t *words = ir_scratch(m->context, count + 1, sizeof *words + sizeof(bool));
    bool *is_id = (bool *)(words + count);
    for (uint32_t i = 0; i < count; i++) {
        is_id[i] = i < operands && ir_op_of(m, ir_operand(m, id, i)) != IR_OP_LITERAL;
        words[i] = is_id[i]       ? 0
                   : i < operands ? ir_literal(m, ir_operand(m, id, i), 0)
                                  : ir_literal(m, id, i - operands + 1);
    }
    const char *problem = check_words(m, list, words, is_id, count);
    ir_scratch_restore(m->context, mark);
    return problem;
}

static const char *check_carried(const ir_module *m, ir_id id)
{
    if (!ir_literal_count(m, id) || (ir_literal_count(m, id) > 1 && ir_op_of(m, id) != IR_OP_DIRECTIVE))
        return wrong_count;
    const spv_instruction *row = ir_spv_instruction(SPV_SET_CORE, ir_literal(m, id, 0));
    if (!row)
        return "SPIR-V does not define its opcode";
    if (row->has_type != (ir_type_of(m, id) != IR_NONE))
        return row->has_type ? "it needs a result type" : "it has no result";
    if (ir_has_trait(m, id, IR_IS_TYPE) != (row->group == SPV_CLASS_TYPE))
        return "a type needs the opcode of a type, and nothing else takes one";
    if (row->opcode == SpvOpExtInst)
        return require(ir_operand_count(m, id) >= 2 && ir_op_of(m, ir_operand(m, id, 0)) == IR_OP_STRING &&
                           ir_op_of(m, ir_operand(m, id, 1)) == IR_OP_LITERAL,
                       "it does not begin with a set's name and a number");
    return row->opcode == SpvOpSpecConstantOp ? NULL : check_carried_words(m, id, row->operands);
}

static const char *check_operands_present(const ir_module *m, ir_id id)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (!ir_operand(m, id, i) || ir_parent(m, ir_operand(m, id, i)) == IR_HEADER ||
            ir_parent(m, ir_operand(m, id, i)) == IR_ENTRY_POINTS)
            return "an operand is missing, or is a line of the header";
    return NULL;
}

static const char *check_literals(const ir_module *m, ir_id id)
{
    uint32_t count = ir_literal_count(m, id);
    switch (ir_op_of(m, id)) {
    case IR_OP_IF:
        return require(count == 1 || count == 3, wrong_count);
    case IR_OP_SWITCH:
        return require(count == 1, wrong_count);
    case IR_OP_LOOP:
        return require(!ir_operand_count(m, id), wrong_count);
    case IR_OP_BLOCK:
        return require(has_counts(m, id, 0, 1), wrong_count);
    case IR_OP_CARRIED:
    case IR_OP_CARRIED_QUERY:
    case IR_OP_CARRIED_PURE:
        return check_carried(m, id);
    case IR_OP_REGISTER:
    case IR_OP_LOAD_REGISTER:
    case IR_OP_STORE_REGISTER:
        return ir_check_register_op(m, id);
    default:
        break;
    }
    switch (ir_op_infos[ir_op_of(m, id)].signature) {
    case IR_SIGNATURE_NONE:
    case IR_SIGNATURE_MEMBER:
    case IR_SIGNATURE_LOAD:
    case IR_SIGNATURE_STORE:
    case IR_SIGNATURE_EXTRACT:
    case IR_SIGNATURE_INSERT:
    case IR_SIGNATURE_SHUFFLE:
    case IR_SIGNATURE_TEXTURE:
        return NULL;
    default:
        return require(!count, wrong_count);
    }
}

const char *ir_check_instruction(const ir_module *m, ir_id id)
{
    const char *problem = ir_check_signature(m, id);
    if (!problem && ir_is_lowered_io_op(ir_op_of(m, id)))
        return ir_check_io(m, id);
    if (!problem && ir_is_memory_op(ir_op_of(m, id)))
        return ir_check_memory(m, id);
    if (!problem && ir_op_infos[ir_op_of(m, id)].signature != IR_SIGNATURE_NONE && !ir_literal_count(m, id) &&
        !ir_has_trait(m, id, IR_TERMINATOR | IR_WRITES))
        return NULL;
    if (!problem)
        problem = check_literals(m, id);
    return problem ? problem : check_operands_present(m, id);
}

static const char *check_type(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    uint32_t count = ir_operand_count(m, id);
    ir_scratch_mark mark = ir_scratch_save(m->context);
    ir_id few[4];
    ir_id *parts = count <= IR_COUNT_OF(few) ? few : ir_scratch(m->context, count, sizeof *parts);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = ir_operand(m, id, i);
    const char *problem =
        ir_check_type_recipe(m, IR_RECIPE(op, 0, IR_NONE, parts, count, ir_literals(m, id), ir_literal_count(m, id)));
    ir_scratch_restore(m->context, mark);
    if (problem)
        return problem;
    if (ir_type_of(m, id))
        return "a type has no type";
    if (ir_at(m, id)->depth > IR_MAX_TYPE_DEPTH)
        return "types are nested too deeply";
    if (op != IR_OP_TYPE_CARRIED)
        return require(op != IR_OP_TYPE_STRUCT || ir_has_flag(m, id, IR_DISTINCT), "a struct must be distinct");
    problem = check_operands_present(m, id);
    return problem ? problem : check_carried(m, id);
}

static const char *check_scalar(const ir_module *m, ir_id id, uint32_t literals)
{
    ir_id type = ir_type_of(m, id);
    ir_op kind = ir_op_of(m, type);
    if (!has_counts(m, id, 0, literals))
        return wrong_count;
    if (kind != IR_OP_TYPE_BOOL && kind != IR_OP_TYPE_INT && kind != IR_OP_TYPE_FLOAT)
        return "its type is not a scalar";
    return require(ir_constant_bits(m, id) <= ir_bit_mask(kind == IR_OP_TYPE_BOOL ? 1 : ir_literal(m, type, 0)),
                   "its value is wider than its type");
}

static const char *check_constant(const ir_module *m, ir_id id)
{
    const char *problem = NULL;
    switch (ir_op_of(m, id)) {
    case IR_OP_CONSTANT:
        return check_scalar(m, id, 2);
    case IR_OP_SPEC:
        return ir_has_flag(m, id, IR_DISTINCT) ? check_scalar(m, id, 3) : "it must be distinct";
    case IR_OP_COMPOSITE:
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
            if (!ir_is_known(m, ir_operand(m, id, i)) && ir_op_of(m, ir_operand(m, id, i)) != IR_OP_UNDEF)
                return "a part is neither known nor undefined";
        return ir_check_instruction(m, id);
    case IR_OP_NULL:
        return require(has_counts(m, id, 0, 0) && ir_is_data_type(m, ir_type_of(m, id)) && !ir_shape_of(m, id).kind,
                       "it needs a data type that is not a scalar or a vector");
    case IR_OP_UNDEF:
        return require(has_counts(m, id, 0, 0) && ir_type_of(m, id), "it needs a type and nothing else");
    case IR_OP_CONSTANT_CARRIED:
        problem = check_operands_present(m, id);
        return problem ? problem : check_carried(m, id);
    default:
        return NULL;
    }
}

static const char *check_entry_point(const ir_module *m, ir_id id)
{
    if (ir_operand_count(m, id) < 2 || ir_literal_count(m, id) != 1)
        return wrong_count;
    if (ir_op_of(m, ir_operand(m, id, 0)) != IR_OP_FUNCTION || ir_op_of(m, ir_operand(m, id, 1)) != IR_OP_STRING)
        return "it does not begin with a function and a name";
    for (uint32_t i = 2; i < ir_operand_count(m, id); i++)
        if (ir_op_of(m, ir_operand(m, id, i)) != IR_OP_VARIABLE)
            return "its interface holds something that is not a global variable";
    return require(ir_spv_enumerant(SpvKindExecutionModel, ir_literal(m, id, 0)), "SPIR-V does not define its stage");
}

ir_id ir_home_of(ir_op op)
{
    switch (op) {
    case IR_OP_CAPABILITY:
    case IR_OP_EXTENSION:
    case IR_OP_DIRECTIVE:
    case IR_OP_DEBUG_INFO:
        return IR_HEADER;
    case IR_OP_ENTRY_POINT:
        return IR_ENTRY_POINTS;
    case IR_OP_VARIABLE:
    case IR_OP_SPEC:
        return IR_GLOBALS;
    case IR_OP_FUNCTION:
        return IR_FUNCTIONS;
    default:
        return IR_NONE;
    }
}

static const char *check_other(const ir_module *m, ir_id id)
{
    const char *problem = NULL;
    ir_op op = ir_op_of(m, id);
    if (op != IR_OP_FUNCTION && op != IR_OP_VARIABLE && ir_type_of(m, id))
        return "it has no result";
    switch (op) {
    case IR_OP_LITERAL:
        return require(has_counts(m, id, 0, 1), wrong_count);
    case IR_OP_STRING:
    case IR_OP_EXTENSION:
        return check_string(m, id, 0);
    case IR_OP_LOCATION:
    case IR_OP_DEBUG:
    case IR_OP_DEBUG_INFO:
        return ir_check_debug(m, id);
    case IR_OP_CAPABILITY:
        return check_enumerant(m, id, SpvKindCapability, 0);
    case IR_OP_DIRECTIVE:
        problem = check_operands_present(m, id);
        return problem ? problem : check_carried(m, id);
    case IR_OP_ENTRY_POINT:
        return check_entry_point(m, id);
    case IR_OP_FUNCTION:
        return require(has_counts(m, id, 0, 2) && ir_op_of(m, ir_type_of(m, id)) == IR_OP_TYPE_FUNCTION,
                       "it needs a function type, a body and a control mask");
    case IR_OP_VARIABLE:
        problem = ir_check_instruction(m, id);
        return problem ? problem
                       : require(ir_storage(m, id) != SpvStorageClassFunction,
                                 "a global variable cannot have the storage class Function");
    default:
        return "it is not a global node, or has been removed";
    }
}

const char *ir_check_global(const ir_module *m, ir_id id)
{
    if (ir_parent(m, id) != ir_home_of(ir_op_of(m, id)))
        return "it is not in the list where it belongs";
    if (ir_has_flag(m, id, IR_CONSTANT_EXPRESSION))
        return ir_has_trait(m, id, IR_PURE) && ir_type_of(m, id) ? ir_check_instruction(m, id)
                                                                 : "a constant expression must be pure";
    if (ir_has_trait(m, id, IR_IS_TYPE))
        return check_type(m, id);
    return ir_has_trait(m, id, IR_IS_CONSTANT) ? check_constant(m, id) : check_other(m, id);
}
