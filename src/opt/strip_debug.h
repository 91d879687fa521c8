/* The removal of notes and locations, for passes that strip less than strip-debug. */
#ifndef IR_OPT_STRIP_DEBUG_H
#define IR_OPT_STRIP_DEBUG_H

#include "ir/module.h"

/* Removes every note and location for which `is_stripped` holds. It is also asked about IR_NONE, and must say no. */
bool ir_strip_notes(ir_module *m, bool (*is_stripped)(const ir_module *m, ir_id note));

#endif
