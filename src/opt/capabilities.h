/* Drops the capabilities that a module can be shown not to need. The rest stay, which is always valid. */
#ifndef IR_OPT_CAPABILITIES_H
#define IR_OPT_CAPABILITIES_H

#include "ir/module.h"

typedef struct ir_feature_use {
    bool ops[IR_OP_COUNT];
    uint32_t int_widths, float_widths; /* The widths in use, or-ed together. */
    bool has_subgroup_masks;
} ir_feature_use;

/* Records what a live type or variable needs. */
void ir_note_global_features(ir_feature_use *used, const ir_module *m, ir_id global);

/* Whether any capability is kept or dropped by the types in use. */
bool ir_has_type_capabilities(const ir_module *m);

bool ir_trim_capabilities(ir_module *m, const ir_feature_use *used);

#endif
