/* Describes types and layouts for shale_info. All that it gives is in scratch memory. */
#ifndef IR_API_INFO_TYPES_H
#define IR_API_INFO_TYPES_H

#include "base/map.h"
#include "ir/module.h"
#include "shale/info.h"

#include <string.h>

typedef struct ir_described_struct {
    ir_id type;
    shale_struct_info *info;
} ir_described_struct;

/* Zero all but the first two. */
typedef struct ir_describer {
    const ir_module *m;
    ir_context *context;
    ir_map struct_numbers; /* From 1. */
    IR_ARRAY(ir_described_struct) structs;
} ir_describer;

/* A copy of a value in scratch memory. */
#define IR_KEEP(context, type, ...) \
    ((type *)memcpy(ir_scratch(context, 1, sizeof(type)), &(type){__VA_ARGS__}, sizeof(type)))

/* `owner` is a variable or a parameter, with IR_WHOLE, or a struct. */
const shale_data_info *ir_describe_data(ir_describer *d, ir_id owner, uint32_t member, ir_id type);

/* Fills in the members of the structs met so far, and of those that they lead to. Gives them all. */
const shale_struct_info *const *ir_finish_structs(ir_describer *d);

/* Its name in SPIR-V, or its number. */
const char *ir_enumerant_text(ir_context *context, uint32_t kind, uint32_t value);

#endif
