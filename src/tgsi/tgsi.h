/* Gallium's TGSI as text, which docs/tgsi.md describes. All of these fail through the context. */
#ifndef IR_TGSI_TGSI_H
#define IR_TGSI_TGSI_H

#include "ir/notes.h"

/*
 * A module that was read from TGSI keeps its properties and declarations in an OpSourceExtension that begins so. They
 * are interface, and no debug information.
 */
#define IR_TGSI_HEADER_MARK "TGSI\n"

/* Whether the first word names a stage. */
bool ir_looks_like_tgsi(const void *bytes, size_t size);

/* Gives a module that SPIR-V can express. A failure's message begins with "line L, column C: ". */
ir_module *ir_tgsi_read(ir_context *context, const char *text, size_t length);

/* The kept properties and declarations, in scratch memory, or NULL. */
const char *ir_tgsi_header(const ir_module *m);

/* Turns each half of an extended product into its own instruction, before `lower-aggregates` would expand it. */
void ir_tgsi_split_products(ir_module *m);

/* Takes a module with one entry point, after the passes of api/tgsi.c. Gives a block of the module's context. */
char *ir_tgsi_write(ir_module *m, size_t *length);

#endif
