/* What the files of the PTX target share. */
#ifndef IR_LLVM_GPU_PTX_H
#define IR_LLVM_GPU_PTX_H

#include "llvm/gpu/gpu.h"

/* An instruction that LLVM has no intrinsic for. $0 and so on are its `count` results, all of `type`, then the rest. */
LLVMValueRef ir_ptx_instruction(const ir_gpu *g, const char *text, bool touches_memory, LLVMTypeRef type,
                                uint32_t count, LLVMValueRef *arguments, uint32_t argument_count);

/* ptx_images.c */
bool ir_ptx_translate_image_access(ir_gpu *g, ir_id id);

#endif
