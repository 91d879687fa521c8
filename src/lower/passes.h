/* The lowering passes. Each keeps the module valid, and reports whether it changed anything. */
#ifndef IR_LOWER_PASSES_H
#define IR_LOWER_PASSES_H

#include "opt/passes.h"

/* A pass's arguments are a struct named after its function, with the common options and a member per parameter. */
#define IR_NO_PARAMETERS
#define IR_FLAG(name, initial) bool name;
#define IR_NUMBER(name, largest, initial) uint64_t name;
#define IR_CHOICE(name, words, initial) uint32_t name;
#define IR_SET(name, words, initial) uint32_t name;
#define IR_LOWERING(name, function, summary, parameters) \
    typedef struct function##_arguments {                \
        const ir_pass_options *options;                  \
        parameters                                       \
    } function##_arguments;                              \
    bool function(ir_module *m, const function##_arguments *arguments);
#include "lower/passes.def"
#undef IR_LOWERING
#undef IR_FLAG
#undef IR_NUMBER
#undef IR_CHOICE
#undef IR_SET

#endif
