/* Types, constants, global variables, and the names and decorations of anything. */
#include "spirv/flags.h"
#include "spirv/write/writer.h"

static void write_flags(spv_writer *w, uint32_t id, uint32_t flags)
{
#define X(decoration, flag) \
    if (flags & (flag))     \
        SPV_EMIT(w, SPV_DECORATIONS, SpvOpDecorate, id, decoration);
    SPV_FLAG_DECORATIONS(X)
#undef X
    if (flags & IR_FAST_MATH)
        SPV_EMIT(w, SPV_DECORATIONS, SpvOpDecorate, id, SpvDecorationFPFastMathMode, spv_fast_math_mask(flags));
    for (uint32_t mode = SpvFPRoundingModeRTE; flags & IR_ROUNDING && mode <= SpvFPRoundingModeRTN; mode++)
        if (flags & (uint32_t)IR_ROUND_EVEN << mode)
            SPV_EMIT(w, SPV_DECORATIONS, SpvOpDecorate, id, SpvDecorationFPRoundingMode, mode);
}

static uint32_t note_opcode(const ir_module *m, ir_id note, bool of_member)
{
    if (ir_op_of(m, note) == IR_OP_NAME)
        return of_member ? SpvOpMemberName : SpvOpName;
    if (ir_op_of(m, note) == IR_OP_TEXT_DECORATION)
        return of_member ? SpvOpMemberDecorateString : SpvOpDecorateString;
    if (ir_operand_count(m, note))
        return of_member ? SpvOpMemberDecorateIdEXT : SpvOpDecorateId;
    return of_member ? SpvOpMemberDecorate : SpvOpDecorate;
}

void ir_spv_write_notes(spv_writer *w, ir_id node, uint32_t id, uint32_t flags)
{
    if (flags)
        write_flags(w, id, flags);
    IR_FOR_EACH_NOTE(w->m, note, node) {
        ir_op op = ir_op_of(w->m, note);
        if (op != IR_OP_NAME && op != IR_OP_DECORATION && op != IR_OP_TEXT_DECORATION)
            continue;
        bool of_member = ir_literal(w->m, note, 0) != IR_WHOLE;
        uint32_t opcode = note_opcode(w->m, note, of_member);
        spv_section section = op == IR_OP_NAME ? SPV_NAMES : SPV_DECORATIONS;
        uint32_t count = ir_literal_count(w->m, note) - !of_member;
        if (!ir_operand_count(w->m, note) && count + 2 <= SPV_MAX_INSTRUCTION_WORDS) {
            const uint32_t *literals = ir_literals(w->m, note) + !of_member;
            uint32_t *to = spv_reserve(w, section, opcode, count + 2);
            *to++ = id;
            while (count--)
                *to++ = *literals++;
            continue;
        }
        uint32_t begin = spv_begin(w, opcode);
        spv_add(w, id);
        spv_add_literals(w, note, !of_member);
        spv_add_operands(w, note, 0);
        ir_spv_end(w, begin, section);
    }
}

static uint32_t type_opcode(const ir_module *m, ir_id type)
{
    static const uint8_t opcodes[] = {
        [IR_OP_TYPE_VOID] = SpvOpTypeVoid,         [IR_OP_TYPE_BOOL] = SpvOpTypeBool,
        [IR_OP_TYPE_INT] = SpvOpTypeInt,           [IR_OP_TYPE_FLOAT] = SpvOpTypeFloat,
        [IR_OP_TYPE_VECTOR] = SpvOpTypeVector,     [IR_OP_TYPE_MATRIX] = SpvOpTypeMatrix,
        [IR_OP_TYPE_ARRAY] = SpvOpTypeArray,       [IR_OP_TYPE_RUNTIME_ARRAY] = SpvOpTypeRuntimeArray,
        [IR_OP_TYPE_STRUCT] = SpvOpTypeStruct,     [IR_OP_TYPE_POINTER] = SpvOpTypePointer,
        [IR_OP_TYPE_FUNCTION] = SpvOpTypeFunction, [IR_OP_TYPE_IMAGE] = SpvOpTypeImage,
        [IR_OP_TYPE_SAMPLER] = SpvOpTypeSampler,   [IR_OP_TYPE_SAMPLED_IMAGE] = SpvOpTypeSampledImage};
    ir_op op = ir_op_of(m, type);
    if (op == IR_OP_TYPE_POINTER && !ir_operand(m, type, 0))
        return SpvOpTypeUntypedPointerKHR;
    return op == IR_OP_TYPE_CARRIED ? ir_literal(m, type, 0) : opcodes[op];
}

static void write_type(spv_writer *w, ir_id type, uint32_t id)
{
    ir_module *m = w->m;
    ir_op op = ir_op_of(m, type);
    uint32_t stride = 0;
    uint32_t begin = spv_begin(w, type_opcode(m, type));
    spv_add(w, id);
    if (op == IR_OP_TYPE_POINTER) {
        spv_add(w, ir_literal(m, type, 0));
        if (ir_operand(m, type, 0))
            spv_add_operands(w, type, 0);
        stride = ir_literal(m, type, 1);
    } else {
        spv_add_operands(w, type, 0);
        if (op == IR_OP_TYPE_ARRAY || op == IR_OP_TYPE_RUNTIME_ARRAY)
            stride = ir_literal(m, type, 0);
        else if (op != IR_OP_TYPE_CARRIED)
            spv_add_literals(w, type, 0);
    }
    ir_spv_end(w, begin, SPV_GLOBALS);
    if (stride)
        SPV_EMIT(w, SPV_DECORATIONS, SpvOpDecorate, id, SpvDecorationArrayStride, stride);
    if (!w->index_type && op == IR_OP_TYPE_INT && ir_literal(m, type, 0) == 32)
        w->index_type = type;
}

static void write_scalar(spv_writer *w, ir_id node)
{
    ir_module *m = w->m;
    ir_id type = ir_type_of(m, node);
    uint32_t type_id = spv_id(w, type);
    uint32_t id = spv_define(w, node);
    uint64_t bits = ir_constant_bits(m, node);
    bool is_spec = ir_op_of(m, node) == IR_OP_SPEC;
    if (is_spec && ir_literal(m, node, 2) != IR_NO_SPEC_ID)
        SPV_EMIT(w, SPV_DECORATIONS, SpvOpDecorate, id, SpvDecorationSpecId, ir_literal(m, node, 2));
    if (type == IR_BOOL) {
        uint32_t true_opcode = is_spec ? SpvOpSpecConstantTrue : SpvOpConstantTrue;
        uint32_t false_opcode = is_spec ? SpvOpSpecConstantFalse : SpvOpConstantFalse;
        SPV_EMIT(w, SPV_GLOBALS, bits ? true_opcode : false_opcode, type_id, id);
        return;
    }
    uint32_t width = ir_literal(m, type, 0);
    if (!is_spec && width == 32 && ir_op_of(m, type) == IR_OP_TYPE_INT && bits < SPV_CACHED_INDICES)
        w->index_ids[bits] = id;
    if (ir_type_has_trait(m, type, IR_TYPE_SIGNED))
        bits = (uint64_t)ir_sign_extend(bits, width);
    const uint32_t words[] = {is_spec ? SpvOpSpecConstant : SpvOpConstant, type_id, id, (uint32_t)bits,
                              (uint32_t)(bits >> 32)};
    ir_spv_emit(w, SPV_GLOBALS, words, width > 32 ? 5 : 4);
}

/* A vector of zeros is shorter as OpConstantNull. */
static bool is_null(const ir_module *m, ir_id node)
{
    uint64_t bits = 0;
    return ir_op_of(m, node) == IR_OP_NULL ||
           (ir_op_of(m, node) == IR_OP_COMPOSITE && ir_known_splat(m, node, &bits) && !bits);
}

static void write_constant(spv_writer *w, ir_id node, uint32_t opcode)
{
    uint32_t begin = spv_begin(w, opcode);
    if (ir_type_of(w->m, node))
        spv_add_id(w, ir_type_of(w->m, node));
    spv_add(w, spv_define(w, node));
    if (opcode != SpvOpConstantNull)
        spv_add_operands(w, node, 0);
    ir_spv_end(w, begin, SPV_GLOBALS);
}

/* The validator lets such a pointer be cast without 8- or 16-bit arithmetic only if it was declared forward. */
static bool points_at_small_numbers(const ir_module *m, ir_id type)
{
    return ir_op_of(m, type) == IR_OP_TYPE_POINTER && ir_literal(m, type, 0) == SpvStorageClassPhysicalStorageBuffer &&
           ir_op_of(m, ir_operand(m, type, 0)) == IR_OP_TYPE_STRUCT &&
           ir_type_has_trait(m, ir_operand(m, type, 0), IR_TYPE_SMALL);
}

static uint32_t announce_pointer(spv_writer *w, ir_id type)
{
    uint32_t id = spv_define(w, type);
    SPV_EMIT(w, SPV_GLOBALS, SpvOpTypeForwardPointer, id, ir_literal(w->m, type, 0));
    return id;
}

static void write_global(spv_writer *w, ir_id node)
{
    ir_module *m = w->m;
    switch (ir_op_of(m, node)) {
    case IR_OP_STRING: {
        uint32_t begin = spv_begin(w, SpvOpString);
        spv_add(w, spv_define(w, node));
        spv_add_literals(w, node, 0);
        ir_spv_end(w, begin, SPV_STRINGS);
        break;
    }
    case IR_OP_CONSTANT:
    case IR_OP_SPEC:
        write_scalar(w, node);
        break;
    case IR_OP_COMPOSITE:
    case IR_OP_NULL:
        write_constant(w, node, is_null(m, node) ? SpvOpConstantNull : SpvOpConstantComposite);
        break;
    case IR_OP_CONSTRUCT:
        write_constant(w, node, SpvOpSpecConstantComposite);
        break;
    case IR_OP_UNDEF:
        write_constant(w, node, SpvOpUndef);
        break;
    case IR_OP_CONSTANT_CARRIED:
        write_constant(w, node, ir_literal(m, node, 0));
        break;
    default:
        if (ir_has_trait(m, node, IR_IS_TYPE))
            write_type(w, node, points_at_small_numbers(m, node) ? announce_pointer(w, node) : spv_define(w, node));
        else
            ir_spv_write_instruction(w, node);
        break;
    }
}

static bool may_close_cycle(const spv_writer *w, ir_id type)
{
    const ir_module *m = w->m;
    if (ir_op_of(m, type) != IR_OP_TYPE_POINTER)
        return false;
    ir_id pointee = ir_operand(m, type, 0);
    return ir_op_of(m, pointee) == IR_OP_TYPE_STRUCT && !ir_table_get(&w->ids, pointee) &&
           ir_is_physical_storage(m, ir_literal(m, type, 0));
}

static void depend_on(spv_writer *w, ir_id node, bool from_type)
{
    if (!node || ir_table_get(&w->ids, node) || ir_op_of(w->m, node) == IR_OP_LITERAL)
        return;
    if (from_type && may_close_cycle(w, node)) {
        announce_pointer(w, node);
        ir_push(w->context, &w->forward_pointers, node);
    } else if (!spv_has_mark(w, node, SPV_MARK_EXPANDED)) {
        ir_push(w->context, &w->to_declare, node);
    }
}

static void expand(spv_writer *w, ir_id node)
{
    ir_module *m = w->m;
    spv_set_mark(w, node, SPV_MARK_EXPANDED);
    bool is_data_type = ir_has_trait(m, node, IR_IS_TYPE) && ir_op_of(m, node) != IR_OP_TYPE_FUNCTION;
    for (uint32_t i = is_null(m, node) ? 0 : ir_operand_count(m, node); i--;)
        depend_on(w, ir_operand(m, node, i), is_data_type);
    depend_on(w, ir_type_of(m, node), false);
    IR_FOR_EACH_NOTE(m, note, node)
        for (uint32_t i = 0; i < ir_operand_count(m, note); i++)
            depend_on(w, ir_operand(m, note, i), false);
}

/* Chains of constant expressions can be of any length, so this keeps its own stack. */
static void declare_with_dependencies(spv_writer *w, ir_id root)
{
    uint32_t bottom = w->to_declare.count;
    ir_push(w->context, &w->to_declare, root);
    while (w->to_declare.count > bottom) {
        ir_id node = w->to_declare.items[w->to_declare.count - 1];
        if (ir_table_get(&w->ids, node)) {
            w->to_declare.count--;
        } else if (!spv_has_mark(w, node, SPV_MARK_EXPANDED)) {
            expand(w, node);
        } else {
            w->to_declare.count--;
            write_global(w, node);
        }
    }
}

/* A value must not be declared while its type is only announced. */
static void complete_forward_pointers(spv_writer *w)
{
    while (w->forward_pointers.count) {
        ir_id pointer = ir_pop(&w->forward_pointers);
        declare_with_dependencies(w, ir_operand(w->m, pointer, 0));
        write_type(w, pointer, spv_id(w, pointer));
    }
}

/* Whether nothing has to be written before it, given that its type is. */
static bool is_ready(const spv_writer *w, ir_id node)
{
    const ir_id *operands = ir_raw_operands(w->m, node);
    for (uint32_t i = ir_operand_count(w->m, node); i--;)
        if (operands[i] && !ir_table_get(&w->ids, operands[i]))
            return false;
    IR_FOR_EACH_NOTE(w->m, note, node)
        if (ir_operand_count(w->m, note))
            return false;
    return true;
}

uint32_t ir_spv_declare(spv_writer *w, ir_id node)
{
    ir_module *m = w->m;
    if (ir_op_of(m, node) == IR_OP_LITERAL)
        return ir_literal(m, node, 0);
    if (!ir_is_global(m, node))
        return ir_spv_write_at_use(w, node);
    if (ir_type_of(m, node) && !ir_table_get(&w->ids, ir_type_of(m, node)))
        ir_spv_declare(w, ir_type_of(m, node));
    if (is_ready(w, node)) {
        write_global(w, node);
        return w->ids.items[node];
    }
    bool is_outermost = !w->to_declare.count;
    declare_with_dependencies(w, node);
    if (is_outermost)
        complete_forward_pointers(w);
    return ir_table_get(&w->ids, node);
}

uint32_t ir_spv_index_constant(spv_writer *w, uint32_t value)
{
    if (value < SPV_CACHED_INDICES && w->index_ids[value])
        return w->index_ids[value];
    return spv_id(w, ir_constant(w->m, w->index_type ? w->index_type : ir_int_type(w->m, 32, false), value));
}

uint32_t ir_spv_import(spv_writer *w, ir_id name)
{
    for (uint32_t i = 0; i < w->imports.count; i += 2)
        if (w->imports.items[i] == name)
            return w->imports.items[i + 1];
    uint32_t id = spv_new_id(w);
    ir_push(w->context, &w->imports, name);
    ir_push(w->context, &w->imports, id);
    uint32_t begin = spv_begin(w, SpvOpExtInstImport);
    spv_add(w, id);
    spv_add_literals(w, name, 0);
    ir_spv_end(w, begin, SPV_IMPORTS);
    return id;
}
