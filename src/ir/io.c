#include "ir/io.h"

#include "ir/control.h"
#include "ir/types.h"

#include <string.h>

bool ir_set_io(ir_module *m, ir_id id, ir_io io)
{
    const uint32_t words[IR_IO_LITERALS] = {io.base, io.location, io.component, io.slots, io.flags};
    bool differs = memcmp(ir_literals(m, id), words, sizeof words) != 0;
    memcpy(ir_literals(m, id), words, sizeof words);
    return differs;
}

ir_io ir_io_unpacked(ir_io io)
{
    if (io.flags & IR_IO_HALF_SLOT)
        io.location = 2 * io.location + !!(io.flags & IR_IO_HIGH);
    io.flags &= ~(uint32_t)(IR_IO_HALF_SLOT | IR_IO_HIGH);
    return io;
}

ir_io ir_io_as_declared(ir_io io)
{
    if (io.flags & IR_IO_CULL)
        return (ir_io){io.base, SpvBuiltInCullDistance, 0, io.slots, io.flags & ~(uint32_t)IR_IO_CULL};
    return ir_io_unpacked(io);
}

bool ir_has_lowered_io(const ir_module *m)
{
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (ir_is_lowered_io_op(ir_op_of(m, id)))
                return true;
    return false;
}

bool ir_has_io_accesses(const ir_module *m, bool inputs, bool outputs)
{
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (ir_is_io_op(ir_op_of(m, id)) && (ir_is_output_op(ir_op_of(m, id)) ? outputs : inputs))
                return true;
    return false;
}

static bool is_pair_of_floats(ir_shape shape)
{
    return shape.kind == IR_KIND_FLOAT && shape.bits == 32 && shape.lanes == 2;
}

static bool is_word(const ir_module *m, ir_id id, uint32_t operand)
{
    return ir_shape_of(m, ir_operand(m, id, operand)).bits == 32;
}

static const char *check_barycentric(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (ir_literal_count(m, id) != 1 || ir_literal(m, id, 0) > IR_NO_PERSPECTIVE)
        return "it needs an interpolation mode";
    if ((op == IR_OP_BARYCENTRIC_AT_SAMPLE && !is_word(m, id, 0)) ||
        (op == IR_OP_BARYCENTRIC_AT_OFFSET && !is_pair_of_floats(ir_shape_of(m, ir_operand(m, id, 0)))))
        return "an operand has the wrong type";
    return is_pair_of_floats(ir_shape_of(m, id)) ? NULL : "its type is not f32x2";
}

static const char *check_flags(ir_io io, ir_shape shape, ir_op op)
{
    if (io.flags >> IR_IO_FLAG_COUNT)
        return "it has an unknown flag";
    if (io.flags & IR_IO_HALF_SLOT ? shape.bits != 16 || (io.flags & IR_IO_SPACE) != IR_IO_HALF_SLOT
                                   : io.flags & IR_IO_HIGH)
        return "only a generic 16-bit varying can be in a 16-bit slot, and only such a slot has a high half";
    if (io.flags & IR_IO_COMPACT && (shape.lanes != 1 || shape.bits != 32 || !(io.flags & IR_IO_BUILT_IN)))
        return "only a built-in array of 32-bit scalars is compact";
    if (io.flags & IR_IO_CULL && (!(io.flags & IR_IO_COMPACT) || io.location != SpvBuiltInClipDistance))
        return "only the compact ClipDistance can hold cull distances";
    if (io.flags & IR_IO_SECOND_SOURCE && !ir_is_output_op(op))
        return "only an output can be a second source";
    return io.flags & IR_IO_PATCH && ir_is_per_vertex_op(op) ? "a patch has no vertex" : NULL;
}

static const char *check_system_value(const ir_module *m, ir_id id)
{
    uint32_t count = ir_literal_count(m, id);
    if (!count || count > 2 || ir_literal(m, id, 0) >= IR_MAX_IO_LOCATION)
        return "it needs a built-in, and at most one index";
    if (ir_shape_of(m, id).lanes > 4)
        return "it has more than four components";
    return count == 2 && ir_literal(m, id, 1) >= IR_MAX_SYSTEM_VALUE_PARTS ? "its index is out of range" : NULL;
}

static const char *check_ballot_mask(const ir_module *m, ir_id id)
{
    ir_shape shape = ir_shape_of(m, id);
    if (ir_literal_count(m, id))
        return "it has the wrong number of literals";
    return shape.bits >= 32 && shape.bits * shape.lanes <= 128 ? NULL : "its type is not up to 128 bits in whole words";
}

const char *ir_check_io(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (ir_has_flag(m, id, IR_CONSTANT_EXPRESSION))
        return "it is not constant";
    if (ir_is_barycentric_op(op))
        return check_barycentric(m, id);
    if (!ir_is_io_op(op))
        return op == IR_OP_BALLOT_MASK ? check_ballot_mask(m, id) : check_system_value(m, id);
    if (ir_literal_count(m, id) != IR_IO_LITERALS)
        return "it has the wrong number of literals";
    if (!is_word(m, id, 0) ||
        (op == IR_OP_LOAD_INTERPOLATED && !is_pair_of_floats(ir_shape_of(m, ir_operand(m, id, 1)))))
        return "an operand has the wrong type";
    ir_io io = ir_io_of(m, id);
    ir_shape shape = ir_shape_of(m, ir_io_value(m, id));
    if (!io.slots || io.slots > IR_MAX_IO_SLOTS || ir_io_unpacked(io).location >= IR_MAX_IO_LOCATION ||
        io.location >= IR_MAX_IO_LOCATION)
        return "its location or its number of slots is out of range";
    uint32_t words = shape.bits == 64 ? 2 : 1;
    uint64_t end = (uint64_t)io.component + (uint64_t)shape.lanes * words;
    if (io.flags & IR_IO_WORDS) {
        if (shape.kind != IR_KIND_INT || shape.bits != 32 || shape.lanes % 2 || io.flags & IR_IO_COMPACT)
            return "what is split must be pairs of 32-bit integers";
        words = 2;
    }
    if (io.component % words || end > (io.flags & IR_IO_CULL ? IR_MAX_IO_SLOTS + 1 : 4 * words))
        return "its components do not fit its slots";
    return check_flags(io, shape, op);
}
