/* Starting the interpreter takes time in proportion to the module, so a large library is run one slice at a time. */
#ifndef IR_CHECK_SLICE_H
#define IR_CHECK_SLICE_H

#include "ir/module.h"

/*
 * A module of `context` with only those functions, of which `root` is the first. NULL if they do not stand alone.
 * The module's list of functions is changed meanwhile.
 */
ir_module *ir_slice(ir_context *context, ir_module *m, ir_id root);

#endif
