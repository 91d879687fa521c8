/* The passes behind --fp16. */
#ifndef IR_LOWER_PRECISION_FP16_H
#define IR_LOWER_PRECISION_FP16_H

#include "opt/passes.h"

typedef struct ir_fp16_options {
    const ir_pass_options *options;
    bool relaxes_all;           /* --fp16=all */
    bool cleans_up;             /* Whether to optimise what the passes leave. */
    bool allows_16bit_textures; /* Even though the module does not declare Float16ImageAMD. */
    void (*after_pass)(void *user, const char *name, bool changed); /* May be NULL. */
    void *user;
} ir_fp16_options;

/* Best run last, on an optimised module. Inputs and outputs may be variables or lowered, and keep their types. */
bool ir_lower_to_fp16(ir_module *m, const ir_fp16_options *fp16);

#endif
