/* The CPU target from end to end: the subgroup's function, the loops that call it, and LLVM's passes. */
#include "llvm/cpu/cpu.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_FEATURES = 8192, LARGEST_SCALAR_ACCESS = 32, SCRATCH_MARGIN = 32, MOST_UNSHARED_ACCESSES = 24 };
#define MOST_WORK_MEMORY ((uint64_t)1 << 31)

/* ---- The machine */

typedef struct machine {
    char triple[128], processor[128], features[LONGEST_FEATURES];
    uint32_t lanes; /* Floats in a vector register. */
} machine;

static void keep_text(char *to, size_t size, char *message)
{
    snprintf(to, size, "%s", message);
    LLVMDisposeMessage(message);
}

/*
 * A processor that has all of x86-64-v3 is compiled for as that and its further features. For some, LLVM would
 * otherwise schedule a second time, which gains nothing and can take most of the time.
 */
static void use_level(machine *m)
{
    static const char needed[][8] = {"+avx2,", "+bmi,", "+bmi2,", "+f16c,", "+fma,", "+lzcnt,", "+movbe,"};
    char all[LONGEST_FEATURES + 1];
    snprintf(all, sizeof all, "%s,", m->features);
    for (uint32_t i = 0; i < IR_COUNT_OF(needed); i++)
        if (!strstr(all, needed[i]))
            return;
    snprintf(m->processor, sizeof m->processor, "x86-64-v3");
    char *to = m->features;
    for (const char *from = strchr(all, '+'); from; from = strchr(from, '+')) {
        do
            *to++ = *from;
        while (*from++ != ',');
    }
    to[-1] = 0;
}

/* LLVM cannot be asked whether it knows a processor, and ends the program for some that it does not. */
static void describe_machine(const ir_llvm *t, machine *m)
{
    static const struct {
        char architecture[8], name[12];
        uint32_t lanes;
    } levels[] = {{"x86_64", "x86-64", 4},
                  {"x86_64", "x86-64-v2", 4},
                  {"x86_64", "x86-64-v3", 8},
                  {"x86_64", "x86-64-v4", 16},
                  {"aarch64", "armv8-a", 4}};
    const char *wanted = t->options->processor;
    keep_text(m->triple, sizeof m->triple, LLVMGetDefaultTargetTriple());
    if (!wanted || strcmp(wanted, "native") == 0) {
        keep_text(m->processor, sizeof m->processor, LLVMGetHostCPUName());
        keep_text(m->features, sizeof m->features, LLVMGetHostCPUFeatures());
        m->lanes = strstr(m->features, "+avx512f") ? 16 : strstr(m->features, "+avx2") ? 8 : 4;
        use_level(m);
        return;
    }
    for (uint32_t i = 0; i < IR_COUNT_OF(levels); i++) {
        if (strcmp(wanted, levels[i].name) != 0)
            continue;
        snprintf(m->triple, sizeof m->triple, "%s-unknown-linux-gnu", levels[i].architecture);
        snprintf(m->processor, sizeof m->processor, "%s", wanted[0] == 'x' ? wanted : "generic");
        m->lanes = levels[i].lanes;
        return;
    }
    ir_fail(t->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
            "the processor is one of native, x86-64, x86-64-v2, x86-64-v3, x86-64-v4 and armv8-a");
}

static LLVMValueRef add_function(ir_cpu *c, const char *name, LLVMTypeRef result, LLVMTypeRef *parameters,
                                 uint32_t count)
{
    LLVMValueRef function = LLVMAddFunction(c->t->module, name, LLVMFunctionType(result, parameters, count, false));
    ir_llvm_add_attribute(c->t, function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, "nounwind", 0);
    LLVMPositionBuilderAtEnd(c->b, LLVMAppendBasicBlockInContext(c->t->llvm, function, "entry"));
    return function;
}

/* ---- One subgroup */

static uint32_t count_accesses(const ir_cpu *c)
{
    uint32_t count = 0;
    IR_WALK(c->m, id, c->t->entry_function) {
        ir_op op = ir_op_of(c->m, id);
        count += (op >= IR_OP_SAMPLE && op <= IR_OP_IMAGE_WRITE) ||
                 (ir_is_memory_access(op) && !ir_has_flag(c->m, id, IR_READ_ONLY));
    }
    return count;
}

static void build_subgroup(ir_cpu *c)
{
    ir_llvm *t = c->t;
    LLVMTypeRef types[IR_CPU_PARAMETERS];
    for (uint32_t i = 0; i < IR_CPU_PARAMETERS; i++)
        types[i] = (i >= IR_CPU_GROUP_X && i <= IR_CPU_SUBGROUP) || i == IR_CPU_STATE ? t->i32 : c->pointer;
    c->function = add_function(c, "run.subgroup", t->i32, types, IR_CPU_PARAMETERS);
    LLVMSetLinkage(c->function, LLVMInternalLinkage);
    ir_llvm_add_attribute(t, c->function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, "alwaysinline", 0);
    LLVMGetParams(c->function, c->parameters);
    for (uint32_t i = IR_CPU_WORK; i <= IR_CPU_FRAME; i++)
        ir_llvm_add_attribute(t, c->function, i + 1, "noalias", 0);

    LLVMTypeRef spare = LLVMVectorType(t->i64, LARGEST_SCALAR_ACCESS / 8);
    c->sink = ir_cpu_variable(c, spare);
    c->zeros = LLVMAddGlobal(t->module, spare, "no.memory");
    LLVMSetInitializer(c->zeros, LLVMConstNull(spare));
    LLVMSetGlobalConstant(c->zeros, true);
    LLVMSetLinkage(c->zeros, LLVMPrivateLinkage);

    ir_cpu_lay_out_table(c);
    c->shares_slow_ways = count_accesses(c) > MOST_UNSHARED_ACCESSES;
    c->divergence = ir_find_divergence(c->m, t->context);
    c->first_lanes = (LLVMValueRef *)ir_scratch_zeroed(t->context, c->m->node_count, sizeof *c->first_lanes);
    ir_cpu_find_strides(c);
    ir_cpu_go_to(c, ir_llvm_block(t, "launch"));
    ir_cpu_launch(c);
    ir_cpu_translate_body(c);
    ir_cpu_finish(c);
    if (c->resumes.count) {
        /* None of these passes changes a block, so the barriers stay where they are. */
        ir_llvm_optimize(t, "function(mem2reg,instsimplify,dce)");
        ir_cpu_split_at_barriers(c);
    }
}

/* ---- The loops around it */

typedef struct counter {
    LLVMValueRef value;
    LLVMBasicBlockRef head;
} counter;

/* The body runs at least once. */
static counter begin_count(ir_cpu *c, LLVMValueRef first)
{
    LLVMBasicBlockRef before = LLVMGetInsertBlock(c->b);
    counter loop = {.head = ir_llvm_block(c->t, "count")};
    ir_cpu_go_to(c, loop.head);
    loop.value = LLVMBuildPhi(c->b, LLVMTypeOf(first), "");
    LLVMAddIncoming(loop.value, &first, &before, 1);
    return loop;
}

static void end_count(ir_cpu *c, counter loop, LLVMValueRef end)
{
    LLVMValueRef next = LLVMBuildNUWAdd(c->b, loop.value, ir_llvm_int(LLVMTypeOf(end), 1), "");
    LLVMBasicBlockRef last = LLVMGetInsertBlock(c->b);
    LLVMBasicBlockRef after = ir_llvm_block(c->t, "counted");
    LLVMAddIncoming(loop.value, &next, &last, 1);
    ir_cpu_keep_rolled(c, LLVMBuildCondBr(c->b, LLVMBuildICmp(c->b, LLVMIntULT, next, end, ""), loop.head, after));
    LLVMPositionBuilderAtEnd(c->b, after);
}

/* Offsets in the work memory. Subgroups that do not take turns share one scratch memory. */
typedef struct work_layout {
    uint64_t shared, states, scratch, frames;
    uint64_t scratch_size, frame_size;
} work_layout;

static uint64_t take_work(ir_cpu *c, uint64_t size)
{
    uint64_t offset = c->program->work_size;
    c->program->work_size += (size + IR_CPU_WORK_ALIGNMENT - 1) / IR_CPU_WORK_ALIGNMENT * IR_CPU_WORK_ALIGNMENT;
    if (c->program->work_size > MOST_WORK_MEMORY)
        ir_fail(c->t->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "a workgroup needs over 2 GiB of memory");
    return offset;
}

static work_layout lay_out_work(ir_cpu *c)
{
    work_layout w = {.scratch_size = c->scratch_size ? (uint64_t)(c->scratch_size + SCRATCH_MARGIN) * c->width : 0,
                     .frame_size = (c->frame_size + IR_CPU_WORK_ALIGNMENT - 1) & (0U - IR_CPU_WORK_ALIGNMENT)};
    uint32_t copies = c->resumes.count ? c->subgroups : 1;
    take_work(c, sizeof(ir_cpu_stage_data) + c->program->ports.count * sizeof(ir_cpu_row));
    w.shared = c->shared_size ? take_work(c, c->shared_size + 2 * (uint64_t)IR_CPU_MARGIN) + IR_CPU_MARGIN : 0;
    w.states = take_work(c, copies * sizeof(uint32_t));
    w.scratch = take_work(c, copies * w.scratch_size);
    w.frames = take_work(c, copies * w.frame_size);
    return w;
}

static LLVMValueRef own_part(ir_cpu *c, LLVMValueRef *arguments, uint64_t first, uint64_t size)
{
    LLVMValueRef index = c->resumes.count ? ir_cpu_resize(c, arguments[IR_CPU_SUBGROUP], c->t->i64) : ir_cpu_u64(c, 0);
    LLVMValueRef offset =
        LLVMBuildAdd(c->b, LLVMBuildMul(c->b, index, ir_cpu_u64(c, size), ""), ir_cpu_u64(c, first), "");
    return ir_cpu_at(c, arguments[IR_CPU_WORK], offset);
}

static LLVMValueRef call_subgroup(ir_cpu *c, LLVMValueRef *arguments, const work_layout *w)
{
    arguments[IR_CPU_SCRATCH] = own_part(c, arguments, w->scratch, w->scratch_size);
    arguments[IR_CPU_FRAME] = own_part(c, arguments, w->frames, w->frame_size);
    return LLVMBuildCall2(c->b, LLVMGlobalGetValueType(c->function), c->function, arguments, IR_CPU_PARAMETERS, "");
}

static void clear(ir_cpu *c, LLVMValueRef pointer, uint64_t size)
{
    LLVMBuildMemSet(c->b, pointer, LLVMConstNull(c->t->i8), ir_cpu_u64(c, size), 1);
}

/* Rounds go on until every subgroup has finished. */
static void take_turns(ir_cpu *c, LLVMValueRef *arguments, const work_layout *w)
{
    LLVMValueRef finished = ir_cpu_u32(c, IR_CPU_FINISHED);
    LLVMValueRef least = ir_cpu_variable(c, c->t->i32);
    LLVMBasicBlockRef round = ir_llvm_block(c->t, "round");
    LLVMBasicBlockRef turn = ir_llvm_block(c->t, "turn");
    LLVMBasicBlockRef next = ir_llvm_block(c->t, "next");
    clear(c, ir_cpu_at(c, arguments[IR_CPU_WORK], ir_cpu_u64(c, w->states)), c->subgroups * sizeof(uint32_t));
    ir_cpu_go_to(c, round);
    LLVMBuildStore(c->b, finished, least);
    counter subgroup = begin_count(c, ir_cpu_u32(c, 0));
    arguments[IR_CPU_SUBGROUP] = subgroup.value;
    LLVMValueRef slot = own_part(c, arguments, w->states, sizeof(uint32_t));
    arguments[IR_CPU_STATE] = ir_cpu_load(c, c->t->i32, slot);
    LLVMBuildCondBr(c->b, LLVMBuildICmp(c->b, LLVMIntNE, arguments[IR_CPU_STATE], finished, ""), turn, next);
    LLVMPositionBuilderAtEnd(c->b, turn);
    LLVMValueRef state = call_subgroup(c, arguments, w);
    ir_cpu_store(c, state, slot);
    LLVMBuildStore(c->b, LLVMBuildAnd(c->b, ir_cpu_read(c, least), state, ""), least);
    ir_cpu_go_to(c, next);
    end_count(c, subgroup, ir_cpu_u32(c, c->subgroups));
    LLVMBasicBlockRef done = ir_llvm_block(c->t, "done");
    LLVMBuildCondBr(c->b, LLVMBuildICmp(c->b, LLVMIntNE, ir_cpu_read(c, least), finished, ""), round, done);
    LLVMPositionBuilderAtEnd(c->b, done);
}

static void run_workgroup(ir_cpu *c, LLVMValueRef *arguments, const work_layout *w)
{
    arguments[IR_CPU_SHARED] = ir_cpu_at(c, arguments[IR_CPU_WORK], ir_cpu_u64(c, w->shared));
    if (ir_space_initializer(c->m, IR_SPACE_SHARED))
        clear(c, arguments[IR_CPU_SHARED], c->shared_size);
    if (c->resumes.count) {
        take_turns(c, arguments, w);
        return;
    }
    counter subgroup = begin_count(c, ir_cpu_u32(c, 0));
    arguments[IR_CPU_SUBGROUP] = subgroup.value;
    arguments[IR_CPU_STATE] = ir_cpu_u32(c, 0);
    call_subgroup(c, arguments, w);
    end_count(c, subgroup, ir_cpu_u32(c, c->subgroups));
}

/* An ir_cpu_function. */
static void build_dispatch(ir_cpu *c, const char *symbol)
{
    ir_llvm *t = c->t;
    LLVMBuilderRef b = c->b;
    work_layout w = lay_out_work(c);
    LLVMValueRef function = add_function(c, symbol, LLVMVoidTypeInContext(t->llvm),
                                         IR_LLVM_TYPES(c->pointer, c->pointer, t->i64, t->i64, c->pointer));
    LLVMValueRef arguments[IR_CPU_PARAMETERS] = {LLVMGetParam(function, 0),
                                                 LLVMGetParam(function, 1), [IR_CPU_WORK] = LLVMGetParam(function, 4)};
    ir_llvm_add_attribute(t, function, 1, "dereferenceable", IR_MAX(c->program->table_size * sizeof(ir_cpu_range), 1));
    ir_llvm_add_attribute(t, function, 5, "noalias", 0);
    LLVMValueRef first = LLVMGetParam(function, 2);
    LLVMValueRef end = LLVMGetParam(function, 3);
    LLVMBasicBlockRef nothing = ir_cpu_expect(c, LLVMBuildICmp(b, LLVMIntULT, first, end, ""));

    LLVMValueRef counts[2];
    LLVMValueRef ids[3];
    LLVMValueRef rest = first;
    for (uint32_t axis = 0; axis < 3; axis++) {
        LLVMValueRef id = rest;
        if (axis < 2) {
            counts[axis] = ir_cpu_load_fixed(c, t->i32, arguments[IR_CPU_GROUPS], axis * sizeof(uint32_t));
            id = LLVMBuildURem(b, rest, ir_cpu_resize(c, counts[axis], t->i64), "");
            rest = LLVMBuildUDiv(b, rest, ir_cpu_resize(c, counts[axis], t->i64), "");
        }
        ids[axis] = ir_cpu_variable(c, t->i32);
        LLVMBuildStore(b, ir_cpu_resize(c, id, t->i32), ids[axis]);
    }
    counter group = begin_count(c, first);
    for (uint32_t axis = 0; axis < 3; axis++)
        arguments[IR_CPU_GROUP_X + axis] = ir_cpu_read(c, ids[axis]);
    run_workgroup(c, arguments, &w);
    LLVMValueRef carries = ir_llvm_int(t->i1, 1);
    for (uint32_t axis = 0; axis < 3; axis++) {
        LLVMValueRef id = LLVMBuildAdd(b, arguments[IR_CPU_GROUP_X + axis], ir_cpu_resize(c, carries, t->i32), "");
        carries = axis < 2 ? LLVMBuildICmp(b, LLVMIntEQ, id, counts[axis], "") : ir_llvm_int(t->i1, 0);
        LLVMBuildStore(b, LLVMBuildSelect(b, carries, ir_cpu_u32(c, 0), id, ""), ids[axis]);
    }
    end_count(c, group, end);
    ir_cpu_go_to(c, nothing);
    LLVMBuildRetVoid(b);
}

/* instcombine is left out: it would turn masks into vectors of bits, which must be packed and unpacked at each block.
 */
void ir_cpu_build(ir_llvm *t, ir_cpu_program *program, const char *symbol)
{
    machine *host = ir_scratch_zeroed(t->context, 1, sizeof *host);
    describe_machine(t, host);
    ir_cpu *c = &(ir_cpu){t, t->m, .program = program, .is_checked = !(t->options->flags & SHALE_LLVM_UNCHECKED)};
    c->is_x86 = strncmp(host->triple, "x86_64", 6) == 0;
    c->has_avx2 = host->lanes >= 8;
    program->calls_avx2 = host->lanes >= 8 && strstr(host->features, "+fma");
    ir_cpu_prepare(c, host->lanes);
    ir_llvm_begin(t, host->triple, host->processor, host->features);
    t->target = c;
    t->lanes = c->width;
    t->hooks.arithmetic = ir_cpu_math;
    program->m = t->m;
    c->b = t->builder;
    c->pointer = LLVMPointerTypeInContext(t->llvm, 0);
    c->mask_type = LLVMVectorType(t->i32, c->width);
    build_subgroup(c);
    build_dispatch(c, symbol);
    ir_llvm_optimize(t, "function(mem2reg,instsimplify,adce,simplifycfg,early-cse),always-inline,"
                        "function(mem2reg,loop-mssa(loop-rotate,licm),loop(loop-unroll-full),instsimplify,simplifycfg,"
                        "early-cse<memssa>,adce)");
}

static bool is_c_name(const char *name)
{
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return *name && (*name < '0' || *name > '9') && !name[strspn(name, allowed)];
}

void ir_llvm_compile_cpu(ir_llvm *t)
{
    const char *symbol = t->options->symbol ? t->options->symbol : "shader_main";
    if (!is_c_name(symbol))
        ir_fail(t->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "the symbol must be a name in C");
    ir_cpu_program program = {.runs_here = t->options->output == SHALE_LLVM_IR, .is_only_shown = true};
    ir_cpu_build(t, &program, symbol);
    if (t->options->output == SHALE_LLVM_HEADER)
        ir_cpu_write_header(t, &program, symbol);
    else
        ir_llvm_emit(t, t->options->output);
}
