/* The DXIL back end. */
#ifndef IR_DXIL_DXIL_H
#define IR_DXIL_DXIL_H

#include "ir/module.h"
#include "shale/dxil.h"

/* In scratch memory. */
typedef struct ir_dxil {
    ir_words container; /* Each word is to be stored with its low byte first. */
    shale_dxil_mapping mapping;
} ir_dxil;

/* For messages. */
static inline const char *dx_name_of(uint32_t kind, uint32_t value)
{
    return ir_spv_enumerant(kind, value) ? ir_spv_enumerant_name(kind, value) : "(unknown)";
}

/* The caller's part in running passes. */
typedef struct ir_dxil_runner {
    /* Runs one that is given as `--passes` takes it, and tells whether it changed the module. */
    bool (*run)(void *user, const char *pass);
    /* Hears of one that was called directly, which spares the usual ones the parsing. */
    void (*note)(void *user, const char *name, bool changed);
    void *user;
} ir_dxil_runner;

/* Refuses the stages and capabilities that cannot be compiled, before any work is spent on them. */
void ir_dxil_admit(const ir_module *m);

/* The module must be specialised. */
void ir_dxil_lower(ir_module *m, const shale_dxil_options *options, const ir_dxil_runner *runner);

/* tables.c, for ir_dxil_lower. Gives whether it changed anything. */
bool ir_dxil_place_tables(ir_module *m, ir_id function);

/* The module must be lowered. `partner` may be NULL. */
ir_dxil ir_write_dxil(ir_module *m, const shale_dxil_options *options, const ir_module *partner);

#endif
