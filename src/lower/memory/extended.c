/* Extended instructions that take a pointer, as arithmetic and a load or a store. */
#include "lower/memory/lowering.h"

#include "ir/evaluate.h"
#include "ir/notes.h"

#include <math.h>

/* The set and the instruction's number come before its own operands. */
enum { FIRST = 2 };

static bool is_opencl(const ir_module *m, ir_id id)
{
    return ir_text_is(m, ir_operand(m, id, 0), "OpenCL.std");
}

/* OpenCL's, also for GLSL's two. */
static uint32_t number_of(const ir_module *m, ir_id id)
{
    uint32_t number = ir_literal(m, ir_operand(m, id, 1), 0);
    if (is_opencl(m, id))
        return number;
    if (!ir_text_is(m, ir_operand(m, id, 0), "GLSL.std.450"))
        return UINT32_MAX;
    return number == SpvGlsl_Modf ? SpvOpencl_modf : number == SpvGlsl_Frexp ? SpvOpencl_frexp : UINT32_MAX;
}

static bool is_vector_access(uint32_t number)
{
    return number >= SpvOpencl_vloadn && number <= SpvOpencl_vstorea_halfn_r;
}

static bool is_vector_load(uint32_t number)
{
    return number == SpvOpencl_vloadn || number == SpvOpencl_vload_half || number == SpvOpencl_vload_halfn ||
           number == SpvOpencl_vloada_halfn;
}

static bool has_integer_part(uint32_t number)
{
    return number == SpvOpencl_frexp || number == SpvOpencl_lgamma_r || number == SpvOpencl_remquo;
}

/* Nothing else has checked the operands of a carried instruction. */
uint32_t ir_extended_pointer(const ir_module *m, ir_id id)
{
    uint32_t number = number_of(m, id);
    bool stores = is_vector_access(number) && !is_vector_load(number);
    uint32_t at = number == SpvOpencl_prefetch ? FIRST : stores || number == SpvOpencl_remquo ? FIRST + 2 : FIRST + 1;
    if (at >= ir_operand_count(m, id))
        return 0;
    ir_id before = ir_operand(m, id, at - 1);
    ir_shape shape = ir_shape_of(m, stores ? ir_operand(m, id, FIRST) : id);
    bool fits = number == SpvOpencl_prefetch;
    if (is_vector_access(number))
        fits = ir_shape_of(m, before).kind == IR_KIND_INT && ir_shape_of(m, before).lanes == 1 &&
               shape.kind >= (number <= SpvOpencl_vstoren ? IR_KIND_INT : IR_KIND_FLOAT) &&
               (!stores || ir_type_of(m, id) == IR_VOID);
    else if (has_integer_part(number) || number == SpvOpencl_fract || number == SpvOpencl_modf ||
             number == SpvOpencl_sincos)
        fits = shape.kind == IR_KIND_FLOAT && ir_type_of(m, before) == ir_type_of(m, id) &&
               ir_type_of(m, ir_operand(m, id, FIRST)) == ir_type_of(m, id);
    return fits ? at : 0;
}

static ir_id lower_vector_access(ir_memory_lowering *l, ir_id id, uint32_t number, ir_place p)
{
    static const uint32_t roundings[] = {IR_ROUND_EVEN, IR_ROUND_ZERO, IR_ROUND_UP, IR_ROUND_DOWN};
    ir_module *m = l->m;
    bool loads = is_vector_load(number);
    ir_id value = loads ? id : ir_operand(m, id, FIRST);
    ir_id type = ir_type_of(m, value);
    uint32_t lanes = ir_shape_of_type(m, type).lanes;
    p.type = number <= SpvOpencl_vstoren ? type : ir_number_type(m, IR_KIND_FLOAT, 16, lanes);
    uint32_t size = ir_shape_of_type(m, p.type).bits / 8U;
    bool is_aligned = number >= SpvOpencl_vloada_halfn;
    uint32_t stride = size * (lanes + (is_aligned && lanes == 3));
    ir_advance_place(l, &p, ir_operand(m, id, FIRST + !loads), ir_constant_u32(m, stride));
    ir_assume_alignment(&p, is_aligned ? ir_alignment_after(IR_LARGEST_ALIGNMENT, stride) : size);
    if (loads)
        value = ir_load_from(l, p);
    if (p.type != type) {
        ir_id mode = !loads && ir_operand_count(m, id) > FIRST + 3 ? ir_operand(m, id, FIRST + 3) : IR_NONE;
        uint32_t rounding = roundings[ir_op_of(m, mode) == IR_OP_LITERAL ? ir_literal(m, mode, 0) % 4 : 0];
        ir_add_capability(m, SpvCapabilityFloat16);
        value =
            ir_build(&l->b, IR_RECIPE(IR_OP_FCONVERT, loads ? 0 : rounding, loads ? type : p.type, IR_OPERANDS(value)));
    }
    if (!loads)
        ir_store_to(l, p, value);
    return loads ? value : IR_NONE;
}

/* Gives the result, and in `second` what goes to memory, of which `integers` is the type if it is an integer. */
static ir_id build_two_results(ir_builder *b, ir_id id, uint32_t number, ir_id integers, ir_id *second)
{
    ir_module *m = b->m;
    ir_id x = ir_operand(m, id, FIRST);
    ir_id type = ir_type_of(m, x);
    ir_id infinity = ir_real_like(m, x, INFINITY);
    switch (number) {
    case SpvOpencl_sincos:
        *second = IR_EMIT(b, IR_X(COS, x));
        return IR_EMIT(b, IR_X(SIN, x));
    case SpvOpencl_fract: {
        ir_id below_one = ir_bits_like(m, x, ir_float_bits(1, ir_shape_of(m, x).bits) - 1);
        *second = IR_EMIT(b, IR_X(FLOOR, x));
        ir_id rest = IR_EMIT_WITH(b, IR_EXACT, IR_X(NMIN, IR_X(FSUB, x, *second), below_one));
        rest = IR_EMIT(b, IR_X(SELECT, IR_X(FEQU, x, IR_K(0)), x, rest));
        return IR_EMIT(b, IR_X(SELECT, IR_X(IS_INF, x), IR_X(COPYSIGN, IR_K(0), x), rest));
    }
    case SpvOpencl_lgamma_r: {
        ir_id whole = IR_EMIT(b, IR_X(FLOOR, x));
        ir_id is_odd = IR_EMIT(b, IR_X(FNE, IR_X(CL_FMOD, whole, IR_K(2)), IR_K(0)));
        ir_id sign = IR_EMIT(b, IR_X(SELECT, integers, IR_X(AND, IR_X(FLT, x, IR_K(0)), is_odd), IR_K(-1), IR_K(1)));
        *second = IR_EMIT(b, IR_X(SELECT, IR_X(AND, IR_X(FLE, x, IR_K(0)), IR_X(FEQ, x, whole)), IR_K(0), sign));
        return IR_EMIT(b, IR_X(LGAMMA, x));
    }
    case SpvOpencl_remquo: {
        ir_id y = ir_operand(m, id, FIRST + 1);
        ir_id unit = IR_EMIT(b, IR_X(FABS, y));
        ir_id reduced = IR_EMIT(b, IR_X(CL_FMOD, IR_X(FABS, x), IR_X(FMUL, unit, IR_K(128))));
        ir_id low = IR_EMIT_WITH(b, IR_EXACT,
                                 IR_X(FSUB, IR_X(FDIV, reduced, unit), IR_X(FDIV, IR_X(REMAINDER, reduced, y), unit)));
        low = IR_EMIT(b, IR_X(SELECT, IR_X(FLT, IR_X(FABS, low), infinity), IR_X(ROUND_EVEN, low), IR_K(0)));
        low = IR_EMIT(b, IR_X(IAND, IR_X(F2S, integers, low), IR_K(127)));
        *second =
            IR_EMIT(b, IR_X(SELECT, IR_X(BNE, IR_X(FLT, x, IR_K(0)), IR_X(FLT, y, IR_K(0))), IR_X(INEG, low), low));
        return IR_EMIT(b, IR_X(REMAINDER, x, y));
    }
    default:
        break;
    }
    bool splits = number == SpvOpencl_modf;
    ir_id pair =
        ir_intern(m, IR_RECIPE(IR_OP_TYPE_STRUCT, IR_DISTINCT, IR_NONE, IR_OPERANDS(type, splits ? type : integers)));
    pair = ir_build(b, IR_RECIPE(splits ? IR_OP_MODF : IR_OP_FREXP, 0, pair, IR_OPERANDS(x)));
    *second = ir_build_extract(b, pair, 1);
    ir_id first = ir_build_extract(b, pair, 0);
    if (splits || !is_opencl(m, id))
        return first;
    ir_id is_finite = IR_EMIT(b, IR_X(FLT, IR_X(FABS, x), infinity));
    *second = IR_EMIT(b, IR_X(SELECT, is_finite, *second, IR_K(0)));
    return IR_EMIT(b, IR_X(SELECT, is_finite, first, x));
}

ir_id ir_lower_extended(ir_memory_lowering *l, ir_id id, ir_place p)
{
    ir_module *m = l->m;
    uint32_t number = number_of(m, id);
    if (number == SpvOpencl_prefetch)
        return IR_NONE;
    if (is_vector_access(number))
        return lower_vector_access(l, id, number, p);
    ir_shape pointee = ir_shape_of_type(m, p.type);
    ir_id integers = ir_unsigned_type(m, pointee.kind == IR_KIND_INT ? pointee.bits : 32, ir_shape_of(m, id).lanes);
    ir_id second = IR_NONE;
    ir_id first = build_two_results(&l->b, id, number, integers, &second);
    p.type = ir_type_of(m, second);
    ir_open_place(l, &p);
    ir_assume_alignment(&p, ir_shape_of(m, second).bits / 8U);
    ir_store_to(l, p, second);
    return first;
}
