/* Compiles a run's shader into this process with ORC, and spreads its work over threads. */
#include "llvm/cpu/engine.h"

#include "api/run.h"
#include "ir/memory.h"

#include <llvm-c/LLJIT.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_THREADS = 256, PIECES_PER_THREAD = 16, SUBGROUPS_WORTH_A_THREAD = 64 };

#define SYMBOL "shader_main"
#define FAIL(context, status, ...) ir_fail(context, status, SHALE_NO_OFFSET, __VA_ARGS__)

typedef struct engine {
    ir_engine base;
    ir_run *run;
    ir_id entry_point;
    shale_llvm_options options;
    uint32_t threads;

    ir_context context; /* Holds the lowered module and the program's arrays. */
    ir_llvm translation;
    ir_cpu_program program;
    LLVMOrcLLJITRef jit;
    ir_cpu_function function;
    void *variables, *initial_variables; /* A kernel's own start afresh with each dispatch, as in the interpreter. */
    uint64_t fingerprint;                /* Of the sizes that a kernel was compiled for. */
} engine;

/* ---- Compiling */

static void check_orc(engine *e, LLVMErrorRef error)
{
    if (!error)
        return;
    char text[IR_MESSAGE_SIZE];
    char *message = LLVMGetErrorMessage(error);
    snprintf(text, sizeof text, "%s", message);
    LLVMDisposeErrorMessage(message);
    FAIL(&e->context, SHALE_ERROR_INTERNAL, "LLVM: %s", text);
}

static void ignore_error(void *user, LLVMErrorRef error)
{
    (void)user;
    LLVMConsumeError(error);
}

static void load_object(engine *e)
{
    /* The program may not have loaded them where all can see. The second has the conversions of halves. */
    static const char libraries[][16] = {"libm.so.6", "libgcc_s.so.1"};
    /* ORC only links, but would otherwise examine the processor again. This disposes of the machine. */
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMTargetMachineRef machine = e->translation.machine;
    char *triple = LLVMGetTargetMachineTriple(machine);
    machine = LLVMCreateTargetMachine(LLVMGetTargetMachineTarget(machine), triple, "", "", LLVMCodeGenLevelNone,
                                      LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMDisposeMessage(triple);
    LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder,
                                                  LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine));
    check_orc(e, LLVMOrcCreateLLJIT(&e->jit, builder));
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(e->jit), ignore_error, NULL);
    LLVMOrcJITDylibRef code = LLVMOrcLLJITGetMainJITDylib(e->jit);
    for (uint32_t i = 0; i < IR_COUNT_OF(libraries); i++) {
        LLVMOrcDefinitionGeneratorRef generator = NULL;
        LLVMErrorRef error = LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(&generator, libraries[i], 0, NULL, NULL);
        if (error)
            LLVMConsumeError(error);
        else
            LLVMOrcJITDylibAddGenerator(code, generator);
    }
    const ir_llvm *t = &e->translation;
    check_orc(e, LLVMOrcLLJITAddObjectFile(
                     e->jit, code, LLVMCreateMemoryBufferWithMemoryRangeCopy(t->output, t->output_size, SYMBOL)));
}

static uintptr_t find_symbol(engine *e, const char *name)
{
    LLVMOrcExecutorAddress address = 0;
    check_orc(e, LLVMOrcLLJITLookup(e->jit, &address, name));
    return (uintptr_t)address;
}

static void *lasting_copy(ir_context *context, const void *items, size_t count, size_t size)
{
    return count ? memcpy(ir_reallocate(context, NULL, count, size), items, count * size) : NULL;
}

static void build(void *argument)
{
    engine *e = argument;
    ir_cpu_program *p = &e->program;
    e->translation = (ir_llvm){.context = &e->context, .options = &e->options, .entry_point = e->entry_point};
    *p = (ir_cpu_program){.runs_here = true, .run = e->run};
    ir_llvm_open(&e->translation, &(shale_module){.ir = (ir_module *)e->run->module});
    ir_cpu_build(&e->translation, p, SYMBOL);
    ir_llvm_emit(&e->translation, SHALE_LLVM_OBJECT);
    p->resources.items = lasting_copy(&e->context, p->resources.items, p->resources.count, sizeof *p->resources.items);
    p->ports.items = lasting_copy(&e->context, p->ports.items, p->ports.count, sizeof *p->ports.items);
    p->sites.items = lasting_copy(&e->context, p->sites.items, p->sites.count, sizeof *p->sites.items);
    load_object(e);
    e->function = (ir_cpu_function)find_symbol(e, SYMBOL);
    e->variables = p->variables_size ? (void *)find_symbol(e, IR_CPU_VARIABLES) : NULL;
    e->initial_variables = lasting_copy(&e->context, e->variables, p->variables_size, 1);
}

static void forget_code(engine *e)
{
    if (e->jit)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(e->jit));
    ir_context_release(&e->context);
    e->jit = NULL;
    e->function = NULL;
}

static void compile(engine *e)
{
    forget_code(e);
    shale_status status = ir_try(&e->context, build, e);
    ir_llvm_close(&e->translation);
    ir_context_free_scratch(&e->context);
    e->function = status == SHALE_OK ? e->function : NULL;
    if (status != SHALE_OK)
        ir_fail(e->run->context, status, e->context.offset, "%s", e->context.message);
}

/* A kernel may learn its workgroup's size, and that of its local memory, only from a dispatch. 0 for any other. */
static uint64_t fingerprint(const engine *e, const uint32_t *local_size)
{
    const uint64_t prime = 0x100000001B3;
    const ir_module *m = e->run->module;
    uint64_t hash = 0;
    if (ir_literal(m, e->entry_point, 0) != SpvExecutionModelKernel)
        return 0;
    for (uint32_t i = 0; i < 3 && !ir_cpu_declares_local_size(m, e->entry_point); i++)
        hash = hash * prime + (local_size ? local_size[i] : 1) + 1;
    ir_id id = ir_next(m, ir_first_region(m, ir_operand(m, e->entry_point, 0)));
    for (uint32_t index = 0; ir_op_of(m, id) == IR_OP_PARAM; id = ir_next(m, id), index++) {
        const ir_binding *binding = ir_find_binding(e->run, IR_BIND_BUFFER, (shale_slot){0, index, 0});
        ir_id placement = ir_find_placement(m, id);
        if (placement ? ir_space_of(m, placement) == IR_SPACE_SHARED
                      : ir_is_pointer(m, id) && ir_storage(m, id) == SpvStorageClassWorkgroup)
            hash = hash * prime + (binding ? binding->size + 2 : 1);
    }
    return hash;
}

/* ---- Running */

typedef struct team {
    const ir_cpu_launch_plan *plan;
    uint64_t count, piece; /* Of workgroups or subgroups. */
    uint32_t shares;       /* A piece is at most one of so many, of what is left. */
    _Atomic uint64_t next;
} team;

typedef struct worker {
    team *team;
    void *work;
    pthread_t thread;
} worker;

/* Pieces shrink towards the end, so that the threads finish together. Gives false if nothing is left. */
static bool take_piece(team *all, uint64_t *first, uint64_t *end)
{
    *first = atomic_load(&all->next);
    do
        *end = *first + IR_MIN(all->piece, (all->count - *first + all->shares - 1) / all->shares);
    while (!atomic_compare_exchange_weak(&all->next, first, *end));
    return *first < *end;
}

static void *work(void *argument)
{
    const worker *w = argument;
    const ir_cpu_launch_plan *plan = w->team->plan;
    for (uint64_t first, end; take_piece(w->team, &first, &end);) {
        if (plan->machine)
            ir_cpu_draw_subgroups(plan, first, end, w->work);
        else
            plan->function(plan->table, plan->groups, first, end, w->work);
    }
    return NULL;
}

/* If a thread cannot be started, the others do its share. */
static void spread(engine *e, const ir_cpu_launch_plan *plan, uint64_t count, uint64_t least_each)
{
    uint32_t threads = (uint32_t)IR_MAX(IR_MIN(e->threads, count / least_each), 1);
    team all = {plan, count, threads > 1 ? count / threads / PIECES_PER_THREAD + 1 : count, 2 * threads - 1, 0};
    worker *workers = ir_scratch(e->run->context, threads, sizeof *workers);
    for (uint32_t i = 0; i < threads; i++) {
        char *bytes = ir_scratch_zeroed(e->run->context, e->program.work_size + IR_CPU_WORK_ALIGNMENT, 1);
        workers[i] = (worker){.team = &all, .work = bytes + (0 - (uintptr_t)bytes) % IR_CPU_WORK_ALIGNMENT};
    }
    atomic_store(&e->program.problem, NULL);
    uint32_t started = 1;
    while (started < threads && pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);
    while (--started)
        pthread_join(workers[started].thread, NULL);
    const char *problem = atomic_load(&e->program.problem);
    if (problem)
        FAIL(e->run->context, SHALE_ERROR_ARGUMENT, "an image does not suit the shader: %s", problem);
}

static void dispatch(engine *e, const uint32_t groups[3], const uint32_t *local_size)
{
    uint64_t wanted = fingerprint(e, local_size);
    uint64_t plane = (uint64_t)groups[0] * groups[1];
    if (groups[2] && plane > (UINT64_MAX >> 2) / groups[2])
        FAIL(e->run->context, SHALE_ERROR_LIMIT, "a dispatch has at most 2^62 workgroups");
    if (!e->function || wanted != e->fingerprint) {
        for (uint32_t i = 0; i < 3; i++)
            e->options.local_size[i] = local_size ? local_size[i] : 1;
        compile(e);
        e->fingerprint = wanted;
    }
    ir_cpu_launch_plan plan = {&e->program, e->function, ir_cpu_bind_table(e->run, &e->program),
                               .groups = {groups[0], groups[1], groups[2]}};
    if (e->variables)
        memcpy(e->variables, e->initial_variables, e->program.variables_size);
    spread(e, &plan, plane * groups[2], 1);
}

static void launch(ir_engine *base, uint32_t stage, const uint32_t size[3], const uint32_t *local_size)
{
    engine *e = (engine *)base;
    ir_require_stage(e->run, e->entry_point, stage);
    if (stage == SpvExecutionModelGLCompute) {
        dispatch(e, size, local_size);
        return;
    }
    if (stage == SpvExecutionModelFragment && IR_MAX(size[0], size[1]) > IR_MAX_PICTURE_SIZE)
        FAIL(e->run->context, SHALE_ERROR_LIMIT, "a picture has at most %d pixels a side", IR_MAX_PICTURE_SIZE);
    ir_cpu_launch_plan plan = {&e->program, e->function, ir_cpu_bind_table(e->run, &e->program), .groups = {1, 1, 1}};
    ir_cpu_plan_draw(e->run, e->entry_point, size[0], size[1], &plan);
    spread(e, &plan, (plan.invocations + e->program.width - 1) / e->program.width, SUBGROUPS_WORTH_A_THREAD);
}

/* ---- The public function */

static void release(ir_engine *base)
{
    forget_code((engine *)base);
}

typedef struct request {
    shale_run *run;
    const shale_llvm_options *options;
    uint32_t threads;
    engine *engine;
} request;

static void attach(void *argument)
{
    request *r = argument;
    shale_run *run = r->run;
    shale_llvm_options options = r->options ? *r->options : (shale_llvm_options){.size = sizeof options};
    ir_llvm_check_options(&run->context, &options);
    if (options.target != SHALE_LLVM_CPU || options.processor || options.entry_point)
        FAIL(&run->context, SHALE_ERROR_ARGUMENT, "a run is compiled for this machine, and for its own entry point");
    options.log = NULL;
    long processors = sysconf(_SC_NPROCESSORS_ONLN);
    uint32_t threads = r->threads ? r->threads : (uint32_t)IR_MAX(processors, 1);
    engine *e = ir_reallocate(&run->context, NULL, 1, sizeof *e);
    *e = (engine){{launch, release},
                  &run->state,
                  run->entry_point,
                  options,
                  IR_MIN(threads, MOST_THREADS),
                  .context = ir_context_like(&run->context)};
    r->engine = e;
    if (!fingerprint(e, NULL))
        compile(e);
}

shale_status shale_llvm_compile_run(shale_run *run, const shale_llvm_options *options, uint32_t threads)
{
    if (!run || !run->entry_point)
        return shale_run_status(run);
    request r = {run, options, threads, NULL};
    shale_status status = ir_try(&run->context, attach, &r);
    ir_engine *unwanted = status == SHALE_OK ? run->engine : (ir_engine *)r.engine;
    if (status == SHALE_OK)
        run->engine = &r.engine->base;
    if (unwanted) {
        unwanted->release(unwanted);
        ir_free(&run->context, unwanted);
    }
    return status;
}
