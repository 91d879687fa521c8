/*
 * The one translation of the IR to LLVM: types, constants, vectors and arithmetic. Each target adds its control flow,
 * memory and intrinsics, and calls ir_llvm_translate for the rest.
 *
 * On a GPU one function is one invocation, and the IR's vectors are LLVM's. On a CPU it is a whole subgroup: a scalar
 * of the IR is a scalar if it is uniform and otherwise a vector of lanes, and the IR's vectors are structs of those.
 * Arithmetic takes any mixture of scalars and vectors, and so serves both.
 */
#ifndef IR_LLVM_TRANSLATE_H
#define IR_LLVM_TRANSLATE_H

#include "analysis/float_freedoms.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "shale/llvm.h"
#include "shale/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

typedef struct ir_llvm ir_llvm;

typedef struct ir_llvm_hooks {
    /* The target's own form of an arithmetic instruction, or NULL for the common one. The operands have one width. */
    LLVMValueRef (*arithmetic)(ir_llvm *t, ir_id id, LLVMValueRef *operands);
    /* A global that is no number, such as an image variable. */
    LLVMValueRef (*global)(ir_llvm *t, ir_id id);
} ir_llvm_hooks;

/* All of it is released when the compilation ends, also by ir_fail. */
struct ir_llvm {
    ir_context *context;
    const shale_llvm_options *options;
    ir_module *m; /* A copy with one entry point and no specialization constants. */
    ir_id entry_point, entry_function;
    uint32_t stage; /* SpvExecutionModel */

    ir_llvm_hooks hooks; /* Any may be NULL. */
    void *target;        /* The target's own state. */
    uint32_t lanes;      /* 0 on a GPU. */

    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTargetMachineRef machine;
    LLVMTypeRef i1, i8, i16, i32, i64, f16, f32, f64;
    LLVMValueRef *values; /* By id. */
    ir_float_freedoms freedoms;
    char problem[IR_MESSAGE_SIZE]; /* The first error that LLVM reported. */

    void *output; /* A block of the context. */
    size_t output_size;
};

/* ---- compile.c: the steps of a target's ir_llvm_compile_NAME, in order */

void ir_llvm_check_options(ir_context *context, const shale_llvm_options *options);
/* Checks the options, and copies, specialises, inlines and optimises the module. `entry_point` may be set already. */
void ir_llvm_open(ir_llvm *t, const shale_module *module);
void ir_llvm_close(ir_llvm *t);

/* Runs passes as --passes names them, parted by semicolons. Gives whether any changed the module. */
bool ir_llvm_run_passes(ir_llvm *t, const char *format, ...) IR_PRINTF(2, 3);
void ir_llvm_lower_for(ir_llvm *t, const shale_target *target);
/* The same, but for one pass of the plan. */
void ir_llvm_lower_without(ir_llvm *t, const char *pass, const shale_target *target);

/* After the last pass: makes LLVM's machine, module and builder. LLVM must know the processor. */
void ir_llvm_begin(ir_llvm *t, const char *triple, const char *processor, const char *features);
/* Verifies LLVM's module, and runs a pipeline in the syntax of `opt -passes`. */
void ir_llvm_optimize(ir_llvm *t, const char *pipeline);
/* These set `output`. */
void ir_llvm_emit(ir_llvm *t, shale_llvm_output kind);
void ir_llvm_set_output(ir_llvm *t, const void *data, size_t size);

void ir_llvm_compile_cpu(ir_llvm *t);
void ir_llvm_compile_amdgpu(ir_llvm *t);
void ir_llvm_compile_ptx(ir_llvm *t);

/* Names the instruction, as something that the target lacks. */
_Noreturn void ir_llvm_refuse(const ir_llvm *t, ir_id id);

/* ---- values.c */

/* Of a scalar or a vector, as a GPU has it. */
LLVMTypeRef ir_llvm_type(const ir_llvm *t, ir_id type);
/* Of one component. */
LLVMTypeRef ir_llvm_scalar_type(const ir_llvm *t, ir_shape shape);

/* An instruction that has been translated, or a constant. An undefined value is 0. */
LLVMValueRef ir_llvm_value(ir_llvm *t, ir_id id);
LLVMValueRef ir_llvm_operand(ir_llvm *t, ir_id id, uint32_t index);
/* A component of one of the IR's vectors; a scalar itself. */
LLVMValueRef ir_llvm_part(ir_llvm *t, ir_id value, uint32_t index);
/* The IR's vector of these components; one alone itself. */
LLVMValueRef ir_llvm_join(ir_llvm *t, LLVMValueRef *parts, uint32_t count);

/* Sets the value of arithmetic, a conversion, a select, or an instruction on vectors. False for any other. */
bool ir_llvm_translate(ir_llvm *t, ir_id id);

/* ---- build.c */

/* Of a vector; 0 for anything else. */
uint32_t ir_llvm_width(LLVMValueRef value);
/* A vector's component type, or the value's own. */
LLVMTypeRef ir_llvm_element(LLVMValueRef value);
/* A vector of `scalar` as wide as `like`, or just `scalar`. */
LLVMTypeRef ir_llvm_type_like(LLVMTypeRef scalar, LLVMValueRef like);
/* A scalar in each of `width` lanes. A vector, or any value for a width of 0, stays as it is. */
LLVMValueRef ir_llvm_splat(ir_llvm *t, LLVMValueRef value, uint32_t width);
/* If any is a vector, makes all of them so. */
void ir_llvm_unify(ir_llvm *t, LLVMValueRef *values, uint32_t count);

/* Constants of a scalar or vector type. */
LLVMValueRef ir_llvm_int(LLVMTypeRef type, uint64_t value);
LLVMValueRef ir_llvm_float(LLVMTypeRef type, double value);

/* These three unify their operands. */
LLVMValueRef ir_llvm_binary(ir_llvm *t, LLVMOpcode op, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_llvm_compare(ir_llvm *t, LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ir_llvm_select(ir_llvm *t, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b);

#define IR_LLVM_LIST(type, ...) (type[]){__VA_ARGS__}, IR_COUNT_OF(((type[]){__VA_ARGS__}))
#define IR_LLVM_VALUES(...) IR_LLVM_LIST(LLVMValueRef, __VA_ARGS__)
#define IR_LLVM_TYPES(...) IR_LLVM_LIST(LLVMTypeRef, __VA_ARGS__)

/* `types` are those that the intrinsic is overloaded on. */
LLVMValueRef ir_llvm_intrinsic(ir_llvm *t, const char *name, LLVMTypeRef *types, uint32_t type_count,
                               LLVMValueRef *arguments, uint32_t count);
/* One that is overloaded on its first argument's type alone, such as llvm.sqrt. */
LLVMValueRef ir_llvm_apply(ir_llvm *t, const char *name, LLVMValueRef *arguments, uint32_t count);
/* Declares the function by its arguments' types if it is new. Also for an intrinsic, by its full name. */
LLVMValueRef ir_llvm_call(ir_llvm *t, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, uint32_t count);

/* `index` is LLVMAttributeFunctionIndex, or a parameter's number from 1. */
void ir_llvm_add_attribute(ir_llvm *t, LLVMValueRef function, LLVMAttributeIndex index, const char *name,
                           uint64_t value);
/* A new block at the end of the function that is being built. */
LLVMBasicBlockRef ir_llvm_block(ir_llvm *t, const char *name);

/* ---- arithmetic.c */

/* What LLVM builds for every target, beyond the core: for `extra_operations` and lower-alu's `keep`. */
#define IR_LLVM_OPERATIONS                                                                                      \
    "ceil|trunc|round_even|iabs|bit_reverse|bit_count|popcount|clz|ctz|copysign|s_add_sat|u_add_sat|s_sub_sat|" \
    "u_sub_sat|fne|fequ|fltu|fleu|fgtu|fgeu|ordered|unordered"

/* NULL if it is no such instruction. */
LLVMValueRef ir_llvm_arithmetic(ir_llvm *t, ir_id id, LLVMValueRef *operands);

#endif
