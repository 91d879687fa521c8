/*
 * Stage inputs and outputs as instructions. Each names its place by its literals alone. The variables that they came
 * from stay in the entry point's interface, unused, as declarations: analysis/interface.h finds an instruction's.
 */
#ifndef IR_IR_IO_H
#define IR_IR_IO_H

#include "ir/module.h"

enum ir_io_flag {
    IR_IO_BUILT_IN = 1 << 0, /* `location` is a SpvBuiltIn. */
    IR_IO_PATCH = 1 << 1,
    IR_IO_MEDIUM = 1 << 2,
    IR_IO_HALF_SLOT = 1 << 3, /* `location` is a 16-bit slot, which holds two varyings. */
    IR_IO_HIGH = 1 << 4,
    IR_IO_SECOND_SOURCE = 1 << 5,
    IR_IO_COMPACT = 1 << 6,  /* An array of scalars, four to a slot. */
    IR_IO_CULL = 1 << 7,     /* Cull distances that lie in ClipDistance, from `component` on. */
    IR_IO_CAPTURED = 1 << 8, /* By transform feedback. */
    IR_IO_WORDS = 1 << 9,    /* The value is the 32-bit words of 64-bit lanes, low first. */
    IR_IO_FLAG_COUNT = 10,

    IR_IO_SPACE = IR_IO_BUILT_IN | IR_IO_PATCH | IR_IO_HALF_SLOT | IR_IO_SECOND_SOURCE /* These count separately. */
};

/* The only literal of a barycentric. */
enum { IR_PERSPECTIVE, IR_NO_PERSPECTIVE };

enum { IR_IO_LITERALS = 5, IR_MAX_IO_SLOTS = 1 << 12, IR_MAX_IO_LOCATION = 1 << 20 };

/* A system value that SPIR-V lacks: the first workgroup of a dispatch. */
enum { IR_BUILT_IN_BASE_WORKGROUP = 0xFFFF };
enum { IR_MAX_SYSTEM_VALUE_PARTS = 16 };

/* The literals, in order. An array's `location` is that of its first element, and the offset operand counts on. */
typedef struct ir_io {
    uint32_t base;
    uint32_t location;
    uint32_t component; /* A 64-bit lane takes two, so such a vector may run on to 7. */
    uint32_t slots;     /* That the offset can reach. Both count halves in 16-bit slots, and scalars if compact. */
    uint32_t flags;
} ir_io;

static inline bool ir_is_io_op(ir_op op)
{
    return op >= IR_OP_LOAD_INPUT && op <= IR_OP_STORE_VERTEX_OUTPUT;
}

static inline bool ir_is_barycentric_op(ir_op op)
{
    return op >= IR_OP_BARYCENTRIC_PIXEL && op <= IR_OP_BARYCENTRIC_AT_OFFSET;
}

static inline bool ir_is_system_value_op(ir_op op)
{
    return op == IR_OP_SYSTEM_VALUE || op == IR_OP_VOLATILE_VALUE;
}

/* Whether SPIR-V lacks it. */
static inline bool ir_is_lowered_io_op(ir_op op)
{
    return op >= IR_OP_BARYCENTRIC_PIXEL && op <= IR_OP_STORE_VERTEX_OUTPUT;
}

/* Of an input or output instruction. */
static inline bool ir_is_output_op(ir_op op)
{
    return op >= IR_OP_LOAD_OUTPUT;
}

static inline bool ir_is_per_vertex_op(ir_op op)
{
    return op == IR_OP_LOAD_VERTEX_INPUT || op == IR_OP_LOAD_VERTEX_OUTPUT || op == IR_OP_STORE_VERTEX_OUTPUT;
}

static inline ir_io ir_io_of(const ir_module *m, ir_id id)
{
    const uint32_t *words = ir_literals(m, id);
    return (ir_io){words[0], words[1], words[2], words[3], words[4]};
}

/* Gives whether it differs from what was there. */
bool ir_set_io(ir_module *m, ir_id id, ir_io io);

/* The load itself, or what a store stores. */
static inline ir_id ir_io_value(const ir_module *m, ir_id id)
{
    return ir_type_of(m, id) ? id : ir_operand(m, id, ir_operand_count(m, id) - 1);
}

/* The same varying, out of its 16-bit slot. */
ir_io ir_io_unpacked(ir_io io);

/* Its place as SPIR-V has it: unpacked, and with cull distances on their own. */
ir_io ir_io_as_declared(ir_io io);

/* Whether a 64-bit vector of any length takes one location, as OpenGL's vertex inputs do. */
static inline bool ir_has_wide_locations(const ir_module *m, uint32_t stage, bool is_output)
{
    return m->environment == SHALE_ENVIRONMENT_OPENGL && stage == SpvExecutionModelVertex && !is_output;
}

bool ir_has_lowered_io(const ir_module *m);
/* Whether it loads or stores any slot of these kinds. */
bool ir_has_io_accesses(const ir_module *m, bool inputs, bool outputs);

/* For the validator: NULL, or what is wrong beyond the signature. */
const char *ir_check_io(const ir_module *m, ir_id id);

#endif
