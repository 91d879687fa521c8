/*
 * Runs random programs through the whole pipeline and the interpreter.
 *
 *     random-programs [--first SEED] [--count N]    tries that many seeds
 *     random-programs --seed SEED                   tries one, and reports in full
 *     random-programs --print SEED                  writes its program, for the command `shale`
 */
#include "api/pipeline.h"
#include "check/check.h"
#include "ir/validate.h"
#include "spirv/spirv.h"
#include "support/programs.h"
#include "text/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INPUTS = 6, MOST_VERSIONS = 256 };

typedef struct attempt {
    ir_context context;
    uint64_t seed;
    bool only_prints;
    bool keeps_steps; /* Slower, and names the pass. */
    ir_version versions[MOST_VERSIONS];
    uint32_t count;
    ir_check_result result;
} attempt;

static void add_version(attempt *a, const char *name, const ir_module *m)
{
    if (a->count == MOST_VERSIONS)
        ir_fail(&a->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "the pipeline has too many steps");
    a->versions[a->count++] = (ir_version){name, ir_module_clone(&a->context, m)};
}

static void after_step(void *user, const char *step, bool changed, const shale_module *view)
{
    attempt *a = user;
    if (changed)
        add_version(a, step, view->ir);
}

static ir_module *through_spirv(attempt *a, ir_module *m, const char *name)
{
    size_t count = 0;
    const uint32_t *words = ir_spirv_write(m, &count);
    m = ir_spirv_read(&a->context, words, count * sizeof *words, &(ir_spirv_read_options){0});
    ir_validate(m, SHALE_ERROR_INTERNAL, name);
    add_version(a, name, m);
    return m;
}

static void optimise(attempt *a, const ir_module *original, shale_level level, const char *name)
{
    ir_module *m = ir_module_clone(&a->context, original);
    if (a->keeps_steps)
        add_version(a, "starting again", m);
    ir_transform(m, &(shale_options){.level = level, .hook = a->keeps_steps ? after_step : NULL, .hook_user = a});
    through_spirv(a, m, name);
}

/* Out of SSA, on through the optimiser, which must respect registers, and back. */
static void through_registers(attempt *a, const ir_module *original, bool optimises_first)
{
    static const char *const steps[] = {"lower-indirect-derefs",
                                        "out-of-ssa",
                                        "vectors-to-registers",
                                        "simplify",
                                        "merge-branches",
                                        "dead-code",
                                        "registers-to-ssa",
                                        "simplify",
                                        "dead-code"};
    ir_module *m = ir_module_clone(&a->context, original);
    if (optimises_first)
        ir_transform(m, &(shale_options){.level = SHALE_LEVEL_SPEED});
    for (uint32_t i = 0; i < IR_COUNT_OF(steps); i++) {
        ir_pass_call call = ir_parse_pass_call(&a->context, steps[i]);
        ir_transform(m, &(shale_options){.passes = &call, .pass_count = 1});
        if (a->keeps_steps || !strcmp(steps[i], "vectors-to-registers"))
            add_version(a, steps[i], m);
    }
    through_spirv(a, m, "the SPIR-V from registers");
}

static void try_seed(void *argument)
{
    attempt *a = argument;
    size_t length = 0;
    const char *text = test_random_program(&a->context, a->seed, &length);
    if (a->only_prints) {
        fputs(text, stdout);
        return;
    }
    const ir_module *parsed = ir_parse(&a->context, text, length);
    add_version(a, NULL, parsed);
    const ir_module *read = through_spirv(a, ir_module_clone(&a->context, parsed), "writing and reading SPIR-V");
    optimise(a, read, SHALE_LEVEL_SPEED, "the SPIR-V from -O");
    optimise(a, read, SHALE_LEVEL_SIZE, "the SPIR-V from -Os");
    /* The text has jumps of kinds that reading SPIR-V never makes. */
    optimise(a, parsed, SHALE_LEVEL_SPEED, "the SPIR-V from -O on the text");
    through_registers(a, parsed, a->seed % 2);
    a->result = ir_check(&a->context, a->versions, a->count, 0, INPUTS);
}

/* An inconclusive check fails too: every program is meant to run and to write a result. */
static bool passes(uint64_t seed, bool in_full, bool only_prints)
{
    attempt a = {.seed = seed, .keeps_steps = in_full, .only_prints = only_prints};
    bool ran = ir_try(&a.context, try_seed, &a) == SHALE_OK;
    bool passed = ran && a.result.verdict == SHALE_VERDICT_SAME;
    const char *report = ran ? a.result.report : a.context.message;
    if (!passed || in_full)
        printf("seed %" PRIu64 ": %.*s\n", seed, (int)strcspn(report, in_full ? "" : "\n"), report);
    ir_context_release(&a.context);
    return passed;
}

int main(int argc, char **argv)
{
    uint64_t first = 0;
    uint64_t count = 300;
    bool in_full = false;
    for (int i = 1; i < argc; i += 2) {
        char *end = NULL;
        uint64_t number = i + 1 < argc ? strtoull(argv[i + 1], &end, 10) : 0;
        const char *flag = end && end != argv[i + 1] && !*end ? argv[i] : "";
        if (!strcmp(flag, "--print"))
            return !passes(number, false, true);
        in_full |= !strcmp(flag, "--seed");
        if (!strcmp(flag, "--seed") || !strcmp(flag, "--first")) {
            first = number;
        } else if (!strcmp(flag, "--count")) {
            count = number;
        } else {
            fputs("usage: random-programs [--first SEED] [--count N] | --seed SEED | --print SEED\n", stderr);
            return 2;
        }
    }
    count = in_full ? 1 : count;
    uint64_t failed = 0;
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    for (uint64_t i = 0; i < count; i++)
        failed += !passes(first + i, in_full, false);
    printf("%" PRIu64 " passed, %" PRIu64 " failed\n", count - failed, failed);
    return failed || !count;
}
