/*
 * What the analysis calls uniform must be so in the interpreter, and named cases must come out as they are named.
 * `unit-divergence FILE...` tries the first on those modules, whose paths start at the source folder.
 */
#include "analysis/divergence.h"

#include "api/pipeline.h"
#include "api/registry.h"
#include "check/check.h"
#include "check/random.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/validate.h"
#include "lower/expression.h"
#include "lower/system/stages.h"
#include "lower/system/values.h"
#include "support/files.h"
#include "support/programs.h"
#include "text/buffer.h"
#include "text/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { PROGRAMS = 40, NESTS = 600, LANES = 8 };

typedef struct job {
    ir_context context;
    const char *path, *text;
    size_t size;
    uint64_t seed;
    uint32_t uniform_phis, divergent_phis;
    shale_verdict verdict;
} job;

static void run_passes(ir_module *m, const char *const *names, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        ir_pass_call call = ir_parse_pass_call(m->context, names[i]);
        ir_call_pass(m, call.pass, call.values, &(ir_pass_options){0});
    }
}

static void trap_unless_uniform(ir_module *m, ir_id value)
{
    ir_shape shape = ir_shape_of(m, value);
    ir_id before = ir_skip_phis(m, value);
    while (ir_op_of(m, before) == IR_OP_PARAM || ir_op_of(m, before) == IR_OP_VARIABLE)
        before = ir_next(m, before);
    ir_builder b = ir_builder_before(m, before);
    if (shape.kind == IR_KIND_FLOAT)
        value = IR_EMIT(&b, IR_X(BITCAST, value));
    ir_id scope = ir_constant_u32(m, SpvScopeSubgroup);
    ir_id same = ir_build(&b, IR_RECIPE(.op = IR_OP_VOTE_EQUAL, .type = IR_BOOL, IR_OPERANDS(scope, value)));
    ir_id test = ir_place_construct(&b, IR_OP_IF, same);
    ir_end_region(&b, ir_first_region(m, test), test, NULL, 0);
    ir_append(m, ir_sibling(m, ir_first_region(m, test)), ir_create(m, IR_RECIPE(.op = IR_OP_UNREACHABLE)));
}

static void try_module(job *j, ir_module *m)
{
    ir_module *trapped = ir_module_clone(&j->context, m);
    ir_divergence divergence = ir_find_divergence(m, &j->context);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            if (!ir_type_of(m, id) || !ir_shape_of(m, id).kind || ir_is_declaration(m, function))
                continue;
            bool is_divergent = ir_is_divergent(&divergence, m, id);
            *(is_divergent ? &j->divergent_phis : &j->uniform_phis) += ir_op_of(m, id) == IR_OP_PHI;
            if (!is_divergent)
                trap_unless_uniform(trapped, id);
        }
    }
    ir_validate(trapped, SHALE_ERROR_INTERNAL, "with traps");
    ir_check_result result = ir_check(&j->context, (const ir_version[]){{NULL, m}, {NULL, trapped}}, 2, 0, 2);
    j->verdict = result.verdict;
    if (result.verdict == SHALE_VERDICT_DIFFERENT)
        ir_fail(&j->context, SHALE_ERROR_INTERNAL, SHALE_NO_OFFSET, "%.300s", result.report);
}

/* A random program is sound for any data, so some of what it loads can depend on the lane. */
static void spread_over_lanes(job *j, ir_module *m)
{
    ir_random random = {j->seed};
    ir_id main = ir_operand(m, ir_next(m, IR_ENTRY_POINTS), 0);
    ir_literals(m, ir_find_mode(m, main, SpvExecutionModeLocalSize))[1] = LANES;
    ir_add_capability(m, SpvCapabilityGroupNonUniformVote);
    ir_id u32 = ir_int_type(m, 32, false);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            if (ir_op_of(m, id) != IR_OP_LOAD || ir_type_of(m, id) != u32 ||
                ir_storage(m, ir_operand(m, id, 0)) != SpvStorageClassStorageBuffer || ir_random_bits(&random) % 4)
                continue;
            ir_builder b = ir_builder_before(m, id);
            ir_id loaded = ir_build_node(&b, ir_duplicate(m, id));
            ir_id lane = ir_build_system_value(&b, SpvBuiltInLocalInvocationIndex, u32);
            ir_id mixed = IR_EMIT(&b, IR_X(IXOR, loaded, IR_X(IMUL, lane, IR_BITS(0x9E3779B1))));
            ir_replace(m, id, mixed);
            id = mixed;
        }
    }
}

static void try_random_program(void *argument)
{
    static const char *const passes[] = {"split-variables", "variables-to-ssa", "inline", "variables-to-ssa",
                                         "simplify"};
    job *j = argument;
    j->text = test_random_program(&j->context, j->seed, &j->size);
    ir_module *m = ir_parse(&j->context, j->text, j->size);
    spread_over_lanes(j, m);
    run_passes(m, passes, j->seed % 2 ? 2 : IR_COUNT_OF(passes));
    try_module(j, m);
}

/* Random nests of constructs with jumps to any depth. Value 0 is the lane, and value 1 is uniform. */
enum { DEEPEST = 5, MOST_VALUES = 64 };

typedef struct nest {
    ir_buffer out;
    ir_random random;
    uint32_t names, depth, value_count;
    uint32_t values[MOST_VALUES];
    uint32_t labels[DEEPEST + 1], counters[DEEPEST + 1]; /* Only a loop has a counter. */
} nest;

static uint32_t below(nest *n, uint32_t limit)
{
    return (uint32_t)(ir_random_bits(&n->random) % limit);
}

static uint32_t any_value(nest *n)
{
    return n->values[below(n, 2) ? n->value_count - 1 : below(n, n->value_count)];
}

static uint32_t new_value(nest *n)
{
    return n->values[n->value_count++] = ++n->names;
}

static void put_jump(nest *n)
{
    uint32_t target = below(n, 2) ? n->depth - 1 : below(n, n->depth);
    uint32_t value = any_value(n);
    if (n->counters[target] && below(n, 2))
        ir_put_format(&n->out, "repeat ^l%u %%v%u, %%v%u\n", n->labels[target], value, n->counters[target]);
    else
        ir_put_format(&n->out, "exit ^l%u %%v%u\n", n->labels[target], value);
}

static void put_construct(nest *n);

static void put_statements(nest *n)
{
    for (uint32_t i = below(n, 4); i--;) {
        if (n->depth < DEEPEST && below(n, 2)) {
            put_construct(n);
            continue;
        }
        uint32_t tested = below(n, 4) ? any_value(n) : 0;
        uint32_t name = ++n->names;
        ir_put_format(&n->out, "%%c%u = ult %%v%u, %u\nif %%c%u {\n", name, tested, below(n, 4), name);
        put_jump(n);
        ir_put(&n->out, "}\n");
    }
}

static void put_construct(nest *n)
{
    uint32_t visible = n->value_count;
    uint32_t label = n->labels[n->depth] = ++n->names;
    uint32_t start = any_value(n);
    uint32_t counter = 0;
    if (below(n, 2)) {
        uint32_t carried = new_value(n);
        uint32_t round = new_value(n);
        counter = ++n->names;
        ir_put_format(&n->out, "%%v%u: u32 = loop ^l%u (%%v%u: u32 = %%v%u, %%v%u: u32 = 0) {\n", label, label, carried,
                      start, round);
        ir_put_format(&n->out, "%%v%u = iadd %%v%u, 1\n%%c%u = ugt %%v%u, 3\nif %%c%u { exit ^l%u %%v%u }\n", counter,
                      round, counter, round, counter, label, round);
    } else {
        ir_put_format(&n->out, "%%v%u: u32 = block ^l%u {\n", label, label);
    }
    n->counters[n->depth++] = counter;
    put_statements(n);
    if (counter)
        ir_put_format(&n->out, "repeat ^l%u %%v%u, %%v%u\n}\n", label, any_value(n), counter);
    else
        ir_put_format(&n->out, "exit ^l%u %%v%u\n}\n", label, any_value(n));
    n->depth--;
    n->values[visible] = label;
    n->value_count = visible + 1;
}

static void try_random_nest(void *argument)
{
    job *j = argument;
    nest n = {.out = {.context = &j->context}, .random = {j->seed}, .names = 1, .value_count = 2, .values = {0, 1}};
    ir_put(&n.out, "capability Shader\nentry_point GLCompute @main, \"main\"\n"
                   "type @Out = struct [BufferBlock] { u32 [Offset 0] }\n"
                   "var @out: Uniform @Out [DescriptorSet 0, Binding 0]\nfunc @main() [mode LocalSize 8 1 1] {\n"
                   "%v0: u32 = system_value [built_in LocalInvocationIndex]\n%v1 = iadd 1, 1\n");
    put_construct(&n);
    ir_put(&n.out, "%p = member @out, 0\nstore %p, %v2\n}\n");
    j->text = ir_buffer_text(&n.out, &j->size);
    try_module(j, ir_parse(&j->context, j->text, j->size));
}

static void try_seeds(void (*try_seed)(void *), uint64_t count)
{
    job j = {0};
    uint32_t compared = 0;
    for (; j.seed < count; j.seed++) {
        if (ir_try(&j.context, try_seed, &j) != SHALE_OK)
            fail_msg("seed %u: %s", (unsigned)j.seed, j.context.message);
        compared += j.verdict == SHALE_VERDICT_SAME;
        ir_context_release(&j.context);
    }
    print_message("%u programs compared; %u uniform and %u divergent phis\n", compared, j.uniform_phis,
                  j.divergent_phis);
    assert_true(compared > count / 2 && j.uniform_phis > count && j.divergent_phis > count);
}

static void uniform_values_of_random_programs_are_uniform(void **state)
{
    (void)state;
    try_seeds(try_random_program, PROGRAMS);
    try_seeds(try_random_nest, NESTS);
}

/* Values whose names begin with `u` must be uniform, and those with `d` divergent. */
static void check_names(void *argument)
{
    static const char *const lowerings[] = {"lower-system-values", "lower-explicit-io"};
    job *j = argument;
    j->text = test_read_file(&j->context, j->path, &j->size);
    ir_module *m = ir_parse(&j->context, j->text, j->size);
    if (j->seed)
        run_passes(m, lowerings, IR_COUNT_OF(lowerings));
    ir_divergence divergence = ir_find_divergence(m, &j->context);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            ir_id name = ir_type_of(m, id) ? ir_find_name(m, id, IR_WHOLE) : IR_NONE;
            const char *text = ir_text(m, &j->context, name);
            if (*text == (ir_is_divergent(&divergence, m, id) ? 'u' : 'd'))
                ir_fail(&j->context, SHALE_ERROR_INTERNAL, SHALE_NO_OFFSET, "%%%s is not as it is named", text);
            /* A construct is named by its first phi's second letter. */
            ir_id construct = ir_previous(m, id);
            if (*text && ir_op_of(m, id) == IR_OP_PHI && ir_has_trait(m, construct, IR_CONSTRUCT) &&
                text[1] == (ir_is_divergent(&divergence, m, construct) ? 'u' : 'd'))
                ir_fail(&j->context, SHALE_ERROR_INTERNAL, SHALE_NO_OFFSET, "the construct of %%%s is not", text);
        }
    }
    try_module(j, m);
}

static void named_cases_come_out_as_named(void **state)
{
    (void)state;
    job j = {.path = "tests/unit/divergence.ir"};
    for (; j.seed < 2; j.seed++) {
        if (ir_try(&j.context, check_names, &j) != SHALE_OK)
            fail_msg("%s", j.context.message);
        ir_context_release(&j.context);
        assert_int_equal(j.verdict, SHALE_VERDICT_SAME);
    }
}

static void try_file(void *argument)
{
    job *j = argument;
    j->text = test_read_file(&j->context, j->path, &j->size);
    try_module(j, ir_read(&j->context, j->text, j->size, &(shale_options){0}));
}

static int try_files(char **paths)
{
    job j = {0};
    unsigned compared = 0;
    unsigned failed = 0;
    for (; *paths; paths++) {
        j.path = *paths;
        bool has_failed = ir_try(&j.context, try_file, &j) != SHALE_OK;
        if (has_failed)
            printf("%s: %s\n", *paths, j.context.message);
        failed += has_failed;
        compared += !has_failed && j.verdict == SHALE_VERDICT_SAME;
        ir_context_release(&j.context);
    }
    printf("%u compared, %u failed; %u uniform and %u divergent phis\n", compared, failed, j.uniform_phis,
           j.divergent_phis);
    return failed != 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(named_cases_come_out_as_named),
                                       cmocka_unit_test(uniform_values_of_random_programs_are_uniform)};
    return argc > 1 ? try_files(argv + 1) : cmocka_run_group_tests(tests, NULL, NULL);
}
