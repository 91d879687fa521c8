#include "lower/alu/expand.h"

#include "ir/notes.h"
#include "lower/alu/pieces.h"

#include <stddef.h>

enum { OPTIONAL = 1, WIDE = 2 };
enum { FOR_ALL, FOR_SHADER, FOR_KERNEL, AUDIENCES };
enum { RESULT_SLOT = 4, FIRST_TYPE_SLOT, UNSIGNED_SLOT, FIRST_STEP_SLOT, MOST_STEPS = 12 };

#define X IR_X
#define K IR_K
#define A IR_SLOT(0)
#define B IR_SLOT(1)
#define C IR_SLOT(2)
#define D IR_SLOT(3)
#define R IR_SLOT(RESULT_SLOT)
#define F IR_SLOT(FIRST_TYPE_SLOT)
#define U IR_SLOT(UNSIGNED_SLOT)
#define T(step) IR_SLOT(FIRST_STEP_SLOT + (step))

/* Each is its traits, its steps and a zero. They are found by offset, since pointers would need relocating. */
static const struct formulas {
    uint32_t none;
#define FORMULA(op, audience, traits, ...) uint32_t op##_##audience[IR_COUNT_ARGUMENTS(__VA_ARGS__) + 2];
#include "lower/alu/formulas.def"
#undef FORMULA
} formulas = {
    0,
#define FORMULA(op, audience, traits, ...) {traits, __VA_ARGS__, 0},
#include "lower/alu/formulas.def"
#undef FORMULA
};

static const uint16_t formula_offsets[IR_OP_COUNT][AUDIENCES] = {
#define FORMULA(op, audience, ...) [IR_OP_##op][FOR_##audience] = offsetof(struct formulas, op##_##audience),
#include "lower/alu/formulas.def"
#undef FORMULA
};

static bool follows_opencl(const ir_module *m)
{
    return m->memory_model == SpvMemoryModelOpenCL;
}

static const uint32_t *formula_for(ir_op op, bool is_opencl)
{
    uint32_t offset = formula_offsets[op][FOR_ALL] | formula_offsets[op][is_opencl ? FOR_KERNEL : FOR_SHADER];
    return offset ? (const uint32_t *)(const void *)((const char *)&formulas + offset) : NULL;
}

static const uint32_t *formula_of(const ir_module *m, ir_id id)
{
    return formula_for(ir_op_of(m, id), follows_opencl(m) || ir_has_flag(m, id, IR_OPENCL));
}

bool ir_is_compound_op(ir_op op)
{
    const uint32_t *formula = formula_for(op, false);
    return formula ? !(*formula & OPTIONAL) : op < IR_OP_UDIV || op > IR_OP_SREM;
}

bool ir_is_foreign_op(const ir_module *m, ir_op op)
{
    static const uint8_t only_for[IR_OP_COUNT] = {
#define ONLY_CORE(...) FOR_ALL
#define ONLY_AS(...) FOR_ALL
#define ONLY_BOTH(...) FOR_ALL
#define ONLY_OWN FOR_ALL
#define ONLY_GLSL(...) FOR_SHADER
#define ONLY_OPENCL(...) FOR_KERNEL
#define IR_OP(id, text, signature, traits, spirv, undefined) ONLY_##spirv,
#include "ir/opcodes.def"
#undef IR_OP
    };
    bool needs_kernel_capability = (op >= IR_OP_IS_FINITE && op <= IR_OP_SIGN_BIT) || op == IR_OP_ORDERED ||
                                   op == IR_OP_UNORDERED || op == IR_OP_LESS_OR_GREATER;
    return follows_opencl(m) ? only_for[op] == FOR_SHADER : only_for[op] == FOR_KERNEL || needs_kernel_capability;
}

/* What was promised about NaN and infinity need not hold for the values on the way. */
uint32_t ir_expansion_flags(const ir_module *m, ir_id id)
{
    uint32_t freedoms = IR_FAST_MATH | IR_NO_SIGNED_ZERO | IR_ALLOW_RECIPROCAL | IR_ALLOW_CONTRACT;
    return ir_float_flags(m, id) | (follows_opencl(m) ? 0 : ir_at(m, id)->flags & freedoms);
}

ir_id ir_build_reduction(ir_builder *b, ir_op op, uint32_t flags, const ir_id *values, uint32_t count)
{
    ir_id total = values[0];
    for (uint32_t i = 1; i < count; i++)
        total = IR_EMIT_WITH(b, flags, IR_APPLY(op, total, values[i]));
    return total;
}

/* Integers are taken as signed. */
static ir_id resized(ir_builder *b, ir_id type, ir_id value)
{
    if (ir_type_of(b->m, value) == type)
        return value;
    bool is_float = ir_shape_of(b->m, value).kind == IR_KIND_FLOAT;
    return IR_EMIT(b, IR_APPLY(is_float ? IR_OP_FCONVERT : IR_OP_SCONVERT, type, value));
}

static ir_id at_least_32_bits(ir_module *m, ir_id type)
{
    ir_shape shape = ir_shape_of_type(m, type);
    return shape.traits & IR_TYPE_SMALL ? ir_number_type(m, (ir_kind)shape.kind, 32, shape.lanes) : type;
}

static ir_id apply_formula(ir_builder *b, ir_id id, const uint32_t *terms)
{
    ir_module *m = b->m;
    bool is_wide = *terms++ & WIDE;
    ir_id type = ir_type_of(m, id);
    bool is_pair = ir_op_of(m, type) == IR_OP_TYPE_STRUCT;
    ir_id slots[FIRST_STEP_SLOT + MOST_STEPS] = {[RESULT_SLOT] = is_pair ? ir_operand(m, type, 0) : type};
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        slots[i] = ir_operand(m, id, i);
        if (is_wide)
            slots[i] = resized(b, at_least_32_bits(m, ir_type_of(m, slots[i])), slots[i]);
    }
    ir_shape shape = ir_shape_of(m, slots[0]);
    if (is_wide)
        slots[RESULT_SLOT] = at_least_32_bits(m, slots[RESULT_SLOT]);
    slots[FIRST_TYPE_SLOT] = ir_type_of(m, slots[0]);
    if (shape.kind != IR_KIND_BOOL)
        slots[UNSIGNED_SLOT] = ir_number_type(m, IR_KIND_INT, shape.bits, shape.lanes);
    /* The values on the way may not fit medium precision. */
    uint32_t flags = ir_expansion_flags(m, id) & ~(uint32_t)(is_wide ? IR_RELAXED : 0);
    uint32_t count = FIRST_STEP_SLOT;
    for (; *terms; count++)
        slots[count] = ir_emit(b, flags, slots, &terms);
    if (!is_pair)
        return resized(b, type, slots[count - 1]);
    ir_id parts[2];
    for (uint32_t i = 0; i < 2; i++)
        parts[i] = resized(b, ir_operand(m, type, i), slots[count - 2 + i]);
    return ir_build_joined(b, type, parts, 2);
}

/* ---- What depends on the number of lanes or bits */

/* From the last lane, which is the likeliest to be a constant and then starts a sum without a product. */
static ir_id reduce_lanes(ir_builder *b, ir_op op, uint32_t flags, ir_id vector)
{
    ir_id lanes[IR_MAX_LANES] = {0};
    uint32_t count = ir_shape_of(b->m, vector).lanes;
    for (uint32_t i = 0; i < count; i++)
        lanes[count - 1 - i] = ir_build_lane(b, vector, i);
    return ir_build_reduction(b, op, flags, lanes, count);
}

/* OpenCL's length and normalize may not overflow or underflow on the way. */
static ir_id expand_with_scaling(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id v = resized(b, at_least_32_bits(m, ir_type_of(m, ir_operand(m, id, 0))), ir_operand(m, id, 0));
    ir_id type = ir_number_type(m, IR_KIND_INT, ir_shape_of(m, v).bits, 1);
    ir_id largest = reduce_lanes(b, IR_OP_NMAX, 0, IR_EMIT(b, X(FABS, v)));
    ir_id bits = IR_EMIT(b, IR_SCALE_BITS(type, largest));
    v = IR_EMIT(b, X(FMUL, v, IR_RECIPROCAL_OF_BITS(type, bits)));
    if (ir_op_of(m, id) == IR_OP_LENGTH)
        return resized(b, ir_type_of(m, id), IR_EMIT(b, X(FMUL, X(FAST_LENGTH, v), X(BITCAST, bits))));
    ir_id infinite = IR_EMIT(b, X(SELECT, X(IS_INF, v), X(FSIGN, v), X(FMUL, v, K(0))));
    return resized(b, ir_type_of(m, id), IR_EMIT(b, X(FAST_NORMALIZE, X(SELECT, X(IS_INF, largest), infinite, v))));
}

static ir_id turned(ir_builder *b, ir_id vector, uint32_t by)
{
    ir_id type = ir_vector_type(b->m, ir_scalar_type(b->m, ir_type_of(b->m, vector)), 3);
    return ir_build(b, IR_RECIPE(.op = IR_OP_SHUFFLE, .type = type, IR_OPERANDS(vector, vector),
                                 IR_LITERALS(by, (by + 1) % 3, (by + 2) % 3)));
}

static ir_id expand_cross(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id v[4];
    for (uint32_t i = 0; i < 4; i++)
        v[i] = turned(b, ir_operand(m, id, i / 2), 1 + i % 2);
    ir_id cross = IR_EMIT_WITH(b, ir_expansion_flags(m, id), X(FSUB, X(FMUL, v[0], v[3]), X(FMUL, v[2], v[1])));
    return ir_shape_of(m, id).lanes == 3
               ? cross
               : ir_build_vector(b, (const ir_id[]){cross, ir_null(m, ir_scalar_type(m, ir_type_of(m, id)))}, 2);
}

static ir_id expand_reduction(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id x = ir_operand(m, id, 0);
    if (ir_op_of(m, id) != IR_OP_DOT)
        return reduce_lanes(b, ir_op_of(m, id) == IR_OP_ANY ? IR_OP_OR : IR_OP_AND, 0, x);
    uint32_t flags = ir_expansion_flags(m, id);
    return reduce_lanes(b, IR_OP_FADD, flags, IR_EMIT_WITH(b, flags, X(FMUL, x, ir_operand(m, id, 1))));
}

/* Reading outside the vector is undefined, and gives the nearest lane, as a clamped index would. */
static ir_id expand_dynamic_lane(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    bool inserts = ir_op_of(m, id) == IR_OP_INSERT_DYNAMIC;
    ir_id index = ir_operand(m, id, inserts ? 2 : 1);
    uint32_t count = ir_shape_of(m, ir_operand(m, id, 0)).lanes;
    ir_id lanes[IR_MAX_LANES] = {0};
    for (uint32_t i = 0; i < count; i++) {
        lanes[i] = ir_build_lane(b, ir_operand(m, id, 0), i);
        if (inserts)
            lanes[i] = IR_EMIT(b, X(SELECT, X(IEQ, index, K(i)), ir_operand(m, id, 1), lanes[i]));
        else if (i)
            lanes[0] = IR_EMIT(b, X(SELECT, X(SLT, index, K(i)), lanes[0], lanes[i]));
    }
    return inserts ? ir_build_vector(b, lanes, count) : lanes[0];
}

/* A scalar operand is four bytes. */
static ir_id expand_integer_dot(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    ir_id type = ir_type_of(m, id);
    const bool is_signed[] = {op != IR_OP_UDOT && op != IR_OP_UDOT_SAT, op == IR_OP_SDOT || op == IR_OP_SDOT_SAT};
    ir_shape shape = ir_shape_of(m, ir_operand(m, id, 0));
    uint32_t count = shape.lanes == 1 ? 4 : shape.lanes;
    ir_id products[IR_MAX_LANES] = {0};
    for (uint32_t i = 0; i < 2 * count; i++) {
        uint32_t lane = i / 2;
        ir_id x = ir_build_lane(b, ir_operand(m, id, i % 2), lane);
        if (shape.lanes == 1)
            x = IR_EMIT(b,
                        IR_APPLY(is_signed[i % 2] ? IR_OP_FIELD_SEXTRACT : IR_OP_FIELD_UEXTRACT, x, K(8 * lane), K(8)));
        x = IR_EMIT(b, IR_APPLY(is_signed[i % 2] ? IR_OP_SCONVERT : IR_OP_UCONVERT, type, x));
        products[lane] = i % 2 ? IR_EMIT(b, X(IMUL, products[lane], x)) : x;
    }
    ir_id sum = ir_build_reduction(b, IR_OP_IADD, 0, products, count);
    if (op < IR_OP_SDOT_SAT)
        return sum;
    return IR_EMIT(b, IR_APPLY(is_signed[0] ? IR_OP_S_ADD_SAT : IR_OP_U_ADD_SAT, sum, ir_operand(m, id, 2)));
}

/* Both take a step for each halving of the width. */
static ir_id expand_bit_walk(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id x = ir_operand(m, id, 0);
    bool reverses = ir_op_of(m, id) == IR_OP_BIT_REVERSE;
    for (uint32_t step = 1; step < ir_shape_of(m, id).bits; step *= 2) {
        ir_id low = ir_bits_like(m, x, UINT64_MAX / (((uint64_t)1 << step) + 1));
        if (reverses)
            x = IR_EMIT(b, X(IOR, X(ISHL, X(IAND, x, low), K(step)), X(IAND, X(USHR, x, K(step)), low)));
        else
            x = IR_EMIT(b, X(IOR, x, X(USHR, x, K(step))));
    }
    return resized(b, ir_type_of(m, id), reverses ? x : IR_EMIT(b, X(ISUB, X(BIT_COUNT, x), K(1))));
}

static ir_id expand_sign_select(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_op test = ir_shape_of(m, id).lanes == 1 ? IR_OP_INE : IR_OP_SLT;
    return IR_EMIT(b,
                   X(SELECT, IR_APPLY(test, ir_operand(m, id, 2), K(0)), ir_operand(m, id, 1), ir_operand(m, id, 0)));
}

/* ---- Choosing */

typedef ir_id (*expansion)(ir_builder *b, ir_id id);

static expansion conversion_code(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    ir_shape to = ir_shape_of(m, id);
    ir_shape from = ir_shape_of(m, ir_operand(m, id, 0));
    if (op == IR_OP_BITCAST)
        return to.kind && from.kind && to.lanes != from.lanes && IR_MIN(to.bits, from.bits) < 32 ? ir_expand_packing
                                                                                                 : NULL;
    if (op >= IR_OP_QUANTIZE)
        return op != IR_OP_QUANTIZE || to.bits == 32 ? ir_expand_packing : NULL;
    /* The plain conversions round floats to nearest, and integers toward zero. */
    uint32_t plain = from.kind == IR_KIND_FLOAT ? IR_ROUND_ZERO : IR_ROUNDING;
    if (to.kind == IR_KIND_FLOAT)
        plain = IR_ROUND_EVEN | IR_SATURATE;
    bool is_special =
        op == IR_OP_S2U_SAT || op == IR_OP_U2S_SAT || ir_has_flag(m, id, (IR_ROUNDING | IR_SATURATE) & ~plain);
    return is_special ? ir_expand_conversion : NULL;
}

/* For all but conversions. */
static expansion code_for_op(ir_op op)
{
    if (op >= IR_OP_SDOT && op <= IR_OP_SUDOT_SAT)
        return expand_integer_dot;
    if (op >= IR_OP_UDIV && op <= IR_OP_SREM)
        return ir_expand_division;
    /* clang-format off */
    switch (op) {
    case IR_OP_ANY: case IR_OP_ALL: case IR_OP_DOT:         return expand_reduction;
    case IR_OP_LENGTH: case IR_OP_NORMALIZE:                return expand_with_scaling;
    case IR_OP_EXTRACT_DYNAMIC: case IR_OP_INSERT_DYNAMIC:  return expand_dynamic_lane;
    case IR_OP_BIT_REVERSE: case IR_OP_FIND_UMSB:           return expand_bit_walk;
    case IR_OP_CROSS:       return expand_cross;
    case IR_OP_SIGN_SELECT: return expand_sign_select;
    default:                return ir_op_infos[op].signature == IR_SIGNATURE_MATRIX ? ir_expand_matrix : NULL;
    }
    /* clang-format on */
}

static bool is_conversion(ir_op op)
{
    return op >= IR_OP_BITCAST && op <= IR_OP_UNPACK_DOUBLE2X32;
}

static expansion code_for(const ir_module *m, ir_id id)
{
    expansion code = is_conversion(ir_op_of(m, id)) ? conversion_code(m, id) : code_for_op(ir_op_of(m, id));
    bool is_too_wide =
        code == ir_expand_division && ir_shape_of(m, id).bits > 32 && !ir_is_known(m, ir_operand(m, id, 1));
    return is_too_wide ? NULL : code;
}

bool ir_may_expand(ir_op op)
{
    return formula_for(op, false) || formula_for(op, true) || is_conversion(op) || code_for_op(op);
}

bool ir_can_expand(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (op < IR_OP_EXTRACT_DYNAMIC || (op == IR_OP_BIT_SELECT && ir_shape_of(m, id).kind == IR_KIND_BOOL))
        return false;
    return formula_of(m, id) ? !ir_has_flag(m, id, IR_ROUNDING) : code_for(m, id) != NULL;
}

ir_id ir_expand(ir_builder *b, ir_id id)
{
    if (!ir_can_expand(b->m, id))
        return id;
    const uint32_t *formula = formula_of(b->m, id);
    return formula ? apply_formula(b, id, formula) : code_for(b->m, id)(b, id);
}

ir_id ir_refine_expansion(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (op != IR_OP_LOAD && ir_shape_of(m, id).bits != 32)
        ir_allow_arithmetic(m, ir_type_of(m, id));
    ir_id value = ir_fold(b, id);
    if (value != id)
        return value;
    bool is_scalar_dot = op == IR_OP_DOT && ir_shape_of(m, ir_operand(m, id, 0)).lanes == 1;
    return is_scalar_dot || ir_is_foreign_op(m, op) ? ir_expand(b, id) : id;
}
