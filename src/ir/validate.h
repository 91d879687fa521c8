/* Checks every rule of the IR. Passes and writers may rely on a module that passes. */
#ifndef IR_IR_VALIDATE_H
#define IR_IR_VALIDATE_H

#include "ir/module.h"

/*
 * Fails with `status`: SHALE_ERROR_INVALID for a user's file, SHALE_ERROR_INTERNAL after a pass. `when` begins the
 * message. Changes nothing, not even `scratch`.
 */
void ir_validate(const ir_module *m, shale_status status, const char *when);

#endif
