/* What the passes over input and output variables share: finding each access, and taking it apart. */
#ifndef IR_LOWER_IO_VARIABLES_H
#define IR_LOWER_IO_VARIABLES_H

#include "analysis/interface.h"
#include "ir/builder.h"

/* The bits of a `modes` parameter. */
enum { IR_MODE_IN = 1 << 0, IR_MODE_OUT = 1 << 1 };

static inline bool ir_has_mode(uint32_t modes, bool is_output)
{
    return modes & (is_output ? IR_MODE_OUT : IR_MODE_IN);
}

/* In a variable's `scratch`. */
enum ir_io_state {
    IR_IO_CHOSEN = 1 << 0, /* It has a root and one of the modes, and its pointer goes only to plain accesses. */
    IR_IO_USED = 1 << 1
};

/* A load, a store or an interpolation, or a part of one. */
typedef struct ir_io_access {
    ir_id id, variable;
    uint32_t count;
    ir_id indices[IR_MAX_IO_DEPTH + 1]; /* A member's is a constant. */
} ir_io_access;

typedef struct ir_io_variables {
    ir_module *m;
    ir_interface interface;
    bool *is_indexed;       /* By node: an access chooses its element by something else than a constant in range. */
    ir_words users, derefs; /* Of input and output variables. */
} ir_io_variables;

/* Takes over `scratch`. */
ir_io_variables ir_find_io_variables(ir_module *m, uint32_t modes);

static inline bool ir_is_chosen(const ir_module *m, ir_id variable)
{
    return ir_at(m, variable)->scratch & IR_IO_CHOSEN;
}

static inline void ir_leave_variable(ir_module *m, ir_id variable)
{
    ir_at(m, variable)->scratch &= ~(uint32_t)IR_IO_CHOSEN;
}

/*
 * Builds one access of this type: `*value` is what to store, or takes what is loaded. Gives false to be called for
 * each part instead.
 */
typedef bool (*ir_io_visitor)(ir_builder *b, const ir_io_access *access, ir_id type, ir_id *value, void *user);

/* Replaces every access to a chosen variable; initializers become stores first. Gives whether there was any. */
bool ir_rewrite_io_accesses(ir_io_variables *v, ir_io_visitor visit, void *user);

/* The node that an index leads to. */
uint32_t ir_io_child(const ir_interface *interface, uint32_t node, ir_id index);

ir_id ir_build_deref(ir_builder *b, ir_id pointer, ir_id index);

/* The instruction `model` again, through another pointer. `value` is what a store stores. */
ir_id ir_build_access_like(ir_builder *b, ir_id model, ir_id pointer, ir_id value);

/* Before the first instruction that is no variable. */
ir_builder ir_builder_at_start(ir_module *m, ir_id function);

/* By function: the first entry point that reaches it, if any. */
typedef struct ir_owners {
    ir_words entry_points;
    bool are_shared; /* Some function is reached by two. */
} ir_owners;

ir_owners ir_find_owners(const ir_module *m);

#endif
