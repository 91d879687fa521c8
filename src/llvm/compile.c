/* The steps before and after the translation, and shale_llvm_compile. */
#include "api/pipeline.h"
#include "interp/interp.h"
#include "ir/carried.h"
#include "ir/notes.h"
#include "llvm/translate.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_PASS_LIST = 4096 };

#define FAIL(t, status, ...) ir_fail((t)->context, status, SHALE_NO_OFFSET, __VA_ARGS__)

static const char *name_of(const ir_module *m, ir_id id)
{
    uint32_t opcode = ir_carried_opcode(m, id);
    const spv_instruction *row = opcode ? ir_spv_instruction(SPV_SET_CORE, opcode) : NULL;
    if (opcode == SpvOpExtInst && ir_operand_count(m, id) > 1 && ir_op_of(m, ir_operand(m, id, 1)) == IR_OP_LITERAL) {
        uint32_t number = ir_literal(m, ir_operand(m, id, 1), 0);
        if (ir_text_is(m, ir_operand(m, id, 0), "OpenCL.std"))
            row = ir_spv_instruction(SPV_SET_OPENCL, number);
        else if (ir_text_is(m, ir_operand(m, id, 0), "GLSL.std.450"))
            row = ir_spv_instruction(SPV_SET_GLSL, number);
    }
    return row ? ir_spv_name(row->name) : ir_op_name(ir_op_of(m, id));
}

_Noreturn void ir_llvm_refuse(const ir_llvm *t, ir_id id)
{
    ir_fail(t->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(t->m, id), "this target cannot compile %s",
            name_of(t->m, id));
}

/* ---- shale's passes */

bool ir_llvm_run_passes(ir_llvm *t, const char *format, ...)
{
    char list[LONGEST_PASS_LIST];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(list, sizeof list, format, arguments);
    va_end(arguments);

    bool changed = false;
    char *rest = NULL;
    for (char *name = strtok_r(list, ";", &rest); name; name = strtok_r(NULL, ";", &rest)) {
        name += strspn(name, " ");
        const ir_scratch_mark mark = ir_scratch_save(t->context);
        ir_pass_call call = ir_parse_pass_call(t->context, name);
        changed |= ir_call_pass(t->m, call.pass, call.values, &(ir_pass_options){.inlines_all = true});
        ir_scratch_restore(t->context, mark);
        ir_after_step(t->m, ir_options_or_default(NULL), name, changed);
    }
    return changed;
}

void ir_llvm_lower_for(ir_llvm *t, const shale_target *target)
{
    ir_transform(t->m, &(shale_options){.target = ir_plan_for_target(t->context, target)});
}

void ir_llvm_lower_without(ir_llvm *t, const char *pass, const shale_target *target)
{
    ir_target_plan *plan = ir_plan_for_target(t->context, target);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < plan->step_count; i++)
        if (strcmp(shale_pass_name(plan->steps[i].call.pass), pass) != 0)
            plan->steps[kept++] = plan->steps[i];
    plan->step_count = kept;
    ir_transform(t->m, &(shale_options){.target = plan});
    ir_free(t->context, plan);
}

static void keep_one_entry_point(ir_llvm *t)
{
    ir_module *m = t->m;
    if (!t->entry_point)
        t->entry_point = ir_run_find_entry_point(m, t->options->entry_point);
    if (!t->entry_point)
        FAIL(t, SHALE_ERROR_ARGUMENT, "the module has no entry point%s",
             t->options->entry_point ? " of that name" : "");
    IR_FOR_EACH_SAFE(m, entry, IR_ENTRY_POINTS)
        if (entry != t->entry_point)
            ir_remove(m, entry);
    t->stage = ir_literal(m, t->entry_point, 0);
}

void ir_llvm_check_options(ir_context *context, const shale_llvm_options *options)
{
    if (options->size != sizeof *options)
        ir_fail(context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "the options' size is %zu, not %zu", options->size,
                sizeof *options);
    if (options->flags & ~(uint32_t)SHALE_LLVM_UNCHECKED || (unsigned)options->output > SHALE_LLVM_HEADER)
        ir_fail(context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                "the options have a flag or an output that this version does not know");
}

void ir_llvm_open(ir_llvm *t, const shale_module *module)
{
    if (!module || !t->options)
        FAIL(t, SHALE_ERROR_ARGUMENT, "there is no module, or there are no options");
    ir_llvm_check_options(t->context, t->options);
    t->context->log = t->options->log;
    t->context->log_user = t->options->log_user;
    t->m = ir_module_clone(t->context, module->ir);
    keep_one_entry_point(t);
    ir_transform(t->m, &(shale_options){.flags = SHALE_FREEZE_SPEC_CONSTANTS});
    ir_llvm_run_passes(t, "inline");
    ir_transform(t->m, &(shale_options){.level = SHALE_LEVEL_SPEED});
    t->entry_function = ir_operand(t->m, t->entry_point, 0);
}

/* ---- LLVM */

static void register_targets(void)
{
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
    LLVMInitializeAllAsmParsers();
    LLVMInitializeAllDisassemblers();
}

/* Without a handler LLVM would print, and exit after an error. */
static void on_diagnostic(LLVMDiagnosticInfoRef info, void *user)
{
    ir_llvm *t = user;
    if (LLVMGetDiagInfoSeverity(info) != LLVMDSError || t->problem[0])
        return;
    char *text = LLVMGetDiagInfoDescription(info);
    snprintf(t->problem, sizeof t->problem, "%s", text);
    LLVMDisposeMessage(text);
}

/* Takes over `message`, which may be NULL. */
static void check(ir_llvm *t, bool failed, char *message, shale_status status)
{
    if (failed)
        snprintf(t->problem, sizeof t->problem, "%s", message ? message : "unknown failure");
    LLVMDisposeMessage(message);
    if (t->problem[0])
        FAIL(t, status, "LLVM: %s", t->problem);
}

void ir_llvm_begin(ir_llvm *t, const char *triple, const char *processor, const char *features)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_targets);
    t->entry_function = ir_operand(t->m, t->entry_point, 0);
    t->values = (LLVMValueRef *)ir_scratch_zeroed(t->context, t->m->node_count, sizeof *t->values);

    LLVMTargetRef target = NULL;
    char *message = NULL;
    bool failed = LLVMGetTargetFromTriple(triple, &target, &message);
    check(t, failed, message, SHALE_ERROR_UNSUPPORTED);
    t->machine = LLVMCreateTargetMachine(target, triple, processor, features, LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                         LLVMCodeModelDefault);
    t->llvm = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(t->llvm, on_diagnostic, t);
    t->module = LLVMModuleCreateWithNameInContext("shale", t->llvm);
    t->builder = LLVMCreateBuilderInContext(t->llvm);
    LLVMSetTarget(t->module, triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(t->machine);
    LLVMSetModuleDataLayout(t->module, layout);
    LLVMDisposeTargetData(layout);

    t->i1 = LLVMInt1TypeInContext(t->llvm);
    t->i8 = LLVMInt8TypeInContext(t->llvm);
    t->i16 = LLVMInt16TypeInContext(t->llvm);
    t->i32 = LLVMInt32TypeInContext(t->llvm);
    t->i64 = LLVMInt64TypeInContext(t->llvm);
    t->f16 = LLVMHalfTypeInContext(t->llvm);
    t->f32 = LLVMFloatTypeInContext(t->llvm);
    t->f64 = LLVMDoubleTypeInContext(t->llvm);
}

void ir_llvm_optimize(ir_llvm *t, const char *pipeline)
{
    char *message = NULL;
    bool failed = LLVMVerifyModule(t->module, LLVMReturnStatusAction, &message);
    check(t, failed, message, SHALE_ERROR_INTERNAL);

    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(t->module, pipeline, t->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (error) {
        char *text = LLVMGetErrorMessage(error);
        snprintf(t->problem, sizeof t->problem, "%s", text);
        LLVMDisposeErrorMessage(text);
    }
    check(t, false, NULL, SHALE_ERROR_INTERNAL);
}

typedef struct copying {
    ir_llvm *t;
    const void *data;
    size_t size;
} copying;

static void copy_output(void *argument)
{
    const copying *c = argument;
    ir_llvm_set_output(c->t, c->data, c->size);
}

void ir_llvm_set_output(ir_llvm *t, const void *data, size_t size)
{
    char *copy = ir_reallocate(t->context, NULL, size + 1, 1);
    memcpy(copy, data, size);
    copy[size] = 0;
    t->output = copy;
    t->output_size = size;
}

void ir_llvm_emit(ir_llvm *t, shale_llvm_output kind)
{
    shale_status status = SHALE_OK;
    char *text = NULL;
    if (kind == SHALE_LLVM_HEADER)
        FAIL(t, SHALE_ERROR_ARGUMENT, "only the CPU target has a header");
    if (kind == SHALE_LLVM_IR) {
        text = LLVMPrintModuleToString(t->module);
        status = ir_try(t->context, copy_output, &(copying){t, text, strlen(text)});
        LLVMDisposeMessage(text);
    } else {
        LLVMMemoryBufferRef buffer = NULL;
        LLVMCodeGenFileType type = kind == SHALE_LLVM_OBJECT ? LLVMObjectFile : LLVMAssemblyFile;
        bool failed = LLVMTargetMachineEmitToMemoryBuffer(t->machine, t->module, type, &text, &buffer);
        if (!failed)
            status =
                ir_try(t->context, copy_output, &(copying){t, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)});
        LLVMDisposeMemoryBuffer(buffer);
        check(t, failed, text, SHALE_ERROR_UNSUPPORTED);
    }
    if (status != SHALE_OK)
        FAIL(t, status, "out of memory");
}

void ir_llvm_close(ir_llvm *t)
{
    if (t->llvm) {
        LLVMDisposeBuilder(t->builder);
        LLVMDisposeModule(t->module);
        LLVMContextDispose(t->llvm);
    }
    if (t->machine)
        LLVMDisposeTargetMachine(t->machine);
}

typedef struct job {
    ir_llvm t;
    const shale_module *module;
} job;

static void compile(void *argument)
{
    job *j = argument;
    ir_llvm *t = &j->t;
    ir_llvm_open(t, j->module);
    switch (t->options->target) {
    case SHALE_LLVM_CPU:
        ir_llvm_compile_cpu(t);
        break;
    case SHALE_LLVM_AMDGPU:
        ir_llvm_compile_amdgpu(t);
        break;
    case SHALE_LLVM_PTX:
        ir_llvm_compile_ptx(t);
        break;
    default:
        FAIL(t, SHALE_ERROR_UNSUPPORTED, "this version of shale lacks the target");
    }
}

shale_result *shale_llvm_compile(const shale_module *module, const shale_llvm_options *options)
{
    ir_context context = module ? ir_context_like(&module->context) : (ir_context){0};
    job j = {{.context = &context, .options = options}, module};
    ir_try(&context, compile, &j);
    ir_llvm_close(&j.t);
    return ir_finish(&context, j.t.output, j.t.output_size);
}
