/* Resources that are chosen at run time become switches around their uses. */
#ifndef IR_LOWER_HLSL_CHOICES_H
#define IR_LOWER_HLSL_CHOICES_H

#include "ir/module.h"

/* Leaves only known indices into local arrays that hold handles. */
bool ir_switch_on_local_indices(ir_module *m);

/* Leaves no phi or select of a handle, nor of a pointer that the module may not choose. */
bool ir_switch_on_handles(ir_module *m);

#endif
