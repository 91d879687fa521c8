/* What the passes that move code between functions, or take variables apart, owe to debug information. */
#ifndef IR_OPT_DEBUG_INFO_H
#define IR_OPT_DEBUG_INFO_H

#include "base/map.h"
#include "ir/debug.h"

/* Without `info`, neither function needs calling. */
typedef struct ir_debug_inliner {
    ir_module *m;
    ir_id info;
    ir_id site;   /* The DebugInlinedAt of the current call, if the call has a scope. */
    ir_map moved; /* From a site and a location or a DebugInlinedAt, to what that becomes there. */
} ir_debug_inliner;

/* First gives the parameters' notes to the arguments; then puts the callee's code, now in `block`, inside the call. */
void ir_debug_begin_call(ir_debug_inliner *d, ir_id call, ir_id caller);
void ir_debug_end_call(ir_debug_inliner *d, ir_id block);

/* `part` is a fresh copy of a variable, and stands for its part with these indices. */
void ir_debug_narrow(ir_module *m, ir_id part, const uint32_t *indices, uint32_t count);

/* The source variables that are declared in `variable` take `value` at a store, a phi or the variable itself. */
void ir_debug_store(ir_module *m, ir_id variable, ir_id value, ir_id at, bool is_only_store);

/* `locals` maps an entry point's function and a global variable to the local that stands in for it there. */
void ir_debug_localize(ir_module *m, const ir_map *locals);

/* Makes the records let go of whatever the program no longer has, or no longer has the capabilities for. */
void ir_debug_forget(ir_module *m, const bool *is_live);

#endif
