/* The compact binary form, `.irb`, which docs/ir.md describes. Both directions fail through the context. */
#ifndef IR_BINARY_BINARY_H
#define IR_BINARY_BINARY_H

#include "ir/module.h"

/* Whether the bytes begin as an `.irb` file does. */
bool ir_is_binary(const void *bytes, size_t size);

/* Gives a block of `context`, which need not be the module's own. Only reads the module, which must be valid. */
uint8_t *ir_binary_write(const ir_module *m, ir_context *context, size_t *size);

/* The bytes may be damaged in any way; what it gives is valid. */
ir_module *ir_binary_read(ir_context *context, const void *bytes, size_t size);

#endif
