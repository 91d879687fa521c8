/* Types, constants and variables. */
#include "ir/limits.h"
#include "ir/signature.h"
#include "spirv/read/reader.h"

static ir_op type_op(uint32_t opcode)
{
    static const uint8_t ops[] = {[SpvOpTypeVoid] = IR_OP_TYPE_VOID,
                                  [SpvOpTypeBool] = IR_OP_TYPE_BOOL,
                                  [SpvOpTypeInt] = IR_OP_TYPE_INT,
                                  [SpvOpTypeFloat] = IR_OP_TYPE_FLOAT,
                                  [SpvOpTypeVector] = IR_OP_TYPE_VECTOR,
                                  [SpvOpTypeMatrix] = IR_OP_TYPE_MATRIX,
                                  [SpvOpTypeImage] = IR_OP_TYPE_IMAGE,
                                  [SpvOpTypeSampler] = IR_OP_TYPE_SAMPLER,
                                  [SpvOpTypeSampledImage] = IR_OP_TYPE_SAMPLED_IMAGE,
                                  [SpvOpTypeArray] = IR_OP_TYPE_ARRAY,
                                  [SpvOpTypeRuntimeArray] = IR_OP_TYPE_RUNTIME_ARRAY,
                                  [SpvOpTypeStruct] = IR_OP_TYPE_STRUCT,
                                  [SpvOpTypePointer] = IR_OP_TYPE_POINTER,
                                  [SpvOpTypeFunction] = IR_OP_TYPE_FUNCTION};
    if (opcode == SpvOpTypeUntypedPointerKHR)
        return IR_OP_TYPE_POINTER;
    return opcode < IR_COUNT_OF(ops) && ops[opcode] ? (ir_op)ops[opcode] : IR_OP_TYPE_CARRIED;
}

static bool is_open_pointer(const spv_reader *r, const spv_slot *slot)
{
    return slot->kind == SPV_ID_NODE && ir_op_of(r->m, slot->node) == IR_OP_TYPE_POINTER &&
           ir_at(r->m, slot->node)->scratch;
}

/* Until its definition it has no pointee, and `scratch` marks it. */
static void read_forward_pointer(spv_reader *r)
{
    uint32_t id = spv_word(r, 1);
    uint32_t storage = spv_word(r, 2);
    if (spv_slot_of(r, id)->kind != SPV_ID_UNDEFINED)
        return;
    ir_id pointer = ir_create(r->m, IR_RECIPE(.op = IR_OP_TYPE_POINTER, IR_OPERANDS(IR_NONE), IR_LITERALS(storage, 0)));
    ir_describe_type(r->m, pointer);
    ir_at(r->m, pointer)->scratch = true;
    ir_spv_claim(r, id, SPV_ID_NODE)->node = pointer;
    ir_push(r->context, &r->open_pointers, id);
    ir_push(r->context, &r->open_pointers, r->at);
}

static void close_pointer(spv_reader *r, spv_slot *slot, const ir_recipe *recipe)
{
    ir_module *m = r->m;
    ir_id pointer = slot->node;
    if (recipe->op != IR_OP_TYPE_POINTER || recipe->literals[0] != ir_literal(m, pointer, 0))
        SPV_INVALID(r, "it does not match its OpTypeForwardPointer");
    if (ir_op_of(m, recipe->operands[0]) != IR_OP_TYPE_STRUCT)
        SPV_INVALID(r, "a forward pointer must point at a struct");
    if (!ir_is_physical_storage(m, recipe->literals[0]))
        ir_spv_fail(r, SHALE_ERROR_UNSUPPORTED, "a forward pointer must be a physical pointer");
    ir_set_operand(m, pointer, 0, recipe->operands[0]);
    ir_literals(m, pointer)[1] = recipe->literals[1];
    ir_at(m, pointer)->flags = recipe->flags;
    ir_at(m, pointer)->scratch = false;
    /* Structs hold this node already, so it stays even if an equal type was declared meanwhile. */
    if (ir_intern_node(m, pointer) != pointer)
        ir_at(m, pointer)->flags |= IR_DISTINCT;
    ir_spv_take_notes(r, slot, pointer);
}

void ir_spv_check_forward_pointers(spv_reader *r)
{
    for (uint32_t i = 0; i < r->open_pointers.count; i += 2) {
        if (is_open_pointer(r, spv_slot_of(r, r->open_pointers.items[i]))) {
            spv_seek(r, r->open_pointers.items[i + 1]);
            SPV_INVALID(r, "%%%u is never defined", r->open_pointers.items[i]);
        }
    }
}

/* The operands of a type are all its words but the literals, which come last. */
static void read_type_parts(spv_reader *r, ir_recipe *recipe)
{
    ir_op op = recipe->op;
    uint32_t count = r->length - 2;
    if (op == IR_OP_TYPE_INT || op == IR_OP_TYPE_FLOAT)
        count = 0;
    else if (op == IR_OP_TYPE_VECTOR || op == IR_OP_TYPE_MATRIX || op == IR_OP_TYPE_IMAGE)
        count = 1;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = spv_word(r, 2 + i);
        ir_push(r->context, &r->operands, op == IR_OP_TYPE_ARRAY && i == 1 ? spv_value(r, id) : spv_type(r, id));
    }
    recipe->literals = r->words + r->at + 2 + count;
    recipe->literal_count = r->length - 2 - count;
}

static void read_type(spv_reader *r, const spv_instruction *grammar)
{
    uint32_t id = spv_word(r, 1);
    spv_slot *slot = spv_slot_of(r, id);
    uint32_t literals[2] = {0};
    ir_recipe recipe = {.op = type_op(r->opcode), .literals = literals, .literal_count = 1};
    bool is_array = recipe.op == IR_OP_TYPE_ARRAY || recipe.op == IR_OP_TYPE_RUNTIME_ARRAY;
    if (recipe.op == IR_OP_TYPE_CARRIED) {
        literals[0] = r->opcode;
        ir_spv_read_operands(r, grammar->operands, 2);
    } else if (recipe.op == IR_OP_TYPE_POINTER) {
        literals[0] = spv_word(r, 2);
        ir_spv_take_decoration(r, slot, SpvDecorationArrayStride, &literals[1]);
        ir_push(r->context, &r->operands, r->opcode == SpvOpTypePointer ? spv_type(r, spv_word(r, 3)) : IR_NONE);
        recipe.literal_count = 2;
    } else {
        read_type_parts(r, &recipe);
    }
    if (is_array) {
        ir_spv_take_decoration(r, slot, SpvDecorationArrayStride, &literals[0]);
        recipe.literals = literals;
        recipe.literal_count = 1;
    }
    bool may_repeat = is_array || recipe.op == IR_OP_TYPE_POINTER || recipe.op == IR_OP_TYPE_CARRIED;
    if (recipe.op == IR_OP_TYPE_STRUCT || (may_repeat && ir_spv_is_decorated(r, slot)))
        recipe.flags = IR_DISTINCT;
    recipe.operands = r->operands.items;
    recipe.operand_count = r->operands.count;

    const char *problem = ir_check_type_recipe(r->m, &recipe);
    if (problem)
        SPV_INVALID(r, "%s", problem);
    if (is_open_pointer(r, slot)) {
        close_pointer(r, slot, &recipe);
        return;
    }
    ir_id type = ir_intern(r->m, &recipe);
    const char *excess = ir_check_type_limits(r->m, type);
    if (excess)
        ir_spv_fail(r, SHALE_ERROR_LIMIT, "%s", excess);
    ir_spv_define(r, id, type);
}

static uint64_t read_scalar_bits(spv_reader *r, ir_id type)
{
    if (r->opcode != SpvOpConstant && r->opcode != SpvOpSpecConstant) {
        if (type != IR_BOOL)
            SPV_INVALID(r, "its type is not bool");
        return r->opcode == SpvOpConstantTrue || r->opcode == SpvOpSpecConstantTrue;
    }
    if (ir_op_of(r->m, type) != IR_OP_TYPE_INT && ir_op_of(r->m, type) != IR_OP_TYPE_FLOAT)
        SPV_INVALID(r, "its type is not a number");
    uint32_t width = ir_literal(r->m, type, 0);
    if (r->length != (width > 32 ? 5U : 4U))
        SPV_INVALID(r, "its value has the wrong number of words for %u bits", width);
    uint64_t high = width > 32 ? spv_word(r, 4) : 0;
    return (high << 32 | spv_word(r, 3)) & ir_bit_mask(width);
}

static ir_id read_spec_constant(spv_reader *r, spv_slot *slot, ir_id type)
{
    uint64_t bits = read_scalar_bits(r, type);
    uint32_t spec_id = IR_NO_SPEC_ID;
    ir_spv_take_decoration(r, slot, SpvDecorationSpecId, &spec_id);
    ir_id spec = ir_create(r->m, IR_RECIPE(.op = IR_OP_SPEC, .flags = IR_DISTINCT, .type = type,
                                           IR_LITERALS((uint32_t)bits, (uint32_t)(bits >> 32), spec_id)));
    ir_append(r->m, IR_GLOBALS, spec);
    return spec;
}

static ir_id read_composite(spv_reader *r, ir_id type, uint32_t count)
{
    bool replicates = r->opcode != SpvOpConstantComposite && r->opcode != SpvOpSpecConstantComposite;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = spv_word(r, replicates ? 3 : 3 + i);
        ir_id part = spv_value(r, id);
        if (ir_op_of(r->m, part) == IR_OP_FUNCTION)
            ir_spv_wrong_kind(r, id, "a constant");
        ir_push(r->context, &r->operands, part);
    }
    ir_id composite = ir_composite(r->m, type, r->operands.items, count);
    const char *problem = ir_check_signature(r->m, composite);
    if (problem)
        SPV_INVALID(r, "%s", problem);
    return composite;
}

static ir_id read_carried_constant(spv_reader *r, const spv_instruction *grammar, const spv_slot *slot, ir_id type)
{
    ir_spv_read_operands(r, grammar->operands, type ? 3 : 2);
    bool is_distinct = grammar->group != SPV_CLASS_CONSTANT || ir_spv_is_decorated(r, slot);
    return ir_intern(r->m, IR_RECIPE(.op = IR_OP_CONSTANT_CARRIED, .flags = is_distinct ? IR_DISTINCT : 0, .type = type,
                                     .operands = r->operands.items, .operand_count = r->operands.count,
                                     IR_LITERALS(r->opcode)));
}

static ir_id read_constant(spv_reader *r, const spv_instruction *grammar, spv_slot *slot, ir_id type)
{
    switch (r->opcode) {
    case SpvOpConstant:
    case SpvOpConstantTrue:
    case SpvOpConstantFalse:
        return ir_constant(r->m, type, read_scalar_bits(r, type));
    case SpvOpSpecConstant:
    case SpvOpSpecConstantTrue:
    case SpvOpSpecConstantFalse:
        return read_spec_constant(r, slot, type);
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite:
        return read_composite(r, type, r->length - 3);
    case SpvOpConstantCompositeReplicateEXT:
    case SpvOpSpecConstantCompositeReplicateEXT:
        if (ir_shape_of_type(r->m, type).lanes)
            return read_composite(r, type, ir_shape_of_type(r->m, type).lanes);
        return read_carried_constant(r, grammar, slot, type);
    case SpvOpConstantNull:
        return ir_null(r->m, type);
    default:
        return read_carried_constant(r, grammar, slot, type);
    }
}

static void define_constant(spv_reader *r, const spv_instruction *grammar)
{
    ir_id type = grammar->has_type ? spv_type(r, spv_word(r, 1)) : IR_NONE;
    if (type && !ir_is_data_type(r->m, type) && grammar->group == SPV_CLASS_CONSTANT)
        SPV_INVALID(r, "its type is void or that of a function");
    uint32_t id = spv_word(r, type ? 2 : 1);
    spv_slot *slot = spv_slot_of(r, id);
    uint32_t builtin = 0;
    bool is_size = slot->notes && ir_spv_take_decoration(r, slot, SpvDecorationBuiltIn, &builtin);
    if (r->opcode == SpvOpSpecConstantOp)
        ir_spv_read_spec_operation(r);
    else
        ir_spv_define(r, id, read_constant(r, grammar, slot, type));
    if (!is_size)
        return;
    if (builtin != SpvBuiltInWorkgroupSize || ir_shape_of_type(r->m, type).kind != IR_KIND_INT ||
        ir_shape_of_type(r->m, type).lanes != 3)
        SPV_INVALID(r, "the only constant built-in is WorkgroupSize, a vector of three integers");
    r->m->workgroup_size = slot->node;
}

void ir_spv_read_variable(spv_reader *r)
{
    ir_module *m = r->m;
    bool is_typed = r->opcode == SpvOpVariable;
    ir_id type = spv_type(r, spv_word(r, 1));
    uint32_t storage = spv_word(r, 3);
    uint32_t initializer_at = is_typed ? 4 : 5;
    ir_id operands[2] = {r->length > initializer_at ? spv_value(r, spv_word(r, initializer_at)) : IR_NONE,
                         !is_typed && r->length > 4 ? spv_type(r, spv_word(r, 4)) : IR_NONE};
    ir_id variable = ir_create(
        m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = type, .operands = operands, .operand_count = 2U - is_typed));
    const char *problem = ir_check_signature(m, variable);
    if (problem)
        SPV_INVALID(r, "%s", problem);
    if (storage != ir_storage(m, variable))
        SPV_INVALID(r, "its storage class is not that of its type");
    if ((storage == SpvStorageClassFunction) != (r->region != IR_NONE))
        SPV_INVALID(r, "variables have the storage class Function inside functions, and only there");

    ir_at(m, variable)->origin = r->at;
    ir_op last = r->region ? ir_op_of(m, ir_previous(m, r->region)) : IR_OP_NONE;
    if (!r->region || last == IR_OP_VARIABLE)
        ir_append(m, r->region ? r->region : IR_GLOBALS, variable);
    else
        ir_add_local(m, r->function, variable);
    ir_spv_define(r, spv_word(r, 2), variable);
    ir_classify_variable(m, variable);
}

/* Vendors' declarations that stand among the constants, and are carried like them. */
static bool is_vendor_declaration(uint32_t opcode)
{
    return opcode == SpvOpAsmTargetINTEL || opcode == SpvOpAsmINTEL || opcode == SpvOpAliasDomainDeclINTEL ||
           opcode == SpvOpAliasScopeDeclINTEL || opcode == SpvOpAliasScopeListDeclINTEL || opcode == SpvOpPoisonKHR;
}

void ir_spv_read_global(spv_reader *r)
{
    if (r->opcode == SpvOpConstant && !spv_slot_of(r, spv_word(r, 2))->notes) {
        ir_id type = spv_type(r, spv_word(r, 1));
        ir_id constant = ir_constant(r->m, type, read_scalar_bits(r, type));
        ir_spv_claim(r, spv_word(r, 2), SPV_ID_NODE)->node = constant;
        return;
    }
    const spv_instruction *grammar = ir_spv_grammar(r, r->opcode);
    r->operands.count = 0;
    if (r->opcode == SpvOpTypeForwardPointer)
        read_forward_pointer(r);
    else if (grammar->group == SPV_CLASS_TYPE && grammar->has_result)
        read_type(r, grammar);
    else if ((grammar->group == SPV_CLASS_CONSTANT && grammar->has_result) || is_vendor_declaration(r->opcode))
        define_constant(r, grammar);
    else if (r->opcode == SpvOpVariable || r->opcode == SpvOpUntypedVariableKHR)
        ir_spv_read_variable(r);
    else if (r->opcode == SpvOpUndef || r->opcode == SpvOpExtInst || r->opcode == SpvOpExtInstWithForwardRefsKHR)
        ir_spv_read_instruction(r);
    else if (r->opcode >= SpvOpTypeTensorARM)
        ir_spv_fail(r, SHALE_ERROR_UNSUPPORTED, "it is not supported outside a function");
    else
        SPV_INVALID(r, "it cannot stand outside a function");
}
