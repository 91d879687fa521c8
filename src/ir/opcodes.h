/* The opcodes, and what passes may assume about each. */
#ifndef IR_IR_OPCODES_H
#define IR_IR_OPCODES_H

#include <stdint.h>

typedef enum ir_op {
#define IR_OP(id, ...) IR_OP_##id,
#include "ir/opcodes.def"
#undef IR_OP
    IR_OP_COUNT
} ir_op;

typedef enum ir_signature {
#define IR_SIGNATURE(id, pattern) IR_SIGNATURE_##id,
#include "ir/signatures.def"
#undef IR_SIGNATURE
    IR_SIGNATURE_COUNT
} ir_signature;

enum ir_trait {
    IR_PURE = 1 << 0,       /* The result depends on the operands alone. */
    IR_COMMUTES = 1 << 1,   /* Its two operands may change places. */
    IR_PER_LANE = 1 << 2,   /* Each component of the result depends on that component of the operands alone. */
    IR_ANY_SIGN = 1 << 3,   /* Integer operands may have either signedness. */
    IR_MAY_FAULT = 1 << 4,  /* Pure, but must not run where it did not run before. */
    IR_CONVERGENT = 1 << 5, /* Depends on which other invocations run it, so it stays in its region. */
    IR_QUAD = 1 << 6,       /* Convergent, but an equal instruction earlier in its region gives the same result. */
    IR_READS = 1 << 7,
    IR_WRITES = 1 << 8, /* Has an effect, so it is never dead. */
    IR_DEREF = 1 << 9,  /* A pointer into what its first operand points at. */
    IR_CONSTRUCT = 1 << 10,
    IR_TERMINATOR = 1 << 11,
    IR_IS_TYPE = 1 << 12,
    IR_IS_CONSTANT = 1 << 13,

    IR_LANEWISE = IR_PURE | IR_PER_LANE,
    IR_INTEGER = IR_LANEWISE | IR_ANY_SIGN,
    IR_OPAQUE = IR_CONVERGENT | IR_READS | IR_WRITES
};

typedef enum ir_undefined_when {
    IR_UNDEFINED_NEVER,
    IR_UNDEFINED_BAD_DIVISOR,     /* Zero, or the signed division overflows. */
    IR_UNDEFINED_COUNT_TOO_LARGE, /* A shift or bit field passes the width. */
    IR_UNDEFINED_INDEX_TOO_LARGE,
    IR_UNDEFINED_OUT_OF_RANGE,  /* The result does not fit its type. */
    IR_UNDEFINED_OUT_OF_DOMAIN, /* See the function's definition in GLSL.std.450 or OpenCL.std. */
    IR_UNDEFINED_LANE_INACTIVE
} ir_undefined_when;

typedef struct ir_op_info {
    uint16_t traits;
    uint8_t signature;
    uint8_t undefined_when;
} ir_op_info;

extern const ir_op_info ir_op_infos[IR_OP_COUNT];

const char *ir_op_name(ir_op op);

/* A texture instruction lists its sources in this order, each at most once. The image and coordinate are always there.
 */
typedef enum ir_texture_source {
    IR_SOURCE_IMAGE,
    IR_SOURCE_COORDINATE,
    IR_SOURCE_COMPARATOR,
    IR_SOURCE_COMPONENT,
    IR_SOURCE_TEXEL,
    IR_SOURCE_BIAS,
    IR_SOURCE_LOD,
    IR_SOURCE_DDX,
    IR_SOURCE_DDY,
    IR_SOURCE_CONST_OFFSET,
    IR_SOURCE_OFFSET,
    IR_SOURCE_CONST_OFFSETS,
    IR_SOURCE_SAMPLE,
    IR_SOURCE_MIN_LOD,
    IR_SOURCE_AVAILABLE_SCOPE,
    IR_SOURCE_VISIBLE_SCOPE,
    IR_SOURCE_OFFSETS,
    IR_SOURCE_COUNT
} ir_texture_source;

enum ir_texture_mode {
    IR_TEXTURE_PROJECTIVE = 1 << 0,
    IR_TEXTURE_SPARSE = 1 << 1, /* The result is a struct of the residency code and the texel. */
    IR_TEXTURE_SIGN_EXTEND = 1 << 2,
    IR_TEXTURE_ZERO_EXTEND = 1 << 3
};

#endif
