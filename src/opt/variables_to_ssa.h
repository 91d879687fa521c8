/* The building of SSA, for passes that make variables of their own. */
#ifndef IR_OPT_VARIABLES_TO_SSA_H
#define IR_OPT_VARIABLES_TO_SSA_H

#include "ir/module.h"

/* With IR_NONE it is the pass. Otherwise it takes just the variables from `first` on, and those even if handles. */
bool ir_promote_variables(ir_module *m, ir_id first);

#endif
