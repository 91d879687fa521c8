/*
 * The arithmetic that a CPU does its own way. Exponentials, logarithms, sines and cosines of floats are Taylor
 * polynomials on a reduced argument, good to OpenCL's precision. Rarer functions call glibc's vector library, or else
 * libm for each lane.
 */
#include "llvm/cpu/cpu.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>

#define LN2 0.693147180559945309417
#define HALF_PI 1.57079632679489661923
/* Adding it to a float leaves the nearest whole number in the low bits. */
#define ROUNDER 0x1.8p23

static LLVMValueRef real(LLVMValueRef like, double value)
{
    return ir_llvm_float(LLVMTypeOf(like), value);
}

static LLVMValueRef integer(LLVMValueRef like, uint64_t value)
{
    return ir_llvm_int(LLVMTypeOf(like), value);
}

static LLVMValueRef multiply_add(ir_cpu *c, LLVMValueRef a, LLVMValueRef b, LLVMValueRef addend)
{
    return ir_llvm_apply(c->t, "llvm.fmuladd", IR_LLVM_VALUES(a, b, addend));
}

#define COEFFICIENTS(...) IR_LLVM_LIST(const double, __VA_ARGS__)

/* From the constant term up. */
static LLVMValueRef polynomial(ir_cpu *c, LLVMValueRef x, const double *coefficients, uint32_t count)
{
    LLVMValueRef sum = real(x, coefficients[--count]);
    while (count--)
        sum = multiply_add(c, sum, x, real(x, coefficients[count]));
    return sum;
}

static LLVMValueRef replace_if(ir_cpu *c, LLVMValueRef x, LLVMRealPredicate test, double bound, double then,
                               LLVMValueRef otherwise)
{
    return LLVMBuildSelect(c->b, LLVMBuildFCmp(c->b, test, x, real(x, bound), ""), real(x, then), otherwise, "");
}

static LLVMValueRef power_of_two(ir_cpu *c, LLVMValueRef exponent)
{
    LLVMValueRef biased = LLVMBuildAdd(c->b, exponent, integer(exponent, 127), "");
    return ir_cpu_bitcast(c, LLVMBuildShl(c->b, biased, integer(biased, 23), ""), c->t->f32);
}

static LLVMValueRef exponential(ir_cpu *c, LLVMValueRef x, bool is_natural)
{
    const double ln2_high = 0x1.62e4p-1; /* Short, so that its multiples are exact. */
    LLVMBuilderRef b = c->b;
    double reach = is_natural ? 110 : 160;
    x = replace_if(c, x, LLVMRealOLT, -reach, -reach, x);
    x = replace_if(c, x, LLVMRealOGT, reach, reach, x);
    LLVMValueRef rounded =
        is_natural ? multiply_add(c, x, real(x, 1 / LN2), real(x, ROUNDER)) : LLVMBuildFAdd(b, x, real(x, ROUNDER), "");
    LLVMValueRef n = LLVMBuildFSub(b, rounded, real(x, ROUNDER), "");
    LLVMValueRef rest = is_natural
                            ? multiply_add(c, n, real(x, ln2_high - LN2), multiply_add(c, n, real(x, -ln2_high), x))
                            : LLVMBuildFMul(b, LLVMBuildFSub(b, x, n, ""), real(x, LN2), "");
    LLVMValueRef result =
        polynomial(c, rest, COEFFICIENTS(1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040));

    /* Two factors reach the denormals and infinity. */
    LLVMValueRef whole = ir_cpu_bitcast(c, rounded, c->t->i32);
    whole = LLVMBuildSub(b, whole, ir_cpu_bitcast(c, real(x, ROUNDER), c->t->i32), "");
    LLVMValueRef half = LLVMBuildAShr(b, whole, integer(whole, 1), "");
    result = LLVMBuildFMul(b, result, power_of_two(c, half), "");
    return LLVMBuildFMul(b, result, power_of_two(c, LLVMBuildSub(b, whole, half, "")), "");
}

/* With x = 2^e (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2s is f - sf. */
static LLVMValueRef logarithm(ir_cpu *c, LLVMValueRef x, bool is_natural)
{
    const uint32_t root_of_half = 0x3F3504F3;
    LLVMBuilderRef b = c->b;
    LLVMValueRef scale = replace_if(c, x, LLVMRealOLT, 0x1p-126, 0x1p24, real(x, 1));
    LLVMValueRef bias = replace_if(c, x, LLVMRealOLT, 0x1p-126, 24, real(x, 0));
    LLVMValueRef bits = ir_cpu_bitcast(c, LLVMBuildFMul(b, x, scale, ""), c->t->i32);
    LLVMValueRef shifted = LLVMBuildSub(b, bits, integer(bits, root_of_half), "");
    LLVMValueRef e = LLVMBuildSIToFP(b, LLVMBuildAShr(b, shifted, integer(bits, 23), ""), LLVMTypeOf(x), "");
    e = LLVMBuildFSub(b, e, bias, "");
    bits = LLVMBuildSub(b, bits, LLVMBuildAnd(b, shifted, integer(bits, 0xFF800000), ""), "");
    LLVMValueRef f = LLVMBuildFSub(b, ir_cpu_bitcast(c, bits, c->t->f32), real(x, 1), "");
    LLVMValueRef s = LLVMBuildFDiv(b, f, LLVMBuildFAdd(b, f, real(x, 2), ""), "");
    LLVMValueRef square = LLVMBuildFMul(b, s, s, "");
    LLVMValueRef tail = polynomial(c, square, COEFFICIENTS(2. / 3, 2. / 5, 2. / 7, 2. / 9));
    tail = multiply_add(c, square, tail, LLVMBuildFNeg(b, f, ""));
    LLVMValueRef result = multiply_add(c, s, tail, f);
    result = is_natural ? multiply_add(c, e, real(x, LN2), result) : multiply_add(c, result, real(x, 1 / LN2), e);
    result = replace_if(c, x, LLVMRealOEQ, INFINITY, INFINITY, result);
    result = replace_if(c, x, LLVMRealOEQ, 0, -INFINITY, result);
    return replace_if(c, x, LLVMRealULT, 0, NAN, result);
}

/* glibc's form of a function for a register of doubles, if this machine has one. The library stays loaded. */
static uintptr_t find_in_libmvec(const ir_cpu *c, const char *name, uint32_t count)
{
    if (!c->is_x86 || !c->program->runs_here || c->program->is_only_shown)
        return 0;
    char symbol[32];
    snprintf(symbol, sizeof symbol, "_ZGV%s%s_%s", c->program->calls_avx2 ? "dN4" : "bN2", count > 1 ? "vv" : "v",
             name);
    void *library = dlopen("libmvec.so.1", RTLD_NOW | RTLD_NODELETE);
    uintptr_t address = library ? (uintptr_t)dlsym(library, symbol) : 0;
    if (library)
        dlclose(library);
    return address;
}

static LLVMValueRef call_libmvec(ir_cpu *c, uintptr_t address, LLVMValueRef *operands, uint32_t count)
{
    uint32_t span = c->program->calls_avx2 ? 4 : 2;
    LLVMTypeRef type = LLVMVectorType(c->t->f64, span);
    LLVMValueRef pieces[IR_CPU_MOST_LANES / 2];
    for (uint32_t first = 0; first < c->width; first += span) {
        LLVMValueRef arguments[2];
        for (uint32_t i = 0; i < count; i++)
            arguments[i] = LLVMBuildFPCast(c->b, ir_cpu_slice(c, operands[i], first, span), type, "");
        pieces[first / span] = ir_cpu_call_function(c, address, type, arguments, count);
    }
    return LLVMBuildFPCast(c->b, ir_cpu_concatenate(c, pieces, c->width / span), LLVMTypeOf(operands[0]), "");
}

/* In doubles, which are more than precise enough for the narrower floats. */
static LLVMValueRef call_libm(ir_cpu *c, const char *name, LLVMValueRef *operands, uint32_t count)
{
    LLVMTypeRef type = LLVMTypeOf(operands[0]);
    bool varies = ir_llvm_width(operands[0]);
    uintptr_t vectorised = varies ? find_in_libmvec(c, name, count) : 0;
    if (vectorised)
        return call_libmvec(c, vectorised, operands, count);
    LLVMValueRef results = ir_cpu_variable(c, type);
    LLVMBuildStore(c->b, LLVMConstNull(type), results);
    ir_cpu_lane_loop loop = varies ? ir_cpu_begin_lanes(c, c->mask) : (ir_cpu_lane_loop){0};
    LLVMValueRef arguments[2];
    for (uint32_t i = 0; i < count; i++)
        arguments[i] = LLVMBuildFPCast(c->b, ir_cpu_lane(c, operands[i], loop.lane), c->t->f64, "");
    LLVMValueRef result =
        LLVMBuildFPCast(c->b, ir_llvm_call(c->t, name, c->t->f64, arguments, count), ir_llvm_element(operands[0]), "");
    if (!varies)
        return result;
    ir_cpu_set_lane(c, &loop, results, result);
    ir_cpu_end_lanes(c, &loop);
    return ir_cpu_read(c, results);
}

/* Quarter turns are taken off in doubles, which keeps the precision near the zeros. */
static LLVMValueRef sine_of_small(ir_cpu *c, LLVMValueRef x, bool is_cosine)
{
    const double high = 0x1.921fb544p0;
    const double low = 0x1.0b4611a626331p-34;
    LLVMBuilderRef b = c->b;
    LLVMTypeRef wide = ir_llvm_type_like(c->t->f64, x);
    LLVMValueRef rounded = multiply_add(c, x, real(x, 1 / HALF_PI), real(x, ROUNDER));
    LLVMValueRef turns = LLVMBuildFPExt(b, LLVMBuildFSub(b, rounded, real(x, ROUNDER), ""), wide, "");
    LLVMValueRef r = multiply_add(c, turns, real(turns, -high), LLVMBuildFPExt(b, x, wide, ""));
    r = LLVMBuildFPTrunc(b, multiply_add(c, turns, real(turns, -low), r), LLVMTypeOf(x), "");
    LLVMValueRef square = LLVMBuildFMul(b, r, r, "");
    LLVMValueRef odd =
        LLVMBuildFMul(b, r, polynomial(c, square, COEFFICIENTS(1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880)), "");
    LLVMValueRef even = polynomial(c, square, COEFFICIENTS(1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800));

    LLVMValueRef quarter = ir_cpu_bitcast(c, rounded, c->t->i32);
    quarter = LLVMBuildAdd(b, quarter, integer(quarter, is_cosine), "");
    LLVMValueRef is_turned = ir_cpu_booleans(c, LLVMBuildShl(b, quarter, integer(quarter, 31), ""));
    LLVMValueRef bits = ir_cpu_bitcast(c, LLVMBuildSelect(b, is_turned, even, odd, ""), c->t->i32);
    LLVMValueRef sign = LLVMBuildShl(b, LLVMBuildAnd(b, quarter, integer(quarter, 2), ""), integer(quarter, 30), "");
    return ir_cpu_bitcast(c, LLVMBuildXor(b, bits, sign, ""), c->t->f32);
}

static LLVMValueRef sine(ir_cpu *c, LLVMValueRef x, bool is_cosine)
{
    LLVMValueRef result = ir_cpu_variable(c, LLVMTypeOf(x));
    LLVMValueRef is_large =
        LLVMBuildFCmp(c->b, LLVMRealOGT, ir_llvm_apply(c->t, "llvm.fabs", &x, 1), real(x, 0x1p19), "");
    LLVMValueRef some =
        ir_llvm_width(x) ? ir_cpu_any(c, LLVMBuildAnd(c->b, ir_cpu_mask_of(c, is_large), c->mask, "")) : is_large;
    LLVMValueRef small = sine_of_small(c, x, is_cosine);
    LLVMBuildStore(c->b, small, result);
    LLVMBasicBlockRef slow = ir_cpu_expect(c, LLVMBuildNot(c->b, some, ""));
    LLVMBasicBlockRef done = LLVMGetInsertBlock(c->b);
    LLVMPositionBuilderAtEnd(c->b, slow);
    LLVMBuildStore(c->b, LLVMBuildSelect(c->b, is_large, call_libm(c, is_cosine ? "cos" : "sin", &x, 1), small, ""),
                   result);
    ir_cpu_go_to(c, done);
    return ir_cpu_read(c, result);
}

static LLVMValueRef approximate(ir_cpu *c, ir_op op, LLVMValueRef x)
{
    LLVMValueRef single = LLVMBuildFPCast(c->b, x, ir_llvm_type_like(c->t->f32, x), "");
    LLVMValueRef result = op <= IR_OP_COS    ? sine(c, single, op == IR_OP_COS)
                          : op <= IR_OP_EXP2 ? exponential(c, single, op == IR_OP_EXP)
                                             : logarithm(c, single, op == IR_OP_LOG);
    return LLVMBuildFPCast(c->b, result, LLVMTypeOf(x), "");
}

static const char *name_in_libm(ir_op op)
{
    if (op == IR_OP_FREM || op == IR_OP_CL_FMOD)
        return "fmod";
    bool has_same_name = (op >= IR_OP_SIN && op <= IR_OP_LOG2) || op == IR_OP_ATAN2 || op == IR_OP_POW ||
                         op == IR_OP_CBRT || (op >= IR_OP_ERF && op <= IR_OP_EXPM1) || op == IR_OP_LOG10 ||
                         op == IR_OP_LOG1P || op == IR_OP_LOGB || op == IR_OP_TGAMMA || op == IR_OP_REMAINDER;
    return has_same_name ? ir_op_name(op) : NULL;
}

static bool needs_evaluator(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    return ir_has_flag(m, id, IR_ROUNDING & ~IR_ROUND_EVEN) || op == IR_OP_FMOD || op == IR_OP_ATAN2PI ||
           op == IR_OP_POWR || op == IR_OP_POWN || op == IR_OP_ROOTN ||
           (op >= IR_OP_ACOSPI && op <= IR_OP_TGAMMA && !name_in_libm(op));
}

/* Vector units cannot divide integers, but the quotient of two doubles truncates to the right one. */
static LLVMValueRef divide(ir_cpu *c, ir_op op, LLVMValueRef x, LLVMValueRef y)
{
    LLVMBuilderRef b = c->b;
    LLVMOpcode widen = op == IR_OP_SDIV || op == IR_OP_SREM ? LLVMSIToFP : LLVMUIToFP;
    LLVMTypeRef wide = ir_llvm_type_like(c->t->f64, x);
    LLVMValueRef dividend = LLVMBuildCast(b, widen, x, wide, "");
    LLVMValueRef quotient = LLVMBuildFDiv(b, dividend, LLVMBuildCast(b, widen, y, wide, ""), "");
    quotient = LLVMBuildCast(b, widen == LLVMSIToFP ? LLVMFPToSI : LLVMFPToUI, quotient, LLVMTypeOf(x), "");
    quotient = LLVMBuildFreeze(b, quotient, "");
    return op == IR_OP_UDIV || op == IR_OP_SDIV ? quotient : LLVMBuildSub(b, x, LLVMBuildMul(b, quotient, y, ""), "");
}

static bool may_contract(ir_cpu *c, ir_id id)
{
    return ir_has_float_freedoms(&c->t->freedoms, c->m, id, IR_ALLOW_CONTRACT) && !ir_has_flag(c->m, id, IR_ROUNDING);
}

/* LLVM fuses only within a block, and each checked access ends one. */
static LLVMValueRef fuse(ir_cpu *c, ir_id id, LLVMValueRef *operands)
{
    for (uint32_t side = 0; side < 2; side++) {
        ir_id product = ir_operand(c->m, id, side);
        if (ir_op_of(c->m, product) != IR_OP_FMUL || c->uses[product] > 1 || !may_contract(c, product) ||
            !c->facts[product].stride)
            continue;
        LLVMValueRef x[] = {ir_llvm_operand(c->t, product, 0), ir_llvm_operand(c->t, product, 1), operands[!side]};
        if (ir_op_of(c->m, id) == IR_OP_FSUB)
            x[side ? 0 : 2] = LLVMBuildFNeg(c->b, x[side ? 0 : 2], "");
        ir_llvm_unify(c->t, x, 3);
        return multiply_add(c, x[0], x[1], x[2]);
    }
    return NULL;
}

LLVMValueRef ir_cpu_math(ir_llvm *t, ir_id id, LLVMValueRef *operands)
{
    ir_cpu *c = t->target;
    ir_op op = ir_op_of(t->m, id);
    ir_shape shape = ir_shape_of(t->m, id);
    LLVMValueRef x = operands[0];
    if (needs_evaluator(t->m, id)) {
        ir_cpu_call_helper(c, ir_cpu_call_evaluator, id, c->mask, ir_llvm_scalar_type(t, shape), &x, 1);
        return x;
    }
    if (shape.bits <= 32 && (op == IR_OP_SIN || op == IR_OP_COS || (op >= IR_OP_EXP && op <= IR_OP_LOG2)))
        return approximate(c, op, x);
    if (name_in_libm(op))
        return call_libm(c, name_in_libm(op), operands, ir_operand_count(t->m, id));
    if (op >= IR_OP_UDIV && op <= IR_OP_SREM && shape.bits <= 32 && ir_llvm_width(x) && !LLVMIsConstant(operands[1]))
        return divide(c, op, x, operands[1]);
    /* These two are undefined for NaN, which lets them be one instruction. */
    if (op == IR_OP_FMIN || op == IR_OP_FMAX)
        return LLVMBuildSelect(c->b,
                               LLVMBuildFCmp(c->b, op == IR_OP_FMIN ? LLVMRealOLT : LLVMRealOGT, operands[1], x, ""),
                               operands[1], x, "");
    if ((op == IR_OP_FADD || op == IR_OP_FSUB) && shape.bits > 16 && may_contract(c, id))
        return fuse(c, id, operands);
    if (op == IR_OP_FMA && t->stage != SpvExecutionModelKernel && shape.bits > 16)
        return ir_llvm_apply(t, "llvm.fmuladd", operands, 3);
    return NULL;
}
