/*
 * Computes on 8- and 16-bit numbers in 32 bits. A half is rounded after each operation, as it was before.
 *
 * Needs:  nothing.
 * Leaves: the chosen types only in conversions, casts, composites, memory, images and calls.
 */
#include "lower/alu/expand.h"
#include "lower/alu/pieces.h"

enum { INT8 = 1, INT16 = 2, FLOAT16 = 4 };

/* What the bits above an integer must hold. */
typedef enum extension { CANNOT_WIDEN, ANY_BITS, ZEROS, SIGNS } extension;

typedef struct widener {
    ir_reformer r;
    uint32_t types;
} widener;

static bool is_narrow(ir_reformer *r, ir_id type)
{
    ir_shape shape = ir_shape_of_type(r->b.m, type);
    return shape.traits & IR_TYPE_SMALL &&
           ((const widener *)r)->types & (shape.kind == IR_KIND_FLOAT ? FLOAT16 : shape.bits / 8U);
}

/* A half that is only moved travels as bits, since a conversion may change a NaN or a denormal. */
static ir_id wide_type(ir_module *m, ir_id type, extension upper)
{
    ir_shape shape = ir_shape_of_type(m, type);
    return ir_number_type(m, upper == ANY_BITS ? IR_KIND_INT : (ir_kind)shape.kind, 32, shape.lanes);
}

/* Leaves a wide integer in the `scratch` of what it is narrowed to. */
static ir_id narrowed(ir_builder *b, ir_id type, ir_id wide, uint32_t rounding)
{
    ir_module *m = b->m;
    ir_builder plain = *b;
    plain.refine = NULL;
    if (ir_shape_of(m, wide).kind == IR_KIND_FLOAT)
        return ir_build(&plain, IR_RECIPE(.op = IR_OP_FCONVERT, .flags = rounding, .type = type, IR_OPERANDS(wide)));
    ir_shape shape = ir_shape_of_type(m, type);
    ir_id bits = shape.kind == IR_KIND_INT ? type : ir_number_type(m, IR_KIND_INT, shape.bits, shape.lanes);
    ir_allow_arithmetic(m, bits);
    ir_id narrow = ir_build_cast(&plain, type, IR_EMIT(&plain, IR_X(SCONVERT, bits, wide)));
    ir_at(m, narrow)->scratch = wide;
    return narrow;
}

static ir_id widened(ir_builder *b, ir_id value, extension upper)
{
    ir_module *m = b->m;
    ir_shape shape = ir_shape_of(m, value);
    ir_id type = wide_type(m, ir_type_of(m, value), upper);
    ir_id wide = ir_at(m, value)->scratch;
    if (shape.kind == IR_KIND_FLOAT && upper != ANY_BITS)
        return IR_EMIT(b, IR_X(FCONVERT, type, value));
    if (!wide) {
        ir_id bits = shape.kind == IR_KIND_FLOAT ? IR_EMIT(b, IR_X(BITCAST, value)) : value;
        return IR_EMIT(b, IR_APPLY(upper == SIGNS ? IR_OP_SCONVERT : IR_OP_UCONVERT, type, bits));
    }
    if (upper == ANY_BITS)
        return wide;
    if (upper == ZEROS)
        return IR_EMIT(b, IR_X(IAND, wide, IR_K(ir_bit_mask(shape.bits))));
    return IR_EMIT(b, IR_X(SSHR, IR_X(ISHL, wide, IR_K(32 - shape.bits)), IR_K(32 - shape.bits)));
}

static void push_widened(ir_reformer *r, ir_id value)
{
    ir_push(r->b.m->context, &r->pieces, widened(&r->b, value, ANY_BITS));
}

static ir_id join_phi(ir_reformer *r, ir_id type)
{
    return narrowed(&r->b, type, ir_piece_phi(r, wide_type(r->b.m, type, ANY_BITS)), 0);
}

/* Whether an operand is a count or a lane number, all of whose bits matter. */
static bool is_count(ir_op op, uint32_t index)
{
    switch (ir_op_infos[op].signature) {
    case IR_SIGNATURE_INT_SHIFT:
    case IR_SIGNATURE_FIELD_EXTRACT:
        return index > 0;
    case IR_SIGNATURE_FIELD_INSERT:
    case IR_SIGNATURE_FROM_LANE:
        return index > 1;
    default:
        return index > 2;
    }
}

static extension extension_for(ir_op op)
{
    /* clang-format off */
    switch (op) {
    case IR_OP_SELECT: case IR_OP_INEG: case IR_OP_INOT: case IR_OP_IADD: case IR_OP_ISUB: case IR_OP_IMUL:
    case IR_OP_IAND: case IR_OP_IOR: case IR_OP_IXOR: case IR_OP_ISHL: case IR_OP_FIELD_INSERT:
    case IR_OP_FIELD_SEXTRACT: case IR_OP_FIELD_UEXTRACT: case IR_OP_GROUP_IADD: case IR_OP_GROUP_IMUL:
    case IR_OP_GROUP_IAND: case IR_OP_GROUP_IOR: case IR_OP_GROUP_IXOR:
        return ANY_BITS;
    case IR_OP_UMIN: case IR_OP_UMAX: case IR_OP_UCLAMP: case IR_OP_UDIV: case IR_OP_UMOD: case IR_OP_USHR:
    case IR_OP_FIND_LSB: case IR_OP_FIND_UMSB: case IR_OP_BIT_COUNT: case IR_OP_U2F: case IR_OP_GROUP_UMIN:
    case IR_OP_GROUP_UMAX: case IR_OP_VOTE_EQUAL: case IR_OP_UCONVERT:
        return ZEROS;
    case IR_OP_SMIN: case IR_OP_SMAX: case IR_OP_SCLAMP: case IR_OP_SDIV: case IR_OP_SREM: case IR_OP_SMOD:
    case IR_OP_SSHR: case IR_OP_IABS: case IR_OP_ISIGN: case IR_OP_FIND_SMSB: case IR_OP_S2F: case IR_OP_GROUP_SMIN:
    case IR_OP_GROUP_SMAX: case IR_OP_SCONVERT:
        return SIGNS;
    case IR_OP_NEXTAFTER: case IR_OP_IS_NORMAL: case IR_OP_MAKE_NAN: case IR_OP_BIT_SELECT: case IR_OP_SIGN_SELECT:
    case IR_OP_SIGN_BIT: case IR_OP_COPYSIGN:
        return CANNOT_WIDEN;
    case IR_OP_F2U: case IR_OP_F2S: case IR_OP_ILOGB: case IR_OP_GROUP_FADD: case IR_OP_GROUP_FMUL:
    case IR_OP_GROUP_FMIN: case IR_OP_GROUP_FMAX:
        return SIGNS;
    default:
        break;
    }
    /* clang-format on */
    if (op >= IR_OP_IEQ && op <= IR_OP_UGE)
        return ZEROS;
    if (op >= IR_OP_BROADCAST_FIRST && op <= IR_OP_LANE_ROTATE)
        return ANY_BITS;
    bool is_float = (op >= IR_OP_FNEG && op <= IR_OP_VECTOR_SCALE && op != IR_OP_MODF && op != IR_OP_FREXP) ||
                    (op >= IR_OP_ACOSPI && op <= IR_OP_ROOTN) || (op >= IR_OP_DDX && op <= IR_OP_FWIDTH_COARSE);
    return is_float || (op >= IR_OP_SLT && op <= IR_OP_SGE) ? SIGNS : CANNOT_WIDEN;
}

static ir_id widen_operation(ir_reformer *r, ir_id id, extension upper)
{
    ir_module *m = r->b.m;
    ir_op op = ir_op_of(m, id);
    ir_id type = ir_type_of(m, id);
    bool narrows = is_narrow(r, type);
    ir_id wide = ir_duplicate_as(m, id, narrows ? wide_type(m, type, upper) : type);
    ir_at(m, wide)->flags &= ~(uint32_t)(IR_NO_SIGNED_WRAP | IR_NO_UNSIGNED_WRAP | IR_RELAXED);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (is_narrow(r, ir_type_of(m, operand)))
            ir_set_operand(m, wide, i, widened(&r->b, operand, is_count(op, i) ? ZEROS : upper));
    }
    wide = ir_build_node(&r->b, wide);
    /* An exclusive scan begins with the wide type's identity. */
    if (op == IR_OP_GROUP_SMIN || op == IR_OP_GROUP_SMAX) {
        uint64_t largest = ir_bit_mask(ir_shape_of(m, id).bits - 1U);
        wide = narrows ? IR_EMIT(&r->b, IR_X(SMAX, IR_X(SMIN, wide, IR_K(largest)), IR_K(~largest))) : wide;
    }

    uint32_t rounding = ir_shape_of(m, id).kind == IR_KIND_FLOAT ? ir_at(m, id)->flags & IR_ROUNDING : 0;
    return narrows ? narrowed(&r->b, type, wide, rounding) : wide;
}

/* Only conversions from what this pass has narrowed are taken further. */
static ir_id widen_resize(ir_reformer *r, ir_id id)
{
    ir_module *m = r->b.m;
    ir_op op = ir_op_of(m, id);
    ir_id x = ir_operand(m, id, 0);
    ir_id type = ir_type_of(m, id);
    bool narrows = is_narrow(r, type);
    if (narrows && ir_type_of(m, x) == wide_type(m, type, ANY_BITS))
        ir_at(m, id)->scratch = x;
    if (!is_narrow(r, ir_type_of(m, x)) || !ir_at(m, x)->scratch)
        return id;
    ir_id wide = widened(&r->b, x, extension_for(op));
    return narrows ? narrowed(&r->b, type, wide, 0) : IR_EMIT(&r->b, IR_APPLY(op, type, wide));
}

static ir_id widen(ir_reformer *r, ir_id id)
{
    ir_module *m = r->b.m;
    ir_op op = ir_op_of(m, id);
    if (op < IR_OP_SELECT || op == IR_OP_BITCAST)
        return id;
    bool involves_narrow = is_narrow(r, ir_type_of(m, id));
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id type = ir_type_of(m, ir_operand(m, id, i));
        if (ir_type_has_trait(m, type, IR_TYPE_SMALL))
            involves_narrow |= is_narrow(r, ir_op_of(m, type) == IR_OP_TYPE_MATRIX ? ir_operand(m, type, 0) : type);
    }
    if (!involves_narrow)
        return id;
    extension upper = ir_has_flag(m, id, IR_SATURATE) ? CANNOT_WIDEN : extension_for(op);
    if (upper == CANNOT_WIDEN)
        return op == IR_OP_FCONVERT ? id : ir_expand(&r->b, id);
    return op == IR_OP_UCONVERT || op == IR_OP_SCONVERT ? widen_resize(r, id) : widen_operation(r, id, upper);
}

static ir_id refine(ir_builder *b, ir_id id)
{
    ir_id value = ir_refine_expansion(b, id);
    return value == id ? widen((ir_reformer *)b, id) : value;
}

bool ir_lower_bit_size(ir_module *m, const ir_lower_bit_size_arguments *arguments)
{
    if (!ir_has_made_width(m, IR_KIND_INT, 8 * (arguments->types & ~(uint32_t)FLOAT16)) &&
        !ir_has_made_width(m, IR_KIND_FLOAT, arguments->types & FLOAT16 ? 16 : 0))
        return false;
    ir_clear_scratch(m);
    widener w = {{.b = {.m = m, .refine = refine},
                  .applies = is_narrow,
                  .take_apart = push_widened,
                  .join_phis = join_phi,
                  .rewrite = widen},
                 arguments->types};
    if (!ir_reform(&w.r))
        return false;
    if (!arguments->options->for_target)
        ir_dead_code(m, arguments->options);
    return true;
}
