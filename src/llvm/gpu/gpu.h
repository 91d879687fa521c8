/*
 * What AMDGPU and PTX share: one function is one invocation, its control flow is LLVM's, and resources lie in one block
 * of descriptors. docs/gpus.md gives the calling conventions.
 */
#ifndef IR_LLVM_GPU_GPU_H
#define IR_LLVM_GPU_GPU_H

#include "analysis/divergence.h"
#include "ir/memory.h"
#include "ir/notes.h"
#include "llvm/translate.h"

/* LLVM numbers these alike for both. */
enum { IR_GPU_GLOBAL = 1, IR_GPU_SHARED = 3 };
/* A descriptor's slot, in bytes. */
enum { IR_GPU_SLOT = 64, IR_GPU_SIZE_AT = 8, IR_GPU_SAMPLER_AT = 32 };
/* The members of a handle. Each points at a descriptor. */
enum { IR_GPU_IMAGE, IR_GPU_SAMPLER };

typedef struct ir_gpu ir_gpu;

typedef struct ir_gpu_backend {
    /* Sees each instruction first. Gives whether it has translated it. */
    bool (*translate)(ir_gpu *g, ir_id id);
    /* One component of a built-in; NULL if the target lacks it. */
    LLVMValueRef (*built_in)(ir_gpu *g, uint32_t built_in, uint32_t axis);
    /* A float function of scalars, at Vulkan's precision; NULL for LLVM's own. */
    LLVMValueRef (*approximate)(ir_gpu *g, ir_id id, LLVMValueRef *operands);
    /* The sum of the products of four bytes, plus `addend`. */
    LLVMValueRef (*dot_bytes)(ir_gpu *g, bool is_signed, LLVMValueRef a, LLVMValueRef b, LLVMValueRef addend);
    /* `semantics` names the memory. `order` is SpvMemorySemanticsAcquireMask or SpvMemorySemanticsReleaseMask. */
    void (*fence)(ir_gpu *g, uint32_t scope, uint32_t semantics, uint32_t order);
    void (*barrier)(ir_gpu *g, uint32_t scope);
    uint32_t read_only_space; /* LLVM's, for memory that nothing writes. */
    uint32_t most_shared_bytes, most_scratch_bytes;
} ir_gpu_backend;

struct ir_gpu {
    ir_llvm *t;
    const ir_gpu_backend *backend;
    const char *processor;
    uint32_t subgroup_size;

    /* From ir_gpu_lower on */
    const ir_module *m;
    bool is_kernel, is_compute; /* A kernel is both. */
    uint32_t workgroup_size[3]; /* 0 if it is not known. */
    uint32_t push_constant_bytes, shared_bytes;
    ir_divergence divergence;
    ir_words tables; /* A shader's constant memory. */

    /* From ir_gpu_add_function on */
    LLVMBuilderRef b;
    LLVMValueRef function;
    LLVMBasicBlockRef *blocks; /* By the target of a jump; by the function, its end. */
    LLVMValueRef descriptors;
    LLVMValueRef starts[IR_SPACE_COUNT]; /* Of the spaces that are reached by offset. */
    uint32_t divergent_depth;            /* The constructs around the builder in which invocations may part. */
    LLVMValueRef active_lanes;           /* A target's cache, emptied wherever they may change. */
};

/* ---- gpu.c: the steps of a compilation, in order */

/* Fails with "PROCESSOR has no ...". `id` may be IR_NONE. */
_Noreturn void ir_gpu_refuse(const ir_gpu *g, ir_id id, const char *format, ...) IR_PRINTF(3, 4);

/* Gives the place of the options' processor in a list; the first is the default. */
uint32_t ir_gpu_choose_processor(ir_gpu *g, const char *const *names, uint32_t count);
/* `subgroup_operations` are those that the target lacks; `operations` those that it has beyond the shared ones. */
void ir_gpu_lower(ir_gpu *g, const char *subgroup_operations, const char *operations, bool guards_buffers);
/* tables.c: a part of that. Gives whether it changed anything. */
bool ir_gpu_move_tables(ir_gpu *g);
void ir_gpu_begin(ir_gpu *g, const char *triple, const char *features);
void ir_gpu_add_function(ir_gpu *g, LLVMCallConv convention, LLVMTypeRef *parameters, uint32_t count);
/* The same for a compute shader or a kernel. `by_value` is the attribute of a parameter that holds bytes. */
void ir_gpu_add_kernel(ir_gpu *g, LLVMCallConv convention, const char *by_value, uint32_t by_value_space);
/* flow.c: leaves the builder in the block that all invocations end in. */
void ir_gpu_translate_body(ir_gpu *g);
/* Returns, and optimises. `more_passes` is empty or begins with a comma. */
void ir_gpu_end(ir_gpu *g, const char *more_passes);

void ir_gpu_set_attribute(ir_gpu *g, const char *name, const char *value);
/* Whether the entry point has this float control for this width. */
bool ir_gpu_has_float_mode(const ir_gpu *g, uint32_t mode, uint32_t bits);

/* ---- instructions.c */

/* Also of handles and of a kernel's aggregate parameters. */
LLVMTypeRef ir_gpu_type(const ir_gpu *g, ir_id value);
/* Anything but control flow. Refuses what the target lacks. */
void ir_gpu_translate(ir_gpu *g, ir_id id);
/* The value of an operand that SPIR-V wants constant. */
uint32_t ir_gpu_known(const ir_gpu *g, ir_id id, uint32_t operand);

static inline LLVMValueRef ir_gpu_u32(const ir_gpu *g, uint32_t value)
{
    return ir_llvm_int(g->t->i32, value);
}

static inline LLVMValueRef ir_gpu_lane(const ir_gpu *g, LLVMValueRef vector, uint32_t index)
{
    return ir_llvm_width(vector) ? LLVMBuildExtractElement(g->b, vector, ir_gpu_u32(g, index), "") : vector;
}

static inline LLVMValueRef ir_gpu_cast(const ir_gpu *g, LLVMValueRef value, LLVMTypeRef type)
{
    return LLVMBuildBitCast(g->b, value, type, "");
}

/* A scalar of up to 32 bits as one of 32 bits, and back. */
LLVMValueRef ir_gpu_widen(const ir_gpu *g, LLVMValueRef value, bool is_signed);
LLVMValueRef ir_gpu_narrow(const ir_gpu *g, LLVMValueRef value, LLVMTypeRef type);
/* Sets an instruction's value from a number of the right kind for each component. */
void ir_gpu_set_lanes(ir_gpu *g, ir_id id, LLVMValueRef *lanes);
/* `count` bits from `first` on. */
LLVMValueRef ir_gpu_bits(const ir_gpu *g, LLVMValueRef word, uint32_t first, uint32_t count);

/* ---- arithmetic.c */

/* For ir_llvm_hooks. */
LLVMValueRef ir_gpu_arithmetic(ir_llvm *t, ir_id id, LLVMValueRef *operands);
/* The minimum, maximum or median of three, from SPV_AMD_shader_trinary_minmax. */
bool ir_gpu_is_trinary(const ir_module *m, ir_id id);
LLVMValueRef ir_gpu_trinary(ir_gpu *g, ir_id id);
/* An integer dot product. */
LLVMValueRef ir_gpu_dot(ir_gpu *g, ir_id id);

/* ---- functions.c */

/* At OpenCL's precision. Refuses doubles, and the error and gamma functions. */
LLVMValueRef ir_gpu_opencl_function(ir_gpu *g, ir_id id, LLVMValueRef *operands);

/* ---- memory.c */

void ir_gpu_declare_memory(ir_gpu *g);
LLVMValueRef ir_gpu_offset(const ir_gpu *g, LLVMValueRef pointer, LLVMValueRef bytes);
/* From memory that does not change, such as a descriptor. */
LLVMValueRef ir_gpu_load_constant(const ir_gpu *g, LLVMTypeRef type, LLVMValueRef pointer, uint32_t offset);
/* The descriptor of the buffer that an instruction's first operand chooses. */
LLVMValueRef ir_gpu_buffer_slot(ir_gpu *g, ir_id id);
/* For ir_llvm_hooks: the first slot of an image or sampler variable. */
LLVMValueRef ir_gpu_variable_slot(ir_llvm *t, ir_id variable);
/* The fence before (SpvMemorySemanticsReleaseMask) or after an instruction whose operands hold scope and semantics. */
void ir_gpu_order(ir_gpu *g, ir_id id, uint32_t scope_operand, uint32_t order);
/* Accesses through pointers, and whatever makes a handle. */
bool ir_gpu_translate_memory(ir_gpu *g, ir_id id);

/* What an image type says. */
typedef struct ir_gpu_image {
    uint32_t dim, format;
    bool is_arrayed, is_multisampled, is_storage;
    uint32_t axes; /* Of a size, without the layers. */
} ir_gpu_image;

/* Of a handle, or a pointer to one. */
ir_gpu_image ir_gpu_image_of(const ir_gpu *g, ir_id value);

#endif
