/* What an entry point is, and what it does with memory. It only reads the module. */
#ifndef IR_ANALYSIS_SHADER_INFO_H
#define IR_ANALYSIS_SHADER_INFO_H

#include "ir/module.h"

enum { IR_ACCESS_READ = 1 << 0, IR_ACCESS_WRITE = 1 << 1 };

typedef struct ir_variable_use {
    ir_id variable; /* A global variable, or a kernel's parameter. */
    bool used;      /* False if it is only listed in the interface. */
    uint8_t access; /* What may happen to the memory or the image behind it. Asking for a size is neither. */
} ir_variable_use;

typedef struct ir_shader_info {
    ir_id function;                /* Its notes hold the execution modes. */
    uint32_t stage;                /* SpvExecutionModel */
    uint32_t workgroup_size[3];    /* A specialization constant's default; 0 if there is none, or it is not known. */
    uint32_t workgroup_spec_id[3]; /* Or IR_NO_SPEC_ID. */
    ir_words functions;            /* All that it can reach, its own first. */
    IR_ARRAY(ir_variable_use) variables; /* Parameters in order, then globals in the order of their ids. */
} ir_shader_info;

/* The arrays are in the scratch memory of `context`, which need not be the module's own. */
ir_shader_info ir_gather_shader_info(const ir_module *m, ir_context *context, ir_id entry_point);

/* Only that part, for an `info` that has its function and stage. */
void ir_find_workgroup_size(const ir_module *m, ir_shader_info *info);

/* A known scalar's value or a specialization constant's default; 0 for anything else. */
uint64_t ir_default_value(const ir_module *m, ir_id constant);

#endif
