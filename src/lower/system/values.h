/* What the passes over built-in inputs share. */
#ifndef IR_LOWER_SYSTEM_VALUES_H
#define IR_LOWER_SYSTEM_VALUES_H

#include "ir/builder.h"

#define IR_NO_BUILT_IN UINT32_MAX
#define IR_NO_STAGE UINT32_MAX

/* A variable, and its member or IR_WHOLE. */
typedef struct ir_built_in_place {
    ir_id variable;
    uint32_t member;
    ir_id type;
} ir_built_in_place;

/* Among the interface of an entry point, or all variables for IR_NONE. The variable is IR_NONE if there is none. */
ir_built_in_place ir_find_built_in(const ir_module *m, ir_id entry_point, uint32_t storage, uint32_t built_in);

/* A new global variable with one decoration, such as its built-in or location. */
ir_id ir_declare_variable(ir_module *m, uint32_t storage, ir_id type, uint32_t decoration, uint32_t value);
void ir_decorate_with(ir_module *m, ir_id id, uint32_t member, uint32_t decoration, uint32_t value);
void ir_decorate_plainly(ir_module *m, ir_id id, uint32_t decoration);
/* Unless it is there already. */
void ir_list_in_interface(ir_module *m, ir_id entry_point, ir_id variable);
/* Adds a capability of subgroup operations, and raises the version to the one that has them. */
void ir_need_subgroups(ir_module *m, uint32_t capability);

ir_id ir_build_system_value(ir_builder *b, uint32_t built_in, ir_id type);

/* Whether to lower this built-in in a function of this stage, which may be IR_NO_STAGE. */
typedef bool (*ir_built_in_filter)(uint32_t built_in, uint32_t stage, const void *user);

/* Turns loads of built-in variables, and load_input, into system values. Takes over `scratch`. */
bool ir_make_system_values(ir_module *m, ir_built_in_filter is_wanted, const void *user);

/* Turns system values and ballot masks into what SPIR-V has, and declares what is missing. */
bool ir_raise_system_values(ir_module *m);

#endif
