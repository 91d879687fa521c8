/* Instructions that have a row in the opcode table, and those that are carried because they have none. */
#include "ir/signature.h"
#include "spirv/read/reader.h"

#define KEEP(op) op,
#define SKIP(op)
#define OWN SKIP
#define IR_OP(id, text, signature, traits, spirv, undefined) spirv(IR_OP_##id)

#define AS(name) SKIP

/* No opcode between these two has a row, so the table leaves them out. */
enum { GAP_START = 512, GAP_END = 4096 };
#define CORE_PLACE(opcode) ((opcode) < GAP_START ? (opcode) : (opcode) < GAP_END ? 0 : (opcode) - (GAP_END - GAP_START))

static const uint16_t core_rows[] = {
#define CORE(name) [CORE_PLACE((int)SpvOp##name)] = KEEP
#define GLSL(name) SKIP
#define OPENCL(name) SKIP
#define BOTH(glsl, opencl) SKIP
#include "ir/opcodes.def"
#undef CORE
#undef GLSL
#undef BOTH
};

#define CORE(name) SKIP

static const uint16_t glsl_rows[] = {
#define GLSL(name) [SpvGlsl_##name] = KEEP
#define BOTH(glsl, opencl) GLSL(glsl)
#include "ir/opcodes.def"
#undef GLSL
#undef OPENCL
#undef BOTH
};

static const uint16_t opencl_rows[] = {
#define GLSL(name) SKIP
#define OPENCL(name) [SpvOpencl_##name] = KEEP
#define BOTH(glsl, opencl) OPENCL(opencl)
#include "ir/opcodes.def"
};

#define ROW(rows, opcode) ((opcode) < IR_COUNT_OF(rows) ? (ir_op)(rows)[opcode] : IR_OP_NONE)

ir_op ir_spv_core_row(uint32_t opcode)
{
    return ROW(core_rows, CORE_PLACE(opcode));
}

ir_id ir_spv_place(spv_reader *r, ir_id node)
{
    ir_module *m = r->m;
    if (IR_UNLIKELY(!r->region)) {
        if (!ir_has_trait(m, node, IR_PURE))
            SPV_INVALID(r, "this operation cannot be a constant");
        ir_at(m, node)->flags |= IR_CONSTANT_EXPRESSION;
        return ir_intern_node(m, node);
    }
    ir_at(m, node)->location = r->location;
    ir_at(m, node)->origin = r->at;
    ir_append(m, r->region, node);
    return node;
}

ir_id ir_spv_add(spv_reader *r, ir_id node)
{
    const char *problem = ir_check_signature(r->m, node);
    if (problem)
        SPV_INVALID(r, "%s", problem);
    return ir_spv_place(r, node);
}

/* Its first `id_count` words from `first` are values, and the rest literals. */
static ir_id create_from_words(spv_reader *r, ir_op op, ir_id type, uint32_t first, uint32_t id_count)
{
    spv_word(r, first + id_count - 1);
    const uint32_t *words = r->words + r->at + first;
    uint32_t count = r->length - first;
    ir_id node = ir_allocate(r->m, op, type, id_count, count - id_count);
    for (uint32_t i = 0; i < count; i++)
        ir_set_operand(r->m, node, i, i < id_count ? spv_value(r, words[i]) : words[i]);
    return node;
}

static ir_id create_row(spv_reader *r, ir_op op, const spv_instruction *grammar, ir_id type, uint32_t first)
{
    switch (ir_op_infos[op].signature) {
    case IR_SIGNATURE_EXTRACT:
        return create_from_words(r, op, type, first, 1);
    case IR_SIGNATURE_INSERT:
    case IR_SIGNATURE_SHUFFLE:
        return create_from_words(r, op, type, first, 2);
    case IR_SIGNATURE_ARRAY_LENGTH:
    case IR_SIGNATURE_BALLOT_COUNT:
    case IR_SIGNATURE_COPY_MEMORY:
    case IR_SIGNATURE_GROUP_REDUCE:
    case IR_SIGNATURE_INT_DOT:
    case IR_SIGNATURE_INT_DOT_ADD:
    case IR_SIGNATURE_ANYTHING:
        r->operands.count = 0;
        ir_spv_read_operands(r, grammar->operands, first);
        return ir_create(
            r->m, IR_RECIPE(.op = op, .type = type, .operands = r->operands.items, .operand_count = r->operands.count));
    default:
        spv_word(r, first - 1);
        return create_from_words(r, op, type, first, r->length - first);
    }
}

static bool is_exotic(const ir_module *m, ir_id type)
{
    if (ir_op_of(m, type) == IR_OP_TYPE_STRUCT && ir_operand_count(m, type) == 2)
        type = ir_operand(m, type, 0);
    return ir_type_has_trait(m, type, IR_TYPE_EXOTIC);
}

static bool touches_exotic_type(const ir_module *m, ir_id node)
{
    for (uint32_t i = 0; i < ir_operand_count(m, node); i++)
        if (is_exotic(m, ir_type_of(m, ir_operand(m, node, i))))
            return true;
    return is_exotic(m, ir_type_of(m, node));
}

/* Gives IR_NONE if it works on types that the row does not cover. */
static ir_id read_row(spv_reader *r, ir_op op, const spv_instruction *grammar, ir_id type, uint32_t first,
                      uint32_t flags)
{
    ir_id node = create_row(r, op, grammar, type, first);
    const char *problem = ir_check_signature(r->m, node);
    if (IR_UNLIKELY(problem)) {
        if (op != IR_OP_CALL && !ir_has_trait(r->m, node, IR_TERMINATOR) && touches_exotic_type(r->m, node))
            return IR_NONE;
        SPV_INVALID(r, "%s%s%s", r->opcode == SpvOpExtInst ? ir_spv_name(grammar->name) : "",
                    r->opcode == SpvOpExtInst ? ": " : "", problem);
    }
    if (op == IR_OP_CALL) {
        r->calls_earlier |= ir_operand(r->m, node, 0) <= r->function;
        r->calls_later |= ir_operand(r->m, node, 0) >= r->function;
    }
    ir_at(r->m, node)->flags = flags;
    return ir_spv_place(r, node);
}

/* The short list of what is known about core instructions without a row. */
static ir_op carried_op(const spv_instruction *grammar)
{
    switch (grammar->opcode) {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpUntypedAccessChainKHR:
    case SpvOpUntypedInBoundsAccessChainKHR:
    case SpvOpUntypedPtrAccessChainKHR:
    case SpvOpUntypedInBoundsPtrAccessChainKHR:
    case SpvOpUntypedArrayLengthKHR:
    case SpvOpBufferPointerEXT:
    case SpvOpRawAccessChainNV:
    case SpvOpSizeOf:
    case SpvOpCooperativeMatrixLengthKHR:
    case SpvOpCooperativeMatrixLengthNV:
    case SpvOpConvertUToAccelerationStructureKHR:
    case SpvOpCreateTensorLayoutNV:
    case SpvOpCreateTensorViewNV:
    case SpvOpTensorLayoutSetDimensionNV:
    case SpvOpTensorLayoutSetStrideNV:
    case SpvOpTensorLayoutSetBlockSizeNV:
    case SpvOpTensorLayoutSetClampValueNV:
    case SpvOpTensorLayoutSliceNV:
        return IR_OP_CARRIED_PURE;
    case SpvOpSubgroupBallotKHR:
    case SpvOpSubgroupFirstInvocationKHR:
    case SpvOpSubgroupReadInvocationKHR:
    case SpvOpSubgroupAllKHR:
    case SpvOpSubgroupAnyKHR:
    case SpvOpSubgroupAllEqualKHR:
    case SpvOpGroupNonUniformPartitionEXT:
    case SpvOpFragmentFetchAMD:
    case SpvOpFragmentMaskFetchAMD:
    case SpvOpRayQueryGetIntersectionTypeKHR:
    case SpvOpRayQueryGetIntersectionTriangleVertexPositionsKHR:
        return IR_OP_CARRIED_QUERY;
    default:
        if ((grammar->opcode >= SpvOpRayQueryGetRayTMinKHR &&
             grammar->opcode <= SpvOpRayQueryGetIntersectionWorldToObjectKHR) ||
            (grammar->opcode >= SpvOpGroupIAddNonUniformAMD && grammar->opcode <= SpvOpGroupSMaxNonUniformAMD))
            return IR_OP_CARRIED_QUERY;
        return grammar->group == SPV_CLASS_ARITHMETIC && grammar->opcode != SpvOpCooperativeMatrixReduceNV
                   ? IR_OP_CARRIED_PURE
                   : IR_OP_CARRIED;
    }
}

/* Takes its operands from the reader's list. */
static ir_id add_carried(spv_reader *r, ir_op op, uint32_t opcode, ir_id type)
{
    ir_id node = ir_create(r->m, IR_RECIPE(.op = op, .type = type, .operands = r->operands.items,
                                           .operand_count = r->operands.count, IR_LITERALS(opcode)));
    /* Work on a cooperative matrix is shared between invocations. */
    if (op == IR_OP_CARRIED_PURE && r->region && ir_op_of(r->m, type) == IR_OP_TYPE_CARRIED &&
        ir_spv_instruction(SPV_SET_CORE, opcode)->group == SPV_CLASS_ARITHMETIC)
        ir_at(r->m, node)->op = IR_OP_CARRIED_QUERY;
    return ir_spv_place(r, node);
}

static ir_op carried_extended_op(const spv_reader *r, const spv_slot *set, uint32_t number, ir_op row)
{
    if (row)
        return ir_op_infos[row].traits & IR_PURE ? IR_OP_CARRIED_QUERY : IR_OP_CARRIED;
    if (set->kind == SPV_ID_OPENCL_SET && (number == SpvOpencl_shuffle || number == SpvOpencl_shuffle2))
        return IR_OP_CARRIED_PURE;
    if (ir_text_is(r->m, set->node, "SPV_AMD_shader_trinary_minmax"))
        return IR_OP_CARRIED_PURE;
    bool only_reads = ir_text_is(r->m, set->node, "SPV_AMD_shader_ballot") ||
                      ir_text_is(r->m, set->node, "SPV_AMD_shader_explicit_vertex_parameter");
    return only_reads ? IR_OP_CARRIED_QUERY : IR_OP_CARRIED;
}

/* Gives IR_NONE if the instruction is dropped. */
static ir_id read_extended(spv_reader *r, ir_id type)
{
    const spv_slot *set = spv_slot_of(r, spv_word(r, 3));
    uint32_t number = spv_word(r, 4);
    if (set->kind < SPV_ID_GLSL_SET)
        ir_spv_wrong_kind(r, spv_word(r, 3), "an extended instruction set");
    if (set->kind == SPV_ID_DROPPED_SET)
        return IR_NONE;

    const spv_instruction *grammar = NULL;
    ir_op row = IR_OP_NONE;
    if (set->kind != SPV_ID_CARRIED_SET) {
        bool is_opencl = set->kind == SPV_ID_OPENCL_SET;
        grammar = ir_spv_instruction(is_opencl ? SPV_SET_OPENCL : SPV_SET_GLSL, number);
        if (!grammar)
            SPV_INVALID(r, "%s has no instruction %u", is_opencl ? "OpenCL.std" : "GLSL.std.450", number);
        row = is_opencl ? ROW(opencl_rows, number) : ROW(glsl_rows, number);
        /* HLSL front ends interpolate a value, not a pointer, and leave it to legalize-hlsl to find the input. */
        if (IR_UNLIKELY(row >= IR_OP_AT_CENTROID && row <= IR_OP_AT_OFFSET) &&
            ir_type_of(r->m, spv_value(r, spv_word(r, 5))) == type)
            row = IR_OP_NONE;
        ir_id node = row ? read_row(r, row, grammar, type, 5, is_opencl ? IR_OPENCL : 0) : IR_NONE;
        if (node)
            return node;
    }
    r->operands.count = 0;
    ir_push(r->context, &r->operands, set->node);
    ir_push(r->context, &r->operands, ir_literal_node(r->m, number));
    if (grammar)
        ir_spv_read_operands(r, grammar->operands, 5);
    else
        for (uint32_t i = 5; i < r->length; i++)
            ir_push(r->context, &r->operands, ir_spv_any(r, spv_word(r, i)));
    return add_carried(r, carried_extended_op(r, set, number, row), SpvOpExtInst, type);
}

static bool belongs_outside_functions(const spv_instruction *grammar)
{
    uint32_t opcode = grammar->opcode;
    return grammar->group == SPV_CLASS_TYPE || grammar->group == SPV_CLASS_CONSTANT || opcode <= SpvOpFunctionEnd ||
           (opcode >= SpvOpDecorate && opcode <= SpvOpGroupMemberDecorate) ||
           (opcode >= SpvOpModuleProcessed && opcode <= SpvOpDecorateId) || opcode == SpvOpDecorateString ||
           opcode == SpvOpMemberDecorateString || opcode == SpvOpMemberDecorateIdEXT;
}

static ir_id read_operation(spv_reader *r, const spv_instruction *grammar, ir_id type, uint32_t first)
{
    uint32_t opcode = grammar->opcode;
    ir_op row = ROW(core_rows, CORE_PLACE(opcode));
    ir_id node = IR_NONE;
    if (row > IR_OP_CONSTANT_CARRIED) {
        if (IR_UNLIKELY(row == IR_OP_COPY_LOGICAL) && ir_type_of(r->m, spv_value(r, spv_word(r, first))) == type)
            row = IR_OP_COPY;
        node = read_row(r, row, grammar, type, first, 0);
    } else if ((opcode >= SpvOpAccessChain && opcode <= SpvOpPtrAccessChain) || opcode == SpvOpInBoundsPtrAccessChain) {
        node = ir_spv_read_access_chain(r, opcode, first);
    } else if (r->region) {
        node = opcode == SpvOpLoad || opcode == SpvOpStore ? ir_spv_read_load_or_store(r) : ir_spv_read_texture(r);
    }
    if (node)
        return node;
    if (belongs_outside_functions(grammar))
        SPV_INVALID(r, "it cannot stand inside a block");
    r->operands.count = 0;
    ir_spv_read_operands(r, grammar->operands, first);
    return add_carried(r, carried_op(grammar), opcode, type);
}

void ir_spv_read_spec_operation(spv_reader *r)
{
    const spv_instruction *grammar = ir_spv_grammar(r, spv_word(r, 3));
    if (!grammar->has_type)
        SPV_INVALID(r, "%s cannot be a constant", ir_spv_name(grammar->name));
    ir_spv_define(r, spv_word(r, 2), read_operation(r, grammar, spv_type(r, spv_word(r, 1)), 4));
}

void ir_spv_read_instruction(spv_reader *r)
{
    const spv_instruction *grammar = ir_spv_grammar(r, r->opcode);
    ir_id type = grammar->has_type ? spv_type(r, spv_word(r, 1)) : IR_NONE;
    ir_id node = IR_NONE;
    switch (r->opcode) {
    case SpvOpNop:
        return;
    case SpvOpLine:
    case SpvOpNoLine:
        ir_spv_read_line(r);
        return;
    case SpvOpVariable:
    case SpvOpUntypedVariableKHR:
        ir_spv_read_variable(r);
        return;
    case SpvOpUndef:
        node = ir_undef(r->m, type);
        break;
    case SpvOpExtInst:
    case SpvOpExtInstWithForwardRefsKHR:
        if (spv_slot_of(r, spv_word(r, 3))->kind == SPV_ID_DEBUG_SET) {
            ir_spv_read_debug(r);
            return;
        }
        node = read_extended(r, type);
        break;
    default:
        node = read_operation(r, grammar, type, 1U + grammar->has_type + grammar->has_result);
        break;
    }
    if (!node)
        ir_spv_claim(r, spv_word(r, 2), SPV_ID_DROPPED);
    else if (grammar->has_result)
        ir_spv_define(r, spv_word(r, 1U + grammar->has_type), node);
}

bool ir_spv_is_final(uint32_t opcode)
{
    return opcode == SpvOpReturn || opcode == SpvOpReturnValue ||
           ir_op_infos[ir_spv_core_row(opcode)].traits & IR_TERMINATOR;
}

void ir_spv_read_final(spv_reader *r)
{
    if (r->opcode != SpvOpReturn && r->opcode != SpvOpReturnValue) {
        ir_spv_read_instruction(r);
        return;
    }
    ir_id value = r->opcode == SpvOpReturn ? IR_NONE : spv_value(r, spv_word(r, 1));
    if ((value ? ir_type_of(r->m, value) : IR_VOID) != ir_return_type(r->m, r->function))
        SPV_INVALID(r, "it does not return the function's result type");
    ir_spv_place(r,
                 ir_create(r->m, IR_RECIPE(.op = IR_OP_RETURN, .operands = &value, .operand_count = value != IR_NONE)));
}
