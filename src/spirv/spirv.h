/* SPIR-V in and out. Both fail through the context. */
#ifndef IR_SPIRV_SPIRV_H
#define IR_SPIRV_SPIRV_H

#include "ir/module.h"

typedef struct ir_spirv_read_options {
    shale_environment environment;
    const char *entry_point; /* If not NULL, entry points of other names are dropped. */
    bool restrict_capabilities;
    const uint32_t *capabilities; /* With `restrict_capabilities`, the only ones allowed, with all that they imply. */
    size_t capability_count;
} ir_spirv_read_options;

/* The bytes may have either byte order and any alignment. A diagnostic's offset is that of the instruction. */
ir_module *ir_spirv_read(ir_context *context, const void *bytes, size_t size, const ir_spirv_read_options *options);

/*
 * Gives words in the host's byte order, in a block of the module's context. First rewrites control flow that SPIR-V
 * cannot express, so clone a module that must stay as it is. Types and constants that nothing uses are left out.
 */
uint32_t *ir_spirv_write(ir_module *m, size_t *word_count);

/* False if the module has a lowered instruction that no pass turns back into what SPIR-V has. */
bool ir_spirv_can_write(const ir_module *m);

#endif
