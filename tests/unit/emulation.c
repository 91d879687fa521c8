/* Emulated 64-bit arithmetic against the evaluator, bit for bit, on seeded operands that favour the edges. */
#include "interp/interp.h"
#include "ir/control.h"
#include "ir/validate.h"
#include "lower/passes.h"
#include "lower/wide/words.h"
#include "text/text.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { INVOCATIONS = 128, RECORD = 5 /* Three operands and two results. */ };

typedef struct trial {
    ir_context context;
    char text[2048];
    const char *name, *operand_type, *modes;
    uint32_t classes;
    uint64_t seed;
    uint32_t compared;
} trial;

static uint64_t next(trial *t)
{
    uint64_t z = t->seed += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

/* Runs of ones and zeros make carries and ties. */
static uint64_t pattern(trial *t)
{
    uint64_t bits = next(t);
    uint64_t run = UINT64_MAX << next(t) % 64;
    uint64_t other = UINT64_MAX << next(t) % 64;
    const uint64_t choices[] = {bits, bits & run, bits & ~run,        bits | run,          run ^ other, run,
                                ~run, bits % 66,  0 - run + bits % 3, bits & run & ~other, bits % 3 - 1};
    return choices[next(t) % IR_COUNT_OF(choices)];
}

static uint64_t operand(trial *t)
{
    if (t->operand_type[0] != 'f')
        return pattern(t);
    uint32_t width = (uint32_t)strtoul(t->operand_type + 1, NULL, 10);
    uint32_t fraction = width == 64 ? 52 : 23;
    uint64_t top = ir_bit_mask(width - 1 - fraction);
    uint64_t near = next(t) % 70;
    const uint64_t fields[] = {0,
                               top,
                               near % 3,
                               top - near % 3,
                               top / 2 - 2 + near,
                               top / 2 + 1,
                               top / 2 - near,
                               top / 4 - near / 2,
                               top / 2 - 100 - near,
                               next(t)};
    uint64_t field = fields[next(t) % IR_COUNT_OF(fields)] & top;
    uint64_t digits = next(t) % 5 ? pattern(t) & ir_bit_mask(fraction) : 0;
    return (next(t) & 1) << (width - 1) | field << fraction | digits;
}

static void fill(trial *t, uint64_t *record)
{
    for (uint32_t i = 0; i < 3; i++)
        record[i] = operand(t);
    uint64_t relation = next(t) % 8;
    if (relation == 0) {
        record[1] = record[0] + next(t) % 3 - 1;
        record[1] ^= next(t) << 63;
    }
    if (relation == 1 || strstr(t->name, "field") || strstr(t->name, "shr") || strstr(t->name, "shl")) {
        record[1] = next(t) % 65;
        record[2] = next(t) % (65 - record[1]);
    }
    if (relation < 6 && strstr(t->name, "ldexp"))
        record[1] = next(t) % 2400 - 1200;
    if (relation < 5 && strstr(t->name, "fma"))
        record[2] = ir_float_bits(-ir_float_value(record[0], 64) * ir_float_value(record[1], 64), 64) + next(t) % 3 - 1;
}

static ir_run run_on(trial *t, const ir_module *m, uint64_t (*records)[RECORD])
{
    ir_run run = ir_run_start(&t->context, m);
    run.subgroup_size = INVOCATIONS;
    ir_run_bind(&run, &(ir_binding){.kind = IR_BIND_BUFFER, .data = records, .size = INVOCATIONS * sizeof *records});
    ir_run_dispatch(&run, ir_run_find_entry_point(m, NULL), (const uint32_t[]){1, 1, 1}, NULL);
    return run;
}

static bool is_undefined(const ir_run *run, const uint64_t *word)
{

    return ir_shadow_get(&run->undefined, word, sizeof *word);
}

static void compare(void *argument)
{
    trial *t = argument;
    ir_module *before = ir_parse(&t->context, t->text, strlen(t->text));
    ir_module *after = ir_module_clone(&t->context, before);
    const ir_pass_options options = {0};
    bool changed = ir_lower_doubles(after, &(ir_lower_doubles_arguments){&options});
    changed |= ir_lower_int64(after, &(ir_lower_int64_arguments){&options, t->classes});
    assert_true(changed);
    ir_lower_64bit_types(after, &(ir_lower_64bit_types_arguments){&options});
    ir_validate(after, SHALE_ERROR_INTERNAL, t->name);
    if (t->classes == UINT32_MAX)
        IR_FOR_EACH(after, function, IR_FUNCTIONS)
            IR_WALK(after, id, function)
                if (ir_touches_wide(after, id, IR_KIND_OTHER))
                    fail_msg("%s leaves a 64-bit %s", t->name, ir_op_name(ir_op_of(after, id)));

    /* SHALE_ROUNDS asks for a longer search. */
    const char *rounds = getenv("SHALE_ROUNDS");
    for (unsigned long round = rounds ? strtoul(rounds, NULL, 10) : 4; round; round--) {
        uint64_t expected[INVOCATIONS][RECORD] = {{0}};
        uint64_t found[INVOCATIONS][RECORD];
        for (uint32_t i = 0; i < INVOCATIONS; i++)
            fill(t, expected[i]);
        memcpy(found, expected, sizeof found);
        ir_run reference = run_on(t, before, expected);
        ir_run lowered = run_on(t, after, found);
        for (uint32_t i = 0; i < INVOCATIONS; i++) {
            if (is_undefined(&reference, &expected[i][3]))
                continue;
            t->compared++;
            if (is_undefined(&lowered, &found[i][3]) || memcmp(found[i], expected[i], sizeof *found) != 0)
                fail_msg("%s of %" PRIx64 ", %" PRIx64 ", %" PRIx64 " is %" PRIx64 " %" PRIx64 ", not %" PRIx64
                         " %" PRIx64 ", or is undefined",
                         t->name, found[i][0], found[i][1], found[i][2], found[i][3], found[i][4], expected[i][3],
                         expected[i][4]);
        }
        ir_run_release(&reference);
        ir_run_release(&lowered);
    }
}

/* Makes %name of a type from the pair of words %name_words. */
static void write_operand(char *text, size_t size, char name, const char *type)
{
    if (strstr(type, "64"))
        snprintf(text, size, "%%%c: %s = bitcast %%%c_words\n", name, type, name);
    else
        snprintf(text, size, "%%%c_low = extract %%%c_words, 0\n%%%c: %s = %s %%%c_low\n", name, name, name, type,
                 strstr(type, "32") ? "bitcast" : "uconvert", name);
}

/* Makes the pair of words %out, and %second, from %r. */
static const char *result_code(const char *type)
{
    if (type[0] == '@')
        return "%r0 = extract %r, 0\n%r1 = extract %r, 1\n%out: u32x2 = bitcast %r0\n%second: u32x2 = bitcast %r1\n"
               "%p4 = element %own, 4\nstore %p4, %second";
    if (strstr(type, "64"))
        return "%out: u32x2 = bitcast %r";
    if (type[0] == 'b')
        return "%w: u32 = select %r, 1, 0\n%out: u32x2 = construct %w, 0";
    if (strstr(type, "32"))
        return "%w: u32 = bitcast %r\n%out: u32x2 = construct %w, 0";
    return "%h: u16 = bitcast %r\n%w: u32 = uconvert %h\n%out: u32x2 = construct %w, 0";
}

static void check_one(trial *t, const char *result, const char *op, const char *operands)
{
    char code[3][96];
    for (uint32_t i = 0; i < 3; i++)
        write_operand(code[i], sizeof code[i], (char)('a' + i), t->operand_type);
    char name[128];
    snprintf(name, sizeof name, "%%r: %s = %s %s", result, op, operands);
    t->name = name;
    snprintf(
        t->text, sizeof t->text,
        "spirv 1.3\ncapability Shader\ncapability Int16\ncapability Float16\n"
        "entry_point GLCompute @main, \"main\", @index\nvar @index: Input u32 [BuiltIn LocalInvocationIndex]\n"
        "type @Data = struct [Block] { array<array<u32x2, 5, stride 8>, stride 40> [Offset 0] }\n"
        "type @Ints = struct { u64, u64 }\ntype @Doubles = struct { f64, f64 }\ntype @Mixed = struct { f64, u64 }\n"
        "var @data: StorageBuffer @Data [DescriptorSet 0, Binding 0]\n"
        "func @main() [mode LocalSize %d 1 1%s] {\n%%i = load @index\n%%all = member @data, 0\n"
        "%%own = element %%all, %%i\n%%p0 = element %%own, 0\n%%p1 = element %%own, 1\n%%p2 = element %%own, 2\n"
        "%%p3 = element %%own, 3\n%%a_words = load %%p0\n%%b_words = load %%p1\n%%c_words = load %%p2\n"
        "%%n: i64 = bitcast %%b_words\n%s%s%s%s\n%s\nstore %%p3, %%out\n}\n",
        INVOCATIONS, t->modes, code[0], code[1], code[2], name, result_code(result));
    t->compared = 0;
    if (ir_try(&t->context, compare, t) != SHALE_OK)
        fail_msg("%s: %s", name, t->context.message);
    if (t->compared < INVOCATIONS / 4)
        fail_msg("%s was hardly ever defined", name);
    ir_context_release(&t->context);
}

/* `ops` are parted by blanks. */
static void check_with(trial t, const char *result, const char *ops, const char *operands)
{
    char op[32];
    for (int length = 0; sscanf(ops, "%31s%n", op, &length) == 1; ops += length)
        check_one(&t, result, op, operands);
}

static void check(const char *result, const char *ops, const char *operand_type, const char *operands)
{
    check_with((trial){.operand_type = operand_type, .modes = "", .classes = UINT32_MAX}, result, ops, operands);
}

static void integers_match(void **state)
{
    (void)state;
    check("u64", "ineg inot iabs u_abs isign find_lsb find_smsb find_umsb bit_reverse bit_count popcount clz ctz",
          "u64", "%a");
    check("u64",
          "iadd isub imul iand ior ixor smin umin smax umax udiv umod sdiv srem smod ishl ushr sshr rotate s_abs_diff "
          "u_abs_diff s_add_sat u_add_sat s_sub_sat u_sub_sat s_hadd u_hadd s_rhadd u_rhadd s_mul_hi u_mul_hi",
          "u64", "%a, %b");
    check("u64", "sclamp uclamp s_mad_hi u_mad_hi s_mad_sat u_mad_sat bit_select field_sextract field_uextract", "u64",
          "%a, %b, %c");
    check("u64", "field_insert", "u64", "%a, 0x123456789abcdef1, %b, %c");
    check("u64", "sign_select", "u64", "%a, %b, %c");
    check("u64", "sdot udot", "u64", "%a_words, %b_words");
    check("u64", "s_upsample u_upsample", "u32", "%a, %b");
    check("u32", "ishl ushr sshr", "u32", "%a, %n");
    check("bool", "ieq ine ult ule ugt uge slt sle sgt sge", "u64", "%a, %b");
    check("@Ints", "add_carry sub_borrow umul_extended smul_extended", "u64", "%a, %b");
}

static void each_class_stands_alone(void **state)
{
    (void)state;
    static const char *const ops[] = {"iabs", "s_mul_hi", "smod", "rotate", "smin", "bit_select", "s2f"};
    static const char *const operands[] = {"%a", "%a, %b", "%a, %b", "%a, %b", "%a, %b", "%a, %b, %c", "%a"};
    for (uint32_t i = 0; i < IR_COUNT_OF(ops); i++)
        check_with((trial){.operand_type = "u64", .modes = "", .classes = 1U << i}, i == 6 ? "f32" : "u64", ops[i],
                   operands[i]);
}

static void conversions_match(void **state)
{
    (void)state;
    static const char *const roundings[] = {"%a [round_even]", "%a [round_zero]", "%a [round_up]", "%a [round_down]"};
    for (uint32_t i = 0; i < IR_COUNT_OF(roundings); i++) {
        check("f32", "u2f s2f", "u64", roundings[i]);
        check("f64", "s2f", "u64", roundings[i]);
        check("u64", "f2s", "f32", roundings[i]);
        check("u32", "f2u", "f64", roundings[i]);
        check("f32", "fconvert", "f64", roundings[i]);
        check("f16", "fconvert", "f64", roundings[i]);
    }
    static const char *const integers[] = {"u16", "u32", "u64"};
    for (uint32_t i = 0; i < IR_COUNT_OF(integers); i++) {
        check(integers[i], "f2u f2s", "f64", "%a [saturate]");
        check(integers[i], "uconvert sconvert s2u_sat u2s_sat", integers[i < 2 ? 2 : 1], "%a [saturate]");
        check(integers[i], "uconvert sconvert", integers[i < 2 ? 2 : 0], "%a");
        check("f64", "u2f s2f", integers[i], "%a");
    }
    check("u64", "f2u f2s", "f32", "%a [saturate]");
    check("u64", "f2u f2s", "f64", "%a");
    check("f16", "u2f s2f", "u64", "%a");
    check("f64", "fconvert", "f32", "%a");
}

static void doubles_match(void **state)
{
    (void)state;
    check("f64", "fneg fabs fsign floor ceil trunc round round_even fract sqrt rsqrt", "f64", "%a");
    check("f64", "round sqrt", "f64", "%a [opencl]");
    check("f64", "fadd fsub fmul fdiv nmin nmax fmin fmax step copysign", "f64", "%a, %b");
    check("f64", "fma fused_fma nclamp fclamp", "f64", "%a, %b, %c");
    check("f64", "sign_select", "f64", "%a, %c, %n");
    check("f64", "bit_select mix", "f64", "%a, %b, %c");
    check("f64", "ldexp", "f64", "%a, %n [opencl]");
    check("bool", "feq fne fequ fneu ordered unordered flt fle fgt fge fltu fleu fgtu fgeu", "f64", "%a, %b");
    check("bool", "is_nan is_inf is_finite is_normal sign_bit", "f64", "%a");
    check("@Doubles", "modf", "f64", "%a");
    check("@Mixed", "frexp", "f64", "%a [opencl]");
    check("f64", "fmod frem", "f64", "%a, %b");
    check_with((trial){.operand_type = "f64", .modes = ", mode DenormFlushToZero 64", .classes = UINT32_MAX}, "f64",
               "fadd fmul nmin", "%a, %b");
}

static void subgroups_match(void **state)
{
    (void)state;
    static const char *const kinds[] = {"3, #GroupOperation.Reduce, %a", "3, #GroupOperation.ExclusiveScan, %a",
                                        "3, #GroupOperation.InclusiveScan, %a",
                                        "3, #GroupOperation.ClusteredReduce, %a, 4"};
    for (uint32_t i = 0; i < IR_COUNT_OF(kinds); i++)
        check("u64",
              i == 1 ? "group_iadd group_imul group_smin group_umin group_smax group_umax"
                     : "group_iadd group_smin group_ixor",
              "u64", kinds[i]);
    check("u64", "lane_xor lane_up", "u64", "3, %a, 5");
    check("f64", "broadcast_first", "f64", "3, %a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(integers_match), cmocka_unit_test(each_class_stands_alone),
                                       cmocka_unit_test(conversions_match), cmocka_unit_test(doubles_match),
                                       cmocka_unit_test(subgroups_match)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
