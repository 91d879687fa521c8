/* Inlining and unrolling without weighing the gain, for code that is not legal before them. */
#ifndef IR_OPT_EXHAUSTIVE_H
#define IR_OPT_EXHAUSTIVE_H

#include "ir/module.h"

/* Honours DontInline and the limit on growth. With `joins_handles` it may leave phis that SPIR-V does not allow. */
bool ir_inline_exhaustively(ir_module *m, bool joins_handles);

/* Every loop that asks for it, and whose trip count is known. */
bool ir_unroll_exhaustively(ir_module *m);

#endif
