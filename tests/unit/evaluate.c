/* The evaluator, against values worked out from the SPIR-V, GLSL.std.450 and OpenCL.std specifications. */
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/operation.h"
#include "text/text.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/* An instruction on constants and the constant that it gives, in the text form. Both must agree on what is `undef`. */
typedef struct example {
    const char *type, *instruction, *expected;
} example;

static const char declarations[] =
    "type @Pair = struct { a: u32, b: u32 }\n"
    "type @Wide = struct { a: i64, b: i64 }\n"
    "type @Parts = struct { a: f32x2, b: f32x2 }\n"
    "type @Scaled = struct { a: f64, b: i32 }\n"
    "const @m: matrix<f32x2, 2> = ((1, 2), (3, 4))\n"
    "const @tall: matrix<f32x3, 2> = ((1, 2, 3), (4, 5, 6))\n"
    "const @flat: matrix<f32x2, 2> = ((1, 2), (2, 4))\n"
    "const @big: matrix<f32x4, 4> = ((2, 0, 0, 1), (0, 4, 0, 0), (0, 0, 0, 8), (1, 0, 1, 0))\n";

static uint32_t flatten(const ir_module *m, ir_id value, ir_lanes *lanes, uint32_t at)
{
    if (ir_op_of(m, value) == IR_OP_CONSTANT) {
        lanes->lane[at] = ir_constant_bits(m, value);
        return at + 1;
    }
    if (ir_op_of(m, value) == IR_OP_UNDEF) {
        uint32_t count = ir_lane_count(m, ir_type_of(m, value));
        lanes->undefined |= (uint32_t)(ir_bit_mask(count) << at);
        return at + count;
    }
    for (uint32_t i = 0; i < ir_operand_count(m, value); i++)
        at = flatten(m, ir_operand(m, value, i), lanes, at);
    return at;
}

typedef struct trial {
    ir_context context;
    const example *example;
    bool agrees;
} trial;

static void try_example(void *argument)
{
    trial *t = argument;
    const example *e = t->example;
    char text[1024];
    int length = snprintf(text, sizeof text, "%sconst @e: %s = %s\nfunc @f() -> %s {\n%%r: %s = %s\nreturn @e\n}\n",
                          declarations, e->type, e->expected, e->type, e->type, e->instruction);
    const ir_module *m = ir_parse(&t->context, text, (size_t)length);
    ir_id instruction = ir_next(m, ir_first_region(m, ir_next(m, IR_FUNCTIONS)));
    ir_lanes operands[IR_MAX_EVALUATED_OPERANDS] = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, instruction); i++)
        flatten(m, ir_operand(m, instruction, i), &operands[i], 0);
    ir_lanes expected = {0};
    ir_lanes result = {0};
    uint32_t count = flatten(m, ir_operand(m, ir_next(m, instruction), 0), &expected, 0);
    t->agrees = ir_evaluate(m, instruction, operands, &result) && result.undefined == expected.undefined;
    for (uint32_t i = 0; i < count; i++)
        t->agrees &= expected.undefined >> i & 1 || result.lane[i] == expected.lane[i];
    for (uint32_t i = 0; !t->agrees && i < count; i++)
        print_error("  lane %u is 0x%" PRIx64 "%s\n", i, result.lane[i],
                    result.undefined >> i & 1 ? ", undefined" : "");
}

static void check(const example *examples, uint32_t count)
{
    uint32_t wrong = 0;
    for (uint32_t i = 0; i < count; i++) {
        trial t = {.example = &examples[i]};
        ir_try(&t.context, try_example, &t);
        if (!t.agrees)
            print_error("%s should give %s. %s\n", examples[i].instruction, examples[i].expected, t.context.message);
        wrong += !t.agrees;
        ir_context_release(&t.context);
    }
    assert_int_equal(wrong, 0);
}

static void integers(void **state)
{
    (void)state;
    static const example examples[] = {
        {"u8", "iadd 200, 100", "44"},
        {"i32x4", "sdiv (-7, 7, 1, -2147483648), (2, -2, 0, -1)", "(-3, -3, undef, undef)"},
        {"i64x4", "srem (-7, 7, 1, 0x8000000000000000), (2, -2, 0, -1)", "(-1, 1, undef, undef)"},
        {"i16x4", "smod (-7, 7, -6, -7), (2, -2, 3, -2)", "(1, -1, 0, -1)"},
        {"u32x2", "umod (7, 7), (4, 0)", "(3, undef)"},
        {"i8x3", "sshr (-128, 64, 1), u32x3(7, 6, 8)", "(-1, 1, undef)"},
        {"u64x2", "ishl (1, 1), u8x2(63, 64)", "(0x8000000000000000, undef)"},
        {"i32x2", "iabs (-5, -2147483648)", "(5, -2147483648)"},
        {"i16x3", "isign (-9, 0, 9)", "(-1, 0, 1)"},
        {"i32x4", "find_smsb (0, -1, -2, 256)", "(-1, -1, 0, 8)"},
        {"i32x2", "find_umsb (0, -1)", "(-1, 31)"},
        {"i32x2", "find_lsb (0, 40)", "(-1, 3)"},
        {"u16", "bit_reverse 3", "0xc000"},
        {"u32", "bit_count u64(0xff00000000000001)", "9"},
        {"i32x3", "sclamp (-9, 9, 0), (-1, -1, 2), (1, 1, 1)", "(-1, 1, undef)"},
        {"boolx2", "slt i8x2(-1, 1), (1, -1)", "(true, false)"},
        {"u32", "field_insert 0xffffffff, 0x12, u32(4), u32(8)", "0xfffff12f"},
        {"i32", "field_sextract 0xf80, u32(4), u32(8)", "-8"},
        {"u32", "field_uextract 0xdeadbeef, u32(0), u32(32)", "0xdeadbeef"},
        {"i32", "field_sextract -1, u32(32), u32(0)", "0"},
        {"u32", "field_uextract 1, u32(30), u32(3)", "undef"},
        {"@Pair", "add_carry u32(0xffffffff), u32(2)", "(1, 1)"},
        {"@Pair", "sub_borrow u32(1), u32(2)", "(0xffffffff, 1)"},
        {"@Pair", "umul_extended u32(0xffffffff), u32(0xffffffff)", "(1, 0xfffffffe)"},
        {"@Wide", "smul_extended i64(0x8000000000000000), i64(3)", "(0x8000000000000000, -2)"},
        {"i32", "sdot u32(0xff020304), u32(0x02ff0101), #0", "3"},
        {"i32", "sudot i8x2(-1, 2), u8x2(255, 200)", "145"},
        {"i8", "sdot_sat i8x2(10, 2), i8x2(10, 3), 100", "127"},
        {"u8", "udot_sat u8x2(100, 2), u8x2(3, 3), 0", "undef"},
        {"i8x2", "iadd (127, 126), (1, 1) [no_signed_wrap]", "(undef, 127)"},
        {"u8x2", "ishl (64, 64), u8x2(1, 2) [no_unsigned_wrap]", "(128, undef)"},
        {"i64x2", "imul (0x4000000000000000, 0x4000000000000000), (-2, 2) [no_signed_wrap]",
         "(0x8000000000000000, undef)"},
    };
    check(examples, IR_COUNT_OF(examples));
}

static void opencl_integers(void **state)
{
    (void)state;
    static const example examples[] = {
        {"i8x2", "s_add_sat (100, -100), (100, -100)", "(127, -128)"},
        {"i64x2", "s_sub_sat (0, -2), (0x8000000000000000, 0x7fffffffffffffff)",
         "(0x7fffffffffffffff, 0x8000000000000000)"},
        {"u8x2", "u_sub_sat (1, 5), (2, 2)", "(0, 3)"},
        {"i8x2", "s_hadd (127, -1), (127, -2)", "(127, -2)"},
        {"i8x2", "s_rhadd (126, -1), (127, -2)", "(127, -1)"},
        {"u64", "u_rhadd 0xffffffffffffffff, 0xfffffffffffffffe", "0xffffffffffffffff"},
        {"u8", "s_abs_diff 0x80, 127", "255"},
        {"u64", "u_mul_hi 0xffffffffffffffff, 0xffffffffffffffff", "0xfffffffffffffffe"},
        {"i8x4", "s_mad_sat (16, -16, 12, -1), (16, 16, 12, 1), (0, 0, -100, 1)", "(127, -128, 44, 0)"},
        {"u64x2", "u_mad_sat (0x8000000000000000, 3), (2, 4), (0, 5)", "(0xffffffffffffffff, 17)"},
        {"i32x2", "s_mul24 (-3, 0x800000), (5, 1)", "(-15, undef)"},
        {"u8x3", "rotate (0x81, 0x81, 0x81), (1, 8, 15)", "(3, 0x81, 0xc0)"},
        {"u16x2", "clz (0, 1)", "(16, 15)"},
        {"u16x2", "ctz (0, 8)", "(16, 3)"},
        {"u16", "s_upsample u8(0xfe), u8(0x80)", "0xfe80"},
        {"u8", "bit_select 0xf0, 0x0f, 0x3c", "0xcc"},
        {"u8", "sign_select 1, 2, u8(1)", "2"},
        {"u8x2", "sign_select (1, 1), (2, 2), u8x2(1, 128)", "(1, 2)"},
    };
    check(examples, IR_COUNT_OF(examples));
}

static void conversions(void **state)
{
    (void)state;
    static const example examples[] = {
        {"i8x2", "sconvert i32x2(-300, 300) [saturate]", "(-128, 127)"},
        {"u8x2", "s2u_sat i32x2(-1, 300)", "(0, 255)"},
        {"i32", "u2s_sat u32(0x80000000)", "0x7fffffff"},
        {"i64", "sconvert i8(-2)", "-2"},
        {"i32x4", "f2s f32x4(-1.9, -2147483648, 2147483648, nan)", "(-1, -2147483648, undef, undef)"},
        {"u64x3", "f2u f64x3(-0.9, -1, 9223372036854775808)", "(0, undef, 0x8000000000000000)"},
        {"u8x4", "f2u f32x4(2.5, 3.5, 300, nan) [saturate, round_even]", "(2, 4, 255, 0)"},
        {"i8x2", "f2s f16x2(-0.5, -inf) [saturate, round_down]", "(-1, -128)"},
        /* Just above a tie, by a bit that a double does not hold. */
        {"f32", "u2f u64(0x8000008000000001)", "0x5f000001"},
        {"f32x2", "s2f i32x2(16777217, -16777217) [round_up]", "(16777218, -16777216)"},
        {"f16x2", "u2f u32x2(65519, 65520)", "(65504, inf)"},
        {"f16x2", "fconvert f32x2(1e9, -1e9) [round_down]", "(65504, -inf)"},
        {"f16", "fconvert f64(1.00048828125000022)", "0x3c01"},
        {"f32", "fconvert f64(1e-300) [round_up]", "0x00000001"},
        {"f32x4", "quantize (1.0004, 1e5, -3e-5, nan)", "(1, inf, -0.0, nan)"},
        {"u32", "pack_snorm4x8 f32x4(-2, -0.5, 0.25, 1)", "0x7f20c081"},
        {"u32", "pack_unorm4x8 f32x4(0.9, 0.1, 0, 0)", "0x1ae6"},
        {"u32", "pack_unorm2x16 f32x2(-1, 0.25)", "0x40000000"},
        {"u32", "pack_half2x16 f32x2(1, -2)", "0xc0003c00"},
        {"f32x4", "unpack_snorm4x8 u32(0x007f8180)", "(-1, -1, 1, 0)"},
        {"f32x4", "unpack_unorm4x8 u32(0xff663300)", "(0, 0.2, 0.4, 1)"},
        {"f64", "pack_double2x32 u32x2(0, 0x3ff00000)", "1"},
        {"u16x4", "bitcast u32x2(0x11112222, undef)", "(0x2222, 0x1111, undef, undef)"},
    };
    check(examples, IR_COUNT_OF(examples));
}

static void floats(void **state)
{
    (void)state;
    static const example examples[] = {
        {"f16x2", "fadd (2048, 2050), (1, 1)", "(2048, 2052)"},
        {"f32", "fsub 1, 1e-30 [round_zero]", "0x3f7fffff"},
        {"f32", "fmul 1e-45, 0.5", "0"},
        {"f32x2", "fadd (0xffc12345, inf), (1, -inf)", "(0x7fc00000, 0x7fc00000)"},
        {"f32", "fneg 0x7f812345", "0xff812345"},
        {"f32", "select true, 0x7f812345, 0", "0x7f812345"},
        /* The product is a tie, which only the tiny addend breaks. */
        {"f32", "fma 0x3f800800, 0x3f800800, 1e-30", "0x3f801001"},
        {"f32x4", "fmod (5, -5, 5, 1), (3, 3, -3, 0)", "(2, 1, -1, undef)"},
        {"f32x2", "frem (5, -5), (-3, 3)", "(2, -2)"},
        {"f32x3", "fmin (0, -0.0, nan), (-0.0, 0, 1)", "(-0.0, -0.0, undef)"},
        {"f32x3", "nmax (0, nan, 1), (-0.0, 2, nan)", "(0, 2, 1)"},
        {"f32x2", "nclamp (nan, 0), (1, 3), (2, 2)", "(1, undef)"},
        {"f32x2", "round (2.5, -0.5) [opencl]", "(3, -1)"},
        {"f32x2", "round_even (2.5, -0.5)", "(2, -0.0)"},
        {"f32", "fract -1.25", "0.75"},
        {"f32x2", "step (1, 1), (1, 0.5)", "(1, 0)"},
        {"f32", "mix 2, 10, 0.25", "4"},
        {"f32x2", "smoothstep (0, 1), (4, 1), (1, 1)", "(0.15625, undef)"},
        {"f32x3", "pow (2, -2, 0), (10, 2, 0)", "(1024, undef, undef)"},
        {"f32x2", "pow (-2, 0), (3, 0) [opencl]", "(-8, 1)"},
        {"f32x3", "sqrt (2, -0.0, -1)", "(0x3fb504f3, -0.0, undef)"},
        {"f32x2", "log2 (8, 0)", "(3, undef)"},
        {"f32x2", "log (0, -1) [opencl]", "(-inf, nan)"},
        {"f32x2", "atan2 (1, 0), (-1, 0)", "(2.3561945, undef)"},
        {"f32x2", "asin (1, 1.5)", "(1.5707964, undef)"},
        {"f32", "degrees 3.14159265", "180"},
        {"f32x3", "ldexp (1.5, 2, 1), i32x3(4, 127, -149)", "(24, undef, 1e-45)"},
        {"@Parts", "modf f32x2(-2.5, inf)", "((-0.5, 0), (-2, inf))"},
        {"@Scaled", "frexp f64(0.09375)", "(0.75, -3)"},
        {"@Scaled", "frexp f64(inf)", "(undef, undef)"},
        {"boolx2", "fne f32x2(nan, 1), (1, 2)", "(false, true)"},
        {"boolx2", "fltu f32x2(nan, 2), (1, 1)", "(true, false)"},
        {"boolx2", "is_normal f16x2(0x0400, 0x03ff)", "(true, false)"},
        {"f32x2", "fadd (inf, 1), (1, 1) [fast_math, no_inf]", "(undef, 2)"},
    };
    check(examples, IR_COUNT_OF(examples));
}

static void opencl_floats(void **state)
{
    (void)state;
    static const example examples[] = {
        {"f64x4", "sinpi (1, -1, 0.5, 1e300)", "(0, -0.0, 1, 0)"},
        {"f64x3", "cospi (0.5, 1, -2.5)", "(0, -1, 0)"},
        {"f32x4", "tanpi (0.5, 1.5, 1, 0.25)", "(inf, -inf, -0.0, 1)"},
        {"f32x4", "powr (-1, 0, 1, 4), (2, 0, inf, 0.5)", "(nan, nan, nan, 2)"},
        {"f32x4", "rootn (-27, -4, -0.0, 2), i32x4(3, 2, -3, 0)", "(-3, nan, -inf, nan)"},
        {"f32x2", "pown (-2, nan), i32x2(-3, 0)", "(-0.125, 1)"},
        {"f32x4", "lgamma (1, 5, 1000, -1)", "(0, 3.1780539, 5905.2202, inf)"},
        {"f32", "tgamma 5", "24"},
        {"f16x4", "nextafter (0, 1, -1, inf), (-1, 2, 0, 0)", "(0x8001, 0x3c01, 0xbbff, 65504)"},
        {"f32x2", "maxmag (-3, -2), (2, 2)", "(-3, 2)"},
        {"f32x2", "remainder (5, 7), (2, 2)", "(1, -1)"},
        {"i32x2", "ilogb f32x2(1e-45, 10)", "(-149, 3)"},
        {"f32", "make_nan u32(5)", "0x7fc00005"},
        {"f32x2", "normalize (0, -0.0) [opencl]", "(0, -0.0)"},
        {"f32x2", "normalize (-inf, 5) [opencl]", "(-1, 0)"},
        {"f64", "length f64x2(0x7fc8000000000000, 0x7fd0000000000000) [opencl]", "0x7fd4000000000000"},
    };
    check(examples, IR_COUNT_OF(examples));
}

static void vectors_and_matrices(void **state)
{
    (void)state;
    static const example examples[] = {
        {"f32", "dot f32x3(1, 2, 3), (4, 5, 6)", "32"},
        {"f16", "distance f16x2(1, 1), (4, 5)", "5"},
        {"f32x2", "normalize (3, -4)", "(0.6, -0.8)"},
        {"f32x3", "cross (1, 2, 3), (4, 5, 6)", "(-3, 6, -3)"},
        {"f32x2", "reflect (1, -1), (0, 1)", "(1, 1)"},
        {"f32x2", "refract (0.8, -0.6), (0, 1), f32(2)", "(0, 0)"},
        {"f32x2", "refract (0, -1), (0, 1), f32(0.5)", "(0, -1)"},
        {"f32x2", "face_forward (1, 2), (1, 0), (1, 0)", "(-1, -2)"},
        {"f32x3", "matrix_vector @tall, f32x2(1, 10)", "(41, 52, 63)"},
        {"f32x2", "vector_matrix f32x3(1, 10, 100), @tall", "(321, 654)"},
        {"matrix<f32x3, 2>", "matrix_matrix @tall, @m", "((9, 12, 15), (19, 26, 33))"},
        {"matrix<f32x3, 2>", "outer_product f32x3(1, 2, 3), f32x2(1, 10)", "((1, 2, 3), (10, 20, 30))"},
        {"matrix<f32x2, 3>", "transpose @tall", "((1, 4), (2, 5), (3, 6))"},
        {"f32", "determinant @big", "-64"},
        {"matrix<f32x2, 2>", "inverse @m", "((-2, 1), (1.5, -0.5))"},
        {"matrix<f32x2, 2>", "inverse @flat", "undef"},
        {"u32", "extract_dynamic u32x2(5, 6), u32(2)", "undef"},
        {"u32x2", "insert_dynamic (5, undef), 7, u32(1)", "(5, 7)"},
    };
    check(examples, IR_COUNT_OF(examples));
}

static void undefined_lanes_spread_no_further_than_they_must(void **state)
{
    (void)state;
    static const example examples[] = {
        {"u32x2", "iand (undef, undef), (0, 1)", "(0, undef)"},
        {"u8x2", "ior (255, 254), (undef, undef)", "(255, undef)"},
        {"u32", "imul 0, undef", "0"},
        {"boolx2", "and (false, true), (undef, undef)", "(false, undef)"},
        {"bool", "any boolx2(undef, true)", "true"},
        {"bool", "all boolx2(undef, true)", "undef"},
        {"u32x4", "select boolx4(true, false, undef, undef), (1, 1, 1, 1), (undef, undef, 1, 2)",
         "(1, undef, 1, undef)"},
        {"f32", "fmul 0, undef", "undef"},
        {"f32x2", "vector_scale (1, undef), 2", "(2, undef)"},
        {"f32x3", "cross (undef, 2, 3), (4, 5, 6)", "(-3, undef, undef)"},
    };
    check(examples, IR_COUNT_OF(examples));
}

static void every_half_rounds_correctly(void **state)
{
    (void)state;
    for (uint64_t bits = 0; bits < 0x7C00; bits++) {
        double low = ir_float_value(bits, 16);
        double high = bits < 0x7BFF ? ir_float_value(bits + 1, 16) : 65536;
        double middle = (low + high) / 2;
        assert_true(high - low == ldexp(1, (int)IR_MAX(bits >> 10, 1) - 25));
        assert_int_equal(ir_float_bits(-low, 16), bits | 0x8000);
        assert_int_equal(ir_float_bits(middle, 16), bits + bits % 2);
        assert_int_equal(ir_float_bits(nextafter(middle, 0), 16), bits);
        assert_int_equal(ir_float_bits(nextafter(middle, high), 16), bits + 1);
        assert_int_equal(ir_round_float(nextafter(high, 0), 16, IR_ROUND_ZERO), bits);
        assert_int_equal(ir_round_float(-nextafter(low, high), 16, IR_ROUND_DOWN), (bits + 1) | 0x8000);
    }
}

/* An opcode that no family knows would come out undefined for operands that are in every domain. */
static void every_lanewise_opcode_is_known(void **state)
{
    (void)state;
    for (uint32_t op = 0; op < IR_OP_COUNT; op++) {
        if (!(ir_op_infos[op].traits & IR_PER_LANE))
            continue;
        const ir_grid single = {IR_KIND_FLOAT, 32, 1, 1};
        const ir_operation operation = {
            .op = (ir_op)op, .operand_count = 3, .result = single, .operands = {single, single, single}};
        const uint64_t choices[][3] = {{1, 2, 3}, {0x3F800000, 0x40000000, 0x40400000}};
        bool is_defined_somewhere = false;
        for (uint32_t i = 0; i < IR_COUNT_OF(choices); i++) {
            const ir_lanes operands[] = {{{choices[i][0]}, 0}, {{choices[i][1]}, 0}, {{choices[i][2]}, 0}};
            ir_lanes result;
            ir_evaluate_operation(&operation, operands, &result);
            is_defined_somewhere |= !result.undefined;
        }
        if (!is_defined_somewhere)
            fail_msg("%s is not evaluated", ir_op_name((ir_op)op));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers),
        cmocka_unit_test(opencl_integers),
        cmocka_unit_test(conversions),
        cmocka_unit_test(floats),
        cmocka_unit_test(opencl_floats),
        cmocka_unit_test(vectors_and_matrices),
        cmocka_unit_test(undefined_lanes_spread_no_further_than_they_must),
        cmocka_unit_test(every_half_rounds_correctly),
        cmocka_unit_test(every_lanewise_opcode_is_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
