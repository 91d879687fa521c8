#include "text/syntax.h"

#include "ir/io.h"
#include "ir/registers.h"
#include "ir/signature.h"
#include "ir/types.h"

_Static_assert(IR_ROOMY == 1 << IR_FLAG_COUNT, "each flag below IR_ROOMY needs a word");

const char *ir_flag_word(uint32_t bit)
{
    static const char words[IR_FLAG_COUNT][20] = {"relaxed",
                                                  "non_uniform",
                                                  "distinct",
                                                  "constant_expression",
                                                  "exact",
                                                  "no_signed_wrap",
                                                  "no_unsigned_wrap",
                                                  "opencl",
                                                  "saturate",
                                                  "round_even",
                                                  "round_zero",
                                                  "round_up",
                                                  "round_down",
                                                  "fast_math",
                                                  "no_nan",
                                                  "no_inf",
                                                  "no_signed_zero",
                                                  "allow_reciprocal",
                                                  "allow_all",
                                                  "allow_contract",
                                                  "allow_reassociate",
                                                  "allow_transform",
                                                  "volatile",
                                                  "nontemporal",
                                                  "non_private",
                                                  "in_bounds",
                                                  "read_only",
                                                  "expand",
                                                  "dont_expand",
                                                  "default"};
    return words[bit];
}

const char *ir_texture_mode_word(uint32_t bit)
{
    static const char words[IR_TEXTURE_MODE_COUNT][12] = {"projective", "sparse", "sign_extend", "zero_extend"};
    return words[bit];
}

const char *ir_texture_source_word(uint32_t source)
{
    static const char words[IR_SOURCE_COUNT][16] = {
        "image",         "coordinate",    "comparator", "component", "texel",
        "bias",          "lod",           "ddx",        "ddy",       "const_offset",
        "offset",        "const_offsets", "sample",     "min_lod",   "available_scope",
        "visible_scope", "offsets"};
    return words[source];
}

const char *ir_io_flag_word(uint32_t bit)
{
    static const char words[IR_IO_FLAG_COUNT][16] = {"built_in",      "patch",   "medium", "half_slot", "high",
                                                     "second_source", "compact", "cull",   "captured",  "split"};
    return words[bit];
}

const char *ir_environment_word(uint32_t environment)
{
    static const char words[][8] = {"auto", "vulkan", "opengl", "opencl"};
    return words[environment];
}

const char *ir_literals_word(ir_op op)
{
    switch (op) {
    case IR_OP_LOAD:
    case IR_OP_STORE:
        return "align";
    case IR_OP_SYSTEM_VALUE:
    case IR_OP_VOLATILE_VALUE:
        return "built_in";
    case IR_OP_STORE_REGISTER:
        return "mask";
    case IR_OP_IF:
        return "weights";
    case IR_OP_LOOP:
    case IR_OP_FUNCTION:
        return "control";
    case IR_OP_DIRECTIVE:
        return "text";
    case IR_OP_SPEC:
        return "id";
    default:
        return "words";
    }
}

uint32_t ir_literals_kind(ir_op op)
{
    if (ir_is_system_value_op(op))
        return SpvKindBuiltIn;
    return op == IR_OP_LOOP ? SpvKindLoopControl : op == IR_OP_FUNCTION ? SpvKindFunctionControl : IR_NO_KIND;
}

uint32_t ir_parameter_kind(const spv_enumerant *enumerant, uint32_t index)
{
    return enumerant && index < enumerant->parameters.count ? ir_spv_operands(enumerant->parameters)[index].kind
                                                            : IR_NO_KIND;
}

bool ir_carries_opcode(ir_op op)
{
    return op == IR_OP_CARRIED || op == IR_OP_CARRIED_QUERY || op == IR_OP_CARRIED_PURE || op == IR_OP_TYPE_CARRIED ||
           op == IR_OP_CONSTANT_CARRIED || op == IR_OP_DIRECTIVE;
}

uint32_t ir_operands_before_indices(ir_op op)
{
    return op == IR_OP_MEMBER || op == IR_OP_EXTRACT ? 1 : op == IR_OP_INSERT || op == IR_OP_SHUFFLE ? 2 : 0;
}

static ir_id operand_type(const ir_module *m, const ir_recipe *r, uint32_t index)
{
    return index < r->operand_count ? ir_type_of(m, r->operands[index]) : IR_NONE;
}

static ir_id pointee_of(const ir_module *m, ir_id type)
{
    return ir_op_of(m, type) == IR_OP_TYPE_POINTER ? ir_operand(m, type, 0) : IR_NONE;
}

static ir_id follow_indices(const ir_module *m, const ir_recipe *r, ir_id type)
{
    for (uint32_t i = 0; i < r->literal_count; i++)
        type = ir_part_type(m, type, r->literals[i]);
    return type;
}

static ir_id callee_part(const ir_module *m, const ir_recipe *r, uint32_t index)
{
    ir_id type = operand_type(m, r, 0);
    bool exists = ir_op_of(m, type) == IR_OP_TYPE_FUNCTION && index < ir_operand_count(m, type);
    return exists ? ir_operand(m, type, index) : IR_NONE;
}

static char letter_of(const char *pattern, uint32_t index)
{
    for (pattern++; *pattern; pattern++)
        if (*pattern != '?' && !index--)
            break;
    return *pattern;
}

/* The result type as told by the first operand that the pattern ties to it. */
static ir_id tied_type(const ir_module *m, const ir_recipe *r, const char *pattern)
{
    for (uint32_t i = 0; i < r->operand_count && letter_of(pattern, i); i++) {
        ir_id type = operand_type(m, r, i);
        char letter = letter_of(pattern, i);
        if (type && (letter == '=' || letter == '~'))
            return type;
        if (type && letter == 'V')
            return ir_scalar_type(m, type);
        if (letter == 'p' && pointee_of(m, type))
            return pointee_of(m, type);
    }
    return IR_NONE;
}

static ir_implied exactly(ir_id type)
{
    return (ir_implied){.type = type};
}

static ir_implied vector_of(const ir_module *m, ir_id type, uint32_t lanes)
{
    bool is_possible = ir_shape_of_type(m, type).kind && lanes && lanes <= IR_MAX_LANES;
    return (ir_implied){.type = is_possible ? ir_scalar_type(m, type) : IR_NONE, .lanes = lanes};
}

static ir_implied imply_deref(const ir_module *m, const ir_recipe *r, ir_id base)
{
    ir_id part = ir_part_type(m, pointee_of(m, base), r->op == IR_OP_MEMBER && r->literal_count ? r->literals[0] : 0);
    return (ir_implied){.type = part, .is_pointer = true, .storage = part ? ir_literal(m, base, 0) : 0};
}

static ir_implied imply_construct(const ir_module *m, const ir_recipe *r)
{
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < r->operand_count; i++)
        lanes += ir_shape_of_type(m, operand_type(m, r, i)).lanes;
    return vector_of(m, operand_type(m, r, 0), lanes);
}

static ir_implied imply_texel(const ir_module *m, const ir_recipe *r, ir_id image)
{
    if (ir_op_of(m, image) == IR_OP_TYPE_SAMPLED_IMAGE)
        image = ir_operand(m, image, 0);
    if (ir_op_of(m, image) != IR_OP_TYPE_IMAGE || r->op == IR_OP_IMAGE_WRITE)
        return exactly(IR_NONE);
    bool compares = r->literal_count > 3 && r->literals[3] == IR_SOURCE_COMPARATOR && r->op != IR_OP_GATHER;
    return vector_of(m, ir_operand(m, image, 0), compares ? 1 : 4);
}

ir_implied ir_imply_type(const ir_module *m, const ir_recipe *r)
{
    ir_id first = operand_type(m, r, 0);
    switch (r->op) {
    case IR_OP_CALL:
        return exactly(callee_part(m, r, 0));
    case IR_OP_MEMBER:
    case IR_OP_ELEMENT:
        return imply_deref(m, r, first);
    case IR_OP_LOAD:
        return exactly(pointee_of(m, first));
    case IR_OP_REGISTER:
        return exactly(IR_VOID);
    case IR_OP_LOAD_REGISTER:
        return exactly(r->operand_count ? ir_register_type(m, r->operands[0]) : IR_NONE);
    case IR_OP_CONSTRUCT:
        return imply_construct(m, r);
    case IR_OP_EXTRACT:
        return exactly(follow_indices(m, r, first));
    case IR_OP_SHUFFLE:
        return vector_of(m, first, r->literal_count);
    case IR_OP_INSERT:
    case IR_OP_SELECT:
    case IR_OP_MATRIX_MATRIX:
        return exactly(operand_type(m, r, 1));
    case IR_OP_OFFSET:
    case IR_OP_MATRIX_SCALE:
    case IR_OP_INVERSE:
        return exactly(first);
    case IR_OP_MATRIX_VECTOR:
        return exactly(ir_part_type(m, first, 0));
    case IR_OP_VECTOR_MATRIX:
        return vector_of(m, first, ir_part_count(m, operand_type(m, r, 1)));
    case IR_OP_IMAGE:
        return exactly(ir_op_of(m, first) == IR_OP_TYPE_SAMPLED_IMAGE ? ir_operand(m, first, 0) : IR_NONE);
    default:
        break;
    }
    const char *pattern = ir_signature_pattern(r->op);
    if (ir_op_infos[r->op].signature == IR_SIGNATURE_TEXTURE)
        return imply_texel(m, r, first);
    if (*pattern == 'B' || *pattern == 'b')
        return vector_of(m, IR_BOOL, *pattern == 'B' ? 1 : ir_shape_of_type(m, first).lanes);
    return exactly(*pattern && *pattern != 'v' ? tied_type(m, r, pattern) : IR_NONE);
}

bool ir_is_implied(const ir_module *m, ir_implied implied, ir_id type)
{
    if (!implied.type || (!implied.is_pointer && implied.lanes < 2))
        return implied.type && implied.type == type;
    if (ir_op_of(m, type) != (implied.is_pointer ? IR_OP_TYPE_POINTER : IR_OP_TYPE_VECTOR) || ir_at(m, type)->flags ||
        ir_operand(m, type, 0) != implied.type)
        return false;
    return implied.is_pointer ? ir_literal(m, type, 0) == implied.storage && !ir_literal(m, type, 1)
                              : ir_literal(m, type, 0) == implied.lanes;
}

ir_id ir_make_implied(ir_module *m, ir_implied implied)
{
    if (implied.type && implied.is_pointer)
        return ir_pointer_type(m, implied.storage, implied.type);
    return implied.type && implied.lanes > 1 ? ir_vector_type(m, implied.type, implied.lanes) : implied.type;
}

static ir_id expect_by_pattern(const ir_module *m, const ir_recipe *r, uint32_t index, const char *pattern)
{
    char letter = letter_of(pattern, index);
    if (letter == '=' || letter == '~' || letter == 'e') {
        ir_id result = r->type ? r->type : tied_type(m, r, pattern);
        return letter == 'e' ? ir_scalar_type(m, result) : result;
    }
    if (letter == '1' || letter == '!')
        return operand_type(m, r, 0);
    char second = letter_of(pattern, 1);
    return !index && (second == '1' || second == '!') ? operand_type(m, r, 1) : IR_NONE;
}

static ir_id expect_part(const ir_module *m, const ir_recipe *r, uint32_t index)
{
    if (r->type)
        return ir_part_type(m, r->type, index);
    for (uint32_t i = 0; i < IR_MIN(r->operand_count, IR_MAX_LANES); i++)
        if (operand_type(m, r, i))
            return ir_scalar_type(m, operand_type(m, r, i));
    return IR_NONE;
}

ir_id ir_expect_operand(const ir_module *m, const ir_recipe *r, uint32_t index)
{
    switch (r->op) {
    case IR_OP_CALL:
        return index ? callee_part(m, r, index) : IR_NONE;
    case IR_OP_STORE:
    case IR_OP_ATOMIC_STORE:
        return index == (r->op == IR_OP_STORE ? 1 : 3) ? pointee_of(m, operand_type(m, r, 0)) : IR_NONE;
    case IR_OP_STORE_REGISTER:
        return index == 1 ? ir_register_type(m, r->operands[0]) : IR_NONE;
    case IR_OP_CONSTRUCT:
        return expect_part(m, r, index);
    case IR_OP_INSERT:
        return index ? r->type : follow_indices(m, r, r->type ? r->type : operand_type(m, r, 1));
    case IR_OP_SELECT:
        return !index ? IR_NONE : r->type ? r->type : operand_type(m, r, index == 1 ? 2 : 1);
    default:
        return *ir_signature_pattern(r->op) ? expect_by_pattern(m, r, index, ir_signature_pattern(r->op)) : IR_NONE;
    }
}
