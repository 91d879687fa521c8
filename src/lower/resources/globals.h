/* What the passes over resources share: declaring them, changing their types, and finding their uses. */
#ifndef IR_LOWER_RESOURCES_GLOBALS_H
#define IR_LOWER_RESOURCES_GLOBALS_H

#include "ir/notes.h"
#include "lower/expression.h"
#include "lower/system/values.h"

#define IR_NEXT_BINDING UINT32_MAX

/* ---- Declaring */

void ir_drop_decoration(ir_module *m, ir_id id, uint32_t decoration);
void ir_note_name(ir_module *m, ir_id id, uint32_t member, const char *name);

/* Shader takes its place, since it may have been implied. `extension` may be NULL. */
void ir_give_up_capability(ir_module *m, uint32_t capability, const char *extension);

/* Does so, and declares `capability`, if the module has `old`. */
void ir_trade_capability(ir_module *m, uint32_t old, uint32_t capability);

/* The first of `count` bindings that no resource has: `wanted`, or for IR_NEXT_BINDING those after all of the set. */
uint32_t ir_claim_bindings(const ir_module *m, uint32_t set, uint32_t wanted, uint32_t count);

/* A new global. ir_retire_traced lists it in the interfaces. */
ir_id ir_declare_resource(ir_module *m, uint32_t storage, ir_id type, uint32_t set, uint32_t binding);

/* Puts what `map` gives in the place of each type with this opcode, everywhere. Gives whether any was another. */
bool ir_replace_types(ir_module *m, ir_op op, ir_id (*map)(ir_module *m, ir_id type, const void *user),
                      const void *user);

/* ---- Tracing variables through derefs */

typedef struct ir_traced {
    ir_module *m;
    ir_words variables; /* Those whose every use is accepted. Each has its place here, from 1, in `scratch`. */
    ir_words derefs;    /* In the order of the text. These two also hold some of variables that were given up. */
    ir_words users;
    ir_id first_new; /* The node count at the start. */
} ir_traced;

/* `accepts` sees each use of a pointer but a deref. Takes over `scratch`, if any variable is chosen. */
ir_traced ir_trace_variables(ir_module *m, bool (*chooses)(const ir_module *m, ir_id variable, const void *user),
                             bool (*accepts)(const ir_module *m, ir_id instruction, uint32_t operand),
                             const void *user);

/* The place of the variable that a pointer leads into, or 0. */
uint32_t ir_traced_place(const ir_module *m, ir_id pointer);

/*
 * Removes each traced variable with its derefs, unless its `scratch` was set to 0. From SPIR-V 1.4 on, entry points
 * list the resources that were declared since.
 */
void ir_retire_traced(const ir_traced *traced);

/* Whether it is the pointer of a load. */
bool ir_is_loaded(const ir_module *m, ir_id instruction, uint32_t operand);

/* The number of elements in an array of arrays; 1 for any other type; 0 if it is not known, or above 2^24. */
uint32_t ir_element_total(const ir_module *m, ir_id type);

/* The place of an element among all those that the arrays on its path hold, as a 32-bit integer. */
ir_id ir_build_flat_index(ir_builder *b, ir_id pointer);

/* An element of an array, which is non-uniform if `model` is. */
ir_id ir_build_element_like(ir_builder *b, ir_id model, ir_id array, ir_id index);

#endif
