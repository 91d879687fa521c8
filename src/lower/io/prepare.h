/* Rewrites the uses of inputs and outputs that lower-io could not express. */
#ifndef IR_LOWER_IO_PREPARE_H
#define IR_LOWER_IO_PREPARE_H

#include "ir/builder.h"

/* As a u32. The variable is declared if the entry point lacks it. */
ir_id ir_load_integer_built_in(ir_builder *b, ir_id entry_point, uint32_t built_in);

/* Turns the initializers of a tessellation control shader's outputs into stores. */
bool ir_store_patch_initializers(ir_module *m);

/* Gives each kind of stage its own copy of a variable that several list, unless they also share functions. */
bool ir_separate_stage_variables(ir_module *m, uint32_t modes);

#endif
