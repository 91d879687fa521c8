/* Lowers a module for a GPU, and makes the function that its code goes into. */
#include "llvm/gpu/gpu.h"

#include "analysis/shader_info.h"
#include "api/pipeline.h"
#include "ir/carried.h"
#include "lower/memory/layout.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_INVOCATIONS = 1024, MOST_ARGUMENT_BYTES = 4096, MOST_PARAMETERS = 256, LONGEST_LIST = 1024 };

_Noreturn void ir_gpu_refuse(const ir_gpu *g, ir_id id, const char *format, ...)
{
    char feature[IR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(feature, sizeof feature, format, arguments);
    va_end(arguments);
    ir_fail(g->t->context, SHALE_ERROR_UNSUPPORTED, id ? ir_origin_offset(g->t->m, id) : SHALE_NO_OFFSET,
            "the target %s has no %s", g->processor, feature);
}

uint32_t ir_gpu_choose_processor(ir_gpu *g, const char *const *names, uint32_t count)
{
    const char *wanted = g->t->options->processor;
    char list[LONGEST_LIST] = "";
    for (uint32_t i = 0; i < count; i++) {
        if (!wanted || strcmp(wanted, names[i]) == 0) {
            g->processor = names[i];
            return i;
        }
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "", names[i]);
    }
    ir_fail(g->t->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "the processor is none of %s", list);
}

bool ir_gpu_has_float_mode(const ir_gpu *g, uint32_t mode, uint32_t bits)
{
    const ir_module *m = g->t->m;
    IR_FOR_EACH_NOTE(m, note, ir_operand(m, g->t->entry_point, 0))
        if (ir_op_of(m, note) == IR_OP_MODE && ir_literal_count(m, note) == 2 && ir_literal(m, note, 0) == mode &&
            ir_literal(m, note, 1) == bits)
            return true;
    return false;
}

/* ---- Lowering */

static void check_entry_point(const ir_gpu *g)
{
    /* LLVM promises neither where invocations meet again nor another rounding. */
    static const uint32_t modes[] = {SpvExecutionModeMaximallyReconvergesKHR, SpvExecutionModeRoundingModeRTZ,
                                     SpvExecutionModeDerivativeGroupQuadsKHR, SpvExecutionModeRequireFullQuadsKHR};
    const ir_llvm *t = g->t;
    for (uint32_t i = 0; i < IR_COUNT_OF(modes); i++)
        if (ir_find_mode(t->m, t->entry_function, modes[i]))
            ir_gpu_refuse(g, IR_NONE, "execution mode %s", ir_spv_enumerant_name(SpvKindExecutionMode, modes[i]));
    if (ir_declares_capability(t->m, SpvCapabilityDescriptorHeapEXT))
        ir_gpu_refuse(g, IR_NONE, "descriptor heaps (DescriptorHeapEXT)");
    /* Its buffers and handles would be numbered for another calling convention. */
    bool is_placed = ir_has_lowered_memory(t->m);
    IR_FOR_EACH(t->m, global, IR_GLOBALS)
        is_placed |= ir_find_placement(t->m, global) != IR_NONE;
    if (is_placed)
        ir_gpu_refuse(g, IR_NONE, "place for memory that has been lowered already");
    if (t->m->addressing_model == SpvAddressingModelPhysical32)
        ir_gpu_refuse(g, IR_NONE, "32-bit pointers (Physical32)");
    ir_id required = ir_find_mode(t->m, t->entry_function, SpvExecutionModeSubgroupSize);
    uint32_t size = ir_literal_count(t->m, required) > 1 ? ir_literal(t->m, required, 1) : t->options->subgroup_size;
    if (size && size != g->subgroup_size)
        ir_gpu_refuse(g, IR_NONE, "subgroups of %u, only of %u", size, g->subgroup_size);
}

static void find_workgroup_size(ir_gpu *g)
{
    ir_llvm *t = g->t;
    ir_shader_info info = ir_gather_shader_info(t->m, t->context, t->entry_point);
    uint32_t *size = memcpy(g->workgroup_size, info.workgroup_size, sizeof g->workgroup_size);
    if (!size[0] && g->is_kernel && t->options->local_size[0]) {
        for (uint32_t i = 0; i < 3; i++)
            size[i] = IR_MAX(t->options->local_size[i], 1);
        ir_add_note(t->m, t->entry_function,
                    IR_RECIPE(.op = IR_OP_MODE, IR_LITERALS(SpvExecutionModeLocalSize, size[0], size[1], size[2])));
    }
    if (!g->is_kernel && !(size[0] && size[1] && size[2]))
        ir_gpu_refuse(g, IR_NONE, "workgroups of unknown or zero size");
    if ((double)size[0] * size[1] * size[2] > MOST_INVOCATIONS)
        ir_gpu_refuse(g, IR_NONE, "workgroups of more than %u invocations", MOST_INVOCATIONS);
}

static uint32_t measure_push_constants(const ir_gpu *g)
{
    ir_module *m = g->t->m;
    ir_measurer measurer = {.m = m, .rules = IR_RULES_SCALAR};
    uint64_t size = 0;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_op_of(m, global) == IR_OP_VARIABLE && ir_storage(m, global) == SpvStorageClassPushConstant)
            size = IR_MAX(size, ir_default_value(m, ir_measure(&measurer, ir_data_type(m, global)).size));
    if (size > MOST_ARGUMENT_BYTES / 2)
        ir_gpu_refuse(g, IR_NONE, "push constants of more than %u bytes", MOST_ARGUMENT_BYTES / 2);
    return (uint32_t)(size + 3) & ~3U;
}

/* The instruction says more than whatever else it makes fail, such as the variable of a ray query. */
static void refuse_carried(const ir_gpu *g)
{
    const ir_module *m = g->t->m;
    IR_WALK(m, id, ir_operand(m, g->t->entry_point, 0)) {
        uint32_t opcode = ir_carried_opcode(m, id);
        const spv_instruction *instruction = ir_spv_instruction(SPV_SET_CORE, opcode);
        if (opcode == SpvOpExtInst && ir_text_is(m, ir_operand(m, id, 0), "OpenCL.std"))
            instruction = ir_spv_instruction(SPV_SET_OPENCL, ir_literal(m, ir_operand(m, id, 1), 0));
        else if (opcode == SpvOpExtInst && ir_text_is(m, ir_operand(m, id, 0), "GLSL.std.450"))
            instruction = ir_spv_instruction(SPV_SET_GLSL, ir_literal(m, ir_operand(m, id, 1), 0));
        else if (opcode == SpvOpVectorShuffle)
            ir_gpu_refuse(g, id, "long vectors (LongVectorEXT)");
        else if (ir_gpu_is_trinary(m, id))
            continue;
        else if (opcode == SpvOpExtInst && !ir_text_begins(m, ir_operand(m, id, 0), "NonSemantic."))
            ir_gpu_refuse(g, id, "instruction %u of %s", ir_literal(m, ir_operand(m, id, 1), 0),
                          ir_text(m, g->t->context, ir_operand(m, id, 0)));
        else if (opcode == SpvOpNop || opcode == SpvOpExtInst || opcode == SpvOpLifetimeStart ||
                 opcode == SpvOpLifetimeStop || opcode == SpvOpAssumeTrueKHR || opcode == SpvOpExpectKHR)
            continue;
        if (!instruction)
            ir_gpu_refuse(g, id, "instruction with the opcode %u", opcode);
        ir_gpu_refuse(g, id, "%s", ir_spv_name(instruction->name));
    }
}

/* What they become need not have OpenCL's precision, and so can be the hardware's instructions. */
static void lower_native_functions(ir_llvm *t)
{
    ir_id first_new = t->m->node_count;
    ir_llvm_run_passes(t, "lower-alu(ops=native_sin|native_cos|native_tan|native_log|native_log2|native_log10|"
                          "native_powr)");
    IR_WALK(t->m, id, t->entry_function) {
        ir_op op = ir_op_of(t->m, id);
        if (id >= first_new && (op == IR_OP_SIN || op == IR_OP_COS || op == IR_OP_LOG2))
            ir_at(t->m, id)->flags &= ~(uint32_t)IR_OPENCL;
    }
}

/* What a target description cannot ask for. */
static void lower_interface(ir_gpu *g, const char *subgroup_operations)
{
    ir_llvm *t = g->t;
    if (ir_llvm_run_passes(t, "lower-cooperative-matrices(subgroup_size=%u)", g->subgroup_size))
        ir_transform(t->m, &(shale_options){.level = SHALE_LEVEL_SPEED});
    if (g->is_kernel)
        lower_native_functions(t);
    else if (ir_gpu_move_tables(g))
        ir_llvm_run_passes(t, "dead-code");
    if (t->m->environment == SHALE_ENVIRONMENT_OPENGL)
        ir_llvm_run_passes(t, "lower-samplers; uniforms-to-ubo(set=4, binding=0, initialized);"
                              "lower-atomic-counters(set=5, binding=0)");
    ir_llvm_run_passes(t,
                       "lower-input-attachments(layer=layer); lower-tex(lod=derivatives, dims=cube);"
                       "lower-var-copies; lower-indirect-derefs(modes=function|private, max_length=8);"
                       "split-variables; variables-to-ssa; lower-system-values;"
                       "lower-compute-ids(local=id, subgroup_ids);"
                       "lower-subgroups(operations=%s, subgroup_size=%u, ballot_width=%u, to_scalar, to_32bit);"
                       "fold-16bit-texture(sources=none, types=float)",
                       subgroup_operations, g->subgroup_size, g->subgroup_size);
}

void ir_gpu_lower(ir_gpu *g, const char *subgroup_operations, const char *operations, bool guards_buffers)
{
    ir_llvm *t = g->t;
    g->m = t->m;
    g->is_kernel = t->stage == SpvExecutionModelKernel;
    g->is_compute = g->is_kernel || t->stage == SpvExecutionModelGLCompute;
    check_entry_point(g);
    if (g->is_compute)
        find_workgroup_size(g);
    g->push_constant_bytes = measure_push_constants(g);
    lower_interface(g, subgroup_operations);

    char kept[LONGEST_LIST];
    snprintf(kept, sizeof kept,
             IR_LLVM_OPERATIONS
             "|bitcast|find_lsb|find_umsb|u_mul_hi|s_mul_hi|sdot|udot|sudot|sdot_sat|udot_sat|sudot_sat%s",
             operations);
    ir_llvm_lower_for(t, &(shale_target){sizeof(shale_target),
                                         SHALE_TARGET_INT8 | SHALE_TARGET_INT16 | SHALE_TARGET_FLOAT16 |
                                             SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64 | SHALE_TARGET_BOOLEANS |
                                             SHALE_TARGET_INTEGER_DIVISION | SHALE_TARGET_PHIS |
                                             SHALE_TARGET_SMALL_ACCESSES | SHALE_TARGET_OPENCL_LIBRARY,
                                         .vector_width = 4, .address_bits = 64, .subgroup_size = g->subgroup_size,
                                         .extra_operations = kept, .missing_subgroup_operations = subgroup_operations,
                                         .texture_lowering = "projection, rectangles, gather_offsets, offsets=fetch"});
    ir_llvm_run_passes(t, "combine-clip-cull; vectorize-memory; %s scalarize(keep_16bit_pairs); dead-code",
                       guards_buffers ? "robust-access;" : "");
    refuse_carried(g);
    g->divergence = ir_find_divergence(t->m, t->context);
}

/* ---- The function */

void ir_gpu_begin(ir_gpu *g, const char *triple, const char *features)
{
    ir_llvm *t = g->t;
    ir_llvm_begin(t, triple, g->processor, features);
    t->target = g;
    t->hooks = (ir_llvm_hooks){.arithmetic = ir_gpu_arithmetic, .global = ir_gpu_variable_slot};
    g->b = t->builder;
}

static bool is_identifier(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    return length && !name[length] && (name[0] < '0' || name[0] > '9') && strcmp(name, "_") != 0;
}

static const char *symbol_of(const ir_llvm *t)
{
    const char *name = t->options->symbol;
    if (name && !is_identifier(name))
        ir_fail(t->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "the symbol is not an identifier");
    name = name ? name : ir_text(t->m, t->context, ir_operand(t->m, t->entry_point, 1));
    return is_identifier(name) ? name : "main";
}

void ir_gpu_set_attribute(ir_gpu *g, const char *name, const char *value)
{
    LLVMAddTargetDependentFunctionAttr(g->function, name, value);
}

void ir_gpu_add_function(ir_gpu *g, LLVMCallConv convention, LLVMTypeRef *parameters, uint32_t count)
{
    ir_llvm *t = g->t;
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(t->llvm), parameters, count, false);
    g->function = LLVMAddFunction(t->module, symbol_of(t), type);
    LLVMSetFunctionCallConv(g->function, convention);
    ir_llvm_add_attribute(t, g->function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, "nounwind", 0);
    if (ir_gpu_has_float_mode(g, SpvExecutionModeDenormFlushToZero, 32))
        ir_gpu_set_attribute(g, "denormal-fp-math-f32", "preserve-sign");
    for (uint32_t bits = 16; bits <= 64; bits *= 4)
        if (ir_gpu_has_float_mode(g, SpvExecutionModeDenormFlushToZero, bits))
            ir_gpu_refuse(g, IR_NONE, "execution mode DenormFlushToZero for %u bits", bits);
    LLVMPositionBuilderAtEnd(g->b, LLVMAppendBasicBlockInContext(t->llvm, g->function, "start"));
    ir_gpu_declare_memory(g);
}

static void add_shader(ir_gpu *g, LLVMCallConv convention, const char *by_value, uint32_t by_value_space)
{
    ir_llvm *t = g->t;
    LLVMTypeRef parameters[] = {LLVMPointerTypeInContext(t->llvm, g->backend->read_only_space),
                                LLVMPointerTypeInContext(t->llvm, by_value_space)};
    ir_gpu_add_function(g, convention, parameters, g->push_constant_bytes ? 2 : 1);
    g->descriptors = LLVMGetParam(g->function, 0);
    if (!g->push_constant_bytes)
        return;
    unsigned kind = LLVMGetEnumAttributeKindForName(by_value, strlen(by_value));
    LLVMAddAttributeAtIndex(g->function, 2,
                            LLVMCreateTypeAttribute(t->llvm, kind, LLVMArrayType2(t->i8, g->push_constant_bytes)));
    ir_llvm_add_attribute(t, g->function, 2, "align", 16);
    g->starts[IR_SPACE_PUSH_CONSTANT] = LLVMGetParam(g->function, 1);
}

static LLVMTypeRef parameter_type(const ir_gpu *g, ir_id parameter)
{
    const ir_llvm *t = g->t;
    ir_id placement = ir_find_placement(g->m, parameter);
    if (placement)
        return ir_space_of(g->m, placement) == IR_SPACE_SHARED ? t->i32
                                                               : LLVMPointerTypeInContext(t->llvm, IR_GPU_GLOBAL);
    if (ir_type_has_trait(g->m, ir_type_of(g->m, parameter), IR_TYPE_OPAQUE) ||
        ir_shape_of(g->m, parameter).kind == IR_KIND_BOOL)
        ir_gpu_refuse(g, parameter, "images, samplers or booleans as a kernel's arguments");
    return ir_gpu_type(g, parameter);
}

static LLVMValueRef take_argument(const ir_gpu *g, ir_id parameter, LLVMValueRef argument)
{
    ir_id placement = ir_find_placement(g->m, parameter);
    if (!placement)
        return argument;
    if (ir_space_of(g->m, placement) != IR_SPACE_SHARED)
        return LLVMBuildPtrToInt(g->b, argument, g->t->i64, "");
    argument = LLVMBuildZExt(g->b, argument, g->t->i64, "");
    return LLVMBuildOr(g->b, argument, ir_llvm_int(g->t->i64, ir_space_tag(IR_SPACE_SHARED, 64)), "");
}

void ir_gpu_add_kernel(ir_gpu *g, LLVMCallConv convention, const char *by_value, uint32_t by_value_space)
{
    if (!g->is_kernel) {
        add_shader(g, convention, by_value, by_value_space);
        return;
    }
    const ir_module *m = g->m;
    ir_id first = ir_next(m, ir_first_region(m, g->t->entry_function));
    LLVMTypeRef types[MOST_PARAMETERS];
    uint32_t count = 0;
    uint64_t bytes = 0;
    for (ir_id id = first; ir_op_of(m, id) == IR_OP_PARAM; id = ir_next(m, id)) {
        if (count == MOST_PARAMETERS)
            ir_gpu_refuse(g, id, "kernels with more than %u arguments", MOST_PARAMETERS);
        types[count] = parameter_type(g, id);
        bytes += LLVMABISizeOfType(LLVMGetModuleDataLayout(g->t->module), types[count++]);
        if (bytes > MOST_ARGUMENT_BYTES)
            ir_gpu_refuse(g, id, "kernels with more than %u bytes of arguments", MOST_ARGUMENT_BYTES);
    }
    ir_gpu_add_function(g, convention, types, count);
    count = 0;
    for (ir_id id = first; ir_op_of(m, id) == IR_OP_PARAM; id = ir_next(m, id))
        g->t->values[id] = take_argument(g, id, LLVMGetParam(g->function, count++));
}

/*
 * The module has been optimised already, so little more is done than to tidy up after the lowering. But variables in
 * memory are so slow that loops are unrolled further, in case their indices then become known.
 */
void ir_gpu_end(ir_gpu *g, const char *more_passes)
{
#define TIDY "sroa,simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    char pipeline[LONGEST_LIST];
    LLVMBuildRetVoid(g->b);
    snprintf(pipeline, sizeof pipeline, "function(" TIDY "%sloop-mssa(licm),simplifycfg,early-cse<memssa>,adce)%s",
             g->starts[IR_SPACE_SCRATCH] ? "loop(loop-rotate,loop-unroll-full)," TIDY : "", more_passes);
    ir_llvm_optimize(g->t, pipeline);
#undef TIDY
}
