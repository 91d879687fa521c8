/*
 * Each arithmetic opcode, at many types, is lowered and compared with the evaluator on edge values and random ones.
 * An argument sets the number of inputs for each.
 */
#include "api/registry.h"
#include "ir/control.h"
#include "ir/operation.h"
#include "ir/signature.h"
#include "ir/validate.h"
#include "lower/alu/expand.h"
#include "text/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_TYPES = 64, MOST_SHOWN = 40 };

typedef struct tester {
    ir_context context;
    ir_module *m; /* Holds the types, and the instruction that is tried. */
    ir_id types[MOST_TYPES];
    uint32_t type_count;
    uint64_t state;
    uint32_t cases, failures;
    bool is_kernel;
} tester;

static uint32_t input_count = 24;

static uint64_t next_random(tester *t)
{
    t->state = t->state * 6364136223846793005U + 1442695040888963407U;
    return t->state >> 32 ^ t->state * 0x9E3779B97F4A7C15U;
}

static ir_shape lane_shape(const ir_module *m, ir_id type, uint32_t lane)
{
    if (ir_shape_of_type(m, type).kind)
        return ir_shape_of_type(m, type);
    return ir_shape_of_type(m, ir_part_type(m, type, lane >= ir_shape_of_type(m, ir_operand(m, type, 0)).lanes));
}

static uint64_t random_lane(tester *t, ir_shape shape, bool is_tame)
{
    static const double edges[] = {0, 0.5, 1, 1.5, 2.5, 0.25, 255, 65520, 0x1p31, 0x1p-14, 0x1p-130, INFINITY, NAN};
    uint64_t bits = next_random(t);
    uint64_t choice = next_random(t) >> 8;
    uint64_t top = (uint64_t)1 << (shape.bits - 1);
    if (shape.kind != IR_KIND_FLOAT) {
        const uint64_t choices[] = {bits,           bits >> choice / 8 % 64, bits % 17,
                                    0 - bits % 200, top + bits % 3 - 1,      bits % 3};
        return choices[choice % 6] & ir_bit_mask(shape.bits);
    }
    if (is_tame || choice % 3 == 0)
        return ir_float_bits(ldexp((double)(bits % 4001) / 1000 - 2, is_tame ? 0 : 3 - (int)(choice / 3 % 12)),
                             shape.bits);
    if (choice % 3 == 1)
        return ir_float_bits(edges[choice / 3 % IR_COUNT_OF(edges)], shape.bits) ^ (bits & top);
    return bits & ir_bit_mask(shape.bits);
}

static void copy_lanes(ir_lanes *to, uint32_t at, const ir_lanes *from, uint32_t first, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        to->lane[at + i] = from->lane[first + i];
        to->undefined = (to->undefined & ~(1U << (at + i))) | (from->undefined >> (first + i) & 1) << (at + i);
    }
}

/* Of a function without branches. `values` has room for every node. */
static void compute(const ir_module *m, ir_id id, ir_lanes *values)
{
    ir_lanes in[IR_MAX_EVALUATED_OPERANDS];
    ir_lanes *out = &values[id];
    ir_op op = ir_op_of(m, id);
    uint32_t at = 0;
    out->undefined = op == IR_OP_UNDEF ? UINT32_MAX : 0;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (ir_has_trait(m, operand, IR_IS_CONSTANT))
            compute(m, operand, values);
        if (op == IR_OP_CONSTRUCT || op == IR_OP_COMPOSITE) {
            copy_lanes(out, at, &values[operand], 0, ir_lane_count(m, ir_type_of(m, operand)));
            at += ir_lane_count(m, ir_type_of(m, operand));
        } else {
            in[i] = values[operand];
        }
    }
    if (op == IR_OP_CONSTANT) {
        out->lane[0] = ir_constant_bits(m, id);
    } else if (op == IR_OP_EXTRACT) {
        ir_id type = ir_type_of(m, ir_operand(m, id, 0));
        for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
            type = ir_part_type(m, type, 0);
            at += ir_literal(m, id, i) * ir_lane_count(m, type);
        }
        copy_lanes(out, 0, in, at, ir_lane_count(m, type));
    } else if (op == IR_OP_SHUFFLE) {
        uint32_t split = ir_shape_of(m, ir_operand(m, id, 0)).lanes;
        for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
            uint32_t pick = ir_literal(m, id, i);
            copy_lanes(out, i, &in[pick >= split], pick - (pick >= split ? split : 0), 1);
        }
    } else if (op > IR_OP_SHUFFLE) {
        assert_true(ir_evaluate(m, id, in, out));
    }
}

static ir_lanes run(const ir_module *m, const ir_lanes *arguments, ir_lanes *values)
{
    ir_id id = ir_next(m, ir_first_region(m, ir_next(m, IR_FUNCTIONS)));
    for (; ir_op_of(m, id) != IR_OP_RETURN; id = ir_next(m, id)) {
        if (ir_op_of(m, id) == IR_OP_PARAM)
            values[id] = *arguments++;
        else
            compute(m, id, values);
    }
    if (ir_is_constant(m, ir_operand(m, id, 0)))
        compute(m, ir_operand(m, id, 0), values);
    return values[ir_operand(m, id, 0)];
}

typedef enum accuracy { EXACT, RELATIVE, ABSOLUTE } accuracy;

/* Sums may cancel, so they are tried on numbers near 1, with an absolute bound. */
static accuracy accuracy_of(ir_op op)
{
    if ((op >= IR_OP_DOT && op <= IR_OP_INVERSE) || op == IR_OP_FREM || op == IR_OP_FMOD || op == IR_OP_POW ||
        (op >= IR_OP_FMA && op <= IR_OP_MIX) || op == IR_OP_SMOOTHSTEP ||
        (op >= IR_OP_HALF_COS && op <= IR_OP_NATIVE_TAN) || (op >= IR_OP_HALF_DIVIDE && op <= IR_OP_MAD))
        return ABSOLUTE;
    return (op >= IR_OP_RADIANS && op <= IR_OP_RSQRT) || op == IR_OP_ATAN2 || op == IR_OP_HYPOT || op == IR_OP_LDEXP
               ? RELATIVE
               : EXACT;
}

static bool agrees(const tester *t, ir_op op, ir_shape shape, uint64_t wanted, uint64_t got)
{
    if (wanted == got || shape.kind != IR_KIND_FLOAT)
        return wanted == got;
    double x = ir_float_value(wanted, shape.bits);
    double y = ir_float_value(got, shape.bits);
    accuracy kind = accuracy_of(op);
    if (kind == EXACT || (t->is_kernel && op == IR_OP_LDEXP))
        return isnan(x) && isnan(y);
    if (!isfinite(x))
        return !t->is_kernel || kind == ABSOLUTE || (isnan(x) && isnan(y));
    double unit = shape.bits == 16 ? 0x1p-10 : shape.bits == 32 ? 0x1p-23 : 0x1p-52;
    double smallest = shape.bits == 16 ? 0x1p-24 : shape.bits == 32 ? 0x1p-124 : 0x1p-1020;
    if (kind == ABSOLUTE)
        return fabs(x - y) <= 64 * unit * (fabs(x) + 1) * (op == IR_OP_INVERSE ? 1 + x * x * 64 : 1);
    /* As in Vulkan, the error of an exponential grows with its argument. */
    bool grows = op == IR_OP_EXP || op == IR_OP_SINH || op == IR_OP_COSH;
    return fabs(x - y) <= (8 + (grows ? 2 * fabs(log(fabs(x) + smallest)) : 0)) * unit * fabs(x) + smallest;
}

static void compare(tester *t, const ir_module *before, const ir_module *after, ir_id id, const char *name)
{
    ir_lanes *values = ir_reallocate(&t->context, NULL, after->node_count, sizeof *values);
    ir_op op = ir_op_of(before, id);
    ir_id type = ir_type_of(before, id);
    bool is_right = true;
    for (uint32_t trial = 0; is_right && trial < input_count; trial++) {
        ir_lanes in[IR_MAX_EVALUATED_OPERANDS] = {0};
        for (uint32_t i = 0; i < ir_operand_count(before, id); i++) {
            ir_id given = ir_type_of(before, ir_operand(before, id, i));
            for (uint32_t lane = 0; lane < ir_lane_count(before, given); lane++)
                in[i].lane[lane] = random_lane(t, lane_shape(before, given, 0), accuracy_of(op) == ABSOLUTE);
        }
        ir_lanes wanted = run(before, in, values);
        ir_lanes got = run(after, in, values);
        for (uint32_t i = 0; is_right && i < ir_lane_count(before, type); i++) {
            is_right =
                wanted.undefined >> i & 1 ||
                (!(got.undefined >> i & 1) && agrees(t, op, lane_shape(before, type, i), wanted.lane[i], got.lane[i]));
            if (!is_right && t->failures++ < MOST_SHOWN)
                print_error("%s, lane %u of (%llx, %llx, %llx): %llx, not %llx%s\n%s", name, i,
                            (unsigned long long)in[0].lane[i], (unsigned long long)in[1].lane[i],
                            (unsigned long long)in[2].lane[i], (unsigned long long)got.lane[i],
                            (unsigned long long)wanted.lane[i], got.undefined >> i & 1 ? " (undefined)" : "",
                            strstr(ir_print(before, &t->context, NULL), "func"));
        }
    }
    ir_free(&t->context, values);
}

static void apply(ir_module *m, const char *text)
{
    ir_scratch_mark mark = ir_scratch_save(m->context);
    ir_pass_call call = ir_parse_pass_call(m->context, text);
    ir_call_pass(m, call.pass, call.values, &(ir_pass_options){0});
    ir_scratch_restore(m->context, mark);
}

static bool is_lowered(const ir_module *m, ir_id id, bool is_scalar)
{
    ir_lower_alu_arguments compound = {0};
    ir_op_set_add(&compound.ops, IR_COMPOUND_OPS);
    ir_op op = ir_op_of(m, id);
    if (!is_scalar)
        return !ir_alu_lowers(m, id, &compound);
    bool is_small = op > IR_OP_INARROW && ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_SMALL);
    return !ir_has_trait(m, id, IR_PER_LANE) ||
           (ir_shape_of(m, id).lanes == 1 && (op < IR_OP_NOT || op > IR_OP_BNE) && !is_small);
}

/* `divisor` takes the second parameter's place, unless it is IR_NONE. */
static void try_lowerings(tester *t, const ir_recipe *recipe, ir_id divisor)
{
    ir_module *before = ir_module_clone(&t->context, t->m);
    ir_id signature[IR_MAX_EVALUATED_OPERANDS + 1] = {recipe->type};
    for (uint32_t i = 0; i < recipe->operand_count; i++)
        signature[i + 1] = ir_type_of(before, recipe->operands[i]);
    ir_id type = ir_intern(before, IR_RECIPE(.op = IR_OP_TYPE_FUNCTION, .operands = signature,
                                             .operand_count = recipe->operand_count + 1));
    ir_id body = ir_first_region(before, ir_create_function(before, type, 0));
    ir_id id = ir_create(before, recipe);
    uint32_t index = 0;
    IR_FOR_EACH(before, parameter, body) {
        ir_set_operand(before, id, index, divisor && index ? divisor : parameter);
        index++;
    }
    ir_append(before, body, id);
    ir_append(before, body, ir_create(before, IR_RECIPE(.op = IR_OP_RETURN, IR_OPERANDS(id))));
    for (uint32_t is_scalar = !ir_can_expand(before, id); is_scalar < (divisor ? 1U : 2U); is_scalar++) {
        ir_module *after = ir_module_clone(&t->context, before);
        if (is_scalar) {
            apply(after, "scalarize");
            apply(after, "lower-bit-size");
            apply(after, "lower-bool");
            apply(after, "scalarize");
        } else {
            apply(after, "lower-idiv");
            apply(after,
                  "lower-alu(ops=compound|beq|fgt|fle|ugt|ule|sgt|sle|ineg|inot|smin|smax|umin|umax|fsub|fmin|fmax)");
        }
        ir_validate(after, SHALE_ERROR_INTERNAL, ir_op_name(recipe->op));
        IR_WALK(after, item, ir_next(after, IR_FUNCTIONS))
            if (!is_lowered(after, item, is_scalar) && t->failures++ < MOST_SHOWN)
                print_error("%s leaves %s\n", ir_op_name(recipe->op), ir_op_name(ir_op_of(after, item)));
        compare(t, before, after, id, is_scalar ? "scalarize" : "lower-alu");
        ir_module_free(after);
        t->cases++;
    }
    ir_module_free(before);
}

static bool is_worth_trying(const tester *t, ir_op op, ir_id type)
{
    ir_shape shape = ir_shape_of_type(t->m, type);
    bool is_function = accuracy_of(op) != EXACT && op < IR_OP_DOT && op != IR_OP_LDEXP;
    if ((shape.bits == 64 && is_function && !t->is_kernel) || (op == IR_OP_QUANTIZE && shape.bits != 32))
        return false;
    return !(ir_op_infos[op].traits & IR_PER_LANE) || shape.lanes == (shape.bits == 32 || shape.bits == 1 ? 3 : 1);
}

static void try_flags(tester *t, ir_recipe recipe)
{
    static const uint32_t flags[] = {IR_SATURATE, IR_ROUND_ZERO, IR_ROUND_UP | IR_SATURATE, IR_ROUND_DOWN,
                                     IR_ROUND_EVEN};
    ir_shape result = ir_shape_of_type(t->m, recipe.type);
    ir_shape first = ir_shape_of(t->m, recipe.operands[0]);
    ir_op op = recipe.op;
    /* The IR allows more than SPIR-V does. */
    if (((op == IR_OP_S_UPSAMPLE || op == IR_OP_U_UPSAMPLE) && result.bits != 2 * first.bits) ||
        (op == IR_OP_BIT_SELECT && first.kind == IR_KIND_BOOL) || (op == IR_OP_MAKE_NAN && result.bits != first.bits) ||
        (op == IR_OP_ILOGB && result.bits != 32) ||
        (op == IR_OP_SIGN_SELECT && ir_shape_of(t->m, recipe.operands[2]).bits != first.bits) ||
        (op >= IR_OP_SDOT && op <= IR_OP_SUDOT_SAT &&
         (first.lanes == 1 ? first.bits != 32 : first.lanes != 4 || first.bits > result.bits)))
        return;
    try_lowerings(t, &recipe, IR_NONE);
    bool converts = op >= IR_OP_UCONVERT && op <= IR_OP_S2F && op != IR_OP_FNARROW && op != IR_OP_INARROW;
    for (uint32_t i = 0; converts && t->is_kernel && i < (op <= IR_OP_U2S_SAT ? 1 : IR_COUNT_OF(flags)); i++) {
        recipe.flags = flags[i] & (result.kind == IR_KIND_FLOAT ? IR_ROUNDING : UINT32_MAX);
        try_lowerings(t, &recipe, IR_NONE);
    }
}

/* Takes the first list of operands that suits the opcode, the result and the first operand. */
static void try_types(tester *t, ir_op op, ir_id result, ir_id first, ir_id probe)
{
    ir_module *m = t->m;
    uint32_t lanes = IR_MAX(lane_shape(m, first, 0).lanes, 1);
    ir_id scalar = ir_scalar_type(m, ir_shape_of_type(m, first).kind ? first : ir_operand(m, first, 0));
    ir_id word = ir_int_type(m, 32, false);
    ir_id words = ir_vector_type(m, word, lanes);
    const ir_id rests[][3] = {
        {first, first}, {words},        {result, result},    {first, scalar}, {first, result},
        {word, word},   {scalar, word}, {first, word, word}, {first, words},  {ir_part_type(m, first, 0)}};
    for (uint32_t i = 0; i < IR_COUNT_OF(rests); i++) {
        ir_id operands[IR_MAX_EVALUATED_OPERANDS] = {ir_undef(m, first)};
        for (uint32_t count = 1; count <= IR_MAX_EVALUATED_OPERANDS && (count == 1 || rests[i][count - 2]); count++) {
            operands[count - 1] = count > 1 ? ir_undef(m, rests[i][count - 2]) : operands[0];
            ir_node *node = ir_at(m, probe);
            *node = (ir_node){.op = (uint16_t)op, .type = result, .words = node->words, .operand_count = count};
            memcpy(ir_raw_operands(m, probe), operands, sizeof operands);
            ir_operation operation;
            if (!ir_check_signature(m, probe) && ir_describe_operation(m, probe, &operation)) {
                *node = (ir_node){.op = IR_OP_REMOVED, .words = node->words};
                try_flags(t, (ir_recipe){op, t->is_kernel ? IR_OPENCL : 0, result, operands, count, NULL, 0});
                return;
            }
        }
    }
}

static void make_types(tester *t)
{
    ir_module *m = t->m = ir_module_create(&t->context, 0);
    m->memory_model = t->is_kernel ? SpvMemoryModelOpenCL : SpvMemoryModelGLSL450;
    for (uint32_t lanes = 1; lanes <= 4; lanes++) {
        for (uint32_t bits = 8; bits <= 64; bits *= 2) {
            t->types[t->type_count++] = ir_vector_type(m, ir_int_type(m, bits, !t->is_kernel && bits < 64), lanes);
            if (bits > 8)
                t->types[t->type_count++] = ir_number_type(m, IR_KIND_FLOAT, bits, lanes);
        }
        t->types[t->type_count++] = ir_vector_type(m, IR_BOOL, lanes);
        if (lanes > 1)
            t->types[t->type_count++] =
                ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_MATRIX,
                                       IR_OPERANDS(ir_number_type(m, IR_KIND_FLOAT, 32, lanes)), IR_LITERALS(lanes)));
    }
}

static void try_opcodes(void *argument)
{
    tester *t = argument;
    make_types(t);
    ir_module *m = t->m;
    ir_id probe = ir_allocate(m, IR_OP_REMOVED, IR_NONE, IR_MAX_EVALUATED_OPERANDS, 0);
    for (ir_op op = IR_OP_EXTRACT_DYNAMIC; op <= IR_OP_SIGN_SELECT; op++) {
        uint8_t signature = ir_op_infos[op].signature;
        bool is_pair = signature == IR_SIGNATURE_INT_PAIR || signature == IR_SIGNATURE_FLOAT_PAIR;
        for (uint32_t i = 0; i < t->type_count && !ir_is_foreign_op(m, op); i++) {
            ir_id first = t->types[i];
            ir_id second =
                op == IR_OP_FREXP ? ir_number_type(m, IR_KIND_INT, 32, lane_shape(m, first, 0).lanes) : first;
            if (is_pair && ir_shape_of_type(m, first).lanes % 2)
                try_types(
                    t, op,
                    ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_STRUCT, .flags = IR_DISTINCT, IR_OPERANDS(first, second))),
                    first, probe);
            bool keeps_type = signature >= IR_SIGNATURE_FLOAT_UNARY && signature <= IR_SIGNATURE_FLOAT_AND_INT;
            keeps_type |= signature >= IR_SIGNATURE_SAME_UNARY && signature <= IR_SIGNATURE_FIELD_EXTRACT;
            for (uint32_t k = 0; !is_pair && is_worth_trying(t, op, first) && k < t->type_count; k++)
                if (k == i || !keeps_type)
                    try_types(t, op, t->types[k], first, probe);
        }
    }
}

static void try_divisors(void *argument)
{
    tester *t = argument;
    make_types(t);
    for (uint32_t i = 0; i < 1000; i++) {
        ir_id type = ir_number_type(t->m, IR_KIND_INT, 8U << i % 4, i % 7 ? 1 : 2);
        uint64_t lanes[2];
        for (uint32_t lane = 0; lane < 2; lane++)
            lanes[lane] = random_lane(t, ir_shape_of_type(t->m, type), false);
        ir_id divisor = ir_constant_from_lanes(t->m, type, lanes);
        try_lowerings(t, IR_RECIPE(.op = (ir_op)(IR_OP_UDIV + i % 5), .type = type, IR_OPERANDS(divisor, divisor)),
                      divisor);
    }
}

static void check(void (*work)(void *), bool is_kernel)
{
    tester t = {.state = 1, .is_kernel = is_kernel};
    shale_status status = ir_try(&t.context, work, &t);
    if (status)
        print_error("%s\n", t.context.message);
    ir_context_release(&t.context);
    print_message("%u cases\n", t.cases);
    assert_int_equal(status, 0);
    assert_int_equal(t.failures, 0);
    assert_true(t.cases > 500);
}

static void shaders(void **state)
{
    (void)state;
    check(try_opcodes, false);
}

static void kernels(void **state)
{
    (void)state;
    check(try_opcodes, true);
}

static void constant_divisors(void **state)
{
    (void)state;
    check(try_divisors, false);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        input_count = (uint32_t)strtoul(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {cmocka_unit_test(shaders), cmocka_unit_test(kernels),
                                       cmocka_unit_test(constant_divisors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
