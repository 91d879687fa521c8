/* What the files of the AMDGPU target share. */
#ifndef IR_LLVM_GPU_AMDGPU_H
#define IR_LLVM_GPU_AMDGPU_H

#include "llvm/gpu/gpu.h"

typedef enum ir_amd_chip { IR_AMD_GFX1030, IR_AMD_GFX1100, IR_AMD_GFX942 } ir_amd_chip;

/* Places of four words each: the locations, and then these. */
enum {
    IR_AMD_LOCATIONS = 32,
    IR_AMD_POSITION = IR_AMD_LOCATIONS,
    IR_AMD_VERTEX_STATE,                 /* Point size, nothing, layer, viewport. */
    IR_AMD_DISTANCES,                    /* Two places. */
    IR_AMD_DEPTH = IR_AMD_DISTANCES + 2, /* Depth, stencil, sample mask. */
    IR_AMD_PLACES
};

typedef struct ir_amd {
    ir_gpu g; /* First, so that a pointer to it is one to the whole. */
    ir_amd_chip chip;
    LLVMValueRef outputs[4 * IR_AMD_PLACES]; /* A variable for each word that is used. */
    uint32_t point_attribute;
    bool runs_per_sample;
    /* Of a primitive shader: where this vertex's parameters go, and where the lanes without a vertex wait. */
    LLVMValueRef ring, ring_index, ring_offset;
    LLVMBasicBlockRef after_vertex;
} ir_amd;

static inline ir_amd_chip ir_amd_chip_of(const ir_gpu *g)
{
    return ((const ir_amd *)g)->chip;
}

/* gfx11 has no stage for vertices alone: they run in the geometry stage (NGG). */
static inline bool ir_amd_is_primitive_shader(const ir_gpu *g)
{
    return g->t->stage == SpvExecutionModelVertex && ir_amd_chip_of(g) == IR_AMD_GFX1100;
}

/* ---- amdgpu.c */

/* `name` follows "llvm.amdgcn.". `type` is the one that it is overloaded on, or NULL. */
LLVMValueRef ir_amd_call(const ir_gpu *g, const char *name, LLVMTypeRef type, LLVMValueRef *arguments, uint32_t count);
/* Each lane's word from another lane of its row. Below 256, `control` has two bits for each lane of a quad. */
LLVMValueRef ir_amd_swizzle(const ir_gpu *g, LLVMValueRef value, uint32_t control);

/* ---- amdgpu_buffers.c */

bool ir_amd_translate_buffer_access(ir_gpu *g, ir_id id);
/* The bits of a buffer or image instruction that say which caches it may use. */
LLVMValueRef ir_amd_cache_policy(const ir_gpu *g, bool is_coherent, bool is_load);
/* As LLVM's names of intrinsics have it. */
const char *ir_amd_atomic_name(ir_atomic kind);

/* ---- amdgpu_images.c */

bool ir_amd_translate_image_access(ir_gpu *g, ir_id id);

/* ---- amdgpu_stages.c and amdgpu_exports.c: vertex and fragment shaders */

void ir_amd_begin_stage(ir_amd *a);
LLVMValueRef ir_amd_stage_built_in(ir_amd *a, uint32_t built_in, uint32_t axis);
bool ir_amd_translate_stage(ir_amd *a, ir_id id);
/* The first word of an input or output instruction at offset 0, among all places. */
uint32_t ir_amd_first_word(const ir_gpu *g, ir_id id);
/* Gives the word that lies `more` words behind the first one of a value. */
typedef LLVMValueRef (*ir_amd_reader)(ir_amd *a, ir_id id, uint32_t first, uint32_t more);
/* Sets the value of a load, choosing among the places that its offset can reach. */
void ir_amd_load_words(ir_amd *a, ir_id id, ir_amd_reader read);
void ir_amd_translate_output(ir_amd *a, ir_id id);
void ir_amd_export_primitive(const ir_gpu *g, LLVMValueRef vertices);
void ir_amd_export_outputs(ir_amd *a);

/* ---- amdgpu_counts.c */

/* Tells the log how many instructions and registers the output has. */
void ir_amd_report_counts(const ir_gpu *g);

#endif
