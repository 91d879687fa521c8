/* TGSI for the public functions. In a build without it, reading and writing fail and say so. */
#ifndef IR_API_TGSI_H
#define IR_API_TGSI_H

#include "ir/module.h"

bool ir_is_tgsi(const void *data, size_t size);
ir_module *ir_read_tgsi(ir_context *context, const char *text, size_t length);
/* Lowers the module, and gives a block of its context. */
char *ir_write_tgsi(ir_module *m, size_t *length);

#endif
