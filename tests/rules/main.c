/* Checks every algebraic rule through the real matcher: rule-tests [SEED [NAME]] */
#include "rule_tests.h"

#include "ir/notes.h"
#include "ir/signature.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WANTED_INSTANCES = 48,
    MAX_TYPINGS = 3000,
    DRAWS_PER_TYPING = 4,
    EXHAUSTIVE_BITS = 17 /* Two bytes and a condition. */
};

static const char *const names[] = {
#define FILTER_BIT(...)
#define ROOT(...)
#define STEP(...)
#define RUN(...)
#define RULE(name, ...) #name,
#include "opt/rules_generated.inc"
};

typedef struct trial {
    instance in;
    ir_context context;
    uint32_t index;
    bool is_late, is_kernel, has_been_exhaustive;
    uint32_t applied;
    long compared;
    const char *problem;
    const ir_rule *rival; /* The last other rule that got there first. */
} trial;

/* Gives the result, or IR_NONE unless the rule under test applied. */
static ir_id apply(trial *t)
{
    ir_algebra algebra = {.counts_uses = t->is_late};
    ir_builder b = {.m = t->in.m, .before = t->in.values[0]};
    ir_id value = ir_apply_rules(&algebra, &b, t->in.values[0]);
    if (algebra.last_applied && algebra.last_applied != t->in.rule)
        t->rival = algebra.last_applied;
    return algebra.last_applied == t->in.rule ? value : IR_NONE;
}

static bool applies_with(trial *t, ir_id id, uint32_t flags, uint32_t uses)
{
    ir_node saved = *ir_at(t->in.m, id);
    ir_at(t->in.m, id)->flags = flags;
    ir_at(t->in.m, id)->scratch = uses;
    bool applies = apply(t) != IR_NONE;
    ir_at(t->in.m, id)->flags = saved.flags;
    ir_at(t->in.m, id)->scratch = saved.scratch;
    return applies;
}

static void check_refusals(trial *t)
{
    const ir_module *m = t->in.m;
    for (uint32_t slot = 0; slot < t->in.slot_count; slot++) {
        ir_id id = t->in.values[slot];
        if (ir_steps[t->in.pattern[slot]].kind >= IR_OP_COUNT)
            continue;
        uint32_t flags = ir_at(m, id)->flags;
        if (applies_with(t, id, flags | IR_EXACT, 1) || applies_with(t, id, flags | IR_DISTINCT, 1))
            t->problem = "it rewrites an exact or distinct instruction";
        if (t->is_late && slot && applies_with(t, id, flags, 2))
            t->problem = "it rebuilds an instruction that has another use";
        bool is_arithmetic = ir_shape_of(m, id).kind == IR_KIND_FLOAT && ir_op_of(m, id) != IR_OP_CONSTRUCT;
        for (uint32_t freedom = IR_NO_NAN; is_arithmetic && freedom <= IR_ALLOW_TRANSFORM; freedom *= 2)
            if (flags & freedom && applies_with(t, id, flags & ~freedom, 1))
                t->problem = "it applies without a freedom that it needs";
    }
}

/* An operation may turn undef into undef if it can give every value, as one does that undoes itself. */
static long check_undoes_itself(instance *in)
{
    ir_op op = ir_op_of(in->m, in->values[0]);
    ir_id x = add_parameter(in, in->types[0]);
    ir_id there = add_instruction(in, IR_RECIPE(.op = op, .type = in->types[1], IR_OPERANDS(x)));
    ir_id back = add_instruction(in, IR_RECIPE(.op = op, .type = in->types[0], IR_OPERANDS(there)));
    return compare_values(in, x, back, false);
}

static bool try_instance(trial *t, const uint64_t *first_constant)
{
    instance *in = &t->in;
    ir_id value = build_instance(in, first_constant) ? apply(t) : IR_NONE;
    if (!value)
        return false;
    IR_FOR_EACH(in->m, id, in->region)
        if (ir_check_signature(in->m, id) || ir_type_of(in->m, value) != in->types[0])
            t->problem = "its result is ill typed";
    if (t->problem)
        return false;
    uint32_t bits = input_bits(in);
    bool is_exhaustive =
        !(in->rule->freedoms & IR_ALLOW_INEXACT) && bits <= (t->has_been_exhaustive ? 9 : EXHAUSTIVE_BITS);
    t->has_been_exhaustive |= is_exhaustive && bits > 9;
    long compared = ir_op_of(in->m, value) == IR_OP_UNDEF ? check_undoes_itself(in)
                                                          : compare_values(in, in->values[0], value, is_exhaustive);
    if (compared < 0)
        t->problem = "it changes the value, as above";
    t->compared += compared;
    if (!t->applied++)
        check_refusals(t);
    return true;
}

static bool has_byte_constant(const instance *in)
{
    for (uint32_t slot = 0; slot < in->slot_count; slot++)
        if (ir_steps[in->pattern[slot]].kind == IR_STEP_KNOWN && ir_shape_of_type(in->m, in->types[slot]).bits == 8)
            return true;
    return false;
}

static void try_typings(void *argument)
{
    trial *t = argument;
    instance *in = &t->in;
    begin_instances(in, &t->context, &ir_rules[t->index], t->is_kernel);
    bool has_swept = false;
    uint32_t wanted = t->applied + (t->is_kernel && in->rule->traits & IR_RULE_SHADER ? 8 : WANTED_INSTANCES);
    for (uint32_t typing = 0; typing < MAX_TYPINGS && t->applied < wanted && !t->problem; typing++) {
        /* Scalar bytes come first, until they have been tried in full. */
        bool is_bytes = !t->is_kernel && !has_swept && typing < 32;
        uint32_t bits = is_bytes ? 8 : 8U << random_below(in, 4);
        if (!choose_types(in, bits, is_bytes || random_below(in, 2) ? 1 : 2 + (uint32_t)random_below(in, 3)))
            continue;
        bool has_applied = false;
        for (uint32_t draw = 0; draw < DRAWS_PER_TYPING && !t->problem; draw++)
            has_applied |= try_instance(t, NULL);
        if (is_bytes && has_applied) {
            for (uint64_t byte = 0; byte < 256 && has_byte_constant(in) && !t->problem; byte++)
                wanted += try_instance(t, &byte);
            has_swept = true;
        }
    }
}

static bool is_late(uint32_t index)
{
    const ir_rule_group *group = &ir_rule_groups[true][ir_steps[ir_rule_steps[ir_rules[index].first_step]].kind];
    /* All the rules that need use counts come after the others. */
    return group->needs && index >= ir_rule_runs[group->first_run].first;
}

static bool check_rule(uint32_t index, uint64_t seed)
{
    trial t = {.index = index, .is_late = is_late(index)};
    /* From the name, so that adding a rule leaves the inputs of the others alone. */
    for (const char *letter = names[index]; *letter; letter++)
        seed = (seed ^ (uint64_t)*letter) * 0x9E3779B97F4A7C15U;
    t.in.random = seed | 1;
    for (uint32_t trait = IR_RULE_SHADER; trait <= IR_RULE_KERNEL && !t.problem; trait *= 2) {
        t.is_kernel = trait == IR_RULE_KERNEL;
        if (ir_rules[index].traits & trait && ir_try(&t.context, try_typings, &t))
            t.problem = t.context.message;
        ir_context_release(&t.context);
    }
    if (t.problem)
        printf("FAILED %s: %s\n", names[index], t.problem);
    else if (!t.compared)
        printf("FAILED %s: no input reaches it%s%s\n", names[index], t.rival ? "; some go to " : "",
               t.rival ? names[t.rival - ir_rules] : "");
    return !t.problem && t.compared;
}

int main(int argc, char **argv)
{
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 0) : 0;
    uint32_t passed = 0;
    uint32_t failed = 0;
    for (uint32_t i = 0; i < IR_COUNT_OF(names); i++)
        if (argc < 3 || !strcmp(argv[2], names[i]))
            ++*(check_rule(i, seed) ? &passed : &failed);
    printf("%u rules passed, %u failed\n", passed, failed);
    return !check_possible_ones() || failed || !passed;
}
