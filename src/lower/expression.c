#include "lower/expression.h"

#include "ir/evaluate.h"
#include "ir/notes.h"

#include <math.h>

enum { MAX_OPERANDS = 4 };

/* An operation whose operands have been read. Constants wait for their type. */
typedef struct draft {
    ir_op op;
    ir_id type;
    uint32_t count;
    ir_id values[MAX_OPERANDS];
    const uint32_t *constants[MAX_OPERANDS];
} draft;

ir_id ir_bits_like(ir_module *m, ir_id value, uint64_t bits)
{
    return ir_constant(m, ir_type_of(m, value), bits);
}

ir_id ir_real_like(ir_module *m, ir_id value, double real)
{
    return ir_bits_like(m, value, ir_float_bits(real, ir_shape_of(m, value).bits));
}

ir_id ir_number_type(ir_module *m, ir_kind kind, uint32_t bits, uint32_t lanes)
{
    ir_id scalar = IR_BOOL;
    if (kind != IR_KIND_BOOL)
        scalar = kind == IR_KIND_FLOAT ? ir_float_type(m, bits) : ir_int_type(m, bits, false);
    return ir_vector_type(m, scalar, lanes);
}

ir_id ir_build_part(ir_builder *b, ir_id composite, uint32_t index)
{
    const ir_module *m = b->m;
    ir_op op = ir_op_of(m, composite);
    if ((op == IR_OP_CONSTRUCT || (op == IR_OP_COMPOSITE && ir_shape_of(m, composite).bits >= 32)) &&
        !ir_has_flag(m, composite, IR_NON_UNIFORM) &&
        ir_operand_count(m, composite) == ir_part_count(m, ir_type_of(m, composite)))
        return ir_operand(m, composite, index);
    bool is_computed = ir_has_trait(m, composite, IR_PER_LANE) || !ir_has_trait(m, composite, IR_PURE);
    if (!is_computed || ir_is_global(m, composite) || ir_shape_of(m, composite).bits != 32)
        return ir_build_extract(b, composite, index);
    /* No refiner has anything to do for such a lane. */
    ir_id lane = ir_create(b->m, IR_RECIPE(.op = IR_OP_EXTRACT, .type = ir_scalar_type(m, ir_type_of(m, composite)),
                                           IR_OPERANDS(composite), IR_LITERALS(index)));
    ir_builder plain = *b;
    plain.refine = NULL;
    return ir_build_node(&plain, lane);
}

ir_id ir_build_lane(ir_builder *b, ir_id value, uint32_t lane)
{
    return ir_shape_of(b->m, value).lanes == 1 ? value : ir_build_part(b, value, lane);
}

ir_id ir_build_lanes(ir_builder *b, ir_id value, uint32_t first, uint32_t count)
{
    if (count == 1)
        return ir_build_lane(b, value, first);
    if (count == ir_shape_of(b->m, value).lanes)
        return value;
    uint32_t picks[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++)
        picks[i] = first + i;
    ir_id type = ir_vector_type(b->m, ir_scalar_type(b->m, ir_type_of(b->m, value)), count);
    return ir_build(b, IR_RECIPE(.op = IR_OP_SHUFFLE, .type = type, IR_OPERANDS(value, value), .literals = picks,
                                 .literal_count = count));
}

ir_id ir_build_vector(ir_builder *b, const ir_id *parts, uint32_t count)
{
    if (count == 1)
        return parts[0];
    ir_module *m = b->m;
    ir_id scalar = ir_scalar_type(m, ir_type_of(m, parts[0]));
    ir_id cast[IR_MAX_LANES];
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t more = ir_shape_of(m, parts[i]).lanes;
        cast[i] = ir_build_cast(b, ir_vector_type(m, scalar, more), parts[i]);
        lanes += more;
    }
    ir_id type = ir_vector_type(m, scalar, lanes);
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = cast, .operand_count = count));
}

ir_id ir_build_splat(ir_builder *b, ir_id value, uint32_t lanes)
{
    if (lanes <= 1 || ir_shape_of(b->m, value).lanes != 1)
        return value;
    ir_id parts[IR_MAX_LANES];
    for (uint32_t i = 0; i < lanes; i++)
        parts[i] = value;
    return ir_build_vector(b, parts, lanes);
}

static ir_id constant_of(ir_module *m, ir_id type, const uint32_t *term)
{
    ir_shape shape = ir_shape_of_type(m, type);
    ir_term kind = (ir_term)(term[0] >> 26);
    uint32_t fraction = shape.bits == 64 ? 52 : shape.bits == 32 ? 23 : 10;
    if (kind == IR_TERM_ENDLESS)
        return ir_constant(m, type, ir_bit_mask(shape.bits - 1U) & ~ir_bit_mask(fraction));
    int64_t number = ir_sign_extend(term[0], 26);
    if (kind == IR_TERM_WIDTH || kind == IR_TERM_FRACTION)
        number += kind == IR_TERM_WIDTH ? shape.bits : fraction;
    else if (kind == IR_TERM_BIAS)
        number += (int64_t)ir_bit_mask(shape.bits - fraction - 2);
    uint64_t bits = kind >= IR_TERM_BITS ? (uint64_t)term[2] << 32 | term[1] : (uint64_t)number;
    if (kind == IR_TERM_TOP)
        bits += (uint64_t)1 << (shape.bits - 1);
    else if (kind != IR_TERM_BITS && shape.kind == IR_KIND_FLOAT)
        bits = ir_float_bits(ldexp((double)(int64_t)bits, kind == IR_TERM_REAL ? (int)number - 56 : 0), shape.bits);
    return ir_constant(m, type, bits);
}

static ir_id result_type(ir_module *m, const draft *d, ir_id model, uint32_t lanes)
{
    ir_shape shape = ir_shape_of_type(m, model);
    switch (ir_op_infos[d->op].signature) {
    case IR_SIGNATURE_FLOAT_REDUCE:
    case IR_SIGNATURE_FLOAT_REDUCE_2:
    case IR_SIGNATURE_BOOL_REDUCE:
    case IR_SIGNATURE_EXTRACT_DYNAMIC:
        return ir_scalar_type(m, model);
    case IR_SIGNATURE_INT_COMPARE:
    case IR_SIGNATURE_FLOAT_COMPARE:
    case IR_SIGNATURE_FLOAT_TEST:
        return ir_vector_type(m, IR_BOOL, lanes);
    case IR_SIGNATURE_BITCAST:
    case IR_SIGNATURE_FLOAT_TO_INT:
    case IR_SIGNATURE_INT_TO_FLOAT:
        if (!d->type)
            return ir_number_type(m, shape.kind == IR_KIND_INT ? IR_KIND_FLOAT : IR_KIND_INT, shape.bits, lanes);
        break;
    default:
        break;
    }
    if (!d->type)
        return model;
    bool is_lanewise = ir_op_infos[d->op].traits & IR_PER_LANE || d->op == IR_OP_SELECT ||
                       (d->op == IR_OP_BITCAST && ir_shape_of_type(m, d->type).bits == shape.bits);
    return is_lanewise ? ir_vector_type(m, ir_scalar_type(m, d->type), lanes) : d->type;
}

static uint32_t flags_for(const ir_module *m, const draft *d, ir_id type, uint32_t flags)
{
    static const bool is_in_opencl[IR_OP_COUNT] = {
#define IR_SET_CORE(...) false
#define IR_SET_AS(...) false
#define IR_SET_OWN false
#define IR_SET_GLSL(...) false
#define IR_SET_OPENCL(...) true
#define IR_SET_BOTH(...) true
#define IR_OP(id, text, signature, traits, spirv, undefined) IR_SET_##spirv,
#include "ir/opcodes.def"
#undef IR_OP
    };
    bool is_arithmetic = ir_shape_of_type(m, type).kind == IR_KIND_FLOAT && d->op > IR_OP_BITCAST;
    if (!is_arithmetic || ir_shape_of_type(m, type).bits != 32)
        flags &= is_arithmetic ? ~(uint32_t)IR_RELAXED : 0;
    return flags | (is_in_opencl[d->op] && m->memory_model == SpvMemoryModelOpenCL ? IR_OPENCL : 0);
}

/* How many operands from the first on must have the result's very type. */
static uint32_t strict_operands(ir_op op)
{
    switch (ir_op_infos[op].signature) {
    case IR_SIGNATURE_SAME_UNARY:
    case IR_SIGNATURE_SAME_BINARY:
    case IR_SIGNATURE_SAME_TERNARY:
    case IR_SIGNATURE_BIT_SELECT:
    case IR_SIGNATURE_SELECT:
        return 3;
    case IR_SIGNATURE_FIELD_INSERT:
        return 2;
    default:
        return ir_op_infos[op].signature == IR_SIGNATURE_FIELD_EXTRACT;
    }
}

/* Most of what is built is arithmetic on two integers of one type, which needs no cast, splat or flag. */
static bool is_plain_integer_binary(const ir_module *m, const draft *d)
{
    ir_id type = ir_type_of(m, d->values[0]);
    bool is_plain = (d->op >= IR_OP_IADD && d->op <= IR_OP_IXOR) || d->op == IR_OP_ISUB ||
                    ir_op_infos[d->op].signature == IR_SIGNATURE_INT_SHIFT;
    return is_plain && !d->type && type && (!d->values[1] || ir_type_of(m, d->values[1]) == type);
}

static ir_id build_draft(ir_builder *b, draft *d, uint32_t flags)
{
    ir_module *m = b->m;
    if (is_plain_integer_binary(m, d)) {
        ir_id type = ir_type_of(m, d->values[0]);
        d->values[1] = d->values[1] ? d->values[1] : constant_of(m, type, d->constants[1]);
        return ir_build(b, IR_RECIPE(d->op, 0, type, d->values, 2, NULL, 0));
    }
    uint32_t first = d->op == IR_OP_SELECT;
    bool spreads = first || ir_op_infos[d->op].traits & IR_PER_LANE;
    ir_id model = d->type;
    uint32_t lanes = 1;
    for (uint32_t i = d->count; i--;) {
        lanes = IR_MAX(lanes, ir_shape_of(m, d->values[i]).lanes);
        model = i >= first && d->values[i] ? ir_type_of(m, d->values[i]) : model;
    }
    if (spreads && ir_shape_of_type(m, model).kind && ir_shape_of_type(m, model).lanes != lanes)
        model = ir_vector_type(m, ir_scalar_type(m, model), lanes);
    ir_id wanted = result_type(m, d, model, lanes);
    bool is_resize = d->op == IR_OP_UCONVERT || d->op == IR_OP_SCONVERT || d->op == IR_OP_FCONVERT;
    if (d->op == IR_OP_BITCAST || (is_resize && ir_shape_of_type(m, wanted).bits == ir_shape_of_type(m, model).bits))
        return ir_build_cast(b, wanted, d->values[0]);
    bool is_unsigned = d->op == IR_OP_UDIV || d->op == IR_OP_UMOD || d->op == IR_OP_UCONVERT || d->op == IR_OP_F2U;
    ir_id type = is_unsigned ? ir_type_with_sign(m, wanted, false) : wanted;
    for (uint32_t i = 0; i < d->count; i++) {
        if (!d->values[i])
            d->values[i] = constant_of(m, spreads ? model : ir_int_type(m, 32, false), d->constants[i]);
        else if (spreads && (i >= first || m->version < SPV_VERSION(1, 4)))
            d->values[i] = ir_build_splat(b, d->values[i], lanes);
        if (i >= first && i < strict_operands(d->op))
            d->values[i] = ir_build_cast(b, type, d->values[i]);
    }
    ir_id value = ir_build(b, IR_RECIPE(d->op, flags_for(m, d, type, flags), type, d->values, d->count, NULL, 0));
    return ir_build_cast(b, wanted, value);
}

static uint32_t payload_of(uint32_t term)
{
    return term & IR_TERM(VALUE, UINT32_MAX);
}

static ir_id value_of(const ir_module *m, const ir_id *slots, uint32_t term)
{
    return ir_resolve(m, slots && term >> 26 == IR_TERM_SLOT ? slots[payload_of(term)] : term);
}

ir_id ir_emit(ir_builder *b, uint32_t flags, const ir_id *slots, const uint32_t **terms)
{
    uint32_t term = *(*terms)++;
    if (term >> 26 != IR_TERM_OPEN)
        return value_of(b->m, slots, term);
    draft d = {.op = (ir_op)payload_of(term)};
    for (uint32_t kind; (kind = **terms >> 26) != IR_TERM_CLOSE;) {
        if (kind >= IR_TERM_NUMBER) {
            d.constants[d.count++] = *terms;
            *terms += kind >= IR_TERM_BITS ? 3 : 1;
            continue;
        }
        ir_id value = kind == IR_TERM_OPEN ? ir_emit(b, flags, slots, terms) : value_of(b->m, slots, *(*terms)++);
        if (ir_has_trait(b->m, value, IR_IS_TYPE))
            d.type = value;
        else
            d.values[d.count++] = value;
    }
    (*terms)++;
    return build_draft(b, &d, flags);
}
