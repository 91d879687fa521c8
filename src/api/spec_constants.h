/* Specialization constants as the caller sees them: numbers with names, in place of nodes with bits. */
#ifndef IR_API_SPEC_CONSTANTS_H
#define IR_API_SPEC_CONSTANTS_H

#include "api/handles.h"

/* Gives one block of `context`, names included, or NULL if there are none. Only reads the module. */
shale_spec_constant *ir_list_spec_constants(const ir_module *m, ir_context *context, uint32_t *count);

/* Converts the options' values to the types of the constants, and specialises. Gives whether anything changed. */
bool ir_apply_spec_requests(ir_module *m, const shale_options *options);

#endif
