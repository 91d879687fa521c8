/* Optimises the stages of one pipeline together. docs/link.md has the rules. */
#ifndef IR_LINK_LINK_H
#define IR_LINK_LINK_H

#include "lower/precision/fp16.h"

enum { IR_MAX_STAGES = 5 };

typedef struct ir_link_options {
    const ir_pass_options *options;
    const ir_fp16_options *fp16; /* NULL to narrow nothing. */
    bool narrows_varyings;
    bool moves_uniforms;
    /* The first is called for each stage at the start, the second whenever linking leaves much to do. */
    void (*prepare)(void *user, ir_module *m);
    void (*optimize)(void *user, ir_module *m);
    void *user;
} ir_link_options;

/* The modules share a context, through which stages that do not match fail. */
void ir_link(ir_module *const *stages, uint32_t count, const ir_link_options *options);

/* NULL unless it is a stage of a graphics pipeline. */
const char *ir_linked_stage_name(uint32_t stage);

#endif
