/* The IR as text, which docs/ir.md describes. All of these fail through the context. */
#ifndef IR_TEXT_TEXT_H
#define IR_TEXT_TEXT_H

#include "ir/module.h"

/*
 * These give zero-terminated text in a block of `context`, which need not be the module's own. `length` may be NULL.
 * They only read the module, which must be valid.
 */
char *ir_print(const ir_module *m, ir_context *context, size_t *length);
/* Control flow as a Graphviz digraph. */
char *ir_print_dot(const ir_module *m, ir_context *context, size_t *length);

/* Whether the first thing after blanks and comments is the format line or a declaration of the text form. */
bool ir_looks_like_text(const void *bytes, size_t size);

/*
 * Builds without folding, and validates. The text needs no terminator. A failure's message begins with
 * "line L, column C: " and its offset is that of the same byte.
 */
ir_module *ir_parse(ir_context *context, const char *text, size_t length);

#endif
