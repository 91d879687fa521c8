#include "ir/opcodes.h"

#include <stddef.h>

const ir_op_info ir_op_infos[IR_OP_COUNT] = {
#define IR_OP(id, text, signature, traits, spirv, undefined) \
    {traits, IR_SIGNATURE_##signature, IR_UNDEFINED_##undefined},
#include "ir/opcodes.def"
#undef IR_OP
};

/* Offsets into one block of text, because a table of pointers would need relocating at start-up. */
static const struct names {
#define IR_OP(id, text, ...) char name_##id[sizeof #text];
#include "ir/opcodes.def"
#undef IR_OP
} names = {
#define IR_OP(id, text, ...) #text,
#include "ir/opcodes.def"
#undef IR_OP
};

const char *ir_op_name(ir_op op)
{
    static const uint16_t offsets[IR_OP_COUNT] = {
#define IR_OP(id, ...) offsetof(struct names, name_##id),
#include "ir/opcodes.def"
#undef IR_OP
    };
    return (const char *)&names + offsets[op];
}
