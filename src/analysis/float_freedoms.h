/* How far a float instruction may be rewritten, as the fast-math flags that it has in effect. */
#ifndef IR_ANALYSIS_FLOAT_FREEDOMS_H
#define IR_ANALYSIS_FLOAT_FREEDOMS_H

#include "ir/module.h"

enum {
    /* Rewriting that keeps the IEEE 754 result. Even that is wrong where denormals are flushed or rounding differs. */
    IR_ALLOW_EXACT = IR_FAST_MATH,
    IR_ALLOW_INEXACT = IR_ALLOW_RECIPROCAL | IR_ALLOW_CONTRACT | IR_ALLOW_REASSOCIATE | IR_ALLOW_TRANSFORM,
    IR_EVERY_FREEDOM = IR_ALLOW_EXACT | IR_ALLOW_INEXACT | IR_NO_NAN | IR_NO_INF | IR_NO_SIGNED_ZERO
};

/* What the module as a whole allows, found on first need. All zeros is a fresh one. */
typedef struct ir_float_freedoms {
    bool has_read_modes, has_sought_tests, has_tests;
    uint32_t defaults[3]; /* For 16, 32 and 64 bits. */
    uint32_t limits[3];   /* An instruction's own flags cannot pass these. */
} ir_float_freedoms;

/* Whether an arithmetic instruction has all the freedoms. One that involves no float has. */
bool ir_has_float_freedoms(ir_float_freedoms *module, const ir_module *m, ir_id id, uint32_t wanted);

/*
 * Whether a stage computes positions. Two shaders that draw the same surface must round alike, Invariant or not, so
 * there rounding must not depend on what else uses a value.
 */
bool ir_computes_positions(const ir_module *m);

#endif
