/*
 * Runs modules on the interpreter and on the CPU engine, with the inputs and the comparison of `shale check`.
 *
 *     cpu-agreement [--first SEED] --count N    random programs, at each subgroup size in turn
 *     cpu-agreement [--all-same] FILE...        modules, by absolute paths; a line for each that does not plainly agree
 */
#include "api/pipeline.h"
#include "api/run.h"
#include "check/trial.h"
#include "ir/notes.h"
#include "shale/llvm.h"
#include "support/files.h"
#include "support/programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INPUTS = 4, INTERPRETER_SUBGROUP = 32, SECONDS_FOR_ONE = 120, FIRST_VERDICT_STATUS = 64 };

/* UNTRIED: the interpreter finished no input. WITHOUT_RESULT: both ran, but wrote nothing that is certain. */
typedef enum verdict { OTHER_STAGE, UNTRIED, WITHOUT_RESULT, SAME, REFUSED, DIFFERENT, VERDICTS } verdict;
static const char *const verdict_names[] = {"of other stages", "not interpreted", "without a result", "same",
                                            "refused",         "different"};

typedef struct attempt {
    ir_context context;
    const char *path;
    uint64_t seed;
    shale_module module;
    shale_run *run;
    verdict verdict;
    char reason[IR_MESSAGE_SIZE];
} attempt;

static bool uses_subgroups(const ir_module *m)
{
    for (uint32_t capability = SpvCapabilityGroupNonUniform; capability <= SpvCapabilityGroupNonUniformQuad;
         capability++)
        if (ir_declares_capability(m, capability))
            return true;
    return ir_declares_capability(m, SpvCapabilityGroups) ||
           ir_declares_capability(m, SpvCapabilitySubgroupBallotKHR) ||
           ir_declares_capability(m, SpvCapabilitySubgroupVoteKHR);
}

static shale_status start(shale_run *run, const ir_trial *trial)
{
    uint32_t stage = ir_literal(run->state.module, run->entry_point, 0);
    if (stage == SpvExecutionModelVertex)
        return shale_run_vertices(run, IR_TRIAL_VERTICES);
    if (stage == SpvExecutionModelFragment)
        return shale_run_draw(run, IR_TRIAL_PICTURE_SIZE, IR_TRIAL_PICTURE_SIZE);
    return shale_run_dispatch(run, (const uint32_t[]){ir_trial_groups(trial), 1, 1}, (const uint32_t[]){4, 1, 1});
}

static ir_outcome run_compiled(attempt *a, const ir_trial *trial)
{
    ir_outcome outcome = {.contents = ir_scratch_zeroed(&a->context, trial->resources.count + 1, sizeof(ir_contents))};
    a->run->state.binding_count = a->run->state.mapped_count = 0;
    for (uint32_t i = 0; i < trial->resources.count; i++) {
        ir_binding binding = trial->resources.items[i].binding;
        uint8_t *bytes = ir_scratch(&a->context, binding.size + 1, 1);
        if (binding.size)
            memcpy(bytes, binding.data, binding.size);
        outcome.contents[i] = (ir_contents){bytes, ir_scratch_zeroed(&a->context, binding.size + 1, 1)};
        binding.data = binding.image.data = bytes;
        if (binding.kind == IR_BIND_MAPPED)
            ir_run_map(&a->run->state, bytes, binding.size);
        else
            ir_run_bind(&a->run->state, &binding);
    }
    outcome.status = start(a->run, trial);
    return outcome;
}

static void conclude(attempt *a, verdict v, const char *reason)
{
    if (v < a->verdict)
        return;
    a->verdict = v;
    snprintf(a->reason, sizeof a->reason, "%s", reason);
}

static void try_input(attempt *a, uint32_t input)
{
    const ir_module *m = a->module.ir;
    ir_id entry_point = a->run->entry_point;
    ir_trial trial = {.context = &a->context, .random = {input}, .style = input};
    ir_trial_provide(&trial, m, entry_point);
    ir_outcome before = ir_trial_run(&trial, m, entry_point, (ir_conditions){.is_reference = true});
    if (before.status) {
        conclude(a, UNTRIED, before.message);
        return;
    }
    uint32_t size = uses_subgroups(m) ? INTERPRETER_SUBGROUP : a->path || a->seed % 4 == 0 ? 0 : 2U << a->seed % 4;
    shale_status status = SHALE_OK;
    if (!a->run->engine)
        status =
            shale_llvm_compile_run(a->run, &(shale_llvm_options){sizeof(shale_llvm_options), .subgroup_size = size}, 1);
    ir_outcome after = status ? (ir_outcome){.status = status} : run_compiled(a, &trial);
    if (after.status) {
        /* The argument at fault in a compilation is a specialization value. */
        bool is_refusal = after.status == SHALE_ERROR_UNSUPPORTED || status == SHALE_ERROR_ARGUMENT;
        conclude(a, is_refusal ? REFUSED : DIFFERENT, shale_run_message(a->run));
        return;
    }
    ir_buffer difference = {.context = &a->context};
    ir_likeness likeness = ir_compare_outcomes(&trial, m, entry_point, &before, &after, &difference);
    if (likeness == IR_DIFFERENT)
        conclude(a, DIFFERENT, ir_buffer_text(&difference, NULL));
    else if (likeness == IR_RACY)
        conclude(a, WITHOUT_RESULT, "a race");
    else
        conclude(a, ir_has_effect(&trial, &before) ? SAME : WITHOUT_RESULT, "no effect");
}

static void try_module(void *argument)
{
    attempt *a = argument;
    size_t size = 0;
    const void *data =
        a->path ? test_read_file(&a->context, a->path, &size) : test_random_program(&a->context, a->seed, &size);
    a->module.ir = ir_read(&a->context, data, size, ir_options_or_default(NULL));
    a->run = shale_run_create(&a->module, NULL);
    uint32_t stage = a->run->entry_point ? ir_literal(a->module.ir, a->run->entry_point, 0) : UINT32_MAX;
    if (stage != SpvExecutionModelVertex && (stage < SpvExecutionModelFragment || stage > SpvExecutionModelKernel))
        return;
    for (uint32_t input = 0; input < INPUTS && a->verdict <= SAME; input++)
        try_input(a, input);
}

static verdict try_one(const char *path, uint64_t seed)
{
    attempt a = {.path = path, .seed = seed};
    alarm(SECONDS_FOR_ONE);
    if (ir_try(&a.context, try_module, &a) != SHALE_OK)
        conclude(&a, UNTRIED, a.context.message);
    if (a.verdict != SAME && path)
        printf("%s: %s: %s\n", path, verdict_names[a.verdict], a.reason);
    else if (a.verdict != SAME)
        printf("seed %llu: %s: %s\n", (unsigned long long)seed, verdict_names[a.verdict], a.reason);
    shale_run_free(a.run);
    ir_context_release(&a.context);
    return a.verdict;
}

/* In a process of its own, so that a crash or an endless loop costs only this module. */
static verdict try_file(const char *path)
{
    int status = 0;
    pid_t child = fork();
    if (!child)
        _exit(FIRST_VERDICT_STATUS + (int)try_one(path, 0));
    if (child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
        (unsigned)(WEXITSTATUS(status) - FIRST_VERDICT_STATUS) < VERDICTS)
        return (verdict)(WEXITSTATUS(status) - FIRST_VERDICT_STATUS);
    printf("%s: different: it crashed or took too long (status %d)\n", path, status);
    return DIFFERENT;
}

int main(int argc, char **argv)
{
    uint64_t first = 0;
    uint64_t count = 0;
    uint64_t wanted = 1;
    unsigned counts[VERDICTS] = {0};
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++) {
        if (i + 1 < argc && !strcmp(argv[i], "--first"))
            first = strtoull(argv[++i], NULL, 10);
        else if (i + 1 < argc && !strcmp(argv[i], "--count"))
            count = strtoull(argv[++i], NULL, 10);
        else if (!strcmp(argv[i], "--all-same"))
            wanted = (uint64_t)argc - 2;
        else
            counts[try_file(argv[i])]++;
    }
    for (uint64_t i = 0; i < count; i++)
        counts[try_one(NULL, first + i)]++;
    for (int v = 0; v < VERDICTS; v++)
        printf("%u %s%s", counts[v], verdict_names[v], v + 1 < VERDICTS ? ", " : "\n");
    return counts[DIFFERENT] || counts[REFUSED] || counts[SAME] < IR_MAX(count, wanted);
}
